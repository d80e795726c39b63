// Long loops, large states and large programs.
#include "kernels/suite.h"

#include <math.h>
#include <string.h>

static void expect_near(double got, double expected, const char *what, int index) {
    if (!(fabs(got - expected) <= 1e-9 * (1 + fabs(expected))))
        fail_msg("%s %d: %.17g, not %.17g", what, index, got, expected);
}

// Counts on either side of each change of the checkpoints' spacing, mixed within a gang.
static void loops_of_every_length(void **state) {
    static const int counts[] = {0,   1,   2,    31,   32,   33,   63,   64,    65,    127,    128,
                                 129, 257, 1023, 1025, 4095, 4096, 4097, 32767, 32769, 1000000};
    // With doubles in software the longest would take many seconds, for which a GPU is reset.
    bool is_quick = strcmp(weft_device_backend(*state), "interp") != 0 && weft_device_query(*state, WEFT_CAP_F64);
    int threads = TEST_COUNT(counts) - (is_quick ? 0 : 3);
    weft_kernel *kernel = test_compile(*state, "kernel void k(const int *counts, double *out) {\n"
                                               "    double x = 1, v = 0.5, k = 2; double2 more;\n"
                                               "    autodiff {\n"
                                               "        requires_grad(x, v, k, more);\n"
                                               "        for (int i = counts[dispatch_x()]; i > 0; i--) {\n"
                                               "            v -= 0x1p-14 * k * x * (1 + x * x);\n"
                                               "            x += 0x1p-14 * v;\n"
                                               "        }\n"
                                               "        backward(x);\n"
                                               "        out[dispatch_x()] = grad(x) + 2 * grad(v) + 3 * grad(k) +\n"
                                               "                            reduce_sum(grad(more));\n"
                                               "    }\n"
                                               "}\n");
    weft_buffer *out = test_buffer(*state, NULL, sizeof(double) * threads);
    test_run(*state, kernel, WEFT_GRID(threads), WEFT_ARGS(TEST_BUFFER(*state, counts), out));
    const double *got = read_back(out), dt = 0x1p-14;
    for (int t = 0; t < threads; t++) {
        double x = 1, v = 0.5, dx = 1, dv = 2;
        for (int i = 0; i < counts[t]; i++) {
            dv -= dt * (3 * x * (1 + x * x) + 2 * (1 + 3 * x * x) * dx);
            v -= dt * 2 * x * (1 + x * x);
            dx += dt * dv;
            x += dt * v;
        }
        expect_near(got[t], dx, "turns", counts[t]);
    }
}

// The arms of a branch share what they keep for the way back, which here is any small number.
static void arms_of_a_branch_stay_apart(void **state) {
    enum { THREADS = 256 };
    weft_kernel *kernel = test_compile(*state, "kernel void k(int none, float *out) {\n"
                                               "    float x[5] = {1}, z;\n"
                                               "    autodiff {\n"
                                               "        requires_grad(x);\n"
                                               "        if (!none) for (uint i = 0; i < dispatch_x(); i++) z += x[0];\n"
                                               "        else if (none > 1) z = sin(x[0]);\n"
                                               "        else z = exp(x[0]) + 5 * x[1];\n"
                                               "        backward(z);\n"
                                               "        for (int i = 0; i < 5; i++) out[dispatch_x()] += grad(x[i]);\n"
                                               "    }\n"
                                               "}\n");
    float expected[THREADS];
    for (int i = 0; i < THREADS; i++) expected[i] = (float)i;
    weft_buffer *out = test_buffer(*state, NULL, sizeof expected);
    test_run(*state, kernel, WEFT_GRID(THREADS), WEFT_ARGS(0, out));
    TEST_EXPECT(out, expected);
}

