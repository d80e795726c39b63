// Compiles a program for a call, and remembers which other calls the result serves and how to pass them.
#include "base/number.h"
#include "builder/module.h"
#include "front/js/flow.h"

#include <string.h>

enum { MOST_INPUTS = 4096 };

struct weft__js_variant {
    weft__arena arena;
    weft_module *module;
    weft__js_input *inputs; // arguments, then constants
    uint32_t argument_count, constant_count;
    js_unknown *unknowns;
    js_parameter *parameters;
    uint32_t unknown_count, parameter_count;
    uint32_t *components;
};

static bool is_too_large(const uint32_t *size, uint32_t dimensions, uint32_t components) {
    double count = components;
    for (uint32_t axis = 0; axis < dimensions; axis++) count *= size[axis] ? size[axis] : 1;
    return count > INT32_MAX;
}

static const char *fault_of(const weft__js_input *input) {
    if (input->kind == JS_INPUT_VECTOR && (input->components < 2 || input->components > 4))
        return "must have 2 to 4 components";
    if (input->kind != JS_INPUT_ARRAY) return NULL;
    weft_scalar element = js_element_of(input);
    if (input->dimensions < 1 || input->dimensions > JS_HIGHEST_RANK || input->components > 4)
        return "must have 1 to 3 dimensions, and elements of at most 4 numbers";
    if (element != WEFT_SCALAR_FLOAT && (element < WEFT_SCALAR_BYTE || element > WEFT_SCALAR_UINT))
        return "must hold floats, or integers of at most 32 bits";
    if (input->normalized && element != WEFT_SCALAR_UBYTE) return "must hold bytes to be read as colours";
    return is_too_large(input->size, input->dimensions, js_components_of(input)) ? "must hold fewer than 2^31 numbers"
                                                                                 : NULL;
}

static void check_call(const weft__js_program *program, const weft__js_call *call, weft_error **error) {
    uint32_t count = weft__js_parameter_count(program), required = count;
    while (required && program->kernel->parameters.items[required - 1]->b) required--;
    if (call->argument_count > count || call->argument_count < required)
        weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "the kernel takes %u argument%s, but is given %u", count,
                   count == 1 ? "" : "s", call->argument_count);
    if (call->argument_count > MOST_INPUTS || call->constant_count > MOST_INPUTS)
        weft__fail(error, WEFT_ERR_LIMIT, "a kernel is limited to %d arguments and as many constants", MOST_INPUTS);
    if (is_too_large(call->output, 3, 1))
        weft__fail(error, WEFT_ERR_LIMIT, "the output must have fewer than 2^31 cells");
    for (uint32_t i = 0; !*error && i < call->argument_count + call->constant_count; i++) {
        const char *fault = fault_of(js_input_of(call, i));
        bool is_argument = i < call->argument_count;
        if (fault)
            weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "the %s '%s' %s", is_argument ? "argument" : "constant",
                       is_argument ? weft__js_parameter_name(program, i) : js_input_of(call, i)->name, fault);
    }
}

bool weft__js_analyse(js_flow *f) {
    weft__js_expand(f);
    if (!f->error) weft__js_link(f);
    if (!f->error) weft__js_choose_bounds(f);
    return !f->error;
}

static void remember(weft__js_variant *v, const js_flow *f, const js_parameters *parameters) {
    const weft__js_call *call = f->call;
    v->argument_count = call->argument_count;
    v->constant_count = call->constant_count;
    v->unknown_count = f->unknowns.count;
    v->parameter_count = parameters->count;
    v->unknowns = weft__arena_copy(&v->arena, f->unknowns.items, v->unknown_count * sizeof(js_unknown));
    v->parameters = weft__arena_copy(&v->arena, parameters->items, v->parameter_count * sizeof(js_parameter));
    v->components = weft__arena_copy(&v->arena, f->components, (1 + f->settings->mapped_count) * sizeof(uint32_t));
    v->inputs = WEFT__NEW(&v->arena, weft__js_input, v->argument_count + v->constant_count);
    for (uint32_t i = 0; v->inputs && i < v->argument_count + v->constant_count; i++) {
        weft__js_input *input = &v->inputs[i];
        *input = *js_input_of(call, i);
        input->name = i < v->argument_count ? NULL : weft__arena_duplicate(&v->arena, input->name);
        input->buffer = NULL;
    }
}

static void compile(weft__js_variant *v, js_flow *f) {
    check_call(f->program, f->call, &f->error);
    f->b = weft_builder_create(&f->error);
    if (!f->b) return;
    js_parameters parameters = {0};
    if (weft__js_analyse(f)) weft__js_emit_kernel(f, &parameters);
    // A native function that failed to compile is the cause of whatever followed.
    if (weft_builder_status(f->b)) {
        weft_error_release(f->error);
        f->error = NULL;
    }
    v->module = weft_builder_finish(f->b, &f->error);
    weft_builder_release(f->b);
    if (v->module) remember(v, f, &parameters);
    if (v->arena.failed) weft__fail_memory(&f->error);
}

weft__js_variant *weft__js_compile(const weft__js_program *program, const weft__js_settings *settings,
                                   const weft__js_call *call, weft_error **error) {
    if (weft__pending(error)) return NULL;
    weft__js_variant *variant = weft__allocate(sizeof *variant);
    if (!variant) {
        weft__fail_memory(error);
        return NULL;
    }
    weft__js_settings own = *settings;
    if (own.graphical) own.result_components = 0;
    js_flow f = {program, &own, .call = call};
    weft__float_mode mode = weft__float_mode_enter();
    compile(variant, &f);
    weft__float_mode_leave(mode);
    if (f.error) {
        weft__js_variant_free(variant);
        variant = NULL;
        weft__fail_with(error, f.error);
        f.error = NULL;
    }
    weft__js_flow_free(&f);
    return variant;
}

