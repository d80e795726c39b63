// One function for each command, in a file of the same name.
#ifndef WEFT_CLI_COMMANDS_H
#define WEFT_CLI_COMMANDS_H

#include "options.h"

typedef struct command {
    command_id id;
    const char *name, *operand;
    const char *synopsis, *summary, *example; // the first and last go on from "weft NAME"
    bool (*perform)(const options *given);
} command;

bool command_devices(const options *given);
bool command_run(const options *given);
bool command_eval(const options *given);
bool command_emit(const options *given);
bool command_graph(const options *given);

#endif
