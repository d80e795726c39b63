// Functions of the caller's own, mapped over rows. A function is its source, which is built again into each kernel
// that calls it. What it gives for a list of operand types is found once, by building a call and looking.
#include "array/emit.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/text.h"
#include "builder/module.h"
#include "runtime/runtime.h"

#include <stdio.h>
#include <string.h>
#include <weft/builder_javascript.h>
#include <weft/builder_source.h>

#define INVALID WEFT_ERR_INVALID_ARGUMENT

typedef struct row_shape {
    weft_dtype dtype;
    uint32_t size;
} row_shape;

struct weft_row_function {
    weft__references references;
    weft_row_function_desc desc; // with its strings in the arena
    weft__digest identity;
    uint32_t parameter_count; // for the C dialect
    uint32_t parameter_sizes[WEFT__MOST_MAP_OPERANDS];

    pthread_mutex_t lock; // for these two
    weft__arena arena;
    weft__map results; // row shapes, by those of the operands
};

const weft_type *weft__row_type(weft_builder *b, weft_dtype dtype, uint32_t size) {
    const weft_type *scalar = weft__dtype_scalar(weft__dtype_widened(dtype));
    return size <= 4 ? weft_vector_type(weft_type_scalar(scalar), size) : weft_array_type(b, scalar, size);
}

// A size of 0 if no row is like that type.
static row_shape shape_of(const weft_type *type) {
    weft_kind kind = weft_type_kind(type);
    const weft_type *element = weft_type_element(type);
    if ((kind != WEFT_KIND_SCALAR && kind != WEFT_KIND_VECTOR && kind != WEFT_KIND_ARRAY) ||
        weft_type_count(type) > WEFT__NARROW_ROW)
        return (row_shape){0};
    if (element == WEFT_BOOL) element = WEFT_UINT;
    for (weft_dtype dtype = WEFT_DTYPE_UINT8; dtype <= WEFT_DTYPE_FLOAT32; dtype++)
        if (weft__dtype_scalar(dtype) == element) return (row_shape){dtype, weft_type_count(type)};
    return (row_shape){0};
}

static weft_function build(const weft_row_function *function, weft_builder *b) {
    weft_function built = 0;
    weft_builder_add_source(b, WEFT_SOURCE_DESC(.source = function->desc.source, .path = function->desc.path), 1,
                            &function->desc.name, &built);
    return built;
}

weft_value weft__row_function_call(const weft_row_function *function, weft_builder *b, weft_function *built,
                                   uint32_t count, const weft_value *rows) {
    const weft_row_function_desc *desc = &function->desc;
    if (desc->language == WEFT_ROW_JAVASCRIPT)
        return weft_call_javascript(b, WEFT_JAVASCRIPT_DESC(.source = desc->source, .path = desc->path), count, rows);
    if (!*built) *built = build(function, b);
    return weft_call(b, *built, count, rows);
}

const void *weft__row_function_identity(const weft_row_function *function, size_t *size) {
    *size = sizeof function->identity;
    return &function->identity;
}

// ---- Creating ----

static void read_parameters(weft_row_function *function, weft_builder *b, weft_function built, weft_error **error) {
    uint32_t count = function->parameter_count = weft_function_parameter_count(b, built);
    if (!count || count > WEFT__MOST_MAP_OPERANDS) {
        weft__fail(error, INVALID, "a row function takes 1 to %d parameters, not %u", WEFT__MOST_MAP_OPERANDS, count);
        return;
    }
    for (uint32_t i = 0; i < count; i++) {
        const weft_type *type = weft_function_parameter_type(b, built, i);
        function->parameter_sizes[i] = weft_type_kind(type) == WEFT_KIND_ARRAY ? 0 : shape_of(type).size;
        if (!function->parameter_sizes[i])
            weft__fail(error, INVALID,
                       "a row function takes scalars and vectors of up to 32 bits, but parameter %u has type '%s'",
                       i + 1, weft_type_name(type));
    }
    const weft_type *result = weft_function_result_type(b, built);
    if (!shape_of(result).size)
        weft__fail(error, INVALID, "a row function returns a scalar or a vector of up to 32 bits, not '%s'",
                   result ? weft_type_name(result) : "void");
}

