/* Memory pools and stream-ordered allocation. */
#include "emulator.h"

typedef struct {
    Object object;
    CUdevice device;
    uint64_t release_threshold;
    CUdeviceptr last_freed; /* the next allocation on the same stream gets it again, as on a GPU */
    CUstream freed_on;
} Pool;

static CUmemoryPool default_pools[MAX_DEVICES];

static CUmemoryPool create_pool(CUdevice device) {
    Pool *pool = create_object(POOL, sizeof *pool, NULL);
    pool->device = device;
    return pool->object.handle;
}

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool *handle, CUdevice device) {
    ENTER();
    VALID(handle);
    VALID_DEVICE(device);
    if (!default_pools[device]) {
        default_pools[device] = create_pool(device);
        counts->objects[POOL]--; /* it is not the program's to destroy */
    }
    *handle = default_pools[device];
    return CUDA_SUCCESS;
}

CUresult cuMemPoolCreate(CUmemoryPool *handle, const CUmemPoolProps *properties) {
    ENTER();
    VALID(handle && properties && properties->allocType == CU_MEM_ALLOCATION_TYPE_PINNED);
    VALID(properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE);
    VALID(properties->location.id >= 0 && properties->location.id < device_count);
    TRY(check_unsafe_call());
    *handle = create_pool(properties->location.id);
    return CUDA_SUCCESS;
}

CUresult cuMemPoolDestroy(CUmemoryPool handle) {
    ENTER();
    Pool *pool = find_object(POOL, handle);
    VALID(pool && handle != default_pools[pool->device]);
    TRY(check_unsafe_call());
    destroy_object(pool);
    return CUDA_SUCCESS;
}

CUresult cuMemPoolSetAttribute(CUmemoryPool handle, CUmemPool_attribute attribute, void *value) {
    ENTER();
    Pool *pool = find_object(POOL, handle);
    VALID(pool && value && attribute >= 1 && attribute <= CU_MEMPOOL_ATTR_USED_MEM_HIGH);
    TRY(check_unsafe_call());
    if (attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD) memcpy(&pool->release_threshold, value, 8);
    return CUDA_SUCCESS;
}

CUresult cuMemPoolGetAttribute(CUmemoryPool handle, CUmemPool_attribute attribute, void *value) {
    ENTER();
    Pool *pool = find_object(POOL, handle);
    VALID(pool && value);
    if (attribute != CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
        return explain(CUDA_ERROR_NOT_SUPPORTED, "attribute %d is not supported.", attribute);
    memcpy(value, &pool->release_threshold, 8);
    return CUDA_SUCCESS;
}

CUresult cuMemPoolTrimTo(CUmemoryPool handle, size_t keep) {
    ENTER();
    (void)keep; /* our pools hold nothing back */
    VALID(find_object(POOL, handle));
    return CUDA_SUCCESS;
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t size, CUmemoryPool handle, CUstream stream) {
    ENTER();
    Pool *pool = find_object(POOL, handle);
    VALID(address && pool);
    *address = 0;
    if (!size) return CUDA_SUCCESS;
    Allocation *allocation;
    bool again = pool->last_freed && pool->freed_on == stream;
    TRY(again ? reserve_from(pool->last_freed, size, pool->device, &allocation) : reserve(size, pool->device, &allocation));
    allocation->pool = handle;
    pool->last_freed = 0;
    CUresult status = submit(stream, (Work){.kind = ALLOCATE, .allocation = allocation});
    if (status) release(allocation);
    else *address = allocation->address;
    return status;
}

CUresult cuMemAllocAsync(CUdeviceptr *address, size_t size, CUstream handle) {
    ENTER();
    Stream *stream;
    Context *context;
    CUmemoryPool pool;
    TRY(find_stream(handle, &stream, &context));
    TRY(cuDeviceGetDefaultMemPool(&pool, context->device));
    return cuMemAllocFromPoolAsync(address, size, pool, handle);
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream handle) {
    ENTER();
    if (!address) return CUDA_SUCCESS;
    Stream *stream;
    Context *context;
    TRY(find_stream(handle, &stream, &context));
    Allocation *allocation = allocation_at(address);
    VALID(allocation && allocation->address == address);
    VALID(!stream || !stream->capture || allocation->in_graph);
    Pool *pool = find_object(POOL, allocation->pool);
    if (pool) pool->last_freed = address, pool->freed_on = handle;
    return submit(handle, (Work){.kind = FREE, .to = address});
}
