// Declarations, at file scope and in functions: typedefs, constants, variables and captures.
#include "front/c/glsl.h"
#include "front/c/parser.h"

#include <string.h>

// 'static_assert' '(' integer [',' string] ')' ';'
void weft__c_parse_static_assert(c_compiler *c) {
    c_position position = take(c)->position;
    weft__c_expect(c, '(');
    bool holds = weft__c_parse_integer(c, "a static assertion's condition").integer != 0;
    weft__text message = accept(c, ',') ? weft__c_parse_string(c) : (weft__text){0};
    weft__c_expect(c, ')');
    weft__c_expect(c, ';');
    if (!holds) FAIL(c, position, "static assertion failed%s%s", message.size ? ": " : "", weft__text_string(&message));
    weft__text_free(&message);
}

static void declare_typedef(c_compiler *c, const c_specifiers *specifiers, const c_declarator *declarator) {
    const c_type *type = declarator->type;
    if (type->kind == TYPE_FUNCTION) FAIL(c, declarator->position, "there are no function pointers or function types");
    if (specifiers->alignment &&
        specifiers->alignment > weft_type_alignment(weft__c_resolve(c, type, declarator->position)))
        FAIL(c, declarator->position, "a typedef cannot have its own alignment: write struct alignas(N) {...}");
    const c_symbol *old = declarator->name->symbol;
    if (in_this_scope(c, old) && old->kind == SYMBOL_TYPE && weft__c_same_type(old->declared, type)) return;
    c_symbol *symbol = weft__c_declare(c, SYMBOL_TYPE, declarator->name, declarator->position);
    if (symbol) symbol->declared = type;
}

// ---- Variables and constants ----

c_symbol *weft__c_declare_variable(c_compiler *c, const c_declarator *declarator, const weft_type *type) {
    c_symbol *symbol = weft__c_declare(c, SYMBOL_VARIABLE, declarator->name, declarator->position);
    if (!symbol) return NULL;
    symbol->type = type;
    symbol->read_only = weft__c_qualifiers(declarator->type) & WEFT_CONST;
    symbol->in_memory = is_array(type) || is_struct(type);
    symbol->owner = c->open_switch;
    if (c->open_switch) symbol->section = c->open_switch->last;
    return symbol;
}

static bool takes_type_from_initializer(const c_type *type) {
    if (type->kind == TYPE_ARRAY) return !type->count;
    return (type->kind == TYPE_POINTER ? type->element : type)->kind == TYPE_AUTO;
}

static bool is_one_value(const c_initializer *initializer) {
    return initializer->entries.count == 1 && initializer->entries.items[0].type == initializer->type;
}

// The expression has just been parsed, from `first` on.
static c_formula *new_formula(c_compiler *c, c_node *expression, const c_token *first) {
    c_formula *formula = NEW(c, c_formula);
    if (!formula) return NULL;
    formula->expression = expression;
    for (const c_token *token = first; token < c->token; token++)
        if (token->kind == TOKEN_NAME && token->name->symbol && token->name->symbol->formula)
            PUSH(c, formula->named, token->name->symbol);
    return formula;
}

// Unless it `must` be one, a symbol whose bytes cannot be worked out stays a variable.
static void define_constant(c_compiler *c, c_symbol *symbol, const c_initializer *initializer, const c_token *first,
                            c_position position, bool must) {
    bool can_wait = must && initializer->constant && is_basic(symbol->type) && is_one_value(initializer);
    symbol->data = weft__c_constant_data(c, initializer, position, must && !can_wait ? symbol->name->text : NULL);
    if (!symbol->data && can_wait) symbol->formula = new_formula(c, initializer->entries.items[0].value, first);
    if (symbol->data || symbol->formula) symbol->kind = SYMBOL_CONSTANT;
}

