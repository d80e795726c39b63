// The derivative of each op.
#include "passes/autodiff/autodiff.h"

#include <math.h>

static bool is_one_or_zero(const weft__code *code, weft__ref ref) {
    const weft__instr *instr = &code->instrs[ref];
    if (instr->op == OP_CONST) return instr->immediate <= 1;
    return instr->op == OP_SELECT && weft__is_const_of(code, instr->args[1], 1) &&
           weft__is_const_of(code, instr->args[2], 0);
}

// The float that `bits` are, but for their last place, or 0. That is how the builder rounds on the way to a half.
static weft__ref float_behind(const weft__code *code, weft__ref bits) {
    static const weft__op steps[] = {OP_OR, OP_SUB};
    for (size_t i = 0; i < WEFT__COUNT_OF(steps); i++)
        if (code->instrs[bits].op == steps[i] && is_one_or_zero(code, code->instrs[bits].args[1]))
            bits = code->instrs[bits].args[0];
    return code->instrs[bits].op == OP_BITCAST ? code->instrs[bits].args[0] : 0;
}

weft__sources weft__sources_of(const weft__code *code, weft__ref ref) {
    const weft__instr *instr = &code->instrs[ref];
    const weft__ref *args = instr->args;
    weft__sources sources = {0};
    if (instr->type == TYPE_VOID || instr->type == TYPE_BOOL || !instr->arg_count) return sources;
    switch (instr->op) {
    case OP_DETACH:
    case OP_GRADIENT:
    case OP_FLOOR:
    case OP_CEIL:
    case OP_TRUNC:
    case OP_RINT:
    case OP_FTOI:
    case OP_FTOU: return sources;
    case OP_SELECT: return (weft__sources){{args[1], args[2]}, .count = 2};
    case OP_INPUT:
    case OP_COPYSIGN:
    case OP_FTOF:
    case OP_TO_HALF:
    case OP_FROM_HALF: return (weft__sources){{args[0]}, .count = 1};
    case OP_AND: // what a variable keeps of a half
        if (weft__is_const_of(code, args[1], UINT16_MAX)) return (weft__sources){{args[0]}, .count = 1};
        break;
    case OP_BITCAST:
        if (weft__is_float(instr->type) && float_behind(code, args[0]))
            return (weft__sources){{float_behind(code, args[0])}, .count = 1};
        break;
    default: break;
    }
    for (; sources.count < instr->arg_count; sources.count++) sources.refs[sources.count] = args[sources.count];
    sources.has_no_derivative = !weft__is_float(instr->type) || !weft__is_float(code->instrs[args[0]].type);
    return sources;
}

uint32_t weft__slope_inputs(const weft__code *code, const bool *active, weft__ref ref, weft__ref inputs[4]) {
    const weft__instr *instr = &code->instrs[ref];
    uint32_t count = 0;
    switch (instr->op) {
    case OP_ADD:
    case OP_SUB:
    case OP_NEG:
    case OP_AND:
    case OP_INPUT:
    case OP_FTOF:
    case OP_BITCAST:
    case OP_TO_HALF:
    case OP_FROM_HALF: break;
    case OP_SELECT: inputs[count++] = instr->args[0]; break;
    case OP_MUL:
    case OP_FMA:
        for (int i = 0; i < 2; i++)
            if (active[instr->args[i]]) inputs[count++] = instr->args[1 - i];
        break;
    case OP_DIV:
        inputs[count++] = instr->args[1];
        if (active[instr->args[1]]) inputs[count++] = ref;
        break;
    default:
        for (; count < instr->arg_count; count++) inputs[count] = instr->args[count];
        inputs[count++] = ref;
    }
    return count;
}

// ---- Formulas ----
// Never give one call two arguments that both write: C leaves their order open.

// `result` is `op(x, y)`.
typedef struct formula {
    weft__writer *w;
    weft__type type;
    weft__ref x, y, result;
} formula;

static weft__ref number(const formula *f, double value) { return weft__write_real(f->w, f->type, value); }
static weft__ref apply(const formula *f, weft__op op, weft__ref x) { return weft__write1(f->w, op, x); }
static weft__ref times(const formula *f, weft__ref x, weft__ref y) { return weft__write2(f->w, OP_MUL, x, y); }
static weft__ref over(const formula *f, weft__ref x, weft__ref y) { return weft__write2(f->w, OP_DIV, x, y); }
static weft__ref square(const formula *f, weft__ref x) { return times(f, x, x); }

