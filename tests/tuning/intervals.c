// Every op's interval and verdict, against what the evaluator gives for values inside the intervals of its args.
#include "differential/generator.h"
#include "ir/eval.h"
#include "passes/tuning/interval.h"
#include "support/harness.h"

enum { TRIES = 4000, PICKS = 8 };

static uint64_t random_bits(uint64_t *seed) {
    return (uint64_t)random_below(seed, UINT32_MAX) << 32 | random_below(seed, UINT32_MAX);
}

// Mostly near the places where something wraps or changes sign.
static weft__interval random_interval(uint64_t *seed, weft__type type) {
    static const int64_t centres[] = {
        0, 0, 0, 7, 40, 255, -30, INT32_MAX, INT32_MIN, UINT32_MAX, 65536, INT64_MAX - 8, INT64_MIN + 8};
    static const uint64_t widths[] = {0, 0, 0, 1, 3, 20, 300, 1U << 31, UINT32_MAX, 1ULL << 62};
    if (type == TYPE_BOOL) {
        int64_t low = random_below(seed, 2);
        return (weft__interval){low, low | random_below(seed, 2)};
    }
    int64_t low = centres[random_below(seed, TEST_COUNT(centres))] + ((int64_t)random_below(seed, 17) - 8), high;
    if (__builtin_add_overflow(low, widths[random_below(seed, TEST_COUNT(widths))], &high)) high = INT64_MAX;
    return weft__interval_between(type, low, high);
}

static uint64_t pick(uint64_t *seed, weft__type type, weft__interval x) {
    uint64_t width = (uint64_t)x.high - (uint64_t)x.low, way = random_below(seed, 4);
    uint64_t along = way == 0 ? 0 : way == 1 || width == UINT64_MAX ? width : random_bits(seed) % (width + 1);
    return ((uint64_t)x.low + along) & weft__type_mask(type);
}

static bool holds(weft__type type, weft__interval x, uint64_t bits) {
    return ((bits - (uint64_t)x.low) & (type == TYPE_I32 ? UINT32_MAX : UINT64_MAX)) <=
           (uint64_t)x.high - (uint64_t)x.low;
}

static bool bears_out(uint8_t verdict, weft__type from, const uint64_t args[3], uint64_t result) {
    uint64_t sign = (weft__type_mask(from) >> 1) + 1;
    return (!(verdict & VERDICT_ZERO) || result == 0) && (!(verdict & VERDICT_TRUE) || result == 1) &&
           (!(verdict & VERDICT_FIRST) || result == args[0]) && (!(verdict & VERDICT_SECOND) || result == args[1]) &&
           (!(verdict & VERDICT_NO_SIGN) || !((args[0] | args[1]) & sign)) &&
           (!(verdict & VERDICT_DIFFERENCE) || result == args[0] - args[1]);
}

// Yields every verdict that was given.
static uint8_t try_op(weft__op op, weft__type type, const weft__type types[3], uint64_t *seed) {
    int arity = weft__op_info_of(op)->arity;
    uint8_t verdicts = 0, verdict;
    for (int try = 0; try < TRIES; try++) {
        weft__interval ranges[3] = {0};
        for (int i = 0; i < arity && i < 3; i++) ranges[i] = random_interval(seed, types[i]);
        weft__interval range = weft__interval_apply(op, type, types[2], ranges, &verdict);
        verdicts |= verdict;
        for (int n = 0; n < PICKS; n++) {
            uint64_t args[3] = {0}, result;
            for (int i = 0; i < arity && i < 3; i++) args[i] = pick(seed, types[i], ranges[i]);
            weft__evaluate(op, type, types[2], (const uint64_t *[]){args, args + 1, args + 2}, &result, 1);
            if (range.low > range.high || !holds(type, range, result) || !bears_out(verdict, types[2], args, result))
                fail_msg("%s of %s %#llx and %#llx is %#llx, against [%lld, %lld] and the verdict %u",
                         weft__op_info_of(op)->text, weft__type_text(types[2]), (unsigned long long)args[0],
                         (unsigned long long)args[1], (unsigned long long)result, (long long)range.low,
                         (long long)range.high, verdict);
        }
    }
    return verdicts;
}

static void intervals_hold_every_result(void **state) {
    (void)state;
    uint64_t seed = 1;
    uint8_t verdicts = 0;
    for (weft__op op = 0; op < OP_COUNT; op++) {
        for (weft__type type = TYPE_BOOL; type <= TYPE_I64 && weft__op_has_evaluator(op); type++) {
            for (weft__type from = TYPE_BOOL; from <= TYPE_I64; from++) {
                weft__type types[3] = {op == OP_SELECT ? TYPE_BOOL : from, from, from};
                if (weft__op_accepts(op, type, types)) verdicts |= try_op(op, type, types, &seed);
            }
        }
    }
    assert_int_equal(verdicts, VERDICT_SMALL - 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(intervals_hold_every_result)};
    return TEST_ONCE("intervals", tests);
}
