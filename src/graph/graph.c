// A graph's life, and the small things that the files of this folder share.
#include "graph/graph.h"

#include <string.h>

weft_graph *weft_graph_create(const weft_graph_desc *desc, weft_error **error) {
    weft_graph_desc local;
    if (weft__pending(error) ||
        weft__read_desc(&local, sizeof local, WEFT__SIZE_THROUGH(weft_graph_desc, reserved), desc, "weft_graph_desc",
                        error) ||
        weft__check_reserved(local.reserved, "weft_graph_desc", error))
        return NULL;
    if (local.inference > WEFT_INFER_NOTHING) {
        weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "weft_graph_desc.inference is %u, which is no weft_inference",
                   local.inference);
        return NULL;
    }
    weft_graph *graph = weft__allocate(sizeof *graph);
    if (!graph) {
        weft__fail_memory(error);
        return NULL;
    }
    weft__references_init(&graph->references);
    graph->inference = local.inference;
    return graph;
}

static bool clone_neighbours(weft__neighbours *to, const weft__neighbours *from) {
    if (!weft__reserve((void *)&to->items, &to->capacity, from->count, sizeof *to->items)) return false;
    to->count = weft__list_all(to->items, to->capacity, from->items, from->count, sizeof *to->items);
    return true;
}

static bool clone_nodes(weft_graph *to, const weft_graph *from) {
    if (!weft__reserve((void *)&to->nodes, &to->node_capacity, from->node_count, sizeof *to->nodes)) return false;
    for (weft_node id = 0; id < from->node_count; id++) {
        weft__node *node = &to->nodes[to->node_count++];
        *node = (weft__node){.operation = from->nodes[id].operation};
        weft__operation_retain(node->operation);
        if (!clone_neighbours(&node->successors, &from->nodes[id].successors) ||
            !clone_neighbours(&node->predecessors, &from->nodes[id].predecessors))
            return false;
    }
    to->edge_count = from->edge_count;
    return true;
}

static bool clone_buffers(weft_graph *to, const weft_graph *from) {
    if (!weft__reserve((void *)&to->buffers, &to->buffer_capacity, from->buffer_count, sizeof *to->buffers))
        return false;
    for (weft_graph_buffer id = 0; id < from->buffer_count; id++) {
        weft__graph_buffer buffer = from->buffers[id];
        if (buffer.name) buffer.name = weft__duplicate(buffer.name);
        if (from->buffers[id].name && !buffer.name) return false;
        weft_buffer_retain(buffer.buffer);
        to->buffers[to->buffer_count++] = buffer;
    }
    return true;
}

weft_graph *weft_graph_clone(const weft_graph *graph, weft_error **error) {
    if (weft__check_graph(graph, __func__, error)) return NULL;
    weft_graph *clone = weft_graph_create(WEFT_GRAPH_DESC(.inference = graph->inference), error);
    if (!clone) return NULL;
    weft__adopt_device(clone, graph->device);
    if (clone_buffers(clone, graph) && clone_nodes(clone, graph) && weft__edge_index_clone(clone, graph)) return clone;
    weft_graph_release(clone);
    weft__fail_memory(error);
    return NULL;
}

void weft_graph_retain(weft_graph *graph) {
    if (graph) weft__retain(&graph->references);
}

void weft_graph_release(weft_graph *graph) {
    if (!graph || !weft__release(&graph->references)) return;
    for (weft_node id = 0; id < graph->node_count; id++) {
        weft__operation_release(graph->nodes[id].operation);
        weft__free(graph->nodes[id].successors.items);
        weft__free(graph->nodes[id].predecessors.items);
    }
    weft__drop_buffers(graph, 0);
    weft__edge_index_free(graph);
    weft_device_release(graph->device);
    weft__free(graph->nodes);
    weft__free(graph->buffers);
    weft__free(graph);
}

uint32_t weft_graph_node_count(const weft_graph *graph) { return graph ? graph->node_count : 0; }
uint32_t weft_graph_buffer_count(const weft_graph *graph) { return graph ? graph->buffer_count : 0; }
uint32_t weft_graph_edge_count(const weft_graph *graph) { return graph ? graph->edge_count : 0; }
weft_bool weft_graph_is_empty(const weft_graph *graph) { return !weft_graph_node_count(graph); }

// ---- Checks ----

weft_status weft__check_graph(const weft_graph *graph, const char *call, weft_error **error) {
    if (graph) return weft__pending(error);
    weft__fail_null(error, call, "graph");
    return weft__pending(error) ? weft__pending(error) : WEFT_ERR_INVALID_ARGUMENT;
}

weft_status weft__check_has_nodes(const weft_graph *graph, const char *call, weft_error **error) {
    weft_status status = weft__check_graph(graph, call, error);
    if (status || graph->node_count) return status;
    return weft__fail(error, WEFT_ERR_EMPTY_GRAPH, "%s() was given a graph with no nodes", call);
}

weft_status weft__check_node(const weft_graph *graph, weft_node node, weft_error **error) {
    if (node < graph->node_count) return WEFT_OK;
    return weft__fail(error, WEFT_ERR_UNKNOWN_NODE, "there is no node %u: the graph has %u", node, graph->node_count);
}

weft_status weft__check_buffer(const weft_graph *graph, weft_graph_buffer id, weft_error **error) {
    if (id < graph->buffer_count) return WEFT_OK;
    return weft__fail(error, WEFT_ERR_UNKNOWN_BUFFER, "there is no buffer %u: the graph has %u", id,
                      graph->buffer_count);
}

weft_status weft__check_device(const weft_graph *graph, const weft_device *device, const char *what,
                               weft_error **error) {
    if (!graph->device || graph->device == device) return WEFT_OK;
    return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                      "%s belongs to another device (%s) than the graph's kernels and buffers (%s)", what,
                      device->backend->name, graph->device->backend->name);
}

void weft__adopt_device(weft_graph *graph, weft_device *device) {
    if (graph->device) return;
    weft_device_retain(device);
    graph->device = device;
}

// ---- Queries ----

uint32_t weft__list_all(void *to, uint32_t capacity, const void *items, uint32_t count, size_t item_size) {
    if (to && items) memcpy(to, items, (count < capacity ? count : capacity) * item_size);
    return count;
}

uint64_t weft__end_query(weft__arena *arena, uint64_t result, weft_error **error) {
    bool failed = arena->failed;
    weft__arena_free(arena);
    if (failed) weft__fail_memory(error);
    return failed ? 0 : result;
}
