// A value is active if it depends on an input and an output depends on it. Both are reachability in one graph, whose
// nodes are the values of the region and its callees, and what each memory holds.
//
// Dependence is followed also where no derivative can be: through bits, warps and buffers. So a path that is lost
// shows as an active instruction with no derivative, and is refused rather than left out.
#include "passes/autodiff/autodiff.h"

#include <string.h>

enum { VARIED = 1, USEFUL = 2, ACTIVE = VARIED | USEFUL };

// An opaque memory has a node for each time that it is written, so that a read does not depend on a later write. Two
// of its cells stand for it on the way into any callee, and out.
enum { CELL_IN, CELL_OUT };

typedef struct edge {
    uint32_t ends[2]; // from, to
    uint32_t next[2]; // with the same end
    uint32_t lost;    // the memory that it reads, if no derivative comes that way
} edge;

typedef struct version {
    uint32_t function, node;
    weft__ref moment; // the instruction that made it, or the outermost loop round that
} version;

typedef struct graph {
    weft__autodiff *ad;
    WEFT__LIST(edge) edges;
    uint32_t node_count, first_cell;
    version *versions; // for the region's memories
    uint8_t *states;
    const uint32_t *losses;

    // The code that is being walked.
    uint32_t function;
    const weft__code *code;
    const weft__function_facts *facts;
    weft__ref first, end, moment;
} graph;

static void enter(graph *g, uint32_t function) {
    const weft__region_of_code *region = &g->ad->region;
    g->function = function;
    g->code = weft__code_of(g->ad, function);
    g->facts = &g->ad->functions[function];
    g->first = function == region->function ? region->first : 1;
    g->end = function == region->function ? region->end : g->code->count;
}

// Node 0 stands for all that is outside.
static uint32_t node_of(const graph *g, weft__ref ref) {
    return ref >= g->first && ref < g->end ? g->facts->first_node + (ref - g->first) : 0;
}

static uint32_t result_node(const graph *g, uint32_t function, uint32_t index) {
    return g->ad->functions[function].first_node + weft__code_of(g->ad, function)->count - 1 + index;
}

static uint32_t index_of(const graph *g, uint32_t memory) { return g->ad->memories[memory].place - 1; }

static uint32_t cell(const graph *g, uint32_t memory, uint32_t held) {
    return g->first_cell + index_of(g, memory) * HELD_COUNT + held;
}

static void connect(graph *g, uint32_t from, uint32_t to) {
    if (from && to) (void)WEFT__PUSH(&g->ad->arena, g->edges, (edge){.ends = {from, to}});
}

// ---- Memory ----

static uint32_t version_node(graph *g, uint32_t memory) {
    version *current = &g->versions[index_of(g, memory)];
    bool is_callee = g->function != g->ad->region.function;
    if (current->function != g->function)
        *current = (version){g->function, is_callee ? cell(g, memory, CELL_IN) : 0, 0};
    if (current->moment != g->moment) {
        connect(g, current->node, g->node_count);
        *current = (version){g->function, g->node_count++, g->moment};
    }
    return current->node;
}

static void connect_read(graph *g, uint32_t from, uint32_t to, uint32_t lost) {
    (void)WEFT__PUSH(&g->ad->arena, g->edges, (edge){.ends = {from, to}, .lost = lost});
}

static void connect_reads(graph *g, weft__touches touches, uint32_t to) {
    for (uint32_t i = 0; i < touches.count; i++) {
        weft__touch touch = touches.items[i];
        bool is_opaque = g->ad->memories[touch.memory].is_opaque;
        if (is_opaque && touch.reads) connect_read(g, version_node(g, touch.memory), to, touch.memory);
        for (uint32_t held = 0; !is_opaque && held < HELD_COUNT; held++)
            if (touch.reads >> held & 1)
                connect_read(g, cell(g, touch.memory, held), to, held == HELD_OTHER ? touch.memory : 0);
    }
}

static void connect_opaque_write(graph *g, uint32_t from, uint32_t memory) {
    connect(g, from, version_node(g, memory));
    if (g->function != g->ad->region.function) connect(g, from, cell(g, memory, CELL_OUT));
}

