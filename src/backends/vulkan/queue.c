// The callers' side of a queue: adding commands, and waiting for them.
#include "backends/vulkan/queue.h"

#include <string.h>

// How long the pump looks for more commands before it sleeps, and a caller for the pump to finish.
enum { PATIENCE_NANOSECONDS = 50000 };

static weft__vulkan_queue *queue_of(weft__queue *base) { return (weft__vulkan_queue *)base; }

// A software driver needs the cores itself.
static uint32_t patience_of(const weft__vulkan_queue *queue) {
    return queue->device->base.is_software ? 0 : PATIENCE_NANOSECONDS;
}

// ---- Lifetime. Many queues are never used, so one makes what it needs at its first command. ----

weft__queue *weft__vulkan_queue_create(weft__device *base, weft_error **error) {
    weft__vulkan_queue *queue = weft__allocate(sizeof *queue);
    if (!queue) {
        weft__fail_memory(error);
        return NULL;
    }
    queue->base.device = base;
    queue->device = weft__vulkan_device_of(base);
    pthread_mutex_init(&queue->lock, NULL);
    pthread_mutex_init(&queue->pump_lock, NULL);
    return &queue->base;
}

static void *run_pump(void *argument) {
    weft__vulkan_queue *queue = argument;
    for (uint64_t seen = 0;;) {
        seen = weft__counter_wait(&queue->queued, seen + 1, patience_of(queue));
        if (queue->is_closing) return NULL;
        pthread_mutex_lock(&queue->pump_lock);
        weft__vulkan_pump(queue);
        pthread_mutex_unlock(&queue->pump_lock);
    }
}

static VkResult take_pieces(weft__vulkan_queue *queue, weft__vulkan_piece pieces[2], uint64_t size) {
    VkResult result = VK_SUCCESS;
    for (int i = 0; i < 2 && !result; i++)
        if (!pieces[i].range) result = weft__vulkan_take(queue->device, MEMORY_STAGING, size, &pieces[i].range);
    return result;
}

static VkResult make_batches(weft__vulkan_queue *queue) {
    weft__vulkan_device *device = queue->device;
    VkCommandBuffer commands[WEFT__VULKAN_BATCHES];
    device->vk.DestroyCommandPool(device->handle, queue->pool, NULL); // of a start that failed
    queue->pool = NULL;
    VkResult result = weft__vulkan_create_commands(device, VK_COMMAND_BUFFER_LEVEL_PRIMARY, WEFT__VULKAN_BATCHES,
                                                   &queue->pool, commands);
    for (uint32_t i = 0; i < WEFT__VULKAN_BATCHES && !result; i++) {
        weft__vulkan_batch *batch = &queue->batches[i];
        batch->commands = commands[i];
        if (!batch->scratch)
            result = weft__vulkan_take(device, MEMORY_ARGUMENTS, WEFT__VULKAN_SCRATCH_SIZE, &batch->scratch);
    }
    return result;
}

// The device's loader is always waited for at once, so it needs no thread, and keeps out of the streams' way.
static weft_status start(weft__vulkan_queue *queue, weft_error **error) {
    weft__vulkan_device *device = queue->device;
    weft_status status = weft__vulkan_check(make_batches(queue), "start a stream", error);
    if (!status && !queue->is_loader)
        status = weft__thread_start(&queue->thread, "weft vulkan", run_pump, queue, error);
    if (status) return status;
    queue->engine = &device->engines[queue->is_loader ? device->engine_count - 1 : 0];
    if (queue->is_loader) return WEFT_OK;
    for (uint32_t i = 1; i < device->engine_count; i++)
        if (device->engines[i].users < queue->engine->users) queue->engine = &device->engines[i];
    queue->engine->users++;
    return WEFT_OK;
}

