// The vulkan back end: SPIR-V to any Vulkan 1.2 driver. This file has its devices.
#include "backends/vulkan/device.h"

#include "base/number.h"
#include "emit/spirv/spirv.h"

#include <stdio.h>
#include <string.h>

static weft_status enumerate(const weft__search *search, weft__text *names, weft_error **error) {
    (void)search; // the driver belongs to the system, never to a program
    weft__vulkan_driver driver;
    weft_status status = weft__vulkan_driver_open(&driver, false, error);
    for (uint32_t i = 0; i < driver.device_count; i++) {
        VkPhysicalDeviceProperties properties;
        weft__device_name name = {""};
        driver.GetPhysicalDeviceProperties(driver.devices[i], &properties);
        snprintf(name.text, sizeof name.text, "%s", properties.deviceName);
        weft__text_append(names, &name, sizeof name);
    }
    weft__vulkan_driver_close(&driver);
    return status;
}

static weft_status choose(weft__vulkan_device *device, const weft__device_options *options, weft_error **error) {
    uint32_t count = device->vk.device_count;
    if (options->index >= count)
        return weft__fail(error, WEFT_ERR_NOT_FOUND, "there is no vulkan:%u: the drivers have %u device%s",
                          options->index, count, count == 1 ? "" : "s");
    device->physical = device->vk.devices[options->index];
    VkPhysicalDeviceProperties properties;
    device->vk.GetPhysicalDeviceProperties(device->physical, &properties);
    if (!options->needs_hardware || properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU) return WEFT_OK;
    return weft__fail(error, WEFT_ERR_NOT_FOUND, "%s is a software driver", properties.deviceName);
}

static VkResult furnish(weft__vulkan_device *device) {
    VkPushConstantRange range = {VK_SHADER_STAGE_COMPUTE_BIT, 0, weft__spirv_push_bytes(device->base.processor.level)};
    VkPipelineLayoutCreateInfo info = {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, .pushConstantRangeCount = 1,
                                       .pPushConstantRanges = &range};
    VkPipelineLayout layout;
    VkResult result = device->vk.CreatePipelineLayout(device->handle, &info, NULL, &layout);
    if (result) return result;
    device->layout = layout;
    result = weft__vulkan_engines_open(device);
    if (!result) result = weft__vulkan_take(device, MEMORY_ARGUMENTS, WEFT__VULKAN_OVERRUN_OFFSET + 4, &device->bytes);
    for (size_t i = 0; !result && i < WEFT__VULKAN_OVERRUN_OFFSET + 4; i++) device->bytes->mapped[i] = (uint8_t)(i / 4);
    return result;
}

static void close_device(weft__device *base) {
    weft__vulkan_device *device = weft__vulkan_device_of(base);
    if (device->handle) {
        device->vk.DeviceWaitIdle(device->handle);
        if (device->loader) weft__vulkan_queue_destroy(device->loader);
        weft__vulkan_give_back(device, device->bytes);
        weft__vulkan_trim(device);
        weft__vulkan_engines_close(device);
        device->vk.DestroyPipelineLayout(device->handle, device->layout, NULL);
        device->vk.DestroyDevice(device->handle, NULL);
    }
    weft__vulkan_driver_close(&device->vk);
    pthread_mutex_destroy(&device->loader_lock);
    pthread_mutex_destroy(&device->memory_lock);
    pthread_mutex_destroy(&device->overrun_lock);
    pthread_mutex_destroy(&device->fence_lock);
    pthread_cond_destroy(&device->fence_issued);
    weft__free(device);
}

static weft__device *open_device(const weft__device_options *options, weft_error **error) {
    if (options->needs_hardware && !weft__vulkan_may_have_gpu()) {
        weft__fail(error, WEFT_ERR_NOT_FOUND, "the system has no GPU");
        return NULL;
    }
    weft__vulkan_device *device = weft__allocate(sizeof *device);
    if (!device) {
        weft__fail_memory(error);
        return NULL;
    }
    device->has_ray_queries = !options->portable_tracer;
    pthread_mutex_init(&device->loader_lock, NULL);
    pthread_mutex_init(&device->memory_lock, NULL);
    pthread_mutex_init(&device->overrun_lock, NULL);
    pthread_mutex_init(&device->fence_lock, NULL);
    pthread_cond_init(&device->fence_issued, NULL);
    weft__float_mode mode = weft__float_mode_enter(); // which the driver's threads inherit
    bool is_open = !weft__vulkan_driver_open(&device->vk, true, error) && !choose(device, options, error) &&
                   !weft__vulkan_connect(device, error) &&
                   !weft__vulkan_check(furnish(device), "open the device", error);
    weft__float_mode_leave(mode);
    if (is_open) return &device->base;
    close_device(&device->base);
    return NULL;
}

