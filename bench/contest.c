#include "contest.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    BRIEF_ROUNDS = 3,
    TURN_MILLISECONDS = 25,     // a turn has enough runs to last this long, so that starting and waiting hardly count
    BUDGET_MILLISECONDS = 4000, // a contender that has taken this long gets no more turns

    // A kernel is taken for finished after this many runs with nothing compiled; if they are long, after the fewer.
    STEADY_RUNS = 40,
    LONG_STEADY_RUNS = 4,
    STEADY_MILLISECONDS = 100,

    // Filling and reading gigabytes through the host takes far longer than a GPU's kernels do. So there, random words
    // repeat, with a prime period that no row shares; and results are compared in pieces, in memory that is used again.
    GPU_PERIOD = 100003,
    PIECE = 1 << 24,
};

static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

// ---- Arrays ----

static weft_buffer *repeating_buffer(weft_device *device, const float *data, size_t period, size_t count) {
    weft_error *error = NULL;
    weft_buffer *buffer = weft_buffer_create(device, WEFT_BUFFER_DESC(.size = count * sizeof *data), &error);
    weft_buffer_write(buffer, 0, data, period * sizeof *data, &error);
    for (size_t done = period; done < count; done *= 2) {
        size_t size = smaller(done, count - done) * sizeof *data;
        weft_buffer *from = weft_buffer_view(buffer, 0, size, &error);
        weft_buffer *to = weft_buffer_view(buffer, done * sizeof *data, size, &error);
        weft_stream_copy(weft_device_stream(device), to, from, &error);
        weft_buffer_release(from);
        weft_buffer_release(to);
    }
    weft_stream_synchronize(weft_device_stream(device), &error);
    check(error);
    return buffer;
}

// Gives every contender a copy of one more array.
static void add_array(contest *c, size_t index, const contents *what) {
    size_t count = what->count, period = c->gpu && !what->patterned ? smaller(count, GPU_PERIOD) : count;
    float *data = generate(what, index, c->n, period);
    c->args[c->arg_count++] = WEFT_ARG(repeating_buffer(c->device, data, period, count));
    for (size_t i = 1; i < c->contender_count; i++) {
        const peer *p = c->contenders[i].peer;
        c->contenders[i].arrays[index] =
            period < count ? p->allocate_repeating(data, period, count) : p->allocate(data, count);
    }
    free(data);
}

static void add_output(contest *c) {
    // Not numbers, so that an element which is never written agrees with nothing.
    contents unwritten = {.count = c->problem.output.count, .low = NAN, .high = NAN};
    add_array(c, c->input_count, c->problem.updates ? &c->problem.output : &unwritten);
}

static const peer_kernel *find_kernel(const peer *p, const char *name) {
    for (const peer_kernel *kernel = p->kernels; kernel && kernel->workload; kernel++)
        if (!strcmp(kernel->workload, name)) return kernel;
    return NULL;
}

void contest_begin(contest *c, const workload *w, int n, weft_device *device, const peer *peers, size_t peer_count) {
    *c = (contest){.workload = w, .n = n, .problem = w->describe(n), .device = device};
    c->gpu = weft_device_query(device, WEFT_CAP_GPU);
    c->contenders[c->contender_count++].fastest = INFINITY;
    for (size_t i = 0; i < peer_count; i++) {
        const peer_kernel *kernel = find_kernel(&peers[i], w->name);
        if (kernel)
            c->contenders[c->contender_count++] = (contender){.peer = &peers[i], .kernel = kernel, .fastest = INFINITY};
    }

    const problem *p = &c->problem;
    for (; c->arg_count < MAX_VALUES && p->values[c->arg_count].kind; c->arg_count++)
        c->args[c->arg_count] = p->values[c->arg_count];
    for (; c->input_count < MAX_INPUTS && p->inputs[c->input_count].count; c->input_count++)
        add_array(c, c->input_count, &p->inputs[c->input_count]);
    add_output(c);
}

void contest_end(contest *c) {
    for (uint32_t i = 0; i < c->arg_count; i++)
        if (c->args[i].kind == WEFT_ARG_BUFFER) weft_buffer_release(c->args[i].as.buffer);
    for (size_t i = 1; i < c->contender_count; i++)
        for (size_t j = 0; j <= c->input_count; j++) c->contenders[i].peer->release(c->contenders[i].arrays[j]);
    weft_kernel_release(c->kernel);
}

// ---- Timing ----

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

static uint64_t programs_made(const weft_device *device) {
    return weft_device_query(device, WEFT_STAT_COMPILES) + weft_device_query(device, WEFT_STAT_CACHE_HITS);
}

