// The text form's printer. Values and labels are numbered afresh, and literals are spelled where they are used.
#include "base/map.h"
#include "base/number.h"
#include "ir/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

enum { DEEPEST_INDENT = 32 }; // so that the text stays linear in the code

typedef struct printer {
    weft__text *text;
    weft__arena arena;
    weft__map names;
    const char **memory_names, **function_names;
    const weft__code *code;
    uint32_t *numbers; // of each value, and of each opener's label
    uint32_t value_count, label_count, depth;
} printer;

const char *weft__flag_text(uint32_t bit) {
    static const char *const texts[] = {"volatile", "defined", "approximate", "rare",
                                        "small",    "uniform", "scratch",     "cast"};
    return bit < WEFT__COUNT_OF(texts) ? texts[bit] : NULL;
}

const char *weft__space_text(weft__space space) {
    static const char *const texts[SPACE_COUNT] = {"buffer", "constant", "local", "shared"};
    return texts[space];
}

bool weft__is_word_character(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' || c == '.';
}

// The user's name, made safe and unique.
static const char *symbol(printer *p, const char *name, uint32_t number) {
    char *word = weft__arena_format(&p->arena, "%.64s", *name ? name : "unnamed");
    for (char *c = word; c && *c; c++)
        if (!weft__is_word_character(*c)) *c = '_';
    for (; word; word = weft__arena_format(&p->arena, "%s.%u", word, number)) {
        void **taken = weft__map_slot(&p->names, &p->arena, word, strlen(word));
        if (!taken) break;
        if (!*taken) return *taken = word;
    }
    return "";
}

// The fewest digits that read back as the same bits; infinities and NaNs as their bits.
static void print_real(printer *p, weft__type type, uint64_t bits) {
    double value = type == TYPE_F32 ? weft__bits_float((uint32_t)bits) : weft__bits_double(bits);
    char digits[48];
    snprintf(digits, sizeof digits, "0x%" PRIx64, bits);
    for (int precision = 6; isfinite(value) && precision <= 17; precision++) {
        char localised[sizeof digits], *out = digits;
        snprintf(localised, sizeof localised, "%.*g", precision, value);
        for (const char *c = localised; *c; c++)
            if (strchr("0123456789e+-", *c))
                *out++ = *c;
            else if (out > digits && out[-1] != '.')
                *out++ = '.';
        *out = '\0';
        if ((type == TYPE_F32 ? weft__parse_float(digits, NULL) : weft__parse_double(digits, NULL)) == value) break;
    }
    weft__text_put(p->text, digits);
}

static void print_operand(printer *p, weft__ref ref) {
    const weft__instr *value = &p->code->instrs[ref];
    if (value->op == OP_ROOT) {
        weft__text_format(p->text, "@%s", p->memory_names[value->link]);
    } else if (value->op != OP_CONST) {
        weft__text_format(p->text, "%%%u", p->numbers[ref]);
    } else if (value->type == TYPE_BOOL) {
        weft__text_put(p->text, value->immediate ? "true" : "false");
    } else if (weft__is_integer(value->type)) {
        weft__text_format(p->text, "%s %" PRId64, weft__type_text(value->type),
                          weft__signed(value->type, value->immediate));
    } else {
        weft__text_format(p->text, "%s ", weft__type_text(value->type));
        print_real(p, value->type, value->immediate);
    }
}

static void define(printer *p, weft__ref ref) {
    p->numbers[ref] = p->value_count++;
    print_operand(p, ref);
}

static void define_results(printer *p, weft__ref leader) {
    uint32_t count = weft__follower_count(p->code, leader);
    for (uint32_t i = 1; i <= count; i++) {
        define(p, leader + i);
        weft__text_put(p->text, i < count ? ", " : " = ");
    }
}

static void print_loop_params(printer *p, weft__ref loop) {
    const weft__instr *instr = &p->code->instrs[loop];
    for (uint32_t i = 0; i < instr->arg_count; i++) {
        weft__text_put(p->text, i ? ", " : " (");
        define(p, loop + 1 + i);
        weft__text_put(p->text, " = ");
        print_operand(p, instr->args[i]);
    }
    if (instr->arg_count) weft__text_put(p->text, ")");
}

// What stands between the op and its args.
static void print_head(printer *p, weft__ref ref, const weft__instr *instr) {
    weft__rule rule = weft__op_info_of(instr->op)->rule;
    if (weft__op_is(instr->op, IS_OPENER)) p->numbers[ref] = p->label_count++;
    if (weft__op_is(instr->op, IS_OPENER) || instr->op == OP_EXIT)
        weft__text_format(p->text, " $%u", p->numbers[instr->op == OP_EXIT ? instr->link : ref]);
    else if (instr->op == OP_CALL)
        weft__text_format(p->text, " @%s", p->function_names[instr->link]);
    else if (instr->access || rule == RULE_TO_FLOAT || rule == RULE_TO_INTEGER)
        weft__text_format(p->text, " %s", weft__type_text(instr->access ? instr->access : instr->type));
    else if (rule == RULE_AXIS)
        weft__text_format(p->text, " %c", "xyz"[instr->immediate]);
}

