// Bounds counts and sums by the number of turns of their loops.
//
// A loop's phi is a sum if each turn only adds whole numbers to it. One that always moves the same way, and is bounded
// by the loop's test, limits the turns. That in turn limits the others: `count++` in a loop over `i < n` stays below n.
// It limits a phi that each turn multiplies, too, and the counts that a local array holds.
#include "front/js/interval.h"

enum { DEEPEST_SUM = 200 };

#define LARGEST_SUM 0x1p50 // far enough below 2^53 that no partial sum rounds

// What has been added to a phi. `low` is above `high` if that is not known.
typedef struct offset {
    double low, high;
} offset;

static const offset unknown = {1, 0};

typedef struct summer {
    const js_flow *f;
    js_ref phi; // the one being followed
    struct {
        js_ref phi;
        offset offset;
    } * found;
    offset *totals; // for the phis of the loops done so far: over all turns
    double *turns;  // for those loops
    offset
        *starts; // for a family of arrays: what is put in it other than by adding to an element. `totals` has the rest
} summer;

static bool is_known(offset o) { return o.low <= o.high; }

static offset plus(offset a, offset b) {
    offset both = {a.low + b.low, a.high + b.high};
    return is_known(a) && is_known(b) && both.low > -LARGEST_SUM && both.high < LARGEST_SUM ? both : unknown;
}

static offset term(js_range range, bool negated) {
    if (range.nan) return unknown;
    return negated ? (offset){-range.high, -range.low} : (offset){range.low, range.high};
}

static offset offset_of(summer *s, js_ref ref, int depth);

static offset follow(summer *s, js_ref ref, int depth) {
    const js_instr *instr = &s->f->instrs[ref];
    const js_use *uses = instr->uses;
    if (js_is_top_of_loop(s->f, ref)) return plus(offset_of(s, uses[0].ref, depth), s->totals[ref]);
    if (instr->op == FLOW_NUMBER || instr->op == FLOW_COPY) return offset_of(s, uses[0].ref, depth);
    if (instr->op == FLOW_PHI) {
        offset all = {INFINITY, -INFINITY};
        for (uint32_t i = 0; i < instr->count; i++) {
            offset one = offset_of(s, uses[i].ref, depth);
            if (!is_known(one)) return unknown;
            all = (offset){js_lower(all.low, one.low), js_higher(all.high, one.high)};
        }
        return all;
    }
    if ((instr->op != FLOW_ADD && instr->op != FLOW_SUBTRACT) || instr->precision != PRECISION_EXACT) return unknown;
    offset left = plus(offset_of(s, uses[0].ref, depth), term(uses[1].range, instr->op == FLOW_SUBTRACT));
    if (is_known(left) || instr->op == FLOW_SUBTRACT) return left;
    return plus(offset_of(s, uses[1].ref, depth), term(uses[0].range, false));
}

static offset offset_of(summer *s, js_ref ref, int depth) {
    if (ref == s->phi) return (offset){0, 0};
    // Neither what comes before the loop nor the other phis at its top are this one plus something.
    bool is_sibling = js_is_top_of_loop(s->f, ref) && s->f->instrs[ref].link == s->f->instrs[s->phi].link;
    if (ref < s->phi || is_sibling || !depth) return unknown;
    if (s->found[ref].phi != s->phi) {
        s->found[ref].offset = follow(s, ref, depth - 1);
        s->found[ref].phi = s->phi;
    }
    return s->found[ref].offset;
}

// The most times that the loop can go round, as far as this phi shows.
static double turns_allowed(const js_instr *phi, offset step) {
    js_range first = phi->uses[0].range, next = phi->uses[1].range;
    double span = step.low > 0 ? next.high - first.low : first.high - next.low;
    if (!is_known(step) || (step.low <= 0 && step.high >= 0) || first.nan || !(fabs(span) < LARGEST_SUM) ||
        js_magnitude(first) >= LARGEST_SUM)
        return INFINITY;
    return js_higher(floor(span / (step.low > 0 ? step.low : -step.high)), 0);
}

// The range of a whole phi that each turn multiplies once, as `frequency *= 2` does.
static offset product_range(const js_flow *f, js_ref ref, double turns) {
    const js_instr *phi = &f->instrs[ref];
    if (phi->op != FLOW_PHI) return unknown;
    const js_instr *next = &f->instrs[phi->uses[1].ref];
    if (next->op != FLOW_MULTIPLY || next->precision != PRECISION_EXACT || !js_is_whole(phi->kinds)) return unknown;
    if (next->uses[0].ref != ref && next->uses[1].ref != ref) return unknown;
    js_range first = phi->uses[0].range, factor = next->uses[next->uses[0].ref == ref].range;
    // With room for the error of pow().
    double most = floor(js_magnitude(first) * pow(js_higher(js_magnitude(factor), 1), turns) * (1 + 0x1p-40));
    if (first.nan || factor.nan || !(most < LARGEST_SUM)) return unknown;
    return (offset){first.low < 0 || factor.low < 0 ? -most : 0, most};
}

