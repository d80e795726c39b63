#include "javascript.h"

#include "formats/format.h"
#include "formats/json.h"
#include "memory.h"
#include "number.h"
#include "repeat.h"
#include "value.h"

#include <math.h>
#include <string.h>
#include <weft/js_texture.h>

enum { LONGEST_VECTOR = 4 * sizeof(float) };

typedef struct output {
    const char *key; // of a kernel map's part, or NULL
    const format *kind;
    output_file *file;
} output;

typedef struct job {
    const options *given;
    weft_js *js;
    weft_js_kernel *kernel;
    uint32_t count;
    weft_js_value *arguments;
    output *outputs; // one for each --out
    weft_js_texture *result;
} job;

// Pictures have their top row first, and a kernel's row 0 is at the bottom.
static void flip_rows(const value *data) {
    uint64_t height = data->axes.extents[0], size = value_size(data) / height;
    unsigned char *held = allocate(size, 1);
    for (uint64_t y = 0; y < height / 2; y++) {
        unsigned char *top = data->bytes + y * size, *bottom = data->bytes + (height - 1 - y) * size;
        memcpy(held, top, size);
        memcpy(top, bottom, size);
        memcpy(bottom, held, size);
    }
}

// ---- Arguments and constants ----

static bool read_scalar(source *given, weft_js_value *result) {
    const array *data = &given->data;
    bool is_boolean = data->cells ? strchr("tf", *data->cells[0]->text) != NULL : data->scalar == WEFT_SCALAR_BOOL;
    value number;
    if (!value_convert(given, WEFT_DOUBLE, &number)) return false;
    *result = (weft_js_value){.kind = is_boolean ? WEFT_JS_KIND_BOOLEAN : WEFT_JS_KIND_NUMBER};
    memcpy(&result->as.number, number.bytes, sizeof(double));
    return true;
}

// Text has no type. It is floats, unless that would round a whole number and one type of integer holds them all.
static const weft_type *element_for_text(const array *data) {
    bool would_round = false, fits_int = true, fits_uint = true;
    for (uint64_t index = 0, count = shape_count(&data->axes); index < count; index++) {
        if (data->cells && data->cells[index]->kind != JSON_NUMBER) return WEFT_FLOAT;
        long double x = number_parse(WEFT_SCALAR_LONG, data->cells ? data->cells[index]->text : data->texts[index]);
        fits_int &= x >= INT32_MIN && x <= INT32_MAX;
        fits_uint &= x >= 0 && x <= UINT32_MAX;
        if (!(fits_int || fits_uint) || x != (int64_t)x || (x == 0 && signbit(x))) return WEFT_FLOAT;
        would_round |= (float)x != x;
    }
    return !would_round ? WEFT_FLOAT : fits_int ? WEFT_INT : WEFT_UINT;
}

static const weft_type *element_for_longs(const array *data) {
    bool passes_int = false;
    for (uint64_t index = 0, count = shape_count(&data->axes); index < count; index++) {
        long double x = number_load(data->scalar, data->bytes + index * data->item_size);
        if (x < 0) return WEFT_INT;
        passes_int |= x > INT32_MAX;
    }
    return passes_int ? WEFT_UINT : WEFT_INT;
}

// Integers stay exact.
static const weft_type *element_for(const array *data) {
    if (data->pixel_bits) return data->pixel_bits == 8 ? weft_vector_type(WEFT_SCALAR_UBYTE, 4) : WEFT_FLOAT4;
    if (data->cells || data->texts) return element_for_text(data);
    if (data->scalar == WEFT_SCALAR_LONG) return element_for_longs(data);
    if (data->scalar == WEFT_SCALAR_ULONG) return WEFT_UINT;
    return data->scalar >= WEFT_SCALAR_BYTE && data->scalar <= WEFT_SCALAR_UINT ? weft_scalar_type(data->scalar)
                                                                                : WEFT_FLOAT;
}

static bool read_value(const char *name, const char *text, weft_js_value *result) {
    source given;
    if (!source_read(text, source_is_zeros(text), NULL, &given)) return false;
    csv_check_name(&given.data, name);
    if (!given.data.axes.rank) return read_scalar(&given, result);
    value data;
    if (!value_convert(&given, element_for(&given.data), &data)) return false;
    *result = (weft_js_value){.kind = data.pixel_bits == 8 ? WEFT_JS_KIND_IMAGE : WEFT_JS_KIND_ARRAY,
                              .element = data.element.scalar,
                              .components = data.pixel_bits ? 4 : 0,
                              .as.data = data.bytes};
    if (data.pixel_bits == 16) flip_rows(&data);
    shape axes = data.axes;
    if (axes.rank == 4 && axes.extents[3] >= 2 && axes.extents[3] <= 4)
        result->components = (uint32_t)axes.extents[--axes.rank];
    if (axes.rank > 3)
        return FAIL("the shape %s has more than three axes, not counting a last one of 2 to 4", shape_text(&axes));
    if (shape_count(&data.axes) > INT32_MAX) return FAIL("an array must have fewer than 2^31 numbers");
    for (uint32_t axis = 0; axis < axes.rank; axis++) result->size[axis] = (uint32_t)axes.extents[axes.rank - 1 - axis];
    return true;
}

