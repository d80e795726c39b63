// Random kernels of the kind that tuning changes most: indices made of the cell's place and the arguments, clamps,
// tests for the border, and loops that neighbours share. They always end, and have no races.
#ifndef WEFT_TESTS_TUNING_GRID_KERNELS_H
#define WEFT_TESTS_TUNING_GRID_KERNELS_H

#include <stdint.h>

// The kernel is (int w, int h, int k, const int *ints, const float *reals, const ubyte *bytes, const float2 *pairs,
// uint *cells, float *columns, uint *total), over a grid of w x h x any depth. A thread updates its own element of
// `cells` and of `columns`, and adds to `total`. The caller frees the text.
char *generate_grid_kernel(uint64_t seed);

#endif
