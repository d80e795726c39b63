// Ray queries. The order of candidates is unspecified and one may come twice, so handlers note sets and not counts.
#include "rays/stage.h"

// What the handlers do with the candidate of instance i, whose bit is 1 << i.
typedef struct plan {
    uint32_t mask, commits, terminates;
    float t_min, t_max;
    float t[2]; // offered to commit() in turn, for box 0. Box 1 offers one more than each
} plan;

typedef struct outcome {
    weft_query_hit hit;
    uint32_t offered, accepted; // sets of instances; for `accepted`, of the two values of t
    uint32_t calls, faults;
} outcome;

#define QUERY_SOURCE(kind)                                                                                             \
    "struct Plan { uint mask, commits, terminates; float t_min, t_max, t[2]; };\n"                                     \
    "struct Outcome { QueryHit hit; uint offered, accepted, calls, faults; };\n"                                       \
    "kernel void k(accel scene, const Plan *plans, Outcome *outcomes) {\n"                                             \
    "    Plan plan = plans[dispatch_x()];\n"                                                                           \
    "    Outcome o;\n"                                                                                                 \
    "    Ray ray = make_ray(float3(0.25, 0.5, 10), float3(0, 0, -1), plan.t_min, plan.t_max);\n"                       \
    "    o.hit = scene." kind "(ray, plan.mask) {\n"                                                                   \
    "        on_procedural (box) {\n"                                                                                  \
    "            uint bit = 1 << box.inst;\n"                                                                          \
    "            o.offered |= bit << 8 * box.prim, o.calls++;\n"                                                       \
    "            if (plan.terminates & bit) terminate();\n"                                                            \
    "            for (int i = 0; i < 2 && plan.commits & bit; i++) {\n"                                                \
    "                float t = plan.t[i] + box.prim, before = query_ray().t_max;\n"                                    \
    "                bool is_accepted = commit(t);\n"                                                                  \
    "                o.accepted |= is_accepted << i;\n"                                                                \
    "                o.faults += query_ray().t_max != (is_accepted ? t : before);\n"                                   \
    "            }\n"                                                                                                  \
    "        }\n"                                                                                                      \
    "        on_surface (candidate) {\n"                                                                               \
    "            uint bit = 1 << candidate.inst;\n"                                                                    \
    "            Ray seen = query_ray();\n"                                                                            \
    "            o.offered |= bit, o.calls++;\n"                                                                       \
    "            o.faults += any(seen.origin != ray.origin) || any(seen.direction != ray.direction);\n"                \
    "            o.faults += seen.t_min != ray.t_min || candidate.committed_ray_t > seen.t_max;\n"                     \
    "            o.faults += abs(candidate.committed_ray_t - (10.0 - candidate.inst)) > 1e-5;\n"                       \
    "            o.faults += candidate.prim || distance(candidate.bary, float2(0.25, 0.5)) > 1e-5;\n"                  \
    "            if (plan.terminates & bit) terminate();\n"                                                            \
    "            if (plan.commits & bit) commit();\n"                                                                  \
    "        }\n"                                                                                                      \
    "    };\n"                                                                                                         \
    "    o.faults += o.hit.miss() + o.hit.is_triangle() + o.hit.is_curve() + o.hit.is_procedural() != 1;\n"            \
    "    o.faults += o.hit.is_procedural() != (o.hit.hit_type == hit_procedural) || o.hit.is_curve();\n"               \
    "    outcomes[dispatch_x()] = o;\n"                                                                                \
    "}"

// Instance i has the mask 1 << i. The first four are squares at t = 10 - i, of which only 0 is opaque. The last is
// boxes, twice as large as in their own space: 0 and 1 reach from t = 1 to t = 12, and the ray passes 2 by.
enum { SQUARES = 0x0F, CLEAR = 0x0E, BOXES = 0x10, ALL = 0x1F };

