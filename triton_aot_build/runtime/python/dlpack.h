/* The structures of DLPack that we use, whose layouts are fixed for all of version 1. We do not include dlpack.h: no
 * dependency of ours installs it, and it would have to travel with every export. */

/* DLTensor */
typedef struct {
    void *data;
    int32_t device_type, device, rank;
    uint8_t code, bits;
    uint16_t lanes;
    const int64_t *shape, *strides;
    uint64_t byte_offset;
} py_dlpack_tensor;

/* DLManagedTensorVersioned */
typedef struct py_dlpack_versioned {
    uint32_t major, minor;
    void *manager;
    void (*deleter)(struct py_dlpack_versioned *);
    uint64_t flags;
    py_dlpack_tensor tensor;
} py_dlpack_versioned;

enum { PY_DLPACK_READ_ONLY = 1, PY_DLPACK_COPIED = 2 };

/* DLPackExchangeAPI. Each function returns 0, or has raised. */
typedef struct py_exchange {
    uint32_t major, minor;
    const struct py_exchange *older;
    int (*allocate)(py_dlpack_tensor *prototype, py_dlpack_versioned **, void *context,
                    void (*set_error)(void *context, const char *kind, const char *message));
    int (*export_array)(void *object, py_dlpack_versioned **);
    int (*import_array)(py_dlpack_versioned *, void **object);
    int (*view_array)(void *object, py_dlpack_tensor *); /* may be NULL */
    int (*current_stream)(int device_type, int32_t device, void **stream);
} py_exchange;
