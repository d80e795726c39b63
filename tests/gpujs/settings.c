// Outputs, arguments, constants, types and the other settings.
#include "gpujs/common.h"

#include <stdio.h>
#include <stdlib.h>

static const char first[] = "function (a) { return a[this.thread.x]; }";

static void outputs_have_one_to_three_axes_and_may_change(void **state) {
    begin(*state);
    weft_js_kernel *k = KERNEL("function () { const { x, y, z } = this.thread; "
                               "return x + 10 * y + 100 * z + 1000 * this.output.y; }");
    assert_null(weft_js_run(k, 0, NULL, &error));
    REFUSED("no output");
    weft_js_kernel_set_output(k, 3, 0, 0, &error);
    weft_js_texture *line = RUN_BARE(k);
    weft_js_kernel_configure(k, JSON({"output" : {"x" : 2, "y" : 2}}), &error);
    EXPECT(RUN_BARE(k), 2000, 2001, 2010, 2011);
    weft_js_kernel_configure(k, JSON({"dimensions" : [ 1, 2, 2 ], "dynamicOutput" : true}), &error);
    weft_js_value shape;
    weft_js_kernel_prepare(k, 0, NULL, &shape, &error);
    assert_memory_equal(shape.size, ((uint32_t[]){1, 2, 2}), sizeof shape.size);
    assert_int_equal(weft_js_value_size(&shape), 16);
    EXPECT(RUN_BARE(k), 2000, 2010, 2100, 2110);
    EXPECT(line, 1000, 1001, 1002);

    weft_js_kernel_set_output(k, 0, 1, 0, &error);
    REFUSED("no cells");
    weft_js_kernel_set_output(k, 1, 0, 1, &error);
    REFUSED("no cells");
    weft_js_kernel_set_output(k, 65536, 65536, 65536, &error);
    TEST_ERROR(&error, WEFT_ERR_LIMIT, "2^31");
    float result[5];
    weft_js_call(k, 0, NULL, result, sizeof result, &error);
    REFUSED("1 x 2 x 2", "16 bytes", "20");
    end();
}

static void arguments_may_change_in_size_and_kind(void **state) {
    begin(*state);
    weft_js_kernel *k = KERNEL(first, .output = {3});
    float result[3];
    weft_js_call(k, WEFT_JS_ARGS(LIST(1, 2, 3, 4, 5)), result, sizeof result, &error);
    assert_memory_equal(result, NUMBERS(1, 2, 3), sizeof result);
    uint64_t before = test_programs_made(*state);
    EXPECT(RUN(k, LIST(9, 8, 7, 6, 5)), 9, 8, 7);
    assert_int_equal(test_programs_made(*state), before);
    EXPECT(RUN(k, LIST(6, 7)), 6, 7, 0);
    EXPECT(RUN(k, WEFT_JS_ARRAY((const float *)NULL, 0)), 0, 0, 0);
    EXPECT(RUN(k, WEFT_JS_ARRAY(((const double[]){0.1, 1e300}), 2)), 0.1F, INFINITY, 0);
    EXPECT(RUN(k, WEFT_JS_ARRAY(((const int8_t[]){-128, 127, 5}), 3)), -128, 127, 5);
    EXPECT(RUN(k, WEFT_JS_ARRAY(((const uint16_t[]){65535}), 1)), 65535, 0, 0);
    EXPECT(RUN(k, WEFT_JS_ARRAY_OF(2, NUMBERS(1, 2, 3, 4), 2)), 1, 2, 3, 4, 0, 0);
    weft_buffer *buffer = test_buffer(*state, NUMBERS(4, 5, 6), 12);
    EXPECT(RUN(k, WEFT_JS_BUFFER(buffer, 2)), 4, 5, 0);

    weft_js_kernel *scalars = KERNEL("(x, on, v) => on ? x / 2 + v[1] : -1", .output = {1});
    EXPECT(RUN(scalars, 3, (bool)true, WEFT_JS_VECTOR(10, 20)), 21.5F);
    EXPECT(RUN(scalars, 0.5, WEFT_JS_BOOLEAN(1), WEFT_JS_VECTOR(10, 30)), 30.25F);
    EXPECT(RUN(scalars, 0.5, WEFT_JS_BOOLEAN(0), WEFT_JS_VECTOR(10, 30)), -1);
    weft_js_kernel *low_bits = KERNEL("a => a[0] & 255", .output = {1});
    EXPECT(RUN(low_bits, WEFT_JS_ARRAY(((const uint32_t[]){0xFFFFFF01}), 1)), 1);
    end();
}

