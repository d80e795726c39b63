// How far results lie from MPFR's, and that back ends agree on them.
#include <math.h>
#include <stdio.h>

#include "suite.h"

// A half result is the float one, rounded again.
static const double half_max_ulps = 0.501;

// Of the true value, or of 1 if that is larger.
static const double fast_math_tolerance = 5e-5;

static call calls[MAX_CALLS];
static double results[MAX_CALLS], interpreted[MAX_CALLS];

// Infinite for a wrong NaN, infinity, zero or sign.
static double error_in_ulps(const format *type, double result, long double truth) {
    if (!isfinite(result) || !isfinite(truth) || truth == 0)
        return same_number(result, round_to(type, truth)) ? 0 : INFINITY;
    if (!signbit(result) != !signbit(truth)) return INFINITY;
    return (double)(fabsl(result - truth) / spacing(type, truth));
}

// Checks the first `count` calls, and yields their largest error.
static double check_calls(const subject *s, const subject *reference, size_t count) {
    double bound = s->type == &formats[HALF] ? fmin(s->f->max_ulps, half_max_ulps) : s->f->max_ulps, worst = 0;
    evaluate(s, calls, count, results);
    evaluate(reference, calls, count, interpreted);
    // Where the multiply-add is emulated, the library's doubles do without it.
    bool same_bits = weft_device_query(s->device, WEFT_CAP_SAME_BITS) ||
                     (weft_device_query(s->device, WEFT_CAP_FUSED_MULTIPLY_ADD) && s->type != &formats[DOUBLE]);
    for (size_t i = 0; i < count; i++) {
        long double truth = true_value(s->f, calls[i]);
        if (may_flush(s, calls[i], truth)) continue;
        // With no fused multiply-add, a last product that is subnormal may be lost too.
        if (!same_bits && may_flush(s, calls[i], results[i] - truth) &&
            error_in_ulps(s->type, results[i], truth) > bound)
            continue;
        double error = error_in_ulps(s->type, results[i], truth);
        if (error > bound)
            fail_msg("%s %s(%a, %a) is %a, which is %g ULP from %La", s->type->name, s->f->name, calls[i].x, calls[i].y,
                     results[i], error, truth);
        if (same_bits) expect_same(s, calls[i], results[i], interpreted[i]);
        worst = fmax(worst, error);
    }
    return worst;
}

static double largest_error(weft_device *device, const function *f, const format *type) {
    subject s = compile_subject(device, f, type, false);
    subject reference = compile_subject(test_reference_device(), f, type, false);
    double worst = check_calls(&s, &reference, edge_calls(f, type, calls));
    uint64_t seed = 1;
    for (size_t left = sample_count(), count; left > 0; left -= count) {
        count = left < MAX_CALLS ? left : MAX_CALLS;
        for (size_t i = 0; i < count; i++) calls[i] = random_call(&seed, f, type);
        worst = fmax(worst, check_calls(&s, &reference, count));
    }
    test_release_all();
    return worst;
}

void results_are_within_bounds_and_match_interp(void **state) {
    printf("Largest error in ULP, over %zu samples each\n%-6s %7s %7s %7s\n", sample_count(), "", formats[HALF].name,
           formats[FLOAT].name, formats[DOUBLE].name);
    for (const function *f = functions; f < functions + FUNCTION_COUNT; f++) {
        if (!is_tried(f)) continue;
        double worst[FORMAT_COUNT] = {[DOUBLE] = NAN};
        for (size_t i = 0; i < format_count(*state); i++) worst[i] = largest_error(*state, f, &formats[i]);
        printf("%-6s %7.3f %7.3f %7.3f\n", f->name, worst[HALF], worst[FLOAT], worst[DOUBLE]);
    }
}

static double largest_fast_error(const subject *s, size_t count) {
    double worst = 0;
    evaluate(s, calls, count, results);
    for (size_t i = 0; i < count; i++) {
        long double truth = true_value(s->f, calls[i]);
        double error = (double)(fabsl(results[i] - truth) / fmaxl(fabsl(truth), 1));
        if (!(error <= fast_math_tolerance))
            fail_msg("fast %s(%a, %a) is %a, not near %La", s->f->name, calls[i].x, calls[i].y, results[i], truth);
        worst = fmax(worst, error);
    }
    return worst;
}

void fast_math_is_close(void **state) {
    enum { COUNT = 2000 };
    const format *type = &formats[FLOAT];
    uint64_t seed = 1;
    printf("Largest error with fast math\n");
    for (const function *f = functions; f < functions + FUNCTION_COUNT; f++) {
        if (!is_tried(f)) continue;
        for (size_t i = 0; i < COUNT; i++) {
            calls[i].x = round_to(type, random_between(&seed, f->low, f->high));
            calls[i].y = round_to(type, random_between(&seed, f->low, f->high));
        }
        subject s = compile_subject(*state, f, type, true);
        printf("%-6s %.1e\n", f->name, largest_fast_error(&s, COUNT));
    }

    // Outside the ordinary ranges, but programs rely on them.
    static const struct {
        const char *name;
        call arguments;
    } cases[] = {{"pow", {-2, 3}},   {"pow", {-3, 2}},    {"pow", {0, 0}},     {"pow", {0, 2}},
                 {"tanh", {100, 0}}, {"tanh", {-1e3, 0}}, {"exp", {-1000, 0}}, {"cosh", {89, 0}}};
    for (size_t i = 0; i < TEST_COUNT(cases); i++) {
        subject s = compile_subject(*state, function_named(cases[i].name), type, true);
        calls[0] = (call){round_to(type, cases[i].arguments.x), cases[i].arguments.y};
        largest_fast_error(&s, 1);
    }
}
