// When memory is taken and given back. A stand-in vtable counts what a real back end is asked for, and can refuse.
#include "runtime/runtime.h"
#include "support/allocations.h"
#include "support/harness.h"

#include <malloc.h>

enum { SIDE = 64, IMAGE_BYTES = SIDE * SIDE * 4 };

static const weft__backend *real;
static weft__backend watcher;
static _Atomic uint64_t device_bytes, device_budget, uploaded_bytes, texture_count;

static weft_status watch_allocate(weft__device *device, uint64_t size, const void *data, weft__allocation *allocation,
                                  weft_error **error) {
    if (size > device_budget - device_bytes) return weft__fail(error, WEFT_ERR_OUT_OF_MEMORY, "the budget is spent");
    weft_status status = real->allocate(device, size, data, allocation, error);
    if (!status) device_bytes += size;
    return status;
}

static void watch_deallocate(weft__device *device, const weft__allocation *allocation) {
    device_bytes -= allocation->size;
    real->deallocate(device, allocation);
}

static weft_status watch_upload(weft__queue *queue, const weft__allocation *to, uint64_t offset, const void *data,
                                uint64_t size, weft_error **error) {
    uploaded_bytes += size;
    return real->upload(queue, to, offset, data, size, error);
}

static bool watch_texture_create(weft__device *device, const weft__texture_desc *desc, uint64_t *handle) {
    bool made = real->texture_create ? real->texture_create(device, desc, handle) : desc->width <= SIDE;
    texture_count += made;
    return made;
}

static void watch_texture_destroy(weft__device *device, uint64_t handle) {
    texture_count--;
    if (real->texture_destroy) real->texture_destroy(device, handle);
}

// A second device like the suite's, which the caller releases.
static weft_device *open_watched(weft_device *like) {
    weft_error *error = NULL;
    weft_device *device = weft_device_open(weft_device_backend(like), &error);
    TEST_OK(error);
    real = device->backend;
    watcher = *real;
    watcher.allocate = watch_allocate;
    watcher.deallocate = watch_deallocate;
    watcher.upload = watch_upload;
    watcher.texture_create = watch_texture_create;
    watcher.texture_destroy = watch_texture_destroy;
    device->backend = &watcher;
    device_bytes = uploaded_bytes = texture_count = 0;
    device_budget = UINT64_MAX;
    return device;
}

static void close_watched(weft_device *device) {
    test_release_all();
    weft_device_release(device);
    assert_int_equal(device_bytes, 0);
    assert_int_equal(texture_count, 0);
}

static weft_image *new_image(weft_device *device, float value, weft_error **error) {
    static float texels[SIDE * SIDE];
    for (size_t i = 0; i < TEST_COUNT(texels); i++) texels[i] = value;
    return weft_image_create(
        device,
        WEFT_IMAGE_DESC(.label = "tile", .storage = WEFT_STORAGE_FLOAT1, .width = SIDE, .height = SIDE, .data = texels),
        error);
}

// Leaves the array as the image's only owner.
static void place(weft_device *device, weft_bindless_array *array, float value, weft_error **error) {
    weft_image *image = new_image(device, value, error);
    weft_bindless_array_set_image(array, 0, image, WEFT_SAMPLER_LINEAR_POINT_EDGE, error);
    weft_image_release(image);
}

static void what_is_replaced_outlives_work_on_other_streams(void **state) {
    weft_device *device = open_watched(*state);
    weft_error *error = NULL;
    weft_stream *own = weft_device_stream(device), *other = weft_stream_create(device, NULL, &error);
    weft_kernel *kernel = test_compile(
        device, "kernel void k(bindless_array heap, float *out) { *out += heap.image(0).read(uint2(9)).x; }");
    weft_bindless_array *array = test_bindless_array(device, 1);
    weft_buffer *out = TEST_BUFFER(device, (float[]){0});
    uint64_t base = device_bytes;

    place(device, array, 1, &error);
    place(device, array, 2, &error);
    assert_int_equal(device_bytes - base, IMAGE_BYTES); // the device never saw the first
    test_update(device, array);
    weft_stream_synchronize(own, &error);

    // The other stream is done with the image by the time of the update, but Weft cannot know until its wait.
    weft_event *event = weft_event_create(device, NULL, &error);
    weft_dispatch(other, kernel, WEFT_GRID(1), WEFT_ARGS(array, out), &error);
    weft_stream_signal(other, event, &error);
    weft_stream_wait(own, event, &error);
    for (int value = 3; value < 5; value++) {
        place(device, array, (float)value, &error);
        test_update(device, array);
    }
    weft_stream_synchronize(own, &error);
    assert_int_equal(device_bytes - base, 3 * IMAGE_BYTES);
    weft_stream_synchronize(other, &error);
    assert_int_equal(device_bytes - base, IMAGE_BYTES);
    TEST_EXPECT(out, (float[]){2});

    weft_bindless_array_remove_image(array, 0, &error);
    test_run(device, kernel, WEFT_GRID(1), WEFT_ARGS(array, out));
    TEST_EXPECT(out, (float[]){6});
    test_update(device, array);
    weft_stream_synchronize(own, &error);
    assert_int_equal(device_bytes, base);
    TEST_OK(error);
    weft_event_release(event);
    weft_stream_release(other);
    close_watched(device);
}

