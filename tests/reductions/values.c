// What reductions give for each type and for special values, and how accurate they are.
#include "reference.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static void expect_rows(weft_device *device, const char *text, weft_array *x, const void *want, size_t bytes) {
    void *got = evaluated(device, text, x);
    assert_memory_equal(got, want, bytes);
    free(got);
}

static void expect_all_of(weft_device *device, const table *t) {
    weft_array *x = array_of(t);
    expect_all(device, "x", x, t);
    weft_array_release(x);
}

// A running sum of these is off by about a part in a thousand.
static void errors_grow_with_the_logarithm(void **state) {
    enum { BITS = 17, LENGTH = (1 << BITS) - 3 };
    table t = random_table(LENGTH, 1);
    for (size_t i = 0; i < LENGTH; i++) t.values[i] = 0.1F + t.values[i] * 1e-7F;
    weft_array *x = array_of(&t);
    float *total = evaluated(*state, "sum(x)", x), *mean = evaluated(*state, "mean(x)", x);
    float *prefixes = evaluated(*state, "prefixSum(x)", x);
    long double exact = 0, rounding = FLT_EPSILON / 2;
    for (size_t i = 0; i < LENGTH; i++) {
        exact += t.values[i];
        assert_true(fabsl(prefixes[i] - exact) <= 2 * BITS * rounding * exact);
    }
    assert_true(fabsl(*total - exact) <= BITS * rounding * exact);
    assert_true(fabsl(*mean - exact / LENGTH) <= (BITS + 2) * rounding * exact / LENGTH);
    weft_array_release(x);
    free(total), free(mean), free(prefixes), free(t.values);
}

// No zero from outside the array, such as an idle thread's, may take part.
static void extents_of_one_sign(void **state) {
    float negative[19], positive[] = {5, 1}, mixed[] = {-0.5F, 3, -7, 0.25F, -1};
    for (int i = 0; i < 19; i++) negative[i] = (float)(-1 - i);
    const struct {
        table t;
        float want[2];
    } cases[] = {{{negative, 19, 1}, {-19, -1}}, {{positive, 2, 1}, {1, 5}}, {{mixed, 5, 1}, {-7, 3}}};
    for (size_t i = 0; i < TEST_COUNT(cases); i++) {
        weft_array *x = array_of(&cases[i].t);
        expect_rows(*state, "extent(x)", x, cases[i].want, sizeof cases[i].want);
        weft_array_release(x);
    }
    table t = random_table(1061, 2);
    for (size_t i = 0; i < 2 * t.length; i++) t.values[i] = (fabsf(t.values[i]) + 1) * (i % 2 ? -1.0F : 1.0F);
    expect_all_of(*state, &t);
    free(t.values);
}

static void zeros_infinities_and_nans(void **state) {
    enum { MINUS_ZEROS, BOTH_ZEROS, ONE_NAN, ALL_NANS, ONE_INFINITY, BOTH_INFINITIES, OVERFLOWING, SUBNORMALS, SIZE };
    const size_t lengths[] = {3, 1100};
    for (size_t i = 0; i < TEST_COUNT(lengths); i++) {
        table t = random_table(lengths[i], SIZE);
        for (size_t row = 0; row < t.length; row++) {
            float *lanes = &t.values[row * SIZE];
            bool is_middle = row == t.length / 2;
            lanes[MINUS_ZEROS] = -0.0F;
            lanes[BOTH_ZEROS] = is_middle ? 0.0F : -0.0F;
            lanes[ALL_NANS] = NAN;
            lanes[OVERFLOWING] = FLT_MAX;
            lanes[SUBNORMALS] = weft_device_query(*state, WEFT_CAP_SUBNORMALS) ? FLT_TRUE_MIN : FLT_MIN;
            if (is_middle) lanes[ONE_NAN] = NAN, lanes[ONE_INFINITY] = lanes[BOTH_INFINITIES] = INFINITY;
            if (!row) lanes[BOTH_INFINITIES] = -INFINITY;
        }
        expect_all_of(*state, &t);

        weft_array *x = array_of(&t);
        float *sums = evaluated(*state, "sum(x)", x), *extents = evaluated(*state, "extent(x)", x);
        assert_true(signbit(sums[MINUS_ZEROS]) && !signbit(sums[BOTH_ZEROS]));
        assert_true(isnan(sums[ONE_NAN]) && isnan(sums[BOTH_INFINITIES]));
        assert_true(sums[ONE_INFINITY] == INFINITY && sums[OVERFLOWING] == INFINITY);
        assert_true(sums[SUBNORMALS] == (float)t.length * t.values[SUBNORMALS]);
        const float(*pairs)[2] = (const float(*)[2])extents;
        assert_true(signbit(pairs[BOTH_ZEROS][0]) && !signbit(pairs[BOTH_ZEROS][1]));
        assert_true(isfinite(pairs[ONE_NAN][0]) && isfinite(pairs[ONE_NAN][1]) && isnan(pairs[ALL_NANS][0]));
        weft_array_release(x);
        free(sums), free(extents), free(t.values);
    }
}

