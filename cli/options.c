#include "options.h"

#include "memory.h"
#include "number.h"

#include <ctype.h>
#include <string.h>

typedef enum flag_kind { SWITCH, WORD, WORDS, NAMED_WORDS, GRID, COUNT } flag_kind;

typedef struct flag {
    const char *name, *placeholder;
    unsigned commands;
    flag_kind kind;
    size_t offset;
    const char *help;
} flag;

#define FIELD(name) offsetof(options, name)
enum {
    RUN = COMMAND_RUN,
    EMIT = COMMAND_EMIT,
    EVAL = COMMAND_EVAL,
    GRAPH = COMMAND_GRAPH,
    ALL = COMMAND_DEVICES | GRAPH | RUN | EMIT | EVAL
};

static const flag flags[] = {
    {"--kernel", "NAME", RUN | EMIT, WORD, FIELD(kernel), "which kernel of the file (default: the last)"},
    {"--size", "X[,Y[,Z]]", RUN | EMIT, GRID, FIELD(grid), "how many threads to run"},
    {"--arg", "NAME=VALUE", RUN | EMIT, NAMED_WORDS, FIELD(args), "the argument for parameter NAME"},
    {"--const", "NAME=VALUE", RUN | EMIT, NAMED_WORDS, FIELD(constants), "this.constants.NAME of a .js kernel"},
    {"--loop-max", "N", RUN | EMIT, COUNT, FIELD(loop_max), "end each loop of a .js kernel after N passes"},
    {"--settings", "JSON", RUN | EMIT, WORD, FIELD(settings), "any other gpu.js settings: an object, or a .json file"},
    {"--out", "[NAME=]FILE", RUN, WORDS, FIELD(outs), "save buffer NAME, or the only result, and print nothing"},
    {"--out", "FILE", EMIT, WORDS, FIELD(outs), "save the code, and print nothing"},
    {"--arg", "NAME=VALUE", EVAL, NAMED_WORDS, FIELD(args), "what NAME stands for in the expression"},
    {"--out", "FILE", EVAL, WORDS, FIELD(outs), "save the expression's result, and print nothing"},
    {"--stats", NULL, GRAPH, SWITCH, FIELD(stats), "print the graph's order, degrees and width as JSON"},
    {"--dot", NULL, GRAPH, SWITCH, FIELD(dot), "print the graph for Graphviz"},
    {"--plan", NULL, GRAPH, SWITCH, FIELD(plan), "print what fuses and why not, the streams and the memory"},
    {"--run", NULL, GRAPH, SWITCH, FIELD(run), "run the graph"},
    {"--arg", "NAME=VALUE", GRAPH, NAMED_WORDS, FIELD(args), "the contents of the graph's buffer NAME"},
    {"--out", "NAME=FILE", GRAPH, WORDS, FIELD(outs), "save the graph's buffer NAME, and print nothing"},
    {"--no-fusion", NULL, GRAPH, SWITCH, FIELD(no_fusion), "keep the graph's kernels apart"},
    {"--device", "NAME", RUN | GRAPH | EVAL, WORD, FIELD(device),
     "one that 'weft devices' lists (default: $WEFT_DEVICE, or the best)"},
    {"--repeat", "N", RUN | GRAPH, COUNT, FIELD(repeat), "run N times on the same buffers, and print the time"},
    {"--target", "TARGET", EMIT, WORD, FIELD(target),
     "ir, llvm[:CPU], ptx[:sm_NN], spirv, wgsl, glsl-es, web; for .js c, json"},
    {"--validate", NULL, RUN | GRAPH | EMIT, SWITCH, FIELD(validate), "report an access out of range as an error"},
    {"--unchecked", NULL, RUN | GRAPH | EMIT, SWITCH, FIELD(unchecked), "drop the bounds checks"},
    {"--fast-math", NULL, RUN | GRAPH | EMIT, SWITCH, FIELD(fast_math),
     "allow approximations, which differ between devices"},
    {"--precise", NULL, RUN | GRAPH | EMIT, SWITCH, FIELD(precise), "never fuse a multiply with an add"},
    {"--no-cache", NULL, RUN | GRAPH | EMIT, SWITCH, FIELD(no_cache), "neither read nor write the disk cache"},
    {"-D", "NAME[=VALUE]", RUN | GRAPH | EMIT, WORDS, FIELD(defines), "define a macro"},
    {"-I", "FOLDER", RUN | GRAPH | EMIT, WORDS, FIELD(includes), "also look here for #include"},
    {"--help", NULL, ALL, SWITCH, FIELD(help), "print the command's options"},
};

