// Mapping functions of the C dialect and of JavaScript over rows.
#include "array/support.h"

#define OPERANDS(...) TEST_COUNT(((weft_array *[]){__VA_ARGS__})), ((weft_array *[]){__VA_ARGS__})

// The array keeps the function alive.
static weft_array *map(weft_row_language language, const char *source, uint32_t count, weft_array *const *operands) {
    weft_error *error = NULL;
    weft_row_function *function =
        weft_row_function_create(WEFT_ROW_FUNCTION_DESC(.source = source, .language = language), &error);
    TEST_OK(error);
    weft_array *result = weft_array_map(function, count, operands);
    weft_row_function_release(function);
    return result;
}

static const char collatz[] = WEFT_SOURCE(
    uint next(uint n) { return n % 2 ? 3 * n + 1 : n / 2; }
    ubyte turns(uint n) { uint count = 0; for (; n > 1; count++) n = next(n); return count; });

static void c_functions_fuse_like_built_ins(void **state) {
    start(state);
    LET("n", SINT16, 1, 0, 5, 26);
    let("first", map(WEFT_ROW_C, collatz, OPERANDS(parse("n + 1"))));
    let("second", map(WEFT_ROW_C, collatz, OPERANDS(parse("first"))));
    weft_array *both = parse("interleave(first * 2, second)");
    assert_int_equal(passes_for(both), 1);
    EXPECT_ARRAY(both, UINT8, 2, 0, 0, 16, 3, 222, 69);
}

static void c_functions_take_and_give_vectors(void **state) {
    start(state);
    weft_array *p = LET("p", FLOAT32, 3, 1, 0, 0, 0, 2, 0);
    weft_array *shade = LET_FLAGGED("shade", UINT8, 1, WEFT_ARRAY_NORMALIZED, 255, 0);
    const char *source = "float4 f(float3 a, float3 b, float2 w) { return float4(cross(a, b), w.x + w.y); }";
    EXPECT_ARRAY(own(map(WEFT_ROW_C, source, OPERANDS(p, parse("[0, 0, 1]"), shade))), FLOAT32, 4, 0, -1, 0, 2, 2, 0, 0,
                 0);
    EXPECT_ARRAY(own(map(WEFT_ROW_C, "bool2 f(float3 a) { return a.xy > 0; }", OPERANDS(p))), UINT32, 2, 1, 0, 0, 1);
}

static void functions_are_told_apart_by_source_and_name(void **state) {
    start(state);
    weft_array *x = LET("x", SINT32, 1, 5);
    const char *source = "int up(int x) { return x + 1; } int down(int x) { return x - 1; }";
    weft_error *error = NULL;
    weft_row_function *up = weft_row_function_create(WEFT_ROW_FUNCTION_DESC(.source = source, .name = "up"), &error);
    let("up", weft_array_map(up, OPERANDS(x)));
    weft_row_function_release(up);
    EXPECT("up", SINT32, 1, 6);
    EXPECT_ARRAY(own(map(WEFT_ROW_C, source, OPERANDS(x))), SINT32, 1, 4);
    uint64_t kernels = STAT(ARRAY_KERNELS);
    EXPECT_ARRAY(own(map(WEFT_ROW_C, source, OPERANDS(x))), SINT32, 1, 4);
    assert_int_equal(STAT(ARRAY_KERNELS), kernels);
    let("a", map(WEFT_ROW_C, "int f(int x) { return x * 2; }", OPERANDS(x)));
    let("b", map(WEFT_ROW_C, "int f(int x) { return x * 3; }", OPERANDS(x)));
    EXPECT("interleave(a, b)", SINT32, 2, 10, 15);
}

static void javascript_functions_fuse_too(void **state) {
    start(state);
    weft_array *v = LET("v", FLOAT32, 2, 3, 4, 6, 8), *k = LET("k", SINT32, 1, 7, 16777217);
    let("m",
        map(WEFT_ROW_JAVASCRIPT, "(v, k) => [Math.sqrt(v[0] * v[0] + v[1] * v[1]), k % 2, v[1] / 8]", OPERANDS(v, k)));
    weft_array *result = parse("m * 2");
    assert_int_equal(passes_for(result), 1);
    EXPECT_ARRAY(result, FLOAT32, 3, 10, 2, 1, 20, 2, 2);
    const char *total = "function total(row) { let sum = 0; for (let i = 0; i < 6; i++) sum += row[i]; return sum; }";
    EXPECT_ARRAY(own(map(WEFT_ROW_JAVASCRIPT, total, OPERANDS(parse("interleave(v, v, v)")))), FLOAT32, 1, 21, 42);
}

static void refuse_function(const weft_row_function_desc *desc, weft_status status, const char *phrase) {
    weft_error *error = NULL;
    assert_null(weft_row_function_create(desc, &error));
    TEST_ERROR(&error, status, phrase);
}

