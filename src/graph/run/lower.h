// From a plan to a routine: each step is checked and packed as a command of its own would be.
#ifndef WEFT_GRAPH_RUN_LOWER_H
#define WEFT_GRAPH_RUN_LOWER_H

#include "graph/plan.h"
#include "runtime/routine.h"

typedef struct weft__lowering {
    weft_device *device;
    const weft_plan *plan;
    const weft_graph *graph;   // with the arguments and bindings of now, for which the plan holds
    weft_buffer *pool;         // for the plan's offsets; NULL if it needs none
    weft__fusion_cache *fused; // NULL if it fuses nothing
    bool is_native;
    const weft__routine *previous; // of the same plan, or NULL. Its native graphs are used again
    bool repeats;                  // it will be launched again and again
} weft__lowering;

weft__routine *weft__lower(const weft__lowering *lowering, weft_error **error);

// Fails with `cause`, whose reference it takes, after saying that the node cannot run.
weft_status weft__fail_node(const weft_graph *graph, weft_node node, weft_error *cause, weft_error **error);

// How many streams suit the device, unless the caller says.
uint32_t weft__default_streams(const weft_device *device);

#endif
