// Rays, hits and instances, and the tables of all that ray tracing offers by name. src/kernels/rays does the tracing.
#include "builder/rays.h"

#include "builder/images.h"
#include "ir/accel.h"

#include <math.h>

#define FIELD(b, accel, name, type) weft__resource_field(b, accel, offsetof(weft__accel_argument, name), type)

// ---- Tracing ----

static weft_value three_floats(weft_builder *b, weft_value value, const char *what) {
    const weft__value *x = weft__value_use(b, value);
    if (x && !weft_type_is_vector(x->type, 3))
        return weft__builder_refuse(b, "a ray's %s must be a vector of 3, not %s", what, x->type->name);
    return weft_convert(b, WEFT_FLOAT3, value);
}

weft_value weft_make_ray(weft_builder *b, weft_value origin, weft_value direction, weft_value t_min, weft_value t_max) {
    weft_value members[RAY_MEMBER_COUNT];
    members[RAY_ORIGIN] = three_floats(b, origin, "origin");
    members[RAY_DIRECTION] = three_floats(b, direction, "direction");
    members[RAY_T_MIN] = t_min ? weft_convert(b, WEFT_FLOAT, t_min) : weft_float(b, 0);
    members[RAY_T_MAX] = t_max ? weft_convert(b, WEFT_FLOAT, t_max) : weft_float(b, INFINITY);
    return weft_make(b, weft_ray_type(), RAY_MEMBER_COUNT, members);
}

static weft_value as_uint(weft_builder *b, weft_value value, const char *what) {
    const weft__value *x = weft__value_use(b, value);
    if (x && !weft__type_is_integer(x->type))
        return weft__builder_refuse(b, "%s must be an integer, not %s", what, x->type->name);
    return weft_convert(b, WEFT_UINT, value);
}

// The low 8 bits of an integer, as a uint.
static weft_value visibility_mask(weft_builder *b, weft_value mask) {
    mask = as_uint(b, mask, "a mask");
    return weft_bit_and(b, mask, weft_uint(b, WEFT__EVERY_MASK));
}

weft__trace weft__trace_of(weft_builder *b, weft_value accel, weft_value ray, weft_value mask) {
    weft__trace trace = {0};
    const weft__value *x = weft__resource_use(b, accel, WEFT_KIND_ACCEL) ? weft__value_use(b, ray) : NULL;
    if (x && x->type != weft_ray_type())
        weft__builder_refuse(b, "the built-in Ray is needed here, not %s%s: make_ray(origin, direction) gives one",
                             x->type->members && x->type->owner ? "your struct " : "", x->type->name);
    if (!weft__builder_in_function(b, "tracing")) return trace;
    trace.trees = FIELD(b, accel, trees, weft_pointer_type(b, WEFT_UINT4, WEFT_CONST));
    for (uint32_t i = 0; i < RAY_MEMBER_COUNT; i++) trace.ray[i] = weft_member(b, ray, i);
    trace.mask = mask ? visibility_mask(b, mask) : weft_uint(b, WEFT__EVERY_MASK);
    return trace;
}

static weft_value trace(weft_builder *b, const char *name, const weft_type *result, weft__trace t) {
    const weft_value arguments[] = {t.trees, t.ray[0], t.ray[1], t.ray[2], t.ray[3], t.mask};
    return weft__call_library(b, name, result, WEFT__COUNT_OF(arguments), arguments);
}

weft_value weft__surface_hit_of(weft_builder *b, weft_value hit) {
    const weft_value members[] = {weft_member(b, hit, HIT_INST), weft_member(b, hit, HIT_PRIM),
                                  weft_member(b, hit, HIT_BARY), weft_member(b, hit, QUERY_HIT_T)};
    return weft_make(b, weft_surface_hit_type(), WEFT__COUNT_OF(members), members);
}

weft_value weft_intersect(weft_builder *b, weft_value accel, weft_value ray, weft_value mask) {
    weft__trace t = weft__trace_of(b, accel, ray, mask);
    return weft__surface_hit_of(b, trace(b, "ray_intersect", weft_query_hit_type(), t));
}

