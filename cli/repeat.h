// Running a kernel many times, with progress on a terminal.
#ifndef WEFT_CLI_REPEAT_H
#define WEFT_CLI_REPEAT_H

#include <weft/stream.h>

typedef struct launch {
    weft_stream *stream;
    weft_kernel *kernel;
    const weft_grid *grid;
    uint32_t arg_count;
    const weft_arg *args;
} launch;

// Waits for every run, and returns the seconds that they took.
double launch_repeatedly(const launch *work, uint64_t times, weft_error **error);

#endif
