// Expressions that name memory, and those that write it or point to it.
#include "front/c/glsl.h"

#include <string.h>

// The constants that it names go first, once each and outside its branches, or each link of a chain could double the
// work.
static void compute_formula(c_compiler *c, c_symbol *symbol, c_position position) {
    c_formula *formula = symbol->formula;
    if (formula->use == c->formula_uses || !weft__c_enter(c, position)) return;
    for (uint32_t i = 0; i < formula->named.count; i++) compute_formula(c, formula->named.items[i], position);
    symbol->value = weft__c_lower_as(c, formula->expression, symbol->type);
    formula->use = c->formula_uses;
    leave(c);
}

static weft_value formula_value(c_compiler *c, c_symbol *symbol, c_position position) {
    if (c->probing) return weft_load(c->b, weft_zero(c->b, weft_pointer_type(c->b, symbol->type, 0)), 0);
    if (c->in_formula) return symbol->value;
    c->formula_uses++;
    c->in_formula = true;
    compute_formula(c, symbol, position);
    c->in_formula = false;
    return symbol->value;
}

static c_operand lower_formula(c_compiler *c, c_node *node) {
    c_symbol *symbol = node->symbol;
    weft_value value = formula_value(c, symbol, node->position);
    if (!(node->flags & NEEDS_PLACE)) return value_operand(c, node, value);
    c_operand place = weft__c_place(node, weft_variable(c->b, symbol->name->text, symbol->type), symbol->type);
    weft_store(c->b, place.value, 0, value);
    place.read_only = true;
    return place;
}

static c_operand lower_constant(c_compiler *c, c_node *node) {
    c_symbol *symbol = node->symbol;
    if (is_basic(symbol->type) && !(node->flags & NEEDS_PLACE)) {
        if (!symbol->value) symbol->value = weft_constant(c->b, symbol->type, symbol->data);
        return value_operand(c, node, symbol->value);
    }
    locate(c, node->position);
    if (!symbol->table)
        symbol->table = weft_table(c->b, symbol->name ? symbol->name->text : "string", symbol->type, symbol->data);
    c_operand place = weft__c_place(node, symbol->table, symbol->type);
    place.data = symbol->data;
    place.read_only = true;
    return place;
}

static c_operand lower_shared(c_compiler *c, c_node *node) {
    const c_symbol *symbol = node->symbol;
    const weft_type *pointer = weft_pointer_type(c->b, symbol->type, symbol->is_volatile ? WEFT_VOLATILE : 0);
    return weft__c_place(node, weft_convert(c->b, pointer, symbol->value), symbol->type);
}

c_operand weft__c_lower_symbol(c_compiler *c, c_node *node) {
    const c_symbol *symbol = node->symbol;
    if (symbol->kind == SYMBOL_CONSTANT) return symbol->formula ? lower_formula(c, node) : lower_constant(c, node);
    if (symbol->kind == SYMBOL_SHARED) return lower_shared(c, node);
    if (symbol->kind == SYMBOL_CAPTURE || (!c->probing && !symbol->in_memory))
        return value_operand(c, node, symbol->value);
    weft_value pointer = c->probing ? weft_zero(c->b, weft_pointer_type(c->b, symbol->type, 0)) : symbol->value;
    c_operand place = weft__c_place(node, pointer, symbol->type);
    place.read_only = symbol->read_only;
    return place;
}

weft_value weft__c_address(c_compiler *c, const c_operand *place) {
    weft_value pointer = place->other ? weft_add(c->b, place->value, place->other) : place->value;
    weft_qualifiers qualifiers = weft_type_qualifiers(weft_value_type(c->b, pointer));
    if (!place->read_only || qualifiers & WEFT_CONST) return pointer;
    return weft_convert(c->b, weft_pointer_type(c->b, place->type, qualifiers | WEFT_CONST), pointer);
}

void weft__c_select_part(c_compiler *c, c_operand *x, uint32_t index) {
    if (x->kind != OPERAND_PLACE) {
        *x = value_operand(c, x->node, weft_member(c->b, x->value, index));
        return;
    }
    weft_value whole = x->other ? weft_add(c->b, x->value, x->other) : x->value;
    x->value = weft_member_pointer(c->b, whole, x->swizzle_length ? x->swizzle[index] : index);
    if (x->data) x->data += weft_type_member_offset(x->type, index);
    x->type = weft_type_member_type(x->type, index);
    x->other = x->swizzle_length = 0;
}

