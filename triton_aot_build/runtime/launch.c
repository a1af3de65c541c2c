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

/* Leaves `grid` alone if there is nothing to launch. */
static inline int evaluate_grid(taot_call *call, const taot_pick *pick, uint32_t *grid) {
    const taot_binary *binary = &call->kernel->binaries[pick->variant->binary];
    int64_t axes[3] = {1, 1, 1};
    if (call->given_grid) {
        axes[0] = call->given_grid->x, axes[1] = call->given_grid->y, axes[2] = call->given_grid->z;
    } else {
        pick->instance->grid(&call->env, axes);
        if (call->env.fault)
            return fail(TRITON_AOT_ERROR_INVALID_ARGUMENT, "the grid '%s' %s.", call->kernel->grid, call->env.fault);
    }
    if (!axis_is_good(0, binary, axes) || !axis_is_good(1, binary, axes) || !axis_is_good(2, binary, axes))
        return check_odd_grid(call, binary, axes);
    grid[0] = (uint32_t)axes[0], grid[1] = (uint32_t)axes[1], grid[2] = (uint32_t)axes[2];
    return 0;
}

static inline int launch_prepared(const taot_call *call, const taot_binary *binary, void *function, const uint32_t *grid,
                                  const uint64_t *maps, void *scratch) {
    const taot_layout *layout = &call->kernel->layouts[binary->layout];
    const taot_extras extras = {maps, scratch};
    layout->point_at(call->env.args, &extras, call->parameters);
    return launch_function(function, binary, grid, call->stream, (void **)call->parameters);
}

static int launch_with_scratch(const taot_call *call, const taot_binary *binary, void *function, const uint32_t *grid,
                               const uint64_t *maps) {
    taot_scratch scratch = {NULL, NULL};
    int mode = TAOT_CAPTURE_MODE_RELAXED;
    TAOT_TRY(swap_capture_mode(&mode));
    int status = take_scratch(call, binary, grid, &scratch);
    if (status == 0) status = launch_prepared(call, binary, function, grid, maps, scratch.memory);
    return restore_capture_mode(mode, return_scratch(&scratch, call->stream, status));
}

__attribute__((noinline)) static int launch_with_extras(const taot_call *call, const taot_binary *binary,
                                                        void *function, const uint32_t *grid) {
    const taot_layout *layout = &call->kernel->layouts[binary->layout];
    uintptr_t space = (uintptr_t)__builtin_alloca(128 * ((size_t)layout->num_descriptors + 1));
    uint64_t *maps = (uint64_t *)((space + 127) & ~(uintptr_t)127);
    taot_scope scope;
    for (uint32_t i = 0; i < layout->num_descriptors; i++)
        TAOT_TRY(prepare_descriptor(call, &layout->descriptors[i], maps + 16 * i));
    if (binary->scratch_size == 0) return launch_prepared(call, binary, function, grid, maps, NULL);
    TAOT_TRY(enter_stream(call->stream, &scope));
    return leave_stream(&scope, launch_with_scratch(call, binary, function, grid, maps));
}

static inline int launch_pick(taot_call *call, const taot_pick *pick) {
    const taot_binary *binary = &call->kernel->binaries[pick->variant->binary];
    const taot_resident *resident = NULL;
    uint32_t grid[3] = {0, 0, 0};
    if (TAOT_RARELY(call->kernel->uses_occupancy)) {
        TAOT_TRY(find_resident(call, pick->variant->binary, &resident));
        if (resident->occupancy < 1)
            return fail(TRITON_AOT_ERROR_NO_VARIANT, "not one block of algo %d fits on an SM. Use fewer warps or "
                        "smaller blocks.", (int)pick->instance->algo);
        call->env.occupancy = resident->occupancy;
    }
    TAOT_TRY(evaluate_grid(call, pick, grid));
    if (grid[0] == 0) return 0;
    call->found_work = true;
    TAOT_TRY(find_resident(call, pick->variant->binary, &resident));
    if (TAOT_RARELY(TAOT_LOAD(logging))) log_first_pick(call, pick);
    if (!TAOT_RARELY(call->kernel->has_descriptors || binary->scratch_size))
        return launch_prepared(call, binary, resident->function, grid, NULL, NULL);
    return launch_with_extras(call, binary, resident->function, grid);
}
