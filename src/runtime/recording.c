// Streams that keep their commands. Submitting them needs the graph's analyses, so that is in graph/run.
#include "runtime/recording.h"

#include "runtime/stream.h"

#include <weft/accel.h>
#include <weft/indirect.h>

// ---- Invocations ----

static weft_status copy_argument(weft_arg *to, const weft_arg *from, weft__arena *arena, weft_error **error) {
    weft_arg arg = *from;
    switch (arg.kind) {
    case WEFT_ARG_BYTES:
        arg.as.bytes = weft__arena_copy(arena, arg.as.bytes, arg.size);
        if (!arg.as.bytes) return weft__fail_memory(error);
        break;
    case WEFT_ARG_BUFFER:
        arg.as.buffer = weft_buffer_view(arg.as.buffer, 0, weft_buffer_count(arg.as.buffer), error);
        if (!arg.as.buffer) return WEFT_ERR_OUT_OF_MEMORY;
        break;
    case WEFT_ARG_IMAGE: weft_image_retain(arg.as.image); break;
    case WEFT_ARG_BINDLESS_ARRAY: weft_bindless_array_retain(arg.as.bindless_array); break;
    case WEFT_ARG_INDIRECT_BUFFER: weft_indirect_buffer_retain(arg.as.indirect_buffer); break;
    case WEFT_ARG_ACCEL: weft_accel_retain(arg.as.accel); break;
    default: break;
    }
    *to = arg;
    return WEFT_OK;
}

// Fills a zeroed invocation with copies and references. It is to be released even if this fails.
static weft_status copy_invocation(weft__invocation *to, const weft__invocation *from, weft__arena *arena,
                                   weft_error **error) {
    to->args = WEFT__NEW(arena, weft_arg, from->arg_count);
    if (!to->args) return weft__fail_memory(error);
    weft_kernel_retain(from->kernel);
    to->kernel = from->kernel;
    to->grid = from->grid;
    to->arg_count = from->arg_count;
    weft_status status = WEFT_OK;
    for (uint32_t i = 0; i < from->arg_count && !status; i++)
        status = copy_argument(&to->args[i], &from->args[i], arena, error);
    return status;
}

static void release_invocation(weft__invocation *invocation) {
    for (uint32_t i = 0; i < invocation->arg_count; i++) {
        const weft_arg *arg = &invocation->args[i];
        if (arg->kind == WEFT_ARG_BUFFER) weft_buffer_release(arg->as.buffer);
        if (arg->kind == WEFT_ARG_IMAGE) weft_image_release(arg->as.image);
        if (arg->kind == WEFT_ARG_BINDLESS_ARRAY) weft_bindless_array_release(arg->as.bindless_array);
        if (arg->kind == WEFT_ARG_INDIRECT_BUFFER) weft_indirect_buffer_release(arg->as.indirect_buffer);
        if (arg->kind == WEFT_ARG_ACCEL) weft_accel_release(arg->as.accel);
    }
    weft_kernel_release(invocation->kernel);
    *invocation = (weft__invocation){0};
}

// ---- Recording ----

static void release_command(weft__recorded *command) {
    release_invocation(&command->invocation);
    if (command->to) weft__storage_release(command->to);
    if (command->from) weft__storage_release(command->from);
    if (command->held) weft__resource_release(command->held);
    if (command->handle) command->release(command->handle);
}

weft_status weft__record(weft_stream *stream, const weft__recorded *command, weft_error **error) {
    weft__recording *recording = stream->recording;
    const weft_kernel *kernel = command->invocation.kernel;
    weft__recorded kept = *command;
    kept.invocation = (weft__invocation){0};
    if (kernel) kept.kernel_label = kernel->label;
    if (kept.to) weft__retain(&kept.to->handles);
    if (kept.from) weft__retain(&kept.from->handles);
    if (kept.held) weft__retain(&kept.held->references);

    weft_status status = kernel ? weft__check_tag(stream, WEFT_STREAM_COMPUTE, kernel->label, error) : WEFT_OK;
    weft__stream_lock(stream);
    if (!status && kernel) status = copy_invocation(&kept.invocation, &command->invocation, &recording->arena, error);
    if (!status && !WEFT__PUSH(&recording->arena, recording->commands, kept)) status = weft__fail_memory(error);
    if (status) release_command(&kept); // never the last reference, since the caller has each
    pthread_mutex_unlock(&stream->lock);
    return status;
}

static weft_status run_dispatch(weft_stream *stream, const weft__recorded *command, weft_error **error) {
    const weft__invocation *call = &command->invocation;
    return weft_dispatch(stream, call->kernel, &call->grid, call->arg_count, call->args, error);
}

