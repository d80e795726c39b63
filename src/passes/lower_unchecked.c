// In an unchecked kernel, every check holds.
#include "passes/rewrite.h"

static weft__ref visit(weft__rewriter *r, weft__ref ref) {
    weft__op op = r->old.instrs[ref].op;
    return op == OP_IN_ROOT || op == OP_IN_ARRAY ? weft__replace(r, ref, weft__write_const(r->w, TYPE_BOOL, 1)) : 0;
}

bool weft__lower_unchecked(weft__pass *pass) { return pass->options->unchecked && weft__rewrite(pass, visit, NULL); }
