// Arguments, loads, stores and atomics.
//
// A buffer is reached by its address, so an access has any type that it likes. A variable has one type of cell. Where
// an access is narrower than its cell it takes its own bits of it, and atomically if other threads share the rest.
#include "emit/counters.h"
#include "emit/spirv/emitter.h"
#include "ir/launch.h"

enum {
    LARGEST_INLINE_TABLE = 256, // bytes. Some drivers give each thread a copy of one that is a variable
    MOST_CONSTITUENTS = 0xFFFF - 3,
    MOST_UNROLLED_CLEARS = 64,
};

// What a pointer to a buffer promises.
enum { READ_ONLY = 1, COHERENT = 2, VOLATILE = 4 };

typedef struct place {
    weft__id pointer;
    weft__id second; // the cell with the upper half, where 8 bytes take two
    weft__id shift;  // in bits, as an i32, where the access is narrower than the cell
    weft__type cell; // the type of what `pointer` points to, or VOID for a vector
    weft__id type;
    uint32_t storage;
    uint32_t operands[2], operand_count; // that end an OpLoad or OpStore
} place;

static weft__type unsigned_type(uint32_t bytes) {
    return bytes == 1 ? TYPE_U8 : bytes == 2 ? TYPE_U16 : bytes == 4 ? TYPE_I32 : TYPE_I64;
}

// The value that holds so many bytes.
static weft__type bits_type(uint32_t bytes) { return bytes == 8 ? TYPE_I64 : TYPE_I32; }
static uint64_t low_bytes(uint32_t bytes) { return bytes < 8 ? (UINT64_C(1) << 8 * bytes) - 1 : UINT64_MAX; }

// ---- Declarations ----

static weft__id table_contents(weft__spirv_emitter *e, const weft__memory *memory, weft__id type, uint32_t count) {
    weft__id *words = WEFT__NEW(&e->arena, weft__id, count);
    for (uint64_t i = 0; words && i < count; i++) {
        uint32_t bits = 0;
        for (uint64_t byte = 0; byte < 4 && 4 * i + byte < memory->size; byte++)
            bits |= (uint32_t)memory->data[4 * i + byte] << 8 * byte;
        words[i] = weft__spirv_word(e, bits);
    }
    return words ? weft__spirv_declare(e, SpvOpConstantComposite, type, words, count) : 0;
}

static uint32_t cell_count(const weft__spirv_emitter *e, uint32_t number) {
    uint64_t size = e->unit->memories.items[number].size;
    return (uint32_t)(weft__align_up(size ? size : 1, 16) / weft__type_bytes(e->memories[number].cell));
}

static void declare_variable(weft__spirv_emitter *e, uint32_t number) {
    const weft__memory *memory = &e->unit->memories.items[number];
    weft__spirv_memory *m = &e->memories[number];
    if (!m->cell) m->cell = TYPE_I32;
    m->storage = memory->space == SPACE_SHARED ? SpvStorageClassWorkgroup : SpvStorageClassPrivate;
    uint32_t count = cell_count(e, number);
    weft__id cell = weft__spirv_type(e, m->cell), type = TYPE(e, SpvOpTypeArray, cell, weft__spirv_word(e, count));
    weft__id contents = memory->space == SPACE_CONSTANT ? table_contents(e, memory, type, count) : 0;
    m->variable = weft__spirv_variable(e, m->storage, type, contents);
}

static void declare_push_constants(weft__spirv_emitter *e) {
    uint32_t size = e->unit->argument_size, words[256 / 4 + 1] = {weft__spirv_id(e)};
    uint32_t count = (sizeof(weft__spirv_push) + (weft__spirv_pushes_arguments(e->features, size) ? size : 8) + 3) / 4;
    for (uint32_t i = 0; i < count; i++) {
        words[1 + i] = weft__spirv_type(e, TYPE_I32);
        PUT(e, SECTION_DECORATIONS, SpvOpMemberDecorate, words[0], i, SpvDecorationOffset, 4 * i);
    }
    weft__spirv_put(e, SECTION_GLOBALS, SpvOpTypeStruct, words, 1 + count);
    PUT(e, SECTION_DECORATIONS, SpvOpDecorate, words[0], SpvDecorationBlock);
    e->push_constants = weft__spirv_variable(e, SpvStorageClassPushConstant, words[0], 0);
}

