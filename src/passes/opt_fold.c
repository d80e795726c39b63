// The writer folds and numbers whatever passes through it, so a plain copy is this whole pass.
#include "passes/rewrite.h"

bool weft__opt_fold(weft__pass *pass) {
    uint32_t before = weft__pass_code(pass)->count;
    weft__rewrite(pass, NULL, NULL);
    return weft__pass_code(pass)->count < before;
}
