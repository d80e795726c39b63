// The functions that Weft writes in its own kernel language. Their source is embedded, and compiled when it is needed.
#ifndef WEFT_KERNELS_LIBRARY_H
#define WEFT_KERNELS_LIBRARY_H

#include "ir/ir.h"

// A function is found by its definition, which must start a line with a one-word result type and then the name.
bool weft__library_has(const char *name);

// What the library's source is compiled for. It sees these as the macros STORAGES, SHAPES, TEXTURE_UNITS, UNFUSED32,
// UNFUSED64 (1 or 0), BOXED_TRIANGLES, TRACER, SITE and GANGS.
typedef struct weft__library_settings {
    uint32_t storages;
    bool texture_units;
    bool unfused32, unfused64; // it must not count on fma() for floats, and for doubles
    bool boxed_triangles;      // as in weft__target
    uint32_t tracer;           // as in weft__options
    uint32_t site;             // a number for one call, which no other in its unit has
    bool gangs;                // a warp is the lanes of SIMD registers, where what they agree on is scalar code
} weft__library_settings;

// Adds the function and all that it reaches to `unit`, and yields its number there, or 0. Its accesses are checked, and
// never reported.
uint32_t weft__library_import(weft__unit *unit, const char *name, const weft__library_settings *settings,
                              weft_error **error);

// A function that the library declares with a name like this, and does not define, is the emitter's to spell. It
// touches none of the unit's memories. Calls of it keep their order, so it may have state of its own.
#define WEFT__NATIVE_PREFIX "native_"

// A variable of the library's with a name like this need not start at zero.
#define WEFT__SCRATCH_PREFIX "scratch_"

#endif
