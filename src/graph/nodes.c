// Adding and changing nodes. A descriptor is checked and completed as a draft in a scratch arena, and then frozen.
#include "graph/graph.h"
#include "graph/summary.h"
#include "runtime/dispatch.h"

#include <inttypes.h>
#include <string.h>
#include <weft/accel.h>
#include <weft/indirect.h>

#define FIRST_DESC_SIZE WEFT__SIZE_THROUGH(weft_node_desc, reserved)

typedef struct draft {
    weft_graph *graph;
    weft_node_desc desc; // only the fields of its kind
    weft_grid grid;
    WEFT__LIST(weft__touch) touches;
    uint64_t host_size;
    weft__arena arena;
    weft_error *error;
} draft;

const char *weft_node_kind_name(weft_node_kind kind) {
    static const char *const tags[] = {"barrier",      "kernel",     "memcpy",  "memset",
                                       "event_record", "event_wait", "host_cb", "conditional"};
    return kind < WEFT__COUNT_OF(tags) ? tags[kind] : NULL;
}

#define REFUSE(d, ...) weft__fail(&(d)->error, WEFT_ERR_INVALID_ARGUMENT, __VA_ARGS__)

static void touch(draft *d, weft__span span, uint32_t how) {
    if (how) (void)WEFT__PUSH(&d->arena, d->touches, (weft__touch){.span = span, .how = how});
}

// ---- Kernels ----

static weft_status check_buffer_id(const weft_graph *graph, const weft_kernel *kernel, uint32_t index, uint64_t id,
                                   weft_error **error) {
    const weft__input *input = &kernel->inputs[index];
    const weft__graph_buffer *buffer = id < graph->buffer_count ? &graph->buffers[id] : NULL;
    const weft_buffer *bound = buffer ? graph->buffers[buffer->root].buffer : NULL;
    uint64_t start = (buffer ? buffer->offset : 0) + (bound ? bound->offset : 0);
    bool is_whole = buffer && buffer->size % input->element.size == 0;
    if (is_whole && start % input->element.alignment == 0 && (buffer->size || buffer->external)) return WEFT_OK;

    weft__text text = {0};
    weft__text_format(&text, "kernel '%s': parameter '%s' has type '%s', but argument %u is ", kernel->label,
                      input->parameter->name, weft_type_name(input->parameter->type), index + 1);
    if (buffer) weft__put_buffer(&text, graph, (weft_graph_buffer)id);
    if (!buffer)
        weft__text_format(&text, "%" PRId64 ", which is none of the graph's %u buffers", (int64_t)id,
                          graph->buffer_count);
    else if (!buffer->size)
        weft__text_put(&text, ", which is empty");
    else if (!is_whole)
        weft__text_format(&text, ", whose %" PRIu64 " bytes are not whole elements of %" PRIu64 " bytes", buffer->size,
                          input->element.size);
    else
        weft__text_format(&text, ", a view at byte %" PRIu64 ", which is not aligned to %u", start,
                          input->element.alignment);
    weft_status status = buffer ? WEFT_ERR_INVALID_ARGUMENT : WEFT_ERR_UNKNOWN_BUFFER;
    status = text.failed ? weft__fail_memory(error) : weft__fail(error, status, "%s", text.data);
    weft__text_free(&text);
    return status;
}

// Checks one argument as a dispatch would, and makes a buffer's an id.
static weft_status check_argument(draft *d, weft__packed *packed, uint32_t index, weft_arg *arg) {
    bool takes_buffer = weft__takes_buffer(packed->kernel, index);
    if (takes_buffer && (arg->kind == WEFT_ARG_SIGNED || arg->kind == WEFT_ARG_UNSIGNED)) {
        if (check_buffer_id(d->graph, packed->kernel, index, arg->as.unsigned_integer, &d->error))
            return weft__pending(&d->error);
        weft_buffer *bound = d->graph->buffers[arg->as.unsigned_integer].buffer;
        *arg = weft__arg_unsigned(arg->as.unsigned_integer);
        return bound ? weft__pack_argument(packed, index, (weft_arg[]){weft__arg_buffer(bound)}, &d->error) : WEFT_OK;
    }
    if (!weft__pack_argument(packed, index, arg, &d->error) && takes_buffer)
        *arg = weft__arg_unsigned(weft_graph_import_buffer(d->graph, arg->as.buffer, &d->error));
    return weft__pending(&d->error);
}

