// A graph's analyses, on standard output.
#include "graph/actions.h"
#include "memory.h"

#include <inttypes.h>
#include <weft/graph_analysis.h>
#include <weft/graph_plan.h>

static bool show_blob(weft_blob *text, const char *end, weft_error *error) {
    if (text) printf("%s%s", (const char *)weft_blob_data(text), end);
    weft_blob_release(text);
    return succeeded(error);
}

bool show_description(const graph_file *file) {
    weft_error *error = NULL;
    weft_blob *text = weft_graph_describe(file->graph, &error);
    return show_blob(text, "\n", error);
}

bool show_dot(const graph_file *file) {
    weft_error *error = NULL;
    weft_blob *text = weft_graph_to_dot(file->graph, &error);
    return show_blob(text, "", error);
}

static void show_list(const char *key, const uint32_t *items, uint32_t count) {
    printf(", \"%s\": [", key);
    for (uint32_t i = 0; i < count; i++) printf(i ? ", %u" : "%u", items[i]);
    putchar(']');
}

bool show_stats(const graph_file *file) {
    const weft_graph *graph = file->graph;
    uint32_t count = weft_graph_node_count(graph);
    weft_node *order = NEW(weft_node, count), *nodes = NEW(weft_node, count);
    weft_error *error = NULL;
    weft_graph_topological_order(graph, order, count, &error);
    uint32_t length = weft_graph_critical_path_length(graph, &error),
             width = weft_graph_parallelism_width(graph, &error);
    uint64_t cost = weft_graph_critical_path_cost(graph, &error);
    if (!succeeded(error)) return false;
    // A file with an edge that closes a cycle is refused whole, so none is ever rejected here.
    printf("{\"node_count\": %u, \"buffer_count\": %u, \"edge_count\": %u, \"rejected_edges\": []", count,
           weft_graph_buffer_count(graph), weft_graph_edge_count(graph));
    show_list("sources", nodes, weft_graph_sources(graph, nodes, count));
    show_list("sinks", nodes, weft_graph_sinks(graph, nodes, count));
    show_list("topological_order", order, count);
    printf(", \"critical_path_length\": %u, \"critical_path_cost\": %" PRIu64
           ", \"max_in_degree\": %u, \"max_out_degree\": %u, \"parallelism_width\": %u}\n",
           length, cost, weft_graph_max_in_degree(graph), weft_graph_max_out_degree(graph), width);
    return true;
}

// ---- The plan ----

static void show_node(const weft_graph *graph, const char *before, weft_node node) {
    weft_node_desc desc = {.struct_size = sizeof desc};
    weft_graph_get_node(graph, node, &desc, NULL);
    const char *name = desc.name ? desc.name : desc.kernel_name;
    printf(name ? "%s%u '%s'" : "%s%u (%s)", before, node, name ? name : weft_node_kind_name(desc.kind));
}

static void show_steps(const weft_graph *graph, const weft_plan *plan) {
    weft_plan_step step = {.struct_size = sizeof step};
    for (uint32_t index = 0; !weft_plan_get_step(plan, index, &step, NULL); index++) {
        printf("stream %u:", step.stream);
        for (uint32_t i = 0; i < step.wait_count; i++) printf(" wait for event %u;", step.waits[i]);
        for (uint32_t i = 0; i < step.node_count; i++) show_node(graph, i ? " + " : " ", step.nodes[i]);
        if (step.event != WEFT_GRAPH_NONE) printf("; record event %u", step.event);
        putchar('\n');
    }
    weft_edge pair;
    const char *reason;
    for (uint32_t index = 0; (reason = weft_plan_fusion_refusal(plan, index, &pair)); index++) {
        show_node(graph, "not fused: ", pair.from);
        show_node(graph, " and ", pair.to);
        printf(": %s\n", reason);
    }
}

bool show_plan(const graph_file *file) {
    weft_error *error = NULL;
    weft_plan *plan = weft_graph_plan(file->graph, WEFT_PLAN_DESC(.no_fusion = file->given->no_fusion), &error);
    if (!succeeded(error)) return false;
    show_steps(file->graph, plan);
    for (uint32_t number = 0; number < file->buffer_names.count; number++) {
        const file_buffer *buffer = &file->buffers[number];
        uint64_t offset = weft_plan_buffer_offset(plan, number);
        bool is_eliminated = weft_plan_is_eliminated(plan, number);
        if (buffer->root != number || (offset == WEFT_PLAN_NO_OFFSET && !is_eliminated)) continue;
        printf("buffer %u%s: ", number, buffer->name ? format_text(" '%s'", buffer->name) : "");
        puts(is_eliminated ? "never reaches memory"
                           : format_text("%" PRIu64 " bytes at %" PRIu64, buffer->size, offset));
    }
    printf("pool: %" PRIu64 " bytes, for buffers of %" PRIu64 "\n", weft_plan_query(plan, WEFT_PLAN_POOL_BYTES),
           weft_plan_query(plan, WEFT_PLAN_UNSHARED_BYTES));
    weft_plan_release(plan);
    return true;
}
