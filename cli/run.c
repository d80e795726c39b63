// `weft run`. Everything that can be checked is checked before the kernel runs, so that no long run ends in an error
// that could have been told at its start.
#include "commands.h"

#include "formats/format.h"
#include "memory.h"
#include "program.h"
#include "repeat.h"
#include "value.h"

#include <inttypes.h>
#include <string.h>

typedef struct parameter {
    const char *name, *title; // "x", and "'x' (const float *)"
    const weft_type *type;
    const char *text; // its VALUE
    value data;
    weft_buffer *buffer;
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
    uint32_t count;
    parameter *parameters;
    output *outputs; // one for each --out
    weft_device *device;
    weft_kernel *kernel;
} job;

static bool is_buffer(const parameter *p) { return weft_type_kind(p->type) == WEFT_KIND_POINTER; }

static bool is_writable(const parameter *p) { return is_buffer(p) && !(weft_type_qualifiers(p->type) & WEFT_CONST); }

static void list_parameters(job *j) {
    const weft_signature *signature = j->loaded.signature;
    j->count = weft_signature_parameter_count(signature);
    j->parameters = NEW(parameter, j->count);
    for (uint32_t index = 0; index < j->count; index++) {
        parameter *p = &j->parameters[index];
        p->name = weft_signature_parameter_name(signature, index);
        p->type = weft_signature_parameter_type(signature, index);
        p->title = format_text("'%s' (%s)", p->name, weft_type_name(p->type));
    }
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

static bool read_arguments(job *j) {
    for (parameter *p = j->parameters; p < j->parameters + j->count; p++) {
        report_about(format_text("argument %s", p->title));
        if (!value_parse(p->text, p->type, &p->data)) return false;
    }
    report_about(NULL);
    return true;
}

// What `--out FILE` saves when it names no parameter.
static parameter *only_writable(const job *j) {
    parameter *found = NULL;
    uint32_t count = 0;
    const char *titles = "";
    for (parameter *p = j->parameters; p < j->parameters + j->count; p++)
        if (is_writable(p)) found = p, count++, titles = list_with(titles, p->title);
    if (count == 1) return found;
    report_usage("--out needs NAME=FILE, because the kernel can write to %s", count ? titles : "no buffer");
    return NULL;
}

static bool plan_output(job *j, const char *word, output *out) {
    const char *path, *name = split_name(word, &path);
    out->source = name ? find_parameter(j, name) : only_writable(j);
    if (!out->source) return false;
    report_about(format_text("output %s", out->source->title));
    if (!is_buffer(out->source)) return FAIL("only a buffer can be saved");
    out->source->is_wanted = true;
    out->kind = format_of(path);
    if (!out->kind || !out->kind->write)
        return FAIL("'%s' is not a kind of file that can be written (%s)", path, format_extensions(true));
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
    for (parameter *p = j->parameters; !outs->count && p < j->parameters + j->count; p++) p->is_wanted = is_writable(p);
    return true;
}

static weft_arg upload(weft_device *device, parameter *p, weft_error **error) {
    value *data = &p->data;
    if (!is_buffer(p))
        return (weft_arg){.kind = WEFT_ARG_BYTES, .size = (uint32_t)data->element.size, .as.bytes = data->bytes};
    p->buffer = weft_buffer_create(device,
                                   WEFT_BUFFER_DESC(.label = p->name, .count = shape_count(&data->axes),
                                                    .element = data->element.type, .data = data->bytes),
                                   error);
    if (!p->is_wanted) discard(data->bytes);
    return WEFT_ARG(p->buffer);
}

static bool execute(job *j) {
    const options *given = j->given;
    weft_error *error = NULL;
    j->device = weft_device_open(given->device, &error);
    j->kernel = weft_kernel_compile(j->device, &j->loaded.desc, &error);
    weft_arg *args = NEW(weft_arg, j->count);
    for (uint32_t index = 0; index < j->count; index++) args[index] = upload(j->device, &j->parameters[index], &error);
    if (!succeeded(error)) return false;

    launch work = {weft_device_stream(j->device), j->kernel, &given->grid, j->count, args};
    double seconds = launch_repeatedly(&work, given->repeat ? given->repeat : 1, &error);
    if (given->repeat && !error)
        fprintf(stderr, "%" PRIu64 " run%s on %s (%s): %.3f ms, %.4f ms each\n", given->repeat,
                given->repeat == 1 ? "" : "s", weft_device_backend(j->device), weft_device_name(j->device),
                1e3 * seconds, 1e3 * seconds / (double)given->repeat);
    for (parameter *p = j->parameters; p < j->parameters + j->count; p++)
        if (p->is_wanted) weft_buffer_read(p->buffer, 0, p->data.bytes, value_size(&p->data), &error);
    return succeeded(error);
}

static bool save(const output *out) {
    report_about(format_text("output %s", out->source->title));
    const value *data = &out->source->data;
    array result;
    if (!(out->kind->is_picture ? value_to_picture(data, &out->picture_axes, &result) : value_to_array(data, &result)))
        return false;
    return output_open(out->file) && out->kind->write(out->file, &result) && output_close(out->file);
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
    if (!given->grid.dimensions) return FAIL_USAGE("'weft run' needs --size X[,Y[,Z]], the number of threads");
    job j = {.given = given};
    bool done = program_load(given, &j.loaded);
    if (done) list_parameters(&j);
    done = done && match_arguments(&j) && read_arguments(&j) && plan_outputs(&j) && execute(&j) && deliver(&j);
    for (uint32_t index = 0; index < j.count; index++) weft_buffer_release(j.parameters[index].buffer);
    weft_kernel_release(j.kernel);
    weft_device_release(j.device);
    program_release(&j.loaded);
    return done;
}
