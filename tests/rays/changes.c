// Changes to geometries and instances, by the host and by kernels, and when each takes effect.
#include "rays/stage.h"

#include <string.h>

#define AT(instance, t)                                                                                                \
    { DOWN(0.25F, 0.5F), HIT(instance, 0, t, 0.25F, 0.5F) }

// An instance as a kernel reads it.
typedef struct reading {
    float transform[16];
    uint32_t mask, opaque, user_id, count;
} reading;

static void expect_instances(weft_device *device, weft_accel *accel, const reading *expected, uint32_t count) {
    weft_kernel *kernel =
        stage_kernel(device, "struct Reading { float4x4 transform; uint mask, opaque, user_id, count; };\n"
                             "kernel void read(accel scene, Reading *out) {\n"
                             "    uint i = dispatch_x();\n"
                             "    out[i] = Reading(scene.instance_transform(i), scene.instance_mask(i),\n"
                             "        scene.instance_opaque(i), scene.instance_user_id(i), scene.instance_count());\n"
                             "}");
    reading all[8] = {0}; // those past the last are zeros
    for (uint32_t i = 0; i < TEST_COUNT(all); i++) {
        if (i < count) all[i] = expected[i];
        all[i].count = count;
    }
    weft_buffer *out = test_buffer(device, NULL, sizeof all);
    test_run(device, kernel, WEFT_GRID(TEST_COUNT(all)), WEFT_ARGS(accel, out));
    TEST_EXPECT(out, all);
}

#define EXPECT_INSTANCES(device, accel, ...)                                                                           \
    expect_instances(device, accel, (const reading[]){__VA_ARGS__}, TEST_COUNT(((const reading[]){__VA_ARGS__})))
#define RAISED(z, mask, opaque, user_id)                                                                               \
    { {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, z, 1}, mask, opaque, user_id, 0 }

// Raises an instance, hides it from the low 4 bits, makes it clear and gives it the user id 77. It does not wait.
static void set_in_kernel(weft_device *device, weft_accel *accel, int64_t instance, float z) {
    weft_kernel *kernel = stage_kernel(device, "void hide(accel scene, int i) { scene.set_instance_mask(i, 0x1F0); }\n"
                                               "kernel void set(accel scene, int i, float z) {\n"
                                               "    scene.set_instance_transform(i, translation(0, 0, z));\n"
                                               "    hide(scene, i);\n"
                                               "    scene.set_instance_opaque(i, false);\n"
                                               "    scene.set_instance_user_id(i, 77);\n"
                                               "}");
    MUST(weft_dispatch(weft_device_stream(device), kernel, WEFT_GRID(1), WEFT_ARGS(accel, instance, z), &error));
}

static void update(weft_device *device, weft_accel *accel) {
    MUST(weft_stream_update_instance_buffer(weft_device_stream(device), accel, &error));
}

static void changes_are_only_recorded_until_a_build(void **state) {
    weft_device *device = *state;
    weft_geometry *square = stage_square(device);
    weft_accel *accel = stage_scene_of(device, square);
    const float skew[16] = {1, 2, 3, 0, 4, 5, 6, 0, 7, 8, 10, 0, 100, 11, 12, 1};
    MUST(weft_accel_set_transform(accel, 0, MOVED(0, 0, 2), &error));
    MUST(weft_accel_add(accel, square, skew, &error));
    MUST(weft_accel_set_mask(accel, 1, 0x21, &error));
    MUST(weft_accel_set_opaque(accel, 1, false, &error));
    MUST(weft_accel_set_user_id(accel, 1, UINT32_MAX, &error));
    EXPECT_SHOTS(device, accel, AT(0, 10));
    EXPECT_INSTANCES(device, accel, RAISED(0, 0xFF, 1, 0));

    reading second = {.mask = 0x21, .user_id = UINT32_MAX};
    memcpy(second.transform, skew, sizeof skew);
    update(device, accel);
    EXPECT_INSTANCES(device, accel, RAISED(2, 0xFF, 1, 0), second);
    EXPECT_SHOTS(device, accel, AT(0, 10));
    stage_build(device, accel);
    EXPECT_SHOTS(device, accel, AT(0, 8));

    MUST(weft_accel_replace(accel, 1, square, MOVED(0, 0, 5), &error));
    stage_build(device, accel);
    EXPECT_INSTANCES(device, accel, RAISED(2, 0xFF, 1, 0), RAISED(5, 0xFF, 1, 0));
    EXPECT_SHOTS(device, accel, AT(1, 5));
    for (uint32_t left = 2; left--;) {
        MUST(weft_accel_remove_last(accel, &error));
        assert_int_equal(weft_accel_instance_count(accel), left);
        stage_build(device, accel);
        if (left) EXPECT_SHOTS(device, accel, AT(0, 8));
    }
    EXPECT_SHOTS(device, accel, {DOWN(0.25F, 0.5F), MISS});
    set_in_kernel(device, accel, 0, 1);
    expect_instances(device, accel, NULL, 0);
}

