/* Loading and launching on CUDA, through context-free kernel handles. */

enum { FIRST_EXACT_CAPABILITY = 90, JETSON_ORIN = 87, STATIC_SHARED_LIMIT = 48 * 1024, PORTABLE_CLUSTER_SIZE = 8 };

/* Machine code runs on the later cards of its major version, but Jetson Orin shares none. */
static bool needs_ptx(const taot_build *build, const taot_device *device) {
    return !build->native || build->capability / 10 != device->capability / 10 ||
           (build->capability == JETSON_ORIN) != (device->capability == JETSON_ORIN);
}

/* The newest build with machine code for the card, else with PTX. From sm_90 on, both are for one card alone. */
static const taot_build *build_for(const taot_kernel *kernel, const taot_device *device) {
    const taot_build *ptx = NULL;
    for (uint32_t i = kernel->num_builds; i-- > 0;) {
        const taot_build *build = &kernel->builds[i];
        int built = build->capability, card = device->capability;
        if (built > card || (built >= FIRST_EXACT_CAPABILITY && built != card)) continue;
        if (!needs_ptx(build, device)) return build;
        if (build->ptx && !ptx) ptx = build;
    }
    return ptx;
}

/* A plain launch finds its context through the stream, so the commonest call asks the driver nothing else. */
static inline bool needs_context(void *stream) { return num_devices > 1 || is_default_stream(stream); }

/* A green context has only some of the card's SMs. */
static inline int count_sms(taot_call *call) {
    void *green = NULL;
    taot_resource resource;
    call->env.num_sms = devices[call->device].num_sms;
    if (!driver.stream_green_context || !driver.green_resource) return 0;
    TAOT_TRY(TAOT_DRIVER(stream_green_context, (call->stream, &green)));
    if (!green) return 0;
    memset(&resource, 0, sizeof resource);
    TAOT_TRY(TAOT_DRIVER(green_resource, (green, &resource, TAOT_CU_DEV_RESOURCE_TYPE_SM)));
    call->env.num_sms = resource.num_sms;
    return 0;
}

static inline bool can_be_captured(const taot_binary *binary) {
    (void)binary;
    return true;
}

/* Not every card, or part of one, runs clusters above the portable size. */
static inline bool cluster_was_refused(int status) { return status == TAOT_CUDA_ERROR_INVALID_CLUSTER_SIZE; }

static inline int64_t grid_limit(int axis, const taot_binary *binary) {
    return axis == 0 ? INT32_MAX >> __builtin_ctz(binary->num_ctas) : 65535;
}

static int load_function(const taot_call *call, const taot_binary *binary, taot_resident *resident, void **kernel) {
    int device = call->device, reserved = 0;
    void *function = NULL;
    TAOT_TRY(TAOT_DRIVER(load_module, (&resident->module, resident->image, NULL, NULL, 0, NULL, NULL, 0)));
    free(resident->image); /* the driver has its own copy */
    resident->image = NULL;
    TAOT_TRY(TAOT_DRIVER(get_kernel, (kernel, resident->module, call->kernel->layouts[binary->layout].symbol)));
    TAOT_TRY(TAOT_DRIVER(kernel_function, (&function, *kernel))); /* the driver would put the real load off */
    if (binary->shared > STATIC_SHARED_LIMIT - 1024) {          /* a kernel may have 1 KB of its own */
        TAOT_TRY(TAOT_DRIVER(get_kernel_attribute, (&reserved, TAOT_CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, *kernel, device)));
        TAOT_TRY(TAOT_DRIVER(set_kernel_attribute, (TAOT_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                                  devices[device].shared_memory - reserved, *kernel, device)));
    }
    if (binary->shared > STATIC_SHARED_LIMIT)
        TAOT_TRY(TAOT_DRIVER(set_cache_config, (*kernel, TAOT_CU_FUNC_CACHE_PREFER_SHARED, device)));
    if (binary->num_ctas > PORTABLE_CLUSTER_SIZE)
        TAOT_TRY(TAOT_DRIVER(set_kernel_attribute,
                           (TAOT_CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1, *kernel, device)));
    if (!call->kernel->uses_occupancy) return 0;
    return TAOT_DRIVER(occupancy, (&resident->occupancy, function, (int)binary->threads, binary->shared));
}

