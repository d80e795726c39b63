// What the parts of the LLVM emitter share.
//
// A uniform value is an LLVM scalar and a varying one a vector. Whatever crosses from one region to another, the mask
// of running lanes included, goes through an alloca, and LLVM makes the phis. No lane ever holds poison, since idle
// lanes take part in arithmetic and in tests of the mask.
#ifndef WEFT_EMIT_LLVM_EMITTER_H
#define WEFT_EMIT_LLVM_EMITTER_H

#include "base/map.h"
#include "emit/llvm/llvm.h"
#include "emit/runs.h"
#include "passes/uniformity.h"

// A name, a type or a constant in LLVM's syntax. It lasts as long as the emitter, and is "" if memory ran out.
typedef const char *weft__word;

typedef struct weft__llvm_type {
    weft__word text;   // "<16 x float>"
    weft__word suffix; // of an intrinsic's name: "v16f32"
} weft__llvm_type;

// Where a local is in the frame, or a shared variable in its block's memory. A local's lanes are interleaved in
// granules as wide as its widest access, so that one offset in every lane is one vector.
typedef struct weft__llvm_place {
    uint64_t offset;
    uint32_t granule;
    bool is_read; // of any memory
} weft__llvm_place;

// Where a value is kept: in a variable, or in the frame if it crosses between the pieces of a function.
typedef struct weft__llvm_cell {
    weft__word type, variable;
    uint64_t offset;
    uint32_t alignment;
} weft__llvm_cell;

typedef struct weft__llvm_pieces weft__llvm_pieces;

typedef struct weft__llvm {
    const weft__unit *unit;
    weft__x86_level level;
    uint32_t lanes;
    weft__arena arena;
    weft__text declarations;
    weft__map declared;
    weft__llvm_place *places; // by memory
    weft__llvm_type scalars[TYPE_COUNT], vectors[TYPE_COUNT];
    weft__word conditions; // the vector of i1, which vectors[TYPE_BOOL] is only where the processor has mask registers
    weft__word lane_numbers; // <0, 1, 2 ...> as i32s

    bool has_barriers, calls_natives;
    bool full_gangs;      // every gang has a thread in each lane
    bool stress;          // pieces are tiny
    uint64_t total_names; // in the functions so far
    uint64_t frame_size;
    weft__llvm_cell **passed; // by function: its params and then its results, if so many go through the frame
    uint64_t *stack_sizes;    // by function, with what it calls

    // The function being written.
    uint32_t function;
    const weft__code *code;
    weft__llvm_pieces *pieces; // NULL if it is whole
    weft__uniformity uniformity;
    weft__runs runs;
    weft__text prologue, body;  // the entry block, and the rest
    weft__text *out;            // which of them is being written
    weft__word *names, *splats; // by ref, for weft__llvm_operand(); only a splat in the prologue is kept
    uint32_t name_count;
    weft__op unspelled; // an op that was met and has no spelling
    bool whole_gang;    // no thread of the kernel's gang has gone another way, so %full says whether every lane runs
} weft__llvm;

// LLVM needs some 400 bytes for each, and ends the process if it cannot have them.
enum { WEFT__LLVM_MOST_NAMES = 1 << 21 };

static inline bool weft__llvm_is_too_large(const weft__llvm *e) {
    return e->total_names + e->name_count > WEFT__LLVM_MOST_NAMES;
}

static inline bool weft__llvm_has_stopped(const weft__llvm *e) {
    return e->arena.failed || e->unspelled || weft__llvm_is_too_large(e);
}

// ---- emitter.c ----

weft__word weft__llvm_word(weft__llvm *e, const char *format, ...) WEFT__PRINTF(2);
weft__word weft__llvm_keep(weft__llvm *e, weft__text *text); // and frees the text
void weft__llvm_line(weft__llvm *e, const char *format, ...) WEFT__PRINTF(2);
weft__word weft__llvm_value(weft__llvm *e, const char *format, ...) WEFT__PRINTF(2); // names the line's result

weft__word weft__llvm_new_label(weft__llvm *e, const char *role);
void weft__llvm_start_block(weft__llvm *e, weft__word label);
void weft__llvm_jump(weft__llvm *e, weft__word label);
void weft__llvm_branch(weft__llvm *e, weft__word condition, weft__word if_true, weft__word if_false, bool likely);

// What follows a function's head, up to its prologue.
void weft__llvm_open_function(const weft__llvm *e, weft__text *text);

// A variable in the prologue, and its accesses.
weft__word weft__llvm_variable(weft__llvm *e, weft__word type);
weft__word weft__llvm_get(weft__llvm *e, weft__word type, weft__word variable);
void weft__llvm_set(weft__llvm *e, weft__word type, weft__word variable, weft__word value);

// `signature` is "type @name(types)".
void weft__llvm_declare(weft__llvm *e, weft__word signature);

static inline bool weft__llvm_varies(const weft__llvm *e, weft__ref ref) { return e->uniformity.varying[ref]; }

static inline const weft__llvm_type *weft__llvm_type_of(const weft__llvm *e, weft__type type, bool varying) {
    return varying ? &e->vectors[type] : &e->scalars[type];
}

static inline const char *weft__llvm_extension(weft__type narrow) {
    return narrow == TYPE_I8 || narrow == TYPE_I16 ? "sext" : "zext";
}

