// Gathers kernels into groups that run as one, and makes a step of each group and of each other node.
//
// Nodes are taken in topological order, and a kernel joins the group of each predecessor that it can. A group is never
// formed if a path leaves it and comes back, so the steps have an order that respects every edge.
#include "graph/plan.h"
#include "graph/recipe.h"

#include <string.h>

enum {
    LARGEST_GROUP = 4 * WEFT__MAX_FUSED_KERNELS, // with its barriers
    MOST_BARRIERS = 16,                          // looked through for one kernel
    SEARCH_BUDGET = 1 << 14,                     // edges, for one join
    FULL_SEARCHES = 8,                           // that a node's joins share
    LEAST_SEARCH_BUDGET = 64,
};

// A group goes by its first node, and is a list in topological order.
typedef struct place {
    weft_node group, next;
    uint32_t position;
    uint32_t size, stream; // of its group, in a first node
    uint64_t mark;
    const weft__footprint *footprint;
} place;

typedef struct grouper {
    weft__planner *planner;
    const weft_graph *graph;
    const weft__branch *branches;
    place *places;
    weft_node *queue;
    uint64_t marks;
    weft__text reason;
} grouper;

static bool is_kernel(const grouper *g, weft_node node) {
    return weft__node_desc(g->graph, node)->kind == WEFT_NODE_KERNEL;
}

static bool refuse(grouper *g, const char *words) {
    weft__text_put(&g->reason, words);
    return false;
}

// Appends the footprints of a group's kernels while there is room, and yields the new count.
static uint32_t list_members(grouper *g, weft_node group, const weft__footprint **members, uint32_t count) {
    for (weft_node node = group; node != WEFT_GRAPH_NONE; node = g->places[node].next) {
        if (!is_kernel(g, node) || count++ >= WEFT__MAX_FUSED_KERNELS) continue;
        place *p = &g->places[node];
        if (!p->footprint && weft__node_desc(g->graph, node)->kernel)
            p->footprint = weft__footprint_of(g->graph, node, &g->planner->scratch);
        members[count - 1] = p->footprint;
    }
    return count;
}

// ---- Whether groups can join ----

// Kernel `from` leads to kernel `to`, perhaps through barriers. The groups of all those are to become one.
typedef struct join {
    weft_node from, to;
    weft_node groups[MOST_BARRIERS + 2];
    uint32_t count;
} join;

static bool is_joined(const join *j, weft_node group) {
    for (uint32_t i = 0; i < j->count; i++)
        if (j->groups[i] == group) return true;
    return false;
}

// Nothing can come between if `to` is alone so far, and follows only the other group.
static bool is_plainly_closed(const grouper *g, const join *j) {
    const weft__neighbours *predecessors = &g->graph->nodes[j->to].predecessors;
    if (j->count != 2 || g->places[g->places[j->to].group].size != 1) return false;
    for (uint32_t i = 0; i < predecessors->count; i++)
        if (!is_joined(j, g->places[predecessors->items[i]].group)) return false;
    return true;
}

static uint32_t search_budget(const grouper *g, weft_node node) {
    uint32_t joins = g->graph->nodes[node].predecessors.count;
    return joins <= FULL_SEARCHES ? SEARCH_BUDGET : LEAST_SEARCH_BUDGET + SEARCH_BUDGET * FULL_SEARCHES / joins;
}

static bool has_nothing_between(grouper *g, const join *j) {
    if (is_plainly_closed(g, j)) return true;
    uint32_t count = j->count, spent = 0, budget = search_budget(g, j->to), horizon = g->places[j->to].position;
    memcpy(g->queue, j->groups, count * sizeof *g->queue);
    g->marks++;
    for (uint32_t next = 0; next < count; next++)
        for (weft_node node = g->queue[next]; node != WEFT_GRAPH_NONE; node = g->places[node].next) {
            const weft__neighbours *successors = &g->graph->nodes[node].successors;
            spent += successors->count + 1;
            if (spent > budget) return refuse(g, "too much of the graph may have to run between them");
            for (uint32_t i = 0; i < successors->count; i++) {
                weft_node group = g->places[successors->items[i]].group;
                if (g->places[group].position > horizon || g->places[group].mark == g->marks) continue;
                if (!is_joined(j, group)) {
                    g->places[group].mark = g->marks;
                    g->queue[count++] = group;
                } else if (next >= j->count) {
                    weft__put_node(&g->reason, g->graph, node);
                    return refuse(g, " must run between them");
                }
            }
        }
    return true;
}

