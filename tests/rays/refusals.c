// What the host is refused, and that a failed allocation anywhere in a build leaves things as they were.
#include "rays/stage.h"

#include <stdlib.h>

#define INVALID WEFT_ERR_INVALID_ARGUMENT

static _Thread_local long allocations_left = -1;
static _Thread_local size_t bytes_asked;

static bool may_allocate(size_t bytes) {
    bytes_asked += bytes;
    return allocations_left--;
}

// NOLINTBEGIN(readability-identifier-naming): the linker chooses these names
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size);
void *__wrap_calloc(size_t count, size_t size) {
    return may_allocate(count * size) ? __real_calloc(count, size) : NULL;
}
void *__wrap_realloc(void *memory, size_t size) { return may_allocate(size) ? __real_realloc(memory, size) : NULL; }
// NOLINTEND(readability-identifier-naming)

static void refuse_mesh(weft_device *device, const weft_mesh_desc *desc, const char *words) {
    weft_error *error = NULL;
    assert_null(weft_mesh_create(device, desc, &error));
    TEST_ERROR(&error, INVALID, "an unnamed mesh", words);
}

static void buffers_must_suit_a_geometry(void **state) {
    weft_device *device = *state, *other = weft_device_open("interp", NULL);
    weft_buffer *vertices = TEST_BUFFER(device, square_vertices), *triangles = TEST_BUFFER(device, square_triangles);
    const weft_type *types[] = {WEFT_USHORT, WEFT_UINT3, WEFT_FLOAT,  WEFT_FLOAT3,    WEFT_DOUBLE,
                                WEFT_UINT4,  WEFT_UINT2, WEFT_FLOAT4, weft_ray_type()};
    enum { SHORTS, PADDED, FLOATS, VECTORS, DOUBLES, QUADS, PAIRS, FOURS, STRUCTS, FOREIGN };
    weft_buffer *typed[FOREIGN + 1];
    for (int i = 0; i < FOREIGN; i++)
        typed[i] = weft_buffer_create(device, WEFT_BUFFER_DESC(.element = types[i], .size = 96), NULL);
    typed[FOREIGN] = weft_buffer_create(other, WEFT_BUFFER_DESC(.size = 48), NULL);
#define MESH(points, indices, ...) WEFT_MESH_DESC(.vertices = (points), .triangles = (indices), __VA_ARGS__)
    refuse_mesh(device, MESH(vertices, NULL, ), "has vertices, but no triangles");
    refuse_mesh(device, MESH(NULL, triangles, ), "has triangles, but no vertices");
    refuse_mesh(device, MESH(vertices, triangles, .vertex_stride = 8), "are 8 bytes apart");
    refuse_mesh(device, MESH(vertices, triangles, .vertex_stride = 14), "are 14 bytes apart");
    refuse_mesh(device, MESH(vertices, triangles, .vertex_stride = 20), "take 20 bytes each");
    refuse_mesh(device, MESH(test_buffer(device, NULL, 60), triangles, ), "is vertex_stride right?");
    refuse_mesh(device, MESH(vertices, test_buffer(device, NULL, 16), ), "take 12 bytes each");
    refuse_mesh(device, MESH(vertices, triangles, .flags = 8), "flags 0x8");
    refuse_mesh(device, MESH(vertices, typed[SHORTS], ), "need 32-bit indices");
    refuse_mesh(device, MESH(vertices, typed[VECTORS], ), "need 32-bit indices");
    refuse_mesh(device, MESH(vertices, typed[PADDED], ), "'uint3', which take 16");
    refuse_mesh(device, MESH(vertices, typed[QUADS], ), "'uint4', which take 16");
    refuse_mesh(device, MESH(typed[FLOATS], triangles, ), "give a vertex_stride");
    refuse_mesh(device, MESH(typed[DOUBLES], triangles, .vertex_stride = 24), "need floats");
    refuse_mesh(device, MESH(typed[FOREIGN], triangles, ), "another device");
    refuse_mesh(device, MESH(vertices, typed[FOREIGN], ), "another device");

    weft_error *error = NULL;
    weft_curve_create(device, WEFT_CURVE_DESC(.points = typed[VECTORS], .segments = triangles), &error);
    TEST_ERROR(&error, INVALID, "an unnamed curve", "float4s, with a radius");
    weft_curve_create(device, WEFT_CURVE_DESC(.points = typed[STRUCTS], .segments = triangles), &error);
    TEST_ERROR(&error, INVALID, "packed in 16 bytes each", "which take 32");
    weft_curve_create(device, WEFT_CURVE_DESC(.points = vertices, .segments = typed[PAIRS]), &error);
    TEST_ERROR(&error, INVALID, "packed in 4 bytes each", "'uint2'");
    weft_procedural_create(device, WEFT_PROCEDURAL_DESC(.boxes = typed[FOURS]), &error);
    TEST_ERROR(&error, INVALID, "packed in 24 bytes each", "'float4'");
    weft_curve_create(device, WEFT_CURVE_DESC(.basis = 4), &error);
    TEST_ERROR(&error, INVALID, "no weft_curve_basis");
    weft_procedural_create(device, WEFT_PROCEDURAL_DESC(.label = "fog", .boxes = vertices), &error);
    TEST_ERROR(&error, INVALID, "procedural primitive 'fog'", "take 24 bytes each");
    weft_procedural_create(NULL, NULL, &error);
    TEST_ERROR(&error, INVALID, "no device");
    for (int i = 0; i <= FOREIGN; i++) weft_buffer_release(typed[i]);
    weft_device_release(other);
}

