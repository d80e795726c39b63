// Bindless arrays as the host drives them: recording, updating and misuse.
#include "support/harness.h"

#include <pthread.h>

// For each slot: its buffer's first int, and the first texel of its image and of its volume.
static const char peek_source[] = WEFT_SOURCE(kernel void peek(bindless_array heap, uint first, int *out) {
    uint i = dispatch_x(), slot = first + i;
    out[3 * i] = heap.buffer<int>(slot)[0];
    out[3 * i + 1] = (int)heap.image(slot).read(uint2(0)).x;
    out[3 * i + 2] = (int)heap.volume(slot).read(uint3(0)).x;
});

static weft_buffer *number(weft_device *device, int value) { return test_buffer(device, &value, sizeof value); }

static weft_image *texel(weft_device *device, uint32_t depth, float value) {
    return TEST_IMAGE(device, .storage = WEFT_STORAGE_FLOAT1, .width = 1, .height = 1, .depth = depth, .data = &value);
}

// Queues a look at `count` slots, and does not wait.
static weft_buffer *peek(weft_device *device, weft_kernel *kernel, weft_bindless_array *array, uint32_t first,
                         uint32_t count) {
    weft_error *error = NULL;
    weft_buffer *out = test_buffer(device, NULL, sizeof(int[3]) * count);
    weft_dispatch(weft_device_stream(device), kernel, WEFT_GRID(count), WEFT_ARGS(array, first, out), &error);
    TEST_OK(error);
    return out;
}

#define EXPECT(buffer, ...) TEST_EXPECT(buffer, ((int[]){__VA_ARGS__}))

static void the_default_has_65536_empty_slots(void **state) {
    weft_error *error = NULL;
    weft_bindless_array *array = weft_bindless_array_create(*state, NULL, &error);
    assert_int_equal(weft_bindless_array_slot_count(array), 65536);
    weft_bindless_array_set_buffer(array, 65535, number(*state, 7), &error);
    TEST_OK(error);
    test_update(*state, array);
    weft_buffer *out = peek(*state, test_compile(*state, peek_source), array, 65534, 3);
    weft_bindless_array_release(array);
    EXPECT(out, 0, 0, 0, 7, 0, 0, 0, 0, 0);
}

static void changes_take_effect_at_the_update_in_order(void **state) {
    weft_device *device = *state;
    weft_kernel *kernel = test_compile(device, peek_source);
    weft_bindless_array *array = test_bindless_array(device, 2);
    weft_error *error = NULL;
    weft_bindless_array_set_buffer(array, 0, number(device, 1), &error);
    weft_bindless_array_set_image(array, 0, texel(device, 0, 2), 0, &error);
    weft_bindless_array_set_volume(array, 0, texel(device, 1, 3), 0, &error);
    weft_buffer *recorded = peek(device, kernel, array, 0, 2);
    test_update(device, array);
    weft_bindless_array_set_image(array, 0, texel(device, 0, 4), 0, &error);
    weft_bindless_array_set_volume(array, 1, texel(device, 1, 5), 0, &error);
    weft_buffer *first = peek(device, kernel, array, 0, 2);
    test_update(device, array);
    weft_bindless_array_remove_buffer(array, 0, &error);
    weft_bindless_array_remove_volume(array, 1, &error);
    weft_buffer *second = peek(device, kernel, array, 0, 2);
    test_update(device, array);
    test_update(device, array);
    weft_buffer *third = peek(device, kernel, array, 0, 2);
    TEST_OK(error);
    EXPECT(recorded, 0, 0, 0, 0, 0, 0);
    EXPECT(first, 1, 2, 3, 0, 0, 0);
    EXPECT(second, 1, 4, 3, 0, 0, 5);
    EXPECT(third, 0, 4, 3, 0, 0, 0);
}

static void the_last_change_wins(void **state) {
    weft_device *device = *state;
    weft_bindless_array *array = test_bindless_array(device, 2);
    weft_error *error = NULL;
    weft_bindless_array_set_buffer(array, 0, number(device, 1), &error);
    weft_bindless_array_set_buffer(array, 0, number(device, 2), &error);
    weft_bindless_array_set_image(array, 0, texel(device, 0, 3), 0, &error);
    weft_bindless_array_remove_image(array, 0, &error);
    weft_bindless_array_remove_volume(array, 1, &error);
    weft_bindless_array_set_volume(array, 1, texel(device, 1, 4), 0, &error);
    TEST_OK(error);
    test_update(device, array);
    EXPECT(peek(device, test_compile(device, peek_source), array, 0, 2), 2, 0, 0, 0, 0, 4);
}

