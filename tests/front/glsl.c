// Source with `glsl` set. The expected values are worked out by hand from the GLSL ES 3.00 specification.
#include "support/harness.h"

#include <math.h>
#include <stdio.h>

static const char declarations[] =
    "#version 300 es\n"
    "#extension GL_OES_standard_derivatives : enable\n"
    "#ifdef GL_ES\n"
    "precision highp float; precision mediump int;\n"
    "#endif\n"
    "float HALF = 0.5;\n"
    "const highp vec3 UP = normalize(vec3(0., 2., 0.));\n"
    "const mat2 TURN = mat2(cos(0.), 2., 3., 4.);\n"
    "const float WEIGHTS[3] = float[3](1., 2., 4.);\n"
    "const vec2[] CORNERS = vec2[](vec2(1, 2), vec2(3, 4));\n"
    "struct Ray { vec3 from; lowp float reach; };\n"
    "struct Pair { float both[2]; };\n"
    "void swap(inout float a, inout float b);\n"
    "void swap(inout float a, inout float b) { float t = a; a = b; b = t; }\n"
    "void split(const in vec4 v, out highp vec2 low, out vec2 high) { low = v.xy; high = v.zw; }\n"
    "float bump(in float x) { x += 1.; return x; }\n"
    "void twice(inout float a, float b) { a = 5.; a += b; }\n"
    "void grow(inout Ray r) { r.reach *= 2.; }\n"
    "float spoil(float a[2]) { a[0] = 9.; return a[0] + a[1]; }\n"
    "void fill(out float[2] a) { a = float[2](7., 8.); }\n"
    "float[2] reversed(float a[2]) { return float[](a[1], a[0]); }\n"
    "float first(const float *in) { return in[0]; }\n"
    "float pick(float x) { return 1.; } float pick(vec2 x) { return 2.; } float pick(int x) { return 3.; }\n"
    "float rand(vec2 co) { return fract(sin(dot(co.xy, vec2(12.9898, 78.233))) * 43758.5453); }\n";

