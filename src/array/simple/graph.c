// Writing a simple graph. Each call checks its own arguments, and leaves what needs the whole graph to compiling.
#include "array/simple/graph.h"

#include "runtime/runtime.h"

#include <inttypes.h>
#include <string.h>

enum { REUSABLE = 1, RECIPE = 2 };

static const struct {
    const char *name, *noun;
    uint32_t modes;
} kinds[] = {
    [WEFT__SIMPLE_INPUT] = {"input", "a declared input", REUSABLE},
    [WEFT__SIMPLE_EXPRESSION] = {"expression", "an expression", REUSABLE},
    [WEFT__SIMPLE_UPLOAD] = {"upload", "an upload", REUSABLE | RECIPE},
    [WEFT__SIMPLE_COPY] = {"copy", "a copy", REUSABLE | RECIPE},
    [WEFT__SIMPLE_VALUE] = {"value", "a value", RECIPE},
    [WEFT__SIMPLE_WRAP] = {"wrap", "a wrapped array", RECIPE},
    [WEFT__SIMPLE_LITERAL] = {"literal", "a literal", RECIPE},
    [WEFT__SIMPLE_SCALAR] = {"scalar", "a scalar operation", RECIPE},
    [WEFT__SIMPLE_MULTIPLY_ADD] = {"multiply-add", "a multiply-add", RECIPE},
};

static weft_simple_graph *create(weft_device *device, weft_error **error) {
    if (weft__pending(error)) return NULL;
    weft_simple_graph *graph = weft__allocate(sizeof *graph);
    if (!graph) {
        weft__fail_memory(error);
        return NULL;
    }
    weft__references_init(&graph->references);
    weft_device_retain(device);
    graph->device = device;
    graph->root.operation = (weft_simple_operation){.id = "", .kind = "group"};
    graph->open_group = &graph->root;
    return graph;
}

weft_simple_graph *weft_simple_graph_create_reusable(weft_error **error) { return create(NULL, error); }

weft_simple_graph *weft_simple_graph_create_recipe(weft_device *device, weft_error **error) {
    if (device) return create(device, error);
    weft__fail_null(error, __func__, "device");
    return NULL;
}

static void release_step(const weft__simple_step *step) {
    weft_chunks_release(step->chunks);
    weft_expression_release(step->tree);
}

void weft_simple_graph_retain(weft_simple_graph *graph) {
    if (graph) weft__retain(&graph->references);
}

void weft_simple_graph_release(weft_simple_graph *graph) {
    if (!graph || !weft__release(&graph->references)) return;
    for (uint32_t i = 0; i < graph->steps.count; i++) release_step(&graph->steps.items[i]);
    weft_device_release(graph->device);
    weft__arena_free(&graph->arena);
    weft__free(graph);
}

// ---- Steps and groups ----

static char *keep(weft_simple_graph *graph, const char *text) { return weft__arena_duplicate(&graph->arena, text); }

uint32_t weft__simple_find(const weft_simple_graph *graph, const char *name) {
    return (uint32_t)(uintptr_t)weft__map_get(&graph->names, name, strlen(name)) - 1;
}

static weft_status check_open(const char *call, const weft_simple_graph *graph, weft_error **error) {
    if (weft__pending(error)) return weft__pending(error);
    if (!graph) return weft__fail_null(error, call, "graph");
    if (!graph->is_compiled) return WEFT_OK;
    return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "%s: the graph is compiled, and cannot be extended", call);
}

weft_status weft__simple_admit(const char *call, const weft_simple_graph *graph, weft__simple_kind kind,
                               const char *name, weft_error **error) {
    weft_status status = check_open(call, graph, error);
    if (status) return status;
    if (!name || !*name) return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "%s needs a name that is not empty", call);
    if (!(kinds[kind].modes & (graph->device ? RECIPE : REUSABLE)))
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                          "'%s' is %s, which %s cannot have: the two modes do not mix", name, kinds[kind].noun,
                          graph->device ? "a recipe" : "a reusable graph");
    uint32_t taken = weft__simple_find(graph, name);
    if (taken == WEFT__NO_STEP) return WEFT_OK;
    return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "the graph already has %s named '%s'",
                      kinds[graph->steps.items[taken].kind].noun, name);
}