static void connect_writes(graph *g, uint32_t from, weft__touches touches, bool only_opaque) {
    for (uint32_t i = 0; i < touches.count; i++) {
        weft__touch touch = touches.items[i];
        bool is_opaque = g->ad->memories[touch.memory].is_opaque;
        if (is_opaque && touch.writes) connect_opaque_write(g, from, touch.memory);
        for (uint32_t held = 0; !is_opaque && !only_opaque && held < HELD_COUNT; held++)
            if (touch.writes >> held & 1) connect(g, from, cell(g, touch.memory, held));
    }
}

// ---- Calls ----

static void connect_transparent_call(graph *g, weft__ref ref) {
    const weft__instr *call = &g->code->instrs[ref];
    for (uint32_t i = 0; i < call->arg_count; i++)
        connect(g, node_of(g, call->args[i]), g->ad->functions[call->link].first_node + i);
    for (uint32_t i = 0; i < g->ad->unit->functions.items[call->link].result_count; i++)
        connect(g, result_node(g, call->link, i), node_of(g, ref + 1 + i));
    weft__touches touches = g->facts->touches[ref];
    for (uint32_t i = 0; i < touches.count; i++) {
        uint32_t memory = touches.items[i].memory;
        if (!g->ad->memories[memory].is_opaque) continue;
        // Unless the call is in a loop, it does not see what it writes itself before it has written it.
        connect(g, version_node(g, memory), cell(g, memory, CELL_IN));
        if (g->moment == ref) g->versions[index_of(g, memory)].moment = 0;
        if (touches.items[i].writes) connect_opaque_write(g, cell(g, memory, CELL_OUT), memory);
    }
}

static void check_supplied(graph *g, weft__ref ref) {
    weft__autodiff *ad = g->ad;
    const weft__instr *call = &g->code->instrs[ref];
    const weft__function *callee = &ad->unit->functions.items[call->link];
    const weft__function_facts *derivative = &ad->functions[callee->derivative];
    bool has_effects = derivative->synchronises, writes_floats = false;
    for (uint32_t i = 0; i < derivative->exposed.count; i++) has_effects |= derivative->exposed.items[i].writes != 0;
    for (uint32_t i = 0; i < g->facts->touches[ref].count; i++) {
        weft__touch touch = g->facts->touches[ref].items[i];
        writes_floats |= !ad->memories[touch.memory].is_opaque && touch.writes & ~(1 << HELD_OTHER);
    }
    if (has_effects || writes_floats)
        weft__autodiff_refuse(
            ad, WEFT_ERR_COMPILE, call,
            weft__arena_format(&ad->arena,
                               has_effects ? "the derivative of '%s' must not write through pointers, or synchronise"
                                           : "'%s' has a derivative of its own, so it must return its floats, and not "
                                             "write them through a pointer",
                               callee->name));
}

// The call's own node takes what the derivative, if there is one, does not cover.
static void connect_opaque_call(graph *g, weft__ref ref) {
    const weft__instr *call = &g->code->instrs[ref];
    const weft__function *callee = &g->ad->unit->functions.items[call->link];
    const weft__function *derivative = callee->derivative ? &g->ad->unit->functions.items[callee->derivative] : NULL;
    uint32_t lost = node_of(g, ref), covered = derivative ? g->node_count++ : lost;
    if (derivative) check_supplied(g, ref);
    connect_reads(g, g->facts->touches[ref], lost);
    for (uint32_t i = 0; i < call->arg_count; i++)
        if (!derivative || derivative->result_types[i] != TYPE_BOOL) connect(g, node_of(g, call->args[i]), covered);
    for (uint32_t i = 0; i < callee->result_count; i++) {
        if (derivative && derivative->param_types[call->arg_count + i] == TYPE_BOOL) continue;
        connect(g, covered, node_of(g, ref + 1 + i));
        connect(g, lost, node_of(g, ref + 1 + i));
    }
    weft__touches touches = g->facts->touches[ref];
    for (uint32_t i = 0; g->moment == ref && i < touches.count; i++)
        g->versions[index_of(g, touches.items[i].memory)].moment = 0;
    connect_writes(g, covered, touches, true);
    connect_writes(g, lost, touches, true);
}

// ---- The graph ----

static void connect_args(graph *g, const weft__instr *instr, weft__ref leader) {
    for (uint32_t i = 0; i < instr->arg_count; i++) connect(g, node_of(g, instr->args[i]), node_of(g, leader + 1 + i));
}

