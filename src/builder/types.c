// The types that live for ever, and the questions that any type answers.
#include "builder/types.h"

#define FOR_EACH_INTEGER(X)                                                                                            \
    X(BOOL, "bool", 1)                                                                                                 \
    X(BYTE, "byte", 1)                                                                                                 \
    X(UBYTE, "ubyte", 1)                                                                                               \
    X(SHORT, "short", 2)                                                                                               \
    X(USHORT, "ushort", 2)                                                                                             \
    X(INT, "int", 4)                                                                                                   \
    X(UINT, "uint", 4)                                                                                                 \
    X(LONG, "long", 8)                                                                                                 \
    X(ULONG, "ulong", 8)
#define FOR_EACH_FLOAT(X) X(HALF, "half", 2) X(FLOAT, "float", 4) X(DOUBLE, "double", 8)

#define VECTOR_SIZE(bytes, n) ((uint64_t)(bytes) * ((n) == 3 ? 4 : (n)))
#define VECTOR_ALIGNMENT(bytes, n) (VECTOR_SIZE(bytes, n) < 16 ? VECTOR_SIZE(bytes, n) : 16)

// clang-format off
#define VECTOR(id, text, bytes, n)                                                                                     \
    [n] = {.kind = (n) == 1 ? WEFT_KIND_SCALAR : WEFT_KIND_VECTOR, .scalar = WEFT_SCALAR_##id, .name = (text),         \
           .size = VECTOR_SIZE(bytes, n), .alignment = VECTOR_ALIGNMENT(bytes, n), .count = (n), .part_count = (n),    \
           .element = &weft__vectors[WEFT_SCALAR_##id][1]}
#define VECTORS(id, text, bytes)                                                                                       \
    [WEFT_SCALAR_##id] = {VECTOR(id, text, bytes, 1), VECTOR(id, text "2", bytes, 2),                                  \
                          VECTOR(id, text "3", bytes, 3), VECTOR(id, text "4", bytes, 4)},

#define MATRIX(id, text, bytes, n)                                                                                     \
    [n] = {.kind = WEFT_KIND_MATRIX, .scalar = WEFT_SCALAR_##id, .name = (text), .size = (n) * VECTOR_SIZE(bytes, n),  \
           .alignment = VECTOR_ALIGNMENT(bytes, n), .count = (n), .part_count = (n) * (n),                             \
           .element = &weft__vectors[WEFT_SCALAR_##id][n]}
#define MATRICES(id, text, bytes)                                                                                      \
    [WEFT_SCALAR_##id - WEFT_SCALAR_HALF] = {MATRIX(id, text "2x2", bytes, 2), MATRIX(id, text "3x3", bytes, 3),       \
                                             MATRIX(id, text "4x4", bytes, 4)},
// clang-format on

const weft_type weft__vectors[WEFT_SCALAR_DOUBLE + 1][5] = {FOR_EACH_INTEGER(VECTORS) FOR_EACH_FLOAT(VECTORS)};
static const weft_type matrices[3][5] = {FOR_EACH_FLOAT(MATRICES)};

const weft_type *weft_scalar_type(weft_scalar scalar) { return weft_vector_type(scalar, 1); }

const weft_type *weft_vector_type(weft_scalar scalar, uint32_t count) {
    if (scalar < WEFT_SCALAR_BOOL || scalar > WEFT_SCALAR_DOUBLE || count < 1 || count > 4) return NULL;
    return &weft__vectors[scalar][count];
}

const weft_type *weft_matrix_type(weft_scalar scalar, uint32_t side) {
    if (scalar < WEFT_SCALAR_HALF || scalar > WEFT_SCALAR_DOUBLE || side < 2 || side > 4) return NULL;
    return &matrices[scalar - WEFT_SCALAR_HALF][side];
}

weft_kind weft_type_kind(const weft_type *type) { return type ? type->kind : WEFT_KIND_NONE; }
const char *weft_type_name(const weft_type *type) { return type ? type->name : NULL; }
uint64_t weft_type_size(const weft_type *type) { return type ? type->size : 0; }
uint32_t weft_type_alignment(const weft_type *type) { return type ? type->alignment : 0; }
weft_scalar weft_type_scalar(const weft_type *type) { return type ? type->scalar : WEFT_SCALAR_NONE; }
const weft_type *weft_type_element(const weft_type *type) { return type ? type->element : NULL; }
uint32_t weft_type_count(const weft_type *type) { return type ? type->count : 0; }
weft_qualifiers weft_type_qualifiers(const weft_type *pointer) { return pointer ? pointer->qualifiers : 0; }

weft_bool weft_type_is_scalar(const weft_type *type) { return weft_type_kind(type) == WEFT_KIND_SCALAR; }

weft_bool weft_type_is_vector(const weft_type *type, uint32_t count) {
    return type && type->kind == WEFT_KIND_VECTOR && (!count || type->count == count);
}

weft_bool weft_type_is_matrix(const weft_type *type, uint32_t side) {
    return type && type->kind == WEFT_KIND_MATRIX && (!side || type->count == side);
}

weft_bool weft_type_is_basic(const weft_type *type) { return type && type->scalar; }
weft_bool weft_type_is_resource(const weft_type *type) { return type && type->resource; }
weft_bool weft_type_is_tuple(const weft_type *type) { return type && type->is_tuple; }

static bool has_member(const weft_type *type, uint32_t index) {
    return type && type->kind != WEFT_KIND_SCALAR && index < type->count;
}

const char *weft_type_member_name(const weft_type *type, uint32_t index) {
    return has_member(type, index) && type->members ? type->members[index].name : NULL;
}

const weft_type *weft_type_member_type(const weft_type *type, uint32_t index) {
    if (!has_member(type, index)) return NULL;
    return type->members ? type->members[index].type : type->element;
}

uint64_t weft_type_member_offset(const weft_type *type, uint32_t index) {
    if (!has_member(type, index)) return 0;
    return type->members ? type->members[index].offset : index * type->element->size;
}

uint32_t weft__type_first_part(const weft_type *type, uint32_t index) {
    return type->members ? type->members[index].first_part : index * type->element->part_count;
}

uint32_t weft__scalar_bytes(weft_scalar scalar) { return (uint32_t)weft__vectors[scalar][1].size; }

weft__type weft__scalar_access(weft_scalar scalar) {
    static const uint8_t accesses[] = {
        [WEFT_SCALAR_BOOL] = TYPE_U8,   [WEFT_SCALAR_BYTE] = TYPE_I8,    [WEFT_SCALAR_UBYTE] = TYPE_U8,
        [WEFT_SCALAR_SHORT] = TYPE_I16, [WEFT_SCALAR_USHORT] = TYPE_U16, [WEFT_SCALAR_INT] = TYPE_I32,
        [WEFT_SCALAR_UINT] = TYPE_I32,  [WEFT_SCALAR_LONG] = TYPE_I64,   [WEFT_SCALAR_ULONG] = TYPE_I64,
        [WEFT_SCALAR_HALF] = TYPE_U16,  [WEFT_SCALAR_FLOAT] = TYPE_F32,  [WEFT_SCALAR_DOUBLE] = TYPE_F64,
    };
    return accesses[scalar];
}

weft__type weft__scalar_part_type(weft_scalar scalar) {
    return scalar == WEFT_SCALAR_BOOL ? TYPE_BOOL : weft__loaded_type(weft__scalar_access(scalar));
}

// ---- Fingerprints: polynomials modulo 2^64, with a term for each scalar and its offset as the exponent ----

uint64_t weft__layout_shift(uint64_t offset) {
    uint64_t power = 1;
    for (uint64_t square = 0x9E3779B97F4A7C15; offset; offset >>= 1, square *= square)
        if (offset & 1) power *= square;
    return power;
}

uint64_t weft__layout_repeat(const weft_type *element, uint32_t count) {
    uint64_t hash = 0, run = weft__layout_hash(element), shift = weft__layout_shift(element->size);
    for (; count; count >>= 1, run += run * shift, shift *= shift)
        if (count & 1) hash = hash * shift + run;
    return hash;
}

// For a struct that lives for ever, which has no place to keep it.
static uint64_t hash_members(const weft_type *type) {
    uint64_t hash = 0;
    for (const weft__member *member = type->members; member < type->members + type->count; member++)
        hash += weft__layout_hash(member->type) * weft__layout_shift(member->offset);
    return hash;
}

uint64_t weft__layout_hash(const weft_type *type) {
    switch (type->kind) {
    case WEFT_KIND_ARRAY:
    case WEFT_KIND_STRUCT: return type->owner ? type->layout_hash : hash_members(type);
    case WEFT_KIND_VECTOR:
    case WEFT_KIND_MATRIX: return weft__layout_repeat(type->element, type->count);
    default: return weft__hash(&type->scalar, sizeof type->scalar) | 1;
    }
}

uint64_t weft__type_fingerprint(const weft_type *type) {
    if (!type) return 0;
    const uint64_t layout[] = {weft__layout_hash(type), type->size};
    return weft__hash(layout, sizeof layout);
}
