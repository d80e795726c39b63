// The forward sweep of a range. Its steps fall into blocks of straight code, each of which leaves a mark if it runs.
// That makes any tangle of exits as easy to reverse as one `if`.
#include "passes/autodiff/reverse.h"

enum {
    FRAME_BYTES = 8192, // a local that opt_scalarise will still take
    INSTRUCTIONS_PER_FRAME = 256,
};

// ---- Variables ----

static void add_frames(weft__range *range) {
    weft__autodiff *ad = range->reverser->ad;
    range->frames_left = (range->end - range->first) / INSTRUCTIONS_PER_FRAME;
    for (uint32_t i = 0; i <= range->frames_left; i++) {
        uint32_t frame = weft__add_local(ad, "slopes, for a gradient", 8);
        if (!i) range->frame = frame;
        weft__write_clear(range->reverser->r->w, frame);
    }
}

weft__variable weft__add_variable(weft__range *range, weft__type type) {
    if (weft__reversal_failed(range)) return (weft__variable){.type = type};
    weft__memory *memories = range->reverser->ad->unit->memories.items;
    if (memories[range->frame].size >= FRAME_BYTES && range->frames_left) {
        range->frame++;
        range->frames_left--;
    }
    uint32_t offset = (uint32_t)weft__align_up(memories[range->frame].size, weft__type_bytes(type));
    memories[range->frame].size = offset + weft__type_bytes(type);
    return (weft__variable){range->frame, offset, type};
}

// The marks of blocks have variables of their own, so that no other number can pass for one.
static const weft__type mark_type = TYPE_VOID;

// One that is still zero on any way here.
static weft__variable take_variable(weft__range *range, weft__type type) {
    uint32_t index = range->usage.counts[type]++;
    if (index < range->shared[type].count) return range->shared[type].items[index];
    weft__variable added = weft__add_variable(range, type == mark_type ? TYPE_I32 : type);
    (void)WEFT__PUSH(&range->reverser->ad->arena, range->shared[type], added);
    return added;
}

enum { AT_START, AT_END };

static void follow_usage(weft__range *range, weft__ref ref) {
    const weft__reverser *v = range->reverser;
    const weft__instr *instr = &v->r->old.instrs[ref];
    bool opens = weft__op_is(instr->op, IS_OPENER);
    weft__ref opener = opens ? ref : instr->link;
    if (opener < range->first || v->r->old.instrs[opener].op == OP_LOOP) return;
    weft__usage **slot = &v->usages[opener - v->first];
    if (opens) *slot = WEFT__NEW(&v->ad->arena, weft__usage, 2);
    weft__usage *usages = *slot;
    if (!usages) return;
    if (opens) usages[AT_START] = range->usage;
    if (instr->op == OP_ELSE || instr->op == OP_END) range->usage = usages[instr->op == OP_END ? AT_END : AT_START];
    for (size_t i = 0; instr->op == OP_EXIT && i < WEFT__COUNT_OF(range->usage.counts); i++)
        if (usages[AT_END].counts[i] < range->usage.counts[i]) usages[AT_END].counts[i] = range->usage.counts[i];
}

static weft__type access_of(weft__variable variable) { return variable.type == TYPE_BOOL ? TYPE_U8 : variable.type; }

weft__ref weft__get_variable(weft__writer *w, weft__variable variable) {
    weft__ref value = weft__access_local(w, variable.memory, access_of(variable), 0, 1, variable.offset, 0);
    return variable.type == TYPE_BOOL ? weft__write_with(w, OP_NE, value, 0) : value;
}

void weft__set_variable(weft__writer *w, weft__variable variable, weft__ref value) {
    if (variable.type == TYPE_BOOL) {
        weft__ref one = weft__write_const(w, TYPE_I32, 1);
        value = weft__write3(w, OP_SELECT, value, one, weft__write_const(w, TYPE_I32, 0));
    }
    weft__access_local(w, variable.memory, access_of(variable), 0, 1, variable.offset, value);
}

weft__ref weft__fetch_kept(weft__writer *w, weft__kept kept) {
    return kept.variable.memory ? weft__get_variable(w, kept.variable) : kept.ref;
}

// What is in scope here, and older than the outermost construct that the range has open, is in scope after it too.
static weft__kept keep(weft__range *range, weft__ref value) {
    weft__writer *w = range->reverser->r->w;
    weft__arena *arena = &range->reverser->ad->arena;
    if (!range->depth || value < range->horizon || weft__op_is(weft__written(w, value)->op, IS_LITERAL))
        return (weft__kept){.ref = value};
    void **slot = weft__map_slot(&range->kept, arena, (weft__ref[]){range->block, value}, 2 * sizeof value);
    if (slot && *slot) return *(const weft__kept *)*slot;
    weft__kept kept = {.variable = take_variable(range, weft__type_of(w, value))};
    weft__set_variable(w, kept.variable, value);
    if (slot) *slot = weft__arena_copy(arena, &kept, sizeof kept);
    return kept;
}

