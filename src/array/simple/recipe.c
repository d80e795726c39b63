// Compiling a recipe: its descriptions become lazy arrays that the program owns, so running it is only evaluating them.
#include "array/node.h"
#include "array/simple/program.h"
#include "runtime/runtime.h"

#include <string.h>

#define INVALID WEFT_ERR_INVALID_ARGUMENT

typedef struct recipe {
    weft_simple_program *program;
    const weft__simple_step *steps;
    uint32_t step_count;
    weft__arena scratch;
    weft_chunks **values; // references, for each step
    weft__map written;    // the storages of the targets
    bool writes_wrapped;  // memory, which may overlap any other
    weft_error **error;   // never NULL
} recipe;

static weft_array *first_of(const weft_chunks *chunks) { return weft_chunks_arrays(chunks)[0]; }

// ---- Steps ----

static bool is_description(const weft__simple_step *step) { return step->chunks && step->kind != WEFT__SIMPLE_WRAP; }

// All in one call, so that the clones share what the originals do.
static weft_status clone_descriptions(recipe *r) {
    weft__arrays originals = {0};
    for (uint32_t i = 0; i < r->step_count; i++)
        for (uint32_t k = 0; is_description(&r->steps[i]) && k < weft_chunks_count(r->steps[i].chunks); k++)
            if (!WEFT__PUSH(&r->scratch, originals, weft_chunks_arrays(r->steps[i].chunks)[k]))
                return weft__fail_memory(r->error);
    weft_array **clones = WEFT__NEW(&r->scratch, weft_array *, originals.count);
    if (!clones) return weft__fail_memory(r->error);
    if (!originals.count || weft__array_clone(originals.count, originals.items, clones, r->error))
        return weft__pending(r->error);
    for (uint32_t i = 0, next = 0; i < r->step_count; i++) {
        if (!is_description(&r->steps[i])) continue;
        uint32_t count = weft_chunks_count(r->steps[i].chunks);
        r->values[i] = weft_chunks_create(count, clones + next, r->error);
        next += count;
    }
    for (uint32_t i = 0; i < originals.count; i++) weft_array_release(clones[i]);
    return weft__pending(r->error);
}

static weft_status check_operand(const recipe *r, const weft__simple_step *step, uint32_t operand, bool is_scalar) {
    const weft_chunks *chunks = r->values[step->reads[operand]];
    const weft_array *first = first_of(chunks);
    bool is_constant = weft_chunks_count(chunks) == 1 && (weft_array_get_flags(first) & WEFT_ARRAY_CONSTANT);
    if (weft_array_dtype(first) == WEFT_DTYPE_FLOAT32 && (!is_scalar || (is_constant && weft_array_size(first) == 1)))
        return WEFT_OK;
    return weft__fail(r->error, INVALID, "%s: '%s' must be %s, but is %s%s", step->name,
                      r->steps[step->reads[operand]].name, is_scalar ? "a float32 scalar" : "float32",
                      weft_chunks_count(chunks) > 1 ? "chunks like " : "", weft__title_of(first).text);
}

static weft_chunks *build_scalar(const recipe *r, const weft__simple_step *step) {
    for (uint32_t i = 0; i < step->read_count; i++)
        if (check_operand(r, step, i, true)) return NULL;
    if (!strcmp(step->operation, "copy")) return weft__chunks_copy(r->values[step->reads[0]], r->error);
    weft_array *operands[2] = {0};
    for (uint32_t i = 0; i < step->read_count; i++) operands[i] = first_of(r->values[step->reads[i]]);
    return weft__chunks_take_one(weft_array_apply(step->operation, step->read_count, operands), r->error);
}

