// Initialisers, as stores or as the bytes of a constant.
#include "front/c/lower.h"

#include <string.h>

// With more constant entries than this, a variable is copied from a table, unless the table would be mostly zeros.
enum { MOST_STORES = 64, MOST_BYTES_PER_ENTRY = 64 };

// Hosts and devices are all little-endian, so an integer's bytes are the low ones of its bits.
void weft__c_write_integer(uint8_t *data, const weft_type *type, uint64_t bits) {
    memcpy(data, &bits, weft_type_size(type));
}

bool weft__c_known_integer(c_compiler *c, weft_value value, uint64_t *bits) {
    const weft_type *type = weft_value_type(c->b, value);
    if (!is_integer(type) || !weft_value_constant(c->b, value, NULL)) return false;
    return weft_value_constant(
        c->b, weft_type_size(type) == sizeof *bits ? value : weft_convert(c->b, WEFT_LONG, value), bits);
}

bool weft__c_constant_integer(c_compiler *c, c_node *node, c_number *number) {
    if (node->kind == NODE_NUMBER && node->flags & IS_INTEGER) {
        *number = node->number;
        return true;
    }
    bool was_probing = weft__c_begin_probe(c);
    weft_value value = weft__c_lower_value(c, node);
    weft__c_end_probe(c, was_probing);
    if (!(node->flags & IS_CONSTANT) || !weft__c_known_integer(c, value, &number->integer)) return false;
    number->scalar = (uint8_t)weft_type_scalar(weft_value_type(c->b, value));
    return true;
}

static bool count_bytes(c_compiler *c, uint64_t size, c_position position) {
    c->constant_bytes += size;
    if (c->constant_bytes > MAX_CONSTANT_BYTES)
        FAIL_LIMIT(c, position, "the constants take more than %d MiB", MAX_CONSTANT_BYTES >> 20);
    return !c->stopped;
}

uint8_t *weft__c_allocate_data(c_compiler *c, uint64_t size, c_position position) {
    return count_bytes(c, size, position) ? weft__c_allocate(c, size, 1) : NULL;
}

// The usual entries of a large table, which need not each become a value in the builder.
static bool write_literal(uint8_t *data, const weft_type *type, const c_number *number) {
    weft_scalar from = number->scalar, to = is_scalar(type) ? weft_type_scalar(type) : WEFT_SCALAR_NONE;
    if (from <= WEFT_SCALAR_ULONG && to > WEFT_SCALAR_BOOL && to <= WEFT_SCALAR_ULONG) {
        weft__c_write_integer(data, type, number->integer);
    } else if (to == WEFT_SCALAR_FLOAT && (from == WEFT_SCALAR_FLOAT || from == WEFT_SCALAR_INT)) {
        float value = from == WEFT_SCALAR_FLOAT ? number->narrow : (float)(int64_t)number->integer;
        memcpy(data, &value, sizeof value);
    } else if (to == WEFT_SCALAR_DOUBLE && (number->flexible || from == WEFT_SCALAR_INT)) {
        double value = number->flexible ? number->real : (double)(int64_t)number->integer;
        memcpy(data, &value, sizeof value);
    } else {
        return false;
    }
    return true;
}

static bool write_entry(c_compiler *c, uint8_t *data, const c_entry *entry, c_position position) {
    c_node *node = entry->value;
    // A Ray keeps other members in the padding of its float3s.
    size_t size = entry->type == WEFT_FLOAT3 ? 3 * sizeof(float) : weft_type_size(entry->type);
    if (!node) return count_bytes(c, size, position) && memset(data, 0, size);
    if (node->kind == NODE_NUMBER && write_literal(data, entry->type, &node->number)) return true;
    c_operand x = weft__c_lower(c, node);
    if (x.data && x.type == entry->type) return count_bytes(c, size, position) && memcpy(data, x.data, size);
    weft_value value = weft__c_convert(c, &x, entry->type);
    if (!(node->flags & IS_CONSTANT)) return false;
    if (entry->type != WEFT_FLOAT3) return weft_value_constant(c->b, value, data);
    float padded[4];
    return weft_value_constant(c->b, value, padded) && memcpy(data, padded, size);
}

