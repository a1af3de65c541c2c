/* What a kernel says of itself, what a program opts it into, and its occupancy. */
#include "emulator.h"

static CUresult get_attribute(int *value, CUfunction_attribute attribute, Kernel *kernel, CUdevice device) {
    VALID(value);
    TRY(check_fit(kernel->image, device));
#define ANSWER(name, answer)       \
    case CU_FUNC_ATTRIBUTE_##name: \
        *value = (answer);         \
        return CUDA_SUCCESS
    switch (attribute) {
        ANSWER(MAX_THREADS_PER_BLOCK, kernel->image->threads);
        ANSWER(NUM_REGS, kernel->image->registers);
        ANSWER(SHARED_SIZE_BYTES, 0); /* Triton's is all dynamic */
        ANSWER(MAX_DYNAMIC_SHARED_SIZE_BYTES, kernel->attributes[device].shared_limit);
        ANSWER(NON_PORTABLE_CLUSTER_SIZE_ALLOWED, kernel->attributes[device].large_clusters);
    default:
        return explain(CUDA_ERROR_NOT_SUPPORTED, "attribute %d is not supported.", attribute);
    }
}

static CUresult set_attribute(CUfunction_attribute attribute, int value, Kernel *kernel, CUdevice device) {
    TRY(check_fit(kernel->image, device));
    switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
        VALID(value >= 0 && value <= devices[device].shared_limit);
        kernel->attributes[device].shared_limit = value;
        return CUDA_SUCCESS;
    case CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED:
        kernel->attributes[device].large_clusters = value;
        return CUDA_SUCCESS;
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
    case CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
        return CUDA_SUCCESS;
    default:
        return CUDA_ERROR_INVALID_VALUE;
    }
}

#define FIND(kind, name, handle)              \
    Kernel *name = find_object(kind, handle); \
    REQUIRE(name, CUDA_ERROR_INVALID_HANDLE)

CUresult cuKernelGetAttribute(int *value, CUfunction_attribute attribute, CUkernel handle, CUdevice device) {
    ENTER();
    FIND(KERNEL, kernel, handle);
    VALID_DEVICE(device);
    return get_attribute(value, attribute, kernel, device);
}

CUresult cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel handle, CUdevice device) {
    ENTER();
    FIND(KERNEL, kernel, handle);
    VALID_DEVICE(device);
    TRY(set_attribute(attribute, value, kernel, device));
    Kernel *function;
    for (size_t cursor = 0; (function = next_object(FUNCTION, &cursor));)
        if (function->image == kernel->image) TRY(set_attribute(attribute, value, function, device));
    return CUDA_SUCCESS;
}

CUresult cuKernelSetCacheConfig(CUkernel handle, CUfunc_cache config, CUdevice device) {
    ENTER();
    FIND(KERNEL, kernel, handle);
    VALID_DEVICE(device);
    VALID(config <= CU_FUNC_CACHE_PREFER_EQUAL);
    return check_fit(kernel->image, device);
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction handle) {
    ENTER();
    FIND(FUNCTION, function, handle);
    return get_attribute(value, attribute, function, function->object.context->device);
}

CUresult cuFuncSetAttribute(CUfunction handle, CUfunction_attribute attribute, int value) {
    ENTER();
    FIND(FUNCTION, function, handle);
    return set_attribute(attribute, value, function, function->object.context->device);
}

CUresult cuFuncSetCacheConfig(CUfunction handle, CUfunc_cache config) {
    ENTER();
    FIND(FUNCTION, function, handle);
    VALID(config <= CU_FUNC_CACHE_PREFER_EQUAL);
    return CUDA_SUCCESS;
}

static int least(int a, int b) { return a < b ? a : b; }

int occupancy(const Image *image, CUdevice device, int threads, size_t shared) {
    int shared_per_sm, reserved;
    cuDeviceGetAttribute(&shared_per_sm, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, device);
    cuDeviceGetAttribute(&reserved, CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK, device);
    int blocks = least(32, 2048 / threads);
    if (shared) blocks = least(blocks, shared_per_sm / ((int)shared + reserved));
    if (image->registers && !emulating_hip)
        blocks = least(blocks, 65536 / ((image->registers + 7) / 8 * 8 * threads));
    return blocks;
}

CUresult check_cluster_size(const Image *image, const Attributes *attributes, CUdevice device) {
    bool has_large_clusters = devices[device].major == 9 || devices[device].major == 10;
    int largest = attributes->large_clusters && has_large_clusters ? 16 : 8;
    if (image->num_ctas <= largest) return CUDA_SUCCESS;
    return explain(CUDA_ERROR_INVALID_CLUSTER_SIZE, "%s: it needs clusters of %d blocks. An emulated %s runs %s.",
                   image->symbol, image->num_ctas, devices[device].arch,
                   has_large_clusters ? "8, or 16 for a kernel that opts in" : "8");
}

/* An SM holds fewer blocks when they belong to clusters. */
int resident_blocks(const Image *image, const Context *context, size_t shared) {
    int each = occupancy(image, context->device, image->threads, shared);
    if (image->num_ctas == 1) return sms_of(context) * each;
    return sms_of(context) * least(each, 8) / image->num_ctas * image->num_ctas;
}

CUresult cuOccupancyMaxActiveClusters(int *clusters, CUfunction handle, const CUlaunchConfig *config) {
    ENTER();
    VALID(clusters && config);
    Stream *stream;
    Context *context;
    Image *image;
    Attributes *attributes;
    TRY(find_stream(config->hStream, &stream, &context));
    TRY(find_kernel(handle, context, &image, &attributes));
    TRY(check_cluster_size(image, attributes, context->device));
    *clusters = resident_blocks(image, context, config->sharedMemBytes) / image->num_ctas;
    return CUDA_SUCCESS;
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction handle, int threads,
                                                     size_t shared) {
    ENTER();
    Context *context;
    Image *image;
    Attributes *attributes;
    TRY(current_context(&context));
    TRY(find_kernel(handle, context, &image, &attributes));
    VALID(blocks && threads > 0);
    bool fits = shared <= (size_t)attributes->shared_limit;
    *blocks = fits ? occupancy(image, context->device, threads, shared) : 0;
    return CUDA_SUCCESS;
}