static void what_a_kernel_sets_lasts_unless_the_host_changes_it(void **state) {
    weft_device *device = *state;
    weft_geometry *square = stage_square(device);
    weft_accel *accel = stage_accel(device);
    for (int i = 0; i < 3; i++) MUST(weft_accel_add(accel, square, NULL, &error));
    update(device, accel); // which is enough for a kernel to have it
    EXPECT_SHOTS(device, accel, {DOWN(0.25F, 0.5F), MISS});
    for (int i = -1; i < 4; i++) set_in_kernel(device, accel, i, 3 - (float)i);
    stage_build(device, accel);
    EXPECT_SHOTS(device, accel, AT(0, 7), {DOWN(0.25F, 0.5F), MISS, .hidden = 0xF0});

    set_in_kernel(device, accel, 1, 6);
    EXPECT_INSTANCES(device, accel, RAISED(3, 0xF0, 0, 77), RAISED(6, 0xF0, 0, 77), RAISED(1, 0xF0, 0, 77));
    EXPECT_SHOTS(device, accel, AT(0, 7));

    // The host's value wins even if it is the one that the host gave before.
    MUST(weft_accel_set_transform(accel, 0, NULL, &error));
    MUST(weft_accel_set_user_id(accel, 1, 5, &error));
    MUST(weft_accel_remove_last(accel, &error));
    MUST(weft_accel_add(accel, square, MOVED(0, 0, -1), &error));
    stage_build(device, accel);
    stage_build(device, accel);
    EXPECT_INSTANCES(device, accel, RAISED(0, 0xF0, 0, 77), RAISED(6, 0xF0, 0, 5), RAISED(-1, 0xFF, 1, 0));
    EXPECT_SHOTS(device, accel, AT(1, 4));
}

static void refitting_and_rebuilding_give_the_same_hits(void **state) {
    weft_device *device = *state;
    weft_stream *stream = weft_device_stream(device);
    weft_kernel *move = stage_kernel(device, "kernel void move(float3 *p) { p[dispatch_x()] += float3(5, 0, 1); }");
    const weft_build_flags flags[] = {0, WEFT_BUILD_ALLOW_UPDATE, WEFT_BUILD_ALLOW_UPDATE | WEFT_BUILD_FAST_BUILD};
    for (size_t i = 0; i < TEST_COUNT(flags); i++) {
        weft_buffer *vertices = TEST_BUFFER(device, square_vertices),
                    *triangles = TEST_BUFFER(device, square_triangles);
        weft_geometry *mesh = stage_built(
            device, weft_mesh_create(
                        device, WEFT_MESH_DESC(.vertices = vertices, .triangles = triangles, .flags = flags[i]), NULL));
        weft_accel *accel = stage_scene_of(device, mesh);
        for (weft_build_request request = 0; request <= WEFT_FORCE_REBUILD; request++) {
            float x = 0.25F + 5 * (float)request, t = 10 - (float)request;
            MUST(weft_dispatch(stream, move, WEFT_GRID(4), WEFT_ARGS(vertices), &error));
            stage_build(device, accel);
            MUST(weft_stream_build_geometry(stream, mesh, request, &error));
            EXPECT_SHOTS(device, accel, {DOWN(x, 0.5F), HIT(0, 0, t, 0.25F, 0.5F)}, {DOWN(x + 5, 0.5F), MISS});
            MUST(weft_stream_build_accel(stream, accel, request, &error));
            EXPECT_SHOTS(device, accel, {DOWN(x, 0.5F), MISS}, {DOWN(x + 5, 0.5F), HIT(0, 0, t - 1, 0.25F, 0.5F)});
        }

        // Indices may change too, and a triangle may come and go.
        const uint32_t collapsed[2][3] = {{0, 0, 0}, {1, 2, 0}};
        for (int turn = 0; turn < 2; turn++) {
            MUST(
                weft_stream_write(stream, triangles, 0, turn ? square_triangles : collapsed, sizeof collapsed, &error));
            MUST(weft_stream_build_geometry(stream, mesh, turn ? WEFT_PREFER_UPDATE : i % 2, &error));
            stage_build(device, accel);
            if (turn)
                EXPECT_SHOTS(device, accel, {DOWN(10.25F, 0.5F), HIT(0, 0, 8, 0.25F, 0.5F)});
            else
                EXPECT_SHOTS(device, accel, {DOWN(10.25F, 0.5F), HIT(0, 1, 8, 0.5F, 0.25F)},
                             {DOWN(10.875F, 0.5F), MISS});
        }
    }
}

