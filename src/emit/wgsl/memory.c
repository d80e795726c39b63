// Memories and accesses. The body reaches a memory only through small functions, such as `load3(word)`. Those of
// buffers are among the declarations, which is how one body serves whichever buffers share a binding.
#include "base/capability.h"
#include "emit/counters.h"
#include "emit/wgsl/emitter.h"

#include <stdio.h>

// ---- The functions of one memory ----

static const char *const builtins[OP_COUNT] = {
    [OP_ATOMIC_ADD] = "atomicAdd",   [OP_ATOMIC_UMIN] = "atomicMin", [OP_ATOMIC_UMAX] = "atomicMax",
    [OP_ATOMIC_AND] = "atomicAnd",   [OP_ATOMIC_OR] = "atomicOr",    [OP_ATOMIC_XOR] = "atomicXor",
    [OP_EXCHANGE] = "atomicExchange"};

// WGSL's exchange may fail for no reason, and its minimum and maximum have the sign of the memory.
static void put_atomic(weft__text *text, weft__op op, uint32_t number, const char *word) {
    weft__text_format(text, "fn %s%u(i: u32, x: u32%s) -> u32 {", weft__op_info_of(op)->text, number,
                      op == OP_COMPARE_EXCHANGE ? ", expected: u32" : "");
    if (builtins[op])
        weft__text_format(text, " return %s(&%s, x); }\n", builtins[op], word);
    else if (op == OP_COMPARE_EXCHANGE)
        weft__text_format(text,
                          "\n  var old = expected;\n  loop {\n"
                          "    let found = atomicCompareExchangeWeak(&%s, expected, x);\n"
                          "    old = found.old_value;\n"
                          "    if found.exchanged | (old != expected) { break; }\n  }\n  return old;\n}\n",
                          word);
    else
        weft__text_format(text,
                          "\n  var old = atomicLoad(&%s);\n  while i32(old) %c i32(x) {\n"
                          "    let found = atomicCompareExchangeWeak(&%s, old, x);\n"
                          "    if found.exchanged { break; }\n"
                          "    old = found.old_value;\n  }\n  return old;\n}\n",
                          word, op == OP_ATOMIC_MIN ? '>' : '<', word);
}

// `word` is the memory's word `i`.
static void put_functions(weft__text *text, uint32_t uses, bool is_atomic, uint32_t number, const char *word) {
    if (uses & weft__wgsl_use(OP_LOAD))
        weft__text_format(text,
                          is_atomic ? "fn load%u(i: u32) -> u32 { return atomicLoad(&%s); }\n"
                                    : "fn load%u(i: u32) -> u32 { return %s; }\n",
                          number, word);
    if (uses & weft__wgsl_use(OP_STORE))
        weft__text_format(text,
                          is_atomic ? "fn store%u(i: u32, x: u32) { atomicStore(&%s, x); }\n"
                                    : "fn store%u(i: u32, x: u32) { %s = x; }\n",
                          number, word);
    for (weft__op op = OP_ATOMIC_ADD; op <= OP_COMPARE_EXCHANGE; op++)
        if (uses & weft__wgsl_use(op)) put_atomic(text, op, number, word);
}

void weft__wgsl_declare_binding(const weft__wgsl_layout *layout, const uint8_t *places, uint32_t place,
                                weft__text *text) {
    uint32_t uses = 0;
    bool is_written = false;
    for (uint32_t i = 0; i < layout->buffer_count; i++) {
        if (places[i] != place) continue;
        uses |= layout->buffers[i].uses;
        is_written |= layout->buffers[i].is_written;
    }
    bool is_atomic = is_written && weft__wgsl_is_atomic(uses);
    weft__text_format(text, "@group(0) @binding(%u) var<storage, %s> b%u: array<%s>;\n",
                      WGSL_FIRST_BUFFER_BINDING + place, is_written ? "read_write" : "read", place,
                      is_atomic ? "atomic<u32>" : "u32");
    for (uint32_t i = 0; i < layout->buffer_count; i++) {
        if (places[i] != place) continue;
        uint32_t offset = layout->buffers[i].argument_offset;
        char word[64];
        snprintf(word, sizeof word, "b%u[(launch[%u].%c >> 2u) + i]", place, offset / 16, "xyzw"[offset / 4 % 4]);
        put_functions(text, layout->buffers[i].uses, is_atomic, i, word);
    }
}

// ---- The unit's memories ----

static void find_uses(weft__wgsl_emitter *e) {
    for (uint32_t function = 1; function < e->unit->functions.count; function++) {
        const weft__code *code = &e->unit->functions.items[function].code;
        for (const weft__instr *instr = code->instrs; instr < code->instrs + code->count; instr++) {
            uint32_t memory = weft__touched_memory(code, instr);
            if (!memory) continue;
            e->memories[memory].uses |= weft__wgsl_use(instr->op == OP_CLEAR ? OP_STORE : instr->op);
            if (instr->flags & FLAG_VOLATILE && !(instr->flags & FLAG_UNIFORM) &&
                e->unit->memories.items[memory].space != SPACE_LOCAL &&
                e->unit->memories.items[memory].space != SPACE_CONSTANT)
                e->memories[memory].uses |= WGSL_USE_VOLATILE;
        }
    }
}

// Keeps the layout in order of offset. Memories at one offset are one buffer.
static uint32_t find_buffer(weft__wgsl_layout *layout, uint32_t offset) {
    uint32_t at = 0;
    while (at < layout->buffer_count && layout->buffers[at].argument_offset < offset) at++;
    if (at < layout->buffer_count && layout->buffers[at].argument_offset == offset) return at;
    for (uint32_t i = layout->buffer_count++; i > at; i--) layout->buffers[i] = layout->buffers[i - 1];
    layout->buffers[at] = (weft__wgsl_buffer){.argument_offset = (uint16_t)offset};
    return at;
}

