// Which threads a dispatch runs, and in which blocks.
#include "support/harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// `visits` shows a thread that ran twice.
typedef struct place {
    uint32_t visits, size[3], block_size[3], block[3], thread[3];
} place;

static weft_kernel *compile_locator(weft_device *device, const char *attribute) {
    char source[1024];
    snprintf(source, sizeof source, "%s %s %s", WEFT_SOURCE(
        struct Place { uint visits, size[3], extent[3], block[3], thread[3]; };
        kernel void locate(Place *places)
    ), attribute, WEFT_SOURCE({
        uint3 id = dispatch_id(), n = dispatch_size();
        Place *p = &places[(id.z * n.y + id.y) * n.x + id.x];
        p->visits++;
        for (int axis = 0; axis < 3; axis++) {
            p->size[axis] = n[axis];
            p->extent[axis] = block_size()[axis];
            p->block[axis] = block_id()[axis];
            p->thread[axis] = thread_id()[axis];
        }
    }));
    return test_compile(device, source);
}

static void check_places(weft_device *device, weft_kernel *kernel, const weft_grid *grid, const uint32_t block[3]) {
    uint32_t size[3];
    for (uint32_t axis = 0; axis < 3; axis++) size[axis] = axis < grid->dimensions ? (uint32_t)grid->size[axis] : 1;
    size_t count = (size_t)size[0] * size[1] * size[2], spare = 100;
    place *expected = calloc(count + spare, sizeof *expected);
    assert_non_null(expected);
    for (size_t i = 0; i < count; i++) {
        uint32_t id[3] = {i % size[0], i / size[0] % size[1], i / size[0] / size[1]};
        expected[i].visits = 1;
        for (int axis = 0; axis < 3; axis++) {
            expected[i].size[axis] = size[axis];
            expected[i].block_size[axis] = block[axis];
            expected[i].block[axis] = id[axis] / block[axis];
            expected[i].thread[axis] = id[axis] % block[axis];
        }
    }
    weft_buffer *places = test_buffer(device, NULL, (count + spare) * sizeof(place));
    test_run(device, kernel, grid, WEFT_ARGS(places));
    TEST_EXPECT_N(places, expected, count + spare);
    free(expected);
}

#define BLOCK(x, y, z) ((const uint32_t[]){x, y, z})

static void default_blocks_follow_the_dimensions(void **state) {
    test_need(*state, WEFT_CAP_MAX_BLOCK_THREADS, 512);
    weft_kernel *kernel = compile_locator(*state, "");
    static const uint32_t lengths[] = {1, 7, 17, 64, 255, 257, 1001};
    for (size_t i = 0; i < TEST_COUNT(lengths); i++)
        check_places(*state, kernel, WEFT_GRID(lengths[i]), BLOCK(256, 1, 1));
    check_places(*state, kernel, WEFT_GRID(37, 19), BLOCK(16, 16, 1));
    check_places(*state, kernel, WEFT_GRID(1, 700), BLOCK(16, 16, 1));
    check_places(*state, kernel, WEFT_GRID(33, 9, 10), BLOCK(8, 8, 8));
    check_places(*state, kernel, &(weft_grid){.dimensions = 1, .size = {5, 0, UINT64_MAX}}, BLOCK(256, 1, 1));
}

static void a_kernel_sets_its_own_block(void **state) {
    weft_kernel *odd = compile_locator(*state, "block_size(5, 3, 7)");
    check_places(*state, odd, WEFT_GRID(23, 7, 15), BLOCK(5, 3, 7));
    check_places(*state, odd, WEFT_GRID(23), BLOCK(5, 3, 7));
    check_places(*state, compile_locator(*state, "block_size(1)"), WEFT_GRID(70, 2), BLOCK(1, 1, 1));
    check_places(*state, compile_locator(*state, "block_size(1024)"), WEFT_GRID(2050), BLOCK(1024, 1, 1));
}

static void default_blocks_shrink_to_fit_and_others_are_refused(void **state) {
    test_need(*state, WEFT_CAP_MAX_BLOCK_THREADS, 256);
    weft_error *error = NULL;
    weft_device *small = weft_device_create(
        NULL, WEFT_DEVICE_DESC(.name = weft_device_backend(*state), .max_block_threads = 256), &error);
    weft_device *tiny = weft_device_create(
        NULL, WEFT_DEVICE_DESC(.name = weft_device_backend(*state), .max_block_threads = 100), &error);
    TEST_OK(error);
    assert_int_equal(weft_device_query(small, WEFT_CAP_MAX_BLOCK_THREADS), 256);
    check_places(small, compile_locator(small, ""), WEFT_GRID(9, 10, 11), BLOCK(8, 8, 4));
    weft_kernel *kernel = compile_locator(tiny, "");
    check_places(tiny, kernel, WEFT_GRID(300), BLOCK(64, 1, 1));
    check_places(tiny, kernel, WEFT_GRID(20, 20), BLOCK(8, 8, 1));

    weft_kernel_compile(small, WEFT_KERNEL_DESC(.source = "kernel void wide() block_size(32, 16) {}"), &error);
    TEST_ERROR(&error, WEFT_ERR_LIMIT, "'wide'", "32 x 16 x 1", "limit of 256");
    weft_device_release(small);
    weft_device_release(tiny);
}

