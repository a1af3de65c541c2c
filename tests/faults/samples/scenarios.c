/* program LIBRARY SCENARIO [NUMBER]. It aborts on what must never be, and prints the rest for the test to judge. */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "rig.h"

typedef enum { PLAIN, TUNED, DESCRIBED, COOPERATIVE, SCRATCH, TUNE, TUNE_SCRATCH, LOAD, UNLOAD, NUM_ACTIONS } action;

static const char *path;
static int32_t data[4] __attribute__((aligned(128)));

/* Device -1 is the null stream. */
static int act(action what, int device, int32_t value) {
    void *stream = device < 0 ? NULL : fake_stream(device);
    triton_aot_tensor source = {data, 2, 0, {1, 1 + value % 2}, {4, 1}}; /* two maps that evict each other */
    int32_t out __attribute__((aligned(16))) = 0;
    int status = what == PLAIN          ? ops.plain(stream, &out, value)
                 : what == TUNED        ? ops.tuned(stream, &out, value)
                 : what == DESCRIBED    ? ops.described(stream, &out, value, &source)
                 : what == COOPERATIVE  ? ops.cooperative(stream, &out, value)
                 : what == SCRATCH      ? ops.with_scratch(stream, &out, value, data)
                 : what == TUNE         ? ops.tuned_tune(stream, &out, value)
                 : what == TUNE_SCRATCH ? ops.with_scratch_tune(stream, &out, value, data)
                 : what == LOAD         ? ops.load()
                                        : ops.unload();
    CHECK(status != 0 || what >= LOAD || out == value);
    CHECK(fake_thread_is_undisturbed());
    return status;
}

static void must(action what, int device, int32_t value) {
    if (act(what, device, value) == 0) return;
    puts(ops.last_error());
    CHECK(!"the call works");
}

static const char *injected(void) { return fake.failed ? fake.failed : host.failed; }

/* Fails the first of something, then the second, and so on, each time in a fresh library.
 * Prints what was failed, and the status and message of the call that met it. */
static void sweep(long *fail_at, int keys) {
    static const struct {
        action what;
        int device;
    } steps[] = {{PLAIN, 1}, {PLAIN, -1}, {DESCRIBED, 1}, {COOPERATIVE, 1}, {SCRATCH, 1}, {TUNE_SCRATCH, -1},
                 {LOAD, 0},  {UNLOAD, 0}, {TUNE, 1},      {TUNED, 1},       {UNLOAD, 0}};
    for (long number = 1;; number++) {
        open_library(path);
        *fail_at = number;
        for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) {
            for (int key = 1; key <= (steps[i].what == TUNE ? keys : 1); key++) {
                bool met = injected();
                int status = act(steps[i].what, steps[i].device, key);
                if (injected() && !met)
                    printf("%s\t%d\t%s\n", injected(), status, status ? ops.last_error() : "");
                else
                    CHECK(status == 0);
                if (status != 0) must(steps[i].what, steps[i].device, key);
            }
        }
        *fail_at = 0;
        close_library();
        if (!injected()) return;
    }
}

static void once(void) {
    open_library(path);
    for (action what = PLAIN; what < NUM_ACTIONS; what++) {
        int status = act(what, 0, 1);
        printf("%d\t%s\n", status, status ? ops.last_error() : "");
    }
    close_library();
}

/* Prints the allocations and locks of the first launches, and of a thousand more of each kind. */
static void hot_path(void) {
    open_library(path);
    for (int round = 0; round < 2; round++) {
        host.allocations = host.locks = 0;
        if (round == 0) must(TUNE, 0, 1);
        for (int i = 0; i < (round ? 1000 : 3); i++) {
            for (action what = PLAIN; what <= SCRATCH; what++) must(what, i % 3 - 1, 1 + i);
        }
        printf("%ld %ld\n", host.allocations, host.locks);
    }
    close_library();
}

static pthread_barrier_t together;
static int calls_each;

static void *mix(void *given) {
    unsigned seed = (uintptr_t)given;
    pthread_barrier_wait(&together);
    for (int i = 0; i < calls_each; i++) {
        int choice = rand_r(&seed) % (NUM_ACTIONS + 10 * TUNE), device = rand_r(&seed) % 3 - 1;
        must(choice < NUM_ACTIONS ? choice : choice % TUNE, device, 1 + rand_r(&seed) % 100);
        if (i % 8 == 0) sched_yield(); /* so that threads interleave on few cores too */
    }
    return NULL;
}

static void threads(int count, int openings) {
    pthread_t all[count];
    calls_each = 3200 / count;
    pthread_barrier_init(&together, NULL, count);
    for (int opening = 0; opening < openings; opening++) {
        open_library(path);
        for (intptr_t i = 0; i < count; i++) CHECK(!pthread_create(&all[i], NULL, mix, (void *)(opening * count + i)));
        for (int i = 0; i < count; i++) pthread_join(all[i], NULL);
        close_library();
    }
    printf("%d\n", openings * count * calls_each);
}

static void *unload(void *unused) {
    must(UNLOAD, 0, 0);
    return NULL;
}

static int allocate_and_launch(void *unloader, void **memory, size_t size, size_t alignment, void *stream) {
    CHECK(!pthread_create(unloader, NULL, unload, NULL));
    while (!__atomic_load_n(&host.yields, __ATOMIC_RELAXED)) usleep(1000); /* until it waits for this call */
    CHECK(ops.plain(stream, data, 5) == 0 && data[0] == 5);
    return *memory = data, 0;
}

