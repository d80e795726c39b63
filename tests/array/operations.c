// What the operations give, where the conformance cases do not say, and what they refuse.
#include "array/support.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void types_promote(void **state) {
    start(state);
    enum { U8 = 1, S8, U16, S16, U32, S32, F16, F32 };
    static const weft_dtype promoted[8][8] = {
        {U8, S16, U16, S16, U32, S32, F32, F32},  {S16, S8, S32, S16, F32, S32, F32, F32},
        {U16, S32, U16, S32, U32, S32, F32, F32}, {S16, S16, S32, S16, F32, S32, F32, F32},
        {U32, F32, U32, F32, U32, F32, F32, F32}, {S32, S32, S32, S32, F32, S32, F32, F32},
        {F32, F32, F32, F32, F32, F32, F32, F32}, {F32, F32, F32, F32, F32, F32, F32, F32},
    };
    for (weft_dtype x = U8; x <= F32; x++)
        for (weft_dtype y = U8; y <= F32; y++) {
            let("x", make_array("x", x, 1, 0, NUMBERS(1)));
            let("y", make_array("y", y, 1, 0, NUMBERS(1)));
            assert_int_equal(weft_array_dtype(parse("x * 0.5 + y")), promoted[x - 1][y - 1]);
            assert_int_equal(weft_array_dtype(parse("select(1, x, y)")), promoted[x - 1][y - 1]);
            assert_int_equal(weft_array_dtype(parse("interleave(x, y)")), promoted[x - 1][y - 1]);
        }
    weft_array *x = LET("x", UINT8, 1, 1);
    assert_ptr_equal(parse("add(x)"), x);
    assert_ptr_equal(parse("interleave(x)"), x);
    assert_int_equal(weft_array_dtype(parse("x * add(2)")), F32);
}

static void constants_stay_constant(void **state) {
    start(state);
    LET("a", FLOAT32, 3, 1, 2, 3, 4, 5, 6);
    static const char *const constant[] = {"1 + 2",
                                           "swizzle([1, 2], [1, 0])",
                                           "castData(1, 'uint8')",
                                           "convertColorData([1, 0, 0])",
                                           "gather(1, a)",
                                           "sum(a)",
                                           "mean(a)",
                                           "1 < 2"};
    static const char *const varying[] = {"a + 1", "extent([1, 2])", "prefixSum(1)", "gather(a.x, 1)", "sequence(1)"};
    for (size_t i = 0; i < TEST_COUNT(constant); i++)
        assert_true(weft_array_get_flags(parse(constant[i])) & WEFT_ARRAY_CONSTANT);
    for (size_t i = 0; i < TEST_COUNT(varying); i++) assert_int_equal(weft_array_get_flags(parse(varying[i])), 0);
}

static void an_expression_is_computed_in_its_outermost_type(void **state) {
    start(state);
    LET("i", SINT32, 1, 7, -7);
    LET("byte", UINT8, 1, 200, 3);
    LET("pair", FLOAT32, 2, 1, 2, 3, 4);
    LET("one", FLOAT32, 1, 1, 1);
    EXPECT("interleave(i / 2 * 2, i * 0.5, (byte + byte) / 2)", SINT32, 3, 6, 0, 200, -6, 0, 3);
    // Whether a part was evaluated before makes no difference.
    evaluate(define("half", "i / 2"));
    evaluate(define("doubled", "byte + byte"));
    evaluate(define("shifted", "pair + one"));
    EXPECT("half", SINT32, 1, 3, -3);
    EXPECT("doubled", UINT8, 1, 144, 6);
    EXPECT("interleave(half * one, doubled / 2, doubled - i)", FLOAT32, 3, 3.5, 200, 393, -3.5, 3, 13);
    EXPECT("shifted + [0, 0, 10]", FLOAT32, 3, 2, 3, 11, 4, 5, 11);
    EXPECT("interleave(copy(half) * one, doubled.x / 2)", FLOAT32, 2, 3, 72, -3, 3);
}

static void integers_wrap(void **state) {
    start(state);
    LET("least", SINT32, 1, INT32_MIN);
    LET("u", UINT32, 1, 4000000000);
    EXPECT("interleave(least / -1, abs(least), -least, least - 1, least + 4294967297)", SINT32, 5, INT32_MIN, INT32_MIN,
           INT32_MIN, INT32_MAX, INT32_MIN + 1);
    EXPECT("interleave(u / 3, u + -1, abs(u), -u, u / 0)", UINT32, 5, 1333333333, 3999999999, 4000000000, 294967296, 0);
}