weft_status weft__record_dispatch(weft_stream *stream, weft_kernel *kernel, const weft_grid *grid, uint32_t arg_count,
                                  const weft_arg *args, weft_error **error) {
    weft__recorded command = {RECORDED_DISPATCH, "a dispatch", run_dispatch,
                              .invocation = {kernel, *grid, arg_count, (weft_arg *)args}};
    return weft__record(stream, &command, error);
}

weft_status weft__recording_spoil(weft_stream *stream, weft_error **error) {
    pthread_mutex_lock(&stream->lock);
    if (stream->recording->commands.count) stream->recording->is_spoilt = true;
    pthread_mutex_unlock(&stream->lock);
    return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                      "cannot wait for %s or read back from it, since its commands are only recorded: submit them to "
                      "a stream, and wait for that",
                      stream->title);
}

// ---- Ending ----

static weft_status check_recording(const char *call, const weft_stream *stream, weft_error **error) {
    if (!stream) return weft__fail_null(error, call, "recording");
    if (stream->recording) return WEFT_OK;
    return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "%s was given %s, which is not a recording", call,
                      stream->title);
}

weft_status weft__recording_take(const char *call, weft_stream *stream, weft__recording *taken, weft_error **error) {
    *taken = (weft__recording){0};
    weft_status status = check_recording(call, stream, error);
    if (status) return status;
    weft__stream_lock(stream);
    *taken = *stream->recording;
    *stream->recording = (weft__recording){0};
    pthread_mutex_unlock(&stream->lock);
    if (!taken->is_spoilt) return WEFT_OK;
    return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                      "the commands of %s were discarded, since something tried to wait for them or to read back "
                      "while they were being recorded",
                      stream->title);
}

void weft__recording_end(weft__recording *taken, weft_recording_end end, weft_stream *to) {
    for (uint32_t i = 0; i < taken->watches.count; i++) {
        const weft__watch *watch = &taken->watches.items[i];
        if (!weft_stream_is_recording(to))
            watch->function(end, to, watch->user);
        else if (weft_recording_watch(to, watch->function, watch->user, NULL))
            watch->function(WEFT_RECORDING_DISCARDED, NULL, watch->user); // the answer that is safe to believe
    }
    for (uint32_t i = 0; i < taken->commands.count; i++) release_command(&taken->commands.items[i]);
    weft__arena_free(&taken->arena);
}

void weft_recording_discard(weft_stream *recording) {
    weft__recording taken;
    weft__recording_take(__func__, recording, &taken, NULL);
    weft__recording_end(&taken, WEFT_RECORDING_DISCARDED, NULL);
}

weft_status weft_recording_watch(weft_stream *recording, weft_recording_callback function, void *user,
                                 weft_error **error) {
    if (weft__pending(error)) return weft__pending(error);
    weft_status status = check_recording(__func__, recording, error);
    if (status) return status;
    if (!function) return weft__fail_null(error, __func__, "function");
    weft__stream_lock(recording);
    bool is_kept =
        WEFT__PUSH(&recording->recording->arena, recording->recording->watches, (weft__watch){function, user});
    pthread_mutex_unlock(&recording->lock);
    return is_kept ? WEFT_OK : weft__fail_memory(error);
}

// ---- Handles ----

weft_stream *weft_recording_create(weft_device *device, const weft_stream_desc *desc, weft_error **error) {
    weft_stream_desc local;
    char *title = weft__read_stream_desc(__func__, device, "recording", desc, &local, error);
    if (!title) return NULL;
    weft_stream *stream = weft__allocate(sizeof *stream + sizeof(weft__recording));
    if (!stream) {
        weft__free(title);
        weft__fail_memory(error);
        return NULL;
    }
    weft__references_init(&stream->references);
    weft_device_retain(device);
    stream->device = device;
    stream->title = title;
    stream->tag = local.tag;
    stream->recording = (weft__recording *)(stream + 1);
    pthread_mutex_init(&stream->lock, NULL);
    pthread_cond_init(&stream->batch.ended, NULL);
    return stream;
}

void weft__recording_close(weft_stream *stream) {
    weft_recording_discard(stream);
    pthread_cond_destroy(&stream->batch.ended);
    pthread_mutex_destroy(&stream->lock);
    weft__free(stream->title);
    weft__free(stream);
}

weft_bool weft_stream_is_recording(const weft_stream *stream) { return stream && stream->recording; }

uint64_t weft_recording_count(weft_stream *recording) {
    if (!weft_stream_is_recording(recording)) return 0;
    pthread_mutex_lock(&recording->lock);
    uint64_t count = recording->recording->commands.count;
    pthread_mutex_unlock(&recording->lock);
    return count;
}
