// Added, aliased and native functions, kernel maps, and the ends of kernels and instances.
#include "gpujs/common.h"

static void functions_reach_the_kernels_made_afterwards(void **state) {
    begin(*state);
    static const char source[] = "function (x) { return twice(x); }";
    weft_js_kernel *early = KERNEL(source, .output = {1});
    weft_js_add_function(gpu, FUNCTION("function twice(x) { return 2 * x; }"), &error);
    weft_js_kernel *late = KERNEL(source, .output = {1});
    EXPECT(RUN(late, 4), 8);
    weft_js_run(early, WEFT_JS_ARGS(4), &error);
    TEST_ERROR(&error, WEFT_ERR_COMPILE, "twice");

    weft_js_kernel_add_function(early, FUNCTION("function (x) { return x + 1; }", .name = "twice"), &error);
    EXPECT(RUN(early, 4), 5);
    weft_js_kernel_add_function(late, FUNCTION("function twice(x) {\n return +; }", .path = "bad.js"), &error);
    TEST_ERROR(&error, WEFT_ERR_COMPILE, "bad.js:2:");
    EXPECT(RUN(late, 4), 8);
    weft_js_kernel_configure(late, JSON({
                                 "functions" : [ {
                                     "source" : "function twice(x) { return x / 8; }",
                                     "argumentTypes" : {"x" : "Integer"},
                                     "returnType" : "Number"
                                 } ]
                             }),
                             &error);
    EXPECT(RUN(late, 4), 0.5F);
    end();
}

static void native_functions_are_glsl_or_the_c_dialect(void **state) {
    begin(*state);
    weft_js_inject_native(gpu, "precision highp float;\n#define BIAS 100\nint biased(int a) { return a + BIAS; }",
                          &error);
    weft_js_add_function(gpu, FUNCTION("int link(int a) { return biased(a) / 2; }", .name = "link", .native = true),
                         &error);
    weft_js_add_function(
        gpu,
        FUNCTION("highp vec2 turn(in vec2 v) { return mat2(0., 1., -1., 0.) * v + float(link(-100)); }", .name = "turn",
                 .native = true),
        &error);
    weft_js_kernel *k =
        KERNEL("function (n) { const v = turn([1, 2]); return [v[0], v[1], link(n), bits(n)]; }", .output = {1});
    weft_js_kernel_add_function(
        k, FUNCTION("float bits(uint x) { return popcount(x); }", .name = "bits", .native = true), &error);
    EXPECT(RUN(k, 7), -2, 1, 53, 3);
    weft_js_kernel_inject_native(k, "int biased(int a) { return a + 102; }", &error);
    EXPECT(RUN(k, 7), -1, 2, 54, 3);
    weft_js_add_function(gpu, FUNCTION("float f() { return 1.; }", .name = "f", .native = true), &error);
    REFUSED("has a kernel");

    weft_js_kernel_add_function(k, FUNCTION("float bits(uint x) {\n  return nope; }", .name = "bits", .native = true),
                                &error);
    weft_js_run(k, WEFT_JS_ARGS(7), &error);
    TEST_ERROR(&error, WEFT_ERR_COMPILE, "<native bits>:2:10", "nope");
    weft_js_kernel_configure(k, JSON({"nativeFunctions" : {"bits" : "float other() { return 1.; }"}}), &error);
    weft_js_run(k, WEFT_JS_ARGS(7), &error);
    TEST_ERROR(&error, WEFT_ERR_NOT_FOUND, "'bits'");
    end();
}

static void a_kernel_map_keeps_what_its_helpers_last_returned(void **state) {
    begin(*state);
    static const char add[] = "function add(a, b) { return a + b; }";
    weft_js_kernel *k =
        KERNEL("function pair(x) { return [x, -x]; }\n"
               "function (n) { const x = this.thread.x; add(0, 0); if (x) plus(n, 1); return add(x, n) * pair(2)[0]; }",
               .output = {2});
    weft_js_kernel_add_sub_kernel(k, "sum", FUNCTION(add), &error);
    weft_js_kernel_add_sub_kernel(k, NULL, FUNCTION(add, .name = "plus"), &error);
    weft_js_kernel_add_sub_kernel(k, "pair", WEFT_JS_FUNCTION_DESC(.name = "pair"), &error);
    weft_js_texture *result = RUN(k, 10), *sum = PART(result, "sum");
    EXPECT(result, 20, 22);
    EXPECT(sum, 10, 11);
    EXPECT(PART(result, "1"), 0, 11);
    EXPECT(PART(result, "pair"), 2, -2, 2, -2);
    assert_string_equal(weft_js_texture_part_key(result, 1), "1");
    assert_null(weft_js_texture_part_key(result, 3));
    weft_js_texture *kept = keep(weft_js_texture_clone(sum, &error));
    RUN(k, 20);
    EXPECT(sum, 20, 21);
    EXPECT(kept, 10, 11);

    weft_js_run(k, WEFT_JS_ARGS(sum), &error);
    REFUSED("own output");
    weft_js_texture_part(result, "product", &error);
    TEST_ERROR(&error, WEFT_ERR_NOT_FOUND, "'product'", "'sum', '1', 'pair'");
    weft_js_kernel_add_sub_kernel(k, "sum", FUNCTION(add), &error);
    REFUSED("already has a part 'sum'");

    weft_js_kernel *listed = KERNEL("function () { return half(3) + 1; }", .output = {1}, .immutable = true,
                                    .settings = JSON({"subKernels" : ["function half(x) { return x / 2; }"]}));
    EXPECT(PART(RUN_BARE(listed), "0"), 1.5F);
    end();
}

