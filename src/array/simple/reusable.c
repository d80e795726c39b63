// Running a reusable graph: each run checks what it is given, builds new lazy arrays from it, and evaluates them.
#include "array/node.h"
#include "array/simple/program.h"
#include "runtime/runtime.h"

#include <inttypes.h>
#include <stdlib.h>

#define INVALID WEFT_ERR_INVALID_ARGUMENT

weft_status weft__reusable_compile(weft_simple_program *program, weft_error **error) {
    const weft_simple_graph *graph = program->graph;
    program->uploads = WEFT__NEW(&program->arena, weft_chunks *, graph->steps.count);
    if (!program->uploads) return weft__fail_memory(error);
    for (uint32_t i = 0; i < graph->steps.count; i++)
        if (program->is_needed[i]) weft_chunks_retain(program->uploads[i] = graph->steps.items[i].chunks);
    return WEFT_OK;
}

// Device memory that a run reads or writes.
typedef struct range {
    weft__placement at;
    const char *name;
    bool is_target;
} range;

typedef struct run {
    const weft_simple_program *program;
    const weft__simple_step *steps;
    weft__arena arena;
    weft_chunks **values;     // references, for each step
    weft_chunks **targets;    // likewise
    weft__arrays lazy_inputs; // the caller's, that a result needs
    WEFT__LIST(range) ranges;
    weft_error **error; // never NULL
} run;

// ---- What the caller gives ----

static weft_chunks *vector_of(const run *r, const char *role, const weft_simple_binding *binding) {
    if (!binding->array == !binding->chunks) {
        weft__fail(r->error, INVALID, "%s '%s' is a vector: give it either an array or chunks", role, binding->name);
        return NULL;
    }
    weft_error *cause = NULL;
    weft_chunks_retain(binding->chunks);
    weft_chunks *chunks = binding->chunks ? binding->chunks : weft_chunks_create(1, &binding->array, &cause);
    if (!chunks) weft__fail_while(r->error, cause, "%s '%s'", role, binding->name);
    return chunks;
}

// Also notes the memory that the vector takes up.
static weft_status check_vector(run *r, const weft__simple_step *step, const weft_chunks *chunks, bool is_target) {
    const char *role = is_target ? "target" : "input";
    weft_array *const *arrays = weft_chunks_arrays(chunks);
    const weft_array *first = arrays[0];
    if (first->dtype != step->type.dtype || first->size != step->type.size || first->is_normalized || first->is_doubles)
        return weft__fail(r->error, INVALID, "%s '%s' must be %s, but was given %s", role, step->name,
                          weft__simple_format(step->type), weft__title_of(first).text);
    for (uint32_t i = 0; i < weft_chunks_count(chunks); i++) {
        weft__placement at = weft__placement_of(arrays[i]);
        const char *problem = NULL;
        if (at.is_destroyed)
            problem = "was destroyed";
        else if (at.device && at.device != r->program->device)
            problem = "belongs to another device";
        else if (!at.is_packed)
            problem = "has a stride, but its rows must be packed";
        else if (is_target && !at.is_borrowed && weft_array_length(arrays[i]))
            problem = "is not an array over a buffer of the caller's, and other arrays never change";
        if (problem) return weft__fail(r->error, INVALID, "chunk %u of %s '%s' %s", i, role, step->name, problem);
        if (at.storage && !WEFT__PUSH(&r->arena, r->ranges, (range){at, step->name, is_target}))
            return weft__fail_memory(r->error);
    }
    return WEFT_OK;
}

static weft_status check_lengths(const run *r, const weft__simple_step *step, const weft_chunks *chunks) {
    const weft_simple_input_desc *input = &step->input;
    if ((input->length || input->empty) && weft_chunks_length(chunks) != input->length)
        return weft__fail(r->error, INVALID, "input '%s' must have %" PRIu64 " rows, but has %" PRIu64, step->name,
                          input->length, weft_chunks_length(chunks));
    if (input->chunk_count && weft_chunks_count(chunks) != input->chunk_count)
        return weft__fail(r->error, INVALID, "input '%s' must have %u chunks, but has %u", step->name,
                          input->chunk_count, weft_chunks_count(chunks));
    for (uint32_t i = 0; i < input->chunk_count; i++) {
        uint64_t length = weft_array_length(weft_chunks_arrays(chunks)[i]);
        if (length != input->chunk_lengths[i])
            return weft__fail(r->error, INVALID, "chunk %u of input '%s' must have %" PRIu64 " rows, but has %" PRIu64,
                              i, step->name, input->chunk_lengths[i], length);
    }
    return WEFT_OK;
}

// The stored rows alone: a view is no constant, and no expression goes on into the one that made its source.
static weft_array *view_rows(weft_array *chunk, uint32_t index, void *name) {
    (void)index;
    return weft_array_create(WEFT_ARRAY_DESC(.label = name, .source = chunk, .length = weft_array_length(chunk),
                                             .size = weft_array_size(chunk),
                                             .flags = weft_array_length(chunk) ? 0 : WEFT_ARRAY_EMPTY));
}

