#include "graph/run/lower.h"

#include "base/map.h"
#include "runtime/stream.h"

#include <inttypes.h>

#define NONE WEFT_GRAPH_NONE

enum { DEFAULT_STREAMS = 4 };
_Static_assert((int)WEFT__MAX_PLAN_STREAMS <= (int)WEFT__MAX_LANES, "each stream of a plan is a lane");

// What steps must have in common to share a segment.
typedef enum step_class { CLASS_DEVICE, CLASS_HOST_TRANSFER, CLASS_ALONE } step_class;

typedef struct place {
    uint32_t segment, action;
} place;

typedef struct lowerer {
    weft__lowering in;
    weft__routine *routine;
    weft__arena scratch;
    place *places;      // for each step
    uint32_t *outcomes; // for each conditional node, the first of its two
    weft_error **error; // not NULL
} lowerer;

uint32_t weft__default_streams(const weft_device *device) {
    uint64_t units = weft_device_query(device, WEFT_CAP_COMPUTE_UNITS);
    return units && units < DEFAULT_STREAMS ? (uint32_t)units : DEFAULT_STREAMS;
}

weft_status weft__fail_node(const weft_graph *graph, weft_node node, weft_error *cause, weft_error **error) {
    weft__text name = {0};
    weft__put_node(&name, graph, node);
    weft_status status = weft__fail_while(error, cause, "%s cannot run", weft__text_string(&name));
    weft__text_free(&name);
    return status;
}

// ---- Segments ----

static weft__segment_kind kind_of(const weft_node_desc *desc) {
    if (desc->kind == WEFT_NODE_CALLBACK) return SEGMENT_CALLBACK;
    if (desc->kind == WEFT_NODE_CONDITIONAL) return SEGMENT_CONDITION;
    return desc->kind == WEFT_NODE_KERNEL && weft__has_reports(desc->kernel) ? SEGMENT_REPORTER : SEGMENT_WORK;
}

static bool is_host_transfer(const weft_node_desc *desc) {
    return desc->kind == WEFT_NODE_COPY &&
           (desc->direction == WEFT_COPY_HOST_TO_DEVICE || desc->direction == WEFT_COPY_DEVICE_TO_HOST);
}

static uint32_t earliest_segment(const lowerer *l, const weft__step *step) {
    uint32_t earliest = step->previous == NONE ? 0 : l->places[step->previous].segment;
    for (uint32_t i = 0; i < step->wait_count; i++) {
        uint32_t segment = l->places[l->in.plan->event_steps[step->waits[i]]].segment;
        if (segment > earliest) earliest = segment;
    }
    return earliest;
}

// A step joins the last segment of its class and its branch, unless it follows something later than that.
static bool place_steps(lowerer *l) {
    const weft_plan *plan = l->in.plan;
    weft__routine *routine = l->routine;
    weft__segment *segments = WEFT__NEW(&l->scratch, weft__segment, plan->step_count);
    if (!segments) return false;
    uint32_t count = 0;
    weft__map latest = {0};
    for (uint32_t s = 0; s < plan->step_count; s++) {
        const weft__step *step = &plan->steps[s];
        weft_node lead = step->nodes[0];
        const weft_node_desc *desc = weft__node_desc(l->in.graph, lead);
        weft__branch branch = step->branch;
        weft__segment fresh = {
            kind_of(desc), branch.conditional == NONE ? WEFT__ALWAYS : l->outcomes[branch.conditional] + branch.when,
            .actions = NULL};
        step_class class = fresh.kind != SEGMENT_WORK                  ? CLASS_ALONE
                           : l->in.is_native && is_host_transfer(desc) ? CLASS_HOST_TRANSFER
                                                                       : CLASS_DEVICE;
        if (fresh.kind == SEGMENT_CONDITION) {
            l->outcomes[lead] = fresh.condition.outcome = routine->outcome_count;
            routine->outcome_count += 2;
        }
        const uint32_t key[] = {class, fresh.guard};
        void **slot = weft__map_slot(&latest, &l->scratch, key, sizeof key);
        if (!slot) return false;
        const place *last = *slot;
        bool joins = class != CLASS_ALONE && last && last->segment >= earliest_segment(l, step);
        uint32_t index = joins ? last->segment : count++;
        if (!joins) segments[index] = fresh;
        l->places[s] = (place){index, segments[index].action_count++};
        *slot = &l->places[s];
    }
    for (uint32_t i = 0; i < count; i++)
        segments[i].actions = WEFT__NEW(&routine->arena, weft__action, segments[i].action_count);
    routine->segments = weft__arena_copy(&routine->arena, segments, count * sizeof *segments);
    if (!routine->segments) return false;
    routine->segment_count = count;
    return !routine->arena.failed;
}

