/* program LIBRARY SCENARIO [NUMBER]. It aborts on what must never be, and prints the rest for the test to judge. */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "rig.h"

typedef enum {
    PLAIN, TUNED, DESCRIBED, COOPERATIVE, SCRATCH,
    TUNE, TUNE_SCRATCH, TUNE_IN_PLACE,
    LOAD, UNLOAD, SELECT, SAVE_TUNING, LOAD_TUNING,
    NUM_ACTIONS
} action;

static const char *path, *tuning_file;
static int32_t data[4] __attribute__((aligned(128)));

/* Whatever fails, the restored argument has had no launch but the last one. */
static int tune_in_place(void *stream, int32_t *out, int32_t value) {
    int32_t updated[2] = {5, 7};
    fake_updated = updated;
    int status = ops.aot_retune_in_place(stream, out, value, updated, updated + 1);
    fake_updated = NULL;
    bool launched = updated[0] == 1 && updated[1] == 8;
    CHECK(launched || (status != 0 && (updated[0] == 0 || updated[0] == 5) && updated[1] == 7));
    return status;
}

int act(int what, int device, int32_t value) {
    void *stream = device < 0 ? NULL : fake_stream(device);
    triton_aot_tensor source = {data, 2, 0, {1, 1 + value % 2}, {4, 1}}; /* two maps that evict each other */
    int32_t out __attribute__((aligned(16))) = 0;
    int algo = -1;
    int status = what == PLAIN          ? ops.plain(stream, &out, value)
                 : what == TUNED        ? ops.tuned(stream, &out, value)
                 : what == DESCRIBED    ? ops.described(stream, &out, value, &source)
                 : what == COOPERATIVE  ? ops.cooperative(stream, &out, value)
                 : what == SCRATCH      ? ops.with_scratch(stream, &out, value, data)
                 : what == TUNE         ? ops.tuned_tune(stream, &out, value)
                 : what == TUNE_SCRATCH ? ops.with_scratch_tune(stream, &out, value, data)
                 : what == TUNE_IN_PLACE ? tune_in_place(stream, &out, value)
                 : what == SELECT       ? ops.aot_select_tuned(stream, &out, value, &algo)
                 : what == SAVE_TUNING  ? ops.aot_save_tuning(tuning_file)
                 : what == LOAD_TUNING  ? ops.aot_load_tuning(tuning_file)
                 : what == LOAD         ? ops.load()
                                        : ops.unload();
    CHECK(status != 0 || out == (what >= LOAD ? 0 : value));
    CHECK(fake_thread_is_undisturbed());
    return status;
}

/* Fails the first of something, then the second, and so on, each time in a fresh library.
 * Prints what was failed, the status and message of the call that met it, and whether that was tuning. */
