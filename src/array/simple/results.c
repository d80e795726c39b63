// The named vectors that a run gives.
#include "array/simple/program.h"
#include "runtime/runtime.h"

#include <string.h>

// The names follow the outputs, since results outlive their program.
weft_simple_results *weft__results_create(const weft_simple_program *program, weft_error **error) {
    const weft__simple_step *steps = program->graph->steps.items;
    uint32_t count = program->output_count;
    weft_simple_results *results;
    size_t size = sizeof *results + count * sizeof results->outputs[0];
    for (uint32_t i = 0; i < count; i++) size += strlen(steps[program->outputs[i]].name) + 1;
    results = weft__allocate(size);
    if (!results) {
        weft__fail_memory(error);
        return NULL;
    }
    weft__references_init(&results->references);
    results->count = count;
    char *names = (char *)(results->outputs + count);
    for (uint32_t i = 0; i < count; i++) {
        results->outputs[i].name = names;
        names = stpcpy(names, steps[program->outputs[i]].name) + 1;
    }
    return results;
}

void weft_simple_results_retain(weft_simple_results *results) {
    if (results) weft__retain(&results->references);
}

void weft_simple_results_release(weft_simple_results *results) {
    if (!results || !weft__release(&results->references)) return;
    for (uint32_t i = 0; i < results->count; i++) weft_chunks_release(results->outputs[i].chunks);
    weft__free(results);
}

uint32_t weft_simple_results_count(const weft_simple_results *results) { return results ? results->count : 0; }

const char *weft_simple_results_name(const weft_simple_results *results, uint32_t index) {
    return index < weft_simple_results_count(results) ? results->outputs[index].name : NULL;
}

weft_chunks *weft_simple_results_chunks(const weft_simple_results *results, const char *output, weft_error **error) {
    if (weft__pending(error)) return NULL;
    if (!results || !output) {
        weft__fail_null(error, __func__, results ? "name" : "results");
        return NULL;
    }
    for (uint32_t i = 0; i < results->count; i++)
        if (!strcmp(results->outputs[i].name, output)) return results->outputs[i].chunks;
    weft__fail(error, WEFT_ERR_NOT_FOUND, "'%s' is not a selected output", output);
    return NULL;
}

weft_array *weft_simple_results_array(const weft_simple_results *results, const char *output, weft_error **error) {
    const weft_chunks *chunks = weft_simple_results_chunks(results, output, error);
    if (weft_chunks_count(chunks) == 1) return weft_chunks_arrays(chunks)[0];
    if (chunks)
        weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "'%s' has %u chunks, which weft_simple_results_chunks() gives",
                   output, weft_chunks_count(chunks));
    return NULL;
}

weft_status weft__results_evaluate(const weft_simple_results *results, weft_stream *stream, uint32_t count,
                                   weft_array *const *first, weft_error **error) {
    weft__arena arena = {0};
    weft__arrays arrays = {0};
    for (uint32_t i = 0; i < count; i++) (void)WEFT__PUSH(&arena, arrays, first[i]);
    for (uint32_t i = 0; i < results->count; i++) {
        const weft_chunks *chunks = results->outputs[i].chunks;
        for (uint32_t k = 0; k < weft_chunks_count(chunks); k++)
            (void)WEFT__PUSH(&arena, arrays, weft_chunks_arrays(chunks)[k]);
    }
    weft_status status =
        arena.failed ? weft__fail_memory(error) : weft_array_evaluate(stream, arrays.count, arrays.items, error);
    weft__arena_free(&arena);
    return status;
}