static void list_once(weft_graph_buffer *list, uint32_t *count, weft_graph_buffer id) {
    for (uint32_t i = 0; i < *count; i++)
        if (list[i] == id) return;
    list[(*count)++] = id;
}

static void find_kernel_touches(draft *d, const weft__summary *summary, const weft__packed *packed) {
    weft_node_desc *desc = &d->desc;
    const weft_kernel *kernel = desc->kernel;
    weft_graph_buffer *inputs = WEFT__NEW(&d->arena, weft_graph_buffer, desc->arg_count),
                      *outputs = WEFT__NEW(&d->arena, weft_graph_buffer, desc->arg_count);
    desc->inputs = inputs;
    desc->outputs = outputs;
    desc->input_count = desc->output_count = 0;
    for (uint32_t i = 0; i < desc->arg_count && !d->arena.failed; i++) {
        if (!weft__takes_buffer(kernel, i)) continue;
        weft_graph_buffer id = (weft_graph_buffer)desc->args[i].as.unsigned_integer;
        if (summary->how[i] & WEFT__READS) list_once(inputs, &desc->input_count, id);
        if (summary->how[i] & WEFT__WRITES) list_once(outputs, &desc->output_count, id);
    }
    for (const weft__use *use = packed->uses; use < packed->uses + packed->use_count; use++) {
        uint32_t index = (uint32_t)(use->input - kernel->inputs);
        if (!weft__takes_buffer(kernel, index)) touch(d, weft__span_of_use(kernel, use), summary->how[index]);
    }
    for (uint32_t i = 0; kernel->captures && i < kernel->captures->use_count; i++) {
        const weft__use *use = &kernel->captures->uses[i];
        touch(d, weft__span_of_use(kernel, use), summary->how[use->input - kernel->inputs]);
    }
    if (kernel->signature->prints) touch(d, weft__whole_space(WEFT__PRINT_SPACE), WEFT__WRITES);
}

static weft_status draft_code(draft *d, const weft_node_desc *given) {
    weft_kernel *kernel = given->kernel;
    const weft_signature *signature = kernel->signature;
    if (kernel->compile_only)
        return REFUSE(d, "kernel '%s' was compiled with compile_only, so it cannot run in a graph", kernel->label);
    if (given->arg_count != signature->parameter_count)
        return REFUSE(d, "kernel '%s' takes %u argument%s, but was given %u", kernel->label, signature->parameter_count,
                      signature->parameter_count == 1 ? "" : "s", given->arg_count);
    if (given->arg_count && !given->args) return REFUSE(d, "weft_node_desc has an arg_count, but no args");
    if (d->graph->device && d->graph->device != kernel->device) {
        const char *title = weft__arena_format(&d->arena, "kernel '%s'", kernel->label);
        return weft__check_device(d->graph, kernel->device, title ? title : "the kernel", &d->error);
    }
    weft_arg *args = weft__arena_copy(&d->arena, given->args, given->arg_count * sizeof *args);
    if (!args) return weft__fail_memory(&d->error);
    weft__packed packed;
    packed.kernel = kernel;
    packed.storages = packed.use_count = 0;
    for (uint32_t i = 0; i < given->arg_count; i++)
        if (check_argument(d, &packed, i, &args[i])) return weft__pending(&d->error);

    const weft__summary *summary = weft__summary_of(kernel, &d->error);
    if (!summary) return weft__pending(&d->error);
    d->desc.kernel = kernel;
    d->desc.args = args;
    d->desc.arg_count = given->arg_count;
    d->desc.kernel_name = signature->name;
    d->desc.shared_bytes = summary->shared_bytes;
    memcpy(d->desc.block, signature->block_size, sizeof d->desc.block);
    find_kernel_touches(d, summary, &packed);
    return WEFT_OK;
}

