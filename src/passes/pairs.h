// 64-bit integer arithmetic, written with 32-bit integers.
#ifndef WEFT_PASSES_PAIRS_H
#define WEFT_PASSES_PAIRS_H

#include "ir/writer.h"

// The halves of a 64-bit value. A narrower value is in `low`, and its `high` is 0.
typedef struct weft__pair {
    weft__ref low, high;
} weft__pair;

// Writes an op that has an evaluator, and an i64 among its args or as its value. No arg and no value is an f64.
weft__pair weft__write_on_pairs(weft__writer *w, weft__op op, const weft__pair args[3]);

#endif
