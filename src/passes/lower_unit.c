// Rebuilds the unit from what its kernel reaches, callees first.
#include "passes/passes.h"

#include <string.h>

bool weft__lower_unit(weft__pass *pass) {
    weft__unit *unit = pass->unit, reached = {.module = unit->module,
                                              .argument_size = unit->argument_size,
                                              .cooperative = unit->cooperative,
                                              .tuned = unit->tuned,
                                              .scalar = unit->scalar};
    memcpy(reached.block_size, unit->block_size, sizeof reached.block_size);
    reached.kernel = weft__unit_import(&reached, unit, unit->kernel, false);
    if (!reached.kernel) {
        weft__unit_free(&reached);
        weft__fail_memory(&pass->error);
        return false;
    }
    bool progress = reached.functions.count < unit->functions.count || reached.memories.count < unit->memories.count;
    weft__unit_free(unit);
    *unit = reached;
    return progress;
}
