// Runs the stages of planning, and answers questions about the result.
#include "graph/plan.h"

enum { DEFAULT_STREAMS = 4 };

// A kernel needs storage for each of its buffers, even one that it never touches.
weft_graph_buffer weft__next_buffer(weft__buffer_walk *walk) {
    const weft_node_desc *desc = walk->desc;
    if (desc->kernel) {
        while (walk->next < desc->arg_count && !weft__takes_buffer(desc->kernel, walk->next)) walk->next++;
        if (walk->next == desc->arg_count) return WEFT_GRAPH_NONE;
        return (weft_graph_buffer)desc->args[walk->next++].as.unsigned_integer;
    }
    if (walk->next < desc->input_count) return desc->inputs[walk->next++];
    if (walk->next - desc->input_count == desc->output_count) return WEFT_GRAPH_NONE;
    return desc->outputs[walk->next++ - desc->input_count];
}

static weft_status read_desc(weft_plan_desc *local, const weft_plan_desc *desc, weft_error **error) {
    weft_status status = weft__read_desc(local, sizeof *local, WEFT__SIZE_THROUGH(weft_plan_desc, reserved), desc,
                                         "weft_plan_desc", error);
    if (!status) status = weft__check_reserved(local->reserved, "weft_plan_desc", error);
    if (!local->max_streams) local->max_streams = DEFAULT_STREAMS;
    if (status || local->max_streams <= WEFT__MAX_PLAN_STREAMS) return status;
    return weft__fail(error, WEFT_ERR_LIMIT, "a plan is limited to %d streams, not %u", WEFT__MAX_PLAN_STREAMS,
                      local->max_streams);
}

weft_plan *weft__plan(const weft_graph *graph, const weft_plan_desc *desc, const uint32_t *groups, weft_error **error) {
    weft_plan_desc local;
    if (weft__check_has_nodes(graph, "weft_graph_plan", error) || read_desc(&local, desc, error)) return NULL;
    weft_plan *plan = weft__allocate(sizeof *plan);
    if (!plan) {
        weft__fail_memory(error);
        return NULL;
    }
    weft__references_init(&plan->references);
    plan->desc = local;
    weft__planner p = {.plan = plan, .groups = groups};
    p.graph = plan->graph = weft_graph_clone(graph, &p.error);
    bool planned = !weft_graph_finish(plan->graph, &p.error) && weft__plan_steps(&p) && weft__plan_streams(&p) &&
                   weft__plan_memory(&p);
    weft__arena_free(&p.scratch);
    if (planned) return plan;
    weft__fail_memory(&p.error);
    weft__fail_with(error, p.error);
    weft_plan_release(plan);
    return NULL;
}

weft_plan *weft_graph_plan(const weft_graph *graph, const weft_plan_desc *desc, weft_error **error) {
    return weft__plan(graph, desc, NULL, error);
}

void weft_plan_retain(weft_plan *plan) {
    if (plan) weft__retain(&plan->references);
}

void weft_plan_release(weft_plan *plan) {
    if (!plan || !weft__release(&plan->references)) return;
    weft_graph_release(plan->graph);
    weft__arena_free(&plan->arena);
    weft__free(plan);
}

// ---- Questions ----

static uint64_t count_steps(const weft_plan *plan, bool only_fused) {
    uint64_t count = 0;
    for (const weft__step *step = plan->steps; step < plan->steps + plan->step_count; step++)
        count +=
            only_fused ? step->node_count > 1 : weft__node_desc(plan->graph, step->nodes[0])->kind == WEFT_NODE_KERNEL;
    return count;
}

static uint64_t sum_buffers(const weft_plan *plan, bool count_eliminated) {
    uint64_t sum = 0;
    for (weft_graph_buffer id = 0; id < plan->graph->buffer_count; id++) {
        const weft__graph_buffer *buffer = &plan->graph->buffers[id];
        if (buffer->root != id || !(plan->eliminated[id] || plan->offsets[id] != WEFT_PLAN_NO_OFFSET)) continue;
        if (__builtin_add_overflow(sum, count_eliminated ? plan->eliminated[id] : weft__align_up(buffer->size, 256),
                                   &sum))
            return UINT64_MAX;
    }
    return sum;
}

uint64_t weft_plan_query(const weft_plan *plan, weft_plan_key key) {
    switch (plan ? key : 0) {
    case WEFT_PLAN_STEPS: return plan->step_count;
    case WEFT_PLAN_STREAMS: return plan->stream_count;
    case WEFT_PLAN_EVENTS: return plan->event_count;
    case WEFT_PLAN_KERNEL_LAUNCHES: return count_steps(plan, false);
    case WEFT_PLAN_FUSED_STEPS: return count_steps(plan, true);
    case WEFT_PLAN_FUSION_REFUSALS: return plan->refusals.count;
    case WEFT_PLAN_POOL_BYTES: return plan->pool_size;
    case WEFT_PLAN_UNSHARED_BYTES: return sum_buffers(plan, false);
    case WEFT_PLAN_ELIMINATED_BUFFERS: return sum_buffers(plan, true);
    default: return 0;
    }
}

weft_status weft_plan_get_step(const weft_plan *plan, uint32_t index, weft_plan_step *step, weft_error **error) {
    if (weft__pending(error)) return weft__pending(error);
    if (!plan) return weft__fail_null(error, __func__, "plan");
    if (index >= plan->step_count)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "there is no step %u: the plan has %u", index,
                          plan->step_count);
    const weft__step *own = &plan->steps[index];
    weft_plan_step local = {0, own->nodes, own->waits, own->node_count, own->wait_count, own->stream, own->event};
    return weft__write_desc(step, &local, sizeof local, WEFT__SIZE_THROUGH(weft_plan_step, event), "weft_plan_step",
                            error);
}

uint32_t weft_plan_step_of(const weft_plan *plan, weft_node node) {
    return plan && node < plan->graph->node_count ? plan->step_of[node] : WEFT_GRAPH_NONE;
}

const char *weft_plan_fusion_refusal(const weft_plan *plan, uint32_t index, weft_edge *pair) {
    if (!plan || index >= plan->refusals.count) return NULL;
    if (pair) *pair = plan->refusals.items[index].pair;
    return plan->refusals.items[index].reason;
}

uint64_t weft_plan_buffer_offset(const weft_plan *plan, weft_graph_buffer buffer) {
    return plan && buffer < plan->graph->buffer_count ? plan->offsets[buffer] : WEFT_PLAN_NO_OFFSET;
}

weft_bool weft_plan_is_eliminated(const weft_plan *plan, weft_graph_buffer buffer) {
    return plan && buffer < plan->graph->buffer_count && plan->eliminated[buffer];
}
