// The pump's side of a queue: commands into batches, and bytes through staging memory. Any failure here leaves work
// undone that callers took for queued, so it fails the device. The commands that are left are then only let go of.
#include "backends/vulkan/queue.h"

#include <string.h>

enum {
    MOST_RECORDED = 256,    // in a batch, so that the device can start while more are recorded
    MOST_THREADS = 1 << 20, // past which a batch ends, where long ones are punished. A submission costs far less
    SCRATCH_UPLOAD = 4096,  // up to this size an upload travels with its batch
    REGIONS_AT_ONCE = 128,
    KEPT_LIST = 16 << 10, // bytes. A list that a burst made longer goes once it is all but unused
};

// ---- Batches ----

void weft__vulkan_retire(weft__vulkan_queue *queue, weft__vulkan_batch *batch) {
    while (batch->recording_count)
        weft__vulkan_recording_release(queue->device, batch->recordings[--batch->recording_count]);
}

static void wait_for(weft__vulkan_queue *queue, uint64_t serial) {
    weft__vulkan_reached(queue->device, queue->engine, serial, true);
}

// The device has one word for a kernel to report that it met the cap, so such a device runs one batch at a time.
static uint64_t submit_watching_loops(weft__vulkan_queue *queue) {
    weft__vulkan_device *device = queue->device;
    unsigned char *overrun = device->bytes->mapped + WEFT__VULKAN_OVERRUN_OFFSET;
    pthread_mutex_lock(&device->overrun_lock);
    uint64_t serial = weft__vulkan_submit(device, queue->engine, queue->recorder.commands, queue->waits);
    wait_for(queue, serial);
    if (*overrun) queue->has_overrun = queue->owes_overrun = true;
    *overrun = 0;
    pthread_mutex_unlock(&device->overrun_lock);
    return serial;
}

static void flush(weft__vulkan_queue *queue) {
    weft__vulkan_device *device = queue->device;
    if (!queue->recorder.commands) return;
    if (weft__vulkan_caps_loops(device)) weft__vulkan_record_host_barrier(&queue->recorder);
    weft__vulkan_note(device, device->vk.EndCommandBuffer(queue->recorder.commands));
    uint64_t serial = weft__vulkan_caps_loops(device)
                          ? submit_watching_loops(queue)
                          : weft__vulkan_submit(device, queue->engine, queue->recorder.commands, queue->waits);
    if (serial) queue->serial = serial;
    queue->batches[queue->next_batch].serial = serial;
    queue->next_batch = (queue->next_batch + 1) % WEFT__VULKAN_BATCHES;
    queue->recorder.commands = NULL;
    memset(queue->waits, 0, sizeof queue->waits);
}

// Sees to it that a batch is open, with room for one more command and its scratch memory. NULL on a failed device.
static weft__vulkan_recorder *make_room(weft__vulkan_queue *queue, uint64_t scratch_size) {
    weft__vulkan_device *device = queue->device;
    if (queue->recorded >= MOST_RECORDED || queue->threads >= MOST_THREADS ||
        queue->recorder.used + scratch_size > WEFT__VULKAN_SCRATCH_SIZE ||
        queue->batches[queue->next_batch].recording_count == WEFT__VULKAN_BATCH_GRAPHS)
        flush(queue);
    if (!queue->recorder.commands) {
        weft__vulkan_batch *batch = &queue->batches[queue->next_batch];
        VkCommandBufferBeginInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, NULL,
                                         VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT, NULL};
        wait_for(queue, batch->serial);
        if (device->failure || weft__vulkan_note(device, device->vk.BeginCommandBuffer(batch->commands, &info)))
            return NULL;
        weft__vulkan_retire(queue, batch);
        queue->recorder = (weft__vulkan_recorder){device, batch->commands, .scratch = batch->scratch};
        queue->recorded = 0;
        queue->threads = 0;
    }
    queue->recorded++;
    return device->failure ? NULL : &queue->recorder;
}

// The same, for what must follow all before it.
static weft__vulkan_recorder *begin_command(weft__vulkan_queue *queue, uint64_t scratch_size) {
    weft__vulkan_recorder *recorder = make_room(queue, scratch_size);
    if (recorder) weft__vulkan_record_barrier(recorder);
    return recorder;
}

// ---- Transfers. A position counts the bytes of the rows alone, which is how staging memory holds them. ----

