#include "graph/footprint.h"

#include "base/number.h"
#include "runtime/dispatch.h"

// Accesses are compared in pairs, so past this many a kernel is taken to touch all of each buffer.
enum { MOST_ACCESSES = 256 };

// Fills the argument block, but for addresses, and finds the bytes behind each input that is a resource.
static void pack(const weft_graph *graph, const weft__footprint *f, weft__packed *packed, weft__span *spans) {
    weft_kernel *kernel = packed->kernel = f->desc->kernel;
    const weft__captures *captures = kernel->captures;
    packed->storages = packed->use_count = 0;
    memset(packed->bytes, 0, kernel->signature->argument_size);
    if (captures) memcpy(packed->bytes, captures->block, kernel->signature->argument_size);
    memcpy(packed->launch.dispatch_size, f->size, sizeof f->size);
    for (uint32_t i = 0; i < f->desc->arg_count; i++) {
        if (!weft__takes_buffer(kernel, i)) {
            weft__pack_argument(packed, i, &f->desc->args[i], NULL); // it passed when the node was made
            continue;
        }
        weft_graph_buffer id = (weft_graph_buffer)f->desc->args[i].as.unsigned_integer;
        weft__buffer_argument argument = {.size = graph->buffers[id].size};
        memcpy(packed->bytes + kernel->inputs[i].offset, &argument, sizeof argument);
        spans[i] = weft__span_of(graph, id);
    }
    for (uint32_t i = 0; i < packed->use_count; i++)
        spans[packed->uses[i].input - kernel->inputs] = weft__span_of_use(kernel, &packed->uses[i]);
    for (uint32_t i = 0; captures && i < captures->use_count; i++)
        spans[captures->uses[i].input - kernel->inputs] = weft__span_of_use(kernel, &captures->uses[i]);
}

static weft__access place_access(const weft__instr *instr, const weft__traced_access *traced, uint32_t input,
                                 weft__span whole) {
    weft__access access = {.ref = traced->ref,
                           .input = input,
                           .how = weft__how_of(instr),
                           .span = whole,
                           .guard_holds = traced->guard_holds,
                           .is_sure = traced->is_sure,
                           .corner = traced->corner,
                           .is_affine = traced->is_affine,
                           .width = weft__type_bytes(instr->access),
                           .start = (int64_t)whole.begin + traced->offset};
    if (!traced->is_affine) return access;
    memcpy(access.steps, traced->steps, sizeof access.steps);
    uint64_t size = whole.end - whole.begin, low = traced->low > 0 ? (uint64_t)traced->low : 0,
             end = traced->high >= 0 ? (uint64_t)traced->high + access.width : 0;
    if (low < end && low < size)
        access.span = (weft__span){whole.space, whole.begin + low, whole.begin + (end < size ? end : size)};
    return access;
}

static void find_needed_addresses(const weft__summary *summary, bool *needs_address) {
    const weft__code *code = &summary->unit.functions.items[summary->unit.kernel].code;
    for (const weft__instr *instr = code->instrs; instr < code->instrs + code->count; instr++) {
        uint32_t memory = instr->op == OP_IN_ROOT ? weft__known_root(code, instr->args[0]) : 0;
        if (summary->input_of[memory] != WEFT_GRAPH_NONE &&
            instr->alignment > summary->unit.memories.items[memory].alignment)
            needs_address[summary->input_of[memory]] = true;
    }
}

static bool find_accesses(const weft_graph *graph, weft__footprint *f, weft__arena *arena, weft__arena *scratch) {
    const weft__summary *summary = f->summary;
    const weft__code *code = &summary->unit.functions.items[summary->unit.kernel].code;
    uint32_t inputs = weft__input_count(f->desc->kernel), count;
    weft__span *spans = WEFT__NEW(scratch, weft__span, inputs);
    if (!spans) return false;
    weft__packed packed;
    pack(graph, f, &packed, spans);
    weft__float_mode mode = weft__float_mode_enter();
    const weft__traced_access *traced =
        weft__trace_accesses(&summary->unit, packed.bytes, f->desc->kernel->options.fast_math, scratch, &count);
    weft__float_mode_leave(mode);
    bool too_many = count > MOST_ACCESSES;
    uint32_t room = too_many ? inputs : count;
    for (uint32_t i = 0; i < inputs && !too_many; i++) room += summary->is_hidden[i];
    weft__access *accesses = WEFT__NEW(arena, weft__access, room);
    bool *needs_address = WEFT__NEW(arena, bool, inputs);
    if (!traced || !accesses || !needs_address) return false;

    for (uint32_t i = 0; i < count && !too_many; i++) {
        const weft__instr *instr = &code->instrs[traced[i].ref];
        uint32_t input = summary->input_of[weft__touched_memory(code, instr)];
        if (input != WEFT_GRAPH_NONE)
            accesses[f->access_count++] = place_access(instr, &traced[i], input, spans[input]);
    }
    for (uint32_t i = 0; i < inputs; i++) {
        needs_address[i] = too_many || summary->is_hidden[i];
        if (needs_address[i] && summary->how[i])
            accesses[f->access_count++] = (weft__access){.input = i, .how = summary->how[i], .span = spans[i]};
    }
    find_needed_addresses(summary, needs_address);
    f->accesses = accesses;
    f->needs_address = needs_address;
    return true;
}

