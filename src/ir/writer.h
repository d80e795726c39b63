// Writes a function's code from first instruction to last.
//
// The writer folds constants, drops whatever cannot be reached, and dissolves a construct that has only one way
// through. With `simplify` it also applies algebraic identities and reuses equal values. So the ref that a call yields
// may be an older one, and where code cannot be reached it is a zero of the right type.
//
// Running out of memory is sticky: later calls yield 0, and weft__writer_finish() fails.
#ifndef WEFT_IR_WRITER_H
#define WEFT_IR_WRITER_H

#include "ir/ir.h"

// An open construct, by its depth: the outermost is 1.
typedef uint32_t weft__label;

typedef struct weft__writer {
    weft__code code;
    uint32_t position; // given to each new instruction
    bool simplify;
    bool reachable;
    bool failed;

    // Private.
    const weft__unit *unit;
    weft__arena scratch;
    uint32_t capacity;
    WEFT__LIST(struct weft__open_construct) open;
    struct weft__numbering *numbering;
    uint32_t epochs[SPACE_COUNT]; // each counts the possible writes to its space
} weft__writer;

// Starts with PARAMs of these types, which are refs 1 and on. `unit` is where its memories and callees are.
void weft__writer_begin(weft__writer *w, const weft__unit *unit, const uint8_t *param_types, uint32_t param_count);

// Replaces `code` with what was written, unless memory ran out. Either way the writer is left with nothing to free.
bool weft__writer_finish(weft__writer *w, weft__code *code);
void weft__writer_discard(weft__writer *w);

// The pointer lasts until the next write.
static inline const weft__instr *weft__written(const weft__writer *w, weft__ref ref) { return &w->code.instrs[ref]; }
static inline weft__type weft__type_of(const weft__writer *w, weft__ref ref) { return w->code.instrs[ref].type; }

// Any instruction but the structural ones, which have calls of their own below. The args are copied.
weft__ref weft__write(weft__writer *w, weft__instr instr);

weft__ref weft__write_const(weft__writer *w, weft__type type, uint64_t bits); // cut to the type's width
weft__ref weft__write_real(weft__writer *w, weft__type type, double value);   // rounded to the float type
weft__ref weft__write_root(weft__writer *w, uint32_t memory);
weft__ref weft__write_argument(weft__writer *w, weft__type access, uint32_t offset);
weft__ref weft__write_axis(weft__writer *w, weft__op op, uint32_t axis);

// For ops whose type follows from their args: arithmetic, comparisons, select and the library.
weft__ref weft__write1(weft__writer *w, weft__op op, weft__ref x);
weft__ref weft__write2(weft__writer *w, weft__op op, weft__ref x, weft__ref y);
weft__ref weft__write3(weft__writer *w, weft__op op, weft__ref x, weft__ref y, weft__ref z);
weft__ref weft__write_with(weft__writer *w, weft__op op, weft__ref x, uint64_t bits); // y is a constant of x's type
weft__ref weft__write_conversion(weft__writer *w, weft__op op, weft__type type, weft__ref x);

// `results` gets one ref for each of the callee's results.
void weft__write_call(weft__writer *w, uint32_t function, const weft__ref *args, weft__ref *results);

weft__label weft__open_block(weft__writer *w);
weft__label weft__open_if(weft__writer *w, weft__ref condition, uint8_t flags);
void weft__open_else(weft__writer *w);

// `params` gets the values that start as `firsts`.
weft__label weft__open_loop(weft__writer *w, const weft__ref *firsts, uint32_t count, weft__ref *params);

// After a terminator nothing can be reached until an `else`, or the close of a construct that some exit leads to.
// Every exit to one label has the same types.
void weft__write_exit(weft__writer *w, weft__label label, const weft__ref *args, uint32_t count);
void weft__write_repeat(weft__writer *w, const weft__ref *args, uint32_t count); // the innermost construct is a loop
void weft__write_return(weft__writer *w, const weft__ref *args, uint32_t count); // no construct is open

// Closes the innermost construct, and puts its `count` results, whose types are `types`, in `results`. In a construct
// with no results or params, a region that has no terminator exits it, or for a loop repeats it, and `else` is
// optional.
void weft__close(weft__writer *w, const uint8_t *types, uint32_t count, weft__ref *results);

#endif
