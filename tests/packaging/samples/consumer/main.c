#include <dlfcn.h>
#include <stdio.h>

#include "archive.triton.h"
#include "ops.triton.h"

#define DRIVER(name, ...) ((int (*)(__VA_ARGS__))dlsym(driver, name))

int main(void) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    int32_t *out = NULL, host[8];
    /* Loading makes a context current. */
    if (ops_load() != 0) return puts(ops_last_error()), 1;
    if (DRIVER("cuMemAlloc_v2", int32_t **, size_t)(&out, sizeof host) != 0) return 2;
    if (ops_put(NULL, out) != 0) return puts(ops_last_error()), 1;
    if (archive_put(NULL, out + 4) != 0) return puts(archive_last_error()), 1;
    if (DRIVER("cuMemcpyDtoH_v2", void *, void *, size_t)(host, out, sizeof host) != 0) return 2;
    printf("%d %d\n", host[0], host[4]);
    return 0;
}
