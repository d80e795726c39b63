#include "backends/host/blocks.h"

static uint32_t blocks_along(const weft__launch *launch, int axis) {
    return (launch->dispatch_size[axis] - 1) / launch->block_size[axis] + 1;
}

uint64_t weft__host_count_blocks(const weft__host_program *program, const weft__launch *launch) {
    (void)program;
    return (uint64_t)blocks_along(launch, 0) * blocks_along(launch, 1) * blocks_along(launch, 2);
}

void weft__host_block_id(const weft__launch *launch, uint64_t number, uint32_t id[3]) {
    for (int axis = 0; axis < 3; axis++) {
        id[axis] = (uint32_t)(number % blocks_along(launch, axis));
        number /= blocks_along(launch, axis);
    }
}
