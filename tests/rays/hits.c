// What intersect() and intersect_any() find. Every expected value is worked out by hand.
#include "rays/stage.h"

#include <string.h>

static weft_geometry *mesh_of(weft_device *device, const weft_mesh_desc *desc) {
    weft_geometry *mesh;
    MUST(mesh = weft_mesh_create(device, desc, &error));
    return stage_built(device, mesh);
}

static void a_hit_names_its_triangle_and_the_place_on_it(void **state) {
    weft_device *device = *state;
    weft_geometry *square = stage_square(device);
    assert_int_equal(weft_geometry_primitive_count(square), 2);
    EXPECT_SHOTS(device, stage_scene_of(device, square), //
                 {DOWN(0.25F, 0.5F), HIT(0, 0, 10, 0.25F, 0.5F)}, {DOWN(0.875F, 0.5F), HIT(0, 1, 10, 0.125F, 0.5F)},
                 {DOWN(1.25F, 0.5F), MISS}, {DOWN(0.5F, -0.125F), MISS},
                 // From behind, away from it, along it, and slanting.
                 {{{0.25F, 0.5F, -3}, 0, {0, 0, 1}, INFINITY}, HIT(0, 0, 3, 0.25F, 0.5F)},
                 {{{0.25F, 0.5F, 3}, 0, {0, 0, 1}, INFINITY}, MISS}, {{{-1, 0.5F, 1}, 0, {1, 0, 0}, INFINITY}, MISS},
                 {{{-1.75F, 4.5F, 2}, 0, {1, -2, -1}, INFINITY}, HIT(0, 0, 2, 0.25F, 0.5F)});
}

static void distances_count_directions_between_the_two_limits(void **state) {
    weft_device *device = *state;
    weft_accel *accel = stage_accel(device);
    weft_geometry *square = stage_square(device);
    for (int z = 0; z < 3; z++) MUST(weft_accel_add(accel, square, MOVED(0, 0, 4.0F * (float)z), &error));
    stage_build(device, accel);
#define BETWEEN(t_min, t_max) {{0.25F, 0.5F, 10}, t_min, {0, 0, -2}, t_max}
    EXPECT_SHOTS(device, accel, {BETWEEN(0, INFINITY), HIT(2, 0, 1, 0.25F, 0.5F)},
                 {BETWEEN(1.5F, INFINITY), HIT(1, 0, 3, 0.25F, 0.5F)}, {BETWEEN(3.5F, 6), HIT(0, 0, 5, 0.25F, 0.5F)},
                 {BETWEEN(0, 0.5F), MISS}, {BETWEEN(1.5F, 2.5F), MISS}, {BETWEEN(5.5F, INFINITY), MISS},
                 {BETWEEN(4, 2), MISS},
                 // Both limits count as inside.
                 {BETWEEN(5, INFINITY), HIT(0, 0, 5, 0.25F, 0.5F)}, {BETWEEN(4, 5), HIT(0, 0, 5, 0.25F, 0.5F)},
                 {BETWEEN(1, 1), HIT(2, 0, 1, 0.25F, 0.5F)},
                 {{{0.25F, 0.5F, 5}, 5, {0, 0, -1}, INFINITY}, HIT(0, 0, 5, 0.25F, 0.5F)},
                 {{{0.25F, 0.5F, 1}, 1, {0, 0, -1}, 1}, HIT(0, 0, 1, 0.25F, 0.5F)},
                 // Nothing behind the origin is hit.
                 {{{0.25F, 0.5F, 3}, -9, {0, 0, -1}, INFINITY}, HIT(0, 0, 3, 0.25F, 0.5F)});
}

static void rays_that_are_no_rays_miss(void **state) {
    weft_device *device = *state;
    EXPECT_SHOTS(device, stage_scene_of(device, stage_square(device)), //
                 {{{0.25F, 0.5F, 1}, 0, {0, 0, 0}, INFINITY}, MISS}, {{{NAN, 0.5F, 1}, 0, {0, 0, -1}, INFINITY}, MISS},
                 {{{0.25F, 0.5F, 1}, 0, {0, NAN, -1}, INFINITY}, MISS}, {{{0.25F, 0.5F, 1}, NAN, {0, 0, -1}, 9}, MISS},
                 {{{0.25F, 0.5F, 1}, 0, {0, 0, -1}, NAN}, MISS}, {{{0.25F, 0.5F, INFINITY}, 0, {0, 0, -1}, 9}, MISS},
                 {{{0.25F, 0.5F, 1}, 0, {0, 0, -INFINITY}, INFINITY}, MISS});
}

