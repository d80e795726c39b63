// Running code again. Only what is needed runs, which never includes a store to a buffer, an atomic, a print or a
// barrier. What is needed and might not give the same value again is a hazard.
#include "passes/autodiff/autodiff.h"

typedef struct writer_link {
    weft__ref ref;
    uint32_t next; // of the same local, plus one
} writer_link;

// Like the search for live code, but confined to one loop or function.
typedef struct search {
    weft__autodiff *ad;
    const weft__code *code;
    const weft__function_facts *facts;
    weft__ref first, end;
    bool *needed;
    WEFT__LIST(weft__ref) pending;
    WEFT__LIST(writer_link) writers; // a local's `index` is its first, plus one, until they are needed
    weft__hazards hazards;
} search;

static void need(search *s, weft__ref ref) {
    if (ref < s->first || ref >= s->end || s->needed[ref]) return;
    s->needed[ref] = true;
    (void)WEFT__PUSH(&s->ad->arena, s->pending, ref);
}

static void need_args(search *s, const weft__instr *instr) {
    for (uint32_t i = 0; i < instr->arg_count; i++) need(s, instr->args[i]);
}

static void add_hazards(weft__hazards *to, const weft__hazards *from) {
    if (!to->unrepeatable) to->unrepeatable = from->unrepeatable;
    for (weft__space space = 0; space < SPACE_COUNT; space++)
        if (!to->rereads[space]) to->rereads[space] = from->rereads[space];
}

static void need_writers(search *s, uint32_t local) {
    weft__memory_facts *facts = &s->ad->memories[local];
    if (facts->stamp != s->ad->stamp || !s->writers.items) return;
    for (; facts->index; facts->index = s->writers.items[facts->index - 1].next)
        need(s, s->writers.items[facts->index - 1].ref);
}

// A callee with code answers for its own reads of buffers.
static void need_reads(search *s, weft__ref ref) {
    const weft__instr *instr = &s->code->instrs[ref];
    bool reads_here = instr->op != OP_CALL || s->ad->unit->functions.items[instr->link].external;
    weft__touches touches = s->facts->touches[ref];
    for (uint32_t i = 0; i < touches.count; i++) {
        weft__space space = weft__space_of(s->ad, touches.items[i].memory);
        weft__hazards read = {.unrepeatable = instr->flags & FLAG_VOLATILE ? instr : NULL};
        read.rereads[space] = instr;
        if (touches.items[i].reads && space == SPACE_LOCAL) need_writers(s, touches.items[i].memory);
        if (touches.items[i].reads && space != SPACE_LOCAL && reads_here) add_hazards(&s->hazards, &read);
    }
}

static void follow(search *s, weft__ref ref) {
    const weft__instr *instrs = s->code->instrs, *instr = &instrs[ref];
    const weft__ref *exits = s->facts->exits;
    if (weft__op_is(instr->op, IS_LITERAL)) return;
    need(s, s->facts->parents[ref]);
    for (weft__ref exit = weft__op_is(instr->op, IS_OPENER) ? exits[ref] : 0; exit; exit = exits[exit]) need(s, exit);
    if (instr->op == OP_PARAM && instr->link) {
        weft__ref repeat = weft__loop_repeat(s->code, instr->link);
        need(s, instrs[instr->link].args[instr->immediate]);
        if (repeat) need(s, instrs[repeat].args[instr->immediate]);
    } else if (instr->op == OP_RESULT && instrs[instr->link].op == OP_END) {
        weft__ref opener = instrs[instr->link].link;
        need(s, opener);
        for (weft__ref exit = exits[opener]; exit; exit = exits[exit]) need(s, instrs[exit].args[instr->immediate]);
    } else if (instr->op == OP_RESULT) {
        need(s, instr->link);
    } else if (instr->op != OP_LOOP && instr->op != OP_EXIT && instr->op != OP_REPEAT) {
        need_args(s, instr);
        need_reads(s, ref);
    }
    if (instr->op == OP_CALL) add_hazards(&s->hazards, &s->ad->functions[instr->link].replay_hazards);
    if (weft__op_is(instr->op, IS_ATOMIC | IS_CONVERGENT))
        add_hazards(&s->hazards, &(weft__hazards){.unrepeatable = instr});
}

static void list_writers(search *s, weft__ref ref) {
    weft__touches touches = s->facts->touches[ref];
    for (uint32_t i = 0; i < touches.count; i++) {
        weft__memory_facts *facts = &s->ad->memories[touches.items[i].memory];
        if (!touches.items[i].writes && !touches.items[i].is_cleared) continue;
        writer_link link = {ref, facts->stamp == s->ad->stamp ? facts->index : 0};
        if (!WEFT__PUSH(&s->ad->arena, s->writers, link)) return;
        facts->stamp = s->ad->stamp;
        facts->index = s->writers.count;
    }
}

