// Sharing CUDA streams. The mock runs a command only when something waits for it, so a missing order gives old bytes.
#include "foreign.h"

#include <pthread.h>
#include <string.h>

enum { COUNT = 64 };

typedef struct scene {
    weft_device *device;
    weft_kernel *increment;
    foreign memory;
    weft_buffer *buffer;
    weft_stream *stream;
    weft_error *error;
} scene;

static void begin(scene *s, weft_device *device) {
    *s =
        (scene){device, .increment = test_compile(device, "kernel void increment(ubyte *x) { x[dispatch_x()] += 1; }")};
    foreign_make(&s->memory, device, NULL, COUNT, 0);
    s->buffer = foreign_wrap(&s->memory, 0, COUNT, false);
}

static void end(scene *s) {
    weft_buffer_release(s->buffer);
    foreign_free(&s->memory);
}

static void wrap(scene *s, void *cuda_stream) {
    s->stream = weft_stream_wrap(s->device,
                                 WEFT_STREAM_WRAP_DESC(.label = "theirs", .cuda_stream = cuda_stream,
                                                       .release = foreign_count_release, .user = &s->memory),
                                 &s->error);
    TEST_OK(s->error);
}

static void *increment(void *argument) {
    scene *s = argument;
    weft_dispatch(s->stream, s->increment, WEFT_GRID(COUNT), WEFT_ARGS(s->buffer), &s->error);
    return NULL;
}

static void expect_bytes(const unsigned char *bytes, int byte) {
    for (int i = 0; i < COUNT; i++) assert_int_equal(bytes[i], byte);
}

static void expect_on(const scene *s, void *cuda_stream, int byte) {
    unsigned char bytes[COUNT];
    TEST_OK(s->error);
    foreign_read(&s->memory, cuda_stream, bytes);
    expect_bytes(bytes, byte);
}

static void commands_go_between_the_owner_s(void **state) {
    scene s;
    begin(&s, *state);
    void *made = foreign_stream(s.device),
         *streams[] = {made, NULL, WEFT_CUDA_LEGACY_STREAM, WEFT_CUDA_PER_THREAD_STREAM};
    for (int i = 0; i < 4; i++) {
        wrap(&s, streams[i]);
        uint64_t handle = 0;
        weft_stream_native(s.stream, WEFT_NATIVE_CUDA_STREAM, &handle, &s.error);
        assert_int_equal(handle, streams[i] ? (uintptr_t)streams[i] : 1);

        unsigned char downloaded[COUNT] = {0};
        foreign_fill(&s.memory, streams[i], (unsigned char)(10 * i));
        increment(&s);
        weft_stream_download(s.stream, s.buffer, 0, downloaded, COUNT, &s.error);
        expect_on(&s, streams[i], 10 * i + 1);
        expect_bytes(downloaded, 10 * i + 1);
        assert_int_equal(s.memory.releases, i);
        weft_stream_release(s.stream);
        assert_int_equal(s.memory.releases, i + 1);
    }
    foreign_stream_free(s.device, made); // which Weft has not destroyed
    end(&s);
}

static void *synchronize(void *argument) {
    scene *s = argument;
    weft_stream_synchronize(s->stream, &s->error);
    return NULL;
}

static void on_another_thread(void *(*function)(void *), scene *s) {
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, function, s), 0);
    pthread_join(thread, NULL);
}

static void a_thread_s_default_stream_stays_that_thread_s(void **state) {
    scene s;
    begin(&s, *state);
    wrap(&s, WEFT_CUDA_PER_THREAD_STREAM);
    foreign_fill(&s.memory, WEFT_CUDA_PER_THREAD_STREAM, 5);
    on_another_thread(increment, &s);
    expect_on(&s, WEFT_CUDA_PER_THREAD_STREAM, 6);

    void *bystander = foreign_stream(s.device);
    increment(&s);
    on_another_thread(synchronize, &s);
    expect_on(&s, bystander, 7);
    foreign_stream_free(s.device, bystander);
    weft_stream_release(s.stream);
    end(&s);
}

