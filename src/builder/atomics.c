// Barriers, fences and atomics.
#include "builder/memory.h"
#include "builder/parts.h"

#include <weft/builder_block.h>
#include <weft/builder_math.h>

void weft_sync_block(weft_builder *b) {
    if (weft__builder_in_function(b, "a barrier")) weft__part_write(b, (weft__instr){.op = OP_BARRIER}, 0, NULL);
}

void weft_memory_fence(weft_builder *b) {
    if (weft__builder_in_function(b, "a fence")) weft__part_write(b, (weft__instr){.op = OP_FENCE}, 0, NULL);
}

static const weft__value *use_target(weft_builder *b, const char *name, weft__op op, weft_value pointer) {
    const weft__value *p = weft__value_use(b, pointer);
    if (!p) return NULL;
    const weft_type *type = p->type->element;
    bool on_bits = op == OP_ATOMIC_AND || op == OP_ATOMIC_OR || op == OP_ATOMIC_XOR;
    if (p->type->kind != WEFT_KIND_POINTER)
        weft__builder_refuse(b, "%s() takes a pointer, such as &p[i], not %s", name, p->type->name);
    else if (type->kind != WEFT_KIND_SCALAR)
        weft__builder_refuse(b, "%s() works on scalars, not on %s: point to one scalar of it", name, type->name);
    else if (on_bits && weft__scalar_is_float(type->scalar))
        weft__builder_refuse(b, "%s() works on integers, not on %s", name, type->name);
    return !b->error && weft__pointer_is_writable(b, p) ? p : NULL;
}

// One instruction. On fewer than 32 bits the IR has only a compare-exchange, of unsigned integers.
static weft_value write_instruction(weft_builder *b, weft__op op, weft_value pointer, weft_value value,
                                    weft_value expected) {
    const weft__value *p = weft__value_use(b, pointer);
    if (!p) return 0;
    const weft_type *type = p->type->element;
    weft__type held = weft__scalar_part_type(type->scalar), access = held;
    if (op == OP_EXCHANGE || op == OP_COMPARE_EXCHANGE) access = type->size == 8 ? TYPE_I64 : TYPE_I32;

    weft__part args[5] = {p->parts[POINTER_ROOT], p->parts[POINTER_OFFSET], weft__pointer_guard(b, p)};
    uint32_t count = op == OP_COMPARE_EXCHANGE ? 5 : 4;
    for (uint32_t i = ACCESS_VALUE; i < count; i++) {
        const weft__value *x = weft__value_use(b, weft_convert(b, type, i == ACCESS_VALUE ? value : expected));
        if (!x) return 0;
        args[i] = access == held ? x->parts[0] : weft__part_change(b, OP_BITCAST, access, x->parts[0]);
    }
    if (op == OP_SUB) {
        args[ACCESS_VALUE] = weft__part_op1(b, OP_NEG, args[ACCESS_VALUE]);
        op = OP_ATOMIC_ADD;
    }
    if (weft__scalar_is_unsigned(type->scalar) && op == OP_ATOMIC_MIN) op = OP_ATOMIC_UMIN;
    if (weft__scalar_is_unsigned(type->scalar) && op == OP_ATOMIC_MAX) op = OP_ATOMIC_UMAX;

    weft__instr instr = {.op = op, .type = access, .access = access, .alignment = type->alignment, .link = 1};
    if (type->size < 4) instr.access = type->size == 1 ? TYPE_U8 : TYPE_U16;
    weft__part old = weft__part_write(b, instr, count, args);
    if (access != held) old = weft__part_change(b, OP_BITCAST, held, old);
    return weft__value_copy(b, type, &old);
}

static const weft_type *narrow_bits_type(const weft_type *type) { return type->size == 1 ? WEFT_UBYTE : WEFT_USHORT; }

// What the memory is to hold after `old`, perhaps in a promoted type.
static weft_value updated(weft_builder *b, weft__op op, weft_value old, weft_value value, weft_value expected) {
    switch (op) {
    case OP_ATOMIC_ADD: return weft_add(b, old, value);
    case OP_SUB: return weft_sub(b, old, value);
    case OP_ATOMIC_MIN: return weft_min(b, old, value);
    case OP_ATOMIC_MAX: return weft_max(b, old, value);
    case OP_ATOMIC_AND: return weft_bit_and(b, old, value);
    case OP_ATOMIC_OR: return weft_bit_or(b, old, value);
    case OP_ATOMIC_XOR: return weft_bit_xor(b, old, value);
    case OP_EXCHANGE: return value;
    default: {
        const weft_type *bits = narrow_bits_type(weft_value_type(b, old));
        weft_value old_bits = weft_bitcast(b, bits, old);
        return weft_ite(b, weft_eq(b, old_bits, weft_bitcast(b, bits, expected)), value, old);
    }
    }
}

// A loop of compare-exchanges.
static weft_value write_narrow(weft_builder *b, weft__op op, const weft_type *type, weft_value pointer,
                               weft_value value, weft_value expected) {
    const weft_type *bits = narrow_bits_type(type);
    value = weft_convert(b, type, value);
    if (op == OP_COMPARE_EXCHANGE) expected = weft_convert(b, type, expected);
    weft_value cell = weft_cast(b, weft_pointer_type(b, bits, WEFT_VOLATILE), pointer);
    weft_value seen = weft_variable(b, "seen", bits);
    weft_store(b, seen, 0, weft_load(b, cell, 0));
    weft_loop(b);
    weft_value old = weft_load(b, seen, 0);
    weft_value wanted = weft_convert(b, type, updated(b, op, weft_bitcast(b, type, old), value, expected));
    weft_value found = write_instruction(b, OP_COMPARE_EXCHANGE, cell, weft_bitcast(b, bits, wanted), old);
    weft_store(b, seen, 0, found);
    weft_while(b, weft_ne(b, found, old));
    weft_end(b);
    return weft_bitcast(b, type, weft_load(b, seen, 0));
}

// `op` is the signed form, or OP_SUB. `expected` is for OP_COMPARE_EXCHANGE alone.
static weft_value write_atomic(weft_builder *b, const char *name, weft__op op, weft_value pointer, weft_value value,
                               weft_value expected) {
    const weft__value *p = use_target(b, name, op, pointer);
    if (!p) return 0;
    return p->type->element->size < 4 ? write_narrow(b, op, p->type->element, pointer, value, expected)
                                      : write_instruction(b, op, pointer, value, expected);
}

#define ATOMIC(name, op)                                                                                               \
    weft_value weft_##name(weft_builder *b, weft_value pointer, weft_value value) {                                    \
        return write_atomic(b, #name, op, pointer, value, 0);                                                          \
    }

ATOMIC(atomic_fetch_add, OP_ATOMIC_ADD)
ATOMIC(atomic_fetch_sub, OP_SUB)
ATOMIC(atomic_fetch_min, OP_ATOMIC_MIN)
ATOMIC(atomic_fetch_max, OP_ATOMIC_MAX)
ATOMIC(atomic_fetch_and, OP_ATOMIC_AND)
ATOMIC(atomic_fetch_or, OP_ATOMIC_OR)
ATOMIC(atomic_fetch_xor, OP_ATOMIC_XOR)
ATOMIC(atomic_exchange, OP_EXCHANGE)

weft_value weft_atomic_compare_exchange(weft_builder *b, weft_value pointer, weft_value expected, weft_value desired) {
    return write_atomic(b, "atomic_compare_exchange", OP_COMPARE_EXCHANGE, pointer, desired, expected);
}
