// The declarations of templates, and all types that take arguments: their instances, images and tuples.
#include "front/c/parser.h"

#include <string.h>

static bool is_closing(const c_token *token) { return token->kind == '>' || token->kind == TOKEN_SHIFT_RIGHT; }
static int bracket_step(int kind) { return (kind == '(' || kind == '[') - (kind == ')' || kind == ']'); }

// No look ahead passes one of these, so that none costs more than its statement.
static bool ends_search(const c_token *token) {
    return token->kind == TOKEN_END || token->kind == ';' || token->kind == '{' || token->kind == '}';
}

// The `,` or closing bracket after one argument of a list that holds types. `closed` gets how many lists that ends.
static const c_token *scan_argument(const c_token *token, int *closed) {
    int angles = 0;
    for (int brackets = 0; !ends_search(token); token++) {
        brackets += bracket_step(token->kind);
        if (brackets > 0) continue;
        angles += token->kind == '<' && token[-1].kind == TOKEN_NAME;
        angles -= is_closing(token) ? token->length : 0;
        if (brackets < 0 || angles < 0 || (!angles && token->kind == ',')) break;
    }
    *closed = -angles;
    return token;
}

static const c_token *end_of_argument(const c_token *token) {
    int closed;
    return scan_argument(token, &closed);
}

const c_token *weft__c_after_angles(const c_token *token) {
    int closed;
    do token = scan_argument(token + 1, &closed);
    while (token->kind == ',');
    return closed == 1 ? token + 1 : token;
}

// ---- Arguments ----

static const c_type *placeholder_at(c_compiler *c, const c_token *token) {
    const c_type *type = weft__c_type_of_name(c, token);
    return type && type->kind == TYPE_PARAMETER ? type : NULL;
}

const c_type *weft__c_parse_open_integer(c_compiler *c) {
    const c_token *end = end_of_argument(c->token);
    const c_type *lone = end == c->token + 1 ? placeholder_at(c, c->token) : NULL;
    go_to(c, end);
    return lone;
}

// argument: type-name | integer
c_argument weft__c_parse_template_argument(c_compiler *c) {
    const c_type *placeholder = placeholder_at(c, c->token);
    if (weft__c_starts_type_name(c, c->token) && !(placeholder && placeholder->basic))
        return (c_argument){.type = weft__c_parse_type_name(c)};
    if (c->in_pattern) return (c_argument){.type = weft__c_parse_open_integer(c)};
    return (c_argument){.value = weft__c_parse_integer_in_angles(c).integer};
}

// '<' [argument {',' argument}] '>'
c_arguments weft__c_parse_template_arguments(c_compiler *c) {
    WEFT__LIST(c_argument) list = {0};
    weft__c_expect(c, '<');
    if (!is_closing(c->token)) {
        do {
            c_argument argument = weft__c_parse_template_argument(c);
            PUSH(c, list, argument);
        } while (accept(c, ','));
    }
    weft__c_close_angle(c);
    return (c_arguments){list.items, list.count};
}

// ---- Types that take arguments ----

static const c_template *template_at(const c_token *token) {
    return token->kind == TOKEN_NAME && token->name->symbol ? token->name->symbol->generic : NULL;
}

// `image<float>` is a type even where a variable is called `image`, since no comparison has a bare type on its right.
static bool is_built_in_template(c_compiler *c, const c_token *token) {
    if (token->kind != TOKEN_NAME || token->name->word < WORD_IMAGE || token->name->word > WORD_TUPLE ||
        token[1].kind != '<')
        return false;
    const c_symbol *symbol = token->name->symbol;
    if (!symbol || symbol->kind == SYMBOL_FUNCTION) return !symbol;
    bool is_type =
        (token[2].kind >= TOKEN_BOOL && token[2].kind <= TOKEN_UNSIGNED) || weft__c_type_of_name(c, token + 2);
    return is_type && token[3].kind != '(' && token[3].kind != '{';
}

