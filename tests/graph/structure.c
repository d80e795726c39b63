// Nodes, buffers, edges and the plain queries.
#include "graph/common.h"

#include <pthread.h>
#include <stdlib.h>

static weft_error *error;

static void expect_text(weft_blob *blob, const char *text) {
    TEST_OK(error);
    assert_string_equal(weft_blob_data(blob), text);
    weft_blob_release(blob);
}

static void an_empty_graph_has_no_order_but_a_width(void **state) {
    (void)state;
    weft_graph *graph = barriers(0);
    assert_true(weft_graph_is_empty(graph));
    assert_int_equal(weft_graph_max_in_degree(graph) + weft_graph_max_out_degree(graph), 0);
    assert_int_equal(weft_graph_parallelism_width(graph, &error) + weft_graph_sources(graph, NULL, 0), 0);
    assert_int_equal(weft_graph_independent_nodes(graph, NULL, 0, &error), 0);
    weft_graph_finish(graph, &error);
    weft_graph_release(weft_graph_clone(graph, &error));
    expect_text(weft_graph_describe(graph, &error), "ComputeGraph(0 nodes, 0 edges, 0 buffers)");
#define EXPECT_EMPTY(call)                                                                                             \
    (void)(call);                                                                                                      \
    TEST_ERROR(&error, WEFT_ERR_EMPTY_GRAPH, "no nodes")
    EXPECT_EMPTY(weft_graph_topological_order(graph, NULL, 0, &error));
    EXPECT_EMPTY(weft_graph_critical_path_length(graph, &error));
    EXPECT_EMPTY(weft_graph_level_widths(graph, NULL, 0, &error));
    EXPECT_EMPTY(weft_graph_timings(graph, NULL, 0, &error));
    EXPECT_EMPTY(weft_graph_critical_path(graph, NULL, 0, &error));
    EXPECT_EMPTY(weft_graph_priority_order(graph, NULL, 0, &error));
    EXPECT_EMPTY(weft_graph_lifetimes(graph, NULL, 0, &error));
    EXPECT_EMPTY(weft_graph_peak_liveness(graph, NULL, NULL, &error));
    EXPECT_EMPTY(weft_graph_dominators(graph, &error));
    EXPECT_EMPTY(weft_graph_plan(graph, NULL, &error));
    own_buffer(graph, 4);
    assert_true(weft_graph_is_empty(graph));
    weft_graph_release(graph);
}

static void buffers_keep_their_descriptions(void **state) {
    (void)state;
    weft_graph *graph = barriers(2);
    char name[] = "heat";
    assert_int_equal(weft_graph_add_buffer(graph, WEFT_GRAPH_BUFFER_DESC(.name = name, .size = 100), &error), 0);
    assert_int_equal(weft_graph_add_buffer(graph, WEFT_GRAPH_BUFFER_DESC(.external = 1, .alignment = 8), &error), 1);
    name[0] = 'm';
    weft_graph_buffer_desc desc = {.struct_size = sizeof desc};
    weft_graph_get_buffer(graph, 0, &desc, &error);
    assert_string_equal(desc.name, "heat");
    assert_true(desc.size == 100 && desc.alignment == 256 && !desc.external);
    weft_graph_get_buffer(graph, 1, &desc, &error);
    assert_true(!desc.name && desc.alignment == 8 && desc.external);
    weft_graph_get_buffer(graph, view_of(graph, view_of(graph, 0, 32, 60), 8, 52), &desc, &error);
    assert_true(desc.size == 52 && desc.alignment == 8);

    weft_graph_add_buffer(graph, WEFT_GRAPH_BUFFER_DESC(.alignment = 24), &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "power of two", "24");
    weft_graph_add_buffer(graph, WEFT_GRAPH_BUFFER_DESC(.size = UINT64_MAX), &error);
    TEST_ERROR(&error, WEFT_ERR_LIMIT, "2^48");
    weft_graph_add_view(graph, 0, UINT64_MAX, 2, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "does not fit buffer 0 'heat'");
    weft_graph_add_view(graph, 0, 0, 0, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "cannot be empty");
    weft_graph_get_buffer(graph, 4, &desc, &error);
    TEST_ERROR(&error, WEFT_ERR_UNKNOWN_BUFFER, "no buffer 4");
    assert_int_equal(weft_graph_buffer_count(graph), 4);
    weft_graph_release(graph);
}

