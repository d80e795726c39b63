// Gives a function that stays a call one copy for each set of roots that it is passed, so that its accesses need not
// choose between memories as it runs. The roots are still passed, which tells the caller that its locals escape.
// A pointer to the start of its root stays that too, so that the indices from it need not be 64 bits.
#include "base/map.h"
#include "passes/rewrite.h"

enum { COPYING_BUDGET = 50000 }; // instructions

#define NO_OFFSET UINT32_MAX

// `key` is the callee, and then the root, NO_OFFSET or 0 for each of its params.
static uint32_t make_copy(weft__pass *pass, const uint32_t *key) {
    weft__rewriter r;
    weft__writer w;
    pass->function = key[0];
    uint32_t copy = weft__unit_add_function(pass->unit, pass->unit->functions.items[key[0]]);
    if (!copy) weft__fail_memory(&pass->error);
    if (!copy || !weft__rewrite_begin(&r, &w, pass, NULL, NULL)) return 0;
    for (weft__ref param = 1; param <= pass->unit->functions.items[copy].param_count; param++)
        if (key[param])
            r.map[param] =
                key[param] == NO_OFFSET ? weft__write_const(&w, TYPE_I64, 0) : weft__write_root(&w, key[param]);
    weft__copy_range(&r, 1, r.old.count);
    pass->function = copy;
    weft__rewrite_finish(&r);
    return pass->error ? 0 : copy;
}

typedef struct specialiser {
    weft__map copies; // by key
    uint64_t budget;
} specialiser;

static uint32_t choose_callee(specialiser *s, weft__pass *pass, const weft__code *code, const weft__instr *call) {
    uint32_t *key = WEFT__NEW(&pass->scratch, uint32_t, 1 + call->arg_count), any_root = 0;
    if (!key) return call->link;
    key[0] = call->link;
    for (uint32_t i = 0; i < call->arg_count; i++) any_root |= key[1 + i] = weft__known_root(code, call->args[i]);
    for (uint32_t i = 1; i < call->arg_count; i++)
        if (weft__known_root(code, call->args[i - 1]) && code->instrs[call->args[i]].type == TYPE_I64 &&
            weft__is_const_of(code, call->args[i], 0))
            key[1 + i] = NO_OFFSET;
    if (!any_root || pass->unit->functions.items[call->link].external) return call->link;

    size_t key_size = (1 + call->arg_count) * sizeof *key;
    const uint32_t *known = weft__map_get(&s->copies, key, key_size);
    uint32_t size = pass->unit->functions.items[call->link].code.count;
    if (known || size > s->budget) return known ? *known : call->link;
    s->budget -= size;
    uint32_t copy = make_copy(pass, key);
    void **slot = copy ? weft__map_slot(&s->copies, &pass->scratch, key, key_size) : NULL;
    if (!slot) return call->link;
    *slot = weft__arena_copy(&pass->scratch, &copy, sizeof copy);
    return copy;
}

bool weft__opt_specialise(weft__pass *pass) {
    specialiser s = {.budget = COPYING_BUDGET};
    uint32_t original_count = pass->unit->functions.count;
    for (uint32_t function = 1; function < original_count; function++)
        s.budget += pass->unit->functions.items[function].code.count;
    // Callees come first, so they are done before they are copied; the copies then join the end of the list.
    for (uint32_t function = 1; function < pass->unit->functions.count; function++) {
        weft__code code = pass->unit->functions.items[function].code;
        for (weft__ref ref = 1; ref < code.count && !pass->error && !pass->scratch.failed; ref++)
            if (code.instrs[ref].op == OP_CALL)
                code.instrs[ref].link = choose_callee(&s, pass, &code, &code.instrs[ref]);
    }
    return pass->unit->functions.count > original_count;
}