static weft_status draft_grid(draft *d, const weft_grid *grid) {
    d->grid = grid ? *grid : (weft_grid){.dimensions = 1, .size = {1}};
    d->desc.grid = &d->grid;
    uint64_t *size = d->grid.size;
    if (d->grid.dimensions < 1 || d->grid.dimensions > 3)
        return REFUSE(d, "a grid has 1 to 3 dimensions, not %u", d->grid.dimensions);
    if (d->grid.reserved) return weft__check_reserved(d->grid.reserved, "weft_grid", &d->error);
    for (uint32_t axis = 0; axis < 3; axis++) {
        if (axis >= d->grid.dimensions) size[axis] = 1;
        if (size[axis] > UINT32_MAX)
            return weft__fail(&d->error, WEFT_ERR_LIMIT,
                              "a grid of %" PRIu64 " threads along %c is past the limit of %u", size[axis], "xyz"[axis],
                              UINT32_MAX);
    }
    int64_t threads;
    if (!__builtin_mul_overflow(size[0] * size[1], size[2], &threads)) return WEFT_OK;
    return weft__fail(&d->error, WEFT_ERR_LIMIT,
                      "a grid of %" PRIu64 " x %" PRIu64 " x %" PRIu64 " threads is past the limit of 2^63 - 1 in all",
                      size[0], size[1], size[2]);
}

static weft_status draft_kernel(draft *d, const weft_node_desc *given) {
    if (draft_grid(d, given->grid)) return weft__pending(&d->error);
    d->desc.unfusible = given->unfusible != 0;
    if (given->kernel) return draft_code(d, given);
    if (given->arg_count) return REFUSE(d, "weft_node_desc has arguments, but no kernel");
    d->desc.kernel_name = given->kernel_name;
    d->desc.shared_bytes = given->shared_bytes;
    memcpy(d->desc.block, given->block, sizeof d->desc.block);
    return WEFT_OK;
}

// ---- Copies, fills and conditionals ----

uint64_t weft__transfer_size(const weft_graph *graph, const weft_node_desc *desc) {
    if (desc->size) return desc->size;
    if (desc->output_count) return graph->buffers[desc->outputs[0]].size;
    return desc->input_count ? graph->buffers[desc->inputs[0]].size : 0;
}

// That the first of a list, if it has one, has `size` bytes, or is still to be bound.
static weft_status check_reach(draft *d, const weft_graph_buffer *list, uint32_t count, uint64_t size,
                               const char *what) {
    const weft__graph_buffer *buffer = count ? &d->graph->buffers[list[0]] : NULL;
    if (!buffer || size <= buffer->size || (buffer->external && !buffer->size)) return WEFT_OK;
    weft__text title = {0};
    weft__put_buffer(&title, d->graph, list[0]);
    REFUSE(d, "%s of %" PRIu64 " bytes does not fit %s, which has %" PRIu64, what, size, weft__text_string(&title),
           buffer->size);
    weft__text_free(&title);
    return weft__pending(&d->error);
}

static weft_status check_device_copy(draft *d, uint64_t size) {
    const weft_node_desc *desc = &d->desc;
    uint64_t from_size = d->graph->buffers[desc->inputs[0]].size;
    if (!desc->size && size && from_size && from_size != size)
        return REFUSE(d,
                      "a copy is from a buffer of %" PRIu64 " bytes to one of %" PRIu64 ": say how many bytes to copy",
                      from_size, size);
    weft__span from = weft__span_of(d->graph, desc->inputs[0]), to = weft__span_of(d->graph, desc->outputs[0]);
    from.end = from.begin + size;
    to.end = to.begin + size;
    if (!weft__spans_meet(from, to)) return WEFT_OK;
    return REFUSE(d, "a copy from buffer %u to buffer %u overlaps itself", desc->inputs[0], desc->outputs[0]);
}

