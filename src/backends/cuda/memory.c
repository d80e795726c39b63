// Device memory. It comes from a pool of Weft's own, so that releasing a buffer waits for no stream, as cuMemFree
// would, and the next of its size costs microseconds. A driver or a GPU without pools gets cuMemAlloc.
//
// The front releases memory only when no queued work uses it, and any queue may use it at once. So it is taken and
// given back on a stream that does nothing else.
#include "backends/cuda/device.h"

// The pool keeps unused memory while it is below this share of the GPU's. Other libraries cannot have what it keeps.
enum { KEPT_SHARE = 16 };

cu_result weft__cuda_memory_open(weft__cuda_device *device) {
    const weft__cuda_driver *driver = &device->driver;
    cu_stream stream;
    cu_result result = driver->stream_create(&stream, CU_STREAM_UNORDERED);
    if (result != CU_SUCCESS) return result;
    device->memory_stream = stream;

    int has_pools = 0;
    if (driver->pool_create) result = driver->device_attribute(&has_pools, CU_DEVICE_HAS_POOLS, device->handle);
    if (result != CU_SUCCESS || !has_pools) return result;

    cu_pool pool;
    result = driver->pool_create(
        &pool, &(cu_pool_desc){.kind = CU_POOL_RESIDENT, .location = CU_POOL_ON_DEVICE, .device = device->handle});
    // A pool reserves a great deal of address space, which a process may be denied.
    if (result != CU_SUCCESS) return result == CU_NOT_SUPPORTED || result == CU_OUT_OF_MEMORY ? CU_SUCCESS : result;
    device->pool = pool;
    uint64_t threshold = device->memory_size / KEPT_SHARE;
    return driver->pool_set(pool, CU_POOL_RELEASE_THRESHOLD, &threshold);
}

void weft__cuda_memory_close(weft__cuda_device *device) {
    if (device->pool) device->driver.pool_destroy(device->pool);
    if (device->memory_stream) device->driver.stream_destroy(device->memory_stream);
}

cu_result weft__cuda_trim(const weft__cuda_device *device) {
    if (!device->pool) return CU_SUCCESS;
    cu_result result = device->driver.stream_wait(device->memory_stream);
    return result == CU_SUCCESS ? device->driver.pool_trim(device->pool, 0) : result;
}

static cu_result take(const weft__cuda_device *device, uint64_t size, cu_address *start) {
    const weft__cuda_driver *driver = &device->driver;
    if (!device->pool) return driver->allocate(start, size);
    cu_result result = driver->pool_allocate(start, size, device->pool, device->memory_stream);
    if (result != CU_OUT_OF_MEMORY) return result;

    result = weft__cuda_trim(device);
    return result == CU_SUCCESS ? driver->pool_allocate(start, size, device->pool, device->memory_stream) : result;
}

static void give_back(const weft__cuda_device *device, cu_address start) {
    if (!device->pool) {
        device->driver.deallocate(start);
        return;
    }
    device->driver.pool_free(start, device->memory_stream);
    device->driver.stream_wait(device->memory_stream); // only at a wait does the pool shrink to its threshold
}

// Drivers align as well as Weft needs, though they promise only half as much.
static cu_result take_aligned(const weft__cuda_device *device, uint64_t size, cu_address *start) {
    cu_result result = take(device, size, start);
    if (result != CU_SUCCESS || *start % WEFT__ALLOCATION_ALIGNMENT == 0) return result;
    give_back(device, *start);
    return take(device, size + WEFT__ALLOCATION_ALIGNMENT, start);
}

static cu_result allocate_filled(const weft__cuda_device *device, uint64_t size, const void *data,
                                 weft__allocation *allocation) {
    const weft__cuda_driver *driver = &device->driver;
    if (size > device->memory_size) return CU_OUT_OF_MEMORY;
    cu_address start;
    cu_result result = take_aligned(device, weft__align_up(size, 4), &start); // a narrow atomic takes its whole word
    if (result != CU_SUCCESS) return result;

    // The driver's blocking copy will not do: it may return once the bytes are staged, and no queue would wait for
    // them.
    cu_address address = weft__align_up(start, WEFT__ALLOCATION_ALIGNMENT);
    if (data) result = driver->upload(address, data, size, device->memory_stream);
    if (result == CU_SUCCESS) result = driver->stream_wait(device->memory_stream);
    if (result == CU_SUCCESS)
        *allocation = (weft__allocation){.address = address, .size = size, .handle = (void *)(uintptr_t)start};
    else
        give_back(device, start);
    return result;
}

weft_status weft__cuda_allocate(weft__device *base, uint64_t size, const void *data, weft__allocation *allocation,
                                weft_error **error) {
    const weft__cuda_device *device = weft__cuda_device_of(base);
    cu_result result;
    WEFT__CUDA_IN_CONTEXT(result, device, allocate_filled(device, size, data, allocation));
    return weft__cuda_check(&device->driver, result, "allocate memory", NULL, error);
}

void weft__cuda_deallocate(weft__device *base, const weft__allocation *allocation) {
    const weft__cuda_device *device = weft__cuda_device_of(base);
    int mode;
    if (weft__cuda_enter(device, &mode) != CU_SUCCESS) return;
    give_back(device, (uintptr_t)allocation->handle);
    weft__cuda_leave(device, mode);
}
