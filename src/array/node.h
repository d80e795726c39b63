// An array is a node in a graph of descriptions, with a cached result.
//
// The lock of its family guards its counts and cached state. Type, size, length and payload never change, and are read
// without it.
#ifndef WEFT_ARRAY_NODE_H
#define WEFT_ARRAY_NODE_H

#include "array/dtype.h"
#include "array/engine.h"
#include "array/family.h"
#include "base/error.h"
#include "base/references.h"

// So that kernels index with int.
#define WEFT__MOST_ELEMENTS ((uint64_t)INT32_MAX)

typedef enum weft__array_op {
#define OP(id, name, least, most, class, weight) WEFT__ARRAY_##id,
#include "array/operations.def"
#undef OP
    WEFT__ARRAY_OP_COUNT
} weft__array_op;

typedef enum weft__array_class {
    WEFT__CLASS_LEAF,
    WEFT__CLASS_ARITHMETIC,
    WEFT__CLASS_REAL, // arithmetic that gives float32
    WEFT__CLASS_COMPARISON,
    WEFT__CLASS_LANEWISE, // a lane comes from that lane of each operand, as with those above
    WEFT__CLASS_FOLD,     // across the lanes of a row
    WEFT__CLASS_OTHER,
    WEFT__CLASS_REDUCTION,
} weft__array_class;

typedef struct weft__array_op_info {
    const char *name;
    uint32_t least, most; // operands of weft_array_apply(), which does not make those that take none
    weft__array_class class;
    uint32_t weight;
} weft__array_op_info;

extern const weft__array_op_info weft__array_ops[WEFT__ARRAY_OP_COUNT];

static inline bool weft__is_arithmetic(weft__array_op op) {
    return weft__array_ops[op].class == WEFT__CLASS_ARITHMETIC || weft__array_ops[op].class == WEFT__CLASS_REAL;
}

// How firmly an array is held. Each level includes those after it, and a hold is only ever loosened.
typedef enum weft__hold {
    WEFT__HOLD_HANDLE,   // by the caller, who may do anything with it
    WEFT__HOLD_RESULT,   // by an array that is yet to be computed from it
    WEFT__HOLD_RECIPE,   // by evaluated arithmetic, which an outer expression may compute again in its own type
    WEFT__HOLD_IDENTITY, // by an array that is done with it, so that a clean evaluation can still find it
    WEFT__HOLD_NONE,
} weft__hold;

typedef struct weft__link {
    weft_array *array;
    bool is_inner; // both belong to one arithmetic expression
} weft__link;

// The results that an evaluation made for the first time, so that it can be undone. Until it ends, using one of those
// results on another stream is an error.
typedef struct weft__array_journal {
    weft__arena arena;
    const weft_stream *stream;
    WEFT__LIST(weft_array *) arrays;
} weft__array_journal;

// Host memory that is yet to be uploaded, which clones share.
typedef struct weft__host_rows {
    weft__references references;
    const unsigned char *first_row; // in `copy`, or borrowed
    unsigned char copy[];
} weft__host_rows;

// Arithmetic as an outer expression computes it, kept to stop a loop from growing.
typedef struct weft__inner_result {
    weft__store *store;
    weft_dtype dtype;
    uint32_t size;
    bool is_padding; // the one value of every lane past the array's own
    bool is_constant;
    const weft__array_journal *journal; // while it can be undone
    struct weft__inner_result *next;
} weft__inner_result;

// Where a view lies in its base, so that a chain of views need not be walked. Destroying any view of the family that
// has views makes it stale, since that one becomes the base of those.
typedef struct weft__view_path {
    weft_array *base;
    uint64_t offset, stride; // in bytes. 0: the base's stride
    uint64_t found_at;       // by the family's count of visits
} weft__view_path;

struct weft_array {
    weft_error *error; // a failed array has nothing else but its holds
    weft__array_op op;
    weft_dtype dtype;
    uint32_t size, length;
    bool is_normalized, is_constant;
    bool is_doubles; // the words of float64 data
    bool is_view;    // of its one operand, from `offset` on
    bool is_uniform; // arithmetic whose leaves each feed every lane
    uint32_t option; // castData: its operand is read as normalized; convert: the rounding
    const char *label;
    weft_row_function *function;
    void *payload; // a literal's doubles, a constant's elements, a swizzle's columns, or a sequence's start and step
    size_t payload_size;

    size_t holds[WEFT__HOLD_NONE]; // at each level or a firmer one
    weft__family *family;          // a reference, which never changes
    weft__hold hold;               // its own on its operands. At the loosest they are just any live ancestors
    uint32_t count;
    weft__link *operands;
    bool owns_operands; // they do not lie in this allocation
    weft_array *next;   // in a list of those whose holds changed
    bool is_listed;
    uint32_t husk_allowance, husk_debt; // how much may pile up behind it before the dead are cleared away, and has
    size_t husk_links;                  // to it, from those that the last such clearing passed

