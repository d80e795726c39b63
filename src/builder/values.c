// Making values from others, converting them, and taking them apart.
#include "builder/parts.h"

#include <string.h>

// ---- Conversions ----

weft__part weft__value_truth(weft_builder *b, weft_value condition) {
    const weft__value *x = weft__value_use(b, condition);
    if (!x) return (weft__part){0};
    if (x->type->kind == WEFT_KIND_POINTER) return weft__part_with(b, OP_NE, x->parts[POINTER_ROOT], 0);
    if (x->type->kind == WEFT_KIND_SCALAR) return weft__part_convert(b, WEFT_SCALAR_BOOL, x->type->scalar, x->parts[0]);
    weft__builder_refuse(b, "a condition must be a scalar or a pointer, not %s%s", x->type->name,
                         x->type->kind == WEFT_KIND_VECTOR ? ": use any() or all()" : "");
    return (weft__part){0};
}

static weft_value retype_pointer(weft_builder *b, const weft_type *type, const weft__value *x) {
    weft_value result = weft__value_adopt(b, type, x->parts);
    if (result) b->values.items[result].is_inside = x->is_inside && type->element == x->type->element;
    return result;
}

static weft_value refuse_dropping(weft_builder *b, const weft_type *to, const weft_type *from) {
    return weft__builder_refuse(b, "cannot convert %s to %s: that would drop `%s`", from->name, to->name,
                                from->qualifiers & ~to->qualifiers & WEFT_CONST ? "const" : "volatile");
}

static weft_value convert_tuple(weft_builder *b, const weft_type *type, weft_value tuple) {
    weft_value *members = weft__builder_allocate(b, type->count, sizeof *members);
    for (uint32_t i = 0; members && i < type->count; i++) members[i] = weft_member(b, tuple, i);
    return weft_make(b, type, type->count, members);
}

weft_value weft_convert(weft_builder *b, const weft_type *type, weft_value value) {
    const weft__value *x = weft__value_use(b, value);
    if (!x || !weft__builder_accepts_type(b, type)) return 0;
    const weft_type *from = x->type;
    if (from == type) return value;
    if (type->kind == WEFT_KIND_POINTER && from->kind == WEFT_KIND_POINTER && type->element == from->element)
        return from->qualifiers & ~type->qualifiers ? refuse_dropping(b, type, from) : retype_pointer(b, type, x);
    if (type->is_tuple && from->is_tuple && type->count == from->count) return convert_tuple(b, type, value);

    bool broadcasts = from->kind == WEFT_KIND_SCALAR && type->kind == WEFT_KIND_VECTOR;
    if (!broadcasts && !(type->scalar && type->kind == from->kind && type->count == from->count))
        return weft__builder_refuse(b, "cannot convert %s to %s", from->name, type->name);
    weft__part parts[16];
    for (uint32_t i = 0; i < type->part_count; i++)
        parts[i] = broadcasts && i ? parts[0] : weft__part_convert(b, type->scalar, from->scalar, x->parts[i]);
    return weft__value_copy(b, type, parts);
}

// Differentiation follows the floats in a variable by their type, unless it is told that this may not do.
static void note_reinterpretation(weft_builder *b, const weft_type *element, const weft__value *pointer) {
    const weft_type *from = pointer->type->element;
    weft__part root = pointer->parts[POINTER_ROOT];
    weft__unit *unit = &b->module->unit;
    if (!b->definition || from == element || (from->scalar && from->scalar == element->scalar)) return;
    weft__writer *w = &b->definition->writer;
    if (root.kind == PART_CONSTANT || w->failed) return;
    uint32_t memory = root.kind == PART_ROOT ? (uint32_t)root.bits : weft__known_root(&w->code, (weft__ref)root.bits);
    if (!memory)
        w->code.instrs[root.bits].flags |= FLAG_CAST;
    else if (unit->memories.items[memory].space == SPACE_LOCAL)
        unit->memories.items[memory].is_reinterpreted = true;
}

