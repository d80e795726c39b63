// Calls: arguments in, one dispatch, and a texture out.
#include "gpujs/gpujs.h"

#include <string.h>

// ---- Arguments ----

static bool is_own_output(const weft_js_kernel *kernel, const weft_js_value *value) {
    for (uint32_t i = 0; i < kernel->outputs.count; i++) {
        const weft_js_texture *output = kernel->outputs.items[i];
        if (!output || !output->storage) continue;
        if (value->kind == WEFT_JS_KIND_TEXTURE && value->as.texture == output) return true;
        if (value->kind == WEFT_JS_KIND_BUFFER && output->storage->holders == 1 && !output->storage->is_borrowed &&
            (value->as.buffer->storage == output->storage->buffer->storage ||
             weft__buffers_overlap(value->as.buffer, output->storage->buffer)))
            return true;
    }
    return false;
}

static void read_operand(weft_js_kernel *kernel, uint32_t index, const weft_js_value *value,
                         weft__gpujs_staging staging, weft__gpujs_operand *operand, weft_error **error) {
    weft_error *cause = NULL;
    weft__gpujs_describe(kernel->js, value, staging, operand, &cause);
    if (!kernel->combined) weft__gpujs_apply_type(kernel->parameters[index].type, operand, &cause);
    if (!cause && staging != STAGE_NOTHING && !kernel->js->trace && is_own_output(kernel, value))
        REFUSE(&cause, "it is the kernel's own output, which this call overwrites: make the kernel immutable, or pass "
                       "a clone");
    weft__gpujs_stage(kernel->js, value, staging, operand, &cause);
    if (cause && kernel->combined) weft__fail_while(error, cause, "argument %u of %s", index, kernel->title);
    if (cause && !kernel->combined)
        weft__fail_while(error, cause, "argument '%s' of %s", kernel->parameters[index].name, kernel->title);
}

void weft__gpujs_operands_read(weft_js_kernel *kernel, uint32_t count, const weft_js_value *arguments,
                               weft__gpujs_staging staging, weft__gpujs_operands *list, weft_error **error) {
    *list = (weft__gpujs_operands){0};
    if (!kernel->combined && count != kernel->parameter_count)
        REFUSE(error, "%s takes %u argument%s, not %u", kernel->title, kernel->parameter_count,
               kernel->parameter_count == 1 ? "" : "s", count);
    if (count > WEFT__GPUJS_MAX_LISTED)
        weft__fail(error, WEFT_ERR_LIMIT, "a call can have at most %d arguments", WEFT__GPUJS_MAX_LISTED);
    if (count && !arguments) REFUSE(error, "the arguments of %s are NULL", kernel->title);
    if (*error) return;
    list->operands = WEFT__NEW(&list->arena, weft__gpujs_operand, count);
    list->inputs = WEFT__NEW(&list->arena, weft__js_input, count);
    if (list->arena.failed) weft__fail_memory(error);
    for (uint32_t i = 0; arguments && i < count && !*error; i++, list->count++) {
        read_operand(kernel, i, &arguments[i], staging, &list->operands[i], error);
        list->inputs[i] = list->operands[i].input;
    }
}

void weft__gpujs_operands_release(weft_js *js, weft__gpujs_operands *list) {
    for (uint32_t i = 0; i < list->count; i++) weft__gpujs_storage_drop(js, list->operands[i].storage);
    weft__arena_free(&list->arena);
}

// ---- Results ----

// The texture that this output goes to, if it is not a new one.
static weft_js_texture *overwritten(const weft_js_kernel *kernel, uint32_t index, const weft__js_input *shape) {
    weft_js_texture *old = index < kernel->outputs.count && !kernel->js->trace ? kernel->outputs.items[index] : NULL;
    return old && old->storage && weft__gpujs_same_shape(&old->shape, shape) ? old : NULL;
}

weft__gpujs_storage *weft__gpujs_output_storage(weft_js_kernel *kernel, uint32_t index, const weft__js_input *shape,
                                                weft_error **error) {
    const weft_js_texture *old = overwritten(kernel, index, shape);
    if (old && old->storage->holders == 1 && !old->storage->is_borrowed) return weft__gpujs_storage_hold(old->storage);
    return weft__gpujs_storage_create(kernel->js, weft__gpujs_input_size(shape), error);
}

