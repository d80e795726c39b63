// An evaluation goes in three stages. Lowering turns the arrays into steps, in which every type and size is explicit.
// Splitting chooses the few steps that are stored. Running makes one pass for each of those, with the rest fused in.
#ifndef WEFT_ARRAY_PLAN_H
#define WEFT_ARRAY_PLAN_H

#include "array/node.h"
#include "array/pass.h"

// What a kernel would take.
typedef struct weft__cost {
    uint32_t steps, weight, buffers, numbers;
} weft__cost;

typedef enum weft__staleness {
    WEFT__FRESH,
    WEFT__SEEN,       // it redoes work that one earlier evaluation did, for a value that is still wanted
    WEFT__REPEATED,   // or that several did
    WEFT__RECOMPUTED, // likewise for a value that is not wanted, or that was added to at each evaluation
    WEFT__SPLIT,      // it needs a pass whose result is thrown away
} weft__staleness;

// Its lanes lie in the range of `dtype`, and a kernel holds them in the widened type. The leaves are INPUT, VIEW, ZERO,
// and CONSTANT, whose payload is the bits of its lanes. INTERLEAVE and arithmetic take two operands at a time.
typedef struct weft__step {
    weft__array_op op;
    weft_dtype dtype;
    uint32_t size, length;
    bool is_normalized, is_constant;
    uint32_t option;
    const void *payload;
    uint32_t count;
    struct weft__step **operands;

    weft_array *array;         // whose value this is, if any
    bool is_inner;             // it is that array as an outer expression computes it
    bool is_padding;           // and in the lanes past its own
    weft__inner_result *inner; // once it is kept as that

    uint32_t index;        // in the plan
    bool is_stored;        // a pass computes it, and others load it
    bool is_kept;          // its array gets the result
    bool reindexes, loops; // somewhere in the part that is fused into it
    bool is_wanted_later;  // the caller holds its array, or one outside the plan is yet to be computed from that
    uint8_t age;           // the array's `recomputes` before this plan
    uint8_t reductions;    // how many, one behind another, have each computed a part that is fused into it
    weft__staleness staleness;
    uint32_t generation; // of the evaluated arrays that it reads
    weft__cost cost;
    uint32_t last_reader; // the last pass that needs it
    weft__rows rows;

    uint64_t visit; // for a walk, which may also use `local`
    uint32_t local;
} weft__step;

// Arithmetic whose leaves the plan overwrites.
typedef struct weft__retiree {
    weft_array *array;
    bool has_every_way;
} weft__retiree;

typedef struct weft__plan {
    weft__arena arena;
    WEFT__LIST(weft__step *) steps; // operands first
    weft_stream *stream;
    uint64_t visit;       // its walk over the arrays
    uint64_t step_visits; // how many walks its steps have had
    weft_error **error;

    bool writes_targets_last; // until then their rows lie apart
    WEFT__LIST(weft__retiree) retirees;
} weft__plan;

// Whether the plan's stream sees what was made under this journal, which may be NULL.
static inline bool weft__plan_may_use(const weft__plan *plan, const weft__array_journal *journal) {
    return !journal || journal->stream == plan->stream;
}

static inline bool weft__is_wide(const weft__step *step) { return step->size > WEFT__NARROW_ROW; }

static inline bool weft__is_loaded(const weft__step *step) {
    return step->is_stored || step->op == WEFT__ARRAY_INPUT || step->op == WEFT__ARRAY_VIEW;
}

static inline bool weft__keeps_own_result(const weft__step *step) { return step->is_kept && !step->is_inner; }

static inline bool weft__has_target(const weft__step *step) {
    return weft__keeps_own_result(step) && step->array->target;
}

static inline uint64_t weft__step_row_bytes(const weft__step *step) {
    return (uint64_t)step->size * weft_dtype_width(step->dtype);
}

static inline uint64_t weft__step_span(const weft__step *step, const weft__rows *rows) {
    return weft__span(step->length, rows->stride, weft__step_row_bytes(step));
}

// Adds the steps that evaluate `root`.
void weft__plan_lower(weft__plan *plan, weft_array *root);

