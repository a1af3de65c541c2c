/* The part of the CUDA driver that we use, declared here so that no toolkit is needed.
 * Handles and device pointers are void *, and enums are int. */
#include <stddef.h>
#include <stdint.h>

#define TAOT_DRIVER_NAME "the NVIDIA driver (CUDA 12.0 or later)"
#define TAOT_DRIVER_FILES "libcuda.so.1"

enum {
    TAOT_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16,
    TAOT_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
    TAOT_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76,
    TAOT_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97,
    TAOT_CU_DEV_RESOURCE_TYPE_SM = 1,
    TAOT_CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES = 1,
    TAOT_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8,
    TAOT_CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED = 14,
    TAOT_CU_FUNC_CACHE_PREFER_SHARED = 1,
    TAOT_CU_LAUNCH_ATTRIBUTE_COOPERATIVE = 2,
    TAOT_CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION = 4,
    TAOT_CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE = 5,
    TAOT_CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION = 6,
    TAOT_CU_CLUSTER_SCHEDULING_POLICY_SPREAD = 1,
    TAOT_CU_TENSOR_MAP_INTERLEAVE_NONE = 0,
    TAOT_CU_TENSOR_MAP_L2_PROMOTION_L2_128B = 2,
    TAOT_CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE = 0,
    TAOT_CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA = 1,
    TAOT_CUDA_ERROR_INVALID_CLUSTER_SIZE = 912
};

typedef struct {
    int id, padding;
    union {
        unsigned numbers[16];
        void *alignment;
    } value;
} taot_launch_attribute;

typedef struct {
    unsigned grid[3], block[3], shared;
    void *stream;
    taot_launch_attribute *attributes;
    unsigned num_attributes;
} taot_launch_config;

/* CUdevResource, of which we read one field. */
typedef struct {
    unsigned before[24], num_sms, after[11];
} __attribute__((aligned(8))) taot_resource;

/* X(our name, the driver's symbol, parameters) */
#define TAOT_REQUIRED_FUNCTIONS(X)                                                                      \
    X(driver_version, cuDriverGetVersion, (int *))                                                     \
    X(init, cuInit, (unsigned))                                                                        \
    X(error_name, cuGetErrorName, (int, const char **))                                                \
    X(error_string, cuGetErrorString, (int, const char **))                                            \
    X(device_count, cuDeviceGetCount, (int *))                                                         \
    X(device_name, cuDeviceGetName, (char *, int, int))                                                \
    X(device_attribute, cuDeviceGetAttribute, (int *, int, int))                                       \
    X(retain_primary_context, cuDevicePrimaryCtxRetain, (void **, int))                                \
    X(get_context, cuCtxGetCurrent, (void **))                                                         \
    X(set_context, cuCtxSetCurrent, (void *))                                                          \
    X(push_context, cuCtxPushCurrent_v2, (void *))                                                     \
    X(pop_context, cuCtxPopCurrent_v2, (void **))                                                      \
    X(get_device, cuCtxGetDevice, (int *))                                                             \
    X(synchronize, cuCtxSynchronize, (void))                                                           \
    X(stream_context, cuStreamGetCtx, (void *, void **))                                               \
    X(load_module, cuLibraryLoadData, (void **, const void *, int *, void **, unsigned, int *, void **, unsigned)) \
    X(unload_module, cuLibraryUnload, (void *))                                                        \
    X(get_kernel, cuLibraryGetKernel, (void **, void *, const char *))                                 \
    X(kernel_function, cuKernelGetFunction, (void **, void *))                                         \
    X(get_kernel_attribute, cuKernelGetAttribute, (int *, int, void *, int))                           \
    X(set_kernel_attribute, cuKernelSetAttribute, (int, int, void *, int))                             \
    X(set_cache_config, cuKernelSetCacheConfig, (void *, int, int))                                    \
    X(occupancy, cuOccupancyMaxActiveBlocksPerMultiprocessor, (int *, void *, int, size_t))            \
    X(cluster_occupancy, cuOccupancyMaxActiveClusters, (int *, void *, const taot_launch_config *))    \
    X(launch, cuLaunchKernel,                                                                          \
      (void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, void **, void **)) \
    X(launch_with_attributes, cuLaunchKernelEx, (const taot_launch_config *, void *, void **, void **)) \
    X(encode_tensor_map, cuTensorMapEncodeTiled,                                                       \
      (void *, int, uint32_t, void *, const uint64_t *, const uint64_t *, const uint32_t *, const uint32_t *, \
       int, int, int, int))                                                                            \
    X(create_stream, cuStreamCreate, (void **, unsigned))                                              \
    X(destroy_stream, cuStreamDestroy_v2, (void *))                                                    \
    X(synchronize_stream, cuStreamSynchronize, (void *))                                               \
    X(is_capturing, cuStreamIsCapturing, (void *, int *))                                              \
    X(begin_capture, cuStreamBeginCapture_v2, (void *, int))                                           \
    X(end_capture, cuStreamEndCapture, (void *, void **))                                              \
    X(exchange_capture_mode, cuThreadExchangeStreamCaptureMode, (int *))                               \
    X(instantiate_graph, cuGraphInstantiateWithFlags, (void **, void *, unsigned long long))           \
    X(launch_graph, cuGraphLaunch, (void *, void *))                                                   \
    X(destroy_graph_instance, cuGraphExecDestroy, (void *))                                            \
    X(destroy_graph, cuGraphDestroy, (void *))                                                         \
    X(create_event, cuEventCreate, (void **, unsigned))                                                \
    X(record_event, cuEventRecord, (void *, void *))                                                   \
    X(synchronize_event, cuEventSynchronize, (void *))                                                 \
    X(elapsed_time, cuEventElapsedTime, (float *, void *, void *))                                     \
    X(destroy_event, cuEventDestroy_v2, (void *))                                                      \
    X(create_pool, cuMemPoolCreate, (void **, const void *))                                           \
    X(set_pool_attribute, cuMemPoolSetAttribute, (void *, int, void *))                                \
    X(destroy_pool, cuMemPoolDestroy, (void *))                                                        \
    X(allocate_from_pool, cuMemAllocFromPoolAsync, (void **, size_t, void *, void *))                  \
    X(free_on_stream, cuMemFreeAsync, (void *, void *))                                                \
    X(allocate, cuMemAlloc_v2, (void **, size_t))                                                      \
    X(free_memory, cuMemFree_v2, (void *))                                                             \
    X(copy_to_device, cuMemcpyHtoDAsync_v2, (void *, const void *, size_t, void *))                    \
    X(copy_to_host, cuMemcpyDtoHAsync_v2, (void *, void *, size_t, void *))                            \
    X(copy_on_device, cuMemcpyDtoDAsync_v2, (void *, void *, size_t, void *))                          \
    X(set_bytes, cuMemsetD8Async, (void *, unsigned char, size_t, void *))

/* For green contexts, which came with CUDA 12.4 and 12.5. Each is NULL where the driver lacks it. */
#define TAOT_OPTIONAL_FUNCTIONS(X)                                                                     \
    X(stream_contexts, cuStreamGetCtx_v2, (void *, void **, void **))                                  \
    X(stream_green_context, cuStreamGetGreenCtx, (void *, void **))                                    \
    X(context_of_green, cuCtxFromGreenCtx, (void **, void *))                                          \
    X(green_resource, cuGreenCtxGetDevResource, (void *, taot_resource *, int))
