// Compiled graphs: what fusion gains on a long chain, and what replaying many small kernels costs.
#include "bench.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FUSION_GAIN 5.0
#define CUDA_GRAPH_RATIO 1.1

enum { ROUNDS = 9 };

// The milliseconds since `start`, once the stream is done.
static double finish(weft_stream *stream, double start, weft_error *error) {
    weft_stream_synchronize(stream, &error);
    check(error);
    return milliseconds() - start;
}

static double time_replays(weft_replay *replay, weft_stream *stream, int count) {
    weft_error *error = NULL;
    double start = milliseconds();
    for (int i = 0; i < count; i++) weft_replay_launch(replay, stream, &error);
    return finish(stream, start, error) / count;
}

static bool are_equal(weft_buffer *a, weft_buffer *b) {
    size_t size = weft_buffer_size(a);
    void *copies[] = {host_floats(size / sizeof(float)), host_floats(size / sizeof(float))};
    weft_error *error = NULL;
    weft_buffer_read(a, 0, copies[0], size, &error);
    weft_buffer_read(b, 0, copies[1], size, &error);
    check(error);
    bool equal = !memcmp(copies[0], copies[1], size);
    free(copies[0]);
    free(copies[1]);
    return equal;
}

// ---- Fusion ----

static const char *const links[] = {"x * 1.5f", "x + 0.25f", "x * x",           "max(x, 0.125f)",
                                    "2.0f - x", "abs(x)",    "x * 0.5f + 1.0f", "min(x, 1.75f)"};
enum { LINKS = COUNT_OF(links) };

static weft_kernel *compile_link(weft_device *device, int link) {
    char source[192];
    snprintf(source, sizeof source,
             "kernel void link%d(const float *in, float *out) { float x = in[dispatch_x()]; out[dispatch_x()] = %s; }",
             link, links[link]);
    weft_error *error = NULL;
    weft_kernel *kernel = weft_kernel_compile(device, WEFT_KERNEL_DESC(.source = source), &error);
    check(error);
    return kernel;
}

void measure_fusion(const options *chosen, weft_device *device, const peer *cuda) {
    (void)cuda;
    size_t count = chosen->quick ? 1 << 14 : 1 << 26, size = count * sizeof(float);
    float *data = generate(&(contents){count, -1, 1, NULL, false}, 0, 0, count);
    weft_buffer *in = make_buffer(device, size, data), *fused = make_buffer(device, size, NULL);
    weft_buffer *turns[] = {make_buffer(device, size, NULL), make_buffer(device, size, NULL)};
    free(data);

    weft_error *error = NULL;
    weft_kernel *kernels[LINKS];
    weft_graph *graph = weft_graph_create(NULL, &error);
    weft_graph_buffer from = weft_graph_import_buffer(graph, in, &error);
    for (int i = 0; i < LINKS; i++) {
        weft_graph_buffer to = weft_graph_add_buffer(
            graph, WEFT_GRAPH_BUFFER_DESC(.size = size, .buffer = i + 1 == LINKS ? fused : NULL), &error);
        kernels[i] = compile_link(device, i);
        weft_graph_add_kernel(graph, kernels[i], WEFT_GRID(count), WEFT_ARGS(from, to), &error);
        from = to;
    }
    weft_replay *replay = weft_graph_compile(graph, device, NULL, &error);

    weft_stream *stream = weft_device_stream(device);
    double apart[ROUNDS], together[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        double start = milliseconds();
        for (int i = 0; i < LINKS; i++)
            weft_dispatch(stream, kernels[i], WEFT_GRID(count), WEFT_ARGS(i ? turns[1 - i % 2] : in, turns[i % 2]),
                          &error);
        apart[round] = finish(stream, start, error);
        together[round] = time_replays(replay, stream, 1);
    }
    const char *row = "Chain of 8 element-wise kernels";
    double slow = median(apart, ROUNDS), quick = median(together, ROUNDS);
    printf("\n%s over %zu floats on %s: median time in ms\n  one by one %.3f, as a graph %.3f: %.2fx as fast", row,
           count, weft_device_backend(device), slow, quick, slow / quick);
    record_time(row, "One by one", slow);
    record_time(row, "As a graph", quick);
    judge_speed(chosen, slow / quick, FUSION_GAIN);
    if (!are_equal(fused, turns[1 - LINKS % 2])) report_wrong("the fused chain gives other bits");

    weft_replay_release(replay);
    weft_graph_release(graph);
    for (int i = 0; i < LINKS; i++) weft_kernel_release(kernels[i]);
    weft_buffer *buffers[] = {in, fused, turns[0], turns[1]};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) weft_buffer_release(buffers[i]);
}

// ---- Many small kernels ----

enum { MOST_CHAINS = 20 };

// Each kernel reads what its neighbour wrote in the last one of its chain, so none of a chain can fuse.
typedef struct chains {
    weft_kernel *kernel;
    weft_buffer *buffers[MOST_CHAINS][2];
    int count, length, runs;
} chains;

static void queue_chains(chains *c, weft_stream *stream, weft_error **error) {
    for (int step = 0; step < c->length; step++)
        for (int i = 0; i < c->count; i++)
            weft_dispatch(stream, c->kernel, WEFT_GRID(SMALL_THREADS),
                          WEFT_ARGS(c->buffers[i][step % 2], c->buffers[i][1 - step % 2]), error);
}

