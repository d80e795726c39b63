// What WebGPU makes hard: bindings, bytes, large grids, and errors that wgpu-native would end the process for.
#include "backends/webgpu/device.h"
#include "runtime/runtime.h"
#include "support/harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static weft_buffer *views[256];
static uint32_t view_count;

static weft_buffer *view(weft_buffer *buffer, uint64_t first, uint64_t count) {
    weft_error *error = NULL;
    views[view_count] = weft_buffer_view(buffer, first, count, &error);
    TEST_OK(error);
    return views[view_count++];
}

static void release_views(void) {
    while (view_count) weft_buffer_release(views[--view_count]);
}

static void arguments_that_alias_see_each_other(void **state) {
    weft_kernel *kernel =
        test_compile(*state, "kernel void k(int *a, const int *b, int *c) {"
                             "  int before = b[0]; a[1] = before + 5; c[0] = b[0]; atomic_fetch_add(&c[1], b[0]); }");
    int data[] = {1, 2, 3, 4}, together[] = {1, 7, 7, 11}, apart[] = {1, 11};
    weft_buffer *all = TEST_BUFFER(*state, data), *c = test_buffer(*state, (int[]){9, 10}, 8);
    test_run(*state, kernel, WEFT_GRID(1), WEFT_ARGS(all, view(all, 4, 4), view(all, 8, 8)));
    TEST_EXPECT(all, together);
    test_run(*state, kernel, WEFT_GRID(1), WEFT_ARGS(TEST_BUFFER(*state, data), all, c));
    TEST_EXPECT(c, apart);
    release_views();
}

// Every third is bytes at an odd offset, and the last two are one allocation.
static void more_buffers_than_bindings(void **state) {
    enum { COUNT = WEBGPU_MOST_BINDINGS + 8 };
    char source[4096] = "kernel void k(", *end = source + strlen(source);
    for (int i = 0; i < COUNT; i++) end += sprintf(end, "%s%s *b%d", i ? ", " : "", i % 3 == 1 ? "ubyte" : "int", i);
    end += sprintf(end, ") {");
    for (int i = 1; i < COUNT; i++) end += sprintf(end, "b%d[0] += b%d[0];", i, i - 1);
    sprintf(end, "}");
    weft_buffer *buffers[COUNT];
    weft_arg args[COUNT];
    for (int i = 0; i < COUNT; i++) {
        buffers[i] = i == COUNT - 1 ? buffers[i - 1] : test_buffer(*state, (int[]){i % 3 == 1 ? 0x101 : 1}, 4);
        args[i] = (weft_arg){.kind = WEFT_ARG_BUFFER, .as.buffer = i % 3 == 1 ? view(buffers[i], 1, 1) : buffers[i]};
    }
    test_run(*state, test_compile(*state, source), WEFT_GRID(1), COUNT, args);
    for (int i = 0; i < COUNT - 1; i++) {
        int expected[] = {i == COUNT - 2 ? 2 * (i + 1) : i % 3 == 1 ? (i + 1) << 8 | 1 : i + 1};
        TEST_EXPECT(buffers[i], expected);
    }
    release_views();
}

static void neighbours_keep_their_bytes(void **state) {
    enum { COUNT = 3001 };
    static uint8_t bytes[COUNT + 5];
    static int16_t shorts[COUNT + 1];
    memset(bytes, 0xA5, sizeof bytes);
    weft_buffer *b = TEST_BUFFER(*state, bytes), *s = TEST_BUFFER(*state, shorts);
    weft_kernel *kernel = test_compile(*state, "kernel void k(ubyte *b, short *s, byte by) {"
                                               "  int i = dispatch_x(); s[i] = (byte)b[i] + i; b[i] = i * by; }");
    test_run(*state, kernel, WEFT_GRID(COUNT + 9), WEFT_ARGS(view(b, 3, COUNT), view(s, 2, sizeof shorts - 2), -7));
    for (int i = 0; i < COUNT; i++) {
        bytes[3 + i] = (uint8_t)(i * -7);
        shorts[1 + i] = (int16_t)(i - 91);
    }
    TEST_EXPECT(b, bytes);
    TEST_EXPECT(s, shorts);
    release_views();
}

