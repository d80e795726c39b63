// Finds what may count the turns of a loop. NVIDIA's assembler, which every shader language reaches, miscounts some
// loops unless their counters are hidden from it.
#ifndef WEFT_EMIT_COUNTERS_H
#define WEFT_EMIT_COUNTERS_H

#include "ir/ir.h"

// Whether that arg of a REPEAT is an integer that each turn only adds to or subtracts from, or may, in a call or a
// branch.
bool weft__repeats_counter(const weft__code *code, const weft__instr *repeat, uint32_t arg);

// Whether an access may store a counter that is still a variable, as all are in unoptimised code.
bool weft__stores_counter(const weft__unit *unit, const weft__code *code, const weft__instr *access);

#endif
