#include "front/js/interval.h"

#include <weft/builder_math.h>

static bool may_be_infinite(js_range r) { return r.low == -INFINITY || r.high == INFINITY; }
static bool may_be_negative(js_range r) { return r.low < 0 || r.negative_zero; }

static js_range to_single(js_range r) {
    r.low = (float)r.low;
    r.high = (float)r.high;
    r.wide = false;
    return r;
}

static js_range negated(js_range r) { return (js_range){-r.high, -r.low, r.nan, true, r.wide}; }

static js_range sum(js_range a, js_range b) {
    double low = a.low + b.low, high = a.high + b.high;
    bool cancels = (a.high == INFINITY && b.low == -INFINITY) || (a.low == -INFINITY && b.high == INFINITY);
    return (js_range){isnan(low) ? -INFINITY : low, isnan(high) ? INFINITY : high, a.nan || b.nan || cancels,
                      a.negative_zero && b.negative_zero, true};
}

static bool signs_may_differ(js_range a, js_range b) {
    return (may_be_negative(a) && b.high >= 0) || (may_be_negative(b) && a.high >= 0);
}

static js_range corners(js_range a, js_range b, bool divides) {
    js_range r = JS_NOTHING;
    for (int i = 0; i < 4; i++) {
        double x = i & 1 ? a.high : a.low, y = i & 2 ? b.high : b.low, corner = divides ? x / y : x * y;
        r = js_either(r, isnan(corner) ? js_between(0, 0) : js_between(corner, corner));
    }
    r.nan = a.nan || b.nan;
    r.negative_zero = signs_may_differ(a, b);
    return r;
}

static js_range product(js_range a, js_range b, bool is_square) {
    js_range r = corners(a, b, false);
    if (is_square) return (js_range){js_higher(r.low, 0), r.high, r.nan, false, true};
    r.nan |= (js_has_zero(a) && may_be_infinite(b)) || (js_has_zero(b) && may_be_infinite(a));
    return r;
}

static js_range quotient(js_range a, js_range b) {
    if (js_has_zero(b) || (may_be_infinite(a) && may_be_infinite(b))) {
        bool differ = signs_may_differ(a, b);
        return (js_range){differ ? -INFINITY : 0, INFINITY, a.nan || b.nan || js_has_zero(a) || may_be_infinite(a),
                          differ, true};
    }
    return corners(a, b, true);
}

static js_range remainder_of(js_range a, js_range b, bool whole) {
    double most = js_higher(js_magnitude(b) - whole, 0);
    return (js_range){js_higher(js_lower(a.low, 0), -most), js_lower(js_higher(a.high, 0), most),
                      a.nan || b.nan || js_has_zero(b) || may_be_infinite(a), may_be_negative(a), a.wide || b.wide};
}

static js_range power(js_range a, js_range b, bool whole) {
    if (!whole || a.nan || b.nan || js_is_empty(a) || js_is_empty(b) || b.low < 0 || b.high == INFINITY)
        return JS_ANYTHING;
    // With room for the error of two different pow()s.
    double most = floor(pow(js_higher(js_magnitude(a), 1), b.high) * (1 + 0x1p-20));
    return (js_range){a.low < 0 ? -most : a.low >= 1, most, false, may_be_negative(a), true};
}

static js_range with_precision(js_range r, js_precision precision) {
    if (precision == PRECISION_EXACT) return r;
    return precision == PRECISION_ROUNDED ? to_single(r) : js_either(r, to_single(r));
}

static js_range arithmetic(const js_flow *f, const js_instr *instr) {
    js_range a = instr->uses[0].range, b = instr->uses[1].range, r;
    const js_instr *left = &f->instrs[instr->uses[0].ref], *right = &f->instrs[instr->uses[1].ref];
    bool whole = js_is_whole(left->kinds | right->kinds);
    if (instr->precision == PRECISION_ROUNDED && (instr->op == FLOW_MULTIPLY || instr->op == FLOW_POWER)) {
        a = to_single(a);
        b = to_single(b);
    }
    if (instr->op != FLOW_POWER && (js_is_empty(a) || js_is_empty(b)))
        return (js_range){INFINITY, -INFINITY, .nan = a.nan || b.nan};
    switch (instr->op) {
    case FLOW_ADD: r = sum(a, b); break;
    case FLOW_SUBTRACT: r = sum(a, js_tidy(negated(b))); break;
    case FLOW_MULTIPLY:
        r = product(a, b, left == right);
        r.negative_zero &= !whole || js_has_zero(a) || js_has_zero(b);
        break;
    case FLOW_DIVIDE:
        r = quotient(a, b);
        r.wide = a.wide || !js_is_power_of_two(right);
        break;
    case FLOW_REMAINDER: r = remainder_of(a, b, whole); break;
    default: r = power(a, b, whole);
    }
    return with_precision(r, instr->precision);
}

