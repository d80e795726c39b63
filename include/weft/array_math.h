// Operations on lazy arrays. Each borrows its operands and returns a new reference. docs/arrays.md has the rules for
// types and sizes. Operands that are not constant have equal lengths.
#ifndef WEFT_ARRAY_MATH_H
#define WEFT_ARRAY_MATH_H

#include <weft/array.h>

// ---- Whole expressions ----

// What a name in an expression stands for: `array`, or if that is NULL the literal `number`.
typedef struct weft_array_binding {
    const char *name;
    weft_array *array;
    double number;
    weft_bool narrows_doubles; // float64 data is read as float32 by all but fround, and is not refused
    uint32_t reserved;         // 0
} weft_array_binding;

// Builds the calls below from text, under the names in docs/arrays.md, with operators as short forms:
//     weft_array_parse("sqrt(a*a + b*b) * t", WEFT_BINDINGS(WEFT_BIND(a), WEFT_BIND(b), WEFT_BIND_AS("t", 0.5)));
WEFT_API weft_array *weft_array_parse(const char *text, uint32_t count, const weft_array_binding *bindings);

#ifndef __cplusplus

// The count and the array.
#define WEFT_BINDINGS(...)                                                                                             \
    sizeof((const weft_array_binding[]){__VA_ARGS__}) / sizeof(weft_array_binding),                                    \
        ((const weft_array_binding[]){__VA_ARGS__})

// An array or a number, under its variable's name or under another.
#define WEFT_BIND(variable) WEFT_BIND_AS(#variable, variable)
// clang-format off
#define WEFT_BIND_AS(name, x) _Generic((x), weft_array *: weft__bind_array, default: weft__bind_number)(name, x)
// clang-format on

// These serve that macro. A NULL array is given a number that no expression takes, so that it is not silently 0.
static inline weft_array_binding weft__bind_array(const char *name, weft_array *x) {
    return (weft_array_binding){.name = name, .array = x, .number = x ? 0 : 1e300};
}
static inline weft_array_binding weft__bind_number(const char *name, double number) {
    return (weft_array_binding){.name = name, .number = number};
}

#endif

// One operation by that name, such as "add" or "prefixSum"; all but those that take a format or a function. Counts and
// columns are literals. "add", "subtract", "multiply" and "divide" fold one or more operands from the left, and "min"
// and "max" two or more.
WEFT_API weft_array *weft_array_apply(const char *name, uint32_t count, weft_array *const *operands);

// ---- Arithmetic ----
// Directly nested arithmetic is one expression, computed from its leaves in the type of the outermost result. A number
// or an array of size 1 feeds every lane, and any other short operand gives 0 for the lanes that it lacks.

// These promote the types of the operands that are not literals. Integers wrap, and x / 0 is 0.
WEFT_API weft_array *weft_array_add(weft_array *x, weft_array *y);
WEFT_API weft_array *weft_array_subtract(weft_array *x, weft_array *y);
WEFT_API weft_array *weft_array_multiply(weft_array *x, weft_array *y);
WEFT_API weft_array *weft_array_divide(weft_array *x, weft_array *y);
WEFT_API weft_array *weft_array_min(weft_array *x, weft_array *y);
WEFT_API weft_array *weft_array_max(weft_array *x, weft_array *y);
WEFT_API weft_array *weft_array_clamp(weft_array *x, weft_array *low, weft_array *high);
WEFT_API weft_array *weft_array_negate(weft_array *x);
WEFT_API weft_array *weft_array_abs(weft_array *x);
WEFT_API weft_array *weft_array_floor(weft_array *x);

// These give float32.
WEFT_API weft_array *weft_array_pow(weft_array *base, weft_array *exponent);
WEFT_API weft_array *weft_array_sqrt(weft_array *x);
WEFT_API weft_array *weft_array_sin(weft_array *x);
WEFT_API weft_array *weft_array_cos(weft_array *x);
WEFT_API weft_array *weft_array_tan(weft_array *x);
WEFT_API weft_array *weft_array_exp(weft_array *x);
WEFT_API weft_array *weft_array_log(weft_array *x);

// ---- Comparing and choosing ----

// uint32 1 or 0 in each lane. Numbers are compared exactly, whatever their types. Sizes are equal, or one is 1.
WEFT_API weft_array *weft_array_equal(weft_array *x, weft_array *y);
WEFT_API weft_array *weft_array_not_equal(weft_array *x, weft_array *y);
WEFT_API weft_array *weft_array_less(weft_array *x, weft_array *y);
WEFT_API weft_array *weft_array_less_equal(weft_array *x, weft_array *y);
WEFT_API weft_array *weft_array_greater(weft_array *x, weft_array *y);
WEFT_API weft_array *weft_array_greater_equal(weft_array *x, weft_array *y);

