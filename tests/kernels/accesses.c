// Loads and stores of every width in every pattern that a back end has a special case for, and aliased arguments.
#include "kernels/suite.h"

#include <string.h>

static int min(int a, int b) { return a < b ? a : b; }
static int max(int a, int b) { return a > b ? a : b; }
static int clamp(int x, int low, int high) { return min(max(x, low), high); }

// The index for thread `i` of `n`, as both C and kernel text, and whether no two threads share one. Each is below
// 4 * n + 4. `order` is a permutation.
#define PATTERNS(X)                                                                                                    \
    X(i, true)                                                                                                         \
    X(i + 1, true)                                                                                                     \
    X((unsigned)i + 3, true)                                                                                           \
    X((long)i + n, true)                                                                                               \
    X(2 * i, true)                                                                                                     \
    X(3 * i + 1, true)                                                                                                 \
    X(4 * i + 3, true)                                                                                                 \
    X(n - 1 - i, true)                                                                                                 \
    X(i ^ 1, true)                                                                                                     \
    X((i + 5) % n, true)                                                                                               \
    X(order[i], true)                                                                                                  \
    X(clamp(i - 2, 0, n - 1), false)                                                                                   \
    X(min(i + 3, n - 1), false)                                                                                        \
    X(i / 2, false)                                                                                                    \
    X((unsigned char)(i + 250) % (4 * n), false)                                                                       \
    X(n / 2, false)

// Each of these is outside any buffer for some thread, or wraps round in the middle of a gang.
#define STRAY_PATTERNS(X)                                                                                              \
    X(i - 3, true)                                                                                                     \
    X((unsigned)i - 5, true)                                                                                           \
    X(i + 0x7FFFFFFA, true)                                                                                            \
    X((long)i + 0x100000000, true)                                                                                     \
    X((long)i * 0x2000000000000000 + i, true)                                                                          \
    X(i * 0x10000000, false)                                                                                           \
    X((signed char)(i + 120), false)                                                                                   \
    X(2 - i, true)                                                                                                     \
    X(-n, false)

typedef struct pattern {
    const char *text;
    bool is_stored;
} pattern;

#define ROW(index, is_stored) {#index, is_stored},
#define ONE(index, is_stored) +1
static const pattern patterns[] = {PATTERNS(ROW) STRAY_PATTERNS(ROW)};
enum { PATTERNS_IN_RANGE = 0 PATTERNS(ONE) };

static int64_t index_of(size_t which, int i, int n, const int *order) {
#define VALUE(index, is_stored) (index),
    return (int64_t[]){PATTERNS(VALUE) STRAY_PATTERNS(VALUE)}[which];
}

typedef struct element {
    const char *name;
    size_t size, used; // the rest is padding
} element;

static const element elements[] = {
    {"ubyte", 1, 1}, {"short", 2, 2},   {"float", 4, 4},   {"ulong", 8, 8},    {"ubyte4", 4, 4},
    {"uint2", 8, 8}, {"uint3", 16, 12}, {"uint4", 16, 16}, {"Triple", 12, 12},
};

static void expect_elements(weft_buffer *buffer, const unsigned char *expected, const element *type, const char *what) {
    const unsigned char *got = read_back(buffer);
    for (size_t i = 0; i < weft_buffer_size(buffer) / type->size; i++)
        if (memcmp(got + i * type->size, expected + i * type->size, type->used) != 0)
            fail_msg("%s: element %zu of type %s is wrong", what, i, type->name);
}

// Words that are no NaN as floats, since a NaN's bits are not promised.
static unsigned char *random_elements(const element *type, size_t count, uint64_t seed) {
    size_t words = count * type->size / 4 + 1;
    uint32_t *data = random_words(words, seed);
    for (size_t i = 0; i < words; i++) data[i] &= ~(1U << 27);
    return (unsigned char *)data;
}

