// Gradients whose values are known from calculus. Each case runs with two inputs, so that its loops carry gradients
// forward, and again with more, so that they are reversed.
#include "kernels/suite.h"

#include <math.h>
#include <string.h>

enum { MOST_POINTS = 5 };

typedef struct point {
    float x, y;
    int n;
    double by_x, by_y;
} point;

// `body` sets z from x, y and n. It can use `data`, which holds 1 to 8, and `spare`, which is 8 zeros for each thread.
typedef struct gradient_case {
    const char *name, *functions, *body;
    point points[MOST_POINTS]; // up to the first that is all zeros
    float spare[8];            // what that holds afterwards for the first point
} gradient_case;

// clang-format off
static const gradient_case cases[] = {
    {"a sum in a run-time loop divides", "",
     "float a = x * x, s = 2; for (int i = 0; i < n; i++) s += x; z = a / s;",
     {{2, 0, 3, 0.3125, 0}, {2, 0, 0, 2, 0}, {2, 0, 10000, 40008.0 / (20002.0 * 20002.0), 0}}, {0}},
    {"nested loops", "",
     "z = 1; for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) z *= x;",
     {{1.5f, 0, 2, 13.5, 0}, {1, 0, 100, 10000, 0}, {3, 0, 0, 0, 0}}, {0}},
    {"a root under an if", "", "if (x > 0) z = sqrt(x); else z = 0;",
     {{-1, 1, 0, 0, 0}, {0, 1, 0, 0, 0}, {4, 1, 0, 0.25, 0}}, {0}},
    {"a root under a select", "", "z = select(0.0f, sqrt(x), x > 0);",
     {{-1, 1, 0, 0, 0}, {0, 1, 0, 0, 0}, {4, 1, 0, 0.25, 0}}, {0}},
    {"a root that is dropped in a loop, an array and a call",
     "noinline float root(float x) { return sqrt(x); }",
     "float a[3]; for (int i = 0; i < n; i++) a[i] = root(x - i) + log(x - i); z = a[n - 3] + y;",
     {{1, 1, 3, 1.5, 1}}, {0}},
    {"one infinite slope does not spoil another", "",
     "for (int i = 0; i < n; i++) z += sqrt(x) + y * y;", {{0, 3, 2, INFINITY, 12}}, {0}},
    {"zero times infinity is not taken for zero", "", "float r = sqrt(x); z = r * r;", {{0, 1, 0, NAN, 0}}, {0}},
    {"kinks", "",
     "for (int i = 0; i < 1 + n / 8; i++) z = n == 0 ? abs(x) + abs(-y) : n == 1 ? min(x, y) : n == 2 ? max(y, x) : "
     "n == 3 ? clamp(x, y, 2.0f) : min(y, x) + 2 * min(x, y);",
     {{0, 0, 0, 1, -1}, {1, 1, 1, 0, 1}, {1, 1, 2, 1, 0}, {1, 1, 3, 0, 1}, {1, 1, 4, 1, 2}}, {0}},
    {"a NaN never wins", "", "z = n ? min(x, y) : max(y, x);", {{1, NAN, 1, 1, 0}, {1, NAN, 0, 1, 0}}, {0}},
    {"steps are flat", "",
     "z = floor(x) + ceil(x) + round(x) + trunc(x) + rint(x) + sign(x) + step(y, x) + (int)x + (x < y) + signbit(x) + y;",
     {{1.25f, 1, 0, 0, 1}}, {0}},
    {"flat powers", "", "z = pow(x, y);", {{0, 2, 0, 0, 0}, {3, 0, 0, 0, 1.0986122886681098}}, {0}},
    {"detach", "struct Pair { float a; int b; };",
     "Pair p = {x * y, n}; z = x * detach(x) + detach(p).a + as<float>(as<uint>(detach(y)) ^ 1) * 0 + y;",
     {{3, 2, 0, 3, 1}}, {0}},
    {"an input that is overwritten", "", "for (int i = 0; i < n; i++) x *= y; z = x;", {{3, 2, 4, 16, 96}}, {0}},
    {"structs, vectors and matrices behind pointers",
     "struct Body { float2 p; int hits; float2x2 m; };"
     "noinline void turn(Body *b) { b->p = b->m * b->p; b->hits++; }",
     "Body bodies[2]; bodies[n % 2].p = float2(x, 1); bodies[n % 2].m = float2x2(y, 0, 1, 1);"
     "for (int i = 0; i < n; i++) turn(&bodies[n % 2]); z = bodies[n % 2].p[n % 2] * bodies[n % 2].hits;",
     {{3, 2, 2, 8, 24}, {3, 2, 3, 21, 45}}, {0}},
    {"halves in an array", "",
     "half h[4]; for (int i = 0; i < n; i++) h[i] = half(x) * half(y + i); z = h[n - 1] + half(double(x));",
     {{3, 2, 3, 5, 3}}, {0}},
    {"a return from nested loops",
     "noinline float search(float x, int n) { float p = 1; for (int i = 0; ; i++) for (int j = 0; j < 3; j++) {"
     " if (j == 1) continue; p *= x; if (--n == 0) return p; } }",
     "z = search(x, n) + y;", {{2, 0, 1, 1, 1}, {2, 0, 5, 80, 1}}, {0}},
    {"a way out of the block", "", "for (int i = 0; i < n; i++) { z += x * z + y; if (i == 2) return; }",
     {{3, 2, 2, 2, 5}, {3, 2, 3, 0, 0}}, {0}},
    {"what a loop has read is overwritten later", "",
     "spare[0] = 2; z = 1; for (int i = 0; i < n; i++) z = z * x * spare[0]; spare[0] = 7;", {{2, 0, 3, 96, 0}}, {7}},
    {"a supplied derivative reads a local that changes",
     "float scale(float x, const int *k) derivative(scale_slope) { return 0; }"
     "float scale_slope(float x, const int *k, float seed) { return seed * *k; }",
     "int k = 1; for (int i = 0; i < n; i++) { z += scale(x, &k); k *= 3; }", {{2, 0, 3, 13, 0}}, {0}},
    {"a value from a branch is carried by an inner loop", "",
     "if (n) { float c = data[n] * y, p = 1; for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) { z += p * x; p = c; } }",
     {{2, 5, 2, 46, 18}}, {0}},
    {"a buffer is read before it is written", "",
     "float c = spare[0] + data[2]; spare[0] = x * c; z = x * c + y * detach(spare[0]);", {{2, 1, 0, 3, 6}}, {6}},
    {"a supplied derivative",
     "float snap(float x, int k) derivative(snap_slope) { return as<float>(as<uint>(x) & 0xFFF00000u) * k; }"
     "double snap_slope(double x) { return 0; }"
     "float snap_slope(float x, int k, float seed) { return seed * k; }",
     "for (int i = 0; i < n; i++) z += snap(x * y, i);", {{3, 2, 4, 12, 18}}, {0}},
    {"a supplied derivative of several results, which calls its function",
     "float2 polar(float r, const float *unused, half a) derivative(unpolar) { return float2(r * a, r); }"
     "tuple<float, half> unpolar(float r, const float *table, half a, float2 seed) {"
     " return dot(seed, polar(1, table, a)) * table[1], half(seed.x * r); }",
     "for (int i = 0; i < n; i++) z += dot(polar(x, data, y), float2(1, 10));", {{3, 2, 2, 48, 6}}, {0}},
    {"a supplied derivative of a template",
     "template <typename T> T through(T x) derivative(through_slope) { return round(x); }"
     "template <typename T> T through_slope(T x, T seed) { return seed; }",
     "z = through(x) * through(double(y));", {{3.25f, 1.75f, 0, 2, 3}}, {0}},
    {"a supplied derivative of a member function, and names of one's own",
     "float derivative(float x) { return 3 * x; }"
     "struct Scale { float by; float of(float x) const derivative(slope) { return 0; } };"
     "float slope(const Scale *s, float x, float seed) { return s->by * seed; }",
     "Scale s = {data[n]}; z = s.of(x) + derivative(y);", {{1, 1, 4, 5, 3}}, {0}},
    {"an array of pointers, a volatile and a union", "union Both { float f; float2 pair; };",
     "volatile float t = x; Both u; u.f = y; z = t * t + u.pair.x;"
     "float *places[2] = {&z, &x}; for (int i = 0; i < n; i++) *places[i % 2] *= 2;", {{3, 1, 3, 24, 4}}, {0}},
    {"a union elsewhere does not hide a struct's floats",
     "struct Mixed { float w[4]; int k[4]; };"
     "float from_bits(uint bits) { union { uint u; float f; } both; both.u = bits; return both.f; }",
     "Mixed m; for (int i = 0; i < n; i++) m.w[i] = x * i, m.k[i] = i;"
     "z = m.w[n - 1] * m.k[n - 1] + y * from_bits(0x40000000 + (n << 23));", {{1, 1, 3, 4, 16}}, {0}},
    {"nor does a cast of a pointer to something else",
     "struct Mixed { float w[4]; int k[4]; };"
     "float from_bits(const uint *bits) { return *(const float *)bits; }"
     "float weigh(const Mixed *m, int i) { return m->w[i] * m->k[i]; }",
     "Mixed m; for (int i = 0; i < n; i++) m.w[i] = x * i, m.k[i] = i;"
     "uint bits = 0x40000000 + (n << 23); z = weigh(&m, n - 1) + y * from_bits(&bits);", {{1, 1, 3, 4, 16}}, {0}},
    {"variables are as they were after backward()", "",
     "float a[4] = {x, x, x, x}; for (int i = 0; i < n; i++) a[i % 4] *= a[(i + 1) % 4]; z = a[0];\n"
     "#define AFTER for (int i = 0; i < 4; i++) spare[i] = a[i];\n",
     {{2, 0, 5, 32, 0}}, {16, 4, 4, 8}},
};

