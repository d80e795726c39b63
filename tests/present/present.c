// Swapchains, judged by what an X server and a Wayland compositor come to show.
#include "backends/vulkan/api.h"
#include "present/servers.h"
#include "vulkan/mock.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <weft/half.h>

enum { WIDTH = 37, HEIGHT = 21 };

typedef struct stage {
    weft_device *device;
    weft_stream *stream;
    weft_swapchain *swapchain;
    uint32_t window; // 0 on Wayland
} stage;

static stage open_stage(weft_device *device, weft_swapchain_desc *desc) {
    weft_error *error = NULL;
    stage s = {.device = device};
    if (!desc->window) desc->window = s.window = x_open_window(WIDTH, HEIGHT);
    desc->label = "screen";
    desc->width = WIDTH;
    desc->height = HEIGHT;
    s.stream = weft_stream_create(device, WEFT_STREAM_DESC(.tag = WEFT_STREAM_GRAPHICS), &error);
    s.swapchain = weft_swapchain_create(s.stream, desc, &error);
    TEST_OK(error);
    return s;
}

static void close_stage(stage *s) {
    weft_swapchain_release(s->swapchain);
    weft_stream_release(s->stream);
    if (s->window) x_close_window(s->window);
}

// Red is x, green is y and blue is `mark`. Alpha is there to be ignored.
static weft_image *picture(weft_device *device, uint32_t width, uint32_t height, uint32_t mark) {
    static uint32_t texels[MOST_PIXELS];
    for (uint32_t i = 0; i < width * height; i++) texels[i] = i % width | i / width << 8 | mark << 16 | i << 24;
    return TEST_IMAGE(device, .label = "picture", .storage = WEFT_STORAGE_BYTE4, .width = width, .height = height,
                      .data = texels);
}

// A driver may show a frame a little after it was given it.
static void expect_shown(const stage *s, uint32_t width, uint32_t height, uint32_t mark) {
    weft_error *error = NULL;
    weft_stream_synchronize(s->stream, &error);
    TEST_OK(error);
    static screenshot shot;
    for (uint32_t tries = 0, wrong = 1; wrong; tries++) {
        if (tries) usleep(10000);
        if (s->window)
            x_take_screenshot(s->window, &shot);
        else
            compositor_take_screenshot(&shot);
        wrong = !s->window && (shot.width != width || shot.height != height);
        for (uint32_t i = 0; i < shot.width * shot.height; i++) {
            uint32_t x = i % shot.width, y = i / shot.width;
            wrong += shot.pixels[i] != (x < width && y < height ? x << 16 | y << 8 | mark : 0);
        }
        if (wrong && tries == 6000) fail_msg("%u pixels are wrong, and the first is %06x", wrong, shot.pixels[0]);
    }
}

static void show(const stage *s, uint32_t width, uint32_t height, uint32_t mark) {
    weft_error *error = NULL;
    weft_swapchain_resize(s->swapchain, width, height, &error);
    weft_stream_present(s->stream, s->swapchain, picture(s->device, width, height, mark), &error);
    TEST_OK(error);
    expect_shown(s, width, height, mark);
}

static void expect_loss(const stage *s, const char *phrase) {
    weft_error *error = NULL;
    weft_image *image = picture(s->device, WIDTH, HEIGHT, 0);
    weft_stream_present(s->stream, s->swapchain, image, &error);
    TEST_OK(error);
    weft_stream_synchronize(s->stream, &error);
    TEST_ERROR(&error, WEFT_ERR_WINDOW_LOST, "swapchain 'screen'", phrase);
    weft_stream_present(s->stream, s->swapchain, image, &error);
    TEST_ERROR(&error, WEFT_ERR_WINDOW_LOST, "swapchain 'screen'", phrase);
    assert_int_equal(weft_stream_synchronize(s->stream, NULL), WEFT_OK);
}

// A GPU's driver may be unable to draw on these servers.
static void expect_direct_only_on_vulkan(const stage *s) {
    if (!weft_device_query(s->device, WEFT_CAP_GPU))
        assert_int_equal(weft_swapchain_is_direct(s->swapchain), !strcmp(weft_device_backend(s->device), "vulkan"));
}

// ---- X11 ----

