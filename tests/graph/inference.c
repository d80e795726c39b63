// The edges that a graph implies.
#include "graph/common.h"

static weft_error *error;

static void infer(weft_graph *graph, weft_inference inference) {
    weft_graph_infer_edges(graph, inference, &error);
    TEST_OK(error);
}

static void data_flow_goes_from_every_writer_to_every_reader(void **state) {
    (void)state;
    weft_graph *graph = graph_inferring(WEFT_INFER_DATA_FLOW);
    weft_graph_buffer a = own_buffer(graph, 8), b = own_buffer(graph, 0);
    NODE(graph, READS(b, a));
    NODE(graph, WRITES(a));
    NODE(graph, WRITES(a));
    NODE(graph, READS(b), WRITES(b));
    NODE(graph, READS(a));
    weft_graph_finish(graph, &error);
    EXPECT_EDGES(graph, 1, 0, 1, 4, 2, 0, 2, 4, 3, 0);
    EXPECT_LIST(weft_graph_predecessors(graph, 0, listed, ROOM, &error), 3, 1, 2);
    weft_graph_release(graph);
}

static void two_updates_in_place_are_a_cycle_only_for_data_flow(void **state) {
    (void)state;
    weft_graph *graph = barriers(0);
    weft_graph_buffer a = own_buffer(graph, 8);
    NODE(graph, WRITES(a));
    NODE(graph, READS(a), WRITES(a));
    NODE(graph, READS(a), WRITES(a));
    weft_graph_infer_edges(graph, WEFT_INFER_DATA_FLOW, &error);
    TEST_ERROR(&error, WEFT_ERR_CYCLE, "node 1 -> node 2 -> node 1");
    assert_int_equal(weft_graph_edge_count(graph), 0);
    weft_graph_finish(graph, &error);
    EXPECT_EDGES(graph, 0, 1, 1, 2);
    weft_graph_release(graph);
}

static void node_order_keeps_a_read_between_two_writes(void **state) {
    (void)state;
    for (weft_inference inference = 0; inference <= WEFT_INFER_NOTHING; inference += WEFT_INFER_NOTHING) {
        weft_graph *graph = graph_inferring(inference);
        weft_graph_buffer a = own_buffer(graph, 8);
        NODE(graph, WRITES(a));
        NODE(graph, READS(a));
        NODE(graph, READS(a));
        NODE(graph, WRITES(a));
        NODE(graph, WRITES(a));
        weft_graph_finish(graph, &error);
        assert_int_equal(weft_graph_edge_count(graph), inference == WEFT_INFER_NOTHING ? 0 : 5);
        infer(graph, WEFT_INFER_NODE_ORDER);
        EXPECT_EDGES(graph, 0, 1, 0, 2, 1, 3, 2, 3, 3, 4);
        weft_graph_release(graph);
    }
}

static void an_edge_against_node_order_is_refused(void **state) {
    (void)state;
    weft_graph *graph = barriers(0);
    weft_graph_buffer a = own_buffer(graph, 8);
    for (int i = 0; i < 3; i++) NODE(graph, WRITES(a));
    add_edges(graph, IDS(2, 1));
    weft_graph_finish(graph, &error);
    TEST_ERROR(&error, WEFT_ERR_CYCLE, "implies", "node 1 -> node 2 -> node 1");
    EXPECT_EDGES(graph, 2, 1);
    weft_graph_release(graph);
}