static void transfers_at_every_alignment(void **state) {
    weft_stream *stream = weft_device_stream(*state);
    uint8_t model[64] = {0}, fresh[16], back[16];
    weft_buffer *buffer = TEST_BUFFER(*state, model);
    for (uint32_t n = 0; n < 64; n++) {
        uint32_t to = n % 4, from = 20 + n / 4 % 4, size = 1 + n / 16 + n % 3 * 4;
        for (uint32_t i = 0; i < size; i++) fresh[i] = (uint8_t)(n * 16 + i + 1);
        weft_error *error = NULL;
        weft_stream_upload(stream, buffer, from, fresh, size, &error);
        weft_stream_copy(stream, view(buffer, to, size), view(buffer, from, size), &error);
        weft_stream_fill(stream, view(buffer, from + 1, size), (uint8_t)(n % 2 * n), &error);
        // The upload must wait for the download.
        weft_stream_download(stream, buffer, to, back, size, &error);
        weft_stream_upload(stream, buffer, 44 + to, back, size, &error);
        weft_stream_synchronize(stream, &error);
        TEST_OK(error);
        memcpy(model + from, fresh, size);
        memcpy(model + to, fresh, size);
        memset(model + from + 1, (int)(n % 2 * n), size);
        memcpy(model + 44 + to, fresh, size);
        TEST_EXPECT(buffer, model);
        release_views();
    }
}

static void grids_past_the_limit_of_groups(void **state) {
    weft_kernel *kernel = test_compile(
        *state,
        "kernel void k(uint *out) block_size(1) {"
        "  uint3 id = dispatch_id(); atomic_fetch_add(&out[0], 1u); atomic_fetch_max(&out[1], id.x + id.y + id.z); }");
    const weft_grid *grids[] = {WEFT_GRID(65537, 2), WEFT_GRID(2, 65537), WEFT_GRID(1, 2, 65537)};
#ifdef __SANITIZE_ADDRESS__
    if (test_is_sampling()) skip(); // lavapipe allocates for each block, which then takes seconds
#endif
    for (size_t i = 0; i < TEST_COUNT(grids); i++) {
        uint32_t expected[] = {2 * 65537, 65537};
        weft_buffer *out = test_buffer(*state, NULL, sizeof expected);
        test_run(*state, kernel, grids[i], WEFT_ARGS(out));
        TEST_EXPECT(out, expected);
    }
}

static void a_long_loop_is_right_or_reported(void **state) {
    weft_kernel *kernel = test_compile(
        *state, "kernel void k(uint *x, int n) { uint h = 1; for (int i = 0; i < n; i++) h = h * 3u + 1u; x[0] = h; }");
    const int counts[] = {100000, 60000};
    for (size_t n = 0; n < TEST_COUNT(counts); n++) {
        uint32_t expected[] = {1};
        for (int i = 0; i < counts[n]; i++) expected[0] = expected[0] * 3 + 1;
        weft_buffer *x = test_buffer(*state, NULL, sizeof expected);
        weft_error *error = NULL;
        weft_dispatch(weft_device_stream(*state), kernel, WEFT_GRID(1), WEFT_ARGS(x, counts[n]), &error);
        weft_stream_synchronize(weft_device_stream(*state), &error);
        if (weft_device_query(*state, WEFT_CAP_MAX_LOOP_TURNS) < (uint64_t)counts[n]) {
            TEST_ERROR(&error, WEFT_ERR_LIMIT, "WEFT_CAP_MAX_LOOP_TURNS");
            continue;
        }
        TEST_OK(error);
        TEST_EXPECT(x, expected);
    }
}

static void what_it_lacks_is_named(void **state) {
    static const char *const cases[][2] = {
        {"kernel void k(double *x) { x[0] = sin(x[0]); }", "WEFT_CAP_F64"},
        {"kernel void k(long *x) { atomic_fetch_add(&x[0], 1l); }", "WEFT_CAP_ATOMICS_64"},
        {"kernel void k(int *x) { x[0] = 1; memory_fence(); x[1] = 1; }", "WEFT_CAP_MEMORY_FENCE"},
    };
    weft_error *error = NULL;
    for (size_t i = 0; i < TEST_COUNT(cases); i++) {
        assert_null(weft_kernel_compile(*state, WEFT_KERNEL_DESC(.source = cases[i][0]), &error));
        TEST_ERROR(&error, WEFT_ERR_UNSUPPORTED, cases[i][1]);
    }
    uint64_t size = weft_device_query(*state, WEFT_CAP_MAX_BUFFER_SIZE) + 4;
    assert_null(weft_buffer_create(*state, WEFT_BUFFER_DESC(.size = size), &error));
    TEST_ERROR(&error, WEFT_ERR_LIMIT, "WEFT_CAP_MAX_BUFFER_SIZE");
}

