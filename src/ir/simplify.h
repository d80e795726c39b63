// The rules by which the writer replaces an instruction with something cheaper. None changes a result's bits.
#ifndef WEFT_IR_SIMPLIFY_H
#define WEFT_IR_SIMPLIFY_H

#include "ir/writer.h"

// The value of a pure instruction or a load, if constants alone decide it; else 0.
weft__ref weft__fold(weft__writer *w, const weft__instr *instr);

// The value of a pure instruction by an algebraic identity, which may write other instructions; else 0.
// A commutative op has any constant on its right.
weft__ref weft__simplify(weft__writer *w, const weft__instr *instr);

#endif
