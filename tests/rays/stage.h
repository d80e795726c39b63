// Small scenes for the tests of ray tracing's rules, and one kernel that traces them.
//
// What is made here lives until stage_close(). Kernels are kept from test to test, since a tracer is slow to compile.
#ifndef WEFT_TESTS_RAYS_STAGE_H
#define WEFT_TESTS_RAYS_STAGE_H

#include "support/harness.h"

#include <math.h>

// Runs a call whose last argument is `&error`, which must succeed.
#define MUST(call)                                                                                                     \
    do {                                                                                                               \
        weft_error *error = NULL;                                                                                      \
        call;                                                                                                          \
        TEST_OK(error);                                                                                                \
    } while (0)

void stage_close(void);

// `source` is a literal, or lives as long.
weft_kernel *stage_kernel(weft_device *device, const char *source);

// Takes the reference, and yields it.
weft_geometry *stage_keep(weft_geometry *geometry);

// Also builds it, on the device's own stream.
weft_geometry *stage_built(weft_device *device, weft_geometry *geometry);

// From (0, 0, 0) to (1, 1, 0). Triangle 0 is (0, 0), (1, 0), (0, 1), and triangle 1 is (1, 1), (0, 1), (1, 0).
extern const float square_vertices[4][4];
extern const uint32_t square_triangles[2][3];
weft_geometry *stage_square(weft_device *device);

// Empty, unlike the next, which has one instance and is built.
weft_accel *stage_accel(weft_device *device);
weft_accel *stage_scene_of(weft_device *device, weft_geometry *geometry);

void stage_build(weft_device *device, weft_accel *accel);

#define MOVED(x, y, z) ((const float[16]){1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, x, y, z, 1})

// From (x, y, 10), along -z.
#define DOWN(x, y)                                                                                                     \
    { {x, y, 10}, 0, {0, 0, -1}, INFINITY }

// A ray, and what it must hit.
typedef struct shot {
    weft_ray ray;
    uint32_t inst, prim;
    float t, u, v;
    uint32_t hidden; // the bits that the ray's mask lacks
} shot;
#define MISS .inst = WEFT_NO_INSTANCE
#define HIT(instance, primitive, distance, first, second)                                                              \
    .inst = (instance), .prim = (primitive), .t = (distance), .u = (first), .v = (second)

// kernel void probe(accel scene, const Ray *rays, const uint *masks, SurfaceHit *hits, uint *any)
weft_kernel *stage_probe(weft_device *device);

// Checks both intersect() and intersect_any(). Floats may be off by `slack`.
void stage_expect(weft_device *device, weft_accel *accel, const shot *shots, size_t count, float slack, int line);
#define EXPECT_WITHIN(device, accel, slack, ...)                                                                       \
    stage_expect(device, accel, (const shot[]){__VA_ARGS__}, TEST_COUNT(((const shot[]){__VA_ARGS__})), slack, __LINE__)
#define EXPECT_SHOTS(device, accel, ...) EXPECT_WITHIN(device, accel, 1e-5F, __VA_ARGS__)

void stage_expect_near(weft_buffer *buffer, const float *expected, size_t count, float slack, int line);
#define EXPECT_NEAR(buffer, expected, slack)                                                                           \
    stage_expect_near(buffer, (const float *)(expected), sizeof(expected) / (sizeof(float)), slack, __LINE__)

// Each file's tests, which end with an empty one. They run as one suite, so that they share each device and its
// kernels.
extern const struct CMUnitTest hit_tests[], query_tests[], change_tests[], order_tests[];

#endif
