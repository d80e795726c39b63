// The JavaScript front end's way in for the gpu.js API. docs/javascript.md describes the language.
//
// Source is parsed once into a program. A variant is that program compiled for a range of calls: the kinds of the
// arguments, and bounds on whole numbers and sizes. Every variant that covers a call gives the same bits for it, so
// keep a list, use any that covers the call, and compile another only when none does.
//
// Programs and variants never change, and may be used from any thread.
#ifndef WEFT_FRONT_JS_COMPILE_H
#define WEFT_FRONT_JS_COMPILE_H

#include "base/text.h"

#include <stdbool.h>
#include <weft/arguments.h>
#include <weft/builder.h>

// ---- Programs ----

enum { WEFT__JS_LONGEST_TEXT = 4 << 20 };

typedef struct weft__js_text {
    const char *text; // UTF-8
    size_t size;      // 0: up to the first zero byte
    const char *path; // names it in messages. NULL: "<source>"
    const char *name; // for an added function: what the last function of the text is called. NULL: its own name
} weft__js_text;

typedef struct weft__js_source {
    weft__js_text kernel;           // helpers, then the kernel
    const weft__js_text *functions; // added helpers. A later one hides an earlier one, and the kernel's own hide all
    uint32_t function_count;
} weft__js_source;

typedef struct weft__js_program weft__js_program;

// Copies the texts. Finds syntax errors; unknown names wait for weft__js_compile(), which knows the native functions.
weft__js_program *weft__js_parse(const weft__js_source *source, weft_error **error);
void weft__js_program_free(weft__js_program *program);

const char *weft__js_kernel_name(const weft__js_program *program); // "" if it has none
uint32_t weft__js_parameter_count(const weft__js_program *program);
const char *weft__js_parameter_name(const weft__js_program *program, uint32_t index);

// What added function `index` is called.
const char *weft__js_function_name(const weft__js_program *program, uint32_t index);

// Whether any of the texts calls `this.color`.
bool weft__js_uses_color(const weft__js_program *program);

// Each reads `FILE:LINE:COLUMN: warning: ...`. NULL past the last.
const char *weft__js_warning(const weft__js_program *program, uint32_t index);

// ---- Calls ----

typedef enum weft__js_input_kind {
    JS_INPUT_NUMBER,
    JS_INPUT_BOOLEAN, // `number` is 0 or 1
    JS_INPUT_VECTOR,  // an Array(n) by value: `components` (2 to 4) of `vector`
    JS_INPUT_ARRAY,   // in `buffer`
} weft__js_input_kind;

// An argument or a constant. An array is tightly packed: [z][y][x][component].
typedef struct weft__js_input {
    const char *name; // of a constant
    weft__js_input_kind kind;
    double number;
    float vector[4];
    uint32_t components; // of an array: 0 or 1 for numbers, and 2 to 4 where each element is a small array
    uint32_t dimensions; // 1 to 3
    uint32_t size[3];    // x, y, z; those past `dimensions` are ignored. Under 2^31 numbers in all
    weft_scalar element; // FLOAT (or 0), or BYTE to UINT, whose values are then exact whole numbers
    bool normalized;     // UBYTE elements read as n / 255. An image is this, with 2 dimensions and 4 components
    weft_buffer *buffer; // of exactly that size. Read only by weft__js_arguments()
} weft__js_input;

typedef struct weft__js_call {
    const weft__js_input *arguments; // one for each parameter
    const weft__js_input *constants; // numbers, booleans and vectors are compiled in
    uint32_t argument_count, constant_count;
    uint32_t output[3]; // x, y, z: 0 counts as 1. Under 2^31 cells in all

    // These are read only by weft__js_arguments().
    uint32_t seed;               // for Math.random(): give each run another
    weft_buffer *const *results; // the kernel's, then one for each mapped function
} weft__js_call;

// What stays the same for all the variants in one list.
typedef struct weft__js_settings {
    uint32_t loop_cap;          // 0: none
    bool graphical;             // the result is one RGBA pixel of 4 bytes a cell, with thread.y 0 first
    uint32_t result_components; // a declared return type: 1 to 4. 0: inferred
    const char *const *mapped;  // helpers whose last results are outputs too
    uint32_t mapped_count;

    // Compiles the native function `name` into `b`, or yields 0 if there is none. It is asked once for each name that
    // the JavaScript does not define, outside any function. Failures stay in the builder. May be NULL.
    weft_function (*native)(void *context, weft_builder *b, const char *name);
    void *native_context;
} weft__js_settings;

// ---- Variants ----

typedef struct weft__js_variant weft__js_variant;

// The variant does not refer to the program, the settings or the call.
weft__js_variant *weft__js_compile(const weft__js_program *program, const weft__js_settings *settings,
                                   const weft__js_call *call, weft_error **error);
void weft__js_variant_free(weft__js_variant *variant);

// Cheap enough for every call.
bool weft__js_covers(const weft__js_variant *variant, const weft__js_call *call);

// Borrowed. Its last kernel is the one to dispatch, over a grid of exactly `output`, with any number of dimensions that
// holds it.
weft_module *weft__js_module(const weft__js_variant *variant);

// The floats in each cell of a result, 1 to 4, tightly packed as [z][y][x][component]. Result 0 is the kernel's, and
// 1 + i is mapped function i's. A graphical result answers 1, for its 4 bytes. Every cell is written.
uint32_t weft__js_result_components(const weft__js_variant *variant, uint32_t result);

// The kernel's parameters are the results, then whichever buffers, extents, numbers and seed it reads, each in the type
// that the variant chose. This fills the dispatch's arguments for a call that the variant covers.
uint32_t weft__js_argument_count(const weft__js_variant *variant);
void weft__js_arguments(const weft__js_variant *variant, const weft__js_call *call, weft_arg *arguments);

// For a page, which must do the work of weft__js_covers() and of that call itself: the members `unknowns` and
// `parameters` of a JSON object.
void weft__js_put_variant(weft__text *text, const weft__js_variant *variant);

#endif
