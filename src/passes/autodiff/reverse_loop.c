// A loop is reversed turn by turn, from the last. Each turn is swept forward again from the state at its start, which
// is only what its slopes need: counters, which follow from the turn's number, and whatever else, which comes from the
// tape. So a loop that sums over data has no tape at all.
#include "passes/autodiff/reverse.h"

typedef struct loop_reversal {
    weft__range *outer;
    weft__autodiff *ad;
    weft__rewriter *r;
    weft__ref loop, repeat;
    const weft__instr *opener;
    weft__ref *steps; // by param: the old value that a counter moves by, or 0
    weft__shelf tape;
    weft__schedule schedule;
    WEFT__LIST(uint32_t) taped, carried; // params: those on the tape, and the active ones
} loop_reversal;

static weft__ref step_of_counter(const loop_reversal *l, uint32_t index) {
    const weft__instr *instrs = l->r->old.instrs;
    weft__ref param = l->loop + 1 + index;
    const weft__instr *next = l->repeat ? &instrs[instrs[l->repeat].args[index]] : instrs;
    if ((next->op != OP_ADD && next->op != OP_SUB) || !weft__is_integer(next->type) || next->args[0] != param) return 0;
    return next->args[1] < l->loop || instrs[next->args[1]].op == OP_CONST ? next->args[1] : 0;
}

static void find_state(loop_reversal *l) {
    const weft__reverser *v = l->outer->reverser;
    weft__arena *arena = &l->ad->arena;
    for (uint32_t i = 0; i < l->opener->arg_count; i++) {
        weft__ref param = l->loop + 1 + i;
        if (v->facts->active[param]) (void)WEFT__PUSH(arena, l->carried, i);
        if (!v->facts->needed[param]) continue;
        l->steps[i] = step_of_counter(l, i);
        if (!l->steps[i] && WEFT__PUSH(arena, l->taped, i))
            (void)WEFT__PUSH(arena, l->tape.types, l->r->old.instrs[param].type);
    }
    weft__touches touches = weft__sum_touches(l->ad, arena, v->function, l->loop, l->opener->link, true);
    for (uint32_t i = 0; i < touches.count; i++) {
        weft__touch touch = touches.items[i];
        if (touch.reads && (touch.writes || touch.is_cleared) && weft__space_of(l->ad, touch.memory) == SPACE_LOCAL)
            (void)WEFT__PUSH(arena, l->tape.locals, touch.memory);
    }
    weft__make_tape(l->ad, &l->tape, v->facts->heights[l->loop]);
}

static void map_params(const loop_reversal *l, weft__ref turn, const weft__ref *state) {
    weft__writer *w = l->r->w;
    const weft__instr *instrs = l->r->old.instrs;
    for (uint32_t i = 0; i < l->taped.count; i++) l->r->map[l->loop + 1 + l->taped.items[i]] = state[i];
    for (uint32_t i = 0; i < l->opener->arg_count; i++) {
        if (!l->steps[i]) continue;
        const weft__instr *next = &instrs[instrs[l->repeat].args[i]];
        weft__ref count = next->type == TYPE_I64 ? weft__write_conversion(w, OP_ZEXT, TYPE_I64, turn) : turn;
        weft__ref moved = weft__write2(w, OP_MUL, count, weft__mapped(l->r, l->steps[i]));
        l->r->map[l->loop + 1 + i] = weft__write2(w, next->op, weft__mapped(l->r, l->opener->args[i]), moved);
    }
}

static void exit_if(weft__writer *w, weft__ref condition, weft__label label, const weft__ref *args, uint32_t count) {
    weft__open_if(w, condition, 0);
    weft__write_exit(w, label, args, count);
    weft__close(w, NULL, 0, NULL);
}

// Replaces `state` with that of the next turn. No exit is taken, since this is never the last.
static void run_turn(const loop_reversal *l, weft__ref turn, weft__ref *state) {
    weft__writer *w = l->r->w;
    weft__detour detour = {l->loop, weft__open_block(w), state, l->taped.count};
    map_params(l, turn, state);
    for (weft__ref ref = l->loop + 1; ref < l->repeat && !weft__reversal_failed(l->outer);)
        ref = weft__replay(l->ad, l->r, l->outer->reverser->function, ref, &detour);
    if (weft__reversal_failed(l->outer)) return;
    for (uint32_t i = 0; i < l->taped.count; i++)
        state[i] = weft__mapped(l->r, l->r->old.instrs[l->repeat].args[l->taped.items[i]]);
    weft__write_exit(w, detour.label, state, l->taped.count);
    weft__close(w, l->tape.types.items, l->taped.count, state);
}

// Brings back the state at the start of `turn`, by running on from `resume` and filling the tape on the way.
// `params` has room for one more than the state, which is what follows the first.
static void reach_turn(const loop_reversal *l, weft__ref resume, weft__ref turn, weft__ref *params) {
    weft__writer *w = l->r->w;
    weft__ref *state = params + 1;
    weft__unshelve(l->ad, w, &l->tape, weft__slot_of_turn(w, &l->schedule, resume), state);
    params[0] = resume;
    weft__label loop = weft__open_loop(w, params, 1 + l->taped.count, params);
    exit_if(w, weft__write2(w, OP_EQ, params[0], turn), loop, state, l->taped.count);
    run_turn(l, params[0], state);
    if (weft__reversal_failed(l->outer)) return;
    params[0] = weft__write_with(w, OP_ADD, params[0], 1);
    weft__shelve(l->ad, w, &l->tape, weft__slot_of_turn(w, &l->schedule, params[0]), state);
    weft__write_repeat(w, params, 1 + l->taped.count);
    weft__close(w, l->tape.types.items, l->taped.count, state);
}

