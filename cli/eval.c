// weft eval: one expression of lazy arrays, on data from the command line or from files.
#include "commands.h"

#include "formats/format.h"
#include "memory.h"
#include "number.h"
#include "value.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <weft/array_math.h>

static const weft_scalar scalars[] = {
    [WEFT_DTYPE_UINT8] = WEFT_SCALAR_UBYTE,    [WEFT_DTYPE_SINT8] = WEFT_SCALAR_BYTE,
    [WEFT_DTYPE_UINT16] = WEFT_SCALAR_USHORT,  [WEFT_DTYPE_SINT16] = WEFT_SCALAR_SHORT,
    [WEFT_DTYPE_UINT32] = WEFT_SCALAR_UINT,    [WEFT_DTYPE_SINT32] = WEFT_SCALAR_INT,
    [WEFT_DTYPE_FLOAT16] = WEFT_SCALAR_HALF,   [WEFT_DTYPE_FLOAT32] = WEFT_SCALAR_FLOAT,
    [WEFT_DTYPE_FLOAT64] = WEFT_SCALAR_DOUBLE,
};

typedef struct job {
    const options *given;
    weft_array_binding *bindings;
    shape *row_axes;        // of each argument: those that count its rows
    const char **overflows; // of each: NULL, or a number of its float64 data that is too large for float32, and where
    uint32_t count;
    uint32_t pixel_bits; // of the deepest picture among them
    const format *kind;  // of the output file, if there is one
    output_file *file;
    weft_array *result;
} job;

// ---- Arguments ----

static weft_dtype dtype_for(weft_scalar scalar) {
    if (scalar == WEFT_SCALAR_BOOL) return WEFT_DTYPE_UINT8;
    if (scalar == WEFT_SCALAR_LONG) return WEFT_DTYPE_SINT32;
    if (scalar == WEFT_SCALAR_ULONG) return WEFT_DTYPE_UINT32;
    for (weft_dtype dtype = WEFT_DTYPE_UINT8; dtype <= WEFT_DTYPE_FLOAT64; dtype++)
        if (scalars[dtype] == scalar) return dtype;
    return WEFT_DTYPE_FLOAT32;
}

static const char *find_overflow(const value *doubles, const shape *axes) {
    for (uint64_t index = 0, count = shape_count(axes); index < count; index++) {
        double number;
        memcpy(&number, doubles->bytes + index * sizeof number, sizeof number);
        if (!isinf((float)number) || isinf(number)) continue;
        return format_text("%s%s%s", number_text(WEFT_SCALAR_DOUBLE, number), axes->rank ? " at " : "",
                           shape_subscripts(axes, index));
    }
    return NULL;
}

// The last axis is the lanes, unless it is the only one or is the width of a grey picture.
static bool read_array(source *given, weft_array_binding *binding, shape *row_axes, const char **overflow) {
    const array *data = &given->data;
    if (data->fields.count) return FAIL("records cannot be an array: save each field as plain numbers");
    *row_axes = data->axes;
    bool has_lanes = data->axes.rank > (data->pixel_bits ? 2 : 1);
    uint64_t size = has_lanes ? row_axes->extents[--row_axes->rank] : 1, length = shape_count(row_axes);
    if (!size || size > INT32_MAX)
        return FAIL("the shape %s has rows of %" PRIu64 " lanes, and an array's have 1 to 2^31 - 1",
                    shape_text(&data->axes), size);
    weft_dtype dtype = dtype_for(data->scalar);
    weft_array_flags flags = WEFT_ARRAY_BORROW | (data->pixel_bits ? WEFT_ARRAY_NORMALIZED : 0) |
                             (!data->axes.rank ? WEFT_ARRAY_CONSTANT
                              : !length        ? WEFT_ARRAY_EMPTY
                                               : 0);
    value numbers = {0};
    if (length && !value_convert(given, weft_scalar_type(scalars[dtype]), &numbers)) return false;
    if (length && dtype == WEFT_DTYPE_FLOAT64) *overflow = find_overflow(&numbers, &data->axes);
    binding->narrows_doubles = true;
    binding->array = weft_array_create(WEFT_ARRAY_DESC(.label = binding->name, .data = numbers.bytes, .length = length,
                                                       .size = (uint32_t)size, .dtype = dtype, .flags = flags));
    weft_error *error = NULL;
    weft_array_check(binding->array, &error);
    return succeeded(error);
}

static bool read_argument(job *j, const char *word) {
    const char *text, *name = split_name(word, &text);
    for (uint32_t index = 0; index < j->count; index++)
        if (strcmp(j->bindings[index].name, name) == 0) return FAIL_USAGE("--arg %s is given twice", name);
    shape *row_axes = &j->row_axes[j->count];
    const char **overflow = &j->overflows[j->count];
    weft_array_binding *binding = &j->bindings[j->count++];
    binding->name = name;
    report_about(format_text("argument '%s'", name));
    source given;
    if (!source_read(text, source_is_zeros(text), NULL, &given)) return false;
    csv_check_name(&given.data, name);
    if (j->pixel_bits < given.data.pixel_bits) j->pixel_bits = given.data.pixel_bits;
    if (given.is_zeros || given.data.axes.rank || !given.data.cells)
        return read_array(&given, binding, row_axes, overflow);
    value number;
    if (!value_convert(&given, WEFT_DOUBLE, &number)) return false;
    memcpy(&binding->number, number.bytes, sizeof binding->number);
    return true;
}