// Whether a barrier may follow a write to a buffer. Most kernels write only after their last.
static bool writes_before_barrier(weft__spirv_emitter *e) {
    enum { WRITES = 1, WAITS = 2 };
    uint8_t *effects = WEFT__NEW(&e->arena, uint8_t, e->unit->functions.count);
    for (uint32_t function = 1; effects && function < e->unit->functions.count; function++) {
        const weft__code *code = &e->unit->functions.items[function].code;
        weft__ref loop_end = 0, barrier_end = 0; // of the latest outermost loop, and of the latest with a barrier
        for (weft__ref ref = 1; ref < code->count; ref++) {
            const weft__instr *instr = &code->instrs[ref];
            uint8_t own = instr->op == OP_CALL ? effects[instr->link] : instr->op == OP_BARRIER ? WAITS : 0;
            if (weft__op_is(instr->op, IS_ACCESS) && instr->op != OP_LOAD &&
                e->unit->memories.items[weft__touched_memory(code, instr)].space == SPACE_BUFFER)
                own = WRITES;
            if (instr->op == OP_LOOP && ref > loop_end) loop_end = instr->link;
            if (own & WAITS) barrier_end = loop_end;
            if ((own & WAITS && effects[function] & WRITES) || (own & WRITES && ref < barrier_end)) return true;
            effects[function] |= own;
        }
    }
    return false;
}

void weft__spirv_declare_memories(weft__spirv_emitter *e, weft__text *tables) {
    const weft__unit *unit = e->unit;
    for (uint32_t function = 1; function < unit->functions.count; function++) {
        const weft__code *code = &unit->functions.items[function].code;
        for (weft__ref ref = 1; ref < code->count; ref++) {
            const weft__instr *instr = &code->instrs[ref];
            e->needs_coherence |= instr->op == OP_FENCE;
            if (weft__op_is(instr->op, IS_ATOMIC) && instr->access == TYPE_I64)
                e->memories[weft__touched_memory(code, instr)].cell = TYPE_I64;
        }
    }
    e->needs_coherence |= !(e->features & SPIRV_HAS_COHERENT_BLOCKS) && writes_before_barrier(e);
    declare_push_constants(e);
    uint64_t table_bytes = 0, largest = tables ? LARGEST_INLINE_TABLE : 4 * MOST_CONSTITUENTS / 16 * 16;
    for (uint32_t number = 1; number < unit->memories.count; number++) {
        const weft__memory *memory = &unit->memories.items[number];
        if (memory->space == SPACE_CONSTANT && memory->size > largest) {
            e->memories[number].table_offset = table_bytes;
            table_bytes += weft__align_up(memory->size, 16);
            if (tables) weft__text_append(tables, memory->data, memory->size);
            if (tables) weft__text_append(tables, (const char[16]){0}, (0 - memory->size) % 16);
        } else if (memory->space != SPACE_BUFFER) {
            declare_variable(e, number);
        }
    }
}

// ---- Places ----

// Through a block of one member, since a member is what can be decorated.
static place point_at(weft__spirv_emitter *e, weft__id address, weft__id type, uint32_t bytes, uint32_t promises) {
    weft__id *block = weft__spirv_slot(e, WORDS(SpvOpDecorate, type, promises));
    if (!*block) {
        *block = weft__spirv_id(e);
        PUT(e, SECTION_GLOBALS, SpvOpTypeStruct, *block, type);
        PUT(e, SECTION_DECORATIONS, SpvOpDecorate, *block, SpvDecorationBlock);
        PUT(e, SECTION_DECORATIONS, SpvOpMemberDecorate, *block, 0, SpvDecorationOffset, 0);
        static const uint32_t decorations[] = {SpvDecorationNonWritable, SpvDecorationCoherent, SpvDecorationVolatile};
        for (uint32_t bit = 0; bit < WEFT__COUNT_OF(decorations); bit++)
            if (promises >> bit & 1) PUT(e, SECTION_DECORATIONS, SpvOpMemberDecorate, *block, 0, decorations[bit]);
    }
    place p = {
        .type = type,
        .storage = SpvStorageClassPhysicalStorageBuffer,
        .operands = {SpvMemoryAccessAlignedMask | (promises & VOLATILE ? SpvMemoryAccessVolatileMask : 0), bytes},
        .operand_count = 2};
    weft__id whole = VALUE_OF(e, SpvOpConvertUToPtr, TYPE(e, SpvOpTypePointer, p.storage, *block), address);
    weft__id pointer = TYPE(e, SpvOpTypePointer, p.storage, type);
    p.pointer = VALUE_OF(e, SpvOpAccessChain, pointer, whole, weft__spirv_word(e, 0));
    return p;
}

static weft__id shift_within(weft__spirv_emitter *e, weft__id offset, weft__type cell) {
    weft__id byte = weft__spirv_with(e, SpvOpBitwiseAnd, TYPE_I32, offset, weft__type_bytes(cell) - 1);
    return weft__spirv_with(e, SpvOpIMul, TYPE_I32, byte, 8);
}

