// DLPack tensors from buffers and arrays.
#include "array/node.h"
#include "exchange/rows.h"
#include "runtime/stream.h"

#include <inttypes.h>
#include <stdio.h>
#include <weft/dlpack.h>

#define INVALID WEFT_ERR_INVALID_ARGUMENT

enum {
    MOST_AXES = 64,
    OWN_AXES = 3, // of a buffer of matrices
    KNOWN_FLAGS =
        WEFT_DLPACK_READ_ONLY | WEFT_DLPACK_COPY | WEFT_DLPACK_NO_COPY | WEFT_DLPACK_HOST | WEFT_DLPACK_UNORDERED,
};

// What a consumer holds.
typedef struct given {
    union {
        struct DLManagedTensorVersioned versioned;
        struct DLManagedTensor legacy;
    };
    weft__given_rows rows;
    int64_t numbers[]; // the shape, and then the strides
} given;

// One call, for either a buffer or an array.
typedef struct request {
    const char *call;
    weft_stream *stream;
    weft_buffer *buffer;
    weft_array *array;
    bool is_legacy;

    weft_dlpack_desc desc;
    weft__array_title title;
    weft__given_rows rows;
    const weft__number_type *type; // as the consumer sees it
    bool is_reshaped, is_read_only, is_copy, is_on_host;
    weft_error *error;
} request;

void weft_device_to_dlpack(const weft_device *device, int32_t *type, int32_t *id) {
    uint64_t ordinal = 0;
    bool is_cuda = weft_device_query(device, WEFT_CAP_CUDA_MEMORY) &&
                   !weft_device_native(device, WEFT_NATIVE_CUDA_DEVICE, &ordinal, NULL);
    if (type) *type = is_cuda ? DL_CUDA : DL_CPU;
    if (id) *id = (int32_t)ordinal;
}

// ---- Checking ----

static weft_status read_request(request *r, const weft_dlpack_desc *desc) {
    weft_dlpack_desc *local = &r->desc;
    if (weft__read_desc(local, sizeof *local, WEFT__SIZE_THROUGH(weft_dlpack_desc, reserved), desc, "weft_dlpack_desc",
                        &r->error) ||
        weft__check_reserved(local->reserved | (local->flags & ~(uint32_t)KNOWN_FLAGS), "weft_dlpack_desc", &r->error))
        return weft__pending(&r->error);
    if (!r->stream) return weft__fail_null(&r->error, r->call, "stream");
    if (r->stream->recording)
        return weft__fail(&r->error, INVALID, "%s cannot use a recording, whose work may never run", r->call);
    if (local->flags & WEFT_DLPACK_COPY && local->flags & WEFT_DLPACK_NO_COPY)
        return weft__fail(&r->error, INVALID, "%s was given both WEFT_DLPACK_COPY and WEFT_DLPACK_NO_COPY", r->call);
    if (local->flags & WEFT_DLPACK_READ_ONLY && r->is_legacy)
        return weft__fail(&r->error, INVALID, "a legacy DLPack tensor cannot be marked read-only");
    if (local->scalar && !weft__number_type_of(local->scalar))
        return weft__fail(&r->error, INVALID, "weft_dlpack_desc.scalar is %u, which is no weft_scalar", local->scalar);
    if (local->dimensions > MOST_AXES)
        return weft__fail(&r->error, WEFT_ERR_LIMIT, "a tensor of %u axes is past the limit of %d", local->dimensions,
                          MOST_AXES);
    if (local->dimensions && !local->shape)
        return weft__fail(&r->error, INVALID, "weft_dlpack_desc has dimensions, but no shape");
    return WEFT_OK;
}

// A row is one element, with any padding.
static weft_status take_buffer(request *r) {
    weft_buffer *buffer = r->buffer;
    const weft__storage *storage = buffer->storage;
    if (storage->device != r->stream->device)
        return weft__fail_foreign(r->stream, storage->device, storage->title, &r->error);
    snprintf(r->title.text, sizeof r->title.text, "%s", storage->title);
    const weft__element *element = &buffer->element;
    const weft__number_type *type = weft__number_type_of(element->scalar ? element->scalar : WEFT_SCALAR_UBYTE);
    r->rows =
        (weft__given_rows){type, weft_buffer_count(buffer), element->size / type->width, element->size, buffer, NULL};
    weft_buffer_retain(buffer);
    r->is_read_only = buffer->is_read_only;
    return WEFT_OK;
}

static weft_status take_array(request *r) {
    if (weft__give_rows(r->call, r->stream, r->array, &r->rows, &r->error)) return weft__pending(&r->error);
    r->title = weft__title_of(r->array);
    r->is_read_only = true;
    return WEFT_OK;
}

