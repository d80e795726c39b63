#include "passes/rewrite.h"

#include "passes/analysis.h"

weft__ref weft__mapped(weft__rewriter *r, weft__ref old) {
    const weft__instr *instr = &r->old.instrs[old];
    if (!r->map[old] && weft__op_is(instr->op, IS_LITERAL)) r->map[old] = weft__write(r->w, *instr);
    return r->map[old];
}

weft__ref weft__replace(weft__rewriter *r, weft__ref ref, weft__ref value) {
    r->map[ref] = value;
    return ref + 1;
}

static bool failed(const weft__rewriter *r) { return r->w->failed || r->pass->scratch.failed; }
static void push_arg(weft__rewriter *r, weft__ref arg) { (void)WEFT__PUSH(&r->pass->scratch, r->args, arg); }
static void push_type(weft__rewriter *r, weft__type type) { (void)WEFT__PUSH(&r->pass->scratch, r->types, type); }
static bool is_live(const weft__rewriter *r, weft__ref ref) { return !r->live || r->live[ref]; }

weft__ref *weft__mapped_args(weft__rewriter *r, weft__ref ref) {
    const weft__instr *instr = &r->old.instrs[ref];
    r->args.count = 0;
    for (uint32_t i = 0; i < instr->arg_count; i++) push_arg(r, weft__mapped(r, instr->args[i]));
    push_arg(r, 0); // so that no args is not NULL
    return failed(r) ? NULL : r->args.items;
}

// Whether a loop's param is worth keeping: it is live, and some turn can change it.
static bool keeps_param(const weft__rewriter *r, weft__ref loop, weft__ref repeat, uint32_t i) {
    if (!repeat || !is_live(r, loop + 1 + i)) return false;
    weft__ref next = r->old.instrs[repeat].args[i];
    return next != loop + 1 + i && next != r->old.instrs[loop].args[i];
}

static void push_extras(weft__rewriter *r, const weft__ref *extras, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) push_arg(r, extras[i]);
}

static void copy_loop(weft__rewriter *r, weft__ref loop, weft__ref *extras, uint32_t count) {
    const weft__instr *instr = &r->old.instrs[loop];
    weft__ref repeat = weft__loop_repeat(&r->old, loop);
    for (uint32_t i = 0; i < instr->arg_count; i++) {
        r->map[loop + 1 + i] = is_live(r, loop + 1 + i) ? weft__mapped(r, instr->args[i]) : 0;
        if (keeps_param(r, loop, repeat, i)) push_arg(r, r->map[loop + 1 + i]);
    }
    if (!repeat) {
        r->map[loop] = weft__open_block(r->w);
        return;
    }
    push_extras(r, extras, count);
    if (failed(r)) return;
    weft__ref *params = r->args.items;
    r->map[loop] = weft__open_loop(r->w, params, r->args.count, params);
    for (uint32_t i = 0; i < instr->arg_count; i++)
        if (keeps_param(r, loop, repeat, i)) r->map[loop + 1 + i] = *params++;
    for (uint32_t i = 0; i < count; i++) extras[i] = *params++;
}

static void copy_jump(weft__rewriter *r, weft__ref ref, const weft__ref *extras, uint32_t count) {
    const weft__instr *instr = &r->old.instrs[ref];
    weft__ref end = r->old.instrs[instr->link].link;
    for (uint32_t i = 0; i < instr->arg_count; i++)
        if (instr->op == OP_EXIT ? is_live(r, end + 1 + i) : keeps_param(r, instr->link, ref, i))
            push_arg(r, weft__mapped(r, instr->args[i]));
    push_extras(r, extras, count);
    if (failed(r)) return;
    if (instr->op == OP_EXIT)
        weft__write_exit(r->w, r->map[instr->link], r->args.items, r->args.count);
    else
        weft__write_repeat(r->w, r->args.items, r->args.count);
}

