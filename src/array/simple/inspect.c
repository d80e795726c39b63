// What a program says about itself. A recipe's nodes are listed when it is compiled, since evaluated arrays forget
// what they were made from.
#include "array/engine.h"
#include "array/simple/program.h"
#include "runtime/runtime.h"

#include <string.h>

typedef struct listing {
    weft_simple_program *program;
    weft__arena *scratch;
    weft_simple_node **nodes; // of the entries
    weft__map nodes_by_array;
} listing;

// With room for its dependencies, and no id yet. NULL if memory ran out.
static weft_simple_node *add_node(weft_simple_program *program, const char *operation, const char *format,
                                  uint64_t length, uint32_t dependency_count) {
    weft_simple_node *node = WEFT__NEW(&program->arena, weft_simple_node, 1);
    const weft_simple_node **dependencies = WEFT__NEW(&program->arena, const weft_simple_node *, dependency_count);
    if (!node || !dependencies || !WEFT__PUSH(&program->arena, program->nodes, node)) return NULL;
    *node =
        (weft_simple_node){NULL, operation, format, dependencies, length, dependency_count, program->nodes.count - 1};
    return node;
}

static void depend(weft_simple_node *node, uint32_t index, const weft_simple_node *dependency) {
    ((const weft_simple_node **)node->dependencies)[index] = dependency;
}

static bool add_entries(listing *l, const weft__array_entry *entries, uint32_t count, weft__arrays *arrays) {
    l->nodes = WEFT__NEW(l->scratch, weft_simple_node *, count);
    for (uint32_t i = 0; l->nodes && i < count; i++) {
        const weft__array_entry *entry = &entries[i];
        l->nodes[i] = add_node(l->program, entry->operation, entry->format, entry->length, entry->dependency_count);
        void **slot = weft__map_slot(&l->nodes_by_array, l->scratch, &entry->array, sizeof entry->array);
        if (!l->nodes[i] || !slot || !WEFT__PUSH(l->scratch, *arrays, (weft_array *)entry->array)) return false;
        *slot = l->nodes[i];
        for (uint32_t k = 0; k < entry->dependency_count; k++) depend(l->nodes[i], k, l->nodes[entry->dependencies[k]]);
    }
    return l->nodes;
}

// NULL if no selected output needs the array by itself.
static weft_simple_node *node_of(const listing *l, const weft_array *array) {
    return weft__map_get(&l->nodes_by_array, &array, sizeof array);
}

// A vector gets a node that collects its chunks, and an array that has a name already gets an alias.
static weft_simple_node *output_node(const listing *l, const weft__simple_step *step, const weft_chunks *chunks) {
    weft_array *const *arrays = weft_chunks_arrays(chunks);
    weft_simple_node *first = node_of(l, arrays[0]);
    if (!step->is_vector && !first->id) return first;
    weft_simple_node *node = add_node(l->program, step->is_vector ? "collect-chunks" : "alias", first->format,
                                      weft_chunks_length(chunks), weft_chunks_count(chunks));
    for (uint32_t i = 0; node && i < node->dependency_count; i++) depend(node, i, node_of(l, arrays[i]));
    return node;
}

static bool name_nodes(const listing *l, weft_chunks *const *values) {
    weft_simple_program *program = l->program;
    const weft_simple_graph *graph = program->graph;
    program->output_nodes = WEFT__NEW(&program->arena, const weft_simple_node *, program->output_count);
    if (!program->output_nodes) return false;
    for (uint32_t i = 0; i < program->output_count; i++) {
        const weft__simple_step *step = &graph->steps.items[program->outputs[i]];
        weft_simple_node *node = output_node(l, step, values[program->outputs[i]]);
        if (!node) return false;
        node->id = step->name;
        program->output_nodes[i] = node;
    }
    for (uint32_t i = 0; i < graph->steps.count; i++) {
        weft_simple_node *node = graph->steps.items[i].is_vector ? NULL : node_of(l, weft_chunks_arrays(values[i])[0]);
        if (node && !node->id) node->id = graph->steps.items[i].name;
    }
    for (uint32_t i = 0; i < program->nodes.count; i++) {
        weft_simple_node *node = (weft_simple_node *)program->nodes.items[i];
        if (node->id) continue;
        node->id = weft__arena_format(&program->arena, "%s#%u", node->operation, i);
        while (node->id && weft__simple_find(graph, node->id) != WEFT__NO_STEP)
            node->id = weft__arena_format(&program->arena, "%s'", node->id);
        if (!node->id) return false;
    }
    return true;
}

weft_status weft__program_list_nodes(weft_simple_program *program, weft_chunks *const *values, weft__arena *scratch,
                                     weft__arrays *arrays, weft_error **error) {
    weft__arrays roots = {0};
    for (uint32_t i = 0; i < program->output_count; i++) {
        const weft_chunks *chunks = values[program->outputs[i]];
        for (uint32_t k = 0; k < weft_chunks_count(chunks); k++)
            if (!WEFT__PUSH(scratch, roots, weft_chunks_arrays(chunks)[k])) return weft__fail_memory(error);
    }
    uint32_t *positions = WEFT__NEW(scratch, uint32_t, roots.count), count = 0;
    if (!positions) return weft__fail_memory(error);
    weft__array_entry *entries = NULL;
    weft_status status = weft__array_list(scratch, roots.count, roots.items, positions, &entries, &count, error);
    if (status) return status;
    listing l = {.program = program, .scratch = scratch};
    return add_entries(&l, entries, count, arrays) && name_nodes(&l, values) ? WEFT_OK : weft__fail_memory(error);
}

uint32_t weft_simple_program_node_count(const weft_simple_program *program) {
    return program ? program->nodes.count : 0;
}

const weft_simple_node *weft_simple_program_node(const weft_simple_program *program, uint32_t index) {
    return program && index < program->nodes.count ? program->nodes.items[index] : NULL;
}

const weft_simple_node *weft_simple_program_output_node(const weft_simple_program *program, const char *output,
                                                        weft_error **error) {
    if (weft__pending(error)) return NULL;
    if (!program || !program->output_nodes) {
        weft__fail_null(error, __func__, "compiled recipe");
        return NULL;
    }
    uint32_t index = weft__program_find_output(program, "the node that was asked for", output, error);
    return index == WEFT__NO_STEP ? NULL : program->output_nodes[index];
}

weft_simple_results *weft_simple_program_outputs(const weft_simple_program *program) {
    return program ? program->results : NULL;
}

const weft_simple_operation *weft_simple_program_operations(const weft_simple_program *program) {
    return program ? &program->graph->root.operation : NULL;
}
