#include "javascript/runner.h"

enum { MOST_ARGUMENTS = 64 };

weft__js_variant *js_try_compile(const char *source, const weft__js_settings *settings, const weft__js_call *call,
                                 weft_error **error) {
    weft__js_program *program = weft__js_parse(&(weft__js_source){.kernel = {.text = source, .path = "k.js"}}, error);
    weft__js_variant *variant = weft__js_compile(program, settings ? settings : &(weft__js_settings){0}, call, error);
    weft__js_program_free(program);
    return variant;
}

weft__js_variant *js_compile(const char *source, const weft__js_settings *settings, const weft__js_call *call) {
    weft_error *error = NULL;
    weft__js_variant *variant = js_try_compile(source, settings, call, &error);
    TEST_OK(error);
    return variant;
}

static uint32_t extent(const weft__js_call *call, int axis) { return call->output[axis] ? call->output[axis] : 1; }

size_t js_result_size(const weft__js_variant *variant, const weft__js_call *call, uint32_t result) {
    return sizeof(float) * extent(call, 0) * extent(call, 1) * extent(call, 2) *
           weft__js_result_components(variant, result);
}

void js_dispatch(weft_device *device, const weft__js_variant *variant, const weft__js_call *call, uint32_t count,
                 weft_buffer **results) {
    assert_true(weft__js_covers(variant, call));
    assert_in_range(weft__js_argument_count(variant), count, MOST_ARGUMENTS);
    for (uint32_t i = 0; i < count; i++) results[i] = test_buffer(device, NULL, js_result_size(variant, call, i));
    weft__js_call whole = *call;
    whole.results = results;
    weft_arg arguments[MOST_ARGUMENTS];
    weft__js_arguments(variant, &whole, arguments);
    weft_kernel *kernel = test_compile_desc(device, WEFT_KERNEL_DESC(.module = weft__js_module(variant)));
    test_run(device, kernel, WEFT_GRID(extent(call, 0), extent(call, 1), extent(call, 2)),
             weft__js_argument_count(variant), arguments);
}

weft_buffer *js_run(weft_device *device, const char *source, const weft__js_settings *settings,
                    const weft__js_call *call) {
    weft__js_variant *variant = js_compile(source, settings, call);
    weft_buffer *result;
    js_dispatch(device, variant, call, 1, &result);
    weft__js_variant_free(variant);
    return result;
}
