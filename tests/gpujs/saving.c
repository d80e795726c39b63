// Kernels as JSON. tests/cli has those that are saved as C.
#include "gpujs/common.h"

#include <stdio.h>
#include <string.h>

static size_t read_saved(char *text, size_t capacity) {
    FILE *file = fopen("tests/gpujs/saved_version_1.json", "rb");
    assert_non_null(file);
    size_t size = fread(text, 1, capacity - 1, file);
    fclose(file);
    text[size] = 0;
    return size;
}

// That file must open, with this result, in every later release.
static void the_first_version_loads_and_saves_the_same(void **state) {
    begin(*state);
    char text[4096];
    read_saved(text, sizeof text);
    weft_js_add_function(gpu, FUNCTION("function biased(x) { return 0; }"), &error);
    weft_js_kernel *k = keep_kernel(weft_js_kernel_from_json(gpu, text, 0, &error));
    weft_js_texture *result = RUN(k, LIST(1, 2), 50);
    RUN(k, LIST(0, 0), 50);
    EXPECT(result, 109, -INFINITY, 17.5F, 9);
    EXPECT(PART(result, "doubled"), 4);
    weft_blob *saved = weft_js_kernel_to_json(k, &error);
    TEST_OK(error);
    assert_string_equal(weft_blob_data(saved), text);
    weft_blob_release(saved);
    end();
}

static void a_copy_has_the_instances_functions_and_the_same_random_numbers(void **state) {
    begin(*state);
    weft_js_add_function(gpu, FUNCTION("function noise() { return Math.random(); }"), &error);
    weft_js_kernel *k =
        KERNEL("function () { return noise() + this.constants.third; }", .output = {2, 2},
               WEFT_JS_CONSTANTS({"third", WEFT_JS_VALUE(1.0 / 3)}, {"empty", WEFT_JS_ARRAY((float *)NULL, 0)}));
    weft_js_kernel_set_random_seed(k, 1e300, &error);
    weft_blob *saved = weft_js_kernel_to_json(k, &error);
    weft_js *other = weft_js_create(WEFT_JS_DESC(.device = test_reference_device()), &error);
    weft_js_kernel *copy =
        keep_kernel(weft_js_kernel_from_json(other, weft_blob_data(saved), weft_blob_size(saved), &error));
    float ours[4], theirs[4];
    weft_js_call(k, 0, NULL, ours, sizeof ours, &error);
    weft_js_call(copy, 0, NULL, theirs, sizeof theirs, &error);
    TEST_OK(error);
    assert_memory_equal(ours, theirs, sizeof ours);
    weft_js_release(other);
    weft_blob_release(saved);
    end();
}

// SHA-256's first constants are 0x428A2F98 and 0x71374491, and its third is 0xB5C0FBCF.
static void lists_of_words_stay_exact_and_are_saved_so(void **state) {
    (void)state;
    begin(test_reference_device());
    static const struct {
        const char *list, *element;
        float first, second;
    } cases[] = {
        {"[[1116352408, 3049323471]]", "\"uint\"", 0x98, 0xCF},
        {"[[-16777217, 1899447441]]", "\"int\"", 0xFF, 0x91},
        {"[[4294967295, 1.6777217e7]]", "\"uint\"", 0xFF, 1},
        {"[[3, 16777218]]", "\"float\"", 3, 2},
        // No integer holds these.
        {"[[-1, 3049323471]]", "\"float\"", 0xFF, 0},
        {"[[1.5, 16777217]]", "\"float\"", 1, 0},
        {"[[4294967297, 1]]", "\"float\"", 0, 1},
    };
    for (size_t i = 0; i < TEST_COUNT(cases); i++) {
        char settings[80];
        snprintf(settings, sizeof settings, "{\"constants\": {\"k\": %s}}", cases[i].list);
        weft_js_kernel *k =
            KERNEL("() => this.constants.k[0][this.thread.x] & 255", .output = {2}, .settings = settings);
        weft_blob *saved = weft_js_kernel_to_json(k, &error);
        weft_js_kernel *copy = keep_kernel(weft_js_kernel_from_json(gpu, weft_blob_data(saved), 0, &error));
        EXPECT(RUN_BARE(k), cases[i].first, cases[i].second);
        EXPECT(RUN_BARE(copy), cases[i].first, cases[i].second);
        assert_non_null(strstr(weft_blob_data(saved), cases[i].element));
        weft_blob_release(saved);
    }
    end();
}

