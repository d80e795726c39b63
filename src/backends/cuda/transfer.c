// Uploads, downloads and copies.
//
// Given ordinary host memory, the driver keeps the caller until the stream's earlier work is done. So a transfer goes
// in pieces through pinned memory, and the stream itself calls back to copy each piece between there and the user's.
// All of it then happens in the stream's order, and none of it on the caller's thread. Pieces alternate between two
// lanes, so that the host copies one while the bus carries the other.
#include "backends/cuda/device.h"
#include "base/system.h"

#include <string.h>

enum {
    PIECE_SIZE = 32 << 20, // large, since a call back can take a millisecond to come
    MODEST_SIZE = 4 << 20,
    MOST_SHARES = PIECE_SIZE / MODEST_SIZE,
    SMALL_SIZE = 64 << 10, // of an upload up to this size the driver takes a copy, and waits for nothing
};

// ---- Pinned memory. Freeing it would wait for the whole GPU, so a device keeps what its queues are done with. ----

static cu_result take_staging(weft__cuda_queue *queue, weft__cuda_staging which) {
    weft__cuda_device *device = weft__cuda_device_of(queue->base.device);
    pthread_mutex_lock(&device->staging_lock);
    void *memory = device->spare_staging[which];
    if (memory) device->spare_staging[which] = *(void **)memory;
    pthread_mutex_unlock(&device->staging_lock);
    size_t size = which == STAGING_MODEST ? MODEST_SIZE : PIECE_SIZE;
    cu_result result = memory ? CU_SUCCESS : device->driver.pin(&memory, size, 0);
    if (result == CU_SUCCESS) queue->staging[which] = memory;
    return result;
}

void weft__cuda_lanes_close(weft__cuda_queue *queue) {
    weft__cuda_device *device = weft__cuda_device_of(queue->base.device);
    if (queue->second_lane) device->driver.stream_destroy(queue->second_lane);
    if (queue->junction) device->driver.event_destroy(queue->junction);
    pthread_mutex_lock(&device->staging_lock);
    for (weft__cuda_staging which = 0; which < STAGING_COUNT; which++) {
        if (!queue->staging[which]) continue;
        *(void **)queue->staging[which] = device->spare_staging[which];
        device->spare_staging[which] = queue->staging[which];
    }
    pthread_mutex_unlock(&device->staging_lock);
}

void weft__cuda_staging_close(weft__cuda_device *device) {
    for (weft__cuda_staging which = 0; which < STAGING_COUNT; which++) {
        for (void *memory; (memory = device->spare_staging[which]);) {
            device->spare_staging[which] = *(void **)memory;
            device->driver.unpin(memory);
        }
    }
}

// ---- Rows ----

static cu_rows_side side_of(const weft__region *region, uint64_t slice) {
    uint64_t offset = slice * region->slice_pitch;
    if (!region->allocation)
        return (cu_rows_side){
            .memory = CU_MEMORY_HOST, .host = (char *)region->host + offset, .pitch = region->row_pitch};
    cu_address address = region->allocation->address + region->offset + offset;
    return (cu_rows_side){.memory = CU_MEMORY_DEVICE, .address = address, .pitch = region->row_pitch};
}

static cu_rows_side moved(cu_rows_side side, uint64_t row, uint64_t column) {
    if (side.memory == CU_MEMORY_HOST)
        side.host = (char *)side.host + row * side.pitch + column;
    else
        side.address += row * side.pitch + column;
    return side;
}

static cu_result copy_row(const weft__cuda_driver *driver, const cu_rows *rows, size_t row, cu_stream stream) {
    cu_rows_side from = moved(rows->from, row, 0), to = moved(rows->to, row, 0);
    if (from.memory == CU_MEMORY_HOST) return driver->upload(to.address, from.host, rows->row_size, stream);
    if (to.memory == CU_MEMORY_HOST) return driver->download(to.host, from.address, rows->row_size, stream);
    return driver->copy(to.address, from.address, rows->row_size, stream);
}

// The driver refuses a pitch of 2 GiB, and within a GPU may refuse any that it did not choose itself.
static cu_result copy_by_driver(const weft__cuda_driver *driver, const cu_rows *rows, cu_stream stream) {
    if (rows->row_count > 1) {
        cu_result whole = driver->copy_rows(rows, stream);
        if (whole != CU_INVALID_VALUE) return whole;
    }
    cu_result result = CU_SUCCESS;
    for (size_t row = 0; result == CU_SUCCESS && row < rows->row_count; row++)
        result = copy_row(driver, rows, row, stream);
    return result;
}

