// Arrays that come from outside: host memory, numbers, buffers, and views of other arrays.
#include "array/node.h"
#include "base/number.h"
#include "runtime/runtime.h"

#include <inttypes.h>
#include <math.h>

enum { KNOWN_FLAGS = WEFT_ARRAY_NORMALIZED | WEFT_ARRAY_CONSTANT | WEFT_ARRAY_EMPTY | WEFT_ARRAY_BORROW };

// The least magnitude that rounds to an infinite float32.
#define FLOAT_OVERFLOW 0x1.ffffffp127

// ---- Layouts ----

typedef struct layout {
    weft_array shape;
    uint64_t length, span;
    const char *name; // for messages
    weft_error **error;
} layout;

#define REFUSE(l, format, ...)                                                                                         \
    weft__fail((l)->error, WEFT_ERR_INVALID_ARGUMENT, "%s%.64s%s " format, (l)->shape.label ? "array '" : "",          \
               (l)->name, (l)->shape.label ? "'" : "", __VA_ARGS__)

static weft_status read_type(layout *l, const weft_array_desc *desc) {
    weft_array *shape = &l->shape;
    const weft_array *inherited = desc->dtype ? NULL : desc->source;
    weft_dtype dtype = inherited ? inherited->dtype : desc->dtype ? desc->dtype : WEFT_DTYPE_FLOAT32;
    if (!weft_dtype_width(dtype)) return REFUSE(l, "has the unknown type %u", dtype);
    shape->is_doubles = inherited ? inherited->is_doubles : dtype == WEFT_DTYPE_FLOAT64;
    shape->is_normalized = (desc->flags & WEFT_ARRAY_NORMALIZED) || (inherited && inherited->is_normalized);
    shape->is_constant = desc->flags & WEFT_ARRAY_CONSTANT;
    if (shape->is_normalized && (shape->is_doubles || weft__dtype_is_float(dtype)))
        return REFUSE(l, "is %s, and only integers can be normalized",
                      shape->is_doubles ? "float64" : weft_dtype_name(dtype));
    uint64_t size = (uint64_t)(desc->size ? desc->size : 1) * (shape->is_doubles ? 2 : 1);
    if (size > WEFT__MOST_ELEMENTS)
        return weft__fail(l->error, WEFT_ERR_LIMIT, "rows of %" PRIu64 " lanes are past the limit of 2^31 - 1", size);
    shape->size = (uint32_t)size;
    shape->dtype = shape->is_doubles ? WEFT_DTYPE_UINT32 : dtype;
    return WEFT_OK;
}

// `room` is the bytes that there are, if that is known. They start at byte `start` of their memory.
static weft_status read_layout(layout *l, const weft_array_desc *desc, const uint64_t *room, uint64_t start) {
    weft_array *shape = &l->shape;
    uint64_t width = weft_dtype_width(shape->dtype), row_bytes = weft__row_bytes(shape);
    uint64_t offset = desc->offset, stride = shape->stride = desc->stride ? desc->stride : row_bytes;
    if (!stride || offset % width || stride % width || start % width)
        return REFUSE(l, "starts at byte %" PRIu64 " with a stride of %" PRIu64 ", which are not multiples of %" PRIu64,
                      offset % width ? offset : start + offset, stride, width);
    l->length = desc->length;
    if (shape->is_constant && (l->length > 1 || (desc->flags & WEFT_ARRAY_EMPTY)))
        return REFUSE(l, "is a constant, which has one row, but its length is %" PRIu64, l->length);
    if (shape->is_constant) l->length = 1;
    if (room && offset > *room)
        return REFUSE(l, "starts at byte %" PRIu64 ", but there are only %" PRIu64, offset, *room);
    if (!l->length && !(desc->flags & WEFT_ARRAY_EMPTY)) {
        if (!room) return REFUSE(l, "has no length and no data_size: for no rows, give %s", "WEFT_ARRAY_EMPTY");
        l->length = *room - offset < row_bytes ? 0 : (*room - offset - row_bytes) / stride + 1;
    }
    uint64_t most = WEFT__MOST_ELEMENTS * width;
    if (stride > most || l->length > WEFT__MOST_ELEMENTS ||
        (l->length > 1 && l->length - 1 > (most - row_bytes) / stride))
        return weft__fail(l->error, WEFT_ERR_LIMIT,
                          "%" PRIu64 " rows with a stride of %" PRIu64
                          " bytes are past the limit of 2^31 - 1 elements: use chunks",
                          l->length, stride);
    l->span = weft__span(l->length, stride, row_bytes);
    if (room && l->span > *room - offset)
        return REFUSE(l,
                      "needs %" PRIu64 " bytes from byte %" PRIu64 " for its %" PRIu64 " rows, but there are %" PRIu64
                      " in all",
                      l->span, offset, l->length, *room);
    return WEFT_OK;
}

