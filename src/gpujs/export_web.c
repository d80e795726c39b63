// toString() for a browser. A page cannot compile, so the module holds the variant for the given call, and those for
// the calls that it is likely to meet too: larger arrays, and numbers that turn negative, large or fractional.
#include "base/blob.h"
#include "base/json_write.h"
#include "base/number.h"
#include "emit/web/web.h"
#include "gpujs/gpujs.h"

#include <math.h>
#include <string.h>

enum { MOST_VARIANTS = 12, MOST_LONE_FRACTIONS = 3 };

// By the number of dimensions.
static const uint32_t large_extents[] = {0, 1 << 24, 1 << 13, 1 << 9};

typedef struct export {
    weft_js_kernel *kernel;
    const weft__js_call *given;
    weft__text *text;
    weft__js_variant *variants[MOST_VARIANTS];
    uint32_t count, languages; // those of the first, which the others must have too
    weft__js_input *arguments; // of the call that is being tried
}
export;

static bool is_whole(const weft__js_input *input) {
    return input->kind == JS_INPUT_NUMBER && isfinite(input->number) && input->number == trunc(input->number);
}

// ---- Variants ----

static void add_variant(export *e, const weft__js_call *call, weft_error **error) {
    for (uint32_t i = 0; i < e->count; i++)
        if (weft__js_covers(e->variants[i], call)) return;
    if (*error || e->count == MOST_VARIANTS) return;
    const weft_kernel_desc *compiling = &e->kernel->js->compiling;
    weft__options options = {
        .unchecked = compiling->unchecked, .validate = compiling->validate, .fast_math = compiling->fast_math};
    weft_error *cause = NULL;
    weft__text program = {0};
    weft__js_variant *variant = weft__gpujs_compile(e->kernel, call, &cause);
    const weft_module *module = variant ? weft__js_module(variant) : NULL;
    uint32_t languages =
        module ? weft__web_put_program(&program, module, weft_module_find_kernel(module, NULL, NULL), &options, &cause)
               : 0;
    if (!e->count) e->languages = languages;
    if (languages && languages == e->languages) {
        weft__text_put(e->text, "\n{");
        weft__js_put_variant(e->text, variant);
        weft__text_format(e->text, ",\n  \"program\": %s},", weft__text_string(&program));
        e->text->failed |= program.failed;
        e->variants[e->count++] = variant;
    } else {
        weft__js_variant_free(variant);
    }
    // Nobody asked for the other calls, so the kernel may refuse them.
    if (!e->count || weft_error_status(cause) == WEFT_ERR_OUT_OF_MEMORY)
        weft__fail_with(error, cause);
    else
        weft_error_release(cause);
    weft__text_free(&program);
}

static void enlarge(uint32_t size[3], uint32_t dimensions) {
    for (uint32_t axis = 0; axis < dimensions; axis++)
        if (size[axis] < large_extents[dimensions]) size[axis] = large_extents[dimensions];
}

// The whole numbers among arguments `first` to `end` - 1 become `number`.
static void try_call(export *e, bool is_large, uint32_t first, uint32_t end, double number, weft_error **error) {
    weft__js_call call = *e->given;
    call.arguments = e->arguments;
    if (is_large) enlarge(call.output, weft__gpujs_grid(call.output).dimensions);
    for (uint32_t i = 0; i < call.argument_count; i++) {
        weft__js_input *input = &e->arguments[i];
        *input = e->given->arguments[i];
        if (is_large && input->kind == JS_INPUT_ARRAY) enlarge(input->size, input->dimensions);
        if (i >= first && i < end && is_whole(input)) input->number = number;
    }
    add_variant(e, &call, error);
}

// A page takes the first that fits, so the narrow ones, which are faster, come first.
static void add_variants(export *e, weft_error **error) {
    uint32_t count = e->given->argument_count;
    add_variant(e, e->given, error);
    for (int is_large = 0; is_large < 2; is_large++) {
        try_call(e, is_large, 0, 0, 0, error);
        try_call(e, is_large, 0, count, -0x1p10, error);
        try_call(e, is_large, 0, count, -INT32_MAX, error);
        try_call(e, is_large, 0, count, 0.5, error);
    }
    for (uint32_t i = 0, tried = 0; i < count && tried < MOST_LONE_FRACTIONS; i++) {
        tried += is_whole(&e->given->arguments[i]);
        try_call(e, false, i, i + 1, 0.5, error);
    }
}

// ---- The description ----

static void put_extents(weft__text *text, const uint32_t *size, uint32_t dimensions) {
    for (uint32_t axis = 0; axis < dimensions; axis++) weft__text_format(text, "%s%u", axis ? ", " : "[", size[axis]);
    weft__text_put(text, "]");
}