static void a_negated_literal_is_a_literal(void **state) {
    start(state);
    LET("a", SINT32, 1, 16777217);
    let("t", weft_array_number(2));
    EXPECT("interleave(a * -t, a * --t, a * -[1, 3])", SINT32, 4, -33554434, 33554434, -16777217, -50331651);
    EXPECT("sequence(2, 0, -t)", SINT32, 1, 0, -2);
}

static void bounds_and_floors(void **state) {
    start(state);
    LET("f", FLOAT32, 1, -1.5, 0.25, 7, NAN);
    LET("u", UINT8, 1, 0, 100, 255);
    EXPECT("interleave(min(f, 1), max(f, 0, 0.5), clamp(f, -1, 1), floor(f))", FLOAT32, 4, -1.5, 0.5, -1, -2, 0.25, 0.5,
           0.25, 0, 1, 7, 1, 7, 1, 0.5, -1, NAN);
    EXPECT("interleave(clamp(u, -5, 150), min(u, 1e12), floor(u), min(u + 200, 255))", UINT8, 4, 0, 0, 0, 200, 100, 100,
           100, 255, 150, 255, 255, 255);
    // A bound has 32 bits, like every step, and only the result wraps.
    EXPECT("interleave(max(u, 300), min(u * u, 1000) / 4)", UINT8, 2, 44, 0, 44, 250, 44, 250);
    LET("zero", FLOAT32, 1, 0);
    EXPECT("1 / -zero", FLOAT32, 1, -INFINITY);
}

static void comparisons_are_exact(void **state) {
    start(state);
    LET("i", SINT32, 1, 16777217, -1, INT32_MAX, 5);
    LET("f", FLOAT32, 1, 16777216, -1, 2147483648, NAN);
    LET("u", UINT32, 1, 16777216, UINT32_MAX, INT32_MAX, 6);
    EXPECT("interleave(i == f, i != f, i < f, i <= f, i > f, i >= f)", UINT32, 6, 0, 1, 0, 0, 1, 1, 1, 0, 0, 1, 0, 1, 0,
           1, 1, 1, 0, 0, 0, 1, 0, 0, 0, 0);
    EXPECT("interleave(i < u, equalAll(u, i), i == 16777217, u > -1, i > 4.5, u >= 4294967295)", UINT32, 6, 0, 0, 1, 1,
           1, 0, 1, 0, 0, 1, 0, 1, 0, 1, 0, 1, 1, 0, 1, 0, 0, 1, 1, 0);
    EXPECT("i > [-1, 5]", UINT32, 2, 1, 1, 0, 0, 1, 1, 1, 0);
}

// Doubles hold both sides exactly, so C's comparisons are the reference.
static void check_comparisons(weft_dtype dtype, const double *xs, size_t count) {
    static const double numbers[] = {-3e38,        -2147483649, -2147483648.5, INT32_MIN,    -2147483647.5,
                                     -1,           -0.5,        -0.0,          1e-300,       127.5,
                                     1700000000.5, 1700000001,  INT32_MAX,     2147483647.5, 0x1p31,
                                     4294967294.5, UINT32_MAX,  4294967295.5,  0x1p32,       3e38};
    weft_array *x = own(make_array("x", dtype, 1, 0, count, xs));
    uint64_t kernels = 0;
    for (size_t k = 0; k < TEST_COUNT(numbers); k++) {
        double t = numbers[k], expected[12 * 8];
        for (size_t i = 0; i < count; i++) {
            double a = xs[i];
            double row[] = {a == t, a != t, (a < t), a <= t, (a > t), a >= t,
                            t == a, t != a, (t < a), t <= a, (t > a), t >= a};
            memcpy(expected + 12 * i, row, sizeof row);
        }
        const char *text =
            "interleave(x == t, x != t, x < t, x <= t, x > t, x >= t, t == x, t != x, t < x, t <= x, t > x, t >= x)";
        expect_array(own(weft_array_parse(text, WEFT_BINDINGS(WEFT_BIND(x), WEFT_BIND(t)))), WEFT_DTYPE_UINT32, 12,
                     12 * count, expected, __FILE__, __LINE__);
        if (!k) kernels = STAT(ARRAY_KERNELS);
    }
    assert_int_equal(STAT(ARRAY_KERNELS), kernels);
}

