// The interpreter as a stand-in for a shader language's driver.
#include "passes/analysis.h"
#include "passes/rewrite.h"
#include "passes/uniformity.h"
#include "runtime/runtime.h"
#include "spirv/suite.h"

static weft_device *device;
static weft__backend backend;
static bool flushes;

static void check_exits(const weft__code *code, const weft__ref *parents) {
    for (weft__ref ref = 1; ref < code->count; ref++) {
        if (code->instrs[ref].op != OP_EXIT || code->instrs[ref].link == parents[ref]) continue;
        weft__ref stop = parents[ref];
        while (code->instrs[stop].op == OP_IF) stop = parents[stop];
        assert_int_equal(code->instrs[ref].link, stop);
    }
}

// By the rules of WGSL, which are the strictest. Yields whether there is a barrier.
static bool check_barriers(const weft__code *code, const weft__ref *parents, const bool *has_barrier,
                           weft__arena *arena) {
    bool *sources = WEFT__NEW(arena, bool, code->count), any = false;
    for (weft__ref ref = 1; ref < code->count; ref++) {
        const weft__instr *instr = &code->instrs[ref];
        sources[ref] =
            instr->op == OP_THREAD_ID || instr->op == OP_DISPATCH_ID || (instr->op == OP_PARAM && !instr->link) ||
            (instr->op == OP_RESULT && code->instrs[instr->link].op == OP_CALL) ||
            (instr->type && weft__op_is(instr->op, IS_ACCESS | IS_CONVERGENT) && !(instr->flags & FLAG_UNIFORM));
    }
    weft__uniformity found;
    assert_true(weft__spread_variation(code, sources, arena, &found));
    for (weft__ref ref = 1; ref < code->count; ref++) {
        const weft__instr *instr = &code->instrs[ref];
        if (instr->op != OP_BARRIER && !(instr->op == OP_CALL && has_barrier[instr->link])) continue;
        any = true;
        for (weft__ref at = parents[ref]; at; at = parents[at]) assert_false(found.divergent[at]);
    }
    return any;
}

// Each result is out by up to 4 ULP, or for half of the doubles by as much as a float would be.
static weft__ref spoil(weft__rewriter *r, weft__ref ref) {
    const weft__instr *instr = &r->old.instrs[ref];
    weft__writer *w = r->w;
    if (instr->op == OP_FMA) assert_int_equal(r->pass->target->fma, FMA_NATIVE);
    bool estimates = instr->op == OP_DIV || instr->op == OP_SQRT || instr->op == OP_RSQRT;
    if (!estimates || !weft__is_float(instr->type) || !r->pass->target->inexact_division) return 0;
    weft__ref x = weft__mapped(r, instr->args[0]);
    if (instr->op == OP_DIV) x = weft__write2(w, OP_DIV, x, weft__mapped(r, instr->args[1]));
    if (instr->op != OP_DIV) x = weft__write1(w, OP_SQRT, x);
    if (instr->op == OP_RSQRT) x = weft__write2(w, OP_DIV, weft__write_real(w, instr->type, 1), x);

    bool single = instr->type == TYPE_F32;
    weft__ref bits = weft__write_conversion(w, OP_BITCAST, single ? TYPE_I32 : TYPE_I64, x);
    weft__ref steps = weft__write_with(w, OP_SUB, weft__write_with(w, OP_UREM, bits, 9), 4);
    weft__ref unit = weft__write_real(w, instr->type, 0x1p-23);
    if (!single) {
        weft__ref close = weft__write_with(w, OP_EQ, weft__write_with(w, OP_AND, bits, 16), 0);
        unit = weft__write3(w, OP_SELECT, close, weft__write_real(w, TYPE_F64, 0x1p-52), unit);
    }
    weft__ref error = weft__write2(w, OP_MUL, weft__write_conversion(w, OP_ITOF, instr->type, steps), unit);
    return weft__replace(
        r, ref, weft__write2(w, OP_MUL, x, weft__write2(w, OP_ADD, weft__write_real(w, instr->type, 1), error)));
}

static weft__ref flushed(weft__writer *w, weft__ref x) {
    if (weft__type_of(w, x) != TYPE_F32) return x;
    weft__ref normal = weft__write_real(w, TYPE_F32, 0x1p-126), zero = weft__write_real(w, TYPE_F32, 0);
    weft__ref is_tiny = weft__write2(w, OP_LT, weft__write1(w, OP_ABS, x), normal);
    return weft__write3(w, OP_SELECT, is_tiny, weft__write2(w, OP_COPYSIGN, zero, x), x);
}

static weft__ref flush(weft__rewriter *r, weft__ref ref) {
    weft__instr instr = r->old.instrs[ref];
    weft__rule rule = weft__op_info_of(instr.op)->rule;
    if (rule != RULE_SAME_NUMBER && rule != RULE_SAME_FLOAT && rule != RULE_COMPARE) return 0;
    weft__ref *args = weft__mapped_args(r, ref);
    for (uint32_t i = 0; i < instr.arg_count; i++) args[i] = flushed(r->w, args[i]);
    instr.args = args;
    return weft__replace(r, ref, flushed(r->w, weft__write(r->w, instr)));
}

static uint64_t query(const weft__device *native, weft_device_key key) {
    switch (key) {
    case WEFT_CAP_SAME_BITS: return false;
    case WEFT_CAP_SUBNORMALS: return !flushes;
    case WEFT_CAP_FUSED_MULTIPLY_ADD: return native->processor.target.fma != FMA_SPLIT;
    default: return weft__interp_backend.query(native, key);
    }
}

static weft__program *adopt(weft__device *native, weft__unit *unit, weft_error **error) {
    const weft__target *target = &native->processor.target;
    weft__pass pass = {.unit = unit, .target = target, .options = &(weft__options){0}};
    bool *has_barrier = WEFT__NEW(&pass.scratch, bool, unit->functions.count);
    for (pass.function = 1; pass.function < unit->functions.count; pass.function++) {
        const weft__code *code = weft__pass_code(&pass);
        const weft__ref *parents = weft__parents(code, &pass.scratch);
        if (target->near_exits) check_exits(code, parents);
        if (target->uniform_barriers)
            has_barrier[pass.function] = check_barriers(code, parents, has_barrier, &pass.scratch);
        weft__rewrite(&pass, spoil, NULL);
        if (flushes) weft__rewrite(&pass, flush, NULL);
    }
    weft__arena_free(&pass.scratch);
    TEST_OK(pass.error);
    return weft__interp_backend.adopt(native, unit, error);
}

weft_device *open_lowered(weft__target target) {
    close_lowered();
    weft_error *error = NULL;
    device = weft_device_open("interp", &error);
    TEST_OK(error);
    backend = weft__interp_backend;
    backend.adopt = adopt;
    backend.query = query;
    flushes = false;
    device->backend = &backend;
    target.lanes = device->native->processor.target.lanes;
    device->native->processor.target = target;
    return device;
}

void flush_subnormals(void) { flushes = true; }

void close_lowered(void) {
    test_release_all();
    weft_device_release(device);
    device = NULL;
}
