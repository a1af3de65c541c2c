/* Graphs: looking into, instantiating, updating and replaying what a stream captured. */
#include "recording.h"

typedef struct {
    Object object;
    CUgraphNodeType type;
} NodeHandle;

Graph *create_graph(Kind kind, Recording *recording) {
    Graph *graph = create_object(kind, sizeof *graph, NULL);
    graph->recording = recording;
    recording->references++;
    return graph;
}

static CUgraphNode node_at(Graph *graph, size_t index) {
    static const CUgraphNodeType types[] = {
        [LAUNCH] = CU_GRAPH_NODE_TYPE_KERNEL,      [COPY] = CU_GRAPH_NODE_TYPE_MEMCPY,
        [FILL] = CU_GRAPH_NODE_TYPE_MEMSET,        [HOST_CALL] = CU_GRAPH_NODE_TYPE_HOST,
        [ALLOCATE] = CU_GRAPH_NODE_TYPE_MEM_ALLOC, [FREE] = CU_GRAPH_NODE_TYPE_MEM_FREE,
    };
    if (!graph->nodes) {
        CUgraphNode *next = graph->nodes = allocate_zeroed(graph->recording->size * sizeof *graph->nodes);
        for (const Node *node = graph->recording->first; node; node = node->next) {
            NodeHandle *handle = create_object(NODE, sizeof *handle, NULL);
            handle->type = types[node->work.kind];
            *next++ = handle->object.handle;
        }
    }
    return graph->nodes[index];
}

CUresult cuGraphGetNodes(CUgraph handle, CUgraphNode *nodes, size_t *count) {
    ENTER();
    Graph *graph = find_object(GRAPH, handle);
    VALID(graph && count);
    size_t size = graph->recording->size;
    for (size_t i = 0; nodes && i < *count; i++) nodes[i] = i < size ? node_at(graph, i) : NULL;
    if (!nodes || *count > size) *count = size;
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetType(CUgraphNode handle, CUgraphNodeType *type) {
    ENTER();
    const NodeHandle *node = find_object(NODE, handle);
    VALID(node && type);
    *type = node->type;
    return CUDA_SUCCESS;
}

CUresult cuGraphClone(CUgraph *result, CUgraph handle) {
    ENTER();
    Graph *graph = find_object(GRAPH, handle);
    VALID(result && graph);
    for (const Node *node = graph->recording->first; node; node = node->next)
        if (node->work.kind == ALLOCATE || node->work.kind == FREE)
            return explain(CUDA_ERROR_NOT_SUPPORTED, "no driver clones a graph that allocates or frees memory.");
    *result = create_graph(GRAPH, graph->recording)->object.handle;
    return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *result, CUgraph handle, unsigned long long flags) {
    ENTER();
    Graph *graph = find_object(GRAPH, handle);
    VALID(result && graph);
    if (flags & ~(CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH | CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY))
        return explain(CUDA_ERROR_NOT_SUPPORTED, "the flags %#llx are not supported.", flags);
    Graph *executable = create_graph(GRAPH_EXEC, graph->recording);
    executable->frees_on_launch = flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
    *result = executable->object.handle;
    return CUDA_SUCCESS;
}

static int compare_work(const Node *old, const Node *new) {
    const Work *before = &old->work, *after = &new->work;
    if (before->kind != after->kind) return CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED;
    if (after->kind == LAUNCH && before->context != after->context)
        return CU_GRAPH_EXEC_UPDATE_ERROR_UNSUPPORTED_FUNCTION_CHANGE;
    if (before->cooperative != after->cooperative) return CU_GRAPH_EXEC_UPDATE_ERROR_ATTRIBUTES_CHANGED;
    bool moved = old->to != new->to || old->from != new->from;
    bool reshaped_2d_fill = after->kind == FILL && (before->rows > 1 || after->rows > 1) &&
                            (before->rows != after->rows || before->size != after->size ||
                             before->to_pitch != after->to_pitch || before->pattern_size != after->pattern_size);
    return moved || reshaped_2d_fill ? CU_GRAPH_EXEC_UPDATE_ERROR_PARAMETERS_CHANGED : CU_GRAPH_EXEC_UPDATE_SUCCESS;
}

/* Nodes are paired in the order of their capture. */
static CUgraphExecUpdateResultInfo compare(const Recording *current, Graph *graph) {
    CUgraphExecUpdateResultInfo info = {.result = CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED};
    if (current->size != graph->recording->size) return info;
    const Node *old = current->first, *new = graph->recording->first;
    for (size_t index = 0; old; old = old->next, new = new->next, index++) {
        const Dependency *before = old->dependencies, *after = new->dependencies;
        while (before && after && before->node == after->node) before = before->next, after = after->next;
        if (before && after) info.errorFromNode = node_at(graph, after->node);
        info.result = before || after ? CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED : compare_work(old, new);
        if (info.result == CU_GRAPH_EXEC_UPDATE_SUCCESS) continue;
        info.errorNode = node_at(graph, index);
        return info;
    }
    return (CUgraphExecUpdateResultInfo){.result = CU_GRAPH_EXEC_UPDATE_SUCCESS};
}

CUresult cuGraphExecUpdate_v2(CUgraphExec executable_handle, CUgraph handle, CUgraphExecUpdateResultInfo *info) {
    ENTER();
    VALID(info);
    *info = (CUgraphExecUpdateResultInfo){.result = CU_GRAPH_EXEC_UPDATE_ERROR};
    Graph *executable = find_object(GRAPH_EXEC, executable_handle), *graph = find_object(GRAPH, handle);
    VALID(executable && graph);
    *info = compare(executable->recording, graph);
    REQUIRE(info->result == CU_GRAPH_EXEC_UPDATE_SUCCESS, CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
    graph->recording->references++;
    drop(executable->recording);
    executable->recording = graph->recording;
    return CUDA_SUCCESS;
}

/* A real driver moves the graph to the card ahead of its first launch. Here only the checks remain. */
CUresult cuGraphUpload(CUgraphExec handle, CUstream stream_handle) {
    ENTER();
    VALID(find_object(GRAPH_EXEC, handle));
    Stream *stream;
    Context *context;
    TRY(find_stream(stream_handle, &stream, &context));
    return stream && stream->capture ? break_capture(stream) : CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec handle, CUstream stream) {
    ENTER();
    TRY(cuGraphUpload(handle, stream));
    const Graph *executable = find_object(GRAPH_EXEC, handle);
    waits++; /* no launch of a graph overlaps what came before the graph */
    for (Node *node = executable->recording->first; node; node = node->next) {
        REQUIRE(node->work.context->alive, CUDA_ERROR_CONTEXT_IS_DESTROYED);
        if (executable->frees_on_launch && node->work.kind == ALLOCATE) release(node->work.allocation);
        TRY(perform(&node->work, stream));
    }
    return CUDA_SUCCESS;
}

static CUresult destroy_graph(Graph *graph) {
    VALID(graph);
    for (size_t i = 0; graph->nodes && i < graph->recording->size; i++)
        destroy_object(find_object(NODE, graph->nodes[i]));
    free(graph->nodes);
    drop(graph->recording);
    destroy_object(graph);
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph handle) {
    ENTER();
    return destroy_graph(find_object(GRAPH, handle));
}

CUresult cuGraphExecDestroy(CUgraphExec handle) {
    ENTER();
    return destroy_graph(find_object(GRAPH_EXEC, handle));
}
