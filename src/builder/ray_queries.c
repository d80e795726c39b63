// Ray queries. The library's query can be resumed, so the handlers are the body of a loop that asks it for candidates:
//
//     block { begin; loop { kind = proceed; while (kind); if (kind == 1) {...} if (kind == 2) {...} } } result
//
// Those constructs are marked as the query's, so that control.c lets nothing close them or jump out of them.
#include "builder/rays.h"
#include "ir/accel.h"

typedef struct weft__query {
    weft__trace trace;
    weft_value state, stack, is_terminated; // variables
    weft_value kind;                        // of the candidate, once the loop is open
    weft_hit_type handler;                  // the one that is open; WEFT_HIT_MISS for none
    bool has_handler[WEFT_HIT_PROCEDURAL + 1];
} query;

static const char *const handler_names[] = {[WEFT_HIT_SURFACE] = "on_surface", [WEFT_HIT_PROCEDURAL] = "on_procedural"};

static weft__construct *innermost(const weft_builder *b) {
    return &b->definition->constructs.items[b->definition->constructs.count - 1];
}

// For the construct that was just opened.
static void claim(weft_builder *b, query *q) {
    if (b->error) return;
    innermost(b)->query = q;
    innermost(b)->query_depth = b->definition->constructs.count;
}

static void close_claimed(weft_builder *b) {
    if (!b->error) innermost(b)->query = NULL;
    weft_end(b);
}

static weft_value ask(weft_builder *b, const query *q, const char *name, const weft_type *result) {
    return weft__call_library(b, name, result, 1, &q->state);
}

static const weft_type *words(weft_builder *b, uint32_t bytes) {
    return weft_array_type(b, WEFT_UINT, bytes / sizeof(uint32_t));
}

static void begin(weft_builder *b, weft_value accel, weft_value ray, weft_value mask, bool ends_at_first_commit) {
    weft__trace t = weft__trace_of(b, accel, ray, mask);
    query *q = weft__builder_ready(b) ? weft__builder_allocate(b, 1, sizeof *q) : NULL;
    if (!q) return;
    q->trace = t;
    q->state = weft_variable(b, "query", words(b, WEFT__QUERY_STATE_BYTES));
    q->stack = weft__scratch_variable(b, "query_stack", words(b, WEFT__QUERY_STACK_BYTES));
    q->is_terminated = weft_variable(b, "is_terminated", WEFT_BOOL);
    const weft_value arguments[] = {t.trees,  q->state, t.ray[0], t.ray[1],
                                    t.ray[2], t.ray[3], t.mask,   weft_boolean(b, ends_at_first_commit)};
    weft__call_library(b, "ray_query_begin", NULL, WEFT__COUNT_OF(arguments), arguments);
    weft_block(b);
    claim(b, q);
}

void weft_query_all(weft_builder *b, weft_value accel, weft_value ray, weft_value mask) {
    begin(b, accel, ray, mask, false);
}

void weft_query_any(weft_builder *b, weft_value accel, weft_value ray, weft_value mask) {
    begin(b, accel, ray, mask, true);
}

// Leaves the builder directly in the query's loop, which it opens the first time.
static query *between_handlers(weft_builder *b, const char *call) {
    if (!weft__builder_ready(b)) return NULL;
    query *q = b->definition ? innermost(b)->query : NULL;
    if (!q) {
        weft__builder_refuse(b, "%s belongs directly in a ray query", call);
        return NULL;
    }
    if (q->handler) close_claimed(b);
    q->handler = WEFT_HIT_MISS;
    if (q->kind) return q;
    weft_loop(b);
    q->kind =
        weft__call_library(b, "ray_query_proceed", WEFT_UINT, 3, (weft_value[]){q->trace.trees, q->state, q->stack});
    if (!b->error) innermost(b)->query_depth = 0; // so that the loop's own test may leave it
    weft_while(b, q->kind);
    claim(b, q);
    return q;
}

