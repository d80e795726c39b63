// Textures, streams, promises and threads.
#include "gpujs/common.h"
#include "support/own_heap.h"

#include <pthread.h>
#include <stdatomic.h>

static const char add[] = "function (a, n) { return a[this.thread.x] + n; }";

static void the_next_call_overwrites_a_texture_but_not_its_clone(void **state) {
    begin(*state);
    weft_js_kernel *k = KERNEL(add, .output = {2}), *other = KERNEL(add, .output = {2});
    weft_js_texture *result = RUN(k, LIST(1, 2), 10), *clone = keep(weft_js_texture_clone(result, &error));
    EXPECT(RUN(other, result, 100), 111, 112);
    RUN(k, clone, 10);
    EXPECT(result, 21, 22);
    EXPECT(clone, 11, 12);
    assert_null(weft_js_run(k, WEFT_JS_ARGS(result, 1), &error));
    REFUSED("argument 'a'", "own output", "immutable");
    weft_buffer *buffer = weft_js_texture_buffer(result, &error);
    weft_js_run(k, WEFT_JS_ARGS(WEFT_JS_BUFFER(buffer, 2), 1), &error);
    REFUSED("own output");
    weft_buffer_write(buffer, 0, &(float){0}, 4, &error);
    REFUSED("read-only");
    RUN(k, LIST(5, 6), 10);
    TEST_EXPECT_N(buffer, NUMBERS(15, 16), 2);
    weft_buffer_release(buffer);
    end();
}

static void deleting_and_clearing_touch_one_texture(void **state) {
    begin(*state);
    weft_js_kernel *k = KERNEL(add, .output = {2});
    weft_js_texture *result = RUN(k, LIST(1, 2), 10), *clone = keep(weft_js_texture_clone(result, &error));
    weft_js_texture *cleared = keep(weft_js_texture_clone(clone, &error));
    weft_js_texture_clear(cleared, &error);
    EXPECT(cleared, 0, 0);
    weft_js_texture_destroy(result);
    weft_js_texture_destroy(result);
    weft_js_run(k, WEFT_JS_ARGS(result, 1), &error);
    REFUSED("argument 'a'", "destroyed");
    EXPECT(RUN(k, cleared, 7), 7, 7);
    EXPECT(clone, 11, 12);
    weft_js_texture_clear(clone, &error);
    EXPECT(clone, 0, 0);

    weft_js *stranger = weft_js_create(WEFT_JS_DESC(.device = *state), &error);
    weft_js_texture *foreign = keep(weft_js_texture_create(stranger, &LIST(1), &error));
    weft_js_release(stranger);
    weft_js_run(k, WEFT_JS_ARGS(foreign, 1), &error);
    REFUSED("another instance");
    end();
}

static void a_shared_texture_is_a_clone_in_another_instance(void **state) {
    begin(*state);
    weft_js *other = weft_js_create(WEFT_JS_DESC(.device = *state), &error);
    weft_js_kernel *ours = KERNEL(add, .output = {2});
    weft_js_kernel *theirs =
        keep_kernel(weft_js_kernel_create(other, WEFT_JS_KERNEL_DESC(.source = add, .output = {2}), &error));
    weft_js_texture *result = RUN(ours, LIST(1, 2), 10), *shared = keep(weft_js_texture_share(result, other, &error));
    weft_js_texture *cleared = keep(weft_js_texture_share(result, other, &error));
    weft_js_texture_clear(cleared, &error);
    EXPECT(result, 11, 12);
    for (int i = 0; i < 3; i++) RUN(ours, LIST(5, 6), 10);
    EXPECT(result, 15, 16);
    EXPECT(cleared, 0, 0);
    EXPECT(RUN(theirs, shared, 100), 111, 112);

    weft_js *far = weft_js_create(WEFT_JS_DESC(.mode = "dev"), &error);
    assert_null(weft_js_texture_share(result, far, &error));
    REFUSED("another device");
    weft_js_destroy(other);
    assert_null(weft_js_texture_share(result, other, &error));
    REFUSED("destroyed");
    assert_null(weft_js_texture_share(result, NULL, &error));
    REFUSED("no instance");
    weft_js_release(far);
    weft_js_release(other);
    end();
}