static void a_segment_needs_all_its_points(void **state) {
    weft_device *device = *state;
    const struct {
        weft_curve_basis basis;
        uint32_t first;
        const char *words;
    } cases[] = {{WEFT_CURVE_LINEAR, 3, "segment 1 uses point 4"},
                 {WEFT_CURVE_BEZIER, 1, "segment 1 uses point 4"},
                 {WEFT_CURVE_CATMULL_ROM, UINT32_MAX, "segment 1 uses point 4294967298"}};
    for (size_t i = 0; i < TEST_COUNT(cases); i++) {
        const uint32_t segments[] = {0, cases[i].first};
        weft_geometry *curve =
            weft_curve_create(device,
                              WEFT_CURVE_DESC(.points = TEST_BUFFER(device, square_vertices),
                                              .segments = TEST_BUFFER(device, segments), .basis = cases[i].basis),
                              NULL);
        weft_error *error = NULL;
        weft_stream_build_geometry(weft_device_stream(device), stage_keep(curve), WEFT_FORCE_REBUILD, &error);
        TEST_ERROR(&error, INVALID, cases[i].words, "4 points");
    }
}

static void changes_must_fit_the_accel(void **state) {
    weft_device *device = *state, *other = weft_device_open("interp", NULL);
    weft_geometry *square = stage_square(device), *foreign = stage_keep(weft_mesh_create(other, NULL, NULL));
    weft_device_release(other);
    weft_accel *accel = stage_accel(device);
    weft_error *error = NULL;
    weft_accel_remove_last(accel, &error);
    TEST_ERROR(&error, INVALID, "accel 'stage' has no instance to remove");
    assert_int_equal(weft_accel_add(accel, NULL, NULL, &error), WEFT_NO_INSTANCE);
    assert_int_equal(weft_accel_add(accel, square, NULL, &error), WEFT_NO_INSTANCE); // since there is an error
    TEST_ERROR(&error, INVALID, "no geometry");
    weft_accel_add(accel, foreign, NULL, &error);
    TEST_ERROR(&error, INVALID, "another device");
    weft_accel_add(accel, square, (const float[]){1, 0, 0, 5, 0, 1, 0, 6, 0, 0, 1, 7, 0, 0, 0, 1}, &error);
    TEST_ERROR(&error, INVALID, "last row (5, 6, 7, 1)", "column by column");
    assert_int_equal(weft_accel_add(accel, square, NULL, NULL), 0);
    weft_accel_set_mask(accel, 0, 0x100, &error);
    TEST_ERROR(&error, INVALID, "0x100", "8 bits");
    for (int call = 0; call < 5; call++) {
        if (call == 0) weft_accel_replace(accel, 1, square, NULL, &error);
        if (call == 1) weft_accel_set_transform(accel, 1, NULL, &error);
        if (call == 2) weft_accel_set_mask(accel, 1, 0, &error);
        if (call == 3) weft_accel_set_opaque(accel, 1, true, &error);
        if (call == 4) weft_accel_set_user_id(accel, 1, 0, &error);
        TEST_ERROR(&error, INVALID, "instance 1 is out of range in accel 'stage', which has 1");
    }
    weft_accel_set_mask(NULL, 0, 0, &error);
    TEST_ERROR(&error, INVALID, "weft_accel_set_mask() was given no accel");
    weft_accel_create(device, WEFT_ACCEL_DESC(.flags = 16), &error);
    TEST_ERROR(&error, INVALID, "flags 0x10");
    assert_int_equal(weft_accel_instance_count(accel), 1);
}

