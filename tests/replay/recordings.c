// Recordings, and their submission as command lists.
#include "streams/common.h"

#include <pthread.h>

static weft_stream *new_recording(weft_device *device) {
    weft_error *error = NULL;
    weft_stream *recording = weft_recording_create(device, WEFT_STREAM_DESC(.label = "frame"), &error);
    TEST_OK(error);
    return recording;
}

static void submit_and_wait(weft_stream *recording) {
    weft_error *error = NULL;
    weft_stream *stream = weft_device_stream(weft_stream_device(recording));
    weft_recording_submit(recording, stream, &error);
    weft_stream_synchronize(stream, &error);
    TEST_OK(error);
    assert_int_equal(weft_recording_count(recording), 0);
}

static void count_call(void *count) { ++*(int *)count; }

static void writes_and_fills_work_on_any_stream(void **state) {
    weft_device *device = *state;
    weft_error *error = NULL;
    weft_stream *streams[] = {weft_device_stream(device), new_recording(device)};
    for (size_t i = 0; i < TEST_COUNT(streams); i++) {
        weft_buffer *bytes = test_buffer(device, NULL, 8), *middle = weft_buffer_view(bytes, 1, 5, &error);
        uint8_t data[] = {1, 2};
        weft_stream_fill(streams[i], middle, 0xAB, &error);
        weft_stream_write(streams[i], bytes, 2, data, sizeof data, &error);
        memset(data, 9, sizeof data);
        weft_buffer_release(middle);
        if (i) submit_and_wait(streams[i]);
        TEST_OK(error);
        const uint8_t expected[] = {0, 0xAB, 1, 2, 0xAB, 0xAB, 0, 0};
        TEST_EXPECT(bytes, expected);
        weft_stream_write(streams[i], bytes, 7, data, 2, &error);
        TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "cannot write 2 bytes at offset 7");
        weft_stream_fill(streams[i], NULL, 0, &error);
        TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "weft_stream_fill", "buffer");
    }
    weft_stream_release(streams[1]);
}

static void commands_run_only_when_submitted(void **state) {
    weft_device *device = *state;
    weft_error *error = NULL;
    weft_stream *recording = new_recording(device);
    weft_kernel *step = compile_step(device);
    weft_buffer *x = test_buffer(device, NULL, 4), *y = test_buffer(device, NULL, 4);
    assert_true(weft_stream_is_recording(recording));
    assert_false(weft_stream_is_recording(weft_device_stream(device)));

    for (int round = 0; round < 3; round++) {
        uint32_t start = 0, by = 7, result = 0;
        int calls = 0;
        weft_stream_upload(recording, x, 0, &start, 4, &error);
        weft_dispatch(recording, step, WEFT_GRID(1), WEFT_ARGS(WEFT_VALUE(by), 2, x), &error);
        weft_stream_copy(recording, y, x, &error);
        weft_dispatch(recording, step, WEFT_GRID(1), WEFT_ARGS(1, 1, y), &error);
        weft_stream_download(recording, y, 0, &result, 4, &error);
        weft_stream_callback(recording, count_call, &calls, &error);
        TEST_OK(error);
        assert_int_equal(weft_recording_count(recording), 6);
        if (!round) expect_word(y, 0);

        start = 5 + round; // host memory is read late, and a value early
        by = 0;
        if (round == 1) weft_recording_discard(recording);
        submit_and_wait(recording);
        assert_int_equal(calls, round != 1);
        assert_int_equal(result, round == 1 ? 0 : stepped(stepped(start, 7, 2), 1, 1));
    }
    weft_stream_release(recording);
}

