// Ray queries that have handlers, and the built-ins that stand in those.
#include "front/c/lower.h"

#include <string.h>

bool weft__c_is_handler_call(const char *name) {
    return strcmp(name, "commit") == 0 || strcmp(name, "terminate") == 0 || strcmp(name, "query_ray") == 0;
}

c_operand weft__c_probe_handler_call(c_compiler *c, c_node *node) {
    if (strcmp(node->name->text, "terminate") == 0) return (c_operand){.node = node};
    const weft_type *type = strcmp(node->name->text, "commit") == 0 ? WEFT_BOOL : weft_ray_type();
    return value_operand(c, node, weft_zero(c->b, type));
}

static void begin_query(c_compiler *c, const c_node *node) {
    enum { ACCEL, RAY, MASK, MOST_VALUES };
    const char *name = node->query->name->text;
    weft_value values[MOST_VALUES] = {0};
    uint32_t count = 0;
    for (c_node *argument = node->left; argument; argument = argument->next, count++)
        if (count < MOST_VALUES) values[count] = weft__c_lower_value(c, argument);
    if (count <= RAY || count > MOST_VALUES)
        FAIL(c, node->position, "%s() of accel takes 1 or 2 arguments, not %u", name, count - 1);
    locate(c, node->position);
    (strcmp(name, "query_any") == 0 ? weft_query_any : weft_query_all)(c->b, values[ACCEL], values[RAY], values[MASK]);
}

c_operand weft__c_lower_query(c_compiler *c, c_node *node) {
    if (c->probing) return value_operand(c, node, weft_zero(c->b, weft_query_hit_type()));
    begin_query(c, node);
    for (const c_handler *handler = node->query->handlers; handler && !failed(c); handler = handler->next) {
        locate(c, handler->position);
        weft_value candidate = (handler->is_procedural ? weft_on_procedural : weft_on_surface)(c->b);
        if (handler->candidate) weft__c_set_variable(c, handler->candidate, candidate);
        weft__c_lower_block(c, &handler->body);
    }
    locate(c, node->position);
    return value_operand(c, node, weft_query_end(c->b));
}