typedef struct host_copy {
    cu_rows rows;
    uint32_t core_count;
    atomic_uint *unfinished; // the device's count of downloads, if this is part of one
} host_copy;

static void *copy_share(void *argument) {
    const cu_rows *rows = argument;
    for (size_t row = 0; row < rows->row_count; row++)
        memcpy(moved(rows->to, row, 0).host, moved(rows->from, row, 0).host, rows->row_size);
    return NULL;
}

// One thread copies at a fraction of the speed of the bus, and starting another costs little beside its share.
static void copy_now(const cu_rows *rows, uint32_t core_count) {
    size_t count = rows->row_size * rows->row_count / MODEST_SIZE;
    count = !count ? 1 : count < core_count ? count : core_count;
    bool by_rows = rows->row_count >= count;
    size_t extent = by_rows ? rows->row_count : rows->row_size;

    cu_rows shares[MOST_SHARES];
    pthread_t threads[MOST_SHARES];
    size_t started = 0;
    for (size_t i = 0; i < count; i++) {
        size_t start = extent * i / count, length = extent * (i + 1) / count - start;
        size_t row = by_rows ? start : 0, column = by_rows ? 0 : start;
        shares[i] = (cu_rows){moved(rows->from, row, column), moved(rows->to, row, column),
                              by_rows ? rows->row_size : length, by_rows ? length : rows->row_count};
        if (i + 1 < count &&
            weft__thread_start(&threads[started], "weft-copy", copy_share, &shares[i], NULL) == WEFT_OK)
            started++;
        else
            copy_share(&shares[i]);
    }
    while (started) pthread_join(threads[--started], NULL);
}

static void run_host_copy(cu_stream stream, cu_result status, void *user) {
    (void)stream;
    host_copy *copy = user;
    if (status == CU_SUCCESS) copy_now(&copy->rows, copy->core_count);
    // A failed GPU ends every wait at once, so its device may be gone by now.
    if (copy->unfinished && status == CU_SUCCESS) --*copy->unfinished;
    weft__free(copy);
}

static cu_result copy_on_host(weft__cuda_device *device, const cu_rows *rows, bool download, cu_stream stream) {
    host_copy *copy = weft__allocate(sizeof *copy);
    if (!copy) return CU_OUT_OF_MEMORY;
    *copy = (host_copy){*rows, device->core_count, download ? &device->unfinished_downloads : NULL};
    device->unfinished_downloads += download;
    cu_result result = device->driver.stream_call(stream, run_host_copy, copy, 0);
    if (result == CU_SUCCESS) return result;
    device->unfinished_downloads -= download;
    weft__free(copy);
    return result;
}

// ---- Delivery ----
// Calling back takes tens of microseconds, and most downloads are followed by a wait. So the last step of a download in
// one piece is held back, for the thread that waits to do itself. Any other sign of progress puts it in the stream.

static void hold_delivery(weft__cuda_queue *queue, const cu_rows *rows) {
    pthread_mutex_lock(&queue->delivery_lock);
    queue->delivery = *rows;
    queue->held_delivery = ++queue->delivery_count;
    pthread_mutex_unlock(&queue->delivery_lock);
}

cu_result weft__cuda_queue_delivery(weft__cuda_queue *queue) {
    if (!queue->held_delivery) return CU_SUCCESS;
    weft__cuda_device *device = weft__cuda_device_of(queue->base.device);
    cu_result result = CU_SUCCESS;
    pthread_mutex_lock(&queue->delivery_lock);
    if (queue->held_delivery) result = copy_on_host(device, &queue->delivery, true, weft__cuda_stream_of(queue));
    if (result == CU_SUCCESS) queue->held_delivery = 0;
    pthread_mutex_unlock(&queue->delivery_lock);
    return result;
}

bool weft__cuda_deliver(weft__cuda_queue *queue, uint64_t number, bool arrived) {
    pthread_mutex_lock(&queue->delivery_lock);
    bool held = queue->held_delivery == number;
    if (held && arrived) copy_now(&queue->delivery, weft__cuda_device_of(queue->base.device)->core_count);
    if (held) queue->held_delivery = 0;
    pthread_mutex_unlock(&queue->delivery_lock);
    return held;
}