static weft_status draft_copy(draft *d, const weft_node_desc *given) {
    weft_node_desc *desc = &d->desc;
    if (given->direction > WEFT_COPY_PEER)
        return REFUSE(d, "weft_node_desc.direction is %u, which is no weft_copy_direction", given->direction);
    bool from_host = given->direction == WEFT_COPY_HOST_TO_DEVICE,
         to_host = given->direction == WEFT_COPY_DEVICE_TO_HOST;
    if (given->host && !from_host && !to_host)
        return REFUSE(d, "a copy has host memory, but its direction is neither from the host nor to it");
    if (given->host && (from_host ? desc->input_count : desc->output_count))
        return REFUSE(d, "a copy has both host memory and a buffer as its %s", from_host ? "source" : "target");
    desc->size = given->size;
    desc->host = given->host;
    desc->direction = given->direction;
    desc->from_device = given->from_device;
    desc->to_device = given->to_device;
    uint64_t size = weft__transfer_size(d->graph, desc);
    if (desc->host) {
        d->host_size = size;
        if (!size) return REFUSE(d, "a copy to or from the host needs a size, since its buffer has none");
        touch(d, (weft__span){WEFT__HOST_SPACE, (uintptr_t)desc->host, (uintptr_t)desc->host + size},
              to_host ? WEFT__WRITES : WEFT__READS);
    }
    if (check_reach(d, desc->inputs, desc->input_count, desc->size, "a copy") ||
        check_reach(d, desc->outputs, desc->output_count, desc->size, "a copy"))
        return weft__pending(&d->error);
    return desc->input_count && desc->output_count && !from_host && !to_host ? check_device_copy(d, size) : WEFT_OK;
}

static weft_status draft_fill(draft *d, const weft_node_desc *given) {
    if (given->value > UINT8_MAX) return REFUSE(d, "a fill's value is a byte, which cannot be %u", given->value);
    d->desc.size = given->size;
    d->desc.value = given->value;
    return check_reach(d, d->desc.outputs, d->desc.output_count, given->size, "a fill");
}

static weft_status draft_conditional(draft *d, const weft_node_desc *given) {
    if ((given->true_count && !given->if_true) || (given->false_count && !given->if_false))
        return REFUSE(d, "a conditional has a count of nodes, but no list of them");
    d->desc.if_true = given->if_true;
    d->desc.if_false = given->if_false;
    d->desc.true_count = given->true_count;
    d->desc.false_count = given->false_count;
    // One that only describes work may test no buffer, or one of no size.
    if (!given->input_count || !d->graph->buffers[given->inputs[0]].size) return WEFT_OK;
    return check_reach(d, given->inputs, 1, sizeof(uint32_t), "a condition");
}

// ---- Every kind ----

static weft_status check_list(draft *d, const weft_graph_buffer *list, uint32_t count, const char *name) {
    if (count && !list) return REFUSE(d, "weft_node_desc has an %s_count, but no %ss", name, name);
    for (uint32_t i = 0; i < count && !d->error; i++) weft__check_buffer(d->graph, list[i], &d->error);
    return weft__pending(&d->error);
}

static weft_status make_draft(draft *d, const weft_node_desc *desc) {
    weft_node_desc given;
    if (weft__read_desc(&given, sizeof given, FIRST_DESC_SIZE, desc, "weft_node_desc", &d->error) ||
        weft__check_reserved(given.reserved, "weft_node_desc", &d->error))
        return weft__pending(&d->error);
    if (given.cost > UINT32_MAX)
        return weft__fail(&d->error, WEFT_ERR_LIMIT, "a cost of %" PRIu64 " is past the limit of %u", given.cost,
                          UINT32_MAX);
    d->desc = (weft_node_desc){.struct_size = sizeof given,
                               .kind = given.kind,
                               .stream = given.stream,
                               .name = given.name,
                               .cost = given.cost ? given.cost : 1,
                               .inputs = given.inputs,
                               .outputs = given.outputs,
                               .input_count = given.input_count,
                               .output_count = given.output_count};
    if (!(given.kind == WEFT_NODE_KERNEL && given.kernel) &&
        (check_list(d, given.inputs, given.input_count, "input") ||
         check_list(d, given.outputs, given.output_count, "output")))
        return weft__pending(&d->error);
    switch (given.kind) {
    case WEFT_NODE_BARRIER: return WEFT_OK;
    case WEFT_NODE_KERNEL: return draft_kernel(d, &given);
    case WEFT_NODE_COPY: return draft_copy(d, &given);
    case WEFT_NODE_FILL: return draft_fill(d, &given);
    case WEFT_NODE_CONDITIONAL: return draft_conditional(d, &given);
    case WEFT_NODE_EVENT_RECORD:
    case WEFT_NODE_EVENT_WAIT: d->desc.event = given.event; return WEFT_OK;
    case WEFT_NODE_CALLBACK:
        d->desc.function = given.function;
        d->desc.user = given.user;
        d->desc.callback_label = given.callback_label;
        if (given.function) touch(d, weft__whole_space(WEFT__HOST_SPACE), WEFT__READS | WEFT__WRITES);
        return WEFT_OK;
    default: return REFUSE(d, "weft_node_desc.kind is %u, which is no weft_node_kind", given.kind);
    }
}

