/* Streams and events. Work runs at once, and time is a clock that only launches advance. */
#include "emulator.h"

typedef struct {
    Object object;
    unsigned flags;
    bool recorded;
    uint64_t time;
    Mark mark;
} Event;

uint64_t clock_microseconds, waits;

CUresult find_stream(CUstream handle, Stream **stream, Context **context) {
    *stream = NULL;
    if (!handle || handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD)
        return current_context(context);
    REQUIRE(*stream = find_object(STREAM, handle), CUDA_ERROR_INVALID_HANDLE);
    *context = (*stream)->object.context;
    return (*context)->fault;
}

CUresult perform(const Work *work, CUstream stream) {
    Allocation *allocation;
    waits += work->kind == COPY || work->kind == FILL || work->kind == HOST_CALL;
    switch (work->kind) {
    case LAUNCH:
        return perform_launch(work, stream);
    case COPY:
        return perform_copy(work);
    case FILL:
        return perform_fill(work);
    case ALLOCATE:
        VALID(!work->allocation->live);
        make_live(work->allocation);
        break;
    case FREE:
        VALID((allocation = allocation_at(work->to)) && allocation->live);
        release(allocation);
        break;
    case HOST_CALL:
        work->function((void *)work->from);
    }
    return CUDA_SUCCESS;
}

CUresult submit(CUstream handle, Work work) {
    Stream *stream;
    TRY(find_stream(handle, &stream, &work.context));
    if (stream && stream->capture) return capture_work(stream, work);
    if (!stream && handle != CU_STREAM_PER_THREAD) TRY(check_default_stream(work.context));
    return perform(&work, handle);
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void *argument) {
    ENTER();
    VALID(function);
    return submit(stream, (Work){.kind = HOST_CALL, .function = function, .from = (uintptr_t)argument});
}

CUresult cuStreamCreate(CUstream *handle, unsigned flags) {
    ENTER();
    Context *context;
    TRY(current_context(&context));
    VALID(handle && flags <= CU_STREAM_NON_BLOCKING);
    Stream *stream = create_object(STREAM, sizeof *stream, context);
    stream->flags = flags;
    *handle = stream->object.handle;
    return CUDA_SUCCESS;
}

CUresult cuStreamCreateWithPriority(CUstream *handle, unsigned flags, int priority) {
    ENTER();
    TRY(cuStreamCreate(handle, flags));
    Stream *stream = find_object(STREAM, *handle);
    stream->priority = clamped_priority(priority);
    return CUDA_SUCCESS;
}

CUresult cuCtxGetStreamPriorityRange(int *lowest, int *highest) {
    ENTER();
    Context *context;
    TRY(current_context(&context));
    if (lowest) *lowest = 0;
    if (highest) *highest = HIGHEST_PRIORITY;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetPriority(CUstream handle, int *priority) {
    ENTER();
    VALID(priority);
    Stream *stream;
    Context *context;
    TRY(find_stream(handle, &stream, &context));
    *priority = stream ? stream->priority : 0;
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy_v2(CUstream handle) {
    ENTER();
    Stream *stream = find_object(STREAM, handle);
    REQUIRE(stream, CUDA_ERROR_INVALID_HANDLE);
    if (stream->capture) abandon_capture(stream);
    destroy_object(stream);
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream handle) {
    ENTER();
    Stream *stream;
    Context *context;
    TRY(find_stream(handle, &stream, &context));
    waits++;
    if (!stream) return check_default_stream(context);
    return stream->capture ? break_capture(stream) : CUDA_SUCCESS;
}

CUresult cuStreamQuery(CUstream handle) {
    ENTER();
    return cuStreamSynchronize(handle);
}

CUresult cuStreamGetCtx(CUstream handle, CUcontext *result) {
    ENTER();
    VALID(result);
    Stream *stream;
    Context *context;
    TRY(find_stream(handle, &stream, &context));
    if (stream && stream->made_by_green_context && driver_version() < 13000)
        return explain(CUDA_ERROR_NOT_SUPPORTED, "the stream is a green context's. Call cuStreamGetCtx_v2.");
    *result = (CUcontext)context;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetDevice(CUstream handle, CUdevice *device) {
    ENTER();
    VALID(device);
    Stream *stream;
    Context *context;
    TRY(find_stream(handle, &stream, &context));
    *device = context->device;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetFlags(CUstream handle, unsigned *flags) {
    ENTER();
    VALID(flags);
    Stream *stream;
    Context *context;
    TRY(find_stream(handle, &stream, &context));
    *flags = stream ? stream->flags : 0;
    return CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream handle, CUevent event_handle, unsigned flags) {
    ENTER();
    (void)flags;
    Stream *stream;
    Context *context;
    TRY(find_stream(handle, &stream, &context));
    Event *event = find_object(EVENT, event_handle);
    REQUIRE(event, CUDA_ERROR_INVALID_HANDLE);
    return event->mark.capture ? wait_for_mark(stream, event->mark) : CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *handle, unsigned flags) {
    ENTER();
    Context *context;
    TRY(current_context(&context));
    VALID(handle && flags < 8);
    Event *event = create_object(EVENT, sizeof *event, context);
    event->flags = flags;
    *handle = event->object.handle;
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy_v2(CUevent handle) {
    ENTER();
    Event *event = find_object(EVENT, handle);
    REQUIRE(event, CUDA_ERROR_INVALID_HANDLE);
    destroy_object(event);
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent handle, CUstream stream_handle) {
    ENTER();
    Stream *stream;
    Context *context;
    TRY(find_stream(stream_handle, &stream, &context));
    Event *event = find_object(EVENT, handle);
    REQUIRE(event && event->object.context == context, CUDA_ERROR_INVALID_HANDLE);
    if (!stream) TRY(check_default_stream(context));
    event->recorded = true;
    event->time = clock_microseconds;
    event->mark = mark_capture(stream);
    return CUDA_SUCCESS;
}

CUresult cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned flags) {
    ENTER();
    if (flags) return explain(CUDA_ERROR_NOT_SUPPORTED, "external events are not supported.");
    return cuEventRecord(event, stream);
}

CUresult cuEventSynchronize(CUevent handle) {
    ENTER();
    Event *event = find_object(EVENT, handle);
    REQUIRE(event, CUDA_ERROR_INVALID_HANDLE);
    REQUIRE(!event->mark.capture, CUDA_ERROR_CAPTURED_EVENT);
    waits++;
    return event->object.context->fault;
}

CUresult cuEventQuery(CUevent handle) {
    ENTER();
    return cuEventSynchronize(handle);
}

CUresult cuEventElapsedTime_v2(float *milliseconds, CUevent start_handle, CUevent end_handle) {
    ENTER();
    VALID(milliseconds);
    TRY(cuEventSynchronize(start_handle));
    TRY(cuEventSynchronize(end_handle));
    Event *start = find_object(EVENT, start_handle), *end = find_object(EVENT, end_handle);
    REQUIRE(start->recorded && end->recorded, CUDA_ERROR_INVALID_HANDLE);
    REQUIRE(!((start->flags | end->flags) & CU_EVENT_DISABLE_TIMING), CUDA_ERROR_INVALID_HANDLE);
    *milliseconds = (float)(int64_t)(end->time - start->time) / 1000;
    return CUDA_SUCCESS;
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
    ENTER();
    return cuEventElapsedTime_v2(milliseconds, start, end);
}
