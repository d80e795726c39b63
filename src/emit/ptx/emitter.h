// What the parts of the PTX emitter share while they write one function.
//
// Each value gets a virtual register of its own; ptxas allocates the real ones. Floats live in untyped registers, and
// constants are spelled where they are used.
#ifndef WEFT_EMIT_PTX_EMITTER_H
#define WEFT_EMIT_PTX_EMITTER_H

#include "emit/ptx/frame.h"
#include "emit/ptx/ptx.h"
#include "emit/runs.h"

typedef enum weft__ptx_class { CLASS_PREDICATE, CLASS_16, CLASS_32, CLASS_64, CLASS_COUNT } weft__ptx_class;

// A register, a constant or an address, as text.
typedef struct weft__ptx_operand {
    char text[48];
} weft__ptx_operand;

typedef struct weft__ptx_emitter {
    const weft__unit *unit;
    const weft_module *lines;
    uint32_t architecture;
    weft__ptx_frame frame;
    uint32_t *base_functions, *base_registers; // for each memory: the last function to load its address, and to where
    bool cooperates;                           // the kernel has a barrier or a warp operation
    bool *takes_mask;                          // for each function: it has a last parameter, `lanes`, for its mask
    const char *unspelled;                     // the first op that the pipeline should have removed

    // Of the function being written.
    uint32_t function;
    const weft__code *code;
    weft__arena arena;
    weft__text prologue, body; // the prologue grows as the body finds what it needs
    uint32_t *registers;       // for each value; 0 until it is first named
    bool *used;                // for each value: it is an arg of something
    weft__runs runs;
    uint32_t register_counts[CLASS_COUNT];
    uint32_t position; // of the last .loc
    struct weft__ptx_construct *constructs;
    weft__ref open; // the innermost construct, or 0
    uint32_t mask;  // the 32-bit register with the active lanes, or 0 for all that have not returned
} weft__ptx_emitter;

// The register that holds the frame's address, in a function that uses the frame.
#define WEFT__PTX_FRAME "%frame"

// ---- emitter.c ----

// Appends one instruction to the body, with its indent and semicolon.
void weft__ptx_line(weft__ptx_emitter *e, const char *format, ...) WEFT__PRINTF(2);

weft__ptx_class weft__ptx_class_of(weft__type type);
const char *weft__ptx_class_text(weft__ptx_class register_class); // "pred", "b32"
const char *weft__ptx_class_prefix(weft__ptx_class register_class);
weft__ptx_operand weft__ptx_register(weft__ptx_class register_class, uint32_t number);
weft__ptx_operand weft__ptx_temporary(weft__ptx_emitter *e, weft__ptx_class register_class);

// A value, for an instruction of its own type, or for one that moves bits. They differ for a float constant.
weft__ptx_operand weft__ptx_value(weft__ptx_emitter *e, weft__ref ref);
weft__ptx_operand weft__ptx_bits(weft__ptx_emitter *e, weft__ref ref);

// ---- arithmetic.c ----

// Any op that computes a value from its args. False if PTX has no spelling for it.
bool weft__ptx_write_arithmetic(weft__ptx_emitter *e, weft__ref ref);

// ---- memory.c ----

void weft__ptx_write_frame(weft__ptx_emitter *e); // in the kernel's prologue
void weft__ptx_write_argument(weft__ptx_emitter *e, weft__ref ref);
void weft__ptx_write_access(weft__ptx_emitter *e, weft__ref ref);
void weft__ptx_write_clear(weft__ptx_emitter *e, weft__ref ref);

// ---- warps.c ----

// Before a function's body is written.
void weft__ptx_plan_masks(weft__ptx_emitter *e);
weft__ptx_operand weft__ptx_mask(uint32_t mask);

// These keep `open` and `mask`: before an opener, after the label of an ELSE, before a REPEAT, and after the label of
// an END.
void weft__ptx_enter_construct(weft__ptx_emitter *e, weft__ref opener);
void weft__ptx_enter_else(weft__ptx_emitter *e);
void weft__ptx_carry_mask(weft__ptx_emitter *e);
void weft__ptx_leave_construct(weft__ptx_emitter *e);

// Yields the construct to whose end an exit from `target` must branch, or 0 if the thread should end here.
weft__ref weft__ptx_route_exit(weft__ptx_emitter *e, weft__ref target);

void weft__ptx_write_warp_op(weft__ptx_emitter *e, weft__ref ref); // BALLOT or SHUFFLE

// ---- function.c ----

// Appends one function's definition. False if memory ran out.
bool weft__ptx_write_function(weft__ptx_emitter *e, uint32_t function, weft__text *text);

#endif
