/* The whole runtime as one translation unit, so that all but its entry points can be static.
 * The file that includes this one defines TAOT_PREFIX, and TRITON_AOT_HIP for AMD. */
#include "estimate.h"
#include "host_program.h"
#include "call.h"

/* A library whose kernels have none of these compiles sooner without their code. */
#ifndef TAOT_USES_DESCRIPTORS
#define TAOT_USES_DESCRIPTORS 1
#endif
#ifndef TAOT_USES_ESTIMATES
#define TAOT_USES_ESTIMATES 1
#endif

/* For code that no ordinary call runs, since optimising it fully would slow every small build. */
#ifdef __clang__
#define TAOT_BEGIN_RARELY_RUN
#define TAOT_END_RARELY_RUN
#else
#define TAOT_BEGIN_RARELY_RUN _Pragma("GCC push_options") _Pragma("GCC optimize(\"Og\")")
#define TAOT_END_RARELY_RUN _Pragma("GCC pop_options")
#endif

/* Each file may use those above it. */
#include "errors.c"

#include "driver.c"
typedef char tables_cover_every_device[TAOT_COUNT(devices) == TAOT_MAX_DEVICES ? 1 : -1];
#ifdef TRITON_AOT_HIP
#include "kernels_hip.c"
#else
#include "kernels_cuda.c"
#include "tensor_maps.c"
#endif
#include "gate.c"
#include "inflate.c"
#include "loading.c"

#include "descriptors.c"
#include "dispatch.c"
#include "scratch.c"

TAOT_BEGIN_RARELY_RUN
#include "explain.c"
#include "constants.c"
TAOT_END_RARELY_RUN

#include "launch.c"
#include "estimate.c"
#include "tuned.c"
#include "preference.c"
#include "files.c"

TAOT_BEGIN_RARELY_RUN
#include "recording.c"
#include "tuning_memory.c"
#include "tuning.c"
#include "tuning_format.c"
#include "saved_tuning.c"
TAOT_END_RARELY_RUN

TAOT_COLD static int blame(const char *name, int status) {
    const taot_text cause = last_error;
    return fail(status, "%s: %s", name, cause.text);
}

TAOT_COLD static int find_build(taot_call *call) {
    call->build = build_for(call->kernel, &devices[call->device]);
    /* While recording, every call takes the way of a first call. Otherwise a launch would need a test of its own. */
    if (!is_recording()) TAOT_STORE(call->kernel->state->on[call->device].build, call->build);
    return call->build ? 0 : explain_no_build(call);
}

/* What runs if a winner cannot: the estimate's algo, or the first that fits. */
static bool pick_without_winner(taot_call *call, taot_pick *pick) {
    call->env.fault = NULL;
    return pick_among(call, instances_of(call, estimated_algo(call)), pick);
}

__attribute__((noinline)) static int pick_another(taot_call *call, int64_t algo, taot_pick *pick) {
    if (algo == TAOT_ANY_ALGO && pick_without_winner(call, pick)) return 0;
    call->env.fault = NULL;
    return pick_among(call, instances_of(call, algo), pick) ? 0 : explain_no_pick(call, algo);
}

/* With `picked`, it only checks the launch, and notes the algo there. */
static inline int run_pick(taot_call *call, const taot_pick *pick, int *picked) {
    if (!picked) return launch_pick(call, pick);
    TAOT_TRY(check_pick(call, pick));
    *picked = pick->instance->algo;
    return 0;
}

/* A winner at another key may not launch at this one, and not every stream runs large clusters. */
TAOT_COLD static int run_another(taot_call *call, taot_pick failed, int status, int *picked) {
    taot_pick pick = failed;
    if (is_the_algos_fault(status) && pick_without_winner(call, &pick) && pick.instance != failed.instance)
        status = run_pick(call, &pick, picked);
    while (cluster_was_refused(status)) {
        call->refused_cluster = call->kernel->binaries[pick.variant->binary].num_ctas;
        if (!pick_among(call, call->selected->instances, &pick)) break;
        status = run_pick(call, &pick, picked);
    }
    if (status == 0) record_call(call, pick.instance->algo, pick.instance);
    return status;
}

static inline bool is_tuning(int64_t algo) { return algo == TAOT_TUNE || algo == TAOT_RETUNE; }

