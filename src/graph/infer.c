// The edges that a graph implies: from what its nodes touch, from conditionals, and from events.
#include "graph/graph.h"

#include <stdlib.h>

typedef struct inferrer {
    const weft_graph *graph;
    weft__arena arena;
    WEFT__LIST(weft__touch) touches;
    weft__edge_list edges;
    weft_error *error;
} inferrer;

static weft_status refuse_node(const weft_graph *graph, weft_node node, weft_status status, const char *rest,
                               weft_error **error) {
    weft__text title = {0};
    weft__put_node(&title, graph, node);
    status = title.failed || !rest ? weft__fail_memory(error) : weft__fail(error, status, "%s %s", title.data, rest);
    weft__text_free(&title);
    return status;
}

// ---- Conditionals ----

static bool claim(const weft_graph *graph, weft__branch *branches, weft__branch branch, weft_node node,
                  weft__arena *arena, weft_error **error) {
    if (node >= graph->node_count)
        return !refuse_node(graph, branch.conditional, WEFT_ERR_UNKNOWN_NODE,
                            weft__arena_format(arena, "is a conditional over node %u, but the graph has %u nodes", node,
                                               graph->node_count),
                            error);
    weft__branch known = branches[node];
    branches[node] = branch;
    if (known.conditional == WEFT_GRAPH_NONE || (known.conditional == branch.conditional && known.when == branch.when))
        return true;
    const char *rest = known.conditional == branch.conditional
                           ? weft__arena_format(arena, "is in both branches of conditional %u", known.conditional)
                           : weft__arena_format(arena, "belongs to two conditionals, %u and %u: nest one in the other",
                                                known.conditional, branch.conditional);
    return !refuse_node(graph, node, WEFT_ERR_INVALID_ARGUMENT, rest, error);
}

weft__branch *weft__find_branches(const weft_graph *graph, weft__arena *arena, weft_error **error) {
    weft__branch *branches = WEFT__NEW(arena, weft__branch, graph->node_count);
    if (!branches) {
        weft__fail_memory(error);
        return NULL;
    }
    for (weft_node node = 0; node < graph->node_count; node++) branches[node].conditional = WEFT_GRAPH_NONE;
    for (weft_node node = 0; node < graph->node_count; node++) {
        const weft_node_desc *desc = weft__node_desc(graph, node);
        for (uint32_t i = 0; i < desc->true_count; i++)
            if (!claim(graph, branches, (weft__branch){node, true}, desc->if_true[i], arena, error)) return NULL;
        for (uint32_t i = 0; i < desc->false_count; i++)
            if (!claim(graph, branches, (weft__branch){node, false}, desc->if_false[i], arena, error)) return NULL;
    }
    return branches;
}

// The order of addition, but that a conditional comes before the first of its nodes.
static weft_node *program_order(inferrer *in, const weft__branch *branches) {
    uint32_t total = in->graph->node_count, count = 0;
    weft_node *order = WEFT__NEW(&in->arena, weft_node, total);
    bool *placed = WEFT__NEW(&in->arena, bool, total);
    if (in->arena.failed) return NULL;
    for (weft_node node = 0; node < total; node++) {
        uint32_t low = count;
        for (weft_node at = node; at != WEFT_GRAPH_NONE && !placed[at]; at = branches[at].conditional) {
            placed[at] = true;
            order[count++] = at;
        }
        for (uint32_t high = count; low + 1 < high; low++, high--) {
            weft_node outer = order[high - 1];
            order[high - 1] = order[low];
            order[low] = outer;
        }
    }
    return order;
}

// ---- Buffers ----

// A copy, a fill or a test reaches only so far into the first of its buffers.
static void add_list(inferrer *in, const weft_graph_buffer *list, uint32_t count, uint64_t reach, uint32_t how,
                     uint32_t turn) {
    for (uint32_t i = 0; i < count; i++) {
        weft__span span = weft__span_of(in->graph, list[i]);
        if (!i && reach && reach < span.end - span.begin) span.end = span.begin + reach;
        (void)WEFT__PUSH(&in->arena, in->touches, (weft__touch){span, how, turn});
    }
}

