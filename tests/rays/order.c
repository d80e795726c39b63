// Accels among streams, threads, captures, command lists and graphs: which build each launch sees, and what stays
// alive.
#include "rays/stage.h"

#include <pthread.h>
#include <semaphore.h>
#include <string.h>

// The distance down to the scene, as out[place].
#define DEPTH "scene.intersect(make_ray(float3(0.25, 0.5, 10), float3(0, 0, -1))).committed_ray_t"
static const char depth_source[] = "kernel void depth(accel scene, float *out, uint place) { out[place] = " DEPTH "; }";
static const char lift_source[] =
    "kernel void lift(accel scene) {\n"
    "    scene.set_instance_transform(0, translation(0, 0, 1) * scene.instance_transform(0));\n"
    "}";

static void queue_depth(weft_stream *stream, weft_accel *accel, weft_buffer *out, uint32_t place) {
    weft_kernel *kernel = stage_kernel(weft_stream_device(stream), depth_source);
    MUST(weft_dispatch(stream, kernel, WEFT_GRID(1), WEFT_ARGS(accel, out, place), &error));
}

static void raise_to(weft_stream *stream, weft_accel *accel, float z) {
    MUST(weft_accel_set_transform(accel, 0, MOVED(0, 0, z), &error));
    MUST(weft_stream_build_accel(stream, accel, WEFT_PREFER_UPDATE, &error));
}

static void queued_work_keeps_its_scene_through_builds_and_releases(void **state) {
    weft_device *device = *state;
    stage_kernel(device, depth_source);
    const float expected[] = {10, 9, 8};
    weft_buffer *out = test_buffer(device, NULL, sizeof expected);
    weft_stream *own = weft_device_stream(device), *held = weft_stream_create(device, NULL, NULL);
    weft_timeline *gate = weft_timeline_create(device, NULL, NULL);
    weft_buffer *vertices =
        weft_buffer_create(device, WEFT_BUFFER_DESC(.size = sizeof square_vertices, .data = square_vertices), NULL);
    weft_geometry *mesh = weft_mesh_create(
        device, WEFT_MESH_DESC(.vertices = vertices, .triangles = TEST_BUFFER(device, square_triangles)), NULL);
    weft_accel *accel = weft_accel_create(device, NULL, NULL);
    weft_buffer_release(vertices);
    MUST(weft_stream_build_geometry(own, mesh, WEFT_PREFER_UPDATE, &error));
    MUST(weft_accel_add(accel, mesh, NULL, &error));
    weft_geometry_release(mesh);

    MUST(weft_stream_wait_timeline(held, gate, 1, &error));
    for (uint32_t z = 0; z < 3; z++) {
        raise_to(z == 1 ? held : own, accel, (float)z); // no kernel sets its instances, so neither waits
        queue_depth(held, accel, out, z);
    }
    weft_accel_release(accel);
    MUST(weft_timeline_signal(gate, 1, &error));
    MUST(weft_stream_synchronize(held, &error));
    weft_stream_release(held);
    weft_timeline_release(gate);
    EXPECT_NEAR(out, expected, 1e-5F);
}

static void a_build_follows_what_its_stream_waits_for(void **state) {
    weft_device *device = *state;
    weft_accel *accel = stage_scene_of(device, stage_square(device));
    weft_kernel *lift = stage_kernel(device, lift_source);
    stage_kernel(device, depth_source);
    const float expected[] = {9, 8};
    weft_buffer *out = test_buffer(device, NULL, sizeof expected);
    weft_stream *own = weft_device_stream(device), *other = weft_stream_create(device, NULL, NULL);
    weft_event *lifted = weft_event_create(device, NULL, NULL);
    for (uint32_t turn = 0; turn < 2; turn++) {
        MUST(weft_dispatch(other, lift, WEFT_GRID(1), WEFT_ARGS(accel), &error));
        MUST(weft_stream_signal(other, lifted, &error));
        MUST(weft_stream_wait(own, lifted, &error));
        stage_build(device, accel);
        queue_depth(own, accel, out, turn);
    }
    weft_event_release(lifted);
    weft_stream_release(other);
    EXPECT_NEAR(out, expected, 1e-5F);
}

