#include "exchange/rows.h"

#include "array/plan.h"
#include "base/system.h"

#include <inttypes.h>
#include <stdlib.h>

enum { COPY_ALIGNMENT = 256 }; // what DLPack asks for, and more than Arrow does

// ---- Types ----

// A bool comes after ubyte, which arrays hold it as. Arrow's are bits.
static const weft__number_type types[] = {
    {WEFT_SCALAR_BYTE, WEFT_DTYPE_SINT8, DL_INT, 1, "c"},
    {WEFT_SCALAR_UBYTE, WEFT_DTYPE_UINT8, DL_UINT, 1, "C"},
    {WEFT_SCALAR_BOOL, WEFT_DTYPE_UINT8, DL_BOOL, 1, ""},
    {WEFT_SCALAR_SHORT, WEFT_DTYPE_SINT16, DL_INT, 2, "s"},
    {WEFT_SCALAR_USHORT, WEFT_DTYPE_UINT16, DL_UINT, 2, "S"},
    {WEFT_SCALAR_INT, WEFT_DTYPE_SINT32, DL_INT, 4, "i"},
    {WEFT_SCALAR_UINT, WEFT_DTYPE_UINT32, DL_UINT, 4, "I"},
    {WEFT_SCALAR_LONG, 0, DL_INT, 8, "l"},
    {WEFT_SCALAR_ULONG, 0, DL_UINT, 8, "L"},
    {WEFT_SCALAR_HALF, WEFT_DTYPE_FLOAT16, DL_FLOAT, 2, "e"},
    {WEFT_SCALAR_FLOAT, WEFT_DTYPE_FLOAT32, DL_FLOAT, 4, "f"},
    {WEFT_SCALAR_DOUBLE, WEFT_DTYPE_FLOAT64, DL_FLOAT, 8, "g"},
};

const weft__number_type *weft__number_type_at(uint32_t index) {
    return index < WEFT__COUNT_OF(types) ? &types[index] : NULL;
}

const weft__number_type *weft__number_type_of(weft_scalar scalar) {
    for (size_t i = 0; i < WEFT__COUNT_OF(types); i++)
        if (types[i].scalar == scalar) return &types[i];
    return NULL;
}

static const weft__number_type *type_of_array(const weft_array *array) {
    const weft__number_type *type = types;
    while (type->dtype != (array->is_doubles ? WEFT_DTYPE_FLOAT64 : array->dtype)) type++;
    return type;
}

// ---- In ----

static weft_array *array_with(const weft__foreign_rows *rows, const void *data, weft_buffer *buffer,
                              weft_array_flags flags) {
    return weft_array_create(WEFT_ARRAY_DESC(.label = rows->label, .data = data, .buffer = buffer,
                                             .stride = rows->stride, .length = rows->length,
                                             .size = (uint32_t)rows->size, .dtype = rows->type->dtype,
                                             .flags = flags | WEFT_ARRAY_EMPTY));
}

// A failed array, or NULL. It reads none of the rows, so that too many are refused before any is copied.
static weft_array *refusal_of(const weft__foreign_rows *rows) {
    if (!rows->type->dtype)
        return weft__array_refuse(WEFT_ERR_UNSUPPORTED,
                                  "the %s holds 64-bit integers, which arrays lack: convert it to 32 bits",
                                  rows->label);
    if (!rows->size || rows->size > WEFT__MOST_ELEMENTS)
        return weft__array_refuse(rows->size ? WEFT_ERR_LIMIT : WEFT_ERR_INVALID_ARGUMENT,
                                  "the %s has rows of %" PRIu64 " lanes, and an array's have from 1 to 2^31 - 1",
                                  rows->label, rows->size);
    weft_array *trial = array_with(rows, rows->first, NULL, WEFT_ARRAY_BORROW);
    if (trial->error) return trial;
    weft_array_release(trial);
    return NULL;
}

static bool is_usable_in_place(const weft_device *device, const weft__foreign_rows *rows) {
    if (rows->memory != WEFT_MEMORY_HOST) return true; // or wrapping says why not
    return weft_device_query(device, WEFT_CAP_HOST_MEMORY) && (uintptr_t)rows->first % rows->type->width == 0;
}

