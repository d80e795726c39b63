// Division, roots and multiply-adds against the host's, and the math suite where floats promise less.
#include "spirv/suite.h"

#include <math.h>
#include <stdio.h>

enum { COUNT = 1 << 14 };

static double inputs[3][COUNT], results[COUNT];

static double edge(const format *type, size_t which) {
    double least = ldexp(1, type->min_exponent - type->precision + 1), normal = ldexp(1, type->min_exponent);
    double most = ldexp(2 - ldexp(1, 1 - type->precision), type->max_exponent);
    const double edges[] = {0, least, 3 * least, normal - least, normal, 0.5, 1, 2, 3, most, INFINITY, NAN};
    return which / TEST_COUNT(edges) % 2 ? -edges[which % TEST_COUNT(edges)] : edges[which % TEST_COUNT(edges)];
}

static double whole_number(uint64_t *seed, int bits) { return (double)(random_bits(seed) >> (64 - bits) | 1); }

// Every triple of edges in the first round. Then arbitrary bits, results that underflow, and ones that are exact or
// all but half way between two numbers.
static void choose_inputs(const format *type, size_t round, uint64_t *seed) {
    enum { EDGES = 24 };
    for (size_t i = 0; i < COUNT; i++) {
        double x = decode(type, random_bits(seed)), y = decode(type, random_bits(seed)),
               z = decode(type, random_bits(seed));
        long double tie = whole_number(seed, type->precision) + 0.5L, whole = whole_number(seed, type->precision / 2);
        switch (round ? i % 8 : 8) {
        case 0: break;
        case 1: z = round_to(type, -(long double)x * y); break;
        case 2: x = round_to(type, tie * (y = whole_number(seed, type->precision))); break;
        case 3: x = round_to(type, tie * tie); break;
        case 4:
            x = round_to(type, ldexpl(whole * (y = i % 16 < 8 ? whole : 4),
                                      type->min_exponent - type->precision + (int)(i / 16 % 40)));
            break;
        case 5:
            y = round_to(type, ldexpl(random_between(seed, 1, 2) / x, type->min_exponent - (int)(i / 8 % 60)));
            z = edge(type, i / 8);
            break;
        case 6:
            x = 2 * (double)whole + 1, y = whole_number(seed, type->precision - type->precision / 2),
            z = ldexp(i & 8 ? 1 : -1, 9 - (int)(i / 16 % 130));
            break;
        case 7:
            x = round_to(type, random_between(seed, 0, 9)), y = round_to(type, random_between(seed, -9, 9)),
            z = round_to(type, ldexp(random_between(seed, -9, 9), (int)(i / 8 % 121) - 60));
            break;
        default: x = edge(type, i), y = edge(type, i / EDGES), z = edge(type, i / EDGES / EDGES);
        }
        inputs[0][i] = x, inputs[1][i] = y, inputs[2][i] = z;
    }
}

static double divided(bool single, double x, double y, double z) {
    return (void)z, single ? (float)x / (float)y : x / y;
}
static double rooted(bool single, double x, double y, double z) {
    return (void)y, (void)z, single ? sqrtf((float)x) : sqrt(x);
}
// The last operand is loaded from an address that depends on a quotient.
static double chained(bool single, double x, double y, double z) {
    double root = rooted(single, divided(single, x, y, 0), 0, 0);
    return divided(single, divided(single, root, divided(single, z, x, 0), 0), root > 1 ? y : x, 0);
}
static double fused(bool single, double x, double y, double z) {
    return single ? fmaf((float)x, (float)y, (float)z) : fma(x, y, z);
}

static void check(weft_device *device, const char *expression, double (*truth)(bool, double, double, double)) {
    for (const format *type = &formats[FLOAT]; type < formats + FORMAT_COUNT; type++) {
        char source[320];
        snprintf(source, sizeof source,
                 "typedef %s REAL; kernel void k(const double *in, double *out) { uint i = dispatch_x();"
                 "REAL x = in[i], y = in[i + %d], z = in[i + %d]; out[i] = %s; }",
                 type->name, COUNT, 2 * COUNT, expression);
        weft_kernel *kernel = test_compile(device, source);
        uint64_t seed = 1;
        for (size_t round = 0; round <= 1 + sample_count() / 1000; round++) {
            choose_inputs(type, round, &seed);
            weft_buffer *out = test_buffer(device, NULL, sizeof results);
            test_run(device, kernel, WEFT_GRID(COUNT), WEFT_ARGS(TEST_BUFFER(device, inputs), out));
            test_read(out, results, sizeof results);
            for (size_t i = 0; i < COUNT; i++) {
                double x = inputs[0][i], y = inputs[1][i], z = inputs[2][i],
                       expected = truth(type == &formats[FLOAT], x, y, z);
                if (!same_number(results[i], expected))
                    fail_msg("%s %s of %a, %a, %a is %a, not %a", type->name, expression, x, y, z, results[i],
                             expected);
            }
        }
    }
}

void division_and_roots_are_correctly_rounded(void **state) {
    (void)state;
    static const weft__target targets[] = {
        {.inexact_division = true, .approximations = true},
        {.inexact_division = true, .fma = FMA_SPLIT, .regroups_floats = true},
    };
    for (size_t i = 0; i < TEST_COUNT(targets); i++) {
        weft_device *device = open_lowered(targets[i]);
        check(device, "x / y", divided);
        check(device, "sqrt(x)", rooted);
        check(device, "sqrt(x / y) / (z / x) / (REAL)in[i + (sqrt(x / y) > 1) * size(out)]", chained);
    }
}

void an_emulated_multiply_add_rounds_once(void **state) {
    (void)state;
    check(open_lowered((weft__target){.fma = FMA_EMULATED}), "fma(x, y, z)", fused);
}

static void check_library(weft_device *device) {
    void *state = device;
    results_are_within_bounds_and_match_interp(&state);
    special_values_follow_ieee(&state);
    representable_results_are_exact(&state);
}

void the_unfused_library_keeps_its_promises(void **state) {
    (void)state;
    weft_device *device = open_lowered((weft__target){.fma = FMA_SPLIT});
    check_library(device);

    // These are more than 2 ULP out if their last product is merely rounded.
    static const struct {
        const char *name;
        int format;
        call arguments;
    } hard[] = {{"log2", DOUBLE, {0x1.6cc687d11db69p-1, 0}}, {"sin", FLOAT, {-0x1.0814fap+39, 0}}};
    for (size_t i = 0; i < TEST_COUNT(hard); i++) {
        subject s = compile_subject(device, function_named(hard[i].name), &formats[hard[i].format], false);
        evaluate(&s, &hard[i].arguments, 1, results);
        long double truth = true_value(s.f, hard[i].arguments);
        assert_true(fabsl(results[0] - truth) <= s.f->max_ulps * spacing(s.type, truth));
    }
}

void the_library_does_without_subnormals(void **state) {
    (void)state;
    for (weft__fma_model model = FMA_NATIVE; model <= FMA_SPLIT; model += FMA_SPLIT) {
        weft_device *device =
            open_lowered((weft__target){.inexact_division = true, .approximations = true, .fma = model});
        flush_subnormals();
        check_library(device);
    }
}