static void sweep(long *fail_at, int keys) {
    static const struct {
        action what;
        int device;
    } steps[] = {{PLAIN, 1}, {PLAIN, -1}, {DESCRIBED, 1}, {COOPERATIVE, 1}, {SCRATCH, 1}, {TUNE_SCRATCH, -1},
                 {LOAD, 0},  {UNLOAD, 0}, {SELECT, 1}, {TUNE_IN_PLACE, 0}, {TUNE, 1}, {TUNED, 1}, {UNLOAD, 0}};
    for (long number = 1;; number++) {
        open_library(path);
        *fail_at = number;
        for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) {
            for (int key = 1; key <= (steps[i].what == TUNE ? keys : 1); key++) {
                bool met = injected(), tunes = steps[i].what >= TUNE && steps[i].what < LOAD;
                fake.card_is_full = steps[i].what == TUNE;
                int status = act(steps[i].what, steps[i].device, key);
                if (injected() && !met)
                    printf("%s\t%d\t%s\t%d\n", injected(), status, status ? ops.last_error() : "", tunes);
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

/* Fails each allocation of loading `given`, then of saving to another file. Prints the status and message of the call
 * that met it, the algo of the key 1 after that call, and whether the other file is there. */
static void sweep_files(const char *given) {
    for (long number = 1;; number++) {
        open_library(path);
        remove(tuning_file);
        must(PLAIN, 0, 1);
        must(SELECT, 0, 1);
        CHECK(ops.load() == 0);
        host.fail_allocation = host.allocations + number;
        int status = ops.aot_load_tuning(given), algo = -1;
        if (status == 0) status = ops.aot_save_tuning(tuning_file);
        host.fail_allocation = 0;
        CHECK(ops.aot_select_tuned(NULL, data, 1, &algo) == 0);
        printf("%d\t%s\t%d\t%d\n", status, status ? ops.last_error() : "", algo, access(tuning_file, F_OK) == 0);
        close_library();
        if (!injected()) return;
    }
}

/* Fails each driver call of a library whose first call loads `given`, or saves. Prints the symbol, status and message,
 * whether the other file is there, and the algo of the key 1. The same call must then work. */
static void sweep_driver_in_files(const char *given, bool saving) {
    for (long number = 1;; number++) {
        int algo = -1;
        open_library(path);
        remove(tuning_file);
        fake.fail_at = number;
        int status = saving ? ops.aot_save_tuning(tuning_file) : ops.aot_load_tuning(given);
        fake.fail_at = 0;
        printf("%s\t%d\t%s\t", injected() ? injected() : "", status, status ? ops.last_error() : "");
        CHECK(ops.aot_select_tuned(NULL, data, 1, &algo) == 0);
        printf("%d\t%d\n", access(tuning_file, F_OK) == 0, algo);
        CHECK(ops.aot_load_tuning(given) == 0 && ops.aot_select_tuned(NULL, data, 1, &algo) == 0 && algo == 1);
        must(SAVE_TUNING, 0, 0);
        close_library();
        if (!injected()) return;
    }
}

/* For each file, in a fresh library: loads it, and saves what that gave beside it. Prints as sweep_files. */
static void load_files(int count, char **files) {
    for (int i = 0; i < count; i++) {
        char saved[4096];
        int algo = -1;
        open_library(path);
        int status = ops.aot_load_tuning(files[i]);
        CHECK(ops.aot_select_tuned(NULL, data, 1, &algo) == 0);
        printf("%d\t%s\t%d\n", status, status ? ops.last_error() : "", algo);
        snprintf(saved, sizeof saved, "%s.saved", files[i]);
        CHECK(ops.aot_save_tuning(saved) == 0);
        close_library();
    }
}

/* Algo 1 wins the keys from `first` on. It saves after each. */
static void save_keys(int first, int count) {
    open_library(path);
    fake.kernel_ms = 5, fake.fast_threads = 64;
    for (int key = first; key < first + count; key++) must(TUNE, 0, key), must(SAVE_TUNING, 0, 0);
    close_library();
}

/* With no room on the disk, as a limit on the size of files makes it. */
static void save_to_a_full_disk(void) {
    const struct rlimit small = {100, 100};
    open_library(path);
    must(TUNE, 0, 77);
    signal(SIGXFSZ, SIG_IGN);
    CHECK(setrlimit(RLIMIT_FSIZE, &small) == 0);
    int status = act(SAVE_TUNING, 0, 0);
    printf("%d\t%s\n", status, ops.last_error());
    close_library();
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
        int choice = rand_r(&seed) % (NUM_ACTIONS + 20 * TUNE), device = rand_r(&seed) % 3 - 1;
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
        must(SAVE_TUNING, 0, 0);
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
static void tuning(int microseconds, bool card_is_full) {
    open_library(path);
    fake.card_is_full = card_is_full;
    fake.kernel_ms = microseconds / 1000.0f;
    for (fake.fast_threads = 32; fake.fast_threads <= 64; fake.fast_threads *= 2) {
        CHECK(ops.aot_retune_tuned(NULL, data, 1) == 0 && !*ops.last_error());
        fake.last_threads = 0;
        must(TUNED, 0, 1);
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
    tuning_file = getenv("TUNING_FILE");
    SCENARIO("driver-calls", sweep(&fake.fail_at, 1))
    SCENARIO("allocations", sweep(&host.fail_allocation, 20))
    SCENARIO("symbols", sweep(&host.fail_lookup, 1))
    SCENARIO("once", once())
    SCENARIO("hot-path", hot_path())
    SCENARIO("threads", threads(16, number))
    SCENARIO("many-threads", threads(160, number))
    SCENARIO("allocator", allocator_calls_back())
    SCENARIO("tuning", tuning(number, false))
    SCENARIO("tuning-on-a-full-card", tuning(number, true))
    SCENARIO("file-allocations", sweep_files(words[3]))
    SCENARIO("load-driver-calls", sweep_driver_in_files(words[3], false))
    SCENARIO("save-driver-calls", sweep_driver_in_files(words[3], true))
    SCENARIO("load-files", load_files(count - 3, words + 3))
    SCENARIO("save-keys", save_keys(number, atoi(words[4])))
    SCENARIO("full-disk", save_to_a_full_disk())
    open_library(path);
    SCENARIO("exit", exit_beside_launches())
    SCENARIO("signal", exit_in_a_signal_handler(number))
    SCENARIO("fork-in-init", fork_during(&fake.during_init, false))
    SCENARIO("fork-in-load", fork_during(&fake.during_load, false))
    SCENARIO("fork-in-launch", fork_during(&fake.during_launch, number))
    SCENARIO("fork-first", fork_before_the_first_call())
    return 2;
}
