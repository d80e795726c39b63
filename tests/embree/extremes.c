// Where a device's own tracer is likeliest to differ from the portable one.
#include "embree/scene.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

// The barrier puts each gang on a small stack of its own.
const char closest_source[] = "kernel void k(accel scene, const Ray *rays, SurfaceHit *hits) {\n"
                              "#ifdef WAITS\n"
                              "    sync_block();\n"
                              "#endif\n"
                              "    hits[dispatch_x()] = scene.intersect(rays[dispatch_x()]);\n"
                              "}\n";

weft_geometry *make_sheet(weft_device *device, uint32_t side, weft_build_flags flags, weft_buffer **vertices) {
    size_t row = side + 1, cells = (size_t)side * side;
    float(*points)[4] = calloc(row * row, sizeof *points);
    uint32_t(*pairs)[6] = calloc(cells, sizeof *pairs);
    if (!points || !pairs) abort();
    for (uint32_t y = 0; y <= side; y++) {
        for (uint32_t x = 0, at = y * row; x <= side; x++, at++) {
            points[at][0] = (float)x / (float)side;
            points[at][1] = (float)y / (float)side;
            const uint32_t pair[] = {at, at + 1, at + row, at + row + 1, at + row, at + 1};
            for (size_t k = 0; x < side && y < side && k < 6; k++) pairs[y * side + x][k] = pair[k];
        }
    }
    weft_buffer *made = test_buffer(device, points, row * row * sizeof *points);
    weft_buffer *triangles = test_buffer(device, pairs, cells * sizeof *pairs);
    free(points);
    free(pairs);
    if (vertices) *vertices = made;
    weft_error *error = NULL;
    weft_geometry *sheet =
        weft_mesh_create(device, WEFT_MESH_DESC(.vertices = made, .triangles = triangles, .flags = flags), &error);
    TEST_OK(error);
    return sheet;
}

weft_accel *make_accel_of(weft_device *device, weft_geometry *geometry) {
    weft_error *error = NULL;
    weft_accel *accel = weft_accel_create(device, NULL, &error);
    weft_accel_add(accel, geometry, NULL, &error);
    weft_stream_build_geometry(weft_device_stream(device), geometry, WEFT_PREFER_UPDATE, &error);
    weft_stream_build_accel(weft_device_stream(device), accel, WEFT_PREFER_UPDATE, &error);
    TEST_OK(error);
    return accel;
}

void trace(weft_device *device, weft_kernel *closest, weft_accel *accel, const weft_ray *rays, weft_surface_hit *hits,
           uint32_t count) {
    weft_buffer *out = test_buffer(device, NULL, count * sizeof *hits);
    test_run(device, closest, WEFT_GRID(count), WEFT_ARGS(accel, test_buffer(device, rays, count * sizeof *rays), out));
    test_read(out, hits, count * sizeof *hits);
}

static void need_own_tracer(weft_device *device) {
    assert_true(weft_device_query(device, WEFT_CAP_RAY_TRACER) > WEFT_TRACER_PORTABLE);
}

void extreme_rays_hit_or_miss_as_they_should(void **state) {
    weft_device *device = *state;
    need_own_tracer(device);
    weft_kernel *closest = test_compile(device, closest_source);
    weft_geometry *sheet = make_sheet(device, 4, 0, NULL);
    weft_accel *accel = make_accel_of(device, sheet);

    // These overflow when a ray is taken into them. They lie aside from the rays that must hit.
    weft_error *error = NULL;
    const float scales[] = {1e-12F, 1e-20F, 1e12F, 1e17F};
    for (size_t i = 0; i < TEST_COUNT(scales); i++)
        weft_accel_add(accel, sheet, (float[16]){scales[i], [5] = scales[i], [10] = scales[i], [12] = 2, 2, 0, 1},
                       &error);
    weft_stream_build_accel(weft_device_stream(device), accel, WEFT_PREFER_UPDATE, &error);
    TEST_OK(error);

    enum { HITTING = 6 };
    const float speeds[HITTING] = {1e-35F, 1e-20F, 0x1p-17F, 0x1p17F, 1e20F, 1e36F};
    const float wild[] = {0, 2, -1e18F, FLT_MAX, FLT_TRUE_MIN, INFINITY, NAN};
    weft_ray rays[512];
    weft_surface_hit hits[TEST_COUNT(rays)];
    uint32_t random = 1;
    for (size_t i = 0; i < TEST_COUNT(rays); i++) {
        rays[i] = (weft_ray){{0.3F, 0.3F, 2}, 0, {0, 0, -speeds[i % HITTING]}, INFINITY};
        for (int k = 0; i >= HITTING && k < 4; k++) {
            random = random * 1664525 + 1013904223;
            ((float *)&rays[i])[random >> 29] = wild[(random >> 8) % TEST_COUNT(wild)];
        }
    }
    trace(device, closest, accel, rays, hits, TEST_COUNT(rays));
    for (size_t i = 0; i < HITTING; i++) {
        assert_int_equal(hits[i].inst, 0);
        assert_float_equal(hits[i].committed_ray_t * speeds[i], 2, 1e-5);
    }
    for (size_t i = HITTING; i < TEST_COUNT(rays); i++) {
        bool is_ray = !isnan(rays[i].t_min) && !isnan(rays[i].t_max);
        for (int axis = 0; axis < 3; axis++)
            is_ray &= isfinite(rays[i].origin[axis]) && isfinite(rays[i].direction[axis]);
        if (hits[i].inst == WEFT_NO_INSTANCE) continue;
        assert_true(is_ray && hits[i].inst <= TEST_COUNT(scales) && hits[i].prim < 32);
        assert_true(hits[i].committed_ray_t >= 0 && hits[i].committed_ray_t <= rays[i].t_max);
    }
    weft_accel_release(accel);
    weft_geometry_release(sheet);
}

