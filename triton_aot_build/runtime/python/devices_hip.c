/* Putting a launch on its arrays' device, on HIP. There, arrays come from torch or through DLPack. */

#define PY_VENDOR "HIP"
#define PY_DLPACK_GPU 10

static inline bool py_drives_dlpack_device(int64_t type) { return type == PY_DLPACK_GPU; }
static inline bool py_is_managed_dlpack_device(int64_t type) { return (void)type, false; }

static inline void *py_explicit_stream(void *stream) { return stream; }

/* Makes a device current until leave_stream. */
static int py_enter_device(int ordinal, taot_scope *scope) {
    TAOT_TRY(TAOT_DRIVER(get_device, (&scope->previous_device)));
    if (scope->previous_device == ordinal) return 0;
    TAOT_TRY(use_device(ordinal));
    scope->switched = true;
    return 0;
}

/* Only the CUDA array interface names a second stream. */
static inline int py_order_streams(void *first, void *second) { return (void)first, (void)second, 0; }
