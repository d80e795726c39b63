// IR to PTX text, which NVIDIA's driver compiles for the GPU in hand.
#ifndef WEFT_EMIT_PTX_PTX_H
#define WEFT_EMIT_PTX_PTX_H

#include "base/text.h"
#include "passes/pipeline.h"

#include <weft/module.h>

// An architecture is a compute capability times ten: 90 for sm_90.
enum {
    WEFT__PTX_OLDEST_ARCHITECTURE = 50,
    // From this one on, a kernel waits for the one before it by itself, so a graph may start it early. After any other
    // kind of launch that wait has nothing to do.
    WEFT__PTX_EARLY_START_ARCHITECTURE = 90,
    WEFT__PTX_DEFAULT_BLOCK_THREADS = 512, // the largest block for a kernel that sets no size of its own
};

// The newest architecture known here whose PTX runs on `architecture`, or 0 if that is too old.
uint32_t weft__ptx_architecture(uint32_t architecture);

weft__target weft__ptx_target(uint32_t architecture);

// The text exports this kernel. Its one parameter is the argument block.
#define WEFT__PTX_ENTRY "weft_kernel"

// `unit` has been through the pipeline for weft__ptx_target(). `lines` is the module that its positions refer to, or
// NULL for no line information.
weft_status weft__emit_ptx(const weft__unit *unit, uint32_t architecture, const weft_module *lines, weft__text *text,
                           weft_error **error);

#endif
