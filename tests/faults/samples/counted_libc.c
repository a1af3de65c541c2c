#define _GNU_SOURCE
#include "counted_libc.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#define ADD(counter, amount) __atomic_add_fetch(&(counter), amount, __ATOMIC_RELAXED)

struct host host;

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
