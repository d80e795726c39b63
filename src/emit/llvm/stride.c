// Finds indices that step evenly from lane to lane, so that a gather can be a plain load.
//
// The answer may rest on a test that the gang makes as it runs: that no lane wraps, or that all are clear of a clamp.
// Failing that test only means the slower way. The scalar code is written at each use, and LLVM shares it.
#include "emit/llvm/emitter.h"
#include "passes/analysis.h"

#include <inttypes.h>

enum { DEEPEST = 8, LARGEST_STEP = 1 << 20 };

static bool uniform(const weft__llvm *e, weft__ref ref) { return !weft__llvm_varies(e, ref); }

// Idle lanes go on counting, so a loop's param keeps its first stride if each turn adds a uniform value.
static weft__ref first_of_counter(const weft__llvm *e, weft__ref param) {
    const weft__instr *instrs = e->code->instrs;
    weft__ref loop = instrs[param].link, repeat = loop ? weft__loop_repeat(e->code, loop) : 0;
    if (!repeat) return 0;
    const weft__instr *next = &instrs[instrs[repeat].args[instrs[param].immediate]];
    for (int i = 0; next->op == OP_ADD && i < 2; i++)
        if (next->args[i] == param && uniform(e, next->args[1 - i])) return instrs[loop].args[instrs[param].immediate];
    return 0;
}

static bool counts_lanes(const weft__llvm *e, weft__ref ref) {
    weft__op op = e->code->instrs[ref].op;
    return op == OP_LANE_ID || (op == OP_DISPATCH_ID && !uniform(e, ref));
}

static bool is_clamp(weft__op op) { return op == OP_MIN || op == OP_MAX || op == OP_UMIN || op == OP_UMAX; }

static bool find_step(const weft__llvm *e, weft__ref ref, int depth, int64_t *step) {
    const weft__instr *instr = &e->code->instrs[ref];
    int64_t other = *step = counts_lanes(e, ref);
    if (other || uniform(e, ref)) return true;
    if (!depth--) return false;
    switch (instr->op) {
    case OP_PARAM: return first_of_counter(e, ref) && find_step(e, first_of_counter(e, ref), depth, step);
    case OP_SEXT:
    case OP_ZEXT:
    case OP_NARROW: return find_step(e, instr->args[0], depth, step);
    case OP_ADD:
    case OP_SUB:
        if (!find_step(e, instr->args[0], depth, step) || !find_step(e, instr->args[1], depth, &other)) return false;
        *step += instr->op == OP_ADD ? other : -other;
        break;
    case OP_MUL:
        other = weft__signed(instr->type, e->code->instrs[instr->args[1]].immediate);
        if (!weft__is_const(e->code, instr->args[1]) || other < -LARGEST_STEP || other > LARGEST_STEP) return false;
        if (!find_step(e, instr->args[0], depth, step)) return false;
        *step *= other;
        break;
    default:
        if (!is_clamp(instr->op) || instr->type != TYPE_I32 || uniform(e, instr->args[0]) == uniform(e, instr->args[1]))
            return false;
        return find_step(e, instr->args[uniform(e, instr->args[0])], depth, step);
    }
    return *step >= -LARGEST_STEP && *step <= LARGEST_STEP;
}

static weft__word extend(weft__llvm *e, bool is_signed, weft__word i32) {
    return weft__llvm_value(e, "%s i32 %s to i64", is_signed ? "sext" : "zext", i32);
}

static weft__word last_lane(weft__llvm *e, weft__word first, int64_t step) {
    return weft__llvm_value(e, "add i64 %s, %" PRId64, first, step * (e->lanes - 1));
}

weft__llvm_stride weft__llvm_widen_stride(weft__llvm *e, weft__llvm_stride stride, bool is_signed) {
    int64_t span = stride.step * (e->lanes - 1), lowest = is_signed ? INT32_MIN : 0,
            highest = is_signed ? INT32_MAX : UINT32_MAX;
    weft__word unwrapped =
        weft__llvm_value(e, "icmp %c%s i32 %s, %" PRId32, is_signed ? 's' : 'u', span < 0 ? "ge" : "le", stride.first,
                         (int32_t)((span < 0 ? lowest : highest) - span));
    return (weft__llvm_stride){extend(e, is_signed, stride.first), stride.step,
                               weft__llvm_both(e, stride.holds, unwrapped)};
}

static weft__llvm_stride write_stride(weft__llvm *e, weft__ref ref);

// Where no lane is clamped, the result is the varying arg.
static weft__llvm_stride clear_of_clamp(weft__llvm *e, const weft__instr *clamp) {
    bool is_signed = clamp->op == OP_MIN || clamp->op == OP_MAX,
         from_above = clamp->op == OP_MIN || clamp->op == OP_UMIN;
    int bound = uniform(e, clamp->args[1]);
    weft__llvm_stride inner = write_stride(e, clamp->args[1 - bound]),
                      wide = weft__llvm_widen_stride(e, inner, is_signed);
    weft__word nearest = from_above == (inner.step > 0) ? last_lane(e, wide.first, inner.step) : wide.first;
    weft__word limit = extend(e, is_signed, weft__llvm_operand(e, clamp->args[bound], false));
    inner.holds = weft__llvm_both(
        e, wide.holds, weft__llvm_value(e, "icmp %s i64 %s, %s", from_above ? "sle" : "sge", nearest, limit));
    return inner;
}

