// What Weft does in the leaves of Embree's trees: its own triangles and curves, and queries that meet a crowd.
#include "embree/real.h"
#include "embree/scene.h"
#include "support/random.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static float random_unit(uint64_t *seed) { return (float)(test_random(seed) >> 40) * 0x1p-24F; }

static weft_device *open_embree_for(const char *processor) {
    if (processor) setenv("WEFT_CPU", processor, 1);
    weft_device *device = open_embree(NULL);
    unsetenv("WEFT_CPU");
    return device;
}

// ---- Triangles ----

enum { SIDE = 128, BUNDLE = 16 };
#ifdef __SANITIZE_ADDRESS__
enum { AIMED = 1 << 11 };
#else
enum { AIMED = 1 << 15 };
#endif

// At inner vertices and edges of a sheet, which lie in the faces of boxes, from `distance` away in bundles.
static void aim(weft_ray *rays, float distance, uint64_t *seed) {
    for (weft_ray *bundle = rays; bundle < rays + AIMED; bundle += BUNDLE) {
        const float origin[] = {distance * (2 * random_unit(seed) - 1), distance * (2 * random_unit(seed) - 1),
                                distance};
        uint64_t column = SIDE / 2 + test_random(seed) % SIDE, row = SIDE / 2 + test_random(seed) % SIDE;
        for (uint32_t i = 0; i < BUNDLE; i++) {
            uint64_t x = column + i % 4, y = row + i / 4;
            bundle[i] = (weft_ray){{origin[0], origin[1], origin[2]},
                                   0,
                                   {(float)x / (2 * SIDE) - origin[0], (float)y / (2 * SIDE) - origin[1], -origin[2]},
                                   INFINITY};
        }
    }
}

// Far rays cannot rely on Embree's boxes. The second instance, which no ray meets, puts a tree above the first.
static void no_ray_slips_through_from_any_distance(void **state) {
    (void)state;
    weft_device *device = open_embree(NULL);
    weft_kernel *closest = test_compile(device, closest_source);
    weft_geometry *sheet = make_sheet(device, SIDE, 0, NULL);
    weft_accel *accel = make_accel_of(device, sheet);
    static weft_ray rays[AIMED];
    static weft_surface_hit hits[AIMED];
    uint64_t seed = 1;
    for (int instances = 1; instances <= 2; instances++) {
        for (int exponent = 1; exponent <= 19; exponent += 2) {
            aim(rays, ldexpf(1.1F, exponent), &seed);
            uint32_t count = exponent < 15 ? AIMED : AIMED >> (exponent - 13), missed = 0;
            trace(device, closest, accel, rays, hits, count);
            for (uint32_t i = 0; i < count; i++)
                missed += hits[i].inst != 0 || fabsf(hits[i].committed_ray_t - 1) > 1e-5F;
            assert_int_equal(missed, 0);
        }
        weft_error *error = NULL;
        weft_accel_add(accel, sheet, (float[16]){1, [5] = 1, [10] = 1, [14] = -5, 1}, &error);
        weft_stream_build_accel(weft_device_stream(device), accel, WEFT_FORCE_REBUILD, &error);
        TEST_OK(error);
    }
    weft_accel_release(accel);
    weft_geometry_release(sheet);
    weft_device_release(device);
}

