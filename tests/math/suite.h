// The math library's tests. WEFT_MATH_SAMPLES sets how many random arguments each function gets in each format.
//
// Numbers of every format are held as doubles, and take their own form only on the way to and from a device.
#ifndef WEFT_TESTS_MATH_SUITE_H
#define WEFT_TESTS_MATH_SUITE_H

#include <mpfr.h>

#include "support/harness.h"

// ---- formats.c ----

typedef struct format {
    const char *name;
    size_t size;
    int precision;                  // significant bits
    int min_exponent, max_exponent; // of the normal numbers
} format;

enum { HALF, FLOAT, DOUBLE, FORMAT_COUNT };
extern const format formats[FORMAT_COUNT];

// A device with no doubles is still tried on the formats before them.
static inline size_t format_count(weft_device *device) {
    return weft_device_query(device, WEFT_CAP_F64) ? FORMAT_COUNT : DOUBLE;
}

// The spacing of the format's numbers around x, which is one ULP.
long double spacing(const format *type, long double x);
double round_to(const format *type, long double x);
uint64_t encode(const format *type, double x);
double decode(const format *type, uint64_t bits);

// Tells the zeros apart, but not the NaNs.
bool same_number(double a, double b);

// ---- functions.c ----

typedef struct function {
    const char *name;
    int (*unary)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);
    int (*binary)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t);
    double max_ulps;  // in float and double
    double low, high; // where ordinary arguments lie
    double hardest;   // for a unary function, the worst float argument that an exhaustive search found
} function;

enum { FUNCTION_COUNT = 27 };
extern const function functions[FUNCTION_COUNT];
const function *function_named(const char *name);

// The arguments of one call. A unary function ignores y.
typedef struct call {
    double x, y;
} call;

// From MPFR, to 64 bits.
long double true_value(const function *f, call arguments);

// One function in one format, compiled for a device. The harness owns the kernel.
typedef struct subject {
    const function *f;
    const format *type;
    weft_device *device;
    weft_kernel *kernel;
} subject;

enum { MAX_CALLS = 1 << 14 };

subject compile_subject(weft_device *device, const function *f, const format *type, bool fast_math);
void evaluate(const subject *s, const call *calls, size_t count, double *results);

// A software driver, which is slow to compile for, gets a few of the functions.
bool is_tried(const function *f);

// Whether the call touches a subnormal float, on a device that may take those for zero.
bool may_flush(const subject *s, call arguments, long double result);

// Fails the test unless `result` is the same number as `expected`, or the call may flush.
void expect_same(const subject *s, call arguments, double result, double expected);

// ---- samples.c ----

size_t sample_count(void);
uint64_t random_bits(uint64_t *seed);
double random_between(uint64_t *seed, double low, double high);

// A mixture of ordinary arguments, arbitrary bits, and the neighbourhoods in which algorithms go wrong.
call random_call(uint64_t *seed, const function *f, const format *type);

// Zeros, infinities, NaN, the format's extremes and known hard cases, in every pairing. Yields how many.
size_t edge_calls(const function *f, const format *type, call calls[MAX_CALLS]);

// ---- The tests ----

void results_are_within_bounds_and_match_interp(void **state);
void fast_math_is_close(void **state);
void special_values_follow_ieee(void **state);
void representable_results_are_exact(void **state);
void literal_and_uniform_arguments_give_the_same_bits(void **state);
void half_conversions_round_to_even(void **state);
void philox_gives_the_published_answers(void **state);

#endif