static void queued_work_keeps_all_that_is_released_under_it(void **state) {
    TEST_NEED(*state, WEFT_CAP_BINDLESS);
    weft_device *device = open_watched(*state);
    weft_error *error = NULL;
    weft_stream *stream = weft_stream_create(device, NULL, &error);
    weft_timeline *gate = weft_timeline_create(device, NULL, &error);
    weft_buffer *out = TEST_BUFFER(device, (float[]){0});
    weft_image *captured = new_image(device, 100, &error), *given = new_image(device, 20, &error);
    weft_bindless_array *array = weft_bindless_array_create(device, WEFT_BINDLESS_ARRAY_DESC(.slot_count = 1), &error);
    weft_kernel *kernel = weft_kernel_compile(
        device,
        WEFT_KERNEL_DESC(
                .source = WEFT_SOURCE(
        extern image<float> a;
        kernel void k(image<float> b, bindless_array c, float *out) { *out = a.read(uint2(9)).x + b.read(uint2(9)).x + c.image(0).sample(float2(0.5f)).x;
        }),
                    WEFT_CAPTURES({"a", WEFT_ARG(captured)})),
                &error);
    place(device, array, 3, &error);
    weft_stream_wait_timeline(stream, gate, 1, &error);
    weft_stream_update_bindless_array(stream, array, &error);
    weft_dispatch(stream, kernel, WEFT_GRID(1), WEFT_ARGS(given, array, out), &error);
    uint64_t before = device_bytes;
    weft_image_release(captured);
    weft_image_release(given);
    weft_bindless_array_release(array);
    weft_kernel_release(kernel);
    assert_int_equal(device_bytes, before);
    for (int i = 0; i < 8; i++) weft_image_release(new_image(device, -1, &error));

    weft_stream_signal_timeline(weft_device_stream(device), gate, 1, &error);
    weft_stream_synchronize(stream, &error);
    TEST_OK(error);
    TEST_EXPECT(out, (float[]){123});
    assert_true(before - device_bytes > UINT64_C(3) * IMAGE_BYTES);
    weft_timeline_release(gate);
    weft_stream_release(stream);
    close_watched(device);
}

static void an_update_uploads_only_what_changed(void **state) {
    enum { SLOTS = 4096 };
    weft_device *device = open_watched(*state);
    weft_buffer *buffer = test_buffer(device, NULL, 4);
    uint64_t before = device_bytes;
    weft_bindless_array *array = test_bindless_array(device, SLOTS);
    uint64_t slot_bytes = (device_bytes - before) / SLOTS;
    static const uint32_t slots[] = {4095, 7, 2000, 8, 7};
    weft_error *error = NULL;
    for (size_t i = 0; i < TEST_COUNT(slots); i++) weft_bindless_array_set_buffer(array, slots[i], buffer, &error);
    TEST_OK(error);
    assert_int_equal(uploaded_bytes, 0);
    for (int i = 0; i < 2; i++) test_update(device, array);
    assert_int_equal(uploaded_bytes, 4 * slot_bytes);
    close_watched(device);
}