static void scattered_changes_leave_their_neighbours(void **state) {
    enum { SLOTS = 200 };
    weft_device *device = *state;
    weft_kernel *kernel = test_compile(device, peek_source);
    weft_bindless_array *array = test_bindless_array(device, SLOTS);
    int numbers[SLOTS], expected[SLOTS][3] = {0};
    for (int i = 0; i < SLOTS; i++) numbers[i] = i + 1;
    weft_buffer *all = TEST_BUFFER(device, numbers);
    uint32_t seed = 1;
    for (uint32_t changes = 1; changes < 300; changes *= 3) {
        weft_error *error = NULL;
        for (uint32_t i = 0; i < changes; i++) {
            seed = seed * 1664525 + 1013904223;
            uint32_t slot = (seed >> 8) % SLOTS, index = (seed >> 20) % SLOTS;
            weft_buffer *view = weft_buffer_view(all, index * sizeof(int), sizeof(int), &error);
            weft_bindless_array_set_buffer(array, slot, view, &error);
            weft_buffer_release(view);
            expected[slot][0] = numbers[index];
        }
        TEST_OK(error);
        test_update(device, array);
        TEST_EXPECT(peek(device, kernel, array, 0, SLOTS), expected);
    }
}

// A slot has no type, so nothing can be checked before the kernel reads it.
static void a_view_that_does_not_suit_the_type_reads_zero(void **state) {
    weft_buffer *whole = TEST_BUFFER(*state, ((int[]){-1, -1, -1}));
    weft_bindless_array *array = test_bindless_array(*state, 3);
    static const uint64_t views[3][2] = {{1, 8}, {4, 3}, {4, 5}};
    weft_error *error = NULL;
    for (uint32_t i = 0; i < 3; i++) {
        weft_buffer *view = weft_buffer_view(whole, views[i][0], views[i][1], &error);
        weft_bindless_array_set_buffer(array, i, view, &error);
        weft_buffer_release(view);
    }
    TEST_OK(error);
    test_update(*state, array);
    EXPECT(peek(*state, test_compile(*state, peek_source), array, 0, 3), 0, 0, 0, 0, 0, 0, -1, 0, 0);
}

static void an_image_brings_its_levels_and_sampler_and_a_view_one_level(void **state) {
    float wide[] = {1, 2, 3, 4}, narrow[] = {10, 30};
    weft_image *image =
        TEST_IMAGE(*state, .storage = WEFT_STORAGE_FLOAT1, .width = 4, .height = 1, .level_count = 2, .data = wide);
    test_image_write(image, 1, narrow, sizeof narrow);
    weft_bindless_array *array = test_bindless_array(*state, 5);
    weft_error *error = NULL;
    weft_bindless_array_set_image(array, 0, image, 0, &error);
    weft_bindless_array_set_image(array, 1, image, WEFT_SAMPLER_POINT_REPEAT, &error);
    weft_bindless_array_set_image(array, 2, image, WEFT_SAMPLER_LINEAR_POINT_REPEAT, &error);
    weft_bindless_array_set_image(array, 3, image, WEFT_SAMPLER_LINEAR_POINT_ZERO, &error);
    weft_bindless_array_set_image(array, 4, test_image_view(image, 1), WEFT_SAMPLER_LINEAR_POINT_REPEAT, &error);
    TEST_OK(error);
    test_update(*state, array);
    weft_kernel *kernel = test_compile(*state, WEFT_SOURCE(kernel void k(bindless_array heap, float2 *out) {
        texture2d t = heap.image(dispatch_x());
        out[dispatch_x()] = float2(t.levels(), t.sample(float2(1.0f, 0.5f)).x);
    }));
    float expected[] = {2, 4, 2, 1, 2, 2.5F, 2, 2, 1, 20};
    weft_buffer *out = test_buffer(*state, NULL, sizeof expected);
    test_run(*state, kernel, WEFT_GRID(5), WEFT_ARGS(array, out));
    TEST_EXPECT(out, expected);
}