// Buffers reached by the pattern have `length` elements. With `masked`, a third of the threads do nothing.
static void check_pattern(weft_device *device, weft_kernel *kernel, const element *type, size_t which, int n,
                          int length, bool masked) {
    size_t size = type->size;
    int *order = SCRATCH(int, n);
    for (int i = 0; i < n; i++) order[i] = (i * 5 + 3) % n;
    unsigned char *table = random_elements(type, length, 1), *fresh = random_elements(type, n, 2);
    unsigned char *loaded = random_elements(type, n, 3), *stored = random_elements(type, length, 4);
    weft_buffer *loads = test_buffer(device, loaded, n * size), *stores = test_buffer(device, stored, length * size);
    test_run(device, kernel, WEFT_GRID(n),
             WEFT_ARGS(which, n, masked, BUFFER_OF(device, order, n), test_buffer(device, table, length * size),
                       test_buffer(device, fresh, n * size), loads, stores));

    for (int i = 0; i < n; i++) {
        if (masked && order[i] % 3 == 1) continue;
        int64_t index = index_of(which, i, n, order);
        memset(loaded + i * size, 0, size);
        if (index < 0 || index >= length) continue;
        memcpy(loaded + i * size, table + index * size, size);
        if (patterns[which].is_stored) memcpy(stored + index * size, fresh + i * size, size);
    }
    const char *what = text_of("[%s] with %d threads and %d elements", patterns[which].text, n, length);
    expect_elements(loads, loaded, type, text_of("loading %s", what));
    expect_elements(stores, stored, type, text_of("storing %s", what));
}

static weft_kernel *compile_patterns(weft_device *device, const element *type, size_t first, size_t end) {
    source text = {0};
    append(&text,
           "struct Triple { uint a; ushort b, c; float d; };\ntypedef %s T;\n"
           "kernel void k(uint which, int n, bool masked, const int *order, const T *table, const T *fresh,\n"
           "              T *loaded, T *stored) {\n"
           "int i = dispatch_id().x;\nif (masked && order[i] %% 3 == 1) return;\nT v = fresh[i], got;\n",
           type->name);
    for (size_t which = first; which < end; which++) {
        append(&text, "if (which == %zu) { got = table[%s];", which, patterns[which].text);
        if (patterns[which].is_stored) append(&text, " stored[%s] = v;", patterns[which].text);
        append(&text, " }\n");
    }
    append(&text, "loaded[i] = got;\n}\n");
    return compile(device, text.text);
}

static void check_patterns(weft_device *device, size_t first, size_t end, bool short_buffers) {
    for (const element *type = elements; type < elements + TEST_COUNT(elements); type++) {
        if (!in_sample((size_t)(type - elements))) continue;
        weft_kernel *kernel = compile_patterns(device, type, first, end);
        for (size_t which = first; which < end; which++)
            for (size_t size = 0; size < TEST_COUNT(grid_sizes); size++) {
                int n = (int)grid_sizes[size];
                bool masked = (which + size + (size_t)(type - elements)) % 2;
                check_pattern(device, kernel, type, which, n, short_buffers ? n - n / 4 * masked : 4 * n + 4, masked);
            }
        test_release_all();
    }
}

static void patterns_in_range(void **state) { check_patterns(*state, 0, PATTERNS_IN_RANGE, false); }
static void patterns_that_leave_the_buffer(void **state) { check_patterns(*state, 0, TEST_COUNT(patterns), true); }

