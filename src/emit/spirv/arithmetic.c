// Spells the ops that compute a value, as ir/eval.c defines them.
#include "base/number.h"
#include "emit/spirv/emitter.h"

#define GLSL(name) (EXTENDED | GLSLstd450##name)
enum { EXTENDED = 1 << 16 }; // marks a number of GLSL.std.450

// One instruction, chosen by the type of the last arg.
static const struct spelling {
    uint32_t integer, real, logical;
} spellings[OP_COUNT] = {
    [OP_ADD] = {SpvOpIAdd, SpvOpFAdd, 0},
    [OP_SUB] = {SpvOpISub, SpvOpFSub, 0},
    [OP_MUL] = {SpvOpIMul, SpvOpFMul, 0},
    [OP_DIV] = {SpvOpSDiv, SpvOpFDiv, 0},
    [OP_UDIV] = {.integer = SpvOpUDiv},
    [OP_UREM] = {.integer = SpvOpUMod},
    [OP_NEG] = {SpvOpSNegate, SpvOpFNegate, 0},
    [OP_ABS] = {GLSL(SAbs), GLSL(FAbs), 0},
    [OP_MIN] = {GLSL(SMin), GLSL(NMin), 0},
    [OP_MAX] = {GLSL(SMax), GLSL(NMax), 0},
    [OP_UMIN] = {.integer = GLSL(UMin)},
    [OP_UMAX] = {.integer = GLSL(UMax)},

    [OP_AND] = {SpvOpBitwiseAnd, 0, SpvOpLogicalAnd},
    [OP_OR] = {SpvOpBitwiseOr, 0, SpvOpLogicalOr},
    [OP_XOR] = {SpvOpBitwiseXor, 0, SpvOpLogicalNotEqual},
    [OP_NOT] = {SpvOpNot, 0, SpvOpLogicalNot},
    [OP_SHL] = {.integer = SpvOpShiftLeftLogical},
    [OP_SHR] = {.integer = SpvOpShiftRightArithmetic},
    [OP_USHR] = {.integer = SpvOpShiftRightLogical},

    [OP_FMA] = {.real = GLSL(Fma)},
    [OP_SQRT] = {.real = GLSL(Sqrt)},
    [OP_FLOOR] = {.real = GLSL(Floor)},
    [OP_CEIL] = {.real = GLSL(Ceil)},
    [OP_TRUNC] = {.real = GLSL(Trunc)},
    [OP_RINT] = {.real = GLSL(RoundEven)},

    [OP_EQ] = {SpvOpIEqual, SpvOpFOrdEqual, 0},
    [OP_NE] = {SpvOpINotEqual, SpvOpFUnordNotEqual, 0},
    [OP_LT] = {SpvOpSLessThan, SpvOpFOrdLessThan, 0},
    [OP_LE] = {SpvOpSLessThanEqual, SpvOpFOrdLessThanEqual, 0},
    [OP_ULT] = {.integer = SpvOpULessThan},
    [OP_ULE] = {.integer = SpvOpULessThanEqual},
    [OP_SELECT] = {SpvOpSelect, SpvOpSelect, SpvOpSelect},

    [OP_SEXT] = {.integer = SpvOpSConvert},
    [OP_ZEXT] = {.integer = SpvOpUConvert},
    [OP_NARROW] = {.integer = SpvOpUConvert},
    [OP_ITOF] = {.integer = SpvOpConvertSToF},
    [OP_UTOF] = {.integer = SpvOpConvertUToF},
    [OP_FTOF] = {.real = SpvOpFConvert},
    [OP_BITCAST] = {SpvOpBitcast, SpvOpBitcast, 0},

    // With FLAG_APPROXIMATE.
    [OP_RSQRT] = {.real = GLSL(InverseSqrt)},
    [OP_EXP2] = {.real = GLSL(Exp2)},
    [OP_LOG2] = {.real = GLSL(Log2)},
    [OP_SIN] = {.real = GLSL(Sin)},
    [OP_COS] = {.real = GLSL(Cos)},
};

static weft__id write_code(weft__spirv_emitter *e, uint32_t code, weft__type type, const weft__id *args, size_t count) {
    if (!(code & EXTENDED)) return weft__spirv_value(e, code, weft__spirv_type(e, type), args, count);
    uint32_t operands[5] = {e->glsl, code & ~EXTENDED};
    for (size_t i = 0; i < count; i++) operands[2 + i] = args[i];
    return weft__spirv_value(e, SpvOpExtInst, weft__spirv_type(e, type), operands, 2 + count);
}