static weft_chunks *build_multiply_add(const recipe *r, const weft__simple_step *step) {
    const weft_chunks *input = r->values[step->reads[0]], *addend = r->values[step->reads[2]];
    const char *input_name = r->steps[step->reads[0]].name, *addend_name = r->steps[step->reads[2]].name;
    for (uint32_t i = 0; i < 3; i++) check_operand(r, step, i, i == 1);
    if (weft_array_size(first_of(input)) != weft_array_size(first_of(addend)))
        weft__fail(r->error, INVALID, "%s: '%s' and '%s' need the same size, but have %u and %u lanes", step->name,
                   input_name, addend_name, weft_array_size(first_of(input)), weft_array_size(first_of(addend)));
    if (*r->error || weft__chunks_check_alike(step->name, input_name, input, addend_name, addend, r->error))
        return NULL;

    uint32_t count = weft_chunks_count(input);
    weft_array **sums = weft__allocate(count * sizeof *sums), *scale = first_of(r->values[step->reads[1]]);
    // A scalar may be made from a list of one, which wider arithmetic would pad. The conversion ends its expression.
    if (weft_array_size(first_of(input)) > 1)
        scale = weft_array_convert(scale, WEFT_DTYPE_FLOAT32, WEFT_ROUND_TRUNCATE);
    else
        weft_array_retain(scale);
    for (uint32_t i = 0; sums && i < count; i++) {
        weft_array *product = weft_array_multiply(weft_chunks_arrays(input)[i], scale);
        sums[i] = weft_array_add(product, weft_chunks_arrays(addend)[i]);
        weft_array_release(product);
    }
    weft_array_release(scale);
    return weft__chunks_take(count, sums, r->error);
}

static weft_chunks *build(const recipe *r, const weft__simple_step *step) {
    switch (step->kind) {
    case WEFT__SIMPLE_UPLOAD: return weft__simple_convert_numbers(step->numbers, r->error);
    case WEFT__SIMPLE_COPY: return weft__chunks_copy(r->values[step->reads[0]], r->error);
    case WEFT__SIMPLE_SCALAR: return build_scalar(r, step);
    case WEFT__SIMPLE_MULTIPLY_ADD: return build_multiply_add(r, step);
    default: weft_chunks_retain(step->chunks); return step->chunks;
    }
}

// ---- Outputs ----

static void keep(const recipe *r, weft__arrays *list, weft_array *array) {
    if (WEFT__PUSH(&r->program->arena, *list, array))
        weft_array_retain(array);
    else
        weft__fail_memory(r->error);
}

// An array that is still the one that the caller gave, such as a wrapped one or a buffer, stays the caller's.
static void own(const recipe *r, uint32_t step, const weft_chunks *chunks) {
    weft_array *const *given = weft_chunks_arrays(r->steps[step].chunks), *const *arrays = weft_chunks_arrays(chunks);
    for (uint32_t i = 0; i < weft_chunks_count(chunks); i++)
        if (!given || given[i] != arrays[i]) keep(r, &r->program->owned, arrays[i]);
}

static weft_status aim(const recipe *r, uint32_t step, uint32_t chunk, weft_array *copy,
                       const weft_simple_target *target) {
    if (!target->buffer)
        return weft__fail(r->error, INVALID, "the target for chunk %u of '%s' has no buffer", chunk, target->output);
    weft_error *cause = NULL;
    weft__array_check_target(copy, r->program->device, target->buffer, target->offset, target->stride, &cause);
    while (r->steps[step].kind == WEFT__SIMPLE_COPY) step = r->steps[step].reads[0];
    if (!cause && weft__placement_of(weft_chunks_arrays(r->values[step])[chunk]).storage == target->buffer->storage)
        weft__fail(&cause, INVALID, "it would be a copy within %s", target->buffer->storage->title);
    weft_array_set_target(copy, target->buffer, target->offset, target->stride, &cause);
    return cause ? weft__fail_while(r->error, cause, "the target for chunk %u of '%s'", chunk, target->output)
                 : WEFT_OK;
}

// An output with targets is a copy, so what it was made from never changes. `bound` counts each output's targets.
static weft_status bind_targets(const recipe *r, const weft_simple_compile_desc *desc, uint32_t *bound) {
    weft_simple_program *program = r->program;
    for (uint32_t i = 0; i < desc->target_count; i++) {
        const weft_simple_target *target = &desc->targets[i];
        uint32_t output = weft__program_find_output(program, "a target", target->output, r->error);
        if (output == WEFT__NO_STEP) return weft__pending(r->error);
        uint32_t step = program->outputs[output], chunk = bound[output]++;
        weft_chunks **copy = &program->results->outputs[output].chunks;
        if (!*copy) *copy = weft__chunks_copy(r->values[step], r->error);
        if (!*copy ||
            (chunk < weft_chunks_count(*copy) && aim(r, step, chunk, weft_chunks_arrays(*copy)[chunk], target)))
            return weft__pending(r->error);
    }
    for (uint32_t i = 0; i < program->output_count; i++) {
        uint32_t count = weft_chunks_count(r->values[program->outputs[i]]);
        if (bound[i] && bound[i] != count)
            return weft__fail(r->error, INVALID, "'%s' needs a target for each of its %u chunks, but was given %u",
                              program->results->outputs[i].name, count, bound[i]);
    }
    return WEFT_OK;
}

