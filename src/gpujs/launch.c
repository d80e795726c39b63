// From a trace to the stream. Each call works out its dispatches, since numbers decide which code a kernel runs. If
// they are those of a graph that was compiled earlier, but for numbers and external buffers, that graph is launched
// again.
#include "gpujs/trace.h"

#include <string.h>

enum { MOST_PLANS = 4 };

typedef struct command {
    weft_kernel *kernel; // held
    weft_grid grid;
    uint32_t count;
    weft_arg *args; // a slot is its number, which is also its buffer's in the graph
    bool *is_slot;
} command;

struct weft__gpujs_plan {
    weft__gpujs_plan *next;
    weft__arena arena;
    command *commands;
    uint32_t command_count, slot_count;
    uint64_t *sizes;
    bool *is_external;
    weft_replay *replay;
};

weft_replay *weft__gpujs_plan_replay(const weft__gpujs_plan *plan) { return plan->replay; }

void weft__gpujs_plans_free(weft__gpujs_plan *plans) {
    for (weft__gpujs_plan *next; plans; plans = next) {
        next = plans->next;
        for (uint32_t i = 0; i < plans->command_count; i++) weft_kernel_release(plans->commands[i].kernel);
        weft_replay_release(plans->replay);
        weft__arena_free(&plans->arena);
        weft__free(plans);
    }
}

// ---- The dispatches ----

// The compiler only passes buffers on, so a slot's address can stand for its buffer.
static weft_buffer *token_of(const weft__gpujs_trace *trace, uint32_t slot) {
    return (weft_buffer *)(void *)&trace->slots.items[slot];
}

static void number_slots(const weft__gpujs_trace *trace, command *work, weft__arena *arena) {
    for (uint32_t i = 0; i < work->count; i++) {
        weft_arg *arg = &work->args[i];
        if (arg->kind == WEFT_ARG_BYTES) arg->as.bytes = weft__arena_copy(arena, arg->as.bytes, arg->size);
        if (arg->kind != WEFT_ARG_BUFFER) continue;
        uint64_t slot = ((uintptr_t)arg->as.buffer - (uintptr_t)trace->slots.items) / sizeof(weft__gpujs_slot);
        work->is_slot[i] = slot < trace->slots.count;
        if (work->is_slot[i]) *arg = WEFT_ARG(slot);
    }
}

static void resolve(const weft__gpujs_trace *trace, const weft__gpujs_step *step, const weft__gpujs_operands *list,
                    weft__gpujs_plan *plan, weft_error **error) {
    weft_js_kernel *kernel = step->kernel;
    weft__js_input *inputs = WEFT__NEW(&plan->arena, weft__js_input, kernel->parameter_count);
    weft_buffer **results = WEFT__NEW(&plan->arena, weft_buffer *, step->result_count);
    if (!inputs || !results) return;
    for (uint32_t i = 0; i < kernel->parameter_count; i++) {
        weft__gpujs_operand operand = step->operands[i];
        if (operand.placeholder) {
            operand = list->operands[operand.placeholder - 1];
            weft__gpujs_apply_type(kernel->parameters[i].type, &operand, error);
        }
        inputs[i] = operand.input;
        if (inputs[i].kind == JS_INPUT_ARRAY) inputs[i].buffer = token_of(trace, step->slots[i]);
    }
    for (uint32_t i = 0; i < step->result_count; i++) results[i] = token_of(trace, step->first_result + i);
    weft__js_call call;
    const weft__gpujs_code *code = weft__gpujs_code_for(kernel, inputs, step->output, true, &call, error);
    if (!code) return;
    uint32_t count = weft__js_argument_count(code->variant);
    command work = {code->compiled, weft__gpujs_grid(step->output), count, WEFT__NEW(&plan->arena, weft_arg, count),
                    WEFT__NEW(&plan->arena, bool, count)};
    if (!work.args || !work.is_slot) return;
    call.results = results;
    call.seed = weft__gpujs_next_seed(kernel);
    weft__js_arguments(code->variant, &call, work.args);
    number_slots(trace, &work, &plan->arena);
    weft_kernel_retain(work.kernel);
    plan->commands[plan->command_count++] = work;
}

static void draft(weft__gpujs_plan *plan, const weft__gpujs_trace *trace, const weft__gpujs_operands *list,
                  weft_error **error) {
    plan->commands = WEFT__NEW(&plan->arena, command, trace->steps.count);
    plan->sizes = WEFT__NEW(&plan->arena, uint64_t, trace->slots.count);
    plan->is_external = WEFT__NEW(&plan->arena, bool, trace->slots.count);
    plan->slot_count = trace->slots.count;
    for (uint32_t i = 0; i < trace->slots.count && !plan->arena.failed; i++) {
        plan->sizes[i] = trace->slots.items[i].size;
        plan->is_external[i] = trace->slots.items[i].storage != NULL;
    }
    for (uint32_t i = 0; i < trace->steps.count && !plan->arena.failed && !*error; i++)
        resolve(trace, &trace->steps.items[i], list, plan, error);
    if (plan->arena.failed) weft__fail_memory(error);
}

// ---- One by one ----

