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

static CUresult allocate_rows(CUdeviceptr *address, size_t *pitch, size_t width, size_t height) {
    VALID(address && pitch);
    *address = *pitch = 0;
    return width && height ? cuMemAllocPitch_v2(address, pitch, width, height, 4) : CUDA_SUCCESS;
}

static CopySide side_of_copy(const void *address, size_t pitch, bool on_device) {
    int type = on_device ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_UNIFIED;
    return (CopySide){.type = type, .device = (uintptr_t)address, .pitch = pitch};
}

static CUresult copy_rows(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width,
                          size_t height, int direction, CUstream stream) {
    REQUIRE(direction >= 0 && direction <= 4, cudaErrorInvalidMemcpyDirection);
    if (!width || !height) return CUDA_SUCCESS;
    REQUIRE(height == 1 || (width <= to_pitch && width <= from_pitch), cudaErrorInvalidPitchValue);
    if (height == 1) return copy(to, from, width, direction, stream);
    CUDA_MEMCPY2D request = {.from = side_of_copy(from, from_pitch, direction == 2 || direction == 3),
                             .to = side_of_copy(to, to_pitch, direction == 1 || direction == 3),
                             .width = width, .height = height};
    return cuMemcpy2DAsync_v2(&request, stream);
}

static CUresult copy_to_peer(CUdeviceptr to, int to_device, CUdeviceptr from, int from_device, size_t size,
                             CUstream stream) {
    VALID_DEVICE(to_device);
    VALID_DEVICE(from_device);
    return cuMemcpyDtoDAsync_v2(to, from, size, stream);
}

static CUresult enable_peer_access(int peer) {
    VALID_DEVICE(peer);
    return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
}

static CUresult name_bus(char *text, int size, int device) {
    VALID(text && size > 0);
    int bus;
    TRY(cuDeviceGetAttribute(&bus, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, device));
    snprintf(text, (size_t)size, "0000:%02X:00.0", bus);
    return CUDA_SUCCESS;
}

typedef void (*StreamCallback)(CUstream stream, int status, void *argument);

/* All earlier work has ended. As a wait does, this breaks a capture. */
static CUresult call_back(CUstream stream, StreamCallback function, void *argument) {
    VALID(function);
    TRY(cuStreamSynchronize(stream));
    function(stream, CUDA_SUCCESS, argument);
    return CUDA_SUCCESS;
}

QUERY_TWINS(DriverGetVersion, CUDA_SUCCESS, (int *version), cuDriverGetVersion(version))
QUERY_TWINS(RuntimeGetVersion, CUDA_SUCCESS, (int *version), cuDriverGetVersion(version))
QUERY_TWINS(GetDeviceCount, cuInit(0), (int *count), cuDeviceGetCount(count))
TWINS(GetDevice, (int *device), cuCtxGetDevice(device))
TWINS(SetDevice, (int device), use_primary_context(device))
TWINS(DeviceSynchronize, (void), cuCtxSynchronize())
TWINS(DeviceReset, (void), reset_device())
TWINS(DeviceGetPCIBusId, (char *text, int size, int device), name_bus(text, size, device))
TWINS(DeviceCanAccessPeer, (int *can, int device, int peer), cuDeviceCanAccessPeer(can, device, peer))
TWINS(DeviceEnablePeerAccess, (int peer), enable_peer_access(peer))
TWINS(DeviceGetStreamPriorityRange, (int *lowest, int *highest), cuCtxGetStreamPriorityRange(lowest, highest))

TWINS(Malloc, (void **address, size_t size), allocate(address, size))
TWINS(MallocManaged, (CUdeviceptr *address, size_t size, unsigned flags), cuMemAllocManaged(address, size, flags))
TWINS(MallocHost, (void **address, size_t size), cuMemAllocHost_v2(address, size))
TWINS(HostAlloc, (void **address, size_t size, unsigned flags), cuMemHostAlloc(address, size, flags))
TWINS(MallocPitch, (CUdeviceptr *address, size_t *pitch, size_t width, size_t height),
      allocate_rows(address, pitch, width, height))
TWINS(HostRegister, (void *address, size_t size, unsigned flags), cuMemHostRegister_v2(address, size, flags))
TWINS(HostUnregister, (void *address), cuMemHostUnregister(address))
TWINS(HostGetDevicePointer, (CUdeviceptr *address, void *host, unsigned flags),
      cuMemHostGetDevicePointer_v2(address, host, flags))
TWINS(Free, (CUdeviceptr address), cuMemFree_v2(address))
TWINS(FreeHost, (void *address), cuMemFreeHost(address))
TWINS(MemGetInfo, (size_t *available, size_t *total), cuMemGetInfo_v2(available, total))
TWINS(Memcpy, (void *to, const void *from, size_t size, int direction), copy(to, from, size, direction, NULL))
TWINS(MemcpyAsync, (void *to, const void *from, size_t size, int direction, CUstream stream),
      copy(to, from, size, direction, stream))