// Their loops store to a buffer, or use atomics or shared memory, which not every device can.
static const gradient_case cases_with_effects[] = {
    {"a loop uses what an atomic gives", "",
     "z = 1; for (int i = 0; i < n; i++) z *= x + atomic_fetch_add(spare, 1.0f);", {{2, 0, 3, 26, 0}}, {3}},
    {"a pointer that is a local or a buffer", "",
     "float a = x; float *p = n % 2 ? &a : spare; for (int i = 0; i < n; i++) { *p = detach(*p) + 1; a *= y; } z = a;",
     {{3, 2, 2, 4, 12}, {3, 2, 1, 0, 4}}, {2}},
    {"effects happen once", "noinline float note(float *p, float x) { p[2] += 1; return x * x; }",
     "z = 1; for (int i = 0; i < n; i++) { z = note(spare, z) * x; atomic_fetch_add(spare, 1.0f); spare[1] += z; }",
     {{2, 0, 3, 448, 0}}, {3, 138, 3}},
    {"a loop overwrites what it has read", "",
     "spare[0] = 2; z = 1; for (int i = 0; i < n; i++) { z = z * x * spare[0]; spare[0] = i + 3; }",
     {{2, 0, 3, 288, 0}}, {5}},
    {"threads meet in a loop", "",
     "shared float tile[256]; z = 1; for (int i = 0; i < n; i++) {"
     " tile[thread_x()] = i + thread_x(); sync_block(); z *= x * tile[1 - thread_x()]; sync_block(); }",
     {{2, 0, 3, 72, 0}, {2, 0, 3, 0, 0}}, {0}},
    {"threads meet in a loop that is reversed", "",
     "shared float tile[256]; z = 1; for (int i = 0; i < n; i++) {"
     " tile[thread_x()] = z *= x; sync_block(); spare[0] += tile[1 - thread_x()]; sync_block(); }",
     {{2, 0, 3, 12, 0}, {3, 0, 3, 27, 0}}, {39}},
};

