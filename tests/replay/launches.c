// Compiled graphs: what each kind of node does, and what each optimisation changes.
#include "common.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

// x -> t0 -> t1 -> t2 -> t3 -> y, in which step `stencil` reads a neighbour.
static weft_graph *chain(weft_kernel *mix, weft_buffer *x, weft_buffer *y, int stencil, weft_error **error) {
    weft_graph *graph = weft_graph_create(NULL, error);
    weft_graph_buffer from = weft_graph_import_buffer(graph, x, error);
    for (int i = 0; i < 5; i++) {
        weft_graph_buffer to = i == 4 ? weft_graph_import_buffer(graph, y, error) : add_scratch(graph, error);
        weft_graph_add_kernel(graph, mix, WEFT_GRID(N), WEFT_ARGS(i, i == stencil, from, to), error);
        from = to;
    }
    return graph;
}

static words chained(words w, int stencil) {
    for (int i = 0; i < 5; i++) w = mixed(w, i, i == stencil);
    return w;
}

static void each_optimisation_can_be_turned_off(void **state) {
    weft_device *device = *state;
    weft_kernel *mix = compile_mix(device);
    const struct {
        weft_replay_desc desc;
        int stencil;
        uint64_t launches, buffers;
    } cases[] = {
        {{sizeof(weft_replay_desc), .label = "five"}, -1, 1, 0},
        {{sizeof(weft_replay_desc), .no_native = true}, 2, 2, 1},
        {{sizeof(weft_replay_desc), .no_fusion = true}, -1, 5, 2},
        {{sizeof(weft_replay_desc), .no_fusion = true, .no_sharing = true}, -1, 5, 4},
        {{sizeof(weft_replay_desc), .node_by_node = true}, 2, 5, 4},
    };
    for (size_t i = 0; i < TEST_COUNT(cases); i++) {
        weft_error *error = NULL;
        weft_buffer *x = buffer_of(device, counting(1)), *y = test_buffer(device, NULL, BYTES);
        weft_replay *replay = compile_graph(chain(mix, x, y, cases[i].stencil, &error), &cases[i].desc, &error);
        replay_once(replay, device);
        EXPECT_WORDS(y, chained(counting(1), cases[i].stencil));
        assert_int_equal(total_of(replay, WEFT_REPLAY_KERNEL_LAUNCHES), cases[i].launches);
        assert_int_equal(total_of(replay, WEFT_REPLAY_PEAK_BYTES), 256 * cases[i].buffers);
        assert_int_equal(total_of(replay, WEFT_REPLAY_FUSED_NODES), cases[i].launches < 5 ? 5 : 0);
        assert_int_equal(total_of(replay, 999), 0);
        if (i == 0) expect_report(replay, "graph 'five': 5 nodes in 1 step, with 1 kernel launch, on 1 stream\n");
        if (i == 1) expect_report(replay, "fused: node 0 'mix', node 1 'mix'\n");
        if (i == 1) expect_report(replay, "apart: node 1 'mix' and node 2 'mix': ");
        if (i == 1) expect_report(replay, "memory: 256 bytes at the peak");
        weft_replay_release(replay);
    }
}