weft_value weft_intersect_any(weft_builder *b, weft_value accel, weft_value ray, weft_value mask) {
    return trace(b, "ray_intersect_any", WEFT_BOOL, weft__trace_of(b, accel, ray, mask));
}

// ---- Hits ----

static weft_value has_type(weft_builder *b, weft_value hit, weft_hit_type wanted) {
    const weft__value *x = weft__value_use(b, hit);
    if (!x) return 0;
    if (x->type == weft_query_hit_type()) return weft_eq(b, weft_member(b, hit, QUERY_HIT_TYPE), weft_uint(b, wanted));
    if (x->type != weft_surface_hit_type())
        return weft__builder_refuse(b, "a SurfaceHit or a QueryHit is needed here, not %s", x->type->name);
    if (wanted == WEFT_HIT_PROCEDURAL) return weft_boolean(b, false);
    weft_value misses = weft_eq(b, weft_member(b, hit, HIT_INST), weft_uint(b, WEFT_NO_INSTANCE));
    return wanted == WEFT_HIT_MISS ? misses : weft_not(b, misses);
}

static weft_value is_surface(weft_builder *b, weft_value hit, bool of_curve) {
    weft_value is_hit = has_type(b, hit, WEFT_HIT_SURFACE);
    weft_value is_curve = weft_lt(b, weft_member(b, weft_member(b, hit, HIT_BARY), 1), weft_float(b, 0));
    return weft_and(b, is_hit, of_curve ? is_curve : weft_not(b, is_curve));
}

weft_value weft_hit_miss(weft_builder *b, weft_value hit) { return has_type(b, hit, WEFT_HIT_MISS); }
weft_value weft_hit_is_triangle(weft_builder *b, weft_value hit) { return is_surface(b, hit, false); }
weft_value weft_hit_is_curve(weft_builder *b, weft_value hit) { return is_surface(b, hit, true); }
weft_value weft_hit_is_procedural(weft_builder *b, weft_value hit) { return has_type(b, hit, WEFT_HIT_PROCEDURAL); }

weft_value weft_triangle_interpolate(weft_builder *b, weft_value bary, weft_value a0, weft_value a1, weft_value a2) {
    const weft__value *x = weft__value_use(b, bary);
    if (x && !(weft_type_is_vector(x->type, 2) && weft__scalar_is_float(x->type->scalar)))
        return weft__builder_refuse(b, "barycentric coordinates must be a vector of 2 floats, not %s", x->type->name);
    const weft_value corners[] = {a0, a1, a2};
    for (int i = 0; i < 3; i++) {
        const weft__value *corner = weft__value_use(b, corners[i]);
        if (corner && !weft_type_is_basic(corner->type))
            return weft__builder_refuse(b, "cannot interpolate %s, which is no scalar, vector or matrix",
                                        corner->type->name);
    }
    weft_value u = weft_member(b, bary, 0), v = weft_member(b, bary, 1);
    weft_value sum = weft_mul(b, weft_sub(b, weft_sub(b, weft_int(b, 1), u), v), a0);
    sum = weft_add(b, sum, weft_mul(b, u, a1));
    return weft_add(b, sum, weft_mul(b, v, a2));
}

// ---- Instances ----

enum { RECORD_ROWS, RECORD_MASK, RECORD_IS_OPAQUE, RECORD_USER_ID, RECORD_MEMBER_COUNT };

// Laid out like a weft__instance_record.
static const weft_type *record_type(weft_builder *b) {
    const weft_type *members[] = {weft_array_type(b, WEFT_FLOAT4, 3), WEFT_UINT, WEFT_UINT, WEFT_UINT};
    return weft_tuple_type(b, RECORD_MEMBER_COUNT, members);
}

weft_value weft_instance_count(weft_builder *b, weft_value accel) {
    return weft__resource_use(b, accel, WEFT_KIND_ACCEL) ? FIELD(b, accel, instance_count, WEFT_UINT) : 0;
}