static void builds_and_launches_are_checked(void **state) {
    weft_device *device = *state, *other = weft_device_open("interp", NULL);
    weft_stream *own = weft_device_stream(device),
                *copier = weft_stream_create(device, WEFT_STREAM_DESC(.tag = WEFT_STREAM_COPY), NULL);
    weft_accel *accel = stage_accel(device), *foreign = weft_accel_create(other, NULL, NULL);
    weft_error *error = NULL;
    weft_stream_build_geometry(copier, stage_square(device), WEFT_PREFER_UPDATE, &error);
    TEST_ERROR(&error, INVALID, "whose tag is COPY");
    weft_stream_update_instance_buffer(own, foreign, &error);
    TEST_ERROR(&error, INVALID, "another device");
    weft_stream_build_accel(own, accel, 2, &error);
    TEST_ERROR(&error, INVALID, "no weft_build_request");
    weft_stream_build_accel(NULL, accel, WEFT_PREFER_UPDATE, &error);
    TEST_ERROR(&error, INVALID, "no stream");

    weft_kernel *kernel =
        test_compile(device, "kernel void k(accel scene, uint *out) { *out = scene.intersect_any(Ray()); }");
    weft_buffer *out = test_buffer(device, NULL, sizeof(uint32_t));
    weft_dispatch(own, kernel, WEFT_GRID(1), WEFT_ARGS(accel, out), &error);
    TEST_ERROR(&error, INVALID, "parameter 'scene'", "accel 'stage', which has not been built");
    weft_dispatch(own, kernel, WEFT_GRID(1), WEFT_ARGS(foreign, out), &error);
    TEST_ERROR(&error, INVALID, "another device");
    weft_dispatch(own, kernel, WEFT_GRID(1), WEFT_ARGS((weft_accel *)NULL, out), &error);
    TEST_ERROR(&error, INVALID, "argument 1 is NULL");
    weft_dispatch(own, kernel, WEFT_GRID(1), WEFT_ARGS(out, out), &error);
    TEST_ERROR(&error, INVALID, "has type 'accel'", "buffer");
    stage_build(device, accel);
    weft_dispatch(own, kernel, WEFT_GRID(1), WEFT_ARGS(accel, accel), &error);
    TEST_ERROR(&error, INVALID, "argument 2 is accel 'stage'");
    weft_accel_release(foreign);
    weft_stream_release(copier);
    weft_device_release(other);
}

