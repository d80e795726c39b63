// Compares every back end, optimised, with the interpreter running unoptimised code, on random kernels.
// WEFT_TEST_KERNELS sets how many, and WEFT_TEST_SEED the first.
#include "generator.h"
#include "support/harness.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { INPUTS = 96, WIDEST = 53, TALLEST = 3, DEEPEST = 3, RESULTS = WIDEST * TALLEST * DEEPEST * OUTPUTS };

typedef struct problem {
    uint32_t width, height, depth;
    bool is_aliased; // twin is rows
    int32_t n, ints[INPUTS];
    float reals[INPUTS], quads[INPUTS / 2][4];
    uint8_t bytes[INPUTS];
} problem;

static problem make_problem(uint64_t seed, bool has_subnormals) {
    static const int32_t odd_ints[] = {0, -1, INT32_MIN, INT32_MAX, 65536};
    static const float odd_reals[] = {0.0F, -0.0F, INFINITY, NAN, 1e-41F, 3e9F};
    problem p = {0};
    p.width = 1 + random_below(&seed, WIDEST);
    p.height = 1 + random_below(&seed, TALLEST);
    p.depth = random_below(&seed, 4) ? 1 : 1 + random_below(&seed, DEEPEST);
    p.is_aliased = random_below(&seed, 2);
    p.n = (int32_t)random_below(&seed, 45);
    for (int i = 0; i < INPUTS; i++) {
        uint32_t r = random_below(&seed, 1 << 20);
        p.ints[i] = r % 8 ? (int32_t)(r % 61) - 9 : odd_ints[r / 8 % TEST_COUNT(odd_ints)];
        p.reals[i] = r % 9 ? (float)(r % 2001) / 64 - 9 : odd_reals[r / 9 % TEST_COUNT(odd_reals)];
        if (!has_subnormals && fpclassify(p.reals[i]) == FP_SUBNORMAL) p.reals[i] = 0x1p-20F;
        p.bytes[i] = (uint8_t)(r >> 7);
        p.quads[i / 2][i % 2] = (float)(r % 37) / 3;
        p.quads[i / 2][2 + i % 2] = (float)(r % 11) - 5;
    }
    return p;
}

static void run(weft_device *device, weft_kernel *kernel, const problem *p, uint32_t results[3][RESULTS]) {
    weft_buffer *outputs[3];
    for (int i = 0; i < 3; i++) outputs[i] = test_buffer(device, NULL, sizeof results[i]);
    test_run(device, kernel, WEFT_GRID(p->width, p->height, p->depth),
             WEFT_ARGS(p->n, 1.75F, TEST_BUFFER(device, p->ints), TEST_BUFFER(device, p->reals),
                       TEST_BUFFER(device, p->bytes), TEST_BUFFER(device, p->quads), outputs[0], outputs[1],
                       outputs[p->is_aliased ? 0 : 2]));
    for (int i = 0; i < 3; i++) test_read(outputs[i], results[i], sizeof results[i]);
}

typedef enum verdict { AGREES, DIFFERS, IS_LACKING } verdict;

// The seed makes the grid and the inputs.
static verdict compare(weft_device *device, weft_kernel_desc desc, unsigned long seed) {
    // The library fuses where it can, so a device that cannot has other bits for those functions.
    static const char *const unfused[] = {"exp=ceil", "sin=trunc"};
    desc.precise = !weft_device_query(device, WEFT_CAP_FUSED_MULTIPLY_ADD);
    desc.defines = unfused;
    desc.define_count = desc.precise ? TEST_COUNT(unfused) : 0;
    desc.no_cache = true;
    weft_error *error = NULL;
    weft_kernel *kernel = weft_kernel_compile(device, &desc, &error);
    if (test_is_lacking(&error)) return IS_LACKING;
    TEST_OK(error);

    problem p = make_problem(seed, weft_device_query(device, WEFT_CAP_SUBNORMALS));
    uint32_t expected[3][RESULTS], got[3][RESULTS];
    desc.unoptimized = true;
    run(test_reference_device(), test_compile_desc(test_reference_device(), &desc), &p, expected);
    run(device, kernel, &p, got);
    weft_kernel_release(kernel);
    test_release_all();
    if (memcmp(expected, got, sizeof got) == 0) return AGREES;
    fprintf(stderr, "seed %lu differs on a grid of %u x %u x %u with n = %d\n", seed, p.width, p.height, p.depth, p.n);
    return DIFFERS;
}

static unsigned long share = 1; // of the kernels, one in so many

static void random_kernels_agree(void **state) {
    unsigned long first = test_setting("WEFT_TEST_SEED", 1),
                  count = test_setting("WEFT_TEST_KERNELS", test_is_sampling() ? 4 : 40), mismatches = 0;
    unsigned long compared = 0;
    count = (count + share - 1) / share;
    for (unsigned long seed = first; seed < first + count; seed++) {
        char *source = generate_kernel(seed);
        assert_non_null(source);
        verdict found = compare(*state, *WEFT_KERNEL_DESC(.source = source), seed);
        if (found == DIFFERS && count == 1) fputs(source, stderr);
        compared += found != IS_LACKING;
        mismatches += found == DIFFERS;
        free(source);
    }
    print_message("compared %lu of %lu kernels from seed %lu: %lu differ\n", compared, count, first, mismatches);
    assert_int_equal(mismatches, 0);
    assert_true(compared > 0);
}

// Cut down from those of their seeds. Simpler forms of them do not show the drivers' faults.
static void kernels_that_once_differed_agree(void **state) {
    assert_int_equal(compare(*state, *WEFT_KERNEL_DESC(.path = "tests/differential/found/2024.weft"), 2024), AGREES);
    assert_int_equal(compare(*state, *WEFT_KERNEL_DESC(.path = "tests/differential/found/4329.weft"), 4329), AGREES);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_kernels_agree),
                                       cmocka_unit_test(kernels_that_once_differed_agree)};
    int failed = TEST_ON_EVERY_DEVICE("differential", tests);
    // Only a very large function is cut into pieces otherwise.
    setenv("WEFT_CPU_PIECES", "stress", 1);
    share = 10;
    return failed | TEST_ON_DEVICE("cpu", "differential_in_pieces", tests);
}
