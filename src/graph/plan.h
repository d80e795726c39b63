// A plan, as the code that makes it and the code that runs it see it.
//
// It is sound for the sizes, argument values and aliasing that its graph had. To change those, change a clone of the
// unfinished graph with weft_graph_set_node() and weft_graph_bind_buffer(). While no external buffers come to share
// bytes in a new way, the edges stand, and the plan does too if weft__fusion_holds() for each fused step that the
// change touches. Otherwise plan again: with `no_fusion` that needs no new kernel.
#ifndef WEFT_GRAPH_GRAPH_PLAN_H
#define WEFT_GRAPH_GRAPH_PLAN_H

#include "graph/fusion.h"

#include <weft/graph_plan.h>

enum { WEFT__MAX_PLAN_STREAMS = 64 };

// A step starts after the one before it on its stream, and after its waits. Together those imply every edge. Sharing of
// memory relies on both, so a native graph must keep both.
typedef struct weft__step {
    const weft_node *nodes;
    const uint32_t *waits; // events: at most one from each other stream
    uint32_t node_count, wait_count;
    uint32_t stream;
    uint32_t previous;    // the step before it on its stream, or WEFT_GRAPH_NONE
    uint32_t event;       // that it records, or WEFT_GRAPH_NONE
    weft__branch branch;  // of all its nodes
    weft__fusion *fusion; // if it has several kernels, and they have code; otherwise NULL
} weft__step;

typedef struct weft__refusal {
    weft_edge pair;
    const char *reason;
} weft__refusal;

struct weft_plan {
    weft__references references;
    weft__arena arena;
    weft_plan_desc desc;
    weft_graph *graph; // the finished copy

    weft__step *steps;
    uint32_t *step_of;     // for each node
    uint32_t *event_steps; // for each event, the step that records it
    uint32_t step_count, stream_count, event_count;
    WEFT__LIST(weft__refusal) refusals;

    uint64_t *offsets;       // for each buffer, views too: in the pool, or WEFT_PLAN_NO_OFFSET
    bool *eliminated;        // for each buffer, views too
    uint64_t pool_size;      // a multiple of 256
    uint32_t pool_alignment; // that the pool's start needs; at least 256
};

// As weft_graph_plan(). With `groups`, which has an entry for each node, kernels fuse only where their entries are
// equal and not WEFT_GRAPH_NONE.
weft_plan *weft__plan(const weft_graph *graph, const weft_plan_desc *desc, const uint32_t *groups, weft_error **error);

// ---- The stages of planning, in order. Each yields false if it failed: `error` has the cause, or memory ran out ----

typedef struct weft__planner {
    weft_plan *plan;
    const weft_graph *graph;
    const uint32_t *groups;
    weft__arena scratch;
    weft_error *error;

    // For each step, a number for each stream: one more than the last of that stream's steps that it is sure to follow.
    uint32_t *clocks;
} weft__planner;

bool weft__plan_steps(weft__planner *p);
bool weft__plan_streams(weft__planner *p);
bool weft__plan_memory(weft__planner *p);

// The buffers that a node needs storage for, by number up to WEFT_GRAPH_NONE. Some may come twice.
typedef struct weft__buffer_walk {
    const weft_node_desc *desc;
    uint32_t next;
} weft__buffer_walk;

weft_graph_buffer weft__next_buffer(weft__buffer_walk *walk);

#endif