static void a_recording_keeps_what_it_uses(void **state) {
    weft_device *device = *state;
    weft_error *error = NULL;
    weft_stream *recording = new_recording(device);
    uint32_t three = 3, result = 0;
    weft_buffer *x = weft_buffer_create(device, WEFT_BUFFER_DESC(.size = 4, .data = &three), &error);
    weft_dispatch(recording, compile_step(device), WEFT_GRID(1), WEFT_ARGS(1, 2, x), &error);
    weft_stream_download(recording, x, 0, &result, 4, &error);
    weft_buffer_release(x);
    test_release_all();
    for (int i = 0; i < 8; i++) test_buffer(device, NULL, 4);
    submit_and_wait(recording);
    assert_int_equal(result, stepped(3, 1, 2));

    weft_stream_fill(recording, test_buffer(device, NULL, 4), 1, &error); // released with the recording
    TEST_OK(error);
    weft_stream_release(recording);
}

static void reading_back_is_refused(void **state) {
    weft_device *device = *state;
    weft_error *error = NULL;
    weft_stream *recording = new_recording(device);
    weft_buffer *x = test_buffer(device, NULL, 4);
    uint32_t result = 99;
    weft_stream_download(recording, x, 0, &result, 4, &error);
    weft_stream_synchronize(recording, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "recording 'frame'", "read back");
    weft_recording_submit(recording, weft_device_stream(device), &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "recording 'frame'", "discarded", "read back");
    weft_stream_fill(recording, x, 1, &error);
    submit_and_wait(recording);
    expect_word(x, 0x01010101);
    assert_int_equal(result, 99);
    weft_stream_release(recording);
}

static void misuse_is_refused(void **state) {
    weft_device *device = *state;
    weft_error *error = NULL;
    weft_stream *recording = new_recording(device), *own = weft_device_stream(device);
    weft_stream *copier = weft_stream_create(device, WEFT_STREAM_DESC(.tag = WEFT_STREAM_COPY), &error);
    weft_device *other = weft_device_open("interp", &error);
    weft_kernel *step = compile_step(device);
    weft_buffer *x = test_buffer(device, NULL, 4);

    weft_dispatch(recording, step, WEFT_GRID(1), WEFT_ARGS(1, x), &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "takes 3 arguments");
    assert_int_equal(weft_recording_count(recording), 0);
    weft_recording_submit(own, copier, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "not a recording");
    weft_recording_submit(NULL, own, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "no recording");
    assert_null(weft_recording_create(NULL, NULL, &error));
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "no device");
    weft_recording_discard(NULL);
    weft_recording_discard(own);

    const struct {
        weft_stream *to;
        const char *phrase;
    } cases[] = {
        {recording, "itself"}, {copier, "COPY"}, {NULL, "no stream"}, {weft_device_stream(other), "another device"}};
    for (size_t i = 0; i < TEST_COUNT(cases); i++) {
        weft_stream_fill(recording, x, 1, &error);
        weft_dispatch(recording, step, WEFT_GRID(1), WEFT_ARGS(1, 1, x), &error);
        weft_recording_submit(recording, cases[i].to, &error);
        TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, cases[i].phrase);
        assert_int_equal(weft_recording_count(recording), 0);
    }
    weft_stream_release(copier);
    expect_word(x, 0);
    weft_device_release(other);
    weft_stream_release(recording);
}

typedef struct ending {
    int calls;
    weft_recording_end end;
    weft_stream *stream;
} ending;

static void note_end(weft_recording_end end, weft_stream *stream, void *user) {
    ending *e = user;
    *e = (ending){e->calls + 1, end, stream};
}

static void recordings_nest_and_tell_their_watchers(void **state) {
    weft_device *device = *state;
    weft_error *error = NULL;
    weft_stream *inner = new_recording(device), *outer = new_recording(device);
    weft_kernel *step = compile_step(device);
    weft_buffer *x = test_buffer(device, NULL, 4);
    ending kept = {0}, dropped = {0};
    weft_dispatch(outer, step, WEFT_GRID(1), WEFT_ARGS(1, 1, x), &error);
    weft_dispatch(inner, step, WEFT_GRID(1), WEFT_ARGS(2, 1, x), &error);
    weft_recording_watch(inner, note_end, &kept, &error);
    weft_recording_submit(inner, outer, &error);
    weft_recording_watch(inner, note_end, &dropped, &error);
    TEST_OK(error);
    assert_int_equal(kept.calls, 0);
    submit_and_wait(outer);
    expect_word(x, 5);
    weft_stream_release(inner);
    weft_stream_release(outer);
    assert_true(kept.calls == 1 && kept.end == WEFT_RECORDING_SUBMITTED && kept.stream == weft_device_stream(device));
    assert_true(dropped.calls == 1 && dropped.end == WEFT_RECORDING_DISCARDED && !dropped.stream);
}