static bool can_join(grouper *g, const join *j) {
    const uint32_t *allowed = g->planner->groups;
    if (g->planner->plan->desc.no_fusion) return refuse(g, "fusion is turned off");
    if (!weft__kernels_suit(g->graph, j->from, j->to, &g->reason)) return false;
    const weft__branch *branch = &g->branches[j->to];
    uint32_t size = 0, stream = 0;
    for (uint32_t i = 0; i < j->count; i++) {
        const place *group = &g->places[j->groups[i]];
        const weft__branch *other = &g->branches[j->groups[i]];
        if (other->conditional != branch->conditional || other->when != branch->when)
            return refuse(g, "they run under different conditions");
        if (stream && group->stream && group->stream != stream)
            return refuse(g, "their hints ask for different streams");
        if (group->stream) stream = group->stream;
        size += group->size;
    }
    const weft__footprint *members[WEFT__MAX_FUSED_KERNELS];
    uint32_t split = list_members(g, j->groups[0], members, 0), count = list_members(g, j->groups[1], members, split);
    if (count > WEFT__MAX_FUSED_KERNELS || size > LARGEST_GROUP)
        return refuse(g, "one kernel of them would be too long");
    if (g->planner->scratch.failed || !has_nothing_between(g, j)) return false;
    if (weft__node_desc(g->graph, j->to)->kernel && !weft__members_suit(g->graph, members, count, split, &g->reason))
        return false;
    return !allowed || (allowed[j->from] == allowed[j->to] && allowed[j->to] != WEFT_GRAPH_NONE) ||
           refuse(g, "no fused kernel was compiled that suits their present sizes and buffers");
}

static weft_node merge(place *places, weft_node a, weft_node b) {
    weft_node first = places[a].position < places[b].position ? a : b, head = first, *link = &head;
    places[first].size = places[a].size + places[b].size;
    places[first].stream = places[a].stream ? places[a].stream : places[b].stream;
    while (a != WEFT_GRAPH_NONE || b != WEFT_GRAPH_NONE) {
        weft_node *list =
            b == WEFT_GRAPH_NONE || (a != WEFT_GRAPH_NONE && places[a].position < places[b].position) ? &a : &b;
        *link = *list;
        places[*list].group = first;
        link = &places[*list].next;
        *list = *link;
    }
    return head;
}

static void try_join(grouper *g, weft_node from, weft_node to, const weft_node *barriers, uint32_t barrier_count) {
    join j = {from, to, {g->places[from].group, g->places[to].group}, 2};
    if (j.groups[0] == j.groups[1]) return;
    // A barrier that is in a group already lies between two of its kernels, and is left to that group.
    for (uint32_t i = 0; i < barrier_count; i++)
        if (g->places[g->places[barriers[i]].group].size == 1) j.groups[j.count++] = barriers[i];
    g->reason.size = 0;
    weft_plan *plan = g->planner->plan;
    if (can_join(g, &j)) {
        for (uint32_t i = 1; i < j.count; i++) j.groups[0] = merge(g->places, j.groups[0], j.groups[i]);
        return;
    }
    weft__refusal refusal = {{from, to},
                             weft__arena_string(&plan->arena, weft__text_string(&g->reason), g->reason.size)};
    (void)WEFT__PUSH(&plan->arena, plan->refusals, refusal);
}

static bool follows_one_group(const grouper *g, weft_node node) {
    const weft__neighbours *predecessors = &g->graph->nodes[node].predecessors;
    for (uint32_t i = 1; i < predecessors->count; i++)
        if (g->places[predecessors->items[i]].group != g->places[predecessors->items[0]].group) return false;
    return predecessors->count != 0;
}

// Tries each predecessor, and looks through a barrier that follows only one group.
static void join_predecessors(grouper *g, weft_node node) {
    const weft__neighbours *predecessors = &g->graph->nodes[node].predecessors;
    for (uint32_t i = 0; i < predecessors->count && !g->planner->scratch.failed; i++) {
        weft_node from = predecessors->items[i], barriers[MOST_BARRIERS];
        uint32_t count = 0;
        while (weft__node_desc(g->graph, from)->kind == WEFT_NODE_BARRIER && count < MOST_BARRIERS &&
               follows_one_group(g, from)) {
            barriers[count++] = from;
            from = g->graph->nodes[from].predecessors.items[0];
        }
        if (is_kernel(g, from)) try_join(g, from, node, barriers, count);
    }
}

// ---- Steps ----

// Puts the groups in the queue in the order that their graph's topological order would have.
static uint32_t order_groups(grouper *g, uint32_t *waiting) {
    const weft_graph *graph = g->graph;
    const place *places = g->places;
    uint32_t count = 0;
    for (weft_node node = 0; node < graph->node_count; node++)
        for (uint32_t i = 0; i < graph->nodes[node].predecessors.count; i++)
            waiting[places[node].group] += places[graph->nodes[node].predecessors.items[i]].group != places[node].group;
    for (weft_node node = 0; node < graph->node_count; node++)
        if (places[node].group == node && !waiting[node]) g->queue[count++] = node;
    for (uint32_t next = 0; next < count; next++)
        for (weft_node node = g->queue[next]; node != WEFT_GRAPH_NONE; node = places[node].next)
            for (uint32_t i = 0; i < graph->nodes[node].successors.count; i++) {
                weft_node group = places[graph->nodes[node].successors.items[i]].group;
                if (group != g->queue[next] && !--waiting[group]) g->queue[count++] = group;
            }
    return count;
}

