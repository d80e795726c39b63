// Leaves only exits that a shader language can spell: off the end of an `if`, or out of the innermost block or loop.
//
// Call a block or a loop a stop. An `if` that is left from deeper inside gets a block round it, and is then one too. An
// exit that passes through stops is relayed: each gains a result that names where the thread is bound, or is 0, and
// slots for the values that it carries. A test after the stop's end sends it on to the next.
#include "passes/analysis.h"
#include "passes/rewrite.h"

// For each opener.
typedef struct stop {
    bool is_stop;
    bool relays_to_outer, relays_further; // exits pass through it to the next stop, and to ones beyond
    weft__ref outer;                      // the innermost stop round it, or 0
    weft__ref last_target;                // for which `slots` was last widened
    uint32_t slots[TYPE_F64 + 1];         // for each type. All targets share them
} stop;

typedef struct relay {
    stop *stops;
    const weft__ref *parents, *exits;
    WEFT__LIST(weft__ref) args;
    WEFT__LIST(uint8_t) types;
} relay;

static bool relays(const stop *s) { return s->relays_to_outer || s->relays_further; }
static weft__ref first_result(const weft__code *code, weft__ref opener) { return code->instrs[opener].link + 1; }

static uint32_t result_count(const weft__code *code, weft__ref opener) {
    return weft__follower_count(code, code->instrs[opener].link);
}

static weft__ref stop_from(const stop *stops, weft__ref opener) {
    return stops[opener].is_stop ? opener : stops[opener].outer;
}

static void plan_route(const weft__code *code, stop *stops, weft__ref from, weft__ref target) {
    uint32_t needed[TYPE_F64 + 1] = {0};
    for (uint32_t i = result_count(code, target); i--;) needed[code->instrs[first_result(code, target) + i].type]++;
    for (; from != target && stops[from].last_target != target; from = stops[from].outer) {
        stop *s = &stops[from];
        s->last_target = target;
        *(s->outer == target ? &s->relays_to_outer : &s->relays_further) = true;
        for (weft__type type = TYPE_BOOL; type <= TYPE_F64; type++)
            if (s->slots[type] < needed[type]) s->slots[type] = needed[type];
    }
}

// Yields whether there is anything to do.
static bool plan(const weft__code *code, const relay *l) {
    const weft__ref *exits = l->exits;
    bool needed = false;
    for (weft__ref ref = 1; ref < code->count; ref++) {
        if (!weft__op_is(code->instrs[ref].op, IS_OPENER)) continue;
        stop *s = &l->stops[ref];
        s->outer = stop_from(l->stops, l->parents[ref]);
        for (weft__ref exit = exits[ref]; exit; exit = exits[exit]) s->is_stop |= l->parents[exit] != ref;
        needed |= s->is_stop && code->instrs[ref].op == OP_IF;
        s->is_stop |= code->instrs[ref].op != OP_IF;
    }
    for (weft__ref ref = 1; ref < code->count; ref++) {
        if (!l->stops[ref].is_stop) continue;
        for (weft__ref exit = exits[ref]; exit; exit = exits[exit])
            plan_route(code, l->stops, stop_from(l->stops, l->parents[exit]), ref);
        needed |= relays(&l->stops[ref]);
    }
    return needed;
}

static void push_arg(weft__rewriter *r, weft__ref arg) {
    relay *l = r->state;
    (void)WEFT__PUSH(&r->pass->scratch, l->args, arg);
}

// Leaves the stop `through`. `values` are its own results if `bound` is 0, and otherwise go in its slots.
static void write_leaving(weft__rewriter *r, weft__ref through, weft__ref bound, const weft__ref *values,
                          uint32_t count) {
    relay *l = r->state;
    const stop *s = &l->stops[through];
    l->args.count = 0;
    for (uint32_t i = 0, own = result_count(&r->old, through); i < own; i++)
        push_arg(r, bound ? weft__write_const(r->w, r->old.instrs[first_result(&r->old, through) + i].type, 0)
                          : values[i]);
    if (relays(s)) push_arg(r, bound ? bound : weft__write_const(r->w, TYPE_I32, 0));
    for (weft__type type = TYPE_BOOL; type <= TYPE_F64; type++) {
        uint32_t next = bound ? 0 : count;
        for (uint32_t slot = 0; slot < s->slots[type]; slot++) {
            while (next < count && weft__type_of(r->w, values[next]) != type) next++;
            push_arg(r, next < count ? values[next++] : weft__write_const(r->w, type, 0));
        }
    }
    if (!r->pass->scratch.failed) weft__write_exit(r->w, r->map[through], l->args.items, l->args.count);
}