static weft__type bits_type(weft__type type) { return weft__type_bytes(type) == 8 ? TYPE_I64 : TYPE_I32; }
static uint64_t sign_bit(weft__type type) { return (weft__type_mask(type) >> 1) + 1; }

weft__id weft__spirv_convert(weft__spirv_emitter *e, weft__type to, weft__type from, weft__id x) {
    if (to == from) return x;
    return VALUE(e, weft__type_bytes(to) == weft__type_bytes(from) ? SpvOpBitcast : SpvOpUConvert, to, x);
}

weft__id weft__spirv_with(weft__spirv_emitter *e, uint32_t opcode, weft__type type, weft__id x, uint64_t bits) {
    bool shifts = opcode >= SpvOpShiftRightLogical && opcode <= SpvOpShiftLeftLogical;
    if (opcode == SpvOpIMul ? bits == 1 : !bits && (shifts || opcode == SpvOpIAdd)) return x;
    return VALUE(e, opcode, type, x, weft__spirv_constant(e, shifts ? TYPE_I32 : type, bits));
}

weft__id weft__spirv_join(weft__spirv_emitter *e, weft__id low, weft__id high) {
    weft__id pair = TYPE(e, SpvOpTypeVector, weft__spirv_type(e, TYPE_I32), 2);
    return VALUE(e, SpvOpBitcast, TYPE_I64, VALUE_OF(e, SpvOpCompositeConstruct, pair, low, high));
}

// ---- Integers ----

static weft__id high_half(weft__spirv_emitter *e, weft__id x) {
    return weft__spirv_with(e, SpvOpShiftRightLogical, TYPE_I64, x, 32);
}

static weft__id low_half(weft__spirv_emitter *e, weft__id x) {
    return weft__spirv_with(e, SpvOpBitwiseAnd, TYPE_I64, x, UINT32_MAX);
}

// Both searches give -1 for 0.
static weft__id count_bits_32(weft__spirv_emitter *e, weft__op op, weft__id x) {
    if (op == OP_CLZ)
        return VALUE(e, SpvOpISub, TYPE_I32, weft__spirv_word(e, 31), write_code(e, GLSL(FindUMsb), TYPE_I32, &x, 1));
    if (op != OP_CTZ) return VALUE(e, op == OP_POPCOUNT ? SpvOpBitCount : SpvOpBitReverse, TYPE_I32, x);
    weft__id lowest = write_code(e, GLSL(FindILsb), TYPE_I32, &x, 1);
    return write_code(e, GLSL(UMin), TYPE_I32, WORDS(lowest, weft__spirv_word(e, 32)));
}

// Vulkan has these for 32 bits only.
static weft__id count_bits_64(weft__spirv_emitter *e, weft__op op, weft__id x) {
    weft__id low = count_bits_32(e, op, VALUE(e, SpvOpUConvert, TYPE_I32, x));
    weft__id high = count_bits_32(e, op, VALUE(e, SpvOpUConvert, TYPE_I32, high_half(e, x)));
    if (op == OP_REVERSE) return weft__spirv_join(e, high, low);
    weft__id count = VALUE(e, SpvOpIAdd, TYPE_I32, low, high), first = op == OP_CLZ ? high : low;
    if (op != OP_POPCOUNT)
        count = VALUE(e, SpvOpSelect, TYPE_I32, VALUE(e, SpvOpIEqual, TYPE_BOOL, first, weft__spirv_word(e, 32)), count,
                      first);
    return VALUE(e, SpvOpUConvert, TYPE_I64, count);
}

static weft__id multiply_high_32(weft__spirv_emitter *e, bool is_signed, const weft__id *args) {
    weft__id word = weft__spirv_type(e, TYPE_I32), halves = TYPE(e, SpvOpTypeStruct, word, word);
    weft__id product = weft__spirv_value(e, is_signed ? SpvOpSMulExtended : SpvOpUMulExtended, halves, args, 2);
    return VALUE(e, SpvOpCompositeExtract, TYPE_I32, product, 1);
}

static weft__id multiply_add_64(weft__spirv_emitter *e, weft__id x, weft__id y, weft__id z) {
    return VALUE(e, SpvOpIAdd, TYPE_I64, VALUE(e, SpvOpIMul, TYPE_I64, x, y), z);
}