// Whether the expression, which is sound, reads that float64 argument other than through fround. If so it fails when
// the argument may not be narrowed, or else gives float64 data itself, which has no absolute value.
static bool is_narrowed(const job *j, weft_array_binding *binding) {
    binding->narrows_doubles = false;
    weft_array *unnarrowed = weft_array_parse(j->given->operand, j->count, j->bindings);
    weft_array *used = weft_array_abs(unnarrowed);
    binding->narrows_doubles = true;
    bool fails = weft_array_check(used, NULL) != WEFT_OK;
    weft_array_release(used);
    weft_array_release(unnarrowed);
    return fails;
}

static bool refuse_overflows(const job *j) {
    for (uint32_t index = 0; index < j->count; index++)
        if (j->overflows[index] && is_narrowed(j, &j->bindings[index]))
            return FAIL("argument '%s': %s does not fit %s", j->bindings[index].name, j->overflows[index],
                        number_range(WEFT_SCALAR_FLOAT));
    return true;
}

// Rows are paired by number alone. Whether the expression pairs these two is not known here.
static void warn_of_unlike_shapes(const job *j) {
    for (const shape *own = j->row_axes; own < j->row_axes + j->count; own++)
        for (const shape *earlier = j->row_axes; own->rank > 1 && earlier < own; earlier++) {
            bool is_alike = earlier->rank == own->rank && shape_ends_with(earlier, own);
            if (is_alike || earlier->rank < 2 || shape_count(earlier) != shape_count(own)) continue;
            report_warning("'%s' has rows in the shape %s and '%s' in %s: they are paired in order, not by place",
                           j->bindings[earlier - j->row_axes].name, shape_text(earlier),
                           j->bindings[own - j->row_axes].name, shape_text(own));
            return;
        }
}

// ---- The result ----

// A result with as many rows as an argument has them in that argument's shape, so a picture stays one.
static shape row_axes_of_result(const job *j) {
    uint64_t length = weft_array_length(j->result);
    for (uint32_t index = 0; index < j->count; index++)
        if (j->row_axes[index].rank > 1 && shape_count(&j->row_axes[index]) == length) return j->row_axes[index];
    return (shape){1, {length}};
}

static bool plan_output(job *j) {
    if (!j->given->outs.count) return true;
    const char *path = j->given->outs.items[0];
    j->kind = format_for_output(path);
    if (!j->kind) return false;
    if (j->kind->is_picture && (row_axes_of_result(j).rank != 2 || weft_array_size(j->result) > 4))
        return FAIL("'%s' is a picture, which needs 1 to 4 lanes, and a row for each pixel of an argument that has a "
                    "height and a width",
                    path);
    j->file = output_plan(path);
    return j->file != NULL;
}

static bool evaluate(const job *j, value *result) {
    uint64_t size = weft_array_size(j->result);
    *result = (value){.axes = row_axes_of_result(j)};
    if (size > 1 && !shape_append(&result->axes, size)) return false;
    if (!layout_of(weft_scalar_type(scalars[weft_array_dtype(j->result)]), &result->element)) return false;
    if (scalar_is_float(result->element.scalar)) result->pixel_bits = j->pixel_bits;
    result->bytes = allocate(shape_count(&result->axes), result->element.size);
    weft_error *error = NULL;
    weft_device *device = weft_device_open(j->given->device, &error);
    weft_array_read(weft_device_stream(device), j->result, 0, UINT64_MAX, result->bytes, value_size(result), &error);
    weft_device_release(device);
    return succeeded(error);
}

// As a comparison gives.
static bool is_mask(const array *picture) {
    uint64_t count = shape_count(&picture->axes);
    unsigned char bits = 0;
    for (uint64_t index = 0; picture->pixel_bits == 8 && index < count; index++) bits |= picture->bytes[index];
    return bits == 1;
}

static bool deliver(const job *j, const value *result) {
    if (!j->file) {
        value_print("result", result);
        return true;
    }
    array data = {.axes = result->axes,
                  .scalar = result->element.scalar,
                  .bytes = result->bytes,
                  .item_size = result->element.size};
    shape picture_axes;
    if (j->kind->is_picture &&
        !(value_picture_axes(result, &j->given->grid, &picture_axes) && value_to_picture(result, &picture_axes, &data)))
        return false;
    if (j->kind->is_picture && !scalar_is_float(result->element.scalar) && is_mask(&data))
        report_warning("%s will look black, since it holds only 0 and 1: multiply by 255", j->file->path);
    return format_write(j->kind, j->file, &data) && output_commit();
}

static bool perform(job *j) {
    for (uint32_t index = 0; index < j->given->args.count; index++)
        if (!read_argument(j, j->given->args.items[index])) return false;
    report_about(NULL);
    warn_of_unlike_shapes(j);
    weft_error *error = NULL;
    j->result = weft_array_parse(j->given->operand, j->count, j->bindings);
    weft_array_check(j->result, &error);
    value result;
    return succeeded(error) && refuse_overflows(j) && plan_output(j) && evaluate(j, &result) && deliver(j, &result);
}

bool command_eval(const options *given) {
    if (given->outs.count > 1) return FAIL_USAGE("--out is given twice");
    job j = {.given = given,
             .bindings = NEW(weft_array_binding, given->args.count),
             .row_axes = NEW(shape, given->args.count),
             .overflows = NEW(const char *, given->args.count)};
    bool done = perform(&j);
    weft_array_release(j.result);
    for (uint32_t index = 0; index < j.count; index++) weft_array_release(j.bindings[index].array);
    return done;
}
