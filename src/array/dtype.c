// Element types, their promotion, and the names of formats.
#include "array/dtype.h"

#include "base/number.h"
#include "runtime/runtime.h"

enum { MOST_FORMAT_LANES = 4 };

#define FORMATS(base)                                                                                                  \
    { base, base "x2", base "x3", base "x4" }

static const struct {
    uint32_t width;
    weft_scalar scalar;
    int64_t least, greatest;
    const char *formats[2][MOST_FORMAT_LANES]; // plain and normalized
} dtypes[] = {
    [WEFT_DTYPE_UINT8] = {1, WEFT_SCALAR_UBYTE, 0, UINT8_MAX, {FORMATS("uint8"), FORMATS("unorm8")}},
    [WEFT_DTYPE_SINT8] = {1, WEFT_SCALAR_BYTE, INT8_MIN, INT8_MAX, {FORMATS("sint8"), FORMATS("snorm8")}},
    [WEFT_DTYPE_UINT16] = {2, WEFT_SCALAR_USHORT, 0, UINT16_MAX, {FORMATS("uint16"), FORMATS("unorm16")}},
    [WEFT_DTYPE_SINT16] = {2, WEFT_SCALAR_SHORT, INT16_MIN, INT16_MAX, {FORMATS("sint16"), FORMATS("snorm16")}},
    [WEFT_DTYPE_UINT32] = {4, WEFT_SCALAR_UINT, 0, UINT32_MAX, {FORMATS("uint32")}},
    [WEFT_DTYPE_SINT32] = {4, WEFT_SCALAR_INT, INT32_MIN, INT32_MAX, {FORMATS("sint32")}},
    [WEFT_DTYPE_FLOAT16] = {2, WEFT_SCALAR_HALF, 0, 0, {FORMATS("float16")}},
    [WEFT_DTYPE_FLOAT32] = {4, WEFT_SCALAR_FLOAT, 0, 0, {FORMATS("float32")}},
    [WEFT_DTYPE_FLOAT64] = {8, WEFT_SCALAR_DOUBLE, 0, 0, {{"float64"}}},
};

const char *weft_dtype_name(weft_dtype dtype) {
    return dtype < WEFT__COUNT_OF(dtypes) ? dtypes[dtype].formats[0][0] : NULL;
}

uint32_t weft_dtype_width(weft_dtype dtype) { return dtype < WEFT__COUNT_OF(dtypes) ? dtypes[dtype].width : 0; }
int64_t weft__dtype_least(weft_dtype dtype) { return dtypes[dtype].least; }
int64_t weft__dtype_greatest(weft_dtype dtype) { return dtypes[dtype].greatest; }
const weft_type *weft__dtype_scalar(weft_dtype dtype) { return weft_scalar_type(dtypes[dtype].scalar); }

weft_dtype weft__dtype_promote(weft_dtype x, weft_dtype y) {
    if (!x || !y) return x ? x : y;
    if (weft__dtype_is_float(x) || weft__dtype_is_float(y)) return WEFT_DTYPE_FLOAT32;
    for (weft_dtype both = WEFT_DTYPE_UINT8; both <= WEFT_DTYPE_SINT32; both++)
        if (dtypes[both].least <= dtypes[x].least && dtypes[both].least <= dtypes[y].least &&
            dtypes[both].greatest >= dtypes[x].greatest && dtypes[both].greatest >= dtypes[y].greatest)
            return both;
    return WEFT_DTYPE_FLOAT32;
}

uint32_t weft__dtype_load(weft_dtype dtype, const void *element) {
    uint32_t bits = 0;
    memcpy(&bits, element, dtypes[dtype].width); // every host is little-endian
    if (dtype == WEFT_DTYPE_FLOAT16) return weft__float_bits(weft__half_to_float((uint16_t)bits));
    uint32_t sign = (uint32_t)-dtypes[dtype].least;
    return (bits ^ sign) - sign;
}

const char *weft__format_name(weft_dtype dtype, uint32_t size, bool is_normalized) {
    return size >= 1 && size <= MOST_FORMAT_LANES ? dtypes[dtype].formats[is_normalized][size - 1] : NULL;
}

weft_status weft_array_format_parse(const char *format, weft_dtype *dtype, uint32_t *size, weft_array_flags *flags,
                                    weft_error **error) {
    if (weft__pending(error)) return weft__pending(error);
    if (!format) return weft__fail_null(error, __func__, "format");
    for (weft_dtype candidate = WEFT_DTYPE_UINT8; candidate <= WEFT_DTYPE_FLOAT32; candidate++)
        for (uint32_t i = 0; i < 2 * MOST_FORMAT_LANES; i++) {
            const char *name = dtypes[candidate].formats[i / MOST_FORMAT_LANES][i % MOST_FORMAT_LANES];
            if (!name || strcmp(name, format) != 0) continue;
            if (dtype) *dtype = candidate;
            if (size) *size = i % MOST_FORMAT_LANES + 1;
            if (flags) *flags = i >= MOST_FORMAT_LANES ? WEFT_ARRAY_NORMALIZED : 0;
            return WEFT_OK;
        }
    return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                      "'%.80s' is not a format: write uint8, sint8, uint16, sint16, uint32, sint32, float16, float32, "
                      "unorm8, snorm8, unorm16 or snorm16, with x2, x3 or x4 for more than one lane",
                      format);
}
