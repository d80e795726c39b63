// What the parts of the benchmark share.
#ifndef WEFT_BENCH_BENCH_H
#define WEFT_BENCH_BENCH_H

#include "peers/peer.h"

#include <weft/weft.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

// ---- main.c ----

typedef struct options {
    bool quick;         // small sizes, to check the benchmark itself: no target is judged
    const char *device; // NULL: each
    const char **only;  // names of workloads and sections; with none, all
    size_t only_count;
} options;

bool is_chosen(const options *chosen, const char *name);

// ---- workloads.c ----

enum { MAX_VALUES = 4, MAX_INPUTS = 4 };

// A workload at one size. Its kernel takes the values, then the inputs, then the output; all arrays are of floats.
typedef struct problem {
    weft_grid grid;
    weft_arg values[MAX_VALUES]; // up to the first of no kind
    struct {
        size_t count;    // 0 ends the list
        float low, high; // it is random in this range
    } inputs[MAX_INPUTS];
    size_t output_count;
    bool counts; // the output is instead of unsigned integers, which each run adds to
} problem;

typedef struct workload {
    const char *name; // also of its kernel
    const char *path; // from the repository's root
    problem (*describe)(int n);
    int cpu_size, gpu_size, quick_size;
    double tolerance; // between Weft's result and a peer's, as a share of the element's size plus the mean size
    double outliers;  // the share of elements that may differ by more
    double cpu_target, gpu_target; // Weft's time, as a multiple of the first peer's; 0: it is only reported
} workload;

extern const workload workloads[];
extern const size_t workload_count;

// ---- measure.c ----

double milliseconds(void);

// Both sort `samples`.
double least(double *samples, size_t count);
double median(double *samples, size_t count);

// Returns once no thread of this process is spinning, so that one contender's pool takes nothing from the next.
void settle(void);

// ---- report.c ----

_Noreturn void die(const char *format, ...) __attribute__((format(printf, 1, 2)));
void check(const weft_error *error); // dies of it

// Each is counted for the last line. judge() ends a line of a table with the target and whether `value` is within it.
void judge(const options *chosen, double value, double target, const char *unit);
void report_skip(const char *what, const char *reason);
void report_wrong(const char *format, ...) __attribute__((format(printf, 1, 2)));

// Yields the exit status: a wrong result fails, and a missed target does not.
int report_totals(void);

// ---- Sections ----

// The first peer is the one that the targets refer to.
void measure_throughput(const options *chosen, weft_device *device, const peer *peers, size_t peer_count);

// `cuda` is NULL on the CPU.
void measure_first_result(const options *chosen, const char *backend, const peer *cuda);
void measure_launches(const options *chosen, weft_device *device, const peer *cuda);

void measure_overlap(const options *chosen, weft_device *device, const peer *cuda);
void measure_scaling(const options *chosen);

#endif
