// Every operator, conversion and exact built-in, at every scalar type, on every pair of that type's edge values.
#include "kernels/numbers.h"

#include <math.h>
#include <string.h>

// ---- What each operation means ----

__extension__ typedef __int128 wide;

static number least(number a, number b) { return isnan(a) || b < a || (a == b && signbit(b)) ? b : a; }
static number greatest(number a, number b) { return isnan(a) || b > a || (a == b && !signbit(b)) ? b : a; }

// clang-format off
// Each row is the kernel's text, then the exact result from the exact operands a, b and c, which is then wrapped.
#define INTEGER_OPERATIONS(X)                                                                                          \
    X("a + b", a + b)                                                                                                  \
    X("a - b", a - b)                                                                                                  \
    X("a * b", (uint64_t)a *(uint64_t)b)                                                                               \
    X("a / b", b ? a / b : a)                                                                                          \
    X("a % b", b ? a % b : 0)                                                                                          \
    X("a & b", a & b)                                                                                                  \
    X("a | b", a | b)                                                                                                  \
    X("a ^ b", a ^ b)                                                                                                  \
    X("a << b", (uint64_t)a << (b & (bits - 1)))                                                                       \
    X("a >> b", a >> (b & (bits - 1)))                                                                                 \
    X("a < b", a < b)                                                                                                  \
    X("a >= b", a >= b)                                                                                                \
    X("a == b", a == b)                                                                                                \
    X("min(a, b)", a < b ? a : b)                                                                                      \
    X("max(a, b)", a > b ? a : b)                                                                                      \
    X("mulhi(a, b)", a * b >> bits)                                                                                    \
    X("a <= b", a <= b)                                                                                                \
    X("a > b", a > b)                                                                                                  \
    X("a != b", a != b)                                                                                                \
    X("a && b", a && b)                                                                                                \
    X("a || b", a || b)                                                                                                \
    X("-a", -a)                                                                                                        \
    X("+a", a)                                                                                                         \
    X("~a", ~a)                                                                                                        \
    X("!a", !a)                                                                                                        \
    X("abs(a)", a < 0 ? -a : a)                                                                                        \
    X("sign(a)", a < 0 ? -1 : 1)                                                                                       \
    X("clz(a)", count_bits(a, bits, bits - 1, -1))                                                                     \
    X("ctz(a)", count_bits(a, bits, 0, 1))                                                                             \
    X("popcount(a)", __builtin_popcountll((uint64_t)a << (64 - bits)))                                                 \
    X("reverse(a)", reversed(a, bits))                                                                                 \
    X("clamp(a, b, c)", (a > b ? a : b) < c ? (a > b ? a : b) : c)                                                     \
    X("select(a, b, c > a)", c > a ? b : a)                                                                            \
    X("ite(c > a, a, b)", c > a ? a : b)

