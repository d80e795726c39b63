#include "runtime/routine.h"

#include "runtime/accel.h"
#include "runtime/bindless.h"
#include "runtime/overtaking.h"
#include "runtime/stream.h"

#include <string.h>

// ---- Making one ----

static void destroy_routine(weft__resource *resource) {
    weft__routine *routine = (weft__routine *)resource;
    for (uint32_t i = 0; i < routine->segment_count; i++)
        if (routine->segments[i].native) weft__resource_release(&routine->segments[i].native->resource);
    for (uint32_t i = 0; i < routine->held.count; i++) weft__resource_release(routine->held.items[i]);
    weft__arena_free(&routine->arena);
    weft__free(routine);
}

weft__routine *weft__routine_create(weft_error **error) {
    weft__routine *routine = weft__allocate(sizeof *routine);
    if (routine)
        weft__resource_init(&routine->resource, destroy_routine);
    else
        weft__fail_memory(error);
    return routine;
}

void weft__routine_release(weft__routine *routine) {
    if (routine) weft__resource_release(&routine->resource);
}

void weft__routine_hold(weft__routine *routine, weft__resource *resource) {
    if (WEFT__PUSH(&routine->arena, routine->held, resource)) weft__retain(&resource->references);
}

static void note_array(weft__routine *routine, weft_bindless_array *array, uint32_t storages) {
    for (uint32_t i = 0; i < routine->arrays.count; i++) {
        if (routine->arrays.items[i].array != array) continue;
        routine->arrays.items[i].storages &= storages;
        return;
    }
    weft__routine_hold(routine, weft__bindless_resource(array));
    (void)WEFT__PUSH(&routine->arena, routine->arrays, (weft__array_use){array, storages});
}

static void note_edition(weft__routine *routine, weft__edition *edition) {
    for (uint32_t i = 0; i < routine->editions.count; i++)
        if (routine->editions.items[i] == edition) return;
    weft__routine_hold(routine, &edition->resource);
    (void)WEFT__PUSH(&routine->arena, routine->editions, edition);
}

void weft__routine_keep_launch(weft__routine *routine, const weft__packed *packed, weft__action *action) {
    const uint32_t *extent = packed->launch.dispatch_size;
    routine->kernel = packed->kernel->label;
    weft__routine_hold(routine, &packed->kernel->resource);
    if (!extent[0] || !extent[1] || !extent[2]) return;
    action->kind = ACTION_LAUNCH;
    action->launch.program = packed->variant->program;
    action->launch.size = packed->kernel->signature->argument_size;
    action->launch.arguments = weft__arena_copy(&routine->arena, packed->bytes, action->launch.size);
    for (const weft__use *use = packed->uses; use < packed->uses + packed->use_count; use++) {
        weft__routine_hold(routine, &use->storage->resource);
        action->launch.may_sample |= use->array != NULL;
        if (use->array) note_array(routine, use->array, weft__packed_served(packed));
        if (use->edition) note_edition(routine, use->edition);
    }
}

bool weft__routine_is_current(const weft__routine *routine) {
    for (uint32_t i = 0; i < routine->arrays.count; i++)
        if (weft__bindless_storages(routine->arrays.items[i].array) & ~routine->arrays.items[i].storages) return false;
    for (uint32_t i = 0; i < routine->editions.count; i++)
        if (atomic_load(&routine->editions.items[i]->is_replaced)) return false;
    return true;
}

// ---- Native graphs ----

static void destroy_native(weft__resource *resource) {
    weft__native *native = (weft__native *)resource;
    if (native->graph) native->device->backend->graph_destroy(native->device->native, native->graph);
    pthread_mutex_destroy(&native->lock);
    weft__free(native);
}

// Lanes do the same work, so a refusal only costs time.
static weft__native_graph *create_graph(weft_device *device, const weft__segment *segment) {
    weft_error *cause = NULL;
    weft__native_graph *graph =
        device->backend->graph_create(device->native, segment->actions, segment->action_count, &cause);
    if (!graph)
        weft__log(device->context, WEFT_LOG_INFO, "a graph will be queued step by step: %s", weft_error_message(cause));
    weft_error_release(cause);
    return graph;
}

weft__native *weft__native_create(weft_device *device, const weft__routine *routine, const weft__segment *segment) {
    weft__native *native = weft__allocate(sizeof *native);
    if (native) native->graph = create_graph(device, segment);
    if (!native || !native->graph) {
        weft__free(native);
        return NULL;
    }
    weft__resource_init(&native->resource, destroy_native);
    pthread_mutex_init(&native->lock, NULL);
    native->device = device;
    native->version = routine->version;
    return native;
}

