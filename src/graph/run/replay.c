// Compiling a graph, and launching it.
#include "graph/run/replay.h"

#include "runtime/stream.h"

// ---- Compiling ----

// NULL if the node can run.
static const char *what_lacks(const weft_node_desc *desc) {
    switch (desc->kind) {
    case WEFT_NODE_KERNEL: return desc->kernel ? NULL : "it has no kernel";
    case WEFT_NODE_CALLBACK: return desc->function ? NULL : "it has no function";
    case WEFT_NODE_FILL: return desc->output_count ? NULL : "it has no buffer to fill";
    case WEFT_NODE_CONDITIONAL: return desc->input_count ? NULL : "it has no buffer to test";
    case WEFT_NODE_COPY: {
        bool from_host = desc->direction == WEFT_COPY_HOST_TO_DEVICE,
             to_host = desc->direction == WEFT_COPY_DEVICE_TO_HOST;
        if ((from_host || to_host) && !desc->host) return "it has no host memory";
        if (!from_host && !desc->input_count) return "it has no buffer to copy from";
        return to_host || desc->output_count ? NULL : "it has no buffer to copy to";
    }
    default: return NULL;
    }
}

static weft_status check_nodes(const weft_graph *graph, weft_error **error) {
    for (weft_node node = 0; node < graph->node_count; node++) {
        const weft_node_desc *desc = weft__node_desc(graph, node);
        weft_error *cause = NULL;
        if (what_lacks(desc))
            weft__fail(&cause, WEFT_ERR_INVALID_ARGUMENT, "%s", what_lacks(desc));
        else if (desc->kind == WEFT_NODE_COPY && desc->direction == WEFT_COPY_PEER &&
                 desc->from_device != desc->to_device)
            weft__fail(&cause, WEFT_ERR_UNSUPPORTED, "it copies from device %u to device %u, but a graph runs on one",
                       desc->from_device, desc->to_device);
        if (cause) return weft__fail_node(graph, node, cause, error);
    }
    return WEFT_OK;
}

// A native graph's branches cost no events, but buffers on different ones cannot share memory.
static uint32_t choose_streams(const weft_replay *replay, const weft_graph *graph) {
    enum { SPARE_SHARE = 64 }; // of the device's memory
    uint64_t spare = replay->device->memory_size / SPARE_SHARE, own = 0;
    for (weft_graph_buffer id = 0; id < graph->buffer_count && own <= spare; id++)
        if (graph->buffers[id].root == id && !graph->buffers[id].external) own += graph->buffers[id].size;
    return replay->is_native && own <= spare ? WEFT__MAX_LANES : weft__default_streams(replay->device);
}

static void read_options(weft_replay *replay, const weft_graph *graph, const weft_replay_desc *desc) {
    replay->is_native = replay->device->backend->graph_create && !desc->no_native && !desc->node_by_node;
    uint32_t streams = desc->max_streams ? desc->max_streams : choose_streams(replay, graph);
    replay->options = *WEFT_PLAN_DESC(.max_streams = desc->node_by_node ? 1 : streams,
                                      .no_fusion = desc->no_fusion || desc->node_by_node,
                                      .no_sharing = desc->no_sharing || desc->node_by_node);
}

static weft_status compile(weft_replay *replay, const weft_graph *graph, weft_error **error) {
    if (weft__check_device(graph, replay->device, "the device to compile for", error) || check_nodes(graph, error))
        return weft__pending(error);
    replay->graph = weft_graph_clone(graph, error);
    replay->turn = weft_event_create(replay->device, NULL, error);
    replay->first = weft_graph_plan(graph, &replay->options, error);
    if (*error) return weft__pending(error);
    weft__adopt_device(replay->graph, replay->device);
    weft_plan_retain(replay->first);
    replay->plan = replay->first;
    replay->is_stale = replay->first_fits = true;
    replay->is_touched = WEFT__NEW(&replay->arena, bool, replay->first->step_count);
    replay->is_sound = WEFT__NEW(&replay->arena, bool, replay->first->step_count);
    if (replay->arena.failed) return weft__fail_memory(error);
    for (uint32_t s = 0; s < replay->first->step_count; s++) {
        const weft__fusion *fusion = replay->first->steps[s].fusion;
        replay->is_sound[s] = fusion;
        if (fusion && !weft__fusion_kernel(fusion, &replay->fused, error)) return weft__pending(error);
    }
    return weft__replay_refresh(replay, false, error);
}

