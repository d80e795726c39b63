// Shared memory and barriers.
#include "blocks/ways.h"

#include <stdio.h>

static void build_reverse(void) {
    weft_kernel_block_size(b, 50, 1, 1);
    weft_value x = buffer("x", WEFT_INT, 0), tile = weft_shared(b, "tile", weft_array_type(b, WEFT_INT, 50));
    weft_value t = ASK("thread_x");
    weft_store(b, AT(tile, t), 0, weft_load(b, x, thread_index()));
    weft_sync_block(b);
    weft_store(b, x, thread_index(), LOAD(AT(tile, weft_sub(b, U(49), t))));
}

// In the last block, what the missing threads would have written is zero.
static void a_barrier_shows_writes_in_full_and_partly_filled_blocks(void **state) {
    enum { COUNT = 133 };
    int x[COUNT], expected[COUNT];
    for (int i = 0; i < COUNT; i++) {
        int mirrored = i / 50 * 50 + 49 - i % 50;
        x[i] = i + 1;
        expected[i] = mirrored < COUNT ? mirrored + 1 : 0;
    }
    FOR_EACH_WAY(w, *state, build_reverse, .source = WEFT_SOURCE(kernel void k(int *x) block_size(50) {
        shared int tile[50];
        tile[thread_x()] = x[dispatch_x()];
        sync_block();
        x[dispatch_x()] = tile[49 - thread_x()];
    })) {
        weft_buffer *xs = TEST_BUFFER(*state, x);
        test_run(*state, w.kernel, WEFT_GRID(COUNT), WEFT_ARGS(xs));
        TEST_EXPECT(xs, expected);
    }
}

static void build_dirty(void) {
    weft_kernel_block_size(b, 7, 1, 1);
    weft_value seen = buffer("seen", WEFT_UINT, 0), flag = weft_shared(b, "flag", WEFT_UBYTE);
    weft_value words = weft_shared(b, "words", weft_array_type(b, WEFT_UINT, 1001));
    weft_value sum = weft_variable(b, "sum", WEFT_UINT);
    add_to(sum, weft_add(b, LOAD(flag), U(5)));
    add_to(sum, LOAD(AT(words, weft_for(b, ASK("thread_x"), U(1001), U(7), NULL))));
    weft_end(b);
    weft_store(b, seen, thread_index(), LOAD(sum));
    weft_sync_block(b);
    weft_store(b, AT(words, weft_for(b, ASK("thread_x"), U(1001), U(7), NULL)), 0, U(9));
    weft_end(b);
    weft_if(b, weft_eq(b, ASK("thread_x"), U(0)));
    weft_store(b, flag, 0, U(1));
    weft_end(b);
}

// There are more blocks than a device runs at once, so each finds memory that another has used.
static void shared_memory_starts_at_zero_in_every_block(void **state) {
    enum { COUNT = 7 * 300 - 5 };
    static uint32_t expected[COUNT];
    for (int i = 0; i < COUNT; i++) expected[i] = 5;
    FOR_EACH_WAY(w, *state, build_dirty, .source = WEFT_SOURCE(kernel void k(uint *seen) block_size(7) {
        shared ubyte flag;
        shared uint words[1001];
        uint sum = flag + 5;
        for (uint i = thread_x(); i < 1001; i += 7) sum += words[i];
        seen[dispatch_x()] = sum;
        sync_block();
        for (uint i = thread_x(); i < 1001; i += 7) words[i] = 9;
        if (thread_x() == 0) flag = 1;
    })) {
        for (int run = 0; run < 2; run++) {
            weft_buffer *seen = test_buffer(*state, NULL, sizeof expected);
            test_run(*state, w.kernel, WEFT_GRID(COUNT), WEFT_ARGS(seen));
            TEST_EXPECT(seen, expected);
        }
    }
}

static void build_rotation(void) {
    weft_kernel_block_size(b, 40, 1, 1);
    weft_value x = buffer("x", WEFT_INT, 0), turns = weft_kernel_parameter(b, "turns", WEFT_UINT);
    weft_function next = weft_function_declare(b, "next", WEFT_INT, TYPES(WEFT_INT), WEFT_FUNCTION_NOINLINE);
    weft_function_begin(b, next);
    weft_value ring = weft_shared(b, "ring", weft_array_type(b, WEFT_INT, 40)), t = ASK("thread_x");
    ASK("sync_block");
    weft_store(b, AT(ring, t), 0, weft_function_parameter(b, 0));
    ASK("sync_block");
    weft_return(b, LOAD(AT(ring, weft_rem(b, weft_add(b, t, U(1)), U(40)))));
    weft_end(b);

    weft_value own = weft_variable(b, "own", WEFT_INT);
    weft_store(b, own, 0, weft_call(b, next, VALUES(weft_load(b, x, thread_index()))));
    weft_for(b, 0, weft_add(b, turns, ASK("block_x")), 0, NULL);
    weft_store(b, own, 0, weft_add(b, weft_call(b, next, VALUES(LOAD(own))), I(1000)));
    weft_end(b);
    weft_store(b, x, thread_index(), LOAD(own));
}

