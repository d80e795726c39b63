// Writes the flow by running the tree once, with stand-ins for the numbers.
//
// What a variable holds where paths meet is sometimes known only afterwards: at the top of a loop, or when one path
// must first copy a row. That is noted as a hint, and the kernel is expanded again. So an error does not stop a run,
// and counts only if the run found no new hint.
#ifndef WEFT_FRONT_JS_EXPAND_H
#define WEFT_FRONT_JS_EXPAND_H

#include "front/js/flow.h"

typedef enum js_shape {
    SHAPE_FAILED, // stands for what an error left unknown
    SHAPE_UNSET,  // a `let` before its declaration
    SHAPE_UNDEFINED,
    SHAPE_NUMBER, // or a boolean
    SHAPE_ARRAY,  // a local array, or a row of one
    SHAPE_INPUT,  // an argument or constant array, or a row of one
    SHAPE_FUNCTION,
    SHAPE_NATIVE,
    SHAPE_MATH_FUNCTION,
    SHAPE_BUILTIN,
    SHAPE_CONFLICT, // different things on different paths: an error only if it is used
} js_shape;

typedef enum js_builtin {
    BUILTIN_THIS,
    BUILTIN_THREAD,
    BUILTIN_OUTPUT,
    BUILTIN_CONSTANTS,
    BUILTIN_MATH,
    BUILTIN_NUMBER,
    BUILTIN_COLOR, // this and the rest can be called
    BUILTIN_ARRAY,
    BUILTIN_IS_NAN,
    BUILTIN_IS_FINITE,
} js_builtin;

enum { JS_MOST_CANDIDATES = 8 };

typedef struct js_frame js_frame;

// Values never change.
typedef struct js_value {
    js_shape shape;
    js_ref ref;                      // the number, the local array, or the number of the input
    uint32_t depth;                  // of a row: how many indices it has had
    js_ref indices[JS_HIGHEST_RANK]; // those
    union {
        struct {
            uint32_t rank, extents[JS_HIGHEST_RANK]; // of the whole local array
            bool is_texel;                           // a copy of an input's element
        };
        struct {
            uint16_t candidate_count, candidates[JS_MOST_CANDIDATES]; // the inputs that it may be
        };
        struct {
            const js_function *function;
            js_frame *frame;
        };
        uint32_t index; // a js_builtin, a place in weft__js_math, or the builder's function
        const char *conflict;
    };
} js_value;

typedef struct js_cell {
    const js_symbol *symbol; // NULL for a loop's hidden count
    const js_value *value;   // only weft__js_assign() changes it
    bool is_tracked;         // it is at `place` among the expander's cells
    bool ended;              // its scope has, so paths no longer merge it
    uint32_t place;
    uint32_t last_change; // in the journal, counted from 1
} js_cell;

// Paths merge only the cells that changed on the way, so a branch costs nothing for the others in scope.
typedef struct js_change {
    uint32_t place;
    uint32_t link; // in the journal, the cell's change before this one; in a label, its index in an edge's values
    const js_value *value;
} js_change;
typedef WEFT__LIST(js_change) js_changes;

typedef struct js_edge {
    const js_value **values, *result;
    uint32_t count; // the label's later changes had not happened yet
} js_edge;

// A construct, and the paths that leave it.
typedef struct js_label {
    const js_node *node; // with `role` and `path`, names it from one run to the next
    uint32_t role;
    uint64_t path;
    js_ref opener, region;
    uint32_t cell_count;
    uint32_t journal_start, journal_read;
    js_changes changes; // the cells that have changed since it opened, with their values then
    js_changes carried; // those that a loop may write, with their values at its top
    bool was_dead;
    WEFT__LIST(js_edge) edges;
} js_label;

typedef struct js_jumps {
    const js_node *statement;
    js_label *on_break, *on_continue;
    const struct js_jumps *outer;
} js_jumps;

// One inlined call.
struct js_frame {
    const js_function *function;
    js_frame *definer, *caller;
    uint64_t path; // a hash of the calls that led here
    js_cell *cells;
    js_label *on_return;
    const js_jumps *jumps;
};

typedef struct js_expander {
    js_flow *f;
    weft__arena arena; // for one run
    weft__arena lasting;
    weft__map hints, natives, checked;
    bool has_new_hint, stopped;
    bool moves_rows; // a hint for every array of rows

    js_frame *frame;
    WEFT__LIST(js_cell *) cells;            // those in scope that can change
    WEFT__LIST(js_cell *) open_to_closures; // those of them that another function writes
    js_changes journal;                     // with the values before
    js_ref region;
    bool dead; // control cannot be here
    uint32_t depth;
    js_position at;

    const js_value *undefined, *zero, **inputs;
    const js_function **mapped;
    js_ref threads[3];
} js_expander;

typedef WEFT__LIST(const js_value *) js_values;

extern const js_value weft__js_failed, weft__js_unset;

// ---- expand.c ----