static int unload_and_allocate(void *status, void **memory, size_t size, size_t alignment, void *stream) {
    *(int *)status = ops.unload();
    return *memory = data, 0;
}

static void allocator_calls_back(void) {
    pthread_t unloader;
    int status = 0;
    triton_aot_allocator launching = {allocate_and_launch, NULL, &unloader}, unloading = {unload_and_allocate, NULL, &status};
    open_library(path);
    ops.aot_set_allocator(&launching);
    must(SCRATCH, 0, 1);
    pthread_join(unloader, NULL);
    ops.aot_set_allocator(&unloading);
    must(SCRATCH, 0, 1);
    printf("%d\t%s\n", status, ops.last_error());
    close_library();
}

static void *launch_for_ever(void *unused) {
    for (int key = 1;; key = key % 50 + 1) must(key == 1 ? TUNE : TUNED, 1, key);
    return NULL;
}

static void exit_beside_launches(void) {
    pthread_t thread;
    for (int i = 0; i < 4; i++) CHECK(!pthread_create(&thread, NULL, launch_for_ever, NULL) && !pthread_detach(thread));
    while (__atomic_load_n(&fake.calls, __ATOMIC_RELAXED) < 10000) usleep(1000);
    puts("leaving");
}

/* Prints the block size that tuning picks, first when the smaller is faster, then when the larger is. */
static void tuning(int microseconds) {
    open_library(path);
    fake.kernel_ms = microseconds / 1000.0f;
    for (fake.fast_threads = 32; fake.fast_threads <= 64; fake.fast_threads *= 2) {
        must(TUNE, 0, fake.fast_threads);
        fake.last_threads = 0;
        must(TUNED, 0, fake.fast_threads);
        printf("%u\n", fake.last_threads);
    }
    close_library();
}

static void exit_now(int signal) { exit(0); }
static void raise_a_signal(void) { raise(SIGUSR1); }
static void unload_at_exit(void) { printf("%d\n", ops.unload()); }

static void exit_in_a_signal_handler(bool then_unload) {
    if (then_unload) atexit(unload_at_exit);
    signal(SIGUSR1, exit_now);
    fake.during_launch = raise_a_signal;
    must(PLAIN, 0, 1);
    CHECK(!"the handler returns");
}

static bool holding, may_go_on;

static void hold(void) {
    __atomic_store_n(&holding, true, __ATOMIC_SEQ_CST);
    while (!__atomic_load_n(&may_go_on, __ATOMIC_SEQ_CST)) usleep(1000);
}

static void *launch_once(void *unused) {
    must(TUNED, 0, 1);
    return NULL;
}

/* Forks while one thread is held in the driver, and if asked, another waits to unload.
 * The child prints what its calls return, and exits. */
static void fork_during(void (**place)(void), bool unloading) {
    pthread_t launcher, unloader;
    int status;
    *place = hold;
    CHECK(!pthread_create(&launcher, NULL, launch_once, NULL));
    while (!__atomic_load_n(&holding, __ATOMIC_SEQ_CST)) usleep(1000);
    if (unloading) CHECK(!pthread_create(&unloader, NULL, unload, NULL));
    while (unloading && !__atomic_load_n(&host.yields, __ATOMIC_RELAXED)) usleep(1000);
    if (fork() == 0) {
        alarm(20);
        printf("%d\t%d\t", act(UNLOAD, 0, 0), act(LOAD, 0, 0));
        status = act(PLAIN, 0, 1);
        printf("%d\t%s\n", status, ops.last_error());
        exit(0);
    }
    CHECK(wait(&status) > 0 && status == 0);
    __atomic_store_n(&may_go_on, true, __ATOMIC_SEQ_CST);
    pthread_join(launcher, NULL);
    if (unloading) pthread_join(unloader, NULL);
}

static void fork_before_the_first_call(void) {
    int status;
    if (fork() == 0) exit(act(PLAIN, 0, 1));
    CHECK(wait(&status) > 0);
    printf("%d\n", status);
}

int main(int count, char **words) {
    int number = count > 3 ? atoi(words[3]) : 0;
    path = words[1];
#define SCENARIO(name, call) \
    if (strcmp(words[2], name) == 0) return call, 0;
    SCENARIO("driver-calls", sweep(&fake.fail_at, 1))
    SCENARIO("allocations", sweep(&host.fail_allocation, 20))
    SCENARIO("symbols", sweep(&host.fail_lookup, 1))
    SCENARIO("once", once())
    SCENARIO("hot-path", hot_path())
    SCENARIO("threads", threads(16, number))
    SCENARIO("many-threads", threads(160, number))
    SCENARIO("allocator", allocator_calls_back())
    SCENARIO("tuning", tuning(number))
    open_library(path);
    SCENARIO("exit", exit_beside_launches())
    SCENARIO("signal", exit_in_a_signal_handler(number))
    SCENARIO("fork-in-init", fork_during(&fake.during_init, false))
    SCENARIO("fork-in-load", fork_during(&fake.during_load, false))
    SCENARIO("fork-in-launch", fork_during(&fake.during_launch, number))
    SCENARIO("fork-first", fork_before_the_first_call())
    return 2;
}
