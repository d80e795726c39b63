#include "ir/simplify.h"

#include "base/number.h"
#include "ir/eval.h"
#include "ir/range.h"

// ---- Constants ----

static weft__ref fold_load(weft__writer *w, const weft__instr *load) {
    if (weft__is_const_of(&w->code, load->args[ACCESS_GUARD], 0)) return weft__write_const(w, load->type, 0);
    uint32_t root = weft__known_root(&w->code, load->args[ACCESS_ROOT]);
    if (!root || !weft__is_const(&w->code, load->args[ACCESS_GUARD]) ||
        !weft__is_const(&w->code, load->args[ACCESS_INDEX]))
        return 0;
    const weft__memory *memory = &w->unit->memories.items[root];
    uint64_t offset = weft__written(w, load->args[ACCESS_INDEX])->immediate * load->link + load->immediate, bits = 0;
    uint32_t bytes = weft__type_bytes(load->access);
    if (memory->space != SPACE_CONSTANT || offset >= memory->size || bytes > memory->size - offset) return 0;
    for (uint32_t i = 0; i < bytes; i++) bits |= (uint64_t)memory->data[offset + i] << 8 * i;
    uint64_t sign = load->access == TYPE_I8 ? 0x80 : load->access == TYPE_I16 ? 0x8000 : 0;
    bits = (bits ^ sign) - sign;
    return weft__write_const(w, load->type, bits);
}

// A check that fails stays, for validation to report.
static weft__ref fold_root_query(weft__writer *w, const weft__instr *query) {
    uint32_t root = weft__known_root(&w->code, query->args[0]);
    if (!root || w->unit->memories.items[root].space == SPACE_BUFFER) return 0;
    uint64_t size = w->unit->memories.items[root].size;
    if (query->op == OP_EXTENT) return weft__write_const(w, TYPE_I64, size);
    uint64_t offset = weft__written(w, query->args[1])->immediate;
    bool holds = weft__is_const(&w->code, query->args[1]) && offset < size && query->immediate <= size - offset &&
                 offset % query->alignment == 0;
    return holds ? weft__write_const(w, TYPE_BOOL, 1) : 0;
}

weft__ref weft__fold(weft__writer *w, const weft__instr *instr) {
    if (instr->op == OP_LOAD) return fold_load(w, instr);
    if (instr->op == OP_IN_ROOT || instr->op == OP_EXTENT) return fold_root_query(w, instr);
    if (!instr->arg_count || !weft__is_const(&w->code, instr->args[0])) return 0;
    uint64_t bits[3] = {weft__written(w, instr->args[0])->immediate}, result;
    if (instr->op == OP_SELECT) return instr->args[bits[0] ? 1 : 2];
    if (instr->op == OP_ALL_LANES) return instr->args[0];
    if (instr->op == OP_IN_ARRAY) return bits[0] < instr->immediate ? weft__write_const(w, TYPE_BOOL, 1) : 0;
    if (!weft__op_has_evaluator(instr->op)) return 0;

    for (uint32_t i = 1; i < instr->arg_count; i++) {
        if (!weft__is_const(&w->code, instr->args[i])) return 0;
        bits[i] = weft__written(w, instr->args[i])->immediate;
    }
    weft__float_mode mode = weft__float_mode_enter();
    weft__evaluate(instr->op, instr->type, weft__type_of(w, instr->args[0]),
                   (const uint64_t *[]){bits, bits + 1, bits + 2}, &result, 1);
    weft__float_mode_leave(mode);
    return weft__write_const(w, instr->type, result);
}

// ---- Identities ----

// A copy of what the rules ask about an arg, since writing moves the instructions.
typedef struct operand {
    weft__ref ref;
    weft__op op;
    weft__type type;
    bool constant;
    uint64_t bits;
    const weft__ref *args;
} operand;

static operand operand_at(const weft__writer *w, weft__ref ref) {
    const weft__instr *instr = weft__written(w, ref);
    return (operand){ref,
                     instr->op,
                     instr->type,
                     instr->op == OP_CONST,
                     instr->op == OP_ROOT ? instr->link : instr->immediate,
                     instr->args};
}

static bool is(operand x, uint64_t bits) { return x.constant && x.bits == bits; }
static bool is_literal(operand x) { return x.constant || x.op == OP_ROOT; }
static bool is_power_of_two(operand x) { return x.constant && x.bits && !(x.bits & (x.bits - 1)); }
static weft__ref truth(weft__writer *w, bool value) { return weft__write_const(w, TYPE_BOOL, value); }

// (a op c) op d is a op (c op d), for constants c and d.
static weft__ref merge_constants(weft__writer *w, weft__op op, operand x, operand y) {
    if (!y.constant || x.op != op || !weft__is_const(&w->code, x.args[1])) return 0;
    return weft__write2(w, op, x.args[0], weft__write2(w, op, x.args[1], y.ref));
}

