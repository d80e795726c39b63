// What the parts of the parser share. It is recursive descent over `c->token`, with each rule written above its
// function. Where the grammar depends on a value or a type (an array's size, `auto`, `sizeof`), it asks lower.h.
#ifndef WEFT_FRONT_C_PARSER_H
#define WEFT_FRONT_C_PARSER_H

#include "front/c/lower.h"
#include "front/c/template.h"

static inline bool at(const c_compiler *c, int kind) { return c->token->kind == kind; }
static inline const c_token *after(const c_token *token) { return token + (token->kind != TOKEN_END); }

static inline const c_token *take(c_compiler *c) {
    const c_token *token = c->token;
    c->token = after(token);
    return token;
}

static inline bool accept(c_compiler *c, int kind) { return at(c, kind) && take(c); }

static inline void go_to(c_compiler *c, const c_token *token) {
    if (!c->stopped) c->token = token;
}

// A word's special meaning, unless a declaration hides it.
static inline c_word word_at(const c_token *token) {
    return token->kind == TOKEN_NAME && !token->name->symbol ? (c_word)token->name->word : WORD_NONE;
}

static inline bool is_scope_operator(const c_token *token) { return token->kind == ':' && token[1].kind == ':'; }

static inline bool at_template(const c_compiler *c) {
    return word_at(c->token) == WORD_TEMPLATE && c->token[1].kind == '<';
}

// ---- parser.c ----

// "expected WHAT before 'token'"
void weft__c_expected(c_compiler *c, const char *what);
void weft__c_expect(c_compiler *c, int kind);

// The `>` that ends type arguments, which may be half of a `>>`.
void weft__c_close_angle(c_compiler *c);

c_name *weft__c_expect_name(c_compiler *c, const char *what);

// Steps over a bracketed run of tokens.
void weft__c_skip_brackets(c_compiler *c, int open, int close);

// Fails, with a hint where there is one, for a name that means nothing.
void weft__c_unknown_name(c_compiler *c, const c_token *token, const char *what);

static inline void open_scope(c_compiler *c) { c->scope_depth++; }
void weft__c_close_scope(c_compiler *c);

// Opens a scope with what was visible when `newest` was, beyond file scope.
void weft__c_reopen_scope(c_compiler *c, const c_symbol *newest, c_position position);

typedef struct c_hidden_scopes {
    c_symbol *oldest;
    uint32_t depth;
} c_hidden_scopes;

// Leaves only file scope visible for a while.
c_hidden_scopes weft__c_hide_scopes(c_compiler *c, c_position position);
void weft__c_show_scopes(c_compiler *c, c_hidden_scopes hidden);

// Fails if the innermost scope has the name already.
c_symbol *weft__c_declare(c_compiler *c, c_symbol_kind kind, c_name *name, c_position position);
c_symbol *weft__c_declare_tag(c_compiler *c, c_name *name, const c_type *type);

static inline bool in_this_scope(const c_compiler *c, const c_symbol *symbol) {
    return symbol && symbol->scope_depth == c->scope_depth;
}

// ---- parse_type.c ----

typedef struct c_specifiers {
    const c_type *type;
    c_function_traits traits;
    uint32_t alignment;
    c_position position;
    bool is_typedef, is_static, is_extern, is_constant, is_shared;
    bool defines_anonymous_struct;
} c_specifiers;

typedef struct c_declarator {
    const c_type *type;
    c_name *name; // NULL if it has none
    c_position position;
} c_declarator;

// The type that a name stands for here, or NULL.
const c_type *weft__c_type_of_name(c_compiler *c, const c_token *token);
bool weft__c_starts_declaration(c_compiler *c, const c_token *token);

// Tells `(float *)p` from `(float(x) + 1)`.
bool weft__c_starts_type_name(c_compiler *c, const c_token *token);

// False on failure.
bool weft__c_parse_specifiers(c_compiler *c, c_specifiers *specifiers);
bool weft__c_parse_declarator(c_compiler *c, const c_type *base, c_declarator *declarator);
const c_type *weft__c_parse_type_name(c_compiler *c);

// After its `[`. The result has no element yet.
c_type *weft__c_parse_array_suffix(c_compiler *c);

// Any number of alignas() and __attribute__(()). Raises `alignment` to what they ask.
void weft__c_parse_attributes(c_compiler *c, uint32_t *alignment, c_function_traits *traits);

// ---- parse_tagged.c ----