static void shows_the_image_as_it_was_when_presented(void **state) {
    stage s = open_stage(*state, WEFT_SWAPCHAIN_DESC(.wants_hdr = true, .no_vsync = true));
    assert_int_equal(weft_swapchain_storage(s.swapchain), WEFT_STORAGE_BYTE4); // Xvfb has no HDR
    assert_int_equal(weft_swapchain_width(s.swapchain), WIDTH);
    assert_int_equal(weft_swapchain_height(s.swapchain), HEIGHT);
    expect_direct_only_on_vulkan(&s);
    weft_error *error = NULL;
    weft_image *image = picture(s.device, WIDTH, HEIGHT, 0);
    for (uint32_t mark = 1; mark <= 20; mark++) {
        weft_image *next = picture(s.device, WIDTH, HEIGHT, mark);
        weft_stream_present(s.stream, s.swapchain, image, &error);
        weft_stream_copy_image(s.stream, image, next, &error);
    }
    TEST_OK(error);
    expect_shown(&s, WIDTH, HEIGHT, 19);
    close_stage(&s);
}

static void shows_a_level(void **state) {
    stage s = open_stage(*state, WEFT_SWAPCHAIN_DESC(.back_buffer_count = 1));
    weft_swapchain_retain(s.swapchain);
    weft_swapchain_release(s.swapchain);
    weft_image *levels =
        TEST_IMAGE(s.device, .storage = WEFT_STORAGE_BYTE4, .width = 2 * WIDTH, .height = 2 * HEIGHT, .level_count = 2);
    weft_image *view = test_image_view(levels, 1);
    weft_error *error = NULL;
    weft_stream_copy_image(s.stream, view, picture(s.device, WIDTH, HEIGHT, 7), &error);
    weft_stream_present(s.stream, s.swapchain, view, &error);
    TEST_OK(error);
    expect_shown(&s, WIDTH, HEIGHT, 7);
    close_stage(&s);
}

static void a_gpujs_kernel_draws_on_it(void **state) {
    stage s = open_stage(*state, WEFT_SWAPCHAIN_DESC(.no_vsync = true));
    weft_error *error = NULL;
    weft_js *js = weft_js_create(WEFT_JS_DESC(.stream = s.stream), &error);
    const char *source = "function (mark) { const { x, y } = this.thread;"
                         "  this.color(x / 255, (this.output.y - 1 - y) / 255, mark / 255, 0); }";
    weft_js_kernel *kernel =
        weft_js_kernel_create(js, WEFT_JS_KERNEL_DESC(.source = source, .output = {WIDTH, HEIGHT}), &error);
    weft_js_texture *drawn = NULL;
    for (uint32_t mark = 1; mark <= 3; mark++) {
        weft_js_texture_release(drawn);
        drawn = weft_js_run(kernel, WEFT_JS_ARGS(mark), &error);
        weft_js_texture_present(drawn, s.swapchain, &error);
    }
    TEST_OK(error);
    expect_shown(&s, WIDTH, HEIGHT, 3);

    weft_js_texture *numbers = weft_js_texture_create(js, &WEFT_JS_ARRAY((const float[]){1}, 1, 1), &error);
    weft_js_texture_present(numbers, s.swapchain, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "one image");
    weft_js_texture_present(drawn, NULL, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "no swapchain");
    weft_swapchain_resize(s.swapchain, 5, 4, &error);
    weft_js_texture_present(drawn, s.swapchain, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "37 x 21", "5 x 4");
    weft_js_texture_release(numbers);
    weft_js_texture_release(drawn);
    weft_js_kernel_release(kernel);
    weft_js_release(js);
    close_stage(&s);
}

static void resized_window_cuts_or_borders(void **state) {
    stage s = open_stage(*state, WEFT_SWAPCHAIN_DESC(.back_buffer_count = 3));
    show(&s, WIDTH, HEIGHT, 1);
    x_resize_window(s.window, 60, 50);
    show(&s, WIDTH, HEIGHT, 2);
    show(&s, 60, 50, 3);
    x_resize_window(s.window, 9, 64);
    show(&s, 60, 50, 4);
    show(&s, 1, 1, 5);
    close_stage(&s);
}