// ---- Steps ----

static void add_step(weft__range *range, weft__step step) {
    weft__writer *w = range->reverser->r->w;
    weft__arena *arena = &range->reverser->ad->arena;
    if (!range->is_in_block) {
        weft__step block = {STEP_BLOCK, .ref = range->block};
        if (range->block < range->skipped_until) {
            block.variable = take_variable(range, mark_type);
            weft__set_variable(w, block.variable, weft__write_const(w, TYPE_I32, range->block));
        }
        range->is_in_block = WEFT__PUSH(arena, range->steps, block);
    }
    (void)WEFT__PUSH(arena, range->steps, step);
}

static void add_slopes(weft__range *range) {
    const weft__slopes *slopes = &range->reverser->slopes;
    for (uint32_t i = 0; i < slopes->list.count; i++) {
        weft__slope slope = slopes->list.items[i];
        weft__step step = {STEP_SLOPE, slope.from, slope.to, .factor = keep(range, slope.factor)};
        step.condition = keep(range, slope.condition);
        add_step(range, step);
    }
}

static void bind(weft__range *range, weft__step *step, weft__ref old) {
    const weft__reverser *v = range->reverser;
    if (old < range->first || weft__op_is(v->r->old.instrs[old].op, IS_LITERAL) || (v->r->live && !v->r->live[old]))
        return;
    weft__ref *bound_for = &v->adjoints[old - v->first].bound_for;
    if (*bound_for == step->ref) return;
    *bound_for = step->ref;
    weft__binding binding = {old, keep(range, v->r->map[old])};
    (void)WEFT__PUSH(&v->ad->arena, step->bindings, binding);
}

// ---- Locals ----

static void find_last_writes(weft__range *range) {
    const weft__reverser *v = range->reverser;
    for (weft__ref ref = range->first; ref < range->end; ref++)
        for (uint32_t i = 0; i < v->facts->touches[ref].count; i++) {
            const weft__touch *touch = &v->facts->touches[ref].items[i];
            if (!touch->writes && !touch->is_cleared) continue;
            void **slot = weft__map_slot(&range->last_writes, &v->ad->arena, &touch->memory, sizeof touch->memory);
            if (slot) *slot = &v->facts->touches[ref];
        }
}

static bool is_written_from(const weft__range *range, uint32_t memory, weft__ref ref) {
    const weft__touches *last = weft__map_get(&range->last_writes, &memory, sizeof memory);
    return last && last >= &range->reverser->facts->touches[ref];
}

// For a loop or a call, which ends before `end`.
static void take_snapshot(weft__range *range, weft__step *step, weft__ref end) {
    const weft__reverser *v = range->reverser;
    weft__autodiff *ad = v->ad;
    weft__touches touches = weft__sum_touches(ad, &ad->arena, v->function, step->ref, end, true);
    weft__shelf shelf = {0};
    for (uint32_t i = 0; i < touches.count; i++) {
        weft__touch touch = touches.items[i];
        if (weft__space_of(ad, touch.memory) != SPACE_LOCAL || !is_written_from(range, touch.memory, step->ref))
            continue;
        (void)WEFT__PUSH(&ad->arena, range->disturbed, touch.memory);
        if (touch.reads) (void)WEFT__PUSH(&ad->arena, shelf.locals, touch.memory);
    }
    if (!shelf.locals.count) return;
    weft__make_snapshot(ad, &shelf);
    weft__shelve(ad, v->r->w, &shelf, 0, NULL);
    step->snapshot = weft__arena_copy(&ad->arena, &shelf, sizeof shelf);
}

// ---- Copying ----

static weft__ref copy(const weft__range *range, weft__ref ref) {
    const weft__reverser *v = range->reverser;
    if (v->r->live) return weft__replay(v->ad, v->r, v->function, ref, &range->detour);
    if (weft__is_statement(&v->r->old.instrs[ref])) weft__copy(v->r, ref);
    return ref + 1;
}

// An exit from a region means that there is no reverse sweep.
static void note_skip(weft__range *range, const weft__instr *instr) {
    const weft__code *old = &range->reverser->r->old;
    bool counts = instr->op == OP_EXIT && (instr->link >= range->first || range->detour.loop);
    weft__ref until = instr->op == OP_IF ? instr->link : counts ? old->instrs[instr->link].link : 0;
    if (range->skipped_until < until) range->skipped_until = until;
}

static weft__step begin_loop(weft__range *range, weft__ref loop) {
    const weft__reverser *v = range->reverser;
    const weft__instr *instrs = v->r->old.instrs;
    weft__step step = {STEP_INSTR, loop, .variable = take_variable(range, TYPE_I32)};
    for (weft__ref ref = loop; ref < instrs[loop].link; ref++) {
        bool runs_again = v->facts->needed[ref] || v->facts->active[ref] || instrs[ref].op == OP_REPEAT;
        for (uint32_t i = 0; runs_again && i < instrs[ref].arg_count; i++)
            if (instrs[ref].args[i] < loop) bind(range, &step, instrs[ref].args[i]);
    }
    take_snapshot(range, &step, instrs[loop].link);
    add_step(range, step);
    return step;
}

