// Tracing. While a combined kernel's function runs, a call is only noted, and its textures stand for slots.
#include "gpujs/trace.h"

#include <string.h>

bool weft__gpujs_is_traced(const weft_js *js, const weft__gpujs_storage *storage) {
    return js->trace && storage->trace == js->trace->serial;
}

weft__gpujs_staging weft__gpujs_staging_in_trace(const weft_js *js, weft__gpujs_staging staging) {
    return js->trace && js->trace->is_for_keeps ? STAGE_NOW : staging;
}

void weft__gpujs_describe_placeholder(const weft_js *js, const weft_js_value *value, weft__gpujs_operand *operand,
                                      weft_error **error) {
    const weft__gpujs_trace *trace = js->trace;
    uint32_t index = value->size[0];
    if (!trace || value->size[1] != (uint32_t)trace->serial || index >= trace->argument_count ||
        trace->arguments[index].input.kind == JS_INPUT_ARRAY) {
        REFUSE(error, "a placeholder is of use only inside the call that was given it");
        return;
    }
    *operand = trace->arguments[index];
    operand->placeholder = index + 1;
}

static uint32_t add_slot(weft__gpujs_trace *trace, weft__gpujs_slot slot, weft__gpujs_storage *storage,
                         weft_error **error) {
    if (*error) return 0;
    if (!WEFT__PUSH(&trace->arena, trace->slots, slot)) {
        weft__fail_memory(error);
        return 0;
    }
    weft__gpujs_storage_hold(slot.storage);
    storage->trace = trace->serial;
    storage->slot = trace->slots.count - 1;
    return storage->slot;
}

// Storage with no buffer.
static weft__gpujs_storage *stand_in(weft__gpujs_trace *trace, weft__gpujs_slot slot, weft_error **error) {
    weft__gpujs_storage *storage = weft__gpujs_storage_wrap(NULL, error);
    if (storage) add_slot(trace, slot, storage, error);
    return storage;
}

// Holding a texture's storage keeps its contents, as a clone does.
static uint32_t slot_of(weft__gpujs_trace *trace, weft__gpujs_storage *storage, weft_error **error) {
    if (storage->trace == trace->serial) return storage->slot;
    return add_slot(trace, (weft__gpujs_slot){.kind = SLOT_KEPT, .size = storage->buffer->size, .storage = storage},
                    storage, error);
}

static weft__gpujs_operand *without_storage(weft__arena *arena, const weft__gpujs_operands *list) {
    weft__gpujs_operand *operands = weft__arena_copy(arena, list->operands, list->count * sizeof *operands);
    for (uint32_t i = 0; operands && i < list->count; i++) {
        operands[i].storage = NULL;
        operands[i].input.buffer = NULL;
    }
    return operands;
}

void weft__gpujs_trace_call(weft_js_kernel *kernel, const weft__gpujs_operands *list, weft__gpujs_output *outputs,
                            uint32_t output_count, weft_error **error) {
    weft__gpujs_trace *trace = kernel->js->trace;
    uint32_t number = trace->steps.count, *slots = WEFT__NEW(&trace->arena, uint32_t, list->count);
    weft__gpujs_step step = {.kernel = kernel,
                             .revision = kernel->revision,
                             .operands = without_storage(&trace->arena, list),
                             .slots = slots,
                             .result_count = output_count};
    if (!slots || !step.operands) {
        weft__fail_memory(error);
        return;
    }
    if (number == WEFT__GPUJS_MAX_STEPS)
        weft__fail(error, WEFT_ERR_LIMIT, "a combined kernel can make at most %d calls", WEFT__GPUJS_MAX_STEPS);
    memcpy(step.output, kernel->output, sizeof step.output);
    for (uint32_t i = 0; i < list->count && !*error; i++) {
        if (!list->operands[i].storage) continue;
        slots[i] = slot_of(trace, list->operands[i].storage, error);
        if (!*error) trace->slots.items[slots[i]].last_step = number;
    }
    step.first_result = trace->slots.count;
    for (uint32_t i = 0; i < output_count; i++)
        outputs[i].storage = stand_in(
            trace, (weft__gpujs_slot){.last_step = number, .size = weft__gpujs_input_size(&outputs[i].shape)}, error);
    if (*error) return;
    if (WEFT__PUSH(&trace->arena, trace->steps, step))
        weft_js_kernel_retain(kernel);
    else
        weft__fail_memory(error);
}

