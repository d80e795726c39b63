// The weft command. It uses only the library's public API. docs/command.md is its manual.
#include "commands.h"

#include "file.h"
#include "help.h"
#include "memory.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const command commands[] = {
    {COMMAND_DEVICES, "devices", NULL, "", "list the devices that can run kernels here", "", command_devices},
    {COMMAND_RUN, "run", "FILE", " FILE --size X[,Y[,Z]] [--arg NAME=VALUE]... [--out [NAME=]FILE]... [OPTION]...",
     "compile a kernel from a .weft or .js file and run it",
     " saxpy.weft --size 4 --arg a=2 --arg 'x=[1,2,3,4]' --arg y=zeros:4 --out y=y.csv", command_run},
    {COMMAND_EVAL, "eval", "EXPRESSION", " EXPRESSION [--arg NAME=VALUE]... [--out FILE] [--device NAME]",
     "compute an expression of arrays", " 'a * b + 1' --arg 'a=[1,2,3]' --arg b=table.csv:columns=mass", command_eval},
    {COMMAND_EMIT, "emit", "FILE", " FILE --target TARGET [--out FILE] [OPTION]...",
     "print the code that a back end would be given", " saxpy.weft --target ptx:sm_90", command_emit},
    {COMMAND_GRAPH, "graph", "FILE", " FILE.json [--stats] [--dot] [--plan] [--run] [OPTION]...",
     "analyse, draw or run a graph of kernels", " sharpen.json --run --out y=y.npy", command_graph},
};

static const command *find_command(const char *name) {
    const char *known = "";
    for (const command *c = commands; c < commands + COUNT_OF(commands); c++) {
        if (name && strcmp(name, c->name) == 0) return c;
        known = list_with(known, c->name);
    }
    if (name)
        report_usage("unknown command '%s'; the commands are %s", name, known);
    else
        report_usage("give a command: %s", known);
    return NULL;
}

static bool perform(char **arguments) {
    const char *name = arguments[0] ? arguments[0] : "";
    bool wants_help = strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0;
    if (wants_help && !arguments[1]) {
        help_print_overview(commands, COUNT_OF(commands));
    } else if (strcmp(name, "--man") == 0) {
        help_print_manual(commands, COUNT_OF(commands));
    } else if (strcmp(name, "--version") == 0) {
        puts("weft " WEFT_COMMAND_VERSION);
    } else {
        const command *c = find_command(arguments[wants_help]);
        options given = {.help = true};
        if (!c || (!wants_help && !options_parse(c->id, c->name, c->operand, arguments + 1, &given))) return false;
        if (!given.help) return c->perform(&given);
        help_print_command(c);
    }
    return true;
}

int main(int count, char **arguments) {
    // With no desktop, Mesa's layer that orders GPUs complains of it whenever wgpu-native starts.
    if (!getenv("XDG_RUNTIME_DIR")) setenv("NODEVICE_SELECT", "1", 0);
    signal(SIGXFSZ, SIG_IGN); // a write past the limit then fails with a reason, a driver's to its cache too
    return perform(arguments + (count > 0)) && output_flush_printed() ? 0 : failure_status();
}
