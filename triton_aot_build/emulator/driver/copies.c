/* Copying and filling memory. */
#include "emulator.h"

static CUresult any_bytes(CUdeviceptr address, size_t size, char **bytes) {
    if (is_device_address(address)) return device_bytes(address, size, bytes);
    VALID(*bytes = (char *)address);
    return CUDA_SUCCESS;
}

/* From the first byte of the first row to the last byte of the last. */
static size_t span(const Work *work, size_t pitch) { return (work->rows - 1) * pitch + work->size; }

static bool is_empty(const Work *work) { return !work->size || !work->rows; }

static bool is_valid_pitch(const Work *work, size_t pitch) {
    return work->rows <= 1 || (pitch >= work->size && pitch <= SIZE_MAX / work->rows);
}

CUresult perform_copy(const Work *work) {
    char *to, *from;
    if (is_empty(work)) return CUDA_SUCCESS;
    TRY(any_bytes(work->to, span(work, work->to_pitch), &to));
    TRY(any_bytes(work->from, span(work, work->from_pitch), &from));
    for (size_t row = 0; row < work->rows; row++)
        memmove(to + row * work->to_pitch, from + row * work->from_pitch, work->size);
    return CUDA_SUCCESS;
}

CUresult perform_fill(const Work *work) {
    char *to;
    if (is_empty(work)) return CUDA_SUCCESS;
    TRY(device_bytes(work->to, span(work, work->to_pitch), &to));
    if (work->rows == 1 && work->pattern == 0 && zero_sparsely(work->to, work->size)) return CUDA_SUCCESS;
    memcpy(to, &work->pattern, work->pattern_size);
    for (size_t done = work->pattern_size; done < work->size; done *= 2)
        memcpy(to + done, to, done < work->size - done ? done : work->size - done);
    for (size_t row = 1; row < work->rows; row++) memcpy(to + row * work->to_pitch, to, work->size);
    return CUDA_SUCCESS;
}

enum { TO_DEVICE = 1, FROM_DEVICE = 2 };

static CUresult submit_copy(Work work, CUstream handle, int sides) {
    Stream *stream;
    Context *context;
    char *bytes;
    TRY(find_stream(handle, &stream, &context));
    VALID(is_valid_pitch(&work, work.to_pitch) && is_valid_pitch(&work, work.from_pitch));
    if (!is_empty(&work) && (sides & TO_DEVICE)) TRY(device_bytes(work.to, span(&work, work.to_pitch), &bytes));
    if (!is_empty(&work) && (sides & FROM_DEVICE)) TRY(device_bytes(work.from, span(&work, work.from_pitch), &bytes));
    return submit(handle, work);
}

static CUresult copy(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream, int sides) {
    return submit_copy((Work){.kind = COPY, .to = to, .from = from, .size = size, .rows = 1}, stream, sides);
}

#define COPIES(name, async_name, To, From, sides)                              \
    CUresult name(To to, From from, size_t size) {                             \
        ENTER();                                                               \
        return copy((CUdeviceptr)to, (CUdeviceptr)from, size, NULL, sides);    \
    }                                                                          \
    CUresult async_name(To to, From from, size_t size, CUstream stream) {      \
        ENTER();                                                               \
        return copy((CUdeviceptr)to, (CUdeviceptr)from, size, stream, sides);  \
    }

COPIES(cuMemcpy, cuMemcpyAsync, CUdeviceptr, CUdeviceptr, 0)
COPIES(cuMemcpyHtoD_v2, cuMemcpyHtoDAsync_v2, CUdeviceptr, const void *, TO_DEVICE)
COPIES(cuMemcpyDtoH_v2, cuMemcpyDtoHAsync_v2, void *, CUdeviceptr, FROM_DEVICE)
COPIES(cuMemcpyDtoD_v2, cuMemcpyDtoDAsync_v2, CUdeviceptr, CUdeviceptr, TO_DEVICE | FROM_DEVICE)