static bool make_steps(grouper *g) {
    weft_plan *plan = g->planner->plan;
    uint32_t *waiting = WEFT__NEW(&g->planner->scratch, uint32_t, g->graph->node_count);
    if (!waiting) return false;
    plan->step_count = order_groups(g, waiting);
    plan->steps = WEFT__NEW(&plan->arena, weft__step, plan->step_count);
    plan->step_of = WEFT__NEW(&plan->arena, uint32_t, g->graph->node_count);
    weft_node *nodes = WEFT__NEW(&plan->arena, weft_node, g->graph->node_count);
    if (plan->arena.failed) return false;
    for (uint32_t index = 0; index < plan->step_count; index++) {
        weft_node group = g->queue[index];
        plan->steps[index] =
            (weft__step){.nodes = nodes, .node_count = g->places[group].size, .branch = g->branches[group]};
        for (weft_node node = group; node != WEFT_GRAPH_NONE; node = g->places[node].next)
            plan->step_of[ *nodes++ = node] = index;
    }
    // Two that could not join at first may have come together through others.
    uint32_t kept = 0;
    for (uint32_t i = 0; i < plan->refusals.count; i++) {
        weft__refusal refusal = plan->refusals.items[i];
        if (plan->step_of[refusal.pair.from] != plan->step_of[refusal.pair.to]) plan->refusals.items[kept++] = refusal;
    }
    plan->refusals.count = kept;
    return true;
}

// For each root, the only step that uses it, plus one; 0 if none does; or WEFT_GRAPH_NONE.
static uint32_t *find_only_users(grouper *g) {
    const weft_graph *graph = g->graph;
    uint32_t *users = WEFT__NEW(&g->planner->scratch, uint32_t, graph->buffer_count);
    for (weft_node node = 0; users && node < graph->node_count; node++) {
        uint32_t user = g->planner->plan->step_of[node] + 1;
        weft__buffer_walk walk = {weft__node_desc(graph, node), 0};
        for (weft_graph_buffer id; (id = weft__next_buffer(&walk)) != WEFT_GRAPH_NONE;) {
            uint32_t *known = &users[graph->buffers[id].root];
            *known = graph->buffers[id].external || (*known && *known != user) ? WEFT_GRAPH_NONE : user;
        }
        // Buffers that a barrier lists are wanted in memory, even if it joins a group.
        if (is_kernel(g, node)) continue;
        walk.next = 0;
        for (weft_graph_buffer id; (id = weft__next_buffer(&walk)) != WEFT_GRAPH_NONE;)
            users[graph->buffers[id].root] = WEFT_GRAPH_NONE;
    }
    return users;
}

static bool make_fusions(grouper *g) {
    weft_plan *plan = g->planner->plan;
    uint32_t *users = find_only_users(g);
    WEFT__LIST(weft_graph_buffer) roots = {0};
    for (uint32_t index = 0; users && index < plan->step_count; index++) {
        weft__step *step = &plan->steps[index];
        if (step->node_count == 1 || !weft__node_desc(g->graph, step->nodes[0])->kernel) continue;
        const weft__footprint *members[WEFT__MAX_FUSED_KERNELS];
        uint32_t count = list_members(g, step->nodes[0], members, 0);
        roots.count = 0;
        for (uint32_t i = 0; i < step->node_count; i++) {
            weft__buffer_walk walk = {weft__node_desc(g->graph, step->nodes[i]), 0};
            for (weft_graph_buffer id; (id = weft__next_buffer(&walk)) != WEFT_GRAPH_NONE;) {
                weft_graph_buffer root = g->graph->buffers[id].root;
                if (users[root] == index + 1 && WEFT__PUSH(&g->planner->scratch, roots, root)) users[root] = 0;
            }
        }
        step->fusion = weft__make_recipe(g->graph, members, count, roots.items, roots.count, &plan->arena);
        if (!step->fusion) return false;
    }
    return !g->planner->scratch.failed;
}

bool weft__plan_steps(weft__planner *p) {
    const weft_graph *graph = p->graph;
    const weft_node *order = weft__topological_order(graph, &p->scratch);
    grouper g = {.planner = p,
                 .graph = graph,
                 .branches = weft__find_branches(graph, &p->scratch, &p->error),
                 .places = WEFT__NEW(&p->scratch, place, graph->node_count),
                 .queue = WEFT__NEW(&p->scratch, weft_node, graph->node_count)};
    if (!g.branches || p->scratch.failed) return false;
    for (uint32_t turn = 0; turn < graph->node_count; turn++) {
        weft_node node = order[turn];
        g.places[node] = (place){node, WEFT_GRAPH_NONE, turn, 1, weft__node_desc(graph, node)->stream, 0, NULL};
    }
    for (uint32_t turn = 0; turn < graph->node_count; turn++)
        if (is_kernel(&g, order[turn])) join_predecessors(&g, order[turn]);
    bool whole = !g.reason.failed && !p->scratch.failed;
    weft__text_free(&g.reason);
    return whole && make_steps(&g) && make_fusions(&g);
}