#define AWKWARD "\"}, \"source\": \"\\\n\t\x01 */ </script> %s \u00E9\u2028"

static void names_stay_text(void **state) {
    (void)state;
    begin(test_reference_device());
    weft_js_kernel *k =
        KERNEL("function half(x) { return x / 2; } () => half(this.constants.__proto__) + 1", .path = AWKWARD,
               .output = {1}, WEFT_JS_CONSTANTS({AWKWARD, WEFT_JS_VALUE(1)}, {"__proto__", WEFT_JS_VALUE(5)}));
    weft_js_kernel_add_sub_kernel(k, AWKWARD, WEFT_JS_FUNCTION_DESC(.name = "half"), &error);
    weft_blob *saved = weft_js_kernel_to_json(k, &error);
    weft_js_kernel *copy = keep_kernel(weft_js_kernel_from_json(gpu, weft_blob_data(saved), 0, &error));
    assert_null(strstr(weft_blob_data(saved), "</script"));
    weft_js_texture *result = RUN_BARE(copy);
    EXPECT(result, 3.5F);
    EXPECT(PART(result, AWKWARD), 2.5F);
    weft_blob *again = weft_js_kernel_to_json(copy, &error);
    assert_string_equal(weft_blob_data(again), weft_blob_data(saved));
    weft_blob_release(again);
    weft_blob_release(saved);
    end();
}

static void damaged_or_foreign_text_is_refused(void **state) {
    (void)state;
    begin(test_reference_device());
    weft_js_kernel_from_json(gpu, JSON({"version" : 2, "anything" : 1}), 0, &error);
    TEST_ERROR(&error, WEFT_ERR_UNSUPPORTED, "version 2", "up to 1");
    weft_js_kernel_from_json(gpu, JSON({"settings" : {}, "functionNodes" : []}), 0, &error);
    REFUSED("no \"version\"");
    weft_js_kernel_from_json(gpu, JSON({"version" : 1}), 0, &error);
    REFUSED("no \"source\"");
    weft_js_kernel_to_c(KERNEL("() => 1", .output = {1}), "a b", 0, NULL, &error);
    REFUSED("not a C identifier");

    char text[4096];
    size_t size = read_saved(text, sizeof text);
    for (size_t cut = 1; cut < size - 1; cut++) {
        assert_null(weft_js_kernel_from_json(gpu, text, cut, &error));
        REFUSED("<saved kernel>:");
    }
    // Whatever still loads must be safe to use.
    for (size_t at = 0; at < size; at++) {
        char was = text[at];
        text[at] = "9x [\"-"[at % 6];
        weft_js_kernel *k = weft_js_kernel_from_json(gpu, text, size, &error);
        assert_true(!k != !error);
        weft_blob_release(weft_js_kernel_to_json(k, &error));
        assert_int_not_equal(weft_error_status(error), WEFT_ERR_INTERNAL);
        weft_js_kernel_release(k);
        weft_error_release(error);
        error = NULL;
        text[at] = was;
    }
    end();
}

int main(void) {
    const struct CMUnitTest running[] = {
        cmocka_unit_test(the_first_version_loads_and_saves_the_same),
        cmocka_unit_test(a_copy_has_the_instances_functions_and_the_same_random_numbers),
    };
    const struct CMUnitTest checking[] = {cmocka_unit_test(lists_of_words_stay_exact_and_are_saved_so),
                                          cmocka_unit_test(names_stay_text),
                                          cmocka_unit_test(damaged_or_foreign_text_is_refused)};
    return TEST_ON_EVERY_DEVICE("gpujs_saving", running) | TEST_ONCE("gpujs_loading", checking);
}
