#include "emit/inlining.h"

#include "base/capability.h"

enum { MOST_INLINED = 1 << 20 }; // instructions

void weft__check_inlining(const weft__unit *unit, weft__arena *scratch, weft_error **error) {
    uint64_t *sizes = WEFT__NEW(scratch, uint64_t, unit->functions.count), written = 0;
    for (uint32_t i = 1; sizes && i < unit->functions.count; i++) {
        const weft__code *code = &unit->functions.items[i].code;
        written += sizes[i] = code->count;
        for (weft__ref ref = 1; ref < code->count; ref++)
            if (code->instrs[ref].op == OP_CALL) sizes[i] += sizes[code->instrs[ref].link];
        if (sizes[i] <= written + MOST_INLINED) continue;
        weft__fail_lacking(error, WEFT_CAP_CALLS, "inlining its calls would add more than %d instructions",
                           MOST_INLINED);
        return;
    }
}
