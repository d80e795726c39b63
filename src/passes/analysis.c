#include "passes/analysis.h"

bool weft__is_statement(const weft__instr *instr) {
    return instr->op != OP_NOP && instr->op != OP_PARAM && instr->op != OP_RESULT && instr->op != OP_CONST &&
           instr->op != OP_ROOT;
}

weft__ref weft__next_statement(const weft__code *code, weft__ref ref) {
    while (++ref < code->count)
        if (weft__is_statement(&code->instrs[ref])) return ref;
    return 0;
}

weft__ref weft__previous_statement(const weft__code *code, weft__ref ref) {
    while (ref && --ref)
        if (weft__is_statement(&code->instrs[ref])) return ref;
    return 0;
}

bool weft__contains(const weft__code *code, weft__op op) {
    for (weft__ref ref = 1; ref < code->count; ref++)
        if (code->instrs[ref].op == op) return true;
    return false;
}

bool weft__threads_cooperate(const weft__unit *unit) {
    for (uint32_t memory = 1; memory < unit->memories.count; memory++)
        if (unit->memories.items[memory].space == SPACE_SHARED) return true;
    for (uint32_t function = 1; function < unit->functions.count; function++) {
        const weft__code *code = &unit->functions.items[function].code;
        for (weft__ref ref = 1; ref < code->count; ref++)
            if (weft__op_is(code->instrs[ref].op, IS_CONVERGENT) || code->instrs[ref].op == OP_LANE_ID) return true;
    }
    return false;
}

uint32_t weft__cost(const weft__instr *instr) {
    if (instr->op == OP_CALL) return 8 + instr->arg_count;
    if (weft__op_is(instr->op, IS_LIBRARY)) return 30;
    if (weft__op_is(instr->op, IS_COSTLY | IS_ACCESS)) return 4;
    if (weft__op_is(instr->op, IS_TERMINATOR)) return instr->arg_count;
    return weft__is_statement(instr) && instr->op != OP_ELSE && instr->op != OP_END && instr->op != OP_BITCAST;
}

uint64_t *weft__running_costs(const weft__code *code, weft__arena *arena) {
    uint64_t *costs = WEFT__NEW(arena, uint64_t, code->count + 1);
    for (weft__ref ref = 0; costs && ref < code->count; ref++)
        costs[ref + 1] = costs[ref] + weft__cost(&code->instrs[ref]);
    return costs;
}

uint64_t weft__total_cost(const weft__code *code) {
    uint64_t total = 0;
    for (weft__ref ref = 1; ref < code->count; ref++) total += weft__cost(&code->instrs[ref]);
    return total;
}

weft__ref weft__loop_repeat(const weft__code *code, weft__ref loop) {
    weft__ref last = weft__previous_statement(code, code->instrs[loop].link);
    return code->instrs[last].op == OP_REPEAT ? last : 0;
}

bool weft__is_loop_test(const weft__code *code, weft__ref loop, weft__ref ref, bool *stays_when) {
    const weft__instr *test = &code->instrs[ref];
    if (test->op != OP_IF) return false;
    const weft__instr *if_true = &code->instrs[weft__next_statement(code, ref)];
    const weft__instr *if_false = &code->instrs[weft__next_statement(code, (weft__ref)test->immediate)];
    if (if_true->op != OP_EXIT || if_false->op != OP_EXIT) return false;
    *stays_when = if_true->link == ref;
    return *stays_when ? if_false->link <= loop : if_false->link == ref && if_true->link <= loop;
}

weft__ref *weft__exit_chains(const weft__code *code, weft__arena *arena) {
    weft__ref *next = WEFT__NEW(arena, weft__ref, code->count);
    for (weft__ref ref = code->count; next && --ref;) {
        if (code->instrs[ref].op != OP_EXIT) continue;
        next[ref] = next[code->instrs[ref].link];
        next[code->instrs[ref].link] = ref;
    }
    return next;
}

weft__ref *weft__parents(const weft__code *code, weft__arena *arena) {
    weft__ref *parents = WEFT__NEW(arena, weft__ref, code->count), open = 0;
    for (weft__ref ref = 1; parents && ref < code->count; ref++) {
        parents[ref] = open;
        if (weft__op_is(code->instrs[ref].op, IS_OPENER)) open = ref;
        if (code->instrs[ref].op == OP_END) open = parents[open];
    }
    return parents;
}