// Points to that member of the instance's record. The buffer's own check serves, but for the one record that stands in
// for none.
static weft_value locate(weft_builder *b, weft_value accel, weft_value instance, uint32_t member) {
    weft_value count = weft_instance_count(b, accel), index = weft__image_index(b, instance, 1, "an instance's number");
    index = weft_ite(b, weft_eq(b, count, weft_uint(b, 0)), weft_max(b, index, weft_uint(b, 1)), index);
    weft_value records = FIELD(b, accel, records, weft_pointer_type(b, record_type(b), 0));
    return weft_member_pointer(b, weft_add(b, records, index), member);
}

static weft_value locate_to_set(weft_builder *b, weft_value accel, weft_value instance, uint32_t member) {
    weft_value place = locate(b, accel, instance, member);
    if (!weft__builder_in_function(b, "setting an instance")) return 0;
    b->functions.items[b->definition->function].sets_instances = b->sets_instances = true;
    return place;
}

weft_value weft_instance_transform(weft_builder *b, weft_value accel, weft_value instance) {
    weft_value stored = weft_load(b, locate(b, accel, instance, RECORD_ROWS), 0), rows[4];
    for (uint32_t i = 0; i < 3; i++) rows[i] = weft_member(b, stored, i);
    weft_value index = weft__image_index(b, instance, 1, "an instance's number");
    weft_value zero = weft_float(b, 0), exists = weft_lt(b, index, weft_instance_count(b, accel));
    rows[3] = weft_make(b, WEFT_FLOAT4, 4, (weft_value[]){zero, zero, zero, weft_convert(b, WEFT_FLOAT, exists)});
    return weft_transpose(b, weft_make(b, WEFT_FLOAT4X4, 4, rows));
}

weft_value weft_instance_mask(weft_builder *b, weft_value accel, weft_value instance) {
    return weft_load(b, locate(b, accel, instance, RECORD_MASK), 0);
}

weft_value weft_instance_opaque(weft_builder *b, weft_value accel, weft_value instance) {
    return weft_convert(b, WEFT_BOOL, weft_load(b, locate(b, accel, instance, RECORD_IS_OPAQUE), 0));
}

weft_value weft_instance_user_id(weft_builder *b, weft_value accel, weft_value instance) {
    return weft_load(b, locate(b, accel, instance, RECORD_USER_ID), 0);
}

void weft_set_instance_transform(weft_builder *b, weft_value accel, weft_value instance, weft_value transform) {
    weft_value place = locate_to_set(b, accel, instance, RECORD_ROWS);
    const weft__value *x = weft__value_use(b, transform);
    if (x && !weft_type_is_matrix(x->type, 4))
        weft__builder_refuse(b, "an instance's transform must be a float4x4, not %s", x->type->name);
    weft_value transposed = weft_transpose(b, weft_convert(b, WEFT_FLOAT4X4, transform)), rows[3];
    for (uint32_t i = 0; i < 3; i++) rows[i] = weft_member(b, transposed, i);
    weft_store(b, place, 0, weft_make(b, weft_array_type(b, WEFT_FLOAT4, 3), 3, rows));
}

void weft_set_instance_mask(weft_builder *b, weft_value accel, weft_value instance, weft_value mask) {
    weft_value place = locate_to_set(b, accel, instance, RECORD_MASK);
    weft_store(b, place, 0, visibility_mask(b, mask));
}

void weft_set_instance_opaque(weft_builder *b, weft_value accel, weft_value instance, weft_value opaque) {
    weft_value place = locate_to_set(b, accel, instance, RECORD_IS_OPAQUE);
    weft_store(b, place, 0, weft_convert(b, WEFT_BOOL, opaque));
}

void weft_set_instance_user_id(weft_builder *b, weft_value accel, weft_value instance, weft_value user_id) {
    weft_value place = locate_to_set(b, accel, instance, RECORD_USER_ID);
    weft_store(b, place, 0, as_uint(b, user_id, "a user id"));
}

// ---- By name ----

#define ARGUMENT(index) weft__method_argument(call, index)
#define CALL(name, ...)                                                                                                \
    static weft_value call_##name(weft_builder *b, const weft__method_call *call) {                                    \
        return weft_##name(b, __VA_ARGS__);                                                                            \
    }