static void every_kind_of_command_can_be_recorded(void **state) {
    weft_device *device = *state;
    weft_error *error = NULL;
    weft_stream *recording = new_recording(device), *own = weft_device_stream(device);
    weft_timeline *timeline = weft_timeline_create(device, NULL, &error);
    weft_event *event = weft_event_create(device, NULL, &error);
    weft_indirect_buffer *entries =
        weft_indirect_buffer_create(device, WEFT_INDIRECT_BUFFER_DESC(.capacity = 1), &error);
    weft_image *depth = weft_depth_buffer_create(
        device, WEFT_DEPTH_BUFFER_DESC(.width = 3, .height = 2, .format = WEFT_DEPTH_D32), &error);
    weft_kernel *plan = test_compile(device, WEFT_SOURCE(
        kernel void plan(indirect_buffer entries) {
            entries.set_dispatch_count(1);
            entries.set_kernel(0, 1, 2);
            print("planned");
        }
    ));
    weft_buffer *x = test_buffer(device, NULL, 12), *depths = test_buffer(device, NULL, 24);
    static transcript printed;
    memset(&printed, 0, sizeof printed);

    weft_stream_wait_timeline(recording, timeline, 1, &error);
    weft_stream_set_print_callback(recording, transcribe, &printed, &error);
    weft_dispatch(recording, plan, WEFT_GRID(1), WEFT_ARGS(entries), &error);
    weft_dispatch_indirect(recording, compile_step(device), entries, 0, WEFT_ALL_ENTRIES, WEFT_ARGS(4, 1, x), &error);
    weft_stream_clear_depth(recording, depth, 0.5f, &error);
    weft_stream_copy_image_to_buffer(recording, depths, depth, &error);
    weft_stream_signal(recording, event, &error);
    weft_stream_wait(recording, event, &error);
    weft_stream_signal_timeline(recording, timeline, 2, &error);
    weft_indirect_buffer_release(entries);
    weft_image_release(depth);
    assert_true(weft_event_is_complete(event));
    weft_recording_submit(recording, own, &error);
    TEST_OK(error);
    assert_false(weft_event_is_complete(event));
    weft_timeline_signal(timeline, 1, &error);
    weft_timeline_synchronize(timeline, 2, LONG_ENOUGH, &error);
    weft_stream_set_print_callback(own, NULL, NULL, &error);
    TEST_OK(error);
    const uint32_t expected[] = {4, 4, 0};
    const float halves[] = {0.5f, 0.5f, 0.5f, 0.5f, 0.5f, 0.5f};
    TEST_EXPECT(x, expected);
    TEST_EXPECT(depths, halves);
    assert_string_equal(printed.text, "planned\n");
    weft_event_release(event);
    weft_timeline_release(timeline);
    weft_stream_release(recording);
}

