// Threads, calls and memory.
#include "base/number.h"
#include "simulator.h"

#include <stdlib.h>
#include <string.h>

enum { RUBBISH = 0xA5, WARP_SIZE = 32 };

// No function is entered twice at once, so a thread has one of these for each.
typedef struct frame {
    uint64_t *slots; // and then the parameters of its calls
    size_t next, caller;
} frame;

typedef struct thread {
    uint64_t place[7]; // the thread's index, then its block's, then its lane
    uint8_t *locals;   // a stack
    size_t local_size; // in use
    frame *frames;
    size_t function;
    const sim_instr *waiting; // at this barrier, vote or shuffle
    bool ended;
} thread;

typedef struct block_state {
    const sim_module *module;
    sim_is_mapped *is_mapped;
    uint8_t *shared;
    thread *threads;
    size_t thread_count;
} block_state;

static void *must(void *memory) {
    if (!memory) abort();
    return memory;
}

static uint64_t *slots_of(const thread *t) { return t->frames[t->function].slots; }
static uint64_t value_of(const uint64_t *slots, sim_operand operand) { return slots[operand.slot] + operand.constant; }

// ---- Memory ----

static bool inside(uint64_t address, size_t size, const void *memory, size_t memory_size) {
    return address >= (uintptr_t)memory && address - (uintptr_t)memory + size <= memory_size;
}

static bool may_touch(const block_state *b, const thread *t, const sim_instr *instr, uint64_t address, size_t size) {
    if (address % size) return false;
    if (sim_has(instr, SIM_local)) return inside(address, size, t->locals, t->local_size);
    if (sim_has(instr, SIM_shared)) return inside(address, size, b->shared, b->module->shared_size);
    for (size_t i = 0; sim_has(instr, SIM_nc) && i < b->module->table_count; i++)
        if (inside(address, size, b->module->tables[i].words, b->module->tables[i].size)) return true;
    return sim_has(instr, SIM_param) || b->is_mapped(address, size);
}

// An atomic sum of floats in global memory has no subnormals.
static uint64_t flushed(uint64_t bits) { return bits & 0x7F800000 ? bits : bits & 0x80000000; }

// `operands` are those after the address.
static uint64_t atomic_result(const sim_instr *instr, uint64_t old, const uint64_t *slots,
                              const sim_operand *operands) {
    uint64_t value = value_of(slots, operands[0]);
    if (sim_has(instr, SIM_exch)) return value;
    if (sim_has(instr, SIM_cas)) return old == sim_extend(instr->type, value) ? value_of(slots, operands[1]) : old;
    const sim_instr operation = {.opcode = instr->operation, .type = instr->type};
    if (instr->type.kind != 'f' || instr->type.bits != 32 || sim_has(instr, SIM_shared))
        return sim_compute(&operation, old, value, 0);
    return flushed(sim_compute(&operation, flushed(old), flushed(value), 0));
}

static bool access_memory(const block_state *b, const thread *t, const sim_instr *instr) {
    uint64_t *slots = slots_of(t);
    size_t count = sim_has(instr, SIM_v4) ? 4 : sim_has(instr, SIM_v2) ? 2 : 1, size = instr->type.bits / 8;
    bool yields = instr->opcode == SIM_ld || instr->opcode == SIM_atom;
    const sim_operand *operands = instr->operands + (yields ? count : 0);
    uint64_t address = value_of(slots, operands[0]);
    if (sim_has(instr, SIM_shared)) address = (uintptr_t)b->shared + (uint32_t)address;
    if (!may_touch(b, t, instr, address, count * size)) return false;
    for (size_t i = 0; i < count; i++) {
        void *memory = (void *)(uintptr_t)(address + i * size);
        uint64_t old = 0;
        memcpy(&old, memory, size);
        if (instr->opcode != SIM_ld) {
            uint64_t written = instr->opcode == SIM_st ? value_of(slots, operands[i + 1])
                                                       : atomic_result(instr, old, slots, operands + 1);
            memcpy(memory, &written, size);
        }
        if (yields) slots[instr->operands[i].slot] = sim_extend(instr->type, old);
    }
    return true;
}

static void sample(uint64_t *slots, const sim_operand *operands) {
    float texel[4];
    sim_sample((const sim_texture *)(uintptr_t)value_of(slots, operands[4]),
               weft__bits_float((uint32_t)value_of(slots, operands[5])),
               weft__bits_float((uint32_t)value_of(slots, operands[6])), texel);
    for (int i = 0; i < 4; i++) slots[operands[i].slot] = weft__float_bits(texel[i]);
}

// ---- One thread ----

static void enter(const block_state *b, thread *t, size_t number, uint64_t params, uint64_t results) {
    const sim_function *function = &b->module->functions[number];
    uint64_t *slots = t->frames[number].slots;
    t->frames[number] = (frame){slots, function->first, t->function};
    t->function = number;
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
}

