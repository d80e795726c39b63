// One workload on Weft and on its peers. They take turns, on the same inputs in memory of their own, and then each
// peer's result is compared with Weft's.
#ifndef WEFT_BENCH_CONTEST_H
#define WEFT_BENCH_CONTEST_H

#include "bench.h"

enum { MAX_ROUNDS = 9, MAX_CONTENDERS = 4 };

typedef struct contender {
    const peer *peer; // NULL: Weft
    const peer_kernel *kernel;
    float *arrays[MAX_INPUTS + 1];
    double samples[MAX_ROUNDS], fastest, spent;
    size_t sample_count;
} contender;

typedef struct contest {
    const workload *workload;
    int n;
    problem problem;
    size_t input_count;
    weft_device *device;
    bool gpu;
    weft_kernel *kernel;
    weft_arg args[MAX_VALUES + MAX_INPUTS + 1];
    uint32_t arg_count;
    contender contenders[MAX_CONTENDERS]; // Weft, then those peers that have the workload
    size_t contender_count;
} contest;

// Makes the arrays, and no kernel yet.
void contest_begin(contest *c, const workload *w, int n, weft_device *device, const peer *peers, size_t peer_count);
void contest_end(contest *c);

// Compiles Weft's kernel and dispatches it until no more variants come. Yields the milliseconds that this took, less
// those that as many runs of the finished kernel would take.
double contest_compile(contest *c, bool no_cache);

void contest_run(contest *c, const options *chosen);
double contest_time(contest *c, size_t index); // of one contender's run, in milliseconds

// Of Weft's runs, in milliseconds for each: on the clock, and of processor time in all threads.
typedef struct usage {
    double elapsed, processor;
} usage;
usage contest_usage(contest *c);

// Each reports a result that differs from Weft's, and yields whether all agreed.
bool contest_check(contest *c);
bool contest_check_result(const contest *c, const char *who, const float *result);

#endif
