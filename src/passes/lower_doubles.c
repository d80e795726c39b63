// For a target with no 64-bit types: arithmetic on doubles becomes calls to math/soft64.weft, which works on their
// bits. JavaScript needs it wherever a whole number may outgrow 32 bits. What only moves a double is left to
// lower_int64.
#include "ir/eval.h"
#include "kernels/library.h"
#include "passes/rewrite.h"

#include <stdio.h>

static bool computes_doubles(const weft__code *code, const weft__instr *instr) {
    return weft__op_has_evaluator(instr->op) && instr->op != OP_SELECT && instr->op != OP_BITCAST &&
           (instr->type == TYPE_F64 || code->instrs[instr->args[0]].type == TYPE_F64);
}

// Its place in the table of imported functions. FTOF has two.
static weft__op key_of(const weft__instr *instr) {
    return instr->op == OP_FTOF && instr->type == TYPE_F32 ? OP_NARROW : instr->op;
}

static weft__ref widen_arg(weft__writer *w, weft__op op, weft__ref x) {
    weft__type type = weft__type_of(w, x);
    if (type == TYPE_I32) return weft__write_conversion(w, op == OP_ITOF ? OP_SEXT : OP_ZEXT, TYPE_I64, x);
    return type == TYPE_F64 ? weft__write_conversion(w, OP_BITCAST, TYPE_I64, x) : x;
}

static weft__ref saturate(weft__writer *w, bool is_signed, weft__ref x) {
    x = is_signed ? weft__write_with(w, OP_MAX, weft__write_with(w, OP_MIN, x, INT32_MAX), (uint64_t)INT32_MIN)
                  : weft__write_with(w, OP_UMIN, x, UINT32_MAX);
    return weft__write_conversion(w, OP_NARROW, TYPE_I32, x);
}

static weft__ref visit(weft__rewriter *r, weft__ref ref) {
    const weft__instr *instr = &r->old.instrs[ref];
    if (!computes_doubles(&r->old, instr)) return 0;
    weft__ref args[3] = {0}, value = 0;
    for (uint32_t i = 0; i < instr->arg_count; i++)
        args[i] = widen_arg(r->w, instr->op, weft__mapped(r, instr->args[i]));
    weft__write_call(r->w, ((const uint32_t *)r->state)[key_of(instr)], args, &value);
    if (instr->type == TYPE_F64) value = weft__write_conversion(r->w, OP_BITCAST, TYPE_F64, value);
    if (instr->type == TYPE_I32) value = saturate(r->w, instr->op == OP_FTOI, value);
    return weft__replace(r, ref, value);
}

bool weft__lower_doubles(weft__pass *pass) {
    if (!pass->target->no_64_bits) return false;
    uint32_t functions[OP_COUNT] = {0}, count = pass->unit->functions.count;
    bool progress = false;
    for (pass->function = 1; pass->function < count && !pass->error; pass->function++) {
        weft__code code = *weft__pass_code(pass);
        bool any = false;
        for (weft__ref ref = 1; ref < code.count && !pass->error; ref++) {
            if (!computes_doubles(&code, &code.instrs[ref])) continue;
            any = true;
            weft__op key = key_of(&code.instrs[ref]);
            if (functions[key]) continue;
            char name[32];
            snprintf(name, sizeof name, "soft_%s", key == OP_FTOF ? "widen" : weft__op_info_of(key)->text);
            functions[key] = weft__library_import(pass->unit, name, &(weft__library_settings){0}, &pass->error);
        }
        if (any && !pass->error) progress |= weft__rewrite(pass, visit, functions);
    }
    return progress;
}
