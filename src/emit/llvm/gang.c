// Where a gang is, and what its threads do together. A gang is also a warp.
#include "emit/llvm/emitter.h"

weft__word weft__llvm_gang_field(weft__llvm *e, weft__word type, size_t offset) {
    e->out = &e->prologue;
    weft__word value = weft__llvm_get(e, type, weft__llvm_value(e, "getelementptr i8, ptr %%frame, i64 %zu", offset));
    e->out = &e->body;
    return value;
}

static weft__word dispatch_id(weft__llvm *e, uint64_t axis) {
    if (axis || e->unit->scalar) return axis == 0 ? "%x" : axis == 1 ? "%y" : "%z";
    return weft__llvm_value(e, "add %s %s, %s", e->vectors[TYPE_I32].text, weft__llvm_splat(e, TYPE_I32, "%x"),
                            e->lane_numbers);
}

static weft__word all_lanes(weft__llvm *e, weft__ref condition) {
    if (!weft__llvm_varies(e, condition)) return weft__llvm_operand(e, condition, false);
    weft__word holds = weft__llvm_operand(e, condition, true);
    return weft__llvm_value(e, "xor i1 %s, true", weft__llvm_any(e, weft__llvm_and_not(e, weft__llvm_mask(e), holds)));
}

static weft__word ballot(weft__llvm *e, weft__ref condition) {
    weft__word votes = weft__llvm_value(e, "and %s %s, %s", e->vectors[TYPE_BOOL].text, weft__llvm_mask(e),
                                        weft__llvm_operand(e, condition, true));
    return weft__llvm_value(e, "zext i%u %s to i64", e->lanes, weft__llvm_lane_bits(e, votes));
}

static weft__word lane_of(weft__llvm *e, weft__word vector, weft__word lane) {
    return weft__llvm_value(e, "extractelement %s %s, i32 %s", e->vectors[TYPE_I32].text, vector, lane);
}

// LLVM makes one permutation of the lanes that are written out here.
static weft__word shuffle(weft__llvm *e, const weft__instr *instr) {
    weft__word values = weft__llvm_operand(e, instr->args[0], false), result = "poison";
    if (!weft__llvm_varies(e, instr->args[0])) return values;
    bool varying = weft__llvm_varies(e, instr->args[1]);
    weft__word type = weft__llvm_type_of(e, TYPE_I32, varying)->text,
               last = weft__llvm_constant(e, TYPE_I32, e->lanes - 1, varying);
    weft__word sources =
        weft__llvm_value(e, "and %s %s, %s", type, weft__llvm_operand(e, instr->args[1], varying), last);
    if (!varying) return lane_of(e, values, sources);
    for (uint32_t lane = 0; lane < e->lanes; lane++) {
        weft__word value = lane_of(e, values, lane_of(e, sources, weft__llvm_word(e, "%u", lane)));
        result = weft__llvm_value(e, "insertelement %s %s, i32 %s, i32 %u", type, result, value, lane);
    }
    return result;
}

bool weft__llvm_is_gang_op(weft__op op) {
    return weft__op_info_of(op)->rule == RULE_AXIS || weft__op_is(op, IS_CONVERGENT) || op == OP_LANE_ID ||
           op == OP_WARP_START || op == OP_ALL_LANES || op == OP_FENCE;
}

weft__word weft__llvm_gang_op(weft__llvm *e, weft__ref ref) {
    const weft__instr *instr = &e->code->instrs[ref];
    switch (instr->op) {
    case OP_DISPATCH_ID: return dispatch_id(e, instr->immediate);
    case OP_BLOCK_ID: return weft__llvm_gang_field(e, "i32", offsetof(weft__llvm_gang, block) + 4 * instr->immediate);
    case OP_WARP_START: return "%x";
    case OP_LANE_ID: return e->lane_numbers;
    case OP_ALL_LANES: return all_lanes(e, instr->args[0]);
    case OP_BALLOT: return ballot(e, instr->args[0]);
    case OP_SHUFFLE: return shuffle(e, instr);
    case OP_FENCE: weft__llvm_line(e, "fence seq_cst"); return NULL;
    case OP_BARRIER:
        e->has_barriers = true;
        weft__llvm_line(e, "call void %s(ptr %%frame)",
                        weft__llvm_gang_field(e, "ptr", offsetof(weft__llvm_gang, wait)));
        return NULL;
    default: return NULL;
    }
}
