// Clocks and statistics.
#include "bench.h"

#include <dirent.h>
#include <stdlib.h>
#include <time.h>

// Linux charges a running thread only at each tick, so the process's clock lags by some milliseconds for each, and
// would later show that work as new. Reading a thread's own clock settles its account.
static void charge_running_threads(void) {
    enum { ID_SHIFT = 3, THREAD_RUN_TIME = 6 }; // the kernel's name for that clock, as pthread_getcpuclockid() forms it
    DIR *threads = opendir("/proc/self/task");
    if (!threads) return;
    for (const struct dirent *entry; (entry = readdir(threads));) {
        unsigned id = (unsigned)strtoul(entry->d_name, NULL, 10);
        if (id) clock_gettime((clockid_t)(~id << ID_SHIFT | THREAD_RUN_TIME), &(struct timespec){0});
    }
    closedir(threads);
}

double processor_milliseconds(void) {
    charge_running_threads();
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
}

double milliseconds(void) { return weft_clock_toc(&(weft_clock){0}); }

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
        double before = processor_milliseconds();
        nanosleep(&(struct timespec){.tv_nsec = LOOK_MILLISECONDS * 1000000L}, NULL);
        if (processor_milliseconds() - before < 0.5) return;
    }
}
