// toString(): a C file that holds the saved kernel, and a function that calls it on one set of kinds and sizes.
// The user's text goes only into a string literal.
#include "base/blob.h"
#include "gpujs/gpujs.h"

#include <inttypes.h>
#include <string.h>

enum { LONGEST_NAME = 63, LITERAL_WIDTH = 100 };

static bool is_identifier(const char *name) {
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789");
    return length && length <= LONGEST_NAME && !name[length] && (*name < '0' || *name > '9');
}

static void put_literal(weft__text *text, const char *bytes) {
    for (size_t column = 0; *bytes; bytes++) {
        unsigned char byte = (unsigned char)*bytes;
        if (!column++) weft__text_put(text, "\n    \"");
        if (byte == '\n')
            weft__text_put(text, "\\n");
        else if (byte == '"' || byte == '\\' || byte == '?') // two of the last would start a trigraph
            weft__text_format(text, "\\%c", byte);
        else if (byte < ' ' || byte > '~')
            weft__text_format(text, "\\%03o", byte);
        else
            weft__text_append(text, bytes, 1);
        if (byte != '\n' && column < LITERAL_WIDTH && bytes[1]) continue;
        weft__text_put(text, "\"");
        column = 0;
    }
}

static const struct {
    const char *type, *scalar;
} elements[] = {
    [WEFT_SCALAR_NONE] = {"float", "FLOAT"},       [WEFT_SCALAR_BYTE] = {"int8_t", "BYTE"},
    [WEFT_SCALAR_UBYTE] = {"uint8_t", "UBYTE"},    [WEFT_SCALAR_SHORT] = {"int16_t", "SHORT"},
    [WEFT_SCALAR_USHORT] = {"uint16_t", "USHORT"}, [WEFT_SCALAR_INT] = {"int32_t", "INT"},
    [WEFT_SCALAR_UINT] = {"uint32_t", "UINT"},     [WEFT_SCALAR_FLOAT] = {"float", "FLOAT"},
    [WEFT_SCALAR_DOUBLE] = {"double", "DOUBLE"},
};

// The prefix keeps it clear of C's words and macros.
static void put_name(weft__text *text, const weft_js_kernel *kernel, uint32_t index) {
    const char *name = kernel->parameters[index].name;
    if (is_identifier(name))
        weft__text_format(text, "arg_%s", name);
    else
        weft__text_format(text, "arg_%u", index);
}

// Appends to the function's parameters and to its list of values.
static void put_argument(weft__text *parameters, weft__text *values, const weft_js_kernel *kernel, uint32_t index,
                         const weft_js_value *value) {
    weft__text_put(parameters, ",\n    ");
    if (value->kind == WEFT_JS_KIND_NUMBER || value->kind == WEFT_JS_KIND_BOOLEAN) {
        bool is_number = value->kind == WEFT_JS_KIND_NUMBER;
        weft__text_put(parameters, is_number ? "double " : "weft_bool ");
        weft__text_format(values, "        {.kind = WEFT_JS_KIND_%s, .as.number = ", is_number ? "NUMBER" : "BOOLEAN");
    } else if (value->kind == WEFT_JS_KIND_TEXTURE) {
        weft__text_put(parameters, "weft_js_texture *");
        weft__text_put(values, "        {.kind = WEFT_JS_KIND_TEXTURE, .as.texture = ");
    } else {
        bool is_buffer = value->kind == WEFT_JS_KIND_BUFFER, is_image = value->kind == WEFT_JS_KIND_IMAGE;
        weft_scalar element = is_image ? WEFT_SCALAR_UBYTE : value->element;
        if (is_buffer)
            weft__text_put(parameters, "weft_buffer *");
        else
            weft__text_format(parameters, "const %s *", elements[element].type);
        weft__text_format(values,
                          "        {.kind = WEFT_JS_KIND_%s, .element = WEFT_SCALAR_%s, .size = {%u, %u, %u}, "
                          ".components = %u,\n         .as.%s = ",
                          is_buffer                           ? "BUFFER"
                          : is_image                          ? "IMAGE"
                          : value->kind == WEFT_JS_KIND_ARRAY ? "ARRAY"
                                                              : "VECTOR",
                          elements[element].scalar, value->size[0], value->size[1], value->size[2], value->components,
                          is_buffer ? "buffer" : "data");
    }
    put_name(parameters, kernel, index);
    put_name(values, kernel, index);
    weft__text_put(values, "},\n");
}

static void put_call(weft__text *text, const weft_js_kernel *kernel, const char *name, uint32_t count,
                     const weft_js_value *arguments, const weft__js_input *result) {
    weft__text values = {0};
    weft__text_put(text, "// `result` gets ");
    weft__gpujs_put_shape(text, result);
    weft__text_format(text, ".\nweft_status %s_call(\n    weft_js_kernel *kernel", name);
    for (uint32_t i = 0; i < count; i++) put_argument(text, &values, kernel, i, &arguments[i]);
    weft__text_format(text, ",\n    %s *result,\n    weft_error **error) {\n", elements[result->element].type);
    if (count)
        weft__text_format(text, "    const weft_js_value arguments[] = {\n%s    };\n", weft__text_string(&values));
    weft__text_format(text, "    return weft_js_call(kernel, %u, %s, result, %" PRIu64 ", error);\n}\n", count,
                      count ? "arguments" : "NULL", weft__gpujs_input_size(result));
    text->failed |= values.failed;
    weft__text_free(&values);
}

weft_blob *weft_js_kernel_to_c(weft_js_kernel *kernel, const char *name, uint32_t count, const weft_js_value *arguments,
                               weft_error **error) {
    if (weft__gpujs_kernel_enter(kernel, __func__, false, error)) return NULL;
    weft_error *cause = NULL;
    if (!name) name = "kernel";
    if (!is_identifier(name))
        REFUSE(&cause, "'%.80s' is not a C identifier of up to %d characters", name, LONGEST_NAME);
    const weft__gpujs_code *code = weft__gpujs_code_for_values(kernel, count, arguments, false, &cause);
    weft__js_input result = code ? weft__gpujs_result_shape(kernel, code, 0) : (weft__js_input){0};
    weft__gpujs_unlock(kernel->js);

    weft__text saved = {0}, text = {0};
    weft__gpujs_save(kernel, __func__, &saved, &cause);
    if (!cause) {
        weft__text_format(&text,
                          "// A gpu.js kernel, written by Weft. Link with -lweft.\n"
                          "#include <weft/js.h>\n\nstatic const char %s_json[] =",
                          name);
        put_literal(&text, saved.data);
        weft__text_format(&text,
                          ";\n\n// The caller releases it.\n"
                          "weft_js_kernel *%s_create(weft_js *js, weft_error **error) {\n"
                          "    return weft_js_kernel_from_json(js, %s_json, sizeof %s_json - 1, error);\n}\n\n",
                          name, name, name);
        put_call(&text, kernel, name, count, arguments, &result);
    }
    weft_blob *file = cause ? NULL : weft__blob_from_text(&text, &cause);
    weft__text_free(&saved);
    weft__text_free(&text);
    weft__fail_with(error, cause);
    return file;
}
