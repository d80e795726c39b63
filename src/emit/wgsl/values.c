// Names, literals and arithmetic.
//
// WGSL evaluates what it can while compiling, and refuses a NaN, an infinity or an overflow that it meets there. The
// writer has folded every op on constants, so only literals themselves need care. A compiler may also take it that no
// float is special, so whatever can be done on a float's bits is.
#include "emit/wgsl/emitter.h"

#include <stdio.h>
#include <string.h>

// In a spelling, $0 to $2 are the args, and #0 to #2 the same as signed integers.
typedef struct spelling {
    const char *integer, *real, *boolean;
} spelling;

static const spelling spellings[OP_COUNT] = {
    [OP_ADD] = {"$0 + $1", "$0 + $1", NULL},
    [OP_SUB] = {"$0 - $1", "hidden($0) - $1", NULL}, // or x - x would be 0 for an infinity
    [OP_MUL] = {"$0 * $1", "$0 * $1", NULL},
    [OP_DIV] = {"u32(#0 / #1)", "$0 / $1", NULL},
    [OP_UDIV] = {"$0 / $1", NULL, NULL},
    [OP_REM] = {"$0 - u32(#0 / #1) * $1", NULL, NULL}, // wgpu gives Vulkan a `%` that is undefined below zero
    [OP_UREM] = {"$0 % $1", NULL, NULL},
    [OP_MULHI] = {"product_high($0, $1) - ($1 & u32(#0 >> 31u)) - ($0 & u32(#1 >> 31u))", NULL, NULL},
    [OP_UMULHI] = {"product_high($0, $1)", NULL, NULL},
    [OP_NEG] = {"0u - $0", "bitcast<f32>(bitcast<u32>($0) ^ 0x80000000u)", NULL},
    [OP_ABS] = {"select($0, 0u - $0, #0 < 0)", "bitcast<f32>(bitcast<u32>($0) & 0x7fffffffu)", NULL},
    [OP_MIN] = {"u32(min(#0, #1))", "pick($0, $1, true)", NULL},
    [OP_MAX] = {"u32(max(#0, #1))", "pick($0, $1, false)", NULL},
    [OP_UMIN] = {"min($0, $1)", NULL, NULL},
    [OP_UMAX] = {"max($0, $1)", NULL, NULL},
    [OP_AND] = {"$0 & $1", NULL, "$0 & $1"},
    [OP_OR] = {"$0 | $1", NULL, "$0 | $1"},
    [OP_XOR] = {"$0 ^ $1", NULL, "$0 != $1"},
    [OP_NOT] = {"~$0", NULL, "!$0"},
    [OP_SHL] = {"$0 << $1", NULL, NULL},
    [OP_SHR] = {"u32(#0 >> $1)", NULL, NULL},
    [OP_USHR] = {"$0 >> $1", NULL, NULL},
    [OP_CLZ] = {"countLeadingZeros($0)", NULL, NULL},
    [OP_CTZ] = {"countTrailingZeros($0)", NULL, NULL},
    [OP_POPCOUNT] = {"countOneBits($0)", NULL, NULL},
    [OP_REVERSE] = {"reverseBits($0)", NULL, NULL},
    [OP_FMA] = {NULL, "fma($0, $1, $2)", NULL},
    [OP_SQRT] = {NULL, "sqrt($0)", NULL},
    // A driver may lose the sign of a zero.
    [OP_FLOOR] = {NULL, "signed_as($0, floor($0))", NULL},
    [OP_CEIL] = {NULL, "signed_as($0, ceil($0))", NULL},
    [OP_TRUNC] = {NULL, "signed_as($0, trunc($0))", NULL},
    [OP_RINT] = {NULL, "signed_as($0, round($0))", NULL},
    [OP_COPYSIGN] = {NULL, "bitcast<f32>((bitcast<u32>($0) & 0x7fffffffu) | (bitcast<u32>($1) & 0x80000000u))", NULL},
    // WGSL promises nothing of a comparison with a NaN, so the bits decide that.
    [OP_EQ] = {"$0 == $1", "ordered($0, $1) & ($0 == $1)", NULL},
    [OP_NE] = {"$0 != $1", "ordered($0, $1) == false || $0 != $1", NULL},
    // Hidden, or a driver would take x < y ? x : y for a minimum, which treats zeros differently.
    [OP_LT] = {"#0 < #1", "ordered($0, $1) & (hidden($0) < $1)", NULL},
    [OP_LE] = {"#0 <= #1", "ordered($0, $1) & (hidden($0) <= $1)", NULL},
    [OP_ULT] = {"$0 < $1", NULL, NULL},
    [OP_ULE] = {"$0 <= $1", NULL, NULL},
    [OP_SELECT] = {NULL, NULL, "select($2, $1, $0)"},
    // Hidden, or a driver would drop a round trip, and with it the rounding.
    [OP_ITOF] = {"hidden(f32(#0))", NULL, NULL},
    [OP_UTOF] = {"hidden(f32($0))", NULL, NULL},
    [OP_FTOI] = {NULL, "to_signed($0)", NULL},
    [OP_FTOU] = {NULL, "to_unsigned($0)", NULL},
    [OP_BITCAST] = {"bitcast<f32>($0)", "bitcast<u32>($0)", NULL},
    [OP_ALL_LANES] = {NULL, NULL, "$0"},
};