static void do_nothing(void *user) { (void)user; }

// Behind its callback, a graph's kernel is issued later, by a thread of the stream's.
static void flushing_waits_for_commands_that_were_kept_back(void **state) {
    scene s;
    begin(&s, *state);
    weft_graph *graph = weft_graph_create(NULL, &s.error);
    weft_node first = weft_graph_add_callback(graph, do_nothing, NULL, &s.error);
    weft_graph_add_edge(graph, first,
                        weft_graph_add_kernel(graph, s.increment, WEFT_GRID(COUNT), WEFT_ARGS(s.buffer), &s.error),
                        &s.error);
    weft_replay *replay = weft_graph_compile(graph, s.device, NULL, &s.error);
    void *made = foreign_stream(s.device), *streams[] = {made, WEFT_CUDA_PER_THREAD_STREAM};
    for (int i = 0; i < 2; i++) {
        wrap(&s, streams[i]);
        foreign_fill(&s.memory, streams[i], 20);
        weft_replay_launch(replay, s.stream, &s.error);
        weft_stream_flush(s.stream, &s.error);
        expect_on(&s, streams[i], 21);
        weft_stream_release(s.stream);
    }
    weft_replay_release(replay);
    weft_graph_release(graph);
    foreign_stream_free(s.device, made);
    end(&s);
}

static void an_own_stream_can_be_handed_out(void **state) {
    scene s;
    begin(&s, *state);
    s.stream = weft_device_stream(s.device);
    uint64_t handle = 0, ordinal = 1;
    weft_stream_native(s.stream, WEFT_NATIVE_CUDA_STREAM, &handle, &s.error);
    weft_stream_native(s.stream, WEFT_NATIVE_CUDA_DEVICE, &ordinal, &s.error);
    assert_int_equal(ordinal, 0);
    unsigned char downloaded[COUNT] = {0};
    foreign_fill(&s.memory, (void *)(uintptr_t)handle, 30);
    increment(&s);
    weft_stream_download(s.stream, s.buffer, 0, downloaded, COUNT, &s.error);
    weft_stream_flush(s.stream, &s.error);
    expect_on(&s, (void *)(uintptr_t)handle, 31);
    expect_bytes(downloaded, 31);
    end(&s);
}

static void streams_follow_and_precede_without_a_wait(void **state) {
    scene s;
    begin(&s, *state);
    s.stream = weft_device_stream(s.device);
    mock_state *mock = foreign_mock(s.device);
    void *made = foreign_stream(s.device), *streams[] = {made, NULL, WEFT_CUDA_PER_THREAD_STREAM};
    for (int i = 0; i < 3; i++) {
        foreign_fill(&s.memory, streams[i], (unsigned char)(40 + 2 * i));
        weft_stream_follow_cuda(s.stream, streams[i], &s.error);
        increment(&s);
        weft_stream_precede_cuda(s.stream, streams[i], &s.error);
        if (mock) assert_int_equal(s.memory.pointer[0], i ? 39 + 2 * i : 0); // nothing has run yet
        expect_on(&s, streams[i], 41 + 2 * i);
    }
    foreign_stream_free(s.device, made);

    weft_stream *recording = weft_recording_create(s.device, NULL, &s.error);
    weft_stream_precede_cuda(recording, NULL, &s.error);
    TEST_ERROR(&s.error, WEFT_ERR_INVALID_ARGUMENT, "only recorded");
    weft_stream_release(recording);
    assert_null(weft_stream_wrap(
        s.device, WEFT_STREAM_WRAP_DESC(.tag = 9, .release = foreign_count_release, .user = &s.memory), &s.error));
    TEST_ERROR(&s.error, WEFT_ERR_INVALID_ARGUMENT, "not a tag");
    assert_int_equal(s.memory.releases, 1);
    end(&s);
}