static void put_input(weft__text *text, const char *name, const weft__js_input *input) {
    static const char *const kinds[] = {"number", "boolean", "vector", "array"};
    weft__text_put(text, "\n  {\"name\": ");
    weft__json_put_string(text, name);
    weft__text_format(text, ", \"kind\": \"%s\", \"components\": %u", input->normalized ? "image" : kinds[input->kind],
                      input->components);
    if (input->kind == JS_INPUT_ARRAY) {
        weft__text_format(text, ", \"dimensions\": %u, \"element\": \"%s\", \"size\": ", input->dimensions,
                          weft_type_name(weft_scalar_type(input->element)));
        put_extents(text, input->size, input->dimensions);
    } else {
        weft__text_format(text, ", \"isFraction\": %s, \"values\": ", is_whole(input) ? "false" : "true");
        for (uint32_t i = 0; i < (input->kind == JS_INPUT_VECTOR ? input->components : 1); i++) {
            weft__text_put(text, i ? ", " : "[");
            weft__json_put_number(text, input->kind == JS_INPUT_VECTOR ? input->vector[i] : input->number);
        }
        weft__text_put(text, "]");
    }
    weft__text_put(text, "},");
}

static void put_description(export *e, weft_error **error) {
    const weft_js_kernel *kernel = e->kernel;
    const weft__js_call *call = e->given;
    weft__text *text = e->text;
    weft__text_put(text, "\nconst description = {\"name\": ");
    weft__json_put_string(text, weft__js_kernel_name(kernel->program));
    weft__text_format(text, ", \"graphical\": %s, \"argumentCount\": %u, \"output\": ",
                      kernel->options[OPTION_GRAPHICAL] ? "true" : "false", call->argument_count);
    put_extents(text, kernel->output, weft__gpujs_grid(kernel->output).dimensions);
    if (kernel->has_seed) {
        weft__text_put(text, ", \"randomSeed\": ");
        weft__json_put_number(text, kernel->seed);
    }
    weft__text_put(text, ", \"keys\": [");
    for (uint32_t i = 0; i < kernel->keys.count; i++) {
        weft__json_put_string(text, kernel->keys.items[i]);
        weft__text_put(text, ", ");
    }
    weft__text_put(text, "], \"inputs\": [");
    for (uint32_t i = 0; i < call->argument_count; i++)
        put_input(text, kernel->parameters[i].name, &call->arguments[i]);
    for (uint32_t i = 0; i < call->constant_count; i++) put_input(text, call->constants[i].name, &call->constants[i]);
    weft__text_put(text, "\n], \"variants\": [");
    add_variants(e, error);
    weft__text_put(text, "\n]};\n");
}

weft_blob *weft_js_kernel_to_web(weft_js_kernel *kernel, uint32_t count, const weft_js_value *arguments,
                                 weft_error **error) {
    if (weft__gpujs_kernel_enter(kernel, __func__, false, error)) return NULL;
    weft__float_mode mode = weft__float_mode_enter();
    weft_error *cause = NULL;
    weft__gpujs_operands list;
    weft__js_call call;
    weft__text text = {0}, constants = {0};
    export e = {kernel, &call, .text = &text};
    weft__gpujs_operands_read(kernel, count, arguments, STAGE_NOTHING, &list, &cause);
    if (weft__gpujs_code_for(kernel, list.inputs, kernel->output, false, &call, &cause)) {
        e.arguments = WEFT__NEW(&list.arena, weft__js_input, count);
        weft__web_put_runtime(&text, "gpujs_kernel.js");
        if (e.arguments)
            put_description(&e, &cause);
        else
            weft__fail_memory(&cause);
    }
    for (uint32_t i = 0; i < e.count; i++) weft__js_variant_free(e.variants[i]);
    weft__gpujs_operands_release(kernel->js, &list);
    weft__float_mode_leave(mode);

    // Parsed as JSON, since in an object literal a constant called __proto__ would be no member.
    weft__text_format(&constants, "{\"version\": %d", WEFT__GPUJS_SAVED_VERSION);
    weft__gpujs_save_constants_and_unlock(kernel, &constants, &cause);
    weft__text_put(&text, "const saved = JSON.parse(");
    weft__json_put_string(&text, weft__text_string(&constants));
    weft__text_put(&text, ");\n");
    weft_blob *module = cause ? NULL : weft__blob_from_text(&text, &cause);
    weft__text_free(&constants);
    weft__text_free(&text);
    weft__fail_with(error, cause);
    return module;
}