static bool join_open_group(weft_simple_graph *graph, const weft_simple_operation *operation) {
    weft__simple_group *group = graph->open_group;
    if (!WEFT__PUSH(&graph->arena, group->children, operation)) return false;
    group->operation.children = group->children.items;
    group->operation.child_count = group->children.count;
    return true;
}

static bool try_append(weft_simple_graph *graph, weft__simple_step step) {
    weft__arena *arena = &graph->arena;
    step.name = keep(graph, step.name);
    if (!step.id) step.id = step.name;
    step.reads = weft__arena_copy(arena, step.reads, step.read_count * sizeof *step.reads);
    weft_simple_operation *operation = WEFT__NEW(arena, weft_simple_operation, 1);
    void **slot = step.name ? weft__map_slot(&graph->names, arena, step.name, strlen(step.name)) : NULL;
    if (!slot || !step.reads || !operation || !WEFT__PUSH(arena, graph->steps, step)) return false;
    *operation = (weft_simple_operation){.id = step.id, .kind = kinds[step.kind].name};
    if (step.kind != WEFT__SIMPLE_INPUT && !join_open_group(graph, operation)) {
        graph->steps.count--;
        return false;
    }
    *slot = (void *)(uintptr_t)graph->steps.count;
    return true;
}

weft_status weft__simple_append(weft_simple_graph *graph, weft__simple_step step, weft_error **error) {
    if (try_append(graph, step)) return WEFT_OK;
    release_step(&step);
    return weft__fail_memory(error);
}

weft_status weft_simple_graph_begin_group(weft_simple_graph *graph, const char *id, weft_error **error) {
    weft_status status = check_open(__func__, graph, error);
    if (status) return status;
    weft__simple_group *group = WEFT__NEW(&graph->arena, weft__simple_group, 1);
    const char *kept = keep(graph, id ? id : "");
    if (!group || !kept || !join_open_group(graph, &group->operation)) return weft__fail_memory(error);
    *group = (weft__simple_group){.operation = {.id = kept, .kind = "group"}, .parent = graph->open_group};
    graph->open_group = group;
    return WEFT_OK;
}

weft_status weft_simple_graph_end_group(weft_simple_graph *graph, weft_error **error) {
    weft_status status = check_open(__func__, graph, error);
    if (status) return status;
    if (!graph->open_group->parent)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "%s: no group has begun", __func__);
    graph->open_group = graph->open_group->parent;
    return WEFT_OK;
}

// Adds a step that reads the steps named by `operands`.
static weft_status add_reader(const char *call, weft_simple_graph *graph, weft__simple_step step,
                              const char *const *operands, weft_error **error) {
    weft_status status = weft__simple_admit(call, graph, step.kind, step.name, error);
    if (status) return status;
    uint32_t reads[3];
    for (uint32_t i = 0; i < step.read_count; i++) {
        if (!operands[i]) return weft__fail_null(error, call, "name for an operand");
        reads[i] = weft__simple_find(graph, operands[i]);
        if (reads[i] == WEFT__NO_STEP)
            return weft__fail(error, WEFT_ERR_NOT_FOUND, "'%s' reads '%s', but no earlier step has that name",
                              step.name, operands[i]);
    }
    step.reads = reads;
    step.is_vector = graph->steps.items[reads[0]].is_vector;
    return weft__simple_append(graph, step, error);
}

weft_status weft_simple_graph_add_copy(weft_simple_graph *graph, const char *output, const char *input,
                                       weft_error **error) {
    weft__simple_step step = {.kind = WEFT__SIMPLE_COPY, .name = output, .read_count = 1};
    return add_reader(__func__, graph, step, &input, error);
}

// ---- Reusable graphs ----

weft_status weft__simple_check_rows(const char *noun, const char *name, weft_dtype dtype, uint32_t size,
                                    bool normalized, weft_error **error) {
    if (weft_dtype_width(dtype) == 4 && size <= 4 && !normalized) return WEFT_OK;
    return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                      "%s '%s' has %u lanes of %s%s, but a reusable graph takes 1 to 4 of float32, sint32 or uint32",
                      noun, name, size, normalized ? "normalized " : "", weft_dtype_name(dtype));
}

