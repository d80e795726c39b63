// A mesh's leaves. Two triangles that share an edge, and come near each other in the list, make one.
#include "rays/build.h"

#include <string.h>

enum { LOOK_AHEAD = 8 };

// Two triangles pair up unless their box has more than this share of the area of their own two.
#define LOOSEST_PAIR 1.0f

typedef struct triangle {
    weft__floats vertices[3];
} triangle;

static bool is_same(weft__floats a, weft__floats b) {
    weft__ints same = a == b;
    return same[0] & same[1] & same[2];
}

static bool has_area(const triangle *t) {
    double a[3], b[3];
    for (int i = 0; i < 3; i++) {
        a[i] = (double)t->vertices[1][i] - t->vertices[0][i];
        b[i] = (double)t->vertices[2][i] - t->vertices[0][i];
    }
    return a[0] * b[1] != a[1] * b[0] || a[1] * b[2] != a[2] * b[1] || a[2] * b[0] != a[0] * b[2];
}

// False if it cannot be hit.
static bool read_triangle(const weft__shape_desc *shape, uint32_t number, triangle *t) {
    weft__ints in_range = {-1, -1, -1, -1};
    for (int i = 0; i < 3; i++) {
        weft__floats v = weft__floats_of(weft__shape_point(shape, shape->indices[3 * (size_t)number + i]));
        in_range &= (v <= WEFT__LARGEST_COORDINATE) & (v >= -WEFT__LARGEST_COORDINATE);
        t->vertices[i] = v;
    }
    return in_range[0] & in_range[1] & in_range[2] && has_area(t);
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
        for (int k = 0; k < 3; k++) places[i] = is_same(a->vertices[i], b->vertices[k]) ? k : places[i];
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

static uint32_t list_triangles(const weft__source *source, uint32_t begin, uint32_t end, weft__item *items) {
    uint32_t count = 0, taken = 0; // a bit for each triangle from this one on
    for (uint32_t number = begin; number < end; number++, taken >>= 1) {
        triangle t, other;
        if (taken & 1 || !read_triangle(source->shape, number, &t)) continue;
        weft__link leaf = {number, WEFT__NO_PRIMITIVE};
        weft__box box = box_of(&t);
        for (uint32_t ahead = 1; ahead <= LOOK_AHEAD && number + ahead < end; ahead++) {
            if (taken >> ahead & 1 || !read_triangle(source->shape, number + ahead, &other) || !pair_well(&t, &other))
                continue;
            taken |= 1u << ahead;
            leaf.detail = number + ahead;
            box = weft__box_join(box, box_of(&other));
            break;
        }
        items[count++] = weft__item_of(box, leaf);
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
