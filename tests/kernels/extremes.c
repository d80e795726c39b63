// Zeros, infinities and NaNs where a compiler may be careless with them: in min and max of floats that come from other
// arithmetic, and in the identities of real numbers.
#include "suite.h"

#include <math.h>
#include <string.h>

// X(the kernel's expression of `a`, which is also C's)
// clang-format off
#define OPERANDS(X) \
    X(a) X(a - 1.0f) X(a - 0.0f) X(a + 0.0f) X(a + -0.0f) X(-a) X(fabsf(a)) X(a * a) X(a * -a) X(sqrtf(a * a)) \
    X(sqrtf(a)) X(fmaf(a, a, a * a)) X(fmaf(a, a, -0.0f)) X(fmaf(a, -a, a * -a)) X(0.0f) X(-0.0f) X(1.0f)
// clang-format on

static const float values[] = {0.0f, -0.0f, 1, -1, 1e-30f, NAN};
enum { COUNT = TEST_COUNT(values), THREADS = COUNT * COUNT };

static float extreme(bool is_min, float x, float y) {
    if (isnan(x) || isnan(y)) return isnan(x) ? y : x;
    bool x_is_less = x == y ? signbit(x) != 0 : x < y;
    return x_is_less == is_min ? x : y;
}

static void zeros_keep_their_order(void **state) {
#define TEXT(expression) #expression,
    static const char *const texts[] = {OPERANDS(TEXT)};
    enum { RESULTS = 4 * TEST_COUNT(texts) };
    source text = {0};
    append(&text, "kernel void k(const float *values, float *out) {\n    uint i = dispatch_id().x;\n");
    append(&text, "    float a = values[i / %d], b = values[i %% %d], c;\n    out += i * %d;\n", COUNT, COUNT, RESULTS);
    // A value that is older than the other comes first, whatever the source says.
    for (size_t i = 0; i < TEST_COUNT(texts); i++)
        append(&text,
               "    c = %s; *out++ = min(c, b); *out++ = max(c, b); b = values[i %% %d];\n"
               "    *out++ = min(c, b); *out++ = max(c, b);\n",
               texts[i], COUNT);
    append(&text, "}\n");
    float *expected = SCRATCH(float, (size_t)THREADS *RESULTS);
    weft_buffer *out = BUFFER_OF(*state, expected, (size_t)THREADS * RESULTS);
    test_run(*state, compile(*state, text.text), WEFT_GRID(THREADS), WEFT_ARGS(TEST_BUFFER(*state, values), out));
    const float *got = read_back(out);
    for (int thread = 0; thread < THREADS; thread++) {
        float a = values[thread / COUNT], b = values[thread % COUNT];
#define VALUE(expression) expression,
        const float operands[] = {OPERANDS(VALUE)};
        for (int i = 0; i < RESULTS; i++, got++) {
            float want = extreme(i % 2 == 0, operands[i / 4], b);
            if (isnan(want) ? !isnan(*got) : *got != want || signbit(*got) != signbit(want))
                fail_msg("%s(%s, %g) is %g for a = %g", i % 2 ? "max" : "min", texts[i / 4], b, *got, a);
        }
    }
}

// X(the same, of floats `a` and `b` and an int `n`). Only a driver's compiler may know that `stored` is 0.
// clang-format off
#define IDENTITIES(X) \
    X(0.0f - a) X(-0.0f - a) X(a + 0.0f) X(a - -0.0f) X(a * 0.0f) X(a * -0.0f) \
    X(a - a) X(a + -a) X(-a + -b) X(-(a - b)) X(a / a) X(0.0f / a) \
    X(stored - a) X(a + stored) X(a * stored) X(a * (float)(n > 0)) X((a + b) - b) X(a < b ? a : b) X(a >= b ? a : b) \
    X((float)((int)(float)n - n)) X(floorf(a)) X(ceilf(a)) X(truncf(a)) X(rintf(a))
// clang-format on

static void identities_of_real_numbers_do_not_hold(void **state) {
    static const float numbers[] = {0.0f, -0.0f, -0.25f, 1e30f, INFINITY, NAN};
    static const char *const texts[] = {IDENTITIES(TEXT)};
    enum { RESULTS = TEST_COUNT(texts), ODD = (1 << 24) + 1 };
    _Static_assert(TEST_COUNT(numbers) == COUNT, "for the grid");
    source text = {0};
    append(&text, "kernel void k(const float *numbers, float *out) {\n    int i = dispatch_id().x, n = i %% 2 * %d;\n",
           ODD);
    append(&text, "    float a = numbers[i / %d], b = numbers[i %% %d], kept[2];\n", COUNT, COUNT);
    append(&text, "    kept[i & 1] = 0; float stored = kept[i & 1];\n    out += i * %d;\n", RESULTS);
    for (size_t i = 0; i < RESULTS; i++) append(&text, "    *out++ = %s;\n", texts[i]);
    append(&text, "}\n");
    weft_buffer *out = BUFFER_OF(*state, SCRATCH(float, (size_t)THREADS *RESULTS), (size_t)THREADS * RESULTS);
    test_run(*state, compile(*state, text.text), WEFT_GRID(THREADS), WEFT_ARGS(TEST_BUFFER(*state, numbers), out));
    const float *got = read_back(out);
    for (int thread = 0; thread < THREADS; thread++) {
        volatile float a = numbers[thread / COUNT], b = numbers[thread % COUNT], stored = 0;
        int n = thread % 2 * ODD;
        const float wanted[] = {IDENTITIES(VALUE)}; // NOLINT(misc-redundant-expression)
        for (int i = 0; i < RESULTS; i++, got++)
            if (isnan(wanted[i]) ? !isnan(*got) : *got != wanted[i] || signbit(*got) != signbit(wanted[i]))
                fail_msg("%s is %g for a = %g, b = %g and n = %d", texts[i], *got, a, b, n);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(zeros_keep_their_order),
                                       cmocka_unit_test(identities_of_real_numbers_do_not_hold)};
    return RUN_IN_MODES(MODE_DEFAULT, "extremes", tests);
}