// wgpu-native would end the process at the submission.
static void work_that_wgpu_refuses_is_an_error(void **state) {
    weft__webgpu_device *d = weft__webgpu_begin(((weft_device *)*state)->native);
    wg_handle buffer = weft__webgpu_storage(d, 16, NULL);
    weft__webgpu_copy_words(d, buffer, 0, d->arguments, 0, 64);
    weft__webgpu_drop(d, buffer);
    weft_error *error = NULL;
    weft__webgpu_end(d, NULL, "copy", &error);
    TEST_ERROR(&error, WEFT_ERR_DEVICE, "webgpu: cannot copy");
    int data[] = {4};
    TEST_EXPECT(TEST_BUFFER(*state, data), data);
}

static void a_lost_device_fails_every_call(void **state) {
    (void)state;
    weft_error *error = NULL;
    weft_device *device = weft_device_open("webgpu", &error);
    weft_kernel *kernel =
        weft_kernel_compile(device, WEFT_KERNEL_DESC(.source = "kernel void k(int *x) { x[0] = 1; }"), &error);
    weft_buffer *x = weft_buffer_create(device, WEFT_BUFFER_DESC(.size = 4), &error);
    weft_dispatch(weft_device_stream(device), kernel, WEFT_GRID(1), WEFT_ARGS(x), &error);
    TEST_OK(error);

    weft__webgpu_device *d = weft__webgpu_device_of(device->native);
    void (*destroy)(wg_handle) = NULL;
    weft__library_bind(d->api.library, &(weft__symbol){"wgpuDeviceDestroy", 0, false}, 1, (void *)&destroy, &error);
    TEST_OK(error);
    destroy(d->handle);

    int value;
    weft_dispatch(weft_device_stream(device), kernel, WEFT_GRID(1), WEFT_ARGS(x), &error);
    TEST_ERROR(&error, WEFT_ERR_DEVICE, "lost");
    weft_buffer_read(x, 0, &value, sizeof value, &error);
    TEST_ERROR(&error, WEFT_ERR_DEVICE, "lost");
    weft_stream_synchronize(weft_device_stream(device), &error);
    TEST_ERROR(&error, WEFT_ERR_DEVICE, "lost");
    assert_null(weft_buffer_create(device, WEFT_BUFFER_DESC(.size = 4), &error));
    TEST_ERROR(&error, WEFT_ERR_DEVICE, "lost");

    // A device that is really lost has stopped. This one still has the first dispatch, and lavapipe crashes if the
    // process exits while it compiles.
    d->api.device_poll(d->handle, true, NULL);
    weft_buffer_release(x);
    weft_kernel_release(kernel);
    weft_device_release(device);
}

// ---- With no device ----

static void emitting_needs_no_library_and_a_device_names_it(void **state) {
    (void)state;
    weft_error *error = NULL;
    setenv("WEFT_WGPU", "/nowhere/libwgpu_native.so", 1);
    assert_null(weft_device_open("webgpu", &error));
    TEST_ERROR(&error, WEFT_ERR_NOT_FOUND, "/nowhere/libwgpu_native.so", "WEFT_WGPU");
    setenv("WEFT_WGPU", "libm.so.6", 1);
    assert_null(weft_device_open("webgpu", &error));
    TEST_ERROR(&error, WEFT_ERR_NOT_FOUND, "is not wgpu-native");

    weft_blob *blob = weft_kernel_emit(
        WEFT_KERNEL_DESC(.source = "kernel void k(const int *x, int *y) { y[0] = x[0]; }"), "wgsl", &error);
    TEST_OK(error);
    assert_non_null(strstr(weft_blob_data(blob), "@binding(2) var<storage, read> "));
    assert_non_null(strstr(weft_blob_data(blob), "@binding(3) var<storage, read_write> "));
    weft_blob_release(blob);
}

int main(void) {
    const struct CMUnitTest on_device[] = {cmocka_unit_test(arguments_that_alias_see_each_other),
                                           cmocka_unit_test(more_buffers_than_bindings),
                                           cmocka_unit_test(neighbours_keep_their_bytes),
                                           cmocka_unit_test(transfers_at_every_alignment),
                                           cmocka_unit_test(grids_past_the_limit_of_groups),
                                           cmocka_unit_test(a_long_loop_is_right_or_reported),
                                           cmocka_unit_test(what_it_lacks_is_named),
                                           cmocka_unit_test(work_that_wgpu_refuses_is_an_error),
                                           cmocka_unit_test(a_lost_device_fails_every_call)};
    const struct CMUnitTest alone[] = {cmocka_unit_test(emitting_needs_no_library_and_a_device_names_it)};
    int failed = TEST_ON_DEVICE("webgpu", "back end", on_device);
    return failed | TEST_ONCE("no device", alone);
}
