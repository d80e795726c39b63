// Makes every access name one memory. Where a root is chosen as the kernel runs, the access is written once for each
// memory that it may be, guarded by its being that one.
//
// A slot's root becomes a number that holds its table and its record. Accesses through it go to the heap, a buffer at
// address 0, and are checked against the size in the record.
#include "ir/resource.h"
#include "passes/points_to.h"
#include "passes/rewrite.h"

enum { DEEPEST_SELECT = 6, RECORD_BITS = 24, FIRST_TAG = 0x80, MOST_TABLES = 0x80 };
// A thousand accesses that may each reach a thousand variables would make a million.
enum { MOST_EXTRA_ACCESSES = 1 << 16 };
_Static_assert(1 << RECORD_BITS == WEFT__MAX_SLOT_RECORDS, "a slot's root has room for every record");

typedef struct resolver {
    weft__points_to *points_to;
    uint32_t *tags; // by memory: the top byte of the roots of its slots, or 0
    uint32_t table_count, heap;
    uint64_t extra_accesses; // so far, past the first memory of each
} resolver;

static uint32_t tag_of(weft__rewriter *r, uint32_t table) {
    resolver *s = r->state;
    if (s->tags[table]) return s->tags[table];
    if (s->table_count == MOST_TABLES)
        weft__fail(&r->pass->error, WEFT_ERR_LIMIT, "a kernel can use at most %d bindless arrays", MOST_TABLES);
    return s->tags[table] = FIRST_TAG + s->table_count++ % MOST_TABLES;
}

// A root that has been in memory may have been overwritten, and most of a slot's records hold no address.
static weft__ref names_an_address(const weft__rewriter *r, weft__ref root) {
    enum { RECORD = sizeof(weft__buffer_argument) };
    uint32_t addresses = 1U << offsetof(weft__slot, buffer) / RECORD | 1U << offsetof(weft__slot, image) / RECORD |
                         1U << offsetof(weft__slot, volume) / RECORD;
    weft__writer *w = r->w;
    weft__ref record = weft__write_with(w, OP_AND, root, WEFT__MAX_SLOT_RECORDS - 1);
    weft__ref within_slot =
        weft__write_with(w, OP_UREM, record, weft__slot_stride(r->pass->target->texture_units) / RECORD);
    weft__ref bit = weft__write_with(
        w, OP_AND, weft__write2(w, OP_USHR, weft__write_const(w, TYPE_I32, addresses), within_slot), 1);
    return weft__write_with(w, OP_NE, bit, 0);
}

// Whether an old root is `pointee`. Looking through selects turns an array's own check back into a plain guard.
static weft__ref root_is(weft__rewriter *r, weft__ref root, weft__pointee pointee, int depth) {
    const weft__instr *instr = &r->old.instrs[root];
    weft__writer *w = r->w;
    if (instr->op == OP_SLOT_ROOT && pointee.through_slot)
        return root_is(r, instr->args[0], (weft__pointee){.memory = pointee.memory}, depth);
    if (weft__op_is(instr->op, IS_LITERAL) || instr->op == OP_SLOT_ROOT)
        return weft__write_const(w, TYPE_BOOL, instr->link == pointee.memory && !pointee.through_slot);
    if (instr->op == OP_SELECT && depth) {
        weft__ref if_true = root_is(r, instr->args[1], pointee, depth - 1),
                  if_false = root_is(r, instr->args[2], pointee, depth - 1);
        return weft__write3(w, OP_SELECT, weft__mapped(r, instr->args[0]), if_true, if_false);
    }
    weft__ref value = weft__mapped(r, root);
    if (!pointee.through_slot) return weft__write2(w, OP_EQ, value, weft__write_root(w, pointee.memory));
    weft__ref of_this_table =
        weft__write_with(w, OP_EQ, weft__write_with(w, OP_USHR, value, RECORD_BITS), tag_of(r, pointee.memory));
    return weft__write2(w, OP_AND, of_this_table, names_an_address(r, value));
}

// ---- Slots ----

// The address or the size in the record of an old root. 0 unless `chosen`.
static weft__ref read_record(weft__rewriter *r, weft__ref root, uint32_t table, weft__ref chosen, uint32_t field) {
    weft__writer *w = r->w;
    weft__ref record = weft__write_with(w, OP_AND, weft__mapped(r, root), WEFT__MAX_SLOT_RECORDS - 1);
    weft__ref args[3] = {weft__write_root(w, table)};
    args[ACCESS_INDEX] = weft__write_with(w, OP_MUL, weft__write_conversion(w, OP_ZEXT, TYPE_I64, record),
                                          sizeof(weft__buffer_argument));
    weft__ref in_table = weft__write(w, (weft__instr){.op = OP_IN_ROOT,
                                                      .type = TYPE_BOOL,
                                                      .immediate = sizeof(weft__buffer_argument),
                                                      .alignment = 8,
                                                      .args = args,
                                                      .arg_count = 2});
    args[ACCESS_GUARD] = weft__write2(w, OP_AND, chosen, in_table);
    return weft__write(w, (weft__instr){.op = OP_LOAD,
                                        .type = TYPE_I64,
                                        .access = TYPE_I64,
                                        .alignment = 8,
                                        .link = 1,
                                        .immediate = field,
                                        .args = args,
                                        .arg_count = 3});
}

static weft__ref is_in_slot(weft__writer *w, const weft__instr *check, weft__ref offset, weft__ref address,
                            weft__ref size) {
    weft__ref starts = weft__write_with(w, OP_MAX, weft__write_with(w, OP_SUB, size, check->immediate - 1), 0);
    weft__ref low_bits = weft__write_conversion(w, OP_NARROW, TYPE_I32, weft__write2(w, OP_ADD, address, offset));
    weft__ref aligned = weft__write_with(w, OP_EQ, weft__write_with(w, OP_AND, low_bits, check->alignment - 1), 0);
    return weft__write2(w, OP_AND, weft__write2(w, OP_ULT, offset, starts), aligned);
}

