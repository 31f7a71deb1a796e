// CUDA graphs, into which XLA gathers its work. A node can depend only on earlier ones, so they run in their order.
// Nothing of a graph is ever freed, so that its copies can share their work.

#include <cuda_runtime_api.h>

#include "simulator.h"

struct CUgraphNode_st {
    CUgraphNodeType type;
    struct work work;  // if it has any
    CUgraph child;     // likewise
    CUgraphNode original, next;
};

// One that is ready to launch is a copy, whose nodes the caller names by their originals.
struct CUgraph_st {
    CUgraphNode first, last;
};

static CUgraphNode append(CUgraph graph, struct CUgraphNode_st content) {
    CUgraphNode node = COPY_OF(content);
    *(graph->last ? &graph->last->next : &graph->first) = node;
    return graph->last = node;
}

static CUgraph copy_of(CUgraph graph) {
    if (!graph) return NULL;
    CUgraph copy = calloc(1, sizeof *copy);
    for (CUgraphNode node = graph->first; node; node = node->next)
        append(copy, (struct CUgraphNode_st){node->type, node->work, copy_of(node->child), node, NULL});
    return copy;
}

static CUgraphNode find_copy(CUgraph graph, CUgraphNode original) {
    for (CUgraphNode node = graph ? graph->first : NULL; node; node = node->next) {
        CUgraphNode found = node->original == original ? node : find_copy(node->child, original);
        if (found) return found;
    }
    return NULL;
}

static CUresult run_graph(const void *graph) {
    CUresult result = CUDA_SUCCESS;
    for (CUgraphNode node = ((const struct CUgraph_st *)graph)->first; node && !result; node = node->next) {
        if (node->work.run) result = node->work.run(node->work.data);
        if (node->child) result = run_graph(node->child);
    }
    return result;
}

CUresult cuGraphCreate(CUgraph *graph, unsigned) { ANSWER(graph, calloc(1, sizeof **graph)); }
CUresult cuGraphClone(CUgraph *clone, CUgraph graph) { ANSWER(clone, copy_of(graph)); }
CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph *graph) { ANSWER(graph, node->child); }
CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType *type) { ANSWER(type, node->type); }
CUresult cuGraphInstantiateWithFlags(CUgraphExec *ready, CUgraph graph, unsigned long long) {
    ANSWER(ready, (CUgraphExec)copy_of(graph));
}

CUresult cuGraphLaunch(CUgraphExec ready, CUstream) {
    return gpuimg_submit((struct work){run_graph, COPY_OF(*(CUgraph)ready)});
}

// The caller goes on naming the nodes by their first originals.
static CUresult take_work_of(CUgraph ready, CUgraph graph) {
    CUgraphNode node = ready ? ready->first : NULL, other = graph ? graph->first : NULL;
    for (; node && other; node = node->next, other = other->next) {
        if (node->type != other->type || take_work_of(node->child, other->child)) break;
        node->work = other->work;
    }
    return node || other ? CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE : CUDA_SUCCESS;
}

CUresult cuGraphExecUpdate(CUgraphExec ready, CUgraph graph, CUgraphExecUpdateResultInfo *outcome) {
    CUresult result = take_work_of((CUgraph)ready, graph);
    *outcome = (CUgraphExecUpdateResultInfo){
        .result = result ? CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED : CU_GRAPH_EXEC_UPDATE_SUCCESS};
    return result;
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count) {
    size_t found = 0;
    for (CUgraphNode node = graph->first; node && (!nodes || found < *count); node = node->next, found++)
        if (nodes) nodes[found] = node;
    ANSWER(count, found);
}

CUresult cuGraphGetRootNodes(CUgraph graph, CUgraphNode *nodes, size_t *count) {
    if (nodes && *count) nodes[0] = graph->first;
    ANSWER(count, graph->first != NULL);
}

// Nodes

static CUresult kernel_work(struct work *work, const CUDA_KERNEL_NODE_PARAMS *given) {
    if (!given->func) ANSWER(work, uncomputable("a graph whose kernel comes from a library"));
    CUlaunchConfig how = {given->gridDimX,  given->gridDimY,  given->gridDimZ,       given->blockDimX,
                          given->blockDimY, given->blockDimZ, given->sharedMemBytes, .hStream = NULL};
    return prepare_launch(work, &how, given->func, given->kernelParams, given->extra);
}

