// Variables, shared memory, tables, pointers and accesses.
//
// An access of any type has one guard, which all its scalars share: it happens whole or not at all.
#include "builder/memory.h"

#include "builder/parts.h"
#include "ir/launch.h"

#include <inttypes.h>
#include <string.h>
#include <weft/builder_block.h>

// A copy of more scalars than this is a loop.
enum { LARGEST_UNROLLED_COPY = 64 };

// A 64-bit index is clamped to this many bytes: beyond any root, yet too few to wrap back into one.
static const uint64_t farthest_move = UINT64_C(1) << 56;

static weft_value make_pointer(weft_builder *b, const weft_type *type, weft__part root, weft__part offset,
                               bool is_inside) {
    weft_value pointer = weft__value_copy(b, type, (weft__part[]){root, offset});
    if (pointer) b->values.items[pointer].is_inside = is_inside;
    return pointer;
}

const weft__value *weft__pointer_use(weft_builder *b, weft_value id) {
    const weft__value *pointer = weft__value_use(b, id);
    if (!pointer || pointer->type->kind == WEFT_KIND_POINTER) return pointer;
    weft__builder_refuse(b, "a pointer is needed here, not %s", pointer->type->name);
    return NULL;
}

// ---- Roots ----

static weft_value pointer_to_new(weft_builder *b, const weft_type *type, weft__memory memory) {
    if (b->error) return 0;
    uint32_t number = weft__unit_add_memory(&b->module->unit, memory);
    if (!number) return weft__builder_exhaust(b);
    return make_pointer(b, type, weft__part_root(number), weft__part_constant(TYPE_I64, 0), true);
}

static weft_value add_variable(weft_builder *b, const char *name, const weft_type *type, uint8_t flags) {
    if (!weft__builder_in_function(b, "a variable") || !weft__builder_accepts_type(b, type)) return 0;
    if (!name) name = "variable";
    if (type->size > WEFT__MAX_LOCAL_BYTES)
        return weft__builder_exceed(b, "'%s' takes %" PRIu64 " bytes, and a thread's variables are limited to %d", name,
                                    type->size, WEFT__MAX_LOCAL_BYTES);
    weft__memory memory = {.space = SPACE_LOCAL, .name = name, .size = type->size, .alignment = 16};
    weft_value variable = pointer_to_new(b, weft_pointer_type(b, type, 0), memory);
    if (!variable) return 0;
    b->values.items[variable].is_variable = true;
    weft__part_write(b, (weft__instr){.op = OP_CLEAR, .flags = flags}, 1,
                     &b->values.items[variable].parts[POINTER_ROOT]);
    return b->error ? 0 : variable;
}

weft_value weft_variable(weft_builder *b, const char *name, const weft_type *type) {
    return add_variable(b, name, type, 0);
}

weft_value weft__scratch_variable(weft_builder *b, const char *name, const weft_type *type) {
    return add_variable(b, name, type, FLAG_SCRATCH);
}

weft_value weft_shared(weft_builder *b, const char *name, const weft_type *type) {
    if (!weft__builder_accepts_type(b, type)) return 0;
    if (!name) name = "shared";
    if (type->holds_pointers)
        return weft__builder_refuse(b, "'%s' cannot be %s: shared memory cannot hold pointers or resources", name,
                                    type->name);
    if (type->size > WEFT__MAX_SHARED_BYTES)
        return weft__builder_exceed(b, "'%s' takes %" PRIu64 " bytes, and a block's shared memory is limited to %d",
                                    name, type->size, WEFT__MAX_SHARED_BYTES);
    weft__memory memory = {.space = SPACE_SHARED, .name = name, .size = type->size, .alignment = 16};
    return pointer_to_new(b, weft_pointer_type(b, type, 0), memory);
}

// Leaves out the padding, which would make equal tables differ in the cache's key.
static void copy_scalars(const weft_type *type, uint8_t *to, const uint8_t *from) {
    const weft_type *innermost = type;
    while (innermost->kind == WEFT_KIND_ARRAY || innermost->kind == WEFT_KIND_MATRIX) innermost = innermost->element;
    if (innermost->scalar && innermost->count != 3) {
        memcpy(to, from, type->size);
        return;
    }
    for (uint32_t i = 0; i < type->count; i++) {
        uint64_t offset = weft_type_member_offset(type, i);
        copy_scalars(weft_type_member_type(type, i), to + offset, from + offset);
    }
}