// False if there is no graph to launch.
static bool launch_native(weft_stream *stream, const weft__routine *routine, const weft__segment *segment,
                          weft_status *status, weft_error **error) {
    weft_device *device = stream->device;
    weft__native *native = segment->native;
    pthread_mutex_lock(&native->lock);
    if (native->version != routine->version &&
        !(native->graph && device->backend->graph_update(device->native, native->graph, segment->actions))) {
        weft__log(device->context, WEFT_LOG_INFO, "a native graph could not take a change, and is built again");
        if (native->graph) device->backend->graph_destroy(device->native, native->graph);
        native->graph = create_graph(device, segment);
    }
    native->version = routine->version;
    bool exists = native->graph;
    if (exists) *status = device->backend->graph_launch(stream->queue, native->graph, error);
    pthread_mutex_unlock(&native->lock);
    return exists;
}

// ---- One launch ----

typedef struct run {
    weft__resource resource;
    weft_device *device;
    weft__routine *routine; // a reference

    // These belong to whoever issues the stream's commands.
    weft__arena arena;
    WEFT__LIST(weft__fence *) fences;
    bool outcomes[];
} run;

typedef struct segment_command {
    weft__command base;
    run *run;
    const weft__segment *segment;
    weft__launch header; // of a reporter
} segment_command;

static void destroy_run(weft__resource *resource) {
    run *r = (run *)resource;
    for (uint32_t i = 0; i < r->fences.count; i++)
        r->device->backend->fence_destroy(r->device->native, r->fences.items[i]);
    weft__routine_release(r->routine);
    weft__arena_free(&r->arena);
    weft__free(r);
}

// ---- Lanes ----

// A segment on its way into the queues.
typedef struct issuer {
    weft_stream *stream;
    const weft__backend *backend;
    const segment_command *command;
    bool drops_launches;
    weft_error **error;
} issuer;

static weft__queue *lane_of(const issuer *i, uint32_t lane) {
    return lane ? i->stream->lanes[lane - 1] : i->stream->queue;
}

static weft_status place_fence(const issuer *i, uint32_t lane, weft__fence **fence) {
    run *r = i->command->run;
    weft_error *cause = NULL;
    *fence = i->backend->fence_create(r->device->native, false, &cause);
    if (!*fence) return weft__fail_with(i->error, cause);
    if (WEFT__PUSH(&r->arena, r->fences, *fence)) return i->backend->place(lane_of(i, lane), *fence, i->error);
    i->backend->fence_destroy(r->device->native, *fence);
    return weft__fail_memory(i->error);
}

static weft_status issue_launch(const issuer *i, weft__queue *queue, const weft__action *action) {
    union {
        weft__launch launch;
        alignas(16) unsigned char bytes[WEFT__MAX_ARGUMENT_BYTES];
    } block; // the back end may write to it
    memcpy(block.bytes, action->launch.arguments, action->launch.size);
    if (i->command->segment->kind == SEGMENT_REPORTER) block.launch = i->command->header;
    return i->backend->dispatch(queue, action->launch.program, &block.launch, action->launch.size, i->error);
}

static weft_status issue_action(const issuer *i, const weft__action *action) {
    weft__queue *queue = lane_of(i, action->lane);
    switch (action->kind) {
    case ACTION_LAUNCH: return i->drops_launches ? WEFT_OK : issue_launch(i, queue, action);
    case ACTION_TRANSFER: return weft__queue_transfer(i->backend, queue, &action->transfer, i->error);
    case ACTION_FILL:
        return i->backend->fill(queue, action->fill.to, action->fill.offset, action->fill.size, action->fill.byte,
                                i->error);
    default: return WEFT_OK;
    }
}

static weft_status issue_on_lanes(const issuer *i) {
    const weft__segment *segment = i->command->segment;
    weft__fence *fence, **ends = WEFT__NEW(&i->command->run->arena, weft__fence *, segment->action_count);
    if (!ends) return weft__fail_memory(i->error);
    weft_status status = place_fence(i, 0, &fence);
    for (uint32_t lane = 1; lane < segment->lane_count && !status; lane++)
        status = i->backend->await(lane_of(i, lane), fence, i->error);
    for (uint32_t n = 0; n < segment->action_count && !status; n++) {
        const weft__action *action = &segment->actions[n];
        for (uint32_t k = 0; k < action->wait_count && !status; k++)
            status = i->backend->await(lane_of(i, action->lane), ends[action->waits[k]], i->error);
        if (!status) status = issue_action(i, action);
        if (!status && action->is_awaited) status = place_fence(i, action->lane, &ends[n]);
    }
    for (uint32_t lane = 1; lane < segment->lane_count && !status; lane++) {
        status = place_fence(i, lane, &fence);
        if (!status) status = i->backend->await(lane_of(i, 0), fence, i->error);
    }
    // The stream cannot answer for a lane that has not rejoined it.
    for (uint32_t lane = 1; lane < segment->lane_count && status; lane++)
        i->backend->synchronize(lane_of(i, lane), NULL);
    return status;
}

// ---- Segments ----

