/* What the parts of the stand-in driver share. One lock, taken by ENTER, guards all of it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "constants.h"
#include "declarations.h"

#pragma GCC visibility push(hidden)

enum {
    HIGHEST_PRIORITY = -5, /* of a stream; the lowest is 0 */
    MAX_DEVICES = 16,
    MAX_CONTEXTS = 256,
    SM_COUNT = 4, /* few, so that persistent kernels loop */
    DEFAULT_SHARED = 48 * 1024,
};
#define MEMORY_SIZE ((size_t)16 << 30)

#define TRY(call)                        \
    do {                                 \
        CUresult try_status_ = (call);   \
        if (try_status_) return try_status_; \
    } while (0)
#define REQUIRE(condition, status)       \
    do {                                 \
        if (!(condition)) return status; \
    } while (0)
#define VALID(condition) REQUIRE(condition, CUDA_ERROR_INVALID_VALUE)

/* calls.c */
typedef enum { NEEDS_NOTHING, NEEDS_INIT } Needs;
CUresult enter(const char *name, Needs needs);
void leave(const CUresult *unused);
#define ENTER_AS(name, needs)                                              \
    __attribute__((cleanup(leave))) CUresult entered = enter(name, needs); \
    TRY(entered)
#define ENTER() ENTER_AS(__func__, NEEDS_INIT)
/* Prints why the call in progress fails, and returns `status`. */
CUresult explain(CUresult status, const char *format, ...) __attribute__((format(printf, 2, 3)));
int unsupported(const char *name);
bool called_through_hip(void);
void *allocate_zeroed(size_t size);

/* handles.c: a handle is never reused, so a stale one is always noticed. */
typedef enum { LIBRARY, MODULE, STREAM, EVENT, POOL, GRAPH, GRAPH_EXEC, KERNEL, FUNCTION, NODE, KINDS } Kind;
typedef struct Context Context;
typedef struct {
    Kind kind;
    void *handle;
    Context *context; /* that takes the object with it, if any */
} Object;
void *create_object(Kind kind, size_t size, Context *context);
void *find_object(Kind kind, const void *handle);
void *next_object(Kind kind, size_t *cursor);
void destroy_object(void *object);

/* The start of the shared memory, where the emulate command reads it however the program ends. */
typedef struct {
    int64_t calls, allocations, objects[KINDS];
} Counts;
extern Counts *counts;

/* devices.c */
typedef struct {
    char arch[16];
    int major, minor, warp_size, shared_limit;
} Device;
extern Device devices[MAX_DEVICES];
extern int device_count;
int driver_version(void);
extern bool emulating_hip, initialized;
#define VALID_DEVICE(device) REQUIRE((device) >= 0 && (device) < device_count, CUDA_ERROR_INVALID_DEVICE)

/* contexts.c */
struct Context {
    CUdevice device;
    bool alive;
    int references;
    CUresult fault; /* of a kernel; every call returns it until the context is reset */
    Context *primary; /* of a green context, else NULL */
    int sm_count;     /* of a green context */
};
static inline int sms_of(const Context *context) { return context->primary ? context->sm_count : SM_COUNT; }
Context *find_context(const void *handle);
CUresult create_context(CUdevice device, Context **context);
void end_context(Context *context);
CUresult current_context(Context **context);
CUresult use_primary_context(CUdevice device);
CUresult start_runtime(void); /* gives the thread a context, as a runtime does on each call */

/* memory.c */
typedef struct Allocation {
    struct Allocation *next;
    CUdeviceptr address;
    size_t size;
    CUdevice device;
    Context *context;
    bool host_visible, managed;
    char *registered; /* the host memory that this is the device's address of, if any */
    bool live;     /* false while a graph merely holds the address */
    bool in_graph; /* the address outlives each free */
    CUmemoryPool pool;
} Allocation;
CUresult open_memory(int *descriptor, CUdeviceptr *base);
CUresult reserve_from(CUdeviceptr address, size_t size, CUdevice device, Allocation **allocation);
CUresult reserve(size_t size, CUdevice device, Allocation **allocation);
void make_live(Allocation *allocation);
void release(Allocation *allocation);
void release_memory_of(const Context *context);
Allocation *allocation_at(CUdeviceptr address);
bool zero_sparsely(CUdeviceptr address, size_t size);
bool is_device_address(CUdeviceptr address);
CUresult device_bytes(CUdeviceptr address, size_t size, char **bytes);
void describe_allocations(FILE *request);
char *bytes_in_file(const Allocation *allocation);

