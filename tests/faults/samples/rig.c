#define _GNU_SOURCE
#include "rig.h"

#include <dlfcn.h>
#include <pthread.h>

#define ADD(counter, amount) __atomic_add_fetch(&(counter), amount, __ATOMIC_RELAXED)

struct library ops;
struct host host;
static void *handle;
static const char *opened;

void open_library(const char *path) {
    CHECK(handle = dlopen(opened = path, RTLD_NOW));
#define LOOK_UP(name) CHECK(ops.name = dlsym(handle, "ops_" #name));
    LIBRARY_FUNCTIONS(LOOK_UP)
    host = (struct host){0};
    fake = (fake_state){0};
    fake_reset_thread();
}

void close_library(void) {
    CHECK(dlclose(handle) == 0 && !dlopen(opened, RTLD_NOW | RTLD_NOLOAD));
    CHECK(host.live == 0);
    CHECK(fake.live == 0);
}

/* The library is linked with --wrap, so its calls come here. */

void *__wrap_calloc(size_t count, size_t size) {
    if (ADD(host.allocations, 1) == host.fail_allocation) return host.failed = "calloc", NULL;
    ADD(host.live, 1);
    return calloc(count, size);
}

void __wrap_free(void *memory) {
    ADD(host.live, memory ? -1 : 0);
    free(memory);
}

void *__wrap_dlsym(void *file, const char *symbol) {
    if (ADD(host.lookups, 1) == host.fail_lookup) return host.failed = symbol, NULL;
    return dlsym(file, symbol);
}

int __wrap_sched_yield(void) {
    ADD(host.yields, 1);
    return sched_yield();
}

int __wrap_pthread_mutex_lock(pthread_mutex_t *lock) {
    ADD(host.locks, 1);
    return pthread_mutex_lock(lock);
}
