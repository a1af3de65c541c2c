/* What an inference engine asks of the CUDA runtime. Every check holds on a GPU too. */
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ops.triton.h"

static int checks, failures;
#define EXPECT(actual, expected) expect((long long)(actual), (long long)(expected), #actual, __LINE__)
#define OK(call) EXPECT(call, 0)

static void expect(long long actual, long long expected, const char *text, int line) {
    checks++;
    if (actual == expected) return;
    printf("line %d: %s is %lld, not %lld\n", line, text, actual, expected);
    failures++;
    cudaGetLastError();
}

static cudaStream_t stream, side;

static int attribute(enum cudaDeviceAttr name) {
    int value = -1;
    OK(cudaDeviceGetAttribute(&value, name, 0));
    return value;
}

static void device(void) {
    struct {
        struct cudaDeviceProp card;
        int after;
    } result = {.after = 7};
    OK(cudaGetDeviceProperties(&result.card, 0));
    EXPECT(result.after, 7);
    EXPECT(strlen(result.card.name) > 0 && result.card.totalGlobalMem > 1 << 30, 1);
    EXPECT(result.card.major, attribute(cudaDevAttrComputeCapabilityMajor));
    EXPECT(result.card.multiProcessorCount, attribute(cudaDevAttrMultiProcessorCount));
    EXPECT(result.card.l2CacheSize, attribute(cudaDevAttrL2CacheSize));
    EXPECT(result.card.sharedMemPerMultiprocessor, attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor));
    EXPECT(result.card.sharedMemPerBlockOptin, attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin));
    EXPECT(cudaGetDeviceProperties(&result.card, 99), cudaErrorInvalidDevice);

    int lowest, highest, priority, can;
    cudaStream_t urgent;
    OK(cudaDeviceGetStreamPriorityRange(&lowest, &highest));
    OK(cudaStreamCreateWithPriority(&urgent, cudaStreamNonBlocking, highest - 10));
    OK(cudaStreamGetPriority(urgent, &priority));
    EXPECT(priority, highest);
    EXPECT(highest < lowest, 1);
    OK(cudaStreamDestroy(urgent));
    OK(cudaDeviceCanAccessPeer(&can, 0, 0));
    EXPECT(can, 0);
}

static void rows(void) {
    char *matrix, *packed, text[] = "abcdefghijkl", seen[20] = "...................";
    size_t pitch;
    OK(cudaMallocPitch((void **)&matrix, &pitch, 5, 3));
    OK(cudaMalloc((void **)&packed, 15));
    OK(cudaMemset2DAsync(matrix, pitch, '-', 5, 3, stream));
    OK(cudaMemcpy2DAsync(matrix + 1, pitch, text, 4, 3, 3, cudaMemcpyHostToDevice, stream));
    OK(cudaMemset2DAsync(matrix + pitch + 2, pitch, '*', 1, 2, stream));
    OK(cudaMemcpy2DAsync(packed, 5, matrix, pitch, 5, 3, cudaMemcpyDefault, stream));
    OK(cudaStreamSynchronize(stream));
    OK(cudaMemcpy2D(seen, 6, packed, 5, 5, 3, cudaMemcpyDeviceToHost));
    OK(strcmp(seen, "-abc-.-e*g-.-i*k-.."));
    OK(cudaMemcpyPeer(matrix, 0, packed + 5, 0, 5));
    OK(cudaMemcpy(seen, matrix, 5, cudaMemcpyDeviceToHost));
    OK(strncmp(seen, "-e*g-", 5));
    OK(cudaMemcpy2D(seen, 6, packed, 5, 5, 0, cudaMemcpyDeviceToHost));
    EXPECT(cudaMemcpy2D(seen, 4, packed, 5, 5, 3, cudaMemcpyDeviceToHost), cudaErrorInvalidPitchValue);
    EXPECT(cudaMemcpy2D(seen, 6, matrix, 1 << 28, 5, 3, cudaMemcpyDeviceToHost), cudaErrorInvalidValue);
    OK(cudaFree(matrix));
    OK(cudaFree(packed));
}

static int type_of(const void *pointer) {
    struct cudaPointerAttributes attributes;
    OK(cudaPointerGetAttributes(&attributes, pointer));
    return attributes.type;
}

