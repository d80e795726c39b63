// Commands into a command buffer, for a queue's batch or for a graph.
#include "backends/vulkan/device.h"
#include "emit/spirv/spirv.h"

#include <string.h>

enum {
    WORK_STAGES = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT,
    WRITES = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT,
    READS = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT,
    SCRATCH_ALIGNMENT = 16,
};

VkResult weft__vulkan_create_commands(weft__vulkan_device *device, uint32_t level, uint32_t count, VkCommandPool *pool,
                                      VkCommandBuffer *commands) {
    VkCommandPoolCreateInfo pool_info = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, NULL,
                                         VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, device->family};
    VkCommandPool made;
    VkResult result = device->vk.CreateCommandPool(device->handle, &pool_info, NULL, &made);
    if (result) return result;
    *pool = made;
    VkCommandBufferAllocateInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, NULL, made, level, count};
    return device->vk.AllocateCommandBuffers(device->handle, &info, commands);
}

static void record_barrier(const weft__vulkan_recorder *recorder, VkFlags stages, VkFlags accesses) {
    VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, WRITES, accesses};
    recorder->device->vk.CmdPipelineBarrier(recorder->commands, WORK_STAGES, stages, 0, 1, &barrier, 0, NULL, 0, NULL);
}

void weft__vulkan_record_barrier(const weft__vulkan_recorder *recorder) {
    record_barrier(recorder, WORK_STAGES, READS | WRITES);
}

void weft__vulkan_record_host_barrier(const weft__vulkan_recorder *recorder) {
    record_barrier(recorder, VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT);
}

uint64_t weft__vulkan_record_bytes(weft__vulkan_recorder *recorder, const void *data, uint64_t size) {
    uint64_t offset = recorder->used;
    memcpy(recorder->scratch->mapped + offset, data, size);
    recorder->used += weft__align_up(size, SCRATCH_ALIGNMENT);
    return offset;
}

// ---- Launches ----

uint64_t weft__vulkan_part_count(const weft__vulkan_device *device, const weft__launch *arguments) {
    uint64_t count = 1;
    for (int axis = 0; axis < 3; axis++)
        count *= (weft__blocks_along(arguments, axis) - 1) / device->limits.maxComputeWorkGroupCount[axis] + 1;
    return count;
}

uint32_t weft__vulkan_part_scratch(const weft__vulkan_device *device, uint32_t argument_size) {
    if (weft__spirv_pushes_arguments(device->base.processor.level, argument_size)) return 0;
    return (uint32_t)weft__align_up(argument_size, SCRATCH_ALIGNMENT);
}

static void push_arguments(weft__vulkan_recorder *recorder, const weft__vulkan_pipeline *pipeline,
                           const weft__launch *arguments, uint32_t size) {
    const weft__vulkan_device *device = recorder->device;
    struct {
        weft__spirv_push head;
        uint64_t rest[30];
    } push = {.head.tables = pipeline->tables};
    if (weft__vulkan_part_scratch(device, size)) {
        push.head.arguments = recorder->scratch->address + weft__vulkan_record_bytes(recorder, arguments, size);
        push.rest[0] = device->bytes->address + WEFT__VULKAN_OVERRUN_OFFSET;
        size = sizeof push.rest[0];
    } else {
        memcpy(push.rest, arguments, size);
    }
    device->vk.CmdPushConstants(recorder->commands, device->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                (uint32_t)weft__align_up(sizeof push.head + size, SCRATCH_ALIGNMENT), &push);
}

bool weft__vulkan_record_part(weft__vulkan_recorder *recorder, const weft__vulkan_pipeline *pipeline,
                              weft__launch *arguments, uint32_t size) {
    const weft__vulkan_device *device = recorder->device;
    uint32_t *first = arguments->first_block, part[3];
    for (int axis = 0; axis < 3; axis++) {
        uint32_t left = weft__blocks_along(arguments, axis) - first[axis];
        uint32_t most = device->limits.maxComputeWorkGroupCount[axis];
        part[axis] = left < most ? left : most;
    }
    if (recorder->bound != pipeline->handle)
        device->vk.CmdBindPipeline(recorder->commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline->handle);
    recorder->bound = pipeline->handle;
    push_arguments(recorder, pipeline, arguments, size);
    device->vk.CmdDispatch(recorder->commands, part[0], part[1], part[2]);
    for (int axis = 0; axis < 3; axis++) {
        first[axis] += part[axis];
        if (first[axis] < weft__blocks_along(arguments, axis)) return true;
        first[axis] = 0;
    }
    return false;
}

// ---- Bytes ----

void weft__vulkan_record_copy(const weft__vulkan_recorder *recorder, const weft__vulkan_range *to, uint64_t to_offset,
                              const weft__vulkan_range *from, uint64_t from_offset, uint64_t size) {
    VkBufferCopy copy = {from->offset + from_offset, to->offset + to_offset, size};
    if (size) recorder->device->vk.CmdCopyBuffer(recorder->commands, from->buffer, to->buffer, 1, &copy);
}

// Vulkan fills only whole words.
void weft__vulkan_record_fill(const weft__vulkan_recorder *recorder, const weft__vulkan_range *to, uint64_t offset,
                              uint64_t size, uint8_t byte) {
    const weft__vulkan_device *device = recorder->device;
    uint64_t head = -offset % 4 < size ? -offset % 4 : size, tail = (size - head) % 4, body = size - head - tail;
    weft__vulkan_record_copy(recorder, to, offset, device->bytes, 4 * (uint64_t)byte, head);
    if (body)
        device->vk.CmdFillBuffer(recorder->commands, to->buffer, to->offset + offset + head, body, byte * 0x01010101U);
    weft__vulkan_record_copy(recorder, to, offset + size - tail, device->bytes, 4 * (uint64_t)byte, tail);
}
