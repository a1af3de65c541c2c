#ifndef TRITON_AOT_TYPES_H
#define TRITON_AOT_TYPES_H
/* Shared by every library that triton-aot-build makes. These definitions never change. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A function returns 0, a driver's own code (above 0), or one of these. */
#define TRITON_AOT_ERROR_NO_DRIVER (-1)
#define TRITON_AOT_ERROR_UNSUPPORTED_GPU (-2)
#define TRITON_AOT_ERROR_NO_VARIANT (-3)
#define TRITON_AOT_ERROR_INVALID_ARGUMENT (-4)
#define TRITON_AOT_ERROR_OUT_OF_MEMORY (-5)
#define TRITON_AOT_ERROR_DAMAGED_IMAGE (-6)

typedef struct {
    uint32_t x, y, z;
} triton_aot_grid;

/* A tensor in device memory, for a tensordesc parameter. Strides count elements, outermost first. */
typedef struct {
    void *base;
    int32_t rank;
    int32_t nan_padding; /* read NaN, not 0, outside the shape */
    int64_t shape[5], strides[5];
} triton_aot_tensor;

typedef enum {
    TRITON_AOT_I1,
    TRITON_AOT_I8,
    TRITON_AOT_I16,
    TRITON_AOT_I32,
    TRITON_AOT_I64,
    TRITON_AOT_U8,
    TRITON_AOT_U16,
    TRITON_AOT_U32,
    TRITON_AOT_U64,
    TRITON_AOT_FP16,
    TRITON_AOT_BF16,
    TRITON_AOT_FP32,
    TRITON_AOT_FP64,
    TRITON_AOT_FP8E4NV,
    TRITON_AOT_FP8E5,
    TRITON_AOT_FP8E4B15,
    TRITON_AOT_FP8E4B8,
    TRITON_AOT_FP8E5B16
} triton_aot_dtype;

/* Supplies a launch's scratch memory. `allocate` returns 0 on success. `release` (which may be NULL) is
 * called as soon as the launch is queued: the memory is in use until `stream` gets past that point. */
typedef struct {
    int (*allocate)(void *context, void **memory, size_t size, size_t alignment, void *stream);
    void (*release)(void *context, void *memory, void *stream);
    void *context;
} triton_aot_allocator;

#endif
