// The language's scalar types, modelled in plain C. A long double holds every value of each exactly.
#ifndef WEFT_TESTS_KERNELS_NUMBERS_H
#define WEFT_TESTS_KERNELS_NUMBERS_H

#include "kernels/suite.h"

typedef long double number;

typedef struct scalar {
    const char *name;
    int bits; // 1 for bool
    bool is_signed, is_float;
} scalar;

// In order of rank.
enum { BOOL, BYTE, UBYTE, SHORT, USHORT, INT, UINT, LONG, ULONG, HALF, FLOAT, DOUBLE, SCALAR_COUNT };
extern const scalar scalars[SCALAR_COUNT];

static inline const scalar *promoted(const scalar *type) { return type < &scalars[INT] ? &scalars[INT] : type; }
static inline size_t size_of(const scalar *type) { return (size_t)(type->bits + 7) / 8; }

// Integers are sign-extended to 64 bits.
uint64_t bits_of(const scalar *type, number value);
number from_bits(const scalar *type, uint64_t bits);

number converted(const scalar *from, const scalar *to, number value);
number rounded(const scalar *type, number value);

// An expression of exactly that type and value.
const char *literal(const scalar *type, number value);

// The values where operations go wrong, the most telling first.
typedef struct edges {
    size_t count;
    number values[64];
} edges;
edges edges_of(const scalar *type);

weft_buffer *number_buffer(weft_device *device, const scalar *type, const number *values, size_t count);

// Tells -0 from 0, but no NaN from another.
bool same_number(number a, number b);

#endif