// R() rounds to the type, and F() to the type that a built-in works in, which for half is float. The operands are
// doubles, in which one operation on floats or halves rounds harmlessly.
#define FLOAT_OPERATIONS(X)                                                                                            \
    X("a + b", a + b)                                                                                                  \
    X("a - b", a - b)                                                                                                  \
    X("a * b", a * b)                                                                                                  \
    X("a / b", a / b)                                                                                                  \
    X("a < b", a < b)                                                                                                  \
    X("a >= b", a >= b)                                                                                                \
    X("a == b", a == b)                                                                                                \
    X("a != b", a != b)                                                                                                \
    X("!(a < b)", !(a < b))                                                                                            \
    X("min(a, b)", least(a, b))                                                                                        \
    X("max(a, b)", greatest(a, b))                                                                                     \
    X("copysign(a, b)", copysign(a, b))                                                                                \
    X("step(a, b)", b < a ? 0 : 1)                                                                                     \
    X("fma(a, b, c)", type->bits == 64 ? fma(a, b, c) : type->bits == 32 ? fmaf(a, b, c) : fmal(a, b, c))              \
    X("select(a, b, a < b)", a < b ? b : a)                                                                            \
    X("ite(a <= b, a, b)", a <= b ? a : b)                                                                             \
    X("a > b", a > b)                                                                                                  \
    X("a && b", a != 0 && b != 0)                                                                                      \
    X("a || b", a != 0 || b != 0)                                                                                      \
    X("!a", a == 0)                                                                                                    \
    X("-a", -a)                                                                                                        \
    X("a - a", a + -a)                                                                                                 \
    X("a == a", !isnan(a))                                                                                             \
    X("abs(a)", fabs(a))                                                                                               \
    X("sign(a)", isnan(a) ? 1 : copysign(1, a))                                                                        \
    X("floor(a)", floor(a))                                                                                            \
    X("ceil(a)", ceil(a))                                                                                              \
    X("trunc(a)", trunc(a))                                                                                            \
    X("round(a)", round(a))                                                                                            \
    X("rint(a)", rint(a))                                                                                              \
    X("fract(a)", a - floor(a))                                                                                        \
    X("sqrt(a)", sqrt(a))                                                                                              \
    X("saturate(a)", least(greatest(a, 0), 1))                                                                         \
    X("clamp(a, b, c)", least(greatest(a, b), c))                                                                      \
    X("isnan(a)", isnan(a) != 0)                                                                                       \
    X("isinf(a)", isinf(a) != 0)                                                                                       \
    X("isfinite(a)", isfinite(a) != 0)                                                                                 \
    X("a * b + c", R(a * b) + c)                                                                                       \
    X("lerp(a, b, c)", F(a + F(c * F(b - a))))                                                                         \
    X("mod(a, b)", F(a - F(b * floor(F(a / b)))))                                                                      \
    X("radians(a)", F(a * F(M_PI / 180)))                                                                              \
    X("degrees(a)", F(a * F(180 / M_PI)))                                                                              \
    X("smoothstep(a, b, c)", F(F(t *t) * F(3 - F(2 * t))))                                                             \
    X("fmod(a, b)", fmod(a, b))
// clang-format on

// The first rows of each list are those that a literal operand lets a compiler rewrite.
enum { REWRITABLE = 16, LITERALS = 8 };

#define TEXT(text, value) text,
static const char *const integer_texts[] = {INTEGER_OPERATIONS(TEXT)};
static const char *const float_texts[] = {FLOAT_OPERATIONS(TEXT)};

static int count_bits(wide x, int bits, int first, int step) {
    int count = 0;
    while (count < bits && !(x >> (first + count * step) & 1)) count++;
    return count;
}

static uint64_t reversed(wide x, int bits) {
    uint64_t result = 0;
    for (int bit = 0; bit < bits; bit++) result = result << 1 | (uint64_t)(x >> bit & 1);
    return result;
}

static void integer_results(const scalar *type, wide a, wide b, wide c, number *results) {
    int bits = type->bits;
#define WRAPPED(text, value) *results++ = from_bits(type, (uint64_t)(value));
    INTEGER_OPERATIONS(WRAPPED)
}

static void float_results(const scalar *type, double a, double b, double c, number *results) {
#define R(value) ((double)rounded(type, value))
#define F(value) ((double)rounded(type->bits == 16 ? &scalars[FLOAT] : type, value))
#define ROUNDED(text, value) *results++ = rounded(type, value);
    double t = (double)least(greatest(F(F(c - a) / F(b - a)), 0), 1);
    FLOAT_OPERATIONS(ROUNDED)
}

enum { MOST_OPERATIONS = 64 };

// `type` is the one that the operation is done in.
static void results_of(const scalar *type, number a, number b, number c, number results[MOST_OPERATIONS]) {
    if (type->is_float)
        float_results(type, (double)a, (double)b, (double)c, results);
    else
        integer_results(type, (wide)a, (wide)b, (wide)c, results);
}

static size_t operation_count(const scalar *type) {
    return type->is_float ? TEST_COUNT(float_texts) : TEST_COUNT(integer_texts);
}

static const char *operation_text(const scalar *type, size_t index) {
    return type->is_float ? float_texts[index] : integer_texts[index];
}

// ---- Running them ----

// Results are stored as the widest type of their kind, so that the sign and the width they had still show.
static const scalar *widest(const scalar *type) {
    return &scalars[type->is_float ? DOUBLE : type->is_signed ? LONG : ULONG];
}

static bool flushes, splits; // of the device being tried

static weft_kernel *compile_precise(weft_device *device, const source *text) {
    flushes = !weft_device_query(device, WEFT_CAP_SUBNORMALS);
    splits = !weft_device_query(device, WEFT_CAP_FUSED_MULTIPLY_ADD);
    return compile_desc(device, WEFT_KERNEL_DESC(.source = text->text, .precise = true));
}