static void every_thread_of_a_large_grid_runs_once(void **state) {
    enum { COUNT = 20000003, TALL = 70000 * 16 + 1 }; // each is over 65,535 blocks along one axis
    unsigned char *ones = malloc(COUNT);
    assert_non_null(ones);
    memset(ones, 1, COUNT);
    weft_kernel *kernel = test_compile(
        *state, "kernel void k(ubyte *cells) { cells[dispatch_x() + dispatch_id().y + dispatch_id().z] += 1; }");
    weft_buffer *cells = test_buffer(*state, NULL, COUNT);
    test_run(*state, kernel, WEFT_GRID(COUNT), WEFT_ARGS(cells));
    TEST_EXPECT_N(cells, ones, COUNT);

    cells = test_buffer(*state, NULL, TALL);
    test_run(*state, kernel, WEFT_GRID(1, TALL), WEFT_ARGS(cells));
    TEST_EXPECT_N(cells, ones, TALL);
    cells = test_buffer(*state, NULL, TALL / 2);
    test_run(*state, kernel, WEFT_GRID(1, 1, TALL / 2), WEFT_ARGS(cells));
    TEST_EXPECT_N(cells, ones, TALL / 2);
    free(ones);
}

// The same limit, with few enough threads for a software driver.
static void small_blocks_may_number_over_65535(void **state) {
    enum { COUNT = 2 * 65536 + 3 };
    static uint32_t expected[COUNT + 1];
    weft_kernel *kernel =
        test_compile(*state, WEFT_SOURCE(kernel void k(uint *cells) block_size(2, 2, 2) { cells[reduce_sum(dispatch_id())] += 1 + reduce_sum(block_id());
    }));
    for (uint32_t i = 0; i < COUNT; i++) expected[i] = 1 + i / 2;
    const weft_grid *grids[] = {WEFT_GRID(COUNT), WEFT_GRID(1, COUNT), WEFT_GRID(1, 1, COUNT)};
    for (size_t axis = 0; axis < TEST_COUNT(grids); axis++) {
        weft_buffer *cells = test_buffer(*state, NULL, sizeof expected);
        test_run(*state, kernel, grids[axis], WEFT_ARGS(cells));
        TEST_EXPECT(cells, expected);
    }
}

static void an_empty_or_impossible_grid_runs_nothing(void **state) {
    int zero = 0;
    weft_kernel *kernel = test_compile(*state, "kernel void k(int *x) { x[0] = 1; }");
    weft_buffer *x = test_buffer(*state, &zero, sizeof zero);
    test_run(*state, kernel, WEFT_GRID(0), WEFT_ARGS(x));
    test_run(*state, kernel, WEFT_GRID(UINT32_MAX, UINT32_MAX, 0), WEFT_ARGS(x));

    weft_stream *stream = weft_device_stream(*state);
    weft_error *error = NULL;
    weft_dispatch(stream, kernel, WEFT_GRID(0), WEFT_ARGS(1), &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "'x'");
    weft_dispatch(stream, kernel, WEFT_GRID(1, (uint64_t)1 << 32), WEFT_ARGS(x), &error);
    TEST_ERROR(&error, WEFT_ERR_LIMIT, "4294967296 threads along y", "4294967295");
    weft_dispatch(stream, kernel, WEFT_GRID(1U << 31, 1U << 31, 4), WEFT_ARGS(x), &error);
    TEST_ERROR(&error, WEFT_ERR_LIMIT, "2^63");
    weft_dispatch(stream, kernel, &(weft_grid){.size = {1}}, WEFT_ARGS(x), &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "1 to 3 dimensions");
    TEST_EXPECT_N(x, &zero, 1);
}

// Interpreting four billion threads would take too long.
static void the_longest_row_reaches_its_end(void **state) {
    uint32_t expected[] = {UINT32_MAX - 1, UINT32_MAX - 2, UINT32_MAX - 3};
    weft_kernel *kernel = test_compile(*state, WEFT_SOURCE(
        kernel void k(uint *last) { if (dispatch_x() > 0xFFFFFFFBu) last[0xFFFFFFFEu - dispatch_x()] += dispatch_x(); }
    ));
    weft_buffer *last = test_buffer(*state, NULL, sizeof expected);
    test_run(*state, kernel, WEFT_GRID(UINT32_MAX), WEFT_ARGS(last));
    TEST_EXPECT(last, expected);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(default_blocks_follow_the_dimensions),
        cmocka_unit_test(a_kernel_sets_its_own_block),
        cmocka_unit_test(default_blocks_shrink_to_fit_and_others_are_refused),
        cmocka_unit_test(every_thread_of_a_large_grid_runs_once),
        cmocka_unit_test(small_blocks_may_number_over_65535),
        cmocka_unit_test(an_empty_or_impossible_grid_runs_nothing),
    };
    const struct CMUnitTest compiled[] = {cmocka_unit_test(the_longest_row_reaches_its_end)};
    int failed = TEST_ON_EVERY_DEVICE("grids", tests);
    failed |= TEST_ON_DEVICE("cpu", "the longest grid", compiled);
    return failed | TEST_ON_DEVICE("cuda", "the longest grid", compiled) |
           TEST_ON_DEVICE("vulkan", "the longest grid", compiled);
}