// By halves, as some drivers have no extended multiplication of this width.
static weft__id multiply_high_64(weft__spirv_emitter *e, bool is_signed, const weft__id *args) {
    weft__id x0 = low_half(e, args[0]), x1 = high_half(e, args[0]), y0 = low_half(e, args[1]),
             y1 = high_half(e, args[1]);
    weft__id first = multiply_add_64(e, x1, y0, high_half(e, VALUE(e, SpvOpIMul, TYPE_I64, x0, y0)));
    weft__id second = high_half(e, multiply_add_64(e, x0, y1, low_half(e, first)));
    weft__id high = VALUE(e, SpvOpIAdd, TYPE_I64, multiply_add_64(e, x1, y1, high_half(e, first)), second);
    for (int i = 0; is_signed && i < 2; i++) {
        weft__id negative = weft__spirv_with(e, SpvOpShiftRightArithmetic, TYPE_I64, args[i], 63);
        high = VALUE(e, SpvOpISub, TYPE_I64, high, VALUE(e, SpvOpBitwiseAnd, TYPE_I64, negative, args[1 - i]));
    }
    return high;
}

// Vulkan leaves OpSRem undefined for a negative operand.
static weft__id signed_remainder(weft__spirv_emitter *e, weft__type type, weft__id x, weft__id y) {
    return VALUE(e, SpvOpISub, type, x, VALUE(e, SpvOpIMul, type, VALUE(e, SpvOpSDiv, type, x, y), y));
}

// ---- Floats ----

static weft__id real(weft__spirv_emitter *e, weft__type type, float value) {
    return weft__spirv_constant(e, type, type == TYPE_F32 ? weft__float_bits(value) : weft__double_bits(value));
}

// Out of range, and for a NaN, the instruction's result is undefined.
static weft__id to_integer(weft__spirv_emitter *e, bool is_signed, weft__type type, weft__type from, weft__id x) {
    float top = (type == TYPE_I32 ? 0x1p31F : 0x1p63F) * (is_signed ? 1.0F : 2.0F);
    uint64_t lowest = is_signed ? sign_bit(type) : 0;
    weft__id result = VALUE(e, is_signed ? SpvOpConvertFToS : SpvOpConvertFToU, type, x);
    // A shift, since the driver would narrow each term of a sum.
    if (e->features & SPIRV_FAULTY_INTEGERS && !is_signed && type == TYPE_I64 && from == TYPE_F32)
        result = VALUE(e, SpvOpShiftRightLogical, type, result, weft__spirv_hidden_zero(e, type));
    weft__id above = VALUE(e, SpvOpFOrdLessThanEqual, TYPE_BOOL, real(e, from, top), x);
    result = VALUE(e, SpvOpSelect, type, above, weft__spirv_constant(e, type, lowest - 1), result);
    weft__id not_below = VALUE(e, SpvOpFOrdLessThan, TYPE_BOOL, real(e, from, is_signed ? -top : 0), x);
    result = VALUE(e, SpvOpSelect, type, not_below, result, weft__spirv_constant(e, type, lowest));
    if (!is_signed) return result;
    return VALUE(e, SpvOpSelect, type, VALUE(e, SpvOpIsNan, TYPE_BOOL, x), weft__spirv_constant(e, type, 0), result);
}

static weft__id copy_sign(weft__spirv_emitter *e, weft__type type, const weft__id *args) {
    weft__type bits = bits_type(type);
    weft__id magnitude =
        weft__spirv_with(e, SpvOpBitwiseAnd, bits, VALUE(e, SpvOpBitcast, bits, args[0]), sign_bit(type) - 1);
    weft__id sign = weft__spirv_with(e, SpvOpBitwiseAnd, bits, VALUE(e, SpvOpBitcast, bits, args[1]), sign_bit(type));
    return VALUE(e, SpvOpBitcast, type, VALUE(e, SpvOpBitwiseOr, bits, magnitude, sign));
}

static weft__id as_written(weft__spirv_emitter *e, weft__id result) {
    PUT(e, SECTION_DECORATIONS, SpvOpDecorate, result, SpvDecorationNoContraction);
    return result;
}

