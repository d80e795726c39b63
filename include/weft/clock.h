// A stopwatch on the system's monotonic clock, which setting the date does not move.
#ifndef WEFT_CLOCK_H
#define WEFT_CLOCK_H

#include <weft/error.h>

// A plain value with a frozen layout: there is nothing to release.
typedef struct weft_clock {
    uint64_t started; // in nanoseconds, from a moment that is the same for all clocks until the machine restarts
} weft_clock;

// Starts it again.
WEFT_API void weft_clock_tic(weft_clock *stopwatch);

// The milliseconds since it started. It keeps running.
WEFT_API double weft_clock_toc(const weft_clock *stopwatch);

// A clock that starts now.
static inline weft_clock weft_clock_start(void) {
    weft_clock stopwatch;
    weft_clock_tic(&stopwatch);
    return stopwatch;
}

#endif
