// Comes early, so that a loop over the lanes of a warp can unroll.
#include "passes/analysis.h"
#include "passes/rewrite.h"

static weft__ref visit(weft__rewriter *r, weft__ref ref) {
    if (r->old.instrs[ref].op != OP_LANE_COUNT) return 0;
    return weft__replace(r, ref, weft__write_const(r->w, TYPE_I32, r->pass->target->lanes));
}

bool weft__lower_lane_count(weft__pass *pass) {
    return weft__contains(weft__pass_code(pass), OP_LANE_COUNT) && weft__rewrite(pass, visit, NULL);
}
