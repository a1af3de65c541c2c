/* The everyday calls that the CUDA and HIP runtimes share, on top of the driver. */
#include "runtime_api.h"

_Thread_local int last_runtime_error;

int remember(CUresult status) { return status ? last_runtime_error = status : 0; }

#define ERROR_CALLS(vendor)                                                    \
    int vendor##PeekAtLastError(void) { return last_runtime_error; }           \
    int vendor##GetLastError(void) {                                           \
        int status = last_runtime_error;                                       \
        last_runtime_error = 0;                                                \
        return status;                                                         \
    }                                                                          \
    const char *vendor##GetErrorName(int status) {                             \
        const char *name = find_error(vendor##_errors, status)->name;          \
        return name ? name : "unrecognized error code";                        \
    }                                                                          \
    const char *vendor##GetErrorString(int status) {                           \
        const char *words = find_error(vendor##_errors, status)->words;        \
        return words ? words : "unrecognized error code";                      \
    }

ERROR_CALLS(cuda)
ERROR_CALLS(hip)

static CUresult reset_device(void) {
    CUdevice device;
    TRY(cuCtxGetDevice(&device));
    return cuDevicePrimaryCtxReset_v2(device);
}

/* Unlike the driver, a runtime gives NULL for no bytes. */
static CUresult allocate(void **address, size_t size) {
    VALID(address);
    *address = NULL;
    return size ? cuMemAlloc_v2((CUdeviceptr *)address, size) : CUDA_SUCCESS;
}

static CUresult copy(void *to, const void *from, size_t size, int direction, CUstream stream) {
    switch (direction) {
    case 1:
        return cuMemcpyHtoDAsync_v2((uintptr_t)to, from, size, stream);
    case 2:
        return cuMemcpyDtoHAsync_v2(to, (uintptr_t)from, size, stream);
    case 3:
        return cuMemcpyDtoDAsync_v2((uintptr_t)to, (uintptr_t)from, size, stream);
    default:
        VALID(direction == 0 || direction == 4);
        return cuMemcpyAsync((uintptr_t)to, (uintptr_t)from, size, stream);
    }
}

QUERY_TWINS(DriverGetVersion, CUDA_SUCCESS, (int *version), cuDriverGetVersion(version))
QUERY_TWINS(RuntimeGetVersion, CUDA_SUCCESS, (int *version), cuDriverGetVersion(version))
QUERY_TWINS(GetDeviceCount, cuInit(0), (int *count), cuDeviceGetCount(count))
TWINS(GetDevice, (int *device), cuCtxGetDevice(device))
TWINS(SetDevice, (int device), use_primary_context(device))
TWINS(DeviceSynchronize, (void), cuCtxSynchronize())
TWINS(DeviceReset, (void), reset_device())

TWINS(Malloc, (void **address, size_t size), allocate(address, size))
TWINS(MallocManaged, (CUdeviceptr *address, size_t size, unsigned flags), cuMemAllocManaged(address, size, flags))
TWINS(MallocHost, (void **address, size_t size), cuMemAllocHost_v2(address, size))
TWINS(HostAlloc, (void **address, size_t size, unsigned flags), cuMemHostAlloc(address, size, flags))
TWINS(Free, (CUdeviceptr address), cuMemFree_v2(address))
TWINS(FreeHost, (void *address), cuMemFreeHost(address))
TWINS(MemGetInfo, (size_t *available, size_t *total), cuMemGetInfo_v2(available, total))
TWINS(Memcpy, (void *to, const void *from, size_t size, int direction), copy(to, from, size, direction, NULL))
TWINS(MemcpyAsync, (void *to, const void *from, size_t size, int direction, CUstream stream),
      copy(to, from, size, direction, stream))
TWINS(Memset, (CUdeviceptr to, int byte, size_t size), cuMemsetD8_v2(to, byte, size))
TWINS(MemsetAsync, (CUdeviceptr to, int byte, size_t size, CUstream stream),
      cuMemsetD8Async(to, byte, size, stream))

