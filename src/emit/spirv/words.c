// Instructions as words, and the declarations that a module has once.
#include "base/capability.h"
#include "emit/spirv/emitter.h"
#include "ir/launch.h"

#include <string.h>

enum { MOST_WORDS = 0xFFFF }; // of one instruction

static void put_words(weft__text *text, const uint32_t *words, size_t count) {
    if (count) weft__text_append(text, words, count * sizeof *words);
}

// `type` and `result` are left out where they are 0.
static void put_head(weft__spirv_emitter *e, weft__text *text, uint32_t opcode, weft__id type, weft__id result,
                     size_t operand_count) {
    size_t count = 1 + (type != 0) + (result != 0) + operand_count;
    if (count > MOST_WORDS)
        weft__fail(&e->error, WEFT_ERR_LIMIT, "it needs a SPIR-V instruction of %zu words, and the limit is %d", count,
                   MOST_WORDS);
    put_words(text, WORDS((uint32_t)count << 16 | opcode));
    put_words(text, &type, type != 0);
    put_words(text, &result, result != 0);
}

void weft__spirv_put(weft__spirv_emitter *e, weft__spirv_section section, uint32_t opcode, const uint32_t *operands,
                     size_t count) {
    put_head(e, &e->sections[section], opcode, 0, 0, count);
    put_words(&e->sections[section], operands, count);
}

void weft__spirv_put_string(weft__spirv_emitter *e, weft__spirv_section section, uint32_t opcode, uint32_t first,
                            const char *string) {
    weft__text *text = &e->sections[section];
    size_t length = strnlen(string, MOST_WORDS);
    put_head(e, text, opcode, 0, first, length / 4 + 1);
    for (const char *c = string; c < string + length; c++) weft__text_append(text, *c >= ' ' && *c <= '~' ? c : "_", 1);
    weft__text_append(text, "\0\0\0", 4 - length % 4);
}

weft__id weft__spirv_value(weft__spirv_emitter *e, uint32_t opcode, weft__id type, const uint32_t *operands,
                           size_t count) {
    weft__id id = weft__spirv_id(e);
    put_head(e, &e->sections[e->section], opcode, type, id, count);
    put_words(&e->sections[e->section], operands, count);
    return id;
}

weft__id *weft__spirv_slot(weft__spirv_emitter *e, const uint32_t *key, size_t count) {
    void **slot = key ? weft__map_slot(&e->declared, &e->arena, key, count * sizeof *key) : NULL;
    if (slot && !*slot) *slot = WEFT__NEW(&e->arena, weft__id, 1);
    return slot && *slot ? *slot : &e->last_id;
}

weft__id weft__spirv_declare(weft__spirv_emitter *e, uint32_t opcode, weft__id type, const uint32_t *operands,
                             size_t count) {
    uint32_t small[8], *key = count + 2 <= WEFT__COUNT_OF(small) ? small : WEFT__NEW(&e->arena, uint32_t, count + 2);
    if (!key) return 0;
    key[0] = opcode;
    key[1] = type;
    if (count) memcpy(key + 2, operands, count * sizeof *key);
    weft__id *id = weft__spirv_slot(e, key, count + 2);
    if (*id) return *id;
    *id = weft__spirv_id(e);
    put_head(e, &e->sections[SECTION_GLOBALS], opcode, type, *id, count);
    put_words(&e->sections[SECTION_GLOBALS], operands, count);
    return *id;
}

static weft__id declare_type(weft__spirv_emitter *e, weft__type type) {
    if (type <= TYPE_BOOL) return weft__spirv_declare(e, type == TYPE_BOOL ? SpvOpTypeBool : SpvOpTypeVoid, 0, NULL, 0);
    if (type == TYPE_U8) weft__spirv_capability(e, SpvCapabilityStorageBuffer8BitAccess);
    if (type == TYPE_U16) weft__spirv_capability(e, SpvCapabilityStorageBuffer16BitAccess);
    if (type == TYPE_F64) {
        weft__spirv_require(e, SPIRV_HAS_F64, WEFT_CAP_F64, "double");
        weft__spirv_capability(e, SpvCapabilityFloat64);
    }
    uint32_t bits = 8 * weft__type_bytes(type);
    return weft__is_float(type) ? TYPE(e, SpvOpTypeFloat, bits) : TYPE(e, SpvOpTypeInt, bits, 0);
}

weft__id weft__spirv_type(weft__spirv_emitter *e, weft__type type) {
    if (!e->types[type]) e->types[type] = declare_type(e, type);
    return e->types[type];
}

