// The six workloads as a gpu.js user writes them, each beside its C-dialect form with no multiply fused with an add.
// Both are called the usual way, on inputs that are on the device.
#include "contest.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TARGET 1.25
enum { BRIEF_ROUNDS = 3, TURN_MILLISECONDS = 25, STEADY_RUNS = 40, STEADY_MILLISECONDS = 400 };
enum { INDEX_SIDE = 8192, QUICK_INDEX_SIDE = 131 };

typedef struct pair {
    contest plain;
    weft_js_kernel *kernel;
    weft_js_value arguments[MAX_VALUES + MAX_INPUTS];
    uint32_t count;
} pair;

static void bind_arguments(pair *p) {
    const contest *c = &p->plain;
    uint32_t n = (uint32_t)c->n;
    for (p->count = 0; p->count + 1 < c->arg_count; p->count++) {
        const weft_arg *arg = &c->args[p->count];
        if (arg->kind != WEFT_ARG_BUFFER) {
            p->arguments[p->count] =
                WEFT_JS_VALUE(arg->kind == WEFT_ARG_REAL ? arg->as.real : (double)arg->as.signed_integer);
            continue;
        }
        uint32_t rows = (uint32_t)(weft_buffer_size(arg->as.buffer) / sizeof(float) / n);
        p->arguments[p->count] = WEFT_JS_BUFFER(arg->as.buffer, n, rows > 1 ? rows : 0);
    }
}

static double time_runs(const pair *p, bool is_javascript, int runs) {
    const contest *c = &p->plain;
    weft_stream *stream = weft_device_stream(c->device);
    weft_error *error = NULL;
    double start = milliseconds();
    for (int run = 0; run < runs; run++) {
        if (is_javascript)
            weft_js_texture_release(weft_js_run(p->kernel, p->count, p->arguments, &error));
        else
            weft_dispatch(stream, c->kernel, &c->problem.grid, c->arg_count, c->args, &error);
    }
    weft_stream_synchronize(stream, &error);
    check(error);
    return (milliseconds() - start) / runs;
}

// Runs it until no more variants come, and yields the time of one run.
static double warm_up(const options *chosen, const pair *p, bool is_javascript) {
    double time = time_runs(p, is_javascript, 1), steady_time = 0;
    for (int steady = 0; !chosen->quick && steady < STEADY_RUNS && (steady < 4 || steady_time < STEADY_MILLISECONDS);) {
        const weft_device *device = p->plain.device;
        uint64_t before =
            weft_device_query(device, WEFT_STAT_COMPILES) + weft_device_query(device, WEFT_STAT_CACHE_HITS);
        time = time_runs(p, is_javascript, 1);
        bool is_same =
            weft_device_query(device, WEFT_STAT_COMPILES) + weft_device_query(device, WEFT_STAT_CACHE_HITS) == before;
        steady = is_same ? steady + 1 : 0;
        steady_time = is_same ? steady_time + time : 0;
    }
    return time;
}

// A small array's components lie together, where the C form has a row for each.
static void compare(const pair *p) {
    weft_error *error = NULL;
    weft_js_value shape;
    weft_js_kernel_prepare(p->kernel, p->count, p->arguments, &shape, &error);
    check(error);
    size_t count = p->plain.problem.output.count, cells = shape.components ? count / shape.components : count;
    float *result = host_floats(count), *rows = shape.components ? host_floats(count) : NULL;
    weft_js_call(p->kernel, p->count, p->arguments, result, count * sizeof *result, &error);
    check(error);
    for (size_t i = 0; rows && i < count; i++) rows[i] = result[i % cells * shape.components + i / cells];
    contest_check_result(&p->plain, "its gpu.js form", rows ? rows : result);
    free(rows);
    free(result);
}