static weft_status check_lengths(const weft_simple_input_desc *input, weft_error **error) {
    bool has_length = input->length || input->empty;
    if (input->scalar && (has_length || input->chunk_count))
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "input '%s' is a scalar, which has no length", input->name);
    if (!input->chunk_lengths != !input->chunk_count)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "input '%s' needs both chunk_lengths and chunk_count",
                          input->name);
    uint64_t total = 0;
    for (uint32_t i = 0; i < input->chunk_count; i++) {
        if (input->chunk_lengths[i] > INT32_MAX)
            return weft__fail(error, WEFT_ERR_LIMIT, "chunk %u of input '%s' has %" PRIu64 " rows; the limit is %d", i,
                              input->name, input->chunk_lengths[i], INT32_MAX);
        total += input->chunk_lengths[i];
    }
    if (!has_length || !input->chunk_count || total == input->length) return WEFT_OK;
    return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                      "input '%s' has a length of %" PRIu64 ", but its chunk lengths add up to %" PRIu64, input->name,
                      input->length, total);
}

static weft_status find_input_type(const weft_simple_input_desc *input, weft__simple_type *type, weft_error **error) {
    if (!input->format) return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "input '%s' has no format", input->name);
    weft_array_flags flags = 0;
    weft_error *cause = NULL;
    if (weft_array_format_parse(input->format, &type->dtype, &type->size, &flags, &cause))
        return weft__fail_while(error, cause, "input '%s'", input->name);
    type->spreads = input->scalar;
    if (input->scalar && type->size > 1)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "input '%s' is a scalar, so it cannot be %s", input->name,
                          input->format);
    return weft__simple_check_rows("input", input->name, type->dtype, type->size, flags, error);
}

weft_status weft_simple_graph_add_input(weft_simple_graph *graph, const weft_simple_input_desc *desc,
                                        weft_error **error) {
    if (weft__pending(error)) return weft__pending(error);
    weft__simple_step step = {.kind = WEFT__SIMPLE_INPUT};
    weft_simple_input_desc *input = &step.input;
    weft_status status = weft__read_desc(input, sizeof *input, WEFT__SIZE_THROUGH(weft_simple_input_desc, reserved),
                                         desc, "weft_simple_input_desc", error);
    if (!status) status = weft__check_reserved(input->reserved, "weft_simple_input_desc", error);
    if (!status) status = weft__simple_admit(__func__, graph, step.kind, input->name, error);
    if (!status) status = find_input_type(input, &step.type, error);
    if (!status) status = check_lengths(input, error);
    if (status) return status;
    step.name = input->name;
    input->name = input->format = NULL;
    input->chunk_lengths = weft__arena_copy(&graph->arena, input->chunk_lengths, input->chunk_count * sizeof(uint64_t));
    return input->chunk_lengths ? weft__simple_append(graph, step, error) : weft__fail_memory(error);
}

weft_status weft_simple_graph_add_expression(weft_simple_graph *graph, const weft_simple_expression_desc *desc,
                                             weft_error **error) {
    if (weft__pending(error)) return weft__pending(error);
    weft_simple_expression_desc d;
    weft_status status = weft__read_desc(&d, sizeof d, WEFT__SIZE_THROUGH(weft_simple_expression_desc, reserved), desc,
                                         "weft_simple_expression_desc", error);
    if (!status) status = weft__check_reserved(d.reserved, "weft_simple_expression_desc", error);
    if (!status) status = weft__simple_admit(__func__, graph, WEFT__SIMPLE_EXPRESSION, d.output, error);
    if (status) return status;
    if (!d.text == !d.tree || (d.tree && !weft_expression_root(d.tree)))
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "expression '%s' needs either a text or a tree with terms",
                          d.output);
    if (d.rounding > WEFT_ROUND_NEAREST)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "expression '%s' has the unknown rounding mode %u",
                          d.output, d.rounding);

    weft__simple_step step = {.kind = WEFT__SIMPLE_EXPRESSION, .name = d.output, .rounding = d.rounding};
    step.id = d.id ? keep(graph, d.id) : weft__arena_format(&graph->arena, "%s-expression", d.output);
    if (d.text) step.text = keep(graph, d.text);
    if (step.id && d.tree) step.tree = weft__expression_prune(d.tree, error);
    return step.id && (step.text || step.tree) ? weft__simple_append(graph, step, error) : weft__fail_memory(error);
}