    uint64_t offset, stride; // in bytes: of a view in its operand, or of the rows in their memory
    weft__view_path path;    // a view's
    weft__store *target;
    weft__host_rows *host;
    bool is_evaluated, is_destroyed;
    bool is_sealed;     // it ends any expression that is built on it from now on
    bool is_retired;    // it was kept in every way, and has let go of its operands
    bool is_unasked;    // it was evaluated with no handle, for the sake of other arrays
    bool is_viewed;     // its bytes are, so its stride is settled
    bool has_views;     // of either kind, or has had
    uint8_t recomputes; // evaluations that computed it without keeping it, up to a few
    uint8_t generation; // how far its recipe goes back through evaluated arrays, by what they keep alive
    weft__rows result;
    weft__inner_result *inner;
    const weft__array_journal *result_journal; // while it can be undone
    const weft__array_journal *retiring;       // the one whose targets overwrite its leaves, likewise

    uint64_t visit; // `scratch` belongs to the walk with this number. Loosening any hold may start another
    void *scratch;
};

static inline bool weft__is_literal(const weft_array *array) {
    return array->op == WEFT__ARRAY_NUMBER || array->op == WEFT__ARRAY_LIST;
}

// Whether an outer expression could compute it as anything but its result.
static inline bool weft__has_other_values(const weft_array *array) {
    return weft__is_arithmetic(array->op) && (array->dtype != WEFT_DTYPE_FLOAT32 || !array->is_uniform);
}

static inline uint64_t weft__row_bytes(const weft_array *array) {
    return (uint64_t)array->size * weft_dtype_width(array->dtype);
}

// ---- Building ----

// A new array like `shape`, of which it takes what never changes, the offset and the stride (0: packed). It copies the
// label and the payload. Too many elements give a failed array.
weft_array *weft__array_make(const weft_array *shape, uint64_t length, uint32_t count, weft_array *const *operands);

// The same with the lock held, for a copy of `original` on other operands. NULL if memory ran out.
weft_array *weft__array_remake(const weft_array *original, weft_array *const *operands);

weft_array *weft__array_refuse(weft_status status, const char *format, ...) WEFT__PRINTF(2);

// A new reference to the first operand that failed, or a new failure if one is NULL or is float64 data. Otherwise NULL.
weft_array *weft__array_unusable(weft__array_op op, uint32_t count, weft_array *const *operands);

// For messages, such as "'speed' (100 x 3 float32)".
typedef struct weft__array_title {
    char text[160];
} weft__array_title;
weft__array_title weft__title_of(const weft_array *array);

// "OP: `problem`, but the operands are X and Y". `y` may be NULL.
weft_array *weft__array_mismatch(weft__array_op op, const char *problem, const weft_array *x, const weft_array *y);

// Builds a row-wise operation: its length is that of the operands that are not constant, which must agree.
weft_array *weft__array_make_rowwise(weft_array *shape, uint32_t count, weft_array *const *operands);

// `label` may be NULL.
weft_array *weft__array_labelled_swizzle(weft_array *x, uint32_t count, const uint32_t *columns, const char *label);

// ---- With the lock held ----

// The number of a new walk, which no array of this one's family has yet.
uint64_t weft__new_visit(const weft_array *array);

void weft__array_hold(weft_array *array, weft__hold level);
void weft__array_let_go(weft_array *array, weft__hold level);

// Holds the operands no more firmly than this.
void weft__array_loosen(weft_array *array, weft__hold level);

// Gives an array that is done with its operands other ones, from the heap. It leaves the holds unsettled.
void weft__array_relink(weft_array *array, weft__link *links, uint32_t count);

// In the stack of a walk over operands.
typedef struct weft__array_frame {
    weft_array *array;
    uint32_t next;
} weft__array_frame;

void weft__array_drop_result(weft_array *array);
void weft__array_drop_inner(weft_array *array, const weft__inner_result *which); // NULL: all
void weft__array_drop_host(weft_array *array);
void weft__array_destroy(weft_array *array);

// The array under any views, or the first destroyed one on the way.
weft_array *weft__array_base(const weft_array *array);
weft__view_path weft__array_path(const weft_array *array);

// An operand, but for a view its base.
static inline weft_array *weft__array_source(const weft_array *array, uint32_t index) {
    return array->is_view ? weft__array_base(array) : array->operands[index].array;
}

// Where an array's rows lie in its base's result. The offset and the stride are right even before there is one.
weft__rows weft__array_rows(const weft_array *array);

// Views of an array's bytes rely on its target's stride and alignment, wherever it or a copy of it is computed. This is
// the least offset that has that alignment.
uint64_t weft__array_misalignment(const weft_array *array);

// ---- Without it ----

// Makes the arrays one family, and locks that. NULL if there are none.
weft__family *weft__arrays_lock(uint32_t count, weft_array *const *arrays);

// The first rule that segment starts break, in words, or NULL.
const char *weft__check_starts(const unsigned char *rows, uint64_t stride, weft_dtype dtype, uint32_t count,
                               uint32_t length);

#endif
