// Memory is freed neither too early nor never.
#include "present/servers.h"
#include "streams/common.h"
#include "support/own_heap.h"

#include <dirent.h>
#include <malloc.h>
#include <stdlib.h>
#include <unistd.h>

// Others are made and filled while the work is still held back, and would take the memory if it had been freed.
static void released_buffers_last_until_their_work_is_done(void **state) {
    enum { ROUNDS = 100, COUNT = 1024 };
    static uint32_t values[COUNT], sums[COUNT], noise[COUNT];
    memset(sums, 0, sizeof sums);
    memset(noise, 0xEE, sizeof noise);
    weft_error *error = NULL;
    weft_stream *second = weft_stream_create(*state, NULL, &error);
    weft_timeline *gate = weft_timeline_create(*state, NULL, &error);
    weft_kernel *add =
        test_compile(*state, "kernel void add(const uint *x, uint *sum) { sum[dispatch_x()] += x[dispatch_x()]; }");
    weft_kernel *step = compile_step(*state);
    weft_buffer *total = test_buffer(*state, NULL, sizeof sums), *delay = test_buffer(*state, NULL, 4);
    for (uint32_t round = 1; round <= ROUNDS; round++) {
        for (uint32_t i = 0; i < COUNT; i++) values[i] = round * i, sums[i] += values[i];
        weft_buffer *x = weft_buffer_create(*state, WEFT_BUFFER_DESC(.size = sizeof values, .data = values), &error);
        if (round > ROUNDS / 2)
            weft_stream_wait_timeline(second, gate, round, &error);
        else
            weft_dispatch(second, step, WEFT_GRID(1), WEFT_ARGS(1, slow_rounds(*state) / 10, delay), &error);
        weft_dispatch(second, add, WEFT_GRID(COUNT), WEFT_ARGS(x, total), &error);
        weft_buffer_release(x);
        weft_buffer *other = weft_buffer_create(*state, WEFT_BUFFER_DESC(.size = sizeof noise), &error);
        weft_buffer_write(other, 0, noise, sizeof noise, &error);
        weft_buffer_release(other);
        weft_timeline_signal(gate, round, &error);
    }
    weft_stream_synchronize(second, &error);
    TEST_OK(error);
    TEST_EXPECT(total, sums);
    weft_timeline_release(gate);
    weft_stream_release(second);
}

// Making room waits for all streams, but must not wait for one that needs the host.
static void allocating_goes_past_a_waiting_stream(void **state) {
    weft_error *error = NULL;
    weft_stream *stream = weft_stream_create(*state, NULL, &error);
    weft_timeline *gate = weft_timeline_create(*state, NULL, &error);
    uint64_t size = weft_device_query(*state, WEFT_CAP_MEMORY_SIZE) / 15;
    weft_buffer *large = weft_buffer_create(*state, WEFT_BUFFER_DESC(.size = size), &error);
    uint32_t given = 77, seen = 0;
    weft_stream_upload(stream, large, 0, &given, 4, &error);
    weft_stream_wait_timeline(stream, gate, 1, &error);
    weft_stream_download(stream, large, 0, &seen, 4, &error);
    weft_buffer_release(large);
    weft_buffer_release(weft_buffer_create(*state, WEFT_BUFFER_DESC(.size = 4), &error));
    weft_timeline_signal(gate, 1, &error);
    weft_stream_synchronize(stream, &error);
    TEST_OK(error);
    assert_int_equal(seen, 77);
    weft_timeline_release(gate);
    weft_stream_release(stream);
}

// ---- Flat memory ----

#ifdef __SANITIZE_ADDRESS__
size_t __sanitizer_get_current_allocated_bytes(void); // NOLINT
static size_t heap_bytes(void) { return __sanitizer_get_current_allocated_bytes(); }
#else
static size_t heap_bytes(void) {
    struct mallinfo2 info = mallinfo2();
    return info.uordblks + info.hblkhd;
}
#endif

