// The mock driver's graphs. A launch queues copies of the nodes, taking the last that is ready first, so that an edge
// that is missing shows.
#include "context.h"
#include "simulator.h"

#include <stdlib.h>
#include <string.h>

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name): the driver's names
#define DECLARE(field, name, ...) WEFT__VISIBLE cu_result name(__VA_ARGS__);
WEFT__CUDA_FUNCTIONS(DECLARE)
WEFT__CUDA_GRAPH_FUNCTIONS(DECLARE)
#undef DECLARE

enum { MOST_EDGES = 64, MOST_ARGUMENT_BYTES = 4096 };

struct cu_graph_node {
    size_t index, after_count, after[MOST_EDGES];
    enum { EMPTY, KERNEL, COPY, FILL } kind;
    cu_kernel_node kernel;
    cu_copy_node copy;
    cu_fill_node fill;
    _Alignas(16) char arguments[MOST_ARGUMENT_BYTES];
};
struct cu_graph {
    size_t count;
    cu_graph_node *nodes;
};
struct cu_graph_exec {
    size_t count;
    struct cu_graph_node nodes[];
};

static void *present(void *memory) {
    if (!memory) abort();
    return memory;
}

static void set_kernel(cu_graph_node node, const cu_kernel_node *kernel) {
    node->kernel = *kernel;
    memcpy(node->arguments, kernel->parameters[0], ((const sim_module *)kernel->function)->argument_size);
}

// ---- Building ----

cu_result cuGraphCreate(cu_graph *graph, unsigned flags) {
    cu_result result = flags ? INVALID_VALUE : mock_usable();
    if (result != CU_SUCCESS) return result;
    *graph = present(calloc(1, sizeof **graph));
    mock.live++;
    return CU_SUCCESS;
}

cu_result cuGraphAddEmptyNode(cu_graph_node *node, cu_graph graph, const cu_graph_node *after, size_t count) {
    cu_result result = count > MOST_EDGES || !after != !count ? INVALID_VALUE : mock_usable();
    for (size_t i = 0; i < count && result == CU_SUCCESS; i++)
        for (size_t k = 0; k < i; k++)
            if (after[k] == after[i]) result = INVALID_VALUE;
    if (result != CU_SUCCESS) return result;
    *node = present(calloc(1, sizeof **node));
    (*node)->index = graph->count;
    (*node)->after_count = count;
    for (size_t i = 0; i < count; i++) (*node)->after[i] = after[i]->index;
    graph->nodes = present(realloc(graph->nodes, (graph->count + 1) * sizeof(cu_graph_node)));
    graph->nodes[graph->count++] = *node;
    return CU_SUCCESS;
}

cu_result cuGraphAddKernelNode(cu_graph_node *node, cu_graph graph, const cu_graph_node *after, size_t count,
                               const cu_kernel_node *kernel) {
    cu_result result = cuGraphAddEmptyNode(node, graph, after, count);
    if (result == CU_SUCCESS) (*node)->kind = KERNEL, set_kernel(*node, kernel);
    return result;
}

cu_result cuGraphAddMemcpyNode(cu_graph_node *node, cu_graph graph, const cu_graph_node *after, size_t count,
                               const cu_copy_node *copy, cu_context context) {
    if (!context || copy->from.memory != 2 || copy->to.memory != 2 || copy->height != 1 || copy->depth != 1)
        return INVALID_VALUE;
    cu_result result = cuGraphAddEmptyNode(node, graph, after, count);
    if (result == CU_SUCCESS) (*node)->kind = COPY, (*node)->copy = *copy;
    return result;
}

cu_result cuGraphAddMemsetNode(cu_graph_node *node, cu_graph graph, const cu_graph_node *after, size_t count,
                               const cu_fill_node *fill, cu_context context) {
    if (!context || fill->element_size != 1 || fill->height != 1) return INVALID_VALUE;
    cu_result result = cuGraphAddEmptyNode(node, graph, after, count);
    if (result == CU_SUCCESS) (*node)->kind = FILL, (*node)->fill = *fill;
    return result;
}

