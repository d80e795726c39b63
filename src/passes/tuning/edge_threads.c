// On a GPU, the cells of the edge get a thread each in the same launch as the tiles. They come first along the outer
// axis, and count through the edge as three slabs: the planes outside the interior, then the rows, then the cells.
// A thread that took several would be the last to finish by far.
#include "passes/analysis.h"
#include "passes/tuning/steps.h"

// What stands for DISPATCH_ID. The launch's own size is of threads, so DISPATCH_SIZE comes from elsewhere too.
typedef struct place {
    weft__ref id[3];
} place;

static weft__ref cell_count(weft__writer *w, uint32_t axis) {
    return weft__write_argument(w, TYPE_I32, offsetof(weft__launch, cell_count) + axis * sizeof(uint32_t));
}

static weft__ref visit(weft__rewriter *r, weft__ref ref) {
    const weft__instr *instr = &r->old.instrs[ref];
    if (instr->op == OP_DISPATCH_SIZE) return weft__replace(r, ref, cell_count(r->w, (uint32_t)instr->immediate));
    if (instr->op == OP_DISPATCH_ID) return weft__replace(r, ref, ((const place *)r->state)->id[instr->immediate]);
    return instr->op == OP_RETURN ? ref + 1 : 0;
}

static void copy_body(weft__pass *pass, weft__writer *w, const weft__code *code, place *at) {
    weft__rewriter r = {.pass = pass, .w = w, .old = *code, .visit = visit, .state = at};
    r.map = WEFT__NEW(&pass->scratch, weft__ref, code->count);
    if (r.map) weft__copy_range(&r, 1, code->count);
}

static weft__ref tile_count(weft__writer *w, const weft__tiling *tiling, uint32_t axis) {
    weft__ref inside = weft__write_with(w, OP_SUB, cell_count(w, axis), tiling->before[axis] + tiling->after[axis]);
    return weft__write_with(w, OP_UDIV, inside, tiling->tile[axis]);
}

// Fills `cell` from an edge thread's number, and yields whether there is such a cell.
static weft__ref find_cell(weft__writer *w, const weft__tiling *tiling, uint32_t outer, weft__ref number, place *cell) {
    weft__ref inside[3], extents[3], slab = weft__write_const(w, TYPE_I32, outer), exists = 0;
    for (uint32_t axis = 0; axis <= outer; axis++)
        inside[axis] = weft__write_with(w, OP_MUL, tile_count(w, tiling, axis), tiling->tile[axis]);
    // A slab is the edge along its own axis, the interior along those outside it, and everything along those inside.
    weft__ref past = weft__write_const(w, TYPE_BOOL, 1);
    for (uint32_t own = outer + 1; own--;) {
        weft__ref cells = weft__write_const(w, TYPE_I32, 1);
        for (uint32_t axis = 0; axis <= outer; axis++) {
            weft__ref all = cell_count(w, axis), extent = axis < own   ? all
                                                          : axis > own ? inside[axis]
                                                                       : weft__write2(w, OP_SUB, all, inside[axis]);
            extents[axis] = own == outer ? extent : weft__write3(w, OP_SELECT, past, extent, extents[axis]);
            cells = weft__write2(w, OP_MUL, cells, extent);
        }
        slab = weft__write3(w, OP_SELECT, past, weft__write_const(w, TYPE_I32, own), slab);
        past = weft__write2(w, OP_AND, past, weft__write2(w, OP_ULE, cells, number));
        number = weft__write3(w, OP_SELECT, past, weft__write2(w, OP_SUB, number, cells), number);
        exists = weft__write1(w, OP_NOT, past);
    }
    for (uint32_t axis = 0; axis <= outer; axis++) {
        weft__ref at = axis == outer ? number : weft__write2(w, OP_UREM, number, extents[axis]);
        number = weft__write2(w, OP_UDIV, number, extents[axis]);
        weft__ref is_after = weft__write2(w, OP_ULE, weft__write_const(w, TYPE_I32, tiling->before[axis]), at);
        weft__ref skips = weft__write2(w, OP_AND, weft__write_with(w, OP_EQ, slab, axis), is_after);
        at = weft__write3(w, OP_SELECT, skips, weft__write2(w, OP_ADD, at, inside[axis]), at);
        cell->id[axis] = weft__write3(w, OP_SELECT, weft__write_with(w, OP_ULT, slab, axis),
                                      weft__write_with(w, OP_ADD, at, tiling->before[axis]), at);
    }
    return exists;
}

static void write_edge(weft__pass *pass, weft__writer *w, const weft__code *general, const place *thread,
                       uint32_t outer) {
    weft__ref number = thread->id[outer], zero = weft__write_const(w, TYPE_I32, 0);
    for (uint32_t axis = outer; axis--;)
        number = weft__write2(w, OP_ADD, weft__write2(w, OP_MUL, number, weft__write_axis(w, OP_DISPATCH_SIZE, axis)),
                              thread->id[axis]);
    place cell = {{zero, zero, zero}};
    weft__open_if(w, find_cell(w, &pass->tuning->tiling, outer, number, &cell), 0);
    copy_body(pass, w, general, &cell);
    weft__close(w, NULL, 0, NULL);
}

void weft__add_edge_threads(weft__pass *pass, const weft__code *general) {
    weft__rewriter r;
    weft__writer w;
    if (!weft__rewrite_begin(&r, &w, pass, NULL, NULL)) return;
    place thread;
    for (uint32_t axis = 0; axis < 3; axis++) thread.id[axis] = weft__write_axis(&w, OP_DISPATCH_ID, axis);
    if (general) {
        uint32_t outer = weft__outer_axis(pass->tuning->sample);
        weft__ref rows = weft__write2(&w, OP_SUB, weft__write_axis(&w, OP_DISPATCH_SIZE, outer),
                                      tile_count(&w, &pass->tuning->tiling, outer));
        weft__open_if(&w, weft__write2(&w, OP_ULT, thread.id[outer], rows), FLAG_RARE);
        write_edge(pass, &w, general, &thread, outer);
        weft__open_else(&w);
        thread.id[outer] = weft__write2(&w, OP_SUB, thread.id[outer], rows);
    }
    copy_body(pass, &w, &r.old, &thread);
    if (general) weft__close(&w, NULL, 0, NULL);
    weft__write_return(&w, NULL, 0);
    weft__rewrite_finish(&r);
}
