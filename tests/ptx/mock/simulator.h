// Runs the PTX that the emitter writes, by the rules of NVIDIA's PTX reference. It lets a machine with no GPU check
// control flow, calls, addresses and masks; only a GPU can say whether the reference was read rightly.
//
// Each thread runs alone until it must wait, which is as far apart as a GPU may let them drift. Every state space is
// host memory. Registers, locals and shared memory start as rubbish.
#ifndef WEFT_TESTS_PTX_MOCK_SIMULATOR_H
#define WEFT_TESTS_PTX_MOCK_SIMULATOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// clang-format off
#define SIM_OPCODES(X)                                                                                                 \
    X(mov) X(cvta) X(selp) X(setp) X(cvt) X(ld) X(st) X(atom) X(red) X(bra) X(call) X(ret)                             \
    X(barrier) X(membar) X(griddepcontrol) X(vote) X(shfl) X(tex)                                                                        \
    X(add) X(sub) X(mul) X(mad) X(div) X(rem) X(neg) X(abs) X(min) X(max)                                              \
    X(and) X(or) X(xor) X(not) X(shl) X(shr) X(clz) X(popc) X(brev)                                                    \
    X(fma) X(rcp) X(sqrt) X(copysign) X(rsqrt) X(ex2) X(lg2) X(sin) X(cos)
#define SIM_MODIFIERS(X)                                                                                               \
    X(rn) X(rmi) X(rpi) X(rzi) X(rni) X(approx) X(ftz) X(lo) X(hi) X(wide) X(eq) X(ne) X(neu) X(lt) X(le) X(gt) X(ge)  \
    X(nan) X(to) X(param) X(local) X(global) X(nc) X(volatile) X(exch) X(v2) X(v4)                                  \
    X(shared) X(cas) X(sync) X(ballot) X(idx) X(gl) X(wait)
// clang-format on

// NOLINTBEGIN(readability-identifier-naming): spelled as PTX spells them
#define SIM_ENUMERATOR(name) SIM_##name,
typedef enum sim_opcode { SIM_OPCODES(SIM_ENUMERATOR) } sim_opcode;
typedef enum sim_modifier { SIM_MODIFIERS(SIM_ENUMERATOR) } sim_modifier;
#undef SIM_ENUMERATOR
// NOLINTEND(readability-identifier-naming)

// A function's registers follow these, which hold the addresses of its variables and where its thread is.
enum {
    SLOT_ZERO,
    SLOT_LOCALS,
    SLOT_PARAMS,
    SLOT_RESULTS,
    SLOT_ARGS, // of the call that it is making
    SLOT_RETURNED,
    SLOT_THREAD,
    SLOT_BLOCK = SLOT_THREAD + 3,
    SLOT_LANE = SLOT_BLOCK + 3,
    SLOT_FRAME,
    SLOT_LEVELS,
    SLOT_REGISTERS,
};

typedef struct sim_type {
    char kind; // 'b', 's', 'u', 'f', or 'p' for a predicate
    unsigned bits;
} sim_type;

// Its value is that of a slot plus a constant, which covers registers, numbers, variables and addresses alike.
typedef struct sim_operand {
    uint32_t slot;
    uint64_t constant;
} sim_operand;

typedef struct sim_instr {
    sim_opcode opcode;
    sim_opcode operation; // of an atomic
    uint64_t modifiers;   // a bit for each
    sim_type type, from;
    uint32_t guard; // a slot, or 0
    bool guard_negated, operand_negated;
    sim_operand operands[7];
    size_t target; // the instruction of a branch, or the function of a call
} sim_instr;

typedef struct sim_function {
    size_t first, slot_count, local_size, call_size;
} sim_function;

typedef struct sim_table {
    uint64_t *words;
    size_t size;
} sim_table;

typedef struct sim_module {
    sim_instr *instrs;
    sim_function *functions; // the kernel is last
    sim_table *tables;
    size_t instr_count, function_count, table_count;
    uint32_t argument_size, max_threads, shared_size;
    uint32_t required_block[3]; // or zeros
} sim_module;

// NULL, with the reason in `log`, for anything that it does not know.
sim_module *sim_parse(const char *ptx, char *log, size_t log_size);
void sim_free(sim_module *module);

// Whether a kernel may touch these bytes of global memory.
typedef bool sim_is_mapped(uint64_t address, size_t size);

// False if an access was misaligned or outside its memory, a lane was not in its own mask, or threads waited for ever.
bool sim_launch(const sim_module *module, const unsigned grid[3], const unsigned block[3], const void *arguments,
                sim_is_mapped *is_mapped);

// What a texture's handle points to. The numbers are those of cuda.h.
typedef struct sim_texture {
    const uint8_t *texels;
    size_t pitch;
    int64_t extent[2];
    int format, address_mode;
    unsigned channels;
    bool linear;
} sim_texture;

// Channels that the texture lacks are NaN, since the reference promises nothing of them.
void sim_sample(const sim_texture *texture, float u, float v, float texel[4]);

// An instruction that only computes, on the values of its operands after the first.
uint64_t sim_compute(const sim_instr *instr, uint64_t a, uint64_t b, uint64_t c);

static inline bool sim_has(const sim_instr *instr, sim_modifier modifier) { return instr->modifiers >> modifier & 1; }

// The low bits of a value, extended to 64 as the type says.
static inline uint64_t sim_extend(sim_type type, uint64_t value) {
    unsigned spare = (64 - type.bits) % 64;
    return type.kind == 's' ? (uint64_t)((int64_t)(value << spare) >> spare) : value << spare >> spare;
}

#endif