static void copy_end(weft__rewriter *r, weft__ref end, weft__ref *extras, uint32_t count) {
    weft__ref stop = end + 1 + weft__follower_count(&r->old, end);
    r->types.count = 0;
    for (weft__ref result = end + 1; result < stop; result++)
        if (is_live(r, result)) push_type(r, r->old.instrs[result].type);
    for (uint32_t i = 0; i < count; i++) push_type(r, weft__type_of(r->w, extras[i]));
    for (uint32_t i = 0; i < r->types.count; i++) push_arg(r, 0);
    if (failed(r)) return;
    weft__ref *results = r->args.items;
    weft__close(r->w, r->types.items, r->types.count, results);
    for (weft__ref result = end + 1; result < stop; result++)
        if (is_live(r, result)) r->map[result] = *results++;
    for (uint32_t i = 0; i < count; i++) extras[i] = *results++;
}

void weft__copy_with(weft__rewriter *r, weft__ref ref, weft__ref *extras, uint32_t count) {
    r->args.count = 0;
    switch (r->old.instrs[ref].op) {
    case OP_LOOP: copy_loop(r, ref, extras, count); break;
    case OP_END: copy_end(r, ref, extras, count); break;
    default: copy_jump(r, ref, extras, count);
    }
}

void weft__copy(weft__rewriter *r, weft__ref ref) {
    weft__instr instr = r->old.instrs[ref];
    r->w->position = instr.position;
    if (instr.op == OP_LOOP || instr.op == OP_EXIT || instr.op == OP_REPEAT || instr.op == OP_END) {
        weft__copy_with(r, ref, NULL, 0);
        return;
    }
    instr.args = weft__mapped_args(r, ref);
    if (!instr.args) return;
    switch (instr.op) {
    case OP_BLOCK: r->map[ref] = weft__open_block(r->w); break;
    case OP_IF: r->map[ref] = weft__open_if(r->w, instr.args[0], instr.flags); break;
    case OP_ELSE: weft__open_else(r->w); break;
    case OP_RETURN: weft__write_return(r->w, instr.args, instr.arg_count); break;
    case OP_CALL: weft__write_call(r->w, instr.link, instr.args, &r->map[ref + 1]); break;
    default: r->map[ref] = weft__write(r->w, instr);
    }
}

void weft__copy_range(weft__rewriter *r, weft__ref first, weft__ref end) {
    for (weft__ref ref = first; ref < end && !failed(r);) {
        weft__ref next = 0;
        if (weft__is_statement(&r->old.instrs[ref])) {
            r->w->position = r->old.instrs[ref].position;
            next = r->visit ? r->visit(r, ref) : 0;
            if (!next) weft__copy(r, ref);
        }
        r->progress |= next != 0;
        ref = next ? next : ref + 1;
    }
}

bool weft__rewrite_begin(weft__rewriter *r, weft__writer *w, weft__pass *pass, weft__visitor *visit, void *state) {
    const weft__function *function = &pass->unit->functions.items[pass->function];
    *r = (weft__rewriter){.pass = pass, .w = w, .old = function->code, .visit = visit, .state = state};
    r->map = WEFT__NEW(&pass->scratch, weft__ref, r->old.count);
    if (pass->scratch.failed) return false;
    weft__writer_begin(w, pass->unit, function->param_types, function->param_count);
    w->simplify = !pass->options->unoptimized;
    for (weft__ref param = 1; param <= function->param_count && !w->failed; param++) r->map[param] = param;
    return true;
}

bool weft__rewrite_finish(weft__rewriter *r) {
    r->w->failed |= r->pass->scratch.failed;
    if (weft__writer_finish(r->w, &r->pass->unit->functions.items[r->pass->function].code)) return r->progress;
    weft__fail_memory(&r->pass->error);
    return false;
}

bool weft__rewrite(weft__pass *pass, weft__visitor *visit, void *state) {
    weft__rewriter r;
    weft__writer w;
    if (!weft__rewrite_begin(&r, &w, pass, visit, state)) return false;
    weft__copy_range(&r, 1, r.old.count);
    return weft__rewrite_finish(&r);
}