const uint8_t *weft__c_constant_data(c_compiler *c, const c_initializer *initializer, c_position position,
                                     const char *name) {
    if (weft__c_holds_pointers(c, initializer->type)) {
        if (name) FAIL(c, position, "the constant '%s' cannot hold pointers", name);
        return NULL;
    }
    uint8_t *data = weft__c_allocate_data(c, weft_type_size(initializer->type), position);
    bool was_probing = weft__c_begin_probe(c);
    for (uint32_t i = 0; data && i < initializer->entries.count; i++) {
        const c_entry *entry = &initializer->entries.items[i];
        if (write_entry(c, data + entry->offset, entry, position)) continue;
        if (name && entry->value)
            FAIL(c, entry->value->position,
                 "the value of '%s' must be constant: it cannot use variables, pointers, "
                 "your own functions or transcendental ones",
                 name);
        data = NULL;
    }
    weft__c_end_probe(c, was_probing);
    return data;
}

// The member, element, column or component that holds the byte at `offset`.
static uint32_t part_at(const weft_type *type, uint64_t offset) {
    uint32_t low = 0, high = weft_type_count(type);
    while (high - low > 1) {
        uint32_t middle = low + (high - low) / 2;
        if (weft_type_member_offset(type, middle) <= offset)
            low = middle;
        else
            high = middle;
    }
    return low;
}

static weft_value pointer_to_entry(c_compiler *c, weft_value pointer, const weft_type *type, const c_entry *entry) {
    for (uint64_t offset = entry->offset; pointer && type != entry->type;) {
        if (weft__c_alternative(c, type, 0)) {
            weft_value bytes = weft_cast(c->b, weft_pointer_type(c->b, WEFT_UBYTE, 0), pointer);
            return weft_cast(c->b, weft_pointer_type(c->b, entry->type, 0),
                             weft_add(c->b, bytes, weft_ulong(c->b, offset)));
        }
        uint32_t index = part_at(type, offset);
        pointer = weft_member_pointer(c->b, pointer, index);
        offset -= weft_type_member_offset(type, index);
        type = weft_type_member_type(type, index);
    }
    return pointer;
}

void weft__c_initialize(c_compiler *c, weft_value variable, const c_initializer *initializer, c_position position) {
    uint64_t count = initializer->entries.count;
    bool wants_table = initializer->constant && count > MOST_STORES &&
                       weft_type_size(initializer->type) <= count * MOST_BYTES_PER_ENTRY;
    const uint8_t *data = wants_table ? weft__c_constant_data(c, initializer, position, NULL) : NULL;
    if (data) {
        locate(c, position);
        weft_copy(c->b, variable, weft_table(c->b, "initializer", initializer->type, data));
        return;
    }
    for (uint32_t i = 0; i < count && !c->stopped; i++) {
        const c_entry *entry = &initializer->entries.items[i];
        c_operand place =
            weft__c_place(entry->value, pointer_to_entry(c, variable, initializer->type, entry), entry->type);
        if (entry->value) {
            c_operand x = weft__c_lower(c, entry->value);
            weft__c_store(c, &place, &x);
        } else {
            weft_copy(c->b, place.value, weft_variable(c->b, "zero", entry->type));
        }
    }
}

c_operand weft__c_lower_compound_literal(c_compiler *c, c_node *node) {
    const c_initializer *initializer = node->initializer;
    locate(c, node->position);
    c_operand place = weft__c_place(node, weft_variable(c->b, "literal", initializer->type), initializer->type);
    // Only a probe may take its contents as known: at run time it is a variable, which a pointer might change.
    if (c->probing && initializer->constant)
        place.data = weft__c_constant_data(c, initializer, node->position, NULL);
    else
        weft__c_initialize(c, place.value, initializer, node->position);
    return place;
}