// A wait for an earlier segment has passed already.
static void keep_waits(lowerer *l, const weft__step *step, place at) {
    weft__action *actions = l->routine->segments[at.segment].actions, *action = &actions[at.action];
    uint32_t *waits = WEFT__NEW(&l->routine->arena, uint32_t, step->wait_count);
    action->lane = step->stream;
    action->waits = waits;
    for (uint32_t i = 0; waits && i < step->wait_count; i++) {
        place awaited = l->places[l->in.plan->event_steps[step->waits[i]]];
        if (awaited.segment != at.segment) continue;
        waits[action->wait_count++] = awaited.action;
        actions[awaited.action].is_awaited = true;
    }
}

// So that a segment on one stream needs no other queue than the caller's.
static void renumber_lanes(weft__segment *segment) {
    uint32_t numbers[WEFT__MAX_LANES] = {0}; // from 1
    for (weft__action *action = segment->actions; action < segment->actions + segment->action_count; action++) {
        if (!numbers[action->lane]) numbers[action->lane] = ++segment->lane_count;
        action->lane = numbers[action->lane] - 1;
    }
}

static bool suits_native(const weft__segment *segment) {
    for (const weft__action *action = segment->actions; action < segment->actions + segment->action_count; action++)
        if (action->kind == ACTION_TRANSFER && !(action->transfer.to.allocation && action->transfer.from.allocation))
            return false;
    return segment->action_count > 1;
}

static void finish_segment(const lowerer *l, uint32_t index) {
    weft__segment *segment = &l->routine->segments[index];
    renumber_lanes(segment);
    segment->native = l->in.previous ? l->in.previous->segments[index].native : NULL;
    if (segment->native)
        weft__retain(&segment->native->resource.references);
    else if (l->in.is_native && suits_native(segment))
        segment->native = weft__native_create(l->in.device, l->routine, segment);
}

// ---- Buffers ----

static weft_status refuse_buffer(const lowerer *l, weft_graph_buffer id, const char *complaint, weft_error **error) {
    weft__text name = {0};
    weft__put_buffer(&name, l->in.graph, id);
    weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "%s %s", weft__text_string(&name), complaint);
    weft__text_free(&name);
    return WEFT_ERR_INVALID_ARGUMENT;
}

static const weft_buffer *base_of(const lowerer *l, weft_graph_buffer id) {
    const weft__graph_buffer *root = &l->in.graph->buffers[l->in.graph->buffers[id].root];
    return root->external ? root->buffer : l->in.pool;
}

// Where one of the graph's buffers is now. The routine holds that.
static weft_status locate(const lowerer *l, weft_graph_buffer id, weft__stretch *stretch, weft_error **error) {
    const weft__graph_buffer *buffer = &l->in.graph->buffers[id], *root = &l->in.graph->buffers[buffer->root];
    if (root->external && !root->buffer)
        return refuse_buffer(l, buffer->root, "is external, and has not been bound", error);
    if (!buffer->size) return refuse_buffer(l, id, "is empty", error);
    const weft_buffer *base = base_of(l, id);
    uint64_t offset = root->external ? buffer->offset : l->in.plan->offsets[id];
    *stretch = (weft__stretch){base->storage, base->offset + offset, buffer->size};
    weft__routine_hold(l->routine, &base->storage->resource);
    return WEFT_OK;
}

