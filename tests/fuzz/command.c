// The command's readers. Its memory lasts until it ends, so this takes in memory.c to free that after each input.
#include "targets.h"

#include "commands.h"
#include "memory.c" // NOLINT(bugprone-suspicious-include)
#include "value.h"

#include <stdlib.h>
#include <string.h>
#include <weft/array_math.h>

static void forget_all(void) {
    report_about(NULL);
    for (header *block = live.next, *next; block != &live; block = next) {
        next = block->next;
        free(block);
    }
    live = (header){{&live, &live}};
}

static void read_as_each_type(const char *path) {
    const weft_type *const types[] = {WEFT_FLOAT, WEFT_INT, WEFT_FLOAT3, WEFT_UBYTE, WEFT_DOUBLE};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        source given = {0};
        value converted = {0};
        array plain = {0};
        if (!source_read(path, true, types[i], &given)) break;
        if (value_convert(&given, types[i], &converted) && value_to_array(&converted, &plain))
            value_print("x", &converted);
    }
    forget_all();
}

void fuzz_json(const char *text, size_t size) { read_as_each_type(fuzz_file("data.json", text, size)); }

void fuzz_npy(const char *text, size_t size) { read_as_each_type(fuzz_file("data.npy", text, size)); }

void fuzz_csv(const char *text, size_t size) { read_as_each_type(fuzz_file("data.csv", text, size)); }

// Millions of rows take the instrumented interpreter minutes, which libFuzzer would take for a hang.
static bool may_have_many_rows(const char *text) {
    if (!strstr(text, "sequence") && !strstr(text, "segmentedMap")) return false;
    for (; *text; text++) {
        double number = strtod(text, NULL);
        if (number > 1e4 && number < 0x1p31) return true;
    }
    return false;
}

void fuzz_expression(const char *text, size_t size) {
    (void)size;
    if (may_have_many_rows(text)) {
        weft_array_release(weft_array_parse(text, 0, NULL));
        return;
    }
    const char *inputs[] = {"a=[[1,2,3],[4,5,6]]", "b=[0.5,-2]", "c=[[1,2],[3,4]]", "x=7"};
    command_eval(&(options){.operand = text, .device = "interp", .args = {inputs, COUNT_OF(inputs)}});
    forget_all();
}

// It is not run, so it writes no file.
void fuzz_graph(const char *text, size_t size) {
    command_graph(&(options){
        .operand = fuzz_file("graph.json", text, size), .device = "interp", .stats = true, .dot = true, .plan = true});
    forget_all();
}