static uint32_t word_count(const weft__memory *memory) {
    return (uint32_t)weft__align_up(memory->size ? memory->size : 1, 16) / 4;
}

static void declare_memory(weft__wgsl_emitter *e, uint32_t index) {
    const weft__memory *memory = &e->unit->memories.items[index];
    weft__wgsl_memory *m = &e->memories[index];
    weft__wgsl *shader = e->shader;
    if (memory->space == SPACE_BUFFER) {
        m->number = find_buffer(&shader->layout, memory->argument_offset);
        weft__wgsl_buffer *buffer = &shader->layout.buffers[m->number];
        buffer->uses |= m->uses;
        buffer->is_written = (buffer->uses & ~(weft__wgsl_use(OP_LOAD) | WGSL_USE_VOLATILE)) != 0;
        e->writes_buffers |= buffer->is_written;
        return;
    }
    m->number = shader->layout.buffer_count + index;
    bool is_atomic = weft__wgsl_is_atomic(m->uses);
    const char *word = weft__wgsl_format(e, "m%u[i]", m->number);
    if (memory->space == SPACE_CONSTANT) {
        word = weft__wgsl_format(e, "constants[%zuu + i]", shader->constants.size / 4);
        weft__text_append(&shader->constants, memory->data, memory->size);
        weft__text_append(&shader->constants, (char[16]){0}, 4 * (size_t)word_count(memory) - memory->size);
    } else {
        weft__text_format(&shader->body, "var<%s> m%u: array<%s, %u>;\n",
                          memory->space == SPACE_LOCAL ? "private" : "workgroup", m->number,
                          is_atomic ? "atomic<u32>" : "u32", word_count(memory));
    }
    if (memory->space == SPACE_SHARED) shader->layout.shared_bytes += 4 * word_count(memory);
    put_functions(&shader->body, m->uses, is_atomic, m->number, word);
}

void weft__wgsl_declare_memories(weft__wgsl_emitter *e) {
    find_uses(e);
    for (uint32_t i = 1; i < e->unit->memories.count; i++) {
        const weft__memory *memory = &e->unit->memories.items[i];
        if (!e->memories[i].uses || memory->space != SPACE_BUFFER) continue;
        if (memory->argument_offset == offsetof(weft__launch, zero))
            weft__fail_lacking(&e->error, WEFT_CAP_BINDLESS, "it reaches memory through a bindless array");
        find_buffer(&e->shader->layout, memory->argument_offset);
    }
    for (uint32_t i = 1; i < e->unit->memories.count; i++)
        if (e->memories[i].uses) declare_memory(e, i);
}

// ---- Accesses ----

static const char *word_index(weft__wgsl_emitter *e, const weft__instr *instr) {
    const weft__instr *index = &e->code->instrs[instr->args[ACCESS_INDEX]];
    uint32_t scale = instr->link / 4, displacement = (uint32_t)((int64_t)instr->immediate / 4);
    if (weft__op_is(index->op, IS_LITERAL))
        return weft__wgsl_format(e, "%uu", (uint32_t)index->immediate * scale + displacement);
    const char *text = weft__wgsl_value(e, instr->args[ACCESS_INDEX]);
    if (scale != 1) text = weft__wgsl_format(e, "%s * %uu", text, scale);
    return displacement ? weft__wgsl_format(e, "%s + %uu", text, displacement) : text;
}

// WebGPU makes any index safe, so a load needs no branch for its guard.
void weft__wgsl_put_access(weft__wgsl_emitter *e, weft__ref ref) {
    const weft__instr *instr = &e->code->instrs[ref];
    uint32_t memory = weft__touched_memory(e->code, instr), number = e->memories[memory].number;
    if (instr->op == OP_CLEAR) {
        weft__wgsl_line(e, "m%u = array<u32, %u>();", number, word_count(&e->unit->memories.items[memory]));
        return;
    }
    const char *call = word_index(e, instr), *guard = weft__wgsl_value(e, instr->args[ACCESS_GUARD]);
    bool always = weft__is_const_of(e->code, instr->args[ACCESS_GUARD], 1);
    if (instr->flags & FLAG_UNIFORM) {
        call = weft__wgsl_format(e, "workgroupUniformLoad(&m%u[%s])", number, call);
    } else {
        for (uint32_t i = ACCESS_VALUE; i < instr->arg_count; i++)
            call = weft__wgsl_format(e, "%s, %s", call, weft__wgsl_to_word(e, instr->args[i]));
        call = weft__wgsl_format(e, "%s%u(%s%s)", weft__op_info_of(instr->op)->text, number, call,
                                 weft__stores_counter(e->unit, e->code, instr) ? WGSL_HIDING : "");
    }
    if (instr->op == OP_STORE)
        weft__wgsl_line(
            e, "%s", always ? weft__wgsl_format(e, "%s;", call) : weft__wgsl_format(e, "if %s { %s; }", guard, call));
    else if (always || instr->op == OP_LOAD)
        weft__wgsl_line(e, "let v%u = %s;", ref,
                        weft__wgsl_from_word(e, instr->type,
                                             always ? call : weft__wgsl_format(e, "select(0u, %s, %s)", call, guard)));
    else
        weft__wgsl_line(e, "var v%u = 0u; if %s { v%u = %s; }", ref, guard, ref, call);
}
