// Integer operations at every width, conversions between all scalars, and halves, against exact arithmetic on the
// host. Each is checked folded, and on each back end with its operands in buffers.
#include "builder/shorthand.h"

#include <math.h>
#include <string.h>

__extension__ typedef __int128 wide;
__extension__ typedef unsigned __int128 unsigned_wide;

static uint32_t width_of(weft_scalar scalar) { return 8 * weft_type_size(weft_scalar_type(scalar)); }
static bool is_signed(weft_scalar scalar) { return scalar % 2 == 0; }
static uint64_t mask_of(weft_scalar scalar) { return UINT64_MAX >> (64 - width_of(scalar)); }

static wide integer_of(weft_scalar scalar, uint64_t bits) {
    bits &= mask_of(scalar);
    return is_signed(scalar) && bits > mask_of(scalar) / 2 ? (wide)bits - mask_of(scalar) - 1 : bits;
}

static uint64_t bits_of(weft_value value) {
    uint64_t bits[2] = {0};
    assert_true(weft_value_constant(b, value, bits));
    return bits[0];
}

// ---- Integers ----

// clang-format off
#define BINARY_OPERATIONS(X)                                                                                           \
    X(add, x + y) X(sub, x - y) X(mul, (unsigned_wide)x * y) X(div, y ? x / y : x) X(rem, y ? x % y : 0)               \
    X(bit_and, x & y) X(bit_or, x | y) X(bit_xor, x ^ y) X(min, x < y ? x : y) X(max, x > y ? x : y)                   \
    X(shift_left, (unsigned_wide)x << (y & (width - 1))) X(shift_right, x >> (y & (width - 1)))                        \
    X(mulhi, (unsigned_wide)x * y >> width)                                                                            \
    X(eq, x == y) X(ne, x != y) X(lt, x < y) X(le, x <= y) X(gt, x > y) X(ge, x >= y)
#define UNARY_OPERATIONS(X)                                                                                            \
    X(neg, -x) X(bit_not, ~x) X(abs, x < 0 ? -x : x) X(sign, x < 0 ? -1 : 1) X(popcount, ones)                         \
    X(clz, leading) X(ctz, trailing) X(reverse, reversed)
// clang-format on

enum { OPERATIONS = 27, EDGES = 12, PAIRS = EDGES * EDGES };

// Results are widened to 64 bits, which shows a narrow one that was left unextended.
static void integer_reference(weft_scalar scalar, wide x, wide y, uint64_t *results) {
    uint32_t width = width_of(scalar), ones = 0, leading = width, trailing = width;
    uint64_t reversed = 0;
    for (uint32_t i = 0; i < width; i++) {
        if (!(x >> i & 1)) continue;
        if (!ones++) trailing = i;
        leading = width - 1 - i;
        reversed |= UINT64_C(1) << leading;
    }
#define X(name, expression) *results++ = (uint64_t)integer_of(scalar, (uint64_t)(expression));
    BINARY_OPERATIONS(X) UNARY_OPERATIONS(X)
#undef X
}

// On vectors, which do not promote.
static void build_integer_operations(weft_value x, weft_value y, weft_value *results) {
    const weft_type *vector = weft_vector_type(weft_type_scalar(weft_value_type(b, x)), 2);
    weft_value *next = results;
    x = MAKE(vector, x);
    y = MAKE(vector, y);
#define X(name, expression) *next++ = weft_##name(b, x, y);
    BINARY_OPERATIONS(X)
#undef X
#define X(name, expression) *next++ = weft_##name(b, x);
    UNARY_OPERATIONS(X)
#undef X
    assert_int_equal(next - results, OPERATIONS);
    for (int i = 0; i < OPERATIONS; i++) results[i] = weft_cast(b, WEFT_ULONG, weft_member(b, results[i], 1));
}

static uint64_t edge(weft_scalar scalar, size_t i) {
    uint64_t top = mask_of(scalar) / 2;
    const uint64_t edges[EDGES] = {0, 1, 2, 7, 9, 33, -1, -7, top, top + 1, top + 2, 0x5A3C96E1D2B4F068};
    return edges[i] & mask_of(scalar);
}

static void integers_fold_at_their_own_width(void **state) {
    (void)state;
    for (weft_scalar scalar = WEFT_SCALAR_BYTE; scalar <= WEFT_SCALAR_ULONG; scalar++) {
        start();
        const weft_type *type = weft_scalar_type(scalar);
        for (size_t pair = 0; pair < PAIRS; pair++) {
            uint64_t x = edge(scalar, pair / EDGES), y = edge(scalar, pair % EDGES), expected[OPERATIONS];
            weft_value results[OPERATIONS];
            integer_reference(scalar, integer_of(scalar, x), integer_of(scalar, y), expected);
            build_integer_operations(weft_constant(b, type, &x), weft_constant(b, type, &y), results);
            for (int i = 0; i < OPERATIONS; i++)
                if (bits_of(results[i]) != expected[i])
                    fail_msg("operation %d on %s 0x%lx and 0x%lx", i, weft_type_name(type), x, y);
        }
    }
}

