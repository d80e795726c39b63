// The values and types of number, character and string literals.
#include "base/number.h"
#include "front/c/compiler.h"

#include <float.h>

static unsigned digit_value(char x) {
    if (x >= '0' && x <= '9') return (unsigned)(x - '0');
    return (x | 0x20) >= 'a' && (x | 0x20) <= 'f' ? (unsigned)((x | 0x20) - 'a' + 10) : 16;
}

static c_number malformed(c_compiler *c, const c_token *token) {
    FAIL(c, token->position, "'%.*s' is not a valid number", SPELLED(token));
    return (c_number){.scalar = WEFT_SCALAR_INT};
}

static c_number read_integer(c_compiler *c, const c_token *token, unsigned base, const char *p) {
    const char *first = p, *end = token->text + token->length;
    uint64_t value = 0;
    for (; p < end && digit_value(*p) < base; p++) {
        if (value > (UINT64_MAX - digit_value(*p)) / base) {
            FAIL(c, token->position, "the integer %.*s does not fit in 64 bits", SPELLED(token));
            break;
        }
        value = value * base + digit_value(*p);
    }
    if (p == first) return malformed(c, token);

    bool is_unsigned = false, is_long = false;
    for (; p < end; p++) {
        if ((*p | 0x20) == 'u' && !is_unsigned) {
            is_unsigned = true;
        } else if ((*p | 0x20) == 'l' && !is_long) {
            is_long = true;
            p += p + 1 < end && p[1] == p[0];
        } else {
            return malformed(c, token);
        }
    }
    // The first type that holds it. Without a suffix, a decimal literal passes over uint.
    c_number number = {.integer = value, .scalar = WEFT_SCALAR_ULONG};
    if (!is_long && !is_unsigned && value <= INT32_MAX)
        number.scalar = WEFT_SCALAR_INT;
    else if (!is_long && (is_unsigned || base != 10) && value <= UINT32_MAX)
        number.scalar = WEFT_SCALAR_UINT;
    else if (!is_unsigned && value <= INT64_MAX)
        number.scalar = WEFT_SCALAR_LONG;
    return number;
}

static c_number read_real(c_compiler *c, const c_token *token) {
    // The byte after a number token cannot continue a number, so this stops inside the token.
    char *suffix;
    c_number number = {.real = weft__parse_double(token->text, &suffix), .scalar = WEFT_SCALAR_FLOAT};
    // Rounding twice can only go wrong from halfway between two floats.
    bool halfway = (weft__double_bits(number.real) & 0x1FFFFFFF) == 0x10000000;
    bool normal = number.real >= FLT_MIN && number.real <= FLT_MAX;
    number.narrow = normal && !halfway ? (float)number.real : weft__parse_float(token->text, NULL);

    ptrdiff_t suffix_length = token->text + token->length - suffix;
    if (suffix_length == 0)
        number.flexible = true;
    else if (suffix_length == 1 && (*suffix | 0x20) == 'h')
        number.scalar = WEFT_SCALAR_HALF;
    else if (suffix_length == 1 && (*suffix | 0x20) == 'l')
        number.scalar = WEFT_SCALAR_DOUBLE;
    else if (suffix_length != 1 || (*suffix | 0x20) != 'f')
        return malformed(c, token);
    return number;
}

// Reads one byte's worth of a quoted token.
static char read_byte(c_compiler *c, const c_token *token, const char **cursor) {
    const char *p = *cursor;
    *cursor = p + 1;
    if (*p++ != '\\') return p[-1];

    static const char letters[] = "abfnrtv\\'\"?", meanings[] = "\a\b\f\n\r\t\v\\'\"?";
    const char *letter = *p ? strchr(letters, *p) : NULL;
    *cursor = p + 1;
    if (letter) return meanings[letter - letters];

    unsigned base = *p == 'x' ? 16 : 8, value = 0, digits = 0;
    for (p += base == 16; digit_value(*p) < base && (base == 16 || digits < 3) && value <= 0xFF; p++, digits++)
        value = value * base + digit_value(*p);
    if (!digits) FAIL(c, token->position, "unknown escape sequence in %.*s", SPELLED(token));
    if (value > 0xFF) FAIL(c, token->position, "the escape sequence in %.*s does not fit in a byte", SPELLED(token));
    if (digits) *cursor = p;
    return (char)value;
}

static c_number read_character(c_compiler *c, const c_token *token) {
    const char *p = token->text + 1, *end = token->text + token->length - 1;
    int8_t value = (int8_t)read_byte(c, token, &p);
    if (p != end) FAIL(c, token->position, "a character literal holds exactly one byte");
    return (c_number){.integer = (uint64_t)(int64_t)value, .scalar = WEFT_SCALAR_INT};
}

c_number weft__c_read_number(c_compiler *c, const c_token *token) {
    if (token->kind == TOKEN_CHARACTER) return read_character(c, token);
    const char *text = token->text;
    int prefix = token->length > 1 && text[0] == '0' ? text[1] | 0x20 : 0;
    bool point = false, exponent = false;
    for (size_t i = 0; i < token->length; i++) {
        point |= text[i] == '.';
        exponent |= (text[i] | 0x20) == (prefix == 'x' ? 'p' : 'e');
    }
    if (prefix == 'x' && point && !exponent) return malformed(c, token);
    if (point || exponent) return read_real(c, token);
    if (prefix == 'x' || prefix == 'b') return read_integer(c, token, prefix == 'x' ? 16 : 2, text + 2);
    return read_integer(c, token, text[0] == '0' ? 8 : 10, text);
}

// Reads `\uXXXX` or `\UXXXXXXXX`.
static uint32_t read_code_point(c_compiler *c, const c_token *token, const char **cursor) {
    const char *p = *cursor + 2;
    int missing = p[-1] == 'u' ? 4 : 8;
    uint32_t code = 0;
    for (; missing && digit_value(*p) < 16; missing--) code = code * 16 + digit_value(*p++);
    *cursor = p;
    if (!missing && code <= 0x10FFFF && code >> 11 != 0xD800 >> 11) return code;
    FAIL(c, token->position, "an escape sequence in %.*s names no character", SPELLED(token));
    return 0;
}

void weft__c_read_string(c_compiler *c, const c_token *token, weft__text *bytes) {
    for (const char *p = token->text + 1, *end = token->text + token->length - 1; p < end;) {
        if (*p == '\\' && (p[1] == 'u' || p[1] == 'U')) {
            weft__text_put_code_point(bytes, read_code_point(c, token, &p));
            continue;
        }
        char byte = read_byte(c, token, &p);
        weft__text_append(bytes, &byte, 1);
    }
    if (bytes->failed) weft__c_fail_memory(c);
}
