/* The everyday calls of the CUDA or HIP runtime, against the vendor's own header. */
#include <stdio.h>
#include <stdlib.h>

#ifdef __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>

#include "amd.triton.h"
#define API(name) hip##name
#define add amd_add
typedef hipDeviceProp_t Properties;
#else
#include <cuda_runtime_api.h>

#include "ops.triton.h"
#define API(name) cuda##name
#define add ops_add
typedef struct cudaDeviceProp Properties;
#endif

#define CHECK(call)                                  \
    do {                                             \
        int status = (call);                         \
        if (status) {                                \
            fprintf(stderr, #call ": %d\n", status); \
            exit(1);                                 \
        }                                            \
    } while (0)

int main(void) {
    Properties properties;
    API(Stream_t) stream;
    API(Graph_t) graph;
    API(GraphExec_t) executable;
    float host[16] = {1, 2, 3}, *x, *total;
    CHECK(API(GetDeviceProperties)(&properties, 0));
    CHECK(API(StreamCreate)(&stream));
    CHECK(API(Malloc)((void **)&x, sizeof host));
    CHECK(API(MallocAsync)((void **)&total, sizeof host, stream));
    CHECK(API(Memcpy)(x, host, sizeof host, API(MemcpyHostToDevice)));
    CHECK(API(MemsetAsync)(total, 0, sizeof host, stream));

    CHECK(API(StreamBeginCapture)(stream, API(StreamCaptureModeGlobal)));
    CHECK(add(stream, (triton_aot_grid){1, 1, 1}, x, total, total, 16));
    CHECK(API(StreamEndCapture)(stream, &graph));
    CHECK(API(GraphInstantiateWithFlags)(&executable, graph, 0));
#ifdef __HIP_PLATFORM_AMD__ /* tests/toolchains has CUDA's form */
    hipGraphNode_t node;
    hipGraphExecUpdateResult result = hipGraphExecUpdateError;
    CHECK(hipGraphExecUpdate(executable, graph, &node, &result));
    CHECK(result);
#endif
    CHECK(API(GraphUpload)(executable, stream));
    for (int i = 0; i < 3; i++) CHECK(API(GraphLaunch)(executable, stream));

    CHECK(API(HostRegister)(host, sizeof host, 0));
    CHECK(API(MemcpyAsync)(host, total, 4, API(MemcpyDefault), stream));
    CHECK(API(Memcpy2DAsync)(host + 1, 4, total + 1, 4, 4, 15, API(MemcpyDeviceToHost), stream));
    CHECK(API(DeviceSynchronize)());
    CHECK(API(Free)(x));
    CHECK(!API(Free)(x));
    const char *error = API(GetErrorName)(API(GetLastError)());
    CHECK(API(GetLastError)());
    printf("%s: %g %g %g; %s\n", properties.name, host[0], host[1], host[2], error);
}
