// Buffers, views and transfers.
#include "support/harness.h"

#include <stdlib.h>
#include <string.h>

static void holds_what_is_written(void **state) {
    int first[] = {1, 2, 3, 4, 5}, patch[] = {30, 40}, after[] = {1, 2, 30, 40, 5}, last = 0;
    weft_error *error = NULL;
    weft_buffer *buffer =
        weft_buffer_create(*state, WEFT_BUFFER_DESC(.count = 5, .element = WEFT_INT, .data = first), &error);
    memset(first, 0, sizeof first);
    weft_buffer_write(buffer, 8, patch, sizeof patch, &error);
    weft_buffer_read(buffer, 16, &last, sizeof last, &error);
    weft_buffer_read(buffer, 20, NULL, 0, &error);
    TEST_OK(error);
    assert_int_equal(last, 5);
    assert_int_equal(weft_buffer_size(buffer), 20);
    assert_int_equal(weft_buffer_count(buffer), 5);
    TEST_EXPECT(buffer, after);
    weft_buffer_release(buffer);
}

static void moves_any_number_of_bytes(void **state) {
    static const size_t sizes[] = {1, 3, 65535, 65536, 65537, 5000003};
    weft_stream *stream = weft_device_stream(*state);
    for (size_t i = 0; i < TEST_COUNT(sizes); i++) {
        unsigned char *bytes = malloc(sizes[i]);
        assert_non_null(bytes);
        for (size_t j = 0; j < sizes[i]; j++) bytes[j] = (unsigned char)(j % 251 + 1);
        weft_buffer *from = test_buffer(*state, NULL, sizes[i]), *to = test_buffer(*state, NULL, sizes[i]);
        weft_error *error = NULL;
        weft_stream_upload(stream, from, 0, bytes, sizes[i], &error);
        weft_stream_copy(stream, to, from, &error);
        TEST_OK(error);
        TEST_EXPECT_N(to, bytes, sizes[i]);
        free(bytes);
    }
}

static void views_nest_and_outlive_their_parents(void **state) {
    int x[] = {0, 1, 2, 3, 4, 5, 6, 7}, inner_after[] = {103, 204}, outer_after[] = {2, 103, 204, 5, 6};
    weft_error *error = NULL;
    weft_buffer *whole =
        weft_buffer_create(*state, WEFT_BUFFER_DESC(.size = sizeof x, .element = WEFT_INT, .data = x), &error);
    weft_buffer *outer = weft_buffer_view(whole, 2, 5, &error);
    weft_buffer *inner = weft_buffer_view(outer, 1, 2, &error);
    weft_buffer_release(whole);
    TEST_OK(error);
    weft_kernel *kernel =
        test_compile(*state, "kernel void k(int *x) { x[dispatch_x()] += 100 * (dispatch_x() + 1); }");
    test_run(*state, kernel, WEFT_GRID(4), WEFT_ARGS(inner));
    TEST_EXPECT(outer, outer_after);
    weft_buffer_release(outer);
    TEST_EXPECT(inner, inner_after);
    weft_buffer_release(inner);
}

static void retyping_keeps_the_bytes(void **state) {
    float x[] = {1, 2, 3, 4, 5, 6, 7, 8}, second[] = {5, 6, 7, 8};
    weft_error *error = NULL;
    weft_buffer *vectors = weft_buffer_retype(TEST_BUFFER(*state, x), WEFT_FLOAT3, &error);
    weft_buffer *last = weft_buffer_view(vectors, 1, 1, &error);
    weft_buffer *bytes = weft_buffer_retype(last, NULL, &error);
    TEST_OK(error);
    assert_int_equal(weft_buffer_count(vectors), 2);
    assert_int_equal(weft_buffer_count(bytes), 16);
    TEST_EXPECT(bytes, second);
    weft_buffer_release(vectors);
    weft_buffer_release(last);
    weft_buffer_release(bytes);
}