weft_value weft_cast(weft_builder *b, const weft_type *type, weft_value value) {
    const weft__value *x = weft__value_use(b, value);
    if (!x || !weft__builder_accepts_type(b, type)) return 0;
    const weft_type *from = x->type;
    if (from->kind == WEFT_KIND_POINTER && type == WEFT_BOOL) {
        weft__part truth = weft__value_truth(b, value);
        return weft__value_copy(b, type, &truth);
    }
    if (from->kind != WEFT_KIND_POINTER || type->kind != WEFT_KIND_POINTER) return weft_convert(b, type, value);
    if (from->qualifiers & ~type->qualifiers & WEFT_CONST) return refuse_dropping(b, type, from);
    if (from->element != type->element && (from->element->holds_pointers || type->element->holds_pointers))
        return weft__builder_refuse(b, "cannot cast %s to %s: memory that holds pointers keeps its type", from->name,
                                    type->name);
    note_reinterpretation(b, type->element, x);
    return retype_pointer(b, type, x);
}

// The unsigned integer that is as wide as `scalar`.
static weft_scalar raw_scalar(weft_scalar scalar) {
    switch (weft__scalar_bytes(scalar)) {
    case 1: return WEFT_SCALAR_UBYTE;
    case 2: return WEFT_SCALAR_USHORT;
    case 4: return WEFT_SCALAR_UINT;
    default: return WEFT_SCALAR_ULONG;
    }
}

static weft__part to_raw(weft_builder *b, weft_scalar scalar, weft__part x) {
    if (weft__is_float(x.type)) return weft__part_change(b, OP_BITCAST, weft__scalar_part_type(raw_scalar(scalar)), x);
    return scalar == WEFT_SCALAR_HALF ? x : weft__part_convert(b, raw_scalar(scalar), scalar, x);
}

static weft__part from_raw(weft_builder *b, weft_scalar scalar, weft__part x) {
    weft__type type = weft__scalar_part_type(scalar);
    if (weft__is_float(type)) return weft__part_change(b, OP_BITCAST, type, x);
    return scalar == WEFT_SCALAR_HALF ? x : weft__part_convert(b, scalar, raw_scalar(scalar), x);
}

static uint32_t leaf_end(weft__leaf leaf) { return leaf.offset + weft__scalar_bytes(leaf.scalar); }

// What `x`, which lies at `from`, gives to the raw bits of `to`. Scalars are aligned, so one of the two holds the
// other.
static weft__part overlap(weft_builder *b, weft__leaf to, weft__leaf from, weft__part x) {
    x = to_raw(b, from.scalar, x);
    if (to.offset > from.offset) x = weft__part_with(b, OP_USHR, x, UINT64_C(8) * (to.offset - from.offset));
    x = weft__part_convert(b, raw_scalar(to.scalar), raw_scalar(from.scalar), x);
    return to.offset < from.offset ? weft__part_with(b, OP_SHL, x, UINT64_C(8) * (from.offset - to.offset)) : x;
}

weft_value weft_bitcast(weft_builder *b, const weft_type *type, weft_value value) {
    const weft__value *x = weft__value_use(b, value);
    if (!x || !weft__builder_accepts_type(b, type)) return 0;
    const weft_type *from = x->type;
    if (type->holds_pointers || from->holds_pointers)
        return weft__builder_refuse(b, "cannot reinterpret %s as %s: pointers have no bits", from->name, type->name);
    if (type->size != from->size)
        return weft__builder_refuse(b, "cannot reinterpret %s (%u bytes) as %s (%u bytes)", from->name,
                                    (uint32_t)from->size, type->name, (uint32_t)type->size);
    const weft__leaf *sources = weft__builder_leaves(b, from), *targets = weft__builder_leaves(b, type);
    weft__part *parts = weft__value_allocate(b, type);
    if (!sources || !targets || !parts) return 0;

    for (uint32_t i = 0, first = 0; i < type->part_count; i++) {
        weft__leaf target = targets[i];
        while (first < from->part_count && leaf_end(sources[first]) <= target.offset) first++;
        weft__part bits = weft__part_constant(weft__scalar_part_type(raw_scalar(target.scalar)), 0);
        for (uint32_t k = first; k < from->part_count && sources[k].offset < leaf_end(target); k++) {
            weft__part piece = overlap(b, target, sources[k], x->parts[k]);
            bits = k == first ? piece : weft__part_op2(b, OP_OR, bits, piece);
        }
        parts[i] = from_raw(b, target.scalar, bits);
    }
    return weft__value_adopt(b, type, parts);
}

// ---- Constructors ----