static const struct {
    const char *statements, *value; // a vec4
    float expected[4];
} cases[] = {
    {"", "vec4(HALF, UP.y, WEIGHTS[2], CORNERS[1].x)", {0.5F, 1, 4, 3}},
    {"", "vec4(TURN)", {1, 2, 3, 4}},
    {"", "vec4(TURN[1], TURN * vec2(1, 10))", {3, 4, 31, 42}},
    {"vec2 v = vec2(1, 10); v *= TURN;", "vec4(v, (TURN * TURN)[0])", {21, 43, 7, 10}},
    {"", "vec4(float2x2(1, 2, 3, 4))", {1, 3, 2, 4}},
    {"", "vec4(mat2(vec3(1, 2, 3), 4))", {1, 2, 3, 4}},
    {"", "vec4(mat2x2(3.))", {3, 0, 0, 3}},
    {"", "vec4(mat3(TURN)[2], mat2(mat4(2.))[1][1])", {0, 0, 1, 2}},
    {"", "vec4(TURN + 1.)", {2, 3, 4, 5}},
    {"", "vec4(12. / TURN - TURN / TURN)", {11, 5, 3, 2}},
    {"", "vec4(matrixCompMult(TURN, outerProduct(vec2(1, 2), vec2(1, 3))))", {1, 4, 9, 24}},
    {"", "vec4(vec3(vec2(1, 2), vec2(3, 9)), float(vec3(7, 8, 9)))", {1, 2, 3, 7}},
    {"", "vec4(ivec2(vec2(-1.7, 2.9)), bvec2(0, 3))", {-1, 2, 0, 1}},
    {"", "vec4(int(-2.5), float(true), uvec2(3u) >> 1u)", {-2, 1, 1, 1}},
    {"vec4 v = vec4(1, 2, 3, 4); v.ts = v.ba;", "vec4(v.st, v.q, v.r)", {4, 3, 4, 4}},
    {"vec2 a = vec2(1, 2), b = vec2(1, 3);", "vec4(a == b, a != b, a == a, any(a == b))", {0, 1, 1, 1}},
    {"Ray r = Ray(UP, 2.), s = r; grow(s);", "vec4(r == s, r == r, s.reach, TURN != mat2(1))", {0, 1, 4, 1}},
    {"", "vec4(true ^^ true, true ^^ false, true || true ^^ true, true ^^ true && false)", {0, 1, 1, 1}},
    {"float a = 1., b = 2.; swap(a, b); float c = bump(a);", "vec4(a, b, c, 0)", {2, 1, 3, 0}},
    {"vec4 v; split(vec4(1, 2, 3, 4), v.wz, v.xy);", "v", {3, 4, 2, 1}},
    {"vec4 v = vec4(1, 2, 3, 4); int i = 0; swap(v[i++], v.w); twice(v.y, v.y);", "v + float(i)", {5, 8, 4, 2}},
    {"float a[2] = float[](1., 2.); float s = spoil(a);", "vec4(a[0], s, a.length(), first(a))", {1, 11, 2, 1}},
    {"float a[2]; fill(a); float[2] b = reversed(a);", "vec4(b[0], b[1], a == b, a == reversed(b))", {8, 7, 0, 1}},
    {"Pair p = Pair(float[2](1., 2.));", "vec4(p.both[1], (float[](5., 6.))[1], WEIGHTS.length(), 0)", {2, 6, 3, 0}},
    {"", "vec4(pick(1.), pick(vec2(1)), pick(1), rand(vec2(0)))", {1, 2, 3, 0}},
    {"", "vec4(mix(1e30, 3., 1.), mix(vec2(0, 4), vec2(8), .25), mix(1., 2., true))", {3, 2, 5, 2}},
    {"", "vec4(mod(-1., 3.), mod(vec2(5.5, 4), 2.), fract(-.25))", {2, 1.5F, 0, 0.75F}},
    {"", "vec4(atan(1., -1.), atan(1.), inversesqrt(4.), roundEven(2.5))", {2.35619449F, 0.78539816F, 0.5F, 2}},
    {"", "vec4(sign(vec3(-3, 0, 2)), sign(0))", {-1, 0, 1, 0}},
    {"", "vec4(step(1., vec2(0, 1)), smoothstep(0., 2., 1.), clamp(5, 0, 3))", {0, 1, 0.5F, 3}},
    {"vec2 a = vec2(1, 2), b = vec2(2);", "vec4(lessThan(a, b), not(greaterThanEqual(a, b)))", {1, 0, 1, 0}},
    {"vec2 a = vec2(1, 2), b = vec2(2);",
     "vec4(equal(a, b), all(lessThanEqual(a, b)), any(greaterThan(a, b)))",
     {0, 1, 1, 0}},
    {"vec2 i = vec2(.6, -.8), n = vec2(0, 1);",
     "vec4(refract(i, n, .5), refract(i, n, 2.))",
     {0.3F, -0.95393920F, 0, 0}},
    {"vec2 whole; vec2 rest = modf(vec2(-2.5, 1.25), whole);", "vec4(whole, rest)", {-2, 1, -0.5F, 0.25F}},
    {"",
     "vec4(floatBitsToInt(-2.) >> 30, floatBitsToUint(1.) >> 23, intBitsToFloat(ivec2(0x40400000)))",
     {-1, 127, 3, 3}},
    {"",
     "vec4(packUnorm2x16(vec2(2, 0)), packSnorm2x16(vec2(0, -1)) >> 16, unpackHalf2x16(0xC0003C00u))",
     {65535, 0x8001, 1, -2}},
    {"",
     "vec4(unpackUnorm2x16(0xFFFF0000u), unpackSnorm2x16(0x8000u).x, packHalf2x16(vec2(1, 0)))",
     {0, 1, -1, 0x3C00}},
    {"float x = 2.; vec4 v; { float x = x * 3., y = x; vec2 UP = UP.yx; v = vec4(x, y, UP); }", "v", {6, 6, 1, 0}},
    {"", "vec4(dot(2., 3.), length(-2.), normalize(-4.), distance(1., 4.))", {6, 2, -1, 3}},
    {"precision lowp float; float e = 2., highp = 3.; mediump int out = 4;", "vec4(e, highp, out, 0)", {2, 3, 4, 0}},
};