static void a_bindless_update_is_of_the_slots_as_they_were(void **state) {
    weft_device *device = *state;
    weft_error *error = NULL;
    weft_stream *recording = new_recording(device);
    weft_kernel *peek =
        test_compile(device, WEFT_SOURCE(
        kernel void peek(bindless_array slots, uint at, uint *seen) { seen[at] = slots.buffer<uint>(0)[0] + slots.buffer<uint>(1)[0];
        }
    ));
    const uint32_t values[] = {1, 2, 4, 80};
    weft_buffer *b[4], *seen = test_buffer(device, NULL, 16);
    for (int i = 0; i < 4; i++) b[i] = test_buffer(device, &values[i], 4);
    weft_bindless_array *slots = test_bindless_array(device, 4);

    weft_bindless_array_set_buffer(slots, 0, b[0], &error);
    weft_stream_update_bindless_array(recording, slots, &error);
    weft_recording_discard(recording); // and the change is still pending
    for (uint32_t i = 0; i < 2; i++) {
        weft_stream_update_bindless_array(recording, slots, &error);
        weft_dispatch(recording, peek, WEFT_GRID(1), WEFT_ARGS(slots, i, seen), &error);
        weft_bindless_array_set_buffer(slots, 0, b[i + 1], &error);
    }
    weft_bindless_array_set_buffer(slots, 1, b[3], &error);
    TEST_OK(error);
    submit_and_wait(recording);
    test_run(device, peek, WEFT_GRID(1), WEFT_ARGS(slots, 2, seen));
    test_update(device, slots);
    test_run(device, peek, WEFT_GRID(1), WEFT_ARGS(slots, 3, seen));
    const uint32_t expected[] = {1, 2, 2, 84};
    TEST_EXPECT(seen, expected);
    weft_stream_release(recording);
}

// ---- What orders a planned list, beside its buffer arguments ----

// Each `put` stores the low half of *from, which a float can hold, and each `add` adds what is stored to *sum.
static const char accesses_source[] = WEFT_SOURCE(
    extern uint *captured_word;
    extern image<float> captured_image;
    kernel void put_word(const uint *from, uint *word) { *word = *from & 0xFFFF; }
    kernel void add_word(uint *sum, const uint *word) { *sum += *word; }
    kernel void put_captured_word(const uint *from) { *captured_word = *from & 0xFFFF; }
    kernel void add_captured_word(uint *sum) { *sum += *captured_word; }
    kernel void put_slot_word(const uint *from, bindless_array slots) { slots.buffer<uint>(0)[0] = *from & 0xFFFF; }
    kernel void add_slot_word(uint *sum, bindless_array slots) { *sum += slots.buffer<uint>(0)[0]; }
    kernel void put_texel(const uint *from, image<float> to) { to.write(uint2(0), float4(*from & 0xFFFF)); }
    kernel void add_texel(uint *sum, image<float> from) { *sum += (uint)from.read(uint2(0)).x; }
    kernel void put_captured_texel(const uint *from) { captured_image.write(uint2(0), float4(*from & 0xFFFF)); }
    kernel void add_captured_texel(uint *sum) { *sum += (uint)captured_image.read(uint2(0)).x; }
    kernel void add_slot_texel(uint *sum, bindless_array slots) { *sum += (uint)slots.image(0).read(uint2(0)).x; }
);

typedef struct places {
    weft_device *device;
    weft_kernel *step;
    weft_buffer *word;
    weft_image *image;
} places;

static places new_places(weft_device *device) {
    return (places){device, compile_step(device), test_buffer(device, NULL, 4),
                    TEST_IMAGE(device, .storage = WEFT_STORAGE_FLOAT1, .width = 1, .height = 1)};
}

typedef struct accessor {
    weft_kernel *kernel;
    const weft_arg *place; // NULL if the kernel captures it
} accessor;

static accessor accessor_of(const places *p, const char *name, const weft_arg *place) {
    const weft_kernel_desc *desc =
        WEFT_KERNEL_DESC(.source = accesses_source, .name = name, .storages = WEFT_STORAGE_BIT(WEFT_STORAGE_FLOAT1),
                         WEFT_CAPTURES({"captured_word", WEFT_ARG(p->word)}, {"captured_image", WEFT_ARG(p->image)}));
    return (accessor){test_compile_desc(p->device, desc), place};
}

