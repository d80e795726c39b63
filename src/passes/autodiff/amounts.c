// Arithmetic on tangents and adjoints.
#include "passes/autodiff/autodiff.h"

static uint64_t sign_bit(weft__type type) { return (uint64_t)1 << (8 * weft__type_bytes(type) - 1); }
static weft__ref absent(weft__writer *w, weft__type type) { return weft__write_const(w, type, sign_bit(type)); }

weft__ref weft__amount_ref(weft__writer *w, weft__amount x, weft__type type) {
    if (!x.ref) return absent(w, type);
    return x.flag ? weft__write3(w, OP_SELECT, x.flag, x.ref, absent(w, type)) : x.ref;
}

static weft__ref resize(weft__writer *w, weft__type type, weft__ref x) {
    return weft__type_of(w, x) == type ? x : weft__write_conversion(w, OP_FTOF, type, x);
}

// Gives a flag to one that may be absent. A chain of products then shares it, and needs no tests of its own.
static weft__amount with_flag(weft__writer *w, weft__amount x) {
    if (x.is_present || x.flag) return x;
    weft__type type = weft__type_of(w, x.ref);
    weft__ref bits = weft__write_conversion(w, OP_BITCAST, type == TYPE_F32 ? TYPE_I32 : TYPE_I64, x.ref);
    return (weft__amount){x.ref, .flag = weft__write_with(w, OP_NE, bits, sign_bit(type))};
}

// Whether multiplying by it leaves each zero as it is.
static bool keeps_zeros(const weft__writer *w, weft__ref factor) {
    const weft__instr *instr = weft__written(w, factor);
    return !factor ||
           (instr->op == OP_CONST && instr->immediate < (instr->type == TYPE_F32 ? 0x7F800000 : 0x7FF0000000000000));
}

// With no `addend` it adds +0, so that a product of zero is not taken for absent.
static weft__ref multiply_add(weft__writer *w, weft__ref x, weft__ref factor, weft__ref addend) {
    if (keeps_zeros(w, factor) && !addend) return factor ? weft__write2(w, OP_MUL, x, factor) : x;
    if (!factor) return weft__write2(w, OP_ADD, addend, x);
    return weft__write3(w, OP_FMA, x, factor, addend ? addend : weft__write_const(w, weft__type_of(w, x), 0));
}

static weft__amount add_product(weft__writer *w, weft__type type, weft__amount total, weft__amount x,
                                weft__ref factor) {
    x.ref = resize(w, type, x.ref);
    if (!total.ref || (x.flag && x.flag == total.flag)) {
        x.ref = multiply_add(w, x.ref, factor, total.ref);
        return x;
    }
    // The two arms of one choice.
    if (x.flag && total.flag && weft__write1(w, OP_NOT, x.flag) == total.flag)
        return (weft__amount){weft__write3(w, OP_SELECT, x.flag, multiply_add(w, x.ref, factor, 0), total.ref),
                              .is_present = true};
    weft__ref before = weft__amount_ref(w, total, type), after = multiply_add(w, x.ref, factor, before);
    return (weft__amount){x.flag ? weft__write3(w, OP_SELECT, x.flag, after, before) : after,
                          .is_present = total.is_present || x.is_present};
}

weft__amount weft__add_amount(weft__writer *w, weft__type type, weft__amount total, weft__amount x, weft__ref factor,
                              weft__ref condition) {
    if (!x.ref || w->failed) return total;
    if (condition || !keeps_zeros(w, factor)) x = with_flag(w, x);
    if (condition) x = (weft__amount){x.ref, .flag = x.flag ? weft__write2(w, OP_AND, x.flag, condition) : condition};
    if (!factor || weft__type_of(w, factor) == type) return add_product(w, type, total, x, factor);
    return add_product(w, type, total, add_product(w, weft__type_of(w, factor), (weft__amount){0}, x, factor), 0);
}

weft__amount weft__seed_amount(weft__writer *w, weft__ref seed) {
    weft__ref counts = weft__write_with(w, OP_NE, seed, 0);
    if (weft__is_const_of(&w->code, counts, 0)) return (weft__amount){0};
    return weft__is_const(&w->code, counts) ? (weft__amount){seed, .is_present = true}
                                            : (weft__amount){seed, .flag = counts};
}

weft__ref weft__final_amount(weft__writer *w, weft__amount x, weft__type type) {
    return weft__write_with(w, OP_ADD, weft__amount_ref(w, x, type), 0);
}

weft__ref weft__amount_to_memory(weft__writer *w, weft__amount x, weft__type type) {
    return weft__write1(w, OP_NEG, weft__amount_ref(w, x, type));
}

weft__amount weft__amount_from_memory(weft__writer *w, weft__ref stored) {
    return (weft__amount){.ref = weft__write1(w, OP_NEG, stored)};
}