// A result has memory from its step to its last reader.
static void dispatch_each(weft_js *js, weft__gpujs_trace *trace, weft__gpujs_plan *plan, weft_error **error) {
    weft__gpujs_slot *slots = trace->slots.items;
    for (uint32_t number = 0; number < plan->command_count && !*error; number++) {
        const weft__gpujs_step *step = &trace->steps.items[number];
        command *work = &plan->commands[number];
        for (uint32_t i = step->first_result; i < step->first_result + step->result_count; i++)
            if (!slots[i].storage) slots[i].storage = weft__gpujs_storage_create(js, slots[i].size, error);
        for (uint32_t i = 0; i < work->count && !*error; i++)
            if (work->is_slot[i]) work->args[i] = WEFT_ARG(slots[work->args[i].as.unsigned_integer].storage->buffer);
        weft_dispatch(js->stream, work->kernel, &work->grid, work->count, work->args, error);

        uint32_t inputs = step->kernel->parameter_count;
        for (uint32_t i = 0; i < inputs + step->result_count; i++) {
            if (i < inputs && step->operands[i].input.kind != JS_INPUT_ARRAY) continue;
            uint32_t slot = i < inputs ? step->slots[i] : step->first_result + i - inputs;
            if (plan->is_external[slot] || slots[slot].last_step != number) continue;
            weft__gpujs_storage_drop(js, slots[slot].storage);
            slots[slot].storage = NULL;
        }
    }
}

// ---- As a graph ----

static bool same_arg(const weft_arg *x, const weft_arg *y) {
    if (x->kind != y->kind || x->size != y->size) return false;
    if (x->kind == WEFT_ARG_BUFFER) return x->as.buffer == y->as.buffer;
    return x->kind == WEFT_ARG_BYTES ? memcmp(x->as.bytes, y->as.bytes, x->size) == 0
                                     : x->as.unsigned_integer == y->as.unsigned_integer;
}

static bool same_graph(const weft__gpujs_plan *x, const weft__gpujs_plan *y) {
    if (x->command_count != y->command_count || x->slot_count != y->slot_count ||
        memcmp(x->sizes, y->sizes, x->slot_count * sizeof *x->sizes) != 0 ||
        memcmp(x->is_external, y->is_external, x->slot_count) != 0)
        return false;
    for (uint32_t number = 0; number < x->command_count; number++) {
        const command *p = &x->commands[number], *q = &y->commands[number];
        if (p->kernel != q->kernel || memcmp(&p->grid, &q->grid, sizeof p->grid) != 0 ||
            memcmp(p->is_slot, q->is_slot, p->count) != 0)
            return false;
        for (uint32_t i = 0; i < p->count; i++)
            if ((p->is_slot[i] || p->args[i].kind == WEFT_ARG_BUFFER) && !same_arg(&p->args[i], &q->args[i]))
                return false;
    }
    return true;
}

static weft_replay *compile(weft_js_kernel *kernel, const weft__gpujs_trace *trace, const weft__gpujs_plan *plan,
                            weft_error **error) {
    weft_graph *graph = weft_graph_create(NULL, error);
    for (uint32_t i = 0; i < plan->slot_count; i++) {
        const weft__gpujs_storage *storage = trace->slots.items[i].storage;
        weft_graph_add_buffer(
            graph, WEFT_GRAPH_BUFFER_DESC(.size = plan->sizes[i], .buffer = storage ? storage->buffer : NULL), error);
    }
    for (const command *work = plan->commands; work < plan->commands + plan->command_count; work++)
        weft_graph_add_kernel(graph, work->kernel, &work->grid, work->count, work->args, error);
    weft_replay *replay = weft_graph_compile(graph, kernel->js->device, NULL, error);
    weft_graph_release(graph);
    return replay;
}

static void rebind(const weft__gpujs_trace *trace, const weft__gpujs_plan *old, const weft__gpujs_plan *plan,
                   weft_error **error) {
    for (uint32_t i = 0; i < plan->slot_count; i++)
        if (plan->is_external[i])
            weft_replay_bind_buffer(plan->replay, i, trace->slots.items[i].storage->buffer, error);
    for (uint32_t number = 0; number < plan->command_count; number++) {
        const command *work = &plan->commands[number];
        for (uint32_t i = 0; i < work->count; i++)
            if (!same_arg(&work->args[i], &old->commands[number].args[i]))
                weft_replay_set_arg(plan->replay, number, i, &work->args[i], error);
    }
}

// Unlinks the plan that has this one's graph. If there is none, it makes room for another.
static weft__gpujs_plan *take_same(weft__gpujs_plan **link, const weft__gpujs_plan *plan) {
    for (uint32_t count = 1; *link; link = &(*link)->next, count++) {
        weft__gpujs_plan *old = *link;
        bool is_same = same_graph(old, plan);
        if (!is_same && count < MOST_PLANS) continue;
        *link = old->next;
        old->next = NULL;
        if (is_same) return old;
        weft__gpujs_plans_free(old);
        break;
    }
    return NULL;
}

void weft__gpujs_launch(weft_js_kernel *kernel, weft__gpujs_trace *trace, const weft__gpujs_operands *list,
                        weft__gpujs_plan **plans, weft_error **error) {
    weft_js *js = kernel->js;
    weft__gpujs_plan *plan = weft__allocate(sizeof *plan);
    if (!plan) {
        weft__fail_memory(error);
        return;
    }
    draft(plan, trace, list, error);
    // Whoever captures a recording makes the graph.
    if (*error || plan->command_count < 2 || weft_stream_is_recording(js->stream)) {
        dispatch_each(js, trace, plan, error);
        weft__gpujs_plans_free(plan);
        return;
    }
    weft__gpujs_plan *old = take_same(plans, plan);
    plan->replay = old ? old->replay : compile(kernel, trace, plan, error);
    if (old) {
        old->replay = NULL;
        rebind(trace, old, plan, error);
        weft__gpujs_plans_free(old);
    }
    if (weft_replay_launch(plan->replay, js->stream, error)) {
        weft__gpujs_plans_free(plan);
        return;
    }
    plan->next = *plans;
    *plans = plan;
}
