#include "graph/run/users.h"

#include "graph/plan.h"

static const weft__id_list *prepend(weft__users *users, uint32_t id, const weft__id_list *list) {
    if (list && list->id == id) return list;
    return weft__arena_copy(&users->arena, &(weft__id_list){id, list}, sizeof *list);
}

bool weft__find_users(weft__users *users, const weft_graph *graph, const weft_graph *compiled) {
    if (users->of_root) return true;
    users->of_root = WEFT__NEW(&users->arena, const weft__id_list *, graph->buffer_count);
    for (weft_node node = graph->node_count; users->of_root && node--;) {
        weft__buffer_walk walk = {weft__node_desc(graph, node), 0};
        for (weft_graph_buffer id; (id = weft__next_buffer(&walk)) != WEFT_GRAPH_NONE;) {
            weft_graph_buffer root = graph->buffers[id].root;
            users->of_root[root] = prepend(users, node, users->of_root[root]);
        }
        if (walk.desc->kernel && walk.desc->kernel->captures) users->capturers = prepend(users, node, users->capturers);
    }
    for (weft_graph_buffer id = compiled->buffer_count; id--;) {
        const weft_buffer *bound = compiled->buffers[id].buffer;
        void **slot =
            bound ? weft__map_slot(&users->by_storage, &users->arena, &bound->storage, sizeof(weft__storage *)) : NULL;
        if (slot) *slot = (void *)prepend(users, id, *slot);
    }
    if (!users->arena.failed) return true;
    weft__forget_users(users);
    return false;
}

void weft__forget_users(weft__users *users) {
    weft__arena_free(&users->arena);
    *users = (weft__users){0};
}
