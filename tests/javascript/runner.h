// Runs JavaScript through the front end's own interface, with no gpu.js API in between.
#ifndef WEFT_TESTS_JAVASCRIPT_RUNNER_H
#define WEFT_TESTS_JAVASCRIPT_RUNNER_H

#include "front/js/compile.h"
#include "support/harness.h"

#define NUMBER(value)                                                                                                  \
    { .kind = JS_INPUT_NUMBER, .number = (value) }
#define ARRAY(data, ...)                                                                                               \
    { .kind = JS_INPUT_ARRAY, .dimensions = WEFT__COUNT(__VA_ARGS__), .size = {__VA_ARGS__}, .buffer = (data) }
#define ARGUMENTS(...)                                                                                                 \
    .arguments = (const weft__js_input[]){__VA_ARGS__},                                                                \
    .argument_count = sizeof((const weft__js_input[]){__VA_ARGS__}) / sizeof(weft__js_input)

// `settings` may be NULL. The caller frees the variant.
weft__js_variant *js_try_compile(const char *source, const weft__js_settings *settings, const weft__js_call *call,
                                 weft_error **error);

// The same, but an error fails the test.
weft__js_variant *js_compile(const char *source, const weft__js_settings *settings, const weft__js_call *call);

size_t js_result_size(const weft__js_variant *variant, const weft__js_call *call, uint32_t result);

// Fills `results` with `count` new buffers of the harness's.
void js_dispatch(weft_device *device, const weft__js_variant *variant, const weft__js_call *call, uint32_t count,
                 weft_buffer **results);

// Compiles and runs a kernel with one result.
weft_buffer *js_run(weft_device *device, const char *source, const weft__js_settings *settings,
                    const weft__js_call *call);

#endif
