// Input that a tracer must get through, with answers that need no brute force.
#include "suite.h"
#include "world.h"

#include <math.h>
#include <string.h>

enum { MOST_RAYS = 256 };

static void trace(weft_device *device, world *w, const weft_ray *rays, uint32_t count, answer *answers) {
    uint32_t masks[MOST_RAYS];
    memset(masks, 0xFF, sizeof masks);
    build_world(device, w);
    trace_rays(device, w, rays, masks, count, answers);
}

static void expect_miss(const answer *a) {
    assert_int_equal(a->closest.inst, WEFT_NO_INSTANCE);
    assert_int_equal(a->asked.hit_type, WEFT_HIT_MISS);
    assert_false(a->any);
}

static void expect_hit(const answer *a, uint32_t prim, float t) {
    assert_int_equal(a->closest.prim, prim);
    assert_int_equal(a->asked.prim, prim);
    assert_true(a->any && a->closest.inst == 0 && a->asked.inst == 0);
    assert_true(fabsf(a->closest.committed_ray_t - t) <= 1e-5f * t && fabsf(a->asked.committed_ray_t - t) <= 1e-5f * t);
}

// It has its right angle at (x, 0, z).
static void set_triangle(model *m, uint32_t prim, float x, float z, float size) {
    const float corners[3][4] = {{x, 0, z}, {x + size, 0, z}, {x, size, z}};
    memcpy(&m->points[12 * prim], corners, sizeof corners);
    for (uint32_t i = 3 * prim; i < 3 * prim + 3; i++) m->indices[i] = i;
}

// From inside a closed mesh, where any real ray hits.
void rays_that_are_not_numbers_miss(void **state) {
    const weft_ray good = {{0.1f, 0.2f, 0.3f}, 0, {0.5f, -0.25f, 1}, INFINITY};
    const float bad[] = {NAN, -NAN, INFINITY, -INFINITY};
    weft_ray rays[MOST_RAYS] = {good};
    uint32_t count = 1;
    for (size_t i = 0; i < TEST_COUNT(bad); i++) {
        for (int axis = 0; axis < 3; axis++) {
            rays[count] = rays[count + 1] = good;
            rays[count++].origin[axis] = bad[i];
            rays[count++].direction[axis] = bad[i];
        }
    }
    const float ranges[][2] = {{NAN, 9}, {-NAN, 9}, {0, NAN}, {0, -NAN}, {9, 0}, {0, -1}, {INFINITY, INFINITY},
                               {-9, -1}};
    for (size_t i = 0; i < TEST_COUNT(ranges); i++, count++) {
        rays[count] = good;
        rays[count].t_min = ranges[i][0];
        rays[count].t_max = ranges[i][1];
    }
    rays[count++] = (weft_ray){.t_max = INFINITY};
    rays[count++] = (weft_ray){{3e38f, 3e38f, -3e38f}, 0, {3e38f, 1e-45f, -1}, INFINITY};

    world w = {0};
    add_cube(&w, 4, true);
    add_placement(&w);
    answer answers[MOST_RAYS];
    trace(*state, &w, rays, count, answers);
    free_world(&w);
    assert_true(answers[0].any && answers[0].closest.inst == 0 && answers[0].asked.inst == 0);
    for (uint32_t i = 1; i < count; i++) expect_miss(&answers[i]);
}

