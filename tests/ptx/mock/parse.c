// Reads PTX a line at a time. It knows only the layout and the names that the emitter uses.
#include "base/map.h"
#include "simulator.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct branch {
    size_t instr;
    const char *label;
} branch;

typedef struct parser {
    sim_module *module;
    weft__arena arena;
    weft__map globals, locals; // names to sim_operand; a label or function is its index
    WEFT__LIST(branch) branches;
    size_t table_word;
    bool in_table;
} parser;

#define NAME(name) #name,
static const char *const opcode_names[] = {SIM_OPCODES(NAME)};
static const char *const modifier_names[] = {SIM_MODIFIERS(NAME)};
#undef NAME

static void *must(void *memory) {
    if (!memory) abort();
    return memory;
}

// Makes room for one more item, which it zeroes.
static void *grow(void *items, size_t count, size_t size) {
    if (!(count & (count - 1))) items = must(realloc(items, (count ? 2 * count : 1) * size));
    memset((char *)items + count * size, 0, size);
    return items;
}

static bool starts(const char *text, const char *prefix) { return !strncmp(text, prefix, strlen(prefix)); }
static uint64_t number_after(const char *text, const char *mark) {
    return strtoull(strstr(text, mark) + strlen(mark), NULL, 10);
}
static sim_function *current(const parser *p) { return &p->module->functions[p->module->function_count - 1]; }

static int find_name(const char *const *names, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++)
        if (!strcmp(names[i], name)) return (int)i;
    return -1;
}

// `name` ends at the first character that no name has.
static void define(parser *p, weft__map *map, const char *name, uint32_t slot, uint64_t constant) {
    void **value = must(weft__map_slot(map, &p->arena, name, strcspn(name, "[(:,);")));
    *value = must(weft__arena_copy(&p->arena, &(sim_operand){slot, constant}, sizeof(sim_operand)));
}

static const sim_operand *look_up(const parser *p, const char *name, size_t length) {
    const sim_operand *found = weft__map_get(&p->locals, name, length);
    return found ? found : weft__map_get(&p->globals, name, length);
}

static bool parse_register(parser *p, const char *text, sim_operand *operand) {
    static const char classes[] = "phrd";
    if (starts(text, "%tid.") || starts(text, "%ctaid.")) {
        operand->slot = (text[1] == 't' ? SLOT_THREAD : SLOT_BLOCK) + (uint32_t)(strchr(text, '.')[1] - 'x');
    } else if (starts(text, "%frame")) {
        operand->slot = SLOT_FRAME;
    } else if (starts(text, "%laneid") || starts(text, "%levels")) {
        operand->slot = text[2] == 'a' ? SLOT_LANE : SLOT_LEVELS;
    } else {
        const char *register_class = strchr(classes, text[1]);
        if (!register_class) return false;
        operand->slot = SLOT_REGISTERS + 4 * (uint32_t)strtoul(text + 2, NULL, 10) + (register_class - classes);
    }
    if (operand->slot >= current(p)->slot_count) current(p)->slot_count = operand->slot + 1;
    return true;
}

static bool parse_operand(parser *p, const char *text, sim_operand *operand) {
    size_t length = strcspn(text, "+");
    const sim_operand *named = look_up(p, text, length);
    if (named)
        *operand = *named;
    else if (starts(text, "0f") || starts(text, "0d"))
        operand->constant = strtoull(text + 2, NULL, 16);
    else if (strchr("-0123456789", *text))
        operand->constant = strtoull(text, NULL, 0);
    else if (*text != '%' || !parse_register(p, text, operand))
        return false;
    if (text[length]) operand->constant += strtoull(text + length + 1, NULL, 0);
    return true;
}

static bool parse_mnemonic(char *text, sim_instr *instr) {
    char *rest = NULL;
    int opcode = find_name(opcode_names, WEFT__COUNT_OF(opcode_names), strtok_r(text, ".", &rest));
    instr->opcode = (sim_opcode)opcode;
    for (const char *part; (part = strtok_r(NULL, ".", &rest));) {
        if (!strcmp(part, "2d")) continue;
        int modifier = find_name(modifier_names, WEFT__COUNT_OF(modifier_names), part);
        if (modifier >= 0) {
            instr->modifiers |= UINT64_C(1) << modifier;
            continue;
        }
        int operation = find_name(opcode_names, WEFT__COUNT_OF(opcode_names), part);
        if (operation >= 0) {
            instr->operation = (sim_opcode)operation;
            continue;
        }
        instr->from = (sim_type){*part, strcmp(part, "pred") ? (unsigned)strtoul(part + 1, NULL, 10) : 1};
        if (!instr->from.bits) return false;
        if (!instr->type.bits) instr->type = instr->from;
    }
    return opcode >= 0;
}

static bool parse_instr(parser *p, char *line) {
    static const char separators[] = " ,;[]{}()";
    sim_module *module = p->module;
    module->instrs = grow(module->instrs, module->instr_count, sizeof(sim_instr));
    sim_instr *instr = &module->instrs[module->instr_count++];

    char *rest = NULL, *word = strtok_r(line, separators, &rest);
    if (*word == '@') {
        sim_operand guard = {0};
        instr->guard_negated = word[1] == '!';
        if (!parse_register(p, word + 1 + instr->guard_negated, &guard)) return false;
        instr->guard = guard.slot;
        word = strtok_r(NULL, separators, &rest);
    }
    if (!parse_mnemonic(word, instr)) return false;

    for (size_t count = 0; (word = strtok_r(NULL, separators, &rest));) {
        instr->operand_negated |= *word == '!';
        word += *word == '!';
        if (instr->opcode == SIM_bra)
            return WEFT__PUSH(&p->arena, p->branches, (branch){module->instr_count - 1, word});
        if (instr->opcode == SIM_call) {
            const sim_operand *callee = weft__map_get(&p->globals, word, strlen(word));
            if (callee) instr->target = callee->constant;
        } else if (count == WEFT__COUNT_OF(instr->operands) || !parse_operand(p, word, &instr->operands[count++])) {
            return false;
        }
    }
    return true;
}

