// Lowers the language's twelve scalars to the IR's five.
#include "builder/parts.h"

#include "base/number.h"
#include "ir/eval.h"

weft__part weft__part_number(weft_builder *b, weft_scalar scalar, double value) {
    return weft__part_convert(b, scalar, WEFT_SCALAR_DOUBLE, weft__part_constant(TYPE_F64, weft__double_bits(value)));
}

weft__ref weft__part_ref(weft_builder *b, weft__part x) {
    weft__writer *w = weft__builder_writer(b, 0);
    if (!w) return 0;
    if (x.kind == PART_CONSTANT) return weft__write_const(w, x.type, x.bits);
    return x.kind == PART_ROOT ? weft__write_root(w, (uint32_t)x.bits) : (weft__ref)x.bits;
}

weft__ref *weft__part_refs(weft_builder *b, const weft__part *parts, uint32_t count) {
    weft__ref *refs = weft__builder_writer(b, count) ? weft__builder_allocate(b, count, sizeof *refs) : NULL;
    for (uint32_t i = 0; refs && i < count; i++) refs[i] = weft__part_ref(b, parts[i]);
    return refs;
}

// ---- IR operations ----

weft__part weft__part_write(weft_builder *b, weft__instr instr, uint32_t count, const weft__part *args) {
    weft__ref refs[5];
    for (uint32_t i = 0; i < count; i++) refs[i] = weft__part_ref(b, args[i]);
    weft__writer *w = weft__builder_writer(b, 1);
    if (!w) return (weft__part){0};
    instr.args = count ? refs : NULL;
    instr.arg_count = count;
    instr.position = w->position;
    return weft__part_of(instr.type, weft__write(w, instr));
}

weft__part weft__part_argument(weft_builder *b, weft__type access, uint32_t offset) {
    weft__writer *w = weft__builder_writer(b, 1);
    return w ? weft__part_of(weft__loaded_type(access), weft__write_argument(w, access, offset)) : (weft__part){0};
}

static weft__part apply(weft_builder *b, weft__op op, weft__type type, uint32_t count, const weft__part *args) {
    bool can_fold = !b->error && weft__op_has_evaluator(op);
    const uint64_t *bits[3] = {0};
    for (uint32_t i = 0; i < count; i++) {
        can_fold &= args[i].kind == PART_CONSTANT;
        bits[i] = &args[i].bits;
    }
    if (!can_fold) return weft__part_write(b, (weft__instr){.op = op, .type = type}, count, args);

    uint64_t result;
    weft__float_mode mode = weft__float_mode_enter();
    weft__evaluate(op, type, args[count - 1].type, bits, &result, 1);
    weft__float_mode_leave(mode);
    return weft__part_constant(type, result);
}

static bool is_comparison(weft__op op) {
    weft__rule rule = weft__op_info_of(op)->rule;
    return rule == RULE_COMPARE || rule == RULE_COMPARE_INTEGER;
}

weft__part weft__part_op1(weft_builder *b, weft__op op, weft__part x) { return apply(b, op, x.type, 1, &x); }

weft__part weft__part_op2(weft_builder *b, weft__op op, weft__part x, weft__part y) {
    return apply(b, op, is_comparison(op) ? TYPE_BOOL : x.type, 2, (weft__part[]){x, y});
}

weft__part weft__part_op3(weft_builder *b, weft__op op, weft__part x, weft__part y, weft__part z) {
    return apply(b, op, z.type, 3, (weft__part[]){x, y, z});
}

weft__part weft__part_with(weft_builder *b, weft__op op, weft__part x, uint64_t bits) {
    return weft__part_op2(b, op, x, weft__part_constant(x.type, bits));
}

weft__part weft__part_change(weft_builder *b, weft__op op, weft__type type, weft__part x) {
    return apply(b, op, type, 1, &x);
}

weft__part weft__part_select(weft_builder *b, weft__part condition, weft__part if_true, weft__part if_false) {
    if (condition.kind == PART_CONSTANT) return condition.bits ? if_true : if_false;
    return weft__part_op3(b, OP_SELECT, condition, if_true, if_false);
}

// ---- Conversions ----

weft__part weft__part_wrap(weft_builder *b, weft_scalar scalar, weft__part x) {
    if (!weft__scalar_is_narrow(scalar)) return x;
    uint32_t spare = 32 - 8 * weft__scalar_bytes(scalar);
    if (weft__scalar_is_unsigned(scalar)) return weft__part_with(b, OP_AND, x, UINT32_MAX >> spare);
    return weft__part_with(b, OP_SHR, weft__part_with(b, OP_SHL, x, spare), spare);
}

weft__part weft__part_round_to_odd(weft_builder *b, weft__part rounded, weft__part is_inexact, weft__part has_grown) {
    weft__part bits = weft__part_change(b, OP_BITCAST, TYPE_I32, rounded);
    bits = weft__part_op2(b, OP_SUB, bits, weft__part_convert(b, WEFT_SCALAR_INT, WEFT_SCALAR_BOOL, has_grown));
    bits = weft__part_op2(b, OP_OR, bits, weft__part_convert(b, WEFT_SCALAR_INT, WEFT_SCALAR_BOOL, is_inexact));
    return weft__part_change(b, OP_BITCAST, TYPE_F32, bits);
}

// An integer needs no such care as a double: one that a float cannot hold is far beyond the largest half.
static weft__part convert_to_half(weft_builder *b, weft_scalar from, weft__part x) {
    weft__part single = weft__part_convert(b, WEFT_SCALAR_FLOAT, from, x);
    if (from == WEFT_SCALAR_DOUBLE) {
        weft__part back = weft__part_change(b, OP_FTOF, TYPE_F64, single);
        weft__part is_inexact = weft__part_op2(b, OP_NE, back, x);
        weft__part magnitude = weft__part_op1(b, OP_ABS, x);
        weft__part has_grown = weft__part_op2(b, OP_LT, magnitude, weft__part_op1(b, OP_ABS, back));
        single = weft__part_round_to_odd(b, single, is_inexact, has_grown);
    }
    return weft__part_change(b, OP_TO_HALF, TYPE_I32, single);
}

