// Axis-aligned boxes, four floats at a time. No coordinate is a NaN, and the fourth lanes are 0.
#ifndef WEFT_RAYS_BOX_H
#define WEFT_RAYS_BOX_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#ifdef __SSE__
#include <xmmintrin.h>
#endif

typedef float weft__floats __attribute__((vector_size(16)));
typedef int32_t weft__ints __attribute__((vector_size(16)));
typedef uint32_t weft__uints __attribute__((vector_size(16)));

typedef struct weft__box {
    weft__floats low, high;
} weft__box;

// NOLINTBEGIN(portability-simd-intrinsics)
static inline weft__floats weft__floats_min(weft__floats a, weft__floats b) {
#ifdef __SSE__
    return _mm_min_ps(a, b);
#else
    return (weft__floats)(((a < b) & (weft__ints)a) | (~(a < b) & (weft__ints)b));
#endif
}

static inline weft__floats weft__floats_max(weft__floats a, weft__floats b) {
#ifdef __SSE__
    return _mm_max_ps(a, b);
#else
    return (weft__floats)(((a > b) & (weft__ints)a) | (~(a > b) & (weft__ints)b));
#endif
}

static inline bool weft__ints_all(weft__ints truths) {
#ifdef __SSE__
    return _mm_movemask_ps((weft__floats)truths) == 15;
#else
    return truths[0] & truths[1] & truths[2] & truths[3];
#endif
}
// NOLINTEND(portability-simd-intrinsics)

static inline weft__floats weft__floats_of(const float xyz[3]) { return (weft__floats){xyz[0], xyz[1], xyz[2], 0}; }

static inline float weft__floats_largest(weft__floats v) {
    float larger = v[0] > v[1] ? v[0] : v[1];
    return larger > v[2] ? larger : v[2];
}

static inline weft__box weft__empty_box(void) {
    return (weft__box){{INFINITY, INFINITY, INFINITY, 0}, {-INFINITY, -INFINITY, -INFINITY, 0}};
}

static inline weft__box weft__box_join(weft__box a, weft__box b) {
    return (weft__box){weft__floats_min(a.low, b.low), weft__floats_max(a.high, b.high)};
}

static inline weft__box weft__box_with(weft__box box, weft__floats point) {
    return weft__box_join(box, (weft__box){point, point});
}

// Half its surface, after scaling it by `unit` to keep that in range. Lines and points still grow with their length.
static inline float weft__box_area(weft__box box, float unit) {
    weft__floats size = (box.high - box.low) * unit + 0x1p-30f;
    return size[0] * (size[1] + size[2]) + size[1] * size[2];
}

// The nearest floats that hold the interval.
static inline void weft__box_set_axis(weft__box *box, int axis, double low, double high) {
    box->low[axis] = (float)low > low ? nextafterf((float)low, -INFINITY) : (float)low;
    box->high[axis] = (float)high < high ? nextafterf((float)high, INFINITY) : (float)high;
}

#endif
