/* Launches a picked variant: its grid, its parameters, then the driver. */

/* For a grid that is not plainly good. An empty one is fine, however large its other axes are. */
TAOT_COLD static int check_odd_grid(const taot_call *call, const taot_binary *binary, const int64_t *axes) {
    if (call->given_grid && axes[0] && !axes[1] && !axes[2]) /* what C makes of {n} */
        return fail(TRITON_AOT_ERROR_INVALID_ARGUMENT, "the grid is (%lld, 0, 0). Unused axes are 1: write {%lld, 1, 1}.",
                    (long long)axes[0], (long long)axes[0]);
    bool empty = !axes[0] || !axes[1] || !axes[2];
    for (int axis = 0; axis < 3; axis++) {
        if (axes[axis] < 0 || (axes[axis] > grid_limit(axis, binary) && !empty))
            return fail(TRITON_AOT_ERROR_INVALID_ARGUMENT, "the grid is (%lld, %lld, %lld), but its %c must be 0 to %lld.",
                        (long long)axes[0], (long long)axes[1], (long long)axes[2], 'x' + axis,
                        (long long)grid_limit(axis, binary));
    }
    return 0;
}

static inline bool axis_is_good(int axis, const taot_binary *binary, const int64_t *axes) {
    return (uint64_t)axes[axis] - 1 < (uint64_t)grid_limit(axis, binary);
}

#ifndef TRITON_AOT_HIP
/* Clusters leave some SMs unused, and hold fewer blocks on the others. A cooperative grid must allow for both. */
static int fit_clusters(const taot_call *call, const taot_binary *binary, void *kernel, taot_env *env) {
    int64_t blocks = 0;
    int mode = TAOT_CAPTURE_MODE_RELAXED;
    TAOT_TRY(swap_capture_mode(&mode));
    TAOT_TRY(restore_capture_mode(mode, count_blocks_in_clusters(kernel, binary, call->stream, &blocks)));
    if (blocks >= env->num_sms * env->occupancy) return 0;
    env->occupancy = (blocks + env->num_sms - 1) / env->num_sms;
    if (blocks) env->num_sms = blocks / env->occupancy;
    return 0;
}
#endif

/* Sets what the grid reads as `occupancy`. */
__attribute__((noinline)) static int find_occupancy(const taot_call *call, const taot_pick *pick, taot_env *env) {
    const taot_resident *resident = NULL;
    TAOT_TRY(find_resident(call, pick->variant->binary, &resident));
    env->occupancy = resident->occupancy;
#ifndef TRITON_AOT_HIP
    const taot_binary *binary = &call->kernel->binaries[pick->variant->binary];
    if (binary->cooperative && binary->num_ctas > 1 && call->kernel->uses_num_sms) {
        taot_scope scope;
        TAOT_TRY(enter_stream(call->stream, &scope));
        TAOT_TRY(leave_stream(&scope, fit_clusters(call, binary, resident->function, env)));
    }
#endif
    if (env->occupancy > 0) return 0;
    return fail(TRITON_AOT_ERROR_NO_VARIANT, "not one block of algo %d fits on an SM. Use fewer warps or smaller blocks.",
                (int)pick->instance->algo);
}

/* Leaves `grid` alone if there is nothing to launch. */
static inline int evaluate_grid(const taot_call *call, const taot_pick *pick, taot_env *env, uint32_t *grid) {
    const taot_binary *binary = &call->kernel->binaries[pick->variant->binary];
    int64_t axes[3] = {1, 1, 1};
    if (call->given_grid) {
        axes[0] = call->given_grid->x, axes[1] = call->given_grid->y, axes[2] = call->given_grid->z;
    } else {
        pick->instance->grid(env, axes);
        if (env->fault)
            return fail(TRITON_AOT_ERROR_INVALID_ARGUMENT, "the grid '%s' %s.", call->kernel->grid, env->fault);
    }
    if (!axis_is_good(0, binary, axes) || !axis_is_good(1, binary, axes) || !axis_is_good(2, binary, axes))
        return check_odd_grid(call, binary, axes);
    grid[0] = (uint32_t)axes[0], grid[1] = (uint32_t)axes[1], grid[2] = (uint32_t)axes[2];
    return 0;
}

static inline int launch_prepared(const taot_call *call, const taot_binary *binary, void *function, const uint32_t *grid,
                                  taot_extras extras) {
    const taot_layout *layout = &call->kernel->layouts[binary->layout];
    layout->point_at(call->env.args, &extras, call->parameters);
    return launch_function(function, binary, grid, call->stream, (void **)call->parameters);
}

static int launch_with_scratch(const taot_call *call, const taot_binary *binary, void *function, const uint32_t *grid,
                               taot_extras extras) {
    taot_scratch scratch = {NULL, NULL};
    int mode = TAOT_CAPTURE_MODE_RELAXED;
    TAOT_TRY(swap_capture_mode(&mode));
    int status = take_scratch(call, binary, grid, &scratch);
    extras.scratch = scratch.memory;
    if (status == 0) status = launch_prepared(call, binary, function, grid, extras);
    return restore_capture_mode(mode, return_scratch(&scratch, call->stream, status));
}

