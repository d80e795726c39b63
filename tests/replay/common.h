// What the tests of compiled graphs share.
#ifndef WEFT_TESTS_REPLAY_COMMON_H
#define WEFT_TESTS_REPLAY_COMMON_H

#include "streams/common.h"

enum { N = 40, BYTES = N * sizeof(uint32_t) };

// With a `shift` of 0 it is element-wise, and otherwise a stencil.
static const char mix_source[] = WEFT_SOURCE(
    kernel void mix(uint by, int shift, const uint *in, uint *out) {
        int i = dispatch_x();
        out[i] = in[i + shift] * 3 + by;
    }
);

static inline weft_kernel *compile_mix(weft_device *device) { return test_compile(device, mix_source); }

typedef struct words {
    uint32_t at[N];
} words;

static inline words counting(uint32_t first) {
    words w;
    for (uint32_t i = 0; i < N; i++) w.at[i] = first + i;
    return w;
}

static inline words mixed(words in, uint32_t by, int shift) {
    words out;
    for (int i = 0; i < N; i++) out.at[i] = (i + shift >= 0 && i + shift < N ? in.at[i + shift] : 0) * 3 + by;
    return out;
}

static inline weft_buffer *buffer_of(weft_device *device, words w) { return TEST_BUFFER(device, w.at); }

#define EXPECT_WORDS(buffer, expected)                                                                                 \
    do {                                                                                                               \
        words wanted = (expected);                                                                                     \
        TEST_EXPECT(buffer, wanted.at);                                                                                \
    } while (0)

static inline weft_graph_buffer add_scratch(weft_graph *graph, weft_error **error) {
    return weft_graph_add_buffer(graph, WEFT_GRAPH_BUFFER_DESC(.size = BYTES), error);
}

// It takes the graph, and the error of building it.
static inline weft_replay *compile_graph(weft_graph *graph, const weft_replay_desc *desc, weft_error **error) {
    weft_replay *replay = weft_graph_compile(graph, NULL, desc, error);
    weft_graph_release(graph);
    TEST_OK(*error);
    return replay;
}

static inline void replay_once(weft_replay *replay, weft_device *device) {
    weft_error *error = NULL;
    weft_replay_launch(replay, weft_device_stream(device), &error);
    weft_stream_synchronize(weft_device_stream(device), &error);
    TEST_OK(error);
}

static inline uint64_t total_of(weft_replay *replay, weft_replay_key key) {
    weft_error *error = NULL;
    uint64_t total = weft_replay_query(replay, key, &error);
    TEST_OK(error);
    return total;
}

static inline void expect_report(weft_replay *replay, const char *phrase) {
    weft_error *error = NULL;
    weft_blob *report = weft_replay_describe(replay, &error);
    TEST_OK(error);
    if (!strstr(weft_blob_data(report), phrase))
        fail_msg("\"%s\" is not in the report:\n%s", phrase, (const char *)weft_blob_data(report));
    weft_blob_release(report);
}

#endif
