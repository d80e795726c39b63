// Primary expressions: literals, names, calls and constructors.
#include "front/c/glsl.h"
#include "front/c/parser.h"

#include <math.h>
#include <string.h>

weft__text weft__c_parse_string(c_compiler *c) {
    weft__text text = {0};
    if (!at(c, TOKEN_STRING)) weft__c_expected(c, "a string");
    while (at(c, TOKEN_STRING)) {
        if (text.size > MAX_STRING_BYTES)
            FAIL_LIMIT(c, c->token->position, "this string is longer than %d bytes", MAX_STRING_BYTES);
        if (!c->stopped) weft__c_read_string(c, take(c), &text);
    }
    return text;
}

static c_node *symbol_node(c_compiler *c, c_position position, c_symbol *symbol) {
    c_node *node = weft__c_new_node(c, NODE_SYMBOL, position, NULL, NULL);
    if (!node) return NULL;
    node->symbol = symbol;
    node->cost = is_struct(symbol->type) || symbol->formula || symbol->kind == SYMBOL_SHARED ? COSTLY : 0;
    if (symbol->formula) node->height = symbol->formula->expression->height + 1;
    weft__c_check_depth(c, node->height, position);
    node->flags = symbol->kind != SYMBOL_CONSTANT ? 0
                  : is_integer(symbol->type)      ? IS_CONSTANT | IS_INTEGER
                                                  : IS_CONSTANT;
    return node;
}

// A string is a constant array of char.
static c_node *parse_string_literal(c_compiler *c) {
    c_position position = c->token->position;
    weft__text text = weft__c_parse_string(c);
    uint8_t *data = weft__c_allocate_data(c, text.size + 1, position);
    c_symbol *symbol = NEW(c, c_symbol);
    if (symbol) {
        symbol->kind = SYMBOL_CONSTANT;
        symbol->type = weft_array_type(c->b, WEFT_BYTE, (uint32_t)text.size + 1);
        symbol->data = memcpy(data, weft__text_string(&text), text.size);
    }
    weft__text_free(&text);
    return symbol ? symbol_node(c, position, symbol) : NULL;
}

c_node *weft__c_parse_compound_literal(c_compiler *c, const c_type *type, c_position position) {
    c_initializer *initializer = weft__c_parse_initializer(c, type, position);
    c_node *node = weft__c_new_node(c, NODE_COMPOUND, position, NULL, NULL);
    if (!node || !initializer) return NULL;
    node->initializer = initializer;
    node->cost = COSTLY;
    node->height = initializer->height + 1;
    node->flags = (initializer->constant ? IS_CONSTANT : 0) | (initializer->has_effects ? HAS_EFFECTS : 0);
    return node;
}

// arguments: '(' [assignment {',' assignment}] ')'
c_node *weft__c_parse_arguments(c_compiler *c) {
    c_node *first = NULL, **link = &first;
    weft__c_expect(c, '(');
    if (!at(c, ')')) {
        do {
            *link = weft__c_parse_assignment(c);
            if (*link) link = &(*link)->next;
        } while (accept(c, ','));
    }
    weft__c_expect(c, ')');
    return first;
}

static c_node *parse_call(c_compiler *c, c_node_kind kind, c_position position) {
    return weft__c_new_node(c, kind, position, weft__c_parse_arguments(c), NULL);
}

// With one argument, a scalar's or a pointer's constructor is a cast.
static c_node *constructor_node(c_compiler *c, const weft_type *type, c_position position, c_node *arguments) {
    c_node *node = weft__c_new_node(c, NODE_CONSTRUCT, position, arguments, NULL);
    if (!node) return NULL;
    node->type = type;
    if (node->left && !node->left->next && (is_scalar(type) || is_pointer(type))) node->kind = NODE_CAST;
    if (node->flags & IS_CONSTANT && is_integer(type)) node->flags |= IS_INTEGER;
    return node;
}

static c_node *parse_constructor(c_compiler *c, const weft_type *type, c_position position) {
    return constructor_node(c, type, position, weft__c_parse_arguments(c));
}

