// A compute graph: operations, the buffers that they use, and edges that order them. An edge a -> b starts b only after
// a has finished. Nodes and buffers are numbered separately from 0, in order of addition, and none is ever removed.
//
//     weft_graph *graph = weft_graph_create(NULL, &error);
//     weft_graph_buffer t = weft_graph_add_buffer(graph, WEFT_GRAPH_BUFFER_DESC(.size = n * 4), &error);
//     weft_graph_add_kernel(graph, square, WEFT_GRID(n), WEFT_ARGS(xs, t), &error);
//     weft_graph_add_kernel(graph, halve, WEFT_GRID(n), WEFT_ARGS(t, ys), &error);
//
// A call that fails leaves the graph as it was. Many threads may read a graph while none changes it, and one at a time
// may change it. graph_analysis.h has the queries, and graph_plan.h fusion, streams and memory.
#ifndef WEFT_GRAPH_H
#define WEFT_GRAPH_H

#include <weft/stream.h>

typedef struct weft_graph weft_graph;
typedef uint32_t weft_node;
typedef uint32_t weft_graph_buffer;

// No node, buffer, step or event. A call that adds one yields this if it fails.
#define WEFT_GRAPH_NONE UINT32_MAX

// How edges follow from the buffers that nodes read and write. Buffers that share bytes count as one there.
typedef uint32_t weft_inference;
enum {
    // As if the nodes ran in order of addition: a read follows the write before it, and a write follows the reads and
    // the write before it.
    WEFT_INFER_NODE_ORDER = 0,
    WEFT_INFER_DATA_FLOW = 1, // from every writer of a buffer to every other node that reads it, whichever came first
    WEFT_INFER_NOTHING = 2,
};

typedef struct weft_graph_desc {
    size_t struct_size;
    weft_inference inference; // what weft_graph_finish() applies
    uint32_t reserved;        // 0
} weft_graph_desc;
#define WEFT_GRAPH_DESC(...) (&(weft_graph_desc){.struct_size = sizeof(weft_graph_desc), __VA_ARGS__})

// An empty graph. `desc` may be NULL. A graph keeps its kernels and resources alive, and they are of one device.
WEFT_API weft_graph *weft_graph_create(const weft_graph_desc *desc, weft_error **error);

// Changing either graph leaves the other alone.
WEFT_API weft_graph *weft_graph_clone(const weft_graph *graph, weft_error **error);

WEFT_API void weft_graph_retain(weft_graph *graph);
WEFT_API void weft_graph_release(weft_graph *graph);

// ---- Buffers ----

// A buffer that is not external is the graph's own scratch. Each run finds its contents unspecified; it may share
// memory with others, and has none if fusion does away with it.
typedef struct weft_graph_buffer_desc {
    size_t struct_size;
    const char *name;
    uint64_t size;       // in bytes. 0: that of `buffer`, if there is one
    uint32_t alignment;  // a power of two. 0: 256
    weft_bool external;  // the caller's storage, which may be bound later
    weft_buffer *buffer; // that storage. It implies `external`
} weft_graph_buffer_desc;
#define WEFT_GRAPH_BUFFER_DESC(...)                                                                                    \
    (&(weft_graph_buffer_desc){.struct_size = sizeof(weft_graph_buffer_desc), __VA_ARGS__})

WEFT_API weft_graph_buffer weft_graph_add_buffer(weft_graph *graph, const weft_graph_buffer_desc *desc,
                                                 weft_error **error);

// The external buffer that is bound to the bytes of `buffer`. It is added if there is none.
WEFT_API weft_graph_buffer weft_graph_import_buffer(weft_graph *graph, weft_buffer *buffer, weft_error **error);

// `size` bytes from byte `offset` of another of the graph's buffers. A view is a buffer too.
WEFT_API weft_graph_buffer weft_graph_add_view(weft_graph *graph, weft_graph_buffer buffer, uint64_t offset,
                                               uint64_t size, weft_error **error);

// Gives an external buffer other storage, and its size. Its views must still fit.
WEFT_API weft_status weft_graph_bind_buffer(weft_graph *graph, weft_graph_buffer id, weft_buffer *buffer,
                                            weft_error **error);

