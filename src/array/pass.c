// Running a pass's kernels. A kernel is found by a key that spells out its steps, with no length, number, address or
// label in it, so a shape that was met before costs a walk over its steps and one look-up.
#include "array/emit.h"
#include "base/text.h"
#include "runtime/runtime.h"

#include <string.h>
#include <weft/recording.h>

// ---- Beginning and ending ----

static bool collect(weft__pass *pass, weft__step *step, uint64_t visit) {
    if (step->visit == visit) return true;
    step->visit = visit;
    bool is_loaded = weft__pass_loads(pass, step);
    for (uint32_t i = 0; !is_loaded && i < step->count; i++)
        if (!collect(pass, step->operands[i], visit)) return false;
    step->local = pass->steps.count;
    pass->info.weight += is_loaded ? 1 : weft__array_ops[step->op].weight;
    return WEFT__PUSH(pass->arena, pass->steps, step);
}

// Whether element i of the step comes from element i of what it reads, and from nothing that differs between lanes.
static bool is_flat(const weft__pass *pass, const weft__step *step) {
    if (step->is_constant) return true;
    if (step->size != pass->operand->size) return false;
    if (weft__pass_loads(pass, step)) return step->rows.stride == weft__step_row_bytes(step);
    for (uint32_t i = 0; i < step->count; i++)
        if (step->operands[i]->is_constant && step->operands[i]->size != 1) return false;
    weft__array_class class = weft__array_ops[step->op].class;
    return class >= WEFT__CLASS_ARITHMETIC && class <= WEFT__CLASS_LANEWISE;
}

weft_status weft__pass_begin(weft__pass *pass, weft_error **error) {
    const weft__step *operand = pass->operand;
    pass->info = (weft__pass_info){.device = weft_stream_device(pass->stream),
                                   .type = weft__dtype_scalar(weft__dtype_widened(pass->dtype)),
                                   .length = operand->length,
                                   .size = operand->size,
                                   .is_flat = operand->size == 1 || !operand->is_constant};
    if (!collect(pass, pass->operand, pass->visit)) return weft__fail_memory(error);
    for (uint32_t i = 0; operand->size > 1 && i < pass->steps.count; i++)
        pass->info.is_flat &= is_flat(pass, pass->steps.items[i]);
    return WEFT_OK;
}

void weft__pass_end(weft__pass *pass) {
    for (uint32_t i = 0; i < pass->views.count; i++) weft_buffer_release(pass->views.items[i]);
    for (uint32_t i = 0; i < pass->scratch.count; i++) weft__store_free(pass->scratch.items[i]);
}

const weft__pass_info *weft__pass_info_of(const weft__pass *pass) { return &pass->info; }

// ---- Memory that lasts for the pass ----

weft_buffer *weft__pass_view(weft__pass *pass, const weft__rows *rows, uint64_t size, weft_error **error) {
    if (!rows->offset && weft_buffer_size(rows->store->buffer) == size) return rows->store->buffer;
    weft_buffer *view = weft__rows_view(rows, size, error);
    if (!view || WEFT__PUSH(pass->arena, pass->views, view)) return view;
    weft_buffer_release(view);
    weft__fail_memory(error);
    return NULL;
}

weft_buffer *weft__pass_scratch(weft__pass *pass, uint64_t size, weft_error **error) {
    weft__store *store = weft__pending(error) ? NULL : weft__store_create(pass->stream, size, NULL, error);
    if (!store) return NULL;
    if (WEFT__PUSH(pass->arena, pass->scratch, store))
        return weft__pass_view(pass, &(weft__rows){.store = store}, size, error);
    weft__store_free(store);
    weft__fail_memory(error);
    return NULL;
}

weft_status weft__pass_clear(weft__pass *pass, weft_buffer *buffer, weft_error **error) {
    return weft_stream_fill(pass->stream, buffer, 0, error);
}

// ---- Kernels ----

static void append_words(weft__text *key, uint32_t count, const uint32_t *words) {
    weft__text_append(key, words, count * sizeof *words);
}

static void append_step(weft__text *key, const weft__pass *pass, const weft__step *step) {
    weft__binding binding = weft__binding_of(pass, step);
    bool is_loaded = weft__pass_loads(pass, step);
    uint32_t stride =
        is_loaded && !step->is_constant ? (uint32_t)(step->rows.stride / weft_dtype_width(step->dtype)) : 0;
    uint32_t words[3 + WEFT__MOST_MAP_OPERANDS], count = is_loaded ? 0 : step->count;
    words[0] = (is_loaded ? WEFT__ARRAY_INPUT : step->op) | step->dtype << 8 | count << 16 | binding << 24 |
               (uint32_t)step->is_normalized << 26 | (uint32_t)step->is_constant << 27;
    words[1] = step->size;
    words[2] = is_loaded ? stride : step->option;
    for (uint32_t i = 0; i < count; i++) words[3 + i] = step->operands[i]->local;
    append_words(key, 3 + count, words);
    if (!is_loaded && step->op == WEFT__ARRAY_SWIZZLE) append_words(key, step->size, step->payload);
    if (!is_loaded && step->op == WEFT__ARRAY_MAP) {
        size_t size;
        const void *identity = weft__row_function_identity(step->payload, &size);
        weft__text_append(key, identity, size);
    }
}

