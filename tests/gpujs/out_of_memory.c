// Fails each allocation of a program in turn, and counts those on the device.
#include "support/allocations.h"
#include "support/harness.h"

#include <string.h>

// NOLINTBEGIN(readability-identifier-naming): the linker chooses these names
static int buffers_made;
weft_buffer *__real_weft_buffer_create(weft_device *device, const weft_buffer_desc *desc, weft_error **error);
weft_buffer *__wrap_weft_buffer_create(weft_device *device, const weft_buffer_desc *desc, weft_error **error) {
    buffers_made++;
    return __real_weft_buffer_create(device, desc, error);
}
// NOLINTEND(readability-identifier-naming)

static weft_js_texture *twice(uint32_t count, const weft_js_value *arguments, void *kernel, weft_error **error) {
    weft_js_texture *once = weft_js_run(kernel, count, arguments, error);
    weft_js_texture *result = weft_js_run(kernel, WEFT_JS_ARGS(once), error);
    weft_js_texture_release(once);
    return result;
}

static float use_everything(weft_device *device, weft_error **error) {
    static const char settings[] = WEFT_SOURCE({
        "constants" : {"c" : [1]},
        "subKernels" : {"part" : "function f(x) { return x; }"},
        "injectedNative" : "//"
    });
    weft_js *js = weft_js_create(WEFT_JS_DESC(.device = device), error);
    weft_js_kernel *original =
        weft_js_kernel_create(js,
                              WEFT_JS_KERNEL_DESC(.source = "function k(a) { return f(a[0]) + this.constants.c[0]; }",
                                                  .output = {1}, .settings = settings),
                              error);
    weft_blob *saved = weft_js_kernel_to_json(original, error);
    weft_js_kernel *kernel = weft_js_kernel_from_json(js, weft_blob_data(saved), 0, error);
    weft_js_texture *result = weft_js_run(kernel, WEFT_JS_ARGS(WEFT_JS_ARRAY((const double[]){10}, 1)), error);
    weft_js_texture *clone = weft_js_texture_clone(result, error);
    weft_js_texture_clear(result, error);
    weft_blob_release(weft_js_kernel_to_c(kernel, NULL, WEFT_JS_ARGS(clone), error));
    weft_js_kernel *combined =
        weft_js_combine(js, WEFT_JS_COMBINE_DESC(.function = twice, .user = kernel, .label = "x"), error);
    weft_js_promise *promise = weft_js_exec(combined, WEFT_JS_ARGS(clone), error);
    weft_js_value value = {0};
    weft_js_promise_synchronize(promise, NULL, &value, error);
    float answer = value.as.data ? *(const float *)value.as.data : 0;
    weft_js_promise_release(promise);
    weft_js_kernel_release(combined);
    weft_js_texture_release(clone);
    weft_js_texture_release(result);
    weft_js_kernel_release(kernel);
    weft_blob_release(saved);
    weft_js_kernel_release(original);
    weft_js_release(js);
    return answer;
}

static void every_failed_allocation_is_reported_or_harmless(void **state) {
    (void)state;
    weft_device *device = test_reference_device();
    for (long allowed = 0, failures = 0;; allowed++) {
        weft_error *error = NULL;
        allocations_left = allowed;
        float answer = use_everything(device, &error);
        bool has_failed = allocations_left < 0;
        allocations_left = -1;
        failures += error != NULL;
        if (error)
            TEST_ERROR(&error, WEFT_ERR_OUT_OF_MEMORY, "memory");
        else
            assert_true(answer == 13);
        if (has_failed) continue;
        assert_true(failures > 50);
        break;
    }
    assert_int_equal(weft_stream_synchronize(weft_device_stream(device), NULL), WEFT_OK);
}

// A module is whole or not made at all.
static void a_failed_export_for_the_web_is_reported(void **state) {
    (void)state;
    weft_error *error = NULL;
    weft_js *js = weft_js_create(WEFT_JS_DESC(.device = test_reference_device()), &error);
    weft_js_kernel *kernel =
        weft_js_kernel_create(js,
                              WEFT_JS_KERNEL_DESC(.source = "k => this.constants.c[k]", .output = {1},
                                                  .settings = "{\"constants\": {\"c\": [1]}}"),
                              &error);
    weft_blob *whole = weft_js_kernel_to_web(kernel, WEFT_JS_ARGS(0), &error);
    TEST_OK(error);
    assert_non_null(strstr(weft_blob_data(whole), "export default"));
    for (long allowed = 0, has_failed = 1; has_failed; allowed += 1 + allowed / 100) {
        allocations_left = allowed;
        weft_blob *module = weft_js_kernel_to_web(kernel, WEFT_JS_ARGS(0), &error);
        has_failed = allocations_left < 0;
        allocations_left = -1;
        if (module)
            assert_string_equal(weft_blob_data(module), weft_blob_data(whole));
        else
            TEST_ERROR(&error, WEFT_ERR_OUT_OF_MEMORY, "memory");
        weft_blob_release(module);
    }
    weft_blob_release(whole);
    weft_js_kernel_release(kernel);
    weft_js_release(js);
}

static void a_loop_of_calls_stops_allocating_on_the_device(void **state) {
    (void)state;
    weft_error *error = NULL;
    weft_js *js = weft_js_create(WEFT_JS_DESC(.device = test_reference_device()), &error);
    weft_js_kernel *kernel = weft_js_kernel_create(
        js, WEFT_JS_KERNEL_DESC(.source = "(a, b) => a[0] + b[0]", .output = {1}, .immutable = true), &error);
    weft_js_value one = WEFT_JS_ARRAY((const float[]){1}, 1);
    buffers_made = 0;
    weft_js_texture *now = weft_js_texture_create(js, &one, &error);
    for (int call = 0; call < 100; call++) {
        weft_js_texture *next = weft_js_run(kernel, WEFT_JS_ARGS(now, one), &error);
        weft_js_texture_release(now);
        now = next;
    }
    float sum = 0;
    weft_js_texture_read(now, &sum, sizeof sum, &error);
    TEST_OK(error);
    assert_true(sum == 101);
    assert_in_range(buffers_made, 3, 4);
    weft_js_texture_release(now);
    weft_js_kernel_release(kernel);
    weft_js_release(js);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_failed_allocation_is_reported_or_harmless),
                                       cmocka_unit_test(a_failed_export_for_the_web_is_reported),
                                       cmocka_unit_test(a_loop_of_calls_stops_allocating_on_the_device)};
    return TEST_ONCE("gpujs_out_of_memory", tests);
}