static place scalar_at(weft__spirv_emitter *e, weft__id address, weft__type type, uint32_t promises) {
    weft__id shift = 0;
    if (weft__type_bytes(type) < 4 && !(e->features & SPIRV_HAS_NARROW_STORAGE)) {
        type = TYPE_I32;
        shift = shift_within(e, VALUE(e, SpvOpUConvert, TYPE_I32, address), type);
        address = weft__spirv_with(e, SpvOpBitwiseAnd, TYPE_I64, address, ~UINT64_C(3));
    }
    place p = point_at(e, address, weft__spirv_type(e, type), weft__type_bytes(type), promises);
    p.cell = type;
    p.shift = shift;
    return p;
}

static weft__id cell_pointer(weft__spirv_emitter *e, const weft__spirv_memory *m, weft__id index) {
    return VALUE_OF(e, SpvOpAccessChain, TYPE(e, SpvOpTypePointer, m->storage, weft__spirv_type(e, m->cell)),
                    m->variable, index);
}

// An offset that is in range comes out right in 32 bits, however its parts wrap. With `guard`, it is 0 where that
// fails.
static place place_in_variable(weft__spirv_emitter *e, const weft__instr *access, weft__id guard) {
    const weft__spirv_memory *m = &e->memories[weft__touched_memory(e->code, access)];
    uint32_t bytes = weft__type_bytes(access->access), cell_bytes = weft__type_bytes(m->cell);
    place p = {.cell = m->cell,
               .type = weft__spirv_type(e, m->cell),
               .storage = m->storage,
               .operands = {SpvMemoryAccessVolatileMask},
               .operand_count = access->flags & FLAG_VOLATILE && m->storage == SpvStorageClassWorkgroup};
    weft__ref index = access->args[ACCESS_INDEX];
    weft__id cell = weft__spirv_convert(e, TYPE_I32, e->code->instrs[index].type, weft__spirv_ref(e, index));
    uint32_t unit = access->link % cell_bytes ? 1 : cell_bytes, odd_bytes = access->immediate % unit;
    cell = weft__spirv_with(e, SpvOpIMul, TYPE_I32, cell, access->link / unit);
    cell = weft__spirv_with(e, SpvOpIAdd, TYPE_I32, cell, (uint32_t)(access->immediate / unit));
    if (bytes < cell_bytes) p.shift = unit == 1 ? shift_within(e, cell, m->cell) : weft__spirv_word(e, 8 * odd_bytes);
    if (unit == 1) cell = weft__spirv_with(e, SpvOpShiftRightLogical, TYPE_I32, cell, cell_bytes == 4 ? 2 : 3);
    if (guard) cell = VALUE(e, SpvOpSelect, TYPE_I32, guard, cell, weft__spirv_word(e, 0));
    if (e->features & SPIRV_FAULTY_LOCALS && m->storage == SpvStorageClassPrivate &&
        (guard || !weft__is_const(e->code, index)))
        cell = weft__spirv_hide(e, TYPE_I32, cell);
    p.pointer = cell_pointer(e, m, cell);
    if (bytes > cell_bytes) p.second = cell_pointer(e, m, weft__spirv_with(e, SpvOpIAdd, TYPE_I32, cell, 1));
    return p;
}

// ---- Reading and writing a place ----

static weft__id load_cell(weft__spirv_emitter *e, const place *p, weft__id pointer) {
    const uint32_t operands[] = {pointer, p->operands[0], p->operands[1]};
    return weft__spirv_value(e, SpvOpLoad, p->type, operands, 1 + p->operand_count);
}

weft__id weft__spirv_load(weft__spirv_emitter *e, weft__id type, weft__id address, uint32_t alignment) {
    place p = point_at(e, address, type, alignment, READ_ONLY);
    return load_cell(e, &p, p.pointer);
}

static void store_cell(weft__spirv_emitter *e, const place *p, weft__id pointer, weft__id value) {
    const uint32_t operands[] = {pointer, value, p->operands[0], p->operands[1]};
    weft__spirv_put(e, e->section, SpvOpStore, operands, 2 + p->operand_count);
}

static weft__id scope_of(weft__spirv_emitter *e, const place *p) {
    return weft__spirv_word(e, p->storage == SpvStorageClassWorkgroup ? SpvScopeWorkgroup : SpvScopeDevice);
}

// `expected` is for a compare-exchange.
static weft__id update_cell(weft__spirv_emitter *e, const place *p, uint32_t opcode, weft__id value,
                            weft__id expected) {
    weft__id scope = scope_of(e, p), relaxed = weft__spirv_word(e, 0);
    return opcode == SpvOpAtomicCompareExchange
               ? VALUE_OF(e, opcode, p->type, p->pointer, scope, relaxed, relaxed, value, expected)
               : VALUE_OF(e, opcode, p->type, p->pointer, scope, relaxed, value);
}

