/* Devices and contexts on CUDA. Nothing is keyed on a context: the same pointer comes back after a reset. */

TAOT_COLD static int driver_failed(int status, int symbol) {
    const char *name = NULL, *meaning = NULL;
    driver.error_name(status, &name);
    driver.error_string(status, &meaning);
    return fail(status, "%s failed with %s (%d): %s.", driver_symbols[symbol], name ? name : "an error", status,
                meaning ? meaning : "unknown");
}

static int describe_device(int ordinal, taot_device *device) {
    int major = 0, minor = 0;
    TAOT_TRY(TAOT_DRIVER(device_name, (device->name, sizeof device->name, ordinal)));
    TAOT_TRY(TAOT_DRIVER(device_attribute, (&major, TAOT_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, ordinal)));
    TAOT_TRY(TAOT_DRIVER(device_attribute, (&minor, TAOT_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, ordinal)));
    TAOT_TRY(TAOT_DRIVER(device_attribute, (&device->num_sms, TAOT_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, ordinal)));
    device->capability = 10 * major + minor;
    snprintf(device->label, sizeof device->label, "sm_%d", device->capability);
    return TAOT_DRIVER(device_attribute,
                      (&device->shared_memory, TAOT_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, ordinal));
}

TAOT_COLD static int use_device(int ordinal) {
    void *context = NULL;
    TAOT_TRY(TAOT_DRIVER(retain_primary_context, (&context, ordinal)));
    return TAOT_DRIVER(set_context, (context));
}

/* For a stream of a green context, the older call fails and the newer one names the whole card's context too. */
static inline int context_of_stream(void *stream, void **context) {
    void *green = NULL;
    if (!driver.stream_contexts || !driver.context_of_green) return TAOT_DRIVER(stream_context, (stream, context));
    TAOT_TRY(TAOT_DRIVER(stream_contexts, (stream, context, &green)));
    return green ? TAOT_DRIVER(context_of_green, (context, green)) : 0;
}

/* Makes the stream's context current. A thread with none gets device 0's for good, as under the CUDA runtime. */
static inline int enter_stream(void *stream, taot_scope *scope) {
    void *current = NULL, *wanted = NULL;
    scope->switched = false;
    TAOT_TRY(TAOT_DRIVER(get_context, (&current)));
    if (is_default_stream(stream)) return current ? 0 : use_device(0);
    TAOT_TRY(context_of_stream(stream, &wanted));
    if (wanted == current) return 0;
    TAOT_TRY(TAOT_DRIVER(push_context, (wanted)));
    scope->switched = true;
    return 0;
}

static inline int leave_stream(const taot_scope *scope, int status) {
    void *popped;
    if (!scope->switched) return status;
    int popping = driver.pop_context(&popped);
    return status ? status : checked(popping, taot_index_of_pop_context);
}
