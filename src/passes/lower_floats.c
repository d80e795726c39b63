// Makes up for what a shader language does not promise of its floats: that division and square roots are correctly
// rounded, that a multiply-add is fused, and that arithmetic is done as it is written.
//
// It comes late, so that until then each is one instruction to share and move.
#include "ir/launch.h"
#include "kernels/library.h"
#include "passes/rewrite.h"

#include <stdio.h>

// A result that is sure needs estimates no worse than half of this.
#define MARGIN 0x1p-18

// Above this, no remainder below can underflow.
static double least_safe(weft__type type) { return type == TYPE_F32 ? 0x1p-76 : 0x1p-912; }

// One branch checks so many quick results. More would keep too many registers for the slow way.
enum { MOST_GUESSES = 16 };

typedef struct lowering {
    uint32_t helpers[OP_COUNT][TYPE_F64 + 1];

    // The old instructions that rest on a quick result which is not yet checked.
    WEFT__LIST(weft__ref) unchecked;
    bool *is_unchecked;
    uint32_t guess_count;
    weft__ref sure; // that all those results are right
    weft__ref *last_uses;
} lowering;

static bool needs_helper(const weft__target *target, const weft__instr *instr) {
    if (instr->op == OP_FMA) return target->fma == FMA_EMULATED;
    return (instr->op == OP_DIV || instr->op == OP_SQRT) && weft__is_float(instr->type) && target->inexact_division &&
           !(instr->flags & FLAG_APPROXIMATE);
}

// ---- The helpers, which are in the library ----

static uint8_t estimate_flag(const weft__target *target, weft__type type) {
    return target->approximations && type == TYPE_F32 ? FLAG_APPROXIMATE : 0;
}

// The pipeline is past all that a function with variables and calls needs, so this one is rid of both first.
static uint32_t import_helper(weft__pass *pass, const weft__instr *instr) {
    static const char *const passes[] = {"opt_scalarise", "opt_dce",     "opt_flatten", "opt_inline",
                                         "opt_scalarise", "opt_flatten", "opt_dce"};
    char name[32];
    snprintf(name, sizeof name, "exact_%s_%s", weft__op_info_of(instr->op)->text, weft__type_text(instr->type));
    weft__unit library = {0};
    uint32_t function = weft__library_import(&library, name, &(weft__library_settings){0}, &pass->error);
    for (size_t i = 0; i < WEFT__COUNT_OF(passes) && !pass->error; i++)
        weft__run_pass(&library, weft__find_pass(passes[i]), pass->target, &(weft__options){0}, &pass->error);
    uint32_t imported = pass->error ? 0 : weft__unit_import(pass->unit, &library, function, true);
    weft__unit_free(&library);
    if (!imported) weft__fail_memory(&pass->error);
    const weft__code *code = &pass->unit->functions.items[imported].code;
    for (weft__instr *each = code->instrs; imported && each < code->instrs + code->count; each++)
        if (each->op == OP_DIV || each->op == OP_SQRT) each->flags |= estimate_flag(pass->target, each->type);
    return imported;
}

// ---- The quick way, with a fused multiply-add ----

static weft__ref write_estimate(const weft__rewriter *r, weft__op op, const weft__ref *args) {
    weft__type type = weft__type_of(r->w, args[0]);
    return weft__write(r->w, (weft__instr){.op = op,
                                           .type = type,
                                           .flags = estimate_flag(r->pass->target, type),
                                           .args = args,
                                           .arg_count = (uint32_t)weft__op_info_of(op)->arity});
}

// Of the divisor, or of the root.
static weft__ref write_reciprocal(const weft__rewriter *r, weft__op op, const weft__ref *args) {
    weft__type type = weft__type_of(r->w, args[0]);
    if (op == OP_SQRT && estimate_flag(r->pass->target, type)) return write_estimate(r, OP_RSQRT, args);
    weft__ref divisor = op == OP_SQRT ? write_estimate(r, OP_SQRT, args) : args[1];
    return write_estimate(r, OP_DIV, (weft__ref[]){weft__write_real(r->w, type, 1), divisor});
}

static weft__ref write_is_safe(weft__writer *w, weft__ref x) {
    weft__type type = weft__type_of(w, x);
    weft__ref least = weft__write_real(w, type, least_safe(type));
    return weft__write2(w, OP_LT, least, weft__write1(w, OP_ABS, x));
}

