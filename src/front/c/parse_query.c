// The handlers of a ray query, which are statements inside an expression.
#include "front/c/parser.h"

#include <string.h>

static bool is_called(const c_token *token, const char *name) {
    return token->kind == TOKEN_NAME && strcmp(token->name->text, name) == 0;
}

bool weft__c_at_handlers(c_compiler *c, const c_name *method) {
    if (!at(c, '{')) return false;
    if (strcmp(method->text, "query_all") == 0 || strcmp(method->text, "query_any") == 0) return true;
    if (is_called(c->token + 1, "on_surface") || is_called(c->token + 1, "on_procedural"))
        FAIL(c, c->token->position, "%s() takes no handlers: call query_all() or query_any()", method->text);
    return false;
}

// '(' [[type-name] name] ')'
static void parse_candidate(c_compiler *c, c_handler *handler) {
    const weft_type *type = handler->is_procedural ? weft_procedural_hit_type() : weft_surface_hit_type();
    c_declarator declarator = {weft__c_declared_type(c, type), NULL, c->token->position};
    if (at(c, TOKEN_CONST) || (at(c, TOKEN_NAME) && c->token[1].kind == TOKEN_NAME)) {
        c_specifiers specifiers;
        if (weft__c_parse_specifiers(c, &specifiers) &&
            weft__c_resolve(c, specifiers.type, declarator.position) != type)
            FAIL(c, declarator.position, "this handler's candidate is a %s", weft_type_name(type));
    }
    if (!at(c, ')')) declarator.name = weft__c_expect_name(c, "a name for the candidate");
    weft__c_expect(c, ')');
    // Changing it would not change what is committed.
    declarator.type = weft__c_qualified(c, declarator.type, WEFT_CONST);
    if (!c->stopped) handler->candidate = weft__c_declare_variable(c, &declarator, type);
}

// handler: ('on_surface' | 'on_procedural') [candidate] '{' {statement} '}'
static c_handler *parse_handler(c_compiler *c) {
    c_handler *handler = NEW(c, c_handler);
    if (!handler) return NULL;
    handler->is_procedural = is_called(c->token, "on_procedural");
    if (!handler->is_procedural && !is_called(c->token, "on_surface"))
        weft__c_expected(c, "on_surface or on_procedural");
    handler->position = take(c)->position;
    open_scope(c);
    if (accept(c, '(')) parse_candidate(c, handler);
    if (!at(c, '{')) weft__c_expected(c, "'{'");
    weft__c_parse_block(c, &handler->body);
    weft__c_close_scope(c);
    return c->stopped ? NULL : handler;
}

// '{' {handler} '}'
c_node *weft__c_parse_handlers(c_compiler *c, c_node *call) {
    if (!c->block) FAIL(c, call->position, "a ray query must be inside a function");
    if (call->callee->has_angles) FAIL(c, call->position, "%s() takes no type", call->callee->name->text);
    c_query *query = NEW(c, c_query);
    if (!query || !weft__c_enter(c, call->position)) return NULL;
    query->name = call->callee->name;

    c_switch *outer_switch = c->open_switch;
    uint32_t outer_deepest = c->deepest;
    c->open_switch = NULL;
    c->deepest = c->nesting;
    c->open_loops++; // so that the builder, which knows why, refuses a jump out of a handler
    take(c);
    for (c_handler **link = &query->handlers; !at(c, '}') && (*link = parse_handler(c));) link = &(*link)->next;
    weft__c_expect(c, '}');
    c->open_loops--;
    c->open_switch = outer_switch;
    leave(c);

    // Lowering goes as deep below this node as the parser did.
    if (c->deepest - c->nesting > call->height) call->height = (uint16_t)(c->deepest - c->nesting);
    if (outer_deepest > c->deepest) c->deepest = outer_deepest;
    call->kind = NODE_QUERY;
    call->query = query;
    return c->stopped ? NULL : call;
}
