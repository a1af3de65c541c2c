/* The timed loops of function_cost.py. `watched` is a second copy of the library, whose launches are noted instead of
 * made, so that the very same launches can be made bare. It is linked with --wrap=dlsym for that. */
#include <string.h>
#include <time.h>

#include "ops.triton.h"
#include "watched.triton.h"

enum { MOST_LAUNCHES = 128, MOST_PARAMETERS = 16, N = 1000 };

typedef int launch_function(void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *,
                            void **, void **);

static struct {
    void *handle, *parameters[MOST_PARAMETERS];
    unsigned grid[3], threads, shared;
    uint64_t values[MOST_PARAMETERS];
} launches[MOST_LAUNCHES];
static int num_launches;
static bool watching;
static launch_function *volatile real_launch;
static int (*parameter_info)(void *, size_t, size_t *, size_t *);

static int note_launch(void *handle, unsigned x, unsigned y, unsigned z, unsigned threads, unsigned unused_y,
                       unsigned unused_z, unsigned shared, void *stream, void **parameters, void **extra) {
    size_t offset, size;
    (void)unused_y, (void)unused_z, (void)stream, (void)extra;
    if (num_launches == MOST_LAUNCHES) return 1;
    __typeof__(*launches) *launch = &launches[num_launches++];
    launch->handle = handle, launch->threads = threads, launch->shared = shared;
    launch->grid[0] = x, launch->grid[1] = y, launch->grid[2] = z;
    for (size_t i = 0; i < MOST_PARAMETERS && parameter_info(handle, i, &offset, &size) == 0; i++)
        launch->parameters[i] = memcpy(&launch->values[i], parameters[i], size);
    return 0;
}

void *__real_dlsym(void *library, const char *name);
void *__wrap_dlsym(void *library, const char *name) {
    void *symbol = __real_dlsym(library, name);
    if (strcmp(name, "cuLaunchKernel") != 0) return symbol;
    real_launch = symbol;
    parameter_info = __real_dlsym(library, "cuKernelGetParamInfo");
    return watching ? (void *)note_launch : symbol;
}

static int give_context(void *context, void **memory, size_t size, size_t alignment, void *stream) {
    (void)size, (void)alignment, (void)stream;
    *memory = context;
    return 0;
}

static triton_aot_allocator fixed_block = {give_context, NULL, NULL};

/* NULL is for the built-in pool. */
void use_block(void *block) {
    if (block) fixed_block.context = block;
    ops_aot_set_allocator(block ? &fixed_block : NULL);
}

#define CALL(prefix)                                                       \
    (which == 0   ? prefix##_one(stream, x, x + 1024, N)                   \
     : which == 1 ? prefix##_two(stream, x, x + 1024, N)                   \
     : which == 2 ? prefix##_increase(stream, x + 2048, x, x + 1024, N)    \
                  : prefix##_many(stream, x, x + 1024, N))

/* Notes the launches of one call, and gives their number. */
int watch(int which, void *stream, float *x, void *block) {
    fixed_block.context = block;
    watched_aot_set_allocator(&fixed_block);
    watching = true, num_launches = 0;
    int status = CALL(watched);
    watching = false;
    return status ? -1 : num_launches;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return 1e6 * (double)time.tv_sec + 1e-3 * (double)time.tv_nsec;
}

/* These two give the microseconds of one call, or -1 if any failed. */

double bare(int count, void *stream) {
    int failed = 0;
    double start = now();
    for (int call = 0; call < count; call++) {
        for (__typeof__(*launches) *each = launches; each < launches + num_launches; each++)
            failed |= real_launch(each->handle, each->grid[0], each->grid[1], each->grid[2], each->threads, 1, 1,
                                  each->shared, stream, each->parameters, NULL);
    }
    return failed ? -1 : (now() - start) / count;
}

double ours(int count, void *stream, int which, float *x) {
    int failed = 0;
    double start = now();
    for (int call = 0; call < count; call++) failed |= CALL(ops);
    return failed ? -1 : (now() - start) / count;
}
