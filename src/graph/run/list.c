// Submits a recording as a command list. A row of dispatches, transfers and fills becomes a graph, which is planned and
// queued once. Any other command waits for all that is before it, as on a stream.
#include "graph/run/commands.h"
#include "graph/run/lower.h"
#include "runtime/stream.h"

// Planning a command takes as long as running a small one, so a long row of those is better queued as it stands.
enum { SHORT_ROW = 32, SMALL_THREADS = 4096, BYTES_A_THREAD = 16 };

// A row ends after this many uses of resources, since the time to order them can grow with their square.
enum { MOST_USES_IN_ROW = 2048 };

static double threads_of(const weft__recorded *command) {
    if (command->kind != RECORDED_DISPATCH)
        return (double)(command->kind == RECORDED_FILL ? command->fill.size : command->transfer.row_size) /
               BYTES_A_THREAD;
    const weft_grid *grid = &command->invocation.grid;
    double threads = 1;
    for (uint32_t axis = 0; axis < grid->dimensions; axis++) threads *= (double)grid->size[axis];
    return threads;
}

static bool is_worth_planning(const weft__recorded *commands, uint32_t count) {
    if (count <= SHORT_ROW) return count > 1;
    double threads = 0;
    for (uint32_t i = 0; i < count; i++) threads += threads_of(&commands[i]);
    return threads > (double)count * SMALL_THREADS;
}

// Kernels that report stay in turn, so that the first fault is the one that a stream would give.
static bool may_overlap(const weft__recorded *command) {
    if (command->kind == RECORDED_DISPATCH) return !weft__has_reports(command->invocation.kernel);
    if (command->kind == RECORDED_TRANSFER) return command->transfer.rows == 1 && command->transfer.slices == 1;
    return command->kind == RECORDED_FILL;
}

static uint32_t most_uses_of(const weft__recorded *command) {
    const weft_kernel *kernel = command->invocation.kernel;
    return 2 + command->invocation.arg_count + (kernel && kernel->captures ? kernel->captures->use_count : 0);
}

static uint32_t row_length(const weft__recorded *commands, uint32_t count) {
    uint32_t length = 0;
    for (uint32_t uses = 0; length < count && uses < MOST_USES_IN_ROW && may_overlap(&commands[length]); length++)
        uses += most_uses_of(&commands[length]);
    return length ? length : 1;
}

static weft__routine *prepare(weft_device *device, const weft__recorded *commands, uint32_t count, weft_error **error) {
    weft__translator t = {weft_graph_create(NULL, error), .is_lasting = false};
    for (uint32_t i = 0; i < count && !*error; i++) weft__translate(&t, &commands[i], error);
    weft_plan *plan = weft_graph_plan(
        t.graph, WEFT_PLAN_DESC(.max_streams = weft__default_streams(device), .no_fusion = true), error);
    weft__routine *routine =
        plan ? weft__lower(&(weft__lowering){device, plan, t.graph, .is_native = false}, error) : NULL;
    for (uint32_t i = 0; routine && i < count; i++)
        if (commands[i].held) weft__routine_hold(routine, commands[i].held);
    if (routine && routine->arena.failed) weft__fail_memory(error);
    weft_plan_release(plan);
    weft_graph_release(t.graph);
    weft__arena_free(&t.arena);
    return routine;
}

static weft_status submit_row(weft_stream *stream, const weft__recorded *commands, uint32_t count, weft_error **error) {
    weft_error *cause = NULL;
    if (is_worth_planning(commands, count)) {
        weft__routine *routine = prepare(stream->device, commands, count, &cause);
        if (!cause) weft__routine_launch(stream, routine, &cause);
        weft__routine_release(routine);
    } else {
        for (uint32_t i = 0; i < count && !cause; i++) commands[i].run(stream, &commands[i], &cause);
    }
    return weft__fail_with(error, cause);
}

static weft_status submit_all(weft_stream *stream, const weft__recorded *commands, uint32_t count, weft_error **error) {
    bool overlaps = !stream->recording && weft__default_streams(stream->device) > 1;
    weft_status status = weft__batch_begin(stream, error);
    if (status) return status;
    for (uint32_t begin = 0, end; begin < count && !status; begin = end) {
        end = begin + (overlaps ? row_length(commands + begin, count - begin) : 1);
        status = submit_row(stream, commands + begin, end - begin, error);
    }
    weft__batch_end(stream);
    return status;
}

static weft_status check_target(const weft_stream *recording, const weft__recording *taken, const weft_stream *stream,
                                weft_error **error) {
    if (!stream) return weft__fail_null(error, "weft_recording_submit", "stream");
    if (stream == recording)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "cannot submit %s to itself", stream->title);
    if (stream->device != recording->device)
        return weft__fail_foreign(stream, recording->device, recording->title, error);
    weft_status status = WEFT_OK;
    for (uint32_t i = 0; i < taken->commands.count && !status; i++) {
        const char *kernel = taken->commands.items[i].kernel_label;
        if (kernel) status = weft__check_tag(stream, WEFT_STREAM_COMPUTE, kernel, error);
    }
    return status;
}

weft_status weft_recording_submit(weft_stream *recording, weft_stream *stream, weft_error **error) {
    if (weft__pending(error)) return weft__pending(error);
    weft__recording taken;
    weft_status status = weft__recording_take(__func__, recording, &taken, error);
    if (!status) status = check_target(recording, &taken, stream, error);
    if (!status) status = submit_all(stream, taken.commands.items, taken.commands.count, error);
    weft__recording_end(&taken, status ? WEFT_RECORDING_DISCARDED : WEFT_RECORDING_SUBMITTED, status ? NULL : stream);
    return status;
}