bool weft__c_starts_generic_type(c_compiler *c, const c_token *token) {
    if (template_at(token)) return token[1].kind == '<' || !token->name->tag;
    if (token->kind != '(') return is_built_in_template(c, token);
    return token[1].kind != '(' && weft__c_starts_type_name(c, token + 1) && end_of_argument(token + 1)->kind == ',';
}

static const c_type *pattern_type(c_compiler *c, const c_template *generic, c_arguments arguments) {
    c_pattern *pattern = NEW(c, c_pattern);
    if (pattern) *pattern = (c_pattern){generic, arguments};
    return weft__c_new_type(c, (c_type){.kind = TYPE_PATTERN, .pattern = pattern});
}

// ('image' | 'volume') '<' type-name '>'
static const c_type *parse_image(c_compiler *c) {
    const c_name *name = take(c)->name;
    c_position position = after(c->token)->position;
    c_arguments arguments = weft__c_parse_template_arguments(c);
    if (arguments.count != 1 || !arguments.items[0].type) {
        FAIL(c, position, "%s<T> takes one type: float, int or uint", name->text);
        return NULL;
    }
    if (c->in_pattern) return pattern_type(c, NULL, arguments);
    const weft_type *texel = weft__c_resolve(c, arguments.items[0].type, position);
    if (failed(c)) return NULL;
    if (texel != WEFT_FLOAT && texel != WEFT_INT && texel != WEFT_UINT)
        FAIL(c, position, "%s<T> takes float, int or uint, not %s: its storage gives the channels and their width",
             name->text, weft_type_name(texel));
    const weft_type *type = (name->word == WORD_IMAGE ? weft_image_type : weft_volume_type)(weft_type_scalar(texel));
    return weft__c_new_type(c, (c_type){.kind = TYPE_BASIC, .basic = type});
}

// '(' type-name {',' type-name} ')' | 'tuple' '<' type-name {',' type-name} '>'
static const c_type *parse_tuple(c_compiler *c) {
    const c_token *first = take(c);
    if (first->kind != '(') take(c);
    WEFT__LIST(c_argument) members = {0};
    do {
        const c_type *member = weft__c_parse_type_name(c);
        PUSH(c, members, (c_argument){.type = member});
    } while (accept(c, ','));
    if (first->kind == '(')
        weft__c_expect(c, ')');
    else
        weft__c_close_angle(c);
    if (members.count < 2) FAIL(c, first->position, "a tuple has at least two members");
    if (c->in_pattern) return pattern_type(c, NULL, (c_arguments){members.items, members.count});

    const weft_type **types = weft__c_allocate(c, members.count, sizeof(const weft_type *));
    for (uint32_t i = 0; types && i < members.count; i++)
        types[i] = weft__c_resolve(c, members.items[i].type, first->position);
    return failed(c) ? NULL : weft__c_tuple(c, members.count, types, first->position);
}

const c_type *weft__c_parse_generic_type(c_compiler *c) {
    const c_template *generic = template_at(c->token);
    if (!generic) return at(c, '(') || c->token->name->word == WORD_TUPLE ? parse_tuple(c) : parse_image(c);
    c_position position = take(c)->position;
    if (!at(c, '<'))
        FAIL(c, position, "'%s' is a template, and needs its arguments: %s<...>", generic->name->text,
             generic->name->text);
    c_arguments arguments = weft__c_parse_template_arguments(c);
    if (c->stopped) return NULL;
    return c->in_pattern ? pattern_type(c, generic, arguments)
                         : weft__c_struct_instance(c, generic, arguments, position);
}

// ---- Declarations ----

static bool accept_word(c_compiler *c, const char *text) {
    return at(c, TOKEN_NAME) && strcmp(c->token->name->text, text) == 0 && take(c);
}

