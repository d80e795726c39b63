// Arguments for the tests. The same seed always gives the same ones.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "suite.h"
#include "support/random.h"

size_t sample_count(void) {
    const char *text = getenv("WEFT_MATH_SAMPLES");
    if (!text) return 4000;
    char *end;
    long long count = strtoll(text, &end, 10);
    if (*end || count < 1) fail_msg("WEFT_MATH_SAMPLES is '%s', not a positive whole number", text);
    return (size_t)count;
}

// SplitMix64.
uint64_t random_bits(uint64_t *seed) { return test_random(seed); }

double random_between(uint64_t *seed, double low, double high) {
    return low + (high - low) * ((double)(random_bits(seed) >> 11) * 0x1p-53);
}

// The base-2 logarithm of a result that may overflow or vanish.
static double random_exponent(uint64_t *seed, const format *type) {
    return random_between(seed, type->min_exponent - type->precision - 2, type->max_exponent + 3);
}

static double random_argument(uint64_t *seed, const function *f, const format *type) {
    double sign = random_bits(seed) & 1 ? -1 : 1;
    switch (random_bits(seed) % 10) {
    case 0: return decode(type, random_bits(seed));
    case 1: return sign * exp2(random_between(seed, -40, 40));
    case 2: return random_between(seed, -2, 2);
    case 3: return sign + random_between(seed, -1, 1) * exp2(random_between(seed, -type->precision, 0));
    case 4: return sign * floor(exp2(random_between(seed, 0, 40))) * M_PI_2;
    case 5: return random_exponent(seed, type) * (random_bits(seed) & 1 ? 1 : M_LN2);
    case 6: return rint(random_between(seed, -80, 80)) / 2;
    default: return random_between(seed, f->low, f->high);
    }
}

call random_call(uint64_t *seed, const function *f, const format *type) {
    double x = round_to(type, random_argument(seed, f, type));
    if (f->unary) return (call){x, 0};
    double y = random_argument(seed, f, type);
    // Independent arguments would seldom be alike in size, or give a power near the ends of the range.
    if (random_bits(seed) % 3 == 0)
        y = strcmp(f->name, "pow") == 0 ? random_exponent(seed, type) / log2(fabs(x)) : x * random_between(seed, -4, 4);
    return (call){x, round_to(type, y)};
}

size_t edge_calls(const function *f, const format *type, call calls[MAX_CALLS]) {
    double smallest = (double)spacing(type, 0), least_normal = ldexp(1, type->min_exponent);
    double epsilon = (double)spacing(type, 1), largest = ldexp(2 - epsilon, type->max_exponent);
    // clang-format off
    const double magnitudes[] = {
        0, INFINITY, NAN, smallest, 3 * smallest, least_normal - smallest, least_normal, largest / 2, largest,
        0.5, 0.625, 0.75, 1 - epsilon / 2, 1, 1 + epsilon, 1.5, 2, 2.5, 3, 10, 100, f->hardest,
        // The last odd numbers, and where exponentials overflow and vanish.
        1 / epsilon + 1, 2 / epsilon - 1, 2 / epsilon,
        log(largest), log(largest) * (1 - epsilon), log(largest) + M_LN2, log10(largest), log2(largest),
        log(smallest), log10(smallest), log2(smallest), log2(smallest) - 1,
        // The ends of the short range reductions, and the float and the double nearest to a multiple of pi / 2.
        M_PI_4, M_PI_2, M_PI, 0x1p17, 0x1.000002p17, 0x1p36, 0x1.0000000000001p36, 1e22,
        16367173 * 0x1p72, 6381956970095103 * 0x1p797,
    };
    // clang-format on
    double values[2 * TEST_COUNT(magnitudes)];
    for (size_t i = 0; i < TEST_COUNT(values); i++) values[i] = round_to(type, magnitudes[i / 2] * (i % 2 ? -1 : 1));

    size_t count = 0;
    for (size_t j = 0; j < (f->binary ? TEST_COUNT(values) : 1); j++)
        for (size_t i = 0; i < TEST_COUNT(values); i++) calls[count++] = (call){values[i], values[j]};
    return count;
}
