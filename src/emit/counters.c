#include "emit/counters.h"

bool weft__repeats_counter(const weft__code *code, const weft__instr *repeat, uint32_t arg) {
    weft__ref param = repeat->link + 1 + arg, next = repeat->args[arg];
    while (next > param && (code->instrs[next].op == OP_ADD || code->instrs[next].op == OP_SUB)) {
        const weft__ref *args = code->instrs[next].args;
        bool is_first_fixed = args[0] < code->instrs[param].link || weft__is_const(code, args[0]);
        next = args[0] == param ? param : args[is_first_fixed || args[1] == param];
    }
    return (next == param || code->instrs[next].op == OP_RESULT) && weft__is_integer(code->instrs[param].type);
}

bool weft__stores_counter(const weft__unit *unit, const weft__code *code, const weft__instr *access) {
    return access->op == OP_STORE && unit->memories.items[weft__touched_memory(code, access)].space == SPACE_LOCAL &&
           weft__is_integer(code->instrs[access->args[ACCESS_VALUE]].type) &&
           !weft__is_const(code, access->args[ACCESS_VALUE]);
}
