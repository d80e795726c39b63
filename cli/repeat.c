#include "repeat.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define PROGRESS_SECONDS 0.1

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

double launch_repeatedly(const launch *work, uint64_t times, weft_error **error) {
    bool on_terminal = isatty(STDERR_FILENO), shown = false;
    double start = seconds_now(), now = start;
    // Batches grow until one takes long enough that waiting for it costs nothing.
    for (uint64_t done = 0, batch = 1; done < times && !*error;) {
        double before = now;
        for (uint64_t queued = 0; queued < batch && done < times && !*error; queued++, done++)
            weft_dispatch(work->stream, work->kernel, work->grid, work->arg_count, work->args, error);
        weft_stream_synchronize(work->stream, error);
        now = seconds_now();
        if (now - before < PROGRESS_SECONDS) batch *= 2;
        if (!on_terminal || now - start < PROGRESS_SECONDS || done == times) continue;
        double share = (double)done / (double)times;
        fprintf(stderr, "\rrun %" PRIu64 " of %" PRIu64 " (%.0f%%), %.0f s left\033[K", done, times, 100 * share,
                (now - start) * (1 / share - 1));
        shown = true;
    }
    if (shown) fputs("\r\033[K", stderr);
    return now - start;
}
