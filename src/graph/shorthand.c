// The short forms of adding nodes and edges.
#include "graph/graph.h"

// NULL would make a node that only describes work, which is not what a short form is for.
static weft_node add_with(weft_graph *graph, bool is_given, const char *call, const char *what,
                          const weft_node_desc *desc, weft_error **error) {
    if (is_given) return weft_graph_add_node(graph, desc, error);
    weft__fail_null(error, call, what);
    return WEFT_GRAPH_NONE;
}

weft_node weft_graph_add_kernel(weft_graph *graph, weft_kernel *kernel, const weft_grid *grid, uint32_t arg_count,
                                const weft_arg *args, weft_error **error) {
    return add_with(
        graph, kernel && grid, __func__, kernel ? "grid" : "kernel",
        WEFT_NODE_DESC(.kind = WEFT_NODE_KERNEL, .kernel = kernel, .grid = grid, .args = args, .arg_count = arg_count),
        error);
}

weft_node weft_graph_add_copy(weft_graph *graph, weft_graph_buffer to, weft_graph_buffer from, weft_error **error) {
    return weft_graph_add_node(
        graph,
        WEFT_NODE_DESC(.kind = WEFT_NODE_COPY, .inputs = &from, .input_count = 1, .outputs = &to, .output_count = 1),
        error);
}

weft_node weft_graph_add_upload(weft_graph *graph, weft_graph_buffer to, const void *from, weft_error **error) {
    return add_with(graph, from != NULL, __func__, "host memory",
                    WEFT_NODE_DESC(.kind = WEFT_NODE_COPY, .direction = WEFT_COPY_HOST_TO_DEVICE, .host = (void *)from,
                                   .outputs = &to, .output_count = 1),
                    error);
}

weft_node weft_graph_add_download(weft_graph *graph, void *to, weft_graph_buffer from, weft_error **error) {
    return add_with(graph, to != NULL, __func__, "host memory",
                    WEFT_NODE_DESC(.kind = WEFT_NODE_COPY, .direction = WEFT_COPY_DEVICE_TO_HOST, .host = to,
                                   .inputs = &from, .input_count = 1),
                    error);
}

weft_node weft_graph_add_fill(weft_graph *graph, weft_graph_buffer buffer, uint8_t byte, weft_error **error) {
    return weft_graph_add_node(
        graph, WEFT_NODE_DESC(.kind = WEFT_NODE_FILL, .value = byte, .outputs = &buffer, .output_count = 1), error);
}

weft_node weft_graph_add_callback(weft_graph *graph, weft_host_callback function, void *user, weft_error **error) {
    return add_with(graph, function != NULL, __func__, "function",
                    WEFT_NODE_DESC(.kind = WEFT_NODE_CALLBACK, .function = function, .user = user), error);
}

weft_node weft_graph_add_barrier(weft_graph *graph, weft_error **error) {
    return weft_graph_add_node(graph, NULL, error);
}

weft_node weft_graph_add_event_record(weft_graph *graph, uint32_t event, weft_error **error) {
    return weft_graph_add_node(graph, WEFT_NODE_DESC(.kind = WEFT_NODE_EVENT_RECORD, .event = event), error);
}

weft_node weft_graph_add_event_wait(weft_graph *graph, uint32_t event, weft_error **error) {
    return weft_graph_add_node(graph, WEFT_NODE_DESC(.kind = WEFT_NODE_EVENT_WAIT, .event = event), error);
}

weft_node weft_graph_add_conditional(weft_graph *graph, weft_graph_buffer condition, uint32_t true_count,
                                     const weft_node *if_true, uint32_t false_count, const weft_node *if_false,
                                     weft_error **error) {
    return weft_graph_add_node(graph,
                               WEFT_NODE_DESC(.kind = WEFT_NODE_CONDITIONAL, .inputs = &condition, .input_count = 1,
                                              .if_true = if_true, .true_count = true_count, .if_false = if_false,
                                              .false_count = false_count),
                               error);
}

// ---- Edges ----

typedef enum pattern { CHAIN, FAN_IN, FAN_OUT } pattern;

static weft_status add_pattern(weft_graph *graph, const char *call, pattern shape, uint32_t count,
                               const weft_node *nodes, weft_node hub, weft_error **error) {
    weft_status status = weft__check_graph(graph, call, error);
    if (status) return status;
    if (count && !nodes) return weft__fail_null(error, call, "nodes");
    // A node that no edge will name is checked too.
    if (shape == CHAIN ? count == 1 : count == 0)
        return weft__check_node(graph, shape == CHAIN ? nodes[0] : hub, error);
    if (shape == CHAIN && count) count--;
    weft__arena arena = {0};
    weft_edge *edges = WEFT__NEW(&arena, weft_edge, count);
    for (uint32_t i = 0; edges && i < count; i++)
        edges[i] = shape == CHAIN    ? (weft_edge){nodes[i], nodes[i + 1]}
                   : shape == FAN_IN ? (weft_edge){nodes[i], hub}
                                     : (weft_edge){hub, nodes[i]};
    status = edges ? weft_graph_add_edges(graph, count, edges, NULL, error) : weft__fail_memory(error);
    weft__arena_free(&arena);
    return status;
}

weft_status weft_graph_add_chain(weft_graph *graph, uint32_t count, const weft_node *nodes, weft_error **error) {
    return add_pattern(graph, __func__, CHAIN, count, nodes, WEFT_GRAPH_NONE, error);
}

weft_status weft_graph_add_fan_in(weft_graph *graph, uint32_t count, const weft_node *from, weft_node to,
                                  weft_error **error) {
    return add_pattern(graph, __func__, FAN_IN, count, from, to, error);
}

weft_status weft_graph_add_fan_out(weft_graph *graph, weft_node from, uint32_t count, const weft_node *to,
                                   weft_error **error) {
    return add_pattern(graph, __func__, FAN_OUT, count, to, from, error);
}
