// Gives divisions and shifts right args that any hardware accepts. Dividing by 1 instead gives just what the IR
// defines for a zero divisor and for MIN / -1: the dividend, and no remainder.
#include "passes/rewrite.h"

static weft__ref safe_divisor(weft__writer *w, bool is_signed, weft__ref x, weft__ref y) {
    weft__type type = weft__type_of(w, y);
    if (!is_signed) return weft__write_with(w, OP_UMAX, y, 1);
    weft__ref unsafe = weft__write_with(w, OP_EQ, y, 0), by_minus_one = weft__write_with(w, OP_EQ, y, UINT64_MAX);
    if (!weft__is_const_of(&w->code, by_minus_one, 0)) {
        weft__ref is_lowest = weft__write_with(w, OP_EQ, x, (weft__type_mask(type) >> 1) + 1);
        unsafe = weft__write2(w, OP_OR, unsafe, weft__write2(w, OP_AND, by_minus_one, is_lowest));
    }
    return weft__write3(w, OP_SELECT, unsafe, weft__write_const(w, type, 1), y);
}

static weft__ref visit(weft__rewriter *r, weft__ref ref) {
    weft__instr instr = r->old.instrs[ref];
    bool shifts = instr.op == OP_SHL || instr.op == OP_SHR || instr.op == OP_USHR;
    bool is_signed = instr.op == OP_DIV || instr.op == OP_REM,
         divides = is_signed || instr.op == OP_UDIV || instr.op == OP_UREM;
    weft__ref *args = (shifts || divides) && weft__is_integer(instr.type) ? weft__mapped_args(r, ref) : NULL;
    if (!args) return 0;
    args[1] = shifts ? weft__write_with(r->w, OP_AND, args[1], 8 * weft__type_bytes(instr.type) - 1)
                     : safe_divisor(r->w, is_signed, args[0], args[1]);
    instr.args = args;
    instr.flags |= FLAG_DEFINED;
    return weft__replace(r, ref, weft__write(r->w, instr));
}

bool weft__lower_integers(weft__pass *pass) {
    return pass->target->defined_integers && weft__rewrite(pass, visit, NULL);
}