static CUresult copy_work(struct work *work, const CUDA_MEMCPY3D *given) {
    if (given->Height > 1 || given->Depth > 1) ANSWER(work, uncomputable("a graph with a copy of several rows"));
    char *to = given->dstMemoryType == CU_MEMORYTYPE_HOST ? given->dstHost : (char *)given->dstDevice;
    const char *from = given->srcMemoryType == CU_MEMORYTYPE_HOST ? given->srcHost : (char *)given->srcDevice;
    ANSWER(work, copying(to + given->dstXInBytes, from + given->srcXInBytes, given->WidthInBytes));
}

static CUresult fill_work(struct work *work, const CUDA_MEMSET_NODE_PARAMS *given) {
    if (given->height > 1) ANSWER(work, uncomputable("a graph that fills several rows"));
    ANSWER(work, filling((void *)given->dst, given->value, given->elementSize, given->width));
}

// The last argument is the context, which the functions of some kinds take.
#define KIND_OF_NODE(add, set, set_when_ready, TYPE, Given, prepare, ...)                                           \
    CUresult add(CUgraphNode *node, CUgraph graph, const CUgraphNode *, size_t, const Given *given __VA_ARGS__) {   \
        *node = append(graph, (struct CUgraphNode_st){.type = CU_GRAPH_NODE_TYPE_##TYPE});                          \
        return prepare(&(*node)->work, given);                                                                      \
    }                                                                                                               \
    CUresult set(CUgraphNode node, const Given *given) { return prepare(&node->work, given); }                      \
    CUresult set_when_ready(CUgraphExec ready, CUgraphNode node, const Given *given __VA_ARGS__) {                  \
        node = find_copy((CUgraph)ready, node);                                                                     \
        return node ? prepare(&node->work, given) : CUDA_ERROR_INVALID_VALUE;                                       \
    }

KIND_OF_NODE(cuGraphAddKernelNode, cuGraphKernelNodeSetParams, cuGraphExecKernelNodeSetParams, KERNEL,
             CUDA_KERNEL_NODE_PARAMS, kernel_work)
KIND_OF_NODE(cuGraphAddMemcpyNode, cuGraphMemcpyNodeSetParams, cuGraphExecMemcpyNodeSetParams, MEMCPY, CUDA_MEMCPY3D,
             copy_work, , CUcontext)
KIND_OF_NODE(cuGraphAddMemsetNode, cuGraphMemsetNodeSetParams, cuGraphExecMemsetNodeSetParams, MEMSET,
             CUDA_MEMSET_NODE_PARAMS, fill_work, , CUcontext)

CUresult cuGraphAddEmptyNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *, size_t) {
    ANSWER(node, append(graph, (struct CUgraphNode_st){.type = CU_GRAPH_NODE_TYPE_EMPTY}));
}

CUresult cuGraphAddChildGraphNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *, size_t, CUgraph child) {
    ANSWER(node, append(graph, (struct CUgraphNode_st){.type = CU_GRAPH_NODE_TYPE_GRAPH, .child = copy_of(child)}));
}

CUresult cuGraphExecChildGraphNodeSetParams(CUgraphExec ready, CUgraphNode node, CUgraph child) {
    node = find_copy((CUgraph)ready, node);
    if (!node) return CUDA_ERROR_INVALID_VALUE;
    // A library's call is one node here, so graphs that are alike on a real card may differ.
    if (take_work_of(node->child, child)) node->child = copy_of(child);
    return CUDA_SUCCESS;
}

CUresult cuGraphAddNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *, size_t, CUgraphNodeParams *given) {
    *node = append(graph, (struct CUgraphNode_st){.type = given->type});
    switch (given->type) {
    case CU_GRAPH_NODE_TYPE_EMPTY: return CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_KERNEL: return kernel_work(&(*node)->work, (void *)&given->kernel);
    case CU_GRAPH_NODE_TYPE_MEMCPY: return copy_work(&(*node)->work, &given->memcpy.copyParams);
    case CU_GRAPH_NODE_TYPE_MEMSET: return fill_work(&(*node)->work, (void *)&given->memset);
    case CU_GRAPH_NODE_TYPE_GRAPH:
        ANSWER(&(*node)->child, given->graph.ownership ? given->graph.graph : copy_of(given->graph.graph));
    case CU_GRAPH_NODE_TYPE_CONDITIONAL:
        given->conditional.phGraph_out = calloc(given->conditional.size, sizeof(CUgraph));
        for (unsigned i = 0; i < given->conditional.size; i++) cuGraphCreate(&given->conditional.phGraph_out[i], 0);
        ANSWER(&(*node)->work, uncomputable("a graph with a branch or a loop"));
    default: ANSWER(&(*node)->work, uncomputable("a graph with such a node"));
    }
}