static const struct {
    const char *call, *text;
} helpers[] = {
    // These add a zero that the compiler cannot see. One may be applied to the other, where two XORs would cancel.
    {"special(", "fn special(bits: u32) -> f32 { return bitcast<f32>(bits + launch[4].z); }\n"},
    {"hidden(", "fn hidden(x: f32) -> f32 { return bitcast<f32>(bitcast<u32>(x) + launch[4].z); }\n"},
    {"signed_as(", "fn signed_as(x: f32, whole: f32) -> f32 {\n"
                   "  return bitcast<f32>(bitcast<u32>(whole) | (bitcast<u32>(x) & 0x80000000u));\n"
                   "}\n"},
    {"product_high(", "fn product_high(x: u32, y: u32) -> u32 {\n"
                      "  let middle = (x >> 16u) * (y & 0xffffu) + (((x & 0xffffu) * (y & 0xffffu)) >> 16u);\n"
                      "  let carry = ((middle & 0xffffu) + (x & 0xffffu) * (y >> 16u)) >> 16u;\n"
                      "  return (x >> 16u) * (y >> 16u) + (middle >> 16u) + carry;\n"
                      "}\n"},
    {"ordered(", "fn ordered(x: f32, y: f32) -> bool {\n"
                 "  return max(bitcast<u32>(x) & 0x7fffffffu, bitcast<u32>(y) & 0x7fffffffu) <= 0x7f800000u;\n"
                 "}\n"},
    {"pick(", "fn pick(x: f32, y: f32, least: bool) -> f32 {\n"
              "  let a = bitcast<i32>(x);\n"
              "  let b = bitcast<i32>(y);\n"
              "  let below = (a ^ ((a >> 31u) & 0x7fffffff)) < (b ^ ((b >> 31u) & 0x7fffffff));\n"
              "  let first = ((below == least) & ((a & 0x7fffffff) <= 0x7f800000)) | ((b & 0x7fffffff) > 0x7f800000);\n"
              "  return bitcast<f32>(select(b, a, first));\n"
              "}\n"},
    {"to_signed(", "fn to_signed(x: f32) -> u32 {\n"
                   "  let size = bitcast<u32>(x) & 0x7fffffffu;\n"
                   "  let most = select(0x7fffffffu + (bitcast<u32>(x) >> 31u), 0u, size > 0x7f800000u);\n"
                   "  return select(most, u32(i32(x)), size < 0x4f000000u);\n"
                   "}\n"},
    {"to_unsigned(", "fn to_unsigned(x: f32) -> u32 {\n"
                     "  let bits = bitcast<u32>(x);\n"
                     "  return select(select(0u, 0xffffffffu, bits <= 0x7f800000u), u32(x), bits < 0x4f800000u);\n"
                     "}\n"},
};
_Static_assert(offsetof(weft__launch, zero) == 72, "the helpers read a zero there");

static const char *with_helpers(weft__wgsl_emitter *e, const char *text) {
    for (uint32_t i = 0; i < WEFT__COUNT_OF(helpers); i++)
        if (strstr(text, helpers[i].call)) e->helpers |= 1U << i;
    return text;
}