static void constants_are_copied_and_then_fixed(void **state) {
    begin(*state);
    float table[2][2] = {{1, 2}, {3, 4}};
    weft_js_kernel *counter = KERNEL("function (n) { return n; }", .output = {1});
    weft_buffer *buffer = test_buffer(*state, NUMBERS(5000), 4);
    weft_js_kernel *k =
        KERNEL("function () { const { on, table, n, t, b, list } = this.constants;\n"
               "return on ? table[1][this.thread.x] * n + t[0] + b[0] + list[0][1] : 0; }",
               .output = {2}, .settings = JSON({"constants" : {"on" : true, "list" : [[ 0, 0.5 ]], "n" : 1}}),
               WEFT_JS_CONSTANTS({"table", WEFT_JS_ARRAY(table[0], 2, 2)}, {"n", WEFT_JS_VALUE(2)},
                                 {"t", WEFT_JS_VALUE(RUN(counter, 100))}, {"b", WEFT_JS_BUFFER(buffer, 1)}));
    weft_js_kernel_set_constant(k, "n", WEFT_JS_VALUE_AT(10), &error);
    table[1][0] = -1;
    RUN(counter, 200);
    weft_buffer_write(buffer, 0, NUMBERS(-1), 4, &error);
    EXPECT(RUN_BARE(k), 5130.5F, 5140.5F);
    weft_js_kernel_set_constant(k, "n", &LIST(1), &error);
    REFUSED("fixed at its first call");
    EXPECT(RUN_BARE(k), 5130.5F, 5140.5F);
    end();
}

static void declared_types_say_how_values_are_seen(void **state) {
    begin(*state);
    weft_js_kernel *k =
        KERNEL("function (v, rows, i, on) { const r = rows[1]; return [v.g + i, r.b, on + this.constants.c.r]; }",
               .output = {1}, .settings = JSON({
                                  "argumentTypes" : [ "Array(2)", "Array1D(3)", "Integer", "Boolean" ],
                                  "constants" : {"c" : [ 10, 20 ]},
                                  "constantTypes" : {"c" : "Array(2)"},
                                  "returnType" : "Array(3)"
                              }));
    weft_js_value rows = WEFT_JS_ARRAY(NUMBERS(1, 2, 3, 4, 5, 6), 3, 2);
    EXPECT(RUN(k, LIST(1, 2), rows, 0.5, 7), 2.5F, 6, 11);
    weft_js_run(k, WEFT_JS_ARGS(LIST(1, 2, 3), rows, 0.5, 7), &error);
    REFUSED("argument 'v'", "declared Array(2)", "an array of 3");
    weft_js_kernel_configure(k, JSON({"argumentTypes" : {"i" : "HTMLImage"}}), &error);
    weft_js_run(k, WEFT_JS_ARGS(LIST(1, 2), rows, 0.5, 7), &error);
    REFUSED("argument 'i'", "a number");
    weft_js_kernel_configure(k, JSON({"argumentTypes" : {"i" : null}, "returnType" : "Array(2)"}), &error);
    weft_js_run(k, WEFT_JS_ARGS(LIST(1, 2), rows, 0.5, 7), &error);
    TEST_ERROR(&error, WEFT_ERR_COMPILE, "<source>:1:");

    weft_js_kernel *grid = KERNEL("function (a) { return a[1][0]; }", .output = {1},
                                  .settings = JSON({"argumentTypes" : {"a" : "Array2D(2)"}}));
    EXPECT(RUN(grid, WEFT_JS_ARRAY(NUMBERS(1, 2, 3, 4), 2, 1, 2)), 3, 4);
    weft_js_kernel *cube = KERNEL("function (a) { return a[1][0][1]; }", .output = {1},
                                  .settings = JSON({"argumentTypes" : {"a" : "Array3D(2)"}}));
    weft_js_texture *cell = RUN(cube, WEFT_JS_ARRAY_OF(2, NUMBERS(1, 2, 3, 4, 5, 6, 7, 8), 2, 1, 2));
    EXPECT(cell, 7, 8);
    weft_js_value shape;
    weft_js_texture_shape(cell, &shape, &error);
    TEST_OK(error);
    assert_true(shape.kind == WEFT_JS_KIND_ARRAY && shape.size[0] == 1 && !shape.size[1] && shape.components == 2);
    end();
}

