// Addresses, loads, stores and atomics.
#include "emit/ptx/emitter.h"
#include "ir/launch.h"

#include <inttypes.h>
#include <stdio.h>

enum { UNROLLED_CLEAR_BYTES = 256 };

static const char *access_text(weft__type access) {
    switch (access) {
    case TYPE_I8: return "s8";
    case TYPE_U8: return "u8";
    case TYPE_I16: return "s16";
    case TYPE_U16: return "u16";
    default: return weft__ptx_class_text(weft__ptx_class_of(access));
    }
}

// The kernel reads its parameter, and any other function the copy in the frame.
static void load_argument(weft__ptx_emitter *e, weft__text *text, weft__type access, const char *to, uint32_t offset) {
    if (e->function == e->unit->kernel) {
        weft__text_format(text, "\tld.param.%s %s, [arguments+%u];\n", access_text(access), to, offset);
        return;
    }
    weft__text_format(text, "\tld.local.%s %s, [%s+%u];\n", access_text(access), to, WEFT__PTX_FRAME,
                      e->frame.word_offsets[offset / FRAME_WORD] + offset % FRAME_WORD);
}

void weft__ptx_write_argument(weft__ptx_emitter *e, weft__ref ref) {
    const weft__instr *instr = &e->code->instrs[ref];
    load_argument(e, &e->body, instr->access, weft__ptx_value(e, ref).text, (uint32_t)instr->immediate);
}

void weft__ptx_write_frame(weft__ptx_emitter *e) {
    weft__text_format(&e->prologue, "\t.local .align 16 .b8 frame[%u];\n\tmov.u64 %s, frame;\n", e->frame.size,
                      WEFT__PTX_FRAME);
    for (uint32_t word = 0; word < e->frame.word_count; word++) {
        if (!e->frame.copied[word]) continue;
        weft__ptx_operand value = weft__ptx_temporary(e, CLASS_64);
        load_argument(e, &e->prologue, TYPE_I64, value.text, word * FRAME_WORD);
        weft__text_format(&e->prologue, "\tst.local.b64 [%s+%u], %s;\n", WEFT__PTX_FRAME, e->frame.word_offsets[word],
                          value.text);
    }
}

// The address of a memory in its own state space. The prologue finds it, once: ptxas would not take it out of a loop.
static weft__ptx_operand base_of(weft__ptx_emitter *e, uint32_t number) {
    const weft__memory *memory = &e->unit->memories.items[number];
    weft__ptx_class width = memory->space == SPACE_SHARED ? CLASS_32 : CLASS_64;
    if (e->base_functions[number] == e->function) return weft__ptx_register(width, e->base_registers[number]);
    weft__ptx_operand base = weft__ptx_temporary(e, width);
    e->base_functions[number] = e->function;
    e->base_registers[number] = e->register_counts[width];

    if (memory->space == SPACE_BUFFER) {
        weft__ptx_operand generic = weft__ptx_temporary(e, CLASS_64);
        load_argument(e, &e->prologue, TYPE_I64, generic.text, memory->argument_offset);
        weft__text_format(&e->prologue, "\tcvta.to.global.u64 %s, %s;\n", base.text, generic.text);
    } else if (memory->space == SPACE_CONSTANT) {
        weft__text_format(&e->prologue, "\tmov.u64 %s, table%u;\n", base.text, number);
    } else if (memory->space == SPACE_SHARED) {
        weft__text_format(&e->prologue, "\tmov.u32 %s, shared%u;\n", base.text, number);
    } else if (e->frame.owners[number]) {
        weft__text_format(&e->prologue, "\t.local .align 16 .b8 local%u[%" PRIu64 "];\n\tmov.u64 %s, local%u;\n",
                          number, weft__align_up(memory->size, 16), base.text, number);
    } else {
        weft__text_format(&e->prologue, "\tadd.s64 %s, %s, %u;\n", base.text, WEFT__PTX_FRAME,
                          e->frame.local_offsets[number]);
    }
    return base;
}

static weft__space space_of(const weft__ptx_emitter *e, const weft__instr *access) {
    return e->unit->memories.items[weft__touched_memory(e->code, access)].space;
}

static weft__ptx_operand bracket(weft__ptx_operand base, int32_t displacement) {
    weft__ptx_operand address;
    snprintf(address.text, sizeof address.text, displacement ? "[%.16s+%d]" : "[%.16s]", base.text, displacement);
    return address;
}