// What the function gets for argument `index`.
static weft_js_value show(weft_js *js, weft__gpujs_trace *trace, uint32_t index, const weft__gpujs_operand *operand,
                          weft_error **error) {
    const weft__js_input *input = &operand->input;
    if (input->kind == JS_INPUT_ARRAY && operand->storage) {
        weft__gpujs_slot slot = {.kind = SLOT_ARGUMENT, .argument = index, .size = operand->storage->buffer->size};
        weft__gpujs_storage *storage = stand_in(trace, slot, error);
        weft_js_texture *texture = weft__gpujs_texture_make(js, input, storage, error);
        weft__gpujs_storage_drop(js, storage);
        return WEFT_JS_VALUE(texture);
    }
    if (trace->is_for_keeps) return (weft_js_value){WEFT_JS_KIND_PLACEHOLDER, .size = {index, (uint32_t)trace->serial}};
    if (input->kind == JS_INPUT_VECTOR)
        return (weft_js_value){WEFT_JS_KIND_VECTOR, .components = input->components, .as.data = input->vector};
    return input->kind == JS_INPUT_BOOLEAN ? WEFT_JS_BOOLEAN(input->number != 0) : WEFT_JS_VALUE(input->number);
}

static void note_returned(weft__gpujs_trace *trace, const weft_js_texture *whole, weft_error **error) {
    for (uint32_t i = 0; i <= whole->part_count && !*error; i++) {
        const weft_js_texture *texture = i ? whole->parts[i - 1].texture : whole;
        const char *key = i ? whole->parts[i - 1].key : "";
        if (weft__gpujs_texture_check(texture, error)) return;
        weft__gpujs_returned returned = {weft__arena_duplicate(&trace->arena, key), texture->shape,
                                         slot_of(trace, texture->storage, error)};
        if (!returned.key || !WEFT__PUSH(&trace->arena, trace->returned, returned)) weft__fail_memory(error);
    }
}

weft__gpujs_trace *weft__gpujs_trace_make(weft_js_kernel *kernel, const weft_js_combine_desc *desc,
                                          const weft__gpujs_operands *list, weft_error **error) {
    weft_js *js = kernel->js;
    weft__gpujs_trace *trace = weft__allocate(sizeof *trace);
    if (!trace) {
        weft__fail_memory(error);
        return NULL;
    }
    trace->serial = ++js->traces;
    trace->is_for_keeps = desc->trace_once;
    trace->arguments = without_storage(&trace->arena, list);
    trace->argument_count = list->count;
    weft_js_value *values = WEFT__NEW(&trace->arena, weft_js_value, list->count);
    if (trace->arena.failed) weft__fail_memory(error);
    for (uint32_t i = 0; values && i < list->count; i++) values[i] = show(js, trace, i, &list->operands[i], error);

    js->trace = trace;
    weft_js_texture *result = weft__gpujs_call_function(kernel, list->count, values, error);
    if (result) note_returned(trace, result, error);
    js->trace = NULL;
    for (uint32_t i = 0; i < trace->steps.count; i++) {
        weft__gpujs_step *step = &trace->steps.items[i];
        memcpy(step->last_output, step->kernel->output, sizeof step->last_output);
    }

    weft_js_texture_release(result);
    for (uint32_t i = 0; values && i < list->count; i++)
        if (values[i].kind == WEFT_JS_KIND_TEXTURE) weft_js_texture_release(values[i].as.texture);
    if (!*error) return trace;
    weft__gpujs_trace_free(js, trace);
    return NULL;
}

void weft__gpujs_trace_free(weft_js *js, weft__gpujs_trace *trace) {
    if (!trace) return;
    for (uint32_t i = 0; i < trace->slots.count; i++) weft__gpujs_storage_drop(js, trace->slots.items[i].storage);
    for (uint32_t i = 0; i < trace->steps.count; i++) weft_js_kernel_release(trace->steps.items[i].kernel);
    weft__arena_free(&trace->arena);
    weft__free(trace);
}

bool weft__gpujs_trace_holds(const weft__gpujs_trace *trace, const weft__gpujs_operands *list) {
    if (!trace || trace->argument_count != list->count) return false;
    for (uint32_t i = 0; i < list->count; i++)
        if (!weft__gpujs_same_shape(&trace->arguments[i].input, &list->inputs[i])) return false;
    for (uint32_t i = 0; i < trace->steps.count; i++) {
        const weft__gpujs_step *step = &trace->steps.items[i];
        if (step->revision != step->kernel->revision ||
            memcmp(step->last_output, step->kernel->output, sizeof step->last_output) != 0)
            return false;
    }
    return true;
}
