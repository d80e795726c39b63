// Groups, streams and memory, for graphs that only describe their work.
#include "graph/common.h"

static weft_error *error;

static weft_node kernel_of(weft_graph *graph, uint32_t threads) {
    return KERNEL_NODE(graph, .grid = WEFT_GRID(threads));
}

static void expect_step(const weft_plan *plan, uint32_t index, uint32_t count, const uint32_t *nodes) {
    weft_plan_step step = step_of(plan, index);
    assert_int_equal(step.node_count, count);
    assert_memory_equal(step.nodes, nodes, count * sizeof *nodes);
}

static void kernels_with_equal_threads_fuse_across_barriers(void **state) {
    (void)state;
    weft_graph *graph = barriers(0);
    kernel_of(graph, 64);
    KERNEL_NODE(graph, .grid = WEFT_GRID(8, 8));
    weft_graph_add_barrier(graph, &error);
    kernel_of(graph, 64);
    kernel_of(graph, 32);
    KERNEL_NODE(graph, .grid = WEFT_GRID(32), .unfusible = true, .name = "alone");
    weft_graph_add_chain(graph, IDS(0, 1, 2, 3, 4, 5), &error);
    add_edges(graph, IDS(0, 3));
    weft_plan *plan = plan_of(graph, NULL);
    expect_step(plan, 0, IDS(0, 1, 2, 3));
    expect_refusal(plan, 3, 4, "64 and 32 threads");
    expect_refusal(plan, 4, 5, "node 5 'alone' is marked unfusible");
    const uint64_t totals[] = {0, 3, 1, 0, 3, 1, 2, 0, 0, 0, 0};
    for (weft_plan_key key = 0; key < TEST_COUNT(totals); key++)
        assert_int_equal(weft_plan_query(plan, key), totals[key]);
    weft_plan_get_step(plan, 3, &(weft_plan_step){.struct_size = sizeof(weft_plan_step)}, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "no step 3");
    weft_plan_release(plan);

    plan = plan_of(graph, WEFT_PLAN_DESC(.no_fusion = true));
    expect_refusal(plan, 0, 1, "turned off");
    weft_plan_release(plan);
    weft_graph_plan(graph, WEFT_PLAN_DESC(.max_streams = 65), &error);
    TEST_ERROR(&error, WEFT_ERR_LIMIT, "64 streams");
    weft_graph_release(graph);
}

static void nothing_fuses_round_another_node(void **state) {
    (void)state;
    weft_graph *graph = barriers(0);
    weft_node a = kernel_of(graph, 64), middle = kernel_of(graph, 32), c = kernel_of(graph, 64);
    add_edges(graph, IDS(a, middle, middle, c, a, c));
    weft_plan *plan = plan_of(graph, NULL);
    expect_refusal(plan, a, c, "node 1 must run between them");
    weft_plan_release(plan);
    weft_graph_release(graph);
}

static void conditions_and_hints_part_kernels(void **state) {
    (void)state;
    weft_graph *graph = barriers(0);
    for (uint32_t i = 0; i < 6; i++) KERNEL_NODE(graph, .stream = i == 3 ? 20 : i == 5 ? 10 : 0);
    weft_graph_add_chain(graph, IDS(0, 1, 2, 3, 4, 5), &error);
    weft_graph_add_conditional(graph, own_buffer(graph, 4), IDS(0, 1), IDS(2), &error);
    weft_plan *plan = plan_of(graph, NULL);
    expect_step(plan, 1, IDS(0, 1));
    expect_refusal(plan, 1, 2, "different conditions");
    expect_refusal(plan, 2, 3, "different conditions");
    expect_refusal(plan, 4, 5, "different streams");
    weft_plan_release(plan);
    weft_graph_release(graph);
}

static void branches_get_streams_and_events(void **state) {
    (void)state;
    weft_graph *graph = barriers(6);
    add_edges(graph, IDS(0, 1, 0, 2, 1, 3, 2, 4, 3, 5, 4, 5));
    weft_plan *plan = plan_of(graph, NULL);
    const uint32_t streams[] = {0, 0, 1, 0, 1, 0}, events[] = {0, NONE, NONE, NONE, 1, NONE};
    for (uint32_t i = 0; i < 6; i++) {
        weft_plan_step step = step_of(plan, i);
        assert_true(step.nodes[0] == i && step.stream == streams[i] && step.event == events[i]);
        assert_int_equal(step.wait_count, i == 2 || i == 5);
    }
    weft_plan_release(plan);
    weft_graph_release(graph);
}