// These have 32 bits. One that is in range comes out right, however its parts wrap.
static weft__ptx_operand shared_address_of(weft__ptx_emitter *e, const weft__instr *access) {
    weft__ref index = access->args[ACCESS_INDEX];
    weft__ptx_operand sum = weft__ptx_temporary(e, CLASS_32), factor = weft__ptx_value(e, index);
    if (e->code->instrs[index].type == TYPE_I64) {
        weft__ptx_operand low = weft__ptx_temporary(e, CLASS_32);
        weft__ptx_line(e, "cvt.u32.u64 %s, %s", low.text, factor.text);
        factor = low;
    }
    weft__ptx_operand base = base_of(e, weft__touched_memory(e->code, access));
    weft__ptx_line(e, "mad.lo.s32 %s, %s, %u, %s", sum.text, factor.text, access->link, base.text);
    if (access->immediate + WEFT__MAX_SHARED_BYTES < 2 * (uint64_t)WEFT__MAX_SHARED_BYTES)
        return bracket(sum, (int32_t)access->immediate);
    weft__ptx_line(e, "add.s32 %s, %s, %d", sum.text, sum.text, (int32_t)access->immediate);
    return bracket(sum, 0);
}

static weft__ptx_operand address_of(weft__ptx_emitter *e, const weft__instr *access) {
    if (space_of(e, access) == SPACE_SHARED) return shared_address_of(e, access);
    weft__ptx_operand base = base_of(e, weft__touched_memory(e->code, access));
    weft__ref index = access->args[ACCESS_INDEX];
    uint64_t displacement = access->immediate;
    if (weft__is_const(e->code, index)) {
        displacement += e->code->instrs[index].immediate * access->link;
    } else {
        // ptxas makes one instruction of these two, but two or more of a `mad.wide`.
        weft__ptx_operand offset = weft__ptx_temporary(e, CLASS_64), sum = weft__ptx_temporary(e, CLASS_64);
        weft__ptx_line(e, "mul.%s %s, %s, %u", e->code->instrs[index].type == TYPE_I32 ? "wide.u32" : "lo.u64",
                       offset.text, weft__ptx_value(e, index).text, access->link);
        weft__ptx_line(e, "add.s64 %s, %s, %s", sum.text, base.text, offset.text);
        base = sum;
    }
    if ((int64_t)displacement != (int32_t)displacement) {
        weft__ptx_operand sum = weft__ptx_temporary(e, CLASS_64);
        weft__ptx_line(e, "add.s64 %s, %s, 0x%" PRIX64, sum.text, base.text, displacement);
        base = sum;
        displacement = 0;
    }
    return bracket(base, (int32_t)displacement);
}

// Volatile means nothing for memory that no other thread can change, nor for an atomic.
static const char *space_text(const weft__ptx_emitter *e, const weft__instr *access) {
    bool is_volatile = access->flags & FLAG_VOLATILE && !weft__op_is(access->op, IS_ATOMIC);
    switch (space_of(e, access)) {
    case SPACE_BUFFER:
        if (is_volatile) return "volatile.global";
        return e->unit->memories.items[weft__touched_memory(e->code, access)].unchanging ? "global.nc" : "global";
    case SPACE_SHARED: return is_volatile ? "volatile.shared" : "shared";
    case SPACE_CONSTANT: return "global.nc";
    default: return "local";
    }
}

// The registers that a run loads, or the values that it stores: "%r1" or "{%r1, %r2}".
typedef struct element_list {
    char text[4 * sizeof(weft__ptx_operand) + 16];
} element_list;

static element_list elements_of(weft__ptx_emitter *e, const weft__run *run) {
    const weft__instr *lowest = &e->code->instrs[run->members[0]];
    weft__ptx_operand items[4];
    for (uint32_t i = 0; i < run->count; i++) {
        weft__ref member = run->members[i];
        if (!member)
            items[i] = weft__ptx_temporary(e, weft__ptx_class_of(lowest->type));
        else
            items[i] = weft__ptx_bits(e, lowest->op == OP_STORE ? e->code->instrs[member].args[ACCESS_VALUE] : member);
    }
    element_list list;
    if (run->count == 4)
        snprintf(list.text, sizeof list.text, "{%s, %s, %s, %s}", items[0].text, items[1].text, items[2].text,
                 items[3].text);
    else if (run->count == 2)
        snprintf(list.text, sizeof list.text, "{%s, %s}", items[0].text, items[1].text);
    else
        snprintf(list.text, sizeof list.text, "%s", items[0].text);
    return list;
}

static void zero_results(weft__ptx_emitter *e, const weft__run *run) {
    for (uint32_t i = 0; i < run->count; i++) {
        weft__type type = e->code->instrs[run->members[i]].type;
        if (type != TYPE_VOID)
            weft__ptx_line(e, "mov.%s %s, 0", weft__ptx_class_text(weft__ptx_class_of(type)),
                           weft__ptx_value(e, run->members[i]).text);
    }
}