static int wrong_results;

static bool is_subnormal_float(number x) { return x != 0 && fabsl(x) < 0x1p-126L && fabsl(x) >= 0x1p-149L; }

// Where docs/devices.md lets a device differ.
static bool is_excused(const scalar *type, const char *text, number a, number b, number c, number got,
                       number expected) {
    if (flushes &&
        (is_subnormal_float(a) || is_subnormal_float(b) || is_subnormal_float(c) || is_subnormal_float(expected)))
        return type->bits != 64 || (is_subnormal_float(expected) && got == 0);
    // In these two, a step on the way may be subnormal.
    if (flushes && type->bits == 32 && !strncmp(text, "mod", 3) && is_subnormal_float(a / b)) return got == a;
    if (flushes && type->bits == 32 && !strncmp(text, "smoothstep", 10) &&
        is_subnormal_float(powl((c - a) / (b - a), 2)))
        return got == 0 || same_number(got, expected);
    return splits && type->bits < 64 && !strncmp(text, "fma", 3) &&
           same_number(got, rounded(type, (float)(a * b) + (float)c));
}

static void check(const scalar *type, const char *text, number a, number b, number c, number got, number expected) {
    if (same_number(got, expected) || is_excused(type, text, a, b, c, got, expected) || wrong_results++ >= 20) return;
    print_error("%s at %s, with a = %.20Lg, b = %.20Lg, c = %.20Lg: got %.20Lg, expected %.20Lg\n", text, type->name, a,
                b, c, got, expected);
}

static void expect_none_wrong(void) {
    int count = wrong_results;
    wrong_results = 0;
    assert_int_equal(count, 0);
}

// Vectors of narrow integers do not promote, so only they reach 8-bit and 16-bit arithmetic.
static void check_operations(weft_device *device, const scalar *type, bool in_vectors) {
    const scalar *working = in_vectors ? type : promoted(type), *stored = widest(working);
    edges e = edges_of(type);
    size_t count = e.count * e.count, operations = operation_count(type);
    number *a = SCRATCH(number, count), *b = SCRATCH(number, count), *c = SCRATCH(number, count);
    for (size_t i = 0; i < count; i++) {
        a[i] = e.values[i % e.count];
        b[i] = e.values[i / e.count];
        c[i] = e.values[(i * 7 + i / e.count * 3) % e.count];
    }

    source text = {0};
    append(&text, "typedef %s T; typedef %s%s V;\n", type->name, type->name, in_vectors ? "2" : "");
    append(&text, "kernel void k(const T *x, const T *y, const T *z, %s *out) {\n", stored->name);
    append(&text, "uint i = dispatch_id().x;\nV a = V(x[i]), b = V(y[i]), c = V(z[i]);\n");
    for (size_t k = 0; k < operations; k++)
        append(&text, "out[%zu + i] = (%s)%s;\n", k * count, operation_text(type, k), in_vectors ? ".y" : "");
    append(&text, "}\n");

    weft_buffer *out = test_buffer(device, NULL, operations * count * 8);
    test_run(device, compile_precise(device, &text), WEFT_GRID(count),
             WEFT_ARGS(number_buffer(device, type, a, count), number_buffer(device, type, b, count),
                       number_buffer(device, type, c, count), out));
    const uint64_t *got = read_back(out);
    for (size_t i = 0; i < count; i++) {
        number expected[MOST_OPERATIONS];
        results_of(working, a[i], b[i], c[i], expected);
        for (size_t k = 0; k < operations; k++)
            check(type, operation_text(type, k), a[i], b[i], c[i], from_bits(stored, got[k * count + i]), expected[k]);
    }
}

static void scalar_operations(void **state) {
    for (int type = 0; type < SCALAR_COUNT; type++) check_operations(*state, &scalars[type], false);
    expect_none_wrong();
}

static void narrow_vector_operations(void **state) {
    for (int type = BYTE; type < INT; type++) check_operations(*state, &scalars[type], true);
    expect_none_wrong();
}

