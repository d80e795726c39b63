// What the tests of streams share.
#ifndef WEFT_TESTS_STREAMS_COMMON_H
#define WEFT_TESTS_STREAMS_COMMON_H

#include "support/harness.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define MILLISECOND UINT64_C(1000000)
#define LONG_ENOUGH (60000 * MILLISECOND) // so that a failure is not a hang

// Steps that give another result in any other order. Many rounds make one slow.
static inline weft_kernel *compile_step(weft_device *device) {
    return test_compile(device, WEFT_SOURCE(
        kernel void step(uint by, uint rounds, uint *x) {
            uint value = x[dispatch_x()];
            for (uint i = 0; i < rounds; i++) value = value * 3 + by;
            x[dispatch_x()] = value;
        }
    ));
}

static inline uint32_t stepped(uint32_t x, uint32_t by, uint32_t rounds) {
    for (uint32_t i = 0; i < rounds; i++) x = x * 3 + by;
    return x;
}

// Rounds that take some milliseconds.
static inline uint32_t slow_rounds(weft_device *device) {
    uint64_t most = weft_device_query(device, WEFT_CAP_MAX_LOOP_TURNS) / 9; // a test takes up to 8 times as many
    if (most < 4000001) return (uint32_t)most | 1;
    return strcmp(weft_device_backend(device), "interp") ? 4000001 : 40001;
}

static inline void expect_word(weft_buffer *buffer, uint32_t expected) { TEST_EXPECT_N(buffer, &expected, 1); }

static inline void nap(long milliseconds) { nanosleep(&(struct timespec){.tv_nsec = milliseconds * 1000000}, NULL); }

static inline bool comes_true(atomic_bool *flag) {
    for (int i = 0; i < 60000 && !atomic_load(flag); i++) nap(1);
    return atomic_load(flag);
}

static inline void set_flag(void *flag) { atomic_store((atomic_bool *)flag, true); }

// Messages, each followed by a newline.
typedef struct transcript {
    char text[1 << 16];
    size_t size, count;
} transcript;

static inline void transcribe(const char *message, void *user) {
    transcript *t = user;
    t->count++;
    if (t->size + strlen(message) + 2 <= sizeof t->text)
        t->size += (size_t)snprintf(t->text + t->size, sizeof t->text - t->size, "%s\n", message);
}

static inline void transcribe_log(weft_log_level level, const char *message, void *user) {
    (void)level;
    transcribe(message, user);
}

// Another device like `like`, whose log at the default level goes to `log`.
static inline weft_device *open_logging(weft_device *like, transcript *log) {
    weft_error *error = NULL;
    memset(log, 0, sizeof *log);
    weft_context *context = weft_context_create(
        WEFT_CONTEXT_DESC(.log = transcribe_log, .log_user = log, .log_level = WEFT_LOG_WARNING), &error);
    weft_device *device = weft_device_create(context, WEFT_DEVICE_DESC(.name = weft_device_backend(like)), &error);
    weft_context_release(context);
    TEST_OK(error);
    return device;
}

#endif