static void graphical_kernels_draw_pixels(void **state) {
    begin(*state);
    weft_js_kernel *k =
        KERNEL("function (image) { const p = image[this.thread.y][0]; this.color(p.r, this.thread.y, 0.5); }",
               .output = {1, 2});
    const uint8_t image[] = {10, 0, 0, 0, 20, 0, 0, 0}, top_first[] = {10, 255, 128, 255, 20, 0, 128, 255};
    uint8_t pixels[8];
    weft_js_get_pixels(k, false, pixels, sizeof pixels, &error);
    REFUSED("has not run");
    for (int immutable = 0; immutable < 2; immutable++) {
        weft_js_call(k, WEFT_JS_ARGS(WEFT_JS_IMAGE(image, 1, 2)), NULL, 0, &error);
        weft_js_get_pixels(k, false, pixels, sizeof pixels, &error);
        TEST_OK(error);
        assert_memory_equal(pixels, top_first, 8);
        weft_js_get_pixels(k, true, pixels, sizeof pixels, &error);
        assert_memory_equal(pixels, top_first + 4, 4);
        assert_memory_equal(pixels + 4, top_first, 4);
        weft_js_kernel_configure(k, JSON({"immutable" : true}), &error);
    }
    weft_js_call(k, WEFT_JS_ARGS(RUN(k, WEFT_JS_IMAGE(image, 1, 2))), pixels, sizeof pixels, &error);
    assert_memory_equal(pixels, top_first, 8);

    weft_js_kernel *stack =
        KERNEL("function (images) { return Math.round(255 * images[this.thread.x][0][0].r); }", .output = {2});
    EXPECT(RUN(stack, WEFT_JS_IMAGE(((const uint8_t[16]){1, [4] = 2, [8] = 3, [12] = 4}), 1, 2, 2)), 2, 4);
    weft_js_get_pixels(stack, false, pixels, sizeof pixels, &error);
    REFUSED("not graphical");
    weft_js_kernel_set_output(k, 2, 0, 0, &error);
    weft_js_call(k, WEFT_JS_ARGS(WEFT_JS_IMAGE(image, 1, 2)), NULL, 0, &error);
    REFUSED("two dimensions");
    end();
}

static void an_image_splits_into_channels(void **state) {
    begin(*state);
    uint8_t image[2][32][4];
    for (int i = 0; i < 256; i++) image[i / 128][i / 4 % 32][i % 4] = (uint8_t)i;
    weft_js_texture *channels[4];
    weft_js_split_image(gpu, &WEFT_JS_IMAGE(image, 32, 2), channels, &error);
    for (int channel = 0; channel < 4; channel++) {
        float levels[2][32];
        weft_js_texture_read(keep(channels[channel]), levels, sizeof levels, &error);
        for (int i = 0; i < 64; i++) assert_true(levels[1 - i / 32][i % 32] == (float)(4 * i + channel));
    }
    weft_js_split_image(gpu, &LIST(1), channels, &error);
    REFUSED("one image");
    assert_null(channels[0]);
    end();
}

