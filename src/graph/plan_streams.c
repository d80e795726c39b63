// Gives each step a stream by list scheduling, and events to the edges between streams. Each step has a vector clock,
// which says how far every stream is sure to have come when it starts, so a wait that others imply is left out.
#include "graph/plan.h"

typedef struct scheduler {
    weft__planner *planner;
    weft_plan *plan;
    uint32_t limit;
    uint32_t *hinted;                      // for each step: the stream that it must take, plus one; or 0
    uint64_t *ends;                        // for each step, by the cost hints
    uint32_t last[WEFT__MAX_PLAN_STREAMS]; // each stream's newest step, plus one
} scheduler;

// Hints get the streams in turn, as they first appear.
static void place_hints(scheduler *s) {
    weft__map streams = {0};
    uint32_t count = 0;
    for (weft_node node = 0; node < s->planner->graph->node_count; node++) {
        uint32_t hint = weft__node_desc(s->planner->graph, node)->stream;
        void **slot = hint ? weft__map_slot(&streams, &s->planner->scratch, &hint, sizeof hint) : NULL;
        if (!slot) continue;
        if (!*slot) *slot = (void *)(uintptr_t)(count++ % s->limit + 1);
        s->hinted[s->plan->step_of[node]] = (uint32_t)(uintptr_t)*slot;
    }
    s->plan->stream_count = count < s->limit ? count : s->limit;
}

static uint32_t *clock_of(const scheduler *s, uint32_t step) { return s->planner->clocks + (size_t)step * s->limit; }

// Moves a clock to after `step`, which is numbered from 1.
static void follow(const scheduler *s, uint32_t *clock, uint32_t step) {
    if (!step) return;
    const uint32_t *other = clock_of(s, step - 1);
    for (uint32_t stream = 0; stream < s->limit; stream++)
        if (other[stream] > clock[stream]) clock[stream] = other[stream];
    uint32_t *own = &clock[s->plan->steps[step - 1].stream];
    if (step > *own) *own = step;
}

static uint64_t free_at(const scheduler *s, uint32_t stream) {
    return s->last[stream] ? s->ends[s->last[stream] - 1] : 0;
}

// Best is a stream that ends in a predecessor, then one whose work the step follows anyway, then a new one, and then
// the one that is free soonest.
static uint32_t choose_stream(const scheduler *s, const uint32_t *needed) {
    uint32_t used = s->plan->stream_count, best = WEFT_GRAPH_NONE, follows[WEFT__MAX_PLAN_STREAMS] = {0};
    for (uint32_t stream = 0; stream < used; stream++) {
        follow(s, follows, needed[stream]);
        if (needed[stream] && needed[stream] == s->last[stream] &&
            (best == WEFT_GRAPH_NONE || free_at(s, stream) > free_at(s, best)))
            best = stream;
    }
    for (uint32_t stream = 0; best == WEFT_GRAPH_NONE && stream < used; stream++)
        if (s->last[stream] && follows[stream] == s->last[stream]) best = stream;
    if (best != WEFT_GRAPH_NONE || used < s->limit) return best != WEFT_GRAPH_NONE ? best : used;
    best = 0;
    for (uint32_t stream = 1; stream < used; stream++)
        if (free_at(s, stream) < free_at(s, best)) best = stream;
    return best;
}

// The newest first, since it may imply the older.
static void add_waits(scheduler *s, weft__step *step, uint32_t *clock, const uint32_t *needed) {
    weft_plan *plan = s->plan;
    uint32_t waits[WEFT__MAX_PLAN_STREAMS];
    for (;;) {
        uint32_t newest = 0;
        for (uint32_t stream = 0; stream < plan->stream_count; stream++)
            if (needed[stream] > clock[stream] && needed[stream] > newest) newest = needed[stream];
        if (!newest) break;
        weft__step *source = &plan->steps[newest - 1];
        if (source->event == WEFT_GRAPH_NONE) plan->event_steps[source->event = plan->event_count++] = newest - 1;
        waits[step->wait_count++] = source->event;
        follow(s, clock, newest);
    }
    if (step->wait_count) step->waits = weft__arena_copy(&plan->arena, waits, step->wait_count * sizeof *waits);
}

static void schedule(scheduler *s, uint32_t index) {
    weft_plan *plan = s->plan;
    weft__step *step = &plan->steps[index];
    uint32_t needed[WEFT__MAX_PLAN_STREAMS] = {0}; // its newest predecessor on each stream, plus one
    uint64_t start = 0, cost = 0;
    for (uint32_t i = 0; i < step->node_count; i++) {
        const weft__node *node = &s->planner->graph->nodes[step->nodes[i]];
        cost += node->operation->desc.cost;
        for (uint32_t k = 0; k < node->predecessors.count; k++) {
            uint32_t before = plan->step_of[node->predecessors.items[k]];
            if (before == index) continue;
            if (before >= needed[plan->steps[before].stream]) needed[plan->steps[before].stream] = before + 1;
            if (s->ends[before] > start) start = s->ends[before];
        }
    }
    uint32_t stream = step->stream = s->hinted[index] ? s->hinted[index] - 1 : choose_stream(s, needed);
    if (stream == plan->stream_count) plan->stream_count++;
    step->previous = s->last[stream] ? s->last[stream] - 1 : WEFT_GRAPH_NONE;
    step->event = WEFT_GRAPH_NONE;
    follow(s, clock_of(s, index), s->last[stream]);
    add_waits(s, step, clock_of(s, index), needed);
    s->ends[index] = (start > free_at(s, stream) ? start : free_at(s, stream)) + cost;
    s->last[stream] = index + 1;
}

bool weft__plan_streams(weft__planner *p) {
    weft_plan *plan = p->plan;
    scheduler s = {.planner = p,
                   .plan = plan,
                   .limit = plan->desc.max_streams,
                   .hinted = WEFT__NEW(&p->scratch, uint32_t, plan->step_count),
                   .ends = WEFT__NEW(&p->scratch, uint64_t, plan->step_count)};
    p->clocks = WEFT__NEW(&p->scratch, uint32_t, (size_t)plan->step_count * s.limit);
    plan->event_steps = WEFT__NEW(&plan->arena, uint32_t, plan->step_count);
    if (p->scratch.failed || plan->arena.failed) return false;
    place_hints(&s);
    for (uint32_t index = 0; index < plan->step_count; index++) schedule(&s, index);
    return !p->scratch.failed && !plan->arena.failed;
}
