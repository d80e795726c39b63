// Acceleration structures. Each is built by a command buffer of its own, which the caller waits for.
#include "backends/vulkan/device.h"

enum { OFFSET_ALIGNMENT = 256 }; // of a structure in its buffer

typedef struct builder {
    weft__vulkan_device *device;
    VkCommandPool pool;
    VkCommandBuffer commands;
    VkQueryPool compacted_size;
    weft__vulkan_range *scratch;
} builder;

void weft__vulkan_structure_destroy(weft__vulkan_device *device, const weft__vulkan_structure *structure) {
    if (structure->handle) device->vk.DestroyAccelerationStructureKHR(device->handle, structure->handle, NULL);
    weft__vulkan_give_back(device, structure->memory);
}

static VkResult create(weft__vulkan_device *device, uint32_t type, uint64_t size, weft__vulkan_structure *made) {
    VkResult result = weft__vulkan_take(device, MEMORY_DEVICE, size + OFFSET_ALIGNMENT, &made->memory);
    if (result) return result;
    VkAccelerationStructureCreateInfoKHR info = {
        VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_CREATE_INFO_KHR, .buffer = made->memory->buffer,
        .offset = weft__align_up(made->memory->offset, OFFSET_ALIGNMENT), .size = size, .type = type};
    VkAccelerationStructureKHR handle;
    result = device->vk.CreateAccelerationStructureKHR(device->handle, &info, NULL, &handle);
    if (result) return result;
    made->handle = handle;
    made->address = device->vk.GetAccelerationStructureDeviceAddressKHR(
        device->handle, &(VkAccelerationStructureDeviceAddressInfoKHR){
                            VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_DEVICE_ADDRESS_INFO_KHR, NULL, handle});
    return VK_SUCCESS;
}

// Builds and kernels that follow see all that came before, which may have used the same memory.
static void record_barrier(const builder *b) {
    const VkFlags stages = VK_PIPELINE_STAGE_ACCELERATION_STRUCTURE_BUILD_BIT_KHR |
                           VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
    const VkFlags writes =
        VK_ACCESS_ACCELERATION_STRUCTURE_WRITE_BIT_KHR | VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
    VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, writes,
                               writes | VK_ACCESS_ACCELERATION_STRUCTURE_READ_BIT_KHR | VK_ACCESS_SHADER_READ_BIT};
    b->device->vk.CmdPipelineBarrier(b->commands, stages, stages, 0, 1, &barrier, 0, NULL, 0, NULL);
}

static VkResult begin(const builder *b) {
    VkCommandBufferBeginInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, NULL,
                                     VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT, NULL};
    VkResult result = b->device->vk.BeginCommandBuffer(b->commands, &info);
    if (!result) record_barrier(b);
    return result;
}

// On the engine that the fewest streams use.
static VkResult submit_and_wait(const builder *b) {
    weft__vulkan_device *device = b->device;
    VkResult result = device->vk.EndCommandBuffer(b->commands);
    if (result) return result;
    weft__vulkan_engine *engine = device->engines;
    for (uint32_t i = 1; i < device->engine_count; i++)
        if (device->engines[i].users < engine->users) engine = &device->engines[i];
    uint64_t serial = weft__vulkan_submit(device, engine, b->commands, (uint64_t[WEFT__VULKAN_MOST_ENGINES]){0});
    if (serial) weft__vulkan_reached(device, engine, serial, true);
    return device->failure;
}

