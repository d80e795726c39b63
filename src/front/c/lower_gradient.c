// requires_grad(), backward() and grad(), which take variables or a varying number of arguments, and `derivative()`.
#include "front/c/lower.h"

#include <string.h>

static bool is_called(const c_node *node, const char *name) { return strcmp(node->name->text, name) == 0; }

bool weft__c_takes_variables(const char *name) {
    return strcmp(name, "requires_grad") == 0 || strcmp(name, "grad") == 0;
}

bool weft__c_is_gradient_call(const char *name) {
    return weft__c_takes_variables(name) || strcmp(name, "backward") == 0 || strcmp(name, "detach") == 0;
}

// Afterwards the place is `*value`.
static c_operand lower_variable(c_compiler *c, const c_node *call, c_node *argument) {
    c_operand x = weft__c_lower(c, argument);
    if (x.kind != OPERAND_PLACE || x.data)
        FAIL(c, argument->position, "%s() takes a variable, not a %s", call->name->text, x.data ? "constant" : "value");
    else if (is_pointer(x.type))
        FAIL(c, argument->position, "%s() takes a variable, not a pointer: copy what it points to first",
             call->name->text);
    if (failed(c)) return (c_operand){0};
    if (x.other) x.value = weft_add(c->b, x.value, x.other);
    x.other = 0;
    locate(c, argument->position);
    return x;
}

static void lower_requires_grad(c_compiler *c, const c_node *node) {
    for (c_node *argument = node->left; argument && !failed(c); argument = argument->next) {
        c_operand x = lower_variable(c, node, argument);
        if (x.swizzle_length)
            FAIL(c, argument->position, "requires_grad() takes a whole vector or one component, not a swizzle");
        if (!c->probing) weft_requires_grad(c->b, x.value);
    }
}

static c_operand lower_grad(c_compiler *c, c_node *node) {
    c_operand x = lower_variable(c, node, node->left);
    if (!c->probing) x.value = weft_grad_pointer(c->b, x.value);
    x.read_only = true;
    x.node = node;
    return failed(c) ? (c_operand){0} : x;
}

static void lower_backward(c_compiler *c, const c_node *node) {
    c_operand output = weft__c_lower(c, node->left);
    weft_value value = weft__c_whole_value(c, &output), seed = 0;
    if (node->left->next && !failed(c)) {
        c_operand given = weft__c_lower(c, node->left->next);
        const weft_type *type = weft_value_type(c->b, value);
        seed = is_array(type) ? weft__c_whole_value(c, &given) : weft__c_convert(c, &given, type);
    }
    locate(c, node->position);
    if (!c->probing) weft_backward(c->b, value, seed);
}

static c_operand lower_detach(c_compiler *c, c_node *node) {
    c_operand x = weft__c_lower(c, node->left);
    weft_value value = weft__c_whole_value(c, &x);
    locate(c, node->position);
    return value_operand(c, node, weft_detach(c->b, value));
}

c_operand weft__c_lower_gradient_call(c_compiler *c, c_node *node) {
    uint32_t count = 0;
    for (const c_node *argument = node->left; argument; argument = argument->next) count++;
    uint32_t most = is_called(node, "requires_grad") ? UINT32_MAX : is_called(node, "backward") ? 2 : 1;
    if (!count || count > most) {
        FAIL(c, node->position, "%s() takes %s, not %u", node->name->text,
             most == 1   ? "1 argument"
             : most == 2 ? "1 or 2 arguments"
                         : "1 or more arguments",
             count);
        return (c_operand){0};
    }
    if (is_called(node, "grad")) return lower_grad(c, node);
    if (is_called(node, "detach")) return lower_detach(c, node);
    if (is_called(node, "backward"))
        lower_backward(c, node);
    else
        lower_requires_grad(c, node);
    return (c_operand){.node = node};
}

// The overload that would be called with the function's parameters and its result.
static c_function *find_derivative(c_compiler *c, const c_function *function) {
    const c_token *token = function->derivative;
    const c_symbol *symbol = token->name->symbol;
    uint32_t count = function->type->count;
    if (!symbol || symbol->kind != SYMBOL_FUNCTION)
        FAIL(c, token->position, "there is no function '%s'", token->name->text);
    else if (!function->result)
        FAIL(c, token->position, "'%s' cannot have a derivative: it returns nothing", function->title);
    c_operand *operands = weft__c_allocate(c, count + 1, sizeof *operands);
    c_node *node = NEW(c, c_node);
    if (!symbol || !operands || !node || failed(c)) return NULL;
    *node = (c_node){.kind = NODE_CONSTRUCT, .position = token->position};
    for (uint32_t i = 0; i <= count; i++)
        operands[i] =
            value_operand(c, node, weft_zero(c->b, i < count ? function->parameter_types[i] : function->result));
    c_callee callee = {.name = token->name, .function = symbol->function};
    c_function *found = failed(c) ? NULL : weft__c_choose_overload(c, &callee, operands, count + 1, token->position);
    if (found && (!found->body || found->traits & TRAIT_KERNEL))
        FAIL(c, token->position, "'%s' is %s", found->title, found->body ? "a kernel" : "declared but never defined");
    return found && !failed(c) && weft__c_resolve_function(c, found) ? found : NULL;
}

void weft__c_link_derivative(c_compiler *c, c_function *function) {
    c_function *derivative = find_derivative(c, function);
    if (!derivative) return;
    weft__c_want(c, derivative);
    weft_function id = weft__c_function_id(c, function), derivative_id = weft__c_function_id(c, derivative);
    locate(c, function->derivative->position);
    weft_function_set_derivative(c->b, id, derivative_id);
}