static uint64_t offset_at(const weft__vulkan_transfer *t, const weft__vulkan_end *end, uint64_t position) {
    uint64_t row = position / t->row_size;
    return end->offset + row / t->rows * end->slice_pitch + row % t->rows * end->row_pitch + position % t->row_size;
}

static uint64_t run_at(const weft__vulkan_transfer *t, uint64_t position, uint64_t end) {
    return weft__min(t->row_size - position % t->row_size, end - position);
}

// Between the host's end and `staged`, which holds the positions from `begin` on.
static void copy_on_host(const weft__vulkan_transfer *t, unsigned char *staged, uint64_t begin, uint64_t end) {
    for (uint64_t at = begin, size; at < end; at += size) {
        size = run_at(t, at, end);
        if (t->to.range)
            memcpy(staged + (at - begin), (const void *)(uintptr_t)offset_at(t, &t->from, at), size);
        else
            memcpy((void *)(uintptr_t)offset_at(t, &t->to, at), staged + (at - begin), size);
    }
}

// `staged` stands in for the host's end, if there is one.
static void copy_on_device(const weft__vulkan_recorder *recorder, const weft__vulkan_transfer *t,
                           const weft__vulkan_range *staged, uint64_t begin, uint64_t end) {
    const weft__vulkan_range *to = t->to.range ? t->to.range : staged, *from = t->from.range ? t->from.range : staged;
    VkBufferCopy regions[REGIONS_AT_ONCE];
    uint32_t count = 0;
    for (uint64_t at = begin; at < end;) {
        regions[count] =
            (VkBufferCopy){from->offset + (t->from.range ? offset_at(t, &t->from, at) : at - begin),
                           to->offset + (t->to.range ? offset_at(t, &t->to, at) : at - begin), run_at(t, at, end)};
        at += regions[count++].size;
        if (count < REGIONS_AT_ONCE && at < end) continue;
        recorder->device->vk.CmdCopyBuffer(recorder->commands, from->buffer, to->buffer, count, regions);
        count = 0;
    }
}

static weft__vulkan_piece *next_piece(weft__vulkan_queue *queue, const weft__vulkan_transfer *t) {
    queue->next_piece ^= 1;
    return &(t->size <= WEFT__VULKAN_SMALL_PIECE ? queue->small : queue->large)[queue->next_piece];
}

// Submits the device's half of one piece's worth, from `begin` on.
static void carry(weft__vulkan_queue *queue, const weft__vulkan_transfer *t, weft__vulkan_piece *piece,
                  uint64_t begin) {
    const weft__vulkan_recorder *recorder = begin_command(queue, 0);
    if (!recorder) return;
    copy_on_device(recorder, t, piece->range, begin, weft__min(t->size, begin + WEFT__VULKAN_LARGE_PIECE));
    if (!t->to.range) weft__vulkan_record_host_barrier(recorder);
    flush(queue);
    piece->serial = queue->serial;
}

// Does the host's half, once the device is done with the piece.
static void stage(weft__vulkan_queue *queue, const weft__vulkan_transfer *t, const weft__vulkan_piece *piece,
                  uint64_t begin) {
    wait_for(queue, piece->serial);
    if (!queue->device->failure)
        copy_on_host(t, piece->range->mapped, begin, weft__min(t->size, begin + WEFT__VULKAN_LARGE_PIECE));
}

static void upload(weft__vulkan_queue *queue, const weft__vulkan_transfer *t) {
    if (t->size <= SCRATCH_UPLOAD && t->size == t->row_size) {
        weft__vulkan_recorder *recorder = begin_command(queue, t->size);
        if (!recorder) return;
        uint64_t offset = weft__vulkan_record_bytes(recorder, (const void *)(uintptr_t)t->from.offset, t->size);
        weft__vulkan_record_copy(recorder, t->to.range, t->to.offset, recorder->scratch, offset, t->size);
        return;
    }
    flush(queue); // so that the device has work while the host copies
    for (uint64_t at = 0; at < t->size; at += WEFT__VULKAN_LARGE_PIECE) {
        weft__vulkan_piece *piece = next_piece(queue, t);
        stage(queue, t, piece, at);
        carry(queue, t, piece, at);
    }
}

static void download(weft__vulkan_queue *queue, const weft__vulkan_transfer *t) {
    weft__vulkan_piece *piece = next_piece(queue, t);
    carry(queue, t, piece, 0);
    for (uint64_t at = 0; at < t->size; at += WEFT__VULKAN_LARGE_PIECE) {
        weft__vulkan_piece *next = next_piece(queue, t);
        if (at + WEFT__VULKAN_LARGE_PIECE < t->size) carry(queue, t, next, at + WEFT__VULKAN_LARGE_PIECE);
        stage(queue, t, piece, at);
        piece = next;
    }
}