static void barriers_stand_in_called_functions_and_loops(void **state) {
    int x[120], expected[120];
    for (int i = 0; i < 120; i++) {
        int turns = 3 + i / 40;
        x[i] = i;
        expected[i] = i / 40 * 40 + (i + turns + 1) % 40 + 1000 * turns;
    }
    FOR_EACH_WAY(w, *state, build_rotation, .source = WEFT_SOURCE(
        int next(int own) {
            shared int ring[40];
            sync_block();
            ring[thread_x()] = own;
            sync_block();
            return ring[(thread_x() + 1) % 40];
        }
        kernel void k(int *x, uint turns) block_size(40) {
            int own = next(x[dispatch_x()]);
            for (uint i = 0; i < turns + block_x(); i++) own = next(own) + 1000;
            x[dispatch_x()] = own;
        })) {
        weft_buffer *xs = TEST_BUFFER(*state, x);
        test_run(*state, w.kernel, WEFT_GRID(120), WEFT_ARGS(xs, 3));
        TEST_EXPECT(xs, expected);
    }
}

static void build_halving(void) {
    weft_kernel_block_size(b, 128, 1, 1);
    weft_value sums = buffer("sums", WEFT_UINT, 0), part = weft_shared(b, "part", weft_array_type(b, WEFT_UINT, 128));
    weft_value t = ASK("thread_x");
    weft_store(b, AT(part, t), 0, thread_index());
    weft_value half = weft_shift_right(b, U(64), weft_for(b, 0, U(7), 0, NULL));
    weft_sync_block(b);
    weft_if(b, weft_ge(b, t, half));
    weft_return(b, 0);
    weft_end(b);
    add_to(AT(part, t), LOAD(AT(part, weft_add(b, t, half))));
    weft_end(b);
    weft_store(b, sums, ASK("block_x"), LOAD(AT(part, U(0))));
}

static void threads_that_have_returned_do_not_hold_up_a_barrier(void **state) {
    uint32_t expected[3] = {0};
    for (uint32_t i = 0; i < 300; i++) expected[i / 128] += i;
    FOR_EACH_WAY(w, *state, build_halving, .source = WEFT_SOURCE(kernel void k(uint *sums) block_size(128) {
        shared uint part[128];
        uint t = thread_x();
        part[t] = dispatch_x();
        for (uint step = 64; step; step /= 2) {
            sync_block();
            if (t >= step) return;
            part[t] += part[t + step];
        }
        sums[block_x()] = part[0];
    })) {
        weft_buffer *sums = test_buffer(*state, NULL, sizeof expected);
        test_run(*state, w.kernel, WEFT_GRID(300), WEFT_ARGS(sums));
        TEST_EXPECT(sums, expected);
    }
}

// The first warps leave, and the later ones go on with what they keep in variables and local arrays.
static void variables_survive_a_barrier(void **state) {
    int expected[200];
    for (int i = 0; i < 200; i++)
        expected[i] = i % 100 < 37 ? 0 : i * (i % 5) + (i / 100 * 100 + 136 - i % 100) + i / 2;
    FOR_EACH_WAY(w, *state, NULL, .source = WEFT_SOURCE(kernel void k(int *out) block_size(100) {
        shared int ids[100];
        int i = dispatch_x(), t = thread_x(), multiples[5];
        if (t < 37) return;
        for (int m = 0; m < 5; m++) multiples[m] = i * m;
        double halved = i / 2.0;
        ids[t] = i;
        sync_block();
        out[i] = multiples[i % 5] + ids[136 - t] + int(halved);
    })) {
        weft_buffer *out = test_buffer(*state, NULL, sizeof expected);
        test_run(*state, w.kernel, WEFT_GRID(200), WEFT_ARGS(out));
        TEST_EXPECT(out, expected);
    }
}

static uint32_t extents[3]; // of the blocks below; zeros leave them to the dispatch

static weft_value flatten(weft_value at, weft_value size) {
    weft_value row = weft_add(b, weft_mul(b, weft_member(b, at, 2), weft_member(b, size, 1)), weft_member(b, at, 1));
    return weft_add(b, weft_mul(b, row, weft_member(b, size, 0)), weft_member(b, at, 0));
}