static void branches_run_on_several_streams_and_meet_by_events(void **state) {
    weft_device *device = *state;
    weft_kernel *step = compile_step(device);
    for (int native = 0; native < 2; native++) {
        weft_error *error = NULL;
        weft_graph *graph = weft_graph_create(WEFT_GRAPH_DESC(.inference = WEFT_INFER_NOTHING), &error);
        weft_buffer *slow = test_buffer(device, NULL, 4), *quick = test_buffer(device, NULL, 4);
        uint32_t rounds = weft_device_query(device, WEFT_CAP_GPU) ? 4001 : slow_rounds(device) / 10;

        // Only the event orders the last kernel after the slow one.
        weft_node first[] = {weft_graph_add_kernel(graph, step, WEFT_GRID(1), WEFT_ARGS(1, rounds, slow), &error), 1};
        weft_graph_add_event_record(graph, 7, &error);
        weft_node second[] = {weft_graph_add_kernel(graph, step, WEFT_GRID(1), WEFT_ARGS(2, 1, quick), &error), 3, 4};
        weft_graph_add_event_wait(graph, 7, &error);
        weft_graph_add_node(graph,
                            WEFT_NODE_DESC(.kind = WEFT_NODE_KERNEL, .stream = 2, .kernel = step, .arg_count = 3,
                                           .args = (weft_arg[]){WEFT_ARG(5), WEFT_ARG(1), WEFT_ARG(slow)}),
                            &error);
        weft_graph_add_chain(graph, 2, first, &error);
        weft_graph_add_chain(graph, 3, second, &error);
        weft_replay *replay =
            compile_graph(graph, WEFT_REPLAY_DESC(.max_streams = 3, .no_fusion = true, .no_native = !native), &error);
        assert_true(total_of(replay, WEFT_REPLAY_STREAMS) > 1);

        // To the stream it is one command.
        weft_stream *stream = weft_device_stream(device);
        uint32_t expected_slow = 0, expected_quick = 0;
        for (int i = 0; i < 3; i++) {
            weft_dispatch(stream, step, WEFT_GRID(1), WEFT_ARGS(9, rounds, quick), &error);
            weft_replay_launch(replay, stream, &error);
            weft_dispatch(stream, step, WEFT_GRID(1), WEFT_ARGS(8, 1, slow), &error);
            expected_slow = stepped(stepped(stepped(expected_slow, 1, rounds), 5, 1), 8, 1);
            expected_quick = stepped(stepped(expected_quick, 9, rounds), 2, 1);
        }
        weft_replay_release(replay);
        TEST_OK(error);
        expect_word(slow, expected_slow);
        expect_word(quick, expected_quick);
    }
}

// On a GPU that can, each starts early, and reads what other blocks of that one wrote.
static void a_long_chain_of_small_kernels_keeps_its_order(void **state) {
    enum { WIDTH = 1024, LINKS = 60, LAUNCHES = 2 };
    weft_device *device = *state;
    weft_error *error = NULL;
    weft_kernel *turn = test_compile(device, WEFT_SOURCE(
        kernel void turn(const uint *in, uint *out) { uint i = dispatch_x(); out[i] = in[(i + 300) % 1024] * 3 + in[i] + i; }
    ));
    static uint32_t expected[2][WIDTH];
    memset(expected, 0, sizeof expected);
    weft_buffer *b[] = {TEST_BUFFER(device, expected[0]), TEST_BUFFER(device, expected[1])};
    weft_graph *graph = weft_graph_create(NULL, &error);
    for (int k = 0; k < LINKS; k++)
        weft_graph_add_kernel(graph, turn, WEFT_GRID(WIDTH), WEFT_ARGS(b[k % 2], b[1 - k % 2]), &error);
    weft_replay *replay = compile_graph(graph, NULL, &error);
    for (int i = 0; i < LAUNCHES; i++) weft_replay_launch(replay, weft_device_stream(device), &error);
    TEST_OK(error);
    for (int k = 0; k < LAUNCHES * LINKS; k++)
        for (uint32_t i = 0; i < WIDTH; i++)
            expected[1 - k % 2][i] = expected[k % 2][(i + 300) % WIDTH] * 3 + expected[k % 2][i] + i;
    TEST_EXPECT(b[0], expected[0]);
    weft_replay_release(replay);
}

typedef struct exchange {
    words seen, reply;
    int calls;
} exchange;

static void answer(void *user) {
    exchange *e = user;
    nap(2);
    e->reply = mixed(e->seen, ++e->calls, 0);
}