CUresult cuGraphAddNode_v2(CUgraphNode *node, CUgraph graph, const CUgraphNode *before, const CUgraphEdgeData *,
                           size_t count, CUgraphNodeParams *given) {
    return cuGraphAddNode(node, graph, before, count, given);
}

CUresult cuGraphConditionalHandleCreate(CUgraphConditionalHandle *handle, CUgraph, CUcontext, unsigned, unsigned) {
    ANSWER(handle, (CUgraphConditionalHandle)new_handle());
}

// Capturing a stream's work. A thread captures one stream at a time, and all its work then counts as that stream's.

static __thread struct {
    CUstream stream;
    CUgraph graph;  // NULL between captures
} capture;

bool is_capturing(void) { return capture.graph; }

CUresult gpuimg_submit(struct work work) {
    if (is_capturing()) {
        append(capture.graph, (struct CUgraphNode_st){.type = CU_GRAPH_NODE_TYPE_KERNEL, .work = work});
        return CUDA_SUCCESS;
    }
    CUresult result = is_forked ? CUDA_ERROR_NOT_INITIALIZED : work.run(work.data);
    free(work.data);
    return result;
}

CUresult cuStreamBeginCaptureToGraph(CUstream stream, CUgraph graph, const CUgraphNode *, const CUgraphEdgeData *,
                                     size_t, CUstreamCaptureMode) {
    capture.stream = stream;
    ANSWER(&capture.graph, graph);
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
    return cuStreamBeginCaptureToGraph(stream, calloc(1, sizeof(struct CUgraph_st)), NULL, NULL, 0, mode);
}

CUresult cuStreamEndCapture(CUstream, CUgraph *graph) {
    if (graph) *graph = capture.graph;
    ANSWER(&capture.graph, NULL);
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
    bool is_captured = capture.graph && capture.stream == stream;
    ANSWER(status, is_captured ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE);
}

CUresult cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id, CUgraph *graph,
                                const CUgraphNode **before, size_t *count) {
    if (id) *id = (cuuint64_t)capture.graph;
    if (graph) *graph = capture.graph;
    if (before) *before = NULL;
    if (count) *count = 0;
    return cuStreamIsCapturing(stream, status);
}

// The runtime's functions, whose handles and numbers are the driver's

cudaError_t cudaGraphLaunch(cudaGraphExec_t ready, cudaStream_t stream) { return (int)cuGraphLaunch(ready, stream); }
cudaError_t cudaGraphInstantiate(cudaGraphExec_t *ready, cudaGraph_t graph, unsigned long long) {
    return (int)cuGraphInstantiateWithFlags(ready, graph, 0);
}
cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *count) {
    return (int)cuGraphGetNodes(graph, nodes, count);
}
cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode) {
    return (int)cuStreamBeginCapture(stream, (CUstreamCaptureMode)mode);
}
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph) {
    return (int)cuStreamEndCapture(stream, graph);
}
cudaError_t cudaStreamIsCapturing(cudaStream_t stream, enum cudaStreamCaptureStatus *status) {
    return (int)cuStreamIsCapturing(stream, (CUstreamCaptureStatus *)status);
}
cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, enum cudaStreamCaptureStatus *status, unsigned long long *id,
                                     cudaGraph_t *graph, const cudaGraphNode_t **before, size_t *count) {
    return (int)cuStreamGetCaptureInfo(stream, (CUstreamCaptureStatus *)status, (cuuint64_t *)id, graph, before, count);
}

// CUDA 12 changed this function's arguments and kept its name, so it has another name in C than the header's.
cudaError_t update_graph(cudaGraphExec_t, cudaGraph_t, void *, void *) __asm__("cudaGraphExecUpdate");
cudaError_t update_graph(cudaGraphExec_t ready, cudaGraph_t graph, void *third, void *fourth) {
    if (settings.runtime >= 12000) return (int)cuGraphExecUpdate(ready, graph, third);
    CUgraphExecUpdateResultInfo outcome;
    CUresult result = cuGraphExecUpdate(ready, graph, &outcome);
    *(cudaGraphNode_t *)third = outcome.errorNode;
    *(CUgraphExecUpdateResult *)fourth = outcome.result;
    return (int)result;
}

// The header gives this name to the later function above. This is the one of CUDA 11.
#undef cudaStreamGetCaptureInfo
cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, enum cudaStreamCaptureStatus *status,
                                     unsigned long long *id) {
    return cudaStreamGetCaptureInfo_v2(stream, status, id, NULL, NULL, NULL);
}
