// Runs the stages of a build, and keeps what a refit needs.
#include "base/number.h"
#include "rays/build.h"

#include <stdlib.h>
#include <string.h>

typedef struct whole_tree {
    weft__tree tree;
    weft__box bounds;

    // For a refit, or NULL.
    weft__link *links;
    uint32_t link_count;
    uint32_t primitive_count, hittable_count;
} whole_tree;

weft__box weft__tree_bounds(const weft__tree *tree) { return ((const whole_tree *)tree)->bounds; }

void weft__tree_release(weft__tree *tree) {
    if (!tree || !weft__release(&tree->references)) return;
    free(tree->cells);
    if (!tree->native) weft__free(((whole_tree *)tree)->links);
    weft__traceable_release(tree->native);
    weft__free(tree);
}

// ---- Threads ----

typedef struct loop {
    weft__task task;
    void (*run)(void *state, uint32_t number);
    void *state;
} loop;

static void run_loop(const weft__task *task, void *scratch, uint64_t begin, uint64_t end) {
    (void)scratch;
    const loop *l = (const loop *)task;
    for (uint64_t number = begin; number < end; number++) l->run(l->state, (uint32_t)number);
}

void weft__for_each(weft__pool *pool, uint32_t count, void (*run)(void *state, uint32_t number), void *state) {
    _Atomic uint64_t cost = 0;
    loop l = {{.run = run_loop, .count = count, .cost = &cost}, run, state};
    if (!pool || !count || !weft__pool_run(pool, &l.task, &(weft__scratch){0})) run_loop(&l.task, NULL, 0, count);
}

// ---- Stages ----

typedef struct lister {
    const weft__source *source;
    weft__item *items;
    uint32_t *counts; // by chunk
} lister;

static weft__item *space_of_chunk(const lister *l, uint32_t chunk) {
    return l->items + (size_t)chunk * WEFT__CHUNK * l->source->most_leaves;
}

static void list_chunk(void *state, uint32_t chunk) {
    const lister *l = state;
    uint32_t begin = chunk * WEFT__CHUNK,
             end = l->source->count - begin < WEFT__CHUNK ? l->source->count : begin + WEFT__CHUNK;
    l->counts[chunk] = l->source->list(l->source, begin, end, space_of_chunk(l, chunk));
}

// Makes the tree's links, if anything can be hit. False if memory ran out.
static bool arrange(weft__pool *pool, const weft__source *source, bool fast, whole_tree *t) {
    if (!source->count) return true;
    uint32_t chunks = (source->count - 1) / WEFT__CHUNK + 1, count = 0;
    lister l = {
        source,
        weft__allocate_aligned((size_t)source->count * source->most_leaves * sizeof(weft__item), WEFT__CELL_BYTES),
        weft__allocate(chunks * sizeof(uint32_t))};
    bool listed = l.items && l.counts;
    if (listed) weft__for_each(pool, chunks, list_chunk, &l);
    for (uint32_t chunk = 0; listed && chunk < chunks; count += l.counts[chunk++])
        memmove(l.items + count, space_of_chunk(&l, chunk), l.counts[chunk] * sizeof(weft__item));
    if (count) t->links = weft__reallocate(NULL, 2 * (size_t)count * sizeof(weft__link));
    if (t->links) t->link_count = weft__split(pool, l.items, count, source->depth, fast, t->links);
    free(l.items);
    weft__free(l.counts);
    return listed && (!count || t->link_count);
}

static bool is_cubic(const weft__source *source) { return source->shape && source->shape->kind > SHAPE_LINEAR; }

static weft_status write_cells(weft__pool *pool, const weft__source *source, whole_tree *t) {
    if (!t->link_count) return WEFT_OK;
    t->tree.cell_count = t->link_count + (is_cubic(source) ? source->count : 0);
    weft__cell *cells = weft__allocate_aligned((size_t)t->tree.cell_count * sizeof *cells, sizeof *cells);
    t->tree.cells = cells;
    if (!cells) return WEFT_ERR_OUT_OF_MEMORY;
    if (is_cubic(source)) weft__write_bezier_points(source->shape, cells + t->link_count);
    return weft__fit(pool, source, t->links, t->link_count, cells, &t->bounds);
}

