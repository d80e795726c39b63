// Vectors of WIDTH floats, which is 4 unless the including file says 8 and gives INLINE the target for that.
#ifndef WEFT_BACKENDS_CPU_EMBREE_LANES_H
#define WEFT_BACKENDS_CPU_EMBREE_LANES_H

#include <stdint.h>
#include <string.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#ifndef WIDTH
#define WIDTH 4
#define TARGET
#endif

#define INLINE static inline __attribute__((always_inline)) TARGET

typedef float floats __attribute__((vector_size(4 * WIDTH)));
typedef uint32_t words __attribute__((vector_size(4 * WIDTH)));
typedef int32_t truths __attribute__((vector_size(4 * WIDTH))); // -1 or 0, as comparisons give

// With this, a loop over lanes has no shifts, and so becomes vector code.
static const uint32_t lane_bits[16] = {1 << 0, 1 << 1, 1 << 2,  1 << 3,  1 << 4,  1 << 5,  1 << 6,  1 << 7,
                                       1 << 8, 1 << 9, 1 << 10, 1 << 11, 1 << 12, 1 << 13, 1 << 14, 1 << 15};

INLINE floats load(const void *from) {
    floats x;
    memcpy(&x, from, sizeof x);
    return x;
}

INLINE void store(void *to, floats x) { memcpy(to, &x, sizeof x); }
INLINE floats splat(float x) { return x - (floats){0}; }
INLINE words splat_word(uint32_t x) { return x | (words){0}; }
INLINE floats magnitude(floats x) { return (floats)((words)x & 0x7FFFFFFF); }
INLINE truths truths_of(uint32_t bits) { return ((words)load(lane_bits) & bits) != 0; }

// NOLINTBEGIN(portability-simd-intrinsics)
INLINE floats pick(truths is, floats then, floats otherwise) {
#if WIDTH == 8
    return _mm256_blendv_ps(otherwise, then, (floats)is);
#else
    return (floats)((is & (truths)then) | (~is & (truths)otherwise));
#endif
}

// Each yields `b` if either is a NaN.
#if WIDTH == 8
INLINE floats smaller(floats a, floats b) { return _mm256_min_ps(a, b); }
INLINE floats larger(floats a, floats b) { return _mm256_max_ps(a, b); }
#elif defined(__x86_64__)
INLINE floats smaller(floats a, floats b) { return _mm_min_ps(a, b); }
INLINE floats larger(floats a, floats b) { return _mm_max_ps(a, b); }
#else
INLINE floats smaller(floats a, floats b) { return pick(a < b, a, b); }
INLINE floats larger(floats a, floats b) { return pick(a > b, a, b); }
#endif

// In every lane.
INLINE floats largest_lane(floats x) {
#if WIDTH == 8
    x = larger(x, _mm256_permute2f128_ps(x, x, 1));
    x = larger(x, _mm256_permute_ps(x, 0x4E));
    return larger(x, _mm256_permute_ps(x, 0xB1));
#else
    x = larger(x, (floats){x[2], x[3], x[0], x[1]});
    return larger(x, (floats){x[1], x[0], x[3], x[2]});
#endif
}

INLINE uint32_t bits_of(truths is) {
#if WIDTH == 8
    return (uint32_t)_mm256_movemask_ps((floats)is);
#elif defined(__x86_64__)
    return (uint32_t)_mm_movemask_ps((floats)is);
#else
    return (is[0] & 1) | (is[1] & 2) | (is[2] & 4) | (is[3] & 8);
#endif
}
// NOLINTEND(portability-simd-intrinsics)

// Whether any of the three is further from 0 than `limit`, or is a NaN.
INLINE truths exceeds(const floats v[3], floats limit) {
    return ~((magnitude(v[0]) <= limit) & (magnitude(v[1]) <= limit) & (magnitude(v[2]) <= limit));
}

#endif
