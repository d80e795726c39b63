// Lays the graph's own buffers out in one pool. In order of first use, each takes the smallest slot that fits and whose
// last owner is done with on every stream, by the steps' clocks, or else a new slot at the end.
#include "graph/plan.h"
#include "graph/recipe.h"

#include <string.h>

enum {
    SLOT_ALIGNMENT = 256,
    CONSIDERED_SLOTS = 1024, // the most recently freed, which keeps planning linear
};

static const uint64_t largest_pool = UINT64_C(1) << 62;

typedef struct tenant {
    uint32_t *after;  // for each stream: one more than the last of its steps that all uses follow
    uint32_t *latest; // and than the last of its steps that is a use
    uint32_t last_step;
    uint64_t slot_size;
    bool has_left;
} tenant;

typedef struct packer {
    weft__planner *planner;
    weft_plan *plan;
    const weft_graph *graph;
    tenant *tenants;         // by root
    weft_graph_buffer *left; // the last owners of the slots that are free in step order, oldest first
    uint32_t left_count;
} packer;

static bool needs_slot(const packer *k, weft_graph_buffer root) {
    return !k->graph->buffers[root].external && k->graph->buffers[root].size && !k->plan->eliminated[root];
}

static void for_each_use(packer *k, uint32_t index, void (*visit)(packer *k, weft_graph_buffer root, uint32_t index)) {
    const weft__step *step = &k->plan->steps[index];
    for (uint32_t i = 0; i < step->node_count; i++) {
        weft__buffer_walk walk = {weft__node_desc(k->graph, step->nodes[i]), 0};
        for (weft_graph_buffer id; (id = weft__next_buffer(&walk)) != WEFT_GRAPH_NONE;)
            if (needs_slot(k, k->graph->buffers[id].root)) visit(k, k->graph->buffers[id].root, index);
    }
}

static void note_use(packer *k, weft_graph_buffer root, uint32_t index) {
    tenant *t = &k->tenants[root];
    uint32_t streams = k->plan->stream_count;
    const uint32_t *clock = k->planner->clocks + (size_t)index * k->plan->desc.max_streams;
    if (!t->after) t->after = weft__arena_copy(&k->planner->scratch, clock, streams * sizeof *clock);
    if (!t->latest) t->latest = WEFT__NEW(&k->planner->scratch, uint32_t, streams);
    if (!t->after || !t->latest) return;
    for (uint32_t stream = 0; stream < streams; stream++)
        if (clock[stream] < t->after[stream]) t->after[stream] = clock[stream];
    t->latest[k->plan->steps[index].stream] = index + 1;
    t->last_step = index;
}

static bool can_follow(const packer *k, weft_graph_buffer earlier, weft_graph_buffer later) {
    const weft__graph_buffer *buffer = &k->graph->buffers[later];
    if (k->tenants[earlier].slot_size < buffer->size || k->plan->offsets[earlier] % buffer->alignment) return false;
    for (uint32_t stream = 0; stream < k->plan->stream_count; stream++)
        if (k->tenants[earlier].latest[stream] > k->tenants[later].after[stream]) return false;
    return true;
}

static void move_in(packer *k, weft_graph_buffer root, uint32_t index) {
    (void)index;
    weft_plan *plan = k->plan;
    const weft__graph_buffer *buffer = &k->graph->buffers[root];
    if (k->tenants[root].slot_size || plan->pool_size > largest_pool) return;
    if (buffer->alignment > plan->pool_alignment) plan->pool_alignment = buffer->alignment;
    weft_graph_buffer *best = NULL;
    for (uint32_t i = k->left_count; i > 0 && k->left_count - i < CONSIDERED_SLOTS; i--) {
        weft_graph_buffer *owner = &k->left[i - 1];
        if ((!best || k->tenants[*owner].slot_size < k->tenants[*best].slot_size) && can_follow(k, *owner, root))
            best = owner;
    }
    if (best) {
        plan->offsets[root] = plan->offsets[*best];
        k->tenants[root].slot_size = k->tenants[*best].slot_size;
        memmove(best, best + 1, (size_t)(k->left + --k->left_count - best) * sizeof *best);
    } else {
        plan->offsets[root] = weft__align_up(plan->pool_size, buffer->alignment);
        k->tenants[root].slot_size = weft__align_up(buffer->size, SLOT_ALIGNMENT);
        plan->pool_size = plan->offsets[root] + k->tenants[root].slot_size;
    }
}

static void move_out(packer *k, weft_graph_buffer root, uint32_t index) {
    tenant *t = &k->tenants[root];
    if (t->last_step != index || t->has_left) return;
    t->has_left = true;
    k->left[k->left_count++] = root;
}

bool weft__plan_memory(weft__planner *p) {
    weft_plan *plan = p->plan;
    uint32_t count = p->graph->buffer_count;
    packer k = {
        p, plan, p->graph, WEFT__NEW(&p->scratch, tenant, count), WEFT__NEW(&p->scratch, weft_graph_buffer, count), 0};
    plan->offsets = WEFT__NEW(&plan->arena, uint64_t, count);
    plan->eliminated = WEFT__NEW(&plan->arena, bool, count);
    plan->pool_alignment = SLOT_ALIGNMENT;
    if (p->scratch.failed || plan->arena.failed) return false;
    memset(plan->offsets, 0xFF, count * sizeof *plan->offsets);
    for (uint32_t index = 0; index < plan->step_count; index++) {
        const struct weft__fusion *fusion = plan->steps[index].fusion;
        for (uint32_t i = 0; fusion && i < fusion->eliminated.count; i++)
            plan->eliminated[fusion->eliminated.items[i]] = true;
        for_each_use(&k, index, note_use);
    }
    if (p->scratch.failed) return false;
    for (uint32_t index = 0; index < plan->step_count; index++) {
        for_each_use(&k, index, move_in);
        if (!plan->desc.no_sharing) for_each_use(&k, index, move_out);
    }
    if (plan->pool_size > largest_pool)
        return !weft__fail(&p->error, WEFT_ERR_LIMIT, "the graph's own buffers take more than 2^62 bytes");
    for (weft_graph_buffer id = 0; id < count; id++) {
        const weft__graph_buffer *view = &p->graph->buffers[id];
        plan->eliminated[id] = plan->eliminated[view->root];
        if (plan->offsets[view->root] != WEFT_PLAN_NO_OFFSET)
            plan->offsets[id] = plan->offsets[view->root] + view->offset;
    }
    return true;
}
