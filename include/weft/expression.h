// An expression as a tree: parsed from text, or built a term at a time by a program that has a syntax of its own. It
// is only syntax. Names, functions and types are checked by what uses it, such as a simple graph.
//
// One thread at a time may add terms. An expression that nobody adds to may be used by any number.
#ifndef WEFT_EXPRESSION_H
#define WEFT_EXPRESSION_H

#include <weft/error.h>

typedef struct weft_expression weft_expression;

// An id inside its expression. 0 is no term. A term may be an argument of several others, and is computed once.
typedef uint32_t weft_term;

// An empty expression. Its value is always that of the term that was added last.
WEFT_API weft_expression *weft_expression_create(weft_error **error);

// A mistake is WEFT_ERR_COMPILE, with its line and column and a caret. Text has at most 16 MiB, and nests at most 200
// deep. A run of operators, such as a long sum, does not nest.
WEFT_API weft_expression *weft_expression_parse(const char *text, weft_error **error);

// The term that was added last, or 0.
WEFT_API weft_term weft_expression_root(const weft_expression *expression);

WEFT_API weft_term weft_expression_name(weft_expression *expression, const char *name, weft_error **error);
WEFT_API weft_term weft_expression_number(weft_expression *expression, double value, weft_error **error);

// `function` is a name such as "dot", or an operator such as "*". "-" takes one argument or two.
WEFT_API weft_term weft_expression_call(weft_expression *expression, const char *function, uint32_t count,
                                        const weft_term *arguments, weft_error **error);

// `lanes` is such as "zyx".
WEFT_API weft_term weft_expression_swizzle(weft_expression *expression, weft_term term, const char *lanes,
                                           weft_error **error);

WEFT_API void weft_expression_retain(weft_expression *expression);
WEFT_API void weft_expression_release(weft_expression *expression);

#endif
