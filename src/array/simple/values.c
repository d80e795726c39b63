// Small things that both modes do to numbers, arrays and chunks.
#include "array/simple/graph.h"

#include "array/node.h"
#include "base/number.h"
#include "runtime/runtime.h"

#include <inttypes.h>
#include <math.h>

const char *weft__simple_format(weft__simple_type type) {
    static const char *const formats[][4] = {
        [WEFT_DTYPE_UINT32] = {"uint32", "uint32x2", "uint32x3", "uint32x4"},
        [WEFT_DTYPE_SINT32] = {"sint32", "sint32x2", "sint32x3", "sint32x4"},
        [WEFT_DTYPE_FLOAT32] = {"float32", "float32x2", "float32x3", "float32x4"},
    };
    return formats[type.dtype][type.size - 1];
}

// The bound is halfway from the largest float32 to 2^128.
bool weft__simple_is_finite(double value) { return isless(fabs(value), 0x1.ffffffp127); }

bool weft__simple_fits(weft_dtype dtype, double value) {
    if (dtype >= WEFT_DTYPE_FLOAT16) return true;
    bool is_signed = dtype == WEFT_DTYPE_SINT8 || dtype == WEFT_DTYPE_SINT16 || dtype == WEFT_DTYPE_SINT32;
    int64_t count = (int64_t)1 << (8 * weft_dtype_width(dtype)), least = is_signed ? -count / 2 : 0;
    return isgreaterequal(value, (double)least) && isless(value, (double)(least + count)) && value == floor(value);
}

uint64_t weft__simple_bits(weft_dtype dtype, double value) {
    switch (dtype) {
    case WEFT_DTYPE_FLOAT16: return weft__double_to_half(value);
    case WEFT_DTYPE_FLOAT32: return weft__float_bits((float)value);
    case WEFT_DTYPE_FLOAT64: return weft__double_bits(value);
    default: return (uint64_t)(int64_t)value;
    }
}

weft_array *weft__simple_constant(weft_dtype dtype, double value) {
    weft__float_mode mode = weft__float_mode_enter();
    volatile double given = value; // so that it is rounded here, in this mode
    uint32_t bits = (uint32_t)weft__simple_bits(dtype, given);
    weft_array *constant =
        weft_array_create(WEFT_ARRAY_DESC(.data = &bits, .length = 1, .dtype = dtype, .flags = WEFT_ARRAY_CONSTANT));
    weft__float_mode_leave(mode);
    return constant;
}

weft_chunks *weft__chunks_take(uint32_t count, weft_array **arrays, weft_error **error) {
    if (!arrays) {
        weft__fail_memory(error);
        return NULL;
    }
    weft_chunks *chunks = weft_chunks_create(count, arrays, error);
    for (uint32_t i = 0; i < count; i++) weft_array_release(arrays[i]);
    weft__free(arrays);
    return chunks;
}

weft_chunks *weft__chunks_take_one(weft_array *array, weft_error **error) {
    weft_chunks *chunks = weft_chunks_create(1, &array, error);
    weft_array_release(array);
    return chunks;
}

static weft_array *copy_chunk(weft_array *chunk, uint32_t index, void *user) {
    (void)index;
    (void)user;
    return weft_array_copy(chunk);
}

weft_chunks *weft__chunks_copy(const weft_chunks *chunks, weft_error **error) {
    return weft_chunks_map(chunks, copy_chunk, NULL, error);
}

weft_status weft__chunks_check_alike(const char *id, const char *name, const weft_chunks *chunks,
                                     const char *other_name, const weft_chunks *other, weft_error **error) {
    uint32_t count = weft_chunks_count(chunks);
    if (count != weft_chunks_count(other))
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                          "%s: '%s' and '%s' need the same chunks, but have %u and %u of them", id, name, other_name,
                          count, weft_chunks_count(other));
    for (uint32_t i = 0; i < count; i++) {
        uint64_t length = weft_array_length(weft_chunks_arrays(chunks)[i]);
        uint64_t other_length = weft_array_length(weft_chunks_arrays(other)[i]);
        if (length != other_length)
            return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                              "%s: '%s' and '%s' need the same lengths, but have %" PRIu64 " and %" PRIu64
                              " rows in chunk %u",
                              id, name, other_name, length, other_length, i);
    }
    return WEFT_OK;
}

weft__placement weft__placement_of(const weft_array *array) {
    weft__family *family = weft__family_lock(array->family);
    const weft_array *base = weft__array_base(array);
    weft__rows rows = weft__array_rows(array);
    if (base->target && !base->is_evaluated) {
        rows.store = base->target;
        rows.offset += base->offset;
    }
    weft__placement placement = {
        .is_packed = array->length < 2 || rows.stride == weft__row_bytes(array),
        .is_borrowed = base->op == WEFT__ARRAY_INPUT && rows.store && !rows.store->is_owned,
        .is_pending = base->count && !base->is_evaluated,
        .has_leaves = weft__is_arithmetic(array->op) && array->is_evaluated,
        .is_destroyed = base->is_destroyed,
    };
    const weft_buffer *buffer = rows.store ? rows.store->buffer : NULL;
    if (buffer) {
        placement.storage = array->length ? buffer->storage : NULL;
        placement.device = buffer->storage->device;
        placement.start = weft__buffer_place(buffer) + rows.offset;
        placement.end = placement.start + weft__span(array->length, rows.stride, weft__row_bytes(array));
    }
    weft__family_unlock(family);
    return placement;
}
