#include "backends/host/blocks.h"

uint64_t weft__host_count_blocks(const weft__host_program *program, const weft__launch *launch) {
    (void)program;
    return (uint64_t)weft__blocks_along(launch, 0) * weft__blocks_along(launch, 1) * weft__blocks_along(launch, 2);
}

void weft__host_block_id(const weft__launch *launch, uint64_t number, uint32_t id[3]) {
    for (int axis = 0; axis < 3; axis++) {
        id[axis] = (uint32_t)(number % weft__blocks_along(launch, axis));
        number /= weft__blocks_along(launch, axis);
    }
}
