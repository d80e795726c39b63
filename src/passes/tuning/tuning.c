// What tuned code assumes of a launch: choosing it from a sample, and checking it against another.
#include "passes/tuning/tuning.h"

#include "passes/analysis.h"
#include "passes/tuning/ranges.h"

#include <string.h>

enum {
    GUESSED_TURNS = 16,
    MOST_UNROLLED_TURNS = 64,
    WIDEST_ACCESS = 16, // bytes
};

static const weft__code *kernel_code(const weft__unit *unit) { return &unit->functions.items[unit->kernel].code; }

double weft__thread_work(const weft__unit *survey, const weft__launch *launch) {
    const weft__code *code = kernel_code(survey);
    weft__arena arena = {0};
    weft__ranges ranges;
    double work = 0, times = 1, *outside = WEFT__NEW(&arena, double, code->count);
    if (weft__find_ranges(survey, launch, &(weft__tiling){0}, &arena, &ranges)) {
        for (weft__ref ref = 1; ref < code->count; ref++) {
            const weft__instr *instr = &code->instrs[ref];
            outside[ref] = times;
            if (instr->op == OP_LOOP && times < 1e12) times *= ranges.turns[ref] ? ranges.turns[ref] : GUESSED_TURNS;
            if (instr->op == OP_END) times = outside[instr->link];
            work += times * weft__cost(instr);
            if (instr->op == OP_CALL && !survey->functions.items[instr->link].from_library)
                work += times * (double)weft__total_cost(&survey->functions.items[instr->link].code);
        }
    }
    weft__arena_free(&arena);
    return work;
}

static void mark_bytes(uint32_t *masks, uint64_t offset, uint32_t bytes) {
    memset((unsigned char *)masks + offset, 0xFF, bytes);
}

static bool is_integer_argument(const weft__unit *unit, const weft__instr *instr) {
    return instr->op == OP_ARGUMENT && weft__is_integer(instr->type) && instr->immediate >= sizeof(weft__launch) &&
           instr->immediate + weft__type_bytes(instr->access) <= unit->argument_size;
}

static bool is_parameter_buffer(const weft__memory *memory) {
    return memory->space == SPACE_BUFFER && memory->argument_offset >= sizeof(weft__launch);
}

void weft__mark_read_words(const weft__unit *survey, uint32_t *masks) {
    const weft__code *code = kernel_code(survey);
    mark_bytes(masks, offsetof(weft__launch, dispatch_size), 3 * sizeof(uint32_t));
    for (const weft__instr *instr = code->instrs; instr < code->instrs + code->count; instr++)
        if (is_integer_argument(survey, instr)) mark_bytes(masks, instr->immediate, weft__type_bytes(instr->access));
    for (uint32_t i = 1; i < survey->memories.count; i++) {
        const weft__memory *memory = &survey->memories.items[i];
        if (!is_parameter_buffer(memory)) continue;
        masks[memory->argument_offset / 4] |= WIDEST_ACCESS - 1;
        mark_bytes(masks, memory->argument_offset + offsetof(weft__buffer_argument, size), sizeof(uint64_t));
    }
}

// ---- Buffers that overlap ----

static bool is_written_over(const weft__tuning *tuning, const weft__launch *launch, uint32_t word) {
    weft__buffer_argument read = weft__launch_buffer(launch, word * sizeof(uint32_t));
    for (uint32_t other = 0; other < tuning->word_count; other++) {
        if (tuning->roles[other] != ROLE_WRITTEN) continue;
        weft__buffer_argument written = weft__launch_buffer(launch, other * sizeof(uint32_t));
        if (read.address - written.address < written.size || written.address - read.address < read.size) return true;
    }
    return false;
}

bool weft__tuning_stays_apart(const weft__tuning *tuning, const weft__launch *launch) {
    for (uint32_t word = 0; word < tuning->word_count; word++)
        if (tuning->roles[word] == ROLE_UNCHANGING && is_written_over(tuning, launch, word)) return false;
    return true;
}

