// Replaces what the ranges have decided.
#include "passes/tuning/interval.h"
#include "passes/tuning/steps.h"

static weft__ref visit(weft__rewriter *r, weft__ref ref) {
    uint8_t verdict = ((const uint8_t *)r->state)[ref];
    weft__instr instr = r->old.instrs[ref];
    instr.args = verdict ? weft__mapped_args(r, ref) : NULL;
    if (!instr.args) return 0;
    if (verdict & (VERDICT_ZERO | VERDICT_TRUE))
        return weft__replace(r, ref, weft__write_const(r->w, instr.type, verdict == VERDICT_TRUE));
    if (verdict & (VERDICT_FIRST | VERDICT_SECOND))
        return weft__replace(r, ref, instr.args[!(verdict & VERDICT_FIRST)]);
    if (verdict & VERDICT_SMALL)
        instr.flags |= FLAG_SMALL_INDEX;
    else if (verdict & VERDICT_DIFFERENCE)
        instr.op = OP_SUB;
    else // whichever of the signed and the unsigned form is quicker
        instr.op = instr.op == OP_UTOF ? OP_ITOF : instr.op == OP_DIV ? OP_UDIV : OP_UREM;
    return weft__replace(r, ref, weft__write(r->w, instr));
}

void weft__settle(weft__pass *pass, const uint8_t *verdicts) { weft__rewrite(pass, visit, (void *)verdicts); }
