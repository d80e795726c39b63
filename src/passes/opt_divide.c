// Dividing by a constant becomes a multiplication and shifts, after Granlund and Montgomery, "Division by invariant
// integers using multiplication" (1994). The NVIDIA driver does not do this for PTX.
#include "passes/analysis.h"
#include "passes/rewrite.h"

// floor(high * 2^width / divisor), for `high` below `divisor`.
static uint64_t divide_shifted(uint64_t high, uint32_t width, uint64_t divisor) {
    uint64_t quotient = 0;
    for (uint32_t bit = 0; bit < width; bit++) {
        bool fits = high >= divisor - high;
        high = fits ? high - (divisor - high) : 2 * high;
        quotient = 2 * quotient + fits;
    }
    return quotient;
}

// `divisor` is at least 2, and 2^log is the first power of two that is not below it.
static weft__ref unsigned_quotient(weft__writer *w, weft__ref x, uint64_t divisor, uint32_t width, uint32_t log) {
    uint64_t excess = ((uint64_t)2 << (log - 1)) - divisor;
    weft__ref high = weft__write_with(w, OP_UMULHI, x, divide_shifted(excess, width, divisor) + 1);
    weft__ref half_rest = weft__write_with(w, OP_USHR, weft__write2(w, OP_SUB, x, high), 1);
    return weft__write_with(w, OP_USHR, weft__write2(w, OP_ADD, high, half_rest), log - 1);
}

static weft__ref signed_quotient(weft__writer *w, weft__ref x, uint64_t divisor, uint32_t width, uint32_t log) {
    weft__ref high = weft__write_with(w, OP_MULHI, x, divide_shifted((uint64_t)1 << (log - 1), width, divisor) + 1);
    weft__ref floor = weft__write_with(w, OP_SHR, weft__write2(w, OP_ADD, x, high), log - 1);
    return weft__write2(w, OP_SUB, floor, weft__write_with(w, OP_SHR, x, width - 1));
}

static bool divides_by_constant(const weft__code *code, const weft__instr *instr) {
    return weft__is_integer_division(instr) && weft__is_const(code, instr->args[1]);
}

static weft__ref visit(weft__rewriter *r, weft__ref ref) {
    const weft__instr *instr = &r->old.instrs[ref];
    if (!divides_by_constant(&r->old, instr)) return 0;
    uint64_t bits = r->old.instrs[instr->args[1]].immediate;
    bool is_signed = instr->op == OP_DIV || instr->op == OP_REM,
         negative = is_signed && weft__signed(instr->type, bits) < 0;
    uint64_t magnitude = negative ? (0 - bits) & weft__type_mask(instr->type) : bits;
    if (magnitude < 2) return 0;

    weft__ref x = weft__mapped(r, instr->args[0]);
    uint32_t width = 8 * weft__type_bytes(instr->type), log = 64 - (uint32_t)__builtin_clzll(magnitude - 1);
    weft__ref quotient = (is_signed ? signed_quotient : unsigned_quotient)(r->w, x, magnitude, width, log);
    if (instr->op == OP_REM || instr->op == OP_UREM)
        return weft__replace(r, ref,
                             weft__write2(r->w, OP_SUB, x, weft__write_with(r->w, OP_MUL, quotient, magnitude)));
    return weft__replace(r, ref, negative ? weft__write1(r->w, OP_NEG, quotient) : quotient);
}

bool weft__opt_divide(weft__pass *pass) {
    const weft__code *code = weft__pass_code(pass);
    for (weft__ref ref = 1; pass->target->slow_division && ref < code->count; ref++)
        if (divides_by_constant(code, &code->instrs[ref])) return weft__rewrite(pass, visit, NULL);
    return false;
}
