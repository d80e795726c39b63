// The suite of what kernels compute. Each test runs on every back end in several modes of compiling, takes its inputs
// from buffers so that nothing is folded, and has its expected values from scalar C.
#ifndef WEFT_TESTS_KERNELS_SUITE_H
#define WEFT_TESTS_KERNELS_SUITE_H

#include "support/harness.h"

enum {
    MODE_DEFAULT = 1, // on cpu, also for SSE4
    MODE_UNOPTIMIZED = 2,
    MODE_UNCHECKED = 4,
    MODE_VALIDATE = 8,
    MODES_OUT_OF_RANGE = MODE_DEFAULT | MODE_UNOPTIMIZED,
    MODES_IN_RANGE = MODES_OUT_OF_RANGE | MODE_UNCHECKED,
};

// Yields 0, or 1 if a test failed.
int run_in_modes(unsigned modes, const char *suite, const struct CMUnitTest *tests, size_t count);
#define RUN_IN_MODES(modes, suite, tests) run_in_modes(modes, suite, tests, TEST_COUNT(tests))

// For a test with many costly kernels: whether to try number `index` now. The default mode takes them all, and each
// other mode a different third, unless WEFT_TEST_FULL is set.
bool in_sample(size_t index);

// Compile in the current mode. #include looks in this folder.
weft_kernel *compile(weft_device *device, const char *text);
weft_kernel *compile_desc(weft_device *device, const weft_kernel_desc *desc);

// Zeroed memory, and text, that last until the suite ends.
void *scratch(size_t count, size_t size) __attribute__((returns_nonnull));
#define SCRATCH(type, count) ((type *)scratch(count, sizeof(type)))
const char *text_of(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

// Source that is written piece by piece. Zero is empty.
typedef struct source {
    char *text;
    size_t size, capacity;
} source;
void append(source *to, const char *format, ...) __attribute__((format(printf, 2, 3)));

// The same sequence on every machine.
uint32_t next_random(uint64_t *state);
uint32_t *random_words(size_t count, uint64_t seed);

// A copy of a whole buffer.
void *read_back(weft_buffer *buffer);

#define BUFFER_OF(device, pointer, count) test_buffer(device, pointer, (count) * sizeof *(pointer))

// Grid sizes that fill no gang, a gang and a bit, and several blocks and a bit.
enum { LARGEST_GRID = 1001 };
extern const uint32_t grid_sizes[4];

#endif
