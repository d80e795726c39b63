// Refuses a kernel that still needs too much once it is optimised.
#include "ir/launch.h"
#include "passes/passes.h"

#include <inttypes.h>

static void check_space(weft__pass *pass, weft__space space, const char *what, int limit) {
    const weft__unit *unit = pass->unit;
    const weft__memory *largest = NULL;
    uint64_t total = 0;
    for (uint32_t i = 1; i < unit->memories.count; i++) {
        const weft__memory *memory = &unit->memories.items[i];
        if (memory->space != space) continue;
        total += weft__align_up(memory->size, 16);
        if (!largest || memory->size > largest->size) largest = memory;
    }
    if (largest && total > (uint64_t)limit)
        weft__fail(
            &pass->error, WEFT_ERR_LIMIT,
            "kernel '%s' needs %" PRIu64
            " bytes of %s, and the limit is %d; each variable takes a multiple of 16, and its largest variable is '%s', of %" PRIu64
            " bytes",
            unit->functions.items[unit->kernel].name, total, what, limit, largest->name, largest->size);
}

bool weft__check_limits(weft__pass *pass) {
    check_space(pass, SPACE_LOCAL, "local memory for each thread", WEFT__MAX_LOCAL_BYTES);
    check_space(pass, SPACE_SHARED, "shared memory for each block", WEFT__MAX_SHARED_BYTES);
    return false;
}
