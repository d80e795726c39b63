// Whether running kernels thread by thread gives what running them one after another does.
//
// Fusing changes only the order between different threads of different members. So it is sound if every two accesses
// from different members, of which one writes, either never meet or meet only within a thread.
#include "graph/fusion.h"
#include "graph/recipe.h"

#include <inttypes.h>
#include <string.h>

// Past these, compiling takes longer and registers run out, for less and less gain.
enum { LARGEST_COST = 20000, MOST_ACCESSES = 1024 };

static bool refuse(weft__text *reason, const char *words) {
    if (reason) weft__text_put(reason, words);
    return false;
}

static bool refuse_node(const weft_graph *graph, weft_node node, const char *words, weft__text *reason) {
    if (!reason) return false;
    weft__put_node(reason, graph, node);
    weft__text_format(reason, " %s", words);
    return false;
}

static bool suits_any(const weft_graph *graph, weft_node node, weft__text *reason) {
    const weft_node_desc *desc = weft__node_desc(graph, node);
    const weft__summary *summary = desc->kernel ? weft__summary_of(desc->kernel, NULL) : NULL;
    if (desc->unfusible) return refuse_node(graph, node, "is marked unfusible", reason);
    return !summary || !summary->obstacle || refuse_node(graph, node, summary->obstacle, reason);
}

bool weft__kernels_suit(const weft_graph *graph, weft_node a, weft_node b, weft__text *reason) {
    const weft_node_desc *first = weft__node_desc(graph, a), *second = weft__node_desc(graph, b);
    if (!suits_any(graph, a, reason) || !suits_any(graph, b, reason)) return false;
    if (!first->kernel != !second->kernel) return refuse_node(graph, first->kernel ? b : a, "has no code", reason);
    uint64_t threads = weft__thread_count(first->grid), other = weft__thread_count(second->grid);
    if (threads != other && reason)
        weft__text_format(reason, "their grids have %" PRIu64 " and %" PRIu64 " threads", threads, other);
    if (threads != other || !first->kernel) return threads == other;
    const weft__options *x = &first->kernel->options, *y = &second->kernel->options;
    if (x->fast_math != y->fast_math) return refuse(reason, "only one is compiled with fast math");
    if (x->unchecked != y->unchecked) return refuse(reason, "only one is compiled unchecked");
    return x->unoptimized == y->unoptimized || refuse(reason, "only one is compiled unoptimized");
}

// ---- Grids ----

static bool is_row(const weft__footprint *member) { return member->size[1] == 1 && member->size[2] == 1; }

uint32_t weft__leader_of(const weft__footprint *const *members, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        if (!is_row(members[i])) return i;
    return 0;
}

static bool shapes_suit(const weft__footprint *const *members, uint32_t count, const uint32_t *size,
                        weft__text *reason) {
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t *own = members[i]->size;
        if (is_row(members[i]) ? own[0] == (uint64_t)size[0] * size[1] * size[2] : !memcmp(own, size, 3 * sizeof *own))
            continue;
        if (reason)
            weft__text_format(reason, "their grids have the shapes %u x %u x %u and %u x %u x %u", size[0], size[1],
                              size[2], own[0], own[1], own[2]);
        return false;
    }
    return true;
}

void weft__steps_in(const weft__footprint *member, const weft__access *access, const uint32_t size[3],
                    int64_t steps[3]) {
    memcpy(steps, access->steps, sizeof access->steps);
    // No product overflows: a step times one less than the number of threads is within the access's range.
    for (int64_t axis = 0, step = access->steps[0]; is_row(member) && axis < 3; step *= size[axis++])
        steps[axis] = size[axis] > 1 ? step : 0;
}

weft__corner weft__corner_in(const weft__footprint *member, const weft__access *access, const uint32_t size[3]) {
    return access->is_affine && !memcmp(member->size, size, sizeof member->size)
               ? access->corner
               : (weft__corner){{size[0], size[1], size[2]}};
}

// ---- Limits ----

static bool fits_limits(const weft__footprint *const *members, uint32_t count, weft__text *reason) {
    const weft_device *device = members[0]->desc->kernel->device;
    uint64_t share = weft_device_query(device, WEFT_CAP_SCATTER) ? 1 : 4; // a fragment shader has less room
    uint64_t cost = 0, locals = 0, accesses = 0, buffers = 0, bytes = sizeof(weft__launch);
    for (uint32_t i = 0; i < count; i++) {
        const weft_kernel *kernel = members[i]->desc->kernel;
        cost += members[i]->summary->cost;
        accesses += members[i]->access_count;
        locals += members[i]->summary->local_bytes + members[i]->access_count * WEFT__LARGEST_CELL;
        for (uint32_t k = 0; k < weft__input_count(kernel); k++) {
            const weft_type *type = kernel->inputs[k].parameter->type;
            bytes += weft_type_size(type) + weft_type_alignment(type) - 1;
            buffers += members[i]->summary->how[k] != 0;
        }
    }
    if (bytes > WEFT__MAX_ARGUMENT_BYTES)
        return refuse(reason, "their arguments together would be past the limit for one kernel");
    if (buffers > weft_device_query(device, WEFT_CAP_MAX_KERNEL_BUFFERS))
        return refuse(reason, "their buffers together could be past this device's limit for one kernel");
    if (locals > weft_device_query(device, WEFT_CAP_LOCAL_MEMORY_SIZE) / 2 / share)
        return refuse(reason, "their local arrays together would be too large for one kernel");
    return (cost <= LARGEST_COST && accesses <= MOST_ACCESSES / share) ||
           refuse(reason, "one kernel of them would be too long");
}

