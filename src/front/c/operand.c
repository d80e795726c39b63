// Turning operands into values, and storing them.
#include "front/c/lower.h"

c_operand weft__c_place(c_node *node, weft_value pointer, const weft_type *type) {
    return (c_operand){.kind = pointer ? OPERAND_PLACE : OPERAND_VOID, .value = pointer, .type = type, .node = node};
}

void weft__c_materialize(c_compiler *c, c_operand *x) {
    if (x->kind != OPERAND_VALUE) return;
    weft_value copy = weft_variable(c->b, "temporary", x->type);
    weft_store(c->b, copy, 0, x->value);
    *x = weft__c_place(x->node, copy, x->type);
}

static weft_value decay(c_compiler *c, c_operand *array) {
    weft__c_materialize(c, array);
    return weft_member_pointer(c->b, weft__c_address(c, array), 0);
}

static weft_value load(c_compiler *c, const c_operand *place) {
    if (place->data) return weft_constant(c->b, place->type, place->data);
    if (place->type == c->void_pointee) FAIL(c, place->node->position, "a void * must be cast before it is read");
    weft_value value = weft_load(c->b, place->value, place->other);
    if (!place->swizzle_length) return value;
    char letters[5] = {0};
    for (int i = 0; i < place->swizzle_length; i++) letters[i] = "xyzw"[place->swizzle[i]];
    return weft_swizzle(c->b, value, letters);
}

void weft__c_read(c_compiler *c, c_operand *x) {
    if (x->kind == OPERAND_VOID && x->node) FAIL(c, x->node->position, "a value is needed here, but this gives void");
    if (x->kind != OPERAND_PLACE && (x->kind != OPERAND_VALUE || !is_array(x->type))) return;
    locate(c, x->node->position);
    *x = value_operand(c, x->node, is_array(x->type) ? decay(c, x) : load(c, x));
}

void weft__c_settle(c_compiler *c, c_operand *x, bool wide) {
    if (x->kind != OPERAND_FLEXIBLE) return;
    x->node->flags |= WIDTH_KNOWN | (wide ? IS_WIDE : 0);
    *x = weft__c_lower(c, x->node);
}

weft_value weft__c_value(c_compiler *c, c_operand *x, bool wide) {
    weft__c_settle(c, x, wide);
    weft__c_read(c, x);
    if (x->kind == OPERAND_PRODUCT) {
        locate(c, x->node->position);
        weft_value product = weft_mul(c->b, x->value, x->other);
        *x = value_operand(c, x->node, x->negated ? weft_neg(c->b, product) : product);
    }
    return x->value;
}

weft_value weft__c_whole_value(c_compiler *c, c_operand *x) {
    if (!is_array(x->type)) return weft__c_value(c, x, false);
    locate(c, x->node->position);
    return x->kind == OPERAND_PLACE ? load(c, x) : x->value;
}

bool weft__c_is_null(c_compiler *c, const c_operand *x) {
    if (x->kind != OPERAND_VALUE) return false;
    const c_node *node = x->node;
    if (node->kind == NODE_NULL) return true;
    if (node->kind == NODE_CAST && is_pointer(x->type) && weft_type_element(x->type) == c->void_pointee)
        return node->left->kind == NODE_NULL || node->left->flags & IS_INTEGER;
    uint64_t bits = 1;
    return node->flags & IS_INTEGER && weft__c_known_integer(c, x->value, &bits) && !bits;
}

weft_value weft__c_convert(c_compiler *c, c_operand *x, const weft_type *type) {
    if (c->source->glsl && is_array(type) && x->type == type) return weft__c_whole_value(c, x);
    weft_value value = weft__c_value(c, x, holds_doubles(type));
    if (x->type == type || !value) return value;
    locate(c, x->node->position);
    if (is_pointer(type) && weft__c_is_null(c, x)) return weft_zero(c->b, type);
    bool through_void = is_pointer(type) &&
                        (weft_type_element(type) == c->void_pointee || weft_type_element(x->type) == c->void_pointee);
    if (is_pointer(x->type) && (through_void || type == WEFT_BOOL)) return weft_cast(c->b, type, value);
    return weft_convert(c->b, type, value);
}

// One component at a time, so that the others are never written: another thread may own them.
static void store_components(c_compiler *c, const c_operand *place, weft_value value) {
    weft_value vector = place->other ? weft_add(c->b, place->value, place->other) : place->value;
    unsigned written = 0;
    for (uint32_t i = 0; i < place->swizzle_length; i++) {
        if (written >> place->swizzle[i] & 1)
            FAIL(c, place->node->position, "cannot assign to a swizzle that repeats a component");
        written |= 1U << place->swizzle[i];
        weft_store(c->b, weft_member_pointer(c->b, vector, place->swizzle[i]), 0, weft_member(c->b, value, i));
    }
}

void weft__c_store(c_compiler *c, const c_operand *place, c_operand *x) {
    // A struct may be too large to be a value.
    if (x->kind == OPERAND_PLACE && x->type == place->type && is_struct(x->type)) {
        weft_value from = weft__c_address(c, x), to = weft__c_address(c, place);
        locate(c, place->node->position);
        weft_copy(c->b, to, from);
        x->read_only = true;
        return;
    }
    weft_value value = weft__c_convert(c, x, place->type);
    locate(c, place->node->position);
    if (place->swizzle_length)
        store_components(c, place, value);
    else
        weft_store(c->b, place->value, place->other, value);
    *x = value_operand(c, x->node, value);
}
