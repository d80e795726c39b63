// On SIMD, an access whose index varies is several ways with branches between them, and LLVM's time grows with the
// square of those in one function. So past a few hundred, each becomes a call to a function that has one.
#include "base/map.h"
#include "passes/rewrite.h"
#include "passes/uniformity.h"

enum { MOST_IN_PLACE = 128 }; // inside loops, and as many outside

// The function for each kind of access.
typedef struct outliner {
    weft__map functions;
    uint32_t *callees; // by ref, for the function in hand
} outliner;

// Its params are the access's args but the root.
static uint32_t add_function(weft__unit *unit, const weft__code *code, weft__instr access) {
    uint8_t types[4], result = access.type;
    uint32_t count = access.arg_count - 1;
    for (uint32_t i = 0; i < count; i++) types[i] = code->instrs[access.args[1 + i]].type;
    uint32_t function = weft__unit_add_function(
        unit, (weft__function){"access", types, &result, count, result != TYPE_VOID, .noinline = true});
    if (!function) return 0;
    weft__writer w;
    weft__writer_begin(&w, unit, types, count);
    access.args = (weft__ref[]){weft__write_root(&w, weft__touched_memory(code, &access)), 1, 2, 3, 4};
    weft__ref value = weft__write(&w, access);
    weft__write_return(&w, &value, result != TYPE_VOID);
    return weft__writer_finish(&w, &unit->functions.items[function].code) ? function : 0;
}

static uint32_t function_for(weft__pass *pass, outliner *o, const weft__code *code, const weft__instr *access) {
    uint64_t key[] = {access->op,
                      access->access,
                      access->flags,
                      access->alignment,
                      access->link,
                      access->immediate,
                      weft__touched_memory(code, access),
                      code->instrs[access->args[ACCESS_INDEX]].type};
    void **slot = weft__map_slot(&o->functions, &pass->scratch, key, sizeof key);
    if (slot && !*slot) {
        uint32_t function = add_function(pass->unit, code, *access);
        if (function) *slot = weft__arena_copy(&pass->scratch, &function, sizeof function);
    }
    if (slot && *slot) return *(const uint32_t *)*slot;
    weft__fail_memory(&pass->error);
    return 0;
}

// Yields whether any access is to be a call.
static bool choose_accesses(weft__pass *pass, outliner *o) {
    weft__code code = *weft__pass_code(pass);
    weft__uniformity uniformity;
    o->callees = WEFT__NEW(&pass->scratch, uint32_t, code.count);
    if (!weft__find_uniformity(pass->unit, &code, &pass->scratch, &uniformity)) return false;
    uint32_t seen[2] = {0};
    weft__ref loop_end = 0;
    for (weft__ref ref = 1; ref < code.count && !pass->error; ref++) {
        const weft__instr *instr = &code.instrs[ref];
        if (instr->op == OP_LOOP && ref > loop_end) loop_end = instr->link;
        if (weft__op_is(instr->op, IS_ACCESS) && uniformity.varying[instr->args[ACCESS_INDEX]] &&
            !(instr->flags & FLAG_SMALL_INDEX && weft__is_const(&code, instr->args[ACCESS_GUARD])) &&
            seen[ref < loop_end]++ >= MOST_IN_PLACE)
            o->callees[ref] = function_for(pass, o, &code, instr);
    }
    return !pass->error && (seen[0] > MOST_IN_PLACE || seen[1] > MOST_IN_PLACE);
}

static weft__ref visit(weft__rewriter *r, weft__ref ref) {
    uint32_t callee = ((const outliner *)r->state)->callees[ref];
    const weft__ref *args = callee ? weft__mapped_args(r, ref) : NULL;
    if (!args) return 0;
    weft__write_call(r->w, callee, args + 1, &r->map[ref]);
    return ref + 1;
}

bool weft__opt_outline(weft__pass *pass) {
    if (pass->target->launch != LAUNCH_ROWS) return false;
    outliner o = {0};
    bool progress = false;
    uint32_t count = pass->unit->functions.count;
    for (pass->function = 1; pass->function < count && !pass->error; pass->function++)
        if (weft__pass_code(pass)->count > MOST_IN_PLACE && choose_accesses(pass, &o))
            progress |= weft__rewrite(pass, visit, &o);
    return progress;
}
