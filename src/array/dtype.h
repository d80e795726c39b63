// Facts about element types.
#ifndef WEFT_ARRAY_DTYPE_H
#define WEFT_ARRAY_DTYPE_H

#include <stdbool.h>
#include <weft/array.h>

static inline bool weft__dtype_is_float(weft_dtype dtype) { return dtype >= WEFT_DTYPE_FLOAT16; }

static inline bool weft__dtype_is_signed(weft_dtype dtype) {
    return dtype == WEFT_DTYPE_SINT8 || dtype == WEFT_DTYPE_SINT16 || dtype == WEFT_DTYPE_SINT32;
}

// The 32-bit type that holds a stored value while a kernel works on it.
static inline weft_dtype weft__dtype_widened(weft_dtype dtype) {
    return weft__dtype_is_float(dtype)    ? WEFT_DTYPE_FLOAT32
           : weft__dtype_is_signed(dtype) ? WEFT_DTYPE_SINT32
                                          : WEFT_DTYPE_UINT32;
}

// The type of the numbers that operations read.
static inline weft_dtype weft__dtype_as_read(weft_dtype dtype, bool is_normalized) {
    return is_normalized || weft__dtype_is_float(dtype) ? WEFT_DTYPE_FLOAT32 : dtype;
}

// The range of an integer type.
int64_t weft__dtype_least(weft_dtype dtype);
int64_t weft__dtype_greatest(weft_dtype dtype);

// The type that holds both, each of which is as read. WEFT_DTYPE_DEFAULT has no say.
weft_dtype weft__dtype_promote(weft_dtype x, weft_dtype y);

const weft_type *weft__dtype_scalar(weft_dtype dtype);

// The element at `element`, which need not be aligned, as the bits of its widened type.
uint32_t weft__dtype_load(weft_dtype dtype, const void *element);

const char *weft__format_name(weft_dtype dtype, uint32_t size, bool is_normalized); // or NULL

#endif
