// The webgpu back end on a Vulkan driver that is slow, or that fails where wgpu-native would end the process for it.
#include "mock.h"
#include "support/harness.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static mock_state *mock;

static const char counting[] = "kernel void k(uint *x) { x[0]++; }";

// The real loader is found, unloaded so that the mock has its name first, and then loaded by its path.
static void load_mock(void) {
    char program[PATH_MAX] = "", path[PATH_MAX], real_path[PATH_MAX];
    void *loader = dlopen("libvulkan.so.1", RTLD_LAZY);
    struct link_map *map = NULL;
    if (!loader || dlinfo(loader, RTLD_DI_LINKMAP, &map)) return;
    snprintf(real_path, sizeof real_path, "%s", map->l_name);
    dlclose(loader);
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0) return;
    snprintf(path, sizeof path, "%s/libmock_loader.so", dirname(program));
    mock = dlsym(dlopen(path, RTLD_NOW), "mock");
    if (mock) mock->real_loader = dlopen(real_path, RTLD_NOW);
}

static weft_device *open_healthy(void) {
    assert_non_null(mock);
    mock->fault = MOCK_HEALTHY;
    weft_error *error = NULL;
    weft_device *device = weft_device_open("webgpu", &error);
    TEST_OK(error);
    return device;
}

// wgpu-native never frees a pool, and a real driver's takes much of the host's heap.
static void a_slow_device_does_not_make_commands_pile_up(void **state) {
    (void)state;
    const uint32_t launches = 600;
    weft_device *device = open_healthy();
    weft_kernel *kernel = test_compile(device, counting);
    weft_buffer *x = test_buffer(device, NULL, sizeof launches);
    weft_error *error = NULL;
    mock->command_pools = 0;
    mock->fault = MOCK_SLOW;
    for (uint32_t i = 0; i < launches; i++)
        weft_dispatch(weft_device_stream(device), kernel, WEFT_GRID(1), WEFT_ARGS(x), &error);
    TEST_OK(error);
    TEST_EXPECT_N(x, &launches, 1);
    assert_in_range(mock->command_pools, 16, 80);
    mock->fault = MOCK_HEALTHY;
    test_release_all();
    weft_device_release(device);
}

static void small_transfers_take_no_memory_from_the_driver(void **state) {
    (void)state;
    assert_non_null(mock);
    mock->is_discrete = true;
    weft_device *device = open_healthy();
    mock->is_discrete = false;
    weft_buffer *x = test_buffer(device, NULL, 8);
    weft_error *error = NULL;
    for (uint32_t i = 0, seen; i < 20; i++) {
        if (i == 1) mock->allocations = 0;
        weft_buffer_write(x, i % 4, &i, sizeof i, &error);
        weft_buffer_read(x, i % 4, &seen, sizeof seen, &error);
        TEST_OK(error);
        assert_int_equal(seen, i);
    }
    assert_int_equal(mock->allocations, 0);
    test_release_all();
    weft_device_release(device);
}

static void released_buffers_leave_nothing_in_the_driver(void **state) {
    (void)state;
    weft_device *device = open_healthy();
    weft_stream *stream = weft_device_stream(device);
    weft_kernel *kernel = test_compile(device, counting);
    weft_error *error = NULL;
    unsigned live[2];
    for (int round = 0; round < 2; round++) {
        for (uint32_t i = 0, seen; i < 20; i++) {
            weft_buffer *x = weft_buffer_create(device, WEFT_BUFFER_DESC(.size = sizeof i, .data = &i), &error);
            weft_dispatch(stream, kernel, WEFT_GRID(1), WEFT_ARGS(x), &error);
            weft_buffer_write(x, 1, &i, 1, &error);
            weft_buffer_read(x, 0, &seen, sizeof seen, &error);
            weft_buffer_release(x);
            TEST_OK(error);
            assert_int_equal(seen, i << 8 | (i + 1));
        }
        live[round] = mock->live_buffers;
    }
    assert_in_range(live[1], 1, live[0] + 10); // the last turn's may wait for the next poll
    test_release_all();
    weft_device_release(device);
}

// Vulkan promises less than WebGPU does.
static void the_smallest_blocks_are_kept_to(void **state) {
    (void)state;
    mock->block_height = 128;
    for (unsigned threads = 128; threads <= 256; threads *= 2) {
        mock->block_threads = threads;
        weft_device *device = open_healthy();
        mock->block_threads = 0;
        assert_int_equal(weft_device_query(device, WEFT_CAP_MAX_BLOCK_THREADS), 128);
        const uint8_t expected[] = {7, 7, 7};
        weft_buffer *x = test_buffer(device, NULL, sizeof expected);
        weft_error *error = NULL;
        weft_stream_fill(weft_device_stream(device), x, 7, &error);
        TEST_OK(error);
        TEST_EXPECT(x, expected);
        test_release_all();
        weft_device_release(device);
    }
}

