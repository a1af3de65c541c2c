/* The loops that tuning_speed.py times. Each returns nonzero if any launch failed. */
#include "ops.triton.h"

typedef int launch_function(void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *,
                            void **, void **);

int bare_adds(int count, void *stream, launch_function *launch, void *kernel, unsigned blocks, float *x, int32_t n) {
    void *none = NULL, *parameters[] = {&x, &x, &x, &n, &none, &none};
    int failed = 0;
    for (int i = 0; i < count; i++) failed |= launch(kernel, blocks, 1, 1, 128, 1, 1, 0, stream, parameters, NULL);
    return failed;
}

/* With a step of 0, every call has the same key. */
int our_adds(int count, void *stream, float *x, int32_t n, int32_t step) {
    int failed = 0;
    for (int i = 0; i < count; i++) failed |= ops_add(stream, x, x, x, n + i * step);
    return failed;
}
