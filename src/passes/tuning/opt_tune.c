// Chooses the margins and the tile of a tuned kernel, by writing each candidate and estimating its time.
#include "passes/analysis.h"
#include "passes/counted_loop.h"
#include "passes/tuning/ranges.h"
#include "passes/tuning/steps.h"

#include <string.h>

enum {
    LARGEST_KERNEL = 6000, // by weft__cost(). Past this, compiling again takes too long to be done unasked
    LARGEST_TILE = 3000,   // before its cells share anything
    SMALL_KERNEL = 100,
    WIDEST_MARGIN = 64,
    BLOCK_THREADS = 256,
    MANY_REGISTERS = 48,
    EDGE_CELL_TIME = 80,  // to find its place, on a GPU
    EDGE_GANG_FACTOR = 6, // on SIMD: the ends of rows are cache misses that nothing has prefetched

};

// A candidate must take less than this share of the best time so far: the estimates are rough, and the simpler come
// first.
#define WORTHWHILE 0.9

typedef struct tuner {
    weft__pass *pass;
    weft__tuning *tuning;
    const weft__launch *sample;
    const uint32_t *size;
    bool is_gpu;
    weft__code general; // the kernel as it came
    double general_time;

    weft__code best;
    weft__estimate best_estimate;
    double best_time; // for each cell, on average
} tuner;

static weft__code *kernel_code(const tuner *t) { return &t->pass->unit->functions.items[t->pass->unit->kernel].code; }
static bool failed(const tuner *t) { return t->pass->error || t->pass->scratch.failed; }

static bool restore(tuner *t, const weft__code *code) {
    weft__code_free(kernel_code(t));
    if (!weft__code_copy(kernel_code(t), code)) weft__fail_memory(&t->pass->error);
    return !failed(t);
}

// ---- What the kernel allows ----

// Whether a cell can go to any thread: only the kernel's own body asks where it is, and only about the grid.
static bool is_movable(const weft__unit *unit) {
    for (uint32_t function = 1; function < unit->functions.count; function++) {
        const weft__code *code = &unit->functions.items[function].code;
        for (weft__ref ref = 1; ref < code->count; ref++) {
            weft__op op = code->instrs[ref].op;
            bool of_grid = op == OP_DISPATCH_ID || op == OP_DISPATCH_SIZE;
            if (weft__op_info_of(op)->rule == RULE_AXIS && !(of_grid && function == unit->kernel)) return false;
        }
    }
    return !unit->cooperative;
}

// A thread has one copy of each local. The library's last no longer than a call.
static bool keeps_locals(const weft__unit *unit) {
    for (uint32_t i = 1; i < unit->functions.count; i++) {
        const weft__function *function = &unit->functions.items[i];
        for (weft__ref ref = 1; !function->from_library && ref < function->code.count; ref++) {
            uint32_t root = weft__known_root(&function->code, ref);
            if (root && unit->memories.items[root].space == SPACE_LOCAL) return true;
        }
    }
    return false;
}

// ---- Margins ----

static const uint8_t *verdicts_within(const tuner *t, const weft__tiling *margins) {
    weft__ranges ranges;
    return weft__find_ranges(&t->tuning->probe, t->sample, margins, &t->pass->scratch, &ranges) ? ranges.verdicts
                                                                                                : NULL;
}

// The least margins, from `first_axis` on, that decide as much as wide ones. Yields whether there are any.
static bool find_margins(const tuner *t, uint32_t first_axis, weft__tiling *margins) {
    *margins = (weft__tiling){0};
    for (uint32_t axis = first_axis; axis < 3; axis++) {
        uint32_t room = t->size[axis] / (t->tuning->stress ? 3 : 8);
        margins->before[axis] = margins->after[axis] = room < WIDEST_MARGIN ? room : WIDEST_MARGIN;
    }
    const uint8_t *most = verdicts_within(t, margins);
    uint32_t any = 0;
    for (uint32_t side = 0; most && side < 6; side++) {
        uint32_t *margin = side % 2 ? &margins->after[side / 2] : &margins->before[side / 2], enough = *margin;
        for (uint32_t low = 0; low < enough;) {
            *margin = low < 2 ? low : (low + enough) / 2; // most are 0 or 1
            const uint8_t *verdicts = verdicts_within(t, margins);
            if (verdicts && weft__verdicts_cover(verdicts, most, t->general.count))
                enough = *margin;
            else
                low = *margin + 1;
        }
        any |= *margin = enough;
    }
    // The interior starts where a line of the cache does, or on a GPU at least a sector.
    uint32_t step = !t->is_gpu || t->size[0] >= 2048 ? t->pass->target->lanes : 8;
    margins->before[0] = (uint32_t)weft__align_up(margins->before[0], step);
    return any && (uint64_t)margins->before[0] + margins->after[0] < t->size[0];
}

// ---- Tiles ----

