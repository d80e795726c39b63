// The built-in functions that combine the components of vectors. docs/builtins.md has each one's formula.
#include "builder/operands.h"

static weft_value scalar_result(weft_builder *b, const weft__operands *o, weft__part result) {
    return weft__operands_result(b, weft_scalar_type(o->result), &result);
}

static weft_value vector_result(weft_builder *b, const weft__operands *o, const weft__part *results) {
    return weft__operands_result(b, weft_vector_type(o->result, o->count), results);
}

// ---- Reductions ----

static weft_value reduce_truth(weft_builder *b, const char *action, weft__op op, weft_value x) {
    weft__operands o;
    if (!weft__operands_gather(b, action, DOMAIN_ORDERED, 1, &x, &o)) return 0;
    weft__part result = weft__part_convert(b, WEFT_SCALAR_BOOL, o.working, o.parts[0][0]);
    for (uint32_t k = 1; k < o.count; k++)
        result = weft__part_op2(b, op, result, weft__part_convert(b, WEFT_SCALAR_BOOL, o.working, o.parts[0][k]));
    return weft__value_copy(b, WEFT_BOOL, &result);
}

weft_value weft_any(weft_builder *b, weft_value x) { return reduce_truth(b, "apply any() to", OP_OR, x); }
weft_value weft_all(weft_builder *b, weft_value x) { return reduce_truth(b, "apply all() to", OP_AND, x); }
weft_value weft_none(weft_builder *b, weft_value x) {
    return weft_not(b, reduce_truth(b, "apply none() to", OP_OR, x));
}

static weft_value reduce(weft_builder *b, const char *action, weft__op op, weft_value x) {
    weft__operands o;
    if (!weft__operands_gather(b, action, DOMAIN_NUMBERS, 1, &x, &o)) return 0;
    weft__part result = o.parts[0][0];
    for (uint32_t k = 1; k < o.count; k++) result = weft__part_binary(b, op, o.working, result, o.parts[0][k]);
    return scalar_result(b, &o, result);
}

weft_value weft_reduce_sum(weft_builder *b, weft_value x) { return reduce(b, "apply reduce_sum() to", OP_ADD, x); }
weft_value weft_reduce_min(weft_builder *b, weft_value x) { return reduce(b, "apply reduce_min() to", OP_MIN, x); }
weft_value weft_reduce_max(weft_builder *b, weft_value x) { return reduce(b, "apply reduce_max() to", OP_MAX, x); }

weft_value weft_reduce_product(weft_builder *b, weft_value x) {
    return reduce(b, "apply reduce_product() to", OP_MUL, x);
}

// ---- Geometry ----

// Of operands `i` and `j`.
static weft__part dot(weft_builder *b, const weft__operands *o, uint32_t i, uint32_t j) {
    weft__part sum = weft__part_binary(b, OP_MUL, o->working, o->parts[i][0], o->parts[j][0]);
    for (uint32_t k = 1; k < o->count; k++)
        sum = weft__part_multiply_add(b, o->working, o->parts[i][k], o->parts[j][k], sum);
    return sum;
}

// Of the first operand.
static weft__part length(weft_builder *b, const weft__operands *o) {
    return o->count == 1 ? weft__part_op1(b, OP_ABS, o->parts[0][0]) : weft__part_op1(b, OP_SQRT, dot(b, o, 0, 0));
}

weft_value weft_dot(weft_builder *b, weft_value x, weft_value y) {
    weft__operands o;
    if (!weft__operands_gather(b, "apply dot() to", DOMAIN_NUMBERS, 2, (weft_value[]){x, y}, &o)) return 0;
    return scalar_result(b, &o, dot(b, &o, 0, 1));
}

weft_value weft_length_squared(weft_builder *b, weft_value x) {
    weft__operands o;
    if (!weft__operands_gather(b, "apply length_squared() to", DOMAIN_NUMBERS, 1, &x, &o)) return 0;
    return scalar_result(b, &o, dot(b, &o, 0, 0));
}

weft_value weft_length(weft_builder *b, weft_value x) {
    weft__operands o;
    if (!weft__operands_gather(b, "apply length() to", DOMAIN_FLOATS, 1, &x, &o)) return 0;
    return scalar_result(b, &o, length(b, &o));
}

weft_value weft_distance(weft_builder *b, weft_value x, weft_value y) {
    weft__operands o;
    if (!weft__operands_gather(b, "apply distance() to", DOMAIN_FLOATS, 2, (weft_value[]){x, y}, &o)) return 0;
    for (uint32_t k = 0; k < o.count; k++) o.parts[0][k] = weft__part_op2(b, OP_SUB, o.parts[0][k], o.parts[1][k]);
    return scalar_result(b, &o, length(b, &o));
}

// Multiplying by the reciprocal instead would not always give exactly 1 along an axis.
weft_value weft_normalize(weft_builder *b, weft_value x) {
    weft__operands o;
    if (!weft__operands_gather(b, "apply normalize() to", DOMAIN_FLOATS, 1, &x, &o)) return 0;
    weft__part results[4], divisor = length(b, &o);
    for (uint32_t k = 0; k < o.count; k++) results[k] = weft__part_op2(b, OP_DIV, o.parts[0][k], divisor);
    return vector_result(b, &o, results);
}

// Never fused, so that parallel vectors give exactly zero.
weft_value weft_cross(weft_builder *b, weft_value x, weft_value y) {
    const char *action = "apply cross() to";
    const weft_value values[] = {x, y};
    weft__operands o;
    if (!weft__operands_gather(b, action, DOMAIN_NUMBERS, 2, values, &o)) return 0;
    if (weft_value_type(b, x)->count != 3 || weft_value_type(b, y)->count != 3)
        return weft__operands_refuse(b, action, 2, values);
    weft__part results[3];
    for (uint32_t k = 0; k < 3; k++) {
        uint32_t i = (k + 1) % 3, j = (k + 2) % 3;
        weft__part left = weft__part_binary(b, OP_MUL, o.working, o.parts[0][i], o.parts[1][j]);
        weft__part right = weft__part_binary(b, OP_MUL, o.working, o.parts[0][j], o.parts[1][i]);
        results[k] = weft__part_binary(b, OP_SUB, o.working, left, right);
    }
    return vector_result(b, &o, results);
}

weft_value weft_reflect(weft_builder *b, weft_value incident, weft_value normal) {
    weft__operands o;
    if (!weft__operands_gather(b, "apply reflect() to", DOMAIN_FLOATS, 2, (weft_value[]){incident, normal}, &o))
        return 0;
    weft__part results[4], scale = weft__part_op2(b, OP_MUL, dot(b, &o, 1, 0), weft__part_number(b, o.working, -2));
    for (uint32_t k = 0; k < o.count; k++)
        results[k] = weft__part_multiply_add(b, o.working, scale, o.parts[1][k], o.parts[0][k]);
    return vector_result(b, &o, results);
}

weft_value weft_faceforward(weft_builder *b, weft_value normal, weft_value incident, weft_value reference) {
    const weft_value values[] = {normal, incident, reference};
    weft__operands o;
    if (!weft__operands_gather(b, "apply faceforward() to", DOMAIN_FLOATS, 3, values, &o)) return 0;
    weft__part results[4], faces = weft__part_with(b, OP_LT, dot(b, &o, 2, 1), 0);
    for (uint32_t k = 0; k < o.count; k++)
        results[k] = weft__part_select(b, faces, o.parts[0][k], weft__part_op1(b, OP_NEG, o.parts[0][k]));
    return vector_result(b, &o, results);
}