// The text with each of a, b and c replaced.
static void append_with(source *to, const char *text, const char *const operands[3]) {
    for (const char *at = text; *at; at++) {
        bool alone = (at == text || !strchr("abcdefghijklmnopqrstuvwxyz", at[-1])) && (at[1] < 'a' || at[1] == '|');
        if (alone && *at >= 'a' && *at <= 'c')
            append(to, "%s", operands[*at - 'a']);
        else
            append(to, "%c", *at);
    }
}

// Each operation has each literal on one side; `c` is always the variable.
static void check_one_literal(weft_device *device, const scalar *type, bool on_the_left) {
    edges e = edges_of(type);
    size_t literals = on_the_left ? LITERALS / 2 : LITERALS;
    const scalar *stored = widest(type);
    source text = {0};
    append(&text, "kernel void k(const %s *x, %s *out) {\nuint i = dispatch_id().x;\nauto v = x[i];\n", type->name,
           stored->name);
    for (size_t j = 0; j < literals; j++)
        for (size_t k = 0; k < REWRITABLE; k++) {
            const char *fixed = literal(type, e.values[j]);
            append(&text, "out[%zu + i] = ", (j * REWRITABLE + k) * e.count);
            append_with(&text, operation_text(type, k),
                        (const char *[]){on_the_left ? fixed : "v", on_the_left ? "v" : fixed, "v"});
            append(&text, ";\n");
        }
    append(&text, "}\n");

    weft_buffer *out = test_buffer(device, NULL, literals * REWRITABLE * e.count * 8);
    test_run(device, compile_precise(device, &text), WEFT_GRID(e.count),
             WEFT_ARGS(number_buffer(device, type, e.values, e.count), out));
    const uint64_t *got = read_back(out);
    for (size_t j = 0; j < literals; j++)
        for (size_t i = 0; i < e.count; i++) {
            number a = e.values[on_the_left ? j : i], b = e.values[on_the_left ? i : j], expected[MOST_OPERATIONS];
            results_of(type, a, b, e.values[i], expected);
            for (size_t k = 0; k < REWRITABLE; k++)
                check(type, operation_text(type, k), a, b, e.values[i],
                      from_bits(stored, got[(j * REWRITABLE + k) * e.count + i]), expected[k]);
        }
}

static void literal_on_the_right(void **state) {
    for (int type = INT; type < SCALAR_COUNT; type++)
        if (in_sample(type)) check_one_literal(*state, &scalars[type], false);
    expect_none_wrong();
}

static void literal_on_the_left(void **state) {
    for (int type = INT; type < SCALAR_COUNT; type++)
        if (in_sample(type)) check_one_literal(*state, &scalars[type], true);
    expect_none_wrong();
}

// `values` is the inside of an initialiser list, which the compiler must work out itself.
static const uint64_t *folded(weft_device *device, const scalar *stored, const source *values, size_t count) {
    source text = {0};
    append(&text, "constant %s table[%zu] = {\n%s};\n", stored->name, count, values->text);
    append(&text, "kernel void k(%s *out) { out[dispatch_id().x] = table[dispatch_id().x]; }\n", stored->name);
    weft_buffer *out = test_buffer(device, NULL, count * 8);
    test_run(device, compile_precise(device, &text), WEFT_GRID(count), WEFT_ARGS(out));
    return read_back(out);
}

static void only_literals(void **state) {
    for (const scalar *type = scalars; type < scalars + SCALAR_COUNT; type++) {
        const scalar *stored = widest(promoted(type));
        edges e = edges_of(type);
        size_t pairs = e.count * 3, operations = operation_count(type) - type->is_float; // fmod() is never folded
        number(*operands)[3] = scratch(pairs, sizeof *operands);
        source values = {0};
        for (size_t i = 0; i < pairs; i++) {
            const char *texts[3];
            for (size_t side = 0; side < 3; side++) {
                operands[i][side] = e.values[(side == 0 ? i / 3 : i % 3 ? i * (side + 4) / 2 : i / 3 % 4) % e.count];
                texts[side] = literal(type, operands[i][side]);
            }
            for (size_t k = 0; k < operations; k++) {
                append_with(&values, operation_text(type, k), texts);
                append(&values, ",\n");
            }
        }
        const uint64_t *got = folded(*state, stored, &values, pairs * operations);
        for (size_t i = 0; i < pairs; i++) {
            number a = operands[i][0], b = operands[i][1], c = operands[i][2], expected[MOST_OPERATIONS];
            results_of(promoted(type), a, b, c, expected);
            for (size_t k = 0; k < operations; k++)
                check(type, operation_text(type, k), a, b, c, from_bits(stored, *got++), expected[k]);
        }
    }
    expect_none_wrong();
}

