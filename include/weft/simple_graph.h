// Simple graphs: named steps over lazy arrays, checked and compiled once into a program. A graph has one of two modes.
//
//                   Reusable                                   Recipe
//     Device        given to weft_simple_graph_compile()       given at creation
//     Steps         inputs, expressions, uploads, copies       values, wrapped arrays, uploads, copies, scalars
//     A second run  takes new inputs, and gives new results    gives the same results, and does no work
//     Results       are the caller's                           are the program's
//
// One thread at a time builds a graph. A call that fails leaves the graph as it was. Programs, scopes and results are
// thread-safe. docs/simple-graphs.md has the rules and the syntax of expressions.
#ifndef WEFT_SIMPLE_GRAPH_H
#define WEFT_SIMPLE_GRAPH_H

#include <weft/array_math.h>
#include <weft/expression.h>

typedef struct weft_simple_graph weft_simple_graph;
typedef struct weft_simple_program weft_simple_program;
typedef struct weft_simple_results weft_simple_results;
typedef struct weft_simple_scope weft_simple_scope;

// ---- Both modes ----
// Each step has a name of its own, which is not empty. A step may read only those before it.

WEFT_API weft_simple_graph *weft_simple_graph_create_reusable(weft_error **error);
WEFT_API weft_simple_graph *weft_simple_graph_create_recipe(weft_device *device, weft_error **error);

// The stored bytes of `input`, with the same format and chunks, in memory of their own.
WEFT_API weft_status weft_simple_graph_add_copy(weft_simple_graph *graph, const char *output, const char *input,
                                                weft_error **error);

// Groups nest, and only organise the steps for weft_simple_program_operations(). `id` may be NULL.
WEFT_API weft_status weft_simple_graph_begin_group(weft_simple_graph *graph, const char *id, weft_error **error);
WEFT_API weft_status weft_simple_graph_end_group(weft_simple_graph *graph, weft_error **error);

typedef struct weft_simple_bytes {
    const void *data;
    uint64_t size;
} weft_simple_bytes;

// Host data as an output. Give `data`, `numbers` or `chunks`, or for no rows none of them.
//
// A reusable graph copies the data now. It takes packed rows of float32, sint32 or uint32 with 1 to 4 lanes.
// A recipe takes any layout. It borrows `numbers` until it is compiled, and other data until a run has succeeded.
typedef struct weft_simple_upload_desc {
    size_t struct_size;
    const char *output;
    const char *format; // such as "float32x3". NULL: `dtype`, `size` and `normalized` say
    const void *data;
    uint64_t data_size;    // in bytes
    const double *numbers; // converted to the type. For an integer type they must be whole and fit
    uint64_t number_count;
    const weft_simple_bytes *chunks;
    uint32_t chunk_count;
    weft_dtype dtype; // 0: float32
    uint32_t size;    // in lanes. 0: 1
    weft_bool normalized;
    uint64_t offset, stride; // in bytes, within each chunk. A stride of 0 is packed
} weft_simple_upload_desc;
#define WEFT_SIMPLE_UPLOAD_DESC(...)                                                                                   \
    (&(weft_simple_upload_desc){.struct_size = sizeof(weft_simple_upload_desc), __VA_ARGS__})

WEFT_API weft_status weft_simple_graph_add_upload(weft_simple_graph *graph, const weft_simple_upload_desc *desc,
                                                  weft_error **error);

WEFT_API void weft_simple_graph_retain(weft_simple_graph *graph);
WEFT_API void weft_simple_graph_release(weft_simple_graph *graph);

// ---- Reusable graphs ----

typedef struct weft_simple_input_desc {
    size_t struct_size;
    const char *name;
    const char *format;            // "float32", "sint32" or "uint32"; for a vector, also with "x2", "x3" or "x4"
    const uint64_t *chunk_lengths; // that every run must give. NULL: any chunks
    uint64_t length;               // likewise, over all chunks. 0: any, unless `empty` is set
    uint32_t chunk_count;
    weft_bool scalar;  // a run gives a number, which spreads over rows
    weft_bool empty;   // a `length` of 0 means no rows
    uint32_t reserved; // 0
} weft_simple_input_desc;
#define WEFT_SIMPLE_INPUT_DESC(...)                                                                                    \
    (&(weft_simple_input_desc){.struct_size = sizeof(weft_simple_input_desc), __VA_ARGS__})

WEFT_API weft_status weft_simple_graph_add_input(weft_simple_graph *graph, const weft_simple_input_desc *desc,
                                                 weft_error **error);

// Give `text` or `tree`. Mistakes in either are reported by weft_simple_graph_compile().
typedef struct weft_simple_expression_desc {
    size_t struct_size;
    const char *output;
    const char *text;
    const weft_expression *tree; // as it is now
    const char *id;              // begins its errors. NULL: "OUTPUT-expression"
    weft_rounding rounding;      // of every cast from float32 to an integer
    uint32_t reserved;           // 0
} weft_simple_expression_desc;
#define WEFT_SIMPLE_EXPRESSION_DESC(...)                                                                               \
    (&(weft_simple_expression_desc){.struct_size = sizeof(weft_simple_expression_desc), __VA_ARGS__})

