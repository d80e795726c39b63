// With no cycles, a node's immediate dominator is the common ancestor of its predecessors, so one pass in topological
// order builds the tree. Each node has a second, longer, link up the tree (Myers's skew-binary jumps), which makes an
// ancestor take logarithmic time however deep it is.
#include "graph/graph.h"

typedef struct entry {
    uint32_t parent, jump;
    uint32_t depth;       // the root's is 0
    uint32_t place, size; // of its subtree in `preorder`
} entry;

// The root is the entry after the last node's.
struct weft_dominators {
    weft__references references;
    weft__arena arena;
    uint32_t root;
    entry *entries;
    uint32_t *preorder;
};

static void attach(entry *entries, uint32_t node, uint32_t parent) {
    const entry *above = &entries[parent], *far = &entries[above->jump];
    bool doubles = above->depth - far->depth == far->depth - entries[far->jump].depth;
    entries[node] =
        (entry){.parent = parent, .jump = doubles ? far->jump : parent, .depth = above->depth + 1, .size = 1};
}

static uint32_t ancestor_at(const entry *entries, uint32_t node, uint32_t depth) {
    while (entries[node].depth > depth)
        node = entries[entries[node].jump].depth >= depth ? entries[node].jump : entries[node].parent;
    return node;
}

static uint32_t common_ancestor(const entry *entries, uint32_t a, uint32_t b) {
    a = ancestor_at(entries, a, entries[b].depth);
    b = ancestor_at(entries, b, entries[a].depth);
    while (a != b) {
        bool leaps = entries[a].jump != entries[b].jump;
        a = leaps ? entries[a].jump : entries[a].parent;
        b = leaps ? entries[b].jump : entries[b].parent;
    }
    return a;
}

static void build(weft_dominators *tree, const weft_graph *graph, const weft_node *order, uint32_t *taken) {
    entry *entries = tree->entries;
    uint32_t root = tree->root;
    entries[root] = (entry){.parent = root, .jump = root, .size = 1};
    for (uint32_t turn = 0; turn < root; turn++) {
        const weft__neighbours *predecessors = &graph->nodes[order[turn]].predecessors;
        uint32_t parent = predecessors->count ? predecessors->items[0] : root;
        for (uint32_t i = 1; i < predecessors->count; i++)
            parent = common_ancestor(entries, parent, predecessors->items[i]);
        attach(entries, order[turn], parent);
    }
    for (uint32_t turn = root; turn-- > 0;) entries[entries[order[turn]].parent].size += entries[order[turn]].size;
    // Places are first counted from the parent's, so that children stand in id order.
    for (weft_node node = 0; node < root; node++) {
        entries[node].place = 1 + taken[entries[node].parent];
        taken[entries[node].parent] += entries[node].size;
    }
    tree->preorder[0] = root;
    for (uint32_t turn = 0; turn < root; turn++) {
        entry *e = &entries[order[turn]];
        e->place += entries[e->parent].place;
        tree->preorder[e->place] = order[turn];
    }
}

weft_dominators *weft_graph_dominators(const weft_graph *graph, weft_error **error) {
    if (weft__check_has_nodes(graph, __func__, error)) return NULL;
    weft_dominators *tree = weft__allocate(sizeof *tree);
    if (!tree) {
        weft__fail_memory(error);
        return NULL;
    }
    weft__references_init(&tree->references);
    tree->root = graph->node_count;
    tree->entries = WEFT__NEW(&tree->arena, entry, tree->root + 1);
    tree->preorder = WEFT__NEW(&tree->arena, uint32_t, tree->root + 1);
    weft__arena scratch = {.failed = tree->arena.failed};
    const weft_node *order = weft__topological_order(graph, &scratch);
    uint32_t *taken = WEFT__NEW(&scratch, uint32_t, tree->root + 1);
    if (!scratch.failed) build(tree, graph, order, taken);
    if (weft__end_query(&scratch, true, error)) return tree;
    weft_dominators_release(tree);
    return NULL;
}

void weft_dominators_retain(weft_dominators *tree) {
    if (tree) weft__retain(&tree->references);
}

void weft_dominators_release(weft_dominators *tree) {
    if (!tree || !weft__release(&tree->references)) return;
    weft__arena_free(&tree->arena);
    weft__free(tree);
}

// ---- Queries ----

static const entry *find(const weft_dominators *tree, const char *call, weft_node node, bool takes_root,
                         weft_error **error) {
    if (weft__pending(error)) return NULL;
    if (!tree)
        weft__fail_null(error, call, "tree");
    else if (node < tree->root || (takes_root && node == WEFT_GRAPH_NONE))
        return &tree->entries[node < tree->root ? node : tree->root];
    else
        weft__fail(error, WEFT_ERR_UNKNOWN_NODE, "there is no node %u: the graph had %u", node, tree->root);
    return NULL;
}

static weft_node public_id(const weft_dominators *tree, uint32_t node) {
    return node == tree->root ? WEFT_GRAPH_NONE : node;
}

weft_node weft_dominators_parent(const weft_dominators *tree, weft_node node, weft_error **error) {
    const entry *e = find(tree, __func__, node, false, error);
    return e ? public_id(tree, e->parent) : WEFT_GRAPH_NONE;
}

uint32_t weft_dominators_depth(const weft_dominators *tree, weft_node node, weft_error **error) {
    const entry *e = find(tree, __func__, node, false, error);
    return e ? e->depth - 1 : 0;
}

uint32_t weft_dominators_children(const weft_dominators *tree, weft_node node, weft_node *nodes, uint32_t capacity,
                                  weft_error **error) {
    const entry *e = find(tree, __func__, node, true, error);
    if (!e) return 0;
    weft__listing listing = {.items = nodes, .capacity = capacity};
    for (uint32_t place = e->place + 1; place < e->place + e->size; place += tree->entries[tree->preorder[place]].size)
        weft__list(&listing, tree->preorder[place]);
    return listing.count;
}

uint32_t weft_dominators_subtree(const weft_dominators *tree, weft_node node, weft_node *nodes, uint32_t capacity,
                                 weft_error **error) {
    const entry *e = find(tree, __func__, node, true, error);
    if (!e) return 0;
    uint32_t skipped = node == WEFT_GRAPH_NONE;
    return weft__list_all(nodes, capacity, tree->preorder + e->place + skipped, e->size - skipped, sizeof *nodes);
}

weft_bool weft_dominators_dominates(const weft_dominators *tree, weft_node above, weft_node below, weft_error **error) {
    const entry *a = find(tree, __func__, above, true, error), *b = a ? find(tree, __func__, below, true, error) : NULL;
    return b && b->place - a->place < a->size;
}

weft_node weft_dominators_common_ancestor(const weft_dominators *tree, weft_node a, weft_node b, weft_error **error) {
    const entry *left = find(tree, __func__, a, true, error),
                *right = left ? find(tree, __func__, b, true, error) : NULL;
    if (!right) return WEFT_GRAPH_NONE;
    return public_id(
        tree, common_ancestor(tree->entries, (uint32_t)(left - tree->entries), (uint32_t)(right - tree->entries)));
}
