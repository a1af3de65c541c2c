"""Our declarations of the drivers against the vendors' headers, which Triton's wheel carries."""

import re
from pathlib import Path

import pytest
import triton
from support.projects import run

from triton_aot_build.support.locations import RUNTIME_DIR

BACKENDS = Path(triton.__file__).parent / "backends"

SAME_ABI = """
#include <type_traits>
#include "stub.h"

// Two types are passed alike if they have one size, and both or neither are floats or point at floats.
template <class A, class B> constexpr bool alike = sizeof(A) == sizeof(B)
    && std::is_floating_point_v<std::remove_pointer_t<A>> == std::is_floating_point_v<std::remove_pointer_t<B>>;
template <class A, class B> constexpr bool alike<A **, B *> = sizeof(B) == sizeof(void *);
template <class B> constexpr bool alike<int *, B *> = sizeof(B) == sizeof(int);
template <class... Ours, class Result, class... Theirs> constexpr bool same(int (*)(Ours...), Result (*)(Theirs...)) {
    return (alike<Ours, Theirs> && ...) && (sizeof(Result) == sizeof(int) || std::is_same_v<Result, const char *>);
}
#define CHECK(name, symbol, parameters) \\
    static_assert(same((int (*) parameters) nullptr, (decltype(&symbol)) nullptr), #symbol);
TAOT_DRIVER_FUNCTIONS(CHECK)
#define SAME_FIELD(ours, field, theirs, their_field) \\
    static_assert(offsetof(ours, field) == offsetof(theirs, their_field));
"""
CUDA = """
static_assert(sizeof(taot_launch_attribute) == sizeof(CUlaunchAttribute));
static_assert(sizeof(taot_launch_config) == sizeof(CUlaunchConfig));
SAME_FIELD(taot_launch_attribute, value, CUlaunchAttribute, value)
SAME_FIELD(taot_launch_config, block, CUlaunchConfig, blockDimX)
SAME_FIELD(taot_launch_config, shared, CUlaunchConfig, sharedMemBytes)
SAME_FIELD(taot_launch_config, stream, CUlaunchConfig, hStream)
SAME_FIELD(taot_launch_config, attributes, CUlaunchConfig, attrs)
SAME_FIELD(taot_launch_config, num_attributes, CUlaunchConfig, numAttrs)
static_assert(sizeof(taot_resource) == sizeof(CUdevResource));
SAME_FIELD(taot_resource, num_sms, CUdevResource, sm.smCount)
using Pool = CUmemPoolProps;
constexpr int theirs[] = {CUDA_ERROR_NOT_INITIALIZED,
    CU_STREAM_NON_BLOCKING, CU_STREAM_CAPTURE_MODE_RELAXED, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD,
    CU_MEM_ALLOCATION_TYPE_PINNED, CU_MEM_LOCATION_TYPE_DEVICE, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
    CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE};
"""
HIP = """
static_assert(sizeof(taot_device_properties) == sizeof(hipDeviceProp_tR0600));
SAME_FIELD(taot_device_properties, name, hipDeviceProp_tR0600, name)
SAME_FIELD(taot_device_properties, gcnArchName, hipDeviceProp_tR0600, gcnArchName)
using Pool = hipMemPoolProps;
constexpr int theirs[] = {hipErrorNotInitialized,
    hipStreamNonBlocking, hipStreamCaptureModeRelaxed, hipMemPoolAttrReleaseThreshold,
    hipMemAllocationTypePinned, hipMemLocationTypeDevice, hipErrorLaunchOutOfResources,
    hipErrorCooperativeLaunchTooLarge};
"""
SHARED = """
static_assert(sizeof(taot_pool_properties) == sizeof(Pool));
SAME_FIELD(taot_pool_properties, location_type, Pool, location.type)
SAME_FIELD(taot_pool_properties, device, Pool, location.id)
"""
HIP_HEADER = """
#define TRITON_AOT_HIP
#define __HIP_PLATFORM_AMD__
#define __HIP_DISABLE_CPP_FUNCTIONS__
#include <hip/hip_runtime_api.h>
// A C++ template shares this function's name.
constexpr hipError_t (&from_pool)(void **, size_t, hipMemPool_t, hipStream_t) = hipMallocFromPoolAsync;
#define hipMallocFromPoolAsync from_pool
"""


@pytest.mark.parametrize(
    ("vendor", "backend", "header", "checks"),
    [("cuda", "nvidia", "#include <cuda.h>", CUDA), ("hip", "amd", HIP_HEADER, HIP)],
    ids=["cuda", "hip"],
)
def test_the_stub_matches_the_header(tmp_path, vendor, backend, header, checks):
    constants = re.findall(r"TAOT_(\w+) = ", (RUNTIME_DIR / f"stub_{vendor}.h").read_text())
    shared = re.findall(r"(TAOT_\w+) = ", (RUNTIME_DIR / "stub.h").read_text())
    assert constants and len(shared) == 8
    values = [f"static_assert(int(TAOT_{name}) == int({name}));" for name in constants]
    values += [f"static_assert({name} == theirs[{index}]);" for index, name in enumerate(shared)]
    (tmp_path / "check.cpp").write_text("\n".join([header, SAME_ABI, checks, SHARED, *values]))
    includes = [f"-I{RUNTIME_DIR}", f"-I{BACKENDS / backend / 'include'}"]
    run("c++", "-std=c++17", "-w", "-fsyntax-only", *includes, tmp_path / "check.cpp")