// Corrects an estimate by its remainder twice, a little too little and a little too much. Rounding is monotonic, so if
// the two agree that is the answer. They do for all but about one case in 2^17, and never for zeros, infinities or
// NaNs.
static weft__ref write_quickly(weft__rewriter *r, weft__op op, const weft__ref *args, weft__ref *sure) {
    weft__writer *w = r->w;
    weft__type type = weft__type_of(w, args[0]);
    weft__ref reciprocal = write_reciprocal(r, op, args), guess = weft__write2(w, OP_MUL, reciprocal, args[0]);
    weft__ref divisor = weft__write1(w, OP_NEG, op == OP_SQRT ? guess : args[1]);
    weft__ref remainder = weft__write3(w, OP_FMA, divisor, guess, args[0]), bounds[2];
    weft__ref correction = weft__write2(w, OP_MUL, remainder, reciprocal);
    for (int i = 0; i < 2; i++) {
        weft__ref factor = weft__write_real(w, type, (op == OP_SQRT ? 0.5 : 1) * (i ? 1 + MARGIN : 1 - MARGIN));
        bounds[i] = weft__write3(w, OP_FMA, correction, factor, guess);
    }
    *sure = weft__write2(w, OP_AND, *sure, write_is_safe(w, args[0]));
    if (op == OP_DIV) *sure = weft__write2(w, OP_AND, *sure, write_is_safe(w, guess));
    *sure = weft__write2(w, OP_AND, *sure, weft__write2(w, OP_EQ, bounds[0], bounds[1]));
    return bounds[0];
}

static void call_helper(weft__rewriter *r, weft__ref ref) {
    const weft__instr *instr = &r->old.instrs[ref];
    const weft__ref *args = weft__mapped_args(r, ref);
    if (args) weft__write_call(r->w, ((const lowering *)r->state)->helpers[instr->op][instr->type], args, &r->map[ref]);
}

// Before `next`. If any quick result is in doubt, all that rests on them is computed again the slow way. A branch for
// each would keep a GPU from overlapping them.
static void check_guesses(weft__rewriter *r, weft__ref next) {
    lowering *l = r->state;
    uint32_t count = 0;
    weft__ref *wanted = WEFT__NEW(&r->pass->scratch, weft__ref, l->unchecked.count);
    weft__ref *values = WEFT__NEW(&r->pass->scratch, weft__ref, l->unchecked.count);
    uint8_t *types = WEFT__NEW(&r->pass->scratch, uint8_t, l->unchecked.count);
    if (r->pass->scratch.failed) return;
    for (uint32_t i = 0; i < l->unchecked.count; i++) {
        weft__ref ref = l->unchecked.items[i];
        l->is_unchecked[ref] = false;
        if (l->last_uses[ref] < next) continue;
        wanted[count] = ref;
        values[count] = r->map[ref];
        types[count++] = r->old.instrs[ref].type;
    }
    weft__ref *exact = WEFT__NEW(&r->pass->scratch, weft__ref, count);
    if (!exact) return;

    weft__label label = weft__open_if(r->w, weft__write1(r->w, OP_NOT, l->sure), FLAG_RARE);
    for (uint32_t i = 0; i < l->unchecked.count; i++) {
        weft__ref ref = l->unchecked.items[i];
        (needs_helper(r->pass->target, &r->old.instrs[ref]) ? call_helper : weft__copy)(r, ref);
    }
    for (uint32_t i = 0; i < count; i++) exact[i] = r->map[wanted[i]];
    weft__write_exit(r->w, label, exact, count);
    weft__open_else(r->w);
    weft__write_exit(r->w, label, values, count);
    weft__close(r->w, types, count, values);
    for (uint32_t i = 0; i < count; i++) r->map[wanted[i]] = values[i];
    l->unchecked.count = l->guess_count = 0;
}

static weft__ref visit_fused(weft__rewriter *r, weft__ref ref) {
    lowering *l = r->state;
    const weft__instr *instr = &r->old.instrs[ref];
    bool guesses = needs_helper(r->pass->target, instr), depends = false;
    for (uint32_t i = 0; i < instr->arg_count; i++) depends |= l->is_unchecked[instr->args[i]];
    bool can_wait = guesses ? l->guess_count < MOST_GUESSES
                            : weft__op_is(instr->op, IS_PURE) || (weft__op_is(instr->op, IS_ACCESS) && !depends);
    if (l->guess_count && !can_wait) check_guesses(r, ref);
    if (guesses || (depends && can_wait)) l->is_unchecked[ref] = WEFT__PUSH(&r->pass->scratch, l->unchecked, ref);
    const weft__ref *args = guesses ? weft__mapped_args(r, ref) : NULL;
    if (!args) return 0;
    if (!l->guess_count++) l->sure = weft__write_const(r->w, TYPE_BOOL, 1);
    return weft__replace(r, ref, write_quickly(r, instr->op, args, &l->sure));
}

