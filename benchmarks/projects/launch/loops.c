/* The timed loops of launch_cost.py. It is linked with --wrap=dlsym, to see the handles that the runtime gets. */
#include <string.h>
#include <time.h>

#include "idle.triton.h"
#include "ops.triton.h"

typedef int launch_function(void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *,
                            void **, void **);

void *last_handle;
int launches_do_nothing; /* set before the first call of `idle`, whose runtime then gets a launch that returns at once */
static launch_function *volatile real_launch;
static int (*real_get_kernel)(void **, void *, const char *);

static int get_kernel(void **kernel, void *library, const char *name) {
    int status = real_get_kernel(kernel, library, name);
    last_handle = *kernel;
    return status;
}

static int do_nothing(void) { return 0; }

void *__real_dlsym(void *library, const char *name);
void *__wrap_dlsym(void *library, const char *name) {
    void *symbol = __real_dlsym(library, name);
    if (strcmp(name, "cuLibraryGetKernel") == 0) return real_get_kernel = symbol, (void *)get_kernel;
    if (strcmp(name, "cuLaunchKernel") != 0) return symbol;
    real_launch = symbol;
    return launches_do_nothing ? (void *)do_nothing : symbol;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return 1e9 * (double)time.tv_sec + (double)time.tv_nsec;
}

static unsigned threads_together = 1, arrivals;

/* From now on each loop starts when this many threads have come to one. */
void start_together(unsigned threads) { threads_together = threads, arrivals = 0; }

/* It spins, since a thread that slept would wake long after the others had started. */
static void wait_for_other_threads(void) {
    unsigned goal = (__atomic_fetch_add(&arrivals, 1, __ATOMIC_SEQ_CST) / threads_together + 1) * threads_together;
    while (__atomic_load_n(&arrivals, __ATOMIC_SEQ_CST) < goal) {}
}

/* Nanoseconds for one launch, or -1 if any failed. */
#define TIMED(launch)                              \
    int failed = 0;                                \
    wait_for_other_threads();                      \
    double start = now();                          \
    for (int i = 0; i < count; i++) failed |= (launch); \
    return failed ? -1 : (now() - start) / count

double bare(int count, void *stream, void *handle, unsigned blocks, unsigned threads, unsigned shared, void **parameters) {
    TIMED(real_launch(handle, blocks, 1, 1, threads, 1, 1, shared, stream, parameters, NULL));
}

double tools(int count, void *stream, int (*add)(void *, float *, float *, float *, int32_t), float *x, int32_t n) {
    TIMED(add(stream, x, x, x, n));
}

double chain(int count, void *stream, float *x, int32_t n) {
    TIMED(i % 3 == 0   ? ops_layer_norm(stream, x, x, x, x, n, n, 1e-5f)
          : i % 3 == 1 ? ops_softmax(stream, x, x, n, n, n)
                       : ops_add(stream, x, x, x, n));
}

/* Shapes that the library has not seen lately. The kernel touches only the first 32 rows. */
static void vary(triton_aot_tensor *tensors) {
    for (int i = 0; i < 3; i++) tensors[i].shape[0]++;
}

#define LOOPS(prefix)                                                                                      \
    double prefix##_plain(int count, void *stream, float *x, int32_t n) { TIMED(prefix##_add(stream, x, x, x, n)); } \
    double prefix##_crowded(int count, void *stream, float *x, int32_t n) {                                \
        TIMED(prefix##_among_many(stream, x, x, x, n, TRITON_AOT_FP32));                                   \
    }                                                                                                      \
    double prefix##_estimating(int count, void *stream, float *x, int32_t *n, int32_t growth) {            \
        TIMED(prefix##_estimated(stream, x, x, x, *n += growth));                                          \
    }                                                                                                      \
    double prefix##_described(int count, void *stream, const triton_aot_tensor *tensors) {                 \
        TIMED(prefix##_multiply_tiles(stream, tensors, tensors + 1, tensors + 2, 32, 32, 32));             \
    }                                                                                                      \
    double prefix##_described_anew(int count, void *stream, triton_aot_tensor *tensors) {                  \
        TIMED((vary(tensors), prefix##_multiply_tiles(stream, tensors, tensors + 1, tensors + 2, 32, 32, 32))); \
    }                                                                                                      \
    double prefix##_with_scratch(int count, void *stream, void *x) { TIMED(prefix##_copy_on_device(stream, x, x, 32, 32)); }
LOOPS(ops)
LOOPS(idle)