static void later_nodes_wait_for_a_callback(void **state) {
    weft_device *device = *state;
    weft_error *error = NULL;
    weft_kernel *mix = compile_mix(device);
    weft_buffer *x = buffer_of(device, counting(0));
    exchange e = {0};
    weft_graph *graph = weft_graph_create(NULL, &error);
    weft_graph_buffer t = add_scratch(graph, &error), u = add_scratch(graph, &error);
    weft_graph_add_fill(graph, t, 0xFF, &error);
    weft_graph_add_kernel(graph, mix, WEFT_GRID(N), WEFT_ARGS(1, 0, x, t), &error);
    weft_graph_add_download(graph, &e.seen, t, &error);
    weft_graph_add_callback(graph, answer, &e, &error);
    weft_graph_add_upload(graph, u, &e.reply, &error);
    weft_graph_add_barrier(graph, &error);
    weft_graph_add_copy(graph, weft_graph_import_buffer(graph, x, &error), u, &error);
    weft_replay *replay = compile_graph(graph, NULL, &error);

    words expected = counting(0);
    for (int i = 1; i <= 3; i++) {
        weft_replay_launch(replay, weft_device_stream(device), &error);
        expected = mixed(mixed(expected, 1, 0), i, 0);
    }
    weft_replay_release(replay);
    TEST_OK(error);

    // Even a wait that is given an error sees it all done.
    weft_stream_fill(NULL, NULL, 0, &error);
    weft_stream_synchronize(weft_device_stream(device), &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "weft_stream_fill");
    assert_int_equal(e.calls, 3);
    EXPECT_WORDS(x, expected);
}

typedef struct meddler {
    weft_device *device;
    weft_buffer *buffer;
    weft_replay *replay;
    uint32_t word;
    weft_error *errors[4];
} meddler;

static void meddle(void *user) {
    meddler *m = user;
    weft_buffer_read(m->buffer, 0, &m->word, 4, &m->errors[0]);
    weft_stream_synchronize(weft_device_stream(m->device), &m->errors[1]);
    weft_replay_launch(m->replay, weft_device_stream(m->device), &m->errors[2]);
    weft_stream *other = weft_stream_create(m->device, NULL, &m->errors[3]);
    weft_stream_download(other, m->buffer, 0, &m->word, 4, &m->errors[3]);
    weft_stream_synchronize(other, &m->errors[3]);
    weft_stream_release(other);
    weft_replay_release(m->replay);
}

static void a_callback_cannot_deadlock_its_stream(void **state) {
    weft_device *device = *state;
    weft_error *error = NULL;
    meddler m = {device, test_buffer(device, NULL, 4), .word = 0};
    weft_graph *graph = weft_graph_create(NULL, &error);
    weft_node fill = weft_graph_add_fill(graph, weft_graph_import_buffer(graph, m.buffer, &error), 1, &error);
    weft_graph_add_edge(graph, fill, weft_graph_add_callback(graph, meddle, &m, &error), &error);
    weft_replay *replay = m.replay = compile_graph(graph, NULL, &error);
    weft_replay_retain(replay);
    replay_once(replay, device);
    weft_replay_release(replay);
    for (int i = 0; i < 3; i++)
        TEST_ERROR(&m.errors[i], WEFT_ERR_INVALID_ARGUMENT, "callback cannot use", "waiting for it");
    TEST_OK(m.errors[3]);
    assert_int_equal(m.word, 0x01010101);
}

typedef struct reader {
    weft_buffer *buffer;
    weft_stream *last;
    weft_event *event;
    atomic_bool may_start;
    uint32_t calls;
    weft_error *errors[5];
} reader;

static void read_behind_the_next_launch(void *user) {
    reader *r = user;
    uint32_t word;
    if (r->calls++) return;
    while (!r->may_start) sched_yield();
    weft_buffer_read(r->buffer, 0, &word, sizeof word, &r->errors[0]);
    weft_stream_synchronize(r->last, &r->errors[1]);
    weft_stream_flush(r->last, &r->errors[2]);
    weft_stream_fill(r->last, r->buffer, 7, &r->errors[4]);
    weft_stream_signal(r->last, r->event, &r->errors[4]);
    weft_event_synchronize(r->event, &r->errors[3]);
}

