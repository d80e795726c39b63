// The command line, after the command's name.
#ifndef WEFT_CLI_OPTIONS_H
#define WEFT_CLI_OPTIONS_H

#include <stdbool.h>
#include <weft/arguments.h>

typedef enum command_id {
    COMMAND_DEVICES = 1,
    COMMAND_RUN = 2,
    COMMAND_EMIT = 4,
    COMMAND_GRAPH = 8,
    COMMAND_EVAL = 16
} command_id;

typedef struct words {
    const char **items;
    uint32_t count;
} words;

typedef struct options {
    const char *operand; // the one word that is not an option
    const char *kernel, *device, *target, *settings;
    words args, constants, outs, defines, includes;
    weft_grid grid;            // of no dimensions, if none was given
    uint64_t repeat, loop_max; // 0, if it was not given
    bool validate, unchecked, fast_math, precise, no_cache, help;
    bool stats, dot, plan, run, no_fusion; // of a graph
} options;

// `operand` names the word that the command needs, or is NULL.
bool options_parse(command_id command, const char *name, const char *operand, char **arguments, options *result);

// Calls `item` for each option of the command.
void options_describe(command_id command, void (*item)(const char *term, const char *meaning));

// Splits "NAME=REST". Returns NULL, and leaves `rest` the whole text, if it does not start with a name and '='.
const char *split_name(const char *text, const char **rest);

#endif
