// Names, and the spellings of arithmetic.
#include "emit/glsl/emitter.h"

#include <stdio.h>
#include <string.h>

enum { DEEPEST_INDENT = 16 };

void weft__glsl_line(glsl_emitter *e, const char *format, ...) {
    weft__text_format(&e->body, "%*s", 2 * (int)(e->depth < DEEPEST_INDENT ? e->depth : DEEPEST_INDENT), "");
    va_list arguments;
    va_start(arguments, format);
    weft__text_vformat(&e->body, format, arguments);
    va_end(arguments);
    weft__text_put(&e->body, "\n");
}

// Zeros, subnormals, infinities and NaNs. A driver that saw one would take x * 0 to be 0, and x < inf to be true.
static bool is_special(uint32_t bits) { return (((bits >> 23) + 1) & 0xFF) < 2; }

glsl_name weft__glsl_value(const glsl_emitter *e, weft__ref ref) {
    const weft__instr *instr = &e->code->instrs[ref];
    uint32_t bits = instr->op == OP_ROOT ? instr->link : (uint32_t)instr->immediate;
    glsl_name name;
    if (!weft__op_is(instr->op, IS_LITERAL))
        snprintf(name.text, sizeof name.text, "v%u", ref);
    else if (instr->type == TYPE_BOOL)
        snprintf(name.text, sizeof name.text, "%s", bits ? "true" : "false");
    else if (instr->type == TYPE_F32 && is_special(bits))
        snprintf(name.text, sizeof name.text, "(0x%Xu ^ weft_zero)", bits);
    else
        snprintf(name.text, sizeof name.text, bits >> 16 ? "0x%Xu" : "%uu", bits);
    return name;
}

