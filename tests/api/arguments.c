// How arguments reach a kernel, and which are refused.
#include "support/harness.h"

#include <stdalign.h>
#include <stdio.h>

static weft_status dispatch_one(weft_device *device, weft_kernel *kernel, uint32_t count, const weft_arg *args,
                                weft_error **error) {
    return weft_dispatch(weft_device_stream(device), kernel, WEFT_GRID(1), count, args, error);
}

static void integers_arrive_if_they_fit(void **state) {
    static const struct {
        const char *type;
        int64_t least;
        uint64_t greatest;
    } types[] = {{"bool", 0, 1},          {"byte", -128, 127},
                 {"ubyte", 0, 255},       {"short", -32768, 32767},
                 {"ushort", 0, 65535},    {"int", -2147483648, 2147483647},
                 {"uint", 0, 4294967295}, {"long", INT64_MIN, INT64_MAX},
                 {"ulong", 0, UINT64_MAX}};
    weft_buffer *out = test_buffer(*state, NULL, 16);
    for (size_t i = 0; i < TEST_COUNT(types); i++) {
        char source[200];
        snprintf(source, sizeof source, "kernel void k(%s low, %s high, long *out) { out[0] = low; out[1] = high; }",
                 types[i].type, types[i].type);
        weft_kernel *kernel = test_compile(*state, source);
        int64_t least = types[i].least;
        uint64_t greatest = types[i].greatest, expected[] = {(uint64_t)least, greatest};
        test_run(*state, kernel, WEFT_GRID(1), WEFT_ARGS(least, greatest, out));
        TEST_EXPECT(out, expected);

        weft_error *error = NULL;
        if (least > INT64_MIN) {
            dispatch_one(*state, kernel, WEFT_ARGS(least - 1, 0, out), &error);
            TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "'low'", types[i].type, "does not fit");
        }
        if (greatest < UINT64_MAX) {
            dispatch_one(*state, kernel, WEFT_ARGS(0, greatest + 1, out), &error);
            TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "'high'", types[i].type, "does not fit");
        }
    }
}

static void reals_are_rounded_once(void **state) {
    weft_kernel *kernel = test_compile(
        *state, "kernel void k(half h, float f, double d, double *out) { out[0] = h; out[1] = f; out[2] = d; }");
    weft_buffer *out = test_buffer(*state, NULL, 24);

    // Each is just past a tie, which rounding through the next wider type would lose.
    int64_t past_a_tie = ((int64_t)1 << 60) + ((int64_t)1 << 36) + 1;
    double rounded[] = {0x1.004p0, 0x1.000002p60, 0.1};
    test_run(*state, kernel, WEFT_GRID(1), WEFT_ARGS(0x1.0020000001p0, past_a_tie, 0.1, out));
    TEST_EXPECT(out, rounded);

    double converted[] = {-3, 0x1.99999ap-4, 0x1p64};
    test_run(*state, kernel, WEFT_GRID(1), WEFT_ARGS(-3, 0.1, UINT64_MAX, out));
    TEST_EXPECT(out, converted);
}

static void values_are_copied_at_the_call(void **state) {
    weft_kernel *kernel = test_compile(*state, WEFT_SOURCE(
        struct Push { float3 by; float scale; uint to; };
        kernel void k(ubyte tag, Push push, float *out) { out[push.to] = tag + push.by.z * push.scale; }
    ));
    struct {
        alignas(16) float by[4];
        float scale;
        uint32_t to;
    } push = {{0, 0, 10}, 0, 0};
    float expected[] = {1, 11, 21, 31};
    weft_buffer *out = test_buffer(*state, NULL, sizeof expected);
    weft_error *error = NULL;
    for (; push.to < 4; push.to++) {
        push.scale = (float)push.to;
        dispatch_one(*state, kernel, WEFT_ARGS(1, WEFT_VALUE(push), out), &error);
    }
    TEST_OK(error);
    TEST_EXPECT(out, expected);
}

static void the_largest_arguments_arrive(void **state) {
    weft_kernel *kernel = test_compile(*state, WEFT_SOURCE(
        struct Table { int at[996]; };
        kernel void k(Table table, int *out) { out[0] += table.at[0] + table.at[995]; }
    ));
    int table[996] = {0}, sum = 0;
    weft_buffer *out = test_buffer(*state, NULL, sizeof sum);
    weft_error *error = NULL;
    for (int i = 0; i < 100; i++) {
        table[0] = i, table[995] = 1000;
        sum += i + 1000;
        dispatch_one(*state, kernel, WEFT_ARGS(WEFT_VALUE(table), out), &error);
    }
    TEST_OK(error);
    TEST_EXPECT_N(out, &sum, 1);
}