static void registered_memory(void) {
    float *page = aligned_alloc(4096, 8192), *host = page + 5, *mapped, *other;
    for (int i = 0; i < 2048; i++) page[i] = i;
    EXPECT(type_of(host), cudaMemoryTypeUnregistered);
    EXPECT(cudaHostGetDevicePointer((void **)&mapped, host, 0), cudaErrorInvalidValue);
    OK(cudaHostRegister(host, 400, cudaHostRegisterMapped));
    EXPECT(cudaHostRegister(host + 10, 40, 0), cudaErrorHostMemoryAlreadyRegistered);
    EXPECT(type_of(host + 3), cudaMemoryTypeHost);
    OK(cudaHostGetDevicePointer((void **)&mapped, host, 0));
    for (int round = 0; round < 2; round++) { /* each side sees what the other wrote */
        host[1] = 100 + round;
        OK(ops_scale(stream, mapped + 1, 2, 40));
        OK(cudaStreamSynchronize(stream));
        EXPECT(host[1], 200 + 2 * round);
    }
    EXPECT(host[0] == 5 && host[40] == 4 * 45 && host[41] == 46, 1);
    OK(cudaMemsetAsync(mapped + 50, 0, 4, stream));
    OK(cudaStreamSynchronize(stream));
    EXPECT(host[50], 0);
    OK(cudaHostUnregister(host));
    EXPECT(cudaHostUnregister(host), cudaErrorHostMemoryNotRegistered);
    free(page);

    OK(cudaMallocHost((void **)&host, 4));
    OK(cudaHostGetDevicePointer((void **)&mapped, host, 0));
    EXPECT(mapped == host && type_of(host) == cudaMemoryTypeHost, 1);
    OK(cudaFreeHost(host));
    OK(cudaMallocManaged((void **)&other, 4, cudaMemAttachGlobal));
    EXPECT(type_of(other), cudaMemoryTypeManaged);
    OK(cudaFree(other));
    OK(cudaMalloc((void **)&other, 4));
    EXPECT(type_of(other), cudaMemoryTypeDevice);
    OK(cudaFree(other));
}

typedef enum { IN_ORDER, SIDE_BY_SIDE, ONE_NODE, FILL_LAST } Shape;

/* Scales x[0] and x[1], or does the like in another shape. */
static cudaGraph_t capture(float *x, float factor, Shape shape) {
    cudaGraph_t graph;
    cudaEvent_t event;
    enum cudaStreamCaptureStatus status;
    OK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
#if CUDART_VERSION >= 13000
    OK(cudaStreamGetCaptureInfo(stream, &status, NULL, NULL, NULL, NULL, NULL));
#else
    OK(cudaStreamGetCaptureInfo(stream, &status, NULL, NULL, NULL, NULL));
#endif
    EXPECT(status, cudaStreamCaptureStatusActive);
    if (shape == SIDE_BY_SIDE) {
        OK(cudaEventRecordWithFlags(event, stream, 0));
        OK(cudaStreamWaitEvent(side, event, 0));
    }
    OK(ops_scale(stream, x, factor, 1));
    if (shape == IN_ORDER) OK(ops_scale(stream, x + 1, factor, 1));
    if (shape == FILL_LAST) OK(cudaMemsetAsync(x + 1, 0, 4, stream));
    if (shape == SIDE_BY_SIDE) {
        OK(ops_scale(side, x + 1, factor, 1));
        OK(cudaEventRecord(event, side));
        OK(cudaStreamWaitEvent(stream, event, 0));
    }
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaEventDestroy(event));
    return graph;
}

static int update(cudaGraphExec_t executable, cudaGraph_t graph) {
    cudaGraphExecUpdateResultInfo info;
    cudaError_t status = cudaGraphExecUpdate(executable, graph, &info);
    EXPECT(status, info.result == cudaGraphExecUpdateSuccess ? cudaSuccess : cudaErrorGraphExecUpdateFailure);
    if (info.result == cudaGraphExecUpdateErrorNodeTypeChanged) {
        enum cudaGraphNodeType type;
        OK(cudaGraphNodeGetType(info.errorNode, &type));
        EXPECT(type, cudaGraphNodeTypeMemset);
    }
    OK(cudaGraphDestroy(graph));
    return info.result;
}