// ---- Staging ----

// Each lane has its own staging, so the order of its stream is all that guards that.
static cu_result stage_piece(weft__cuda_queue *queue, const cu_rows *piece, weft__cuda_staging which, bool alone) {
    weft__cuda_device *device = weft__cuda_device_of(queue->base.device);
    const weft__cuda_driver *driver = &device->driver;
    cu_result result = queue->staging[which] ? CU_SUCCESS : take_staging(queue, which);
    if (result != CU_SUCCESS) return result;

    cu_stream stream = which == STAGING_SECOND ? queue->second_lane : weft__cuda_stream_of(queue);
    cu_rows in = *piece, out = *piece;
    in.to = out.from =
        (cu_rows_side){.memory = CU_MEMORY_HOST, .host = queue->staging[which], .pitch = piece->row_size};
    if (piece->from.memory == CU_MEMORY_HOST) {
        result = copy_on_host(device, &in, false, stream);
        return result == CU_SUCCESS ? copy_by_driver(driver, &out, stream) : result;
    }
    result = copy_by_driver(driver, &in, stream);
    if (result != CU_SUCCESS) return result;
    // The owner of a wrapped stream may wait for it without us.
    if (!alone || queue->is_wrapped) return copy_on_host(device, &out, true, stream);
    hold_delivery(queue, &out);
    return CU_SUCCESS;
}

// A piece is whole rows, or part of one.
static cu_result stage_pieces(weft__cuda_queue *queue, const cu_rows *all) {
    size_t rows_in_piece = all->row_size < PIECE_SIZE ? PIECE_SIZE / all->row_size : 1;
    bool second = false;
    for (size_t row = 0; row < all->row_count; row += rows_in_piece) {
        for (size_t column = 0; column < all->row_size; column += PIECE_SIZE, second = !second) {
            size_t bytes_left = all->row_size - column, rows_left = all->row_count - row;
            cu_rows piece = {moved(all->from, row, column), moved(all->to, row, column),
                             bytes_left < PIECE_SIZE ? bytes_left : PIECE_SIZE,
                             rows_left < rows_in_piece ? rows_left : rows_in_piece};
            cu_result result = stage_piece(queue, &piece, second ? STAGING_SECOND : STAGING_FIRST, false);
            if (result != CU_SUCCESS) return result;
        }
    }
    return CU_SUCCESS;
}

cu_result weft__cuda_follow(weft__cuda_queue *queue, cu_stream follower, cu_stream leader) {
    const weft__cuda_driver *driver = &weft__cuda_device_of(queue->base.device)->driver;
    cu_result result = queue->junction ? CU_SUCCESS : driver->event_create(&queue->junction, CU_EVENT_UNTIMED);
    if (result == CU_SUCCESS) result = driver->event_record(queue->junction, leader);
    return result == CU_SUCCESS ? driver->stream_follow(follower, queue->junction, 0) : result;
}

static cu_result stage(weft__cuda_queue *queue, const cu_rows *rows) {
    size_t size = rows->row_size * rows->row_count;
    if (size <= PIECE_SIZE) return stage_piece(queue, rows, size <= MODEST_SIZE ? STAGING_MODEST : STAGING_FIRST, true);

    const weft__cuda_driver *driver = &weft__cuda_device_of(queue->base.device)->driver;
    cu_result result =
        queue->second_lane ? CU_SUCCESS : driver->stream_create(&queue->second_lane, CU_STREAM_UNORDERED);
    if (result == CU_SUCCESS) result = weft__cuda_follow(queue, queue->second_lane, weft__cuda_stream_of(queue));
    if (result == CU_SUCCESS) result = stage_pieces(queue, rows);
    return result == CU_SUCCESS ? weft__cuda_follow(queue, weft__cuda_stream_of(queue), queue->second_lane) : result;
}

// ---- Transfers ----

static bool needs_staging(const weft__cuda_device *device, const cu_rows *rows) {
    if (rows->from.memory == rows->to.memory) return false;
    if (rows->to.memory == CU_MEMORY_HOST || rows->row_count > 1 || rows->row_size > SMALL_SIZE) return true;
    return device->unfinished_downloads > 0; // one of them may have yet to write what the driver would read at once
}

