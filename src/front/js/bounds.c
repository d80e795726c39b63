// Chooses the calls that a variant covers: the loosest bounds on its unknowns that give code as good as tight ones.
//
// Bounds come from a short ladder, so an argument that keeps changing needs only a few variants, and mostly one.
#include "front/js/flow.h"

enum { INT_RUNG = 7, WORK_ALLOWED = 30000, SHORTEST_FREE_ROW = 5 };

static const double rungs[] = {0x1p7,  0x1p10, 0x1p13,    0x1p15,     0x1p20,
                               0x1p24, 0x1p30, INT32_MAX, UINT32_MAX, JS_DOUBLE_LIMIT};

typedef struct search {
    js_flow *f;
    uint64_t cost;       // with the tightest bounds
    uint32_t tries;      // left
    uint8_t *precisions; // that the call's own values give
    js_unknown *saved;
    bool is_stale; // the flow's ranges and forms are those of a try that failed
} search;

double weft__js_unknown_value(const js_unknown *unknown, const weft__js_call *call) {
    if (unknown->kind == UNKNOWN_OUTPUT) return call->output[unknown->axis] ? call->output[unknown->axis] : 1;
    const weft__js_input *input = js_input_of(call, unknown->input);
    switch (unknown->kind) {
    case UNKNOWN_BOOLEAN: return input->number != 0;
    case UNKNOWN_COMPONENT: return input->vector[unknown->axis];
    case UNKNOWN_EXTENT: return input->size[unknown->axis];
    default: return input->number;
    }
}

static bool is_adjustable(const js_unknown *unknown) {
    return unknown->whole && !unknown->pinned && unknown->kind != UNKNOWN_BOOLEAN;
}

static void set_tight_bounds(const js_flow *f, js_unknown *unknown) {
    double value = weft__js_unknown_value(unknown, f->call);
    // An axis that is not used, and short rows such as the three of a point, are worth code of their own.
    if (unknown->kind == UNKNOWN_OUTPUT) unknown->pinned = unknown->axis && value == 1;
    if (unknown->kind == UNKNOWN_EXTENT && !unknown->axis && js_input_of(f->call, unknown->input)->dimensions > 1)
        unknown->pinned |= value < SHORTEST_FREE_ROW;
    unknown->whole = unknown->kind != UNKNOWN_COMPONENT && js_is_whole_number(value);
    unknown->pinned |= unknown->whole && js_is_negative_zero(value);
    size_t rung = 0;
    while (unknown->whole && rungs[rung] < fabs(value)) rung++;
    unknown->high = !unknown->whole ? -INFINITY : unknown->pinned ? value : rungs[rung];
    unknown->low = !unknown->whole ? INFINITY : unknown->pinned ? value : value < 0 ? -unknown->high : value > 0;
    if (unknown->kind != UNKNOWN_BOOLEAN) return;
    unknown->low = 0;
    unknown->high = 1;
}

static uint64_t find_cost(js_flow *f) {
    weft__js_find_ranges(f);
    return f->error ? 0 : weft__js_choose_forms(f);
}

static void save(search *s) {
    for (uint32_t i = 0; i < s->f->unknowns.count; i++) s->saved[i] = s->f->unknowns.items[i];
}

static bool undo(search *s) {
    for (uint32_t i = 0; i < s->f->unknowns.count; i++) s->f->unknowns.items[i] = s->saved[i];
    s->is_stale = true;
    return false;
}

// Keeps the change since save() if it costs nothing.
static bool keep_if_free(search *s) {
    if (!s->tries) return undo(s);
    s->tries--;
    if (find_cost(s->f) > s->cost) return undo(s);
    s->is_stale = false;
    return true;
}

// Raises unknowns `first` to `end` - 1 to a rung.
static bool try_rung(search *s, uint32_t first, uint32_t end, double rung) {
    bool changed = false;
    save(s);
    for (js_unknown *unknown = s->f->unknowns.items + first; unknown < s->f->unknowns.items + end; unknown++) {
        if (!is_adjustable(unknown) || unknown->high >= rung) continue;
        unknown->high = rung;
        if (unknown->low < 0) unknown->low = -rung;
        changed = true;
    }
    return !changed || keep_if_free(s);
}

static void raise_bounds(search *s, uint32_t first, uint32_t end) {
    if (try_rung(s, first, end, rungs[INT_RUNG])) return;
    for (uint32_t free = 0, costly = INT_RUNG; free + 1 < costly;) {
        uint32_t middle = (free + costly) / 2;
        *(try_rung(s, first, end, rungs[middle]) ? &free : &costly) = middle;
    }
}

static bool try_low(search *s, js_unknown *unknown, double low) {
    if (unknown->low <= low) return true;
    save(s);
    unknown->low = low;
    return keep_if_free(s);
}

// Gives the kind to every argument that is taken either way, and yields whether all precisions stay as they are.
static bool precisions_hold(search *s, bool whole) {
    js_flow *f = s->f;
    for (uint32_t i = 0; i < f->unknowns.count; i++)
        if (f->unknowns.items[i].either) f->unknowns.items[i].whole = whole;
    weft__js_find_kinds(f);
    for (js_ref ref = 1; ref < f->count; ref++)
        if (f->instrs[ref].precision != s->precisions[ref]) return false;
    return true;
}

// An argument that only ever meets floats can be one, whether it is whole or not.
static void try_either_kind(search *s, js_unknown *unknown) {
    if (!s->tries || unknown->kind != UNKNOWN_NUMBER || unknown->pinned) return;
    if (unknown->whole && fabs(weft__js_unknown_value(unknown, s->f->call)) > JS_SINGLE_LIMIT) return;
    save(s);
    unknown->either = true;
    s->tries--;
    if (precisions_hold(s, true) && precisions_hold(s, false) ? keep_if_free(s) : undo(s)) return;
    weft__js_find_kinds(s->f);
}

void weft__js_choose_bounds(js_flow *f) {
    uint32_t count = f->unknowns.count;
    search s = {f, .tries = 4 + WORK_ALLOWED / f->count, WEFT__NEW(&f->arena, uint8_t, f->count),
                WEFT__NEW(&f->arena, js_unknown, count)};
    if (!s.precisions || !s.saved) {
        weft__fail_memory(&f->error);
        return;
    }
    for (uint32_t i = 0; i < count; i++) set_tight_bounds(f, &f->unknowns.items[i]);
    weft__js_find_kinds(f);
    s.cost = find_cost(f);
    if (f->embedded) return;
    for (js_ref ref = 1; ref < f->count; ref++) s.precisions[ref] = (uint8_t)f->instrs[ref].precision;
    raise_bounds(&s, 0, count);
    for (uint32_t i = 0; i < count; i++) try_either_kind(&s, &f->unknowns.items[i]);
    for (uint32_t i = 0; i < count; i++) {
        js_unknown *unknown = &f->unknowns.items[i];
        raise_bounds(&s, i, i + 1);
        if (unknown->kind == UNKNOWN_NUMBER && unknown->whole && !try_low(&s, unknown, -unknown->high))
            try_low(&s, unknown, 0);
    }
    if (s.is_stale) find_cost(f);
}
