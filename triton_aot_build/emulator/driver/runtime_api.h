/* Defines calls of the CUDA and HIP runtimes, which number their errors as the driver does. */
#pragma once

#include "emulator.h"

#define RUNTIME_CALL_AFTER(start, name, parameters, ...)                                  \
    int name parameters {                                                                 \
        __attribute__((cleanup(leave))) CUresult status = enter(#name, NEEDS_NOTHING);    \
        if (!status) status = start;                                                      \
        return remember(status ? status : (__VA_ARGS__));                                 \
    }
#define RUNTIME_CALL(name, parameters, ...) RUNTIME_CALL_AFTER(start_runtime(), name, parameters, __VA_ARGS__)

/* One call that both runtimes have. */
#define TWINS(name, parameters, ...)                  \
    RUNTIME_CALL(cuda##name, parameters, __VA_ARGS__) \
    RUNTIME_CALL(hip##name, parameters, __VA_ARGS__)

/* One that needs no context, and so makes none. */
#define QUERY_TWINS(name, start, parameters, ...)                  \
    RUNTIME_CALL_AFTER(start, cuda##name, parameters, __VA_ARGS__) \
    RUNTIME_CALL_AFTER(start, hip##name, parameters, __VA_ARGS__)

/* The fields that both runtimes' device properties have. */
#define DESCRIBE_DEVICE(properties, ordinal)                                               \
    do {                                                                                   \
        VALID(properties);                                                                 \
        VALID_DEVICE(ordinal);                                                             \
        const Device *card = &devices[ordinal];                                            \
        memset(properties, 0, sizeof *properties);                                         \
        cuDeviceGetName(properties->name, sizeof properties->name, ordinal);               \
        properties->totalGlobalMem = MEMORY_SIZE;                                          \
        properties->major = card->major;                                                   \
        properties->minor = card->minor;                                                   \
        properties->multiProcessorCount = SM_COUNT;                                        \
        properties->warpSize = card->warp_size;                                            \
        properties->regsPerBlock = properties->regsPerMultiprocessor = 65536;              \
        properties->maxThreadsPerBlock = 1024;                                             \
        properties->maxThreadsPerMultiProcessor = 2048;                                    \
        memcpy(properties->maxThreadsDim, (int[]){1024, 1024, 64}, 3 * sizeof(int));       \
        memcpy(properties->maxGridSize, (int[]){INT32_MAX, 65535, 65535}, 3 * sizeof(int)); \
        properties->sharedMemPerBlock = emulating_hip ? card->shared_limit : DEFAULT_SHARED; \
        properties->sharedMemPerBlockOptin = card->shared_limit;                           \
        properties->sharedMemPerMultiprocessor = card->shared_limit;                       \
        properties->unifiedAddressing = properties->managedMemory = 1;                     \
        properties->cooperativeLaunch = properties->memoryPoolsSupported = 1;              \
    } while (0)
