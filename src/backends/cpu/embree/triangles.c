// The test of a patch for any processor.
#include "backends/cpu/embree/triangles.h"

void weft__embree_meet_patch(const RTCIntersectFunctionNArguments *args) { meet_patch(args); }
