// `weft run`. Everything that can be checked is checked before the kernel runs, so that no long run ends in an error
// that could have been told at its start.
#include "commands.h"

#include "formats/format.h"
#include "javascript.h"
#include "memory.h"
#include "printing.h"
#include "program.h"
#include "repeat.h"
#include "texels.h"

#include <string.h>

// Or a capture.
typedef struct parameter {
    const char *name, *title; // "x", and "'x' (const float *)"
    const weft_type *type;
    const char *text; // its VALUE
    value data;
    weft_storage storage; // of an image or a volume
    weft_buffer *buffer;
    weft_image *image;
    bool is_wanted; // after the run
} parameter;

typedef struct output {
    parameter *source;
    const format *kind;
    output_file *file;
    shape picture_axes;
} output;

typedef struct job {
    const options *given;
    program loaded;
    uint32_t count, capture_count; // the captures are the last of the `count`
    parameter *parameters;
    output *outputs; // one for each --out
    weft_device *device;
    weft_kernel *kernel;
    const weft_arg *args;
} job;

static bool is_of_kind(const parameter *p, weft_kind kind) { return weft_type_kind(p->type) == kind; }

static bool is_resource(const parameter *p) {
    return is_of_kind(p, WEFT_KIND_POINTER) || weft_type_is_resource(p->type);
}

// An image's type does not say whether it is written, so where some start as zeros, the others are taken for inputs.
static bool is_result(const job *j, const parameter *p) {
    if (!type_has_texels(p->type)) return is_resource(p) && !(weft_type_qualifiers(p->type) & WEFT_CONST);
    for (const parameter *other = j->parameters; other < j->parameters + j->count; other++)
        if (is_resource(other) && source_is_zeros(other->text)) return source_is_zeros(p->text);
    return true;
}

static bool list_parameters(job *j) {
    const weft_signature *signature = j->loaded.signature;
    uint32_t declared = weft_signature_parameter_count(signature);
    j->capture_count = weft_signature_capture_count(signature);
    j->count = declared + j->capture_count;
    j->parameters = NEW(parameter, j->count);
    for (uint32_t index = 0; index < j->count; index++) {
        parameter *p = &j->parameters[index];
        p->name = index < declared ? weft_signature_parameter_name(signature, index)
                                   : weft_signature_capture_name(signature, index - declared);
        p->type = index < declared ? weft_signature_parameter_type(signature, index)
                                   : weft_signature_capture_type(signature, index - declared);
        p->title = format_text("'%s' (%s)", p->name, weft_type_name(p->type));
        if (is_of_kind(p, WEFT_KIND_BINDLESS_ARRAY) || is_of_kind(p, WEFT_KIND_INDIRECT_BUFFER) ||
            is_of_kind(p, WEFT_KIND_ACCEL))
            return FAIL("kernel '%s' takes %s, which the command cannot make: run it from a program",
                        weft_signature_name(signature), p->title);
        for (const parameter *earlier = j->parameters; earlier < p; earlier++)
            if (strcmp(earlier->name, p->name) == 0)
                return FAIL(
                    "kernel '%s' has both a parameter and a capture called '%s', so --arg cannot tell them apart",
                    weft_signature_name(signature), p->name);
    }
    return true;
}

static parameter *find_parameter(const job *j, const char *name) {
    const char *known = "";
    for (uint32_t index = 0; index < j->count; index++)
        if (strcmp(j->parameters[index].name, name) == 0) return &j->parameters[index];
    for (uint32_t index = 0; index < j->count; index++) known = list_with(known, j->parameters[index].title);
    report_error("kernel '%s' has no parameter '%s'; it takes %s", weft_signature_name(j->loaded.signature), name,
                 j->count ? known : "none");
    return NULL;
}

static bool match_arguments(job *j) {
    for (uint32_t index = 0; index < j->given->args.count; index++) {
        const char *text;
        parameter *p = find_parameter(j, split_name(j->given->args.items[index], &text));
        if (!p) return false;
        if (p->text) return FAIL("argument %s is given twice", p->title);
        p->text = text;
    }
    const char *missing = "";
    for (uint32_t index = 0; index < j->count; index++)
        if (!j->parameters[index].text) missing = list_with(missing, j->parameters[index].title);
    return !*missing ||
           FAIL("kernel '%s' needs --arg NAME=VALUE for %s", weft_signature_name(j->loaded.signature), missing);
}

// With a thread for each line, "1,5" is as likely one number as two.
static bool check_doubt(const job *j, const value *data) {
    const uint64_t *size = j->given->grid.size;
    return !data->doubt || data->axes.rank != 2 || size[0] != data->axes.extents[0] || size[1] * size[2] != 1 ||
           FAIL("--size has one thread for each of its lines, so say which is meant");
}

static bool read_arguments(job *j) {
    for (parameter *p = j->parameters; p < j->parameters + j->count; p++) {
        report_about(format_text("argument %s", p->title));
        if (!(type_has_texels(p->type) ? texels_parse(p->text, p->type, &p->data, &p->storage)
                                       : value_parse(p->name, p->text, p->type, &p->data) && check_doubt(j, &p->data)))
            return false;
    }
    report_about(NULL);
    return true;
}

// What `--out FILE` saves when it names no parameter.
static parameter *only_result(const job *j) {
    parameter *found = NULL;
    uint32_t count = 0;
    const char *titles = "";
    for (parameter *p = j->parameters; p < j->parameters + j->count; p++)
        if (is_result(j, p)) found = p, count++, titles = list_with(titles, p->title);
    if (count == 1) return found;
    report_usage("--out needs NAME=FILE, because the kernel can write to %s", count ? titles : "no buffer");
    return NULL;
}

