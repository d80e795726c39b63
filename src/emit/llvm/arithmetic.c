// Pure instructions, as scalars or as vectors.
#include "base/number.h"
#include "emit/llvm/emitter.h"

#include <inttypes.h>

// An instruction, or with a leading @ an intrinsic.
static const struct {
    const char *integer, *real;
} spellings[OP_COUNT] = {
    [OP_ADD] = {"add", "fadd"},
    [OP_SUB] = {"sub", "fsub"},
    [OP_MUL] = {"mul", "fmul"},
    [OP_DIV] = {"sdiv", "fdiv"},
    [OP_UDIV] = {"udiv", NULL},
    [OP_REM] = {"srem", NULL},
    [OP_UREM] = {"urem", NULL},
    [OP_NEG] = {NULL, "fneg"},
    [OP_ABS] = {"@abs", "@fabs"},
    [OP_MIN] = {"@smin", NULL},
    [OP_MAX] = {"@smax", NULL},
    [OP_UMIN] = {"@umin", NULL},
    [OP_UMAX] = {"@umax", NULL},
    [OP_AND] = {"and", NULL},
    [OP_OR] = {"or", NULL},
    [OP_XOR] = {"xor", NULL},
    [OP_SHL] = {"shl", NULL},
    [OP_SHR] = {"ashr", NULL},
    [OP_USHR] = {"lshr", NULL},
    [OP_CLZ] = {"@ctlz", NULL},
    [OP_CTZ] = {"@cttz", NULL},
    [OP_POPCOUNT] = {"@ctpop", NULL},
    [OP_REVERSE] = {"@bitreverse", NULL},
    [OP_FMA] = {NULL, "@fma"},
    [OP_SQRT] = {NULL, "@sqrt"},
    [OP_FLOOR] = {NULL, "@floor"},
    [OP_CEIL] = {NULL, "@ceil"},
    [OP_TRUNC] = {NULL, "@trunc"},
    [OP_RINT] = {NULL, "@nearbyint"},
    [OP_COPYSIGN] = {NULL, "@copysign"},
    [OP_EQ] = {"icmp eq", "fcmp oeq"},
    [OP_NE] = {"icmp ne", "fcmp une"},
    [OP_LT] = {"icmp slt", "fcmp olt"},
    [OP_LE] = {"icmp sle", "fcmp ole"},
    [OP_ULT] = {"icmp ult", NULL},
    [OP_ULE] = {"icmp ule", NULL},
    [OP_SEXT] = {"sext", NULL},
    [OP_ZEXT] = {"zext", NULL},
    [OP_NARROW] = {"trunc", NULL},
    [OP_ITOF] = {"sitofp", NULL},
    [OP_UTOF] = {"uitofp", NULL},
    [OP_BITCAST] = {"bitcast", "bitcast"},
};

// One instruction, with its args in the shape that it has itself.
typedef struct operation {
    weft__llvm *e;
    const weft__instr *instr;
    bool varying;
    weft__type from; // of its last arg
    weft__word type; // that type's text
    weft__word x, y, z;
} operation;

static weft__word shaped(const operation *o, weft__type type) {
    return weft__llvm_type_of(o->e, type, o->varying)->text;
}

// For the types that the IR does not have.
static weft__word shaped_text(const operation *o, const char *scalar) {
    return o->varying ? weft__llvm_word(o->e, "<%u x %s>", o->e->lanes, scalar) : scalar;
}

static weft__word binary(const operation *o, const char *name, weft__word x, weft__word y) {
    return weft__llvm_value(o->e, "%s %s %s, %s", name, o->type, x, y);
}

static weft__word convert(const operation *o, const char *name, weft__word from, weft__word x, weft__word to) {
    return weft__llvm_value(o->e, "%s %s %s to %s", name, from, x, to);
}

