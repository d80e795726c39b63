// Combined kernels and pipelines.
#include "gpujs/common.h"

static weft_js_kernel *add, *scale, *shift, *inner;
static int traces;
static weft_js_texture *escaped;

static void begin_with_kernels(weft_device *device) {
    begin(device);
    traces = 0;
    add = KERNEL("function (a, b) { return a[this.thread.x] + b[this.thread.x]; }", .output = {3});
    scale = KERNEL("function (a, k) { return a[this.thread.x] * k; }", .output = {3});
    shift = KERNEL("function (a) { return a[(this.thread.x + 1) % 3] + 1; }", .output = {3});
}

#define COMBINE(...) keep_kernel(weft_js_combine(gpu, WEFT_JS_COMBINE_DESC(.function = __VA_ARGS__), &error))

static uint64_t planned(weft_js_kernel *kernel, weft_plan_key key) {
    weft_plan *plan = weft_js_combined_plan(kernel, &error);
    TEST_OK(error);
    uint64_t total = weft_plan_query(plan, key);
    weft_plan_release(plan);
    return total;
}

// (a + b) * k
static weft_js_texture *scaled_sum(uint32_t count, const weft_js_value *arguments, void *user, weft_error **failure) {
    (void)count, (void)user;
    traces++;
    weft_js_texture *sum = weft_js_run(add, 2, arguments, failure);
    weft_js_texture *result = weft_js_run(scale, WEFT_JS_ARGS(sum, arguments[2]), failure);
    weft_js_texture_release(sum);
    return result;
}

static void combined_kernels_fuse(void **state) {
    begin_with_kernels(*state);
    weft_js_kernel *k = COMBINE(scaled_sum);
    float result[3];
    weft_js_call(k, WEFT_JS_ARGS(LIST(1, 2, 3), LIST(10, 20, 30), 0.5), result, sizeof result, &error);
    TEST_OK(error);
    assert_memory_equal(result, NUMBERS(5.5F, 11, 16.5F), sizeof result);
    assert_int_equal(planned(k, WEFT_PLAN_KERNEL_LAUNCHES), 1);
    assert_int_equal(planned(k, WEFT_PLAN_POOL_BYTES), 0);
    uint64_t before = test_programs_made(*state);
    weft_js_texture *own = RUN(k, LIST(1, 1, 1), LIST(1, 2, 3), 1.5);
    EXPECT(own, 3, 4.5F, 6);
    assert_int_equal(test_programs_made(*state), before);
    assert_int_equal(traces, 2);
    weft_js_run(k, WEFT_JS_ARGS(own, own, 1), &error);
    REFUSED("argument 0", "own output");
    weft_js_kernel_to_json(k, &error);
    REFUSED("not for a combined kernel");
    end();
}

static weft_js_texture *in_turn(uint32_t count, const weft_js_value *arguments, void *kernels, weft_error **failure) {
    weft_js_kernel *const *pair = kernels;
    weft_js_texture *between = weft_js_run(pair[0], count, arguments, failure);
    weft_js_texture *result = weft_js_run(pair[1], WEFT_JS_ARGS(between), failure);
    weft_js_texture_release(between);
    return result;
}

