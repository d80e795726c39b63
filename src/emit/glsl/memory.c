// Arguments and accesses. Every memory is read a word at a time, and a narrow access takes its part of one.
#include "emit/counters.h"
#include "emit/glsl/emitter.h"

#include <stdio.h>
#include <string.h>

// The word at this byte of the argument block.
static glsl_name argument(glsl_emitter *e, uint32_t offset) {
    glsl_name name;
    if (e->shader->argument_vectors <= offset / 16) e->shader->argument_vectors = offset / 16 + 1;
    snprintf(name.text, sizeof name.text, "weft_arguments[%u].%c", offset / 16, "xyzw"[offset / 4 % 4]);
    return name;
}

static uint32_t input_of(glsl_emitter *e, uint32_t buffer) {
    weft__glsl_shader *shader = e->shader;
    uint32_t input = 0;
    while (input < shader->inputs.count && shader->inputs.items[input] != buffer) input++;
    if (input == shader->inputs.count) (void)WEFT__PUSH(&shader->arena, shader->inputs, buffer);
    return input;
}

static bool is_packed(const glsl_emitter *e, uint32_t number) {
    return e->packs_locals && e->unit->memories.items[number].space == SPACE_LOCAL;
}

static const char *element_type(const glsl_emitter *e, uint32_t number) {
    return is_packed(e, number) ? "uvec4" : "uint";
}

static uint32_t element_count(const glsl_emitter *e, uint32_t number) {
    uint32_t words = glsl_words_of(&e->unit->memories.items[number]);
    return is_packed(e, number) ? (words + 3) / 4 : words;
}

// The word of an array that is at the address a<ref>. A thread that is cut short goes on with values that no check
// has foreseen, so the index is clamped.
static glsl_name array_word(const glsl_emitter *e, uint32_t number, weft__ref ref) {
    glsl_name name;
    uint32_t last = element_count(e, number) - 1;
    if (is_packed(e, number))
        snprintf(name.text, sizeof name.text, "m%u[min(a%u >> 4, %uu)][a%u >> 2 & 3u]", number, ref, last, ref);
    else
        snprintf(name.text, sizeof name.text, "m%u[min(a%u >> 2, %uu)]", number, ref, last);
    return name;
}

static uint32_t mask_of(uint32_t width) { return UINT32_MAX >> (32 - 8 * width); }

// Defines the value from the word w<ref>, in which it is at the address a<ref>.
static void extract(glsl_emitter *e, weft__ref ref, const char *guard) {
    weft__type access = e->code->instrs[ref].access;
    uint32_t width = weft__type_bytes(access), spare = 32 - 8 * width;
    if (access == TYPE_I8 || access == TYPE_I16)
        weft__glsl_line(e, "w%u = uint(int(w%u >> (a%u & 3u) * 8u << %u) >> %u);", ref, ref, ref, spare, spare);
    else if (width < 4)
        weft__glsl_line(e, "w%u = w%u >> (a%u & 3u) * 8u & %uu;", ref, ref, ref, mask_of(width));
    weft__glsl_line(e, "uint v%u = %s ? w%u : 0u;", ref, guard, ref);
}

static void read_argument(glsl_emitter *e, weft__ref ref) {
    const weft__instr *instr = &e->code->instrs[ref];
    uint32_t offset = (uint32_t)instr->immediate;
    if (weft__type_bytes(instr->access) == 4) {
        weft__glsl_line(e, "uint v%u = %s;", ref, argument(e, offset).text);
        return;
    }
    weft__glsl_line(e, "uint a%u = %uu, w%u = %s;", ref, offset, ref, argument(e, offset).text);
    extract(e, ref, "true");
}

// Whether two accesses to one memory, in one function, are sure to touch different bytes.
static bool are_apart(const weft__code *code, const weft__instr *x, const weft__instr *y) {
    weft__ref x_index = x->args[ACCESS_INDEX], y_index = y->args[ACCESS_INDEX];
    uint32_t gap = (uint32_t)(y->immediate - x->immediate);
    if (weft__is_const(code, x_index) && weft__is_const(code, y_index))
        gap += (uint32_t)(code->instrs[y_index].immediate * y->link - code->instrs[x_index].immediate * x->link);
    else if (x_index != y_index || x->link != y->link)
        return false;
    return gap >= weft__type_bytes(x->access) && 0 - gap >= weft__type_bytes(y->access);
}

