// Random kernels in the C dialect that are well typed, always end, and have no races, so that every back end must give
// the same bits for them.
#ifndef WEFT_TESTS_DIFFERENTIAL_GENERATOR_H
#define WEFT_TESTS_DIFFERENTIAL_GENERATOR_H

#include <stdint.h>

// The kernel is (int n, float t, const int *ints, const float *reals, const ubyte *bytes, const float4 *quads,
// uint *rows, uint *columns, uint *twin). Each thread touches only its own OUTPUTS elements of the last three, and
// `twin` may be `rows`.
enum { OUTPUTS = 8 };

// The caller frees the text.
char *generate_kernel(uint64_t seed);

uint32_t random_below(uint64_t *state, uint32_t bound);

#endif
