// Innermost loops with an i32 counter that moves by a constant and is compared with a fixed limit.
#ifndef WEFT_PASSES_COUNTED_LOOP_H
#define WEFT_PASSES_COUNTED_LOOP_H

#include "passes/rewrite.h"

typedef struct weft__counted_loop {
    weft__ref loop, repeat, test; // the test is an IF
    weft__ref counter, limit;
    int64_t step;
    uint64_t cost;
    bool stays_when; // the test's condition
    bool is_signed, includes_limit;
} weft__counted_loop;

// Any loop with such a counter, innermost or not. It leaves `cost` at 0.
bool weft__find_counter(const weft__code *code, weft__ref loop, weft__counted_loop *c);

// False also for a loop that costs more than `most_cost`, or in which threads wait for each other, since it is for
// passes that make copies.
bool weft__find_counted_loop(const weft__unit *unit, const weft__code *code, weft__ref loop, uint64_t most_cost,
                             weft__counted_loop *c);

// Run opt_licm first: this goes by where the value stands.
bool weft__is_invariant(const weft__code *code, weft__ref loop, weft__ref ref);

// What is added to a param of the loop each turn, or 0 if it is no such param.
weft__ref weft__increment_of(const weft__code *code, const weft__counted_loop *c, weft__ref param);

weft__ref weft__widen(weft__writer *w, bool is_signed, weft__ref x);

// In 64 bits, so that nothing wraps.
typedef struct weft__counted_range {
    weft__ref last; // the furthest that the counter can be and pass the test
    weft__ref span; // how far that is from its first value; negative if the first test fails
    uint64_t stride;
} weft__counted_range;

// Writes it before the loop.
weft__counted_range weft__write_counted_range(weft__rewriter *r, const weft__counted_loop *c);

#endif
