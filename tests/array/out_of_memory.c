// Fails each allocation of building and evaluating in turn.
#include "array/support.h"
#include "support/allocations.h"

#include <stdlib.h>

static const char text[] = "interleave(gather(segmentedMap(uint8(a.x - 1), 2).x, a.yx) * 2 + sum(a), "
                           "swizzle(interleave(a, a, a, a, a, a, a, a, a) + 0, [17]))";

// Yields whether no allocation failed.
static bool attempt(long allowed, weft_buffer *target) {
    static const int32_t data[] = {1, 2, 2, 4}, expected[] = {7, 8, 2, 11, 10, 4};
    int32_t got[6] = {0};
    uint64_t bytes = STAT(ARRAY_BYTES);
    weft_error *error = NULL;
    allocations_left = allowed;
    weft_array *a =
        weft_array_create(WEFT_ARRAY_DESC(.data = data, .length = 2, .size = 2, .dtype = WEFT_DTYPE_SINT32));
    weft_array *result = weft_array_parse(text, WEFT_BINDINGS(WEFT_BIND(a)));
    bool is_built = !weft_array_set_target(result, target, 0, 16, &error);
    bool is_evaluated = !weft_array_clean_evaluate(stream, 1, &result, &error);
    weft_array_read(stream, result, 0, 2, got, sizeof got, &error);
    bool has_failed = allocations_left < 0 && allowed >= 0;
    allocations_left = -1;
    if (error) {
        TEST_ERROR(&error, WEFT_ERR_OUT_OF_MEMORY, "memory");
        if (!is_evaluated) assert_int_equal(STAT(ARRAY_BYTES), bytes);
        if (is_built) weft_array_read(stream, result, 0, 2, got, sizeof got, &error);
        TEST_OK(error);
    }
    if (is_built) assert_memory_equal(got, expected, sizeof got);
    weft_array_release(result);
    weft_array_release(a);
    assert_int_equal(STAT(ARRAY_BYTES), bytes);
    return !has_failed;
}

static void every_failed_allocation_is_reported_and_undone(void **state) {
    start(state);
    weft_buffer *target = test_buffer(device, NULL, 32);
    attempt(-1, target); // compiles the kernels
    long allowed = 0;
    while (!attempt(allowed, target)) allowed++;
    assert_true(allowed > 50);
}

static void so_is_one_of_arithmetic_in_place(void **state) {
    for (long allowed = -1, has_failed = true; has_failed; allowed++) {
        start(state);
        weft_error *error = NULL;
        weft_buffer *buffer =
            weft_buffer_create(device, WEFT_BUFFER_DESC(.size = 8, .data = (int32_t[]){1, 7}), &error);
        let("x", weft_array_create(WEFT_ARRAY_DESC(.buffer = buffer, .dtype = WEFT_DTYPE_SINT32)));
        weft_array *half = define("half", "x / 2");
        weft_array_set_target(half, buffer, 0, 0, &error);
        weft_buffer_release(buffer);
        TEST_OK(error);
        uint64_t bytes = STAT(ARRAY_BYTES);
        allocations_left = allowed; // the first turn compiles the kernels
        weft_array_evaluate(stream, 1, &half, &error);
        has_failed = allocations_left < 0;
        allocations_left = -1;
        if (error) {
            TEST_ERROR(&error, WEFT_ERR_OUT_OF_MEMORY, "memory");
            assert_int_equal(STAT(ARRAY_BYTES), bytes);
        }
        EXPECT_ARRAY(half, SINT32, 1, 0, 3);
        EXPECT("half * float32(1)", FLOAT32, 1, 0.5, 3.5);
    }
}

static void so_is_one_while_a_kernel_is_written(void **state) {
    start(state);
    for (long allowed = 0, step = 1;; allowed += step++ / 8 + 1) {
        weft_error *error = NULL;
        weft_device *fresh = weft_device_open("interp", &error);
        weft_array *result = parse("castData(sequence(2) * 3, 'unorm8')");
        allocations_left = allowed;
        weft_array_evaluate(weft_device_stream(fresh), 1, &result, &error);
        bool has_failed = allocations_left < 0;
        allocations_left = -1;
        if (error) TEST_ERROR(&error, WEFT_ERR_OUT_OF_MEMORY, "memory");
        stream = weft_device_stream(fresh);
        EXPECT_ARRAY(result, UINT8, 1, 0, 255);
        finish(0);
        weft_device_release(fresh);
        if (!has_failed) break;
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_failed_allocation_is_reported_and_undone),
        cmocka_unit_test(so_is_one_of_arithmetic_in_place),
        cmocka_unit_test(so_is_one_while_a_kernel_is_written),
    };
    return finish(TEST_ONCE("arrays without memory", tests));
}
