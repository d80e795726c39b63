// Whole algorithms as GPU programmers write them, which mix barriers, atomics, warps and control flow.
#include "blocks/ways.h"

#include <stdlib.h>
#include <string.h>

enum { COUNT = 300 };

static void fill(uint32_t *x, uint32_t limit) {
    for (uint32_t i = 0; i < COUNT; i++) x[i] = (uint32_t)(scramble(i) % limit);
}

static int ascending(const void *x, const void *y) {
    return (*(const uint32_t *)x > *(const uint32_t *)y) - (*(const uint32_t *)x < *(const uint32_t *)y);
}

static void expect_in_place(weft_device *device, const char *source, uint32_t threads, const uint32_t *x,
                            const uint32_t *expected) {
    FOR_EACH_WAY(w, device, NULL, .source = source, .validate = w.which == WAY_UNOPTIMIZED) {
        weft_buffer *data = test_buffer(device, x, COUNT * sizeof *x);
        test_run(device, w.kernel, WEFT_GRID(threads), WEFT_ARGS(data));
        TEST_EXPECT_N(data, expected, COUNT);
    }
}

static void expect_sorted_hundreds(weft_device *device, const char *source, uint32_t threads) {
    uint32_t x[COUNT], expected[COUNT];
    fill(x, 256);
    memcpy(expected, x, sizeof x);
    for (size_t first = 0; first < COUNT; first += 100) qsort(expected + first, 100, sizeof *x, ascending);
    expect_in_place(device, source, threads, x, expected);
}

static void a_scan_swaps_two_shared_rows(void **state) {
    const char *source = "kernel void k(uint *x) block_size(128) {\n"
                         "    shared uint rows[2][128];\n"
                         "    uint t = thread_x(), *from = rows[0], *to = rows[1];\n"
                         "    from[t] = x[dispatch_x()];\n"
                         "    for (uint reach = 1; reach < 128; reach *= 2) {\n"
                         "        sync_block();\n"
                         "        to[t] = from[t] + (t >= reach ? from[t - reach] : 0);\n"
                         "        uint *old = from;\n"
                         "        from = to, to = old;\n"
                         "    }\n"
                         "    x[dispatch_x()] = from[t];\n"
                         "}\n";
    uint32_t x[COUNT], expected[COUNT];
    fill(x, 1000);
    for (uint32_t i = 0; i < COUNT; i++) expected[i] = x[i] + (i % 128 ? expected[i - 1] : 0);
    expect_in_place(*state, source, COUNT, x, expected);
}

static void a_sort_runs_until_a_shared_count_stops(void **state) {
    const char *source = "kernel void k(uint *x) block_size(50) {\n"
                         "    shared uint s[100], swaps;\n"
                         "    uint t = thread_x(), before, after = 0;\n"
                         "    for (int j = 0; j < 2; j++) s[2 * t + j] = x[2 * dispatch_x() + j];\n"
                         "    do {\n"
                         "        for (uint i = 2 * t; i < 2 * t + 2; i++) {\n"
                         "            sync_block();\n"
                         "            if (i == 99 || s[i] <= s[i + 1]) continue;\n"
                         "            uint larger = s[i];\n"
                         "            s[i] = s[i + 1], s[i + 1] = larger;\n"
                         "            atomic_fetch_add(&swaps, 1);\n"
                         "        }\n"
                         "        sync_block();\n"
                         "        before = after, after = swaps;\n"
                         "    } while (after != before);\n"
                         "    for (int j = 0; j < 2; j++) x[2 * dispatch_x() + j] = s[2 * t + j];\n"
                         "}\n";
    expect_sorted_hundreds(*state, source, COUNT / 2);
}

