// Lowering: trees to builder calls.
//
// An expression gives an operand, which puts off what only its user can decide: whether a place is read, written or
// pointed to, whether a product is fused into a sum, and whether a literal is a float or a double.
//
// Where a type is needed before the code (`sizeof`, the arms of `?:`), the expression is *probed*: lowered into a
// function that nothing calls. So the builder's typing rules are never repeated here.
#ifndef WEFT_FRONT_C_LOWER_H
#define WEFT_FRONT_C_LOWER_H

#include "front/c/syntax.h"

#include <weft/builder_block.h>
#include <weft/builder_gradient.h>
#include <weft/builder_math.h>
#include <weft/builder_resource.h>

typedef enum c_operand_kind {
    OPERAND_VOID, // also what a failure gives
    OPERAND_VALUE,
    OPERAND_PLACE,    // value[other], or *value
    OPERAND_PRODUCT,  // value * other, not yet multiplied
    OPERAND_FLEXIBLE, // `node`, not yet lowered
} c_operand_kind;

typedef struct c_operand {
    uint8_t kind;
    bool read_only, negated;
    uint8_t swizzle_length; // a place may be 2 to 4 components of the vector at its address
    uint8_t swizzle[4];
    weft_value value, other;
    const weft_type *type;
    const uint8_t *data; // what a place holds, if that is known
    c_node *node;        // where it came from
} c_operand;

static inline c_operand value_operand(c_compiler *c, c_node *node, weft_value value) {
    return (c_operand){.kind = value ? OPERAND_VALUE : OPERAND_VOID,
                       .value = value,
                       .type = weft_value_type(c->b, value),
                       .node = node};
}

static inline bool holds_doubles(const weft_type *type) { return weft_type_scalar(type) == WEFT_SCALAR_DOUBLE; }

// ---- operand.c ----

// Reads a place, turns an array into a pointer, and refuses void.
void weft__c_read(c_compiler *c, c_operand *x);

// As weft__c_value(), but an array stays an array.
weft_value weft__c_whole_value(c_compiler *c, c_operand *x);

// Lowers a flexible operand, as a double if `wide`.
void weft__c_settle(c_compiler *c, c_operand *x, bool wide);

// All of the above, and multiplies a product.
weft_value weft__c_value(c_compiler *c, c_operand *x, bool wide);

// As an assignment converts.
weft_value weft__c_convert(c_compiler *c, c_operand *x, const weft_type *type);

// NULL, or an integer constant that is zero.
bool weft__c_is_null(c_compiler *c, const c_operand *x);

// Puts a value in a variable of its own, so that it can be pointed to.
void weft__c_materialize(c_compiler *c, c_operand *x);

c_operand weft__c_place(c_node *node, weft_value pointer, const weft_type *type);

// Converts `x` and stores it. Afterwards `x` is the value of the assignment.
void weft__c_store(c_compiler *c, const c_operand *place, c_operand *x);

// ---- lower_place.c ----

c_operand weft__c_lower_symbol(c_compiler *c, c_node *node);
c_operand weft__c_lower_member(c_compiler *c, c_node *node);
c_operand weft__c_lower_index(c_compiler *c, c_node *node);
c_operand weft__c_lower_dereference(c_compiler *c, c_node *node);
c_operand weft__c_lower_address(c_compiler *c, c_node *node);
// A pointer that is accessed at once, so that `&a[i]` is checked against `a` as `a[i]` is.
c_operand weft__c_lower_target(c_compiler *c, c_node *node);
c_operand weft__c_lower_assignment(c_compiler *c, c_node *node);

// Fails at `node` unless `place`, which came from `target`, can be assigned.
void weft__c_check_writable(c_compiler *c, const c_node *node, const c_node *target, const c_operand *place);

// Narrows a place or a value to one of its members, elements, columns or components.
void weft__c_select_part(c_compiler *c, c_operand *x, uint32_t index);

// A pointer to a place that is no swizzle.
weft_value weft__c_address(c_compiler *c, const c_operand *place);

// ---- lower_expression.c ----

c_operand weft__c_lower(c_compiler *c, c_node *node);
weft_value weft__c_lower_value(c_compiler *c, c_node *node);
weft_value weft__c_lower_as(c_compiler *c, c_node *node, const weft_type *type);
void weft__c_lower_effects(c_compiler *c, c_node *node);

// Probing nests. Ending takes what beginning gave.
bool weft__c_begin_probe(c_compiler *c);
void weft__c_end_probe(c_compiler *c, bool was_probing);

// An expression's type, or NULL for void. The second turns an array into a pointer, and refuses void.
const weft_type *weft__c_type_of(c_compiler *c, c_node *node);
const weft_type *weft__c_value_type_of(c_compiler *c, c_node *node);

