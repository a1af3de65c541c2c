/* Calls of the runtimes that change only a GPU's speed or limits, and so have no effect here. */
#include "runtime_api.h"

enum { LIMITS = 7, MAP_HOST = 8, ACCESS_POLICY_WINDOW = 1 };

static unsigned device_flags[MAX_DEVICES];
static size_t limits[MAX_DEVICES][LIMITS];

/* Only after start_runtime(), which gives the thread a context. */
static CUdevice current_device(void) {
    CUdevice device = 0;
    cuCtxGetDevice(&device);
    return device;
}

static CUresult set_flags(unsigned flags) {
    device_flags[current_device()] = flags;
    return CUDA_SUCCESS;
}

static CUresult get_flags(unsigned *flags) {
    VALID(flags);
    *flags = device_flags[current_device()] | MAP_HOST;
    return CUDA_SUCCESS;
}

static CUresult set_limit(unsigned limit, size_t value) {
    VALID(limit < LIMITS);
    limits[current_device()][limit] = value;
    return CUDA_SUCCESS;
}

static CUresult get_limit(size_t *value, unsigned limit) {
    VALID(value && limit < LIMITS);
    *value = limits[current_device()][limit];
    return CUDA_SUCCESS;
}

static CUresult check_managed(CUdeviceptr address, size_t size) {
    const Allocation *allocation = allocation_at(address);
    VALID(allocation && allocation->managed && size <= allocation->address + allocation->size - address);
    return CUDA_SUCCESS;
}

static CUresult set_stream_attribute(CUstream handle, int attribute) {
    if (attribute != ACCESS_POLICY_WINDOW)
        return explain(CUDA_ERROR_NOT_SUPPORTED, "attribute %d is not supported.", attribute);
    Stream *stream;
    Context *context;
    return find_stream(handle, &stream, &context);
}

TWINS(SetDeviceFlags, (unsigned flags), set_flags(flags))
TWINS(GetDeviceFlags, (unsigned *flags), get_flags(flags))
TWINS(DeviceSetLimit, (unsigned limit, size_t value), set_limit(limit, value))
TWINS(DeviceGetLimit, (size_t *value, unsigned limit), get_limit(value, limit))
TWINS(DeviceSetCacheConfig, (void), CUDA_SUCCESS)
/* Their later parameters differ between CUDA 12 and 13. */
TWINS(MemPrefetchAsync, (CUdeviceptr address, size_t size), check_managed(address, size))
TWINS(MemAdvise, (CUdeviceptr address, size_t size), check_managed(address, size))
RUNTIME_CALL(cudaStreamSetAttribute, (CUstream stream, int attribute), set_stream_attribute(stream, attribute))
RUNTIME_CALL(cudaCtxResetPersistingL2Cache, (void), CUDA_SUCCESS)
RUNTIME_CALL(cudaProfilerStart, (void), CUDA_SUCCESS)
RUNTIME_CALL(cudaProfilerStop, (void), CUDA_SUCCESS)