// False if the kernel writes through a bindless array, which may reach any buffer.
static bool find_written(weft__tuning *tuning, const weft__unit *survey) {
    for (uint32_t function = 1; function < survey->functions.count; function++) {
        const weft__code *code = &survey->functions.items[function].code;
        for (const weft__instr *instr = code->instrs; instr < code->instrs + code->count; instr++) {
            if (!weft__op_is(instr->op, IS_ACCESS) || instr->op == OP_LOAD) continue;
            const weft__memory *memory = &survey->memories.items[weft__touched_memory(code, instr)];
            if (is_parameter_buffer(memory)) tuning->roles[memory->argument_offset / 4] = ROLE_WRITTEN;
            if (memory->space == SPACE_BUFFER && memory->argument_offset == offsetof(weft__launch, zero)) return false;
        }
    }
    return true;
}

static void choose_roles(weft__tuning *tuning, const weft__unit *survey) {
    if (!find_written(tuning, survey)) return;
    for (uint32_t i = 1; i < survey->memories.count; i++) {
        uint32_t word = survey->memories.items[i].argument_offset / 4;
        if (is_parameter_buffer(&survey->memories.items[i]) && !tuning->roles[word] &&
            !is_written_over(tuning, (const weft__launch *)tuning->sample, word))
            tuning->roles[word] = ROLE_UNCHANGING;
    }
}

// ---- Choosing ----

// What knowing an integer would be good for. Any other stays an argument, so that changing it costs nothing.
enum { FOR_ADDRESSES = 1, FOR_DIVIDING = 2, FOR_UNROLLING = 4 };

static uint8_t *find_uses(const weft__code *code, weft__arena *arena) {
    uint8_t *uses = WEFT__NEW(arena, uint8_t, code->count);
    const weft__ref *parents = weft__parents(code, arena);
    if (arena->failed) return NULL;
    for (weft__ref ref = code->count; --ref;) {
        const weft__instr *instr = &code->instrs[ref];
        bool stays_when;
        if (weft__op_is(instr->op, IS_ACCESS)) uses[instr->args[ACCESS_INDEX]] |= FOR_ADDRESSES;
        if (weft__is_integer_division(instr)) uses[instr->args[1]] |= FOR_DIVIDING;
        if (code->instrs[parents[ref]].op == OP_LOOP && weft__is_loop_test(code, parents[ref], ref, &stays_when))
            uses[instr->args[0]] |= FOR_UNROLLING;
        if (instr->op == OP_PARAM && instr->link) uses[code->instrs[instr->link].args[instr->immediate]] |= uses[ref];
        for (uint32_t i = instr->op == OP_SELECT; weft__op_is(instr->op, IS_PURE) && i < instr->arg_count; i++)
            if (!weft__is_float(code->instrs[instr->args[i]].type)) uses[instr->args[i]] |= uses[ref];
    }
    return uses;
}

static void choose_word(weft__tuning *tuning, uint32_t word, uint8_t uses, bool changing, bool widens) {
    int32_t value = (int32_t)tuning->sample[word];
    bool small = value >= -MOST_UNROLLED_TURNS && value <= MOST_UNROLLED_TURNS;
    if (!changing && (uses & (FOR_ADDRESSES | FOR_DIVIDING) || (uses && small)))
        tuning->masks[word] = UINT32_MAX;
    else if (widens && uses & FOR_ADDRESSES && value % 4 == 0)
        tuning->masks[word] |= 3; // rows of that length keep their alignment
}

bool weft__tuning_begin(weft__tuning *tuning, const weft__unit *survey, const weft__target *target,
                        const weft__launch *sample, const bool *changing) {
    const weft__code *code = kernel_code(survey);
    tuning->word_count = weft__word_count(survey);
    tuning->sample = weft__arena_copy(&tuning->arena, sample, tuning->word_count * sizeof(uint32_t));
    tuning->masks = WEFT__NEW(&tuning->arena, uint32_t, tuning->word_count);
    tuning->roles = WEFT__NEW(&tuning->arena, uint8_t, tuning->word_count);
    const uint8_t *uses = find_uses(code, &tuning->arena);
    if (tuning->arena.failed) return false;
    tuning->cooperative = weft__threads_cooperate(survey);
    choose_roles(tuning, survey);
    for (weft__ref ref = 1; ref < code->count; ref++) {
        const weft__instr *instr = &code->instrs[ref];
        bool is_size = instr->op == OP_DISPATCH_SIZE;
        if (!is_size && !(is_integer_argument(survey, instr) && instr->access == TYPE_I32)) continue;
        uint32_t word = (uint32_t)(is_size ? instr->immediate : instr->immediate / 4);
        choose_word(tuning, word, uses[ref], changing[word], target->wide_accesses);
    }
    for (uint32_t i = 1; target->wide_accesses && i < survey->memories.count; i++) {
        const weft__memory *memory = &survey->memories.items[i];
        uint32_t word = memory->argument_offset / 4;
        if (is_parameter_buffer(memory) && tuning->sample[word] % WIDEST_ACCESS == 0)
            tuning->masks[word] |= WIDEST_ACCESS - 1;
    }
    return true;
}

