// What the parts of ray tracing in the builder share.
#ifndef WEFT_BUILDER_RAYS_H
#define WEFT_BUILDER_RAYS_H

#include "builder/resources.h"

#include <weft/builder_ray.h>

enum { RAY_ORIGIN, RAY_T_MIN, RAY_DIRECTION, RAY_T_MAX, RAY_MEMBER_COUNT };
enum { HIT_INST, HIT_PRIM, HIT_BARY, QUERY_HIT_TYPE, QUERY_HIT_T }; // the first three are a SurfaceHit's too

// The arguments that say what to trace, in the order of src/kernels/rays/trace.weft. The ray goes as its members.
typedef struct weft__trace {
    weft_value trees, ray[RAY_MEMBER_COUNT], mask;
} weft__trace;

// Checks and converts them. `mask` may be left out.
weft__trace weft__trace_of(weft_builder *b, weft_value accel, weft_value ray, weft_value mask);

// From a QueryHit.
weft_value weft__surface_hit_of(weft_builder *b, weft_value hit);

#endif