// An IR value as a vector if `varying`, whether it is one or not.
weft__word weft__llvm_operand(weft__llvm *e, weft__ref ref, bool varying);
weft__word weft__llvm_constant(weft__llvm *e, weft__type type, uint64_t bits, bool varying);
weft__word weft__llvm_splat(weft__llvm *e, weft__type type, weft__word scalar);
weft__word weft__llvm_zero_extend(weft__llvm *e, weft__word i32);

// A shuffle's list of lanes: `first`, `first` + `step` and so on.
weft__word weft__llvm_lane_list(weft__llvm *e, int64_t first, int64_t step);

// Between a vector of bools and a vector of i1.
weft__word weft__llvm_to_conditions(weft__llvm *e, weft__word bools);
weft__word weft__llvm_from_conditions(weft__llvm *e, weft__word conditions);

weft__word weft__llvm_mask(weft__llvm *e);                        // the running lanes, as bools
weft__word weft__llvm_lane_bits(weft__llvm *e, weft__word bools); // an integer with a bit for each lane
weft__word weft__llvm_any(weft__llvm *e, weft__word bools);
weft__word weft__llvm_all(weft__llvm *e, weft__word bools);
weft__word weft__llvm_and_not(weft__llvm *e, weft__word bools, weft__word excluded);
weft__word weft__llvm_blend(weft__llvm *e, weft__word bools, weft__word type, weft__word if_true, weft__word if_false);

// Of two i1s, where NULL is true.
weft__word weft__llvm_both(weft__llvm *e, weft__word x, weft__word y);

// ---- arithmetic.c ----

// Any pure instruction but a literal. NULL for one that the pipeline should have removed.
weft__word weft__llvm_arithmetic(weft__llvm *e, weft__ref ref);

// ---- stride.c ----

// An integer whose lanes are `first`, `first` + `step` and so on, wrapping, provided that `holds`.
typedef struct weft__llvm_stride {
    weft__word first;
    int64_t step;
    weft__word holds; // an i1, or NULL for always
} weft__llvm_stride;

// False if an index is unlikely to have a stride. Otherwise writes the scalar code that finds it.
bool weft__llvm_find_stride(weft__llvm *e, weft__ref index, weft__llvm_stride *stride);

// The same lanes as an i64, which adds that they do not wrap to what must hold.
weft__llvm_stride weft__llvm_widen_stride(weft__llvm *e, weft__llvm_stride stride, bool is_signed);

// An i1 that is true only if `guard` is in every lane, running or not, found with scalar code where that can be done.
weft__word weft__llvm_holds_everywhere(weft__llvm *e, weft__ref guard);

// ---- memory.c ----

// Fills in `places`, and the sizes of the frame and of shared memory.
void weft__llvm_lay_out(weft__llvm *e, weft__llvm_needs *needs);

// An access or a CLEAR. Yields its value, if it has one.
weft__word weft__llvm_access(weft__llvm *e, weft__ref ref);

// ---- records.c ----

enum { WEFT__LLVM_ZEROS = 256 }; // bytes at @zero

// Names the members of a run of four 32-bit loads with a varying index. `start` is that of their memory, and `active`
// the lanes that take part, as bools.
void weft__llvm_load_records(weft__llvm *e, const weft__run *run, weft__word start, weft__word active);

// ---- gang.c ----

// A field of the frame's weft__llvm_gang, read in the prologue.
weft__word weft__llvm_gang_field(weft__llvm *e, weft__word type, size_t offset);

// An instruction that asks where a thread is, or by which threads work together. Yields its value, if it has one.
bool weft__llvm_is_gang_op(weft__op op);
weft__word weft__llvm_gang_op(weft__llvm *e, weft__ref ref);

// ---- pieces.c ----

weft__llvm_cell weft__llvm_new_cell(weft__llvm *e, weft__type type, bool varying, bool crosses);
weft__word weft__llvm_read(weft__llvm *e, const weft__llvm_cell *cell);
void weft__llvm_write(weft__llvm *e, const weft__llvm_cell *cell, weft__word value);

// Sets `pieces` and its entry in `passed`, once the function's uniformity and runs are known. The calls below also
// serve a whole function.
void weft__llvm_plan_pieces(weft__llvm *e);
bool weft__llvm_is_cut(const weft__llvm *e, weft__ref opener);

void weft__llvm_enter_piece(weft__llvm *e, weft__ref ref); // before each statement
void weft__llvm_note_named(weft__llvm *e, weft__ref ref);  // after each value, in their order
void weft__llvm_leave_pieces(weft__llvm *e, bool returns); // after the last statement

// The label of a LOOP, ELSE or END: to jump to it, and to start its block.
weft__word weft__llvm_reach(weft__llvm *e, weft__ref marker, weft__word label);
void weft__llvm_start_marked_block(weft__llvm *e, weft__ref marker, weft__word label);

// These two need `pieces`. The second comes last, and yields the most names that are on the stack at once.
weft__word weft__llvm_name_in_piece(weft__llvm *e, weft__ref ref);
uint32_t weft__llvm_write_pieces(weft__llvm *e, weft__text *text);

// ---- control.c ----

// What every function is passed before its own params.
#define WEFT__LLVM_CONTEXT "ptr %arguments, ptr %frame, i32 %x, i32 %y, i32 %z"

// Writes the function's instructions, all but a RETURN. Yields that, with the last block left open for it, or 0.
weft__ref weft__llvm_body(weft__llvm *e);

// The struct in which a function returns its results, or "void".
weft__word weft__llvm_result_type(weft__llvm *e, uint32_t index);

// In a function in pieces, one statement may have thousands of values. This follows each, by its index.
void weft__llvm_end_long_run(weft__llvm *e, uint32_t index);

#endif