// The state is so large that the tape has too few slots for base 2.
static void a_large_state_is_reached_again_from_the_start(void **state) {
    enum { TURNS = 75 };
    weft_kernel *kernel =
        test_compile(*state, "kernel void k(int turns, double *out) {\n"
                             "    double u[3000], w[5] = {0.5, 0.25, 1, 1, 1};\n"
                             "    autodiff {\n"
                             "        requires_grad(w);\n"
                             "        u[0] = w[1];\n"
                             "        for (int i = 0; i < turns; i++) u[(i + 1) % 7] = w[0] + sin(u[i % 7]);\n"
                             "        backward(u[turns % 7]);\n"
                             "        for (int i = 0; i < 5; i++) out[i] = grad(w[i]);\n"
                             "    }\n"
                             "}\n");
    weft_buffer *out = test_buffer(*state, NULL, 5 * sizeof(double));
    test_run(*state, kernel, WEFT_GRID(1), WEFT_ARGS(TURNS, out));
    double u = 0.25, by_first = 0, by_second = 1;
    for (int i = 0; i < TURNS; i++) {
        by_first = 1 + cos(u) * by_first;
        by_second *= cos(u);
        u = 0.5 + sin(u);
    }
    const double *got = read_back(out);
    for (int i = 0; i < 5; i++) expect_near(got[i], i == 0 ? by_first : i == 1 ? by_second : 0, "weight", i);
}

enum { FEATURES = 8, HIDDEN = 12, WEIGHTS = FEATURES * HIDDEN, SAMPLES = 21 };

static double network_loss(const double *w, const double *samples) {
    double loss = 0;
    for (int s = 0; s < SAMPLES; s++) {
        double y = 0;
        for (int j = 0; j < HIDDEN; j++) {
            double sum = 0;
            for (int i = 0; i < FEATURES; i++) sum += w[j * FEATURES + i] * samples[s * FEATURES + i];
            y += tanh(sum);
        }
        loss += y * y;
    }
    return loss;
}

// With a store in the loop, all the weights' gradients must be carried forward.
static void a_network_over_a_buffer_of_samples(void **state) {
    double w[WEIGHTS], samples[SAMPLES * FEATURES];
    uint64_t random = 5;
    for (int i = 0; i < WEIGHTS; i++) w[i] = next_random(&random) / 4e9 - 0.5;
    for (int i = 0; i < SAMPLES * FEATURES; i++) samples[i] = next_random(&random) / 4e9 - 0.5;
    for (int stores = 0; stores <= !strcmp(weft_device_backend(*state), "interp"); stores++) {
        weft_kernel *kernel = test_compile(
            *state, text_of("kernel void k(const double *weights, const double *samples, int n, int m, double *out) {\n"
                            "    double w[96], loss;\n"
                            "    for (int i = 0; i < 96; i++) w[i] = weights[i];\n"
                            "    autodiff {\n"
                            "        requires_grad(w);\n"
                            "        for (const double *x = samples; x < samples + size(samples); x += n) {\n"
                            "            double hidden[12], y;\n"
                            "            for (int j = 0; j < m; j++)\n"
                            "                for (int i = 0; i < n; i++) hidden[j] += w[j * n + i] * x[i];\n"
                            "            for (int j = 0; j < m; j++) y += tanh(hidden[j]);\n"
                            "            loss += y * y; %s\n"
                            "        }\n"
                            "        backward(loss);\n"
                            "        for (int i = 0; i < 96; i++) out[i] = grad(w)[i];\n"
                            "    }\n"
                            "}\n",
                            stores ? "out[0] = y;" : ""));
        weft_buffer *out = test_buffer(*state, NULL, sizeof w);
        test_run(*state, kernel, WEFT_GRID(1),
                 WEFT_ARGS(TEST_BUFFER(*state, w), TEST_BUFFER(*state, samples), FEATURES, HIDDEN, out));
        const double *got = read_back(out), step = 0x1p-17;
        for (int i = 0; i < WEIGHTS; i++) {
            w[i] += step;
            double above = network_loss(w, samples);
            w[i] -= 2 * step;
            double expected = (above - network_loss(w, samples)) / (2 * step);
            w[i] += step;
            if (!(fabs(got[i] - expected) < 1e-7)) fail_msg("weight %d: %.17g, not %.17g", i, got[i], expected);
        }
    }
}

