// What compiling and running have in common in the two modes: choosing outputs, and who may use a program when.
#include "array/simple/program.h"

#include "runtime/runtime.h"

#define INVALID WEFT_ERR_INVALID_ARGUMENT

// ---- Choosing outputs ----

static void choose(weft_simple_program *program, uint32_t step) {
    program->output_of[step] = program->output_count;
    program->outputs[program->output_count++] = step;
}

static weft_status choose_named(weft_simple_program *program, const weft_simple_compile_desc *desc,
                                weft_error **error) {
    for (uint32_t i = 0; i < desc->output_count; i++) {
        const char *name = desc->outputs[i];
        if (!name) return weft__fail(error, INVALID, "output %u has no name", i);
        uint32_t step = weft__simple_find(program->graph, name);
        if (step == WEFT__NO_STEP) return weft__fail(error, WEFT_ERR_NOT_FOUND, "the graph has no result '%s'", name);
        if (program->graph->steps.items[step].kind == WEFT__SIMPLE_INPUT)
            return weft__fail(error, INVALID, "'%s' is an input and not a result: select a copy of it", name);
        if (program->output_of[step] != WEFT__NO_STEP)
            return weft__fail(error, INVALID, "output '%s' is selected twice", name);
        choose(program, step);
    }
    return WEFT_OK;
}

static void choose_unread(weft_simple_program *program) {
    const weft__simple_step *steps = program->graph->steps.items;
    uint32_t count = program->graph->steps.count;
    bool *is_read = program->is_needed; // what is read is needed by something that is not
    for (uint32_t i = 0; i < count; i++)
        for (uint32_t k = 0; k < steps[i].read_count; k++) is_read[steps[i].reads[k]] = true;
    for (uint32_t i = 0; i < count; i++)
        if (!is_read[i] && steps[i].kind != WEFT__SIMPLE_INPUT) choose(program, i);
}

static weft_status choose_outputs(weft_simple_program *program, const weft_simple_compile_desc *desc,
                                  weft_error **error) {
    const weft__simple_step *steps = program->graph->steps.items;
    uint32_t count = program->graph->steps.count;
    program->outputs = WEFT__NEW(&program->arena, uint32_t, count);
    program->output_of = WEFT__NEW(&program->arena, uint32_t, count);
    program->is_needed = WEFT__NEW(&program->arena, bool, count);
    if (program->arena.failed) return weft__fail_memory(error);
    for (uint32_t i = 0; i < count; i++) program->output_of[i] = WEFT__NO_STEP;

    weft_status status = choose_named(program, desc, error);
    if (status) return status;
    if (!desc->output_count && !program->graph->device) choose_unread(program);
    if (!desc->output_count && program->graph->device && count) choose(program, count - 1);
    if (!program->output_count) return weft__fail(error, INVALID, "the graph has no results");

    for (uint32_t i = count; i-- > 0;) {
        program->is_needed[i] |= program->output_of[i] != WEFT__NO_STEP;
        for (uint32_t k = 0; program->is_needed[i] && k < steps[i].read_count; k++)
            program->is_needed[steps[i].reads[k]] = true;
    }
    return WEFT_OK;
}

uint32_t weft__program_find_output(const weft_simple_program *program, const char *role, const char *name,
                                   weft_error **error) {
    uint32_t step = name ? weft__simple_find(program->graph, name) : WEFT__NO_STEP;
    uint32_t output = step == WEFT__NO_STEP ? step : program->output_of[step];
    if (!name)
        weft__fail(error, INVALID, "%s has no name", role);
    else if (output == WEFT__NO_STEP)
        weft__fail(error, WEFT_ERR_NOT_FOUND, "%s is for '%s', which is not a selected output", role, name);
    return output;
}

// ---- Compiling ----

