// Handles are counted: one that was retained outlives a release. A sanitized build also sees a count that is one out,
// as a leak or as a use of freed memory.
#include "support/harness.h"

static weft_error *error;

// Leaves it with the one reference that it had.
#define COUNT(kind, handle)                                                                                            \
    do {                                                                                                               \
        TEST_OK(error);                                                                                                \
        assert_non_null(handle);                                                                                       \
        weft_##kind##_retain(NULL);                                                                                    \
        weft_##kind##_release(NULL);                                                                                   \
        weft_##kind##_retain(handle);                                                                                  \
        weft_##kind##_release(handle);                                                                                 \
    } while (0)

// Declares `kind`.
#define MAKE(kind, ...)                                                                                                \
    weft_##kind *kind = __VA_ARGS__;                                                                                   \
    COUNT(kind, kind)

static void resources(void **state) {
    (void)state;
    MAKE(context, weft_context_create(NULL, &error));
    MAKE(device, weft_device_create(context, WEFT_DEVICE_DESC(.name = "interp"), &error));
    MAKE(event, weft_event_create(device, NULL, &error));
    MAKE(timeline, weft_timeline_create(device, NULL, &error));
    MAKE(image,
         weft_image_create(device, WEFT_IMAGE_DESC(.storage = WEFT_STORAGE_BYTE4, .width = 3, .height = 1), &error));
    MAKE(bindless_array, weft_bindless_array_create(device, WEFT_BINDLESS_ARRAY_DESC(.slot_count = 4), &error));
    MAKE(indirect_buffer, weft_indirect_buffer_create(device, WEFT_INDIRECT_BUFFER_DESC(.capacity = 5), &error));
    MAKE(geometry, weft_mesh_create(device, WEFT_MESH_DESC(.label = "empty"), &error));
    MAKE(accel, weft_accel_create(device, NULL, &error));

    assert_ptr_equal(weft_device_context(device), context);
    weft_stream *stream = weft_device_stream(device);
    weft_stream_signal(stream, event, &error);
    weft_stream_signal_timeline(stream, timeline, 6, &error);
    weft_bindless_array_set_image(bindless_array, 3, image, 0, &error);
    weft_accel_add(accel, geometry, NULL, &error);
    weft_stream_synchronize(stream, &error);
    TEST_OK(error);
    assert_true(weft_event_is_complete(event));
    assert_int_equal(weft_timeline_value(timeline), 6);
    assert_int_equal(weft_image_width(image), 3);
    assert_int_equal(weft_indirect_buffer_capacity(indirect_buffer), 5);
    assert_int_equal(weft_accel_instance_count(accel), 1);

    // Parents first, as a garbage collector may have it.
    weft_context_release(context);
    weft_device_release(device);
    weft_event_release(event);
    weft_timeline_release(timeline);
    weft_image_release(image);
    weft_bindless_array_release(bindless_array);
    weft_indirect_buffer_release(indirect_buffer);
    weft_geometry_release(geometry);
    weft_accel_release(accel);
}

static void graphs(void **state) {
    (void)state;
    MAKE(graph, weft_graph_create(NULL, &error));
    weft_node first = weft_graph_add_barrier(graph, &error), second = weft_graph_add_barrier(graph, &error);
    weft_graph_add_edge(graph, first, second, &error);
    MAKE(dominators, weft_graph_dominators(graph, &error));
    MAKE(plan, weft_graph_plan(graph, NULL, &error));
    weft_graph_release(graph);
    assert_int_equal(weft_dominators_parent(dominators, second, &error), first);
    assert_int_equal(weft_plan_query(plan, WEFT_PLAN_STEPS), 2);
    weft_dominators_release(dominators);
    weft_plan_release(plan);
}

static void arrays(void **state) {
    (void)state;
    weft_device *device = test_reference_device();
    MAKE(array, weft_array_from_numbers(1, (const double[]){3}, 1));
    MAKE(row_function,
         weft_row_function_create(WEFT_ROW_FUNCTION_DESC(.source = "float f(float x) { return x * x; }"), &error));
    weft_array *squares = weft_array_map(row_function, 1, &array);
    MAKE(chunks, weft_chunks_create(1, &squares, &error));
    MAKE(simple_graph, weft_simple_graph_create_recipe(device, &error));
    weft_simple_graph_add_chunks(simple_graph, "y", chunks, &error);
    MAKE(simple_program, weft_simple_graph_compile(simple_graph, NULL, &error));
    MAKE(simple_scope, weft_simple_scope_create(weft_device_stream(device), &error));
    MAKE(simple_results, weft_simple_program_run(simple_program, WEFT_SIMPLE_RUN_DESC(.scope = simple_scope), &error));
    COUNT(simple_scope, simple_scope); // the last release would cancel
    weft_simple_scope_submit(simple_scope, &error);

    weft_array_release(array);
    weft_row_function_release(row_function);
    weft_array_release(squares);
    weft_chunks_release(chunks);
    weft_simple_graph_release(simple_graph);
    weft_simple_program_release(simple_program);
    weft_simple_scope_release(simple_scope);
    float y = 0;
    weft_array *result = weft_simple_results_array(simple_results, "y", &error);
    weft_array_read(weft_device_stream(device), result, 0, 1, &y, sizeof y, &error);
    weft_simple_results_release(simple_results);
    TEST_OK(error);
    assert_true(y == 9);
}

static void gpujs(void **state) {
    (void)state;
    MAKE(js, weft_js_create(WEFT_JS_DESC(.device = test_reference_device()), &error));
    MAKE(js_kernel, weft_js_kernel_create(js, WEFT_JS_KERNEL_DESC(.source = "() => 7", .output = {1}), &error));
    MAKE(js_promise, weft_js_exec(js_kernel, 0, NULL, &error));
    weft_js_release(js);
    weft_js_kernel_release(js_kernel);
    weft_js_value result;
    weft_js_promise_synchronize(js_promise, NULL, &result, &error);
    TEST_OK(error);
    assert_true(*(const float *)result.as.data == 7);
    weft_js_promise_release(js_promise);
}

static void those_with_no_device(void **state) {
    (void)state;
    MAKE(builder, weft_builder_create(&error));
    MAKE(expression, weft_expression_parse("a", &error));
    MAKE(pool, weft_pool_create(WEFT_POOL_DESC(.object_size = 8), &error));
    weft_error *raised = NULL;
    weft_error_raise(WEFT_ERR_IO, "kept", &raised);
    COUNT(error, raised);
    assert_ptr_equal(weft_value_type(builder, weft_int(builder, 1)), WEFT_INT);
    assert_int_not_equal(weft_expression_root(expression), 0);
    assert_non_null(weft_pool_allocate(pool, &error));
    assert_string_equal(weft_error_message(raised), "kept");
    weft_builder_release(builder);
    weft_expression_release(expression);
    weft_pool_release(pool);
    weft_error_release(raised);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(resources), cmocka_unit_test(graphs), cmocka_unit_test(arrays),
                                       cmocka_unit_test(gpujs), cmocka_unit_test(those_with_no_device)};
    return TEST_ONCE("references", tests);
}