// Most of these rays are ties, and some come from far away. Each is traced in its bundle, and then among strangers.
static void a_hit_depends_on_neither_neighbours_nor_processor(void **state) {
    (void)state;
    static weft_ray rays[AIMED], shuffled[AIMED];
    static weft_surface_hit first[AIMED], hits[AIMED];
    const uint32_t step = 1237; // odd, so that it visits every ray
    uint64_t seed = 2;
    aim(rays, 1.7F, &seed);
    static weft_ray far[AIMED];
    aim(far, 1000, &seed);
    memcpy(rays, far, sizeof far / 4);
    for (uint32_t i = 0; i < AIMED; i++) {
        for (int axis = 0; i % 64 < 32 && axis < 2; axis++) rays[i].origin[axis] += 0.01F * random_unit(&seed);
        shuffled[i * step % AIMED] = rays[i];
    }
    for (int is_narrow = 0; is_narrow < 2; is_narrow++) {
        weft_device *device = open_embree_for(is_narrow ? "sse4" : NULL);
        weft_kernel *closest = test_compile(device, closest_source);
        weft_geometry *sheet = make_sheet(device, SIDE, is_narrow ? WEFT_BUILD_FAST_BUILD : 0, NULL);
        weft_accel *accel = make_accel_of(device, sheet);
        trace(device, closest, accel, rays, is_narrow ? hits : first, AIMED);
        for (uint32_t i = 0; is_narrow && i < AIMED; i++) assert_memory_equal(&hits[i], &first[i], 5 * sizeof(float));
        trace(device, closest, accel, shuffled, hits, AIMED);
        for (uint32_t i = 0; i < AIMED; i++) {
            assert_int_equal(first[i].inst, 0);
            assert_memory_equal(&hits[i * step % AIMED], &first[i], 5 * sizeof(float));
        }
        weft_accel_release(accel);
        weft_geometry_release(sheet);
        weft_device_release(device);
    }
}

// There a ray tests each patch late. These graze a corrugated sheet, so they meet several, and cross it first in the
// slope that they are aimed at, just below its crest.
static void a_mesh_beyond_the_caches_is_hit_in_order(void **state) {
    (void)state;
    enum { LARGE = 288, ROW = LARGE + 1, COUNT = 1024 };
    weft_device *device = open_embree(NULL);
    weft_kernel *kernel = test_compile(
        device, "kernel void k(accel scene, const Ray *rays, uint *cells) {\n"
                "    Ray ray = rays[dispatch_x()];\n"
                "    uint prim = scene.intersect(ray).prim;\n"
                "    QueryHit asked = scene.query_all(ray) {};\n"
                "    cells[dispatch_x()] = scene.intersect_any(ray) && asked.prim == prim ? prim / 2 : ~0u;\n"
                "}\n");
    weft_buffer *vertices;
    weft_geometry *sheet = make_sheet(device, LARGE, 0, &vertices);
    static float points[ROW * ROW][4];
    test_read(vertices, points, sizeof points);
    for (uint32_t i = 0; i < ROW * ROW; i++) points[i][2] = (float)(i % ROW % 2) / LARGE;
    weft_error *error = NULL;
    weft_buffer_write(vertices, 0, points, sizeof points, &error);
    TEST_OK(error);
    weft_accel *accel = make_accel_of(device, sheet);
    static weft_ray rays[COUNT];
    uint32_t expected[COUNT];
    uint64_t seed = 4;
    for (uint32_t i = 0; i < COUNT; i++) {
        uint32_t x = test_random(&seed) % LARGE / 2 * 2, y = test_random(&seed) % LARGE;
        const float target[] = {((float)x + 0.9F) / LARGE, ((float)y + 0.5F) / LARGE, 0.9F / LARGE};
        const float way[] = {1, random_unit(&seed) - 0.5F, -0.07F};
        rays[i] = (weft_ray){
            {target[0] - way[0], target[1] - way[1], target[2] - way[2]}, 0, {way[0], way[1], way[2]}, INFINITY};
        expected[i] = y * LARGE + x;
    }
    weft_buffer *cells = test_buffer(device, NULL, sizeof expected);
    test_run(device, kernel, WEFT_GRID(COUNT), WEFT_ARGS(accel, TEST_BUFFER(device, rays), cells));
    TEST_EXPECT(cells, expected);
    weft_accel_release(accel);
    weft_geometry_release(sheet);
    weft_device_release(device);
}

// ---- Curves ----

enum { SEGMENTS = 30, CURVE_RAYS = AIMED / 16 };

