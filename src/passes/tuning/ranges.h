// Follows the intervals of a kernel's integers through one launch, and so finds the checks, clamps and branches that
// cannot go the other way in it.
#ifndef WEFT_PASSES_TUNING_RANGES_H
#define WEFT_PASSES_TUNING_RANGES_H

#include "ir/launch.h"
#include "ir/tiling.h"
#include "passes/tuning/interval.h"

// Each is indexed by ref.
typedef struct weft__ranges {
    uint8_t *verdicts; // a verdict may rest on the branches that lead to its instruction
    uint32_t *turns;   // for a LOOP: about the most that it takes, or 0 if that is unknown
} weft__ranges;

// For the kernel of `unit`, after lower_bounds and opt_licm, in the cells that are clear of the margins, of which there
// is at least one. False if memory ran out.
bool weft__find_ranges(const weft__unit *unit, const weft__launch *launch, const weft__tiling *margins,
                       weft__arena *arena, weft__ranges *found);

// Whether `verdicts` has all that `needed` has.
bool weft__verdicts_cover(const uint8_t *verdicts, const uint8_t *needed, uint32_t count);

#endif