weft_replay *weft_graph_compile(const weft_graph *graph, weft_device *device, const weft_replay_desc *desc,
                                weft_error **error) {
    weft_replay_desc local;
    if (weft__check_has_nodes(graph, __func__, error) ||
        weft__read_desc(&local, sizeof local, WEFT__SIZE_THROUGH(weft_replay_desc, reserved), desc, "weft_replay_desc",
                        error) ||
        weft__check_reserved(local.reserved, "weft_replay_desc", error))
        return NULL;
    if (!device && !graph->device) {
        weft__fail_null(error, __func__, "device, and the graph has no kernel or bound buffer to name one");
        return NULL;
    }
    char *title = weft__title("graph", local.label);
    weft_replay *replay = title ? weft__allocate(sizeof *replay) : NULL;
    if (!replay) {
        weft__free(title);
        weft__fail_memory(error);
        return NULL;
    }
    weft__references_init(&replay->references);
    pthread_mutex_init(&replay->lock, NULL);
    replay->title = title;
    replay->device = device ? device : graph->device;
    weft_device_retain(replay->device);
    read_options(replay, graph, &local);
    weft_error *cause = NULL;
    if (!compile(replay, graph, &cause)) return replay;
    weft__fail_while(error, cause, "cannot compile %s", title);
    weft_replay_release(replay);
    return NULL;
}

void weft_replay_retain(weft_replay *replay) {
    if (replay) weft__retain(&replay->references);
}

void weft_replay_release(weft_replay *replay) {
    if (!replay || !weft__release(&replay->references)) return;
    weft__routine_release(replay->routine);
    weft__fusion_cache_free(&replay->fused);
    weft__forget_users(&replay->users);
    weft_plan_release(replay->plan);
    weft_plan_release(replay->first);
    weft_graph_release(replay->graph);
    weft_buffer_release(replay->pool);
    weft_event_release(replay->turn);
    weft_device_release(replay->device);
    pthread_mutex_destroy(&replay->lock);
    weft__arena_free(&replay->arena);
    weft__free(replay->title);
    weft__free(replay);
}

// ---- Launching ----

static weft_status run_recorded(weft_stream *stream, const weft__recorded *command, weft_error **error);

static void release_replay(void *replay) { weft_replay_release(replay); }

// `change_count` is the replay's when the routine was made.
static weft_status queue(weft_replay *replay, weft__routine *routine, uint64_t change_count, weft_stream *stream,
                         weft_error **error) {
    if (routine->kernel && weft__check_tag(stream, WEFT_STREAM_COMPUTE, routine->kernel, error))
        return weft__pending(error);
    if (stream->recording) {
        weft_replay_retain(replay);
        weft__recorded command = {
            RECORDED_OTHER,   "the launch of a graph",   run_recorded,          .held = &routine->resource,
            .handle = replay, .release = release_replay, .value = change_count, .kernel_label = routine->kernel};
        return weft__record(stream, &command, error);
    }
    if (!replay->pool) return weft__routine_launch(stream, routine, error);
    if (stream != replay->last_stream && weft_stream_wait(stream, replay->turn, error)) return weft__pending(error);
    replay->last_stream = stream;
    weft_error *cause = NULL;
    weft__routine_launch(stream, routine, error);
    weft_stream_signal(stream, replay->turn, &cause); // also after a failure, since a part may have been queued
    return weft__fail_with(error, cause);
}

// `command` is a launch that was recorded, or NULL. If its routine is out of date, the replay's own will do, unless the
// replay has been changed since.
static weft_status launch(weft_replay *replay, const weft__recorded *command, weft_stream *stream, weft_error **error) {
    weft_error *cause = NULL;
    if (!weft__batch_begin(stream, &cause)) {
        pthread_mutex_lock(&replay->lock);
        weft__routine *recorded = command ? (weft__routine *)command->held : NULL;
        uint64_t change_count = command ? command->value : replay->change_count;
        if (recorded && !weft__routine_is_current(recorded)) recorded = NULL;
        if (!recorded && change_count != replay->change_count)
            weft__fail(&cause, WEFT_ERR_UNSUPPORTED,
                       "since it was recorded, it has been changed, and also one of its accels has been built or "
                       "updated, or one of its bindless arrays has been given an image of a new storage");
        if (!recorded && !cause) weft__replay_refresh(replay, true, &cause);
        if (!cause) queue(replay, recorded ? recorded : replay->routine, change_count, stream, &cause);
        pthread_mutex_unlock(&replay->lock);
        weft__batch_end(stream);
    }
    return cause ? weft__fail_while(error, cause, "cannot launch %s", replay->title) : WEFT_OK;
}

static weft_status run_recorded(weft_stream *stream, const weft__recorded *command, weft_error **error) {
    return launch(command->handle, command, stream, error);
}

weft_status weft_replay_launch(weft_replay *replay, weft_stream *stream, weft_error **error) {
    if (weft__pending(error)) return weft__pending(error);
    if (!replay || !stream) return weft__fail_null(error, __func__, replay ? "stream" : "replay");
    if (stream->device != replay->device) return weft__fail_foreign(stream, replay->device, replay->title, error);
    // Here no lock is held, so the limit on a queue can be kept also while a callback holds it up.
    if (!stream->recording && !stream->device->unlimited_queue) weft__backlog_limit(stream, FOR_CALLBACKS);
    return launch(replay, NULL, stream, error);
}
