// A compiled graph, as the files of this folder see it.
//
// Changes go into its own copy of the graph. The next launch or report brings the plan and the routine up to date: the
// first plan serves whenever it can, and otherwise another is made from those of its fused steps that are still sound.
#ifndef WEFT_GRAPH_RUN_REPLAY_H
#define WEFT_GRAPH_RUN_REPLAY_H

#include "graph/run/lower.h"
#include "graph/run/users.h"

#include <weft/event.h>
#include <weft/replay.h>

struct weft_replay {
    weft__references references;
    weft_device *device;
    char *title;
    weft_plan_desc options;
    bool is_native;
    weft_plan *first;

    pthread_mutex_t lock; // for the rest. It is taken within a stream's batch, and never the other way round
    weft__arena arena;
    weft_graph *graph;   // unfinished
    weft__map stand_ins; // by node and parameter: the id of the external buffer that takes what it is given
    weft__users users;
    weft__fusion_cache fused;

    uint64_t change_count; // by the caller

    // What has changed since the last refresh.
    bool is_stale;
    bool is_moved;    // a buffer, a resource or host memory, and so perhaps the edges
    bool *is_touched; // for each step of the first plan

    bool *is_sound;             // for each fused step of the first plan
    bool first_fits, plan_fits; // the edges and the buffers of now
    weft_plan *plan;
    weft__routine *routine; // of that plan, or NULL

    weft_buffer *pool;              // or NULL
    weft_event *turn;               // signalled after each launch that uses the pool
    const weft_stream *last_stream; // only compared
};

// With the lock held, and an `error` that is not NULL. The routine is made only if every buffer is bound, or `to_run`.
weft_status weft__replay_refresh(weft_replay *replay, bool to_run, weft_error **error);

#endif