TWINS(DeviceGetDefaultMemPool, (CUmemoryPool *pool, int device), cuDeviceGetDefaultMemPool(pool, device))
TWINS(MemPoolCreate, (CUmemoryPool *pool, const CUmemPoolProps *properties), cuMemPoolCreate(pool, properties))
TWINS(MemPoolDestroy, (CUmemoryPool pool), cuMemPoolDestroy(pool))
TWINS(MemPoolSetAttribute, (CUmemoryPool pool, int attribute, void *value),
      cuMemPoolSetAttribute(pool, attribute, value))
TWINS(MemPoolTrimTo, (CUmemoryPool pool, size_t keep), cuMemPoolTrimTo(pool, keep))
TWINS(MallocAsync, (CUdeviceptr *address, size_t size, CUstream stream), cuMemAllocAsync(address, size, stream))
TWINS(MallocFromPoolAsync, (CUdeviceptr *address, size_t size, CUmemoryPool pool, CUstream stream),
      cuMemAllocFromPoolAsync(address, size, pool, stream))
TWINS(FreeAsync, (CUdeviceptr address, CUstream stream), cuMemFreeAsync(address, stream))

TWINS(StreamCreate, (CUstream *stream), cuStreamCreate(stream, 0))
TWINS(StreamCreateWithFlags, (CUstream *stream, unsigned flags), cuStreamCreate(stream, flags))
TWINS(StreamCreateWithPriority, (CUstream *stream, unsigned flags, int priority),
      cuStreamCreateWithPriority(stream, flags, priority))
TWINS(StreamDestroy, (CUstream stream), cuStreamDestroy_v2(stream))
TWINS(StreamSynchronize, (CUstream stream), cuStreamSynchronize(stream))
TWINS(StreamQuery, (CUstream stream), cuStreamQuery(stream))
TWINS(StreamGetDevice, (CUstream stream, int *device), cuStreamGetDevice(stream, device))
TWINS(StreamWaitEvent, (CUstream stream, CUevent event, unsigned flags), cuStreamWaitEvent(stream, event, flags))
TWINS(LaunchHostFunc, (CUstream stream, CUhostFn function, void *argument),
      cuLaunchHostFunc(stream, function, argument))

TWINS(EventCreate, (CUevent *event), cuEventCreate(event, 0))
TWINS(EventCreateWithFlags, (CUevent *event, unsigned flags), cuEventCreate(event, flags))
TWINS(EventDestroy, (CUevent event), cuEventDestroy_v2(event))
TWINS(EventRecord, (CUevent event, CUstream stream), cuEventRecord(event, stream))
TWINS(EventSynchronize, (CUevent event), cuEventSynchronize(event))
TWINS(EventQuery, (CUevent event), cuEventQuery(event))
TWINS(EventElapsedTime, (float *milliseconds, CUevent start, CUevent end),
      cuEventElapsedTime_v2(milliseconds, start, end))

TWINS(StreamBeginCapture, (CUstream stream, int mode), cuStreamBeginCapture_v2(stream, mode))
TWINS(StreamEndCapture, (CUstream stream, CUgraph *graph), cuStreamEndCapture(stream, graph))
TWINS(StreamIsCapturing, (CUstream stream, CUstreamCaptureStatus *state), cuStreamIsCapturing(stream, state))
TWINS(ThreadExchangeStreamCaptureMode, (CUstreamCaptureMode *mode), cuThreadExchangeStreamCaptureMode(mode))
TWINS(GraphInstantiateWithFlags, (CUgraphExec *executable, CUgraph graph, unsigned long long flags),
      cuGraphInstantiateWithFlags(executable, graph, flags))
TWINS(GraphLaunch, (CUgraphExec executable, CUstream stream), cuGraphLaunch(executable, stream))
TWINS(GraphDestroy, (CUgraph graph), cuGraphDestroy(graph))
TWINS(GraphExecDestroy, (CUgraphExec executable), cuGraphExecDestroy(executable))
