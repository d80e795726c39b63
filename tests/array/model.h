// The rules of lazy arrays again, as plainly as they can be put: whole tables of doubles, computed on the host.
#ifndef WEFT_TESTS_ARRAY_MODEL_H
#define WEFT_TESTS_ARRAY_MODEL_H

#include "array/support.h"

enum { MODEL_ROWS = 19, MODEL_LANES = 48 };

typedef struct model {
    const char *operation; // its name in text, or "input", "number", "list" or "view"
    uint32_t count;
    const struct model *operands[3];
    uint32_t columns[MODEL_LANES]; // of a swizzle, or the first of them for a view of that column's bytes

    weft_dtype dtype;
    uint32_t size, length;
    bool is_normalized, is_constant;
    double stored[MODEL_ROWS][MODEL_LANES];
} model;

bool model_is(const model *m, const char *operation);

// Fills in an operation from its operands. A swizzle, castData and convert come with what their arguments say.
// False if the operands do not suit it, or if it is too large.
bool model_compute(model *m);

#endif
