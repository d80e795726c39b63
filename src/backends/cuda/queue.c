// A queue is a CUDA stream, and a fence is an event. A launch is one call of the driver, and no thread of ours watches
// it.
#include "backends/cuda/device.h"
#include "base/system.h"

// A wait polls for this long and then sleeps. Waking takes tens of microseconds, which only a short wait would notice.
enum { POLL_NANOSECONDS = 2000000 };

static weft__cuda_queue *new_queue(weft__device *base, cu_stream stream, weft_error **error) {
    weft__cuda_queue *queue = weft__allocate(sizeof *queue);
    if (!queue) {
        weft__fail_memory(error);
        return NULL;
    }
    queue->base.device = base;
    queue->stream = stream;
    pthread_mutex_init(&queue->delivery_lock, NULL);
    return queue;
}

static void free_queue(weft__cuda_queue *queue) {
    pthread_mutex_destroy(&queue->delivery_lock);
    weft__free(queue);
}

weft__queue *weft__cuda_queue_create(weft__device *base, weft_error **error) {
    const weft__cuda_device *device = weft__cuda_device_of(base);
    weft__cuda_queue *queue = new_queue(base, NULL, error);
    if (!queue) return NULL;
    cu_result result;
    WEFT__CUDA_IN_CONTEXT(result, device, device->driver.stream_create(&queue->stream, CU_STREAM_UNORDERED));
    if (weft__cuda_check(&device->driver, result, "create a stream", NULL, error) == WEFT_OK) return &queue->base;
    free_queue(queue);
    return NULL;
}

weft__queue *weft__cuda_queue_wrap(weft__device *base, void *cuda_stream, weft_error **error) {
    if (weft__cuda_check_owner(weft__cuda_device_of(base), cuda_stream, error)) return NULL;
    weft__cuda_queue *queue = new_queue(base, cuda_stream ? cuda_stream : WEFT_CUDA_LEGACY_STREAM, error);
    if (!queue) return NULL;
    queue->is_wrapped = true;
    if (cuda_stream == WEFT_CUDA_PER_THREAD_STREAM) queue->thread = weft__cuda_thread_number();
    return &queue->base;
}

void weft__cuda_queue_destroy(weft__queue *base) {
    const weft__cuda_device *device = weft__cuda_device_of(base->device);
    weft__cuda_queue *queue = weft__cuda_queue_of(base);
    int mode;
    if (weft__cuda_enter(device, &mode) == CU_SUCCESS) {
        for (uint32_t slot = 0; slot < WEFT__MARK_COUNT; slot++)
            if (queue->marks[slot]) device->driver.event_destroy(queue->marks[slot]);
        weft__cuda_lanes_close(queue);
        if (!queue->is_wrapped) device->driver.stream_destroy(queue->stream);
        weft__cuda_leave(device, mode);
    }
    free_queue(queue);
}

// ---- Launches ----

// Moves `first` on to the next part of a grid, x fastest. False after the last.
static bool next_part(uint32_t first[3], const uint32_t part[3], const uint32_t blocks[3]) {
    for (int axis = 0; axis < 3; axis++) {
        first[axis] += part[axis];
        if (first[axis] < blocks[axis]) return true;
        first[axis] = 0;
    }
    return false;
}

// CUDA takes only 65,535 blocks along y or z, so a larger grid goes in parts. Each launch copies the arguments.
static cu_result launch_parts(const weft__cuda_device *device, cu_stream stream, cu_function function,
                              weft__launch *arguments) {
    const uint32_t *block = arguments->block_size;
    uint32_t blocks[3], part[3];
    for (int axis = 0; axis < 3; axis++) blocks[axis] = weft__blocks_along(arguments, axis);

    cu_result result;
    do {
        for (int axis = 0; axis < 3; axis++) {
            uint32_t left = blocks[axis] - arguments->first_block[axis];
            part[axis] = left < device->max_grid[axis] ? left : device->max_grid[axis];
        }
        void *parameters[] = {arguments};
        result = device->driver.launch(function, part[0], part[1], part[2], block[0], block[1], block[2], 0, stream,
                                       parameters, NULL);
    } while (result == CU_SUCCESS && next_part(arguments->first_block, part, blocks));
    return result;
}