// Enough instances for a tree of several levels, unevenly spaced so that splitting by area and by middles can differ.
static void an_accels_own_flags_change_no_hit(void **state) {
    enum { INSTANCES = 24, ROWS = 4 };
    enum { ALL_FLAGS = WEFT_BUILD_FAST_BUILD | WEFT_BUILD_NO_COMPACTION | WEFT_BUILD_ALLOW_UPDATE };
    weft_device *device = *state;
    weft_geometry *square = stage_square(device);
    for (weft_build_flags flags = 0; flags <= ALL_FLAGS; flags++) {
        weft_accel *accel;
        MUST(accel = weft_accel_create(device, WEFT_ACCEL_DESC(.flags = flags), &error));
        for (uint32_t i = 0; i < INSTANCES; i++) MUST(weft_accel_add(accel, square, NULL, &error));
        // At each build, every instance moves up and into another's place.
        const weft_build_request requests[] = {WEFT_PREFER_UPDATE, WEFT_PREFER_UPDATE, WEFT_FORCE_REBUILD};
        for (uint32_t build = 0; build < TEST_COUNT(requests); build++) {
            shot shots[INSTANCES + 1] = {[INSTANCES] = {DOWN(1.125F, 0.5F), MISS}};
            for (uint32_t i = 0; i < INSTANCES; i++) {
                uint32_t place = (i + 7 * build) % INSTANCES, column = place / ROWS;
                float x = (float)(column * (column + 10)) / 8, y = 1.5F * (float)(place % ROWS), z = (float)build;
                MUST(weft_accel_set_transform(accel, i, MOVED(x, y, z), &error));
                shots[i] = (shot){DOWN(x + 0.25F, y + 0.5F), HIT(i, 0, 10 - z, 0.25F, 0.5F)};
            }
            MUST(weft_stream_build_accel(weft_device_stream(device), accel, requests[build], &error));
            stage_expect(device, accel, shots, TEST_COUNT(shots), 1e-5F, __LINE__);
        }
        weft_accel_release(accel);
    }
}