static void nothing(void *user) { (void)user; }

static weft_graph *one_of_each_kind(void) {
    static char host[16];
    weft_graph *graph = barriers(1);
    weft_graph_buffer a = own_buffer(graph, 16), b = own_buffer(graph, 16);
    KERNEL_NODE(graph, .name = "say \"a\\b\" &\n", .kernel_name = "f", .grid = WEFT_GRID(4, 5), .block = {2, 1, 1},
                .shared_bytes = 64, .cost = 7, .stream = 3, READS(a), WRITES(b));
    NODE(graph, .kind = WEFT_NODE_COPY, .direction = WEFT_COPY_PEER, .from_device = 1, .to_device = 2, .size = 8);
    weft_graph_add_fill(graph, a, 255, &error);
    weft_graph_add_event_record(graph, 9, &error);
    weft_graph_add_event_wait(graph, 9, &error);
    NODE(graph, .kind = WEFT_NODE_CALLBACK, .callback_label = "log", .function = nothing);
    weft_graph_add_conditional(graph, a, IDS(2, 3), IDS(6), &error);
    KERNEL_NODE(graph, .unfusible = true);
    weft_graph_add_download(graph, host, b, &error);
    TEST_OK(error);
    return graph;
}

static void nodes_can_be_read_and_edited(void **state) {
    (void)state;
    weft_graph *graph = one_of_each_kind();
    assert_int_equal(weft_graph_edge_count(graph), 0);
    assert_true(desc_of(graph, 0).cost == 1 && !desc_of(graph, 0).name && !desc_of(graph, 0).stream);
    weft_node_desc desc = desc_of(graph, 1);
    assert_true(desc.grid->size[1] == 5 && desc.grid->size[2] == 1 && desc.block[0] == 2 && desc.shared_bytes == 64);
    assert_true(desc.cost == 7 && desc.stream == 3 && desc.inputs[0] == 0 && desc.outputs[0] == 1);
    assert_true(desc_of(graph, 2).to_device == 2 && desc_of(graph, 3).value == 255 && desc_of(graph, 5).event == 9);
    assert_string_equal(desc_of(graph, 6).callback_label, "log");
    assert_true(desc_of(graph, 7).if_true[1] == 3 && desc_of(graph, 7).false_count == 1 &&
                desc_of(graph, 9).size == 16);
    EXPECT_LIST(weft_graph_kernel_nodes(graph, listed, ROOM), 1, 8);
    EXPECT_LIST(weft_graph_fusible_nodes(graph, listed, ROOM), 1);

    add_edges(graph, IDS(0, 1));
    weft_graph *clone = weft_graph_clone(graph, &error);
    desc.cost = 2;
    desc.unfusible = true;
    weft_graph_set_node(graph, 1, &desc, &error); // from its own borrowed fields
    add_edges(clone, IDS(2, 0));
    assert_string_equal(desc_of(graph, 1).kernel_name, "f");
    assert_true(desc_of(graph, 1).cost == 2 && desc_of(clone, 1).cost == 7 &&
                !weft_graph_fusible_nodes(graph, NULL, 0));
    EXPECT_EDGES(graph, 0, 1);
    weft_graph_release(graph);
    EXPECT_EDGES(clone, 0, 1, 2, 0);
    weft_graph_add_edge(clone, 1, 2, &error);
    TEST_ERROR(&error, WEFT_ERR_CYCLE, "cycle");
    weft_graph_release(clone);
}

