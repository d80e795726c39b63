// Kernels: making them, their setters and their end.
#include "base/file.h"
#include "base/hash.h"
#include "gpujs/gpujs.h"

#include <stdio.h>
#include <string.h>

static const char *kept(weft_js_kernel *kernel, const char *text, weft_error **error) {
    const char *copy = weft__arena_duplicate(&kernel->arena, text);
    if (text && !copy) weft__fail_memory(error);
    return copy;
}

weft_status weft__gpujs_kernel_enter(weft_js_kernel *kernel, const char *call, bool takes_combined,
                                     weft_error **error) {
    weft_status status = weft__pending(error);
    if (status) return status;
    if (!kernel) {
        weft__fail_null(error, call, "kernel");
        return WEFT_ERR_INVALID_ARGUMENT;
    }
    status = weft__gpujs_enter(kernel->js, call, error);
    if (status) return status;
    if (kernel->is_destroyed)
        status = REFUSE(error, "%s has been destroyed", kernel->title);
    else if (kernel->combined && !takes_combined)
        status = REFUSE(error, "%s() is not for a combined kernel", call);
    if (status) weft__gpujs_unlock(kernel->js);
    return status;
}

// ---- Making ----

weft_js_kernel *weft__gpujs_kernel_make(weft_js *js, bool is_listed, weft_error **error) {
    weft_js_kernel *kernel = *error ? NULL : weft__allocate(sizeof *kernel);
    if (!kernel) {
        weft__fail_memory(error);
        return NULL;
    }
    weft__references_init(&kernel->references);
    kernel->js = js;
    kernel->title = "the kernel";
    kernel->stream_of_seeds = js->seeds++;
    if (!is_listed) return kernel;
    weft_js_retain(js);
    kernel->next = js->kernels;
    kernel->link = &js->kernels;
    if (kernel->next) kernel->next->link = &kernel->next;
    js->kernels = kernel;
    return kernel;
}

void weft__gpujs_kernel_set_source(weft_js_kernel *kernel, const char *source, size_t size, const char *path,
                                   weft_error **error) {
    if (*error) return;
    weft__js_source alone = {.kernel = {.text = source, .size = size, .path = path}};
    weft__js_program *program = weft__js_parse(&alone, error);
    if (!program) return;
    if (memchr(source, 0, size)) REFUSE(error, "%s holds a zero byte", path ? path : "the source");
    kernel->text = (weft__js_text){.text = kept(kernel, source, error), .path = kept(kernel, path, error)};
    kernel->options[OPTION_GRAPHICAL] = weft__js_uses_color(program);
    const char *name = weft__js_kernel_name(program);
    const char *title = *name ? weft__arena_format(&kernel->arena, "kernel '%s'", name) : kernel->title;
    uint32_t count = weft__js_parameter_count(program);
    kernel->parameters = WEFT__NEW(&kernel->arena, weft__gpujs_named, count);
    if (!title || !kernel->parameters) weft__fail_memory(error);
    for (uint32_t i = 0; kernel->parameters && i < count && !*error; i++) {
        char number[16];
        snprintf(number, sizeof number, "%u", i);
        const char *own = weft__js_parameter_name(program, i);
        kernel->parameters[kernel->parameter_count++].name = kept(kernel, *own ? own : number, error);
    }
    if (title) kernel->title = title;
    weft__js_program_free(program);
}