enum { CELLS = 256 };

// Replaces `*now` so many times, and yields the heap in use afterwards.
static size_t add_ones(weft_js_kernel *k, weft_js_texture **now, int calls, float cells[CELLS]) {
    enum { READS = 16 }; // a queue keeps its last few lists of commands, which these make small
    for (int call = 0; call < calls; call++) {
        weft_js_texture *next = weft_js_run(k, WEFT_JS_ARGS(*now, 1), &error);
        weft_js_texture_destroy(*now);
        weft_js_texture_release(*now);
        *now = next;
    }
    for (int i = 0; i < READS; i++) weft_js_texture_read(*now, cells, CELLS * sizeof *cells, &error);
    return test_own_heap();
}

// Each buffer of any device has its part of the heap. The back ends' own tests count their drivers' objects.
static void immutable_calls_with_delete_leave_memory_flat(void **state) {
    enum { WARM = 500, CALLS = 9500, SMALLEST_BLOCK = 16 };
    begin(*state);
    weft_js_kernel *k = KERNEL(add, .output = {CELLS}, .immutable = true);
    weft_js_texture *first = RUN(k, LIST(0), 1), *now = weft_js_texture_clone(first, &error);
    float cells[CELLS];

    size_t before = add_ones(k, &now, WARM, cells);
    assert_in_range(add_ones(k, &now, CALLS, cells), 0, before + (size_t)CALLS * SMALLEST_BLOCK - 1);
    keep(now);
    assert_true(cells[0] == 1 + WARM + CALLS && cells[CELLS - 1] == cells[0]);
    weft_js_texture_read(first, cells, sizeof cells, &error);
    assert_true(cells[0] == 1 && cells[CELLS - 1] == 1);
    end();
}

static void calls_can_be_recorded(void **state) {
    begin(*state);
    weft_js_kernel *k = KERNEL(add, .output = {2}, .immutable = true), *last = KERNEL(add, .output = {2});
    weft_js_texture *result = RUN(last, LIST(0, 0), 1);
    weft_stream *recording = weft_recording_create(*state, NULL, &error);
    weft_js_set_stream(gpu, recording, &error);
    float data[] = {1, 2};
    weft_js_texture *between = weft_js_run(k, WEFT_JS_ARGS(WEFT_JS_ARRAY(data, 2), 10), &error);
    RUN(last, between, 100);
    weft_js_texture_release(between);
    data[0] = -1;
    weft_js_texture_read(result, data, sizeof data, &error);
    REFUSED("recording");
    weft_js_call(last, WEFT_JS_ARGS(LIST(0, 0), 1), data, sizeof data, &error);
    REFUSED("recording");

    weft_js_set_stream(gpu, NULL, &error);
    EXPECT(result, 1, 1);
    weft_js_texture *meanwhile = RUN(k, LIST(5, 5), 1);
    weft_recording_submit(recording, weft_device_stream(*state), &error);
    EXPECT(result, 111, 112);
    EXPECT(meanwhile, 6, 6);
    weft_stream_release(recording);
    end();
}

static void count_reaction(weft_js_promise *promise, void *count) {
    weft_js_value result;
    if (!weft_js_promise_synchronize(promise, NULL, &result, NULL) && *(const float *)result.as.data == 11)
        atomic_fetch_add((atomic_int *)count, 1);
}

