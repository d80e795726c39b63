// Kernel nodes: their arguments are checked as they are added, and their reads and writes come from their code.
#include "graph/common.h"

static weft_error *error;

static uint64_t set_of(const uint32_t *ids, uint32_t count) {
    uint64_t set = 0;
    for (uint32_t i = 0; i < count; i++) set |= bit(ids[i]);
    return set;
}

static void reads_and_writes_come_from_the_code(void **state) {
    weft_kernel *kernel = test_compile(
        *state, WEFT_SOURCE(noinline void put(int *p, int x) { p[1] = x; }
                            kernel void k(int *read, int *written, int *counted, int *measured, int *left, int *right,
                                          int *in_callee, int which) {
                                written[0] = read[0] + size(measured);
                                atomic_fetch_add(&counted[0], 1);
                                int *chosen = which ? left : right;
                                chosen[0] = 1;
                                put(in_callee, which);
                            }));
    weft_graph *graph = barriers(0);
    for (int i = 0; i < 7; i++) own_buffer(graph, 16);
    weft_node_desc desc = desc_of(graph, add_kernel(graph, kernel, WEFT_GRID(1), WEFT_ARGS(0, 1, 2, 3, 4, 5, 6, 1)));
    assert_int_equal(set_of(desc.inputs, desc.input_count), bit(0) | bit(2));
    assert_int_equal(set_of(desc.outputs, desc.output_count), bit(1) | bit(2) | bit(4) | bit(5) | bit(6));
    assert_string_equal(desc.kernel_name, "k");

    // The lists that were read back give way to those of the new arguments.
    desc.args = (const weft_arg[]){WEFT_ARG(3), WEFT_ARG(1), WEFT_ARG(1), WEFT_ARG(0),
                                   WEFT_ARG(1), WEFT_ARG(1), WEFT_ARG(1), WEFT_ARG(0)};
    weft_graph_set_node(graph, 0, &desc, &error);
    desc = desc_of(graph, 0);
    assert_true(set_of(desc.inputs, desc.input_count) == (bit(1) | bit(3)) && desc.output_count == 1);
    weft_graph_release(graph);
}

static void overlapping_views_of_the_callers_buffer_order_nodes(void **state) {
    weft_kernel *kernel = test_compile(*state, "kernel void k(float *x) { x[dispatch_x()] = 1; }");
    weft_buffer *whole = test_buffer(*state, NULL, 48);
    weft_graph *graph = barriers(0);
    const uint32_t starts[] = {0, 32, 8, 0};
    for (size_t i = 0; i < TEST_COUNT(starts); i++) {
        weft_buffer *view = weft_buffer_view(whole, starts[i], 16, &error);
        add_kernel(graph, kernel, WEFT_GRID(4), WEFT_ARGS(view));
        weft_buffer_release(view);
    }
    assert_int_equal(weft_graph_buffer_count(graph), 3);
    weft_graph_finish(graph, &error);
    EXPECT_EDGES(graph, 0, 2, 0, 3, 2, 3);
    weft_graph_release(graph);
}

static void images_captures_and_bindless_arrays_order_nodes(void **state) {
    weft_device *device = *state;
    weft_buffer *table = test_buffer(device, NULL, 16), *other = test_buffer(device, NULL, 16);
    weft_image *image = TEST_IMAGE(device, .width = 2, .height = 2, .storage = WEFT_STORAGE_FLOAT4);
    weft_kernel *paint = test_compile(device, "kernel void k(image<float> to) { to.write(uint2(0), float4(1)); }"),
                *look = test_compile(device,
                                     "kernel void k(image<float> from, float *x) { x[0] = from.read(uint2(0)).x; }"),
                *captured = test_compile_desc(
                    device, WEFT_KERNEL_DESC(.source = "extern float *t; kernel void k() { t[0] = 2; }",
                                             WEFT_CAPTURES({"t", WEFT_ARG(table)}))),
                *through = test_compile(device, "kernel void k(bindless_array heap) { heap.buffer<float>(0)[0] = 3; }");
    weft_graph *graph = barriers(0);
    add_kernel(graph, paint, WEFT_GRID(1), WEFT_ARGS(image));
    add_kernel(graph, look, WEFT_GRID(1), WEFT_ARGS(image, table));
    add_kernel(graph, look, WEFT_GRID(1), WEFT_ARGS(image, other));
    add_kernel(graph, captured, WEFT_GRID(1), 0, NULL);
    weft_graph_add_fill(graph, own_buffer(graph, 4), 0, &error);
    add_kernel(graph, through, WEFT_GRID(1), WEFT_ARGS(test_bindless_array(device, 1)));
    weft_graph_finish(graph, &error);
    EXPECT_EDGES(graph, 0, 1, 0, 2, 0, 5, 1, 3, 1, 5, 2, 5, 3, 5);
    weft_graph_release(graph);
}

