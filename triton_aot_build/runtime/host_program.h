/* What a function's generated host program and the runtime share.
 *
 * A program picks a path, reserves its workspace and prepares every launch. The runtime launches them once
 * the program has returned 0.
 * The first failure stays in the run and makes the later steps do nothing, so a program tests no statuses. */
#ifndef TRITON_AOT_HOST_PROGRAM_H
#define TRITON_AOT_HOST_PROGRAM_H

#include "arithmetic.h"

#define TAOT_TEMPORARY_ALIGNMENT 256

typedef enum { TAOT_LAUNCHING, TAOT_TUNING, TAOT_DESCRIBING } taot_purpose;

typedef struct {
    taot_purpose purpose;
    triton_aot_tensor *results; /* these two are filled when describing, unless NULL */
    size_t *workspace_bytes;
    const triton_aot_allocator *allocator; /* for this call's workspace; NULL for the library's */
    int *dtypes;                           /* if not NULL, describing gives each result's triton_aot_dtype too */
} taot_request;

/* One call of a function, as far as its program sees it. */
typedef struct {
    taot_env env;
    taot_purpose purpose;
} taot_run;

typedef struct {
    const taot_kernel *dispatch;      /* the function's name, architectures and cases, as a kernel with no instances */
    int (*const *programs)(taot_run *); /* one for each of its cases */
    uint32_t most_launches, most_values, most_descriptors, most_parameters;
} taot_function;

/* Adds a part to the workspace, and gives its offset. */
static inline int64_t taot_reserve(taot_env *env, int64_t *workspace_bytes, int64_t bytes) {
    int64_t offset = *workspace_bytes;
    if (bytes < 0) return taot_fault(env, "gives a tensor a negative size");
    bytes = taot_add(env, bytes, TAOT_TEMPORARY_ALIGNMENT - 1) & -TAOT_TEMPORARY_ALIGNMENT;
    *workspace_bytes = taot_add(env, offset, bytes);
    return offset;
}

/* Python's int() of a float. */
static inline int64_t taot_truncate(taot_env *env, double a) {
    return a >= -9223372036854775808.0 && a < 9223372036854775808.0 ? (int64_t)a : taot_overflow(env);
}

/* Python raises where C would give an infinity or a NaN. */
static inline double taot_real_result(taot_env *env, double result, double a, double b) {
    if (!__builtin_isfinite(result) && __builtin_isfinite(a) && __builtin_isfinite(b))
        taot_fault(env, "takes a power, a root or a logarithm that has no finite value");
    return result;
}

static inline double taot_real_divide(taot_env *env, double a, double b) {
    return b == 0 ? (double)taot_fault(env, "divides by zero") : a / b;
}

static inline double taot_real_pow(taot_env *env, double a, double b) {
    return taot_real_result(env, __builtin_pow(a, b), a, b);
}

static inline double taot_real_sqrt(taot_env *env, double a) { return taot_real_result(env, __builtin_sqrt(a), a, 0); }
static inline double taot_real_exp(taot_env *env, double a) { return taot_real_result(env, __builtin_exp(a), a, 0); }
static inline double taot_real_log(taot_env *env, double a) { return taot_real_result(env, __builtin_log(a), a, 0); }
static inline double taot_real_log2(taot_env *env, double a) { return taot_real_result(env, __builtin_log2(a), a, 0); }

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(hidden)
int TAOT_NAME(call_function)(const taot_function *, void *stream, const taot_value *args, const taot_request *);

int TAOT_NAME(refuse)(taot_run *, int status, const char *message);
int TAOT_NAME(describe)(taot_run *, const triton_aot_tensor *results, const int *dtypes, size_t count, int64_t workspace_bytes);
/* Starts a path of that many launches, and gives the address of its workspace. */
uintptr_t TAOT_NAME(begin)(taot_run *, uint32_t launches, int64_t workspace_bytes);
/* Gives room for a launch's arguments, which stays until the call ends. */
taot_value *TAOT_NAME(room)(taot_run *, uint32_t count);
/* Picks the launch's variant and checks it. Gives the algo. */
int64_t TAOT_NAME(prepare)(taot_run *, uint32_t launch, const taot_kernel *, const taot_value *args);
/* For tuning: where the launches of a launch's pre_hook start, and memory that they write. */
void TAOT_NAME(note_hook)(taot_run *, uint32_t launch, uint32_t first_of_hook);
void TAOT_NAME(note_hook_store)(taot_run *, uint32_t launch, uintptr_t address, int64_t size);
#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#define TAOT_DESCRIPTOR_VALUES (sizeof(triton_aot_tensor) / sizeof(taot_value))

/* Gives a copy of a descriptor that stays until the call ends. */
static inline const triton_aot_tensor *taot_keep(taot_run *run, const triton_aot_tensor *descriptor) {
    return (const triton_aot_tensor *)memcpy(TAOT_NAME(room)(run, TAOT_DESCRIPTOR_VALUES), descriptor, sizeof *descriptor);
}

#endif