static void closed_window_is_an_error(void **state) {
    stage s = open_stage(*state, WEFT_SWAPCHAIN_DESC());
    show(&s, WIDTH, HEIGHT, 1);
    x_close_window(s.window);
    expect_loss(&s, "closed");
    weft_error *error = NULL;
    assert_null(
        weft_swapchain_create(s.stream, WEFT_SWAPCHAIN_DESC(.window = s.window, .width = 1, .height = 1), &error));
    TEST_ERROR(&error, WEFT_ERR_WINDOW_LOST, "no window");
    s.window = 0;
    close_stage(&s);
}

static void stopped_server_is_an_error(void **state) {
    stage s = open_stage(*state, WEFT_SWAPCHAIN_DESC());
    stage idle = open_stage(*state, WEFT_SWAPCHAIN_DESC()); // which learns nothing before its release
    x_close_window(idle.window);
    idle.window = 0;
    show(&s, WIDTH, HEIGHT, 1);
    x_stop();
    close_stage(&idle);
    expect_loss(&s, "X server");
    s.window = 0;
    close_stage(&s);
}

// The window, or the whole server, goes while frames are on their way.
static void losing_it_in_mid_flight_is_an_error(void **state) {
    for (int round = 0; round < 10; round++) {
        stage s = open_stage(*state, WEFT_SWAPCHAIN_DESC(.no_vsync = true, .back_buffer_count = 8));
        weft_image *image = picture(s.device, WIDTH, HEIGHT, 1);
        weft_error *error = NULL;
        for (int frame = 0; frame < 1000 && !weft_stream_present(s.stream, s.swapchain, image, &error); frame++) {
            if (frame == 10 + round && round) x_close_window(s.window);
            if (frame == 10 && !round) x_stop();
        }
        weft_stream_synchronize(s.stream, &error);
        TEST_ERROR(&error, WEFT_ERR_WINDOW_LOST, "swapchain 'screen'");
        s.window = 0;
        close_stage(&s);
    }
}

// More frames than back buffers wait for a signal that only this thread can give, and outlive their swapchain.
static void frames_may_wait_for_the_host(void **state) {
    stage s = open_stage(*state, WEFT_SWAPCHAIN_DESC(.no_vsync = true));
    show(&s, WIDTH, HEIGHT, 1);
    weft_error *error = NULL;
    weft_image *image = picture(s.device, WIDTH, HEIGHT, 2);
    weft_timeline *timeline = weft_timeline_create(s.device, NULL, &error);
    weft_stream_wait_timeline(s.stream, timeline, 1, &error);
    for (int i = 0; i < 5; i++) weft_stream_present(s.stream, s.swapchain, image, &error);
    weft_swapchain_release(s.swapchain);
    s.swapchain = NULL;
    weft_stream_signal_timeline(weft_device_stream(s.device), timeline, 1, &error);
    TEST_OK(error);
    expect_shown(&s, WIDTH, HEIGHT, 1);
    weft_timeline_release(timeline);
    close_stage(&s);
}

static void refuses_what_does_not_match(void **state) {
    stage s = open_stage(*state, WEFT_SWAPCHAIN_DESC());
    weft_error *error = NULL;
    weft_image *image = picture(s.device, WIDTH, HEIGHT, 1);
    weft_stream_present(s.stream, s.swapchain, picture(s.device, WIDTH, 20, 1), &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "'picture'", "37 x 20", "'screen' takes 37 x 21 of BYTE4");
    weft_stream_present(s.stream, s.swapchain,
                        TEST_IMAGE(s.device, .storage = WEFT_STORAGE_FLOAT4, .width = WIDTH, .height = HEIGHT), &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "FLOAT4", "BYTE4");
    weft_stream_present(weft_device_stream(s.device), s.swapchain, image, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "GRAPHICS", "COMPUTE");
    weft_stream_present(s.stream, s.swapchain, NULL, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "no image");

    weft_device *other = weft_device_open("interp", &error);
    weft_stream *recording = weft_recording_create(s.device, WEFT_STREAM_DESC(.tag = WEFT_STREAM_GRAPHICS), &error);
    weft_stream_present(s.stream, s.swapchain, picture(other, WIDTH, HEIGHT, 1), &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "another device");
    weft_stream_present(recording, s.swapchain, image, &error);
    TEST_ERROR(&error, WEFT_ERR_UNSUPPORTED, "recorded");
    weft_stream_release(recording);
    weft_device_release(other);

    weft_swapchain_resize(s.swapchain, 0, 5, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "0 x 5");
    weft_swapchain_resize(s.swapchain, 5, WEFT_MAX_SWAPCHAIN_EXTENT + 1, &error);
    TEST_ERROR(&error, WEFT_ERR_LIMIT, "16384");
    show(&s, WIDTH, HEIGHT, 1);
    close_stage(&s);
}

