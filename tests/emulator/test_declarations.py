"""The stand-in's own declarations of CUDA against NVIDIA's headers, which Triton's wheel carries."""

import importlib.util
import re
from pathlib import Path

from support.projects import run

from triton_aot_build.emulator.library import SOURCE_DIR

HEADERS = Path(importlib.util.find_spec("triton").origin).parent / "backends/nvidia/include"

PREAMBLE = """
#include <stddef.h>
#include <stdint.h>
#include <type_traits>
namespace ours {
#include "constants.h"
#include "declarations.h"
#include "properties.h"
}
#define __CUDA_API_VERSION_INTERNAL  // declares every version of a call by its own name
#include <cuda.h>
#include <driver_types.h>

template <class A, class B> constexpr bool alike = sizeof(A) == sizeof(B)
    && std::is_pointer_v<A> == std::is_pointer_v<B> && std::is_floating_point_v<A> == std::is_floating_point_v<B>;
template <class... Ours, class... Theirs> constexpr bool same(int (*)(Ours...), CUresult (*)(Theirs...)) {
    return (alike<Ours, Theirs> && ...);
}
#define SAME_FIELD(type, field, their_type, their_field) \\
    static_assert(offsetof(ours::type, field) == offsetof(their_type, their_field));

constexpr bool is_12 = CUDA_VERSION < 13000;
static_assert(sizeof(cudaDeviceProp) == (is_12 ? ours::PROPERTIES_SIZE_12 : ours::PROPERTIES_SIZE_13));
static_assert(sizeof(cudaDeviceProp::name) == ours::NAME_SIZE);
static_assert(offsetof(cudaDeviceProp, totalGlobalMem) == ours::TOTAL_MEMORY_OFFSET);
SAME_FIELD(PointerAttributes, device, cudaPointerAttributes, device)
SAME_FIELD(PointerAttributes, device_pointer, cudaPointerAttributes, devicePointer)
SAME_FIELD(PointerAttributes, host_pointer, cudaPointerAttributes, hostPointer)
"""
FIELDS = {
    "CUtensorMap": "",
    "CUctxCreateParams": "numExecAffinityParams cigParams",
    "CUdevResource": "type sm.smCount",
    "CUmemPoolProps": "allocType location.type location.id",
    "CUlaunchAttribute": "id value value.clusterDim",
    "CUlaunchConfig": "gridDimZ blockDimX blockDimZ sharedMemBytes hStream attrs numAttrs",
    "CUgraphExecUpdateResultInfo": "result errorNode errorFromNode",
    "CUDA_MEMCPY2D": "from.x:srcXInBytes from.y:srcY from.type:srcMemoryType from.host:srcHost from.device:srcDevice "
    "from.pitch:srcPitch to.x:dstXInBytes to.pitch:dstPitch width:WidthInBytes height:Height",
}


def test_they_match_nvidias_headers(tmp_path):
    header = (HEADERS / "cuda.h").read_text()
    is_12 = "#define CUDA_VERSION 12" in header
    lines = [PREAMBLE]

    constants = re.findall(r"(\w+) = (\d+)", (SOURCE_DIR / "constants.h").read_text())
    lines += [f"static_assert({name} == {value});" for name, value in constants]

    for name, fields in FIELDS.items():
        lines.append(f"static_assert(sizeof(ours::{name}) == sizeof({name}));")
        for names in (field.split(":") for field in fields.split()):
            lines.append(f"SAME_FIELD({name}, {names[0]}, {name}, {names[-1]})")

    properties = re.findall(r"X\((\w+), (\S+), \w+, (\d+), (-?\d+)\)", (SOURCE_DIR / "properties.h").read_text())
    for kind, field, offset_12, offset_13 in properties:
        if (offset := offset_12 if is_12 else offset_13) != "-1":
            lines.append(f"static_assert(offsetof(cudaDeviceProp, {field}) == {offset});")
            lines.append(f"static_assert(sizeof(cudaDeviceProp().{field}) == sizeof({kind}));")

    sources = "".join(path.read_text() for path in SOURCE_DIR.glob("*.[ch]"))
    calls = re.findall(r"^CUresult (cu[A-Z]\w+)(\([^)]*\))", sources, re.MULTILINE)
    for name, parameters in calls:
        lines.append(f"namespace ours {{ static_assert(same((int (*){parameters}) nullptr, &::{name})); }}")

    assert constants and properties and calls
    (tmp_path / "check.cpp").write_text("\n".join(lines))
    run("c++", "-std=c++17", "-w", "-fsyntax-only", f"-I{SOURCE_DIR}", f"-I{HEADERS}", tmp_path / "check.cpp")