// Until it ends or must wait. False for a bad access.
static bool run_thread(const block_state *b, thread *t) {
    while (!t->ended && !t->waiting) {
        frame *f = &t->frames[t->function];
        uint64_t *slots = f->slots;
        const sim_instr *instr = &b->module->instrs[f->next++];
        if (instr->guard && (slots[instr->guard] & 1) == instr->guard_negated) continue;
        const sim_operand *operands = instr->operands;
        switch (instr->opcode) {
        case SIM_bra: f->next = instr->target; break;
        case SIM_ret:
            t->local_size -= b->module->functions[t->function].local_size;
            t->ended = t->function == b->module->function_count - 1;
            t->function = f->caller;
            break;
        case SIM_call: enter(b, t, instr->target, slots[SLOT_ARGS], slots[SLOT_RETURNED]); break;
        case SIM_ld:
        case SIM_st:
        case SIM_atom:
        case SIM_red:
            if (!access_memory(b, t, instr)) return false;
            break;
        case SIM_tex: sample(slots, operands); break;
        case SIM_griddepcontrol: // kernels here run one at a time
        case SIM_membar: break;
        case SIM_barrier:
        case SIM_vote:
        case SIM_shfl: t->waiting = instr; break;
        default:
            slots[operands[0].slot] = sim_compute(instr, value_of(slots, operands[1]), value_of(slots, operands[2]),
                                                  value_of(slots, operands[3]));
        }
    }
    return true;
}

// ---- Threads together ----

static uint32_t awaited_operand(const thread *t, size_t which) {
    return (uint32_t)value_of(slots_of(t), t->waiting->operands[which]);
}

static uint32_t mask_of(const thread *t) { return awaited_operand(t, t->waiting->opcode == SIM_vote ? 2 : 4); }

// Does the vote or shuffle that `warp[leader]` waits at, if all that it names and that have not ended wait there too.
static bool meet_in_warp(thread *warp, size_t lane_count, size_t leader) {
    const sim_instr *instr = warp[leader].waiting;
    if (!instr || instr->opcode == SIM_barrier) return false;
    uint32_t mask = mask_of(&warp[leader]), present = 0, votes = 0, offered[WARP_SIZE];
    memset(offered, RUBBISH, sizeof offered);
    for (size_t lane = 0; lane < lane_count; lane++) {
        if (!(mask >> lane & 1) || warp[lane].ended) continue;
        if (warp[lane].waiting != instr || mask_of(&warp[lane]) != mask) return false;
        present |= 1u << lane;
        offered[lane] = awaited_operand(&warp[lane], 1);
        votes |= ((offered[lane] & 1) ^ instr->operand_negated) << lane;
    }
    if (!(present >> leader & 1)) return false;
    for (size_t lane = 0; lane < lane_count; lane++) {
        if (!(present >> lane & 1)) continue;
        slots_of(&warp[lane])[instr->operands[0].slot] =
            instr->opcode == SIM_vote ? votes : offered[awaited_operand(&warp[lane], 2) % WARP_SIZE];
        warp[lane].waiting = NULL;
    }
    return true;
}

static bool run_block(const block_state *b) {
    for (;;) {
        size_t running = 0, at_barrier = 0;
        for (thread *t = b->threads; t < b->threads + b->thread_count; t++) {
            if (!run_thread(b, t)) return false;
            running += !t->ended;
            at_barrier += t->waiting && t->waiting->opcode == SIM_barrier;
        }
        if (!running) return true;

        bool released = at_barrier == running;
        for (size_t i = 0; i < b->thread_count; i++) {
            size_t first = i - i % WARP_SIZE, left = b->thread_count - first;
            if (at_barrier == running) b->threads[i].waiting = NULL;
            released |= meet_in_warp(b->threads + first, left < WARP_SIZE ? left : WARP_SIZE, i - first);
        }
        if (!released) return false;
    }
}

// ---- A launch ----

// Counts through all places, x fastest. False after the last.
static bool advance(uint64_t place[3], const unsigned size[3]) {
    for (int i = 0; i < 3; i++) {
        if (++place[i] < size[i]) return true;
        place[i] = 0;
    }
    return false;
}

static void make_thread(const sim_module *module, thread *t) {
    t->frames = must(calloc(module->function_count, sizeof *t->frames));
    size_t stack_size = 16;
    for (size_t i = 0; i < module->function_count; i++) {
        const sim_function *function = &module->functions[i];
        t->frames[i].slots = must(malloc(function->slot_count * sizeof(uint64_t) + 2 * function->call_size));
        stack_size += function->local_size;
    }
    t->locals = must(aligned_alloc(16, stack_size));
}

bool sim_launch(const sim_module *module, const unsigned grid[3], const unsigned block[3], const void *arguments,
                sim_is_mapped *is_mapped) {
    block_state b = {.module = module, .is_mapped = is_mapped, .thread_count = (size_t)block[0] * block[1] * block[2]};
    b.shared = must(aligned_alloc(16, module->shared_size + 16));
    b.threads = must(calloc(b.thread_count, sizeof *b.threads));
    for (size_t i = 0; i < b.thread_count; i++) make_thread(module, &b.threads[i]);

    bool sound;
    uint64_t place[7] = {0};
    do {
        memset(b.shared, RUBBISH, module->shared_size);
        for (size_t i = 0; i < b.thread_count; i++, advance(place, block)) {
            place[6] = i % WARP_SIZE;
            memcpy(b.threads[i].place, place, sizeof place);
            b.threads[i].ended = false;
            enter(&b, &b.threads[i], module->function_count - 1, (uintptr_t)arguments, 0);
        }
        sound = run_block(&b);
    } while (sound && advance(place + 3, grid));

    for (thread *t = b.threads; t < b.threads + b.thread_count; t++) {
        for (size_t i = 0; i < module->function_count; i++) free(t->frames[i].slots);
        free(t->frames);
        free(t->locals);
    }
    free(b.threads);
    free(b.shared);
    return sound;
}
