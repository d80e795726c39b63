// Bounds every value, by sweeping over the flow until nothing changes. Conditions narrow what they test.
//
// Values come round again through a loop's phis and through local arrays. Those ranges first rise, by ever larger
// steps, until they hold, and then fall again while they still do. Sums are then bounded by the turns of their loops,
// and the whole is repeated within what has been learnt.
#include "front/js/interval.h"

enum { PATIENCE = 2, MOST_RISING_SWEEPS = 48, FALLING_SWEEPS = 3, MOST_ROUNDS = 3 };
enum { MOST_CONDITION_STEPS = 64, LONGEST_TEST = 8 };

typedef struct value_state {
    js_range now;      // at this point of the sweep
    js_range incoming; // what this sweep has put in a family of arrays
    uint32_t growths;
    uint32_t mark; // of an opener: the length of the trail there
    bool is_sum;
} value_state;

typedef struct narrowing {
    js_ref ref;
    js_range before;
} narrowing;

typedef struct sweeper {
    js_flow *f;
    weft__arena arena;
    value_state *states;
    js_range *limits; // known from an earlier round
    WEFT__LIST(narrowing) trail;
    uint32_t steps; // left for the present condition
    bool falling, changed, gives_up;
} sweeper;

// ---- Conditions ----

static bool is_modest(js_range r) { return js_magnitude(r) < JS_DOUBLE_LIMIT / 2; }

static void narrow(sweeper *s, js_ref ref, js_range by);

// What a bound on an exact result says of its operands, as in `i + 1 < n` and `i * i <= n`.
static void narrow_operands(sweeper *s, const js_instr *instr, js_range r) {
    if (instr->op == FLOW_NUMBER || instr->op == FLOW_COPY) narrow(s, instr->uses[0].ref, r);
    if (!js_is_arithmetic(instr) || instr->precision != PRECISION_EXACT || r.nan || js_is_empty(r)) return;
    js_ref left = instr->uses[0].ref, right = instr->uses[1].ref;
    js_range other = s->states[right].now;
    double low = fabs(r.low) < JS_DOUBLE_LIMIT / 2 ? r.low : -INFINITY,
           high = fabs(r.high) < JS_DOUBLE_LIMIT / 2 ? r.high : INFINITY;
    js_range by = JS_ANYTHING;
    if (instr->op == FLOW_MULTIPLY && left == right && high >= 0) {
        by.low = -sqrt(high);
        by.high = sqrt(high);
    } else if ((instr->op == FLOW_ADD || instr->op == FLOW_SUBTRACT) && !js_is_empty(other) && is_modest(other)) {
        by.low = instr->op == FLOW_ADD ? low - other.high : low + other.low;
        by.high = instr->op == FLOW_ADD ? high - other.low : high + other.high;
    }
    narrow(s, left, by);
}

static void narrow(sweeper *s, js_ref ref, js_range by) {
    const js_instr *instr = &s->f->instrs[ref];
    if (js_is_whole(instr->kinds)) {
        by.low = ceil(by.low);
        by.high = floor(by.high);
    }
    js_range before = s->states[ref].now, after = js_both(before, by);
    // A constant stays what it is, even where it cannot be reached.
    if (instr->op == FLOW_CONSTANT || js_same_range(before, after) || !s->steps) return;
    if (!WEFT__PUSH(&s->arena, s->trail, (narrowing){ref, before})) return;
    s->steps--;
    s->states[ref].now = after;
    narrow_operands(s, instr, after);
}

// The nearest that a value can be to `bound`, on the side of `direction`, without being it.
static double step_past(const sweeper *s, js_ref ref, double bound, double direction) {
    bool steps = js_is_whole(s->f->instrs[ref].kinds) && fabs(bound) < JS_DOUBLE_LIMIT && bound == floor(bound);
    return steps ? bound + direction : bound;
}

// `a` is below `b`, or at most `b`. Unless `ordered`, either may be NaN instead.
static void assume_below(sweeper *s, js_ref a, js_ref b, bool strictly, bool ordered) {
    js_range first = s->states[a].now, second = s->states[b].now;
    if (ordered || !second.nan)
        narrow(s, a,
               (js_range){-INFINITY, strictly ? step_past(s, a, second.high, -1) : second.high, !ordered, true, true});
    if (ordered || !first.nan)
        narrow(s, b, (js_range){strictly ? step_past(s, b, first.low, 1) : first.low, INFINITY, !ordered, true, true});
}

static void assume_not(sweeper *s, js_ref ref, js_range other, bool may_be_nan) {
    if (other.nan || other.low != other.high) return;
    js_range now = s->states[ref].now, by = {-INFINITY, INFINITY, may_be_nan, other.low != 0, true};
    if (now.low == other.low) by.low = step_past(s, ref, other.low, 1);
    if (now.high == other.low) by.high = step_past(s, ref, other.low, -1);
    narrow(s, ref, by);
}

