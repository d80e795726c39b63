// What is particular to the vulkan back end: on the machine's device, and on a mock GPU that also fails.
#include "mock.h"
#include "streams/common.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

static mock_state *mock;

static weft_buffer *new_buffer(weft_device *device, size_t size, const void *data, weft_error **error) {
    return weft_buffer_create(device, WEFT_BUFFER_DESC(.size = size, .data = data), error);
}

// ---- On both ----

// Each size takes another way through staging memory. The second upload reads what the download before it wrote.
static void transfers_keep_their_order_at_every_size(void **state) {
    enum { MOST = (9 << 20) + 3 };
    static uint8_t sent[MOST], passing[MOST], received[MOST];
    static const size_t sizes[] = {1, 4096, 4097, 128 << 10, (128 << 10) + 1, 8 << 20, MOST};
    weft_stream *stream = weft_device_stream(*state);
    for (size_t k = 0; k < TEST_COUNT(sizes); k++) {
        size_t size = sizes[k];
        for (size_t i = 0; i < size; i++) sent[i] = (uint8_t)(i % 251 + k + 1);
        weft_buffer *first = test_buffer(*state, NULL, size + 1), *second = test_buffer(*state, NULL, size);
        weft_error *error = NULL;
        weft_stream_upload(stream, first, 1, sent, size, &error);
        weft_stream_download(stream, first, 1, passing, size, &error);
        weft_stream_upload(stream, second, 0, passing, size, &error);
        TEST_OK(error);
        test_read(second, received, size);
        assert_true(!memcmp(received, sent, size));
        test_release_all();
    }
}

static void fills_start_and_end_at_any_byte(void **state) {
    enum { ROW = 16, STARTS = 4, SIZES = 11 };
    uint8_t expected[STARTS * SIZES * ROW] = {0};
    weft_buffer *bytes = TEST_BUFFER(*state, expected);
    weft_error *error = NULL;
    for (size_t i = 0; i < (size_t)STARTS * SIZES; i++) {
        size_t start = i * ROW + i % STARTS, size = i / STARTS + 1;
        weft_buffer *part = weft_buffer_view(bytes, start, size, &error);
        weft_stream_fill(weft_device_stream(*state), part, (uint8_t)(255 - i), &error);
        weft_buffer_release(part);
        memset(expected + start, (int)(255 - i), size);
    }
    TEST_OK(error);
    TEST_EXPECT(bytes, expected);
}

// With one buffer the arguments are push constants on every device, and with the table they are on none.
static void grids_go_in_parts_in_streams_and_in_graphs(void **state) {
    enum { X = 33, Y = 35, Z = 26 }; // the mock has three blocks along each axis
    static uint32_t expected[Z * Y * X];
    static const char *const sources[] = {
        "kernel void k(uint *x) { x[(dispatch_z() * 35 + dispatch_y()) * 33 + dispatch_x()] += dispatch_x() + 1; }",
        "struct table { uint at[900]; }; kernel void k(uint *x, struct table t) {"
        "    x[(dispatch_z() * 35 + dispatch_y()) * 33 + dispatch_x()] += dispatch_x() + t.at[899]; }"};
    const uint32_t table[900] = {[899] = 1};
    weft_buffer *x = test_buffer(*state, NULL, sizeof expected);
    const weft_arg args[] = {WEFT_ARG(x), WEFT_VALUE(table)};
    weft_error *error = NULL;
    weft_stream *recording = weft_recording_create(*state, NULL, &error), *stream = weft_device_stream(*state);
    for (uint32_t i = 0; i < 2; i++) {
        weft_kernel *kernel = test_compile(*state, sources[i]);
        weft_dispatch(stream, kernel, WEFT_GRID(X, Y, Z), i + 1, args, &error);
        weft_dispatch(recording, kernel, WEFT_GRID(X, Y, Z), i + 1, args, &error);
    }
    weft_graph *graph = weft_recording_capture(recording, &error);
    weft_replay *replay = weft_graph_compile(graph, *state, WEFT_REPLAY_DESC(.no_fusion = true), &error);
    assert_int_equal(weft_replay_query(replay, WEFT_REPLAY_NATIVE_STEPS, &error), 2);
    for (int i = 0; i < 2; i++) weft_replay_launch(replay, stream, &error);
    weft_replay_release(replay); // while it is queued
    weft_graph_release(graph);
    weft_stream_release(recording);
    TEST_OK(error);
    for (size_t i = 0; i < TEST_COUNT(expected); i++) expected[i] = 6 * (i % X + 1);
    TEST_EXPECT(x, expected);
}