static weft_value make_vector(weft_builder *b, const weft_type *type, uint32_t count, const weft_value *values) {
    weft__part parts[4];
    uint64_t total = 0;
    for (uint32_t i = 0; i < count; i++) {
        const weft__value *x = weft__value_use(b, values[i]);
        if (!x) return 0;
        if (!weft__type_is_componentwise(x->type))
            return weft__builder_refuse(b, "cannot make %s from %s", type->name, x->type->name);
        for (uint32_t k = 0; k < x->type->count; k++, total++)
            if (total < type->count) parts[total] = weft__part_convert(b, type->scalar, x->type->scalar, x->parts[k]);
    }
    if (total < type->count || (total > type->count && count > 1))
        return weft__builder_refuse(b, "%s has %u components, but %llu are given", type->name, type->count,
                                    (unsigned long long)total);
    return weft__value_copy(b, type, parts);
}

// From a scalar, which goes on the diagonal, or from a matrix of any size.
static weft_value resize_matrix(weft_builder *b, const weft_type *type, const weft__value *x) {
    bool is_scalar = x->type->kind == WEFT_KIND_SCALAR;
    if (!is_scalar && x->type->kind != WEFT_KIND_MATRIX)
        return weft__builder_refuse(b, "cannot make %s from %s", type->name, x->type->name);
    uint32_t side = type->count, kept = is_scalar ? 0 : x->type->count;
    weft__part parts[16], zero = weft__part_number(b, type->scalar, 0);
    weft__part diagonal = is_scalar ? weft__part_convert(b, type->scalar, x->type->scalar, x->parts[0])
                                    : weft__part_number(b, type->scalar, 1);
    for (uint32_t column = 0; column < side; column++)
        for (uint32_t row = 0; row < side; row++) {
            weft__part *part = &parts[column * side + row];
            if (column < kept && row < kept)
                *part = weft__part_convert(b, type->scalar, x->type->scalar, x->parts[column * kept + row]);
            else
                *part = column == row ? diagonal : zero;
        }
    return weft__value_copy(b, type, parts);
}

static weft_value make_from_members(weft_builder *b, const weft_type *type, const weft_value *values) {
    weft__part *parts = weft__value_allocate(b, type);
    for (uint32_t i = 0; parts && i < type->count; i++) {
        const weft__value *x = weft__value_use(b, weft_convert(b, weft_type_member_type(type, i), values[i]));
        if (!x) return 0;
        memcpy(parts + weft__type_first_part(type, i), x->parts, x->type->part_count * sizeof *parts);
    }
    return weft__value_adopt(b, type, parts);
}

static weft_value make_matrix(weft_builder *b, const weft_type *type, uint32_t count, const weft_value *values) {
    const weft__value *first = weft__value_use(b, values[0]);
    if (!first) return 0;
    if (count == 1) return resize_matrix(b, type, first);
    if (count == type->part_count) return weft_transpose(b, weft_make_column_major(b, type, count, values));
    bool has_columns = count == type->count;
    for (uint32_t i = 0; has_columns && i < count; i++)
        has_columns = weft_type_kind(weft_value_type(b, values[i])) != WEFT_KIND_SCALAR;
    if (has_columns) return make_from_members(b, type, values);
    return weft__builder_refuse(b, "%s is made from one scalar, one matrix, %u columns or %u scalars", type->name,
                                type->count, type->part_count);
}

weft_value weft_make(weft_builder *b, const weft_type *type, uint32_t count, const weft_value *values) {
    if (!weft__builder_accepts_type(b, type)) return 0;
    if (!count) return weft_zero(b, type);
    const weft__value *first = weft__value_use(b, values ? values[0] : 0);
    if (!first || !values) return 0;
    if (count == 1 && first->type == type) return values[0];
    switch (type->kind) {
    case WEFT_KIND_VECTOR:
        if (count == 1 && first->type->kind == WEFT_KIND_SCALAR) return weft_convert(b, type, values[0]);
        return make_vector(b, type, count, values);
    case WEFT_KIND_MATRIX: return make_matrix(b, type, count, values);
    case WEFT_KIND_ARRAY:
    case WEFT_KIND_STRUCT:
        if (count == type->count) return make_from_members(b, type, values);
        return weft__builder_refuse(b, "%s is made from %u values, not %u", type->name, type->count, count);
    default:
        if (count > 1) return weft__builder_refuse(b, "%s is made from one value, not %u", type->name, count);
        return type == WEFT_BOOL ? weft_cast(b, type, values[0]) : weft_convert(b, type, values[0]);
    }
}

