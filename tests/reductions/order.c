// Reductions of floats have the bits of the documented order, however the work is cut and whatever is fused into it.
#include "reference.h"

#include <stdlib.h>
#include <string.h>

static void expect_all_of_random(weft_device *device, size_t length, size_t size) {
    table t = random_table(length, size);
    weft_array *x = array_of(&t);
    expect_all(device, "x", x, &t);
    weft_array_release(x);
    free(t.values);
}

static bool is_simulated(weft_device *device) {
    return weft_device_query(device, WEFT_CAP_GPU) && !is_real_gpu(device);
}

// Around the lengths at which a column, a batch, a thread's share, a block or a pass fills up.
static void awkward_lengths(void **state) {
    const size_t lengths[] = {1,   2,   3,   7,   8,    9,    31,   32,   33,   65,    255,  257,
                              481, 511, 512, 513, 1023, 1025, 8191, 8192, 8193, 16385, 33797};
    for (size_t i = 0; i < TEST_COUNT(lengths); i++) expect_all_of_random(*state, lengths[i], 1);
}

static void rows_of_any_size(void **state) {
    const size_t shapes[][2] = {{4500, 2}, {2100, 3}, {1100, 8}, {300, 9}, {70, 17}, {35, 130}, {3, 4100}};
    for (size_t i = 0; i < TEST_COUNT(shapes); i++) expect_all_of_random(*state, shapes[i][0], shapes[i][1]);
    if (!is_simulated(*state)) expect_all_of_random(*state, 70, 4100);
}

// On a GPU, enough tiles for a second level of looking back, and on a real one for all four.
static void long_arrays(void **state) {
    expect_all_of_random(*state, 34 * 8192 + 77, 1);
    if (!is_real_gpu(*state)) return;
    expect_all_of_random(*state, 20000003, 1);
    expect_all_of_random(*state, 35000003, 5);
    expect_all_of_random(*state, 30011, 300);
}

// Rows with gaps between them are read a row at a time, or if they are wide a lane at a time.
static void strided_rows(void **state) {
    const size_t shapes[][2] = {{2500, 1}, {33000, 3}, {300, 11}, {100, 19}};
    for (size_t i = 0; i < TEST_COUNT(shapes); i++) {
        table t = random_table(shapes[i][0], shapes[i][1]), padded = random_table(t.length, t.size + 2);
        for (size_t row = 0; row < t.length; row++)
            memcpy(&padded.values[row * padded.size + 1], &t.values[row * t.size], t.size * sizeof(float));
        weft_buffer *buffer = test_buffer(*state, padded.values, padded.length * padded.size * sizeof(float));
        weft_array *x =
            weft_array_create(WEFT_ARRAY_DESC(.buffer = buffer, .offset = sizeof(float), .length = t.length,
                                              .stride = padded.size * sizeof(float), .size = (uint32_t)t.size));
        expect_all(*state, "x", x, &t);
        weft_array_release(x);
        free(t.values);
        free(padded.values);
    }
}

static void expect_fused(weft_device *device, const char *operand, size_t length, size_t size, size_t result_size) {
    table input = random_table(length, size);
    weft_array *x = array_of(&input);
    table t = {evaluated(device, operand, x), length, result_size};
    expect_all(device, operand, x, &t);
    weft_array_release(x);
    free(t.values);
    free(input.values);
}

// The longer the expression, the fewer rows a thread reads at once.
static void fused_operands(void **state) {
    expect_fused(*state, "x*x - 3", 9001, 1, 1);
    expect_fused(*state, "sin(x) * exp(-abs(x)) + log(abs(x) + 1) * cos(x)", 33000, 1, 1);
    expect_fused(*state, "dot(x, x)", 1500, 3, 1);
    expect_fused(*state, "interleave(x, x * 3)", 1500, 2, 4);
}

