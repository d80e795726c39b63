// Templates. An instance is the template's tokens, parsed again with its parameters declared as types and constants.
//
// Only a function template's signature is read beforehand, as a *pattern*: a type with the parameters left open, which
// a call matches against its arguments. A struct's instance is defined when its layout is first needed, and a
// function's body is parsed only if it is called.
#ifndef WEFT_FRONT_C_TEMPLATE_H
#define WEFT_FRONT_C_TEMPLATE_H

#include "front/c/syntax.h"

struct c_operand;

typedef struct c_template_parameter {
    c_name *name;
    const weft_type *integer; // NULL: it stands for a type
    const c_token *fallback;  // its default, or NULL
    c_position position;
} c_template_parameter;

typedef struct c_template {
    c_name *name;
    WEFT__LIST(c_template_parameter) parameters;
    const c_token *first, *end; // the declaration, after the parameters
    const c_symbol *scope;      // the innermost symbol around it
    const c_type *owner;        // the struct of a member function
} c_template;

typedef struct c_instance {
    const c_template *generic;
    const c_argument *arguments; // one for each parameter
    const char *name;            // "Pair<int, float>"
    c_position position;         // of its first use
    uint32_t depth;              // how many instances led to it
    const c_type *type;          // a struct's
    c_function *function;
} c_instance;

// ---- template.c ----

// Counts source that is read more than once against the limit on that.
void weft__c_charge(c_compiler *c, size_t tokens, c_position position);

// Makes errors name `instance`, which may be NULL.
void weft__c_set_instance(c_compiler *c, const c_instance *instance);

// Declares the parameters in the current scope, for a pattern.
void weft__c_declare_placeholders(c_compiler *c, const c_template *generic);

const c_type *weft__c_struct_instance(c_compiler *c, const c_template *generic, c_arguments given, c_position position);

// The instance of a function template for a call, or NULL with the reason in `why`.
c_function *weft__c_function_instance(c_compiler *c, const c_function *pattern, c_arguments given,
                                      const struct c_operand *operands, c_position position, weft__text *why);

// ---- deduce.c ----

// Fills in the `arguments` that are not `known`, as far as the operands of a call decide them. False, with the reason
// in `why`, if they disagree.
bool weft__c_deduce(c_compiler *c, const c_function *pattern, const struct c_operand *operands, c_argument *arguments,
                    bool *known, weft__text *why);

// How much of its parameters' types a pattern spells out.
uint32_t weft__c_detail(const c_type *pattern);

#endif
