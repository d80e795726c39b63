// Tries to fool the proof that a guard keeps `y * w + x` different for each thread of a grid that is wider than `w`.
// Each kernel marks the threads that pass its guard, so the host can tell whether two of them met.
#include "graph/common.h"

#include <stdio.h>
#include <string.h>

enum { LONGEST_GUARD = 1024, WIDEST = 9, HIGHEST = 5 };

static void write_guard(char *text, uint32_t depth) {
    static const char *const tests[] = {
        "x < w",        "x < w + a",        "x <= w - a", "w > x",     "x >= w + b",  "2 * x < w + w + a",
        "w - x > a",    "3 * (w - x) >= b", "y < a",      "y > b",     "(uint)x < w", "(uint)(x - a) < w",
        "(float)x < w", "x + y < w",        "x != w",     "x / 2 < w", "zero[0] < 2"};
    static const char *const joins[] = {"(@ && @)", "(@ && @)", "(@ || @)", "!(@)", "(@ ? @ : @)", "(@ != @)"};
    const char *c = depth ? joins[random_below(TEST_COUNT(joins))] : tests[random_below(TEST_COUNT(tests))];
    strncat(text, "(", LONGEST_GUARD);
    for (; *c; c++)
        if (*c == '@')
            write_guard(text, random_below(depth));
        else
            strncat(text, c, 1);
    strncat(text, ")", LONGEST_GUARD);
}

static weft_kernel *random_kernel(weft_device *device, const char *action, char *source, size_t size) {
    static const char *const shapes[][2] = {{"if", "{"},
                                            {"if (!", ") return; {"},
                                            {"if", "{} else {"},
                                            {"for (int t = 0; t < a; t++) if (!", ") return; {"},
                                            {"for (int t = 0; t <= a; t++) if", "break; else if (t == b) return; {"}};
    char guard[2 * LONGEST_GUARD] = "";
    write_guard(guard, random_below(3));
    const char *const *shape = shapes[random_below(TEST_COUNT(shapes))];
    snprintf(source, size,
             "kernel void k(int *data, const int *zero, int *passed, int w, int a, int b) {\n"
             "    int x = dispatch_x(), y = dispatch_y(), own = y * dispatch_size_x() + x;\n"
             "    %s %s %s passed[own] = 1; %s; }\n}\n",
             shape[0], guard, shape[1], action);
    return test_compile(device, source);
}

static bool threads_meet(const int *writers, const int *readers, int width, int height, int w) {
    for (int i = 0; i < width * height; i++)
        for (int k = 0; k < width * height; k++)
            if (i != k && writers[i] && readers[k] && i / width * w + i % width == k / width * w + k % width)
                return true;
    return false;
}

// Yields whether the kernels fused.
static bool try_values(weft_device *device, weft_kernel *const *kernels, const char *first, const char *second) {
    int width = 2 + (int)random_below(WIDEST - 1), height = 2 + (int)random_below(HIGHEST - 1),
        w = 1 + (int)random_below(width - 1), a = (int)random_below(3), b = (int)random_below(3);
    int passed[2][WIDEST * HIGHEST];
    weft_buffer *data = test_buffer(device, NULL, sizeof *passed), *zero = test_buffer(device, NULL, sizeof(int));
    weft_graph *graph = barriers(0);
    for (int i = 0; i < 2; i++) {
        weft_buffer *seen = test_buffer(device, NULL, sizeof *passed);
        test_run(device, kernels[i], WEFT_GRID(width, height), WEFT_ARGS(data, zero, seen, w, a, b));
        test_read(seen, passed[i], sizeof *passed);
        add_kernel(graph, kernels[i], WEFT_GRID(width, height), WEFT_ARGS(data, zero, seen, w, a, b));
    }
    weft_plan *plan = plan_of(graph, NULL);
    bool is_fused = weft_plan_query(plan, WEFT_PLAN_FUSED_STEPS);
    weft_plan_release(plan);
    weft_graph_release(graph);
    if (is_fused && threads_meet(passed[0], passed[1], width, height, w))
        fail_msg("%s%sfuse for %d x %d, w = %d, a = %d, b = %d", first, second, width, height, w, a, b);
    return is_fused;
}

static void kernels_fuse_only_if_no_two_threads_meet(void **state) {
    enum { TRIES = 6 };
    uint32_t fused = 0, count = case_count(150);
    for (uint32_t seed = 0; seed < count; seed++) {
        seed_random(seed);
        char first[3 * LONGEST_GUARD], second[3 * LONGEST_GUARD];
        weft_kernel *kernels[2];
        kernels[0] = random_kernel(*state, "data[y * w + x] = 1", first, sizeof first);
        kernels[1] = random_kernel(*state, "passed[own] += data[y * w + x]", second, sizeof second);
        for (int i = 0; i < TRIES; i++) fused += try_values(*state, kernels, first, second);
        test_release_all();
    }
    assert_in_range(fused, count * TRIES / 20, count * TRIES / 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(kernels_fuse_only_if_no_two_threads_meet)};
    return TEST_ON_DEVICE("interp", "graph random guards", tests);
}