static void bad_nodes_are_refused(void **state) {
    (void)state;
    weft_graph *graph = barriers(1);
    weft_graph_buffer a = own_buffer(graph, 16), b = own_buffer(graph, 2), part = view_of(graph, a, 4, 8);
    const weft_status invalid = WEFT_ERR_INVALID_ARGUMENT;
    const struct {
        const weft_node_desc *desc;
        weft_status status;
        const char *phrase;
    } cases[] = {
        {WEFT_NODE_DESC(READS(a, 3)), WEFT_ERR_UNKNOWN_BUFFER, "no buffer 3"},
        {WEFT_NODE_DESC(WRITES(NONE)), WEFT_ERR_UNKNOWN_BUFFER, "no buffer"},
        {WEFT_NODE_DESC(.input_count = 1), invalid, "no inputs"},
        {WEFT_NODE_DESC(.kind = 8), invalid, "no weft_node_kind"},
        {WEFT_NODE_DESC(.cost = UINT64_MAX), WEFT_ERR_LIMIT, "cost"},
        {WEFT_NODE_DESC(.reserved = 1), WEFT_ERR_UNSUPPORTED, "does not know"},
        {&(weft_node_desc){0}, invalid, "struct_size"},
        {WEFT_NODE_DESC(.kind = WEFT_NODE_KERNEL, .grid = &(weft_grid){0}), invalid, "dimensions"},
        {WEFT_NODE_DESC(.kind = WEFT_NODE_KERNEL, .grid = WEFT_GRID(UINT32_MAX, UINT32_MAX, 2)), WEFT_ERR_LIMIT,
         "2^63"},
        {WEFT_NODE_DESC(.kind = WEFT_NODE_COPY, READS(b), WRITES(a)), invalid, "2 bytes to one of 16"},
        {WEFT_NODE_DESC(.kind = WEFT_NODE_COPY, READS(b), WRITES(a), .size = 3), invalid, "does not fit buffer 1"},
        {WEFT_NODE_DESC(.kind = WEFT_NODE_COPY, READS(part), WRITES(a), .size = 5), invalid, "overlaps"},
        {WEFT_NODE_DESC(.kind = WEFT_NODE_COPY, .host = listed), invalid, "direction"},
        {WEFT_NODE_DESC(.kind = WEFT_NODE_FILL, .value = 256), invalid, "256"},
        {WEFT_NODE_DESC(.kind = WEFT_NODE_FILL, WRITES(part), .size = 9), invalid, "does not fit"},
        {WEFT_NODE_DESC(.kind = WEFT_NODE_CONDITIONAL, READS(b)), invalid, "4 bytes"},
    };
    for (size_t i = 0; i < TEST_COUNT(cases); i++) {
        assert_int_equal(weft_graph_add_node(graph, cases[i].desc, &error), NONE);
        TEST_ERROR(&error, cases[i].status, cases[i].phrase);
        assert_int_equal(weft_graph_set_node(graph, 0, cases[i].desc, NULL), cases[i].status);
    }
    assert_true(weft_graph_node_count(graph) == 1 && desc_of(graph, 0).kind == WEFT_NODE_BARRIER);
    NODE(graph, .kind = WEFT_NODE_COPY, READS(part), WRITES(a), .size = 4);

    weft_node_desc desc = {.struct_size = sizeof desc};
    assert_int_equal(weft_graph_get_node(graph, 2, &desc, NULL), WEFT_ERR_UNKNOWN_NODE);
    assert_int_equal(weft_graph_set_node(graph, 2, &desc, NULL), WEFT_ERR_UNKNOWN_NODE);
    assert_int_equal(weft_graph_get_node(graph, 0, &(weft_node_desc){0}, NULL), invalid);
    assert_int_equal(weft_graph_add_edge(NULL, 0, 1, NULL), invalid);
    weft_graph_add_callback(graph, NULL, NULL, &error);
    assert_int_equal(weft_graph_add_barrier(graph, &error), NONE); // it does nothing after an error
    TEST_ERROR(&error, invalid, "no function");
    weft_graph_release(graph);
}

