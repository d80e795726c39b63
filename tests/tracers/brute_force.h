// What rays hit, in double precision and with no tree.
//
// Rounding decides about a ray that grazes something, so a tracer is held to two things: what it reports is really on
// the ray and on the primitive, and no crossing that is beyond doubt comes before it.
#ifndef WEFT_TESTS_TRACERS_BRUTE_FORCE_H
#define WEFT_TESTS_TRACERS_BRUTE_FORCE_H

#include "world.h"

// The latest that each of an answer's hits can be, or INFINITY if it may be a miss.
typedef struct deadline {
    double closest, asked;
} deadline;

// `blur` is how far, in world space, a tracer's rounding may move the ray.
deadline find_deadline(const world *w, const weft_ray *ray, uint32_t mask, double blur);

// NULL if the hit is right, or else what is wrong with it.
const char *judge_hit(const world *w, const weft_ray *ray, uint32_t mask, double blur, const weft_query_hit *hit,
                      bool was_asked, double latest);

#endif
