/* Device memory and streams through the driver alone, for programs built without a GPU toolkit.
 * Link TritonAOT::driver. Each function returns 0, the driver's code, or a TRITON_AOT_ERROR_*.
 * A stream is a CUstream or hipStream_t; NULL is the default stream of the thread's device. */
#ifndef TRITON_AOT_DRIVER_H
#define TRITON_AOT_DRIVER_H

#include "triton_aot_types.h"

#ifdef __cplusplus
extern "C" {
#endif

int triton_aot_device_count(int *count);
/* For this thread. A thread that has no context and never calls this uses device 0. */
int triton_aot_set_device(int device);
/* The name lives as long as the program. */
int triton_aot_device_name(int device, const char **name);

int triton_aot_malloc(void **memory, size_t size);
int triton_aot_free(void *memory);

/* These two wait for the stream, so the host memory is ready when they return. */
int triton_aot_copy_to_device(void *stream, void *to, const void *from, size_t size);
int triton_aot_copy_to_host(void *stream, void *to, const void *from, size_t size);
/* These two are only queued. */
int triton_aot_copy_on_device(void *stream, void *to, const void *from, size_t size);
int triton_aot_memset(void *stream, void *memory, int byte, size_t size);

int triton_aot_stream_create(void **stream);
int triton_aot_stream_destroy(void *stream);
int triton_aot_stream_synchronize(void *stream);
/* Waits for all work on the thread's device. */
int triton_aot_synchronize(void);

/* Work that this thread queues on the stream between the first two is captured, not run. The graph then runs it
 * at each launch, with the same arguments. The default stream cannot be captured. */
int triton_aot_graph_begin(void *stream);
int triton_aot_graph_end(void *stream, void **graph);
int triton_aot_graph_launch(void *stream, void *graph);
int triton_aot_graph_destroy(void *graph);

/* This thread's last failure of a function above, in words. */
const char *triton_aot_last_error(void);

#ifdef __cplusplus
}
#endif

#endif