// Each yields the failed value. The second also ends the run.
const js_value *weft__js_fail(js_expander *x, js_position at, const char *format, ...) WEFT__PRINTF(3);
const js_value *weft__js_stop(js_expander *x, weft_status status, js_position at, const char *message);

bool weft__js_has_room(js_expander *x);                             // false if stopped, which too much memory does
void *weft__js_allocate(js_expander *x, size_t count, size_t size); // for this run; NULL stops it
void weft__js_push_value(js_expander *x, js_values *list, const js_value *value);
bool weft__js_enter(js_expander *x, js_position at); // false if stopped. Otherwise the caller takes back x->depth

// `refs` may be NULL, for operands that are set later. Yields 0 once stopped, where there is a spare instruction.
js_ref weft__js_write(js_expander *x, js_instr instr, uint32_t count, const js_ref *refs);

const js_value *weft__js_value(js_expander *x, js_value value);
const js_value *weft__js_number(js_expander *x, js_ref ref);
js_ref weft__js_constant(js_expander *x, double number, js_kinds kind);
js_ref weft__js_literal(js_expander *x, double number);
js_ref weft__js_unknown(js_expander *x, uint32_t index);
const char *weft__js_describe(js_expander *x, const js_value *value); // "a number", "an array of 3"

// Refuses all but a number, a boolean or undefined.
js_ref weft__js_to_number(js_expander *x, const js_value *value, js_position at);

// Refuses a value, because something else is wanted: "expected WANTED, but this is ...".
const js_value *weft__js_mismatch(js_expander *x, const js_value *value, js_position at, const char *wanted);

// ---- expand_merge.c ----

void weft__js_assign(js_expander *x, js_cell *cell, const js_value *value);
void weft__js_open(js_expander *x, js_label *label, js_op op, js_ref condition, const js_node *node, uint32_t role);
void weft__js_exit(js_expander *x, js_label *label, const js_value *result); // NULL: undefined
void weft__js_else(js_expander *x, js_label *label);
void weft__js_repeat(js_expander *x, js_label *loop);
const js_value *weft__js_close(js_expander *x, js_label *label);

// ---- expand_operator.c ----

js_ref weft__js_unary(js_expander *x, js_token_kind op, js_ref operand);
js_ref weft__js_binary(js_expander *x, js_token_kind op, js_ref left, js_ref right);
js_ref weft__js_as_integer(js_expander *x, js_ref ref); // before use as an index or as bits
const js_value *weft__js_call_math(js_expander *x, const js_math *math, const js_values *arguments,
                                   const js_node *call);
const js_value *weft__js_math_member(js_expander *x, const js_node *node);

// Whether the condition is known already, and then what it is.
bool weft__js_known_truth(const js_expander *x, js_ref ref, bool *truth);

// ---- expand_array.c ----

static inline bool js_is_array(const js_value *value) {
    return value->shape == SHAPE_ARRAY || value->shape == SHAPE_INPUT;
}

const js_value *weft__js_new_array(js_expander *x, const js_array *shape, const js_ref *elements);
const js_value *weft__js_array_literal(js_expander *x, const js_node *node);
const js_value *weft__js_length(js_expander *x, const js_value *array);
const js_value *weft__js_element(js_expander *x, const js_value *array, js_ref index, js_position at);

void weft__js_set_element(js_expander *x, const js_value *array, js_ref index, const js_value *value, js_position at);

// The shape of an array or row. An input's is that of this call. False if it has no one shape, or is too long to copy.
bool weft__js_shape_of(const js_expander *x, const js_value *array, js_array *shape);

// All its numbers, or NULL after an error. For an input this ties the flow to its present size.
js_ref *weft__js_flatten(js_expander *x, const js_value *array, js_array *shape, js_position at);

// Appends an expression's value, or the elements of a spread.
void weft__js_expand_item(js_expander *x, js_values *list, const js_node *node);

// ---- expand_expression.c ----

const js_value *weft__js_expand_expression(js_expander *x, const js_node *node);
js_ref weft__js_expand_number(js_expander *x, const js_node *node);
js_ref weft__js_expand_condition(js_expander *x, const js_node *node);
const js_value *weft__js_member(js_expander *x, const js_value *object, const js_node *node);
const js_value *weft__js_global(js_expander *x, const js_name *name); // NULL if there is none

// Gives a pattern, or any other target, the value of `source` or else `value`, and yields it.
const js_value *weft__js_bind(js_expander *x, const js_node *target, const js_node *source, const js_value *value,
                              bool declares);

// ---- expand_statement.c ----

// Yields what to give weft__js_leave_scope().
uint32_t weft__js_enter_scope(js_expander *x, const js_symbols *scope);
void weft__js_leave_scope(js_expander *x, uint32_t mark);
void weft__js_expand_statements(js_expander *x, const js_nodes *statements);

// ---- expand_call.c ----

const js_value *weft__js_expand_call(js_expander *x, const js_node *call);
const js_value *weft__js_inline(js_expander *x, const js_value *callee, const js_values *arguments,
                                const js_node *call);
void weft__js_set_result(js_expander *x, uint32_t result, const js_value *value, js_position at);

#endif