static void a_promise_settles_after_the_call_returns(void **state) {
    begin(*state);
    weft_stream *stream = weft_stream_create(*state, NULL, &error);
    weft_timeline *gate = weft_timeline_create(*state, NULL, &error);
    weft_js_set_stream(gpu, stream, &error);
    weft_js_kernel *k = KERNEL("function (a, n) { return twice(a[this.thread.x]) / 2 + n; }", .output = {2});
    weft_js_kernel_add_sub_kernel(k, "twice", FUNCTION("function twice(x) { return 2 * x; }"), &error);
    RUN(k, LIST(0, 0), 10);
    weft_stream_wait_timeline(stream, gate, 1, &error);
    float data[] = {1, 2};
    weft_js_promise *promise = weft_js_exec(k, WEFT_JS_ARGS(WEFT_JS_ARRAY(data, 2), 10), &error);
    data[0] = -1;
    weft_js_promise *next = weft_js_exec(k, WEFT_JS_ARGS(WEFT_JS_ARRAY(data, 2), 12), &error);
    atomic_int reactions = 0;
    weft_js_promise_then(next, count_reaction, &reactions, &error);
    weft_js_promise_release(next);
    bool was_settled = weft_js_promise_is_settled(promise);
    weft_timeline_signal(gate, 1, &error);
    assert_false(was_settled);

    weft_js_value result;
    weft_js_promise_synchronize(promise, NULL, &result, &error);
    TEST_OK(error);
    assert_int_equal(weft_js_value_size(&result), 8);
    assert_memory_equal(result.as.data, NUMBERS(11, 12), 8);
    weft_js_promise_synchronize(promise, "twice", &result, &error);
    assert_memory_equal(result.as.data, NUMBERS(2, 4), 8);
    weft_js_promise_synchronize(promise, "thrice", &result, &error);
    TEST_ERROR(&error, WEFT_ERR_NOT_FOUND, "thrice");
    weft_js_promise_then(promise, count_reaction, &reactions, &error);
    weft_stream_synchronize(stream, &error);
    assert_int_equal(reactions, 2);
    weft_js_promise_release(promise);
    weft_timeline_release(gate);
    weft_stream_release(stream);
    end();
}

static void an_error_rejects_a_promise(void **state) {
    begin(*state);
    weft_js_promise *promise = weft_js_exec(KERNEL("function () { return nope; }", .output = {1}), 0, NULL, &error);
    TEST_OK(error);
    assert_true(weft_js_promise_is_settled(promise));
    weft_js_promise_synchronize(promise, NULL, NULL, &error);
    TEST_ERROR(&error, WEFT_ERR_COMPILE, "nope");
    weft_js_promise_release(promise);

    weft_js_release(gpu);
    gpu = weft_js_create(WEFT_JS_DESC(.device = *state, .validate = true), &error);
    promise = weft_js_exec(KERNEL(add, .output = {6}), WEFT_JS_ARGS(LIST(1, 2, 3, 4, 5), 1), &error);
    weft_js_promise_synchronize(promise, NULL, NULL, &error);
    TEST_ERROR(&error, WEFT_ERR_VALIDATION, "<source>:1");
    weft_js_promise_release(promise);
    end();
}

static void *call_often(void *kernel) {
    static atomic_int threads;
    float own = (float)(atomic_fetch_add(&threads, 1) % 100 * 1000);
    for (int i = 0; i < 50; i++) {
        float result[2];
        if (weft_js_call(kernel, WEFT_JS_ARGS(LIST(own, 0), i), result, sizeof result, NULL) ||
            result[0] != own + (float)i)
            return NULL;
    }
    return kernel;
}

static void threads_can_share_a_kernel(void **state) {
    begin(*state);
    weft_js_kernel *k = KERNEL(add, .output = {2});
    pthread_t threads[4];
    void *outcomes[TEST_COUNT(threads)];
    for (size_t i = 0; i < TEST_COUNT(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, call_often, k), 0);
    for (size_t i = 0; i < TEST_COUNT(threads); i++) pthread_join(threads[i], &outcomes[i]);
    for (size_t i = 0; i < TEST_COUNT(threads); i++) assert_non_null(outcomes[i]);
    end();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_next_call_overwrites_a_texture_but_not_its_clone),
        cmocka_unit_test(deleting_and_clearing_touch_one_texture),
        cmocka_unit_test(immutable_calls_with_delete_leave_memory_flat),
        cmocka_unit_test(a_shared_texture_is_a_clone_in_another_instance),
        cmocka_unit_test(calls_can_be_recorded),
        cmocka_unit_test(a_promise_settles_after_the_call_returns),
        cmocka_unit_test(an_error_rejects_a_promise),
        cmocka_unit_test(threads_can_share_a_kernel),
    };
    return TEST_ON_EVERY_DEVICE("gpujs_textures", tests);
}
