// Arithmetic on ranges. Rounding never swaps the order of two numbers, so the ends of a range can be computed just as
// the values between them are.
#ifndef WEFT_FRONT_JS_INTERVAL_H
#define WEFT_FRONT_JS_INTERVAL_H

#include "front/js/flow.h"

#define JS_NOTHING ((js_range){.low = INFINITY, .high = -INFINITY})
#define JS_ZERO ((js_range){.low = 0, .high = 0})
#define JS_ANYTHING ((js_range){-INFINITY, INFINITY, true, true, true})

static inline js_range js_between(double low, double high) { return (js_range){low, high, .wide = true}; }
static inline bool js_is_empty(js_range range) { return range.low > range.high; }
static inline bool js_has_zero(js_range range) { return range.low <= 0 && range.high >= 0; }

// Neither is ever NaN, which spares a call.
static inline double js_lower(double a, double b) { return a < b ? a : b; }
static inline double js_higher(double a, double b) { return a < b ? b : a; }

// Drops the flags that the bounds rule out.
static inline js_range js_tidy(js_range r) {
    if (js_is_empty(r)) return (js_range){INFINITY, -INFINITY, .nan = r.nan};
    r.negative_zero &= js_has_zero(r);
    r.wide &= r.low < -JS_SINGLE_LIMIT || r.high > JS_SINGLE_LIMIT;
    return r;
}

static inline js_range js_either(js_range a, js_range b) {
    return (js_range){js_lower(a.low, b.low), js_higher(a.high, b.high), a.nan || b.nan,
                      a.negative_zero || b.negative_zero, a.wide || b.wide};
}

static inline js_range js_both(js_range a, js_range b) {
    return js_tidy((js_range){js_higher(a.low, b.low), js_lower(a.high, b.high), a.nan && b.nan,
                              a.negative_zero && b.negative_zero, a.wide && b.wide});
}

static inline bool js_same_range(js_range a, js_range b) {
    return a.low == b.low && a.high == b.high && a.nan == b.nan && a.negative_zero == b.negative_zero &&
           a.wide == b.wide;
}

static inline bool js_is_top_of_loop(const js_flow *f, js_ref ref) {
    const js_instr *phi = &f->instrs[ref];
    return phi->op == FLOW_PHI && f->instrs[phi->link].op == FLOW_LOOP && ref < f->instrs[phi->link].link;
}

// The range of any value but a phi, from those of its operands.
js_range weft__js_range_of(const js_flow *f, const js_instr *instr);

// Bounds the phis at the tops of loops, and the local arrays, that only grow by steps, by the number of turns. `bounds`
// has a range for each instruction. Yields whether any came out narrower than the value's own.
bool weft__js_bound_sums(js_flow *f, js_range *bounds, weft__arena *scratch);

#endif
