// The table of workloads: Weft's speed against each peer's.
#include "contest.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { SIX = 6 };
#define CPU_MEAN_TARGET 1.6
#define GPU_MEAN_TARGET 1.3

static void print_heading(weft_device *device, const peer *peers, size_t peer_count, bool gpu) {
    printf("\nWorkloads on %s (%s, %u %s): %s time in ms, and Weft's speed as a multiple of each peer's\n",
           weft_device_backend(device), weft_device_model(device),
           (unsigned)weft_device_query(device, WEFT_CAP_COMPUTE_UNITS), gpu ? "multiprocessors" : "threads",
           gpu ? "median" : "best");
    begin_section(weft_device_backend(device), "setup");
    for (size_t i = 0; i < peer_count; i++) {
        if (peers[i].kernels) {
            printf("  %s: %s\n", peers[i].name, peers[i].details);
            record_text(peers[i].name, "Details", peers[i].details);
        } else {
            report_skip(peers[i].name, peers[i].details);
        }
    }
    printf("  %-14s %12s %9s", "", "size", "Weft");
    for (size_t i = 0; i < peer_count; i++) printf(" %9s %7s", peers[i].name, "speed");
    putchar('\n');
    begin_section(weft_device_backend(device), "workloads");
}

// Yields Weft's speed against the first peer, or NAN.
static double print_row(const options *chosen, contest *c, const peer *peers, size_t peer_count) {
    const workload *w = c->workload;
    char size[32];
    uint32_t dimensions = c->problem.grid.dimensions;
    if (dimensions == 1 && c->n > 1 << 16 && !(c->n & (c->n - 1)))
        snprintf(size, sizeof size, "2^%d", __builtin_ctz(c->n));
    else
        snprintf(size, sizeof size, "%d%s", c->n, dimensions == 3 ? "^3" : dimensions == 2 ? "^2" : "");
    double ours = contest_time(c, 0), speed = NAN, target = c->gpu ? w->gpu_target : w->cpu_target;
    printf("  %-14s %12s %9.3f", w->name, size, ours);
    record_text(w->name, "Size", size);
    record_time(w->name, "Weft", ours);

    size_t next = 1;
    for (size_t i = 0; i < peer_count; i++) {
        if (next == c->contender_count || c->contenders[next].peer != &peers[i]) {
            printf(" %9s %7s", "-", "-");
            continue;
        }
        double theirs = contest_time(c, next++);
        printf(" %9.3f %6.2fx", theirs, theirs / ours);
        record_time(w->name, peers[i].name, theirs);
        if (i == 0) speed = theirs / ours;
    }
    if (isnan(speed) || !target)
        printf("   not judged%s\n", c->contender_count == 1 ? ", and the result not checked" : "");
    else
        judge_speed(chosen, speed, target);
    return speed;
}

static void print_mean(const options *chosen, double mean, size_t peer_count, bool gpu) {
    printf("  %-47s %6.2fx%*s", "geometric mean of the six", mean, (int)(18 * (peer_count - 1)), "");
    record("geometric mean", "Speed", mean);
    judge_speed(chosen, mean, gpu ? GPU_MEAN_TARGET : CPU_MEAN_TARGET);
}

void measure_throughput(const options *chosen, weft_device *device, const peer *peers, size_t peer_count) {
    if (chosen->brief) peer_count = 1;
    bool gpu = weft_device_query(device, WEFT_CAP_GPU), headed = false;
    double product = 1;
    int of_six = 0;
    for (const workload *w = workloads; w < workloads + workload_count; w++) {
        if (!is_chosen(chosen, w->name) && !is_chosen(chosen, w->set)) continue;
        if (!headed) print_heading(device, peers, peer_count, gpu);
        headed = true;

        contest c;
        contest_begin(&c, w, size_for(chosen, w, device), device, peers, peer_count);
        contest_compile(&c, false);
        contest_run(&c, chosen);
        double speed = print_row(chosen, &c, peers, peer_count);
        contest_check(&c);
        contest_end(&c);

        if (strcmp(w->set, "six") != 0 || isnan(speed)) continue;
        product *= speed;
        if (++of_six == SIX) print_mean(chosen, pow(product, 1.0 / SIX), peer_count, gpu);
    }
}
