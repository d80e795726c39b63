// Barriers, fences and atomics.
#include "builder/memory.h"
#include "builder/parts.h"

#include <weft/builder_block.h>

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
    else if (type->kind != WEFT_KIND_SCALAR || type->size < 4 || (on_bits && weft__scalar_is_float(type->scalar)))
        weft__builder_refuse(b, "%s() works on int, uint, %s, not on %s%s", name,
                             on_bits ? "long and ulong" : "long, ulong, float and double", type->name,
                             type->kind == WEFT_KIND_SCALAR ? "" : ": point to one scalar of it");
    return !b->error && weft__pointer_is_writable(b, p) ? p : NULL;
}

// `op` is the signed form, or OP_SUB. `expected` is for OP_COMPARE_EXCHANGE alone.
static weft_value write_atomic(weft_builder *b, const char *name, weft__op op, weft_value pointer, weft_value value,
                               weft_value expected) {
    const weft__value *p = use_target(b, name, op, pointer);
    if (!p) return 0;
    const weft_type *type = p->type->element;
    weft__type held = weft__scalar_part_type(type->scalar), access = held;
    if (op == OP_EXCHANGE || op == OP_COMPARE_EXCHANGE) access = type->size == 4 ? TYPE_I32 : TYPE_I64;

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
    weft__part old = weft__part_write(b, instr, count, args);
    if (access != held) old = weft__part_change(b, OP_BITCAST, held, old);
    return weft__value_copy(b, type, &old);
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
