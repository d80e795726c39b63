// Decides which accesses of a fused kernel need not go to memory, and what its parameters are.
//
// Accesses whose bytes may meet form a cluster. If in all of them each thread keeps to a few bytes of its own, those
// get a cell. A buffer that nothing else uses, and whose clusters all have cells, needs no memory. Any other is still
// written, but a load of what every thread has surely stored comes from the cell, and of several sure stores only the
// last goes out.
#include "graph/recipe.h"

#include "graph/fusion.h"

#include <string.h>

typedef struct entry {
    uint32_t member;
    const weft__access *access;
    uint32_t cluster; // its first entry
    uint64_t bytes;   // a bit for each that it has of the cell
    bool uses_cell;
    bool uses_memory;
} entry;

typedef struct cluster {
    bool can_have_cell, is_eliminated, needs_cell;
    int64_t start, end, steps[3];
    weft__corner corner;
    uint32_t widest, cell;
    uint64_t known; // bytes: first those that the cell has, then those that a later store replaces
} cluster;

typedef struct cook {
    const weft_graph *graph;
    const weft__footprint *const *members;
    const uint32_t *size;
    weft__fusion *fusion;
    weft__arena *arena, scratch;
    entry *entries;
    cluster *clusters; // by first entry
    uint32_t entry_count;
} cook;

// ---- Clusters ----

static uint32_t first_of(const entry *entries, uint32_t at) {
    while (entries[at].cluster != at) at = entries[at].cluster;
    return at;
}

static void find_clusters(cook *c) {
    entry *entries = c->entries;
    for (uint32_t member = 0, count = 0; member < c->fusion->member_count; member++)
        for (uint32_t i = 0; i < c->members[member]->access_count; i++, count++)
            entries[count] = (entry){member, &c->members[member]->accesses[i], count, .uses_memory = true};
    for (uint32_t i = 0; i < c->entry_count; i++)
        for (uint32_t k = 0; k < i; k++) {
            if (!weft__spans_meet(entries[i].access->span, entries[k].access->span)) continue;
            uint32_t a = first_of(entries, i), b = first_of(entries, k);
            entries[a].cluster = entries[b].cluster = a < b ? a : b;
        }
    for (uint32_t i = 0; i < c->entry_count; i++) entries[i].cluster = first_of(entries, i);
}

static void add_to_cluster(const cook *c, cluster *group, const entry *e, bool is_first) {
    const weft__access *access = e->access;
    int64_t steps[3];
    weft__steps_in(c->members[e->member], access, c->size, steps);
    if (is_first) {
        *group = (cluster){.can_have_cell = true, .start = access->start, .end = access->start};
        memcpy(group->steps, steps, sizeof steps);
    }
    group->can_have_cell &= access->is_affine && access->how != (WEFT__READS | WEFT__WRITES) &&
                            access->start % access->width == 0 && !memcmp(steps, group->steps, sizeof steps);
    group->corner = weft__corner_around(group->corner, weft__corner_in(c->members[e->member], access, c->size));
    if (access->start < group->start) group->start = access->start;
    if (access->start + access->width > group->end) group->end = access->start + access->width;
    if (access->width > group->widest) group->widest = access->width;
}

static void measure_clusters(cook *c) {
    for (uint32_t i = 0; i < c->entry_count; i++)
        add_to_cluster(c, &c->clusters[c->entries[i].cluster], &c->entries[i], c->entries[i].cluster == i);
    for (cluster *group = c->clusters; group < c->clusters + c->entry_count; group++) {
        if (!group->can_have_cell) continue;
        bool apart =
            weft__threads_stay_apart(group->corner.ends, group->steps, (uint64_t)(group->end - group->start), NULL);
        group->start &= -(int64_t)group->widest; // so that each access is as aligned in the cell as its type needs
        group->can_have_cell = apart && group->end - group->start <= WEFT__LARGEST_CELL;
    }
    for (entry *e = c->entries; e < c->entries + c->entry_count; e++)
        if (c->clusters[e->cluster].can_have_cell)
            e->bytes = ((UINT64_C(1) << e->access->width) - 1) << (e->access->start - c->clusters[e->cluster].start);
}

