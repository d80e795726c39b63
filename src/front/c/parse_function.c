// The declarations of functions and member functions, and their overloads. Bodies are only stepped over here.
#include "front/c/parser.h"

#include <string.h>

static bool same_parameters(const c_type *x, const c_type *y) {
    for (uint32_t i = 0; x->count == y->count && i < x->count; i++)
        if (!weft__c_same_type(x->parameters[i].type, y->parameters[i].type)) return false;
    return x->count == y->count;
}

// Where the first overload of a function's name is kept.
static c_function **overloads_of(c_compiler *c, const c_function *function) {
    c_name *name = function->name;
    if (function->owner) return weft__c_method_slot(c, function->owner->record, name, function->position);
    c_symbol *symbol = name->symbol;
    if (!symbol || symbol->kind != SYMBOL_FUNCTION)
        symbol = weft__c_declare(c, SYMBOL_FUNCTION, name, function->position);
    return symbol ? &symbol->function : NULL;
}

c_function *weft__c_add_overload(c_compiler *c, c_function *function) {
    const char *name = function->name->text;
    c_position position = function->position;
    c_function **link = overloads_of(c, function);
    if (!link) return NULL;
    for (uint32_t count = 1; *link; link = &(*link)->next_overload, count++) {
        c_function *old = *link;
        if (!old->generic && !function->generic && same_parameters(old->type, function->type)) {
            if (!weft__c_same_type(old->type->element, function->type->element))
                FAIL(c, position, "'%s' is already declared with another result type", name);
            return old;
        }
        if ((old->traits | function->traits) & TRAIT_KERNEL)
            FAIL(c, position, "the kernel '%s' cannot be overloaded", name);
        if (count == MAX_OVERLOADS) FAIL_LIMIT(c, position, "'%s' has more than %d overloads", name, MAX_OVERLOADS);
    }
    *link = function;
    return function;
}

static c_function *new_function(c_compiler *c, const c_specifiers *specifiers, const c_declarator *declarator) {
    c_function *function = NEW(c, c_function);
    if (!function) return NULL;
    *function = (c_function){.name = declarator->name,
                             .title = declarator->name->text,
                             .position = declarator->position,
                             .type = declarator->type,
                             .traits = specifiers->traits,
                             .scope = c->newest_symbol,
                             .instance = c->instance};
    return function;
}

static void skip_body(c_compiler *c, c_function *function) {
    function->body = c->token;
    weft__c_skip_brackets(c, '{', '}');
    function->body_end = c->token;
}

// 'block_size' '(' integer [',' integer [',' integer]] ')'
static void parse_block_size(c_compiler *c, c_function *function) {
    function->block_size_position = take(c)->position;
    if (!(function->traits & TRAIT_KERNEL)) FAIL(c, function->block_size_position, "only a kernel has a block size");
    weft__c_expect(c, '(');
    for (int axis = 0; axis < 3; axis++) {
        bool given = axis == 0 || accept(c, ',');
        c_position position = c->token->position;
        uint64_t extent = given ? weft__c_parse_integer(c, "a block size").integer : 1;
        if (!extent || extent > UINT32_MAX) FAIL(c, position, "a block size must be from 1 to 1024");
        function->block_size[axis] = (uint32_t)extent;
    }
    weft__c_expect(c, ')');
}

// ['derivative' '(' name ')']
static void parse_derivative(c_compiler *c, c_function *function) {
    if (!at(c, TOKEN_NAME) || c->token->name->word != WORD_DERIVATIVE) return;
    c_position position = take(c)->position;
    if (function->traits & TRAIT_KERNEL) FAIL(c, position, "a kernel cannot have a derivative");
    weft__c_expect(c, '(');
    if (!at(c, TOKEN_NAME)) weft__c_expected(c, "the name of a function");
    if (failed(c)) return;
    if (function->derivative && function->derivative->name != c->token->name)
        FAIL(c, position, "'%s' is already declared with another derivative", function->title);
    function->derivative = take(c);
    weft__c_expect(c, ')');
}

// [block-size] [derivative] [body]
bool weft__c_declare_function(c_compiler *c, const c_specifiers *specifiers, const c_declarator *declarator) {
    if (c->scope_depth) {
        if (at(c, '{')) FAIL(c, declarator->position, "a function cannot be defined inside another: is a '}' missing?");
        return false;
    }
    c_function *function = new_function(c, specifiers, declarator);
    if (function) function = weft__c_add_overload(c, function);
    if (!function) return false;
    function->traits |= specifiers->traits;
    if (function->traits & TRAIT_KERNEL && declarator->type->element->kind != TYPE_VOID)
        FAIL(c, specifiers->position, "a kernel must return void: write its results to a buffer");
    if (at(c, TOKEN_NAME) && c->token->name->word == WORD_BLOCK_SIZE) parse_block_size(c, function);
    parse_derivative(c, function);
    if (!at(c, '{')) return false;

    if (function->body) FAIL(c, declarator->position, "'%s' is already defined", function->name->text);
    for (uint32_t i = 0; i < function->type->count; i++)
        if (function->type->parameters[i].passing != declarator->type->parameters[i].passing)
            FAIL(c, declarator->type->parameters[i].position, "this parameter was declared with another in or out");
    function->type = declarator->type;
    function->position = declarator->position;
    skip_body(c, function);
    c->last_defined = function->name;
    if (!c->only_reached) weft__c_want(c, function);
    return true;
}

