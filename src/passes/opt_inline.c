// Callees are finished before their callers, so their sizes are known, and a chain of calls that doubles at each level
// stops growing at the first function that is too large.
#include "passes/analysis.h"
#include "passes/rewrite.h"

enum {
    AS_CHEAP_AS_A_CALL = 12,
    LARGEST_COPIED_CALLEE = 500,
    LARGEST_GROWTH = 4000, // of one caller, by callees that are called from elsewhere too
};

static bool should_inline(weft__pass *pass, uint32_t function) {
    const weft__function *callee = &pass->unit->functions.items[function];
    if (callee->noinline || callee->external || callee->derivative) return false;
    if (!pass->function_costs[function]) pass->function_costs[function] = weft__total_cost(&callee->code) + 1;
    uint64_t cost = pass->function_costs[function];
    if (cost <= AS_CHEAP_AS_A_CALL) return true;
    if (cost > pass->inline_budget) return false;
    if (pass->call_counts[function] > 1) {
        if (cost > LARGEST_COPIED_CALLEE || pass->inline_growth + cost > LARGEST_GROWTH) return false;
        pass->inline_growth += cost;
    }
    pass->inline_budget -= cost;
    return true;
}

static weft__ref visit(weft__rewriter *r, weft__ref ref) {
    const weft__instr *call = &r->old.instrs[ref];
    if (call->op != OP_CALL || !r->w->reachable || !should_inline(r->pass, call->link)) return 0;
    const weft__function *callee = &r->pass->unit->functions.items[call->link];
    weft__rewriter body = {.pass = r->pass, .w = r->w, .old = callee->code};
    body.map = WEFT__NEW(&r->pass->scratch, weft__ref, callee->code.count);
    if (!body.map) return ref + 1;
    for (uint32_t i = 0; i < call->arg_count; i++) body.map[1 + i] = weft__mapped(r, call->args[i]);

    weft__ref last = weft__previous_statement(&body.old, body.old.count);
    bool returns = body.old.instrs[last].op == OP_RETURN;
    weft__copy_range(&body, 1, returns ? last : body.old.count);
    for (uint32_t i = 0; i < callee->result_count; i++)
        r->map[ref + 1 + i] = returns ? weft__mapped(&body, body.old.instrs[last].args[i])
                                      : weft__write_const(r->w, callee->result_types[i], 0);
    return ref + 1;
}

bool weft__opt_inline(weft__pass *pass) {
    return weft__contains(weft__pass_code(pass), OP_CALL) && weft__rewrite(pass, visit, NULL);
}
