// Numbers: conversions between forms, and each operation with JavaScript's answers for NaN, -0 and large values.
#include "front/js/emit.h"

const weft_type *weft__js_form_type(js_form form) {
    return form == FORM_TRUTH    ? WEFT_BOOL
           : form == FORM_SINGLE ? WEFT_FLOAT
           : form == FORM_DOUBLE ? WEFT_DOUBLE
                                 : WEFT_INT;
}

static weft_value real(weft_builder *b, js_form form, double x) {
    return form == FORM_DOUBLE ? weft_double(b, x) : weft_float(b, (float)x);
}
static weft_value as_uint(weft_builder *b, weft_value x) { return weft_cast(b, WEFT_UINT, x); }
static weft_value as_int(weft_builder *b, weft_value x) { return weft_cast(b, WEFT_INT, x); }
static weft_value to_single_and_back(weft_builder *b, weft_value x) {
    return weft_cast(b, WEFT_DOUBLE, weft_cast(b, WEFT_FLOAT, x));
}

static weft_value constant(weft_builder *b, double x, js_form form) {
    if (form == FORM_TRUTH) return weft_boolean(b, fabs(x) > 0);
    return form == FORM_BITS ? weft_int(b, (int32_t)js_wrapped(x)) : real(b, form, x);
}

// `x | 0`. A cast saturates, and makes 0 of the NaN that an infinity leaves here.
static weft_value wrap(weft_builder *b, weft_value x, js_form form, js_range range) {
    if (range.low >= INT32_MIN && range.high <= INT32_MAX) return as_int(b, x);
    if (range.low >= 0 && range.high <= UINT32_MAX) return as_int(b, as_uint(b, x));
    if (form == FORM_DOUBLE) x = weft_trunc(b, x);
    weft_value turns = weft_rint(b, weft_mul(b, x, real(b, form, 0x1p-32)));
    weft_value rest = weft_sub(b, x, weft_mul(b, turns, real(b, form, 0x1p32)));
    return weft_ite(b, weft_eq(b, rest, real(b, form, 0x1p31)), weft_int(b, INT32_MIN), as_int(b, rest));
}

weft_value weft__js_fetch(js_emitter *e, const js_use *use, js_form wanted) {
    weft_builder *b = e->b;
    const js_instr *instr = &e->f->instrs[use->ref];
    if (wanted == FORM_TAG && !js_has_tag(instr->kinds))
        return weft_int(b, instr->kinds & (KIND_BOOLEAN | KIND_UNDEFINED));
    if (instr->op == FLOW_CONSTANT) return constant(b, instr->number, wanted);
    js_form form = weft__js_working_form(e->f, instr, wanted);
    const js_emitted *emitted = &e->emitted[use->ref];
    bool is_outside = instr->region && e->f->instrs[instr->region].closer < use->place;
    weft_value x = is_outside ? weft_load(b, emitted->homes[form], 0) : emitted->values[form];
    if (form == wanted) return x;
    if (form >= FORM_SINGLE && wanted == FORM_TRUTH) return weft_gt(b, weft_abs(b, x), real(b, form, 0));
    if (form >= FORM_SINGLE && wanted == FORM_BITS) return wrap(b, x, form, use->range);
    if (form == FORM_BITS && instr->range.high > INT32_MAX) x = as_uint(b, x);
    return weft_cast(b, weft__js_form_type(wanted), x);
}

weft_value weft__js_operand(js_emitter *e, const js_instr *instr, js_form working, uint32_t index) {
    return weft__js_fetch(e, &instr->uses[index], weft__js_operand_form(e->f, instr, working, index));
}

static weft_value compare(js_emitter *e, const js_instr *instr, weft_value x, weft_value y) {
    weft_builder *b = e->b;
    if (weft_value_type(b, x) == WEFT_INT && !weft__js_all_fit(e->f, instr->uses, 2, true)) {
        x = as_uint(b, x);
        y = as_uint(b, y);
    }
    if (instr->mode == '<') return weft_lt(b, x, y);
    if (instr->mode == JS_AT_MOST) return weft_le(b, x, y);
    weft_value equal = weft_eq(b, x, y);
    if (!js_compares_tags(e->f, instr)) return equal;
    weft_value first = weft__js_fetch(e, &instr->uses[0], FORM_TAG),
               second = weft__js_fetch(e, &instr->uses[1], FORM_TAG);
    equal = weft_or(b, equal, weft_eq(b, weft_bit_and(b, first, second), weft_int(b, KIND_UNDEFINED)));
    return instr->mode == JS_SAME ? weft_and(b, equal, weft_eq(b, first, second)) : equal;
}

