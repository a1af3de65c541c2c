/* Putting a launch on its arrays' device, and in order with their streams, on CUDA. */

#define PY_VENDOR "CUDA"
#define PY_DLPACK_GPU 2

enum { PY_POINTER_DEVICE_ORDINAL = 9, PY_EVENT_DISABLE_TIMING = 2, PY_INVALID_VALUE = 1 };

static inline bool py_drives_dlpack_device(int64_t type) { return type == PY_DLPACK_GPU || type == 13; }
static inline bool py_is_managed_dlpack_device(int64_t type) { return type == 13; }

/* The array protocols call the null stream 1. */
static inline void *py_explicit_stream(void *stream) { return stream ? stream : (void *)1; }

/* The driver's functions that only a Python module needs. */
static struct {
    int (*pointer_attribute)(void *, int, void *);
    int (*release_primary_context)(int);
    int (*wait_for_event)(void *, void *, unsigned);
} py_driver;
static pthread_once_t py_driver_once = PTHREAD_ONCE_INIT;

static void py_find_symbols(void) {
    void *handle = open_driver_file();
    void *functions[] = {dlsym(handle, "cuPointerGetAttribute"), dlsym(handle, "cuDevicePrimaryCtxRelease_v2"),
                         dlsym(handle, "cuStreamWaitEvent")};
    memcpy(&py_driver, functions, sizeof py_driver);
}

static int py_checked(int status, const char *name) {
    return status == 0 ? 0 : fail(status, "the driver's %s failed with the code %d.", name, status);
}

/* For use once the driver is open. Every driver that opens has these. */
#define PY_DRIVER(name, arguments) \
    (pthread_once(&py_driver_once, py_find_symbols), py_checked(py_driver.name arguments, #name))

/* Gives -1 for memory that the driver does not know. */
static int py_device_of(void *address, int *device) {
    TAOT_TRY(open_driver());
    int status = PY_DRIVER(pointer_attribute, (device, PY_POINTER_DEVICE_ORDINAL, address));
    if (status == PY_INVALID_VALUE) *device = -1, status = 0;
    return status;
}

/* Makes a device current until leave_stream. Its context is retained once for good, so that it outlives the launch. */
static int py_enter_device(int ordinal, taot_scope *scope) {
    static bool retained[TAOT_MAX_DEVICES];
    void *context = NULL;
    int current = -1;
    TAOT_TRY(TAOT_DRIVER(get_context, (&context)));
    if (context && num_devices == 1 && ordinal == 0) return 0;
    if (context) TAOT_TRY(TAOT_DRIVER(get_device, (&current)));
    if (current == ordinal) return 0;
    TAOT_TRY(TAOT_DRIVER(retain_primary_context, (&context, ordinal)));
    if (__atomic_exchange_n(&retained[ordinal], true, __ATOMIC_ACQ_REL))
        TAOT_TRY(PY_DRIVER(release_primary_context, (ordinal)));
    TAOT_TRY(TAOT_DRIVER(push_context, (context)));
    scope->switched = true;
    return 0;
}

/* Work queued on `second` from now on waits for what is on `first`. */
static int py_order_streams(void *first, void *second) {
    void *event = NULL;
    if (py_explicit_stream(first) == py_explicit_stream(second)) return 0;
    TAOT_TRY(TAOT_DRIVER(create_event, (&event, PY_EVENT_DISABLE_TIMING)));
    int status = TAOT_DRIVER(record_event, (event, first));
    if (status == 0) status = PY_DRIVER(wait_for_event, (second, event, 0));
    driver.destroy_event(event);
    return status;
}