static VkResult run_build(builder *b, VkAccelerationStructureBuildGeometryInfoKHR *info, uint32_t count,
                          weft__vulkan_structure *built) {
    weft__vulkan_device *device = b->device;
    VkAccelerationStructureBuildSizesInfoKHR sizes = {
        .sType = VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_BUILD_SIZES_INFO_KHR};
    device->vk.GetAccelerationStructureBuildSizesKHR(device->handle, VK_ACCELERATION_STRUCTURE_BUILD_TYPE_DEVICE_KHR,
                                                     info, &count, &sizes);
    uint64_t scratch_size = info->srcAccelerationStructure ? sizes.updateScratchSize : sizes.buildScratchSize;
    VkResult result = create(device, info->type, sizes.accelerationStructureSize, built);
    if (!result) result = weft__vulkan_take(device, MEMORY_DEVICE, scratch_size + 1, &b->scratch);
    if (!result) result = begin(b);
    if (result) return result;
    info->dstAccelerationStructure = built->handle;
    info->scratchData = b->scratch->address;
    const VkAccelerationStructureBuildRangeInfoKHR range = {.primitiveCount = count}, *ranges = &range;
    device->vk.CmdBuildAccelerationStructuresKHR(b->commands, 1, info, &ranges);
    record_barrier(b);
    if (b->compacted_size) {
        device->vk.CmdResetQueryPool(b->commands, b->compacted_size, 0, 1);
        device->vk.CmdWriteAccelerationStructuresPropertiesKHR(b->commands, 1, &built->handle,
                                                               VK_QUERY_TYPE_ACCELERATION_STRUCTURE_COMPACTED_SIZE_KHR,
                                                               b->compacted_size, 0);
    }
    return submit_and_wait(b);
}

// It stays as it is if little would be saved, or there is no room for the copy.
static VkResult compact(const builder *b, uint32_t type, weft__vulkan_structure *built) {
    weft__vulkan_device *device = b->device;
    uint64_t size = 0;
    VkResult result = device->vk.GetQueryPoolResults(device->handle, b->compacted_size, 0, 1, sizeof size, &size,
                                                     sizeof size, VK_QUERY_RESULT_64_BIT);
    if (result || !size || size + WEFT__ALLOCATION_ALIGNMENT > built->memory->size / 8 * 7)
        return result < 0 ? result : VK_SUCCESS;
    weft__vulkan_structure other = {0};
    if (!create(device, type, size, &other) && !begin(b)) {
        VkCopyAccelerationStructureInfoKHR copy = {VK_STRUCTURE_TYPE_COPY_ACCELERATION_STRUCTURE_INFO_KHR, NULL,
                                                   built->handle, other.handle,
                                                   VK_COPY_ACCELERATION_STRUCTURE_MODE_COMPACT_KHR};
        device->vk.CmdCopyAccelerationStructureKHR(b->commands, &copy);
        record_barrier(b);
        result = submit_and_wait(b);
        weft__vulkan_structure roomy = *built;
        *built = other;
        other = roomy;
    }
    weft__vulkan_structure_destroy(device, &other);
    return result;
}

VkResult weft__vulkan_structure_build(weft__vulkan_device *device, const VkAccelerationStructureGeometryKHR *geometry,
                                      uint32_t count, VkFlags flags, const weft__vulkan_structure *before,
                                      weft__vulkan_structure *built) {
    VkAccelerationStructureBuildGeometryInfoKHR info = {
        VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_BUILD_GEOMETRY_INFO_KHR,
        .type = geometry->geometryType == VK_GEOMETRY_TYPE_INSTANCES_KHR
                    ? VK_ACCELERATION_STRUCTURE_TYPE_TOP_LEVEL_KHR
                    : VK_ACCELERATION_STRUCTURE_TYPE_BOTTOM_LEVEL_KHR,
        .flags = flags,
        .mode = before ? VK_BUILD_ACCELERATION_STRUCTURE_MODE_UPDATE_KHR : 0,
        .srcAccelerationStructure = before ? before->handle : NULL,
        .geometryCount = 1,
        .pGeometries = geometry};
    builder b = {.device = device};
    VkResult result = weft__vulkan_create_commands(device, VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1, &b.pool, &b.commands);
    if (!result && flags & VK_BUILD_ACCELERATION_STRUCTURE_ALLOW_COMPACTION_BIT_KHR) {
        VkQueryPoolCreateInfo query = {VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                       .queryType = VK_QUERY_TYPE_ACCELERATION_STRUCTURE_COMPACTED_SIZE_KHR,
                                       .queryCount = 1};
        VkQueryPool pool;
        result = device->vk.CreateQueryPool(device->handle, &query, NULL, &pool);
        if (!result) b.compacted_size = pool;
    }
    if (!result) result = run_build(&b, &info, count, built);
    weft__vulkan_give_back(device, b.scratch);
    if (!result && b.compacted_size) result = compact(&b, info.type, built);
    device->vk.DestroyQueryPool(device->handle, b.compacted_size, NULL);
    device->vk.DestroyCommandPool(device->handle, b.pool, NULL);
    return result;
}