static weft_value bits(weft_builder *b, const js_instr *instr, weft_value x, weft_value y) {
    switch (instr->mode) {
    case '&': return weft_bit_and(b, x, y);
    case '|': return weft_bit_or(b, x, y);
    case '^': return weft_bit_xor(b, x, y);
    case '*': return weft_mul(b, x, y);
    case JS_SHIFT_LEFT: return weft_shift_left(b, x, y);
    case JS_SHIFT_RIGHT: return weft_shift_right(b, x, y);
    case JS_UNSIGNED_SHIFT: return weft_shift_right(b, as_uint(b, x), y);
    default: return weft_clz(b, x);
    }
}

static weft_value signed_quotient(weft_builder *b, js_rounding rounding, weft_value x, weft_value y) {
    weft_value quotient = weft_div(b, x, y);
    if (rounding != JS_FLOOR && rounding != JS_CEIL) return quotient;
    weft_value rest = weft_sub(b, x, weft_mul(b, quotient, y)), zero = weft_int(b, 0);
    return rounding == JS_FLOOR ? weft_sub(b, quotient, as_int(b, weft_lt(b, rest, zero)))
                                : weft_add(b, quotient, as_int(b, weft_gt(b, rest, zero)));
}

static weft_value unsigned_quotient(weft_builder *b, js_rounding rounding, weft_value x, weft_value y) {
    weft_value quotient = weft_div(b, x, y);
    return rounding == JS_CEIL ? weft_add(b, quotient, as_uint(b, weft_ne(b, weft_mul(b, quotient, y), x))) : quotient;
}

static weft_value integer(js_emitter *e, const js_instr *instr, weft_value x, weft_value y) {
    weft_builder *b = e->b;
    uint32_t count;
    const js_use *operands = js_operands(instr, &count);
    bool is_signed = weft__js_all_fit(e->f, operands, count, true),
         is_unsigned = weft__js_all_fit(e->f, operands, count, false);
    switch (instr->op) {
    case FLOW_BITS: return bits(b, instr, x, y);
    case FLOW_ADD: return weft_add(b, x, y);
    case FLOW_SUBTRACT: return weft_sub(b, x, y);
    case FLOW_MULTIPLY: return weft_mul(b, x, y);
    case FLOW_NEGATE: return weft_neg(b, x);
    case FLOW_ABS: return is_unsigned ? x : weft_abs(b, x);
    case FLOW_MIN: return is_signed ? weft_min(b, x, y) : weft_min(b, as_uint(b, x), as_uint(b, y));
    case FLOW_MAX: return is_signed ? weft_max(b, x, y) : weft_max(b, as_uint(b, x), as_uint(b, y));
    case FLOW_SIGN:
        return is_signed ? weft_clamp(b, x, weft_int(b, -1), weft_int(b, 1)) : weft_ne(b, x, weft_int(b, 0));
    case FLOW_REMAINDER:
        if (weft__js_is_mask(e->f, instr)) return weft_bit_and(b, x, weft_sub(b, y, weft_int(b, 1)));
        return is_unsigned ? weft_rem(b, as_uint(b, x), as_uint(b, y)) : weft_rem(b, x, y);
    default:
        if (count == 1) return x;
        return is_unsigned ? unsigned_quotient(b, instr->mode, as_uint(b, x), as_uint(b, y))
                           : signed_quotient(b, instr->mode, x, y);
    }
}

static weft_value remainder_of(js_emitter *e, const js_instr *instr, weft_value x, weft_value y) {
    weft_builder *b = e->b;
    if (!js_is_power_of_two(&e->f->instrs[instr->uses[1].ref])) return weft_fmod(b, x, y);
    return weft_copysign(b, weft_sub(b, x, weft_mul(b, weft_trunc(b, weft_div(b, x, y)), y)), x);
}

