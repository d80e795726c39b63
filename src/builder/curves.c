// Points, tangents and normals of curves. They are plain arithmetic, so they fold for a constant basis and have
// gradients.
#include "builder/memory.h"
#include "builder/rays.h"

enum { BASIS_COUNT = WEFT_CURVE_BEZIER + 1 };

// A segment as a polynomial: row k holds the weights of its four control points in the coefficient of u^k, in sixths.
static const int8_t sixths[BASIS_COUNT][4][4] = {
    [WEFT_CURVE_LINEAR] = {{6, 0, 0, 0}, {-6, 6, 0, 0}},
    [WEFT_CURVE_CUBIC_BSPLINE] = {{1, 4, 1, 0}, {-3, 0, 3, 0}, {3, -6, 3, 0}, {-1, 3, -3, 1}},
    [WEFT_CURVE_CATMULL_ROM] = {{0, 6, 0, 0}, {-3, 0, 3, 0}, {6, -15, 12, -3}, {-3, 9, -9, 3}},
    [WEFT_CURVE_BEZIER] = {{6, 0, 0, 0}, {-18, 18, 0, 0}, {18, -36, 18, 0}, {-6, 18, -18, 6}},
};

// The centre and the radius, as a float4, and their first three derivatives by u.
typedef struct place {
    weft_value order[4];
} place;

static weft_value scaled(weft_builder *b, float factor, weft_value x) { return weft_mul(b, weft_float(b, factor), x); }

// Weights are applied to differences from the first point, so that a curve far from the origin keeps its precision.
static weft_value coefficient(weft_builder *b, const int8_t weights[4], const weft_value offsets[4]) {
    weft_value sum = weft_zero(b, WEFT_FLOAT4);
    for (int i = 1; i < 4; i++)
        if (weights[i]) sum = weft_add(b, sum, scaled(b, (float)weights[i] / 6, offsets[i]));
    return sum;
}

static void store_polynomial(weft_builder *b, weft_curve_basis basis, weft_value points, weft_value is_reversed,
                             weft_value polynomial) {
    uint32_t count = basis == WEFT_CURVE_LINEAR ? 2 : 4;
    weft_value given[4] = {0}, first = 0, offsets[4] = {0};
    for (uint32_t i = 0; i < count; i++) given[i] = weft_load(b, points, weft_uint(b, i));
    for (uint32_t i = 0; i < count; i++) {
        weft_value point = is_reversed ? weft_ite(b, is_reversed, given[count - 1 - i], given[i]) : given[i];
        if (!i) first = point;
        if (i) offsets[i] = weft_sub(b, point, first);
    }
    for (uint32_t k = 0; k < 4; k++) {
        weft_value term = coefficient(b, sixths[basis][k], offsets);
        weft_store(b, weft_member_pointer(b, polynomial, k), 0, k ? term : weft_add(b, first, term));
    }
}

// All zeros for what is no basis. `is_reversed` is a bool, or 0.
static weft_value find_polynomial(weft_builder *b, weft_value basis, weft_value points, weft_value is_reversed) {
    const weft__value *kind = weft__value_use(b, basis), *first = weft__value_use(b, points);
    if (!kind || !first) return 0;
    if (!weft__type_is_integer(kind->type))
        return weft__builder_refuse(b, "a curve's basis must be an integer such as curve_linear, not %s",
                                    kind->type->name);
    if (first->type->kind != WEFT_KIND_POINTER || first->type->element != WEFT_FLOAT4)
        return weft__builder_refuse(b, "a segment is given as a pointer to its first float4, not as %s",
                                    first->type->name);
    uint64_t known = 0;
    bool is_known = weft_value_constant(b, weft_convert(b, WEFT_ULONG, basis), &known);
    if (is_known && known >= BASIS_COUNT) return weft__builder_refuse(b, "%lld is no curve basis", (long long)known);

    weft_value polynomial = weft_variable(b, "polynomial", weft_array_type(b, WEFT_FLOAT4, 4));
    for (weft_curve_basis each = 0; each < BASIS_COUNT; each++) {
        if (is_known && known != each) continue;
        weft_if(b, weft_eq(b, basis, weft_uint(b, each)));
        store_polynomial(b, each, points, is_reversed, polynomial);
        weft_end(b);
    }
    return weft_load(b, polynomial, 0);
}

static place evaluate(weft_builder *b, weft_value basis, weft_value points, weft_value is_reversed, weft_value u) {
    weft_value polynomial = find_polynomial(b, basis, points, is_reversed), terms[4];
    u = weft_convert(b, WEFT_FLOAT, u);
    for (uint32_t k = 0; k < 4; k++) terms[k] = weft_member(b, polynomial, k);
    place at;
    for (int order = 0; order < 4; order++) {
        int degree = 3 - order;
        at.order[order] = terms[degree];
        for (int k = degree - 1; k >= 0; k--) at.order[order] = weft_add(b, weft_mul(b, at.order[order], u), terms[k]);
        for (int k = 0; k < degree; k++) terms[k] = scaled(b, (float)k + 1, terms[k + 1]);
    }
    return at;
}

static weft_value xyz(weft_builder *b, weft_value x) { return weft_swizzle(b, x, "xyz"); }

static weft_value unless_zero(weft_builder *b, weft_value vector, weft_value otherwise) {
    return weft_ite(b, weft_any(b, weft_ne(b, vector, weft_float(b, 0))), vector, otherwise);
}

weft_value weft_curve_position(weft_builder *b, weft_value basis, weft_value points, weft_value u) {
    return evaluate(b, basis, points, 0, u).order[0];
}

// Where control points repeat, the centre stands still for an instant, and a higher derivative has the direction. Only
// at u = 0 do the lower ones come to exactly zero, so the second half is taken backwards from the other end.
weft_value weft_curve_tangent(weft_builder *b, weft_value basis, weft_value points, weft_value u) {
    u = weft_convert(b, WEFT_FLOAT, u);
    weft_value is_reversed = weft_gt(b, u, weft_float(b, 0.5F));
    place at = evaluate(b, basis, points, is_reversed, weft_ite(b, is_reversed, weft_sub(b, weft_float(b, 1), u), u));
    weft_value way = unless_zero(b, xyz(b, at.order[1]), unless_zero(b, xyz(b, at.order[2]), xyz(b, at.order[3])));
    return weft_normalize(b, weft_ite(b, is_reversed, weft_neg(b, way), way));
}

// The surface wraps the spheres along the curve, so where it touches one, it has that one's normal. That holds on a
// cap, and where the radius changes.
weft_value weft_curve_normal(weft_builder *b, weft_value basis, weft_value points, weft_value u, weft_value point) {
    weft_value centre = xyz(b, weft_curve_position(b, basis, points, u));
    const weft__value *x = weft__value_use(b, point);
    if (x && !weft_type_is_vector(x->type, 3))
        return weft__builder_refuse(b, "a point on a curve must be a vector of 3, not %s", x->type->name);
    return weft_normalize(b, weft_sub(b, weft_convert(b, WEFT_FLOAT3, point), centre));
}
