// The six benchmark kernels. As they are benchmarked, they give interp's bits. Compiled `precise`, so that plain C
// rounds as they do, they give C's bits too, but for the one whose exp() and log() are not C's.
#include "kernels/suite.h"

#include <math.h>

typedef struct workload {
    const char *name;
    weft_grid grid;
    weft_arg values[2];
    uint32_t value_count, input_count;
    float *inputs[3], *expected;
    size_t input_size, output_size; // in floats
    double fused_tolerance, precise_tolerance;
} workload;

static float *uniform_floats(size_t count, float low, float high, uint64_t seed) {
    float *floats = SCRATCH(float, count);
    for (size_t i = 0; i < count; i++) floats[i] = low + (high - low) * (float)(next_random(&seed) >> 8) * 0x1p-24F;
    return floats;
}

static weft_buffer *run(weft_device *device, weft_kernel *kernel, const workload *w) {
    weft_arg args[6];
    uint32_t count = 0;
    for (uint32_t i = 0; i < w->value_count; i++) args[count++] = w->values[i];
    for (uint32_t i = 0; i < w->input_count; i++)
        args[count++] = WEFT_ARG(BUFFER_OF(device, w->inputs[i], w->input_size));
    weft_buffer *out = test_buffer(device, NULL, w->output_size * sizeof(float));
    args[count++] = WEFT_ARG(out);
    test_run(device, kernel, &w->grid, count, args);
    return out;
}

static void expect_close(const float *got, const workload *w, double tolerance) {
    for (size_t i = 0; i < w->output_size; i++)
        if (!(fabsf(got[i] - w->expected[i]) <= tolerance * fmaxf(1, fabsf(w->expected[i]))))
            fail_msg("element %zu is %.9g, not %.9g", i, got[i], w->expected[i]);
}

static void check(weft_device *device, const workload *w) {
    weft_kernel_desc desc = *WEFT_KERNEL_DESC(.path = "bench/workloads/six.weft", .name = w->name);
    weft_device *interp = test_reference_device();
    const float *reference = read_back(run(interp, test_compile_desc(interp, &desc), w));
    weft_buffer *out = run(device, compile_desc(device, &desc), w);
    if (!weft_device_query(device, WEFT_CAP_FUSED_MULTIPLY_ADD)) {
        expect_close(read_back(out), w, w->precise_tolerance);
    } else if (weft_device_query(device, WEFT_CAP_SUBNORMALS)) {
        TEST_EXPECT_N(out, reference, w->output_size);
    } else {
        // A flushed subnormal shows only in a result that is not much larger.
        const float *got = read_back(out);
        for (size_t i = 0; i < w->output_size; i++) assert_true(fabsf(got[i] - reference[i]) < 0x1p-100F);
    }
    if (w->fused_tolerance > 0) expect_close(reference, w, w->fused_tolerance);
    desc.precise = true;
    expect_close(read_back(run(device, compile_desc(device, &desc), w)), w, w->precise_tolerance);
}

static workload flat(const char *name, size_t n, uint32_t inputs) {
    return (workload){
        .name = name, .grid = {1, 0, {n, 1, 1}}, .input_count = inputs, .input_size = n, .output_size = n};
}

static workload square(const char *name, int n, uint32_t inputs) {
    workload w = flat(name, (size_t)n * n, inputs);
    w.grid = (weft_grid){2, 0, {n, n, 1}};
    w.values[w.value_count++] = WEFT_ARG(n);
    for (uint32_t i = 0; i < inputs; i++) w.inputs[i] = uniform_floats(w.input_size, -1, 1, i);
    w.expected = SCRATCH(float, w.output_size);
    return w;
}

static void saxpy(void **state) {
    workload w = flat("saxpy", 10007, 2);
    w.values[w.value_count++] = WEFT_ARG(1.7F);
    w.fused_tolerance = 2e-7;
    float *x = w.inputs[0] = uniform_floats(w.input_size, -1, 1, 1);
    float *y = w.inputs[1] = uniform_floats(w.input_size, -1, 1, 2);
    w.expected = SCRATCH(float, w.output_size);
    for (size_t i = 0; i < w.output_size; i++) w.expected[i] = 1.7F * x[i] + y[i];
    check(*state, &w);
}