static bool plan_output(job *j, const char *word, output *out) {
    const char *path, *name = split_name(word, &path);
    out->source = name ? find_parameter(j, name) : only_result(j);
    if (!out->source) return false;
    report_about(format_text("output %s", out->source->title));
    if (!is_resource(out->source)) return FAIL("only a buffer, an image or a volume can be saved");
    out->source->is_wanted = true;
    out->kind = format_for_output(path);
    if (!out->kind) return false;
    if (out->kind->is_picture && is_of_kind(out->source, WEFT_KIND_VOLUME))
        return FAIL("a picture has no depth: save a volume as a .npy file");
    if (out->kind->is_picture && !value_picture_axes(&out->source->data, &j->given->grid, &out->picture_axes))
        return false;
    out->file = output_plan(path);
    if (!out->file) return false;
    for (const output *earlier = j->outputs; earlier < out; earlier++)
        if (output_replaces(out->file, earlier->file->target))
            return FAIL("%s is already the file for %s", path, earlier->source->title);
    report_about(NULL);
    return true;
}

static bool plan_outputs(job *j) {
    const words *outs = &j->given->outs;
    j->outputs = NEW(output, outs->count);
    for (uint32_t index = 0; index < outs->count; index++)
        if (!plan_output(j, outs->items[index], &j->outputs[index])) return false;
    for (parameter *p = j->parameters; !outs->count && p < j->parameters + j->count; p++)
        p->is_wanted = is_result(j, p);
    return true;
}

static weft_arg upload(weft_device *device, parameter *p, weft_error **error) {
    value *data = &p->data;
    if (!is_resource(p))
        return (weft_arg){.kind = WEFT_ARG_BYTES, .size = (uint32_t)data->element.size, .as.bytes = data->bytes};
    weft_buffer_desc *desc = WEFT_BUFFER_DESC(.label = p->name, .size = value_size(data), .data = data->bytes);
    if (is_of_kind(p, WEFT_KIND_POINTER)) desc->element = data->element.type;
    if (p->storage)
        p->image = texels_upload(device, p->name, p->type, data, p->storage, error);
    else
        p->buffer =
            desc->element ? weft_buffer_create(device, desc, error) : weft_byte_buffer_create(device, desc, error);
    if (!p->is_wanted) discard(data->bytes);
    return p->storage ? WEFT_ARG(p->image) : WEFT_ARG(p->buffer);
}

static void download(parameter *p, weft_error **error) {
    if (p->image)
        texels_download(p->image, &p->data, error);
    else
        weft_buffer_read(p->buffer, 0, p->data.bytes, value_size(&p->data), error);
}

static weft_kernel *compile(const job *j, const weft_arg *args, weft_error **error) {
    weft_kernel_desc desc = j->loaded.desc;
    weft_binding *captures = NEW(weft_binding, j->capture_count);
    uint32_t first_capture = j->count - j->capture_count;
    for (uint32_t index = 0; index < j->count; index++) {
        const parameter *p = &j->parameters[index];
        if (p->storage) desc.storages |= WEFT_STORAGE_BIT(p->storage);
        if (index >= first_capture) captures[desc.capture_count++] = (weft_binding){p->name, args[index]};
    }
    desc.captures = captures;
    return weft_kernel_compile(j->device, &desc, error);
}

static void dispatch(void *context, weft_error **error) {
    const job *j = context;
    weft_dispatch(weft_device_stream(j->device), j->kernel, &j->given->grid, j->count - j->capture_count, j->args,
                  error);
}

static bool execute(job *j) {
    const options *given = j->given;
    weft_error *error = NULL;
    j->device = printing_open_device(given->device, &error);
    weft_arg *args = NEW(weft_arg, j->count);
    for (uint32_t index = 0; index < j->count; index++) args[index] = upload(j->device, &j->parameters[index], &error);
    j->args = args;
    j->kernel = compile(j, args, &error);
    if (!succeeded(error)) return false;

    launch_and_report(j->device, dispatch, j, given->repeat, &error);
    for (parameter *p = j->parameters; p < j->parameters + j->count; p++)
        if (p->is_wanted) download(p, &error);
    return succeeded(error);
}

static bool save(const output *out) {
    report_about(format_text("output %s", out->source->title));
    const value *data = &out->source->data;
    array result;
    if (!(out->kind->is_picture ? value_to_picture(data, &out->picture_axes, &result) : value_to_array(data, &result)))
        return false;
    return format_write(out->kind, out->file, &result);
}

static bool deliver(const job *j) {
    for (uint32_t index = 0; index < j->given->outs.count; index++)
        if (!save(&j->outputs[index])) return false;
    report_about(NULL);
    for (const parameter *p = j->parameters; !j->given->outs.count && p < j->parameters + j->count; p++)
        if (p->is_wanted) value_print(p->name, &p->data);
    return output_commit();
}

bool command_run(const options *given) {
    if (is_javascript(given->operand)) return javascript_run(given);
    if (!given->grid.dimensions) return FAIL_USAGE("'weft run' needs --size X[,Y[,Z]], the number of threads");
    job j = {.given = given};
    bool done = program_load(given, NULL, &j.loaded) && list_parameters(&j) && match_arguments(&j) &&
                read_arguments(&j) && plan_outputs(&j) && execute(&j) && deliver(&j) && printing_check();
    for (uint32_t index = 0; index < j.count; index++) {
        weft_buffer_release(j.parameters[index].buffer);
        weft_image_release(j.parameters[index].image);
    }
    weft_kernel_release(j.kernel);
    weft_device_release(j.device);
    program_release(&j.loaded);
    return done;
}
