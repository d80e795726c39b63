// Each thread of a grid runs once, and knows where it is.
#include "kernels/suite.h"

typedef struct triple {
    uint32_t x, y, z;
} triple;

typedef struct position {
    triple dispatch_id, dispatch_size, thread_id, block_id, block_size;
    uint32_t visits;
} position;

static const char *const source_text = WEFT_SOURCE(
    void put(uint *to, uint3 v) { to[0] = v.x, to[1] = v.y, to[2] = v.z; }
    noinline uint3 asked_in_a_call() { return thread_id(); }
    kernel void k(uint *out) BLOCK {
        uint3 id = dispatch_id(), extent = dispatch_size();
        uint *mine = out + 16 * ((id.z * extent.y + id.y) * extent.x + id.x);
        put(mine, uint3(dispatch_x(), dispatch_y(), dispatch_z()));
        put(mine + 3, extent);
        put(mine + 6, id.x & 1 ? asked_in_a_call() : uint3(thread_x(), thread_y(), thread_z()));
        put(mine + 9, block_id());
        put(mine + 12, block_size());
        mine[15]++;
    }
);

static const weft_grid grids[] = {
    {1, 0, {1, 1, 1}},  {1, 0, {7, 1, 1}}, {1, 0, {17, 1, 1}},  {1, 0, {1001, 1, 1}}, {2, 0, {1, 1, 1}},
    {2, 0, {1, 37, 1}}, {2, 0, {7, 5, 1}}, {2, 0, {32, 16, 1}}, {2, 0, {67, 19, 1}},  {2, 0, {300, 2, 1}},
    {3, 0, {1, 1, 70}}, {3, 0, {3, 5, 7}}, {3, 0, {16, 8, 8}},  {3, 0, {19, 9, 10}},
};

static void check_grid(weft_device *device, weft_kernel *kernel, const weft_grid *grid, triple block) {
    triple size = {(uint32_t)grid->size[0], (uint32_t)grid->size[1], (uint32_t)grid->size[2]};
    uint32_t count = size.x * size.y * size.z;
    position *expected = SCRATCH(position, count);
    weft_buffer *out = BUFFER_OF(device, expected, count);
    test_run(device, kernel, grid, WEFT_ARGS(out));
    for (uint32_t i = 0; i < count; i++) {
        triple id = {i % size.x, i / size.x % size.y, i / size.x / size.y};
        expected[i] = (position){.dispatch_id = id,
                                 .dispatch_size = size,
                                 .thread_id = {id.x % block.x, id.y % block.y, id.z % block.z},
                                 .block_id = {id.x / block.x, id.y / block.y, id.z / block.z},
                                 .block_size = block,
                                 .visits = 1};
    }
    TEST_EXPECT_N(out, (const uint32_t *)expected, 16 * count);
}

static weft_kernel *compile_with(weft_device *device, const char *block_size) {
    const char *define = text_of("BLOCK=%s", block_size);
    return compile_desc(device, WEFT_KERNEL_DESC(.source = source_text, .defines = &define, .define_count = 1));
}

static void default_blocks(void **state) {
    test_need(*state, WEFT_CAP_MAX_BLOCK_THREADS, 512);
    static const triple defaults[] = {{256, 1, 1}, {16, 16, 1}, {8, 8, 8}};
    weft_kernel *kernel = compile_with(*state, "");
    for (size_t g = 0; g < TEST_COUNT(grids); g++)
        check_grid(*state, kernel, &grids[g], defaults[grids[g].dimensions - 1]);
}

static void chosen_blocks(void **state) {
    static const triple blocks[] = {{1, 1, 1}, {48, 1, 1}, {1024, 1, 1}, {5, 3, 1}, {32, 4, 1}, {3, 2, 7}, {1, 1, 64}};
    for (const triple *block = blocks; block < blocks + TEST_COUNT(blocks); block++) {
        weft_kernel *kernel = compile_with(*state, text_of("block_size(%u, %u, %u)", block->x, block->y, block->z));
        for (size_t g = 0; g < TEST_COUNT(grids); g++) check_grid(*state, kernel, &grids[g], *block);
        test_release_all();
    }
}

// A kernel that never asks for its block leaves a back end free to arrange threads as it likes.
static void kernel_that_ignores_blocks(void **state) {
    weft_device *device = *state;
    weft_kernel *kernel = compile(device, WEFT_SOURCE(
        kernel void k(uint *out) {
            uint3 id = dispatch_id(), extent = dispatch_size();
            out[(id.z * extent.y + id.y) * extent.x + id.x] += 1 + id.x + 10000 * id.y + 1000000 * id.z;
        }
    ));
    for (const weft_grid *grid = grids; grid < grids + TEST_COUNT(grids); grid++) {
        size_t width = grid->size[0], height = grid->size[1], count = width * height * grid->size[2];
        uint32_t *expected = SCRATCH(uint32_t, count + 300); // the surplus threads would write to the rest
        weft_buffer *out = BUFFER_OF(device, expected, count + 300);
        test_run(device, kernel, grid, WEFT_ARGS(out));
        for (size_t i = 0; i < count; i++)
            expected[i] = (uint32_t)(1 + i % width + 10000 * (i / width % height) + 1000000 * (i / width / height));
        TEST_EXPECT_N(out, expected, count + 300);
    }
}

static void empty_grids_run_nothing(void **state) {
    weft_device *device = *state;
    weft_kernel *kernel = compile(device, "kernel void k(uint *out) { out[0] = 1; }");
    const uint32_t zero[] = {0};
    weft_buffer *out = TEST_BUFFER(device, zero);
    test_run(device, kernel, WEFT_GRID(0), WEFT_ARGS(out));
    test_run(device, kernel, WEFT_GRID(5, 0), WEFT_ARGS(out));
    test_run(device, kernel, WEFT_GRID(5, 5, 0), WEFT_ARGS(out));
    TEST_EXPECT(out, zero);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(default_blocks),
        cmocka_unit_test(chosen_blocks),
        cmocka_unit_test(kernel_that_ignores_blocks),
        cmocka_unit_test(empty_grids_run_nothing),
    };
    return RUN_IN_MODES(MODES_IN_RANGE | MODE_VALIDATE, "grids", tests);
}
