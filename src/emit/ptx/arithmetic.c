// Spells the ops that compute a value, to the bit as ir/eval.c defines them.
//
// Float arithmetic always names its rounding: ptxas would fuse a bare `mul` with a bare `add`.
#include "base/number.h"
#include "emit/ptx/emitter.h"

#include <string.h>

// A spelling is instructions with "; " between them, in which these stand for something:
//   $d        the result               $w   its width in bits
//   $0 $1 $2  an arg                   $W   the last arg's width
//   #0 #1 #2  an arg, as bits          $p $q $h $r   fresh registers: two predicates, 16 bits and 32 bits
// It is chosen by the type of the last arg.
typedef struct spelling {
    const char *integer, *real, *logical;
    const char *wide;        // for an i64, where `integer` will not do
    const char *approximate; // with FLAG_APPROXIMATE
} spelling;

static const spelling spellings[OP_COUNT] = {
    [OP_ALL_LANES] = {.logical = "mov.pred $d, $0"},

    [OP_ADD] = {.integer = "add.s$w $d, $0, $1", .real = "add.rn.f$w $d, $0, $1"},
    [OP_SUB] = {.integer = "sub.s$w $d, $0, $1", .real = "sub.rn.f$w $d, $0, $1"},
    [OP_MUL] = {.integer = "mul.lo.s$w $d, $0, $1", .real = "mul.rn.f$w $d, $0, $1"},
    [OP_DIV] = {.integer = "div.s$w $d, $0, $1",
                .real = "div.rn.f$w $d, $0, $1",
                .approximate = "div.approx.ftz.f32 $d, $0, $1"},
    [OP_UDIV] = {.integer = "div.u$w $d, $0, $1"},
    [OP_REM] = {.integer = "rem.s$w $d, $0, $1"},
    [OP_UREM] = {.integer = "rem.u$w $d, $0, $1"},
    [OP_MULHI] = {.integer = "mul.hi.s$w $d, $0, $1"},
    [OP_UMULHI] = {.integer = "mul.hi.u$w $d, $0, $1"},
    [OP_NEG] = {.integer = "neg.s$w $d, $0", .real = "neg.f$w $d, $0"},
    // ptxas takes what `abs` gives never to be negative, though the least integer's is.
    [OP_ABS] = {.integer = "neg.s$w $d, $0; max.s$w $d, $d, $0", .real = "abs.f$w $d, $0"},
    // PTX, too, ignores one NaN and puts -0 below 0.
    [OP_MIN] = {.integer = "min.s$w $d, $0, $1", .real = "min.f$w $d, $0, $1"},
    [OP_MAX] = {.integer = "max.s$w $d, $0, $1", .real = "max.f$w $d, $0, $1"},
    [OP_UMIN] = {.integer = "min.u$w $d, $0, $1"},
    [OP_UMAX] = {.integer = "max.u$w $d, $0, $1"},

    [OP_AND] = {.integer = "and.b$w $d, $0, $1", .logical = "and.pred $d, $0, $1"},
    [OP_OR] = {.integer = "or.b$w $d, $0, $1", .logical = "or.pred $d, $0, $1"},
    [OP_XOR] = {.integer = "xor.b$w $d, $0, $1", .logical = "xor.pred $d, $0, $1"},
    [OP_NOT] = {.integer = "not.b$w $d, $0", .logical = "not.pred $d, $0"},
    // Shift counts and bit counts have 32 bits at every width.
    [OP_SHL] = {.integer = "shl.b$w $d, $0, $1", .wide = "cvt.u32.u64 $r, $1; shl.b64 $d, $0, $r"},
    [OP_SHR] = {.integer = "shr.s$w $d, $0, $1", .wide = "cvt.u32.u64 $r, $1; shr.s64 $d, $0, $r"},
    [OP_USHR] = {.integer = "shr.u$w $d, $0, $1", .wide = "cvt.u32.u64 $r, $1; shr.u64 $d, $0, $r"},
    [OP_CLZ] = {.integer = "clz.b32 $d, $0", .wide = "clz.b64 $r, $0; cvt.u64.u32 $d, $r"},
    [OP_CTZ] = {.integer = "brev.b32 $r, $0; clz.b32 $d, $r",
                .wide = "brev.b64 $d, $0; clz.b64 $r, $d; cvt.u64.u32 $d, $r"},
    [OP_POPCOUNT] = {.integer = "popc.b32 $d, $0", .wide = "popc.b64 $r, $0; cvt.u64.u32 $d, $r"},
    [OP_REVERSE] = {.integer = "brev.b$w $d, $0"},

    [OP_FMA] = {.real = "fma.rn.f$w $d, $0, $1, $2"},
    [OP_SQRT] = {.real = "sqrt.rn.f$w $d, $0", .approximate = "sqrt.approx.ftz.f32 $d, $0"},
    [OP_FLOOR] = {.real = "cvt.rmi.f$w.f$w $d, $0"},
    [OP_CEIL] = {.real = "cvt.rpi.f$w.f$w $d, $0"},
    [OP_TRUNC] = {.real = "cvt.rzi.f$w.f$w $d, $0"},
    [OP_RINT] = {.real = "cvt.rni.f$w.f$w $d, $0"},
    [OP_COPYSIGN] = {.real = "copysign.f$w $d, $1, $0"}, // the sign comes first

    [OP_EQ] = {.integer = "setp.eq.s$W $d, $0, $1", .real = "setp.eq.f$W $d, $0, $1"},
    [OP_NE] = {.integer = "setp.ne.s$W $d, $0, $1", .real = "setp.neu.f$W $d, $0, $1"},
    [OP_LT] = {.integer = "setp.lt.s$W $d, $0, $1", .real = "setp.lt.f$W $d, $0, $1"},
    [OP_LE] = {.integer = "setp.le.s$W $d, $0, $1", .real = "setp.le.f$W $d, $0, $1"},
    [OP_ULT] = {.integer = "setp.lt.u$W $d, $0, $1"},
    [OP_ULE] = {.integer = "setp.le.u$W $d, $0, $1"},
    [OP_SELECT] = {.integer = "selp.b$w $d, #1, #2, $0",
                   .real = "selp.b$w $d, #1, #2, $0",
                   .logical = "and.pred $p, $0, $1; not.pred $q, $0; and.pred $q, $q, $2; or.pred $d, $p, $q"},

    [OP_SEXT] = {.integer = "cvt.s$w.s$W $d, $0"},
    [OP_ZEXT] = {.integer = "cvt.u$w.u$W $d, $0"},
    [OP_NARROW] = {.integer = "cvt.u$w.u$W $d, $0"},
    [OP_ITOF] = {.integer = "cvt.rn.f$w.s$W $d, $0"},
    [OP_UTOF] = {.integer = "cvt.rn.f$w.u$W $d, $0"},
    // Both saturate, but only between 32-bit types does a NaN give 0.
    [OP_FTOI] = {.real = "cvt.rzi.s$w.f$W $d, $0; setp.nan.f$W $p, $0, $0; selp.b$w $d, 0, $d, $p"},
    [OP_FTOU] = {.real = "cvt.rzi.u$w.f$W $d, $0; setp.nan.f$W $p, $0, $0; selp.b$w $d, 0, $d, $p"},
    [OP_FTOF] = {.real = "cvt.rn.f32.f64 $d, $0"},
    [OP_BITCAST] = {.integer = "mov.b$w $d, #0", .real = "mov.b$w $d, #0"},
    [OP_TO_HALF] = {.real = "cvt.rn.f16.f32 $h, $0; cvt.u32.u16 $d, $h"},
    [OP_FROM_HALF] = {.integer = "cvt.u16.u32 $h, $0; cvt.f32.f16 $d, $h"},

    [OP_RSQRT] = {.approximate = "rsqrt.approx.ftz.f32 $d, $0"},
    [OP_EXP2] = {.approximate = "ex2.approx.ftz.f32 $d, $0"},
    [OP_LOG2] = {.approximate = "lg2.approx.ftz.f32 $d, $0"},
    [OP_SIN] = {.approximate = "sin.approx.ftz.f32 $d, $0"},
    [OP_COS] = {.approximate = "cos.approx.ftz.f32 $d, $0"},
};

