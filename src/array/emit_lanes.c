// What each lane-by-lane operation computes. No multiply is fused with an add, so a result does not depend on where an
// expression is split.
#include "array/emit.h"
#include "base/generated.h"

#include <weft/builder_source.h>

#define LARGEST_HALF 65504.0F

static const weft_type *widened(weft_dtype dtype) { return weft__dtype_scalar(weft__dtype_widened(dtype)); }
static weft_dtype as_read(weft__lane x) { return weft__dtype_as_read(x.dtype, x.is_normalized); }

static weft_value integer(weft_builder *b, weft_dtype dtype, int64_t value) {
    return weft__dtype_is_signed(dtype) ? weft_int(b, (int32_t)value) : weft_uint(b, (uint32_t)value);
}

weft_value weft__call_helper(weft__lane_writer *w, weft__array_helper helper, uint32_t count,
                             const weft_value *arguments) {
    static const char *const names[] = {
        [WEFT__HELPER_ROUND_SCALED] = "array_round_scaled",
        [WEFT__HELPER_RESCALE] = "array_rescale",
        [WEFT__HELPER_SPLIT_DOUBLE] = "array_split_double",
    };
    if (!w->helpers[helper])
        weft_builder_add_source(w->b,
                                WEFT_SOURCE_DESC(.source = "#include \"array/conversions.weft\"\n",
                                                 .header_names = weft__embedded_names,
                                                 .header_sources = weft__embedded_sources,
                                                 .header_count = weft__embedded_count, .precise = true),
                                1, &names[helper], &w->helpers[helper]);
    return weft_call(w->b, w->helpers[helper], count, arguments);
}

weft_value weft__lane_as(weft_builder *b, weft__lane x, weft_dtype dtype) {
    weft_value number = x.value;
    if (x.is_normalized) {
        number = weft_div(b, weft_cast(b, WEFT_FLOAT, number), weft_float(b, (float)weft__dtype_greatest(x.dtype)));
        if (weft__dtype_is_signed(x.dtype)) number = weft_max(b, number, weft_float(b, -1));
    }
    return weft_cast(b, widened(dtype), number);
}

// ---- Comparisons ----

static weft_value compare(weft_builder *b, weft__array_op op, weft_value x, weft_value y) {
    switch (op) {
    case WEFT__ARRAY_EQUAL: return weft_eq(b, x, y);
    case WEFT__ARRAY_NOT_EQUAL: return weft_ne(b, x, y);
    case WEFT__ARRAY_LESS: return weft_lt(b, x, y);
    case WEFT__ARRAY_LESS_EQUAL: return weft_le(b, x, y);
    case WEFT__ARRAY_GREATER: return weft_gt(b, x, y);
    default: return weft_ge(b, x, y);
    }
}

static bool fits_float(weft__lane x) { return as_read(x) != WEFT_DTYPE_SINT32 && as_read(x) != WEFT_DTYPE_UINT32; }

// What rounding a 32-bit integer to float leaves out, which is exact.
static weft_value rounding_error(weft_builder *b, weft__lane x) {
    if (fits_float(x)) return weft_float(b, 0);
    weft_value low = weft_bit_and(b, x.value, integer(b, x.dtype, UINT16_MAX));
    weft_value high = weft_cast(b, WEFT_FLOAT, weft_sub(b, x.value, low));
    return weft_add(b, weft_sub(b, high, weft_cast(b, WEFT_FLOAT, x.value)), weft_cast(b, WEFT_FLOAT, low));
}

weft_value weft__compare_lanes(weft_builder *b, weft__array_op op, weft__lane x, weft__lane y) {
    weft_dtype both = weft__dtype_promote(as_read(x), as_read(y));
    weft_value left = weft__lane_as(b, x, both), right = weft__lane_as(b, y, both);
    weft_value result = compare(b, op, left, right);
    if (both != WEFT_DTYPE_FLOAT32 || (fits_float(x) && fits_float(y))) return result;
    // Rounding keeps the order of numbers that it leaves apart.
    return weft_ite(b, weft_eq(b, left, right), compare(b, op, rounding_error(b, x), rounding_error(b, y)), result);
}

// ---- Conversions ----

// Rounds to a narrow type, or wraps to it.
static weft_value wrap(weft_builder *b, weft_value x, weft_dtype dtype) {
    return weft_cast(b, widened(dtype), weft_cast(b, weft__dtype_scalar(dtype), x));
}

// `x` is a whole number as `from` is read. It is clamped to `least` and the greatest value of `to`.
static weft_value saturate(weft_builder *b, weft_value x, weft_dtype from, weft_dtype to, int64_t least) {
    if (weft__dtype_is_float(from)) {
        from = weft__dtype_widened(to);
        x = weft_cast(b, widened(to), x);
    }
    if (weft__dtype_least(from) < least) x = weft_max(b, x, integer(b, from, least));
    if (weft__dtype_greatest(from) > weft__dtype_greatest(to))
        x = weft_min(b, x, integer(b, from, weft__dtype_greatest(to)));
    return weft_cast(b, widened(to), x);
}

