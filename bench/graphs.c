// Building and analysing large graphs, which needs no device.
#include "bench.h"

#include <stdio.h>
#include <stdlib.h>

#define INSERTION_SECONDS 1.0

enum { ROUNDS = 3, LAYERS = 100, EDGES_PER_NODE = 3 };

static uint32_t random_below(uint32_t limit) {
    static uint64_t state = 1;
    state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)((state >> 32) * limit >> 32);
}

static weft_graph *barriers(uint32_t count, weft_error **error) {
    weft_graph *graph = weft_graph_create(NULL, error);
    for (uint32_t i = 0; i < count; i++) weft_graph_add_barrier(graph, error);
    return graph;
}

// ---- Adding edges ----

typedef struct layered {
    uint32_t node_count, edge_count;
    weft_edge *edges;
} layered;

// Distinct edges between adjacent layers, in random order.
static layered make_layers(uint32_t width) {
    layered g = {LAYERS * width, 0, allocate_zeros((size_t)EDGES_PER_NODE * LAYERS * width, sizeof(weft_edge))};
    bool *is_taken = allocate_zeros((size_t)g.node_count * width, sizeof(bool));
    while (g.edge_count < EDGES_PER_NODE * g.node_count) {
        uint32_t from = random_below(g.node_count - width), column = random_below(width);
        if (is_taken[(size_t)from * width + column]) continue;
        is_taken[(size_t)from * width + column] = true;
        g.edges[g.edge_count++] = (weft_edge){from, (from / width + 1) * width + column};
    }
    free(is_taken);
    return g;
}

static void shuffle_ids(layered *g) {
    uint32_t *ids = allocate_zeros(g->node_count, sizeof *ids);
    for (uint32_t i = 0; i < g->node_count; i++) {
        uint32_t other = random_below(i + 1);
        ids[i] = ids[other];
        ids[other] = i;
    }
    for (uint32_t i = 0; i < g->edge_count; i++) g->edges[i] = (weft_edge){ids[g->edges[i].from], ids[g->edges[i].to]};
    free(ids);
}

static int compare_sources(const void *left, const void *right) {
    const weft_edge *a = left, *b = right;
    return (a->from > b->from) - (a->from < b->from);
}

static void time_insertion(const options *chosen, const char *row, const layered *g, bool at_once) {
    double times[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        weft_error *error = NULL;
        double start = milliseconds();
        weft_graph *graph = barriers(g->node_count, &error);
        if (at_once) weft_graph_add_edges(graph, g->edge_count, g->edges, NULL, &error);
        for (uint32_t i = 0; !at_once && i < g->edge_count; i++)
            weft_graph_add_edge(graph, g->edges[i].from, g->edges[i].to, &error);
        times[round] = milliseconds() - start;
        if (weft_graph_edge_count(graph) != g->edge_count || weft_graph_critical_path_length(graph, &error) >= LAYERS)
            report_wrong("the graph does not have the edges that it was given");
        check(error);
        weft_graph_release(graph);
    }
    double time = median(times, ROUNDS);
    printf("  %-36s %8.1f", row, time);
    record_time(row, "Weft", time);
    judge(chosen, time / 1000, INSERTION_SECONDS, " s");
}

static void measure_insertion(const options *chosen) {
    layered g = make_layers(chosen->quick ? 20 : 1000);
    printf("\nBuilding a graph of %u nodes in %d layers, with %u edges: median time in ms\n", g.node_count, LAYERS,
           g.edge_count);
    time_insertion(chosen, "Edges one by one, in random order", &g, false);
    qsort(g.edges, g.edge_count, sizeof *g.edges, compare_sources);
    time_insertion(chosen, "Edges one by one, sorted by source", &g, false);
    free(g.edges);
    g = make_layers(g.node_count / LAYERS);
    shuffle_ids(&g);
    time_insertion(chosen, "Edges at once, with shuffled ids", &g, true);
    free(g.edges);
}

// ---- Depth ----

// Each edge goes against the ids. A call that recursed would not come back.
static void measure_chain(const options *chosen) {
    uint32_t count = chosen->quick ? 2000 : 1000000;
    weft_error *error = NULL;
    double start = milliseconds();
    weft_graph *graph = barriers(count, &error);
    for (weft_node node = 1; node < count; node++) weft_graph_add_edge(graph, node, node - 1, &error);
    double built = milliseconds();
    weft_dominators *tree = weft_graph_dominators(graph, &error);
    weft_plan *plan = weft_graph_plan(graph, NULL, &error);
    bool is_right =
        weft_graph_critical_path_length(graph, &error) == count - 1 &&
        weft_graph_critical_path_cost(graph, &error) == count && weft_graph_is_reachable(graph, count - 1, 0, &error) &&
        weft_dominators_depth(tree, 0, &error) == count - 1 && weft_plan_query(plan, WEFT_PLAN_STEPS) == count &&
        weft_graph_add_edge(graph, 0, count - 1, NULL) == WEFT_ERR_CYCLE;
    double analysed = milliseconds();
    check(error);
    if (!is_right) report_wrong("a long chain is not analysed as one");
    printf("A chain of %u nodes: built in %.1f ms; ordered, searched and planned in %.1f ms\n", count, built - start,
           analysed - built);
    record_time("Building a chain of a million nodes", "Weft", built - start);
    record_time("Analysing and planning that chain", "Weft", analysed - built);
    weft_plan_release(plan);
    weft_dominators_release(tree);
    weft_graph_release(graph);
}

void measure_graphs(const options *chosen, weft_device *device, const peer *cuda) {
    (void)device;
    (void)cuda;
    measure_insertion(chosen);
    measure_chain(chosen);
}
