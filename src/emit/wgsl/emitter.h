// What the parts of the WGSL emitter share. An i32 of the IR is a u32, and every memory is an array of those.
#ifndef WEFT_EMIT_WGSL_EMITTER_H
#define WEFT_EMIT_WGSL_EMITTER_H

#include "emit/wgsl/wgsl.h"

// A bit for each op that touches a memory. A volatile access sets the last, which makes the memory atomic too.
static inline uint32_t weft__wgsl_use(weft__op op) {
    return op == OP_LOAD ? 1 : op == OP_STORE ? 2 : 4U << (op - OP_ATOMIC_ADD);
}
enum { WGSL_USE_VOLATILE = 4 << (OP_COMPARE_EXCHANGE + 1 - OP_ATOMIC_ADD) };
static inline bool weft__wgsl_is_atomic(uint32_t uses) { return uses > 3; }

// After a word, this keeps a compiler from knowing it. The launch has a zero there.
#define WGSL_HIDING " ^ launch[4].z"

typedef struct weft__wgsl_memory {
    uint32_t uses;
    uint32_t number; // in the names of its functions. A buffer's is its place in the layout
} weft__wgsl_memory;

typedef struct weft__wgsl_emitter {
    const weft__unit *unit;
    weft__wgsl *shader;
    weft__arena arena;
    weft_error *error;
    weft__wgsl_memory *memories;
    uint32_t helpers; // a bit for each that has been used
    bool writes_buffers;

    const weft__code *code; // of the function being written
    uint32_t depth;         // of braces
} weft__wgsl_emitter;

void weft__wgsl_line(weft__wgsl_emitter *e, const char *format, ...) WEFT__PRINTF(2);

// ---- values.c. Each text lasts as long as the emitter, and is empty if memory ran out. ----

const char *weft__wgsl_format(weft__wgsl_emitter *e, const char *format, ...) WEFT__PRINTF(2);
const char *weft__wgsl_type(weft__type type);
const char *weft__wgsl_value(weft__wgsl_emitter *e, weft__ref ref);
const char *weft__wgsl_from_word(weft__wgsl_emitter *e, weft__type type, const char *word);
const char *weft__wgsl_to_word(weft__wgsl_emitter *e, weft__ref ref);

// For a pure instruction. NULL if WGSL has no way to say it.
const char *weft__wgsl_expression(weft__wgsl_emitter *e, const weft__instr *instr);
void weft__wgsl_put_helpers(weft__wgsl_emitter *e);

// ---- memory.c ----

// Fills `memories`, the layout's buffers and the constants, and declares all memory but the bindings.
void weft__wgsl_declare_memories(weft__wgsl_emitter *e);
// Appends one binding of buffers, and the functions that reach them.
void weft__wgsl_declare_binding(const weft__wgsl_layout *layout, const uint8_t *places, uint32_t place,
                                weft__text *text);
void weft__wgsl_put_access(weft__wgsl_emitter *e, weft__ref ref); // or a CLEAR

#endif