static void check_chains(const chains *c) {
    for (int i = 0; i < c->count; i++) {
        unsigned word;
        weft_error *error = NULL;
        weft_buffer_read(c->buffers[i][0], 0, &word, sizeof word, &error);
        check(error);
        if (word != (unsigned)(c->runs * c->length)) report_wrong("%u of %d kernels ran", word, c->runs * c->length);
    }
}

typedef enum way { AS_A_GRAPH, WITH_A_CHANGE, ONE_BY_ONE, AS_A_LIST, BY_HAND, WAYS } way;

static const char *const way_names[WAYS] = {"Weft", "With a new argument", "One by one", "As a command list",
                                            "CUDA graph by hand"};

static double time_way(chains *c, way w, weft_replay *replay, weft_stream *recording, int repeats) {
    weft_stream *stream = weft_device_stream(weft_stream_device(recording));
    c->runs += repeats;
    if (w == AS_A_GRAPH) return time_replays(replay, stream, repeats);
    weft_error *error = NULL;
    double start = milliseconds();
    for (int i = 0; i < repeats; i++) {
        if (w == WITH_A_CHANGE) {
            weft_replay_set_grid(replay, 0, WEFT_GRID(SMALL_THREADS + i % 2), &error); // a thread that is out of range
            weft_replay_launch(replay, stream, &error);
        } else {
            queue_chains(c, w == AS_A_LIST ? recording : stream, &error);
        }
        if (w == AS_A_LIST) weft_recording_submit(recording, stream, &error);
    }
    weft_replay_set_grid(replay, 0, WEFT_GRID(SMALL_THREADS), &error);
    return finish(stream, start, error) / repeats;
}

static void report_ways(const options *chosen, const chains *c, const peer *cuda, double samples[WAYS][ROUNDS]) {
    char row[64];
    bool compared = cuda && cuda->kernels;
    snprintf(row, sizeof row, "%d chain%s of %d", c->count, c->count > 1 ? "s" : "", c->length);
    printf("  %s", row);
    for (way w = 0; w < (compared ? WAYS : BY_HAND); w++) {
        printf("%s %s %.3f", w ? ";" : ":", way_names[w], median(samples[w], ROUNDS));
        record_time(row, way_names[w], median(samples[w], ROUNDS));
    }
    if (compared) {
        double ratio = median(samples[AS_A_GRAPH], ROUNDS) / median(samples[BY_HAND], ROUNDS);
        printf(": %.2fx", ratio);
        judge(chosen, ratio, CUDA_GRAPH_RATIO, "x");
    } else {
        putchar('\n');
    }
}

static void measure_chains(const options *chosen, weft_device *device, const peer *cuda, chains *c) {
    static const unsigned zeros[SMALL_THREADS];
    for (int i = 0; i < 2 * c->count; i++) c->buffers[i / 2][i % 2] = make_buffer(device, sizeof zeros, zeros);
    weft_error *error = NULL;
    weft_stream *recording = weft_recording_create(device, NULL, &error);
    queue_chains(c, recording, &error);
    weft_graph *graph = weft_recording_capture(recording, &error);
    // Kernels of different chains could fuse, which is not what this measures.
    weft_replay *replay = weft_graph_compile(graph, device, WEFT_REPLAY_DESC(.no_fusion = c->count > 1), &error);
    if (weft_replay_query(replay, WEFT_REPLAY_FUSED_NODES, &error)) report_wrong("kernels that cannot fuse were fused");
    check(error);

    int repeats = chosen->quick ? 2 : 10;
    double samples[WAYS][ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        time_way(c, AS_A_GRAPH, replay, recording, 1); // to take in the last round's change
        for (way w = 0; w < BY_HAND; w++) samples[w][round] = time_way(c, w, replay, recording, repeats);
        if (!cuda || !cuda->kernels) continue;
        cuda->replay_bare(c->count, c->length, 1);
        double start = milliseconds();
        cuda->replay_bare(c->count, c->length, repeats);
        samples[BY_HAND][round] = (milliseconds() - start) / repeats;
    }
    report_ways(chosen, c, cuda, samples);
    check_chains(c);

    weft_replay_release(replay);
    weft_graph_release(graph);
    weft_stream_release(recording);
    for (int i = 0; i < 2 * c->count; i++) weft_buffer_release(c->buffers[i / 2][i % 2]);
}

void measure_replay(const options *chosen, weft_device *device, const peer *cuda) {
    int total = chosen->quick ? 40 : 1000;
    weft_error *error = NULL;
    weft_kernel *kernel = weft_kernel_compile(
        device,
        WEFT_KERNEL_DESC(
                .source =
                    "kernel void pass_on(const uint *in, uint *out) { out[dispatch_x()] = in[dispatch_x() ^ 1] + 1; }"),
        &error);
    check(error);
    printf("\n%d kernels of %d threads that do not fuse, on %s: median time in ms\n", total, SMALL_THREADS,
           weft_device_backend(device));
    measure_chains(chosen, device, cuda, &(chains){kernel, .count = 1, .length = total});
    measure_chains(chosen, device, cuda, &(chains){kernel, .count = MOST_CHAINS, .length = total / MOST_CHAINS});
    if (cuda && !cuda->kernels) report_skip("CUDA graph", cuda->details);
    weft_kernel_release(kernel);
}
