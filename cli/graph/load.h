// From a graph file to a graph. docs/graph-files.md has the format.
#ifndef WEFT_CLI_GRAPH_LOAD_H
#define WEFT_CLI_GRAPH_LOAD_H

#include "graph/fields.h"
#include "options.h"
#include "value.h"

#include <weft/graph.h>

// Its number in the file is its id in the graph.
typedef struct file_buffer {
    const json *entry;
    const char *name;
    const char *given;     // the VALUE of its --arg
    const weft_type *type; // of its elements
    value data;            // with no bytes, if it starts as zeros or is not external
    uint64_t size;
    uint32_t root;       // the buffer that it is a view of, or itself
    bool is_external;    // of a root: it has contents before the run, or is wanted after it
    bool is_written;     // likewise
    weft_buffer *memory; // of an external root, for a run
} file_buffer;

typedef struct graph_file {
    const options *given;
    document source;
    json buffer_list, node_list;
    directory buffer_names, node_names;
    file_buffer *buffers;

    struct file_kernel *newest_kernel;
    name_map kernels, modules; // by source and defines, and the former also by name

    weft_device *device; // once it is needed
    weft_graph *graph;   // finished
} graph_file;

// Release it even if this fails.
bool graph_file_load(const options *given, graph_file *result);
void graph_file_release(graph_file *file);

// The device that the options ask for, or for a graph that will not run, one that is quick to compile for.
weft_device *graph_file_device(graph_file *file, weft_error **error);

// The buffer that a "NAME=REST" word of `flag` names, or NULL.
file_buffer *graph_file_buffer(graph_file *file, const char *flag, const char *word, const char **rest);

// ---- The parts of loading ----

// A path in the file is from the file's folder.
const char *graph_file_path(const graph_file *file, const char *path);

// Anything that --arg takes, in a string, or plain JSON.
bool read_value(graph_file *file, const json *entry, bool for_many, const weft_type *element, source *result);

// Reads the kernels' sources, and gives each buffer that has no type that of its first parameter.
bool find_buffer_types(graph_file *file);

bool load_buffers(graph_file *file);
bool load_nodes(graph_file *file);
void release_kernels(graph_file *file);

#endif
