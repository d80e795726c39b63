// The shader languages' drivers inline every call, so calls that double at each level would keep one busy for ever.
#ifndef WEFT_EMIT_INLINING_H
#define WEFT_EMIT_INLINING_H

#include "base/error.h"
#include "ir/ir.h"

// Refuses a unit that inlining would make far larger. Checks nothing if `scratch` fails.
void weft__check_inlining(const weft__unit *unit, weft__arena *scratch, weft_error **error);

// Likewise, for llvmpipe: refuses a unit that then nests deeper than that driver can follow.
void weft__check_inlined_nesting(const weft__unit *unit, weft__arena *scratch, weft_error **error);

#endif
