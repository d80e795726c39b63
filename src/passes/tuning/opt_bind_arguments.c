// Writes into the code what tuning assumes of the arguments: their values, their low bits, where buffers start, and
// which of them nothing writes.
#include "passes/rewrite.h"
#include "passes/tuning/tuning.h"

static weft__ref visit(weft__rewriter *r, weft__ref ref) {
    const weft__tuning *tuning = r->pass->tuning;
    const weft__instr *instr = &r->old.instrs[ref];
    bool is_word = instr->op == OP_ARGUMENT && instr->access == TYPE_I32 && instr->immediate >= sizeof(weft__launch);
    if (!is_word && instr->op != OP_DISPATCH_SIZE) return 0;
    uint64_t word = is_word ? instr->immediate / 4 : instr->immediate;
    uint32_t mask = tuning->masks[word];
    if (!mask) return 0;
    // Short of a whole word, the bits that are assumed are zeros.
    return weft__replace(r, ref,
                         mask == UINT32_MAX ? weft__write_const(r->w, TYPE_I32, tuning->sample[word])
                                            : weft__write_with(r->w, OP_AND, weft__write(r->w, *instr), ~mask));
}

bool weft__opt_bind_arguments(weft__pass *pass) {
    if (!pass->tuning) return false;
    for (uint32_t i = 1; i < pass->unit->memories.count; i++) {
        weft__memory *memory = &pass->unit->memories.items[i];
        if (memory->space != SPACE_BUFFER || memory->argument_offset < sizeof(weft__launch)) continue;
        uint32_t alignment = pass->tuning->masks[memory->argument_offset / 4] + 1;
        if (memory->alignment < alignment) memory->alignment = alignment;
        memory->unchanging = pass->tuning->roles[memory->argument_offset / 4] == ROLE_UNCHANGING;
    }
    return weft__rewrite(pass, visit, NULL);
}
