// The size of a block, a thread's place in it, barriers and warp operations.
#include "emit/spirv/emitter.h"

enum { DEFAULT_BLOCK_THREADS = 256 };

static weft__id word_vector(weft__spirv_emitter *e, uint32_t count) {
    return TYPE(e, SpvOpTypeVector, weft__spirv_type(e, TYPE_I32), count);
}

static weft__id specialised(weft__spirv_emitter *e, uint32_t number, uint32_t otherwise) {
    weft__id id = weft__spirv_id(e);
    PUT(e, SECTION_GLOBALS, SpvOpSpecConstant, weft__spirv_type(e, TYPE_I32), id, otherwise);
    PUT(e, SECTION_DECORATIONS, SpvOpDecorate, id, SpvDecorationSpecId, number);
    return id;
}

void weft__spirv_declare_block(weft__spirv_emitter *e) {
    if (e->unit->block_size[0]) {
        for (int axis = 0; axis < 2; axis++) e->block_extents[axis] = weft__spirv_word(e, e->unit->block_size[axis]);
        return;
    }
    e->block_extents[0] = specialised(e, SPIRV_ID_BLOCK_X, DEFAULT_BLOCK_THREADS);
    e->block_extents[1] = specialised(e, SPIRV_ID_BLOCK_Y, 1);
    weft__id threads = specialised(e, SPIRV_ID_BLOCK_THREADS, DEFAULT_BLOCK_THREADS), one = weft__spirv_word(e, 1);
    weft__id size = weft__spirv_declare(e, SpvOpSpecConstantComposite, word_vector(e, 3), WORDS(threads, one, one));
    PUT(e, SECTION_DECORATIONS, SpvOpDecorate, size, SpvDecorationBuiltIn, SpvBuiltInWorkgroupSize);
}

static weft__id built_in(weft__spirv_emitter *e, uint32_t which, weft__id type) {
    weft__id *variable = weft__spirv_slot(e, WORDS(SpvOpVariable, which));
    if (!*variable) {
        *variable = weft__spirv_variable(e, SpvStorageClassInput, type, 0);
        PUT(e, SECTION_DECORATIONS, SpvOpDecorate, *variable, SpvDecorationBuiltIn, which);
    }
    return VALUE_OF(e, SpvOpLoad, type, *variable);
}

static weft__id coordinate(weft__spirv_emitter *e, uint32_t which, uint32_t axis) {
    return VALUE(e, SpvOpCompositeExtract, TYPE_I32, built_in(e, which, word_vector(e, 3)), axis);
}

// The divisors are constants by the time a driver compiles this.
static weft__id thread_id(weft__spirv_emitter *e, uint32_t axis) {
    const uint32_t *fixed = e->unit->block_size;
    weft__id place = coordinate(e, SpvBuiltInLocalInvocationId, 0);
    for (uint32_t lower = 0; lower < axis; lower++)
        place = VALUE(e, SpvOpUDiv, TYPE_I32, place, e->block_extents[lower]);
    bool is_last = axis == 2 || (fixed[2] == 1 && (axis == 1 || fixed[1] == 1));
    return is_last ? place : VALUE(e, SpvOpUMod, TYPE_I32, place, e->block_extents[axis]);
}

static weft__id warp_op(weft__spirv_emitter *e, const weft__instr *instr) {
    e->uses_warps = true;
    weft__spirv_require(e, SPIRV_HAS_SUBGROUPS, WEFT_CAP_WARP_OPERATIONS, "a warp operation");
    weft__spirv_capability(e, SpvCapabilityGroupNonUniform);
    weft__id word = weft__spirv_type(e, TYPE_I32);
    if (instr->op == OP_LANE_ID) return built_in(e, SpvBuiltInSubgroupLocalInvocationId, word);
    weft__id scope = weft__spirv_word(e, SpvScopeSubgroup), arg = weft__spirv_ref(e, instr->args[0]);
    if (instr->op == OP_BALLOT) {
        weft__spirv_capability(e, SpvCapabilityGroupNonUniformBallot);
        weft__id votes = VALUE_OF(e, SpvOpGroupNonUniformBallot, word_vector(e, 4), scope, arg);
        weft__id low = VALUE(e, SpvOpCompositeExtract, TYPE_I32, votes, 0);
        return weft__spirv_join(e, low, VALUE(e, SpvOpCompositeExtract, TYPE_I32, votes, 1));
    }
    weft__spirv_capability(e, SpvCapabilityGroupNonUniformShuffle);
    weft__id last_lane = weft__spirv_with(e, SpvOpISub, TYPE_I32, built_in(e, SpvBuiltInSubgroupSize, word), 1);
    weft__id lane = VALUE(e, SpvOpBitwiseAnd, TYPE_I32, weft__spirv_ref(e, instr->args[1]), last_lane);
    return VALUE(e, SpvOpGroupNonUniformShuffle, instr->type, scope, arg, lane);
}

static weft__id all_memory(weft__spirv_emitter *e) {
    return weft__spirv_word(e, SpvMemorySemanticsAcquireReleaseMask | SpvMemorySemanticsUniformMemoryMask |
                                   SpvMemorySemanticsWorkgroupMemoryMask);
}

weft__id weft__spirv_thread_op(weft__spirv_emitter *e, const weft__instr *instr) {
    switch (instr->op) {
    case OP_THREAD_ID: return thread_id(e, (uint32_t)instr->immediate);
    case OP_BLOCK_ID: return coordinate(e, SpvBuiltInWorkgroupId, (uint32_t)instr->immediate);
    case OP_BARRIER: {
        weft__id block = weft__spirv_word(e, SpvScopeWorkgroup);
        STATEMENT(e, SpvOpControlBarrier, block, block, all_memory(e));
        return 0;
    }
    case OP_FENCE: {
        weft__id device = weft__spirv_word(e, SpvScopeDevice);
        STATEMENT(e, SpvOpMemoryBarrier, device, all_memory(e));
        return 0;
    }
    default: return warp_op(e, instr);
    }
}