static void instances_are_numbered_in_order_and_transformed(void **state) {
    weft_device *device = *state;
    weft_geometry *square = stage_square(device);
    weft_accel *accel = stage_accel(device);
    const float transforms[][16] = {
        {4, 0, 0, 0, 0, 2, 0, 0, 0, 0, 8, 0, 10, 0, 1, 1},  // scaled, with t still in world space
        {0, 1, 0, 0, -1, 0, 0, 0, 0, 0, 1, 0, 20, 0, 2, 1}, // a quarter turn: (x, y) goes to (20 - y, x)
        {-1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 30, 0, 3, 1}, // mirrored
        {1, 0, 4, 0, 0, 1, 0, 0, 0, 0, 1, 0, 40, 0, 0, 1},  // sheared: z is 4 x
    };
    for (uint32_t i = 0; i < TEST_COUNT(transforms); i++)
        assert_int_equal(weft_accel_add(accel, square, transforms[i], NULL), i);
    assert_int_equal(weft_accel_add(accel, square, NULL, NULL), 4);
    assert_int_equal(weft_accel_instance_count(accel), 5);
    stage_build(device, accel);
    EXPECT_SHOTS(device, accel, {DOWN(11, 1), HIT(0, 0, 9, 0.25F, 0.5F)},
                 {DOWN(19.5F, 0.25F), HIT(1, 0, 8, 0.25F, 0.5F)}, {DOWN(29.75F, 0.5F), HIT(2, 0, 7, 0.25F, 0.5F)},
                 {DOWN(40.25F, 0.5F), HIT(3, 0, 9, 0.25F, 0.5F)}, {DOWN(0.25F, 0.5F), HIT(4, 0, 10, 0.25F, 0.5F)},
                 {DOWN(20.25F, 0.5F), MISS});
}

static void masks_must_share_a_bit_and_opacity_is_ignored(void **state) {
    weft_device *device = *state;
    weft_geometry *square = stage_square(device);
    weft_accel *accel = stage_accel(device);
    const uint32_t masks[] = {0x81, 0x06, 0x04, 0};
    for (uint32_t i = 0; i < TEST_COUNT(masks); i++) {
        MUST(weft_accel_add(accel, square, MOVED(0, 0, (float)i), &error));
        MUST(weft_accel_set_mask(accel, i, masks[i], &error));
        MUST(weft_accel_set_opaque(accel, i, i % 2, &error));
    }
    stage_build(device, accel);
    EXPECT_SHOTS(device, accel, {DOWN(0.25F, 0.5F), HIT(2, 0, 8, 0.25F, 0.5F)},
                 {DOWN(0.25F, 0.5F), HIT(1, 0, 9, 0.25F, 0.5F), .hidden = 0x04},
                 {DOWN(0.25F, 0.5F), HIT(0, 0, 10, 0.25F, 0.5F), .hidden = 0x7F},
                 {DOWN(0.25F, 0.5F), MISS, .hidden = 0x87}, {DOWN(0.25F, 0.5F), MISS, .hidden = 0xFF});
}

static void vertices_may_have_any_stride(void **state) {
    weft_device *device = *state;
    weft_buffer *triangles = TEST_BUFFER(device, square_triangles);
    float packed[4][3], wide[4][5];
    for (int i = 0; i < 4; i++) {
        memcpy(packed[i], square_vertices[i], sizeof packed[i]);
        wide[i][0] = wide[i][4] = NAN;
        memcpy(&wide[i][1], square_vertices[i], sizeof packed[i]);
    }
    weft_ray typed[4] = {0};
    for (int i = 0; i < 4; i++) memcpy(typed[i].origin, square_vertices[i], sizeof packed[i]);
    weft_buffer *inside = weft_buffer_view(TEST_BUFFER(device, wide), 4, sizeof wide - 4, NULL);
    weft_buffer *structs = weft_buffer_retype(TEST_BUFFER(device, typed), weft_ray_type(), NULL);
    const weft_mesh_desc *descs[] = {
        WEFT_MESH_DESC(.vertices = TEST_BUFFER(device, packed), .triangles = triangles, .vertex_stride = 12),
        WEFT_MESH_DESC(.vertices = inside, .triangles = triangles, .vertex_stride = 20, .flags = WEFT_BUILD_FAST_BUILD),
        WEFT_MESH_DESC(.vertices = structs, .triangles = triangles, .flags = WEFT_BUILD_NO_COMPACTION),
    };
    weft_geometry *meshes[TEST_COUNT(descs)];
    for (size_t i = 0; i < TEST_COUNT(descs); i++) meshes[i] = mesh_of(device, descs[i]);
    weft_buffer_release(inside);
    weft_buffer_release(structs);
    for (size_t i = 0; i < TEST_COUNT(descs); i++)
        EXPECT_SHOTS(device, stage_scene_of(device, meshes[i]), {DOWN(0.875F, 0.5F), HIT(0, 1, 10, 0.125F, 0.5F)});
}