static void an_indirect_dispatch_keeps_its_scene_too(void **state) {
    weft_device *device = *state;
    weft_accel *accel = stage_scene_of(device, stage_square(device));
    weft_kernel *depth = stage_kernel(device, depth_source);
    weft_kernel *plan = test_compile(device, "kernel void plan(indirect_buffer work) {\n"
                                             "    work.set_dispatch_count(1);\n"
                                             "    work.set_kernel(0, 1, 1);\n"
                                             "}");
    const float expected[] = {10, 9};
    weft_buffer *out = test_buffer(device, NULL, sizeof expected);
    weft_stream *own = weft_device_stream(device);
    weft_indirect_buffer *work = weft_indirect_buffer_create(device, WEFT_INDIRECT_BUFFER_DESC(.capacity = 1), NULL);
    MUST(weft_dispatch(own, plan, WEFT_GRID(1), WEFT_ARGS(work), &error));
    for (uint32_t z = 0; z < 2; z++) {
        MUST(weft_dispatch_indirect(own, depth, work, 0, 1, WEFT_ARGS(accel, out, z), &error));
        raise_to(own, accel, (float)z + 1);
    }
    weft_indirect_buffer_release(work);
    EXPECT_NEAR(out, expected, 1e-5F);
}

static void a_capture_follows_the_builds(void **state) {
    weft_device *device = *state;
    weft_accel *accel = stage_accel(device);
    MUST(weft_accel_add(accel, stage_square(device), NULL, &error));
    weft_kernel *kernel = test_compile_desc(
        device, WEFT_KERNEL_DESC(.source = "extern accel scene;\n"
                                           "float depth() { return " DEPTH "; }\n"
                                           "kernel void k(float *out, uint place) { out[place] = depth(); }",
                                 WEFT_CAPTURES({"scene", WEFT_ARG(accel)})));
    const float expected[] = {10, 9};
    weft_buffer *out = test_buffer(device, NULL, sizeof expected);
    weft_error *failure = NULL;
    weft_dispatch(weft_device_stream(device), kernel, WEFT_GRID(1), WEFT_ARGS(out, 0), &failure);
    TEST_ERROR(&failure, WEFT_ERR_INVALID_ARGUMENT, "capture 'scene'", "accel 'stage'", "has not been built");
    for (uint32_t z = 0; z < 2; z++) {
        raise_to(weft_device_stream(device), accel, (float)z);
        test_run(device, kernel, WEFT_GRID(1), WEFT_ARGS(out, z));
    }
    EXPECT_NEAR(out, expected, 1e-5F);
}

static void a_command_list_builds_in_its_turn(void **state) {
    weft_device *device = *state;
    weft_accel *accel = stage_accel(device);
    weft_kernel *lift = stage_kernel(device, lift_source);
    stage_kernel(device, depth_source);
    const float expected[] = {9, 7, 7, 5, 4};
    weft_buffer *vertices = test_buffer(device, NULL, sizeof square_vertices),
                *out = test_buffer(device, NULL, sizeof expected);
    weft_geometry *mesh = stage_keep(weft_mesh_create(
        device, WEFT_MESH_DESC(.vertices = vertices, .triangles = TEST_BUFFER(device, square_triangles)), NULL));
    MUST(weft_accel_add(accel, mesh, NULL, &error));

    weft_stream *own = weft_device_stream(device), *list = weft_recording_create(device, NULL, NULL),
                *outer = weft_recording_create(device, NULL, NULL);
    MUST(weft_stream_upload(list, vertices, 0, square_vertices, sizeof square_vertices, &error));
    MUST(weft_stream_build_geometry(list, mesh, WEFT_PREFER_UPDATE, &error));
    raise_to(list, accel, 1);
    queue_depth(list, accel, out, 0);
    raise_to(list, accel, 3);
    queue_depth(list, accel, out, 1);
    for (int i = 0; i < 2; i++) MUST(weft_dispatch(list, lift, WEFT_GRID(1), WEFT_ARGS(accel), &error));
    queue_depth(list, accel, out, 2);
    MUST(weft_stream_build_accel(list, accel, WEFT_PREFER_UPDATE, &error));
    queue_depth(list, accel, out, 3);
    MUST(weft_recording_submit(list, outer, &error));
    raise_to(list, accel, 6); // the change outlives the build that is discarded
    weft_recording_discard(list);
    MUST(weft_recording_submit(outer, own, &error));
    stage_build(device, accel);
    queue_depth(own, accel, out, 4);
    weft_stream_release(list);
    weft_stream_release(outer);
    EXPECT_NEAR(out, expected, 1e-5F);
}

