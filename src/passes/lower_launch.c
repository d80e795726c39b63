// Answers the questions about a thread's place that the target does not, from those that it does and the launch header.
// Where the target runs whole blocks, it also writes the start of the kernel.
#include "ir/launch.h"
#include "passes/analysis.h"
#include "passes/rewrite.h"

#define HEADER(w, field, axis)                                                                                         \
    weft__write_argument(w, TYPE_I32, offsetof(weft__launch, field) + sizeof(uint32_t) * (axis))

enum { MOST_UNROLLED_CLEARS = 4 };

static bool runs_blocks(const weft__pass *pass) {
    return pass->target->launch == LAUNCH_BLOCKS || pass->unit->cooperative;
}

static weft__ref block_size(const weft__rewriter *r, uint32_t axis) {
    uint32_t fixed = r->pass->unit->block_size[axis];
    return fixed ? weft__write_const(r->w, TYPE_I32, fixed) : HEADER(r->w, block_size, axis);
}

// The remainder or the quotient of `x` by the block's extent.
static weft__ref divide(const weft__rewriter *r, weft__ref x, uint32_t axis, bool remainder) {
    weft__writer *w = r->w;
    weft__ref size = block_size(r, axis);
    if (r->pass->unit->block_size[axis]) return weft__write2(w, remainder ? OP_UREM : OP_UDIV, x, size);
    return remainder ? weft__write2(w, OP_AND, x, weft__write_with(w, OP_SUB, size, 1))
                     : weft__write2(w, OP_USHR, x, weft__write1(w, OP_CTZ, size));
}

// Where no warp straddles two rows, its y and z are uniform and its x is consecutive.
static weft__ref thread_id_from_warp(const weft__rewriter *r, uint32_t axis) {
    weft__writer *w = r->w;
    const uint32_t *fixed = r->pass->unit->block_size;
    weft__ref start = weft__write_axis(w, OP_WARP_START, 0), lane = weft__write_axis(w, OP_LANE_ID, 0);
    bool one_row = fixed[1] == 1 && fixed[2] == 1, within_row = fixed[0] && fixed[0] % r->pass->target->lanes == 0;
    if (axis == 0 && (one_row || within_row))
        return weft__write2(w, OP_ADD, one_row ? start : divide(r, start, 0, true), lane);
    weft__ref place = within_row ? start : weft__write2(w, OP_ADD, start, lane);
    for (uint32_t lower = 0; lower < axis; lower++) place = divide(r, place, lower, false);
    return divide(r, place, axis, true);
}

static weft__ref thread_id(const weft__rewriter *r, uint32_t axis) {
    if (r->pass->unit->block_size[axis] == 1) return weft__write_const(r->w, TYPE_I32, 0);
    if (r->pass->target->launch == LAUNCH_BLOCKS) return weft__write_axis(r->w, OP_THREAD_ID, axis);
    return runs_blocks(r->pass) ? thread_id_from_warp(r, axis)
                                : divide(r, weft__write_axis(r->w, OP_DISPATCH_ID, axis), axis, true);
}

static weft__ref block_id(const weft__rewriter *r, uint32_t axis) {
    if (!runs_blocks(r->pass)) return divide(r, weft__write_axis(r->w, OP_DISPATCH_ID, axis), axis, false);
    weft__ref id = weft__write_axis(r->w, OP_BLOCK_ID, axis);
    return r->pass->target->launch == LAUNCH_BLOCKS ? weft__write2(r->w, OP_ADD, id, HEADER(r->w, first_block, axis))
                                                    : id;
}

static weft__ref block_start(const weft__rewriter *r, uint32_t axis) {
    weft__ref block = block_id(r, axis);
    return weft__write2(r->w, OP_MUL, block, block_size(r, axis));
}

static weft__ref dispatch_id(const weft__rewriter *r, uint32_t axis) {
    if (!runs_blocks(r->pass)) return weft__write_axis(r->w, OP_DISPATCH_ID, axis);
    weft__ref start = block_start(r, axis);
    return weft__write2(r->w, OP_ADD, start, thread_id(r, axis));
}

static weft__ref visit(weft__rewriter *r, weft__ref ref) {
    const weft__instr *instr = &r->old.instrs[ref];
    uint32_t axis = (uint32_t)instr->immediate;
    switch (instr->op) {
    case OP_DISPATCH_SIZE: return weft__replace(r, ref, HEADER(r->w, dispatch_size, axis));
    case OP_BLOCK_SIZE: return weft__replace(r, ref, block_size(r, axis));
    case OP_DISPATCH_ID: return weft__replace(r, ref, dispatch_id(r, axis));
    case OP_THREAD_ID: return weft__replace(r, ref, thread_id(r, axis));
    case OP_BLOCK_ID: return weft__replace(r, ref, block_id(r, axis));
    default: return 0;
    }
}

// ---- The start of the kernel ----

