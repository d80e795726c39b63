// The types and built-ins of ray tracing in the C dialect and the builder, and how they meet options and gradients.
// None of it depends on the tracer.
#include "rays/stage.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void rays_and_hits_lie_in_memory_as_on_the_host(void **state) {
    weft_device *device = *state;
    weft_kernel *kernel = test_compile(
        device,
        "#include <weft/ray.h>\n"
        "static_assert(sizeof(Ray) == 32 && alignof(Ray) == 16 && offsetof(Ray, t_min) == 12);\n"
        "static_assert(sizeof(SurfaceHit) == 24 && alignof(SurfaceHit) == 8 && sizeof(weft_aabb) == 24);\n"
        "static_assert(sizeof(QueryHit) == 24 && alignof(QueryHit) == 8 && WEFT_HIT_PROCEDURAL == hit_procedural);\n"
        "constant Ray fixed = {.t_max = 8, .t_min = 4, .direction = float3(5, 6, 7), .origin = {1, 2, 3}};\n"
        "void aim(float3 *direction) { *direction = float3(9); }\n"
        "kernel void k(weft_ray *rays, Ray given, weft_surface_hit *surface, weft_query_hit *query) {\n"
        "    rays[0] = make_ray(float3(1, 2, 3), int3(4, 5, 6));\n"
        "    rays[1] = Ray(float3(1), float3(2), 3);\n"
        "    rays[2] = Ray(float3(1), 2, float3(3), 4);\n"
        "    rays[3] = fixed;\n"
        "    rays[4] = given;\n"
        "    rays[4].origin = given.direction;\n"
        "    aim(&rays[4].direction);\n"
        "    *surface = SurfaceHit(1, 2, float2(3, 4), 5);\n"
        "    *query = (QueryHit){.inst = 1, .prim = 2, .bary = {3, 4}, .hit_type = 5, .committed_ray_t = 6};\n"
        "}");
    const weft_ray given = {{1, 2, 3}, 4, {5, 6, 7}, 8};
    const weft_ray rays[] = {{{1, 2, 3}, 0, {4, 5, 6}, INFINITY},
                             {{1, 1, 1}, 3, {2, 2, 2}, INFINITY},
                             {{1, 1, 1}, 2, {3, 3, 3}, 4},
                             given,
                             {{5, 6, 7}, 4, {9, 9, 9}, 8}};
    const weft_surface_hit surface[] = {{1, 2, {3, 4}, 5, 0}};
    const weft_query_hit query[] = {{1, 2, {3, 4}, 5, 6}};
    weft_buffer *out[] = {test_buffer(device, NULL, sizeof rays), test_buffer(device, NULL, sizeof surface),
                          test_buffer(device, NULL, sizeof query)};
    weft_buffer *typed = weft_buffer_retype(out[0], weft_ray_type(), NULL);
    weft_error *error = NULL;
    weft_dispatch(weft_device_stream(device), kernel, WEFT_GRID(1), WEFT_ARGS(typed, WEFT_VALUE(given), out[1], out[2]),
                  &error);
    weft_buffer_release(typed);
    TEST_OK(error);
    TEST_EXPECT(out[0], rays);
    TEST_EXPECT(out[1], surface);
    TEST_EXPECT(out[2], query);
}