// A back end with no texture units is made to claim them. No kernel runs.
static void slots_share_the_handles_of_images_that_fit(void **state) {
    weft_device *device = open_watched(*state);
    device->native->processor.target.texture_units = true;
    weft_bindless_array *array = test_bindless_array(device, 1);
    weft_image *image = TEST_IMAGE(device, .storage = WEFT_STORAGE_BYTE4, .width = 8, .height = 8, .level_count = 3);
    const struct {
        weft_image *image;
        weft_sampler sampler;
        uint64_t count; // afterwards
    } steps[] = {
        {image, WEFT_SAMPLER_POINT_EDGE, 0},
        {TEST_IMAGE(device, .storage = WEFT_STORAGE_BC1, .width = 8, .height = 8), WEFT_SAMPLER_LINEAR_POINT_EDGE, 0},
        {TEST_IMAGE(device, .storage = WEFT_STORAGE_BYTE1, .width = 1 << 20, .height = 1),
         WEFT_SAMPLER_LINEAR_POINT_EDGE, 0},
        {test_image_view(image, 1), WEFT_SAMPLER_LINEAR_POINT_EDGE, 1},
        {image, WEFT_SAMPLER_LINEAR_LINEAR_EDGE, 3},
        {image, WEFT_SAMPLER_ANISOTROPIC_EDGE, 3},
        {image, WEFT_SAMPLER_LINEAR_POINT_ZERO, 6},
    };
    for (size_t i = 0; i < TEST_COUNT(steps); i++) {
        weft_error *error = NULL;
        weft_bindless_array_set_image(array, 0, steps[i].image, steps[i].sampler, &error);
        TEST_OK(error);
        test_update(device, array);
        assert_int_equal(texture_count, steps[i].count);
    }
    close_watched(device);
}

static void a_full_device_is_an_error_that_names_the_resource(void **state) {
    weft_device *device = open_watched(*state);
    weft_error *error = NULL;
    device_budget = IMAGE_BYTES;
    weft_image *image = new_image(device, 1, &error);
    TEST_OK(error);
    assert_null(new_image(device, 1, &error));
    TEST_ERROR(&error, WEFT_ERR_OUT_OF_MEMORY, "image 'tile'", "16384 bytes");
    assert_null(weft_volume_create(
        device, WEFT_IMAGE_DESC(.label = "fog", .storage = WEFT_STORAGE_BYTE1, .width = 1, .height = 1, .depth = 1),
        &error));
    TEST_ERROR(&error, WEFT_ERR_OUT_OF_MEMORY, "volume 'fog'");
    assert_null(weft_depth_buffer_create(
        device, WEFT_DEPTH_BUFFER_DESC(.label = "z", .format = WEFT_DEPTH_D16, .width = 1, .height = 1), &error));
    TEST_ERROR(&error, WEFT_ERR_OUT_OF_MEMORY, "depth buffer 'z'");
    assert_null(weft_bindless_array_create(device, WEFT_BINDLESS_ARRAY_DESC(.label = "heap"), &error));
    TEST_ERROR(&error, WEFT_ERR_OUT_OF_MEMORY, "bindless array 'heap'");
    assert_null(weft_byte_buffer_create(device, WEFT_BUFFER_DESC(.label = "raw", .size = 1), &error));
    TEST_ERROR(&error, WEFT_ERR_OUT_OF_MEMORY, "byte buffer 'raw'");

    // Memory that only queued work holds is waited for.
    static float texels[SIDE * SIDE];
    weft_stream_download_image(weft_device_stream(device), image, texels, sizeof texels, &error);
    weft_image_release(image);
    image = new_image(device, 2, &error);
    assert_true(texels[SIDE] == 1);
    weft_image_read(image, texels, sizeof texels, &error);
    TEST_OK(error);
    assert_true(texels[SIDE] == 2);
    weft_image_release(image);
    close_watched(device);
}