static void text_names_and_escapes(void **state) {
    (void)state;
    weft_graph *graph = one_of_each_kind();
    add_edges(graph, IDS(1, 3, 0, 2, 1, 2));
    expect_text(weft_graph_describe(graph, &error), "ComputeGraph(10 nodes, 3 edges, 2 buffers)");
    expect_text(weft_graph_to_dot(graph, &error), "digraph ComputeGraph {\n"
                                                  "  rankdir=TB;\n"
                                                  "  n0 [label=\"N0 (barrier)\", shape=ellipse];\n"
                                                  "  n1 [label=\"say \\\"a\\\\b\\\" &amp;\\n (kernel)\", shape=box];\n"
                                                  "  n2 [label=\"N2 (memcpy)\", shape=parallelogram];\n"
                                                  "  n3 [label=\"N3 (memset)\", shape=parallelogram];\n"
                                                  "  n4 [label=\"N4 (event_record)\", shape=ellipse];\n"
                                                  "  n5 [label=\"N5 (event_wait)\", shape=ellipse];\n"
                                                  "  n6 [label=\"N6 (host_cb)\", shape=ellipse];\n"
                                                  "  n7 [label=\"N7 (conditional)\", shape=ellipse];\n"
                                                  "  n8 [label=\"N8 (kernel)\", shape=box];\n"
                                                  "  n9 [label=\"N9 (memcpy)\", shape=parallelogram];\n"
                                                  "  n0 -> n2;\n  n1 -> n3;\n  n1 -> n2;\n"
                                                  "}\n");
    weft_graph_release(graph);

    // UTF-8 stays. Latin-1, and a character that is cut short before a quote, would spoil the whole file.
    graph = weft_graph_create(NULL, &error);
    KERNEL_NODE(graph, .name = "\xC3\xA9 \xE9 \xE2\x82\"", .kernel_name = "f", .grid = WEFT_GRID(1));
    expect_text(weft_graph_to_dot(graph, &error),
                "digraph ComputeGraph {\n  rankdir=TB;\n"
                "  n0 [label=\"\u00E9 \uFFFD \uFFFD\uFFFD\\\" (kernel)\", shape=box];\n}\n");
    weft_graph_release(graph);
}

static void edges_keep_their_order(void **state) {
    (void)state;
    weft_graph *graph = barriers(7);
    add_edges(graph, IDS(4, 3, 0, 3, 0, 1, 4, 3, 1, 2, 0, 2, 5, 2));
    EXPECT_EDGES(graph, 0, 3, 0, 1, 0, 2, 1, 2, 4, 3, 5, 2);
    EXPECT_LIST(weft_graph_successors(graph, 0, listed, ROOM, &error), 3, 1, 2);
    EXPECT_LIST(weft_graph_predecessors(graph, 2, listed, ROOM, &error), 1, 0, 5);
    EXPECT_LIST(weft_graph_sources(graph, listed, ROOM), 0, 4, 5, 6);
    EXPECT_LIST(weft_graph_sinks(graph, listed, ROOM), 2, 3, 6);
    EXPECT_LIST(weft_graph_topological_order(graph, listed, ROOM, &error), 0, 4, 5, 6, 1, 3, 2);
    EXPECT_LIST(weft_graph_level_widths(graph, listed, ROOM, &error), 4, 2, 1);
    listed[1] = 99;
    assert_int_equal(weft_graph_sinks(graph, listed, 1), 3);
    assert_int_equal(listed[1], 99);

    weft_graph_add_edge(graph, 8, 9, &error);
    TEST_ERROR(&error, WEFT_ERR_UNKNOWN_NODE, "no node 8");
    assert_int_equal(weft_graph_add_edge(graph, 7, 7, NULL), WEFT_ERR_UNKNOWN_NODE);
    weft_graph_predecessors(graph, 7, NULL, 0, &error);
    TEST_ERROR(&error, WEFT_ERR_UNKNOWN_NODE, "no node 7");
    weft_graph_is_reachable(graph, 7, 7, &error);
    TEST_ERROR(&error, WEFT_ERR_UNKNOWN_NODE, "no node 7");
    weft_graph_reaching(graph, IDS(1, 7), NULL, 0, &error);
    TEST_ERROR(&error, WEFT_ERR_UNKNOWN_NODE, "no node 7");
    weft_graph_release(graph);
}

