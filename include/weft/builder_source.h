// Functions written in the C dialect, for a kernel that the builder writes to call.
#ifndef WEFT_BUILDER_SOURCE_H
#define WEFT_BUILDER_SOURCE_H

#include <weft/builder.h>

// Builds the functions of `source` that `names` lists, and all that they call, and puts their ids in `functions`. A
// NULL name stands for the last function that the source defines. Each must be an ordinary function: no kernel, no
// template and not overloaded. Bodies that are not reached are skipped unread, so a large library costs little.
//
// It may be called while a function is open, and leaves the builder's position, subject and fusing as they were.
// A failure stays in the builder, and every id is then 0.
WEFT_API void weft_builder_add_source(weft_builder *b, const weft_source_desc *source, uint32_t count,
                                      const char *const *names, weft_function *functions);

// What a function takes and gives, however it was declared. Each answers 0 or NULL where there is none.
WEFT_API uint32_t weft_function_parameter_count(const weft_builder *b, weft_function function);
WEFT_API const weft_type *weft_function_parameter_type(const weft_builder *b, weft_function function, uint32_t index);
WEFT_API const weft_type *weft_function_result_type(const weft_builder *b, weft_function function);

#endif
