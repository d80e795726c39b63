// The back end that stands in front of a traced device's own. Whatever it does not name here goes straight through.
#include "base/clock.h"
#include "base/json_write.h"
#include "base/system.h"
#include "runtime/trace/trace.h"
#include "runtime/trace/track.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { NAMED_KERNELS = 8 }; // in the name of a graph

static const weft__backend *real_of(const weft__queue *queue) { return queue->device->traced->real; }
static const char *label_of(const weft__program *program) { return program->label ? program->label : "kernel"; }

// ---- What the host's threads do ----

// Frees the description, after adding the device to it.
static void write_host_span(const weft__traced_device *d, weft__text *description, uint64_t start) {
    weft__text events = {0};
    weft__text_format(description, ",\"device\":\"%s #%u\"", d->real->name, d->number);
    weft__trace_put_span(d->file, &events, (uint32_t)syscall(SYS_gettid), description, start, weft__nanoseconds());
    weft__text_free(description);
    weft__trace_warn(d->file, d->context, weft__trace_write(d->file, &events));
}

void weft__trace_compile(const weft_device *device, const char *kernel, uint64_t start, bool is_tuned,
                         bool was_cached) {
    const weft__traced_device *d = device->native->traced;
    if (!d) return;
    weft__text name = {0}, description = {0};
    weft__text_format(&name, "compile %s", kernel);
    weft__trace_describe(&description, "compile", weft__text_string(&name));
    weft__text_format(&description, "\"tuned\":%s,\"cached\":%s", is_tuned ? "true" : "false",
                      was_cached ? "true" : "false");
    weft__text_free(&name);
    write_host_span(d, &description, start);
}

static weft_status allocate(weft__device *device, uint64_t size, const void *data, weft__allocation *allocation,
                            weft_error **error) {
    uint64_t start = weft__nanoseconds();
    weft_status status = device->traced->real->allocate(device, size, data, allocation, error);
    if (status || !data) return status;
    weft__text description = {0};
    weft__trace_describe(&description, "transfer", "upload");
    weft__text_format(&description, "\"bytes\":%" PRIu64, size);
    write_host_span(device->traced, &description, start);
    return WEFT_OK;
}

// ---- Transfers ----

static void put_end(weft__text *text, const char *key, const weft__allocation *allocation) {
    if (!allocation || !allocation->title) return;
    weft__text_format(text, ",\"%s\":", key);
    weft__json_put_string(text, allocation->title);
}

static weft__trace_span *begin_transfer(weft__queue *queue, const char *name, const weft__allocation *to,
                                        const weft__allocation *from, uint64_t size) {
    weft__text description = {0};
    weft__trace_describe(&description, "transfer", name);
    weft__text_format(&description, "\"bytes\":%" PRIu64, size);
    put_end(&description, "from", from);
    put_end(&description, "to", to);
    return weft__trace_begin(queue, &description);
}

static weft_status upload(weft__queue *queue, const weft__allocation *to, uint64_t offset, const void *data,
                          uint64_t size, weft_error **error) {
    weft__trace_span *span = begin_transfer(queue, "upload", to, NULL, size);
    return weft__trace_end(queue, span, real_of(queue)->upload(queue, to, offset, data, size, error));
}

static weft_status download(weft__queue *queue, void *data, const weft__allocation *from, uint64_t offset,
                            uint64_t size, weft_error **error) {
    weft__trace_span *span = begin_transfer(queue, "download", NULL, from, size);
    return weft__trace_end(queue, span, real_of(queue)->download(queue, data, from, offset, size, error));
}

static weft_status copy(weft__queue *queue, const weft__allocation *to, uint64_t to_offset,
                        const weft__allocation *from, uint64_t from_offset, uint64_t size, weft_error **error) {
    weft__trace_span *span = begin_transfer(queue, "copy", to, from, size);
    return weft__trace_end(queue, span, real_of(queue)->copy(queue, to, to_offset, from, from_offset, size, error));
}

static weft_status fill(weft__queue *queue, const weft__allocation *to, uint64_t offset, uint64_t size, uint8_t byte,
                        weft_error **error) {
    weft__trace_span *span = begin_transfer(queue, "fill", to, NULL, size);
    return weft__trace_end(queue, span, real_of(queue)->fill(queue, to, offset, size, byte, error));
}

static weft_status copy_rows(weft__queue *queue, const weft__transfer *t, weft_error **error) {
    const weft__allocation *to = t->to.allocation, *from = t->from.allocation;
    weft__trace_span *span = begin_transfer(queue,
                                            !from ? "upload"
                                            : !to ? "download"
                                                  : "copy",
                                            to, from, t->row_size * t->rows * t->slices);
    return weft__trace_end(queue, span, real_of(queue)->copy_rows(queue, t, error));
}

// ---- Kernels ----

static weft_status dispatch(weft__queue *queue, const weft__program *program, weft__launch *arguments, uint32_t size,
                            weft_error **error) {
    const uint32_t *grid = arguments->cell_count[0] ? arguments->cell_count : arguments->dispatch_size;
    weft__text description = {0};
    weft__trace_describe(&description, "kernel", label_of(program));
    weft__text_format(&description, "\"grid\":[%u,%u,%u]", grid[0], grid[1], grid[2]);
    weft__trace_span *span = weft__trace_begin(queue, &description);
    return weft__trace_end(queue, span, real_of(queue)->dispatch(queue, program, arguments, size, error));
}

// ---- Graphs. One that the driver runs is one span: timing its nodes would make it another graph. ----

typedef struct traced_graph {
    weft__native_graph *real;
    uint32_t action_count;
    weft__text description;
} traced_graph;