static void integers_compare_exactly_with_any_number_in_one_kernel(void **state) {
    start(state);
    check_comparisons(WEFT_DTYPE_SINT32, (double[]){INT32_MIN, INT32_MIN + 1, -1, 0, 1700000000, 1700000001, INT32_MAX},
                      7);
    check_comparisons(WEFT_DTYPE_UINT32, (double[]){0, 1, 1700000000, 0x1p31, UINT32_MAX - 1, UINT32_MAX}, 6);
    check_comparisons(WEFT_DTYPE_SINT8, (double[]){-128, -1, 0, 127}, 4);
    LET("i", SINT32, 1, INT32_MIN, INT32_MAX);
    EXPECT("i < [-1e10, 2147483646.5, 1e10]", UINT32, 3, 0, 1, 1, 0, 0, 1);
    // A literal is finite, so these come as a constant.
    LET_FLAGGED("odd", FLOAT32, 3, WEFT_ARRAY_CONSTANT, -INFINITY, NAN, INFINITY);
    EXPECT("interleave(i < odd, odd <= i, i != odd)", UINT32, 9, 0, 0, 1, 1, 0, 0, 1, 1, 1, 0, 0, 1, 1, 0, 0, 1, 1, 1);
}

static void casts_round_once(void **state) {
    start(state);
    // 0.7f * 255 is just under 178.5, and rounds to it as a float.
    LET("f", FLOAT32, 4, 0.7, 0.5, 0.49999997, -0.5, NAN, 8388609, 1e10, -1e10);
    EXPECT("castData(f, 'unorm8x4')", UINT8, 4, 178, 128, 127, 0, 0, 255, 255, 0);
    EXPECT("castData(f, 'sint32x4')", SINT32, 4, 1, 1, 0, 0, 0, 8388609, INT32_MAX, INT32_MIN);
    EXPECT("castData(f, 'float16x4')", FLOAT16, 4, 0.7, 0.5, 0.5, -0.5, NAN, 65504, 65504, -65504);
    LET("i", SINT32, 2, 16777217, -40000, INT32_MAX, -1);
    EXPECT("castData(i, 'uint32x2')", UINT32, 2, 16777217, 0, INT32_MAX, 0);
    EXPECT("castData(i, 'sint16x2')", SINT16, 2, 32767, -32767, 32767, -1);
    EXPECT("castData(i, 'snorm8x2')", SINT8, 2, 127, -127, 127, -127);
    LET_FLAGGED("n", SINT16, 1, WEFT_ARRAY_NORMALIZED, -32768, 16383, 16384, 32767);
    EXPECT("castData(n, 'unorm16')", UINT16, 1, 0, 32766, 32769, 65535);
    EXPECT("castData(n, 'float32', 'sint16')", FLOAT32, 1, -32768, 16383, 16384, 32767);
}

static void conversions_saturate(void **state) {
    start(state);
    weft_array *f = LET("f", FLOAT32, 1, -2.5, 2.5, 0.49999997, 5e9, -5e9, NAN);
    EXPECT("interleave(sint32(f), sint8(f), uint16(f))", SINT32, 3, -2, -2, 0, 2, 2, 2, 0, 0, 0, INT32_MAX, 127, 65535,
           INT32_MIN, -128, 0, 0, 0, 0);
    EXPECT_ARRAY(own(weft_array_convert(f, WEFT_DTYPE_SINT32, WEFT_ROUND_NEAREST)), SINT32, 1, -3, 3, 0, INT32_MAX,
                 INT32_MIN, 0);
    LET("u", UINT32, 1, UINT32_MAX, 7);
    EXPECT("uint32(sint32(u) - 10)", UINT32, 1, INT32_MAX - 10, 0);
}