// The loop runs as it is, and only counts its turns.
static weft__ref sweep_loop(weft__range *range, weft__ref loop) {
    const weft__reverser *v = range->reverser;
    weft__writer *w = v->r->w;
    weft__ref end = v->r->old.instrs[loop].link, ref = loop;
    if (v->facts->active[loop]) {
        weft__variable turns = begin_loop(range, loop).variable;
        ref = copy(range, loop);
        weft__ref so_far = weft__write_with(w, OP_UMIN, weft__get_variable(w, turns), UINT32_MAX - 1);
        weft__set_variable(w, turns, weft__write_with(w, OP_ADD, so_far, 1));
    }
    while (ref <= end && !weft__reversal_failed(range)) ref = copy(range, ref);
    for (ref = loop; ref < end; ref++) {
        const weft__instr *instr = &v->r->old.instrs[ref];
        if (instr->op != OP_EXIT || instr->link >= loop) continue;
        note_skip(range, instr);
        follow_usage(range, ref);
    }
    return end + 1;
}

static void sweep_terminator(weft__range *range, weft__ref ref) {
    const weft__reverser *v = range->reverser;
    const weft__instr *instrs = v->r->old.instrs, *instr = &instrs[ref];
    for (uint32_t i = 0; i < instr->arg_count; i++) {
        if (!v->facts->active[instr->args[i]]) continue;
        weft__ref result = instrs[instr->link].link + 1 + i;
        if (instr->op == OP_EXIT && v->facts->active[result])
            add_step(range, (weft__step){STEP_SLOPE, instr->args[i], .to = result});
        if (instr->op != OP_EXIT && range->seeds[i].ref)
            add_step(range, (weft__step){STEP_SEED, instr->args[i], .seed = range->seeds[i]});
    }
    if (instr->op == OP_EXIT) copy(range, ref);
}

static void sweep_active(weft__range *range, weft__ref ref) {
    weft__reverser *v = range->reverser;
    const weft__instr *instr = &v->r->old.instrs[ref];
    bool is_call = instr->op == OP_CALL;
    if (is_call ? !weft__is_transparent(v->ad, instr->link) : instr->type && instr->op != OP_LOAD) {
        if (is_call) weft__write_supplied_slopes(v->ad, v->r, v->facts->active, ref, &v->slopes);
        copy(range, ref);
        if (!is_call) weft__write_slopes(v->ad, v->r, v->facts->active, ref, &v->slopes);
        add_slopes(range);
        return;
    }
    weft__step step = {STEP_INSTR, .ref = ref};
    for (uint32_t i = 0; i < instr->arg_count && (is_call || i <= ACCESS_GUARD); i++)
        bind(range, &step, instr->args[i]);
    if (is_call) take_snapshot(range, &step, ref + 1);
    add_step(range, step);
    copy(range, ref);
}

static void enter_construct(weft__range *range) {
    if (!range->depth++) range->horizon = range->reverser->r->w->code.count;
}

static weft__ref sweep_statement(weft__range *range, weft__ref ref) {
    const weft__reverser *v = range->reverser;
    const weft__instr *instr = &v->r->old.instrs[ref];
    weft__ref next = ref + 1;
    v->r->w->position = instr->position;
    if (!range->block) range->block = ref;
    if (instr->op == OP_LOOP) {
        next = sweep_loop(range, ref);
    } else if (weft__op_is(instr->op, IS_TERMINATOR)) {
        sweep_terminator(range, ref);
    } else if (weft__op_is(instr->op, IS_OPENER)) {
        enter_construct(range);
        next = copy(range, ref);
        if (next > instr->link) range->depth--; // it is not needed
    } else if (instr->op == OP_ELSE || instr->op == OP_END) {
        copy(range, ref);
        range->depth -= instr->op == OP_END;
    } else {
        if (v->facts->active[ref]) sweep_active(range, ref);
        if (!v->facts->active[ref]) copy(range, ref);
        return next;
    }
    note_skip(range, instr);
    follow_usage(range, ref);
    range->block = 0;
    range->is_in_block = false;
    return next;
}

void weft__sweep_forward(weft__range *range) {
    weft__writer *w = range->reverser->r->w;
    add_frames(range);
    find_last_writes(range);
    if (range->detour.loop) {
        enter_construct(range);
        range->detour.label = weft__open_block(w);
    }
    for (weft__ref ref = range->first; ref < range->end && !weft__reversal_failed(range);)
        ref = weft__is_statement(&range->reverser->r->old.instrs[ref]) ? sweep_statement(range, ref) : ref + 1;
    if (range->detour.loop && !weft__reversal_failed(range)) weft__close(w, NULL, 0, NULL);
}
