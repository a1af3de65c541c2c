/* Stream capture. The order of capture is one that every dependency allows. */
#include "recording.h"

static uint64_t captures_begun;
static int captures_in_progress;
static _Thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

void drop(Recording *recording) {
    if (--recording->references) return;
    for (Node *node = recording->first, *next; node; node = next) {
        next = node->next;
        if (node->work.kind == ALLOCATE) {
            node->work.allocation->in_graph = false;
            if (!node->work.allocation->live) release(node->work.allocation);
        }
        free(node->work.request);
        free(node);
    }
    for (Dependency *each = recording->dependencies, *next; each; each = next) {
        next = each->made_before;
        free(each);
    }
    free(recording);
}

/* The list `others`, with `node` in it. */
static const Dependency *depend_on(Recording *recording, size_t node, const Dependency *others) {
    for (const Dependency *each = others; each; each = each->next)
        if (each->node == node) return others;
    Dependency *dependency = allocate_zeroed(sizeof *dependency);
    *dependency = (Dependency){.node = node, .next = others, .made_before = recording->dependencies};
    return recording->dependencies = dependency;
}

static Stream *next_capturing(size_t *cursor) {
    Stream *stream = NULL;
    while (captures_in_progress && (stream = next_object(STREAM, cursor)) && !stream->capture) {}
    return stream;
}

/* Takes every stream out of the capture. False if one has work that the origin does not wait for. */
static bool end_capture(Recording *recording) {
    bool joined = true;
    Stream *stream;
    for (size_t cursor = 0; (stream = next_capturing(&cursor));) {
        if (stream->capture != recording) continue;
        joined &= stream == recording->origin || !stream->unjoined;
        stream->capture = NULL;
        stream->dependencies = NULL;
        stream->unjoined = 0;
    }
    captures_in_progress--;
    return joined;
}

void abandon_capture(Stream *stream) {
    Recording *recording = stream->capture;
    recording->broken |= stream->unjoined != 0;
    if (stream != recording->origin) return;
    end_capture(recording);
    drop(recording);
}

static int owner_of(CUdeviceptr address) {
    const Allocation *allocation = allocation_at(address);
    bool on_host = !allocation || allocation->registered || (allocation->host_visible && !allocation->managed);
    return on_host ? -1 : allocation->device;
}

