/* The library under test, opened at run time, and what it asks of libc. */
#include <stdio.h>
#include <stdlib.h>

#include "fake_driver.h"
#include "ops.triton.h"

#define CHECK(condition) ((condition) ? (void)0 : (printf("line %d: %s\n", __LINE__, #condition), fflush(stdout), abort()))

#ifndef LIBRARY_FUNCTIONS
#define LIBRARY_FUNCTIONS(X) \
    X(plain) X(tuned) X(tuned_tune) X(described) X(cooperative) X(with_scratch) X(with_scratch_tune) X(load) X(unload) \
    X(last_error) X(aot_set_allocator) X(aot_retune_tuned) X(aot_retune_in_place) X(aot_select_tuned) X(aot_save_tuning) \
    X(aot_load_tuning)
#endif
#define AS_FIELD(name) __typeof__(ops_##name) *name;
extern struct library { LIBRARY_FUNCTIONS(AS_FIELD) } ops;

extern struct host {
    long allocations, fail_allocation, live;
    long lookups, fail_lookup; /* of a driver's symbol */
    long locks, yields;
    const char *failed;
} host;

/* Gives a library in its first state, with the counts at zero. */
void open_library(const char *path);
/* Requires that the library is gone, and has left nothing on the host or in the driver. */
void close_library(void);
