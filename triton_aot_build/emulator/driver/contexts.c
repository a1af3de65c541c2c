/* Contexts. As in a real driver, a handle comes back after a reset or a destroy. */
#include "emulator.h"

enum { MAX_STACK = 64 };

static Context contexts[MAX_CONTEXTS]; /* the primary contexts come first */
static _Thread_local Context *stack[MAX_STACK];
static _Thread_local int stack_size;

Context *find_context(const void *handle) {
    uintptr_t offset = (uintptr_t)handle - (uintptr_t)contexts;
    return offset < sizeof contexts && offset % sizeof *contexts == 0 ? (Context *)handle : NULL;
}

void end_context(Context *context) {
    Stream *stream;
    for (size_t cursor = 0; (stream = next_object(STREAM, &cursor));)
        if (stream->object.context == context) cuStreamDestroy_v2(stream->object.handle);
    Object *event;
    for (size_t cursor = 0; (event = next_object(EVENT, &cursor));)
        if (event->context == context) destroy_object(event);
    unload_modules_of(context);
    unregister_memory_of(context);
    release_memory_of(context);
    context->alive = false;
    context->fault = CUDA_SUCCESS;
}

CUresult current_context(Context **context) {
    REQUIRE(stack_size, CUDA_ERROR_INVALID_CONTEXT);
    *context = stack[stack_size - 1];
    REQUIRE((*context)->alive, CUDA_ERROR_CONTEXT_IS_DESTROYED);
    return (*context)->fault;
}

CUresult use_primary_context(CUdevice device) {
    VALID_DEVICE(device);
    CUcontext context = (CUcontext)&contexts[device];
    if (!contexts[device].alive) TRY(cuDevicePrimaryCtxRetain(&context, device));
    return cuCtxSetCurrent(context);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *handle, CUdevice device) {
    ENTER();
    VALID(handle);
    VALID_DEVICE(device);
    contexts[device].device = device;
    contexts[device].alive = true;
    contexts[device].references++;
    *handle = (CUcontext)&contexts[device];
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) {
    ENTER();
    VALID_DEVICE(device);
    REQUIRE(contexts[device].references, CUDA_ERROR_INVALID_CONTEXT);
    if (--contexts[device].references == 0) end_context(&contexts[device]);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxReset_v2(CUdevice device) {
    ENTER();
    VALID_DEVICE(device);
    end_context(&contexts[device]);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxReset(CUdevice device) __attribute__((alias("cuDevicePrimaryCtxReset_v2")));

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active) {
    ENTER();
    VALID(flags && active);
    VALID_DEVICE(device);
    *flags = 0;
    *active = contexts[device].alive;
    return CUDA_SUCCESS;
}

CUresult create_context(CUdevice device, Context **result) {
    VALID_DEVICE(device);
    for (Context *context = contexts + MAX_DEVICES; context < contexts + MAX_CONTEXTS; context++) {
        if (context->alive) continue;
        *context = (Context){.device = device, .alive = true};
        *result = context;
        return CUDA_SUCCESS;
    }
    return CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuCtxCreate_v2(CUcontext *handle, unsigned flags, CUdevice device) {
    ENTER();
    (void)flags;
    VALID(handle);
    Context *context;
    TRY(create_context(device, &context));
    return cuCtxPushCurrent_v2(*handle = (CUcontext)context);
}

CUresult cuCtxCreate_v4(CUcontext *handle, CUctxCreateParams *parameters, unsigned flags, CUdevice device) {
    ENTER();
    if (parameters && (parameters->numExecAffinityParams || parameters->cigParams))
        return explain(CUDA_ERROR_NOT_SUPPORTED, "context parameters are not supported.");
    return cuCtxCreate_v2(handle, flags, device);
}

CUresult cuCtxDestroy_v2(CUcontext handle) {
    ENTER();
    Context *context = find_context(handle);
    VALID(handle);
    REQUIRE(context && context->alive && context >= contexts + MAX_DEVICES, CUDA_ERROR_INVALID_CONTEXT);
    end_context(context);
    if (stack_size && stack[stack_size - 1] == context) stack_size--;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *handle) {
    ENTER();
    VALID(handle);
    *handle = stack_size ? (CUcontext)stack[stack_size - 1] : NULL;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext handle) {
    ENTER();
    REQUIRE(!handle || find_context(handle), CUDA_ERROR_INVALID_CONTEXT);
    if (stack_size) stack_size--;
    return handle ? cuCtxPushCurrent_v2(handle) : CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent_v2(CUcontext handle) {
    ENTER();
    VALID(handle);
    REQUIRE(find_context(handle), CUDA_ERROR_INVALID_CONTEXT);
    if (stack_size == MAX_STACK)
        return explain(CUDA_ERROR_OUT_OF_MEMORY, "%d contexts were pushed and never popped.", MAX_STACK);
    stack[stack_size++] = find_context(handle);
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent_v2(CUcontext *handle) {
    ENTER();
    REQUIRE(stack_size, CUDA_ERROR_INVALID_CONTEXT);
    stack_size--;
    if (handle) *handle = (CUcontext)stack[stack_size];
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device) {
    ENTER();
    VALID(device);
    REQUIRE(stack_size, CUDA_ERROR_INVALID_CONTEXT);
    /* A primary context keeps its device through a reset. */
    REQUIRE(stack[stack_size - 1]->alive || stack[stack_size - 1] == &contexts[stack[stack_size - 1]->device],
            CUDA_ERROR_CONTEXT_IS_DESTROYED);
    *device = stack[stack_size - 1]->device;
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void) {
    ENTER();
    Context *context;
    TRY(current_context(&context));
    waits++;
    Stream *stream;
    for (size_t cursor = 0; (stream = next_object(STREAM, &cursor));)
        if (stream->object.context == context && stream->capture) return break_capture(stream);
    return CUDA_SUCCESS;
}

CUresult start_runtime(void) {
    TRY(cuInit(0));
    if (stack_size && (stack[stack_size - 1]->alive || stack[stack_size - 1] >= contexts + MAX_DEVICES))
        return CUDA_SUCCESS;
    return use_primary_context(stack_size ? stack[stack_size - 1]->device : 0);
}
