// A kernel as a flow of values: structured SSA over JavaScript's numbers, with every call inlined and no types yet.
//
//   expand    writes it from the tree, and settles what is a number, an array or a function
//   link      tidies it, and finds which local arrays may be the same one
//   kinds     decides each operation's precision. This alone fixes the results, and it sees no sizes or bounds
//   ranges    bounds each value, given bounds on what the call brings
//   forms     picks the cheapest machine types that those bounds show to give the same results
//   emit      writes those through the public builder
//
// Every value whose magnitude is at most 2^24 is a float32. A larger one may need a double.
#ifndef WEFT_FRONT_JS_FLOW_H
#define WEFT_FRONT_JS_FLOW_H

#include "base/number.h"
#include "front/js/syntax.h"

#include <math.h>

typedef uint32_t js_ref; // an instruction, by its place; 0 is none

typedef enum js_op {
    FLOW_NOP,

    // Control never falls off the end of a region: it leaves by an EXIT or a REPEAT. An opener's index counts its
    // EXITs.
    FLOW_BLOCK,
    FLOW_IF, // (condition); always has an ELSE
    FLOW_LOOP,
    FLOW_ELSE,
    FLOW_END,

    // Edges. Each gives operand `index` to the phis that follow `link`'s END, or for the last two the LOOP `link`.
    FLOW_EXIT,
    FLOW_ENTER,
    FLOW_REPEAT,

    // Effects.
    FLOW_STORE,  // (array, indices..., value); mode: JS_REPLACES_ROW if it is part of that
    FLOW_NATIVE, // (scalars...); index: the builder's function
    FLOW_COLOR,  // (r, g, b, a)
    FLOW_RESULT, // (components...), or none for zeros; index: which result

    // Local arrays.
    FLOW_ARRAY,     // (elements...)
    FLOW_ARRAY_PHI, // an operand of 0 is an array of zeros

    // Values that can be used anywhere.
    FLOW_CONSTANT, // number; mode: its kind
    FLOW_UNKNOWN,  // index
    FLOW_THREAD,   // index: the axis

    FLOW_GIVEN, // a scalar of type `mode`: part `index` of the NATIVE `link`'s result, or else the builder's value
                // `index`
    FLOW_RANDOM,
    FLOW_LOAD,    // (indices...), outermost first; index: the input; mode: the component
    FLOW_ELEMENT, // (array, indices...)

    // These yield one of their operands.
    FLOW_PHI, // mode: JS_AND or JS_OR for (right, left) of those operators
    FLOW_COPY,
    FLOW_SELECT, // (if true, if false, condition)

    FLOW_NUMBER, // unary plus
    FLOW_NEGATE,
    FLOW_ABS,
    FLOW_MIN,
    FLOW_MAX,

    FLOW_ADD,
    FLOW_SUBTRACT,
    FLOW_MULTIPLY,
    FLOW_DIVIDE,
    FLOW_REMAINDER,
    FLOW_POWER,

    // (x), or (x, dividend, divisor) where x is that quotient; mode: a js_rounding; index: 1 if the two were worked out
    // from several steps, and so give x only if they are whole
    FLOW_ROUND,
    FLOW_SIGN,
    FLOW_FROUND,
    FLOW_FUNCTION, // index: into weft__js_math
    FLOW_BITS,     // mode: the operator, '*' for Math.imul or JS_LEADING_ZEROS
    FLOW_COMPARE,  // mode: '<', JS_AT_MOST, JS_EQUAL or JS_SAME
    FLOW_NOT,
} js_op;

enum { JS_LEADING_ZEROS = 1, JS_REPLACES_ROW = 1 };

// JS_AS_INTEGER is the truncation that an index or a bitwise operator applies to a quotient.
typedef enum js_rounding { JS_FLOOR, JS_CEIL, JS_NEAREST, JS_TRUNCATE, JS_AS_INTEGER } js_rounding;