// Fills `desc`, whose `struct_size` the caller has set. What it points to is borrowed until the graph changes.
WEFT_API weft_status weft_graph_get_buffer(const weft_graph *graph, weft_graph_buffer id, weft_graph_buffer_desc *desc,
                                           weft_error **error);

WEFT_API uint32_t weft_graph_buffer_count(const weft_graph *graph);

// ---- Nodes ----

typedef uint32_t weft_node_kind;
enum {
    WEFT_NODE_BARRIER = 0, // only orders
    WEFT_NODE_KERNEL = 1,
    WEFT_NODE_COPY = 2,
    WEFT_NODE_FILL = 3,
    WEFT_NODE_EVENT_RECORD = 4,
    WEFT_NODE_EVENT_WAIT = 5,
    WEFT_NODE_CALLBACK = 6,
    WEFT_NODE_CONDITIONAL = 7,
};

// "barrier", "kernel", "memcpy", "memset", "event_record", "event_wait", "host_cb" or "conditional". NULL past those.
WEFT_API const char *weft_node_kind_name(weft_node_kind kind);

typedef uint32_t weft_copy_direction;
enum {
    WEFT_COPY_DEVICE_TO_DEVICE = 0,
    WEFT_COPY_HOST_TO_DEVICE = 1,
    WEFT_COPY_DEVICE_TO_HOST = 2,
    WEFT_COPY_PEER = 3,
};

// A node may lack what it needs to run, such as its kernel, host memory or function. It then only describes work, and
// its graph can be analysed but not compiled. Fields of other kinds are ignored.
typedef struct weft_node_desc {
    size_t struct_size;
    weft_node_kind kind;
    uint32_t stream;  // a hint, from 1: nodes with one hint share a stream. 0: none
    const char *name; // for messages and pictures
    uint64_t cost;    // a hint of its running time, in any unit, below 2^32. 0: 1

    // The buffers that it reads and writes. With a `kernel` they are found from its code, whatever is given here.
    const weft_graph_buffer *inputs, *outputs;
    uint32_t input_count, output_count;

    // A kernel. For a buffer parameter, an integer argument is one of the graph's buffers, and a weft_buffer is
    // imported. `kernel` supplies `kernel_name` and the block size.
    weft_kernel *kernel;
    const weft_grid *grid; // in threads. NULL: one thread
    const weft_arg *args;
    uint32_t arg_count;
    weft_bool unfusible;
    const char *kernel_name;
    uint32_t block[3], shared_bytes;

    // A copy is from inputs[0] to outputs[0], with `host` in place of one of them. A fill is of outputs[0].
    uint64_t size; // bytes from the start of each. 0: the whole buffer
    void *host;    // read or written on every run. With no `size`, the buffer must keep the one that it has now
    weft_copy_direction direction;
    uint32_t from_device, to_device; // of a peer copy
    uint32_t value;                  // the byte to fill with

    // A callback runs on the host, and its successors wait for it. It may touch any host memory, so inference orders it
    // with other callbacks and with copies to and from the host.
    weft_host_callback function;
    void *user;
    const char *callback_label;

    // A conditional reads the 32-bit word at the start of inputs[0]. Its nodes follow it: `if_true` run only if the
    // word is not 0, and `if_false` only if it is. They may be added before or after it. A node has one conditional at
    // most, which may be another's node in turn.
    const weft_node *if_true, *if_false;
    uint32_t true_count, false_count;

    uint32_t event;    // a wait follows the last record before it that has the same number
    uint32_t reserved; // 0
} weft_node_desc;
#define WEFT_NODE_DESC(...) (&(weft_node_desc){.struct_size = sizeof(weft_node_desc), __VA_ARGS__})

// `desc` may be NULL, for a barrier. Buffer ids and arguments are checked now.
WEFT_API weft_node weft_graph_add_node(weft_graph *graph, const weft_node_desc *desc, weft_error **error);

// Fills `desc`, whose `struct_size` the caller has set, with defaults spelled out and buffers as integers. What it
// points to is borrowed until the node changes. To edit a node, get it, change the fields and set it: its edges stay.
WEFT_API weft_status weft_graph_get_node(const weft_graph *graph, weft_node node, weft_node_desc *desc,
                                         weft_error **error);