CUresult capture_work(Stream *stream, Work work) {
    Recording *recording = stream->capture;
    REQUIRE(!recording->broken, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    if (work.request) work.request = strcpy(allocate_zeroed(strlen(work.request) + 1), work.request);
    if (work.kind == ALLOCATE) work.allocation->in_graph = true;
    Node *node = allocate_zeroed(sizeof *node);
    *node = (Node){.work = work, .dependencies = stream->dependencies};
    if (work.kind == COPY || work.kind == FILL) node->to = owner_of(work.to), node->from = owner_of(work.from);
    stream->dependencies = depend_on(recording, recording->size, NULL);
    *recording->last = node;
    recording->last = &node->next;
    stream->unjoined = ++recording->size;
    return CUDA_SUCCESS;
}

CUresult break_capture(Stream *stream) {
    stream->capture->broken = true;
    return explain(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "not allowed while a stream is capturing.");
}

CUresult check_default_stream(const Context *context) {
    Stream *stream;
    for (size_t cursor = 0; (stream = next_capturing(&cursor));) {
        if (stream->object.context != context || stream->flags & CU_STREAM_NON_BLOCKING) continue;
        stream->capture->broken = true;
        return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    }
    return CUDA_SUCCESS;
}

/* For calls whose effect a replay would not repeat. */
CUresult check_unsafe_call(void) {
    if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return CUDA_SUCCESS;
    Stream *stream;
    for (size_t cursor = 0; (stream = next_capturing(&cursor));) {
        CUstreamCaptureMode mode = stream->capture->mode;
        bool ours = pthread_equal(stream->capture->thread, pthread_self());
        if (ours ? mode != CU_STREAM_CAPTURE_MODE_RELAXED
                 : mode == CU_STREAM_CAPTURE_MODE_GLOBAL && thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL)
            return break_capture(stream);
    }
    return CUDA_SUCCESS;
}

Mark mark_capture(Stream *stream) {
    if (!stream || !stream->capture) return (Mark){0};
    return (Mark){stream->capture->id, stream->object.handle, stream->capture->size, stream->dependencies};
}

CUresult wait_for_mark(Stream *stream, Mark mark) {
    Stream *source = find_object(STREAM, mark.stream);
    VALID(source && source->capture && source->capture->id == mark.capture);
    REQUIRE(stream, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    REQUIRE(!stream->capture || stream->capture == source->capture, CUDA_ERROR_STREAM_CAPTURE_MERGE);
    stream->capture = source->capture;
    for (const Dependency *each = mark.dependencies; each; each = each->next)
        stream->dependencies = depend_on(stream->capture, each->node, stream->dependencies);
    if (source == stream || source == source->capture->origin || source->unjoined > mark.position)
        return CUDA_SUCCESS;
    if (source->unjoined > stream->unjoined) stream->unjoined = source->unjoined;
    source->unjoined = 0;
    return CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
    ENTER();
    VALID(mode && *mode <= CU_STREAM_CAPTURE_MODE_RELAXED);
    CUstreamCaptureMode previous = thread_mode;
    thread_mode = *mode;
    *mode = previous;
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture_v2(CUstream handle, CUstreamCaptureMode mode) {
    ENTER();
    Stream *stream;
    Context *context;
    TRY(find_stream(handle, &stream, &context));
    VALID(mode <= CU_STREAM_CAPTURE_MODE_RELAXED);
    if (handle == CU_STREAM_PER_THREAD)
        return explain(CUDA_ERROR_NOT_SUPPORTED, "the per-thread stream cannot capture here. Create one.");
    REQUIRE(stream, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    REQUIRE(!stream->capture, CUDA_ERROR_ILLEGAL_STATE);
    Recording *recording = stream->capture = allocate_zeroed(sizeof *recording);
    *recording = (Recording){.last = &recording->first, .references = 1, .id = ++captures_begun,
                             .origin = stream, .thread = pthread_self(), .mode = mode};
    captures_in_progress++;
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream handle, CUgraph *result) {
    ENTER();
    Stream *stream;
    Context *context;
    TRY(find_stream(handle, &stream, &context));
    VALID(result);
    *result = NULL;
    REQUIRE(stream && stream->capture, CUDA_ERROR_ILLEGAL_STATE);
    Recording *recording = stream->capture;
    REQUIRE(recording->origin == stream, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
    REQUIRE(recording->mode == CU_STREAM_CAPTURE_MODE_RELAXED ||
                pthread_equal(recording->thread, pthread_self()),
            CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD);
    bool joined = end_capture(recording), broken = recording->broken;
    if (broken || !joined) {
        drop(recording);
        return broken ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
    }
    *result = create_graph(GRAPH, recording)->object.handle;
    drop(recording);
    return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus *status) {
    ENTER();
    Stream *stream;
    Context *context;
    TRY(find_stream(handle, &stream, &context));
    VALID(status);
    *status = !stream || !stream->capture ? CU_STREAM_CAPTURE_STATUS_NONE
              : stream->capture->broken   ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                          : CU_STREAM_CAPTURE_STATUS_ACTIVE;
    if (stream || handle == CU_STREAM_PER_THREAD) return CUDA_SUCCESS;
    for (size_t cursor = 0; (stream = next_capturing(&cursor));)
        if (stream->object.context == context && !(stream->flags & CU_STREAM_NON_BLOCKING))
            return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetCaptureInfo_v3(CUstream handle, CUstreamCaptureStatus *status, cuuint64_t *id, CUgraph *graph,
                                   const CUgraphNode **nodes, const void **edges, size_t *count) {
    ENTER();
    TRY(cuStreamIsCapturing(handle, status));
    if (*status != CU_STREAM_CAPTURE_STATUS_ACTIVE) return CUDA_SUCCESS;
    if (graph || nodes || edges || count)
        return explain(CUDA_ERROR_NOT_SUPPORTED, "only the status and the id of a capture are supported.");
    const Stream *stream = find_object(STREAM, handle);
    if (id) *id = stream->capture->id;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetCaptureInfo_v2(CUstream handle, CUstreamCaptureStatus *status, cuuint64_t *id, CUgraph *graph,
                                   const CUgraphNode **nodes, size_t *count) {
    ENTER();
    return cuStreamGetCaptureInfo_v3(handle, status, id, graph, nodes, NULL, count);
}