// Takes the results of `target` out of the slots of `s`, and leaves it.
static void write_arrival(weft__rewriter *r, const stop *s, const weft__ref *slots, weft__ref target) {
    uint32_t count = result_count(&r->old, target), next[TYPE_F64 + 1] = {0};
    weft__ref *values = WEFT__NEW(&r->pass->scratch, weft__ref, count);
    if (!values) return;
    for (weft__type type = TYPE_BOOL; type < TYPE_F64; type++) next[type + 1] = next[type] + s->slots[type];
    for (uint32_t i = 0; i < count; i++)
        values[i] = slots[next[r->old.instrs[first_result(&r->old, target) + i].type]++];
    write_leaving(r, target, 0, values, count);
}

// After the end of `opener`. The last way on needs no test.
static void write_relays(weft__rewriter *r, weft__ref opener, bool goes_on, const weft__ref *extras, uint32_t count) {
    const stop *s = &((relay *)r->state)->stops[opener];
    weft__writer *w = r->w;
    if (goes_on) weft__open_if(w, weft__write_with(w, OP_NE, extras[0], 0), 0);
    bool both = s->relays_to_outer && s->relays_further;
    if (both) weft__open_if(w, weft__write_with(w, OP_EQ, extras[0], s->outer), 0);
    if (s->relays_to_outer) write_arrival(r, s, extras + 1, s->outer);
    if (both) weft__close(w, NULL, 0, NULL);
    if (s->relays_further) write_leaving(r, s->outer, extras[0], extras + 1, count - 1);
    if (goes_on) weft__close(w, NULL, 0, NULL);
}

static void close_stop(weft__rewriter *r, weft__ref opener, bool goes_on) {
    relay *l = r->state;
    weft__arena *scratch = &r->pass->scratch;
    const stop *s = &l->stops[opener];
    weft__ref first = first_result(&r->old, opener);
    uint32_t own = result_count(&r->old, opener);
    l->types.count = 0;
    for (uint32_t i = 0; i < own; i++) (void)WEFT__PUSH(scratch, l->types, r->old.instrs[first + i].type);
    if (relays(s)) (void)WEFT__PUSH(scratch, l->types, TYPE_I32);
    for (weft__type type = TYPE_BOOL; type <= TYPE_F64; type++)
        for (uint32_t slot = 0; slot < s->slots[type]; slot++) (void)WEFT__PUSH(scratch, l->types, type);
    weft__ref *results = WEFT__NEW(scratch, weft__ref, l->types.count);
    if (scratch->failed) return;

    if (r->old.instrs[opener].op == OP_IF) weft__close(r->w, NULL, 0, NULL);
    weft__close(r->w, l->types.items, l->types.count, results);
    for (uint32_t i = 0; i < own; i++) r->map[first + i] = results[i];
    if (relays(s)) write_relays(r, opener, goes_on, results + own, l->types.count - own);
}

static weft__ref visit(weft__rewriter *r, weft__ref ref) {
    relay *l = r->state;
    const weft__instr *instr = &r->old.instrs[ref];
    if (instr->op == OP_IF && l->stops[ref].is_stop) {
        r->map[ref] = weft__open_block(r->w);
        weft__open_if(r->w, weft__mapped(r, instr->args[0]), instr->flags);
    } else if (instr->op == OP_END && l->stops[instr->link].is_stop) {
        close_stop(r, instr->link, l->exits[instr->link] != 0);
    } else if (instr->op == OP_EXIT && l->stops[instr->link].is_stop) {
        const weft__ref *args = weft__mapped_args(r, ref);
        weft__ref from = stop_from(l->stops, l->parents[ref]);
        weft__ref bound = from == instr->link ? 0 : weft__write_const(r->w, TYPE_I32, instr->link);
        if (args) write_leaving(r, from, bound, args, instr->arg_count);
    } else {
        return 0;
    }
    return ref + 1;
}

bool weft__lower_exits(weft__pass *pass) {
    if (!pass->target->near_exits) return false;
    const weft__code *code = weft__pass_code(pass);
    relay l = {.stops = WEFT__NEW(&pass->scratch, stop, code->count),
               .parents = weft__parents(code, &pass->scratch),
               .exits = weft__exit_chains(code, &pass->scratch)};
    return !pass->scratch.failed && plan(code, &l) && weft__rewrite(pass, visit, &l);
}
