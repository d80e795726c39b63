// Lazy arrays beside NumPy and numexpr on the CPU, and beside PyTorch and CuPy on a GPU. The peers run in one process,
// right after Weft: peers/python/arrays.py is the other side. Both make the same inputs on the device, and the results
// are compared at the same sample of elements.
#include "bench.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SCRIPT "bench/peers/python/arrays.py"
#define FIRST_CALL_TARGET_RATIO 0.3

enum {
    CPU_BITS = 25,
    GPU_BITS = 28,
    QUICK_BITS = 16,
    INPUTS = 3,
    SAMPLES = 1024,
    ROUNDS = 9,
    GPU_RUNS = 10,
    WARM_UPS = 3,
    LINE = 256
};

static const struct task {
    const char *name, *text;
    double tolerance;  // of an element
    bool adds_rows;    // the tolerance grows as a random sum does
    double cpu_target; // Weft's speed as a multiple of the fastest peer's
    double gpu_target; // Weft's time, likewise
} tasks[] = {
    {"expression", "sqrt(a*a + b*b) * sin(c) + exp(-a)*2 - 1", 1e-5, false, 3, 1.05},
    {"sum", "sum(a)", 1e-5, true, 1, 1.05},
    {"extent", "extent(a)", 0, false, 1, 1.05},
    {"prefix sum", "prefixSum(a)", 1e-3, true, 1, 1.2}, // NumPy's is a running sum
};

static const char *const peer_names[] = {"numexpr", "NumPy", "torch.compile", "PyTorch", "CuPy"};

// As a peer's file has it.
typedef struct outcome {
    float time;
    float samples[SAMPLES];
} outcome;

typedef struct trial {
    weft_device *device; // with no disk cache
    bool is_gpu;
    uint32_t length;
    size_t rounds;
    weft_array *inputs[INPUTS];
    temporary_folder folder;
} trial;

// Products of two random numbers, in (-1, 1), so that the extremes are rare.
static const char input_source[] = "kernel void fill(uint first, float *x) {\n"
                                   "    uint h = (first + dispatch_x()) * 0x9E3779B1u;\n"
                                   "    h = (h ^ h >> 15) * 0x85EBCA77u;\n"
                                   "    h ^= h >> 13;\n"
                                   "    x[dispatch_x()] = float((int(h) >> 16) * int(h & 0xFFFFu)) / 2147483648.0f;\n"
                                   "}\n";

static void make_inputs(trial *t) {
    weft_error *error = NULL;
    weft_stream *stream = weft_device_stream(t->device);
    weft_kernel *fill = weft_kernel_compile(t->device, WEFT_KERNEL_DESC(.source = input_source), &error);
    for (uint32_t i = 0; i < INPUTS; i++) {
        weft_buffer *buffer =
            weft_buffer_create(t->device, WEFT_BUFFER_DESC(.size = t->length * sizeof(float)), &error);
        weft_dispatch(stream, fill, WEFT_GRID(t->length), WEFT_ARGS(i * t->length, buffer), &error);
        t->inputs[i] = weft_array_create(WEFT_ARRAY_DESC(.buffer = buffer));
        weft_buffer_release(buffer);
    }
    weft_stream_synchronize(stream, &error);
    weft_kernel_release(fill);
    check(error);
}

static weft_array *build(const trial *t, const struct task *task) {
    return weft_array_parse(task->text, WEFT_BINDINGS(WEFT_BIND_AS("a", t->inputs[0]), WEFT_BIND_AS("b", t->inputs[1]),
                                                      WEFT_BIND_AS("c", t->inputs[2])));
}

// Each run starts from the text.
static void queue_runs(const trial *t, const struct task *task, int runs, weft_error **error) {
    for (int run = 0; run < runs; run++) {
        weft_array *result = build(t, task);
        weft_array_evaluate(weft_device_stream(t->device), 1, &result, error);
        weft_array_release(result);
    }
}

static double time_on_host(const trial *t, const struct task *task) {
    weft_error *error = NULL;
    double start = milliseconds();
    queue_runs(t, task, 1, &error);
    weft_stream_synchronize(weft_device_stream(t->device), &error);
    check(error);
    return milliseconds() - start;
}

