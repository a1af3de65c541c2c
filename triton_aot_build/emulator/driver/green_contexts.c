/* Green contexts: a share of a card's SMs. One Context stands behind both its CUgreenCtx and its CUcontext. */
#include "emulator.h"

enum { SMALLEST_SHARE = 2 };

static CUresult find_green(CUgreenCtx handle, Context **context) {
    *context = find_context(handle);
    REQUIRE(*context && (*context)->alive && (*context)->primary, CUDA_ERROR_INVALID_CONTEXT);
    return CUDA_SUCCESS;
}

static CUresult describe_sms(CUdevResource *resource, CUdevResourceType type, unsigned count) {
    VALID(resource);
    REQUIRE(type == CU_DEV_RESOURCE_TYPE_SM, CUDA_ERROR_INVALID_RESOURCE_TYPE);
    *resource = (CUdevResource){.type = type, .sm.smCount = count};
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetDevResource(CUdevice device, CUdevResource *resource, CUdevResourceType type) {
    ENTER();
    VALID_DEVICE(device);
    return describe_sms(resource, type, SM_COUNT);
}

CUresult cuCtxGetDevResource(CUcontext handle, CUdevResource *resource, CUdevResourceType type) {
    ENTER();
    Context *context = find_context(handle);
    REQUIRE(context && context->alive, CUDA_ERROR_INVALID_CONTEXT);
    return describe_sms(resource, type, sms_of(context));
}

CUresult cuGreenCtxGetDevResource(CUgreenCtx handle, CUdevResource *resource, CUdevResourceType type) {
    ENTER();
    Context *context;
    TRY(find_green(handle, &context));
    return describe_sms(resource, type, context->sm_count);
}

CUresult cuDevSmResourceSplitByCount(CUdevResource *shares, unsigned *count, const CUdevResource *whole,
                                     CUdevResource *rest, unsigned flags, unsigned least) {
    ENTER();
    (void)flags;
    VALID(count && whole && whole->type == CU_DEV_RESOURCE_TYPE_SM);
    unsigned total = whole->sm.smCount;
    REQUIRE(least <= total, CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION);
    unsigned each = least ? (least + SMALLEST_SHARE - 1) / SMALLEST_SHARE * SMALLEST_SHARE : SMALLEST_SHARE;
    if (!shares || *count > total / each) *count = total / each;
    for (unsigned i = 0; shares && i < *count; i++) describe_sms(&shares[i], CU_DEV_RESOURCE_TYPE_SM, each);
    return rest ? describe_sms(rest, CU_DEV_RESOURCE_TYPE_SM, total - *count * each) : CUDA_SUCCESS;
}

/* A description is its number of SMs. */
CUresult cuDevResourceGenerateDesc(CUdevResourceDesc *description, CUdevResource *resources, unsigned count) {
    ENTER();
    VALID(description && resources && count);
    uintptr_t total = 0;
    for (unsigned i = 0; i < count; i++) total += resources[i].sm.smCount;
    *description = (CUdevResourceDesc)total;
    return CUDA_SUCCESS;
}

CUresult cuGreenCtxCreate(CUgreenCtx *handle, CUdevResourceDesc description, CUdevice device, unsigned flags) {
    ENTER();
    VALID(handle && description && (uintptr_t)description <= SM_COUNT && flags == CU_GREEN_CTX_DEFAULT_STREAM);
    Context *context;
    TRY(create_context(device, &context));
    context->sm_count = (int)(uintptr_t)description;
    *handle = (CUgreenCtx)context;
    return cuDevicePrimaryCtxRetain((CUcontext *)&context->primary, device);
}

CUresult cuGreenCtxDestroy(CUgreenCtx handle) {
    ENTER();
    Context *context;
    TRY(find_green(handle, &context));
    end_context(context);
    return cuDevicePrimaryCtxRelease_v2(context->device);
}

CUresult cuCtxFromGreenCtx(CUcontext *result, CUgreenCtx handle) {
    ENTER();
    VALID(result);
    return find_green(handle, (Context **)result);
}

CUresult cuGreenCtxStreamCreate(CUstream *handle, CUgreenCtx green, unsigned flags, int priority) {
    ENTER();
    Context *context;
    TRY(find_green(green, &context));
    VALID(handle && flags == CU_STREAM_NON_BLOCKING);
    Stream *stream = create_object(STREAM, sizeof *stream, context);
    stream->flags = flags;
    stream->priority = clamped_priority(priority);
    stream->made_by_green_context = true;
    *handle = stream->object.handle;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetCtx_v2(CUstream handle, CUcontext *regular, CUgreenCtx *green) {
    ENTER();
    Stream *stream;
    Context *context;
    TRY(find_stream(handle, &stream, &context));
    if (regular) *regular = (CUcontext)(context->primary ? context->primary : context);
    if (green) *green = context->primary ? (CUgreenCtx)context : NULL;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetGreenCtx(CUstream handle, CUgreenCtx *green) {
    ENTER();
    VALID(green);
    return cuStreamGetCtx_v2(handle, NULL, green);
}
