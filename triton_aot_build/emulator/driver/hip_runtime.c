/* What only the HIP runtime has: driver-style calls beside the runtime's. */
#include "runtime_api.h"

RUNTIME_CALL_AFTER(CUDA_SUCCESS, hipInit, (unsigned flags), cuInit(flags))
RUNTIME_CALL(hipDeviceGet, (int *device, int ordinal), cuDeviceGet(device, ordinal))
RUNTIME_CALL(hipDeviceGetName, (char *name, int size, int device), cuDeviceGetName(name, size, device))
RUNTIME_CALL(hipDeviceGetAttribute, (int *value, int attribute, int device),
             get_hip_attribute(value, attribute, device))
RUNTIME_CALL(hipGetDevicePropertiesR0600, (void *properties, int device), describe_hip_device(properties, device))

int hipGetStreamDeviceId(CUstream stream) {
    int device;
    __attribute__((cleanup(leave))) CUresult status = enter(__func__, NEEDS_NOTHING);
    return status || start_runtime() || cuStreamGetDevice(stream, &device) ? -1 : device;
}

RUNTIME_CALL(hipHostMalloc, (void **address, size_t size, unsigned flags), cuMemHostAlloc(address, size, flags))
RUNTIME_CALL(hipHostFree, (void *address), cuMemFreeHost(address))
RUNTIME_CALL(hipMemcpyHtoD, (CUdeviceptr to, const void *from, size_t size), cuMemcpyHtoD_v2(to, from, size))
RUNTIME_CALL(hipMemcpyDtoH, (void *to, CUdeviceptr from, size_t size), cuMemcpyDtoH_v2(to, from, size))
RUNTIME_CALL(hipMemcpyDtoD, (CUdeviceptr to, CUdeviceptr from, size_t size), cuMemcpyDtoD_v2(to, from, size))
RUNTIME_CALL(hipMemcpyHtoDAsync, (CUdeviceptr to, const void *from, size_t size, CUstream stream),
             cuMemcpyHtoDAsync_v2(to, from, size, stream))
RUNTIME_CALL(hipMemcpyDtoHAsync, (void *to, CUdeviceptr from, size_t size, CUstream stream),
             cuMemcpyDtoHAsync_v2(to, from, size, stream))
RUNTIME_CALL(hipMemcpyDtoDAsync, (CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream),
             cuMemcpyDtoDAsync_v2(to, from, size, stream))
RUNTIME_CALL(hipMemsetD8, (CUdeviceptr to, unsigned char byte, size_t size), cuMemsetD8_v2(to, byte, size))
RUNTIME_CALL(hipMemsetD8Async, (CUdeviceptr to, unsigned char byte, size_t size, CUstream stream),
             cuMemsetD8Async(to, byte, size, stream))
RUNTIME_CALL(hipGraphInstantiate, (CUgraphExec *executable, CUgraph graph),
             cuGraphInstantiateWithFlags(executable, graph, 0))
RUNTIME_CALL(hipStreamGetCaptureInfo, (CUstream stream, CUstreamCaptureStatus *state, cuuint64_t *id),
             cuStreamGetCaptureInfo_v2(stream, state, id, NULL, NULL, NULL))

static CUresult update_graph(CUgraphExec executable, CUgraph graph, CUgraphNode *node, int *result) {
    VALID(node && result);
    CUgraphExecUpdateResultInfo info;
    CUresult status = cuGraphExecUpdate_v2(executable, graph, &info);
    *node = info.errorNode;
    /* HIP has no code for changed attributes. */
    bool attributes = info.result == CU_GRAPH_EXEC_UPDATE_ERROR_ATTRIBUTES_CHANGED;
    *result = attributes ? CU_GRAPH_EXEC_UPDATE_ERROR_PARAMETERS_CHANGED : info.result;
    return status;
}
RUNTIME_CALL(hipGraphExecUpdate, (CUgraphExec executable, CUgraph graph, CUgraphNode *node, int *result),
             update_graph(executable, graph, node, result))

RUNTIME_CALL(hipModuleLoadData, (CUmodule *module, const void *image), cuModuleLoadData(module, image))
RUNTIME_CALL(hipModuleLoadDataEx, (CUmodule *module, const void *image), cuModuleLoadData(module, image))
RUNTIME_CALL(hipModuleUnload, (CUmodule module), cuModuleUnload(module))
RUNTIME_CALL(hipModuleGetFunction, (CUfunction *function, CUmodule module, const char *name),
             cuModuleGetFunction(function, module, name))
RUNTIME_CALL(hipFuncGetAttribute, (int *value, int attribute, CUfunction function),
             cuFuncGetAttribute(value, attribute, function))
RUNTIME_CALL(hipModuleOccupancyMaxActiveBlocksPerMultiprocessor,
             (int *blocks, CUfunction function, int threads, size_t shared),
             cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, shared))
RUNTIME_CALL(hipModuleLaunchKernel,
             (CUfunction function, unsigned x, unsigned y, unsigned z, unsigned block_x, unsigned block_y,
              unsigned block_z, unsigned shared, CUstream stream, void **parameters, void **extra),
             cuLaunchKernel(function, x, y, z, block_x, block_y, block_z, shared, stream, parameters, extra))
RUNTIME_CALL(hipModuleLaunchCooperativeKernel,
             (CUfunction function, unsigned x, unsigned y, unsigned z, unsigned block_x, unsigned block_y,
              unsigned block_z, unsigned shared, CUstream stream, void **parameters),
             cuLaunchCooperativeKernel(function, x, y, z, block_x, block_y, block_z, shared, stream, parameters))
