// A kernel's code for a call: found among what it has compiled, or compiled now.
#include "base/hash.h"
#include "gpujs/gpujs.h"

#include <string.h>
#include <strings.h>
#include <weft/log.h>

enum { MOST_CODES = 32 };

static void log_warnings(const weft_js_kernel *kernel) {
    static const char mark[] = " warning:"; // the log says that itself
    const char *text;
    for (uint32_t i = 0; (text = weft__js_warning(kernel->program, i)); i++) {
        const char *at = strstr(text, mark);
        weft__log(kernel->js->device->context, WEFT_LOG_WARNING, "%.*s%s", at ? (int)(at - text) : 0, text,
                  at ? at + strlen(mark) : text);
    }
}

static void load_program(weft_js_kernel *kernel, weft_error **error) {
    kernel->constant_inputs.count = 0;
    for (uint32_t i = 0; i < kernel->constants.count && !*error; i++) {
        const weft__gpujs_named *constant = &kernel->constants.items[i];
        if (!constant->has_value) continue;
        weft__gpujs_operand operand = constant->value;
        weft_error *cause = NULL;
        weft__gpujs_apply_type(constant->type, &operand, &cause);
        if (cause) weft__fail_while(error, cause, "constant '%s' of %s", constant->name, kernel->title);
        operand.input.name = constant->name;
        if (!WEFT__PUSH(&kernel->arena, kernel->constant_inputs, operand.input)) weft__fail_memory(error);
    }
    weft__js_source source = {kernel->text, kernel->library.functions.items, kernel->library.functions.count};
    if (!*error) kernel->program = weft__js_parse(&source, error);
    if (kernel->program) log_warnings(kernel);
}

static weft_blob *emit(const weft_js_kernel *kernel, const weft__gpujs_code *code, const char *target,
                       weft_error **error) {
    weft_kernel_desc desc = kernel->js->compiling;
    desc.module = weft__js_module(code->variant);
    return weft_kernel_emit(&desc, target, error);
}

static void compile_for_device(const weft_js_kernel *kernel, weft__gpujs_code *code, weft_error **error) {
    weft_device *device = kernel->js->device;
    weft_blob *ir = kernel->options[OPTION_DEBUG] ? emit(kernel, code, "ir", error) : NULL;
    if (ir) {
        // It was asked for, so it is shown whatever the log's level.
        weft_log_level level = weft_context_log_level(device->context);
        weft__log(device->context, level > WEFT_LOG_INFO ? level : WEFT_LOG_INFO, "the code of %s:\n%s", kernel->title,
                  (const char *)weft_blob_data(ir));
    }
    weft_blob_release(ir);
    weft_kernel_desc desc = kernel->js->compiling;
    desc.module = weft__js_module(code->variant);
    code->compiled = weft_kernel_compile(device, &desc, error);
}

weft__js_variant *weft__gpujs_compile(weft_js_kernel *kernel, const weft__js_call *call, weft_error **error) {
    weft__js_settings settings = {.loop_cap = kernel->options[OPTION_LOOP_CAP],
                                  .graphical = kernel->options[OPTION_GRAPHICAL],
                                  .result_components =
                                      kernel->return_type ? weft__gpujs_type_result_components(kernel->return_type) : 0,
                                  .mapped = kernel->mapped.items,
                                  .mapped_count = kernel->mapped.count,
                                  .native = weft__gpujs_build_native,
                                  .native_context = &kernel->library};
    return weft__js_compile(kernel->program, &settings, call, error);
}

static weft__gpujs_code *compile(weft_js_kernel *kernel, const weft__js_call *call, weft_error **error) {
    weft__js_variant *variant = weft__gpujs_compile(kernel, call, error);
    weft__gpujs_code *code = variant ? weft__allocate(sizeof *code) : NULL;
    if (code) code->variant = variant;
    if (variant && !code) {
        weft__js_variant_free(variant);
        weft__fail_memory(error);
    }
    return code;
}

// Unlinked.
static weft__gpujs_code *take_covering(weft_js_kernel *kernel, const weft__js_call *call) {
    uint32_t count = 0;
    for (weft__gpujs_code **link = &kernel->codes; *link; link = &(*link)->next) {
        weft__gpujs_code *code = *link;
        bool covers = weft__js_covers(code->variant, call);
        if (!covers && ++count < MOST_CODES) continue;
        *link = code->next;
        if (covers) return code;
        weft_kernel_release(code->compiled);
        weft__js_variant_free(code->variant);
        weft__free(code);
        break;
    }
    return NULL;
}

