// The cuda back end: PTX straight to NVIDIA's driver. This file has its devices.
#include "backends/cuda/device.h"

#include "base/system.h"
#include "emit/ptx/ptx.h"

#include <stdio.h>

// `name` starts as zeros.
static cu_result read_name(const weft__cuda_driver *driver, cu_device handle, weft__device_name *name) {
    return driver->device_name(name->text, sizeof name->text - 1, handle);
}

static weft_status enumerate(const weft__search *search, weft__text *names, weft_error **error) {
    (void)search; // the driver belongs to the system, never to a program
    weft__cuda_driver driver;
    uint32_t count = weft__cuda_driver_open(&driver, error);
    if (!count) return WEFT_ERR_NOT_FOUND;

    cu_result result = CU_SUCCESS;
    for (uint32_t index = 0; result == CU_SUCCESS && index < count; index++) {
        cu_device handle;
        weft__device_name name = {""};
        result = driver.device_get(&handle, (int)index);
        if (result == CU_SUCCESS) result = read_name(&driver, handle, &name);
        if (result == CU_SUCCESS) weft__text_append(names, &name, sizeof name);
    }
    weft_status status = weft__cuda_check(&driver, result, "list the GPUs", NULL, error);
    weft__cuda_driver_close(&driver);
    return status == WEFT_OK && names->failed ? weft__fail_memory(error) : status;
}

// Does nothing once `result` holds a failure.
static uint32_t attribute(const weft__cuda_device *device, int key, cu_result *result) {
    int value = 0;
    if (*result == CU_SUCCESS) *result = device->driver.device_attribute(&value, key, device->handle);
    return (uint32_t)value;
}

static weft_status describe(weft__cuda_device *device, uint32_t index, weft_error **error) {
    const weft__cuda_driver *driver = &device->driver;
    int version = 0;
    cu_result result = driver->device_get(&device->handle, (int)index);
    if (result == CU_SUCCESS) result = driver->version(&version);
    if (result == CU_SUCCESS) result = read_name(driver, device->handle, &device->base.name);
    if (result == CU_SUCCESS) result = driver->device_memory(&device->memory_size, device->handle);
    for (int axis = 0; axis < 3; axis++)
        device->max_grid[axis] = attribute(device, CU_DEVICE_MAX_GRID_X + axis, &result);
    device->max_block_threads = attribute(device, CU_DEVICE_MAX_BLOCK_THREADS, &result);
    device->warp_size = attribute(device, CU_DEVICE_WARP_SIZE, &result);
    device->multiprocessors = attribute(device, CU_DEVICE_MULTIPROCESSORS, &result);
    device->textures.width = attribute(device, CU_DEVICE_MAX_TEXTURE_WIDTH, &result);
    device->textures.height = attribute(device, CU_DEVICE_MAX_TEXTURE_HEIGHT, &result);
    device->textures.pitch = attribute(device, CU_DEVICE_MAX_TEXTURE_PITCH, &result);
    device->textures.alignment = attribute(device, CU_DEVICE_TEXTURE_ALIGNMENT, &result);
    device->textures.pitch_alignment = attribute(device, CU_DEVICE_TEXTURE_PITCH_ALIGNMENT, &result);
    uint32_t architecture = attribute(device, CU_DEVICE_CAPABILITY_MAJOR, &result) * 10;
    architecture += attribute(device, CU_DEVICE_CAPABILITY_MINOR, &result);
    if (result != CU_SUCCESS) return weft__cuda_check(driver, result, "ask about the GPU", NULL, error);

    weft__processor *processor = &device->base.processor;
    processor->level = weft__ptx_architecture(architecture);
    processor->target = weft__ptx_target(processor->level);
    snprintf(processor->name, sizeof processor->name, "sm_%u, driver %d", architecture, version);
    if (processor->level) return WEFT_OK;
    return weft__fail(error, WEFT_ERR_NOT_FOUND, "%s is sm_%u, and Weft needs sm_%u or later", device->base.name.text,
                      architecture, WEFT__PTX_OLDEST_ARCHITECTURE);
}

static weft_status connect_to(weft__cuda_device *device, weft_error **error) {
    const weft__cuda_driver *driver = &device->driver;
    cu_context context;
    cu_result result = driver->context_retain(&context, device->handle);
    if (result == CU_SUCCESS) {
        device->context = context;
        WEFT__CUDA_IN_CONTEXT(result, device, weft__cuda_memory_open(device));
    }
    return weft__cuda_check(driver, result, "open the GPU", NULL, error);
}

