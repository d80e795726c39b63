// Compares the gradients of random programs with an independent forward mode, in float64.
// WEFT_TEST_PROGRAMS is how many to try, and WEFT_TEST_FIRST_SEED the first of their seeds.
#include "gradients/program.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 19 };

// A thread is not judged if rounding could decide a branch, or could be amplified past the tolerance.
static const double narrowest_margin = 1e-7, largest_magnitude = 1e4, tolerance = 1e-9;

static double random_double(uint64_t *state) { return next_random(state) / (double)UINT32_MAX * 3 - 1.5; }

// Yields how many threads were judged.
static int check_program(weft_device *device, uint64_t seed) {
    static program p;
    TEST_NEED(device, WEFT_CAP_F64);
    generate_program(&p, seed);
    const char *text = print_program(&p);
    double inputs[THREADS][INPUTS], data[DATA], out[THREADS][OUTPUTS] = {0};
    int counts[THREADS], effects[THREADS] = {0}, judged = 0;
    uint64_t random = seed + 1;
    for (int i = 0; i < DATA; i++) data[i] = random_double(&random);
    for (int t = 0; t < THREADS; t++) {
        counts[t] = (int)(next_random(&random) % 1000);
        for (int i = 0; i < INPUTS; i++) inputs[t][i] = random_double(&random);
    }

    weft_error *error = NULL;
    weft_kernel *kernel = weft_kernel_compile(
        device, WEFT_KERNEL_DESC(.source = text, .unoptimized = seed % 8 == 7, .no_cache = true), &error);
    if (error) fail_msg("seed %" PRIu64 ": %s", seed, weft_error_message(error));
    weft_buffer *results = TEST_BUFFER(device, out), *counted = TEST_BUFFER(device, effects);
    test_run(device, kernel, WEFT_GRID(THREADS),
             WEFT_ARGS(TEST_BUFFER(device, inputs), TEST_BUFFER(device, counts), TEST_BUFFER(device, data), results,
                       counted));
    weft_kernel_release(kernel);
    test_read(results, out, sizeof out);
    test_read(counted, effects, sizeof effects);
    for (int t = 0; t < THREADS; t++) {
        outcome expected = run_program(&p, inputs[t], counts[t], data);
        if (expected.margin < narrowest_margin || !(expected.magnitude < largest_magnitude)) continue;
        judged++;
        for (int i = 0; i < OUTPUTS; i++) {
            double allowed = tolerance * (1 + expected.magnitude + fabs(expected.out[i]));
            if (fabs(out[t][i] - expected.out[i]) <= allowed && effects[t] == expected.effects) continue;
            fputs(text, stderr);
            fail_msg("seed %" PRIu64 ", thread %d, output %d: %.17g with %d effects, not %.17g with %d", seed, t, i,
                     out[t][i], effects[t], expected.out[i], expected.effects);
        }
    }
    test_release_all();
    return judged;
}

static void gradients_match_forward_mode(void **state) {
    bool compiles_quickly = !strcmp(weft_device_backend(*state), "interp");
    uint64_t count = test_setting("WEFT_TEST_PROGRAMS", compiles_quickly ? 40 : 3), judged = 0;
    uint64_t first = test_setting("WEFT_TEST_FIRST_SEED", 0);
    for (uint64_t seed = first; seed < first + count; seed++) judged += (uint64_t)check_program(*state, seed);
    print_message("%" PRIu64 " programs: %" PRIu64 " of %" PRIu64 " threads judged\n", count, judged, count * THREADS);
    assert_true(count < 20 || judged * 3 > count * THREADS * 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(gradients_match_forward_mode)};
    return TEST_ON_EVERY_DEVICE("random gradients", tests);
}
