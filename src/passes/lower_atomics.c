// An atomic on floats becomes a loop of compare-exchanges, unless the target has it. One on a local, which a pointer
// may turn out to reach, needs no atomicity at all.
#include "passes/rewrite.h"

#include <string.h>

typedef struct atomic {
    weft__instr instr;
    weft__ref args[5];
} atomic;

// Another access to the same place.
static weft__ref write_access(weft__writer *w, const atomic *a, weft__op op, weft__type type, weft__ref guard,
                              weft__ref value, weft__ref expected) {
    weft__instr instr = a->instr;
    instr.op = op;
    instr.access = type;
    instr.type = op == OP_STORE ? TYPE_VOID : weft__loaded_type(type);
    instr.args = (weft__ref[]){a->args[ACCESS_ROOT], a->args[ACCESS_INDEX], guard, value, expected};
    instr.arg_count = (uint32_t)weft__op_info_of(op)->arity;
    return weft__write(w, instr);
}

static weft__ref write_update(weft__writer *w, const atomic *a, weft__ref old) {
    weft__ref value = a->args[ACCESS_VALUE];
    if (a->instr.op == OP_EXCHANGE) return value;
    if (a->instr.op == OP_COMPARE_EXCHANGE)
        return weft__write3(w, OP_SELECT, weft__write2(w, OP_EQ, old, a->args[ACCESS_EXPECTED]), value, old);
    return weft__write2(w, weft__atomic_arithmetic(a->instr.op), old, value);
}

static weft__ref write_plainly(weft__writer *w, const atomic *a) {
    weft__ref guard = a->args[ACCESS_GUARD], old = write_access(w, a, OP_LOAD, a->instr.access, guard, 0, 0);
    write_access(w, a, OP_STORE, a->instr.access, guard, write_update(w, a, old), 0);
    return old;
}

static weft__ref write_loop(weft__writer *w, atomic *a) {
    uint8_t bits = a->instr.type == TYPE_F32 ? TYPE_I32 : TYPE_I64;
    a->instr.flags = FLAG_VOLATILE;
    weft__ref first = write_access(w, a, OP_LOAD, bits, a->args[ACCESS_GUARD], 0, 0), seen;
    a->instr.flags = 0;
    weft__label loop = weft__open_loop(w, &first, 1, &seen);
    weft__ref wanted = weft__write_conversion(
        w, OP_BITCAST, bits, write_update(w, a, weft__write_conversion(w, OP_BITCAST, a->instr.type, seen)));

    // Most tries at a minimum or a maximum change nothing, and so need not write.
    weft__ref writes = weft__write2(w, OP_AND, a->args[ACCESS_GUARD], weft__write2(w, OP_NE, wanted, seen));
    weft__ref found = write_access(w, a, OP_COMPARE_EXCHANGE, bits, writes, wanted, seen);
    weft__ref lost_race = weft__write2(w, OP_AND, writes, weft__write2(w, OP_NE, found, seen));
    weft__open_if(w, weft__write1(w, OP_NOT, lost_race), 0);
    weft__write_exit(w, loop, &seen, 1);
    weft__close(w, NULL, 0, NULL);
    weft__write_repeat(w, &found, 1);
    weft__close(w, &bits, 1, &seen);
    return weft__write_conversion(w, OP_BITCAST, a->instr.type, seen);
}

static bool is_on(weft__space space, const weft__pass *pass, const weft__code *code, const weft__instr *instr) {
    return pass->unit->memories.items[weft__touched_memory(code, instr)].space == space;
}

static bool needs_lowering(const weft__pass *pass, const weft__code *code, const weft__instr *instr) {
    if (!weft__op_is(instr->op, IS_ATOMIC)) return false;
    bool adds =
        pass->target->float_add && !(pass->target->shared_float_loops && is_on(SPACE_SHARED, pass, code, instr));
    return is_on(SPACE_LOCAL, pass, code, instr) ||
           (weft__is_float(instr->type) && !(instr->op == OP_ATOMIC_ADD && adds));
}

static weft__ref visit(weft__rewriter *r, weft__ref ref) {
    atomic a = {.instr = r->old.instrs[ref]};
    const weft__ref *args = needs_lowering(r->pass, &r->old, &a.instr) ? weft__mapped_args(r, ref) : NULL;
    if (!args) return 0;
    memcpy(a.args, args, a.instr.arg_count * sizeof *args);
    return weft__replace(
        r, ref, is_on(SPACE_LOCAL, r->pass, &r->old, &a.instr) ? write_plainly(r->w, &a) : write_loop(r->w, &a));
}

bool weft__lower_atomics(weft__pass *pass) {
    const weft__code *code = weft__pass_code(pass);
    for (weft__ref ref = 1; ref < code->count; ref++)
        if (needs_lowering(pass, code, &code->instrs[ref])) return weft__rewrite(pass, visit, NULL);
    return false;
}