static void nor_one_that_waits_for_its_turn(void **state) {
    weft_device *device = *state;
    weft_error *error = NULL;
    reader r = {test_buffer(device, NULL, 4), weft_device_stream(device),
                .event = weft_event_create(device, NULL, &error)};
    weft_graph *graph = weft_graph_create(NULL, &error);
    weft_graph_add_fill(graph, add_scratch(graph, &error), 1, &error);
    weft_graph_add_callback(graph, read_behind_the_next_launch, &r, &error);
    weft_replay *replay = weft_graph_compile(graph, device, NULL, &error);
    weft_graph_release(graph);
    weft_stream *streams[] = {weft_stream_create(device, NULL, &error), weft_stream_create(device, NULL, &error),
                              r.last};
    for (int i = 0; i < 3; i++) weft_replay_launch(replay, streams[i], &error);
    r.may_start = true;
    for (int i = 0; i < 3; i++) weft_stream_synchronize(streams[i], &error);
    TEST_OK(error);
    assert_int_equal(r.calls, 3);
    for (int i = 0; i < 4; i++) TEST_ERROR(&r.errors[i], WEFT_ERR_INVALID_ARGUMENT, "callback cannot use");
    TEST_OK(r.errors[4]);
    weft_event_release(r.event);
    TEST_EXPECT(r.buffer, (uint32_t[]){0x07070707});
    weft_replay_release(replay);
    for (int i = 0; i < 2; i++) weft_stream_release(streams[i]);
}

static void count_call(void *count) { ++*(int *)count; }

static void conditionals_choose_on_the_device_and_nest(void **state) {
    weft_device *device = *state;
    weft_error *error = NULL;
    weft_kernel *step = compile_step(device);
    weft_kernel *decide = test_compile(device, WEFT_SOURCE(
        kernel void decide(uint *turn, uint *outer, uint *inner) {
            outer[0] = (turn[0] & 1) << 31;
            inner[0] = turn[0] & 2;
            turn[0]++;
        }
    ));
    weft_buffer *x = test_buffer(device, NULL, 4), *turn = test_buffer(device, NULL, 4);
    int calls = 0;
    weft_graph *graph = weft_graph_create(NULL, &error);
    weft_graph_buffer outer = add_scratch(graph, &error), inner = add_scratch(graph, &error);
    weft_graph_add_kernel(graph, decide, WEFT_GRID(1), WEFT_ARGS(turn, outer, inner), &error);
    weft_graph_add_conditional(graph, outer, 2, (weft_node[]){2, 3}, 2, (weft_node[]){7, 8}, &error);
    weft_graph_add_kernel(graph, step, WEFT_GRID(1), WEFT_ARGS(2, 1, x), &error);
    weft_graph_add_conditional(graph, inner, 2, (weft_node[]){4, 5}, 1, (weft_node[]){6}, &error);
    weft_graph_add_kernel(graph, step, WEFT_GRID(1), WEFT_ARGS(4, 1, x), &error);
    weft_graph_add_callback(graph, count_call, &calls, &error);
    for (int by = 6; by <= 9; by++) weft_graph_add_kernel(graph, step, WEFT_GRID(1), WEFT_ARGS(by, 1, x), &error);
    weft_replay *replay = compile_graph(graph, NULL, &error);

    uint32_t expected = 0;
    for (int i = 0; i < 8; i++) {
        weft_replay_launch(replay, weft_device_stream(device), &error);
        expected = i & 1 ? stepped(stepped(expected, 2, 1), i & 2 ? 4 : 6, 1) : stepped(stepped(expected, 7, 1), 8, 1);
        expected = stepped(expected, 9, 1);
    }
    TEST_OK(error);
    expect_word(x, expected);
    assert_int_equal(calls, 2);
    weft_replay_release(replay);
}

