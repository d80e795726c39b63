// What Node cannot run: colours, images, kernel maps, random numbers, native functions, and JavaScript in a builder.
#include "javascript/runner.h"

#include <stdlib.h>
#include <string.h>

static void colours_are_clamped_and_rounded(void **state) {
    const char *source = "function grey(v) { this.color(v, v, v) }\n"
                         "function () { const x = this.thread.x; if (x === 3) return; this.color(1.5, -1, NaN, 0.5);\n"
                         "  if (x === 1) grey(100.6 / 255); if (x === 2) this.color([0, 1, 0.2]); return 7 }";
    const uint8_t pixels[][4] = {{255, 0, 0, 128}, {101, 101, 101, 255}, {0, 255, 51, 255}, {0, 0, 0, 0}};
    TEST_EXPECT(js_run(*state, source, &(weft__js_settings){.graphical = true}, &(weft__js_call){.output = {4}}),
                pixels);
}

static void a_call_of_color_is_noticed(void **state) {
    (void)state;
    const char *sources[] = {"() => this.constants.color", "() => this.color(1, 1, 1)",
                             "function () { var _this = this; _this.color(1, 1, 1) }"};
    for (size_t i = 0; i < TEST_COUNT(sources); i++) {
        weft__js_program *program = weft__js_parse(&(weft__js_source){.kernel = {.text = sources[i]}}, NULL);
        assert_int_equal(weft__js_uses_color(program), i > 0);
        weft__js_program_free(program);
    }
}

static void pixels_and_small_arrays_are_arguments(void **state) {
    const uint8_t bytes[] = {0, 51, 102, 255, 255, 0, 0, 51};
    const float triples[] = {1, 2, 3, 4, 5, 6};
    weft__js_input image = ARRAY(TEST_BUFFER(*state, bytes), 1, 2), points = ARRAY(TEST_BUFFER(*state, triples), 2);
    image.element = WEFT_SCALAR_UBYTE;
    image.normalized = true;
    image.components = 4;
    points.components = 3;
    weft__js_call call = {ARGUMENTS(image, points, {.kind = JS_INPUT_VECTOR, .components = 2, .vector = {10, 0.5F}}),
                          .output = {3}};
    const char *source = "(image, points, v) => { const x = this.thread.x, p = image[x][0]; p.r += v[1];"
                         " return [p[0], p.a, image[0][x].g, points[x][2] * v[0] + points[0][x + 1]] }";
    const float expected[] = {0.5F, 1, 0.2F, 32, 1.5F, 0.2F, 0, 63, 0.5F, 0, 0, 0};
    TEST_EXPECT(js_run(*state, source, NULL, &call), expected);

    weft_error *error = NULL;
    assert_null(js_try_compile("(image, points, v) => { image[0][0].r = 1 }", NULL, &call, &error));
    TEST_ERROR(&error, WEFT_ERR_COMPILE, "cannot write to an argument");
    assert_null(js_try_compile("(image, points, v) => { v[0] = 1 }", NULL, &call, &error));
    TEST_ERROR(&error, WEFT_ERR_COMPILE, "cannot write to an argument");
}

static void mapped_functions_keep_their_last_results(void **state) {
    const char *twice = "function twice(v) { return v * 2 }";
    weft__js_text added[] = {{.text = twice},
                             {.text = twice, .name = "again"},
                             {.text = "function pair(v) { return [v, -v] }"},
                             {.text = "() => 1", .name = "idle"}};
    const char *kernel = "function () { let s = 0; for (let i = 1; i <= this.thread.x; i++) s += twice(i);"
                         " const p = pair(1 + s); p[0] = 9; return again(s) + 1 }";
    weft_error *error = NULL;
    weft__js_program *program = weft__js_parse(&(weft__js_source){{.text = kernel}, added, TEST_COUNT(added)}, &error);
    weft__js_call call = {.output = {3}};
    weft__js_settings settings = {.mapped = (const char *[]){"twice", "again", "pair", "idle"}, .mapped_count = 4};
    weft__js_variant *variant = weft__js_compile(program, &settings, &call, &error);
    TEST_OK(error);
    weft_buffer *results[5];
    js_dispatch(*state, variant, &call, 5, results);
    const float own[] = {1, 5, 13}, doubled[] = {0, 2, 4}, again[] = {0, 4, 12}, pairs[] = {1, -1, 3, -3, 7, -7},
                idle[] = {0, 0, 0};
    TEST_EXPECT(results[0], own);
    TEST_EXPECT(results[1], doubled);
    TEST_EXPECT(results[2], again);
    TEST_EXPECT(results[3], pairs);
    TEST_EXPECT(results[4], idle);
    weft__js_variant_free(variant);
    weft__js_program_free(program);
}

