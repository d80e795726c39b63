// A whole SPIR-V module: what it asks of the device, its entry point, and its sections in order.
#include "base/capability.h"
#include "emit/inlining.h"
#include "emit/spirv/emitter.h"

enum {
    MAGIC = 0x07230203,
    VERSION = 0x00010500,
    MOST_IDS = 0x3FFFFF,
    DEEPEST_NESTING = 1020, // SPIR-V allows 1023, and an access can add two
    MAIN = 0x6E69616D,      // WEFT__SPIRV_ENTRY, as a word
};

weft__target weft__spirv_target(uint32_t features, uint32_t lanes) {
    return (weft__target){
        .launch = LAUNCH_BLOCKS,
        .lanes = lanes,
        .float_add = features & SPIRV_HAS_FLOAT_ADD,
        .defined_integers = true,
        .slow_division = true,
        .hide_latency = true,
        .software_half = true, // Vulkan leaves the rounding of PackHalf2x16 open
        .approximations = true,
        .hoist_checks = true,
        .near_exits = true,
        .nests_after_exits = features & SPIRV_SHALLOW_NESTING,
        .uniform_barriers = true,
        .inexact_division = !(features & SPIRV_HAS_EXACT_DIVISION),
        .shared_float_loops = true,
        .boxed_triangles = features & SPIRV_LEAKS_RAYS,
        .fma = features & SPIRV_HAS_FUSED_FMA ? FMA_NATIVE
               : features & SPIRV_HAS_F64     ? FMA_EMULATED
                                              : FMA_SPLIT,
        .least_work = 0x1p27,
        .work_of_compiling = 0x1p39,
        .least_tiles = 1 << 15,
        .registers = 96,
        .wide_accesses = true,
    };
}

static void check_nesting(weft__spirv_emitter *e) {
    for (uint32_t function = 1; function < e->unit->functions.count; function++) {
        const weft__code *code = &e->unit->functions.items[function].code;
        uint32_t depth = 0;
        for (weft__ref ref = 1; ref < code->count && !e->error; ref++) {
            const weft__instr *instr = &code->instrs[ref];
            depth += weft__op_is(instr->op, IS_OPENER);
            depth -= instr->op == OP_END;
            if (depth > DEEPEST_NESTING)
                weft__fail(&e->error, WEFT_ERR_LIMIT,
                           "its branches and loops nest more than %d deep, which is SPIR-V's limit", DEEPEST_NESTING);
        }
    }
}

static void check_locals(weft__spirv_emitter *e) {
    uint64_t total = 0;
    for (uint32_t i = 1; i < e->unit->memories.count; i++)
        if (e->unit->memories.items[i].space == SPACE_LOCAL) total += e->unit->memories.items[i].size;
    if (e->features & SPIRV_SMALL_LOCALS && total > SPIRV_SMALL_LOCAL_BYTES)
        weft__fail_past(&e->error, WEFT_CAP_LOCAL_MEMORY_SIZE, SPIRV_SMALL_LOCAL_BYTES,
                        "it needs %u bytes of local memory for each thread", (uint32_t)total);
}

static void write_float_modes(weft__spirv_emitter *e, weft__id entry) {
    static const struct {
        uint32_t feature_32, feature_64, capability, mode;
    } controls[] = {
        {SPIRV_HAS_SPECIALS_32, SPIRV_HAS_SPECIALS_64, SpvCapabilitySignedZeroInfNanPreserve,
         SpvExecutionModeSignedZeroInfNanPreserve},
        {SPIRV_HAS_SUBNORMALS_32, SPIRV_HAS_SUBNORMALS_64, SpvCapabilityDenormPreserve, SpvExecutionModeDenormPreserve},
        {SPIRV_HAS_NEAREST_32, SPIRV_HAS_NEAREST_64, SpvCapabilityRoundingModeRTE, SpvExecutionModeRoundingModeRTE},
    };
    for (size_t i = 0; i < WEFT__COUNT_OF(controls); i++) {
        for (uint32_t width = 32; width <= 64; width *= 2) {
            if (!(e->features & (width == 32 ? controls[i].feature_32 : controls[i].feature_64))) continue;
            weft__spirv_capability(e, controls[i].capability);
            PUT(e, SECTION_HEAD, SpvOpExecutionMode, entry, controls[i].mode, width);
        }
    }
}