weft_value weft_tuple(weft_builder *b, uint32_t count, const weft_value *values) {
    if (!weft__builder_ready(b)) return 0;
    const weft_type **types = weft__builder_allocate(b, count, sizeof(const weft_type *));
    for (uint32_t i = 0; types && i < count; i++) {
        const weft__value *x = weft__value_use(b, values ? values[i] : 0);
        if (!x) return 0;
        types[i] = x->type;
    }
    return weft_make(b, weft_tuple_type(b, count, types), count, values);
}

weft_value weft_make_column_major(weft_builder *b, const weft_type *type, uint32_t count, const weft_value *values) {
    if (!weft__builder_accepts_type(b, type)) return 0;
    if (type->kind != WEFT_KIND_MATRIX) return weft__builder_refuse(b, "%s is not a matrix", type->name);
    if (count != type->part_count)
        return weft__builder_refuse(b, "%s has %u scalars, but %u are given", type->name, type->part_count, count);
    weft__part parts[16];
    for (uint32_t i = 0; i < count; i++) {
        const weft__value *x =
            weft__value_use(b, weft_convert(b, weft_scalar_type(type->scalar), values ? values[i] : 0));
        if (!x) return 0;
        parts[i] = x->parts[0];
    }
    return weft__value_copy(b, type, parts);
}

// ---- Members ----

weft_value weft_member(weft_builder *b, weft_value value, uint32_t index) {
    const weft__value *x = weft__value_use(b, value);
    if (!x) return 0;
    const weft_type *type = weft_type_member_type(x->type, index);
    if (!type) return weft__builder_refuse(b, "%s has no member or element %u", x->type->name, index);
    return weft__value_adopt(b, type, x->parts + weft__type_first_part(x->type, index));
}

// Puts an array where it can be indexed.
static weft_value place_in_memory(weft_builder *b, weft_value array) {
    const weft_type *type = weft_value_type(b, array);
    if (weft_value_constant(b, array, NULL)) {
        void *data = weft__builder_allocate(b, type->size, 1);
        return weft_value_constant(b, array, data) ? weft_table(b, "array", type, data) : 0;
    }
    weft_value variable = weft_variable(b, "array", type);
    weft_store(b, variable, 0, array);
    return variable;
}

weft_value weft_element(weft_builder *b, weft_value value, weft_value index) {
    const weft__value *x = weft__value_use(b, value), *at = weft__value_use(b, index);
    if (!x || !at) return 0;
    const weft_type *type = x->type, *element = type->element;
    if (type->members || !weft_type_member_type(type, 0)) return weft__builder_refuse(b, "cannot index %s", type->name);
    if (!weft__type_is_integer(at->type))
        return weft__builder_refuse(b, "an index must be an integer, not %s", at->type->name);

    weft__part position = weft__part_to_memory(b, at->type->scalar, at->parts[0]);
    if (position.kind == PART_CONSTANT)
        return position.bits < type->count ? weft_member(b, value, (uint32_t)position.bits) : weft_zero(b, element);
    if (type->kind == WEFT_KIND_ARRAY)
        return weft_load(b, weft_element_pointer(b, place_in_memory(b, value), index), 0);

    weft__part parts[4];
    for (uint32_t k = 0; k < element->count; k++) parts[k] = weft__part_number(b, type->scalar, 0);
    for (uint32_t i = 0; i < type->count; i++) {
        weft__part is_chosen = weft__part_with(b, OP_EQ, position, i);
        for (uint32_t k = 0; k < element->count; k++)
            parts[k] = weft__part_select(b, is_chosen, x->parts[i * element->count + k], parts[k]);
    }
    return weft__value_copy(b, element, parts);
}

weft_value weft_swizzle(weft_builder *b, weft_value vector, const char *letters) {
    const weft__value *x = weft__value_use(b, vector);
    if (!x) return 0;
    if (!letters) letters = "";
    const char *alphabet = strspn(letters, "xyzw") ? "xyzw" : "rgba";
    size_t count = strlen(letters);
    bool is_valid = x->type->kind == WEFT_KIND_VECTOR && count >= 1 && count <= 4;
    weft__part parts[4];
    for (size_t i = 0; is_valid && i < count; i++) {
        const char *letter = memchr(alphabet, letters[i], x->type->count);
        is_valid = letter != NULL;
        if (letter) parts[i] = x->parts[letter - alphabet];
    }
    if (!is_valid) return weft__builder_refuse(b, "%s has no member '%s'", x->type->name, letters);
    return weft__value_copy(b, weft_vector_type(x->type->scalar, (uint32_t)count), parts);
}