static void transfer(weft__vulkan_queue *queue, const weft__vulkan_transfer *t) {
    if (!t->from.range)
        upload(queue, t);
    else if (!t->to.range)
        download(queue, t);
    else if (begin_command(queue, 0))
        copy_on_device(&queue->recorder, t, t->to.range, 0, t->size);
}

// ---- The other commands ----

static void launch(weft__vulkan_queue *queue, weft__vulkan_command *command) {
    uint32_t size = command->argument_size, scratch_size = weft__vulkan_part_scratch(queue->device, size);
    weft__vulkan_recorder *recorder = begin_command(queue, scratch_size);
    while (recorder && weft__vulkan_record_part(recorder, command->pipeline, (weft__launch *)(command + 1), size))
        recorder = make_room(queue, scratch_size);
    if (queue->device->times_submissions)
        queue->threads += weft__vulkan_thread_count((const weft__launch *)(command + 1));
}

static void launch_graph(weft__vulkan_queue *queue, weft__vulkan_recording *recording) {
    weft__vulkan_recorder *recorder = begin_command(queue, 0);
    if (!recorder) {
        weft__vulkan_recording_release(queue->device, recording);
        return;
    }
    weft__vulkan_batch *batch = &queue->batches[queue->next_batch];
    batch->recordings[batch->recording_count++] = recording;
    queue->device->vk.CmdExecuteCommands(recorder->commands, 1, &recording->commands);
    recorder->bound = NULL;
    if (queue->device->times_submissions) queue->threads += recording->threads;
}

static void place(weft__vulkan_queue *queue, weft__fence *fence) {
    const weft__vulkan_recorder *recorder = fence->timestamp ? begin_command(queue, 0) : NULL;
    if (recorder) {
        const weft__vulkan_driver *vk = &queue->device->vk;
        vk->CmdResetQueryPool(recorder->commands, fence->timestamp, 0, 1);
        vk->CmdWriteTimestamp(recorder->commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, fence->timestamp, 0);
    }
    flush(queue);
    bool is_mark = (uintptr_t)fence - (uintptr_t)queue->marks < sizeof queue->marks;
    fence->follows_overrun = !is_mark && atomic_exchange(&queue->owes_overrun, false);
    weft__vulkan_fence_issue(queue->device, fence, queue->engine, queue->serial);
}

// On one engine, barriers already keep the order of submission. The batch is submitted even if nothing follows.
static void await(weft__vulkan_queue *queue, weft__fence *fence) {
    flush(queue);
    weft__vulkan_fence_wait_for_issue(queue->device, fence);
    if (fence->follows_overrun) queue->has_overrun = queue->owes_overrun = true;
    if (begin_command(queue, 0) && fence->engine != queue->engine)
        queue->waits[fence->engine - queue->device->engines] = fence->serial;
}

void weft__vulkan_pump(weft__vulkan_queue *queue) {
    pthread_mutex_lock(&queue->lock);
    weft__text list = queue->incoming;
    queue->incoming = queue->taken;
    uint64_t count = queue->added;
    pthread_mutex_unlock(&queue->lock);

    for (size_t at = 0; at < list.size;) {
        weft__vulkan_command *command = (weft__vulkan_command *)(list.data + at);
        at += sizeof *command + weft__align_up(command->argument_size, 8);
        switch (command->kind) {
        case COMMAND_LAUNCH: launch(queue, command); break;
        case COMMAND_TRANSFER: transfer(queue, &command->transfer); break;
        case COMMAND_GRAPH: launch_graph(queue, command->recording); break;
        case COMMAND_PLACE: place(queue, command->fence); break;
        case COMMAND_AWAIT: await(queue, command->fence); break;
        case COMMAND_FILL:
            if (begin_command(queue, 0))
                weft__vulkan_record_fill(&queue->recorder, command->fill.to, command->fill.offset, command->fill.size,
                                         command->fill.byte);
            break;
        }
    }
    flush(queue);
    if (list.size && list.capacity > KEPT_LIST && list.size < list.capacity / 64) weft__text_free(&list);
    list.size = 0;
    queue->taken = list;
    weft__counter_raise(&queue->issued, count);
}