static void add_attribute(taot_launch_config *config, int id, unsigned first, unsigned others) {
    taot_launch_attribute *attribute = &config->attributes[config->num_attributes++];
    memset(attribute, 0, sizeof *attribute);
    attribute->id = id;
    attribute->value.numbers[0] = first;
    attribute->value.numbers[1] = attribute->value.numbers[2] = others;
}

/* How many blocks can run at once, in whole clusters. Call in the stream's context. */
static int count_blocks_in_clusters(void *kernel, const taot_binary *binary, void *stream, int64_t *blocks) {
    taot_launch_attribute cluster;
    taot_launch_config config = {{binary->num_ctas, 1, 1}, {binary->threads, 1, 1}, binary->shared, stream, &cluster, 0};
    void *function = NULL;
    int clusters = 0;
    add_attribute(&config, TAOT_CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, binary->num_ctas, 1);
    TAOT_TRY(TAOT_DRIVER(kernel_function, (&function, kernel)));
    TAOT_TRY(TAOT_DRIVER(cluster_occupancy, (&clusters, function, &config)));
    *blocks = (int64_t)clusters * binary->num_ctas;
    return 0;
}

__attribute__((noinline)) static int launch_with_attributes(void *function, const taot_binary *binary,
                                                            const uint32_t *grid, void *stream, void **parameters) {
    taot_launch_attribute attributes[4];
    taot_launch_config config = {{grid[0] * binary->num_ctas, grid[1], grid[2]},
                                {binary->threads, 1, 1},
                                binary->shared,
                                stream,
                                attributes,
                                0};
    if (binary->pdl) add_attribute(&config, TAOT_CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, 1, 0);
    if (binary->cooperative) add_attribute(&config, TAOT_CU_LAUNCH_ATTRIBUTE_COOPERATIVE, 1, 0);
    if (binary->num_ctas > 1) {
        add_attribute(&config, TAOT_CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, binary->num_ctas, 1);
        add_attribute(&config, TAOT_CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE,
                      TAOT_CU_CLUSTER_SCHEDULING_POLICY_SPREAD, 0);
    }
    return TAOT_DRIVER(launch_with_attributes, (&config, function, parameters, NULL));
}

static inline int launch_function(void *function, const taot_binary *binary, const uint32_t *grid, void *stream,
                                  void **parameters) {
    if (TAOT_RARELY(binary->num_ctas > 1 || binary->cooperative || binary->pdl))
        return launch_with_attributes(function, binary, grid, stream, parameters);
    return TAOT_DRIVER(launch, (function, grid[0], grid[1], grid[2], binary->threads, 1, 1, binary->shared, stream,
                                parameters, NULL));
}

static inline int encode_tensor_map(uint64_t *map, const taot_descriptor *descriptor, const triton_aot_tensor *tensor) {
    static const uint32_t every_element[5] = {1, 1, 1, 1, 1};
    uint64_t shape[5], strides[5], last_byte = 0;
    for (int i = 0; i < tensor->rank; i++) {
        shape[i] = (uint64_t)tensor->shape[tensor->rank - 1 - i] << (i == 0 && descriptor->fp4_padded);
        strides[i] = (uint64_t)tensor->strides[tensor->rank - 1 - i] * descriptor->element_size;
        last_byte += (shape[i] - 1) * strides[i];
    }
    int padding = tensor->nan_padding ? TAOT_CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA
                                      : TAOT_CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE;
    TAOT_TRY(TAOT_DRIVER(encode_tensor_map, (map, descriptor->data_type, (uint32_t)tensor->rank, tensor->base, shape,
                                           strides + 1, descriptor->box, every_element,
                                           TAOT_CU_TENSOR_MAP_INTERLEAVE_NONE, descriptor->swizzle,
                                           TAOT_CU_TENSOR_MAP_L2_PROMOTION_L2_128B, padding)));
    /* Drivers up to CUDA 13.1 set a bit that is wrong for small tensors; CUTLASS and Triton clear it too. */
    if (driver_version <= 13010 && last_byte + 1 < 128 * 1024) map[1] &= ~((uint64_t)1 << 21);
    return 0;
}