static weft__word choose(const operation *o, weft__word condition, weft__word if_true, weft__word if_false) {
    weft__word type = shaped(o, o->instr->type);
    return weft__llvm_value(o->e, "select %s %s, %s %s, %s %s", o->varying ? o->e->conditions : "i1", condition, type,
                            if_true, type, if_false);
}

static weft__word intrinsic(const operation *o, const char *name) {
    weft__llvm *e = o->e;
    weft__word t = o->type,
               head = weft__llvm_word(e, "%s @llvm.%s.%s", t, name, weft__llvm_type_of(e, o->from, o->varying)->suffix);
    weft__word types = t, args = weft__llvm_word(e, "%s %s", t, o->x);
    for (uint32_t i = 1; i < o->instr->arg_count; i++) {
        types = weft__llvm_word(e, "%s, %s", types, t);
        args = weft__llvm_word(e, "%s, %s %s", args, t, i == 1 ? o->y : o->z);
    }
    // These three ask whether their one awkward input may give poison.
    bool asks =
        weft__is_integer(o->from) && (o->instr->op == OP_ABS || o->instr->op == OP_CLZ || o->instr->op == OP_CTZ);
    weft__llvm_declare(e, weft__llvm_word(e, "%s(%s%s)", head, types, asks ? ", i1" : ""));
    return weft__llvm_value(e, "call %s(%s%s)", head, args, asks ? ", i1 false" : "");
}

// A sum is -0 only if both its terms are.
static bool is_never_minus_zero(const weft__code *code, weft__ref ref, int depth) {
    const weft__instr *instr = &code->instrs[ref];
    const weft__ref *args = instr->args;
    if (instr->op == OP_CONST) return instr->immediate != (weft__type_mask(instr->type) >> 1) + 1;
    if (!depth--) return false;
    switch (instr->op) {
    case OP_ABS:
    case OP_ITOF:
    case OP_UTOF: return true;
    case OP_MUL: return args[0] == args[1];
    case OP_FMA: // only a sum of squares, since another could underflow from below
        return args[0] == args[1] && (code->instrs[args[2]].op == OP_MUL || code->instrs[args[2]].op == OP_FMA) &&
               is_never_minus_zero(code, args[2], depth);
    case OP_SQRT: return is_never_minus_zero(code, args[0], depth);
    case OP_ADD: return is_never_minus_zero(code, args[0], depth) || is_never_minus_zero(code, args[1], depth);
    case OP_SUB:
        return (weft__is_const(code, args[1]) && code->instrs[args[1]].immediate) ||
               is_never_minus_zero(code, args[0], depth);
    case OP_MIN:
    case OP_MAX: return is_never_minus_zero(code, args[0], depth) && is_never_minus_zero(code, args[1], depth);
    default: return false;
    }
}

// The processor's own gives its second arg for a NaN and for a tie. That is wrong only where the second is the NaN, or
// the zero that should lose.
static weft__word float_extreme(const operation *o) {
    enum { DEEPEST = 4 };
    const weft__code *code = o->e->code;
    const weft__ref *args = o->instr->args;
    bool is_min = o->instr->op == OP_MIN, single = o->from == TYPE_F32;
    const weft__instr *second = &code->instrs[args[1]];
    uint64_t sign = single ? 0x80000000 : (uint64_t)1 << 63, infinity = single ? 0x7F800000 : 0x7FF0000000000000;
    bool is_number = second->op == OP_CONST && (second->immediate & ~sign) <= infinity;
    bool ties_right =
        (is_number && second->immediate != (is_min ? 0 : sign)) || is_never_minus_zero(code, args[!is_min], DEEPEST);
    bool swaps = !ties_right && is_never_minus_zero(code, args[is_min], DEEPEST);
    weft__word x = swaps ? o->y : o->x, y = swaps ? o->x : o->y;
    weft__word result = choose(o, binary(o, is_min ? "fcmp olt" : "fcmp ogt", x, y), x, y);
    if (!ties_right && !swaps) {
        weft__word bits = shaped(o, single ? TYPE_I32 : TYPE_I64);
        weft__word x_bits = convert(o, "bitcast", o->type, x, bits), y_bits = convert(o, "bitcast", o->type, y, bits);
        weft__word tie = weft__llvm_value(o->e, "%s %s %s, %s", is_min ? "or" : "and", bits, x_bits, y_bits);
        result = choose(o, binary(o, "fcmp oeq", x, y), convert(o, "bitcast", bits, tie, o->type), result);
    }
    return is_number && !swaps ? result : choose(o, binary(o, "fcmp uno", y, y), x, result);
}