void weft__wgsl_put_helpers(weft__wgsl_emitter *e) {
    for (uint32_t i = 0; i < WEFT__COUNT_OF(helpers); i++)
        if (e->helpers >> i & 1) weft__text_format(&e->shader->body, "\n%s", helpers[i].text);
}

static const char *keep(weft__wgsl_emitter *e, weft__text *text) {
    const char *kept = weft__arena_string(&e->arena, weft__text_string(text), text->size);
    e->arena.failed |= text->failed;
    weft__text_free(text);
    return kept ? kept : "";
}

const char *weft__wgsl_format(weft__wgsl_emitter *e, const char *format, ...) {
    weft__text text = {0};
    va_list arguments;
    va_start(arguments, format);
    weft__text_vformat(&text, format, arguments);
    va_end(arguments);
    return keep(e, &text);
}

const char *weft__wgsl_type(weft__type type) { return type == TYPE_BOOL ? "bool" : type == TYPE_F32 ? "f32" : "u32"; }

// A zero is hidden too, or x * 0 would be folded whatever x is, and a subnormal, which a parser may flush.
static const char *real_literal(weft__wgsl_emitter *e, uint32_t bits) {
    int exponent = (int)(bits >> 23 & 0xFF);
    if (exponent == 0 || exponent == 0xFF) return with_helpers(e, weft__wgsl_format(e, "special(0x%xu)", bits));
    return weft__wgsl_format(e, bits >> 31 ? "(-0x1.%06xp%df)" : "0x1.%06xp%df", (bits & 0x7FFFFF) << 1,
                             exponent - 127);
}

const char *weft__wgsl_value(weft__wgsl_emitter *e, weft__ref ref) {
    const weft__instr *instr = &e->code->instrs[ref];
    if (instr->op == OP_ROOT) return weft__wgsl_format(e, "%uu", instr->link);
    if (instr->op != OP_CONST) return weft__wgsl_format(e, "v%u", ref);
    if (instr->type == TYPE_BOOL) return instr->immediate ? "true" : "false";
    uint32_t bits = (uint32_t)instr->immediate;
    return instr->type == TYPE_F32 ? real_literal(e, bits) : weft__wgsl_format(e, "%uu", bits);
}

// A word of the argument block.
static const char *argument_word(weft__wgsl_emitter *e, uint64_t offset) {
    return weft__wgsl_format(e, "launch[%u].%c", (uint32_t)offset / 16, "xyzw"[offset / 4 % 4]);
}

const char *weft__wgsl_from_word(weft__wgsl_emitter *e, weft__type type, const char *word) {
    return type == TYPE_F32 ? weft__wgsl_format(e, "bitcast<f32>(%s)", word) : word;
}

const char *weft__wgsl_to_word(weft__wgsl_emitter *e, weft__ref ref) {
    const weft__instr *instr = &e->code->instrs[ref];
    if (instr->type != TYPE_F32) return weft__wgsl_value(e, ref);
    return instr->op == OP_CONST ? weft__wgsl_format(e, "0x%xu", (uint32_t)instr->immediate)
                                 : weft__wgsl_format(e, "bitcast<u32>(v%u)", ref);
}

const char *weft__wgsl_expression(weft__wgsl_emitter *e, const weft__instr *instr) {
    if (instr->op == OP_ARGUMENT) return weft__wgsl_from_word(e, instr->type, argument_word(e, instr->immediate));
    if (instr->op == OP_THREAD_ID || instr->op == OP_BLOCK_ID)
        return weft__wgsl_format(e, "%s.%c", instr->op == OP_THREAD_ID ? "tid" : "bid", "xyz"[instr->immediate]);
    if (!instr->arg_count) return NULL;
    const spelling *s = &spellings[instr->op];
    weft__type from = e->code->instrs[instr->args[0]].type;
    const char *pattern = from == TYPE_BOOL ? s->boolean : from == TYPE_F32 ? s->real : s->integer;
    if (!pattern) return NULL;
    weft__text text = {0};
    for (const char *at = with_helpers(e, pattern); *at; at++) {
        bool is_signed = *at == '#';
        if (is_signed || *at == '$')
            weft__text_format(&text, is_signed ? "i32(%s)" : "%s", weft__wgsl_value(e, instr->args[*++at - '0']));
        else
            weft__text_append(&text, at, 1);
    }
    return keep(e, &text);
}