// Here and below, bits above the `bytes` that are wanted may be anything.
static weft__id extract(weft__spirv_emitter *e, const place *p, weft__id cell, uint32_t bytes) {
    if (p->shift) cell = VALUE(e, SpvOpShiftRightLogical, p->cell, cell, p->shift);
    return weft__spirv_convert(e, bits_type(bytes), p->cell, cell);
}

static weft__id load_bits(weft__spirv_emitter *e, const place *p, uint32_t bytes) {
    weft__id cell = load_cell(e, p, p->pointer);
    return p->second ? weft__spirv_join(e, cell, load_cell(e, p, p->second)) : extract(e, p, cell, bytes);
}

static weft__id in_position(weft__spirv_emitter *e, const place *p, weft__id bits, uint32_t bytes) {
    bits = weft__spirv_with(e, SpvOpBitwiseAnd, p->cell, weft__spirv_convert(e, p->cell, TYPE_I32, bits),
                            low_bytes(bytes));
    return VALUE(e, SpvOpShiftLeftLogical, p->cell, bits, p->shift);
}

static weft__id other_bits(weft__spirv_emitter *e, const place *p, uint32_t bytes) {
    weft__id mask = weft__spirv_constant(e, p->cell, low_bytes(bytes));
    return VALUE(e, SpvOpNot, p->cell, VALUE(e, SpvOpShiftLeftLogical, p->cell, mask, p->shift));
}

static weft__id insert(weft__spirv_emitter *e, const place *p, weft__id cell, weft__id bits, uint32_t bytes) {
    weft__id kept = VALUE(e, SpvOpBitwiseAnd, p->cell, cell, other_bits(e, p, bytes));
    return VALUE(e, SpvOpBitwiseOr, p->cell, kept, in_position(e, p, bits, bytes));
}

static void store_bits(weft__spirv_emitter *e, const place *p, weft__id bits, uint32_t bytes) {
    if (!p->shift) {
        store_cell(e, p, p->pointer, weft__spirv_convert(e, p->cell, bits_type(bytes), bits));
        if (!p->second) return;
        weft__id high = weft__spirv_with(e, SpvOpShiftRightLogical, TYPE_I64, bits, 32);
        store_cell(e, p, p->second, VALUE(e, SpvOpUConvert, TYPE_I32, high));
    } else if (p->storage == SpvStorageClassPrivate) {
        store_cell(e, p, p->pointer, insert(e, p, load_cell(e, p, p->pointer), bits, bytes));
    } else {
        update_cell(e, p, SpvOpAtomicAnd, other_bits(e, p, bytes), 0);
        update_cell(e, p, SpvOpAtomicOr, in_position(e, p, bits, bytes), 0);
    }
}

static weft__id value_from_bits(weft__spirv_emitter *e, weft__type access, weft__id bits) {
    uint32_t bytes = weft__type_bytes(access);
    if (bytes >= 4) return weft__spirv_convert(e, access, bits_type(bytes), bits);
    if (access == TYPE_U8 || access == TYPE_U16)
        return weft__spirv_with(e, SpvOpBitwiseAnd, TYPE_I32, bits, low_bytes(bytes));
    weft__id first = weft__spirv_word(e, 0);
    return VALUE(e, SpvOpBitFieldSExtract, TYPE_I32, bits, first, weft__spirv_word(e, 8 * bytes));
}

static weft__id bits_from_value(weft__spirv_emitter *e, const weft__instr *store) {
    weft__id value = weft__spirv_ref(e, store->args[ACCESS_VALUE]);
    weft__type type = bits_type(weft__type_bytes(store->access));
    weft__id bits = weft__spirv_convert(e, type, weft__loaded_type(store->access), value);
    if (e->features & SPIRV_MISCOUNTS_LOOPS && weft__stores_counter(e->unit, e->code, store))
        bits = VALUE(e, SpvOpBitwiseXor, type, bits, weft__spirv_hidden_zero(e, type));
    // Any value may become a constant once the driver has inlined calls and forwarded stores.
    bool is_local = e->unit->memories.items[weft__touched_memory(e->code, store)].space == SPACE_LOCAL;
    return e->features & SPIRV_FAULTY_LOCALS && is_local ? weft__spirv_hide(e, type, bits) : bits;
}

// ---- Arguments and addresses ----

