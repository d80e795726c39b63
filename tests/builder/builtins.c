// Every built-in, by its name: through folding where it folds, and otherwise on each back end.
#include "builder/shorthand.h"

#include <math.h>
#include <stdio.h>

#define F2(...) NUMBERS(WEFT_FLOAT2, __VA_ARGS__)
#define F3(...) NUMBERS(WEFT_FLOAT3, __VA_ARGS__)
#define F4(...) NUMBERS(WEFT_FLOAT4, __VA_ARGS__)

static void rounding_functions(void **state) {
    (void)state;
    start();
    weft_value x = F4(2.5, -2.5, -0.25, 3.5);
    EXPECT(BUILTIN("floor", x), "float4", 2, -3, -1, 3);
    EXPECT(BUILTIN("ceil", x), "float4", 3, -2, -0.0, 4);
    EXPECT(BUILTIN("trunc", x), "float4", 2, -2, -0.0, 3);
    EXPECT(BUILTIN("rint", x), "float4", 2, -2, -0.0, 4);
    EXPECT(BUILTIN("round", x), "float4", 3, -3, -0.0, 4);
    EXPECT(BUILTIN("fract", x), "float4", 0.5, 0.5, 0.75, 0.5);
    EXPECT(BUILTIN("floor", I(3)), "float", 3);
    for (int exponent = -2; exponent < 56; exponent++)
        for (int k = -3; k <= 3; k++) {
            double tie = ldexp(1, exponent) + (exponent >= 0 ? 0.5 : 0), near = tie + k * ldexp(1, exponent - 53);
            float single = (float)(tie + k * ldexp(1, exponent - 24));
            EXPECT(weft_round(b, D(near)), "double", round(near));
            EXPECT(weft_round(b, F(-single)), "float", roundf(-single));
        }
}

static void common_functions(void **state) {
    (void)state;
    start();
    weft_value special = F4(NAN, -INFINITY, -0.0, 3);
    EXPECT(BUILTIN("sign", special), "float4", 1, -1, -1, 1);
    EXPECT(BUILTIN("sign", F(-NAN)), "float", 1);
    EXPECT(BUILTIN("sign", NUMBERS(WEFT_INT3, -7, 0, 7)), "int3", -1, 1, 1);
    EXPECT(BUILTIN("abs", special), "float4", NAN, INFINITY, 0, 3);
    EXPECT(BUILTIN("isnan", special), "bool4", 1, 0, 0, 0);
    EXPECT(BUILTIN("isinf", special), "bool4", 0, 1, 0, 0);
    EXPECT(BUILTIN("isfinite", special), "bool4", 0, 0, 1, 1);
    EXPECT(BUILTIN("saturate", special), "float4", 0, 0, 0, 1);
    EXPECT(BUILTIN("min", special, F(0)), "float4", 0, -INFINITY, -0.0, 0);
    EXPECT(BUILTIN("max", special, F(0)), "float4", 0, 0, 0, 3);
    EXPECT(BUILTIN("step", F(0), special), "float4", 1, 0, 1, 1);
    EXPECT(BUILTIN("copysign", F(2), F2(-0.0, 1)), "float2", -2, 2);
    EXPECT(BUILTIN("clamp", NUMBERS(WEFT_INT3, -5, 1, 9), I(0), I(4)), "int3", 0, 1, 4);
    EXPECT(BUILTIN("clamp", I(1), I(5), I(2)), "int", 2);
    EXPECT(BUILTIN("mod", F2(-1, 7), F2(3, -4)), "float2", 2, -1);
    EXPECT(BUILTIN("lerp", F(2), F(6), F2(0.25, 2)), "float2", 3, 10);
    EXPECT(BUILTIN("smoothstep", F(1), F(5), F3(0, 2, 9)), "float3", 0, 0.15625, 1);
    EXPECT(BUILTIN("radians", D(180)), "double", M_PI);
    EXPECT(BUILTIN("degrees", D(M_PI)), "double", 180);
    EXPECT(BUILTIN("sqrt", I(49)), "float", 7);
    EXPECT(BUILTIN("select", I(1), I(2), weft_boolean(b, 1)), "int", 2);
    EXPECT(BUILTIN("ite", weft_boolean(b, 1), I(1), I(2)), "int", 1);
    EXPECT(BUILTIN("size", weft_member_pointer(b, weft_table(b, "t", weft_array_type(b, WEFT_INT, 5), NULL), 2)),
           "uint", 3);
}