static weft_accel *layers(weft_device *device) {
    const weft_aabb boxes[] = {{{0, 0, -1}, {1, 1, 4.5F}}, {{-1, -1, -1}, {0.25F, 0.5F, 4.5F}}, {{5, 5, 0}, {6, 6, 4}}};
    weft_geometry *square = stage_square(device);
    weft_accel *accel = stage_accel(device);
    for (uint32_t i = 0; i < 4; i++) {
        MUST(weft_accel_add(accel, square, MOVED(0, 0, (float)i), &error));
        MUST(weft_accel_set_opaque(accel, i, i == 0, &error));
    }
    weft_geometry *procedural =
        weft_procedural_create(device, WEFT_PROCEDURAL_DESC(.boxes = TEST_BUFFER(device, boxes)), NULL);
    MUST(weft_accel_add(accel, stage_built(device, procedural),
                        (const float[16]){2, 0, 0, 0, 0, 2, 0, 0, 0, 0, 2, 0, 0, 0, 0, 1}, &error));
    for (uint32_t i = 0; i < 5; i++) MUST(weft_accel_set_mask(accel, i, 1U << i, &error));
    stage_build(device, accel);
    return accel;
}

static void run_plans(weft_device *device, const char *source, const plan *plans, outcome *outcomes, size_t count) {
    weft_buffer *out = test_buffer(device, NULL, count * sizeof *outcomes);
    weft_accel *accel = layers(device);
    test_run(device, stage_kernel(device, source), WEFT_GRID(count),
             WEFT_ARGS(accel, test_buffer(device, plans, count * sizeof *plans), out));
    test_read(out, outcomes, count * sizeof *outcomes);
    for (size_t i = 0; i < count; i++)
        if (outcomes[i].faults) fail_msg("the handlers of plan %zu saw %u wrong values", i, outcomes[i].faults);
}

static void expect_hit(const outcome *o, weft_hit_type type, uint32_t inst, float t) {
    assert_int_equal(o->hit.hit_type, type);
    assert_int_equal(o->hit.inst, inst);
    if (type == WEFT_HIT_MISS) return;
    assert_int_equal(o->hit.prim, 0);
    assert_float_equal(o->hit.committed_ray_t, t, 1e-5);
    if (type != WEFT_HIT_SURFACE) return;
    assert_float_equal(o->hit.bary[0], 0.25F, 1e-5);
    assert_float_equal(o->hit.bary[1], 0.5F, 1e-5);
}

#define WHOLE .t_max = INFINITY
#define EXPECT_MISS(o) expect_hit(o, WEFT_HIT_MISS, WEFT_NO_INSTANCE, 0)

static const char all_source[] = QUERY_SOURCE("query_all"), any_source[] = QUERY_SOURCE("query_any");

static void a_surface_handler_decides_about_what_is_not_opaque(void **state) {
    const plan plans[] = {
        {SQUARES, WHOLE},
        {CLEAR, WHOLE},
        {SQUARES, .commits = CLEAR, WHOLE},
        {SQUARES, .commits = 0x06, WHOLE},
        {SQUARES, .commits = CLEAR, .t_min = 7.5F, .t_max = 8.5F},
        {0x03, .commits = CLEAR, WHOLE},
        {0, .commits = ALL, WHOLE},
    };
    outcome o[TEST_COUNT(plans)];
    run_plans(*state, all_source, plans, o, TEST_COUNT(plans));
    expect_hit(&o[0], WEFT_HIT_SURFACE, 0, 10);
    assert_int_equal(o[0].offered, CLEAR);
    EXPECT_MISS(&o[1]);
    assert_int_equal(o[1].offered, CLEAR);
    expect_hit(&o[2], WEFT_HIT_SURFACE, 3, 7);
    expect_hit(&o[3], WEFT_HIT_SURFACE, 2, 8);
    assert_true(o[3].offered & 0x08);
    expect_hit(&o[4], WEFT_HIT_SURFACE, 2, 8);
    assert_int_equal(o[4].offered, 0x04);
    expect_hit(&o[5], WEFT_HIT_SURFACE, 1, 9);
    assert_int_equal(o[5].offered, 0x02);
    EXPECT_MISS(&o[6]);
    assert_int_equal(o[6].calls, 0);
}

