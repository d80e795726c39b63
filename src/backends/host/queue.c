// A queue is a thread that runs commands in order. The front lets one thread submit at a time, so commands pass
// through a chain of pages with no lock: the writer counts them in, and the thread counts them out.
#include "backends/host/host.h"
#include "base/number.h"

#include <stdalign.h>
#include <stdlib.h>

enum { PAGE_BYTES = 64 << 10, COPY_UNIT = 64 << 10 };

typedef enum command_kind {
    COMMAND_DISPATCH,
    COMMAND_COPY,
    COMMAND_COPY_ROWS,
    COMMAND_PLACE,
    COMMAND_AWAIT,
    COMMAND_TURN_PAGE,
    COMMAND_STOP
} command_kind;

typedef struct command {
    alignas(16) command_kind kind;
    uint32_t size; // with what follows: an argument block, a `copy`, a `row_copy` or a fence's address
    weft__host_program *program;
} command;

typedef struct copy {
    char *to;
    const char *from; // NULL: each byte becomes `byte`
    uint64_t size;
    uint8_t byte;
} copy;

typedef struct row_copy {
    copy first;
    uint64_t to_row_pitch, to_slice_pitch, from_row_pitch, from_slice_pitch;
    uint32_t rows, slices;
} row_copy;

// Always has room left for the command that turns it or stops the queue.
typedef struct page {
    struct page *next;
    alignas(WEFT__CACHE_LINE) unsigned char bytes[PAGE_BYTES];
} page;

typedef struct host_queue {
    weft__queue base;
    weft__pool *pool;
    uint32_t patience;
    pthread_t thread;
    _Atomic(page *) spare;
    atomic_bool lacked_memory; // a command could not run

    // The writer's.
    alignas(WEFT__CACHE_LINE) page *writing;
    size_t written;
    uint64_t count;
    uint64_t marks[WEFT__MARK_COUNT];

    // The thread's.
    alignas(WEFT__CACHE_LINE) page *reading;
    weft__scratch scratch;
    _Atomic uint64_t copy_cost, row_cost;

    alignas(WEFT__CACHE_LINE) weft__counter submitted;
    alignas(WEFT__CACHE_LINE) weft__counter finished;
} host_queue;

// ---- The queue's thread ----

static void copy_units(const weft__task *task, void *scratch, uint64_t begin, uint64_t end) {
    (void)scratch;
    const copy *c = task->data;
    uint64_t first = begin * COPY_UNIT, last = end == task->count ? c->size : end * COPY_UNIT;
    if (c->from)
        memcpy(c->to + first, c->from + first, last - first);
    else
        memset(c->to + first, c->byte, last - first);
}

static uint64_t rows_in_unit(const row_copy *c) { return (COPY_UNIT - 1) / c->first.size + 1; }

static void copy_row_units(const weft__task *task, void *scratch, uint64_t begin, uint64_t end) {
    (void)scratch;
    const row_copy *c = task->data;
    uint64_t last = end == task->count ? (uint64_t)c->rows * c->slices : end * rows_in_unit(c);
    for (uint64_t i = begin * rows_in_unit(c); i < last; i++) {
        uint64_t row = i % c->rows, slice = i / c->rows;
        memcpy(c->first.to + slice * c->to_slice_pitch + row * c->to_row_pitch,
               c->first.from + slice * c->from_slice_pitch + row * c->from_row_pitch, c->first.size);
    }
}

static void execute(host_queue *queue, const command *c) {
    if (c->kind == COMMAND_PLACE || c->kind == COMMAND_AWAIT) {
        weft__fence *fence = *(weft__fence *const *)(c + 1);
        if (c->kind == COMMAND_PLACE)
            weft__host_fence_pass(fence);
        else
            weft__host_fence_wait(queue->base.device, fence, NULL);
        return;
    }
    weft__task task = {.data = c + 1};
    if (c->kind == COMMAND_DISPATCH) {
        task.run = c->program->run;
        task.code = c->program;
        task.count = c->program->count_units(c->program, task.data);
        const weft__host_program *general = (const weft__host_program *)c->program->base.general;
        task.scratch_size = c->program->scratch_size;
        if (general && task.scratch_size < general->scratch_size) task.scratch_size = general->scratch_size;
        task.cost = &c->program->cost;
    } else if (c->kind == COMMAND_COPY_ROWS) {
        const row_copy *rows = task.data;
        task.run = copy_row_units;
        task.count = ((uint64_t)rows->rows * rows->slices - 1) / rows_in_unit(rows) + 1;
        task.cost = &queue->row_cost;
    } else {
        task.run = copy_units;
        task.count = (((const copy *)task.data)->size - 1) / COPY_UNIT + 1;
        task.cost = &queue->copy_cost;
    }
    if (!weft__pool_run(queue->pool, &task, &queue->scratch)) atomic_store(&queue->lacked_memory, true);
}

static void *serve(void *argument) {
    host_queue *queue = argument;
    weft__float_mode_enter();
    size_t offset = 0;
    for (uint64_t finished = 0, submitted = 0;;) {
        if (finished == submitted) submitted = weft__counter_wait(&queue->submitted, finished + 1, queue->patience);
        const command *c = (const command *)(queue->reading->bytes + offset);
        if (c->kind == COMMAND_STOP) return NULL;
        if (c->kind == COMMAND_TURN_PAGE) {
            page *read = queue->reading;
            queue->reading = read->next;
            offset = 0;
            free(atomic_exchange(&queue->spare, read));
            continue;
        }
        execute(queue, c);
        offset += c->size;
        weft__counter_raise(&queue->finished, ++finished);
    }
}

// ---- Submitting ----

static page *new_page(void) { return weft__allocate_aligned(sizeof(page), alignof(page)); }