// In each lane, `if_true` where `condition` is not zero. Each of the three has size 1 or the result's.
WEFT_API weft_array *weft_array_select(weft_array *condition, weft_array *if_true, weft_array *if_false);

// ---- Across the lanes of a row ----
// Each gives one lane, and two operands have equal sizes.

WEFT_API weft_array *weft_array_dot(weft_array *x, weft_array *y);
WEFT_API weft_array *weft_array_norm(weft_array *x); // Euclidean; "length" in text
WEFT_API weft_array *weft_array_equal_all(weft_array *x, weft_array *y);

// ---- Down the rows ----
// The order of addition is fixed, so the bits are the same for any number of threads. Floats and normalized integers
// add as float32, and other integers as 32 bits, wrapping.

// A constant, so that it can be combined with every row. The mean is float32, and that of no rows is an error.
WEFT_API weft_array *weft_array_sum(weft_array *x);
WEFT_API weft_array *weft_array_mean(weft_array *x);

// Row r is the sum of rows 0 to r, both included.
WEFT_API weft_array *weft_array_prefix_sum(weft_array *x);

// Row k is the least and the greatest stored value of lane k. No rows are an error.
WEFT_API weft_array *weft_array_extent(weft_array *x);

// ---- Rearranging ----

// Row ids[r] of x, or zeros if that is not one of its rows. `ids` has size 1.
WEFT_API weft_array *weft_array_gather(weft_array *ids, weft_array *x);

// The operands' lanes side by side, promoted to one type.
WEFT_API weft_array *weft_array_interleave(uint32_t count, weft_array *const *operands);

// The lanes that `columns` lists, from 0. An ascending run of neighbours is a view.
WEFT_API weft_array *weft_array_swizzle(weft_array *x, uint32_t count, const uint32_t *columns);

// sint32 rows of start + r * step, wrapping. The step is not 0.
WEFT_API weft_array *weft_array_sequence(uint64_t length, int32_t start, int32_t step);

// Row i is uint32 [s, i - starts[s]], for the last s with starts[s] <= i. The starts are integers that begin with 0,
// never decrease and end at `length` or below.
WEFT_API weft_array *weft_array_segmented_map(weft_array *starts, uint64_t length);

// ---- Converting ----

// To a format with as many lanes. Integers are clamped, and halves round up. `from` says how to read the stored
// elements, such as "unorm8x4" over uint8; NULL is as x does.
WEFT_API weft_array *weft_array_cast_data(weft_array *x, const char *to, const char *from);

// Three or four lanes of uint8, float16 or float32, to "unorm8x4". `from` may be NULL.
WEFT_API weft_array *weft_array_convert_color_data(weft_array *x, const char *from);

// To another type, for rows of any size. Integers saturate, and NaN gives 0.
typedef uint32_t weft_rounding;
enum {
    WEFT_ROUND_TRUNCATE = 0,
    WEFT_ROUND_NEAREST = 1, // halves away from zero
};
WEFT_API weft_array *weft_array_convert(weft_array *x, weft_dtype dtype, weft_rounding rounding);

// Rows of n doubles, as 2n uint32 lanes, to the n nearest float32 values and then their n remainders.
WEFT_API weft_array *weft_array_fround(weft_array *x);

// The same rows in memory of their own.
WEFT_API weft_array *weft_array_copy(weft_array *x);

// ---- Functions of one's own ----

typedef struct weft_row_function weft_row_function;

typedef uint32_t weft_row_language;
enum {
    WEFT_ROW_C = 0,          // parameters and result are scalars or vectors of up to 32 bits
    WEFT_ROW_JAVASCRIPT = 1, // they are numbers, or arrays of 2 to 4
};

typedef struct weft_row_function_desc {
    size_t struct_size;
    const char *source;
    const char *path; // names the source in messages
    const char *name; // which function. NULL: the last
    weft_row_language language;
    uint32_t reserved; // 0
} weft_row_function_desc;
#define WEFT_ROW_FUNCTION_DESC(...)                                                                                    \
    (&(weft_row_function_desc){.struct_size = sizeof(weft_row_function_desc), __VA_ARGS__})

WEFT_API weft_row_function *weft_row_function_create(const weft_row_function_desc *desc, weft_error **error);
WEFT_API void weft_row_function_retain(weft_row_function *function);
WEFT_API void weft_row_function_release(weft_row_function *function);

// Calls the function for each row, with a row of each operand. It is fused like a built-in operation.
WEFT_API weft_array *weft_array_map(weft_row_function *function, uint32_t count, weft_array *const *operands);

#endif