// ---- Adding and changing ----

static void need_bytes(weft_graph *graph, const weft_graph_buffer *list, uint32_t count, uint64_t size) {
    weft__graph_buffer *buffer = count ? &graph->buffers[list[0]] : NULL;
    if (buffer && buffer->needed < size) buffer->needed = size;
}

static weft_status make_room(weft_graph *graph, weft_error **error) {
    if (graph->node_count == WEFT__MAX_GRAPH_ITEMS)
        return weft__fail(error, WEFT_ERR_LIMIT, "a graph is limited to %d nodes", WEFT__MAX_GRAPH_ITEMS);
    if (!weft__reserve((void *)&graph->nodes, &graph->node_capacity, graph->node_count + 1, sizeof *graph->nodes) ||
        !weft__edge_index_add_node(graph))
        return weft__fail_memory(error);
    graph->nodes[graph->node_count++] = (weft__node){0};
    return WEFT_OK;
}

static weft__operation *freeze(const draft *d) {
    return weft__operation_freeze(&(weft__operation){
        .desc = d->desc, .touches = d->touches.items, .touch_count = d->touches.count, .host_size = d->host_size});
}

// A node past the last is added.
static weft_status put_node(weft_graph *graph, weft_node node, const weft_node_desc *desc, weft_error **error) {
    uint32_t buffer_count = graph->buffer_count;
    bool had_device = graph->device != NULL;
    draft d = {.graph = graph};
    weft__operation *operation = make_draft(&d, desc) || d.arena.failed ? NULL : freeze(&d);
    weft__arena_free(&d.arena);
    if (!operation && !d.error) weft__fail_memory(&d.error);
    if (!operation || (node == graph->node_count && make_room(graph, &d.error))) {
        weft__operation_release(operation);
        weft__drop_buffers(graph, buffer_count);
        if (!had_device) weft_device_release(graph->device);
        if (!had_device) graph->device = NULL;
        return weft__fail_with(error, d.error);
    }
    const weft_node_desc *made = &operation->desc;
    if (made->kernel) weft__adopt_device(graph, made->kernel->device);
    need_bytes(graph, made->inputs, made->input_count,
               made->kind == WEFT_NODE_CONDITIONAL ? sizeof(uint32_t) : made->size);
    need_bytes(graph, made->outputs, made->output_count, made->size);
    weft__operation_release(graph->nodes[node].operation);
    graph->nodes[node].operation = operation;
    return WEFT_OK;
}

weft_node weft_graph_add_node(weft_graph *graph, const weft_node_desc *desc, weft_error **error) {
    if (weft__check_graph(graph, __func__, error) || put_node(graph, graph->node_count, desc, error))
        return WEFT_GRAPH_NONE;
    return graph->node_count - 1;
}

weft_status weft_graph_set_node(weft_graph *graph, weft_node node, const weft_node_desc *desc, weft_error **error) {
    weft_status status = weft__check_graph(graph, __func__, error);
    if (!status) status = weft__check_node(graph, node, error);
    return status ? status : put_node(graph, node, desc, error);
}

weft_status weft_graph_get_node(const weft_graph *graph, weft_node node, weft_node_desc *desc, weft_error **error) {
    weft_status status = weft__check_graph(graph, __func__, error);
    if (!status) status = weft__check_node(graph, node, error);
    if (status) return status;
    const weft__operation *operation = graph->nodes[node].operation;
    weft_node_desc spelled = operation->desc;
    if (spelled.host) spelled.size = operation->host_size; // so that setting it again touches no more
    return weft__write_desc(desc, &spelled, sizeof *desc, FIRST_DESC_SIZE, "weft_node_desc", error);
}