static void a_mesh_pays_only_for_its_share_of_the_vertices(void **state) {
    weft_device *device = *state;
    enum { VERTICES = 1 << 16 };
    weft_buffer *vertices = test_buffer(device, NULL, VERTICES * sizeof *square_vertices);
    const uint32_t together[] = {50000, 50001, 50002}, apart[] = {0, 50000, VERTICES - 1};
    for (int is_apart = 0; is_apart < 2; is_apart++) {
        weft_buffer *triangles = test_buffer(device, is_apart ? apart : together, sizeof apart);
        weft_geometry *mesh =
            stage_keep(weft_mesh_create(device, WEFT_MESH_DESC(.vertices = vertices, .triangles = triangles), NULL));
        bool has_failed = true;
        for (long tried = 0; has_failed; tried++) {
            weft_error *error = NULL;
            allocations_left = tried;
            bytes_asked = 0;
            weft_stream_build_geometry(weft_device_stream(device), mesh, WEFT_PREFER_UPDATE, &error);
            has_failed = allocations_left < 0;
            allocations_left = -1;
            if (error) TEST_ERROR(&error, WEFT_ERR_OUT_OF_MEMORY, "memory");
        }
        if (!is_apart) assert_in_range(bytes_asked, 1, VERTICES);
    }
}

static void each_allocation_may_fail(void **state) {
    weft_device *device = *state;
    weft_stream *stream = weft_device_stream(device);
    const weft_mesh_desc *desc = WEFT_MESH_DESC(.label = "square", .vertices = TEST_BUFFER(device, square_vertices),
                                                .triangles = TEST_BUFFER(device, square_triangles));
    weft_kernel *hide = test_compile(device, "kernel void k(accel scene) { scene.set_instance_mask(0, 1); }");
    weft_accel *accel = stage_scene_of(device, stage_square(device));
    long tried = 0;
    for (bool has_failed = true; has_failed; tried++) {
        test_run(device, hide, WEFT_GRID(1), WEFT_ARGS(accel));
        weft_stream *list = weft_recording_create(device, NULL, NULL);
        weft_error *error = NULL;
        allocations_left = tried;
        weft_accel_release(weft_accel_create(device, WEFT_ACCEL_DESC(.label = "spare"), &error));
        weft_geometry *mesh = weft_mesh_create(device, desc, &error);
        weft_stream_build_geometry(stream, mesh, WEFT_PREFER_UPDATE, &error);
        for (int i = 0; i < 4; i++) weft_accel_add(accel, mesh, MOVED(0, 0, 1), &error);
        weft_stream_update_instance_buffer(stream, accel, &error);
        weft_stream_build_accel(list, accel, WEFT_PREFER_UPDATE, &error);
        weft_recording_submit(list, stream, &error);
        has_failed = allocations_left < 0;
        allocations_left = -1;
        weft_geometry_release(mesh);
        weft_stream_release(list);
        while (weft_accel_instance_count(accel) > 1) weft_accel_remove_last(accel, NULL);
        if (!error) {
            EXPECT_SHOTS(device, accel, {{{0.25F, 0.5F, -1}, 0, {0, 0, 1}, 9}, HIT(0, 0, 1, 0.25F, 0.5F)});
            stage_build(device, accel);
            continue;
        }
        assert_int_equal(weft_error_status(error), WEFT_ERR_OUT_OF_MEMORY);
        weft_error_release(error);
        EXPECT_SHOTS(device, accel, {DOWN(0.25F, 0.5F), HIT(0, 0, 10, 0.25F, 0.5F)});
    }
    assert_true(tried > 20);
    EXPECT_SHOTS(device, accel, {DOWN(0.25F, 0.5F), MISS, .hidden = 1});
}

int main(void) {
    unsetenv("WEFT_TEST_PTX_DIR"); // the rules' program has the same tracer assembled
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(buffers_must_suit_a_geometry),
        cmocka_unit_test(a_segment_needs_all_its_points),
        cmocka_unit_test(changes_must_fit_the_accel),
        cmocka_unit_test(builds_and_launches_are_checked),
        cmocka_unit_test(a_mesh_pays_only_for_its_share_of_the_vertices),
        cmocka_unit_test(each_allocation_may_fail),
    };
    int failed = TEST_ON_DEVICE("interp", "refusals", tests);
    const struct CMUnitTest native[] = {cmocka_unit_test(each_allocation_may_fail)};
    failed |= test_on_native_tracers("allocations", native, TEST_COUNT(native));
    stage_close();
    return failed;
}
