// A ray against a curve, by the portable tracer's own source. Embree's cubics sweep a circle, which is another surface
// where the radius changes, and its linear curves miss a ray that meets a cap head on.
#include "backends/cpu/embree/search.h"

// ---- As much of the kernel language as that source uses ----

typedef uint32_t uint;
typedef float float2 __attribute__((vector_size(8)));
typedef floats float3, float4;

INLINE uint larger_uint(uint a, uint b) { return a > b ? a : b; }
INLINE uint smaller_uint(uint a, uint b) { return a < b ? a : b; }
INLINE float larger_float(float a, float b) { return a > b || isnan(b) ? a : b; }
INLINE float smaller_float(float a, float b) { return a < b || isnan(b) ? a : b; }
INLINE float dot(float3 a, float3 b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }
INLINE bool is_number(float x) { return !isnan(x); }

INLINE uint largest_magnitude(float3 v) {
    words bits = (words)magnitude(v);
    return larger_uint(larger_uint(bits[0], bits[1]), bits[2]);
}

#define float2(x, y) ((float2){x, y})
#define float3(x, y, z) ((float3){x, y, z, 0})
#define float4(x, y, z, w) ((float4){x, y, z, w})
#define max(a, b) _Generic(a, uint : larger_uint, float : larger_float, float4 : larger)(a, b)
#define clamp(x, low, high) _Generic(x, uint : smaller_uint, float : smaller_float)(max(x, low), high)
#define abs magnitude
#define sqrt sqrtf
#define copysign copysignf
#define noinline
#define BITS_OF weft__float_bits
#define FLOAT_OF weft__bits_float

#include "kernels/rays/curves.weft"

// ---- The callback ----

// Of the packet's ray `i`, from `t_min` on.
static float2 cross_piece(const weft__embree_shape *curve, uint32_t box, packet p, size_t i, float t_min) {
    float3 origin = float3(ROW(p, org_x)[i], ROW(p, org_y)[i], ROW(p, org_z)[i]);
    float3 direction = float3(ROW(p, dir_x)[i], ROW(p, dir_y)[i], ROW(p, dir_z)[i]);
    if (curve->pieces == 1)
        return cross_linear(load(curve->points[box][0]), load(curve->points[box][1]), origin, direction, t_min);
    float(*points)[4] = curve->points[box / WEFT__CUBIC_PIECES];
    float u = (float)(box % WEFT__CUBIC_PIECES) / WEFT__CUBIC_PIECES;
    return cross_cubic(load(points[0]), load(points[1]), load(points[2]), load(points[3]), u,
                       u + 1.0f / WEFT__CUBIC_PIECES, origin, direction, t_min);
}

// A query is offered every crossing.
void weft__embree_meet_curve(const RTCIntersectFunctionNArguments *args) {
    const visit *v = args->context;
    packet p = {args->rayhit, args->N};
    for (size_t i = 0; i < p.width; i++) {
        if (!args->valid[i]) continue;
        float2 found = cross_piece(v->shape, args->primID, p, i, ROW(p, tnear)[i]);
        while (found[T] < INFINITY) {
            offer(v->search, p, i,
                  (candidate){fabsf(found[T]), v->inst, args->primID / v->shape->pieces, found[U], -1});
            if (v->search->goal != SEEK_CANDIDATE || found[T] >= ROW(p, tfar)[i]) break;
            found = cross_piece(v->shape, args->primID, p, i, nextafterf(found[T], INFINITY));
        }
    }
}