TWINS(Memset, (CUdeviceptr to, int byte, size_t size), cuMemsetD8_v2(to, byte, size))
TWINS(MemsetAsync, (CUdeviceptr to, int byte, size_t size, CUstream stream),
      cuMemsetD8Async(to, byte, size, stream))
TWINS(Memcpy2D, (void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height,
                 int direction),
      copy_rows(to, to_pitch, from, from_pitch, width, height, direction, NULL))
TWINS(Memcpy2DAsync, (void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height,
                      int direction, CUstream stream),
      copy_rows(to, to_pitch, from, from_pitch, width, height, direction, stream))
TWINS(Memset2D, (CUdeviceptr to, size_t pitch, int byte, size_t width, size_t height),
      cuMemsetD2D8_v2(to, pitch, byte, width, height))
TWINS(Memset2DAsync, (CUdeviceptr to, size_t pitch, int byte, size_t width, size_t height, CUstream stream),
      cuMemsetD2D8Async(to, pitch, byte, width, height, stream))
TWINS(MemcpyPeer, (CUdeviceptr to, int to_device, CUdeviceptr from, int from_device, size_t size),
      copy_to_peer(to, to_device, from, from_device, size, NULL))
TWINS(MemcpyPeerAsync, (CUdeviceptr to, int to_device, CUdeviceptr from, int from_device, size_t size, CUstream stream),
      copy_to_peer(to, to_device, from, from_device, size, stream))

TWINS(DeviceGetDefaultMemPool, (CUmemoryPool *pool, int device), cuDeviceGetDefaultMemPool(pool, device))
TWINS(DeviceGetMemPool, (CUmemoryPool *pool, int device), cuDeviceGetDefaultMemPool(pool, device))
TWINS(MemPoolCreate, (CUmemoryPool *pool, const CUmemPoolProps *properties), cuMemPoolCreate(pool, properties))
TWINS(MemPoolDestroy, (CUmemoryPool pool), cuMemPoolDestroy(pool))
TWINS(MemPoolSetAttribute, (CUmemoryPool pool, int attribute, void *value),
      cuMemPoolSetAttribute(pool, attribute, value))
TWINS(MemPoolGetAttribute, (CUmemoryPool pool, int attribute, void *value),
      cuMemPoolGetAttribute(pool, attribute, value))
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
TWINS(StreamGetFlags, (CUstream stream, unsigned *flags), cuStreamGetFlags(stream, flags))
TWINS(StreamGetPriority, (CUstream stream, int *priority), cuStreamGetPriority(stream, priority))
TWINS(StreamWaitEvent, (CUstream stream, CUevent event, unsigned flags), cuStreamWaitEvent(stream, event, flags))
TWINS(StreamAddCallback, (CUstream stream, StreamCallback function, void *argument),
      call_back(stream, function, argument))
TWINS(LaunchHostFunc, (CUstream stream, CUhostFn function, void *argument),
      cuLaunchHostFunc(stream, function, argument))

TWINS(EventCreate, (CUevent *event), cuEventCreate(event, 0))
TWINS(EventCreateWithFlags, (CUevent *event, unsigned flags), cuEventCreate(event, flags))
TWINS(EventDestroy, (CUevent event), cuEventDestroy_v2(event))
TWINS(EventRecord, (CUevent event, CUstream stream), cuEventRecord(event, stream))
TWINS(EventRecordWithFlags, (CUevent event, CUstream stream, unsigned flags),
      cuEventRecordWithFlags(event, stream, flags))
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
TWINS(StreamGetCaptureInfo_v2, (CUstream stream, CUstreamCaptureStatus *state, cuuint64_t *id, CUgraph *graph,
                                const CUgraphNode **nodes, size_t *count),
      cuStreamGetCaptureInfo_v2(stream, state, id, graph, nodes, count))
TWINS(GraphClone, (CUgraph *clone, CUgraph graph), cuGraphClone(clone, graph))
TWINS(GraphGetNodes, (CUgraph graph, CUgraphNode *nodes, size_t *count), cuGraphGetNodes(graph, nodes, count))
TWINS(GraphNodeGetType, (CUgraphNode node, CUgraphNodeType *type), cuGraphNodeGetType(node, type))
TWINS(GraphUpload, (CUgraphExec executable, CUstream stream), cuGraphUpload(executable, stream))
TWINS(GraphLaunch, (CUgraphExec executable, CUstream stream), cuGraphLaunch(executable, stream))
TWINS(GraphDestroy, (CUgraph graph), cuGraphDestroy(graph))
TWINS(GraphExecDestroy, (CUgraphExec executable), cuGraphExecDestroy(executable))