static void select_alternative(c_compiler *c, c_operand *x, const weft_type *type) {
    weft__c_materialize(c, x);
    weft_value whole = weft__c_address(c, x);
    x->value =
        weft_cast(c->b, weft_pointer_type(c->b, type, weft_type_qualifiers(weft_value_type(c->b, whole))), whole);
    x->type = type;
    x->other = 0;
}

static void select_member(c_compiler *c, c_operand *x, const c_name *name) {
    for (bool indirect = true; indirect && !failed(c);) {
        const c_member *member = weft__c_find_member(c, x->type, name);
        if (!member && weft__c_find_method(c, x->type, name))
            FAIL(c, x->node->position, "'%s' is a member function, and can only be called", name->text);
        if (!member) {
            FAIL(c, x->node->position, "%s has no member '%s'", weft_type_name(x->type), name->text);
            return;
        }
        const weft_type *alternative = weft__c_alternative(c, x->type, member->index);
        if (alternative)
            select_alternative(c, x, alternative);
        else
            weft__c_select_part(c, x, member->index);
        x->read_only |= member->read_only;
        indirect = member->indirect;
    }
}

static void select_components(c_compiler *c, c_operand *x, const char *letters) {
    uint32_t first = (uint32_t)weft__c_component(letters[0]);
    if (is_vector(x->type) && !letters[1] && first < weft_type_count(x->type)) {
        weft__c_select_part(c, x, first);
        return;
    }
    bool is_writable = x->kind == OPERAND_PLACE && is_vector(x->type);
    // For a place, this only checks the letters.
    weft_value swizzled =
        weft_swizzle(c->b, is_writable ? weft_zero(c->b, x->type) : weft__c_value(c, x, false), letters);
    if (!is_writable || !swizzled) {
        *x = value_operand(c, x->node, swizzled);
        return;
    }
    c_operand whole = *x;
    x->type = weft_value_type(c->b, swizzled);
    x->data = NULL;
    x->swizzle_length = (uint8_t)strlen(letters);
    for (int i = 0; i < x->swizzle_length; i++) {
        int component = weft__c_component(letters[i]);
        x->swizzle[i] = whole.swizzle_length ? whole.swizzle[component] : (uint8_t)component;
    }
}

c_operand weft__c_lower_member(c_compiler *c, c_node *node) {
    c_operand x = weft__c_lower(c, node->left);
    if (x.kind != OPERAND_PLACE) weft__c_value(c, &x, false);
    if (is_pointer(x.type) || is_array(x.type))
        FAIL(c, node->position, "%s has no members: use '->' or an index", weft_type_name(x.type));
    if (is_resource(x.type))
        FAIL(c, node->position, "%s has no members, only methods: are the parentheses missing?",
             weft_type_name(x.type));
    x.node = node;
    locate(c, node->position);
    if (is_struct(x.type))
        select_member(c, &x, node->name);
    else
        select_components(c, &x, is_glsl(c) ? weft__c_glsl_swizzle(c, node->name->text) : node->name->text);
    return x;
}

static c_operand pointee(c_compiler *c, c_node *node, weft_value pointer, weft_value index) {
    const weft_type *type = weft_value_type(c->b, pointer);
    if (type && !is_pointer(type))
        FAIL(c, node->position, "cannot %s %s", node->kind == NODE_INDEX ? "index" : "dereference",
             weft_type_name(type));
    c_operand place = weft__c_place(node, c->stopped ? 0 : pointer, weft_type_element(type));
    place.other = index;
    return place;
}

c_operand weft__c_lower_dereference(c_compiler *c, c_node *node) {
    return pointee(c, node, weft__c_lower_value(c, node->left), 0);
}

static void select_element(c_compiler *c, c_operand *x, weft_value index) {
    uint64_t known = 0;
    if (weft__c_known_integer(c, index, &known) && known < weft_type_count(x->type)) {
        weft__c_select_part(c, x, (uint32_t)known);
    } else if (x->kind != OPERAND_PLACE || x->swizzle_length) {
        *x = value_operand(c, x->node,
                           weft_element(c->b, x->swizzle_length ? weft__c_value(c, x, false) : x->value, index));
    } else {
        x->value = weft_element_pointer(c->b, weft__c_address(c, x), index);
        x->type = weft_type_element(x->type);
        x->other = 0;
        x->data = NULL;
    }
}

