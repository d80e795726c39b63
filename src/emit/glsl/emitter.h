// What the parts of the GLSL emitter share.
//
// A value is a `bool` or a `uint`, so a float keeps its bits until arithmetic is done on it.
#ifndef WEFT_EMIT_GLSL_EMITTER_H
#define WEFT_EMIT_GLSL_EMITTER_H

#include "emit/glsl/glsl.h"
#include "ir/launch.h"

// Each is a select that waits for the one before, and drivers take minutes over long chains of those.
enum { GLSL_MOST_MEETINGS = 2048 };

// Of a function, with its callees.
typedef struct glsl_work {
    uint32_t outside_loops;
    uint32_t guessed; // in all, since the turns of loops are not known
} glsl_work;

typedef struct glsl_emitter {
    const weft__unit *unit;
    weft__glsl_shader *shader;
    bool aliased;
    weft__arena arena;
    weft__text body; // the functions, which are written before what they need is known

    // From the survey. A thread keeps its stores in `stores[]`, in program order, and each call has a run of those.
    uint32_t *store_counts; // for each function, with its callees
    uint32_t fault_store;   // the first of those that stand for the words of the weft__fault
    glsl_work *work;        // for each function
    uint32_t *table_ends;   // for each memory that is among the shader's `tables`, the byte after it; otherwise 0
    bool packs_locals;      // as arrays of uvec4

    uint32_t meetings;         // of a load with an earlier store, which the shader tests for
    bool uses_op[OP_COUNT][2]; // on integers, and on floats

    // The function in hand.
    uint32_t function, depth, next_store;
    const weft__code *code;
} glsl_emitter;

typedef struct glsl_name {
    char text[80];
} glsl_name;

// ---- survey.c ----

// Refuses what a fragment shader cannot do, and lists the stores.
weft_status weft__glsl_survey(glsl_emitter *e, weft_error **error);

static inline bool glsl_is_fault(const weft__memory *memory) {
    return memory->space == SPACE_BUFFER && memory->argument_offset == offsetof(weft__launch, fault);
}

static inline uint32_t glsl_words_of(const weft__memory *memory) {
    return (uint32_t)weft__align_up(memory->size + !memory->size, 4) / 4;
}

// ---- work.c ----

// These need `work` for the callees.
glsl_work weft__glsl_function_work(const glsl_emitter *e, const weft__code *code);

// Lists a loop of the function in hand in the shader, and yields the work of a turn.
uint32_t weft__glsl_add_loop(glsl_emitter *e, weft__ref loop);

// ---- values.c ----

// One line of the body, indented.
void weft__glsl_line(glsl_emitter *e, const char *format, ...) WEFT__PRINTF(2);

glsl_name weft__glsl_value(const glsl_emitter *e, weft__ref ref);
static inline const char *glsl_type(weft__type type) { return type == TYPE_BOOL ? "bool" : "uint"; }

// False if the op has no spelling.
bool weft__glsl_arithmetic(glsl_emitter *e, weft__ref ref);

// The functions that the ops so far have needed.
void weft__glsl_helpers(const glsl_emitter *e, weft__text *text);

// ---- memory.c ----

// An ARGUMENT, an access or a CLEAR.
void weft__glsl_access(glsl_emitter *e, weft__ref ref);
void weft__glsl_declare_memories(const glsl_emitter *e, weft__text *text);

#endif