// Plain one-element-per-thread kernels are the ones that get wide accesses, which a view may leave unaligned.
static void plain_copies_at_every_offset(void **state) {
    weft_device *device = *state;
    for (const element *type = elements; type < elements + 4; type++) {
        weft_kernel *kernel =
            compile(device, text_of("kernel void k(const %s *x, %s *y) { y[dispatch_x()] = x[dispatch_x()]; }",
                                    type->name, type->name));
        for (size_t size = 0; size < TEST_COUNT(grid_sizes); size++)
            for (size_t shift = 0; shift < 4; shift++) {
                size_t bytes = grid_sizes[size] * type->size, total = bytes + 4 * type->size;
                size_t from = shift * type->size, to = shift / 2 * type->size;
                unsigned char *x = random_elements(type, total, 1), *y = random_elements(type, total, 2);
                weft_buffer *ys = test_buffer(device, y, total);
                weft_error *error = NULL;
                weft_buffer *x_view = weft_buffer_view(test_buffer(device, x, total), from, bytes, &error);
                weft_buffer *y_view = weft_buffer_view(ys, to, bytes, &error);
                TEST_OK(error);
                test_run(device, kernel, WEFT_GRID(grid_sizes[size]), WEFT_ARGS(x_view, y_view));
                weft_buffer_release(x_view);
                weft_buffer_release(y_view);
                memcpy(y + to, x + from, bytes);
                TEST_EXPECT_N(ys, y, total);
            }
    }
}

static void neighbouring_words_of_one_thread(void **state) {
    weft_device *device = *state;
    weft_kernel *kernel = compile(device, WEFT_SOURCE(
        kernel void k(const uint *x, uint *y) {
            uint i = dispatch_id().x;
            y[4 * i + 1] = x[3 * i] + x[3 * i + 2];
            y[4 * i] = x[3 * i + 1];
            if (x[3 * i] & 1) y[4 * i + 2] = y[4 * i + 1] + y[4 * i + 3];
        }
    ));
    for (size_t size = 0; size < TEST_COUNT(grid_sizes); size++) {
        uint32_t n = grid_sizes[size], *x = random_words(3 * n, 1), *y = random_words(4 * n, 2);
        weft_buffer *ys = BUFFER_OF(device, y, 4 * n);
        test_run(device, kernel, WEFT_GRID(n), WEFT_ARGS(BUFFER_OF(device, x, 3 * n), ys));
        for (uint32_t i = 0; i < n; i++) {
            y[4 * i + 1] = x[3 * i] + x[3 * i + 2];
            y[4 * i] = x[3 * i + 1];
            if (x[3 * i] & 1) y[4 * i + 2] = y[4 * i + 1] + y[4 * i + 3];
        }
        TEST_EXPECT_N(ys, y, 4 * n);
    }
}

// Each thread reads whole vectors at an index of its own, while its neighbours may be idle or out of range.
static void read_records(weft_device *device, uint32_t past_the_end) {
    enum { RECORDS = 37, WORDS = 72 };
    weft_kernel *kernel = compile(device, WEFT_SOURCE(
        struct Record { uint4 a; float3 b; uint4 rest[15]; uint4 last; };
        kernel void k(const Record *records, const uint *order, uint4 *y) {
            uint i = dispatch_id().x;
            if (order[i] % 5 == 0) return;
            const Record *r = &records[order[i]];
            y[i] = r->a + 3 * uint4(as<uint3>(r->b), 0) + 5 * r->last.wzyx + 7 * records[(long)order[i] / 2].rest[i % 15];
        }
    ));
    uint32_t *records = random_words(RECORDS * WORDS, 3);
    for (size_t size = 0; size < TEST_COUNT(grid_sizes); size++) {
        uint32_t n = grid_sizes[size], *order = random_words(n, 4), *y = SCRATCH(uint32_t, 4 * n);
        for (uint32_t i = 0; i < n; i++) {
            order[i] %= RECORDS + past_the_end;
            const uint32_t *r = order[i] < RECORDS ? &records[order[i] * WORDS] : SCRATCH(uint32_t, WORDS);
            for (uint32_t k = 0; k < 4 && order[i] % 5; k++)
                y[4 * i + k] = r[k] + (k < 3 ? 3 * r[4 + k] : 0) + 5 * r[WORDS - 1 - k] +
                               7 * records[order[i] / 2 * WORDS + 8 + i % 15 * 4 + k];
        }
        weft_buffer *ys = test_buffer(device, NULL, 4 * n * sizeof *y);
        test_run(device, kernel, WEFT_GRID(n),
                 WEFT_ARGS(BUFFER_OF(device, records, RECORDS * WORDS), BUFFER_OF(device, order, n), ys));
        TEST_EXPECT_N(ys, y, 4 * n);
    }
}