static void streams_take_turns_through_events(void **state) {
    weft_kernel *step = compile_step(*state);
    weft_buffer *x = test_buffer(*state, NULL, 4);
    weft_error *error = NULL;
    weft_stream *streams[5];
    weft_event *event = weft_event_create(*state, NULL, &error);
    for (size_t i = 0; i < TEST_COUNT(streams); i++) streams[i] = weft_stream_create(*state, NULL, &error);
    uint32_t expected = 0;
    for (uint32_t turn = 0; turn < 60; turn++) {
        weft_stream *stream = streams[turn % TEST_COUNT(streams)];
        weft_stream_wait(stream, event, &error);
        if (turn % 7) weft_dispatch(stream, step, WEFT_GRID(1), WEFT_ARGS(turn, 999, x), &error);
        if (turn % 7) expected = stepped(expected, turn, 999);
        weft_stream_signal(stream, event, &error);
    }
    weft_event_synchronize(event, &error);
    TEST_OK(error);
    expect_word(x, expected);
    for (size_t i = 0; i < TEST_COUNT(streams); i++) weft_stream_release(streams[i]);
    weft_event_release(event);
}

static void buffers_that_come_and_go_never_overlap(void **state) {
    enum { LIVE = 64, MOST = 100000 };
    static uint8_t bytes[MOST];
    weft_buffer *buffers[LIVE] = {0};
    weft_error *error = NULL;
    for (uint32_t turn = 0, random = 1; turn < 8 * LIVE; turn++) {
        random = random * 1664525 + 1013904223;
        uint32_t slot = turn < 7 * LIVE ? random >> 26 : turn % LIVE,
                 size = (random >> 8) % (turn % 3 ? 999 : MOST) + 1;
        size_t old_size = weft_buffer_size(buffers[slot]);
        if (old_size) test_read(buffers[slot], bytes, old_size);
        assert_true(!old_size || (bytes[0] == slot && !memcmp(bytes, bytes + 1, old_size - 1)));
        weft_buffer_release(buffers[slot]);
        buffers[slot] = turn < 7 * LIVE ? new_buffer(*state, size, memset(bytes, (int)slot, size), &error) : NULL;
        TEST_OK(error);
    }
}

// ---- On the machine's device ----

static void a_long_loop_is_right_or_an_error(void **state) {
    enum { LONG = 70000, SHORT = 60000 };
    weft_stream *stream = weft_device_stream(*state);
    weft_kernel *kernel = test_compile(*state, WEFT_SOURCE(
        kernel void k(uint rounds, uint *x) {
            uint value = 0;
            for (uint i = 0; i < rounds; i++) value = value * 3 + 5;
            x[0] = value;
            if (value != 1) return;
            x[0] = 2;
        }
    ));
    weft_buffer *x = test_buffer(*state, NULL, 4);
    weft_error *error = NULL;
    weft_dispatch(stream, kernel, WEFT_GRID(1), WEFT_ARGS(LONG, x), &error);
    if (weft_stream_synchronize(stream, &error)) {
        assert_in_range(weft_device_query(*state, WEFT_CAP_MAX_LOOP_TURNS), SHORT, LONG);
        TEST_ERROR(&error, WEFT_ERR_LIMIT, "WEFT_CAP_MAX_LOOP_TURNS", "results are wrong");
    } else {
        expect_word(x, stepped(0, 5, LONG));
    }

    // Whoever waits for such a kernel through an event hears of it too.
    weft_stream *other = weft_stream_create(*state, NULL, &error);
    weft_event *event = weft_event_create(*state, NULL, &error);
    weft_dispatch(other, kernel, WEFT_GRID(1), WEFT_ARGS(LONG, x), &error);
    weft_stream_signal(other, event, &error);
    weft_stream_wait(stream, event, &error);
    TEST_OK(error);
    weft_status status = weft_stream_synchronize(other, NULL);
    assert_int_equal(weft_event_synchronize(event, NULL), status);
    assert_int_equal(weft_stream_synchronize(stream, NULL), status);
    weft_event_release(event);
    weft_stream_release(other);

    test_run(*state, kernel, WEFT_GRID(1), WEFT_ARGS(SHORT, x));
    expect_word(x, stepped(0, 5, SHORT));
}