static void misuse_is_refused_and_records_nothing(void **state) {
    weft_device *device = *state;
    const weft_status invalid = WEFT_ERR_INVALID_ARGUMENT;
    weft_error *error = NULL;
    assert_null(weft_bindless_array_create(
        device, WEFT_BINDLESS_ARRAY_DESC(.label = "heap", .slot_count = (1 << 20) + 1), &error));
    TEST_ERROR(&error, WEFT_ERR_LIMIT, "bindless array 'heap'", "1048577", "1048576");
    weft_bindless_array *array =
        weft_bindless_array_create(device, WEFT_BINDLESS_ARRAY_DESC(.label = "heap", .slot_count = 1), &error);
    weft_device *other = weft_device_open("interp", &error);
    weft_bindless_array_set_buffer(array, 0, number(device, 9), &error);
    TEST_OK(error);

    weft_bindless_array_set_buffer(array, 1, number(device, 1), &error);
    TEST_ERROR(&error, invalid, "slot 1", "bindless array 'heap'", "has 1");
    weft_bindless_array_remove_image(array, UINT32_MAX, &error);
    TEST_ERROR(&error, invalid, "slot 4294967295");
    weft_bindless_array_set_buffer(array, 0, NULL, &error);
    TEST_ERROR(&error, invalid, "no buffer");
    weft_bindless_array_set_buffer(array, 0, number(other, 1), &error);
    TEST_ERROR(&error, invalid, "another device", "bindless array 'heap'");
    weft_bindless_array_set_image(array, 0, texel(other, 0, 1), 0, &error);
    TEST_ERROR(&error, invalid, "an unnamed image", "another device");
    weft_bindless_array_set_image(array, 0, texel(device, 1, 1), 0, &error);
    TEST_ERROR(&error, invalid, "'image<float>'", "an unnamed volume", "'volume<float>'");
    weft_bindless_array_set_volume(array, 0, texel(device, 0, 1), 0, &error);
    TEST_ERROR(&error, invalid, "takes type 'volume<float>'");
    weft_image *ids = TEST_IMAGE(device, .label = "ids", .texel = WEFT_SCALAR_UINT, .storage = WEFT_STORAGE_BYTE1,
                                 .width = 1, .height = 1);
    weft_bindless_array_set_image(array, 0, ids, 0, &error);
    TEST_ERROR(&error, invalid, "image 'ids'", "'image<uint>'");
    weft_bindless_array_set_image(array, 0, texel(device, 0, 1), WEFT_SAMPLER_ANISOTROPIC_ZERO + 1, &error);
    TEST_ERROR(&error, invalid, "16", "not a sampler");
    weft_stream_update_bindless_array(weft_device_stream(other), array, &error);
    TEST_ERROR(&error, invalid, "bindless array 'heap'", "another device");
    weft_device_release(other);

    test_update(device, array);
    weft_buffer *out = peek(device, test_compile(device, peek_source), array, 0, 1);
    weft_bindless_array_release(array);
    EXPECT(out, 9, 0, 0);
}

typedef struct worker {
    pthread_t thread;
    weft_device *device;
    weft_kernel *kernel;
    weft_bindless_array *array;
    uint32_t slot, wrong;
    weft_error *error;
} worker;

static void *churn_one_slot(void *user) {
    worker *w = user;
    weft_stream *stream = weft_device_stream(w->device);
    weft_buffer *out = weft_buffer_create(w->device, WEFT_BUFFER_DESC(.size = sizeof(int[3])), &w->error);
    for (int round = 0; round < 40; round++) {
        int value = round * 100 + (int)w->slot, seen = -1;
        weft_buffer *buffer =
            weft_buffer_create(w->device, WEFT_BUFFER_DESC(.size = sizeof value, .data = &value), &w->error);
        weft_bindless_array_set_buffer(w->array, w->slot, buffer, &w->error);
        weft_buffer_release(buffer);
        weft_stream_update_bindless_array(stream, w->array, &w->error);
        weft_dispatch(stream, w->kernel, WEFT_GRID(1), WEFT_ARGS(w->array, w->slot, out), &w->error);
        if (round % 4 != 3) continue;
        weft_buffer_read(out, 0, &seen, sizeof seen, &w->error);
        w->wrong += seen != value;
    }
    weft_buffer_release(out);
    return NULL;
}

static void threads_share_one_array(void **state) {
    enum { THREADS = 8 };
    worker workers[THREADS];
    weft_kernel *kernel = test_compile(*state, peek_source);
    weft_bindless_array *array = test_bindless_array(*state, THREADS);
    for (uint32_t i = 0; i < THREADS; i++) {
        workers[i] = (worker){.device = *state, .kernel = kernel, .array = array, .slot = i};
        assert_int_equal(pthread_create(&workers[i].thread, NULL, churn_one_slot, &workers[i]), 0);
    }
    for (uint32_t i = 0; i < THREADS; i++) pthread_join(workers[i].thread, NULL);
    for (uint32_t i = 0; i < THREADS; i++) {
        TEST_OK(workers[i].error);
        assert_int_equal(workers[i].wrong, 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_default_has_65536_empty_slots),
        cmocka_unit_test(changes_take_effect_at_the_update_in_order),
        cmocka_unit_test(the_last_change_wins),
        cmocka_unit_test(scattered_changes_leave_their_neighbours),
        cmocka_unit_test(a_view_that_does_not_suit_the_type_reads_zero),
        cmocka_unit_test(an_image_brings_its_levels_and_sampler_and_a_view_one_level),
        cmocka_unit_test(misuse_is_refused_and_records_nothing),
        cmocka_unit_test(threads_share_one_array),
    };
    return TEST_ON_EVERY_DEVICE("bindless arrays on the host", tests);
}
