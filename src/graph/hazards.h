// Which commands must wait for which, from the bytes that they read and write. It needs no graph.
#ifndef WEFT_GRAPH_HAZARDS_H
#define WEFT_GRAPH_HAZARDS_H

#include "base/memory.h"

#include <weft/graph.h>

// Bytes in one space: a weft__memory_space(), one of those below, or a graph's buffer that has no storage yet. Spaces
// that a bindless array could reach are even numbers.
typedef struct weft__span {
    uintptr_t space;
    uint64_t begin, end;
} weft__span;

enum {
    WEFT__HOST_SPACE = 1,     // by address
    WEFT__PRINT_SPACE = 3,    // what kernels print
    WEFT__BINDLESS_SPACE = 4, // stands for the whole of every even space
    WEFT__FIRST_FREE_SPACE = 8,
};

static inline weft__span weft__whole_space(uintptr_t space) { return (weft__span){space, 0, UINT64_MAX}; }

static inline bool weft__spans_meet(weft__span a, weft__span b) {
    if (a.space == WEFT__BINDLESS_SPACE || b.space == WEFT__BINDLESS_SPACE) return !((a.space | b.space) & 1);
    return a.space == b.space && (a.begin > b.begin ? a.begin : b.begin) < (a.end < b.end ? a.end : b.end);
}

enum { WEFT__READS = 1, WEFT__WRITES = 2 };

typedef struct weft__touch {
    weft__span span;
    uint32_t how;  // WEFT__READS, WEFT__WRITES or both
    uint32_t node; // the command
} weft__touch;

typedef WEFT__LIST(weft_edge) weft__edge_list;

// Where many commands meet many others in one space, the work is quadratic. It is given up after about this many pairs.
enum { WEFT__MAX_MEETINGS = 1 << 23 };

// Both take the touches of each command together, with commands in the order of their numbers, which are below
// `node_count`. They append distinct edges, in the order of their targets, and yield false if memory ran out or they
// gave up.

// Read after write, write after read and write after write. An edge that others imply through the same bytes is left
// out.
bool weft__find_hazards(const weft__touch *touches, uint32_t count, uint32_t node_count, weft__arena *arena,
                        weft__edge_list *edges);

// For each read in turn, from every other command that writes those bytes, in the order of their numbers.
bool weft__find_data_flow(const weft__touch *touches, uint32_t count, uint32_t node_count, weft__arena *arena,
                          weft__edge_list *edges);

#endif
