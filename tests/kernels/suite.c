#include "kernels/suite.h"
#include "support/random.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const uint32_t grid_sizes[4] = {1, 7, 17, LARGEST_GRID};

// Sanitizers make compiling five times slower and see nothing of the generated code, so they get a sample.
#ifdef __SANITIZE_ADDRESS__
static const bool sanitized = true;
#else
static const bool sanitized = false;
#endif

enum { SOFTWARE_SHARE = 7 }; // a software driver gets one in so many costly kernels

static unsigned current_mode;
static size_t turn; // 0 in the default mode, and then counting up

typedef union block {
    union block *next;
    max_align_t alignment;
} block;

static block *blocks;

void *scratch(size_t count, size_t size) {
    block *fresh = calloc(1, sizeof(block) + count * size);
    if (!fresh) abort();
    fresh->next = blocks;
    blocks = fresh;
    return fresh + 1;
}

static void free_scratch(void) {
    while (blocks) {
        block *next = blocks->next;
        free(blocks);
        blocks = next;
    }
}

static void append_list(source *to, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    size_t length = (size_t)vsnprintf(NULL, 0, format, again);
    va_end(again);
    if (!to->text || to->size + length >= to->capacity) {
        to->capacity = 2 * to->size + length + 1;
        char *larger = SCRATCH(char, to->capacity);
        if (to->text) memcpy(larger, to->text, to->size);
        to->text = larger;
    }
    to->size += (size_t)vsnprintf(to->text + to->size, length + 1, format, arguments);
}

void append(source *to, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    append_list(to, format, arguments);
    va_end(arguments);
}

const char *text_of(const char *format, ...) {
    source result = {0};
    va_list arguments;
    va_start(arguments, format);
    append_list(&result, format, arguments);
    va_end(arguments);
    return result.text;
}

uint32_t next_random(uint64_t *state) { return (uint32_t)(test_random(state) >> 32); }

uint32_t *random_words(size_t count, uint64_t seed) {
    uint32_t *words = SCRATCH(uint32_t, count);
    for (size_t i = 0; i < count; i++) words[i] = next_random(&seed);
    return words;
}

void *read_back(weft_buffer *buffer) {
    void *data = scratch(weft_buffer_size(buffer), 1);
    test_read(buffer, data, weft_buffer_size(buffer));
    return data;
}

static bool is_brief(void) { return sanitized && !getenv("WEFT_TEST_FULL"); }

bool in_sample(size_t index) {
    if (test_is_sampling()) return index % SOFTWARE_SHARE == 0;
    return (turn == 0 && !sanitized) || (index + turn) % 3 == 0 || getenv("WEFT_TEST_FULL");
}

weft_kernel *compile_desc(weft_device *device, const weft_kernel_desc *desc) {
    weft_kernel_desc in_mode = *desc;
    if (!in_mode.path) in_mode.path = "tests/kernels/generated.weft";
    in_mode.unoptimized = current_mode == MODE_UNOPTIMIZED;
    in_mode.unchecked = current_mode == MODE_UNCHECKED;
    in_mode.validate = current_mode == MODE_VALIDATE;
    in_mode.no_cache = true;
    return test_compile_desc(device, &in_mode);
}

weft_kernel *compile(weft_device *device, const char *text) {
    return compile_desc(device, WEFT_KERNEL_DESC(.source = text));
}

int run_in_modes(unsigned modes, const char *suite, const struct CMUnitTest *tests, size_t count) {
    static const char *const names[] = {"default", "unoptimized", "unchecked", "validate"};
    int failed = 0;
    if (is_brief()) modes &= MODE_DEFAULT | MODE_VALIDATE;
    for (size_t index = 0; index < TEST_COUNT(names); index++) {
        current_mode = 1U << index;
        if (!(modes & current_mode)) continue;
        turn = index;
        const char *name = text_of("%s (%s)", suite, names[index]);
        bool is_first = !(modes & (current_mode - 1));
        failed |= (is_first ? test_on_every_device : test_again_on_every_device)(name, tests, count);
        if (current_mode == MODE_DEFAULT && !getenv("WEFT_CPU") && !is_brief()) {
            turn = 3;
            setenv("WEFT_CPU", "sse4", 1);
            failed |= test_on_device("cpu", text_of("%s (SSE4)", suite), tests, count);
            unsetenv("WEFT_CPU");
        }
        free_scratch();
    }
    return failed;
}