static void apply_desc(weft_js_kernel *kernel, const weft_js_kernel_desc *desc, weft_error **error) {
    weft__text file = {0};
    if (!desc->source && !desc->path) REFUSE(error, "weft_js_kernel_desc needs a source or a path");
    if (desc->constant_count && !desc->constants) REFUSE(error, "weft_js_kernel_desc.constants is NULL");
    if (!desc->source && !*error) weft__file_read(desc->path, WEFT__JS_LONGEST_TEXT, &file, error);
    const char *source = desc->source ? desc->source : weft__text_string(&file);
    weft__gpujs_kernel_set_source(kernel, source, desc->source ? strlen(source) : file.size, desc->path, error);
    weft__text_free(&file);
    if (!weft__gpujs_library_copy(&kernel->library, &kernel->arena, &kernel->js->library)) weft__fail_memory(error);

    if (desc->settings) weft_js_kernel_configure(kernel, desc->settings, error);
    if (desc->output[0] || desc->output[1] || desc->output[2])
        weft_js_kernel_set_output(kernel, desc->output[0], desc->output[1], desc->output[2], error);
    for (uint32_t i = 0; desc->constants && i < desc->constant_count && !*error; i++)
        weft_js_kernel_set_constant(kernel, desc->constants[i].name, &desc->constants[i].value, error);
    if (desc->immutable) kernel->options[OPTION_IMMUTABLE] = true;
    if (desc->graphical) kernel->options[OPTION_GRAPHICAL] = true;
    if (desc->debug) kernel->options[OPTION_DEBUG] = true;
    if (desc->loop_max_iterations) kernel->options[OPTION_LOOP_CAP] = desc->loop_max_iterations;
}

weft_js_kernel *weft_js_kernel_create(weft_js *js, const weft_js_kernel_desc *desc, weft_error **error) {
    if (weft__gpujs_enter(js, __func__, error)) return NULL;
    weft_js_kernel_desc local;
    weft_error *cause = NULL;
    weft__read_desc(&local, sizeof local, WEFT__SIZE_THROUGH(weft_js_kernel_desc, loop_max_iterations), desc,
                    "weft_js_kernel_desc", &cause);
    weft_js_kernel *kernel = weft__gpujs_kernel_make(js, true, &cause);
    if (kernel) apply_desc(kernel, &local, &cause);
    if (cause) weft_js_kernel_release(kernel);
    return weft__gpujs_leave(js, cause, error) ? NULL : kernel;
}

uint32_t weft_js_kernel_parameter_count(const weft_js_kernel *kernel) { return kernel ? kernel->parameter_count : 0; }

const char *weft_js_kernel_parameter_name(const weft_js_kernel *kernel, uint32_t index) {
    return kernel && index < kernel->parameter_count ? kernel->parameters[index].name : NULL;
}

// ---- Setters ----

void weft__gpujs_kernel_changed(weft_js_kernel *kernel) {
    kernel->revision++;
    while (kernel->codes) {
        weft__gpujs_code *code = kernel->codes;
        kernel->codes = code->next;
        weft_kernel_release(code->compiled);
        weft__js_variant_free(code->variant);
        weft__free(code);
    }
    if (kernel->program) weft__js_program_free(kernel->program);
    kernel->program = NULL;
}

static void let_go_of_outputs(weft_js_kernel *kernel) {
    while (kernel->outputs.count) weft_js_texture_release(kernel->outputs.items[--kernel->outputs.count]);
    weft_js_texture_release(kernel->pixels);
    kernel->pixels = NULL;
}

void weft__gpujs_kernel_set_option(weft_js_kernel *kernel, weft__gpujs_option option, uint32_t value) {
    if (kernel->options[option] == value) return;
    kernel->options[option] = value;
    if (option == OPTION_IMMUTABLE)
        let_go_of_outputs(kernel);
    else if (option < OPTION_FIRST_IDLE)
        weft__gpujs_kernel_changed(kernel);
}

weft_status weft_js_kernel_set_output(weft_js_kernel *kernel, uint32_t x, uint32_t y, uint32_t z, weft_error **error) {
    weft_status status = weft__gpujs_kernel_enter(kernel, __func__, false, error);
    if (status) return status;
    uint64_t plane = (uint64_t)x * (y ? y : 1);
    if (!x || (z && !y))
        status = REFUSE(error, "an output of [%u, %u, %u] has no cells", x, y, z);
    else if (plane > INT32_MAX || plane * z > INT32_MAX)
        status = weft__fail(error, WEFT_ERR_LIMIT, "an output must have fewer than 2^31 cells");
    else
        memcpy(kernel->output, (uint32_t[]){x, y, z}, sizeof kernel->output);
    weft__gpujs_unlock(kernel->js);
    return status;
}

