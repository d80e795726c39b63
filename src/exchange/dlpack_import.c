// Buffers and arrays from DLPack tensors.
#include "array/node.h"
#include "exchange/rows.h"

#include <inttypes.h>
#include <string.h>
#include <weft/dlpack.h>

#define INVALID WEFT_ERR_INVALID_ARGUMENT

enum { MOST_AXES = 64 };
static const char label[] = "DLPack tensor";

// A tensor that has been checked.
typedef struct taken {
    const dl_tensor *given; // NULL if it cannot be read
    weft_release_callback release;
    void *user;
    bool is_read_only;

    const weft__number_type *type;
    weft_memory memory;
    const unsigned char *first;
    uint64_t count;                                       // of numbers
    uint32_t axes;                                        // with one more for any lanes of its type, and at least one
    int64_t shape[MOST_AXES + 1], strides[MOST_AXES + 1]; // the second in bytes
} taken;

// ---- Taking over ----

void weft_dlpack_release(struct DLManagedTensorVersioned *tensor) {
    if (tensor && tensor->deleter) tensor->deleter(tensor);
}

void weft_dlpack_release_legacy(struct DLManagedTensor *tensor) {
    if (tensor && tensor->deleter) tensor->deleter(tensor);
}

static void release_versioned(void *tensor) { weft_dlpack_release(tensor); }
static void release_legacy(void *tensor) { weft_dlpack_release_legacy(tensor); }

static void take_versioned(taken *t, const char *call, struct DLManagedTensorVersioned *tensor, weft_error **error) {
    *t = (taken){.release = release_versioned, .user = tensor};
    if (!tensor) {
        weft__fail_null(error, call, "tensor");
    } else if (tensor->major != DL_MAJOR_VERSION) {
        weft__fail(error, WEFT_ERR_UNSUPPORTED, "the %s has version %u.%u, and Weft reads version %d", label,
                   tensor->major, tensor->minor, DL_MAJOR_VERSION);
    } else {
        t->given = &tensor->dl_tensor;
        t->is_read_only = tensor->flags & DL_READ_ONLY;
    }
}

static void take_legacy(taken *t, const char *call, struct DLManagedTensor *tensor, weft_error **error) {
    *t = (taken){.given = tensor ? &tensor->dl_tensor : NULL, .release = release_legacy, .user = tensor};
    if (!tensor) weft__fail_null(error, call, "tensor");
}

// ---- Checking ----

static bool read_type(taken *t, weft_error **error) {
    dl_type dtype = t->given->dtype;
    for (uint32_t i = 0; (t->type = weft__number_type_at(i)); i++)
        if (t->type->dl_code == dtype.code && t->type->width * 8 == dtype.bits && dtype.lanes) return true;
    static const char *const names[] = {[DL_INT] = "int",       [DL_UINT] = "uint",       [DL_FLOAT] = "float",
                                        [DL_BFLOAT] = "bfloat", [DL_COMPLEX] = "complex", [DL_BOOL] = "bool"};
    const char *name = dtype.code < WEFT__COUNT_OF(names) ? names[dtype.code] : NULL;
    if (name && dtype.lanes)
        weft__fail(error, WEFT_ERR_UNSUPPORTED, "the %s holds %s%u, a type that Weft lacks", label, name, dtype.bits);
    else
        weft__fail(error, WEFT_ERR_UNSUPPORTED, "the %s has a type that Weft lacks: code %u, with %u lanes of %u bits",
                   label, dtype.code, dtype.lanes, dtype.bits);
    return false;
}

// Pinned and managed memory are both the host's and a GPU's.
static weft_status read_place(taken *t, const weft_device *device, weft_error **error) {
    int32_t type = t->given->device_type, own_type, own_id;
    weft_device_to_dlpack(device, &own_type, &own_id);
    if (type != DL_CPU && type != DL_CUDA && type != DL_CUDA_HOST && type != DL_CUDA_MANAGED)
        return weft__fail(error, WEFT_ERR_UNSUPPORTED,
                          "the %s has the device type %d, and Weft takes only host and CUDA memory", label, type);
    if (type == DL_CUDA && own_type != DL_CUDA)
        return weft__fail_lacking(error, WEFT_CAP_CUDA_MEMORY, "the %s is in the memory of cuda:%d", label,
                                  t->given->device_id);
    if (type == DL_CUDA && t->given->device_id != own_id)
        return weft__fail(error, INVALID, "the %s is on cuda:%d, but the device is cuda:%d", label, t->given->device_id,
                          own_id);
    t->memory = type != DL_CPU && own_type == DL_CUDA ? WEFT_MEMORY_CUDA : WEFT_MEMORY_HOST;
    return WEFT_OK;
}