// ptxas turns a converted 0 or 1 into a choice of two floats, and `neg` may then make that choice's zero +0. It follows
// the value through local memory.
static bool may_be_converted(const weft__ptx_emitter *e, weft__ref ref) {
    const weft__instr *instr = &e->code->instrs[ref];
    while (instr->op == OP_ABS || instr->op == OP_NEG) instr = &e->code->instrs[instr->args[0]];
    if (instr->op == OP_LOAD) return e->unit->memories.items[weft__touched_memory(e->code, instr)].space == SPACE_LOCAL;
    return instr->op == OP_ITOF || instr->op == OP_UTOF;
}

// The cases that the table does not tell apart; otherwise NULL.
static const char *special_spelling(const weft__ptx_emitter *e, const weft__instr *instr, weft__type arg_type) {
    const weft__code *code = e->code;
    switch (instr->op) {
    case OP_DIV: {
        if (!weft__is_float(arg_type)) return NULL;
        uint64_t one = arg_type == TYPE_F32 ? weft__float_bits(1) : weft__double_bits(1);
        return weft__is_const_of(code, instr->args[0], one) ? "rcp.rn.f$w $d, $1" : NULL;
    }
    case OP_NEG:
        return arg_type == TYPE_F32 && may_be_converted(e, instr->args[0]) ? "xor.b32 $d, #0, 0x80000000" : NULL;
    case OP_SHL:
    case OP_SHR:
    case OP_USHR: return weft__is_const(code, instr->args[1]) ? spellings[instr->op].integer : NULL;
    case OP_FTOI: return instr->type == TYPE_I32 && arg_type == TYPE_F32 ? "cvt.rzi.s32.f32 $d, $0" : NULL;
    case OP_FTOU: return instr->type == TYPE_I32 && arg_type == TYPE_F32 ? "cvt.rzi.u32.f32 $d, $0" : NULL;
    case OP_FTOF: return instr->type == TYPE_F64 ? "cvt.f64.f32 $d, $0" : NULL; // exact, so it may name no rounding
    default: return NULL;
    }
}

