// Threads, calls and memory.
#include "simulator.h"

#include <stdlib.h>
#include <string.h>

enum { RUBBISH = 0xA5 };

typedef struct thread {
    const sim_module *module;
    sim_is_mapped *is_mapped;
    uint64_t place[6];    // the thread's index, then its block's
    uint8_t *locals;      // a stack
    size_t local_size;    // in use
    uint64_t **functions; // for each: its slots, and then the parameters of its calls
} thread;

static bool inside(uint64_t address, size_t size, const void *memory, size_t memory_size) {
    return address >= (uintptr_t)memory && address - (uintptr_t)memory + size <= memory_size;
}

static bool may_touch(const thread *t, const sim_instr *instr, uint64_t address, size_t size) {
    if (address % size) return false;
    if (sim_has(instr, SIM_local)) return inside(address, size, t->locals, t->local_size);
    if (sim_has(instr, SIM_nc)) {
        for (size_t i = 0; i < t->module->table_count; i++)
            if (inside(address, size, t->module->tables[i].words, t->module->tables[i].size)) return true;
        return false;
    }
    return sim_has(instr, SIM_param) || t->is_mapped(address, size);
}

static uint64_t value_of(const uint64_t *slots, sim_operand operand) { return slots[operand.slot] + operand.constant; }

static bool access_memory(const thread *t, const sim_instr *instr, uint64_t *slots) {
    size_t count = sim_has(instr, SIM_v4) ? 4 : sim_has(instr, SIM_v2) ? 2 : 1, size = instr->type.bits / 8;
    uint64_t address = value_of(slots, instr->operands[instr->opcode == SIM_st ? 0 : count]);
    if (!may_touch(t, instr, address, count * size)) return false;
    for (size_t i = 0; i < count; i++) {
        void *memory = (void *)(uintptr_t)(address + i * size);
        uint64_t old = 0, written = value_of(slots, instr->operands[instr->opcode == SIM_atom ? 2 : i + 1]);
        memcpy(&old, memory, size);
        if (instr->opcode != SIM_ld) memcpy(memory, &written, size);
        if (instr->opcode != SIM_st) slots[instr->operands[i].slot] = sim_extend(instr->type, old);
    }
    return true;
}

static bool run_function(thread *t, size_t number, uint64_t params, uint64_t results) {
    const sim_function *function = &t->module->functions[number];
    uint64_t *slots = t->functions[number];
    memset(slots, RUBBISH, function->slot_count * sizeof *slots);
    memset(t->locals + t->local_size, RUBBISH, function->local_size);
    memcpy(&slots[SLOT_THREAD], t->place, sizeof t->place);
    slots[SLOT_ZERO] = 0;
    slots[SLOT_LOCALS] = (uintptr_t)(t->locals + t->local_size);
    slots[SLOT_PARAMS] = params;
    slots[SLOT_RESULTS] = results;
    slots[SLOT_ARGS] = (uintptr_t)(slots + function->slot_count);
    slots[SLOT_RETURNED] = slots[SLOT_ARGS] + function->call_size;
    t->local_size += function->local_size;

    for (size_t next = function->first;;) {
        const sim_instr *instr = &t->module->instrs[next++];
        if (instr->guard && (slots[instr->guard] & 1) == instr->guard_negated) continue;
        const sim_operand *operands = instr->operands;
        switch (instr->opcode) {
        case SIM_bra: next = instr->target; break;
        case SIM_ret: t->local_size -= function->local_size; return true;
        case SIM_call:
            if (!run_function(t, instr->target, slots[SLOT_ARGS], slots[SLOT_RETURNED])) return false;
            break;
        case SIM_ld:
        case SIM_st:
        case SIM_atom:
            if (!access_memory(t, instr, slots)) return false;
            break;
        default:
            slots[operands[0].slot] = sim_compute(instr, value_of(slots, operands[1]), value_of(slots, operands[2]),
                                                  value_of(slots, operands[3]));
        }
    }
}

// Counts through all places, x fastest. False after the last.
static bool advance(uint64_t place[6], const unsigned grid[3], const unsigned block[3]) {
    for (int i = 0; i < 6; i++) {
        if (++place[i] < (i < 3 ? block[i] : grid[i - 3])) return true;
        place[i] = 0;
    }
    return false;
}

bool sim_launch(const sim_module *module, const unsigned grid[3], const unsigned block[3], const void *arguments,
                sim_is_mapped *is_mapped) {
    thread t = {.module = module, .is_mapped = is_mapped, .functions = calloc(module->function_count, sizeof(void *))};
    if (!t.functions) abort();
    size_t stack_size = 16;
    for (size_t i = 0; i < module->function_count; i++) {
        const sim_function *function = &module->functions[i];
        t.functions[i] = malloc(function->slot_count * sizeof(uint64_t) + 2 * function->call_size);
        if (!t.functions[i]) abort();
        stack_size += function->local_size;
    }
    t.locals = aligned_alloc(16, stack_size);
    if (!t.locals) abort();

    bool sound;
    do sound = run_function(&t, module->function_count - 1, (uintptr_t)arguments, 0);
    while (sound && advance(t.place, grid, block));

    for (size_t i = 0; i < module->function_count; i++) free(t.functions[i]);
    free(t.functions);
    free(t.locals);
    return sound;
}