// Nodes must be ordered just where a chain of conflicts, byte by byte, leads from one to the other.
static void random_views_are_ordered_exactly_where_they_conflict(void **state) {
    (void)state;
    enum { BYTES = 16, BUFFERS = 10, NODES = 20 };
    for (uint32_t seed = 0; seed < case_count(300); seed++) {
        seed_random(seed);
        weft_graph *graph = barriers(0);
        uint32_t bytes[BUFFERS] = {0xFFFF, 0xFFFF0000}, reads[NODES], writes[NODES];
        own_buffer(graph, BYTES);
        own_buffer(graph, BYTES);
        for (uint32_t id = 2; id < BUFFERS; id++) {
            uint32_t root = random_below(2), offset = random_below(BYTES), size = 1 + random_below(BYTES - offset);
            bytes[view_of(graph, root, offset, size)] = ((1U << size) - 1) << (offset + root * BYTES);
        }
        model conflicts = {.count = NODES};
        for (uint32_t node = 0; node < NODES; node++) {
            uint32_t ids[] = {random_below(BUFFERS), random_below(BUFFERS), random_below(BUFFERS)};
            uint32_t inputs = random_below(3), outputs = random_below(2);
            NODE(graph, .inputs = ids, .input_count = inputs, .outputs = ids + 2, .output_count = outputs);
            reads[node] = (inputs > 0 ? bytes[ids[0]] : 0) | (inputs > 1 ? bytes[ids[1]] : 0);
            writes[node] = outputs ? bytes[ids[2]] : 0;
            for (uint32_t earlier = 0; earlier < node; earlier++)
                if ((writes[earlier] & (reads[node] | writes[node])) | (reads[earlier] & writes[node]))
                    conflicts.successors[earlier] |= bit(node);
        }
        infer(graph, WEFT_INFER_NODE_ORDER);
        model found = model_of(graph);
        for (uint32_t node = 0; node < NODES; node++)
            assert_int_equal(model_reach(&found, bit(node), 0), model_reach(&conflicts, bit(node), 0));
        weft_graph_release(graph);
    }
}

static void nothing(void *user) { (void)user; }

static void host_memory_orders_transfers_and_callbacks(void **state) {
    (void)state;
    char host[16];
    weft_graph *graph = barriers(0);
    for (int i = 0; i < 4; i++) own_buffer(graph, 8);
    weft_graph_add_download(graph, host, 0, &error);
    weft_graph_add_upload(graph, 1, host + 4, &error);
    weft_graph_add_upload(graph, 2, host + 8, &error);
    infer(graph, WEFT_INFER_NODE_ORDER);
    EXPECT_EDGES(graph, 0, 1);
    weft_graph_add_callback(graph, nothing, NULL, &error);
    weft_graph_add_upload(graph, 3, host, &error);
    infer(graph, WEFT_INFER_NODE_ORDER);
    EXPECT_EDGES(graph, 0, 1, 0, 3, 1, 3, 2, 3, 3, 4);
    weft_graph_release(graph);
}

static void a_wait_follows_the_last_record_of_its_event(void **state) {
    (void)state;
    weft_graph *graph = graph_inferring(WEFT_INFER_NOTHING);
    weft_graph_add_event_record(graph, 7, &error);
    weft_graph_add_event_record(graph, 0, &error);
    weft_graph_add_event_wait(graph, 7, &error);
    weft_graph_add_event_record(graph, 7, &error);
    weft_graph_add_event_wait(graph, 7, &error);
    weft_graph_add_event_wait(graph, 0, &error);
    weft_graph_finish(graph, &error);
    EXPECT_EDGES(graph, 0, 2, 1, 5, 3, 4);
    weft_graph_add_event_wait(graph, 8, &error);
    weft_graph_finish(graph, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "node 6 waits for event 8");
    weft_graph_release(graph);
}