// At u = 1/4 the weights of the four points, and those of the derivative, are in 64ths and 16ths:
//     linear       48  16   0   0        -16  16   0   0
//     B-spline     4.5 235/6 121/6 1/6   -4.5 -6.5 10.5 0.5
//     Catmull-Rom  -4.5 55.5 14.5 -1.5   -1.5 -15.5 19.5 -2.5
//     Bezier       27  27   9   1        -27   9  15   3
static void attributes_and_curves_are_interpolated(void **state) {
    weft_device *device = *state;
    weft_kernel *kernel =
        test_compile(device, "kernel void k(const float4 *points, float4 *out) {\n"
                             "    for (uint basis = 0; basis < size(out) / 3; basis++) {\n"
                             "        out[2 * basis] = curve_position(basis, points, 0.25);\n"
                             "        float3 tangent = curve_tangent(basis, points, 0.25);\n"
                             "        out[2 * basis + 1] = float4(tangent / tangent.x, length(tangent));\n"
                             "    }\n"
                             "    float4 halt[] = {points[0], points[0], points[1], points[1]};\n"
                             "    out[8] = float4(curve_tangent(curve_bezier, halt, 0), 0);\n"
                             "    out[9] = float4(curve_tangent(curve_bezier, halt, 1), 0);\n"
                             "    out[10] = float4(curve_normal(curve_linear, points, 0.5, float3(192, 3, 4)), 0);\n"
                             "    SurfaceHit hit = {.bary = {0.25, 0.125}};\n"
                             "    out[11] = hit.interpolate(points[1], points[2], points[3]);\n"
                             "    out[12] = triangle_interpolate(hit.bary, 8, 16, 32);\n"
                             "    float4 from = float4(0.1, 3.7, 3.4, 1), to = from + float4(0.3, 0.4, 1.2, 0);\n"
                             "    float4 eased[] = {points[1] / 7, from, to, to}, stopped[] = {from, to, to, to};\n"
                             "    out[13] = float4(13 * curve_tangent(curve_bezier, eased, 1), 0);\n"
                             "    out[14] = float4(13 * curve_tangent(curve_cubic_bspline, stopped, 1), 0);\n"
                             "}");
    const float points[][4] = {{0, 0, 0, 64}, {384, 0, 0, 0}, {0, 384, 0, 0}, {0, 0, 384, 0}};
    const float expected[][4] = {
        {96, 0, 0, 48},       {1, 0, 0, 1},
        {235, 121, 1, 4.5F},  {1, -10.5F / 6.5F, -0.5F / 6.5F, 1},
        {333, 87, -9, -4.5F}, {1, -19.5F / 15.5F, 2.5F / 15.5F, 1},
        {162, 54, 6, 27},     {1, 15.0F / 9, 3.0F / 9, 1},
        {1, 0, 0, 0},         {1, 0, 0, 0},
        {0, 0.6F, 0.8F, 0},   {240, 96, 48, 0},
        {13, 13, 13, 13},     {3, 4, 12, 0},
        {3, 4, 12, 0},
    };
    weft_buffer *out = test_buffer(device, NULL, sizeof expected);
    test_run(device, kernel, WEFT_GRID(1), WEFT_ARGS(TEST_BUFFER(device, points), out));
    EXPECT_NEAR(out, expected, 1e-4F);
}

// ---- On one device ----

// Unlike the harness's, these are not also assembled, which takes long for a tracer. Each lasts until the next.
static weft_kernel *last_kernel;

static weft_kernel *compile_desc(weft_device *device, const weft_kernel_desc *desc) {
    weft_kernel_release(last_kernel);
    MUST(last_kernel = weft_kernel_compile(device, desc, &error));
    return last_kernel;
}

static weft_kernel *compile(weft_device *device, const char *source) {
    return compile_desc(device, WEFT_KERNEL_DESC(.source = source));
}

static weft_accel *clear_square(weft_device *device) {
    weft_accel *accel = stage_accel(device);
    MUST(weft_accel_add(accel, stage_square(device), NULL, &error));
    MUST(weft_accel_set_opaque(accel, 0, false, &error));
    stage_build(device, accel);
    return accel;
}

#define RAY "make_ray(float3(0.25, 0.5, 10), float3(0, 0, -1))"

static void the_users_names_hide_the_built_in_ones(void **state) {
    weft_device *device = *state;
    weft_kernel *kernel = compile(
        device, "typedef struct { float x; } Ray;\n"
                "struct QueryHit { float query_all(float x) { return x + 1; } };\n"
                "float commit(float x) { return 2 * x; }\n"
                "float pull(float accel) { accel *= 3; return (accel) - 1; }\n"
                "kernel void k(accel scene, float *out) {\n"
                "    weft_ray ray = " RAY ";\n"
                "    Ray mine = {5};\n"
                "    QueryHit other;\n"
                "    float on_surface = other.query_all(mine.x), terminate = pull(1), hit_miss = 7;\n"
                "    out[0] = commit(on_surface) + terminate + hit_miss + scene.intersect(ray).committed_ray_t;\n"
                "}");
    const float expected[] = {31};
    weft_buffer *out = test_buffer(device, NULL, sizeof expected);
    test_run(device, kernel, WEFT_GRID(1), WEFT_ARGS(clear_square(device), out));
    EXPECT_NEAR(out, expected, 1e-5F);
}

