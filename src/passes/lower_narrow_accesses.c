// For a target whose memory is words: each access comes to be of a whole, aligned word, and so does each ARGUMENT.
//
// A buffer that may start within a word is then addressed from the start of that word. A narrow store that other
// threads can see is two atomics, so that neighbours keep their bytes. The first clears only the bits that must go, so
// threads that store the same value never show another.
//
// For every target, a narrow compare-exchange becomes one of the aligned word round it, which leaves the other bytes of
// that word as they are.
#include "passes/rewrite.h"

static bool is_narrow(weft__type access) { return access > TYPE_F64; }

// The narrow value that starts at bit `shift` of a word.
static weft__ref extract(weft__writer *w, weft__type access, weft__ref word, weft__ref shift) {
    uint32_t bits = 8 * weft__type_bytes(access);
    weft__ref low = weft__write2(w, OP_USHR, word, shift);
    if (access == TYPE_U8 || access == TYPE_U16) return weft__write_with(w, OP_AND, low, (1U << bits) - 1);
    return weft__write_with(w, OP_SHR, weft__write_with(w, OP_SHL, low, 32 - bits), 32 - bits);
}

static weft__ref write_word_access(weft__writer *w, weft__instr instr, weft__op op, weft__ref *args, weft__ref value) {
    args[ACCESS_VALUE] = value;
    instr.op = op;
    instr.access = TYPE_I32;
    instr.type = op == OP_STORE ? TYPE_VOID : TYPE_I32;
    instr.arg_count = (uint32_t)weft__op_info_of(op)->arity;
    if (weft__op_is(op, IS_ATOMIC)) instr.flags = 0;
    return weft__write(w, instr);
}

static void insert(weft__writer *w, const weft__instr *store, weft__ref *args, weft__ref shift, bool is_private) {
    weft__ref mask = weft__write_const(w, TYPE_I32, (1U << 8 * weft__type_bytes(store->access)) - 1);
    weft__ref ones = weft__write2(w, OP_SHL, weft__write2(w, OP_AND, args[ACCESS_VALUE], mask), shift);
    weft__ref others = weft__write1(w, OP_NOT, weft__write2(w, OP_SHL, mask, shift));
    if (is_private) {
        weft__ref kept = weft__write2(w, OP_AND, write_word_access(w, *store, OP_LOAD, args, 0), others);
        write_word_access(w, *store, OP_STORE, args, weft__write2(w, OP_OR, kept, ones));
        return;
    }
    write_word_access(w, *store, OP_ATOMIC_AND, args, weft__write2(w, OP_OR, others, ones));
    write_word_access(w, *store, OP_ATOMIC_OR, args, ones);
}

// Yields the old value. It tries again when only the neighbours have changed.
static weft__ref swap(weft__writer *w, weft__instr instr, weft__ref *args, weft__ref shift) {
    weft__ref desired = args[ACCESS_VALUE], expected = args[ACCESS_EXPECTED], guard = args[ACCESS_GUARD];
    weft__ref change = weft__write2(w, OP_SHL, weft__write2(w, OP_XOR, desired, expected), shift);
    instr.flags = FLAG_VOLATILE;
    weft__ref first = write_word_access(w, instr, OP_LOAD, args, 0), seen;
    weft__label loop = weft__open_loop(w, &first, 1, &seen);
    weft__ref matches = weft__write2(w, OP_EQ, extract(w, instr.access, seen, shift), expected);
    weft__ref writes = weft__write2(w, OP_AND, guard, matches), wanted = weft__write2(w, OP_XOR, seen, change);
    args[ACCESS_GUARD] = writes;
    args[ACCESS_EXPECTED] = seen;
    weft__ref found = write_word_access(w, instr, OP_COMPARE_EXCHANGE, args, wanted);
    weft__ref lost_race = weft__write2(w, OP_AND, writes, weft__write2(w, OP_NE, found, seen));
    weft__open_if(w, weft__write1(w, OP_NOT, lost_race), 0);
    weft__write_exit(w, loop, &seen, 1);
    weft__close(w, NULL, 0, NULL);
    weft__write_repeat(w, &found, 1);
    weft__close(w, &(uint8_t){TYPE_I32}, 1, &seen);
    return extract(w, instr.access, seen, shift);
}

static bool is_narrow_swap(const weft__instr *instr) {
    return instr->op == OP_COMPARE_EXCHANGE && is_narrow(instr->access);
}

