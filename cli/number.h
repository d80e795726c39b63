// Single numbers: reading, converting and printing them. They travel as long double, which holds every value of every
// scalar type exactly.
#ifndef WEFT_CLI_NUMBER_H
#define WEFT_CLI_NUMBER_H

#include <stdbool.h>
#include <weft/type.h>

static inline bool scalar_is_float(weft_scalar scalar) { return scalar >= WEFT_SCALAR_HALF; }
static inline uint64_t scalar_size(weft_scalar scalar) { return weft_type_size(weft_scalar_type(scalar)); }
static inline const char *scalar_name(weft_scalar scalar) { return weft_type_name(weft_scalar_type(scalar)); }

// Neither pointer need be aligned.
long double number_load(weft_scalar scalar, const void *from);

// Returns false, silently, if the value does not fit: an integer type takes only whole numbers in its range, and a
// float type rounds but does not overflow.
bool number_store(weft_scalar scalar, long double value, void *to);

// What fits, for a message: "ubyte, which holds whole numbers from 0 to 255".
const char *number_range(weft_scalar scalar);

// The length of the number, `true` or `false` that `text` starts with, or 0.
size_t number_length(const char *text);

// The value of that text, rounded once for a float type.
long double number_parse(weft_scalar scalar, const char *text);

// The shortest text that reads back as the same value.
const char *number_text(weft_scalar scalar, long double value);

// Reads "12" or "3,4,5" into at most `limit` values. Returns how many there were, or 0 for any other text.
uint32_t parse_counts(const char *text, uint64_t *values, uint32_t limit);

#endif
