// Tries to fool the proof that an access is a thread's own. One kernel writes element i, and the next reads at an index
// that is i in disguise, or nearly so. Fused or not, the result must be that of two plain dispatches.
#include "graph/common.h"

#include <stdio.h>
#include <string.h>

enum { LONGEST_INDEX = 3000, MOST_THREADS = 12 * 9 };

// Each leaves its operand `@` as it is for some values of a, b and c, and for some threads.
static const char *const disguises[] = {
    "(@ + a - b)",
    "(@ / a * b + i % c)",
    "(@ % a + i / b * c)",
    "min(@, n - 1 + a - b)",
    "max(@, a - b)",
    "(int)min((uint)(@ - a), (uint)(n - b)) + c",
    "((@ << a) >> b)",
    "(int)((uint)(@ << 26 + a) >> 26 + b)",
    "((@ & (1 << a) - 1) + (i >> b << c))",
    "(int)((float)@ * a / b)",
    "(int)((float)(@ + (1 << 21 + a)) - (1 << 21 + b))",
    "(int)floor((double)@ * a - (double)i * (b - 1))",
    "(@ < n + a - b ? i : 0)",
    "((uint)(@ - a + b) < (uint)n ? i : 1)",
    "(int)((long)(@ + 2147483647 - 30 * a) - 2147483647 + 30 * b)",
    "(int)((ulong)(uint)(@ - a + b) % (n + c - 1))",
    "abs(@ - a + b)",
    "(n - 1 - (n - a - @ + b - 1))",
    "(@ - i + y * (w + a - b) + x)",
    "((@ - a) / b * b + (i - a) % b + c)",
    "(int)fmod((float)@, (float)(n + a - b))",
    "(@ != n + a - b ? i : 2)",
    "(int)(uint)((float)(@ - a)) + b",
    "pick(@, a - b, n)",
    "(short)(@ * (300 * a)) / (300 * b)",
};

static const char prelude[] =
    "int pick(int i, int least, int n) { if (i < least) return 0; for (;;) { if (i < n) break; i = 3; } return i; }\n"
    "kernel void k(const int *from, int *to, int w, int n, int a, int b, int c) {\n"
    "    int x = dispatch_x(), y = dispatch_y(), i = y * w + x;\n";

static void write_index(char *text, uint32_t depth) {
    if (!depth) {
        strncat(text, "i", LONGEST_INDEX);
        return;
    }
    strncat(text, "(", LONGEST_INDEX);
    for (const char *c = disguises[random_below(TEST_COUNT(disguises))]; *c; c++)
        if (*c == '@')
            write_index(text, depth - 1);
        else
            strncat(text, c, 1);
    strncat(text, ")", LONGEST_INDEX);
}

static weft_kernel *random_reader(weft_device *device, char *source, size_t size) {
    static const char *const guards[] = {"", "if (i < n - a + b)", "if (from[i] % 3)", "if (x >= w + a - b) return;"};
    char index[2 * LONGEST_INDEX] = "";
    write_index(index, 1 + random_below(2));
    snprintf(source, size, "%s    %s to[i] = from[%s] * 3 + 1;\n}", prelude, guards[random_below(4)], index);
    return test_compile(device, source);
}

// Yields whether the kernels fused.
static bool try_values(weft_device *device, weft_kernel *writer, weft_kernel *reader, const char *source) {
    int w = 1 + (int)random_below(12), h = 1 + (int)random_below(9), n = w * h, a = 1 + (int)random_below(4),
        b = random_below(3) ? a : 1 + (int)random_below(4), c = random_below(3) ? a : 1 + (int)random_below(4);
    size_t bytes = n * sizeof(int), middle_bytes = random_below(4) ? bytes : (1 + random_below(n)) * sizeof(int);
    int numbers[MOST_THREADS], plain[MOST_THREADS], fused[MOST_THREADS];
    for (int i = 0; i < n; i++) numbers[i] = 7 * i + 2;
    weft_buffer *in = test_buffer(device, numbers, bytes), *middle = test_buffer(device, NULL, middle_bytes),
                *out = test_buffer(device, NULL, bytes);
    const weft_grid *grid = WEFT_GRID(w, h);
    test_run(device, writer, grid, WEFT_ARGS(in, middle, w));
    test_run(device, reader, grid, WEFT_ARGS(middle, out, w, n, a, b, c));
    test_read(out, plain, bytes);

    weft_graph *graph = barriers(0);
    weft_arg between =
        random_below(2) ? WEFT_ARG(own_buffer(graph, middle_bytes)) : WEFT_ARG(test_buffer(device, NULL, middle_bytes));
    out = test_buffer(device, NULL, bytes);
    add_kernel(graph, writer, grid, WEFT_ARGS(in, between, w));
    add_kernel(graph, reader, grid, WEFT_ARGS(between, out, w, n, a, b, c));
    weft_plan *plan = plan_of(graph, NULL);
    bool is_fused = weft_plan_query(plan, WEFT_PLAN_FUSED_STEPS);
    weft_plan_release(plan);
    if (is_fused) run_graph(device, graph);
    weft_graph_release(graph);
    test_read(out, fused, bytes);
    if (is_fused && memcmp(plain, fused, bytes) != 0)
        fail_msg("%s\ndiffers for %d x %d, a = %d, b = %d, c = %d, %zu bytes between", source, w, h, a, b, c,
                 middle_bytes);
    return is_fused;
}

static void fused_reads_find_what_plain_ones_do(void **state) {
    enum { TRIES = 8 };
    uint32_t fused = 0, count = case_count(150);
    for (uint32_t seed = 0; seed < count; seed++) {
        seed_random(seed);
        char source[3 * LONGEST_INDEX];
        weft_kernel *writer =
                        test_compile(*state, "kernel void k(const int *from, int *to, int w) {"
                                             "int i = dispatch_y() * w + dispatch_x(); to[i] = from[i] + 1000; }"),
                    *reader = random_reader(*state, source, sizeof source);
        for (int i = 0; i < TRIES; i++) fused += try_values(*state, writer, reader, source);
        test_release_all();
    }
    assert_in_range(fused, count * TRIES / 4, count * TRIES * 3 / 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(fused_reads_find_what_plain_ones_do)};
    return TEST_ON_DEVICE("interp", "graph random indices", tests);
}
