// What parses goes on through the passes and an emitter, which must take all that a front end lets through.
#include "targets.h"

#include "backends/cpu/object.h"
#include "emit/llvm/llvm.h"
#include "ir/text.h"
#include "runtime/cache.h"

#include <stdio.h>
#include <stdlib.h>
#include <weft/weft.h>

static void finish(weft_error *error) {
    if (weft_error_status(error) == WEFT_ERR_INTERNAL) {
        fprintf(stderr, "%s\n", weft_error_message(error));
        abort();
    }
    weft_error_release(error);
}

static const char *target_for(size_t size) {
    static const char *const targets[] = {"llvm:avx2", "ptx", "spirv", "wgsl", "glsl-es", "llvm:avx512"};
    return targets[size % WEFT__COUNT_OF(targets)];
}

static weft_module *parse(const char *text, size_t size, weft_error **error) {
    return weft_module_parse(WEFT_SOURCE_DESC(.source = text, .source_size = size, .glsl = size % 7 == 0), error);
}

void fuzz_dialect(const char *text, size_t size) {
    weft_error *error = NULL;
    weft_module *module = parse(text, size, &error);
    weft_blob_release(weft_kernel_emit(WEFT_KERNEL_DESC(.module = module, .validate = size % 5 == 0,
                                                        .storages = WEFT_STORAGE_BIT(WEFT_STORAGE_FLOAT4)),
                                       target_for(size), &error));
    weft_module_release(module);
    finish(error);
}

// The text is also a header, which it can include.
void fuzz_preprocessor(const char *text, size_t size) {
    weft_error *error = NULL;
    weft_module_release(weft_module_parse(WEFT_SOURCE_DESC(.source = text, .source_size = size,
                                                           .header_names = (const char *[]){"self.h"},
                                                           .header_sources = &text, .header_count = 1),
                                          &error));
    finish(error);
}

static weft_js *javascript(void) {
    static weft_js *js;
    if (!js) js = weft_js_create(WEFT_JS_DESC(.mode = "interp", .no_cache = true), NULL);
    return js;
}

// A parameter's name decides what it is given, so that the fuzzer can steer that.
static void emit_javascript(weft_js_kernel *kernel, size_t size, weft_error *error) {
    static const float numbers[64];
    weft_js_value arguments[16];
    uint32_t count = kernel ? weft_js_kernel_parameter_count(kernel) : 0;
    if (count > WEFT__COUNT_OF(arguments)) count = WEFT__COUNT_OF(arguments);
    const weft_js_value kinds[] = {
        WEFT_JS_VALUE(3),        WEFT_JS_ARRAY(numbers, 8),       WEFT_JS_ARRAY(numbers, 4, 4),
        WEFT_JS_VALUE(0.5),      WEFT_JS_ARRAY(numbers, 4, 2, 2), WEFT_JS_BOOLEAN(true),
        WEFT_JS_VECTOR(1, 2, 3), WEFT_JS_IMAGE(numbers, 4, 4)};
    for (uint32_t i = 0; i < count; i++)
        arguments[i] = kinds[(unsigned char)*weft_js_kernel_parameter_name(kernel, i) % WEFT__COUNT_OF(kinds)];
    weft_blob_release(weft_js_kernel_emit(kernel, target_for(size), count, arguments, &error));
    weft_blob_release(weft_js_kernel_to_json(kernel, &error));
    weft_js_kernel_release(kernel);
    finish(error);
}

void fuzz_javascript(const char *text, size_t size) {
    weft_error *error = NULL;
    weft_js_kernel *kernel =
        weft_js_kernel_create(javascript(), WEFT_JS_KERNEL_DESC(.source = text, .output = {4, 4}), &error);
    emit_javascript(kernel, size, error);
}

void fuzz_saved_kernel(const char *text, size_t size) {
    weft_error *error = NULL;
    weft_js_kernel *kernel = weft_js_kernel_from_json(javascript(), text, size, &error);
    emit_javascript(kernel, size, error);
}

// What is printed must read back.
void fuzz_ir(const char *text, size_t size) {
    (void)size;
    weft__unit unit = {0}, again = {0};
    weft__text printed = {0};
    if (!weft__parse("fuzz.ir", text, &unit, NULL)) {
        weft__print(&unit, &printed);
        if (weft__parse("printed.ir", weft__text_string(&printed), &again, NULL)) abort();
    }
    weft__text_free(&printed);
    weft__unit_free(&again);
    weft__unit_free(&unit);
}

// As a whole entry, and then as the code in one whose checksum holds.
void fuzz_cache(const char *text, size_t size) {
    weft__text code = {0};
    fuzz_file("00000000000000000000000000000000.weftcode", text, size);
    weft__cache_read(&(weft__cache){".", UINT32_MAX}, (weft__digest){0}, &code);
    weft__text_free(&code);

    weft_error *error = NULL;
    weft__image image = {0};
    weft__export exports[] = {{.name = WEFT__LLVM_ENTRY, .size = 1, .is_code = true},
                              {.name = WEFT__LLVM_NEEDS, .size = 8}};
    weft__object_load(text, size, exports, WEFT__COUNT_OF(exports), &image, &error);
    weft__object_unload(&image);
    finish(error);
}