static void measure_pair(const options *chosen, weft_js *js, const workload *w) {
    weft_device *device = weft_js_device(js);
    pair p;
    contest *c = &p.plain;
    contest_begin(c, w, size_for(chosen, w, device), device, NULL, 0);
    bind_arguments(&p);
    char path[64];
    snprintf(path, sizeof path, "bench/workloads/gpujs/%s.js", w->name);
    const weft_grid *grid = &c->problem.grid;
    weft_error *error = NULL;
    c->kernel = weft_kernel_compile(
        device, WEFT_KERNEL_DESC(.path = "bench/workloads/six.weft", .name = w->name, .precise = true), &error);
    p.kernel = weft_js_kernel_create(
        js, WEFT_JS_KERNEL_DESC(.path = path, .output = {grid->size[0], grid->dimensions > 1 ? grid->size[1] : 0}),
        &error);
    check(error);

    double samples[2][MAX_ROUNDS], times[2];
    size_t rounds = chosen->quick ? 1 : chosen->brief ? BRIEF_ROUNDS : MAX_ROUNDS;
    for (int form = 0; form < 2; form++) times[form] = warm_up(chosen, &p, form);
    for (size_t turn = 0; turn < 2 * rounds; turn++) {
        size_t round = turn / 2, form = (turn + round) % 2;
        samples[form][round] = time_runs(&p, form, chosen->quick ? 1 : (int)ceil(TURN_MILLISECONDS / times[form]));
    }
    for (int form = 0; form < 2; form++) times[form] = (c->gpu ? median : least)(samples[form], rounds);
    printf("  %-14s %10.3f %10.3f %7.2fx", w->name, times[0], times[1], times[1] / times[0]);
    record_time(w->name, "C dialect", times[0]);
    record_time(w->name, "gpu.js", times[1]);
    judge(chosen, times[1] / times[0], TARGET, "x");
    compare(&p);
    weft_js_kernel_release(p.kernel);
    contest_end(c);
}

// Past 2^24 a float32 cannot hold the index, and a neighbour would be read.
static void check_flat_index(const options *chosen, weft_js *js) {
    enum { PERIOD = 1000003 };
    uint32_t n = chosen->quick ? QUICK_INDEX_SIDE : INDEX_SIDE;
    size_t count = (size_t)n * n, wrong = 0;
    float *cells = host_floats(count), *result = host_floats(count);
    for (size_t i = 0; i < count; i++) cells[i] = (float)(i % PERIOD);
    weft_error *error = NULL;
    weft_js_kernel *kernel = weft_js_kernel_create(
        js,
        WEFT_JS_KERNEL_DESC(.source = "function (a, n) { const { x, y } = this.thread; return a[y * n + x]; }",
                            .output = {n, n}),
        &error);
    weft_js_call(kernel, WEFT_JS_ARGS(WEFT_JS_ARRAY(cells, n * n), n), result, count * sizeof *result, &error);
    check(error);
    for (size_t i = 0; i < count; i++) wrong += result[i] != (float)(i % PERIOD);
    printf("  a[y * n + x] at %u x %u: %zu of %zu cells are right\n", n, n, count - wrong, count);
    if (wrong) report_wrong("a[y * n + x] is wrong in %zu cells", wrong);
    weft_js_kernel_release(kernel);
    free(result);
    free(cells);
}

void measure_gpujs(const options *chosen, weft_device *device, const peer *cuda) {
    (void)cuda;
    weft_error *error = NULL;
    weft_js *js = weft_js_create(WEFT_JS_DESC(.device = device), &error);
    check(error);
    printf("\ngpu.js kernels on %s: time in ms, beside the C dialect with fusing off\n", weft_device_backend(device));
    printf("  %-14s %10s %10s %8s\n", "", "C dialect", "gpu.js", "ratio");
    for (const workload *w = workloads; w < workloads + workload_count; w++)
        if (strcmp(w->set, "six") == 0) measure_pair(chosen, js, w);
    check_flat_index(chosen, js);
    weft_js_release(js);
}
