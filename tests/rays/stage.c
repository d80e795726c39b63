#include "rays/stage.h"

#include <string.h>

enum { MOST_KEPT = 2048, MOST_SHOTS = 32 };

static struct {
    weft_geometry *geometry;
    weft_accel *accel;
    weft_kernel *kernel;
    weft_device *device; // of the kernel
    const char *source;
} kept[MOST_KEPT];
static size_t kept_count;

static size_t next_place(void) {
    assert_true(kept_count < MOST_KEPT);
    memset(&kept[kept_count], 0, sizeof kept[0]);
    return kept_count++;
}

void stage_close(void) {
    while (kept_count) {
        kept_count--;
        weft_geometry_release(kept[kept_count].geometry);
        weft_accel_release(kept[kept_count].accel);
        weft_kernel_release(kept[kept_count].kernel);
    }
}

weft_kernel *stage_kernel(weft_device *device, const char *source) {
    for (size_t i = 0; i < kept_count; i++)
        if (kept[i].device == device && kept[i].source == source) return kept[i].kernel;
    weft_kernel *kernel = test_compile(device, source);
    weft_kernel_retain(kernel);
    size_t place = next_place();
    kept[place].device = device;
    kept[place].source = source;
    return kept[place].kernel = kernel;
}

weft_geometry *stage_keep(weft_geometry *geometry) {
    assert_non_null(geometry);
    return kept[next_place()].geometry = geometry;
}

weft_geometry *stage_built(weft_device *device, weft_geometry *geometry) {
    MUST(weft_stream_build_geometry(weft_device_stream(device), stage_keep(geometry), WEFT_PREFER_UPDATE, &error));
    return geometry;
}

const float square_vertices[4][4] = {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}, {1, 1, 0}};
const uint32_t square_triangles[2][3] = {{0, 1, 2}, {3, 2, 1}};

weft_geometry *stage_square(weft_device *device) {
    return stage_built(device, weft_mesh_create(device,
                                                WEFT_MESH_DESC(.vertices = TEST_BUFFER(device, square_vertices),
                                                               .triangles = TEST_BUFFER(device, square_triangles)),
                                                NULL));
}

weft_accel *stage_accel(weft_device *device) {
    size_t place = next_place();
    MUST(kept[place].accel = weft_accel_create(device, WEFT_ACCEL_DESC(.label = "stage"), &error));
    return kept[place].accel;
}

weft_accel *stage_scene_of(weft_device *device, weft_geometry *geometry) {
    weft_accel *accel = stage_accel(device);
    MUST(weft_accel_add(accel, geometry, NULL, &error));
    stage_build(device, accel);
    return accel;
}

void stage_build(weft_device *device, weft_accel *accel) {
    MUST(weft_stream_build_accel(weft_device_stream(device), accel, WEFT_PREFER_UPDATE, &error));
}

weft_kernel *stage_probe(weft_device *device) {
    return stage_kernel(
        device, "kernel void probe(accel scene, const Ray *rays, const uint *masks, SurfaceHit *hits, uint *any) {\n"
                "    uint i = dispatch_x();\n"
                "    hits[i] = scene.intersect(rays[i], masks[i]);\n"
                "    any[i] = scene.intersect_any(rays[i], masks[i]);\n"
                "}");
}

static bool is_near(float x, float y, float slack) { return x == y || fabsf(x - y) <= slack; }

void stage_expect(weft_device *device, weft_accel *accel, const shot *shots, size_t count, float slack, int line) {
    weft_ray rays[MOST_SHOTS] = {0};
    weft_surface_hit hits[MOST_SHOTS];
    uint32_t masks[MOST_SHOTS] = {0}, any[MOST_SHOTS];
    assert_in_range(count, 1, MOST_SHOTS);
    for (size_t i = 0; i < count; i++) rays[i] = shots[i].ray, masks[i] = 0xFF & ~shots[i].hidden;
    weft_buffer *found = test_buffer(device, NULL, sizeof hits), *found_any = test_buffer(device, NULL, sizeof any);
    test_run(device, stage_probe(device), WEFT_GRID(count),
             WEFT_ARGS(accel, TEST_BUFFER(device, rays), TEST_BUFFER(device, masks), found, found_any));
    test_read(found, hits, sizeof hits);
    test_read(found_any, any, sizeof any);
    for (size_t i = 0; i < count; i++) {
        const shot *s = &shots[i];
        const weft_surface_hit *hit = &hits[i];
        bool misses = s->inst == WEFT_NO_INSTANCE;
        if (hit->inst == s->inst && any[i] == !misses &&
            (misses || (hit->prim == s->prim && is_near(hit->committed_ray_t, s->t, slack) &&
                        is_near(hit->bary[0], s->u, slack) && is_near(hit->bary[1], s->v, slack))))
            continue;
        fail_msg(
            "line %d, ray %zu: instance %d, primitive %u, t %g at (%g, %g), any %u; expected %d, %u, %g at (%g, %g)",
            line, i, (int)hit->inst, hit->prim, hit->committed_ray_t, hit->bary[0], hit->bary[1], any[i], (int)s->inst,
            s->prim, s->t, s->u, s->v);
    }
}

void stage_expect_near(weft_buffer *buffer, const float *expected, size_t count, float slack, int line) {
    float found[256];
    assert_true(count <= TEST_COUNT(found));
    test_read(buffer, found, count * sizeof *found);
    for (size_t i = 0; i < count; i++)
        if (!is_near(found[i], expected[i], slack))
            fail_msg("line %d: float %zu is %g, expected %g", line, i, found[i], expected[i]);
}