// Adds those that keep all that any outer expression could want of this arithmetic, so that it needs no operands.
void weft__plan_lower_every_way(weft__plan *plan, weft_array *root);

// Once the roots are lowered, provides for targets that lie over what they rest on. `copy` is NULL, or where the first
// root will be copied afterwards.
void weft__plan_guard_overwrites(weft__plan *plan, uint32_t count, weft_array *const *roots, const weft__rows *copy);

void weft__plan_split(weft__plan *plan);

// ---- Passes ----
// From here on `error` is never NULL, so that a run of calls needs one check.

struct weft__pass {
    weft__pass_info info;
    weft__arena *arena;
    weft_stream *stream;
    uint64_t visit; // one that no step has yet
    weft__step *operand;
    bool computes_operand;          // even if it is stored
    bool is_raw;                    // the operand is not decoded
    weft_dtype dtype;               // as which it is read
    WEFT__LIST(weft__step *) steps; // those fused into it, operands first. Each one's `local` is its place here
    WEFT__LIST(weft__store *) scratch;
    WEFT__LIST(weft_buffer *) views;
    struct weft__emitter *emitter; // while a kernel is being written
};

static inline bool weft__pass_loads(const weft__pass *pass, const weft__step *step) {
    return weft__is_loaded(step) && !(step == pass->operand && pass->computes_operand);
}

// What a step adds to a kernel's parameters.
typedef enum weft__binding {
    WEFT__BIND_NOTHING,
    WEFT__BIND_ROWS,
    WEFT__BIND_NUMBERS, // a narrow constant's lanes, one by one
    WEFT__BIND_TABLE,   // a wide constant's, in a buffer
} weft__binding;

static inline weft__binding weft__binding_of(const weft__pass *pass, const weft__step *step) {
    if (weft__pass_loads(pass, step)) return step->length ? WEFT__BIND_ROWS : WEFT__BIND_NOTHING;
    if (step->op != WEFT__ARRAY_CONSTANT) return WEFT__BIND_NOTHING;
    return weft__is_wide(step) ? WEFT__BIND_TABLE : WEFT__BIND_NUMBERS;
}

// The caller fills the fields from `arena` to `dtype`. It must be ended even if this fails.
weft_status weft__pass_begin(weft__pass *pass, weft_error **error);
void weft__pass_end(weft__pass *pass);

// Exactly `size` bytes from the first row on, until the pass ends.
weft_buffer *weft__pass_view(weft__pass *pass, const weft__rows *rows, uint64_t size, weft_error **error);

// Queues the element-wise kernel that stores the operand's rows.
weft_status weft__pass_store(weft__pass *pass, const weft__rows *to, weft_error **error);

// Queues a copy of the bytes of rows shaped like `shape`, which may overlap.
weft_status weft__copy_rows(weft__arena *arena, weft_stream *stream, const weft__step *shape, const weft__rows *to,
                            const weft__rows *from, weft_error **error);

// Checks the starts that are the pass's operand. If it may not wait, a failure is left for the stream's next wait.
weft_status weft__pass_check_starts(weft__pass *pass, const weft__step *check, bool may_wait, weft_error **error);

// Adds the operand's parameters to the open kernel, and makes weft__pass_row() and its kin work. False without memory.
bool weft__emitter_begin(weft__pass *pass, weft_builder *b);

// ---- Evaluating, with the lock held ----

// Of at least one array.
weft_status weft__evaluate_locked(weft_stream *stream, uint32_t count, weft_array *const *arrays,
                                  weft__array_journal *journal, bool may_wait, weft_error **error);

// The same for one array, whose rows the caller then copies `to` there.
weft_status weft__evaluate_for_copy(weft_stream *stream, weft_array *array, const weft__rows *to,
                                    weft__array_journal *journal, weft_error **error);

// Checks the arguments, and on a recording makes a `*journal` that ends with the recording. With no lock.
weft_status weft__evaluation_prepare(const char *call, weft_stream *stream, uint32_t count, weft_array *const *arrays,
                                     weft__array_journal **journal, weft_error **error);

// Makes `stream` wait for the one that wrote `store`, if that is another.
weft_status weft__store_use(weft__store *store, weft_stream *stream, weft_error **error);

#endif