// As linear segments, and as cubic ones, of which some start at rest. It releases the device.
static void trace_curves(weft_device *device, weft_surface_hit hits[2][CURVE_RAYS]) {
    float points[4 * SEGMENTS][4];
    uint32_t segments[SEGMENTS];
    static weft_ray rays[CURVE_RAYS];
    uint64_t seed = 3;
    for (uint32_t i = 0; i < 4 * SEGMENTS; i++) {
        for (int k = 0; k < 4; k++)
            points[i][k] = i % 12 == 1 ? points[i - 1][k] : random_unit(&seed) * (k < 3 ? 1 : 0.08F);
        segments[i / 4] = i / 4 * 4;
    }
    for (uint32_t i = 0; i < CURVE_RAYS; i++) {
        rays[i] = (weft_ray){.t_max = INFINITY};
        for (int axis = 0; axis < 3; axis++) {
            rays[i].origin[axis] = random_unit(&seed);
            rays[i].direction[axis] = random_unit(&seed) - rays[i].origin[axis];
        }
    }
    weft_kernel *closest = test_compile(device, closest_source);
    for (int is_cubic = 0; is_cubic < 2; is_cubic++) {
        weft_error *error = NULL;
        weft_geometry *curve = weft_curve_create(
            device,
            WEFT_CURVE_DESC(.basis = is_cubic ? WEFT_CURVE_BEZIER : WEFT_CURVE_LINEAR,
                            .points = TEST_BUFFER(device, points), .segments = TEST_BUFFER(device, segments)),
            &error);
        TEST_OK(error);
        weft_accel *accel = make_accel_of(device, curve);
        trace(device, closest, accel, rays, hits[is_cubic], CURVE_RAYS);
        weft_accel_release(accel);
        weft_geometry_release(curve);
    }
    weft_device_release(device);
}

// They share their source, but C needs its own definitions of what that calls.
static void curves_give_the_portable_tracers_bits(void **state) {
    (void)state;
    static weft_surface_hit own[2][CURVE_RAYS], portable[2][CURVE_RAYS];
    trace_curves(open_embree(NULL), own);
    trace_curves(weft_device_open("interp", NULL), portable);
    for (int is_cubic = 0; is_cubic < 2; is_cubic++) {
        uint32_t count = 0;
        for (uint32_t i = 0; i < CURVE_RAYS; i++) {
            bool is_hit = portable[is_cubic][i].inst == 0;
            assert_memory_equal(&own[is_cubic][i], &portable[is_cubic][i], (is_hit ? 5 : 1) * sizeof(float));
            count += is_hit;
        }
        assert_in_range(count, CURVE_RAYS / 4, CURVE_RAYS - 1);
    }
}

// ---- Queries ----

