// A replay is a graph that has been compiled for a device, and can be launched any number of times. Thread-safe.
//
//     weft_replay *replay = weft_graph_compile(graph, device, NULL, &error);
//     for (int frame = 0; frame < 1000; frame++) {
//         weft_replay_set_arg(replay, advect, 0, WEFT_ARG_AT(dt), &error);
//         weft_replay_launch(replay, stream, &error);
//     }
//
// Whatever is optimised, a launch gives the bits that the nodes would give one by one.
#ifndef WEFT_REPLAY_H
#define WEFT_REPLAY_H

#include <weft/graph_plan.h>
#include <weft/recording.h>

typedef struct weft_replay weft_replay;

typedef struct weft_replay_desc {
    size_t struct_size;
    const char *label;    // names it in errors
    uint32_t max_streams; // that independent branches run on, up to 64. 0: the device's choice
    weft_bool no_fusion;
    weft_bool no_sharing;   // each of the graph's own buffers gets bytes of its own
    weft_bool no_native;    // queue each step, even where the driver could take the graph whole
    weft_bool node_by_node; // none of those, and one stream
    uint32_t reserved;      // 0
} weft_replay_desc;
#define WEFT_REPLAY_DESC(...) (&(weft_replay_desc){.struct_size = sizeof(weft_replay_desc), __VA_ARGS__})

// Plans a copy of the graph, compiles its fused kernels and allocates its own buffers. `desc` may be NULL, and so may
// `device` if the graph has a kernel or a bound buffer. External buffers need to be bound only by the first launch.
WEFT_API weft_replay *weft_graph_compile(const weft_graph *graph, weft_device *device, const weft_replay_desc *desc,
                                         weft_error **error);

// Queues the whole graph as one command, and does not wait. Launches on different streams take turns if the graph has
// buffers of its own. The stream waits for a callback node, which therefore cannot use that stream: such a call fails.
WEFT_API weft_status weft_replay_launch(weft_replay *replay, weft_stream *stream, weft_error **error);

// Releasing one that is still running is safe.
WEFT_API void weft_replay_retain(weft_replay *replay);
WEFT_API void weft_replay_release(weft_replay *replay);

// ---- Changes between launches ----
// Ids are those of the graph. A change holds for every later launch, and for no earlier one; a refused one changes
// nothing. Nothing is fused anew. Kernels that new sizes, values or aliasing make it unsound to fuse run apart, for as
// long as that lasts.

// Arguments are as for weft_graph_add_kernel(), and `index` counts from 0.
WEFT_API weft_status weft_replay_set_arg(weft_replay *replay, weft_node node, uint32_t index, const weft_arg *arg,
                                         weft_error **error);
WEFT_API weft_status weft_replay_set_args(weft_replay *replay, weft_node node, uint32_t arg_count, const weft_arg *args,
                                          weft_error **error);
WEFT_API weft_status weft_replay_set_grid(weft_replay *replay, weft_node node, const weft_grid *grid,
                                          weft_error **error);

// The host memory of an upload or a download. `size` must be the bytes that it moves. One of a whole buffer needs this
// after that buffer has been given another size.
WEFT_API weft_status weft_replay_set_host(weft_replay *replay, weft_node node, void *host, uint64_t size,
                                          weft_error **error);

// Other storage for an external buffer, in every node that uses it.
WEFT_API weft_status weft_replay_bind_buffer(weft_replay *replay, weft_graph_buffer id, weft_buffer *buffer,
                                             weft_error **error);

// The same with no id, as a capture needs. Wherever the graph had `original` when it was compiled, it gets `buffer`;
// and wherever it had a view of that, the same part of `buffer`. It is refused if a kernel has `original` among its
// captures, which never change. The slots of bindless arrays stay as they are.
WEFT_API weft_status weft_replay_replace_buffer(weft_replay *replay, weft_buffer *original, weft_buffer *buffer,
                                                weft_error **error);

// Another size in bytes for one of the graph's own buffers. Its views must still fit.
WEFT_API weft_status weft_replay_resize_buffer(weft_replay *replay, weft_graph_buffer id, uint64_t size,
                                               weft_error **error);

// ---- Reports, of what the next launch will do ----

// The plan: its steps, why kernels stay apart, and where buffers lie. The caller releases it.
WEFT_API weft_plan *weft_replay_plan(weft_replay *replay, weft_error **error);

typedef uint32_t weft_replay_key;
enum {
    WEFT_REPLAY_PEAK_BYTES = 1,      // of the device's memory that it has allocated for the graph's own buffers
    WEFT_REPLAY_KERNEL_LAUNCHES = 2, // a fused step is one
    WEFT_REPLAY_FUSED_NODES = 3,     // kernels that run fused with others
    WEFT_REPLAY_STREAMS = 4,
    WEFT_REPLAY_NATIVE_STEPS = 5, // those that the driver is given as a graph
};

// 0 for a key that this version does not know.
WEFT_API uint64_t weft_replay_query(weft_replay *replay, weft_replay_key key, weft_error **error);

// All that in words, a line for each fused step and for each pair of kernels that stay apart.
WEFT_API weft_blob *weft_replay_describe(weft_replay *replay, weft_error **error);

// ---- Capture ----

// Turns a recording's commands into a graph, with the edges that their reads and writes imply, and leaves it empty as
// weft_recording_submit() does. Node ids count the commands, but a copy of an image with padded rows has a node for
// each row. Dispatches, transfers, fills and callbacks can be captured; any other command is WEFT_ERR_UNSUPPORTED.
//
// A buffer that only the recording still holds, and that its first command overwrites, becomes one of the graph's own,
// which fusion and sharing can do away with. So release temporaries before this call.
WEFT_API weft_graph *weft_recording_capture(weft_stream *recording, weft_error **error);

#endif
