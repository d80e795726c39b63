// Arrays from expression text.
#include "array/expression.h"
#include "array/node.h"
#include "base/map.h"

#include <string.h>

static const char label[] = "expression";

typedef struct reader {
    const weft_expression *expression;
    weft__arena arena;
    weft__map bindings;  // by name
    weft_array **values; // of the terms so far, with NULL for a string
} reader;

#define REFUSE(...) weft__array_refuse(WEFT_ERR_COMPILE, __VA_ARGS__)

static const weft__term *argument(const reader *r, const weft__term *term, uint32_t index) {
    return &r->expression->terms.items[term->arguments[index]];
}

static weft_array *retained(weft_array *array) {
    weft_array_retain(array);
    return array;
}

// ---- Names ----

static const weft_array_binding *binding_of(const reader *r, const weft__term *term) {
    return term->kind == WEFT__TERM_NAME ? weft__map_get(&r->bindings, term->text, strlen(term->text)) : NULL;
}

// The nearest float32 values are the first half of what fround gives.
static weft_array *narrowed(reader *r, weft_array *doubles) {
    uint32_t count = doubles->size / 2, *columns = WEFT__NEW(&r->arena, uint32_t, count);
    if (!columns) return weft__array_failed(NULL);
    for (uint32_t i = 0; i < count; i++) columns[i] = i;
    weft_array *parts = weft_array_fround(doubles),
               *nearest = weft__array_labelled_swizzle(parts, count, columns, doubles->label);
    weft_array_release(parts);
    return nearest;
}

static weft_array *read_name(reader *r, const weft__term *term) {
    const weft_array_binding *binding = binding_of(r, term);
    if (!binding) return weft__array_refuse(WEFT_ERR_NOT_FOUND, "nothing is called '%.64s'", term->text);
    weft_array *array = binding->array;
    if (!array) return weft_array_number(binding->number);
    return array->is_doubles && binding->narrows_doubles ? narrowed(r, array) : retained(array);
}

// ---- Calls ----

static const char *operation_name(const weft__term *term) {
    static const char *const operators[][2] = {
        {"+", "add"},       {"-", "subtract"}, {"*", "multiply"},   {"/", "divide"},  {"==", "equal"},
        {"!=", "notEqual"}, {"<", "less"},     {"<=", "lessEqual"}, {">", "greater"}, {">=", "greaterEqual"},
    };
    if (term->count == 1 && !strcmp(term->text, "-")) return "negate";
    for (size_t i = 0; i < WEFT__COUNT_OF(operators); i++)
        if (!strcmp(term->text, operators[i][0])) return operators[i][1];
    return term->text;
}

// castData(x, to[, from]) or convertColorData(x[, from])
static weft_array *read_conversion(const reader *r, const weft__term *term, uint32_t required) {
    const char *formats[2] = {0};
    bool is_right = term->count >= 1 + required && term->count <= 2 + required && r->values[term->arguments[0]];
    for (uint32_t i = 1; is_right && i < term->count; i++) {
        is_right = argument(r, term, i)->kind == WEFT__TERM_STRING;
        formats[i - 1] = argument(r, term, i)->text;
    }
    if (!is_right)
        return REFUSE(required ? "castData takes an array, a format in quotes, and perhaps the array's own format"
                               : "convertColorData takes an array, and perhaps its format in quotes");
    weft_array *x = r->values[term->arguments[0]];
    return required ? weft_array_cast_data(x, formats[0], formats[1]) : weft_array_convert_color_data(x, formats[0]);
}

// `-t` is a literal, as `-2` is.
static weft_array *negated_literal(reader *r, const weft_array *literal) {
    double *numbers = WEFT__NEW(&r->arena, double, literal->size);
    if (!numbers) return weft__array_failed(NULL);
    for (uint32_t i = 0; i < literal->size; i++) numbers[i] = -((const double *)literal->payload)[i];
    return literal->op == WEFT__ARRAY_LIST ? weft_array_list(literal->size, numbers) : weft_array_number(*numbers);
}

