// Random scenes and rays. Each trial is made and solved once, and then serves every tracer.
#include "brute_force.h"
#include "suite.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#ifdef __SANITIZE_ADDRESS__
enum { RAYS = 500 };
#else
enum { RAYS = 2000 };
#endif

enum { BUNDLE = 64 };

typedef struct trial {
    world world;
    uint64_t seed;
    float centre[3];
    double blur;
    uint32_t count;
    weft_ray *rays;
    uint32_t *masks;
    deadline *deadlines;
    answer *answers;
    answer *first_answers; // of the portable tracer, on a device with exact arithmetic
} trial;

static trial meshes, far_meshes, curves, moved;

// ---- Scenes, within about 2 of their centre ----

static void add_soup(trial *t, uint32_t count) {
    model *m = add_model(&t->world, MESH, count, 3 * count);
    for (uint32_t i = 0; i < count; i++) {
        float size = i % 16 ? 0.25f : 1;
        for (uint32_t axis = 0; axis < 3; axis++) {
            float centre = random_float(&t->seed);
            for (uint32_t k = 0; k < 3; k++) m->points[4 * (3 * i + k) + axis] = centre + size * random_float(&t->seed);
            m->indices[3 * i + axis] = 3 * i + axis;
        }
    }
}

static void add_boxes(trial *t, uint32_t count) {
    model *m = add_model(&t->world, BOXES, count, count);
    for (uint32_t i = 0; i < 3 * count; i++) {
        float *low = &m->points[i / 3 * 6 + i % 3];
        low[0] = random_float(&t->seed);
        low[3] = low[0] + 0.2f + 0.15f * random_float(&t->seed);
    }
}

// A winding strand, from thin to fat, whose segments share points.
static void add_strand(trial *t, weft_curve_basis basis, uint32_t count) {
    uint32_t stride = basis == WEFT_CURVE_BEZIER ? 3 : 1;
    model *m = add_model(&t->world, basis, count, stride * count + 3);
    for (uint32_t i = 0; i < count; i++) m->indices[i] = stride * i;
    for (uint32_t i = 0; i < m->point_count; i++) {
        float *point = &m->points[4 * i], along = (float)i / (float)m->point_count;
        for (int axis = 0; axis < 3; axis++)
            point[axis] =
                sinf((float)(5 + 3 * axis) * along + (float)axis) + 0.3f / (float)stride * random_float(&t->seed);
        point[3] = (0.02f + 0.2f * along) * (1 + 0.4f * random_float(&t->seed));
    }
}

static void scatter(trial *t, uint32_t count, weft_build_flags flags) {
    t->world.models[t->world.model_count - 1].flags = flags;
    for (uint32_t i = 0; i < count; i++) {
        placement *p = add_placement(&t->world);
        if (i) random_turn(&t->seed, 0.4f, p->rows);
        for (int axis = 0; axis < 3; axis++) p->rows[axis][3] = t->centre[axis] + 1.5f * random_float(&t->seed);
        p->mask = random_below(&t->seed, 2) ? 0xFF : random_below(&t->seed, 256);
        p->is_opaque = !random_below(&t->seed, 3);
    }
}

static void add_meshes(trial *t) {
    add_soup(t, 150);
    scatter(t, 4, WEFT_BUILD_ALLOW_UPDATE);
    add_cube(&t->world, 4, true);
    scatter(t, 6, WEFT_BUILD_ALLOW_UPDATE);
    add_cube(&t->world, 2, false);
    scatter(t, 6, WEFT_BUILD_FAST_BUILD);
    add_soup(t, 1);
    scatter(t, 8, 0);
}

static void add_curves_and_boxes(trial *t) {
    add_boxes(t, 30);
    scatter(t, 3, WEFT_BUILD_ALLOW_UPDATE);
    for (weft_curve_basis basis = WEFT_CURVE_LINEAR; basis <= WEFT_CURVE_BEZIER; basis++) {
        add_strand(t, basis, 8);
        scatter(t, 2, WEFT_BUILD_ALLOW_UPDATE);
    }
    add_cube(&t->world, 3, true);
    scatter(t, 2, WEFT_BUILD_ALLOW_UPDATE);
}

// ---- Rays ----

// Some have components of 0 or -0, a direction that is far from a unit vector, or a short range.
static weft_ray lone_ray(trial *t) {
    weft_ray ray = {.t_max = INFINITY};
    float scale = random_below(&t->seed, 4) ? 1 : ldexpf(1.3f, (int)random_below(&t->seed, 60) - 30);
    uint32_t zeros = random_below(&t->seed, 4) ? 0 : random_below(&t->seed, 7);
    for (int axis = 0; axis < 3; axis++) {
        float from = 2 * random_float(&t->seed), to = random_float(&t->seed);
        ray.origin[axis] = t->centre[axis] + from;
        ray.direction[axis] = (to - from) * (zeros >> axis & 1 ? 0 : scale);
    }
    if (!random_below(&t->seed, 3)) ray.t_min = (0.4f + 0.4f * random_float(&t->seed)) / scale;
    if (!random_below(&t->seed, 3)) ray.t_max = (1.2f + 0.4f * random_float(&t->seed)) / scale;
    return ray;
}