static bool set_constants(const job *j) {
    const words *given = &j->given->constants;
    for (uint32_t index = 0; index < given->count; index++) {
        const char *text, *name = split_name(given->items[index], &text);
        for (uint32_t earlier = 0; earlier < index; earlier++)
            if (strncmp(given->items[earlier], given->items[index], strlen(name) + 1) == 0)
                return FAIL("constant '%s' is given twice", name);
        weft_js_value constant;
        report_about(format_text("constant '%s'", name));
        if (!read_value(name, text, &constant)) return false;
        report_about(NULL);
        weft_error *error = NULL;
        weft_js_kernel_set_constant(j->kernel, name, &constant, &error);
        if (!succeeded(error)) return false;
    }
    return true;
}

static bool match_arguments(const job *j, const char **texts) {
    const char *known = "", *missing = "";
    for (uint32_t index = 0; index < j->count; index++)
        known = list_with(known, format_text("'%s'", weft_js_kernel_parameter_name(j->kernel, index)));
    for (uint32_t word = 0; word < j->given->args.count; word++) {
        const char *text, *name = split_name(j->given->args.items[word], &text);
        uint32_t index = 0;
        while (index < j->count && strcmp(weft_js_kernel_parameter_name(j->kernel, index), name) != 0) index++;
        if (index == j->count)
            return FAIL("the kernel has no parameter '%s'; it takes %s", name, *known ? known : "none");
        if (texts[index]) return FAIL("argument '%s' is given twice", name);
        texts[index] = text;
    }
    for (uint32_t index = 0; index < j->count; index++)
        if (!texts[index])
            missing = list_with(missing, format_text("'%s'", weft_js_kernel_parameter_name(j->kernel, index)));
    return !*missing || FAIL("the kernel needs --arg NAME=VALUE for %s", missing);
}

static bool read_arguments(job *j) {
    j->count = weft_js_kernel_parameter_count(j->kernel);
    j->arguments = NEW(weft_js_value, j->count);
    const char **texts = NEW(const char *, j->count);
    if (!match_arguments(j, texts)) return false;
    for (uint32_t index = 0; index < j->count; index++) {
        const char *name = weft_js_kernel_parameter_name(j->kernel, index);
        report_about(format_text("argument '%s'", name));
        if (!read_value(name, texts[index], &j->arguments[index])) return false;
    }
    report_about(NULL);
    return true;
}

// ---- The kernel ----

static bool check_options(const options *given) {
    const char *other = given->kernel ? "--kernel" : given->defines.count ? "-D" : given->includes.count ? "-I" : NULL;
    if (other) return FAIL_USAGE("%s is for a .weft file", other);
    if (!given->grid.dimensions && !given->settings)
        return FAIL_USAGE("a .js kernel needs --size X[,Y[,Z]], the size of its output");
    for (uint32_t axis = 0; axis < given->grid.dimensions; axis++)
        if (!given->grid.size[axis]) return FAIL_USAGE("the --size of a .js kernel cannot be 0");
    return given->loop_max <= UINT32_MAX || FAIL_USAGE("--loop-max must be below 2^32");
}

static bool read_settings(const char *given, const char **text) {
    *text = given;
    if (!given || !file_has_extension(given, ".json")) return true;
    contents file;
    json root; // only so that a fault is reported with the file's name
    if (!file_read(given, MAX_JSON_BYTES, &file) || !json_parse(&file, &root)) return false;
    *text = (const char *)file.bytes;
    return true;
}

static bool load(job *j, const char *device) {
    const options *given = j->given;
    weft_js_kernel_desc desc =
        *WEFT_JS_KERNEL_DESC(.path = given->operand, .loop_max_iterations = (uint32_t)given->loop_max);
    if (!check_options(given) || !read_settings(given->settings, &desc.settings)) return false;
    for (uint32_t axis = 0; axis < given->grid.dimensions; axis++) desc.output[axis] = (uint32_t)given->grid.size[axis];
    weft_error *error = NULL;
    weft_device *opened = weft_device_open(device, &error);
    j->js = weft_js_create(WEFT_JS_DESC(.device = opened, .fast_math = given->fast_math, .unchecked = given->unchecked,
                                        .validate = given->validate, .no_cache = given->no_cache),
                           &error);
    weft_device_release(opened);
    j->kernel = weft_js_kernel_create(j->js, &desc, &error);
    return succeeded(error) && set_constants(j) && read_arguments(j);
}

static void release(const job *j) {
    for (uint32_t index = 0; index < j->count; index++)
        if (j->arguments[index].kind == WEFT_JS_KIND_TEXTURE) weft_js_texture_release(j->arguments[index].as.texture);
    weft_js_texture_release(j->result);
    weft_js_kernel_release(j->kernel);
    weft_js_release(j->js);
}

