/* Loading and launching on HIP. */

static bool needs_ptx(const taot_build *build, const taot_device *device) {
    (void)build, (void)device;
    return false;
}

static const taot_build *build_for(const taot_kernel *kernel, const taot_device *device) {
    for (uint32_t i = 0; i < kernel->num_builds; i++) {
        if (strcmp(kernel->builds[i].label, device->label) == 0) return &kernel->builds[i];
    }
    return NULL;
}

static inline bool needs_context(void *stream) {
    (void)stream;
    return num_devices > 1;
}

/* The hardware counts an axis in threads, in 32 bits. */
static inline int64_t grid_limit(int axis, const taot_binary *binary) {
    return axis == 0 ? UINT32_MAX / binary->threads : 65536;
}

static int load_function(const taot_call *call, const taot_binary *binary, taot_resident *resident, void **function) {
    TAOT_TRY(TAOT_DRIVER(load_module, (&resident->module, resident->image)));
    TAOT_TRY(TAOT_DRIVER(get_kernel, (function, resident->module, call->kernel->layouts[binary->layout].symbol)));
    if (!call->kernel->uses_occupancy) return 0;
    return TAOT_DRIVER(occupancy, (&resident->occupancy, *function, (int)binary->threads, binary->shared));
}

static inline int launch_function(void *function, const taot_binary *binary, const uint32_t *grid, void *stream,
                                  void **parameters) {
    if (binary->cooperative)
        return TAOT_DRIVER(launch_cooperative, (function, grid[0], grid[1], grid[2], binary->threads, 1, 1,
                                               binary->shared, stream, parameters));
    return TAOT_DRIVER(launch, (function, grid[0], grid[1], grid[2], binary->threads, 1, 1, binary->shared, stream,
                               parameters, NULL));
}
