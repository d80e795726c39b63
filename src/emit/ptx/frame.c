#include "emit/ptx/frame.h"

// Finds the locals that one function can keep to itself. The kernel runs once, so it may have any that no other
// touches. A called function's variables are lost when it returns, so it must also clear the local before every use.
static bool find_owners(const weft__unit *unit, weft__arena *arena, uint32_t *owners) {
    bool *seen = WEFT__NEW(arena, bool, unit->memories.count);
    weft__ref *cleared_until = WEFT__NEW(arena, weft__ref, unit->memories.count);
    if (arena->failed) return false;

    WEFT__LIST(weft__ref) region_ends = {0};
    for (uint32_t function = 1; function < unit->functions.count; function++) {
        const weft__code *code = &unit->functions.items[function].code;
        for (weft__ref ref = 1; ref < code->count; ref++) {
            const weft__instr *instr = &code->instrs[ref];
            if (region_ends.count && region_ends.items[region_ends.count - 1] == ref) region_ends.count--;
            if (weft__op_is(instr->op, IS_OPENER) || instr->op == OP_ELSE) {
                weft__ref end = instr->op == OP_IF     ? (weft__ref)instr->immediate
                                : instr->op == OP_ELSE ? code->instrs[instr->link].link
                                                       : instr->link;
                if (!WEFT__PUSH(arena, region_ends, end)) return false;
            }

            uint32_t memory = weft__touched_memory(code, instr);
            if (!memory || unit->memories.items[memory].space != SPACE_LOCAL) continue;
            if (!seen[memory]) owners[memory] = function;
            seen[memory] = true;
            if (instr->op == OP_CLEAR && ref >= cleared_until[memory])
                cleared_until[memory] = region_ends.count ? region_ends.items[region_ends.count - 1] : code->count;
            bool fresh = function == unit->kernel || ref < cleared_until[memory];
            if (owners[memory] != function || !fresh) owners[memory] = 0;
        }
    }
    return true;
}

static void place_word(weft__ptx_frame *frame, uint64_t argument_offset) {
    uint64_t word = argument_offset / FRAME_WORD;
    if (frame->copied[word]) return;
    frame->copied[word] = true;
    frame->word_offsets[word] = frame->size;
    frame->size += FRAME_WORD;
}

// Whether a called function needs the frame. Gives the arguments that it reads a place there.
static bool place_needs(const weft__unit *unit, const weft__code *code, weft__ptx_frame *frame) {
    bool needed = false;
    for (weft__ref ref = 1; ref < code->count; ref++) {
        const weft__instr *instr = &code->instrs[ref];
        uint32_t number = weft__touched_memory(code, instr);
        const weft__memory *memory = number ? &unit->memories.items[number] : NULL;
        if (instr->op == OP_ARGUMENT) {
            place_word(frame, instr->immediate);
            needed = true;
        } else if (instr->op == OP_CALL) {
            needed |= frame->passed[instr->link];
        } else if (memory && memory->space == SPACE_BUFFER) {
            place_word(frame, memory->argument_offset);
            needed = true;
        } else if (memory && memory->space == SPACE_LOCAL) {
            needed |= !frame->owners[number];
        }
    }
    return needed;
}

bool weft__ptx_plan_frame(const weft__unit *unit, weft__arena *arena, weft__ptx_frame *frame) {
    *frame = (weft__ptx_frame){.word_count = (unit->argument_size + FRAME_WORD - 1) / FRAME_WORD};
    frame->owners = WEFT__NEW(arena, uint32_t, unit->memories.count);
    frame->local_offsets = WEFT__NEW(arena, uint32_t, unit->memories.count);
    frame->copied = WEFT__NEW(arena, bool, frame->word_count);
    frame->word_offsets = WEFT__NEW(arena, uint32_t, frame->word_count);
    frame->passed = WEFT__NEW(arena, bool, unit->functions.count);
    if (arena->failed || !find_owners(unit, arena, frame->owners)) return false;

    for (uint32_t number = 1; number < unit->memories.count; number++) {
        const weft__memory *memory = &unit->memories.items[number];
        if (memory->space != SPACE_LOCAL || frame->owners[number]) continue;
        frame->local_offsets[number] = frame->size;
        frame->size += (uint32_t)weft__align_up(memory->size, 16);
    }
    // Callees come first, so each function finds theirs settled.
    for (uint32_t function = 1; function < unit->functions.count; function++)
        if (function != unit->kernel)
            frame->passed[function] = place_needs(unit, &unit->functions.items[function].code, frame);
    frame->size = (uint32_t)weft__align_up(frame->size, 16);
    return true;
}
