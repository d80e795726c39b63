// GLSL's constructors, operators and built-ins, by the formulas of its specification.
#include "front/c/glsl.h"

#include <string.h>

enum { MOST_COMPONENTS = 16 };

static uint32_t component_count(const weft_type *type) {
    return weft_type_count(type) * (is_matrix(type) ? weft_type_count(type) : 1);
}

static weft_value component(weft_builder *b, weft_value x, uint32_t index) {
    const weft_type *type = weft_value_type(b, x);
    uint32_t side = weft_type_count(type);
    if (is_matrix(type)) return weft_member(b, weft_member(b, x, index / side), index % side);
    return is_vector(type) ? weft_member(b, x, index) : x;
}

weft_value weft__c_glsl_construct(c_compiler *c, const c_node *node, uint32_t count, const weft_value *values) {
    const weft_type *type = node->type, *first = count == 1 ? weft_value_type(c->b, values[0]) : NULL;
    if (is_matrix(first) && is_matrix(type)) return weft_make(c->b, type, 1, values);
    const weft_type *scalar = weft_scalar_type(weft_type_scalar(type));
    weft_value parts[MOST_COMPONENTS];
    uint32_t wanted = is_scalar(first) ? 1 : component_count(type), found = 0;
    for (uint32_t i = 0; i < count; i++) {
        const weft_type *given = weft_value_type(c->b, values[i]);
        if (!is_basic(given)) return weft_make(c->b, type, count, values);
        if (found == wanted) FAIL(c, node->position, "too many values for %s", weft_type_name(type));
        for (uint32_t k = 0; k < component_count(given) && found < wanted; k++)
            parts[found++] = weft_cast(c->b, scalar, component(c->b, values[i], k));
    }
    if (count && found < wanted)
        FAIL(c, node->position, "%s needs %u components, not %u", weft_type_name(type), wanted, found);
    return (is_matrix(type) && found > 1 ? weft_make_column_major : weft_make)(c->b, type, found, parts);
}

// ---- Operators ----

static weft_value all_equal(weft_builder *b, weft_value x, weft_value y) {
    const weft_type *type = weft_value_type(b, x);
    if (is_vector(type)) return weft_all(b, weft_eq(b, x, y));
    if (!is_matrix(type) && !is_array(type) && !is_struct(type)) return weft_eq(b, x, y);
    weft_value all = weft_boolean(b, true);
    for (uint32_t i = 0; i < weft_type_count(type); i++)
        all = weft_and(b, all, all_equal(b, weft_member(b, x, i), weft_member(b, y, i)));
    return all;
}

static weft_value by_column(weft_builder *b, int op, weft_value x, weft_value y) {
    const weft_type *left = weft_value_type(b, x), *right = weft_value_type(b, y);
    const weft_type *type = is_matrix(left) ? left : right;
    weft_value columns[4];
    for (uint32_t i = 0; i < weft_type_count(type); i++) {
        weft_value p = is_matrix(left) ? weft_member(b, x, i) : x, q = is_matrix(right) ? weft_member(b, y, i) : y;
        columns[i] = (op == '+' ? weft_add : op == '-' ? weft_sub : weft_div)(b, p, q);
    }
    return weft_make(b, type, weft_type_count(type), columns);
}

weft_value weft__c_glsl_operate(c_compiler *c, const c_node *node, weft_value x, weft_value y) {
    const weft_type *left = weft_value_type(c->b, x), *right = weft_value_type(c->b, y);
    int op = node->op;
    if (op == TOKEN_XOR) return weft_ne(c->b, weft_cast(c->b, WEFT_BOOL, x), weft_cast(c->b, WEFT_BOOL, y));
    if ((op == TOKEN_EQUAL || op == TOKEN_NOT_EQUAL) && !(node->flags & BY_COMPONENT) && !is_pointer(left) &&
        (left == right || (is_vector(left) && is_vector(right)))) {
        weft_value equal = all_equal(c->b, x, y);
        return op == TOKEN_EQUAL ? equal : weft_not(c->b, equal);
    }
    bool suits = is_matrix(left) ? is_scalar(right) || right == left : is_matrix(right) && is_scalar(left);
    return suits && (op == '+' || op == '-' || op == '/') ? by_column(c->b, op, x, y) : 0;
}

