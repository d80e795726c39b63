#include "ir/range.h"

#include "ir/launch.h"

enum { DEEPEST = 5 };

static uint64_t lower(uint64_t a, uint64_t b) { return a < b ? a : b; }
static uint64_t higher(uint64_t a, uint64_t b) { return a < b ? b : a; }

static uint64_t bound_of(const weft__unit *unit, const weft__code *code, weft__ref ref, int depth);

static uint64_t bound_of_binary(const weft__unit *unit, const weft__code *code, const weft__instr *instr, int depth) {
    uint64_t any = weft__type_mask(instr->type), positive = any >> 1, result;
    uint64_t x = bound_of(unit, code, instr->args[0], depth), y = bound_of(unit, code, instr->args[1], depth);
    bool by_constant = weft__is_const(code, instr->args[1]);
    switch (instr->op) {
    case OP_AND:
    case OP_UMIN: return lower(x, y);
    case OP_UMAX: return higher(x, y);
    case OP_OR:
    case OP_XOR: return x | y ? UINT64_MAX >> __builtin_clzll(x | y) : 0;
    case OP_ADD: return __builtin_add_overflow(x, y, &result) || result > any ? any : result;
    case OP_MUL: return __builtin_mul_overflow(x, y, &result) || result > any ? any : result;
    case OP_UDIV: return by_constant && y ? x / y : x;
    case OP_UREM: return y ? lower(x, y - 1) : 0;
    case OP_SHR: return x > positive ? any : by_constant && y < 32 ? x >> y : x;
    case OP_USHR: return by_constant && y < 32 ? x >> y : x;
    // The larger of two is not negative if either is, and the smaller if both are.
    case OP_MAX: return lower(x, y) > positive ? any : lower(higher(x, y), positive);
    case OP_MIN: return higher(x, y) > positive ? any : lower(x, y);
    default: return any;
    }
}

static uint64_t bound_of(const weft__unit *unit, const weft__code *code, weft__ref ref, int depth) {
    const weft__instr *instr = &code->instrs[ref];
    uint64_t any = weft__type_mask(instr->type);
    if (instr->op == OP_CONST) return instr->immediate;
    if (!depth-- || !weft__is_integer(instr->type)) return any;
    switch (instr->op) {
    case OP_LOAD:
    case OP_ARGUMENT: return instr->access == TYPE_U8 ? UINT8_MAX : instr->access == TYPE_U16 ? UINT16_MAX : any;
    case OP_THREAD_ID:
        return (unit->block_size[instr->immediate] ? unit->block_size[instr->immediate] : WEFT__MAX_BLOCK_THREADS) - 1;
    case OP_TO_HALF: return UINT16_MAX;
    case OP_CLZ:
    case OP_CTZ:
    case OP_POPCOUNT: return 8 * (uint64_t)weft__type_bytes(instr->type);
    case OP_SELECT:
        return higher(bound_of(unit, code, instr->args[1], depth), bound_of(unit, code, instr->args[2], depth));
    case OP_ZEXT:
    case OP_NARROW: return lower(bound_of(unit, code, instr->args[0], depth), UINT32_MAX);
    case OP_SEXT: {
        uint64_t narrow = bound_of(unit, code, instr->args[0], depth);
        return narrow > INT32_MAX ? any : narrow;
    }
    default: return weft__op_info_of(instr->op)->arity == 2 ? bound_of_binary(unit, code, instr, depth) : any;
    }
}

uint64_t weft__upper_bound(const weft__unit *unit, const weft__code *code, weft__ref ref) {
    return bound_of(unit, code, ref, DEEPEST);
}
