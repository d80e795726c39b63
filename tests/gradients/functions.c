// The derivative of every math function, in each float type, against central differences of its float64 values.
#include "kernels/suite.h"

#include <math.h>
#include <string.h>

// Of a, b and c, with u = (a, b, c), v = (c, a * b, 1) and a matrix m. All are smooth at the point below.
// clang-format off
static const char *const formulas[] = {
    "a + b - c", "-a * b", "a / b", "a * b + c", "fma(a, b, c)", "abs(c)", "min(a, b) + 2 * max(a, c)", "fract(b)",
    "fmod(b, a)", "mod(c, a)", "copysign(a, c) + 2 * copysign(c, a)", "clamp(a, c, b)", "saturate(a)", "lerp(a, b, c)",
    "smoothstep(c, b, a)", "radians(a) + degrees(b) / 32", "sqrt(a)", "rsqrt(a)", "cbrt(c)", "hypot(a, c)", "pow(a, b)",
    "exp(a)", "exp2(a)", "exp10(a)", "expm1(c)", "log(a)", "log2(a)", "log10(a)", "log1p(a)", "sin(a)", "cos(a)",
    "tan(a)", "asin(a)", "acos(c)", "atan(b)", "atan2(a, c)", "sinh(c)", "cosh(c)", "tanh(c)", "asinh(c)", "acosh(b)",
    "atanh(a)", "erf(c)", "(sincos(a, &b, &c), b + 2 * c)", "fdim(b, a)", "remainder(b, a)", "ldexp(a, 3)",
    "frexp(b, &whole)", "modf(b, &a)", "nextafter(a, b) * c + logb(a)", "dot(u, v)", "cross(u, v).y", "length(u)", "length_squared(u)", "distance(u, v)",
    "normalize(u).x", "reflect(u, v).z", "faceforward(u, v, u).x", "reduce_sum(v) + reduce_product(u)",
    "reduce_min(u) + 2 * reduce_max(v)", "determinant(m)", "inverse(m)[1].z", "(transpose(m) * u).y", "(m * m)[2].x",
    "component_product(m, outer_product(u, v))[0].y",
};
// These are float whatever they are given, so their differences are coarse.
static const char *const float_formulas[] = {
    "(rotation(float3(u), float(a)) * float4(1, 2, 3, 1)).x", "(translation(float3(u)) * scaling(float3(v)) * float4(1)).y",
};
// clang-format on

enum { EXACT = TEST_COUNT(formulas), FORMULAS = EXACT + TEST_COUNT(float_formulas) };
static const double point[3] = {0.625, 1.375, -0.5};

static const char *write_function(const char *type) {
    source text = {0};
    append(&text,
           "#define T %s\ntypedef %s3 V;\n"
           "T formula(uint which, T a, T b, T c) {\n"
           "    V u = V(a, b, c), v = V(c, a * b, 1); %s3x3 m = %s3x3(u, v, V(1, c, a)); int whole;\n"
           "    switch (which) {\n",
           type, type, type, type);
    for (int i = 0; i < FORMULAS; i++)
        append(&text, "    case %d: return %s;\n", i, i < EXACT ? formulas[i] : float_formulas[i - EXACT]);
    append(&text, "    }\n}\n");
    return text.text;
}

// Weft's float64 functions are tested against MPFR elsewhere, and no differentiation takes part here.
static const double *differences(void) {
    static double slopes[FORMULAS][3];
    static bool are_known;
    if (are_known) return slopes[0];
    weft_device *device = test_reference_device();
    weft_kernel *kernel = test_compile(
        device,
        text_of("%s kernel void k(const double *p, double *out) {\n"
                "    uint which = dispatch_y(); double h = which < %d ? 1e-6 : 0x1p-8;\n"
                "    double3 step; step[dispatch_x()] = h;\n"
                "    double3 x = double3(p[0], p[1], p[2]), up = x + step, down = x - step;\n"
                "    out[which * 3 + dispatch_x()] =\n"
                "        (formula(which, up.x, up.y, up.z) - formula(which, down.x, down.y, down.z)) / (2 * h);\n"
                "}\n",
                write_function("double"), EXACT));
    weft_buffer *out = TEST_BUFFER(device, slopes);
    test_run(device, kernel, WEFT_GRID(3, FORMULAS), WEFT_ARGS(TEST_BUFFER(device, point), out));
    test_read(out, slopes, sizeof slopes);
    are_known = true;
    return slopes[0];
}

// In a loop, three inputs are carried forward.
static void check_type(weft_device *device, const char *type, double tolerance, bool in_loop) {
    const double *expected = differences();
    weft_kernel *kernel = test_compile(
        device,
        text_of("%s kernel void k(const double *p, double *out) {\n"
                "    uint which = dispatch_x(); T a = p[0], b = p[1], c = p[2], z;\n"
                "    autodiff {\n"
                "        requires_grad(a, b, c);\n"
                "        %s z = formula(which, a, b, c);\n"
                "        backward(z);\n"
                "        out[3 * which] = grad(a); out[3 * which + 1] = grad(b); out[3 * which + 2] = grad(c);\n"
                "    }\n"
                "}\n",
                write_function(type), in_loop ? "for (int i = 0; i < p[0]; i++)" : ""));
    double got[FORMULAS * 3] = {0};
    weft_buffer *out = TEST_BUFFER(device, got);
    test_run(device, kernel, WEFT_GRID(FORMULAS), WEFT_ARGS(TEST_BUFFER(device, point), out));
    test_read(out, got, sizeof got);
    for (int i = 0; i < FORMULAS * 3; i++) {
        double allowed = (i / 3 < EXACT ? tolerance : fmax(tolerance, 1e-3)) * (1 + fabs(expected[i]));
        if (!(fabs(got[i] - expected[i]) <= allowed))
            fail_msg("%s in %s, by %c: %.17g, not %.17g",
                     i / 3 < EXACT ? formulas[i / 3] : float_formulas[i / 3 - EXACT], type, "abc"[i % 3], got[i],
                     expected[i]);
    }
}

static void check_both_ways(weft_device *device, const char *type, double tolerance) {
    check_type(device, type, tolerance, false);
    if (!strcmp(weft_device_backend(device), "interp")) check_type(device, type, tolerance, true);
}

static void doubles(void **state) { check_both_ways(*state, "double", 1e-8); }
static void floats(void **state) { check_both_ways(*state, "float", 2e-6); }
static void halves(void **state) { check_both_ways(*state, "half", 4e-3); }

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(doubles), cmocka_unit_test(floats), cmocka_unit_test(halves)};
    return TEST_ON_EVERY_DEVICE("derivatives of functions", tests);
}