static void rows_can_be_very_wide(void **state) {
    start(state);
    enum { SIZE = 5000, COUNT = 3 * SIZE };
    static double numbers[COUNT], expected[COUNT];
    static uint32_t reversed[SIZE];
    double squares[3] = {0};
    for (int i = 0; i < COUNT; i++) {
        int row = i / SIZE;
        numbers[i] = i % 11 - row;
        squares[row] += numbers[i] * numbers[i];
    }
    weft_array *a = let("a", make_array("a", WEFT_DTYPE_SINT16, SIZE, 0, COUNT, numbers));
    for (uint32_t k = 0; k < SIZE; k++) reversed[k] = SIZE - 1 - k;
    let("backwards", weft_array_swizzle(a, SIZE, reversed));
    let("weights", weft_array_list(SIZE, numbers));
    for (int i = 0; i < COUNT; i++) {
        int k = i % SIZE;
        expected[i] = numbers[i - k + SIZE - 1 - k] * numbers[k] + squares[i / SIZE] + (k < 2 ? k + 1 : 0);
    }
    weft_array *result = parse("backwards * weights + dot(a, a) + [1, 2]");
    assert_int_equal(passes_for(result), 2); // the dot products are not repeated for every lane
    expect_array(result, WEFT_DTYPE_FLOAT32, SIZE, COUNT, expected, __FILE__, __LINE__);
    EXPECT("interleave(equalAll(a, a + 0), equalAll(a, weights))", UINT32, 2, 1, 1, 1, 0, 1, 0);
}

static void gathers_and_segments_cover_their_edges(void **state) {
    start(state);
    LET("x", SINT8, 2, 1, 2, 3, 4);
    LET("ids", FLOAT32, 1, NAN, -0.0, 1, 1e30, -0.5);
    let("none", make_array("none", WEFT_DTYPE_UINT8, 1, 0, 0, NULL));
    EXPECT("interleave(gather(ids, x + 1), gather(ids, none + 1))", SINT16, 3, 0, 0, 0, 2, 3, 0, 4, 5, 0, 0, 0, 0, 0, 0,
           0);
    EXPECT_NO_ROWS(parse("gather(none, x)"), SINT8, 2);
    EXPECT("sum(none + 1)", UINT32, 1, 0);
    EXPECT_NO_ROWS(parse("prefixSum(none)"), UINT32, 1);
    EXPECT("sequence(3, 2147483647, 2)", SINT32, 1, INT32_MAX, INT32_MIN + 1, INT32_MIN + 3);

    LET("sizes", UINT8, 1, 2, 0, 1, 2, 0);
    EXPECT("segmentedMap(prefixSum(sizes) - sizes, 5)", UINT32, 2, 0, 0, 0, 1, 2, 0, 3, 0, 3, 1);
    EXPECT_UNEVALUABLE(parse("segmentedMap(prefixSum(sizes), 5)"), "segmentedMap", "begin with 0");
    EXPECT_UNEVALUABLE(parse("segmentedMap(sequence(3, 0, -1), 5)"), "never decrease");
    EXPECT_UNEVALUABLE(parse("segmentedMap(sequence(3, 0, 3), 5)"), "length of 5", "end at");
}

