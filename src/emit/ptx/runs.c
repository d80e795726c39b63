// Finds the accesses to neighbouring elements that can be one wide access, which ptxas does not do by itself.
//
// A run of loads happens where its first does, and a run of stores where its last does. So from each access we look
// ahead only until one that it must not change places with, or any barrier, fence, atomic or call.
#include "emit/ptx/emitter.h"

enum {
    LOOK_AHEAD = 400, // instructions, which keeps the time linear
    REACH = 3,        // elements on either side of an access that can share a run with it
};

static bool may_alias(const weft__unit *unit, uint32_t a, uint32_t b) {
    const weft__memory *x = &unit->memories.items[a], *y = &unit->memories.items[b];
    return a == b || (x->space == SPACE_BUFFER && y->space == SPACE_BUFFER && !x->unchanging && !y->unchanging);
}

// Equal constants are not always one value.
static bool same_value(const weft__code *code, weft__ref a, weft__ref b) {
    return a == b || (weft__is_const(code, a) && weft__is_const_of(code, b, code->instrs[a].immediate));
}

// Whether two accesses differ only in their immediates and in the meaning of their bits.
static bool alike(const weft__code *code, const weft__instr *a, const weft__instr *b) {
    uint32_t size = weft__type_bytes(a->access);
    bool same_element = a->access == b->access || (size >= 4 && size == weft__type_bytes(b->access));
    return a->op == b->op && same_element && a->link == b->link &&
           weft__touched_memory(code, a) == weft__touched_memory(code, b) &&
           same_value(code, a->args[ACCESS_INDEX], b->args[ACCESS_INDEX]) &&
           same_value(code, a->args[ACCESS_GUARD], b->args[ACCESS_GUARD]);
}

static bool is_plain_access(const weft__instr *instr) {
    return (instr->op == OP_LOAD || instr->op == OP_STORE) && !(instr->flags & FLAG_VOLATILE);
}

// Fills `neighbours` with the accesses that could join `leader`, which is in the middle, in the order of addresses.
static void find_neighbours(const weft__ptx_emitter *e, weft__ref leader, weft__ref neighbours[2 * REACH + 1]) {
    const weft__code *code = e->code;
    const weft__instr *first = &code->instrs[leader];
    int64_t size = weft__type_bytes(first->access);
    neighbours[REACH] = leader;

    for (weft__ref ref = leader + 1; ref < code->count && ref - leader <= LOOK_AHEAD; ref++) {
        const weft__instr *instr = &code->instrs[ref];
        if (instr->op == OP_NOP || weft__op_is(instr->op, IS_PURE | IS_LIBRARY)) continue;
        if (!is_plain_access(instr)) return;
        if (!alike(code, first, instr)) {
            bool writes = first->op == OP_STORE || instr->op == OP_STORE;
            if (writes && may_alias(e->unit, weft__touched_memory(code, first), weft__touched_memory(code, instr)))
                return;
            continue;
        }

        int64_t distance = (int64_t)(instr->immediate - first->immediate);
        if (distance % size) return;
        if (distance / size < -REACH || distance / size > REACH) continue;
        weft__ref *place = &neighbours[REACH + distance / size];
        if (!*place && !e->merged[ref])
            *place = ref;
        else if (first->op == OP_STORE)
            return;
    }
}

// Three loads of four also make a run. The gap shares an aligned 16 bytes with bytes that are in range, and all memory
// is allocated in such units, so reading it is harmless.
static bool is_run(const weft__code *code, const weft__ref *members, uint32_t count) {
    const weft__instr *lowest = &code->instrs[members[0]];
    if (!members[0] || lowest->alignment < count * weft__type_bytes(lowest->access)) return false;
    uint32_t present = 0;
    for (uint32_t i = 0; i < count; i++) present += members[i] != 0;
    return present == count || (present == 3 && lowest->op == OP_LOAD);
}

static void add_run(weft__ptx_emitter *e, weft__ref leader, const weft__ref *members, uint32_t count) {
    weft__ptx_run *run = WEFT__NEW(&e->arena, weft__ptx_run, 1);
    if (!run) return;
    run->count = count;
    weft__ref place = leader;
    for (uint32_t i = 0; i < count; i++) {
        run->members[i] = members[i];
        if (members[i]) e->merged[members[i]] = true;
        if (e->code->instrs[leader].op == OP_STORE && members[i] > place) place = members[i];
    }
    e->runs[place] = run;
}

static void try_run(weft__ptx_emitter *e, weft__ref leader) {
    weft__ref neighbours[2 * REACH + 1] = {0};
    find_neighbours(e, leader, neighbours);
    for (uint32_t count = 4; count >= 2; count /= 2) {
        for (uint32_t start = REACH + 1 - count; start <= REACH; start++) {
            if (!is_run(e->code, &neighbours[start], count)) continue;
            add_run(e, leader, &neighbours[start], count);
            return;
        }
    }
}

void weft__ptx_find_runs(weft__ptx_emitter *e) {
    for (weft__ref ref = 1; ref < e->code->count; ref++)
        if (is_plain_access(&e->code->instrs[ref]) && !e->merged[ref]) try_run(e, ref);
}
