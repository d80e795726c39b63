// Handing out native handles, and ordering a stream with CUDA's.
#include "runtime/stream.h"

// ---- Handles ----

enum { FIRST_STREAM_KEY = WEFT_NATIVE_CUDA_STREAM, FIRST_BUFFER_KEY = WEFT_NATIVE_VULKAN_BUFFER };

static const char *key_name(weft_native_key key) {
    switch (key) {
#define KEY(name)                                                                                                      \
    case name: return #name;
        KEY(WEFT_NATIVE_CUDA_DEVICE)
        KEY(WEFT_NATIVE_CUDA_CONTEXT)
        KEY(WEFT_NATIVE_CUDA_STREAM)
        KEY(WEFT_NATIVE_VULKAN_INSTANCE)
        KEY(WEFT_NATIVE_VULKAN_PHYSICAL_DEVICE)
        KEY(WEFT_NATIVE_VULKAN_DEVICE)
        KEY(WEFT_NATIVE_VULKAN_QUEUE_FAMILY)
        KEY(WEFT_NATIVE_VULKAN_QUEUE)
        KEY(WEFT_NATIVE_VULKAN_BUFFER)
        KEY(WEFT_NATIVE_VULKAN_OFFSET)
        KEY(WEFT_NATIVE_VULKAN_ADDRESS)
#undef KEY
    default: return NULL;
    }
}

// The object that is asked: a device, with one of its queues or buffers or neither.
typedef struct owner {
    const weft_device *device;
    weft__queue *queue;
    const weft_buffer *buffer;
    const char *title;
} owner;

static weft_status find_handle(const char *call, owner o, weft_native_key key, uint64_t *handle, weft_error **error) {
    if (!handle) return weft__fail_null(error, call, "place for the handle");
    const weft__backend *backend = o.device->backend;
    bool is_its_own = key < FIRST_STREAM_KEY || (key < FIRST_BUFFER_KEY ? o.queue != NULL : o.buffer != NULL);
    if (is_its_own && backend->native &&
        backend->native(o.device->native, o.queue, o.buffer ? &o.buffer->storage->allocation : NULL, key, handle)) {
        if (o.buffer && (key == WEFT_NATIVE_VULKAN_OFFSET || key == WEFT_NATIVE_VULKAN_ADDRESS))
            *handle += o.buffer->offset;
        return WEFT_OK;
    }
    if (!key_name(key)) return weft__fail(error, WEFT_ERR_UNSUPPORTED, "%s was given the unknown key %u", call, key);
    return weft__fail(error, WEFT_ERR_UNSUPPORTED, "%s on %s has no %s", o.title, backend->name, key_name(key));
}

weft_status weft_device_native(const weft_device *device, weft_native_key key, uint64_t *handle, weft_error **error) {
    if (weft__pending(error)) return weft__pending(error);
    if (!device) return weft__fail_null(error, __func__, "device");
    return find_handle(__func__, (owner){device, .title = "a device"}, key, handle, error);
}

weft_status weft_stream_native(const weft_stream *stream, weft_native_key key, uint64_t *handle, weft_error **error) {
    if (weft__pending(error)) return weft__pending(error);
    if (!stream) return weft__fail_null(error, __func__, "stream");
    return find_handle(__func__, (owner){stream->device, stream->queue, .title = stream->title}, key, handle, error);
}

weft_status weft_buffer_native(const weft_buffer *buffer, weft_native_key key, uint64_t *handle, weft_error **error) {
    if (weft__pending(error)) return weft__pending(error);
    if (!buffer) return weft__fail_null(error, __func__, "buffer");
    const weft__storage *storage = buffer->storage;
    return find_handle(__func__, (owner){storage->device, NULL, buffer, storage->title}, key, handle, error);
}

// ---- Order ----

// After a success the stream is locked, and all its commands are in its queue.
static weft_status lock_issued(weft_stream *stream, weft_error **error) {
    if (stream->recording) return weft__recording_spoil(stream, error);
    for (;;) {
        weft__stream_lock(stream);
        if (!stream->is_deferring) return WEFT_OK;
        uint64_t count = stream->backlog.added, held;
        pthread_mutex_unlock(&stream->lock);
        weft_status status = weft__check_not_holding_up(stream, error);
        if (status) return status;
        if (!weft__backlog_wait(stream, count, FOR_HOST, &held)) return weft__fail_holding_up(stream->title, error);
    }
}

weft_status weft_stream_flush(weft_stream *stream, weft_error **error) {
    if (weft__pending(error)) return weft__pending(error);
    if (!stream) return weft__fail_null(error, __func__, "stream");
    weft_status status = lock_issued(stream, error);
    if (status) return status;
    if (stream->device->backend->flush) status = stream->device->backend->flush(stream->queue, error);
    pthread_mutex_unlock(&stream->lock);
    return status;
}

static weft_status order(const char *call, weft_stream *stream, void *cuda_stream, bool leads, weft_error **error) {
    if (weft__pending(error)) return weft__pending(error);
    if (!stream) return weft__fail_null(error, call, "stream");
    const weft__backend *backend = stream->device->backend;
    if (!backend->order)
        return weft__fail_lacking(error, WEFT_CAP_CUDA_MEMORY, "%s is to be ordered with a CUDA stream", stream->title);
    weft_status status = lock_issued(stream, error);
    if (status) return status;
    status = backend->order(stream->queue, cuda_stream, leads, error);
    pthread_mutex_unlock(&stream->lock);
    return status;
}

weft_status weft_stream_follow_cuda(weft_stream *stream, void *cuda_stream, weft_error **error) {
    return order(__func__, stream, cuda_stream, false, error);
}

weft_status weft_stream_precede_cuda(weft_stream *stream, void *cuda_stream, weft_error **error) {
    return order(__func__, stream, cuda_stream, true, error);
}
