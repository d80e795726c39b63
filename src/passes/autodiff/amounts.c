// Arithmetic on tangents and adjoints.
#include "passes/autodiff/autodiff.h"

static uint64_t sign_bit(weft__type type) { return (uint64_t)1 << (8 * weft__type_bytes(type) - 1); }
static weft__ref absent(weft__writer *w, weft__type type) { return weft__write_const(w, type, sign_bit(type)); }

weft__ref weft__amount_ref(weft__writer *w, weft__amount x, weft__type type) { return x.ref ? x.ref : absent(w, type); }

static weft__ref resize(weft__writer *w, weft__type type, weft__ref x) {
    return weft__type_of(w, x) == type ? x : weft__write_conversion(w, OP_FTOF, type, x);
}

static weft__ref is_absent(weft__writer *w, weft__ref x) {
    weft__type type = weft__type_of(w, x);
    weft__ref bits = weft__write_conversion(w, OP_BITCAST, type == TYPE_F32 ? TYPE_I32 : TYPE_I64, x);
    return weft__write_with(w, OP_EQ, bits, sign_bit(type));
}

// Whether multiplying by it leaves each zero as it is.
static bool is_positive_constant(const weft__writer *w, weft__ref factor) {
    const weft__instr *instr = weft__written(w, factor);
    return instr->op == OP_CONST && instr->immediate < (instr->type == TYPE_F32 ? 0x7F800000 : 0x7FF0000000000000);
}

static weft__amount add_product(weft__writer *w, weft__amount total, weft__amount x, weft__ref factor) {
    weft__type type = weft__type_of(w, factor);
    weft__amount sum = {.is_present = total.is_present || x.is_present};
    x.ref = resize(w, type, x.ref);
    if (is_positive_constant(w, factor)) {
        sum.ref =
            total.ref ? weft__write3(w, OP_FMA, x.ref, factor, total.ref) : weft__write2(w, OP_MUL, x.ref, factor);
        return sum;
    }
    // Adding +0 turns a product of -0 into a zero that is present.
    sum.ref = weft__write3(w, OP_FMA, x.ref, factor, total.ref ? total.ref : weft__write_const(w, type, 0));
    if (x.is_present) return sum;
    weft__ref unchanged = weft__amount_ref(w, total, type);
    sum.ref = weft__write3(w, OP_SELECT, is_absent(w, x.ref), unchanged, sum.ref);
    return sum;
}

weft__amount weft__add_amount(weft__writer *w, weft__type type, weft__amount total, weft__amount x, weft__ref factor,
                              weft__ref condition) {
    if (!x.ref || w->failed) return total;
    if (condition)
        x = (weft__amount){weft__write3(w, OP_SELECT, condition, x.ref, absent(w, weft__type_of(w, x.ref))), false};
    if (factor && weft__type_of(w, factor) == type) return add_product(w, total, x, factor);
    if (factor) x = add_product(w, (weft__amount){0}, x, factor);
    x.ref = resize(w, type, x.ref);
    return total.ref ? (weft__amount){weft__write2(w, OP_ADD, total.ref, x.ref), total.is_present || x.is_present} : x;
}

weft__amount weft__seed_amount(weft__writer *w, weft__ref seed) {
    weft__ref is_zero = weft__write_with(w, OP_EQ, seed, 0);
    if (weft__is_const(&w->code, is_zero))
        return weft__is_const_of(&w->code, is_zero, 1) ? (weft__amount){0} : (weft__amount){seed, true};
    return (weft__amount){weft__write3(w, OP_SELECT, is_zero, absent(w, weft__type_of(w, seed)), seed), false};
}

weft__ref weft__final_amount(weft__writer *w, weft__amount x, weft__type type) {
    return x.ref ? weft__write_with(w, OP_ADD, x.ref, 0) : weft__write_const(w, type, 0);
}

weft__ref weft__amount_to_memory(weft__writer *w, weft__amount x, weft__type type) {
    return x.ref ? weft__write1(w, OP_NEG, x.ref) : weft__write_const(w, type, 0);
}

weft__amount weft__amount_from_memory(weft__writer *w, weft__ref stored) {
    return (weft__amount){weft__write1(w, OP_NEG, stored), false};
}