static void integers_run_at_their_own_width(void **state) {
    static uint64_t expected[PAIRS * OPERATIONS];
    for (weft_scalar scalar = WEFT_SCALAR_BYTE; scalar <= WEFT_SCALAR_ULONG; scalar++) {
        start_kernel();
        weft_value in = buffer("in", weft_scalar_type(scalar), WEFT_CONST), out = buffer("out", WEFT_ULONG, 0);
        weft_value i = thread_index(), results[OPERATIONS];
        build_integer_operations(weft_load(b, in, weft_div(b, i, U(EDGES))), weft_load(b, in, weft_rem(b, i, U(EDGES))),
                                 results);
        out = weft_add(b, out, weft_mul(b, i, U(OPERATIONS)));
        for (int k = 0; k < OPERATIONS; k++) weft_store(b, out, I(k), results[k]);

        size_t size = width_of(scalar) / 8;
        char edges[EDGES * 8];
        for (size_t k = 0; k < EDGES; k++) memcpy(edges + k * size, &(uint64_t){edge(scalar, k)}, size);
        for (size_t pair = 0; pair < PAIRS; pair++)
            integer_reference(scalar, integer_of(scalar, edge(scalar, pair / EDGES)),
                              integer_of(scalar, edge(scalar, pair % EDGES)), expected + pair * OPERATIONS);
        weft_buffer *got = test_buffer(*state, NULL, sizeof expected);
        test_run(*state, compile(*state), WEFT_GRID(PAIRS), WEFT_ARGS(test_buffer(*state, edges, EDGES * size), got));
        TEST_EXPECT(got, expected);
    }
}

// ---- Conversions, by way of long double, which holds every scalar exactly ----

enum { HALF_INFINITY = 0x7C00, HALF_SIGN = 0x8000, SCALARS = 12 };

// Infinity counts as 65536, where rounding puts it.
static long double half_magnitude(uint32_t bits) {
    return bits < 1024 ? ldexpl(bits, -24) : ldexpl(1024 + bits % 1024, (int)(bits / 1024) - 25);
}

static uint16_t nearest_half(long double x) {
    if (isnan(x)) return 0x7E00;
    uint32_t low = 0;
    for (uint32_t step = 0x4000; step; step /= 2)
        if (low + step < HALF_INFINITY && half_magnitude(low + step) <= fabsl(x)) low += step;
    long double middle = (half_magnitude(low) + half_magnitude(low + 1)) / 2;
    return (low + (fabsl(x) > middle || (fabsl(x) == middle && low % 2))) | (signbit(x) ? HALF_SIGN : 0);
}

static long double decode(weft_scalar scalar, uint64_t bits) {
    union {
        uint64_t bits;
        float single;
        double twice;
    } as = {bits};
    if (scalar == WEFT_SCALAR_DOUBLE) return as.twice;
    if (scalar == WEFT_SCALAR_FLOAT) return as.single;
    if (scalar != WEFT_SCALAR_HALF) return (long double)integer_of(scalar, bits);
    uint32_t rest = bits % HALF_SIGN;
    long double magnitude = rest > HALF_INFINITY ? NAN : rest == HALF_INFINITY ? INFINITY : half_magnitude(rest);
    return bits & HALF_SIGN ? -magnitude : magnitude;
}

static uint64_t encode(weft_scalar scalar, long double x, bool wraps) {
    uint64_t bits = 0;
    if (scalar == WEFT_SCALAR_BOOL) return x != 0;
    if (scalar == WEFT_SCALAR_HALF) return nearest_half(x);
    if (scalar == WEFT_SCALAR_FLOAT) memcpy(&bits, &(float){(float)x}, sizeof(float));
    if (scalar == WEFT_SCALAR_DOUBLE) memcpy(&bits, &(double){(double)x}, sizeof(double));
    if (scalar > WEFT_SCALAR_HALF || isnan(x)) return bits;
    long double highest = mask_of(scalar) >> is_signed(scalar), lowest = is_signed(scalar) ? -highest - 1 : 0;
    return (uint64_t)(wide)(wraps ? x : fminl(fmaxl(x, lowest), highest)) & mask_of(scalar);
}

static void check_conversion(weft_scalar to, weft_scalar from, uint64_t given, uint64_t got) {
    uint64_t expected = encode(to, decode(from, given), from < WEFT_SCALAR_HALF);
    if (got != expected && !(isnan(decode(to, got)) && isnan(decode(to, expected))))
        fail_msg("%s %.20Lg as %s is 0x%lx, not 0x%lx", weft_type_name(weft_scalar_type(from)), decode(from, given),
                 weft_type_name(weft_scalar_type(to)), got, expected);
}

