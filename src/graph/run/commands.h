// Recorded commands as the nodes of a graph. Capture keeps that graph, and a command list runs it once.
#ifndef WEFT_GRAPH_RUN_COMMANDS_H
#define WEFT_GRAPH_RUN_COMMANDS_H

#include "base/map.h"
#include "graph/graph.h"
#include "runtime/recording.h"

typedef struct weft__translator {
    weft_graph *graph;
    bool is_lasting; // the graph outlives the commands, so it needs its own copy of the host memory that they hold
    weft__arena arena;
    weft__map buffers;        // from a weft__stretch to its id
    weft_node first_unwaited; // by any callback
} weft__translator;

// Each of these needs an `error` that is not NULL.

// Has the first `size` bytes of a storage stand for a buffer of the graph's own, before any command uses them.
weft_status weft__translate_as_scratch(weft__translator *t, weft__storage *storage, uint64_t size, weft_error **error);

// Optional. Adds a dispatch's buffers ahead of time, so that transfers before it use them rather than untyped twins.
weft_status weft__translate_arguments(weft__translator *t, const weft__invocation *call, weft_error **error);

// A dispatch, a transfer, a fill or a callback.
weft_status weft__translate(weft__translator *t, const weft__recorded *command, weft_error **error);

#endif
