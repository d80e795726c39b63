// --help and the manual page, both from the tables of commands and options.
#ifndef WEFT_CLI_HELP_H
#define WEFT_CLI_HELP_H

#include "commands.h"

void help_print_overview(const command *commands, size_t count);
void help_print_command(const command *c);

// As roff, for man.
void help_print_manual(const command *commands, size_t count);

#endif
