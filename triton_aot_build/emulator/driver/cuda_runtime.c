/* What only the CUDA runtime has. */
#include "runtime_api.h"

#include <driver_types.h>

static CUresult describe(struct cudaDeviceProp *properties, int device, int release) {
    if (release != CUDA_VERSION / 1000)
        return explain(CUDA_ERROR_NOT_SUPPORTED, "it is not supported for CUDA %d with this Triton. "
                       "Use cudaDeviceGetAttribute.", release);
    DESCRIBE_DEVICE(properties, device);
    return CUDA_SUCCESS;
}

/* CUDA 12 calls the first and CUDA 13 the second, each with its own structure. Triton ships one. */
RUNTIME_CALL(cudaGetDeviceProperties_v2, (void *result, int device), describe(result, device, 12))
RUNTIME_CALL(cudaGetDeviceProperties, (void *result, int device), describe(result, device, 13))
RUNTIME_CALL(cudaDeviceGetAttribute, (int *value, int attribute, int device),
             cuDeviceGetAttribute(value, attribute, device))
RUNTIME_CALL(cudaGraphInstantiate, (CUgraphExec *executable, CUgraph graph, unsigned long long flags),
             cuGraphInstantiateWithFlags(executable, graph, flags))

/* nvcc registers device code in every program, even one that launches none of it. */
void **__cudaRegisterFatBinary(void) {
    static void *handle;
    return &handle;
}
void __cudaRegisterFatBinaryEnd(void) {}
void __cudaUnregisterFatBinary(void) {}
void __cudaRegisterFunction(void) {}
void __cudaRegisterVar(void) {}
char __cudaInitModule(void) { return 1; }