static weft__ref with(const formula *f, weft__op op, weft__ref x, double value) {
    return weft__write2(f->w, op, x, number(f, value));
}

static weft__ref inverse(const formula *f, double numerator, weft__ref x) { return over(f, number(f, numerator), x); }

// Exact near 1, where 1 - x * x would cancel.
static weft__ref one_less_square(const formula *f) {
    weft__ref negated = apply(f, OP_NEG, f->x);
    return weft__write3(f->w, OP_FMA, negated, f->x, number(f, 1));
}

static weft__ref slope_of_abs(const formula *f) {
    weft__ref is_negative = with(f, OP_LT, f->x, 0), down = number(f, -1);
    return weft__write3(f->w, OP_SELECT, is_negative, down, number(f, 1));
}

// 1 - tanh * tanh would lose every digit from about 9 on.
static weft__ref slope_of_tanh(const formula *f) {
    weft__ref decay = apply(f, OP_EXP, with(f, OP_MUL, apply(f, OP_ABS, f->x), -2));
    weft__ref above = with(f, OP_MUL, decay, 4);
    return over(f, above, square(f, with(f, OP_ADD, decay, 1)));
}

static weft__ref slope_of_acosh(const formula *f) {
    weft__ref lower = apply(f, OP_SQRT, with(f, OP_SUB, f->x, 1));
    return inverse(f, 1, times(f, lower, apply(f, OP_SQRT, with(f, OP_ADD, f->x, 1))));
}

static weft__ref unary_slope(const formula *f, weft__op op) {
    weft__ref x = f->x, y = f->result;
    switch (op) {
    case OP_NEG: return number(f, -1);
    case OP_ABS: return slope_of_abs(f);
    case OP_SQRT: return inverse(f, 0.5, y);
    case OP_RSQRT: return over(f, with(f, OP_MUL, y, -0.5), x);
    case OP_CBRT: return inverse(f, 1.0 / 3, square(f, y));
    case OP_EXP: return y;
    case OP_EXP2: return with(f, OP_MUL, y, M_LN2);
    case OP_EXP10: return with(f, OP_MUL, y, M_LN10);
    case OP_EXPM1: return apply(f, OP_EXP, x);
    case OP_LOG: return inverse(f, 1, x);
    case OP_LOG2: return inverse(f, M_LOG2E, x);
    case OP_LOG10: return inverse(f, M_LOG10E, x);
    case OP_LOG1P: return inverse(f, 1, with(f, OP_ADD, x, 1));
    case OP_SIN: return apply(f, OP_COS, x);
    case OP_COS: return apply(f, OP_NEG, apply(f, OP_SIN, x));
    case OP_TAN: return with(f, OP_ADD, square(f, y), 1);
    case OP_ASIN: return inverse(f, 1, apply(f, OP_SQRT, one_less_square(f)));
    case OP_ACOS: return inverse(f, -1, apply(f, OP_SQRT, one_less_square(f)));
    case OP_ATAN: return inverse(f, 1, with(f, OP_ADD, square(f, x), 1));
    case OP_SINH: return apply(f, OP_COSH, x);
    case OP_COSH: return apply(f, OP_SINH, x);
    case OP_TANH: return slope_of_tanh(f);
    case OP_ASINH: return inverse(f, 1, with(f, OP_HYPOT, x, 1));
    case OP_ACOSH: return slope_of_acosh(f);
    case OP_ATANH: return inverse(f, 1, one_less_square(f));
    case OP_ERF: return with(f, OP_MUL, apply(f, OP_EXP, apply(f, OP_NEG, square(f, x))), M_2_SQRTPI);
    default: return 0; // it only passes its arg on
    }
}

// Zero, and not the formula's NaN, where the power is flat: x^0, and 0^y.
static weft__ref slope_of_pow(const formula *f, uint32_t arg) {
    weft__ref is_flat = with(f, OP_EQ, arg ? f->result : f->y, 0);
    weft__ref slope = arg ? times(f, f->result, apply(f, OP_LOG, f->x))
                          : times(f, f->y, weft__write2(f->w, OP_POW, f->x, with(f, OP_SUB, f->y, 1)));
    return weft__write3(f->w, OP_SELECT, is_flat, number(f, 0), slope);
}

// `y` of atan2(y, x) is `f->x` here.
static weft__ref slope_of_atan2(const formula *f, uint32_t arg) {
    weft__ref radius = weft__write2(f->w, OP_HYPOT, f->x, f->y);
    return over(f, over(f, arg ? apply(f, OP_NEG, f->x) : f->y, radius), radius);
}

