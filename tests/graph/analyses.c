// The schedule, liveness, dominators and independent nodes.
#include "graph/common.h"

static weft_error *error;

static void costs_give_starts_slack_and_a_critical_path(void **state) {
    (void)state;
    weft_graph *graph = barriers(0);
    const uint64_t costs[] = {2, 10, 3, 3, 1, 4};
    for (size_t i = 0; i < TEST_COUNT(costs); i++) NODE(graph, .cost = costs[i]);
    add_edges(graph, IDS(0, 2, 0, 1, 2, 3, 3, 4, 1, 4));
    const weft_node_timing expected[] = {{0, 0, 0, 0, 0}, {2, 2, 0, 1, 0},   {2, 6, 4, 1, 0},
                                         {5, 9, 4, 2, 0}, {12, 12, 0, 3, 0}, {0, 9, 9, 0, 0}};
    weft_node_timing timings[6];
    assert_int_equal(weft_graph_timings(graph, timings, 6, &error), 6);
    assert_memory_equal(timings, expected, sizeof expected);
    EXPECT_LIST(weft_graph_critical_path(graph, listed, ROOM, &error), 0, 1, 4);
    EXPECT_LIST(weft_graph_priority_order(graph, listed, ROOM, &error), 0, 1, 4, 2, 3, 5);
    assert_int_equal(weft_graph_critical_path_cost(graph, &error), 13);
    assert_int_equal(weft_graph_critical_path_length(graph, &error), 3);
    weft_graph_release(graph);
}

static void buffers_live_from_first_write_to_last_use(void **state) {
    (void)state;
    weft_graph *graph = barriers(0);
    weft_graph_buffer in = weft_graph_add_buffer(graph, WEFT_GRAPH_BUFFER_DESC(.size = 1000, .external = true), &error),
                      a = own_buffer(graph, 10), b = own_buffer(graph, 20), late = own_buffer(graph, 40),
                      part = view_of(graph, a, 0, 4);
    own_buffer(graph, 80);
    NODE(graph, WRITES(a));
    NODE(graph, READS(in, a), WRITES(b));
    NODE(graph, READS(b));
    NODE(graph, WRITES(part, late)); // after the last read of `a`
    weft_graph_add_chain(graph, IDS(0, 1, 2, 3), &error);
    EXPECT_LIST(2 * weft_graph_lifetimes(graph, (weft_lifetime *)listed, ROOM / 2, &error), 0, 1, 0, 3, 1, 2, 3, 3,
                NONE, NONE, NONE, NONE);
    EXPECT_LIST(weft_graph_unread_buffers(graph, listed, ROOM, &error), late);
    weft_buffer_pair pairs[4];
    uint32_t found = 0, count;
    assert_int_equal(weft_graph_overlapping_lifetimes(graph, pairs, 1, &error), 4);
    weft_graph_overlapping_lifetimes(graph, pairs, 4, &error);
    for (int i = 0; i < 4; i++) found |= 1U << (4 * pairs[i].first + pairs[i].second);
    assert_int_equal(found, 1U << (4 * in + a) | 1U << (4 * in + b) | 1U << (4 * a + b) | 1U << (4 * a + late));
    uint64_t bytes;
    weft_graph_peak_liveness(graph, &count, &bytes, &error);
    assert_true(count == 3 && bytes == 50);
    TEST_OK(error);
    weft_graph_release(graph);
}

// ---- Dominators ----

// By the definition: with `above` taken away, no source reaches them.
static uint64_t dominated_by(const model *m, uint32_t above) {
    uint64_t all = bit(m->count) - 1, sources = all;
    for (uint32_t node = 0; node < m->count; node++) sources &= ~m->successors[node];
    return all & ~model_reach(m, sources, bit(above));
}

// The dominator of them all that dominates least, leaving out `skipped`.
static weft_node lowest_above(const uint64_t *dominated, uint32_t count, uint64_t nodes, weft_node skipped) {
    weft_node lowest = NONE;
    for (weft_node node = 0; node < count; node++)
        if (node != skipped && (dominated[node] & nodes) == nodes && (lowest == NONE || dominated[lowest] & bit(node)))
            lowest = node;
    return lowest;
}