// Few and small, so that every device runs them all.
static const gradient_case edge_cases[] = {
    {"a clamp gives a tie to its bound, and to the upper if both tie", "", "z = clamp(x, y - n, 2 * y - 3);",
     {{5, 4, 3, 0, 2}, {4.5f, 4, 3, 1, 0}, {6, 4, 3, 0, 2}, {1, 4, 3, 0, 1}, {3, 3, 0, 0, 2}}, {0}},
    {"roots under a select of vectors", "",
     "float3 v = float3(x, y, x - n); z = dot(select(3 * v, sqrt(v), v > 0), float3(1, 10, 100));",
     {{4, 0, 4, 300.25, 30}, {0, 4, 0, 303, 2.5}, {-1, 0, -5, 28, 30}, {4, 1, 0, 25.25, 5}}, {0}},
};
// clang-format on

static weft_kernel *compile_case(weft_device *device, const gradient_case *c, bool is_padded) {
    return compile(device, text_of("%s\n"
                                   "kernel void k(const float *in, const float *data, float *spare, float *out) {\n"
                                   "    uint id = dispatch_x(); in += 3 * id; spare += 8 * id; out += 3 * id;\n"
                                   "    float x = in[0], y = in[1], z; float4 more; int n = in[2];\n"
                                   "    autodiff {\n"
                                   "        requires_grad(x, y, more);\n"
                                   "        %s\n"
                                   "        backward(z);\n"
                                   "#ifdef AFTER\n AFTER\n#endif\n"
                                   "        out[0] = grad(x); out[1] = grad(y); out[2] = %s;\n"
                                   "    }\n"
                                   "}\n",
                                   c->functions, c->body, is_padded ? "reduce_sum(grad(more))" : "0"));
}

