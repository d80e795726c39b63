// The standard headers that a file shared with the host is likely to include. Their types and functions are part of the
// language, so only the macros are here.
#include "front/c/preprocessor.h"

#include <string.h>

// clang-format off
#define ONCE "#pragma once\n"
#define MACRO(name, value) "#define " #name " " #value "\n"
#define LIKE(name, bits) MACRO(INT##name##_MIN, INT##bits##_MIN) MACRO(INT##name##_MAX, INT##bits##_MAX) \
    MACRO(UINT##name##_MAX, UINT##bits##_MAX)

static const struct {
    const char *name, *text;
} headers[] = {
    {"stdint.h", ONCE
        MACRO(INT8_MIN, (-128)) MACRO(INT8_MAX, 127) MACRO(UINT8_MAX, 255)
        MACRO(INT16_MIN, (-32768)) MACRO(INT16_MAX, 32767) MACRO(UINT16_MAX, 65535)
        MACRO(INT32_MIN, (-2147483647 - 1)) MACRO(INT32_MAX, 2147483647) MACRO(UINT32_MAX, 4294967295u)
        MACRO(INT64_MIN, (-9223372036854775807l - 1)) MACRO(INT64_MAX, 9223372036854775807l)
        MACRO(UINT64_MAX, 18446744073709551615ul) MACRO(SIZE_MAX, UINT64_MAX)
        LIKE(MAX, 64) LIKE(PTR, 64)
        LIKE(_LEAST8, 8) LIKE(_LEAST16, 16) LIKE(_LEAST32, 32) LIKE(_LEAST64, 64)
        LIKE(_FAST8, 8) LIKE(_FAST16, 64) LIKE(_FAST32, 64) LIKE(_FAST64, 64) MACRO(__WORDSIZE, 64)
        MACRO(PTRDIFF_MIN, INT64_MIN) MACRO(PTRDIFF_MAX, INT64_MAX)
        MACRO(INT8_C(x), x) MACRO(INT16_C(x), x) MACRO(INT32_C(x), x)
        MACRO(UINT8_C(x), x) MACRO(UINT16_C(x), x)
        "#define UINT32_C(x) x##u\n#define INT64_C(x) x##l\n#define UINT64_C(x) x##ul\n"
        "#define INTMAX_C(x) x##l\n#define UINTMAX_C(x) x##ul\n"},
    {"limits.h", ONCE
        MACRO(__WORDSIZE, 64) MACRO(CHAR_BIT, 8) MACRO(CHAR_MIN, (-128)) MACRO(CHAR_MAX, 127)
        MACRO(SCHAR_MIN, (-128)) MACRO(SCHAR_MAX, 127) MACRO(UCHAR_MAX, 255)
        MACRO(SHRT_MIN, (-32768)) MACRO(SHRT_MAX, 32767) MACRO(USHRT_MAX, 65535)
        MACRO(INT_MIN, (-2147483647 - 1)) MACRO(INT_MAX, 2147483647) MACRO(UINT_MAX, 4294967295u)
        MACRO(LONG_MIN, (-9223372036854775807l - 1)) MACRO(LONG_MAX, 9223372036854775807l)
        MACRO(ULONG_MAX, 18446744073709551615ul)
        MACRO(LLONG_MIN, LONG_MIN) MACRO(LLONG_MAX, LONG_MAX) MACRO(ULLONG_MAX, ULONG_MAX)},
    {"float.h", ONCE
        MACRO(FLT_RADIX, 2) MACRO(FLT_EVAL_METHOD, 0) MACRO(FLT_DECIMAL_DIG, 9) MACRO(DBL_DECIMAL_DIG, 17)
        MACRO(FLT_MAX, 0x1.fffffep127f) MACRO(FLT_MIN, 0x1p-126f) MACRO(FLT_TRUE_MIN, 0x1p-149f)
        MACRO(FLT_EPSILON, 0x1p-23f) MACRO(FLT_MANT_DIG, 24) MACRO(FLT_DIG, 6)
        MACRO(FLT_MIN_EXP, (-125)) MACRO(FLT_MAX_EXP, 128) MACRO(FLT_MIN_10_EXP, (-37)) MACRO(FLT_MAX_10_EXP, 38)
        MACRO(DBL_MAX, 0x1.fffffffffffffp1023l) MACRO(DBL_MIN, 0x1p-1022l) MACRO(DBL_TRUE_MIN, 0x1p-1074l)
        MACRO(DBL_EPSILON, 0x1p-52l) MACRO(DBL_MANT_DIG, 53) MACRO(DBL_DIG, 15)
        MACRO(DBL_MIN_EXP, (-1021)) MACRO(DBL_MAX_EXP, 1024) MACRO(DBL_MIN_10_EXP, (-307)) MACRO(DBL_MAX_10_EXP, 308)},
    {"math.h", ONCE
        MACRO(INFINITY, INFINITY) MACRO(NAN, NAN) MACRO(HUGE_VALF, INFINITY) MACRO(HUGE_VAL, ((double)INFINITY))
        MACRO(FP_NAN, 0) MACRO(FP_INFINITE, 1) MACRO(FP_ZERO, 2) MACRO(FP_SUBNORMAL, 3) MACRO(FP_NORMAL, 4)
        MACRO(FP_ILOGB0, (-2147483647 - 1)) MACRO(FP_ILOGBNAN, (-2147483647 - 1))
        MACRO(M_E, 2.718281828459045235360) MACRO(M_LOG2E, 1.442695040888963407360)
        MACRO(M_LOG10E, 0.434294481903251827651) MACRO(M_LN2, 0.693147180559945309417)
        MACRO(M_LN10, 2.302585092994045684018) MACRO(M_PI, 3.141592653589793238463)
        MACRO(M_PI_2, 1.570796326794896619231) MACRO(M_PI_4, 0.785398163397448309616)
        MACRO(M_1_PI, 0.318309886183790671538) MACRO(M_2_PI, 0.636619772367581343076)
        MACRO(M_2_SQRTPI, 1.128379167095512573896) MACRO(M_SQRT2, 1.414213562373095048802)
        MACRO(M_SQRT1_2, 0.707106781186547524401)},
    {"stddef.h", ONCE MACRO(NULL, NULL)},
    {"stdbool.h", ONCE MACRO(bool, bool) MACRO(true, true) MACRO(false, false)
        MACRO(__bool_true_false_are_defined, 1)},
    {"stdalign.h", ONCE MACRO(alignas, alignas) MACRO(alignof, alignof)},
    {"assert.h", MACRO(static_assert, static_assert)
        "#undef assert\n#ifdef NDEBUG\n#define assert(...) ((void)0)\n#endif\n"},
    {"inttypes.h", ONCE "#include <stdint.h>\n"},
    {"tgmath.h", ONCE "#include <math.h>\n"},
    {"weft/kernel_types.h", ONCE "#include <stdint.h>\n"},
    {"weft/ray.h", ONCE "#include <stdint.h>\n" MACRO(WEFT_NO_INSTANCE, UINT32_MAX)
        "typedef uint32_t weft_hit_type, weft_curve_basis;\n"
        "enum { WEFT_HIT_MISS, WEFT_HIT_SURFACE, WEFT_HIT_PROCEDURAL };\n"
        "enum { WEFT_CURVE_LINEAR, WEFT_CURVE_CUBIC_BSPLINE, WEFT_CURVE_CATMULL_ROM, WEFT_CURVE_BEZIER };\n"
        "typedef struct weft_aabb { float min[3], max[3]; } weft_aabb;\n"},
    {"endian.h", ONCE MACRO(LITTLE_ENDIAN, 1234) MACRO(BIG_ENDIAN, 4321) MACRO(BYTE_ORDER, 1234)
        MACRO(__LITTLE_ENDIAN, 1234) MACRO(__BIG_ENDIAN, 4321) MACRO(__BYTE_ORDER, 1234)},
    {"stdlib.h", ONCE "#include <stddef.h>\n#include <endian.h>\n"}, // as glibc's does
};
// clang-format on

const char *weft__c_built_in_header(const char *name) {
    for (size_t i = 0; i < WEFT__COUNT_OF(headers); i++)
        if (strcmp(headers[i].name, name) == 0) return headers[i].text;
    return NULL;
}

const char *weft__c_header_defining(const char *name) {
    static const char directive[] = "#define ";
    size_t length = strlen(name);
    for (size_t i = 0; i < WEFT__COUNT_OF(headers); i++)
        for (const char *p = strstr(headers[i].text, directive); p; p = strstr(p, directive)) {
            p += sizeof directive - 1;
            if (strncmp(p, name, length) == 0 && (p[length] == ' ' || p[length] == '(')) return headers[i].name;
        }
    return NULL;
}
