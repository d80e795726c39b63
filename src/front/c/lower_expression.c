// The dispatch over expressions, their leaves and casts, and probing.
#include "base/number.h"
#include "front/c/lower.h"

static c_operand lower_number(c_compiler *c, c_node *node) {
    const c_number *number = &node->number;
    weft_scalar scalar = node->flags & IS_WIDE ? WEFT_SCALAR_DOUBLE : number->scalar;
    if (scalar == WEFT_SCALAR_DOUBLE) return value_operand(c, node, weft_double(c->b, number->real));
    if (scalar == WEFT_SCALAR_FLOAT) return value_operand(c, node, weft_float(c->b, number->narrow));
    uint8_t data[sizeof(uint64_t)];
    const weft_type *type = weft_scalar_type(scalar);
    weft__c_write_integer(data, type,
                          scalar == WEFT_SCALAR_HALF ? weft__double_to_half(number->real) : number->integer);
    return value_operand(c, node, weft_constant(c->b, type, data));
}

static c_operand lower_named_constant(c_compiler *c, c_node *node) {
    return value_operand(c, node,
                         weft_named_constant(c->b, node->name->text, node->flags & IS_WIDE ? WEFT_DOUBLE : WEFT_FLOAT));
}

static c_operand lower_null(c_compiler *c, c_node *node) {
    static const c_type nothing = {.kind = TYPE_VOID}, pointer = {.kind = TYPE_POINTER, .element = &nothing};
    return value_operand(c, node, weft_zero(c->b, weft__c_resolve(c, &pointer, node->position)));
}

static c_operand lower_cast(c_compiler *c, c_node *node) {
    if (!node->type) {
        weft__c_lower_effects(c, node->left);
        return (c_operand){.node = node};
    }
    c_operand x = weft__c_lower(c, node->left);
    weft_value value = weft__c_value(c, &x, holds_doubles(node->type));
    locate(c, node->position);
    if (is_pointer(node->type) && weft__c_is_null(c, &x)) return value_operand(c, node, weft_zero(c->b, node->type));
    if (value && is_pointer(x.type) != is_pointer(node->type) && node->type != WEFT_BOOL)
        FAIL(c, node->position, "cannot cast %s to %s: a pointer is not a number", weft_type_name(x.type),
             weft_type_name(node->type));
    return value_operand(c, node, weft_cast(c->b, node->type, value));
}

static c_operand lower_bitcast(c_compiler *c, c_node *node) {
    c_operand x = weft__c_lower(c, node->left);
    // A literal is as wide as what it is read as.
    weft_value value = weft__c_value(c, &x, weft_type_size(node->type) == sizeof(double));
    locate(c, node->position);
    return value_operand(c, node, weft_bitcast(c->b, node->type, value));
}

// A table rather than a switch, so that the frames of all these are not merged into one that every level pays for.
static c_operand (*const lowerings[])(c_compiler *, c_node *) = {
    [NODE_NUMBER] = lower_number,
    [NODE_NULL] = lower_null,
    [NODE_NAMED_CONSTANT] = lower_named_constant,
    [NODE_SYMBOL] = weft__c_lower_symbol,
    [NODE_COMPOUND] = weft__c_lower_compound_literal,
    [NODE_UNARY] = weft__c_lower_unary,
    [NODE_ADDRESS] = weft__c_lower_address,
    [NODE_DEREFERENCE] = weft__c_lower_dereference,
    [NODE_BINARY] = weft__c_lower_binary,
    [NODE_CONDITIONAL] = weft__c_lower_conditional,
    [NODE_ASSIGN] = weft__c_lower_assignment,
    [NODE_INDEX] = weft__c_lower_index,
    [NODE_MEMBER] = weft__c_lower_member,
    [NODE_CAST] = lower_cast,
    [NODE_BITCAST] = lower_bitcast,
    [NODE_CONSTRUCT] = weft__c_lower_constructor,
    [NODE_CALL] = weft__c_lower_call,
    [NODE_BUILT_IN] = weft__c_lower_built_in,
    [NODE_METHOD] = weft__c_lower_method,
    [NODE_REPORT] = weft__c_lower_report,
    [NODE_QUERY] = weft__c_lower_query,
};

c_operand weft__c_lower(c_compiler *c, c_node *node) {
    if (failed(c)) return (c_operand){0};
    if ((node->flags & (IS_FLEXIBLE | WIDTH_KNOWN)) == IS_FLEXIBLE)
        return (c_operand){.kind = OPERAND_FLEXIBLE, .type = WEFT_FLOAT, .node = node};
    // A call may parse a template from here, which must know how deep that is.
    c->nesting++;
    c_operand result = lowerings[node->kind](c, node);
    leave(c);
    return result;
}

weft_value weft__c_lower_value(c_compiler *c, c_node *node) {
    c_operand x = weft__c_lower(c, node);
    return weft__c_value(c, &x, false);
}

weft_value weft__c_lower_as(c_compiler *c, c_node *node, const weft_type *type) {
    c_operand x = weft__c_lower(c, node);
    return weft__c_convert(c, &x, type);
}

void weft__c_lower_effects(c_compiler *c, c_node *node) {
    c_operand x = weft__c_lower(c, node);
    weft__c_settle(c, &x, false);
}

// ---- Probing ----

bool weft__c_begin_probe(c_compiler *c) {
    if (c->probing) return true;
    weft_function_begin(c->b, weft_function_declare(c->b, "unevaluated", NULL, 0, NULL, 0));
    c->probing = true;
    return false;
}

void weft__c_end_probe(c_compiler *c, bool was_probing) {
    if (!was_probing) weft_end(c->b);
    c->probing = was_probing;
}

const weft_type *weft__c_type_of(c_compiler *c, c_node *node) {
    bool was_probing = weft__c_begin_probe(c);
    c_operand x = weft__c_lower(c, node);
    weft__c_settle(c, &x, false);
    weft__c_end_probe(c, was_probing);
    return x.type;
}

const weft_type *weft__c_value_type_of(c_compiler *c, c_node *node) {
    bool was_probing = weft__c_begin_probe(c);
    const weft_type *type = weft_value_type(c->b, weft__c_lower_value(c, node));
    weft__c_end_probe(c, was_probing);
    return type;
}

// A probe leaves the operand's width in its flags.
void weft__c_keep_order(c_compiler *c, c_node *node, const c_node *operand) {
    bool waits = (operand->flags & (IS_FLEXIBLE | IS_CONSTANT | WIDTH_KNOWN)) == IS_FLEXIBLE;
    if (waits && !c->probing && (node->flags & (HAS_EFFECTS | IS_FLEXIBLE)) == HAS_EFFECTS) weft__c_type_of(c, node);
}