static uint32_t count_hittable(const weft__shape_desc *shape) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < shape->count; i++) count += weft__primitive_is_valid(shape, i);
    return count;
}

static uint32_t count_linked(const weft__source *source, const whole_tree *t) {
    bool has_pairs = source->shape->kind == SHAPE_TRIANGLES;
    uint32_t count = 0;
    for (const weft__link *link = t->links; link < t->links + t->link_count; link++)
        if (!(link->primitive & WEFT__LINK_NODE)) count += 1 + (has_pairs && link->detail != WEFT__NO_PRIMITIVE);
    return count / source->most_leaves;
}

// The old links serve if all their leaves still stand, which fitting finds out, and nothing else can now be hit.
static weft_status refit(weft__pool *pool, const weft__source *source, const whole_tree *before, whole_tree *t) {
    if (!before || !before->links || before->primitive_count != source->count ||
        (before->hittable_count < source->count && before->hittable_count != count_hittable(source->shape)))
        return WEFT_ERR_INVALID_ARGUMENT;
    t->links = weft__reallocate(NULL, before->link_count * sizeof(weft__link));
    if (!t->links) return WEFT_ERR_OUT_OF_MEMORY;
    memcpy(t->links, before->links, before->link_count * sizeof(weft__link));
    t->link_count = before->link_count;
    weft_status status = write_cells(pool, source, t);
    if (!status) return WEFT_OK;
    free(t->tree.cells);
    weft__free(t->links);
    *t = (whole_tree){0};
    return status;
}

static weft__tree *build(const weft__source *source, const weft__tree *before, bool fast, uint32_t thread_count,
                         weft_error **error) {
    if (weft__pending(error)) return NULL;
    whole_tree *t = weft__allocate(sizeof *t);
    if (!t) {
        weft__fail_memory(error);
        return NULL;
    }
    weft__float_mode mode = weft__float_mode_enter();
    // With no pool, it only takes longer.
    weft__pool *pool =
        source->count > WEFT__CHUNK ? weft__pool_create(thread_count ? thread_count : weft__core_count(), 0) : NULL;
    weft_status status = refit(pool, source, (const whole_tree *)before, t);
    if (status == WEFT_ERR_INVALID_ARGUMENT)
        status = arrange(pool, source, fast, t) ? write_cells(pool, source, t) : WEFT_ERR_OUT_OF_MEMORY;
    weft__pool_destroy(pool);
    weft__float_mode_leave(mode);

    weft__references_init(&t->tree.references);
    if (!status && t->links && source->shape && source->shape->allow_update) {
        t->primitive_count = source->count;
        t->hittable_count = count_linked(source, t);
    } else {
        weft__free(t->links);
        t->links = NULL;
    }
    if (!status) return &t->tree;
    weft__tree_release(&t->tree);
    if (status == WEFT_ERR_OUT_OF_MEMORY)
        weft__fail_memory(error);
    else
        weft__fail(error, status, "a geometry's data changed while its tree was being built");
    return NULL;
}

weft__tree *weft__tree_build(const weft__shape_desc *desc, const weft__tree *before, uint32_t thread_count,
                             weft_error **error) {
    weft__source source = desc->kind == SHAPE_TRIANGLES ? weft__triangle_source(desc) : weft__shape_source(desc);
    weft__tree *tree = build(&source, before, desc->fast_build, thread_count, error);
    if (tree) tree->shapes = weft__shape_bits(desc->kind);
    return tree;
}

weft__tree *weft__top_tree_build(const weft__instance_record *records, const weft__placed_tree *geometries,
                                 uint32_t count, bool fast_build, uint32_t thread_count, weft_error **error) {
    weft__source source = weft__instance_source(records, geometries, count);
    weft__tree *tree = build(&source, NULL, fast_build, thread_count, error);
    for (uint32_t i = 0; tree && i < count; i++) tree->shapes |= geometries[i].tree ? geometries[i].tree->shapes : 0;
    return tree;
}
