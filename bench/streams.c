// What a stream costs and gains: the time of one launch among many, and an upload beside a kernel.
#include "bench.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CPU_LAUNCH_MICROSECONDS 2.0
#define CUDA_LAUNCH_RATIO 1.15
#define OVERLAP_RATIO 1.25 // of the longer of the two alone; one after the other would be about 2

enum { ROUNDS = 9 };

static weft_kernel *compile(weft_device *device, const char *source) {
    weft_error *error = NULL;
    weft_kernel *kernel = weft_kernel_compile(device, WEFT_KERNEL_DESC(.source = source), &error);
    check(error);
    return kernel;
}

// ---- Launches ----

typedef struct launch_turn {
    weft_stream *stream;
    weft_kernel *kernel;
    weft_buffer *counts;
    int launches;
    double microseconds; // of each, with the wait for the last
} launch_turn;

static void *take_launch_turn(void *argument) {
    launch_turn *turn = argument;
    weft_error *error = NULL;
    double start = milliseconds();
    for (int i = 0; i < turn->launches; i++)
        weft_dispatch(turn->stream, turn->kernel, WEFT_GRID(LAUNCH_THREADS), WEFT_ARGS(turn->counts), &error);
    weft_stream_synchronize(turn->stream, &error);
    turn->microseconds = (milliseconds() - start) * 1e3 / turn->launches;
    check(error);
    return NULL;
}

// On a thread of its own, which like a user's has no CUDA context: the peer leaves one current on this thread.
static double time_launches(launch_turn *turn) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, take_launch_turn, turn)) die("cannot start a thread");
    pthread_join(thread, NULL);
    return turn->microseconds;
}

void measure_launches(const options *chosen, weft_device *device, const peer *cuda) {
    unsigned counts[LAUNCH_THREADS] = {0};
    launch_turn turn = {
        .stream = weft_device_stream(device),
        .kernel = compile(device, "kernel void count(uint *counts) { counts[dispatch_id().x] += 1; }"),
        .counts = make_buffer(device, sizeof counts, counts),
        .launches = chosen->quick ? 100 : 20000,
    };
    bool compared = cuda && cuda->kernels;
    double ours[ROUNDS], theirs[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        ours[round] = time_launches(&turn);
        if (!compared) continue;
        double start = milliseconds();
        cuda->launch_bare(turn.launches);
        theirs[round] = (milliseconds() - start) * 1e3 / turn.launches;
    }

    double time = median(ours, ROUNDS);
    printf("\nOne of %d launches of %d threads on %s: median time in microseconds\n  Weft %.3f", turn.launches,
           LAUNCH_THREADS, weft_device_backend(device), time);
    record("One launch", "Weft, µs", time);
    if (compared) {
        double bare = median(theirs, ROUNDS);
        printf(", cuLaunchKernel %.3f: %.2fx", bare, time / bare);
        record("One launch", "cuLaunchKernel, µs", bare);
        judge(chosen, time / bare, CUDA_LAUNCH_RATIO, "x");
    } else if (cuda) {
        putchar('\n');
        report_skip("cuLaunchKernel", cuda->details);
    } else {
        judge(chosen, time, CPU_LAUNCH_MICROSECONDS, " microseconds");
    }

    weft_error *error = NULL;
    weft_buffer_read(turn.counts, 0, counts, sizeof counts, &error);
    check(error);
    if (counts[LAUNCH_THREADS - 1] != (unsigned)(ROUNDS * turn.launches))
        report_wrong("%u of %d launches ran", counts[LAUNCH_THREADS - 1], ROUNDS * turn.launches);
    weft_buffer_release(turn.counts);
    weft_kernel_release(turn.kernel);
}

// ---- Overlap ----

enum { BUSY_THREADS = 1 << 20 };

typedef struct overlap {
    weft_stream *compute, *copy;
    weft_kernel *kernel;
    weft_buffer *results, *target;
    float *data; // ordinary, pageable memory
    size_t size;
    int steps;
    double call_time; // that the last upload kept its caller
} overlap;

