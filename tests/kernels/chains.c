// Long chains of cases and deep nests of branches, for which drivers have few levels.
#include "suite.h"

enum { LONG_CHAIN = 96 };

// Each `step` has its number for every %d.
static const char *chain(const char *head, const char *step, int count, const char *tail) {
    source text = {0};
    append(&text, "%s\n", head);
    for (int i = 0; i < count; i++) append(&text, step, i, i, i);
    append(&text, "%s", tail);
    return text.text;
}

// Thread i is to store `expected(i)`. Its input is i, and so is each element that a step reads.
static void check(weft_device *device, weft_kernel *kernel, int count, int (*expected)(int thread, int count)) {
    int threads = count + 2, *in = SCRATCH(int, threads), *wanted = SCRATCH(int, threads);
    for (int i = 0; i < threads; i++) in[i] = i, wanted[i] = expected(i, count);
    weft_buffer *out = test_buffer(device, NULL, threads * sizeof(int));
    test_run(device, kernel, WEFT_GRID(threads), WEFT_ARGS(BUFFER_OF(device, in, threads), out));
    TEST_EXPECT_N(out, wanted, threads);
}

#define KERNEL "kernel void k(const int *in, int *out) { int x = in[dispatch_x()], s = -1; "
#define RESULT " out[dispatch_x()] = s; }"

static int square_or_none(int thread, int count) { return thread < count ? thread * thread : -1; }

static void every_arm_of_a_long_chain_is_reached(void **state) {
    const char *const chains[] = {
        chain(KERNEL "switch (x) {", "case %d: s = in[%d] * %d; break;\n", LONG_CHAIN, "}" RESULT),
        chain(KERNEL, "if (x == %d) s = in[%d] * %d; else\n", LONG_CHAIN, "{}" RESULT),
        chain("noinline int f(const int *in, int x) { if (x >= 0) {", "if (x == %d) return in[%d] * %d;\n", LONG_CHAIN,
              "} return -1; }" KERNEL "s = f(in, x);" RESULT),
        chain(KERNEL "for (int turn = 0; turn <= in[1]; turn++) {", "if (x == %d) { s = in[%d] * %d; continue; }\n",
              LONG_CHAIN, "}" RESULT),
    };
    for (size_t i = 0; i < TEST_COUNT(chains); i++)
        check(*state, compile(*state, chains[i]), LONG_CHAIN, square_or_none);
}

static int triangle(int thread, int count) {
    int last = thread < count ? thread : count - 1;
    return last * (last + 1) / 2 + (thread < count ? 0 : 1000);
}

// The sum so far is needed after every exit.
static void values_live_on_past_a_long_run_of_exits(void **state) {
    const char *text = chain("int f(const int *in, int x) { int sum = 0;", "sum += in[%d]; if (x == %d) return sum;\n",
                             LONG_CHAIN, "return sum + 1000; }" KERNEL "s = f(in, x);" RESULT);
    check(*state, compile(*state, text), LONG_CHAIN, triangle);
}

static int depth_reached(int thread, int count) { return thread < count ? thread - 1 : count - 1; }

// Half of the levels are in a callee. Past 80, llvmpipe runs the inner ones for every thread.
static void a_deep_nest_is_right_or_refused(void **state) {
    for (int depth = 56; depth <= 84; depth += 14) {
        source text = {0};
        append(&text, "noinline int f(const int *in, int x, int s) {");
        for (int i = depth / 2; i < depth; i++) append(&text, "if (x > in[%d]) { s = in[%d];\n", i, i);
        for (int i = depth / 2; i < depth; i++) append(&text, "}");
        append(&text, "return s; }" KERNEL);
        for (int i = 0; i < depth / 2; i++) append(&text, "if (x > in[%d]) { s = in[%d];\n", i, i);
        append(&text, "s = f(in, x, s);");
        for (int i = 0; i < depth / 2; i++) append(&text, "}");
        append(&text, RESULT);
        weft_error *error = NULL;
        weft_kernel *kernel = weft_kernel_compile(*state, WEFT_KERNEL_DESC(.source = text.text), &error);
        if (kernel) {
            check(*state, kernel, depth, depth_reached);
        } else {
            assert_true(depth > 72 && !weft_device_query(*state, WEFT_CAP_CALLS));
            TEST_ERROR(&error, WEFT_ERR_LIMIT, "past the limit of 72");
        }
        weft_kernel_release(kernel);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_arm_of_a_long_chain_is_reached),
        cmocka_unit_test(values_live_on_past_a_long_run_of_exits),
        cmocka_unit_test(a_deep_nest_is_right_or_refused),
    };
    return RUN_IN_MODES(MODE_DEFAULT, "chains", tests);
}