static command *next_command(host_queue *queue) { return (command *)(queue->writing->bytes + queue->written); }

static weft_status submit(weft__queue *base, command_kind kind, weft__host_program *program, const void *data,
                          size_t data_size, weft_error **error) {
    host_queue *queue = (host_queue *)base;
    uint32_t size = (uint32_t)weft__align_up(sizeof(command) + data_size, alignof(command));
    if (queue->written + size + sizeof(command) > PAGE_BYTES) {
        page *next = atomic_exchange(&queue->spare, NULL);
        if (!next) next = new_page();
        if (!next) return weft__fail_memory(error);
        next_command(queue)->kind = COMMAND_TURN_PAGE;
        queue->writing->next = next;
        queue->writing = next;
        queue->written = 0;
    }
    command *c = next_command(queue);
    *c = (command){kind, size, program};
    memcpy(c + 1, data, data_size);
    queue->written += size;
    weft__counter_raise(&queue->submitted, ++queue->count);
    return WEFT_OK;
}

weft_status weft__host_dispatch(weft__queue *queue, const weft__program *program, weft__launch *arguments,
                                uint32_t size, weft_error **error) {
    return submit(queue, COMMAND_DISPATCH, (weft__host_program *)program, arguments, size, error);
}

weft_status weft__host_upload(weft__queue *queue, const weft__allocation *to, uint64_t offset, const void *data,
                              uint64_t size, weft_error **error) {
    copy c = {(char *)to->handle + offset, data, size, 0};
    return submit(queue, COMMAND_COPY, NULL, &c, sizeof c, error);
}

weft_status weft__host_download(weft__queue *queue, void *data, const weft__allocation *from, uint64_t offset,
                                uint64_t size, weft_error **error) {
    copy c = {data, (const char *)from->handle + offset, size, 0};
    return submit(queue, COMMAND_COPY, NULL, &c, sizeof c, error);
}

weft_status weft__host_copy(weft__queue *queue, const weft__allocation *to, uint64_t to_offset,
                            const weft__allocation *from, uint64_t from_offset, uint64_t size, weft_error **error) {
    return weft__host_upload(queue, to, to_offset, (const char *)from->handle + from_offset, size, error);
}

weft_status weft__host_fill(weft__queue *queue, const weft__allocation *to, uint64_t offset, uint64_t size,
                            uint8_t byte, weft_error **error) {
    copy c = {(char *)to->handle + offset, NULL, size, byte};
    return submit(queue, COMMAND_COPY, NULL, &c, sizeof c, error);
}

static char *start_of(const weft__region *region) {
    return region->allocation ? (char *)region->allocation->handle + region->offset : region->host;
}

weft_status weft__host_copy_rows(weft__queue *queue, const weft__transfer *t, weft_error **error) {
    row_copy c = {.first = {start_of(&t->to), start_of(&t->from), t->row_size, 0},
                  .to_row_pitch = t->to.row_pitch,
                  .to_slice_pitch = t->to.slice_pitch,
                  .from_row_pitch = t->from.row_pitch,
                  .from_slice_pitch = t->from.slice_pitch,
                  .rows = t->rows,
                  .slices = t->slices};
    return submit(queue, COMMAND_COPY_ROWS, NULL, &c, sizeof c, error);
}

// ---- Waiting ----

weft_status weft__host_place(weft__queue *queue, weft__fence *fence, weft_error **error) {
    return submit(queue, COMMAND_PLACE, NULL, &fence, sizeof(weft__fence *), error);
}

weft_status weft__host_await(weft__queue *queue, weft__fence *fence, weft_error **error) {
    return submit(queue, COMMAND_AWAIT, NULL, &fence, sizeof(weft__fence *), error);
}

weft_status weft__host_mark(weft__queue *queue, uint32_t slot, weft_error **error) {
    (void)error;
    host_queue *host = (host_queue *)queue;
    host->marks[slot] = host->count;
    return WEFT_OK;
}

bool weft__host_passed(weft__queue *queue, uint32_t slot, bool wait) {
    host_queue *host = (host_queue *)queue;
    if (wait) weft__counter_wait(&host->finished, host->marks[slot], host->patience);
    return atomic_load(&host->finished.value) >= host->marks[slot];
}

weft_status weft__host_synchronize(weft__queue *queue, weft_error **error) {
    host_queue *host = (host_queue *)queue;
    weft__counter_wait(&host->finished, atomic_load(&host->submitted.value), host->patience);
    if (!atomic_load(&host->lacked_memory) || !atomic_exchange(&host->lacked_memory, false)) return WEFT_OK;
    return weft__fail(error, WEFT_ERR_OUT_OF_MEMORY, "a kernel did not run, for lack of memory for its variables");
}

// ---- Lifetime ----

weft__queue *weft__host_queue_create(weft__device *device, weft_error **error) {
    const weft__host_device *host = (const weft__host_device *)device;
    host_queue *queue = weft__allocate_aligned(sizeof *queue, alignof(host_queue));
    page *first = new_page();
    if (queue && first) {
        *queue = (host_queue){
            .base.device = device, .pool = host->pool, .patience = host->patience, .writing = first, .reading = first};
        if (!weft__thread_start(&queue->thread, "weft stream", serve, queue, error)) return &queue->base;
    } else {
        weft__fail_memory(error);
    }
    free(first);
    free(queue);
    return NULL;
}

void weft__host_queue_destroy(weft__queue *queue) {
    host_queue *host = (host_queue *)queue;
    next_command(host)->kind = COMMAND_STOP;
    weft__counter_raise(&host->submitted, host->count + 1);
    pthread_join(host->thread, NULL);
    free(host->scratch.memory);
    free(host->writing);
    free(atomic_load(&host->spare));
    free(host);
}