static void connect_instr(graph *g, weft__ref ref) {
    const weft__instr *instr = &g->code->instrs[ref];
    if (instr->op == OP_LOOP) {
        connect_args(g, instr, ref);
    } else if (instr->op == OP_REPEAT || instr->op == OP_EXIT) {
        connect_args(g, instr, instr->op == OP_REPEAT ? instr->link : g->code->instrs[instr->link].link);
    } else if (instr->op == OP_RETURN) {
        for (uint32_t i = 0; i < instr->arg_count; i++)
            connect(g, node_of(g, instr->args[i]), result_node(g, g->function, i));
    } else if (instr->op == OP_CALL) {
        (weft__is_transparent(g->ad, instr->link) ? connect_transparent_call : connect_opaque_call)(g, ref);
    } else if (weft__op_is(instr->op, IS_ACCESS)) {
        connect_reads(g, g->facts->touches[ref], node_of(g, ref));
        if (instr->op != OP_LOAD)
            connect_writes(g, node_of(g, instr->args[ACCESS_VALUE]), g->facts->touches[ref], false);
    } else {
        weft__sources sources = weft__sources_of(g->code, ref);
        for (uint32_t i = 0; i < sources.count; i++) connect(g, node_of(g, sources.refs[i]), node_of(g, ref));
    }
}

static void connect_function(graph *g, uint32_t function) {
    enter(g, function);
    weft__ref loop_end = 0;
    for (weft__ref ref = g->first; ref < g->end; ref++) {
        if (ref > loop_end) g->moment = ref;
        if (ref > loop_end && g->code->instrs[ref].op == OP_LOOP) loop_end = g->code->instrs[ref].link;
        connect_instr(g, ref);
    }
}

// Spreads `state` along the edges: forward from end 0, or backward from end 1.
static void spread(graph *g, uint8_t state, int end) {
    uint32_t *heads = WEFT__NEW(&g->ad->arena, uint32_t, g->node_count), count = 0;
    uint32_t *pending = WEFT__NEW(&g->ad->arena, uint32_t, g->node_count);
    if (!heads || !pending) return;
    edge *edges = g->edges.items;
    for (uint32_t i = 0; i < g->edges.count; i++) {
        edges[i].next[end] = heads[edges[i].ends[end]];
        heads[edges[i].ends[end]] = i + 1;
    }
    for (uint32_t node = 1; node < g->node_count; node++)
        if (g->states[node] & state) pending[count++] = node;
    while (count && edges)
        for (uint32_t i = heads[pending[--count]]; i; i = edges[i - 1].next[end]) {
            uint32_t other = edges[i - 1].ends[1 - end];
            if (!(g->states[other] & state)) pending[count++] = other;
            g->states[other] |= state;
        }
}

static void list_memories(weft__autodiff *ad, weft__touches touches) {
    for (uint32_t i = 0; i < touches.count; i++) {
        weft__memory_facts *facts = &ad->memories[touches.items[i].memory];
        if (!facts->place && WEFT__PUSH(&ad->arena, ad->region.memories, touches.items[i].memory))
            facts->place = ad->region.memories.count;
    }
}

// Lists the transparent callees and the memories, and numbers the callees' nodes.
static void find_callees(graph *g) {
    weft__autodiff *ad = g->ad;
    weft__region_of_code *region = &ad->region;
    ad->functions[region->function].is_differentiated = true;
    for (uint32_t function = region->function; function; function--) {
        weft__function_facts *facts = &ad->functions[function];
        if (!facts->is_differentiated) continue;
        facts->is_differentiated = false;
        enter(g, function);
        facts->first_node = g->node_count;
        g->node_count += g->end - g->first + ad->unit->functions.items[function].result_count;
        if (function != region->function) (void)WEFT__PUSH(&ad->arena, region->callees, function);
        for (weft__ref ref = g->first; ref < g->end; ref++) {
            const weft__instr *instr = &g->code->instrs[ref];
            list_memories(ad, facts->touches[ref]);
            if (instr->op == OP_BACKWARD || (instr->op == OP_CALL && ad->functions[instr->link].has_region))
                weft__autodiff_refuse(ad, WEFT_ERR_COMPILE, instr,
                                      "this differentiates inside another autodiff block: there are no second "
                                      "derivatives");
            if (instr->op == OP_CALL && ad->functions[instr->link].has_query)
                weft__autodiff_refuse(ad, WEFT_ERR_COMPILE, instr,
                                      "a ray query cannot be differentiated: run it before requires_grad()");
            if (instr->op == OP_CALL && weft__is_transparent(ad, instr->link))
                ad->functions[instr->link].is_differentiated = true;
        }
    }
}