static double round_bound(double x, js_rounding rounding) {
    if (rounding == JS_NEAREST) return floor(x) + (x - floor(x) >= 0.5);
    return rounding == JS_FLOOR ? floor(x) : rounding == JS_CEIL ? ceil(x) : trunc(x);
}

static js_range rounded(const js_instr *instr) {
    js_range r = instr->uses[0].range;
    if (instr->precision != PRECISION_ROUNDED) {
        js_range a = instr->uses[1].range, b = instr->uses[2].range;
        if (js_is_empty(a) || js_is_empty(b)) return (js_range){INFINITY, -INFINITY, .nan = a.nan || b.nan};
        r = with_precision(quotient(a, b), instr->precision);
    }
    r.negative_zero |= instr->mode != JS_FLOOR && r.low < 0;
    r.low = round_bound(r.low, instr->mode);
    r.high = round_bound(r.high, instr->mode);
    return r;
}

// The range of `x | 0`, or of `x >>> 0`.
static js_range as_bits(js_range r, bool is_signed) {
    double low = is_signed ? INT32_MIN : 0, high = is_signed ? INT32_MAX : UINT32_MAX;
    if (r.nan) r = js_either(r, JS_ZERO);
    if (js_is_empty(r)) return r;
    return r.low >= low && r.high <= high ? js_between(trunc(r.low), trunc(r.high)) : js_between(low, high);
}

// The lowest 2^n - 1 that is at least x.
static double all_ones(double x) { return x < 1 ? 0 : ldexp(1, ilogb(x) + 1) - 1; }

static js_range bits(const js_instr *instr) {
    js_range any = js_between(INT32_MIN, INT32_MAX);
    if (instr->mode == JS_LEADING_ZEROS) return js_between(0, 32);
    js_range a = as_bits(instr->uses[0].range, instr->mode != JS_UNSIGNED_SHIFT),
             b = as_bits(instr->uses[1].range, true), r;
    if (js_is_empty(a) || js_is_empty(b)) return JS_NOTHING;
    js_range scale =
        b.low >= 0 && b.high < 32 ? js_between(ldexp(1, (int)b.low), ldexp(1, (int)b.high)) : js_between(1, 0x1p31);
    switch (instr->mode) {
    case '&':
        if (a.low >= 0 || b.low >= 0)
            return js_between(0, js_lower(a.low >= 0 ? a.high : INT32_MAX, b.low >= 0 ? b.high : INT32_MAX));
        break;
    case '|':
    case '^':
        if (b.low == 0 && b.high == 0) return a;
        if (instr->mode == '^' && b.low == -1 && b.high == -1) return js_between(-1 - a.high, -1 - a.low);
        break;
    case '*':
    case JS_SHIFT_LEFT:
        r = corners(a, instr->mode == '*' ? b : scale, false);
        return r.low >= any.low && r.high <= any.high ? js_between(r.low, r.high) : any;
    default: r = corners(a, scale, true); return js_between(floor(r.low), floor(r.high));
    }
    r = js_either(a, b);
    double most = all_ones(js_higher(r.high, -1 - r.low));
    return js_between(r.low < 0 ? -1 - most : 0, most);
}

static js_range of_scalar(weft_scalar scalar) {
    switch (scalar) {
    case WEFT_SCALAR_BOOL: return js_between(0, 1);
    case WEFT_SCALAR_BYTE: return js_between(INT8_MIN, INT8_MAX);
    case WEFT_SCALAR_UBYTE: return js_between(0, UINT8_MAX);
    case WEFT_SCALAR_SHORT: return js_between(INT16_MIN, INT16_MAX);
    case WEFT_SCALAR_USHORT: return js_between(0, UINT16_MAX);
    case WEFT_SCALAR_INT: return js_between(INT32_MIN, INT32_MAX);
    case WEFT_SCALAR_UINT: return js_between(0, UINT32_MAX);
    case WEFT_SCALAR_LONG:
    case WEFT_SCALAR_ULONG: return js_between(-0x1p64, 0x1p64);
    default: return to_single(JS_ANYTHING);
    }
}