// '::' ('zero' | 'one') '(' ')'
static c_node *parse_named_constructor(c_compiler *c, const weft_type *type, c_position position) {
    take(c);
    take(c);
    bool is_one = at(c, TOKEN_NAME) && strcmp(c->token->name->text, "one") == 0;
    if (!is_one && !(at(c, TOKEN_NAME) && strcmp(c->token->name->text, "zero") == 0))
        weft__c_expected(c, "'zero' or 'one'");
    else if (!weft_type_is_basic(type))
        FAIL(c, position, "only scalars, vectors and matrices have zero() and one(), not %s", weft_type_name(type));
    if (c->stopped) return NULL;
    take(c);
    weft__c_expect(c, '(');
    weft__c_expect(c, ')');
    c_node *number = weft__c_number_node(c, position, (c_number){.integer = is_one, .scalar = WEFT_SCALAR_INT});
    return constructor_node(c, type, position, number);
}

// (arguments | list | named constructor), after the type that starts at `token`
static c_node *parse_typed_value(c_compiler *c, const c_token *token, const c_type *type) {
    if (is_glsl(c)) type = weft__c_glsl_parse_array_type(c, type);
    if (!type) return NULL;
    if (at(c, '{')) return weft__c_parse_compound_literal(c, type, token->position);
    if (is_scope_operator(c->token))
        return parse_named_constructor(c, weft__c_resolve(c, type, token->position), token->position);
    if (!at(c, '(')) FAIL(c, token->position, "expected a value, but '%.*s' is a type", SPELLED(token));
    c_node *node = parse_constructor(c, weft__c_resolve(c, type, token->position), token->position);
    if (node && is_glsl(c) &&
        (is_scalar(node->type) || (is_word(token) && weft__c_glsl_type_named(token->name->text)))) {
        node->kind = NODE_CONSTRUCT;
        node->flags |= AS_IN_GLSL;
    }
    return node;
}

// ('as' | 'cast' | 'column_major') '<' type-name '>' arguments
static c_node *parse_conversion(c_compiler *c) {
    const c_token *word = take(c);
    take(c);
    const weft_type *type = weft__c_resolve(c, weft__c_parse_type_name(c), word->position);
    weft__c_close_angle(c);
    c_word which = word->name->word;
    c_node *node = parse_call(c,
                              which == WORD_AS     ? NODE_BITCAST
                              : which == WORD_CAST ? NODE_CAST
                                                   : NODE_CONSTRUCT,
                              word->position);
    if (!node) return NULL;
    node->type = type;
    if (which == WORD_COLUMN_MAJOR)
        node->flags |= COLUMN_MAJOR;
    else if (!node->left || node->left->next)
        FAIL(c, word->position, "'%s' takes one argument", word->name->text);
    return node;
}

// 'offsetof' '(' type-name ',' name {'.' name | '[' integer ']'} ')'
static c_node *parse_offsetof(c_compiler *c) {
    c_position position = take(c)->position;
    take(c);
    const weft_type *type = weft__c_resolve(c, weft__c_parse_type_name(c), position);
    uint64_t offset = 0;
    weft__c_expect(c, ',');
    do {
        const c_token *name = c->token;
        const c_member *member = NULL;
        for (weft__c_expect_name(c, "a member's name"); !c->stopped && (!member || member->indirect);) {
            member = weft__c_find_member(c, type, name->name);
            if (!member) FAIL(c, name->position, "%s has no member '%s'", weft_type_name(type), name->name->text);
            if (!member) break;
            const weft_type *alternative = weft__c_alternative(c, type, member->index);
            if (!alternative) offset += weft_type_member_offset(type, member->index);
            type = alternative ? alternative : weft_type_member_type(type, member->index);
        }
        while (is_array(type) && accept(c, '[')) {
            type = weft_type_element(type);
            offset += weft__c_parse_integer(c, "an index in offsetof").integer * weft_type_size(type);
            weft__c_expect(c, ']');
        }
    } while (accept(c, '.'));
    weft__c_expect(c, ')');
    return weft__c_number_node(c, position, (c_number){.integer = offset, .scalar = WEFT_SCALAR_ULONG});
}