// An eighth of the boxes hold the origin, and the others are entered one after another and never left.
static void a_crowd_of_candidates_takes_few_traversals(void **state) {
    (void)state;
    enum { BOXES = 8000, WHOLE = 0, TERMINATED, COMMITTED, WAYS, STOP = 6000, MOST_TRAVERSALS = 8 * WAYS };
    const char *odd_embree = test_beside_program("libodd_embree.so");
    weft_device *device = open_embree(odd_embree);
    long (*count_traversals)(void);
    *(void **)&count_traversals = dlsym(dlopen(odd_embree, RTLD_NOW), "count_traversals");
    weft_kernel *kernel = test_compile(device, "kernel void k(accel scene, uint stop, uint *offers) {\n"
                                               "    uint way = dispatch_x(), count = 0;\n"
                                               "    scene.query_all(make_ray(float3(0), float3(1, 0, 0))) {\n"
                                               "        on_procedural (box) {\n"
                                               "            offers[3 * box.prim + way]++;\n"
                                               "            if (way == 1 && ++count == stop) terminate();\n"
                                               "            if (way == 2 && box.prim == 7) commit(stop - 0.5);\n"
                                               "        }\n"
                                               "    };\n"
                                               "}\n");
    static weft_aabb boxes[BOXES];
    static uint32_t expected[BOXES * WAYS];
    for (uint32_t i = 0; i < BOXES; i++) {
        boxes[i] = (weft_aabb){{i < BOXES / 8 ? -1 : (float)i, -1, -1}, {(float)(2 * BOXES - i), 1, 1}};
        expected[WAYS * i + WHOLE] = 1;
        expected[WAYS * i + TERMINATED] = expected[WAYS * i + COMMITTED] = i < STOP;
    }
    weft_error *error = NULL;
    weft_geometry *crowd =
        weft_procedural_create(device, WEFT_PROCEDURAL_DESC(.boxes = TEST_BUFFER(device, boxes)), &error);
    TEST_OK(error);
    weft_accel *accel = make_accel_of(device, crowd);
    weft_buffer *offers = test_buffer(device, NULL, sizeof expected);
    long before = count_traversals();
    test_run(device, kernel, WEFT_GRID(WAYS), WEFT_ARGS(accel, (uint32_t)STOP, offers));
    TEST_EXPECT(offers, expected);
    assert_in_range(count_traversals() - before, WAYS, MOST_TRAVERSALS);
    weft_accel_release(accel);
    weft_geometry_release(crowd);
    weft_device_release(device);
}

// Embree's rounding of the distance to that face is far more than the distance's own. Every other ray starts within a
// few floats of it, and so some at a distance of -0.
static void boxes_that_share_a_far_face_are_all_offered(void **state) {
    (void)state;
    enum { BOXES = 30, FACE = 1000 };
    weft_device *device = open_embree(NULL);
    weft_kernel *kernel =
        test_compile(device, "kernel void k(accel scene, const Ray *rays, uint *offered) {\n"
                             "    scene.query_all(rays[dispatch_x()]) {\n"
                             "        on_procedural (box) { offered[dispatch_x()] |= 1 << box.prim; }\n"
                             "    };\n"
                             "}\n");
    weft_aabb boxes[BOXES];
    for (int i = 0; i < BOXES; i++) boxes[i] = (weft_aabb){{(float)(i - FACE - BOXES), -1, -1}, {-FACE, 1, 1}};
    static weft_ray rays[RAYS];
    static uint32_t expected[RAYS];
    uint64_t seed = 1;
    for (int i = 0; i < RAYS; i++) {
        float gap = random_unit(&seed) * (i % 2 ? 1 : 0x1p-12F);
        rays[i] = (weft_ray){{gap - FACE}, 0, {-0.5F - random_unit(&seed), 0.01F, 0.01F}, INFINITY};
        expected[i] = (1 << BOXES) - 1;
    }
    weft_geometry *shared =
        weft_procedural_create(device, WEFT_PROCEDURAL_DESC(.boxes = TEST_BUFFER(device, boxes)), NULL);
    weft_accel *accel = make_accel_of(device, shared);
    weft_buffer *offered = test_buffer(device, NULL, sizeof expected), *aimed = TEST_BUFFER(device, rays);
    test_run(device, kernel, WEFT_GRID(RAYS), WEFT_ARGS(accel, aimed, offered));
    TEST_EXPECT(offered, expected);
    weft_accel_release(accel);
    weft_geometry_release(shared);
    weft_device_release(device);
}

int run_tests_of_leaves(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_ray_slips_through_from_any_distance),
        cmocka_unit_test(a_hit_depends_on_neither_neighbours_nor_processor),
        cmocka_unit_test(a_mesh_beyond_the_caches_is_hit_in_order),
        cmocka_unit_test(curves_give_the_portable_tracers_bits),
        cmocka_unit_test(a_crowd_of_candidates_takes_few_traversals),
        cmocka_unit_test(boxes_that_share_a_far_face_are_all_offered),
    };
    unsetenv("WEFT_TRACER");
    return TEST_ON_DEVICE("cpu", "leaves", tests);
}