static size_t thread_count(void) {
    size_t count = 0;
    DIR *tasks = opendir("/proc/self/task");
    while (tasks && readdir(tasks)) count++;
    if (tasks) closedir(tasks);
    return count;
}

typedef void cycler(weft_device *device, weft_error **error);

// Queues and drivers grow over the first rounds. A leak shows in every stretch.
static void expect_flat_in(size_t (*heap)(void), weft_device *device, uint32_t rounds, cycler *cycle) {
    // NVIDIA's driver goes on growing for about a thousand kernels, and is flat from then on.
    enum { STRETCHES = 64, SMALLEST_BLOCK = 16 };
    weft_error *error = NULL;
    size_t bytes = 0, threads = 0;
    for (int stretch = 0; stretch < STRETCHES; stretch++) {
        for (uint32_t i = 0; i < rounds; i++) cycle(device, &error);
        weft_stream_synchronize(weft_device_stream(device), &error);
        TEST_OK(error);
        size_t threads_now = thread_count(), bytes_now = heap();
        if (stretch && bytes_now < bytes + (size_t)rounds * SMALLEST_BLOCK && threads_now < threads + rounds / 2)
            return;
        if (stretch == STRETCHES - 1)
            fail_msg("%u rounds went from %zu bytes and %zu threads to %zu and %zu", rounds, bytes, threads, bytes_now,
                     threads_now);
        bytes = bytes_now, threads = threads_now;
    }
}

static void expect_flat(weft_device *device, uint32_t rounds, cycler *cycle) {
    expect_flat_in(heap_bytes, device, rounds, cycle);
}

static void nothing(void *user) { (void)user; }
static void ignore(const char *message, void *user) { (void)message, (void)user; }

typedef struct handover {
    weft_stream *stream;
    atomic_bool is_released;
} handover;

static void release_stream(void *user) {
    handover *h = user;
    weft_stream_release(h->stream);
    h->is_released = true;
}

static void cycle_resources(weft_device *device, weft_error **error) {
    static const uint32_t texels[64];
    weft_stream *stream = weft_device_stream(device);
    weft_buffer *buffer = weft_buffer_create(device, WEFT_BUFFER_DESC(.size = sizeof texels), error);
    weft_buffer *view = weft_buffer_view(buffer, 16, 16, error);
    weft_image *image = weft_image_create(
        device, WEFT_IMAGE_DESC(.storage = WEFT_STORAGE_BYTE4, .width = 8, .height = 8, .data = texels), error);
    weft_image *volume = weft_volume_create(
        device, WEFT_IMAGE_DESC(.storage = WEFT_STORAGE_BYTE4, .width = 4, .height = 4, .depth = 4), error);
    weft_bindless_array *array = weft_bindless_array_create(device, WEFT_BINDLESS_ARRAY_DESC(.slot_count = 2), error);
    weft_bindless_array_set_buffer(array, 0, view, error);
    weft_bindless_array_set_image(array, 1, image, WEFT_SAMPLER_LINEAR_LINEAR_EDGE, error);
    weft_bindless_array_set_volume(array, 1, volume, WEFT_SAMPLER_POINT_EDGE, error);
    weft_stream_update_bindless_array(stream, array, error);
    weft_stream_upload(stream, buffer, 0, texels, sizeof texels, error);
    weft_indirect_buffer_release(weft_indirect_buffer_create(device, WEFT_INDIRECT_BUFFER_DESC(.capacity = 8), error));
    weft_buffer_release(buffer);
    weft_buffer_release(view);
    weft_image_release(image);
    weft_image_release(volume);
    weft_bindless_array_release(array);
}

static void build_twice_and_release(weft_device *device, weft_geometry *geometry, weft_error **error) {
    weft_stream *stream = weft_device_stream(device);
    weft_accel *accel = weft_accel_create(device, NULL, error);
    for (int build = 0; build < 2; build++) {
        weft_stream_build_geometry(stream, geometry, WEFT_PREFER_UPDATE, error);
        weft_accel_add(accel, geometry, NULL, error);
        weft_stream_build_accel(stream, accel, WEFT_PREFER_UPDATE, error);
    }
    weft_geometry_release(geometry);
    weft_accel_release(accel);
}

