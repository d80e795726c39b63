// A graph's buffers: its own, the caller's, and views of either.
#include "graph/graph.h"

#include <inttypes.h>

enum { DEFAULT_ALIGNMENT = 256 };

// So that no sum of sizes overflows, however many buffers there are to add up, short of a pool that no device has.
static const uint64_t largest_buffer = UINT64_C(1) << 48;

weft__span weft__span_in_buffer(const weft_buffer *buffer, uint64_t offset, uint64_t size) {
    uint64_t begin = weft__buffer_place(buffer) + offset;
    return (weft__span){weft__memory_space(buffer->storage), begin, begin + size};
}

weft__span weft__span_of(const weft_graph *graph, weft_graph_buffer id) {
    const weft__graph_buffer *part = &graph->buffers[id], *root = &graph->buffers[part->root];
    if (root->buffer) return weft__span_in_buffer(root->buffer, part->offset, part->size);
    // The spaces of memory are multiples of 4.
    uintptr_t space = WEFT__FIRST_FREE_SPACE + (uintptr_t)part->root * 4 + (root->external ? 2 : 1);
    // A buffer that has no size yet still orders the nodes that use it.
    return part->size ? (weft__span){space, part->offset, part->offset + part->size} : weft__whole_space(space);
}

// ---- Adding ----

static void forget_imports(weft_graph *graph) {
    weft__arena_free(&graph->imports.arena);
    graph->imports.map = (weft__map){0};
    graph->imports.buffer_count = graph->imports.rebindings = 0;
    graph->imports.has_twins = false;
}

void weft__drop_buffers(weft_graph *graph, uint32_t kept_count) {
    if (!kept_count || graph->imports.buffer_count > kept_count) forget_imports(graph);
    while (graph->buffer_count > kept_count) {
        weft__graph_buffer *buffer = &graph->buffers[--graph->buffer_count];
        weft_buffer_release(buffer->buffer);
        weft__free(buffer->name);
    }
}

static weft_graph_buffer append(weft_graph *graph, weft__graph_buffer buffer, const char *name, weft_error **error) {
    if (graph->buffer_count == WEFT__MAX_GRAPH_ITEMS) {
        weft__fail(error, WEFT_ERR_LIMIT, "a graph is limited to %d buffers", WEFT__MAX_GRAPH_ITEMS);
        return WEFT_GRAPH_NONE;
    }
    bool has_room =
        weft__reserve((void *)&graph->buffers, &graph->buffer_capacity, graph->buffer_count + 1, sizeof buffer);
    if (has_room && name) buffer.name = weft__duplicate(name);
    if (!has_room || (name && !buffer.name)) {
        weft__fail_memory(error);
        return WEFT_GRAPH_NONE;
    }
    weft_buffer_retain(buffer.buffer);
    if (buffer.buffer) weft__adopt_device(graph, buffer.buffer->storage->device);
    graph->buffers[graph->buffer_count] = buffer;
    return graph->buffer_count++;
}

static weft_status check_desc(const weft_graph *graph, const weft_graph_buffer_desc *desc, weft_error **error) {
    if (desc->alignment & (desc->alignment - 1))
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "a buffer's alignment is a power of two, not %u",
                          desc->alignment);
    if (desc->size > largest_buffer)
        return weft__fail(error, WEFT_ERR_LIMIT, "a buffer of %" PRIu64 " bytes is past the limit of 2^48", desc->size);
    if (!desc->buffer) return WEFT_OK;
    const weft__storage *storage = desc->buffer->storage;
    if (desc->size && desc->size != desc->buffer->size)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                          "weft_graph_buffer_desc.size is %" PRIu64 ", but %s has %" PRIu64 " bytes", desc->size,
                          storage->title, desc->buffer->size);
    return weft__check_device(graph, storage->device, storage->title, error);
}

weft_graph_buffer weft_graph_add_buffer(weft_graph *graph, const weft_graph_buffer_desc *desc, weft_error **error) {
    weft_graph_buffer_desc local;
    if (weft__check_graph(graph, __func__, error) ||
        weft__read_desc(&local, sizeof local, WEFT__SIZE_THROUGH(weft_graph_buffer_desc, buffer), desc,
                        "weft_graph_buffer_desc", error) ||
        check_desc(graph, &local, error))
        return WEFT_GRAPH_NONE;
    weft__graph_buffer buffer = {.root = graph->buffer_count,
                                 .alignment = local.alignment ? local.alignment : DEFAULT_ALIGNMENT,
                                 .size = local.buffer ? local.buffer->size : local.size,
                                 .external = local.external || local.buffer,
                                 .buffer = local.buffer};
    return append(graph, buffer, local.name, error);
}

weft_graph_buffer weft_graph_add_view(weft_graph *graph, weft_graph_buffer buffer, uint64_t offset, uint64_t size,
                                      weft_error **error) {
    if (weft__check_graph(graph, __func__, error) || weft__check_buffer(graph, buffer, error)) return WEFT_GRAPH_NONE;
    weft__graph_buffer whole = graph->buffers[buffer];
    if (!size || offset > whole.size || size > whole.size - offset) {
        weft__text title = {0};
        weft__put_buffer(&title, graph, buffer);
        if (size)
            weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                       "a view of %" PRIu64 " bytes from byte %" PRIu64 " does not fit %s, which has %" PRIu64, size,
                       offset, weft__text_string(&title), whole.size);
        else
            weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "a view of %s cannot be empty", weft__text_string(&title));
        weft__text_free(&title);
        return WEFT_GRAPH_NONE;
    }
    uint64_t lowest_bit = offset & (0 - offset);
    weft__graph_buffer view = {.root = whole.root,
                               .alignment = offset && lowest_bit < whole.alignment ? lowest_bit : whole.alignment,
                               .offset = whole.offset + offset,
                               .size = size,
                               .external = whole.external};
    weft_graph_buffer id = append(graph, view, NULL, error);
    weft__graph_buffer *root = &graph->buffers[whole.root];
    if (id != WEFT_GRAPH_NONE && root->needed < view.offset + size) root->needed = view.offset + size;
    return id;
}

