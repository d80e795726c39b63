// Source with `glsl` set: the C dialect, with GLSL ES 3.00's spellings added, and its meanings where the two differ.
// The stages call in here; docs/language.md lists what changes.
#ifndef WEFT_FRONT_C_GLSL_H
#define WEFT_FRONT_C_GLSL_H

#include "front/c/lower.h"

static inline bool is_glsl(const c_compiler *c) { return c->source->glsl; }

// ---- glsl_syntax.c ----

// After preprocessing: drops precisions and `in`, joins `^^`, and gives an array's constructor braces.
void weft__c_glsl_rewrite_tokens(c_compiler *c);

// "vec3", "mat4", or NULL.
const weft_type *weft__c_glsl_type_named(const char *text);

// Why a name that shaders have means nothing here, or NULL.
const char *weft__c_glsl_missing(const char *name);

// Takes the `out` or `inout` that starts a parameter.
c_passing weft__c_glsl_parse_passing(c_compiler *c);

// The `[3]` of `float[3]`, if it is there.
const c_type *weft__c_glsl_parse_array_type(c_compiler *c, const c_type *element);

// What `object.length()` is, having taken the parentheses. NULL for any other member.
c_node *weft__c_glsl_parse_length(c_compiler *c, c_node *object, const c_name *name);

// Notes the variables that any overload of `function` may write.
void weft__c_glsl_mark_outputs(const c_function *function, c_node *arguments);

// Lets `any(x == y)` and `modf(x, whole)` mean what they say.
void weft__c_glsl_adapt_arguments(c_compiler *c, const char *built_in, c_node *arguments);

// xyzw for a swizzle in stpq; any other as it is.
const char *weft__c_glsl_swizzle(c_compiler *c, const char *letters);

// ---- glsl_lower.c ----

// A scalar, vector or matrix from the components of `values`, in column order.
weft_value weft__c_glsl_construct(c_compiler *c, const c_node *node, uint32_t count, const weft_value *values);

// The operators that mean more than the builder's: `==` on a whole value, and matrices by component. 0 for the rest.
weft_value weft__c_glsl_operate(c_compiler *c, const c_node *node, weft_value x, weft_value y);

// The built-ins that the C dialect lacks, or has with another meaning.
bool weft__c_glsl_has_built_in(const char *name);
weft_value weft__c_glsl_built_in(c_compiler *c, const c_node *node, uint32_t count, const weft_value *values);

#endif