void weft__vulkan_queue_destroy(weft__queue *base) {
    weft__vulkan_queue *queue = queue_of(base);
    weft__vulkan_device *device = queue->device;
    weft__vulkan_synchronize(base, NULL); // a side lane may have yet to see its last fence issued
    if (queue->engine && !queue->is_loader) {
        queue->is_closing = true;
        weft__counter_raise(&queue->queued, UINT64_MAX);
        pthread_join(queue->thread, NULL);
        queue->engine->users--;
    }
    device->vk.DestroyCommandPool(device->handle, queue->pool, NULL);
    for (uint32_t i = 0; i < WEFT__VULKAN_BATCHES; i++) {
        weft__vulkan_retire(queue, &queue->batches[i]);
        weft__vulkan_give_back(device, queue->batches[i].scratch);
    }
    for (int i = 0; i < 2; i++) {
        weft__vulkan_give_back(device, queue->small[i].range);
        weft__vulkan_give_back(device, queue->large[i].range);
    }
    weft__text_free(&queue->incoming);
    weft__text_free(&queue->taken);
    pthread_mutex_destroy(&queue->lock);
    pthread_mutex_destroy(&queue->pump_lock);
    weft__free(queue);
}

weft_status weft__vulkan_send(weft__vulkan_device *device, const weft__allocation *to, const void *data,
                              weft_error **error) {
    weft_error *cause = NULL;
    pthread_mutex_lock(&device->loader_lock);
    if (!device->loader) device->loader = weft__vulkan_queue_create(&device->base, &cause);
    if (device->loader) {
        queue_of(device->loader)->is_loader = true;
        if (!weft__vulkan_upload(device->loader, to, 0, data, to->size, &cause))
            weft__vulkan_synchronize(device->loader, &cause);
    }
    pthread_mutex_unlock(&device->loader_lock);
    return weft__fail_with(error, cause);
}

// ---- Commands ----

static weft_status add(weft__queue *base, const weft__vulkan_command *command, const void *arguments,
                       weft_error **error) {
    static const uint64_t padding = 0;
    weft__vulkan_queue *queue = queue_of(base);
    weft_status status = weft__vulkan_check_device(queue->device, VK_SUCCESS, "queue more work", error);
    if (!status && !queue->engine) status = start(queue, error);
    if (status) return status;

    pthread_mutex_lock(&queue->lock);
    weft__text *list = &queue->incoming;
    size_t size = list->size;
    weft__text_append(list, command, sizeof *command);
    weft__text_append(list, arguments, command->argument_size);
    weft__text_append(list, &padding, -command->argument_size % sizeof padding);
    bool failed = list->failed;
    if (failed) *list = (weft__text){list->data, size, list->capacity, false};
    uint64_t count = queue->added += !failed;
    pthread_mutex_unlock(&queue->lock);
    weft__counter_raise(&queue->queued, count);
    return failed ? weft__fail_memory(error) : WEFT_OK;
}

weft_status weft__vulkan_dispatch(weft__queue *base, const weft__program *program, weft__launch *arguments,
                                  uint32_t size, weft_error **error) {
    weft_error *cause = NULL;
    const weft__vulkan_pipeline *pipeline =
        weft__vulkan_pipeline_for(queue_of(base)->device, program, arguments->block_size, &cause);
    if (!pipeline) return weft__fail_with(error, cause);
    return add(base, &(weft__vulkan_command){COMMAND_LAUNCH, size, .pipeline = pipeline}, arguments, error);
}

weft_status weft__vulkan_graph_launch(weft__queue *base, weft__native_graph *graph, weft_error **error) {
    weft__retain(&graph->recording->references);
    weft_status status = add(base, &(weft__vulkan_command){COMMAND_GRAPH, .recording = graph->recording}, NULL, error);
    if (status) weft__vulkan_recording_release(queue_of(base)->device, graph->recording);
    return status;
}

static weft__vulkan_end end_of(const weft__region *region) {
    return (weft__vulkan_end){region->allocation ? region->allocation->handle : NULL,
                              region->allocation ? region->offset : (uintptr_t)region->host, region->row_pitch,
                              region->slice_pitch};
}

static bool is_packed(const weft__region *region, const weft__transfer *t) {
    return (t->rows == 1 || region->row_pitch == t->row_size) &&
           (t->slices == 1 || region->slice_pitch == t->row_size * t->rows);
}

