// Comes early, so that a loop over the lanes of a warp can unroll. A warp of one thread needs no operations at all.
#include "passes/analysis.h"
#include "passes/rewrite.h"

static weft__ref visit(weft__rewriter *r, weft__ref ref) {
    const weft__instr *instr = &r->old.instrs[ref];
    uint32_t lanes = r->pass->target->lanes;
    if (instr->op == OP_LANE_COUNT) return weft__replace(r, ref, weft__write_const(r->w, TYPE_I32, lanes));
    if (lanes != 1 || r->pass->target->launch != LAUNCH_BLOCKS) return 0;
    if (instr->op == OP_LANE_ID) return weft__replace(r, ref, weft__write_const(r->w, TYPE_I32, 0));
    if (instr->op == OP_SHUFFLE) return weft__replace(r, ref, weft__mapped(r, instr->args[0]));
    if (instr->op != OP_BALLOT) return 0;
    weft__ref one = weft__write_const(r->w, TYPE_I64, 1), none = weft__write_const(r->w, TYPE_I64, 0);
    return weft__replace(r, ref, weft__write3(r->w, OP_SELECT, weft__mapped(r, instr->args[0]), one, none));
}

bool weft__lower_lane_count(weft__pass *pass) {
    return (pass->target->lanes == 1 || weft__contains(weft__pass_code(pass), OP_LANE_COUNT)) &&
           weft__rewrite(pass, visit, NULL);
}