// ---- Steps ----

// Turns the ids among a node's arguments into buffers. They are untyped, since types were checked when they were bound.
static weft_status resolve(lowerer *l, const weft_kernel *kernel, weft_arg *args, uint32_t count, weft_error **error) {
    for (uint32_t i = 0; i < count; i++) {
        if (!weft__takes_buffer(kernel, i)) continue;
        weft_graph_buffer id = (weft_graph_buffer)args[i].as.unsigned_integer;
        weft__stretch stretch;
        weft_status status = locate(l, id, &stretch, error);
        if (status) return status;
        const weft_buffer *base = base_of(l, id);
        weft_buffer *view = weft__borrow_part(base, stretch.offset - base->offset, stretch.size, &l->scratch);
        if (!view) return weft__fail_memory(error);
        args[i] = WEFT_ARG(view);
    }
    return WEFT_OK;
}

static weft_status lower_kernel(lowerer *l, const weft__step *step, const weft_node_desc *desc, weft__segment *segment,
                                weft__action *action, weft_error **error) {
    const weft__fusion *fusion = step->fusion;
    weft_kernel *kernel = fusion ? weft__fusion_kernel(fusion, l->in.fused, error) : desc->kernel;
    if (!kernel) return weft__pending(error);
    uint32_t count = fusion ? weft__fusion_arg_count(fusion) : desc->arg_count;
    weft_arg *args = WEFT__NEW(&l->scratch, weft_arg, count);
    if (!args) return weft__fail_memory(error);
    if (fusion) weft__fusion_args(fusion, l->in.graph, args);
    for (uint32_t i = 0; !fusion && i < count; i++) args[i] = desc->args[i];

    weft__packed packed;
    const weft_grid *grid = fusion ? weft__fusion_grid(fusion, l->in.graph) : desc->grid;
    if (resolve(l, kernel, args, count, error)) return weft__pending(error);
    weft_status status = weft__prepare(l->in.device->stream, kernel, grid, count, args, l->in.repeats, &packed, error);
    if (!status) weft__routine_keep_launch(l->routine, &packed, action);
    weft__packed_release(&packed);
    if (status || segment->kind != SEGMENT_REPORTER) return status;
    segment->reporter.kernel = kernel;
    segment->reporter.uses = weft__arena_copy(&l->routine->arena, packed.uses, packed.use_count * sizeof(weft__use));
    segment->reporter.use_count = packed.use_count;
    return WEFT_OK;
}

static weft_status find_end(const lowerer *l, weft_graph_buffer id, bool is_written, const weft_node_desc *desc,
                            uint64_t size, weft__region *region, weft_error **error) {
    weft__stretch stretch;
    weft_status status = locate(l, id, &stretch, error);
    if (!status && is_written) status = weft__check_writable(base_of(l, id), error);
    if (status) return status;
    if (desc->size ? size > stretch.size : size != stretch.size)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "it moves %" PRIu64 " bytes, but buffer %u has %" PRIu64,
                          size, id, stretch.size);
    *region = (weft__region){.allocation = &stretch.storage->allocation, .offset = stretch.offset};
    return WEFT_OK;
}

static uint64_t address_of(const weft__region *region) {
    return region->allocation ? region->allocation->address + region->offset : (uintptr_t)region->host;
}

static weft_status lower_copy(const lowerer *l, const weft__operation *copy, weft__action *action, weft_error **error) {
    const weft_node_desc *desc = &copy->desc;
    uint64_t size = weft__transfer_size(l->in.graph, desc);
    weft__region to = {.host = desc->host}, from = to;
    if ((desc->direction != WEFT_COPY_HOST_TO_DEVICE &&
         find_end(l, desc->inputs[0], false, desc, size, &from, error)) ||
        (desc->direction != WEFT_COPY_DEVICE_TO_HOST && find_end(l, desc->outputs[0], true, desc, size, &to, error)))
        return weft__pending(error);
    if (desc->host && size != copy->host_size)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                          "its host memory has %" PRIu64 " bytes, but its buffer has come to have %" PRIu64
                          ": give the node a size, or a replay new memory with weft_replay_set_host()",
                          copy->host_size, size);
    bool in_one_space = to.allocation == from.allocation || l->in.device->backend->memory;
    if (in_one_space && address_of(&to) < address_of(&from) + size && address_of(&from) < address_of(&to) + size)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "it copies between buffers that overlap");
    action->kind = ACTION_TRANSFER;
    action->transfer = (weft__transfer){to, from, size, 1, 1};
    return WEFT_OK;
}

