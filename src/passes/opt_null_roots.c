// `(c ? p : NULL)[i]` is how a front end adds a check of its own to an access. It becomes an access to `p` that `c`
// guards, so that analyses which come before lower_roots see which memory it touches.
#include "passes/rewrite.h"

static bool may_be_null(const weft__code *code, const weft__instr *instr) {
    if (!weft__op_is(instr->op, IS_ACCESS) && instr->op != OP_IN_ROOT) return false;
    const weft__instr *root = &code->instrs[instr->args[ACCESS_ROOT]];
    return root->op == OP_SELECT && weft__known_root(code, root->args[1]) && weft__is_const_of(code, root->args[2], 0);
}

static weft__ref visit(weft__rewriter *r, weft__ref ref) {
    weft__instr instr = r->old.instrs[ref];
    if (!may_be_null(&r->old, &instr)) return 0;
    const weft__instr *choice = &r->old.instrs[instr.args[ACCESS_ROOT]];
    weft__ref condition = weft__mapped(r, choice->args[0]), args[5] = {weft__mapped(r, choice->args[1])};
    for (uint32_t i = ACCESS_INDEX; i < instr.arg_count; i++) args[i] = weft__mapped(r, instr.args[i]);
    instr.args = args;
    if (instr.op == OP_IN_ROOT)
        return weft__replace(r, ref, weft__write2(r->w, OP_AND, condition, weft__write(r->w, instr)));
    args[ACCESS_GUARD] = weft__write2(r->w, OP_AND, condition, args[ACCESS_GUARD]);
    return weft__replace(r, ref, weft__write(r->w, instr));
}

bool weft__opt_null_roots(weft__pass *pass) {
    const weft__code *code = weft__pass_code(pass);
    for (weft__ref ref = 1; ref < code->count; ref++)
        if (may_be_null(code, &code->instrs[ref])) return weft__rewrite(pass, visit, NULL);
    return false;
}
