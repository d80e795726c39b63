// The orders of addition as docs/arrays.md states them, in scalar C, and what the tests of reductions share.
#ifndef WEFT_TESTS_REDUCTIONS_REFERENCE_H
#define WEFT_TESTS_REDUCTIONS_REFERENCE_H

#include "support/harness.h"

// Packed float32 rows on the host. Release `values` with free().
typedef struct table {
    float *values;
    size_t length, size;
} table;

// Of both signs and many magnitudes, so that almost any other order of addition rounds differently.
table random_table(size_t length, size_t size);

// A new reference to the table's rows, which must outlive its evaluation.
weft_array *array_of(const table *t);

// Evaluates `text`, in which `x` is the array, and yields its packed rows. Release them with free().
void *evaluated(weft_device *device, const char *text, weft_array *x);

// Each compares bits with the reference's for the table, which `operand` must equal. Any NaN matches any other.
void expect_sum(weft_device *device, const char *operand, weft_array *x, const table *t);
void expect_mean(weft_device *device, const char *operand, weft_array *x, const table *t);
void expect_extent(weft_device *device, const char *operand, weft_array *x, const table *t);
void expect_prefix_sum(weft_device *device, const char *operand, weft_array *x, const table *t);
void expect_all(weft_device *device, const char *operand, weft_array *x, const table *t);

// The same for results that are at hand.
void check_sums(const float *sums, const table *t, float divisor);
void check_prefix_sums(const float *sums, const table *t);

// Whether it is a GPU, and not the simulated one.
bool is_real_gpu(weft_device *device);

#endif
