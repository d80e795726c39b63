// Brings a compiled graph's plan, memory and routine up to date with its changes.
#include "graph/run/replay.h"

#define NONE WEFT_GRAPH_NONE

// ---- Whether a plan still serves ----

static bool is_own(const weft_graph *graph, weft_graph_buffer id) { return !graph->buffers[id].external; }

// The pool is laid out for certain sizes and certain users.
static bool has_same_scratch(const weft_graph *planned, const weft_graph *graph) {
    for (weft_graph_buffer id = 0; id < planned->buffer_count; id++)
        if (is_own(planned, id) && planned->buffers[id].size != graph->buffers[id].size) return false;
    for (weft_node node = 0; node < graph->node_count; node++) {
        const weft_node_desc *before = weft__node_desc(planned, node), *now = weft__node_desc(graph, node);
        for (uint32_t i = 0; before != now && i < now->arg_count; i++) {
            if (!weft__takes_buffer(now->kernel, i)) continue;
            uint64_t old_id = before->args[i].as.unsigned_integer, new_id = now->args[i].as.unsigned_integer;
            if (old_id != new_id && (is_own(planned, old_id) || is_own(graph, new_id))) return false;
        }
    }
    return true;
}

// `seen` has a zero for each node.
static bool has_every_edge(const weft_graph *planned, const weft_graph *finished, weft_node *seen) {
    for (weft_node node = 0; node < finished->node_count; node++) {
        const weft__neighbours *have = &planned->nodes[node].successors, *want = &finished->nodes[node].successors;
        for (uint32_t i = 0; i < have->count; i++) seen[have->items[i]] = node + 1;
        for (uint32_t i = 0; i < want->count; i++)
            if (seen[want->items[i]] != node + 1) return false;
    }
    return true;
}

static bool fits(const weft_plan *plan, const weft_graph *finished) {
    weft_node *seen = weft__allocate(finished->node_count * sizeof *seen);
    bool fit = seen && has_same_scratch(plan->graph, finished) && has_every_edge(plan->graph, finished, seen);
    weft__free(seen);
    return fit;
}

static weft_status check_edges(weft_replay *replay, weft_error **error) {
    weft_graph *finished = weft_graph_clone(replay->graph, error);
    if (!weft_graph_finish(finished, error)) {
        replay->first_fits = fits(replay->first, finished);
        replay->plan_fits = replay->plan != replay->first && fits(replay->plan, finished);
    }
    weft_graph_release(finished);
    return weft__pending(error);
}

// Yields whether every fused step of the first plan is sound.
static bool check_first_fusions(weft_replay *replay) {
    bool all = true;
    for (uint32_t s = 0; s < replay->first->step_count; s++) {
        const weft__fusion *fusion = replay->first->steps[s].fusion;
        if (!fusion) continue;
        if (replay->is_moved || replay->is_touched[s]) {
            bool is_sound = weft__fusion_holds(fusion, replay->graph, NULL);
            if (is_sound != replay->is_sound[s]) replay->plan_fits = false;
            replay->is_sound[s] = is_sound;
            replay->is_touched[s] = false;
        }
        all &= replay->is_sound[s];
    }
    return all;
}

static bool fusions_hold(const weft_plan *plan, const weft_graph *graph) {
    for (uint32_t s = 0; s < plan->step_count; s++)
        if (plan->steps[s].fusion && !weft__fusion_holds(plan->steps[s].fusion, graph, NULL)) return false;
    return true;
}

// ---- Planning again ----

// Takes the kernels of each fused step that would have to be compiled out of their group. False if there is none.
static bool dissolve_new_steps(const weft_replay *replay, const weft_plan *plan, uint32_t *groups) {
    bool any = false;
    for (const weft__step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        if (!step->fusion || weft__fusion_is_cached(step->fusion, &replay->fused)) continue;
        for (uint32_t i = 0; i < step->node_count; i++) groups[step->nodes[i]] = NONE;
        any = true;
    }
    return any;
}

static weft_plan *plan_again(const weft_replay *replay, weft_error **error) {
    const weft_plan *first = replay->first;
    uint32_t *groups = weft__allocate(replay->graph->node_count * sizeof *groups);
    if (!groups) {
        weft__fail_memory(error);
        return NULL;
    }
    for (weft_node node = 0; node < replay->graph->node_count; node++)
        groups[node] = replay->is_sound[first->step_of[node]] ? first->step_of[node] : NONE;
    weft_plan *plan = NULL;
    do {
        weft_plan_release(plan);
        plan = weft__plan(replay->graph, &replay->options, groups, error);
    } while (plan && dissolve_new_steps(replay, plan, groups));
    weft__free(groups);
    return plan;
}

static weft_status choose_plan(weft_replay *replay, weft_error **error) {
    if (replay->is_moved && check_edges(replay, error)) return weft__pending(error);
    bool first_serves = check_first_fusions(replay) && replay->first_fits;
    replay->is_moved = false;
    if (first_serves ? replay->plan == replay->first : replay->plan_fits && fusions_hold(replay->plan, replay->graph))
        return WEFT_OK;

    if (first_serves) weft_plan_retain(replay->first);
    weft_plan *plan = first_serves ? replay->first : plan_again(replay, error);
    if (!plan) return weft__pending(error);
    weft__routine_release(replay->routine);
    weft_plan_release(replay->plan);
    replay->routine = NULL;
    replay->plan = plan;
    replay->plan_fits = !first_serves;
    return WEFT_OK;
}

// ---- Memory and the routine ----

static weft_status provide_pool(weft_replay *replay, weft_error **error) {
    uint64_t size = replay->plan->pool_size, alignment = replay->plan->pool_alignment;
    const weft_buffer *pool = replay->pool;
    if (!size || (pool && pool->size >= size && weft__buffer_argument_of(pool).address % alignment == 0))
        return WEFT_OK;

    uint64_t slack = alignment > WEFT__ALLOCATION_ALIGNMENT ? alignment - WEFT__ALLOCATION_ALIGNMENT : 0;
    weft_buffer *whole = weft_buffer_create(
        replay->device, WEFT_BUFFER_DESC(.label = "the graph's own buffers", .size = size + slack), error);
    if (!whole) return weft__pending(error);
    uint64_t address = weft__buffer_argument_of(whole).address;
    weft_buffer *aligned = weft_buffer_view(whole, weft__align_up(address, alignment) - address, size, error);
    weft_buffer_release(whole);
    if (!aligned) return weft__pending(error);
    weft_buffer_release(replay->pool);
    replay->pool = aligned;
    return WEFT_OK;
}

static bool is_bound(const weft_graph *graph) {
    for (weft_graph_buffer id = 0; id < graph->buffer_count; id++)
        if (graph->buffers[id].external && graph->buffers[id].root == id && !graph->buffers[id].buffer) return false;
    return true;
}

weft_status weft__replay_refresh(weft_replay *replay, bool to_run, weft_error **error) {
    if (!replay->is_stale && weft__routine_is_current(replay->routine)) return WEFT_OK;
    replay->is_stale = true;
    if (choose_plan(replay, error) || provide_pool(replay, error) || !(to_run || is_bound(replay->graph)))
        return weft__pending(error);
    weft__lowering lowering = {replay->device, replay->plan,      replay->graph,   replay->pool,
                               &replay->fused, replay->is_native, replay->routine, true};
    weft__routine *routine = weft__lower(&lowering, error);
    if (!routine) return weft__pending(error);
    weft__routine_release(replay->routine);
    replay->routine = routine;
    replay->is_stale = false;
    return WEFT_OK;
}
