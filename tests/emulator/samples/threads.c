/* Eight threads launch at once, through the linked driver. */
#include <cuda.h>
#include <pthread.h>
#include <stdio.h>

#include "ops.triton.h"

enum { THREADS = 8, SIZE = 256, ROUNDS = 5 };

static CUcontext context;

static void *work(void *argument) {
    float host[SIZE], seed = (float)(size_t)argument;
    for (int i = 0; i < SIZE; i++) host[i] = seed + i;
    CUstream stream;
    CUdeviceptr x;
    int failed = cuCtxSetCurrent(context) || cuStreamCreate(&stream, 0) || cuMemAlloc(&x, sizeof host) ||
                 cuMemcpyHtoDAsync(x, host, sizeof host, stream);
    for (int round = 0; round < ROUNDS && !failed; round++)
        failed = ops_add(stream, (triton_aot_grid){2, 1, 1}, (float *)x, (float *)x, (float *)x, SIZE);
    failed = failed || cuMemcpyDtoH(host, x, sizeof host) || cuMemFree(x);
    for (int i = 0; i < SIZE; i++) failed |= host[i] != (seed + i) * (1 << ROUNDS);
    return failed ? NULL : &context;
}

int main(void) {
    if (cuInit(0) || cuCtxPopCurrent(NULL) != CUDA_ERROR_INVALID_CONTEXT) return 1;
    if (cuDevicePrimaryCtxRetain(&context, 0)) return 1;
    pthread_t threads[THREADS];
    int right = 0;
    for (size_t i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, work, (void *)i);
    for (size_t i = 0; i < THREADS; i++) {
        void *result;
        pthread_join(threads[i], &result);
        right += result != NULL;
    }
    printf("%d threads were right\n", right);
}
