/* soak LAUNCHES CYCLES: launches from 8 threads, then loads and unloads over and over.
 * Prints a line of JSON for each of the two: what the kernels added up to, and how memory grew. */
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "ops.triton.h"
#include "triton_aot_driver.h"

enum { THREADS = 8, KINDS = 5, DATA_BYTES = 64 * 256 * 4 };

#define TRY(call, last_error)                       \
    do {                                            \
        if ((call) != 0) {                          \
            printf("%s: %s\n", #call, last_error()); \
            exit(1);                                \
        }                                           \
    } while (0)
#define OPS(call) TRY(call, ops_last_error)
#define GPU(call) TRY(call, triton_aot_last_error)

typedef struct {
    void *stream;
    int32_t *out;
    long launches, expected;
} worker;

typedef struct {
    long heap, resident, device;
    double seconds;
} usage;

static worker workers[THREADS];
static int32_t *zeros;

static void launch(worker *self, int kind, int32_t value) {
    triton_aot_tensor source = {zeros, 2, 0, {64, 256}, {256, 1}};
    if (kind == 0) OPS(ops_with_scratch(self->stream, self->out, value, zeros));
    if (kind == 1) OPS(ops_described(self->stream, self->out, value, &source));
    if (kind == 2) OPS(ops_cooperative(self->stream, self->out, value));
    if (kind == 3) OPS(ops_tuned(self->stream, self->out, value));
    if (kind >= 4) OPS(ops_plain(self->stream, self->out, value));
    self->expected += value;
}

static void *launch_many(void *given) {
    worker *self = given;
    for (long i = 0; i < self->launches; i++) launch(self, i % 32, 1 + i % 7);
    GPU(triton_aot_stream_synchronize(self->stream));
    return NULL;
}

static void launch_from_threads(long launches) {
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        workers[i].launches = launches / THREADS;
        if (pthread_create(&threads[i], NULL, launch_many, &workers[i])) abort();
    }
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
}

/* Nothing waits for the launches before their kernels are unloaded. */
static void *cycle(void *count) {
    for (long i = 0; i < *(long *)count; i++) {
        if (i % 2) OPS(ops_load());
        for (int kind = 0; kind < KINDS; kind++) launch(&workers[i % THREADS], kind, 1 + i % 7);
        OPS(ops_unload());
    }
    return NULL;
}

/* In a thread of its own, which makes its first calls with no context. */
static void load_and_unload(long cycles) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, cycle, &cycles)) abort();
    pthread_join(thread, NULL);
}

static usage measure(void) {
    int (*memory_info)(size_t *, size_t *) = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuMemGetInfo_v2");
    size_t free_bytes, total_bytes;
    long pages;
    struct timespec now;
    GPU(triton_aot_synchronize());
    FILE *status = fopen("/proc/self/statm", "r");
    if (memory_info(&free_bytes, &total_bytes) || fscanf(status, "%*d %ld", &pages) != 1) abort();
    fclose(status);
    clock_gettime(CLOCK_MONOTONIC, &now);
    struct mallinfo2 heap = mallinfo2();
    return (usage){heap.uordblks + heap.hblkhd, pages * getpagesize(), total_bytes - free_bytes,
                   now.tv_sec + now.tv_nsec * 1e-9};
}

/* A tenth runs first, so that the driver's own queues and caches are full before we measure. */
static void soak(const char *name, void (*work)(long), long count) {
    int wrong = 0;
    work(count / 10);
    usage before = measure();
    work(count);
    usage after = measure();
    for (worker *each = workers; each < workers + THREADS; each++) {
        int32_t total;
        GPU(triton_aot_copy_to_host(each->stream, &total, each->out, sizeof total));
        wrong += total != each->expected;
    }
    printf("{\"name\": \"%s\", \"wrong\": %d, \"heap\": %ld, \"resident\": %ld, \"device\": %ld, \"seconds\": %.1f}\n", name,
           wrong, after.heap - before.heap, after.resident - before.resident, after.device - before.device,
           after.seconds - before.seconds);
    fflush(stdout);
}

int main(int count, char **words) {
    if (count != 3) return 2;
    GPU(triton_aot_malloc((void **)&zeros, DATA_BYTES));
    GPU(triton_aot_memset(NULL, zeros, 0, DATA_BYTES));
    for (worker *each = workers; each < workers + THREADS; each++) {
        GPU(triton_aot_stream_create(&each->stream));
        GPU(triton_aot_malloc((void **)&each->out, sizeof *each->out));
        GPU(triton_aot_memset(NULL, each->out, 0, sizeof *each->out));
    }
    GPU(triton_aot_synchronize());
    soak("launches", launch_from_threads, atol(words[1]));
    soak("cycles", load_and_unload, atol(words[2]));
    return 0;
}