// ---- Accesses ----

static bool meet_across_threads(const weft__footprint *first, const weft__access *a, const weft__footprint *second,
                                const weft__access *b, const uint32_t *size) {
    if (!((a->how | b->how) & WEFT__WRITES) || !weft__spans_meet(a->span, b->span)) return false;
    if (!a->is_affine || !b->is_affine) return size[0] > 1 || size[1] > 1 || size[2] > 1;
    int64_t steps[3], others[3], a_end = a->start + a->width, b_end = b->start + b->width;
    weft__steps_in(first, a, size, steps);
    weft__steps_in(second, b, size, others);
    int64_t window = (a_end > b_end ? a_end : b_end) - (a->start < b->start ? a->start : b->start);
    weft__corner both = weft__corner_around(weft__corner_in(first, a, size), weft__corner_in(second, b, size));
    return memcmp(steps, others, sizeof steps) != 0 ||
           !weft__threads_stay_apart(both.ends, steps, (uint64_t)window, NULL);
}

static void put_access(const weft_graph *graph, const weft__footprint *member, const weft__access *access,
                       weft__text *text) {
    const weft_node_desc *desc = member->desc;
    weft__put_node(text, graph, member->node);
    weft__text_put(text, access->how == WEFT__READS    ? " reads "
                         : access->how == WEFT__WRITES ? " writes "
                                                       : " updates ");
    if (access->input < desc->arg_count && weft__takes_buffer(desc->kernel, access->input))
        weft__put_buffer(text, graph, (weft_graph_buffer)desc->args[access->input].as.unsigned_integer);
    else
        weft__text_format(text, "'%s'", desc->kernel->inputs[access->input].parameter->name);
    if (!access->ref && member->summary->is_hidden[access->input] && weft__takes_buffer(desc->kernel, access->input))
        weft__text_put(text, " in a call that is not inlined, or through a pointer that is chosen at run time");
    else if (!access->is_affine)
        weft__text_put(text, " at places that do not follow plainly from the thread's id");
}

static bool pair_suits(const weft_graph *graph, const weft__footprint *first, const weft__footprint *second,
                       const uint32_t *size, weft__text *reason) {
    for (const weft__access *a = first->accesses; a < first->accesses + first->access_count; a++)
        for (const weft__access *b = second->accesses; b < second->accesses + second->access_count; b++) {
            if (!meet_across_threads(first, a, second, b, size)) continue;
            if (!reason) return false;
            weft__text_put(reason, "different threads may touch the same bytes: ");
            put_access(graph, first, a, reason);
            weft__text_put(reason, ", and ");
            put_access(graph, second, b, reason);
            return false;
        }
    return true;
}

bool weft__members_suit(const weft_graph *graph, const weft__footprint *const *members, uint32_t count, uint32_t split,
                        weft__text *reason) {
    const uint32_t *size = members[weft__leader_of(members, count)]->size;
    if (!shapes_suit(members, count, size, reason) || !fits_limits(members, count, reason)) return false;
    for (uint32_t i = 0; i < split; i++)
        for (uint32_t k = split; k < count; k++)
            if (!pair_suits(graph, members[i], members[k], size, reason)) return false;
    return true;
}

// ---- After a change ----

static bool still_holds(const weft__fusion *fusion, const weft_graph *graph, weft__arena *arena, weft__text *reason) {
    const weft__footprint *members[WEFT__MAX_FUSED_KERNELS];
    for (uint32_t i = 0; i < fusion->member_count; i++) {
        weft_node node = fusion->members[i].node;
        if (weft__node_desc(graph, node)->kernel != fusion->members[i].kernel)
            return refuse_node(graph, node, "has another kernel", reason);
        if (i && !weft__kernels_suit(graph, fusion->members[0].node, node, reason)) return false;
        members[i] = weft__footprint_of(graph, node, arena);
        if (!members[i]) return refuse(reason, "host memory ran out");
        if (i && !weft__members_suit(graph, members, i + 1, i, reason)) return false;
    }
    const weft__fusion *now = weft__make_recipe(graph, members, fusion->member_count, fusion->eliminated.items,
                                                fusion->eliminated.count, arena);
    if (!now) return refuse(reason, "host memory ran out");
    return weft__recipe_serves(fusion, now, arena) ||
           refuse(reason, "the fused kernel was made for other relations between their sizes and buffers");
}

bool weft__fusion_holds(const weft__fusion *fusion, const weft_graph *graph, weft__text *reason) {
    weft__arena arena = {0};
    bool holds = still_holds(fusion, graph, &arena, reason);
    weft__arena_free(&arena);
    return holds;
}
