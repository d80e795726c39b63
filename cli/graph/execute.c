// `weft graph --run`. As with `weft run`, whatever can be checked is checked before anything runs.
#include "formats/format.h"
#include "graph/actions.h"
#include "memory.h"
#include "printing.h"
#include "repeat.h"

#include <weft/replay.h>

typedef struct output {
    file_buffer *source;
    const format *kind;
    output_file *file;
    shape picture_axes;
} output;

static bool plan_output(graph_file *file, const char *word, const output *first, output *out) {
    const char *path;
    out->source = graph_file_buffer(file, "--out", word, &path);
    if (!out->source) return false;
    report_about(format_text("output '%s'", out->source->name));
    out->kind = format_for_output(path);
    if (!out->kind) return false;
    if (out->kind->is_picture && !value_picture_axes(&out->source->data, &(weft_grid){0}, &out->picture_axes))
        return false;
    out->file = output_plan(path);
    if (!out->file) return false;
    for (const output *earlier = first; earlier < out; earlier++)
        if (output_replaces(out->file, earlier->file->target))
            return FAIL("%s is already the file for '%s'", path, earlier->source->name);
    report_about(NULL);
    return true;
}

static bool bind_buffers(graph_file *file, weft_device *device) {
    for (uint32_t number = 0; number < file->buffer_names.count; number++) {
        file_buffer *buffer = &file->buffers[number];
        if (!buffer->is_external) continue;
        if (!buffer->size)
            return FAIL_AT(&file->source, buffer->entry,
                           "this buffer has no size: give it \"count\", \"like\" or \"data\", or --arg NAME=VALUE");
        if (!buffer->data.bytes) buffer->data.bytes = allocate(buffer->size, 1);
        weft_error *error = NULL;
        buffer->memory = weft_buffer_create(
            device, WEFT_BUFFER_DESC(.label = buffer->name, .size = buffer->size, .data = buffer->data.bytes), &error);
        weft_graph_bind_buffer(file->graph, number, buffer->memory, &error);
        if (!succeeded_at(&file->source, buffer->entry, error)) return false;
    }
    return true;
}

typedef struct replayer {
    weft_stream *stream;
    weft_replay *replay;
} replayer;

static void launch(void *context, weft_error **error) {
    const replayer *work = context;
    weft_replay_launch(work->replay, work->stream, error);
}

static bool execute(graph_file *file) {
    const options *given = file->given;
    weft_error *error = NULL;
    weft_device *device = graph_file_device(file, &error);
    if (!succeeded(error) || !bind_buffers(file, device)) return false;
    replayer work = {.stream = weft_device_stream(device)};
    work.replay = weft_graph_compile(file->graph, device, WEFT_REPLAY_DESC(.no_fusion = given->no_fusion), &error);
    launch_and_report(device, launch, &work, given->repeat, &error);
    weft_replay_release(work.replay);
    report_about(file->source.file.path);
    bool done = succeeded(error);
    report_about(NULL);
    return done;
}

static bool download(const file_buffer *buffer) {
    weft_error *error = NULL;
    weft_buffer_read(buffer->memory, 0, buffer->data.bytes, buffer->size, &error);
    return succeeded(error);
}

static bool save(const output *out) {
    report_about(format_text("output '%s'", out->source->name));
    const value *data = &out->source->data;
    array result;
    return download(out->source) &&
           (out->kind->is_picture ? value_to_picture(data, &out->picture_axes, &result)
                                  : value_to_array(data, &result)) &&
           format_write(out->kind, out->file, &result);
}

bool run_graph(graph_file *file) {
    const words *outs = &file->given->outs;
    output *outputs = NEW(output, outs->count);
    for (uint32_t i = 0; i < outs->count; i++)
        if (!plan_output(file, outs->items[i], outputs, &outputs[i])) return false;
    if (!execute(file)) return false;
    for (uint32_t i = 0; i < outs->count; i++)
        if (!save(&outputs[i])) return false;
    report_about(NULL);
    for (uint32_t number = 0; !outs->count && number < file->buffer_names.count; number++) {
        const file_buffer *buffer = &file->buffers[number];
        if (!buffer->is_external || !buffer->is_written) continue;
        if (!download(buffer)) return false;
        value_print(buffer->name ? buffer->name : format_text("buffer %u", number), &buffer->data);
    }
    return output_commit() && printing_check();
}