#define SETTER(name)                                                                                                   \
    static weft_value call_##name(weft_builder *b, const weft__method_call *call) {                                    \
        weft_##name(b, call->receiver, ARGUMENT(0), ARGUMENT(1));                                                      \
        return 0;                                                                                                      \
    }
#define QUERY(name)                                                                                                    \
    static weft_value call_##name(weft_builder *b, const weft__method_call *call) {                                    \
        weft_##name(b, call->receiver, ARGUMENT(0), ARGUMENT(1));                                                      \
        return weft_query_end(b);                                                                                      \
    }

CALL(intersect, call->receiver, ARGUMENT(0), ARGUMENT(1))
CALL(intersect_any, call->receiver, ARGUMENT(0), ARGUMENT(1))
QUERY(query_all)
QUERY(query_any)
CALL(instance_count, call->receiver)
CALL(instance_transform, call->receiver, ARGUMENT(0))
CALL(instance_mask, call->receiver, ARGUMENT(0))
CALL(instance_opaque, call->receiver, ARGUMENT(0))
CALL(instance_user_id, call->receiver, ARGUMENT(0))
SETTER(set_instance_transform)
SETTER(set_instance_mask)
SETTER(set_instance_opaque)
SETTER(set_instance_user_id)
CALL(hit_miss, call->receiver)
CALL(hit_is_triangle, call->receiver)
CALL(hit_is_curve, call->receiver)
CALL(hit_is_procedural, call->receiver)
CALL(make_ray, ARGUMENT(0), ARGUMENT(1), ARGUMENT(2), ARGUMENT(3))
CALL(triangle_interpolate, ARGUMENT(0), ARGUMENT(1), ARGUMENT(2), ARGUMENT(3))
CALL(curve_position, ARGUMENT(0), ARGUMENT(1), ARGUMENT(2))
CALL(curve_tangent, ARGUMENT(0), ARGUMENT(1), ARGUMENT(2))
CALL(curve_normal, ARGUMENT(0), ARGUMENT(1), ARGUMENT(2), ARGUMENT(3))
CALL(commit, ARGUMENT(0))

static weft_value call_interpolate(weft_builder *b, const weft__method_call *call) {
    weft_value bary = weft_member(b, call->receiver, HIT_BARY);
    return weft_triangle_interpolate(b, bary, ARGUMENT(0), ARGUMENT(1), ARGUMENT(2));
}

static weft_value call_query_ray(weft_builder *b, const weft__method_call *call) {
    (void)call;
    return weft_query_ray(b);
}

static weft_value call_terminate(weft_builder *b, const weft__method_call *call) {
    (void)call;
    weft_terminate(b);
    return 0;
}

// clang-format off
#define ROW(name, least, most) {#name, least, most, TYPE_ARGUMENT_NONE, call_##name}
#define TEST(name) {#name, 0, 0, TYPE_ARGUMENT_NONE, call_hit_##name}
// clang-format on

const weft__method weft__accel_methods[] = {
    ROW(intersect, 1, 2),
    ROW(intersect_any, 1, 2),
    ROW(query_all, 1, 2),
    ROW(query_any, 1, 2),
    ROW(instance_count, 0, 0),
    ROW(instance_transform, 1, 1),
    ROW(instance_mask, 1, 1),
    ROW(instance_opaque, 1, 1),
    ROW(instance_user_id, 1, 1),
    ROW(set_instance_transform, 2, 2),
    ROW(set_instance_mask, 2, 2),
    ROW(set_instance_opaque, 2, 2),
    ROW(set_instance_user_id, 2, 2),
    {0},
};

const weft__method weft__hit_methods[] = {
    TEST(miss), TEST(is_triangle), TEST(is_curve), TEST(is_procedural), ROW(interpolate, 3, 3), {0},
};

const weft__method weft__ray_functions[] = {
    ROW(make_ray, 2, 4),
    ROW(triangle_interpolate, 4, 4),
    ROW(curve_position, 3, 3),
    ROW(curve_tangent, 3, 3),
    ROW(curve_normal, 4, 4),
    ROW(query_ray, 0, 0),
    ROW(commit, 0, 1),
    ROW(terminate, 0, 0),
    {0},
};
