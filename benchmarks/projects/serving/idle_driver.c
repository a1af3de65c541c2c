/* A libcuda.so.1 with one Hopper card, which does nothing but count the calls that a launch may make. */
#include <string.h>

long driver_calls;

#define DOES(name, parameters, ...) \
    int name parameters { return driver_calls++, __VA_ARGS__, 0; }
#define HANDLE ((void *)16)

DOES(cuDriverGetVersion, (int *version), *version = 13000)
DOES(cuDeviceGetCount, (int *count), *count = 1)
DOES(cuDeviceGetName, (char *name), strcpy(name, "idle"))
DOES(cuDeviceGetAttribute, (int *value, int attribute), *value = attribute == 75 ? 9 : attribute == 76 ? 0 : attribute == 16 ? 132 : 232448)
DOES(cuCtxGetCurrent, (void **context), *context = HANDLE)
DOES(cuCtxGetDevice, (int *device), *device = 0)
DOES(cuLibraryGetKernel, (void **kernel), *kernel = HANDLE)
DOES(cuKernelGetAttribute, (int *value), *value = 0)
DOES(cuModuleLoadData, (void **module), *module = HANDLE)
DOES(cuModuleGetFunction, (void **function), *function = HANDLE)
DOES(cuFuncGetAttribute, (int *value, int attribute), *value = attribute == 0 ? 1024 : 0)
DOES(cuPointerGetAttribute, (void **answer, int attribute, void *address), *answer = address)

/* Takes the place of torch's function that describes a tensor in DLPack's terms, and calls every device a GPU. */
int (*torch_view)(void *, int *);
int view_as_on_a_gpu(void *object, int *view) {
    int status = torch_view(object, view);
    view[2] = 2;
    return status;
}

/* The linker gives this every other name. */
DOES(succeed, (void), (void)0)