static void build_mirror(void) {
    if (extents[0]) weft_kernel_block_size(b, extents[0], extents[1], extents[2]);
    weft_value out = buffer("out", WEFT_UINT, 0), ids = weft_shared(b, "ids", weft_array_type(b, WEFT_UINT, 1024));
    weft_value id = flatten(weft_dispatch_id(b), weft_dispatch_size(b)), size = weft_block_size(b);
    weft_store(b, AT(ids, flatten(weft_thread_id(b), size)), 0, weft_add(b, id, U(1)));
    weft_sync_block(b);
    weft_value opposite = weft_sub(b, weft_sub(b, size, U(1)), weft_thread_id(b));
    weft_store(b, out, id, LOAD(AT(ids, flatten(opposite, size))));
}

// Each thread reads the id of the one in the opposite corner of its block.
static void check_mirror(weft_device *device, const weft_grid *grid, const uint32_t block[3]) {
    static uint32_t expected[2048];
    uint32_t size[3], count = 1;
    for (uint32_t axis = 0; axis < 3; axis++) count *= size[axis] = axis < grid->dimensions ? grid->size[axis] : 1;
    assert_true(count <= TEST_COUNT(expected));
    for (uint32_t id = 0; id < count; id++) {
        uint32_t at[3] = {id % size[0], id / size[0] % size[1], id / size[0] / size[1]};
        for (int axis = 0; axis < 3; axis++) at[axis] += block[axis] - 1 - 2 * (at[axis] % block[axis]);
        bool exists = at[0] < size[0] && at[1] < size[1] && at[2] < size[2];
        expected[id] = exists ? (at[2] * size[1] + at[1]) * size[0] + at[0] + 1 : 0;
    }
    char attribute[64] = "BLOCK=";
    if (extents[0]) snprintf(attribute, sizeof attribute, "BLOCK=block_size(%u,%u,%u)", block[0], block[1], block[2]);
    FOR_EACH_WAY(w, device, build_mirror, .defines = (const char *[]){attribute}, .define_count = 1, .source = WEFT_SOURCE(
        uint flatten(uint3 at, uint3 size) { return (at.z * size.y + at.y) * size.x + at.x; }
        kernel void k(uint *out) BLOCK {
            shared uint ids[1024];
            uint id = flatten(dispatch_id(), dispatch_size());
            ids[flatten(thread_id(), block_size())] = id + 1;
            sync_block();
            out[id] = ids[flatten(block_size() - 1 - thread_id(), block_size())];
        })) {
        weft_buffer *out = test_buffer(device, NULL, count * sizeof expected[0]);
        test_run(device, w.kernel, grid, WEFT_ARGS(out));
        TEST_EXPECT_N(out, expected, count);
    }
}

static void blocks_have_any_shape(void **state) {
    static const struct {
        uint32_t block[3];
        weft_grid grid;
    } cases[] = {
        {{5, 3, 1}, {2, 0, {13, 8}}},     {{3, 5, 7}, {3, 0, {7, 11, 15}}}, {{33, 2, 1}, {2, 0, {70, 5}}},
        {{1, 1, 64}, {3, 0, {2, 3, 70}}}, {{1, 1, 1}, {1, 0, {3}}},         {{32, 32, 1}, {2, 0, {50, 40}}},
        {{4, 3, 2}, {1, 0, {10}}},
    };
    for (size_t i = 0; i < TEST_COUNT(cases); i++) {
        for (int axis = 0; axis < 3; axis++) extents[axis] = cases[i].block[axis];
        check_mirror(*state, &cases[i].grid, extents);
    }
}

static void blocks_have_the_default_shapes(void **state) {
    extents[0] = 0;
    check_mirror(*state, WEFT_GRID(700), (uint32_t[]){256, 1, 1});
    check_mirror(*state, WEFT_GRID(41, 27), (uint32_t[]){16, 16, 1});
    check_mirror(*state, WEFT_GRID(13, 9, 14), (uint32_t[]){8, 8, 8});
}

static void shared_memory_holds_any_type_and_is_reached_by_pointers(void **state) {
    float expected[8];
    for (int t = 0; t < 8; t++) expected[t] = (float)((7 - t) * 111 + (t % 2 ? 1000 : 5000));
    FOR_EACH_WAY(w, *state, NULL, .source = WEFT_SOURCE(
        struct Item { byte small; double3 wide; bool is_odd; half h[2]; };
        void fill(Item *item, int t) { *item = (Item){-t, double3(0, 0, 100 * t), t % 2 == 1, {0, 10 * t}}; }
        kernel void k(float *out) block_size(8) {
            shared Item items[8];
            shared float even;
            float odd = 1000;
            int t = thread_x();
            fill(items + t, t);
            if (t == 3) even = 5000;
            sync_block();
            const Item *item = &items[7 - t];
            float *bonus = item->is_odd ? &even : &odd;
            out[t] = item->wide.z + item->h[1] - item->small + *bonus;
        })) {
        weft_buffer *out = test_buffer(*state, NULL, sizeof expected);
        test_run(*state, w.kernel, WEFT_GRID(8), WEFT_ARGS(out));
        TEST_EXPECT(out, expected);
    }
}