void options_describe(command_id command, void (*item)(const char *term, const char *meaning)) {
    for (const flag *f = flags; f < flags + COUNT_OF(flags); f++)
        if (f->commands & command)
            item(f->placeholder ? format_text("%s %s", f->name, f->placeholder) : f->name, f->help);
}

const char *split_name(const char *text, const char **rest) {
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_' || text[length] == '$' || text[length] & 0x80)
        length++;
    bool named = length && text[length] == '=';
    *rest = named ? text + length + 1 : text;
    return named ? format_text("%.*s", (int)length, text) : NULL;
}

// Sets `attached` to a value in the same word, as in --size=4 or -DN=4.
static const flag *find_flag(command_id command, const char *word, const char **attached) {
    if (strcmp(word, "-h") == 0) word = "--help";
    for (const flag *f = flags; f < flags + COUNT_OF(flags); f++) {
        size_t length = strlen(f->name);
        bool is_long = f->name[1] == '-';
        if (!(f->commands & command)) continue;
        if (strncmp(word, f->name, length) != 0 || (is_long && word[length] && word[length] != '=')) continue;
        *attached = word[length] ? word + length + (word[length] == '=') : NULL;
        return f;
    }
    return NULL;
}

static bool parse_grid(const char *text, weft_grid *grid) {
    *grid = (weft_grid){.size = {1, 1, 1}};
    grid->dimensions = parse_counts(text, grid->size, 3);
    if (grid->dimensions && (grid->size[0] | grid->size[1] | grid->size[2]) <= UINT32_MAX) return true;
    return FAIL_USAGE("--size takes 1 to 3 whole numbers below 2^32, as in 1000 or 640,480, not '%s'", text);
}

static bool set_flag(const flag *f, const char *text, options *result) {
    void *field = (char *)result + f->offset;
    const char *rest;
    if (f->kind == NAMED_WORDS && !split_name(text, &rest))
        return FAIL_USAGE("%s takes %s, not '%s'", f->name, f->placeholder, text);
    if (f->kind == GRID) return parse_grid(text, field);
    if (f->kind == COUNT)
        return (parse_counts(text, field, 1) && *(uint64_t *)field > 0) ||
               FAIL_USAGE("%s takes a whole number of 1 or more, not '%s'", f->name, text);
    if (f->kind == WORD) {
        *(const char **)field = text;
        return true;
    }
    words *list = field;
    list->items = grow(list->items, list->count, sizeof text);
    list->items[list->count++] = text;
    return true;
}

bool options_parse(command_id command, const char *name, const char *operand, char **arguments, options *result) {
    bool seen[COUNT_OF(flags)] = {false}, only_operands = false;
    *result = (options){0};
    while (*arguments && !result->help) {
        const char *word = *arguments++, *text;
        bool is_negation = command == COMMAND_EVAL && word[0] == '-' && word[1] != '-' && strcmp(word, "-h") != 0;
        if (only_operands || is_negation || word[0] != '-' || !word[1]) {
            if (!operand || result->operand) return FAIL_USAGE("unexpected word '%s'", word);
            result->operand = word;
            continue;
        }
        only_operands = strcmp(word, "--") == 0;
        if (only_operands) continue;

        const flag *f = find_flag(command, word, &text);
        if (!f) return FAIL_USAGE("'weft %s' has no option '%s'", name, word);
        if (f->kind == SWITCH) {
            if (text) return FAIL_USAGE("%s takes no value", f->name);
            *(bool *)((char *)result + f->offset) = true;
            continue;
        }
        if (!text && *arguments && strncmp(*arguments, "--", 2) != 0) text = *arguments++;
        if (!text || !*text) return FAIL_USAGE("%s needs %s after it", f->name, f->placeholder);
        if (seen[f - flags] && f->kind != WORDS && f->kind != NAMED_WORDS)
            return FAIL_USAGE("%s is given twice", f->name);
        seen[f - flags] = true;
        if (!set_flag(f, text, result)) return false;
    }
    return result->help || !operand || result->operand ||
           FAIL_USAGE("'weft %s' needs a%s %s", name, *operand == 'E' ? "n" : "", operand);
}
