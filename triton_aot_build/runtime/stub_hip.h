/* The part of the HIP runtime that we use, declared here so that ROCm is not needed to build.
 * Handles and device pointers are void *, and enums are int. */
#include <stddef.h>
#include <stdint.h>

#define TAOT_DRIVER_NAME "the HIP runtime (ROCm 6.0 or later)"
#define TAOT_DRIVER_FILES "libamdhip64.so", "libamdhip64.so.7", "libamdhip64.so.6", "/opt/rocm/lib/libamdhip64.so"

enum { TAOT_hipDeviceAttributeMultiprocessorCount = 63, TAOT_hipDeviceAttributeMaxSharedMemoryPerBlock = 74 };

/* hipDeviceProp_tR0600, of which we read two fields. */
typedef struct {
    char name[256];
    uint64_t unused[113];
    char gcnArchName[256];
    uint64_t more_unused[7];
} taot_device_properties;

/* X(our name, the runtime's symbol, parameters). The two error functions return a string, not a status. */
#define TAOT_REQUIRED_FUNCTIONS(X)                                                                      \
    X(driver_version, hipDriverGetVersion, (int *))                                                    \
    X(init, hipInit, (unsigned))                                                                       \
    X(error_name, hipGetErrorName, (int))                                                              \
    X(error_string, hipGetErrorString, (int))                                                          \
    X(take_error, hipGetLastError, (void))                                                             \
    X(device_count, hipGetDeviceCount, (int *))                                                        \
    X(device_properties, hipGetDevicePropertiesR0600, (taot_device_properties *, int))                  \
    X(device_attribute, hipDeviceGetAttribute, (int *, int, int))                                      \
    X(get_device, hipGetDevice, (int *))                                                               \
    X(set_device, hipSetDevice, (int))                                                                 \
    X(synchronize, hipDeviceSynchronize, (void))                                                       \
    X(stream_device, hipGetStreamDeviceId, (void *))                                                   \
    X(load_module, hipModuleLoadData, (void **, const void *))                                         \
    X(unload_module, hipModuleUnload, (void *))                                                        \
    X(get_kernel, hipModuleGetFunction, (void **, void *, const char *))                               \
    X(occupancy, hipModuleOccupancyMaxActiveBlocksPerMultiprocessor, (int *, void *, int, size_t))     \
    X(launch, hipModuleLaunchKernel,                                                                   \
      (void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, void **, void **)) \
    X(launch_cooperative, hipModuleLaunchCooperativeKernel,                                            \
      (void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, void **)) \
    X(create_stream, hipStreamCreateWithFlags, (void **, unsigned))                                    \
    X(destroy_stream, hipStreamDestroy, (void *))                                                      \
    X(synchronize_stream, hipStreamSynchronize, (void *))                                              \
    X(is_capturing, hipStreamIsCapturing, (void *, int *))                                             \
    X(begin_capture, hipStreamBeginCapture, (void *, int))                                             \
    X(end_capture, hipStreamEndCapture, (void *, void **))                                             \
    X(exchange_capture_mode, hipThreadExchangeStreamCaptureMode, (int *))                              \
    X(instantiate_graph, hipGraphInstantiateWithFlags, (void **, void *, unsigned long long))          \
    X(launch_graph, hipGraphLaunch, (void *, void *))                                                  \
    X(destroy_graph_instance, hipGraphExecDestroy, (void *))                                           \
    X(destroy_graph, hipGraphDestroy, (void *))                                                        \
    X(create_event, hipEventCreateWithFlags, (void **, unsigned))                                      \
    X(record_event, hipEventRecord, (void *, void *))                                                  \
    X(synchronize_event, hipEventSynchronize, (void *))                                                \
    X(elapsed_time, hipEventElapsedTime, (float *, void *, void *))                                    \
    X(destroy_event, hipEventDestroy, (void *))                                                        \
    X(create_pool, hipMemPoolCreate, (void **, const void *))                                          \
    X(set_pool_attribute, hipMemPoolSetAttribute, (void *, int, void *))                               \
    X(destroy_pool, hipMemPoolDestroy, (void *))                                                       \
    X(allocate_from_pool, hipMallocFromPoolAsync, (void **, size_t, void *, void *))                   \
    X(free_on_stream, hipFreeAsync, (void *, void *))                                                  \
    X(allocate, hipMalloc, (void **, size_t))                                                          \
    X(free_memory, hipFree, (void *))                                                                  \
    X(copy_to_device, hipMemcpyHtoDAsync, (void *, const void *, size_t, void *))                      \
    X(copy_to_host, hipMemcpyDtoHAsync, (void *, void *, size_t, void *))                              \
    X(copy_on_device, hipMemcpyDtoDAsync, (void *, void *, size_t, void *))                            \
    X(set_bytes, hipMemsetD8Async, (void *, unsigned char, size_t, void *))

#define TAOT_OPTIONAL_FUNCTIONS(X)