static weft__id pushed_bits(weft__spirv_emitter *e, uint32_t offset, uint32_t bytes) {
    weft__id pointer = TYPE(e, SpvOpTypePointer, SpvStorageClassPushConstant, weft__spirv_type(e, TYPE_I32));
    weft__id member = VALUE_OF(e, SpvOpAccessChain, pointer, e->push_constants, weft__spirv_word(e, offset / 4));
    weft__id word = VALUE(e, SpvOpLoad, TYPE_I32, member);
    return bytes == 8 ? weft__spirv_join(e, word, pushed_bits(e, offset + 4, 4))
                      : weft__spirv_with(e, SpvOpShiftRightLogical, TYPE_I32, word, (uint64_t)offset % 4 * 8);
}

weft__id weft__spirv_argument(weft__spirv_emitter *e, weft__type access, uint32_t offset) {
    uint32_t bytes = weft__type_bytes(access);
    if (weft__spirv_pushes_arguments(e->features, e->unit->argument_size))
        return value_from_bits(e, access, pushed_bits(e, sizeof(weft__spirv_push) + offset, bytes));
    weft__id block = pushed_bits(e, offsetof(weft__spirv_push, arguments), 8);
    place p = scalar_at(e, weft__spirv_with(e, SpvOpIAdd, TYPE_I64, block, offset), unsigned_type(bytes), READ_ONLY);
    return value_from_bits(e, access, load_bits(e, &p, bytes));
}

// The function's first block finds it, once.
static weft__id base_of(weft__spirv_emitter *e, uint32_t number) {
    const weft__memory *memory = &e->unit->memories.items[number];
    weft__spirv_memory *m = &e->memories[number];
    if (m->address_function == e->function) return m->address;
    m->address_function = e->function;
    e->section = SECTION_FUNCTIONS;
    m->address = memory->space == SPACE_BUFFER
                     ? weft__spirv_argument(e, TYPE_I64, memory->argument_offset)
                     : weft__spirv_with(e, SpvOpIAdd, TYPE_I64, pushed_bits(e, offsetof(weft__spirv_push, tables), 8),
                                        m->table_offset);
    e->section = SECTION_BODY;
    return m->address;
}

// The displacement comes last, where a driver can make it part of the instruction.
static weft__id address_of(weft__spirv_emitter *e, const weft__instr *access) {
    weft__id address = base_of(e, weft__touched_memory(e->code, access));
    const weft__instr *index = &e->code->instrs[access->args[ACCESS_INDEX]];
    if (index->op == OP_CONST)
        return weft__spirv_with(e, SpvOpIAdd, TYPE_I64, address, index->immediate * access->link + access->immediate);
    weft__id wide = weft__spirv_convert(e, TYPE_I64, index->type, weft__spirv_ref(e, access->args[ACCESS_INDEX]));
    address = VALUE(e, SpvOpIAdd, TYPE_I64, address, weft__spirv_with(e, SpvOpIMul, TYPE_I64, wide, access->link));
    return weft__spirv_with(e, SpvOpIAdd, TYPE_I64, address, access->immediate);
}

// Fences and barriers order only coherent accesses, as other threads see them.
static uint32_t promises_of(const weft__spirv_emitter *e, const weft__instr *access) {
    const weft__memory *memory = &e->unit->memories.items[weft__touched_memory(e->code, access)];
    if (weft__op_is(access->op, IS_ATOMIC)) return 0;
    if (access->flags & FLAG_VOLATILE) return COHERENT | VOLATILE;
    return memory->space == SPACE_CONSTANT || memory->unchanging ? READ_ONLY : e->needs_coherence ? COHERENT : 0;
}

static bool is_in_variable(const weft__spirv_emitter *e, const weft__instr *access) {
    return e->memories[weft__touched_memory(e->code, access)].variable != 0;
}

static place place_of(weft__spirv_emitter *e, const weft__instr *access, weft__type type) {
    return is_in_variable(e, access) ? place_in_variable(e, access, 0)
                                     : scalar_at(e, address_of(e, access), type, promises_of(e, access));
}

// ---- Loops of the emitter's own, which carry one value and are tested at the end ----

typedef struct loop {
    weft__id header, tail, merge, value, next;
} loop;

static loop open_loop(weft__spirv_emitter *e, weft__type type, weft__id first) {
    e->has_loop = true;
    loop l = {.header = weft__spirv_id(e)};
    l.tail = weft__spirv_id(e);
    l.merge = weft__spirv_id(e);
    l.next = weft__spirv_id(e);
    weft__id before = e->block;
    STATEMENT(e, SpvOpBranch, l.header);
    weft__spirv_start_block(e, l.header);
    l.value = VALUE(e, SpvOpPhi, type, first, before, l.next, l.tail);
    STATEMENT(e, SpvOpLoopMerge, l.merge, l.tail, SpvLoopControlDontUnrollMask);
    STATEMENT(e, SpvOpBranch, l.tail);
    weft__spirv_start_block(e, l.tail);
    return l;
}