static void a_graph_sees_each_build(void **state) {
    weft_device *device = *state;
    weft_accel *accel = stage_scene_of(device, stage_square(device));
    weft_kernel *lift = stage_kernel(device, lift_source);
    stage_kernel(device, depth_source);
    weft_buffer *out = test_buffer(device, NULL, sizeof(float));
    weft_stream *own = weft_device_stream(device), *list = weft_recording_create(device, NULL, NULL);
    weft_graph *graph;
    weft_replay *replay;
    queue_depth(list, accel, out, 0);
    for (int i = 0; i < 2; i++) MUST(weft_dispatch(list, lift, WEFT_GRID(1), WEFT_ARGS(accel), &error));
    MUST(graph = weft_recording_capture(list, &error));
    MUST(weft_graph_finish(graph, &error));
    for (weft_node node = 0; node < 2; node++) // setting an instance is a write
        assert_true(weft_graph_is_reachable(graph, node, node + 1, NULL));
    MUST(replay = weft_graph_compile(graph, device, NULL, &error));
    weft_graph_release(graph);
    for (int turn = 0; turn < 3; turn++) {
        const float expected[] = {10 - 2 * (float)turn};
        MUST(weft_replay_launch(replay, own, &error));
        stage_build(device, accel);
        EXPECT_NEAR(out, expected, 1e-5F);
    }

    // In a command list, it sees the build before it.
    const float expected[] = {9};
    raise_to(list, accel, 1);
    MUST(weft_replay_launch(replay, list, &error));
    MUST(weft_recording_submit(list, own, &error));
    EXPECT_NEAR(out, expected, 1e-5F);

    weft_error *failure = NULL;
    MUST(weft_replay_launch(replay, list, &error));
    MUST(weft_replay_set_grid(replay, 0, WEFT_GRID(2), &error));
    stage_build(device, accel);
    weft_recording_submit(list, own, &failure);
    TEST_ERROR(&failure, WEFT_ERR_UNSUPPORTED, "since it was recorded, it has been changed", "accels has been built");
    MUST(weft_stream_build_accel(list, accel, WEFT_PREFER_UPDATE, &error));
    assert_null(weft_recording_capture(list, &failure));
    TEST_ERROR(&failure, WEFT_ERR_UNSUPPORTED, "the build of an accel", "no node");
    weft_replay_release(replay);
    weft_stream_release(list);
}

enum { THREADS = 3, TURNS = 12 };

typedef struct worker {
    weft_stream *stream;
    weft_kernel *kernel;
    weft_accel *accel;
    weft_buffer *out;
    uint32_t number;
    weft_error *error;
} worker;

static void *work(void *argument) {
    worker *w = argument;
    for (uint32_t turn = 0; turn < TURNS; turn++) {
        weft_accel_set_transform(w->accel, 0, MOVED(0, 0, (float)(turn % 2)), &w->error);
        weft_stream_build_accel(w->stream, w->accel, WEFT_PREFER_UPDATE, &w->error);
        weft_dispatch(w->stream, w->kernel, WEFT_GRID(1), WEFT_ARGS(w->accel, w->out, w->number * TURNS + turn),
                      &w->error);
    }
    weft_stream_synchronize(w->stream, &w->error);
    return NULL;
}

