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

static inline int count_sms(taot_call *call) {
    call->env.num_sms = devices[call->device].num_sms;
    return 0;
}

/* Before ROCm 6.3, a cooperative launch ignores a capture and runs at once. */
static inline bool can_be_captured(const taot_binary *binary) { return !binary->cooperative || driver_version >= 60300000; }

static inline bool cluster_was_refused(int status) {
    (void)status;
    return false;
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
    int capturing = 0;
    if (TAOT_RARELY(!can_be_captured(binary))) TAOT_TRY(TAOT_DRIVER(is_capturing, (stream, &capturing)));
    if (capturing)
        return fail(TRITON_AOT_ERROR_INVALID_ARGUMENT, "before ROCm 6.3, a cooperative launch would run at once and be "
                    "missing from the graph. Launch it outside the capture, or upgrade ROCm.");
    if (binary->cooperative)
        return TAOT_DRIVER(launch_cooperative, (function, grid[0], grid[1], grid[2], binary->threads, 1, 1,
                                               binary->shared, stream, parameters));
    return TAOT_DRIVER(launch, (function, grid[0], grid[1], grid[2], binary->threads, 1, 1, binary->shared, stream,
                               parameters, NULL));
}
