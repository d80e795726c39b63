// What a compiled graph will do at its next launch, in numbers and in words.
#include "base/blob.h"
#include "graph/run/replay.h"

#include <inttypes.h>

// Locks the replay, unless it fails.
static bool begin(const char *call, weft_replay *replay, weft_error **error) {
    if (weft__pending(error)) return false;
    if (!replay) {
        weft__fail_null(error, call, "replay");
        return false;
    }
    weft_error *cause = NULL;
    pthread_mutex_lock(&replay->lock);
    if (!weft__replay_refresh(replay, false, &cause)) return true;
    pthread_mutex_unlock(&replay->lock);
    weft__fail_while(error, cause, "cannot prepare %s", replay->title);
    return false;
}

weft_plan *weft_replay_plan(weft_replay *replay, weft_error **error) {
    if (!begin(__func__, replay, error)) return NULL;
    weft_plan *plan = replay->plan;
    weft_plan_retain(plan);
    pthread_mutex_unlock(&replay->lock);
    return plan;
}

// ---- Numbers ----

static bool is_kernel(const weft_graph *graph, weft_node node) {
    return weft__node_desc(graph, node)->kind == WEFT_NODE_KERNEL;
}

static uint64_t count_fused(const weft_plan *plan) {
    uint64_t count = 0;
    for (weft_node node = 0; node < plan->graph->node_count; node++)
        count += plan->steps[plan->step_of[node]].fusion && is_kernel(plan->graph, node);
    return count;
}

static uint64_t count_native(const weft__routine *routine) {
    uint64_t count = 0;
    for (uint32_t i = 0; routine && i < routine->segment_count; i++) {
        weft__native *native = routine->segments[i].native;
        if (!native) continue;
        pthread_mutex_lock(&native->lock);
        if (native->graph) count += routine->segments[i].action_count;
        pthread_mutex_unlock(&native->lock);
    }
    return count;
}

static uint64_t total(const weft_replay *replay, weft_replay_key key) {
    switch (key) {
    case WEFT_REPLAY_PEAK_BYTES: return replay->pool ? replay->pool->storage->allocation.size : 0;
    case WEFT_REPLAY_KERNEL_LAUNCHES: return weft_plan_query(replay->plan, WEFT_PLAN_KERNEL_LAUNCHES);
    case WEFT_REPLAY_FUSED_NODES: return count_fused(replay->plan);
    case WEFT_REPLAY_STREAMS: return replay->plan->stream_count;
    case WEFT_REPLAY_NATIVE_STEPS: return count_native(replay->routine);
    default: return 0;
    }
}

uint64_t weft_replay_query(weft_replay *replay, weft_replay_key key, weft_error **error) {
    if (!begin(__func__, replay, error)) return 0;
    uint64_t value = total(replay, key);
    pthread_mutex_unlock(&replay->lock);
    return value;
}

// ---- Words ----

static const char *plural(uint64_t count, const char *ending) { return count == 1 ? "" : ending; }

static void put_totals(weft__text *text, const weft_replay *replay) {
    const weft_plan *plan = replay->plan;
    uint64_t launches = total(replay, WEFT_REPLAY_KERNEL_LAUNCHES), native = total(replay, WEFT_REPLAY_NATIVE_STEPS);
    uint64_t eliminated = weft_plan_query(plan, WEFT_PLAN_ELIMINATED_BUFFERS);
    uint32_t nodes = plan->graph->node_count;
    weft__text_format(text, "%s: %u node%s in %u step%s, with %" PRIu64 " kernel launch%s, on %u stream%s\n",
                      replay->title, nodes, plural(nodes, "s"), plan->step_count, plural(plan->step_count, "s"),
                      launches, plural(launches, "es"), plan->stream_count, plural(plan->stream_count, "s"));
    if (native) weft__text_format(text, "native: the driver launches %" PRIu64 " steps as a graph\n", native);
    weft__text_format(text,
                      "memory: %" PRIu64 " bytes at the peak, for buffers of %" PRIu64 " bytes; fusion removes %" PRIu64
                      " buffer%s\n",
                      total(replay, WEFT_REPLAY_PEAK_BYTES), weft_plan_query(plan, WEFT_PLAN_UNSHARED_BYTES),
                      eliminated, plural(eliminated, "s"));
}

static void put_kernels(weft__text *text, const char *heading, const weft_graph *graph, const weft__step *step) {
    for (uint32_t i = 0; i < step->node_count; i++) {
        if (!is_kernel(graph, step->nodes[i])) continue;
        weft__text_put(text, heading);
        weft__put_node(text, graph, step->nodes[i]);
        heading = ", ";
    }
}

// What the first plan fused, and the present one does not.
static void put_undone(weft__text *text, const weft_replay *replay) {
    const weft_plan *first = replay->first, *plan = replay->plan;
    for (const weft__step *step = first->steps; plan != first && step < first->steps + first->step_count; step++) {
        bool is_kept = true;
        for (uint32_t i = 0; i < step->node_count; i++)
            is_kept &= !is_kernel(plan->graph, step->nodes[i]) || plan->steps[plan->step_of[step->nodes[i]]].fusion;
        if (!step->fusion || is_kept) continue;
        put_kernels(text, "apart for now: ", plan->graph, step);
        weft__text_put(text, ": ");
        if (weft__fusion_holds(step->fusion, replay->graph, text))
            weft__text_put(text, "with the buffers of now they would need another fused kernel");
        weft__text_put(text, "\n");
    }
}

static void put_refusals(weft__text *text, const weft_plan *plan) {
    for (uint32_t i = 0; i < plan->refusals.count; i++) {
        const weft__refusal *refusal = &plan->refusals.items[i];
        weft__text_put(text, "apart: ");
        weft__put_node(text, plan->graph, refusal->pair.from);
        weft__text_put(text, " and ");
        weft__put_node(text, plan->graph, refusal->pair.to);
        weft__text_format(text, ": %s\n", refusal->reason);
    }
}

weft_blob *weft_replay_describe(weft_replay *replay, weft_error **error) {
    if (!begin(__func__, replay, error)) return NULL;
    weft__text text = {0};
    const weft_plan *plan = replay->plan;
    put_totals(&text, replay);
    for (const weft__step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        if (!step->fusion) continue;
        put_kernels(&text, "fused: ", plan->graph, step);
        weft__text_put(&text, "\n");
    }
    put_undone(&text, replay);
    put_refusals(&text, replay->first);
    pthread_mutex_unlock(&replay->lock);
    weft_blob *blob = weft__blob_from_text(&text, error);
    weft__text_free(&text);
    return blob;
}