// What besides the function's parameters the instruction depends on, or NULL. Printing has memory of its own, but
// gives nothing back.
static const char *outside_state(const weft__unit *unit, const weft__instr *instr) {
    static const char capture[] = "a capture: pass the data as an operand";
    const weft__memory *memory = &unit->memories.items[instr->op == OP_ROOT ? instr->link : 0];
    switch (instr->op) {
    case OP_DISPATCH_ID:
    case OP_DISPATCH_SIZE:
    case OP_THREAD_ID:
    case OP_BLOCK_ID:
    case OP_BLOCK_SIZE: return "the dispatch: for the row's number, pass a sequence as an operand";
    case OP_BARRIER: return "a barrier";
    case OP_LANE_ID:
    case OP_LANE_COUNT:
    case OP_BALLOT:
    case OP_SHUFFLE: return "its warp";
    case OP_ARGUMENT: return weft__is_capture_offset(instr->immediate) ? capture : NULL;
    case OP_ROOT:
        if (memory->space == SPACE_SHARED) return "shared memory";
        return weft__is_capture_offset(memory->argument_offset) ? capture : NULL;
    default: return NULL;
    }
}

// Fusion decides which thread computes a row, and how often, so a function that could tell has no one result.
static void refuse_outside_state(const weft_module *module, weft_function built, weft_error **error) {
    weft__arena arena = {0};
    uint32_t count = 0;
    const uint32_t *reached = weft__unit_reach(&module->unit, built, &arena, &count);
    if (!reached) weft__fail_memory(error);
    for (uint32_t i = 0; reached && i < count && !*error; i++) {
        const weft__code *code = &module->unit.functions.items[reached[i]].code;
        for (weft__ref ref = 1; ref < code->count && !*error; ref++) {
            const char *state = outside_state(&module->unit, &code->instrs[ref]);
            if (state)
                weft__fail(error, INVALID, "a row function depends only on its parameters, but '%.64s' uses %s",
                           module->unit.functions.items[built].name, state);
        }
    }
    weft__arena_free(&arena);
}

static void start(weft_row_function *function, weft_error **error) {
    weft_row_function_desc *desc = &function->desc;
    weft__text text = {0};
    weft__text_format(&text, "%u %s\n", desc->language, desc->name ? desc->name : "");
    weft__text_put(&text, desc->source);
    if (!text.failed) function->identity = weft__digest_of(text.data, text.size);
    desc->source = weft__arena_duplicate(&function->arena, desc->source);
    desc->path = weft__arena_duplicate(&function->arena, desc->path);
    desc->name = weft__arena_duplicate(&function->arena, desc->name);
    if (text.failed || function->arena.failed) weft__fail_memory(error);
    weft__text_free(&text);

    weft_builder *b = desc->language == WEFT_ROW_C ? weft_builder_create(error) : NULL;
    if (!b) return;
    weft_function built = build(function, b);
    if (built) read_parameters(function, b, built, error);
    weft_module *module = weft_builder_finish(b, error);
    weft_builder_release(b);
    if (module) refuse_outside_state(module, built, error);
    weft_module_release(module);
}

weft_row_function *weft_row_function_create(const weft_row_function_desc *desc, weft_error **error) {
    static const char desc_name[] = "weft_row_function_desc";
    weft_row_function_desc local;
    if (weft__pending(error) ||
        weft__read_desc(&local, sizeof local, WEFT__SIZE_THROUGH(weft_row_function_desc, reserved), desc, desc_name,
                        error) ||
        weft__check_reserved(local.reserved, desc_name, error))
        return NULL;
    weft_error *cause = NULL;
    weft_row_function *function = NULL;
    if (!local.source)
        weft__fail_null(&cause, __func__, "source");
    else if (local.language > WEFT_ROW_JAVASCRIPT)
        weft__fail(&cause, INVALID, "a row function has the unknown language %u", local.language);
    else if (local.language == WEFT_ROW_JAVASCRIPT && local.name)
        weft__fail(&cause, INVALID,
                   "a row function in JavaScript is the last of its source, and is not chosen by name");
    else if (!(function = weft__allocate(sizeof *function)))
        weft__fail_memory(&cause);
    if (function) {
        weft__references_init(&function->references);
        pthread_mutex_init(&function->lock, NULL);
        function->desc = local;
        start(function, &cause);
    }
    if (!weft__fail_with(error, cause)) return function;
    weft_row_function_release(function);
    return NULL;
}