static void kernels_of_several_axes_fuse_unless_they_read_neighbours(void **state) {
    begin(*state);
#define AT "function (a) { const { x, y, z } = this.thread; "
    static const struct {
        const char *first, *second;
        uint32_t depth, launches;
        float expected[4];
    } cases[] = {
        {AT "return 2 * a[y][x]; }", AT "return a[y][x] + 1; }", 0, 1, {3, 1, 5, 1}},
        {AT "return [a[y][x], z, 7]; }", AT "const p = a[z][y][x]; return p.r + p.b; }", 1, 1, {8, 7, 9, 7}},
        {AT "this.color(a[y][x] / 2, x, 0); }",
         AT "return Math.round(255 * a[y][x].r) + a[y][x].g; }",
         0,
         1,
         {128, 1, 255, 1}},
        {AT "return a[y][x] + x; }", AT "return a[x][y]; }", 0, 2, {1, 2, 1, 1}},
        {AT "return a[y][x] + 5; }", AT "return a[y][x + 1]; }", 0, 2, {5, 0, 5, 0}},
    };
    for (size_t i = 0; i < TEST_COUNT(cases); i++) {
        weft_js_kernel *pair[] = {KERNEL(cases[i].first, .output = {2, 2, cases[i].depth}),
                                  KERNEL(cases[i].second, .output = {2, 2, cases[i].depth})};
        weft_js_kernel *k = COMBINE(in_turn, .user = pair);
        expect_floats(RUN(k, WEFT_JS_ARRAY(NUMBERS(1, 2), 1, 2)), cases[i].expected, 4, __FILE__, __LINE__);
        assert_int_equal(planned(k, WEFT_PLAN_KERNEL_LAUNCHES), cases[i].launches);
        assert_int_equal(planned(k, WEFT_PLAN_POOL_BYTES) == 0, cases[i].launches == 1);
    }
    end();
}

static void a_pipeline_is_traced_once_for_each_shape(void **state) {
    begin_with_kernels(*state);
    weft_js_kernel *k = COMBINE(scaled_sum, .trace_once = true, .immutable = true);
    weft_js_texture *first = RUN(k, LIST(1, 2, 3), LIST(1, 1, 1), 2), *now = first;
    for (int i = 0; i < 3; i++) now = RUN(k, now, now, 0.25);
    EXPECT(now, 0.5F, 0.75F, 1);
    EXPECT(first, 4, 6, 8);
    EXPECT(RUN(k, first, now, 1e10), 4.5e10F, 6.75e10F, 9e10F);
    assert_int_equal(traces, 1);
    assert_int_equal(planned(k, WEFT_PLAN_KERNEL_LAUNCHES), 1);
    EXPECT(RUN(k, LIST(1, 2), first, 1), 5, 8, 8);
    assert_int_equal(traces, 2);
    weft_js_kernel_set_output(add, 2, 0, 0, &error);
    EXPECT(RUN(k, LIST(1, 2), first, 1), 5, 8, 0);
    assert_int_equal(traces, 3);
    weft_js_kernel_destroy(scale);
    weft_js_run(k, WEFT_JS_ARGS(LIST(1, 2), first, 1), &error);
    REFUSED("destroyed");
    end();
}

// Feeds a kernel that is not immutable its own output, and returns every kind of texture.
static weft_js_texture *sweep(uint32_t count, const weft_js_value *arguments, void *offsets, weft_error **failure) {
    (void)count;
    weft_js_texture *start =
        weft_js_run(add, WEFT_JS_ARGS(arguments[0], WEFT_JS_ARRAY((const float *)offsets, 3)), failure);
    weft_js_texture *now = weft_js_texture_clone(start, failure);
    for (int i = 0; i < 4; i++) {
        weft_js_texture *next = weft_js_run(shift, WEFT_JS_ARGS(now), failure);
        weft_js_texture_release(now);
        now = next;
    }
    weft_js_texture_set_part(now, "start", start, failure);
    weft_js_texture_set_part(now, "given", arguments[0].as.texture, failure);
    weft_js_texture_set_part(now, "again", now, failure);
    weft_js_texture_release(start);
    return now;
}

static void a_pipeline_loops_and_returns_several_results(void **state) {
    begin_with_kernels(*state);
    float offsets[] = {100, 200, 300};
    weft_js_kernel *k = COMBINE(sweep, .user = offsets, .trace_once = true);
    for (int round = 0; round < 3; round++) {
        float x = (float)round;
        weft_js_texture *result = RUN(k, LIST(x, 2, 3));
        offsets[0] = -1;
        EXPECT(result, 206, 307, 104 + x);
        EXPECT(PART(result, "again"), 206, 307, 104 + x);
        EXPECT(PART(result, "start"), 100 + x, 202, 303);
        EXPECT(PART(result, "given"), x, 2, 3);
    }
    end();
}