static void random_numbers_are_uniform_fresh_and_repeatable(void **state) {
    enum { COUNT = 16 * 16 * 4 * 2, BINS = 8 };
    static float runs[3][COUNT];
    const char *source = "() => { const r = [0, 0]; for (let i = 0; i < 2; i++) r[i] = Math.random(); return r }";
    for (uint32_t i = 0; i < 3; i++)
        test_read(js_run(*state, source, NULL, &(weft__js_call){.output = {16, 16, 4}, .seed = i / 2}), runs[i],
                  sizeof runs[i]);
    assert_memory_equal(runs[0], runs[1], sizeof runs[0]);
    int bins[BINS] = {0}, repeats = 0;
    for (int i = 0; i < COUNT; i++) {
        assert_true(runs[0][i] >= 0 && runs[0][i] < 1);
        bins[(int)(runs[0][i] * BINS)]++;
        for (int k = 0; k < i; k++) repeats += (runs[0][i] == runs[0][k]) + (runs[0][i] == runs[2][k + 1]);
    }
    assert_in_range(repeats, 0, 4); // a quarter of one is expected
    for (int i = 0; i < BINS; i++) assert_in_range(bins[i], COUNT / BINS - 75, COUNT / BINS + 75); // five deviations
}

static weft_function find_native(void *source, weft_builder *b, const char *name) {
    weft_function function = 0;
    if (strstr(source, name)) weft_builder_add_source(b, WEFT_SOURCE_DESC(.source = source), 1, &name, &function);
    return function;
}

static void native_functions_take_and_give_their_own_types(void **state) {
    char natives[] = "uint flip(uint v, bool really) { return really ? ~v : v; }\n"
                     "float2 turn(float2x2 m, float2 v) { return m * v; }\n"
                     "float broken(float v) { return v +; }";
    weft__js_settings settings = {.native = find_native, .native_context = natives};
    weft__js_call call = {.output = {2}};
    const char *source = "() => { const x = this.thread.x, [p, q] = turn([[0, 1], [-1, 0]], [x + 1, 0.5]);"
                         " return [p, q, flip(0x80000001, x) % 1000] }";
    const float expected[] = {-0.5F, 1, 0x80000001U % 1000, -0.5F, 2, 0x7FFFFFFEU % 1000};
    TEST_EXPECT(js_run(*state, source, &settings, &call), expected);

    weft_error *error = NULL;
    assert_null(js_try_compile("() => flip(1)", &settings, &call, &error));
    TEST_ERROR(&error, WEFT_ERR_COMPILE, "k.js:1:7", "takes 2 arguments, but is given 1");
    assert_null(js_try_compile("() => turn([1, 2], [1, 2])", &settings, &call, &error));
    TEST_ERROR(&error, WEFT_ERR_COMPILE, "k.js:1:12", "expected an array of 2 arrays of 2, but this is an array of 2");
    assert_null(js_try_compile("() => broken(1)", &settings, &call, &error));
    TEST_ERROR(&error, WEFT_ERR_COMPILE, "<source>:3:");
}

static void a_flat_index_is_right_at_the_end_of_a_large_array(void **state) {
    enum { SIDE = 8192 };
    uint8_t *bytes = calloc(SIDE, SIDE);
    static float expected[2 * SIDE];
    assert_non_null(bytes);
    for (int i = 0; i < 2 * SIDE; i++) expected[i] = bytes[(SIDE - 2) * SIDE + i] = (uint8_t)(i % 251);
    weft__js_input array = ARRAY(test_buffer(*state, bytes, (size_t)SIDE * SIDE), SIDE * SIDE);
    array.element = WEFT_SCALAR_UBYTE;
    free(bytes);
    const char *source = "(a, n) => { const { x } = this.thread, y = n - 2 + this.thread.y; return a[y * n + x] }";
    TEST_EXPECT(js_run(*state, source, NULL, &(weft__js_call){ARGUMENTS(array, NUMBER(SIDE)), .output = {SIDE, 2}}),
                expected);
}