static void a_widened_integer_keeps_its_sign(void **state) {
    const int32_t in[] = {-128, 7};
    const uint32_t expected[] = {7, 4};
    weft_buffer *out = test_buffer(*state, NULL, sizeof expected);
    weft_kernel *kernel = test_compile(*state, WEFT_SOURCE(
        kernel void k(const int *in, uint *out) {
            long x = in[dispatch_x()];
            out[dispatch_x()] = (x < 0) + 2 * (x < 5) + 4 * (x > -500) + 8 * (x >= 9);
        }
    ));
    test_run(*state, kernel, WEFT_GRID(2), WEFT_ARGS(TEST_BUFFER(*state, in), out));
    TEST_EXPECT(out, expected);
}

// ---- On the mock ----

static weft_device *open_as(const mock_state *settings) {
    *mock = *settings;
    weft_error *error = NULL;
    weft_device *device = weft_device_open("vulkan", &error);
    if (weft_error_status(error) == WEFT_ERR_NOT_FOUND && !getenv("CI")) skip(); // there is no software driver
    TEST_OK(error);
    return device;
}

static weft_device *open_make(mock_make make) { return open_as(&(mock_state){.make = make}); }
static weft_device *open_mock(void) { return open_make(MOCK_NVIDIA); }

static void close_mock(weft_device *device) {
    test_release_all();
    weft_device_release(device);
    assert_int_equal(mock->live_allocations, 0);
}

static void a_discrete_gpu_does_the_same(void **state) {
    (void)state;
    void *device = open_mock();
    assert_true(weft_device_query(device, WEFT_CAP_GPU));
    buffers_that_come_and_go_never_overlap(&device);
    assert_in_range(mock->allocations, 1, 6);
    transfers_keep_their_order_at_every_size(&device);
    fills_start_and_end_at_any_byte(&device);
    grids_go_in_parts_in_streams_and_in_graphs(&device);
    assert_int_equal(mock->graph_launches, 2);
    streams_take_turns_through_events(&device);
    assert_true(mock->waits_between_queues > 0);
    close_mock(device);
}

static void launches_start_unasked_and_share_submissions(void **state) {
    (void)state;
    enum { LAUNCHES = 300, MOST_SUBMISSIONS = 12 }; // a stream places a mark at every 64th, and holds up to 512
    weft_device *device = open_mock();
    weft_kernel *step = compile_step(device);
    weft_buffer *x = test_buffer(device, NULL, 4);
    test_run(device, step, WEFT_GRID(1), WEFT_ARGS(0, 1, x));
    unsigned before = mock->submissions;
    mock->is_held = true;
    weft_dispatch(weft_device_stream(device), step, WEFT_GRID(1), WEFT_ARGS(1, 1, x), NULL);
    for (int i = 0; i < 60000 && mock->submissions == before; i++) nap(1);
    unsigned unasked = mock->submissions - before;
    for (int i = 1; i < LAUNCHES; i++)
        weft_dispatch(weft_device_stream(device), step, WEFT_GRID(1), WEFT_ARGS(1, 1, x), NULL);
    mock->is_held = false;
    expect_word(x, stepped(0, 1, LAUNCHES));
    assert_int_equal(unasked, 1);
    assert_in_range(mock->submissions - before, 2, MOST_SUBMISSIONS);
    close_mock(device);
}

// The product is 1 + 2^-11 + 2^-24, whose last term only a fused multiply-add keeps.
static void each_make_answers_for_itself(void **state) {
    (void)state;
    for (mock_make make = MOCK_NVIDIA; make <= MOCK_PHONE; make++) {
        weft_device *device = open_make(make);
        assert_int_equal(weft_device_query(device, WEFT_CAP_CONCURRENT_STREAMS), make != MOCK_NVIDIA);
        assert_int_equal(weft_device_query(device, WEFT_CAP_FUSED_MULTIPLY_ADD), make != MOCK_PHONE);
        assert_in_range(weft_device_query(device, WEFT_CAP_WARP_SIZE), 4, 64);
        if (make == MOCK_PHONE) assert_false(weft_device_query(device, WEFT_CAP_WARP_OPERATIONS));
        const float expected[] = {make == MOCK_PHONE ? 0x1p-11F : 0x1p-11F + 0x1p-24F, 1.0F / 3};
        weft_buffer *out = test_buffer(device, NULL, sizeof expected);
        weft_kernel *kernel =
            test_compile(device, "kernel void k(float x, float y, float *out) { out[0] = x * x - 1; out[1] = 1 / y; }");
        test_run(device, kernel, WEFT_GRID(1), WEFT_ARGS(1 + 0x1p-12F, 3.0F, out));
        TEST_EXPECT(out, expected);
        if (make == MOCK_NVIDIA) assert_int_equal(mock->rounding_modules, 0);
        if (make == MOCK_INTEL) assert_true(mock->rounding_modules > 0);
        close_mock(device);
    }
}

