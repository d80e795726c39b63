// Lazy arrays in recordings and captures. tests/gpujs does the same for gpu.js kernels.
#include "common.h"

enum { COUNT = 3000 };

typedef struct sums {
    weft_buffer *in, *out, *total;
    weft_stream *recording;
} sums;

// out = prefix_sum(3 x + 1) - x, and total = sum(out), with nothing left but the commands.
static sums record_sums(weft_device *device) {
    weft_error *error = NULL;
    sums s = {test_buffer(device, NULL, COUNT * sizeof(uint32_t)), test_buffer(device, NULL, COUNT * sizeof(uint32_t)),
              test_buffer(device, NULL, 4), weft_recording_create(device, NULL, &error)};
    weft_array *x = weft_array_create(WEFT_ARRAY_DESC(.buffer = s.in, .dtype = WEFT_DTYPE_UINT32));
    weft_array *out = weft_array_parse("prefixSum(3 * x + 1) - x", WEFT_BINDINGS(WEFT_BIND(x)));
    weft_array *total = weft_array_sum(out);
    weft_array_copy_to(s.recording, out, s.out, 0, 0, &error);
    weft_array_copy_to(s.recording, total, s.total, 0, 0, &error);
    TEST_OK(error);
    uint32_t word;
    weft_array_read(s.recording, total, 0, 1, &word, sizeof word, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "recording");
    weft_array_release(total);
    weft_array_release(out);
    weft_array_release(x);
    return s;
}

static void write_input(const sums *s, uint32_t first) {
    uint32_t in[COUNT];
    for (uint32_t i = 0; i < COUNT; i++) in[i] = first + i % 7;
    weft_error *error = NULL;
    weft_buffer_write(s->in, 0, in, sizeof in, &error);
    TEST_OK(error);
}

static void expect_sums(const sums *s, uint32_t first) {
    uint32_t out[COUNT], running = 0, total = 0;
    for (uint32_t i = 0; i < COUNT; i++) {
        running += 3 * (first + i % 7) + 1;
        total += out[i] = running - (first + i % 7);
    }
    TEST_EXPECT(s->out, out);
    expect_word(s->total, total);
}

static void arrays_are_evaluated_when_the_list_is_submitted(void **state) {
    weft_error *error = NULL;
    sums s = record_sums(*state);
    write_input(&s, 2);
    expect_word(s.total, 0);
    weft_recording_submit(s.recording, weft_device_stream(*state), &error);
    TEST_OK(error);
    expect_sums(&s, 2);
    weft_stream_release(s.recording);
}

static void captured_arrays_follow_their_input(void **state) {
    weft_error *error = NULL;
    sums s = record_sums(*state);
    weft_replay *replay = compile_graph(weft_recording_capture(s.recording, &error), NULL, &error);
    weft_stream_release(s.recording);
    for (uint32_t first = 1; first <= 3; first++) {
        if (first == 3) {
            weft_buffer *other = test_buffer(*state, NULL, COUNT * sizeof(uint32_t));
            weft_replay_replace_buffer(replay, s.in, other, &error);
            TEST_OK(error);
            s.in = other;
        }
        write_input(&s, first);
        replay_once(replay, *state);
        expect_sums(&s, first);
    }
    weft_replay_release(replay);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arrays_are_evaluated_when_the_list_is_submitted),
        cmocka_unit_test(captured_arrays_follow_their_input),
    };
    return TEST_ON_EVERY_DEVICE("recorded arrays", tests);
}