static void a_fused_sum_stores_no_operand(void **state) {
    enum { LENGTH = 40000 };
    weft_error *error = NULL;
    weft_array_trim(*state);
    uint64_t before = weft_device_query(*state, WEFT_STAT_ARRAY_BYTES);
    weft_array *total = weft_array_parse("sum(sequence(n) * 3 + 1)", WEFT_BINDINGS(WEFT_BIND_AS("n", (double)LENGTH)));
    uint32_t got = 0;
    weft_array_read(weft_device_stream(*state), total, 0, 1, &got, sizeof got, &error);
    TEST_OK(error);
    assert_int_equal(got, 3U * (LENGTH / 2) * (LENGTH - 1) + LENGTH);
    uint64_t after =
        weft_device_query(*state, WEFT_STAT_ARRAY_BYTES) + weft_device_query(*state, WEFT_STAT_ARRAY_POOLED_BYTES);
    assert_in_range(after - before, sizeof got, LENGTH);
    weft_array_release(total);
}

static void expect_all_on(const weft_device_desc *desc, size_t length, size_t size) {
    weft_error *error = NULL;
    weft_device *device = weft_device_create(NULL, desc, &error);
    TEST_OK(error);
    expect_all_of_random(device, length, size);
    weft_device_release(device);
}

static void any_number_of_threads(void **state) {
    for (uint32_t threads = 1; threads <= 5; threads++)
        expect_all_on(WEFT_DEVICE_DESC(.name = weft_device_backend(*state), .thread_count = threads), 200003, 1);
}

// A GPU then has neither shared memory nor looking back to help it.
static void small_blocks(void **state) {
    const weft_device_desc *desc = WEFT_DEVICE_DESC(.name = weft_device_backend(*state), .max_block_threads = 32);
    expect_all_on(desc, is_real_gpu(*state) ? 9000001 : 40001, 1);
    expect_all_on(desc, 1111, 3);
}

// What the blocks of one launch published must not reach the next.
static void replays_see_new_data(void **state) {
    enum { LENGTH = 20001, BYTES = LENGTH * sizeof(float) };
    weft_error *error = NULL;
    weft_buffer *in = test_buffer(*state, NULL, BYTES), *prefixes = test_buffer(*state, NULL, BYTES);
    weft_buffer *total = test_buffer(*state, NULL, sizeof(float));
    weft_stream *recording = weft_recording_create(*state, NULL, &error);
    weft_array *x = weft_array_create(WEFT_ARRAY_DESC(.buffer = in));
    weft_array *results[] = {weft_array_prefix_sum(x), weft_array_sum(x)};
    weft_array_copy_to(recording, results[0], prefixes, 0, 0, &error);
    weft_array_copy_to(recording, results[1], total, 0, 0, &error);
    weft_graph *graph = weft_recording_capture(recording, &error);
    weft_replay *replay = weft_graph_compile(graph, *state, NULL, &error);
    for (int launch = 0; launch < 3; launch++) {
        static float got[LENGTH];
        table t = random_table(LENGTH, 1);
        weft_buffer_write(in, 0, t.values, BYTES, &error);
        weft_replay_launch(replay, weft_device_stream(*state), &error);
        TEST_OK(error);
        test_read(prefixes, got, BYTES);
        check_prefix_sums(got, &t);
        test_read(total, got, sizeof(float));
        check_sums(got, &t, 1);
        free(t.values);
    }
    weft_replay_release(replay);
    weft_graph_release(graph);
    weft_array_release(results[0]);
    weft_array_release(results[1]);
    weft_array_release(x);
    weft_stream_release(recording);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(awkward_lengths), cmocka_unit_test(rows_of_any_size),
        cmocka_unit_test(long_arrays),     cmocka_unit_test(strided_rows),
        cmocka_unit_test(fused_operands),  cmocka_unit_test(a_fused_sum_stores_no_operand),
        cmocka_unit_test(small_blocks),    cmocka_unit_test(replays_see_new_data),
    };
    const struct CMUnitTest on_cores[] = {cmocka_unit_test(any_number_of_threads)};
    int failed = TEST_ON_EVERY_DEVICE("reductions_order", tests);
#ifndef __SANITIZE_ADDRESS__ // the simulator is then too slow for these lengths, and values.c builds the same kernels
    failed |= TEST_ON_MOCK_GPU("reductions_order", tests);
#endif
    failed |= TEST_ON_DEVICE("interp", "reductions_threads", on_cores);
    return failed | TEST_ON_DEVICE("cpu", "reductions_threads", on_cores);
}
