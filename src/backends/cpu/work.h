// How a dispatch is cut into units of work, and how a compiled kernel is run over them.
#ifndef WEFT_BACKENDS_CPU_WORK_H
#define WEFT_BACKENDS_CPU_WORK_H

#include "backends/cpu/object.h"
#include "backends/host/host.h"
#include "emit/llvm/llvm.h"

typedef struct weft__cpu_program {
    weft__host_program host;
    weft__image image;
    weft__llvm_entry *entry;
    weft__llvm_needs needs;
    uint32_t lanes;
} weft__cpu_program;

// Each fills `host`. Independent threads go as gangs along the rows of the grid, and cooperating ones as blocks.
void weft__cpu_run_by_rows(weft__cpu_program *program);
void weft__cpu_run_by_blocks(weft__cpu_program *program);

#endif
