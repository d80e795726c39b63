#include "emit/inlining.h"

#include "base/capability.h"

enum {
    MOST_INLINED = 1 << 20, // instructions
    DEEPEST_NESTING = 72,   // llvmpipe is silently wrong past 80, of which an emitter's own code takes a few
};

void weft__check_inlining(const weft__unit *unit, weft__arena *scratch, weft_error **error) {
    uint64_t *sizes = WEFT__NEW(scratch, uint64_t, unit->functions.count), written = 0;
    for (uint32_t i = 1; sizes && i < unit->functions.count; i++) {
        const weft__code *code = &unit->functions.items[i].code;
        written += sizes[i] = code->count;
        for (weft__ref ref = 1; ref < code->count; ref++)
            if (code->instrs[ref].op == OP_CALL) sizes[i] += sizes[code->instrs[ref].link];
        if (sizes[i] <= written + MOST_INLINED) continue;
        weft__fail_lacking(error, WEFT_CAP_CALLS, "inlining its calls would add more than %d instructions",
                           MOST_INLINED);
        return;
    }
}

// What follows an IF that may leave a BLOCK is one level deeper, to the end of its region.
static uint32_t nesting_of(const weft__code *code, const uint32_t *callees, weft__arena *scratch) {
    struct construct {
        uint32_t depth; // outside it
        bool leaves;
    } *top = WEFT__NEW(scratch, struct construct, code->count);
    uint32_t depth = 0, deepest = 0;
    for (const weft__instr *instr = code->instrs; top && instr < code->instrs + code->count; instr++) {
        if (weft__op_is(instr->op, IS_OPENER)) *++top = (struct construct){depth++, false};
        if (instr->op == OP_EXIT && code->instrs[instr->link].op == OP_BLOCK) top->leaves = true;
        if (instr->op == OP_ELSE) depth = top->depth + 1;
        if (instr->op == OP_END) {
            bool leaves = top->leaves && code->instrs[instr->link].op == OP_IF;
            depth = top->depth + leaves;
            top--;
            top->leaves |= leaves;
        }
        uint32_t here = depth + (instr->op == OP_CALL ? callees[instr->link] : 0);
        if (here > deepest) deepest = here;
    }
    return deepest;
}

void weft__check_inlined_nesting(const weft__unit *unit, weft__arena *scratch, weft_error **error) {
    uint32_t *depths = WEFT__NEW(scratch, uint32_t, unit->functions.count);
    if (!depths) return;
    for (uint32_t i = 1; i < unit->functions.count; i++)
        depths[i] = nesting_of(&unit->functions.items[i].code, depths, scratch);
    if (depths[unit->kernel] > DEEPEST_NESTING)
        weft__fail(error, WEFT_ERR_LIMIT,
                   "its branches and loops nest %u deep, past the limit of %d. Calls count, and so do early exits",
                   depths[unit->kernel], DEEPEST_NESTING);
}