static void close_loop(weft__spirv_emitter *e, const loop *l, weft__type type, weft__id next, weft__id done) {
    STATEMENT(e, SpvOpCopyObject, weft__spirv_type(e, type), l->next, next);
    STATEMENT(e, SpvOpBranchConditional, done, l->merge, l->header);
    weft__spirv_start_block(e, l->merge);
}

void weft__spirv_write_clear(weft__spirv_emitter *e, weft__ref ref) {
    if (e->code->instrs[ref].flags & FLAG_SCRATCH) return;
    uint32_t number = weft__touched_memory(e->code, &e->code->instrs[ref]), count = cell_count(e, number);
    const weft__spirv_memory *m = &e->memories[number];
    bool hides = e->features & SPIRV_FAULTY_LOCALS;
    weft__id zero = hides ? weft__spirv_hidden_zero(e, TYPE_I32) : weft__spirv_word(e, 0);
    if (count <= MOST_UNROLLED_CLEARS && hides) {
        for (uint32_t i = 0; i < count; i++) STATEMENT(e, SpvOpStore, cell_pointer(e, m, weft__spirv_word(e, i)), zero);
        return;
    }
    if (count <= MOST_UNROLLED_CLEARS) {
        weft__id type = TYPE(e, SpvOpTypeArray, weft__spirv_type(e, TYPE_I32), weft__spirv_word(e, count));
        STATEMENT(e, SpvOpStore, m->variable, weft__spirv_declare(e, SpvOpConstantNull, type, NULL, 0));
        return;
    }
    loop l = open_loop(e, TYPE_I32, weft__spirv_word(e, 0));
    weft__id index = l.value;
    for (int i = 0; i < 4; i++) {
        STATEMENT(e, SpvOpStore, cell_pointer(e, m, index), zero);
        index = weft__spirv_with(e, SpvOpIAdd, TYPE_I32, index, 1);
    }
    close_loop(e, &l, TYPE_I32, index, VALUE(e, SpvOpIEqual, TYPE_BOOL, index, weft__spirv_word(e, count)));
}

// Once the cap is reached every loop ends after one turn, so this one, which should take two, shows it. The address is
// even, but the driver cannot know that.
void weft__spirv_check_loop_cap(weft__spirv_emitter *e) {
    if (!(e->features & SPIRV_CAPS_LOOPS) || !e->has_loop) return;
    weft__id odd = weft__spirv_with(e, SpvOpBitwiseAnd, TYPE_I32, pushed_bits(e, sizeof(weft__spirv_push), 4), 1);
    loop l = open_loop(e, TYPE_I32, odd);
    weft__id turns = weft__spirv_with(e, SpvOpIAdd, TYPE_I32, weft__spirv_with(e, SpvOpIMul, TYPE_I32, l.value, 3), 1);
    close_loop(e, &l, TYPE_I32, turns, VALUE(e, SpvOpIEqual, TYPE_BOOL, turns, weft__spirv_word(e, 4)));
    weft__id report = weft__spirv_id(e), after = weft__spirv_id(e), one = weft__spirv_word(e, 1);
    weft__id cut_short = VALUE(e, SpvOpIEqual, TYPE_BOOL, turns, one);
    STATEMENT(e, SpvOpSelectionMerge, after, 0);
    STATEMENT(e, SpvOpBranchConditional, cut_short, report, after);
    weft__spirv_start_block(e, report);
    place p = scalar_at(e, pushed_bits(e, sizeof(weft__spirv_push), 8), TYPE_I32, 0);
    store_cell(e, &p, p.pointer, one);
    STATEMENT(e, SpvOpBranch, after);
    weft__spirv_start_block(e, after);
}

// ---- Accesses ----

// On 32 bits of a shared variable that has 64-bit atomics too.
static weft__id update_half_cell(weft__spirv_emitter *e, const place *p, weft__op op, weft__id value,
                                 weft__id expected) {
    loop l = open_loop(e, p->cell, load_cell(e, p, p->pointer));
    weft__id old = extract(e, p, l.value, 4);
    if (op == OP_COMPARE_EXCHANGE)
        value = VALUE(e, SpvOpSelect, TYPE_I32, VALUE(e, SpvOpIEqual, TYPE_BOOL, old, expected), value, old);
    else if (op != OP_EXCHANGE)
        value = weft__spirv_compute(e, weft__atomic_arithmetic(op), TYPE_I32, TYPE_I32, (const weft__id[]){old, value});
    weft__id found = update_cell(e, p, SpvOpAtomicCompareExchange, insert(e, p, l.value, value, 4), l.value);
    close_loop(e, &l, p->cell, found, VALUE(e, SpvOpIEqual, TYPE_BOOL, found, l.value));
    return old;
}