// With no more said, an atomic is relaxed and has the whole GPU as its scope.
static void write_atomic(weft__ptx_emitter *e, weft__ref ref, const char *predicate, const char *address) {
    static const char *const spellings[OP_COUNT] = {
        [OP_ATOMIC_ADD] = "add.u",       [OP_ATOMIC_MIN] = "min.s",  [OP_ATOMIC_MAX] = "max.s",
        [OP_ATOMIC_UMIN] = "min.u",      [OP_ATOMIC_UMAX] = "max.u", [OP_ATOMIC_AND] = "and.b",
        [OP_ATOMIC_OR] = "or.b",         [OP_ATOMIC_XOR] = "xor.b",  [OP_EXCHANGE] = "exch.b",
        [OP_COMPARE_EXCHANGE] = "cas.b",
    };
    const weft__instr *access = &e->code->instrs[ref];
    bool real = weft__is_float(access->access);
    if ((real && access->op != OP_ATOMIC_ADD) || space_of(e, access) == SPACE_LOCAL) {
        if (!e->unspelled) e->unspelled = weft__op_info_of(access->op)->text;
        return;
    }

    char name[32];
    snprintf(name, sizeof name, "%s.%s%u", space_text(e, access), real ? "add.f" : spellings[access->op],
             8 * weft__type_bytes(access->access));
    weft__ptx_operand old = weft__ptx_value(e, ref), value = weft__ptx_value(e, access->args[ACCESS_VALUE]);
    if (access->op == OP_COMPARE_EXCHANGE)
        weft__ptx_line(e, "%satom.%s %s, %s, %s, %s", predicate, name, old.text, address,
                       weft__ptx_value(e, access->args[ACCESS_EXPECTED]).text, value.text);
    else if (e->used[ref] || access->op == OP_EXCHANGE)
        weft__ptx_line(e, "%satom.%s %s, %s, %s", predicate, name, old.text, address, value.text);
    else
        weft__ptx_line(e, "%sred.%s %s, %s", predicate, name, address, value.text);
}

void weft__ptx_write_access(weft__ptx_emitter *e, weft__ref ref) {
    const weft__run single = {.members = {ref}, .count = 1};
    const weft__run *run = e->runs.merged[ref] ? e->runs.at[ref] : &single;
    if (!run) return;

    const weft__instr *access = &e->code->instrs[run->members[0]];
    weft__ref guard = access->args[ACCESS_GUARD];
    weft__ptx_operand predicate = {""};
    if (!weft__is_const_of(e->code, guard, 1)) {
        zero_results(e, run);
        if (weft__is_const(e->code, guard)) return;
        snprintf(predicate.text, sizeof predicate.text, "@%.16s ", weft__ptx_value(e, guard).text);
    }

    weft__ptx_operand address = address_of(e, access);
    if (weft__op_is(access->op, IS_ATOMIC)) {
        write_atomic(e, ref, predicate.text, address.text);
        return;
    }
    element_list elements = elements_of(e, run);
    const char *space = space_text(e, access), *type = access_text(access->access);
    const char *vector = run->count == 4 ? ".v4" : run->count == 2 ? ".v2" : "";
    if (access->op == OP_LOAD)
        weft__ptx_line(e, "%sld.%s%s.%s %s, %s", predicate.text, space, vector, type, elements.text, address.text);
    else
        weft__ptx_line(e, "%sst.%s%s.%s %s, %s", predicate.text, space, vector, type, address.text, elements.text);
}

void weft__ptx_write_clear(weft__ptx_emitter *e, weft__ref ref) {
    if (e->code->instrs[ref].flags & FLAG_SCRATCH) return;
    uint32_t number = weft__touched_memory(e->code, &e->code->instrs[ref]);
    uint32_t size = (uint32_t)weft__align_up(e->unit->memories.items[number].size, 16);
    weft__ptx_operand base = base_of(e, number);
    if (size <= UNROLLED_CLEAR_BYTES) {
        for (uint32_t offset = 0; offset < size; offset += 16)
            weft__ptx_line(e, "st.local.v4.b32 [%s+%u], {0, 0, 0, 0}", base.text, offset);
        return;
    }

    weft__ptx_operand offset = weft__ptx_temporary(e, CLASS_32), address = weft__ptx_temporary(e, CLASS_64);
    weft__ptx_operand more = weft__ptx_temporary(e, CLASS_PREDICATE);
    weft__ptx_line(e, "mov.b32 %s, 0", offset.text);
    weft__text_format(&e->body, "clear%u:\n", ref);
    weft__ptx_line(e, "mad.wide.u32 %s, %s, 1, %s", address.text, offset.text, base.text);
    weft__ptx_line(e, "st.local.v4.b32 [%s], {0, 0, 0, 0}", address.text);
    weft__ptx_line(e, "add.s32 %s, %s, 16", offset.text, offset.text);
    weft__ptx_line(e, "setp.lt.u32 %s, %s, %u", more.text, offset.text, size);
    weft__ptx_line(e, "@%s bra clear%u", more.text, ref);
}
