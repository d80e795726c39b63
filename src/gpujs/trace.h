// What a combined kernel's function did: its calls, and the arrays that pass between them.
#ifndef WEFT_GPUJS_TRACE_H
#define WEFT_GPUJS_TRACE_H

#include "gpujs/gpujs.h"

#include <weft/replay.h>

typedef struct weft__gpujs_slot {
    enum { SLOT_RESULT, SLOT_ARGUMENT, SLOT_KEPT } kind;
    uint32_t argument;
    uint32_t last_step; // that writes or reads it
    uint64_t size;
    weft__gpujs_storage
        *storage; // held. Unless it is kept, only during a call: and then a result has one only if needed
} weft__gpujs_slot;

typedef struct weft__gpujs_step {
    weft_js_kernel *kernel; // held
    uint64_t revision;      // of the kernel
    uint32_t output[3];
    uint32_t last_output[3];             // the kernel's when the trace ended, since the function may set it
    const weft__gpujs_operand *operands; // with no storage
    const uint32_t *slots;               // of those that are arrays
    uint32_t first_result, result_count;
} weft__gpujs_step;

typedef struct weft__gpujs_returned {
    const char *key;
    weft__js_input shape;
    uint32_t slot;
} weft__gpujs_returned;

typedef struct weft__gpujs_trace {
    weft__arena arena;
    uint64_t serial;
    bool is_for_keeps;
    const weft__gpujs_operand *arguments; // with no storage
    uint32_t argument_count;
    WEFT__LIST(weft__gpujs_slot) slots;
    WEFT__LIST(weft__gpujs_step) steps;
    WEFT__LIST(weft__gpujs_returned) returned;
} weft__gpujs_trace;

// ---- trace.c ----

// Calls the function, and notes what it does.
weft__gpujs_trace *weft__gpujs_trace_make(weft_js_kernel *kernel, const weft_js_combine_desc *desc,
                                          const weft__gpujs_operands *list, weft_error **error);
void weft__gpujs_trace_free(weft_js *js, weft__gpujs_trace *trace);

// Whether a call with these arguments would make the same trace.
bool weft__gpujs_trace_holds(const weft__gpujs_trace *trace, const weft__gpujs_operands *list);

// ---- combine.c ----

// Calls the user's function, and checks what it returns.
weft_js_texture *weft__gpujs_call_function(weft_js_kernel *kernel, uint32_t count, const weft_js_value *arguments,
                                           weft_error **error);

// ---- launch.c ----

// Graphs that were compiled for earlier calls, the one last used first.
typedef struct weft__gpujs_plan weft__gpujs_plan;

// Queues the steps. Every slot has its storage, but for the results that are not returned.
void weft__gpujs_launch(weft_js_kernel *kernel, weft__gpujs_trace *trace, const weft__gpujs_operands *list,
                        weft__gpujs_plan **plans, weft_error **error);

weft_replay *weft__gpujs_plan_replay(const weft__gpujs_plan *plan);
void weft__gpujs_plans_free(weft__gpujs_plan *plans);

#endif
