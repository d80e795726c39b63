// Refuses a kernel that still needs too much once it is optimised.
#include "ir/launch.h"
#include "passes/passes.h"

#include <inttypes.h>

bool weft__check_limits(weft__pass *pass) {
    const weft__unit *unit = pass->unit;
    const weft__memory *largest = NULL;
    uint64_t total = 0;
    for (uint32_t i = 1; i < unit->memories.count; i++) {
        const weft__memory *memory = &unit->memories.items[i];
        if (memory->space != SPACE_LOCAL) continue;
        total += weft__align_up(memory->size, 16);
        if (!largest || memory->size > largest->size) largest = memory;
    }
    if (largest && total > WEFT__MAX_LOCAL_BYTES)
        weft__fail(
            &pass->error, WEFT_ERR_LIMIT,
            "kernel '%s' needs %" PRIu64
            " bytes of local memory for each thread, and the limit is %d; its largest variable is '%s', of %" PRIu64
            " bytes",
            unit->functions.items[unit->kernel].name, total, WEFT__MAX_LOCAL_BYTES, largest->name, largest->size);
    return false;
}