static void assume_comparison(sweeper *s, const js_instr *instr, bool holds) {
    js_ref a = instr->uses[0].ref, b = instr->uses[1].ref;
    if (instr->mode == '<' || instr->mode == JS_AT_MOST) {
        assume_below(s, holds ? a : b, holds ? b : a, (instr->mode == '<') == holds, holds);
        return;
    }
    if ((s->f->instrs[a].kinds | s->f->instrs[b].kinds) & (KIND_BOOLEAN | KIND_UNDEFINED)) return;
    if (holds) {
        assume_below(s, a, b, false, true);
        assume_below(s, b, a, false, true);
    } else {
        assume_not(s, a, s->states[b].now, true);
        assume_not(s, b, s->states[a].now, true);
    }
}

static void assume(sweeper *s, js_ref ref, bool holds) {
    const js_instr *instr = &s->f->instrs[ref];
    if (!s->steps) return;
    s->steps--;
    if (instr->op == FLOW_NOT) {
        assume(s, instr->uses[0].ref, !holds);
    } else if (instr->op == FLOW_COMPARE) {
        assume_comparison(s, instr, holds);
    } else if (instr->op == FLOW_PHI && instr->mode == (holds ? JS_AND : JS_OR)) {
        assume(s, instr->uses[1].ref, holds);
        assume(s, instr->uses[0].ref, holds);
    } else if (holds) {
        assume_not(s, ref, js_between(0, 0), false);
    } else {
        narrow(s, ref, (js_range){0, 0, true, .negative_zero = true});
    }
}

static void enter_arm(sweeper *s, const js_instr *choice, bool holds) {
    s->steps = MOST_CONDITION_STEPS;
    assume(s, choice->uses[0].ref, holds);
    // In `while (i-- > 0)` the new value was computed before the old one was tested.
    js_ref end = (js_ref)(choice - s->f->instrs);
    for (js_ref ref = end > LONGEST_TEST ? end - LONGEST_TEST : 1; ref < end; ref++) {
        const js_instr *step = &s->f->instrs[ref];
        if (step->op != FLOW_ADD || step->region != choice->region) continue;
        js_instr again = *step;
        js_use uses[] = {step->uses[0], step->uses[1]};
        for (int i = 0; i < 2; i++) uses[i].range = s->states[uses[i].ref].now;
        again.uses = uses;
        narrow(s, ref, weft__js_range_of(s->f, &again));
    }
}

static void forget(sweeper *s, js_ref opener) {
    while (s->trail.count > s->states[opener].mark) {
        narrowing undone = s->trail.items[--s->trail.count];
        s->states[undone.ref].now = undone.before;
    }
}

// After an `if` that only one arm runs out of, that arm's condition still holds.
static void close_construct(sweeper *s, js_ref end) {
    js_ref ref = s->f->instrs[end].link;
    const js_instr *opener = &s->f->instrs[ref], *last = &s->f->instrs[end - 1];
    bool has_one_way_out = opener->op == FLOW_IF && opener->index == 1;
    if (has_one_way_out && last->op == FLOW_EXIT && last->link == ref) return;
    forget(s, ref);
    if (has_one_way_out) enter_arm(s, opener, true);
}

// ---- Sweeps ----

static double next_rung(double x) {
    static const double rungs[] = {-1, 0, JS_SINGLE_LIMIT, INT32_MAX, 0x1p31, UINT32_MAX};
    for (size_t i = 0; i < WEFT__COUNT_OF(rungs); i++)
        if (x <= rungs[i]) return rungs[i];
    return INFINITY;
}

// Updates a value that comes round again.
static void settle(sweeper *s, js_ref ref, js_range incoming) {
    value_state *state = &s->states[ref];
    js_range old = s->f->instrs[ref].range, next = s->falling ? js_both(old, incoming) : js_either(old, incoming);
    if (!s->falling) {
        bool grew = !js_same_range(js_both(next, s->limits[ref]), old);
        if (grew && ++state->growths > PATIENCE) {
            if (next.low < old.low) next.low = -next_rung(-next.low);
            if (next.high > old.high) next.high = next_rung(next.high);
        }
        if (state->is_sum) next = js_either(next, js_between(s->limits[ref].low, s->limits[ref].high));
        next = js_both(s->gives_up ? JS_ANYTHING : next, s->limits[ref]);
    }
    s->changed |= !js_same_range(old, next);
    s->f->instrs[ref].range = next;
}

static void put_in_family(sweeper *s, js_ref array, js_range range) {
    js_ref family = s->f->instrs[array].array->family;
    s->states[family].incoming = js_either(s->states[family].incoming, range);
}

