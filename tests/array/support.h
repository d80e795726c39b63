// Short ways to write tests of lazy arrays. Arrays that pass through here are released when the next test starts.
//
//     start(state);
//     LET("a", SINT32, 1, 7, 1);
//     EXPECT("a / 2", SINT32, 1, 3, 0);
#ifndef WEFT_TESTS_ARRAY_SUPPORT_H
#define WEFT_TESTS_ARRAY_SUPPORT_H

#include "support/harness.h"

extern weft_device *device;
extern weft_stream *stream; // the device's own

void start(void **state);

// Releases everything, and yields `status`.
int finish(int status);

// Takes over the reference.
weft_array *own(weft_array *array);
weft_array *let(const char *name, weft_array *array);

// Over the names given so far.
weft_array *parse(const char *text);
weft_array *define(const char *name, const char *text);

#define NUMBERS(...) TEST_COUNT(((const double[]){__VA_ARGS__})), ((const double[]){__VA_ARGS__})

void store_number(weft_dtype dtype, double number, void *to);
double load_number(weft_dtype dtype, const void *from);

// A new reference to packed rows of these numbers.
weft_array *make_array(const char *label, weft_dtype dtype, uint32_t size, weft_array_flags flags, size_t count,
                       const double *numbers);
#define LET_FLAGGED(name, dtype, size, flags, ...)                                                                     \
    let(name, make_array(name, WEFT_DTYPE_##dtype, size, flags, NUMBERS(__VA_ARGS__)))
#define LET(name, dtype, size, ...) LET_FLAGGED(name, dtype, size, 0, __VA_ARGS__)

void evaluate(weft_array *array);

// Its stored numbers, which the caller frees.
double *read_numbers(weft_stream *on, weft_array *array);

// The type, the size, and each number, exactly once rounded to that type.
void expect_array(weft_array *array, weft_dtype dtype, uint32_t size, size_t count, const double *numbers,
                  const char *file, int line);
#define EXPECT_ARRAY(array, dtype, size, ...)                                                                          \
    expect_array(array, WEFT_DTYPE_##dtype, size, NUMBERS(__VA_ARGS__), __FILE__, __LINE__)
#define EXPECT(text, ...) EXPECT_ARRAY(parse(text), __VA_ARGS__)
#define EXPECT_NO_ROWS(array, dtype, size) expect_array(array, WEFT_DTYPE_##dtype, size, 0, NULL, __FILE__, __LINE__)

// The array failed as it was built, or fails to evaluate, with this status and each phrase.
#define EXPECT_FAILED(array, status, ...)                                                                              \
    do {                                                                                                               \
        weft_error *failure = NULL;                                                                                    \
        weft_array_check(array, &failure);                                                                             \
        TEST_ERROR(&failure, WEFT_ERR_##status, __VA_ARGS__);                                                          \
    } while (0)
#define REFUSED(text, ...) EXPECT_FAILED(parse(text), INVALID_ARGUMENT, __VA_ARGS__)
#define EXPECT_UNEVALUABLE(array, ...)                                                                                 \
    do {                                                                                                               \
        weft_error *failure = NULL;                                                                                    \
        weft_array_evaluate(stream, 1, (weft_array *[]){array}, &failure);                                             \
        TEST_ERROR(&failure, WEFT_ERR_INVALID_ARGUMENT, __VA_ARGS__);                                                  \
    } while (0)

#define STAT(name) weft_device_query(device, WEFT_STAT_##name)

// How many kernels and copies evaluating it queues.
uint64_t passes_for(weft_array *array);

#endif