static void a_seed_repeats_a_sequence_of_runs(void **state) {
    begin(*state);
    static const char source[] = "function () { return Math.random(); }";
    weft_js_kernel *kernels[] = {KERNEL(source, .output = {4}, .settings = JSON({"randomSeed" : 7})),
                                 KERNEL(source, .output = {4}), KERNEL(source, .output = {4})};
    float runs[7][4];
    const int order[] = {0, 0, 1, 2, 1, 1, 0};
    for (int i = 0; i < 7; i++) {
        if (i == 4) weft_js_kernel_set_random_seed(kernels[1], 7, &error);
        if (i == 6) weft_js_kernel_set_random_seed(kernels[0], 7.5, &error);
        weft_js_call(kernels[order[i]], 0, NULL, runs[i], sizeof runs[i], &error);
    }
    TEST_OK(error);
    assert_memory_equal(runs[0], runs[4], 2 * sizeof runs[0]);
    assert_memory_not_equal(runs[0], runs[1], sizeof runs[0]);
    assert_memory_not_equal(runs[2], runs[3], sizeof runs[0]);
    assert_memory_not_equal(runs[0], runs[6], sizeof runs[0]);
    end();
}

static void loops_have_a_cap_only_when_asked(void **state) {
    begin(*state);
    static const char source[] = "function (n) { let i = 0; while (i < n) i++; return i; }";
    weft_js_kernel *k = KERNEL(source, .output = {1});
    EXPECT(RUN(k, 1500), 1500);
    weft_js_kernel_configure(k, JSON({"loopMaxIterations" : 20}), &error);
    EXPECT(RUN(k, 1500), 20);
    EXPECT(RUN(KERNEL(source, .output = {1}, .loop_max_iterations = 20), 1500), 20);
    end();
}

// A turn for each element of each fill would pass a software driver's limit.
static void a_long_array_is_filled_in_few_turns(void **state) {
    begin(*state);
    weft_js_kernel *k = KERNEL("function (n) { let s = 0; for (let k = 0; k < n; k++) {"
                               " const a = Array(131).fill(k); a[k & 1] = 0; s += a[129 + (k & 1)] + a[0] } return s }",
                               .output = {1});
    EXPECT(RUN(k, 1000), 999 * 500 + 500 * 500);
    end();
}

// ---- With any one device ----

static void every_declared_type_takes_its_own_values(void **state) {
    (void)state;
    begin(test_reference_device());
    const float numbers[16] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16};
    const uint8_t bytes[16] = {0, [4] = 255, [9] = 255};
    weft_js_value plain = WEFT_JS_ARRAY(numbers, 2, 2), image = WEFT_JS_IMAGE(bytes, 1, 2),
                  stack = WEFT_JS_IMAGE(bytes, 1, 2, 2), pairs = WEFT_JS_ARRAY_OF(2, numbers, 2),
                  texture = WEFT_JS_VALUE(keep(weft_js_texture_create(gpu, &plain, &error)));
    const struct {
        const char *type, *source;
        float expected;
        weft_js_value suits, does_not;
    } cases[] = {
        {"Float", "a => a / 2", 1.5F, WEFT_JS_VALUE(3), plain},
        {"Matrix(2)", "a => a[1][0]", 3, plain, pairs},
        {"Matrix(3)", "a => a[2][1]", 8, WEFT_JS_ARRAY(numbers, 3, 3), WEFT_JS_ARRAY(numbers, 3, 2)},
        {"Matrix(4)", "a => a[3][1]", 14, WEFT_JS_ARRAY(numbers, 4, 4), plain},
        {"NumberTexture", "a => a[1][1]", 4, texture, pairs},
        {"MemoryOptimizedNumberTexture", "a => a[0][1]", 2, texture, image},
        {"ArrayTexture(1)", "a => a[1][0]", 3, texture, pairs},
        {"ArrayTexture(2)", "a => a[1].g", 4, texture, image},
        {"ArrayTexture(3)", "a => a[1].b", 6, WEFT_JS_ARRAY_OF(3, numbers, 2), pairs},
        {"ArrayTexture(4)", "a => a[1][0].a", 12, WEFT_JS_ARRAY_OF(4, numbers, 2, 2), plain},
        {"HTMLImage", "a => a[0][0].r", 1, image, stack},
        {"ImageData", "a => a[0][0].r", 1, image, WEFT_JS_ARRAY_OF(4, numbers, 2, 2)},
        {"HTMLImageArray", "a => a[1][1][0].g", 1, stack, image},
    };
    for (size_t i = 0; i < TEST_COUNT(cases); i++) {
        char settings[80];
        snprintf(settings, sizeof settings, "{\"argumentTypes\": [\"%s\"]}", cases[i].type);
        weft_js_kernel *k = KERNEL(cases[i].source, .output = {1}, .settings = settings);
        EXPECT(RUN(k, cases[i].suits), cases[i].expected);
        weft_js_run(k, 1, &cases[i].does_not, &error);
        REFUSED("it is declared", cases[i].type);
    }
    end();
}