// ('typename' | 'class' | specifiers) name ['=' argument]
static void parse_template_parameter(c_compiler *c, c_template *generic) {
    c_template_parameter parameter = {0};
    if (generic->parameters.count == MAX_TEMPLATE_PARAMETERS)
        FAIL_LIMIT(c, c->token->position, "a template can have at most %d parameters", MAX_TEMPLATE_PARAMETERS);
    if (!accept_word(c, "typename") && !accept_word(c, "class")) {
        c_specifiers specifiers;
        if (!weft__c_starts_declaration(c, c->token)) weft__c_expected(c, "'typename' or an integer type");
        if (!weft__c_parse_specifiers(c, &specifiers)) return;
        parameter.integer = weft__c_resolve(c, specifiers.type, specifiers.position);
        if (!is_integer(parameter.integer))
            FAIL(c, specifiers.position, "a template's parameter must be a type or an integer");
    }
    if (at(c, TOKEN_ELLIPSIS)) FAIL_UNSUPPORTED(c, c->token->position, "parameter packs are not supported");
    parameter.position = c->token->position;
    parameter.name = weft__c_expect_name(c, "the parameter's name");
    if (accept(c, '=')) {
        parameter.fallback = c->token;
        const c_token *end = end_of_argument(c->token);
        go_to(c, end);
        // A `>>` may close the default as well as the parameters.
        if (end->kind == TOKEN_SHIFT_RIGHT) c->half_taken = end;
    }
    if (!c->stopped) PUSH(c, generic->parameters, parameter);
}

// 'struct' attributes name [members] ';'
static void declare_struct_template(c_compiler *c, c_template *generic) {
    take(c);
    uint32_t alignment = 0;
    c_function_traits traits = 0;
    weft__c_parse_attributes(c, &alignment, &traits);
    c_position position = c->token->position;
    generic->name = weft__c_expect_name(c, "the struct's name");
    if (at(c, '<')) FAIL_UNSUPPORTED(c, c->token->position, "templates cannot be specialised");
    if (accept(c, ';')) return;
    weft__c_skip_brackets(c, '{', '}');
    weft__c_parse_attributes(c, &alignment, &traits);
    generic->end = c->token;
    weft__c_expect(c, ';');
    if (generic->name && generic->name->tag) FAIL(c, position, "'%s' is already declared", generic->name->text);
    c_symbol *symbol = weft__c_declare(c, SYMBOL_TEMPLATE, generic->name, position);
    if (symbol) symbol->generic = generic;
}

static void declare_function_template(c_compiler *c, c_template *generic) {
    open_scope(c);
    weft__c_declare_placeholders(c, generic);
    c->in_pattern = true;
    c_function *pattern = weft__c_parse_definition(c, generic->owner, NULL);
    c->in_pattern = false;
    weft__c_close_scope(c);
    // Every body sees the whole of file scope, so a prototype has nothing to add.
    if (!pattern || !pattern->body) return;
    generic->name = pattern->name;
    generic->end = c->token;
    pattern->generic = generic;
    pattern->name->names_member_template |= generic->owner != NULL;
    weft__c_add_overload(c, pattern);
}

// `struct Pair<K, V> f()` starts a function.
static bool at_struct_definition(const c_compiler *c) {
    const c_token *token = c->token;
    while (!ends_search(token)) token++;
    return (at(c, TOKEN_STRUCT) || at(c, TOKEN_UNION)) && token[-1].kind != ')' && token[-1].kind != TOKEN_CONST;
}

// template: 'template' '<' parameter {',' parameter} '>' (struct | function)
void weft__c_parse_template(c_compiler *c, const c_type *owner) {
    c_position position = take(c)->position;
    take(c);
    if (c->block || (!owner && c->scope_depth)) FAIL(c, position, "a template cannot be declared inside a function");
    if (at(c, '>')) FAIL_UNSUPPORTED(c, position, "templates cannot be specialised: overload the function instead");
    c_template *generic = NEW(c, c_template);
    if (!generic) return;
    do parse_template_parameter(c, generic);
    while (accept(c, ','));
    weft__c_close_angle(c);
    generic->first = c->token;
    generic->scope = c->newest_symbol;
    generic->owner = owner;
    if (!at_struct_definition(c))
        declare_function_template(c, generic);
    else if (!owner)
        declare_struct_template(c, generic);
    else
        FAIL(c, position, "a struct template must stand at file scope");
}
