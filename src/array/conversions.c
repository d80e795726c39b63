// The rules of the operations that change how rows are stored.
#include "array/node.h"
#include "runtime/runtime.h"

#define INVALID WEFT_ERR_INVALID_ARGUMENT

static bool read_format(weft__array_op op, const char *format, weft_array *shape, weft_error **error) {
    weft_error *cause = NULL;
    weft_array_flags flags = 0;
    if (weft_array_format_parse(format, &shape->dtype, &shape->size, &flags, &cause))
        return !weft__fail_while(error, cause, "%s", weft__array_ops[op].name);
    shape->is_normalized = flags;
    return true;
}

// Sets whether `x` is read as normalized. `from` may be NULL.
static bool read_source_format(weft_array *shape, const char *from, const weft_array *x, weft_error **error) {
    weft_array source = {.is_normalized = x->is_normalized};
    if (from && !read_format(shape->op, from, &source, error)) return false;
    shape->option = source.is_normalized;
    if (!from || (source.dtype == x->dtype && source.size == x->size)) return true;
    return !weft__fail(error, INVALID, "%s: the format '%s' does not describe %s", weft__array_ops[shape->op].name,
                       from, weft__title_of(x).text);
}

weft_array *weft_array_cast_data(weft_array *x, const char *to, const char *from) {
    weft_array shape = {.op = WEFT__ARRAY_CAST_DATA}, *unusable = weft__array_unusable(shape.op, 1, &x);
    if (unusable) return unusable;
    weft_error *cause = NULL;
    if (!read_format(shape.op, to, &shape, &cause) || !read_source_format(&shape, from, x, &cause))
        return weft__array_failed(cause);
    if (shape.size != x->size)
        return weft__array_refuse(INVALID, "castData: the format '%s' must have as many lanes as %s", to,
                                  weft__title_of(x).text);
    return weft__array_make_rowwise(&shape, 1, &x);
}

weft_array *weft_array_convert_color_data(weft_array *x, const char *from) {
    weft_array shape = {.op = WEFT__ARRAY_COLOR, .dtype = WEFT_DTYPE_UINT8, .size = 4, .is_normalized = true};
    weft_array *unusable = weft__array_unusable(shape.op, 1, &x);
    if (unusable) return unusable;
    if ((x->dtype != WEFT_DTYPE_UINT8 && !weft__dtype_is_float(x->dtype)) || x->size < 3 || x->size > 4)
        return weft__array_mismatch(shape.op, "colours are 3 or 4 lanes of uint8, float16 or float32", x, NULL);
    weft_error *cause = NULL;
    if (!read_source_format(&shape, from, x, &cause)) return weft__array_failed(cause);
    return weft__array_make_rowwise(&shape, 1, &x);
}

weft_array *weft_array_convert(weft_array *x, weft_dtype dtype, weft_rounding rounding) {
    weft_array *unusable = weft__array_unusable(WEFT__ARRAY_CONVERT, 1, &x);
    if (unusable) return unusable;
    if (dtype < WEFT_DTYPE_UINT8 || dtype > WEFT_DTYPE_FLOAT32)
        return weft__array_refuse(INVALID, "convert: no array has the type %u, to which %s was to be converted", dtype,
                                  weft__title_of(x).text);
    if (rounding > WEFT_ROUND_NEAREST) return weft__array_refuse(INVALID, "convert: there is no rounding %u", rounding);
    weft_array shape = {.op = WEFT__ARRAY_CONVERT, .dtype = dtype, .size = x->size, .option = rounding};
    return weft__array_make_rowwise(&shape, 1, &x);
}

weft_array *weft_array_fround(weft_array *x) {
    weft_array *unusable = weft__array_unusable(WEFT__ARRAY_FROUND, 1, &x);
    if (unusable) return unusable;
    weft_array shape = {.op = WEFT__ARRAY_FROUND, .dtype = WEFT_DTYPE_FLOAT32, .size = x->size};
    if (x->dtype != WEFT_DTYPE_UINT32 || x->size % 2)
        return weft__array_mismatch(shape.op, "it reads float64 data, or uint32 lanes in pairs", x, NULL);
    return weft__array_make_rowwise(&shape, 1, &x);
}

weft_array *weft_array_copy(weft_array *x) {
    weft_array *unusable = weft__array_unusable(WEFT__ARRAY_COPY, 1, &x);
    if (unusable) return unusable;
    weft_array shape = {.op = WEFT__ARRAY_COPY,
                        .dtype = x->dtype,
                        .size = x->size,
                        .is_normalized = x->is_normalized,
                        .is_doubles = x->is_doubles};
    return weft__array_make_rowwise(&shape, 1, &x);
}