static void expect_place(const weft_dominators *tree, const uint64_t *dominated, uint32_t count, weft_node node) {
    uint32_t depth = 0, children = 0;
    uint64_t subtree = 0;
    for (uint32_t i = weft_dominators_subtree(tree, node, listed, ROOM, &error); i-- > 0;) subtree |= bit(listed[i]);
    assert_int_equal(subtree, dominated[node]);
    assert_int_equal(weft_dominators_parent(tree, node, &error), lowest_above(dominated, count, bit(node), node));
    uint32_t child_count = weft_dominators_children(tree, node, listed, ROOM, &error);
    for (weft_node other = 0; other < count; other++) {
        depth += other != node && dominated[other] & bit(node);
        if (lowest_above(dominated, count, bit(other), other) == node) assert_int_equal(listed[children++], other);
        assert_int_equal(weft_dominators_dominates(tree, node, other, &error), (dominated[node] & bit(other)) != 0);
        assert_int_equal(weft_dominators_common_ancestor(tree, node, other, &error),
                         lowest_above(dominated, count, bit(node) | bit(other), NONE));
    }
    assert_int_equal(child_count, children);
    assert_int_equal(weft_dominators_depth(tree, node, &error), depth);
}

static void dominators_meet_their_definition(void **state) {
    (void)state;
    for (uint32_t seed = 0; seed < case_count(100); seed++) {
        seed_random(seed);
        uint32_t count = 1 + random_below(40);
        weft_graph *graph = barriers(count);
        // Half are deep, with one source.
        for (weft_node node = 1; seed % 2 && node < count; node++)
            for (uint32_t i = random_below(5) / 4; i < 2; i += 1 + random_below(4))
                add_edges(graph, IDS(node - 1 - random_below(node < 3 ? node : 3), node));
        model m = seed % 2 ? model_of(graph) : add_random_edges(graph);
        weft_dominators *tree = weft_graph_dominators(graph, &error);
        weft_graph_release(graph);
        uint64_t dominated[64];
        for (weft_node node = 0; node < count; node++) dominated[node] = dominated_by(&m, node);
        for (weft_node node = 0; node < count; node++) expect_place(tree, dominated, count, node);
        assert_int_equal(weft_dominators_subtree(tree, NONE, NULL, 0, &error), count);
        assert_true(weft_dominators_dominates(tree, NONE, 0, &error));
        weft_dominators_depth(tree, count, &error);
        TEST_ERROR(&error, WEFT_ERR_UNKNOWN_NODE, "no node");
        weft_dominators_release(tree);
    }
}

// ---- Independent nodes ----

static void the_width_can_be_below_the_independent_nodes(void **state) {
    (void)state;
    weft_graph *graph = barriers(6);
    add_edges(graph, IDS(0, 1, 0, 2, 2, 3, 2, 4, 4, 5));
    assert_int_equal(weft_graph_parallelism_width(graph, &error), 2);
    EXPECT_LIST(weft_graph_independent_nodes(graph, listed, ROOM, &error), 1, 3, 5);
    weft_graph_release(graph);
}

static uint32_t most_independent(const uint64_t *related, uint64_t candidates) {
    if (!candidates) return 0;
    uint32_t node = (uint32_t)__builtin_ctzll(candidates);
    uint32_t with = 1 + most_independent(related, candidates & ~related[node]);
    uint32_t without = most_independent(related, candidates & ~bit(node));
    return with > without ? with : without;
}

static void no_larger_set_is_independent(void **state) {
    (void)state;
    for (uint32_t seed = 0; seed < case_count(500); seed++) {
        seed_random(seed);
        weft_graph *graph = barriers(1 + random_below(16));
        model m = add_random_edges(graph);
        uint64_t related[64] = {0}, found = 0;
        for (weft_node node = 0; node < m.count; node++) {
            uint64_t reached = model_reach(&m, bit(node), 0);
            related[node] |= reached;
            for (weft_node other = 0; other < m.count; other++) related[other] |= reached & bit(other) ? bit(node) : 0;
        }
        uint32_t count = weft_graph_independent_nodes(graph, listed, ROOM, &error);
        assert_int_equal(count, most_independent(related, bit(m.count) - 1));
        for (uint32_t i = 0; i < count; found |= bit(listed[i++])) assert_false(related[listed[i]] & found);
        weft_graph_release(graph);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(costs_give_starts_slack_and_a_critical_path),
        cmocka_unit_test(buffers_live_from_first_write_to_last_use),
        cmocka_unit_test(dominators_meet_their_definition),
        cmocka_unit_test(the_width_can_be_below_the_independent_nodes),
        cmocka_unit_test(no_larger_set_is_independent),
    };
    return TEST_ONCE("graph analyses", tests);
}