// Its shape depends on a number.
static weft_js_texture *repeat_inner(uint32_t count, const weft_js_value *arguments, void *user, weft_error **failure) {
    (void)count, (void)user;
    weft_js_texture *now = arguments[0].as.texture;
    weft_js_texture_retain(now);
    for (int i = 0; i < (int)arguments[1].as.number; i++) {
        weft_js_texture *next = weft_js_run(inner, WEFT_JS_ARGS(now, LIST(1, 1, 1), 2), failure);
        weft_js_texture_release(now);
        now = next;
    }
    return now;
}

static void combined_kernels_nest_and_branch(void **state) {
    begin_with_kernels(*state);
    inner = COMBINE(scaled_sum, .trace_once = true);
    weft_js_kernel *k = COMBINE(repeat_inner);
    for (int round = 0; round < 7; round++) {
        float times = (float)(1 << round % 6), rest = 2 * times - 2;
        EXPECT(RUN(k, LIST(0, 1, 2), round % 6), rest, times + rest, 2 * times + rest);
    }
    end();
}

static weft_js_texture *noisy(uint32_t count, const weft_js_value *arguments, void *noise, weft_error **failure) {
    (void)count, (void)arguments;
    weft_js_texture *random = weft_js_run(noise, 0, NULL, failure);
    weft_js_texture *result = weft_js_run(scale, WEFT_JS_ARGS(random, 1), failure);
    weft_js_texture_release(random);
    return result;
}

static void a_replay_draws_fresh_random_numbers(void **state) {
    begin_with_kernels(*state);
    weft_js_kernel *noise = KERNEL("() => Math.random()", .output = {3});
    weft_js_kernel *kernels[] = {noise, COMBINE(noisy, .user = noise, .trace_once = true)};
    float runs[2][2][3];
    for (int way = 0; way < 2; way++) {
        weft_js_kernel_set_random_seed(noise, 5, &error);
        for (int run = 0; run < 2; run++)
            weft_js_call(kernels[way], 0, NULL, runs[way][run], sizeof runs[0][0], &error);
    }
    TEST_OK(error);
    assert_memory_equal(runs[0], runs[1], sizeof runs[0]);
    assert_memory_not_equal(runs[1][0], runs[1][1], sizeof runs[0][0]);
    end();
}

static void a_capture_fuses_recorded_calls(void **state) {
    begin_with_kernels(*state);
    weft_buffer *input = test_buffer(*state, NUMBERS(1, 2, 3), 12);
    weft_stream *recording = weft_recording_create(*state, NULL, &error);
    weft_js_set_stream(gpu, recording, &error);
    weft_js_texture *result = RUN(COMBINE(scaled_sum), WEFT_JS_BUFFER(input, 3), WEFT_JS_BUFFER(input, 3), 10);
    weft_js_set_stream(gpu, NULL, &error);
    weft_graph *graph = weft_recording_capture(recording, &error);
    weft_replay *replay = weft_graph_compile(graph, NULL, NULL, &error);
    assert_int_equal(weft_replay_query(replay, WEFT_REPLAY_KERNEL_LAUNCHES, &error), 1);
    assert_int_equal(weft_replay_query(replay, WEFT_REPLAY_PEAK_BYTES, &error), 0);
    weft_buffer_write(input, 0, NUMBERS(5), 4, &error);
    weft_replay_launch(replay, weft_device_stream(*state), &error);
    EXPECT(result, 100, 40, 60);
    weft_replay_release(replay);
    weft_graph_release(graph);
    weft_stream_release(recording);
    end();
}