void weft__js_variant_free(weft__js_variant *variant) {
    if (!variant) return;
    weft_module_release(variant->module);
    weft__arena_free(&variant->arena);
    weft__free(variant);
}

static bool is_alike(const weft__js_input *known, const weft__js_input *input) {
    if (known->kind != input->kind || (known->name && strcmp(known->name, input->name) != 0)) return false;
    switch (input->kind) {
    case JS_INPUT_ARRAY:
        return known->dimensions == input->dimensions && js_components_of(known) == js_components_of(input) &&
               js_element_of(known) == js_element_of(input) && known->normalized == input->normalized &&
               !fault_of(input);
    case JS_INPUT_VECTOR:
        return known->components == input->components &&
               (!known->name || !memcmp(known->vector, input->vector, input->components * sizeof(float)));
    default: return !known->name || weft__double_bits(known->number) == weft__double_bits(input->number);
    }
}

static bool is_within(const js_unknown *unknown, double value) {
    if (unknown->kind == UNKNOWN_COMPONENT) return true;
    if (js_is_negative_zero(value) || js_holds_negative_zero(unknown))
        return js_is_negative_zero(value) && (unknown->either || js_holds_negative_zero(unknown));
    // By its bits too, since the host may be treating subnormals as zero.
    bool is_whole = js_is_whole_number(value) && (fabs(value) >= 1 || !weft__double_bits(value));
    if (!is_whole) return !unknown->whole;
    return unknown->either ? fabs(value) <= JS_SINGLE_LIMIT : value >= unknown->low && value <= unknown->high;
}

bool weft__js_covers(const weft__js_variant *variant, const weft__js_call *call) {
    if (call->argument_count != variant->argument_count || call->constant_count != variant->constant_count ||
        is_too_large(call->output, 3, 1))
        return false;
    for (uint32_t i = 0; i < call->argument_count + call->constant_count; i++)
        if (!is_alike(&variant->inputs[i], js_input_of(call, i))) return false;
    for (uint32_t i = 0; i < variant->unknown_count; i++)
        if (!is_within(&variant->unknowns[i], weft__js_unknown_value(&variant->unknowns[i], call))) return false;
    return true;
}

weft_module *weft__js_module(const weft__js_variant *variant) { return variant->module; }
uint32_t weft__js_result_components(const weft__js_variant *variant, uint32_t result) {
    return variant->components[result];
}
uint32_t weft__js_argument_count(const weft__js_variant *variant) { return variant->parameter_count; }

static weft_arg argument_for(const weft__js_variant *variant, const js_parameter *parameter,
                             const weft__js_call *call) {
    switch (parameter->kind) {
    case PARAMETER_RESULT: return WEFT_ARG(call->results[parameter->index]);
    case PARAMETER_BUFFER: return WEFT_ARG(js_input_of(call, parameter->index)->buffer);
    case PARAMETER_SEED: return WEFT_ARG(call->seed);
    default: break;
    }
    const js_unknown *unknown = &variant->unknowns[parameter->index];
    if (unknown->kind == UNKNOWN_COMPONENT) return WEFT_ARG(js_input_of(call, unknown->input)->vector[unknown->axis]);
    double value = weft__js_unknown_value(unknown, call);
    return parameter->scalar <= WEFT_SCALAR_UINT ? WEFT_ARG((int64_t)value) : WEFT_ARG(value);
}

void weft__js_arguments(const weft__js_variant *variant, const weft__js_call *call, weft_arg *arguments) {
    for (uint32_t i = 0; i < variant->parameter_count; i++)
        arguments[i] = argument_for(variant, &variant->parameters[i], call);
}

static void put_unknown(weft__text *text, const js_unknown *unknown) {
    static const char *const kinds[] = {"number", "boolean", "component", "extent", "output"};
    weft__text_format(text, "{\"kind\": \"%s\", \"input\": %u, \"axis\": %u", kinds[unknown->kind], unknown->input,
                      unknown->axis);
    if (unknown->either)
        weft__text_put(text, ", \"either\": true");
    else if (unknown->whole)
        weft__text_format(text, ", \"whole\": true, \"low\": %.0f, \"high\": %.0f", unknown->low, unknown->high);
    weft__text_put(text, "}, ");
}

void weft__js_put_variant(weft__text *text, const weft__js_variant *variant) {
    static const char *const kinds[] = {"result", "buffer", "unknown", "seed"};
    const weft_signature *kernel = weft_module_find_kernel(variant->module, NULL, NULL);
    weft__text_put(text, "\"unknowns\": [");
    for (uint32_t i = 0; i < variant->unknown_count; i++) put_unknown(text, &variant->unknowns[i]);
    weft__text_put(text, "],\n  \"parameters\": [");
    for (uint32_t i = 0; i < variant->parameter_count; i++) {
        const js_parameter *parameter = &variant->parameters[i];
        weft__text_format(text, "{\"kind\": \"%s\", \"index\": %u, \"offset\": %u", kinds[parameter->kind],
                          parameter->index, kernel->parameters[i].offset);
        if (parameter->kind == PARAMETER_RESULT)
            weft__text_format(text, ", \"components\": %u", variant->components[parameter->index]);
        else if (parameter->kind != PARAMETER_BUFFER)
            weft__text_format(text, ", \"scalar\": \"%s\"", weft_type_name(kernel->parameters[i].type));
        weft__text_put(text, "}, ");
    }
    weft__text_put(text, "]");
}