// By the GPU's clock, from the end of a run that fills the queue.
static double time_on_gpu(const trial *t, const struct task *task) {
    weft_error *error = NULL;
    weft_event *start = weft_event_create(t->device, WEFT_EVENT_DESC(.timed = true), &error);
    weft_event *end = weft_event_create(t->device, WEFT_EVENT_DESC(.timed = true), &error);
    double time = 0;
    queue_runs(t, task, 1, &error);
    weft_stream_signal(weft_device_stream(t->device), start, &error);
    queue_runs(t, task, GPU_RUNS, &error);
    weft_stream_signal(weft_device_stream(t->device), end, &error);
    weft_event_elapsed(start, end, &time, &error);
    check(error);
    weft_event_release(start);
    weft_event_release(end);
    return time / GPU_RUNS;
}

static void take_samples(const trial *t, const struct task *task, float *samples) {
    weft_error *error = NULL;
    weft_array *result = build(t, task);
    uint64_t size = weft_array_size(result), count = weft_array_length(result) * size;
    for (uint64_t k = 0; k < SAMPLES; k++) {
        uint64_t index = (k * 2654435761U + count - 1) % count;
        float row[2] = {0};
        weft_array_read(weft_device_stream(t->device), result, index / size, 1, row, sizeof row, &error);
        check(error);
        samples[k] = row[index % size];
    }
    weft_array_release(result);
}

static outcome run_weft(const trial *t, const struct task *task) {
    double times[ROUNDS];
    for (int i = 0; i < WARM_UPS; i++) time_on_host(t, task);
    for (size_t round = 0; round < t->rounds; round++) times[round] = (t->is_gpu ? time_on_gpu : time_on_host)(t, task);
    outcome o = {.time = (float)(t->is_gpu ? median : least)(times, t->rounds)};
    take_samples(t, task, o.samples);
    return o;
}

// Yields the first call's time.
static double run_first_call(const trial *t) {
    weft_device *device = t->device;
    uint64_t passes = weft_device_query(device, WEFT_STAT_ARRAY_PASSES);
    uint64_t buffers = weft_device_query(device, WEFT_STAT_ARRAY_ALLOCATIONS);
    double time = time_on_host(t, &tasks[0]);
    passes = weft_device_query(device, WEFT_STAT_ARRAY_PASSES) - passes;
    buffers = weft_device_query(device, WEFT_STAT_ARRAY_ALLOCATIONS) - buffers;
    if (passes != 1 || buffers != 1)
        report_wrong("the expression took %u kernels and %u buffers, not one of each", (unsigned)passes,
                     (unsigned)buffers);
    return time;
}

// ---- The peers ----

// Yields how many bytes the script left under that name, up to `size`.
static size_t read_answer(const trial *t, const char *subject, const char *peer_name, void *data, size_t size) {
    char path[LINE];
    snprintf(path, sizeof path, "%s/%s in %s", t->folder.path, subject, peer_name);
    FILE *file = fopen(path, "rbe");
    if (!file) return 0;
    size = fread(data, 1, size, file);
    fclose(file);
    return size;
}

static void run_peers(const options *chosen, const trial *t) {
    char length[16], rounds[16], threads[16], answer[LINE];
    snprintf(length, sizeof length, "%u", t->length);
    snprintf(rounds, sizeof rounds, "%zu", t->rounds);
    snprintf(threads, sizeof threads, "%u", (unsigned)weft_device_query(t->device, WEFT_CAP_COMPUTE_UNITS));
    const char *arguments[] = {python_program(), SCRIPT, t->is_gpu ? "gpu" : threads,
                               length,           rounds, chosen->brief ? "brief" : "full",
                               t->folder.path,   NULL};
    settle();
    if (!run_program(arguments, answer, sizeof answer)) report_skip("the peers of arrays", answer);
    for (size_t i = 0; i < COUNT_OF(peer_names); i++) {
        char reason[LINE] = {0};
        if (read_answer(t, "failure", peer_names[i], reason, sizeof reason - 1)) report_skip(peer_names[i], reason);
    }
}

