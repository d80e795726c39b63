// A graph, as the files of this folder see it.
#ifndef WEFT_GRAPH_GRAPH_H
#define WEFT_GRAPH_GRAPH_H

#include "base/map.h"
#include "graph/hazards.h"
#include "runtime/runtime.h"

#include <weft/graph_analysis.h>

enum { WEFT__MAX_GRAPH_ITEMS = 1 << 30 }; // of nodes, of buffers and of edges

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
weft__span weft__span_in_buffer(const weft_buffer *buffer, uint64_t offset, uint64_t size);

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
    uint64_t host_size; // of desc.host. Binding another buffer must not change how much of that is touched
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

    struct weft__edge_index *edge_index; // edges.c

    // Bound buffers by their bytes. It is dropped when it goes stale, and brought up to date by the next import.
    struct {
        weft__arena arena;
        weft__map map;
        uint32_t buffer_count;
        uint32_t rebindings; // each of which may have left an unused key
        bool has_twins;      // two buffers have been bound to the same bytes
    } imports;
};

static inline const weft_node_desc *weft__node_desc(const weft_graph *graph, weft_node node) {
    return &graph->nodes[node].operation->desc;
}

static inline bool weft__takes_buffer(const weft_kernel *kernel, uint32_t parameter) {
    return kernel->inputs[parameter].kind == WEFT_KIND_POINTER ||
           kernel->inputs[parameter].kind == WEFT_KIND_BYTE_BUFFER;
}

static inline uint64_t weft__thread_count(const weft_grid *grid) {
    return grid->size[0] * grid->size[1] * grid->size[2];
}

// The bytes that a copy or a fill moves, with its buffers as they are now.
uint64_t weft__transfer_size(const weft_graph *graph, const weft_node_desc *desc);

// Whether a kernel node surely stores every byte of a buffer, and reads none. False if memory ran out.
bool weft__overwrites(const weft_graph *graph, weft_node node, weft_graph_buffer id);

// WEFT_ERR_UNKNOWN_NODE and WEFT_ERR_UNKNOWN_BUFFER.
weft_status weft__check_node(const weft_graph *graph, weft_node node, weft_error **error);
weft_status weft__check_buffer(const weft_graph *graph, weft_graph_buffer id, weft_error **error);

// For messages: "node 3 'blur'" by its name or its kernel's, or "node 3"; "buffer 2 'heat'", or "buffer 2".
void weft__put_node(weft__text *text, const weft_graph *graph, weft_node node);
void weft__put_buffer(weft__text *text, const weft_graph *graph, weft_graph_buffer id);

// ---- For the files of this folder ----

// The start of a public call: the error that it was given, or one for a NULL graph.
weft_status weft__check_graph(const weft_graph *graph, const char *call, weft_error **error);
weft_status weft__check_has_nodes(const weft_graph *graph, const char *call, weft_error **error); // and that too

// A caller's array, which keeps what fits while the count goes on.
typedef struct weft__listing {
    uint32_t *items;
    uint32_t capacity, count;
} weft__listing;

static inline void weft__list(weft__listing *listing, uint32_t item) {
    if (listing->items && listing->count < listing->capacity) listing->items[listing->count] = item;
    listing->count++;
}

// Copies what fits, and yields `count`.
uint32_t weft__list_all(void *to, uint32_t capacity, const void *items, uint32_t count, size_t item_size);

// Frees the arena that a call worked in. Yields `result`, or fails and yields 0 if the arena ran out.
uint64_t weft__end_query(weft__arena *arena, uint64_t result, weft_error **error);

// A graph's kernels and resources are of one device. `what` is such as "buffer 'x'".
weft_status weft__check_device(const weft_graph *graph, const weft_device *device, const char *what,
                               weft_error **error);
void weft__adopt_device(weft_graph *graph, weft_device *device);

void weft__drop_buffers(weft_graph *graph, uint32_t kept_count);

// A copy of `draft` and of all that it points to, with one reference. NULL if memory ran out.
weft__operation *weft__operation_freeze(const weft__operation *draft);
void weft__operation_release(weft__operation *operation);
void weft__operation_retain(weft__operation *operation);

// Gives the node that is about to be added the last place in the order. False if memory ran out.
bool weft__edge_index_add_node(weft_graph *graph);
bool weft__edge_index_clone(weft_graph *to, const weft_graph *from);
void weft__edge_index_free(weft_graph *graph);

// Those of weft_graph_topological_order(), and each node's level. NULL if memory ran out.
weft_node *weft__topological_order(const weft_graph *graph, weft__arena *arena);
uint32_t *weft__levels(const weft_graph *graph, const weft_node *order, weft__arena *arena);

// The conditional that a node belongs to, or WEFT_GRAPH_NONE. The node runs if that ran, and its word is `when`.
typedef struct weft__branch {
    weft_node conditional;
    bool when;
} weft__branch;

// One for each node. NULL if a conditional names an unknown node or another's, or if memory ran out.
weft__branch *weft__find_branches(const weft_graph *graph, weft__arena *arena, weft_error **error);

#endif