// Replaces the adjoints of the next turn's params with those of this one's.
static void reverse_turn(const loop_reversal *l, weft__ref *adjoints, const uint8_t *types) {
    weft__amount *seeds = WEFT__NEW(&l->ad->arena, weft__amount, l->opener->arg_count);
    if (!seeds) return;
    for (uint32_t i = 0; i < l->carried.count; i++) seeds[l->carried.items[i]].ref = adjoints[i];
    weft__range turn = {l->outer->reverser, l->outer, l->loop + 1, l->opener->link, {.loop = l->loop}, .seeds = seeds};
    weft__sweep_forward(&turn);
    weft__sweep_back(&turn);
    for (uint32_t i = 0; i < l->carried.count && !weft__reversal_failed(&turn); i++)
        adjoints[i] = weft__amount_ref(l->r->w, weft__adjoint_of(&turn, l->loop + 1 + l->carried.items[i]), types[i]);
}

// A count that has stuck at its largest is not the true one, so all the region's gradients become NaN.
static weft__ref count_turns(const loop_reversal *l, weft__variable counter) {
    weft__writer *w = l->r->w;
    weft__ref turns = weft__get_variable(w, counter), one = weft__write_const(w, TYPE_I32, 1);
    weft__ref has_overflowed = weft__write_with(w, OP_EQ, turns, UINT32_MAX);
    weft__open_if(w, has_overflowed, FLAG_RARE);
    weft__access_local(w, l->ad->overflow, TYPE_I32, 0, 1, 0, one);
    weft__close(w, NULL, 0, NULL);
    return weft__write3(w, OP_SELECT, has_overflowed, one, turns);
}

enum { TURN, RESUME, ADJOINTS }; // the params of the reversed loop

static void write_reversal(loop_reversal *l, weft__ref turns, weft__ref *params, weft__ref *state, uint8_t *types) {
    weft__writer *w = l->r->w;
    bool has_tape = l->tape.slot_count && l->repeat;
    uint32_t count = l->carried.count;
    for (uint32_t i = 0; i < l->taped.count; i++) state[1 + i] = weft__mapped(l->r, l->opener->args[l->taped.items[i]]);
    if (has_tape) {
        l->schedule = weft__write_schedule(w, turns, l->tape.slot_count);
        weft__shelve(l->ad, w, &l->tape, 0, state + 1);
    }
    params[TURN] = weft__write_with(w, OP_SUB, turns, 1);
    params[RESUME] = weft__write_const(w, TYPE_I32, 0);
    for (uint32_t i = 0; i < count; i++) {
        types[i] = weft__amount_type(l->r->old.instrs[l->loop + 1 + l->carried.items[i]].type);
        params[ADJOINTS + i] = weft__amount_ref(w, (weft__amount){0}, types[i]);
    }

    weft__label loop = weft__open_loop(w, params, ADJOINTS + count, params);
    if (has_tape) reach_turn(l, params[RESUME], params[TURN], state);
    if (weft__reversal_failed(l->outer)) return;
    map_params(l, params[TURN], state + 1);
    reverse_turn(l, params + ADJOINTS, types);
    if (weft__reversal_failed(l->outer)) return;
    exit_if(w, weft__write_with(w, OP_EQ, params[TURN], 0), loop, params + ADJOINTS, count);
    if (has_tape) params[RESUME] = weft__turn_to_resume(w, &l->schedule, params[TURN]);
    params[TURN] = weft__write_with(w, OP_SUB, params[TURN], 1);
    weft__write_repeat(w, params, ADJOINTS + count);
    weft__close(w, types, count, params + ADJOINTS);
    for (uint32_t i = 0; i < count; i++)
        weft__add_adjoint(l->outer, l->opener->args[l->carried.items[i]], (weft__amount){.ref = params[ADJOINTS + i]});
}

void weft__reverse_loop(weft__range *range, const weft__step *step) {
    const weft__reverser *v = range->reverser;
    weft__arena *arena = &v->ad->arena;
    loop_reversal l = {range,
                       v->ad,
                       v->r,
                       step->ref,
                       weft__loop_repeat(&v->r->old, step->ref),
                       .opener = &v->r->old.instrs[step->ref]};
    uint32_t count = l.opener->arg_count;
    l.steps = WEFT__NEW(arena, weft__ref, count);
    weft__ref *params = WEFT__NEW(arena, weft__ref, ADJOINTS + count), *state = WEFT__NEW(arena, weft__ref, 1 + count);
    uint8_t *types = WEFT__NEW(arena, uint8_t, count);
    if (!l.steps || !params || !state || !types) return;
    find_state(&l);
    if (weft__reversal_failed(range)) return;
    const bool *live = v->r->live;
    v->r->live = v->facts->needed;
    write_reversal(&l, count_turns(&l, step->variable), params, state, types);
    v->r->live = live;
}
