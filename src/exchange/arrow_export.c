// Arrow columns from arrays and chunked vectors. A consumer may move a child out of its parent, and release the two in
// any order, so each level owns what it points to.
#include "exchange/arrow_abi.h"
#include "exchange/rows.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <weft/arrow.h>
#include <weft/recording.h>

// ---- Schemas ----

typedef struct list_schema {
    arrow_schema item, *children[1];
    char format[sizeof "+w:18446744073709551615"];
} list_schema;

static void release_schema(arrow_schema *schema) {
    list_schema *list = schema->private_data;
    if (list && list->item.release) list->item.release(&list->item);
    weft__free(list);
    schema->release = NULL;
}

// No value is null, but a field is nullable by default, and so the type equals the one that a consumer would write.
static arrow_schema field(const char *format, const char *name) {
    return (arrow_schema){.format = format, .name = name, .flags = ARROW_NULLABLE, .release = release_schema};
}

// False if memory ran out.
static bool make_schema(const weft__number_type *type, uint64_t size, arrow_schema *schema) {
    if (size == 1) {
        *schema = field(type->arrow_format, "");
        return true;
    }
    list_schema *list = weft__allocate(sizeof *list);
    if (!list) return false;
    snprintf(list->format, sizeof list->format, "+w:%" PRIu64, size);
    list->item = field(type->arrow_format, "item");
    list->children[0] = &list->item;
    *schema = field(list->format, "");
    schema->n_children = 1;
    schema->children = list->children;
    schema->private_data = list;
    return true;
}

// ---- Arrays ----

// Either the numbers, or the lists of them.
typedef struct level {
    const void *buffers[2];
    weft__given_rows rows;
    arrow_array items, *children[1];
} level;

static void release_array(arrow_array *array) {
    level *l = array->private_data;
    if (l->items.release) l->items.release(&l->items);
    weft__given_rows_free(&l->rows);
    weft__free(l);
    array->release = NULL;
}

// It takes the rows, unless memory runs out.
static bool make_array(weft__given_rows *rows, arrow_array *array) {
    static const uint64_t no_values;
    level *numbers = weft__allocate(sizeof *numbers), *lists = rows->size > 1 ? weft__allocate(sizeof *lists) : NULL;
    if (!numbers || (rows->size > 1 && !lists)) {
        weft__free(numbers);
        weft__free(lists);
        return false;
    }
    numbers->buffers[1] = rows->length ? weft__given_pointer(rows) : &no_values;
    *array = (arrow_array){.length = (int64_t)(rows->length * rows->size),
                           .n_buffers = 2,
                           .buffers = numbers->buffers,
                           .release = release_array,
                           .private_data = numbers};
    if (lists) {
        lists->items = *array;
        lists->children[0] = &lists->items;
        *array = (arrow_array){.length = (int64_t)rows->length,
                               .n_buffers = 1,
                               .n_children = 1,
                               .buffers = lists->buffers,
                               .children = lists->children,
                               .release = release_array,
                               .private_data = lists};
    }
    numbers->rows = *rows;
    rows->buffer = NULL;
    rows->copy = NULL;
    return true;
}

// The caller must still wait for the stream. `rows` keeps their type and shape. `error` is not NULL.
static weft_status give_array(const char *call, weft_stream *stream, weft_array *array, weft__given_rows *rows,
                              arrow_array *result, weft_error **error) {
    if (!weft__give_rows(call, stream, array, rows, error)) {
        bool is_shared = weft_device_query(weft_stream_device(stream), WEFT_CAP_HOST_MEMORY) &&
                         weft__given_rows_are_packed(rows) &&
                         (uintptr_t)weft__given_pointer(rows) % rows->type->width == 0;
        if (!is_shared) weft__copy_given_to_host(stream, array, rows, error);
        if (!*error && make_array(rows, result)) return WEFT_OK;
    }
    weft__given_rows_free(rows);
    return *error ? weft__pending(error) : weft__fail_memory(error);
}

weft_status weft_array_to_arrow(weft_stream *stream, weft_array *array, struct ArrowSchema *schema,
                                struct ArrowArray *result, weft_error **error) {
    if (schema) *schema = (arrow_schema){0};
    if (!result) return weft__fail_null(error, __func__, "place for the result");
    *result = (arrow_array){0};
    if (weft__pending(error)) return weft__pending(error);
    weft__given_rows rows;
    weft_error *cause = NULL;
    if (!give_array(__func__, stream, array, &rows, result, &cause) && !weft_stream_synchronize(stream, &cause) &&
        schema && !make_schema(rows.type, rows.size, schema))
        weft__fail_memory(&cause);
    if (cause && result->release) result->release(result);
    return weft__fail_with(error, cause);
}

// ---- Streams ----

// All its arrays are made at once, so a consumer's call needs no device, and cannot wait or fail for one.
typedef struct writer {
    weft__given_rows shape;
    uint32_t count, next;
    arrow_array arrays[];
} writer;

static int get_schema(arrow_stream *self, arrow_schema *schema) {
    const writer *w = self->private_data;
    return make_schema(w->shape.type, w->shape.size, schema) ? 0 : ENOMEM;
}

static int get_next(arrow_stream *self, arrow_array *array) {
    writer *w = self->private_data;
    *array = w->next < w->count ? w->arrays[w->next++] : (arrow_array){0};
    return 0;
}

static const char *get_last_error(arrow_stream *self) {
    (void)self;
    return "out of memory";
}

static void release_stream(arrow_stream *self) {
    writer *w = self->private_data;
    for (arrow_array *array = w->arrays + w->next; array < w->arrays + w->count; array++) array->release(array);
    weft__free(w);
    self->release = NULL;
}

weft_status weft_chunks_to_arrow(weft_stream *stream, const weft_chunks *chunks, struct ArrowArrayStream *result,
                                 weft_error **error) {
    if (!result) return weft__fail_null(error, __func__, "place for the result");
    *result = (arrow_stream){0};
    if (weft__pending(error)) return weft__pending(error);
    if (!stream || !chunks) return weft__fail_null(error, __func__, stream ? "chunks" : "stream");
    uint32_t count = weft_chunks_count(chunks);
    weft_array *const *arrays = weft_chunks_arrays(chunks);
    writer *w = weft__allocate(sizeof *w + count * sizeof *w->arrays);
    if (!w) return weft__fail_memory(error);
    *result = (arrow_stream){get_schema, get_next, get_last_error, release_stream, w};
    weft_error *cause = NULL;
    // Together, so that what chunks share is computed once, and no copy holds up a later chunk's work.
    if (!weft_stream_is_recording(stream)) weft_array_evaluate(stream, count, arrays, &cause);
    while (!cause && w->count < count &&
           !give_array(__func__, stream, arrays[w->count], &w->shape, &w->arrays[w->count], &cause))
        w->count++;
    if (cause || weft_stream_synchronize(stream, &cause)) release_stream(result);
    return weft__fail_with(error, cause);
}
