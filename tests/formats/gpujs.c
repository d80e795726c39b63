// Saved gpu.js kernels. The files in version_1 are as the first release wrote them. Never edit them: add others.
#include "version_1/gpujs_kernel.c.txt" // first, as it stands alone

#include "gpujs/common.h"

#include <stdio.h>

static void note_ir(weft_log_level level, const char *message, void *has_logged) {
    (void)level;
    *(bool *)has_logged |= strstr(message, "sample") != NULL;
}

static weft_js_kernel *load(void) {
    char text[8192];
    FILE *file = fopen("tests/formats/version_1/gpujs_kernel.json", "rb");
    assert_non_null(file);
    size_t size = fread(text, 1, sizeof text, file);
    fclose(file);
    return keep_kernel(weft_js_kernel_from_json(gpu, text, size, &error));
}

static void json_opens_whole(void **state) {
    bool has_logged = false;
    weft_context *context = weft_context_create(WEFT_CONTEXT_DESC(.log = note_ir, .log_user = &has_logged), &error);
    weft_device *device = weft_device_create(context, WEFT_DEVICE_DESC(.name = weft_device_backend(*state)), &error);
    TEST_OK(error);
    begin(device);
    weft_device_release(device);
    weft_context_release(context);

    weft_js_kernel *k = load();
    weft_js_texture *result = RUN(k, LIST(1, 2), 50);
    RUN(k, LIST(0, 0), 0); // it is immutable, so that leaves the first result
    // The loop stops at 5 turns. The second number adds one element of each type of array, and then come the picture's
    // bottom left red and the count of special values that came through.
    const float sum = 0.5F + -3 + 200 + -300 + 40000 + -70000 + 80000 + 6 + 20 + 0.25F;
    EXPECT(result, 2 * 2 + 105, sum, 9, 4, 2 * 3 + 105, sum, 9, 4);
    EXPECT(PART(result, "doubled"), 4, 6);
    assert_true(has_logged);

    float noise[2];
    weft_js_kernel *seeded = KERNEL("function () { return Math.random(); }", .output = {1, 1, 2});
    weft_js_kernel_set_random_seed(seeded, 0.1, &error);
    weft_js_call(seeded, 0, NULL, noise, sizeof noise, &error);
    EXPECT(PART(result, "1"), noise[0], noise[1]);

    // Settings with no effect are kept too.
    weft_blob *saved = weft_js_kernel_to_json(k, &error);
    const char *kept[] = {"\"asyncMode\": true", "\"precision\": \"single\"", "\"warnVarUsage\": true", "sample.js"};
    for (size_t i = 0; i < TEST_COUNT(kept); i++) assert_non_null(strstr(weft_blob_data(saved), kept[i]));
    weft_blob_release(saved);
    end();
}

static void an_exported_c_file_runs(void **state) {
    begin(*state);
    const int16_t rows[] = {1, 2, 3, -4};
    const uint8_t pixel[] = {0, 255, 0, 0};
    const float hundreds[] = {100, 200};
    weft_js_texture *thousands = keep(weft_js_texture_create(gpu, WEFT_JS_VALUE_AT(LIST(1000, 2000)), &error));
    float result[2];
    exported_call(keep_kernel(exported_create(gpu, &error)), 0.5, true, NUMBERS(10, 20), rows, pixel, thousands,
                  TEST_BUFFER(*state, hundreds), result, &error);
    TEST_OK(error);
    assert_memory_equal(result, NUMBERS(0.5F + 20 + 3 + 1 + 1000 + 100, 0.5F + 20 - 4 + 1 + 2000 + 200), sizeof result);
    end();
}

static void a_later_version_is_refused_before_its_keys_are_read(void **state) {
    begin(*state);
    assert_null(weft_js_kernel_from_json(gpu, "{\"a key to come\": 1, \"version\": 1000}", 0, &error));
    TEST_ERROR(&error, WEFT_ERR_UNSUPPORTED, "version 1000");
    end();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(json_opens_whole),
        cmocka_unit_test(an_exported_c_file_runs),
        cmocka_unit_test(a_later_version_is_refused_before_its_keys_are_read),
    };
    return TEST_ON_DEVICE("interp", "formats_gpujs", tests);
}
