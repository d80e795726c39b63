// Actions as a CUDA graph, which the driver launches with one call. A node keeps its last parameters here, so that an
// update costs a call only for those that changed.
#include "backends/cuda/device.h"
#include "emit/ptx/ptx.h"

#include <string.h>

enum { EARLY_THREADS = 512 }; // for each multiprocessor

typedef struct node {
    cu_graph_node handle;
    weft__action_kind kind;
    union {
        cu_kernel_node kernel; // but for its `parameters`
        cu_copy_node copy;
        cu_fill_node fill;
    };
    weft__launch *arguments; // `size` bytes
    uint32_t size;
} node;

struct weft__native_graph {
    weft__arena arena;
    cu_graph graph; // an update names its nodes
    cu_graph_exec exec;
    uint32_t count;
    node nodes[];
};

// ---- Parameters ----

// False for a grid that has to go in parts.
static bool describe_launch(const weft__cuda_device *device, const weft__action *action, cu_kernel_node *kernel) {
    const weft__launch *launch = action->launch.arguments;
    kernel->function = ((const weft__cuda_program *)action->launch.program)->function;
    for (int axis = 0; axis < 3; axis++) {
        kernel->block[axis] = launch->block_size[axis];
        kernel->grid[axis] = weft__blocks_along(launch, axis);
        if (kernel->grid[axis] > device->max_grid[axis]) return false;
    }
    return true;
}

static cu_copy_side side_of(const weft__region *region) {
    return (cu_copy_side){.memory = CU_MEMORY_DEVICE, .address = region->allocation->address + region->offset};
}

static bool describe(const weft__cuda_device *device, const weft__action *action, node *n) {
    n->kind = action->kind;
    if (action->kind == ACTION_LAUNCH) {
        n->kernel = (cu_kernel_node){0};
        return describe_launch(device, action, &n->kernel);
    }
    const weft__transfer *transfer = &action->transfer;
    if (action->kind == ACTION_TRANSFER)
        n->copy = (cu_copy_node){side_of(&transfer->from), side_of(&transfer->to), transfer->row_size, 1, 1};
    if (action->kind == ACTION_FILL)
        n->fill = (cu_fill_node){.address = action->fill.to->address + action->fill.offset,
                                 .value = action->fill.byte,
                                 .element_size = 1,
                                 .width = action->fill.size,
                                 .height = 1};
    return true;
}

static bool is_same(const node *old, const node *new, const weft__action *action) {
    switch (new->kind) {
    case ACTION_LAUNCH: // the block has the grid's size too
        return old->kernel.function == new->kernel.function &&
               !memcmp((const char *)old->arguments, action->launch.arguments, old->size);
    case ACTION_TRANSFER:
        return old->copy.from.address == new->copy.from.address && old->copy.to.address == new->copy.to.address &&
               old->copy.width == new->copy.width;
    case ACTION_FILL:
        return old->fill.address == new->fill.address && old->fill.value == new->fill.value &&
               old->fill.width == new->fill.width;
    default: return true;
    }
}

// ---- Creating ----

static cu_result add_node(const weft__cuda_device *device, weft__native_graph *graph, node *n,
                          const weft__action *action, const cu_graph_node *after, size_t count) {
    const weft__cuda_driver *driver = &device->driver;
    if (!describe(device, action, n)) return CU_NOT_SUPPORTED;
    if (!count) after = NULL;
    if (n->kind == ACTION_NOTHING) return driver->graph_add_empty(&n->handle, graph->graph, after, count);
    if (n->kind == ACTION_TRANSFER)
        return driver->graph_add_copy(&n->handle, graph->graph, after, count, &n->copy, device->context);
    if (n->kind == ACTION_FILL)
        return driver->graph_add_fill(&n->handle, graph->graph, after, count, &n->fill, device->context);

    n->size = action->launch.size;
    n->arguments = weft__arena_copy(&graph->arena, action->launch.arguments, n->size);
    if (!n->arguments) return CU_OUT_OF_MEMORY;
    cu_kernel_node kernel = n->kernel;
    kernel.parameters = (void *[]){n->arguments};
    return driver->graph_add_kernel(&n->handle, graph->graph, after, count, &kernel);
}

// Whether a kernel may be launched before the last one's writes are visible, which its own first instruction then waits
// for. That shortens the gap between them, which only a small kernel notices. Nothing is promised of texture caches.
static bool may_start_early(const weft__cuda_device *device, const weft__action *before, const weft__action *action) {
    cu_kernel_node kernel;
    if (!device->driver.graph_add_edges || device->base.processor.level < WEFT__PTX_EARLY_START_ARCHITECTURE)
        return false;
    if (!before || before->kind != ACTION_LAUNCH || before->is_awaited || action->kind != ACTION_LAUNCH ||
        action->wait_count || action->launch.may_sample || !describe_launch(device, action, &kernel))
        return false;
    double threads = 1;
    for (int axis = 0; axis < 3; axis++) threads *= (double)kernel.grid[axis] * kernel.block[axis];
    return threads <= (double)EARLY_THREADS * device->multiprocessors;
}