static void graphs(void) {
    float *x;
    OK(cudaMallocHost((void **)&x, 12));
    x[0] = x[1] = x[2] = 1;
    cudaGraph_t graph = capture(x, 2, IN_ORDER), clone;
    cudaGraphNode_t nodes[3], cloned[1];
    enum cudaGraphNodeType type;
    size_t count = 0;
    OK(cudaGraphGetNodes(graph, NULL, &count));
    EXPECT(count, 2);
    count = 3;
    OK(cudaGraphGetNodes(graph, nodes, &count));
    EXPECT(count == 2 && nodes[0] != nodes[1] && !nodes[2], 1);
    OK(cudaGraphNodeGetType(nodes[1], &type));
    EXPECT(type, cudaGraphNodeTypeKernel);
    OK(cudaGraphClone(&clone, graph));
    count = 1;
    OK(cudaGraphGetNodes(clone, cloned, &count));
    EXPECT(count == 1 && cloned[0] != nodes[0], 1);
    OK(cudaGraphDestroy(graph));

    cudaGraphExec_t executable;
    OK(cudaGraphInstantiate(&executable, clone, 0));
    OK(cudaGraphDestroy(clone));
    OK(cudaGraphUpload(executable, stream));
    OK(cudaStreamSynchronize(stream));
    EXPECT(x[0], 1);
    OK(cudaGraphLaunch(executable, stream));
    OK(cudaStreamSynchronize(stream));
    EXPECT(update(executable, capture(x + 1, 3, IN_ORDER)), cudaGraphExecUpdateSuccess);
    EXPECT(update(executable, capture(x, 5, ONE_NODE)), cudaGraphExecUpdateErrorTopologyChanged);
    EXPECT(update(executable, capture(x, 5, SIDE_BY_SIDE)), cudaGraphExecUpdateErrorTopologyChanged);
    EXPECT(update(executable, capture(x, 5, FILL_LAST)), cudaGraphExecUpdateErrorNodeTypeChanged);
    OK(cudaGraphLaunch(executable, stream)); /* as the one update that succeeded left it */
    OK(cudaStreamSynchronize(stream));
    EXPECT(x[0] == 2 && x[1] == 6 && x[2] == 3, 1);
    OK(cudaGraphExecDestroy(executable));
    OK(cudaFreeHost(x));
}

static void memory_that_a_graph_leaves(void) {
    void *memory;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cudaMallocAsync(&memory, 64, stream));
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiateWithFlags(&executable, graph, cudaGraphInstantiateFlagAutoFreeOnLaunch));
    for (int i = 0; i < 2; i++) OK(cudaGraphLaunch(executable, stream));
    OK(cudaFreeAsync(memory, stream));
    OK(cudaStreamSynchronize(stream));
    OK(cudaGraphExecDestroy(executable));
    OK(cudaGraphDestroy(graph));
}

static void count_call(cudaStream_t from, cudaError_t status, void *calls) { *(int *)calls += from == stream && !status; }

static void start_up(void) {
    unsigned flags;
    OK(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));
    OK(cudaGetDeviceFlags(&flags));
    EXPECT(flags & cudaDeviceScheduleMask, cudaDeviceScheduleBlockingSync);
    size_t stack;
    OK(cudaDeviceSetLimit(cudaLimitStackSize, 4096));
    OK(cudaDeviceGetLimit(&stack, cudaLimitStackSize));
    EXPECT(stack, 4096);
    char bus[32];
    OK(cudaDeviceGetPCIBusId(bus, sizeof bus, 0));
    EXPECT(strtol(strchr(bus, ':') + 1, NULL, 16), attribute(cudaDevAttrPciBusId));

    int (*count_devices)(int *) = NULL, devices = 0, calls = 0;
    OK(cudaGetDriverEntryPointByVersion("cuDeviceGetCount", (void **)&count_devices, 12000, cudaEnableDefault, NULL));
    EXPECT(count_devices && !count_devices(&devices) && devices > 0, 1);
    OK(cudaStreamAddCallback(stream, count_call, &calls, 0));
    OK(cudaStreamSynchronize(stream));
    EXPECT(calls, 1);

    void *managed;
#if CUDART_VERSION >= 13000
    struct cudaMemLocation card = {.type = cudaMemLocationTypeDevice};
#else
    int card = 0;
#endif
    OK(cudaMallocManaged(&managed, 64, cudaMemAttachGlobal));
    OK(cudaMemAdvise(managed, 64, cudaMemAdviseSetPreferredLocation, card));
    OK(cudaFree(managed));
}

int main(void) {
    OK(cudaStreamCreate(&stream));
    OK(cudaStreamCreate(&side));
    start_up();
    device();
    rows();
    registered_memory();
    graphs();
    memory_that_a_graph_leaves();
    printf("%d of %d checks failed\n", failures, checks);
    return failures != 0;
}
