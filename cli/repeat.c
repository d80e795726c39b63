#include "repeat.h"

#include "printing.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>
#include <weft/clock.h>

#define PROGRESS_SECONDS 0.1

// Returns the seconds that the runs took.
static double launch_repeatedly(weft_stream *stream, launcher *launch, void *context, uint64_t times,
                                weft_error **error) {
    bool on_terminal = isatty(STDERR_FILENO), shown = false;
    weft_clock stopwatch = weft_clock_start();
    double now = 0; // in seconds
    // Batches grow until one takes long enough that waiting for it costs nothing. Runs that print would
    // then overfill the buffer of messages, which a wait empties.
    for (uint64_t done = 0, batch = 1; done < times && !*error;) {
        double before = now;
        for (uint64_t queued = 0; queued < batch && done < times && !*error; queued++, done++) launch(context, error);
        weft_stream_synchronize(stream, error);
        now = weft_clock_toc(&stopwatch) / 1000;
        if (printing_has_begun())
            batch = 1;
        else if (now - before < PROGRESS_SECONDS)
            batch *= 2;
        if (!on_terminal || now < PROGRESS_SECONDS || done == times) continue;
        double share = (double)done / (double)times;
        fprintf(stderr, "\rrun %" PRIu64 " of %" PRIu64 " (%.0f%%), %.0f s left\033[K", done, times, 100 * share,
                now * (1 / share - 1));
        shown = true;
    }
    if (shown) fputs("\r\033[K", stderr);
    return now;
}

void launch_and_report(weft_device *device, launcher *launch, void *context, uint64_t repeat, weft_error **error) {
    double seconds = launch_repeatedly(weft_device_stream(device), launch, context, repeat ? repeat : 1, error);
    if (repeat && !*error)
        fprintf(stderr, "%" PRIu64 " run%s on %s (%s): %.3f ms, %.4f ms each\n", repeat, repeat == 1 ? "" : "s",
                weft_device_backend(device), weft_device_model(device), 1e3 * seconds, 1e3 * seconds / (double)repeat);
}