// ---- Buffers that need no memory ----

// WEFT_GRAPH_NONE for any other input.
static weft_graph_buffer buffer_of(const weft__footprint *member, uint32_t input) {
    const weft_node_desc *desc = member->desc;
    if (input >= desc->arg_count || !weft__takes_buffer(desc->kernel, input)) return WEFT_GRAPH_NONE;
    return (weft_graph_buffer)desc->args[input].as.unsigned_integer;
}

static weft_graph_buffer root_of(const cook *c, uint32_t member, uint32_t input) {
    weft_graph_buffer id = buffer_of(c->members[member], input);
    return id == WEFT_GRAPH_NONE ? id : c->graph->buffers[id].root;
}

static void try_to_eliminate(cook *c, weft_graph_buffer root) {
    for (uint32_t member = 0; member < c->fusion->member_count; member++)
        for (uint32_t input = 0; input < c->members[member]->desc->arg_count; input++)
            if (root_of(c, member, input) == root && c->members[member]->needs_address[input]) return;
    for (const entry *e = c->entries; e < c->entries + c->entry_count; e++)
        if (root_of(c, e->member, e->access->input) == root && !c->clusters[e->cluster].can_have_cell) return;
    for (const entry *e = c->entries; e < c->entries + c->entry_count; e++)
        if (root_of(c, e->member, e->access->input) == root) c->clusters[e->cluster].is_eliminated = true;
    (void)WEFT__PUSH(c->arena, c->fusion->eliminated, root);
}

static bool is_eliminated(const weft__fusion *fusion, weft_graph_buffer root) {
    for (uint32_t i = 0; i < fusion->eliminated.count; i++)
        if (fusion->eliminated.items[i] == root) return true;
    return false;
}

// ---- Where each access goes ----

// Only sure stores count, and those stand in no loop or branch, so program order is enough.
static void route_accesses(cook *c) {
    for (entry *e = c->entries; e < c->entries + c->entry_count; e++) {
        cluster *group = &c->clusters[e->cluster];
        if (!group->can_have_cell) continue;
        bool is_store = e->access->how == WEFT__WRITES;
        if (is_store && e->access->is_sure) group->known |= e->bytes;
        e->uses_cell = group->is_eliminated || is_store || !(e->bytes & ~group->known);
        e->uses_memory = !group->is_eliminated && (is_store || !e->uses_cell);
    }
    for (uint32_t i = 0; i < c->entry_count; i++) c->clusters[i].known = 0;
    for (entry *e = c->entries + c->entry_count; e-- > c->entries;) {
        cluster *group = &c->clusters[e->cluster];
        if (!group->can_have_cell) continue;
        if (e->access->how == WEFT__READS && e->uses_memory) group->known &= ~e->bytes;
        if (e->access->how == WEFT__WRITES && e->access->is_sure) {
            e->uses_memory &= (e->bytes & ~group->known) != 0;
            group->known |= e->bytes;
        }
        group->needs_cell |= !e->uses_memory;
    }
}

static void list_redirects(cook *c) {
    weft__fusion *fusion = c->fusion;
    for (uint32_t i = 0; i < c->entry_count; i++) {
        const entry *e = &c->entries[i];
        cluster *group = &c->clusters[e->cluster];
        if (!group->needs_cell) continue;
        if (e->cluster == i) {
            group->cell = fusion->cell_sizes.count;
            (void)WEFT__PUSH(c->arena, fusion->cell_sizes, (uint32_t)(group->end - group->start));
        }
        weft__redirect redirect = {
            e->member,      e->access->ref,         group->cell,         (uint32_t)(e->access->start - group->start),
            e->uses_memory, e->access->guard_holds, group->is_eliminated};
        if (e->uses_cell) (void)WEFT__PUSH(c->arena, fusion->redirects, redirect);
    }
}