// What it yields may be torn while a carry is on its way, which the counts of printed words can bear.
static weft__id add_in_halves(weft__spirv_emitter *e, const weft__instr *access) {
    weft__id address = address_of(e, access), value = weft__spirv_ref(e, access->args[ACCESS_VALUE]);
    place low = scalar_at(e, address, TYPE_I32, 0);
    place high = scalar_at(e, weft__spirv_with(e, SpvOpIAdd, TYPE_I64, address, 4), TYPE_I32, 0);
    weft__id old = update_cell(e, &low, SpvOpAtomicIAdd, VALUE(e, SpvOpUConvert, TYPE_I32, value), 0);
    weft__id sum = VALUE(e, SpvOpIAdd, TYPE_I64, VALUE(e, SpvOpUConvert, TYPE_I64, old), value);
    weft__id carry = VALUE(e, SpvOpUConvert, TYPE_I32, weft__spirv_with(e, SpvOpShiftRightLogical, TYPE_I64, sum, 32));
    return weft__spirv_join(e, old, update_cell(e, &high, SpvOpAtomicIAdd, carry, 0));
}

static weft__id write_atomic(weft__spirv_emitter *e, const weft__instr *access) {
    const weft__memory *memory = &e->unit->memories.items[weft__touched_memory(e->code, access)];
    if (!(e->features & SPIRV_HAS_ATOMICS_64) && access->op == OP_ATOMIC_ADD && access->access == TYPE_I64 &&
        memory->space == SPACE_BUFFER && memory->argument_offset == offsetof(weft__launch, print))
        return add_in_halves(e, access);
    static const uint16_t opcodes[OP_COUNT] = {
        [OP_ATOMIC_ADD] = SpvOpAtomicIAdd,   [OP_ATOMIC_MIN] = SpvOpAtomicSMin,
        [OP_ATOMIC_MAX] = SpvOpAtomicSMax,   [OP_ATOMIC_UMIN] = SpvOpAtomicUMin,
        [OP_ATOMIC_UMAX] = SpvOpAtomicUMax,  [OP_ATOMIC_AND] = SpvOpAtomicAnd,
        [OP_ATOMIC_OR] = SpvOpAtomicOr,      [OP_ATOMIC_XOR] = SpvOpAtomicXor,
        [OP_EXCHANGE] = SpvOpAtomicExchange, [OP_COMPARE_EXCHANGE] = SpvOpAtomicCompareExchange,
    };
    place p = place_of(e, access, access->access);
    bool real = weft__is_float(access->access);
    if (p.storage == SpvStorageClassPrivate || (real && (access->op != OP_ATOMIC_ADD || is_in_variable(e, access))))
        weft__spirv_cannot_spell(e, weft__op_info_of(access->op)->text);
    if (real) {
        weft__spirv_extension(e, SpvOpAtomicFAddEXT, "SPV_EXT_shader_atomic_float_add");
        weft__spirv_capability(e, access->access == TYPE_F32 ? SpvCapabilityAtomicFloat32AddEXT
                                                             : SpvCapabilityAtomicFloat64AddEXT);
    } else if (access->access == TYPE_I64) {
        weft__spirv_require(e, SPIRV_HAS_ATOMICS_64, WEFT_CAP_ATOMICS_64, "a 64-bit atomic");
        weft__spirv_capability(e, SpvCapabilityInt64Atomics);
    }
    weft__id value = weft__spirv_ref(e, access->args[ACCESS_VALUE]);
    weft__id expected = access->op == OP_COMPARE_EXCHANGE ? weft__spirv_ref(e, access->args[ACCESS_EXPECTED]) : 0;
    return p.shift ? update_half_cell(e, &p, access->op, value, expected)
                   : update_cell(e, &p, real ? SpvOpAtomicFAddEXT : opcodes[access->op], value, expected);
}