static weft__word lane_zero(weft__llvm *e, weft__ref ref) {
    return weft__llvm_value(e, "extractelement %s %s, i32 0", e->vectors[e->code->instrs[ref].type].text,
                            weft__llvm_operand(e, ref, true));
}

// For a value that find_step() accepted.
static weft__llvm_stride write_stride(weft__llvm *e, weft__ref ref) {
    const weft__instr *instr = &e->code->instrs[ref];
    if (uniform(e, ref)) return (weft__llvm_stride){weft__llvm_operand(e, ref, false), 0, NULL};
    if (counts_lanes(e, ref)) return (weft__llvm_stride){instr->op == OP_LANE_ID ? "0" : "%x", 1, NULL};
    if (is_clamp(instr->op)) return clear_of_clamp(e, instr);

    weft__llvm_stride x = write_stride(e, instr->op == OP_PARAM ? first_of_counter(e, ref) : instr->args[0]);
    if (instr->op == OP_SEXT || instr->op == OP_ZEXT) return weft__llvm_widen_stride(e, x, instr->op == OP_SEXT);
    if (instr->op == OP_PARAM) return (weft__llvm_stride){lane_zero(e, ref), x.step, x.holds};
    if (instr->op == OP_NARROW)
        return (weft__llvm_stride){weft__llvm_value(e, "trunc i64 %s to i32", x.first), x.step, x.holds};

    weft__llvm_stride y = write_stride(e, instr->args[1]);
    int64_t step = instr->op == OP_ADD ? x.step + y.step
                   : instr->op == OP_SUB
                       ? x.step - y.step
                       : x.step * weft__signed(instr->type, e->code->instrs[instr->args[1]].immediate);
    weft__word first = weft__llvm_value(e, "%s %s %s, %s", weft__op_info_of(instr->op)->text,
                                        e->scalars[instr->type].text, x.first, y.first);
    return (weft__llvm_stride){first, step, weft__llvm_both(e, x.holds, y.holds)};
}

// Indices such as `(x + 1) % n`, or a function's param, are mostly consecutive. Those that come from memory or from
// floats mostly are not, and neither is a column of a matrix.
static bool may_be_consecutive(const weft__llvm *e, weft__ref ref, int depth) {
    const weft__instr *instr = &e->code->instrs[ref];
    if (uniform(e, ref) || instr->type == TYPE_BOOL || !depth) return true;
    if (instr->op == OP_LOAD || weft__is_float(instr->type)) return false;
    for (uint32_t i = 0; i < instr->arg_count; i++) {
        if (instr->op == OP_MUL && counts_lanes(e, instr->args[i])) return false;
        if (!may_be_consecutive(e, instr->args[i], depth - 1)) return false;
    }
    return true;
}

bool weft__llvm_find_stride(weft__llvm *e, weft__ref index, weft__llvm_stride *stride) {
    int64_t step;
    if (find_step(e, index, DEEPEST, &step)) {
        *stride = write_stride(e, index);
        return true;
    }
    if (e->code->instrs[index].type != TYPE_I32 || !may_be_consecutive(e, index, DEEPEST / 2)) return false;
    weft__word type = e->vectors[TYPE_I32].text, first = lane_zero(e, index);
    weft__word expected =
        weft__llvm_value(e, "add %s %s, %s", type, weft__llvm_splat(e, TYPE_I32, first), e->lane_numbers);
    weft__word equal = weft__llvm_from_conditions(
        e, weft__llvm_value(e, "icmp eq %s %s, %s", type, weft__llvm_operand(e, index, true), expected));
    *stride = (weft__llvm_stride){first, 1, weft__llvm_all(e, equal)};
    return true;
}

static weft__word holds_everywhere(weft__llvm *e, weft__ref guard, int depth) {
    const weft__instr *instr = &e->code->instrs[guard];
    if (uniform(e, guard)) return weft__is_const_of(e->code, guard, 1) ? NULL : weft__llvm_operand(e, guard, false);
    if (instr->op == OP_AND && depth) {
        weft__word left = holds_everywhere(e, instr->args[0], depth - 1);
        return weft__llvm_both(e, left, holds_everywhere(e, instr->args[1], depth - 1));
    }
    int64_t step;
    if (instr->op != OP_ULT || !uniform(e, instr->args[1]) || !find_step(e, instr->args[0], DEEPEST, &step))
        return weft__llvm_all(e, weft__llvm_operand(e, guard, true));

    // Both ends are in range, in arithmetic too wide to wrap.
    weft__llvm_stride index = write_stride(e, instr->args[0]);
    weft__word first = index.first, bound = weft__llvm_operand(e, instr->args[1], false);
    bool narrow = e->code->instrs[instr->args[0]].type == TYPE_I32;
    if (narrow) {
        first = extend(e, false, first);
        bound = extend(e, false, bound);
    }
    weft__word last = last_lane(e, first, step),
               holds = weft__llvm_both(e, index.holds, weft__llvm_value(e, "icmp ult i64 %s, %s", last, bound));
    if (narrow && step >= 0) return holds;
    weft__word unwrapped = weft__llvm_value(e, "icmp %s i64 %s, %s", step < 0 ? "uge" : "ule", first, last);
    return weft__llvm_both(e, holds,
                           weft__llvm_both(e, unwrapped, weft__llvm_value(e, "icmp ult i64 %s, %s", first, bound)));
}

weft__word weft__llvm_holds_everywhere(weft__llvm *e, weft__ref guard) {
    return holds_everywhere(e, guard, DEEPEST / 2);
}
