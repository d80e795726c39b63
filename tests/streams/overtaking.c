// A build or an update that a waiting dispatch cannot follow is warned of, and no other is. No back end has a part in
// it.
#include "streams/common.h"

typedef struct race {
    transcript log;
    weft_device *device;
    weft_stream *waiting, *other;
    weft_timeline *gate;
    weft_buffer *out;
} race;

static race *begin(void) {
    static race r;
    weft_device *like = weft_device_open("interp", NULL);
    r.device = open_logging(like, &r.log);
    weft_device_release(like);
    r.waiting = weft_stream_create(r.device, WEFT_STREAM_DESC(.label = "waiting"), NULL);
    r.other = weft_device_stream(r.device);
    r.gate = weft_timeline_create(r.device, NULL, NULL);
    r.out = test_buffer(r.device, NULL, sizeof(uint32_t));
    return &r;
}

static void dispatch_behind_the_gate(race *r, weft_kernel *kernel, weft_arg subject, bool in_graph) {
    weft_error *error = NULL;
    weft_stream *list = weft_recording_create(r->device, NULL, &error);
    weft_stream_wait_timeline(r->waiting, r->gate, 1, &error);
    weft_dispatch(in_graph ? list : r->waiting, kernel, WEFT_GRID(1), 2, (weft_arg[]){subject, WEFT_ARG(r->out)},
                  &error);
    if (in_graph) {
        weft_graph *graph = weft_recording_capture(list, &error);
        weft_graph_finish(graph, &error);
        weft_replay *replay = weft_graph_compile(graph, r->device, NULL, &error);
        weft_replay_launch(replay, r->waiting, &error);
        weft_replay_release(replay);
        weft_graph_release(graph);
    }
    weft_stream_release(list);
    TEST_OK(error);
}

static void finish(race *r, uint32_t expected, const char *warning) {
    weft_error *error = NULL;
    weft_stream_signal_timeline(r->other, r->gate, 1, &error);
    weft_stream_synchronize(r->waiting, &error);
    TEST_OK(error);
    expect_word(r->out, expected);
    assert_int_equal(r->log.count, warning != NULL);
    if (warning) assert_true(strstr(r->log.text, "stream 'waiting'") && strstr(r->log.text, warning));
    weft_stream_release(r->waiting);
    weft_timeline_release(r->gate);
    weft_device_release(r->device);
}

static void an_update_with_a_storage_that_the_dispatch_lacks(void **state) {
    (void)state;
    static const struct {
        bool is_named, on_same_stream;
        uint32_t expected;
        const char *warning;
    } cases[] = {{false, false, 0, "name the storage"}, {true, false, 7, NULL}, {false, true, 0, NULL}};
    for (size_t i = 0; i < 2 * TEST_COUNT(cases); i++) {
        race *r = begin();
        weft_error *error = NULL;
        weft_kernel *kernel = weft_kernel_compile(
            r->device,
            WEFT_KERNEL_DESC(.source =
                                 "kernel void k(bindless_array a, uint *out) { *out = a.image(0).read(uint2(0)).x; }",
                             .storages = cases[i / 2].is_named ? WEFT_STORAGE_BIT(WEFT_STORAGE_FLOAT1) : 0),
            &error);
        TEST_OK(error);
        weft_bindless_array *array = test_bindless_array(r->device, 1);
        dispatch_behind_the_gate(r, kernel, WEFT_ARG(array), i % 2);
        const float texel = 7;
        weft_image *image =
            TEST_IMAGE(r->device, .storage = WEFT_STORAGE_FLOAT1, .width = 1, .height = 1, .data = &texel);
        weft_bindless_array_set_image(array, 0, image, 0, &error);
        weft_stream_update_bindless_array(cases[i / 2].on_same_stream ? r->waiting : r->other, array, &error);
        TEST_OK(error);
        weft_kernel_release(kernel);
        finish(r, cases[i / 2].expected, cases[i / 2].warning);
    }
}

// The stream lists only its last dispatch, which must outlast the earlier ones and then go.
static void only_a_dispatch_that_still_waits_is_warned_of(void **state) {
    (void)state;
    for (int is_last_done = 0; is_last_done < 2; is_last_done++) {
        race *r = begin();
        weft_error *error = NULL;
        weft_kernel *kernel = test_compile(
            r->device, "kernel void k(bindless_array a, uint *out) { *out += 1 + a.image(0).read(uint2(0)).x; }");
        weft_bindless_array *array = test_bindless_array(r->device, 1);
        weft_timeline *earlier = weft_timeline_create(r->device, NULL, &error);
        weft_stream_wait_timeline(r->waiting, earlier, 1, &error);
        for (int i = 0; i < 100; i++)
            weft_dispatch(r->waiting, kernel, WEFT_GRID(1), 2, (weft_arg[]){WEFT_ARG(array), WEFT_ARG(r->out)}, &error);
        weft_stream_signal_timeline(r->waiting, earlier, 2, &error);
        if (!is_last_done) dispatch_behind_the_gate(r, kernel, WEFT_ARG(array), false);
        weft_stream_signal_timeline(r->other, earlier, 1, &error);
        weft_timeline_synchronize(earlier, 2, WEFT_FOREVER, &error);
        weft_image *image = TEST_IMAGE(r->device, .storage = WEFT_STORAGE_FLOAT1, .width = 1, .height = 1);
        weft_bindless_array_set_image(array, 0, image, 0, &error);
        weft_stream_update_bindless_array(r->other, array, &error);
        TEST_OK(error);
        weft_timeline_release(earlier);
        finish(r, is_last_done ? 100 : 101, is_last_done ? NULL : "name the storage");
    }
}

static void a_build_after_the_dispatch(void **state) {
    (void)state;
    static const float vertices[3][4] = {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}};
    static const uint32_t triangles[] = {0, 1, 2};
    for (int i = 0; i < 4; i++) {
        bool on_same_stream = i / 2;
        race *r = begin();
        weft_error *error = NULL;
        weft_geometry *mesh = weft_mesh_create(r->device,
                                               WEFT_MESH_DESC(.vertices = TEST_BUFFER(r->device, vertices),
                                                              .triangles = TEST_BUFFER(r->device, triangles)),
                                               &error);
        weft_accel *accel = weft_accel_create(r->device, NULL, &error);
        weft_stream_build_geometry(r->other, mesh, WEFT_PREFER_UPDATE, &error);
        weft_accel_add(accel, mesh, NULL, &error);
        weft_accel_set_user_id(accel, 0, 5, &error);
        weft_stream_build_accel(r->other, accel, WEFT_PREFER_UPDATE, &error);
        TEST_OK(error);
        weft_kernel *kernel =
            test_compile(r->device, "kernel void k(accel a, uint *out) { *out = a.instance_user_id(0); }");
        dispatch_behind_the_gate(r, kernel, WEFT_ARG(accel), i % 2);
        weft_accel_set_user_id(accel, 0, 6, &error);
        weft_stream_build_accel(on_same_stream ? r->waiting : r->other, accel, WEFT_PREFER_UPDATE, &error);
        TEST_OK(error);
        weft_accel_release(accel);
        weft_geometry_release(mesh);
        finish(r, 5, on_same_stream ? NULL : "as it was when the dispatch was submitted");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_update_with_a_storage_that_the_dispatch_lacks),
        cmocka_unit_test(only_a_dispatch_that_still_waits_is_warned_of),
        cmocka_unit_test(a_build_after_the_dispatch),
    };
    return TEST_ONCE("overtaking", tests);
}