static void a_shared_edge_or_vertex_is_hit(void **state) {
    weft_device *device = *state;
    const float fan[][4] = {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}, {-1, 0, 0}, {0, -1, 0}};
    const uint32_t triangles[][3] = {{0, 1, 2}, {0, 2, 3}, {0, 3, 4}, {0, 4, 1}};
    weft_accel *accel =
        stage_scene_of(device, mesh_of(device, WEFT_MESH_DESC(.vertices = TEST_BUFFER(device, fan),
                                                              .triangles = TEST_BUFFER(device, triangles))));
    const weft_ray rays[] = {DOWN(0, 0), DOWN(0.3F, 0), DOWN(0, -0.7F), {{3, 6, 9}, 0, {-1, -2, -3}, INFINITY}};
    const uint32_t masks[] = {1, 1, 1, 1};
    weft_surface_hit hits[4];
    weft_buffer *found = test_buffer(device, NULL, sizeof hits), *any = test_buffer(device, NULL, sizeof masks);
    test_run(device, stage_probe(device), WEFT_GRID(4),
             WEFT_ARGS(accel, TEST_BUFFER(device, rays), TEST_BUFFER(device, masks), found, any));
    TEST_EXPECT(any, masks);
    test_read(found, hits, sizeof hits);
    for (int i = 0; i < 4; i++) assert_int_equal(hits[i].inst, 0);
}

static void what_is_empty_degenerate_or_singular_is_missed(void **state) {
    weft_device *device = *state;
    weft_accel *accel = stage_accel(device);
    stage_build(device, accel);
    EXPECT_SHOTS(device, accel, {DOWN(0, 0), MISS});

    MUST(weft_accel_add(accel, mesh_of(device, WEFT_MESH_DESC(.label = "empty")), NULL, &error));
    MUST(weft_accel_add(accel, stage_built(device, weft_procedural_create(device, NULL, NULL)), NULL, &error));
    stage_build(device, accel);
    EXPECT_SHOTS(device, accel, {DOWN(0, 0), MISS});

    // Each bad triangle would be in the way of the last one, which keeps its number.
    const float vertices[][4] = {{0, 0, 0},   {1, 0, 0},        {0, 1, 0}, {0, 0, 5},        {1, 0, 5},    {0.5F, 1, 5},
                                 {0, NAN, 5}, {0, INFINITY, 5}, {1, 2, 5}, {0.25F, 0.5F, 5}, {0, 3e38F, 5}};
    const uint32_t triangles[][3] = {{3, 4, 6}, {3, 4, 7}, {3, 5, 8}, {9, 9, 9}, {3, 5, 5}, {3, 4, 10}, {0, 1, 2}};
    weft_geometry *spoilt = mesh_of(
        device, WEFT_MESH_DESC(.vertices = TEST_BUFFER(device, vertices), .triangles = TEST_BUFFER(device, triangles)));
    MUST(weft_accel_add(accel, spoilt, NULL, &error));
    weft_geometry *square = stage_square(device);
    const float singular[][16] = {
        {0},
        {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 6, 1},
        {1, 2, 0, 0, 2, 4, 0, 0, 0, 0, 1, 0, 0, 0, 6, 1},
        {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, NAN, 1},
        {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 6, NAN},
        {INFINITY, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 6, 1},
    };
    for (size_t i = 0; i < TEST_COUNT(singular); i++) MUST(weft_accel_add(accel, square, singular[i], &error));
    stage_build(device, accel);
    EXPECT_SHOTS(device, accel, {DOWN(0.25F, 0.5F), HIT(2, 6, 10, 0.25F, 0.5F)}, {DOWN(0.875F, 0.5F), MISS});
}

static weft_geometry *curve_of(weft_device *device, weft_curve_basis basis, weft_buffer *points,
                               weft_buffer *segments) {
    weft_geometry *curve;
    MUST(curve = weft_curve_create(device, WEFT_CURVE_DESC(.points = points, .segments = segments, .basis = basis),
                                   &error));
    return stage_built(device, curve);
}