static weft_status list_written(recipe *r, const weft_simple_compile_desc *desc) {
    for (uint32_t i = 0; i < desc->target_count; i++) {
        const weft__storage *storage = desc->targets[i].buffer->storage;
        r->writes_wrapped |= storage->is_wrapped;
        void **slot = weft__map_slot(&r->written, &r->scratch, &storage, sizeof storage);
        if (!slot) return weft__fail_memory(r->error);
        *slot = r;
    }
    return WEFT_OK;
}

static bool may_be_written(const recipe *r, const weft__storage *storage) {
    if (!storage || !r->written.count) return false;
    return r->writes_wrapped || storage->is_wrapped || weft__map_get(&r->written, &storage, sizeof storage);
}

static bool targets_may_be_read(const recipe *r, const weft__arrays *needed) {
    for (uint32_t i = 0; r->written.count && i < needed->count; i++) {
        weft__placement at = weft__placement_of(needed->items[i]);
        if (at.has_leaves || may_be_written(r, at.storage)) return true;
    }
    return false;
}

// The result of an output with no target. One that is only a view of memory which a target may overwrite is copied.
static weft_chunks *result_of(const recipe *r, uint32_t step) {
    weft_chunks *value = r->values[step];
    for (uint32_t i = 0; r->steps[step].kind != WEFT__SIMPLE_WRAP && i < weft_chunks_count(value); i++)
        if (may_be_written(r, weft__placement_of(weft_chunks_arrays(value)[i]).storage))
            return weft__chunks_copy(value, r->error);
    weft_chunks_retain(value);
    return value;
}

static void publish(recipe *r, const weft_simple_compile_desc *desc) {
    weft_simple_program *program = r->program;
    weft__arrays needed = {0};
    uint32_t *bound = WEFT__NEW(&r->scratch, uint32_t, program->output_count);
    program->results = bound ? weft__results_create(program, r->error) : NULL;
    if (!program->results) {
        weft__fail_memory(r->error);
        return;
    }
    if (weft__program_list_nodes(program, r->values, &r->scratch, &needed, r->error) || bind_targets(r, desc, bound) ||
        list_written(r, desc))
        return;
    bool may_be_read = targets_may_be_read(r, &needed);
    for (uint32_t i = 0; i < program->output_count; i++) {
        uint32_t step = program->outputs[i];
        weft_chunks *value = r->values[step], **result = &program->results->outputs[i].chunks;
        if (!*result && !(*result = result_of(r, step))) return;
        own(r, step, *result);
        bool is_staged = may_be_read && r->steps[step].kind == WEFT__SIMPLE_WRAP;
        for (uint32_t k = 0; is_staged && k < weft_chunks_count(value); k++)
            keep(r, &program->staged, weft_chunks_arrays(value)[k]);
    }
}

weft_status weft__recipe_compile(weft_simple_program *program, const weft_simple_compile_desc *desc,
                                 weft_error **error) {
    weft_error *cause = NULL;
    recipe r = {program, program->graph->steps.items, program->graph->steps.count, .error = &cause};
    r.values = WEFT__NEW(&r.scratch, weft_chunks *, r.step_count);
    if (!r.values) return weft__fail_memory(error);
    clone_descriptions(&r);
    for (uint32_t i = 0; !cause && i < r.step_count; i++)
        if (!r.values[i]) r.values[i] = build(&r, &r.steps[i]);
    if (!cause) publish(&r, desc);
    for (uint32_t i = 0; i < r.step_count; i++) weft_chunks_release(r.values[i]);
    weft__arena_free(&r.scratch);
    return weft__fail_with(error, cause);
}
