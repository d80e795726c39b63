// Finds the accesses to neighbouring elements that can be one wide access, which drivers do not do by themselves.
#ifndef WEFT_EMIT_RUNS_H
#define WEFT_EMIT_RUNS_H

#include "ir/ir.h"

// Loads, or stores, of neighbouring elements that become one wide access.
typedef struct weft__run {
    weft__ref members[4]; // by address. A run of loads may have a gap, which is 0, but not first
    uint32_t count;       // 2 or 4
} weft__run;

// Each is indexed by access.
typedef struct weft__runs {
    bool *merged;   // it is part of a wide one
    weft__run **at; // the wide one that is written in its place
} weft__runs;

// If memory runs out, the arena says so.
weft__runs weft__find_runs(const weft__unit *unit, const weft__code *code, weft__arena *arena);

#endif