// As neighbours from a camera are, which a tracer may take through the trees together.
static weft_ray ray_beside(trial *t, weft_ray ray) {
    float spread = 0.03f * (fabsf(ray.direction[0]) + fabsf(ray.direction[1]) + fabsf(ray.direction[2]));
    for (int axis = 0; axis < 3; axis++) ray.direction[axis] += spread * 0.3f * random_float(&t->seed);
    if (!random_below(&t->seed, 8)) ray.t_max = ray.t_min + 0.02f / spread;
    return ray;
}

static void solve(trial *t) {
    t->count = RAYS * ray_scale();
    t->rays = calloc(t->count, sizeof *t->rays);
    t->masks = calloc(t->count, sizeof *t->masks);
    t->deadlines = calloc(t->count, sizeof *t->deadlines);
    t->answers = calloc(t->count, sizeof *t->answers);
    assert_true(t->rays && t->masks && t->deadlines && t->answers);
    uint32_t hits = 0;
    for (uint32_t i = 0; i < t->count; i++) {
        t->rays[i] = i / BUNDLE % 2 && i % 16 ? ray_beside(t, t->rays[i - i % 16]) : lone_ray(t);
        t->masks[i] = random_below(&t->seed, 2) ? 0xFF : random_below(&t->seed, 256);
        t->deadlines[i] = find_deadline(&t->world, &t->rays[i], t->masks[i], t->blur);
        hits += t->deadlines[i].closest < INFINITY;
    }
    assert_in_range(hits, t->count / 5, t->count * 9 / 10);
}

// Rays that walk together on SIMD hit just what they would alone.
static void check_same_bits(weft_device *device, trial *t) {
    if (weft_device_query(device, WEFT_CAP_RAY_TRACER) != WEFT_TRACER_PORTABLE ||
        !weft_device_query(device, WEFT_CAP_SAME_BITS))
        return;
    if (!t->first_answers) {
        t->first_answers = malloc(t->count * sizeof *t->answers);
        assert_non_null(t->first_answers);
        memcpy(t->first_answers, t->answers, t->count * sizeof *t->answers);
    }
    assert_memory_equal(t->answers, t->first_answers, t->count * sizeof *t->answers);
}

static void check(weft_device *device, trial *t) {
    build_world(device, &t->world);
    trace_rays(device, &t->world, t->rays, t->masks, t->count, t->answers);
    unbuild_world(&t->world);
    for (uint32_t i = 0; i < t->count; i++) {
        const answer *a = &t->answers[i];
        for (int was_asked = 0; was_asked < 2; was_asked++) {
            const weft_query_hit *hit = was_asked ? &a->asked : &a->closest;
            double latest = was_asked ? t->deadlines[i].asked : t->deadlines[i].closest;
            const char *fault = judge_hit(&t->world, &t->rays[i], t->masks[i], t->blur, hit, was_asked, latest);
            if (fault)
                fail_msg("ray %u: %s gave instance %d, primitive %d, (%g, %g) at t = %.9g, but %s (by t = %.9g)", i,
                         was_asked ? "query_all" : "intersect", (int)hit->inst, (int)hit->prim, hit->bary[0],
                         hit->bary[1], hit->committed_ray_t, fault, latest);
        }
        if (a->any != a->closest.hit_type) fail_msg("ray %u: intersect_any gave %u, and intersect did not", i, a->any);
    }
    check_same_bits(device, t);
}

// ---- Tests ----

// A few dozen roundings of a coordinate in the scene.
#define BLUR 2e-5

void random_meshes_agree_with_brute_force(void **state) {
    if (!meshes.count) {
        meshes = (trial){.seed = 1, .blur = BLUR};
        add_meshes(&meshes);
        solve(&meshes);
    }
    check(*state, &meshes);
}

// Floats are 0.001 apart there.
void meshes_far_from_the_origin_agree(void **state) {
    if (!far_meshes.count) {
        far_meshes = (trial){.seed = 2, .centre = {10000, -9000, 300}, .blur = 0.006};
        add_meshes(&far_meshes);
        solve(&far_meshes);
    }
    check(*state, &far_meshes);
}

void random_curves_and_boxes_agree(void **state) {
    if (!curves.count) {
        curves = (trial){.seed = 3, .blur = BLUR};
        add_curves_and_boxes(&curves);
        solve(&curves);
    }
    check(*state, &curves);
}

// Doing it twice undoes it.
static void swap_axes(world *w) {
    for (model *m = w->models; m < w->models + w->model_count; m++) {
        uint32_t stride = m->kind == BOXES ? 3 : 4, count = m->kind == BOXES ? 2 * m->count : m->point_count;
        for (float *point = m->points; point < m->points + stride * count; point += stride) {
            float x = point[0];
            point[0] = point[2];
            point[2] = x;
        }
    }
}

void refitted_geometry_agrees(void **state) {
    if (!moved.count) {
        moved = (trial){.seed = 4, .blur = BLUR};
        add_curves_and_boxes(&moved);
        solve(&moved);
    }
    swap_axes(&moved.world);
    build_world(*state, &moved.world);
    swap_axes(&moved.world);
    check(*state, &moved);
}

void free_random_scenes(void) {
    trial *trials[] = {&meshes, &far_meshes, &curves, &moved};
    for (size_t i = 0; i < TEST_COUNT(trials); i++) {
        free_world(&trials[i]->world);
        free(trials[i]->rays);
        free(trials[i]->masks);
        free(trials[i]->deadlines);
        free(trials[i]->answers);
        free(trials[i]->first_answers);
    }
}
