// A kernel as JSON, which settings.c reads. docs/gpujs.md has the format.
#include "base/blob.h"
#include "base/json_write.h"
#include "gpujs/gpujs.h"

#include <string.h>

const char weft__gpujs_base64_digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

static void put_key(weft__text *text, const char *key) { weft__text_format(text, ",\n  \"%s\": ", key); }

static void put_size(weft__text *text, const uint32_t size[3]) {
    for (int axis = 0; axis < 3 && (!axis || size[axis]); axis++)
        weft__text_format(text, "%s%u", axis ? ", " : "[", size[axis]);
    weft__text_put(text, "]");
}

static void put_functions(weft__text *text, const char *key, const weft__js_text *functions, uint32_t count) {
    if (!count) return;
    put_key(text, key);
    for (uint32_t i = 0; i < count; i++) {
        weft__text_put(text, i ? ",\n    {\"name\": " : "[\n    {\"name\": ");
        weft__json_put_string(text, functions[i].name);
        weft__text_put(text, ", \"path\": ");
        weft__json_put_string(text, functions[i].path);
        weft__text_put(text, ", \"source\": ");
        weft__json_put_string(text, functions[i].text);
        weft__text_put(text, "}");
    }
    weft__text_put(text, "\n  ]");
}

static void put_sub_kernels(weft__text *text, const weft_js_kernel *kernel) {
    if (!kernel->keys.count) return;
    put_key(text, "subKernels");
    for (uint32_t i = 0; i < kernel->keys.count; i++) {
        weft__text_put(text, i ? ", {\"property\": " : "[{\"property\": ");
        weft__json_put_string(text, kernel->keys.items[i]);
        weft__text_put(text, ", \"name\": ");
        weft__json_put_string(text, kernel->mapped.items[i]);
        weft__text_put(text, "}");
    }
    weft__text_put(text, "]");
}

static void put_types(weft__text *text, const char *key, const weft__gpujs_named *items, uint32_t count) {
    bool any = false;
    for (uint32_t i = 0; i < count; i++) {
        if (!items[i].type) continue;
        if (!any) put_key(text, key);
        weft__text_put(text, any ? ", " : "{");
        weft__json_put_string(text, items[i].name);
        weft__text_format(text, ": \"%s\"", weft__gpujs_type_name(items[i].type));
        any = true;
    }
    if (any) weft__text_put(text, "}");
}

static void put_options(weft__text *text, const weft_js_kernel *kernel) {
    for (weft__gpujs_option option = 0; option < OPTION_COUNT; option++) {
        const weft__gpujs_option_info *info = &weft__gpujs_options[option];
        uint32_t value = kernel->options[option];
        if (!value && option != OPTION_GRAPHICAL) continue; // whose default depends on the source
        put_key(text, info->name);
        if (info->words)
            weft__json_put_string(text, info->words[value - 1]);
        else if (option == OPTION_LOOP_CAP)
            weft__text_format(text, "%u", value);
        else
            weft__text_put(text, value ? "true" : "false");
    }
}

static void put_settings(weft__text *text, const weft_js_kernel *kernel) {
    weft__text_format(text, "{\n  \"version\": %d", WEFT__GPUJS_SAVED_VERSION);
    put_key(text, "source");
    weft__json_put_string(text, kernel->text.text);
    if (kernel->text.path) {
        put_key(text, "path");
        weft__json_put_string(text, kernel->text.path);
    }
    if (kernel->output[0]) {
        put_key(text, "output");
        put_size(text, kernel->output);
    }
    put_options(text, kernel);
    if (kernel->has_seed) {
        put_key(text, "randomSeed");
        weft__json_put_number(text, kernel->seed);
    }
    put_types(text, "argumentTypes", kernel->parameters, kernel->parameter_count);
    put_types(text, "constantTypes", kernel->constants.items, kernel->constants.count);
    if (kernel->return_type) {
        put_key(text, "returnType");
        weft__json_put_string(text, weft__gpujs_type_name(kernel->return_type));
    }
    const weft__gpujs_library *library = &kernel->library;
    put_functions(text, "functions", library->functions.items, library->functions.count);
    put_functions(text, "nativeFunctions", library->natives.items, library->natives.count);
    if (library->injected) {
        put_key(text, "injectedNative");
        weft__json_put_string(text, library->injected);
    }
    put_sub_kernels(text, kernel);
}

// ---- Constants ----