static void record_access(weft_stream *recording, accessor a, weft_buffer *operand, weft_error **error) {
    weft_arg args[2] = {WEFT_ARG(operand)};
    if (a.place) args[1] = *a.place;
    weft_dispatch(recording, a.kernel, WEFT_GRID(1), a.place ? 2 : 1, args, error);
}

// A list this short is planned whatever its sizes. A slow step holds back the first writer, and another the second
// reader, so the access after each overtakes it unless the plan knows that they meet.
static void expect_in_order(const places *p, accessor put, accessor add) {
    static uint32_t by; // so that no list finds its value left by another
    weft_error *error = NULL;
    weft_stream *recording = new_recording(p->device);
    weft_buffer *value = test_buffer(p->device, NULL, 4), *sum = test_buffer(p->device, NULL, 4);
    uint32_t rounds = slow_rounds(p->device);
    by++;
    weft_dispatch(recording, p->step, WEFT_GRID(1), WEFT_ARGS(by, rounds, value), &error);
    record_access(recording, put, value, &error);
    record_access(recording, add, sum, &error);
    weft_dispatch(recording, p->step, WEFT_GRID(1), WEFT_ARGS(by, rounds, sum), &error);
    record_access(recording, add, sum, &error);
    record_access(recording, put, test_buffer(p->device, NULL, 4), &error);
    TEST_OK(error);
    submit_and_wait(recording);
    weft_stream_release(recording);
    uint32_t stored = stepped(0, by, rounds) & 0xFFFF;
    expect_word(sum, stepped(stored, by, rounds) + stored);
}

static void a_list_keeps_its_order_on_an_image(void **state) {
    places p = new_places(*state);
    const weft_arg image = WEFT_ARG(p.image);
    expect_in_order(&p, accessor_of(&p, "put_texel", &image), accessor_of(&p, "add_texel", &image));
}

static void a_list_keeps_its_order_on_captures(void **state) {
    places p = new_places(*state);
    const weft_arg word = WEFT_ARG(p.word);
    expect_in_order(&p, accessor_of(&p, "put_captured_word", NULL), accessor_of(&p, "add_word", &word));
    expect_in_order(&p, accessor_of(&p, "put_word", &word), accessor_of(&p, "add_captured_word", NULL));
    expect_in_order(&p, accessor_of(&p, "put_captured_texel", NULL), accessor_of(&p, "add_captured_texel", NULL));
}

static void a_list_keeps_its_order_on_bindless_slots(void **state) {
    TEST_NEED(*state, WEFT_CAP_BINDLESS);
    weft_error *error = NULL;
    places p = new_places(*state);
    weft_bindless_array *array = test_bindless_array(*state, 1);
    weft_bindless_array_set_buffer(array, 0, p.word, &error);
    weft_bindless_array_set_image(array, 0, p.image, WEFT_SAMPLER_POINT_EDGE, &error);
    TEST_OK(error);
    test_update(*state, array);
    const weft_arg word = WEFT_ARG(p.word), image = WEFT_ARG(p.image), slots = WEFT_ARG(array);
    expect_in_order(&p, accessor_of(&p, "put_slot_word", &slots), accessor_of(&p, "add_word", &word));
    expect_in_order(&p, accessor_of(&p, "put_word", &word), accessor_of(&p, "add_slot_word", &slots));
    expect_in_order(&p, accessor_of(&p, "put_texel", &image), accessor_of(&p, "add_slot_texel", &slots));
}

// ---- Long lists, and threads ----

enum { BATCHES = 40 };

typedef struct batcher {
    weft_device *device;
    weft_kernel *step;
    weft_buffer *shared;
    uint32_t by, results[BATCHES];
    weft_error *error;
} batcher;