// The bool for which `x` is 1 and otherwise 0, if it is plainly that.
static weft__ref bool_behind(weft__writer *w, operand x) {
    if (x.op != OP_SELECT) return 0;
    operand if_true = operand_at(w, x.args[1]), if_false = operand_at(w, x.args[2]);
    if (is(if_true, 1) && is(if_false, 0)) return x.args[0];
    return is(if_true, 0) && is(if_false, 1) ? weft__write1(w, OP_NOT, x.args[0]) : 0;
}

// C makes integers of the bools in `a < b & c < d`.
static weft__ref keep_as_bools(weft__writer *w, weft__op op, operand x, operand y) {
    weft__ref first = y.op == OP_SELECT ? bool_behind(w, x) : 0, second = first ? bool_behind(w, y) : 0;
    if (!second) return 0;
    weft__ref both = weft__write2(w, op, first, second), one = weft__write_const(w, x.type, 1);
    return weft__write3(w, OP_SELECT, both, one, weft__write_const(w, x.type, 0));
}

static weft__ref simplify_bits(weft__writer *w, weft__op op, operand x, operand y) {
    uint64_t ones = weft__type_mask(x.type);
    weft__ref as_bools = op == OP_AND || op == OP_OR || op == OP_XOR ? keep_as_bools(w, op, x, y) : 0;
    if (as_bools) return as_bools;
    switch (op) {
    case OP_AND:
        if (y.constant && !(y.bits & (y.bits + 1)) && weft__upper_bound(w->unit, &w->code, x.ref) <= y.bits)
            return x.ref;
        return is(y, 0) ? y.ref : is(y, ones) || x.ref == y.ref ? x.ref : merge_constants(w, op, x, y);
    case OP_OR: return is(y, ones) ? y.ref : is(y, 0) || x.ref == y.ref ? x.ref : merge_constants(w, op, x, y);
    case OP_XOR:
        if (x.ref == y.ref) return weft__write_const(w, x.type, 0);
        return is(y, 0) ? x.ref : is(y, ones) ? weft__write1(w, OP_NOT, x.ref) : merge_constants(w, op, x, y);
    default: return 0;
    }
}

static weft__ref simplify_not(weft__writer *w, operand x) {
    if (x.op == OP_NOT) return x.args[0];
    if (x.op == OP_EQ || x.op == OP_NE) return weft__write2(w, x.op == OP_EQ ? OP_NE : OP_EQ, x.args[0], x.args[1]);
    weft__op opposite = x.op == OP_LT    ? OP_LE
                        : x.op == OP_LE  ? OP_LT
                        : x.op == OP_ULT ? OP_ULE
                        : x.op == OP_ULE ? OP_ULT
                                         : OP_NOP;
    if (opposite == OP_NOP || weft__is_float(weft__type_of(w, x.args[0]))) return 0;
    return weft__write2(w, opposite, x.args[1], x.args[0]);
}

static weft__ref simplify_shift(weft__writer *w, weft__op op, operand x, operand y) {
    if (!y.constant) return 0;
    uint64_t count = y.bits & (x.type == TYPE_I32 ? 31 : 63);
    // Address analysis then needs to know only of multiplication.
    if (op == OP_SHL) return weft__write_with(w, OP_MUL, x.ref, (uint64_t)1 << count);
    return !count ? x.ref : count != y.bits ? weft__write_with(w, op, x.ref, count) : 0;
}

static weft__ref simplify_integer(weft__writer *w, weft__op op, operand x, operand y) {
    switch (op) {
    case OP_ADD: return is(y, 0) ? x.ref : merge_constants(w, op, x, y);
    case OP_SUB:
        if (x.ref == y.ref) return weft__write_const(w, x.type, 0);
        return y.constant ? weft__write_with(w, OP_ADD, x.ref, 0 - y.bits) : 0;
    case OP_MUL: return is(y, 0) ? y.ref : is(y, 1) ? x.ref : merge_constants(w, op, x, y);
    case OP_DIV: return is(y, 0) || is(y, 1) ? x.ref : 0;
    case OP_REM: return is(y, 0) || is(y, 1) ? weft__write_const(w, x.type, 0) : 0;
    case OP_UDIV:
        return is_power_of_two(y) ? weft__write_with(w, OP_USHR, x.ref, (unsigned)__builtin_ctzll(y.bits)) : 0;
    case OP_UREM: return is_power_of_two(y) ? weft__write_with(w, OP_AND, x.ref, y.bits - 1) : 0;
    case OP_MIN:
    case OP_MAX:
    case OP_UMIN:
    case OP_UMAX: return x.ref == y.ref ? x.ref : merge_constants(w, op, x, y);
    case OP_SHL:
    case OP_SHR:
    case OP_USHR: return simplify_shift(w, op, x, y);
    default: return simplify_bits(w, op, x, y);
    }
}

