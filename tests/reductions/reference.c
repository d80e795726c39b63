#include "reference.h"
#include "support/random.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COLUMNS = 32, LEVELS = 32, TEXT = 160, MOST_CHECKED_ROWS = 1 << 20 };

static void *allocate(size_t bytes) {
    void *memory = calloc(bytes + 1, 1);
    if (!memory) abort();
    return memory;
}

table random_table(size_t length, size_t size) {
    static uint64_t state = 1;
    table t = {allocate(length * size * sizeof(float)), length, size};
    for (size_t i = 0; i < length * size; i++) {
        test_congruential(&state);
        t.values[i] = (float)(int32_t)(state >> 32) * 0x1p-31F * (float)(1 << (state >> 29 & 7));
    }
    return t;
}

weft_array *array_of(const table *t) {
    return weft_array_create(
        WEFT_ARRAY_DESC(.data = t->values, .length = t->length, .size = (uint32_t)t->size, .flags = WEFT_ARRAY_BORROW));
}

void *evaluated(weft_device *device, const char *text, weft_array *x) {
    weft_error *error = NULL;
    weft_array *y = weft_array_parse(text, WEFT_BINDINGS(WEFT_BIND(x)));
    size_t bytes = weft_array_length(y) * weft_array_size(y) * weft_dtype_width(weft_array_dtype(y));
    void *rows = allocate(bytes);
    weft_array_read(weft_device_stream(device), y, 0, UINT64_MAX, rows, bytes, &error);
    weft_array_release(y);
    TEST_OK(error);
    return rows;
}

bool is_real_gpu(weft_device *device) {
    return weft_device_query(device, WEFT_CAP_GPU) && !strstr(weft_device_model(device), "Simulated");
}

// ---- The orders ----

// One round of a pairwise sum: neighbours are added, and an odd one out moves up. Yields how many terms are left.
static size_t pair_off(float *to, const float *from, size_t count) {
    for (size_t i = 0; i < count; i += 2) to[i / 2] = i + 1 < count ? from[i] + from[i + 1] : from[i];
    return (count + 1) / 2;
}

static float pairwise(float *terms, size_t count) {
    while (count > 1) count = pair_off(terms, terms, count);
    return terms[0];
}

static float sum_of(const table *t, size_t lane) {
    float columns[COLUMNS] = {0}, *terms = allocate((t->length / COLUMNS + 1) * sizeof(float));
    size_t column = 0;
    for (; column < COLUMNS && column < t->length; column++) {
        size_t count = 0;
        for (size_t row = column; row < t->length; row += COLUMNS) terms[count++] = t->values[row * t->size + lane];
        columns[column] = pairwise(terms, count);
    }
    free(terms);
    return pairwise(columns, column);
}

static void expect_same(float got, float want, const char *what, const table *t, size_t row, size_t lane) {
    if (isnan(got) ? isnan(want) : got == want && !signbit(got) == !signbit(want)) return;
    fail_msg("%s of %zu x %zu: row %zu, lane %zu is %a, not %a", what, t->length, t->size, row, lane, got, want);
}

void check_sums(const float *sums, const table *t, float divisor) {
    for (size_t lane = 0; lane < t->size; lane++)
        expect_same(sums[lane], sum_of(t, lane) / divisor, divisor == 1 ? "sum" : "mean", t, 0, lane);
}

// Of a very long table, it checks the last row and an even spread of others.
void check_prefix_sums(const float *sums, const table *t) {
    float *runs[LEVELS]; // runs[k][i] is the pairwise sum of the i-th run of 2^k rows
    float *memory = allocate((2 * t->length + LEVELS) * sizeof(float));
    size_t step = t->length / MOST_CHECKED_ROWS | 1;
    for (size_t lane = 0; lane < t->size; lane++) {
        runs[0] = memory;
        for (size_t row = 0; row < t->length; row++) runs[0][row] = t->values[row * t->size + lane];
        size_t levels = 1;
        for (size_t count = t->length; count > 1; levels++) {
            runs[levels] = runs[levels - 1] + count;
            count = pair_off(runs[levels], runs[levels - 1], count);
        }
        for (size_t row = (t->length - 1) % step; row < t->length; row += step) {
            float want = -0.0F;
            for (size_t k = levels; k--;)
                if (row >> k & 1) want += runs[k][(row >> k) - 1];
            expect_same(sums[row * t->size + lane], want + runs[0][row], "prefixSum", t, row, lane);
        }
    }
    free(memory);
}

// ---- Through the device ----

static float *reduced(weft_device *device, const char *reduction, const char *operand, weft_array *x) {
    char text[TEXT];
    snprintf(text, sizeof text, "%s(%s)", reduction, operand);
    return evaluated(device, text, x);
}

void expect_sum(weft_device *device, const char *operand, weft_array *x, const table *t) {
    float *got = reduced(device, "sum", operand, x);
    check_sums(got, t, 1);
    free(got);
}

void expect_mean(weft_device *device, const char *operand, weft_array *x, const table *t) {
    float *got = reduced(device, "mean", operand, x);
    check_sums(got, t, (float)t->length);
    free(got);
}

static bool is_below(float x, float y) { return x < y || (x == y && signbit(x) && !signbit(y)); }

void expect_extent(weft_device *device, const char *operand, weft_array *x, const table *t) {
    float *got = reduced(device, "extent", operand, x);
    for (size_t lane = 0; lane < t->size; lane++) {
        float least = NAN, greatest = NAN;
        for (size_t row = 0; row < t->length; row++) {
            float value = t->values[row * t->size + lane];
            if (isnan(least) || is_below(value, least)) least = value;
            if (isnan(greatest) || is_below(greatest, value)) greatest = value;
        }
        expect_same(got[2 * lane], least, "extent", t, lane, 0);
        expect_same(got[2 * lane + 1], greatest, "extent", t, lane, 1);
    }
    free(got);
}

void expect_prefix_sum(weft_device *device, const char *operand, weft_array *x, const table *t) {
    float *got = reduced(device, "prefixSum", operand, x);
    check_prefix_sums(got, t);
    free(got);
}

void expect_all(weft_device *device, const char *operand, weft_array *x, const table *t) {
    expect_sum(device, operand, x, t);
    expect_mean(device, operand, x, t);
    expect_extent(device, operand, x, t);
    expect_prefix_sum(device, operand, x, t);
}
