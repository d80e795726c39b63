// Reverse mode. A *range* is a region, a function or one turn of a loop. Its forward sweep (sweep.c) copies it, keeps
// the slopes of its active instructions, and lists the steps that undo it. Its reverse sweep (reverse.c) takes those
// from last to first. A loop or a call is one step, which runs its own ranges again from what was kept at its start
// (reverse_loop.c, checkpoints.c). So each instruction is reversed once in the code, however calls and loops nest.
#ifndef WEFT_PASSES_AUTODIFF_REVERSE_H
#define WEFT_PASSES_AUTODIFF_REVERSE_H

#include "base/map.h"
#include "passes/autodiff/autodiff.h"

// ---- checkpoints.c ----

// Room for copies of some values and some locals. Words of 8 bytes lie apart from the rest, since on SIMD a local is
// fast only for one width.
typedef struct weft__shelf {
    WEFT__LIST(uint8_t) types;
    WEFT__LIST(uint32_t) locals;
    uint32_t memories[2], words[2]; // in one slot
    uint32_t slot_count;
} weft__shelf;

// Each takes a shelf that has its types and locals. A snapshot has one slot; a tape has what suits a loop of that
// height, and serves every other such loop too.
void weft__make_snapshot(weft__autodiff *ad, weft__shelf *shelf);
void weft__make_tape(weft__autodiff *ad, weft__shelf *shelf, uint32_t height);

// Slot 0 if there is no `slot`.
void weft__shelve(weft__autodiff *ad, weft__writer *w, const weft__shelf *shelf, weft__ref slot, weft__ref *values);
void weft__unshelve(weft__autodiff *ad, weft__writer *w, const weft__shelf *shelf, weft__ref slot, weft__ref *values);

// Which slot of a tape has the state at the start of which turn.
typedef struct weft__schedule {
    weft__ref turns, digit_bits, reciprocal, largest_digit;
    uint32_t top_level;
} weft__schedule;

weft__schedule weft__write_schedule(weft__writer *w, weft__ref turns, uint32_t slot_count);
weft__ref weft__slot_of_turn(weft__writer *w, const weft__schedule *s, weft__ref turn);

// Once `turn` has been reversed: the latest before it that is still on the tape.
weft__ref weft__turn_to_resume(weft__writer *w, const weft__schedule *s, weft__ref turn);

// ---- sweep.c ----

// A scalar in a local that starts as zeros. What crosses from one branch to another goes through these, and
// opt_scalarise then finds the way.
typedef struct weft__variable {
    uint32_t memory, offset; // no memory: there is none
    weft__type type;
} weft__variable;

// A value of the forward sweep, for the reverse one: itself if it will still be in scope.
typedef struct weft__kept {
    weft__ref ref;
    weft__variable variable;
} weft__kept;

typedef struct weft__binding {
    weft__ref old;
    weft__kept value;
} weft__binding;

typedef struct weft__step {
    enum {
        STEP_BLOCK, // those after it start at `ref`, and ran if `variable` holds that or there is none
        STEP_SLOPE, // from `ref` to `to`
        STEP_SEED,  // `ref` has the adjoint `seed`
        STEP_INSTR, // an access, a CLEAR, a call, or a loop whose turns `variable` counts
    } kind;
    weft__ref ref, to;
    weft__kept factor, condition;
    weft__amount seed;
    weft__variable variable;
    WEFT__LIST(weft__binding) bindings;
    weft__shelf *snapshot; // of the locals that it reads and that change later; may be NULL
} weft__step;

// Blocks that cannot both run share their variables, or a switch would take the square of its cases. This counts those
// of each type that may be in use on the way to some place.
typedef struct weft__usage {
    uint32_t counts[TYPE_F64 + 1];
} weft__usage;

typedef struct weft__adjoint {
    weft__amount settled;  // from the blocks of its own range that always run
    weft__amount pending;  // from the block in hand
    weft__variable stored; // from all other blocks
    weft__ref bound_for;   // the last instruction whose bindings have this value
} weft__adjoint;

// What is shared by the ranges of one function.
typedef struct weft__reverser {
    weft__autodiff *ad;
    weft__rewriter *r; // has `live` wherever code is being run again
    uint32_t function;
    const weft__function_facts *facts;
    weft__ref first;
    weft__adjoint *adjoints; // by ref from `first`
    weft__usage **usages;    // likewise, for an opener: at its start, and at its end
    weft__slopes slopes;
} weft__reverser;

typedef struct weft__range {
    weft__reverser *reverser;
    struct weft__range *outer;
    weft__ref first, end;
    weft__detour detour;       // for a turn
    const weft__amount *seeds; // for each arg of its REPEAT or RETURN

    WEFT__LIST(weft__step) steps;
    WEFT__LIST(uint32_t) disturbed; // the locals that the reverse sweep may write

    // Private.
    uint32_t frame, frames_left; // the locals of its variables are numbered in a row
    WEFT__LIST(weft__variable) shared[TYPE_F64 + 1];
    weft__usage usage;
    weft__ref block, skipped_until, horizon;
    uint32_t depth;
    bool is_in_block;
    weft__map kept, last_writes;
    WEFT__LIST(weft__ref) pending;
    bool is_conditional;
} weft__range;

static inline bool weft__reversal_failed(const weft__range *range) {
    return weft__autodiff_failed(range->reverser->ad) || range->reverser->r->w->failed;
}

void weft__sweep_forward(weft__range *range);

weft__variable weft__add_variable(weft__range *range, weft__type type);
weft__ref weft__get_variable(weft__writer *w, weft__variable variable);
void weft__set_variable(weft__writer *w, weft__variable variable, weft__ref value);
weft__ref weft__fetch_kept(weft__writer *w, weft__kept kept);

// ---- reverse.c ----

void weft__sweep_back(weft__range *range);
weft__amount weft__adjoint_of(const weft__range *range, weft__ref ref);
void weft__add_adjoint(weft__range *range, weft__ref ref, weft__amount x);

// ---- reverse_loop.c ----

void weft__reverse_loop(weft__range *range, const weft__step *step);

#endif