static const char overrun[] = WEFT_SOURCE(kernel void k(int *out) block_size(6) {
    shared int before[4], middle[4], after[4];
    int t = thread_x();
    middle[t - 1] = 7;
    sync_block();
    out[t] = middle[t] + before[t % 4] + after[t % 4];
});

static void an_index_outside_a_shared_array_touches_nothing(void **state) {
    FOR_EACH_WAY(w, *state, NULL, .source = overrun) {
        weft_buffer *out = test_buffer(*state, NULL, 6 * sizeof(int));
        test_run(*state, w.kernel, WEFT_GRID(6), WEFT_ARGS(out));
        TEST_EXPECT(out, ((int[]){7, 7, 7, 7, 0, 0}));
    }
    weft_error *error = NULL;
    weft_kernel *kernel = test_compile_desc(*state, WEFT_KERNEL_DESC(.source = overrun, .validate = true));
    weft_buffer *out = test_buffer(*state, NULL, 6 * sizeof(int));
    weft_dispatch(weft_device_stream(*state), kernel, WEFT_GRID(1), WEFT_ARGS(out), &error);
    weft_stream_synchronize(weft_device_stream(*state), &error);
    TEST_ERROR(&error, WEFT_ERR_VALIDATION, "kernel 'k'", "index -1", "4");
}

static void a_block_has_48_kib(void **state) {
    weft_kernel *kernel = test_compile(*state, WEFT_SOURCE(kernel void k(uint *out) block_size(2) {
        shared uint all[12288];
        all[12287 * thread_x()] = thread_x() + 5;
        sync_block();
        out[thread_x()] = all[12287 - 12287 * thread_x()];
    }));
    weft_buffer *out = test_buffer(*state, NULL, 2 * sizeof(int));
    test_run(*state, kernel, WEFT_GRID(2), WEFT_ARGS(out));
    TEST_EXPECT(out, ((int[]){6, 5}));

    weft_error *error = NULL;
    const char *source = WEFT_SOURCE(kernel void k(uint *out) {
        shared uint one[8000], other[8000];
        one[out[0]] = other[out[1]] = 1;
        sync_block();
        out[2] = one[out[3]] + other[out[4]];
    });
    assert_null(weft_kernel_compile(*state, WEFT_KERNEL_DESC(.source = source), &error));
    TEST_ERROR(&error, WEFT_ERR_LIMIT, "shared", "64000");
}

static void misuse_is_refused(void **state) {
    (void)state;
    start_kernel();
    FAILS(weft_shared(b, "big", weft_array_type(b, WEFT_UINT, 12289)), WEFT_ERR_LIMIT, "'big' takes 49156 bytes");
    REFUSED(weft_shared(b, "p", weft_pointer_type(b, WEFT_INT, 0)), "cannot hold pointers");
    REFUSED(weft_shared(b, "bytes", weft_byte_buffer_type()), "cannot hold pointers or resources");
    REFUSED(BUILTIN("sync_block", I(1)), "takes 0 arguments");
    start();
    REFUSED(weft_sync_block(b), "must be inside a function");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_barrier_shows_writes_in_full_and_partly_filled_blocks),
        cmocka_unit_test(shared_memory_starts_at_zero_in_every_block),
        cmocka_unit_test(barriers_stand_in_called_functions_and_loops),
        cmocka_unit_test(threads_that_have_returned_do_not_hold_up_a_barrier),
        cmocka_unit_test(variables_survive_a_barrier),
        cmocka_unit_test(blocks_have_any_shape),
        cmocka_unit_test(blocks_have_the_default_shapes),
        cmocka_unit_test(shared_memory_holds_any_type_and_is_reached_by_pointers),
        cmocka_unit_test(an_index_outside_a_shared_array_touches_nothing),
        cmocka_unit_test(a_block_has_48_kib),
    };
    const struct CMUnitTest refusals[] = {cmocka_unit_test(misuse_is_refused)};
    return TEST_ON_EVERY_DEVICE("shared memory", tests) | TEST_ONCE("shared memory refusals", refusals);
}