static void begin_function(parser *p, const char *line) {
    sim_module *module = p->module;
    module->functions = grow(module->functions, module->function_count, sizeof(sim_function));
    module->functions[module->function_count] = (sim_function){module->instr_count, SLOT_REGISTERS, 0, 0};
    if (starts(line, ".func")) {
        define(p, &p->globals, strstr(line, "function"), SLOT_ZERO, module->function_count);
        define(p, &p->locals, "results", SLOT_RESULTS, 0);
        uint64_t count = 0;
        for (const char *at = line; (at = strstr(at, " param")); at++)
            define(p, &p->locals, at + 1, SLOT_PARAMS, 8 * count++);
        define(p, &p->locals, "lanes", SLOT_PARAMS, 8 * count);
    } else {
        define(p, &p->locals, "arguments", SLOT_PARAMS, 0);
        module->argument_size = (uint32_t)number_after(line, "[");
    }
    module->function_count++;
}

static bool end_function(parser *p) {
    for (uint32_t i = 0; i < p->branches.count; i++) {
        const branch *each = &p->branches.items[i];
        const sim_operand *label = look_up(p, each->label, strlen(each->label));
        if (!label) return false;
        p->module->instrs[each->instr].target = label->constant;
    }
    p->branches.count = 0;
    p->locals = (weft__map){0};
    return true;
}

static void declare_variable(parser *p, const char *line) {
    const char *name = strrchr(line, ' ') + 1;
    sim_function *function = current(p);
    if (starts(line, ".local")) {
        define(p, &p->locals, name, SLOT_LOCALS, function->local_size);
        function->local_size += weft__align_up(number_after(name, "["), 16);
        return;
    }
    bool is_arg = starts(name, "arg");
    size_t end = is_arg ? 8 * number_after(name, "arg") + 8 : number_after(name, "[");
    define(p, &p->locals, name, is_arg ? SLOT_ARGS : SLOT_RETURNED, is_arg ? end - 8 : 0);
    if (end > function->call_size) function->call_size = weft__align_up(end, 16);
}

static void declare_shared(parser *p, const char *line) {
    define(p, &p->globals, strrchr(line, ' ') + 1, SLOT_ZERO, p->module->shared_size);
    p->module->shared_size += (uint32_t)number_after(line, "[");
}

static void begin_table(parser *p, const char *line) {
    sim_module *module = p->module;
    size_t size = 8 * number_after(line, "[");
    module->tables = grow(module->tables, module->table_count, sizeof(sim_table));
    sim_table table = {must(aligned_alloc(16, size)), size};
    module->tables[module->table_count++] = table;
    define(p, &p->globals, strstr(line, "table"), SLOT_ZERO, (uintptr_t)table.words);
    p->table_word = 0;
    p->in_table = true;
}

static void fill_table(parser *p, char *line) {
    const sim_table *table = &p->module->tables[p->module->table_count - 1];
    p->in_table = *line != '}';
    for (char *at = line; p->in_table && *at && p->table_word < table->size / 8; at += *at == ',')
        table->words[p->table_word++] = strtoull(at, &at, 0);
}

static void parse_block_size(sim_module *module, char *line) {
    char *at = strchr(line, ' ');
    module->max_threads = 1;
    for (int axis = 0; axis < 3; axis++) {
        uint32_t extent = (uint32_t)strtoul(at + 1, &at, 10);
        module->max_threads *= extent;
        if (starts(line, ".reqntid")) module->required_block[axis] = extent;
    }
}

static bool parse_line(parser *p, char *line) {
    bool indented = *line == '\t';
    line += indented;
    if (p->in_table)
        fill_table(p, line);
    else if (starts(line, ".global"))
        begin_table(p, line);
    else if (starts(line, ".shared"))
        declare_shared(p, line);
    else if (starts(line, ".func") || starts(line, ".visible"))
        begin_function(p, line);
    else if (starts(line, ".maxntid") || starts(line, ".reqntid"))
        parse_block_size(p->module, line);
    else if (*line == '}')
        return indented || end_function(p);
    else if (starts(line, ".local") || starts(line, ".param"))
        declare_variable(p, line);
    else if (*line == '.' || *line == '{')
        return true;
    else if (!p->module->function_count)
        return false;
    else if (indented)
        return parse_instr(p, line);
    else
        define(p, &p->locals, line, SLOT_ZERO, p->module->instr_count);
    return true;
}

sim_module *sim_parse(const char *ptx, char *log, size_t log_size) {
    parser p = {.module = must(calloc(1, sizeof(sim_module)))};
    char *text = must(weft__arena_string(&p.arena, ptx, strlen(ptx))), *rest = NULL;
    char *line = strtok_r(text, "\n", &rest);
    while (line && parse_line(&p, line)) line = strtok_r(NULL, "\n", &rest);
    if (line || !p.module->argument_size) {
        const char *culprit = line ? ptx + (line - text) : ptx;
        snprintf(log, log_size, "the simulator cannot read: %.*s\n", (int)strcspn(culprit, "\n"), culprit);
        sim_free(p.module);
        p.module = NULL;
    }
    weft__arena_free(&p.arena);
    return p.module;
}

void sim_free(sim_module *module) {
    for (size_t i = 0; i < module->table_count; i++) free(module->tables[i].words);
    free(module->tables);
    free(module->functions);
    free(module->instrs);
    free(module);
}