weft__id weft__spirv_constant(weft__spirv_emitter *e, weft__type type, uint64_t bits) {
    weft__id type_id = weft__spirv_type(e, type);
    if (type == TYPE_BOOL)
        return weft__spirv_declare(e, bits ? SpvOpConstantTrue : SpvOpConstantFalse, type_id, NULL, 0);
    const uint32_t words[] = {(uint32_t)bits, (uint32_t)(bits >> 32)};
    return weft__spirv_declare(e, SpvOpConstant, type_id, words, weft__type_bytes(type) / 4);
}

weft__id weft__spirv_variable(weft__spirv_emitter *e, uint32_t storage, weft__id type, weft__id initial) {
    weft__id pointer = TYPE(e, SpvOpTypePointer, storage, type), id = weft__spirv_id(e);
    weft__spirv_put(e, SECTION_GLOBALS, SpvOpVariable, (const uint32_t[]){pointer, id, storage, initial},
                    initial ? 4 : 3);
    (void)WEFT__PUSH(&e->arena, e->interface, id);
    return id;
}

void weft__spirv_capability(weft__spirv_emitter *e, uint32_t capability) {
    weft__id *declared = weft__spirv_slot(e, WORDS(SpvOpCapability, capability));
    if (!*declared) PUT(e, SECTION_CAPABILITIES, SpvOpCapability, capability);
    *declared |= 1;
}

void weft__spirv_extension(weft__spirv_emitter *e, uint32_t key, const char *name) {
    weft__id *declared = weft__spirv_slot(e, WORDS(SpvOpExtension, key));
    if (!*declared) weft__spirv_put_string(e, SECTION_EXTENSIONS, SpvOpExtension, 0, name);
    *declared |= 1;
}

void weft__spirv_require(weft__spirv_emitter *e, uint32_t feature, weft_device_key key, const char *what) {
    if (!(e->features & feature)) weft__fail_lacking(&e->error, key, "it uses %s", what);
}

void weft__spirv_cannot_spell(weft__spirv_emitter *e, const char *what) {
    weft__fail(&e->error, WEFT_ERR_INTERNAL, "the SPIR-V emitter was given a `%s` that it cannot spell", what);
}

// From the width of the launch, which is at least 1. It goes in the function's first block.
weft__id weft__spirv_hidden_zero(weft__spirv_emitter *e, weft__type type) {
    weft__id *known = weft__spirv_slot(e, WORDS(SpvOpISub, e->function, type));
    if (*known) return *known;
    weft__spirv_section section = e->section;
    e->section = SECTION_FUNCTIONS;
    weft__id width = weft__spirv_argument(e, TYPE_I32, offsetof(weft__launch, dispatch_size));
    weft__id one = VALUE(e, SpvOpExtInst, TYPE_I32, e->glsl, GLSLstd450UMin, width, weft__spirv_word(e, 1));
    weft__id zero = weft__spirv_with(e, SpvOpISub, TYPE_I32, one, 1);
    if (type != TYPE_I32) zero = VALUE(e, type == TYPE_I64 ? SpvOpUConvert : SpvOpConvertUToF, type, zero);
    e->section = section;
    return *known = zero;
}

// A sum, since a value may be hidden twice, and two XORs would cancel.
weft__id weft__spirv_hide(weft__spirv_emitter *e, weft__type type, weft__id integer) {
    return VALUE(e, SpvOpIAdd, type, integer, weft__spirv_hidden_zero(e, type));
}

// In the function's first block too, since it is kept for every use.
static weft__id hidden_negative_zero(weft__spirv_emitter *e, weft__type type, uint64_t bits) {
    weft__type whole = type == TYPE_F64 ? TYPE_I64 : TYPE_I32;
    weft__spirv_section section = e->section;
    e->section = SECTION_FUNCTIONS;
    weft__id zero = weft__spirv_with(e, SpvOpIAdd, whole, weft__spirv_hidden_zero(e, whole), bits);
    zero = VALUE(e, SpvOpBitcast, type, zero);
    e->section = section;
    return zero;
}

weft__id weft__spirv_ref(weft__spirv_emitter *e, weft__ref ref) {
    const weft__instr *instr = &e->code->instrs[ref];
    if (!e->values[ref] && e->features & SPIRV_FAULTY_FLOATS && weft__is_float(instr->type) &&
        weft__is_const(e->code, ref) && !(instr->immediate & weft__type_mask(instr->type) >> 1))
        e->values[ref] = instr->immediate ? hidden_negative_zero(e, instr->type, instr->immediate)
                                          : weft__spirv_hidden_zero(e, instr->type);
    if (!e->values[ref] && weft__op_is(instr->op, IS_LITERAL))
        e->values[ref] = weft__spirv_constant(e, instr->type, instr->op == OP_ROOT ? instr->link : instr->immediate);
    return e->values[ref];
}

void weft__spirv_start_block(weft__spirv_emitter *e, weft__id label) {
    STATEMENT(e, SpvOpLabel, label);
    e->block = label;
    e->position = 0;
}