static weft_status read_shape(taken *t, weft_error **error) {
    const dl_tensor *given = t->given;
    if (given->ndim < 0 || given->ndim > MOST_AXES)
        return weft__fail(error, INVALID, "the %s has %d axes, and not 0 to %d", label, given->ndim, MOST_AXES);
    if (given->ndim && !given->shape) return weft__fail(error, INVALID, "the %s has no shape", label);
    t->axes = (uint32_t)given->ndim;
    for (uint32_t i = 0; i < t->axes; i++) t->shape[i] = given->shape[i];
    if (given->dtype.lanes > 1 || !t->axes) t->shape[t->axes++] = given->dtype.lanes;

    int64_t bytes = t->type->width, element = bytes * given->dtype.lanes;
    bool overflows = false, is_empty = false;
    for (uint32_t i = t->axes; i--;) {
        if (t->shape[i] < 0)
            return weft__fail(error, INVALID, "axis %u of the %s has the extent %" PRId64, i, label, t->shape[i]);
        t->strides[i] = bytes;
        // Producers put anything in the stride of an axis that is never stepped along.
        if (given->strides && i < (uint32_t)given->ndim && t->shape[i] > 1)
            overflows |= __builtin_mul_overflow(given->strides[i], element, &t->strides[i]);
        is_empty |= !t->shape[i];
        overflows |= t->shape[i] && __builtin_mul_overflow(bytes, t->shape[i], &bytes);
    }
    if (overflows) return weft__fail(error, WEFT_ERR_LIMIT, "the %s is past the limit of 2^63 - 1 bytes", label);
    t->count = is_empty ? 0 : (uint64_t)bytes / t->type->width;
    if (t->count && !given->data) return weft__fail(error, INVALID, "the %s has no data", label);
    t->first = (const unsigned char *)((uintptr_t)given->data + given->byte_offset);
    return WEFT_OK;
}

static bool read_tensor(taken *t, const weft_device *device, weft_error **error) {
    return t->given && !*error && read_type(t, error) && !read_place(t, device, error) && !read_shape(t, error);
}

// Whether the axes from `first` on are contiguous in C order.
static bool is_packed_from(const taken *t, uint32_t first) {
    int64_t bytes = t->type->width;
    for (uint32_t i = t->axes; i-- > first; bytes *= t->shape[i])
        if (t->shape[i] > 1 && t->strides[i] != bytes) return false;
    return true;
}

static void put_numbers(weft__text *text, const int64_t *numbers, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) weft__text_format(text, "%s%" PRId64, i ? ", " : "(", numbers[i]);
    weft__text_put(text, ")");
}

static void refuse_strides(const taken *t, const char *need, weft_error **error) {
    weft__text text = {0};
    put_numbers(&text, t->shape, t->axes);
    weft__text_put(&text, " and strides of ");
    put_numbers(&text, t->strides, t->axes);
    weft__fail(error, WEFT_ERR_UNSUPPORTED, "the %s has the shape %s bytes, but %s: make a contiguous copy", label,
               weft__text_string(&text), need);
    weft__text_free(&text);
}

// ---- Buffers ----

// It takes `cause`.
static weft_buffer *buffer_of(const char *call, weft_device *device, taken *t, weft_error *cause, weft_error **error) {
    if (!device) weft__fail_null(&cause, call, "device");
    bool is_usable = !weft__pending(error) && read_tensor(t, device, &cause);
    if (is_usable && !t->count)
        weft__fail(&cause, INVALID, "the %s is empty, which a buffer cannot be", label);
    else if (is_usable && !is_packed_from(t, 0))
        refuse_strides(t, "a buffer must be contiguous in C order", &cause);
    if (!is_usable || cause) {
        t->release(t->user);
        weft__fail_with(error, cause);
        return NULL;
    }
    return weft_buffer_wrap(device,
                            WEFT_BUFFER_WRAP_DESC(.label = label, .pointer = (void *)t->first, .count = t->count,
                                                  .element = weft_scalar_type(t->type->scalar), .memory = t->memory,
                                                  .read_only = t->is_read_only, .release = t->release, .user = t->user),
                            error);
}

