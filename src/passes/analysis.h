// Small questions about code that several passes and emitters ask.
#ifndef WEFT_PASSES_ANALYSIS_H
#define WEFT_PASSES_ANALYSIS_H

#include "ir/ir.h"

// Whether it stands for itself: it is no NOP, literal, PARAM or RESULT.
bool weft__is_statement(const weft__instr *instr);

// A quotient or a remainder.
static inline bool weft__is_integer_division(const weft__instr *instr) {
    return (instr->op == OP_DIV || instr->op == OP_UDIV || instr->op == OP_REM || instr->op == OP_UREM) &&
           weft__is_integer(instr->type);
}

// The next or previous statement, or 0.
weft__ref weft__next_statement(const weft__code *code, weft__ref ref);
weft__ref weft__previous_statement(const weft__code *code, weft__ref ref);

bool weft__contains(const weft__code *code, weft__op op);

// Whether the unit has shared memory, a barrier or a warp operation.
bool weft__threads_cooperate(const weft__unit *unit);

// Roughly the machine instructions that it becomes.
uint32_t weft__cost(const weft__instr *instr);

// The cost of everything before each ref, and before the end. NULL if memory ran out.
uint64_t *weft__running_costs(const weft__code *code, weft__arena *arena);
uint64_t weft__total_cost(const weft__code *code);

// 0 for a loop that never repeats.
weft__ref weft__loop_repeat(const weft__code *code, weft__ref loop);

// Whether the IF at `ref` only decides on leaving `loop`: one arm does nothing but leave it, and the other nothing at
// all. `stays_when` gets the condition's value that goes on.
bool weft__is_loop_test(const weft__code *code, weft__ref loop, weft__ref ref, bool *stays_when);

// For each construct's opener its first exit, and for each exit the next to the same construct. NULL if memory ran out.
weft__ref *weft__exit_chains(const weft__code *code, weft__arena *arena);

// For each instruction, the opener of the innermost construct round it, or 0. A construct's own ELSE, END and PARAMs
// count as inside it. NULL if memory ran out.
weft__ref *weft__parents(const weft__code *code, weft__arena *arena);

#endif
