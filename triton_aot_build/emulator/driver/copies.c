/* Copying and filling memory. */
#include "emulator.h"

static CUresult any_bytes(CUdeviceptr address, size_t size, char **bytes) {
    if (is_device_address(address)) return device_bytes(address, size, bytes);
    VALID(*bytes = (char *)address);
    return CUDA_SUCCESS;
}

CUresult perform_copy(const Work *work) {
    char *to, *from;
    if (!work->size) return CUDA_SUCCESS;
    TRY(any_bytes(work->to, work->size, &to));
    TRY(any_bytes(work->from, work->size, &from));
    memmove(to, from, work->size);
    return CUDA_SUCCESS;
}

CUresult perform_fill(const Work *work) {
    char *to;
    if (!work->size) return CUDA_SUCCESS;
    TRY(device_bytes(work->to, work->size, &to));
    if (work->pattern == 0 && zero_sparsely(work->to, work->size)) return CUDA_SUCCESS;
    memcpy(to, &work->pattern, work->pattern_size);
    for (size_t done = work->pattern_size; done < work->size; done *= 2)
        memcpy(to + done, to, done < work->size - done ? done : work->size - done);
    return CUDA_SUCCESS;
}

enum { TO_DEVICE = 1, FROM_DEVICE = 2 };

static CUresult copy(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream handle, int sides) {
    Stream *stream;
    Context *context;
    char *bytes;
    TRY(find_stream(handle, &stream, &context));
    if (size && (sides & TO_DEVICE)) TRY(device_bytes(to, size, &bytes));
    if (size && (sides & FROM_DEVICE)) TRY(device_bytes(from, size, &bytes));
    return submit(handle, (Work){.kind = COPY, .to = to, .from = from, .size = size});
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

static CUresult fill(CUdeviceptr to, uint32_t pattern, uint32_t pattern_size, size_t count, CUstream stream) {
    VALID(to % pattern_size == 0 && count < MEMORY_SIZE);
    Work work = {.kind = FILL, .to = to, .size = count * pattern_size};
    work.pattern = pattern;
    work.pattern_size = pattern_size;
    return submit(stream, work);
}

#define FILLS(name, async_name, Pattern)                                                  \
    CUresult name(CUdeviceptr to, Pattern pattern, size_t count) {                        \
        ENTER();                                                                          \
        return fill(to, pattern, sizeof pattern, count, NULL);                            \
    }                                                                                     \
    CUresult async_name(CUdeviceptr to, Pattern pattern, size_t count, CUstream stream) { \
        ENTER();                                                                          \
        return fill(to, pattern, sizeof pattern, count, stream);                          \
    }

FILLS(cuMemsetD8_v2, cuMemsetD8Async, unsigned char)
FILLS(cuMemsetD16_v2, cuMemsetD16Async, unsigned short)
FILLS(cuMemsetD32_v2, cuMemsetD32Async, unsigned)