// For SPIRV_FAULTY_FLOATS. 0 for an op that needs no such care.
static weft__id avoid_fault(weft__spirv_emitter *e, weft__op op, weft__type type, weft__id x) {
    if (op != OP_ABS && !(type == TYPE_F64 && (op == OP_TRUNC || op == OP_RINT))) return 0;
    weft__id size = copy_sign(e, type, (const weft__id[]){x, real(e, type, 1)});
    if (op == OP_ABS) return size;
    weft__id whole = write_code(e, GLSL(Floor), type, &size, 1);
    if (op == OP_RINT) {
        weft__id shift = real(e, type, 0x1p52F), shifted = as_written(e, VALUE(e, SpvOpFAdd, type, size, shift));
        weft__id nearest = as_written(e, VALUE(e, SpvOpFSub, type, shifted, shift));
        whole = VALUE(e, SpvOpSelect, type, VALUE(e, SpvOpFOrdLessThan, TYPE_BOOL, size, shift), nearest, whole);
    }
    return copy_sign(e, type, (const weft__id[]){whole, x});
}

// Of two zeros a driver may take either, as the minimum or the maximum.
static weft__id order_zeros(weft__spirv_emitter *e, const weft__instr *instr, const weft__id *args, weft__id result) {
    for (int i = 0; i < 2; i++)
        if (weft__is_const(e->code, instr->args[i]) &&
            e->code->instrs[instr->args[i]].immediate & (sign_bit(instr->type) - 1))
            return result;
    weft__type bits = bits_type(instr->type);
    weft__id x = VALUE(e, SpvOpBitcast, bits, args[0]), y = VALUE(e, SpvOpBitcast, bits, args[1]);
    weft__id tie = VALUE(e, SpvOpBitcast, instr->type,
                         VALUE(e, instr->op == OP_MIN ? SpvOpBitwiseOr : SpvOpBitwiseAnd, bits, x, y));
    return VALUE(e, SpvOpSelect, instr->type, VALUE(e, SpvOpFOrdEqual, TYPE_BOOL, args[0], args[1]), tie, result);
}

weft__id weft__spirv_compute(weft__spirv_emitter *e, weft__op op, weft__type type, weft__type arg_type,
                             const weft__id *args) {
    weft__id careful =
        e->features & SPIRV_FAULTY_FLOATS && weft__is_float(type) ? avoid_fault(e, op, type, args[0]) : 0;
    if (careful) return careful;
    if (op == OP_SEXT && e->features & SPIRV_FAULTY_WIDENING)
        return weft__spirv_join(e, args[0], weft__spirv_with(e, SpvOpShiftRightArithmetic, TYPE_I32, args[0], 31));
    switch (op) {
    case OP_ALL_LANES: return args[0];
    case OP_REM: return signed_remainder(e, type, args[0], args[1]);
    case OP_MULHI:
    case OP_UMULHI: return (type == TYPE_I32 ? multiply_high_32 : multiply_high_64)(e, op == OP_MULHI, args);
    case OP_CLZ:
    case OP_CTZ:
    case OP_POPCOUNT:
    case OP_REVERSE: return (type == TYPE_I32 ? count_bits_32 : count_bits_64)(e, op, args[0]);
    case OP_COPYSIGN: return copy_sign(e, type, args);
    case OP_FTOI:
    case OP_FTOU: return to_integer(e, op == OP_FTOI, type, arg_type, args[0]);
    default: break;
    }
    const struct spelling *choices = &spellings[op];
    uint32_t code = arg_type == TYPE_BOOL      ? choices->logical
                    : weft__is_float(arg_type) ? choices->real
                                               : choices->integer;
    return code ? write_code(e, code, type, args, (size_t)weft__op_info_of(op)->arity) : 0;
}

// Whether the pipeline has made it something that one of the spellings above is right for.
static bool is_lowered(const weft__instr *instr) {
    if (weft__op_is(instr->op, IS_LIBRARY)) return instr->flags & FLAG_APPROXIMATE && instr->type == TYPE_F32;
    bool shifts = instr->op == OP_SHL || instr->op == OP_SHR || instr->op == OP_USHR;
    bool divides = weft__op_is(instr->op, IS_COSTLY) && weft__is_integer(instr->type);
    return !(shifts || divides) || instr->flags & FLAG_DEFINED;
}

static bool folds_zeros(const weft__instr *instr) {
    weft__op op = instr->op;
    return weft__is_float(instr->type) &&
           (op == OP_ADD || op == OP_SUB || op == OP_MUL || op == OP_DIV || op == OP_FMA);
}

static weft__id hide_float(weft__spirv_emitter *e, weft__type type, weft__id x) {
    weft__id same = weft__spirv_hide(e, bits_type(type), VALUE(e, SpvOpBitcast, bits_type(type), x));
    return VALUE(e, SpvOpBitcast, type, same);
}