// ---- Built-ins ----

static const weft_type *shaped_as(weft_builder *b, weft_scalar scalar, weft_value x) {
    return weft_vector_type(scalar, weft_type_count(weft_value_type(b, x)));
}

static weft_value reinterpret(weft_builder *b, weft_scalar from, weft_scalar to, weft_value x) {
    return weft_bitcast(b, shaped_as(b, to, x), weft_convert(b, shaped_as(b, from, x), x));
}

static weft_value float_bits_to_int(weft_builder *b, weft_value x) {
    return reinterpret(b, WEFT_SCALAR_FLOAT, WEFT_SCALAR_INT, x);
}
static weft_value float_bits_to_uint(weft_builder *b, weft_value x) {
    return reinterpret(b, WEFT_SCALAR_FLOAT, WEFT_SCALAR_UINT, x);
}
static weft_value bits_to_float(weft_builder *b, weft_value x) {
    return reinterpret(b, WEFT_SCALAR_UINT, WEFT_SCALAR_FLOAT, x);
}

static weft_value sign(weft_builder *b, weft_value x) {
    weft_value zero = weft_zero(b, weft_value_type(b, x));
    return weft_ite(b, weft_eq(b, x, zero), zero, weft_sign(b, x));
}

// Two 16-bit numbers, the first in the low half.
static weft_value pack(weft_builder *b, weft_value x, weft_scalar scalar, float low, float scale) {
    x = weft_convert(b, WEFT_FLOAT2, x);
    if (scale != 0)
        x = weft_round(b, weft_mul(b, weft_clamp(b, x, weft_float(b, low), weft_float(b, 1)), weft_float(b, scale)));
    return weft_bitcast(b, WEFT_UINT, weft_cast(b, weft_vector_type(scalar, 2), x));
}

static weft_value unpack(weft_builder *b, weft_value x, weft_scalar scalar, float scale) {
    x = weft_cast(b, WEFT_FLOAT2, weft_bitcast(b, weft_vector_type(scalar, 2), weft_convert(b, WEFT_UINT, x)));
    return scale != 0 ? weft_max(b, weft_div(b, x, weft_float(b, scale)), weft_float(b, -1)) : x;
}

static weft_value pack_unorm(weft_builder *b, weft_value x) { return pack(b, x, WEFT_SCALAR_USHORT, 0, UINT16_MAX); }
static weft_value pack_snorm(weft_builder *b, weft_value x) { return pack(b, x, WEFT_SCALAR_SHORT, -1, INT16_MAX); }
static weft_value pack_half(weft_builder *b, weft_value x) { return pack(b, x, WEFT_SCALAR_HALF, 0, 0); }
static weft_value unpack_unorm(weft_builder *b, weft_value x) { return unpack(b, x, WEFT_SCALAR_USHORT, UINT16_MAX); }
static weft_value unpack_snorm(weft_builder *b, weft_value x) { return unpack(b, x, WEFT_SCALAR_SHORT, INT16_MAX); }
static weft_value unpack_half(weft_builder *b, weft_value x) { return unpack(b, x, WEFT_SCALAR_HALF, 0); }

// The second argument has become a pointer.
static weft_value split(weft_builder *b, weft_value x, weft_value whole) {
    weft_value truncated = weft_trunc(b, x);
    weft_store(b, whole, 0, truncated);
    return weft_sub(b, x, truncated);
}

// Unlike lerp(), this gives exactly `y` at 1.
static weft_value mix(weft_builder *b, weft_value x, weft_value y, weft_value share) {
    if (weft_type_scalar(weft_value_type(b, share)) == WEFT_SCALAR_BOOL) return weft_select(b, x, y, share);
    weft_value of_x = weft_mul(b, x, weft_sub(b, weft_float(b, 1), share));
    return weft_add(b, of_x, weft_mul(b, y, share));
}