static weft_status check_shape(request *r) {
    const weft_dlpack_desc *desc = &r->desc;
    r->type = desc->scalar ? weft__number_type_of(desc->scalar) : r->rows.type;
    r->is_reshaped = desc->shape || r->type != r->rows.type;
    uint64_t size = r->rows.length * weft__given_row_bytes(&r->rows), covered = r->type->width, nonzero = covered;
    const char *name = weft_type_name(weft_scalar_type(r->type->scalar));
    for (uint32_t i = 0; desc->shape && i < desc->dimensions; i++) {
        int64_t extent = desc->shape[i];
        if (extent < 0 || (extent && nonzero > INT64_MAX / (uint64_t)extent))
            return weft__fail(&r->error, INVALID, "axis %u of a tensor cannot have the extent %" PRId64, i, extent);
        nonzero *= extent ? (uint64_t)extent : 1;
        covered *= (uint64_t)extent;
    }
    if (desc->shape && covered != size)
        return weft__fail(&r->error, INVALID, "%s has %" PRIu64 " bytes, but that shape of type '%s' covers %" PRIu64,
                          r->title.text, size, name, covered);
    if (size % r->type->width)
        return weft__fail(&r->error, INVALID, "%s has %" PRIu64 " bytes, which is not whole elements of type '%s'",
                          r->title.text, size, name);
    return WEFT_OK;
}

// ---- Sharing or copying ----

// Why the consumer cannot be given the memory itself, or NULL.
static const char *obstacle_to_sharing(const request *r) {
    if (r->is_on_host && r->stream->device->backend->memory != WEFT_CAP_HOST_MEMORY) return "it is not in host memory";
    if (r->is_legacy && r->is_read_only) return "it must not change, which a legacy tensor cannot say";
    if (r->is_reshaped && !weft__given_rows_are_packed(&r->rows)) return "its rows are not packed, as that shape needs";
    bool is_aligned =
        ((uintptr_t)weft__given_pointer(&r->rows) | (r->is_reshaped ? 0 : r->rows.stride)) % r->type->width == 0;
    return is_aligned ? NULL : "it is not aligned for its type";
}

// An array is a value, so a copy will do for it. Whoever takes a buffer expects to see its changes.
static weft_status choose_memory(request *r) {
    const weft__backend *backend = r->stream->device->backend;
    weft_dlpack_flags flags = r->desc.flags;
    if (!backend->memory && !(flags & WEFT_DLPACK_HOST))
        return weft__fail_lacking(&r->error, WEFT_CAP_HOST_MEMORY,
                                  "without WEFT_DLPACK_HOST, a tensor needs a pointer to %s on %s", r->title.text,
                                  backend->name);
    r->is_on_host = flags & WEFT_DLPACK_HOST || backend->memory == WEFT_CAP_HOST_MEMORY;
    const char *obstacle = obstacle_to_sharing(r);
    bool is_moved = r->is_on_host && backend->memory != WEFT_CAP_HOST_MEMORY;
    bool may_copy = !(flags & WEFT_DLPACK_NO_COPY) && (r->array || is_moved || flags & WEFT_DLPACK_COPY);
    if (obstacle && !may_copy)
        return weft__fail(&r->error, WEFT_ERR_UNSUPPORTED, "%s can be given only as a copy, since %s", r->title.text,
                          obstacle);
    r->is_copy = obstacle || flags & WEFT_DLPACK_COPY;
    r->is_read_only = (r->is_read_only && !r->is_copy) || flags & WEFT_DLPACK_READ_ONLY;
    if (!r->is_copy) return WEFT_OK;
    return r->is_on_host ? weft__copy_given_to_host(r->stream, r->array, &r->rows, &r->error)
                         : weft__copy_given_on_device(r->stream, r->array, &r->rows, &r->error);
}

static weft_status order_consumer(request *r) {
    if (!r->rows.buffer) return WEFT_OK;
    // A consumer calls the deleter once it has queued its work, and not once that is done.
    if (!r->is_on_host) r->rows.buffer->storage->was_exported = true;
    if (r->desc.flags & WEFT_DLPACK_UNORDERED) return r->is_on_host ? WEFT_OK : weft_stream_flush(r->stream, &r->error);
    return r->is_on_host ? weft_stream_synchronize(r->stream, &r->error)
                         : weft_stream_precede_cuda(r->stream, r->desc.cuda_stream, &r->error);
}

// ---- The tensor ----

