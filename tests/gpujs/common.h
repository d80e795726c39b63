// What the tests of the gpu.js API share. Each runs between begin() and end(), which releases what was kept.
#ifndef WEFT_TESTS_GPUJS_COMMON_H
#define WEFT_TESTS_GPUJS_COMMON_H

#include "support/harness.h"

#include <math.h>
#include <string.h>

extern weft_js *gpu;
extern weft_error *error;

void begin(weft_device *device);
void end(void);

// Each fails the test if there is an error.
weft_js_kernel *keep_kernel(weft_js_kernel *kernel);
weft_js_texture *keep(weft_js_texture *texture);

#define KERNEL(...) keep_kernel(weft_js_kernel_create(gpu, WEFT_JS_KERNEL_DESC(.source = __VA_ARGS__), &error))
#define RUN(kernel, ...) keep(weft_js_run(kernel, WEFT_JS_ARGS(__VA_ARGS__), &error))
#define RUN_BARE(kernel) keep(weft_js_run(kernel, 0, NULL, &error))
#define PART(texture, key) keep(weft_js_texture_part(texture, key, &error))
#define FUNCTION(...) WEFT_JS_FUNCTION_DESC(.source = __VA_ARGS__)
#define JSON WEFT_SOURCE

#define NUMBERS(...) ((const float[]){__VA_ARGS__})
#define LIST(...) WEFT_JS_ARRAY(NUMBERS(__VA_ARGS__), TEST_COUNT(NUMBERS(__VA_ARGS__)))

void expect_floats(weft_js_texture *texture, const float *expected, size_t count, const char *file, int line);
#define EXPECT(texture, ...)                                                                                           \
    expect_floats(texture, NUMBERS(__VA_ARGS__), TEST_COUNT(NUMBERS(__VA_ARGS__)), __FILE__, __LINE__)

#define REFUSED(...) TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, __VA_ARGS__)

#endif