// ---- The outcome ----

static bool is_active(const graph *g, uint32_t node) { return node && g->states[node] == ACTIVE; }

static bool writes_active(const graph *g, weft__touches touches) {
    for (uint32_t i = 0; i < touches.count; i++) {
        weft__touch touch = touches.items[i];
        if (g->ad->memories[touch.memory].active & (touch.is_cleared ? UINT8_MAX : touch.writes)) return true;
    }
    return false;
}

static bool is_active_statement(const graph *g, weft__ref ref) {
    const weft__instr *instr = &g->code->instrs[ref];
    bool any = writes_active(g, g->facts->touches[ref]);
    for (uint32_t i = 0; instr->op == OP_EXIT && i < instr->arg_count; i++)
        any |= is_active(g, node_of(g, instr->args[i])) &&
               is_active(g, node_of(g, g->code->instrs[instr->link].link + 1 + i));
    for (uint32_t i = instr->op == OP_CALL ? weft__follower_count(g->code, ref) : 0; i; i--)
        any |= is_active(g, node_of(g, ref + i));
    return any;
}

static void record_activity(graph *g, uint32_t function) {
    enter(g, function);
    weft__region_of_code *region = &g->ad->region;
    bool *active = g->facts->active;
    for (weft__ref ref = g->end; ref-- > g->first;) {
        const weft__instr *instr = &g->code->instrs[ref];
        active[ref] |= instr->type ? is_active(g, node_of(g, ref)) : is_active_statement(g, ref);
        if (active[ref] && g->facts->parents[ref] >= g->first) active[g->facts->parents[ref]] = true;
        if (!active[ref] || instr->op != OP_LOOP) continue;
        region->has_active_loop = true;
        if (region->height < g->facts->heights[ref]) region->height = g->facts->heights[ref];
        if (g->facts->heights[ref] <= WEFT__DEEPEST_REVERSED_LOOP) continue;
        region->obstacle = instr;
        region->why = "its loops nest too deeply to run backward";
    }
    for (uint32_t i = 0; function != region->function && i < g->ad->unit->functions.items[function].result_count; i++)
        active[g->code->count + i] = is_active(g, result_node(g, function, i));
}

// ---- What has no derivative ----

static const char *explain_read(const graph *g, uint32_t lost) {
    const weft__memory *memory = &g->ad->unit->memories.items[lost];
    return weft__arena_format(
        &g->ad->arena,
        memory->space == SPACE_LOCAL
            ? "'%s' holds a value that depends on an input, and may also be used as another type or "
              "by atomics: no gradient passes through that"
            : "this may read a value that depends on an input from '%s', and no gradient passes "
              "through buffers, images or shared memory: keep the value in a variable, or "
              "detach() what is read",
        memory->name);
}

// For each node, a memory from which it reads something varied that has no shadow, or 0.
static uint32_t *find_losses(const graph *g) {
    uint32_t *losses = WEFT__NEW(&g->ad->arena, uint32_t, g->node_count);
    for (uint32_t i = 0; losses && i < g->edges.count; i++) {
        const edge *e = &g->edges.items[i];
        if (e->lost && g->states[e->ends[0]] & VARIED) losses[e->ends[1]] = e->lost;
    }
    return losses;
}

