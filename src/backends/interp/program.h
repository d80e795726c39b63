// The interpreter's form of a kernel: one list of steps for all its functions.
//
// A gang of threads runs the steps in lockstep under a lane mask. With no recursion, each value has a fixed register
// and each construct and function a fixed control record, so a gang's whole state is data and it can stop at any step.
#ifndef WEFT_BACKENDS_INTERP_PROGRAM_H
#define WEFT_BACKENDS_INTERP_PROGRAM_H

#include "backends/host/host.h"

enum { WEFT__GANG_LANES = 64 };

typedef struct weft__lanes {
    uint64_t bits[WEFT__GANG_LANES];
} weft__lanes;

// A register's number, or with the sign flipped (~) a constant's.
typedef int32_t weft__operand;

typedef enum weft__step_kind {
    STEP_COMPUTE,  // through the evaluator
    STEP_MOVE,     // args[0] to `result`, which no lane outside the mask still needs
    STEP_MERGE,    // the same, into a result of the construct `control`, which other lanes may have left with
    STEP_ARGUMENT, // `type` at byte `immediate`
    STEP_AXIS,     // `op` on the axis `immediate`
    STEP_LOAD,     // an access has the args (index, guard, value, expected), and `type` is that in memory
    STEP_STORE,
    STEP_ATOMIC, // `op`
    STEP_WARP,   // `op` is LANE_ID, BALLOT or SHUFFLE
    STEP_FENCE,
    STEP_BARRIER,
    STEP_CLEAR, // `immediate` bytes
    STEP_OPEN,  // a block or a loop
    STEP_IF,    // these three jump to `target`, the end of the region that follows, if it would have no lanes
    STEP_ELSE,
    STEP_END,
    STEP_EXIT, // the lanes wait at the end of the construct `control`
    STEP_JUMP, // to `target`
    STEP_CALL, // to `target`, with the way back in the callee's `control`
    STEP_RETURN,
    STEP_FINISH,
} weft__step_kind;

typedef struct weft__step {
    uint8_t kind, op, type;
    union {
        uint8_t arg_type; // of the last arg of a computation
        uint8_t space;    // of an access
    };
    weft__operand result, args[4];
    union {
        struct {
            uint32_t control, target;
        };
        uint64_t stride; // of an access
    };
    uint64_t immediate;
    uintptr_t root; // an offset in the argument block, the locals or shared memory, or a constant's address
} weft__step;

// The lanes that entered a construct, that have left it, and that wait for its `else`; or where a function returns to.
typedef struct weft__control {
    uint64_t entered, exited, waiting;
    uint32_t resume;
} weft__control;

typedef struct weft__interp_program {
    weft__host_program host;
    weft__arena arena;
    const weft__step *steps;
    const weft__lanes *constants;
    uint32_t entry;
    uint32_t register_count, control_count;
    size_t local_size, shared_size; // of one thread, and of one block
    uint32_t gangs_at_once;         // all of a block's if it has barriers, else 1
} weft__interp_program;

// Fills all but `host` of a zeroed program, which keeps no pointer into the unit.
weft_status weft__interp_translate(const weft__unit *unit, weft__interp_program *program, weft_error **error);

// Fills `host`. The units of work are blocks.
void weft__interp_attach(weft__interp_program *program);

#endif