// Call before lowering a node's operands, so that a flexible one with a condition in it is evaluated in its turn.
void weft__c_keep_order(c_compiler *c, c_node *node, const c_node *operand);

// ---- lower_operator.c ----

c_operand weft__c_lower_unary(c_compiler *c, c_node *node);
c_operand weft__c_lower_binary(c_compiler *c, c_node *node);
c_operand weft__c_lower_conditional(c_compiler *c, c_node *node);

// `x = x op y`, with the operator of `node`, for operands that have been read.
void weft__c_apply(c_compiler *c, c_node *node, c_operand *x, c_operand *y);

// ---- lower_call.c ----

c_operand weft__c_lower_call(c_compiler *c, c_node *node);
c_operand weft__c_lower_built_in(c_compiler *c, c_node *node);
c_operand weft__c_lower_method(c_compiler *c, c_node *node);
c_operand weft__c_lower_report(c_compiler *c, c_node *node);
c_operand weft__c_lower_constructor(c_compiler *c, c_node *node);

// The builder's built-ins, and C's names for them.
bool weft__c_is_built_in(const char *name);

// IS_FLEXIBLE, IS_INTEGER or neither, for a built-in whose arguments each have one of those.
uint16_t weft__c_flags_of_literal_call(const char *name, bool has_float_argument);

// ---- lower_gradient.c ----

// The built-ins that are lowered here, and those of them whose arguments are places.
bool weft__c_is_gradient_call(const char *name);
bool weft__c_takes_variables(const char *name);
c_operand weft__c_lower_gradient_call(c_compiler *c, c_node *node);

// For a resolved function that names a derivative. Call it at file scope.
void weft__c_link_derivative(c_compiler *c, c_function *function);

// ---- lower_query.c ----

c_operand weft__c_lower_query(c_compiler *c, c_node *node);

// The built-ins that only a handler can call. A probe is in no query, so there they give just their type.
bool weft__c_is_handler_call(const char *name);
c_operand weft__c_probe_handler_call(c_compiler *c, c_node *node);

// ---- lower_math.c ----

typedef struct c_math_function {
    const char *name; // which may also have an `f` on the end
    weft_value (*unary)(weft_builder *, weft_value);
    weft_value (*binary)(weft_builder *, weft_value, weft_value);
    enum { SECOND_NONE, SECOND_REAL, SECOND_EXPONENT, SECOND_POINTER } second;
} c_math_function;

// NULL if there is none.
const c_math_function *weft__c_math_function(const char *name);

// The real arguments are floats or doubles already.
weft_value weft__c_call_math(c_compiler *c, const c_node *node, const c_math_function *function, uint32_t count,
                             const weft_value *values);

// ---- overload.c ----

// The function that `callee` means for these operands, which have been read. For a member function, the first is
// `this`.
c_function *weft__c_choose_overload(c_compiler *c, const c_callee *callee, const c_operand *operands, uint32_t count,
                                    c_position position);

// Fills in a function's types. False on failure.
bool weft__c_resolve_function(c_compiler *c, c_function *function);

// Its id in the builder.
weft_function weft__c_function_id(c_compiler *c, c_function *function);

// Queues a function's body for building.
void weft__c_want(c_compiler *c, c_function *function);

// ---- lower_initializer.c ----

// Sets a variable that is still zero.
void weft__c_initialize(c_compiler *c, weft_value variable, const c_initializer *initializer, c_position position);
c_operand weft__c_lower_compound_literal(c_compiler *c, c_node *node);

// The bytes that an initialiser gives, or NULL if they are not constant. That is an error if `name` is given.
const uint8_t *weft__c_constant_data(c_compiler *c, const c_initializer *initializer, c_position position,
                                     const char *name);
bool weft__c_constant_integer(c_compiler *c, c_node *node, c_number *number);

// Whether `value` is a constant integer; if so, its bits, extended by its sign.
bool weft__c_known_integer(c_compiler *c, weft_value value, uint64_t *bits);

// Zeroed, and counted against the limit on constants.
uint8_t *weft__c_allocate_data(c_compiler *c, uint64_t size, c_position position);
void weft__c_write_integer(uint8_t *data, const weft_type *type, uint64_t bits);

// ---- lower_statement.c ----

void weft__c_lower_block(c_compiler *c, const c_block *block);

// Gives a variable its first value.
void weft__c_set_variable(c_compiler *c, c_symbol *symbol, weft_value value);

void weft__c_lower_function(c_compiler *c, c_function *function, c_symbol **parameters, const c_block *body);

#endif