bool javascript_emit(const options *given, weft_blob **code, weft_error **error) {
    job j = {.given = given};
    bool is_valid = load(&j, "interp"); // which is always there, and only holds the constants
    if (is_valid) {
        weft_error *fault = NULL;
        weft_js_kernel_prepare(j.kernel, j.count, j.arguments, NULL, &fault);
        is_valid = succeeded(fault);
    }
    if (is_valid)
        *code = strcmp(given->target, "json") == 0 ? weft_js_kernel_to_json(j.kernel, error)
                : strcmp(given->target, "c") == 0
                    ? weft_js_kernel_to_c(j.kernel, NULL, j.count, j.arguments, error)
                    : weft_js_kernel_emit(j.kernel, given->target, j.count, j.arguments, error);
    release(&j);
    return is_valid;
}

// ---- Running ----

static bool plan_outputs(job *j) {
    weft_error *error = NULL;
    weft_js_value result;
    weft_js_kernel_prepare(j->kernel, j->count, j->arguments, &result, &error);
    if (!succeeded(error)) return false;
    j->outputs = NEW(output, j->given->outs.count);
    for (uint32_t index = 0; index < j->given->outs.count; index++) {
        output *out = &j->outputs[index];
        const char *path;
        out->key = split_name(j->given->outs.items[index], &path);
        if (out->key && !j->given->settings)
            return FAIL_USAGE("a .js kernel has one result, so --out takes just a file: write --out %s", path);
        out->kind = format_for_output(path);
        if (!out->kind) return false;
        if (out->kind->is_picture && (!result.size[1] || result.size[2]))
            return FAIL("a picture needs an output of two dimensions: give --size WIDTH,HEIGHT, or save a .npy file");
        out->file = output_plan(path);
        if (!out->file) return false;
        for (const output *earlier = j->outputs; earlier < out; earlier++)
            if (output_replaces(out->file, earlier->file->target)) return FAIL("%s is given twice", path);
    }
    return true;
}

static void run_once(void *context, weft_error **error) {
    job *j = context;
    weft_js_texture_release(j->result);
    j->result = weft_js_run(j->kernel, j->count, j->arguments, error);
}

// An array that may be declared a vector has to stay on the host.
static bool execute(job *j) {
    weft_error *error = NULL;
    for (weft_js_value *argument = j->arguments; argument < j->arguments + j->count; argument++) {
        if (weft_js_value_size(argument) <= LONGEST_VECTOR) continue;
        void *bytes = (void *)argument->as.data;
        *argument = WEFT_JS_VALUE(weft_js_texture_create(j->js, argument, &error));
        discard(bytes);
    }
    launch_and_report(weft_js_device(j->js), run_once, j, j->given->repeat, &error);
    return succeeded(error);
}

// As plain numbers, with a last axis for small arrays and pixels.
static bool download(const job *j, const char *key, value *data) {
    weft_error *error = NULL;
    weft_js_texture *mapped = key ? weft_js_texture_part(j->result, key, &error) : NULL;
    weft_js_value held = {0};
    weft_js_texture_shape(key ? mapped : j->result, &held, &error);
    *data =
        (value){.bytes = allocate(weft_js_value_size(&held), 1), .pixel_bits = held.kind == WEFT_JS_KIND_IMAGE ? 8 : 0};
    weft_js_texture_read(key ? mapped : j->result, data->bytes, weft_js_value_size(&held), &error);
    weft_js_texture_release(mapped);
    for (int axis = 2; axis >= 0; axis--)
        if (held.size[axis]) shape_append(&data->axes, held.size[axis]);
    if (held.components) shape_append(&data->axes, held.components);
    return succeeded(error) && layout_of(weft_scalar_type(held.element), &data->element);
}

static bool save(const job *j, const output *out) {
    value data;
    array result;
    shape axes;
    if (!download(j, out->key, &data)) return false;
    if (out->kind->is_picture && !data.pixel_bits) flip_rows(&data);
    if (out->kind->is_picture
            ? !value_picture_axes(&data, &j->given->grid, &axes) || !value_to_picture(&data, &axes, &result)
            : !value_to_array(&data, &result))
        return false;
    return format_write(out->kind, out->file, &result);
}

static bool deliver(const job *j) {
    for (uint32_t index = 0; index < j->given->outs.count; index++)
        if (!save(j, &j->outputs[index])) return false;
    const char *key = NULL;
    for (uint32_t index = 0; !j->given->outs.count && (key || !index);
         key = weft_js_texture_part_key(j->result, index++)) {
        value data;
        if (!download(j, key, &data)) return false;
        value_print(key ? key : data.pixel_bits ? "pixels" : "result", &data);
    }
    return output_commit();
}

bool javascript_run(const options *given) {
    job j = {.given = given};
    bool done = load(&j, given->device) && plan_outputs(&j) && execute(&j) && deliver(&j);
    release(&j);
    return done;
}