static void bad_functions_and_operands_are_refused(void **state) {
    start(state);
    const weft_status invalid = WEFT_ERR_INVALID_ARGUMENT;
    refuse_function(NULL, invalid, "no source");
    refuse_function(WEFT_ROW_FUNCTION_DESC(.source = "", .language = 2), invalid, "unknown language");
    refuse_function(WEFT_ROW_FUNCTION_DESC(.source = "int f(int x) {\n return y; }", .path = "f.weft"),
                    WEFT_ERR_COMPILE, "f.weft:2:9");
    refuse_function(WEFT_ROW_FUNCTION_DESC(.source = "int f() { return 1; }"), invalid, "1 to 16 parameters");
    refuse_function(WEFT_ROW_FUNCTION_DESC(.source = "int f(int *p) { return *p; }"), invalid,
                    "parameter 1 has type 'int *'");
    refuse_function(WEFT_ROW_FUNCTION_DESC(.source = "double f(int x) { return x; }"), invalid, "not 'double'");
    refuse_function(WEFT_ROW_FUNCTION_DESC(.source = "void f(int x) {}"), invalid, "not 'void'");

    weft_array *a = LET("a", FLOAT32, 2, 1, 2), *b = LET("b", FLOAT32, 1, 1, 2);
    const char *source = "float f(float x, float y) { return x; }";
    EXPECT_FAILED(own(map(WEFT_ROW_C, source, OPERANDS(b))), INVALID_ARGUMENT, "takes 2 operands, not 1");
    EXPECT_FAILED(own(map(WEFT_ROW_C, source, OPERANDS(b, a))), INVALID_ARGUMENT, "parameter 2", "'a' (1 x 2 float32)");
    EXPECT_FAILED(own(map(WEFT_ROW_C, source, OPERANDS(b, parse("a.x")))), INVALID_ARGUMENT, "map: lengths", "'b'");
    EXPECT_FAILED(own(map(WEFT_ROW_JAVASCRIPT, "x => y", OPERANDS(b))), COMPILE, ":1:6");
    EXPECT_FAILED(own(map(WEFT_ROW_JAVASCRIPT, "x => 1", OPERANDS(parse("interleave(a, a, a, a, a, a, a, a, a)")))),
                  LIMIT, "16 lanes");
    EXPECT_FAILED(own(weft_array_map(NULL, OPERANDS(a))), INVALID_ARGUMENT, "no function");
}

static void a_function_sees_nothing_but_its_parameters(void **state) {
    start(state);
    static const char *const refused[][2] = {
        {"uint f(float a) { return dispatch_id().x; }", "'f' uses the dispatch"},
        {"uint f(float a) { return dispatch_size().x; }", "the dispatch"},
        {"uint f(float a) { return block_id().x; }", "the dispatch"},
        {"uint g() { return thread_id().x; } uint f(float a) { return g(); }", "the dispatch"},
        {"float f(float a) { shared float t[4]; t[0] = a; return t[1]; }", "shared memory"},
        {"float f(float a) { sync_block(); return a; }", "a barrier"},
        {"float f(float a) { return warp_active_sum(a); }", "its warp"},
        {"uint f(float a) { return warp_lane_count(); }", "its warp"},
        {"extern const float *t; float f(float a) { return t[0]; }", "a capture"},
        {"extern image<float> p; float f(float a) { return p.read(uint2(0)).x; }", "a capture"},
    };
    for (size_t i = 0; i < TEST_COUNT(refused); i++)
        refuse_function(WEFT_ROW_FUNCTION_DESC(.source = refused[i][0]), WEFT_ERR_INVALID_ARGUMENT, refused[i][1]);

    const char *source = WEFT_SOURCE(
        extern const float *unused;
        uint unreached() { return dispatch_id().x; }
        constant int table[3] = {5, 6, 7};
        int f(int a) { if (a < 0) print("{} is negative", a); assert(a < 3); return table[a]; });
    EXPECT_ARRAY(own(map(WEFT_ROW_C, source, OPERANDS(parse("sequence(2, 1)")))), SINT32, 1, 6, 7);
}

int main(void) {
    const struct CMUnitTest run[] = {
        cmocka_unit_test(c_functions_fuse_like_built_ins),
        cmocka_unit_test(c_functions_take_and_give_vectors),
        cmocka_unit_test(functions_are_told_apart_by_source_and_name),
        cmocka_unit_test(javascript_functions_fuse_too),
    };
    const struct CMUnitTest built[] = {
        cmocka_unit_test(bad_functions_and_operands_are_refused),
        cmocka_unit_test(a_function_sees_nothing_but_its_parameters),
    };
    return finish(TEST_ON_EVERY_DEVICE("row functions", run) | TEST_ONCE("building row functions", built));
}
