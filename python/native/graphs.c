// Compute graphs and their replays.
#include "native.h"

FUNCTION(graph_create) {
    (void)args;
    weft_error *error = NULL;
    weft_graph *graph = weft_graph_create(NULL, &error);
    return graph_handle(graph, error);
}

FUNCTION(graph_add_buffer) {
    weft_graph *graph;
    weft_graph_buffer_desc desc = {.struct_size = sizeof desc};
    if (!PyArg_ParseTuple(args, "O&O&", as_graph, &graph, as_u64, &desc.size)) return NULL;
    weft_error *error = NULL;
    weft_graph_buffer id = weft_graph_add_buffer(graph, &desc, &error);
    return number_or_raise(id, error);
}

FUNCTION(graph_add_kernel) {
    weft_graph *graph;
    weft_kernel *kernel;
    weft_grid grid;
    PyObject *given;
    uint32_t count;
    if (!PyArg_ParseTuple(args, "O&O&O&O", as_graph, &graph, as_kernel, &kernel, as_grid, &grid, &given)) return NULL;
    weft_arg *arguments = convert_args(given, &count);
    if (!arguments) return NULL;
    weft_error *error = NULL;
    weft_node node;
    UNLOCKED(node = weft_graph_add_kernel(graph, kernel, &grid, count, arguments, &error));
    PyMem_Free(arguments);
    return number_or_raise(node, error);
}

// The buffer is a handle, or the id of one of the graph's own.
FUNCTION(graph_add_clear) {
    weft_graph *graph;
    weft_arg buffer;
    if (!PyArg_ParseTuple(args, "O&O&", as_graph, &graph, as_arg, &buffer)) return NULL;
    weft_error *error = NULL;
    weft_node node;
    UNLOCKED({
        weft_graph_buffer id = buffer.kind == WEFT_ARG_BUFFER
                                   ? weft_graph_import_buffer(graph, buffer.as.buffer, &error)
                                   : (weft_graph_buffer)buffer.as.unsigned_integer;
        node = weft_graph_add_fill(graph, id, 0, &error);
    });
    return number_or_raise(node, error);
}

FUNCTION(graph_compile) {
    weft_graph *graph;
    weft_device *device;
    if (!PyArg_ParseTuple(args, "O&O&", as_graph, &graph, as_device, &device)) return NULL;
    weft_error *error = NULL;
    weft_replay *replay;
    UNLOCKED(replay = weft_graph_compile(graph, device, NULL, &error));
    return replay_handle(replay, error);
}

FUNCTION(replay_launch) {
    weft_replay *replay;
    weft_stream *stream;
    if (!PyArg_ParseTuple(args, "O&O&", as_replay, &replay, as_stream, &stream)) return NULL;
    weft_error *error = NULL;
    UNLOCKED({
        weft_replay_launch(replay, stream, &error);
        weft_stream_flush(stream, &error);
    });
    return none_or_raise(error);
}

FUNCTION(replay_set_arg) {
    weft_replay *replay;
    weft_node node;
    uint32_t index;
    weft_arg arg;
    if (!PyArg_ParseTuple(args, "O&IIO&", as_replay, &replay, &node, &index, as_arg, &arg)) return NULL;
    weft_error *error = NULL;
    UNLOCKED(weft_replay_set_arg(replay, node, index, &arg, &error));
    return none_or_raise(error);
}

FUNCTION(replay_set_grid) {
    weft_replay *replay;
    weft_node node;
    weft_grid grid;
    if (!PyArg_ParseTuple(args, "O&IO&", as_replay, &replay, &node, as_grid, &grid)) return NULL;
    weft_error *error = NULL;
    UNLOCKED(weft_replay_set_grid(replay, node, &grid, &error));
    return none_or_raise(error);
}

FUNCTION(replay_describe) {
    weft_replay *replay;
    if (!PyArg_ParseTuple(args, "O&", as_replay, &replay)) return NULL;
    weft_error *error = NULL;
    weft_blob *text;
    UNLOCKED(text = weft_replay_describe(replay, &error));
    return text_or_raise(text, error);
}

PyMethodDef graph_methods[] = {
    METHOD(graph_create),     METHOD(graph_add_buffer),
    METHOD(graph_add_kernel), METHOD(graph_add_clear),
    METHOD(graph_compile),    METHOD(replay_launch),
    METHOD(replay_set_arg),   METHOD(replay_set_grid),
    METHOD(replay_describe),  {0},
};