// It comes last, when the variables and the capabilities are known.
static void write_entry_point(weft__spirv_emitter *e) {
    weft__id entry = e->functions[e->unit->kernel];
    const uint32_t head[] = {SpvExecutionModelGLCompute, entry, MAIN, 0}, *size = e->unit->block_size;
    uint32_t count = WEFT__COUNT_OF(head) + e->interface.count, *words = WEFT__NEW(&e->arena, uint32_t, count);
    if (!words) return;
    for (uint32_t i = 0; i < count; i++)
        words[i] = i < WEFT__COUNT_OF(head) ? head[i] : e->interface.items[i - WEFT__COUNT_OF(head)];
    weft__spirv_put(e, SECTION_HEAD, SpvOpEntryPoint, words, count);
    if (size[0])
        PUT(e, SECTION_HEAD, SpvOpExecutionMode, entry, SpvExecutionModeLocalSize, size[0] * size[1] * size[2], 1, 1);
    write_float_modes(e, entry);
    // So that the lanes of a warp operation are those that the program brought to it.
    if (e->features & SPIRV_HAS_RECONVERGENCE && e->uses_warps) {
        weft__spirv_extension(e, SpvExecutionModeMaximallyReconvergesKHR, "SPV_KHR_maximal_reconvergence");
        PUT(e, SECTION_HEAD, SpvOpExecutionMode, entry, SpvExecutionModeMaximallyReconvergesKHR);
    }
}

static void write_sections(weft__spirv_emitter *e, weft__text *tables) {
    weft__spirv_capability(e, SpvCapabilityShader);
    weft__spirv_capability(e, SpvCapabilityInt64);
    weft__spirv_capability(e, SpvCapabilityPhysicalStorageBufferAddresses);
    e->glsl = weft__spirv_id(e);
    weft__spirv_put_string(e, SECTION_HEAD, SpvOpExtInstImport, e->glsl, "GLSL.std.450");
    PUT(e, SECTION_HEAD, SpvOpMemoryModel, SpvAddressingModelPhysicalStorageBuffer64, SpvMemoryModelGLSL450);
    weft__spirv_declare_block(e);
    weft__spirv_declare_memories(e, tables);
    for (uint32_t function = 1; function < e->unit->functions.count && !e->error; function++) {
        e->functions[function] = weft__spirv_id(e);
        if (!e->unit->functions.items[function].external) weft__spirv_write_function(e, function);
    }
    write_entry_point(e);
    if (e->last_id >= MOST_IDS)
        weft__fail(&e->error, WEFT_ERR_LIMIT, "it needs %u SPIR-V values, and the limit is %d", e->last_id, MOST_IDS);
}

weft_status weft__emit_spirv(const weft__unit *unit, uint32_t features, const weft_module *lines, weft__text *code,
                             weft__text *tables, weft_error **error) {
    weft__spirv_emitter e = {.unit = unit, .lines = lines, .features = features};
    e.parts_comparisons = weft__spirv_parts_comparisons(unit, features);
    e.functions = WEFT__NEW(&e.arena, weft__id, unit->functions.count);
    e.memories = WEFT__NEW(&e.arena, weft__spirv_memory, unit->memories.count);
    check_nesting(&e);
    weft__check_inlining(unit, &e.arena, &e.error);
    if (features & SPIRV_SHALLOW_NESTING) weft__check_inlined_nesting(unit, &e.arena, &e.error);
    check_locals(&e);
    if (!e.arena.failed && !e.error) write_sections(&e, tables);

    const uint32_t header[] = {MAGIC, VERSION, 0, e.last_id + 1, 0};
    weft__text_append(code, header, sizeof header);
    bool failed = e.arena.failed || (tables && tables->failed);
    for (weft__text *section = e.sections; section < e.sections + SECTION_COUNT; section++) {
        weft__text_append(code, weft__text_string(section), section->size);
        failed |= section->failed;
        weft__text_free(section);
    }
    weft__arena_free(&e.arena);
    if (failed || code->failed) weft__fail_memory(&e.error);
    return weft__fail_with(error, e.error);
}