// Each lies in front of a good one. An update mends them, which no refit of the first tree could show.
void bad_triangles_are_never_hit(void **state) {
    const float bad[][3][3] = {
        {{NAN, 0, 1}, {1, 0, 1}, {0, 1, 1}},
        {{0, 0, 1}, {INFINITY, 0, 1}, {0, 1, 1}},
        {{0, 0, 1}, {1, 0, 1}, {0, 1, -INFINITY}},
        {{-3e38f, -3e38f, 1}, {3e38f, 0, 1}, {0, 3e38f, 1}},
        {{0.25f, 0.25f, 1}, {0.25f, 0.25f, 1}, {0, 1, 1}},
        {{0, 0, 1}, {0.125f, 0.125f, 1}, {1, 1, 1}},
        {{0.25f, 0.25f, 1}, {0.25f, 0.25f, 1}, {0.25f, 0.25f, 1}},
    };
    enum { COUNT = TEST_COUNT(bad) };
    world w = {0};
    model *m = add_model(&w, MESH, 2 * COUNT, 6 * COUNT);
    m->flags = WEFT_BUILD_ALLOW_UPDATE;
    add_placement(&w);
    weft_ray rays[COUNT];
    for (uint32_t i = 0; i < COUNT; i++) {
        float x = 2 * (float)i;
        set_triangle(m, i, x, 2, 1);
        set_triangle(m, COUNT + i, x, 1, 1);
        for (int k = 0; k < 9; k++)
            m->points[12 * (COUNT + i) + k / 3 * 4 + k % 3] = bad[i][k / 3][k % 3] + (k % 3 ? 0 : x);
        rays[i] = (weft_ray){{x + 0.25f, 0.25f, 0}, 0, {0, 0, 1}, INFINITY};
    }
    answer before[COUNT], after[COUNT];
    trace(*state, &w, rays, COUNT, before);
    for (uint32_t i = 0; i < COUNT; i++) set_triangle(m, COUNT + i, 2 * (float)i, 1, 1);
    trace(*state, &w, rays, COUNT, after);
    free_world(&w);
    for (uint32_t i = 0; i < COUNT; i++) {
        expect_hit(&before[i], i, 2);
        expect_hit(&after[i], COUNT + i, 1);
    }
}

// As many as a software driver's limit on loops allows. trees.c builds a million.
void coincident_triangles_are_hit(void **state) {
    enum { COUNT = 2000 };
    world w = {0};
    model *m = add_model(&w, MESH, COUNT, 3 * COUNT);
    add_placement(&w);
    for (uint32_t i = 0; i < COUNT; i++) set_triangle(m, i, 0, 1, 1);
    const weft_ray rays[] = {{{0.25f, 0.25f, 0}, 0, {0, 0, 1}, INFINITY}, {{0.75f, 0.75f, 0}, 0, {0, 0, 1}, INFINITY}};
    answer answers[2];
    trace(*state, &w, rays, 2, answers);
    free_world(&w);
    assert_true(answers[0].any && answers[0].closest.prim < COUNT &&
                fabsf(answers[0].closest.committed_ray_t - 1) < 1e-5f);
    expect_miss(&answers[1]);
}

// Each triangle is a third larger and farther than the last, which makes as deep a tree as there can be.
void a_scene_of_every_size_is_traced(void **state) {
    enum { COUNT = 160 };
    world w = {0};
    model *m = add_model(&w, MESH, COUNT, 3 * COUNT);
    add_placement(&w);
    weft_ray rays[COUNT];
    for (uint32_t i = 0; i < COUNT; i++) {
        float size = 1e-10f * powf(4.0f / 3, (float)i);
        set_triangle(m, i, -size / 4, size, size);
        rays[i] = (weft_ray){{0, 0, 0}, 0.9f * size, {0, 0.25f, 1}, INFINITY};
    }
    answer answers[COUNT];
    trace(*state, &w, rays, COUNT, answers);
    free_world(&w);
    for (uint32_t i = 0; i < COUNT; i++) expect_hit(&answers[i], i, rays[i].t_min / 0.9f);
}

// A ray that leaves a floor must not meet it again, so its distance may not be out by a share of the floor's size.
void a_vast_floor_is_as_near_as_it_should_be(void **state) {
    if (weft_device_query(*state, WEFT_CAP_RAY_TRACER) == WEFT_TRACER_RAY_QUERIES &&
        weft_device_query(*state, WEFT_CAP_GPU))
        skip(); // Vulkan leaves that to the hardware
    world w = {0};
    model *m = add_cube(&w, 1, false);
    for (uint32_t i = 0; i < m->point_count; i++) {
        float *point = &m->points[4 * i];
        point[0] *= 10007;
        point[1] = 10 * (point[1] + 1);
        point[2] *= 9001;
    }
    add_placement(&w);
    weft_ray rays[MOST_RAYS];
    uint64_t seed = 7;
    for (uint32_t i = 0; i < MOST_RAYS; i++) {
        float slope = (i % 2 ? 1.0f : -1.0f) * (0.6f + 0.5f * random_float(&seed));
        rays[i] = (weft_ray){{9 * random_float(&seed), i % 4 < 2 ? 1e-5f : 1, 9 * random_float(&seed)},
                             0,
                             {random_float(&seed), slope, random_float(&seed)},
                             INFINITY};
    }
    answer answers[MOST_RAYS];
    trace(*state, &w, rays, MOST_RAYS, answers);
    free_world(&w);
    for (uint32_t i = 0; i < MOST_RAYS; i++) {
        float t = ((i % 2 ? 20.0f : 0.0f) - rays[i].origin[1]) / rays[i].direction[1];
        float found = answers[i].any ? answers[i].closest.committed_ray_t : INFINITY;
        if (!(fabsf(found - t) <= 1e-5f * t)) fail_msg("ray %u hits at %.9g, not %.9g", i, found, t);
    }
}