static inline int pick_in_build(taot_call *call, int64_t algo, taot_pick *pick) {
    if (TAOT_USES_DESCRIPTORS && TAOT_RARELY(call->kernel->has_descriptors)) TAOT_TRY(check_ranks(call));
    if (!(call->selected = find_case(call))) return explain_no_case(call);
    int64_t first_try = algo == TAOT_ANY_ALGO ? preferred_algo(call) : algo;
    return TAOT_RARELY(!pick_among(call, instances_of(call, first_try), pick)) ? pick_another(call, algo, pick) : 0;
}

/* As under the JIT, a kernel with one config is never timed, and a known key is not timed again. */
TAOT_COLD static bool needs_timing(const taot_call *call, int64_t algo) {
    return call->kernel->num_algos > 1 && (algo == TAOT_RETUNE || !is_tuned(call));
}

TAOT_COLD static int find_first_pick(taot_call *call, int64_t algo, taot_pick *pick) {
    const int64_t wanted = is_tuning(algo) ? TAOT_ANY_ALGO : algo;
    TAOT_TRY(find_build(call));
    int status = pick_in_build(call, wanted, pick);
    if (!call->selected) return status;
    if (is_tuning(algo) && needs_timing(call, algo))
        record_tuning(call, NULL);
    else
        record_call(call, wanted, status == 0 ? pick->instance : NULL);
    return status;
}

/* Before tuning, it picks as for a plain call. */
static inline int find_pick(taot_call *call, int64_t algo, taot_pick *pick) {
    if (TAOT_RARELY(call->kernel->uses_num_sms)) TAOT_TRY(count_sms(call));
    if (!(call->build = TAOT_LOAD(call->kernel->state->on[call->device].build))) return find_first_pick(call, algo, pick);
    return pick_in_build(call, is_tuning(algo) ? TAOT_ANY_ALGO : algo, pick);
}

static inline int dispatch(taot_call *call, int64_t algo, int *picked) {
    taot_pick pick = {NULL, NULL};
    const int64_t wanted = is_tuning(algo) ? TAOT_ANY_ALGO : algo;
    TAOT_TRY(find_pick(call, algo, &pick));
    if (TAOT_RARELY(is_tuning(algo)) && !picked && needs_timing(call, algo)) return tune(call, &pick);
    int status = run_pick(call, &pick, picked);
    return TAOT_RARELY(status) && wanted == TAOT_ANY_ALGO ? run_another(call, pick, status, picked) : status;
}

static inline int check_algo(const taot_kernel *kernel, int64_t algo) {
    if (algo == TAOT_ANY_ALGO || is_tuning(algo)) {
        if (kernel->interchangeable) return 0;
        return fail(TRITON_AOT_ERROR_INVALID_ARGUMENT, "no algo can be picked for you, since %s. Call %s_algo%s.",
                    *kernel->grid ? "its signatures differ in a constant" : "each may need another grid", kernel->name,
                    *kernel->grid ? "" : ", or declare a GRID");
    }
    if (algo >= 0 && algo < kernel->num_algos) return 0;
    return fail(TRITON_AOT_ERROR_INVALID_ARGUMENT, "algo_id is %lld; it must be 0 to %d.", (long long)algo,
                (int)kernel->num_algos - 1);
}

static inline int run_call(taot_call *call, int64_t algo, int *picked) {
    taot_scope scope = {false, 0};
    TAOT_TRY(check_algo(call->kernel, algo));
    TAOT_TRY(open_driver());
    if (TAOT_RARELY(needs_context(call->stream))) TAOT_TRY(enter_stream(call->stream, &scope));
    int status = TAOT_RARELY(num_devices > 1) ? TAOT_DRIVER(get_device, (&call->device)) : 0;
    if (status == 0) {
        taot_caller *caller = enter_gate();
        status = dispatch(call, algo, picked);
        leave_gate(caller);
    }
    return leave_stream(&scope, status);
}

static inline taot_call new_call(const taot_kernel *kernel, void *stream, const triton_aot_grid *grid, const taot_value *args) {
    taot_call call = {kernel, stream, grid, {args, 0, 0, NULL}, 0, NULL, NULL, false, args + kernel->facts_at, NULL, 0};
    return call;
}

