/* program LIBRARY SCENARIO. It aborts on what must never be, and prints the rest for the test to judge. */
#define _GNU_SOURCE
#include <pthread.h>

#include "rig.h"

typedef enum { CALL, TUNE, SHAPES, LONG_CALL, UNLOAD, NUM_ACTIONS } action;

static const char *path;

int act(int what, int device, int32_t value) {
    void *stream = device < 0 ? NULL : fake_stream(device);
    int32_t marker __attribute__((aligned(16))) = 0, out = 0;
    size_t bytes = 0;
    int status = what == CALL        ? ops.brief(stream, &marker, value, &out)
                 : what == TUNE      ? ops.brief_tune(stream, &marker, value, &out)
                 : what == SHAPES    ? ops.aot_shapes_brief(&marker, value, NULL, &bytes)
                 : what == LONG_CALL ? ops.lengthy(stream, &marker, value, &out)
                                     : ops.unload();
    CHECK(status != 0 || what == UNLOAD || (what == SHAPES ? bytes == 256 : out == value && marker == value));
    CHECK(fake_thread_is_undisturbed());
    return status;
}

/* Fails the first of something, then the second, and so on, each time in a fresh library.
 * Prints what was failed, and the status and message of the call that met it. */
static void sweep(long *fail_at, action last) {
    for (long number = 1;; number++) {
        open_library(path);
        *fail_at = number;
        for (action what = CALL; what <= last; what++) {
            bool met = injected();
            int status = act(what, what == SHAPES ? -1 : 1, 5);
            if (injected() && !met)
                printf("%s\t%d\t%s\n", injected(), status, status ? ops.last_error() : "");
            else
                CHECK(status == 0);
            if (status != 0) must(what, 1, 5);
        }
        *fail_at = 0;
        close_library();
        if (!injected()) return;
    }
}

/* Prints the host allocations and locks of the first call, and of a thousand more. */
static void hot_path(void) {
    open_library(path);
    for (int round = 0; round < 2; round++) {
        host.allocations = host.locks = 0;
        for (int i = 0; i < (round ? 1000 : 1); i++) must(CALL, 0, 1 + i);
        printf("%ld\t%ld\n", host.allocations, host.locks);
    }
    close_library();
}

static void *mix(void *given) {
    unsigned seed = (uintptr_t)given;
    for (int i = 0; i < 100; i++) {
        must(rand_r(&seed) % NUM_ACTIONS, rand_r(&seed) % 3 - 1, 1 + rand_r(&seed) % 20);
        sched_yield();
    }
    return NULL;
}

static void threads(void) {
    pthread_t all[8];
    open_library(path);
    for (intptr_t i = 0; i < 8; i++) CHECK(!pthread_create(&all[i], NULL, mix, (void *)i));
    for (int i = 0; i < 8; i++) pthread_join(all[i], NULL);
    close_library();
    puts("done");
}

int main(int count, char **words) {
    path = words[1];
    SCENARIO("driver-calls", sweep(&fake.fail_at, SHAPES))
    SCENARIO("allocations", sweep(&host.fail_allocation, LONG_CALL))
    SCENARIO("hot-path", hot_path())
    SCENARIO("threads", threads())
    return 2;
}