static void wrong_arguments_name_the_parameter(void **state) {
    weft_kernel *kernel = test_compile_desc(
        *state, WEFT_KERNEL_DESC(.source = "kernel void k(int n, float2 v, float *out) { out[0] = n + v.x; }",
                                 .label = "mixer"));
    float v[2] = {0}, zero = 0;
    weft_buffer *out = test_buffer(*state, NULL, 4), *none = NULL;
    weft_error *error = NULL;
    dispatch_one(*state, kernel, WEFT_ARGS(1, out), &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "'mixer'", "3 arguments (int n, float2 v, float *out)", "given 2");
    dispatch_one(*state, kernel, WEFT_ARGS(1.5, WEFT_VALUE(v), out), &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "'mixer'", "'n'", "'int'", "real number");
    dispatch_one(*state, kernel, WEFT_ARGS(out, WEFT_VALUE(v), out), &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "'n'", "'int'", "buffer");
    dispatch_one(*state, kernel, WEFT_ARGS(1, 2, out), &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "'v'", "'float2'", "integer");
    dispatch_one(*state, kernel, WEFT_ARGS(1, WEFT_VALUE(zero), out), &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "'v'", "'float2'", "4 bytes rather than 8");
    dispatch_one(*state, kernel, WEFT_ARGS(1, ((weft_arg){.kind = WEFT_ARG_BYTES, .size = 8}), out), &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "'v'", "NULL");
    dispatch_one(*state, kernel, WEFT_ARGS(1, WEFT_VALUE(v), 0), &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "'out'", "'float *'", "integer");
    dispatch_one(*state, kernel, WEFT_ARGS(1, WEFT_VALUE(v), none), &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "'out'", "NULL");
    dispatch_one(*state, kernel, WEFT_ARGS(((weft_arg){0}), WEFT_VALUE(v), out), &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "'n'", "unknown kind");
    TEST_EXPECT_N(out, &zero, 1);
}

static void expect_refusal(weft_device *device, weft_kernel *kernel, weft_buffer *buffer, const char *reason) {
    weft_error *error = NULL;
    dispatch_one(device, kernel, WEFT_ARGS(buffer), &error);
    weft_buffer_release(buffer);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "'points'", "'float4 *'", "buffer 'cloud'", reason);
}

static void buffers_must_suit_the_parameter(void **state) {
    weft_kernel *kernel = test_compile(*state, "kernel void k(float4 *points) { points[0] = float4(1); }");
    const weft_buffer_desc *desc = WEFT_BUFFER_DESC(.label = "cloud", .size = 64);
    weft_buffer *cloud = weft_buffer_create(*state, desc, NULL);
    expect_refusal(*state, kernel, weft_buffer_retype(cloud, WEFT_INT4, NULL), "type 'int4'");
    expect_refusal(*state, kernel, weft_buffer_retype(cloud, WEFT_FLOAT, NULL), "type 'float'");
    expect_refusal(*state, kernel, weft_buffer_view(cloud, 0, 24, NULL), "24 bytes are not whole elements");
    expect_refusal(*state, kernel, weft_buffer_view(cloud, 8, 32, NULL), "not aligned to 16");
    expect_refusal(*state, kernel, weft_buffer_create(test_reference_device(), desc, NULL), "another device");
    weft_buffer_release(cloud);
}

static void a_struct_binds_by_its_layout(void **state) {
    weft_error *error = NULL;
    weft_module *module = weft_module_parse(
        WEFT_SOURCE_DESC(.source = "struct Pair { int a; float b; }; kernel void k(Pair *pairs) {}"), &error);
    const weft_type *pair = weft_type_element(weft_signature_parameter_type(weft_module_kernel(module, 0), 0));
    weft_buffer *buffer = weft_buffer_create(*state, WEFT_BUFFER_DESC(.count = 1, .element = pair), &error);
    weft_module_release(module); // and the type with it
    TEST_OK(error);

    struct {
        int a;
        float b;
    } expected = {3, 4};
    weft_kernel *alike = test_compile(
        *state, "struct Entry { int key; float value; }; kernel void k(Entry *e) { e->key = 3; e->value = 4; }");
    test_run(*state, alike, WEFT_GRID(1), WEFT_ARGS(buffer));
    TEST_EXPECT_N(buffer, &expected, 1);

    weft_kernel *swapped = test_compile(*state, "struct Pair { float b; int a; }; kernel void k(Pair *pairs) {}");
    dispatch_one(*state, swapped, WEFT_ARGS(buffer), &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "'pairs'", "elements have type 'Pair'");
    weft_buffer_release(buffer);
}

static void one_buffer_can_fill_two_parameters(void **state) {
    int x[] = {1, 2, 3}, expected[] = {20, 40, 60};
    weft_buffer *xs = TEST_BUFFER(*state, x);
    weft_kernel *kernel =
        test_compile(*state, "kernel void k(const int *in, int *out) { uint i = dispatch_x(); out[i] = in[i] * 2; "
                             "out[i] = in[i] * 10; }");
    test_run(*state, kernel, WEFT_GRID(3), WEFT_ARGS(xs, xs));
    TEST_EXPECT(xs, expected);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_arrive_if_they_fit),        cmocka_unit_test(reals_are_rounded_once),
        cmocka_unit_test(values_are_copied_at_the_call),      cmocka_unit_test(the_largest_arguments_arrive),
        cmocka_unit_test(wrong_arguments_name_the_parameter), cmocka_unit_test(buffers_must_suit_the_parameter),
        cmocka_unit_test(a_struct_binds_by_its_layout),       cmocka_unit_test(one_buffer_can_fill_two_parameters),
    };
    return TEST_ON_EVERY_DEVICE("arguments", tests);
}