static void glsl_means_what_it_does_in_a_shader(void **state) {
    static char source[16384];
    int length = snprintf(source, sizeof source, "%skernel void k(vec4 *results) {\n", declarations);
    for (size_t i = 0; i < TEST_COUNT(cases); i++)
        length += snprintf(source + length, sizeof source - (size_t)length, "{ %s results[%zu] = %s; }\n",
                           cases[i].statements, i, cases[i].value);
    snprintf(source + length, sizeof source - (size_t)length, "}");
    weft_error *error = NULL;
    weft_module *module = weft_module_parse(WEFT_SOURCE_DESC(.source = source, .glsl = true), &error);
    TEST_OK(error);
    weft_kernel *kernel = test_compile_desc(*state, WEFT_KERNEL_DESC(.module = module));
    weft_module_release(module);
    float results[TEST_COUNT(cases)][4];
    weft_buffer *buffer = test_buffer(*state, NULL, sizeof results);
    test_run(*state, kernel, WEFT_GRID(1), WEFT_ARGS(buffer));
    test_read(buffer, results, sizeof results);
    for (size_t i = 0; i < TEST_COUNT(cases); i++)
        for (int k = 0; k < 4; k++)
            if (!(fabsf(results[i][k] - cases[i].expected[k]) <= 1e-6F))
                fail_msg("%s [%d] is %.9g, not %.9g", cases[i].value, k, results[i][k], cases[i].expected[k]);
}

static void refusals_name_the_cause(void **state) {
    (void)state;
    static const struct {
        const char *source, *phrase;
        weft_status status;
        bool is_plain;
    } refusals[] = {
        {"float seed = 1.; void f() { seed += 1.; }", "a global is constant", WEFT_ERR_COMPILE, false},
        {"void f() { float x = x + 1.; }", "its own initialiser", WEFT_ERR_COMPILE, false},
        {"uniform float x;", "as a parameter", WEFT_ERR_UNSUPPORTED, false},
        {"vec4 f(sampler2D s) { return vec4(0); }", "pass their values", WEFT_ERR_UNSUPPORTED, false},
        {"float f() { return gl_FragCoord.x; }", "no fragment shader", WEFT_ERR_UNSUPPORTED, false},
        {"void f() { mat2x3 m; }", "square", WEFT_ERR_UNSUPPORTED, false},
        {"void g(out float x) {} void f() { g(1.); }", "can be assigned", WEFT_ERR_COMPILE, false},
        {"void g(out float x) {} void f(const float y) { g(y); }", "const", WEFT_ERR_COMPILE, false},
        {"void g(float x); void g(out float x) {}", "another in or out", WEFT_ERR_COMPILE, false},
        {"kernel void k(out float x) {}", "cannot be out", WEFT_ERR_COMPILE, false},
        {"vec3 f() { return vec3(1, 2); }", "needs 3 components, not 2", WEFT_ERR_COMPILE, false},
        {"vec2 f() { return vec2(1, 2, 3); }", "too many values", WEFT_ERR_COMPILE, false},
        {"float f() { return mix(1., 2.); }", "takes 3 arguments", WEFT_ERR_COMPILE, false},
        {"void f() { float a[2] = float[](1., 2., 3.); }", "float[3]", WEFT_ERR_COMPILE, false},
        {"vec2 f() { return 0; }", "unknown type 'vec2'", WEFT_ERR_COMPILE, true},
        {"float f() { return mix(1., 2., 0.); }", "unknown function 'mix'", WEFT_ERR_COMPILE, true},
        {"void f(inout float x) {}", "unknown type 'inout'", WEFT_ERR_COMPILE, true},
        {"float x = 1.;", "must be const", WEFT_ERR_COMPILE, true},
    };
    for (size_t i = 0; i < TEST_COUNT(refusals); i++) {
        weft_error *error = NULL;
        assert_null(
            weft_module_parse(WEFT_SOURCE_DESC(.source = refusals[i].source, .glsl = !refusals[i].is_plain), &error));
        TEST_ERROR(&error, refusals[i].status, "<source>:1:", refusals[i].phrase);
    }
}

static void source_that_is_cut_short_is_refused_or_valid(void **state) {
    (void)state;
    size_t refused = 0;
    for (size_t size = 1; size < sizeof declarations - 1; size++) {
        weft_error *error = NULL;
        weft_module_release(
            weft_module_parse(WEFT_SOURCE_DESC(.source = declarations, .source_size = size, .glsl = true), &error));
        if (error) assert_int_equal(weft_error_status(error), WEFT_ERR_COMPILE);
        refused += error != NULL;
        weft_error_release(error);
    }
    assert_true(refused > sizeof declarations / 2);
}

int main(void) {
    const struct CMUnitTest running[] = {cmocka_unit_test(glsl_means_what_it_does_in_a_shader)};
    const struct CMUnitTest parsing[] = {cmocka_unit_test(refusals_name_the_cause),
                                         cmocka_unit_test(source_that_is_cut_short_is_refused_or_valid)};
    return TEST_ON_EVERY_DEVICE("front_glsl", running) | TEST_ONCE("front_glsl_refusals", parsing);
}