static void only_warp_operations_fix_the_lanes(void **state) {
    (void)state;
    weft_device *device = open_make(MOCK_INTEL);
    const uint32_t lanes = (uint32_t)weft_device_query(device, WEFT_CAP_WARP_SIZE);
    weft_buffer *x = test_buffer(device, NULL, sizeof lanes);
    test_run(device, compile_step(device), WEFT_GRID(1), WEFT_ARGS(1, 1, x));
    assert_int_equal(mock->sized_pipelines, 0);
    test_run(device, test_compile(device, "kernel void k(uint *x) { x[dispatch_x()] = warp_active_sum(1u); }"),
             WEFT_GRID(lanes), WEFT_ARGS(x));
    assert_int_equal(mock->sized_pipelines, 1);
    expect_word(x, lanes);
    close_mock(device);
}

static void printing_needs_no_wide_atomics(void **state) {
    (void)state;
    static transcript printed;
    weft_device *device = open_make(MOCK_PHONE);
    assert_false(weft_device_query(device, WEFT_CAP_ATOMICS_64));
    weft_error *error = NULL;
    weft_stream *stream = weft_device_stream(device);
    weft_stream_set_print_callback(stream, transcribe, &printed, &error);
    weft_kernel *kernel = test_compile(device, "kernel void k() { print(\"{} here\", dispatch_x() + 40); }");
    weft_dispatch(stream, kernel, WEFT_GRID(3), 0, NULL, &error);
    weft_stream_synchronize(stream, &error);
    assert_null(error);
    assert_int_equal(printed.count, 3);
    assert_true(strstr(printed.text, "40 here") && strstr(printed.text, "41 here") && strstr(printed.text, "42 here"));
    close_mock(device);
}

static void tuned_blocks_fit_the_device(void **state) {
    (void)state;
    enum { COUNT = 2048 };
    static uint32_t expected[COUNT];
    for (uint32_t i = 0; i < COUNT; i++) expected[i] = stepped(0, i, 4);
    weft_device *device = open_make(MOCK_PHONE);
    weft_buffer *x = test_buffer(device, NULL, sizeof expected);
    const char *source = "kernel void k(uint *x, uint n) {"
                         "    for (uint i = 0; i < n; i++) x[dispatch_x()] = x[dispatch_x()] * 3 + dispatch_x(); }";
    weft_kernel *kernel = test_compile_desc(device, WEFT_KERNEL_DESC(.source = source, .tuning = WEFT_TUNING_ALWAYS));
    test_run(device, kernel, WEFT_GRID(COUNT), WEFT_ARGS(x, 4));
    TEST_EXPECT(x, expected);
    assert_int_equal(mock->widest_fixed_block, 128);
    close_mock(device);
}

// Whether the kernel's accesses to buffers are Coherent. Its threads swap their numbers through `cells`.
static bool swaps_coherently(weft_device *device, const char *cells) {
    char source[256];
    snprintf(source, sizeof source,
             "kernel void k(uint *x) block_size(2) { shared uint s[2]; uint i = dispatch_x();"
             "%s[i] = i + 5; sync_block(); x[2 + i] = %s[1 - i]; }",
             cells, cells);
    uint32_t found[4];
    weft_buffer *x = test_buffer(device, NULL, sizeof found);
    mock->coherent_modules = 0;
    test_run(device, test_compile(device, source), WEFT_GRID(2), WEFT_ARGS(x));
    test_read(x, found, sizeof found);
    assert_true(found[2] == 6 && found[3] == 5);
    return mock->coherent_modules;
}

