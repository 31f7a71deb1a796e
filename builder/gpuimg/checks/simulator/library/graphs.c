// CUDA graphs, into which XLA gathers its work. Their kernels are judged as they are added, and never run.
//
// A graph does not keep what it would hold. Each claims to hold one kernel.

#include <cuda_runtime_api.h>
#include <stdlib.h>

#include "simulator.h"

#define ANSWER(place, value) return *(place) = (value), CUDA_SUCCESS

CUresult cuGraphCreate(CUgraph *graph, unsigned) { ANSWER(graph, new_handle()); }
CUresult cuGraphClone(CUgraph *clone, CUgraph) { ANSWER(clone, new_handle()); }
CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode, CUgraph *graph) { ANSWER(graph, new_handle()); }
CUresult cuGraphNodeGetType(CUgraphNode, CUgraphNodeType *type) { ANSWER(type, CU_GRAPH_NODE_TYPE_KERNEL); }
CUresult cuGraphInstantiateWithFlags(CUgraphExec *ready, CUgraph, unsigned long long) { ANSWER(ready, new_handle()); }
CUresult cuGraphLaunch(CUgraphExec, CUstream) {
    gpuimg_cannot_compute("a CUDA graph");
    return CUDA_SUCCESS;
}

CUresult cuGraphExecUpdate(CUgraphExec, CUgraph, CUgraphExecUpdateResultInfo *outcome) {
    ANSWER(outcome, (CUgraphExecUpdateResultInfo){.result = CU_GRAPH_EXEC_UPDATE_SUCCESS});
}

CUresult cuGraphGetNodes(CUgraph, CUgraphNode *nodes, size_t *count) {
    if (nodes && *count) nodes[0] = new_handle();
    ANSWER(count, 1);
}

CUresult cuGraphGetRootNodes(CUgraph graph, CUgraphNode *nodes, size_t *count) {
    return cuGraphGetNodes(graph, nodes, count);
}

// Nodes

#define ADDS_NODE(function, ...)                                                                            \
    CUresult function(CUgraphNode *node, CUgraph, const CUgraphNode *, size_t __VA_OPT__(, ) __VA_ARGS__) { \
        ANSWER(node, new_handle());                                                                         \
    }

ADDS_NODE(cuGraphAddEmptyNode)
ADDS_NODE(cuGraphAddChildGraphNode, CUgraph)
ADDS_NODE(cuGraphAddMemcpyNode, const CUDA_MEMCPY3D *, CUcontext)
ADDS_NODE(cuGraphAddMemsetNode, const CUDA_MEMSET_NODE_PARAMS *, CUcontext)

static CUresult add_kernel(CUgraphNode *node, CUfunction function) {
    *node = new_handle();
    return function ? load_function(function) : CUDA_SUCCESS;  // a node may name its kernel in another field
}

CUresult cuGraphAddKernelNode(CUgraphNode *node, CUgraph, const CUgraphNode *, size_t,
                              const CUDA_KERNEL_NODE_PARAMS *kernel) {
    return add_kernel(node, kernel->func);
}

CUresult cuGraphAddNode(CUgraphNode *node, CUgraph, const CUgraphNode *, size_t, CUgraphNodeParams *parameters) {
    if (parameters->type == CU_GRAPH_NODE_TYPE_KERNEL) return add_kernel(node, parameters->kernel.func);
    if (parameters->type == CU_GRAPH_NODE_TYPE_CONDITIONAL) {
        CUgraph *branches = calloc(parameters->conditional.size, sizeof *branches);
        for (unsigned i = 0; i < parameters->conditional.size; i++) branches[i] = new_handle();
        parameters->conditional.phGraph_out = branches;
    }
    ANSWER(node, new_handle());
}

CUresult cuGraphAddNode_v2(CUgraphNode *node, CUgraph graph, const CUgraphNode *before, const CUgraphEdgeData *,
                           size_t count, CUgraphNodeParams *parameters) {
    return cuGraphAddNode(node, graph, before, count, parameters);
}

CUresult cuGraphConditionalHandleCreate(CUgraphConditionalHandle *handle, CUgraph, CUcontext, unsigned, unsigned) {
    ANSWER(handle, (CUgraphConditionalHandle)new_handle());
}

// Capturing a stream's work. A thread captures one stream at a time.

static __thread struct {
    CUstream stream;
    CUgraph graph;  // NULL between captures
} capture;

bool gpuimg_is_capturing(void) { return capture.graph; }

CUresult cuStreamBeginCaptureToGraph(CUstream stream, CUgraph graph, const CUgraphNode *, const CUgraphEdgeData *,
                                     size_t, CUstreamCaptureMode) {
    capture.stream = stream;
    ANSWER(&capture.graph, graph);
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
    return cuStreamBeginCaptureToGraph(stream, new_handle(), NULL, NULL, 0, mode);
}

CUresult cuStreamEndCapture(CUstream, CUgraph *graph) {
    if (graph) *graph = capture.graph ?: new_handle();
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
    *(cudaGraphNode_t *)third = NULL;  // the node that could not be updated
    *(enum cudaGraphExecUpdateResult *)fourth = cudaGraphExecUpdateSuccess;
    return cudaSuccess;
}

// The header gives this name to the later function above. This is the one of CUDA 11.
#undef cudaStreamGetCaptureInfo
cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, enum cudaStreamCaptureStatus *status,
                                     unsigned long long *id) {
    return cudaStreamGetCaptureInfo_v2(stream, status, id, NULL, NULL, NULL);
}