static void expect_gradient(const gradient_case *c, bool is_padded, int index, float got, double expected) {
    bool is_right = isnan(expected)                    ? isnan(got)
                    : isinf(expected) || expected == 0 ? got == expected && !signbit(got)
                                                       : fabs(got - expected) <= 2e-4 * fabs(expected);
    if (!is_right)
        fail_msg("%s, with %s inputs, at point %d: %.9g, not %.9g", c->name, is_padded ? "many" : "few", index, got,
                 expected);
}

static void run_case(weft_device *device, const gradient_case *c, bool is_padded) {
    static const float data[] = {1, 2, 3, 4, 5, 6, 7, 8};
    float in[MOST_POINTS][3], out[MOST_POINTS][3] = {0}, spare[MOST_POINTS][8] = {0};
    int count = 0;
    for (const point *p = c->points; count < MOST_POINTS && (p->x != 0 || p->y != 0 || p->by_x != 0); p++)
        memcpy(in[count++], (float[]){p->x, p->y, (float)p->n}, sizeof in[0]);
    weft_buffer *results = TEST_BUFFER(device, out), *spares = TEST_BUFFER(device, spare);
    test_run(device, compile_case(device, c, is_padded), WEFT_GRID(count),
             WEFT_ARGS(BUFFER_OF(device, in, count), TEST_BUFFER(device, data), spares, results));
    test_read(results, out, sizeof out);
    test_read(spares, spare, sizeof spare);
    for (int i = 0; i < count; i++)
        for (int k = 0; k < 3; k++)
            expect_gradient(c, is_padded, i, out[i][k], k == 0 ? c->points[i].by_x : k == 1 ? c->points[i].by_y : 0);
    for (int i = 0; i < 8; i++)
        if (spare[0][i] != c->spare[i]) fail_msg("%s: spare[%d] is %g, not %g", c->name, i, spare[0][i], c->spare[i]);
    test_release_all();
}

static void run_sample(weft_device *device, const gradient_case *table, size_t count) {
    for (const gradient_case *c = table; c < table + count; c++) {
        if (!in_sample((size_t)(c - table))) continue;
        run_case(device, c, false);
        if (strstr(c->body, "for (") || strstr(c->functions, "for (")) run_case(device, c, true);
    }
}

static void known_gradients(void **state) { run_sample(*state, cases, TEST_COUNT(cases)); }

static void known_gradients_of_loops_with_effects(void **state) {
    run_sample(*state, cases_with_effects, TEST_COUNT(cases_with_effects));
}

static void known_gradients_at_ties_and_infinite_slopes(void **state) {
    for (size_t i = 0; i < TEST_COUNT(edge_cases); i++) run_case(*state, &edge_cases[i], false);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(known_gradients),
        cmocka_unit_test(known_gradients_of_loops_with_effects),
        cmocka_unit_test(known_gradients_at_ties_and_infinite_slopes),
    };
    return RUN_IN_MODES(MODE_DEFAULT | MODE_UNOPTIMIZED | MODE_VALIDATE, "gradient cases", tests);
}