// Why an active instruction has no derivative, or NULL if it has.
static const char *explain(const graph *g, weft__ref ref) {
    uint32_t lost = g->losses[node_of(g, ref)];
    const weft__instr *instr = &g->code->instrs[ref];
    if (instr->op == OP_SHUFFLE)
        return "a warp operation has no derivative, since each thread has its own gradients: detach() its argument";
    if (weft__op_is(instr->op, IS_ACCESS)) return lost ? explain_read(g, lost) : NULL;
    if (instr->op != OP_CALL)
        return weft__sources_of(g->code, ref).has_no_derivative
                   ? "the bits of a float, as in a bit cast or a union, have no derivative: detach() the float first"
                   : NULL;
    const weft__function *callee = &g->ad->unit->functions.items[instr->link];
    if (callee->external && !callee->result_count) return NULL; // the read that follows is to blame
    if (callee->external && strncmp(callee->name, "ray_", strlen("ray_")) == 0)
        return "tracing has no derivative: detach() the ray, and work out the hit again from its primitive";
    if (callee->external)
        return "reading an image has no derivative, by its coordinates or by what was written to it: detach() the result";
    return weft__arena_format(&g->ad->arena,
                              "'%s' has a derivative of its own, which does not cover what it reads through a pointer, "
                              "and that depends on an input: pass it by value",
                              callee->name);
}

typedef struct culprit {
    const weft__instr *instr;
    const char *why;
} culprit;

// A value goes through a warp as bits, so there the shuffle is the better thing to name.
static void find_culprit(graph *g, uint32_t function, culprit *found) {
    enter(g, function);
    for (weft__ref ref = g->first; ref < g->end; ref++) {
        const weft__instr *instr = &g->code->instrs[ref];
        if (!is_active(g, node_of(g, ref)) ||
            (found->why && (instr->op != OP_SHUFFLE || found->instr->op == OP_SHUFFLE)))
            continue;
        const char *why = explain(g, ref);
        if (why) *found = (culprit){instr, why};
    }
}

static void seed_states(graph *g) {
    const weft__region_of_code *region = &g->ad->region;
    enter(g, region->function);
    const weft__instr *backward = &g->code->instrs[region->backward];
    for (uint32_t i = 0; i < region->gradients.count; i++)
        g->states[node_of(g, g->code->instrs[region->gradients.items[i]].args[0])] |= VARIED;
    for (uint32_t i = 0; i < backward->arg_count; i += 2) g->states[node_of(g, backward->args[i])] |= USEFUL;
}

static void forget(weft__autodiff *ad, uint32_t function) {
    weft__function_facts *facts = &ad->functions[function];
    const weft__function *callee = &ad->unit->functions.items[function];
    memset(facts->active, 0, callee->code.count + callee->result_count);
    memset(facts->needed, 0, callee->code.count);
}

void weft__find_activity(weft__autodiff *ad) {
    weft__region_of_code *region = &ad->region;
    graph g = {.ad = ad, .node_count = 1};
    find_callees(&g);
    g.versions = WEFT__NEW(&ad->arena, version, region->memories.count);
    if (weft__autodiff_failed(ad)) return;
    uint32_t *callees = region->callees.items, count = region->callees.count;
    g.first_cell = g.node_count;
    g.node_count += region->memories.count * HELD_COUNT;
    for (uint32_t i = 0; i <= count; i++) connect_function(&g, i < count ? callees[i] : region->function);
    g.states = WEFT__NEW(&ad->arena, uint8_t, g.node_count);
    if (weft__autodiff_failed(ad)) return;
    seed_states(&g);
    spread(&g, VARIED, 0);
    spread(&g, USEFUL, 1);
    g.losses = find_losses(&g);
    if (weft__autodiff_failed(ad)) return;

    for (uint32_t i = 0; i < region->memories.count; i++) {
        uint32_t memory = region->memories.items[i];
        for (uint32_t held = 0; !ad->memories[memory].is_opaque && held < HELD_COUNT; held++)
            ad->memories[memory].active |= is_active(&g, cell(&g, memory, held)) << held;
    }
    culprit found = {0};
    for (uint32_t i = 0; i <= count; i++) {
        if (i < count) forget(ad, callees[i]);
        record_activity(&g, i < count ? callees[i] : region->function);
        find_culprit(&g, i < count ? callees[i] : region->function, &found);
    }
    if (found.why) weft__autodiff_refuse(ad, WEFT_ERR_COMPILE, found.instr, found.why);
}

void weft__forget_activity(weft__autodiff *ad) {
    const weft__region_of_code *region = &ad->region;
    memset(&ad->functions[region->function].active[region->first], 0, region->end - region->first);
    for (uint32_t i = 0; i < region->memories.count; i++) {
        weft__memory_facts *facts = &ad->memories[region->memories.items[i]];
        facts->place = facts->shadow = facts->active = 0;
    }
}