static void refuses_impossible_sizes(void **state) {
    weft_error *error = NULL;
    assert_null(weft_buffer_create(*state, WEFT_BUFFER_DESC(.label = "grid"), &error));
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "buffer 'grid'", "empty");
    assert_null(weft_buffer_create(*state, NULL, &error));
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "empty");
    assert_null(weft_buffer_create(*state, WEFT_BUFFER_DESC(.size = 24, .element = WEFT_FLOAT3), &error));
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "24 bytes", "'float3'", "16");
    assert_null(weft_buffer_create(*state, WEFT_BUFFER_DESC(.size = 8, .count = 3, .element = WEFT_INT), &error));
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "8 bytes", "count of 3");

    static const uint64_t absurd[] = {(uint64_t)1 << 46, UINT64_MAX - 100, UINT64_MAX};
    for (size_t i = 0; i < TEST_COUNT(absurd); i++) {
        assert_null(weft_buffer_create(*state, WEFT_BUFFER_DESC(.label = "world", .size = absurd[i]), &error));
        TEST_ERROR(&error, WEFT_ERR_OUT_OF_MEMORY, "buffer 'world'");
    }
    // The size in bytes would wrap to 4.
    weft_buffer_create(*state, WEFT_BUFFER_DESC(.count = ((uint64_t)1 << 62) + 1, .element = WEFT_INT), &error);
    TEST_ERROR(&error, WEFT_ERR_OUT_OF_MEMORY, "elements");
    holds_what_is_written(state);
}

static void refuses_what_lies_outside(void **state) {
    int x[4] = {1, 2, 3, 4}, host[8] = {0};
    weft_error *error = NULL;
    weft_buffer *buffer = weft_buffer_create(
        *state, WEFT_BUFFER_DESC(.label = "cells", .count = 4, .element = WEFT_INT, .data = x), &error);
    weft_buffer *middle = weft_buffer_view(buffer, 1, 2, &error);
    TEST_OK(error);

    assert_null(weft_buffer_view(middle, 1, 2, &error));
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "buffer 'cells'", "2 elements from element 1", "has 2");
    assert_null(weft_buffer_view(buffer, UINT64_MAX, 2, &error));
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "does not fit");
    assert_null(weft_buffer_view(buffer, 0, 0, &error));
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "empty");
    assert_null(weft_buffer_retype(middle, WEFT_FLOAT2, &error));
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "buffer 'cells'", "byte 4", "aligned to 8");
    assert_null(weft_buffer_retype(middle, WEFT_FLOAT4, &error));
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "8 bytes", "'float4'");

    weft_buffer_write(middle, 4, host, 8, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "write 8 bytes at offset 4", "buffer 'cells'");
    weft_buffer_read(buffer, UINT64_MAX - 1, host, 4, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "read 4 bytes");
    weft_buffer_read(buffer, 0, NULL, 4, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "host memory");
    TEST_EXPECT(buffer, x);
    weft_buffer_release(middle);
    weft_buffer_release(buffer);
}

static void copies_only_between_equal_and_separate_parts(void **state) {
    char text[] = {'a', 'b', 'c', 'd'}, after[] = {'a', 'b', 'a', 'b'};
    weft_stream *stream = weft_device_stream(*state);
    weft_buffer *whole = TEST_BUFFER(*state, text), *pairs[3];
    weft_error *error = NULL;
    for (int i = 0; i < 3; i++) pairs[i] = weft_buffer_view(whole, i, 2, &error);
    weft_stream_copy(stream, whole, pairs[0], &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "has 2 bytes", "has 4");
    weft_stream_copy(stream, pairs[1], pairs[0], &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "overlap");
    weft_stream_copy(stream, pairs[1], pairs[2], &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "overlap");
    weft_stream_copy(stream, pairs[2], pairs[0], &error);
    TEST_OK(error);
    TEST_EXPECT(whole, after);
    for (int i = 0; i < 3; i++) weft_buffer_release(pairs[i]);
}

static void belongs_to_one_device(void **state) {
    int x = 1;
    weft_error *error = NULL;
    weft_buffer *foreign =
        weft_buffer_create(test_reference_device(), WEFT_BUFFER_DESC(.label = "guest", .size = 4), &error);
    weft_stream *stream = weft_stream_create(*state, WEFT_STREAM_DESC(.label = "uploads"), &error);
    weft_stream_upload(stream, foreign, 0, &x, sizeof x, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "buffer 'guest'", "another device", "stream 'uploads'");
    weft_stream_copy(stream, test_buffer(*state, &x, sizeof x), foreign, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "buffer 'guest'", "another device");
    weft_stream_release(stream);
    weft_buffer_release(foreign);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(holds_what_is_written),
        cmocka_unit_test(moves_any_number_of_bytes),
        cmocka_unit_test(views_nest_and_outlive_their_parents),
        cmocka_unit_test(retyping_keeps_the_bytes),
        cmocka_unit_test(refuses_impossible_sizes),
        cmocka_unit_test(refuses_what_lies_outside),
        cmocka_unit_test(copies_only_between_equal_and_separate_parts),
        cmocka_unit_test(belongs_to_one_device),
    };
    return TEST_ON_EVERY_DEVICE("buffers", tests);
}