static void make_key(weft__text *key, const weft__pass *pass, const weft__pass_kernel *kernel) {
    const weft__pass_info *info = &pass->info;
    uint32_t words[] = {pass->dtype | (uint32_t)pass->is_raw << 8 | (uint32_t)info->is_flat << 9 |
                            (uint32_t)kernel->reads_operand << 10 | (uint32_t)kernel->has_assertions << 11,
                        info->size, info->weight, (uint32_t)kernel->variant_size};
    if (!kernel->reads_operand) words[0] = pass->dtype, words[1] = words[2] = 0; // one serves every operand
    weft__text_append(key, kernel->name, strlen(kernel->name) + 1);
    append_words(key, WEFT__COUNT_OF(words), words);
    if (kernel->variant_size) weft__text_append(key, kernel->variant, kernel->variant_size);
    for (uint32_t i = 0; kernel->reads_operand && i < pass->steps.count; i++)
        append_step(key, pass, pass->steps.items[i]);
}

static weft_kernel *compile(weft__pass *pass, const weft__pass_kernel *kernel, weft_error **error) {
    weft_builder *b = weft_builder_create(error);
    if (!b) return NULL;
    weft_kernel_begin(b, kernel->name);
    if (kernel->reads_operand && !weft__emitter_begin(pass, b))
        weft_builder_fail(b, WEFT_ERR_OUT_OF_MEMORY, "out of memory");
    else
        kernel->write(b, pass, kernel->variant);
    weft_end(b);
    weft_module *module = weft_builder_finish(b, error);
    weft_builder_release(b);
    if (!module) return NULL;
    weft_kernel *compiled = weft_kernel_compile(
        pass->info.device, WEFT_KERNEL_DESC(.module = module, .debug_info = kernel->has_assertions), error);
    weft_module_release(module);
    if (!compiled) return NULL;
    compiled->tunes_once = true;
    // A reduction's kernels serve many expressions and several levels of each, so their first launches say little.
    compiled->tunes_early = pass->computes_operand;
    return compiled;
}

// A new reference.
static weft_kernel *find_kernel(weft__pass *pass, const weft__pass_kernel *kernel, weft_error **error) {
    weft_device *device = pass->info.device;
    weft__text key = {0};
    make_key(&key, pass, kernel);
    weft_kernel *found = key.failed ? NULL : weft__kept_kernel(device, key.data, key.size);
    if (key.failed)
        weft__fail_memory(error);
    else if (!found && (found = compile(pass, kernel, error)) &&
             weft__keep_kernel(device, key.data, key.size, found, error)) {
        weft_kernel_release(found);
        found = NULL;
    }
    weft__text_free(&key);
    return found;
}

// Yields the place after the step's arguments.
static weft_arg *bind(weft__pass *pass, const weft__step *step, weft_arg *arg, weft_error **error) {
    const uint32_t *bits = step->payload;
    switch (weft__binding_of(pass, step)) {
    case WEFT__BIND_NOTHING: break;
    case WEFT__BIND_ROWS:
        *arg++ = WEFT_ARG(weft__pass_view(pass, &step->rows, weft__step_span(step, &step->rows), error));
        break;
    case WEFT__BIND_NUMBERS:
        for (uint32_t i = 0; i < step->size; i++) *arg++ = WEFT_VALUE(bits[i]);
        break;
    case WEFT__BIND_TABLE:
        *arg = WEFT_ARG(weft__pass_scratch(pass, step->size * sizeof *bits, error));
        weft_stream_write(pass->stream, arg++->as.buffer, 0, bits, step->size * sizeof *bits, error);
        break;
    }
    return arg;
}

weft_status weft__pass_run(weft__pass *pass, const weft__pass_kernel *kernel, const weft_grid *grid, uint32_t arg_count,
                           const weft_arg *args, weft_error **error) {
    if (weft__pending(error)) return weft__pending(error);
    weft_error *cause = NULL;
    weft_kernel *compiled = find_kernel(pass, kernel, &cause);
    if (!compiled) return weft__fail_with(error, cause);
    uint32_t total = weft_signature_parameter_count(weft_kernel_signature(compiled));
    weft_arg *all = WEFT__NEW(pass->arena, weft_arg, total + arg_count), *next = all;
    if (!all) weft__fail_memory(&cause);
    for (uint32_t i = 0; all && kernel->reads_operand && i < pass->steps.count; i++)
        next = bind(pass, pass->steps.items[i], next, &cause);
    for (uint32_t i = 0; all && i < arg_count; i++) *next++ = args[i];
    if (all && !weft_dispatch(pass->stream, compiled, grid, (uint32_t)(next - all), all, &cause))
        weft__count_pass(pass->info.device);
    weft_kernel_release(compiled);
    return weft__fail_with(error, cause);
}
