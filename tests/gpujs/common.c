#include "gpujs/common.h"

enum { MOST_KEPT = 256, MOST_FLOATS = 64 };

weft_js *gpu;
weft_error *error;

static weft_js_kernel *kernels[MOST_KEPT];
static weft_js_texture *textures[MOST_KEPT];
static size_t kernel_count, texture_count;

void begin(weft_device *device) {
    kernel_count = texture_count = 0;
    error = NULL;
    gpu = weft_js_create(WEFT_JS_DESC(.device = device), &error);
    TEST_OK(error);
}

// The instance goes first, since its kernels and textures must keep it alive.
void end(void) {
    TEST_OK(error);
    weft_js_release(gpu);
    while (kernel_count) weft_js_kernel_release(kernels[--kernel_count]);
    while (texture_count) weft_js_texture_release(textures[--texture_count]);
}

weft_js_kernel *keep_kernel(weft_js_kernel *kernel) {
    TEST_OK(error);
    assert_true(kernel_count < MOST_KEPT);
    return kernels[kernel_count++] = kernel;
}

weft_js_texture *keep(weft_js_texture *texture) {
    TEST_OK(error);
    assert_true(texture_count < MOST_KEPT);
    return textures[texture_count++] = texture;
}

void expect_floats(weft_js_texture *texture, const float *expected, size_t count, const char *file, int line) {
    float got[MOST_FLOATS];
    assert_true(count <= MOST_FLOATS);
    weft_js_texture_read(texture, got, count * sizeof *got, &error);
    test_expect_ok(error, file, line);
    for (size_t i = 0; i < count; i++)
        if (got[i] != expected[i] && !(isnan(got[i]) && isnan(expected[i])))
            fail_msg("%s:%d: number %zu is %.9g, not %.9g", file, line, i, got[i], expected[i]);
}