static weft_status lower_fill(const lowerer *l, const weft_node_desc *desc, weft__action *action, weft_error **error) {
    uint64_t size = weft__transfer_size(l->in.graph, desc);
    weft__region to = {0};
    if (find_end(l, desc->outputs[0], true, desc, size, &to, error)) return weft__pending(error);
    action->kind = ACTION_FILL;
    action->fill.to = to.allocation;
    action->fill.offset = to.offset;
    action->fill.size = size;
    action->fill.byte = (uint8_t)desc->value;
    return WEFT_OK;
}

static weft_status lower_condition(const lowerer *l, const weft_node_desc *desc, weft__segment *segment,
                                   weft_error **error) {
    weft__stretch stretch;
    weft_status status = locate(l, desc->inputs[0], &stretch, error);
    if (status) return status;
    if (stretch.size < sizeof(uint32_t))
        return refuse_buffer(l, desc->inputs[0], "is too small for a condition of 4 bytes", error);
    segment->condition.memory = &stretch.storage->allocation;
    segment->condition.offset = stretch.offset;
    return WEFT_OK;
}

static weft_status lower_step(lowerer *l, uint32_t index) {
    const weft__step *step = &l->in.plan->steps[index];
    place at = l->places[index];
    weft__segment *segment = &l->routine->segments[at.segment];
    weft__action *action = &segment->actions[at.action];
    weft_node lead = step->nodes[0];
    const weft_node_desc *desc = weft__node_desc(l->in.graph, lead);
    keep_waits(l, step, at);

    weft_error *cause = NULL;
    switch (desc->kind) {
    case WEFT_NODE_KERNEL: lower_kernel(l, step, desc, segment, action, &cause); break;
    case WEFT_NODE_COPY: lower_copy(l, l->in.graph->nodes[lead].operation, action, &cause); break;
    case WEFT_NODE_FILL: lower_fill(l, desc, action, &cause); break;
    case WEFT_NODE_CONDITIONAL: lower_condition(l, desc, segment, &cause); break;
    case WEFT_NODE_CALLBACK:
        segment->callback.function = desc->function;
        segment->callback.user = desc->user;
        break;
    default: break; // barriers and events are only edges
    }
    return cause ? weft__fail_node(l->in.graph, lead, cause, l->error) : WEFT_OK;
}

static weft_status lower(lowerer *l) {
    const weft_plan *plan = l->in.plan;
    l->routine->version = l->in.previous ? l->in.previous->version + 1 : 0;
    l->places = WEFT__NEW(&l->scratch, place, plan->step_count);
    l->outcomes = WEFT__NEW(&l->scratch, uint32_t, l->in.graph->node_count);
    if (l->scratch.failed || !place_steps(l)) return weft__fail_memory(l->error);
    for (uint32_t s = 0; s < plan->step_count; s++)
        if (lower_step(l, s)) return weft__pending(l->error);
    if (l->routine->arena.failed) return weft__fail_memory(l->error);
    for (uint32_t i = 0; i < l->routine->segment_count; i++) finish_segment(l, i);
    return WEFT_OK;
}

weft__routine *weft__lower(const weft__lowering *lowering, weft_error **error) {
    weft_error *cause = NULL;
    lowerer l = {*lowering, weft__routine_create(&cause), .error = &cause};
    if (l.routine) lower(&l);
    weft__arena_free(&l.scratch);
    if (!weft__fail_with(error, cause)) return l.routine;
    weft__routine_release(l.routine);
    return NULL;
}