// ---- The caller's storage ----

// The same bytes under another type are another buffer, since a dispatch checks the type.
static void **import_slot(weft_graph *graph, const weft_buffer *buffer) {
    const uint64_t key[] = {(uintptr_t)buffer->storage, buffer->offset, buffer->size, buffer->element.fingerprint};
    return weft__map_slot(&graph->imports.map, &graph->imports.arena, key, sizeof key);
}

// A slot holds the first id that has those bytes, plus one.
static void note_import(weft_graph *graph, weft_graph_buffer id) {
    void **slot = graph->buffers[id].buffer ? import_slot(graph, graph->buffers[id].buffer) : NULL;
    if (!slot) return;
    graph->imports.has_twins |= *slot != NULL;
    if (!*slot || (uintptr_t)*slot > id) *slot = (void *)(uintptr_t)(id + 1);
}

static void note_rebinding(weft_graph *graph, weft_graph_buffer id, const weft_buffer *former) {
    if (id >= graph->imports.buffer_count) return;
    if (former && (graph->imports.has_twins || ++graph->imports.rebindings > graph->buffer_count)) {
        forget_imports(graph);
        return;
    }
    void **slot = former ? import_slot(graph, former) : NULL;
    if (slot) *slot = NULL;
    note_import(graph, id);
}

weft_graph_buffer weft_graph_import_buffer(weft_graph *graph, weft_buffer *buffer, weft_error **error) {
    if (weft__check_graph(graph, __func__, error)) return WEFT_GRAPH_NONE;
    if (!buffer) {
        weft__fail_null(error, __func__, "buffer");
        return WEFT_GRAPH_NONE;
    }
    while (graph->imports.buffer_count < graph->buffer_count) note_import(graph, graph->imports.buffer_count++);
    void **slot = import_slot(graph, buffer);
    if (!slot || graph->imports.arena.failed) {
        forget_imports(graph);
        weft__fail_memory(error);
        return WEFT_GRAPH_NONE;
    }
    if (!*slot) return weft_graph_add_buffer(graph, WEFT_GRAPH_BUFFER_DESC(.buffer = buffer), error);
    weft_graph_buffer id = (weft_graph_buffer)((uintptr_t)*slot - 1);
    // The bytes may have come first through a handle that is only for reading.
    if (graph->buffers[id].buffer->is_read_only && !buffer->is_read_only &&
        weft_graph_bind_buffer(graph, id, buffer, error))
        return WEFT_GRAPH_NONE;
    return id;
}

static weft_status refuse_binding(const weft_graph *graph, weft_graph_buffer id, const weft_buffer *buffer,
                                  weft_error **error) {
    const weft__graph_buffer *target = &graph->buffers[id];
    weft__text text = {0};
    weft__text_format(&text, "cannot bind %s to ", buffer->storage->title);
    weft__put_buffer(&text, graph, id);
    if (target->root != id)
        weft__text_format(&text, ", which is a view: bind buffer %u", target->root);
    else if (!target->external)
        weft__text_put(&text, ", which is not external");
    else
        weft__text_format(&text, ", whose views, copies and fills need %" PRIu64 " bytes: it has %" PRIu64,
                          target->needed, buffer->size);
    weft_status status =
        text.failed ? weft__fail_memory(error) : weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "%s", text.data);
    weft__text_free(&text);
    return status;
}

weft_status weft_graph_bind_buffer(weft_graph *graph, weft_graph_buffer id, weft_buffer *buffer, weft_error **error) {
    weft_status status = weft__check_graph(graph, __func__, error);
    if (!status) status = weft__check_buffer(graph, id, error);
    if (status) return status;
    if (!buffer) return weft__fail_null(error, __func__, "buffer");
    weft__graph_buffer *target = &graph->buffers[id];
    if (target->root != id || !target->external || buffer->size < target->needed)
        return refuse_binding(graph, id, buffer, error);
    status = weft__check_device(graph, buffer->storage->device, buffer->storage->title, error);
    if (status) return status;
    weft__adopt_device(graph, buffer->storage->device);
    weft_buffer *former = target->buffer;
    weft_buffer_retain(buffer);
    target->buffer = buffer;
    target->size = buffer->size;
    note_rebinding(graph, id, former);
    weft_buffer_release(former);
    return WEFT_OK;
}

weft_status weft_graph_get_buffer(const weft_graph *graph, weft_graph_buffer id, weft_graph_buffer_desc *desc,
                                  weft_error **error) {
    weft_status status = weft__check_graph(graph, __func__, error);
    if (!status) status = weft__check_buffer(graph, id, error);
    if (status) return status;
    const weft__graph_buffer *buffer = &graph->buffers[id];
    weft_graph_buffer_desc local = {.name = buffer->name,
                                    .size = buffer->size,
                                    .alignment = buffer->alignment,
                                    .external = buffer->external,
                                    .buffer = buffer->buffer};
    return weft__write_desc(desc, &local, sizeof local, WEFT__SIZE_THROUGH(weft_graph_buffer_desc, buffer),
                            "weft_graph_buffer_desc", error);
}