// Weft adds only programmatic edges in this way, which only kernels can have.
cu_result cuGraphAddDependencies_v2(cu_graph graph, const cu_graph_node *from, const cu_graph_node *to,
                                    const cu_edge *edges, size_t count) {
    (void)graph;
    if (count != 1 || edges->from_port != 1 || edges->to_port || edges->kind != 1 || (*from)->kind != KERNEL ||
        (*to)->kind != KERNEL || mock.architecture < 90)
        return INVALID_VALUE;
    (*to)->after[(*to)->after_count++] = (*from)->index;
    mock.early_edges++;
    return mock_usable();
}

cu_result cuGraphDestroy(cu_graph graph) {
    for (size_t i = 0; i < graph->count; i++) free(graph->nodes[i]);
    free(graph->nodes);
    free(graph);
    mock.live--;
    return CU_SUCCESS;
}

// ---- Executable graphs ----

cu_result cuGraphInstantiateWithFlags(cu_graph_exec *exec, cu_graph graph, unsigned long long flags) {
    cu_result result = flags ? INVALID_VALUE : mock_usable();
    if (result != CU_SUCCESS) return result;
    *exec = present(malloc(sizeof **exec + graph->count * sizeof(struct cu_graph_node)));
    (*exec)->count = graph->count;
    for (size_t i = 0; i < graph->count; i++) (*exec)->nodes[i] = *graph->nodes[i];
    mock.live++;
    mock.graph_builds++;
    return CU_SUCCESS;
}

cu_result cuGraphExecKernelNodeSetParams(cu_graph_exec exec, cu_graph_node node, const cu_kernel_node *kernel) {
    cu_result result = node->kind == KERNEL ? mock_usable() : INVALID_VALUE;
    if (result == CU_SUCCESS) set_kernel(&exec->nodes[node->index], kernel);
    mock.graph_updates++;
    return result;
}

cu_result cuGraphExecMemcpyNodeSetParams(cu_graph_exec exec, cu_graph_node node, const cu_copy_node *copy,
                                         cu_context context) {
    cu_result result = context && node->kind == COPY ? mock_usable() : INVALID_VALUE;
    if (result == CU_SUCCESS) exec->nodes[node->index].copy = *copy;
    mock.graph_updates++;
    return result;
}

cu_result cuGraphExecMemsetNodeSetParams(cu_graph_exec exec, cu_graph_node node, const cu_fill_node *fill,
                                         cu_context context) {
    // A driver may refuse another width.
    cu_result result = context && node->kind == FILL && fill->width == node->fill.width ? mock_usable() : INVALID_VALUE;
    if (result == CU_SUCCESS) exec->nodes[node->index].fill = *fill;
    mock.graph_updates++;
    return result;
}

static cu_result queue_node(cu_graph_node node, cu_stream stream) {
    const cu_kernel_node *k = &node->kernel;
    switch (node->kind) {
    case KERNEL:
        return cuLaunchKernel(k->function, k->grid[0], k->grid[1], k->grid[2], k->block[0], k->block[1], k->block[2],
                              k->shared_size, stream, (void *[]){node->arguments}, k->extra);
    case COPY: return cuMemcpyDtoDAsync_v2(node->copy.to.address, node->copy.from.address, node->copy.width, stream);
    case FILL: return cuMemsetD8Async(node->fill.address, (unsigned char)node->fill.value, node->fill.width, stream);
    default: return CU_SUCCESS;
    }
}

static bool is_ready(cu_graph_node node, const bool *queued) {
    for (size_t i = 0; i < node->after_count; i++)
        if (!queued[node->after[i]]) return false;
    return !queued[node->index];
}

cu_result cuGraphLaunch(cu_graph_exec exec, cu_stream stream) {
    cu_result result = mock_usable();
    bool *queued = present(calloc(exec->count + 1, sizeof *queued));
    for (size_t done = 0; done < exec->count && result == CU_SUCCESS; done++) {
        size_t next = exec->count - 1;
        while (!is_ready(&exec->nodes[next], queued)) next--;
        queued[next] = true;
        result = queue_node(&exec->nodes[next], stream);
    }
    free(queued);
    mock.graph_launches++;
    return result;
}

cu_result cuGraphExecDestroy(cu_graph_exec exec) {
    free(exec);
    mock.live--;
    return CU_SUCCESS;
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