static cu_result transfer_rows(weft__cuda_queue *queue, cu_rows rows) {
    if (rows.from.pitch == rows.row_size && rows.to.pitch == rows.row_size) {
        rows.row_size *= rows.row_count;
        rows.row_count = 1;
    }
    const weft__cuda_device *device = weft__cuda_device_of(queue->base.device);
    cu_result result = weft__cuda_queue_delivery(queue);
    if (result != CU_SUCCESS) return result;
    return needs_staging(device, &rows) ? stage(queue, &rows)
                                        : copy_by_driver(&device->driver, &rows, weft__cuda_stream_of(queue));
}

static cu_result transfer_slices(weft__cuda_queue *queue, const weft__transfer *transfer) {
    const weft__region *from = &transfer->from, *to = &transfer->to;
    uint64_t row_count = transfer->rows, slice_count = transfer->slices;
    if (slice_count > 1 && from->slice_pitch == row_count * from->row_pitch &&
        to->slice_pitch == row_count * to->row_pitch) {
        row_count *= slice_count;
        slice_count = 1;
    }
    cu_result result = CU_SUCCESS;
    for (uint64_t slice = 0; result == CU_SUCCESS && slice < slice_count; slice++)
        result =
            transfer_rows(queue, (cu_rows){side_of(from, slice), side_of(to, slice), transfer->row_size, row_count});
    if (result == CU_SUCCESS) return result;

    // What was queued cannot be taken back, but it must not touch the user's memory once they hear of the failure.
    const weft__cuda_driver *driver = &weft__cuda_device_of(queue->base.device)->driver;
    if (queue->second_lane) driver->stream_wait(queue->second_lane);
    cu_result waited = driver->stream_wait(weft__cuda_stream_of(queue));
    if (queue->held_delivery) weft__cuda_deliver(queue, queue->held_delivery, waited == CU_SUCCESS);
    return result;
}

weft_status weft__cuda_copy_rows(weft__queue *base, const weft__transfer *transfer, weft_error **error) {
    const weft__cuda_device *device = weft__cuda_device_of(base->device);
    const char *action = !transfer->from.allocation ? "upload" : !transfer->to.allocation ? "download" : "copy";
    cu_result result;
    WEFT__CUDA_IN_CONTEXT(result, device, transfer_slices(weft__cuda_queue_of(base), transfer));
    return weft__cuda_check(&device->driver, result, action, NULL, error);
}

static weft_status transfer_bytes(weft__queue *base, weft__region to, weft__region from, uint64_t size,
                                  weft_error **error) {
    return weft__cuda_copy_rows(
        base, &(weft__transfer){.to = to, .from = from, .row_size = size, .rows = 1, .slices = 1}, error);
}

weft_status weft__cuda_upload(weft__queue *base, const weft__allocation *to, uint64_t offset, const void *data,
                              uint64_t size, weft_error **error) {
    return transfer_bytes(base, (weft__region){.allocation = to, .offset = offset},
                          (weft__region){.host = (void *)data}, size, error);
}

weft_status weft__cuda_download(weft__queue *base, void *data, const weft__allocation *from, uint64_t offset,
                                uint64_t size, weft_error **error) {
    return transfer_bytes(base, (weft__region){.host = data}, (weft__region){.allocation = from, .offset = offset},
                          size, error);
}

weft_status weft__cuda_copy(weft__queue *base, const weft__allocation *to, uint64_t to_offset,
                            const weft__allocation *from, uint64_t from_offset, uint64_t size, weft_error **error) {
    return transfer_bytes(base, (weft__region){.allocation = to, .offset = to_offset},
                          (weft__region){.allocation = from, .offset = from_offset}, size, error);
}

weft_status weft__cuda_fill(weft__queue *base, const weft__allocation *to, uint64_t offset, uint64_t size, uint8_t byte,
                            weft_error **error) {
    const weft__cuda_device *device = weft__cuda_device_of(base->device);
    cu_result result;
    WEFT__CUDA_IN_CONTEXT(
        result, device,
        device->driver.fill(to->address + offset, byte, size, weft__cuda_stream_of(weft__cuda_queue_of(base))));
    return weft__cuda_check(&device->driver, result, "fill", NULL, error);
}
