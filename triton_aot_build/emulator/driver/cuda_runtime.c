/* What only the CUDA runtime has. */
#include "properties.h"
#include "runtime_api.h"

static CUresult describe_device(char *properties, int device, int release) {
    VALID(properties);
    VALID_DEVICE(device);
    memset(properties, 0, release == 12 ? PROPERTIES_SIZE_12 : PROPERTIES_SIZE_13);
    TRY(cuDeviceGetName(properties, NAME_SIZE, device));
    TRY(cuDeviceTotalMem_v2((size_t *)(properties + TOTAL_MEMORY_OFFSET), device));
    int value, offset;
#define SET(type, field, attribute, offset_12, offset_13)                       \
    TRY(cuDeviceGetAttribute(&value, CU_DEVICE_ATTRIBUTE_##attribute, device)); \
    offset = release == 12 ? offset_12 : offset_13;                             \
    if (offset >= 0) *(type *)(properties + offset) = value;
    DEVICE_PROPERTIES(SET)
    return CUDA_SUCCESS;
}

/* Unlike the driver, the runtime also describes memory that it does not know. */
static CUresult describe_pointer(PointerAttributes *result, void *pointer) {
    VALID(result);
    CUdeviceptr address = (uintptr_t)pointer;
    unsigned type, managed = 0;
    *result = (PointerAttributes){.type = cudaMemoryTypeUnregistered, .device = -2, .host_pointer = pointer};
    if (cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address)) return CUDA_SUCCESS;
    TRY(cuPointerGetAttribute(&managed, CU_POINTER_ATTRIBUTE_IS_MANAGED, address));
    result->type = managed ? cudaMemoryTypeManaged : (int)type;
    if (cuPointerGetAttribute(&result->host_pointer, CU_POINTER_ATTRIBUTE_HOST_POINTER, address))
        result->host_pointer = NULL;
    TRY(cuPointerGetAttribute(&result->device, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, address));
    return cuPointerGetAttribute(&result->device_pointer, CU_POINTER_ATTRIBUTE_DEVICE_POINTER, address);
}

/* CUDA 12 calls the first and CUDA 13 the second, each with its own structure. */
RUNTIME_CALL(cudaGetDeviceProperties_v2, (void *result, int device), describe_device(result, device, 12))
RUNTIME_CALL(cudaGetDeviceProperties, (void *result, int device), describe_device(result, device, 13))
RUNTIME_CALL(cudaPointerGetAttributes, (PointerAttributes *result, void *pointer), describe_pointer(result, pointer))
RUNTIME_CALL(cudaDeviceGetAttribute, (int *value, int attribute, int device),
             cuDeviceGetAttribute(value, attribute, device))
RUNTIME_CALL(cudaGraphInstantiate, (CUgraphExec *executable, CUgraph graph, unsigned long long flags),
             cuGraphInstantiateWithFlags(executable, graph, flags))
RUNTIME_CALL(cudaGraphExecUpdate, (CUgraphExec executable, CUgraph graph, CUgraphExecUpdateResultInfo *info),
             cuGraphExecUpdate_v2(executable, graph, info))
RUNTIME_CALL(cudaGetDriverEntryPoint, (const char *name, void **address, cuuint64_t flags, unsigned *outcome),
             cuGetProcAddress_v2(name, address, driver_version(), flags, outcome))
RUNTIME_CALL(cudaGetDriverEntryPointByVersion,
             (const char *name, void **address, int version, cuuint64_t flags, unsigned *outcome),
             cuGetProcAddress_v2(name, address, version, flags, outcome))
/* CUDA 13's. CUDA 12 calls the one with _v2. */
RUNTIME_CALL(cudaStreamGetCaptureInfo, (CUstream stream, CUstreamCaptureStatus *state, cuuint64_t *id, CUgraph *graph,
                                        const CUgraphNode **nodes, const void **edges, size_t *count),
             cuStreamGetCaptureInfo_v3(stream, state, id, graph, nodes, edges, count))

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