static void records_at_any_index(void **state) { read_records(*state, 0); }
static void records_past_the_end(void **state) { read_records(*state, 20); }

// `const` promises nothing about what another parameter does to the same memory.
static void aliased_arguments(void **state) {
    weft_device *device = *state;
    weft_kernel *kernel = compile(device, WEFT_SOURCE(
        kernel void k(const uint *x, uint *y, uint *z, ubyte *bytes, uint turns) {
            uint i = dispatch_id().x, first = x[i];
            y[i] = first + 1;
            z[i] += x[i];
            for (uint turn = 0; turn < turns; turn++) y[i] += x[i] ^ z[i];
            bytes[4 * i + 1] = 7;
            z[i] = x[i] * 3 + first;
        }
    ));
    // One kernel meets each way of sharing in turn, starting with none.
    static const int sharings[][4] = {{0, 1, 2, 3}, {0, 0, 2, 3}, {0, 1, 0, 3},
                                      {0, 1, 1, 3}, {0, 1, 2, 0}, {0, 0, 0, 0}};
    for (size_t size = 0; size < TEST_COUNT(grid_sizes); size++)
        for (size_t way = 0; way < TEST_COUNT(sharings); way++) {
            uint32_t n = grid_sizes[size], *words[4];
            weft_buffer *buffers[4];
            for (int j = 0; j < 4; j++) words[j] = random_words(n, j), buffers[j] = BUFFER_OF(device, words[j], n);
            const int *s = sharings[way];
            test_run(device, kernel, WEFT_GRID(n),
                     WEFT_ARGS(buffers[s[0]], buffers[s[1]], buffers[s[2]], buffers[s[3]], 3));
            uint32_t *x = words[s[0]], *y = words[s[1]], *z = words[s[2]];
            for (uint32_t i = 0; i < n; i++) {
                uint32_t first = x[i];
                y[i] = first + 1;
                z[i] += x[i];
                for (int turn = 0; turn < 3; turn++) y[i] += x[i] ^ z[i];
                ((uint8_t *)words[s[3]])[4 * i + 1] = 7;
                z[i] = x[i] * 3 + first;
            }
            for (int j = 0; j < 4; j++) TEST_EXPECT_N(buffers[j], words[j], n);
        }
}

static void overlapping_views(void **state) {
    enum { COUNT = 40 };
    weft_device *device = *state;
    weft_kernel *kernel = compile(device, WEFT_SOURCE(
        kernel void k(const uint *x, uint *y) {
            for (uint i = 0; i < size(y); i++) y[i] += x[i] + x[2];
        }
    ));
    uint32_t *words = random_words(COUNT, 1);
    weft_buffer *whole = BUFFER_OF(device, words, COUNT);
    weft_error *error = NULL;
    weft_buffer *later = weft_buffer_view(whole, 4, 4 * (COUNT - 1), &error);
    TEST_OK(error);
    test_run(device, kernel, WEFT_GRID(1), WEFT_ARGS(whole, later));
    weft_buffer_release(later);
    for (int i = 0; i < COUNT - 1; i++) words[i + 1] += words[i] + words[2];
    TEST_EXPECT_N(whole, words, COUNT);
}

int main(void) {
    const struct CMUnitTest in_range[] = {
        cmocka_unit_test(patterns_in_range),
        cmocka_unit_test(plain_copies_at_every_offset),
        cmocka_unit_test(neighbouring_words_of_one_thread),
        cmocka_unit_test(aliased_arguments),
        cmocka_unit_test(overlapping_views),
        cmocka_unit_test(records_at_any_index),
    };
    const struct CMUnitTest out_of_range[] = {cmocka_unit_test(patterns_that_leave_the_buffer),
                                              cmocka_unit_test(records_past_the_end)};
    return RUN_IN_MODES(MODES_IN_RANGE, "accesses", in_range) |
           RUN_IN_MODES(MODES_OUT_OF_RANGE, "accesses out of range", out_of_range);
}
