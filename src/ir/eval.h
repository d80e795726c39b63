// What each operation computes. The constant folder and the interpreter both come here, so they cannot disagree.
#ifndef WEFT_IR_EVAL_H
#define WEFT_IR_EVAL_H

#include "ir/ir.h"

bool weft__op_has_evaluator(weft__op op);

// Computes `count` lanes of an op that has an evaluator. Values are bits, zero-extended. `arg_type` is the type of the
// last arg. Entries of `args` past the op's arity are not read. Call it in Weft's floating-point mode (number.h).
void weft__evaluate(weft__op op, weft__type type, weft__type arg_type, const uint64_t *const args[3], uint64_t *results,
                    size_t count);

#endif
