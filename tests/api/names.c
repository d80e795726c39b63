// What users call things stays text: it never becomes code, and comes back whole in messages.
#include "support/harness.h"

#include <stdio.h>
#include <string.h>

#define AWKWARD "a\"'`\\\n\t*/ /* // </script><!-- ${x} %s%n @f; #if ?\?/ \u00E9\u2028"

// Each names everything in a kernel. The first is plain, and the last ones are words of the languages that are written.
static const char *const names[] = {"plain", AWKWARD, "main", "fn", "gl_FragCoord", "__proto__", "weft_run", "0"};

// out[i] = table[i] + f(value.member), by way of a variable. It checks that the member is not 0.
static weft_module *build(const char *name) {
    weft_error *error = NULL;
    weft_builder *b = weft_builder_create(&error);
    weft_builder_set_position(b, weft_builder_add_file(b, name, NULL, 0), 7, 1);
    const weft_type *number = WEFT_INT, *record = weft_struct_type(b, name, 1, &name, &number, 0);
    weft_function twice = weft_function_declare(b, name, number, 1, &number, WEFT_FUNCTION_NOINLINE);
    weft_function_begin(b, twice);
    weft_return(b, weft_mul(b, weft_function_parameter(b, 0), weft_int(b, 2)));
    weft_end(b);

    weft_kernel_begin(b, name);
    weft_value value = weft_member(b, weft_kernel_parameter(b, "value", record), 0);
    weft_value out = weft_kernel_parameter(b, name, weft_pointer_type(b, number, 0));
    weft_value table = weft_table(b, name, weft_array_type(b, number, 2), (const int32_t[]){10, 20});
    weft_value i = weft_member(b, weft_dispatch_id(b), 0), variable = weft_variable(b, name, number);
    weft_assert(b, value, name);
    weft_store(b, variable, 0, weft_load(b, weft_element_pointer(b, table, i), 0));
    weft_value sum = weft_load(b, variable, 0);
    weft_store(b, out, i, weft_add(b, sum, weft_call(b, twice, 1, &value)));
    weft_end(b);
    weft_module *module = weft_builder_finish(b, &error);
    weft_builder_release(b);
    TEST_OK(error);
    return module;
}

static weft_blob *emit(const char *name, const char *target) {
    weft_error *error = NULL;
    weft_module *module = build(name);
    weft_blob *code = weft_kernel_emit(WEFT_KERNEL_DESC(.module = module, .label = name), target, &error);
    weft_module_release(module);
    TEST_OK(error);
    return code;
}

static void names_leave_no_trace_in_code(void **state) {
    (void)state;
    static const char *const targets[] = {"llvm", "ptx", "spirv", "glsl-es", "wgsl"};
    for (size_t t = 0; t < TEST_COUNT(targets); t++) {
        weft_blob *plain = emit(names[0], targets[t]);
        for (size_t i = 1; i < TEST_COUNT(names); i++) {
            weft_blob *code = emit(names[i], targets[t]);
            assert_int_equal(weft_blob_size(code), weft_blob_size(plain));
            assert_memory_equal(weft_blob_data(code), weft_blob_data(plain), weft_blob_size(plain));
            weft_blob_release(code);
        }
        weft_blob_release(plain);
    }
}

static size_t count_lines(const char *text) {
    size_t count = 0;
    for (; *text; text++) count += *text == '\n';
    return count;
}

// These two do show names.
static void they_cannot_leave_their_place_in_the_ir_or_in_a_web_module(void **state) {
    (void)state;
    static const char *const targets[] = {"ir", "web"};
    for (size_t t = 0; t < TEST_COUNT(targets); t++) {
        weft_blob *plain = emit(names[0], targets[t]), *awkward = emit(AWKWARD, targets[t]);
        const char *text = weft_blob_data(awkward);
        assert_int_equal(count_lines(text), count_lines(weft_blob_data(plain)));
        assert_null(strstr(text, "</script"));
        assert_null(strstr(text, "<!--"));
        assert_null(strstr(text, "a\"'`"));
        if (t) assert_non_null(strstr(text, "\"a\\\"'`\\\\\\n\\u0009*/ /* // \\u003c/script>\\u003c!-- ${x} %s%n"));
        weft_blob_release(plain);
        weft_blob_release(awkward);
    }
}

// Debug info hands the file's name to the driver.
static void they_come_back_whole_in_reports(void **state) {
    weft_module *module = build(AWKWARD);
    weft_kernel *kernel =
        test_compile_desc(*state, WEFT_KERNEL_DESC(.module = module, .validate = true, .debug_info = true));
    weft_module_release(module);
    const int32_t expected[] = {16, 26};
    int32_t value = 3;
    weft_buffer *out = test_buffer(*state, NULL, sizeof expected);
    test_run(*state, kernel, WEFT_GRID(2), WEFT_ARGS(WEFT_VALUE(value), out));
    TEST_EXPECT(out, expected);

    weft_error *error = NULL;
    weft_stream *stream = weft_device_stream(*state);
    weft_dispatch(stream, kernel, WEFT_GRID(2), WEFT_ARGS(WEFT_VALUE(value), test_buffer(*state, NULL, 4)), &error);
    weft_stream_synchronize(stream, &error);
    assert_string_equal(weft_error_file(error), AWKWARD);
    TEST_ERROR(&error, WEFT_ERR_VALIDATION, AWKWARD ":7:", "kernel '" AWKWARD "'", "in '" AWKWARD "'");
    value = 0;
    weft_dispatch(stream, kernel, WEFT_GRID(1), WEFT_ARGS(WEFT_VALUE(value), out), &error);
    weft_stream_synchronize(stream, &error);
    TEST_ERROR(&error, WEFT_ERR_VALIDATION, ": " AWKWARD);
}

static void keep_message(const char *message, void *kept) { snprintf(kept, 256, "%s", message); }

static void words_of_other_languages_are_names_and_a_format_is_text(void **state) {
    weft_kernel *kernel = test_compile(*state, WEFT_SOURCE(
        struct sampler2D { int var, let; };
        noinline int fn(int i32) { return i32 + 1; }
        kernel void main(int in, int *out) {
            sampler2D uniform = {in, fn(in)};
            int function = uniform.var, gl_FragCoord = uniform.let, __proto__ = 100, ptr = 2, loop = 10;
            out[0] = function + gl_FragCoord * loop + __proto__ * ptr;
            print("\"'\\\n*/ </script> %s%n \u00E9 {{{}}} {}", *out, "{} %d");
        }));
    char message[256] = "";
    weft_stream_set_print_callback(weft_device_stream(*state), keep_message, message, NULL);
    test_run(*state, kernel, WEFT_GRID(1), WEFT_ARGS(3, test_buffer(*state, NULL, 4)));
    weft_stream_set_print_callback(weft_device_stream(*state), NULL, NULL, NULL);
    assert_string_equal(message, "\"'\\\n*/ </script> %s%n \u00E9 {243} {} %d");
}

int main(void) {
    const struct CMUnitTest once[] = {
        cmocka_unit_test(names_leave_no_trace_in_code),
        cmocka_unit_test(they_cannot_leave_their_place_in_the_ir_or_in_a_web_module),
    };
    const struct CMUnitTest each[] = {
        cmocka_unit_test(they_come_back_whole_in_reports),
        cmocka_unit_test(words_of_other_languages_are_names_and_a_format_is_text),
    };
    int failed = TEST_ONCE("names in code", once);
    return failed | TEST_ON_EVERY_DEVICE("names", each);
}