static double normal_cdf(double d) {
    double k = 1 / (1 + 0.2316419 * fabs(d));
    double poly = k * (0.31938153 + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429))));
    double tail = 0.39894228 * exp(-0.5 * d * d) * poly;
    return d > 0 ? 1 - tail : tail;
}

static void black_scholes(void **state) {
    workload w = flat("black_scholes", 10007, 3);
    w.fused_tolerance = w.precise_tolerance = 2e-5; // a few units in the last place of the two terms, which reach 30
    float *spot = w.inputs[0] = uniform_floats(w.input_size, 5, 30, 1);
    float *strike = w.inputs[1] = uniform_floats(w.input_size, 1, 100, 2);
    float *years = w.inputs[2] = uniform_floats(w.input_size, 0.25F, 10, 3);
    w.expected = SCRATCH(float, w.output_size);
    for (size_t i = 0; i < w.output_size; i++) {
        double t = years[i], spread = 0.3 * sqrt(t), d = (log((double)spot[i] / strike[i]) + 0.065 * t) / spread;
        w.expected[i] = (float)(spot[i] * normal_cdf(d) - strike[i] * exp(-0.02 * t) * normal_cdf(d - spread));
    }
    check(*state, &w);
}

// Fusing changes the count at the set's edge by any amount, so no tolerance applies to that.
static void mandelbrot(void **state) {
    enum { N = 101, LIMIT = 256 };
    workload w = square("mandelbrot", N, 0);
    w.values[w.value_count++] = WEFT_ARG((int)LIMIT);
    for (int y = 0; y < N; y++)
        for (int x = 0; x < N; x++) {
            float cx = (float)x * (3.0F / N) - 2, cy = (float)y * (3.0F / N) - 1.5F, a = 0, b = 0;
            int i = 0;
            for (; i < LIMIT && a * a + b * b <= 4; i++) {
                float t = a * a - b * b + cx;
                b = 2 * a * b + cy;
                a = t;
            }
            w.expected[y * N + x] = (float)i;
        }
    check(*state, &w);
}

static void nbody(void **state) {
    enum { N = 203 };
    workload w = flat("nbody", N, 1);
    w.values[w.value_count++] = WEFT_ARG((int)N);
    w.input_size = 4 * N, w.output_size = 3 * N;
    w.fused_tolerance = 1e-4;
    float *bodies = w.inputs[0] = uniform_floats(w.input_size, 0, 2, 1);
    w.expected = SCRATCH(float, w.output_size);
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) {
            float d[3];
            for (int axis = 0; axis < 3; axis++) d[axis] = bodies[axis * N + j] - bodies[axis * N + i];
            float q = d[0] * d[0] + d[1] * d[1] + d[2] * d[2] + 0.01F;
            for (int axis = 0; axis < 3; axis++)
                w.expected[axis * N + i] += d[axis] * (bodies[3 * N + j] / (q * sqrtf(q)));
        }
    check(*state, &w);
}

static int clamp(int x, int high) { return x < 0 ? 0 : x > high ? high : x; }

static void blur(void **state) {
    static const int sides[] = {3, 101};
    for (size_t side = 0; side < TEST_COUNT(sides); side++) {
        int n = sides[side];
        workload w = square("blur", n, 1);
        w.fused_tolerance = 1e-7;
        for (int i = 0; i < n * n; i++) {
            float sum = 0;
            for (int v = -2; v <= 2; v++)
                for (int u = -2; u <= 2; u++) sum += w.inputs[0][clamp(i / n + v, n - 1) * n + clamp(i % n + u, n - 1)];
            w.expected[i] = sum * 0.04F;
        }
        check(*state, &w);
    }
}

static void matmul(void **state) {
    enum { N = 67 };
    workload w = square("matmul", N, 2);
    w.fused_tolerance = 1e-5;
    for (int i = 0; i < N * N; i++)
        for (int k = 0; k < N; k++) w.expected[i] += w.inputs[0][i / N * N + k] * w.inputs[1][k * N + i % N];
    check(*state, &w);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(saxpy), cmocka_unit_test(black_scholes), cmocka_unit_test(mandelbrot),
        cmocka_unit_test(nbody), cmocka_unit_test(blur),          cmocka_unit_test(matmul),
    };
    return RUN_IN_MODES(MODES_IN_RANGE | MODE_VALIDATE, "workloads", tests);
}
