// The LLVM emitter's vocabulary: lines, names, constants and masks.
#include "emit/llvm/emitter.h"

#include <inttypes.h>
#include <string.h>

weft__word weft__llvm_keep(weft__llvm *e, weft__text *text) {
    weft__word word = text->failed ? NULL : weft__arena_string(&e->arena, text->data, text->size);
    e->arena.failed |= !word;
    weft__text_free(text);
    return word ? word : "";
}

weft__word weft__llvm_word(weft__llvm *e, const char *format, ...) {
    weft__text text = {0};
    va_list arguments;
    va_start(arguments, format);
    weft__text_vformat(&text, format, arguments);
    va_end(arguments);
    return weft__llvm_keep(e, &text);
}

void weft__llvm_line(weft__llvm *e, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    weft__text_put(e->out, "  ");
    weft__text_vformat(e->out, format, arguments);
    weft__text_put(e->out, "\n");
    va_end(arguments);
}

weft__word weft__llvm_value(weft__llvm *e, const char *format, ...) {
    weft__word name = weft__llvm_word(e, "%%v%u", e->name_count++);
    va_list arguments;
    va_start(arguments, format);
    weft__text_format(e->out, "  %s = ", name);
    weft__text_vformat(e->out, format, arguments);
    weft__text_put(e->out, "\n");
    va_end(arguments);
    return name;
}

weft__word weft__llvm_new_label(weft__llvm *e, const char *role) {
    return weft__llvm_word(e, "%s%u", role, e->name_count++);
}
void weft__llvm_start_block(weft__llvm *e, weft__word label) { weft__text_format(e->out, "%s:\n", label); }
void weft__llvm_jump(weft__llvm *e, weft__word label) { weft__llvm_line(e, "br label %%%s", label); }

void weft__llvm_branch(weft__llvm *e, weft__word condition, weft__word if_true, weft__word if_false, bool likely) {
    weft__llvm_line(e, "br i1 %s, label %%%s, label %%%s%s", condition ? condition : "true", if_true, if_false,
                    likely ? ", !prof !0" : "");
}

// `indices` and `values` are for going lane by lane.
void weft__llvm_open_function(const weft__llvm *e, weft__text *text) {
    weft__text_format(
        text,
        " #0 {\nentry:\n  %%mask = alloca %s\n  %%indices = alloca [%u x i64], align 64\n  %%values = alloca [%u x i64], align 64\n",
        e->vectors[TYPE_BOOL].text, e->lanes, e->lanes);
}

weft__word weft__llvm_variable(weft__llvm *e, weft__word type) {
    weft__text *out = e->out;
    e->out = &e->prologue;
    weft__word variable = weft__llvm_value(e, "alloca %s", type);
    e->out = out;
    return variable;
}

weft__word weft__llvm_get(weft__llvm *e, weft__word type, weft__word variable) {
    return weft__llvm_value(e, "load %s, ptr %s", type, variable);
}

void weft__llvm_set(weft__llvm *e, weft__word type, weft__word variable, weft__word value) {
    weft__llvm_line(e, "store %s %s, ptr %s", type, value, variable);
}

void weft__llvm_declare(weft__llvm *e, weft__word signature) {
    void **seen = weft__map_slot(&e->declared, &e->arena, signature, strlen(signature));
    if (!seen || *seen) return;
    *seen = e;
    weft__text_format(&e->declarations, "declare %s\n", signature);
}

// ---- Values ----

weft__word weft__llvm_splat(weft__llvm *e, weft__type type, weft__word scalar) {
    if (type == TYPE_BOOL && e->level != X86_AVX512)
        return weft__llvm_splat(e, TYPE_I32, weft__llvm_value(e, "sext i1 %s to i32", scalar));
    weft__word vector = e->vectors[type].text;
    weft__word one =
        weft__llvm_value(e, "insertelement %s poison, %s %s, i32 0", vector, e->scalars[type].text, scalar);
    return weft__llvm_value(e, "shufflevector %s %s, %s poison, %s zeroinitializer", vector, one, vector,
                            e->vectors[TYPE_I32].text);
}