// A launch sets aside the kernel's local memory for as many threads as the GPU can hold, however few it has. It goes on
// from the part that failed.
static weft_status launch_in_more_room(const weft__cuda_device *device, cu_stream stream, cu_function function,
                                       weft__launch *arguments, weft_error **error) {
    int mode, local_size = 0;
    cu_result result = weft__cuda_enter(device, &mode);
    if (result == CU_SUCCESS) {
        result = weft__cuda_trim(device);
        if (result == CU_SUCCESS) result = launch_parts(device, stream, function, arguments);
        if (result == CU_OUT_OF_MEMORY)
            device->driver.function_attribute(&local_size, CU_FUNCTION_LOCAL_SIZE, function);
        weft__cuda_leave(device, mode);
    }
    if (!local_size) return weft__cuda_check(&device->driver, result, "launch the kernel", NULL, error);
    return weft__fail(error, WEFT_ERR_OUT_OF_MEMORY,
                      "cuda: cannot launch the kernel: the GPU has no room for its %d bytes of local memory, which the "
                      "driver sets aside for every thread that %u multiprocessors can hold",
                      local_size, device->multiprocessors);
}

// No capture forbids a launch in another stream, so this spares itself the change of mode.
weft_status weft__cuda_dispatch(weft__queue *base, const weft__program *program, weft__launch *arguments, uint32_t size,
                                weft_error **error) {
    (void)size; // the driver has it from the kernel
    const weft__cuda_device *device = weft__cuda_device_of(base->device);
    const weft__cuda_driver *driver = &device->driver;
    cu_function function = ((const weft__cuda_program *)program)->function;
    cu_stream stream = weft__cuda_stream_of(weft__cuda_queue_of(base));
    cu_context current = NULL;
    driver->context_get(&current);
    bool is_current = current == device->context; // as it is in a program that also uses the CUDA runtime
    cu_result result = is_current ? CU_SUCCESS : driver->context_push(device->context);
    if (result == CU_SUCCESS) {
        result = launch_parts(device, stream, function, arguments);
        if (!is_current) driver->context_pop(&current);
    }
    if (result == CU_OUT_OF_MEMORY) return launch_in_more_room(device, stream, function, arguments, error);
    return weft__cuda_check(driver, result, "launch the kernel", NULL, error);
}

// ---- Waiting ----

// Makes the event if `event` is NULL.
static cu_result record(const weft__cuda_driver *driver, cu_stream stream, cu_event *event) {
    if (!*event) {
        cu_event made;
        cu_result result = driver->event_create(&made, CU_EVENT_SLEEPS | CU_EVENT_UNTIMED);
        if (result != CU_SUCCESS) return result;
        *event = made;
    }
    return driver->event_record(*event, stream);
}

// Once the event has passed, so has all before it, down to the last byte of a download.
static cu_result record_progress(weft__cuda_queue *queue, cu_event *event) {
    cu_result result = weft__cuda_queue_delivery(queue);
    return result == CU_SUCCESS
               ? record(&weft__cuda_device_of(queue->base.device)->driver, weft__cuda_stream_of(queue), event)
               : result;
}

weft_status weft__cuda_mark(weft__queue *base, uint32_t slot, weft_error **error) {
    const weft__cuda_device *device = weft__cuda_device_of(base->device);
    weft__cuda_queue *queue = weft__cuda_queue_of(base);
    cu_result result;
    WEFT__CUDA_IN_CONTEXT(result, device, record_progress(queue, &queue->marks[slot]));
    return weft__cuda_check(&device->driver, result, "record an event", NULL, error);
}

bool weft__cuda_passed(weft__queue *base, uint32_t slot, bool wait) {
    const weft__cuda_device *device = weft__cuda_device_of(base->device);
    cu_event event = weft__cuda_queue_of(base)->marks[slot];
    cu_result result;
    WEFT__CUDA_IN_CONTEXT(result, device, wait ? device->driver.event_wait(event) : device->driver.event_query(event));
    return result != CU_NOT_READY;
}

// The driver's own wait for a stream spins to the end, unless the context says otherwise, and that is not ours to set.
static cu_result wait_for_stream(const weft__cuda_driver *driver, const weft__cuda_queue *queue) {
    cu_stream stream = weft__cuda_stream_of(queue);
    // A stream that stands in for the queue's is ordered with it only by a command, such as the event below.
    for (uint64_t start = weft__nanoseconds(); stream == queue->stream;) {
        cu_result result = driver->stream_query(stream);
        if (result != CU_NOT_READY) return result;
        if (weft__nanoseconds() - start >= POLL_NANOSECONDS) break;
    }

    cu_event event = NULL; // of its own, since several threads may be here
    cu_result result = record(driver, stream, &event);
    result = result == CU_SUCCESS ? driver->event_wait(event) : driver->stream_wait(stream);
    if (event) driver->event_destroy(event);
    return result;
}

