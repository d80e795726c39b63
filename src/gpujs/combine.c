// Combined kernels: trace the function, unless an earlier trace holds, and launch what it did.
#include "gpujs/trace.h"

typedef struct weft__gpujs_combined {
    weft_js_combine_desc desc;
    weft__gpujs_trace *trace;
    weft__gpujs_plan *plans;
    bool is_in_function;
} weft__gpujs_combined;

weft_js_kernel *weft_js_combine(weft_js *js, const weft_js_combine_desc *desc, weft_error **error) {
    if (weft__gpujs_enter(js, __func__, error)) return NULL;
    weft_js_combine_desc local;
    weft_error *cause = NULL;
    if (!weft__read_desc(&local, sizeof local, WEFT__SIZE_THROUGH(weft_js_combine_desc, trace_once), desc,
                         "weft_js_combine_desc", &cause) &&
        !local.function)
        weft__fail_null(&cause, __func__, "function");
    weft_js_kernel *kernel = weft__gpujs_kernel_make(js, true, &cause);
    if (kernel) {
        kernel->options[OPTION_IMMUTABLE] = local.immutable != 0;
        kernel->title = local.label ? weft__arena_format(&kernel->arena, "combined kernel '%s'", local.label)
                                    : "the combined kernel";
        kernel->combined =
            weft__arena_copy(&kernel->arena, &(weft__gpujs_combined){.desc = local}, sizeof *kernel->combined);
        if (kernel->arena.failed) weft__fail_memory(&cause);
    }
    if (cause) weft_js_kernel_release(kernel);
    return weft__gpujs_leave(js, cause, error) ? NULL : kernel;
}

void weft__gpujs_combined_empty(weft_js_kernel *kernel) {
    weft__gpujs_combined *combined = kernel->combined;
    weft__gpujs_trace_free(kernel->js, combined->trace);
    weft__gpujs_plans_free(combined->plans);
    combined->trace = NULL;
    combined->plans = NULL;
}

weft_js_texture *weft__gpujs_call_function(weft_js_kernel *kernel, uint32_t count, const weft_js_value *arguments,
                                           weft_error **error) {
    weft__gpujs_combined *combined = kernel->combined;
    if (combined->is_in_function) REFUSE(error, "%s calls itself", kernel->title);
    if (*error) return NULL;
    combined->is_in_function = true;
    weft_js_texture *result = combined->desc.function(count, arguments, combined->desc.user, error);
    combined->is_in_function = false;
    if (kernel->is_destroyed) REFUSE(error, "%s has been destroyed", kernel->title);
    if (!result)
        REFUSE(error, "the function of %s returned no texture", kernel->title);
    else if (result->js != kernel->js)
        REFUSE(error, "the function of %s returned a texture of another instance", kernel->title);
    if (!*error) return result;
    weft_js_texture_release(result);
    return NULL;
}

// Inside another's trace, its calls just join that one.
static weft_js_texture *run_within(weft_js_kernel *kernel, const weft_js_value *arguments, weft__gpujs_operands *list,
                                   weft_error **error) {
    weft_js_value *values = WEFT__NEW(&list->arena, weft_js_value, list->count);
    if (!values) {
        weft__fail_memory(error);
        return NULL;
    }
    for (uint32_t i = 0; i < list->count; i++) {
        const weft__gpujs_operand *operand = &list->operands[i];
        values[i] = operand->storage
                        ? WEFT_JS_VALUE(weft__gpujs_texture_make(kernel->js, &operand->input, operand->storage, error))
                        : arguments[i];
    }
    weft_js_texture *result = weft__gpujs_call_function(kernel, list->count, values, error);
    for (uint32_t i = 0; i < list->count; i++)
        if (list->operands[i].storage) weft_js_texture_release(values[i].as.texture);
    return result;
}

static weft_js_texture *launch(weft_js_kernel *kernel, weft__gpujs_trace *trace, weft__gpujs_operands *list,
                               weft_error **error) {
    weft__gpujs_output *outputs = WEFT__NEW(&list->arena, weft__gpujs_output, trace->returned.count);
    if (!outputs) {
        weft__fail_memory(error);
        return NULL;
    }
    weft__gpujs_slot *slots = trace->slots.items;
    for (uint32_t i = 0; i < trace->slots.count; i++)
        if (slots[i].kind == SLOT_ARGUMENT)
            slots[i].storage = weft__gpujs_storage_hold(list->operands[slots[i].argument].storage);
    for (uint32_t i = 0; i < trace->returned.count; i++) {
        const weft__gpujs_returned *returned = &trace->returned.items[i];
        weft__gpujs_slot *slot = &slots[returned->slot];
        if (!slot->storage) slot->storage = weft__gpujs_output_storage(kernel, i, &returned->shape, error);
        outputs[i] = (weft__gpujs_output){returned->key, returned->shape, weft__gpujs_storage_hold(slot->storage)};
    }
    if (!*error) weft__gpujs_launch(kernel, trace, list, &kernel->combined->plans, error);
    for (uint32_t i = 0; i < trace->slots.count; i++) {
        if (slots[i].kind == SLOT_KEPT) continue;
        weft__gpujs_storage_drop(kernel->js, slots[i].storage);
        slots[i].storage = NULL;
    }
    return weft__gpujs_publish(kernel, outputs, trace->returned.count, error);
}

static weft_js_texture *run_traced(weft_js_kernel *kernel, weft__gpujs_operands *list, weft_error **error) {
    weft__gpujs_combined *combined = kernel->combined;
    weft__gpujs_trace *trace = combined->trace;
    combined->trace = NULL;
    if (!weft__gpujs_trace_holds(trace, list)) {
        weft__gpujs_trace_free(kernel->js, trace);
        trace = weft__gpujs_trace_make(kernel, &combined->desc, list, error);
        if (!trace) return NULL;
        if (!weft__gpujs_trace_holds(trace, list))
            REFUSE(error, "the function of %s changed or destroyed a kernel after calling it", kernel->title);
    }
    weft_js_texture *result = *error ? NULL : launch(kernel, trace, list, error);
    if (combined->desc.trace_once)
        combined->trace = trace;
    else
        weft__gpujs_trace_free(kernel->js, trace);
    return result;
}

weft_js_texture *weft__gpujs_run_combined(weft_js_kernel *kernel, uint32_t count, const weft_js_value *arguments,
                                          weft__gpujs_staging staging, weft_error **error) {
    weft_js *js = kernel->js;
    weft__gpujs_operands list;
    weft__gpujs_operands_read(kernel, count, arguments, weft__gpujs_staging_in_trace(js, staging), &list, error);
    weft_js_texture *result = *error      ? NULL
                              : js->trace ? run_within(kernel, arguments, &list, error)
                                          : run_traced(kernel, &list, error);
    weft__gpujs_operands_release(js, &list);
    return result;
}

weft_plan *weft_js_combined_plan(weft_js_kernel *kernel, weft_error **error) {
    if (weft__gpujs_kernel_enter(kernel, __func__, true, error)) return NULL;
    const weft__gpujs_plan *last = kernel->combined ? kernel->combined->plans : NULL;
    if (!last) weft__fail(error, WEFT_ERR_NOT_FOUND, "%s has not run as a graph", kernel->title);
    weft_plan *plan = last ? weft_replay_plan(weft__gpujs_plan_replay(last), error) : NULL;
    weft__gpujs_unlock(kernel->js);
    return plan;
}