// '_Generic' '(' assignment {',' (type-name | 'default') ':' assignment} ')'
static c_node *parse_generic(c_compiler *c) {
    c_position position = take(c)->position;
    weft__c_expect(c, '(');
    const weft_type *type = weft__c_value_type_of(c, weft__c_parse_assignment(c));
    c_node *chosen = NULL, *fallback = NULL;
    while (accept(c, ',')) {
        bool is_default = accept(c, TOKEN_DEFAULT);
        bool matches = !is_default && weft__c_resolve(c, weft__c_parse_type_name(c), position) == type;
        weft__c_expect(c, ':');
        c_node *choice = weft__c_parse_assignment(c);
        if (is_default) fallback = choice;
        if (matches && !chosen) chosen = choice;
    }
    weft__c_expect(c, ')');
    if (!chosen && !fallback && !failed(c)) FAIL(c, position, "_Generic has no choice for %s", weft_type_name(type));
    return chosen ? chosen : fallback;
}

static c_node *built_in_call(c_compiler *c, const c_token *token, c_node *arguments) {
    if (is_glsl(c)) weft__c_glsl_adapt_arguments(c, token->name->text, arguments);
    c_node *node = weft__c_new_node(c, NODE_BUILT_IN, token->position, arguments, NULL);
    if (!node) return NULL;
    node->name = token->name;
    node->cost = COSTLY;
    // What a warp gives depends on who takes part, whatever the arguments.
    if (!node->left || strncmp(token->name->text, "warp_", strlen("warp_")) == 0) node->flags &= ~IS_CONSTANT;
    for (c_node *argument = node->left; argument; argument = argument->next)
        if (weft__c_takes_variables(token->name->text)) weft__c_need_place(argument);
    bool all_literals = true, any_flexible = false;
    for (const c_node *argument = node->left; argument; argument = argument->next) {
        all_literals &= (argument->flags & (IS_INTEGER | IS_FLEXIBLE)) != 0;
        any_flexible |= (argument->flags & IS_FLEXIBLE) != 0;
    }
    if (all_literals && node->left) node->flags |= weft__c_flags_of_literal_call(token->name->text, any_flexible);
    if (!all_literals) node->flags |= HAS_EFFECTS; // it might store through a pointer
    if (weft__c_is_handler_call(token->name->text)) node->flags = HAS_EFFECTS;
    return node;
}

static bool is_defined(const c_function *function) {
    while (function && !function->body) function = function->next_overload;
    return function;
}

c_callee *weft__c_parse_callee(c_compiler *c, const c_name *name) {
    c_callee callee = {.name = name, .has_angles = at(c, '<')};
    if (callee.has_angles) callee.arguments = weft__c_parse_template_arguments(c);
    c_callee *kept = NEW(c, c_callee);
    if (kept) *kept = callee;
    return kept;
}

// `*this`
static c_node *own_object(c_compiler *c, c_position position) {
    c_node *node = weft__c_new_node(c, NODE_DEREFERENCE, position, symbol_node(c, position, c->parameters[0]), NULL);
    if (node) node->cost = COSTLY;
    return node;
}

static bool is_method(const c_symbol *symbol) {
    return symbol && symbol->kind == SYMBOL_FUNCTION && symbol->function->owner;
}

static bool takes(const c_function *method, const c_node *arguments) {
    uint32_t count = 1;
    for (; arguments; arguments = arguments->next) count++;
    while (method && method->type->count != count) method = method->next_overload;
    return method;
}

// The symbol that a call can mean: `uint size = size(p)` and a member called `min` hide no function.
static const c_symbol *callable(const c_symbol *symbol) {
    return symbol && (symbol->initializing || symbol->kind == SYMBOL_MEMBER) ? symbol->hidden : symbol;
}

// A bare prototype of a built-in, as a C header may have, does not hide it.
static bool hides_built_in(const c_symbol *symbol) {
    return symbol && (symbol->kind != SYMBOL_FUNCTION || is_defined(symbol->function));
}