static void a_stream_that_is_capturing_is_left_alone(void **state) {
    scene s;
    begin(&s, *state);
    void *made = foreign_stream(s.device), *streams[] = {made, WEFT_CUDA_PER_THREAD_STREAM};
    for (int i = 0; i < 2; i++) {
        wrap(&s, streams[i]);
        // A lack of memory would wait for this.
        weft_buffer *held = weft_buffer_create(s.device, WEFT_BUFFER_DESC(.size = 4), &s.error);
        weft_stream_fill(s.stream, held, 1, &s.error);
        weft_buffer_release(held);
        void *graph = NULL;
        CUDA(s.device, cuStreamBeginCapture_v2, (void *, int), streams[i], 2); // relaxed
        for (int turn = 0; turn < 100; turn++) { // more than come between two of a stream's marks
            increment(&s);
            TEST_ERROR(&s.error, WEFT_ERR_UNSUPPORTED, "capturing");
        }
        weft_stream_fill(s.stream, s.buffer, 9, &s.error);
        TEST_ERROR(&s.error, WEFT_ERR_UNSUPPORTED, "capturing");
        weft_stream_follow_cuda(s.stream, NULL, &s.error);
        TEST_ERROR(&s.error, WEFT_ERR_UNSUPPORTED, "capturing");
        weft_stream_follow_cuda(weft_device_stream(s.device), streams[i], &s.error);
        TEST_ERROR(&s.error, WEFT_ERR_UNSUPPORTED, "capturing");
        weft_stream_precede_cuda(weft_device_stream(s.device), streams[i], &s.error);
        TEST_ERROR(&s.error, WEFT_ERR_UNSUPPORTED, "capturing");
        weft_stream_synchronize(s.stream, &s.error);
        TEST_ERROR(&s.error, WEFT_ERR_UNSUPPORTED, "capturing");
        assert_null(weft_buffer_create(s.device, WEFT_BUFFER_DESC(.size = 1ull << 46), &s.error));
        TEST_ERROR(&s.error, WEFT_ERR_OUT_OF_MEMORY, "memory");
        CUDA(s.device, cuStreamEndCapture, (void *, void **), streams[i], &graph);
        if (graph) CUDA(s.device, cuGraphDestroy, (void *), graph);
        increment(&s);
        expect_on(&s, streams[i], i + 1);
        weft_stream_release(s.stream);
    }
    foreign_stream_free(s.device, made);
    end(&s);
}

// In the global mode, which is PyTorch's, CUDA forbids queries, waits and allocations in every other stream.
static void work_goes_on_beside_a_capture(void **state) {
    scene s;
    begin(&s, *state);
    s.stream = weft_device_stream(s.device);
    void *made = foreign_stream(s.device), *graph = NULL;
    unsigned char bytes[COUNT] = {0};
    CUDA(s.device, cuStreamBeginCapture_v2, (void *, int), made, 0);
    weft_buffer_release(weft_buffer_create(s.device, WEFT_BUFFER_DESC(.size = 100), &s.error));
    for (int turn = 0; turn < 200; turn++) increment(&s); // past a few of the stream's marks
    weft_buffer_read(s.buffer, 0, bytes, COUNT, &s.error);
    int mode = 0;
    CUDA(s.device, cuThreadExchangeStreamCaptureMode, (int *), &mode);
    CUDA(s.device, cuStreamEndCapture, (void *, void **), made, &graph);
    if (graph) CUDA(s.device, cuGraphDestroy, (void *), graph);
    TEST_OK(s.error);
    assert_int_equal(mode, 0); // the thread's own was put back
    expect_bytes(bytes, 200);
    foreign_stream_free(s.device, made);
    end(&s);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(commands_go_between_the_owner_s),
        cmocka_unit_test(a_thread_s_default_stream_stays_that_thread_s),
        cmocka_unit_test(flushing_waits_for_commands_that_were_kept_back),
        cmocka_unit_test(an_own_stream_can_be_handed_out),
        cmocka_unit_test(streams_follow_and_precede_without_a_wait),
        cmocka_unit_test(a_stream_that_is_capturing_is_left_alone),
        cmocka_unit_test(work_goes_on_beside_a_capture),
    };
    int failed = TEST_ON_DEVICE("cuda", "shared streams", tests);
    return failed | TEST_ON_MOCK_GPU("shared streams", tests);
}