// Under `&`, an array is indexed as the pointer that it decays to, so that one past its end can be named.
static c_operand lower_index(c_compiler *c, c_node *node, bool for_address) {
    c->nesting += for_address;
    c_operand x =
        for_address && node->left->kind == NODE_INDEX ? lower_index(c, node->left, true) : weft__c_lower(c, node->left);
    c->nesting -= for_address;
    bool has_elements = is_vector(x.type) || is_matrix(x.type) || (is_array(x.type) && !for_address);
    if (!has_elements || x.kind == OPERAND_PRODUCT) weft__c_value(c, &x, false);
    weft_value index = weft__c_lower_value(c, node->right);
    if (failed(c)) return (c_operand){0};

    const weft_type *index_type = weft_value_type(c->b, index);
    if (is_integer(x.type) && is_pointer(index_type)) return pointee(c, node, index, x.value);
    if (!is_integer(index_type))
        FAIL(c, node->right->position, "an index must be an integer, not %s", weft_type_name(index_type));
    if (!has_elements) return pointee(c, node, x.value, index);
    x.node = node;
    locate(c, node->position);
    select_element(c, &x, index);
    return x;
}

c_operand weft__c_lower_index(c_compiler *c, c_node *node) { return lower_index(c, node, false); }

static c_operand address_of(c_compiler *c, c_node *node, c_operand x) {
    if (x.kind != OPERAND_PLACE || x.swizzle_length)
        FAIL(c, node->position, "cannot take the address of %s",
             x.swizzle_length ? "a swizzle" : "a value that is not in a variable or in memory");
    locate(c, node->position);
    return value_operand(c, node, weft__c_address(c, &x));
}

c_operand weft__c_lower_address(c_compiler *c, c_node *node) {
    return address_of(c, node,
                      node->left->kind == NODE_INDEX ? lower_index(c, node->left, true) : weft__c_lower(c, node->left));
}

c_operand weft__c_lower_target(c_compiler *c, c_node *node) {
    return node->kind == NODE_ADDRESS ? address_of(c, node, weft__c_lower(c, node->left)) : weft__c_lower(c, node);
}

void weft__c_check_writable(c_compiler *c, const c_node *node, const c_node *target, const c_operand *place) {
    if (failed(c)) return;
    if (target->kind == NODE_SYMBOL && target->symbol->kind == SYMBOL_CAPTURE)
        FAIL(c, node->position, "cannot assign to '%s', which the host binds", target->symbol->name->text);
    else if (place->kind != OPERAND_PLACE)
        FAIL(c, node->position, "only a variable or a place in memory can be assigned");
    else if (is_array(place->type) && !is_glsl(c))
        FAIL(c, node->position, "an array cannot be assigned: copy its elements, or put it in a struct");
    else if (place->type == c->void_pointee)
        FAIL(c, node->position, "a void * must be cast before it is written through");
    else if (place->read_only && target->kind == NODE_SYMBOL && is_glsl(c) && !target->symbol->scope_depth)
        FAIL(c, node->position,
             "cannot assign to '%s': a global is constant, so pass what changes as an inout parameter",
             target->symbol->name->text);
    else if (place->read_only && target->kind == NODE_SYMBOL)
        FAIL(c, node->position, "cannot assign to '%s', which is const", target->symbol->name->text);
    else if (place->read_only || weft_type_qualifiers(weft_value_type(c->b, place->value)) & WEFT_CONST)
        FAIL(c, node->position, "cannot assign to this %s, which is const", weft_type_name(place->type));
}

// As in C, a compound assignment reads its target after any call on the right.
c_operand weft__c_lower_assignment(c_compiler *c, c_node *node) {
    c_operand place = weft__c_lower(c, node->left);
    weft__c_check_writable(c, node, node->left, &place);
    c_operand x = weft__c_lower(c, node->right);
    if (failed(c)) return (c_operand){0};
    weft_value old = 0;
    if (node->op) {
        c_operand y = x;
        weft__c_read(c, &y);
        weft__c_settle(c, &y, holds_doubles(place.type));
        x = place;
        old = weft__c_value(c, &x, false);
        weft__c_apply(c, node, &x, &y);
    }
    weft__c_store(c, &place, &x);
    x.node = node;
    return node->flags & YIELDS_OLD ? value_operand(c, node, old) : x;
}