// For a target whose memory is bytes. The word may start before a view does, so its offset is signed.
static weft__ref visit_swap(weft__rewriter *r, weft__ref ref) {
    weft__instr instr = r->old.instrs[ref];
    if (!is_narrow_swap(&instr)) return 0;
    weft__writer *w = r->w;
    const weft__memory *memory = &r->pass->unit->memories.items[weft__touched_memory(&r->old, &instr)];
    weft__ref args[5];
    for (uint32_t i = 0; i < WEFT__COUNT_OF(args); i++) args[i] = weft__mapped(r, instr.args[i]);
    weft__ref index = args[ACCESS_INDEX];
    if (weft__type_of(w, index) == TYPE_I32) index = weft__write_conversion(w, OP_ZEXT, TYPE_I64, index);
    weft__ref offset = weft__write_with(w, OP_ADD, weft__write_with(w, OP_MUL, index, instr.link), instr.immediate);
    weft__ref address = offset;
    if (memory->space == SPACE_BUFFER && memory->alignment < 4)
        address = weft__write2(w, OP_ADD, offset, weft__write_argument(w, TYPE_I64, memory->argument_offset));
    weft__ref byte = weft__write_with(w, OP_AND, address, 3);
    args[ACCESS_INDEX] = weft__write2(w, OP_SUB, offset, byte);
    instr.args = args;
    instr.link = 1;
    instr.immediate = 0;
    instr.alignment = 4;
    weft__ref shift = weft__write_with(w, OP_SHL, weft__write_conversion(w, OP_NARROW, TYPE_I32, byte), 3);
    return weft__replace(r, ref, swap(w, instr, args, shift));
}

static weft__ref visit(weft__rewriter *r, weft__ref ref) {
    weft__instr instr = r->old.instrs[ref];
    weft__writer *w = r->w;
    if (instr.op == OP_ARGUMENT && is_narrow(instr.access)) {
        weft__ref word = weft__write_argument(w, TYPE_I32, (uint32_t)instr.immediate & ~3U);
        return weft__replace(r, ref,
                             extract(w, instr.access, word, weft__write_const(w, TYPE_I32, instr.immediate % 4 * 8)));
    }
    if (!weft__op_is(instr.op, IS_ACCESS)) return 0;
    const weft__memory *memory = &r->pass->unit->memories.items[weft__touched_memory(&r->old, &instr)];
    bool skewed = memory->space == SPACE_BUFFER && memory->alignment < 4;
    bool by_words = !skewed && instr.link % 4 == 0;
    if (by_words && instr.immediate % 4 == 0 && !is_narrow(instr.access)) return 0;

    weft__ref args[5] = {0}, byte;
    for (uint32_t i = 0; i < instr.arg_count; i++) args[i] = weft__mapped(r, instr.args[i]);
    if (by_words) {
        byte = weft__write_const(w, TYPE_I32, instr.immediate);
        instr.immediate &= ~(uint64_t)3;
    } else {
        byte =
            weft__write_with(w, OP_ADD, weft__write_with(w, OP_MUL, args[ACCESS_INDEX], instr.link), instr.immediate);
        if (skewed) {
            weft__ref start = weft__write_argument(w, TYPE_I32, memory->argument_offset);
            byte = weft__write2(w, OP_ADD, byte, weft__write_with(w, OP_AND, start, 3));
        }
        args[ACCESS_INDEX] = weft__write_with(w, OP_USHR, byte, 2);
        instr.link = 4;
        instr.immediate = 0;
    }
    instr.args = args;
    instr.alignment = 4;
    if (!is_narrow(instr.access)) return weft__replace(r, ref, weft__write(w, instr));

    weft__ref shift = weft__write_with(w, OP_SHL, weft__write_with(w, OP_AND, byte, 3), 3);
    if (instr.op == OP_LOAD)
        return weft__replace(r, ref, extract(w, instr.access, write_word_access(w, instr, OP_LOAD, args, 0), shift));
    if (instr.op == OP_COMPARE_EXCHANGE) return weft__replace(r, ref, swap(w, instr, args, shift));
    insert(w, &instr, args, shift, memory->space == SPACE_LOCAL);
    return ref + 1;
}

bool weft__lower_narrow_accesses(weft__pass *pass) {
    if (pass->target->word_accesses) return weft__rewrite(pass, visit, NULL);
    const weft__code *code = weft__pass_code(pass);
    for (weft__ref ref = 1; ref < code->count; ref++)
        if (is_narrow_swap(&code->instrs[ref])) return weft__rewrite(pass, visit_swap, NULL);
    return false;
}
