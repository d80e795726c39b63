// Scenes as plain data on the host, which both a device and the brute force are given.
#ifndef WEFT_TESTS_TRACERS_WORLD_H
#define WEFT_TESTS_TRACERS_WORLD_H

#include "support/harness.h"

// A model that is none of the last two is a curve with that weft_curve_basis.
enum { MESH = WEFT_CURVE_BEZIER + 1, BOXES };

typedef struct model {
    uint32_t kind;
    uint32_t count; // of primitives
    uint32_t point_count;
    float *points;     // four floats each; six for a box
    uint32_t *indices; // three for a triangle, one for a segment
    weft_build_flags flags;

    weft_buffer *point_buffer;
    weft_geometry *geometry;
} model;

typedef struct placement {
    uint32_t model;
    float rows[3][4];
    uint32_t mask;
    bool is_opaque;
} placement;

enum { MOST_MODELS = 12, MOST_PLACEMENTS = 64 };

typedef struct world {
    model models[MOST_MODELS];
    placement placements[MOST_PLACEMENTS];
    uint32_t model_count, placement_count;
    weft_accel *accel;
} world;

// Its points and indices are zeros.
model *add_model(world *w, uint32_t kind, uint32_t count, uint32_t point_count);

// A closed mesh: the cube from -1 to 1 with `cuts` x `cuts` squares on each face, blown up to a ball if `is_round`.
model *add_cube(world *w, uint32_t cuts, bool is_round);

// Of the last model, where it is: opaque, and visible to all.
placement *add_placement(world *w);

// The first call makes the geometries and the accel. Later ones send the points again, and ask for a refit.
void build_world(weft_device *device, world *w);
void unbuild_world(world *w);
void free_world(world *w);

// From -1 to 1.
float random_float(uint64_t *seed);
uint32_t random_below(uint64_t *seed, uint32_t end);

// A rotation or a mirror image, stretched and sheared a little, with columns about `size` long.
void random_turn(uint64_t *seed, float size, float rows[3][4]);

// WEFT_TEST_RAY_SCALE, or 1: how many times as many rays to try.
uint32_t ray_scale(void);

// ---- One kernel for the three ways of tracing ----

typedef struct answer {
    weft_query_hit closest; // from intersect()
    weft_query_hit asked;   // from query_all(), with the handlers below
    uint32_t any, padding;  // from intersect_any()
} answer;

// The surface handler commits where this holds.
static inline bool is_wanted(uint32_t inst, uint32_t prim) { return (inst + prim) % 3 != 0; }

// The procedural handler commits where the ray enters the box, if the world's first model is its boxes.
void trace_rays(weft_device *device, const world *w, const weft_ray *rays, const uint32_t *masks, uint32_t count,
                answer *answers);
void release_trace_kernel(void);

#endif