static void expect_height(weft_device *device, weft_kernel *closest, weft_accel *accel, float height) {
    weft_ray rays[64];
    weft_surface_hit hits[TEST_COUNT(rays)];
    for (size_t i = 0; i < TEST_COUNT(rays); i++)
        rays[i] = (weft_ray){{0.1F + 0.01F * (float)i, 0.9F - 0.012F * (float)i, 100}, 0, {0, 0, -1}, INFINITY};
    trace(device, closest, accel, rays, hits, TEST_COUNT(rays));
    for (size_t i = 0; i < TEST_COUNT(rays); i++) {
        assert_int_equal(hits[i].inst, 0);
        assert_float_equal(hits[i].committed_ray_t, 100 - height, 1e-4);
    }
}

// One accel is kept from the second frame on, so a refit may never take over its tree.
void refits_leave_earlier_scenes_alone(void **state) {
    weft_device *device = *state;
    need_own_tracer(device);
    enum { SIDE = 8, VERTICES = (SIDE + 1) * (SIDE + 1) };
    weft_kernel *closest = test_compile(device, closest_source);
    weft_buffer *vertices;
    weft_geometry *sheet = make_sheet(device, SIDE, WEFT_BUILD_ALLOW_UPDATE, &vertices);
    weft_accel *kept = NULL;
    float points[VERTICES][4];
    test_read(vertices, points, sizeof points);
    for (int frame = 0; frame < 9; frame++) {
        for (size_t i = 0; i < VERTICES; i++) points[i][2] = (float)frame;
        points[0][0] = frame == 6 ? NAN : 0;
        weft_error *error = NULL;
        weft_buffer_write(vertices, 0, points, sizeof points, &error);
        TEST_OK(error);
        weft_accel *accel = make_accel_of(device, sheet);
        expect_height(device, closest, accel, (float)frame);
        if (kept) expect_height(device, closest, kept, 1);
        if (frame == 1)
            kept = accel;
        else
            weft_accel_release(accel);
    }
    weft_accel_release(kept);
    weft_geometry_release(sheet);
}

void neighbours_may_trace_different_accels(void **state) {
    weft_device *device = *state;
    need_own_tracer(device);
    weft_kernel *kernel = test_compile(
        device, "noinline float depth(accel scene) {\n"
                "    return scene.intersect(make_ray(float3(0.3, 0.3, 8), float3(0, 0, -1))).committed_ray_t;\n"
                "}\n"
                "kernel void k(accel low, accel high, int *out) {\n"
                "    out[dispatch_x()] = (int)round(depth(dispatch_x() % 3 ? low : high));\n"
                "}\n");
    weft_geometry *sheet = make_sheet(device, 1, 0, NULL);
    weft_accel *low = make_accel_of(device, sheet), *high = make_accel_of(device, sheet);
    weft_error *error = NULL;
    weft_accel_set_transform(high, 0, (float[16]){1, [5] = 1, [10] = 1, [14] = 3, 1}, &error);
    weft_stream_build_accel(weft_device_stream(device), high, WEFT_PREFER_UPDATE, &error);
    TEST_OK(error);
    int expected[21];
    for (size_t i = 0; i < TEST_COUNT(expected); i++) expected[i] = i % 3 ? 8 : 5;
    weft_buffer *out = test_buffer(device, NULL, sizeof expected);
    test_run(device, kernel, WEFT_GRID(TEST_COUNT(expected)), WEFT_ARGS(low, high, out));
    TEST_EXPECT(out, expected);
    weft_accel_release(low);
    weft_accel_release(high);
    weft_geometry_release(sheet);
}

