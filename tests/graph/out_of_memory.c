// Fails each allocation in turn, while a graph is built, analysed, planned and fused.
#include "graph/common.h"
#include "graph/plan.h"
#include "support/allocations.h"

static void build(weft_graph *graph, weft_kernel *kernel, weft_buffer *buffer, uint32_t padding, weft_error **error) {
    weft_graph_buffer own = weft_graph_add_buffer(graph, WEFT_GRAPH_BUFFER_DESC(.name = "t", .size = 64), error);
    weft_graph_add_kernel(graph, kernel, WEFT_GRID(16), WEFT_ARGS(buffer, own), error);
    weft_graph_add_kernel(graph, kernel, WEFT_GRID(16), WEFT_ARGS(own, buffer), error);
    weft_node last = weft_graph_add_kernel(graph, kernel, WEFT_GRID(8), WEFT_ARGS(buffer, buffer), error);
    weft_graph_buffer flag = weft_graph_add_buffer(graph, WEFT_GRAPH_BUFFER_DESC(.size = 8), error);
    weft_graph_add_conditional(graph, weft_graph_add_view(graph, flag, 4, 4, error), IDS(last), 0, NULL, error);
    weft_graph_add_event_record(graph, 1, error);
    weft_graph_add_event_wait(graph, 1, error);
    for (uint32_t i = 0; i < padding; i++) weft_graph_add_barrier(graph, error);
    weft_graph_add_edge(graph, 3, 2, error);

    uint32_t before = weft_graph_edge_count(graph);
    if (weft_graph_add_fan_in(graph, IDS(5, 4, 3), 0, error)) assert_int_equal(weft_graph_edge_count(graph), before);
    before = weft_graph_edge_count(graph);
    if (weft_graph_finish(graph, error)) assert_int_equal(weft_graph_edge_count(graph), before);
}

static void analyse(const weft_graph *graph, weft_error **error) {
    weft_graph_is_reachable(graph, 0, 2, error);
    weft_graph_parallelism_width(graph, error);
    weft_graph_independent_nodes(graph, NULL, 0, error);
    weft_graph_critical_path(graph, NULL, 0, error);
    weft_graph_priority_order(graph, NULL, 0, error);
    weft_graph_peak_liveness(graph, NULL, NULL, error);
    weft_dominators_release(weft_graph_dominators(graph, error));
    weft_blob_release(weft_graph_to_dot(graph, error));
    weft_plan *plan = weft_graph_plan(graph, NULL, error);
    weft__fusion_cache cache = {0};
    if (plan) {
        assert_int_equal(weft_plan_query(plan, WEFT_PLAN_ELIMINATED_BUFFERS), 1);
        weft__fusion_kernel(plan->steps[plan->step_of[0]].fusion, &cache, error);
    }
    weft__fusion_cache_free(&cache);
    weft_plan_release(plan);
}

static void every_failed_allocation_is_reported(void **state) {
    weft_error *error = NULL;
    weft_module *module = weft_module_parse(
        WEFT_SOURCE_DESC(.source = "kernel void k(float *x, float *y) { y[dispatch_x()] = x[dispatch_x()]; }"), &error);
    // The padding shifts where the arenas run out, so that other requests are the ones to fail.
    for (uint32_t padding = 0; padding < 3000; padding = 6 * padding + 60)
        for (long allowed = 0;; allowed++) {
            weft_kernel *kernel = weft_kernel_compile(*state, WEFT_KERNEL_DESC(.module = module), &error);
            weft_buffer *buffer = weft_buffer_create(*state, WEFT_BUFFER_DESC(.size = 64), &error);
            allocations_left = allowed;
            weft_graph *graph = weft_graph_create(NULL, &error);
            build(graph, kernel, buffer, padding, &error);
            analyse(graph, &error);
            bool has_failed = allocations_left < 0;
            allocations_left = -1;
            weft_graph_release(graph);
            weft_buffer_release(buffer);
            weft_kernel_release(kernel);
            if (!has_failed) {
                TEST_OK(error);
                assert_true(allowed > 50);
                break;
            }
            TEST_ERROR(&error, WEFT_ERR_OUT_OF_MEMORY, "memory");
        }
    weft_module_release(module);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_failed_allocation_is_reported)};
    return TEST_ON_DEVICE("interp", "graph out of memory", tests);
}