static void a_procedural_commit_must_lie_on_the_ray_so_far(void **state) {
    const plan plans[] = {
        {BOXES, WHOLE},
        {BOXES, .commits = BOXES, WHOLE, .t = {6, 4}},
        {BOXES, .commits = BOXES, WHOLE, .t = {4, 6}},
        {BOXES, .commits = BOXES, .t_min = 3, .t_max = 9, .t = {1.5F, 3}},
        {BOXES, .commits = BOXES, .t_min = 3, .t_max = 9, .t = {9, NAN}},
        {ALL, .commits = ALL, WHOLE, .t = {7.5F, 11}},
        {ALL, .commits = ALL, WHOLE, .t = {6.5F, 11}},
        {BOXES, .commits = BOXES, .t_min = -9, WHOLE, .t = {-3, -INFINITY}},
    };
    outcome o[TEST_COUNT(plans)];
    run_plans(*state, all_source, plans, o, TEST_COUNT(plans));
    EXPECT_MISS(&o[0]);
    assert_int_equal(o[0].offered, BOXES | BOXES << 8);
    expect_hit(&o[1], WEFT_HIT_PROCEDURAL, 4, 4);
    assert_int_equal(o[1].accepted, 3);
    expect_hit(&o[2], WEFT_HIT_PROCEDURAL, 4, 4);
    assert_int_equal(o[2].accepted, 1);
    expect_hit(&o[3], WEFT_HIT_PROCEDURAL, 4, 3);
    assert_int_equal(o[3].accepted, 2);
    EXPECT_MISS(&o[4]);
    assert_int_equal(o[4].accepted, 0);
    expect_hit(&o[5], WEFT_HIT_SURFACE, 3, 7);
    expect_hit(&o[6], WEFT_HIT_PROCEDURAL, 4, 6.5F);
    EXPECT_MISS(&o[7]);
}

static void terminate_ends_the_search_after_its_handler(void **state) {
    const plan plans[] = {
        {CLEAR | BOXES, .terminates = ALL, WHOLE},
        {CLEAR, .commits = ALL, .terminates = ALL, WHOLE},
        {BOXES, .commits = ALL, .terminates = ALL, WHOLE, .t = {6, 4}},
    };
    outcome o[TEST_COUNT(plans)];
    run_plans(*state, all_source, plans, o, TEST_COUNT(plans));
    for (size_t i = 0; i < TEST_COUNT(plans); i++) assert_int_equal(o[i].calls, 1);
    EXPECT_MISS(&o[0]);
    uint32_t first = (uint32_t)__builtin_ctz(o[1].offered);
    expect_hit(&o[1], WEFT_HIT_SURFACE, first, 10 - (float)first);
    assert_int_equal(o[2].hit.hit_type, WEFT_HIT_PROCEDURAL);
    assert_true(o[2].hit.committed_ray_t == 4 + (float)o[2].hit.prim);
}

static void query_any_ends_at_the_first_commit(void **state) {
    const plan plans[] = {
        {CLEAR, .commits = ALL, WHOLE},
        {CLEAR, .commits = 0x02, WHOLE},
        {CLEAR | BOXES, WHOLE},
        {0x01, WHOLE},
        {BOXES, .commits = ALL, WHOLE, .t = {4, 6}},
        {BOXES, .commits = ALL, .t_min = 3, WHOLE, .t = {0, 1}},
    };
    outcome o[TEST_COUNT(plans)];
    run_plans(*state, any_source, plans, o, TEST_COUNT(plans));
    assert_int_equal(o[0].calls, 1);
    uint32_t first = (uint32_t)__builtin_ctz(o[0].offered);
    expect_hit(&o[0], WEFT_HIT_SURFACE, first, 10 - (float)first);
    expect_hit(&o[1], WEFT_HIT_SURFACE, 1, 9);
    EXPECT_MISS(&o[2]);
    assert_int_equal(o[2].offered, CLEAR | BOXES | BOXES << 8);
    expect_hit(&o[3], WEFT_HIT_SURFACE, 0, 10);
    assert_int_equal(o[4].calls, 1);
    assert_int_equal(o[4].hit.hit_type, WEFT_HIT_PROCEDURAL);
    EXPECT_MISS(&o[5]);
    assert_int_equal(o[5].offered, BOXES | BOXES << 8); // a commit that is refused ends nothing
}

static void intersect_skips_boxes_and_takes_all_as_opaque(void **state) {
    EXPECT_SHOTS(*state, layers(*state), {DOWN(0.25F, 0.5F), HIT(3, 0, 7, 0.25F, 0.5F)}, {DOWN(1.5F, 1.5F), MISS});
}

