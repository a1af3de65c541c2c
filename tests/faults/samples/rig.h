/* The library under test, opened at run time, and what all scenarios share. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "counted_libc.h"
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

/* Gives a library in its first state, with the counts at zero. */
void open_library(const char *path);
/* Requires that the library is gone, and has left nothing on the host or in the driver. */
void close_library(void);

/* Each scenarios.c defines this: it makes one call, and checks the result. Device -1 is the null stream. */
int act(int action, int device, int32_t value);
/* Requires that the call works. */
void must(int action, int device, int32_t value);
/* The symbol that was made to fail since the library was opened, or NULL. */
const char *injected(void);

/* In main, runs `call` if the command line names it. */
#define SCENARIO(name, call) \
    if (strcmp(words[2], name) == 0) return call, 0;
