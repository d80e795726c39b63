// For a target whose memory is words: each access comes to be of a whole, aligned word, and so does each ARGUMENT.
//
// A buffer that may start within a word is then addressed from the start of that word. A narrow store that other
// threads can see is two atomics, so that neighbours keep their bytes. The first clears only the bits that must go, so
// threads that store the same value never show another.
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
    instr.arg_count = op == OP_LOAD ? 3 : 4;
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
    insert(w, &instr, args, shift, memory->space == SPACE_LOCAL);
    return ref + 1;
}

bool weft__lower_narrow_accesses(weft__pass *pass) {
    return pass->target->word_accesses && weft__rewrite(pass, visit, NULL);
}