static void kernels_print_and_are_validated(void **state) {
    weft_device *device = *state;
    weft_error *error = NULL;
    weft_kernel *say = test_compile(device, "kernel void say(int what) { print(\"{}\", what); }");
    weft_kernel *poke = test_compile_desc(
        device, WEFT_KERNEL_DESC(.source = "kernel void poke(int at, uint *x) { x[at] = 1; }", .validate = true));
    weft_graph *graph = weft_graph_create(NULL, &error);
    weft_graph_add_kernel(graph, say, WEFT_GRID(1), WEFT_ARGS(1), &error);
    weft_graph_add_kernel(graph, poke, WEFT_GRID(1), WEFT_ARGS(0, test_buffer(device, NULL, 8)), &error);
    weft_graph_add_kernel(graph, say, WEFT_GRID(1), WEFT_ARGS(2), &error);
    weft_graph_add_kernel(graph, say, WEFT_GRID(0), WEFT_ARGS(3), &error);
    weft_replay *replay = compile_graph(graph, NULL, &error);
    weft_stream *stream = weft_stream_create(device, NULL, &error);
    static transcript printed;
    memset(&printed, 0, sizeof printed);
    weft_stream_set_print_callback(stream, transcribe, &printed, &error);
    weft_replay_launch(replay, stream, &error);
    weft_stream_synchronize(stream, &error);
    weft_replay_set_arg(replay, 1, 0, WEFT_ARG_AT(2), &error);
    weft_replay_launch(replay, stream, &error);
    TEST_OK(error);
    weft_stream_synchronize(stream, &error);
    TEST_ERROR(&error, WEFT_ERR_VALIDATION, "kernel 'poke'", "index 2 is out of range");
    assert_string_equal(printed.text, "1\n2\n1\n2\n");
    weft_stream_release(stream);
    weft_replay_release(replay);
}

static void a_bindless_array_may_change_between_launches(void **state) {
    weft_device *device = *state;
    weft_error *error = NULL;
    weft_kernel *look = test_compile(
        device, WEFT_SOURCE(
        kernel void look(bindless_array slots, float *seen) { seen[0] = slots.image(0).read(uint2(0, 0)).x; }
    ));
    weft_bindless_array *slots = test_bindless_array(device, 1);
    weft_buffer *seen = test_buffer(device, NULL, 4);
    weft_graph *graph = weft_graph_create(NULL, &error);
    weft_graph_add_kernel(graph, look, WEFT_GRID(1), WEFT_ARGS(slots, seen), &error);
    weft_replay *replay = compile_graph(graph, NULL, &error);
    const float texel = 0.625f;
    weft_image *image = TEST_IMAGE(device, .width = 1, .height = 1, .storage = WEFT_STORAGE_FLOAT1, .data = &texel);
    weft_bindless_array_set_image(slots, 0, image, 0, &error);
    TEST_OK(error);
    test_update(device, slots);
    replay_once(replay, device);
    TEST_EXPECT_N(seen, &texel, 1);
    weft_replay_release(replay);
}

