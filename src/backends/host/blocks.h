// For programs whose units of work are the blocks of the grid, numbered x fastest.
#ifndef WEFT_BACKENDS_HOST_BLOCKS_H
#define WEFT_BACKENDS_HOST_BLOCKS_H

#include "backends/host/host.h"

uint64_t weft__host_count_blocks(const weft__host_program *program, const weft__launch *launch);
void weft__host_block_id(const weft__launch *launch, uint64_t number, uint32_t id[3]);

#endif
