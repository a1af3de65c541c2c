/* The emulated cards, as TRITON_AOT_EMULATOR_DEVICES describes them. */
#include "emulator.h"

Device devices[MAX_DEVICES];
int device_count;
bool emulating_hip, initialized;

static void read_devices(void) {
    const char *text = getenv("TRITON_AOT_EMULATOR_DEVICES");
    int used;
    for (device_count = 0; text && device_count < MAX_DEVICES; device_count++, text += used) {
        Device *device = &devices[device_count];
        if (sscanf(text, "%15s %d %d %d %d%n", device->arch, &device->major, &device->minor,
                   &device->warp_size, &device->shared_limit, &used) != 5)
            break;
    }
    emulating_hip = devices[0].arch[0] == 'g';
}

CUresult cuInit(unsigned flags) {
    ENTER_AS(__func__, NEEDS_NOTHING);
    VALID(flags == 0);
    if (!initialized) read_devices();
    REQUIRE(device_count && emulating_hip == called_through_hip(), CUDA_ERROR_NO_DEVICE);
    if (!initialized) TRY(connect_to_emulator());
    initialized = true;
    return CUDA_SUCCESS;
}

int driver_version(void) {
    const char *text = getenv("TRITON_AOT_EMULATOR_VERSION");
    return text ? atoi(text) : 0;
}

CUresult cuDriverGetVersion(int *version) {
    ENTER_AS(__func__, NEEDS_NOTHING);
    VALID(version);
    *version = driver_version();
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
    ENTER();
    VALID(count);
    *count = device_count;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    ENTER();
    VALID(device);
    VALID_DEVICE(ordinal);
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
    ENTER();
    VALID(name && size > 0);
    VALID_DEVICE(device);
    snprintf(name, (size_t)size, "emulated %s", devices[device].arch);
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem_v2(size_t *size, CUdevice device) {
    ENTER();
    VALID(size);
    VALID_DEVICE(device);
    *size = MEMORY_SIZE;
    return CUDA_SUCCESS;
}

/* A kernel reaches only its own card's memory. Copies between cards work all the same. */
CUresult cuDeviceCanAccessPeer(int *can, CUdevice device, CUdevice peer) {
    ENTER();
    VALID(can);
    VALID_DEVICE(device);
    VALID_DEVICE(peer);
    *can = 0;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice ordinal) {
    ENTER();
    VALID(value && attribute > 0);
    VALID_DEVICE(ordinal);
    const Device *device = &devices[ordinal];
    int reserved = device->major >= 8 && !emulating_hip ? 1024 : 0;
#define ANSWER(name, answer)         \
    case CU_DEVICE_ATTRIBUTE_##name: \
        *value = (answer);           \
        return CUDA_SUCCESS
    switch (attribute) {
        ANSWER(COMPUTE_CAPABILITY_MAJOR, device->major);
        ANSWER(COMPUTE_CAPABILITY_MINOR, device->minor);
        ANSWER(MULTIPROCESSOR_COUNT, SM_COUNT);
        ANSWER(WARP_SIZE, device->warp_size);
        ANSWER(MAX_THREADS_PER_BLOCK, 1024);
        ANSWER(MAX_THREADS_PER_MULTIPROCESSOR, 2048);
        ANSWER(MAX_BLOCKS_PER_MULTIPROCESSOR, 32);
        ANSWER(MAX_BLOCK_DIM_X, 1024);
        ANSWER(MAX_BLOCK_DIM_Y, 1024);
        ANSWER(MAX_BLOCK_DIM_Z, 64);
        ANSWER(MAX_GRID_DIM_X, INT32_MAX);
        ANSWER(MAX_GRID_DIM_Y, 65535);
        ANSWER(MAX_GRID_DIM_Z, 65535);
        ANSWER(MAX_SHARED_MEMORY_PER_BLOCK, emulating_hip ? device->shared_limit : DEFAULT_SHARED);
        ANSWER(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, device->shared_limit);
        ANSWER(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, device->shared_limit + reserved);
        ANSWER(RESERVED_SHARED_MEMORY_PER_BLOCK, reserved);
        ANSWER(MAX_REGISTERS_PER_BLOCK, 65536);
        ANSWER(MAX_REGISTERS_PER_MULTIPROCESSOR, 65536);
        ANSWER(L2_CACHE_SIZE, 4 << 20);
        ANSWER(CLOCK_RATE, 1000000);
        ANSWER(MEMORY_CLOCK_RATE, 1000000);
        ANSWER(GLOBAL_MEMORY_BUS_WIDTH, 256);
        ANSWER(PCI_BUS_ID, ordinal + 1);
        ANSWER(PCI_DEVICE_ID, 0);
        ANSWER(PCI_DOMAIN_ID, 0);
        ANSWER(INTEGRATED, 0);
        ANSWER(COMPUTE_MODE, CU_COMPUTEMODE_DEFAULT);
        ANSWER(UNIFIED_ADDRESSING, 1);
        ANSWER(MANAGED_MEMORY, 1);
        ANSWER(MEMORY_POOLS_SUPPORTED, 1);
        ANSWER(COOPERATIVE_LAUNCH, 1);
        ANSWER(CONCURRENT_KERNELS, 1);
        ANSWER(STREAM_PRIORITIES_SUPPORTED, 1);
        ANSWER(CAN_MAP_HOST_MEMORY, 1);
        ANSWER(HOST_REGISTER_SUPPORTED, 1);
        ANSWER(READ_ONLY_HOST_REGISTER_SUPPORTED, 1);
        ANSWER(CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM, 0);
        ANSWER(PAGEABLE_MEMORY_ACCESS, 0);
        ANSWER(VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, 0);
        ANSWER(MAX_PITCH, INT32_MAX);
        ANSWER(CLUSTER_LAUNCH, device->major >= 9 && !emulating_hip);
        ANSWER(TENSOR_MAP_ACCESS_SUPPORTED, device->major >= 9 && !emulating_hip);
    default:
        return explain(CUDA_ERROR_NOT_SUPPORTED, "attribute %d is not supported.", attribute);
    }
}
