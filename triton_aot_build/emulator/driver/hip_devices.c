/* An emulated card in the structures and numbering of HIP's own header. */
#include "emulator.h"
#include "properties.h"

#define __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>

CUresult describe_hip_device(void *result, int device) {
    hipDeviceProp_tR0600 *properties = result;
    VALID(properties);
    VALID_DEVICE(device);
    memset(properties, 0, sizeof *properties);
    TRY(cuDeviceGetName(properties->name, sizeof properties->name, device));
    properties->totalGlobalMem = MEMORY_SIZE;
    int value;
#define SET(type, field, attribute, offset_12, offset_13)                     \
    TRY(cuDeviceGetAttribute(&value, CU_DEVICE_ATTRIBUTE_##attribute, device)); \
    properties->field = value;
    DEVICE_PROPERTIES(SET)
    const char *features = devices[device].warp_size == 64 ? ":sramecc+:xnack-" : "";
    snprintf(properties->gcnArchName, sizeof properties->gcnArchName, "%s%s", devices[device].arch, features);
    properties->maxSharedMemoryPerMultiProcessor = devices[device].shared_limit;
    return CUDA_SUCCESS;
}

CUresult get_hip_attribute(int *value, int attribute, int device) {
#define SAME(hip_name, cuda_name)      \
    case hipDeviceAttribute##hip_name: \
        return cuDeviceGetAttribute(value, CU_DEVICE_ATTRIBUTE_##cuda_name, device)
    switch (attribute) {
        SAME(ComputeCapabilityMajor, COMPUTE_CAPABILITY_MAJOR);
        SAME(ComputeCapabilityMinor, COMPUTE_CAPABILITY_MINOR);
        SAME(MultiprocessorCount, MULTIPROCESSOR_COUNT);
        SAME(WarpSize, WARP_SIZE);
        SAME(MaxThreadsPerBlock, MAX_THREADS_PER_BLOCK);
        SAME(MaxThreadsPerMultiProcessor, MAX_THREADS_PER_MULTIPROCESSOR);
        SAME(MaxGridDimX, MAX_GRID_DIM_X);
        SAME(MaxGridDimY, MAX_GRID_DIM_Y);
        SAME(MaxGridDimZ, MAX_GRID_DIM_Z);
        SAME(MaxSharedMemoryPerBlock, MAX_SHARED_MEMORY_PER_BLOCK);
        SAME(SharedMemPerBlockOptin, MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
        SAME(MaxSharedMemoryPerMultiprocessor, MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
        SAME(MaxRegistersPerBlock, MAX_REGISTERS_PER_BLOCK);
        SAME(L2CacheSize, L2_CACHE_SIZE);
        SAME(ClockRate, CLOCK_RATE);
        SAME(CanMapHostMemory, CAN_MAP_HOST_MEMORY);
        SAME(CanUseHostPointerForRegisteredMem, CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM);
        SAME(CooperativeLaunch, COOPERATIVE_LAUNCH);
        SAME(MemoryPoolsSupported, MEMORY_POOLS_SUPPORTED);
    default:
        return explain(CUDA_ERROR_NOT_SUPPORTED, "attribute %d is not supported.", attribute);
    }
}
