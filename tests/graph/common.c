#include "graph/common.h"
#include "support/random.h"

#include <stdlib.h>
#include <string.h>

uint32_t listed[ROOM];

void expect_list(uint32_t count, uint32_t expected_count, const uint32_t *expected, const char *file, int line) {
    _assert_int_equal(count, expected_count, file, line);
    for (uint32_t i = 0; i < count; i++) _assert_int_equal(listed[i], expected[i], file, line);
}

weft_graph *graph_inferring(weft_inference inference) {
    weft_error *error = NULL;
    weft_graph *graph = weft_graph_create(WEFT_GRAPH_DESC(.inference = inference), &error);
    TEST_OK(error);
    return graph;
}

weft_graph *barriers(uint32_t count) {
    weft_graph *graph = graph_inferring(WEFT_INFER_NODE_ORDER);
    weft_error *error = NULL;
    for (uint32_t i = 0; i < count; i++) weft_graph_add_barrier(graph, &error);
    TEST_OK(error);
    return graph;
}

void add_edges(weft_graph *graph, uint32_t count, const uint32_t *ends) {
    weft_error *error = NULL;
    for (uint32_t i = 0; i + 1 < count; i += 2) weft_graph_add_edge(graph, ends[i], ends[i + 1], &error);
    TEST_OK(error);
}

weft_graph_buffer own_buffer(weft_graph *graph, uint64_t size) {
    weft_error *error = NULL;
    weft_graph_buffer id = weft_graph_add_buffer(graph, WEFT_GRAPH_BUFFER_DESC(.size = size), &error);
    TEST_OK(error);
    return id;
}

weft_graph_buffer view_of(weft_graph *graph, weft_graph_buffer buffer, uint64_t offset, uint64_t size) {
    weft_error *error = NULL;
    weft_graph_buffer id = weft_graph_add_view(graph, buffer, offset, size, &error);
    TEST_OK(error);
    return id;
}

weft_node add_node(weft_graph *graph, const weft_node_desc *desc) {
    weft_error *error = NULL;
    weft_node node = weft_graph_add_node(graph, desc, &error);
    TEST_OK(error);
    return node;
}

weft_node add_kernel(weft_graph *graph, weft_kernel *kernel, const weft_grid *grid, uint32_t count,
                     const weft_arg *args) {
    weft_error *error = NULL;
    weft_node node = weft_graph_add_kernel(graph, kernel, grid, count, args, &error);
    TEST_OK(error);
    return node;
}

weft_node_desc desc_of(const weft_graph *graph, weft_node node) {
    weft_error *error = NULL;
    weft_node_desc desc = {.struct_size = sizeof desc};
    weft_graph_get_node(graph, node, &desc, &error);
    TEST_OK(error);
    return desc;
}

weft_plan *plan_of(const weft_graph *graph, const weft_plan_desc *desc) {
    weft_error *error = NULL;
    weft_plan *plan = weft_graph_plan(graph, desc, &error);
    TEST_OK(error);
    return plan;
}

weft_plan_step step_of(const weft_plan *plan, uint32_t index) {
    weft_error *error = NULL;
    weft_plan_step step = {.struct_size = sizeof step};
    weft_plan_get_step(plan, index, &step, &error);
    TEST_OK(error);
    return step;
}

void expect_refusal(const weft_plan *plan, weft_node from, weft_node to, const char *phrase) {
    weft_edge pair;
    const char *reason, *found = "there is none";
    for (uint32_t i = 0; (reason = weft_plan_fusion_refusal(plan, i, &pair)); i++)
        if (pair.from == from && pair.to == to) found = reason;
    if (!strstr(found, phrase)) fail_msg("the reason for %u and %u lacks '%s': %s", from, to, phrase, found);
    assert_int_not_equal(weft_plan_step_of(plan, from), weft_plan_step_of(plan, to));
}

void run_graph(weft_device *device, const weft_graph *graph) {
    weft_error *error = NULL;
    weft_replay *replay = weft_graph_compile(graph, device, NULL, &error);
    weft_replay_launch(replay, weft_device_stream(device), &error);
    weft_stream_synchronize(weft_device_stream(device), &error);
    weft_replay_release(replay);
    TEST_OK(error);
}

// ---- Random cases ----

static uint64_t random_state;

void seed_random(uint64_t seed) { random_state = seed * UINT64_C(0x9E3779B97F4A7C15) + 1; }

uint32_t random_below(uint32_t limit) { return (uint32_t)((test_congruential(&random_state) >> 32) * limit >> 32); }

void shuffle(uint32_t *items, uint32_t count) {
    for (uint32_t i = count; i > 1; i--) {
        uint32_t other = random_below(i), item = items[i - 1];
        items[i - 1] = items[other];
        items[other] = item;
    }
}

uint32_t case_count(uint32_t usual) { return usual * (uint32_t)test_setting("WEFT_TEST_GRAPH_SCALE", 1); }

uint64_t model_reach(const model *m, uint64_t starts, uint64_t barred) {
    uint64_t reached = starts & ~barred;
    for (uint64_t before = 0; reached != before;) {
        before = reached;
        for (uint32_t node = 0; node < m->count; node++)
            if (reached & bit(node)) reached |= m->successors[node] & ~barred;
    }
    return reached;
}

model model_of(const weft_graph *graph) {
    static weft_edge edges[ROOM];
    model m = {.count = weft_graph_node_count(graph)};
    for (uint32_t i = weft_graph_edges(graph, edges, ROOM); i-- > 0;) m.successors[edges[i].from] |= bit(edges[i].to);
    return m;
}

model add_random_edges(weft_graph *graph) {
    uint32_t order[64], count = weft_graph_node_count(graph), reach = 1 + random_below(count);
    for (uint32_t i = 0; i < count; i++) order[i] = i;
    shuffle(order, count);
    for (uint32_t i = random_below(2 * count + 1); i > 0; i--) {
        uint32_t from = random_below(count), to = from + 1 + random_below(reach);
        if (to < count) add_edges(graph, IDS(order[from], order[to]));
    }
    return model_of(graph);
}