void weft_row_function_retain(weft_row_function *function) {
    if (function) weft__retain(&function->references);
}

void weft_row_function_release(weft_row_function *function) {
    if (!function || !weft__release(&function->references)) return;
    pthread_mutex_destroy(&function->lock);
    weft__arena_free(&function->arena);
    weft__free(function);
}

// ---- Mapping ----

static weft_status finish(weft_builder *b, weft_error **error) {
    weft_error *cause = NULL;
    weft_module_release(weft_builder_finish(b, &cause));
    weft_builder_release(b);
    return weft__fail_with(error, cause);
}

static row_shape probe(const weft_row_function *function, uint32_t count, const row_shape *operands,
                       weft_error **error) {
    weft_builder *b = weft_builder_create(error);
    if (!b) return (row_shape){0};
    weft_kernel_begin(b, "probe");
    weft_value rows[WEFT__MOST_MAP_OPERANDS];
    for (uint32_t i = 0; i < count; i++) {
        char name[16];
        snprintf(name, sizeof name, "row%u", i);
        rows[i] = weft_kernel_parameter(b, name, weft__row_type(b, operands[i].dtype, operands[i].size));
    }
    weft_function built = 0;
    row_shape result = shape_of(weft_value_type(b, weft__row_function_call(function, b, &built, count, rows)));
    weft_end(b);
    if (!finish(b, error) && !result.size)
        weft__fail(error, INVALID, "map: the function must return 1 to %d numbers", WEFT__NARROW_ROW);
    return result;
}

static row_shape result_of(weft_row_function *function, uint32_t count, const row_shape *operands, weft_error **error) {
    size_t size = count * sizeof *operands;
    pthread_mutex_lock(&function->lock);
    const row_shape *known = weft__map_get(&function->results, operands, size);
    row_shape result = known ? *known : probe(function, count, operands, error);
    void **slot = known || *error ? NULL : weft__map_slot(&function->results, &function->arena, operands, size);
    if (slot) *slot = weft__arena_copy(&function->arena, &result, sizeof result);
    pthread_mutex_unlock(&function->lock);
    return result;
}

weft_array *weft_array_map(weft_row_function *function, uint32_t count, weft_array *const *operands) {
    weft_array *unusable = weft__array_unusable(WEFT__ARRAY_MAP, count, operands);
    if (unusable) return unusable;
    if (!function) return weft__array_refuse(INVALID, "%s was given no function", __func__);
    if (function->parameter_count && count != function->parameter_count)
        return weft__array_refuse(INVALID, "map: the function takes %u operand%s, not %u", function->parameter_count,
                                  function->parameter_count == 1 ? "" : "s", count);
    if (!count || count > WEFT__MOST_MAP_OPERANDS)
        return weft__array_refuse(INVALID, "map takes 1 to %d operands, not %u", WEFT__MOST_MAP_OPERANDS, count);
    row_shape shapes[WEFT__MOST_MAP_OPERANDS];
    for (uint32_t i = 0; i < count; i++) {
        const weft_array *x = operands[i];
        uint32_t wanted = function->parameter_sizes[i];
        if (wanted && x->size != wanted && x->size != 1)
            return weft__array_refuse(INVALID, "map: parameter %u of the function has %u lane%s, but its operand is %s",
                                      i + 1, wanted, wanted == 1 ? "" : "s", weft__title_of(x).text);
        if (x->size > WEFT__NARROW_ROW)
            return weft__array_refuse(WEFT_ERR_LIMIT,
                                      "map: a function takes rows of up to %d lanes, but operand %u is %s",
                                      WEFT__NARROW_ROW, i + 1, weft__title_of(x).text);
        shapes[i] = (row_shape){weft__dtype_widened(weft__dtype_as_read(x->dtype, x->is_normalized)), x->size};
    }
    weft_error *cause = NULL;
    row_shape result = result_of(function, count, shapes, &cause);
    if (cause) return weft__array_failed(cause);
    weft_array shape = {.op = WEFT__ARRAY_MAP, .dtype = result.dtype, .size = result.size, .function = function};
    return weft__array_make_rowwise(&shape, count, operands);
}