// Data flow has no order to settle who goes first, so it leaves out what is ordered only to keep things in turn.
static void add_touches(inferrer *in, weft_node node, uint32_t turn, bool for_data_flow) {
    const weft__operation *operation = in->graph->nodes[node].operation;
    const weft_node_desc *desc = &operation->desc;
    add_list(in, desc->inputs, desc->input_count, desc->size, WEFT__READS, turn);
    add_list(in, desc->outputs, desc->output_count, desc->size, WEFT__WRITES, turn);
    for (uint32_t i = 0; i < operation->touch_count; i++) {
        weft__touch touch = operation->touches[i];
        touch.node = turn;
        if (!for_data_flow || touch.span.space != WEFT__HOST_SPACE) (void)WEFT__PUSH(&in->arena, in->touches, touch);
        // A buffer may wrap the memory that a copy names as the host's.
        const weft_device *device = in->graph->device;
        if (for_data_flow || !desc->host || !device || !device->backend->memory) continue;
        touch.span.space = weft__address_space(device);
        (void)WEFT__PUSH(&in->arena, in->touches, touch);
    }
}

static void refuse_unless(inferrer *in, bool is_done) {
    if (is_done || in->arena.failed) return;
    weft__fail(&in->error, WEFT_ERR_LIMIT,
               "cannot infer the graph's edges: its nodes meet in their buffers in more than about %d pairs. Add the "
               "edges yourself, with a barrier between the writers and the readers",
               WEFT__MAX_MEETINGS);
}

static void find_data_flow(inferrer *in) {
    for (weft_node node = 0; node < in->graph->node_count; node++) add_touches(in, node, node, true);
    refuse_unless(
        in, weft__find_data_flow(in->touches.items, in->touches.count, in->graph->node_count, &in->arena, &in->edges));
}

static void find_hazards(inferrer *in, const weft__branch *branches) {
    const weft_node *order = program_order(in, branches);
    if (!order) return;
    for (uint32_t turn = 0; turn < in->graph->node_count; turn++) add_touches(in, order[turn], turn, false);
    refuse_unless(
        in, weft__find_hazards(in->touches.items, in->touches.count, in->graph->node_count, &in->arena, &in->edges));
    for (uint32_t i = 0; i < in->edges.count; i++)
        in->edges.items[i] = (weft_edge){order[in->edges.items[i].from], order[in->edges.items[i].to]};
}

// ---- Events ----

static void pair_events(inferrer *in) {
    weft__map records = {0}; // by event: the last record so far, plus one
    for (weft_node node = 0; node < in->graph->node_count && !in->error; node++) {
        const weft_node_desc *desc = weft__node_desc(in->graph, node);
        if (desc->kind != WEFT_NODE_EVENT_RECORD && desc->kind != WEFT_NODE_EVENT_WAIT) continue;
        void **record = weft__map_slot(&records, &in->arena, &desc->event, sizeof desc->event);
        if (!record) return;
        if (desc->kind == WEFT_NODE_EVENT_RECORD)
            *record = (void *)(uintptr_t)(node + 1);
        else if (*record)
            (void)WEFT__PUSH(&in->arena, in->edges, (weft_edge){(weft_node)((uintptr_t)*record - 1), node});
        else
            refuse_node(
                in->graph, node, WEFT_ERR_INVALID_ARGUMENT,
                weft__arena_format(&in->arena, "waits for event %u, which no node before it records", desc->event),
                &in->error);
    }
}

// ---- Adding them ----

static weft_status infer(weft_graph *graph, weft_inference inference, bool finishes, weft_error **error) {
    inferrer in = {.graph = graph};
    const weft__branch *branches =
        finishes || inference == WEFT_INFER_NODE_ORDER ? weft__find_branches(graph, &in.arena, &in.error) : NULL;
    if (inference == WEFT_INFER_DATA_FLOW) find_data_flow(&in);
    if (branches && inference == WEFT_INFER_NODE_ORDER) find_hazards(&in, branches);
    if (branches && finishes) {
        for (weft_node node = 0; node < graph->node_count; node++)
            if (branches[node].conditional != WEFT_GRAPH_NONE)
                (void)WEFT__PUSH(&in.arena, in.edges, (weft_edge){branches[node].conditional, node});
        pair_events(&in);
    }
    if (in.arena.failed) weft__fail_memory(&in.error);
    weft_status status = weft_graph_add_edges(graph, in.edges.count, in.edges.items, NULL, &in.error);
    weft__arena_free(&in.arena);
    if (status == WEFT_ERR_CYCLE)
        return weft__fail_while(error, in.error, "cannot add the edges that the graph implies");
    return weft__fail_with(error, in.error);
}

weft_status weft_graph_infer_edges(weft_graph *graph, weft_inference inference, weft_error **error) {
    weft_status status = weft__check_graph(graph, __func__, error);
    if (status) return status;
    if (inference > WEFT_INFER_NOTHING)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "%u is no weft_inference", inference);
    return infer(graph, inference, false, error);
}

weft_status weft_graph_finish(weft_graph *graph, weft_error **error) {
    weft_status status = weft__check_graph(graph, __func__, error);
    return status ? status : infer(graph, graph->inference, true, error);
}