// Whether the instance's code for a sine holds `phrase`. The sine must be right in any case.
static bool code_has(weft_js_desc *desc, const char *target, const char *phrase) {
    desc->device = test_reference_device();
    weft_js *js = weft_js_create(desc, &error);
    weft_js_kernel *k = weft_js_kernel_create(
        js, WEFT_JS_KERNEL_DESC(.source = "function (a) { return Math.sin(a[this.thread.x]); }", .output = {1}),
        &error);
    float sine = 0;
    weft_js_call(k, WEFT_JS_ARGS(LIST(0.5F)), &sine, sizeof sine, &error);
    weft_blob *code = weft_js_kernel_emit(k, target, WEFT_JS_ARGS(LIST(0.5F)), &error);
    TEST_OK(error);
    assert_true(fabs(sine - 0.479425538604203) < 1e-6);
    bool is_there = strstr(weft_blob_data(code), phrase) != NULL;
    weft_blob_release(code);
    weft_js_kernel_release(k);
    weft_js_release(js);
    return is_there;
}

static void an_instances_options_reach_its_kernels(void **state) {
    (void)state;
    static const char unguarded[] = "load f32 @a, %0, true";
    assert_false(code_has(WEFT_JS_DESC(.unchecked = true), "ptx", "sin.approx"));
    assert_true(code_has(WEFT_JS_DESC(.fast_math = true), "ptx", "sin.approx"));
    assert_false(code_has(WEFT_JS_DESC(.fast_math = true), "ir", unguarded));
    assert_true(code_has(WEFT_JS_DESC(.unchecked = true), "ir", unguarded));
}

static void idle_settings_change_nothing(void **state) {
    (void)state;
    begin(test_reference_device());
    weft_js_kernel *k =
        KERNEL("function (n) { return n / 2 + 1e-7; }", .output = {1}, .settings = JSON({
                                                                           "precision" : "unsigned",
                                                                           "tactic" : "speed",
                                                                           "strictIntegers" : true,
                                                                           "optimizeFloatMemory" : true,
                                                                           "fixIntegerDivisionAccuracy" : true,
                                                                           "useLegacyEncoder" : true,
                                                                           "dynamicArguments" : true,
                                                                           "pipeline" : true,
                                                                           "outputToTexture" : true,
                                                                           "floatTextures" : true,
                                                                           "hardcodeConstants" : true,
                                                                           "warnVarUsage" : false,
                                                                           "asyncMode" : true,
                                                                           "constants" : null
                                                                       }));
    EXPECT(RUN(k, 1), 0.5F + 1e-7F);
    end();
}