// All lie along x, through the same points at x = 0, 3, 6, 9 and 12 with a radius of 1, each basis at a y of its own.
static void each_kind_of_curve_covers_its_own_stretch(void **state) {
    weft_device *device = *state;
    const float straight[][4] = {{0, 0, 0, 1}, {3, 0, 0, 1}, {6, 0, 0, 1}, {9, 0, 0, 1}, {12, 0, 0, 1}};
    const uint32_t both[] = {1, 0}, first[] = {0};
    weft_buffer *points = TEST_BUFFER(device, straight);
    weft_accel *accel = stage_accel(device);
    for (weft_curve_basis basis = 0; basis <= WEFT_CURVE_BEZIER; basis++) {
        weft_buffer *segments = basis == WEFT_CURVE_BEZIER ? TEST_BUFFER(device, first) : TEST_BUFFER(device, both);
        MUST(weft_accel_add(accel, curve_of(device, basis, points, segments), MOVED(0, 10.0F * (float)basis, 0),
                            &error));
    }
    // A cone whose sides slope at 3 in 4, since its radius grows by 3 in 5. The sphere at x = 5 has the radius 4, and
    // touches it at x = 2.6, z = 3.2.
    const float cone[][4] = {{0, 0, 0, 1}, {10, 0, 0, 7}};
    MUST(weft_accel_add(accel,
                        curve_of(device, WEFT_CURVE_LINEAR, TEST_BUFFER(device, cone), TEST_BUFFER(device, first)),
                        MOVED(0, 50, 0), &error));
    // Halfway, an arch of these points is at (4, 0, 3) as a Bezier curve, at 23/6 as a B-spline and at 4.5 by
    // Catmull-Rom.
    const float arch[][4] = {{0, 0, 0, 0.5F}, {2, 0, 4, 0.5F}, {6, 0, 4, 0.5F}, {8, 0, 0, 0.5F}};
    for (weft_curve_basis basis = 1; basis <= WEFT_CURVE_BEZIER; basis++)
        MUST(weft_accel_add(accel, curve_of(device, basis, TEST_BUFFER(device, arch), TEST_BUFFER(device, first)),
                            MOVED(0, 60 + 10.0F * (float)basis, 0), &error));
    MUST(weft_accel_add(accel, stage_built(device, weft_curve_create(device, NULL, NULL)), NULL, &error)); // empty
    stage_build(device, accel);
    EXPECT_WITHIN(device, accel, 2e-3F, //
                  {DOWN(0.75F, 0), HIT(0, 1, 9, 0.25F, -1)}, {DOWN(4.5F, 0.6F), HIT(0, 0, 9.2F, 0.5F, -1)},
                  {DOWN(-0.6F, 0), HIT(0, 1, 9.2F, 0, -1)}, {DOWN(6.8F, 0), HIT(0, 0, 9.4F, 1, -1)}, // the caps
                  {DOWN(7.1F, 0), MISS}, {DOWN(2, 1.1F), MISS},                                      //
                  {DOWN(3.75F, 10), HIT(1, 1, 9, 0.25F, -1)}, {DOWN(7.5F, 10.6F), HIT(1, 0, 9.2F, 0.5F, -1)},
                  {DOWN(2.7F, 10), MISS}, {DOWN(9.3F, 10), MISS}, //
                  {DOWN(3.75F, 20), HIT(2, 1, 9, 0.25F, -1)}, {DOWN(2.7F, 20), MISS},
                  {DOWN(2.25F, 30), HIT(3, 0, 9, 0.25F, -1)}, {DOWN(-0.3F, 30), MISS}, {DOWN(9.3F, 30), MISS},
                  {{{-5, 30, 0}, 0, {1, 0, 0}, INFINITY}, MISS}, // in at one open end, and out at the other
                  {DOWN(2.6F, 50), HIT(4, 0, 6.8F, 0.5F, -1)},   //
                  {DOWN(4, 70), HIT(5, 0, 10 - 23.0F / 6 - 0.5F, 0.5F, -1)}, {DOWN(4, 80), HIT(6, 0, 5, 0.5F, -1)},
                  {DOWN(4, 90), HIT(7, 0, 6.5F, 0.5F, -1)});
}