static void a_barrier_orders_buffers_too(void **state) {
    (void)state;
    weft_device *device = open_make(MOCK_OLD_AMD);
    assert_true(swaps_coherently(device, "x"));
    assert_false(swaps_coherently(device, "s"));
    test_compile(device, "kernel void k(uint *x, uint n) { while (n--) { sync_block(); x[thread_id().x] += x[n]; } }");
    test_compile(device, "noinline void put(uint *x) { x[thread_id().x] = 1; } noinline void meet() { sync_block(); }"
                         "kernel void k(uint *x) { put(x); meet(); x[0] += x[1]; }");
    assert_int_equal(mock->coherent_modules, 2);
    close_mock(device);
    device = open_make(MOCK_NVIDIA);
    assert_false(swaps_coherently(device, "x"));
    close_mock(device);
}

// Where the system resets a GPU for one long submission.
static void large_launches_do_not_share_a_submission(void **state) {
    (void)state;
    const uint32_t each = 3, launches = 3 * each;
    weft_device *device = open_make(MOCK_OLD_AMD);
    weft_kernel *kernel =
        test_compile(device, "kernel void k(uint *x) block_size(16, 8, 8) { if (all(dispatch_id() == 0)) x[0]++; }");
    weft_buffer *x = test_buffer(device, NULL, sizeof launches);
    weft_error *error = NULL;
    weft_stream *stream = weft_device_stream(device), *recording = weft_recording_create(device, NULL, &error);
    for (int i = 0; i < 2; i++) weft_dispatch(recording, kernel, WEFT_GRID(128, 64, 64), WEFT_ARGS(x), &error);
    weft_graph *graph = weft_recording_capture(recording, &error);
    weft_replay *replay = weft_graph_compile(graph, device, WEFT_REPLAY_DESC(.no_fusion = true), &error);
    weft_stream_synchronize(stream, &error);
    unsigned before = mock->submissions;
    mock->is_held = true;
    for (uint32_t i = 0; i < each; i++) weft_dispatch(stream, kernel, WEFT_GRID(256, 64, 64), WEFT_ARGS(x), &error);
    for (uint32_t i = 0; i < each; i++) weft_replay_launch(replay, stream, &error);
    mock->is_held = false;
    weft_stream_synchronize(stream, &error);
    weft_replay_release(replay);
    weft_graph_release(graph);
    weft_stream_release(recording);
    TEST_OK(error);
    assert_int_equal(mock->graph_launches, each);
    assert_in_range(mock->submissions - before, 2 * each, 4 * each);
    TEST_EXPECT_N(x, &launches, 1);
    close_mock(device);
}

static void a_missing_driver_is_named(void **state) {
    (void)state;
    static const char *const phrases[] = {[MOCK_NO_DRIVER] = "no driver is installed",
                                          [MOCK_NO_DEVICE] = "found no device",
                                          [MOCK_OLD_DEVICE] = "Simulated GPU lacks Vulkan 1.2"};
    close_mock(open_mock());
    weft_error *error = NULL;
    for (mock_fault fault = MOCK_NO_DRIVER; fault <= MOCK_OLD_DEVICE; fault++) {
        mock->fault = fault;
        assert_null(weft_device_open("vulkan", &error));
        TEST_ERROR(&error, WEFT_ERR_NOT_FOUND, phrases[fault]);
    }
}

static void a_missing_loader_is_named(void **state) {
    (void)state;
    static const char *const paths[] = {"/nonexistent/libvulkan.so.1", "libm.so.6"};
    for (size_t i = 0; i < TEST_COUNT(paths); i++) {
        weft_error *error = NULL;
        setenv("WEFT_VULKAN_LOADER", paths[i], 1);
        assert_null(weft_device_open("vulkan", &error));
        TEST_ERROR(&error, WEFT_ERR_NOT_FOUND, "no Vulkan loader", paths[i]);
    }
}

static void only_hardware_is_the_default(void **state) {
    (void)state;
    close_mock(open_mock());
    setenv("WEFT_CUDA_DRIVER", "/nonexistent", 1);
    for (int is_software = 0; is_software < 2; is_software++) {
        mock->fault = is_software ? MOCK_SOFTWARE : MOCK_HEALTHY;
        weft_device *device = weft_device_open(NULL, NULL);
        assert_int_equal(strcmp(weft_device_backend(device), "vulkan") != 0, is_software);
        weft_device_release(device);
    }
}