// C gives 1 for 1 to the power of NaN, and for 1 or -1 to an infinite power.
static weft_value power(weft_builder *b, js_form form, weft_value x, weft_value y) {
    weft_value is_undefined =
        weft_and(b, weft_not(b, weft_isfinite(b, y)), weft_eq(b, weft_abs(b, x), real(b, form, 1)));
    return weft_ite(b, is_undefined, real(b, form, NAN), weft_pow(b, x, y));
}

// Rounds a double to a float32, unless `size` is past 2^24.
static weft_value round_if_small(weft_builder *b, weft_value x, weft_value size) {
    return weft_ite(b, weft_gt(b, weft_abs(b, size), weft_double(b, JS_SINGLE_LIMIT)), x, to_single_and_back(b, x));
}

static weft_value arithmetic(js_emitter *e, const js_instr *instr, js_form form, weft_value x, weft_value y) {
    weft_builder *b = e->b;
    weft_value result;
    switch (instr->op) {
    case FLOW_ADD: result = weft_add(b, x, y); break;
    case FLOW_SUBTRACT: result = weft_sub(b, x, y); break;
    case FLOW_MULTIPLY: result = weft_mul(b, x, y); break;
    case FLOW_DIVIDE: result = weft_div(b, x, y); break;
    case FLOW_REMAINDER: result = remainder_of(e, instr, x, y); break;
    default: result = power(b, form, x, y);
    }
    if (form == FORM_SINGLE || instr->precision == PRECISION_EXACT) return result;
    return instr->precision == PRECISION_KEPT ? round_if_small(b, result, result) : to_single_and_back(b, result);
}

static weft_value round_real(weft_builder *b, const js_instr *instr, js_form form, weft_value x, weft_value y) {
    if (instr->precision != PRECISION_ROUNDED) {
        weft_value quotient = weft_div(b, x, y);
        x = form == FORM_DOUBLE && instr->precision == PRECISION_KEPT ? round_if_small(b, quotient, x) : quotient;
    }
    if (instr->mode != JS_NEAREST)
        return (instr->mode == JS_FLOOR ? weft_floor : instr->mode == JS_CEIL ? weft_ceil : weft_trunc)(b, x);
    weft_value below = weft_floor(b, x), goes_up = weft_ge(b, weft_sub(b, x, below), real(b, form, 0.5));
    return weft_ite(b, goes_up, weft_ceil(b, x), below);
}

// The builder's min() and max() ignore a NaN.
static weft_value extreme(weft_builder *b, const js_instr *instr, weft_value x, weft_value y) {
    weft_value result = (instr->op == FLOW_MIN ? weft_min : weft_max)(b, x, y);
    if (instr->uses[0].range.nan) result = weft_ite(b, weft_isnan(b, x), x, result);
    return instr->uses[1].range.nan ? weft_ite(b, weft_isnan(b, y), y, result) : result;
}

weft_value weft__js_compute(js_emitter *e, const js_instr *instr, js_form working) {
    weft_builder *b = e->b;
    uint32_t count, first = (uint32_t)(js_operands(instr, &count) - instr->uses);
    weft_value x = weft__js_operand(e, instr, working, first),
               y = count > 1 ? weft__js_operand(e, instr, working, first + 1) : 0;
    switch (instr->op) {
    case FLOW_COPY:
    case FLOW_NUMBER:
    case FLOW_FROUND: return x;
    case FLOW_SELECT: return weft_ite(b, weft__js_operand(e, instr, working, 2), x, y);
    case FLOW_NOT: return weft_not(b, x);
    case FLOW_COMPARE: return compare(e, instr, x, y);
    case FLOW_FUNCTION:
        return count > 1 ? weft__js_math[instr->index].binary(b, x, y) : weft__js_math[instr->index].unary(b, x);
    default: break;
    }
    if (working == FORM_BITS) return as_int(b, integer(e, instr, x, y));
    switch (instr->op) {
    case FLOW_NEGATE: return weft_neg(b, x);
    case FLOW_ABS: return weft_abs(b, x);
    case FLOW_MIN:
    case FLOW_MAX: return extreme(b, instr, x, y);
    case FLOW_SIGN:
        return weft_ite(b, weft_gt(b, weft_abs(b, x), weft_float(b, 0)), weft_copysign(b, weft_float(b, 1), x), x);
    case FLOW_ROUND: return round_real(b, instr, working, x, y);
    default: return arithmetic(e, instr, working, x, y);
    }
}