weft_value weft__cast_lane(weft__lane_writer *w, weft__lane x, weft_dtype dtype, bool is_normalized) {
    weft_builder *b = w->b;
    if (weft__dtype_is_float(dtype)) {
        weft_value number = weft__lane_as(b, x, WEFT_DTYPE_FLOAT32), largest = weft_float(b, LARGEST_HALF);
        if (dtype == WEFT_DTYPE_FLOAT32) return number;
        return wrap(b, weft_ite(b, weft_gt(b, weft_abs(b, number), largest), weft_copysign(b, largest, number), number),
                    dtype);
    }
    int64_t greatest = weft__dtype_greatest(dtype), least = weft__dtype_least(dtype);
    if (dtype == WEFT_DTYPE_SINT8 || dtype == WEFT_DTYPE_SINT16) least = -greatest;
    if (!is_normalized && !weft__dtype_is_float(as_read(x))) return saturate(b, x.value, x.dtype, dtype, least);
    if (is_normalized && x.is_normalized && weft__dtype_widened(x.dtype) != x.dtype) {
        weft_value arguments[] = {x.value, weft_uint(b, (uint32_t)weft__dtype_greatest(x.dtype)),
                                  weft_uint(b, (uint32_t)greatest)};
        return saturate(b, weft__call_helper(w, WEFT__HELPER_RESCALE, 3, arguments), WEFT_DTYPE_SINT32, dtype, least);
    }
    weft_value arguments[] = {weft__lane_as(b, x, WEFT_DTYPE_FLOAT32),
                              weft_float(b, is_normalized ? (float)greatest : 1)};
    return saturate(b, weft__call_helper(w, WEFT__HELPER_ROUND_SCALED, 2, arguments), WEFT_DTYPE_FLOAT32, dtype, least);
}

static weft_value convert(weft_builder *b, weft__lane x, weft_dtype dtype, weft_rounding rounding) {
    if (weft__dtype_is_float(dtype)) return wrap(b, weft__lane_as(b, x, WEFT_DTYPE_FLOAT32), dtype);
    weft_value number = weft__lane_as(b, x, as_read(x));
    if (weft__dtype_is_float(as_read(x)) && rounding == WEFT_ROUND_NEAREST) number = weft_round(b, number);
    return saturate(b, number, as_read(x), dtype, weft__dtype_least(dtype));
}

// ---- Arithmetic ----

static weft_value divide(weft_builder *b, weft_value x, weft_value y, weft_dtype dtype) {
    if (weft__dtype_is_float(dtype)) return weft_div(b, x, y);
    weft_value zero = integer(b, dtype, 0);
    return weft_ite(b, weft_eq(b, y, zero), zero, weft_div(b, x, y));
}

static weft_value arithmetic(weft_builder *b, const weft__step *step, const weft__lane *lanes) {
    weft_value numbers[3] = {0};
    for (uint32_t i = 0; i < step->count; i++) numbers[i] = weft__lane_as(b, lanes[i], step->dtype);
    weft_value x = numbers[0], y = numbers[1];
    switch (step->op) {
    case WEFT__ARRAY_ADD: return weft_add(b, x, y);
    case WEFT__ARRAY_SUBTRACT: return weft_sub(b, x, y);
    case WEFT__ARRAY_MULTIPLY: return weft_mul(b, x, y);
    case WEFT__ARRAY_DIVIDE: return divide(b, x, y, step->dtype);
    case WEFT__ARRAY_NEGATE: return weft_neg(b, x);
    case WEFT__ARRAY_ABS: return step->dtype == WEFT_DTYPE_UINT32 ? x : weft_abs(b, x);
    case WEFT__ARRAY_FLOOR: return weft__dtype_is_float(step->dtype) ? weft_floor(b, x) : x;
    default: return weft_builtin(b, weft__array_ops[step->op].name, step->count, numbers);
    }
}

weft_value weft__compute_lane(weft__lane_writer *w, const weft__step *step, const weft__lane *x) {
    weft_builder *b = w->b;
    if (weft__is_arithmetic(step->op)) return arithmetic(b, step, x);
    if (weft__array_ops[step->op].class == WEFT__CLASS_COMPARISON)
        return weft_cast(b, WEFT_UINT, weft__compare_lanes(b, step->op, x[0], x[1]));
    switch (step->op) {
    case WEFT__ARRAY_SELECT: {
        weft_value if_true = weft__lane_as(b, x[1], step->dtype), if_false = weft__lane_as(b, x[2], step->dtype);
        return weft_ite(b, weft_cast(b, WEFT_BOOL, x[0].value), if_true, if_false);
    }
    case WEFT__ARRAY_CAST_DATA:
        return weft__cast_lane(w, (weft__lane){x->value, x->dtype, step->option}, step->dtype, step->is_normalized);
    case WEFT__ARRAY_CONVERT: return convert(b, *x, step->dtype, step->option);
    case WEFT__ARRAY_WRAP: return wrap(b, x->value, step->dtype);
    default: return x->value;
    }
}