static cu_result finish(const weft__cuda_driver *driver, weft__cuda_queue *queue) {
    uint64_t delivery = queue->held_delivery;
    cu_result result = wait_for_stream(driver, queue);
    if (!delivery || weft__cuda_deliver(queue, delivery, result == CU_SUCCESS) || result != CU_SUCCESS) return result;
    return wait_for_stream(driver, queue);
}

weft_status weft__cuda_synchronize(weft__queue *base, weft_error **error) {
    const weft__cuda_device *device = weft__cuda_device_of(base->device);
    weft__cuda_queue *queue = weft__cuda_queue_of(base);
    cu_result result;
    WEFT__CUDA_IN_CONTEXT(result, device, finish(&device->driver, queue));
    // A static object may release a stream once the driver has gone. That loses nothing, unless it is a download.
    if (result == CU_SHUT_DOWN && !queue->held_delivery && !device->unfinished_downloads) return WEFT_OK;
    return weft__cuda_check(&device->driver, result, "finish the stream's work", NULL, error);
}

// ---- Fences ----

static cu_event event_of(weft__fence *fence) { return (cu_event)fence; }

weft__fence *weft__cuda_fence_create(weft__device *base, bool timed, weft_error **error) {
    const weft__cuda_device *device = weft__cuda_device_of(base);
    cu_event event = NULL;
    cu_result result;
    WEFT__CUDA_IN_CONTEXT(result, device,
                          device->driver.event_create(&event, CU_EVENT_SLEEPS | (timed ? 0 : CU_EVENT_UNTIMED)));
    return weft__cuda_check(&device->driver, result, "create an event", NULL, error) ? NULL : (weft__fence *)event;
}

void weft__cuda_fence_destroy(weft__device *base, weft__fence *fence) {
    const weft__cuda_device *device = weft__cuda_device_of(base);
    int mode;
    if (weft__cuda_enter(device, &mode) != CU_SUCCESS) return;
    device->driver.event_destroy(event_of(fence));
    weft__cuda_leave(device, mode);
}

bool weft__cuda_fence_passed(weft__device *base, weft__fence *fence) {
    const weft__cuda_device *device = weft__cuda_device_of(base);
    cu_result result;
    WEFT__CUDA_IN_CONTEXT(result, device, device->driver.event_query(event_of(fence)));
    return result != CU_NOT_READY;
}

static cu_result wait_for_event(const weft__cuda_driver *driver, cu_event event) {
    uint64_t start = weft__nanoseconds();
    do {
        cu_result result = driver->event_query(event);
        if (result != CU_NOT_READY) return result;
    } while (weft__nanoseconds() - start < POLL_NANOSECONDS);
    return driver->event_wait(event);
}

weft_status weft__cuda_fence_wait(weft__device *base, weft__fence *fence, weft_error **error) {
    const weft__cuda_device *device = weft__cuda_device_of(base);
    cu_result result;
    WEFT__CUDA_IN_CONTEXT(result, device, wait_for_event(&device->driver, event_of(fence)));
    return weft__cuda_check(&device->driver, result, "finish the stream's work", NULL, error);
}

weft_status weft__cuda_fence_elapsed(weft__device *base, weft__fence *start, weft__fence *end, double *milliseconds,
                                     weft_error **error) {
    const weft__cuda_device *device = weft__cuda_device_of(base);
    float elapsed = 0;
    cu_result result;
    WEFT__CUDA_IN_CONTEXT(result, device, device->driver.event_elapsed(&elapsed, event_of(start), event_of(end)));
    *milliseconds = elapsed;
    return weft__cuda_check(&device->driver, result, "read the GPU's clock", NULL, error);
}

weft_status weft__cuda_place(weft__queue *base, weft__fence *fence, weft_error **error) {
    const weft__cuda_device *device = weft__cuda_device_of(base->device);
    cu_result result;
    cu_event event = event_of(fence);
    WEFT__CUDA_IN_CONTEXT(result, device, record_progress(weft__cuda_queue_of(base), &event));
    return weft__cuda_check(&device->driver, result, "record an event", NULL, error);
}

weft_status weft__cuda_await(weft__queue *base, weft__fence *fence, weft_error **error) {
    const weft__cuda_device *device = weft__cuda_device_of(base->device);
    cu_result result;
    WEFT__CUDA_IN_CONTEXT(
        result, device,
        device->driver.stream_follow(weft__cuda_stream_of(weft__cuda_queue_of(base)), event_of(fence), 0));
    return weft__cuda_check(&device->driver, result, "wait for an event", NULL, error);
}