static double time_for_cell(const tuner *t, const weft__tiling *tiling, const weft__estimate *estimate,
                            uint32_t cells) {
    const weft__target *target = t->pass->target;
    double edge = (double)weft__edge_cells(tiling, t->size) / (double)weft__grid_cells(t->size);
    double spilled = estimate->live > target->registers ? (double)estimate->live / target->registers : 1;
    double time = estimate->time / cells * (cells > 1 ? spilled : 1);
    return (1 - edge) * time +
           edge * (t->is_gpu ? 2 * t->general_time + EDGE_CELL_TIME : EDGE_GANG_FACTOR * t->general_time);
}

// For tests: any order of the candidates, but the same for the same launch.
static double arbitrary_time(const tuner *t, const weft__tiling *tiling) {
    uint64_t mixed = weft__digest_of(tiling, sizeof *tiling).low * (weft__grid_cells(t->size) + t->general.count);
    return (double)(mixed >> 40);
}

static void try_tile(tuner *t, const weft__code *settled, weft__tiling tiling, const uint32_t copies[3]) {
    weft__pass *pass = t->pass;
    uint32_t cells = copies[0] * copies[1] * copies[2];
    memcpy(tiling.tile, copies, sizeof tiling.tile);
    if (!t->is_gpu && !pass->unit->cooperative) tiling.tile[0] = pass->target->lanes;
    if (!weft__tiling_suits(&tiling, pass->target, t->size, t->tuning->stress) ||
        (cells > 1 && weft__total_cost(settled) * cells > LARGEST_TILE) || !restore(t, settled))
        return;
    // SIMD code is given the ids of a tile's first row, and a GPU's threads count tiles.
    weft__jam(pass, copies, t->is_gpu ? copies : (uint32_t[]){1, 1, 1}, t->is_gpu ? tiling.before : (uint32_t[3]){0});
    if (!failed(t)) weft__opt_displace(pass);
    if (!failed(t)) weft__opt_dce(pass);
    if (!failed(t)) weft__opt_licm(pass);
    if (failed(t)) return;
    weft__estimate estimate = weft__estimate_of(pass);
    double time = t->tuning->stress ? arbitrary_time(t, &tiling) : time_for_cell(t, &tiling, &estimate, cells);
    if (t->best.instrs && time >= WORTHWHILE * t->best_time) return;
    weft__code beaten = t->best;
    t->best = *kernel_code(t);
    *kernel_code(t) = beaten;
    t->best_estimate = estimate;
    t->best_time = time;
    t->tuning->tiling = tiling;
}

static void try_margins(tuner *t, const weft__tiling *margins, bool may_jam) {
    static const uint32_t tiles[][3] = {{1, 1, 1}, {4, 1, 1}, {1, 4, 1}, {1, 1, 4}, {1, 8, 1}, {4, 4, 1}, {4, 8, 1}};
    const uint8_t *verdicts = verdicts_within(t, margins);
    if (!verdicts || !restore(t, &t->general)) return;
    weft__settle(t->pass, verdicts);
    if (!failed(t)) weft__opt_dce(t->pass);
    if (!failed(t)) weft__opt_flatten(t->pass);
    weft__code settled = *kernel_code(t);
    *kernel_code(t) = (weft__code){0};
    // Along x, SIMD has its lanes.
    for (size_t i = 0; i < (may_jam ? WEFT__COUNT_OF(tiles) : 1) && !failed(t); i++)
        if (t->is_gpu || tiles[i][0] == 1) try_tile(t, &settled, *margins, tiles[i]);
    weft__code_free(&settled);
}

// ---- SIMD, or one thread at a time ----

// Whether a core could run ahead through a thread's loads. Where one leads to the next or to a branch, a gang is
// better, since it waits for all its lanes' misses at once. The emitter has scalar forms only of the plain accesses.
static bool runs_ahead(const weft__unit *unit, const weft__code *code) {
    weft__counted_loop loop = {0};
    for (weft__ref ref = 1; ref < code->count; ref++) {
        const weft__instr *instr = &code->instrs[ref];
        if (instr->op == OP_CALL || weft__op_is(instr->op, IS_ATOMIC) || instr->flags & FLAG_VOLATILE) return false;
        if (instr->op == OP_ROOT && unit->memories.items[instr->link].space == SPACE_LOCAL) return false;
        if (instr->op == OP_LOOP && !weft__find_counter(code, ref, &loop)) return false;
        if (instr->op == OP_IF && ref < loop.repeat && ref != loop.test) return false;
        if (instr->op == OP_PARAM && weft__is_integer(instr->type) && !weft__increment_of(code, &loop, ref))
            return false;
    }
    return true;
}

// Lanes that walk lists of their own gather each element, and idle once theirs has ended.
static bool is_better_scalar(const tuner *t) {
    const weft__estimate *estimate = &t->best_estimate;
    if (t->is_gpu || t->pass->unit->cooperative || !runs_ahead(t->pass->unit, &t->best)) return false;
    if (t->tuning->stress) return t->best.count % 4 == 0;
    return estimate->loops_diverge && estimate->scalar_time * t->pass->target->lanes < estimate->time;
}

