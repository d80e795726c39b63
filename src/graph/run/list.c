// Submits a recording as a command list.
#include "runtime/stream.h"

static weft_status check_target(const weft_stream *recording, const weft__recording *taken, const weft_stream *stream,
                                weft_error **error) {
    if (!stream) return weft__fail_null(error, "weft_recording_submit", "stream");
    if (stream == recording)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "cannot submit %s to itself", stream->title);
    if (stream->device != recording->device)
        return weft__fail_foreign(stream, recording->device, recording->title, error);
    weft_status status = WEFT_OK;
    for (uint32_t i = 0; i < taken->commands.count && !status; i++) {
        const weft_kernel *kernel = taken->commands.items[i].invocation.kernel;
        if (kernel) status = weft__check_tag(stream, WEFT_STREAM_COMPUTE, kernel->label, error);
    }
    return status;
}

weft_status weft_recording_submit(weft_stream *recording, weft_stream *stream, weft_error **error) {
    if (weft__pending(error)) return weft__pending(error);
    weft__recording taken;
    weft_status status = weft__recording_take(__func__, recording, &taken, error);
    if (!status) status = check_target(recording, &taken, stream, error);
    if (!status) {
        weft__batch_begin(stream);
        for (uint32_t i = 0; i < taken.commands.count && !status; i++)
            status = taken.commands.items[i].run(stream, &taken.commands.items[i], error);
        weft__batch_end(stream);
    }
    weft__recording_end(&taken, status ? WEFT_RECORDING_DISCARDED : WEFT_RECORDING_SUBMITTED, status ? NULL : stream);
    return status;
}