static weft_status check_compilation(const weft_simple_graph *graph, const weft_simple_compile_desc *desc,
                                     weft_error **error) {
    if (graph->is_compiled)
        return weft__fail(error, INVALID, "the graph is compiled already, and is compiled only once");
    if (graph->open_group->parent)
        return weft__fail(error, INVALID, "group '%s' has begun but not ended", graph->open_group->operation.id);
    if ((desc->output_count && !desc->outputs) || (desc->target_count && !desc->targets))
        return weft__fail(error, INVALID, "weft_simple_compile_desc has a count without its list");
    if (graph->device && desc->device && desc->device != graph->device)
        return weft__fail(error, INVALID, "the recipe was created for another device");
    if (!graph->device && !desc->device)
        return weft__fail(error, INVALID, "a reusable graph needs a device to compile");
    if (!graph->device && desc->target_count)
        return weft__fail(error, INVALID,
                          "a reusable graph takes its targets at each run, and not when it is compiled");
    return WEFT_OK;
}

static weft_status prepare(weft_simple_program *program, const weft_simple_compile_desc *desc, weft_error **error) {
    weft_simple_graph *graph = program->graph;
    weft_status status = WEFT_OK;
    for (uint32_t i = 0; !status && i < graph->steps.count; i++) {
        weft__simple_step *step = &graph->steps.items[i];
        if (step->kind == WEFT__SIMPLE_EXPRESSION) status = weft__simple_check_expression(graph, i, error);
        if (step->kind == WEFT__SIMPLE_COPY) step->type = graph->steps.items[step->reads[0]].type;
    }
    if (!status) status = choose_outputs(program, desc, error);
    if (status) return status;
    return graph->device ? weft__recipe_compile(program, desc, error) : weft__reusable_compile(program, error);
}

weft_simple_program *weft_simple_graph_compile(weft_simple_graph *graph, const weft_simple_compile_desc *desc,
                                               weft_error **error) {
    if (weft__pending(error)) return NULL;
    if (!graph) {
        weft__fail_null(error, __func__, "graph");
        return NULL;
    }
    weft_simple_compile_desc d;
    if (weft__read_desc(&d, sizeof d, WEFT__SIZE_THROUGH(weft_simple_compile_desc, target_count), desc,
                        "weft_simple_compile_desc", error) ||
        check_compilation(graph, &d, error))
        return NULL;
    weft_simple_program *program = weft__allocate(sizeof *program);
    if (!program) {
        weft__fail_memory(error);
        return NULL;
    }
    weft__references_init(&program->references);
    atomic_init(&program->state, WEFT__PROGRAM_IDLE);
    weft_simple_graph_retain(program->graph = graph);
    weft_device_retain(program->device = graph->device ? graph->device : d.device);
    if (prepare(program, &d, error)) {
        weft_simple_program_release(program);
        return NULL;
    }
    graph->is_compiled = true;
    // The program has what it needs of these, so that destroying it leaves nothing held.
    for (uint32_t i = 0; i < graph->steps.count; i++) {
        weft_chunks_release(graph->steps.items[i].chunks);
        graph->steps.items[i].chunks = NULL;
    }
    return program;
}

// ---- Lifetime ----

// Moves an idle program to `state`.
static weft_status claim(weft_simple_program *program, weft__program_state state, weft_error **error) {
    static const char *const reasons[] = {
        [WEFT__PROGRAM_RUNNING] = "it is running",
        [WEFT__PROGRAM_HELD] = "a scope holds it, until that is submitted or cancelled",
        [WEFT__PROGRAM_DESTROYED] = "it was destroyed",
    };
    weft__program_state was = WEFT__PROGRAM_IDLE;
    if (atomic_compare_exchange_strong(&program->state, &was, state)) return WEFT_OK;
    return weft__fail(error, INVALID, "the program cannot %s: %s",
                      state == WEFT__PROGRAM_RUNNING ? "run" : "be destroyed", reasons[was]);
}

static void release_arrays(weft__arrays *arrays) {
    while (arrays->count) weft_array_release(arrays->items[--arrays->count]);
}

static void release_data(weft_simple_program *program) {
    release_arrays(&program->staged);
    release_arrays(&program->owned);
    for (uint32_t i = 0; program->uploads && i < program->graph->steps.count; i++)
        weft_chunks_release(program->uploads[i]);
    program->uploads = NULL;
}

