#include "graph/load.h"

#include "formats/format.h"
#include "memory.h"
#include "printing.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { FORMAT_VERSION = 1 };

weft_device *graph_file_device(graph_file *file, weft_error **error) {
    if (!file->device) file->device = printing_open_device(file->given->run ? file->given->device : "interp", error);
    return file->device;
}

const char *graph_file_path(const graph_file *file, const char *path) {
    const char *own = file->source.file.path, *slash = strrchr(own, '/');
    return *path == '/' || !slash ? path : format_text("%.*s/%s", (int)(slash - own), own, path);
}

bool read_value(graph_file *file, const json *entry, bool for_many, const weft_type *element, source *result) {
    if (entry->kind == JSON_STRING)
        return source_read(format_is_file(entry->string) ? graph_file_path(file, entry->string) : entry->string,
                           for_many, element, result);
    *result = (source){0};
    const char *subject = report_about(NULL); // its errors have places of their own
    bool done = json_to_array(&file->source.file, entry, &result->data);
    report_about(subject);
    return done;
}

// The version comes first, since a later one may have keys that this one does not know.
static bool check_version(document *d) {
    uint64_t version = 0;
    if (d->root.kind != JSON_OBJECT)
        return FAIL_AT(d, &d->root, "a graph file holds an object, not %s", json_describe(&d->root));
    const json *entry = member_of(&d->root, "version");
    if (!entry) return FAIL_AT(d, &d->root, "a graph file needs \"version\": %d", FORMAT_VERSION);
    if (!read_count(d, entry, UINT64_MAX, &version)) return false;
    return version == FORMAT_VERSION ||
           FAIL_AT(d, entry, "this is a graph file of version %" PRIu64 ", and this weft reads version %d", version,
                   FORMAT_VERSION);
}

static bool load_edges(graph_file *file) {
    document *d = &file->source;
    json list = {0};
    if (!read_list(d, member_of(&d->root, "edges"), &list)) return false;
    weft_edge *edges = NEW(weft_edge, list.count);
    for (uint64_t i = 0; i < list.count; i++) {
        const json *pair = &list.items[i];
        if (pair->kind != JSON_LIST || pair->count != 2)
            return FAIL_AT(d, pair, "an edge is a list of two nodes, [from, to], not %s", json_describe(pair));
        if (!read_reference(d, &pair->items[0], &file->node_names, &edges[i].from) ||
            !read_reference(d, &pair->items[1], &file->node_names, &edges[i].to))
            return false;
    }
    weft_error *error = NULL;
    if (weft_graph_add_edges(file->graph, (uint32_t)list.count, edges, NULL, &error) != WEFT_ERR_CYCLE)
        return succeeded(error);
    weft_node ends[2];
    if (weft_graph_last_cycle(file->graph, ends, 2) == 1) ends[1] = ends[0];
    uint64_t culprit = 0;
    while (edges[culprit].from != ends[0] || edges[culprit].to != ends[1]) culprit++;
    return succeeded_at(d, &list.items[culprit], error);
}

static bool finish(graph_file *file) {
    weft_error *error = NULL;
    weft_node culprit;
    if (weft_graph_finish(file->graph, &error) == WEFT_ERR_CYCLE && weft_graph_last_cycle(file->graph, &culprit, 1))
        return succeeded_at(&file->source, &file->node_list.items[culprit], error);
    // Its other errors start with the node that they are about.
    const char *message = weft_error_message(error);
    if (strncmp(message, "node ", strlen("node ")) != 0) return succeeded(error);
    return succeeded_at(&file->source, &file->node_list.items[strtoul(message + strlen("node "), NULL, 10)], error);
}

bool graph_file_load(const options *given, graph_file *result) {
    static const char *const inferences[] = {"node_order", "data_flow", "none", NULL};
    *result = (graph_file){.given = given};
    document *d = &result->source;
    weft_inference inference = WEFT_INFER_NODE_ORDER;
    if (!file_read(given->operand, MAX_JSON_BYTES, &d->file) || !json_parse(&d->file, &d->root) || !check_version(d) ||
        !check_object(d, &d->root, "a graph file", "version, comment, inference, buffers, nodes, edges") ||
        !read_choice(d, member_of(&d->root, "inference"), inferences, &inference) ||
        !read_list(d, member_of(&d->root, "buffers"), &result->buffer_list) ||
        !read_list(d, member_of(&d->root, "nodes"), &result->node_list))
        return false;
    result->buffer_names = make_directory("buffer", &result->buffer_list);
    result->node_names = make_directory("node", &result->node_list);
    result->buffers = NEW(file_buffer, result->buffer_list.count);
    weft_error *error = NULL;
    result->graph = weft_graph_create(WEFT_GRAPH_DESC(.inference = inference), &error);
    return succeeded(error) && load_buffers(result) && load_nodes(result) && load_edges(result) && finish(result);
}

void graph_file_release(graph_file *file) {
    for (uint32_t i = 0; i < file->buffer_names.count; i++) weft_buffer_release(file->buffers[i].memory);
    weft_graph_release(file->graph);
    release_kernels(file);
    weft_device_release(file->device);
}