WEFT_API weft_status weft_simple_graph_add_expression(weft_simple_graph *graph, const weft_simple_expression_desc *desc,
                                                      weft_error **error);

// ---- Recipes ----

// Publishes an array as a description. The program computes copies of its own, so `value` and what it was built from
// are never evaluated, and may be released. Returns `value`, borrowed, or NULL on failure.
WEFT_API weft_array *weft_simple_graph_add_value(weft_simple_graph *graph, const char *output, weft_array *value,
                                                 weft_error **error);
WEFT_API weft_status weft_simple_graph_add_chunks(weft_simple_graph *graph, const char *output, weft_chunks *values,
                                                  weft_error **error);

// Publishes the array itself. A run evaluates it if need be, and the program never destroys it.
WEFT_API weft_status weft_simple_graph_wrap(weft_simple_graph *graph, const char *output, weft_array *array,
                                            weft_error **error);
WEFT_API weft_status weft_simple_graph_wrap_chunks(weft_simple_graph *graph, const char *output, weft_chunks *arrays,
                                                   weft_error **error);

// A scalar is an output that is one float32 constant.
WEFT_API weft_status weft_simple_graph_add_literal(weft_simple_graph *graph, const char *output, double value,
                                                   weft_error **error);

// "copy" or "sqrt" of the scalar `left`, with a NULL `right`; or "add", "subtract", "multiply" or "divide" of both.
// Each result is rounded to float32.
WEFT_API weft_status weft_simple_graph_add_scalar(weft_simple_graph *graph, const char *output, const char *operation,
                                                  const char *left, const char *right, weft_error **error);

// `input * scale + addend`, for a scalar `scale` and two float32 outputs with the same size and chunks.
WEFT_API weft_status weft_simple_graph_add_multiply_add(weft_simple_graph *graph, const char *output, const char *input,
                                                        const char *scale, const char *addend, weft_error **error);

// ---- Compiling ----

// Where one chunk of a recipe's output goes. Bytes between rows are left alone, and overlaps are not looked for.
typedef struct weft_simple_target {
    const char *output;
    weft_buffer *buffer;
    uint64_t offset, stride; // in bytes. A stride of 0 is packed
} weft_simple_target;

typedef struct weft_simple_compile_desc {
    size_t struct_size;
    weft_device *device; // for a reusable graph. A recipe takes NULL or its own
    // NULL: for a reusable graph, the results that no step reads; for a recipe, the last one.
    const char *const *outputs;
    const weft_simple_target *targets; // for a recipe: one for each chunk of an output, in order
    uint32_t output_count, target_count;
} weft_simple_compile_desc;
#define WEFT_SIMPLE_COMPILE_DESC(...)                                                                                  \
    (&(weft_simple_compile_desc){.struct_size = sizeof(weft_simple_compile_desc), __VA_ARGS__})

// Takes no device memory. Once it has succeeded, the graph can be neither compiled nor extended. `desc` may be NULL.
WEFT_API weft_simple_program *weft_simple_graph_compile(weft_simple_graph *graph, const weft_simple_compile_desc *desc,
                                                        weft_error **error);

// Frees the program's memory now, and with it a recipe's results. What it borrowed is left alone. It fails while the
// program runs or a scope holds it, and runs even if `error` holds one already. The handle must still be released.
// Doing this twice is harmless.
WEFT_API weft_status weft_simple_program_destroy(weft_simple_program *program, weft_error **error);

// The last release frees what nothing else needs: results that the caller holds stay valid.
WEFT_API void weft_simple_program_retain(weft_simple_program *program);
WEFT_API void weft_simple_program_release(weft_simple_program *program);

// ---- Running ----

// A vector is `array` or `chunks`. With neither, it is the scalar `number`.
typedef struct weft_simple_binding {
    const char *name;
    weft_array *array;
    weft_chunks *chunks;
    double number;
} weft_simple_binding;

typedef struct weft_simple_run_desc {
    size_t struct_size;
    weft_stream *stream;      // NULL: the device's own
    weft_simple_scope *scope; // for a recipe, in place of a stream
    // For a reusable graph: every input, and where to put any of the results. A target is packed arrays over the
    // caller's buffers, with the result's format and chunks, and overlaps no input and no other target.
    const weft_simple_binding *inputs, *targets;
    uint32_t input_count, target_count;
} weft_simple_run_desc;
#define WEFT_SIMPLE_RUN_DESC(...) (&(weft_simple_run_desc){.struct_size = sizeof(weft_simple_run_desc), __VA_ARGS__})

