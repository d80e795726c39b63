// Who uses each of a graph's buffers, so that a change to one need not look at the whole graph.
#ifndef WEFT_GRAPH_RUN_USERS_H
#define WEFT_GRAPH_RUN_USERS_H

#include "graph/graph.h"

typedef struct weft__id_list {
    uint32_t id; // of a node or a buffer
    const struct weft__id_list *next;
} weft__id_list;

// Each list is in order of id. Zero is one that has yet to be filled.
typedef struct weft__users {
    weft__arena arena;
    const weft__id_list **of_root;  // the nodes that are given it, or a view of it
    const weft__id_list *capturers; // the nodes whose kernels have captures
    weft__map by_storage;           // the buffers that it was bound to in `compiled`
} weft__users;

// Does nothing if it is filled already. False if memory ran out.
bool weft__find_users(weft__users *users, const weft_graph *graph, const weft_graph *compiled);

// For when a node is given other buffers, and to free it.
void weft__forget_users(weft__users *users);

static inline const weft__id_list *weft__buffers_in(const weft__users *users, const weft__storage *storage) {
    return weft__map_get(&users->by_storage, &storage, sizeof(weft__storage *));
}

#endif