static int64_t integer_at(const void *data, weft_dtype dtype, size_t i) {
    switch (dtype) {
    case WEFT_DTYPE_UINT8: return ((const uint8_t *)data)[i];
    case WEFT_DTYPE_SINT8: return ((const int8_t *)data)[i];
    case WEFT_DTYPE_UINT16: return ((const uint16_t *)data)[i];
    case WEFT_DTYPE_SINT16: return ((const int16_t *)data)[i];
    case WEFT_DTYPE_UINT32: return ((const uint32_t *)data)[i];
    default: return ((const int32_t *)data)[i];
    }
}

static void expect_integers(weft_device *device, const void *data, weft_dtype dtype, size_t length, uint32_t size) {
    weft_array *x = weft_array_create(WEFT_ARRAY_DESC(.data = data, .dtype = dtype, .length = length, .size = size));
    uint32_t *sums = evaluated(device, "sum(x)", x), *prefixes = evaluated(device, "prefixSum(x)", x);
    void *extents = evaluated(device, "extent(x)", x);
    for (size_t lane = 0; lane < size; lane++) {
        int64_t total = 0, least = INT64_MAX, greatest = INT64_MIN;
        for (size_t i = lane; i < length * size; i += size) {
            int64_t value = integer_at(data, dtype, i);
            total += value;
            least = value < least ? value : least;
            greatest = value > greatest ? value : greatest;
            assert_int_equal(prefixes[i], (uint32_t)total);
        }
        assert_int_equal(sums[lane], (uint32_t)total);
        assert_int_equal(integer_at(extents, dtype, 2 * lane), least);
        assert_int_equal(integer_at(extents, dtype, 2 * lane + 1), greatest);
    }
    weft_array_release(x);
    free(sums), free(prefixes), free(extents);
}

// Narrow ones are widened first, and a mean adds floats.
static void integers_wrap_at_32_bits(void **state) {
    enum { LENGTH = 4200, SIZE = 2 };
    table bits = random_table(LENGTH, SIZE);
    for (weft_dtype dtype = WEFT_DTYPE_UINT8; dtype <= WEFT_DTYPE_SINT32; dtype++)
        expect_integers(*state, bits.values, dtype, LENGTH, SIZE);
    free(bits.values);

    const int32_t ends[] = {INT32_MAX, INT32_MIN, INT32_MAX, INT32_MIN, INT32_MAX, INT32_MIN};
    const uint32_t unsigned_ends[] = {UINT32_MAX, 0, UINT32_MAX, 0};
    expect_integers(*state, ends, WEFT_DTYPE_SINT32, 3, SIZE);
    expect_integers(*state, unsigned_ends, WEFT_DTYPE_UINT32, 2, SIZE);
    weft_array *x =
        weft_array_create(WEFT_ARRAY_DESC(.data = ends, .dtype = WEFT_DTYPE_SINT32, .length = 3, .size = SIZE));
    expect_rows(*state, "mean(x)", x, (float[]){0x1p31F, -0x1p31F}, SIZE * sizeof(float));
    weft_array_release(x);
}

