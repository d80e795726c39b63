// Tuned code against the interpreter running unoptimised code, on random kernels. Each kernel is launched several times
// with sizes, arguments and buffers that differ a little, so that code tuned for one launch meets others that break
// its assumptions. WEFT_TEST_KERNELS sets how many kernels, and WEFT_TEST_SEED the first.
#include "differential/generator.h"
#include "grid_kernels.h"
#include "support/harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LAUNCHES = 4, MOST_CELLS = 4096, MOST_ELEMENTS = 2 * MOST_CELLS + 400, BUFFERS = 7, TOTALS = 4 };

static const uint32_t element_sizes[BUFFERS] = {4, 4, 1, 8, 4, 4, 4};

typedef struct launch {
    int32_t w, h, d, k;
    uint32_t counts[BUFFERS], skipped[BUFFERS]; // in elements. A view starts after some, which misaligns it
} launch;

typedef struct results {
    uint32_t cells[MOST_ELEMENTS], columns[MOST_ELEMENTS], totals[MOST_ELEMENTS];
} results;

static int32_t among(uint64_t *seed, int32_t low, int32_t high) {
    return low + (int32_t)random_below(seed, (uint32_t)(high - low + 1));
}

static void choose_buffer(uint64_t *seed, launch *l, int i) {
    int32_t cells = l->w * l->h * l->d, roomy = 2 * cells + 300;
    const int32_t counts[] = {cells, cells, cells, roomy, roomy, cells - 1, cells + 1, cells - l->w + 1};
    l->counts[i] = i == BUFFERS - 1 ? TOTALS : (uint32_t)counts[random_below(seed, TEST_COUNT(counts))];
    l->skipped[i] = random_below(seed, 8) == 0;
}

static void choose_grid(uint64_t *seed, launch *l, int dimensions) {
    bool is_round = random_below(seed, 2);
    l->w = is_round ? 16 * among(seed, 2, 4) : among(seed, 17, 64);
    if (dimensions == 1) l->w *= 9;
    l->h = dimensions < 2 ? 1 : is_round ? 8 : among(seed, 3, dimensions == 2 ? 21 : 9);
    l->d = dimensions < 3 ? 1 : among(seed, 2, 7);
    for (int i = 0; i < BUFFERS; i++) choose_buffer(seed, l, i);
}

static void vary(uint64_t *seed, launch *l, int dimensions) {
    switch (random_below(seed, 4)) {
    case 0: l->k = among(seed, -1, 9); break;
    case 1: choose_buffer(seed, l, among(seed, 0, BUFFERS - 2)); break;
    case 2: choose_grid(seed, l, dimensions); break;
    default: choose_grid(seed, l, among(seed, 1, 3));
    }
}

static void run(weft_device *device, weft_kernel *kernel, const launch *l, results *got) {
    static uint32_t ints[MOST_ELEMENTS];
    static float reals[2 * MOST_ELEMENTS];
    uint64_t seed = 5;
    for (size_t i = 0; i < TEST_COUNT(reals); i++) {
        ints[i / 2] = random_below(&seed, 8) ? random_below(&seed, 70) - 5 : random_below(&seed, UINT32_MAX);
        reals[i] = (float)random_below(&seed, 2000) / 64 - 9;
    }
    const void *contents[BUFFERS] = {ints, reals, reals, reals, ints, ints, ints};
    weft_buffer *whole[BUFFERS], *views[BUFFERS];
    weft_error *error = NULL;
    for (int i = 0; i < BUFFERS; i++) {
        size_t size = element_sizes[i];
        whole[i] = test_buffer(device, contents[i], (l->skipped[i] + l->counts[i]) * size);
        views[i] = weft_buffer_view(whole[i], l->skipped[i] * size, l->counts[i] * size, &error);
    }
    TEST_OK(error);
    test_run(device, kernel, WEFT_GRID(l->w, l->h, l->d),
             WEFT_ARGS(l->w, l->h, l->k, views[0], views[1], views[2], views[3], views[4], views[5], views[6]));
    memset(got, 0, sizeof *got);
    test_read(whole[4], got->cells, weft_buffer_size(whole[4]));
    test_read(whole[5], got->columns, weft_buffer_size(whole[5]));
    test_read(whole[6], got->totals, weft_buffer_size(whole[6]));
    for (int i = 0; i < BUFFERS; i++) weft_buffer_release(views[i]);
}

static bool agrees(weft_device *device, unsigned long number, bool shows_source) {
    static results expected, got;
    char *source = generate_grid_kernel(number);
    assert_non_null(source);
    if (shows_source) fputs(source, stderr);
    weft_kernel *reference =
        test_compile_desc(test_reference_device(), WEFT_KERNEL_DESC(.source = source, .unoptimized = true));
    weft_kernel *kernel = test_compile_desc(device, WEFT_KERNEL_DESC(.source = source, .no_cache = true));
    free(source);
    uint64_t seed = number;
    int dimensions = among(&seed, 1, 3);
    launch l = {.k = among(&seed, 0, 9)};
    choose_grid(&seed, &l, dimensions);
    for (int i = 0; i < LAUNCHES; i++, vary(&seed, &l, dimensions)) {
        run(test_reference_device(), reference, &l, &expected);
        run(device, kernel, &l, &got);
        if (memcmp(&expected, &got, sizeof got) == 0) continue;
        fprintf(stderr, "seed %lu differs at launch %d, of %d x %d x %d with k = %d\n", number, i, l.w, l.h, l.d, l.k);
        return false;
    }
    return true;
}

static void tuned_kernels_agree(void **state) {
    unsigned long first = test_setting("WEFT_TEST_SEED", 1), count = test_setting("WEFT_TEST_KERNELS", 24),
                  mismatches = 0;
    uint64_t compiles = weft_device_query(*state, WEFT_STAT_COMPILES);
    for (unsigned long number = first; number < first + count; number++) {
        mismatches += !agrees(*state, number, count == 1);
        test_release_all();
    }
    assert_int_equal(mismatches, 0);
    // Some launches were tuned for, and some ran on code that was tuned for another.
    compiles = weft_device_query(*state, WEFT_STAT_COMPILES) - compiles;
    if (count > 1) assert_in_range(compiles, 2 * count, (1 + LAUNCHES) * count - 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(tuned_kernels_agree)};
    setenv("WEFT_TUNING", "stress", 1);
    return TEST_ON_DEVICE("cpu", "tuning", tests) | TEST_ON_DEVICE("cuda", "tuning", tests) |
           TEST_ON_DEVICE("vulkan", "tuning", tests) | TEST_ON_MOCK_GPU("tuning", tests);
}