static void vector_functions(void **state) {
    (void)state;
    start();
    weft_value v = NUMBERS(WEFT_INT4, 2, -3, 0, 5);
    EXPECT(BUILTIN("any", v), "bool", 1);
    EXPECT(BUILTIN("all", v), "bool", 0);
    EXPECT(BUILTIN("none", v), "bool", 0);
    EXPECT(BUILTIN("none", F2(0, -0.0)), "bool", 1);
    EXPECT(BUILTIN("reduce_sum", v), "int", 4);
    EXPECT(BUILTIN("reduce_sum", weft_gt(b, v, I(0))), "int", 2);
    EXPECT(BUILTIN("reduce_product", F3(2, 3, -4)), "float", -24);
    EXPECT(BUILTIN("reduce_min", v), "int", -3);
    EXPECT(BUILTIN("reduce_max", v), "int", 5);
    EXPECT(BUILTIN("dot", v, v), "int", 38);
    EXPECT(BUILTIN("length_squared", F3(2, 3, 6)), "float", 49);
    EXPECT(BUILTIN("length", F3(2, 3, 6)), "float", 7);
    EXPECT(BUILTIN("length", NUMBERS(VECTOR(HALF, 2), 3000, 4000)), "half", 5000);
    EXPECT(BUILTIN("distance", F2(1, 1), F2(4, 5)), "float", 5);
    EXPECT(BUILTIN("normalize", F3(0, 41, 0)), "float3", 0, 1, 0);
    EXPECT(BUILTIN("normalize", F2(0, 0)), "float2", NAN, NAN);
    EXPECT(BUILTIN("cross", F3(1, 2, 3), F3(4, 5, 7)), "float3", -1, 5, -3);
    EXPECT(BUILTIN("reflect", F2(1, -2), F2(0, 1)), "float2", 1, 2);
    EXPECT(BUILTIN("faceforward", F2(1, 2), F2(0, -1), F2(0, 1)), "float2", 1, 2);
    EXPECT(BUILTIN("faceforward", F2(1, 2), F2(1, 0), F2(0, 1)), "float2", -1, -2);
}

static void matrix_functions(void **state) {
    (void)state;
    start();
    weft_value m = NUMBERS(WEFT_FLOAT2X2, 1, 2, 3, 4), n = NUMBERS(WEFT_FLOAT2X2, 5, 6, 7, 8);
    EXPECT(weft_mul(b, m, F2(1, 10)), "float2", 21, 43);
    EXPECT(weft_mul(b, F2(1, 10), m), "float2", 31, 42);
    EXPECT(weft_mul(b, m, n), "float2x2", 19, 43, 22, 50);
    EXPECT(weft_mul(b, D(2), m), "double2x2", 2, 6, 4, 8);
    EXPECT(weft_div(b, m, I(2)), "float2x2", 0.5, 1.5, 1, 2);
    EXPECT(weft_sub(b, weft_add(b, m, n), weft_neg(b, m)), "float2x2", 7, 13, 10, 16);
    EXPECT(BUILTIN("transpose", m), "float2x2", 1, 2, 3, 4);
    EXPECT(BUILTIN("component_product", m, n), "float2x2", 5, 21, 12, 32);
    EXPECT(BUILTIN("outer_product", F2(1, 2), F2(3, 5)), "float2x2", 3, 6, 5, 10);
    EXPECT(BUILTIN("inverse", m), "float2x2", -2, 1.5, 1, -0.5);
    weft_value three = NUMBERS(WEFT_FLOAT3X3, 1, 2, 3, 0, 1, 4, 5, 6, 0);
    EXPECT(BUILTIN("determinant", three), "float", 1);
    EXPECT(BUILTIN("inverse", three), "float3x3", -24, 20, -5, 18, -15, 4, 5, -4, 1);
    weft_value four = weft_mul(b, NUMBERS(WEFT_FLOAT4X4, 1, 0, 0, 0, 2, 1, 0, 0, -3, 4, 1, 0, 5, -1, 2, 1),
                               NUMBERS(WEFT_FLOAT4X4, 2, 3, -1, 4, 0, -1, 5, 2, 0, 0, 4, 7, 0, 0, 0, 1));
    EXPECT(BUILTIN("determinant", four), "float", -8);
    EXPECT(weft_mul(b, weft_inverse(b, four), weft_mul(b, four, F4(1, 2, 3, 4))), "float4", 1, 2, 3, 4);
    EXPECT(weft_mul(b, BUILTIN("translation", I(10), I(20), I(30)), F4(1, 2, 3, 1)), "float4", 11, 22, 33, 1);
    EXPECT(weft_mul(b, BUILTIN("scaling", F3(2, 3, 4)), F4(1, 2, 3, 1)), "float4", 2, 6, 12, 1);
    EXPECT(weft_mul(b, BUILTIN("scaling", I(2)), F4(1, 2, 3, 1)), "float4", 2, 4, 6, 1);
}

