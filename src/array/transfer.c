// Getting results out: to the host, into the caller's buffers, or as a buffer.
#include "array/plan.h"
#include "runtime/runtime.h"

#include <inttypes.h>
#include <string.h>

#define INVALID WEFT_ERR_INVALID_ARGUMENT

// Rows with gaps between them come to the host in pieces of about this many bytes.
enum { PIECE_SIZE = 4 << 20 };

// ---- Reading ----

static weft_status download(weft_stream *stream, weft_buffer *buffer, uint64_t offset, void *data, uint64_t size,
                            weft_error **error) {
    weft_status status = weft_stream_download(stream, buffer, offset, data, size, error);
    return status ? status : weft_stream_synchronize(stream, error);
}

static weft_status download_rows(weft_stream *stream, weft_buffer *rows, uint64_t count, uint64_t stride,
                                 uint64_t row_bytes, unsigned char *data, weft_error **error) {
    if (count == 1 || stride == row_bytes) return download(stream, rows, 0, data, count * row_bytes, error);
    uint64_t most = PIECE_SIZE / stride + 1;
    if (most > count) most = count;
    unsigned char *piece = weft__allocate(weft__span(most, stride, row_bytes));
    weft_status status = piece ? WEFT_OK : weft__fail_memory(error);
    for (uint64_t first = 0; piece && !status && first < count; first += most) {
        uint64_t taken = count - first < most ? count - first : most;
        status = download(stream, rows, first * stride, piece, weft__span(taken, stride, row_bytes), error);
        for (uint64_t i = 0; !status && i < taken; i++)
            memcpy(data + (first + i) * row_bytes, piece + i * stride, row_bytes);
    }
    weft__free(piece);
    return status;
}

weft_status weft_array_read(weft_stream *stream, weft_array *array, uint64_t first_row, uint64_t row_count, void *data,
                            uint64_t data_size, weft_error **error) {
    weft_status status = weft__evaluation_prepare(__func__, stream, 1, &array, NULL, error);
    if (status) return status;
    uint64_t left = first_row < array->length ? array->length - first_row : 0, row_bytes = weft__row_bytes(array);
    uint64_t count = row_count < left ? row_count : left;
    if (count && !data) return weft__fail_null(error, __func__, "host memory");
    if (count * row_bytes > data_size)
        return weft__fail(error, INVALID,
                          "%" PRIu64 " rows of %s take %" PRIu64 " bytes, but there is room for %" PRIu64, count,
                          weft__title_of(array).text, count * row_bytes, data_size);

    weft_error *cause = NULL;
    weft_buffer *view = NULL;
    weft__family *family = weft__family_lock(array->family);
    weft__evaluate_locked(stream, 1, &array, NULL, true, &cause);
    weft__rows rows = weft__array_rows(array);
    if (!cause && count && !weft__store_use(rows.store, stream, &cause)) {
        rows.offset += first_row * rows.stride;
        view = weft__rows_view(&rows, weft__span(count, rows.stride, row_bytes), &cause);
    }
    weft__family_unlock(family);
    if (view) download_rows(stream, view, count, rows.stride, row_bytes, data, &cause);
    weft_buffer_release(view);
    return weft__fail_with(error, cause);
}

weft_buffer *weft__array_writable_buffer(weft_array *array, uint64_t *stride, weft_error **error) {
    if (weft_array_check(array, error)) return NULL;
    weft_buffer *view = NULL;
    weft__family *family = weft__family_lock(array->family);
    const weft_array *base = weft__array_base(array);
    weft__rows rows = weft__array_rows(array);
    if (!base->is_evaluated) {
        weft__fail(error, INVALID, "%s has no buffer, since it %s", weft__title_of(array).text,
                   base->is_destroyed ? "was destroyed" : "is not evaluated");
    } else if (array->length) {
        rows.store->is_shared = true;
        view = weft__rows_view(&rows, weft__span(array->length, rows.stride, weft__row_bytes(array)), error);
    }
    weft__family_unlock(family);
    if (stride) *stride = rows.stride;
    return view;
}

weft_buffer *weft_array_buffer(weft_array *array, uint64_t *stride, weft_error **error) {
    return weft__buffer_protect(weft__array_writable_buffer(array, stride, error));
}

// ---- Targets ----