static void memory_outlives_its_handles(void **state) {
    weft_device *device = *state;
    weft_error *error = NULL;
    words start = counting(5), result = {0};
    weft_stream *second = weft_stream_create(device, NULL, &error);
    weft_buffer *x = weft_buffer_create(device, WEFT_BUFFER_DESC(.size = BYTES, .data = &start), &error);
    weft_buffer *y = weft_buffer_create(device, WEFT_BUFFER_DESC(.size = BYTES), &error);
    weft_graph *graph = chain(compile_mix(device), x, y, 2, &error);
    weft_graph_add_copy(graph, weft_graph_import_buffer(graph, x, &error), weft_graph_import_buffer(graph, y, &error),
                        &error);
    weft_graph_add_download(graph, &result, weft_graph_import_buffer(graph, x, &error), &error);
    weft_buffer_release(x);
    weft_buffer_release(y);
    weft_replay *replay = compile_graph(graph, NULL, &error);
    test_release_all();

    // It has a buffer of its own, so launches on the two streams take turns.
    for (int i = 0; i < 100; i++) {
        weft_replay_launch(replay, i % 3 ? second : weft_device_stream(device), &error);
        if (i == 99) weft_replay_release(replay);
        weft_buffer *other = weft_buffer_create(device, WEFT_BUFFER_DESC(.size = i % 2 ? BYTES : 256), &error);
        weft_stream_fill(weft_device_stream(device), other, 0xEE, &error);
        weft_buffer_release(other);
        start = chained(start, 2);
    }
    weft_stream_synchronize(weft_device_stream(device), &error);
    weft_stream_release(second);
    TEST_OK(error);
    assert_memory_equal(&result, &start, BYTES);
}

static void launches_that_share_memory_take_turns(void **state) {
    weft_device *device = *state;
    weft_error *error = NULL;
    weft_buffer *x = buffer_of(device, counting(1));
    weft_replay *replay = compile_graph(chain(compile_mix(device), x, x, 2, &error), NULL, &error);
    weft_stream *held = weft_stream_create(device, NULL, &error), *idle = weft_device_stream(device);
    weft_timeline *gate = weft_timeline_create(device, NULL, &error),
                  *done = weft_timeline_create(device, NULL, &error);
    weft_stream_wait_timeline(held, gate, 1, &error);
    weft_replay_launch(replay, held, &error);
    weft_replay_launch(replay, idle, &error);
    weft_stream_signal_timeline(idle, done, 1, &error);
    weft_status early = weft_timeline_synchronize(done, 1, 20 * MILLISECOND, NULL);
    weft_timeline_signal(gate, 1, &error);
    TEST_OK(error);
    assert_int_equal(early, WEFT_ERR_TIMEOUT);
    EXPECT_WORDS(x, chained(chained(counting(1), 2), 2));
    weft_timeline_release(gate);
    weft_timeline_release(done);
    weft_stream_release(held);
    weft_replay_release(replay);
}

enum { THREADS = 3, TURNS = 30 };

typedef struct launcher {
    weft_device *device;
    weft_replay *replay;
    weft_error *error;
} launcher;

static void *launch_often(void *argument) {
    launcher *l = argument;
    weft_stream *stream = weft_stream_create(l->device, NULL, &l->error);
    for (int i = 0; i < TURNS; i++) {
        weft_replay_set_arg(l->replay, 0, 0, WEFT_ARG_AT(0), &l->error);
        weft_replay_launch(l->replay, stream, &l->error);
    }
    weft_stream_release(stream);
    return NULL;
}

static void threads_share_a_replay(void **state) {
    weft_device *device = *state;
    weft_error *error = NULL;
    weft_buffer *x = buffer_of(device, counting(1));
    weft_replay *replay = compile_graph(chain(compile_mix(device), x, x, 2, &error), NULL, &error);
    launcher launchers[THREADS];
    pthread_t threads[THREADS];
    for (int t = 0; t < THREADS; t++) {
        launchers[t] = (launcher){device, replay, NULL};
        assert_int_equal(pthread_create(&threads[t], NULL, launch_often, &launchers[t]), 0);
    }
    for (int t = 0; t < THREADS; t++) pthread_join(threads[t], NULL);
    for (int t = 0; t < THREADS; t++) TEST_OK(launchers[t].error);
    words expected = counting(1);
    for (int i = 0; i < THREADS * TURNS; i++) expected = chained(expected, 2);
    EXPECT_WORDS(x, expected);
    weft_replay_release(replay);
}