weft_value weft_table(weft_builder *b, const char *name, const weft_type *type, const void *data) {
    if (!weft__builder_accepts_type(b, type)) return 0;
    if (!name) name = "table";
    if (type->holds_pointers)
        return weft__builder_refuse(b, "the constant '%s' cannot hold pointers, as %s does", name, type->name);
    if (type->size > WEFT__MAX_TABLE_BYTES)
        return weft__builder_exceed(b, "the constant '%s' takes %" PRIu64 " bytes, and the limit is %d: use a buffer",
                                    name, type->size, WEFT__MAX_TABLE_BYTES);
    uint8_t *bytes = weft__allocate(type->size);
    if (!bytes) return weft__builder_exhaust(b);
    if (data) copy_scalars(type, bytes, data);
    weft__memory memory = {.space = SPACE_CONSTANT, .name = name, .size = type->size, .alignment = 16, .data = bytes};
    weft_value table = pointer_to_new(b, weft_pointer_type(b, type, WEFT_CONST), memory);
    weft__free(bytes);
    return table;
}

// ---- Pointers from pointers ----

static weft__part widen_index(weft_builder *b, const weft__value *index) {
    if (!weft__type_is_integer(index->type)) {
        weft__builder_refuse(b, "an index must be an integer, not %s", index->type->name);
        return (weft__part){0};
    }
    weft_scalar scalar = index->type->scalar == WEFT_SCALAR_BOOL ? WEFT_SCALAR_UINT : index->type->scalar;
    return weft__part_convert(b, WEFT_SCALAR_LONG, scalar,
                              weft__part_to_memory(b, index->type->scalar, index->parts[0]));
}

// The passes recognise this shape.
static weft__part advance(weft_builder *b, weft__part offset, weft__part index, const weft_type *element) {
    return weft__part_op2(b, OP_ADD, offset, weft__part_with(b, OP_MUL, index, element->size));
}

static weft__part advance_bytes(weft_builder *b, weft__part offset, uint64_t bytes) {
    return bytes ? weft__part_with(b, OP_ADD, offset, bytes) : offset;
}

weft_value weft__pointer_move(weft_builder *b, const weft__value *pointer, const weft__value *index, bool backwards) {
    const weft_type *element = pointer->type->element;
    weft__part steps = widen_index(b, index), offset = pointer->parts[POINTER_OFFSET];
    uint64_t most = farthest_move / element->size;
    // A `ulong` wraps as an address does, so that `p[dy * width]` can go back.
    if (index->type == WEFT_LONG || index->type == WEFT_ULONG)
        steps = weft__part_with(b, OP_MIN, weft__part_with(b, OP_MAX, steps, -most), most);
    if (backwards) steps = weft__part_op1(b, OP_NEG, steps);
    bool stays = weft__part_is(steps, 0);
    return make_pointer(b, pointer->type, pointer->parts[POINTER_ROOT],
                        stays ? offset : advance(b, offset, steps, element), stays && pointer->is_inside);
}

weft_value weft_member_pointer(weft_builder *b, weft_value pointer, uint32_t index) {
    const weft__value *p = weft__pointer_use(b, pointer);
    if (!p) return 0;
    const weft_type *whole = p->type->element, *member = weft_type_member_type(whole, index);
    if (!member) return weft__builder_refuse(b, "%s has no member or element %u", whole->name, index);
    weft__part offset = advance_bytes(b, p->parts[POINTER_OFFSET], weft_type_member_offset(whole, index));
    return make_pointer(b, weft_pointer_type(b, member, p->type->qualifiers), p->parts[POINTER_ROOT], offset,
                        p->is_inside);
}

weft_value weft_element_pointer(weft_builder *b, weft_value pointer, weft_value index) {
    const weft__value *p = weft__pointer_use(b, pointer), *at = weft__value_use(b, index);
    if (!p || !at) return 0;
    const weft_type *whole = p->type->element;
    if (whole->members || !weft_type_member_type(whole, 0))
        return weft__builder_refuse(b, "cannot index %s", whole->name);
    weft__part steps = widen_index(b, at);
    if (steps.kind == PART_CONSTANT && steps.bits < whole->count)
        return weft_member_pointer(b, pointer, (uint32_t)steps.bits);

    // The root is null unless the index is in range, so the offset may wrap as it likes.
    weft__instr check = {.op = OP_IN_ARRAY, .type = TYPE_BOOL, .immediate = whole->count};
    weft__part root = weft__part_select(b, weft__part_write(b, check, 1, &steps), p->parts[POINTER_ROOT],
                                        weft__part_constant(TYPE_I32, 0));
    weft__part offset = advance(b, p->parts[POINTER_OFFSET], steps, whole->element);
    return make_pointer(b, weft_pointer_type(b, whole->element, p->type->qualifiers), root, offset, p->is_inside);
}