// From just behind square i, the squares from 1 to i - 1 are candidates.
static void queries_nest_and_repeat(void **state) {
    weft_device *device = *state;
    weft_geometry *square = stage_square(device);
    weft_accel *accel = stage_accel(device);
    for (uint32_t i = 0; i < 4; i++) {
        MUST(weft_accel_add(accel, square, MOVED(0, 0, (float)i), &error));
        MUST(weft_accel_set_opaque(accel, i, i == 0, &error));
    }
    stage_build(device, accel);
    weft_kernel *kernel = test_compile(
        device,
        "Ray down(float z) { return Ray(float3(0.25, 0.5, z), float3(0, 0, -1)); }\n"
        "uint seen_from(accel scene, float z) {\n"
        "    uint seen = 1;\n"
        "    scene.query_all(down(z)) { on_surface (c) { seen |= 1 << c.inst; } };\n"
        "    return seen;\n"
        "}\n"
        "kernel void k(accel scene, uint *out) {\n"
        "    for (uint turn = 0; turn < size(out); turn++)\n"
        "        out[turn] = scene.query_all(down(10)) {\n"
        "            on_surface (c) { if (seen_from(scene, 9.5 - c.committed_ray_t) == (1 << turn) - 1) commit(); }\n"
        "        }.inst;\n"
        "}");
    const uint32_t expected[] = {0, 1, 2, 3};
    weft_buffer *out = test_buffer(device, NULL, sizeof expected);
    test_run(device, kernel, WEFT_GRID(1), WEFT_ARGS(accel, out));
    TEST_EXPECT(out, expected);
}

static void a_curve_that_is_not_opaque_is_a_candidate(void **state) {
    weft_device *device = *state;
    const float points[][4] = {{0, 0, 0, 1}, {4, 0, 0, 1}, {0, 0, 4, 1}, {4, 0, 4, 1}};
    const uint32_t segments[] = {0, 2};
    weft_buffer *centres = TEST_BUFFER(device, points);
    weft_accel *accel = stage_accel(device);
    weft_geometry *curve =
        weft_curve_create(device, WEFT_CURVE_DESC(.points = centres, .segments = TEST_BUFFER(device, segments)), NULL);
    MUST(weft_accel_add(accel, stage_built(device, curve), NULL, &error));
    MUST(weft_accel_set_opaque(accel, 0, false, &error));
    stage_build(device, accel);
    weft_kernel *kernel = test_compile(
        device,
        "kernel void k(accel scene, const float4 *points, float4 *out) {\n"
        "    Ray ray = make_ray(float3(1, 0.6, 10), float3(0, 0, -1));\n"
        "    auto hit = scene.query_all(ray) { on_surface (c) { if (c.is_curve() && c.prim == 0) commit(); } };\n"
        "    float3 point = ray.origin + hit.committed_ray_t * ray.direction;\n"
        "    out[0] = float4(hit.is_curve(), hit.prim, hit.bary);\n"
        "    out[1] = float4(curve_normal(curve_linear, points, hit.bary.x, point), point.z);\n"
        "}");
    const float expected[] = {1, 0, 0.25F, -1, 0, 0.6F, 0.8F, 0.8F};
    weft_buffer *out = test_buffer(device, NULL, sizeof expected);
    test_run(device, kernel, WEFT_GRID(1), WEFT_ARGS(accel, centres, out));
    EXPECT_NEAR(out, expected, 1e-4F);
}

const struct CMUnitTest query_tests[] = {
    cmocka_unit_test(a_surface_handler_decides_about_what_is_not_opaque),
    cmocka_unit_test(a_procedural_commit_must_lie_on_the_ray_so_far),
    cmocka_unit_test(terminate_ends_the_search_after_its_handler),
    cmocka_unit_test(query_any_ends_at_the_first_commit),
    cmocka_unit_test(intersect_skips_boxes_and_takes_all_as_opaque),
    cmocka_unit_test(queries_nest_and_repeat),
    cmocka_unit_test(a_curve_that_is_not_opaque_is_a_candidate),
    {0},
};