// One buffer is passed as both, so each turn overwrites what the one before has read.
static void buffers_that_alias(void **state) {
    weft_kernel *kernel = test_compile(*state, "kernel void k(const float *factors, float *log, float *out) {\n"
                                               "    float x[6] = {2}, y = 1;\n"
                                               "    autodiff {\n"
                                               "        requires_grad(x);\n"
                                               "        for (uint i = 0; i < size(factors); i++) {\n"
                                               "            y *= x[0] * factors[i];\n"
                                               "            log[i] = -1;\n"
                                               "        }\n"
                                               "        backward(y);\n"
                                               "        for (int i = 0; i < 6; i++) out[i] = grad(x[i]);\n"
                                               "    }\n"
                                               "}\n");
    float factors[] = {2, 3, 5}, expected[6] = {3 * 4 * 30}, logged[] = {-1, -1, -1};
    weft_buffer *both = TEST_BUFFER(*state, factors), *out = test_buffer(*state, NULL, sizeof expected);
    test_run(*state, kernel, WEFT_GRID(1), WEFT_ARGS(both, both, out));
    TEST_EXPECT(out, expected);
    TEST_EXPECT(both, logged);
}

static size_t size_of_code(const char *text) {
    weft_error *error = NULL;
    weft_module *module = weft_module_parse(WEFT_SOURCE_DESC(.source = text), &error);
    weft_blob *code = weft_kernel_emit(WEFT_KERNEL_DESC(.module = module), "ir", &error);
    TEST_OK(error);
    size_t size = weft_blob_size(code);
    weft_blob_release(code);
    weft_module_release(module);
    return size;
}

static const char *kernel_round(const char *functions, const char *body) {
    return text_of(
        "%s kernel void k(float *p, int n) { float x = p[0]; float4 more; autodiff { requires_grad(x, more);\n"
        "%s backward(x); p[0] = grad(x) + reduce_sum(grad(more)); } }",
        functions, body);
}

static const char *doubling_calls(int depth) {
    source text = {0};
    append(&text, "void f0(float *x) { *x = sin(*x); }\n");
    for (int i = 1; i <= depth; i++) append(&text, "void f%d(float *x) { f%d(x); f%d(x); }\n", i, i - 1, i - 1);
    return kernel_round(text.text, text_of("f%d(&x);", depth));
}

static const char *repeated(const char *piece, int count, const char *last) {
    source text = {0};
    for (int i = 0; i < count; i++) append(&text, "%s\n", piece);
    append(&text, "%s", last);
    return kernel_round("", text.text);
}

static void code_grows_in_proportion(void **state) {
    (void)state;
    assert_in_range(size_of_code(doubling_calls(50)), 1, 3 * size_of_code(doubling_calls(25)));
    static const struct {
        const char *piece, *last;
        int count;
    } shapes[] = {
        {"x = x * x + p[1];", "", 200},
        {"if (x > p[2]) x = sqrt(x); else x *= x;", "", 50},
        {"for (int i = 0; i < n; i++) x *= x;", "", 10},
        {"if (x > p[2]) x *= x; else", "x = 1;", 20},
    };
    for (size_t i = 0; i < TEST_COUNT(shapes); i++)
        assert_in_range(size_of_code(repeated(shapes[i].piece, 10 * shapes[i].count, shapes[i].last)), 1,
                        15 * size_of_code(repeated(shapes[i].piece, shapes[i].count, shapes[i].last)));
}

// Past 16 levels they are not reversed.
static void deeply_nested_loops(void **state) {
    for (int depth = 16; depth <= 17; depth++) {
        float x[] = {3}, expected[] = {6};
        weft_buffer *p = TEST_BUFFER(*state, x);
        test_run(*state, test_compile(*state, repeated("for (int i = 0; i < n; i++)", depth, "x *= x;")), WEFT_GRID(1),
                 WEFT_ARGS(p, 1));
        TEST_EXPECT(p, expected);
    }
}

int main(void) {
    const struct CMUnitTest running[] = {
        cmocka_unit_test(loops_of_every_length), cmocka_unit_test(a_large_state_is_reached_again_from_the_start),
        cmocka_unit_test(a_network_over_a_buffer_of_samples), cmocka_unit_test(buffers_that_alias),
        cmocka_unit_test(arms_of_a_branch_stay_apart)};
    const struct CMUnitTest compiling[] = {cmocka_unit_test(code_grows_in_proportion),
                                           cmocka_unit_test(deeply_nested_loops)};
    return TEST_ON_EVERY_DEVICE("gradients at scale", running) |
           TEST_ON_DEVICE("interp", "gradients of large programs", compiling);
}