// The thin parabola y = x^2 meets the line y = 0.06 x - 0.0005 at x = 0.01 and at x = 0.05. Its slope there is 0.04
// less than the line's, so to first order the ray enters its radius / 0.04 sooner.
static void a_ray_along_a_curve_finds_its_first_crossing(void **state) {
    weft_device *device = *state;
    const float radius = 1e-5F, third = 1.0F / 3;
    const float points[][4] = {
        {-1, 1, 0, radius}, {-third, -third, 0, radius}, {third, -third, 0, radius}, {1, 1, 0, radius}};
    weft_accel *accel = stage_scene_of(
        device, curve_of(device, WEFT_CURVE_BEZIER, TEST_BUFFER(device, points), TEST_BUFFER(device, (uint32_t[]){0})));
    const float x = 0.01F - radius / 0.04F;
    EXPECT_WITHIN(device, accel, 1e-4F,
                  {{{-1, -0.0605F, 0}, 0, {1, 0.06F, 0}, INFINITY}, HIT(0, 0, 1 + x, (1 + x) / 2, -1)});
}

// Each ray falls by 0.001 for each step along the wire, from three radii above its axis.
static void a_ray_along_a_wire_enters_its_side(void **state) {
    weft_device *device = *state;
    const float points[][4] = {{0, 0, 0, 0.01F}, {1000, 0, 0, 0.01F}};
    weft_accel *accel = stage_scene_of(
        device, curve_of(device, WEFT_CURVE_LINEAR, TEST_BUFFER(device, points), TEST_BUFFER(device, (uint32_t[]){0})));
    shot shots[32];
    for (size_t i = 0; i < TEST_COUNT(shots); i++) {
        float x = 300 + 12.1F * (float)i;
        shots[i] = (shot){{{x, 0, 0.03F}, 0, {1, 0, -0.001F}, INFINITY}, HIT(0, 0, 20, (x + 20) / 1000, -1)};
    }
    stage_expect(device, accel, shots, TEST_COUNT(shots), 0.002F, __LINE__);
}

// The segments come to rest at their joint.
static void curves_reach_a_joint_at_rest(void **state) {
    weft_device *device = *state;
    const float points[][4] = {{-10, 0, 0, 1}, {-10, 0, 0, 1}, {0, 0, 0, 1}, {0, 0, 0, 1},
                               {0, 0, 0, 1},   {10, 0, 0, 1},  {10, 0, 0, 1}};
    weft_buffer *segments = TEST_BUFFER(device, ((uint32_t[]){0, 3}));
    weft_accel *accel =
        stage_scene_of(device, curve_of(device, WEFT_CURVE_BEZIER, TEST_BUFFER(device, points), segments));
    EXPECT_WITHIN(device, accel, 0.002F, {DOWN(-1e-5F, 0), HIT(0, 0, 9, 1, -1)}, {DOWN(1e-5F, 0), HIT(0, 1, 9, 0, -1)});
}

// From so far, a ray is rounded by more than the usual overlap of two segments. But no overlap may turn back on a short
// leg, which would make a cap.
static void far_rays_meet_a_joint_and_no_cap(void **state) {
    weft_device *device = *state;
    enum { RAYS = 256, FAR = 5000 };
    float points[7][4];
    const float along[] = {-1, -0.998F, -0.3F, 0, 0.3F, 0.7F, 1}, axis[] = {0.6F, 0.48F, 0.64F};
    for (int i = 0; i < 7; i++)
        memcpy(points[i], (float[]){axis[0] * along[i], axis[1] * along[i], axis[2] * along[i], 0.25F}, sizeof *points);
    weft_buffer *segments = TEST_BUFFER(device, ((uint32_t[]){0, 3}));
    weft_accel *accel =
        stage_scene_of(device, curve_of(device, WEFT_CURVE_BEZIER, TEST_BUFFER(device, points), segments));
    weft_ray rays[RAYS];
    uint32_t masks[RAYS], expected[RAYS];
    for (int i = 0; i < RAYS; i++) {
        float c = cosf((float)i), s = sinf((float)i), at = i % 2 ? 0 : -1.1F, tilt = i % 2 ? 0 : 0.05F;
        const float across[] = {-0.8F * c, 0.36F * c - 0.8F * s, 0.48F * c + 0.6F * s};
        rays[i] = (weft_ray){.t_max = INFINITY};
        for (int k = 0; k < 3; k++) {
            rays[i].direction[k] = across[k] + tilt * axis[k];
            rays[i].origin[k] = at * axis[k] - FAR * rays[i].direction[k];
        }
        masks[i] = 0xFF;
        expected[i] = i % 2;
    }
    weft_buffer *hits = test_buffer(device, NULL, RAYS * sizeof(weft_surface_hit)),
                *any = test_buffer(device, NULL, sizeof expected);
    test_run(device, stage_probe(device), WEFT_GRID(RAYS),
             WEFT_ARGS(accel, TEST_BUFFER(device, rays), TEST_BUFFER(device, masks), hits, any));
    TEST_EXPECT(any, expected);
}

