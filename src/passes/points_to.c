// Unification over the whole unit: values that flow into each other form a class, and a class may be any root that
// flows into it. All that is stored in memory counts as one value.
#include "passes/points_to.h"

#include "passes/analysis.h"

#include <stdlib.h>

// A SLOT_ROOT whose table is itself chosen as the kernel runs.
typedef struct open_slot {
    uint32_t node, table_node;
} open_slot;

struct weft__points_to {
    weft__arena *arena;
    uint32_t *first_nodes;              // by function: a value's node is this plus its ref. Node 0 is memory's contents
    uint32_t *leaders;                  // by node
    WEFT__LIST(weft__pointee) pointees; // in the end sorted, with leaders for nodes
    WEFT__LIST(open_slot) open_slots;
    uint32_t *firsts, *counts; // by leader: its pointees
};

static uint32_t leader_of(weft__points_to *s, uint32_t node) {
    while (s->leaders[node] != node) node = s->leaders[node] = s->leaders[s->leaders[node]];
    return node;
}

// The value `from`, of the function whose nodes start at `base`, can end up in `node`.
static void flow(weft__points_to *s, const weft__code *code, uint32_t base, weft__ref from, uint32_t node) {
    const weft__instr *value = &code->instrs[from];
    if (value->op == OP_ROOT)
        (void)WEFT__PUSH(s->arena, s->pointees, (weft__pointee){value->link, false, node});
    else if (value->type == TYPE_I32 && value->op != OP_CONST)
        s->leaders[leader_of(s, base + from)] = leader_of(s, node);
}

static void flow_args(weft__points_to *s, const weft__code *code, uint32_t base, const weft__instr *instr,
                      uint32_t first_node) {
    for (uint32_t i = 0; i < instr->arg_count; i++) flow(s, code, base, instr->args[i], first_node + i);
}

static void flow_call(weft__points_to *s, const weft__unit *unit, const weft__code *code, uint32_t base,
                      weft__ref call) {
    uint32_t callee = code->instrs[call].link;
    if (unit->functions.items[callee].external) return;
    flow_args(s, code, base, &code->instrs[call], s->first_nodes[callee] + 1);
    uint32_t derivative = unit->functions.items[callee].derivative; // will be given the same
    if (derivative) flow_args(s, code, base, &code->instrs[call], s->first_nodes[derivative] + 1);
    const weft__code *body = &unit->functions.items[callee].code;
    const weft__instr *last = &body->instrs[weft__previous_statement(body, body->count)];
    if (last->op == OP_RETURN) flow_args(s, body, s->first_nodes[callee], last, base + call + 1);
}

static void flow_slot(weft__points_to *s, const weft__code *code, uint32_t base, weft__ref slot) {
    weft__ref table = code->instrs[slot].args[0];
    if (weft__known_root(code, table))
        (void)WEFT__PUSH(s->arena, s->pointees, (weft__pointee){weft__known_root(code, table), true, base + slot});
    else
        (void)WEFT__PUSH(s->arena, s->open_slots, (open_slot){base + slot, base + table});
}

static void find_flows(weft__points_to *s, const weft__unit *unit, uint32_t function) {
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
        case OP_CALL: flow_call(s, unit, code, base, ref); break;
        case OP_SLOT_ROOT: flow_slot(s, code, base, ref); break;
        case OP_LOAD: flow(s, code, base, ref, 0); break;
        case OP_STORE: flow(s, code, base, instr->args[ACCESS_VALUE], 0); break;
        default: break;
        }
    }
}

static int compare_pointees(const void *left, const void *right) {
    const weft__pointee *a = left, *b = right;
    if (a->node != b->node) return a->node < b->node ? -1 : 1;
    return a->memory != b->memory ? (a->memory < b->memory ? -1 : 1) : a->through_slot - b->through_slot;
}

static void group_by_class(weft__points_to *s) {
    weft__pointee *all = s->pointees.items;
    uint32_t distinct = 0;
    for (uint32_t i = 0; i < s->pointees.count; i++) {
        all[i].node = leader_of(s, all[i].node);
        s->counts[all[i].node] = 0;
    }
    if (all) qsort(all, s->pointees.count, sizeof *all, compare_pointees);
    for (uint32_t i = 0; i < s->pointees.count; i++) {
        if (distinct && compare_pointees(&all[i], &all[distinct - 1]) == 0) continue;
        if (!s->counts[all[i].node]++) s->firsts[all[i].node] = distinct;
        all[distinct++] = all[i];
    }
    s->pointees.count = distinct;
}

static void close_slots(weft__points_to *s, const weft__unit *unit) {
    for (uint32_t i = 0; i < s->open_slots.count; i++) {
        uint32_t table = leader_of(s, s->open_slots.items[i].table_node);
        for (uint32_t k = 0; k < s->counts[table]; k++) {
            weft__pointee pointee = s->pointees.items[s->firsts[table] + k];
            if (!pointee.through_slot && unit->memories.items[pointee.memory].space == SPACE_BUFFER)
                (void)WEFT__PUSH(s->arena, s->pointees,
                                 (weft__pointee){pointee.memory, true, s->open_slots.items[i].node});
        }
    }
    group_by_class(s);
}

weft__points_to *weft__find_points_to(const weft__unit *unit, weft__arena *arena) {
    weft__points_to *s = WEFT__NEW(arena, weft__points_to, 1);
    if (!s) return NULL;
    uint32_t node_count = 1;
    *s = (weft__points_to){.arena = arena, .first_nodes = WEFT__NEW(arena, uint32_t, unit->functions.count)};
    if (!s->first_nodes) return NULL;
    for (uint32_t i = 1; i < unit->functions.count; i++) {
        s->first_nodes[i] = node_count;
        node_count += unit->functions.items[i].code.count;
    }
    s->leaders = WEFT__NEW(arena, uint32_t, node_count);
    s->firsts = WEFT__NEW(arena, uint32_t, node_count);
    s->counts = WEFT__NEW(arena, uint32_t, node_count);
    if (arena->failed) return NULL;
    for (uint32_t node = 0; node < node_count; node++) s->leaders[node] = node;
    for (uint32_t i = 1; i < unit->functions.count; i++) find_flows(s, unit, i);
    group_by_class(s);
    if (s->open_slots.count) close_slots(s, unit);
    return arena->failed ? NULL : s;
}

const weft__pointee *weft__pointees(weft__points_to *s, uint32_t function, weft__ref root, uint32_t *count) {
    uint32_t node = leader_of(s, s->first_nodes[function] + root);
    *count = s->counts[node];
    return *count ? &s->pointees.items[s->firsts[node]] : NULL;
}