static weft__part extent_of(weft_builder *b, weft__part root) {
    if (weft__part_is(root, 0)) return weft__part_constant(TYPE_I64, 0);
    const weft__memory *memory = root.kind == PART_ROOT ? &b->module->unit.memories.items[root.bits] : NULL;
    if (memory && memory->space != SPACE_BUFFER) return weft__part_constant(TYPE_I64, memory->size);
    return weft__part_write(b, (weft__instr){.op = OP_EXTENT, .type = TYPE_I64}, 1, &root);
}

weft__part weft__pointer_bytes_left(weft_builder *b, const weft__value *pointer) {
    weft__part bytes = extent_of(b, pointer->parts[POINTER_ROOT]), offset = pointer->parts[POINTER_OFFSET];
    if (weft__part_is(offset, 0)) return bytes;
    return weft__part_op2(b, OP_SUB, bytes, weft__part_op2(b, OP_UMIN, offset, bytes));
}

weft_value weft_size(weft_builder *b, weft_value pointer) {
    const weft__value *p = weft__pointer_use(b, pointer);
    if (!p) return 0;
    weft__part count = weft__part_with(b, OP_UDIV, weft__pointer_bytes_left(b, p), p->type->element->size);
    count = weft__part_change(b, OP_NARROW, TYPE_I32, weft__part_with(b, OP_UMIN, count, UINT32_MAX));
    return weft__value_copy(b, WEFT_UINT, &count);
}

// ---- Accesses ----

typedef struct place {
    weft__part root, offset, guard;
    uint8_t flags;
} place;

weft__part weft__pointer_guard(weft_builder *b, const weft__value *pointer) {
    if (pointer->is_inside) return weft__part_constant(TYPE_BOOL, 1);
    const weft_type *type = pointer->type->element;
    weft__instr check = {.op = OP_IN_ROOT, .type = TYPE_BOOL, .immediate = type->size, .alignment = type->alignment};
    return weft__part_write(b, check, POINTER_PART_COUNT, pointer->parts);
}

static place check_place(weft_builder *b, const weft__value *pointer) {
    return (place){.root = pointer->parts[POINTER_ROOT],
                   .offset = pointer->parts[POINTER_OFFSET],
                   .guard = weft__pointer_guard(b, pointer),
                   .flags = pointer->type->qualifiers & WEFT_VOLATILE ? FLAG_VOLATILE : 0};
}

static weft__instr describe_access(weft__op op, const place *at, const weft_type *type, weft__leaf leaf) {
    weft__type access = weft__scalar_access(leaf.scalar);
    uint32_t known = leaf.offset | type->alignment;
    return (weft__instr){.op = op,
                         .type = op == OP_LOAD ? weft__loaded_type(access) : TYPE_VOID,
                         .access = access,
                         .flags = at->flags,
                         .alignment = known & -known,
                         .link = 1,
                         .immediate = leaf.offset};
}

static void load_parts(weft_builder *b, const place *at, const weft_type *type, weft__part *parts) {
    const weft__leaf *leaves = weft__builder_leaves(b, type);
    for (uint32_t i = 0; leaves && i < type->part_count; i++) {
        const weft__part args[] = {at->root, at->offset, at->guard};
        weft__part loaded = weft__part_write(b, describe_access(OP_LOAD, at, type, leaves[i]), 3, args);
        parts[i] = weft__part_from_memory(b, leaves[i].scalar, loaded);
    }
}

static void store_parts(weft_builder *b, const place *at, const weft_type *type, const weft__part *parts) {
    const weft__leaf *leaves = weft__builder_leaves(b, type);
    for (uint32_t i = 0; leaves && i < type->part_count; i++) {
        const weft__part args[] = {at->root, at->offset, at->guard,
                                   weft__part_to_memory(b, leaves[i].scalar, parts[i])};
        weft__part_write(b, describe_access(OP_STORE, at, type, leaves[i]), 4, args);
    }
}