// Where a value may have come from, as a set. Arithmetic on two numbers gives the later of their kinds.
typedef uint8_t js_kinds;
enum {
    KIND_WHOLE = 1,    // also infinite or NaN
    KIND_QUOTIENT = 2, // of whole numbers
    KIND_DATA = 4,     // read from an array of floats, so perhaps whole
    KIND_FRACTION = 8,
    KIND_BOOLEAN = 16,
    KIND_UNDEFINED = 32,
};

typedef enum js_precision {
    PRECISION_ROUNDED, // the result is rounded to a float32
    PRECISION_KEPT,    // the same up to 2^24, and to a double above
    PRECISION_EXACT,   // as in JavaScript
} js_precision;

typedef struct js_range {
    double low, high; // `low` is above `high` if it can only be NaN, or is never computed
    bool nan, negative_zero;
    bool wide; // it may not be a float32
} js_range;

// The ways to hold a value. One may be held in several.
typedef enum js_form {
    FORM_TRUTH,
    FORM_BITS,   // an int: the value truncated and wrapped, as by `| 0`
    FORM_SINGLE, // rounded to a float
    FORM_DOUBLE, // exact
    FORM_TAG,    // an int: 0 for a number, else KIND_BOOLEAN or KIND_UNDEFINED
    FORM_COUNT,
} js_form;

typedef struct js_use {
    js_ref ref;
    js_ref place;   // where it is used: for a phi, at the edge
    js_range range; // there, which the conditions around it may narrow
    js_ref user;
    const struct js_use *next; // of the same value
} js_use;

// Why a local array must not be written.
typedef enum js_frozen { FROZEN_NO, FROZEN_ARGUMENT, FROZEN_COPY } js_frozen;

enum { JS_HIGHEST_RANK = 3, JS_LONGEST_ARRAY = 4096 };

typedef struct js_array {
    uint32_t rank, extents[JS_HIGHEST_RANK], length;
    js_frozen frozen;
    bool has_named_row;
    js_ref family; // the first array that a phi connects it with. That one holds the kinds, range and forms of all
    js_ref next;   // in its family
    js_ref reach;  // it is dead from here on
    bool written;  // of a family

    js_ref order;    // if rows are ever moved: an array that says where each is stored, counted from 1
    bool moves_rows; // that array is written
    bool is_indexed; // of a phi, which has no such array: a row is taken from it

    // Of a family that shares rows with others.
    js_ref group; // leads to the first of them
    js_ref next_in_group;
    js_ref shared_from; // before here it shares nothing
    js_ref last_use;    // of any member
    bool repeats_row;   // of a group: a row of one of its arrays may be another row too, or an argument's
    bool has_layers;    // of a group: it has an array of three dimensions
} js_array;

// The numbers of `row` were copied into a row of `whole`, where JavaScript would have put the array itself.
typedef struct js_share {
    js_ref row, whole; // `row` is 0 for an argument's
    js_ref place;
} js_share;

typedef struct js_instr {
    js_op op;
    uint32_t mode, index;
    js_ref link;   // an opener's is its END, and an ELSE's, an END's or a phi's is its opener
    js_ref region; // the opener or ELSE that it stands under
    js_ref closer; // of the region that it starts
    js_position at;
    double number;
    js_use *uses;
    uint32_t count;
    js_array *array;
    const js_use *first_use;
    js_ref next_scheduled;
    bool is_scheduled;

    js_kinds kinds;
    js_kinds kept;          // the kinds that something after it needs in full above 2^24
    bool is_ratio;          // a whole number over a whole constant, or a sum of such and of whole numbers
    js_precision precision; // for a ROUND, other than rounded means that it divides for itself
    js_range range;
    uint8_t forms, spilled; // sets: those that it is computed in, and those that are used outside its region
    uint8_t passed_on;      // the forms for which its operands have been demanded
} js_instr;

