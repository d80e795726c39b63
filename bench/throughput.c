// Each workload on Weft and on its peers. They take turns, on the same inputs in memory of their own, and then each
// peer's result is compared with Weft's.
#include "bench.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    ROUNDS = 9,
    MAX_CONTENDERS = 4,
    TURN_MILLISECONDS = 25,     // a turn has enough runs to last this long, so that starting and waiting hardly count
    BUDGET_MILLISECONDS = 4000, // a contender that has taken this long gets no more turns
};

typedef struct contender {
    const peer *peer; // NULL: Weft
    const peer_kernel *kernel;
    float *arrays[MAX_INPUTS + 1];
    double samples[ROUNDS], fastest, spent;
    size_t sample_count;
} contender;

typedef struct contest {
    const workload *workload;
    int n;
    problem problem;
    size_t input_count;
    weft_device *device;
    weft_kernel *kernel;
    weft_arg args[MAX_VALUES + MAX_INPUTS + 1];
    uint32_t arg_count;
    contender contenders[MAX_CONTENDERS]; // Weft, then those peers that have the workload
    size_t contender_count;
} contest;

static void fill(float *data, size_t count, uint64_t seed, float low, float high) {
#pragma omp parallel for
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = (i + (seed << 40)) * 0x9E3779B97F4A7C15;
        bits = (bits ^ bits >> 32) * 0xD6E8FEB86659FD93;
        data[i] = low + (high - low) * (float)(bits >> 40) * 0x1p-24f;
    }
}

// Gives every contender a copy of one more array.
static void add_array(contest *c, size_t index, size_t count, float low, float high) {
    float *data = host_floats(count);
    fill(data, count, index, low, high);
    weft_error *error = NULL;
    weft_buffer *buffer =
        weft_buffer_create(c->device, WEFT_BUFFER_DESC(.size = count * sizeof *data, .data = data), &error);
    check(error);
    c->args[c->arg_count++] = WEFT_ARG(buffer);
    for (size_t i = 1; i < c->contender_count; i++)
        c->contenders[i].arrays[index] = c->contenders[i].peer->allocate(data, count);
    free(data);
}

static void prepare(contest *c) {
    weft_error *error = NULL;
    c->kernel =
        weft_kernel_compile(c->device, WEFT_KERNEL_DESC(.path = c->workload->path, .name = c->workload->name), &error);
    check(error);

    const problem *p = &c->problem;
    for (; c->arg_count < MAX_VALUES && p->values[c->arg_count].kind; c->arg_count++)
        c->args[c->arg_count] = p->values[c->arg_count];
    for (size_t i = 0; i < MAX_INPUTS && p->inputs[i].count; i++, c->input_count++)
        add_array(c, i, p->inputs[i].count, p->inputs[i].low, p->inputs[i].high);
    // So that an element which is never written agrees with nothing.
    add_array(c, c->input_count, p->output_count, NAN, NAN);
}

static void release(contest *c) {
    for (uint32_t i = 0; i < c->arg_count; i++)
        if (c->args[i].kind == WEFT_ARG_BUFFER) weft_buffer_release(c->args[i].as.buffer);
    for (size_t i = 1; i < c->contender_count; i++)
        for (size_t j = 0; j <= c->input_count; j++) c->contenders[i].peer->release(c->contenders[i].arrays[j]);
    weft_kernel_release(c->kernel);
}

// The time of one run, among `runs` in a row.
static double time_runs(const contest *c, contender *who, int runs) {
    weft_error *error = NULL;
    weft_stream *stream = weft_device_stream(c->device);
    double start = milliseconds();
    for (int run = 0; run < runs; run++) {
        if (who->peer)
            who->kernel->run(c->n, who->arrays);
        else
            weft_dispatch(stream, c->kernel, &c->problem.grid, c->arg_count, c->args, &error);
    }
    if (who->peer)
        who->peer->wait();
    else
        weft_stream_synchronize(stream, &error);
    double elapsed = milliseconds() - start;
    check(error);
    who->spent += elapsed;
    who->fastest = fmin(who->fastest, elapsed / runs);
    return elapsed / runs;
}

// An untimed run comes first, to wake the contender's threads and fill the caches with its data.
static void take_turn(const contest *c, contender *who, bool gpu, bool quick) {
    if (!gpu) settle();
    time_runs(c, who, 1);
    who->samples[who->sample_count++] = time_runs(c, who, quick ? 1 : (int)ceil(TURN_MILLISECONDS / who->fastest));
}

// Each round starts with another contender.
static void compete(contest *c, bool gpu, bool quick) {
    for (size_t round = 0; round < (quick ? 1 : ROUNDS); round++) {
        for (size_t i = 0; i < c->contender_count; i++) {
            contender *who = &c->contenders[(i + round) % c->contender_count];
            if (who->spent < BUDGET_MILLISECONDS) take_turn(c, who, gpu, quick);
        }
    }
}

// Timing has left each contender with the sum of its own number of runs.
static void count_once(contest *c) {
    weft_buffer_release(c->args[--c->arg_count].as.buffer);
    for (size_t i = 1; i < c->contender_count; i++)
        c->contenders[i].peer->release(c->contenders[i].arrays[c->input_count]);
    add_array(c, c->input_count, c->problem.output_count, 0, 0);
    for (size_t i = 0; i < c->contender_count; i++) time_runs(c, &c->contenders[i], 1);
}