static weft_js_texture *texture_for(weft_js_kernel *kernel, uint32_t index, const weft__gpujs_output *output,
                                    weft_error **error) {
    weft_js *js = kernel->js;
    weft_js_texture *texture = *error ? NULL : overwritten(kernel, index, &output->shape);
    if (texture) {
        weft__gpujs_storage *old = texture->storage;
        texture->storage = weft__gpujs_storage_hold(output->storage);
        weft__gpujs_storage_drop(js, old);
        weft_js_texture_retain(texture);
        return texture;
    }
    texture = weft__gpujs_texture_make(js, &output->shape, output->storage, error);
    if (!texture || js->trace || kernel->options[OPTION_IMMUTABLE]) return texture;
    if (index == kernel->outputs.count && !WEFT__PUSH(&kernel->arena, kernel->outputs, NULL)) {
        weft__fail_memory(error);
        return texture;
    }
    weft_js_texture_release(kernel->outputs.items[index]);
    kernel->outputs.items[index] = texture;
    weft_js_texture_retain(texture);
    return texture;
}

static bool has_keys(const weft_js_texture *texture, const weft__gpujs_output *outputs, uint32_t count) {
    for (uint32_t i = 0; i < texture->part_count; i++)
        if (i + 1 >= count || strcmp(texture->parts[i].key, outputs[i + 1].key) != 0) return false;
    return true;
}

weft_js_texture *weft__gpujs_publish(weft_js_kernel *kernel, weft__gpujs_output *outputs, uint32_t count,
                                     weft_error **error) {
    weft_js_texture *result = count ? texture_for(kernel, 0, outputs, error) : NULL;
    if (result && !has_keys(result, outputs, count)) weft__gpujs_texture_drop_parts(result, 0);
    for (uint32_t i = 1; result && i < count; i++) {
        weft_js_texture *part = texture_for(kernel, i, &outputs[i], error);
        weft__gpujs_texture_attach(result, outputs[i].key, part, error);
        weft_js_texture_release(part);
    }
    if (result && result->shape.normalized && kernel->options[OPTION_IMMUTABLE] && !kernel->js->trace) {
        weft_js_texture_release(kernel->pixels);
        kernel->pixels = weft__gpujs_texture_make(kernel->js, &result->shape, result->storage, error);
    }
    for (uint32_t i = 0; i < count; i++) weft__gpujs_storage_drop(kernel->js, outputs[i].storage);
    if (!*error) return result;
    weft_js_texture_release(result);
    return NULL;
}

// ---- Running ----

static void dispatch(weft_js_kernel *kernel, const weft__gpujs_code *code, weft__js_call *call,
                     weft__gpujs_output *outputs, uint32_t output_count, weft__arena *arena, weft_error **error) {
    uint32_t count = weft__js_argument_count(code->variant);
    weft_arg *args = WEFT__NEW(arena, weft_arg, count);
    weft_buffer **results = WEFT__NEW(arena, weft_buffer *, output_count);
    if (arena->failed) weft__fail_memory(error);
    for (uint32_t i = 0; i < output_count && !*error; i++) {
        outputs[i].storage = weft__gpujs_output_storage(kernel, i, &outputs[i].shape, error);
        if (outputs[i].storage) results[i] = outputs[i].storage->buffer;
    }
    if (*error) return;
    call->results = results;
    call->seed = weft__gpujs_next_seed(kernel);
    weft__js_arguments(code->variant, call, args);
    weft_grid grid = weft__gpujs_grid(call->output);
    weft_dispatch(kernel->js->stream, code->compiled, &grid, count, args, error);
}