weft__gpujs_named *weft__gpujs_kernel_constant(weft_js_kernel *kernel, const char *name, weft_error **error) {
    if (!name) REFUSE(error, "a constant needs a name");
    if (kernel->has_run) REFUSE(error, "the constants of %s were fixed at its first call", kernel->title);
    if (*error || !name) return NULL;
    weft__gpujs_kernel_changed(kernel);
    for (uint32_t i = 0; i < kernel->constants.count; i++)
        if (strcmp(kernel->constants.items[i].name, name) == 0) return &kernel->constants.items[i];
    if (kernel->constants.count == WEFT__GPUJS_MAX_LISTED)
        weft__fail(error, WEFT_ERR_LIMIT, "a kernel can have at most %d constants", WEFT__GPUJS_MAX_LISTED);
    weft__gpujs_named constant = {.name = kept(kernel, name, error)};
    if (*error) return NULL;
    if (WEFT__PUSH(&kernel->arena, kernel->constants, constant))
        return &kernel->constants.items[kernel->constants.count - 1];
    weft__fail_memory(error);
    return NULL;
}

// The caller may change a buffer afterwards.
static void copy_borrowed(weft_js *js, weft__gpujs_operand *operand, weft_error **error) {
    weft__gpujs_storage *borrowed = operand->storage;
    if (!borrowed || !borrowed->is_borrowed || !borrowed->buffer) return;
    operand->storage = weft__gpujs_storage_create(js, borrowed->buffer->size, error);
    operand->input.buffer = operand->storage ? operand->storage->buffer : NULL;
    weft_stream_copy(js->stream, operand->input.buffer, borrowed->buffer, error);
    weft__gpujs_storage_drop(js, borrowed);
}

weft_status weft_js_kernel_set_constant(weft_js_kernel *kernel, const char *name, const weft_js_value *value,
                                        weft_error **error) {
    weft_status status = weft__gpujs_kernel_enter(kernel, __func__, false, error);
    if (status) return status;
    weft_js *js = kernel->js;
    weft_error *cause = NULL;
    weft__gpujs_named *constant = weft__gpujs_kernel_constant(kernel, name, &cause);
    if (!constant) return weft__gpujs_leave(js, cause, error);
    weft__gpujs_operand operand;
    weft__gpujs_describe(js, value, STAGE_NOW, &operand, &cause);
    weft__gpujs_stage(js, value, STAGE_NOW, &operand, &cause);
    if (operand.placeholder || (operand.storage && !operand.storage->buffer))
        REFUSE(&cause, "inside a combined kernel, arguments and results have no value yet");
    copy_borrowed(js, &operand, &cause);
    weft__gpujs_storage_drop(js, cause ? operand.storage : constant->value.storage);
    if (!cause) {
        constant->value = operand;
        constant->has_value = true;
    }
    weft__gpujs_unlock(js);
    return cause ? weft__fail_while(error, cause, "constant '%s'", name) : WEFT_OK;
}

weft_status weft_js_kernel_set_random_seed(weft_js_kernel *kernel, double seed, weft_error **error) {
    weft_status status = weft__gpujs_kernel_enter(kernel, __func__, false, error);
    if (status) return status;
    kernel->has_seed = true;
    kernel->seed = seed == 0 ? 0 : seed;
    kernel->stream_of_seeds = weft__digest_of(&kernel->seed, sizeof kernel->seed).low;
    kernel->runs = 0;
    return weft__gpujs_leave(kernel->js, NULL, error);
}

weft_status weft_js_kernel_add_function(weft_js_kernel *kernel, const weft_js_function_desc *desc, weft_error **error) {
    weft_status status = weft__gpujs_kernel_enter(kernel, __func__, false, error);
    if (status) return status;
    weft_js_function_desc local;
    weft_error *cause = NULL;
    if (!weft__gpujs_read_function_desc(&local, desc, &cause) &&
        weft__gpujs_library_add(&kernel->library, &kernel->arena, &local, &cause))
        weft__gpujs_kernel_changed(kernel);
    return weft__gpujs_leave(kernel->js, cause, error);
}

