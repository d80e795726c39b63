// Under fast math, dividing by a constant becomes multiplying by its reciprocal, and the ops that the target can
// approximate are marked for it.
#include "passes/rewrite.h"

static bool has_approximation(weft__op op) {
    return op == OP_DIV || op == OP_SQRT || op == OP_RSQRT || op == OP_EXP2 || op == OP_LOG2 || op == OP_SIN ||
           op == OP_COS;
}

// Zeros and subnormals have no finite reciprocal, and the largest numbers have an imprecise one.
static bool is_moderate(const weft__instr *constant) {
    uint64_t exponent =
        constant->type == TYPE_F32 ? constant->immediate >> 23 & 0xFF : constant->immediate >> 52 & 0x7FF;
    return exponent > 0 && exponent < (constant->type == TYPE_F32 ? 0xFDU : 0x7FDU);
}

static weft__ref visit(weft__rewriter *r, weft__ref ref) {
    weft__instr instr = r->old.instrs[ref];
    if (!has_approximation(instr.op) || !weft__is_float(instr.type)) return 0;
    instr.args = weft__mapped_args(r, ref);
    if (!instr.args) return 0;
    if (instr.op == OP_DIV && weft__is_const(&r->w->code, instr.args[1]) &&
        is_moderate(weft__written(r->w, instr.args[1]))) {
        weft__ref reciprocal = weft__write2(r->w, OP_DIV, weft__write_real(r->w, instr.type, 1), instr.args[1]);
        return weft__replace(r, ref, weft__write2(r->w, OP_MUL, instr.args[0], reciprocal));
    }
    if (!r->pass->target->approximations || instr.type != TYPE_F32) return 0;
    instr.flags |= FLAG_APPROXIMATE;
    return weft__replace(r, ref, weft__write(r->w, instr));
}

bool weft__lower_fast_math(weft__pass *pass) { return pass->options->fast_math && weft__rewrite(pass, visit, NULL); }