static void cycle_scenes(weft_device *device, weft_error **error) {
    static const float corners[3][4] = {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}};
    static const uint32_t indices[] = {0, 1, 2};
    weft_buffer *vertices =
        weft_buffer_create(device, WEFT_BUFFER_DESC(.size = sizeof corners, .data = corners), error);
    weft_buffer *triangle =
        weft_buffer_create(device, WEFT_BUFFER_DESC(.size = sizeof indices, .data = indices), error);
    weft_geometry *mesh = weft_mesh_create(device, WEFT_MESH_DESC(.vertices = vertices, .triangles = triangle), error);
    build_twice_and_release(device, mesh, error);
    weft_buffer_release(vertices);
    weft_buffer_release(triangle);
}

// A straight one, and a cubic one that may be refitted.
static void cycle_curves(weft_device *device, weft_error **error) {
    static const float controls[4][4] = {{0, 0, 0, 0.5F}, {1, 1, 0, 0.5F}, {2, 1, 0, 0.5F}, {3, 0, 0, 0.5F}};
    static const uint32_t first = 0;
    weft_buffer *points =
        weft_buffer_create(device, WEFT_BUFFER_DESC(.size = sizeof controls, .data = controls), error);
    weft_buffer *segment = weft_buffer_create(device, WEFT_BUFFER_DESC(.size = sizeof first, .data = &first), error);
    weft_curve_desc *desc = WEFT_CURVE_DESC(.points = points, .segments = segment, .basis = WEFT_CURVE_LINEAR);
    build_twice_and_release(device, weft_curve_create(device, desc, error), error);
    desc->basis = WEFT_CURVE_BEZIER;
    desc->flags = WEFT_BUILD_ALLOW_UPDATE;
    build_twice_and_release(device, weft_curve_create(device, desc, error), error);
    weft_buffer_release(points);
    weft_buffer_release(segment);
}

static void cycle_procedural_primitives(weft_device *device, weft_error **error) {
    static const weft_aabb bounds[] = {{{0, 0, 0}, {1, 1, 1}}, {{2, 0, 0}, {3, 1, 1}}};
    weft_buffer *boxes = weft_buffer_create(device, WEFT_BUFFER_DESC(.size = sizeof bounds, .data = bounds), error);
    const weft_procedural_desc *desc = WEFT_PROCEDURAL_DESC(.boxes = boxes, .flags = WEFT_BUILD_ALLOW_UPDATE);
    build_twice_and_release(device, weft_procedural_create(device, desc, error), error);
    weft_buffer_release(boxes);
}

static void cycle_events(weft_device *device, weft_error **error) {
    weft_stream *stream = weft_device_stream(device);
    weft_event *event = weft_event_create(device, WEFT_EVENT_DESC(.timed = true), error);
    weft_timeline *timeline = weft_timeline_create(device, NULL, error);
    weft_stream_wait_timeline(stream, timeline, 1, error);
    weft_stream_signal(stream, event, error);
    weft_stream_signal(stream, event, error);
    weft_stream_wait(stream, event, error);
    weft_stream_signal_timeline(stream, timeline, 2, error);
    weft_stream_callback(stream, nothing, NULL, error);
    weft_timeline_signal(timeline, 1, error);
    weft_event_release(event);
    weft_timeline_release(timeline);
}

// One is released by the host, and one by its own callback.
static void cycle_streams(weft_device *device, weft_error **error) {
    weft_stream *plain = weft_stream_create(device, NULL, error);
    handover other = {.stream = weft_stream_create(device, NULL, error)};
    weft_stream_callback(plain, nothing, NULL, error);
    weft_stream_callback(other.stream, release_stream, &other, error);
    weft_stream_release(plain);
    assert_true(comes_true(&other.is_released));
}

