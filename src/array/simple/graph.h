// A simple graph as it was written: a list of named steps, each of which reads only earlier ones.
#ifndef WEFT_ARRAY_SIMPLE_GRAPH_H
#define WEFT_ARRAY_SIMPLE_GRAPH_H

#include "array/expression.h"
#include "base/map.h"

#include <weft/simple_graph.h>

typedef enum weft__simple_kind {
    WEFT__SIMPLE_INPUT,
    WEFT__SIMPLE_EXPRESSION,
    WEFT__SIMPLE_UPLOAD,
    WEFT__SIMPLE_COPY,
    WEFT__SIMPLE_VALUE,
    WEFT__SIMPLE_WRAP,
    WEFT__SIMPLE_LITERAL,
    WEFT__SIMPLE_SCALAR,
    WEFT__SIMPLE_MULTIPLY_ADD,
} weft__simple_kind;

// The type of a value in a reusable graph.
typedef struct weft__simple_type {
    weft_dtype dtype;
    uint32_t size;
    bool spreads; // no vector went into it, so its one row stands for every row
} weft__simple_type;

typedef struct weft__simple_step {
    weft__simple_kind kind;
    const char *name;
    const char *id;        // the name, but for an expression
    const uint32_t *reads; // steps. An expression's are known once it is checked
    uint32_t read_count;
    weft__simple_type type; // in a reusable graph. Only an input's and an upload's is known before compiling

    // An upload's, a value's, a wrap's or a literal's arrays: a reference, until the graph is compiled.
    weft_chunks *chunks;
    bool is_vector; // in a recipe: it was given as chunks, even if as one

    const weft_simple_upload_desc *numbers; // for a recipe's upload that has yet to convert them
    const char *operation;                  // of a scalar
    weft_simple_input_desc input;

    // An expression's.
    const char *text;
    weft_expression *tree; // a reference
    weft_rounding rounding;
    const struct weft__checked_term *checked; // one for each term
} weft__simple_step;

typedef struct weft__simple_group {
    weft_simple_operation operation;
    struct weft__simple_group *parent;
    WEFT__LIST(const weft_simple_operation *) children;
} weft__simple_group;

// Constant once it is compiled.
struct weft_simple_graph {
    weft__references references;
    weft__arena arena;
    weft_device *device; // a recipe's. NULL in a reusable graph
    bool is_compiled;
    WEFT__LIST(weft__simple_step) steps;
    weft__map names; // to the step's index plus 1
    weft__simple_group root, *open_group;
};

#define WEFT__NO_STEP UINT32_MAX

// ---- graph.c ----

uint32_t weft__simple_find(const weft_simple_graph *graph, const char *name);

// Whether the graph can take a step of that kind and name.
weft_status weft__simple_admit(const char *call, const weft_simple_graph *graph, weft__simple_kind kind,
                               const char *name, weft_error **error);

// Adds an admitted step, with a copy of its name. It takes over the step's references, also on failure.
weft_status weft__simple_append(weft_simple_graph *graph, weft__simple_step step, weft_error **error);

// Fails unless a reusable graph can hold such rows. `noun` and `name` say whose they are.
weft_status weft__simple_check_rows(const char *noun, const char *name, weft_dtype dtype, uint32_t size,
                                    bool normalized, weft_error **error);

// ---- values.c ----
// Calls that take over an array's reference do so also on failure, and report a failed array's error.

const char *weft__simple_format(weft__simple_type type);

// A 32-bit constant. An integer must fit its type.
weft_array *weft__simple_constant(weft_dtype dtype, double value);
bool weft__simple_fits(weft_dtype dtype, double value); // always, for a float
bool weft__simple_is_finite(double value);              // once it is rounded to float32

// As the type stores a value that fits it, in the low bytes. The caller sets the floating-point mode.
uint64_t weft__simple_bits(weft_dtype dtype, double value);

// Takes over `arrays`, whose list was allocated and may be NULL if that failed. It frees the list.
weft_chunks *weft__chunks_take(uint32_t count, weft_array **arrays, weft_error **error);
weft_chunks *weft__chunks_take_one(weft_array *array, weft_error **error);

weft_chunks *weft__chunks_copy(const weft_chunks *chunks, weft_error **error);

// Fails unless the two have identical chunk boundaries. The message begins with `id`.
weft_status weft__chunks_check_alike(const char *id, const char *name, const weft_chunks *chunks,
                                     const char *other_name, const weft_chunks *other, weft_error **error);

// Where an array's rows lie, or will lie.
typedef struct weft__placement {
    const struct weft__storage *storage; // to compare. NULL if it has no rows, or no device memory yet
    const weft_device *device;
    uint64_t start, end; // places in the storage's memory space
    bool is_packed;
    bool is_borrowed; // it is an array over a caller's buffer, or a view of one
    bool is_pending;  // it is an operation that has yet to be computed, or a view of one
    bool has_leaves;  // it is evaluated arithmetic, whose leaves an outer expression may read again
    bool is_destroyed;
} weft__placement;

weft__placement weft__placement_of(const weft_array *array);

// ---- upload.c ----

// The arrays of a step's `numbers`.
weft_chunks *weft__simple_convert_numbers(const weft_simple_upload_desc *desc, weft_error **error);

// ---- typing.c ----

// Parses and types an expression step, whose earlier steps have their types, and finds what it reads.
weft_status weft__simple_check_expression(weft_simple_graph *graph, uint32_t index, weft_error **error);

// The arrays that a checked expression gives, from the `values` of the earlier steps.
weft_chunks *weft__simple_build_expression(const weft_simple_graph *graph, uint32_t index, weft_chunks *const *values,
                                           weft_error **error);

#endif
