// The named vectors that a run gives.
#include "array/simple/program.h"
#include "runtime/runtime.h"

#include <string.h>

// It has its own copy of the names, since results outlive their program.
weft_simple_results *weft__results_create(const weft_simple_program *program, weft_error **error) {
    weft_simple_results *results = weft__allocate(sizeof *results + program->output_count * sizeof results->outputs[0]);
    if (!results) {
        weft__fail_memory(error);
        return NULL;
    }
    weft__references_init(&results->references);
    results->count = program->output_count;
    for (uint32_t i = 0; i < results->count; i++) {
        const char *name = program->graph->steps.items[program->outputs[i]].name;
        results->outputs[i].name = weft__arena_duplicate(&results->arena, name);
        void **slot = weft__map_slot(&results->by_name, &results->arena, name, strlen(name));
        if (slot && !*slot) *slot = (void *)&results->outputs[i].chunks;
    }
    if (!results->arena.failed) return results;
    weft_simple_results_release(results);
    weft__fail_memory(error);
    return NULL;
}

void weft_simple_results_retain(weft_simple_results *results) {
    if (results) weft__retain(&results->references);
}

void weft_simple_results_release(weft_simple_results *results) {
    if (!results || !weft__release(&results->references)) return;
    for (uint32_t i = 0; i < results->count; i++) weft_chunks_release(results->outputs[i].chunks);
    weft__arena_free(&results->arena);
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
    weft_chunks *const *found = weft__map_get(&results->by_name, output, strlen(output));
    if (found) return *found;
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
