#include "blocks/ways.h"
#include "support/random.h"

bool compile_way(way *w, weft_device *device, void (*build)(void), const weft_kernel_desc *desc) {
    if (w->which > (build ? WAY_BUILDER : WAY_UNOPTIMIZED)) return false;
    weft_kernel_desc chosen = *desc;
    chosen.unoptimized = w->which == WAY_UNOPTIMIZED;
    if (build && w->which == WAY_BUILDER) {
        start_kernel();
        build();
        weft_end(b);
        chosen.source = chosen.path = NULL;
        chosen.defines = NULL;
        chosen.define_count = 0;
        chosen.module = finish();
    }
    w->kernel = test_compile_desc(device, &chosen);
    return true;
}

weft_kernel *compile_in_turn(size_t turn, weft_device *device, void (*build)(void), const weft_kernel_desc *desc) {
    way w = {.which = turn % WAY_COUNT};
    assert_true(compile_way(&w, device, build, desc));
    return w.kernel;
}

uint64_t scramble(uint64_t x) { return test_random(&x); }