static void put_base64(weft__text *text, const unsigned char *bytes, uint64_t size) {
    for (uint64_t at = 0; at < size; at += 3) {
        uint32_t bits = 0;
        char digits[4] = {'=', '=', '=', '='};
        for (uint64_t i = at; i < at + 3; i++) bits = bits << 8 | (i < size ? bytes[i] : 0U);
        for (uint64_t i = 0; i < 4 && at + i <= size; i++)
            digits[i] = weft__gpujs_base64_digits[bits >> (18 - 6 * i) & 63];
        weft__text_append(text, digits, sizeof digits);
    }
}

static void put_array(weft__text *text, weft_js_texture *texture, weft_error **error) {
    const weft__js_input *shape = &texture->shape;
    uint64_t size = weft__gpujs_input_size(shape);
    void *bytes = weft__reallocate(NULL, size);
    if (!bytes) weft__fail_memory(error);
    if (bytes && !weft_js_texture_read(texture, bytes, size, error)) {
        weft__text_put(text, "{\"size\": ");
        put_size(text, shape->size);
        weft__text_format(text, ", \"components\": %u, \"element\": \"%s\", \"base64\": \"", shape->components,
                          shape->normalized ? "pixel" : weft_type_name(weft_scalar_type(shape->element)));
        put_base64(text, bytes, size);
        weft__text_put(text, "\"}");
    }
    weft__free(bytes);
}

typedef struct constant {
    const char *name;
    weft__js_input input;
    weft_js_texture *texture;
} constant;

static void put_constant(weft__text *text, const constant *item, weft_error **error) {
    const weft__js_input *input = &item->input;
    weft__json_put_string(text, item->name);
    weft__text_put(text, ": ");
    if (item->texture) {
        put_array(text, item->texture, error);
    } else if (input->kind == JS_INPUT_VECTOR) {
        for (uint32_t i = 0; i < input->components; i++) {
            weft__text_put(text, i ? ", " : "{\"vector\": [");
            weft__json_put_number(text, input->vector[i]);
        }
        weft__text_put(text, "]}");
    } else if (input->kind == JS_INPUT_BOOLEAN) {
        weft__text_put(text, input->number != 0 ? "true" : "false");
    } else {
        weft__json_put_number(text, input->number);
    }
}

void weft__gpujs_save_constants_and_unlock(weft_js_kernel *kernel, weft__text *text, weft_error **error) {
    uint32_t count = 0;
    constant *constants = weft__allocate(kernel->constants.count * sizeof *constants);
    for (uint32_t i = 0; constants && i < kernel->constants.count; i++) {
        const weft__gpujs_named *named = &kernel->constants.items[i];
        const weft__gpujs_operand *value = &named->value;
        if (named->has_value)
            constants[count++] = (constant){
                named->name, value->input,
                value->storage ? weft__gpujs_texture_make(kernel->js, &value->input, value->storage, error) : NULL};
    }
    weft__gpujs_unlock(kernel->js);

    for (uint32_t i = 0; i < count; i++) {
        weft__text_put(text, i ? ",\n    " : ",\n  \"constants\": {\n    ");
        if (!*error) put_constant(text, &constants[i], error);
        weft_js_texture_release(constants[i].texture);
    }
    weft__text_put(text, count ? "\n  }\n}\n" : "\n}\n");
    if (!constants || text->failed) weft__fail_memory(error);
    if (text->size > WEFT__GPUJS_MAX_SAVED)
        weft__fail(error, WEFT_ERR_LIMIT, "a saved kernel can take at most %d MiB", WEFT__GPUJS_MAX_SAVED >> 20);
    weft__free(constants);
}

void weft__gpujs_save(weft_js_kernel *kernel, const char *call, weft__text *text, weft_error **error) {
    if (weft__gpujs_kernel_enter(kernel, call, false, error)) return;
    put_settings(text, kernel);
    weft__gpujs_save_constants_and_unlock(kernel, text, error);
}

weft_blob *weft_js_kernel_to_json(weft_js_kernel *kernel, weft_error **error) {
    if (weft__pending(error)) return NULL;
    weft__text text = {0};
    weft_error *cause = NULL;
    weft__gpujs_save(kernel, __func__, &text, &cause);
    weft_blob *saved = cause ? NULL : weft__blob_from_text(&text, &cause);
    weft__text_free(&text);
    weft__fail_with(error, cause);
    return saved;
}