static void destroying_leaves_handles_that_are_safe(void **state) {
    begin(*state);
    static const char source[] = "function () { return 3; }";
    weft_js_kernel *k = KERNEL(source, .output = {1}), *other = KERNEL(source, .output = {1});
    weft_js_texture *own = RUN_BARE(k), *clone = keep(weft_js_texture_clone(own, &error));
    weft_js_kernel_destroy(k);
    weft_js_kernel_destroy(k);
    weft_js_run(k, 0, NULL, &error);
    REFUSED("destroyed");
    weft_js_texture_clear(own, &error);
    REFUSED("destroyed");
    EXPECT(clone, 3);

    weft_js_kernel *brief = weft_js_kernel_create(gpu, WEFT_JS_KERNEL_DESC(.source = source, .output = {1}), &error);
    weft_js_texture *orphan = RUN_BARE(brief);
    weft_js_kernel_release(brief);
    EXPECT(orphan, 3);

    weft_js_destroy(gpu);
    weft_js_destroy(gpu);
    weft_js_run(other, 0, NULL, &error);
    REFUSED("destroyed");
    weft_js_texture_clone(clone, &error);
    REFUSED("destroyed");
    weft_js_kernel_create(gpu, WEFT_JS_KERNEL_DESC(.source = source), &error);
    REFUSED("destroyed");
    end();
}

// ---- With any one device ----

static weft_js_kernel *with_native(const char *source, const char *native) {
    weft_js_kernel *k = KERNEL(source, .output = {1});
    weft_js_kernel_add_function(k, FUNCTION(native, .name = "f", .native = true), &error);
    return k;
}

// As in GLSL, `m[i]` is a column.
static void native_functions_take_and_give_matrices(void **state) {
    (void)state;
    begin(test_reference_device());
    EXPECT(RUN_BARE(with_native("() => { const m = f(5); return [m[0][0], m[0][1], m[1][0], m[1][1]] }",
                                "mat2 f(float x) { return mat2(1., 2., 3., x); }")),
           1, 2, 3, 5);
    EXPECT(RUN_BARE(with_native("() => f([[1, 2, 3], [4, 5, 6], [7, 8, 9]])",
                                "vec3 f(mat3 m) { return m * vec3(1., 10., 100.); }")),
           741, 852, 963);
    const float rows[16] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16};
    EXPECT(RUN(with_native("m => f(m)[1]", "mat4 f(mat4 m) { return transpose(m); }"), WEFT_JS_ARRAY(rows, 4, 4)), 2, 6,
           10, 14);
    end();
}

static void a_native_function_that_cannot_be_called_says_why(void **state) {
    (void)state;
    begin(test_reference_device());
    static const struct {
        const char *native;
        weft_status status;
        const char *place, *reason;
    } cases[] = {
        {"float f(float x) { return x; }\nfloat f(vec2 v) { return v.x; }", WEFT_ERR_NOT_FOUND,
         "<native f>:", "'f' is overloaded"},
        {"float f(float x);", WEFT_ERR_NOT_FOUND, "<native f>:1:7", "'f' has no body"},
        {"\n  function f(x) { return typeof x; }", WEFT_ERR_COMPILE, "<native f>:2:3", "as an ordinary function"},
        {"x => 2 * x", WEFT_ERR_COMPILE, "<native f>:1:1", "this is JavaScript"},
        {"void f(inout float x) { x++; }", WEFT_ERR_COMPILE, "<source>:1:9", "'inout'"},
        {"void f(out vec2 v) { v = vec2(0.); }", WEFT_ERR_COMPILE, "<source>:1:9", "'out'"},
        {"float f(mat3 m) { return m[0][0]; }", WEFT_ERR_COMPILE, "<source>:1:9", "an array of 3 arrays of 3"},
    };
    for (size_t i = 0; i < TEST_COUNT(cases); i++) {
        weft_js_run(with_native("() => f(1)", cases[i].native), 0, NULL, &error);
        TEST_ERROR(&error, cases[i].status, cases[i].place, cases[i].reason);
    }
    EXPECT(RUN_BARE(with_native("() => f(1)", "// a function, x => 2x\nfloat f(float x) { return 2. * x; }")), 2);
    end();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(functions_reach_the_kernels_made_afterwards),
        cmocka_unit_test(native_functions_are_glsl_or_the_c_dialect),
        cmocka_unit_test(a_kernel_map_keeps_what_its_helpers_last_returned),
        cmocka_unit_test(destroying_leaves_handles_that_are_safe),
    };
    const struct CMUnitTest once[] = {cmocka_unit_test(native_functions_take_and_give_matrices),
                                      cmocka_unit_test(a_native_function_that_cannot_be_called_says_why)};
    return TEST_ON_EVERY_DEVICE("gpujs_functions", tests) | TEST_ONCE("gpujs_natives", once);
}