static void a_query_is_an_expression_in_every_mode(void **state) {
    weft_device *device = *state;
    const char *source =
        "struct World { accel scene; template <typename T> bool sees(T limit) const {\n"
        "    return !scene.query_any(" RAY
        ") { on_surface (const SurfaceHit c) { c.committed_ray_t < limit && commit(); } }.miss();\n"
        "} };\n"
        "kernel void k(accel scene, float *out) {\n"
        "    World world = {scene}, nowhere;\n"
        "    int calls = 0;\n"
        "    out[0] = world.sees(11) + 2 * world.sees(9.5f) + 4 * nowhere.sees(11);\n"
        "    out[1] = sizeof(scene.query_all(" RAY ") { on_surface { calls++; } });\n"
        "    out[2] = out[0] > 5 ? scene.query_all(" RAY ") { on_surface () { calls++; } }.inst : 3;\n"
        "    switch (dispatch_x()) {\n"
        "    case 0:\n"
        "        scene.query_all(" RAY ") { on_surface {\n"
        "            for (int i = 0;; i++) { if (i < 4) continue; out[3] = i; break; }\n"
        "            switch (calls) { case 0: { const bool is_accepted = commit(); out[4] = is_accepted; break; } }\n"
        "            auto ray = query_ray();\n"
        "            out[5] = ray.t_max;\n"
        "        } };\n"
        "    }\n"
        "    out[7] = scene.query_all(" RAY ").miss();\n"
        "    out[6] = calls + nowhere.scene.instance_count() + nowhere.scene.instance_mask(0);\n"
        "}";
    const float expected[] = {1, 24, 3, 4, 1, 10, 0, 1};
    weft_accel *accel = clear_square(device);
    for (int mode = 0; mode < 3; mode++) {
        weft_kernel *kernel =
            compile_desc(device, WEFT_KERNEL_DESC(.source = source, .unoptimized = mode == 1, .fast_math = mode == 2));
        weft_buffer *out = test_buffer(device, NULL, sizeof expected);
        test_run(device, kernel, WEFT_GRID(1), WEFT_ARGS(accel, out));
        EXPECT_NEAR(out, expected, 1e-5F);
    }
}

static void validation_reports_an_instance_that_is_not_there(void **state) {
    weft_device *device = *state;
    weft_kernel *kernel = compile_desc(
        device, WEFT_KERNEL_DESC(.validate = true, .source = "kernel void k(accel scene, uint *out, uint beyond) {\n"
                                                             "    uint inst = scene.query_all(" RAY
                                                             ") { on_surface { commit(); } }.inst;\n"
                                                             "    out[0] = scene.instance_mask(inst + beyond);\n"
                                                             "}"));
    const uint32_t expected[] = {0xFF};
    weft_buffer *out = test_buffer(device, NULL, sizeof expected);
    weft_accel *accel = clear_square(device);
    test_run(device, kernel, WEFT_GRID(1), WEFT_ARGS(accel, out, 0));
    TEST_EXPECT(out, expected);
    weft_error *error = NULL;
    weft_dispatch(weft_device_stream(device), kernel, WEFT_GRID(1), WEFT_ARGS(accel, out, 2), &error);
    weft_stream_synchronize(weft_device_stream(device), &error);
    TEST_ERROR(&error, WEFT_ERR_VALIDATION, ":3:", "index 2 is out of range in 'scene' (accel 'stage') of size 1");
}

static weft_kernel *differentiated(weft_device *device, const char *body, weft_error **error) {
    char source[1024];
    snprintf(source, sizeof source,
             "noinline float ask(accel scene) { return scene.query_all(" RAY
             ") { on_surface { commit(); } }.committed_ray_t; }\n"
             "kernel void k(accel scene, float *out) {\n"
             "    float x = out[0], y = 0, before = ask(scene);\n"
             "    Ray ray = " RAY ";\n"
             "    autodiff { requires_grad(x); %s backward(y); out[0] = grad(x); }\n"
             "}",
             body);
    return weft_kernel_compile(device, WEFT_KERNEL_DESC(.source = source), error);
}

static void tracing_among_gradients_is_right_or_refused(void **state) {
    weft_device *device = *state;
    weft_accel *accel = clear_square(device);
    const struct {
        const char *body;
        float slope; // at x = 0.125
    } right[] = {
        {"y = x * before;", 10},
        {"y = x * x * scene.intersect(ray).committed_ray_t;", 2.5F},
        {"ray.origin.x = x; y = scene.intersect_any(ray) ? 3 * x : x;", 3},
        {"ray.origin.x = x; y = scene.intersect(detach(ray)).interpolate(0.0, x, 8 * x);", 4.125F},
        {"y = 1; for (int i = 0; i < 16 * x; i++) ray.origin.z -= 1, y *= x * scene.intersect(ray).committed_ray_t;",
         18},
        {"float4 p[] = {float4(0), float4(8)}; y = curve_position(curve_linear, p, x).w;", 8},
    };
    for (size_t i = 0; i < TEST_COUNT(right); i++) {
        weft_kernel *kernel;
        MUST(kernel = differentiated(device, right[i].body, &error));
        const float expected[] = {right[i].slope};
        weft_buffer *out = test_buffer(device, &(float){0.125F}, sizeof(float));
        test_run(device, kernel, WEFT_GRID(1), WEFT_ARGS(accel, out));
        weft_kernel_release(kernel);
        EXPECT_NEAR(out, expected, 1e-4F);
    }
    const char *const refused[][2] = {
        {"ray.origin.z = x; y = scene.intersect(ray).committed_ray_t;", "tracing has no derivative: detach() the ray"},
        {"y = x * ask(scene);", "a ray query cannot be differentiated"},
        {"scene.query_all(ray) { on_surface { y += x; } };", "a ray query cannot be differentiated"},
        {"scene.set_instance_transform(0, scaling(x, x, x)); y = scene.instance_transform(0)[0].x;",
         "no gradient passes"},
    };
    for (size_t i = 0; i < TEST_COUNT(refused); i++) {
        weft_error *error = NULL;
        assert_null(differentiated(device, refused[i][0], &error));
        TEST_ERROR(&error, WEFT_ERR_COMPILE, refused[i][1]);
    }
}

