// Kernels as one JavaScript module: the files of runtime/, then a description that holds the kernel's WGSL and GLSL ES.
// A user's text goes only into JSON strings.
#ifndef WEFT_EMIT_WEB_WEB_H
#define WEFT_EMIT_WEB_WEB_H

#include "base/text.h"
#include "builder/module.h"
#include "passes/pipeline.h"

enum { WEB_WGSL = 1, WEB_GLSL = 2 };

// The start of a module. `front` is the file of runtime/ that reads this kind of kernel's arguments.
void weft__web_put_runtime(weft__text *text, const char *front);

// Appends a JSON object with the kernel's shaders, and yields the set of languages that can express it. For another,
// the object has the reason. It fails if none can.
uint32_t weft__web_put_program(weft__text *text, const weft_module *module, const weft_signature *kernel,
                               const weft__options *options, weft_error **error);

// The whole module for a kernel of the builder or the C dialect. `grid` is NULL, or its default, as "X[,Y[,Z]]".
weft_status weft__emit_web(weft__text *text, const weft_module *module, const weft_signature *kernel,
                           const weft__options *options, const char *grid, weft_error **error);

#endif