weft_status weft_simple_program_destroy(weft_simple_program *program, weft_error **error) {
    if (!program) return WEFT_OK;
    weft_error *cause = NULL;
    if (claim(program, WEFT__PROGRAM_DESTROYED, &cause)) {
        if (atomic_load(&program->state) != WEFT__PROGRAM_DESTROYED) return weft__fail_with(error, cause);
        weft_error_release(cause);
        return WEFT_OK;
    }
    for (uint32_t i = 0; i < program->owned.count; i++) weft_array_destroy(program->owned.items[i]);
    release_data(program);
    return WEFT_OK;
}

void weft_simple_program_retain(weft_simple_program *program) {
    if (program) weft__retain(&program->references);
}

void weft_simple_program_release(weft_simple_program *program) {
    if (!program || !weft__release(&program->references)) return;
    release_data(program);
    weft_simple_results_release(program->results);
    weft_simple_graph_release(program->graph);
    weft_device_release(program->device);
    weft__arena_free(&program->arena);
    weft__free(program);
}

// ---- Running ----

static weft_status check_run(const weft_simple_program *program, const weft_simple_run_desc *desc,
                             const weft_stream *stream, weft_error **error) {
    if (desc->scope && desc->stream) return weft__fail(error, INVALID, "a run takes a stream or a scope, not both");
    if (weft_stream_device(stream) != program->device)
        return weft__fail(error, INVALID, "the %s belongs to another device (%s) than the program does (%s)",
                          desc->scope ? "scope" : "stream", weft_device_backend(weft_stream_device(stream)),
                          weft_device_backend(program->device));
    if ((desc->input_count && !desc->inputs) || (desc->target_count && !desc->targets))
        return weft__fail(error, INVALID, "weft_simple_run_desc has a count without its list");
    if (program->graph->device && (desc->input_count || desc->target_count))
        return weft__fail(error, INVALID,
                          "a recipe's run takes no inputs or targets: they are fixed when it is compiled");
    if (!program->graph->device && desc->scope)
        return weft__fail(error, INVALID, "only a recipe runs in a scope, and this is a reusable graph");
    return WEFT_OK;
}

static bool is_evaluated(const weft_simple_results *results) {
    for (uint32_t i = 0; i < results->count; i++)
        for (uint32_t k = 0; k < weft_chunks_count(results->outputs[i].chunks); k++)
            if (!weft_array_is_evaluated(weft_chunks_arrays(results->outputs[i].chunks)[k])) return false;
    return true;
}

static weft_simple_results *run_recipe(weft_simple_program *program, weft_stream *stream, weft_error **error) {
    // Once the results are there, the caller may have destroyed a wrapped array among the staged ones.
    uint32_t staged = program->staged.count && !is_evaluated(program->results) ? program->staged.count : 0;
    if (weft__results_evaluate(program->results, stream, staged, program->staged.items, error)) return NULL;
    weft_simple_results_retain(program->results);
    return program->results;
}

static weft_simple_results *run(weft_simple_program *program, const weft_simple_run_desc *desc, weft_stream *stream,
                                weft_error **error) {
    if (!program) {
        weft__fail_null(error, "weft_simple_program_run", "program");
        return NULL;
    }
    if (!stream) stream = weft_device_stream(program->device);
    if (check_run(program, desc, stream, error) || claim(program, WEFT__PROGRAM_RUNNING, error)) return NULL;
    bool is_held = desc->scope && !weft__scope_hold(desc->scope, program, error);
    weft_simple_results *results = NULL;
    if (is_held || !desc->scope)
        results = program->graph->device ? run_recipe(program, stream, error)
                                         : weft__reusable_run(program, stream, desc, error);
    atomic_store(&program->state, is_held ? WEFT__PROGRAM_HELD : WEFT__PROGRAM_IDLE);
    return results;
}

weft_simple_results *weft_simple_program_run(weft_simple_program *program, const weft_simple_run_desc *desc,
                                             weft_error **error) {
    weft_simple_run_desc d;
    if (weft__pending(error) || weft__read_desc(&d, sizeof d, WEFT__SIZE_THROUGH(weft_simple_run_desc, target_count),
                                                desc, "weft_simple_run_desc", error))
        return NULL;
    if (!d.scope) return run(program, &d, d.stream, error);
    weft_stream *recording = weft__scope_enter(d.scope, error);
    if (!recording) return NULL;
    weft_simple_results *results = run(program, &d, recording, error);
    weft__scope_leave(d.scope, !results);
    return results;
}
