// What the tests of the PTX emitter and the cuda back end share. Each call fails the test on an error.
#ifndef WEFT_TESTS_PTX_TOOLS_H
#define WEFT_TESTS_PTX_TOOLS_H

#include "backends/backend.h"
#include "support/harness.h"

// Kernels here are IR that needs no pass. They take two buffers, and then values.
#define BUFFERS "buffer @in size 1 align 16 offset 96\nbuffer @out size 1 align 16 offset 112\n"

typedef struct argument_block {
    _Alignas(16) weft__launch launch;
    weft__buffer_argument in, out;
    uint8_t values[32];
} argument_block;
_Static_assert(offsetof(argument_block, in) == 96 && sizeof(argument_block) == 160, "the kernels spell these out");

void parse_unit(const char *name, const char *source, weft__unit *unit);

// The caller frees the text.
weft__text emit_unit(const weft__unit *unit, uint32_t architecture);

// Has ptxas assemble the text: $PTXAS, or else the one on the PATH. Without one the test is skipped, so free what you
// can, or call require_ptxas() first.
void require_ptxas(void);
void assemble(const char *name, const weft__text *ptx);

// Makes WEFT_CUDA_DRIVER name a library beside this program.
const char *choose_driver(const char *file);

// A back end, below the runtime's front.
typedef struct machine {
    const weft__backend *backend;
    weft__device *device;
    weft__queue *queue;
} machine;

machine open_machine(const weft__backend *backend);
void close_machine(machine *m);
weft__program *build_program(const machine *m, const char *name, const char *source, bool transient);

// Runs a row of `threads`, in blocks of 32, on copies of the two buffers, and reads both back.
void run_source(const machine *m, const char *name, const char *source, uint32_t threads, void *in, size_t in_size,
                void *out, size_t out_size);

#endif