static void a_radix_sort_ranks_by_warps_in_a_member_function(void **state) {
    const char *source = "template <uint N> struct Ranks {\n"
                         "    uint counts[N];\n"
                         "    (uint, uint) rank(bool chosen) {\n"
                         "        uint lanes = warp_lane_count(), warp = thread_x() / lanes, total;\n"
                         "        uint place = warp_prefix_count_bits(chosen), n = warp_active_count_bits(chosen);\n"
                         "        if (warp_is_first_active_lane()) counts[warp] = n;\n"
                         "        sync_block();\n"
                         "        for (uint i = 0; i * lanes < N; i++) {\n"
                         "            if (i < warp) place += counts[i];\n"
                         "            total += counts[i];\n"
                         "        }\n"
                         "        return (place, total);\n"
                         "    }\n"
                         "};\n"
                         "kernel void k(uint *x) block_size(100) {\n"
                         "    shared Ranks<100> ranks;\n"
                         "    shared uint moved[100];\n"
                         "    uint own = x[dispatch_x()];\n"
                         "    for (int bit = 0; bit < 8; bit++) {\n"
                         "        bool clear = !(own >> bit & 1);\n"
                         "        auto [place, total] = ranks.rank(clear);\n"
                         "        moved[clear ? place : total + thread_x() - place] = own;\n"
                         "        sync_block();\n"
                         "        own = moved[thread_x()];\n"
                         "    }\n"
                         "    x[dispatch_x()] = own;\n"
                         "}\n";
    expect_sorted_hundreds(*state, source, COUNT);
}

static void a_histogram_peels_equal_keys_off_each_warp(void **state) {
    const char *source = "kernel void k(uint *x) block_size(512) {\n"
                         "    shared uint bins[8];\n"
                         "    uint key = x[thread_x()];\n"
                         "    for (bool done = false; !done;) {\n"
                         "        done = warp_read_first_active_lane(key) == key;\n"
                         "        if (!done) continue;\n"
                         "        uint n = warp_active_count_bits(true);\n"
                         "        if (warp_is_first_active_lane()) atomic_fetch_add(&bins[key], n);\n"
                         "    }\n"
                         "    sync_block();\n"
                         "    x[thread_x()] = bins[key];\n"
                         "}\n";
    uint32_t x[COUNT], expected[COUNT], bins[8] = {0};
    fill(x, 8);
    for (uint32_t i = 0; i < COUNT; i++) bins[x[i]]++;
    for (uint32_t i = 0; i < COUNT; i++) expected[i] = bins[x[i]];
    expect_in_place(*state, source, COUNT, x, expected);
}

static void blocks_take_jobs_from_a_counter(void **state) {
    const char *source = "kernel void k(uint *next, uint *x) block_size(48) {\n"
                         "    shared uint job;\n"
                         "    for (;;) {\n"
                         "        if (thread_x() == 0) job = atomic_fetch_add(next, 1);\n"
                         "        sync_block();\n"
                         "        uint own = job;\n"
                         "        sync_block();\n"
                         "        if (own * 30 >= size(x) || thread_x() >= 30) return;\n"
                         "        x[own * 30 + thread_x()] += own + 1;\n"
                         "    }\n"
                         "}\n";
    uint32_t expected[COUNT];
    for (uint32_t i = 0; i < COUNT; i++) expected[i] = i / 30 + 1;
    FOR_EACH_WAY(w, *state, NULL, .source = source) {
        weft_buffer *x = test_buffer(*state, NULL, sizeof expected);
        test_run(*state, w.kernel, WEFT_GRID(130), WEFT_ARGS(test_buffer(*state, NULL, sizeof(uint32_t)), x));
        TEST_EXPECT(x, expected);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_scan_swaps_two_shared_rows),
        cmocka_unit_test(a_sort_runs_until_a_shared_count_stops),
        cmocka_unit_test(a_radix_sort_ranks_by_warps_in_a_member_function),
        cmocka_unit_test(a_histogram_peels_equal_keys_off_each_warp),
        cmocka_unit_test(blocks_take_jobs_from_a_counter),
    };
    return TEST_ON_EVERY_DEVICE("algorithms", tests);
}