// Planned whole, each copy would wait for each fill, which is more pairs than a graph may infer.
static void a_long_list_of_writers_and_readers_keeps_its_order(void **state) {
    enum { PARTS = 2100, PART = 64, SIZE = PARTS * PART };
    weft_device *device = *state;
    weft_error *error = NULL;
    weft_stream *recording = new_recording(device);
    weft_buffer *whole = test_buffer(device, NULL, SIZE), *copy = test_buffer(device, NULL, SIZE);
    static uint8_t expected[SIZE];
    for (size_t i = 0; i < PARTS; i++) {
        weft_buffer *part = weft_buffer_view(whole, i * PART, PART, &error);
        weft_stream_fill(recording, part, (uint8_t)i, &error);
        weft_buffer_release(part);
        memset(expected + i * PART, (uint8_t)i, PART);
    }
    for (int i = 0; i < PARTS + 100; i++) weft_stream_copy(recording, copy, whole, &error);
    weft_stream_fill(recording, whole, 0, &error);
    TEST_OK(error);
    submit_and_wait(recording);
    TEST_EXPECT(copy, expected);
    weft_stream_release(recording);
}

static void ignore(void *user) { (void)user; }

static void *submit_batches(void *argument) {
    batcher *b = argument;
    weft_stream *recording = weft_recording_create(b->device, NULL, &b->error);
    for (int i = 0; i < BATCHES; i++) {
        weft_stream_fill(recording, b->shared, 0, &b->error);
        for (int k = 0; k < 3; k++) {
            weft_dispatch(recording, b->step, WEFT_GRID(1), WEFT_ARGS(b->by, 1, b->shared), &b->error);
            weft_stream_callback(recording, ignore, NULL, &b->error);
        }
        weft_stream_download(recording, b->shared, 0, &b->results[i], 4, &b->error);
        weft_recording_submit(recording, weft_device_stream(b->device), &b->error);
    }
    weft_stream_synchronize(weft_device_stream(b->device), &b->error);
    weft_stream_release(recording);
    return NULL;
}

static void no_other_thread_comes_between_the_commands_of_a_list(void **state) {
    weft_device *device = *state;
    batcher batchers[3] = {{device, compile_step(device), test_buffer(device, NULL, 4), .by = 1}};
    pthread_t threads[3];
    for (uint32_t t = 1; t < 3; t++) batchers[t] = batchers[0], batchers[t].by = t + 1;
    for (int t = 0; t < 3; t++) assert_int_equal(pthread_create(&threads[t], NULL, submit_batches, &batchers[t]), 0);
    for (int t = 0; t < 3; t++) pthread_join(threads[t], NULL);
    for (int t = 0; t < 3; t++) {
        TEST_OK(batchers[t].error);
        for (int i = 0; i < BATCHES; i++) assert_int_equal(batchers[t].results[i], stepped(0, batchers[t].by, 3));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(writes_and_fills_work_on_any_stream),
        cmocka_unit_test(commands_run_only_when_submitted),
        cmocka_unit_test(a_recording_keeps_what_it_uses),
        cmocka_unit_test(reading_back_is_refused),
        cmocka_unit_test(misuse_is_refused),
        cmocka_unit_test(recordings_nest_and_tell_their_watchers),
        cmocka_unit_test(every_kind_of_command_can_be_recorded),
        cmocka_unit_test(a_bindless_update_is_of_the_slots_as_they_were),
        cmocka_unit_test(no_other_thread_comes_between_the_commands_of_a_list),
    };
    // The mock GPU would take too long over their slow steps.
    const struct CMUnitTest planned_lists[] = {
        cmocka_unit_test(a_list_keeps_its_order_on_an_image),
        cmocka_unit_test(a_list_keeps_its_order_on_captures),
        cmocka_unit_test(a_list_keeps_its_order_on_bindless_slots),
    };
    const struct CMUnitTest long_lists[] = {cmocka_unit_test(a_long_list_of_writers_and_readers_keeps_its_order)};
    return TEST_ON_EVERY_DEVICE("recordings", tests) | TEST_ON_MOCK_GPU("recordings", tests) |
           TEST_ON_EVERY_DEVICE("planned lists", planned_lists) | TEST_ON_DEVICE("cpu", "long_lists", long_lists);
}