static size_t count_unequal_words(const void *ours, const void *theirs, size_t count) {
    size_t differences = 0;
    for (size_t i = 0; i < 4 * count; i += 4)
        differences += memcmp((const char *)ours + i, (const char *)theirs + i, 4) != 0;
    return differences;
}

static size_t count_differences(const float *ours, const float *theirs, size_t count, double tolerance) {
    double total = 0;
#pragma omp parallel for reduction(+ : total)
    for (size_t i = 0; i < count; i++) total += fabsf(theirs[i]);
    double mean = total / (double)count;
    size_t differences = 0;
#pragma omp parallel for reduction(+ : differences)
    for (size_t i = 0; i < count; i++)
        differences += !(isfinite(mean) && fabs((double)ours[i] - theirs[i]) <= tolerance * (fabsf(theirs[i]) + mean));
    return differences;
}

static void compare_results(const contest *c) {
    size_t count = c->problem.output_count;
    float *ours = host_floats(count), *theirs = host_floats(count);
    weft_error *error = NULL;
    weft_buffer_read(c->args[c->arg_count - 1].as.buffer, 0, ours, count * sizeof *ours, &error);
    check(error);
    for (size_t i = 1; i < c->contender_count; i++) {
        const contender *who = &c->contenders[i];
        who->peer->read(theirs, who->arrays[c->input_count], count);
        size_t differences = c->problem.counts ? count_unequal_words(ours, theirs, count)
                                               : count_differences(ours, theirs, count, c->workload->tolerance);
        if ((double)differences > c->workload->outliers * (double)count)
            report_wrong("%s: %zu of %zu elements differ from %s's", c->workload->name, differences, count,
                         who->peer->name);
    }
    free(ours);
    free(theirs);
}

// Other programs only ever slow a CPU, so its best time is the truest. A GPU's clock also drifts upward.
static double time_of(contender *who, bool gpu) { return (gpu ? median : least)(who->samples, who->sample_count); }

static void print_row(const options *chosen, contest *c, const peer *peers, size_t peer_count, bool gpu) {
    double target = gpu ? c->workload->gpu_target : c->workload->cpu_target;
    char size[32];
    if (c->problem.grid.dimensions == 2)
        snprintf(size, sizeof size, "%d x %d", c->n, c->n);
    else
        snprintf(size, sizeof size, "%d", c->n);
    double ours = time_of(&c->contenders[0], gpu), ratio = NAN;
    printf("  %-14s %12s %9.3f", c->workload->name, size, ours);

    size_t next = 1;
    for (size_t i = 0; i < peer_count; i++) {
        if (next == c->contender_count || c->contenders[next].peer != &peers[i]) {
            printf(" %9s %7s", "-", "-");
            continue;
        }
        double theirs = time_of(&c->contenders[next++], gpu);
        printf(" %9.3f %6.2fx", theirs, ours / theirs);
        if (i == 0) ratio = ours / theirs;
    }
    if (isnan(ratio) || !target)
        printf("   not judged%s\n", c->contender_count == 1 ? ", and the result not checked" : "");
    else
        judge(chosen, ratio, target, "x");
}

static const peer_kernel *find_kernel(const peer *p, const char *name) {
    for (const peer_kernel *kernel = p->kernels; kernel && kernel->workload; kernel++)
        if (!strcmp(kernel->workload, name)) return kernel;
    return NULL;
}

static void print_heading(weft_device *device, const peer *peers, size_t peer_count, bool gpu) {
    printf("\nWorkloads on %s (%s, %u %s): %s time in ms, and Weft's as a multiple of each peer's\n",
           weft_device_backend(device), weft_device_name(device),
           (unsigned)weft_device_query(device, WEFT_CAP_COMPUTE_UNITS), gpu ? "multiprocessors" : "threads",
           gpu ? "median" : "best");
    for (size_t i = 0; i < peer_count; i++) {
        if (peers[i].kernels)
            printf("  %s: %s\n", peers[i].name, peers[i].details);
        else
            report_skip(peers[i].name, peers[i].details);
    }
    printf("  %-14s %12s %9s", "", "size", "Weft");
    for (size_t i = 0; i < peer_count; i++) printf(" %9s %7s", peers[i].name, "ratio");
    putchar('\n');
}

void measure_throughput(const options *chosen, weft_device *device, const peer *peers, size_t peer_count) {
    bool gpu = weft_device_query(device, WEFT_CAP_GPU), headed = false;
    for (const workload *w = workloads; w < workloads + workload_count; w++) {
        if (!is_chosen(chosen, w->name)) continue;
        if (!headed) print_heading(device, peers, peer_count, gpu);
        headed = true;

        int n = chosen->quick ? w->quick_size : gpu ? w->gpu_size : w->cpu_size;
        contest c = {.workload = w, .n = n, .problem = w->describe(n), .device = device};
        c.contenders[c.contender_count++].fastest = INFINITY;
        for (size_t i = 0; i < peer_count; i++) {
            const peer_kernel *kernel = find_kernel(&peers[i], w->name);
            if (kernel)
                c.contenders[c.contender_count++] =
                    (contender){.peer = &peers[i], .kernel = kernel, .fastest = INFINITY};
        }
        prepare(&c);
        compete(&c, gpu, chosen->quick);
        print_row(chosen, &c, peers, peer_count, gpu);
        if (c.problem.counts) count_once(&c);
        compare_results(&c);
        release(&c);
    }
}