/* registered_memory.c */
typedef struct Registration {
    struct Registration *next;
    char *host;
    size_t size;
    Context *context;
    Allocation *mapping; /* once the program has asked for a device pointer */
    char *before;        /* during a launch, what the host's bytes were at its start */
} Registration;
Registration *registration_at(const void *host);
void unregister_memory_of(const Context *context);
void mirror_registered_memory(void);
void write_back_registered_memory(void);

/* modules.c */
typedef struct {
    long id; /* the emulate command's number for it */
    int threads, num_ctas, registers, parameter_count;
    int *parameter_sizes;
    CUresult fit[MAX_DEVICES];
    char *symbol;
} Image;
typedef struct {
    int shared_limit;
    bool large_clusters;
} Attributes;
typedef struct {
    Object object;
    Image *image;
    Attributes attributes[MAX_DEVICES];
} Kernel;
/* The CUkernel or CUfunction `handle`, if it can run in `context`. */
CUresult find_kernel(const void *handle, Context *context, Image **image, Attributes **attributes);
CUresult check_fit(const Image *image, CUdevice device);
void unload_modules_of(const Context *context);

/* attributes.c */
int occupancy(const Image *image, CUdevice device, int threads, size_t shared);
CUresult check_cluster_size(const Image *image, const Attributes *attributes, CUdevice device);
int resident_blocks(const Image *image, const Context *context, size_t shared);

/* streams.c: work runs as it is submitted, unless its stream is capturing. */
typedef struct {
    enum { LAUNCH, COPY, FILL, ALLOCATE, FREE, HOST_CALL } kind;
    Context *context;
    CUdeviceptr to, from;
    size_t size; /* of one row */
    size_t rows, to_pitch, from_pitch;
    uint32_t pattern, pattern_size;
    Allocation *allocation;
    CUhostFn function;
    void *kernel;
    char *request; /* of a launch: JSON fields, owned by the work */
    uint64_t blocks;
    bool cooperative;
} Work;
typedef struct Recording Recording;
typedef struct Dependency Dependency;
typedef struct {
    Object object;
    unsigned flags;
    int priority;
    bool made_by_green_context;
    Recording *capture;
    const Dependency *dependencies; /* of the next work that it captures */
    size_t unjoined; /* how much had been captured at its last work that no other stream waits for */
} Stream;
static inline int clamped_priority(int priority) {
    return priority > 0 ? 0 : priority < HIGHEST_PRIORITY ? HIGHEST_PRIORITY : priority;
}
extern uint64_t clock_microseconds;
extern uint64_t waits; /* how often the program has waited for work, or queued work that is no launch */
CUresult find_stream(CUstream handle, Stream **stream, Context **context); /* NULL for a default one */
CUresult submit(CUstream stream, Work work);
CUresult perform(const Work *work, CUstream stream);
CUresult perform_copy(const Work *work);
CUresult perform_fill(const Work *work);
CUresult perform_launch(const Work *work, CUstream stream);

/* graphs.c */
CUresult capture_work(Stream *stream, Work work);
CUresult break_capture(Stream *stream);
CUresult check_default_stream(const Context *context);
CUresult check_unsafe_call(void);
void abandon_capture(Stream *stream);
typedef struct {
    uint64_t capture; /* 0 if there was none */
    CUstream stream;
    size_t position;
    const Dependency *dependencies;
} Mark;
Mark mark_capture(Stream *stream);
CUresult wait_for_mark(Stream *stream, Mark mark);

/* link.c: requests to the emulate command. A reply is a status, then words. */
CUresult connect_to_emulator(void);
CUresult ask(int descriptor, char **words, const char *format, ...) __attribute__((format(printf, 3, 4)));

/* runtime_api.c */
extern _Thread_local int last_runtime_error;
int remember(CUresult status);

/* hip_devices.c */
CUresult describe_hip_device(void *properties, int device);
CUresult get_hip_attribute(int *value, int attribute, int device);

/* Generated by library.py. Each table ends with a NULL name. */
typedef struct {
    int code;
    const char *name, *words;
} ErrorName;
extern const ErrorName driver_errors[], cuda_errors[], hip_errors[];
typedef struct {
    const char *name, *symbol;
} Versioned;
extern const Versioned versioned_calls[];
const ErrorName *find_error(const ErrorName *table, int code);

#pragma GCC visibility pop
