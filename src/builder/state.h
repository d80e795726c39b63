// The inside of a builder.
//
// A value is a type and its parts: one IR scalar for each scalar in it, in memory order. Narrow integers are i32s kept
// sign- or zero-extended, a half is its 16 bits in an i32, and a pointer is a root and a byte offset. A part that is a
// literal belongs to no function, and is written into one only where it is used. So constants serve everywhere, and
// stay what they are in code that cannot be reached.
//
// After a failure every call here is harmless and yields 0, NULL or a blank part, so code checks only what it reads.
#ifndef WEFT_BUILDER_STATE_H
#define WEFT_BUILDER_STATE_H

#include "base/map.h"
#include "base/text.h"
#include "builder/types.h"
#include "ir/writer.h"

#include <weft/builder_math.h>

// docs/builder.md states these.
enum {
    WEFT__MAX_VALUE_PARTS = 4096,
    WEFT__MAX_PARAMETER_PARTS = 16384, // of one function
    WEFT__MAX_TYPE_BYTES = 1 << 30,
    WEFT__MAX_TYPE_DEPTH = 256,
    WEFT__MAX_TABLE_BYTES = 64 << 20,
    WEFT__MAX_CAPTURES = 1 << 16,
    WEFT__MAX_NESTING = 4096,
    WEFT__MAX_FUNCTIONS = 1 << 15,
    WEFT__MAX_OPERATIONS = 1 << 20,
    WEFT__MAX_BUILDER_BYTES = 512 << 20,
};

typedef struct weft__part {
    uint64_t bits; // a ref in the open function, a constant's bits, or a memory
    enum { PART_REF, PART_CONSTANT, PART_ROOT } kind;
    weft__type type;
} weft__part;

// The scalar that a part stands for, and where it is in its type.
typedef struct weft__leaf {
    weft_scalar scalar;
    uint32_t offset;
} weft__leaf;

// A stretch of code that values belong to. It is open while the construct at `depth` still has this serial number.
typedef struct weft__scope {
    uint32_t depth, serial;
} weft__scope;

typedef struct weft__value {
    const weft_type *type;
    const weft__part *parts;
    weft_function function; // 0: it can be used anywhere
    weft__scope scope;
    const struct weft__capture *capture; // then it has no parts: each use reads it afresh
    bool is_variable;                    // it outlives its scope
    bool has_escaped;                    // and has been used outside it
    bool is_inside;                      // a pointer to a whole object inside its root, unless that is null
} weft__value;

typedef enum weft__construct_kind {
    CONSTRUCT_BODY,
    CONSTRUCT_IF,
    CONSTRUCT_LOOP,
    CONSTRUCT_SWITCH,
    CONSTRUCT_BLOCK,
} weft__construct_kind;

typedef struct weft__construct {
    weft__construct_kind kind;
    uint32_t serial;
    weft_label label;
    weft__label exit, body;           // where a break and a continue go
    uint32_t loop_depth, break_depth; // of the innermost loop, and loop or switch, or 0
    bool is_in_last_part;             // past its else, default or loop step
    bool is_chained;                  // an else-if
    bool has_open_case;
    const weft__value *selector;
    const struct weft__counter *counter; // of a counted loop
    struct weft__region_state *region;   // of a block that is differentiated
    struct weft__query *query;           // if it is one of those that make up a ray query
    uint32_t query_depth;                // of the innermost such one, or 0
} weft__construct;

typedef struct weft__call {
    weft_function callee;
    uint32_t position;
} weft__call;

typedef struct weft__declaration {
    const weft_type *result, *const *parameters;
    uint32_t parameter_count;
    bool is_kernel, is_defined, sets_instances;
    WEFT__LIST(weft__call) calls;
} weft__declaration;

// A function or kernel whose body is open.
typedef struct weft__definition {
    struct weft__definition *outer;
    weft_function function;
    weft__writer writer;
    WEFT__LIST(weft__construct) constructs; // the first is the body
    WEFT__LIST(uint32_t) escaped_variables; // memories
    weft_value first_parameter;             // of a function

    uint32_t kernel; // its index in the module
    WEFT__LIST(weft__parameter) parameters;
    weft__map parameter_names;
} weft__definition;

struct weft_builder {
    weft__references references;
    weft_module *module; // holds whatever outlives the builder
    weft_error *error;
    weft__arena arena;
    bool is_finished, is_fusing;