static search begin_search(weft__autodiff *ad, uint32_t function, weft__ref first, weft__ref end, bool *needed) {
    search s = {ad, weft__code_of(ad, function), &ad->functions[function], first, end, .needed = needed};
    ad->stamp++;
    for (weft__ref ref = first; ref < end; ref++) {
        const weft__instr *instr = &s.code->instrs[ref];
        list_writers(&s, ref);
        // Control must not run on where it did not before.
        if (instr->op == OP_EXIT ? instr->link <= first : weft__op_is(instr->op, IS_OPENER) && !s.facts->exits[ref])
            need(&s, ref);
    }
    return s;
}

static weft__hazards finish_search(search *s) {
    while (s->pending.count) follow(s, s->pending.items[--s->pending.count]);
    return s->hazards;
}

void weft__find_replays(weft__autodiff *ad) {
    for (uint32_t function = 1; function < ad->function_count && !weft__autodiff_failed(ad); function++) {
        weft__function_facts *facts = &ad->functions[function];
        const weft__code *code = weft__code_of(ad, function);
        if (ad->unit->functions.items[function].external) continue;
        search s = begin_search(ad, function, 1, code->count, facts->replayed);
        weft__ref last = weft__previous_statement(code, code->count);
        if (code->instrs[last].op == OP_RETURN) need(&s, last);
        for (uint32_t i = 0; i < facts->exposed.count; i++)
            if (weft__space_of(ad, facts->exposed.items[i].memory) == SPACE_LOCAL)
                need_writers(&s, facts->exposed.items[i].memory);
        facts->replay_hazards = finish_search(&s);
    }
}

// ---- What slopes need ----

static void need_slopes(search *s, weft__ref ref) {
    const weft__instr *instr = &s->code->instrs[ref];
    need(s, weft__op_is(instr->op, IS_OPENER) || instr->op == OP_EXIT ? ref : s->facts->parents[ref]);
    if (instr->op == OP_CALL) {
        uint32_t derivative = s->ad->unit->functions.items[instr->link].derivative;
        add_hazards(&s->hazards,
                    derivative ? &s->ad->functions[derivative].replay_hazards : &s->ad->functions[instr->link].hazards);
        need_args(s, instr);
        need_reads(s, ref);
    } else if (weft__op_is(instr->op, IS_ACCESS)) {
        for (int i = ACCESS_ROOT; i <= ACCESS_GUARD; i++) need(s, instr->args[i]);
    } else if (instr->type && instr->arg_count) {
        weft__ref inputs[4];
        for (uint32_t i = weft__slope_inputs(s->code, s->facts->active, ref, inputs); i--;) need(s, inputs[i]);
    }
}

static weft__hazards find_needs(weft__autodiff *ad, uint32_t function, weft__ref first, weft__ref end) {
    search s = begin_search(ad, function, first, end, ad->functions[function].needed);
    for (weft__ref ref = first; ref < end; ref++)
        if (s.facts->active[ref]) need_slopes(&s, ref);
    return finish_search(&s);
}

static void note_obstacle(weft__region_of_code *region, const weft__hazards *hazards, const bool *changes_later) {
    const weft__instr *unrepeatable = hazards->unrepeatable;
    for (weft__space space = 0; space < SPACE_COUNT && !region->obstacle && !unrepeatable; space++) {
        if (!hazards->rereads[space] || !changes_later[space]) continue;
        region->obstacle = hazards->rereads[space];
        region->why = space == SPACE_BUFFER
                          ? "going backward would read it again, after a write to some buffer that may be the same "
                            "(move that write after backward(), or out of the block)"
                          : "going backward would read it again, after shared memory may have changed";
    }
    if (region->obstacle || !unrepeatable) return;
    region->obstacle = unrepeatable;
    region->why = unrepeatable->op == OP_LOAD                ? "going backward would repeat a volatile read"
                  : weft__op_is(unrepeatable->op, IS_ATOMIC) ? "going backward would repeat an atomic"
                                                             : "going backward would repeat a warp operation";
}

