// Chunked vectors: lists of arrays that agree in all but length.
#include "array/node.h"
#include "runtime/runtime.h"

struct weft_chunks {
    weft__references references;
    uint32_t count;
    uint64_t length;
    weft_array *arrays[];
};

static weft_chunks *allocate(uint32_t capacity, weft_error **error) {
    weft_chunks *chunks = weft__allocate(sizeof *chunks + capacity * sizeof(weft_array *));
    if (chunks)
        weft__references_init(&chunks->references);
    else
        weft__fail_memory(error);
    return chunks;
}

// Takes over the reference to `array`. After a failure it has released `chunks`.
static bool append(weft_chunks *chunks, weft_array *array, weft_error **error) {
    uint32_t index = chunks->count++;
    chunks->arrays[index] = array;
    const weft_array *first = chunks->arrays[0];
    weft_status status = array ? weft_array_check(array, error)
                               : weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "chunk %u is NULL", index);
    if (array && !status &&
        (array->dtype != first->dtype || array->size != first->size || array->is_normalized != first->is_normalized ||
         array->is_doubles != first->is_doubles))
        status = weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                            "chunks must have one type and size, but chunk 0 is %s and chunk %u is %s",
                            weft__title_of(first).text, index, weft__title_of(array).text);
    chunks->length += weft_array_length(array);
    if (status) weft_chunks_release(chunks);
    return !status;
}

weft_chunks *weft_chunks_create(uint32_t count, weft_array *const *arrays, weft_error **error) {
    if (weft__pending(error)) return NULL;
    if (!count || !arrays) {
        weft__fail_null(error, __func__, "chunks");
        return NULL;
    }
    weft_chunks *chunks = allocate(count, error);
    for (uint32_t i = 0; chunks && i < count; i++) {
        weft_array_retain(arrays[i]);
        if (!append(chunks, arrays[i], error)) return NULL;
    }
    return chunks;
}

weft_chunks *weft_chunks_map(const weft_chunks *chunks, weft_chunks_callback transform, void *user,
                             weft_error **error) {
    if (weft__pending(error)) return NULL;
    if (!chunks || !transform) {
        weft__fail_null(error, __func__, chunks ? "transform" : "chunks");
        return NULL;
    }
    weft_chunks *results = allocate(chunks->count, error);
    for (uint32_t i = 0; results && i < chunks->count; i++)
        if (!append(results, transform(chunks->arrays[i], i, user), error)) return NULL;
    return results;
}

uint32_t weft_chunks_count(const weft_chunks *chunks) { return chunks ? chunks->count : 0; }
weft_array *const *weft_chunks_arrays(const weft_chunks *chunks) { return chunks ? chunks->arrays : NULL; }
uint64_t weft_chunks_length(const weft_chunks *chunks) { return chunks ? chunks->length : 0; }

void weft_chunks_retain(weft_chunks *chunks) {
    if (chunks) weft__retain(&chunks->references);
}

void weft_chunks_release(weft_chunks *chunks) {
    if (!chunks || !weft__release(&chunks->references)) return;
    for (uint32_t i = 0; i < chunks->count; i++) weft_array_release(chunks->arrays[i]);
    weft__free(chunks);
}