static void running_out_leaves_the_device_usable(void **state) {
    (void)state;
    weft_device *device = open_mock();
    weft_error *error = NULL;
    uint64_t most = weft_device_query(device, WEFT_CAP_MAX_BUFFER_SIZE);
    assert_in_range(most, MOCK_MOST_ALLOCATION - 4096, MOCK_MOST_ALLOCATION);
    assert_null(new_buffer(device, most + 1, NULL, &error));
    TEST_ERROR(&error, WEFT_ERR_LIMIT, "WEFT_CAP_MAX_BUFFER_SIZE");

    weft_buffer_release(new_buffer(device, 1, NULL, &error)); // its idle block must make way
    weft_buffer *large[MOCK_MEMORY_SIZE / MOCK_MOST_ALLOCATION];
    for (size_t i = 0; i < TEST_COUNT(large); i++) large[i] = new_buffer(device, most, NULL, &error);
    TEST_OK(error);
    assert_null(new_buffer(device, 1, NULL, &error));
    TEST_ERROR(&error, WEFT_ERR_OUT_OF_MEMORY, "1 bytes", "out of memory");
    mock->fault = MOCK_NO_MEMORY;
    weft_buffer_write(large[0], 0, &most, sizeof most, &error);
    TEST_ERROR(&error, WEFT_ERR_OUT_OF_MEMORY, "staging");
    for (size_t i = 0; i < TEST_COUNT(large); i++) weft_buffer_release(large[i]);

    mock->fault = MOCK_HEALTHY;
    weft_kernel *step = compile_step(device);
    weft_buffer *x = test_buffer(device, NULL, 4);
    for (mock->fault = MOCK_NO_PIPELINE; mock->fault <= MOCK_INCOMPLETE_PIPELINE; mock->fault++) {
        weft_dispatch(weft_device_stream(device), step, WEFT_GRID(1), WEFT_ARGS(7, 1, x), &error);
        TEST_ERROR(&error, WEFT_ERR_DEVICE, "cannot compile the kernel");
    }
    mock->fault = MOCK_HEALTHY;
    test_run(device, step, WEFT_GRID(1), WEFT_ARGS(7, 1, x));
    expect_word(x, 7);
    close_mock(device);
}

static void the_last_of_the_memory_takes_few_allocations(void **state) {
    (void)state;
    enum { LARGE = MOCK_MEMORY_SIZE / MOCK_MOST_ALLOCATION, SMALL = 3000, ROOM = 7 << 20 };
    static weft_buffer *buffers[LARGE + SMALL];
    weft_device *device = open_mock();
    weft_error *error = NULL;
    uint64_t most = weft_device_query(device, WEFT_CAP_MAX_BUFFER_SIZE);
    for (size_t i = 0; i < TEST_COUNT(buffers); i++)
        buffers[i] = new_buffer(device, i >= LARGE ? 2048 : i ? most : most - ROOM, NULL, &error);
    TEST_OK(error);
    assert_in_range(mock->live_allocations, LARGE, LARGE + 8);
    for (size_t i = 0; i < TEST_COUNT(buffers); i++) weft_buffer_release(buffers[i]);
    close_mock(device);
}

// Weft leaves 64 to others, and its own first block is one of the rest.
static void allocations_stay_within_the_drivers_count(void **state) {
    (void)state;
    weft_device *device = open_as(&(mock_state){.most_allocations = 64 + 3});
    weft_error *error = NULL;
    weft_buffer *buffers[3];
    for (size_t i = 0; i < TEST_COUNT(buffers); i++) buffers[i] = new_buffer(device, 32 << 20, NULL, &error);
    TEST_ERROR(&error, WEFT_ERR_OUT_OF_MEMORY, "no more allocations");
    assert_non_null(buffers[1]);
    weft_buffer_release(buffers[0]);
    weft_buffer_release(new_buffer(device, 40 << 20, NULL, &error));
    TEST_OK(error);
    weft_buffer_release(buffers[1]);
    close_mock(device);
}