static uint64_t query(const weft__device *base, weft_device_key key) {
    const weft__vulkan_device *device = (const weft__vulkan_device *)base;
    uint32_t features = base->processor.level, shared = device->limits.maxComputeSharedMemorySize;
    switch (key) {
    case WEFT_CAP_F64: return !!(features & SPIRV_HAS_F64);
    case WEFT_CAP_ATOMICS_64: return !!(features & SPIRV_HAS_ATOMICS_64);
    case WEFT_CAP_WARP_OPERATIONS: return !!(features & SPIRV_HAS_SUBGROUPS);
    case WEFT_CAP_SUBNORMALS: return !!(features & SPIRV_HAS_SUBNORMALS_32);
    case WEFT_CAP_CALLS:
    case WEFT_CAP_SAME_BITS: return 0;
    case WEFT_CAP_FUSED_MULTIPLY_ADD: return base->processor.target.fma != FMA_SPLIT;
    case WEFT_CAP_CONCURRENT_STREAMS: return device->engine_count > 1 && !device->runs_queues_in_turn;
    case WEFT_CAP_WARP_SIZE: return device->lanes;
    case WEFT_CAP_COMPUTE_UNITS: return device->compute_units;
    case WEFT_CAP_MAX_BLOCK_THREADS: return device->max_block_threads;
    case WEFT_CAP_MEMORY_SIZE: return device->memory_size;
    case WEFT_CAP_MEMORY_GRANULARITY: return WEFT__ALLOCATION_ALIGNMENT;
    case WEFT_CAP_TIMESTAMPS: return device->timestamp_bits != 0;
    case WEFT_CAP_SHARED_MEMORY_SIZE: return shared < WEFT__MAX_SHARED_BYTES ? shared : WEFT__MAX_SHARED_BYTES;
    case WEFT_CAP_LOCAL_MEMORY_SIZE:
        return features & SPIRV_SMALL_LOCALS ? SPIRV_SMALL_LOCAL_BYTES : WEFT__MAX_LOCAL_BYTES;
    case WEFT_CAP_MAX_LOOP_TURNS: return weft__vulkan_caps_loops(device) ? WEFT__VULKAN_LOOP_CAP : UINT64_MAX;
    case WEFT_CAP_MAX_BUFFER_SIZE: // a block needs room to be aligned in
        if (device->max_allocation >= device->memory_size) return UINT64_MAX;
        return (device->max_allocation / WEFT__ALLOCATION_ALIGNMENT - 1) * WEFT__ALLOCATION_ALIGNMENT;
    default: return weft__full_capability(key);
    }
}

static bool native(weft__device *base, weft__queue *queue, const weft__allocation *allocation, weft_native_key key,
                   uint64_t *handle) {
    (void)queue;
    const weft__vulkan_device *device = weft__vulkan_device_of(base);
    const weft__vulkan_range *range = allocation ? allocation->handle : NULL;
    switch (key) {
    case WEFT_NATIVE_VULKAN_INSTANCE: *handle = (uintptr_t)device->vk.instance; return true;
    case WEFT_NATIVE_VULKAN_PHYSICAL_DEVICE: *handle = (uintptr_t)device->physical; return true;
    case WEFT_NATIVE_VULKAN_DEVICE: *handle = (uintptr_t)device->handle; return true;
    case WEFT_NATIVE_VULKAN_QUEUE_FAMILY: *handle = device->family; return true;
    case WEFT_NATIVE_VULKAN_QUEUE: *handle = (uintptr_t)device->engines[0].queue; return true;
    default: break;
    }
    switch (range ? key : 0) {
    case WEFT_NATIVE_VULKAN_BUFFER: *handle = (uintptr_t)range->buffer; return true;
    case WEFT_NATIVE_VULKAN_OFFSET: *handle = range->offset; return true;
    case WEFT_NATIVE_VULKAN_ADDRESS: *handle = range->address; return true;
    default: return false;
    }
}

const weft__backend weft__vulkan_backend = {
    .name = "vulkan",
    .gpu = true,
    .enumerate = enumerate,
    .open = open_device,
    .language = "spirv",
    .find_processor = weft__vulkan_find_processor,
    .emit = weft__vulkan_emit,
    .close = close_device,
    .query = query,
    .allocate = weft__vulkan_allocate,
    .deallocate = weft__vulkan_deallocate,
    .fence_create = weft__vulkan_fence_create,
    .fence_destroy = weft__vulkan_fence_destroy,
    .fence_passed = weft__vulkan_fence_passed,
    .fence_wait = weft__vulkan_fence_wait,
    .fence_elapsed = weft__vulkan_fence_elapsed,
    .compile = weft__vulkan_compile,
    .load = weft__vulkan_load,
    .unload = weft__vulkan_unload,
    .graph_create = weft__vulkan_graph_create,
    .graph_update = weft__vulkan_graph_update,
    .graph_destroy = weft__vulkan_graph_destroy,
    .presenter_create = weft__vulkan_presenter_create,
    .tracer = weft__vulkan_tracer,
    .queue_create = weft__vulkan_queue_create,
    .queue_destroy = weft__vulkan_queue_destroy,
    .upload = weft__vulkan_upload,
    .download = weft__vulkan_download,
    .copy = weft__vulkan_copy,
    .fill = weft__vulkan_fill,
    .copy_rows = weft__vulkan_copy_rows,
    .place = weft__vulkan_place,
    .await = weft__vulkan_await,
    .dispatch = weft__vulkan_dispatch,
    .graph_launch = weft__vulkan_graph_launch,
    .native = native,
    .mark = weft__vulkan_mark,
    .passed = weft__vulkan_passed,
    .synchronize = weft__vulkan_synchronize,
};
