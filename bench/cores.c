// What a device does with the host's cores: how much it gains from all of them, and that it leaves them alone at rest.
#include "contest.h"

#include <stdio.h>
#include <time.h>

#define SCALING_TARGET 1.0 // Weft's gain, as a multiple of ISPC's
#define IDLE_TARGET_PERCENT 1.0

// Weft's time and ISPC's.
static usage time_on(const options *chosen, const workload *w, int n, weft_device *device, const peer *ispc,
                     double times[2]) {
    omp_set_num_threads((int)weft_device_query(device, WEFT_CAP_COMPUTE_UNITS));
    contest c;
    contest_begin(&c, w, n, device, ispc, 1);
    contest_compile(&c, false);
    contest_run(&c, chosen);
    for (size_t i = 0; i < 2; i++) times[i] = contest_time(&c, i);
    usage used = contest_usage(&c);
    contest_check(&c);
    contest_end(&c);
    return used;
}

// A gain falls short of the number of threads because they wait, which is Weft's doing, or because each runs slower
// beside the others, which is the machine's.
static void explain_gain(const char *row, unsigned threads, usage one, usage all) {
    double busy = 100 * all.processor / (threads * all.elapsed), work = all.processor / one.processor;
    printf("  %-14s Weft's threads are busy for %.1f%% of the time, and together take %.3fx one thread's time\n", "",
           busy, work);
    record(row, "Weft's threads busy, %", busy);
    record(row, "Weft's processor time over one thread's", work);
}

void measure_scaling(const options *chosen, weft_device *device, const peer *cuda) {
    (void)cuda;
    unsigned threads = (unsigned)weft_device_query(device, WEFT_CAP_COMPUTE_UNITS);
    printf("\nFrom 1 thread to %u on cpu, with gangs of %u lanes: best time in ms, and the gain\n", threads,
           (unsigned)weft_device_query(device, WEFT_CAP_WARP_SIZE));
    const peer ispc = ispc_peer();
    if (!ispc.kernels || threads == 1) {
        report_skip("scaling against ISPC", ispc.kernels ? "there is only one core" : ispc.details);
        return;
    }
    printf("  ISPC: %s\n  %-14s %9s %9s %7s %9s %9s %7s %7s\n", ispc.details, "", "Weft, 1", "all", "gain", "ISPC, 1",
           "all", "gain", "ratio");
    weft_error *error = NULL;
    weft_device *single = weft_device_create(NULL, WEFT_DEVICE_DESC(.name = "cpu", .thread_count = 1), &error);
    check(error);

    // The short ones fit the cores' own caches, and show what sharing out the work costs. They have no target.
    const struct {
        const char *row, *workload;
        int size; // 0: the usual one
    } rows[] = {{"mandelbrot", "mandelbrot", 0},
                {"nbody", "nbody", 0},
                {"short saxpy", "saxpy", (int)threads << 15},
                {"short nbody", "nbody", 1024}};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const char *row = rows[i].row;
        const workload *w = find_workload(rows[i].workload);
        int n = rows[i].size ? rows[i].size : size_for(chosen, w, device);
        double one[2], all[2];
        usage alone = time_on(chosen, w, n, single, &ispc, one), together = time_on(chosen, w, n, device, &ispc, all);
        double ours = one[0] / all[0], theirs = one[1] / all[1];
        printf("  %-14s %9.4f %9.4f %6.2fx %9.4f %9.4f %6.2fx %6.2fx", row, one[0], all[0], ours, one[1], all[1],
               theirs, ours / theirs);
        record_time(row, "Weft on 1", one[0]);
        record_time(row, "Weft on all", all[0]);
        record(row, "Weft's gain", ours);
        record_time(row, "ISPC on 1", one[1]);
        record_time(row, "ISPC on all", all[1]);
        record(row, "ISPC's gain", theirs);
        if (rows[i].size)
            puts("   not judged");
        else
            judge_speed(chosen, ours / theirs, SCALING_TARGET);
        explain_gain(row, threads, alone, together);
    }
    weft_device_release(single);
}

static void measure_rest(const options *chosen, const char *when) {
    double start = milliseconds(), used = processor_milliseconds();
    nanosleep(&(struct timespec){.tv_sec = !chosen->quick, .tv_nsec = chosen->quick ? 50000000 : 0}, NULL);
    used = processor_milliseconds() - used;
    double rest = milliseconds() - start, percent = 100 * used / rest;
    printf("  %s: %.2f ms of processor time in %.0f ms, or %.3f%% of a core", when, used, rest, percent);
    record(when, "Use of one core, %", percent);
    judge(chosen, percent, IDLE_TARGET_PERCENT, "%");
}

// The first rest starts as the last kernel ends, so it includes the time for which threads spin before they sleep.
void measure_idleness(const options *chosen, weft_device *device, const peer *cuda) {
    (void)cuda;
    const workload *w = find_workload("mandelbrot");
    contest c;
    contest_begin(&c, w, chosen->quick ? w->quick_size : w->cpu_size, device, NULL, 0);
    settle();
    contest_compile(&c, false);
    printf("\nAt rest on %s\n", weft_device_backend(device));
    measure_rest(chosen, "In the second after a kernel");
    measure_rest(chosen, "In the next second");
    contest_end(&c);
}
