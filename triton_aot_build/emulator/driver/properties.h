/* The runtimes' device properties that repeat an attribute. A field that is not here reads as 0. */
#pragma once

enum { PROPERTIES_SIZE_12 = 1032, PROPERTIES_SIZE_13 = 1008, NAME_SIZE = 256, TOTAL_MEMORY_OFFSET = 288 };

/* X(type, field, attribute, its offset in CUDA 12, its offset in CUDA 13 or -1) */
#define DEVICE_PROPERTIES(X)                                                              \
    X(size_t, sharedMemPerBlock, MAX_SHARED_MEMORY_PER_BLOCK, 296, 296)                   \
    X(int, regsPerBlock, MAX_REGISTERS_PER_BLOCK, 304, 304)                               \
    X(int, warpSize, WARP_SIZE, 308, 308)                                                 \
    X(size_t, memPitch, MAX_PITCH, 312, 312)                                              \
    X(int, maxThreadsPerBlock, MAX_THREADS_PER_BLOCK, 320, 320)                           \
    X(int, maxThreadsDim[0], MAX_BLOCK_DIM_X, 324, 324)                                   \
    X(int, maxThreadsDim[1], MAX_BLOCK_DIM_Y, 328, 328)                                   \
    X(int, maxThreadsDim[2], MAX_BLOCK_DIM_Z, 332, 332)                                   \
    X(int, maxGridSize[0], MAX_GRID_DIM_X, 336, 336)                                      \
    X(int, maxGridSize[1], MAX_GRID_DIM_Y, 340, 340)                                      \
    X(int, maxGridSize[2], MAX_GRID_DIM_Z, 344, 344)                                      \
    X(int, clockRate, CLOCK_RATE, 348, -1)                                                \
    X(int, major, COMPUTE_CAPABILITY_MAJOR, 360, 360)                                     \
    X(int, minor, COMPUTE_CAPABILITY_MINOR, 364, 364)                                     \
    X(int, multiProcessorCount, MULTIPROCESSOR_COUNT, 388, 384)                           \
    X(int, canMapHostMemory, CAN_MAP_HOST_MEMORY, 400, 392)                               \
    X(int, concurrentKernels, CONCURRENT_KERNELS, 576, 560)                               \
    X(int, pciBusID, PCI_BUS_ID, 584, 568)                                                \
    X(int, unifiedAddressing, UNIFIED_ADDRESSING, 604, 588)                               \
    X(int, memoryClockRate, MEMORY_CLOCK_RATE, 608, -1)                                   \
    X(int, memoryBusWidth, GLOBAL_MEMORY_BUS_WIDTH, 612, 592)                             \
    X(int, l2CacheSize, L2_CACHE_SIZE, 616, 596)                                          \
    X(int, maxThreadsPerMultiProcessor, MAX_THREADS_PER_MULTIPROCESSOR, 624, 604)         \
    X(int, streamPrioritiesSupported, STREAM_PRIORITIES_SUPPORTED, 628, 608)              \
    X(size_t, sharedMemPerMultiprocessor, MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, 640, 624) \
    X(int, regsPerMultiprocessor, MAX_REGISTERS_PER_MULTIPROCESSOR, 648, 632)             \
    X(int, managedMemory, MANAGED_MEMORY, 652, 636)                                       \
    X(int, cooperativeLaunch, COOPERATIVE_LAUNCH, 688, 668)                               \
    X(size_t, sharedMemPerBlockOptin, MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 696, 672)        \
    X(int, maxBlocksPerMultiProcessor, MAX_BLOCKS_PER_MULTIPROCESSOR, 712, 688)           \
    X(size_t, reservedSharedMemPerBlock, RESERVED_SHARED_MEMORY_PER_BLOCK, 720, 696)      \
    X(int, hostRegisterSupported, HOST_REGISTER_SUPPORTED, 728, 704)                      \
    X(int, hostRegisterReadOnlySupported, READ_ONLY_HOST_REGISTER_SUPPORTED, 736, 712)    \
    X(int, memoryPoolsSupported, MEMORY_POOLS_SUPPORTED, 744, 720)                        \
    X(int, clusterLaunch, CLUSTER_LAUNCH, 772, 748)