// ---- Conversions ----

enum { CAST, MIXED_SUM, BIT_CAST, CONVERSION_KINDS };

static const scalar *conversion_type(int kind, const scalar *from, const scalar *to) {
    if (kind == MIXED_SUM) return promoted(from > to ? from : to);
    return kind == CAST || (from->bits == to->bits && from != to) ? to : NULL;
}

static const char *conversion_text(int kind, const scalar *to, const char *a) {
    if (kind == MIXED_SUM) return text_of("(%s + (%s)-3)", a, to->name);
    return text_of(kind == CAST ? "((%s)%s)" : "as<%s>(%s)", to->name, a);
}

static number conversion_result(int kind, const scalar *from, const scalar *to, number a) {
    if (kind == CAST) return converted(from, to, a);
    if (kind == BIT_CAST) return from_bits(to, bits_of(from, a));
    const scalar *common = conversion_type(kind, from, to);
    number results[MOST_OPERATIONS];
    results_of(common, converted(from, common, a), converted(to, common, converted(&scalars[INT], to, -3)), 0, results);
    return results[0];
}

static void check_conversions(weft_device *device, const scalar *from, bool from_literals) {
    edges e = edges_of(from);
    source text = {0};
    size_t rows = 0;
    if (!from_literals) append(&text, "kernel void k(const %s *x, ulong *out) {\nuint i = dispatch_x();\n", from->name);
    for (int kind = 0; kind < CONVERSION_KINDS; kind++)
        for (const scalar *to = scalars; to < scalars + SCALAR_COUNT; to++) {
            const scalar *type = conversion_type(kind, from, to);
            if (!type) continue;
            const char *wide_name = widest(type)->name;
            for (size_t i = 0; from_literals && i < e.count; i++)
                append(&text, "as<ulong>((%s)%s),\n", wide_name, conversion_text(kind, to, literal(from, e.values[i])));
            if (!from_literals)
                append(&text, "out[%zu + i] = as<ulong>((%s)%s);\n", rows * e.count, wide_name,
                       conversion_text(kind, to, "x[i]"));
            rows++;
        }

    const uint64_t *got;
    if (from_literals) {
        got = folded(device, &scalars[ULONG], &text, rows * e.count);
    } else {
        append(&text, "}\n");
        weft_buffer *out = test_buffer(device, NULL, rows * e.count * 8);
        test_run(device, compile_precise(device, &text), WEFT_GRID(e.count),
                 WEFT_ARGS(number_buffer(device, from, e.values, e.count), out));
        got = read_back(out);
    }
    for (int kind = 0; kind < CONVERSION_KINDS; kind++)
        for (const scalar *to = scalars; to < scalars + SCALAR_COUNT; to++) {
            const scalar *type = conversion_type(kind, from, to);
            const char *name = conversion_text(kind, to, "a");
            for (size_t i = 0; type && i < e.count; i++, got++)
                if (kind != BIT_CAST || !isnan(e.values[i])) // a NaN's bits are not promised
                    check(from, name, e.values[i], 0, 0, from_bits(widest(type), *got),
                          conversion_result(kind, from, to, e.values[i]));
        }
}

static void conversions(void **state) {
    for (int type = 0; type < SCALAR_COUNT; type++)
        if (in_sample(type)) check_conversions(*state, &scalars[type], false);
    expect_none_wrong();
}

static void conversions_of_literals(void **state) {
    for (int type = 0; type < SCALAR_COUNT; type++) check_conversions(*state, &scalars[type], true);
    expect_none_wrong();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scalar_operations),   cmocka_unit_test(narrow_vector_operations),
        cmocka_unit_test(conversions),         cmocka_unit_test(literal_on_the_right),
        cmocka_unit_test(literal_on_the_left),
    };
    // The front end folds these, so the mode makes no difference.
    const struct CMUnitTest constant[] = {
        cmocka_unit_test(only_literals),
        cmocka_unit_test(conversions_of_literals),
    };
    return RUN_IN_MODES(MODES_IN_RANGE, "operators", tests) |
           RUN_IN_MODES(MODE_DEFAULT, "constant expressions", constant);
}