// ---- Sources ----

static weft_array *out_of_memory(weft_array *array) {
    weft_array_release(array);
    return weft__array_failed(NULL);
}

// With room for a copy of `size` bytes.
static bool add_host_rows(weft_array *array, uint64_t size) {
    // Not weft__allocate(), which would first fill it with zeros.
    weft__host_rows *host = array->host = weft__reallocate(NULL, sizeof *host + size);
    if (!host) return false;
    weft__references_init(&host->references);
    host->first_row = host->copy;
    return true;
}

static weft_array *from_host(layout *l, const weft_array_desc *desc) {
    if (!desc->data && (desc->length || desc->data_size || !(desc->flags & WEFT_ARRAY_EMPTY))) {
        REFUSE(l, "has no %s", "data, buffer or source");
        return NULL;
    }
    if (read_layout(l, desc, desc->data_size ? &desc->data_size : NULL, 0)) return NULL;
    const unsigned char *first_row = l->span ? (const unsigned char *)desc->data + desc->offset : NULL;
    if (l->shape.is_constant) {
        l->shape.op = WEFT__ARRAY_CONSTANT;
        l->shape.payload = (void *)first_row;
        l->shape.payload_size = l->span;
    }
    weft_array *array = weft__array_make(&l->shape, l->length, 0, NULL);
    if (array->error || array->is_constant || !first_row) return array;
    bool is_borrowed = desc->flags & WEFT_ARRAY_BORROW;
    if (!add_host_rows(array, is_borrowed ? 0 : l->span)) return out_of_memory(array);
    if (is_borrowed)
        array->host->first_row = first_row;
    else
        memcpy(array->host->copy, first_row, l->span);
    return array;
}

static weft_array *from_buffer(layout *l, const weft_array_desc *desc) {
    if (read_layout(l, desc, &desc->buffer->size, desc->buffer->offset)) return NULL;
    weft_array *array = weft__array_make(&l->shape, l->length, 0, NULL);
    if (array->error) return array;
    array->is_evaluated = true;
    array->result = (weft__rows){weft__store_borrow(desc->buffer, NULL), desc->offset, array->stride};
    return array->result.store ? array : out_of_memory(array);
}

static weft_array *from_source(layout *l, const weft_array_desc *desc) {
    weft_array *source = desc->source;
    weft__family *family = weft__family_lock(source->family);
    weft_array *base = weft__array_base(source);
    base->is_viewed = true;
    weft__rows rows = weft__array_rows(source);
    const weft__store *store = base->target ? base->target : rows.store;
    uint64_t start = rows.offset + (store ? store->buffer->offset : 0);
    if (base->target && !base->is_evaluated) start += base->offset;
    weft__family_unlock(family);
    uint64_t room = weft__span(source->length, rows.stride, weft__row_bytes(source));
    if (read_layout(l, desc, &room, start)) return NULL;
    l->shape.op = WEFT__ARRAY_VIEW;
    l->shape.is_view = true;
    l->shape.offset = desc->offset;
    return weft__array_make(&l->shape, l->length, 1, &source);
}