static void a_handler_may_differentiate(void **state) {
    weft_device *device = *state;
    weft_kernel *kernel = compile(device, "kernel void k(accel scene, float *out) {\n"
                                          "    out[1] = scene.query_all(" RAY ") { on_surface (c) {\n"
                                          "        float u = c.bary.x;\n"
                                          "        autodiff { requires_grad(u); backward(u * u); out[0] = grad(u); }\n"
                                          "        commit();\n"
                                          "    } }.committed_ray_t;\n"
                                          "}");
    const float expected[] = {0.5F, 10};
    weft_buffer *out = test_buffer(device, NULL, sizeof expected);
    test_run(device, kernel, WEFT_GRID(1), WEFT_ARGS(clear_square(device), out));
    EXPECT_NEAR(out, expected, 1e-5F);
}

// ---- The builder ----

typedef struct draft {
    weft_builder *b;
    weft_value accel, out, ray;
} draft;

static draft begin_draft(void) {
    weft_builder *b = weft_builder_create(NULL);
    weft_kernel_begin(b, "k");
    draft d = {b, .accel = weft_kernel_parameter(b, "scene", weft_accel_type())};
    d.out = weft_kernel_parameter(b, "out", weft_pointer_type(b, WEFT_FLOAT, 0));
    d.ray = weft_make_ray(b, weft_constant(b, WEFT_FLOAT3, (float[4]){0.25F, 0.5F, 10}),
                          weft_constant(b, WEFT_FLOAT3, (float[4]){0, 0, -1}), 0, 0);
    return d;
}

static weft_module *end_draft(draft *d, weft_error **error) {
    weft_end(d->b);
    weft_module *module = weft_builder_finish(d->b, error);
    weft_builder_release(d->b);
    return module;
}

static void the_builder_writes_queries(void **state) {
    weft_device *device = *state;
    draft d = begin_draft();
    weft_builder *b = d.b;
    weft_value seen = weft_variable(b, "seen", WEFT_FLOAT);
    weft_query_all(b, d.accel, d.ray, 0);
    weft_on_procedural(b);
    weft_commit(b, weft_float(b, 1));
    weft_value candidate = weft_on_surface(b);
    weft_store(b, seen, 0, weft_member(b, weft_member(b, candidate, 2), 1));
    weft_commit(b, 0);
    weft_terminate(b);
    weft_value hit = weft_query_end(b);
    const weft_value results[] = {weft_load(b, seen, 0), weft_member(b, hit, 4), weft_hit_is_triangle(b, hit),
                                  weft_hit_miss(b, weft_intersect(b, d.accel, d.ray, weft_int(b, 0x100))),
                                  weft_intersect_any(b, d.accel, d.ray, 0)};
    for (uint32_t i = 0; i < TEST_COUNT(results); i++) weft_store(b, d.out, weft_uint(b, i), results[i]);
    weft_module *module;
    MUST(module = end_draft(&d, &error));
    weft_kernel *kernel = compile_desc(device, WEFT_KERNEL_DESC(.module = module));
    weft_module_release(module);
    const float expected[] = {0.5F, 10, 1, 1, 1};
    weft_buffer *out = test_buffer(device, NULL, sizeof expected);
    test_run(device, kernel, WEFT_GRID(1), WEFT_ARGS(clear_square(device), out));
    EXPECT_NEAR(out, expected, 1e-5F);
}