// ---- Parameters ----

// One parameter serves for two if they are the same bytes as the same type. A kernel whose buffers do not overlap can
// be compiled better.
static bool can_share(const cook *c, weft__fused_input a, weft__fused_input b) {
    weft_graph_buffer first = buffer_of(c->members[a.member], a.input),
                      second = buffer_of(c->members[b.member], b.input);
    if (first == WEFT_GRAPH_NONE || second == WEFT_GRAPH_NONE) return false;
    weft__span x = weft__span_of(c->graph, first), y = weft__span_of(c->graph, second);
    const weft__input *p = &c->members[a.member]->desc->kernel->inputs[a.input],
                      *q = &c->members[b.member]->desc->kernel->inputs[b.input];
    return x.space == y.space && x.begin == y.begin && x.end == y.end && p->kind == q->kind &&
           p->element.size == q->element.size && p->element.alignment == q->element.alignment &&
           p->element.fingerprint == q->element.fingerprint;
}

static void list_inputs(cook *c, bool captures) {
    weft__fusion *fusion = c->fusion;
    for (uint32_t member = 0; member < fusion->member_count; member++) {
        const weft_node_desc *desc = c->members[member]->desc;
        uint32_t end = captures ? weft__input_count(desc->kernel) : desc->arg_count;
        for (uint32_t input = captures ? desc->arg_count : 0; input < end; input++) {
            weft__fused_input wanted = {member, input, is_eliminated(fusion, root_of(c, member, input))};
            uint32_t found = 0;
            while (found < fusion->inputs.count && !can_share(c, fusion->inputs.items[found], wanted)) found++;
            if (found == fusion->inputs.count) (void)WEFT__PUSH(c->arena, fusion->inputs, wanted);
            fusion->members[member].fused_inputs[input] = found;
        }
    }
    if (!captures) fusion->parameter_count = fusion->inputs.count;
}

// ---- The whole ----

static bool find_key(weft__fusion *fusion) {
    weft__text bytes = {0};
    const uint32_t counts[] = {fusion->member_count, fusion->leader, fusion->inputs.count, fusion->redirects.count};
    weft__text_append(&bytes, counts, sizeof counts);
    for (const weft__member *member = fusion->members; member < fusion->members + fusion->member_count; member++) {
        const uintptr_t words[] = {(uintptr_t)member->kernel, member->is_flat};
        weft__text_append(&bytes, words, sizeof words);
        weft__text_append(&bytes, member->fused_inputs, weft__input_count(member->kernel) * sizeof(uint32_t));
    }
    weft__text_append(&bytes, fusion->inputs.items, fusion->inputs.count * sizeof *fusion->inputs.items);
    weft__text_append(&bytes, fusion->redirects.items, fusion->redirects.count * sizeof *fusion->redirects.items);
    weft__text_append(&bytes, fusion->cell_sizes.items, fusion->cell_sizes.count * sizeof(uint32_t));
    bool whole = !bytes.failed;
    if (whole) fusion->key = weft__digest_of(bytes.data, bytes.size);
    weft__text_free(&bytes);
    return whole;
}

weft__fusion *weft__make_recipe(const weft_graph *graph, const weft__footprint *const *members, uint32_t count,
                                const weft_graph_buffer *private_roots, uint32_t private_count, weft__arena *arena) {
    weft__fusion *fusion = WEFT__NEW(arena, weft__fusion, 1);
    weft__member *list = WEFT__NEW(arena, weft__member, count);
    if (!fusion || !list) return NULL;
    *fusion = (weft__fusion){.members = list, .member_count = count, .leader = weft__leader_of(members, count)};
    cook c = {
        .graph = graph, .members = members, .size = members[fusion->leader]->size, .fusion = fusion, .arena = arena};
    for (uint32_t i = 0; i < count; i++) {
        weft_kernel *kernel = members[i]->desc->kernel;
        list[i] =
            (weft__member){members[i]->node, kernel, memcmp(members[i]->size, c.size, sizeof members[i]->size) != 0,
                           WEFT__NEW(arena, uint32_t, weft__input_count(kernel))};
        c.entry_count += members[i]->access_count;
    }
    c.entries = WEFT__NEW(&c.scratch, entry, c.entry_count);
    c.clusters = WEFT__NEW(&c.scratch, cluster, c.entry_count);
    arena->failed |= c.scratch.failed;
    if (!arena->failed) {
        find_clusters(&c);
        measure_clusters(&c);
        for (uint32_t i = 0; i < private_count; i++) try_to_eliminate(&c, private_roots[i]);
        route_accesses(&c);
        list_redirects(&c);
        list_inputs(&c, false);
        list_inputs(&c, true);
    }
    weft__arena_free(&c.scratch);
    arena->failed = arena->failed || !find_key(fusion);
    return arena->failed ? NULL : fusion;
}