// Among them are numbers just off a tie between two halves or two floats, which rounding twice gets wrong.
// clang-format off
static const long double samples[] = {
    0, -0.0L, 1, -1, 0.75L, -2.9L, 127, 128, -129, 255, 256, 32768, -32769, 65519, 65520, 65536, 3e9L, -3e9L, 5e9L,
    0x1p63L, -0x1p63L, 0x1p64L - 1, 1e300L, -1e-300L, INFINITY, -INFINITY, NAN, 2049, 0x1p60L + 0x1p36L + 1,
    1 + 0x1p-11L + 0x1p-40L, -1 - 0x3p-11L + 0x1p-40L, 0x1p-25L, 0x1p-25L + 0x1p-70L, 65520 - 0x1p-30L,
};
// clang-format on

static void conversions_fold_with_one_rounding(void **state) {
    (void)state;
    start();
    for (weft_scalar from = 1; from <= SCALARS; from++)
        for (weft_scalar to = 1; to <= SCALARS; to++)
            for (size_t i = 0; i < TEST_COUNT(samples); i++) {
                uint64_t given = encode(from, samples[i], false);
                weft_value x = weft_cast(b, weft_scalar_type(to), weft_constant(b, weft_scalar_type(from), &given));
                check_conversion(to, from, given, bits_of(x));
                double widened = (double)decode(to, bits_of(x));
                EXPECT(weft_cast(b, WEFT_DOUBLE, x), "double", widened);
            }
}

// Every number has a ulong to itself, and is read and written through a cast pointer.
static weft_value slot(weft_value pointer, weft_scalar scalar, weft_value index) {
    return weft_cast(b, weft_pointer_type(b, weft_scalar_type(scalar), 0), weft_add(b, pointer, index));
}

static void conversions_run_with_one_rounding(void **state) {
    enum { SAMPLES = TEST_COUNT(samples) };
    static uint64_t given[SCALARS][SAMPLES], got[SCALARS][SCALARS][SAMPLES];
    start_kernel();
    weft_value in = buffer("in", WEFT_ULONG, 0), out = buffer("out", WEFT_ULONG, 0), thread = thread_index();
    for (uint32_t from = 0; from < SCALARS; from++) {
        for (size_t i = 0; i < SAMPLES; i++) given[from][i] = encode(from + 1, samples[i], false);
        weft_value x = LOAD(slot(in, from + 1, weft_add(b, thread, U(from * SAMPLES))));
        for (uint32_t to = 0; to < SCALARS; to++)
            weft_store(b, slot(out, to + 1, weft_add(b, thread, U((from * SCALARS + to) * SAMPLES))), 0, x);
    }
    weft_buffer *results = test_buffer(*state, NULL, sizeof got);
    test_run(*state, compile(*state), WEFT_GRID(SAMPLES), WEFT_ARGS(TEST_BUFFER(*state, given), results));
    test_read(results, got, sizeof got);
    for (uint32_t from = 0; from < SCALARS; from++)
        for (uint32_t to = 0; to < SCALARS; to++)
            for (size_t i = 0; i < SAMPLES; i++) check_conversion(to + 1, from + 1, given[from][i], got[from][to][i]);
}

static void expect_half(weft_value value, long double exact) {
    assert_ptr_equal(weft_value_type(b, value), WEFT_HALF);
    if (isnan(exact))
        assert_true(isnan(decode(WEFT_SCALAR_HALF, bits_of(value))));
    else
        assert_int_equal(bits_of(value), nearest_half(exact));
}

// 3 * 683 = 2049 is a tie, and an addend too small for a float to keep must still decide it.
static void half_arithmetic_rounds_once(void **state) {
    (void)state;
    const long double halves[] = {3, -3, 683, 293, 7, 0x1p-24L, -0x1p-24L, 0.333L, 65504, -2048, INFINITY, 0};
    enum { COUNT = TEST_COUNT(halves) };
    weft_value values[COUNT];
    long double x[COUNT];
    start();
    for (size_t i = 0; i < COUNT; i++) {
        values[i] = weft_constant(b, WEFT_HALF, &(uint16_t){nearest_half(halves[i])});
        x[i] = decode(WEFT_SCALAR_HALF, nearest_half(halves[i]));
    }
    for (size_t i = 0; i < COUNT; i++)
        for (size_t j = 0; j < COUNT; j++) {
            expect_half(weft_add(b, values[i], values[j]), x[i] + x[j]);
            expect_half(weft_mul(b, values[i], values[j]), x[i] * x[j]);
            expect_half(weft_div(b, values[i], values[j]), x[i] / x[j]);
            for (size_t k = 0; k < COUNT; k++)
                expect_half(weft_fma(b, values[i], values[j], values[k]), x[i] * x[j] + x[k]);
        }
}

int main(void) {
    const struct CMUnitTest folded[] = {
        cmocka_unit_test(integers_fold_at_their_own_width),
        cmocka_unit_test(conversions_fold_with_one_rounding),
        cmocka_unit_test(half_arithmetic_rounds_once),
    };
    const struct CMUnitTest run[] = {
        cmocka_unit_test(integers_run_at_their_own_width),
        cmocka_unit_test(conversions_run_with_one_rounding),
    };
    int failed = TEST_ONCE("builder numbers, folded", folded);
    return TEST_ON_EVERY_DEVICE("builder numbers", run) || failed;
}
