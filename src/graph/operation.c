// What a node does, frozen into one allocation that copies of a graph share.
#include "graph/graph.h"

#include <string.h>
#include <weft/accel.h>
#include <weft/indirect.h>

// Barriers with nothing to say, of which a graph may have millions, are all this one. It is never counted or written.
static weft__operation plain_barrier = {.desc = {.struct_size = sizeof(weft_node_desc), .cost = 1}};

// Lays pieces out one after another. With no `base` it only measures them.
typedef struct layout {
    char *base;
    size_t size;
} layout;

static void *place(layout *l, const void *data, size_t size) {
    if (!data || !size) return NULL;
    size_t offset = weft__align_up(l->size, sizeof(uint64_t));
    l->size = offset + size;
    return l->base ? memcpy(l->base + offset, data, size) : NULL;
}

static const char *place_string(layout *l, const char *text) { return text ? place(l, text, strlen(text) + 1) : NULL; }

static void lay_out(layout *l, const weft__operation *draft, weft__operation *operation) {
    const weft_node_desc *from = &draft->desc;
    weft_node_desc *to = &operation->desc;
    *to = *from;
    to->name = place_string(l, from->name);
    to->kernel_name = place_string(l, from->kernel_name);
    to->callback_label = place_string(l, from->callback_label);
    to->inputs = place(l, from->inputs, from->input_count * sizeof *from->inputs);
    to->outputs = place(l, from->outputs, from->output_count * sizeof *from->outputs);
    to->if_true = place(l, from->if_true, from->true_count * sizeof *from->if_true);
    to->if_false = place(l, from->if_false, from->false_count * sizeof *from->if_false);
    to->grid = place(l, from->grid, sizeof *from->grid);
    weft_arg *args = place(l, from->args, from->arg_count * sizeof *args);
    to->args = args;
    for (uint32_t i = 0; i < from->arg_count; i++) {
        if (from->args[i].kind != WEFT_ARG_BYTES) continue;
        const void *bytes = place(l, from->args[i].as.bytes, from->args[i].size);
        if (args) args[i].as.bytes = bytes;
    }
    operation->touches = place(l, draft->touches, draft->touch_count * sizeof *draft->touches);
    operation->touch_count = draft->touch_count;
    operation->host_size = draft->host_size;
}

static void hold_resources(const weft_node_desc *desc, bool hold) {
    for (const weft_arg *arg = desc->args; desc->args && arg < desc->args + desc->arg_count; arg++) {
        if (arg->kind == WEFT_ARG_IMAGE) (hold ? weft_image_retain : weft_image_release)(arg->as.image);
        if (arg->kind == WEFT_ARG_BINDLESS_ARRAY)
            (hold ? weft_bindless_array_retain : weft_bindless_array_release)(arg->as.bindless_array);
        if (arg->kind == WEFT_ARG_INDIRECT_BUFFER)
            (hold ? weft_indirect_buffer_retain : weft_indirect_buffer_release)(arg->as.indirect_buffer);
        if (arg->kind == WEFT_ARG_ACCEL) (hold ? weft_accel_retain : weft_accel_release)(arg->as.accel);
    }
    (hold ? weft_kernel_retain : weft_kernel_release)(desc->kernel);
}

weft__operation *weft__operation_freeze(const weft__operation *draft) {
    const weft_node_desc *desc = &draft->desc;
    if (desc->kind == WEFT_NODE_BARRIER && !desc->name && !desc->stream && desc->cost == 1 && !desc->input_count &&
        !desc->output_count)
        return &plain_barrier;
    weft__operation measured;
    layout l = {.size = sizeof measured};
    lay_out(&l, draft, &measured);
    weft__operation *operation = weft__allocate(l.size);
    if (!operation) return NULL;
    lay_out(&(layout){(char *)operation, sizeof measured}, draft, operation);
    weft__references_init(&operation->references);
    hold_resources(&operation->desc, true);
    return operation;
}

void weft__operation_retain(weft__operation *operation) {
    if (operation != &plain_barrier) weft__retain(&operation->references);
}

void weft__operation_release(weft__operation *operation) {
    if (!operation || operation == &plain_barrier || !weft__release(&operation->references)) return;
    hold_resources(&operation->desc, false);
    weft__free(operation);
}