// The body rewrites the condition, so the test must come first although it was added last.
static void a_conditional_comes_before_its_nodes(void **state) {
    (void)state;
    weft_graph *graph = barriers(0);
    weft_graph_buffer flag = own_buffer(graph, 4);
    weft_graph_add_fill(graph, flag, 1, &error);
    weft_node body = weft_graph_add_fill(graph, flag, 0, &error);
    weft_node inner = weft_graph_add_conditional(graph, flag, IDS(body), 0, NULL, &error);
    weft_graph_add_conditional(graph, flag, IDS(inner), IDS(4), &error);
    weft_graph_finish(graph, &error);
    TEST_ERROR(&error, WEFT_ERR_UNKNOWN_NODE, "node 3 is a conditional over node 4");
    weft_graph_add_barrier(graph, &error);
    weft_graph_finish(graph, &error);
    TEST_OK(error);
    EXPECT_LIST(weft_graph_topological_order(graph, listed, ROOM, &error), 0, 3, 2, 4, 1);

    weft_node other = weft_graph_add_conditional(graph, flag, IDS(body), 0, NULL, &error);
    weft_graph_finish(graph, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "node 1 belongs to two conditionals, 2 and 5");
    weft_graph_set_node(
        graph, other,
        WEFT_NODE_DESC(.kind = WEFT_NODE_CONDITIONAL, READS(flag), LIST_FIELDS(if_true, true_count, other)), &error);
    weft_graph_finish(graph, &error);
    TEST_ERROR(&error, WEFT_ERR_CYCLE, "node 5 -> node 5");
    weft_graph_release(graph);
}

// `count` nodes write a byte each, and as many read them all.
static weft_graph *writers_then_readers(weft_inference inference, uint32_t count) {
    weft_graph *graph = graph_inferring(inference);
    weft_graph_buffer whole = own_buffer(graph, count);
    for (uint32_t i = 0; i < count; i++) {
        weft_graph_buffer byte = view_of(graph, whole, i, 1);
        NODE(graph, WRITES(byte));
    }
    for (uint32_t i = 0; i < count; i++) NODE(graph, READS(whole));
    return graph;
}

static void too_many_pairs_are_refused_and_leave_no_edge(void **state) {
    (void)state;
    for (weft_inference inference = WEFT_INFER_NODE_ORDER; inference <= WEFT_INFER_DATA_FLOW; inference++) {
        weft_graph *fits = writers_then_readers(inference, 200), *past = writers_then_readers(inference, 3000);
        weft_graph_finish(fits, &error);
        TEST_OK(error);
        assert_int_equal(weft_graph_edges(fits, NULL, 0), 200 * 200);
        weft_graph_finish(past, &error);
        TEST_ERROR(&error, WEFT_ERR_LIMIT, "8388608 pairs", "barrier");
        assert_int_equal(weft_graph_edges(past, NULL, 0), 0);
        weft_graph_release(fits);
        weft_graph_release(past);
    }
}

static void updates_of_a_whole_that_was_written_in_parts_make_a_chain(void **state) {
    (void)state;
    enum { PARTS = 20000, UPDATES = 20000 };
    weft_graph *graph = barriers(0);
    weft_graph_buffer whole = own_buffer(graph, PARTS), part = NONE;
    for (uint32_t i = 0; i < PARTS; i++) {
        part = view_of(graph, whole, i * 7919 % PARTS, 1);
        NODE(graph, WRITES(part));
    }
    for (uint32_t i = 0; i < UPDATES; i++) NODE(graph, READS(whole), WRITES(whole));
    weft_node reader = NODE(graph, READS(part));
    infer(graph, WEFT_INFER_NODE_ORDER);
    assert_int_equal(weft_graph_edges(graph, NULL, 0), PARTS + UPDATES);
    EXPECT_LIST(weft_graph_predecessors(graph, reader, listed, ROOM, &error), reader - 1);
    weft_graph_release(graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(data_flow_goes_from_every_writer_to_every_reader),
        cmocka_unit_test(two_updates_in_place_are_a_cycle_only_for_data_flow),
        cmocka_unit_test(node_order_keeps_a_read_between_two_writes),
        cmocka_unit_test(an_edge_against_node_order_is_refused),
        cmocka_unit_test(random_views_are_ordered_exactly_where_they_conflict),
        cmocka_unit_test(host_memory_orders_transfers_and_callbacks),
        cmocka_unit_test(a_wait_follows_the_last_record_of_its_event),
        cmocka_unit_test(a_conditional_comes_before_its_nodes),
        cmocka_unit_test(updates_of_a_whole_that_was_written_in_parts_make_a_chain),
        cmocka_unit_test(too_many_pairs_are_refused_and_leave_no_edge),
    };
    return TEST_ONCE("graph inference", tests);
}