static void a_cycle_is_named_and_changes_nothing(void **state) {
    (void)state;
    weft_graph *graph = barriers(6);
    NODE(graph, .name = "last");
    weft_graph_add_chain(graph, IDS(3, 1, 4, 6), &error);
    weft_graph_add_fan_in(graph, IDS(0, 2), 3, &error);
    weft_graph_add_fan_out(graph, 1, IDS(5, 4), &error);
    weft_graph_add_edge(graph, 6, 3, &error);
    TEST_ERROR(&error, WEFT_ERR_CYCLE, "node 6 'last' -> node 3 -> node 1 -> node 4 -> node 6 'last'");
    EXPECT_LIST(weft_graph_last_cycle(graph, listed, ROOM), 6, 3, 1, 4);
    weft_graph_add_edge(graph, 2, 2, &error);
    TEST_ERROR(&error, WEFT_ERR_CYCLE, ": node 2 -> node 2");
    assert_int_equal(weft_graph_add_chain(graph, IDS(0, 2, 5, 0), NULL), WEFT_ERR_CYCLE);
    assert_int_equal(weft_graph_add_fan_out(graph, 0, IDS(2, 7), NULL), WEFT_ERR_UNKNOWN_NODE);
    assert_int_equal(weft_graph_add_chain(graph, IDS(7), NULL), WEFT_ERR_UNKNOWN_NODE);
    EXPECT_EDGES(graph, 0, 3, 1, 4, 1, 5, 2, 3, 3, 1, 4, 6);
    weft_graph_release(graph);
}

// ---- Against the model ----

static bool model_adds(model *m, weft_edge edge) {
    if (model_reach(m, bit(edge.to), 0) & bit(edge.from)) return false;
    m->successors[edge.from] |= bit(edge.to);
    return true;
}

static void expect_cycle(const weft_graph *graph, const model *m, weft_edge edge) {
    uint32_t count = weft_graph_last_cycle(graph, listed, ROOM);
    assert_true(listed[0] == edge.from && listed[1 % count] == edge.to);
    for (uint32_t i = 1; i < count; i++) assert_true(m->successors[listed[i]] & bit(listed[(i + 1) % count]));
}

static void try_batch(weft_graph *graph, model *m, bool skips) {
    weft_edge edges[16];
    weft_bool refused[16];
    uint32_t count = 1 + random_below(16);
    for (uint32_t i = 0; i < count; i++) edges[i] = (weft_edge){random_below(m->count), random_below(m->count)};
    weft_status status = weft_graph_add_edges(graph, count, edges, skips ? refused : NULL, NULL);
    model after = *m;
    for (uint32_t i = 0; i < count; i++) {
        bool added = model_adds(&after, edges[i]);
        if (skips) assert_int_equal(refused[i], !added);
        if (skips || added) continue;
        assert_int_equal(status, WEFT_ERR_CYCLE);
        expect_cycle(graph, &after, edges[i]);
        return;
    }
    assert_int_equal(status, WEFT_OK);
    *m = after;
}

static uint64_t set_of(uint32_t count) {
    uint64_t set = 0;
    for (uint32_t i = 0; i < count; i++) set |= bit(listed[i]);
    assert_int_equal(__builtin_popcountll(set), count);
    return set;
}

static void expect_paths(const weft_graph *graph, const model *m) {
    uint32_t a = random_below(m->count), b = random_below(m->count);
    uint64_t reaching = 0;
    for (uint32_t node = 0; node < m->count; node++)
        if (model_reach(m, bit(node), 0) & (bit(a) | bit(b))) reaching |= bit(node);
    assert_int_equal(weft_graph_is_reachable(graph, a, b, NULL), (model_reach(m, bit(a), 0) & bit(b)) != 0);
    assert_int_equal(set_of(weft_graph_reachable_from(graph, IDS(a, b), listed, ROOM, NULL)),
                     model_reach(m, bit(a) | bit(b), 0));
    assert_int_equal(set_of(weft_graph_reaching(graph, IDS(a, b), listed, ROOM, NULL)), reaching);
}

static void random_edges_agree_with_a_plain_search(void **state) {
    (void)state;
    for (uint32_t seed = 0; seed < case_count(300); seed++) {
        seed_random(seed);
        model m = {.count = 1 + random_below(30)};
        weft_graph *graph = barriers(m.count);
        for (int turn = 0; turn < 80; turn++) {
            weft_edge edge = {random_below(m.count), random_below(m.count)};
            bool added = model_adds(&m, edge);
            assert_int_equal(weft_graph_add_edge(graph, edge.from, edge.to, NULL), added ? WEFT_OK : WEFT_ERR_CYCLE);
            if (!added) expect_cycle(graph, &m, edge);
            if (!random_below(8)) try_batch(graph, &m, !random_below(3));
            if (m.count < 64 && !random_below(3)) assert_int_equal(weft_graph_add_barrier(graph, NULL), m.count++);
        }
        assert_memory_equal(model_of(graph).successors, m.successors, sizeof m.successors);
        expect_paths(graph, &m);
        weft_graph_release(graph);
    }
}