weft_status weft_js_kernel_inject_native(weft_js_kernel *kernel, const char *text, weft_error **error) {
    weft_status status = weft__gpujs_kernel_enter(kernel, __func__, false, error);
    if (status) return status;
    weft_error *cause = NULL;
    text = kept(kernel, text, &cause);
    if (!cause) kernel->library.injected = text;
    weft__gpujs_kernel_changed(kernel);
    return weft__gpujs_leave(kernel->js, cause, error);
}

static void add_sub_kernel(weft_js_kernel *kernel, const char *key, const weft_js_function_desc *desc,
                           weft_error **error) {
    uint32_t count = kernel->keys.count;
    key = key ? kept(kernel, key, error) : weft__arena_format(&kernel->arena, "%u", count);
    if (!key) weft__fail_memory(error);
    for (uint32_t i = 0; key && i < count; i++)
        if (strcmp(kernel->keys.items[i], key) == 0) REFUSE(error, "%s already has a part '%s'", kernel->title, key);
    if (count == WEFT__GPUJS_MAX_LISTED)
        weft__fail(error, WEFT_ERR_LIMIT, "a kernel map can have at most %d parts", WEFT__GPUJS_MAX_LISTED);
    if (desc->native) REFUSE(error, "a part of a kernel map must be a JavaScript function");
    if (*error) return;
    const char *name = desc->name && !desc->source
                           ? kept(kernel, desc->name, error)
                           : weft__gpujs_library_add(&kernel->library, &kernel->arena, desc, error);
    if (!name) return;
    weft__gpujs_kernel_changed(kernel);
    if (WEFT__PUSH(&kernel->arena, kernel->mapped, name) && WEFT__PUSH(&kernel->arena, kernel->keys, key)) return;
    kernel->mapped.count = count;
    weft__fail_memory(error);
}

weft_status weft_js_kernel_add_sub_kernel(weft_js_kernel *kernel, const char *key, const weft_js_function_desc *desc,
                                          weft_error **error) {
    weft_status status = weft__gpujs_kernel_enter(kernel, __func__, false, error);
    if (status) return status;
    weft_js_function_desc local;
    weft_error *cause = NULL;
    if (!weft__gpujs_read_function_desc(&local, desc, &cause)) add_sub_kernel(kernel, key, &local, &cause);
    return weft__gpujs_leave(kernel->js, cause, error);
}

// ---- The end ----

static void empty(weft_js_kernel *kernel) {
    if (kernel->is_destroyed) return;
    kernel->is_destroyed = true;
    if (kernel->link) *kernel->link = kernel->next;
    if (kernel->next) kernel->next->link = kernel->link;
    weft__gpujs_kernel_changed(kernel);
    let_go_of_outputs(kernel);
    for (uint32_t i = 0; i < kernel->constants.count; i++)
        weft__gpujs_storage_drop(kernel->js, kernel->constants.items[i].value.storage);
    if (kernel->combined) weft__gpujs_combined_empty(kernel);
    weft__gpujs_free_spares(kernel->js);
}

void weft_js_kernel_destroy(weft_js_kernel *kernel) {
    if (!kernel) return;
    weft__gpujs_lock(kernel->js);
    for (uint32_t i = 0; i < kernel->outputs.count; i++) weft_js_texture_destroy(kernel->outputs.items[i]);
    empty(kernel);
    weft__gpujs_unlock(kernel->js);
}

void weft__gpujs_kernel_free(weft_js_kernel *kernel) {
    weft_js *js = kernel->js;
    weft__gpujs_lock(js);
    empty(kernel);
    weft__gpujs_unlock(js);
    weft__arena_free(&kernel->arena);
    weft__free(kernel);
}

void weft_js_kernel_retain(weft_js_kernel *kernel) {
    if (kernel) weft__retain(&kernel->references);
}

void weft_js_kernel_release(weft_js_kernel *kernel) {
    if (!kernel || !weft__release(&kernel->references)) return;
    weft_js *js = kernel->js;
    weft__gpujs_kernel_free(kernel);
    weft_js_release(js);
}
