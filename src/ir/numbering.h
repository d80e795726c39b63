// The writer's memory of the values that it has written, so that an equal one is written once.
#ifndef WEFT_IR_NUMBERING_H
#define WEFT_IR_NUMBERING_H

#include "ir/ir.h"

typedef struct weft__numbering {
    struct weft__numbered *entries;
    uint32_t count, capacity;
    WEFT__LIST(struct weft__region) regions;
    uint32_t region; // the one being written; 0 is the function's own
} weft__numbering;

// Where the ref of a visible instruction equal to `instr` is. If that is 0, the caller writes `instr` and puts its ref
// there. Loads are equal only within one `epoch` of their memory. NULL if memory ran out.
weft__ref *weft__number(weft__numbering *n, weft__arena *arena, const weft__code *code, const weft__instr *instr,
                        uint32_t epoch);

bool weft__numbering_enter(weft__numbering *n, weft__arena *arena);

// The values of a dissolved region stay visible, as part of the one round it.
void weft__numbering_leave(weft__numbering *n, bool dissolved);

#endif