static void cycle_kernels(weft_device *device, weft_error **error) {
    weft_stream *stream = weft_device_stream(device);
    const char *source = "kernel void k(int n) { print(\"{}\", n); assert(n > 0); }";
    weft_kernel *kernel = weft_kernel_compile(device, WEFT_KERNEL_DESC(.source = source, .validate = true), error);
    weft_stream_set_print_callback(stream, ignore, NULL, error);
    weft_dispatch(stream, kernel, WEFT_GRID(3), WEFT_ARGS(1), error);
    weft_kernel_release(kernel);
}

static void cycle_devices(weft_device *like, weft_error **error) {
    weft_device *device = weft_device_open(weft_device_backend(like), error);
    cycle_kernels(device, error);
    cycle_events(device, error);
    weft_device_release(device);
}

static weft_kernel *lasting_kernel;
static weft_replay *lasting_replay;

static weft_replay *capture_two_branches(weft_device *device, weft_error **error) {
    weft_stream *recording = weft_recording_create(device, NULL, error);
    for (int branch = 0; branch < 2; branch++) {
        weft_buffer *x = weft_buffer_create(device, WEFT_BUFFER_DESC(.size = 4), error);
        weft_stream_fill(recording, x, 0, error);
        weft_dispatch(recording, lasting_kernel, WEFT_GRID(1), WEFT_ARGS(1, 1, x), error);
        weft_buffer_release(x);
    }
    weft_stream_callback(recording, nothing, NULL, error);
    weft_graph *graph = weft_recording_capture(recording, error);
    weft_replay *replay =
        weft_graph_compile(graph, device, WEFT_REPLAY_DESC(.max_streams = 2, .no_fusion = true), error);
    weft_graph_release(graph);
    weft_stream_release(recording);
    return replay;
}

// One replay comes and goes, and another is given a new buffer.
static void cycle_replays(weft_device *device, weft_error **error) {
    weft_replay *replay = capture_two_branches(device, error);
    weft_replay_launch(replay, weft_device_stream(device), error);
    weft_replay_release(replay);
    weft_buffer *x = weft_buffer_create(device, WEFT_BUFFER_DESC(.size = 4), error);
    weft_replay_set_arg(lasting_replay, 1, 2, WEFT_ARG_AT(x), error);
    weft_replay_launch(lasting_replay, weft_device_stream(device), error);
    weft_buffer_release(x);
}

static void replays_leave_nothing(void **state) {
    lasting_kernel = compile_step(*state);
    lasting_replay = capture_two_branches(*state, NULL);
    expect_flat(*state, 100, cycle_replays);
    weft_replay_release(lasting_replay);
}

static weft_kernel *lasting_planner;

static void cycle_indirect_buffers(weft_device *device, weft_error **error) {
    weft_stream *stream = weft_device_stream(device);
    weft_indirect_buffer *plan = weft_indirect_buffer_create(device, WEFT_INDIRECT_BUFFER_DESC(.capacity = 2), error);
    weft_buffer *x = weft_buffer_create(device, WEFT_BUFFER_DESC(.size = 8), error);
    weft_dispatch(stream, lasting_planner, WEFT_GRID(1), WEFT_ARGS(plan), error);
    weft_dispatch_indirect(stream, lasting_kernel, plan, 0, WEFT_ALL_ENTRIES, WEFT_ARGS(1, 1, x), error);
    weft_indirect_buffer_release(plan);
    weft_buffer_release(x);
    weft_stream_synchronize(stream, error); // or what the queues hold would vary by more than a small leak
}

static void indirect_buffers_leave_nothing(void **state) {
    lasting_kernel = compile_step(*state);
    lasting_planner = test_compile(*state, WEFT_SOURCE(
        kernel void plan(indirect_buffer entries) {
            entries.set_dispatch_count(2);
            entries.set_kernel(0, 32, 1);
            entries.set_kernel(1, 32, 2);
        }
    ));
    expect_flat(*state, 200, cycle_indirect_buffers);
}

enum { WINDOW_SIDE = 8 };
static uint32_t lasting_window;
static weft_stream *lasting_stream;

