// The C dialect's way in for Weft's own library. Users come through weft_module_parse() and
// weft_builder_add_source().
#ifndef WEFT_FRONT_C_COMPILE_H
#define WEFT_FRONT_C_COMPILE_H

#include <weft/builder.h>

// Builds only the named functions of `source` and what they reach, and puts each one's id in `functions`. Other bodies
// are skipped unread, so that a large library costs little more than lexing it. One that is called and has
// only a prototype is given to `make_external`, or without that is an error. Failures stay in the builder.
void weft__c_compile_functions(weft_builder *b, const weft_source_desc *source, uint32_t count,
                               const char *const *names, weft_function *functions,
                               void (*make_external)(weft_builder *, weft_function));

#endif