// Whole words, as a vector.
static void write_vector(weft__spirv_emitter *e, const weft__run *run) {
    const weft__instr *lowest = &e->code->instrs[run->members[0]];
    uint32_t bytes = weft__type_bytes(lowest->access);
    weft__id type = TYPE(e, SpvOpTypeVector, weft__spirv_type(e, bits_type(bytes)), run->count), parts[4];
    place p = point_at(e, address_of(e, lowest), type, run->count * bytes, promises_of(e, lowest));
    if (lowest->op == OP_STORE) {
        for (uint32_t i = 0; i < run->count; i++) parts[i] = bits_from_value(e, &e->code->instrs[run->members[i]]);
        store_cell(e, &p, p.pointer, weft__spirv_value(e, SpvOpCompositeConstruct, type, parts, run->count));
        return;
    }
    weft__id whole = load_cell(e, &p, p.pointer);
    for (uint32_t i = 0; i < run->count; i++)
        if (run->members[i])
            e->values[run->members[i]] = value_from_bits(e, e->code->instrs[run->members[i]].access,
                                                         VALUE(e, SpvOpCompositeExtract, bits_type(bytes), whole, i));
}

// One element, or narrow ones packed into an integer.
static void write_scalar(weft__spirv_emitter *e, const weft__run *run) {
    const weft__instr *lowest = &e->code->instrs[run->members[0]];
    uint32_t each = weft__type_bytes(lowest->access), bytes = run->count * each;
    weft__type type = bits_type(bytes), part_type = bits_type(each);
    place p = place_of(e, lowest, unsigned_type(bytes));
    weft__id whole = lowest->op == OP_LOAD ? load_bits(e, &p, bytes) : 0;
    for (uint32_t i = 0; i < run->count; i++) {
        const weft__instr *member = &e->code->instrs[run->members[i]];
        uint32_t shift = 8 * each * i;
        if (member->op == OP_LOAD) {
            weft__id part = weft__spirv_with(e, SpvOpShiftRightLogical, type, whole, shift);
            e->values[run->members[i]] =
                value_from_bits(e, member->access, weft__spirv_convert(e, part_type, type, part));
        } else if (member->op == OP_STORE) {
            weft__id part = weft__spirv_convert(e, type, part_type, bits_from_value(e, member));
            if (i + 1 < run->count) part = weft__spirv_with(e, SpvOpBitwiseAnd, type, part, low_bytes(each));
            part = weft__spirv_with(e, SpvOpShiftLeftLogical, type, part, shift);
            whole = i ? VALUE(e, SpvOpBitwiseOr, type, whole, part) : part;
        }
    }
    if (lowest->op == OP_STORE) store_bits(e, &p, whole, bytes);
}

static void write_unguarded(weft__spirv_emitter *e, const weft__run *run) {
    const weft__instr *lowest = &e->code->instrs[run->members[0]];
    if (weft__op_is(lowest->op, IS_ATOMIC))
        e->values[run->members[0]] = write_atomic(e, lowest);
    else if (run->count > 1 && weft__type_bytes(lowest->access) >= 4)
        write_vector(e, run);
    else
        write_scalar(e, run);
}

// Reading a variable's first cell does no harm, so this needs no branch.
static weft__id load_variable_if(weft__spirv_emitter *e, const weft__instr *load, weft__id guard) {
    place p = place_in_variable(e, load, guard);
    weft__id value = value_from_bits(e, load->access, load_bits(e, &p, weft__type_bytes(load->access)));
    return VALUE(e, SpvOpSelect, load->type, guard, value, weft__spirv_constant(e, load->type, 0));
}

static void write_if(weft__spirv_emitter *e, const weft__run *run, weft__id guard) {
    weft__id before = e->block, inside = weft__spirv_id(e), after = weft__spirv_id(e);
    STATEMENT(e, SpvOpSelectionMerge, after, 0);
    STATEMENT(e, SpvOpBranchConditional, guard, inside, after);
    weft__spirv_start_block(e, inside);
    write_unguarded(e, run);
    inside = e->block;
    STATEMENT(e, SpvOpBranch, after);
    weft__spirv_start_block(e, after);
    for (uint32_t i = 0; i < run->count; i++) {
        weft__id *value = &e->values[run->members[i]];
        weft__type type = e->code->instrs[run->members[i]].type;
        if (type) *value = VALUE(e, SpvOpPhi, type, *value, inside, weft__spirv_constant(e, type, 0), before);
    }
}

void weft__spirv_write_access(weft__spirv_emitter *e, weft__ref ref) {
    const weft__instr *access = &e->code->instrs[ref];
    const weft__run single = {.members = {ref}, .count = 1};
    const weft__run *run = e->runs.merged[ref] && !is_in_variable(e, access) ? e->runs.at[ref] : &single;
    if (!run) return;
    weft__ref guard = access->args[ACCESS_GUARD];
    if (weft__is_const_of(e->code, guard, 1))
        write_unguarded(e, run);
    else if (access->op == OP_LOAD && is_in_variable(e, access))
        e->values[ref] = load_variable_if(e, access, weft__spirv_ref(e, guard));
    else
        write_if(e, run, weft__spirv_ref(e, guard));
}