// It shows a frame, is resized, and shows another.
static void cycle_swapchains(weft_device *device, weft_error **error) {
    static const uint32_t texels[WINDOW_SIDE * WINDOW_SIDE];
    weft_swapchain *swapchain = weft_swapchain_create(
        lasting_stream,
        WEFT_SWAPCHAIN_DESC(.window = lasting_window, .width = WINDOW_SIDE, .height = WINDOW_SIDE, .no_vsync = true),
        error);
    for (uint32_t side = WINDOW_SIDE; side >= WINDOW_SIDE - 1; side--) {
        weft_image *image = weft_image_create(
            device, WEFT_IMAGE_DESC(.storage = WEFT_STORAGE_BYTE4, .width = side, .height = side, .data = texels),
            error);
        weft_swapchain_resize(swapchain, side, side, error);
        weft_stream_present(lasting_stream, swapchain, image, error);
        weft_image_release(image);
    }
    weft_stream_synchronize(lasting_stream, error);
    weft_swapchain_release(swapchain);
}

static void swapchains_leave_nothing(void **state) {
    lasting_window = x_open_window(WINDOW_SIDE, WINDOW_SIDE);
    lasting_stream = weft_stream_create(*state, WEFT_STREAM_DESC(.tag = WEFT_STREAM_GRAPHICS), NULL);
    expect_flat(*state, 10, cycle_swapchains);
    weft_stream_release(lasting_stream);
    x_close_window(lasting_window);
}

static void resources_leave_nothing(void **state) { expect_flat(*state, 200, cycle_resources); }
static void scenes_leave_nothing(void **state) { expect_flat(*state, 20, cycle_scenes); }
static void curves_leave_nothing(void **state) { expect_flat(*state, 20, cycle_curves); }
static void procedural_primitives_leave_nothing(void **state) { expect_flat(*state, 20, cycle_procedural_primitives); }
static void events_leave_nothing(void **state) { expect_flat(*state, 500, cycle_events); }
static void streams_leave_nothing(void **state) { expect_flat(*state, 40, cycle_streams); }
static void kernels_leave_nothing(void **state) { expect_flat(*state, 40, cycle_kernels); }

// NVIDIA's Vulkan driver never frees 280 bytes for each thread that submits work, so there only Weft's own heap is
// counted.
static void devices_leave_nothing(void **state) {
    const char *backend = weft_device_backend(*state);
    bool driver_leaks =
        strstr(weft_device_model(*state), "NVIDIA") && (!strcmp(backend, "vulkan") || !strcmp(backend, "webgpu"));
    expect_flat_in(driver_leaks ? test_own_heap : heap_bytes, *state, 15, cycle_devices);
}

int main(int count, char **words) {
    // The blocks in threads' caches count as in use, and those take thousands of rounds to fill.
    if (count && !getenv("GLIBC_TUNABLES") && !setenv("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0", 1))
        execv("/proc/self/exe", words);
    setenv("WEFT_VULKAN_LAYER", "", 1); // it remembers every query for good
    setenv("DISPLAY", NO_DISPLAY, 1);   // without one, a Vulkan device would present through the host
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(released_buffers_last_until_their_work_is_done),
        cmocka_unit_test(allocating_goes_past_a_waiting_stream),
        cmocka_unit_test(resources_leave_nothing),
        cmocka_unit_test(scenes_leave_nothing),
        cmocka_unit_test(events_leave_nothing),
        cmocka_unit_test(streams_leave_nothing),
        cmocka_unit_test(kernels_leave_nothing),
        cmocka_unit_test(replays_leave_nothing),
        cmocka_unit_test(devices_leave_nothing),
        cmocka_unit_test(indirect_buffers_leave_nothing),
        cmocka_unit_test(curves_leave_nothing),
        cmocka_unit_test(procedural_primitives_leave_nothing),
        cmocka_unit_test(swapchains_leave_nothing),
    };
    int failed = TEST_ON_EVERY_DEVICE("lifetimes", tests);
    x_stop();
    return failed;
}
