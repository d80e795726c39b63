// How a pass changes a function: it copies the old code through a writer, and steps in where it wants something else.
#ifndef WEFT_PASSES_REWRITE_H
#define WEFT_PASSES_REWRITE_H

#include "ir/writer.h"
#include "passes/passes.h"

typedef struct weft__rewriter weft__rewriter;

// Sees each old instruction but NOPs, literals, PARAMs and RESULTs. It yields 0 to have the instruction copied. Or it
// deals with it, and perhaps with more after it, maps their values, and yields the ref to go on from.
typedef weft__ref weft__visitor(weft__rewriter *r, weft__ref ref);

struct weft__rewriter {
    weft__pass *pass;
    weft__writer *w;
    weft__code old;
    weft__ref *map;       // the new ref of each old value, and the new label of each old opener
    const bool *live;     // optional: PARAMs of loops and RESULTs of constructs that are false here are left out
    weft__visitor *visit; // optional
    void *state;          // the visitor's own
    bool progress;        // set once the visitor has stepped in
    WEFT__LIST(weft__ref) args;
    WEFT__LIST(uint8_t) types;
};

// Rewrites the pass's function, and yields whether the visitor stepped in.
bool weft__rewrite(weft__pass *pass, weft__visitor *visit, void *state);

// The same in steps: begin, any number of writes and copies, finish. If begin yields false, there is nothing to finish.
bool weft__rewrite_begin(weft__rewriter *r, weft__writer *w, weft__pass *pass, weft__visitor *visit, void *state);
bool weft__rewrite_finish(weft__rewriter *r);

// Copies the old instructions from `first` up to `end`, past the visitor. They can be copied more than once.
void weft__copy_range(weft__rewriter *r, weft__ref first, weft__ref end);

// Copies one instruction, with its PARAMs or RESULTs, and without asking the visitor.
void weft__copy(weft__rewriter *r, weft__ref ref);

// Copies a LOOP, EXIT, REPEAT or END with more values than it had. A LOOP replaces each of `extras` with its PARAM.
// An END takes only their types, and replaces each with its RESULT.
void weft__copy_with(weft__rewriter *r, weft__ref ref, weft__ref *extras, uint32_t count);

weft__ref weft__mapped(weft__rewriter *r, weft__ref old);

// The mapped args of an old instruction, valid until the next copy or call of this. NULL if memory ran out.
weft__ref *weft__mapped_args(weft__rewriter *r, weft__ref ref);

// For a visitor: maps the old value to `value`, and yields the next ref.
weft__ref weft__replace(weft__rewriter *r, weft__ref ref, weft__ref value);

#endif
