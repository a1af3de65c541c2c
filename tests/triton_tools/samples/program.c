/* Written for Triton's own tools. ONE_VARIANT is the entry point of the variant with no hints. */
#include <stdint.h>
#include <stdio.h>

#include "linked.h"
#include ONE_HEADER

#define CHECK(call) \
    if ((call) != CUDA_SUCCESS) return printf("line %d failed\n", __LINE__), 1

static CUstream stream;
static CUdeviceptr x, out;

static void show(const char *what, CUresult result) {
    float host[256];
    double sum = 0;
    cuStreamSynchronize(stream);
    cuMemcpyDtoH(host, out, sizeof host);
    for (int i = 0; i < 256; i++) sum += host[i];
    printf("%s: %d %.0f\n", what, (int)result, sum);
    cuMemsetD8(out, 0, sizeof host);
    cuCtxSynchronize();
}

int main(void) {
    CUcontext context;
    float host[256];
    for (int i = 0; i < 256; i++) host[i] = (float)i;
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&context, 0));
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuStreamCreate(&stream, 0));
    CHECK(cuMemAlloc(&x, sizeof host));
    CHECK(cuMemAlloc(&out, sizeof host));
    CHECK(cuMemcpyHtoD(x, host, sizeof host));
    CHECK(cuMemsetD8(out, 0, sizeof host));

    load_gather();
    printf("algos: %d\n", gather_get_num_algos());
    show("aligned", gather_default(stream, x, out, 96, 2));
    show("unaligned", gather(stream, x + 4, out, 100, 2, 0));
    show("unit step", gather(stream, x, out, 100, 1, 1));
    show("broken hint", gather(stream, x, out, 100, 2, 1));
    show("named algo", gather_128x1_warps4xstages2(stream, x, out, 10, 1));
    show("one variant", ONE_VARIANT(stream, x, out, 10, 3));
    unload_gather();
    return 0;
}