static void a_builder_calls_javascript(void **state) {
    weft_error *error = NULL;
    weft_builder *b = weft_builder_create(&error);
    weft_kernel_begin(b, "k");
    weft_value reals = weft_kernel_parameter(b, "reals", weft_pointer_type(b, WEFT_FLOAT2, 0));
    weft_value words = weft_kernel_parameter(b, "words", weft_pointer_type(b, WEFT_UINT, 0));
    weft_value i = weft_member(b, weft_dispatch_id(b), 0);
    weft_value first[] = {weft_load(b, reals, i), weft_eq(b, i, weft_uint(b, 1))}, word = weft_load(b, words, i);
    const char *swap =
        "function half(v) { return v / 2 }\n(v, stop) => { if (stop) return v; v[0]++; return [v[1], half(v[0])] }";
    weft_store(b, reals, i, weft_call_javascript(b, WEFT_JAVASCRIPT_DESC(.source = swap), 2, first));
    weft_store(
        b, words, i,
        weft_call_javascript(b, WEFT_JAVASCRIPT_DESC(.source = "w => w * 3 / 2 + 2", .result = WEFT_UINT), 1, &word));
    weft_end(b);
    weft_module *module = weft_builder_finish(b, &error);
    weft_builder_release(b);
    TEST_OK(error);

    const float pairs[] = {2, 7, 4, 5}, swapped[] = {7, 1.5F, 4, 5};
    const uint32_t odd[] = {16777217, 0xFFFFFFFE}, grown[] = {25165827, 0x7FFFFFFF};
    weft_buffer *x = TEST_BUFFER(*state, pairs), *y = TEST_BUFFER(*state, odd);
    test_run(*state, test_compile_desc(*state, WEFT_KERNEL_DESC(.module = module)), WEFT_GRID(2), WEFT_ARGS(x, y));
    TEST_EXPECT(x, swapped);
    TEST_EXPECT(y, grown);
    weft_module_release(module);
}

static void a_builder_keeps_javascripts_errors(void **state) {
    (void)state;
    const struct {
        const char *source;
        const weft_type *argument, *result;
        const char *phrase;
    } cases[] = {
        {"v => v +", WEFT_FLOAT, NULL, "f.js:1:9"},
        {"v => this.thread.x", WEFT_FLOAT, NULL, "only a kernel has a 'this'"},
        {"v => Math.random()", WEFT_FLOAT, NULL, "only a kernel can use Math.random()"},
        {"(v, w) => v", WEFT_FLOAT, NULL, "takes 2 arguments, but is given 1"},
        {"v => v", WEFT_DOUBLE, NULL, "argument 1 is double"},
        {"v => v", WEFT_FLOAT3, WEFT_INT2, "an array of 3, but the declared result is an array of 2"},
        {"v => v", WEFT_FLOAT, WEFT_FLOAT2X2, "cannot return float2x2"},
    };
    for (size_t i = 0; i < TEST_COUNT(cases); i++) {
        weft_error *error = NULL;
        weft_builder *b = weft_builder_create(&error);
        weft_kernel_begin(b, "k");
        weft_value zero = weft_zero(b, cases[i].argument);
        assert_int_equal(weft_call_javascript(
                             b,
                             WEFT_JAVASCRIPT_DESC(.source = cases[i].source, .path = "f.js", .result = cases[i].result),
                             1, &zero),
                         0);
        assert_null(weft_builder_finish(b, &error));
        TEST_ERROR(&error, WEFT_ERR_COMPILE, cases[i].phrase);
        weft_builder_release(b);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(colours_are_clamped_and_rounded),
        cmocka_unit_test(pixels_and_small_arrays_are_arguments),
        cmocka_unit_test(mapped_functions_keep_their_last_results),
        cmocka_unit_test(random_numbers_are_uniform_fresh_and_repeatable),
        cmocka_unit_test(native_functions_take_and_give_their_own_types),
        cmocka_unit_test(a_flat_index_is_right_at_the_end_of_a_large_array),
        cmocka_unit_test(a_builder_calls_javascript),
    };
    const struct CMUnitTest once[] = {cmocka_unit_test(a_call_of_color_is_noticed),
                                      cmocka_unit_test(a_builder_keeps_javascripts_errors)};
    return TEST_ON_EVERY_DEVICE("javascript_features", tests) | TEST_ONCE("javascript_without_a_device", once);
}
