#include "fake_driver.h"

#undef NDEBUG
#include <assert.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "stub.h"

#define AS_INDEX(name, symbol, parameters) index_of_##name,
#define AS_TEXT(name, symbol, parameters) #symbol,
enum { TAOT_DRIVER_FUNCTIONS(AS_INDEX) };
static const char *const symbols[] = {TAOT_DRIVER_FUNCTIONS(AS_TEXT)};

enum { STREAM, MODULE, EVENT, GRAPH, GRAPH_INSTANCE, POOL, MEMORY };

/* On the heap, so that the sanitizers see a use after its destruction. */
typedef struct {
    char bytes[16]; /* all that memory really holds */
    int kind, device;
    bool capturing;
    double time;
} object;

fake_state fake;
static object streams[2] = {{.device = 0}, {.device = 1}};
static __thread int contexts[8], depth; /* each is a device plus 1, or 0 for none */
static __thread int capture_mode;
static __thread double now;
static __thread bool flushed; /* since the last launch */
static __thread unsigned jitter;
__thread int *fake_updated;

void *fake_stream(int device) { return &streams[device]; }
bool fake_thread_is_undisturbed(void) { return depth == 0 && contexts[0] <= 1 && capture_mode == 0; }
void fake_reset_thread(void) { contexts[0] = 0; }

/* A shared library's initialiser runs before libc has arranged for the destructors to run at exit. */
__attribute__((constructor)) static void load_before_main(void) {
    if (!getenv("LOAD_BEFORE_MAIN")) return;
    int (*load)(void) = dlsym(dlopen(getenv("LOAD_BEFORE_MAIN"), RTLD_NOW), "ops_load");
    assert(load() == 0);
}

static int outcome(int index) {
    if (__atomic_add_fetch(&fake.calls, 1, __ATOMIC_RELAXED) != fake.fail_at) return 0;
    fake.failed = symbols[index];
    return 999;
}

static int current_device(void) {
#ifndef TRITON_AOT_HIP
    assert(contexts[depth]);
#endif
    return contexts[depth] == 2;
}

static object *as(int kind, void *handle) {
    assert(((object *)handle)->kind == kind);
    return handle;
}

static int device_of(void *stream) { return stream ? as(STREAM, stream)->device : current_device(); }

static void make(int kind, void **handle) {
    *(object *)(*handle = malloc(sizeof(object))) = (object){.kind = kind, .device = current_device()};
    __atomic_fetch_add(&fake.live, 1, __ATOMIC_RELAXED);
}

static void destroy(int kind, void *handle) {
    free(as(kind, handle));
    __atomic_fetch_sub(&fake.live, 1, __ATOMIC_RELAXED);
}

static void call_if_set(void (*function)(void)) {
    if (function) function();
}

/* A kernel that neither follows a flush nor is replayed from a graph seems to take at least as long as the host needs
 * to queue it. Where a flush is possible, a warm cache favours the wrong kernel. */
static void take_time(void *stream, unsigned threads) {
    const bool is_fast = (threads == fake.fast_threads) == (flushed || fake.card_is_full);
    const float host_ms = 0.04f, kernel_ms = fake.kernel_ms * (is_fast ? 1 : 1.1f);
    if (fake.kernel_ms) fake.last_threads = threads;
    if (stream && as(STREAM, stream)->capturing)
        as(STREAM, stream)->time += fake.kernel_ms ? kernel_ms : 1;
    else if (flushed)
        now += fake.kernel_ms ? kernel_ms : 5;
    else
        now += kernel_ms > host_ms ? kernel_ms : host_ms;
    flushed = false;
}

static void fill(void *memory, int byte, size_t size) {
    if (size <= sizeof streams->bytes)
        memset(memory, byte, size);
    else
        as(MEMORY, memory), flushed = true, now += 0.08 + rand_r(&jitter) % 1000 * 1e-5;
}

static void run(void *function, void *stream, unsigned threads, void **parameters) {
    call_if_set(fake.during_launch);
    assert(as(MODULE, function)->device == device_of(stream));
    **(int **)parameters[0] = *(int *)parameters[1];
    if (fake_updated) assert(fake_updated[0]++ == 0 && fake_updated[1]++ == 7);
    take_time(stream, threads);
}