static void describe_graph(traced_graph *graph, const weft__action *actions) {
    weft__text name = {0};
    uint32_t kernels = 0, transfers = 0;
    weft__text_put(&name, "graph");
    for (const weft__action *action = actions; action < actions + graph->action_count; action++) {
        transfers += action->kind == ACTION_TRANSFER || action->kind == ACTION_FILL;
        if (action->kind != ACTION_LAUNCH || ++kernels > NAMED_KERNELS + 1) continue;
        weft__text_format(&name, "%s%s", kernels == 1 ? ": " : ", ",
                          kernels > NAMED_KERNELS ? "..." : label_of(action->launch.program));
    }
    weft__text_free(&graph->description);
    weft__trace_describe(&graph->description, "graph", weft__text_string(&name));
    weft__text_format(&graph->description, "\"kernels\":%u,\"transfers\":%u", kernels, transfers);
    weft__text_free(&name);
}

static weft__native_graph *graph_create(weft__device *device, const weft__action *actions, uint32_t count,
                                        weft_error **error) {
    traced_graph *graph = weft__allocate(sizeof *graph);
    if (!graph) weft__fail_memory(error);
    if (!graph || !(graph->real = device->traced->real->graph_create(device, actions, count, error))) {
        weft__free(graph);
        return NULL;
    }
    graph->action_count = count;
    describe_graph(graph, actions);
    return (weft__native_graph *)graph;
}

static bool graph_update(weft__device *device, weft__native_graph *base, const weft__action *actions) {
    traced_graph *graph = (traced_graph *)base;
    describe_graph(graph, actions);
    return device->traced->real->graph_update(device, graph->real, actions);
}

static void graph_destroy(weft__device *device, weft__native_graph *base) {
    traced_graph *graph = (traced_graph *)base;
    device->traced->real->graph_destroy(device, graph->real);
    weft__text_free(&graph->description);
    weft__free(graph);
}

static weft_status graph_launch(weft__queue *queue, weft__native_graph *base, weft_error **error) {
    const traced_graph *graph = (traced_graph *)base;
    weft__text description = {.failed = graph->description.failed};
    weft__text_put(&description, weft__text_string(&graph->description));
    weft__trace_span *span = weft__trace_begin(queue, &description);
    return weft__trace_end(queue, span, real_of(queue)->graph_launch(queue, graph->real, error));
}

// ---- Waits. Whatever the program knows to have finished is in the file, however the program ends. ----

static weft_status synchronize(weft__queue *queue, weft_error **error) {
    weft_status status = real_of(queue)->synchronize(queue, error);
    weft__tracks_collect(queue->device->traced);
    return status;
}

static weft_status fence_wait(weft__device *device, weft__fence *fence, weft_error **error) {
    weft_status status = device->traced->real->fence_wait(device, fence, error);
    weft__tracks_collect(device->traced);
    return status;
}

static bool fence_passed(weft__device *device, weft__fence *fence) {
    bool has_passed = device->traced->real->fence_passed(device, fence);
    if (has_passed) weft__tracks_collect(device->traced);
    return has_passed;
}

// ---- Lifetimes ----

static weft__queue *tracked(weft__queue *queue) {
    if (queue) weft__track_open(queue);
    return queue;
}

static weft__queue *queue_create(weft__device *device, weft_error **error) {
    return tracked(device->traced->real->queue_create(device, error));
}

static weft__queue *queue_wrap(weft__device *device, void *cuda_stream, weft_error **error) {
    return tracked(device->traced->real->queue_wrap(device, cuda_stream, error));
}

static void queue_destroy(weft__queue *queue) {
    weft__track_close(queue);
    real_of(queue)->queue_destroy(queue);
}

static void close_device(weft__device *device) {
    weft__traced_device *d = device->traced;
    if (d->anchor) d->real->fence_destroy(device, d->anchor);
    d->real->close(device);
    pthread_mutex_destroy(&d->lock);
    weft__free(d);
}

static weft__backend in_front_of(const weft__backend *real) {
    weft__backend front = *real;
#define STAND_IN(entry) front.entry = real->entry ? (entry) : NULL
    STAND_IN(allocate), STAND_IN(upload), STAND_IN(download), STAND_IN(copy), STAND_IN(fill), STAND_IN(copy_rows);
    STAND_IN(dispatch), STAND_IN(graph_create), STAND_IN(graph_update), STAND_IN(graph_destroy), STAND_IN(graph_launch);
    STAND_IN(synchronize), STAND_IN(fence_wait), STAND_IN(fence_passed);
    STAND_IN(queue_create), STAND_IN(queue_wrap), STAND_IN(queue_destroy);
#undef STAND_IN
    front.close = close_device;
    return front;
}

weft_status weft__trace_device(weft_device *device, weft_error **error) {
    static _Atomic uint32_t count;
    const char *path = weft__setting("WEFT_TRACE");
    if (!path) return WEFT_OK;
    weft__trace_file *file = weft__trace_file_open(device->context, path);
    if (file && !weft__trace_file_works(file)) return WEFT_OK;
    weft__traced_device *d = file ? weft__allocate(sizeof *d) : NULL;
    if (!d) return weft__fail_memory(error);
    const weft__backend *real = device->backend;
    *d = (weft__traced_device){in_front_of(real),
                               real,
                               device->native,
                               device->context,
                               file,
                               ++count,
                               .has_timestamps = real->query(device->native, WEFT_CAP_TIMESTAMPS)};
    pthread_mutex_init(&d->lock, NULL);
    device->native->traced = d;
    device->backend = &d->front;
    return WEFT_OK;
}
