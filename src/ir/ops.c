// The op table, and the type rules that it names.
#include "ir/ir.h"

// The short names that ops.def uses.
enum {
    PURE = IS_PURE,
    COMMUTATIVE = IS_COMMUTATIVE,
    COSTLY = IS_COSTLY,
    LITERAL = IS_LITERAL,
    OPENER = IS_OPENER,
    TERMINATOR = IS_TERMINATOR,
    ACCESS = IS_ACCESS,
    EFFECT = IS_EFFECT,
    CONVERGENT = IS_CONVERGENT,
    ATOMIC = IS_ATOMIC | IS_ACCESS | IS_EFFECT,
    LIBRARY = IS_LIBRARY | IS_PURE | IS_COSTLY,
};

static const weft__op_info ops[OP_COUNT] = {
#define OP(id, text, arity, rule, traits, evaluator) {text, arity, RULE_##rule, traits},
#include "ir/ops.def"
#undef OP
};

static const struct {
    const char *text;
    uint32_t bytes;
} types[TYPE_COUNT] = {
    [TYPE_VOID] = {"void", 0}, [TYPE_BOOL] = {"bool", 1}, [TYPE_I32] = {"i32", 4}, [TYPE_I64] = {"i64", 8},
    [TYPE_F32] = {"f32", 4},   [TYPE_F64] = {"f64", 8},   [TYPE_I8] = {"i8", 1},   [TYPE_U8] = {"u8", 1},
    [TYPE_I16] = {"i16", 2},   [TYPE_U16] = {"u16", 2},
};

const weft__op_info *weft__op_info_of(weft__op op) { return &ops[op]; }
const char *weft__type_text(weft__type type) { return types[type].text; }
uint32_t weft__type_bytes(weft__type type) { return types[type].bytes; }

weft__op weft__atomic_arithmetic(weft__op atomic) {
    static const weft__op arithmetic[OP_COUNT] = {
        [OP_ATOMIC_ADD] = OP_ADD,   [OP_ATOMIC_MIN] = OP_MIN, [OP_ATOMIC_MAX] = OP_MAX, [OP_ATOMIC_UMIN] = OP_UMIN,
        [OP_ATOMIC_UMAX] = OP_UMAX, [OP_ATOMIC_AND] = OP_AND, [OP_ATOMIC_OR] = OP_OR,   [OP_ATOMIC_XOR] = OP_XOR};
    return arithmetic[atomic];
}

bool weft__op_accepts(weft__op op, weft__type type, const weft__type *arg_types) {
    int arity = ops[op].arity;
    weft__type from = arity > 0 ? arg_types[arity - 1] : TYPE_VOID;
    for (int i = ops[op].rule == RULE_SELECT; i < arity; i++)
        if (arg_types[i] != from) return false;

    bool integer = weft__is_integer(from), real = weft__is_float(from);
    switch (ops[op].rule) {
    case RULE_SPECIAL: return false;
    case RULE_AXIS: return type == TYPE_I32;
    case RULE_SAME_NUMBER: return type == from && (integer || real);
    case RULE_SAME_INTEGER: return type == from && integer;
    case RULE_SAME_I32: return type == from && from == TYPE_I32;
    case RULE_SAME_BITS: return type == from && (integer || from == TYPE_BOOL);
    case RULE_SAME_FLOAT: return type == from && real;
    case RULE_COMPARE: return type == TYPE_BOOL && (integer || real);
    case RULE_COMPARE_INTEGER: return type == TYPE_BOOL && integer;
    case RULE_SELECT: return arg_types[0] == TYPE_BOOL && type == from && (integer || real || from == TYPE_BOOL);
    case RULE_WIDEN: return type == TYPE_I64 && from == TYPE_I32;
    case RULE_NARROW: return type == TYPE_I32 && from == TYPE_I64;
    case RULE_TO_FLOAT: return weft__is_float(type) && integer;
    case RULE_TO_INTEGER: return weft__is_integer(type) && real;
    case RULE_RESIZE_FLOAT: return weft__is_float(type) && real && type != from;
    case RULE_BITCAST:
        return (real ? weft__is_integer(type) : integer && weft__is_float(type)) &&
               types[type].bytes == types[from].bytes;
    case RULE_TO_HALF: return type == TYPE_I32 && from == TYPE_F32;
    case RULE_FROM_HALF: return type == TYPE_F32 && from == TYPE_I32;
    }
    return false;
}
