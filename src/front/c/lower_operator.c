// Unary, binary and conditional operators, and the rule that fuses a multiply with an add.
#include "front/c/glsl.h"

c_operand weft__c_lower_unary(c_compiler *c, c_node *node) {
    c_operand x = weft__c_lower(c, node->left);
    weft__c_settle(c, &x, node->flags & IS_WIDE);
    if (node->op == '-' && x.kind == OPERAND_PRODUCT) {
        x.negated = !x.negated;
        return x;
    }
    weft_value value = weft__c_value(c, &x, false);
    locate(c, node->position);
    if (node->op == '-') return value_operand(c, node, weft_neg(c->b, value));
    if (node->op == '!') return value_operand(c, node, weft_not(c->b, value));
    if (node->op == '~') return value_operand(c, node, weft_bit_not(c->b, value));
    if (value && !is_basic(x.type)) FAIL(c, node->position, "cannot apply + to %s", weft_type_name(x.type));
    bool promotes = is_scalar(x.type) && weft_type_scalar(x.type) < WEFT_SCALAR_INT;
    return value_operand(c, node, promotes ? weft_convert(c->b, WEFT_INT, value) : value);
}

// ---- Fusing ----

// The type of `x * y` or `x + y` if it is made of floats or doubles and is no matrix. Otherwise NULL.
static const weft_type *fusable_type(const weft_type *x, const weft_type *y) {
    if ((!is_scalar(x) && !is_vector(x)) || (!is_scalar(y) && !is_vector(y))) return NULL;
    if (is_vector(x) && is_vector(y) && weft_type_count(x) != weft_type_count(y)) return NULL;
    weft_scalar scalar = weft_type_scalar(weft_type_scalar(x) > weft_type_scalar(y) ? x : y);
    return scalar >= WEFT_SCALAR_FLOAT ? weft_vector_type(scalar, weft_type_count(is_vector(x) ? x : y)) : NULL;
}

static bool is_product_of(const c_operand *x, const weft_type *sum) {
    return x->kind == OPERAND_PRODUCT && weft_type_scalar(x->type) == weft_type_scalar(sum);
}

// An integer must become a float before it is negated.
static weft_value term(c_compiler *c, const weft_type *sum, weft_value value, bool negated) {
    uint32_t count = weft_type_count(weft_value_type(c->b, value));
    value = weft_convert(c->b, weft_vector_type(weft_type_scalar(sum), count), value);
    return negated ? weft_neg(c->b, value) : value;
}

static bool fuse(c_compiler *c, c_node *node, c_operand *x, c_operand *y) {
    if (x->kind != OPERAND_PRODUCT && y->kind != OPERAND_PRODUCT) return false;
    const weft_type *sum = fusable_type(x->type, y->type);
    bool left = is_product_of(x, sum), subtracts = node->op == '-';
    if (!left && !is_product_of(y, sum)) return false;
    const c_operand *product = left ? x : y;
    weft_value addend = weft__c_value(c, left ? y : x, false);
    locate(c, node->position);
    weft_value first = term(c, sum, product->value, product->negated != (subtracts && !left));
    weft_value second = term(c, sum, product->other, false);
    *x = value_operand(c, node, weft_fma(c->b, first, second, term(c, sum, addend, subtracts && left)));
    return true;
}

// ---- Binary operators ----

typedef weft_value binary_function(weft_builder *, weft_value, weft_value);

static binary_function *function_of(int op) {
    switch (op) {
    case '+': return weft_add;
    case '-': return weft_sub;
    case '*': return weft_mul;
    case '/': return weft_div;
    case '%': return weft_rem;
    case '&': return weft_bit_and;
    case '|': return weft_bit_or;
    case '^': return weft_bit_xor;
    case '<': return weft_lt;
    case '>': return weft_gt;
    case TOKEN_LESS_EQUAL: return weft_le;
    case TOKEN_GREATER_EQUAL: return weft_ge;
    case TOKEN_EQUAL: return weft_eq;
    case TOKEN_NOT_EQUAL: return weft_ne;
    case TOKEN_SHIFT_LEFT: return weft_shift_left;
    case TOKEN_SHIFT_RIGHT: return weft_shift_right;
    case TOKEN_AND: return weft_and;
    default: return weft_or;
    }
}

