// The instructions that an analysis has yet to look at. Sweeping until nothing changes would take a sweep for each link
// of a chain that runs backwards through a loop, as in `a = b; b = c; c = d`.
#ifndef WEFT_FRONT_JS_WORKLIST_H
#define WEFT_FRONT_JS_WORKLIST_H

#include "front/js/flow.h"

static inline void js_schedule(js_flow *f, js_ref ref) {
    js_instr *instr = &f->instrs[ref];
    if (!ref || instr->is_scheduled) return;
    instr->is_scheduled = true;
    instr->next_scheduled = f->scheduled;
    f->scheduled = ref;
}

static inline void js_schedule_all(js_flow *f) {
    for (js_ref ref = 1; ref < f->count; ref++) js_schedule(f, ref);
}

// After a change to what is known of a value. For a family, that concerns each of its arrays and their accesses.
static inline void js_schedule_holder(js_flow *f, js_ref holder) {
    js_schedule(f, holder);
    for (js_ref member = holder; f->instrs[member].array; member = f->instrs[member].array->next) {
        js_schedule(f, member);
        for (const js_use *use = f->instrs[member].first_use; use; use = use->next) js_schedule(f, use->user);
    }
}

// 0 once there is none.
static inline js_ref js_take_scheduled(js_flow *f) {
    js_ref ref = f->scheduled;
    f->scheduled = f->instrs[ref].next_scheduled;
    f->instrs[ref].is_scheduled = false;
    return ref;
}

#endif