// $0 to $2 are the args. An op's column is that of its last arg's type.
static const struct {
    const char *integer, *real, *boolean;
} spellings[OP_COUNT] = {
    [OP_ALL_LANES] = {.boolean = "$0"},
    [OP_ADD] = {.integer = "$0 + $1", .real = "U(F($0) + F($1))"},
    // Hidden, or a driver that found the two to be one value would take x - x to be 0.
    [OP_SUB] = {.integer = "$0 - $1", .real = "U(F($0 + weft_zero) - F($1))"},
    [OP_MUL] = {.integer = "$0 * $1", .real = "U(F($0) * F($1))"},
    [OP_DIV] = {.integer = "quotient($0, $1)", .real = "U(F($0) / F($1))"},
    [OP_UDIV] = {.integer = "$0 / $1"},
    [OP_REM] = {.integer = "remainder($0, $1)"},
    [OP_UREM] = {.integer = "$0 % $1"},
    [OP_MULHI] = {.integer = "high_product($0, $1) - (SIGNS($0) & $1) - (SIGNS($1) & $0)"},
    [OP_UMULHI] = {.integer = "high_product($0, $1)"},
    [OP_NEG] = {.integer = "0u - $0", .real = "$0 ^ 0x80000000u"},
    [OP_ABS] = {.integer = "MAGNITUDE($0)", .real = "$0 & 0x7FFFFFFFu"},
    [OP_MIN] = {.integer = "uint(min(int($0), int($1)))",
                .real = "IS_NAN($1) || (!IS_NAN($0) && RANK($0) < RANK($1)) ? $0 : $1"},
    [OP_MAX] = {.integer = "uint(max(int($0), int($1)))",
                .real = "IS_NAN($1) || (!IS_NAN($0) && RANK($0) > RANK($1)) ? $0 : $1"},
    [OP_UMIN] = {.integer = "min($0, $1)"},
    [OP_UMAX] = {.integer = "max($0, $1)"},
    [OP_AND] = {.integer = "$0 & $1", .boolean = "$0 && $1"},
    [OP_OR] = {.integer = "$0 | $1", .boolean = "$0 || $1"},
    [OP_XOR] = {.integer = "$0 ^ $1", .boolean = "$0 != $1"},
    [OP_NOT] = {.integer = "~$0", .boolean = "!$0"},
    [OP_SHL] = {.integer = "$0 << $1"},
    [OP_SHR] = {.integer = "uint(int($0) >> $1)"},
    [OP_USHR] = {.integer = "$0 >> $1"},
    [OP_CLZ] = {.integer = "leading_zeros($0)"},
    [OP_CTZ] = {.integer = "count_ones(~$0 & ($0 - 1u))"},
    [OP_POPCOUNT] = {.integer = "count_ones($0)"},
    [OP_REVERSE] = {.integer = "reverse_bits($0)"},
    [OP_SQRT] = {.real = "U(sqrt(F($0)))"},
    // A driver may lose the sign of a zero.
    [OP_FLOOR] = {.real = "U(floor(F($0))) | ($0 & 0x80000000u)"},
    [OP_CEIL] = {.real = "U(ceil(F($0))) | ($0 & 0x80000000u)"},
    [OP_TRUNC] = {.real = "U(trunc(F($0))) | ($0 & 0x80000000u)"},
    [OP_RINT] = {.real = "U(roundEven(F($0))) | ($0 & 0x80000000u)"},
    [OP_COPYSIGN] = {.real = "($0 & 0x7FFFFFFFu) | ($1 & 0x80000000u)"},
    // GLSL promises nothing of a comparison with a NaN, so the bits decide that.
    [OP_EQ] = {.integer = "$0 == $1", .real = "F($0) == F($1) && ORDERED($0, $1)"},
    [OP_NE] = {.integer = "$0 != $1", .real = "F($0) != F($1) || !ORDERED($0, $1)"},
    // Hidden, or a driver would take x < y ? x : y for a minimum, which treats zeros differently.
    [OP_LT] = {.integer = "int($0) < int($1)", .real = "F($0 | weft_zero) < F($1) && ORDERED($0, $1)"},
    [OP_LE] = {.integer = "int($0) <= int($1)", .real = "F($0 | weft_zero) <= F($1) && ORDERED($0, $1)"},
    [OP_ULT] = {.integer = "$0 < $1"},
    [OP_ULE] = {.integer = "$0 <= $1"},
    [OP_SELECT] = {.integer = "$0 ? $1 : $2", .real = "$0 ? $1 : $2", .boolean = "$0 ? $1 : $2"},
    // Hidden, or a driver would drop a round trip, and with it the rounding.
    [OP_ITOF] = {.integer = "U(float(int($0))) ^ weft_zero"},
    [OP_UTOF] = {.integer = "U(float($0)) ^ weft_zero"},
    [OP_FTOI] = {.real = "to_int($0)"},
    [OP_FTOU] = {.real = "to_uint($0)"},
    [OP_BITCAST] = {.integer = "$0", .real = "$0"},
    [OP_RSQRT] = {.real = "U(inversesqrt(F($0)))"},
    [OP_EXP2] = {.real = "U(exp2(F($0)))"},
    [OP_LOG2] = {.real = "U(log2(F($0)))"},
    [OP_SIN] = {.real = "U(sin(F($0)))"},
    [OP_COS] = {.real = "U(cos(F($0)))"},
};

// A driver takes x / x to be 1.
static const char *const with_itself[OP_COUNT] = {
    [OP_DIV] = "U(F($0) / F($0 ^ weft_zero))",
};

bool weft__glsl_arithmetic(glsl_emitter *e, weft__ref ref) {
    const weft__instr *instr = &e->code->instrs[ref];
    weft__type from = instr->arg_count ? e->code->instrs[instr->args[instr->arg_count - 1]].type : TYPE_VOID;
    const char *spelling = from == TYPE_I32    ? spellings[instr->op].integer
                           : from == TYPE_F32  ? spellings[instr->op].real
                           : from == TYPE_BOOL ? spellings[instr->op].boolean
                                               : NULL;
    if (!spelling) return false;
    if (from == TYPE_F32 && with_itself[instr->op] && instr->args[0] == instr->args[1])
        spelling = with_itself[instr->op];
    e->uses_op[instr->op][from == TYPE_F32] = true;

    char expression[512];
    size_t size = 0;
    for (; *spelling; spelling++) {
        if (*spelling == '$')
            size += (size_t)snprintf(expression + size, sizeof expression - size, "%s",
                                     weft__glsl_value(e, instr->args[*++spelling - '0']).text);
        else
            expression[size++] = *spelling;
    }
    weft__glsl_line(e, "%s v%u = %.*s;", glsl_type(instr->type), ref, (int)size, expression);
    return true;
}

