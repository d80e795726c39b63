#include "graph/run/commands.h"

#include <string.h>

// ---- Buffers ----

static weft_graph_buffer remember(weft__translator *t, weft__stretch key, weft_graph_buffer id, weft_error **error) {
    if (id == WEFT_GRAPH_NONE) return id;
    void **slot = weft__map_slot(&t->buffers, &t->arena, &key, sizeof key);
    if (slot) *slot = weft__arena_copy(&t->arena, &id, sizeof id);
    if (slot && *slot) return id;
    weft__fail_memory(error);
    return WEFT_GRAPH_NONE;
}

weft_status weft__translate_as_scratch(weft__translator *t, weft__storage *storage, uint64_t size, weft_error **error) {
    const char *quote = strchr(storage->title, '\''); // as in "buffer 'x'"
    const char *name = quote ? weft__arena_string(&t->arena, quote + 1, strlen(quote) - 2) : NULL;
    weft_graph_buffer id = weft_graph_add_buffer(t->graph, WEFT_GRAPH_BUFFER_DESC(.name = name, .size = size), error);
    remember(t, (weft__stretch){storage, 0, 0}, id, error); // no command uses an empty stretch
    remember(t, (weft__stretch){storage, 0, size}, id, error);
    return weft__pending(error);
}

// A read-only buffer cannot serve a later copy or fill.
static weft_graph_buffer import(weft__translator *t, weft_buffer *buffer, weft_error **error) {
    weft_graph_buffer id = weft_graph_import_buffer(t->graph, buffer, error);
    if (id == WEFT_GRAPH_NONE || buffer->is_read_only) return id;
    weft__stretch bytes = {buffer->storage, buffer->offset, buffer->size};
    return weft__map_get(&t->buffers, &bytes, sizeof bytes) ? id : remember(t, bytes, id, error);
}

static weft_graph_buffer id_of(weft__translator *t, weft__stretch bytes, bool is_read_only, weft_error **error) {
    weft__stretch whole = {bytes.storage, 0, 0};
    const weft_graph_buffer *known = weft__map_get(&t->buffers, &bytes, sizeof bytes);
    if (known) return *known;
    const weft_graph_buffer *scratch = weft__map_get(&t->buffers, &whole, sizeof whole);
    if (scratch)
        return remember(t, bytes, weft_graph_add_view(t->graph, *scratch, bytes.offset, bytes.size, error), error);

    weft_buffer *buffer = weft__buffer_over(bytes.storage, bytes.offset, bytes.size, error);
    weft_graph_buffer id = import(t, is_read_only ? weft__buffer_protect(buffer) : buffer, error);
    weft_buffer_release(buffer);
    return id;
}

// A buffer keeps its type, so that importing the caller's handle finds it.
static weft_graph_buffer id_of_argument(weft__translator *t, weft_buffer *buffer, weft_error **error) {
    weft__stretch bytes = {buffer->storage, buffer->offset, buffer->size}, whole = {buffer->storage, 0, 0};
    return weft__map_get(&t->buffers, &whole, sizeof whole) ? id_of(t, bytes, false, error) : import(t, buffer, error);
}

weft_status weft__translate_arguments(weft__translator *t, const weft__invocation *call, weft_error **error) {
    for (uint32_t i = 0; i < call->arg_count; i++)
        if (call->args[i].kind == WEFT_ARG_BUFFER) id_of_argument(t, call->args[i].as.buffer, error);
    return weft__pending(error);
}

// ---- Commands ----

static void add_dispatch(weft__translator *t, const weft__invocation *call, weft_error **error) {
    weft_arg *args = WEFT__NEW(&t->arena, weft_arg, call->arg_count);
    if (!args) {
        weft__fail_memory(error);
        return;
    }
    for (uint32_t i = 0; i < call->arg_count; i++) {
        args[i] = call->args[i];
        if (args[i].kind == WEFT_ARG_BUFFER) args[i] = WEFT_ARG(id_of_argument(t, args[i].as.buffer, error));
    }
    weft_graph_add_kernel(t->graph, call->kernel, &call->grid, call->arg_count, args, error);
}

