// A husk is an array that is dead, but stands between one that lives and its ancestors, which a clean evaluation must
// still find. Unless they were cleared away, a loop that evaluates each step would keep one for every step before.
#ifndef WEFT_ARRAY_HUSKS_H
#define WEFT_ARRAY_HUSKS_H

#include "array/node.h"

// Points an array that is done with its operands at its nearest living ancestors, or at husks that list them. Holds
// must be settled before and after. If memory runs out, the husks stay.
void weft__skip_dead_ancestors(weft_array *array);

#endif
