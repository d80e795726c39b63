// Compiles a kernel again for the launches that it is really given.
//
// A sample launch shows what the general code cannot know: which arguments are constants, which checks and clamps never
// matter, and whether the grid can spare threads for each to compute a tile of cells. The tuned code rests on
// assumptions, and a later launch may use it only if they hold for that launch too. Results never change.
#ifndef WEFT_PASSES_TUNING_TUNING_H
#define WEFT_PASSES_TUNING_TUNING_H

#include "ir/launch.h"
#include "ir/tiling.h"
#include "passes/pipeline.h"

// An argument block, with its header, is read here as 32-bit words.
static inline uint32_t weft__word_count(const weft__unit *unit) { return (unit->argument_size + 3) / 4; }

// A buffer that is ROLE_UNCHANGING overlaps none that is ROLE_WRITTEN.
enum { ROLE_WRITTEN = 1, ROLE_UNCHANGING };

// Zero is an empty one.
typedef struct weft__tuning {
    weft__arena arena;
    uint32_t word_count;
    uint32_t *sample;
    uint32_t *masks;       // for each word, the bits in which a launch must agree with the sample
    uint8_t *roles;        // for the first word of each buffer
    bool cooperative;      // the general code is, so this stays so even if its barriers go: a CPU runs both in one way
    bool stress;           // for tests: take any tile and margins that are sound, whatever they cost
    uint32_t most_threads; // in a block; 0: no limit

    // Set by the pipeline.
    bool declined; // there is nothing to gain, and the unit can only be freed
    weft__tiling tiling;
    uint32_t block_size[3]; // 0: as for the general code
    bool has_edge_threads;  // on a GPU: the launch has extra threads, one for each cell of the edge
    weft__unit probe;       // the kernel as it was before the verdicts were applied
    uint8_t *verdicts;      // for each of its instructions (ranges.h)
} weft__tuning;

// `survey` has been through weft__run_pipeline_to_survey(). Roughly the instructions that a thread of `launch` runs, or
// 0 if memory ran out.
double weft__thread_work(const weft__unit *survey, const weft__launch *launch);

// Sets every bit of the words that weft__thread_work() or weft__tuning_fits() may read, but for where buffers are.
void weft__mark_read_words(const weft__unit *survey, uint32_t *masks);

// Chooses what to assume of the arguments. A word that is `changing` does not become a constant. False if memory ran
// out.
bool weft__tuning_begin(weft__tuning *tuning, const weft__unit *survey, const weft__target *target,
                        const weft__launch *sample, const bool *changing);
void weft__tuning_free(weft__tuning *tuning);

// Whether the tuned code is right for `launch`, and suits it.
bool weft__tuning_fits(const weft__tuning *tuning, const weft__target *target, const weft__launch *launch);

// The part of that which depends on where the buffers are.
bool weft__tuning_stays_apart(const weft__tuning *tuning, const weft__launch *launch);

// Turns a launch that fits into the one that the back end is given.
void weft__tuning_adapt(const weft__tuning *tuning, const weft__target *target, weft__launch *launch);

// ---- For the passes ----

// Whether a grid has enough tiles to fill the device, and few enough cells at its edge.
bool weft__tiling_suits(const weft__tiling *tiling, const weft__target *target, const uint32_t size[3], bool stress);

#endif