static weft_graph_buffer add_constant(weft__translator *t, weft_device *device, const void *data, uint64_t size,
                                      weft_error **error) {
    weft_buffer *buffer = weft_buffer_create(device, WEFT_BUFFER_DESC(.size = size, .data = data), error);
    weft_graph_buffer id = weft_graph_import_buffer(t->graph, buffer, error);
    weft_buffer_release(buffer);
    return id;
}

// The two offsets are from the starts of the command's regions.
static void add_row(weft__translator *t, const weft__recorded *command, uint64_t to_offset, uint64_t from_offset,
                    uint64_t size, weft_error **error) {
    const weft__region *to = &command->transfer.to, *from = &command->transfer.from;
    weft_graph_buffer target = WEFT_GRAPH_NONE, source = WEFT_GRAPH_NONE;
    weft_node_desc desc = {sizeof desc, WEFT_NODE_COPY, .inputs = &source, .outputs = &target};
    if (command->from)
        source = id_of(t, (weft__stretch){command->from, from->offset + from_offset, size}, from->is_read_only, error);
    else if (command->held && t->is_lasting)
        source = add_constant(t, command->to->device, (char *)from->host + from_offset, size, error);
    if (command->to) target = id_of(t, (weft__stretch){command->to, to->offset + to_offset, size}, false, error);
    if (*error) return;

    if (!command->from || !command->to) desc.size = size; // whatever replaces its buffer
    desc.input_count = source != WEFT_GRAPH_NONE;
    desc.output_count = target != WEFT_GRAPH_NONE;
    if (!desc.input_count) desc.direction = WEFT_COPY_HOST_TO_DEVICE, desc.host = (char *)from->host + from_offset;
    if (!desc.output_count) desc.direction = WEFT_COPY_DEVICE_TO_HOST, desc.host = (char *)to->host + to_offset;
    weft_graph_add_node(t->graph, &desc, error);
}

static void add_transfer(weft__translator *t, const weft__recorded *command, weft_error **error) {
    const weft__transfer *all = &command->transfer;
    const weft__region *to = &all->to, *from = &all->from;
    uint64_t size = all->row_size, rows = all->rows, slices = all->slices;
    if (rows == 1 || (to->row_pitch == size && from->row_pitch == size)) size *= rows, rows = 1;
    if (rows == 1 && to->slice_pitch == size && from->slice_pitch == size) size *= slices, slices = 1;
    for (uint64_t slice = 0; slice < slices && !*error; slice++)
        for (uint64_t row = 0; row < rows && !*error; row++)
            add_row(t, command, slice * to->slice_pitch + row * to->row_pitch,
                    slice * from->slice_pitch + row * from->row_pitch, size, error);
}

// On a stream it would come after every command before it.
static void add_callback(weft__translator *t, const weft__recorded *command, weft_error **error) {
    weft_node node = weft_graph_add_callback(t->graph, command->call.function, command->call.user, error);
    for (; !*error && t->first_unwaited < node; t->first_unwaited++)
        weft_graph_add_edge(t->graph, t->first_unwaited, node, error);
}

weft_status weft__translate(weft__translator *t, const weft__recorded *command, weft_error **error) {
    if (command->kind == RECORDED_DISPATCH) add_dispatch(t, &command->invocation, error);
    if (command->kind == RECORDED_TRANSFER) add_transfer(t, command, error);
    if (command->kind == RECORDED_CALLBACK) add_callback(t, command, error);
    if (command->kind == RECORDED_FILL) {
        weft_graph_buffer id =
            id_of(t, (weft__stretch){command->to, command->fill.offset, command->fill.size}, false, error);
        weft_graph_add_fill(t->graph, id, command->fill.byte, error);
    }
    return weft__pending(error);
}