// Yields the candidate, as a QueryHit.
static weft_value open_handler(weft_builder *b, weft_hit_type kind, const char *call) {
    query *q = between_handlers(b, call);
    if (!q) return 0;
    if (q->has_handler[kind]) return weft__builder_refuse(b, "this query has an %s already", handler_names[kind]);
    q->has_handler[kind] = true;
    q->handler = kind;
    weft_if(b, weft_eq(b, q->kind, weft_uint(b, kind)));
    claim(b, q);
    return ask(b, q, "ray_query_candidate", weft_query_hit_type());
}

weft_value weft_on_surface(weft_builder *b) {
    return weft__surface_hit_of(b, open_handler(b, WEFT_HIT_SURFACE, "weft_on_surface()"));
}

weft_value weft_on_procedural(weft_builder *b) {
    weft_value hit = open_handler(b, WEFT_HIT_PROCEDURAL, "weft_on_procedural()");
    const weft_value members[] = {weft_member(b, hit, HIT_INST), weft_member(b, hit, HIT_PRIM)};
    return weft_make(b, weft_procedural_hit_type(), WEFT__COUNT_OF(members), members);
}

weft_value weft_query_end(weft_builder *b) {
    query *q = between_handlers(b, "weft_query_end()");
    if (!q || b->error) return 0;
    innermost(b)->query_depth = 0;
    weft_if(b, weft_load(b, q->is_terminated, 0));
    ask(b, q, "ray_query_terminate", NULL);
    weft_break(b, 0);
    weft_end(b);
    close_claimed(b); // the loop
    close_claimed(b); // the block
    return ask(b, q, "ray_query_result", weft_query_hit_type());
}

// ---- In a handler ----

static const query *handled_query(weft_builder *b, const char *call) {
    if (!weft__builder_ready(b)) return NULL;
    uint32_t depth = b->definition ? innermost(b)->query_depth : 0;
    const query *q = depth ? b->definition->constructs.items[depth - 1].query : NULL;
    if (q && q->handler) return q;
    weft__builder_refuse(b, "%s must stand in a ray query's on_surface or on_procedural, in the query's own function",
                         call);
    return NULL;
}

weft_value weft_query_ray(weft_builder *b) {
    const query *q = handled_query(b, "query_ray()");
    if (!q) return 0;
    const weft_value *ray = q->trace.ray;
    return weft_make_ray(b, ray[RAY_ORIGIN], ray[RAY_DIRECTION], ray[RAY_T_MIN],
                         ask(b, q, "ray_query_t_max", WEFT_FLOAT));
}

weft_value weft_commit(weft_builder *b, weft_value t) {
    const query *q = handled_query(b, "commit()");
    if (!q) return 0;
    if (q->handler == WEFT_HIT_SURFACE) {
        if (t) return weft__builder_refuse(b, "commit() takes no distance in on_surface, whose candidate has one");
        ask(b, q, "ray_query_commit_surface", NULL);
        return weft_boolean(b, true);
    }
    if (!t) return weft__builder_refuse(b, "commit() needs the distance of the hit in on_procedural: commit(t)");
    t = weft_convert(b, WEFT_FLOAT, t);
    weft_value is_ahead = weft_ge(b, t, weft_max(b, q->trace.ray[RAY_T_MIN], weft_float(b, 0)));
    weft_value is_accepted = weft_and(b, is_ahead, weft_lt(b, t, ask(b, q, "ray_query_t_max", WEFT_FLOAT)));
    weft_if(b, is_accepted);
    weft__call_library(b, "ray_query_commit_procedural", NULL, 2, (weft_value[]){q->state, t});
    weft_end(b);
    return is_accepted;
}

// The tracer hears of it only after the handler, which may yet commit.
void weft_terminate(weft_builder *b) {
    const query *q = handled_query(b, "terminate()");
    if (q) weft_store(b, q->is_terminated, 0, weft_boolean(b, true));
}