static weft__ref simplify_float(weft__writer *w, weft__op op, operand x, operand y) {
    if (!y.constant) return 0;
    // By its bits, so that the host's floating-point mode has no say.
    bool single = y.type == TYPE_F32;
    uint64_t sign = single ? 0x80000000 : (uint64_t)1 << 63, one = single ? weft__float_bits(1) : weft__double_bits(1);
    uint64_t magnitude = y.bits & ~sign, fraction = y.bits & (single ? 0x7FFFFF : 0xFFFFFFFFFFFFF);
    if ((op == OP_ADD && y.bits == sign) || (op == OP_SUB && y.bits == 0) || (op == OP_MUL && y.bits == one))
        return x.ref;
    // The reciprocal of a power of two is exact.
    if (op == OP_DIV && !fraction && magnitude && magnitude < 2 * one)
        return weft__write_with(w, OP_MUL, x.ref, (y.bits & sign) | (2 * one - magnitude));
    return 0;
}

static weft__ref simplify_equality(weft__writer *w, weft__op op, operand x, operand y) {
    bool equal = op == OP_EQ;
    if (x.ref == y.ref) return truth(w, equal);
    if (is_literal(x) && is_literal(y)) return truth(w, (x.bits == y.bits) == equal);
    // A bool that went through an integer, or a root that depends on a check.
    if (x.op != OP_SELECT || !is_literal(y)) return 0;
    operand if_true = operand_at(w, x.args[1]), if_false = operand_at(w, x.args[2]);
    if (!is_literal(if_true) || !is_literal(if_false)) return 0;
    weft__ref when_true = truth(w, (if_true.bits == y.bits) == equal);
    return weft__write3(w, OP_SELECT, x.args[0], when_true, truth(w, (if_false.bits == y.bits) == equal));
}

static weft__ref simplify_order(weft__writer *w, weft__op op, operand x, operand y) {
    if (x.ref == y.ref) return truth(w, op == OP_LE || op == OP_ULE);
    if (op == OP_ULT && is(y, 0)) return truth(w, false);
    if (op == OP_ULE && is(x, 0)) return truth(w, true);
    if (op == OP_ULT && y.constant && weft__upper_bound(w->unit, &w->code, x.ref) < y.bits) return truth(w, true);
    // A widened index against a small bound: a negative one fails at either width.
    if (op == OP_ULT && (x.op == OP_SEXT || x.op == OP_ZEXT) && y.constant && y.bits <= 0x80000000)
        return weft__write_with(w, OP_ULT, x.args[0], y.bits);
    return 0;
}

static weft__ref simplify_select(weft__writer *w, operand condition, operand if_true, operand if_false) {
    if (if_true.ref == if_false.ref) return if_true.ref;
    if (condition.op == OP_NOT) return weft__write3(w, OP_SELECT, condition.args[0], if_false.ref, if_true.ref);
    if (if_true.type != TYPE_BOOL) return 0;
    if (is(if_true, 1) || if_true.ref == condition.ref) return weft__write2(w, OP_OR, condition.ref, if_false.ref);
    if (is(if_false, 0) || if_false.ref == condition.ref) return weft__write2(w, OP_AND, condition.ref, if_true.ref);
    if (is(if_true, 0)) return weft__write2(w, OP_AND, weft__write1(w, OP_NOT, condition.ref), if_false.ref);
    if (is(if_false, 1)) return weft__write2(w, OP_OR, weft__write1(w, OP_NOT, condition.ref), if_true.ref);
    return 0;
}

static weft__ref simplify_unary(weft__writer *w, weft__op op, operand x) {
    switch (op) {
    case OP_NOT: return simplify_not(w, x);
    case OP_NEG:
    case OP_BITCAST: return x.op == op ? x.args[0] : 0;
    case OP_ABS: return x.op == OP_ABS ? x.ref : x.op == OP_NEG ? weft__write1(w, OP_ABS, x.args[0]) : 0;
    case OP_NARROW: return x.op == OP_SEXT || x.op == OP_ZEXT ? x.args[0] : 0;
    case OP_FTOF: return x.op == OP_FTOF && x.type == TYPE_F64 ? x.args[0] : 0;
    default: return 0;
    }
}

static weft__ref simplify_fma(weft__writer *w, const weft__ref *args) {
    uint64_t one = weft__type_of(w, args[0]) == TYPE_F32 ? weft__float_bits(1) : weft__double_bits(1);
    for (int i = 0; i < 2; i++)
        if (weft__is_const_of(&w->code, args[i], one)) return weft__write2(w, OP_ADD, args[1 - i], args[2]);
    return 0;
}

weft__ref weft__simplify(weft__writer *w, const weft__instr *instr) {
    if (!instr->arg_count || !weft__op_has_evaluator(instr->op)) return 0;
    weft__op op = instr->op;
    operand x = operand_at(w, instr->args[0]);
    if (instr->arg_count == 1) return simplify_unary(w, op, x);
    if (op == OP_FMA) return simplify_fma(w, instr->args);
    operand y = operand_at(w, instr->args[1]);
    if (op == OP_SELECT) return simplify_select(w, x, y, operand_at(w, instr->args[2]));
    if (weft__is_float(x.type)) return simplify_float(w, op, x, y);
    if (op == OP_EQ || op == OP_NE) return simplify_equality(w, op, x, y);
    if (op == OP_LT || op == OP_LE || op == OP_ULT || op == OP_ULE) return simplify_order(w, op, x, y);
    return simplify_integer(w, op, x, y);
}