// LLVM folds the splat, and this is far less text than every lane spelled out.
weft__word weft__llvm_constant(weft__llvm *e, weft__type type, uint64_t bits, bool varying) {
    if (varying) return bits ? weft__llvm_splat(e, type, weft__llvm_constant(e, type, bits, false)) : "zeroinitializer";
    switch (type) {
    case TYPE_BOOL: return bits ? "true" : "false";
    case TYPE_F32: return weft__llvm_word(e, "bitcast (i32 %" PRId32 " to float)", (int32_t)bits);
    case TYPE_F64: return weft__llvm_word(e, "0x%016" PRIX64, bits);
    default: return weft__llvm_word(e, "%" PRId64, weft__signed(type, bits));
    }
}

weft__word weft__llvm_operand(weft__llvm *e, weft__ref ref, bool varying) {
    const weft__instr *instr = &e->code->instrs[ref];
    bool literal = weft__op_is(instr->op, IS_LITERAL);
    if (literal && !e->names[ref])
        e->names[ref] =
            weft__llvm_constant(e, instr->type, instr->op == OP_ROOT ? instr->link : instr->immediate, false);
    weft__word name = e->pieces ? weft__llvm_name_in_piece(e, ref) : e->names[ref];
    if (!varying || weft__llvm_varies(e, ref)) return name;
    if (!literal && instr->op != OP_ARGUMENT) return weft__llvm_splat(e, instr->type, name);
    if (!e->splats[ref]) {
        e->out = &e->prologue;
        e->splats[ref] = weft__llvm_splat(e, instr->type, name);
        e->out = &e->body;
    }
    return e->splats[ref];
}

weft__word weft__llvm_zero_extend(weft__llvm *e, weft__word i32) {
    return weft__llvm_value(e, "zext i32 %s to i64", i32);
}

weft__word weft__llvm_lane_list(weft__llvm *e, int64_t first, int64_t step) {
    weft__text list = {0};
    for (uint32_t lane = 0; lane < e->lanes; lane++)
        weft__text_format(&list, "%si32 %" PRId64, lane ? ", " : "<", first + lane * step);
    weft__text_put(&list, ">");
    return weft__llvm_keep(e, &list);
}

// ---- Masks ----
// Before AVX-512 a bool lane is an i32 of all ones or zeros. As an i1, LLVM would pack it to a byte between blocks.

weft__word weft__llvm_to_conditions(weft__llvm *e, weft__word bools) {
    return e->level == X86_AVX512
               ? bools
               : weft__llvm_value(e, "icmp slt %s %s, zeroinitializer", e->vectors[TYPE_BOOL].text, bools);
}

weft__word weft__llvm_from_conditions(weft__llvm *e, weft__word conditions) {
    return e->level == X86_AVX512
               ? conditions
               : weft__llvm_value(e, "sext %s %s to %s", e->conditions, conditions, e->vectors[TYPE_BOOL].text);
}

weft__word weft__llvm_mask(weft__llvm *e) { return weft__llvm_get(e, e->vectors[TYPE_BOOL].text, "%mask"); }

weft__word weft__llvm_lane_bits(weft__llvm *e, weft__word bools) {
    return weft__llvm_value(e, "bitcast %s %s to i%u", e->conditions, weft__llvm_to_conditions(e, bools), e->lanes);
}

weft__word weft__llvm_any(weft__llvm *e, weft__word bools) {
    return weft__llvm_value(e, "icmp ne i%u %s, 0", e->lanes, weft__llvm_lane_bits(e, bools));
}
weft__word weft__llvm_all(weft__llvm *e, weft__word bools) {
    return weft__llvm_value(e, "icmp eq i%u %s, -1", e->lanes, weft__llvm_lane_bits(e, bools));
}

weft__word weft__llvm_and_not(weft__llvm *e, weft__word bools, weft__word excluded) {
    weft__word type = e->vectors[TYPE_BOOL].text, ones = weft__llvm_constant(e, TYPE_BOOL, 1, true);
    return weft__llvm_value(e, "and %s %s, %s", type, bools,
                            weft__llvm_value(e, "xor %s %s, %s", type, excluded, ones));
}

weft__word weft__llvm_blend(weft__llvm *e, weft__word bools, weft__word type, weft__word if_true, weft__word if_false) {
    return weft__llvm_value(e, "select %s %s, %s %s, %s %s", e->conditions, weft__llvm_to_conditions(e, bools), type,
                            if_true, type, if_false);
}

weft__word weft__llvm_both(weft__llvm *e, weft__word x, weft__word y) {
    return !x ? y : !y ? x : weft__llvm_value(e, "and i1 %s, %s", x, y);
}