static const weft__value *use_indexed(weft_builder *b, weft_value pointer, weft_value index) {
    const weft__value *p = weft__pointer_use(b, pointer);
    if (!p || !index) return p;
    const weft__value *at = weft__value_use(b, index);
    return at ? weft__value_use(b, weft__pointer_move(b, p, at, false)) : NULL;
}

bool weft__pointer_is_writable(weft_builder *b, const weft__value *pointer) {
    if (!(pointer->type->qualifiers & WEFT_CONST)) return true;
    weft__part root = pointer->parts[POINTER_ROOT];
    if (root.kind != PART_ROOT) return weft__builder_refuse(b, "cannot write through %s", pointer->type->name);
    return weft__builder_refuse(b, "cannot write to '%s' through %s", b->module->unit.memories.items[root.bits].name,
                                pointer->type->name);
}

weft_value weft_load(weft_builder *b, weft_value pointer, weft_value index) {
    const weft__value *p = use_indexed(b, pointer, index);
    weft__part *parts = p ? weft__value_allocate(b, p->type->element) : NULL;
    if (!parts) return 0;
    place at = check_place(b, p);
    load_parts(b, &at, p->type->element, parts);
    return weft__value_adopt(b, p->type->element, parts);
}

void weft_store(weft_builder *b, weft_value pointer, weft_value index, weft_value value) {
    const weft__value *p = use_indexed(b, pointer, index);
    if (!p || !weft__pointer_is_writable(b, p)) return;
    const weft__value *x = weft__value_use(b, weft_convert(b, p->type->element, value));
    if (!x) return;
    place at = check_place(b, p);
    store_parts(b, &at, x->type, x->parts);
}

static void copy_place(weft_builder *b, const weft_type *type, place to, place from);

static void copy_elements(weft_builder *b, const weft_type *array, place to, place from) {
    weft__ref first = weft__part_ref(b, weft__part_constant(TYPE_I32, 0)), counter = 0;
    weft__writer *w = weft__builder_writer(b, 8);
    if (!w) return;
    weft__label loop = weft__open_loop(w, &first, 1, &counter);
    weft__open_if(w, weft__write1(w, OP_NOT, weft__write_with(w, OP_ULT, counter, array->count)), 0);
    weft__write_exit(w, loop, NULL, 0);
    weft__close(w, NULL, 0, NULL);

    weft__part index = weft__part_change(b, OP_ZEXT, TYPE_I64, weft__part_of(TYPE_I32, counter));
    to.offset = advance(b, to.offset, index, array->element);
    from.offset = advance(b, from.offset, index, array->element);
    copy_place(b, array->element, to, from);
    if (b->error) return;

    weft__ref next = weft__write_with(w, OP_ADD, counter, 1);
    weft__write_repeat(w, &next, 1);
    weft__close(w, NULL, 0, NULL);
}

static void copy_place(weft_builder *b, const weft_type *type, place to, place from) {
    if (type->part_count <= LARGEST_UNROLLED_COPY) {
        weft__part parts[LARGEST_UNROLLED_COPY] = {0};
        load_parts(b, &from, type, parts);
        store_parts(b, &to, type, parts);
    } else if (type->kind == WEFT_KIND_ARRAY) {
        copy_elements(b, type, to, from);
    } else {
        for (uint32_t i = 0; i < type->count && !b->error; i++) {
            place member_to = to, member_from = from;
            member_to.offset = advance_bytes(b, to.offset, type->members[i].offset);
            member_from.offset = advance_bytes(b, from.offset, type->members[i].offset);
            copy_place(b, type->members[i].type, member_to, member_from);
        }
    }
}

void weft_copy(weft_builder *b, weft_value to, weft_value from) {
    const weft__value *target = weft__pointer_use(b, to), *source = weft__pointer_use(b, from);
    if (!target || !source || !weft__pointer_is_writable(b, target)) return;
    const weft_type *type = target->type->element, *source_type = source->type->element;
    if (type == source_type) {
        place source_place = check_place(b, source);
        copy_place(b, type, check_place(b, target), source_place);
    } else if (source_type->part_count > LARGEST_UNROLLED_COPY) {
        weft__builder_refuse(b, "cannot convert %s to %s", source_type->name, type->name);
    } else {
        weft_store(b, to, 0, weft_load(b, from, 0));
    }
}