static weft__part convert_float_to_integer(weft_builder *b, weft_scalar to, weft__part x) {
    bool is_unsigned = weft__scalar_is_unsigned(to);
    if (!weft__scalar_is_narrow(to))
        return weft__part_change(b, is_unsigned ? OP_FTOU : OP_FTOI, weft__scalar_part_type(to), x);
    uint64_t highest = (UINT64_C(1) << (8 * weft__scalar_bytes(to) - !is_unsigned)) - 1;
    x = weft__part_change(b, OP_FTOI, TYPE_I32, x);
    return weft__part_with(b, OP_MIN, weft__part_with(b, OP_MAX, x, is_unsigned ? 0 : ~highest), highest);
}

static weft__part convert_integer(weft_builder *b, weft_scalar to, weft_scalar from, weft__part x) {
    uint32_t to_bytes = weft__scalar_bytes(to), from_bytes = weft__scalar_bytes(from);
    bool is_unsigned = weft__scalar_is_unsigned(from);
    if (to_bytes == 8) return from_bytes == 8 ? x : weft__part_change(b, is_unsigned ? OP_ZEXT : OP_SEXT, TYPE_I64, x);
    if (from_bytes == 8) x = weft__part_change(b, OP_NARROW, TYPE_I32, x);
    bool always_fits = from_bytes < to_bytes && (is_unsigned || !weft__scalar_is_unsigned(to));
    return always_fits ? x : weft__part_wrap(b, to, x);
}

weft__part weft__part_convert(weft_builder *b, weft_scalar to, weft_scalar from, weft__part x) {
    weft__type type = weft__scalar_part_type(to);
    if (to == from) return x;
    if (from == WEFT_SCALAR_BOOL)
        return weft__part_select(b, x, weft__part_number(b, to, 1), weft__part_constant(type, 0));
    if (from == WEFT_SCALAR_HALF)
        return weft__part_convert(b, to, WEFT_SCALAR_FLOAT, weft__part_change(b, OP_FROM_HALF, TYPE_F32, x));
    if (to == WEFT_SCALAR_BOOL) return weft__part_with(b, OP_NE, x, 0);
    if (to == WEFT_SCALAR_HALF) return convert_to_half(b, from, x);
    if (weft__scalar_is_float(from))
        return weft__is_float(type) ? weft__part_change(b, OP_FTOF, type, x) : convert_float_to_integer(b, to, x);
    if (!weft__is_float(type)) return convert_integer(b, to, from, x);
    return weft__part_change(b, weft__scalar_is_unsigned(weft__scalar_promoted(from)) ? OP_UTOF : OP_ITOF, type, x);
}

weft__part weft__part_from_memory(weft_builder *b, weft_scalar scalar, weft__part x) {
    return scalar == WEFT_SCALAR_BOOL ? weft__part_with(b, OP_NE, x, 0) : x;
}

weft__part weft__part_to_memory(weft_builder *b, weft_scalar scalar, weft__part x) {
    return scalar == WEFT_SCALAR_BOOL ? weft__part_convert(b, WEFT_SCALAR_INT, scalar, x) : x;
}

// ---- Arithmetic ----

static weft__op unsigned_twin(weft__op op) {
    switch (op) {
    case OP_DIV: return OP_UDIV;
    case OP_REM: return OP_UREM;
    case OP_MULHI: return OP_UMULHI;
    case OP_MIN: return OP_UMIN;
    case OP_MAX: return OP_UMAX;
    case OP_SHR: return OP_USHR;
    case OP_LT: return OP_ULT;
    case OP_LE: return OP_ULE;
    default: return op;
    }
}

weft__part weft__part_binary(weft_builder *b, weft__op op, weft_scalar scalar, weft__part x, weft__part y) {
    if (scalar == WEFT_SCALAR_BOOL && is_comparison(op)) {
        if (op == OP_NE) return weft__part_op2(b, OP_XOR, x, y);
        return weft__part_op2(b, op == OP_EQ ? OP_XOR : op == OP_LT ? OP_AND : OP_OR, weft__part_op1(b, OP_NOT, x), y);
    }
    if (weft__scalar_is_narrow(scalar)) {
        uint32_t width = 8 * weft__scalar_bytes(scalar);
        if (op == OP_SHL || op == OP_SHR) y = weft__part_with(b, OP_AND, y, width - 1);
        if (op == OP_MULHI)
            return weft__part_with(b, weft__scalar_is_unsigned(scalar) ? OP_USHR : OP_SHR,
                                   weft__part_op2(b, OP_MUL, x, y), width);
    }
    weft__part result = weft__part_op2(b, weft__scalar_is_unsigned(scalar) ? unsigned_twin(op) : op, x, y);
    bool can_overflow = op == OP_ADD || op == OP_SUB || op == OP_MUL || op == OP_DIV || op == OP_SHL;
    return can_overflow ? weft__part_wrap(b, scalar, result) : result;
}

weft__part weft__part_multiply_add(weft_builder *b, weft_scalar scalar, weft__part x, weft__part y, weft__part addend) {
    if (b->is_fusing && weft__scalar_is_float(scalar)) return weft__part_op3(b, OP_FMA, x, y, addend);
    return weft__part_binary(b, OP_ADD, scalar, addend, weft__part_binary(b, OP_MUL, scalar, x, y));
}