static void mistakes_name_the_operation_and_both_operands(void **state) {
    start(state);
    weft_array *a = LET("a", FLOAT32, 2, 1, 2, 3, 4), *b = LET("b", UINT8, 3, 1, 2, 3, 4, 5, 6);
    LET("c", SINT32, 1, 1, 2, 3);
    REFUSED("1 + a * c", "multiply: lengths", "'a' (2 x 2 float32)", "'c' (3 x 1 sint32)", "expression:1:7");
    REFUSED("add(1, sqrt(a), 2, c)", "add: lengths", "the result of sqrt (2 x 2 float32)", "'c'");
    EXPECT_FAILED(own(weft_array_dot(a, b)), INVALID_ARGUMENT, "dot: sizes", "'a'", "'b' (2 x 3 uint8)");
    REFUSED("dot(a, 2)", "dot", "'a'", "the number 2");
    REFUSED("equalAll(a, [1, 2, 3])", "equalAll", "'a'", "a list of 3");
    REFUSED("a < b", "less", "'a'", "'b'");
    REFUSED("select(1, a, b)", "select", "'a'", "'b'");
    REFUSED("select(b, 0, a)", "select: the condition", "'a'", "'b'");
    REFUSED("select(c, a, a)", "select: lengths", "'a'", "'c'");
    REFUSED("interleave(a, c)", "interleave", "'a'", "'c'");
    REFUSED("gather(a, b)", "gather", "'a'", "'b'");
    REFUSED("swizzle(a, [0.5])", "swizzle", "column 0.5", "'a'");
    REFUSED("swizzle(a, 1)", "swizzle", "must be a list");
    REFUSED("a.z", "swizzle", "column 2", "'a'");
    REFUSED("castData(a, 'uint8x3')", "castData", "uint8x3", "'a'");
    REFUSED("castData(b, 'uint8x3', 'snorm8x3')", "castData", "snorm8x3", "'b'");
    REFUSED("castData(a, 'double')", "castData", "'double' is not a format");
    REFUSED("convertColorData(a)", "convertColorData", "'a'");
    REFUSED("convertColorData(b, 'float32x3')", "convertColorData", "'b'");
    REFUSED("fround(uint32(b))", "fround", "2 x 3 uint32");
    REFUSED("segmentedMap(b, 3)", "segmentedMap", "'b'");
    REFUSED("segmentedMap(c, -1)", "segmentedMap", "whole number");
    REFUSED("sequence(c)", "sequence", "'c'");
    REFUSED("mean(sequence(0))", "mean", "at least one row");
    REFUSED("pow(a)", "pow takes 2 operands, not 1");
    REFUSED("add()", "add takes one or more");
    REFUSED("max([1, 2])", "max takes two or more", "extent");
    EXPECT_FAILED(own(weft_array_add(a, NULL)), INVALID_ARGUMENT, "add: operand 2 is NULL");
    EXPECT_FAILED(own(weft_array_swizzle(a, 0, NULL)), INVALID_ARGUMENT, "no columns");
    EXPECT_FAILED(own(weft_array_convert(a, WEFT_DTYPE_FLOAT64, 0)), INVALID_ARGUMENT, "convert", "'a'");
}

static void a_failure_is_passed_on(void **state) {
    start(state);
    weft_array *a = LET("a", FLOAT32, 2, 1, 2), *failed = let("failed", weft_array_dot(a, parse("1")));
    weft_array *later = own(weft_array_sum(own(weft_array_add(a, failed))));
    assert_int_equal(weft_array_size(later), 0);
    assert_null(weft_array_format(later));
    EXPECT_UNEVALUABLE(later, "dot: sizes");
    EXPECT_UNEVALUABLE(parse("failed.x + 1"), "dot: sizes");
    EXPECT_UNEVALUABLE(own(weft_array_create(WEFT_ARRAY_DESC(.source = failed))), "dot: sizes");
    EXPECT_UNEVALUABLE(NULL, "no array");
    weft_array_destroy(later);
}

static void text_is_checked(void **state) {
    start(state);
    weft_array *a = LET("a", FLOAT32, 1, 1), *missing = NULL;
    EXPECT_FAILED(parse("a +\n  bee"), NOT_FOUND, "expression:2:3", "'bee'");
    EXPECT_FAILED(parse("tanh(a)"), NOT_FOUND, "no operation 'tanh'");
    EXPECT_FAILED(parse("wrap(a)"), NOT_FOUND, "no operation 'wrap'");
    EXPECT_FAILED(parse("a +"), COMPILE, "text ends");
    EXPECT_FAILED(parse("'a'"), COMPILE, "not an array");
    EXPECT_FAILED(parse("a + 'a'"), COMPILE, "no string");
    EXPECT_FAILED(parse("castData(a, a)"), COMPILE, "format in quotes");
    EXPECT_FAILED(parse("a.q"), COMPILE, "x, y, z and w");
    REFUSED("a + []", "at least one");
    EXPECT_FAILED(own(weft_array_parse("a", WEFT_BINDINGS(WEFT_BIND(a), WEFT_BIND(a)))), INVALID_ARGUMENT,
                  "two bindings");
    EXPECT_FAILED(own(weft_array_parse("missing", WEFT_BINDINGS(WEFT_BIND(missing)))), INVALID_ARGUMENT, "not finite");
}

