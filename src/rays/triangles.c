// A mesh's leaves. Two triangles that share an edge, and are in the same chunk, make one.
#include "rays/build.h"

#include <string.h>

enum { EDGE_BITS = 13 };

// Two triangles pair up unless their box has more than this share of the area of their own two.
#define LOOSEST_PAIR 1.0f

typedef struct triangle {
    weft__floats vertices[3];
} triangle;

static bool has_area(const triangle *t) {
    double a[3], b[3];
    for (int i = 0; i < 3; i++) {
        a[i] = (double)t->vertices[1][i] - t->vertices[0][i];
        b[i] = (double)t->vertices[2][i] - t->vertices[0][i];
    }
    return a[0] * b[1] != a[1] * b[0] || a[1] * b[2] != a[2] * b[1] || a[2] * b[0] != a[0] * b[2];
}

static inline triangle triangle_of(const weft__shape_desc *shape, uint32_t number) {
    const uint32_t *indices = &shape->indices[3 * (size_t)number];
    return (triangle){{weft__floats_of(weft__shape_point(shape, indices[0])),
                       weft__floats_of(weft__shape_point(shape, indices[1])),
                       weft__floats_of(weft__shape_point(shape, indices[2]))}};
}

// False if it cannot be hit.
static bool read_triangle(const weft__shape_desc *shape, uint32_t number, triangle *t) {
    *t = triangle_of(shape, number);
    weft__ints in_range = {-1, -1, -1, -1};
    for (int i = 0; i < 3; i++)
        in_range &= (t->vertices[i] <= WEFT__LARGEST_COORDINATE) & (t->vertices[i] >= -WEFT__LARGEST_COORDINATE);
    return weft__ints_all(in_range) && has_area(t);
}

bool weft__triangle_is_valid(const weft__shape_desc *shape, uint32_t number) {
    triangle t;
    return read_triangle(shape, number, &t);
}

static weft__box box_of(const triangle *t) {
    return weft__box_with(weft__box_with((weft__box){t->vertices[0], t->vertices[0]}, t->vertices[1]), t->vertices[2]);
}

// Which vertex of `b` each of those of `a` is, or -1. Yields how many it found. Positions count, and indices do not, so
// a mesh that repeats its vertices pairs up as well.
static int match(const triangle *a, const triangle *b, int places[3]) {
    int count = 0;
    for (int i = 0; i < 3; i++) {
        places[i] = -1;
        for (int k = 0; k < 3; k++) places[i] = weft__ints_all(a->vertices[i] == b->vertices[k]) ? k : places[i];
        count += places[i] >= 0;
    }
    return count;
}

static bool pair_well(const triangle *a, const triangle *b) {
    int places[3];
    if (match(a, b, places) != 2) return false;
    weft__box x = box_of(a), y = box_of(b), both = weft__box_join(x, y);
    float unit = 1 / (weft__floats_largest(both.high - both.low) + 0x1p-100f);
    return weft__box_area(both, unit) <= LOOSEST_PAIR * (weft__box_area(x, unit) + weft__box_area(y, unit));
}

// ---- Pairing ----

// Triangles are counted from the chunk's first, and from 1.
typedef struct matchmaker {
    const weft__shape_desc *shape;
    uint32_t before;                    // the number of "triangle 0"
    uint16_t by_edge[1 << EDGE_BITS];   // the latest triangle to offer an edge with that hash, or 0
    uint16_t partners[WEFT__CHUNK + 1]; // ALONE, LEFT_OUT or another triangle
} matchmaker;

enum { ALONE = 0, LEFT_OUT = UINT16_MAX };

static uint32_t hash_of_edge(weft__floats a, weft__floats b) {
    weft__uints bits = (weft__uints)(a + b);
    uint64_t mixed = (bits[0] | (uint64_t)bits[1] << 32) * 0x9E3779B97F4A7C15u;
    return (uint32_t)((mixed ^ mixed >> 29 ^ bits[2]) * 0xBF58476D1CE4E5B9u >> (64 - EDGE_BITS));
}

// The edge opposite that vertex.
static void offer_edge(matchmaker *m, uint16_t own, const triangle *t, int vertex) {
    uint16_t *slot = &m->by_edge[hash_of_edge(t->vertices[(vertex + 1) % 3], t->vertices[(vertex + 2) % 3])];
    uint16_t other = *slot;
    *slot = own;
    if (!other || m->partners[other] != ALONE) return;
    triangle candidate = triangle_of(m->shape, m->before + other);
    if (!pair_well(t, &candidate)) return;
    m->partners[own] = other;
    m->partners[other] = own;
}

static int opposite_longest_edge(const triangle *t) {
    float squares[3];
    for (int i = 0; i < 3; i++) {
        weft__floats edge = t->vertices[(i + 1) % 3] - t->vertices[(i + 2) % 3];
        edge *= edge;
        squares[i] = edge[0] + edge[1] + edge[2];
    }
    return squares[0] >= squares[1] && squares[0] >= squares[2] ? 0 : squares[1] >= squares[2] ? 1 : 2;
}

