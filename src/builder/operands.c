#include "builder/operands.h"

weft_value weft__operands_refuse(weft_builder *b, const char *action, uint32_t count, const weft_value *values) {
    const char *names[3] = {"", "", ""};
    for (uint32_t i = 0; i < count; i++) {
        const weft__value *x = weft__value_use(b, values[i]);
        if (!x) return 0;
        names[i] = x->type->name;
    }
    if (count == 1) return weft__builder_refuse(b, "cannot %s %s", action, names[0]);
    if (count == 2) return weft__builder_refuse(b, "cannot %s %s and %s", action, names[0], names[1]);
    return weft__builder_refuse(b, "cannot %s %s, %s and %s", action, names[0], names[1], names[2]);
}

void weft__operands_prepare(weft_builder *b, weft_scalar scalar, const weft__value *x, weft__part *parts) {
    for (uint32_t i = 0; i < x->type->part_count; i++)
        parts[i] = weft__part_convert(b, weft__working_scalar(scalar), scalar,
                                      weft__part_convert(b, scalar, x->type->scalar, x->parts[i]));
}

weft_value weft__operands_result(weft_builder *b, const weft_type *type, const weft__part *parts) {
    weft__part *rounded = b->error ? NULL : weft__value_allocate(b, type);
    for (uint32_t i = 0; rounded && i < type->part_count; i++)
        rounded[i] = weft__part_convert(b, type->scalar, weft__working_scalar(type->scalar), parts[i]);
    return weft__value_adopt(b, type, rounded);
}

// WEFT_SCALAR_NONE if the operands are outside the domain.
static weft_scalar common_scalar(weft__domain domain, uint32_t count, const weft__value *const *values,
                                 bool is_vector) {
    weft_scalar highest = WEFT_SCALAR_BOOL, promoted = WEFT_SCALAR_BOOL;
    for (uint32_t i = 0; i < count; i++) {
        const weft_type *type = values[i]->type;
        weft_scalar scalar = type->kind == WEFT_KIND_SCALAR ? weft__scalar_promoted(type->scalar) : type->scalar;
        if (type->scalar > highest) highest = type->scalar;
        if (scalar > promoted) promoted = scalar;
    }
    if (weft__scalar_is_float(highest))
        return domain == DOMAIN_INTEGERS || domain == DOMAIN_BITS ? WEFT_SCALAR_NONE : highest;
    if (domain == DOMAIN_FLOATS) return WEFT_SCALAR_FLOAT;
    if (highest != WEFT_SCALAR_BOOL) return promoted;
    return domain == DOMAIN_ORDERED || (domain == DOMAIN_BITS && is_vector) ? WEFT_SCALAR_BOOL : WEFT_SCALAR_INT;
}

bool weft__operands_gather(weft_builder *b, const char *action, weft__domain domain, uint32_t count,
                           const weft_value *values, weft__operands *operands) {
    const weft__value *used[3];
    uint32_t length = 1;
    for (uint32_t i = 0; i < count; i++) {
        used[i] = weft__value_use(b, values[i]);
        if (!used[i]) return false;
        const weft_type *type = used[i]->type;
        if (!weft__type_is_componentwise(type) || (type->count > 1 && length > 1 && type->count != length)) {
            weft__operands_refuse(b, action, count, values);
            return false;
        }
        if (type->count > 1) length = type->count;
    }
    weft_scalar scalar = common_scalar(domain, count, used, length > 1);
    if (!scalar) {
        weft__operands_refuse(b, action, count, values);
        return false;
    }
    *operands = (weft__operands){.result = scalar, .working = weft__working_scalar(scalar), .count = length};
    for (uint32_t i = 0; i < count; i++) {
        weft__operands_prepare(b, scalar, used[i], operands->parts[i]);
        for (uint32_t k = used[i]->type->count; k < length; k++) operands->parts[i][k] = operands->parts[i][0];
    }
    return !b->error;
}

weft_value weft__operands_map(weft_builder *b, const char *action, weft__domain domain, weft__formula *formula,
                              weft__op op, uint32_t count, const weft_value *values) {
    weft__operands o;
    if (!weft__operands_gather(b, action, domain, count, values, &o)) return 0;
    weft__part results[4] = {0};
    for (uint32_t k = 0; k < o.count; k++)
        results[k] = formula(b, op, o.working, (weft__part[]){o.parts[0][k], o.parts[1][k], o.parts[2][k]});
    weft_scalar scalar = results[0].type == TYPE_BOOL ? WEFT_SCALAR_BOOL : o.result;
    return weft__operands_result(b, weft_vector_type(scalar, o.count), results);
}

weft__part weft__formula_unary(weft_builder *b, weft__op op, weft_scalar scalar, const weft__part *x) {
    return weft__part_wrap(b, scalar, weft__part_op1(b, op, x[0]));
}

weft__part weft__formula_binary(weft_builder *b, weft__op op, weft_scalar scalar, const weft__part *x) {
    return weft__part_binary(b, op, scalar, x[0], x[1]);
}
