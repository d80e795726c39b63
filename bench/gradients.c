// What a gradient costs: the time of a value with its gradient, over that of the value alone.
#include "bench.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_INPUTS = 5, STEPS = 1000, ROUNDS = 9, WARM_UPS = 40, CHECKED = 16 };

static double normal_cdf(double d) {
    double k = 1 / (1 + 0.2316419 * fabs(d));
    double poly = k * (0.31938153 + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429))));
    double tail = 0.39894228 * exp(-0.5 * d * d) * poly;
    return d > 0 ? 1 - tail : tail;
}

static double black_scholes(const double *in) {
    double spread = 0.3 * sqrt(in[2]), d = (log(in[0] / in[1]) + 0.065 * in[2]) / spread;
    return in[0] * normal_cdf(d) - in[1] * exp(-0.02 * in[2]) * normal_cdf(d - spread);
}

static double pendulum_of_five(const double *in) {
    double x = in[0], v = in[3];
    for (int step = 0; step < STEPS; step++) {
        v += in[4] * (-in[1] * sin(x) - in[2] * v);
        x += in[4] * v;
    }
    return x;
}

static double pendulum(const double *in) { return pendulum_of_five((double[]){in[0], in[1], in[2], 0, 0.002}); }

typedef struct subject {
    const char *name, *label;
    double (*reference)(const double *in);
    int input_count, cpu_size, gpu_size;
    float low[MOST_INPUTS], high[MOST_INPUTS];
    double target; // 0: it is only reported
} subject;

// clang-format off
static const subject subjects[] = {
    {"black_scholes", "Black-Scholes, 3 inputs", black_scholes, 3, 1 << 22, 1 << 26, {5, 1, 0.25f}, {30, 100, 10}, 4},
    {"pendulum", "Pendulum, 3 inputs", pendulum, 3, 1 << 14, 1 << 20, {0.1f, 5, 0.1f}, {2, 12, 1}, 8},
    {"pendulum_of_five", "Pendulum, 5 inputs", pendulum_of_five, 5, 1 << 14, 1 << 20,
     {0.1f, 5, 0.1f, -1, 0.001f}, {2, 12, 1, 1, 0.003f}, 0},
};
// clang-format on

typedef struct trial {
    weft_device *device;
    int n;
    float *inputs;
    weft_buffer *in, *out;
} trial;

static weft_kernel *compile(weft_device *device, const subject *s, bool with_gradient) {
    weft_error *error = NULL;
    weft_kernel *kernel =
        weft_kernel_compile(device,
                            WEFT_KERNEL_DESC(.path = "bench/workloads/gradients.weft", .name = s->name,
                                             .defines = (const char *[]){"GRADIENT"}, .define_count = with_gradient),
                            &error);
    check(error);
    return kernel;
}

static double time_run(const trial *t, weft_kernel *kernel) {
    weft_error *error = NULL;
    weft_stream *stream = weft_device_stream(t->device);
    double start = milliseconds();
    weft_dispatch(stream, kernel, WEFT_GRID(t->n), WEFT_ARGS(t->n, STEPS, t->in, t->out), &error);
    weft_stream_synchronize(stream, &error);
    check(error);
    return milliseconds() - start;
}

// Long enough for any variant that is compiled on the way.
static void warm_up(const trial *t, weft_kernel *kernel) {
    double spent = 0;
    for (int i = 0; i < WARM_UPS && (i < 4 || spent < 100); i++) spent += time_run(t, kernel);
}

// Against central differences in float64.
static void check_thread(const trial *t, const subject *s, int thread) {
    double in[MOST_INPUTS] = {0};
    for (int i = 0; i < s->input_count; i++) in[i] = t->inputs[(size_t)i * t->n + thread];
    for (int i = 0; i < s->input_count; i++) {
        double at = in[i], scale = s->high[i], step = 1e-6 * scale;
        in[i] = at + step;
        double above = s->reference(in);
        in[i] = at - step;
        double expected = (above - s->reference(in)) / (2 * step);
        in[i] = at;
        float got = 0;
        weft_error *error = NULL;
        weft_buffer_read(t->out, ((uint64_t)(i + 1) * t->n + thread) * sizeof got, &got, sizeof got, &error);
        check(error);
        if (!(fabs(got - expected) <= 1e-3 * (fabs(expected) + 1 / scale)))
            report_wrong("%s: the gradient by input %d of thread %d is %g, not %g", s->name, i, thread, got, expected);
    }
}

static trial begin_trial(weft_device *device, const subject *s, int n) {
    size_t count = (size_t)n * s->input_count;
    trial t = {device, n, .inputs = malloc(count * sizeof(float))};
    if (!t.inputs) die("out of memory");
    uint32_t random = 1;
    for (size_t i = 0; i < count; i++) {
        random = random * 1664525 + 1013904223;
        t.inputs[i] = s->low[i / n] + (s->high[i / n] - s->low[i / n]) * (float)(random >> 8) * 0x1p-24f;
    }
    weft_error *error = NULL;
    t.in = weft_buffer_create(device, WEFT_BUFFER_DESC(.size = count * sizeof(float), .data = t.inputs), &error);
    t.out = weft_buffer_create(device, WEFT_BUFFER_DESC(.size = (count + n) * sizeof(float)), &error);
    check(error);
    return t;
}

static void measure_subject(const options *chosen, weft_device *device, const subject *s) {
    int n = chosen->quick ? 256 : weft_device_query(device, WEFT_CAP_GPU) ? s->gpu_size : s->cpu_size;
    trial t = begin_trial(device, s, n);
    weft_kernel *alone = compile(device, s, false), *together = compile(device, s, true);
    warm_up(&t, alone);
    warm_up(&t, together);
    double value[ROUNDS], both[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        value[round] = time_run(&t, alone);
        both[round] = time_run(&t, together);
    }
    double without = median(value, ROUNDS), with = median(both, ROUNDS);
    printf("  %-26s %10d %9.3f %14.3f %6.2fx", s->label, n, without, with, with / without);
    record_time(s->label, "Value", without);
    record_time(s->label, "With gradient", with);
    record(s->label, "Ratio", with / without);
    if (s->target > 0)
        judge(chosen, with / without, s->target, "x");
    else
        putchar('\n');
    for (int i = 0; i < CHECKED; i++) check_thread(&t, s, n / CHECKED * i + i);

    weft_kernel_release(alone);
    weft_kernel_release(together);
    weft_buffer_release(t.in);
    weft_buffer_release(t.out);
    free(t.inputs);
}

void measure_gradients(const options *chosen, weft_device *device, const peer *cuda) {
    (void)cuda;
    printf("\nGradients on %s: median time in ms\n  %-26s %10s %9s %14s\n", weft_device_backend(device), "", "threads",
           "value", "with gradient");
    for (size_t i = 0; i < COUNT_OF(subjects); i++) measure_subject(chosen, device, &subjects[i]);
}