// The two halves of a quad share the longest edge of each. Those that are left then take any edge.
static void find_partners(matchmaker *m, uint16_t count) {
    for (uint16_t own = 1; own <= count; own++) {
        triangle t;
        if (read_triangle(m->shape, m->before + own, &t))
            offer_edge(m, own, &t, opposite_longest_edge(&t));
        else
            m->partners[own] = LEFT_OUT;
    }
    for (uint16_t own = 1; own <= count; own++) {
        if (m->partners[own] != ALONE) continue;
        triangle t = triangle_of(m->shape, m->before + own);
        for (int vertex = 0; vertex < 3 && m->partners[own] == ALONE; vertex++) offer_edge(m, own, &t, vertex);
    }
}

// ---- Leaves ----

static uint32_t list_triangles(const weft__source *source, uint32_t begin, uint32_t end, weft__item *items) {
    matchmaker m = {.shape = source->shape, .before = begin - 1};
    find_partners(&m, (uint16_t)(end - begin));
    uint32_t count = 0;
    for (uint32_t own = 1; own <= end - begin; own++) {
        uint32_t other = m.partners[own];
        if (other != ALONE && (other == LEFT_OUT || other < own)) continue;
        triangle t = triangle_of(m.shape, m.before + own), u = other ? triangle_of(m.shape, m.before + other) : t;
        items[count++] = weft__item_of(weft__box_join(box_of(&t), box_of(&u)),
                                       (weft__link){m.before + own, other ? m.before + other : WEFT__NO_PRIMITIVE});
    }
    return count;
}

// The cell's four bits for a triangle whose vertices of these numbers are `left` and `right`.
static uint32_t corners_of(int left, int right) {
    return (uint32_t)((left == 1) | (right == 1) << 1 | (left == 2) << 2 | (right == 2) << 3);
}

static void put(float to[3], weft__floats point) { memcpy(to, &point, 3 * sizeof(float)); }

static bool write_triangles(const weft__source *source, weft__link leaf, uint32_t to_end, weft__cell *cell,
                            weft__box *box) {
    (void)to_end;
    weft__triangles_cell *out = &cell->triangles;
    triangle t, other;
    if (!read_triangle(source->shape, leaf.primitive, &t)) return false;
    *box = box_of(&t);
    int apex = 0, left = 1, right = 2, places[3];
    if (leaf.detail != WEFT__NO_PRIMITIVE) {
        if (!read_triangle(source->shape, leaf.detail, &other) || match(&t, &other, places) != 2) return false;
        apex = places[0] < 0 ? 0 : places[1] < 0 ? 1 : 2;
        left = (apex + 1) % 3;
        right = (apex + 2) % 3;
        put(out->other_apex, other.vertices[3 - places[left] - places[right]]);
        out->corners = corners_of(places[left], places[right]) << 4;
        *box = weft__box_join(*box, box_of(&other));
    }
    put(out->apex, t.vertices[apex]);
    put(out->left, t.vertices[left]);
    put(out->right, t.vertices[right]);
    out->kind = CELL_TRIANGLES;
    out->primitive = leaf.primitive;
    out->other_primitive = leaf.detail;
    out->corners |= corners_of(left, right);
    return true;
}

weft__source weft__triangle_source(const weft__shape_desc *shape) {
    return (weft__source){shape->count, 1, WEFT__GEOMETRY_DEPTH, list_triangles, write_triangles, .shape = shape};
}

// ---- For a device's own tracer ----

uint32_t weft__list_pairs(const weft__shape_desc *shape, weft__boxed_pair *pairs) {
    _Static_assert(sizeof(weft__item) == sizeof *pairs, "a pair is laid out as an item");
    weft__source source = weft__triangle_source(shape);
    uint32_t count = 0;
    for (uint32_t begin = 0; begin < shape->count; begin += WEFT__CHUNK) {
        uint32_t end = shape->count - begin < WEFT__CHUNK ? shape->count : begin + WEFT__CHUNK;
        count += list_triangles(&source, begin, end, (weft__item *)(pairs + count));
    }
    return count;
}

bool weft__read_pair(const weft__shape_desc *shape, uint32_t first, uint32_t second, weft__pair *pair) {
    weft__cell cell = {0};
    weft__box box;
    if (!write_triangles(&(weft__source){.shape = shape}, (weft__link){first, second}, 0, &cell, &box)) return false;
    const weft__triangles_cell *read = &cell.triangles;
    memcpy(pair->points[PAIR_APEX], read->apex, sizeof read->apex);
    memcpy(pair->points[PAIR_LEFT], read->left, sizeof read->left);
    memcpy(pair->points[PAIR_RIGHT], read->right, sizeof read->right);
    if (second != WEFT__NO_PRIMITIVE) memcpy(pair->points[PAIR_OTHER_APEX], read->other_apex, sizeof read->other_apex);
    pair->corners = read->corners;
    return true;
}