// The same operations again, through their own functions.
static void named_calls_match_the_text(void **state) {
    start(state);
    weft_array *x = LET("x", FLOAT32, 1, 0.5, 2, 3), *y = LET("y", FLOAT32, 1, 1, 2, 2.5),
               *starts = LET("starts", UINT8, 1, 0, 2);
    const struct {
        weft_array *array;
        const char *text;
    } pairs[] = {
        {weft_array_add(x, y), "x + y"},
        {weft_array_subtract(x, y), "x - y"},
        {weft_array_multiply(x, y), "x * y"},
        {weft_array_divide(x, y), "x / y"},
        {weft_array_min(x, y), "min(x, y)"},
        {weft_array_max(x, y), "max(x, y)"},
        {weft_array_clamp(x, y, y), "clamp(x, y, y)"},
        {weft_array_negate(x), "-x"},
        {weft_array_abs(x), "abs(x)"},
        {weft_array_floor(x), "floor(x)"},
        {weft_array_pow(x, y), "pow(x, y)"},
        {weft_array_sqrt(x), "sqrt(x)"},
        {weft_array_sin(x), "sin(x)"},
        {weft_array_cos(x), "cos(x)"},
        {weft_array_tan(x), "tan(x)"},
        {weft_array_exp(x), "exp(x)"},
        {weft_array_log(x), "log(x)"},
        {weft_array_equal(x, y), "x == y"},
        {weft_array_not_equal(x, y), "x != y"},
        {weft_array_less(x, y), "x < y"},
        {weft_array_less_equal(x, y), "x <= y"},
        {weft_array_greater(x, y), "x > y"},
        {weft_array_greater_equal(x, y), "x >= y"},
        {weft_array_select(x, y, x), "select(x, y, x)"},
        {weft_array_dot(x, y), "dot(x, y)"},
        {weft_array_norm(x), "length(x)"},
        {weft_array_equal_all(x, y), "equalAll(x, y)"},
        {weft_array_sum(x), "sum(x)"},
        {weft_array_mean(x), "mean(x)"},
        {weft_array_prefix_sum(x), "prefixSum(x)"},
        {weft_array_extent(x), "extent(x)"},
        {weft_array_gather(y, x), "gather(y, x)"},
        {weft_array_interleave(2, (weft_array *[]){x, y}), "interleave(x, y)"},
        {weft_array_sequence(3, 1, 2), "sequence(3, 1, 2)"},
        {weft_array_segmented_map(starts, 3), "segmentedMap(starts, 3)"},
    };
    for (size_t i = 0; i < TEST_COUNT(pairs); i++) {
        weft_array *wanted = parse(pairs[i].text);
        double *numbers = read_numbers(stream, wanted);
        expect_array(own(pairs[i].array), weft_array_dtype(wanted), weft_array_size(wanted),
                     weft_array_length(wanted) * weft_array_size(wanted), numbers, pairs[i].text, 0);
        free(numbers);
    }
}

static void conversions_have_calls_of_their_own(void **state) {
    start(state);
    EXPECT_ARRAY(own(weft_array_fround(LET("d", FLOAT64, 1, 1 + 0x1p-30))), FLOAT32, 2, 1, 0x1p-30);
    weft_array *color = LET("color", FLOAT32, 3, -1, 0.5, 2), *copy = own(weft_array_copy(color));
    EXPECT_ARRAY(own(weft_array_convert_color_data(color, "float32x3")), UINT8, 4, 0, 128, 255, 255);
    evaluate(copy);
    weft_array_destroy(color);
    EXPECT_ARRAY(copy, FLOAT32, 3, -1, 0.5, 2);
}

int main(void) {
    const struct CMUnitTest run[] = {
        cmocka_unit_test(an_expression_is_computed_in_its_outermost_type),
        cmocka_unit_test(integers_wrap),
        cmocka_unit_test(bounds_and_floors),
        cmocka_unit_test(comparisons_are_exact),
        cmocka_unit_test(casts_round_once),
        cmocka_unit_test(conversions_saturate),
        cmocka_unit_test(rows_can_be_very_wide),
        cmocka_unit_test(gathers_and_segments_cover_their_edges),
    };
    const struct CMUnitTest built[] = {
        cmocka_unit_test(types_promote),
        cmocka_unit_test(constants_stay_constant),
        cmocka_unit_test(mistakes_name_the_operation_and_both_operands),
        cmocka_unit_test(a_failure_is_passed_on),
        cmocka_unit_test(text_is_checked),
        cmocka_unit_test(named_calls_match_the_text),
        cmocka_unit_test(conversions_have_calls_of_their_own),
        cmocka_unit_test(a_negated_literal_is_a_literal),
        cmocka_unit_test(integers_compare_exactly_with_any_number_in_one_kernel),
    };
    return finish(TEST_ON_EVERY_DEVICE("array operations", run) | TEST_ONCE("building arrays", built));
}