weft_status weft__vulkan_copy_rows(weft__queue *base, const weft__transfer *t, weft_error **error) {
    weft__vulkan_queue *queue = queue_of(base);
    uint64_t size = t->row_size * t->rows * t->slices;
    if (!t->to.allocation || !t->from.allocation) {
        VkResult result = size <= WEFT__VULKAN_SMALL_PIECE ? take_pieces(queue, queue->small, WEFT__VULKAN_SMALL_PIECE)
                                                           : take_pieces(queue, queue->large, WEFT__VULKAN_LARGE_PIECE);
        if (result) return weft__vulkan_check(result, "allocate staging memory", error);
    }
    uint64_t row_size = is_packed(&t->to, t) && is_packed(&t->from, t) ? size : t->row_size;
    weft__vulkan_transfer transfer = {end_of(&t->to), end_of(&t->from), row_size, t->rows, size};
    return add(base, &(weft__vulkan_command){COMMAND_TRANSFER, .transfer = transfer}, NULL, error);
}

weft_status weft__vulkan_upload(weft__queue *base, const weft__allocation *to, uint64_t offset, const void *data,
                                uint64_t size, weft_error **error) {
    weft__transfer row = {{.allocation = to, .offset = offset}, {.host = (void *)data}, size, 1, 1};
    return weft__vulkan_copy_rows(base, &row, error);
}

weft_status weft__vulkan_download(weft__queue *base, void *data, const weft__allocation *from, uint64_t offset,
                                  uint64_t size, weft_error **error) {
    weft__transfer row = {{.host = data}, {.allocation = from, .offset = offset}, size, 1, 1};
    return weft__vulkan_copy_rows(base, &row, error);
}

weft_status weft__vulkan_copy(weft__queue *base, const weft__allocation *to, uint64_t to_offset,
                              const weft__allocation *from, uint64_t from_offset, uint64_t size, weft_error **error) {
    weft__transfer row = {
        {.allocation = to, .offset = to_offset}, {.allocation = from, .offset = from_offset}, size, 1, 1};
    return weft__vulkan_copy_rows(base, &row, error);
}

weft_status weft__vulkan_fill(weft__queue *base, const weft__allocation *to, uint64_t offset, uint64_t size,
                              uint8_t byte, weft_error **error) {
    return add(base, &(weft__vulkan_command){COMMAND_FILL, .fill = {to->handle, offset, size, byte}}, NULL, error);
}

weft_status weft__vulkan_place(weft__queue *base, weft__fence *fence, weft_error **error) {
    return add(base, &(weft__vulkan_command){COMMAND_PLACE, .fence = fence}, NULL, error);
}

weft_status weft__vulkan_await(weft__queue *base, weft__fence *fence, weft_error **error) {
    return add(base, &(weft__vulkan_command){COMMAND_AWAIT, .fence = fence}, NULL, error);
}

// ---- Waiting ----

weft_status weft__vulkan_mark(weft__queue *base, uint32_t slot, weft_error **error) {
    weft__vulkan_queue *queue = queue_of(base);
    weft__fence *mark = &queue->marks[slot];
    if (queue->is_marked[slot]) weft__vulkan_fence_wait_for_issue(queue->device, mark);
    mark->is_issued = false;
    weft_status status = weft__vulkan_place(base, mark, error);
    queue->is_marked[slot] = !status;
    return status;
}

bool weft__vulkan_passed(weft__queue *base, uint32_t slot, bool wait) {
    weft__fence *mark = &queue_of(base)->marks[slot];
    if (wait) weft__vulkan_fence_wait(base->device, mark, NULL);
    return wait || weft__vulkan_fence_passed(base->device, mark);
}

weft_status weft__vulkan_synchronize(weft__queue *base, weft_error **error) {
    weft__vulkan_queue *queue = queue_of(base);
    uint64_t target = queue->queued.value;
    if (queue->issued.value < target && !pthread_mutex_trylock(&queue->pump_lock)) {
        weft__vulkan_pump(queue);
        pthread_mutex_unlock(&queue->pump_lock);
    }
    weft__counter_wait(&queue->issued, target, patience_of(queue));
    if (target) weft__vulkan_reached(queue->device, queue->engine, queue->serial, true);
    weft_status status = weft__vulkan_check_device(queue->device, VK_SUCCESS, "finish the stream's work", error);
    if (status || !atomic_exchange(&queue->has_overrun, false)) return status;
    queue->owes_overrun = false;
    return weft__vulkan_fail_overrun(error);
}
