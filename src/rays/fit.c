// Writes a tree's cells, from the leaves up.
#include "rays/build.h"

#include <string.h>

enum { JOBS = 1024 }; // subtrees for the threads to share

// A walk's arithmetic, that on a triangle included, is out by a few roundings of the distance along the ray and a few
// of the size of the node. It allows for the first itself, and boxes are larger by this share of the second.
#define MARGIN 0x1p-18f
#define LEAST_MARGIN 0x1p-70f

static void write_node(weft__cell *cell, weft__link link, const weft__box *children, weft__box *bounds) {
    uint32_t count = link.primitive & ~WEFT__LINK_NODE;
    weft__box box = children[0];
    for (uint32_t i = 1; i < count; i++) box = weft__box_join(box, children[i]);
    *bounds = box;

    // 126 of a byte's 128 steps each way, which leaves room for rounding outwards.
    float margin = weft__floats_largest(box.high - box.low) * MARGIN + LEAST_MARGIN;
    weft__floats centre = (box.low + box.high) * 0.5f;
    weft__floats step = (weft__floats_max(box.high - centre, centre - box.low) + margin) * (0x1p-24f / 126);
    weft__floats per_step = 1 / step;
    weft__uints low = {0}, high = {0};
    for (uint32_t i = 0; i < WEFT__NODE_WIDTH; i++) {
        const weft__box *child = &children[i < count ? i : 0];
        weft__uints below =
            (weft__uints) __builtin_convertvector((child->low - centre - margin) * per_step, weft__ints);
        weft__uints above =
            (weft__uints) __builtin_convertvector((child->high - centre + margin) * per_step, weft__ints);
        low >>= 8;
        high >>= 8;
        low |= (below - low) & 0xFF000000;
        high |= (above - high + 0xFFFFFF) & 0xFF000000;
    }
    cell->node = (weft__node_cell){.centre = {centre[0], centre[1], centre[2]},
                                   .kind = CELL_NODE,
                                   .step = {step[0], step[1], step[2]},
                                   .children = link.detail,
                                   .low = {low[0], low[1], low[2]},
                                   .count = count,
                                   .high = {high[0], high[1], high[2]}};
}

// A cell near the root. Those of one node's children are neighbours.
typedef struct job {
    uint32_t cell;
    uint32_t first_child; // 0: the job is the cell's whole subtree
} job;

typedef struct fitter {
    const weft__source *source;
    const weft__link *links;
    uint32_t count;
    weft__cell *cells;
    job *jobs;
    weft__box *boxes; // by job
    atomic_bool refused;
} fitter;

static uint32_t child_count(weft__link link) {
    return link.primitive & WEFT__LINK_NODE ? link.primitive & ~WEFT__LINK_NODE : 0;
}

static bool fit_subtree(const fitter *f, uint32_t cell, weft__box *bounds) {
    weft__link link = f->links[cell];
    uint32_t count = child_count(link);
    if (!count) {
        memset(&f->cells[cell], 0, sizeof(weft__cell));
        return f->source->write(f->source, link, f->count - cell, &f->cells[cell], bounds);
    }
    weft__box children[WEFT__NODE_WIDTH];
    for (uint32_t i = 0; i < count; i++)
        if (!fit_subtree(f, cell + link.detail + i, &children[i])) return false;
    write_node(&f->cells[cell], link, children, bounds);
    return true;
}

static void fit_job(void *state, uint32_t number) {
    fitter *f = state;
    if (!f->jobs[number].first_child && !fit_subtree(f, f->jobs[number].cell, &f->boxes[number]))
        atomic_store(&f->refused, true);
}

static void fit_in_jobs(weft__pool *pool, fitter *f, weft__box *bounds) {
    uint32_t count = 1;
    for (uint32_t i = 0; i < count && count + WEFT__NODE_WIDTH <= JOBS; i++) {
        weft__link link = f->links[f->jobs[i].cell];
        if (child_count(link)) f->jobs[i].first_child = count;
        for (uint32_t k = 0; k < child_count(link); k++) f->jobs[count++].cell = f->jobs[i].cell + link.detail + k;
    }
    weft__for_each(pool, count, fit_job, f);
    while (!f->refused && count--) {
        job j = f->jobs[count];
        if (j.first_child) write_node(&f->cells[j.cell], f->links[j.cell], &f->boxes[j.first_child], &f->boxes[count]);
    }
    *bounds = f->boxes[0];
}

weft_status weft__fit(weft__pool *pool, const weft__source *source, const weft__link *links, uint32_t count,
                      weft__cell *cells, weft__box *bounds) {
    fitter f = {.source = source, .links = links, .count = count, .cells = cells};
    if (!pool) return fit_subtree(&f, 0, bounds) ? WEFT_OK : WEFT_ERR_INVALID_ARGUMENT;
    weft__arena arena = {0};
    f.jobs = WEFT__NEW(&arena, job, JOBS);
    f.boxes = WEFT__NEW(&arena, weft__box, JOBS);
    if (!arena.failed) fit_in_jobs(pool, &f, bounds);
    weft_status status = arena.failed ? WEFT_ERR_OUT_OF_MEMORY : f.refused ? WEFT_ERR_INVALID_ARGUMENT : WEFT_OK;
    weft__arena_free(&arena);
    return status;
}
