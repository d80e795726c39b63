// Gradients through the public builder, of inputs and outputs of every shape, and with allocations that fail.
#include "support/allocations.h"
#include "support/harness.h"

#include <stdlib.h>

// cube(x) returns 0, but is said to have the slope 3 x x. The kernel finds the gradient of cube(x) + x^n detach(x).
static weft_module *build_powers(weft_error **error) {
    weft_builder *b = weft_builder_create(error);
    const weft_type *floats[] = {WEFT_FLOAT, WEFT_FLOAT};
    weft_function cube = weft_function_declare(b, "cube", WEFT_FLOAT, 1, floats, 0);
    weft_function slope = weft_function_declare(b, "slope", WEFT_FLOAT, 2, floats, 0);
    weft_function_set_derivative(b, cube, slope);
    weft_function_begin(b, cube);
    weft_end(b);
    weft_function_begin(b, slope);
    weft_value at = weft_function_parameter(b, 0), three = weft_capture(b, "three", WEFT_FLOAT);
    weft_value scaled = weft_mul(b, three, weft_function_parameter(b, 1));
    weft_return(b, weft_mul(b, scaled, weft_mul(b, at, at)));
    weft_end(b);

    weft_kernel_begin(b, "powers");
    weft_value data = weft_kernel_parameter(b, "data", weft_pointer_type(b, WEFT_FLOAT, 0));
    weft_value i = weft_member(b, weft_dispatch_id(b), 0);
    weft_value x = weft_variable(b, "x", WEFT_FLOAT), power = weft_variable(b, "power", WEFT_FLOAT);
    weft_store(b, x, 0, weft_load(b, data, i));
    weft_autodiff(b);
    weft_requires_grad(b, x);
    weft_value input = weft_load(b, x, 0);
    weft_store(b, power, 0, weft_detach(b, input));
    weft_for(b, 0, i, 0, NULL);
    weft_store(b, power, 0, weft_mul(b, weft_load(b, power, 0), input));
    weft_end(b);
    weft_value cubed = weft_call(b, cube, 1, &input);
    weft_backward(b, weft_add(b, cubed, weft_load(b, power, 0)), weft_int(b, 10));
    weft_store(b, data, i, weft_grad(b, x));
    weft_end(b);
    weft_end(b);
    weft_module *module = weft_builder_finish(b, error);
    weft_builder_release(b);
    return module;
}

static void a_built_kernel(void **state) {
    weft_error *error = NULL;
    weft_module *module = build_powers(&error);
    TEST_OK(error);
    weft_kernel *kernel =
        test_compile_desc(*state, WEFT_KERNEL_DESC(.module = module, WEFT_CAPTURES({"three", WEFT_ARG(3.0f)})));
    weft_module_release(module);
    float data[] = {2, 2, 2, 2}, expected[] = {120, 140, 200, 360};
    weft_buffer *buffer = TEST_BUFFER(*state, data);
    test_run(*state, kernel, WEFT_GRID(4), WEFT_ARGS(buffer));
    TEST_EXPECT(buffer, expected);
}

static void gradients_have_the_types_of_their_inputs(void **state) {
    weft_kernel *kernel = test_compile(
        *state, "struct Mixed { half h; int count; float2 v[2]; double d; };\n"
                "float slope(float x) { autodiff { requires_grad(x); backward(x * x * x); return grad(x); } }\n"
                "kernel void k(float *p) {\n"
                "    Mixed s = {p[0], 7, {float2(p[1], p[2]), float2(p[3])}, p[1]};\n"
                "    float2x2 m = float2x2(p[0], p[1], p[2], p[3]); const float same = p[0], twin = p[0];\n"
                "    autodiff {\n"
                "        requires_grad(s, m, same, twin);\n"
                "        float2 between = m * s.v[0];\n"
                "        requires_grad(between);\n"
                "        Mixed z = {s.h * s.h, 1, {between * between, float2(same, sqrt(twin - 1))}, s.d * s.count};\n"
                "        backward(z, (Mixed){3, 0, {float2(1, p[1]), float2(5, 0)}, 2});\n"
                "        Mixed g = grad(s);\n"
                "        float all[] = {g.h, g.count, grad(s.v[0].x), grad(s.v[int(p[0]) - 1]).y, g.v[1].x, g.d,\n"
                "                       grad(m)[1].x, grad(between.yx).x, grad(same), grad(twin)};\n"
                "        for (int i = 0; i < 10; i++) p[4 + i] = all[i];\n"
                "    }\n"
                "    for (int i = 0; i < p[1]; i++)\n"
                "        autodiff {\n"
                "            float x = slope(p[1]) + i;\n"
                "            requires_grad(x);\n"
                "            backward(float3(x, x * x, 1));\n"
                "            p[14 + i] = grad(x);\n"
                "        }\n"
                "}\n");
    // between is (8, 18), so its gradient is (16, 72).
    float p[16] = {1, 2, 3, 4}, expected[] = {1, 2, 3, 4, 6, 0, 232, 320, 0, 14, 48, 72, 5, 0, 25, 27};
    weft_buffer *buffer = TEST_BUFFER(*state, p);
    test_run(*state, kernel, WEFT_GRID(1), WEFT_ARGS(buffer));
    TEST_EXPECT(buffer, expected);
}

static void every_failed_allocation_is_reported(void **state) {
    (void)state;
    static const char text[] =
        "float f(float x) derivative(d) { return x; } float d(float x, float seed) { return seed; }\n"
        "noinline float g(float *a, int n, float *p) { p[n] = 1; while (n--) a[n] *= f(a[n + 1]); return *a; }\n"
        "kernel void k(float *p, int n) {\n"
        "    float a[5], x;\n"
        "    autodiff { requires_grad(a); while (n--) if (n != 3) x *= g(a, n, p); backward(x); p[0] = grad(a[n]); }\n"
        "    autodiff { requires_grad(x); while (n--) a[n] = x * g(a, n, p); backward(a); p[1] = grad(x); }\n"
        "}\n";
    for (long allowed = 0;; allowed += getenv("WEFT_TEST_FULL") ? 1 : 5) {
        weft_error *error = NULL;
        allocations_left = allowed;
        weft_blob_release(weft_kernel_emit(WEFT_KERNEL_DESC(.source = text), "ir", &error));
        bool has_failed = allocations_left < 0;
        allocations_left = -1;
        if (!has_failed) {
            TEST_OK(error);
            assert_true(allowed > 100);
            return;
        }
        TEST_ERROR(&error, WEFT_ERR_OUT_OF_MEMORY, "memory");
    }
}

int main(void) {
    const struct CMUnitTest running[] = {cmocka_unit_test(a_built_kernel),
                                         cmocka_unit_test(gradients_have_the_types_of_their_inputs)};
    const struct CMUnitTest failing[] = {cmocka_unit_test(every_failed_allocation_is_reported)};
    return TEST_ONCE("gradients out of memory", failing) | TEST_ON_EVERY_DEVICE("gradients from the builder", running);
}
