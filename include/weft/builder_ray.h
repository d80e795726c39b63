// What a kernel can do with an accel. ray.h has the types of rays and hits, whose members weft_member() reads in the
// order that it gives, and docs/rays.md the rules. Each call's comment starts with its spelling in the C dialect.
#ifndef WEFT_BUILDER_RAY_H
#define WEFT_BUILDER_RAY_H

#include <weft/builder.h>
#include <weft/ray.h>

// ---- Tracing ----
// `mask` is an integer, whose low 8 bits count. Leave it out (0) for 0xFF.

// `make_ray(origin, direction[, t_min[, t_max]])`. Left out (0), the last two are 0 and infinity.
WEFT_API weft_value weft_make_ray(weft_builder *b, weft_value origin, weft_value direction, weft_value t_min,
                                  weft_value t_max);

// `accel.intersect(ray[, mask])`: the closest SurfaceHit. `accel.intersect_any(ray[, mask])`: whether there is one.
// Both take every surface as opaque, and skip procedural primitives.
WEFT_API weft_value weft_intersect(weft_builder *b, weft_value accel, weft_value ray, weft_value mask);
WEFT_API weft_value weft_intersect_any(weft_builder *b, weft_value accel, weft_value ray, weft_value mask);

// `hit.miss()`, `hit.is_triangle()` and so on, of a SurfaceHit or a QueryHit. Exactly one is true.
WEFT_API weft_value weft_hit_miss(weft_builder *b, weft_value hit);
WEFT_API weft_value weft_hit_is_triangle(weft_builder *b, weft_value hit);
WEFT_API weft_value weft_hit_is_curve(weft_builder *b, weft_value hit);
WEFT_API weft_value weft_hit_is_procedural(weft_builder *b, weft_value hit);

// `triangle_interpolate(bary, a0, a1, a2)`, or `hit.interpolate(a0, a1, a2)`: (1 - u - v) a0 + u a1 + v a2.
WEFT_API weft_value weft_triangle_interpolate(weft_builder *b, weft_value bary, weft_value a0, weft_value a1,
                                              weft_value a2);

// ---- Ray queries ----
//     weft_query_all(b, accel, ray, 0);
//     weft_value box = weft_on_procedural(b);
//     weft_commit(b, t);                      // t comes from your own code
//     weft_value hit = weft_query_end(b);
//
// Each handler is optional, and runs up to the other or to the end. It is ordinary code, which can use the function's
// values and variables, but no break, continue or return may leave it.

// `accel.query_all(ray[, mask])` finds the closest hit, and `accel.query_any(ray[, mask])` ends at the first commit.
WEFT_API void weft_query_all(weft_builder *b, weft_value accel, weft_value ray, weft_value mask);
WEFT_API void weft_query_any(weft_builder *b, weft_value accel, weft_value ray, weft_value mask);

// `on_surface (candidate) { }`: runs for triangles and curves of instances that are not opaque. Yields a SurfaceHit.
WEFT_API weft_value weft_on_surface(weft_builder *b);

// `on_procedural (candidate) { }`: runs for each box that the ray meets. Yields a ProceduralHit, which has only
// `inst` and `prim`.
WEFT_API weft_value weft_on_procedural(weft_builder *b);
WEFT_API const weft_type *weft_procedural_hit_type(void);

// `query_ray()`, in a handler: the ray in world space, whose t_max is the closest hit so far.
WEFT_API weft_value weft_query_ray(weft_builder *b);

// `commit()` in a surface handler, which leaves `t` out (0), and `commit(t)` in a procedural one. Yields whether the
// hit was accepted, which for the second is if t_min <= t < the closest so far.
WEFT_API weft_value weft_commit(weft_builder *b, weft_value t);

// `terminate()`: the search ends after this handler, with what has been committed.
WEFT_API void weft_terminate(weft_builder *b);

// Closes the query, and yields its QueryHit.
WEFT_API weft_value weft_query_end(weft_builder *b);

// ---- Instances ----
// `instance` is any integer. One that the accel lacks reads as zero and cannot be set, and validation reports that.
// Rays follow what a kernel sets from the accel's next build.

// `accel.instance_count()`, `accel.instance_transform(i)` and so on: a uint, a float4x4, a uint, a bool and a uint.
WEFT_API weft_value weft_instance_count(weft_builder *b, weft_value accel);
WEFT_API weft_value weft_instance_transform(weft_builder *b, weft_value accel, weft_value instance);
WEFT_API weft_value weft_instance_mask(weft_builder *b, weft_value accel, weft_value instance);
WEFT_API weft_value weft_instance_opaque(weft_builder *b, weft_value accel, weft_value instance);
WEFT_API weft_value weft_instance_user_id(weft_builder *b, weft_value accel, weft_value instance);

// `accel.set_instance_transform(i, m)` and so on. The matrix's last row is ignored, as are a mask's bits past 8.
WEFT_API void weft_set_instance_transform(weft_builder *b, weft_value accel, weft_value instance, weft_value transform);
WEFT_API void weft_set_instance_mask(weft_builder *b, weft_value accel, weft_value instance, weft_value mask);
WEFT_API void weft_set_instance_opaque(weft_builder *b, weft_value accel, weft_value instance, weft_value opaque);
WEFT_API void weft_set_instance_user_id(weft_builder *b, weft_value accel, weft_value instance, weft_value user_id);

// ---- Curves ----
// `basis` is an integer that holds a weft_curve_basis, `points` a pointer to the segment's first float4, and `u` the
// parameter. All is in the curve's own space.

// `curve_position(basis, points, u)`: a float4 of the centre and the radius.
WEFT_API weft_value weft_curve_position(weft_builder *b, weft_value basis, weft_value points, weft_value u);

// `curve_tangent(basis, points, u)`: the unit float3 along which the centre moves.
WEFT_API weft_value weft_curve_tangent(weft_builder *b, weft_value basis, weft_value points, weft_value u);

// `curve_normal(basis, points, u, point)`: the outward unit normal at a float3 on the surface, which was hit at `u`.
WEFT_API weft_value weft_curve_normal(weft_builder *b, weft_value basis, weft_value points, weft_value u,
                                      weft_value point);

#endif