// GLSL ES 3.00 has none of these, or leaves them undefined for negative numbers or out of range.
static const struct {
    weft__op ops[3];
    bool is_real;
    const char *text;
} helpers[] = {
    {{OP_DIV},
     false,
     "uint quotient(uint x, uint y) {\n"
     "  return ((MAGNITUDE(x) / MAGNITUDE(y)) ^ SIGNS(x ^ y)) - SIGNS(x ^ y);\n"
     "}\n"},
    {{OP_REM},
     false,
     "uint remainder(uint x, uint y) { return ((MAGNITUDE(x) % MAGNITUDE(y)) ^ SIGNS(x)) - SIGNS(x); }\n"},
    {{OP_MULHI, OP_UMULHI},
     false,
     "uint high_product(uint x, uint y) {\n"
     "  uint middle = (x >> 16) * (y & 0xFFFFu) + ((x & 0xFFFFu) * (y & 0xFFFFu) >> 16);\n"
     "  return (x >> 16) * (y >> 16) + (middle >> 16) + (((middle & 0xFFFFu) + (x & 0xFFFFu) * (y >> 16)) >> 16);\n"
     "}\n"},
    {{OP_CLZ, OP_CTZ, OP_POPCOUNT},
     false,
     "uint count_ones(uint x) {\n"
     "  x -= x >> 1 & 0x55555555u;\n"
     "  x = (x & 0x33333333u) + (x >> 2 & 0x33333333u);\n"
     "  return ((x + (x >> 4)) & 0x0F0F0F0Fu) * 0x01010101u >> 24;\n"
     "}\n"},
    {{OP_CLZ},
     false,
     "uint leading_zeros(uint x) {\n"
     "  x |= x >> 1; x |= x >> 2; x |= x >> 4; x |= x >> 8;\n"
     "  return count_ones(~(x | x >> 16));\n"
     "}\n"},
    {{OP_REVERSE},
     false,
     "uint reverse_bits(uint x) {\n"
     "  x = (x >> 1 & 0x55555555u) | (x & 0x55555555u) << 1;\n"
     "  x = (x >> 2 & 0x33333333u) | (x & 0x33333333u) << 2;\n"
     "  x = (x >> 4 & 0x0F0F0F0Fu) | (x & 0x0F0F0F0Fu) << 4;\n"
     "  x = (x >> 8 & 0x00FF00FFu) | (x & 0x00FF00FFu) << 8;\n"
     "  return x >> 16 | x << 16;\n"
     "}\n"},
    {{OP_FTOI},
     true,
     "uint to_int(uint x) {\n"
     "  uint whole = uint(int(F(x))), extreme = IS_NAN(x) ? 0u : 0x7FFFFFFFu + (x >> 31);\n"
     "  return (x & 0x7FFFFFFFu) < 0x4F000000u ? whole : extreme;\n"
     "}\n"},
    {{OP_FTOU},
     true,
     "uint to_uint(uint x) {\n"
     "  uint whole = uint(F(x)), extreme = x > 0x7F800000u ? 0u : 0xFFFFFFFFu;\n"
     "  return x < 0x4F800000u ? whole : extreme;\n"
     "}\n"},
};

void weft__glsl_helpers(const glsl_emitter *e, weft__text *text) {
    weft__text_put(text, "#define F(x) uintBitsToFloat(x)\n"
                         "#define U(x) floatBitsToUint(x)\n"
                         "#define SIGNS(x) uint(int(x) >> 31)\n"
                         "#define MAGNITUDE(x) (((x) ^ SIGNS(x)) - SIGNS(x))\n"
                         "#define IS_NAN(x) (((x) & 0x7FFFFFFFu) > 0x7F800000u)\n"
                         "#define ORDERED(x, y) (max((x) & 0x7FFFFFFFu, (y) & 0x7FFFFFFFu) <= 0x7F800000u)\n"
                         "#define RANK(x) int((x) ^ (SIGNS(x) >> 1))\n");
    for (size_t i = 0; i < WEFT__COUNT_OF(helpers); i++) {
        bool is_used = false;
        for (size_t k = 0; k < WEFT__COUNT_OF(helpers[i].ops); k++)
            is_used |= e->uses_op[helpers[i].ops[k]][helpers[i].is_real];
        if (is_used) weft__text_put(text, helpers[i].text);
    }
}
