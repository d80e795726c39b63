#include "repeat.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>
#include <weft/clock.h>

#define PROGRESS_SECONDS 0.1

double launch_repeatedly(const launch *work, uint64_t times, weft_error **error) {
    bool on_terminal = isatty(STDERR_FILENO), shown = false;
    weft_clock stopwatch = weft_clock_start();
    double now = 0; // in seconds
    // Batches grow until one takes long enough that waiting for it costs nothing.
    for (uint64_t done = 0, batch = 1; done < times && !*error;) {
        double before = now;
        for (uint64_t queued = 0; queued < batch && done < times && !*error; queued++, done++)
            weft_dispatch(work->stream, work->kernel, work->grid, work->arg_count, work->args, error);
        weft_stream_synchronize(work->stream, error);
        now = weft_clock_toc(&stopwatch) / 1000;
        if (now - before < PROGRESS_SECONDS) batch *= 2;
        if (!on_terminal || now < PROGRESS_SECONDS || done == times) continue;
        double share = (double)done / (double)times;
        fprintf(stderr, "\rrun %" PRIu64 " of %" PRIu64 " (%.0f%%), %.0f s left\033[K", done, times, 100 * share,
                now * (1 / share - 1));
        shown = true;
    }
    if (shown) fputs("\r\033[K", stderr);
    return now;
}