// PTX leaves division by zero undefined, and clamps a shift count.
static bool needs_defined_arg(const weft__instr *instr) {
    switch (instr->op) {
    case OP_DIV: return weft__is_integer(instr->type);
    case OP_UDIV:
    case OP_REM:
    case OP_UREM:
    case OP_SHL:
    case OP_SHR:
    case OP_USHR: return true;
    default: return false;
    }
}

static const char *choose_spelling(const weft__ptx_emitter *e, const weft__instr *instr, weft__type arg_type) {
    const spelling *choices = &spellings[instr->op];
    if (instr->flags & FLAG_APPROXIMATE) return arg_type == TYPE_F32 ? choices->approximate : NULL;
    if (needs_defined_arg(instr) && !(instr->flags & FLAG_DEFINED)) return NULL;
    const char *special = special_spelling(e, instr, arg_type);
    if (special) return special;
    if (arg_type == TYPE_BOOL) return choices->logical;
    if (weft__is_float(arg_type)) return choices->real;
    return arg_type == TYPE_I64 && choices->wide ? choices->wide : choices->integer;
}

static const char *width_text(weft__type type) { return weft__ptx_class_of(type) == CLASS_64 ? "64" : "32"; }

static void expand(weft__ptx_emitter *e, weft__ref ref, weft__type arg_type, const char *pattern) {
    static const char fresh_names[] = "pqhr";
    static const weft__ptx_class fresh_classes[] = {CLASS_PREDICATE, CLASS_PREDICATE, CLASS_16, CLASS_32};
    uint32_t fresh[WEFT__COUNT_OF(fresh_classes)] = {0};
    const weft__instr *instr = &e->code->instrs[ref];

    weft__text_put(&e->body, "\t");
    for (;; pattern += 2) {
        size_t plain = strcspn(pattern, "$#;");
        weft__text_append(&e->body, pattern, plain);
        pattern += plain;
        if (!*pattern) break;

        char name = pattern[1];
        if (*pattern == ';') {
            weft__text_put(&e->body, ";\n\t");
        } else if (*pattern == '#') {
            weft__text_put(&e->body, weft__ptx_bits(e, instr->args[name - '0']).text);
        } else if (name >= '0' && name <= '2') {
            weft__text_put(&e->body, weft__ptx_value(e, instr->args[name - '0']).text);
        } else if (name == 'd') {
            weft__text_put(&e->body, weft__ptx_value(e, ref).text);
        } else if (name == 'w' || name == 'W') {
            weft__text_put(&e->body, width_text(name == 'w' ? instr->type : arg_type));
        } else {
            size_t which = (size_t)(strchr(fresh_names, name) - fresh_names);
            if (!fresh[which]) fresh[which] = ++e->register_counts[fresh_classes[which]];
            weft__text_put(&e->body, weft__ptx_register(fresh_classes[which], fresh[which]).text);
        }
    }
    weft__text_put(&e->body, ";\n");
}

bool weft__ptx_write_arithmetic(weft__ptx_emitter *e, weft__ref ref) {
    const weft__instr *instr = &e->code->instrs[ref];
    if (!instr->arg_count) return false;
    weft__type arg_type = e->code->instrs[instr->args[instr->arg_count - 1]].type;
    const char *pattern = choose_spelling(e, instr, arg_type);
    if (pattern) expand(e, ref, arg_type, pattern);
    return pattern != NULL;
}
