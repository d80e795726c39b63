// Answers the questions about a thread's place that the target does not, from those that it does and the launch header.
#include "ir/launch.h"
#include "passes/analysis.h"
#include "passes/rewrite.h"

#define HEADER(w, field, axis)                                                                                         \
    weft__write_argument(w, TYPE_I32, offsetof(weft__launch, field) + sizeof(uint32_t) * (axis))

static weft__ref block_size(const weft__rewriter *r, uint32_t axis) {
    uint32_t fixed = r->pass->unit->block_size[axis];
    return fixed ? weft__write_const(r->w, TYPE_I32, fixed) : HEADER(r->w, block_size, axis);
}

static weft__ref block_id(const weft__rewriter *r, uint32_t axis) {
    weft__ref in_part = weft__write_axis(r->w, OP_BLOCK_ID, axis);
    return weft__write2(r->w, OP_ADD, in_part, HEADER(r->w, first_block, axis));
}

static weft__ref block_start(const weft__rewriter *r, uint32_t axis) {
    weft__ref block = block_id(r, axis);
    return weft__write2(r->w, OP_MUL, block, block_size(r, axis));
}

static weft__ref dispatch_id(const weft__rewriter *r, uint32_t axis) {
    weft__ref start = block_start(r, axis);
    return weft__write2(r->w, OP_ADD, start, weft__write_axis(r->w, OP_THREAD_ID, axis));
}

// THREAD_ID or BLOCK_ID from DISPATCH_ID.
static weft__ref split_dispatch_id(const weft__rewriter *r, bool within_block, uint32_t axis) {
    weft__writer *w = r->w;
    weft__ref id = weft__write_axis(w, OP_DISPATCH_ID, axis), size = block_size(r, axis);
    if (r->pass->unit->block_size[axis]) return weft__write2(w, within_block ? OP_UREM : OP_UDIV, id, size);
    return within_block ? weft__write2(w, OP_AND, id, weft__write_with(w, OP_SUB, size, 1))
                        : weft__write2(w, OP_USHR, id, weft__write1(w, OP_CTZ, size));
}

static weft__ref visit(weft__rewriter *r, weft__ref ref) {
    const weft__instr *instr = &r->old.instrs[ref];
    uint32_t axis = (uint32_t)instr->immediate;
    bool rows = r->pass->target->launch == LAUNCH_ROWS;
    switch (instr->op) {
    case OP_DISPATCH_SIZE: return weft__replace(r, ref, HEADER(r->w, dispatch_size, axis));
    case OP_BLOCK_SIZE: return weft__replace(r, ref, block_size(r, axis));
    case OP_DISPATCH_ID: return rows ? 0 : weft__replace(r, ref, dispatch_id(r, axis));
    case OP_THREAD_ID: return rows ? weft__replace(r, ref, split_dispatch_id(r, true, axis)) : 0;
    case OP_BLOCK_ID: return weft__replace(r, ref, rows ? split_dispatch_id(r, false, axis) : block_id(r, axis));
    default: return 0;
    }
}

static weft__ref is_in_grid(const weft__rewriter *r, uint32_t axis) {
    weft__writer *w = r->w;
    uint32_t fixed = r->pass->unit->block_size[axis];
    if (fixed == 1) return weft__write_const(w, TYPE_BOOL, 1);
    weft__ref size = HEADER(w, dispatch_size, axis);
    if (!(fixed & (fixed - 1))) return weft__write2(w, OP_ULT, dispatch_id(r, axis), size);
    // With any other size, the last block of the largest grid has ids that wrap.
    weft__ref left = weft__write2(w, OP_SUB, size, block_start(r, axis));
    return weft__write2(w, OP_ULT, weft__write_axis(w, OP_THREAD_ID, axis), left);
}

bool weft__lower_launch(weft__pass *pass) {
    if (pass->target->launch == LAUNCH_COMPLETE) return false;
    if (pass->target->launch == LAUNCH_ROWS || pass->function != pass->unit->kernel)
        return weft__rewrite(pass, visit, NULL);

    weft__rewriter r;
    weft__writer w;
    if (!weft__rewrite_begin(&r, &w, pass, visit, NULL)) return false;
    weft__ref inside = is_in_grid(&r, 0), last = weft__previous_statement(&r.old, r.old.count);
    for (uint32_t axis = 1; axis < 3; axis++) inside = weft__write2(&w, OP_AND, inside, is_in_grid(&r, axis));
    weft__open_if(&w, inside, 0);
    weft__copy_range(&r, 1, r.old.instrs[last].op == OP_RETURN ? last : r.old.count);
    weft__close(&w, NULL, 0, NULL);
    weft__write_return(&w, NULL, 0);
    r.progress = true;
    return weft__rewrite_finish(&r);
}