static weft_js_texture *run_code(weft_js_kernel *kernel, weft__gpujs_operands *list, weft_error **error) {
    weft__js_call call;
    const weft__gpujs_code *code =
        weft__gpujs_code_for(kernel, list->inputs, kernel->output, !kernel->js->trace, &call, error);
    if (!code) return NULL;
    uint32_t count = 1 + kernel->keys.count;
    weft__gpujs_output *outputs = WEFT__NEW(&list->arena, weft__gpujs_output, count);
    if (!outputs) {
        weft__fail_memory(error);
        return NULL;
    }
    for (uint32_t i = 0; i < count; i++) {
        outputs[i] =
            (weft__gpujs_output){i ? kernel->keys.items[i - 1] : NULL, weft__gpujs_result_shape(kernel, code, i), NULL};
        if (weft__gpujs_is_too_large(&outputs[i].shape))
            weft__fail(error, WEFT_ERR_LIMIT, "the result of %s must have fewer than 2^31 numbers", kernel->title);
    }
    if (kernel->js->trace)
        weft__gpujs_trace_call(kernel, list, outputs, count, error);
    else
        dispatch(kernel, code, &call, outputs, count, &list->arena, error);
    if (!*error) {
        kernel->has_run = true;
        kernel->was_traced = kernel->js->trace != NULL;
    }
    return weft__gpujs_publish(kernel, outputs, count, error);
}

weft_js_texture *weft__gpujs_run(weft_js_kernel *kernel, uint32_t count, const weft_js_value *arguments,
                                 weft__gpujs_staging staging, weft_error **error) {
    if (*error) return NULL;
    if (kernel->combined) return weft__gpujs_run_combined(kernel, count, arguments, staging, error);
    weft__gpujs_operands list;
    weft__gpujs_operands_read(kernel, count, arguments, weft__gpujs_staging_in_trace(kernel->js, staging), &list,
                              error);
    weft_js_texture *result = run_code(kernel, &list, error);
    weft__gpujs_operands_release(kernel->js, &list);
    return result;
}

weft_js_texture *weft_js_run(weft_js_kernel *kernel, uint32_t count, const weft_js_value *arguments,
                             weft_error **error) {
    if (weft__gpujs_kernel_enter(kernel, __func__, true, error)) return NULL;
    weft_error *cause = NULL;
    weft_js_texture *result = weft__gpujs_run(kernel, count, arguments, STAGE_COPY, &cause);
    weft__gpujs_leave(kernel->js, cause, error);
    return result;
}

weft_status weft_js_call(weft_js_kernel *kernel, uint32_t count, const weft_js_value *arguments, void *result,
                         uint64_t size, weft_error **error) {
    weft_status status = weft__gpujs_kernel_enter(kernel, __func__, true, error);
    if (status) return status;
    weft_js *js = kernel->js;
    weft_error *cause = NULL;
    if (!result && (kernel->combined || kernel->options[OPTION_GRAPHICAL])) {
        weft_js_texture_release(weft__gpujs_run(kernel, count, arguments, STAGE_COPY, &cause));
        return weft__gpujs_leave(js, cause, error);
    }
    weft__gpujs_check_readable(js, &cause);
    weft_js_texture *texture = weft__gpujs_run(kernel, count, arguments, STAGE_IN_PLACE, &cause);
    weft__gpujs_read_and_unlock(js, texture, result, size, false, &cause);
    weft_js_texture_release(texture);
    return weft__fail_with(error, cause);
}

static const char *why_no_pixels(const weft_js_kernel *kernel) {
    if (kernel->combined) return "has not returned a graphical kernel's result";
    if (!kernel->options[OPTION_GRAPHICAL]) return "is not graphical";
    if (kernel->was_traced) return "ran inside a combined kernel, which has the pixels if its function returns them";
    return kernel->has_run ? "has not run since its settings changed" : "has not run yet";
}

weft_status weft_js_get_pixels(weft_js_kernel *kernel, weft_bool flip, void *pixels, uint64_t size,
                               weft_error **error) {
    weft_status status = weft__gpujs_kernel_enter(kernel, __func__, true, error);
    if (status) return status;
    weft_js_texture *drawn = kernel->outputs.count ? kernel->outputs.items[0] : kernel->pixels;
    weft_error *cause = NULL;
    if (!drawn || !drawn->shape.normalized)
        REFUSE(&cause, "%s has no pixels: it %s", kernel->title, why_no_pixels(kernel));
    else
        weft__gpujs_texture_check(drawn, &cause);
    weft__gpujs_read_and_unlock(kernel->js, drawn, pixels, size, flip, &cause);
    return weft__fail_with(error, cause);
}
