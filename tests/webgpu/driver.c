// The webgpu back end on a Vulkan driver that is slow, or that fails where wgpu-native would end the process for it.
#include "mock.h"
#include "support/harness.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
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
                                       cmocka_unit_test(a_failing_driver_is_an_error),
                                       cmocka_unit_test(a_device_that_is_lost_while_idle_can_be_released)};
    load_mock();
    return TEST_ON_DEVICE("webgpu", "the driver", tests);
}