// A straight tube of radius 1 from x = 0 to x = 6, in each basis, and with ends where it comes to rest.
void only_linear_curves_have_caps(void **state) {
    static const struct {
        weft_curve_basis basis;
        float x[4];
    } tubes[] = {{WEFT_CURVE_LINEAR, {0, 6}},
                 {WEFT_CURVE_CUBIC_BSPLINE, {-6, 0, 6, 12}},
                 {WEFT_CURVE_CUBIC_BSPLINE, {0, 0, 0, 36}},
                 {WEFT_CURVE_CATMULL_ROM, {0, 0, 6, 6}},
                 {WEFT_CURVE_BEZIER, {0, 2, 4, 6}},
                 {WEFT_CURVE_BEZIER, {0, 0, 6, 6}},
                 {WEFT_CURVE_BEZIER, {0, 6, 6, 6}}};
    // With where they hit an open tube, and one with caps.
    const struct {
        weft_ray ray;
        float open, capped;
    } tries[] = {
        {{{3, 0, -4}, 0, {0, 0, 2}, INFINITY}, 1.5f, 1.5f},        // from the side
        {{{3, 0.6f, 0}, 0, {0, 0, 1}, INFINITY}, 0.8f, 0.8f},      // from inside
        {{{-4, 0.6f, 0}, 0, {1, 0, 0}, INFINITY}, INFINITY, 3.2f}, // along it, each way
        {{{10, 0.6f, 0}, 0, {-1, 0, 0}, INFINITY}, INFINITY, 3.2f},
        {{{-0.6f, 0, -4}, 0, {0, 0, 1}, INFINITY}, INFINITY, 3.2f}, // past each end
        {{{6.6f, 0, -4}, 0, {0, 0, 1}, INFINITY}, INFINITY, 3.2f},
        {{{-4, 0, -0.75f}, 0, {4, 0, 1}, INFINITY}, 1.75f, 0.75f}, // in through an end
    };
    enum { TUBES = TEST_COUNT(tubes), TRIES = TEST_COUNT(tries) };
    world w = {0};
    add_model(&w, BOXES, 1, 1); // out of the way, so that the kernel is one that other tests have compiled
    add_placement(&w)->rows[1][3] = -10;
    weft_ray rays[TUBES * TRIES];
    for (uint32_t tube = 0; tube < TUBES; tube++) {
        model *m = add_model(&w, tubes[tube].basis, 1, 4);
        for (int i = 0; i < 4; i++) m->points[4 * i] = tubes[tube].x[i], m->points[4 * i + 3] = 1;
        add_placement(&w)->rows[1][3] = 4 * (float)tube;
        for (uint32_t i = 0; i < TRIES; i++) {
            rays[tube * TRIES + i] = tries[i].ray;
            rays[tube * TRIES + i].origin[1] += 4 * (float)tube;
        }
    }
    answer answers[TUBES * TRIES];
    trace(*state, &w, rays, TUBES * TRIES, answers);
    free_world(&w);
    for (uint32_t i = 0; i < TUBES * TRIES; i++) {
        float expected = i < TRIES ? tries[i].capped : tries[i % TRIES].open;
        float t = answers[i].any ? answers[i].closest.committed_ray_t : INFINITY;
        if (t != expected && !(fabsf(t - expected) < 1e-5f))
            fail_msg("ray %u hits tube %u at %g, not %g", i % TRIES, i / TRIES, t, expected);
    }
}