// name callee arguments
static c_node *parse_named_call(c_compiler *c) {
    const c_token *token = c->token;
    const char *name = token->name->text;
    const c_symbol *symbol = callable(token->name->symbol);
    if (token->name->word >= WORD_PRINT && token->name->word <= WORD_UNREACHABLE &&
        (!hides_built_in(symbol) || (is_method(symbol) && token[2].kind == TOKEN_STRING)))
        return weft__c_parse_report(c);
    const weft_type *made =
        strncmp(name, "make_", strlen("make_")) == 0 ? weft__c_type_named(name + strlen("make_")) : NULL;
    if (!symbol && made) return parse_constructor(c, made, take(c)->position);
    bool is_built_in = weft__c_is_built_in(name) || (is_glsl(c) && weft__c_glsl_has_built_in(name));
    if (!symbol && !is_built_in) weft__c_unknown_name(c, token, "function");
    if (symbol && symbol->kind != SYMBOL_FUNCTION)
        FAIL(c, token->position, "'%s' is not a function here%s", name,
             is_built_in ? ": a variable hides the built-in" : "");

    take(c);
    c_callee *callee = weft__c_parse_callee(c, token->name);
    c_node *arguments = weft__c_parse_arguments(c);
    if (c->stopped) return NULL;
    // So a member function `length()` can call `length(v)`.
    if (is_method(symbol) && !takes(symbol->function, arguments) &&
        (symbol->hidden ? symbol->hidden->kind == SYMBOL_FUNCTION : is_built_in))
        symbol = symbol->hidden;
    if (!symbol || (is_built_in && !hides_built_in(symbol))) return built_in_call(c, token, arguments);

    if (is_glsl(c)) weft__c_glsl_mark_outputs(symbol->function, arguments);
    c_node *object = is_method(symbol) ? own_object(c, token->position) : NULL;
    if (object) object->next = arguments;
    c_node *node = weft__c_new_call(c, object ? NODE_METHOD : NODE_CALL, token->position, object ? object : arguments);
    if (!node) return NULL;
    callee->function = symbol->function;
    node->callee = callee;
    return node;
}

static c_node *parse_variable(c_compiler *c) {
    const c_token *token = take(c);
    c_symbol *symbol = token->name->symbol;
    // In GLSL a variable's scope begins after its initialiser.
    if (is_glsl(c) && symbol->initializing) {
        if (symbol->hidden && symbol->hidden->kind != SYMBOL_TYPE)
            symbol = symbol->hidden;
        else
            FAIL(c, token->position, "'%s' is used in its own initialiser", token->name->text);
    }
    if (symbol->kind == SYMBOL_MEMBER)
        return weft__c_member_node(c, token->position, own_object(c, token->position), token->name);
    if (symbol->kind == SYMBOL_FUNCTION)
        FAIL(c, token->position, "the function '%s' can only be called: there are no function pointers",
             token->name->text);
    else if (!symbol->type)
        FAIL(c, token->position, "'%s' is used in the initialiser that decides its type", token->name->text);

    symbol->in_memory |= symbol->initializing;
    if (symbol->kind == SYMBOL_VARIABLE && symbol->owner && symbol->owner->last != symbol->section &&
        !symbol->hoisted) {
        symbol->in_memory = symbol->hoisted = true;
        PUSH(c, symbol->owner->hoisted, symbol);
    }
    return symbol_node(c, token->position, symbol);
}

// Whether the name is that of a sampler, a curve's basis or a type of hit.
static bool find_enumerator(const char *name, uint64_t *value) {
    static const struct {
        const char *name;
        uint32_t value;
    } others[] = {
        {"curve_linear", WEFT_CURVE_LINEAR},
        {"curve_cubic_bspline", WEFT_CURVE_CUBIC_BSPLINE},
        {"curve_catmull_rom", WEFT_CURVE_CATMULL_ROM},
        {"curve_bezier", WEFT_CURVE_BEZIER},
        {"hit_miss", WEFT_HIT_MISS},
        {"hit_surface", WEFT_HIT_SURFACE},
        {"hit_procedural", WEFT_HIT_PROCEDURAL},
    };
    for (*value = 0; weft_sampler_name((weft_sampler)*value); ++*value)
        if (strcmp(name, weft_sampler_name((weft_sampler)*value)) == 0) return true;
    for (size_t i = 0; i < WEFT__COUNT_OF(others); i++) {
        *value = others[i].value;
        if (strcmp(name, others[i].name) == 0) return true;
    }
    return false;
}