// Yields whether the range is narrower than the value's own.
static bool set_bound(const summer *s, js_ref ref, offset range, js_range *bounds) {
    if (!is_known(range)) return false;
    bounds[ref].low = range.low;
    bounds[ref].high = range.high;
    return range.low > s->f->instrs[ref].range.low || range.high < s->f->instrs[ref].range.high;
}

static bool bound_loop(summer *s, js_ref loop, js_range *bounds) {
    const js_instr *instrs = s->f->instrs;
    double turns = INFINITY;
    js_ref end = loop + 1;
    for (; js_is_phi(&instrs[end]); end++) {
        s->phi = end;
        bool is_whole = instrs[end].op == FLOW_PHI && js_is_whole(instrs[end].kinds);
        s->totals[end] = is_whole ? offset_of(s, instrs[end].uses[1].ref, DEEPEST_SUM) : unknown;
        turns = js_lower(turns, turns_allowed(&instrs[end], s->totals[end]));
    }
    s->turns[loop] = turns;
    bool narrower = false;
    for (js_ref ref = loop + 1; ref < end; ref++) {
        offset step = s->totals[ref],
               total = {step.low < 0 ? step.low * turns : 0, step.high > 0 ? step.high * turns : 0};
        s->totals[ref] = is_known(step) ? plus(total, (offset){0, 0}) : unknown;
        offset range = plus(term(instrs[ref].uses[0].range, false), s->totals[ref]);
        if (!is_known(range)) range = product_range(s->f, ref, turns);
        narrower |= set_bound(s, ref, range, bounds);
    }
    // Another round also helps whatever only copies a counter, which now starts at its whole range.
    for (js_ref ref = loop + 1; ref < end && isfinite(turns); ref++)
        narrower |= instrs[ref].op == FLOW_PHI && js_is_whole(instrs[ref].kinds) && !is_known(s->totals[ref]);
    return narrower;
}

// What all the runs of a store can add to its family's elements, if it is `counts[i]++` or the like.
static offset growth_of(const summer *s, const js_instr *store) {
    const js_flow *f = s->f;
    const js_instr *value = &f->instrs[store->uses[store->count - 1].ref];
    if ((value->op != FLOW_ADD && value->op != FLOW_SUBTRACT) || value->precision != PRECISION_EXACT) return unknown;
    const js_instr *old = &f->instrs[value->uses[0].ref];
    if (old->op != FLOW_ELEMENT || js_family_of(f, old->uses[0].ref) != js_family_of(f, store->uses[0].ref))
        return unknown;
    double runs = 1;
    for (js_ref region = store->region; region; region = f->instrs[region].region)
        if (f->instrs[region].op == FLOW_LOOP) runs *= s->turns[region] + 1;
    offset step = term(value->uses[1].range, value->op == FLOW_SUBTRACT);
    return is_known(step) && isfinite(runs) ? (offset){js_lower(step.low, 0) * runs, js_higher(step.high, 0) * runs}
                                            : unknown;
}

static void add_start(summer *s, js_ref family, js_range range) {
    if (range.nan) s->totals[family] = unknown;
    s->starts[family].low = js_lower(s->starts[family].low, range.low);
    s->starts[family].high = js_higher(s->starts[family].high, range.high);
}

static bool bound_arrays(summer *s, js_range *bounds) {
    const js_flow *f = s->f;
    for (js_ref ref = 1; ref < f->count; ref++) {
        const js_instr *instr = &f->instrs[ref];
        for (uint32_t i = 0; instr->op == FLOW_ARRAY && i < instr->count; i++)
            add_start(s, instr->array->family, instr->uses[i].range);
        if (instr->op != FLOW_STORE) continue;
        js_ref family = f->instrs[instr->uses[0].ref].array->family;
        offset growth = growth_of(s, instr);
        if (is_known(growth))
            s->totals[family] = plus(s->totals[family], growth);
        else
            add_start(s, family, instr->uses[instr->count - 1].range);
    }
    bool narrower = false;
    for (js_ref ref = 1; ref < f->count; ref++) {
        const js_instr *instr = &f->instrs[ref];
        if (!instr->array || instr->array->family != ref || !js_is_whole(instr->kinds)) continue;
        narrower |= set_bound(s, ref, plus(s->starts[ref], s->totals[ref]), bounds);
    }
    return narrower;
}

bool weft__js_bound_sums(js_flow *f, js_range *bounds, weft__arena *scratch) {
    summer s = {f, .found = weft__arena_allocate(scratch, f->count, sizeof *s.found),
                WEFT__NEW(scratch, offset, f->count), WEFT__NEW(scratch, double, f->count),
                WEFT__NEW(scratch, offset, f->count)};
    if (!s.found || !s.totals || !s.turns || !s.starts) return false;
    for (js_ref ref = 0; ref < f->count; ref++) bounds[ref] = JS_ANYTHING;
    bool narrower = false;
    for (js_ref ref = f->count; --ref;)
        if (f->instrs[ref].op == FLOW_LOOP) narrower |= bound_loop(&s, ref, bounds);
    return bound_arrays(&s, bounds) || narrower;
}
