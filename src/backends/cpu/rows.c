// Runs independent threads. Blocks play no part: the units of work are tiles along the rows of the grid. In the general
// code a tile is one gang. A tuned program runs the tiles of the interior, and leaves the edge to the general one.
#include "backends/cpu/work.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

// One axis, cut into steps of a tile, so that some step starts where the interior does.
typedef struct steps {
    uint32_t tile, size;
    uint32_t shortfall; // of the first step
    uint32_t count;
    uint32_t first, last; // the interior's steps: from the one, and before the other
} steps;

static steps steps_along(const weft__cpu_program *program, const weft__launch *launch, uint32_t axis) {
    const weft__program *base = &program->host.base;
    steps s = {.tile = axis ? 1 : program->lanes, .size = launch->dispatch_size[axis]};
    if (base->general) {
        s.tile = base->tiling.tile[axis];
        s.shortfall = (0 - base->tiling.before[axis]) & (s.tile - 1);
        s.first = (base->tiling.before[axis] + s.shortfall) / s.tile;
        s.last = s.first + weft__tile_count(&base->tiling, launch->dispatch_size, axis);
    }
    s.count = (uint32_t)(((uint64_t)s.size + s.shortfall - 1) >> __builtin_ctz(s.tile)) + 1;
    return s;
}

// The first cell of a step, or the size for the one past the last.
static uint32_t start_of(const steps *s, uint64_t step) {
    return !step ? 0 : step < s->count ? (uint32_t)(step * s->tile - s->shortfall) : s->size;
}

static uint64_t count_tiles(const weft__host_program *program, const weft__launch *launch) {
    uint64_t count = 1;
    for (uint32_t axis = 0; axis < 3; axis++)
        count *= steps_along((const weft__cpu_program *)program, launch, axis).count;
    return count;
}

// A row of tiles.
typedef struct row {
    const weft__cpu_program *program;
    const weft__launch *launch;
    void *scratch;
    steps along[3];
    uint32_t y, z;
} row;

static void run_general(const row *r, uint32_t first, uint32_t last) {
    const weft__program *base = &r->program->host.base;
    const weft__cpu_program *general = base->general ? (const weft__cpu_program *)base->general : r->program;
    for (uint32_t z = start_of(&r->along[2], r->z); first < last && z < start_of(&r->along[2], r->z + 1); z++)
        for (uint32_t y = start_of(&r->along[1], r->y); y < start_of(&r->along[1], r->y + 1); y++)
            general->entry(r->launch, r->scratch, start_of(r->along, first), start_of(r->along, last), y, z);
}

static bool is_inside(const steps *s, uint32_t step) { return step >= s->first && step < s->last; }

static void run_row(const row *r, uint32_t first, uint32_t last) {
    const steps *x = r->along;
    uint32_t from = first > x->first ? first : x->first, to = last < x->last ? last : x->last;
    if (from >= to || !is_inside(&r->along[1], r->y) || !is_inside(&r->along[2], r->z)) {
        run_general(r, first, last);
        return;
    }
    run_general(r, first, from);
    r->program->entry(r->launch, r->scratch, start_of(x, from), start_of(x, to), start_of(&r->along[1], r->y),
                      start_of(&r->along[2], r->z));
    run_general(r, to, last);
}

static void run_tiles(const weft__task *task, void *scratch, uint64_t begin, uint64_t end) {
    row r = {.program = task->code, .launch = task->data, .scratch = scratch};
    for (uint32_t axis = 0; axis < 3; axis++) r.along[axis] = steps_along(r.program, r.launch, axis);
    uint64_t per_row = r.along[0].count, number = begin / per_row, first = begin % per_row;
    r.y = (uint32_t)(number % r.along[1].count);
    r.z = (uint32_t)(number / r.along[1].count);
    for (uint64_t left = end - begin; left; first = 0) {
        uint64_t count = left < per_row - first ? left : per_row - first;
        run_row(&r, (uint32_t)first, (uint32_t)(first + count));
        left -= count;
        if (++r.y < r.along[1].count) continue;
        r.y = 0;
        r.z++;
    }
#ifdef __x86_64__
    if (r.program->host.base.general) _mm_sfence();
#endif
}

void weft__cpu_run_by_rows(weft__cpu_program *program) {
    program->host.count_units = count_tiles;
    program->host.run = run_tiles;
    program->host.scratch_size = program->needs.frame_size;
}