WEFT_API weft_status weft_graph_set_node(weft_graph *graph, weft_node node, const weft_node_desc *desc,
                                         weft_error **error);

WEFT_API uint32_t weft_graph_node_count(const weft_graph *graph);
WEFT_API weft_bool weft_graph_is_empty(const weft_graph *graph); // it has no nodes

// Short forms of weft_graph_add_node(). Copies and fills are of whole buffers: use a view for a part.
WEFT_API weft_node weft_graph_add_kernel(weft_graph *graph, weft_kernel *kernel, const weft_grid *grid,
                                         uint32_t arg_count, const weft_arg *args, weft_error **error);
WEFT_API weft_node weft_graph_add_copy(weft_graph *graph, weft_graph_buffer to, weft_graph_buffer from,
                                       weft_error **error);
WEFT_API weft_node weft_graph_add_upload(weft_graph *graph, weft_graph_buffer to, const void *from, weft_error **error);
WEFT_API weft_node weft_graph_add_download(weft_graph *graph, void *to, weft_graph_buffer from, weft_error **error);
WEFT_API weft_node weft_graph_add_fill(weft_graph *graph, weft_graph_buffer buffer, uint8_t byte, weft_error **error);
WEFT_API weft_node weft_graph_add_callback(weft_graph *graph, weft_host_callback function, void *user,
                                           weft_error **error);
WEFT_API weft_node weft_graph_add_barrier(weft_graph *graph, weft_error **error);
WEFT_API weft_node weft_graph_add_event_record(weft_graph *graph, uint32_t event, weft_error **error);
WEFT_API weft_node weft_graph_add_event_wait(weft_graph *graph, uint32_t event, weft_error **error);
WEFT_API weft_node weft_graph_add_conditional(weft_graph *graph, weft_graph_buffer condition, uint32_t true_count,
                                              const weft_node *if_true, uint32_t false_count, const weft_node *if_false,
                                              weft_error **error);

// ---- Edges ----

typedef struct weft_edge {
    weft_node from, to;
} weft_edge;

// Fails with WEFT_ERR_UNKNOWN_NODE, or with WEFT_ERR_CYCLE if `from` is `to` or follows it. Repeating an edge changes
// nothing. The graph keeps its nodes in an order, at first that of their ids, and an edge that agrees with it takes
// constant time.
WEFT_API weft_status weft_graph_add_edge(weft_graph *graph, weft_node from, weft_node to, weft_error **error);

// The same as adding them in turn, in linear time whatever their order if they close no cycle. If `refused` is NULL,
// one that would close a cycle fails the call. Otherwise it is left out, and `refused` gets a flag for each edge.
WEFT_API weft_status weft_graph_add_edges(weft_graph *graph, uint32_t count, const weft_edge *edges, weft_bool *refused,
                                          weft_error **error);

// From each node to the next; from each to one; and from one to each.
WEFT_API weft_status weft_graph_add_chain(weft_graph *graph, uint32_t count, const weft_node *nodes,
                                          weft_error **error);
WEFT_API weft_status weft_graph_add_fan_in(weft_graph *graph, uint32_t count, const weft_node *from, weft_node to,
                                           weft_error **error);
WEFT_API weft_status weft_graph_add_fan_out(weft_graph *graph, weft_node from, uint32_t count, const weft_node *to,
                                            weft_error **error);

// The nodes behind the last WEFT_ERR_CYCLE that adding edges gave, from the refused edge's source on: each leads to the
// next, and the last to the first. It yields their number, and stores at most `capacity`.
WEFT_API uint32_t weft_graph_last_cycle(const weft_graph *graph, weft_node *nodes, uint32_t capacity);

// Adds the edges that follow from what the nodes read and write.
WEFT_API weft_status weft_graph_infer_edges(weft_graph *graph, weft_inference inference, weft_error **error);

// Adds the edges that the graph implies: by the inference that it was created with, from each conditional to its nodes,
// and from each event record to its waits. Planning and compiling do this to a copy, so only queries need the call.
WEFT_API weft_status weft_graph_finish(weft_graph *graph, weft_error **error);

#endif