// ---- After a change ----

static bool parameters_serve(const weft__fusion *made, const weft__fusion *now) {
    for (uint32_t i = 0; i < made->member_count; i++) {
        if (made->members[i].is_flat != now->members[i].is_flat) return false;
        for (uint32_t input = 0; input < weft__input_count(made->members[i].kernel); input++) {
            weft__fused_input source = made->inputs.items[made->members[i].fused_inputs[input]];
            uint32_t wanted = now->members[i].fused_inputs[input];
            if (wanted != now->members[source.member].fused_inputs[source.input] ||
                source.is_size != now->inputs.items[wanted].is_size)
                return false;
        }
    }
    return true;
}

// Notes that `*partner` is `cell`, unless it is another already.
static bool pair_with(uint32_t *partner, uint32_t cell) {
    if (!*partner) *partner = cell + 1;
    return *partner == cell + 1;
}

// Each cell must be used just as one of now is, but a cell of now that stands before memory may be left out whole.
static bool cells_serve(const weft__fusion *made, const weft__fusion *now, weft__arena *arena) {
    uint32_t *in_now = WEFT__NEW(arena, uint32_t, made->cell_sizes.count),
             *in_made = WEFT__NEW(arena, uint32_t, now->cell_sizes.count), matched = 0;
    if (arena->failed) return false;
    for (uint32_t i = 0; i < now->redirects.count; i++) {
        const weft__redirect *want = &now->redirects.items[i],
                             *have = matched < made->redirects.count ? &made->redirects.items[matched] : NULL;
        if (!have || have->member != want->member || have->ref != want->ref) {
            if (want->is_eliminated || !pair_with(&in_made[want->cell], made->cell_sizes.count)) return false;
            continue;
        }
        if (have->offset != want->offset || have->also_to_memory != want->also_to_memory ||
            have->guard_holds > want->guard_holds || !pair_with(&in_now[have->cell], want->cell) ||
            !pair_with(&in_made[want->cell], have->cell))
            return false;
        matched++;
    }
    return matched == made->redirects.count;
}

bool weft__recipe_serves(const weft__fusion *made, const weft__fusion *now, weft__arena *arena) {
    return made->leader == now->leader && made->eliminated.count == now->eliminated.count &&
           parameters_serve(made, now) && cells_serve(made, now, arena);
}

// ---- Launching ----

const weft_grid *weft__fusion_grid(const weft__fusion *fusion, const weft_graph *graph) {
    return weft__node_desc(graph, fusion->members[fusion->leader].node)->grid;
}

uint32_t weft__fusion_arg_count(const weft__fusion *fusion) { return fusion->parameter_count; }

void weft__fusion_args(const weft__fusion *fusion, const weft_graph *graph, weft_arg *args) {
    for (uint32_t i = 0; i < fusion->parameter_count; i++) {
        weft__fused_input input = fusion->inputs.items[i];
        args[i] = weft__node_desc(graph, fusion->members[input.member].node)->args[input.input];
        if (input.is_size) args[i] = weft__arg_unsigned(graph->buffers[args[i].as.unsigned_integer].size);
    }
}