// For SPIRV_FAULTY_FLOATS. The driver finds zeros that Weft does not, such as one that was stored in a local array.
static weft__id hide_operand(weft__spirv_emitter *e, const weft__instr *source, weft__id x) {
    return folds_zeros(source) || weft__op_is(source->op, IS_LITERAL) ? x : hide_float(e, source->type, x);
}

// Whether it is a choice of two constants, or is converted from one.
static bool stands_for_truth(const weft__code *code, const weft__instr *instr) {
    if (instr->op == OP_ITOF || instr->op == OP_UTOF) instr = &code->instrs[instr->args[0]];
    return instr->op == OP_SELECT && weft__is_const(code, instr->args[1]) && weft__is_const(code, instr->args[2]);
}

// Whether the driver may find it to be such a choice, once it has turned branches into selects.
static bool comes_from_branches(const weft__code *code, const weft__instr *instr) {
    while (instr->op == OP_ABS || instr->op == OP_ITOF || instr->op == OP_UTOF) instr = &code->instrs[instr->args[0]];
    return instr->op == OP_RESULT || instr->op == OP_PARAM;
}

static bool may_be_negation(const weft__code *code, const weft__instr *instr) {
    return instr->op == OP_NEG || instr->op == OP_SUB || instr->op == OP_MUL ||
           (instr->op == OP_ADD && code->instrs[instr->args[0]].op == OP_NOT);
}

// Whether the driver may see an integer's abs() in it: as that, as `x < 0 ? -x : x`, as `x * sign(x)`, or as
// `(x ^ s) - s` and `(x + s) ^ s` with the sign in `s`.
static bool may_be_magnitude(const weft__code *code, const weft__instr *instr) {
    if (instr->arg_count < 2) return instr->op == OP_ABS;
    const weft__instr *last = &code->instrs[instr->args[instr->arg_count - 1]],
                      *other = &code->instrs[instr->args[instr->arg_count - 2]];
    switch (instr->op) {
    case OP_SELECT: return may_be_negation(code, other) || may_be_negation(code, last);
    case OP_MUL: return stands_for_truth(code, other) || stands_for_truth(code, last);
    case OP_SUB:
    case OP_XOR: return other->op == OP_SHR || last->op == OP_SHR;
    default: return false;
    }
}

weft__id weft__spirv_arithmetic(weft__spirv_emitter *e, const weft__instr *instr) {
    weft__id args[3] = {0};
    if (!instr->arg_count || instr->arg_count > WEFT__COUNT_OF(args) || !is_lowered(instr)) return 0;
    for (uint32_t i = 0; i < instr->arg_count; i++) {
        args[i] = weft__spirv_ref(e, instr->args[i]);
        if (e->features & SPIRV_FAULTY_FLOATS && folds_zeros(instr))
            args[i] = hide_operand(e, &e->code->instrs[instr->args[i]], args[i]);
    }
    if (e->features & SPIRV_FAULTY_TRUTHS && instr->op == OP_NEG && instr->type == TYPE_F32 &&
        comes_from_branches(e->code, &e->code->instrs[instr->args[0]]))
        args[0] = hide_float(e, TYPE_F32, args[0]);
    if (e->parts_comparisons) weft__spirv_part_comparison(e, instr, args);
    weft__op op = instr->op;
    weft__id result =
        weft__spirv_compute(e, op, instr->type, e->code->instrs[instr->args[instr->arg_count - 1]].type, args);
    if (result && e->features & SPIRV_FAULTY_INTEGERS && weft__is_integer(instr->type) &&
        may_be_magnitude(e->code, instr))
        return weft__spirv_hide(e, instr->type, result);
    if (!result || !weft__is_float(instr->type)) return result;
    if (e->features & SPIRV_FAULTY_TRUTHS && stands_for_truth(e->code, instr))
        return hide_float(e, instr->type, result);
    // Without this a driver may fuse and regroup. A division gets none, where it is only an estimate.
    bool exact_division = op == OP_DIV && !(instr->flags & FLAG_APPROXIMATE);
    if (op == OP_ADD || op == OP_SUB || op == OP_MUL || op == OP_NEG || op == OP_FMA || exact_division)
        as_written(e, result);
    return op == OP_MIN || op == OP_MAX ? order_zeros(e, instr, args, result) : result;
}