static weft_chunks *take_vector(run *r, uint32_t index, const weft_simple_binding *binding) {
    const weft__simple_step *step = &r->steps[index];
    weft_chunks *given = vector_of(r, "input", binding), *rows = NULL;
    if (given && !check_vector(r, step, given, false) && !check_lengths(r, step, given))
        rows = weft_chunks_map(given, view_rows, (void *)step->name, r->error);
    for (uint32_t i = 0; rows && r->program->is_needed[index] && i < weft_chunks_count(given); i++) {
        weft_array *chunk = weft_chunks_arrays(given)[i];
        if (weft__placement_of(chunk).is_pending && !WEFT__PUSH(&r->arena, r->lazy_inputs, chunk))
            weft__fail_memory(r->error);
    }
    weft_chunks_release(given);
    return rows;
}

static weft_chunks *take_scalar(const run *r, const weft__simple_step *step, const weft_simple_binding *binding) {
    if (binding->array || binding->chunks)
        weft__fail(r->error, INVALID, "input '%s' is a scalar: give it a number", step->name);
    else if (!weft__simple_fits(step->type.dtype, binding->number))
        weft__fail(r->error, INVALID, "input '%s' is %s, and %.17g is not a whole number in its range", step->name,
                   weft__simple_format(step->type), binding->number);
    else
        return weft__chunks_take_one(weft__simple_constant(step->type.dtype, binding->number), r->error);
    return NULL;
}

static weft_status take_inputs(run *r, const weft_simple_run_desc *desc) {
    for (uint32_t i = 0; i < desc->input_count && !*r->error; i++) {
        const weft_simple_binding *binding = &desc->inputs[i];
        if (!binding->name) return weft__fail(r->error, INVALID, "input %u has no name", i);
        uint32_t index = weft__simple_find(r->program->graph, binding->name);
        if (index == WEFT__NO_STEP || r->steps[index].kind != WEFT__SIMPLE_INPUT)
            return weft__fail(r->error, WEFT_ERR_NOT_FOUND, "the graph has no input '%s'", binding->name);
        if (r->values[index]) return weft__fail(r->error, INVALID, "input '%s' is given twice", binding->name);
        const weft__simple_step *step = &r->steps[index];
        r->values[index] = step->input.scalar ? take_scalar(r, step, binding) : take_vector(r, index, binding);
    }
    for (uint32_t i = 0; i < r->program->graph->steps.count; i++)
        if (r->steps[i].kind == WEFT__SIMPLE_INPUT && !r->values[i])
            return weft__fail(r->error, INVALID, "input '%s' is missing", r->steps[i].name);
    return weft__pending(r->error);
}

static weft_status take_targets(run *r, const weft_simple_run_desc *desc) {
    for (uint32_t i = 0; i < desc->target_count; i++) {
        const weft_simple_binding *binding = &desc->targets[i];
        uint32_t output = weft__program_find_output(r->program, "a target", binding->name, r->error);
        if (output == WEFT__NO_STEP) break;
        uint32_t index = r->program->outputs[output];
        if (r->targets[index]) return weft__fail(r->error, INVALID, "target '%s' is given twice", binding->name);
        r->targets[index] = vector_of(r, "target", binding);
        if (!r->targets[index] || check_vector(r, &r->steps[index], r->targets[index], true)) break;
    }
    return weft__pending(r->error);
}

static int compare_ranges(const void *first, const void *second) {
    const weft__placement *x = &((const range *)first)->at, *y = &((const range *)second)->at;
    uintptr_t x_space = weft__memory_space(x->storage), y_space = weft__memory_space(y->storage);
    if (x_space != y_space) return x_space < y_space ? -1 : 1;
    return (x->start > y->start) - (x->start < y->start);
}

// A sweep, since there may be thousands of chunks.
static weft_status check_overlaps(run *r) {
    if (r->ranges.count) qsort(r->ranges.items, r->ranges.count, sizeof(range), compare_ranges);
    const range *furthest[2] = {0}; // of the inputs and of the targets so far
    for (uint32_t i = 0; i < r->ranges.count; i++) {
        const range *next = &r->ranges.items[i];
        if (i && weft__memory_space(next->at.storage) != weft__memory_space(next[-1].at.storage))
            furthest[0] = furthest[1] = NULL;
        for (int kind = next->is_target ? 0 : 1; kind < 2; kind++) {
            if (!furthest[kind] || furthest[kind]->at.end <= next->at.start) continue;
            const range *target = next->is_target ? next : furthest[kind],
                        *other = target == next ? furthest[kind] : next;
            if (other->name == target->name)
                return weft__fail(r->error, INVALID, "the chunks of target '%s' overlap", target->name);
            return weft__fail(r->error, INVALID, "target '%s' overlaps %s '%s'", target->name,
                              other->is_target ? "target" : "input", other->name);
        }
        const range **same = &furthest[next->is_target];
        if (!*same || next->at.end > (*same)->at.end) *same = next;
    }
    return WEFT_OK;
}

// ---- Building ----