// The texture does not have the thread's own stores yet. A function does not know which came before it, so it looks
// at all: those still to come have no address.
static void apply_stores(glsl_emitter *e, weft__ref ref, const weft__memory *memory) {
    bool in_kernel = e->function == e->unit->kernel;
    for (uint32_t i = 0; i < (in_kernel ? e->next_store : e->fault_store); i++) {
        const weft__glsl_store *store = &e->shader->stores.items[i];
        char same_texture[3 * sizeof(glsl_name)] = "";
        if (store->buffer != memory->argument_offset) {
            e->shader->depends_on_alias = true;
            if (!e->aliased) continue;
            snprintf(same_texture, sizeof same_texture, " && %s == %s", argument(e, store->buffer + 4).text,
                     argument(e, memory->argument_offset + 4).text);
        } else if (in_kernel && store->ref && are_apart(e->code, &e->code->instrs[ref], &e->code->instrs[store->ref])) {
            continue;
        }
        if (++e->meetings > GLSL_MOST_MEETINGS) return;
        weft__glsl_line(e, "w%u = (stores[%u].y ^ a%u) < 4u%s ? insert(w%u, stores[%u], 0x%Xu) : w%u;", ref, i, ref,
                        same_texture, ref, i, mask_of(store->width), ref);
    }
}

static void fetch(glsl_emitter *e, weft__ref ref, const weft__memory *memory) {
    weft__glsl_line(e, "uint w%u = fetch(weft_buffer%u, %s, a%u);", ref, input_of(e, memory->argument_offset),
                    argument(e, memory->argument_offset + 4).text, ref);
}

// The record's words have stores of their own. Its one atomic claims it, which other threads of the same draw may
// do too: the last of them then wins every word.
static void access_fault(glsl_emitter *e, weft__ref ref, const weft__memory *memory) {
    const weft__instr *instr = &e->code->instrs[ref];
    uint64_t offset = e->code->instrs[instr->args[ACCESS_INDEX]].immediate * instr->link + instr->immediate;
    uint32_t store = e->fault_store + (uint32_t)offset / 4;
    if (instr->op != OP_STORE) {
        fetch(e, ref, memory);
        weft__glsl_line(e, "uint v%u = stores[%u].y == a%u ? stores[%u].x : w%u;", ref, store, ref, store, ref);
    }
    weft__glsl_line(e, "stores[%u] = uvec2(%s, a%u);", store, weft__glsl_value(e, instr->args[ACCESS_VALUE]).text, ref);
}

static void store(glsl_emitter *e, weft__ref ref, uint32_t number, const char *guard) {
    const weft__instr *instr = &e->code->instrs[ref];
    glsl_name value = weft__glsl_value(e, instr->args[ACCESS_VALUE]), word = array_word(e, number, ref);
    const char *hiding = weft__stores_counter(e->unit, e->code, instr) ? " ^ weft_zero" : "";
    uint32_t width = weft__type_bytes(instr->access);
    if (e->unit->memories.items[number].space == SPACE_BUFFER)
        weft__glsl_line(e, "stores[%s%u] = uvec2(%s, %s ? a%u : NO_STORE);",
                        e->function == e->unit->kernel ? "" : "first_store + ", e->next_store++, value.text, guard,
                        ref);
    else if (width == 4)
        weft__glsl_line(e, "if (%s) %s = %s%s;", guard, word.text, value.text, hiding);
    else
        weft__glsl_line(e, "if (%s) %s = insert(%s, uvec2(%s, a%u), %uu);", guard, word.text, word.text, value.text,
                        ref, mask_of(width));
}

