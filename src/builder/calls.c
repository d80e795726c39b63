// Checks the call graph with a depth-first search, on a stack of its own, since a chain of calls may be long.
#include "base/text.h"
#include "builder/state.h"

// A longer cycle is named by its two ends.
enum { NAMED_AT_EACH_END = 5 };

typedef struct visit {
    weft_function function;
    uint32_t next_call;
} visit;

typedef enum progress { UNSEEN, ON_PATH, DONE } progress;

static const char *name_of(const weft_builder *b, weft_function function) {
    return b->module->unit.functions.items[function].name;
}

static void report_cycle(weft_builder *b, const visit *path, uint32_t depth, weft_function callee) {
    uint32_t first = 0;
    while (path[first].function != callee) first++;
    if (first + 1 == depth) {
        weft__builder_refuse(b, "recursion is not allowed: '%s' calls itself", name_of(b, callee));
        return;
    }
    weft__text cycle = {0};
    for (uint32_t i = first; i < depth; i++) {
        if (i - first < NAMED_AT_EACH_END || depth - i <= NAMED_AT_EACH_END)
            weft__text_format(&cycle, "%s -> ", name_of(b, path[i].function));
        else if (i - first == NAMED_AT_EACH_END)
            weft__text_put(&cycle, "... -> ");
    }
    if (cycle.failed) weft__builder_exhaust(b);
    weft__builder_refuse(b, "recursion is not allowed: %s%s", weft__text_string(&cycle), name_of(b, callee));
    weft__text_free(&cycle);
}

static void search_from(weft_builder *b, weft_function start, visit *path, uint8_t *states) {
    uint32_t depth = 0;
    path[depth++] = (visit){start, 0};
    states[start] = ON_PATH;
    while (depth && !b->error) {
        visit *top = &path[depth - 1];
        const weft__declaration *caller = &b->functions.items[top->function];
        if (top->next_call == caller->calls.count) {
            states[top->function] = DONE;
            depth--;
            continue;
        }
        weft__call call = caller->calls.items[top->next_call++];
        b->position = b->module->positions.items[call.position];
        if (!b->functions.items[call.callee].is_defined) {
            weft__builder_refuse(b, "'%s' is called but never defined", name_of(b, call.callee));
        } else if (states[call.callee] == ON_PATH) {
            report_cycle(b, path, depth, call.callee);
        } else if (states[call.callee] == UNSEEN) {
            states[call.callee] = ON_PATH;
            path[depth++] = (visit){call.callee, 0};
        }
    }
}

void weft__builder_check_calls(weft_builder *b) {
    visit *path = weft__builder_allocate(b, b->functions.count, sizeof *path);
    uint8_t *states = weft__builder_allocate(b, b->functions.count, sizeof *states);
    for (weft_function function = 1; function < b->functions.count && !b->error; function++)
        if (states[function] == UNSEEN) search_from(b, function, path, states);
}