// Gives NULL, 0 or a `void *` the type of the pointer beside it.
static void match_pointer(c_compiler *c, c_operand *x, const weft_type *other) {
    if (!is_pointer(other) || other == x->type) return;
    if (weft__c_is_null(c, x)) {
        *x = value_operand(c, x->node, weft_zero(c->b, other));
    } else if (is_pointer(x->type) && weft_type_element(x->type) == c->void_pointee) {
        const weft_type *type = weft_pointer_type(c->b, weft_type_element(other), weft_type_qualifiers(x->type));
        *x = value_operand(c, x->node, weft_cast(c->b, type, x->value));
    }
}

static void settle_together(c_compiler *c, const c_node *node, c_operand *x, c_operand *y) {
    bool wide = node->flags & IS_WIDE || holds_doubles(x->type) || holds_doubles(y->type);
    weft__c_settle(c, x, wide);
    weft__c_settle(c, y, wide);
}

void weft__c_apply(c_compiler *c, c_node *node, c_operand *x, c_operand *y) {
    int op = node->op;
    settle_together(c, node, x, y);
    if ((op == '+' || op == '-') && fuse(c, node, x, y)) return;
    weft__c_value(c, x, false);
    weft__c_value(c, y, false);
    const weft_type *product = op == '*' && c->fusing ? fusable_type(x->type, y->type) : NULL;
    if (product) {
        *x = (c_operand){.kind = OPERAND_PRODUCT, .value = x->value, .other = y->value, .type = product, .node = node};
        return;
    }
    locate(c, node->position);
    if (op == TOKEN_EQUAL || op == TOKEN_NOT_EQUAL) {
        match_pointer(c, x, y->type);
        match_pointer(c, y, x->type);
    }
    weft_value result = is_glsl(c) ? weft__c_glsl_operate(c, node, x->value, y->value) : 0;
    *x = value_operand(c, node, result ? result : function_of(op)(c->b, x->value, y->value));
}

static unsigned cost_of(const c_node *node) { return is_literal(node) ? 0 : node->cost; }

// Scalars short-circuit, and vectors work per component.
static void apply_logical(c_compiler *c, c_node *node, c_operand *x) {
    weft_value left = weft__c_value(c, x, false);
    bool branches = !c->probing && cost_of(node->right) > CHEAP && (is_scalar(x->type) || is_pointer(x->type));
    if (branches && !(node->flags & TYPE_KNOWN)) node->type = weft__c_value_type_of(c, node->right);
    if (!branches || (!is_scalar(node->type) && !is_pointer(node->type))) {
        weft_value right = weft__c_lower_value(c, node->right);
        node->type = weft_value_type(c->b, right);
        node->flags |= TYPE_KNOWN;
        locate(c, node->position);
        *x = value_operand(c, node, function_of(node->op)(c->b, left, right));
        return;
    }
    locate(c, node->position);
    weft_value result = weft_variable(c->b, "condition", WEFT_BOOL);
    left = weft_cast(c->b, WEFT_BOOL, left);
    weft_store(c->b, result, 0, left);
    weft_if(c->b, node->op == TOKEN_AND ? left : weft_not(c->b, left));
    weft_store(c->b, result, 0, weft__c_lower_as(c, node->right, WEFT_BOOL));
    weft_end(c->b);
    *x = value_operand(c, node, weft_load(c->b, result, 0));
}