// Each edge moves a node into the same gap, whose labels run out again and again.
static void crowding_one_place_keeps_the_order(void **state) {
    (void)state;
    enum { COUNT = 3000 };
    for (int at_end = 0; at_end < 2; at_end++) {
        weft_graph *graph = barriers(COUNT);
        uint32_t first = at_end ? 0 : 5;
        for (uint32_t node = first + 1; node < COUNT; node++) add_edges(graph, IDS(node, node - 1));
        for (uint32_t node = first + 1; node < COUNT; node++)
            assert_int_equal(weft_graph_add_edge(graph, node - 1, node, NULL), WEFT_ERR_CYCLE);
        weft_graph_release(graph);
    }
    weft_graph *graph = barriers(COUNT);
    for (uint32_t node = 2; node < COUNT; node++) add_edges(graph, IDS(node, 1, node - 1 - (node == 2), node));
    for (uint32_t node = 3; node < COUNT; node++)
        assert_int_equal(weft_graph_add_edge(graph, node, node - 1, NULL), WEFT_ERR_CYCLE);
    weft_graph_release(graph);
}

// ---- Depth ----

enum { DEPTH = 100000, SMALL_STACK = 128 << 10 };

static void *walk_a_chain(void *results) {
    uint32_t *next = results, *nodes = malloc(DEPTH * sizeof *nodes);
    weft_graph *graph = weft_graph_create(NULL, &error);
    for (uint32_t i = 0; i < DEPTH; i++) nodes[DEPTH - 1 - i] = weft_graph_add_barrier(graph, &error);
    weft_graph_add_chain(graph, DEPTH, nodes, &error);
    *next++ = weft_graph_critical_path_length(graph, &error) + 1;
    *next++ = weft_graph_critical_path(graph, NULL, 0, &error);
    *next++ = weft_graph_reaching(graph, IDS(0), NULL, 0, &error);
    *next++ = weft_graph_independent_nodes(graph, NULL, 0, &error) * DEPTH;
    weft_dominators *tree = weft_graph_dominators(graph, &error);
    *next++ = weft_dominators_subtree(tree, DEPTH - 1, NULL, 0, &error);
    weft_plan *plan = weft_graph_plan(graph, NULL, &error);
    *next++ = (uint32_t)weft_plan_query(plan, WEFT_PLAN_STEPS);
    weft_graph_add_edge(graph, 0, DEPTH - 1, &error);
    *next = weft_graph_last_cycle(graph, NULL, 0);
    weft_plan_release(plan);
    weft_dominators_release(tree);
    weft_graph_release(graph);
    free(nodes);
    return NULL;
}

// With about a byte of stack for each node.
static void a_deep_graph_needs_no_stack(void **state) {
    (void)state;
    pthread_attr_t attributes;
    pthread_t thread;
    uint32_t results[7] = {0};
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, SMALL_STACK);
    assert_int_equal(pthread_create(&thread, &attributes, walk_a_chain, results), 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
    TEST_ERROR(&error, WEFT_ERR_CYCLE, "node 0 -> node 99999 -> node 99998", "(99936 more)", "node 1 -> node 0");
    for (size_t i = 0; i < TEST_COUNT(results); i++) assert_int_equal(results[i], DEPTH);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_empty_graph_has_no_order_but_a_width),
        cmocka_unit_test(buffers_keep_their_descriptions),
        cmocka_unit_test(nodes_can_be_read_and_edited),
        cmocka_unit_test(bad_nodes_are_refused),
        cmocka_unit_test(text_names_and_escapes),
        cmocka_unit_test(edges_keep_their_order),
        cmocka_unit_test(a_cycle_is_named_and_changes_nothing),
        cmocka_unit_test(random_edges_agree_with_a_plain_search),
        cmocka_unit_test(crowding_one_place_keeps_the_order),
        cmocka_unit_test(a_deep_graph_needs_no_stack),
    };
    return TEST_ONCE("graph structure", tests);
}