static weft_array *read_call(reader *r, const weft__term *term) {
    const char *name = operation_name(term);
    if (!strcmp(name, "castData")) return read_conversion(r, term, 1);
    if (!strcmp(name, "convertColorData")) return read_conversion(r, term, 0);
    weft_array **operands = WEFT__NEW(&r->arena, weft_array *, term->count);
    if (!operands) return weft__array_failed(NULL);
    for (uint32_t i = 0; i < term->count; i++) {
        const weft_array_binding *binding = binding_of(r, argument(r, term, i));
        operands[i] =
            binding && binding->array && !strcmp(name, "fround") ? binding->array : r->values[term->arguments[i]];
        if (!operands[i]) return REFUSE("%.64s takes no string", name);
    }
    if (term->count == 1 && !strcmp(term->text, "-") && weft__is_literal(operands[0]))
        return negated_literal(r, operands[0]);
    for (weft_dtype dtype = WEFT_DTYPE_UINT8; dtype <= WEFT_DTYPE_FLOAT32; dtype++)
        if (!strcmp(name, weft_dtype_name(dtype)))
            return term->count == 1 ? weft_array_convert(operands[0], dtype, WEFT_ROUND_TRUNCATE)
                                    : REFUSE("%s takes 1 operand, not %u", name, term->count);
    return weft_array_apply(name, term->count, operands);
}

// ---- Terms ----

static weft_array *read_list(reader *r, const weft__term *term) {
    double *numbers = WEFT__NEW(&r->arena, double, term->count);
    if (!numbers) return weft__array_failed(NULL);
    for (uint32_t i = 0; i < term->count; i++) numbers[i] = argument(r, term, i)->number;
    return weft_array_list(term->count, numbers);
}

static weft_array *read_swizzle(const reader *r, const weft__term *term) {
    uint32_t lanes[4], count = weft__swizzle_lanes(term->text, lanes);
    weft_array *x = r->values[term->arguments[0]];
    if (!x) return REFUSE("a string has no lanes");
    return count ? weft_array_swizzle(x, count, lanes) : REFUSE("lanes are 1 to 4 of x, y, z and w");
}

static weft_array *read_term(reader *r, const weft__term *term) {
    switch (term->kind) {
    case WEFT__TERM_NAME: return read_name(r, term);
    case WEFT__TERM_NUMBER: return weft_array_number(term->number);
    case WEFT__TERM_LIST: return read_list(r, term);
    case WEFT__TERM_CALL: return read_call(r, term);
    case WEFT__TERM_SWIZZLE: return read_swizzle(r, term);
    default:
        return term == &r->expression->terms.items[r->expression->terms.count - 1] ? REFUSE("a string is not an array")
                                                                                   : NULL;
    }
}

// Puts a caret under the term, unless the failure came in with a name.
static weft_array *placed(const reader *r, const weft__term *term, weft_array *failed) {
    weft_error *cause = NULL, *error = NULL;
    weft_status status = weft_array_check(failed, &cause);
    const weft_array_binding *binding = binding_of(r, term);
    if (status == WEFT_ERR_OUT_OF_MEMORY || (binding && binding->array)) {
        weft_error_release(cause);
        return retained(failed);
    }
    weft__fail_at_term(&error, status, label, r->expression, term, "%s", weft_error_message(cause));
    weft_error_release(cause);
    return weft__array_failed(error);
}

static weft_array *read_terms(reader *r) {
    uint32_t count = r->expression->terms.count, done = 0;
    if (!(r->values = WEFT__NEW(&r->arena, weft_array *, count))) return weft__array_failed(NULL);
    weft_array *result = NULL;
    while (!result) {
        const weft__term *term = &r->expression->terms.items[done];
        weft_array *value = r->values[done++] = read_term(r, term);
        if (value && value->error)
            result = placed(r, term, value);
        else if (done == count)
            result = retained(value);
    }
    while (done) weft_array_release(r->values[--done]);
    return result;
}

static void read_bindings(reader *r, uint32_t count, const weft_array_binding *bindings, weft_error **error) {
    for (uint32_t i = 0; i < count && !*error; i++) {
        const char *name = bindings ? bindings[i].name : NULL;
        void **slot = name ? weft__map_slot(&r->bindings, &r->arena, name, strlen(name)) : NULL;
        if (!name)
            weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "binding %u of an expression has no name", i + 1);
        else if (!slot)
            weft__fail_memory(error);
        else if (*slot)
            weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "an expression has two bindings called '%.64s'", name);
        else if (bindings[i].reserved)
            weft__check_reserved(bindings[i].reserved, "weft_array_binding", error);
        else
            *slot = (void *)&bindings[i];
    }
}

weft_array *weft_array_parse(const char *text, uint32_t count, const weft_array_binding *bindings) {
    if (!text) return weft__array_refuse(WEFT_ERR_INVALID_ARGUMENT, "%s was given no text", __func__);
    weft_error *cause = NULL;
    reader r = {0};
    read_bindings(&r, count, bindings, &cause);
    weft_expression *expression = weft__expression_parse(text, label, &cause);
    r.expression = expression;
    weft_array *result = expression ? read_terms(&r) : weft__array_failed(cause);
    weft_expression_release(expression);
    weft__arena_free(&r.arena);
    return result;
}
