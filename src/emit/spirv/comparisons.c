// For SPIRV_JOINS_COMPARISONS: disguises a comparison of integers that an earlier one has compared.
#include "emit/spirv/emitter.h"

enum { MATCHED = 1, ORDERED = 2 }; // how a pair has been compared so far

bool weft__spirv_parts_comparisons(const weft__unit *unit, uint32_t features) {
    for (uint32_t i = 1; features & SPIRV_JOINS_COMPARISONS && i < unit->functions.count; i++) {
        const weft__code *code = &unit->functions.items[i].code;
        for (weft__ref ref = 1; ref < code->count; ref++)
            if (code->instrs[ref].type == TYPE_F64) return true;
    }
    return false;
}

void weft__spirv_part_comparison(weft__spirv_emitter *e, const weft__instr *instr, weft__id *args) {
    bool orders = instr->op == OP_LT || instr->op == OP_LE || instr->op == OP_ULT || instr->op == OP_ULE;
    weft__type type = e->code->instrs[instr->args[0]].type;
    if (!(orders || instr->op == OP_EQ || instr->op == OP_NE) || !weft__is_integer(type)) return;

    // All constants count as one, since the driver reads x < 1 as x <= 0.
    weft__ref pair[2];
    for (int i = 0; i < 2; i++) pair[i] = weft__is_const(e->code, instr->args[i]) ? 0 : instr->args[i];
    int earlier = pair[1] < pair[0]; // which is the likelier to stay the same in a loop
    uint32_t *seen = weft__spirv_slot(e, WORDS(SpvOpSLessThan, e->function, pair[earlier], pair[!earlier]));
    if (e->arena.failed) return;
    bool may_join = orders ? *seen || e->function != e->unit->kernel : *seen & ORDERED; // a call brings any others
    *seen |= orders ? ORDERED : MATCHED;
    if (!may_join) return;
    weft__id zero = weft__spirv_with(e, SpvOpIMul, type, weft__spirv_hidden_zero(e, type), ++e->parted_comparisons);
    args[earlier] = VALUE(e, SpvOpIAdd, type, args[earlier], zero);
}