// The square of 1 + 2^-12 ends in a 2^-24, which a float product loses.
static void fusing_is_asked_for(void **state) {
    (void)state;
    start();
    const float x = 1 + 0x1p-12F, square = x * x;
    for (int fusing = 0; fusing < 2; fusing++) {
        weft_builder_set_fusing(b, fusing);
        double kept = fusing ? 0x1p-24 : 0;
        EXPECT(weft_dot(b, F2(-1, x), F2(square, x)), "float", kept);
        EXPECT(weft_lerp(b, F(-square), F(x - square), F(x)), "float", kept);
        EXPECT(weft_mul(b, NUMBERS(WEFT_FLOAT2X2, -1, x, 1, 0), F2(square, x)), "float2", kept, square);
        EXPECT(BUILTIN("fma", F(x), F(x), F(-square)), "float", 0x1p-24);
        EXPECT(weft_sub(b, weft_mul(b, F(x), F(x)), F(square)), "float", 0);
        EXPECT(weft_cross(b, F3(x, x, x), F3(x, x, x)), "float3", 0, 0, 0);
        EXPECT(weft_determinant(b, NUMBERS(WEFT_FLOAT2X2, x, x, x, x)), "float", 0);
    }
}

static double inverse_root(double x) { return 1 / sqrt(x); }

static void library_functions_are_the_ones_named(void **state) {
    static const struct {
        const char *name;
        double (*unary)(double), (*binary)(double, double);
    } cases[] = {
        {"rsqrt", .unary = inverse_root},
        {"cbrt", .unary = cbrt},
        {"exp", .unary = exp},
        {"exp2", .unary = exp2},
        {"exp10", .unary = exp10},
        {"expm1", .unary = expm1},
        {"log", .unary = log},
        {"log2", .unary = log2},
        {"log10", .unary = log10},
        {"log1p", .unary = log1p},
        {"sin", .unary = sin},
        {"cos", .unary = cos},
        {"tan", .unary = tan},
        {"asin", .unary = asin},
        {"acos", .unary = acos},
        {"atan", .unary = atan},
        {"sinh", .unary = sinh},
        {"cosh", .unary = cosh},
        {"tanh", .unary = tanh},
        {"asinh", .unary = asinh},
        {"atanh", .unary = atanh},
        {"erf", .unary = erf},
        {"acosh", .unary = acosh},
        {"atan2", .binary = atan2},
        {"pow", .binary = pow},
        {"hypot", .binary = hypot},
        {"fmod", .binary = fmod},
    };
    start_kernel();
    weft_value x = weft_kernel_parameter(b, "x", WEFT_FLOAT), out = buffer("out", WEFT_FLOAT, 0);
    double expected[TEST_COUNT(cases) + 2];
    uint32_t count = 0;
    for (; count < TEST_COUNT(cases); count++) {
        float shift = cases[count].unary == acosh;
        const weft_value arguments[] = {weft_add(b, x, F(shift)), F(0.25F)};
        weft_store(b, out, U(count), weft_builtin(b, cases[count].name, cases[count].unary ? 1 : 2, arguments));
        expected[count] = cases[count].unary ? cases[count].unary(0.625 + shift) : cases[count].binary(0.625, 0.25);
    }
    BUILTIN("sincos", x, weft_add(b, out, U(count)), weft_add(b, out, U(count + 1)));
    expected[count] = sin(0.625);
    expected[count + 1] = cos(0.625);

    float got[TEST_COUNT(expected)];
    weft_buffer *results = test_buffer(*state, NULL, sizeof got);
    test_run(*state, compile(*state), WEFT_GRID(1), WEFT_ARGS(0.625F, results));
    test_read(results, got, sizeof got);
    for (size_t i = 0; i < TEST_COUNT(got); i++)
        if (!(fabs(got[i] / expected[i] - 1) < 0x1p-21)) fail_msg("result %zu is %g, not %g", i, got[i], expected[i]);
}