static js_range function(const js_instr *instr) {
    weft_value (*unary)(weft_builder *, weft_value) = weft__js_math[instr->index].unary;
    js_range a = instr->uses[0].range;
    if (unary != weft_sqrt) return to_single(JS_ANYTHING);
    a = to_single(a);
    return to_single((js_range){sqrt(js_higher(a.low, 0)), a.high < 0 ? -INFINITY : sqrt(a.high), a.nan || a.low < 0,
                                .negative_zero = a.negative_zero});
}

static js_range element(const js_flow *f, const js_instr *instr) {
    const js_array *array = f->instrs[instr->uses[0].ref].array;
    js_range r = js_family_of(f, instr->uses[0].ref)->range;
    for (uint32_t axis = 0; axis < array->rank; axis++) {
        js_range index = instr->uses[1 + axis].range;
        if (index.nan || index.low < 0 || index.high >= array->extents[axis]) r = js_either(r, JS_ZERO);
    }
    return r;
}

static js_range extreme(js_range a, js_range b, bool lowest) {
    js_range r = js_either(a, b);
    if (js_is_empty(a) || js_is_empty(b)) return (js_range){INFINITY, -INFINITY, .nan = r.nan};
    if (lowest)
        r.high = js_lower(a.high, b.high);
    else
        r.low = js_higher(a.low, b.low);
    return r;
}

static js_range of_constant(double x) {
    if (isnan(x)) return (js_range){INFINITY, -INFINITY, .nan = true};
    return (js_range){x, x, false, signbit(x) != 0, (float)x != x};
}

static js_range of_unknown(const js_unknown *unknown) {
    if (js_holds_negative_zero(unknown)) return of_constant(unknown->low);
    return unknown->whole ? js_between(unknown->low, unknown->high) : to_single(JS_ANYTHING);
}

static js_range untidy_range_of(const js_flow *f, const js_instr *instr) {
    if (js_is_arithmetic(instr)) return arithmetic(f, instr);
    js_range a = instr->count ? instr->uses[0].range : JS_NOTHING;
    switch (instr->op) {
    case FLOW_CONSTANT: return of_constant(instr->number);
    case FLOW_UNKNOWN: return of_unknown(&f->unknowns.items[instr->index]);
    case FLOW_THREAD: return js_between(0, f->unknowns.items[instr->index].high - 1);
    case FLOW_GIVEN: return of_scalar(instr->mode);
    case FLOW_RANDOM: return js_between(0, 1 - 0x1p-24);
    case FLOW_LOAD: {
        const weft__js_input *input = js_input_of(f->call, instr->index);
        return input->normalized ? js_between(0, 1) : of_scalar(js_element_of(input));
    }
    case FLOW_ELEMENT: return element(f, instr);
    case FLOW_SELECT: return js_either(a, instr->uses[1].range);
    case FLOW_NEGATE: return negated(a);
    case FLOW_ABS:
        return js_is_empty(a)
                   ? a
                   : (js_range){js_higher(js_higher(a.low, -a.high), 0), js_magnitude(a), a.nan, false, a.wide};
    case FLOW_MIN:
    case FLOW_MAX: return extreme(a, instr->uses[1].range, instr->op == FLOW_MIN);
    case FLOW_ROUND: return rounded(instr);
    case FLOW_SIGN: return (js_range){a.low < 0 ? -1 : 0, 1, a.nan, .negative_zero = a.negative_zero};
    case FLOW_FROUND: return to_single(a);
    case FLOW_FUNCTION: return function(instr);
    case FLOW_BITS: return bits(instr);
    case FLOW_COMPARE:
    case FLOW_NOT: return js_between(0, 1);
    default: return a;
    }
}

js_range weft__js_range_of(const js_flow *f, const js_instr *instr) { return js_tidy(untidy_range_of(f, instr)); }
