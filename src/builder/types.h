// What a type is inside, and the facts about scalars that lowering needs.
#ifndef WEFT_BUILDER_TYPES_H
#define WEFT_BUILDER_TYPES_H

#include "builder/module.h"

typedef struct weft__member {
    const char *name;
    const weft_type *type;
    uint64_t offset;
    uint32_t first_part;
} weft__member;

struct weft_type {
    weft_kind kind;
    weft_scalar scalar;
    const char *name;
    uint64_t size;
    uint32_t alignment, count;
    uint32_t part_count; // the IR scalars that a value of it is made of
    weft_qualifiers qualifiers;
    const weft_type *element;
    const weft__member *members;
    const weft_module *owner; // NULL for the types that live for ever
    uint64_t layout_hash;     // of an array or struct
    uint32_t depth;
    uint32_t suffix_length; // the end of the name that follows a declarator, such as "[4]"
    bool holds_pointers;    // as a resource does
    bool is_tuple;
    const struct weft__resource_layout *resource;
};

// By scalar and count, for other types that live for ever to point to.
extern const weft_type weft__vectors[WEFT_SCALAR_DOUBLE + 1][5];

// A pointer's parts, and where memory keeps them.
enum { POINTER_ROOT, POINTER_OFFSET, POINTER_PART_COUNT };
enum { POINTER_OFFSET_AT = 8, POINTER_SIZE = 16 };

// The sum of a hash of each scalar and its offset. Moving a type by `offset` multiplies that sum by a shift, so a
// composite's follows from its members' without visiting their scalars.
uint64_t weft__layout_hash(const weft_type *type);
uint64_t weft__layout_shift(uint64_t offset);
uint64_t weft__layout_repeat(const weft_type *element, uint32_t count);

// Where member or element `index` starts among the parts of a value.
uint32_t weft__type_first_part(const weft_type *type, uint32_t index);

static inline bool weft__type_is_componentwise(const weft_type *type) {
    return type->kind == WEFT_KIND_SCALAR || type->kind == WEFT_KIND_VECTOR;
}

static inline bool weft__scalar_is_float(weft_scalar scalar) { return scalar >= WEFT_SCALAR_HALF; }

static inline bool weft__scalar_is_narrow(weft_scalar scalar) {
    return scalar >= WEFT_SCALAR_BYTE && scalar <= WEFT_SCALAR_USHORT;
}

static inline bool weft__scalar_is_unsigned(weft_scalar scalar) {
    return scalar == WEFT_SCALAR_BOOL || scalar == WEFT_SCALAR_UBYTE || scalar == WEFT_SCALAR_USHORT ||
           scalar == WEFT_SCALAR_UINT || scalar == WEFT_SCALAR_ULONG;
}

// As in C, bool and the narrow integers become int.
static inline weft_scalar weft__scalar_promoted(weft_scalar scalar) {
    return scalar < WEFT_SCALAR_INT ? WEFT_SCALAR_INT : scalar;
}

// A bool counts.
static inline bool weft__type_is_integer(const weft_type *type) {
    return type->kind == WEFT_KIND_SCALAR && !weft__scalar_is_float(type->scalar);
}

uint32_t weft__scalar_bytes(weft_scalar scalar);
weft__type weft__scalar_access(weft_scalar scalar); // in memory
weft__type weft__scalar_part_type(weft_scalar scalar);

#endif