// A third of a turn about the diagonal takes x to y, y to z and z to x.
static void rotation_is_right_handed(void **state) {
    start_kernel();
    weft_value out = buffer("out", WEFT_FLOAT4, 0);
    weft_store(b, out, I(0), weft_mul(b, BUILTIN("rotation", F3(0, 0, 5), F(M_PI_2)), F4(1, 0, 3, 1)));
    weft_store(b, out, I(1), weft_mul(b, BUILTIN("rotation", F3(2, 2, 2), D(2 * M_PI / 3)), F4(1, 2, 4, 1)));
    float got[8], expected[] = {0, 1, 3, 1, 4, 1, 2, 1};
    weft_buffer *results = test_buffer(*state, NULL, sizeof got);
    test_run(*state, compile(*state), WEFT_GRID(1), WEFT_ARGS(results));
    test_read(results, got, sizeof got);
    for (size_t i = 0; i < TEST_COUNT(got); i++) assert_true(fabsf(got[i] - expected[i]) < 2e-6F);
}

static void a_random_float_is_the_top_of_the_random_uint(void **state) {
    start_kernel();
    weft_value words = buffer("words", WEFT_UINT2, 0), floats = buffer("floats", WEFT_FLOAT2, 0);
    weft_value i = thread_index(), streams = NUMBERS(WEFT_INT2, 0, 1);
    weft_store(b, words, i, BUILTIN("random_uint", I(7), streams, i));
    weft_store(b, floats, i, BUILTIN("random_float", I(7), streams, i));
    uint32_t got[6];
    float expected[6];
    weft_buffer *ws = test_buffer(*state, NULL, sizeof got), *fs = test_buffer(*state, NULL, sizeof expected);
    test_run(*state, compile(*state), WEFT_GRID(3), WEFT_ARGS(ws, fs));
    test_read(ws, got, sizeof got);
    for (size_t k = 0; k < 6; k++) {
        expected[k] = (float)(got[k] >> 8) / 16777216;
        for (size_t earlier = 0; earlier < k; earlier++) assert_int_not_equal(got[k], got[earlier]);
    }
    TEST_EXPECT(fs, expected);
}

static void threads_know_where_they_are(void **state) {
    const char *const stems[] = {"dispatch_", "dispatch_size_", "thread_", "block_", "block_size_"};
    const char *const names[] = {"dispatch_id", "dispatch_size", "thread_id", "block_id", "block_size"};
    start_kernel();
    weft_kernel_block_size(b, 4, 3, 2);
    weft_value out = buffer("out", WEFT_UINT4, 0);
    const weft_value wholes[] = {weft_dispatch_id(b), weft_dispatch_size(b), weft_thread_id(b), weft_block_id(b),
                                 weft_block_size(b)};
    weft_if(b, weft_all(b, weft_eq(b, wholes[0], NUMBERS(WEFT_UINT3, 9, 5, 7))));
    for (uint32_t q = 0; q < 5; q++) {
        weft_value agrees = weft_all(b, weft_eq(b, wholes[q], weft_builtin(b, names[q], 0, NULL)));
        for (uint32_t axis = 0; axis < 3; axis++) {
            char name[32];
            snprintf(name, sizeof name, "%s%c", stems[q], "xyz"[axis]);
            assert_true(weft_builtin_exists(name));
            agrees = weft_and(b, agrees, weft_eq(b, weft_builtin(b, name, 0, NULL), weft_member(b, wholes[q], axis)));
        }
        weft_store(b, out, U(q), MAKE(WEFT_UINT4, wholes[q], agrees));
    }
    weft_end(b);
    uint32_t expected[] = {9, 5, 7, 1, 10, 7, 8, 1, 1, 2, 1, 1, 2, 1, 3, 1, 4, 3, 2, 1};
    weft_buffer *results = test_buffer(*state, NULL, sizeof expected);
    test_run(*state, compile(*state), WEFT_GRID(10, 7, 8), WEFT_ARGS(results));
    TEST_EXPECT(results, expected);
    assert_false(weft_builtin_exists("thread_w") || weft_builtin_exists("thread_") || weft_builtin_exists("add"));
}

int main(void) {
    const struct CMUnitTest folded[] = {
        cmocka_unit_test(rounding_functions), cmocka_unit_test(common_functions),    cmocka_unit_test(vector_functions),
        cmocka_unit_test(matrix_functions),   cmocka_unit_test(fusing_is_asked_for),
    };
    const struct CMUnitTest run[] = {
        cmocka_unit_test(library_functions_are_the_ones_named),
        cmocka_unit_test(rotation_is_right_handed),
        cmocka_unit_test(a_random_float_is_the_top_of_the_random_uint),
        cmocka_unit_test(threads_know_where_they_are),
    };
    int failed = TEST_ONCE("built-ins, folded", folded);
    return TEST_ON_EVERY_DEVICE("built-ins", run) || failed;
}