static bool rewrite_fused(weft__pass *pass, lowering *l) {
    const weft__code *code = weft__pass_code(pass);
    l->is_unchecked = WEFT__NEW(&pass->scratch, bool, code->count);
    l->last_uses = WEFT__NEW(&pass->scratch, weft__ref, code->count);
    if (pass->scratch.failed) return false;
    for (weft__ref ref = 1; ref < code->count; ref++)
        for (uint32_t i = 0; i < code->instrs[ref].arg_count; i++) l->last_uses[code->instrs[ref].args[i]] = ref;
    return weft__rewrite(pass, visit_fused, l);
}

// ---- With none ----

static weft__ref visit_unfused(weft__rewriter *r, weft__ref ref) {
    const weft__instr *instr = &r->old.instrs[ref];
    if (needs_helper(r->pass->target, instr)) {
        call_helper(r, ref);
        return ref + 1;
    }
    const weft__ref *args = instr->op == OP_FMA ? weft__mapped_args(r, ref) : NULL;
    if (!args) return 0;
    return weft__replace(r, ref, weft__write2(r->w, OP_ADD, weft__write2(r->w, OP_MUL, args[0], args[1]), args[2]));
}

// ---- Keeping a compiler from regrouping ----

// No launch is empty, so this adds 0. But the compiler cannot know that, nor what the value came from. It is a sum
// since a value may be hidden twice, and two XORs would cancel.
static weft__ref write_hidden(weft__writer *w, weft__ref x) {
    weft__ref width = weft__write_argument(w, TYPE_I32, offsetof(weft__launch, dispatch_size));
    weft__ref zero = weft__write_with(w, OP_SUB, weft__write_with(w, OP_UMIN, width, 1), 1);
    weft__ref bits = weft__write2(w, OP_ADD, weft__write_conversion(w, OP_BITCAST, TYPE_I32, x), zero);
    return weft__write_conversion(w, OP_BITCAST, TYPE_F32, bits);
}

// A compiler takes x + -x for 0, and x * (float)flag for a choice. It may also see a constant that was stored, or that
// was made of bits, and then takes x * 0 for 0 and 0 - x for -x.
static bool invites_folding(weft__op op) {
    return op == OP_NEG || op == OP_ITOF || op == OP_UTOF || op == OP_LOAD || op == OP_BITCAST;
}

static weft__ref hide_arithmetic(weft__rewriter *r, weft__ref ref) {
    const weft__instr *instr = &r->old.instrs[ref];
    if (instr->type != TYPE_F32 || (instr->op != OP_ADD && instr->op != OP_SUB && instr->op != OP_MUL)) return 0;
    weft__ref args[2];
    for (int i = 0; i < 2; i++) {
        args[i] = weft__mapped(r, instr->args[i]);
        if (invites_folding(r->old.instrs[instr->args[i]].op)) args[i] = write_hidden(r->w, args[i]);
    }
    return weft__replace(r, ref, write_hidden(r->w, weft__write2(r->w, instr->op, args[0], args[1])));
}

bool weft__lower_floats(weft__pass *pass) {
    const weft__target *target = pass->target;
    lowering l = {0};
    // Also with fast math, where the library's reductions of range still depend on how sums round.
    bool progress = false, hides = target->regroups_floats;
    uint32_t count = pass->unit->functions.count;
    for (pass->function = 1; pass->function < pass->unit->functions.count && !pass->error; pass->function++) {
        weft__code code = *weft__pass_code(pass);
        bool any = false;
        for (weft__ref ref = 1; pass->function < count && ref < code.count && !pass->error; ref++) {
            const weft__instr *instr = &code.instrs[ref];
            any |= instr->op == OP_FMA && target->fma == FMA_SPLIT;
            if (!needs_helper(target, instr)) continue;
            uint32_t *helper = &l.helpers[instr->op][instr->type];
            if (!*helper) *helper = import_helper(pass, instr);
            any = true;
        }
        if (any && !pass->error)
            progress |= target->fma == FMA_NATIVE ? rewrite_fused(pass, &l) : weft__rewrite(pass, visit_unfused, &l);
        if (hides && code.count && !pass->error) progress |= weft__rewrite(pass, hide_arithmetic, NULL);
    }
    return progress;
}