static c_node *parse_predefined(c_compiler *c) {
    const c_token *token = take(c);
    c_word word = token->name->word;
    if (word == WORD_TRUE || word == WORD_FALSE)
        return weft__c_number_node(c, token->position,
                                   (c_number){.integer = word == WORD_TRUE, .scalar = WEFT_SCALAR_BOOL});
    if (word == WORD_INFINITY || word == WORD_NAN) {
        float value = word == WORD_NAN ? NAN : INFINITY;
        return weft__c_number_node(
            c, token->position,
            (c_number){.real = value, .narrow = value, .scalar = WEFT_SCALAR_FLOAT, .flexible = true});
    }
    uint64_t enumerator;
    if (find_enumerator(token->name->text, &enumerator))
        return weft__c_number_node(c, token->position, (c_number){.integer = enumerator, .scalar = WEFT_SCALAR_UINT});
    if (word != WORD_NULL && !weft_named_constant(c->b, token->name->text, WEFT_FLOAT)) {
        if (weft__c_is_built_in(token->name->text))
            FAIL(c, token->position, "'%s' is a built-in function, and no variable has that name", token->name->text);
        weft__c_unknown_name(c, token, "name");
    }
    c_node *node =
        weft__c_new_node(c, word == WORD_NULL ? NODE_NULL : NODE_NAMED_CONSTANT, token->position, NULL, NULL);
    if (!node) return NULL;
    node->name = token->name;
    if (word != WORD_NULL) node->flags |= IS_FLEXIBLE;
    return node;
}

static c_node *parse_name(c_compiler *c) {
    const c_type *type = weft__c_type_of_name(c, c->token);
    if (type) return parse_typed_value(c, take(c), type);
    const c_token *token = c->token;
    if (weft__c_starts_generic_type(c, token)) return parse_typed_value(c, token, weft__c_parse_generic_type(c));
    c_word word = word_at(c->token);
    int next = c->token[1].kind;
    if (next == '<' && (word == WORD_AS || word == WORD_CAST || word == WORD_COLUMN_MAJOR)) return parse_conversion(c);
    if (next == '<' && token->name->symbol && token->name->symbol->kind == SYMBOL_FUNCTION) return parse_named_call(c);
    if (next == '(') return word == WORD_OFFSETOF ? parse_offsetof(c) : parse_named_call(c);
    return c->token->name->symbol ? parse_variable(c) : parse_predefined(c);
}

// A scalar's keyword as a constructor: `float(x)`, `unsigned(x)`.
static c_node *parse_keyword_cast(c_compiler *c) {
    const c_token *token = c->token;
    const weft_type *type = token->kind == TOKEN_UNSIGNED ? WEFT_UINT
                            : token->kind == TOKEN_SIGNED ? WEFT_INT
                            : token->kind == TOKEN_BOOL   ? WEFT_BOOL
                                                          : weft__c_type_named(token->name->text);
    const c_type *declared = weft__c_new_type(c, (c_type){.kind = TYPE_BASIC, .basic = type});
    return parse_typed_value(c, take(c), declared);
}

// primary: number | character | string | name | call | constructor | conversion | '(' expression ')'
c_node *weft__c_parse_primary(c_compiler *c) {
    const c_token *token = c->token;
    if (at(c, TOKEN_NAME)) return parse_name(c);
    if (accept(c, TOKEN_NUMBER) || accept(c, TOKEN_CHARACTER))
        return weft__c_number_node(c, token->position, weft__c_read_number(c, token));
    if (accept(c, '(')) {
        c_node *node = weft__c_parse_expression(c);
        weft__c_expect(c, ')');
        return node;
    }
    if (token->kind >= TOKEN_BOOL && token->kind <= TOKEN_UNSIGNED &&
        (token[1].kind == '(' || is_scope_operator(token + 1) || (is_glsl(c) && token[1].kind == '[')))
        return parse_keyword_cast(c);
    if (at(c, TOKEN_STRING)) return parse_string_literal(c);
    if (at(c, TOKEN_GENERIC)) return parse_generic(c);
    weft__c_expected(c, "an expression");
    return NULL;
}