weft_buffer *weft_buffer_from_dlpack(weft_device *device, struct DLManagedTensorVersioned *tensor, weft_error **error) {
    taken t;
    weft_error *cause = NULL;
    take_versioned(&t, __func__, tensor, &cause);
    return buffer_of(__func__, device, &t, cause, error);
}

weft_buffer *weft_buffer_from_dlpack_legacy(weft_device *device, struct DLManagedTensor *tensor, weft_error **error) {
    taken t;
    weft_error *cause = NULL;
    take_legacy(&t, __func__, tensor, &cause);
    return buffer_of(__func__, device, &t, cause, error);
}

// ---- Arrays ----

static void gather(const taken *t, unsigned char *to) {
    int64_t index[MOST_AXES + 1] = {0};
    uintptr_t from = (uintptr_t)t->first;
    for (uint64_t n = 0; n < t->count; n++, to += t->type->width) {
        memcpy(to, (const void *)from, t->type->width);
        for (uint32_t i = t->axes; i--; index[i] = 0) {
            from += (uintptr_t)t->strides[i];
            if (++index[i] < t->shape[i]) break;
            from -= (uintptr_t)t->strides[i] * (uintptr_t)t->shape[i];
        }
    }
}

// Has `rows` lie in a packed copy of the tensor, which is then given back.
static weft_status pack(const taken *t, weft__foreign_rows *rows, weft_error **error) {
    if (t->memory != WEFT_MEMORY_HOST) {
        refuse_strides(t, "an array on a GPU needs packed lanes, in rows that go forwards", error);
        return weft__pending(error);
    }
    if (t->count > WEFT__MOST_ELEMENTS)
        return weft__fail(error, WEFT_ERR_LIMIT, "the %s has %" PRIu64 " elements, past an array's limit of 2^31 - 1",
                          label, t->count);
    unsigned char *copy = weft__reallocate(NULL, t->count * t->type->width);
    if (!copy) return weft__fail_memory(error);
    gather(t, copy);
    t->release(t->user);
    rows->first = rows->user = copy;
    rows->release = weft__free;
    rows->stride = rows->size * t->type->width;
    return WEFT_OK;
}

// It takes `cause`.
static weft_array *array_of(weft_device *device, taken *t, weft_error *cause) {
    if (read_tensor(t, device, &cause)) {
        weft__foreign_rows rows = {label,      t->type, (uint64_t)t->shape[0], 1, 0, t->first, t->memory,
                                   t->release, t->user};
        for (uint32_t i = 1; i < t->axes; i++) rows.size *= (uint64_t)t->shape[i];
        int64_t row_bytes = (int64_t)rows.size * t->type->width, stride = t->count ? t->strides[0] : row_bytes;
        rows.stride = (uint64_t)stride;
        // Where the rows must be copied anyway, the gaps between them are left behind.
        bool is_in_place = t->memory != WEFT_MEMORY_HOST || weft_device_query(device, WEFT_CAP_HOST_MEMORY);
        bool has_rows = (is_in_place ? stride >= row_bytes : stride == row_bytes) && is_packed_from(t, 1);
        if (!t->count || has_rows || !pack(t, &rows, &cause)) return weft__array_over(device, &rows);
    }
    t->release(t->user);
    return weft__array_failed(cause);
}

weft_array *weft_array_from_dlpack(weft_device *device, struct DLManagedTensorVersioned *tensor) {
    taken t;
    weft_error *cause = NULL;
    take_versioned(&t, __func__, tensor, &cause);
    return array_of(device, &t, cause);
}

weft_array *weft_array_from_dlpack_legacy(weft_device *device, struct DLManagedTensor *tensor) {
    taken t;
    weft_error *cause = NULL;
    take_legacy(&t, __func__, tensor, &cause);
    return array_of(device, &t, cause);
}
