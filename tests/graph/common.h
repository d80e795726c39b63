// What the tests of graphs share: short ways to build one, and a model to compare with.
#ifndef WEFT_TESTS_GRAPH_COMMON_H
#define WEFT_TESTS_GRAPH_COMMON_H

#include "support/harness.h"

#define NONE WEFT_GRAPH_NONE

// A count and a list.
#define IDS(...) (uint32_t) TEST_COUNT(((uint32_t[]){__VA_ARGS__})), ((const uint32_t[]){__VA_ARGS__})
#define LIST_FIELDS(list, count, ...)                                                                                  \
    .list = (const uint32_t[]){__VA_ARGS__}, .count = TEST_COUNT(((uint32_t[]){__VA_ARGS__}))
#define READS(...) LIST_FIELDS(inputs, input_count, __VA_ARGS__)
#define WRITES(...) LIST_FIELDS(outputs, output_count, __VA_ARGS__)

// Room for the lists that queries fill.
enum { ROOM = 4096 };
extern uint32_t listed[ROOM];

// That a query's `count` and `listed` are these.
#define EXPECT_LIST(count, ...) expect_list(count, IDS(__VA_ARGS__), __FILE__, __LINE__)
void expect_list(uint32_t count, uint32_t expected_count, const uint32_t *expected, const char *file, int line);

// That weft_graph_edges() gives these: from, to, from, to...
#define EXPECT_EDGES(graph, ...) EXPECT_LIST(2 * weft_graph_edges(graph, (weft_edge *)listed, ROOM / 2), __VA_ARGS__)

// Each fails the test on any error.
weft_graph *barriers(uint32_t count);
weft_graph *graph_inferring(weft_inference inference);
void add_edges(weft_graph *graph, uint32_t count, const uint32_t *ends);
weft_graph_buffer own_buffer(weft_graph *graph, uint64_t size);
weft_graph_buffer view_of(weft_graph *graph, weft_graph_buffer buffer, uint64_t offset, uint64_t size);
weft_node add_node(weft_graph *graph, const weft_node_desc *desc);
#define NODE(graph, ...) add_node(graph, WEFT_NODE_DESC(__VA_ARGS__))
#define KERNEL_NODE(graph, ...) NODE(graph, .kind = WEFT_NODE_KERNEL, __VA_ARGS__)
weft_node add_kernel(weft_graph *graph, weft_kernel *kernel, const weft_grid *grid, uint32_t count,
                     const weft_arg *args);
weft_node_desc desc_of(const weft_graph *graph, weft_node node);
weft_plan *plan_of(const weft_graph *graph, const weft_plan_desc *desc);
weft_plan_step step_of(const weft_plan *plan, uint32_t index);

// That the plan keeps the pair apart, for a reason that has this phrase.
void expect_refusal(const weft_plan *plan, weft_node from, weft_node to, const char *phrase);

// Compiles it with default options, runs it once and waits.
void run_graph(weft_device *device, const weft_graph *graph);

// ---- Random cases ----

void seed_random(uint64_t seed);
uint32_t random_below(uint32_t limit);
void shuffle(uint32_t *items, uint32_t count);

// `usual`, times WEFT_TEST_GRAPH_SCALE if that is set.
uint32_t case_count(uint32_t usual);

// Up to 64 nodes, as sets of bits.
typedef struct model {
    uint32_t count;
    uint64_t successors[64];
} model;

static inline uint64_t bit(uint32_t node) { return UINT64_C(1) << node; }

// The nodes that paths from `starts` reach without entering `barred`, with the starts.
uint64_t model_reach(const model *m, uint64_t starts, uint64_t barred);

// Gives the graph's nodes random edges, in no relation to their ids.
model add_random_edges(weft_graph *graph);
model model_of(const weft_graph *graph);

#endif