static void memory_that_cannot_be_mapped_goes_through_staging(void **state) {
    (void)state;
    weft_device *device = open_make(MOCK_PHONE);
    weft_error *error = NULL;
    const uint32_t word = 77;
    mock->fault = MOCK_NO_MAPPING;
    weft_buffer *first = new_buffer(device, 4, NULL, &error);
    TEST_OK(error);
    weft_buffer_write(first, 0, &word, sizeof word, &error);
    TEST_ERROR(&error, WEFT_ERR_OUT_OF_MEMORY, "staging", "map");
    mock->fault = MOCK_HEALTHY;
    weft_buffer *second = new_buffer(device, 4, &word, &error); // in the block of the first
    TEST_OK(error);
    expect_word(second, word);
    weft_buffer_release(first);
    weft_buffer_release(second);
    close_mock(device);
}

// Vulkan bounds how far behind its timeline a wait may be.
static void an_old_event_is_no_old_wait(void **state) {
    (void)state;
    weft_device *device = open_make(MOCK_OLD_AMD);
    weft_error *error = NULL;
    weft_buffer *x = test_buffer(device, NULL, 4);
    weft_stream *first = weft_device_stream(device), *second = weft_stream_create(device, NULL, &error);
    weft_event *event = weft_event_create(device, NULL, &error);
    for (uint8_t i = 0; i < 20; i++) {
        weft_stream_fill(first, x, i, &error);
        if (!i) weft_stream_signal(first, event, &error);
        weft_stream_synchronize(first, &error);
    }
    weft_stream_wait(second, event, &error);
    weft_stream_synchronize(second, &error);
    TEST_OK(error);
    assert_int_equal(mock->waits_between_queues, 1);
    assert_int_equal(mock->oldest_wait, 0);
    weft_event_release(event);
    weft_stream_release(second);
    close_mock(device);
}

static void a_driver_short_of_memory_can_still_be_waited_for_but_drops_submissions(void **state) {
    (void)state;
    weft_device *device = open_mock();
    weft_error *error = NULL;
    weft_stream *stream = weft_device_stream(device);
    weft_buffer *x = new_buffer(device, 4, NULL, &error);
    mock->refused_waits = 5;
    weft_stream_fill(stream, x, 1, &error);
    expect_word(x, 0x01010101);
    assert_true(mock->refused_waits <= 0);

    mock->fault = MOCK_NO_MEMORY_TO_SUBMIT;
    weft_stream_fill(stream, x, 2, &error);
    weft_stream_synchronize(stream, &error);
    TEST_ERROR(&error, WEFT_ERR_DEVICE, "work was dropped", "out of memory", "open it again");
    mock->fault = MOCK_HEALTHY;
    assert_null(new_buffer(device, 4, NULL, &error));
    TEST_ERROR(&error, WEFT_ERR_DEVICE, "work was dropped");
    weft_buffer_release(x);
    close_mock(device);
}

static void a_lost_device_fails_every_wait(void **state) {
    (void)state;
    for (mock_fault fault = MOCK_LOST_IN_SUBMITTING; fault <= MOCK_LOST_SILENTLY; fault++) {
        weft_device *device = open_mock();
        weft_error *error = NULL;
        weft_kernel *step = compile_step(device);
        weft_buffer *x = new_buffer(device, 4, &(uint32_t){0}, &error);
        weft_stream *first = weft_device_stream(device), *second = weft_stream_create(device, NULL, &error);
        weft_event *event = weft_event_create(device, WEFT_EVENT_DESC(.timed = true), &error);
        test_run(device, step, WEFT_GRID(1), WEFT_ARGS(1, 1, x));
        weft_stream_signal(first, event, &error);
        weft_event_synchronize(event, &error); // or the device may be lost before the callback is queued
        TEST_OK(error);

        mock->fault = fault;
        uint32_t seen = 12345;
        atomic_bool was_called = false;
        weft_stream_callback(second, set_flag, &was_called, NULL);
        for (int i = 0; i < 1000; i++) {
            weft_dispatch(first, step, WEFT_GRID(1), WEFT_ARGS(1, 1, x), NULL);
            if (i % 100) continue;
            weft_stream_signal(first, event, NULL);
            weft_stream_wait(second, event, NULL);
            weft_stream_download(second, x, 0, &seen, sizeof seen, NULL);
        }
        weft_stream_synchronize(first, &error);
        TEST_ERROR(&error, WEFT_ERR_DEVICE, "device was lost");
        weft_stream_synchronize(second, &error);
        TEST_ERROR(&error, WEFT_ERR_DEVICE, "device was lost");
        assert_true(was_called && seen == 12345);
        weft_buffer_read(x, 0, &seen, sizeof seen, &error);
        TEST_ERROR(&error, WEFT_ERR_DEVICE, "device was lost");
        assert_null(new_buffer(device, 4, NULL, &error));
        TEST_ERROR(&error, WEFT_ERR_DEVICE, "device was lost");
        weft_event_release(event);
        weft_stream_release(second);
        weft_buffer_release(x);
        close_mock(device);
    }
}

