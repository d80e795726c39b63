#include "backends/host/host.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_THREADS = 4096,
    PATIENCE = 50000, // a few times what it takes to sleep and be woken
};

static weft_status choose_thread_count(uint32_t asked, uint32_t *count, weft_error **error) {
    const char *setting = weft__setting("WEFT_THREADS");
    if (asked > MOST_THREADS)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "a thread_count of %u is past the limit of %d", asked,
                          MOST_THREADS);
    if (!asked && setting) {
        char *end;
        long number = strtol(setting, &end, 10);
        if (*end || number < 0 || number > MOST_THREADS)
            return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                              "WEFT_THREADS is '%s', which is not a number from 0 to %d", setting, MOST_THREADS);
        asked = (uint32_t)number;
    }
    if (asked) *count = asked;
    return WEFT_OK;
}

weft_status weft__host_start(weft__host_device *device, const char *backend, const weft__device_options *options,
                             uint32_t lanes, weft_error **error) {
    if (options->index)
        return weft__fail(error, WEFT_ERR_NOT_FOUND, "there is no device %s:%u, since %s has only one", backend,
                          options->index, backend);
    uint32_t cores = weft__core_count();
    device->thread_count = cores;
    weft_status status = choose_thread_count(options->thread_count, &device->thread_count, error);
    if (status) return status;
    device->lanes = lanes;
    // With no core to spare, a spinning thread only holds up the one that it waits for.
    device->patience = cores > 1 && device->thread_count <= cores ? PATIENCE : 0;
    device->memory_size = weft__memory_size();
    device->pool = weft__pool_create(device->thread_count, device->patience);
    return device->pool ? WEFT_OK : weft__fail_memory(error);
}

void weft__host_finish(weft__host_device *device) { weft__pool_destroy(device->pool); }

uint64_t weft__host_query(const weft__device *device, weft_device_key key) {
    const weft__host_device *host = (const weft__host_device *)device;
    switch (key) {
    case WEFT_CAP_WARP_SIZE: return host->lanes;
    case WEFT_CAP_COMPUTE_UNITS: return host->thread_count;
    case WEFT_CAP_MEMORY_SIZE: return host->memory_size;
    case WEFT_CAP_MEMORY_GRANULARITY: return WEFT__ALLOCATION_ALIGNMENT;
    default: return weft__full_capability(key);
    }
}

weft_status weft__host_allocate(weft__device *device, uint64_t size, const void *data, weft__allocation *allocation,
                                weft_error **error) {
    // The system might promise more than it has, and end the process when a kernel took it up.
    uint64_t memory_size = ((weft__host_device *)device)->memory_size;
    if (size > memory_size || size > SIZE_MAX)
        return weft__fail(error, WEFT_ERR_OUT_OF_MEMORY, "the host has only %" PRIu64 " bytes of memory", memory_size);
    // A narrow atomic takes its whole word.
    void *memory = weft__allocate_aligned(weft__align_up(size, 4), WEFT__ALLOCATION_ALIGNMENT);
    if (!memory) return weft__fail_memory(error);
    if (data) memcpy(memory, data, size);
    *allocation = (weft__allocation){.address = (uintptr_t)memory, .size = size, .handle = memory};
    return WEFT_OK;
}

void weft__host_deallocate(weft__device *device, const weft__allocation *allocation) {
    (void)device;
    free(allocation->handle);
}