static void apply_next(c_compiler *c, c_node *node, c_operand *x) {
    if (node->op == TOKEN_AND || node->op == TOKEN_OR) {
        apply_logical(c, node, x);
        return;
    }
    if (is_glsl(c) && is_array(x->type) && (node->op == TOKEN_EQUAL || node->op == TOKEN_NOT_EQUAL)) {
        weft_value left = weft__c_whole_value(c, x), right = weft__c_lower_as(c, node->right, x->type);
        node->flags &= ~BY_COMPONENT;
        *x = value_operand(c, node, weft__c_glsl_operate(c, node, left, right));
        return;
    }
    if (node->op == ',')
        weft__c_settle(c, x, false);
    else
        weft__c_read(c, x);
    c_operand y = weft__c_lower(c, node->right);
    if (node->op == ',') {
        *x = value_operand(c, node, y.kind == OPERAND_VOID ? 0 : weft__c_value(c, &y, false));
        return;
    }
    weft__c_read(c, &y);
    weft__c_apply(c, node, x, &y);
}

// `a + b + c + ...` leans left and may be very long, so this walks down it and back up rather than recurse.
c_operand weft__c_lower_binary(c_compiler *c, c_node *node) {
    c_node *link = node;
    for (; link->left->kind == NODE_BINARY; link = link->left) {
        if (!(link->left->flags & IS_FLEXIBLE)) continue;
        if (!(link->flags & IS_FLEXIBLE)) break;
        link->left->flags |= link->flags & IS_WIDE;
    }
    weft__c_keep_order(c, link, link->left);
    c_operand x = weft__c_lower(c, link->left);
    for (;; link = link->next) {
        apply_next(c, link, &x);
        if (link == node || c->stopped) return x;
    }
}

// ---- The conditional operator ----

// Evaluates both arms.
static c_operand choose(c_compiler *c, c_node *node, weft_value condition) {
    c_operand x = weft__c_lower(c, node->left);
    if (x.kind != OPERAND_VOID) weft__c_read(c, &x);
    c_operand y = weft__c_lower(c, node->right);
    if (y.kind != OPERAND_VOID) weft__c_read(c, &y);
    settle_together(c, node, &x, &y);
    if (x.kind == OPERAND_VOID && y.kind == OPERAND_VOID && !is_vector(weft_value_type(c->b, condition)))
        return (c_operand){.node = node};
    weft__c_value(c, &x, false);
    weft__c_value(c, &y, false);
    locate(c, node->position);
    match_pointer(c, &x, y.type);
    match_pointer(c, &y, x.type);
    weft_value value = weft_ite(c->b, condition, x.value, y.value);
    bool promotes =
        is_scalar(x.type) && x.type == y.type && x.type != WEFT_BOOL && weft_type_scalar(x.type) < WEFT_SCALAR_INT;
    return value_operand(
        c, node, promotes && is_scalar(weft_value_type(c->b, value)) ? weft_convert(c->b, WEFT_INT, value) : value);
}

static void lower_arm(c_compiler *c, c_node *arm, const weft_type *type, weft_value result) {
    if (type)
        weft_store(c->b, result, 0, weft__c_lower_as(c, arm, type));
    else
        weft__c_lower_effects(c, arm);
}

c_operand weft__c_lower_conditional(c_compiler *c, c_node *node) {
    weft_value condition = weft__c_lower_value(c, node->condition);
    const weft_type *tested = weft_value_type(c->b, condition);
    if (tested && !is_scalar(tested) && !is_vector(tested) && !is_pointer(tested))
        FAIL(c, node->condition->position, "a condition cannot be %s", weft_type_name(tested));
    condition =
        weft_cast(c->b, weft_vector_type(WEFT_SCALAR_BOOL, is_vector(tested) ? weft_type_count(tested) : 1), condition);

    if (c->probing || is_vector(tested) || cost_of(node->left) + cost_of(node->right) <= CHEAP) {
        c_operand result = choose(c, node, condition);
        node->type = result.type;
        node->flags |= TYPE_KNOWN;
        return result;
    }
    if (!(node->flags & TYPE_KNOWN)) weft__c_type_of(c, node);
    locate(c, node->position);
    weft_value result = node->type ? weft_variable(c->b, "choice", node->type) : 0;
    weft_if(c->b, condition);
    lower_arm(c, node->left, node->type, result);
    weft_else(c->b);
    lower_arm(c, node->right, node->type, result);
    weft_end(c->b);
    return value_operand(c, node, result ? weft_load(c->b, result, 0) : 0);
}
