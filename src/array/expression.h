// The syntax tree that array text and simple graphs share. It is a flat list in which arguments come before their
// users, so nothing that reads it recurses.
#ifndef WEFT_ARRAY_EXPRESSION_H
#define WEFT_ARRAY_EXPRESSION_H

#include "base/error.h"
#include "base/references.h"

#include <weft/expression.h>

typedef enum weft__term_kind {
    WEFT__TERM_NAME,
    WEFT__TERM_NUMBER,
    WEFT__TERM_STRING,
    WEFT__TERM_LIST,    // its arguments are numbers
    WEFT__TERM_CALL,    // or an operator
    WEFT__TERM_SWIZZLE, // of its one argument
} weft__term_kind;

typedef struct weft__term {
    weft__term_kind kind;
    uint32_t line, column; // 0 if it was not parsed
    uint32_t count;
    const uint32_t *arguments; // indices of terms
    const char *text;          // the name, string, function, operator or lanes
    double number;
} weft__term;

struct weft_expression {
    weft__references references;
    weft__arena arena;
    const char *source; // NULL if it was not parsed
    WEFT__LIST(weft__term) terms;
};

// Copies the term's arguments, and `text_length` bytes of its text. False if memory ran out.
bool weft__expression_append(weft_expression *expression, weft__term term, size_t text_length);

// `label` stands where a file's name would in an error.
weft_expression *weft__expression_parse(const char *text, const char *label, weft_error **error);

// The terms that the last one needs, as a new expression. There must be one.
weft_expression *weft__expression_prune(const weft_expression *expression, weft_error **error);

// "LABEL:LINE:COLUMN: error: ..." with a caret under the term, or "LABEL: error: ..." if it has no place.
weft_status weft__fail_at_term(weft_error **error, weft_status status, const char *label,
                               const weft_expression *expression, const weft__term *term, const char *format, ...)
    WEFT__PRINTF(6);

// Reads 1 to 4 of xyzw. 0 if the text is anything else.
uint32_t weft__swizzle_lanes(const char *text, uint32_t lanes[4]);

#endif
