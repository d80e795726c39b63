// Makes every access name one memory. Where a root is chosen as the kernel runs, the access is written once for each
// memory that it may be, guarded by its being that one.
//
// Which those are is found by unification over the whole unit: values that flow into each other form a class, and a
// class may be any ROOT that flows into it. All locals' contents count as one value.
#include "passes/analysis.h"
#include "passes/rewrite.h"

#include <stdlib.h>

enum { DEEPEST_SELECT = 6 };

typedef struct candidate {
    uint32_t node, memory;
} candidate;

typedef struct resolver {
    weft__arena *arena;
    uint32_t *first_nodes; // by function: a value's node is this plus its ref. Node 0 is the locals' contents
    uint32_t *leaders;     // by node
    WEFT__LIST(candidate) candidates; // in the end sorted, with leaders for nodes
    uint32_t *first_candidates;       // by leader; 1 more than the index, or 0
} resolver;

static uint32_t leader_of(resolver *s, uint32_t node) {
    while (s->leaders[node] != node) node = s->leaders[node] = s->leaders[s->leaders[node]];
    return node;
}

// The value `from`, of the function whose nodes start at `base`, can end up in `node`.
static void flow(resolver *s, const weft__code *code, uint32_t base, weft__ref from, uint32_t node) {
    const weft__instr *value = &code->instrs[from];
    if (value->op == OP_ROOT)
        (void)WEFT__PUSH(s->arena, s->candidates, (candidate){node, value->link});
    else if (value->type == TYPE_I32 && value->op != OP_CONST)
        s->leaders[leader_of(s, base + from)] = leader_of(s, node);
}

static void flow_args(resolver *s, const weft__code *code, uint32_t base, const weft__instr *instr,
                      uint32_t first_node) {
    for (uint32_t i = 0; i < instr->arg_count; i++) flow(s, code, base, instr->args[i], first_node + i);
}

static void flow_results(resolver *s, const weft__unit *unit, uint32_t callee, uint32_t first_node) {
    const weft__code *code = &unit->functions.items[callee].code;
    const weft__instr *last = &code->instrs[weft__previous_statement(code, code->count)];
    if (last->op == OP_RETURN) flow_args(s, code, s->first_nodes[callee], last, first_node);
}

static void find_flows(resolver *s, const weft__unit *unit, uint32_t function) {
    const weft__code *code = &unit->functions.items[function].code;
    uint32_t base = s->first_nodes[function];
    for (weft__ref ref = 1; ref < code->count; ref++) {
        const weft__instr *instr = &code->instrs[ref];
        switch (instr->op) {
        case OP_SELECT:
            flow(s, code, base, instr->args[1], base + ref);
            flow(s, code, base, instr->args[2], base + ref);
            break;
        case OP_LOOP: flow_args(s, code, base, instr, base + ref + 1); break;
        case OP_REPEAT: flow_args(s, code, base, instr, base + instr->link + 1); break;
        case OP_EXIT: flow_args(s, code, base, instr, base + code->instrs[instr->link].link + 1); break;
        case OP_CALL:
            flow_args(s, code, base, instr, s->first_nodes[instr->link] + 1);
            flow_results(s, unit, instr->link, base + ref + 1);
            break;
        case OP_LOAD: flow(s, code, base, ref, 0); break;
        case OP_STORE: flow(s, code, base, instr->args[ACCESS_VALUE], 0); break;
        default: break;
        }
    }
}

static int compare_candidates(const void *left, const void *right) {
    const candidate *a = left, *b = right;
    return a->node != b->node ? (a->node > b->node) - (a->node < b->node)
                              : (a->memory > b->memory) - (a->memory < b->memory);
}

static bool find_candidates(resolver *s, const weft__unit *unit) {
    uint32_t node_count = 1;
    s->first_nodes = WEFT__NEW(s->arena, uint32_t, unit->functions.count);
    for (uint32_t i = 1; s->first_nodes && i < unit->functions.count; i++) {
        s->first_nodes[i] = node_count;
        node_count += unit->functions.items[i].code.count;
    }
    s->leaders = WEFT__NEW(s->arena, uint32_t, node_count);
    s->first_candidates = WEFT__NEW(s->arena, uint32_t, node_count);
    if (s->arena->failed) return false;
    for (uint32_t node = 0; node < node_count; node++) s->leaders[node] = node;
    for (uint32_t i = 1; i < unit->functions.count; i++) find_flows(s, unit, i);

    candidate *all = s->candidates.items;
    uint32_t distinct = 0;
    for (uint32_t i = 0; i < s->candidates.count; i++) all[i].node = leader_of(s, all[i].node);
    if (all) qsort(all, s->candidates.count, sizeof *all, compare_candidates);
    for (uint32_t i = 0; i < s->candidates.count; i++) {
        if (distinct && compare_candidates(&all[i], &all[distinct - 1]) == 0) continue;
        all[distinct++] = all[i];
        if (!s->first_candidates[all[i].node]) s->first_candidates[all[i].node] = distinct;
    }
    s->candidates.count = distinct;
    return !s->arena->failed;
}

