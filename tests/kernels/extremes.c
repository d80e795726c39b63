// min and max of floats that come from other arithmetic, where an emitter may spare the care for zeros' signs.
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

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(zeros_keep_their_order)};
    return RUN_IN_MODES(MODE_DEFAULT, "extremes", tests);
}