weft__gpujs_code *weft__gpujs_code_for(weft_js_kernel *kernel, const weft__js_input *arguments,
                                       const uint32_t output[3], bool for_device, weft__js_call *call,
                                       weft_error **error) {
    if (*error) return NULL;
    if (!output[0]) REFUSE(error, "%s has no output: set its size first", kernel->title);
    if (kernel->options[OPTION_GRAPHICAL] && (!output[1] || output[2]))
        REFUSE(error, "%s is graphical, so its output must have two dimensions", kernel->title);
    if (!kernel->program) load_program(kernel, error);
    if (*error) return NULL;
    *call = (weft__js_call){.arguments = arguments,
                            .argument_count = kernel->parameter_count,
                            .constants = kernel->constant_inputs.items,
                            .constant_count = kernel->constant_inputs.count,
                            .output = {output[0], output[1], output[2]}};
    weft__gpujs_code *code = take_covering(kernel, call);
    if (!code) code = compile(kernel, call, error);
    if (!code) return NULL;
    code->next = kernel->codes;
    kernel->codes = code;
    if (for_device && !code->compiled) compile_for_device(kernel, code, error);
    return *error ? NULL : code;
}

weft__js_input weft__gpujs_result_shape(const weft_js_kernel *kernel, const weft__gpujs_code *code, uint32_t index) {
    const uint32_t *output = kernel->output;
    bool is_image = !index && kernel->options[OPTION_GRAPHICAL];
    uint32_t components = is_image ? 4 : weft__js_result_components(code->variant, index);
    return (weft__js_input){.kind = JS_INPUT_ARRAY,
                            .components = components > 1 ? components : 0,
                            .dimensions = weft__gpujs_grid(output).dimensions,
                            .size = {output[0], output[1], output[2]},
                            .element = is_image ? WEFT_SCALAR_UBYTE : WEFT_SCALAR_FLOAT,
                            .normalized = is_image};
}

weft_grid weft__gpujs_grid(const uint32_t output[3]) {
    return (weft_grid){.dimensions = output[2]   ? 3
                                     : output[1] ? 2
                                                 : 1,
                       .size = {output[0], output[1] ? output[1] : 1, output[2] ? output[2] : 1}};
}

uint32_t weft__gpujs_next_seed(weft_js_kernel *kernel) {
    const uint64_t key[] = {kernel->stream_of_seeds, kernel->runs++};
    return (uint32_t)weft__digest_of(key, sizeof key).low;
}

// ---- Compiling without running ----

weft__gpujs_code *weft__gpujs_code_for_values(weft_js_kernel *kernel, uint32_t count, const weft_js_value *arguments,
                                              bool for_device, weft_error **error) {
    weft__gpujs_operands list;
    weft__js_call call;
    weft__gpujs_operands_read(kernel, count, arguments, STAGE_NOTHING, &list, error);
    weft__gpujs_code *code = weft__gpujs_code_for(kernel, list.inputs, kernel->output, for_device, &call, error);
    weft__gpujs_operands_release(kernel->js, &list);
    return code;
}

weft_status weft_js_kernel_prepare(weft_js_kernel *kernel, uint32_t count, const weft_js_value *arguments,
                                   weft_js_value *result, weft_error **error) {
    weft_status status = weft__gpujs_kernel_enter(kernel, __func__, false, error);
    if (status) return status;
    weft_error *cause = NULL;
    const weft__gpujs_code *code = weft__gpujs_code_for_values(kernel, count, arguments, true, &cause);
    if (code && result) {
        weft__js_input shape = weft__gpujs_result_shape(kernel, code, 0);
        *result = weft__gpujs_shape_of(&shape);
    }
    return weft__gpujs_leave(kernel->js, cause, error);
}

weft_blob *weft_js_kernel_emit(weft_js_kernel *kernel, const char *target, uint32_t count,
                               const weft_js_value *arguments, weft_error **error) {
    if (target && strcasecmp(target, "web") == 0) return weft_js_kernel_to_web(kernel, count, arguments, error);
    if (weft__gpujs_kernel_enter(kernel, __func__, false, error)) return NULL;
    weft_error *cause = NULL;
    const weft__gpujs_code *code = weft__gpujs_code_for_values(kernel, count, arguments, false, &cause);
    weft_blob *text = code ? emit(kernel, code, target, &cause) : NULL;
    weft__gpujs_leave(kernel->js, cause, error);
    return text;
}