static void bad_arguments_leave_the_graph_alone(void **state) {
    weft_kernel *kernel = test_compile(*state, "kernel void k(float2 *x, float2 *y, ubyte n) { x[n] = y[0]; }");
    weft_buffer *given = test_buffer(*state, NULL, 16);
    weft_graph *graph = barriers(0);
    weft_graph_buffer good = own_buffer(graph, 32), odd = own_buffer(graph, 12), empty = own_buffer(graph, 0),
                      askew = view_of(graph, good, 4, 8);
    const weft_status invalid = WEFT_ERR_INVALID_ARGUMENT;
#define REFUSED(status, phrase, ...)                                                                                   \
    weft_graph_add_kernel(graph, kernel, WEFT_GRID(1), WEFT_ARGS(__VA_ARGS__), &error);                                \
    TEST_ERROR(&error, status, "kernel 'k'", phrase)
    REFUSED(invalid, "takes 3 arguments", given, good);
    REFUSED(invalid, "does not fit", given, good, 256);
    REFUSED(invalid, "real number", given, 1.0, 0);
    REFUSED(WEFT_ERR_UNKNOWN_BUFFER, "is -1, which is none", given, -1, 0);
    REFUSED(invalid, "not whole elements", given, odd, 0);
    REFUSED(invalid, "is empty", given, empty, 0);
    REFUSED(invalid, "not aligned to 8", given, askew, 0);
    assert_true(weft_graph_buffer_count(graph) == 4 && weft_graph_is_empty(graph));
    assert_int_equal(weft_graph_import_buffer(graph, given, &error), 4);

    weft_device *other = weft_device_open("interp", &error);
    weft_buffer *foreign = weft_buffer_create(other, WEFT_BUFFER_DESC(.size = 16), &error);
    weft_graph_import_buffer(graph, foreign, &error);
    TEST_ERROR(&error, invalid, "another device");
    weft_buffer_release(foreign);
    weft_device_release(other);
    weft_graph_release(graph);
}

static void only_an_external_root_that_fits_can_be_bound(void **state) {
    weft_buffer *small = test_buffer(*state, NULL, 8), *large = test_buffer(*state, NULL, 64);
    weft_graph *graph = barriers(0);
    weft_graph_buffer own = own_buffer(graph, 8),
                      external =
                          weft_graph_add_buffer(graph, WEFT_GRAPH_BUFFER_DESC(.size = 32, .external = true), &error),
                      part = view_of(graph, external, 8, 8);
    weft_graph_bind_buffer(graph, own, small, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "not external");
    weft_graph_bind_buffer(graph, part, small, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "is a view");
    weft_graph_bind_buffer(graph, external, small, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "need 16 bytes");
    weft_graph_bind_buffer(graph, external, large, &error);
    assert_int_equal(weft_graph_import_buffer(graph, large, &error), external);
    weft_graph_buffer_desc desc = {.struct_size = sizeof desc};
    weft_graph_get_buffer(graph, external, &desc, &error);
    assert_true(desc.buffer == large && desc.size == 64);
    weft_graph_release(graph);
}

static void an_import_finds_the_first_buffer_that_is_bound_to_it_now(void **state) {
    enum { GIVEN = 6, TURNS = 300 };
    weft_buffer *given[GIVEN], *bound[TURNS + 3] = {0};
    for (int i = 0; i < GIVEN; i++) given[i] = test_buffer(*state, NULL, 8);
    seed_random(1);
    for (int round = 0; round < 20; round++) {
        weft_graph *graph = barriers(0);
        uint32_t count = 0;
        for (; count < 3; bound[count++] = NULL)
            weft_graph_add_buffer(graph, WEFT_GRAPH_BUFFER_DESC(.external = true), &error);
        for (int turn = 0; turn < TURNS; turn++) {
            weft_buffer *buffer = given[random_below(GIVEN)];
            uint32_t id = random_below(count), first = 0;
            while (first < count && bound[first] != buffer) first++;
            if (random_below(2)) {
                weft_graph_bind_buffer(graph, id, bound[id] = buffer, &error);
                continue;
            }
            assert_int_equal(weft_graph_import_buffer(graph, buffer, &error), first);
            if (first == count) bound[count++] = buffer;
        }
        TEST_OK(error);
        weft_graph_release(graph);
    }
}

static void a_graph_keeps_its_kernels_buffers_and_values(void **state) {
    weft_device *device = *state;
    float pair[] = {3, 4}, expected[] = {7};
    weft_buffer *out = test_buffer(device, NULL, 4),
                *in = weft_buffer_create(device, WEFT_BUFFER_DESC(.size = 8, .data = pair), &error);
    weft_kernel *kernel = weft_kernel_compile(
        device, WEFT_KERNEL_DESC(.source = "kernel void k(float *x, float *y, float2 v) { y[0] = x[0] + v.y; }"),
        &error);
    weft_graph *graph = barriers(0);
    add_kernel(graph, kernel, WEFT_GRID(1), WEFT_ARGS(in, out, WEFT_VALUE(pair)));
    pair[1] = 0;
    weft_graph *clone = weft_graph_clone(graph, &error);
    weft_kernel_release(kernel);
    weft_buffer_release(in);
    weft_graph_release(graph);
    run_graph(device, clone);
    TEST_EXPECT(out, expected);
    weft_graph_release(clone);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_and_writes_come_from_the_code),
        cmocka_unit_test(overlapping_views_of_the_callers_buffer_order_nodes),
        cmocka_unit_test(images_captures_and_bindless_arrays_order_nodes),
        cmocka_unit_test(bad_arguments_leave_the_graph_alone),
        cmocka_unit_test(only_an_external_root_that_fits_can_be_bound),
        cmocka_unit_test(an_import_finds_the_first_buffer_that_is_bound_to_it_now),
        cmocka_unit_test(a_graph_keeps_its_kernels_buffers_and_values),
    };
    return TEST_ON_EVERY_DEVICE("graph kernels", tests);
}