static weft_js_texture *misbehave(uint32_t count, const weft_js_value *arguments, void *user, weft_error **failure) {
    (void)user;
    int how = (int)arguments[0].as.number;
    weft_js_texture *result = weft_js_run(shift, WEFT_JS_ARGS(LIST(1, 2, 3)), failure);
    float data[3];
    if (how == 0) weft_js_texture_read(result, data, sizeof data, failure);
    if (how == 1) weft_js_texture_clear(result, failure);
    if (how == 2) weft_js_run(inner, count, arguments, failure);
    if (how == 3) weft_js_texture_destroy(result);
    if (how == 4) weft_js_set_stream(gpu, NULL, failure);
    if (how == 5) weft_js_kernel_configure(shift, JSON({"loopMaxIterations" : 1}), failure);
    if (how == 7) escaped = weft_js_texture_clone(result, failure);
    if (how == 8) weft_js_destroy(gpu);
    if (how != 6) return result;
    weft_js_texture_release(result);
    return NULL;
}

static void a_function_that_misbehaves_gets_an_error(void **state) {
    begin_with_kernels(*state);
    inner = COMBINE(misbehave, .label = "odd");
    static const char *const phrases[] = {
        "read back",          "cleared", "'odd' calls itself", "destroyed", "stream cannot change", "changed",
        "returned no texture"};
    for (int how = 0; how < (int)TEST_COUNT(phrases); how++) {
        assert_null(weft_js_run(inner, WEFT_JS_ARGS(how), &error));
        REFUSED(phrases[how]);
    }
    EXPECT(RUN(inner, 7), 3, 4, 2);
    weft_js_run(shift, WEFT_JS_ARGS(keep(escaped)), &error);
    REFUSED("inside a combined kernel");
    weft_js_run(inner, WEFT_JS_ARGS(8), &error);
    REFUSED("destroyed");
    end();
}

static weft_js_texture *run_inner(uint32_t count, const weft_js_value *arguments, void *user, weft_error **failure) {
    (void)user;
    return weft_js_run(inner, count, arguments, failure);
}

static void the_combined_kernel_has_the_pixels(void **state) {
    (void)state;
    begin(test_reference_device());
    inner = KERNEL("function (red) { this.color(red, 0, 1); }", .output = {1, 1});
    weft_js_kernel *k = COMBINE(run_inner);
    uint8_t pixel[4];
    weft_js_get_pixels(k, false, pixel, sizeof pixel, &error);
    REFUSED("has not returned a graphical");
    RUN(k, 0.2);
    weft_js_get_pixels(inner, false, pixel, sizeof pixel, &error);
    REFUSED("ran inside a combined kernel");
    weft_js_get_pixels(k, false, pixel, sizeof pixel, &error);
    TEST_OK(error);
    assert_memory_equal(pixel, ((uint8_t[]){51, 0, 255, 255}), sizeof pixel);
    RUN(inner, 1);
    weft_js_kernel_configure(inner, JSON({"immutable" : true}), &error);
    weft_js_get_pixels(inner, false, pixel, sizeof pixel, &error);
    REFUSED("since its settings changed");
    end();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(combined_kernels_fuse),
        cmocka_unit_test(kernels_of_several_axes_fuse_unless_they_read_neighbours),
        cmocka_unit_test(a_pipeline_is_traced_once_for_each_shape),
        cmocka_unit_test(a_pipeline_loops_and_returns_several_results),
        cmocka_unit_test(combined_kernels_nest_and_branch),
        cmocka_unit_test(a_replay_draws_fresh_random_numbers),
        cmocka_unit_test(a_capture_fuses_recorded_calls),
        cmocka_unit_test(a_function_that_misbehaves_gets_an_error),
    };
    const struct CMUnitTest once[] = {cmocka_unit_test(the_combined_kernel_has_the_pixels)};
    return TEST_ON_EVERY_DEVICE("gpujs_combining", tests) | TEST_ONCE("gpujs_combined_pixels", once);
}