static void bad_settings_are_refused_with_their_place(void **state) {
    (void)state;
    begin(test_reference_device());
    weft_js_kernel *k = KERNEL(first);
    static const char *const cases[][2] = {
        {"[]", "1:1: expected an object"},
        {"{\n \"output\": [1,", "2:15: expected"},
        {"{\"outptu\": [1]}", "'outptu' is not a setting"},
        {"{\"output\": [1.5]}", "1:13: expected a whole number"},
        {"{\"output\": [1, 0]}", "cannot be 0"},
        {"{\"output\": [1, 2, 3, 4]}", "1 to 3"},
        {"{\"tactic\": \"fast\"}", "\"speed\", \"balanced\" or \"precision\""},
        {"{\"immutable\": \"yes\"}", "expected a number"},
        {"{\"mode\": \"cpu\"}", "belongs to the instance"},
        {"{\"canvas\": {}}", "weft_js_texture_present"},
        {"{\"argumentTypes\": [\"Array(5)\"]}", "'Array(5)' is not a type"},
        {"{\"argumentTypes\": {\"b\": \"Array\"}}", "no parameter 'b'"},
        {"{\"argumentTypes\": [\"Array\", \"Array\"]}", "2 types"},
        {"{\"returnType\": \"HTMLImage\"}", "cannot return"},
        {"{\"constants\": {\"a\": [[1], [2, 3]]}}", "not rectangular"},
        {"{\"constants\": {\"a\": \"text\"}}", "expected a number"},
        {"{\"constants\": {\"a\": {\"size\": [9], \"element\": \"float\", \"base64\": \"AAAA\"}}}", "Base64"},
        {"{\"functions\": [{\"source\": \"function f() {}\", \"returnType\": \"Int\"}]}", "'Int' is not a type"},
        {"{\"nativeFunctions\": [\"float f();\"]}", "needs a name"},
    };
    for (size_t i = 0; i < TEST_COUNT(cases); i++) {
        weft_js_kernel_configure(k, cases[i][0], &error);
        REFUSED("<settings>:", cases[i][1]);
    }
    end();
}

static void bad_values_are_refused_by_name(void **state) {
    (void)state;
    begin(test_reference_device());
    weft_js_kernel *k = KERNEL(first, .output = {1});
    const float data[4] = {0};
    const struct {
        weft_js_value value;
        const char *phrase;
    } cases[] = {
        {{0}, "not a value"},
        {{WEFT_JS_KIND_ARRAY, .size = {1}}, "data is NULL"},
        {{WEFT_JS_KIND_ARRAY, .size = {1, 0, 1}, .as.data = data}, "no y"},
        {{WEFT_JS_KIND_ARRAY, WEFT_SCALAR_LONG, {1}, .as.data = data}, "32 bits"},
        {{WEFT_JS_KIND_VECTOR, .components = 5, .as.data = data}, "2 to 4"},
        {{WEFT_JS_KIND_IMAGE, .size = {1}, .as.data = data}, "height"},
        {{WEFT_JS_KIND_TEXTURE, .as.texture = NULL}, "NULL"},
        {{WEFT_JS_KIND_PLACEHOLDER, .size = {0}}, "placeholder"},
        {WEFT_JS_BUFFER(test_buffer(test_reference_device(), data, 8), 3), "needs 12 bytes"},
    };
    for (size_t i = 0; i < TEST_COUNT(cases); i++) {
        assert_null(weft_js_run(k, 1, &cases[i].value, &error));
        REFUSED("argument 'a'", cases[i].phrase);
    }
    weft_js_run(k, WEFT_JS_ARGS(WEFT_JS_ARRAY(data, 1U << 31, 1U << 31, 4)), &error);
    TEST_ERROR(&error, WEFT_ERR_LIMIT, "2^31");
    weft_js_run(k, WEFT_JS_ARGS(1, 2), &error);
    REFUSED("takes 1 argument, not 2");
    weft_js_run(NULL, 0, NULL, &error);
    REFUSED("no kernel");
    assert_null(weft_js_kernel_create(gpu, WEFT_JS_KERNEL_DESC(.source = "function () {\n return ) }", .path = "k.js"),
                                      &error));
    TEST_ERROR(&error, WEFT_ERR_COMPILE, "k.js:2:9: error");
    assert_null(weft_js_kernel_create(gpu, NULL, &error));
    REFUSED("a source or a path");
    end();
}

static void append_message(weft_log_level level, const char *message, void *log) {
    (void)level;
    size_t length = strlen(log);
    snprintf((char *)log + length, 4096 - length, "%s\n", message);
}