void weft__glsl_access(glsl_emitter *e, weft__ref ref) {
    const weft__instr *instr = &e->code->instrs[ref];
    if (instr->op == OP_ARGUMENT) {
        read_argument(e, ref);
        return;
    }
    uint32_t number = weft__touched_memory(e->code, instr);
    const weft__memory *memory = &e->unit->memories.items[number];
    if (instr->op == OP_CLEAR) {
        weft__glsl_line(e, "for (int i = 0; i < %u; i++) m%u[i] = %s(0u);", element_count(e, number), number,
                        element_type(e, number));
        e->shader->has_loops = true;
        return;
    }

    // An access that does not happen reads the memory's first word, which spares a branch.
    glsl_name guard = weft__glsl_value(e, instr->args[ACCESS_GUARD]);
    bool is_buffer = memory->space == SPACE_BUFFER;
    weft__glsl_line(e, "uint a%u = %s%s(%s ? %s * %uu + %uu : 0u);", ref,
                    is_buffer ? argument(e, memory->argument_offset).text : "", is_buffer ? " + " : "", guard.text,
                    weft__glsl_value(e, instr->args[ACCESS_INDEX]).text, instr->link, (uint32_t)instr->immediate);
    if (glsl_is_fault(memory)) {
        access_fault(e, ref, memory);
    } else if (instr->op == OP_STORE) {
        store(e, ref, number, guard.text);
    } else if (is_buffer) {
        fetch(e, ref, memory);
        apply_stores(e, ref, memory);
        extract(e, ref, guard.text);
    } else if (e->table_ends[number]) {
        weft__glsl_line(e, "uint w%u = fetch(weft_buffer%u, %uu, a%u + %uu);", ref, input_of(e, WEFT__GLSL_TABLES),
                        WEFT__GLSL_TABLE_SHIFT, ref, e->table_ends[number] - 4 * glsl_words_of(memory));
        extract(e, ref, guard.text);
    } else {
        weft__glsl_line(e, "uint w%u = %s;", ref, array_word(e, number, ref).text);
        extract(e, ref, guard.text);
    }
}

static void declare_table(weft__text *text, const weft__memory *memory, uint32_t number) {
    weft__text_format(text, "const uint m%u[%u] = uint[](", number, glsl_words_of(memory));
    for (uint64_t at = 0; at < 4 * (uint64_t)glsl_words_of(memory); at += 4) {
        uint32_t word = 0;
        if (at < memory->size) memcpy(&word, memory->data + at, memory->size - at < 4 ? memory->size - at : 4);
        weft__text_format(text, "%s%s0x%Xu", at ? "," : "", at % 32 ? " " : "\n  ", word);
    }
    weft__text_put(text, ");\n");
}

void weft__glsl_declare_memories(const glsl_emitter *e, weft__text *text) {
    const weft__glsl_shader *shader = e->shader;
    if (shader->argument_vectors)
        weft__text_format(text, "uniform uvec4 weft_arguments[%u];\n", shader->argument_vectors);
    for (uint32_t i = 0; i < shader->inputs.count; i++)
        weft__text_format(text, "uniform highp usampler2D weft_buffer%u;\n", i);
    for (uint32_t i = 1; i < e->unit->memories.count; i++) {
        const weft__memory *memory = &e->unit->memories.items[i];
        if (memory->space == SPACE_LOCAL)
            weft__text_format(text, "%s m%u[%u];\n", element_type(e, i), i, element_count(e, i));
        if (memory->space == SPACE_CONSTANT && !e->table_ends[i]) declare_table(text, memory, i);
    }
    weft__text_put(text,
                   "uint fetch(highp usampler2D texels, uint layout_word, uint address) {\n"
                   "  uint shift = layout_word & 31u, i = address >> 2;\n"
                   "  uvec4 bytes = texelFetch(texels, ivec2(i & ((1u << shift) - 1u), i >> shift), 0);\n"
                   "  return bytes.x | bytes.y << 8 | bytes.z << 16 | bytes.w << 24;\n"
                   "}\n"
                   "uint insert(uint word, uvec2 store, uint mask) {\n"
                   "  uint shift = (store.y & 3u) * 8u;\n"
                   "  return mask == 0xFFFFFFFFu ? store.x : (word & ~(mask << shift)) | (store.x & mask) << shift;\n"
                   "}\n");
}