static void a_failed_build_leaves_the_last_one(void **state) {
    weft_device *device = *state;
    weft_stream *stream = weft_device_stream(device);
    weft_buffer *vertices = TEST_BUFFER(device, square_vertices), *triangles = TEST_BUFFER(device, square_triangles);
    const weft_mesh_desc *desc = WEFT_MESH_DESC(.label = "floor", .vertices = vertices, .triangles = triangles);
    weft_geometry *mesh = stage_built(device, weft_mesh_create(device, desc, NULL));
    weft_accel *accel = stage_scene_of(device, mesh);
    weft_error *failure = NULL;
    MUST(weft_buffer_write(triangles, 16, &(uint32_t){4}, 4, &error));
    weft_stream_build_geometry(stream, mesh, WEFT_PREFER_UPDATE, &failure);
    TEST_ERROR(&failure, WEFT_ERR_INVALID_ARGUMENT, "mesh 'floor'", "triangle 1 uses vertex 4", "4 vertices");

    MUST(weft_accel_set_transform(accel, 0, MOVED(0, 0, 1), &error));
    MUST(weft_accel_add(accel, stage_keep(weft_mesh_create(device, desc, NULL)), NULL, &error));
    weft_stream_build_accel(stream, accel, WEFT_PREFER_UPDATE, &failure);
    TEST_ERROR(&failure, WEFT_ERR_INVALID_ARGUMENT, "accel 'stage'", "instance 1", "mesh 'floor'", "not been built");
    EXPECT_SHOTS(device, accel, AT(0, 10));
    MUST(weft_accel_remove_last(accel, &error));
    stage_build(device, accel);
    EXPECT_SHOTS(device, accel, AT(0, 9));
}

// Large enough that a build takes its tree from the last one on the device.
static void a_large_mesh_stays_right_while_what_is_around_it_changes(void **state) {
    enum { SIDE = 128, CELLS = SIDE * SIDE };
    static float vertices[CELLS][4][4];
    static uint32_t triangles[CELLS][2][3];
    for (uint32_t cell = 0; cell < CELLS; cell++) {
        memcpy(vertices[cell], square_vertices, sizeof square_vertices);
        for (int i = 0; i < 4; i++) vertices[cell][i][0] += cell % SIDE, vertices[cell][i][1] += cell / SIDE; // NOLINT
        for (int i = 0; i < 6; i++) triangles[cell][i / 3][i % 3] = square_triangles[i / 3][i % 3] + 4 * cell;
    }
    weft_device *device = *state;
    weft_buffer *corners = TEST_BUFFER(device, vertices);
    weft_geometry *small = stage_square(device),
                  *large = stage_built(
                      device,
                      weft_mesh_create(device,
                                       WEFT_MESH_DESC(.vertices = corners, .triangles = TEST_BUFFER(device, triangles)),
                                       NULL));
    weft_accel *accel = stage_scene_of(device, large);
#define LAST_CELL(instance, t) {DOWN(SIDE - 0.125F, SIDE - 0.5F), HIT(instance, 2 * CELLS - 1, t, 0.125F, 0.5F)}
    MUST(weft_accel_set_transform(accel, 0, MOVED(0, 0, 1), &error));
    MUST(weft_accel_add(accel, small, MOVED(0, 0, 2), &error));
    stage_build(device, accel);
    EXPECT_SHOTS(device, accel, AT(1, 8), LAST_CELL(0, 9));
    MUST(weft_accel_replace(accel, 0, small, MOVED(0, 0, 4), &error));
    MUST(weft_accel_replace(accel, 1, large, MOVED(0, 0, 3), &error));
    stage_build(device, accel);
    EXPECT_SHOTS(device, accel, AT(0, 6), LAST_CELL(1, 7));
    MUST(weft_buffer_write(corners, 0, (const float[]){0.5F, 0.5F, 0}, 12, &error)); // the first triangle collapses
    MUST(weft_stream_build_geometry(weft_device_stream(device), large, WEFT_PREFER_UPDATE, &error));
    MUST(weft_accel_set_mask(accel, 0, 0, &error));
    stage_build(device, accel);
    EXPECT_SHOTS(device, accel, {DOWN(0.25F, 0.5F), MISS}, LAST_CELL(1, 7));
}

const struct CMUnitTest change_tests[] = {
    cmocka_unit_test(changes_are_only_recorded_until_a_build),
    cmocka_unit_test(what_a_kernel_sets_lasts_unless_the_host_changes_it),
    cmocka_unit_test(refitting_and_rebuilding_give_the_same_hits),
    cmocka_unit_test(an_accels_own_flags_change_no_hit),
    cmocka_unit_test(a_failed_build_leaves_the_last_one),
    cmocka_unit_test(a_large_mesh_stays_right_while_what_is_around_it_changes),
    {0},
};