static void threads_may_build_and_trace_one_accel(void **state) {
    weft_device *device = *state;
    weft_accel *accel = stage_scene_of(device, stage_square(device));
    weft_kernel *kernel = stage_kernel(device, depth_source);
    float depths[THREADS * TURNS];
    weft_buffer *out = test_buffer(device, NULL, sizeof depths);
    worker workers[THREADS];
    pthread_t threads[THREADS];
    for (uint32_t i = 0; i < THREADS; i++) {
        workers[i] = (worker){weft_stream_create(device, NULL, NULL), kernel, accel, out, i, NULL};
        assert_int_equal(pthread_create(&threads[i], NULL, work, &workers[i]), 0);
    }
    for (uint32_t i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    for (uint32_t i = 0; i < THREADS; i++) weft_stream_release(workers[i].stream);
    for (uint32_t i = 0; i < THREADS; i++) TEST_OK(workers[i].error);
    test_read(out, depths, sizeof depths);
    for (size_t i = 0; i < TEST_COUNT(depths); i++) assert_true(fabsf(fabsf(depths[i] - 9.5F) - 0.5F) < 1e-5F);
}

static void *build_once(void *argument) {
    worker *w = argument;
    weft_stream_build_accel(w->stream, w->accel, WEFT_PREFER_UPDATE, &w->error);
    return NULL;
}

static void hear_of_wait(weft_log_level level, const char *message, void *semaphore) {
    if (level == WEFT_LOG_WARNING && strstr(message, "a build is waiting for")) sem_post(semaphore);
}

// The first build waits for a signal, to read what a kernel has set, and the second overtakes it.
static void a_slow_build_does_not_undo_a_later_one(void **state) {
    (void)state;
    static sem_t is_waiting; // as lasting as the context, which the stage keeps
    sem_init(&is_waiting, 0, 0);
    weft_context *context = weft_context_create(
        WEFT_CONTEXT_DESC(.log = hear_of_wait, .log_user = &is_waiting, .log_level = WEFT_LOG_WARNING), NULL);
    weft_device *device = weft_device_create(context, WEFT_DEVICE_DESC(.name = "interp"), NULL);
    weft_accel *accel = stage_scene_of(device, stage_square(device));
    weft_kernel *kernel = test_compile(device, "kernel void k(accel scene, uint *id) {\n"
                                               "    scene.set_instance_mask(0, 1);\n"
                                               "    *id = scene.instance_user_id(0);\n"
                                               "}");
    const uint32_t ids[] = {7};
    weft_buffer *out = test_buffer(device, NULL, sizeof ids);
    test_run(device, kernel, WEFT_GRID(1), WEFT_ARGS(accel, out));

    weft_timeline *gate = weft_timeline_create(device, NULL, NULL);
    worker slow = {weft_stream_create(device, NULL, NULL), .accel = accel};
    MUST(weft_stream_wait_timeline(slow.stream, gate, 1, &error));
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, build_once, &slow), 0);
    while (sem_wait(&is_waiting)) continue;
    MUST(weft_accel_set_user_id(accel, 0, ids[0], &error));
    stage_build(device, accel);
    MUST(weft_timeline_signal(gate, 1, &error));
    pthread_join(thread, NULL);
    TEST_OK(slow.error);

    test_run(device, kernel, WEFT_GRID(1), WEFT_ARGS(accel, out));
    TEST_EXPECT_N(out, ids, 1);
    weft_stream_release(slow.stream);
    weft_timeline_release(gate);
    weft_device_release(device);
    weft_context_release(context);
}

const struct CMUnitTest order_tests[] = {
    cmocka_unit_test(queued_work_keeps_its_scene_through_builds_and_releases),
    cmocka_unit_test(a_build_follows_what_its_stream_waits_for),
    cmocka_unit_test(an_indirect_dispatch_keeps_its_scene_too),
    cmocka_unit_test(a_capture_follows_the_builds),
    cmocka_unit_test(a_command_list_builds_in_its_turn),
    cmocka_unit_test(a_graph_sees_each_build),
    cmocka_unit_test(threads_may_build_and_trace_one_accel),
    cmocka_unit_test(a_slow_build_does_not_undo_a_later_one),
    {0},
};
