// One thread does the work of several, an instruction at a time, so that what they have in common is done once: a
// loop's counter, a row of a matrix, the overlap of two stencils. Threads have no order, so any interleaving is right.
//
// A construct that all copies go through alike is written once, with the values of all. Any other is written for each
// copy in turn.
#include "passes/analysis.h"
#include "passes/tuning/steps.h"
#include "passes/uniformity.h"

typedef struct jammer {
    weft__rewriter r;
    const uint32_t *copies, *scale, *offset;
    uint32_t count, current; // copies are numbered x fastest
    weft__ref **maps;        // by copy
    uint8_t *axes;           // by ref, a bit for each axis along which the value can differ
    bool *apart;             // by opener: the copies may take different ways through it
    WEFT__LIST(weft__ref) values;
    WEFT__LIST(uint8_t) types;
} jammer;

static uint32_t stride_of(const jammer *j, uint32_t axis) {
    return (axis > 0 ? j->copies[0] : 1) * (axis > 1 ? j->copies[1] : 1);
}

static uint32_t place_of(const jammer *j, uint32_t copy, uint32_t axis) {
    return copy / stride_of(j, axis) % j->copies[axis];
}

// The first copy in which the value is the same.
static uint32_t owner_of(const jammer *j, weft__ref ref, uint32_t copy) {
    uint32_t owner = 0;
    for (uint32_t axis = 0; axis < 3; axis++)
        if (j->axes[ref] >> axis & 1) owner += place_of(j, copy, axis) * stride_of(j, axis);
    return owner;
}

static weft__rewriter *as_copy(jammer *j, uint32_t copy) {
    j->current = copy;
    j->r.map = j->maps[copy];
    return &j->r;
}

// Under a race two loads of one place could differ, and a guard must not part from the index that it checked.
static void share(jammer *j, weft__ref ref) {
    for (uint32_t copy = 1; copy < j->count; copy++) j->maps[copy][ref] = j->maps[owner_of(j, ref, copy)][ref];
}

static weft__ref visit(weft__rewriter *r, weft__ref ref) {
    const jammer *j = r->state;
    if (r->old.instrs[ref].op != OP_DISPATCH_ID) return 0;
    uint32_t axis = (uint32_t)r->old.instrs[ref].immediate;
    weft__ref first = weft__write_with(r->w, OP_MUL, weft__write_axis(r->w, OP_DISPATCH_ID, axis), j->scale[axis]);
    return weft__replace(r, ref,
                         weft__write_with(r->w, OP_ADD, first, j->offset[axis] + place_of(j, j->current, axis)));
}

// Lists each distinct copy of the PARAMs or RESULTs after `leader`, with its value in `source` unless that is NULL.
static bool gather(jammer *j, weft__ref leader, const weft__instr *source) {
    weft__arena *arena = &j->r.pass->scratch;
    j->values.count = j->types.count = 0;
    for (uint32_t i = 0, count = weft__follower_count(&j->r.old, leader); i < count; i++) {
        for (uint32_t copy = 0; copy < j->count; copy++) {
            if (owner_of(j, leader + 1 + i, copy) != copy) continue;
            (void)WEFT__PUSH(arena, j->values, source ? weft__mapped(as_copy(j, copy), source->args[i]) : 0);
            (void)WEFT__PUSH(arena, j->types, j->r.old.instrs[leader + 1 + i].type);
        }
    }
    return !arena->failed;
}

static void scatter(jammer *j, weft__ref leader) {
    uint32_t next = 0, count = weft__follower_count(&j->r.old, leader);
    for (weft__ref ref = leader + 1; ref <= leader + count; ref++) {
        for (uint32_t copy = 0; copy < j->count && next < j->values.count; copy++)
            if (owner_of(j, ref, copy) == copy) j->maps[copy][ref] = j->values.items[next++];
        share(j, ref);
    }
}

// Labels are kept in the first copy's map.
static void write_together(jammer *j, weft__ref ref) {
    const weft__instr *instrs = j->r.old.instrs, *instr = &instrs[ref];
    weft__writer *w = j->r.w;
    switch (instr->op) {
    case OP_LOOP:
        if (!gather(j, ref, instr)) return;
        j->maps[0][ref] = weft__open_loop(w, j->values.items, j->values.count, j->values.items);
        scatter(j, ref);
        return;
    case OP_REPEAT:
        if (gather(j, instr->link, instr)) weft__write_repeat(w, j->values.items, j->values.count);
        return;
    case OP_EXIT:
        if (gather(j, instrs[instr->link].link, instr))
            weft__write_exit(w, j->maps[0][instr->link], j->values.items, j->values.count);
        return;
    case OP_END:
        if (!gather(j, ref, NULL)) return;
        weft__close(w, j->types.items, j->types.count, j->values.items);
        scatter(j, ref);
        return;
    default: weft__copy(as_copy(j, 0), ref);
    }
}

// Yields the ref to go on from.
static weft__ref write_statement(jammer *j, weft__ref ref) {
    const weft__instr *instr = &j->r.old.instrs[ref];
    if (!j->apart[ref] &&
        (weft__op_is(instr->op, IS_OPENER | IS_TERMINATOR) || instr->op == OP_ELSE || instr->op == OP_END)) {
        write_together(j, ref);
        return ref + 1;
    }
    weft__ref last = j->apart[ref] ? instr->link : ref;
    bool acts = j->apart[ref] || weft__op_is(instr->op, IS_EFFECT);
    for (uint32_t copy = 0; copy < j->count; copy++)
        if (acts || owner_of(j, ref, copy) == copy) weft__copy_range(as_copy(j, copy), ref, last + 1);
    if (instr->type) share(j, ref);
    for (uint32_t i = j->apart[ref] ? weft__follower_count(&j->r.old, last) : 0; i; i--) share(j, last + i);
    return last + 1;
}

static bool find_axes(jammer *j, weft__pass *pass) {
    const weft__code *code = weft__pass_code(pass);
    j->axes = WEFT__NEW(&pass->scratch, uint8_t, code->count);
    j->apart = WEFT__NEW(&pass->scratch, bool, code->count);
    for (uint32_t axis = 0; axis < 3; axis++) {
        weft__uniformity along;
        if (j->copies[axis] == 1) continue;
        if (!weft__find_uniformity_along(pass->unit, code, axis, &pass->scratch, &along)) return false;
        for (weft__ref ref = 1; ref < code->count; ref++) {
            j->axes[ref] |= (uint8_t)(along.varying[ref] << axis);
            j->apart[ref] |= along.divergent[ref];
        }
    }
    return !pass->scratch.failed;
}

void weft__jam(weft__pass *pass, const uint32_t copies[3], const uint32_t scale[3], const uint32_t offset[3]) {
    jammer j = {.copies = copies, .scale = scale, .offset = offset, .count = copies[0] * copies[1] * copies[2]};
    j.maps = WEFT__NEW(&pass->scratch, weft__ref *, j.count);
    for (uint32_t copy = 0; j.maps && copy < j.count; copy++)
        j.maps[copy] = WEFT__NEW(&pass->scratch, weft__ref, weft__pass_code(pass)->count);
    weft__writer w;
    if (!j.maps || !find_axes(&j, pass) || !weft__rewrite_begin(&j.r, &w, pass, visit, &j)) return;
    for (weft__ref ref = 1; ref < j.r.old.count && !w.failed && !pass->scratch.failed;) {
        w.position = j.r.old.instrs[ref].position;
        ref = weft__is_statement(&j.r.old.instrs[ref]) ? write_statement(&j, ref) : ref + 1;
    }
    weft__rewrite_finish(&j.r);
}