static double time_overlap(overlap *o, bool computes, bool uploads) {
    double samples[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        weft_error *error = NULL;
        double start = milliseconds();
        if (computes)
            weft_dispatch(o->compute, o->kernel, WEFT_GRID(BUSY_THREADS), WEFT_ARGS(o->steps, o->results), &error);
        double called = milliseconds();
        if (uploads) weft_stream_upload(o->copy, o->target, 0, o->data, o->size, &error);
        o->call_time = milliseconds() - called;
        weft_stream_synchronize(o->copy, &error);
        weft_stream_synchronize(o->compute, &error);
        samples[round] = milliseconds() - start;
        check(error);
    }
    return median(samples, ROUNDS);
}

static void check_upload(const overlap *o) {
    float *back = host_floats(o->size / sizeof *back);
    weft_error *error = NULL;
    weft_buffer_read(o->target, 0, back, o->size, &error);
    check(error);
    if (memcmp((const void *)back, (const void *)o->data, o->size) != 0) report_wrong("the upload came back changed");
    free(back);
}

// Each way, between the GPU and the same pageable memory, whose contents stay as they are.
static void compare_transfers(const overlap *o, const peer *cuda) {
    if (!cuda->kernels) {
        report_skip("cudaMemcpy", cuda->details);
        return;
    }
    size_t count = o->size / sizeof *o->data;
    float *array = cuda->allocate(o->data, count);
    for (int down = 0; down < 2; down++) {
        double ours[ROUNDS], theirs[ROUNDS];
        for (int round = 0; round < ROUNDS; round++) {
            weft_error *error = NULL;
            double start = milliseconds();
            if (down)
                weft_buffer_read(o->target, 0, o->data, o->size, &error);
            else
                weft_buffer_write(o->target, 0, o->data, o->size, &error);
            ours[round] = milliseconds() - start;
            check(error);
            start = milliseconds();
            if (down)
                cuda->read(o->data, array, count);
            else
                cuda->write(array, o->data, count);
            theirs[round] = milliseconds() - start;
        }
        const char *row = down ? "Download alone" : "Upload alone";
        double our_rate = (double)o->size / median(ours, ROUNDS) * 1e-6;
        double their_rate = (double)o->size / median(theirs, ROUNDS) * 1e-6;
        printf("  %s, in GB/s: Weft %.1f, cudaMemcpy %.1f\n", row, our_rate, their_rate);
        record(row, "Weft, GB/s", our_rate);
        record(row, "cudaMemcpy, GB/s", their_rate);
    }
    cuda->release(array);
}

void measure_overlap(const options *chosen, weft_device *device, const peer *cuda) {
    size_t count = chosen->quick ? 3 << 20 : 64 << 20;
    weft_error *error = NULL;
    overlap o = {
        .compute = weft_device_stream(device),
        .copy = weft_stream_create(device, WEFT_STREAM_DESC(.label = "uploads"), &error),
        .kernel = compile(device, "kernel void busy(int steps, float *out) {\n"
                                  "    float x = dispatch_id().x;\n"
                                  "    for (int i = 0; i < steps; i++) x = x * 0.999f + 1;\n"
                                  "    out[dispatch_id().x] = x;\n"
                                  "}\n"),
        .results = make_buffer(device, BUSY_THREADS * sizeof(float), NULL),
        .target = make_buffer(device, count * sizeof(float), NULL),
        .data = host_floats(count),
        .size = count * sizeof(float),
        .steps = chosen->quick ? 100 : 20000,
    };
    check(error);
    for (size_t i = 0; i < count; i++) o.data[i] = (float)(i % 9999991);

    // The kernel is made to take as long as the upload, which is when overlapping gains most.
    double upload = time_overlap(&o, false, true);
    o.steps = (int)ceil(o.steps * upload / time_overlap(&o, true, false));
    double compute = time_overlap(&o, true, false), both = time_overlap(&o, true, true);
    printf("\nAn upload of %zu MiB beside a kernel on another stream: median time in ms\n"
           "  upload %.2f (%.1f GB/s, and the call returns in %.2f), kernel %.2f, both %.2f: %.2fx the longer",
           o.size >> 20, upload, (double)o.size / upload * 1e-6, o.call_time, compute, both,
           both / fmax(upload, compute));
    record("Upload beside a kernel", "Time over the longer alone", both / fmax(upload, compute));
    judge(chosen, both / fmax(upload, compute), OVERLAP_RATIO, "x");
    check_upload(&o);
    compare_transfers(&o, cuda);

    free(o.data);
    weft_buffer_release(o.target);
    weft_buffer_release(o.results);
    weft_kernel_release(o.kernel);
    weft_stream_release(o.copy);
}