weft_status weft__array_check_target(const weft_array *array, const weft_device *device, const weft_buffer *buffer,
                                     uint64_t offset, uint64_t stride, weft_error **error) {
    weft_status status = weft_array_check(array, error);
    if (status) return status;
    if (!buffer) return weft__fail(error, INVALID, "the target of %s is NULL", weft__title_of(array).text);
    const weft__storage *storage = buffer->storage;
    uint64_t width = weft_dtype_width(array->dtype), row_bytes = weft__row_bytes(array);
    uint64_t most = WEFT__MOST_ELEMENTS * width;
    if (!stride) stride = row_bytes;
    if (device && storage->device != device)
        return weft__fail(error, INVALID, "the target of %s is %s, which belongs to another device (%s)",
                          weft__title_of(array).text, storage->title, weft_device_backend(storage->device));
    if (buffer->is_read_only)
        return weft__fail(error, INVALID, "the target of %s is %s, which is read-only", weft__title_of(array).text,
                          storage->title);
    if (stride < row_bytes)
        return weft__fail(error, INVALID,
                          "the target of %s has a stride of %" PRIu64 " bytes, but a row takes %" PRIu64,
                          weft__title_of(array).text, stride, row_bytes);
    if (offset % width || stride % width || buffer->offset % width)
        return weft__fail(error, INVALID,
                          "the target of %s starts at byte %" PRIu64 " with a stride of %" PRIu64
                          ", which are not multiples of %" PRIu64,
                          weft__title_of(array).text, buffer->offset + offset, stride, width);
    if (stride > most || (array->length > 1 && array->length - 1 > (most - row_bytes) / stride))
        return weft__fail(error, WEFT_ERR_LIMIT,
                          "with a stride of %" PRIu64 " bytes, the target of %s is past the limit of 2^31 - 1 elements",
                          stride, weft__title_of(array).text);
    uint64_t span = weft__span(array->length, stride, row_bytes);
    if (offset > buffer->size || span > buffer->size - offset)
        return weft__fail(error, INVALID,
                          "%s needs %" PRIu64 " bytes from byte %" PRIu64 " of its target, but %s has %" PRIu64,
                          weft__title_of(array).text, span, offset, storage->title, buffer->size);
    return WEFT_OK;
}

// Why the array can take no target, or NULL.
static const char *target_obstacle(const weft_array *array, uint64_t stride) {
    if (array->is_destroyed) return "it was destroyed";
    if (array->is_view) return "it is a view";
    if (weft__array_ops[array->op].class == WEFT__CLASS_LEAF) return "it is an input";
    if (array->is_evaluated) return "it is evaluated already";
    return array->is_viewed && stride != array->stride ? "a view of its bytes relies on another stride" : NULL;
}

weft_status weft_array_set_target(weft_array *array, weft_buffer *buffer, uint64_t offset, uint64_t stride,
                                  weft_error **error) {
    weft_error *cause = NULL;
    weft_status status = weft__array_check_target(array, NULL, buffer, offset, stride, error);
    if (status) return status;
    if (!stride) stride = weft__row_bytes(array);
    weft__store *target = weft__store_borrow(buffer, &cause);
    weft__family *family = weft__family_lock(array->family);
    const char *obstacle = target_obstacle(array, stride);
    if (obstacle) {
        weft__fail(&cause, INVALID, "%s cannot be given a target, since %s", weft__title_of(array).text, obstacle);
    } else if (target) {
        weft__store *replaced = array->target;
        array->target = target;
        array->offset = offset;
        array->stride = stride;
        target = replaced;
    }
    weft__family_unlock(family);
    weft__store_free(target);
    return weft__fail_with(error, cause);
}

weft_status weft_array_copy_to(weft_stream *stream, weft_array *array, weft_buffer *buffer, uint64_t offset,
                               uint64_t stride, weft_error **error) {
    weft__array_journal *journal = NULL;
    weft_status status = weft__evaluation_prepare(__func__, stream, 1, &array, &journal, error);
    if (!status) status = weft__array_check_target(array, weft_stream_device(stream), buffer, offset, stride, error);
    if (status) return status;
    weft_error *cause = NULL;
    weft__arena arena = {0};
    weft__step shape = {.dtype = array->dtype, .size = array->size, .length = array->length};
    weft__rows to = {weft__store_borrow(buffer, &cause), offset, stride ? stride : weft__row_bytes(array)};
    weft__family *family = weft__family_lock(array->family);
    if (!cause && !weft__evaluate_for_copy(stream, array, &to, journal, &cause)) {
        weft__rows from = weft__array_rows(array);
        if (!weft__store_use(from.store, stream, &cause)) weft__copy_rows(&arena, stream, &shape, &to, &from, &cause);
    }
    weft__family_unlock(family);
    weft__store_free(to.store);
    weft__arena_free(&arena);
    return weft__fail_with(error, cause);
}
