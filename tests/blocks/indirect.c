// The kernel's side of an indirect dispatch.
#include "blocks/ways.h"

// By kernel id: how many threads ran, then their dispatch size and block size.
static const char report[] = WEFT_SOURCE(kernel void k(uint *out) {
    out += 7 * kernel_id();
    if (atomic_fetch_add(out, 1)) return;
    for (int axis = 0; axis < 3; axis++) {
        out[1 + axis] = dispatch_size()[axis];
        out[4 + axis] = block_size()[axis];
    }
});

// The same without atomics: the last thread reports, and its place stands for the count.
static const char report_by_last[] = WEFT_SOURCE(kernel void k(uint *out) {
    uint3 end = dispatch_id() + 1;
    if (any(end != dispatch_size())) return;
    out += 7 * kernel_id();
    out[0] += end.x * end.y * end.z;
    for (int axis = 0; axis < 3; axis++) {
        out[1 + axis] = dispatch_size()[axis];
        out[4 + axis] = block_size()[axis];
    }
});

static void build_planner(void) {
    weft_value plan = weft_kernel_parameter(b, "plan", weft_indirect_buffer_type());
    weft_value n = weft_kernel_parameter(b, "n", WEFT_INT);
    weft_set_dispatch_count(b, plan, I(4));
    weft_set_kernel(b, plan, I(0), I(32), n, 0);
    weft_set_kernel(b, plan, I(1), MAKE(WEFT_INT2, I(8), I(4)), MAKE(WEFT_INT2, n, I(3)), I(2));
    METHOD(plan, "set_kernel", NULL, I(2), I(32), I(0), I(3));
    METHOD(plan, "set_kernel", NULL, I(3), MAKE(WEFT_UINT3, I(2), I(4), I(8)), MAKE(WEFT_UINT3, I(3), I(5), I(9)),
           I(1));
    weft_set_kernel(b, plan, I(4), I(1), I(1), I(3));
    weft_set_kernel(b, plan, I(5), I(1), I(1), I(3));
    weft_set_kernel(b, plan, I(-1), I(1), I(1), I(3));
}

// Entry 2 is empty, entry 4 is past the count, and the last two are outside the buffer.
static const char planner[] = WEFT_SOURCE(kernel void k(indirect_buffer plan, int n) {
    plan.set_dispatch_count(4);
    plan.set_kernel(0, 32, n);
    plan.set_kernel(1, int2(8, 4), int2(n, 3), 2);
    plan.set_kernel(2, 32, 0, 3);
    plan.set_kernel(3, uint3(2, 4, 8), uint3(3, 5, 9), 1);
    plan.set_kernel(4, 1, 1, 3);
    plan.set_kernel(5, 1, 1, 3);
    plan.set_kernel(-1, 1, 1, 3);
});

static weft_indirect_buffer *create_plan(weft_device *device) {
    weft_error *error = NULL;
    weft_indirect_buffer *plan = weft_indirect_buffer_create(device, WEFT_INDIRECT_BUFFER_DESC(.capacity = 5), &error);
    TEST_OK(error);
    return plan;
}

static void a_kernel_decides_the_launches_of_another(void **state) {
    const uint32_t all[4][7] = {{70, 70, 1, 1, 32, 1, 1}, {135, 3, 5, 9, 2, 4, 8}, {210, 70, 3, 1, 8, 4, 1}};
    const uint32_t some[4][7] = {[2] = {210, 70, 3, 1, 8, 4, 1}};
    weft_kernel *worker = test_compile(*state, weft_device_query(*state, WEFT_CAP_ATOMICS) ? report : report_by_last);
    weft_stream *stream = weft_device_stream(*state);
    FOR_EACH_WAY(w, *state, build_planner, .source = planner) {
        weft_error *error = NULL;
        weft_indirect_buffer *plan = create_plan(*state);
        weft_buffer *of_all = test_buffer(*state, NULL, sizeof all), *of_some = test_buffer(*state, NULL, sizeof some);
        weft_dispatch(stream, w.kernel, WEFT_GRID(1), WEFT_ARGS(plan, 70), &error);
        weft_dispatch_indirect(stream, worker, plan, 0, WEFT_ALL_ENTRIES, WEFT_ARGS(of_all), &error);
        weft_dispatch_indirect(stream, worker, plan, 1, 2, WEFT_ARGS(of_some), &error);
        weft_indirect_buffer_release(plan);
        TEST_OK(error);
        TEST_EXPECT(of_all, all);
        TEST_EXPECT(of_some, some);
    }
}

static void build_id(void) { weft_store(b, buffer("out", WEFT_UINT, 0), 0, weft_add(b, weft_kernel_id(b), U(5))); }

static void the_kernel_id_of_a_plain_dispatch_is_zero(void **state) {
    FOR_EACH_WAY(w, *state, build_id, .source = "kernel void k(uint *out) { *out = kernel_id() + 5; }") {
        weft_buffer *out = test_buffer(*state, NULL, sizeof(uint32_t));
        test_run(*state, w.kernel, WEFT_GRID(1), WEFT_ARGS(out));
        TEST_EXPECT(out, ((uint32_t[]){5}));
    }
}

static void validation_reports_an_entry_past_the_capacity(void **state) {
    weft_error *error = NULL;
    weft_kernel *kernel = test_compile_desc(*state, WEFT_KERNEL_DESC(.source = planner, .validate = true));
    weft_indirect_buffer *plan = create_plan(*state);
    weft_dispatch(weft_device_stream(*state), kernel, WEFT_GRID(1), WEFT_ARGS(plan, 70), &error);
    weft_stream_synchronize(weft_device_stream(*state), &error);
    weft_indirect_buffer_release(plan);
    TEST_ERROR(&error, WEFT_ERR_VALIDATION, "'plan'", "index 5");
}

static weft_value plan(void) { return weft_kernel_parameter(b, "plan", weft_indirect_buffer_type()); }

static void misuse_is_refused(void **state) {
    (void)state;
    start_kernel();
    REFUSED(weft_set_dispatch_count(b, buffer("p", WEFT_UINT, 0), I(1)), "an indirect buffer is needed here");
    REFUSED(weft_set_dispatch_count(b, plan(), F(1)), "a dispatch count must be an integer, not float");
    REFUSED(weft_set_kernel(b, plan(), I(0), weft_one(b, WEFT_UINT4), I(1), 0),
            "a block size must be an integer or a vector");
    REFUSED(weft_set_kernel(b, plan(), I(0), I(1), 0, 0), "a value is needed");
    REFUSED(METHOD(plan(), "set_kernel", NULL, I(0)), "takes 3 or 4 arguments, not 1");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_kernel_decides_the_launches_of_another),
        cmocka_unit_test(the_kernel_id_of_a_plain_dispatch_is_zero),
        cmocka_unit_test(validation_reports_an_entry_past_the_capacity),
    };
    const struct CMUnitTest refusals[] = {cmocka_unit_test(misuse_is_refused)};
    return TEST_ON_EVERY_DEVICE("indirect buffers", tests) | TEST_ONCE("indirect buffer refusals", refusals);
}