static weft_value refract(weft_builder *b, weft_value incident, weft_value normal, weft_value eta) {
    weft_value one = weft_float(b, 1), cosine = weft_dot(b, normal, incident);
    weft_value sine_squared = weft_sub(b, one, weft_mul(b, cosine, cosine));
    weft_value k = weft_sub(b, one, weft_mul(b, weft_mul(b, eta, eta), sine_squared));
    weft_value root = weft_sqrt(b, k);
    weft_value bend = weft_mul(b, weft_add(b, weft_mul(b, eta, cosine), root), normal);
    weft_value bent = weft_sub(b, weft_mul(b, eta, incident), bend);
    return weft_ite(b, weft_lt(b, k, weft_float(b, 0)), weft_zero(b, weft_value_type(b, bent)), bent);
}

static const struct built_in {
    const char *name;
    weft_value (*unary)(weft_builder *, weft_value);
    weft_value (*binary)(weft_builder *, weft_value, weft_value);
    weft_value (*ternary)(weft_builder *, weft_value, weft_value, weft_value);
} built_ins[] = {
    {"atan", .unary = weft_atan, .binary = weft_atan2},
    {"equal", .binary = weft_eq},
    {"floatBitsToInt", .unary = float_bits_to_int},
    {"floatBitsToUint", .unary = float_bits_to_uint},
    {"greaterThan", .binary = weft_gt},
    {"greaterThanEqual", .binary = weft_ge},
    {"intBitsToFloat", .unary = bits_to_float},
    {"inversesqrt", .unary = weft_rsqrt},
    {"lessThan", .binary = weft_lt},
    {"lessThanEqual", .binary = weft_le},
    {"matrixCompMult", .binary = weft_component_product},
    {"mix", .ternary = mix},
    {"modf", .binary = split},
    {"not", .unary = weft_not},
    {"notEqual", .binary = weft_ne},
    {"outerProduct", .binary = weft_outer_product},
    {"packHalf2x16", .unary = pack_half},
    {"packSnorm2x16", .unary = pack_snorm},
    {"packUnorm2x16", .unary = pack_unorm},
    {"refract", .ternary = refract},
    {"roundEven", .unary = weft_rint},
    {"sign", .unary = sign},
    {"uintBitsToFloat", .unary = bits_to_float},
    {"unpackHalf2x16", .unary = unpack_half},
    {"unpackSnorm2x16", .unary = unpack_snorm},
    {"unpackUnorm2x16", .unary = unpack_unorm},
};

static const struct built_in *find_built_in(const char *name) {
    for (size_t i = 0; i < WEFT__COUNT_OF(built_ins); i++)
        if (strcmp(built_ins[i].name, name) == 0) return &built_ins[i];
    return NULL;
}

bool weft__c_glsl_has_built_in(const char *name) { return find_built_in(name) != NULL; }

weft_value weft__c_glsl_built_in(c_compiler *c, const c_node *node, uint32_t count, const weft_value *values) {
    const struct built_in *f = find_built_in(node->name->text);
    if (!f) return 0;
    for (uint32_t i = 0; i < count; i++) {
        const weft_type *type = weft_value_type(c->b, values[i]);
        if (!is_basic(type) && !(i == 1 && f->binary == split))
            FAIL(c, node->position, "'%s' cannot take %s", f->name, weft_type_name(type));
    }
    if (count == 1 && f->unary) return f->unary(c->b, values[0]);
    if (count == 2 && f->binary) return f->binary(c->b, values[0], values[1]);
    if (count == 3 && f->ternary) return f->ternary(c->b, values[0], values[1], values[2]);
    FAIL(c, node->position, "'%s' takes %s, not %u", f->name,
         f->ternary  ? "3 arguments"
         : !f->unary ? "2 arguments"
         : f->binary ? "1 or 2 arguments"
                     : "1 argument",
         count);
    return 0;
}