// No processor divides vectors of integers, but a quotient of doubles truncates to the right 32-bit one.
static weft__word divide_as_doubles(const operation *o) {
    weft__op op = o->instr->op;
    bool is_signed = op == OP_DIV || op == OP_REM;
    weft__word doubles = shaped(o, TYPE_F64);
    weft__word x = convert(o, is_signed ? "sitofp" : "uitofp", o->type, o->x, doubles),
               y = convert(o, is_signed ? "sitofp" : "uitofp", o->type, o->y, doubles);
    weft__word quotient = convert(o, is_signed ? "fptosi" : "fptoui", doubles,
                                  weft__llvm_value(o->e, "fdiv %s %s, %s", doubles, x, y), o->type);
    return op == OP_DIV || op == OP_UDIV ? quotient : binary(o, "sub", o->x, binary(o, "mul", quotient, o->y));
}

static weft__word high_product(const operation *o) {
    const char *extend = o->instr->op == OP_MULHI ? "sext" : "zext";
    weft__word wide = shaped_text(o, o->from == TYPE_I32 ? "i64" : "i128");
    weft__word width = weft__llvm_constant(o->e, o->from, 8 * (uint64_t)weft__type_bytes(o->from), o->varying);
    weft__word x = convert(o, extend, o->type, o->x, wide), y = convert(o, extend, o->type, o->y, wide);
    weft__word product = weft__llvm_value(o->e, "mul %s %s, %s", wide, x, y);
    return convert(o, "trunc", wide,
                   weft__llvm_value(o->e, "lshr %s %s, %s", wide, product, convert(o, "zext", o->type, width, wide)),
                   o->type);
}

// LLVM has this as an intrinsic, but takes its vectors apart.
static weft__word saturate(const operation *o) {
    bool is_signed = o->instr->op == OP_FTOI;
    weft__type to = o->instr->type;
    uint64_t highest = weft__type_mask(to) >> is_signed;
    double limit = (to == TYPE_I32 ? 0x1p32 : 0x1p64) / (is_signed ? 2 : 1), floor = is_signed ? -limit : 0;
    weft__word bounds[2];
    for (int i = 0; i < 2; i++) {
        double bound = i ? limit : floor;
        bounds[i] = weft__llvm_constant(
            o->e, o->from, o->from == TYPE_F32 ? weft__float_bits((float)bound) : weft__double_bits(bound), o->varying);
    }
    weft__word result = convert(o, is_signed ? "fptosi" : "fptoui", o->type, o->x, shaped(o, to));
    weft__word zero = weft__llvm_constant(o->e, to, 0, o->varying);
    result = choose(o, binary(o, "fcmp ogt", o->x, bounds[0]), result,
                    is_signed ? weft__llvm_constant(o->e, to, highest + 1, o->varying) : zero);
    result =
        choose(o, binary(o, "fcmp oge", o->x, bounds[1]), weft__llvm_constant(o->e, to, highest, o->varying), result);
    return is_signed ? choose(o, binary(o, "fcmp ord", o->x, o->x), result, zero) : result;
}

static weft__word convert_half(const operation *o) {
    weft__word half = shaped_text(o, "half"), bits = shaped(o, TYPE_U16), result = shaped(o, o->instr->type);
    if (o->instr->op == OP_TO_HALF)
        return convert(o, "zext", bits, convert(o, "bitcast", half, convert(o, "fptrunc", o->type, o->x, half), bits),
                       result);
    return convert(o, "fpext", half, convert(o, "bitcast", bits, convert(o, "trunc", o->type, o->x, bits), half),
                   result);
}