weft__footprint *weft__footprint_of(const weft_graph *graph, weft_node node, weft__arena *arena) {
    const weft_node_desc *desc = weft__node_desc(graph, node);
    weft__footprint *f = WEFT__NEW(arena, weft__footprint, 1);
    if (!f) return NULL;
    *f = (weft__footprint){.node = node, .desc = desc, .summary = weft__summary_of(desc->kernel, NULL)};
    for (int axis = 0; axis < 3; axis++) f->size[axis] = desc->grid->size[axis] ? (uint32_t)desc->grid->size[axis] : 1;
    weft__arena scratch = {0};
    bool found = f->summary && find_accesses(graph, f, arena, &scratch);
    weft__arena_free(&scratch);
    arena->failed |= !found;
    return found ? f : NULL;
}

// From the shortest step up, each must clear all that the axes before it cover.
bool weft__threads_stay_apart(const uint32_t size[3], const int64_t steps[3], uint64_t window, bool *is_dense) {
    uint64_t lengths[3];
    bool is_done[3], dense = true;
    for (int axis = 0; axis < 3; axis++) {
        lengths[axis] = steps[axis] < 0 ? 0 - (uint64_t)steps[axis] : (uint64_t)steps[axis];
        is_done[axis] = size[axis] == 1;
    }
    for (;;) {
        int next = -1;
        for (int axis = 0; axis < 3; axis++)
            if (!is_done[axis] && (next < 0 || lengths[axis] < lengths[next])) next = axis;
        if (next < 0) break;
        uint64_t reach;
        dense &= lengths[next] == window;
        if (lengths[next] < window || __builtin_mul_overflow(lengths[next], size[next] - 1, &reach) ||
            __builtin_add_overflow(window, reach, &window))
            return false;
        is_done[next] = true;
    }
    if (is_dense) *is_dense = dense;
    return true;
}

// ---- Kernels that fill a buffer ----

static bool is_plain_store(const weft__access *access) {
    return access->how == WEFT__WRITES && access->is_sure && access->is_affine;
}

// Whether `first` and the stores that run on from it in each thread cover the span.
static bool covers(const weft__footprint *f, const weft__access *first, weft__span span) {
    int64_t end = first->start + first->width;
    uint64_t reached = first->span.end;
    for (uint32_t i = 0; i < f->access_count; i++) {
        const weft__access *next = &f->accesses[i];
        if (!is_plain_store(next) || next->span.space != span.space || next->start != end ||
            memcmp(next->steps, first->steps, sizeof next->steps) != 0)
            continue;
        end += next->width;
        reached = next->span.end;
        i = UINT32_MAX; // they may come in any order
    }
    bool is_dense;
    return weft__threads_stay_apart(f->size, first->steps, (uint64_t)(end - first->start), &is_dense) && is_dense &&
           reached >= span.end;
}

bool weft__overwrites(const weft_graph *graph, weft_node node, weft_graph_buffer id) {
    const weft_node_desc *desc = weft__node_desc(graph, node);
    if (!desc->kernel || !weft__thread_count(desc->grid)) return false;
    weft__arena arena = {0};
    const weft__footprint *f = weft__footprint_of(graph, node, &arena);
    weft__span span = weft__span_of(graph, id);
    bool is_read = false, is_covered = false;
    for (uint32_t i = 0; f && i < f->access_count; i++) {
        const weft__access *access = &f->accesses[i];
        if (!weft__spans_meet(access->span, span)) continue;
        is_read |= access->how & WEFT__READS;
        is_covered |= is_plain_store(access) && access->span.begin <= span.begin && covers(f, access, span);
    }
    weft__arena_free(&arena);
    return is_covered && !is_read;
}
