#include "base/clock.h"

#include <time.h>

uint64_t weft__nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

void weft_clock_tic(weft_clock *stopwatch) {
    if (stopwatch) stopwatch->started = weft__nanoseconds();
}

double weft_clock_toc(const weft_clock *stopwatch) {
    return stopwatch ? (double)(weft__nanoseconds() - stopwatch->started) / 1e6 : 0;
}