// A number that the call brings, and that the kernel takes as a parameter.
typedef enum js_unknown_kind {
    UNKNOWN_NUMBER,
    UNKNOWN_BOOLEAN,
    UNKNOWN_COMPONENT,
    UNKNOWN_EXTENT,
    UNKNOWN_OUTPUT
} js_unknown_kind;

typedef struct js_unknown {
    js_unknown_kind kind;
    uint32_t input, axis;
    js_ref ref;
    bool whole;  // then it is from `low` to `high`. Otherwise it is a fraction
    bool either; // it is taken as a fraction, but a whole number up to 2^24 would give the same results
    bool pinned; // the flow was written for its present value
    double low, high;
} js_unknown;

typedef struct js_flow {
    const weft__js_program *program;
    const weft__js_settings *settings;
    const weft__js_call *call; // its inputs are numbered: arguments, then constants
    weft_builder *b;

    // For a function inside a caller's kernel: its arguments, and the scalar that it yields.
    bool embedded;
    const weft_value *given;
    weft_scalar result_scalar;

    weft_error *error;
    weft__arena arena;
    js_instr *instrs; // from the heap
    uint32_t count, capacity;
    js_ref scheduled;                // the top of the worklist
    WEFT__LIST(js_unknown) unknowns; // the first three are the output's axes
    WEFT__LIST(js_share) shares;
    uint32_t *first_extent; // for each array input, its unknown for x; y and z follow
    uint32_t *components;   // of each result; 0 until something sets it
} js_flow;

#define JS_SINGLE_LIMIT 0x1p24
#define JS_DOUBLE_LIMIT 0x1p53

static inline const weft__js_input *js_input_of(const weft__js_call *call, uint32_t input) {
    return input < call->argument_count ? &call->arguments[input] : &call->constants[input - call->argument_count];
}

static inline uint32_t js_components_of(const weft__js_input *input) {
    return input->components ? input->components : 1;
}
static inline weft_scalar js_element_of(const weft__js_input *input) {
    return input->element ? input->element : WEFT_SCALAR_FLOAT;
}

// Whether a literal, or an argument, is taken as a whole number.
static inline bool js_is_whole_number(double x) { return fabs(x) <= JS_DOUBLE_LIMIT && x == trunc(x); }

// No range of integers holds -0, so an unknown is pinned to it.
static inline bool js_is_negative_zero(double x) { return weft__double_bits(x) == (uint64_t)1 << 63; }
static inline bool js_holds_negative_zero(const js_unknown *unknown) {
    return unknown->pinned && js_is_negative_zero(unknown->low);
}

// The bits of `x | 0`.
static inline uint32_t js_wrapped(double x) { return isfinite(x) ? (uint32_t)(int64_t)fmod(x, 0x1p32) : 0; }

static inline bool js_is_phi(const js_instr *instr) { return instr->op == FLOW_PHI || instr->op == FLOW_ARRAY_PHI; }
static inline bool js_is_arithmetic(const js_instr *instr) { return instr->op >= FLOW_ADD && instr->op <= FLOW_POWER; }
static inline bool js_is_whole(js_kinds kinds) { return !(kinds & (KIND_QUOTIENT | KIND_DATA | KIND_FRACTION)); }

static inline js_instr *js_family_of(const js_flow *f, js_ref array) {
    return &f->instrs[f->instrs[array].array->family];
}

// The instruction that holds what is known of this one's value.
static inline js_ref js_holder_of(const js_flow *f, js_ref ref) {
    const js_instr *instr = &f->instrs[ref];
    if (instr->op == FLOW_STORE) instr = &f->instrs[instr->uses[0].ref];
    return instr->array ? instr->array->family : ref;
}

// The first of the phis that an edge feeds, if it feeds any. The flow ends in a NOP.
static inline js_ref js_first_phi(const js_flow *f, const js_instr *edge) {
    return (edge->op == FLOW_EXIT ? f->instrs[edge->link].link : edge->link) + 1;
}