static void declare_shared(c_compiler *c, const c_specifiers *specifiers, const c_declarator *declarator) {
    const char *name = declarator->name->text;
    c_position position = declarator->position;
    weft_qualifiers qualifiers = weft__c_qualifiers(declarator->type);
    if (specifiers->is_extern || qualifiers & WEFT_CONST)
        FAIL(c, position, "the shared variable '%s' cannot be const or extern", name);
    if (at(c, '=')) FAIL(c, c->token->position, "a shared variable starts at zero, and cannot have an initialiser");
    const weft_type *type = weft__c_resolve(c, declarator->type, position);
    if (weft__c_holds_pointers(c, type))
        FAIL(c, position, "the shared variable '%s' cannot hold pointers or resources", name);
    c_symbol *symbol = weft__c_declare(c, SYMBOL_SHARED, declarator->name, position);
    if (!symbol) return;
    symbol->type = type;
    symbol->is_volatile = qualifiers & WEFT_VOLATILE;
    locate(c, position);
    symbol->value = weft_shared(c->b, name, type);
}

static bool is_buffer_or_resource(const c_type *type) {
    return type->kind == TYPE_POINTER || (type->kind == TYPE_BASIC && is_resource(type->basic));
}

static void declare_capture(c_compiler *c, const c_declarator *declarator) {
    const char *name = declarator->name->text;
    c_position position = declarator->position;
    const weft_type *type = weft__c_resolve(c, declarator->type, position);
    if (at(c, '=')) FAIL(c, c->token->position, "'%s' is bound by the host, and cannot have an initialiser", name);
    if (type && is_pointer(type) && weft_type_element(type) == c->void_pointee)
        FAIL(c, position, "the buffer '%s' needs an element type, not void", name);
    locate(c, position);
    weft_value value = weft_capture(c->b, name, type);
    const c_symbol *old = declarator->name->symbol;
    if (failed(c) || (in_this_scope(c, old) && old->kind == SYMBOL_CAPTURE)) return;
    c_symbol *symbol = weft__c_declare(c, SYMBOL_CAPTURE, declarator->name, position);
    if (!symbol) return;
    symbol->type = type;
    symbol->value = value;
}

// ['=' initializer]. A const whose initialiser is constant becomes data; any other variable, a statement.
static void declare_object(c_compiler *c, const c_specifiers *specifiers, const c_declarator *declarator) {
    const char *name = declarator->name->text;
    c_position position = declarator->position;
    bool read_only = weft__c_qualifiers(declarator->type) & WEFT_CONST;
    bool is_static = !c->scope_depth || specifiers->is_static || specifiers->is_extern ||
                     (specifiers->is_constant && declarator->type->kind != TYPE_POINTER);
    if (is_static && is_buffer_or_resource(declarator->type))
        FAIL(c, position, "'%s' is a %s, and so must be a parameter, a local variable or extern", name,
             declarator->type->kind == TYPE_POINTER ? "pointer" : "resource");
    // A shader's global is usually only read, and then it needs no storage.
    if (is_static && !read_only && !(is_glsl(c) && !c->scope_depth))
        FAIL(c, position, "'%s' must be const, since threads share no variables: keep what changes in a buffer", name);
    // Its definition is at file scope, which every function sees whole.
    if (specifiers->is_extern && !at(c, '=')) {
        declarator->name->declared_extern = true;
        return;
    }

    bool deduced = at(c, '=') && takes_type_from_initializer(declarator->type);
    c_symbol *symbol =
        weft__c_declare_variable(c, declarator, deduced ? NULL : weft__c_resolve(c, declarator->type, position));
    if (!symbol) return;
    symbol->read_only |= is_static;
    symbol->initializing = true;
    const c_token *first = c->token;
    c_initializer *initializer = accept(c, '=') ? weft__c_parse_initializer(c, declarator->type, position) : NULL;
    symbol->initializing = false;
    if (failed(c)) return;
    if (initializer) symbol->type = initializer->type;

    if (is_static || (read_only && initializer && initializer->constant))
        define_constant(c, symbol, initializer ? initializer : &(c_initializer){.type = symbol->type}, first, position,
                        is_static);
    if (is_static || symbol->kind == SYMBOL_CONSTANT) return;
    symbol->in_memory |=
        (initializer && !is_one_value(initializer)) || is_array(symbol->type) || is_struct(symbol->type);
    c_statement *statement = weft__c_add_statement(c, STATEMENT_VARIABLE, position);
    if (!statement) return;
    statement->symbol = symbol;
    statement->initializer = initializer;
}