static void print_attributes(printer *p, const weft__instr *instr) {
    bool access = weft__op_is(instr->op, IS_ACCESS);
    if (access) weft__text_format(p->text, " scale %u", instr->link);
    if ((access && instr->immediate) || instr->op == OP_ARGUMENT)
        weft__text_format(p->text, " offset %" PRId64, (int64_t)instr->immediate);
    if (instr->op == OP_IN_ROOT || instr->op == OP_IN_ARRAY)
        weft__text_format(p->text, " size %" PRIu64, instr->immediate);
    if (instr->op == OP_ASSERT) weft__text_format(p->text, " message %" PRIu64, instr->immediate);
    if (instr->alignment) weft__text_format(p->text, " align %u", instr->alignment);
    for (uint32_t bit = 0; weft__flag_text(bit); bit++)
        if (instr->flags >> bit & 1) weft__text_format(p->text, " %s", weft__flag_text(bit));
}

static void print_instr(printer *p, weft__ref ref) {
    const weft__instr *instr = &p->code->instrs[ref];
    if (instr->op == OP_NOP || instr->op == OP_PARAM || instr->op == OP_RESULT || weft__op_is(instr->op, IS_LITERAL))
        return;
    bool closer = instr->op == OP_ELSE || instr->op == OP_END, opener = weft__op_is(instr->op, IS_OPENER);
    uint32_t depth = p->depth - closer;
    weft__text_format(p->text, "%*s", 2 * (int)(depth < DEEPEST_INDENT ? depth : DEEPEST_INDENT), "");
    p->depth = p->depth + opener - (instr->op == OP_END);
    if (closer) {
        weft__text_put(p->text, instr->op == OP_ELSE ? "} else {\n" : "}\n");
        return;
    }

    if (opener || instr->op == OP_CALL) define_results(p, opener ? instr->link : ref);
    if (instr->type) {
        define(p, ref);
        weft__text_put(p->text, " = ");
    }
    weft__text_put(p->text, weft__op_info_of(instr->op)->text);
    print_head(p, ref, instr);
    if (instr->op == OP_LOOP) print_loop_params(p, ref);
    for (uint32_t i = 0; instr->op != OP_LOOP && i < instr->arg_count; i++) {
        weft__text_put(p->text, i ? ", " : " ");
        print_operand(p, instr->args[i]);
    }
    print_attributes(p, instr);
    weft__text_put(p->text, opener ? " {\n" : "\n");
}

static void print_function(printer *p, const weft__function *function, const char *name) {
    p->code = &function->code;
    p->numbers = WEFT__NEW(&p->arena, uint32_t, p->code->count + function->param_count + 1);
    if (!p->numbers) return;
    p->value_count = p->label_count = 0;
    p->depth = 1;
    weft__text_format(p->text, "func @%s(", name);
    for (uint32_t i = 0; i < function->param_count; i++) {
        weft__text_put(p->text, i ? ", " : "");
        p->numbers[i + 1] = p->value_count++;
        weft__text_format(p->text, "%%%u: %s", i, weft__type_text(function->param_types[i]));
    }
    weft__text_put(p->text, ")");
    for (uint32_t i = 0; i < function->result_count; i++)
        weft__text_format(p->text, "%s %s", i ? "," : " ->", weft__type_text(function->result_types[i]));
    weft__text_put(p->text, function->external ? " external\n" : function->noinline ? " noinline {\n" : " {\n");
    if (function->external) return;
    for (weft__ref ref = 1; ref < p->code->count; ref++) print_instr(p, ref);
    weft__text_put(p->text, "}\n");
}

static void print_memory(printer *p, const weft__memory *memory, const char *name) {
    weft__text_format(p->text, "%s @%s size %" PRIu64, weft__space_text(memory->space), name, memory->size);
    if (memory->space == SPACE_BUFFER)
        weft__text_format(p->text, " align %u offset %u", memory->alignment, memory->argument_offset);
    if (memory->space == SPACE_CONSTANT) {
        weft__text_put(p->text, " data x");
        for (uint64_t i = 0; i < memory->size; i++) weft__text_format(p->text, "%02x", memory->data[i]);
    }
    weft__text_put(p->text, "\n");
}

void weft__print(const weft__unit *unit, weft__text *text) {
    printer p = {.text = text};
    p.memory_names = WEFT__NEW(&p.arena, const char *, unit->memories.count);
    p.function_names = WEFT__NEW(&p.arena, const char *, unit->functions.count);
    weft__float_mode mode = weft__float_mode_enter();
    for (uint32_t i = 1; !p.arena.failed && i < unit->functions.count; i++)
        p.function_names[i] = symbol(&p, unit->functions.items[i].name, i);
    for (uint32_t i = 1; !p.arena.failed && i < unit->memories.count; i++) {
        p.memory_names[i] = symbol(&p, unit->memories.items[i].name, i);
        print_memory(&p, &unit->memories.items[i], p.memory_names[i]);
    }
    for (uint32_t i = 1; !p.arena.failed && i < unit->functions.count; i++)
        print_function(&p, &unit->functions.items[i], p.function_names[i]);
    if (!p.arena.failed && unit->kernel)
        weft__text_format(text, "kernel @%s arguments %u threads %u, %u, %u%s\n", p.function_names[unit->kernel],
                          unit->argument_size, unit->block_size[0], unit->block_size[1], unit->block_size[2],
                          unit->cooperative ? " cooperative" : "");
    weft__float_mode_leave(mode);
    text->failed |= p.arena.failed;
    weft__arena_free(&p.arena);
}
