// The kernel's side of printing and of assertions. print.h has the layout of what it writes.
#include "builder/print.h"

#include "builder/parts.h"

#include <string.h>
#include <weft/builder_block.h>

enum {
    HEADER_WORDS = sizeof(weft__print_header) / sizeof(uint32_t),
    RECORD_WORDS = sizeof(weft__print_record) / sizeof(uint32_t),
};

// ---- Formats ----

// Cuts a copy of `text` at its placeholders, into at most `count` + 1 pieces, and yields how many placeholders it has.
static size_t split_format(weft_builder *b, const char *text, const char **pieces, uint32_t count) {
    char *next = weft__arena_duplicate(&b->module->arena, text);
    if (!next) return weft__builder_exhaust(b);
    size_t found = 0;
    pieces[0] = next;
    for (const char *at = text; *at; at++) {
        bool is_brace = *at == '{' || *at == '}';
        if (!is_brace || at[1] == *at) {
            *next++ = *at;
        } else if (*at == '{' && at[1] == '}') {
            *next++ = 0;
            if (++found <= count) pieces[found] = next;
        } else {
            return weft__builder_refuse(
                b, "print()'s format has a lone '%c' at byte %zu: write {} for a value, and %c%c for a brace", *at,
                (size_t)(at - text) + 1, *at, *at);
        }
        at += is_brace;
    }
    *next = 0;
    return found;
}

static uint32_t word_count(weft__part part) { return part.type == TYPE_I64 || part.type == TYPE_F64 ? 2 : 1; }

// Adds it to the module, as its last.
static const weft__format *add_format(weft_builder *b, const char *text, uint32_t count, const weft_value *values) {
    weft_module *module = b->module;
    const char **pieces = WEFT__NEW(&module->arena, const char *, (size_t)count + 1);
    const weft_type **types = WEFT__NEW(&module->arena, const weft_type *, count);
    if (!pieces || !types) {
        weft__builder_exhaust(b);
        return NULL;
    }
    size_t found = split_format(b, text, pieces, count);
    if (found != count)
        weft__builder_refuse(b, "print()'s format has %zu placeholder%s, and is given %u value%s", found,
                             found == 1 ? "" : "s", count, count == 1 ? "" : "s");

    weft__format format = {pieces, types, count, RECORD_WORDS};
    for (uint32_t i = 0; i < count; i++) {
        const weft__value *x = weft__value_use(b, values ? values[i] : 0);
        if (!x || !weft__builder_writer(b, x->type->part_count)) return NULL;
        if (x->type->holds_pointers)
            weft__builder_refuse(b, "cannot print %s: pointers and resources have no text", x->type->name);
        types[i] = x->type;
        for (uint32_t k = 0; k < x->type->part_count; k++) format.word_count += word_count(x->parts[k]);
    }
    if (!b->error && !WEFT__PUSH(&module->arena, module->formats, format)) weft__builder_exhaust(b);
    return b->error ? NULL : &module->formats.items[module->formats.count - 1];
}

// ---- Records ----

// A `type *` to this byte of the launch's print buffer.
static weft_value print_buffer(weft_builder *b, const weft_type *type, size_t offset) {
    if (!b->print_memory)
        b->print_memory =
            weft__unit_add_memory(&b->module->unit, (weft__memory){.space = SPACE_BUFFER,
                                                                   .name = "print",
                                                                   .size = sizeof(uint32_t),
                                                                   .alignment = 16,
                                                                   .argument_offset = offsetof(weft__launch, print)});
    if (!b->print_memory) return weft__builder_exhaust(b);
    return weft__value_copy(b, weft_pointer_type(b, type, 0),
                            (weft__part[]){weft__part_root(b->print_memory), weft__part_constant(TYPE_I64, offset)});
}

static weft_value add_to_header(weft_builder *b, const weft_type *type, size_t offset, uint32_t amount) {
    weft_value field = print_buffer(b, type, offset);
    return weft_atomic_fetch_add(b, field, weft_uint(b, amount));
}

