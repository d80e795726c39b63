// A graph is a command buffer that is recorded once. Its actions go in waves, each of which needs only earlier ones, so
// there is a barrier between waves and the device is free to overlap the actions within one.
#include "backends/vulkan/device.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

// A grid of more parts is left to a queue, which needs no memory for them all at once.
enum { MOST_PARTS = 1024 };

typedef struct step {
    uint32_t wave, action;
} step;

static int compare_steps(const void *first, const void *second) {
    const step *a = first, *b = second;
    if (a->wave != b->wave) return a->wave < b->wave ? -1 : 1;
    return a->action < b->action ? -1 : a->action > b->action;
}

// The first wave that may follow an action.
static uint32_t wave_after(const weft__action *actions, const step *steps, uint32_t index) {
    return steps[index].wave + (actions[index].kind != ACTION_NOTHING);
}

static void order_steps(const weft__action *actions, uint32_t count, step *steps) {
    uint32_t lane_waves[WEFT__MAX_LANES] = {0};
    for (uint32_t i = 0; i < count; i++) {
        steps[i] = (step){lane_waves[actions[i].lane], i};
        for (uint32_t k = 0; k < actions[i].wait_count; k++) {
            uint32_t wave = wave_after(actions, steps, actions[i].waits[k]);
            if (wave > steps[i].wave) steps[i].wave = wave;
        }
        lane_waves[actions[i].lane] = wave_after(actions, steps, i);
    }
    qsort(steps, count, sizeof *steps, compare_steps);
}

static weft_status record_launch(weft__vulkan_recorder *recorder, const weft__action *action, weft_error **error) {
    union {
        weft__launch launch;
        alignas(16) unsigned char bytes[WEFT__MAX_ARGUMENT_BYTES];
    } block;
    memcpy(block.bytes, action->launch.arguments, action->launch.size);
    weft_error *cause = NULL;
    const weft__vulkan_pipeline *pipeline =
        weft__vulkan_pipeline_for(recorder->device, action->launch.program, block.launch.block_size, &cause);
    while (pipeline && weft__vulkan_record_part(recorder, pipeline, &block.launch, action->launch.size)) continue;
    return weft__fail_with(error, cause);
}

static weft_status record_steps(weft__vulkan_recorder *recorder, const weft__action *actions, uint32_t count,
                                weft_error **error) {
    step *steps = weft__allocate(count * sizeof *steps);
    if (!steps) return weft__fail_memory(error);
    order_steps(actions, count, steps);
    weft_status status = WEFT_OK;
    for (uint32_t i = 0; i < count && !status; i++) {
        const weft__action *action = &actions[steps[i].action];
        const weft__transfer *t = &action->transfer;
        if (i && steps[i].wave != steps[i - 1].wave) weft__vulkan_record_barrier(recorder);
        if (action->kind == ACTION_LAUNCH)
            status = record_launch(recorder, action, error);
        else if (action->kind == ACTION_TRANSFER)
            weft__vulkan_record_copy(recorder, t->to.allocation->handle, t->to.offset, t->from.allocation->handle,
                                     t->from.offset, t->row_size);
        else if (action->kind == ACTION_FILL)
            weft__vulkan_record_fill(recorder, action->fill.to->handle, action->fill.offset, action->fill.size,
                                     action->fill.byte);
    }
    weft__free(steps);
    return status;
}

static weft_status record(weft__vulkan_device *device, weft__vulkan_recording *recording, const weft__action *actions,
                          uint32_t count, weft_error **error) {
    uint64_t scratch_size = 0;
    for (const weft__action *action = actions; action < actions + count; action++) {
        if (action->kind != ACTION_LAUNCH) continue;
        uint64_t parts = weft__vulkan_part_count(device, action->launch.arguments);
        if (parts > MOST_PARTS) return weft__fail(error, WEFT_ERR_LIMIT, "a grid is too large to be recorded");
        recording->threads += weft__vulkan_thread_count(action->launch.arguments);
        scratch_size += parts * weft__vulkan_part_scratch(device, action->launch.size);
    }
    VkCommandBufferInheritanceInfo nothing = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO};
    VkCommandBufferBeginInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, NULL,
                                     VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT, &nothing};
    VkResult result = weft__vulkan_create_commands(device, VK_COMMAND_BUFFER_LEVEL_SECONDARY, 1, &recording->pool,
                                                   &recording->commands);
    if (!result && scratch_size)
        result = weft__vulkan_take(device, MEMORY_ARGUMENTS, scratch_size, &recording->scratch);
    if (!result) result = device->vk.BeginCommandBuffer(recording->commands, &info);
    if (!result) {
        weft__vulkan_recorder recorder = {device, recording->commands, .scratch = recording->scratch};
        weft_status status = record_steps(&recorder, actions, count, error);
        if (status) return status;
        result = device->vk.EndCommandBuffer(recording->commands);
    }
    return weft__vulkan_check(result, "record a graph", error);
}

static weft__vulkan_recording *new_recording(weft__vulkan_device *device, const weft__action *actions, uint32_t count,
                                             weft_error **error) {
    weft__vulkan_recording *recording = weft__allocate(sizeof *recording);
    if (!recording) {
        weft__fail_memory(error);
        return NULL;
    }
    weft__references_init(&recording->references);
    if (!record(device, recording, actions, count, error)) return recording;
    weft__vulkan_recording_release(device, recording);
    return NULL;
}

void weft__vulkan_recording_release(weft__vulkan_device *device, weft__vulkan_recording *recording) {
    if (!weft__release(&recording->references)) return;
    device->vk.DestroyCommandPool(device->handle, recording->pool, NULL);
    weft__vulkan_give_back(device, recording->scratch);
    weft__free(recording);
}

weft__native_graph *weft__vulkan_graph_create(weft__device *base, const weft__action *actions, uint32_t count,
                                              weft_error **error) {
    weft__native_graph *graph = weft__allocate(sizeof *graph);
    if (!graph) {
        weft__fail_memory(error);
        return NULL;
    }
    *graph = (weft__native_graph){new_recording(weft__vulkan_device_of(base), actions, count, error), count};
    if (graph->recording) return graph;
    weft__free(graph);
    return NULL;
}

bool weft__vulkan_graph_update(weft__device *base, weft__native_graph *graph, const weft__action *actions) {
    weft__vulkan_device *device = weft__vulkan_device_of(base);
    weft__vulkan_recording *recording = new_recording(device, actions, graph->action_count, NULL);
    if (!recording) return false;
    weft__vulkan_recording_release(device, graph->recording);
    graph->recording = recording;
    return true;
}

void weft__vulkan_graph_destroy(weft__device *base, weft__native_graph *graph) {
    weft__vulkan_recording_release(weft__vulkan_device_of(base), graph->recording);
    weft__free(graph);
}