// ---- A GPU's launch ----

static uint32_t fitted(uint32_t wanted, uint32_t tiles) {
    while (wanted > 1 && wanted / 2 >= tiles) wanted /= 2;
    return wanted;
}

// A warp is a row, which reads memory best. It is a patch where that makes its threads likelier to take the same turns,
// or fills the sectors that they write down a column. Small blocks waste fewer registers.
static void choose_block(tuner *t) {
    uint32_t *block = t->tuning->block_size, tiles[3];
    for (uint32_t axis = 0; axis < 3; axis++) tiles[axis] = weft__tile_count(&t->tuning->tiling, t->size, axis);
    const weft__estimate *estimate = &t->best_estimate;
    uint32_t threads = estimate->live > MANY_REGISTERS ? BLOCK_THREADS / 2 : BLOCK_THREADS;
    while (t->tuning->most_threads && threads > t->tuning->most_threads) threads /= 2;
    uint32_t row = fitted(weft__min(estimate->loops_diverge || estimate->writes_columns ? 8 : 32, threads), tiles[0]);
    block[2] = fitted(threads > row ? 2 : 1, tiles[2]);
    block[1] = fitted(threads / block[2] / row, tiles[1]);
    block[0] = threads / block[2] / block[1];
    memcpy(t->pass->unit->block_size, block, sizeof t->tuning->block_size);
}

static void plan_launch(tuner *t) {
    weft__tuning *tuning = t->tuning;
    const weft__tiling *tiling = &tuning->tiling;
    choose_block(t);
    // A small kernel over a line has edge threads in any case, so that it serves every length.
    bool serves_all =
        weft__tile_cells(tiling) > 1 && !weft__outer_axis(t->size) && weft__total_cost(&t->general) < SMALL_KERNEL;
    tuning->has_edge_threads = weft__edge_cells(tiling, t->size) || serves_all;
    for (uint32_t axis = 0; axis < 3 && !tuning->has_edge_threads; axis++)
        tuning->masks[axis] |= tiling->tile[axis] - 1;
    weft__add_edge_threads(t->pass, tuning->has_edge_threads ? &t->general : NULL);
}

static void tune(tuner *t) {
    weft__unit *unit = t->pass->unit;
    bool movable = is_movable(unit) && !(t->is_gpu && unit->block_size[0]), may_jam = movable && !keeps_locals(unit);
    t->general_time = weft__estimate_of(t->pass).time;
    weft__tiling margins = {0}, tried = {0};
    try_margins(t, &margins, may_jam);
    // A margin along x costs a SIMD row a whole gang at each end, so first without.
    for (uint32_t first_axis = 2; first_axis-- && (t->is_gpu ? movable : !unit->cooperative) && !failed(t);) {
        if (!find_margins(t, first_axis, &margins) || memcmp(&margins, &tried, sizeof tried) == 0) continue;
        try_margins(t, &margins, may_jam);
        tried = margins;
    }
    t->tuning->declined = !t->best.instrs;
    if (!restore(t, t->tuning->declined ? &t->general : &t->best) || t->tuning->declined) return;
    const uint8_t *verdicts = verdicts_within(t, &t->tuning->tiling);
    if (verdicts) t->tuning->verdicts = weft__arena_copy(&t->tuning->arena, verdicts, t->general.count);
    unit->tuned = true;
    unit->scalar = is_better_scalar(t);
    if (t->is_gpu && movable) plan_launch(t);
}

bool weft__opt_tune(weft__pass *pass) {
    weft__tuning *tuning = pass->tuning;
    if (!tuning) return false;
    weft__unit *unit = pass->unit;
    const weft__launch *sample = (const weft__launch *)tuning->sample;
    tuner t = {pass, tuning, sample, sample->dispatch_size, .is_gpu = pass->target->launch == LAUNCH_BLOCKS};
    pass->function = unit->kernel;
    tuning->declined = weft__total_cost(kernel_code(&t)) > LARGEST_KERNEL;
    if (tuning->declined) return false;
    unit->cooperative = tuning->cooperative || weft__threads_cooperate(unit);
    tuning->probe = (weft__unit){.argument_size = unit->argument_size};
    memcpy(tuning->probe.block_size, unit->block_size, sizeof unit->block_size);
    tuning->probe.kernel = weft__unit_import(&tuning->probe, unit, unit->kernel, false);
    pass->loads_are_pinned = true;
    if (tuning->probe.kernel && weft__code_copy(&t.general, kernel_code(&t))) tune(&t);
    if (!t.general.count || tuning->arena.failed) weft__fail_memory(&pass->error);
    weft__code_free(&t.general);
    weft__code_free(&t.best);
    return true;
}