static void running_out_leaves_the_device_usable(void **state) {
    (void)state;
    enum { SIZE = 100 << 20, PART = 1 << 20 };
    static uint8_t data[SIZE];
    weft_device *device = open_healthy();
    weft_error *error = NULL;
    for (int has_data = 0; has_data < 2; has_data++) {
        mock->fault = MOCK_NO_MEMORY;
        assert_null(weft_buffer_create(device, WEFT_BUFFER_DESC(.size = SIZE, .data = has_data ? data : NULL), &error));
        TEST_ERROR(&error, WEFT_ERR_OUT_OF_MEMORY, "out of memory");
    }
    mock->fault = MOCK_HEALTHY;
    weft_buffer *large = weft_buffer_create(device, WEFT_BUFFER_DESC(.size = SIZE), &error);
    TEST_OK(error);
    mock->fault = MOCK_NO_MEMORY;
    for (size_t odd = 0; odd < 2; odd++) {
        weft_buffer_write(large, odd, data, SIZE - odd, &error);
        TEST_ERROR(&error, WEFT_ERR_OUT_OF_MEMORY, "out of memory");
    }
    weft_buffer_read(large, 0, data, SIZE, &error);
    TEST_ERROR(&error, WEFT_ERR_OUT_OF_MEMORY, "out of memory");
    mock->fault = MOCK_HEALTHY;
    weft_buffer_release(large);

    // Its first contents and then a write, both large enough for staging of Weft's own.
    for (size_t i = 0; i < PART + 1; i++) data[i] = (uint8_t)(i % 251);
    weft_buffer *x = weft_buffer_create(device, WEFT_BUFFER_DESC(.size = PART + 1, .data = data), &error);
    weft_buffer_write(x, 4, data, PART / 2, &error);
    TEST_OK(error);
    memmove(data + 4, data, PART / 2);
    TEST_EXPECT_N(x, data, PART + 1);
    weft_buffer_release(x);
    weft_device_release(device);
}

static void the_disk_cache_keeps_shaders_with_their_tables(void **state) {
    (void)state;
    const char *source = "constant uint table[4] = {9, 8, 7, 6}; kernel void k(uint *x) { x[0] = table[x[0]]; }";
    for (uint32_t run = 0; run < 2; run++) {
        weft_device *device = open_healthy();
        weft_buffer *x = test_buffer(device, &run, sizeof run);
        test_run(device, test_compile(device, source), WEFT_GRID(1), WEFT_ARGS(x));
        TEST_EXPECT_N(x, (uint32_t[]){9 - run}, 1);
        assert_int_equal(weft_device_query(device, WEFT_STAT_CACHE_HITS), run);
        test_release_all();
        weft_device_release(device);
    }
}

static void a_failing_driver_is_an_error(void **state) {
    (void)state;
    for (mock_fault fault = MOCK_LOST_IN_SUBMITTING; fault < MOCK_FAULT_COUNT; fault++) {
        weft_device *device = open_healthy();
        weft_stream *stream = weft_device_stream(device);
        weft_error *error = NULL;
        weft_kernel *kernel = weft_kernel_compile(device, WEFT_KERNEL_DESC(.source = counting), &error);
        weft_buffer *x = weft_buffer_create(device, WEFT_BUFFER_DESC(.size = 4), &error);
        uint32_t seen = 12345;
        mock->fault = MOCK_SLOW;
        weft_dispatch(stream, kernel, WEFT_GRID(1), WEFT_ARGS(x), &error);
        weft_stream_download(stream, x, 0, &seen, sizeof seen, &error);
        TEST_OK(error);

        mock->fault = fault;
        if (fault != MOCK_LOST_IN_POLLING) weft_dispatch(stream, kernel, WEFT_GRID(1), WEFT_ARGS(x), NULL);
        weft_stream_synchronize(stream, &error);
        TEST_ERROR(&error, WEFT_ERR_DEVICE, "device was lost");
        assert_int_equal(seen, 12345);
        weft_dispatch(stream, kernel, WEFT_GRID(1), WEFT_ARGS(x), &error);
        TEST_ERROR(&error, WEFT_ERR_DEVICE, "device was lost");
        weft_buffer_release(x);
        weft_kernel_release(kernel);
        weft_device_release(device);
    }
}

static void a_device_that_is_lost_while_idle_can_be_released(void **state) {
    (void)state;
    weft_device *device = open_healthy();
    test_run(device, test_compile(device, counting), WEFT_GRID(1), WEFT_ARGS(test_buffer(device, NULL, 4)));
    test_release_all();
    mock->fault = MOCK_LOST_IN_POLLING;
    weft_device_release(device);

    device = open_healthy();
    weft_buffer *x = test_buffer(device, NULL, 4);
    test_run(device, test_compile(device, counting), WEFT_GRID(1), WEFT_ARGS(x));
    TEST_EXPECT_N(x, (uint32_t[]){1}, 1);
    test_release_all();
    weft_device_release(device);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_slow_device_does_not_make_commands_pile_up),
                                       cmocka_unit_test(small_transfers_take_no_memory_from_the_driver),
                                       cmocka_unit_test(released_buffers_leave_nothing_in_the_driver),
                                       cmocka_unit_test(the_smallest_blocks_are_kept_to),
                                       cmocka_unit_test(running_out_leaves_the_device_usable),
                                       cmocka_unit_test(the_disk_cache_keeps_shaders_with_their_tables),
                                       cmocka_unit_test(a_failing_driver_is_an_error),
                                       cmocka_unit_test(a_device_that_is_lost_while_idle_can_be_released)};
    load_mock();
    return TEST_ON_DEVICE("webgpu", "the driver", tests);
}
