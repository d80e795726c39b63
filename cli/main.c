// The weft command. It uses only the library's public API. docs/command.md is its manual.
#include "commands.h"

#include "formats/format.h"
#include "memory.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

typedef struct command {
    command_id id;
    const char *name, *operand, *synopsis, *summary;
    bool (*perform)(const options *given);
} command;

static const command commands[] = {
    {COMMAND_DEVICES, "devices", NULL, "", "list the devices that can run kernels here", command_devices},
    {COMMAND_RUN, "run", "FILE", " FILE --size X[,Y[,Z]] [--arg NAME=VALUE]... [--out [NAME=]FILE]... [OPTION]...",
     "compile a kernel from a .weft or .js file and run it", command_run},
    {COMMAND_EVAL, "eval", "EXPRESSION", " EXPRESSION [--arg NAME=VALUE]... [--out FILE] [--device NAME]",
     "compute an expression of arrays, such as 'sum(a * b) + 1'", command_eval},
    {COMMAND_EMIT, "emit", "FILE", " FILE --target TARGET [--out FILE] [OPTION]...",
     "print the code that a back end would be given", command_emit},
    {COMMAND_GRAPH, "graph", "FILE", " FILE.json [--stats] [--dot] [--plan] [--run] [OPTION]...",
     "analyse, draw or run a graph of kernels", command_graph},
};

static void print_help(unsigned chosen) {
    puts("Usage:");
    for (const command *c = commands; c < commands + COUNT_OF(commands); c++)
        if (c->id & chosen) printf("  weft %s%s\n      %s\n", c->name, c->synopsis, c->summary);
    puts("  weft --version\n\nOptions:");
    options_print_help(chosen);
    if (chosen & COMMAND_RUN)
        printf("\nVALUE is a number, true or false, a JSON list or object, a file (%s), or zeros:N or\n"
               "zeros:HEIGHT,WIDTH for a new buffer or image. Both are saved as %s.\n\n"
               "Example:\n"
               "  weft run saxpy.weft --size 4 --arg a=2 --arg x=[1,2,3,4] --arg y=y.npy --out y=result.npy\n",
               format_extensions(false), format_extensions(true));
}

static bool perform(char **arguments) {
    const char *name = arguments[0], *known = "";
    if (name && (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0)) {
        print_help(~0U);
        return true;
    }
    if (name && strcmp(name, "--version") == 0) {
        puts("weft " WEFT_COMMAND_VERSION);
        return true;
    }
    for (const command *c = commands; c < commands + COUNT_OF(commands); c++) {
        known = list_with(known, c->name);
        if (!name || strcmp(name, c->name) != 0) continue;
        options given;
        if (!options_parse(c->id, c->name, c->operand, arguments + 1, &given)) return false;
        if (given.help) print_help(c->id);
        return given.help || c->perform(&given);
    }
    return name ? FAIL_USAGE("unknown command '%s'; the commands are %s", name, known)
                : FAIL_USAGE("give a command: %s", known);
}

int main(int count, char **arguments) {
    // With no desktop, Mesa's layer that orders GPUs complains of it whenever wgpu-native starts.
    if (!getenv("XDG_RUNTIME_DIR")) setenv("NODEVICE_SELECT", "1", 0);
    bool done = perform(arguments + (count > 0));
    if (done && (fflush(stdout) != 0 || ferror(stdout))) done = FAIL("cannot write the output: %s", strerror(errno));
    return done ? 0 : failure_status();
}