static weft_status issue_work(weft_stream *stream, const segment_command *command, weft_error **error) {
    const weft__segment *segment = command->segment;
    issuer i = {stream, stream->device->backend, command, weft__backlog_is_dropping(stream), error};
    stream->unmarked_commands += segment->action_count - 1; // so that the limit on a queue is one on its work
    weft_status status = WEFT_OK;
    if (segment->native && !i.drops_launches && launch_native(stream, command->run->routine, segment, &status, error))
        return status;
    if (segment->lane_count > 1) return issue_on_lanes(&i);
    for (uint32_t n = 0; n < segment->action_count && !status; n++) status = issue_action(&i, &segment->actions[n]);
    return status;
}

// It runs on a failed device too, like any callback.
static weft_status issue_callback(weft_stream *stream, const weft__segment *segment, weft_error **error) {
    weft_error *cause = NULL;
    stream->device->backend->synchronize(stream->queue, &cause);
    weft__backlog_call(stream, segment->callback.function, segment->callback.user);
    return cause ? weft__fail_while(error, cause, "work on %s failed", stream->title) : WEFT_OK;
}

static weft_status issue_condition(weft_stream *stream, run *r, const weft__segment *segment, weft_error **error) {
    uint32_t word;
    weft_status status =
        weft__stream_read_now(stream, &word, segment->condition.memory, segment->condition.offset, sizeof word, error);
    if (!status) r->outcomes[segment->condition.outcome + (word != 0)] = true;
    return status;
}

static weft_status issue_segment(weft_stream *stream, weft__command *base, weft_error **error) {
    const segment_command *command = (segment_command *)base;
    const weft__segment *segment = command->segment;
    if (segment->guard != WEFT__ALWAYS && !command->run->outcomes[segment->guard]) return WEFT_OK;
    switch (segment->kind) {
    case SEGMENT_CALLBACK: return issue_callback(stream, segment, error);
    case SEGMENT_CONDITION: return issue_condition(stream, command->run, segment, error);
    default: return issue_work(stream, command, error);
    }
}

static weft_status enrol(weft_stream *stream, segment_command *command, weft_error **error) {
    const weft__segment *segment = command->segment;
    weft__packed packed;
    packed.kernel = segment->reporter.kernel;
    packed.use_count = segment->reporter.use_count;
    memcpy(packed.uses, segment->reporter.uses, packed.use_count * sizeof *packed.uses);
    packed.launch = *segment->actions->launch.arguments;
    weft_status status = weft__reports_enrol(stream, &packed, error);
    command->header = packed.launch;
    return status;
}

static bool is_idle(const weft__segment *segment) {
    if (segment->kind == SEGMENT_CALLBACK || segment->kind == SEGMENT_CONDITION) return false;
    for (uint32_t n = 0; n < segment->action_count; n++)
        if (segment->actions[n].kind != ACTION_NOTHING) return false;
    return true;
}

static void commit(weft_stream *stream, const weft__routine *routine) {
    for (uint32_t i = 0; i < routine->arrays.count; i++)
        weft__commit_to_storages(stream, routine->arrays.items[i].array, routine->arrays.items[i].storages);
    for (uint32_t i = 0; i < routine->editions.count; i++) weft__commit_to_edition(stream, routine->editions.items[i]);
}

static weft_status submit(weft_stream *stream, run *r, const weft__segment *segment, weft_error **error) {
    static const weft__command_kind kind = {.issue = issue_segment};
    const weft__routine *routine = r->routine;
    weft_status status = weft__stream_begin(stream, routine->kernel ? WEFT_STREAM_COMPUTE : WEFT_STREAM_COPY,
                                            routine->kernel, 1 + 2 * routine->arrays.count, error);
    if (status) return status;
    weft__stream_hold(stream, &r->resource);
    for (uint32_t i = 0; i < routine->arrays.count; i++) weft__bindless_hold(routine->arrays.items[i].array, stream);

    segment_command command = {{.kind = &kind}, r, segment, .header.tag = 0};
    status = weft__stream_open_lanes(stream, segment->lane_count, error);
    if (!status && segment->kind == SEGMENT_REPORTER) status = enrol(stream, &command, error);
    if (!status)
        status = segment->kind == SEGMENT_CALLBACK || segment->kind == SEGMENT_CONDITION
                     ? weft__backlog_add(stream, &command.base, sizeof command, NULL, 0, error)
                     : weft__stream_queue(stream, &command.base, sizeof command, error);
    if (!status) commit(stream, routine);
    weft__stream_end(stream);
    return status;
}

weft_status weft__routine_launch(weft_stream *stream, weft__routine *routine, weft_error **error) {
    run *r = weft__allocate(sizeof *r + routine->outcome_count * sizeof(bool));
    if (!r) return weft__fail_memory(error);
    weft__resource_init(&r->resource, destroy_run);
    weft__retain(&routine->resource.references);
    r->device = stream->device;
    r->routine = routine;
    weft_status status = WEFT_OK;
    for (uint32_t i = 0; i < routine->segment_count && !status; i++)
        if (!is_idle(&routine->segments[i])) status = submit(stream, r, &routine->segments[i], error);
    weft__resource_release(&r->resource);
    return status;
}