// The region itself runs once, and keeps its slopes. Its active loops and calls run again.
static void find_needs_of_region(weft__autodiff *ad) {
    weft__region_of_code *region = &ad->region;
    const weft__code *code = weft__code_of(ad, region->function);
    const weft__function_facts *facts = &ad->functions[region->function];
    weft__ref last_changes[SPACE_COUNT] = {0};
    for (weft__ref ref = region->first; ref < region->end; ref++) {
        if (weft__may_change(ad, region->function, ref, SPACE_BUFFER)) last_changes[SPACE_BUFFER] = ref;
        if (weft__may_change(ad, region->function, ref, SPACE_SHARED)) last_changes[SPACE_SHARED] = ref;
    }
    for (weft__ref ref = region->first; ref < region->end; ref++) {
        const weft__instr *instr = &code->instrs[ref];
        bool is_loop = instr->op == OP_LOOP, changes_later[SPACE_COUNT];
        if (!facts->active[ref] || !(is_loop || (instr->op == OP_CALL && weft__is_transparent(ad, instr->link))))
            continue;
        for (weft__space space = 0; space < SPACE_COUNT; space++) changes_later[space] = last_changes[space] >= ref;
        weft__hazards hazards =
            is_loop ? find_needs(ad, region->function, ref, instr->link) : ad->functions[instr->link].hazards;
        note_obstacle(region, &hazards, changes_later);
        if (is_loop) ref = instr->link;
    }
}

void weft__find_needs(weft__autodiff *ad) {
    for (uint32_t i = ad->region.callees.count; i--;) {
        uint32_t function = ad->region.callees.items[i];
        ad->functions[function].hazards = find_needs(ad, function, 1, weft__code_of(ad, function)->count);
    }
    find_needs_of_region(ad);
}

// ---- Copies ----

uint32_t weft__quiet_function(weft__autodiff *ad, uint32_t function) {
    weft__function_facts *facts = &ad->functions[function];
    if (!facts->is_loud) return function;
    if (facts->quiet_copy) return facts->quiet_copy;
    const weft__function *original = &ad->unit->functions.items[function];
    weft__type_list same = {0};
    for (uint32_t i = 0; i < original->result_count; i++)
        (void)WEFT__PUSH(&ad->arena, same.results, original->result_types[i]);
    facts->quiet_copy = weft__declare_copy(ad, function, &same);
    (void)WEFT__PUSH(&ad->pass->scratch, ad->unwritten_quiet, function);
    return facts->quiet_copy ? facts->quiet_copy : function;
}

static bool may_reach_outside(const weft__autodiff *ad, weft__touches touches) {
    for (uint32_t i = 0; i < touches.count; i++)
        if (weft__space_of(ad, touches.items[i].memory) != SPACE_LOCAL) return true;
    return false;
}

weft__ref weft__replay(weft__autodiff *ad, weft__rewriter *r, uint32_t function, weft__ref ref,
                       const weft__detour *detour) {
    weft__instr instr = r->old.instrs[ref];
    if (!weft__is_statement(&instr)) return ref + 1;
    if (!r->live[ref] && instr.op != OP_ELSE && instr.op != OP_END && instr.op != OP_REPEAT)
        return weft__op_is(instr.op, IS_OPENER) ? instr.link + 1 : ref + 1;
    r->w->position = instr.position;
    if (instr.op == OP_EXIT && instr.link <= detour->loop) {
        weft__write_exit(r->w, detour->label, detour->args, detour->count);
    } else if (instr.op == OP_CALL) {
        uint32_t callee = weft__quiet_function(ad, instr.link);
        const weft__ref *args = weft__mapped_args(r, ref);
        if (args) weft__write_call(r->w, callee, args, &r->map[ref + 1]);
    } else if (instr.op == OP_STORE && may_reach_outside(ad, ad->functions[function].touches[ref])) {
        weft__ref root = weft__local_root(ad, r, function, ref, false), *args = weft__mapped_args(r, ref);
        if (!args) return ref + 1;
        args[ACCESS_ROOT] = root;
        instr.args = args;
        weft__write(r->w, instr);
    } else {
        weft__copy(r, ref);
    }
    return ref + 1;
}

void weft__write_quiet_functions(weft__autodiff *ad) {
    while (ad->unwritten_quiet.count && !weft__autodiff_failed(ad)) {
        uint32_t function = ad->unwritten_quiet.items[--ad->unwritten_quiet.count];
        weft__rewriter r;
        weft__writer w;
        if (!weft__begin_copy(ad, &r, &w, function, ad->functions[function].quiet_copy)) return;
        r.live = ad->functions[function].replayed;
        for (weft__ref ref = 1; ref < r.old.count && !w.failed && !weft__autodiff_failed(ad);)
            ref = weft__replay(ad, &r, function, ref, &(weft__detour){0});
        weft__finish_copy(ad, &r, ad->functions[function].quiet_copy);
    }
}
