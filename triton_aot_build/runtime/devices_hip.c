/* Devices on HIP. */

static const char *error_text(int (*function)(int), int status) {
    const char *text = ((const char *(*)(int))(void (*)(void))function)(status);
    return text ? text : "unknown";
}

TAOT_COLD static int driver_failed(int status, int symbol) {
    driver.take_error(); /* else the program's next check of its own would find ours */
    return fail(status, "%s failed with %s (%d): %s.", driver_symbols[symbol], error_text(driver.error_name, status),
                status, error_text(driver.error_string, status));
}

static int describe_device(int ordinal, taot_device *device) {
    taot_device_properties properties;
    memset(&properties, 0, sizeof properties);
    TAOT_TRY(TAOT_DRIVER(device_properties, (&properties, ordinal)));
    properties.gcnArchName[strcspn(properties.gcnArchName, ":")] = '\0'; /* gfx942:sramecc+:xnack- */
    snprintf(device->name, sizeof device->name, "%.127s", properties.name);
    snprintf(device->label, sizeof device->label, "%.31s", properties.gcnArchName);
    TAOT_TRY(TAOT_DRIVER(device_attribute, (&device->num_sms, TAOT_hipDeviceAttributeMultiprocessorCount, ordinal)));
    return TAOT_DRIVER(device_attribute,
                      (&device->shared_memory, TAOT_hipDeviceAttributeMaxSharedMemoryPerBlock, ordinal));
}

static inline int use_device(int ordinal) { return TAOT_DRIVER(set_device, (ordinal)); }

/* Makes the stream's device current. */
static inline int enter_stream(void *stream, taot_scope *scope) {
    scope->switched = false;
    scope->previous_device = 0;
    if (is_default_stream(stream) || num_devices == 1) return 0;
    int wanted = driver.stream_device(stream);
    if (wanted < 0 || wanted >= num_devices)
        return fail(TRITON_AOT_ERROR_INVALID_ARGUMENT, "HIP does not know the stream %p.", stream);
    TAOT_TRY(TAOT_DRIVER(get_device, (&scope->previous_device)));
    if (wanted == scope->previous_device) return 0;
    TAOT_TRY(use_device(wanted));
    scope->switched = true;
    return 0;
}

static inline int leave_stream(const taot_scope *scope, int status) {
    if (!scope->switched) return status;
    int switching = driver.set_device(scope->previous_device);
    return status ? status : checked(switching, taot_index_of_set_device);
}