static weft__ref slope_of_copysign(const formula *f) {
    weft__ref sign = weft__write2(f->w, OP_COPYSIGN, number(f, 1), f->y);
    return times(f, sign, slope_of_abs(f));
}

static weft__ref binary_slope(const formula *f, weft__op op, uint32_t arg) {
    switch (op) {
    case OP_SUB: return arg ? number(f, -1) : 0;
    case OP_MUL:
    case OP_FMA: return arg == 0 ? f->y : arg == 1 ? f->x : 0;
    case OP_DIV: return arg ? apply(f, OP_NEG, times(f, f->result, inverse(f, 1, f->y))) : inverse(f, 1, f->y);
    case OP_COPYSIGN: return slope_of_copysign(f);
    case OP_HYPOT: return over(f, arg ? f->y : f->x, f->result);
    case OP_FMOD: return arg ? apply(f, OP_RINT, over(f, weft__write2(f->w, OP_SUB, f->result, f->x), f->y)) : 0;
    case OP_POW: return slope_of_pow(f, arg);
    case OP_ATAN2: return slope_of_atan2(f, arg);
    default: return 0;
    }
}

// When source number `index` is the one that is chosen. The second wins a tie, and a NaN never wins.
static weft__ref condition_of(const formula *f, weft__op op, uint32_t index) {
    weft__ref first = f->x;
    if (op == OP_MIN || op == OP_MAX) {
        weft__ref beats = weft__write2(f->w, OP_LT, op == OP_MIN ? f->x : f->y, op == OP_MIN ? f->y : f->x);
        first = weft__write2(f->w, OP_OR, beats, weft__write2(f->w, OP_NE, f->y, f->y));
    } else if (op != OP_SELECT) {
        return 0;
    }
    return index ? apply(f, OP_NOT, first) : first;
}

void weft__write_slopes(weft__autodiff *ad, weft__rewriter *r, const bool *active, weft__ref ref,
                        weft__slopes *slopes) {
    const weft__instr *instr = &r->old.instrs[ref];
    weft__sources sources = weft__sources_of(&r->old, ref);
    // Those that weft__slope_inputs() does not list may be out of date, and are not used.
    formula f = {r->w, instr->type, weft__mapped(r, instr->args[0]), .result = r->map[ref]};
    if (instr->arg_count > 1) f.y = weft__mapped(r, instr->args[1]);
    slopes->list.count = 0;
    r->w->position = instr->position;
    for (uint32_t i = 0; i < sources.count; i++) {
        if (!active[sources.refs[i]]) continue;
        weft__slope slope = {sources.refs[i], ref, .condition = condition_of(&f, instr->op, i)};
        slope.factor = instr->arg_count == 1 ? unary_slope(&f, instr->op) : binary_slope(&f, instr->op, i);
        (void)WEFT__PUSH(&ad->arena, slopes->list, slope);
    }
}

void weft__write_supplied_slopes(weft__autodiff *ad, weft__rewriter *r, const bool *active, weft__ref call,
                                 weft__slopes *slopes) {
    const weft__instr *instr = &r->old.instrs[call];
    uint32_t count = instr->arg_count, number = ad->unit->functions.items[instr->link].derivative;
    weft__function derivative = ad->unit->functions.items[number];
    weft__ref *args = WEFT__NEW(&ad->arena, weft__ref, derivative.param_count);
    weft__ref *gradient = WEFT__NEW(&ad->arena, weft__ref, count);
    if (r->live) number = weft__quiet_function(ad, number);
    slopes->list.count = 0;
    r->w->position = instr->position;
    if (!args || !gradient || weft__autodiff_failed(ad)) return;
    for (uint32_t i = 0; i < count; i++) args[i] = weft__mapped(r, instr->args[i]);
    for (uint32_t result = 0; count + result < derivative.param_count; result++) {
        if (!active[call + 1 + result]) continue;
        for (uint32_t i = count; i < derivative.param_count; i++)
            args[i] = i == count + result ? weft__write_real(r->w, derivative.param_types[i], 1)
                                          : weft__write_const(r->w, derivative.param_types[i], 0);
        weft__write_call(r->w, number, args, gradient);
        for (uint32_t i = 0; i < count; i++)
            if (active[instr->args[i]] && derivative.result_types[i] != TYPE_BOOL)
                (void)WEFT__PUSH(&ad->arena, slopes->list,
                                 (weft__slope){instr->args[i], call + 1 + result, gradient[i], 0});
    }
}