static void declare_data(c_compiler *c, const c_specifiers *specifiers, const c_declarator *declarator) {
    if (specifiers->traits)
        FAIL(c, declarator->position, "'%s' is not a function, so it cannot be kernel, precise or noinline",
             declarator->name->text);
    else if (specifiers->is_shared)
        declare_shared(c, specifiers, declarator);
    else if (specifiers->is_extern && is_buffer_or_resource(declarator->type))
        declare_capture(c, declarator);
    else
        declare_object(c, specifiers, declarator);
}

// '[' name {',' name} ']' '=' assignment. The name `_` drops its part.
static void parse_unpacking(c_compiler *c, const c_specifiers *specifiers) {
    c_position position = take(c)->position;
    if (!c->block || specifiers->is_typedef || specifiers->is_static || specifiers->is_extern ||
        specifiers->is_constant || specifiers->is_shared)
        FAIL(c, position, "only local variables can be unpacked into");
    const c_token *first = c->token;
    uint32_t count = 0;
    do count += weft__c_expect_name(c, "a name") != NULL;
    while (accept(c, ','));
    weft__c_expect(c, ']');
    weft__c_expect(c, '=');
    c_node *whole = weft__c_parse_assignment(c);
    const weft_type *type = weft__c_type_of(c, whole);
    if (failed(c)) return;
    if (is_comma(whole))
        FAIL(c, whole->position,
             "(a, b) is a tuple only after 'return', and here would be just b: write tuple<A, B>(a, b)");
    else if (!type || is_scalar(type) || is_pointer(type) || is_resource(type) || weft__c_alternative(c, type, 0))
        FAIL(c, whole->position, "%s has no parts to unpack", type ? weft_type_name(type) : "void");
    else if (weft_type_count(type) != count)
        FAIL(c, position, "%s unpacks into %u names, not %u", weft_type_name(type), weft_type_count(type), count);

    c_symbol **parts = weft__c_allocate(c, count, sizeof(c_symbol *));
    for (uint32_t i = 0; parts && i < count; i++) {
        const c_token *name = first + 2 * (size_t)i;
        c_declarator declarator = {specifiers->type, name->name, name->position};
        if (strcmp(name->name->text, "_") != 0)
            parts[i] = weft__c_declare_variable(c, &declarator, weft_type_member_type(type, i));
    }
    c_statement *statement = weft__c_add_statement(c, STATEMENT_UNPACK, position);
    if (!statement) return;
    statement->expression = whole;
    statement->parts = parts;
}

// declaration: specifiers [declarator ['=' initializer] {',' ...}] ';' | specifiers declarator body
//            | specifiers unpacking ';' | static-assert | template
void weft__c_parse_declaration(c_compiler *c) {
    if (at(c, TOKEN_STATIC_ASSERT)) {
        weft__c_parse_static_assert(c);
        return;
    }
    if (at_template(c)) {
        weft__c_parse_template(c, NULL);
        return;
    }
    c_specifiers specifiers;
    if (!weft__c_parse_specifiers(c, &specifiers) || accept(c, ';')) return;
    if (specifiers.type->kind == TYPE_AUTO && at(c, '[')) {
        parse_unpacking(c, &specifiers);
        weft__c_expect(c, ';');
        return;
    }
    do {
        c_declarator declarator;
        if (!weft__c_parse_declarator(c, specifiers.type, &declarator)) return;
        if (!declarator.name) {
            weft__c_expected(c, "a name");
            return;
        }
        weft__c_parse_attributes(c, &specifiers.alignment, &specifiers.traits);
        if (specifiers.is_shared && (specifiers.is_typedef || declarator.type->kind == TYPE_FUNCTION))
            FAIL(c, specifiers.position, "only a variable can be shared");
        else if (specifiers.is_typedef)
            declare_typedef(c, &specifiers, &declarator);
        else if (declarator.type->kind != TYPE_FUNCTION)
            declare_data(c, &specifiers, &declarator);
        else if (weft__c_declare_function(c, &specifiers, &declarator))
            return;
    } while (accept(c, ','));
    weft__c_expect(c, ';');
}
