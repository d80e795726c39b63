// A graph, as the files of this folder see it.
#ifndef WEFT_GRAPH_GRAPH_H
#define WEFT_GRAPH_GRAPH_H

#include "graph/hazards.h"
#include "runtime/runtime.h"

#include <weft/graph_analysis.h>

// ---- Buffers ----

// A whole buffer is its own root. A view has the root of what it views, and no `buffer`.
typedef struct weft__graph_buffer {
    char *name;
    weft_graph_buffer root;
    uint32_t alignment;
    uint64_t offset, size; // in bytes, in the root
    uint64_t needed;       // of a root: the bytes that its views, copies and fills reach
    bool external;
    weft_buffer *buffer; // a reference, once an external root is bound
} weft__graph_buffer;

weft__span weft__span_of(const weft_graph *graph, weft_graph_buffer id);

// ---- Nodes ----

// What a node does. It never changes, so clones share it: weft_graph_set_node() makes another.
//
// `desc` is as weft_graph_get_node() gives it. The argument of a buffer parameter is a WEFT_ARG_UNSIGNED with the
// buffer's id, and any other is ready for weft_dispatch(). A `size` of 0 still means the whole buffer.
typedef struct weft__operation {
    weft__references references;
    weft_node_desc desc;
    const weft__touch *touches; // besides its inputs and outputs: host memory, images, captures and printed text
    uint32_t touch_count;
} weft__operation;

typedef struct weft__neighbours {
    weft_node *items;
    uint32_t count, capacity;
} weft__neighbours;

typedef struct weft__node {
    weft__operation *operation;
    weft__neighbours successors, predecessors;
} weft__node;

struct weft_graph {
    weft__references references;
    weft_inference inference;
    weft_device *device; // of its kernels and resources, once it has any; a reference

    weft__node *nodes;
    weft__graph_buffer *buffers;
    uint32_t node_count, buffer_count, edge_count;
    uint32_t node_capacity, buffer_capacity;

    struct weft__edge_index *edge_index;     // edges.c
    struct weft__import_index *import_index; // buffers.c
};

static inline const weft_node_desc *weft__node_desc(const weft_graph *graph, weft_node node) {
    return &graph->nodes[node].operation->desc;
}

static inline bool weft__takes_buffer(const weft_kernel *kernel, uint32_t parameter) {
    return kernel->inputs[parameter].kind == WEFT_KIND_POINTER ||
           kernel->inputs[parameter].kind == WEFT_KIND_BYTE_BUFFER;
}

// The bytes that a copy or a fill moves, with its buffers as they are now.
uint64_t weft__transfer_size(const weft_graph *graph, const weft_node_desc *desc);

// WEFT_ERR_UNKNOWN_NODE and WEFT_ERR_UNKNOWN_BUFFER.
weft_status weft__check_node(const weft_graph *graph, weft_node node, weft_error **error);
weft_status weft__check_buffer(const weft_graph *graph, weft_graph_buffer id, weft_error **error);

// For messages: "node 3 'blur'" by its name or its kernel's, or "node 3"; "buffer 2 'heat'", or "buffer 2".
void weft__put_node(weft__text *text, const weft_graph *graph, weft_node node);
void weft__put_buffer(weft__text *text, const weft_graph *graph, weft_graph_buffer id);

#endif