static void set_reshaped_axes(const request *r, dl_tensor *tensor) {
    tensor->ndim = r->desc.shape ? (int32_t)r->desc.dimensions : 1;
    int64_t step = 1, count = (int64_t)(r->rows.length * weft__given_row_bytes(&r->rows) / r->type->width);
    for (int32_t i = tensor->ndim; i--;) {
        tensor->shape[i] = r->desc.shape ? r->desc.shape[i] : count;
        tensor->strides[i] = step;
        step *= tensor->shape[i] ? tensor->shape[i] : 1;
    }
}

static void add_axis(dl_tensor *tensor, uint64_t extent, uint64_t stride) {
    tensor->shape[tensor->ndim] = (int64_t)extent;
    tensor->strides[tensor->ndim++] = (int64_t)stride;
}

static void set_own_axes(const request *r, dl_tensor *tensor) {
    const weft__element *element = r->buffer && r->buffer->element.scalar ? &r->buffer->element : NULL;
    uint64_t lanes = element ? element->rows : r->rows.size;
    add_axis(tensor, r->rows.length, r->rows.stride / r->type->width);
    if (element && element->columns > 1) add_axis(tensor, element->columns, r->rows.size / element->columns);
    if (lanes > 1) add_axis(tensor, lanes, 1);
}

static void free_given(given *g) {
    weft__given_rows_free(&g->rows);
    weft__free(g);
}

static void delete_versioned(struct DLManagedTensorVersioned *self) { free_given(self->manager_ctx); }
static void delete_legacy(struct DLManagedTensor *self) { free_given(self->manager_ctx); }

// It takes the rows, unless memory runs out.
static given *make_tensor(request *r) {
    size_t room = r->desc.dimensions > OWN_AXES ? r->desc.dimensions : OWN_AXES;
    given *g = weft__allocate(sizeof *g + 2 * room * sizeof *g->numbers);
    if (!g) {
        weft__fail_memory(&r->error);
        return NULL;
    }
    // Not every consumer reads byte_offset, so it stays 0.
    dl_tensor tensor = {.data = weft__given_pointer(&r->rows),
                        .device_type = DL_CPU,
                        .dtype = {r->type->dl_code, (uint8_t)(8 * r->type->width), 1},
                        .shape = g->numbers,
                        .strides = g->numbers + room};
    if (!r->is_on_host) weft_device_to_dlpack(r->stream->device, &tensor.device_type, &tensor.device_id);
    if (r->is_reshaped)
        set_reshaped_axes(r, &tensor);
    else
        set_own_axes(r, &tensor);
    uint64_t flags = (r->is_read_only ? DL_READ_ONLY : 0) | (r->is_copy ? DL_IS_COPIED : 0);
    if (r->is_legacy)
        g->legacy = (struct DLManagedTensor){tensor, g, delete_legacy};
    else
        g->versioned = (struct DLManagedTensorVersioned){DL_MAJOR_VERSION, 0, g, delete_versioned, flags, tensor};
    g->rows = r->rows;
    r->rows = (weft__given_rows){0};
    return g;
}

// Yields either kind of tensor. `what` is "buffer" or "array".
static void *give(request *r, const char *what, const weft_dlpack_desc *desc, weft_error **error) {
    if (weft__pending(error)) return NULL;
    if (!r->buffer && !r->array) {
        weft__fail_null(error, r->call, what);
        return NULL;
    }
    given *g = NULL;
    if (!read_request(r, desc) && !(r->buffer ? take_buffer(r) : take_array(r)) && !check_shape(r) &&
        !choose_memory(r) && !order_consumer(r))
        g = make_tensor(r);
    weft__given_rows_free(&r->rows);
    weft__fail_with(error, r->error);
    return g;
}

struct DLManagedTensorVersioned *weft_buffer_to_dlpack(weft_stream *stream, weft_buffer *buffer,
                                                       const weft_dlpack_desc *desc, weft_error **error) {
    return give(&(request){__func__, stream, .buffer = buffer}, "buffer", desc, error);
}

struct DLManagedTensor *weft_buffer_to_dlpack_legacy(weft_stream *stream, weft_buffer *buffer,
                                                     const weft_dlpack_desc *desc, weft_error **error) {
    return give(&(request){__func__, stream, .buffer = buffer, .is_legacy = true}, "buffer", desc, error);
}

struct DLManagedTensorVersioned *weft_array_to_dlpack(weft_stream *stream, weft_array *array,
                                                      const weft_dlpack_desc *desc, weft_error **error) {
    return give(&(request){__func__, stream, .array = array}, "array", desc, error);
}

struct DLManagedTensor *weft_array_to_dlpack_legacy(weft_stream *stream, weft_array *array,
                                                    const weft_dlpack_desc *desc, weft_error **error) {
    return give(&(request){__func__, stream, .array = array, .is_legacy = true}, "array", desc, error);
}
