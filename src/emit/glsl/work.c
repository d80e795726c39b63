// What code costs a thread, in units of one simple instruction. Both arms of a branch count, since a warp may run both.
#include "emit/glsl/emitter.h"
#include "passes/affine.h"

#include <math.h>

enum {
    FETCH_WORK = 64,       // a thread that misses the cache waits as long
    HELPER_WORK = 16,      // for an op that is a function in the shader, or in the driver
    GUESSED_TURN_BITS = 8, // of a loop
    MOST_WORK_BITS = 24,
};

static uint32_t saturated(uint64_t work) { return work < 1 << MOST_WORK_BITS ? (uint32_t)work : 1 << MOST_WORK_BITS; }

// Without a callee's.
static uint32_t own_work(const glsl_emitter *e, const weft__code *code, const weft__instr *instr) {
    switch (instr->op) {
    case OP_NOP:
    case OP_PARAM:
    case OP_RESULT:
    case OP_CONST:
    case OP_ROOT: return 0;
    case OP_CLEAR: return glsl_words_of(&e->unit->memories.items[weft__touched_memory(code, instr)]);
    case OP_LOAD: return FETCH_WORK;
    case OP_DIV:
    case OP_UDIV:
    case OP_REM:
    case OP_UREM:
    case OP_MULHI:
    case OP_UMULHI:
    case OP_CLZ:
    case OP_CTZ:
    case OP_POPCOUNT:
    case OP_REVERSE: return HELPER_WORK;
    default: return 1;
    }
}

static uint32_t work_outside_loops(const glsl_emitter *e, const weft__code *code, weft__ref first, weft__ref end) {
    uint64_t work = 0;
    for (weft__ref ref = first; ref < end; ref++) {
        const weft__instr *instr = &code->instrs[ref];
        if (instr->op == OP_LOOP) ref = instr->link;
        work += own_work(e, code, instr) + (instr->op == OP_CALL ? e->work[instr->link].outside_loops : 0);
    }
    return saturated(work);
}

static uint32_t guessed_work(const glsl_emitter *e, const weft__code *code) {
    uint32_t work = 0, turn_bits = 0;
    for (weft__ref ref = 1; ref < code->count; ref++) {
        const weft__instr *instr = &code->instrs[ref];
        uint64_t each = instr->op == OP_CALL ? e->work[instr->link].guessed : own_work(e, code, instr);
        work = saturated(work + (each << (turn_bits < MOST_WORK_BITS ? turn_bits : MOST_WORK_BITS)));
        if (instr->op == OP_LOOP) turn_bits += GUESSED_TURN_BITS;
        if (instr->op == OP_END && code->instrs[instr->link].op == OP_LOOP) turn_bits -= GUESSED_TURN_BITS;
    }
    return work;
}

glsl_work weft__glsl_function_work(const glsl_emitter *e, const weft__code *code) {
    return (glsl_work){.outside_loops = work_outside_loops(e, code, 1, code->count), .guessed = guessed_work(e, code)};
}

uint32_t weft__glsl_add_loop(glsl_emitter *e, weft__ref loop) {
    uint32_t work = work_outside_loops(e, e->code, loop + 1, e->code->instrs[loop].link);
    if (work < WEFT__GLSL_LEAST_TURN_WORK) work = WEFT__GLSL_LEAST_TURN_WORK;
    (void)WEFT__PUSH(&e->shader->arena, e->shader->loops,
                     (weft__glsl_loop){e->function == e->unit->kernel ? loop : 0, work});
    return work;
}

double weft__glsl_most_spent(const weft__glsl_shader *shader, const weft__unit *unit, const void *arguments) {
    if (!shader->loops.count) return 0;
    if (!shader->loops.items[0].ref) return INFINITY; // callees come first
    const weft__code *code = &unit->functions.items[unit->kernel].code;
    weft__arena arena = {0};
    const uint64_t *turns = weft__trace_turns(unit, arguments, true, &arena);
    struct open_loop {
        weft__ref end;
        double turns; // in all
    } *top = WEFT__NEW(&arena, struct open_loop, shader->loops.count + 1);
    double spent = turns && top ? 0 : INFINITY;
    if (top) *top = (struct open_loop){code->count, 1};
    for (uint32_t i = 0; turns && top && i < shader->loops.count; i++) {
        weft__glsl_loop loop = shader->loops.items[i];
        while (top->end < loop.ref) top--;
        top[1] = (struct open_loop){code->instrs[loop.ref].link, top->turns * (double)turns[loop.ref]};
        spent += (++top)->turns * loop.turn_work;
    }
    weft__arena_free(&arena);
    return spent;
}

uint32_t weft__glsl_most_threads(const weft__glsl_shader *shader) {
    uint32_t threads = UINT32_C(1) << 31;
    while (threads > WEFT__GLSL_LEAST_THREADS && threads * shader->work > WEFT__GLSL_MOST_WORK) threads /= 2;
    return threads;
}
