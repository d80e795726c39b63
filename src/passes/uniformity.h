// Which values and paths can differ between the threads of a gang: neighbours along x that run in lockstep.
#ifndef WEFT_PASSES_UNIFORMITY_H
#define WEFT_PASSES_UNIFORMITY_H

#include "ir/ir.h"

// Each is indexed by ref.
typedef struct weft__uniformity {
    // For a value: the threads that are running may disagree on it.
    bool *varying;
    // For an opener: threads may reach its END at different times, so the early ones wait there.
    bool *divergent;
    // For an opener: some threads may leave for a construct outside it while others go on.
    bool *leaky;
} weft__uniformity;

// The function's params, and the results of its calls, count as varying. False if memory ran out.
bool weft__find_uniformity(const weft__unit *unit, const weft__code *code, weft__arena *arena, weft__uniformity *found);

// The same for neighbours along any axis.
bool weft__find_uniformity_along(const weft__unit *unit, const weft__code *code, uint32_t axis, weft__arena *arena,
                                 weft__uniformity *found);

// The same from any values that vary by themselves. `sources` is indexed by ref.
bool weft__spread_variation(const weft__code *code, const bool *sources, weft__arena *arena, weft__uniformity *found);

#endif