static void a_launch_waits_its_turn_with_the_arguments_that_it_had(void **state) {
    weft_device *device = *state;
    weft_error *error = NULL;
    weft_kernel *step = compile_step(device);
    weft_buffer *x = test_buffer(device, NULL, 4);
    weft_graph *graph = weft_graph_create(NULL, &error);
    for (int i = 0; i < 2; i++) weft_graph_add_kernel(graph, step, WEFT_GRID(1), WEFT_ARGS(1, 1, x), &error);
    weft_replay *replay = compile_graph(graph, WEFT_REPLAY_DESC(.no_fusion = true), &error);
    weft_stream *stream = weft_device_stream(device), *recording = weft_recording_create(device, NULL, &error);
    weft_timeline *gate = weft_timeline_create(device, NULL, &error);

    weft_replay_launch(replay, recording, &error);
    weft_stream_wait_timeline(stream, gate, 1, &error);
    for (int by = 2; by <= 3; by++) {
        weft_replay_set_arg(replay, 1, 0, WEFT_ARG_AT(by), &error);
        weft_replay_launch(replay, stream, &error);
    }
    weft_replay_release(replay);
    weft_recording_submit(recording, stream, &error);
    weft_timeline_signal(gate, 1, &error);
    TEST_OK(error);
    expect_word(x, stepped(stepped(stepped(stepped(stepped(0, 1, 1), 2, 1), 1, 1), 3, 1), 1, 2));
    weft_timeline_release(gate);
    weft_stream_release(recording);
}

static void alignment_is_honoured(void **state) {
    weft_device *device = *state;
    weft_error *error = NULL;
    words result;
    weft_graph *graph = weft_graph_create(NULL, &error);
    weft_graph_buffer t =
        weft_graph_add_buffer(graph, WEFT_GRAPH_BUFFER_DESC(.size = BYTES, .alignment = 1 << 16), &error);
    weft_graph_add_fill(graph, t, 2, &error);
    weft_graph_add_download(graph, &result, t, &error);
    weft_replay *replay = weft_graph_compile(graph, device, NULL, &error);
    TEST_OK(error);
    replay_once(replay, device);
    assert_int_equal(result.at[N - 1], 0x02020202);
    assert_true(total_of(replay, WEFT_REPLAY_PEAK_BYTES) >= (1 << 16) - 512 + BYTES); // room to move the start
    weft_replay_release(replay);
    weft_graph_release(graph);
}