double contest_compile(contest *c, bool no_cache) {
    char path[64];
    snprintf(path, sizeof path, "bench/workloads/%s.weft", c->workload->set);
    weft_kernel_release(c->kernel);
    weft_error *error = NULL;
    double start = milliseconds();
    c->kernel = weft_kernel_compile(
        c->device, WEFT_KERNEL_DESC(.path = path, .name = c->workload->name, .no_cache = no_cache), &error);
    double compiling = milliseconds() - start;
    check(error);

    // A run that compiled is charged for what it took beyond the runs that follow it, which have the same code.
    double steady[STEADY_RUNS], steady_total = 0;
    size_t steady_count = 0, unsettled_runs = 0;
    for (bool first = true;
         steady_count < STEADY_RUNS && (steady_count < LONG_STEADY_RUNS || steady_total < STEADY_MILLISECONDS);
         first = false) {
        uint64_t before = programs_made(c->device);
        double time = time_runs(c, &c->contenders[0], 1);
        // A driver may leave some of its compiling to the first launch.
        if (!first && programs_made(c->device) == before) {
            steady[steady_count++] = time;
            steady_total += time;
            continue;
        }
        if (steady_count) {
            compiling -= (double)unsettled_runs * median(steady, steady_count);
            unsettled_runs = steady_count = 0;
            steady_total = 0;
        }
        compiling += time;
        unsettled_runs++;
    }
    c->contenders[0].spent = 0;
    return compiling - (double)unsettled_runs * median(steady, steady_count);
}

// An untimed run comes first, to wake the contender's threads and fill the caches with its data.
static void take_turn(const contest *c, contender *who, bool quick) {
    if (!c->gpu) settle();
    time_runs(c, who, 1);
    who->samples[who->sample_count++] = time_runs(c, who, quick ? 1 : (int)ceil(TURN_MILLISECONDS / who->fastest));
}

// Each round starts with another contender.
void contest_run(contest *c, const options *chosen) {
    size_t rounds = chosen->quick ? 1 : chosen->brief ? BRIEF_ROUNDS : MAX_ROUNDS;
    for (size_t round = 0; round < rounds; round++) {
        for (size_t i = 0; i < c->contender_count; i++) {
            contender *who = &c->contenders[(i + round) % c->contender_count];
            if (!round || who->spent < BUDGET_MILLISECONDS) take_turn(c, who, chosen->quick);
        }
    }
}

// Other programs only ever slow a CPU, so its best time is the truest. A GPU's clock also drifts upward.
double contest_time(contest *c, size_t index) {
    contender *who = &c->contenders[index];
    return (c->gpu ? median : least)(who->samples, who->sample_count);
}

usage contest_usage(contest *c) {
    contender *weft = &c->contenders[0];
    int runs = (int)ceil(4 * TURN_MILLISECONDS / weft->fastest);
    settle();
    time_runs(c, weft, 1);
    double before = processor_milliseconds(), elapsed = time_runs(c, weft, runs);
    return (usage){elapsed, (processor_milliseconds() - before) / runs};
}

// ---- Checking ----

static size_t count_unequal_words(const void *ours, const void *theirs, size_t count) {
    size_t differences = 0;
#pragma omp parallel for reduction(+ : differences)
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

static bool agrees(const contest *c, const char *who, const float *result,
                   void (*read)(float *data, const float *array, size_t count)) {
    size_t count = c->problem.output.count, piece = smaller(count, PIECE), differences = 0;
    float *ours = host_floats(piece), *theirs = host_floats(piece);
    for (size_t done = 0; done < count; done += piece) {
        piece = smaller(piece, count - done);
        weft_error *error = NULL;
        weft_buffer_read(c->args[c->arg_count - 1].as.buffer, done * sizeof *ours, ours, piece * sizeof *ours, &error);
        check(error);
        read(theirs, result + done, piece);
        differences += c->problem.integers ? count_unequal_words(ours, theirs, piece)
                                           : count_differences(ours, theirs, piece, c->workload->tolerance);
    }
    free(ours);
    free(theirs);
    if ((double)differences <= c->workload->outliers * (double)count) return true;
    report_wrong("%s: %zu of %zu elements differ from %s's", c->workload->name, differences, count, who);
    return false;
}

// The output starts afresh, so that what is checked is one run of the kernel that was timed, and not of an earlier
// variant.
bool contest_check(contest *c) {
    weft_buffer_release(c->args[--c->arg_count].as.buffer);
    for (size_t i = 1; i < c->contender_count; i++)
        c->contenders[i].peer->release(c->contenders[i].arrays[c->input_count]);
    add_output(c);
    for (size_t i = 0; i < c->contender_count; i++) time_runs(c, &c->contenders[i], 1);

    bool all = true;
    for (const contender *who = c->contenders + 1; who < c->contenders + c->contender_count; who++)
        all &= agrees(c, who->peer->name, who->arrays[c->input_count], who->peer->read);
    return all;
}

static void read_host(float *data, const float *array, size_t count) { memcpy(data, array, count * sizeof *data); }

bool contest_check_result(const contest *c, const char *who, const float *result) {
    return agrees(c, who, result, read_host);
}