// ---- Recipes ----

// Takes `array` or else `chunks`.
static weft_status publish(const char *call, weft_simple_graph *graph, weft__simple_kind kind, const char *output,
                           weft_array *array, weft_chunks *chunks, weft_error **error) {
    weft_status status = weft__simple_admit(call, graph, kind, output, error);
    if (status) return status;
    if (!array && !chunks) return weft__fail_null(error, call, "array");
    weft__simple_step step = {.kind = kind, .name = output, .chunks = chunks, .is_vector = !array};
    weft_error *cause = NULL;
    if (array)
        step.chunks = weft_chunks_create(1, &array, &cause);
    else
        weft_chunks_retain(chunks);
    return cause ? weft__fail_while(error, cause, "output '%s'", output) : weft__simple_append(graph, step, error);
}

weft_array *weft_simple_graph_add_value(weft_simple_graph *graph, const char *output, weft_array *value,
                                        weft_error **error) {
    return publish(__func__, graph, WEFT__SIMPLE_VALUE, output, value, NULL, error) ? NULL : value;
}

weft_status weft_simple_graph_add_chunks(weft_simple_graph *graph, const char *output, weft_chunks *values,
                                         weft_error **error) {
    return publish(__func__, graph, WEFT__SIMPLE_VALUE, output, NULL, values, error);
}

weft_status weft_simple_graph_wrap(weft_simple_graph *graph, const char *output, weft_array *array,
                                   weft_error **error) {
    return publish(__func__, graph, WEFT__SIMPLE_WRAP, output, array, NULL, error);
}

weft_status weft_simple_graph_wrap_chunks(weft_simple_graph *graph, const char *output, weft_chunks *arrays,
                                          weft_error **error) {
    return publish(__func__, graph, WEFT__SIMPLE_WRAP, output, NULL, arrays, error);
}

weft_status weft_simple_graph_add_literal(weft_simple_graph *graph, const char *output, double value,
                                          weft_error **error) {
    weft_status status = weft__simple_admit(__func__, graph, WEFT__SIMPLE_LITERAL, output, error);
    if (status) return status;
    if (!weft__simple_is_finite(value))
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "literal '%s' is %g, which is not finite in float32",
                          output, value);
    weft_array *constant = weft__simple_constant(WEFT_DTYPE_FLOAT32, value);
    status = publish(__func__, graph, WEFT__SIMPLE_LITERAL, output, constant, NULL, error);
    weft_array_release(constant);
    return status;
}

weft_status weft_simple_graph_add_scalar(weft_simple_graph *graph, const char *output, const char *operation,
                                         const char *left, const char *right, weft_error **error) {
    static const char *const operations[] = {"copy", "sqrt", "add", "subtract", "multiply", "divide"};
    if (!operation) return weft__fail_null(error, __func__, "operation");
    for (size_t i = 0; i < WEFT__COUNT_OF(operations); i++) {
        if (strcmp(operation, operations[i]) != 0) continue;
        weft__simple_step step = {
            .kind = WEFT__SIMPLE_SCALAR, .name = output, .operation = operations[i], .read_count = i < 2 ? 1 : 2};
        if (right && step.read_count == 1)
            return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "scalar %s takes one operand, but was also given '%s'",
                              operation, right);
        return add_reader(__func__, graph, step, (const char *const[]){left, right}, error);
    }
    return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                      "'%s' is not a scalar operation: those are copy, sqrt, add, subtract, multiply and divide",
                      operation);
}

weft_status weft_simple_graph_add_multiply_add(weft_simple_graph *graph, const char *output, const char *input,
                                               const char *scale, const char *addend, weft_error **error) {
    weft__simple_step step = {.kind = WEFT__SIMPLE_MULTIPLY_ADD, .name = output, .read_count = 3};
    return add_reader(__func__, graph, step, (const char *const[]){input, scale, addend}, error);
}
