// Names for registers and constants.
#include "emit/ptx/emitter.h"

#include <inttypes.h>
#include <stdio.h>

void weft__ptx_line(weft__ptx_emitter *e, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    weft__text_put(&e->body, "\t");
    weft__text_vformat(&e->body, format, arguments);
    weft__text_put(&e->body, ";\n");
    va_end(arguments);
}

weft__ptx_class weft__ptx_class_of(weft__type type) {
    return type == TYPE_BOOL ? CLASS_PREDICATE : type == TYPE_I64 || type == TYPE_F64 ? CLASS_64 : CLASS_32;
}

const char *weft__ptx_class_text(weft__ptx_class register_class) {
    static const char *const texts[CLASS_COUNT] = {"pred", "b16", "b32", "b64"};
    return texts[register_class];
}

const char *weft__ptx_class_prefix(weft__ptx_class register_class) {
    static const char *const prefixes[CLASS_COUNT] = {"%p", "%h", "%r", "%d"};
    return prefixes[register_class];
}

weft__ptx_operand weft__ptx_register(weft__ptx_class register_class, uint32_t number) {
    weft__ptx_operand operand;
    snprintf(operand.text, sizeof operand.text, "%s%u", weft__ptx_class_prefix(register_class), number);
    return operand;
}

weft__ptx_operand weft__ptx_temporary(weft__ptx_emitter *e, weft__ptx_class register_class) {
    return weft__ptx_register(register_class, ++e->register_counts[register_class]);
}

weft__ptx_operand weft__ptx_bits(weft__ptx_emitter *e, weft__ref ref) {
    const weft__instr *instr = &e->code->instrs[ref];
    if (weft__op_is(instr->op, IS_LITERAL) && instr->type != TYPE_BOOL) {
        uint64_t bits = instr->op == OP_ROOT ? instr->link : instr->immediate;
        int64_t number = weft__signed(instr->type, bits);
        weft__ptx_operand operand;
        if (number > -65536 && number < 65536)
            snprintf(operand.text, sizeof operand.text, "%" PRId64, number);
        else
            snprintf(operand.text, sizeof operand.text, "0x%" PRIX64, bits);
        return operand;
    }

    weft__ptx_class register_class = weft__ptx_class_of(instr->type);
    bool first = !e->registers[ref];
    if (first) e->registers[ref] = ++e->register_counts[register_class];
    weft__ptx_operand operand = weft__ptx_register(register_class, e->registers[ref]);
    // A guard must be a register. A literal outlives its region, so it is set where every path passes.
    if (first && instr->op == OP_CONST)
        weft__text_format(&e->prologue, "\tmov.pred %s, %d;\n", operand.text, instr->immediate ? -1 : 0);
    return operand;
}

weft__ptx_operand weft__ptx_value(weft__ptx_emitter *e, weft__ref ref) {
    const weft__instr *instr = &e->code->instrs[ref];
    if (instr->op != OP_CONST || !weft__is_float(instr->type)) return weft__ptx_bits(e, ref);
    weft__ptx_operand operand;
    if (instr->type == TYPE_F32)
        snprintf(operand.text, sizeof operand.text, "0f%08" PRIX64, instr->immediate);
    else
        snprintf(operand.text, sizeof operand.text, "0d%016" PRIX64, instr->immediate);
    return operand;
}