__attribute__((noinline)) static int launch_with_extras(const taot_call *call, const taot_binary *binary,
                                                        void *function, const uint32_t *grid) {
    const taot_layout *layout = &call->kernel->layouts[binary->layout];
    uintptr_t space = (uintptr_t)__builtin_alloca(128 * ((size_t)layout->num_descriptors + 1));
    uint64_t *maps = (uint64_t *)((space + 127) & ~(uintptr_t)127);
    int64_t *doubled_shapes = (int64_t *)__builtin_alloca(sizeof(int64_t) * layout->num_descriptors);
    const taot_extras extras = {maps, doubled_shapes, NULL};
    taot_scope scope;
    for (uint32_t i = 0; TAOT_USES_DESCRIPTORS && i < layout->num_descriptors; i++) {
        const triton_aot_tensor *tensor = taot_tensor(call->env.args, layout->descriptors[i].argument);
        TAOT_TRY(prepare_descriptor(call, &layout->descriptors[i], maps + 16 * i));
        doubled_shapes[i] = 2 * tensor->shape[tensor->rank - 1];
    }
    if (binary->scratch_size == 0) return launch_prepared(call, binary, function, grid, extras);
    TAOT_TRY(enter_stream(call->stream, &scope));
    return leave_stream(&scope, launch_with_scratch(call, binary, function, grid, extras));
}

/* Does what TRITON_AOT_FALLBACK asks. */
TAOT_COLD static int check_fallback(const taot_call *call, const taot_pick *pick) {
    if (TAOT_LOAD(fallback_policy) == FALLBACK_MISSPELLED)
        return fail(TRITON_AOT_ERROR_INVALID_ARGUMENT, "TRITON_AOT_FALLBACK must be 'error' or 'allow', or not set.");
    if (!is_a_fallback(call, pick)) return 0;
    int status = fail(TRITON_AOT_ERROR_NO_VARIANT, "TRITON_AOT_FALLBACK=error refuses %s, algo %d (%.200s)",
                      call->build->label, (int)pick->instance->algo, pick->instance->constants);
    append_fallback(&last_error, call, pick);
    append(&last_error, ".");
    return status;
}

/* Works out the grid and loads the variant. Leaves both alone if there is nothing to launch. */
static inline int prepare_pick(taot_call *call, const taot_pick *pick, uint32_t *grid, const taot_resident **resident) {
    taot_env env = call->env;
    if (TAOT_RARELY(call->kernel->uses_occupancy)) TAOT_TRY(find_occupancy(call, pick, &env));
    TAOT_TRY(evaluate_grid(call, pick, &env, grid));
    if (grid[0] == 0) return 0;
    call->found_work = true;
    TAOT_TRY(find_resident(call, pick->variant->binary, resident));
    return TAOT_RARELY(TAOT_LOAD(fallback_policy) != FALLBACK_ALLOWED) ? check_fallback(call, pick) : 0;
}

#ifndef TRITON_AOT_HIP
TAOT_COLD static int check_large_cluster(const taot_call *call, const taot_binary *binary, void *kernel) {
    int64_t blocks = 0;
    int mode = TAOT_CAPTURE_MODE_RELAXED;
    TAOT_TRY(swap_capture_mode(&mode));
    TAOT_TRY(restore_capture_mode(mode, count_blocks_in_clusters(kernel, binary, call->stream, &blocks)));
    if (blocks) return 0;
    return fail(TAOT_CUDA_ERROR_INVALID_CLUSTER_SIZE, "this stream cannot run clusters of %u blocks.", (unsigned)binary->num_ctas);
}
#endif

/* Fails as launch_pick would, as far as that can be known with no launch. */
static int check_pick(taot_call *call, const taot_pick *pick) {
    const taot_binary *binary = &call->kernel->binaries[pick->variant->binary];
    const taot_layout *layout = &call->kernel->layouts[binary->layout];
    const taot_resident *resident = NULL;
    uint32_t grid[3] = {0, 0, 0};
    TAOT_TRY(prepare_pick(call, pick, grid, &resident));
    if (grid[0] == 0) return 0;
    for (uint32_t i = 0; TAOT_USES_DESCRIPTORS && i < layout->num_descriptors; i++) {
        const taot_descriptor *descriptor = &layout->descriptors[i];
        TAOT_TRY(check_descriptor(call, descriptor, taot_tensor(call->env.args, descriptor->argument)));
    }
#ifndef TRITON_AOT_HIP
    if (binary->num_ctas > PORTABLE_CLUSTER_SIZE) {
        taot_scope scope;
        TAOT_TRY(enter_stream(call->stream, &scope));
        return leave_stream(&scope, check_large_cluster(call, binary, resident->function));
    }
#endif
    return 0;
}

/* Whether another algo might launch where this one did not, as with a smaller grid. */
static bool is_the_algos_fault(int status) {
    return status == TRITON_AOT_ERROR_INVALID_ARGUMENT || status == TAOT_ERROR_OUT_OF_RESOURCES ||
           status == TAOT_ERROR_COOPERATIVE_TOO_LARGE;
}

static inline int launch_pick(taot_call *call, const taot_pick *pick) {
    const taot_binary *binary = &call->kernel->binaries[pick->variant->binary];
    const taot_resident *resident = NULL;
    const taot_extras no_extras = {NULL, NULL, NULL};
    uint32_t grid[3] = {0, 0, 0};
    TAOT_TRY(prepare_pick(call, pick, grid, &resident));
    if (grid[0] == 0) return 0;
    if (TAOT_RARELY(TAOT_LOAD(logging))) log_first_pick(call, pick);
    if (!TAOT_RARELY(call->kernel->has_descriptors || binary->scratch_size))
        return launch_prepared(call, binary, resident->function, grid, no_extras);
    return launch_with_extras(call, binary, resident->function, grid);
}