weft_array *weft__array_over(weft_device *device, const weft__foreign_rows *rows) {
    weft_array *array = refusal_of(rows);
    if (!array && (!device || !rows->length)) array = array_with(rows, rows->length ? rows->first : NULL, NULL, 0);
    if (array) {
        rows->release(rows->user);
        return array;
    }
    uint64_t span = weft__span(rows->length, rows->stride, rows->size * rows->type->width);
    weft_error *cause = NULL;
    weft_buffer *buffer;
    if (is_usable_in_place(device, rows)) {
        buffer = weft_buffer_wrap(device,
                                  WEFT_BUFFER_WRAP_DESC(.label = rows->label, .pointer = (void *)rows->first,
                                                        .size = span, .memory = rows->memory, .read_only = true,
                                                        .release = rows->release, .user = rows->user),
                                  &cause);
    } else {
        buffer = weft_buffer_create(device, WEFT_BUFFER_DESC(.label = rows->label, .size = span, .data = rows->first),
                                    &cause);
        rows->release(rows->user);
    }
    array = buffer ? array_with(rows, NULL, buffer, 0) : weft__array_failed(cause);
    weft_buffer_release(buffer);
    return array;
}

// ---- Out ----

weft_status weft__give_rows(const char *call, weft_stream *stream, weft_array *array, weft__given_rows *rows,
                            weft_error **error) {
    *rows = (weft__given_rows){0};
    weft_status status = weft__evaluation_prepare(call, stream, 1, &array, NULL, error);
    if (status) return status;
    weft_error *cause = NULL;
    *rows = (weft__given_rows){type_of_array(array), array->length, .size = array->size / (array->is_doubles ? 2 : 1)};
    weft__family *family = weft__family_lock(array->family);
    weft__evaluate_locked(stream, 1, &array, NULL, true, &cause);
    weft__rows stored = weft__array_rows(array);
    if (!cause && array->length && !weft__store_use(stored.store, stream, &cause))
        rows->buffer =
            weft__rows_view(&stored, weft__span(array->length, stored.stride, weft__row_bytes(array)), &cause);
    weft__family_unlock(family);
    rows->stride = array->length > 1 ? stored.stride : weft__row_bytes(array);
    return weft__fail_with(error, cause);
}

static void replace(weft__given_rows *rows, weft_buffer *buffer, void *copy) {
    weft_buffer_release(rows->buffer);
    rows->buffer = buffer;
    rows->copy = copy;
    rows->stride = weft__given_row_bytes(rows);
}

weft_status weft__copy_given_to_host(weft_stream *stream, weft_array *array, weft__given_rows *rows,
                                     weft_error **error) {
    uint64_t size = rows->length * weft__given_row_bytes(rows);
    if (!size) return WEFT_OK;
    void *copy = weft__allocate_aligned(size, COPY_ALIGNMENT);
    if (!copy) return weft__fail_memory(error);
    weft_error *cause = NULL;
    if (array)
        weft_array_read(stream, array, 0, rows->length, copy, size, &cause);
    else if (!weft_stream_download(stream, rows->buffer, 0, copy, size, &cause))
        weft_stream_synchronize(stream, &cause);
    replace(rows, NULL, copy);
    return weft__fail_with(error, cause);
}

weft_status weft__copy_given_on_device(weft_stream *stream, weft_array *array, weft__given_rows *rows,
                                       weft_error **error) {
    uint64_t size = rows->length * weft__given_row_bytes(rows);
    if (!size) return WEFT_OK;
    weft_error *cause = NULL;
    weft_buffer *copy =
        weft_buffer_create(weft_stream_device(stream), WEFT_BUFFER_DESC(.label = "copy", .size = size), &cause);
    if (array)
        weft_array_copy_to(stream, array, copy, 0, 0, &cause);
    else
        weft_stream_copy(stream, copy, rows->buffer, &cause);
    replace(rows, copy, NULL);
    return weft__fail_with(error, cause);
}

void *weft__given_pointer(const weft__given_rows *rows) {
    if (!rows->buffer) return rows->copy;
    return (void *)(uintptr_t)weft__buffer_argument_of(rows->buffer).address;
}

void weft__given_rows_free(weft__given_rows *rows) {
    weft_buffer_release(rows->buffer);
    free(rows->copy);
    *rows = (weft__given_rows){0};
}