// Each sets a list of a descriptor and its count: WEFT_SIMPLE_RUN_DESC(WEFT_SIMPLE_INPUTS({"x", .array = x})).
#define WEFT__SIMPLE_LIST(type, list, count, ...)                                                                      \
    .list = (type const[]){__VA_ARGS__}, .count = sizeof((type const[]){__VA_ARGS__}) / sizeof(type)
#define WEFT_SIMPLE_OUTPUTS(...) WEFT__SIMPLE_LIST(const char *, outputs, output_count, __VA_ARGS__)
#define WEFT_SIMPLE_OUTPUT_TARGETS(...) WEFT__SIMPLE_LIST(weft_simple_target, targets, target_count, __VA_ARGS__)
#define WEFT_SIMPLE_INPUTS(...) WEFT__SIMPLE_LIST(weft_simple_binding, inputs, input_count, __VA_ARGS__)
#define WEFT_SIMPLE_TARGETS(...) WEFT__SIMPLE_LIST(weft_simple_binding, targets, target_count, __VA_ARGS__)

// Queues the work, and does not wait for it. A failure frees what the run took, and leaves earlier results valid. A
// program that is running already is refused. `desc` may be NULL.
WEFT_API weft_simple_results *weft_simple_program_run(weft_simple_program *program, const weft_simple_run_desc *desc,
                                                      weft_error **error);

// The selected outputs, in order. NULL past the last.
WEFT_API uint32_t weft_simple_results_count(const weft_simple_results *results);
WEFT_API const char *weft_simple_results_name(const weft_simple_results *results, uint32_t index);

// Borrowed from `results`. The second is for an output with one chunk.
WEFT_API weft_chunks *weft_simple_results_chunks(const weft_simple_results *results, const char *output,
                                                 weft_error **error);
WEFT_API weft_array *weft_simple_results_array(const weft_simple_results *results, const char *output,
                                               weft_error **error);

WEFT_API void weft_simple_results_retain(weft_simple_results *results);
WEFT_API void weft_simple_results_release(weft_simple_results *results);

// ---- Scopes ----
// A scope records runs of recipes, and the caller's own commands, to submit together or not at all. It holds each
// program until then, and a run that fails cancels it. A device has scopes if it has WEFT_CAP_CALLER_SUBMISSION.

// The work will go to `stream`.
WEFT_API weft_simple_scope *weft_simple_scope_create(weft_stream *stream, weft_error **error);

// The recording, borrowed, for commands that use the results. Nothing else may use them before the submission.
WEFT_API weft_stream *weft_simple_scope_stream(weft_simple_scope *scope, weft_error **error);

// Does not wait for the work. A failure cancels the scope.
WEFT_API weft_status weft_simple_scope_submit(weft_simple_scope *scope, weft_error **error);

// Drops the work, and makes what it computed unevaluated again, so the programs can run anew. It does nothing to a
// finished scope, and fails only while a run is recording. It runs even if `error` holds one already.
WEFT_API weft_status weft_simple_scope_cancel(weft_simple_scope *scope, weft_error **error);

// The last release cancels.
WEFT_API void weft_simple_scope_retain(weft_simple_scope *scope);
WEFT_API void weft_simple_scope_release(weft_simple_scope *scope);

// ---- Inspecting ----
// These run nothing. What they return is borrowed from the program, and later releases may append fields to it.

typedef struct weft_simple_node {
    const char *id; // a published value's name, or else one that is made up
    // "input", "constant", "alias" (a view), "arithmetic" (a whole expression), "copy", "convertColors",
    // "collect-chunks" (a vector), or the operation's name.
    const char *operation;
    const char *format; // NULL if the rows have none
    const struct weft_simple_node *const *dependencies;
    uint64_t length;
    uint32_t dependency_count;
    uint32_t index; // among the program's nodes
} weft_simple_node;

// The nodes that a recipe's selected outputs need, each once, after its dependencies. A reusable graph has none.
WEFT_API uint32_t weft_simple_program_node_count(const weft_simple_program *program);
WEFT_API const weft_simple_node *weft_simple_program_node(const weft_simple_program *program, uint32_t index);
WEFT_API const weft_simple_node *weft_simple_program_output_node(const weft_simple_program *program, const char *output,
                                                                 weft_error **error);

// The arrays behind a recipe's outputs, which are not evaluated before a run. Borrowed.
WEFT_API weft_simple_results *weft_simple_program_outputs(const weft_simple_program *program);

typedef struct weft_simple_operation {
    const char *id; // "" for a group without one
    // "group", "expression", "upload", "copy", "value", "wrap", "literal", "scalar" or "multiply-add".
    const char *kind;
    const struct weft_simple_operation *const *children;
    uint64_t child_count;
} weft_simple_operation;

// A group of all the steps and groups as they were written, selected or not. Inputs are not steps of it.
WEFT_API const weft_simple_operation *weft_simple_program_operations(const weft_simple_program *program);

#endif