static void the_disk_cache_keeps_pipelines(void **state) {
    (void)state;
    for (uint32_t run = 0; run < 2; run++) {
        weft_device *device = open_mock();
        weft_buffer *x = test_buffer(device, NULL, 4);
        test_run(device, test_compile(device, "kernel void k(uint *x) { x[0] = 31; }"), WEFT_GRID(1), WEFT_ARGS(x));
        expect_word(x, 31);
        assert_int_equal(weft_device_query(device, WEFT_STAT_CACHE_HITS), run);
        assert_int_equal(mock->compiles, !run);
        close_mock(device);
    }
}

static void load_mock(void) {
    const char *path = test_beside_program("libmock_vulkan.so");
    setenv("WEFT_VULKAN_LOADER", path, 1);
    void *library = dlopen(path, RTLD_NOW);
    if (!library) abort();
    mock = dlsym(library, "mock");
}

static void a_wrong_choice_of_triangles_is_refused(void **state) {
    (void)state;
    weft_error *error = NULL;
    setenv("WEFT_VULKAN_TRIANGLES", "mine", 1);
    weft_device *device = weft_device_open("vulkan", &error);
    unsetenv("WEFT_VULKAN_TRIANGLES");
    assert_null(device);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "WEFT_VULKAN_TRIANGLES", "mine");
}

int main(void) {
    const struct CMUnitTest real[] = {
        cmocka_unit_test(transfers_keep_their_order_at_every_size),
        cmocka_unit_test(fills_start_and_end_at_any_byte),
        cmocka_unit_test(grids_go_in_parts_in_streams_and_in_graphs),
        cmocka_unit_test(streams_take_turns_through_events),
        cmocka_unit_test(buffers_that_come_and_go_never_overlap),
        cmocka_unit_test(a_long_loop_is_right_or_an_error),
        cmocka_unit_test(a_widened_integer_keeps_its_sign),
        cmocka_unit_test(a_wrong_choice_of_triangles_is_refused),
    };
    const struct CMUnitTest mocked[] = {
        cmocka_unit_test(a_discrete_gpu_does_the_same),
        cmocka_unit_test(launches_start_unasked_and_share_submissions),
        cmocka_unit_test(each_make_answers_for_itself),
        cmocka_unit_test(only_warp_operations_fix_the_lanes),
        cmocka_unit_test(printing_needs_no_wide_atomics),
        cmocka_unit_test(tuned_blocks_fit_the_device),
        cmocka_unit_test(a_barrier_orders_buffers_too),
        cmocka_unit_test(large_launches_do_not_share_a_submission),
        cmocka_unit_test(a_missing_driver_is_named),
        cmocka_unit_test(only_hardware_is_the_default),
        cmocka_unit_test(running_out_leaves_the_device_usable),
        cmocka_unit_test(the_last_of_the_memory_takes_few_allocations),
        cmocka_unit_test(allocations_stay_within_the_drivers_count),
        cmocka_unit_test(memory_that_cannot_be_mapped_goes_through_staging),
        cmocka_unit_test(an_old_event_is_no_old_wait),
        cmocka_unit_test(a_driver_short_of_memory_can_still_be_waited_for_but_drops_submissions),
        cmocka_unit_test(a_lost_device_fails_every_wait),
        cmocka_unit_test(the_disk_cache_keeps_pipelines),
        cmocka_unit_test(a_missing_loader_is_named),
    };
    dlopen("libvulkan_lvp.so", RTLD_NOW); // it loses a few bytes each time that it is unloaded
    int failed = TEST_ON_DEVICE("vulkan", "vulkan", real);
    if (getenv("WEFT_TEST_DEVICES")) return failed;
    load_mock();
    return failed | TEST_ONCE("a mock Vulkan GPU", mocked);
}
