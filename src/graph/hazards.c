// The ends of all spans cut each space into segments, so that a touch covers a run of whole ones. Each segment then
// remembers who used it. A write leaves all of its segments alike, so they become one until a touch parts them again.
#include "graph/hazards.h"

#include <stdlib.h>

// Passing over a segment costs 1. Each touch adds to the budget, so that work which is linear never spends it.
enum { MEETING_COST = 16, ALLOWED_FOR_TOUCH = 16 * MEETING_COST };

typedef struct point {
    uintptr_t space;
    uint64_t offset;
} point;

typedef struct user {
    uint32_t node;
    const struct user *next;
} user;

// From one point to the next.
typedef struct segment {
    uint32_t writer;   // the last, plus one
    const user *users; // newest first: the readers since then, or for data flow all writers
} segment;

typedef struct tracker {
    weft__arena *arena;
    weft__edge_list *edges;
    point *points;
    segment *segments;
    uint64_t *is_joined; // a bit for each segment: it is part of the one before, which has the state
    uint32_t point_count;
    uint32_t *last_target; // for each node, plus one: where its newest edge leads
    int64_t budget;
} tracker;

static bool goes_on(const tracker *t) { return t->budget >= 0 && !t->arena->failed; }

static int compare_points(const void *left, const void *right) {
    const point *a = left, *b = right;
    if (a->space != b->space) return a->space < b->space ? -1 : 1;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

static bool begin(tracker *t, const weft__touch *touches, uint32_t count, uint32_t node_count) {
    t->points = WEFT__NEW(t->arena, point, 2 * (size_t)count);
    t->last_target = WEFT__NEW(t->arena, uint32_t, node_count);
    t->budget = (int64_t)WEFT__MAX_MEETINGS * MEETING_COST + (int64_t)count * ALLOWED_FOR_TOUCH;
    if (t->arena->failed) return false;
    for (size_t i = 0; i < count; i++) {
        t->points[2 * i] = (point){touches[i].span.space, touches[i].span.begin};
        t->points[2 * i + 1] = (point){touches[i].span.space, touches[i].span.end};
    }
    qsort(t->points, 2 * (size_t)count, sizeof *t->points, compare_points);
    for (size_t i = 0; i < 2 * (size_t)count; i++)
        if (!i || compare_points(&t->points[i], &t->points[t->point_count - 1]))
            t->points[t->point_count++] = t->points[i];
    t->segments = WEFT__NEW(t->arena, segment, t->point_count);
    t->is_joined = WEFT__NEW(t->arena, uint64_t, t->point_count / 64 + 1);
    return !t->arena->failed;
}

// The first segment from `at` on that is not part of another.
static size_t skip_joined(const tracker *t, size_t at) {
    uint64_t apart = ~t->is_joined[at / 64] & UINT64_MAX << at % 64;
    for (at -= at % 64; !apart; apart = ~t->is_joined[at / 64]) at += 64;
    return at + (size_t)__builtin_ctzll(apart);
}

// Makes a segment start at that end of a span, and yields it.
static size_t part_at(tracker *t, uintptr_t space, uint64_t offset) {
    const point *found = bsearch(&(point){space, offset}, t->points, t->point_count, sizeof *t->points, compare_points);
    size_t at = (size_t)(found - t->points), word = at / 64;
    uint64_t apart = ~t->is_joined[word] & UINT64_MAX >> (63 - at % 64);
    while (!apart) apart = ~t->is_joined[--word];
    t->segments[at] = t->segments[word * 64 + 63 - (size_t)__builtin_clzll(apart)];
    t->is_joined[at / 64] &= ~(UINT64_C(1) << at % 64);
    return at;
}

// The segments of a span, in turn: start with NULL, and it yields NULL after the last.
static segment *next_segment(tracker *t, weft__span span, const segment *previous) {
    if (--t->budget < 0) return NULL;
    size_t at = previous ? skip_joined(t, (size_t)(previous - t->segments) + 1) : 0;
    if (span.space == WEFT__BINDLESS_SPACE) {
        for (; at < t->point_count && t->points[at].space & 1; at = skip_joined(t, at + 1)) t->budget--;
        return at < t->point_count ? &t->segments[at] : NULL;
    }
    if (!previous) {
        part_at(t, span.space, span.end);
        at = part_at(t, span.space, span.begin);
    }
    return t->points[at].offset < span.end ? &t->segments[at] : NULL;
}

#define FOR_SEGMENTS(s, t, touch)                                                                                      \
    for (segment *s = next_segment(t, (touch)->span, NULL); s; s = next_segment(t, (touch)->span, s))

static void add_edge(tracker *t, uint32_t from, uint32_t to) {
    t->budget--;
    if (from == to || t->last_target[from] == to + 1) return;
    t->budget -= MEETING_COST;
    t->last_target[from] = to + 1;
    (void)WEFT__PUSH(t->arena, *t->edges, (weft_edge){from, to});
}

static void add_user(tracker *t, segment *s, uint32_t node) {
    if (s->users && s->users->node == node) return;
    user *added = WEFT__NEW(t->arena, user, 1);
    if (!added) return;
    t->budget -= MEETING_COST;
    *added = (user){node, s->users};
    s->users = added;
}

static int compare_sources(const void *left, const void *right) {
    const weft_edge *a = left, *b = right;
    return (a->from > b->from) - (a->from < b->from);
}

static void sort_from(tracker *t, uint32_t first) {
    if (t->edges->count > first + 1)
        qsort(t->edges->items + first, t->edges->count - first, sizeof(weft_edge), compare_sources);
}

static void note_write(tracker *t, segment *s, uint32_t node) {
    // Each reader follows the last writer already.
    if (s->writer && !s->users) add_edge(t, s->writer - 1, node);
    for (const user *reader = s->users; reader; reader = reader->next) add_edge(t, reader->node, node);
    *s = (segment){.writer = node + 1};
}

static void note_touch(tracker *t, const weft__touch *touch) {
    bool is_first = true;
    FOR_SEGMENTS(s, t, touch) {
        size_t at = (size_t)(s - t->segments);
        if (touch->how & WEFT__READS && s->writer) add_edge(t, s->writer - 1, touch->node);
        if (touch->how == WEFT__READS && s->writer != touch->node + 1) add_user(t, s, touch->node);
        if (!(touch->how & WEFT__WRITES)) continue;
        note_write(t, s, touch->node);
        if (!is_first && touch->span.space != WEFT__BINDLESS_SPACE) t->is_joined[at / 64] |= UINT64_C(1) << at % 64;
        is_first = false;
    }
}

bool weft__find_hazards(const weft__touch *touches, uint32_t count, uint32_t node_count, weft__arena *arena,
                        weft__edge_list *edges) {
    tracker t = {.arena = arena, .edges = edges};
    if (!begin(&t, touches, count, node_count)) return false;
    for (uint32_t i = 0; i < count && goes_on(&t);) {
        uint32_t first = edges->count, node = touches[i].node;
        for (; i < count && touches[i].node == node; i++) note_touch(&t, &touches[i]);
        sort_from(&t, first);
    }
    return goes_on(&t);
}

bool weft__find_data_flow(const weft__touch *touches, uint32_t count, uint32_t node_count, weft__arena *arena,
                          weft__edge_list *edges) {
    tracker t = {.arena = arena, .edges = edges};
    if (!begin(&t, touches, count, node_count)) return false;
    for (uint32_t i = 0; i < count; i++)
        if (touches[i].how & WEFT__WRITES) FOR_SEGMENTS(s, &t, &touches[i]) add_user(&t, s, touches[i].node);
    for (uint32_t i = 0; i < count && goes_on(&t); i++) {
        if (!(touches[i].how & WEFT__READS)) continue;
        uint32_t first = edges->count;
        FOR_SEGMENTS(s, &t, &touches[i])
        for (const user *writer = s->users; writer; writer = writer->next) add_edge(&t, writer->node, touches[i].node);
        sort_from(&t, first);
    }
    return goes_on(&t);
}
