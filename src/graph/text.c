// A graph in words and in Graphviz's language.
#include "base/blob.h"
#include "graph/graph.h"

#include <string.h>

void weft__put_node(weft__text *text, const weft_graph *graph, weft_node node) {
    const weft_node_desc *desc = weft__node_desc(graph, node);
    const char *name = desc->name          ? desc->name
                       : desc->kernel      ? desc->kernel->label
                       : desc->kernel_name ? desc->kernel_name
                                           : desc->callback_label;
    weft__text_format(text, "node %u", node);
    if (name) weft__text_format(text, " '%s'", name);
}

void weft__put_buffer(weft__text *text, const weft_graph *graph, weft_graph_buffer id) {
    const weft__graph_buffer *root = &graph->buffers[graph->buffers[id].root];
    // A storage's title ends with its label in quotes, if it has one.
    const char *label = root->buffer ? strchr(root->buffer->storage->title, '\'') : NULL;
    bool is_view = root != &graph->buffers[id];
    weft__text_format(text, "buffer %u", id);
    if (root->name)
        weft__text_format(text, is_view ? " (part of '%s')" : " '%s'", root->name);
    else if (label)
        weft__text_format(text, is_view ? " (part of %s)" : " %s", label);
}

// Inside quotes Graphviz gives meaning to backslashes, quotes and HTML entities. It reads UTF-8.
static void put_escaped(weft__text *text, const char *name) {
    for (const char *c = name; *c; c++) {
        if (*c == '"' || *c == '\\') weft__text_put(text, "\\");
        if (*c == '\n')
            weft__text_put(text, "\\n");
        else if (*c == '&')
            weft__text_put(text, "&amp;");
        else
            c += weft__text_put_character(text, (unsigned char)*c < ' ' || *c == 0x7F ? " " : c) - 1;
    }
}

weft_blob *weft_graph_to_dot(const weft_graph *graph, weft_error **error) {
    if (weft__check_graph(graph, __func__, error)) return NULL;
    weft__text text = {0};
    weft__text_put(&text, "digraph ComputeGraph {\n  rankdir=TB;\n");
    for (weft_node node = 0; node < graph->node_count; node++) {
        const weft_node_desc *desc = weft__node_desc(graph, node);
        bool moves_bytes = desc->kind == WEFT_NODE_COPY || desc->kind == WEFT_NODE_FILL;
        weft__text_format(&text, "  n%u [label=\"", node);
        if (desc->name)
            put_escaped(&text, desc->name);
        else
            weft__text_format(&text, "N%u", node);
        weft__text_format(&text, " (%s)\", shape=%s];\n", weft_node_kind_name(desc->kind),
                          desc->kind == WEFT_NODE_KERNEL ? "box"
                          : moves_bytes                  ? "parallelogram"
                                                         : "ellipse");
    }
    for (weft_node node = 0; node < graph->node_count; node++) {
        const weft__neighbours *successors = &graph->nodes[node].successors;
        for (uint32_t i = 0; i < successors->count; i++)
            weft__text_format(&text, "  n%u -> n%u;\n", node, successors->items[i]);
    }
    weft__text_put(&text, "}\n");
    return weft__blob_from_text(&text, error);
}

weft_blob *weft_graph_describe(const weft_graph *graph, weft_error **error) {
    if (weft__check_graph(graph, __func__, error)) return NULL;
    weft__text text = {0};
    weft__text_format(&text, "ComputeGraph(%u nodes, %u edges, %u buffers)", graph->node_count, graph->edge_count,
                      graph->buffer_count);
    return weft__blob_from_text(&text, error);
}
