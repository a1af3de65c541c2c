/* Tensor maps: the driver's checks, and an encoding of our own that arguments.py reads. */
#include "emulator.h"

typedef struct {
    uint64_t address;
    uint64_t flags; /* launchers clear bit 21 to work around a fault of real drivers */
    uint64_t dims[5], strides[4];
    uint16_t box[5];
    uint8_t element_strides[5], data_type, rank, interleave, swizzle, fill;
    char magic[8];
} TensorMap;

#define CHECK(condition, problem) REQUIRE(condition, explain(CUDA_ERROR_INVALID_VALUE, problem))

CUresult cuTensorMapEncodeTiled(CUtensorMap *result, CUtensorMapDataType type, cuuint32_t rank, void *address,
                                const cuuint64_t *dims, const cuuint64_t *strides, const cuuint32_t *box,
                                const cuuint32_t *element_strides, CUtensorMapInterleave interleave,
                                CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
                                CUtensorMapFloatOOBfill fill) {
    static const unsigned bits[] = {8, 16, 32, 32, 64, 64, 16, 32, 64, 16, 32, 32, 32, 4, 8, 8};
    ENTER();
    Context *context;
    TRY(current_context(&context));
    VALID(result && dims && strides && box && element_strides);
    VALID(type < sizeof bits / sizeof *bits && swizzle <= CU_TENSOR_MAP_SWIZZLE_128B_ATOM_64B);
    VALID(promotion <= CU_TENSOR_MAP_L2_PROMOTION_L2_256B && (unsigned)fill <= 1);
    if (interleave) return explain(CUDA_ERROR_NOT_SUPPORTED, "interleaved layouts are not supported.");
    bool padded = type >= CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN16B;
    bool is_float = type >= CU_TENSOR_MAP_DATA_TYPE_FLOAT16 && type <= CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ;
    unsigned alignment = padded ? 32 : 16;
    CHECK((uintptr_t)result % 64 == 0, "the map itself must be aligned to 64 bytes.");
    CHECK(rank >= 1 && rank <= 5, "the rank must be 1 to 5.");
    CHECK((uintptr_t)address % alignment == 0, "the tensor's address is misaligned.");
    CHECK(is_float || !fill, "only floats can be padded with NaN.");

    TensorMap map = {.address = (uintptr_t)address, .flags = 1 << 21, .data_type = type, .rank = rank,
                     .swizzle = swizzle, .fill = fill, .magic = "tensors"};
    for (unsigned i = 0; i < rank; i++) {
        CHECK(dims[i] >= 1 && dims[i] <= 1ull << 32, "each dimension must be 1 to 2^32.");
        CHECK(box[i] >= 1 && box[i] <= 256, "each side of the box must be 1 to 256.");
        CHECK(element_strides[i] >= 1 && element_strides[i] <= 8, "element strides must be 1 to 8.");
        map.dims[i] = dims[i];
        map.box[i] = box[i];
        map.element_strides[i] = element_strides[i];
        if (i + 1 == rank) break;
        CHECK(strides[i] % alignment == 0 && strides[i] < 1ull << 40, "a stride is misaligned or too large.");
        map.strides[i] = strides[i];
    }
    unsigned row = box[0] * bits[type] / 8, span = swizzle < 3 ? 16u << swizzle : 128;
    CHECK(row % 16 == 0, "the box's innermost side must be a multiple of 16 bytes.");
    CHECK(!swizzle || row <= span, "the box's innermost side is wider than the swizzle.");
    CHECK(!padded || (dims[0] % 128 == 0 && box[0] == 128), "padded types come in rows of 128.");
    CHECK(!padded || swizzle >= CU_TENSOR_MAP_SWIZZLE_128B, "padded types need a swizzle of 128 bytes.");
    CHECK(!padded || devices[context->device].major >= 10, "padded types need compute capability 10.0.");
    memset(result, 0, sizeof *result);
    memcpy(result, &map, sizeof map);
    return CUDA_SUCCESS;
}