static void halves_and_normalized_integers_add_as_floats(void **state) {
    const uint16_t halves[] = {0x7BFF, 0x3C00, 0x7BFF, 0xC000}; // 65504, 1, 65504, -2
    weft_array *x = weft_array_create(WEFT_ARRAY_DESC(.data = halves, .dtype = WEFT_DTYPE_FLOAT16, .length = 4));
    expect_rows(*state, "sum(x)", x, (float[]){131007}, sizeof(float));
    expect_rows(*state, "prefixSum(x)", x, (float[]){65504, 65505, 131009, 131007}, 4 * sizeof(float));
    expect_rows(*state, "extent(x)", x, (uint16_t[]){0xC000, 0x7BFF}, 2 * sizeof(uint16_t));
    weft_array_release(x);

    const int8_t bytes[] = {127, -128, 127, 127};
    x = weft_array_create(
        WEFT_ARRAY_DESC(.data = bytes, .dtype = WEFT_DTYPE_SINT8, .length = 4, .flags = WEFT_ARRAY_NORMALIZED));
    expect_rows(*state, "mean(x)", x, (float[]){0.5F}, sizeof(float));
    expect_rows(*state, "prefixSum(x)", x, (float[]){1, 0, 1, 2}, 4 * sizeof(float));
    expect_rows(*state, "extent(x)", x, (int8_t[]){-128, 127}, 2);
    weft_array_release(x);
}

static void no_rows_and_constants(void **state) {
    const float row[] = {2, -3};
    weft_array *x = weft_array_create(WEFT_ARRAY_DESC(.data = row, .size = 2, .flags = WEFT_ARRAY_EMPTY));
    expect_rows(*state, "sum(x)", x, (float[]){0, 0}, sizeof row);
    weft_error *error = NULL;
    weft_array *prefixes = weft_array_prefix_sum(x), *mean = weft_array_mean(x), *extent = weft_array_extent(x);
    assert_int_equal(weft_array_evaluate(weft_device_stream(*state), 1, &prefixes, &error), WEFT_OK);
    assert_int_equal(weft_array_length(prefixes), 0);
    assert_int_not_equal(weft_array_check(mean, NULL), WEFT_OK);
    assert_int_not_equal(weft_array_check(extent, NULL), WEFT_OK);
    weft_array_release(prefixes), weft_array_release(mean), weft_array_release(extent), weft_array_release(x);

    x = weft_array_create(WEFT_ARRAY_DESC(.data = row, .length = 1, .size = 2, .flags = WEFT_ARRAY_CONSTANT));
    expect_rows(*state, "mean(x)", x, row, sizeof row);
    expect_rows(*state, "prefixSum(x)", x, row, sizeof row);
    expect_rows(*state, "extent(x)", x, (float[]){2, 2, -3, -3}, 2 * sizeof row);
    weft_array_release(x);
}

// Indices come close to wrapping at the longest length, which only a real GPU gets through quickly.
static void sequences_have_closed_forms(void **state) {
    const uint64_t length = is_real_gpu(*state) ? INT32_MAX : 10007;
    const uint32_t total = (uint32_t)(length * (length + 1) / 2);
    weft_array *x = weft_array_sequence(length, 1, 1), *prefixes = weft_array_prefix_sum(x);
    expect_rows(*state, "sum(x)", x, &total, sizeof total);
    expect_rows(*state, "extent(x)", x, (int32_t[]){1, (int32_t)length}, 2 * sizeof(int32_t));
    const uint64_t rows[] = {0, 1, length / 2, length - 2, length - 1};
    for (size_t i = 0; i < TEST_COUNT(rows); i++) {
        weft_error *error = NULL;
        uint32_t got = 0;
        weft_array_read(weft_device_stream(*state), prefixes, rows[i], 1, &got, sizeof got, &error);
        TEST_OK(error);
        assert_int_equal(got, (uint32_t)((rows[i] + 1) * (rows[i] + 2) / 2));
    }
    weft_array_release(prefixes);
    weft_array_release(x);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(errors_grow_with_the_logarithm),
        cmocka_unit_test(extents_of_one_sign),
        cmocka_unit_test(zeros_infinities_and_nans),
        cmocka_unit_test(integers_wrap_at_32_bits),
        cmocka_unit_test(halves_and_normalized_integers_add_as_floats),
        cmocka_unit_test(no_rows_and_constants),
        cmocka_unit_test(sequences_have_closed_forms),
    };
    return TEST_ON_EVERY_DEVICE("reductions_values", tests) | TEST_ON_MOCK_GPU("reductions_values", tests);
}
