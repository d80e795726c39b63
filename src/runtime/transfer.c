// Commands that move bytes.
#include "runtime/stream.h"

#include <inttypes.h>
#include <string.h>

typedef struct transfer {
    weft_buffer *to, *from; // NULL: host memory
    void *host_to;
    const void *host_from;
    uint64_t offset, size; // the offset is that of a host transfer's buffer
    bool copies_host;
} transfer;

static weft_status check_owner(const weft_stream *stream, const weft_buffer *buffer, weft_error **error) {
    const weft__storage *storage = buffer->storage;
    return storage->device == stream->device ? WEFT_OK
                                             : weft__fail_foreign(stream, storage->device, storage->title, error);
}

static weft__region region_of(const weft_buffer *buffer, uint64_t offset, const void *host) {
    return buffer ? weft__region_of(buffer, offset) : (weft__region){.host = (void *)host};
}

static void destroy_copy(weft__resource *resource) { weft__free(resource); }

static weft_status submit(weft_stream *stream, const transfer *t, weft_error **error) {
    weft__transfer row = {region_of(t->to, t->offset, t->host_to), region_of(t->from, t->offset, t->host_from), t->size,
                          1, 1};
    weft__resource *copy = NULL;
    if (t->copies_host) {
        copy = weft__reallocate(NULL, sizeof *copy + t->size);
        if (!copy) return weft__fail_memory(error);
        weft__resource_init(copy, destroy_copy);
        row.from.host = memcpy(copy + 1, t->host_from, t->size);
    }
    weft_status status = weft__stream_submit_transfer(stream, &row, t->to ? t->to->storage : NULL,
                                                      t->from ? t->from->storage : NULL, copy, error);
    if (copy) weft__resource_release(copy);
    return status;
}

static bool overlaps_host(const weft_buffer *buffer, const transfer *t) {
    uint64_t host = (uintptr_t)(t->to ? t->host_from : t->host_to), place = weft__buffer_place(buffer) + t->offset;
    return buffer->storage->device->backend->memory == WEFT_CAP_HOST_MEMORY && !t->copies_host &&
           host < place + t->size && place < host + t->size;
}

static weft_status transfer_with_host(const char *call, weft_stream *stream, const transfer *t, weft_error **error) {
    if (weft__pending(error)) return weft__pending(error);
    const weft_buffer *buffer = t->to ? t->to : t->from;
    if (!buffer || !stream) return weft__fail_null(error, call, buffer ? "stream" : "buffer");
    if (t->size && !t->host_to && !t->host_from) return weft__fail_null(error, call, "host memory");
    weft_status status = check_owner(stream, buffer, error);
    if (!status && t->to) status = weft__check_writable(buffer, error);
    if (status) return status;
    if (t->offset > buffer->size || t->size > buffer->size - t->offset)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                          "cannot %s %" PRIu64 " bytes at offset %" PRIu64 " of %s, which has %" PRIu64 " bytes",
                          t->to ? "write" : "read", t->size, t->offset, buffer->storage->title, buffer->size);
    if (overlaps_host(buffer, t))
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "cannot copy between %s and host memory that overlaps it",
                          buffer->storage->title);
    return t->size ? submit(stream, t, error) : WEFT_OK;
}

weft_status weft_stream_upload(weft_stream *stream, weft_buffer *buffer, uint64_t offset, const void *data,
                               uint64_t size, weft_error **error) {
    transfer t = {.to = buffer, .host_from = data, .offset = offset, .size = size};
    return transfer_with_host(__func__, stream, &t, error);
}

weft_status weft_stream_write(weft_stream *stream, weft_buffer *buffer, uint64_t offset, const void *data,
                              uint64_t size, weft_error **error) {
    transfer t = {.to = buffer, .host_from = data, .offset = offset, .size = size, .copies_host = true};
    return transfer_with_host(__func__, stream, &t, error);
}

weft_status weft_stream_download(weft_stream *stream, weft_buffer *buffer, uint64_t offset, void *data, uint64_t size,
                                 weft_error **error) {
    transfer t = {.from = buffer, .host_to = data, .offset = offset, .size = size};
    return transfer_with_host(__func__, stream, &t, error);
}

static weft_status transfer_and_wait(const char *call, const weft_buffer *buffer, const transfer *t,
                                     weft_error **error) {
    weft_stream *stream = buffer ? buffer->storage->device->stream : NULL;
    weft_status status = transfer_with_host(call, stream, t, error);
    return status ? status : weft_stream_synchronize(stream, error);
}

weft_status weft_buffer_read(weft_buffer *buffer, uint64_t offset, void *data, uint64_t size, weft_error **error) {
    transfer t = {.from = buffer, .host_to = data, .offset = offset, .size = size};
    return transfer_and_wait(__func__, buffer, &t, error);
}

weft_status weft_buffer_write(weft_buffer *buffer, uint64_t offset, const void *data, uint64_t size,
                              weft_error **error) {
    transfer t = {.to = buffer, .host_from = data, .offset = offset, .size = size};
    return transfer_and_wait(__func__, buffer, &t, error);
}

weft_status weft_stream_copy(weft_stream *stream, weft_buffer *to, weft_buffer *from, weft_error **error) {
    if (weft__pending(error)) return weft__pending(error);
    if (!stream || !to || !from) return weft__fail_null(error, __func__, stream ? "buffer" : "stream");
    weft_status status = check_owner(stream, to, error);
    if (!status) status = check_owner(stream, from, error);
    if (!status) status = weft__check_writable(to, error);
    if (status) return status;
    if (to->size != from->size)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                          "cannot copy %s, which has %" PRIu64 " bytes, to %s, which has %" PRIu64,
                          from->storage->title, from->size, to->storage->title, to->size);
    if (weft__buffers_overlap(to, from))
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "cannot copy between parts of %s that overlap",
                          to->storage->title);
    return submit(stream, &(transfer){.to = to, .from = from, .size = to->size}, error);
}

weft_status weft_stream_fill(weft_stream *stream, weft_buffer *buffer, uint8_t byte, weft_error **error) {
    if (weft__pending(error)) return weft__pending(error);
    if (!stream || !buffer) return weft__fail_null(error, __func__, stream ? "buffer" : "stream");
    weft_status status = check_owner(stream, buffer, error);
    if (!status) status = weft__check_writable(buffer, error);
    weft__stretch stretch = {buffer->storage, buffer->offset, buffer->size};
    return status ? status : weft__stream_submit_fill(stream, &stretch, byte, error);
}