static cu_result build(const weft__cuda_device *device, weft__native_graph *graph, const weft__action *actions) {
    cu_graph made;
    cu_result result = device->driver.graph_create(&made, 0);
    if (result != CU_SUCCESS) return result;
    graph->graph = made;

    static const cu_edge early_edge = {.from_port = CU_PORT_PROGRAMMATIC, .kind = CU_EDGE_PROGRAMMATIC};
    const weft__action *last[WEFT__MAX_LANES] = {0};
    for (uint32_t i = 0; i < graph->count && result == CU_SUCCESS; i++) {
        const weft__action *action = &actions[i], *before = last[action->lane];
        cu_graph_node after[WEFT__MAX_LANES];
        size_t count = 0;
        if (before) after[count++] = graph->nodes[before - actions].handle;
        for (uint32_t k = 0; k < action->wait_count; k++) after[count++] = graph->nodes[action->waits[k]].handle;
        bool is_early = may_start_early(device, before, action);
        result = add_node(device, graph, &graph->nodes[i], action, after, is_early ? 0 : count);
        if (result == CU_SUCCESS && is_early)
            result = device->driver.graph_add_edges(graph->graph, after, &graph->nodes[i].handle, &early_edge, 1);
        last[action->lane] = action;
    }
    cu_graph_exec exec = NULL;
    if (result == CU_SUCCESS) result = device->driver.graph_instantiate(&exec, graph->graph, 0);
    if (result == CU_SUCCESS) graph->exec = exec;
    return result;
}

weft__native_graph *weft__cuda_graph_create(weft__device *base, const weft__action *actions, uint32_t count,
                                            weft_error **error) {
    const weft__cuda_device *device = weft__cuda_device_of(base);
    if (!device->driver.graph_instantiate) {
        weft__fail(error, WEFT_ERR_UNSUPPORTED, "cuda: graphs need a driver for CUDA 11.4 or later");
        return NULL;
    }
    weft__native_graph *graph = weft__allocate(sizeof *graph + count * sizeof(node));
    if (!graph) {
        weft__fail_memory(error);
        return NULL;
    }
    graph->count = count;
    cu_result result;
    WEFT__CUDA_IN_CONTEXT(result, device, build(device, graph, actions));
    if (!weft__cuda_check(&device->driver, result, "build a graph", NULL, error)) return graph;
    weft__cuda_graph_destroy(base, graph);
    return NULL;
}

void weft__cuda_graph_destroy(weft__device *base, weft__native_graph *graph) {
    const weft__cuda_device *device = weft__cuda_device_of(base);
    int mode;
    if (weft__cuda_enter(device, &mode) == CU_SUCCESS) {
        if (graph->exec) device->driver.graph_exec_destroy(graph->exec);
        if (graph->graph) device->driver.graph_destroy(graph->graph);
        weft__cuda_leave(device, mode);
    }
    weft__arena_free(&graph->arena);
    weft__free(graph);
}

// ---- Updating and launching ----

static cu_result update_node(const weft__cuda_device *device, cu_graph_exec exec, node *n, const weft__action *action) {
    const weft__cuda_driver *driver = &device->driver;
    node old = *n;
    if (action->kind != n->kind || (n->kind == ACTION_LAUNCH && action->launch.size != n->size) ||
        !describe(device, action, n))
        return CU_NOT_SUPPORTED;
    if (is_same(&old, n, action)) return CU_SUCCESS;
    if (n->kind == ACTION_TRANSFER) return driver->graph_set_copy(exec, n->handle, &n->copy, device->context);
    if (n->kind == ACTION_FILL) return driver->graph_set_fill(exec, n->handle, &n->fill, device->context);
    cu_kernel_node kernel = n->kernel;
    kernel.parameters = (void *[]){memcpy(n->arguments, action->launch.arguments, n->size)};
    return driver->graph_set_kernel(exec, n->handle, &kernel);
}

bool weft__cuda_graph_update(weft__device *base, weft__native_graph *graph, const weft__action *actions) {
    const weft__cuda_device *device = weft__cuda_device_of(base);
    int mode;
    if (weft__cuda_enter(device, &mode) != CU_SUCCESS) return false;
    cu_result result = CU_SUCCESS;
    for (uint32_t i = 0; i < graph->count && result == CU_SUCCESS; i++)
        result = update_node(device, graph->exec, &graph->nodes[i], &actions[i]);
    weft__cuda_leave(device, mode);
    return result == CU_SUCCESS;
}

weft_status weft__cuda_graph_launch(weft__queue *base, weft__native_graph *graph, weft_error **error) {
    const weft__cuda_device *device = weft__cuda_device_of(base->device);
    cu_result result;
    WEFT__CUDA_IN_CONTEXT(result, device,
                          device->driver.graph_launch(graph->exec, weft__cuda_stream_of(weft__cuda_queue_of(base))));
    return weft__cuda_check(&device->driver, result, "launch the graph", NULL, error);
}
