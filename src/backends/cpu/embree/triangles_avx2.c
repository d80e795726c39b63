// The test of a patch for processors with AVX2.
#ifdef __x86_64__
#define WIDTH 8
#define TARGET __attribute__((target("avx2,bmi,popcnt")))
#endif
#include "backends/cpu/embree/triangles.h"

TARGET void weft__embree_meet_patch_avx2(const RTCIntersectFunctionNArguments *args) { meet_patch(args); }