static weft_chunks *clone_chunks(const run *r, const weft_chunks *chunks) {
    uint32_t count = weft_chunks_count(chunks);
    weft_array **copies = weft__allocate(count * sizeof *copies);
    if (!copies || !weft__array_clone(count, weft_chunks_arrays(chunks), copies, r->error))
        return weft__chunks_take(count, copies, r->error);
    weft__free(copies);
    return NULL;
}

static weft_chunks *build(const run *r, uint32_t index) {
    const weft__simple_step *step = &r->steps[index];
    bool is_selected = r->program->output_of[index] != WEFT__NO_STEP;
    weft_chunks *value;
    if (step->kind == WEFT__SIMPLE_COPY)
        weft_chunks_retain(value = r->values[step->reads[0]]);
    else if (step->kind == WEFT__SIMPLE_UPLOAD)
        value = clone_chunks(r, r->program->uploads[index]);
    else
        value = weft__simple_build_expression(r->program->graph, index, r->values, r->error);
    // A result has memory of its own, whereas an expression may be just a name or a view. The copy joins its pass.
    if (!value || !is_selected || step->type.spreads || (step->kind == WEFT__SIMPLE_UPLOAD && !r->targets[index]))
        return value;
    weft_chunks *copy = weft__chunks_copy(value, r->error);
    weft_chunks_release(value);
    return copy;
}

// A constant's one row, as an ordinary row.
static weft_chunks *one_row(const run *r, const weft_chunks *constant) {
    weft_array *first = weft_array_sequence(1, 0, 1), *row = weft_array_gather(first, weft_chunks_arrays(constant)[0]);
    weft_array_release(first);
    return weft__chunks_take_one(row, r->error);
}

static weft_status aim(const run *r, const char *name, const weft_chunks *result, const weft_chunks *target) {
    weft_status status = weft__chunks_check_alike(name, "its target", target, "its result", result, r->error);
    for (uint32_t i = 0; !status && i < weft_chunks_count(result); i++) {
        if (!weft_array_length(weft_chunks_arrays(target)[i])) continue;
        weft_buffer *buffer = weft__array_writable_buffer(weft_chunks_arrays(target)[i], NULL, r->error);
        if (buffer) weft_array_set_target(weft_chunks_arrays(result)[i], buffer, 0, 0, r->error);
        weft_buffer_release(buffer);
        status = weft__pending(r->error);
    }
    return status;
}

static weft_status build_results(run *r, weft_simple_results *results) {
    const weft_simple_program *program = r->program;
    for (uint32_t i = 0; i < program->graph->steps.count; i++) {
        if (!program->is_needed[i] || r->steps[i].kind == WEFT__SIMPLE_INPUT) continue;
        if (!(r->values[i] = build(r, i))) break;
        if (program->output_of[i] == WEFT__NO_STEP) continue;
        weft_chunks **result = &results->outputs[program->output_of[i]].chunks;
        if (r->steps[i].type.spreads)
            *result = one_row(r, r->values[i]);
        else
            weft_chunks_retain(*result = r->values[i]);
        if (!*result || (r->targets[i] && aim(r, r->steps[i].name, *result, r->targets[i]))) break;
    }
    return weft__pending(r->error);
}

static void release_each(weft_chunks **list, uint32_t count) {
    for (uint32_t i = 0; list && i < count; i++) weft_chunks_release(list[i]);
}

weft_simple_results *weft__reusable_run(const weft_simple_program *program, weft_stream *stream,
                                        const weft_simple_run_desc *desc, weft_error **error) {
    uint32_t step_count = program->graph->steps.count;
    weft_error *cause = NULL;
    run r = {.program = program, .steps = program->graph->steps.items, .error = &cause};
    r.values = WEFT__NEW(&r.arena, weft_chunks *, step_count);
    r.targets = WEFT__NEW(&r.arena, weft_chunks *, step_count);
    weft_simple_results *results = r.values && r.targets ? weft__results_create(program, &cause) : NULL;
    if (!results) weft__fail_memory(&cause);
    bool is_built = results && !take_inputs(&r, desc) && !take_targets(&r, desc) &&
                    !(desc->target_count && check_overlaps(&r)) && !build_results(&r, results);
    // Before evaluating, so that nothing between the inputs and the results is kept for a handle's sake.
    release_each(r.values, step_count);
    // A lazy input may read a target's memory, so it must have its own result by then.
    uint32_t early = desc->target_count ? r.lazy_inputs.count : 0;
    if (is_built && !weft__results_evaluate(results, stream, early, r.lazy_inputs.items, &cause))
        for (uint32_t i = 0; i < results->count; i++) {
            weft_chunks **target = &r.targets[program->outputs[i]], *computed = results->outputs[i].chunks;
            if (!*target) continue;
            results->outputs[i].chunks = *target;
            *target = computed;
        }
    release_each(r.targets, step_count);
    weft__arena_free(&r.arena);
    if (!cause) return results;
    weft_simple_results_release(results);
    weft__fail_with(error, cause);
    return NULL;
}
