#include "graph/summary.h"

#include "base/number.h"
#include "graph/graph.h"
#include "passes/analysis.h"
#include "passes/points_to.h"

enum { LIBRARY_USES = 4 }; // beside WEFT__READS and WEFT__WRITES

typedef struct summariser {
    weft_kernel *kernel;
    weft__summary *summary;
    weft__points_to *points_to;
    uint8_t *how;
    bool *is_hidden;
} summariser;

static void destroy_summary(weft__resource *resource) {
    weft__summary *summary = (weft__summary *)resource;
    weft__unit_free(&summary->unit);
    weft__free(summary);
}

uint32_t weft__input_at(const weft_kernel *kernel, uint64_t offset) {
    for (uint32_t i = 0; i < weft__input_count(kernel); i++)
        if (offset - kernel->inputs[i].offset < weft_type_size(kernel->inputs[i].parameter->type)) return i;
    return WEFT_GRAPH_NONE;
}

weft__span weft__span_of_use(const weft_kernel *kernel, const weft__use *use) {
    if (use->array) return weft__whole_space(WEFT__BINDLESS_SPACE);
    // An accel's memory changes with each build, so it is a space of its own, which no bindless array reaches.
    if (use->accel) return weft__whole_space((uintptr_t)use->accel | 1);
    const weft__storage *storage = use->storage;
    weft__span span = {weft__memory_space(storage), weft__storage_place(storage, 0),
                       weft__storage_place(storage, storage->allocation.size)};
    if (!weft__takes_buffer(kernel, (uint32_t)(use->input - kernel->inputs))) return span;
    weft__buffer_argument captured;
    memcpy(&captured, kernel->captures->block + use->input->offset, sizeof captured);
    span.begin += captured.address - storage->allocation.address;
    span.end = span.begin + captured.size;
    return span;
}

// ---- Reads and writes ----

static void note_memory(summariser *s, uint32_t memory, uint32_t how, bool is_hidden) {
    uint32_t input = s->summary->input_of[memory];
    if (input == WEFT_GRAPH_NONE) return;
    if (how == LIBRARY_USES) how = weft__takes_buffer(s->kernel, input) ? WEFT__READS | WEFT__WRITES : WEFT__READS;
    s->how[input] |= how;
    s->is_hidden[input] |= is_hidden;
}

static void note_root(summariser *s, uint32_t function, weft__ref root, uint32_t how, bool is_hidden) {
    const weft__code *code = &s->summary->unit.functions.items[function].code;
    if (code->instrs[root].op == OP_ROOT) note_memory(s, code->instrs[root].link, how, is_hidden);
    if (weft__op_is(code->instrs[root].op, IS_LITERAL)) return;
    uint32_t count;
    const weft__pointee *pointees = weft__pointees(s->points_to, function, root, &count);
    for (uint32_t i = 0; i < count; i++) note_memory(s, pointees[i].memory, how, true);
}

static void note_instr(summariser *s, uint32_t function, const weft__instr *instr) {
    const weft__unit *unit = &s->summary->unit;
    if (weft__op_is(instr->op, IS_ACCESS)) {
        note_root(s, function, instr->args[ACCESS_ROOT], weft__how_of(instr), function != unit->kernel);
        return;
    }
    // Any other use of a root but a plain question about it could lead anywhere.
    const weft__code *code = &unit->functions.items[function].code;
    bool is_question = function == unit->kernel && (instr->op == OP_IN_ROOT || instr->op == OP_EXTENT);
    bool is_library = instr->op == OP_CALL && unit->functions.items[instr->link].external;
    for (uint32_t i = 0; i < instr->arg_count && !is_question; i++)
        if (is_library || code->instrs[instr->args[i]].op == OP_ROOT)
            note_root(s, function, instr->args[i], is_library ? LIBRARY_USES : 0, true);
}

// The library does the accesses to an image, and only the passes can tell whether they write.
static void note_images(summariser *s, weft_error **error) {
    for (uint32_t i = 0; i < weft__input_count(s->kernel) && !*error; i++) {
        weft_kind kind = s->kernel->inputs[i].kind;
        if (kind < WEFT_KIND_POINTER || weft__takes_buffer(s->kernel, i)) continue;
        s->is_hidden[i] = true;
        s->how[i] |= WEFT__READS;
        if ((kind == WEFT_KIND_IMAGE || kind == WEFT_KIND_VOLUME) && !weft__find_writes(s->kernel, error) &&
            s->kernel->inputs[i].is_written)
            s->how[i] |= WEFT__WRITES;
    }
}

// ---- What keeps a kernel from fusing ----