/* The one kernel with much shared memory has a descriptor, whose width follows from its second parameter. */
static void check_tensor_map(unsigned shared, void **parameters) {
    const unsigned char *map = shared >= 65536 ? parameters[2] : NULL;
    for (int i = 0; map && i < 128; i++) assert(map[i] >> 6 == 1 + *(int *)parameters[1] % 2);
}

/* A call that fails does nothing. One that undoes another takes effect even so, as no caller could make up for it. */
#define DOES(name, parameters, ...)               \
    static int fake_##name parameters {           \
        if (outcome(index_of_##name)) return 999; \
        __VA_ARGS__;                              \
        return 0;                                 \
    }
#define UNDOES(name, parameters, ...)    \
    static int fake_##name parameters {  \
        __VA_ARGS__;                     \
        return outcome(index_of_##name); \
    }
#define UNUSED(name) \
    static int fake_##name() { abort(); }
#define SHAPE unsigned x, unsigned y, unsigned z, unsigned threads, unsigned one, unsigned also_one, unsigned shared

DOES(init, (unsigned flags), call_if_set(fake.during_init))
DOES(driver_version, (int *version), *version = 13000)
DOES(device_count, (int *count), *count = 2)
DOES(get_device, (int *device), *device = current_device())
UNDOES(unload_module, (void *module), destroy(MODULE, module))
DOES(get_kernel, (void **kernel, void *module, const char *name), call_if_set(fake.during_load), *kernel = as(MODULE, module))
DOES(occupancy, (int *blocks, void *function, int threads, size_t shared), *blocks = 1)
DOES(launch, (void *function, SHAPE, void *stream, void **parameters, void **extra),
     check_tensor_map(shared, parameters), run(function, stream, threads, parameters))
DOES(create_stream, (void **stream, unsigned flags), make(STREAM, stream))
UNDOES(destroy_stream, (void *stream), assert(!as(STREAM, stream)->capturing), destroy(STREAM, stream))
DOES(synchronize_stream, (void *stream), assert(!stream || !as(STREAM, stream)->capturing))
DOES(is_capturing, (void *stream, int *capturing), *capturing = stream && as(STREAM, stream)->capturing)
DOES(begin_capture, (void *stream, int mode), as(STREAM, stream)->capturing = true, as(STREAM, stream)->time = 0)
DOES(instantiate_graph, (void **instance, void *graph, unsigned long long flags),
     make(GRAPH_INSTANCE, instance), as(GRAPH_INSTANCE, *instance)->time = as(GRAPH, graph)->time)
DOES(launch_graph, (void *instance, void *stream), now += as(GRAPH_INSTANCE, instance)->time)
UNDOES(destroy_graph_instance, (void *instance), destroy(GRAPH_INSTANCE, instance))
UNDOES(destroy_graph, (void *graph), destroy(GRAPH, graph))
DOES(create_event, (void **event, unsigned flags), make(EVENT, event))
DOES(record_event, (void *event, void *stream), as(EVENT, event)->time = (long)(now * 1000) / 1000.0) /* it steps by a microsecond */
DOES(synchronize_event, (void *event), as(EVENT, event))
DOES(elapsed_time, (float *time, void *start, void *stop), *time = as(EVENT, stop)->time - as(EVENT, start)->time)
UNDOES(destroy_event, (void *event), destroy(EVENT, event))
DOES(create_pool, (void **pool, const void *properties), make(POOL, pool))
DOES(set_pool_attribute, (void *pool, int attribute, void *value), as(POOL, pool))
UNDOES(destroy_pool, (void *pool), destroy(POOL, pool))
DOES(allocate_from_pool, (void **memory, size_t size, void *pool, void *stream),
     if (fake.card_is_full && size > 1 << 20) return 2;
     assert(as(POOL, pool)->device == device_of(stream)), make(MEMORY, memory), now += 20)
UNDOES(free_on_stream, (void *memory, void *stream), destroy(MEMORY, memory))
DOES(copy_on_device, (void *to, void *from, size_t size, void *stream), memcpy(to, from, size))
DOES(set_bytes, (void *memory, unsigned char byte, size_t size, void *stream), fill(memory, byte, size))
UNUSED(synchronize)
UNUSED(allocate)
UNUSED(free_memory)
UNUSED(copy_to_device)
UNUSED(copy_to_host)

static int fake_end_capture(void *stream, void **graph) {
    as(STREAM, stream)->capturing = false;
    if (outcome(index_of_end_capture)) return 999;
    make(GRAPH, graph);
    as(GRAPH, *graph)->time = as(STREAM, stream)->time;
    return 0;
}

static int fake_exchange_capture_mode(int *mode) {
    int status = outcome(index_of_exchange_capture_mode), before = capture_mode;
    if (status == 0 || *mode == 0) capture_mode = *mode, *mode = before;
    return status;
}

#ifdef TRITON_AOT_HIP
static const char *fake_error_name(int status) { return "INJECTED"; }
static const char *fake_error_string(int status) { return "as asked"; }
static int fake_take_error(void) { return 0; }
static int fake_stream_device(void *stream) { return outcome(index_of_stream_device) ? -1 : device_of(stream); }
DOES(device_properties, (taot_device_properties * all, int device), strcpy(all->gcnArchName, "gfx942:xnack-"))
DOES(device_attribute, (int *value, int attribute, int device), *value = 65536)
DOES(load_module, (void **module, const void *image), assert(!memcmp(image, "\177ELF", 4)), make(MODULE, module))
DOES(launch_cooperative, (void *function, SHAPE, void *stream, void **parameters), run(function, stream, threads, parameters))

static int fake_set_device(int device) {
    int status = outcome(index_of_set_device);
    if (status == 0 || device == 0) contexts[0] = device + 1;
    return status;
}
#else
static int fake_error_name(int status, const char **text) { return *text = "INJECTED", 0; }
static int fake_error_string(int status, const char **text) { return *text = "as asked", 0; }
DOES(device_name, (char *name, int size, int device), strcpy(name, "fake"))
DOES(device_attribute, (int *value, int attribute, int device),
     *value = attribute == TAOT_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR   ? 9
              : attribute == TAOT_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR ? 0
                                                                               : 227 * 1024)
DOES(retain_primary_context, (intptr_t * context, int device), *context = device + 1)
DOES(get_context, (intptr_t * context), *context = contexts[depth])
DOES(set_context, (intptr_t context), contexts[depth] = context)
DOES(push_context, (intptr_t context), contexts[++depth] = context)
UNDOES(pop_context, (intptr_t * context), assert(depth), *context = contexts[depth--])
DOES(stream_context, (void *stream, intptr_t *context), *context = device_of(stream) + 1)
DOES(stream_contexts, (void *stream, intptr_t *context, intptr_t *green),
     *context = device_of(stream) + 1, *green = device_of(stream) ? *context : 0)
DOES(stream_green_context, (void *stream, intptr_t *green), *green = device_of(stream) ? 2 : 0)
DOES(context_of_green, (intptr_t * context, intptr_t green), *context = green)
DOES(green_resource, (intptr_t green, taot_resource *resource, int type), resource->num_sms = 16)
DOES(cluster_occupancy, (int *clusters, void *function, const taot_launch_config *config), *clusters = 4)
DOES(load_module, (void **module, const void *image), assert(!memcmp(image, "\177ELF", 4)), make(MODULE, module))
DOES(kernel_function, (void **function, void *kernel), *function = as(MODULE, kernel))
DOES(get_kernel_attribute, (int *value, int attribute, void *kernel, int device), *value = 0)
DOES(set_kernel_attribute, (int attribute, int value, void *kernel, int device), as(MODULE, kernel))
DOES(set_cache_config, (void *kernel, int config, int device), as(MODULE, kernel))
DOES(launch_with_attributes, (const taot_launch_config *config, void *function, void **parameters, void **extra),
     run(function, config->stream, config->block[0], parameters))
DOES(encode_tensor_map, (void *map, int type, uint32_t rank, void *base, const uint64_t *shape),
     assert((uintptr_t)map % 64 == 0), memset(map, 64 * shape[0], 128))
#endif

#pragma GCC diagnostic ignored "-Wpragmas"
#pragma GCC diagnostic ignored "-Wattribute-alias"
#define EXPORT(name, symbol, parameters) int symbol parameters __attribute__((alias("fake_" #name)));
TAOT_DRIVER_FUNCTIONS(EXPORT)