typedef struct record {
    weft_value start; // a uint *
    uint32_t word_count;
} record;

static void append_part(weft_builder *b, record *r, weft__part x) {
    if (x.type == TYPE_BOOL) x = weft__part_to_memory(b, WEFT_SCALAR_BOOL, x);
    if (weft__is_float(x.type)) x = weft__part_change(b, OP_BITCAST, x.type == TYPE_F32 ? TYPE_I32 : TYPE_I64, x);
    if (x.type == TYPE_I64) {
        append_part(b, r, weft__part_change(b, OP_NARROW, TYPE_I32, x));
        x = weft__part_change(b, OP_NARROW, TYPE_I32, weft__part_with(b, OP_USHR, x, 32));
    }
    weft_value index = weft_uint(b, r->word_count++);
    weft_store(b, r->start, index, weft__value_copy(b, WEFT_UINT, &x));
}

// Places are handed out in order, so once one record does not fit no later one does, and those kept have no gaps.
void weft_print(weft_builder *b, const char *format, uint32_t count, const weft_value *values) {
    if (!weft__builder_in_function(b, "print()")) return;
    if (!format) weft__builder_refuse(b, "print() needs a format");
    const weft__format *added = format && weft__builder_writer(b, count) ? add_format(b, format, count, values) : NULL;
    if (!added) return;

    weft_value first = add_to_header(b, WEFT_ULONG, offsetof(weft__print_header, asked_words), added->word_count);
    weft_value records = print_buffer(b, WEFT_UINT, HEADER_WORDS * sizeof(uint32_t));
    weft_value end = weft_add(b, first, weft_uint(b, added->word_count));
    weft_if(b, weft_le(b, end, weft_size(b, records)));
    {
        record r = {.start = weft_add(b, records, weft_convert(b, WEFT_UINT, first))};
        append_part(b, &r, weft__part_constant(TYPE_I32, added->word_count));
        append_part(b, &r, weft__part_argument(b, TYPE_I32, offsetof(weft__launch, tag)));
        append_part(b, &r, weft__part_constant(TYPE_I32, b->module->formats.count - 1));
        for (uint32_t i = 0; i < count; i++) {
            const weft__value *x = weft__value_use(b, values[i]);
            for (uint32_t k = 0; x && k < x->type->part_count; k++) append_part(b, &r, x->parts[k]);
        }
        add_to_header(b, WEFT_UINT, offsetof(weft__print_header, kept_words), added->word_count);
    }
    weft_else(b);
    add_to_header(b, WEFT_ULONG, offsetof(weft__print_header, lost_count), 1);
    weft_end(b);
}

// ---- Assertions ----

static void write_check(weft_builder *b, weft__part holds, const char *failure, const char *message) {
    weft_module *module = b->module;
    const char *text = message && *message ? weft__arena_format(&module->arena, "%s: %s", failure, message) : failure;
    if (!text || !WEFT__PUSH(&module->arena, module->messages, text)) weft__builder_exhaust(b);
    weft__part_write(b, (weft__instr){.op = OP_ASSERT, .immediate = module->messages.count - 1}, 1, &holds);
}

void weft_assert(weft_builder *b, weft_value condition, const char *message) {
    if (weft__builder_in_function(b, "assert()"))
        write_check(b, weft__value_truth(b, condition), "assertion failed", message);
}

void weft_assume(weft_builder *b, weft_value condition, const char *message) {
    if (weft__builder_in_function(b, "assume()"))
        write_check(b, weft__value_truth(b, condition), "assumption failed", message);
}

void weft_unreachable(weft_builder *b, const char *message) {
    if (weft__builder_in_function(b, "unreachable()"))
        write_check(b, weft__part_constant(TYPE_BOOL, 0), "unreachable code was reached", message);
}
