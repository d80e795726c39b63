// Constants, to and from the host's bytes.
#include "builder/parts.h"

#include <string.h>

// Hosts and devices are all little-endian, so a scalar's bytes are the low ones of its bits.
static weft__part read_scalar(weft_builder *b, weft_scalar scalar, const char *data) {
    uint64_t bits = 0;
    memcpy(&bits, data, weft__scalar_bytes(scalar));
    if (scalar == WEFT_SCALAR_BOOL) bits = bits != 0;
    return weft__part_wrap(b, scalar, weft__part_constant(weft__scalar_part_type(scalar), bits));
}

weft_value weft_constant(weft_builder *b, const weft_type *type, const void *data) {
    if (!weft__builder_accepts_type(b, type)) return 0;
    if (data && type->holds_pointers)
        return weft__builder_refuse(b, "a constant of type %s can only be zero: pointers have no bytes", type->name);
    const weft__leaf *leaves = weft__builder_leaves(b, type);
    weft__part *parts = weft__value_allocate(b, type);
    if (!leaves || !parts) return 0;
    for (uint32_t i = 0; i < type->part_count; i++)
        parts[i] = data ? read_scalar(b, leaves[i].scalar, (const char *)data + leaves[i].offset)
                        : weft__part_constant(weft__scalar_part_type(leaves[i].scalar), 0);
    return weft__value_adopt(b, type, parts);
}

weft_value weft_zero(weft_builder *b, const weft_type *type) { return weft_constant(b, type, NULL); }

weft_value weft_one(weft_builder *b, const weft_type *type) {
    if (!weft__builder_accepts_type(b, type)) return 0;
    if (!type->scalar) return weft__builder_refuse(b, "there is no 1 of type %s", type->name);
    weft_value one = weft_int(b, 1);
    return weft_make(b, type, 1, &one);
}

weft_value weft_boolean(weft_builder *b, weft_bool value) {
    return weft_constant(b, WEFT_BOOL, &(uint8_t){value != 0});
}
weft_value weft_int(weft_builder *b, int32_t value) { return weft_constant(b, WEFT_INT, &value); }
weft_value weft_uint(weft_builder *b, uint32_t value) { return weft_constant(b, WEFT_UINT, &value); }
weft_value weft_long(weft_builder *b, int64_t value) { return weft_constant(b, WEFT_LONG, &value); }
weft_value weft_ulong(weft_builder *b, uint64_t value) { return weft_constant(b, WEFT_ULONG, &value); }
weft_value weft_float(weft_builder *b, float value) { return weft_constant(b, WEFT_FLOAT, &value); }
weft_value weft_double(weft_builder *b, double value) { return weft_constant(b, WEFT_DOUBLE, &value); }

weft_value weft_named_constant(weft_builder *b, const char *name, const weft_type *type) {
    static const struct {
        const char *name;
        double value;
    } constants[] = {
        {"pi", 3.14159265358979323846},        {"pi_over_2", 1.57079632679489661923},
        {"pi_over_4", 0.78539816339744830962}, {"two_pi", 6.28318530717958647693},
        {"inv_pi", 0.31830988618379067154},    {"e", 2.71828182845904523536},
    };
    for (size_t i = 0; name && i < WEFT__COUNT_OF(constants); i++) {
        if (strcmp(constants[i].name, name) != 0 || !weft__builder_accepts_type(b, type)) continue;
        if (!weft__scalar_is_float(type->scalar) || !weft__type_is_componentwise(type))
            return weft__builder_refuse(b, "%s is not a constant of type %s", name, type->name);
        return weft_convert(b, type, weft_double(b, constants[i].value));
    }
    return 0;
}

static const weft__part *write_bytes(const weft_type *type, const weft__part *next, char *data) {
    if (type->kind == WEFT_KIND_SCALAR) {
        memcpy(data, &next->bits, type->size);
        return next + 1;
    }
    for (uint32_t i = 0; i < type->count; i++)
        next = write_bytes(weft_type_member_type(type, i), next, data + weft_type_member_offset(type, i));
    return next;
}

weft_bool weft_value_constant(const weft_builder *b, weft_value value, void *data) {
    const weft_type *type = weft_value_type(b, value);
    if (!type || type->holds_pointers || b->values.items[value].function || b->values.items[value].capture)
        return false;
    if (data) write_bytes(type, b->values.items[value].parts, memset(data, 0, type->size));
    return true;
}