    weft__position position;
    weft__text context;       // what errors end with
    uint32_t position_number; // in the module; 0 until an instruction needs it

    weft__definition *definition;   // the innermost, or NULL
    WEFT__LIST(weft__value) values; // these three are numbered from 1
    WEFT__LIST(weft__declaration) functions;
    WEFT__LIST(uint32_t) label_depths;
    weft__map derived_types, tuple_types, leaves, kernel_names, captures;
    weft__map own_functions; // that the builder declares itself: the library's, and warp operations
    uint32_t print_memory;   // 0 until something prints
    bool sets_instances;     // some function does
    uint32_t serial;
    uint64_t operation_count;
};

// ---- builder.c ----

// Whether a public call should go ahead.
bool weft__builder_ready(weft_builder *b);

// Each records an error at the current position, and yields no value.
weft_value weft__builder_refuse(weft_builder *b, const char *format, ...) WEFT__PRINTF(2);
weft_value weft__builder_exceed(weft_builder *b, const char *format, ...) WEFT__PRINTF(2);
weft_value weft__builder_exhaust(weft_builder *b);

// Zeroed memory that lasts as long as the builder.
void *weft__builder_allocate(weft_builder *b, size_t count, size_t size);

// Whether a function is open. `what` needs one: "a variable".
bool weft__builder_in_function(weft_builder *b, const char *what);

// The open function's writer, set to the current position, with `operations` counted against the limit.
weft__writer *weft__builder_writer(weft_builder *b, uint32_t operations);

// Room for the parts of a value of `type`, if it is small enough to be one.
weft__part *weft__value_allocate(weft_builder *b, const weft_type *type);

// The first keeps `parts`, which may be NULL after a failure. The second copies them.
weft_value weft__value_adopt(weft_builder *b, const weft_type *type, const weft__part *parts);
weft_value weft__value_copy(weft_builder *b, const weft_type *type, const weft__part *parts);

// The value, if the builder is ready and it can be used here. The pointer stays valid.
const weft__value *weft__value_use(weft_builder *b, weft_value id);

// ---- derived_types.c ----

// Whether the builder is ready and `type` is one that it can use.
bool weft__builder_accepts_type(weft_builder *b, const weft_type *type);

// Whether `type` is small enough for a value.
bool weft__builder_fits_value(weft_builder *b, const weft_type *type);

// One leaf for each part of a value of `type`.
const weft__leaf *weft__builder_leaves(weft_builder *b, const weft_type *type);

// ---- values.c ----

// Whether a scalar or pointer is not zero.
weft__part weft__value_truth(weft_builder *b, weft_value condition);

// ---- control.c ----

weft__construct *weft__construct_push(weft_builder *b, weft__construct_kind kind);

// Whether `jump`, such as "return", may leave the construct at `depth`. Otherwise an error.
bool weft__construct_can_be_left(weft_builder *b, uint32_t depth, const char *jump);

// ---- functions.c ----

void weft__definition_end(weft_builder *b);

// NULL unless the builder is ready and declared it.
const weft__declaration *weft__find_function(weft_builder *b, weft_function function);

// Where the builder keeps the function of its own that goes by this key. It is 0 at first. NULL after a failure.
weft_function *weft__own_function(weft_builder *b, const void *key, size_t size);

// The signature of the open kernel. `call` needs one: "weft_kernel_parameter()".
weft_signature *weft__open_kernel(weft_builder *b, const char *call);

// Adds `name` to `names`, and says whether it is new. `what` is "kernel", say.
bool weft__claim_name(weft_builder *b, weft__map *names, const char *name, const char *what);

// ---- arguments.c ----

// The value of a capture in the open function.
weft_value weft__capture_read(weft_builder *b, const struct weft__capture *capture);

// Gives `argument` the next place in the kernel's block. `what` names those that are there, for a refusal.
bool weft__place_argument(weft_builder *b, weft_signature *kernel, weft__parameter *argument, const char *what);

// ---- link.c ----

// Completes each kernel's signature with what it reaches: its captures, and whether it prints or sets instances.
void weft__builder_link_kernels(weft_builder *b);

// ---- calls.c ----

// Refuses recursion, and calls to functions that have no body.
void weft__builder_check_calls(weft_builder *b);

#endif
