/* TritonAOT::driver: the stub, offered to programs. */
#include "include/triton_aot_driver.h"

#include "errors.c"

#include "driver.c"

/* Returns the result of one step taken in the stream's context. */
#define RETURN_IN_CONTEXT(stream, step)          \
    taot_scope scope;                             \
    TAOT_TRY(open_driver());                      \
    TAOT_TRY(enter_stream((stream), &scope));     \
    return leave_stream(&scope, (step))

static int check_device(int device) {
    TAOT_TRY(open_driver());
    if (device >= 0 && device < num_devices) return 0;
    int status = fail(TRITON_AOT_ERROR_INVALID_ARGUMENT, "there is no device %d", device);
    append(&last_error, "; the driver shows %d.", num_devices);
    return status;
}

static int then_wait(void *stream, int status) { return status ? status : TAOT_DRIVER(synchronize_stream, (stream)); }

int triton_aot_device_count(int *count) {
    *count = 0;
    TAOT_TRY(open_driver());
    *count = num_devices;
    return 0;
}

int triton_aot_set_device(int device) {
    TAOT_TRY(check_device(device));
    return use_device(device);
}

int triton_aot_device_name(int device, const char **name) {
    TAOT_TRY(check_device(device));
    *name = devices[device].name;
    return 0;
}

int triton_aot_malloc(void **memory, size_t size) {
    *memory = NULL;
    RETURN_IN_CONTEXT(NULL, size ? TAOT_DRIVER(allocate, (memory, size)) : 0);
}

int triton_aot_free(void *memory) {
    if (!memory) return 0;
    RETURN_IN_CONTEXT(NULL, TAOT_DRIVER(free_memory, (memory)));
}

int triton_aot_copy_to_device(void *stream, void *to, const void *from, size_t size) {
    RETURN_IN_CONTEXT(stream, then_wait(stream, size ? TAOT_DRIVER(copy_to_device, (to, from, size, stream)) : 0));
}

int triton_aot_copy_to_host(void *stream, void *to, const void *from, size_t size) {
    RETURN_IN_CONTEXT(stream, then_wait(stream, size ? TAOT_DRIVER(copy_to_host, (to, (void *)from, size, stream)) : 0));
}

int triton_aot_copy_on_device(void *stream, void *to, const void *from, size_t size) {
    RETURN_IN_CONTEXT(stream, size ? TAOT_DRIVER(copy_on_device, (to, (void *)from, size, stream)) : 0);
}

int triton_aot_memset(void *stream, void *memory, int byte, size_t size) {
    RETURN_IN_CONTEXT(stream, size ? TAOT_DRIVER(set_bytes, (memory, (unsigned char)byte, size, stream)) : 0);
}

int triton_aot_stream_create(void **stream) { RETURN_IN_CONTEXT(NULL, TAOT_DRIVER(create_stream, (stream, 0))); }

int triton_aot_stream_destroy(void *stream) { RETURN_IN_CONTEXT(stream, TAOT_DRIVER(destroy_stream, (stream))); }

int triton_aot_stream_synchronize(void *stream) { RETURN_IN_CONTEXT(stream, then_wait(stream, 0)); }

int triton_aot_synchronize(void) { RETURN_IN_CONTEXT(NULL, TAOT_DRIVER(synchronize, ())); }

int triton_aot_graph_begin(void *stream) {
    RETURN_IN_CONTEXT(stream, TAOT_DRIVER(begin_capture, (stream, TAOT_CAPTURE_MODE_RELAXED)));
}

static int end_graph(void *stream, void **instance) {
    void *graph = NULL;
    TAOT_TRY(TAOT_DRIVER(end_capture, (stream, &graph)));
    int status = TAOT_DRIVER(instantiate_graph, (instance, graph, 0));
    driver.destroy_graph(graph);
    return status;
}

int triton_aot_graph_end(void *stream, void **graph) {
    *graph = NULL;
    RETURN_IN_CONTEXT(stream, end_graph(stream, graph));
}

int triton_aot_graph_launch(void *stream, void *graph) { RETURN_IN_CONTEXT(stream, TAOT_DRIVER(launch_graph, (graph, stream))); }

int triton_aot_graph_destroy(void *graph) {
    if (!graph) return 0;
    RETURN_IN_CONTEXT(NULL, TAOT_DRIVER(destroy_graph_instance, (graph)));
}

const char *triton_aot_last_error(void) { return last_error.text; }
