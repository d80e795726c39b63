// A whole PTX module: the header, the names of source files, the constant tables, shared memory and the functions.
#include "builder/module.h"
#include "emit/ptx/emitter.h"

#include <inttypes.h>

// Each architecture with the first PTX version that has it, so that the oldest driver for a GPU will do. Warp
// operations that take a mask need 6.0, which every driver that Weft loads has.
static const struct known_architecture {
    uint32_t number;
    const char *version;
} known[] = {
    {50, "6.0"},  {52, "6.0"},  {53, "6.0"},  {60, "6.0"},  {61, "6.0"},  {62, "6.0"}, {70, "6.0"},
    {72, "6.1"},  {75, "6.3"},  {80, "7.0"},  {86, "7.1"},  {87, "7.4"},  {89, "7.8"}, {90, "7.8"},
    {100, "8.6"}, {103, "8.8"}, {110, "9.0"}, {120, "8.7"}, {121, "8.8"},
};

static const struct known_architecture *find_architecture(uint32_t architecture) {
    for (size_t i = WEFT__COUNT_OF(known); i-- > 0;)
        if (known[i].number <= architecture) return &known[i];
    return NULL;
}

uint32_t weft__ptx_architecture(uint32_t architecture) {
    const struct known_architecture *found = find_architecture(architecture);
    return found ? found->number : 0;
}

weft__target weft__ptx_target(uint32_t architecture) {
    return (weft__target){
        .launch = LAUNCH_BLOCKS,
        .lanes = 32,
        .float_add = architecture >= 60, // older GPUs have it for floats, but not for doubles
        .texture_units = true,
        .defined_integers = true,
        .slow_division = true,
        .hide_latency = true,
        .approximations = true,
        .hoist_checks = true,
        .least_work = 0x1p27, // some 20 microseconds
        .work_of_compiling = 0x1p39,
        .least_tiles = 1 << 15,
        .registers = 96,
        .wide_accesses = true,
    };
}

// PTX is ASCII and defines no escapes, so any byte that could mean something to ptxas is replaced.
static void write_files(const weft_module *lines, weft__text *text) {
    for (uint32_t file = 1; file < lines->files.count; file++) {
        weft__text_format(text, ".file %u \"", file);
        for (const char *c = lines->files.items[file].name; c && *c; c++)
            weft__text_append(text, *c >= ' ' && *c <= '~' && *c != '"' && *c != '\\' ? c : "_", 1);
        weft__text_put(text, "\"\n");
    }
}

// In global memory, because the constant bank holds only 64 KiB and serves a warp one address at a time. The padding
// lets a wide load read past the last element.
static void write_table(const weft__memory *memory, uint32_t number, weft__text *text) {
    uint64_t word_count = weft__align_up(memory->size, 16) / 8;
    weft__text_format(text, "\n.global .align 16 .b64 table%u[%" PRIu64 "] = {", number, word_count);
    for (uint64_t word = 0; word < word_count; word++) {
        uint64_t bits = 0;
        for (uint64_t byte = 0; byte < 8 && word * 8 + byte < memory->size; byte++)
            bits |= (uint64_t)memory->data[word * 8 + byte] << 8 * byte;
        weft__text_format(text, "%s0x%" PRIX64, word % 6 ? ", " : word ? ",\n\t" : "\n\t", bits);
    }
    weft__text_put(text, "\n};\n");
}

static bool has_convergent_op(const weft__unit *unit) {
    for (uint32_t function = 1; function < unit->functions.count; function++) {
        const weft__code *code = &unit->functions.items[function].code;
        for (weft__ref ref = 1; ref < code->count; ref++)
            if (weft__op_is(code->instrs[ref].op, IS_CONVERGENT)) return true;
    }
    return false;
}

weft_status weft__emit_ptx(const weft__unit *unit, uint32_t architecture, const weft_module *lines, weft__text *text,
                           weft_error **error) {
    const struct known_architecture *target = find_architecture(architecture);
    if (!target)
        return weft__fail(error, WEFT_ERR_UNSUPPORTED, "sm_%u is too old: Weft needs sm_%u or later", architecture,
                          WEFT__PTX_OLDEST_ARCHITECTURE);

    weft__text_format(text, ".version %s\n.target sm_%u\n.address_size 64\n", target->version, target->number);
    if (lines) write_files(lines, text);
    for (uint32_t number = 1; number < unit->memories.count; number++) {
        const weft__memory *memory = &unit->memories.items[number];
        if (memory->space == SPACE_CONSTANT) write_table(memory, number, text);
        if (memory->space == SPACE_SHARED)
            weft__text_format(text, ".shared .align 16 .b8 shared%u[%" PRIu64 "];\n", number,
                              weft__align_up(memory->size, 16));
    }

    weft__arena arena = {0};
    weft__ptx_emitter emitter = {
        .unit = unit, .lines = lines, .architecture = architecture, .cooperates = has_convergent_op(unit)};
    emitter.takes_mask = WEFT__NEW(&arena, bool, unit->functions.count);
    emitter.base_functions = WEFT__NEW(&arena, uint32_t, unit->memories.count);
    emitter.base_registers = WEFT__NEW(&arena, uint32_t, unit->memories.count);
    bool written = weft__ptx_plan_frame(unit, &arena, &emitter.frame);
    for (uint32_t function = 1; written && function < unit->functions.count; function++)
        if (!unit->functions.items[function].external) written = weft__ptx_write_function(&emitter, function, text);
    weft__arena_free(&arena);

    if (!written || text->failed) return weft__fail_memory(error);
    if (emitter.unspelled)
        return weft__fail(error, WEFT_ERR_INTERNAL, "the PTX emitter was given a `%s` that it cannot spell",
                          emitter.unspelled);
    return WEFT_OK;
}
