// What integers a value can be, and how each op moves them.
#ifndef WEFT_PASSES_TUNING_INTERVAL_H
#define WEFT_PASSES_TUNING_INTERVAL_H

#include "ir/ir.h"

// A bool is 0 or 1, and an i64 is signed. An i32 is one of `low` to `high` modulo 2^32, so an interval outlasts
// wrapping: there `low` is a signed i32, and `high` may be past the largest.
typedef struct weft__interval {
    int64_t low, high;
} weft__interval;

weft__interval weft__interval_any(weft__type type);
weft__interval weft__interval_between(weft__type type, int64_t low, int64_t high);
weft__interval weft__interval_union(weft__type type, weft__interval x, weft__interval y);

// The numbers that `x` stands for when it is read with a sign or without. False for an i64 that may be past INT64_MAX.
bool weft__interval_read(weft__type type, bool is_signed, weft__interval x, weft__interval *numbers);

// What holds of an instruction every time that it runs.
enum {
    VERDICT_ZERO = 1, // it yields 0, or false
    VERDICT_TRUE = 2,
    VERDICT_FIRST = 4, // it yields its first arg
    VERDICT_SECOND = 8,
    VERDICT_NO_SIGN = 16,    // no arg has its highest bit set
    VERDICT_DIFFERENCE = 32, // a remainder is the first arg less the second
    VERDICT_SMALL = 64,      // an access may have FLAG_SMALL_INDEX
};

// For a pure op that yields an integer or a bool, from args of which the last has the type `from`.
weft__interval weft__interval_apply(weft__op op, weft__type type, weft__type from, const weft__interval args[3],
                                    uint8_t *verdict);

#endif