static void what_cannot_run_is_refused(void **state) {
    weft_device *device = *state;
    weft_error *error = NULL;
    weft_graph_buffer zero = 0, one = 1;
    const struct {
        weft_node_desc desc;
        weft_status status;
        const char *phrase;
    } cases[] = {
        {{sizeof(weft_node_desc), WEFT_NODE_KERNEL, .name = "idea"},
         WEFT_ERR_INVALID_ARGUMENT,
         "'idea' cannot run: it has no kernel"},
        {{sizeof(weft_node_desc), WEFT_NODE_CALLBACK, .callback_label = "x"}, WEFT_ERR_INVALID_ARGUMENT, "no function"},
        {{sizeof(weft_node_desc), WEFT_NODE_FILL, .size = 4}, WEFT_ERR_INVALID_ARGUMENT, "no buffer to fill"},
        {{sizeof(weft_node_desc), WEFT_NODE_CONDITIONAL, .name = "maybe"},
         WEFT_ERR_INVALID_ARGUMENT,
         "no buffer to test"},
        {{sizeof(weft_node_desc), WEFT_NODE_COPY, .direction = WEFT_COPY_HOST_TO_DEVICE},
         WEFT_ERR_INVALID_ARGUMENT,
         "no host memory"},
        {{sizeof(weft_node_desc), WEFT_NODE_COPY, .inputs = &zero, .outputs = &one, .input_count = 1, .output_count = 1,
          .direction = WEFT_COPY_PEER, .to_device = 1},
         WEFT_ERR_UNSUPPORTED,
         "device 0 to device 1"},
        {{sizeof(weft_node_desc), WEFT_NODE_EVENT_WAIT, .event = 3}, WEFT_ERR_INVALID_ARGUMENT, "event 3"},
    };
    for (size_t i = 0; i < TEST_COUNT(cases); i++) {
        weft_graph *graph = weft_graph_create(NULL, &error);
        add_scratch(graph, &error);
        add_scratch(graph, &error);
        weft_graph_add_node(graph, &cases[i].desc, &error);
        TEST_OK(error);
        assert_null(weft_graph_compile(graph, device, NULL, &error));
        TEST_ERROR(&error, cases[i].status, cases[i].phrase);
        weft_graph_release(graph);
    }

    weft_graph *graph = weft_graph_create(NULL, &error);
    assert_null(weft_graph_compile(graph, device, NULL, &error));
    TEST_ERROR(&error, WEFT_ERR_EMPTY_GRAPH, "no nodes");
    weft_graph_buffer huge = weft_graph_add_buffer(graph, WEFT_GRAPH_BUFFER_DESC(.size = UINT64_C(1) << 47), &error);
    weft_graph_add_fill(graph, huge, 0, &error);
    assert_null(weft_graph_compile(graph, NULL, NULL, &error));
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "no device");
    assert_null(weft_graph_compile(graph, device, NULL, &error));
    TEST_ERROR(&error, WEFT_ERR_OUT_OF_MEMORY, "the graph's own buffers");
    weft_graph_release(graph);

    weft_device *other = weft_device_open("interp", &error);
    weft_stream *copier = weft_stream_create(device, WEFT_STREAM_DESC(.tag = WEFT_STREAM_COPY), &error);
    weft_buffer *x = test_buffer(device, NULL, BYTES);
    graph = chain(compile_mix(device), x, x, -1, &error);
    assert_null(weft_graph_compile(graph, other, NULL, &error));
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "another device");
    weft_replay *replay = compile_graph(graph, WEFT_REPLAY_DESC(.no_fusion = true), &error);
    weft_replay_launch(replay, weft_device_stream(other), &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "another device");
    weft_replay_launch(replay, copier, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "COPY");
    weft_stream *recording = weft_recording_create(device, NULL, &error);
    weft_stream_fill(recording, x, 1, &error);
    weft_replay_launch(replay, recording, &error);
    weft_recording_submit(recording, copier, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "COPY");
    weft_stream_synchronize(copier, &error);
    EXPECT_WORDS(x, (words){0});
    weft_stream_release(recording);
    weft_replay_launch(NULL, copier, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "no replay");
    weft_replay_release(replay);
    weft_stream_release(copier);
    weft_device_release(other);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_optimisation_can_be_turned_off),
        cmocka_unit_test(branches_run_on_several_streams_and_meet_by_events),
        cmocka_unit_test(a_long_chain_of_small_kernels_keeps_its_order),
        cmocka_unit_test(later_nodes_wait_for_a_callback),
        cmocka_unit_test(a_callback_cannot_deadlock_its_stream),
        cmocka_unit_test(nor_one_that_waits_for_its_turn),
        cmocka_unit_test(conditionals_choose_on_the_device_and_nest),
        cmocka_unit_test(kernels_print_and_are_validated),
        cmocka_unit_test(a_bindless_array_may_change_between_launches),
        cmocka_unit_test(memory_outlives_its_handles),
        cmocka_unit_test(launches_that_share_memory_take_turns),
        cmocka_unit_test(threads_share_a_replay),
        cmocka_unit_test(a_launch_waits_its_turn_with_the_arguments_that_it_had),
        cmocka_unit_test(alignment_is_honoured),
        cmocka_unit_test(what_cannot_run_is_refused),
    };
    return TEST_ON_EVERY_DEVICE("compiled graphs", tests) | TEST_ON_MOCK_GPU("compiled graphs", tests);
}
