// How a tuned kernel covers its grid. The interior is whole tiles that keep clear of the margins, and a thread computes
// one tile. The other cells are the edge, and each runs the kernel's general code.
#ifndef WEFT_IR_TILING_H
#define WEFT_IR_TILING_H

#include <stdbool.h>
#include <stdint.h>

typedef struct weft__tiling {
    uint32_t tile[3];             // in cells; powers of two
    uint32_t before[3], after[3]; // the margins
} weft__tiling;

static inline uint32_t weft__tile_count(const weft__tiling *tiling, const uint32_t size[3], uint32_t axis) {
    uint64_t margins = (uint64_t)tiling->before[axis] + tiling->after[axis];
    return size[axis] > margins ? (uint32_t)(size[axis] - margins) / tiling->tile[axis] : 0;
}

static inline uint64_t weft__tile_total(const weft__tiling *tiling, const uint32_t size[3]) {
    return (uint64_t)weft__tile_count(tiling, size, 0) * weft__tile_count(tiling, size, 1) *
           weft__tile_count(tiling, size, 2);
}

static inline uint32_t weft__tile_cells(const weft__tiling *tiling) {
    return tiling->tile[0] * tiling->tile[1] * tiling->tile[2];
}

static inline uint64_t weft__grid_cells(const uint32_t size[3]) { return (uint64_t)size[0] * size[1] * size[2]; }

static inline uint64_t weft__edge_cells(const weft__tiling *tiling, const uint32_t size[3]) {
    return weft__grid_cells(size) - weft__tile_total(tiling, size) * weft__tile_cells(tiling);
}

// The last axis along which the grid has more than one cell, or x.
static inline uint32_t weft__outer_axis(const uint32_t size[3]) { return size[2] > 1 ? 2 : size[1] > 1; }

#endif