void weft__tuning_free(weft__tuning *tuning) {
    weft__unit_free(&tuning->probe);
    weft__arena_free(&tuning->arena);
    *tuning = (weft__tuning){0};
}

// ---- Checking ----

// The threads in one step along the outer axis.
static uint64_t threads_in_row(const weft__tiling *tiling, const uint32_t size[3], uint32_t outer) {
    uint64_t threads = 1;
    for (uint32_t axis = 0; axis < outer; axis++) threads *= weft__tile_count(tiling, size, axis);
    return threads;
}

bool weft__tiling_suits(const weft__tiling *tiling, const weft__target *target, const uint32_t size[3], bool stress) {
    uint64_t tiles = weft__tile_total(tiling, size), edge = weft__edge_cells(tiling, size);
    if (!tiles) return false;
    // Edge threads are counted in 32 bits, with room to fill up their last blocks.
    if (edge && target->launch == LAUNCH_BLOCKS &&
        (edge >= 1 << 30 || threads_in_row(tiling, size, weft__outer_axis(size)) >= 1 << 22 ||
         (size[0] | size[1] | size[2]) >= 1U << 31))
        return false;
    bool is_jammed = weft__tile_cells(tiling) > (target->launch == LAUNCH_ROWS ? target->lanes : 1);
    return stress || (edge <= weft__grid_cells(size) / 2 && (!is_jammed || tiles >= target->least_tiles));
}

static bool fills_blocks(const weft__tuning *tuning, const uint32_t size[3]) {
    double filled = 1;
    for (uint32_t axis = 0; tuning->block_size[0] && axis < 3; axis++) {
        uint32_t tiles = weft__tile_count(&tuning->tiling, size, axis);
        filled *= tiles / (double)weft__align_up(tiles, tuning->block_size[axis]);
    }
    return filled > 0.25 || tuning->stress;
}

bool weft__tuning_fits(const weft__tuning *tuning, const weft__target *target, const weft__launch *launch) {
    for (uint32_t i = 0; i < tuning->word_count; i++)
        if ((weft__launch_word(launch, i) ^ tuning->sample[i]) & tuning->masks[i]) return false;
    const uint32_t *size = launch->dispatch_size;
    if (!weft__tuning_stays_apart(tuning, launch)) return false;
    if (tuning->has_edge_threads && weft__outer_axis(size) != weft__outer_axis(tuning->sample)) return false;
    if (!weft__tiling_suits(&tuning->tiling, target, size, tuning->stress) || !fills_blocks(tuning, size)) return false;
    weft__arena arena = {0};
    weft__ranges ranges;
    bool fits = weft__find_ranges(&tuning->probe, launch, &tuning->tiling, &arena, &ranges) &&
                weft__verdicts_cover(ranges.verdicts, tuning->verdicts, kernel_code(&tuning->probe)->count);
    weft__arena_free(&arena);
    return fits;
}

void weft__tuning_adapt(const weft__tuning *tuning, const weft__target *target, weft__launch *launch) {
    if (target->launch != LAUNCH_BLOCKS || !tuning->block_size[0]) return;
    const uint32_t *size = memcpy(launch->cell_count, launch->dispatch_size, sizeof launch->cell_count);
    memcpy(launch->block_size, tuning->block_size, sizeof launch->block_size);
    for (uint32_t axis = 0; axis < 3; axis++)
        launch->dispatch_size[axis] = weft__tile_count(&tuning->tiling, size, axis);
    uint32_t outer = weft__outer_axis(size);
    uint64_t row = threads_in_row(&tuning->tiling, size, outer), edge = weft__edge_cells(&tuning->tiling, size);
    if (row)
        launch->dispatch_size[outer] += (uint32_t)weft__align_up((edge + row - 1) / row, tuning->block_size[outer]);
}