// ---- Member functions and templates ----

// ['const']. A member function is a function whose first parameter is `this`.
static void add_this(c_compiler *c, c_function *function, const c_type *owner) {
    c_type type = *function->type;
    const c_type *object = weft__c_qualified(c, owner, accept(c, TOKEN_CONST) ? WEFT_CONST : 0);
    const c_type *pointer =
        weft__c_new_type(c, (c_type){.kind = TYPE_POINTER, .qualifiers = WEFT_CONST, .element = object});
    c_name *name = weft__c_name(c, "this", strlen("this"));
    const char *title = weft__arena_format(&c->arena, "%s.%s", weft_type_name(owner->record->type), function->title);
    if (!title) weft__c_fail_memory(c);
    c_parameter *parameters = weft__c_allocate(c, type.count + 1, sizeof *parameters);
    if (!parameters) return;
    parameters[0] = (c_parameter){name, pointer, function->position, PASS_VALUE};
    for (uint32_t i = 0; i < type.count; i++) parameters[i + 1] = type.parameters[i];
    type.parameters = parameters;
    type.count++;
    function->type = weft__c_new_type(c, type);
    function->title = title;
    function->owner = owner;
}

// specifiers declarator ['const'] (body | ';')
c_function *weft__c_parse_definition(c_compiler *c, const c_type *owner, const c_token *end) {
    c_specifiers specifiers;
    c_declarator declarator;
    if (!weft__c_parse_specifiers(c, &specifiers) || !weft__c_parse_declarator(c, specifiers.type, &declarator))
        return NULL;
    const char *what = owner ? "a member function" : "a template";
    if (!declarator.name || declarator.type->kind != TYPE_FUNCTION || specifiers.is_typedef || specifiers.is_shared) {
        FAIL(c, declarator.position, "expected a function%s here", owner ? "" : " or a struct");
        return NULL;
    }
    if (specifiers.traits & TRAIT_KERNEL) FAIL(c, specifiers.position, "a kernel cannot be %s", what);
    if (owner && specifiers.is_static)
        FAIL_UNSUPPORTED(c, specifiers.position, "a member function cannot be static: define it outside the struct");
    c_function *function = new_function(c, &specifiers, &declarator);
    if (!function) return NULL;
    if (owner) add_this(c, function, owner);
    weft__c_parse_attributes(c, &specifiers.alignment, &function->traits);
    parse_derivative(c, function);
    if (owner && !at(c, '{')) FAIL(c, declarator.position, "a member function must have its body in the struct");
    if (end) {
        function->body = c->token;
        function->body_end = end;
    } else if (!accept(c, ';')) {
        skip_body(c, function);
    }
    return c->stopped ? NULL : function;
}

void weft__c_parse_method(c_compiler *c, const c_type *owner) {
    if (at_template(c)) {
        weft__c_parse_template(c, owner);
        return;
    }
    c_function *method = weft__c_parse_definition(c, owner, NULL);
    if (!method) return;
    if (weft__c_add_overload(c, method) != method) FAIL(c, method->position, "'%s' is already defined", method->title);
    if (!c->only_reached && !c->instance) weft__c_want(c, method);
}

// Only those that the body names, so that a method costs no more in a large struct.
static void declare_members(c_compiler *c, const c_function *method) {
    const weft_type *owner = method->owner->record->type;
    for (const c_token *token = method->body; token < method->body_end && !c->stopped; token++) {
        if (token->kind != TOKEN_NAME || in_this_scope(c, token->name->symbol)) continue;
        c_function *function = weft__c_find_method(c, owner, token->name);
        if (!function && !weft__c_find_member(c, owner, token->name)) continue;
        c_symbol *symbol = weft__c_declare(c, function ? SYMBOL_FUNCTION : SYMBOL_MEMBER, token->name, token->position);
        if (symbol) symbol->function = function;
    }
}

void weft__c_enter_function(c_compiler *c, const c_function *function) {
    if (function->instance) weft__c_charge(c, weight_of(function->body, function->body_end), function->position);
    weft__c_reopen_scope(c, function->scope, function->position);
    open_scope(c);
    if (function->owner) declare_members(c, function);
}

void weft__c_leave_function(c_compiler *c) {
    weft__c_close_scope(c);
    weft__c_close_scope(c);
}
