// How a graph will run: which kernels fuse, which stream takes each step, and where its own buffers lie. A compiled
// graph follows such a plan. Making one compiles nothing and needs no device. It never changes, and any thread may read
// it.
#ifndef WEFT_GRAPH_PLAN_H
#define WEFT_GRAPH_PLAN_H

#include <weft/graph.h>

typedef struct weft_plan weft_plan;

typedef struct weft_plan_desc {
    size_t struct_size;
    uint32_t max_streams; // up to 64. 0: 4
    weft_bool no_fusion;
    weft_bool no_sharing; // every buffer gets bytes of its own
    uint32_t reserved;    // 0
} weft_plan_desc;
#define WEFT_PLAN_DESC(...) (&(weft_plan_desc){.struct_size = sizeof(weft_plan_desc), __VA_ARGS__})

// Plans a finished copy of the graph. `desc` may be NULL. A graph with no nodes is WEFT_ERR_EMPTY_GRAPH.
WEFT_API weft_plan *weft_graph_plan(const weft_graph *graph, const weft_plan_desc *desc, weft_error **error);

typedef uint32_t weft_plan_key;
enum {
    WEFT_PLAN_STEPS = 1,
    WEFT_PLAN_STREAMS = 2,
    WEFT_PLAN_EVENTS = 3,
    WEFT_PLAN_KERNEL_LAUNCHES = 4,    // a fused step is one
    WEFT_PLAN_FUSED_STEPS = 5,        // those with several kernels
    WEFT_PLAN_FUSION_REFUSALS = 6,    // pairs of neighbouring kernels that stay apart
    WEFT_PLAN_POOL_BYTES = 7,         // the memory that the graph's own buffers take
    WEFT_PLAN_UNSHARED_BYTES = 8,     // what they would take with no sharing and no fusion
    WEFT_PLAN_ELIMINATED_BUFFERS = 9, // those that fusion keeps out of memory
};

// 0 for a key that this version does not know.
WEFT_API uint64_t weft_plan_query(const weft_plan *plan, weft_plan_key key);

// One node, or several that run as one kernel. Steps are numbered in an order in which they could run one by one.
typedef struct weft_plan_step {
    size_t struct_size;
    const weft_node *nodes; // in running order: kernels, and any barriers between them
    const uint32_t *waits;  // events of earlier steps on other streams, which it waits for first
    uint32_t node_count, wait_count;
    uint32_t stream; // from 0
    uint32_t event;  // that it records at its end, or WEFT_GRAPH_NONE
} weft_plan_step;

// Fills `step`, whose `struct_size` the caller has set. What it points to is borrowed from the plan.
WEFT_API weft_status weft_plan_get_step(const weft_plan *plan, uint32_t index, weft_plan_step *step,
                                        weft_error **error);

// WEFT_GRAPH_NONE for an unknown node.
WEFT_API uint32_t weft_plan_step_of(const weft_plan *plan, weft_node node);

// Why two neighbouring kernels stay apart, in words, and which they are. NULL past the last. `pair` may be NULL.
WEFT_API const char *weft_plan_fusion_refusal(const weft_plan *plan, uint32_t index, weft_edge *pair);

// Where a buffer starts in the pool. Two share bytes only if every use of one is ordered before every use of the other.
// WEFT_PLAN_NO_OFFSET for one that is external, empty, unused, eliminated or unknown.
#define WEFT_PLAN_NO_OFFSET UINT64_MAX
WEFT_API uint64_t weft_plan_buffer_offset(const weft_plan *plan, weft_graph_buffer buffer);
WEFT_API weft_bool weft_plan_is_eliminated(const weft_plan *plan, weft_graph_buffer buffer);

WEFT_API void weft_plan_retain(weft_plan *plan);
WEFT_API void weft_plan_release(weft_plan *plan);

#endif