static uint32_t heap_of(weft__rewriter *r) {
    resolver *s = r->state;
    // Its one element is so large that no index into it is taken to fit 32 bits.
    weft__memory heap = {SPACE_BUFFER, "heap", (uint64_t)1 << 62, 16, .argument_offset = offsetof(weft__launch, zero)};
    if (!s->heap) s->heap = weft__unit_add_memory(r->pass->unit, heap);
    if (!s->heap) r->pass->scratch.failed = true;
    return s->heap;
}

// ---- One pointee ----

// Writes the old instruction as it would be for one pointee, and yields its value there.
static weft__ref write_for(weft__rewriter *r, weft__ref ref, weft__pointee pointee, weft__ref chosen) {
    weft__instr instr = r->old.instrs[ref];
    weft__writer *w = r->w;
    weft__ref root = instr.args[ACCESS_ROOT], args[5] = {weft__write_root(w, pointee.memory)};
    for (uint32_t i = ACCESS_INDEX; i < instr.arg_count; i++) args[i] = weft__mapped(r, instr.args[i]);
    if (instr.op == OP_SLOT_ROOT)
        return weft__write_with(w, OP_OR, weft__write_with(w, OP_AND, args[1], WEFT__MAX_SLOT_RECORDS - 1),
                                tag_of(r, pointee.memory) << RECORD_BITS);
    if (pointee.through_slot) {
        weft__ref size = read_record(r, root, pointee.memory, chosen, offsetof(weft__buffer_argument, size));
        if (instr.op == OP_EXTENT) return size;
        weft__ref address = read_record(r, root, pointee.memory, chosen, offsetof(weft__buffer_argument, address));
        if (instr.op == OP_IN_ROOT) return is_in_slot(w, &instr, args[ACCESS_INDEX], address, size);
        args[ACCESS_ROOT] = weft__write_root(w, heap_of(r));
        args[ACCESS_INDEX] = weft__write2(w, OP_ADD, address, args[ACCESS_INDEX]);
    }
    if (weft__op_is(instr.op, IS_ACCESS)) {
        const weft__instr *guard = &r->old.instrs[instr.args[ACCESS_GUARD]];
        if (guard->op == OP_IN_ROOT && guard->args[0] == root)
            args[ACCESS_GUARD] = write_for(r, instr.args[ACCESS_GUARD], pointee, chosen);
        args[ACCESS_GUARD] = weft__write2(w, OP_AND, args[ACCESS_GUARD], chosen);
    }
    instr.args = args;
    return weft__write(w, instr);
}

static bool can_reach(const weft__unit *unit, const weft__instr *instr, weft__pointee pointee) {
    weft__space space = unit->memories.items[pointee.memory].space;
    if (instr->op == OP_SLOT_ROOT) return space == SPACE_BUFFER && !pointee.through_slot;
    return space != SPACE_CONSTANT || !weft__op_is(instr->op, IS_EFFECT);
}

static bool needs_resolving(const weft__code *code, const weft__instr *instr) {
    bool has_root = weft__op_is(instr->op, IS_ACCESS) || instr->op == OP_IN_ROOT || instr->op == OP_EXTENT;
    return instr->op == OP_SLOT_ROOT || (has_root && !weft__known_root(code, instr->args[ACCESS_ROOT]));
}

static bool within_limit(weft__rewriter *r, const weft__instr *instr, uint32_t pointee_count) {
    resolver *s = r->state;
    if (pointee_count && weft__op_is(instr->op, IS_ACCESS)) s->extra_accesses += pointee_count - 1;
    if (s->extra_accesses <= MOST_EXTRA_ACCESSES) return true;
    weft__fail(&r->pass->error, WEFT_ERR_LIMIT,
               "a pointer may point into any of %u variables and buffers, and such choices add over %d accesses to the "
               "kernel: index one array instead",
               pointee_count, MOST_EXTRA_ACCESSES);
    return false;
}

static weft__ref visit(weft__rewriter *r, weft__ref ref) {
    const resolver *s = r->state;
    const weft__instr *instr = &r->old.instrs[ref];
    if (!needs_resolving(&r->old, instr)) return 0;
    weft__ref root = instr->args[ACCESS_ROOT], value = instr->type ? weft__write_const(r->w, instr->type, 0) : 0;
    weft__pointee known = {.memory = weft__known_root(&r->old, root)};
    uint32_t count = 1;
    const weft__pointee *pointees =
        known.memory ? &known : weft__pointees(s->points_to, r->pass->function, root, &count);
    if (r->pass->error || !within_limit(r, instr, count)) return weft__replace(r, ref, value);
    for (uint32_t i = 0; i < count; i++) {
        if (!can_reach(r->pass->unit, instr, pointees[i])) continue;
        weft__ref chosen = root_is(r, root, pointees[i], DEEPEST_SELECT);
        if (weft__is_const_of(&r->w->code, chosen, 0)) continue;
        weft__ref there = write_for(r, ref, pointees[i], chosen);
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
    resolver s = {.tags = WEFT__NEW(&pass->scratch, uint32_t, pass->unit->memories.count)};
    bool progress = false;
    for (pass->function = 1; pass->function < pass->unit->functions.count && !pass->error; pass->function++) {
        if (!has_unresolved(weft__pass_code(pass))) continue;
        if (!s.points_to) s.points_to = weft__find_points_to(pass->unit, &pass->scratch);
        if (pass->scratch.failed) return false;
        progress |= weft__rewrite(pass, visit, &s);
    }
    return progress;
}