static const char *obstacle_in(const weft__instr *instr) {
    if (instr->op == OP_THREAD_ID || instr->op == OP_BLOCK_ID || instr->op == OP_BLOCK_SIZE)
        return "asks about its block";
    if (instr->op == OP_BARRIER) return "has a barrier";
    if (weft__op_is(instr->op, IS_CONVERGENT) || instr->op == OP_LANE_ID) return "works with its warp";
    if (instr->op == OP_FENCE || (weft__op_is(instr->op, IS_ACCESS) && instr->flags & FLAG_VOLATILE))
        return "has a fence or a volatile access";
    return NULL;
}

static const char *obstacle_of(const weft_kernel *kernel, const weft__summary *summary) {
    if (kernel->reports_faults) return "reports faults, since it is validated or checks assertions";
    if (kernel->debug_info) return "keeps debug info";
    if (kernel->signature->prints) return "prints";
    if (summary->shared_bytes) return "uses shared memory";
    for (uint32_t i = 0; i < weft__input_count(kernel); i++) {
        weft_kind kind = kernel->inputs[i].kind;
        if (kind == WEFT_KIND_BINDLESS_ARRAY) return "has a bindless array";
        if (kind == WEFT_KIND_INDIRECT_BUFFER) return "has an indirect buffer";
        if (kind == WEFT_KIND_ACCEL) return "has an accel";
        if (i >= kernel->signature->parameter_count && (kind == WEFT_KIND_IMAGE || kind == WEFT_KIND_VOLUME))
            return "captures an image";
    }
    return NULL;
}

// ---- The whole ----

static void measure_memories(summariser *s, uint32_t *input_of) {
    weft__summary *summary = s->summary;
    for (uint32_t i = 0; i < summary->unit.memories.count; i++) {
        const weft__memory *memory = &summary->unit.memories.items[i];
        input_of[i] =
            i && memory->space == SPACE_BUFFER ? weft__input_at(s->kernel, memory->argument_offset) : WEFT_GRAPH_NONE;
        if (memory->space == SPACE_LOCAL) summary->local_bytes += memory->size;
        if (memory->space == SPACE_SHARED) summary->shared_bytes += (uint32_t)memory->size;
    }
}

static void summarise(weft_kernel *kernel, weft__summary *summary, weft__arena *scratch, weft_error **error) {
    weft__unit *unit = &summary->unit;
    if (weft__module_extract(kernel->module, kernel->signature, unit, error) ||
        weft__run_simplifier(unit, &kernel->device->native->processor.target, error))
        return;
    summariser s = {.kernel = kernel,
                    .summary = summary,
                    .points_to = weft__find_points_to(unit, scratch),
                    .how = WEFT__NEW(&unit->arena, uint8_t, weft__input_count(kernel)),
                    .is_hidden = WEFT__NEW(&unit->arena, bool, weft__input_count(kernel))};
    uint32_t *input_of = WEFT__NEW(&unit->arena, uint32_t, unit->memories.count + 1);
    if (!s.points_to || unit->arena.failed) {
        weft__fail_memory(error);
        return;
    }
    summary->how = s.how;
    summary->is_hidden = s.is_hidden;
    summary->input_of = input_of;
    input_of[0] = WEFT_GRAPH_NONE;
    measure_memories(&s, input_of);
    summary->obstacle = obstacle_of(kernel, summary);
    for (uint32_t function = 1; function < unit->functions.count; function++) {
        const weft__code *code = &unit->functions.items[function].code;
        summary->cost += weft__total_cost(code);
        for (weft__ref ref = 1; ref < code->count; ref++) {
            note_instr(&s, function, &code->instrs[ref]);
            if (!summary->obstacle) summary->obstacle = obstacle_in(&code->instrs[ref]);
        }
    }
    note_images(&s, error);
}

const weft__summary *weft__summary_of(weft_kernel *kernel, weft_error **error) {
    weft__resource *known = atomic_load_explicit(&kernel->summary, memory_order_acquire);
    if (known) return (const weft__summary *)known;
    weft__summary *summary = weft__allocate(sizeof *summary);
    if (!summary) {
        weft__fail_memory(error);
        return NULL;
    }
    weft__resource_init(&summary->resource, destroy_summary);
    weft__arena scratch = {0};
    weft_error *cause = NULL;
    weft__float_mode mode = weft__float_mode_enter();
    summarise(kernel, summary, &scratch, &cause);
    weft__float_mode_leave(mode);
    weft__arena_free(&scratch);
    if (!cause && atomic_compare_exchange_strong(&kernel->summary, &known, &summary->resource)) return summary;
    destroy_summary(&summary->resource);
    weft__fail_with(error, cause);
    return (const weft__summary *)known; // another thread's, or NULL
}