static bool agrees(const trial *t, const struct task *task, const char *name, const outcome *ours,
                   const outcome *theirs) {
    double tolerance = task->tolerance * (task->adds_rows ? sqrt(t->length) : 1);
    for (size_t k = 0; k < SAMPLES; k++) {
        if (fabs((double)ours->samples[k] - theirs->samples[k]) <= tolerance) continue;
        report_wrong("%s: sample %zu is %.9g, and %.9g in %s", task->name, k, ours->samples[k], theirs->samples[k],
                     name);
        return false;
    }
    return true;
}

static void compare(const options *chosen, const trial *t, const struct task *task, const outcome *ours) {
    double fastest = INFINITY;
    printf("  %-11s %-14s %9.3f\n", task->name, "Weft", ours->time);
    record_time(task->name, "Weft", ours->time);
    for (size_t i = 0; i < COUNT_OF(peer_names); i++) {
        outcome theirs;
        if (read_answer(t, task->name, peer_names[i], &theirs, sizeof theirs) != sizeof theirs) continue;
        if (!agrees(t, task, peer_names[i], ours, &theirs)) continue;
        printf("  %-11s %-14s %9.3f\n", "", peer_names[i], theirs.time);
        record_time(task->name, peer_names[i], theirs.time);
        fastest = fmin(fastest, theirs.time);
    }
    if (isinf(fastest)) return;
    double ratio = t->is_gpu ? ours->time / fastest : fastest / ours->time;
    printf("  %-11s %-14s %8.2fx", "", t->is_gpu ? "Weft's time" : "Weft's speed", ratio);
    record(task->name, t->is_gpu ? "Time against the fastest" : "Speed", ratio);
    if (t->is_gpu)
        judge(chosen, ratio, task->gpu_target, "x");
    else
        judge_speed(chosen, ratio, task->cpu_target);
}

static void compare_first_call(const options *chosen, const trial *t, double ours) {
    float theirs;
    printf("  %-11s %-14s %9.3f\n", "first call", "Weft", ours);
    record_time("first call", "Weft", ours);
    if (read_answer(t, "first call", "CuPy", &theirs, sizeof theirs) != sizeof theirs) return;
    printf("  %-11s %-14s %9.3f\n  %-11s %-14s %8.2fx", "", "cupy.fuse", theirs, "", "Weft's time", ours / theirs);
    record_time("first call", "CuPy", theirs);
    record("first call", "Time against the fastest", ours / theirs);
    judge(chosen, ours / theirs, FIRST_CALL_TARGET_RATIO, "x");
}

void measure_arrays(const options *chosen, weft_device *device, const peer *cuda) {
    (void)cuda;
    weft_error *error = NULL;
    trial t = {.is_gpu = weft_device_query(device, WEFT_CAP_GPU),
               .rounds = chosen->quick   ? 1
                         : chosen->brief ? 3
                                         : ROUNDS};
    int bits = chosen->quick ? QUICK_BITS : t.is_gpu ? GPU_BITS : CPU_BITS;
    t.length = 1U << bits;
    printf("\nLazy arrays of 2^%d floats on %s: %s time in ms, and Weft against the fastest peer\n", bits,
           weft_device_backend(device), t.is_gpu ? "median" : "best");
    weft_context *context = weft_context_create(WEFT_CONTEXT_DESC(.no_cache = true), &error);
    t.device = weft_device_create(context, WEFT_DEVICE_DESC(.name = weft_device_backend(device)), &error);
    check(error);
    weft_context_release(context);

    make_inputs(&t);
    double first_call = run_first_call(&t);
    outcome outcomes[COUNT_OF(tasks)];
    for (size_t i = 0; i < COUNT_OF(tasks); i++) outcomes[i] = run_weft(&t, &tasks[i]);
    for (size_t i = 0; i < INPUTS; i++) weft_array_release(t.inputs[i]);
    weft_array_trim(t.device);

    t.folder = make_folder();
    run_peers(chosen, &t);
    for (size_t i = 0; i < COUNT_OF(tasks); i++) compare(chosen, &t, &tasks[i], &outcomes[i]);
    compare_first_call(chosen, &t, first_call);
    remove_folder(&t.folder);
    weft_device_release(t.device);
}
