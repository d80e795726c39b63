// Clocks and statistics.
#include "bench.h"

#include <stdlib.h>
#include <time.h>

static double read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
}

double milliseconds(void) { return read_clock(CLOCK_MONOTONIC); }

static int compare(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

double least(double *samples, size_t count) {
    qsort(samples, count, sizeof *samples, compare);
    return samples[0];
}

double median(double *samples, size_t count) {
    qsort(samples, count, sizeof *samples, compare);
    return (samples[(count - 1) / 2] + samples[count / 2]) / 2;
}

// The kernel may count another thread's time only at a tick, so each look lasts at least one. It gives up on a pool
// that has been told to spin for ever.
void settle(void) {
    enum { LOOK_MILLISECONDS = 11, MOST_LOOKS = 20 };
    for (int look = 0; look < MOST_LOOKS; look++) {
        double before = read_clock(CLOCK_PROCESS_CPUTIME_ID);
        nanosleep(&(struct timespec){.tv_nsec = LOOK_MILLISECONDS * 1000000L}, NULL);
        if (read_clock(CLOCK_PROCESS_CPUTIME_ID) - before < 0.5) return;
    }
}