static void explicit_events_pair_across_hinted_streams(void **state) {
    (void)state;
    weft_graph *graph = barriers(0);
    NODE(graph, .kind = WEFT_NODE_EVENT_RECORD, .event = 5, .stream = 1);
    NODE(graph, .kind = WEFT_NODE_EVENT_WAIT, .event = 5, .stream = 2);
    weft_plan *plan = plan_of(graph, NULL);
    weft_plan_step record = step_of(plan, 0), wait = step_of(plan, 1);
    assert_true(record.stream != wait.stream && wait.wait_count == 1 && wait.waits[0] == record.event);
    assert_int_equal(weft_graph_edge_count(graph), 0);
    weft_plan_release(plan);
    weft_graph_release(graph);
}

static void a_buffer_takes_the_smallest_slot_that_suits(void **state) {
    (void)state;
    weft_graph *graph = barriers(0);
    weft_graph_buffer large = own_buffer(graph, 1000), small = own_buffer(graph, 300), next = own_buffer(graph, 200),
                      aligned =
                          weft_graph_add_buffer(graph, WEFT_GRAPH_BUFFER_DESC(.size = 1025, .alignment = 4096), &error),
                      part = view_of(graph, next, 8, 8), unused = own_buffer(graph, 10), empty = own_buffer(graph, 0),
                      theirs =
                          weft_graph_add_buffer(graph, WEFT_GRAPH_BUFFER_DESC(.size = 8, .external = true), &error);
    NODE(graph, WRITES(large, small, empty, theirs));
    NODE(graph, WRITES(part, aligned));
    add_edges(graph, IDS(0, 1));
    weft_plan *plan = plan_of(graph, NULL);
    const uint64_t none = WEFT_PLAN_NO_OFFSET;
    const uint64_t offsets[][2] = {{large, 0},   {small, 1024},  {next, 1024},  {aligned, 4096},
                                   {part, 1032}, {unused, none}, {empty, none}, {theirs, none}};
    for (size_t i = 0; i < TEST_COUNT(offsets); i++)
        assert_int_equal(weft_plan_buffer_offset(plan, (uint32_t)offsets[i][0]), offsets[i][1]);
    assert_int_equal(weft_plan_query(plan, WEFT_PLAN_POOL_BYTES), 4096 + 1280);
    assert_int_equal(weft_plan_query(plan, WEFT_PLAN_UNSHARED_BYTES), 1024 + 512 + 256 + 1280);
    weft_plan_release(plan);
    plan = plan_of(graph, WEFT_PLAN_DESC(.no_sharing = true));
    assert_int_equal(weft_plan_buffer_offset(plan, next), 1536);
    weft_plan_release(plan);
    weft_graph_release(graph);
}

static void buffers_on_unordered_streams_stay_apart(void **state) {
    (void)state;
    weft_graph *graph = barriers(0);
    NODE(graph, WRITES(own_buffer(graph, 256)));
    NODE(graph, WRITES(own_buffer(graph, 256)));
    for (uint32_t streams = 1; streams <= 2; streams++) {
        weft_plan *plan = plan_of(graph, WEFT_PLAN_DESC(.max_streams = streams));
        assert_int_equal(weft_plan_query(plan, WEFT_PLAN_POOL_BYTES), 256 * streams);
        weft_plan_release(plan);
    }
    weft_graph_release(graph);
}

// ---- Random graphs ----

enum { BUFFERS = 24 };

typedef struct random_case {
    weft_graph *graph;
    model edges;
    uint64_t users[BUFFERS], sizes[BUFFERS];
    uint32_t alignments[BUFFERS], hints[64];
} random_case;

static random_case make_case(void) {
    random_case c = {.graph = graph_inferring(WEFT_INFER_NOTHING)};
    for (uint32_t id = 0; id < BUFFERS; id++) {
        c.sizes[id] = 1 + random_below(2000);
        c.alignments[id] = 1U << random_below(12);
        weft_graph_add_buffer(c.graph, WEFT_GRAPH_BUFFER_DESC(.size = c.sizes[id], .alignment = c.alignments[id]),
                              &error);
    }
    for (uint32_t node = 0, count = 1 + random_below(40); node < count; node++) {
        uint32_t id = random_below(BUFFERS);
        c.hints[node] = random_below(6) ? 0 : 1 + random_below(3);
        c.users[id] |= bit(node);
        NODE(c.graph, .kind = random_below(4) ? WEFT_NODE_KERNEL : WEFT_NODE_BARRIER,
             .grid = WEFT_GRID(1 + random_below(4) / 3), .cost = random_below(9), .stream = c.hints[node], WRITES(id));
    }
    c.edges = add_random_edges(c.graph);
    return c;
}

