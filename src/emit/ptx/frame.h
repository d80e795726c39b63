// Where a thread keeps its locals, and how called functions reach them and the kernel's arguments.
//
// In PTX a function cannot name its caller's variables or the kernel's parameter. So the kernel has one frame in local
// memory for what must cross a call, and passes its address to those functions alone that need it. Most kernels have
// none.
#ifndef WEFT_EMIT_PTX_FRAME_H
#define WEFT_EMIT_PTX_FRAME_H

#include "ir/ir.h"

enum { FRAME_WORD = 8 }; // arguments are copied in these units, so that each stays aligned

typedef struct weft__ptx_frame {
    uint32_t size; // a multiple of 16; 0 if there is no frame

    // For each memory that is a local: the one function that declares it, or else 0 and its offset in the frame.
    uint32_t *owners, *local_offsets;

    // For each word of the argument block: whether the kernel copies it into the frame, and to where.
    bool *copied;
    uint32_t *word_offsets;
    uint32_t word_count;

    bool *passed; // for each function: whether it takes the frame's address, after its own parameters
} weft__ptx_frame;

// False if memory ran out.
bool weft__ptx_plan_frame(const weft__unit *unit, weft__arena *arena, weft__ptx_frame *frame);

#endif