static void refuses_to_create(void **state) {
    (void)state;
    weft_error *error = NULL;
    weft_device *device = test_reference_device();
    weft_stream *stream = weft_stream_create(device, WEFT_STREAM_DESC(.tag = WEFT_STREAM_GRAPHICS), &error);
#define REFUSED(on, status, phrase, ...)                                                                               \
    assert_null(weft_swapchain_create(on, WEFT_SWAPCHAIN_DESC(.width = 4, __VA_ARGS__), &error));                      \
    TEST_ERROR(&error, status, phrase)
    REFUSED(NULL, WEFT_ERR_INVALID_ARGUMENT, "no stream", .height = 4, .window = 1);
    REFUSED(weft_device_stream(device), WEFT_ERR_INVALID_ARGUMENT, "GRAPHICS", .height = 4, .window = 1);
    REFUSED(stream, WEFT_ERR_INVALID_ARGUMENT, "no window", .height = 4);
    REFUSED(stream, WEFT_ERR_INVALID_ARGUMENT, "4 x 0", .window = 1);
    REFUSED(stream, WEFT_ERR_INVALID_ARGUMENT, "window system", .height = 4, .window = 1, .window_system = 2);
    REFUSED(stream, WEFT_ERR_INVALID_ARGUMENT, "pointer", .height = 4, .window = UINT64_C(1) << 40);
    REFUSED(stream, WEFT_ERR_INVALID_ARGUMENT, "display", .height = 4, .window = 1,
            .window_system = WEFT_WINDOW_WAYLAND);
    REFUSED(stream, WEFT_ERR_LIMIT, "back buffers", .height = 4, .window = 1, .back_buffer_count = 9);
    REFUSED(stream, WEFT_ERR_NOT_FOUND, "$DISPLAY", .height = 4, .window = 1);
    setenv("DISPLAY", NO_DISPLAY, 1);
    REFUSED(stream, WEFT_ERR_NOT_FOUND, "cannot connect", .height = 4, .window = 1);
    unsetenv("DISPLAY");
    weft_stream_release(stream);
}

// ---- Wayland ----

static void wayland_shows_until_the_compositor_goes(void **state) {
    weft_swapchain_desc *desc = WEFT_SWAPCHAIN_DESC();
    compositor_start(false, desc);
    stage s = open_stage(*state, desc);
    expect_direct_only_on_vulkan(&s);
    for (uint32_t mark = 1; mark < 6; mark++) show(&s, 50, 11, mark);
    show(&s, WIDTH, HEIGHT, 6);
    compositor_hang_up();
    expect_loss(&s, "compositor");
    close_stage(&s);
    compositor_stop();
}

static void hidden_wayland_surface_does_not_hang(void **state) {
    weft_swapchain_desc *desc = WEFT_SWAPCHAIN_DESC();
    compositor_start(true, desc);
    stage s = open_stage(*state, desc);
    for (uint32_t mark = 1; mark < 4; mark++) show(&s, WIDTH, HEIGHT, mark);
    close_stage(&s);
    compositor_stop();
}

// ---- Surfaces that Xvfb lacks, on the mock Vulkan GPU ----

static mock_state *mock;

static weft_device *open_mock(const mock_state *settings) {
    const char *path = test_beside_program("libmock_vulkan.so");
    mock = dlsym(dlopen(path, RTLD_NOW), "mock");
    assert_non_null(mock);
    *mock = *settings;
    weft_error *error = NULL;
    setenv("WEFT_VULKAN_LOADER", path, 1);
    weft_device *device = weft_device_open("vulkan", &error);
    setenv("WEFT_VULKAN_LOADER", "", 1);
    if (weft_error_status(error) == WEFT_ERR_NOT_FOUND && !getenv("CI")) skip(); // there is no software driver
    TEST_OK(error);
    return device;
}

static void close_mock(weft_device *device) {
    test_release_all();
    weft_device_release(device);
    assert_int_equal(mock->busy_swapchains, 0);
    assert_int_equal(mock->live_allocations, 0);
}