// Whether an old root is `memory`. Looking through selects turns an array's own check back into a plain guard.
static weft__ref root_is(weft__rewriter *r, weft__ref root, uint32_t memory, int depth) {
    const weft__instr *instr = &r->old.instrs[root];
    if (weft__op_is(instr->op, IS_LITERAL)) return weft__write_const(r->w, TYPE_BOOL, instr->link == memory);
    if (instr->op != OP_SELECT || !depth)
        return weft__write2(r->w, OP_EQ, weft__mapped(r, root), weft__write_root(r->w, memory));
    weft__ref if_true = root_is(r, instr->args[1], memory, depth - 1),
              if_false = root_is(r, instr->args[2], memory, depth - 1);
    return weft__write3(r->w, OP_SELECT, weft__mapped(r, instr->args[0]), if_true, if_false);
}

// Writes the old instruction as it would be for one memory, and yields its value there.
static weft__ref write_for(weft__rewriter *r, weft__ref ref, uint32_t memory, weft__ref chosen) {
    weft__instr instr = r->old.instrs[ref];
    weft__ref args[4];
    for (uint32_t i = 0; i < instr.arg_count; i++)
        args[i] = i == ACCESS_ROOT ? weft__write_root(r->w, memory) : weft__mapped(r, instr.args[i]);
    if (weft__op_is(instr.op, IS_ACCESS)) {
        weft__ref guard = instr.args[ACCESS_GUARD];
        if (r->old.instrs[guard].op == OP_IN_ROOT && r->old.instrs[guard].args[0] == instr.args[ACCESS_ROOT])
            args[ACCESS_GUARD] = write_for(r, guard, memory, chosen);
        args[ACCESS_GUARD] = weft__write2(r->w, OP_AND, args[ACCESS_GUARD], chosen);
    }
    instr.args = args;
    return weft__write(r->w, instr);
}

static bool needs_resolving(const weft__code *code, const weft__instr *instr) {
    bool has_root = weft__op_is(instr->op, IS_ACCESS) || instr->op == OP_IN_ROOT || instr->op == OP_EXTENT;
    return has_root && !weft__known_root(code, instr->args[ACCESS_ROOT]);
}

static weft__ref visit(weft__rewriter *r, weft__ref ref) {
    resolver *s = r->state;
    const weft__instr *instr = &r->old.instrs[ref];
    if (!needs_resolving(&r->old, instr)) return 0;
    weft__ref root = instr->args[ACCESS_ROOT], value = instr->type ? weft__write_const(r->w, instr->type, 0) : 0;
    uint32_t node = leader_of(s, s->first_nodes[r->pass->function] + root), first = s->first_candidates[node];
    for (uint32_t i = first; first && i <= s->candidates.count && s->candidates.items[i - 1].node == node; i++) {
        uint32_t memory = s->candidates.items[i - 1].memory;
        if (weft__op_is(instr->op, IS_EFFECT) && r->pass->unit->memories.items[memory].space == SPACE_CONSTANT)
            continue;
        weft__ref chosen = root_is(r, root, memory, DEEPEST_SELECT), there = write_for(r, ref, memory, chosen);
        // An access that is not chosen yields zero by itself.
        bool alone = weft__op_is(instr->op, IS_ACCESS) && weft__is_const_of(&r->w->code, value, 0);
        if (instr->type) value = alone ? there : weft__write3(r->w, OP_SELECT, chosen, there, value);
    }
    return weft__replace(r, ref, value);
}

static bool has_unresolved(const weft__code *code) {
    for (weft__ref ref = 1; ref < code->count; ref++)
        if (needs_resolving(code, &code->instrs[ref])) return true;
    return false;
}

bool weft__lower_roots(weft__pass *pass) {
    resolver s = {.arena = &pass->scratch};
    bool progress = false;
    for (pass->function = 1; pass->function < pass->unit->functions.count && !pass->error; pass->function++) {
        if (!has_unresolved(weft__pass_code(pass))) continue;
        if (!s.leaders && !find_candidates(&s, pass->unit)) return false;
        progress |= weft__rewrite(pass, visit, &s);
    }
    return progress;
}