// NULL after an error.
static weft_array *create(const weft_array_desc *given, weft_error **error) {
    weft_array_desc desc;
    if (weft__read_desc(&desc, sizeof desc, WEFT__SIZE_THROUGH(weft_array_desc, reserved), given, "weft_array_desc",
                        error) ||
        weft__check_reserved(desc.reserved | (desc.flags & ~(uint32_t)KNOWN_FLAGS), "weft_array_desc", error) ||
        (desc.source && weft_array_check(desc.source, error)))
        return NULL;
    layout l = {.shape = {.op = WEFT__ARRAY_INPUT, .label = desc.label},
                .name = desc.label ? desc.label : "an unnamed array",
                .error = error};
    if (!!desc.data + !!desc.buffer + !!desc.source > 1) {
        REFUSE(&l, "has more than one of %s", "data, buffer and source");
        return NULL;
    }
    if (read_type(&l, &desc)) return NULL;
    return desc.buffer ? from_buffer(&l, &desc) : desc.source ? from_source(&l, &desc) : from_host(&l, &desc);
}

weft_array *weft_array_create(const weft_array_desc *desc) {
    weft_error *cause = NULL;
    weft_array *array = create(desc, &cause);
    return array ? array : weft__array_failed(cause);
}

weft_array *weft_array_snapshot(weft_stream *stream, const weft_array_desc *desc) {
    weft_array *source = weft_array_create(desc), *copy = weft_array_copy(source);
    weft_error *cause = NULL;
    if (weft_array_evaluate(stream, 1, &copy, &cause)) {
        weft_array_release(copy);
        copy = weft__array_failed(cause);
    }
    weft_array_release(source);
    return copy;
}

// ---- Numbers ----

// Not inlined, so that no conversion can move out of the floating-point mode.
__attribute__((noinline)) static void narrow(unsigned char *to, const double *numbers, uint64_t count) {
    for (uint64_t i = 0; i < count; i++) {
        float number = (float)numbers[i];
        memcpy(to + i * sizeof number, &number, sizeof number);
    }
}

weft_array *weft_array_from_numbers(uint64_t count, const double *numbers, uint32_t size) {
    if (count && !numbers) return weft__array_refuse(WEFT_ERR_INVALID_ARGUMENT, "%s was given no numbers", __func__);
    if (!size) size = 1;
    if (count % size)
        return weft__array_refuse(WEFT_ERR_INVALID_ARGUMENT, "%" PRIu64 " numbers are not whole rows of %u", count,
                                  size);
    weft_array shape = {.op = WEFT__ARRAY_INPUT, .dtype = WEFT_DTYPE_FLOAT32, .size = size};
    weft_array *array = weft__array_make(&shape, count / size, 0, NULL);
    if (array->error || !count) return array;
    if (!add_host_rows(array, count * sizeof(float))) return out_of_memory(array);
    weft__float_mode mode = weft__float_mode_enter();
    narrow(array->host->copy, numbers, count);
    weft__float_mode_leave(mode);
    return array;
}

static weft_array *literal(weft__array_op op, uint32_t count, const double *numbers) {
    if (!count || !numbers) return weft__array_refuse(WEFT_ERR_INVALID_ARGUMENT, "a list needs at least one number");
    for (uint32_t i = 0; i < count; i++)
        if (!isless(fabs(numbers[i]), FLOAT_OVERFLOW))
            return weft__array_refuse(WEFT_ERR_INVALID_ARGUMENT, "the literal %g is not finite in float32", numbers[i]);
    weft_array shape = {.op = op,
                        .dtype = WEFT_DTYPE_FLOAT32,
                        .size = count,
                        .is_constant = true,
                        .payload = (void *)numbers,
                        .payload_size = count * sizeof *numbers};
    return weft__array_make(&shape, 1, 0, NULL);
}

weft_array *weft_array_number(double number) { return literal(WEFT__ARRAY_NUMBER, 1, &number); }
weft_array *weft_array_list(uint32_t count, const double *numbers) { return literal(WEFT__ARRAY_LIST, count, numbers); }