static weft__word from_table(const operation *o) {
    const weft__instr *instr = o->instr;
    const char *name = weft__is_float(o->from) ? spellings[instr->op].real : spellings[instr->op].integer;
    if (!name) return NULL;
    if (*name == '@') return intrinsic(o, name + 1);
    if (instr->arg_count == 1)
        return instr->type == o->from ? weft__llvm_value(o->e, "%s %s %s", name, o->type, o->x)
                                      : convert(o, name, o->type, o->x, shaped(o, instr->type));
    weft__word result = binary(o, name, o->x, o->y);
    return o->varying && instr->type != o->from ? weft__llvm_from_conditions(o->e, result) : result;
}

static weft__word read_argument(weft__llvm *e, const weft__instr *instr) {
    e->out = &e->prologue;
    weft__word type = e->scalars[instr->access].text;
    weft__word value = weft__llvm_get(
        e, type, weft__llvm_value(e, "getelementptr i8, ptr %%arguments, i64 %" PRIu64, instr->immediate));
    if (instr->access != instr->type)
        value = weft__llvm_value(e, "%s %s %s to i32", weft__llvm_extension(instr->access), type, value);
    e->out = &e->body;
    return value;
}

static weft__word select_value(weft__llvm *e, const weft__instr *instr, bool varying) {
    weft__word type = weft__llvm_type_of(e, instr->type, varying)->text;
    weft__word if_true = weft__llvm_operand(e, instr->args[1], varying),
               if_false = weft__llvm_operand(e, instr->args[2], varying);
    weft__word condition = weft__llvm_operand(e, instr->args[0], false);
    if (weft__llvm_varies(e, instr->args[0])) return weft__llvm_blend(e, condition, type, if_true, if_false);
    return weft__llvm_value(e, "select i1 %s, %s %s, %s %s", condition, type, if_true, type, if_false);
}

weft__word weft__llvm_arithmetic(weft__llvm *e, weft__ref ref) {
    const weft__instr *instr = &e->code->instrs[ref];
    bool varying = weft__llvm_varies(e, ref);
    if (instr->op == OP_ARGUMENT) return read_argument(e, instr);
    if (instr->op == OP_SELECT) return select_value(e, instr, varying);
    if (!instr->arg_count) return NULL;

    weft__word args[3] = {0};
    for (uint32_t i = 0; i < instr->arg_count; i++) args[i] = weft__llvm_operand(e, instr->args[i], varying);
    weft__type from = e->code->instrs[instr->args[0]].type;
    operation o = {e, instr, varying, from, weft__llvm_type_of(e, from, varying)->text, args[0], args[1], args[2]};
    switch (instr->op) {
    case OP_NOT: return binary(&o, "xor", o.x, weft__llvm_constant(e, from, weft__type_mask(from), varying));
    case OP_NEG: return weft__is_float(from) ? from_table(&o) : binary(&o, "sub", "zeroinitializer", o.x);
    case OP_MIN:
    case OP_MAX: return weft__is_float(from) ? float_extreme(&o) : from_table(&o);
    case OP_DIV:
    case OP_UDIV:
    case OP_REM:
    case OP_UREM:
        return varying && from == TYPE_I32 && !weft__is_const(e->code, instr->args[1]) ? divide_as_doubles(&o)
                                                                                       : from_table(&o);
    case OP_MULHI:
    case OP_UMULHI: return high_product(&o);
    case OP_FTOI:
    case OP_FTOU: return saturate(&o);
    case OP_FTOF: return convert(&o, from == TYPE_F32 ? "fpext" : "fptrunc", o.type, o.x, shaped(&o, instr->type));
    case OP_TO_HALF:
    case OP_FROM_HALF: return convert_half(&o);
    default: return from_table(&o);
    }
}