// Makes, uses and releases one of each kind.
static void use_everything(weft_device *device, weft_module *module, weft_error **error) {
    weft_stream *stream = weft_device_stream(device);
    weft_image *image = new_image(device, 1, error), *view = weft_image_view(image, 0, error);
    weft_image *volume = weft_volume_create(
        device, WEFT_IMAGE_DESC(.storage = WEFT_STORAGE_BYTE1, .width = 3, .height = 1, .depth = 2, .data = "texels"),
        error);
    weft_image *depth = weft_depth_buffer_create(
        device, WEFT_DEPTH_BUFFER_DESC(.format = WEFT_DEPTH_D32, .width = SIDE, .height = SIDE), error);
    weft_buffer *bytes = weft_byte_buffer_create(device, WEFT_BUFFER_DESC(.size = 3, .data = "abc"), error);
    weft_bindless_array *array = weft_bindless_array_create(device, WEFT_BINDLESS_ARRAY_DESC(.slot_count = 16), error);
    weft_kernel *kernel =
        module ? weft_kernel_compile(
                     device, WEFT_KERNEL_DESC(.module = module, WEFT_CAPTURES({"heap", WEFT_ARG(array)})), error)
               : NULL;
    weft_stream_clear_depth(stream, depth, 1, error);
    weft_stream_copy_image(stream, view, depth, error);
    weft_bindless_array_set_buffer(array, 0, bytes, error);
    weft_bindless_array_set_image(array, 0, view, WEFT_SAMPLER_LINEAR_POINT_EDGE, error);
    weft_bindless_array_set_volume(array, 15, volume, 0, error);
    weft_stream_update_bindless_array(stream, array, error);
    if (module) weft_dispatch(stream, kernel, WEFT_GRID(1), WEFT_ARGS(image), error);
    weft_bindless_array_set_image(array, 0, depth, 0, error);
    weft_stream_update_bindless_array(stream, array, error);
    weft_bindless_array_set_image(array, 1, image, 0, error);
    weft_bindless_array_release(array);
    weft_kernel_release(kernel);
    weft_buffer_release(bytes);
    weft_image_release(depth);
    weft_image_release(volume);
    weft_image_release(view);
    weft_image_release(image);
}

static weft_module *parse_user(void) {
    weft_error *error = NULL;
    weft_module *module = weft_module_parse(
        WEFT_SOURCE_DESC(
                .source =
                    "extern bindless_array heap; kernel void k(image<float> a) { heap.buffer<float>(0)[0] = a.read(uint2(0)).x; }"),
        &error);
    TEST_OK(error);
    return module;
}

// Under a sanitizer the heap's figure stays 0, and the leak check speaks instead.
static void memory_stays_flat(void **state) {
    enum { ROUNDS = 1500, SLACK = 32 << 10 };
    weft_device *device = open_watched(*state);
    weft_module *module = parse_user();
    size_t heap[2];
    for (int half = 0; half < 2; half++) {
        weft_error *error = NULL;
        for (int round = 0; round < ROUNDS; round++) {
            use_everything(device, round % 100 ? NULL : module, &error);
            assert_true(device_bytes < UINT64_C(600) * IMAGE_BYTES); // what the limit on a queue allows
        }
        weft_stream_synchronize(weft_device_stream(device), &error);
        TEST_OK(error);
        assert_int_equal(device_bytes, 0);
        heap[half] = mallinfo2().uordblks + mallinfo2().hblkhd;
    }
    // A driver's own heap is not ours to judge.
    if (!real->gpu) assert_in_range(heap[1], 0, heap[0] + SLACK);
    weft_module_release(module);
    close_watched(device);
}

static void every_failed_host_allocation_is_reported(void **state) {
    weft_device *device = open_watched(*state);
    weft_module *module = parse_user();
    // Compiling has too many allocations to fail each, so with a kernel the steps grow.
    for (int with_kernel = 0; with_kernel < 2; with_kernel++) {
        bool has_failed = true;
        for (long allowed = 0; has_failed; allowed += 1 + (with_kernel ? allowed / 16 : 0)) {
            weft_error *error = NULL;
            allocations_left = allowed;
            use_everything(device, with_kernel ? module : NULL, &error);
            has_failed = allocations_left < 0;
            allocations_left = -1;
            assert_true(has_failed || allowed > 20);
            if (has_failed && error) TEST_ERROR(&error, WEFT_ERR_OUT_OF_MEMORY, "");
            weft_stream_synchronize(weft_device_stream(device), &error);
            TEST_OK(error);
            assert_int_equal(device_bytes, 0);
        }
    }
    weft_module_release(module);
    close_watched(device);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_replaced_outlives_work_on_other_streams),
        cmocka_unit_test(queued_work_keeps_all_that_is_released_under_it),
        cmocka_unit_test(an_update_uploads_only_what_changed),
        cmocka_unit_test(slots_share_the_handles_of_images_that_fit),
        cmocka_unit_test(a_full_device_is_an_error_that_names_the_resource),
        cmocka_unit_test(memory_stays_flat),
        cmocka_unit_test(every_failed_host_allocation_is_reported),
    };
    return TEST_ON_EVERY_DEVICE("the memory of resources", tests);
}
