// A run of loads happens where its first does, and a run of stores where its last does. So from each access we look
// ahead only until one that it must not change places with, or any barrier, fence, atomic or call.
#include "emit/runs.h"

enum {
    LOOK_AHEAD = 400, // instructions, which keeps the time linear
    REACH = 3,        // elements on either side of an access that can share a run with it
};

typedef struct finder {
    const weft__unit *unit;
    const weft__code *code;
    weft__arena *arena;
    weft__runs found;
} finder;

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
static void find_neighbours(const finder *f, weft__ref leader, weft__ref neighbours[2 * REACH + 1]) {
    const weft__code *code = f->code;
    const weft__instr *first = &code->instrs[leader];
    int64_t size = weft__type_bytes(first->access);
    neighbours[REACH] = leader;

    for (weft__ref ref = leader + 1; ref < code->count && ref - leader <= LOOK_AHEAD; ref++) {
        const weft__instr *instr = &code->instrs[ref];
        if (instr->op == OP_NOP || weft__op_is(instr->op, IS_PURE | IS_LIBRARY)) continue;
        if (!is_plain_access(instr)) return;
        if (!alike(code, first, instr)) {
            bool writes = first->op == OP_STORE || instr->op == OP_STORE;
            if (writes && may_alias(f->unit, weft__touched_memory(code, first), weft__touched_memory(code, instr)))
                return;
            continue;
        }

        int64_t distance = (int64_t)(instr->immediate - first->immediate);
        if (distance % size) return;
        if (distance / size < -REACH || distance / size > REACH) continue;
        weft__ref *place = &neighbours[REACH + distance / size];
        if (!*place && !f->found.merged[ref])
            *place = ref;
        else if (first->op == OP_STORE)
            return;
    }
}

// Three loads of four also make a run, if the gap is sure to be in range. Weft pads other memory to 16 bytes, but a
// buffer may be the user's, and end with any element.
static bool is_run(const finder *f, const weft__ref *members, uint32_t count) {
    const weft__instr *lowest = &f->code->instrs[members[0]];
    uint32_t bytes = members[0] ? count * weft__type_bytes(lowest->access) : 0, present = 0;
    if (!bytes || lowest->alignment < bytes) return false;
    for (uint32_t i = 0; i < count; i++) present += members[i] != 0;
    if (present != 3 || lowest->op != OP_LOAD) return present == count;
    const weft__memory *memory = &f->unit->memories.items[weft__touched_memory(f->code, lowest)];
    return members[3] || memory->space != SPACE_BUFFER || (memory->alignment >= bytes && memory->size % bytes == 0);
}

static void add_run(finder *f, weft__ref leader, const weft__ref *members, uint32_t count) {
    weft__run *run = WEFT__NEW(f->arena, weft__run, 1);
    if (!run) return;
    run->count = count;
    weft__ref place = leader;
    for (uint32_t i = 0; i < count; i++) {
        run->members[i] = members[i];
        if (members[i]) f->found.merged[members[i]] = true;
        if (f->code->instrs[leader].op == OP_STORE && members[i] > place) place = members[i];
    }
    f->found.at[place] = run;
}

static void try_run(finder *f, weft__ref leader) {
    weft__ref neighbours[2 * REACH + 1] = {0};
    find_neighbours(f, leader, neighbours);
    for (uint32_t count = 4; count >= 2; count /= 2) {
        for (uint32_t start = REACH + 1 - count; start <= REACH; start++) {
            if (!is_run(f, &neighbours[start], count)) continue;
            add_run(f, leader, &neighbours[start], count);
            return;
        }
    }
}

weft__runs weft__find_runs(const weft__unit *unit, const weft__code *code, weft__arena *arena) {
    finder f = {unit, code, arena, {WEFT__NEW(arena, bool, code->count), WEFT__NEW(arena, weft__run *, code->count)}};
    for (weft__ref ref = 1; ref < code->count && !arena->failed; ref++)
        if (is_plain_access(&code->instrs[ref]) && !f.found.merged[ref]) try_run(&f, ref);
    return f.found;
}
