// Memory and streams that belong to other libraries in the process, and the handles that they get of ours.
#include "backends/cuda/device.h"

// Unlike a pthread_t, it is never used again by a later thread.
uint64_t weft__cuda_thread_number(void) {
    static _Atomic uint64_t count;
    static _Thread_local uint64_t number;
    if (!number) number = ++count;
    return number;
}

bool weft__cuda_native(weft__device *base, weft__queue *queue, const weft__allocation *allocation, weft_native_key key,
                       uint64_t *handle) {
    (void)allocation;
    const weft__cuda_device *device = weft__cuda_device_of(base);
    switch (key) {
    case WEFT_NATIVE_CUDA_DEVICE: *handle = device->index; return true;
    case WEFT_NATIVE_CUDA_CONTEXT: *handle = (uintptr_t)device->context; return true;
    case WEFT_NATIVE_CUDA_STREAM: *handle = (uintptr_t)weft__cuda_stream_of(weft__cuda_queue_of(queue)); return true;
    default: return false;
    }
}

// A default stream is that of whichever context is current. Of one that is capturing, nothing more is asked.
static cu_result find_owner(const weft__cuda_driver *driver, cu_stream stream, cu_context *owner) {
    if (!stream || stream == WEFT_CUDA_LEGACY_STREAM || stream == WEFT_CUDA_PER_THREAD_STREAM) return CU_SUCCESS;
    int is_capturing = 0;
    cu_result result = driver->stream_is_capturing(stream, &is_capturing);
    return result != CU_SUCCESS || is_capturing ? result : driver->stream_context(stream, owner);
}

// Another context's stream would take copies, but neither kernels nor events.
weft_status weft__cuda_check_owner(const weft__cuda_device *device, cu_stream stream, weft_error **error) {
    cu_context owner = device->context;
    cu_result result;
    WEFT__CUDA_IN_CONTEXT(result, device, find_owner(&device->driver, stream, &owner));
    if (result != CU_SUCCESS || owner == device->context)
        return weft__cuda_check(&device->driver, result, "use the caller's stream", NULL, error);
    return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                      "the CUDA stream belongs to another GPU than cuda:%u, or to a context other than its primary one",
                      device->index);
}

// The driver gives a device pointer only for memory that kernels of the current context can use.
bool weft__cuda_can_reach(weft__device *base, uint64_t address) {
    const weft__cuda_device *device = weft__cuda_device_of(base);
    cu_address seen = 0;
    cu_result result;
    WEFT__CUDA_IN_CONTEXT(result, device, device->driver.pointer_attribute(&seen, CU_POINTER_ON_DEVICE, address));
    return result == CU_SUCCESS && seen == address;
}

void weft__cuda_wait_for_all(weft__device *base) {
    const weft__cuda_device *device = weft__cuda_device_of(base);
    int mode;
    if (weft__cuda_enter(device, &mode) != CU_SUCCESS) return;
    device->driver.context_wait();
    weft__cuda_leave(device, mode);
}

weft_status weft__cuda_flush(weft__queue *base, weft_error **error) {
    const weft__cuda_device *device = weft__cuda_device_of(base->device);
    weft__cuda_queue *queue = weft__cuda_queue_of(base);
    if (!queue->held_delivery) return WEFT_OK;
    cu_result result;
    WEFT__CUDA_IN_CONTEXT(result, device, weft__cuda_queue_delivery(queue));
    return weft__cuda_check(&device->driver, result, "download", NULL, error);
}

// A captured command would run whenever the graph does, long after Weft has let go of its code and its memory. The
// legacy stream cannot capture, so the usual launch from PyTorch or CuPy pays for no call here.
static weft_status check_not_capturing(const weft__cuda_device *device, cu_stream stream, weft_error **error) {
    if (stream == WEFT_CUDA_LEGACY_STREAM) return WEFT_OK;
    int is_capturing = 0;
    cu_result result;
    WEFT__CUDA_IN_CONTEXT(result, device, device->driver.stream_is_capturing(stream, &is_capturing));
    if (result != CU_SUCCESS || !is_capturing)
        return weft__cuda_check(&device->driver, result, "use the caller's stream", NULL, error);
    return weft__fail(error, WEFT_ERR_UNSUPPORTED,
                      "the CUDA stream is capturing a graph, which Weft's commands cannot be part of");
}

weft_status weft__cuda_check_wrapped(weft__queue *base, weft_error **error) {
    return check_not_capturing(weft__cuda_device_of(base->device), weft__cuda_stream_of(weft__cuda_queue_of(base)),
                               error);
}

weft_status weft__cuda_order(weft__queue *base, void *cuda_stream, bool leads, weft_error **error) {
    const weft__cuda_device *device = weft__cuda_device_of(base->device);
    weft__cuda_queue *queue = weft__cuda_queue_of(base);
    cu_stream ours = weft__cuda_stream_of(queue), theirs = cuda_stream ? cuda_stream : WEFT_CUDA_LEGACY_STREAM;
    weft_status status = weft__cuda_flush(base, error);
    if (status || ours == theirs) return status;
    status = queue->is_wrapped ? check_not_capturing(device, ours, error) : WEFT_OK;
    if (!status) status = check_not_capturing(device, theirs, error);
    if (status) return status;
    cu_result result;
    WEFT__CUDA_IN_CONTEXT(result, device, weft__cuda_follow(queue, leads ? theirs : ours, leads ? ours : theirs));
    if (result != CU_SUCCESS) status = weft__cuda_check_owner(device, theirs, error);
    return status ? status : weft__cuda_check(&device->driver, result, "order two streams", NULL, error);
}