static void debug_and_warnings_go_to_the_log(void **state) {
    (void)state;
    char log[4096] = "";
    weft_context *context = weft_context_create(WEFT_CONTEXT_DESC(.log = append_message, .log_user = log), &error);
    weft_device *device = weft_device_create(context, WEFT_DEVICE_DESC(.name = "interp"), &error);
    begin(device);
    RUN_BARE(KERNEL("function quiet() { return 1; }", .output = {1}));
    assert_string_equal(log, "");
    RUN_BARE(KERNEL("function loud() { return 1; }", .output = {1}, .debug = true));
    assert_non_null(strstr(log, "the code of kernel 'loud':"));
    assert_non_null(strstr(log, "store"));
    *log = 0;
    EXPECT(RUN(KERNEL("function (n) { switch (n) {\ncase 1: n++;\ncase 2: n++; } return n; }", .path = "k.js",
                      .output = {1}),
               1),
           3);
    assert_non_null(strstr(log, "k.js:"));
    end();
    weft_device_release(device);
    weft_context_release(context);
}

static void a_mode_chooses_the_device(void **state) {
    (void)state;
    weft_js *js = weft_js_create(WEFT_JS_DESC(.mode = "dev"), &error);
    assert_string_equal(weft_device_backend(weft_js_device(js)), "interp");
    weft_js_set_stream(js, weft_device_stream(test_reference_device()), &error);
    REFUSED("another device");
    weft_js_release(js);
    js = weft_js_create(WEFT_JS_DESC(.mode = "webasm"), &error);
    if (js)
        assert_string_equal(weft_device_backend(weft_js_device(js)), "cpu");
    else
        TEST_ERROR(&error, WEFT_ERR_NOT_FOUND, "LLVM");
    weft_js_release(js);
    assert_null(weft_js_create(WEFT_JS_DESC(.mode = "abacus"), &error));
    TEST_ERROR(&error, WEFT_ERR_NOT_FOUND, "abacus");
}

// The default is made one that does not exist, so the error shows that it was asked for.
static void the_modes_of_a_gpu_choose_the_default_device(void **state) {
    (void)state;
    static const char *const modes[] = {NULL, "gpu", "webgl", "webgl2", "headlessgl", "async"};
    setenv("WEFT_DEVICE", "abacus", 1);
    for (size_t i = 0; i < TEST_COUNT(modes); i++) {
        assert_null(weft_js_create(WEFT_JS_DESC(.mode = modes[i]), &error));
        TEST_ERROR(&error, WEFT_ERR_NOT_FOUND, "WEFT_DEVICE is 'abacus'");
    }
    unsetenv("WEFT_DEVICE");
}

static void a_back_end_is_a_mode(void **state) {
    const char *backend = weft_device_backend(*state);
    weft_js *js = weft_js_create(WEFT_JS_DESC(.mode = backend), &error);
    TEST_OK(error);
    assert_string_equal(weft_device_backend(weft_js_device(js)), backend);
    weft_js_release(js);
}

int main(void) {
    const struct CMUnitTest running[] = {
        cmocka_unit_test(outputs_have_one_to_three_axes_and_may_change),
        cmocka_unit_test(arguments_may_change_in_size_and_kind),
        cmocka_unit_test(constants_are_copied_and_then_fixed),
        cmocka_unit_test(declared_types_say_how_values_are_seen),
        cmocka_unit_test(graphical_kernels_draw_pixels),
        cmocka_unit_test(an_image_splits_into_channels),
        cmocka_unit_test(a_seed_repeats_a_sequence_of_runs),
        cmocka_unit_test(loops_have_a_cap_only_when_asked),
        cmocka_unit_test(a_long_array_is_filled_in_few_turns),
        cmocka_unit_test(a_back_end_is_a_mode),
    };
    const struct CMUnitTest checking[] = {
        cmocka_unit_test(every_declared_type_takes_its_own_values),
        cmocka_unit_test(an_instances_options_reach_its_kernels),
        cmocka_unit_test(idle_settings_change_nothing),
        cmocka_unit_test(bad_settings_are_refused_with_their_place),
        cmocka_unit_test(bad_values_are_refused_by_name),
        cmocka_unit_test(debug_and_warnings_go_to_the_log),
        cmocka_unit_test(a_mode_chooses_the_device),
        cmocka_unit_test(the_modes_of_a_gpu_choose_the_default_device),
    };
    return TEST_ON_EVERY_DEVICE("gpujs_settings", running) | TEST_ONCE("gpujs_checks", checking);
}