// The operands that are computed with: for a ROUND, either the first or the other two.
static inline const js_use *js_operands(const js_instr *instr, uint32_t *count) {
    bool divides = instr->op == FLOW_ROUND && instr->precision != PRECISION_ROUNDED;
    *count = instr->op == FLOW_ROUND ? 1U + divides : instr->count;
    return instr->uses + divides;
}

// Whether it is a whole number that an int holds, or a uint, or either. The sign of zero is another matter.
static inline bool js_fits(js_kinds kinds, js_range range, double low, double high) {
    return js_is_whole(kinds) && !range.nan && range.low >= low && range.high <= high;
}
static inline bool js_fits_int(js_kinds kinds, js_range range) { return js_fits(kinds, range, INT32_MIN, INT32_MAX); }
static inline bool js_fits_uint(js_kinds kinds, js_range range) { return js_fits(kinds, range, 0, UINT32_MAX); }
static inline bool js_fits_word(js_kinds kinds, js_range range) {
    return js_fits_int(kinds, range) || js_fits_uint(kinds, range);
}

static inline double js_magnitude(js_range range) { return fmax(fmax(-range.low, range.high), 0); }

// The unknown for the extent that an input's index number `depth` runs over.
static inline js_unknown *js_extent_of(const js_flow *f, uint32_t input, uint32_t depth) {
    return &f->unknowns.items[f->first_extent[input] + js_input_of(f->call, input)->dimensions - 1 - depth];
}

static inline bool js_is_power_of_two(const js_instr *instr) {
    int exponent;
    return instr->op == FLOW_CONSTANT && frexp(instr->number, &exponent) == 0.5 && exponent >= 1 && exponent <= 64;
}

// ---- Math ----

typedef struct js_math {
    const char *name;
    js_op op;
    uint32_t arity, mode;
    weft_value (*unary)(weft_builder *, weft_value);
    weft_value (*binary)(weft_builder *, weft_value, weft_value);
    double number; // of a constant
} js_math;

extern const js_math weft__js_math[]; // up to a NULL name

// ---- The stages, in order. A failure is left in the flow, or by the last one in its builder. ----

void weft__js_expand(js_flow *f);
void weft__js_link(js_flow *f);
void weft__js_find_kinds(js_flow *f);
void weft__js_find_ranges(js_flow *f);

// Yields a measure of what looser bounds have cost: doubles, floats for whole numbers, and extra checks.
uint64_t weft__js_choose_forms(js_flow *f);

// Runs the last three on ever looser bounds for the unknowns, and keeps the loosest that cost nothing.
void weft__js_choose_bounds(js_flow *f);

// All of those. False after a failure.
bool weft__js_analyse(js_flow *f);

// A kernel's parameter.
typedef struct js_parameter {
    enum { PARAMETER_RESULT, PARAMETER_BUFFER, PARAMETER_UNKNOWN, PARAMETER_SEED } kind;
    uint32_t index; // of the result, input or unknown
    weft_scalar scalar;
} js_parameter;
typedef WEFT__LIST(js_parameter) js_parameters;

void weft__js_emit_kernel(js_flow *f, js_parameters *parameters);

// Fills one value for each component of the result.
void weft__js_emit_embedded(js_flow *f, weft_value *components);

void weft__js_flow_free(js_flow *f);

// Whether an ELEMENT or a STORE has constant indices that are in range, and then which number of the array it names.
bool weft__js_known_element(const js_flow *f, const js_instr *access, uint32_t *place);

// The present value of an unknown.
double weft__js_unknown_value(const js_unknown *unknown, const weft__js_call *call);

// Scalar number `index` of such a value as the next call takes.
weft_value weft__js_scalar_of(weft_builder *b, weft_value whole, uint32_t index);

// The scalars of a scalar, vector, matrix or array of scalars, and its shape. 0 for any other type.
uint32_t weft__js_shape_of_type(const weft_type *type, js_array *shape, weft_scalar *scalar);

#endif