const c_type *weft__c_parse_struct(c_compiler *c, c_specifiers *specifiers);
const c_type *weft__c_parse_enum(c_compiler *c);

// ---- parse_declaration.c ----

void weft__c_parse_declaration(c_compiler *c);
void weft__c_parse_static_assert(c_compiler *c);
c_symbol *weft__c_declare_variable(c_compiler *c, const c_declarator *declarator, const weft_type *type);

// ---- parse_function.c ----

// True if it had a body.
bool weft__c_declare_function(c_compiler *c, const c_specifiers *specifiers, const c_declarator *declarator);

// Gives the function, or the one that an earlier declaration of it made.
c_function *weft__c_add_overload(c_compiler *c, c_function *function);

// A member function of `owner`, or with no owner a template's function. `end` is where its body ends, if that is known.
c_function *weft__c_parse_definition(c_compiler *c, const c_type *owner, const c_token *end);
void weft__c_parse_method(c_compiler *c, const c_type *owner);

// Declares what its body sees between file scope and its parameters.
void weft__c_enter_function(c_compiler *c, const c_function *function);
void weft__c_leave_function(c_compiler *c);

// ---- parse_template.c ----

void weft__c_parse_template(c_compiler *c, const c_type *owner);
c_arguments weft__c_parse_template_arguments(c_compiler *c);
c_argument weft__c_parse_template_argument(c_compiler *c);

// An instance of a struct template, an image, a volume or a tuple.
bool weft__c_starts_generic_type(c_compiler *c, const c_token *token);
const c_type *weft__c_parse_generic_type(c_compiler *c);

// Steps over an integer in a pattern, and gives the parameter that it is, if it is just that.
const c_type *weft__c_parse_open_integer(c_compiler *c);

// The token after the arguments that open at this `<`, or the `>>` that has a half left.
const c_token *weft__c_after_angles(const c_token *token);

// ---- parse_initializer.c ----

// For a `type` that may be an array with no size, or `auto`. The result's type is complete.
c_initializer *weft__c_parse_initializer(c_compiler *c, const c_type *type, c_position position);

// ---- parse_expression.c ----

c_node *weft__c_parse_expression(c_compiler *c);
c_node *weft__c_parse_assignment(c_compiler *c);

// A conditional expression that must be a constant integer. `what` names it in errors.
c_number weft__c_parse_integer(c_compiler *c, const char *what);

// One that a `>` ends.
c_number weft__c_parse_integer_in_angles(c_compiler *c);

// A variable that is never written or pointed to stays a plain value, so note each one that is.
void weft__c_need_place(c_node *node);

// `object.name`
c_node *weft__c_member_node(c_compiler *c, c_position position, c_node *object, const c_name *name);

// A node with the given operands, of which the first may be a list. It inherits their constancy, effects and cost.
c_node *weft__c_new_node(c_compiler *c, c_node_kind kind, c_position position, c_node *left, c_node *right);

// One that may do anything, and so is never constant and never evaluated needlessly.
c_node *weft__c_new_call(c_compiler *c, c_node_kind kind, c_position position, c_node *arguments);

c_node *weft__c_number_node(c_compiler *c, c_position position, c_number number);

// ---- parse_primary.c ----

c_node *weft__c_parse_primary(c_compiler *c);

// A list in parentheses, linked by `next`.
c_node *weft__c_parse_arguments(c_compiler *c);

// ['<' arguments '>'], after the name of a function or a method.
c_callee *weft__c_parse_callee(c_compiler *c, const c_name *name);

// At the brace of `(type){...}`.
c_node *weft__c_parse_compound_literal(c_compiler *c, const c_type *type, c_position position);

// Adjacent string literals, joined, without a final zero. The caller frees the text.
weft__text weft__c_parse_string(c_compiler *c);

// ---- parse_query.c ----

// After the arguments of a call to `method`. The second turns that call into a query.
bool weft__c_at_handlers(c_compiler *c, const c_name *method);
c_node *weft__c_parse_handlers(c_compiler *c, c_node *call);

// ---- parse_report.c ----

c_node *weft__c_parse_report(c_compiler *c);

// ---- parse_statement.c ----

c_statement *weft__c_add_statement(c_compiler *c, c_statement_kind kind, c_position position);

// One statement, in a scope of its own.
void weft__c_parse_block(c_compiler *c, c_block *block);

// Parses a function's body, and declares `parameters` in it.
void weft__c_parse_body(c_compiler *c, const c_function *function, c_symbol **parameters, c_block *body);

#endif