static CUresult first_byte(const CopySide *side, size_t width, CUdeviceptr *address) {
    if (side->type == CU_MEMORYTYPE_ARRAY) return explain(CUDA_ERROR_NOT_SUPPORTED, "arrays are not supported.");
    VALID(side->type == CU_MEMORYTYPE_HOST || side->type == CU_MEMORYTYPE_DEVICE || side->type == CU_MEMORYTYPE_UNIFIED);
    VALID(!side->pitch || (width <= side->pitch && side->x <= side->pitch - width));
    CUdeviceptr start = side->type == CU_MEMORYTYPE_HOST ? (uintptr_t)side->host : side->device;
    *address = start + side->y * side->pitch + side->x;
    return CUDA_SUCCESS;
}

CUresult cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D *request, CUstream stream) {
    ENTER();
    VALID(request);
    Work work = {.kind = COPY, .size = request->width, .rows = request->height,
                 .to_pitch = request->to.pitch, .from_pitch = request->from.pitch};
    TRY(first_byte(&request->to, work.size, &work.to));
    TRY(first_byte(&request->from, work.size, &work.from));
    int sides = (request->to.type == CU_MEMORYTYPE_DEVICE ? TO_DEVICE : 0) |
                (request->from.type == CU_MEMORYTYPE_DEVICE ? FROM_DEVICE : 0);
    return submit_copy(work, stream, sides);
}

CUresult cuMemcpy2D_v2(const CUDA_MEMCPY2D *request) {
    ENTER();
    return cuMemcpy2DAsync_v2(request, NULL);
}

CUresult cuMemcpy2DUnaligned_v2(const CUDA_MEMCPY2D *request) {
    ENTER();
    return cuMemcpy2DAsync_v2(request, NULL);
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context,
                           size_t size, CUstream stream) {
    ENTER();
    REQUIRE(find_context(to_context) && find_context(from_context), CUDA_ERROR_INVALID_CONTEXT);
    return copy(to, from, size, stream, TO_DEVICE | FROM_DEVICE);
}

CUresult cuMemcpyPeer(CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context, size_t size) {
    ENTER();
    return cuMemcpyPeerAsync(to, to_context, from, from_context, size, NULL);
}

static CUresult fill(CUdeviceptr to, size_t pitch, uint32_t pattern, uint32_t pattern_size, size_t count,
                     size_t rows, CUstream stream) {
    VALID(to % pattern_size == 0 && count < MEMORY_SIZE && (rows <= 1 || pitch % pattern_size == 0));
    Work work = {.kind = FILL, .to = to, .size = count * pattern_size, .rows = rows, .to_pitch = pitch,
                 .pattern = pattern, .pattern_size = pattern_size};
    VALID(is_valid_pitch(&work, pitch));
    return submit(stream, work);
}

#define FILLS(name, async_name, Pattern)                                                  \
    CUresult name(CUdeviceptr to, Pattern pattern, size_t count) {                        \
        ENTER();                                                                          \
        return fill(to, 0, pattern, sizeof pattern, count, 1, NULL);                      \
    }                                                                                     \
    CUresult async_name(CUdeviceptr to, Pattern pattern, size_t count, CUstream stream) { \
        ENTER();                                                                          \
        return fill(to, 0, pattern, sizeof pattern, count, 1, stream);                    \
    }

FILLS(cuMemsetD8_v2, cuMemsetD8Async, unsigned char)
FILLS(cuMemsetD16_v2, cuMemsetD16Async, unsigned short)
FILLS(cuMemsetD32_v2, cuMemsetD32Async, unsigned)

#define FILLS_2D(name, async_name, Pattern)                                                                        \
    CUresult name(CUdeviceptr to, size_t pitch, Pattern pattern, size_t count, size_t rows) {                      \
        ENTER();                                                                                                   \
        return fill(to, pitch, pattern, sizeof pattern, count, rows, NULL);                                        \
    }                                                                                                              \
    CUresult async_name(CUdeviceptr to, size_t pitch, Pattern pattern, size_t count, size_t rows, CUstream stream) { \
        ENTER();                                                                                                   \
        return fill(to, pitch, pattern, sizeof pattern, count, rows, stream);                                      \
    }

FILLS_2D(cuMemsetD2D8_v2, cuMemsetD2D8Async, unsigned char)
FILLS_2D(cuMemsetD2D16_v2, cuMemsetD2D16Async, unsigned short)
FILLS_2D(cuMemsetD2D32_v2, cuMemsetD2D32Async, unsigned)
