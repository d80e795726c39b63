// Rays aimed at the edges and vertices of a closed mesh, from inside it, and from far outside on their way in.
#include "suite.h"
#include "world.h"

#include <stdlib.h>
#include <string.h>

// Each instance has a bit of the mask to itself. Sixteen neighbours share an instance, and for half of them also an
// origin and a triangle, as rays from a camera might.
static const char source[] =
    "uint mix(uint x) { x = (x ^ x >> 16) * 0x7FEB352Du; x = (x ^ x >> 15) * 0x846CA68Bu; return x ^ x >> 16; }\n"
    "float unit(uint x) { return (float)(mix(x) >> 8) * 0x1p-24f; }\n"
    "kernel void aim(accel scene, const float3 *points, const uint *indices, float3 middle, uint *hits) {\n"
    "    uint own = mix(dispatch_x()), group = mix(~(dispatch_x() / 16)), common = group & 8 ? group : own;\n"
    "    uint inst = group % 8, triangle = mix(common) % (size(indices) / 3);\n"
    "    float3 from = points[indices[3 * triangle + own % 3]], to = points[indices[3 * triangle + (own + 1) % 3]];\n"
    "    float3 target = own & 48 ? lerp(from, to, unit(own)) : from;\n"
    "    float3 origin = middle + float3(unit(common + 1), unit(common + 2), unit(common + 3)) - 0.5;\n"
    "    bool3 is_level = (uint3(common >> 8, common >> 11, common >> 14) & 7) == 0 && abs(target - middle) < 0.55;\n"
    "    origin = ite(is_level, target, origin);\n"
    "    float farther = common & 1 << 20 ? (float)(1 << (common >> 21) % 10) : 0;\n"
    "    if (farther) origin = target + farther * (target - origin);\n"
    "    float4x4 to_world = scene.instance_transform(inst);\n"
    "    origin = (to_world * float4(origin, 1)).xyz;\n"
    "    Ray ray = make_ray(origin, (to_world * float4(target, 1)).xyz - origin);\n"
    "    SurfaceHit hit = scene.intersect(ray, 1u << inst);\n"
    "    hits[dispatch_x()] = hit.inst == inst && abs(hit.committed_ray_t - 1) * max(farther, 1) < 0.1 &&\n"
    "                         hit.is_triangle() && all(hit.bary >= 0);\n"
    "}\n";

static void place_eight(world *w, const float middle[3], uint64_t *seed) {
    // As it is, moved, turned, and turned while tiny, huge or far away.
    static const float sizes[8] = {0, 0, 1, 1, 1e-6f, 1e6f, 1, 3}, distances[8] = {0, 3, 0, 3, 1e-5f, 1e6f, 1000, 5000};
    for (uint32_t i = 0; i < 8; i++) {
        placement *p = add_placement(w);
        p->mask = 1u << i;
        if (sizes[i]) random_turn(seed, sizes[i], p->rows);
        for (int axis = 0; axis < 3; axis++) {
            float *row = p->rows[axis];
            row[3] = distances[i] * random_float(seed);
            if (i % 2) row[3] -= row[0] * middle[0] + row[1] * middle[1] + row[2] * middle[2];
        }
    }
}

static uint32_t tries_for(weft_device *device) {
    bool is_quick = weft_device_query(device, WEFT_CAP_GPU) || strcmp(weft_device_backend(device), "cpu") == 0;
#ifdef __SANITIZE_ADDRESS__
    is_quick = false;
#endif
    return (is_quick ? 10000000 : 30000) * ray_scale();
}

void no_ray_escapes_a_closed_mesh(void **state) {
    static const struct {
        uint32_t cuts;
        bool is_round;
        float middle[3];
    } meshes[] = {{6, true, {0}}, {4, false, {0}}, {3, true, {700, -300, 90}}, {1, false, {-512, 0, 33.3f}}};
    weft_device *device = *state;
    weft_kernel *kernel = test_compile(device, source);
    uint32_t tries = tries_for(device) / TEST_COUNT(meshes);
    uint32_t *all = malloc(tries * sizeof *all);
    assert_non_null(all);
    for (uint32_t i = 0; i < tries; i++) all[i] = 1;
    uint64_t seed = 5;
    for (size_t i = 0; i < TEST_COUNT(meshes); i++) {
        world w = {0};
        model *m = add_cube(&w, meshes[i].cuts, meshes[i].is_round);
        for (uint32_t k = 0; k < 3 * m->point_count; k++) m->points[k / 3 * 4 + k % 3] += meshes[i].middle[k % 3];
        place_eight(&w, meshes[i].middle, &seed);
        build_world(device, &w);
        weft_buffer *hits = test_buffer(device, NULL, tries * sizeof *all);
        const float middle[4] = {meshes[i].middle[0], meshes[i].middle[1], meshes[i].middle[2]};
        test_run(device, kernel, WEFT_GRID(tries),
                 WEFT_ARGS(w.accel, m->point_buffer, test_buffer(device, m->indices, (size_t)m->count * 12),
                           WEFT_VALUE(middle), hits));
        free_world(&w);
        TEST_EXPECT_N(hits, all, tries);
    }
    free(all);
}
