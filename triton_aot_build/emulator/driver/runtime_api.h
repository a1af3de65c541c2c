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
