// The steps of opt_tune. Each works on the pass's function, which is the kernel.
#ifndef WEFT_PASSES_TUNING_STEPS_H
#define WEFT_PASSES_TUNING_STEPS_H

#include "passes/rewrite.h"
#include "passes/tuning/tuning.h"

// Applies a verdict for each instruction. Loads must stay where they are from here on, since a guard may have gone
// because of the branches that lead to it.
void weft__settle(weft__pass *pass, const uint8_t *verdicts);

// Makes one thread do the work of `copies` cells along each axis, which start at id * `scale` + `offset`.
void weft__jam(weft__pass *pass, const uint32_t copies[3], const uint32_t scale[3], const uint32_t offset[3]);

// For a GPU, whose launch has a thread for each tile. With `general`, it starts with more, for the cells of the edge.
void weft__add_edge_threads(weft__pass *pass, const weft__code *general);

typedef struct weft__estimate {
    double time;         // of one thread, in about the time of a simple instruction
    double scalar_time;  // the same for one thread outside any gang
    uint32_t live;       // the most registers that its values need at once
    bool loops_diverge;  // neighbours may take different numbers of turns
    bool writes_columns; // neighbours store far apart

} weft__estimate;

// Only good for comparing forms of one kernel.
weft__estimate weft__estimate_of(weft__pass *pass);

#endif