// Which steps directly follow which, by streams and events alone.
static model order_of_steps(const weft_plan *plan, uint32_t max_streams) {
    model steps = {.count = (uint32_t)weft_plan_query(plan, WEFT_PLAN_STEPS)};
    for (uint32_t index = 0; index < steps.count; index++) {
        weft_plan_step step = step_of(plan, index);
        uint32_t paired = 0;
        assert_true(step.stream < max_streams);
        for (uint32_t earlier = 0; earlier < index; earlier++) {
            weft_plan_step before = step_of(plan, earlier);
            bool waits = false;
            for (uint32_t i = 0; i < step.wait_count; i++) waits |= step.waits[i] == before.event;
            paired += waits;
            if (waits || before.stream == step.stream) steps.successors[earlier] |= bit(index);
        }
        assert_int_equal(paired, step.wait_count);
    }
    return steps;
}

static void expect_edges_kept(const random_case *c, const weft_plan *plan, const model *steps) {
    uint64_t seen = 0;
    for (uint32_t index = 0; index < steps->count; index++) {
        weft_plan_step step = step_of(plan, index);
        for (const weft_node *node = step.nodes; node < step.nodes + step.node_count; node++) {
            assert_false((c->edges.successors[*node] | bit(*node)) & seen);
            seen |= bit(*node);
            for (weft_node other = 0; other < c->edges.count; other++) {
                uint32_t there = weft_plan_step_of(plan, other);
                if (c->edges.successors[*node] & bit(other))
                    assert_true(model_reach(steps, bit(index), 0) & bit(there));
                if (c->hints[*node] && c->hints[*node] == c->hints[other])
                    assert_int_equal(step_of(plan, there).stream, step.stream);
            }
        }
    }
    assert_int_equal(seen, bit(c->edges.count) - 1);
}

static bool all_before(const weft_plan *plan, const model *steps, uint64_t firsts, uint64_t seconds) {
    for (weft_node a = 0; a < 64; a++)
        for (weft_node b = 0; firsts & bit(a) && b < 64; b++)
            if (seconds & bit(b) && !(model_reach(steps, steps->successors[weft_plan_step_of(plan, a)], 0) &
                                      bit(weft_plan_step_of(plan, b))))
                return false;
    return true;
}

// Yields how many pairs share bytes.
static uint32_t expect_safe_sharing(const random_case *c, const weft_plan *plan, const model *steps) {
    uint32_t shared = 0;
    for (uint32_t a = 0; a < BUFFERS; a++) {
        uint64_t start = weft_plan_buffer_offset(plan, a);
        if (!c->users[a]) continue;
        assert_true(start % c->alignments[a] == 0 &&
                    start + c->sizes[a] <= weft_plan_query(plan, WEFT_PLAN_POOL_BYTES));
        for (uint32_t b = 0; b < a; b++) {
            uint64_t other = weft_plan_buffer_offset(plan, b);
            if (!c->users[b] || other >= start + c->sizes[a] || start >= other + c->sizes[b]) continue;
            assert_true(all_before(plan, steps, c->users[a], c->users[b]) ||
                        all_before(plan, steps, c->users[b], c->users[a]));
            shared++;
        }
    }
    return shared;
}

static void random_plans_keep_every_edge_and_share_safely(void **state) {
    (void)state;
    uint64_t shared = 0, fused = 0;
    for (uint32_t seed = 0; seed < case_count(400); seed++) {
        seed_random(seed);
        random_case c = make_case();
        uint32_t max_streams = 1 + random_below(6);
        weft_plan *plan = plan_of(c.graph, WEFT_PLAN_DESC(.max_streams = max_streams));
        model steps = order_of_steps(plan, max_streams);
        expect_edges_kept(&c, plan, &steps);
        shared += expect_safe_sharing(&c, plan, &steps);
        fused += weft_plan_query(plan, WEFT_PLAN_FUSED_STEPS);
        weft_plan_release(plan);
        weft_graph_release(c.graph);
    }
    assert_true(shared > 400 && fused > 400);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kernels_with_equal_threads_fuse_across_barriers),
        cmocka_unit_test(nothing_fuses_round_another_node),
        cmocka_unit_test(conditions_and_hints_part_kernels),
        cmocka_unit_test(branches_get_streams_and_events),
        cmocka_unit_test(explicit_events_pair_across_hinted_streams),
        cmocka_unit_test(a_buffer_takes_the_smallest_slot_that_suits),
        cmocka_unit_test(buffers_on_unordered_streams_stay_apart),
        cmocka_unit_test(random_plans_keep_every_edge_and_share_safely),
    };
    return TEST_ONCE("graph plans", tests);
}