// Each letter is a call.
static void the_builder_refuses_a_query_out_of_order(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"q", "call weft_query_end()"},
        {"qse", "call weft_query_end()"},
        {"s", "weft_on_surface() belongs directly in a ray query"},
        {"qsis", "weft_on_surface() belongs directly in a ray query"},
        {"qsiz", "weft_query_end() belongs directly in a ray query"},
        {"qzz", "weft_query_end() belongs directly in a ray query"},
        {"qc", "commit() must stand in"},
        {"qszc", "commit() must stand in"},
        {"qsqc", "commit() must stand in"},
        {"qsl", "weft_else() belongs directly in a weft_if()"},
        {"qsw", "a weft_while() cannot leave"},
        {"bqsk", "a break cannot leave"},
        {"qszv", "is used outside the construct"},
    };
    for (size_t i = 0; i < TEST_COUNT(cases); i++) {
        draft d = begin_draft();
        weft_value candidate = 0, truth = weft_boolean(d.b, true);
        weft_label label = 0;
        for (const char *call = cases[i][0]; *call; call++) {
            if (*call == 'q') weft_query_any(d.b, d.accel, d.ray, 0);
            if (*call == 's') candidate = weft_on_surface(d.b);
            if (*call == 'z') weft_query_end(d.b);
            if (*call == 'c') weft_commit(d.b, 0);
            if (*call == 'i') weft_if(d.b, truth);
            if (*call == 'l') weft_else(d.b);
            if (*call == 'e') weft_end(d.b);
            if (*call == 'w') weft_while(d.b, truth);
            if (*call == 'b') label = weft_block(d.b);
            if (*call == 'k') weft_break(d.b, label);
            if (*call == 'v') weft_hit_miss(d.b, candidate);
        }
        weft_error *error = NULL;
        assert_null(end_draft(&d, &error));
        TEST_ERROR(&error, WEFT_ERR_COMPILE, cases[i][1]);
    }
}

// Each level's chain of members is within the limit, but lowering would recurse through all of them at once.
static void deeply_nested_queries_are_refused(void **state) {
    (void)state;
    enum { LEVELS = 40, LINKS = 60 };
    char *source = NULL;
    size_t size = 0;
    FILE *text = open_memstream(&source, &size);
    fputs("void f(accel s, Ray r) {", text);
    for (int i = 0; i < LEVELS; i++) fputs("s.query_all(r) { on_surface {", text);
    for (int i = 0; i < LEVELS; i++) {
        fputs("} }.bary", text);
        for (int link = 0; link < LINKS; link++) fputs(".yx", text);
        fputs(";", text);
    }
    fputs("}", text);
    fclose(text);
    weft_error *error = NULL;
    weft_module *module = weft_module_parse(WEFT_SOURCE_DESC(.source = source), &error);
    free(source);
    assert_null(module);
    TEST_ERROR(&error, WEFT_ERR_LIMIT, "nested more than 256");
}

// Where a part of the walk stays a call, its state lies in memory, and coherent rays take twice as long.
static void the_walk_is_inlined_whole(void **state) {
    (void)state;
    const char *source = "kernel void k(accel scene, const Ray *rays, SurfaceHit *hits, uint *any) {\n"
                         "    hits[dispatch_x()] = scene.intersect(rays[dispatch_x()]);\n"
                         "    any[dispatch_x()] = scene.intersect_any(rays[dispatch_x()]);\n"
                         "}";
    weft_blob *code;
    MUST(code = weft_kernel_emit(WEFT_KERNEL_DESC(.source = source), "llvm:avx2", &error));
    assert_non_null(strstr(weft_blob_data(code), "@weft_run"));
    assert_null(strstr(weft_blob_data(code), "@function"));
    weft_blob_release(code);
}

int main(void) {
    const struct CMUnitTest everywhere[] = {
        cmocka_unit_test(rays_and_hits_lie_in_memory_as_on_the_host),
        cmocka_unit_test(attributes_and_curves_are_interpolated),
    };
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_users_names_hide_the_built_in_ones),
        cmocka_unit_test(a_query_is_an_expression_in_every_mode),
        cmocka_unit_test(validation_reports_an_instance_that_is_not_there),
        cmocka_unit_test(tracing_among_gradients_is_right_or_refused),
        cmocka_unit_test(a_handler_may_differentiate),
        cmocka_unit_test(the_builder_writes_queries),
        cmocka_unit_test(the_builder_refuses_a_query_out_of_order),
        cmocka_unit_test(deeply_nested_queries_are_refused),
        cmocka_unit_test(the_walk_is_inlined_whole),
    };
    int failed = TEST_ON_EVERY_DEVICE("built-ins", everywhere) | TEST_ON_DEVICE("interp", "language", tests);
    weft_kernel_release(last_kernel);
    stage_close();
    return failed;
}