/* One straight run of code: the driver leaves little of ours in the caches from one launch to the next. */
__attribute__((flatten)) int TAOT_NAME(call)(const taot_kernel *kernel, void *stream, const triton_aot_grid *grid, const taot_value *args,
                   int64_t algo) {
    taot_call call = new_call(kernel, stream, grid, args);
    call.parameters = (const void **)__builtin_alloca(kernel->most_parameters * sizeof(void *));
    int status = run_call(&call, algo, NULL);
    return status == 0 ? 0 : blame(kernel->name, status);
}

int TAOT_NAME(select)(const taot_kernel *kernel, void *stream, const triton_aot_grid *grid, const taot_value *args,
                      int64_t algo, int *picked) {
    taot_call call = new_call(kernel, stream, grid, args);
    int status = picked ? run_call(&call, algo, picked) : fail(TRITON_AOT_ERROR_INVALID_ARGUMENT, "algo_id is NULL.");
    return status == 0 ? 0 : blame(kernel->name, status);
}

int TAOT_NAME(constant)(const taot_kernel *kernel, int algo, const char *name, int64_t *value) {
    int status = check_algo(kernel, algo);
    if (status == 0) status = read_constant(kernel, algo, name, value);
    return status == 0 ? 0 : blame(kernel->name, status);
}

static int load_kernel(taot_call *call) {
    const taot_kernel *kernel = call->kernel;
    const taot_resident *resident;
    for (EACH(taot_case, each, kernel->cases, call->build->cases)) {
        for (EACH(taot_instance, instance, kernel->instances, each->instances)) {
            for (EACH(taot_variant, variant, kernel->variants, instance->variants)) {
                if (fits(call, variant)) TAOT_TRY(find_resident(call, variant->binary, &resident));
            }
        }
    }
    return 0;
}

/* A kernel that is not built for this device is passed over, unless none is. */
int TAOT_NAME(load_all)(void) {
    taot_call call = {NULL, NULL, NULL, {NULL, 0, 0, NULL}, 0, NULL, NULL, false, NULL, NULL, 0};
    taot_scope scope;
    bool any = false;
    int status = 0;
    TAOT_TRY(open_driver());
    TAOT_TRY(enter_stream(NULL, &scope));
    TAOT_TRY(TAOT_DRIVER(get_device, (&call.device)));
    taot_caller *caller = enter_gate();
    for (const taot_kernel *const *kernel = TAOT_NAME(kernels); *kernel && status == 0; kernel++) {
        call.kernel = *kernel;
        call.build = build_for(call.kernel, &devices[call.device]);
        if (call.build) any = true, status = load_kernel(&call);
    }
    leave_gate(caller);
    if (!any && call.kernel) status = explain_no_build(&call);
    return status == 0 ? 0 : blame(call.kernel->name, status);
}

/* Call with the gate closed. */
static int unload_everything(void) {
    int mode = TAOT_CAPTURE_MODE_RELAXED, status = swap_capture_mode(&mode);
    bool swapped = status == 0;
    for (const taot_kernel *const *kernel = TAOT_NAME(kernels); *kernel; kernel++) status = unload_kernel(*kernel, status);
    status = destroy_pools(status);
    return swapped ? restore_capture_mode(mode, status) : status;
}

int TAOT_NAME(unload_all)(void) {
    if (!TAOT_LOAD(driver_ready)) return 0;
    TAOT_TRY(close_gate());
    int status = unload_everything();
    open_gate();
    return status;
}

const char *TAOT_NAME(message)(void) { return last_error.text; }

void TAOT_NAME(use_allocator)(const triton_aot_allocator *allocator) { TAOT_STORE(user_allocator, allocator); }

/* For dlclose. At exit the driver may be gone, and other threads may still be launching. `exiting` comes too late if
 * the first load was before main, so this never waits: with a call under way, it cannot be a dlclose. */
__attribute__((destructor)) static void release_everything(void) {
    if (exiting || !TAOT_LOAD(driver_ready) || !close_idle_gate()) return;
    if (prepared) unload_everything();
    for (const taot_kernel *const *kernel = TAOT_NAME(kernels); *kernel; kernel++) forget_tuned((*kernel)->state);
    free_entries(&left_aside);
    open_gate();
}
