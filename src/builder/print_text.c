// The host's side of printing: records to text.
#include "base/number.h"
#include "builder/print.h"
#include "builder/types.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { RECORD_WORDS = sizeof(weft__print_record) / sizeof(uint32_t) };

// ---- Floats ----

// Between these powers of ten a number is written without an exponent.
enum { LOWEST_PLAIN_POWER = -4, HIGHEST_PLAIN_POWER = 15, DOUBLE_DIGITS = 17 };

typedef struct decimal {
    uint64_t digits;
    int exponent;
} decimal;

// Only the digits of printf's text are read, since the point between them depends on the locale.
static decimal round_to_digits(double x, int count) {
    char text[64];
    snprintf(text, sizeof text, "%.*e", count - 1, x);
    const char *exponent = strrchr(text, 'e');
    decimal d = {.exponent = (int)strtol(exponent + 1, NULL, 10) - (count - 1)};
    for (const char *at = text; at < exponent; at++)
        if (*at >= '0' && *at <= '9') d.digits = d.digits * 10 + (uint64_t)(*at - '0');
    return d;
}

static bool reads_back(decimal d, weft_scalar scalar, double x) {
    char text[64];
    snprintf(text, sizeof text, "%" PRIu64 "e%d", d.digits, d.exponent);
    if (scalar == WEFT_SCALAR_FLOAT) return weft__parse_float(text, NULL) == (float)x;
    double read = weft__parse_double(text, NULL);
    return (scalar == WEFT_SCALAR_HALF ? weft__half_to_float(weft__double_to_half(read)) : read) == x;
}

// The fewest digits that read back as `x`, which is above 0.
static decimal shortest(double x, weft_scalar scalar) {
    for (int count = 1; count < DOUBLE_DIGITS; count++) {
        decimal d = round_to_digits(x, count);
        if (reads_back(d, scalar, x)) return d;
        d.digits++; // a power of two has twice the room above it as below
        if (reads_back(d, scalar, x)) return d;
    }
    return round_to_digits(x, DOUBLE_DIGITS);
}

static void append_decimal(weft__text *text, decimal d) {
    static const char zeros[] = "000000000000000";
    for (; d.digits % 10 == 0; d.digits /= 10) d.exponent++;
    char digits[32];
    int count = snprintf(digits, sizeof digits, "%" PRIu64, d.digits), power = d.exponent + count - 1;
    if (power < LOWEST_PLAIN_POWER || power > HIGHEST_PLAIN_POWER)
        weft__text_format(text, "%c%s%se%+03d", digits[0], count > 1 ? "." : "", digits + 1, power);
    else if (power < 0)
        weft__text_format(text, "0.%.*s%s", -power - 1, zeros, digits);
    else if (d.exponent >= 0)
        weft__text_format(text, "%s%.*s", digits, d.exponent, zeros);
    else
        weft__text_format(text, "%.*s.%s", power + 1, digits, digits + power + 1);
}

static void append_float(weft__text *text, weft_scalar scalar, double x) {
    if (signbit(x) && !isnan(x)) weft__text_put(text, "-");
    if (isfinite(x) && x != 0)
        append_decimal(text, shortest(fabs(x), scalar));
    else
        weft__text_put(text, isnan(x) ? "nan" : isinf(x) ? "inf" : "0");
}

// ---- Values ----

// Each yields the word after those that it took.
static const uint32_t *append_scalar(weft__text *text, weft_scalar scalar, const uint32_t *words) {
    uint64_t bits = *words++;
    if (weft__scalar_bytes(scalar) == 8) bits |= (uint64_t)*words++ << 32;
    switch (scalar) {
    case WEFT_SCALAR_BOOL: weft__text_put(text, bits ? "true" : "false"); break;
    case WEFT_SCALAR_HALF: append_float(text, scalar, weft__half_to_float((uint16_t)bits)); break;
    case WEFT_SCALAR_FLOAT: append_float(text, scalar, weft__bits_float((uint32_t)bits)); break;
    case WEFT_SCALAR_DOUBLE: append_float(text, scalar, weft__bits_double(bits)); break;
    default:
        if (weft__scalar_is_unsigned(scalar))
            weft__text_format(text, "%" PRIu64, bits);
        else
            weft__text_format(text, "%" PRId64, weft__signed(weft__scalar_part_type(scalar), bits));
    }
    return words;
}

static const uint32_t *append_value(weft__text *text, const weft_type *type, const uint32_t *words) {
    static const char *const brackets[] = {
        [WEFT_KIND_VECTOR] = "()", [WEFT_KIND_MATRIX] = "<>", [WEFT_KIND_ARRAY] = "[]", [WEFT_KIND_STRUCT] = "{}"};
    if (type->kind == WEFT_KIND_SCALAR) return append_scalar(text, type->scalar, words);
    weft__text_append(text, brackets[type->kind], 1);
    for (uint32_t i = 0; i < type->count; i++) {
        if (i) weft__text_put(text, ", ");
        words = append_value(text, weft_type_member_type(type, i), words);
    }
    weft__text_put(text, brackets[type->kind] + 1);
    return words;
}

// ---- Records ----

const weft__print_record *weft__print_next(const uint32_t *words, uint32_t word_count, uint32_t *position) {
    if (*position >= word_count) return NULL;
    uint32_t length = words[*position];
    if (length < RECORD_WORDS || length > word_count - *position) return NULL;
    *position += length;
    return (const weft__print_record *)(words + *position - length);
}

bool weft__print_text(const weft_module *module, const weft__print_record *record, weft__text *text) {
    if (record->format >= module->formats.count) return false;
    const weft__format *format = &module->formats.items[record->format];
    if (record->word_count != format->word_count) return false;
    const uint32_t *words = (const uint32_t *)record + RECORD_WORDS;
    weft__float_mode mode = weft__float_mode_enter();
    for (uint32_t i = 0; i < format->count; i++) {
        weft__text_put(text, format->pieces[i]);
        words = append_value(text, format->types[i], words);
    }
    weft__float_mode_leave(mode);
    weft__text_put(text, format->pieces[format->count]);
    return true;
}
