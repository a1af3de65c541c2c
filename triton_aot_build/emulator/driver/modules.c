/* Libraries and modules, and the one kernel in each. The emulate command identifies the image. */
#include "emulator.h"

#include <elf.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef struct {
    Object object;
    Image image;
    Kernel *kernel; /* a CUkernel for a library, a CUfunction for a module */
} Module;

static size_t image_size(const char *bytes) {
    if (strncmp(bytes, ELFMAG, SELFMAG)) return strlen(bytes);
    Elf64_Ehdr header;
    memcpy(&header, bytes, sizeof header);
    size_t sections = header.e_shoff + (size_t)header.e_shnum * header.e_shentsize;
    size_t segments = header.e_phoff + (size_t)header.e_phnum * header.e_phentsize;
    return sections > segments ? sections : segments;
}

static CUresult identify(const char *bytes, Image *image) {
    int file = memfd_create("image", MFD_CLOEXEC);
    REQUIRE(file >= 0, CUDA_ERROR_OUT_OF_MEMORY);
    /* A damaged header can claim any size. The bare system call then stops short, and does not crash. */
    size_t size = image_size(bytes);
    syscall(SYS_write, file, bytes, size < 1 << 28 ? size : 0);
    char *words;
    CUresult status = ask(file, &words, "{\"request\": \"load\"}\n");
    close(file);
    TRY(status);
    image->id = strtol(words, &words, 10);
    int *fields[] = {&image->threads, &image->num_ctas, &image->registers, &image->parameter_count};
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) *fields[i] = (int)strtol(words, &words, 10);
    image->parameter_sizes = allocate_zeroed((size_t)image->parameter_count * sizeof(int));
    for (int i = 0; i < image->parameter_count; i++) image->parameter_sizes[i] = (int)strtol(words, &words, 10);
    for (int i = 0; i < device_count; i++) image->fit[i] = (CUresult)strtol(words, &words, 10);
    size_t length = strcspn(++words, "\n");
    image->symbol = memcpy(allocate_zeroed(length + 1), words, length);
    return CUDA_SUCCESS;
}

CUresult check_fit(const Image *image, CUdevice device) {
    if (!image->fit[device]) return CUDA_SUCCESS;
    return explain(image->fit[device], "this image of '%s' does not run on an emulated %s with this driver.",
                   image->symbol, devices[device].arch);
}

static CUresult load(Kind kind, Context *context, const void *bytes, Module **result) {
    Image image;
    VALID(bytes);
    TRY(identify(bytes, &image));
    Module *module = *result = create_object(kind, sizeof *module, context);
    module->image = image;
    module->kernel = create_object(kind == LIBRARY ? KERNEL : FUNCTION, sizeof(Kernel), context);
    module->kernel->image = &module->image;
    for (int i = 0; i < device_count; i++)
        module->kernel->attributes[i].shared_limit = emulating_hip ? devices[i].shared_limit : DEFAULT_SHARED;
    return CUDA_SUCCESS;
}

static CUresult unload(Module *module) {
    REQUIRE(module, CUDA_ERROR_INVALID_HANDLE);
    Kernel *function;
    for (size_t cursor = 0; (function = next_object(FUNCTION, &cursor));)
        if (function->image == &module->image && function != module->kernel) destroy_object(function);
    destroy_object(module->kernel);
    CUresult status = ask(-1, NULL, "{\"request\": \"unload\", \"image\": %ld}\n", module->image.id);
    free(module->image.parameter_sizes);
    free(module->image.symbol);
    destroy_object(module);
    return status;
}

void unload_modules_of(const Context *context) {
    Object *object;
    for (size_t cursor = 0; (object = next_object(MODULE, &cursor));)
        if (object->context == context) unload((Module *)object);
    for (size_t cursor = 0; (object = next_object(FUNCTION, &cursor));)
        if (object->context == context) destroy_object(object);
}

static CUresult kernel_named(const Module *module, const char *name, void **handle) {
    VALID(handle && name);
    REQUIRE(module, CUDA_ERROR_INVALID_HANDLE);
    REQUIRE(!strcmp(name, module->image.symbol), CUDA_ERROR_NOT_FOUND);
    *handle = module->kernel->object.handle;
    return CUDA_SUCCESS;
}

CUresult find_kernel(const void *handle, Context *context, Image **image, Attributes **attributes) {
    Kernel *kernel = find_object(KERNEL, handle);
    if (!kernel) kernel = find_object(FUNCTION, handle);
    REQUIRE(kernel && (!kernel->object.context || kernel->object.context == context),
            CUDA_ERROR_INVALID_HANDLE);
    *image = kernel->image;
    *attributes = &kernel->attributes[context->device];
    return check_fit(kernel->image, context->device);
}

CUresult cuLibraryLoadData(CUlibrary *handle, const void *bytes, CUjit_option *jit_options, void **jit_values,
                           unsigned jit_count, CUlibraryOption *options, void **values, unsigned count) {
    ENTER();
    (void)jit_options, (void)jit_values, (void)jit_count, (void)options, (void)values, (void)count;
    Module *library;
    VALID(handle);
    TRY(load(LIBRARY, NULL, bytes, &library));
    *handle = library->object.handle;
    return CUDA_SUCCESS;
}

CUresult cuLibraryUnload(CUlibrary handle) {
    ENTER();
    return unload(find_object(LIBRARY, handle));
}

CUresult cuLibraryGetKernel(CUkernel *kernel, CUlibrary handle, const char *name) {
    ENTER();
    return kernel_named(find_object(LIBRARY, handle), name, (void **)kernel);
}

CUresult cuKernelGetFunction(CUfunction *result, CUkernel handle) {
    ENTER();
    Context *context;
    TRY(current_context(&context));
    VALID(result);
    Kernel *kernel = find_object(KERNEL, handle), *function;
    REQUIRE(kernel, CUDA_ERROR_INVALID_HANDLE);
    TRY(check_fit(kernel->image, context->device));
    size_t cursor = 0;
    while ((function = next_object(FUNCTION, &cursor)))
        if (function->image == kernel->image && function->object.context == context) break;
    if (!function) {
        function = create_object(FUNCTION, sizeof *function, context);
        function->image = kernel->image;
        function->attributes[context->device] = kernel->attributes[context->device];
    }
    *result = function->object.handle;
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *handle, const void *bytes) {
    ENTER();
    Context *context;
    Module *module;
    TRY(current_context(&context));
    VALID(handle);
    TRY(load(MODULE, context, bytes, &module));
    CUresult status = check_fit(&module->image, context->device);
    if (status) unload(module);
    else *handle = module->object.handle;
    return status;
}

CUresult cuModuleLoadDataEx(CUmodule *handle, const void *bytes, unsigned count, CUjit_option *options,
                            void **values) {
    ENTER();
    (void)count, (void)options, (void)values;
    return cuModuleLoadData(handle, bytes);
}

CUresult cuModuleUnload(CUmodule handle) {
    ENTER();
    return unload(find_object(MODULE, handle));
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule handle, const char *name) {
    ENTER();
    return kernel_named(find_object(MODULE, handle), name, (void **)function);
}
