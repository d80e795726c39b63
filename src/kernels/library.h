// The functions that Weft writes in its own kernel language. Their source is embedded, and compiled when it is needed.
#ifndef WEFT_KERNELS_LIBRARY_H
#define WEFT_KERNELS_LIBRARY_H

#include "ir/ir.h"

// A function is found by its definition, which must start a line with a one-word result type and then the name.
bool weft__library_has(const char *name);

// Adds the function and all that it reaches to `unit`, and yields its number there, or 0.
uint32_t weft__library_import(weft__unit *unit, const char *name, weft_error **error);

#endif