static weft__ref is_in_grid(const weft__rewriter *r, uint32_t axis) {
    weft__writer *w = r->w;
    uint32_t fixed = r->pass->unit->block_size[axis];
    if (fixed == 1) return weft__write_const(w, TYPE_BOOL, 1);
    weft__ref size = HEADER(w, dispatch_size, axis);
    if (!(fixed & (fixed - 1))) return weft__write2(w, OP_ULT, dispatch_id(r, axis), size);
    // With any other size, the last block of the largest grid has ids that wrap.
    weft__ref left = weft__write2(w, OP_SUB, size, block_start(r, axis));
    return weft__write2(w, OP_ULT, thread_id(r, axis), left);
}

// Zeroes the 16 bytes at `index`, if the memory has that many.
static void clear_piece(weft__writer *w, uint32_t memory, weft__ref index, uint64_t count) {
    weft__ref args[4] = {weft__write_root(w, memory), index};
    args[ACCESS_GUARD] = weft__write_with(w, OP_ULT, index, count);
    args[ACCESS_VALUE] = weft__write_const(w, TYPE_I32, 0);
    for (uint32_t at = 0; at < 16; at += 4)
        weft__write(w, (weft__instr){.op = OP_STORE,
                                     .access = TYPE_I32,
                                     .alignment = at ? at & (0 - at) : 16,
                                     .link = 16,
                                     .immediate = at,
                                     .args = args,
                                     .arg_count = 4});
}

static void clear_memory(weft__writer *w, uint32_t memory, weft__ref thread, weft__ref threads) {
    uint64_t count = weft__align_up(w->unit->memories.items[memory].size, 16) / 16;
    uint64_t stride = weft__is_const(&w->code, threads) ? weft__written(w, threads)->immediate : 0;
    if (count <= stride * MOST_UNROLLED_CLEARS) {
        for (uint64_t done = 0; done < count; done += stride)
            clear_piece(w, memory, weft__write_with(w, OP_ADD, thread, done), count);
        return;
    }
    weft__ref index;
    weft__label loop = weft__open_loop(w, &thread, 1, &index);
    clear_piece(w, memory, index, count);
    index = weft__write2(w, OP_ADD, index, threads);
    weft__open_if(w, weft__write2(w, OP_ULE, weft__write_const(w, TYPE_I32, count), index), 0);
    weft__write_exit(w, loop, NULL, 0);
    weft__close(w, NULL, 0, NULL);
    weft__write_repeat(w, &index, 1);
    weft__close(w, NULL, 0, NULL);
}

// Every thread of the block helps, inside the grid or not.
static void clear_shared_memory(const weft__rewriter *r) {
    weft__writer *w = r->w;
    weft__ref thread = weft__write_const(w, TYPE_I32, 0), threads = weft__write_const(w, TYPE_I32, 1);
    for (uint32_t axis = 0; axis < 3; axis++) {
        thread = weft__write2(w, OP_ADD, thread, weft__write2(w, OP_MUL, thread_id(r, axis), threads));
        threads = weft__write2(w, OP_MUL, threads, block_size(r, axis));
    }
    bool any = false;
    for (uint32_t memory = 1; memory < w->unit->memories.count; memory++) {
        if (w->unit->memories.items[memory].space != SPACE_SHARED) continue;
        clear_memory(w, memory, thread, threads);
        any = true;
    }
    if (any) weft__write(w, (weft__instr){.op = OP_BARRIER});
}

static void rewrite_kernel(weft__pass *pass) {
    weft__rewriter r;
    weft__writer w;
    if (!weft__rewrite_begin(&r, &w, pass, visit, NULL)) return;
    if (pass->target->launch == LAUNCH_BLOCKS && pass->unit->cooperative) clear_shared_memory(&r);
    weft__ref inside = is_in_grid(&r, 0), last = weft__previous_statement(&r.old, r.old.count);
    for (uint32_t axis = 1; axis < 3; axis++) inside = weft__write2(&w, OP_AND, inside, is_in_grid(&r, axis));
    weft__open_if(&w, inside, 0);
    weft__copy_range(&r, 1, r.old.instrs[last].op == OP_RETURN ? last : r.old.count);
    weft__close(&w, NULL, 0, NULL);
    weft__write_return(&w, NULL, 0);
    weft__rewrite_finish(&r);
}

bool weft__lower_launch(weft__pass *pass) {
    weft__unit *unit = pass->unit;
    unit->cooperative |= weft__threads_cooperate(unit);
    if (pass->target->launch == LAUNCH_COMPLETE) return false;
    for (pass->function = 1; pass->function < unit->functions.count && !pass->error; pass->function++) {
        if (pass->function == unit->kernel && runs_blocks(pass))
            rewrite_kernel(pass);
        else if (!unit->functions.items[pass->function].external)
            weft__rewrite(pass, visit, NULL);
    }
    return true;
}
