// Checks a grid, and queues a launch of packed arguments over it.
#include "runtime/dispatch.h"

#include "runtime/stream.h"

#include <inttypes.h>

static weft_status set_grid(weft__packed *packed, const weft_grid *grid, weft_error **error) {
    const weft_kernel *kernel = packed->kernel;
    weft__launch *launch = &packed->launch;
    if (grid->dimensions < 1 || grid->dimensions > 3)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "kernel '%s': a grid has 1 to 3 dimensions, not %u",
                          kernel->label, grid->dimensions);
    if (grid->reserved) return weft__check_reserved(grid->reserved, "weft_grid", error);
    uint32_t *size = launch->dispatch_size;
    for (uint32_t axis = 0; axis < 3; axis++) {
        uint64_t extent = axis < grid->dimensions ? grid->size[axis] : 1;
        if (extent > UINT32_MAX)
            return weft__fail(error, WEFT_ERR_LIMIT,
                              "kernel '%s': a grid of %" PRIu64 " threads along %c is past the limit of %u",
                              kernel->label, extent, "xyz"[axis], UINT32_MAX);
        size[axis] = (uint32_t)extent;
        launch->block_size[axis] = packed->variant->block_sizes[grid->dimensions - 1][axis];
    }
    int64_t threads;
    if (__builtin_mul_overflow((uint64_t)size[0] * size[1], size[2], &threads))
        return weft__fail(error, WEFT_ERR_LIMIT,
                          "kernel '%s': a grid of %u x %u x %u threads is past the limit of 2^63 - 1 in all",
                          kernel->label, size[0], size[1], size[2]);
    return WEFT_OK;
}

// The argument block follows.
typedef struct launch_command {
    weft__command base;
    const weft__program *program;
    uint32_t size;
} launch_command;

static weft_status issue_launch(weft_stream *stream, weft__command *base, weft_error **error) {
    launch_command *command = (launch_command *)base;
    return stream->device->backend->dispatch(stream->queue, command->program, (weft__launch *)(command + 1),
                                             command->size, error);
}

// Only a launch that must be kept is made into a command, which spares the usual one a copy of its arguments.
static weft_status queue_launch(weft_stream *stream, weft__packed *packed, weft_error **error) {
    static const weft__command_kind kind = {.issue = issue_launch, .is_dispatch = true};
    const weft__program *program = packed->variant->program;
    uint32_t size = packed->kernel->signature->argument_size;
    if (!stream->is_deferring)
        return stream->device->backend->dispatch(stream->queue, program, &packed->launch, size, error);
    launch_command command = {{.kind = &kind}, program, size};
    return weft__backlog_add(stream, &command.base, sizeof command, packed->bytes, size, error);
}

static weft_status submit(weft_stream *stream, weft__packed *packed, weft_error **error) {
    weft_status status = weft__has_reports(packed->kernel) ? weft__reports_enrol(stream, packed, error) : WEFT_OK;
    if (!status) status = queue_launch(stream, packed, error);
    if (!status) weft__packed_hold(packed, stream);
    return status;
}

weft_status weft__prepare(const weft_stream *stream, weft_kernel *kernel, const weft_grid *grid, uint32_t arg_count,
                          const weft_arg *args, bool repeats, weft__packed *packed, weft_error **error) {
    weft_status status = weft__pack(stream, kernel, arg_count, args, packed, error);
    if (!status) status = set_grid(packed, grid, error);
    return status ? status : weft__tune(packed, repeats, error);
}

weft_status weft_dispatch(weft_stream *stream, weft_kernel *kernel, const weft_grid *grid, uint32_t arg_count,
                          const weft_arg *args, weft_error **error) {
    if (error && *error) return weft__pending(error);
    if (!stream || !kernel || !grid || (arg_count && !args))
        return weft__fail_null(error, __func__, !stream ? "stream" : !kernel ? "kernel" : !grid ? "grid" : "arguments");

    weft__packed packed;
    weft_status status = weft__pack(stream, kernel, arg_count, args, &packed, error);
    if (!status) status = set_grid(&packed, grid, error);
    if (!status && stream->recording) return weft__record_dispatch(stream, kernel, grid, arg_count, args, error);
    if (!status) status = weft__tune(&packed, false, error);
    if (!status)
        status = weft__stream_begin(stream, WEFT_STREAM_COMPUTE, kernel->label, weft__packed_holds(&packed), error);
    if (!status) {
        const uint32_t *size = packed.launch.dispatch_size;
        if (size[0] && size[1] && size[2]) status = submit(stream, &packed, error);
        weft__stream_end(stream);
    }
    weft__packed_release(&packed);
    return status;
}