static void close_device(weft__device *base) {
    weft__cuda_device *device = weft__cuda_device_of(base);
    int mode;
    if (device->context && weft__cuda_enter(device, &mode) == CU_SUCCESS) {
        weft__cuda_staging_close(device);
        weft__cuda_memory_close(device);
        weft__cuda_leave(device, mode);
    }
    if (device->context) device->driver.context_release(device->handle);
    weft__cuda_driver_close(&device->driver);
    pthread_mutex_destroy(&device->staging_lock);
    weft__free(device);
}

static weft__device *open_device(const weft__device_options *options, weft_error **error) {
    weft__cuda_device *device = weft__allocate(sizeof *device);
    if (!device) {
        weft__fail_memory(error);
        return NULL;
    }
    device->index = options->index;
    device->core_count = weft__core_count();
    pthread_mutex_init(&device->staging_lock, NULL);
    uint32_t count = weft__cuda_driver_open(&device->driver, error);
    if (count && options->index >= count)
        weft__fail(error, WEFT_ERR_NOT_FOUND, "there is no cuda:%u: the driver has %u GPU%s", options->index, count,
                   count == 1 ? "" : "s");
    if (options->index < count && describe(device, options->index, error) == WEFT_OK &&
        connect_to(device, error) == WEFT_OK)
        return &device->base;
    close_device(&device->base);
    return NULL;
}

static uint64_t query(const weft__device *base, weft_device_key key) {
    const weft__cuda_device *device = (const weft__cuda_device *)base;
    switch (key) {
    case WEFT_CAP_BLOCK_PROGRESS:
    case WEFT_CAP_GPU: return 1;
    case WEFT_CAP_WARP_SIZE: return device->warp_size;
    case WEFT_CAP_COMPUTE_UNITS: return device->multiprocessors;
    case WEFT_CAP_MAX_BLOCK_THREADS: return device->max_block_threads;
    case WEFT_CAP_MEMORY_SIZE: return device->memory_size;
    case WEFT_CAP_MEMORY_GRANULARITY: return WEFT__ALLOCATION_ALIGNMENT;
    default: return weft__full_capability(key);
    }
}

const weft__backend weft__cuda_backend = {
    .name = "cuda",
    .gpu = true,
    .memory = WEFT_CAP_CUDA_MEMORY,
    .enumerate = enumerate,
    .open = open_device,
    .language = "ptx",
    .find_processor = weft__cuda_find_processor,
    .emit = weft__cuda_emit,
    .close = close_device,
    .query = query,
    .allocate = weft__cuda_allocate,
    .deallocate = weft__cuda_deallocate,
    .texture_create = weft__cuda_texture_create,
    .texture_destroy = weft__cuda_texture_destroy,
    .fence_create = weft__cuda_fence_create,
    .fence_destroy = weft__cuda_fence_destroy,
    .fence_passed = weft__cuda_fence_passed,
    .fence_wait = weft__cuda_fence_wait,
    .fence_elapsed = weft__cuda_fence_elapsed,
    .compile = weft__cuda_compile,
    .load = weft__cuda_load,
    .unload = weft__cuda_unload,
    .queue_create = weft__cuda_queue_create,
    .queue_destroy = weft__cuda_queue_destroy,
    .upload = weft__cuda_upload,
    .download = weft__cuda_download,
    .copy = weft__cuda_copy,
    .fill = weft__cuda_fill,
    .copy_rows = weft__cuda_copy_rows,
    .place = weft__cuda_place,
    .await = weft__cuda_await,
    .dispatch = weft__cuda_dispatch,
    .graph_create = weft__cuda_graph_create,
    .graph_update = weft__cuda_graph_update,
    .graph_destroy = weft__cuda_graph_destroy,
    .graph_launch = weft__cuda_graph_launch,
    .native = weft__cuda_native,
    .can_reach = weft__cuda_can_reach,
    .wait_for_all = weft__cuda_wait_for_all,
    .queue_wrap = weft__cuda_queue_wrap,
    .flush = weft__cuda_flush,
    .order = weft__cuda_order,
    .check_wrapped = weft__cuda_check_wrapped,
    .mark = weft__cuda_mark,
    .passed = weft__cuda_passed,
    .synchronize = weft__cuda_synchronize,
};