// The mock's screen shows 0 to 1 as bytes.
static void hdr_is_granted_only_on_request(void **state) {
    (void)state;
    weft_device *device = open_mock(&(mock_state){.has_hdr = true});
    stage s = open_stage(device, WEFT_SWAPCHAIN_DESC(.wants_hdr = true));
    assert_int_equal(weft_swapchain_storage(s.swapchain), WEFT_STORAGE_HALF4);
    assert_int_equal(mock->swapchain_format, VK_FORMAT_R16G16B16A16_SFLOAT);
    assert_int_equal(mock->swapchain_colors, VK_COLOR_SPACE_EXTENDED_SRGB_LINEAR_EXT);
    weft_half texels[HEIGHT][WIDTH][4];
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++)
            for (int k = 0; k < 4; k++) texels[y][x][k] = weft_half_from_double((double[]){x, y, 1000, 0}[k] / 255);
    weft_image *image =
        TEST_IMAGE(device, .storage = WEFT_STORAGE_HALF4, .width = WIDTH, .height = HEIGHT, .data = texels);
    weft_error *error = NULL;
    for (uint32_t side = 30; side <= 60; side += 30) {
        x_resize_window(s.window, side, side);
        weft_stream_present(s.stream, s.swapchain, image, &error);
        TEST_OK(error);
        expect_shown(&s, WIDTH, HEIGHT, 255);
    }
    weft_stream_present(s.stream, s.swapchain, picture(device, WIDTH, HEIGHT, 1), &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "BYTE4", "HALF4");
    close_stage(&s);

    s = open_stage(device, WEFT_SWAPCHAIN_DESC());
    assert_int_equal(mock->swapchain_colors, VK_COLOR_SPACE_SRGB_NONLINEAR_KHR);
    show(&s, WIDTH, HEIGHT, 1);
    close_stage(&s);
    close_mock(device);
}

static void a_surface_that_would_show_alpha_goes_through_the_host(void **state) {
    (void)state;
    weft_device *device = open_mock(&(mock_state){.has_hdr = true, .lacks_opaque = true});
    stage s = open_stage(device, WEFT_SWAPCHAIN_DESC(.wants_hdr = true));
    assert_false(weft_swapchain_is_direct(s.swapchain));
    show(&s, WIDTH, HEIGHT, 1);
    close_stage(&s);
    close_mock(device);
}

int main(void) {
    unsetenv("DISPLAY");
    unsetenv("WAYLAND_DISPLAY");
    const struct CMUnitTest once[] = {cmocka_unit_test(refuses_to_create)};
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shows_the_image_as_it_was_when_presented),
        cmocka_unit_test(shows_a_level),
        cmocka_unit_test(resized_window_cuts_or_borders),
        cmocka_unit_test(a_gpujs_kernel_draws_on_it),
        cmocka_unit_test(closed_window_is_an_error),
        cmocka_unit_test(frames_may_wait_for_the_host),
        cmocka_unit_test(refuses_what_does_not_match),
        cmocka_unit_test(stopped_server_is_an_error),
        cmocka_unit_test(losing_it_in_mid_flight_is_an_error),
        cmocka_unit_test(wayland_shows_until_the_compositor_goes),
        cmocka_unit_test(hidden_wayland_surface_does_not_hang),
    };
    const struct CMUnitTest mocked[] = {cmocka_unit_test(hdr_is_granted_only_on_request),
                                        cmocka_unit_test(a_surface_that_would_show_alpha_goes_through_the_host)};
    int failed = TEST_ONCE("swapchains", once);

    // A Vulkan device is ready only for the window systems that are named when it opens. These names lead nowhere.
    char socket[4096];
    snprintf(socket, sizeof socket, "%s/no-compositor", test_directory());
    setenv("WAYLAND_DISPLAY", socket, 1);
    setenv("DISPLAY", NO_DISPLAY, 1);
    failed |= TEST_ON_EVERY_DEVICE("presenting", tests);
    failed |= test_on_mock_gpu("presenting", tests, 3);
    if (!getenv("WEFT_TEST_DEVICES")) failed |= TEST_ONCE("a mock Vulkan GPU", mocked);
    x_stop();
    return failed;
}