// From bundles, which Embree traces in another way, at the inner vertices and edges of a sheet.
void no_ray_slips_between_triangles(void **state) {
    weft_device *device = *state;
    need_own_tracer(device);
    enum { SIDE = 200, AIMS = 2 * SIDE - 1, COUNT = AIMS * AIMS };
    weft_kernel *closest = test_compile_desc(
        device, WEFT_KERNEL_DESC(.source = closest_source, .defines = (const char *[]){"WAITS"}, .define_count = 1));
    weft_geometry *sheet = make_sheet(device, SIDE, 0, NULL);
    weft_accel *accel = make_accel_of(device, sheet);
    static weft_ray rays[COUNT];
    static weft_surface_hit hits[COUNT];
    for (int i = 0; i < COUNT; i++) {
        int column = i % AIMS + 1, row = i / AIMS + 1;
        float x = (float)column / (2 * SIDE), y = (float)row / (2 * SIDE);
        rays[i] = row % 3 ? (weft_ray){{0.3F, 0.7F, 1.1F}, 0, {x - 0.3F, y - 0.7F, -1.1F}, INFINITY}
                          : (weft_ray){{x, y, -1}, 0, {0, 0, 1}, INFINITY};
    }
    trace(device, closest, accel, rays, hits, COUNT);
    int missed = 0;
    for (int i = 0; i < COUNT; i++) missed += hits[i].inst != 0;
    assert_int_equal(missed, 0);
    weft_accel_release(accel);
    weft_geometry_release(sheet);
}

// Rays go straight into each of these instances, with a plain sheet behind it.
void rays_may_enter_nearly_singular_instances(void **state) {
    weft_device *device = *state;
    need_own_tracer(device);
    weft_kernel *closest = test_compile(device, closest_source);
    weft_geometry *sheet = make_sheet(device, 4, 0, NULL);
    weft_accel *accel = make_accel_of(device, sheet);
    const float third = 1.0F / 3;
    const float transforms[][16] = {
        {1, [5] = 1, [10] = 1e-20F, [14] = 1, 1},
        {1, [5] = 1, [10] = 1e-12F, [14] = 1, 1},
        {1, [5] = 1, [10] = 1e-3F, [14] = 1, 1},
        {1, [5] = 1, [10] = 1e-37F, [14] = 1, 1},
        {1, third, 0, 0, third, 1, 0, 0, 1 + third, 1 + third, 1e-9F, 0, 0, 0, 1, 1},
        {0.9F, 0.1F, 0.3F, 0, 0.2F, 0.7F, 0.1F, 0, 1.1F, 0.8F, 0.4F, 0, 0, 0, 1, 1},
    };
    const float heights[] = {3, 1e4F, 1e10F, 1e17F}, speeds[] = {1, 1e5F, 1e-5F};
    weft_ray rays[TEST_COUNT(heights) * TEST_COUNT(speeds)];
    weft_surface_hit hits[TEST_COUNT(rays)];
    for (size_t i = 0; i < TEST_COUNT(rays); i++)
        rays[i] = (weft_ray){{0.3F, 0.3F, heights[i / 3]}, 0, {0, 0, -speeds[i % 3]}, INFINITY};

    weft_error *error = NULL;
    weft_accel_add(accel, sheet, NULL, &error);
    for (size_t k = 0; k < TEST_COUNT(transforms); k++) {
        weft_accel_set_transform(accel, 1, transforms[k], &error);
        weft_stream_build_accel(weft_device_stream(device), accel, WEFT_FORCE_REBUILD, &error);
        TEST_OK(error);
        trace(device, closest, accel, rays, hits, TEST_COUNT(rays));
        for (size_t i = 0; i < 2 * TEST_COUNT(speeds); i++) {
            float height = rays[i].origin[2] + hits[i].committed_ray_t * rays[i].direction[2];
            assert_in_range(hits[i].inst, k == 2, 1);
            assert_true(hits[i].inst == 0 ? fabsf(height) < 0.01F : height > 0.99F && height < 1.41F);
        }
    }
    weft_accel_release(accel);
    weft_geometry_release(sheet);
}