// Each uses a few points of many, side by side or far apart, and the buffer ends inside the last vertex.
static void geometries_may_share_their_points(void **state) {
    weft_device *device = *state;
    enum { COUNT = 4000, LAST = COUNT - 1 };
    static float points[COUNT][4];
    const uint32_t triangles[2][2][3] = {{{LAST - 3, LAST - 2, LAST - 1}, {LAST, LAST - 1, LAST - 2}},
                                         {{7, 2000, LAST - 1}, {LAST, LAST - 1, 2000}}};
    const uint32_t segments[2][2] = {{1001, 1000}, {3000, 1000}}, arches[2][2] = {{104, 100}, {3500, 100}};
    memcpy(points[LAST - 3], square_vertices, sizeof square_vertices);
    memcpy(points[2000], square_vertices[1], sizeof *points);
    memcpy(points[1000], (const float[3][4]){{0, 0, 0, 1}, {4, 0, 0, 1}, {8, 0, 0, 1}}, 3 * sizeof *points);
    memcpy(points[3000], points[1001], 2 * sizeof *points);
    memcpy(points[100], (const float[4][4]){{0, 0, 0, 1}, {2, 0, 0, 1}, {4, 0, 0, 1}, {6, 0, 0, 1}},
           4 * sizeof *points);
    weft_buffer *whole = TEST_BUFFER(device, points), *cut = test_buffer(device, points, sizeof points - sizeof(float));
    for (int i = 0; i < 2; i++) {
        weft_geometry *mesh = mesh_of(device, WEFT_MESH_DESC(.vertices = cut, .vertex_stride = 16,
                                                             .triangles = TEST_BUFFER(device, triangles[i])));
        weft_accel *accel = stage_scene_of(device, mesh);
        EXPECT_SHOTS(device, accel, {DOWN(0.25F, 0.5F), HIT(0, 0, 10, 0.25F, 0.5F)},
                     {DOWN(0.875F, 0.5F), HIT(0, 1, 10, 0.125F, 0.5F)});
        weft_geometry *tube = curve_of(device, WEFT_CURVE_LINEAR, whole, TEST_BUFFER(device, segments[i]));
        weft_geometry *spline = curve_of(device, WEFT_CURVE_BEZIER, whole, TEST_BUFFER(device, arches[i]));
        MUST(weft_accel_replace(accel, 0, tube, NULL, &error));
        MUST(weft_accel_add(accel, spline, MOVED(0, 10, 0), &error));
        stage_build(device, accel);
        EXPECT_WITHIN(device, accel, 1e-4F, {DOWN(1, 0), HIT(0, 1, 9, 0.25F, -1)}, {DOWN(6, 0), HIT(0, 0, 9, 0.5F, -1)},
                      {DOWN(2, 10), HIT(1, 1, 9, 1.0F / 3, -1)});
    }
}

const struct CMUnitTest hit_tests[] = {
    cmocka_unit_test(a_hit_names_its_triangle_and_the_place_on_it),
    cmocka_unit_test(distances_count_directions_between_the_two_limits),
    cmocka_unit_test(rays_that_are_no_rays_miss),
    cmocka_unit_test(instances_are_numbered_in_order_and_transformed),
    cmocka_unit_test(masks_must_share_a_bit_and_opacity_is_ignored),
    cmocka_unit_test(vertices_may_have_any_stride),
    cmocka_unit_test(a_shared_edge_or_vertex_is_hit),
    cmocka_unit_test(what_is_empty_degenerate_or_singular_is_missed),
    cmocka_unit_test(each_kind_of_curve_covers_its_own_stretch),
    cmocka_unit_test(a_ray_along_a_curve_finds_its_first_crossing),
    cmocka_unit_test(a_ray_along_a_wire_enters_its_side),
    cmocka_unit_test(curves_reach_a_joint_at_rest),
    cmocka_unit_test(far_rays_meet_a_joint_and_no_cap),
    cmocka_unit_test(geometries_may_share_their_points),
    {0},
};
