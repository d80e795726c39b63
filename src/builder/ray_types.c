// The structs of ray tracing, which live for ever and lie in memory as <weft/ray.h> says.
#include "builder/rays.h"

#include <stddef.h>

// clang-format off
#define MEMBER(host, name, scalar, count, first_part) \
    {#name, &weft__vectors[WEFT_SCALAR_##scalar][count], offsetof(host, name), first_part}
#define STRUCT(text, bytes, aligned, list, parts)                                                                      \
    {.kind = WEFT_KIND_STRUCT, .name = (text), .size = (bytes), .alignment = (aligned),                                \
     .count = WEFT__COUNT_OF(list), .members = (list), .part_count = (parts), .depth = 1}
// clang-format on

// Each float lies in the padding of the float3 before it, which no access touches.
static const weft__member ray_members[] = {
    MEMBER(weft_ray, origin, FLOAT, 3, 0),
    MEMBER(weft_ray, t_min, FLOAT, 1, 3),
    MEMBER(weft_ray, direction, FLOAT, 3, 4),
    MEMBER(weft_ray, t_max, FLOAT, 1, 7),
};
static const weft__member surface_members[] = {
    MEMBER(weft_surface_hit, inst, UINT, 1, 0),
    MEMBER(weft_surface_hit, prim, UINT, 1, 1),
    MEMBER(weft_surface_hit, bary, FLOAT, 2, 2),
    MEMBER(weft_surface_hit, committed_ray_t, FLOAT, 1, 4),
};
static const weft__member query_members[] = {
    MEMBER(weft_query_hit, inst, UINT, 1, 0),
    MEMBER(weft_query_hit, prim, UINT, 1, 1),
    MEMBER(weft_query_hit, bary, FLOAT, 2, 2),
    MEMBER(weft_query_hit, hit_type, UINT, 1, 4),
    MEMBER(weft_query_hit, committed_ray_t, FLOAT, 1, 5),
};
static const weft__member procedural_members[] = {
    MEMBER(weft_query_hit, inst, UINT, 1, 0),
    MEMBER(weft_query_hit, prim, UINT, 1, 1),
};

static const weft_type ray = STRUCT("Ray", sizeof(weft_ray), _Alignof(weft_ray), ray_members, 8);
static const weft_type surface_hit =
    STRUCT("SurfaceHit", sizeof(weft_surface_hit), _Alignof(weft_surface_hit), surface_members, 5);
static const weft_type query_hit =
    STRUCT("QueryHit", sizeof(weft_query_hit), _Alignof(weft_query_hit), query_members, 6);
static const weft_type procedural_hit =
    STRUCT("ProceduralHit", 2 * sizeof(uint32_t), _Alignof(uint32_t), procedural_members, 2);

const weft_type *weft_ray_type(void) { return &ray; }
const weft_type *weft_surface_hit_type(void) { return &surface_hit; }
const weft_type *weft_query_hit_type(void) { return &query_hit; }
const weft_type *weft_procedural_hit_type(void) { return &procedural_hit; }