static void visit_value(sweeper *s, js_ref ref) {
    js_instr *instr = &s->f->instrs[ref];
    js_range all = JS_NOTHING;
    for (uint32_t i = 0; (instr->op == FLOW_PHI || instr->op == FLOW_ARRAY) && i < instr->count; i++)
        all = js_either(all, instr->uses[i].range);
    if (instr->op == FLOW_ARRAY) {
        put_in_family(s, ref, all);
    } else if (instr->op == FLOW_ARRAY_PHI) {
        for (uint32_t i = 0; i < instr->count; i++)
            if (!instr->uses[i].ref) put_in_family(s, ref, JS_ZERO);
    } else if (js_is_top_of_loop(s->f, ref)) {
        settle(s, ref, all);
    } else {
        instr->range = instr->op == FLOW_PHI ? all : weft__js_range_of(s->f, instr);
    }
    s->states[ref].now = instr->range;
}

static void visit(sweeper *s, js_ref ref) {
    js_flow *f = s->f;
    js_instr *instr = &f->instrs[ref];
    for (uint32_t i = 0; i < instr->count && !js_is_phi(instr); i++)
        instr->uses[i].range = s->states[instr->uses[i].ref].now;
    switch (instr->op) {
    case FLOW_BLOCK:
    case FLOW_LOOP:
    case FLOW_IF:
        s->states[ref].mark = s->trail.count;
        if (instr->op == FLOW_IF) enter_arm(s, instr, true);
        break;
    case FLOW_ELSE:
        forget(s, instr->link);
        enter_arm(s, &f->instrs[instr->link], false);
        break;
    case FLOW_END: close_construct(s, ref); break;
    case FLOW_EXIT:
    case FLOW_ENTER:
    case FLOW_REPEAT:
        for (js_ref phi = js_first_phi(f, instr); js_is_phi(&f->instrs[phi]); phi++) {
            js_use *use = &f->instrs[phi].uses[instr->index];
            s->changed |= instr->op == FLOW_REPEAT && f->instrs[phi].op == FLOW_PHI &&
                          !js_same_range(use->range, s->states[use->ref].now);
            use->range = s->states[use->ref].now;
        }
        break;
    case FLOW_STORE: put_in_family(s, instr->uses[0].ref, instr->uses[instr->count - 1].range); break;
    default:
        if (instr->op >= FLOW_ARRAY) visit_value(s, ref);
    }
}

static bool is_family(const js_flow *f, js_ref ref) {
    return f->instrs[ref].array && f->instrs[ref].array->family == ref;
}

static bool sweep(sweeper *s) {
    s->changed = false;
    s->trail.count = 0;
    for (js_ref ref = 1; ref < s->f->count; ref++) visit(s, ref);
    for (js_ref ref = 1; ref < s->f->count; ref++) {
        if (!is_family(s->f, ref)) continue;
        settle(s, ref, s->states[ref].incoming);
        s->states[ref].incoming = JS_NOTHING;
    }
    return s->changed;
}

static void run_round(sweeper *s) {
    js_flow *f = s->f;
    for (js_ref ref = 0; ref < f->count; ref++) {
        js_instr *instr = &f->instrs[ref];
        instr->range = JS_NOTHING;
        s->states[ref] = (value_state){JS_NOTHING, JS_NOTHING, .is_sum = s->states[ref].is_sum};
        for (uint32_t i = 0; js_is_phi(instr) && i < instr->count; i++) instr->uses[i].range = JS_NOTHING;
    }
    s->falling = s->gives_up = false;
    int sweeps = 1;
    while (sweep(s)) s->gives_up = ++sweeps > MOST_RISING_SWEEPS;
    s->falling = true;
    for (int i = 0; sweeps > 1 && i < FALLING_SWEEPS && sweep(s);) i++;
}

void weft__js_find_ranges(js_flow *f) {
    sweeper s = {.f = f};
    s.states = WEFT__NEW(&s.arena, value_state, f->count);
    s.limits = WEFT__NEW(&s.arena, js_range, f->count);
    js_range *sums = WEFT__NEW(&s.arena, js_range, f->count);
    for (js_ref ref = 0; !s.arena.failed && ref < f->count; ref++) s.limits[ref] = JS_ANYTHING;
    for (int round = 1; !s.arena.failed; round++) {
        run_round(&s);
        if (round == MOST_ROUNDS || !weft__js_bound_sums(f, sums, &s.arena)) break;
        for (js_ref ref = 1; ref < f->count; ref++) {
            s.limits[ref] = js_both(f->instrs[ref].range, sums[ref]);
            s.states[ref].is_sum = is_modest(sums[ref]);
        }
    }
    if (s.arena.failed) weft__fail_memory(&f->error);
    weft__arena_free(&s.arena);
}
