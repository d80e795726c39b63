// What a build promises of its trees, checked by reading their cells.
#include "rays/cells.h"
#include "rays/tree.h"
#include "support/harness.h"

#include <fenv.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// The allocation that fails, counted from 1. 0: none.
static unsigned long allocations_left;
static bool allocation_fails(void) { return allocations_left && !--allocations_left; }

// NOLINTBEGIN(readability-identifier-naming): the linker's names
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size);
int __real_posix_memalign(void **memory, size_t alignment, size_t size);
void *__wrap_calloc(size_t count, size_t size) { return allocation_fails() ? NULL : __real_calloc(count, size); }
void *__wrap_realloc(void *memory, size_t size) { return allocation_fails() ? NULL : __real_realloc(memory, size); }
int __wrap_posix_memalign(void **memory, size_t alignment, size_t size) {
    return allocation_fails() ? 1 : __real_posix_memalign(memory, alignment, size);
}
// NOLINTEND(readability-identifier-naming)

typedef struct mesh {
    weft__shape_desc desc;
    float (*points)[3];
    uint32_t *indices;
} mesh;

static float random_float(uint64_t *seed) {
    *seed = *seed * 6364136223846793005u + 1442695040888963407u;
    return (float)(*seed >> 40) * 0x1p-24f;
}

// Triangle i has the points i, i + 1 and i + 2.
static mesh make_strip(uint32_t count) {
    mesh m = {.points = calloc(count + 2, sizeof *m.points), .indices = calloc(count, 3 * sizeof *m.indices)};
    assert_true(m.points && m.indices);
    for (uint32_t i = 0; i < 3 * count; i++) m.indices[i] = i / 3 + i % 3;
    m.desc = (weft__shape_desc){SHAPE_TRIANGLES, m.points, count + 2, sizeof *m.points, m.indices, .count = count};
    return m;
}

static mesh make_wandering_strip(uint32_t count, float start) {
    mesh m = make_strip(count);
    uint64_t seed = count;
    for (uint32_t i = 0; i < count + 2; i++)
        for (int axis = 0; axis < 3; axis++)
            m.points[i][axis] = (i ? m.points[i - 1][axis] : start) + random_float(&seed) - 0.5f;
    return m;
}

static void free_mesh(mesh *m) {
    free(m->points);
    free(m->indices);
}

static weft__tree *build(const mesh *m, const weft__tree *before, uint32_t thread_count) {
    weft_error *error = NULL;
    weft__tree *tree = weft__tree_build(&m->desc, before, thread_count, &error);
    TEST_OK(error);
    return tree;
}

// ---- Reading a tree ----

typedef struct survey {
    const mesh *mesh;
    const weft__tree *tree;
    uint8_t *seen; // by triangle
    uint32_t triangles, leaves, cells, depth;
} survey;

typedef struct bounds {
    double low[3], high[3];
} bounds;

static void survey_triangle(survey *s, uint32_t triangle, const float *const held[3], uint32_t corners, bounds b) {
    assert_true(triangle < s->mesh->desc.count && !s->seen[triangle]++);
    s->triangles++;
    uint32_t order[3] = {3 - (corners & 3) - (corners >> 2 & 3), corners & 3, corners >> 2 & 3};
    bool is_right = true;
    for (uint32_t i = 0; i < 3; i++) {
        const float *point = s->mesh->points[s->mesh->indices[3 * triangle + i]];
        for (int axis = 0; axis < 3; axis++)
            is_right &=
                held[order[i]][axis] == point[axis] && b.low[axis] <= point[axis] && point[axis] <= b.high[axis];
    }
    assert_true(is_right);
}

static void survey_cell(survey *s, uint32_t index, uint32_t depth, bounds around) {
    assert_true(index < s->tree->cell_count);
    const weft__cell *cell = (const weft__cell *)s->tree->cells + index;
    s->cells++;
    if (depth > s->depth) s->depth = depth;
    if (cell->node.kind == CELL_TRIANGLES) {
        const weft__triangles_cell *t = &cell->triangles;
        s->leaves++;
        survey_triangle(s, t->primitive, (const float *[]){t->apex, t->left, t->right}, t->corners, around);
        if (t->other_primitive != WEFT__NO_PRIMITIVE)
            survey_triangle(s, t->other_primitive, (const float *[]){t->other_apex, t->left, t->right}, t->corners >> 4,
                            around);
        return;
    }
    const weft__node_cell *n = &cell->node;
    assert_true(n->kind == CELL_NODE && n->children && n->count >= 2 && n->count <= 4);
    for (uint32_t child = 0; child < n->count; child++) {
        bounds b;
        for (int axis = 0; axis < 3; axis++) {
            double step = n->step[axis];
            b.low[axis] = fmax(around.low[axis], n->centre[axis] + step * (int32_t)(n->low[axis] << (24 - 8 * child)));
            b.high[axis] =
                fmin(around.high[axis], n->centre[axis] + step * (int32_t)(n->high[axis] << (24 - 8 * child)));
        }
        survey_cell(s, index + n->children + child, depth + 1, b);
    }
}

// Each triangle is in one leaf, with its vertices in their order, and inside every box above it.
static survey check_tree(const mesh *m, const weft__tree *tree, uint32_t triangles) {
    survey s = {m, tree, .seen = calloc(m->desc.count, 1)};
    survey_cell(&s, 0, 0, (bounds){{-INFINITY, -INFINITY, -INFINITY}, {INFINITY, INFINITY, INFINITY}});
    free(s.seen);
    assert_int_equal(s.triangles, triangles);
    assert_int_equal(s.cells, tree->cell_count);
    assert_in_range(s.depth, 0, WEFT__GEOMETRY_DEPTH);
    return s;
}

static survey build_and_check(const mesh *m, uint32_t triangles) {
    weft__tree *tree = build(m, NULL, 0);
    survey s = check_tree(m, tree, triangles);
    weft__tree_release(tree);
    return s;
}

static bool are_same(const weft__tree *a, const weft__tree *b) {
    return a->cell_count == b->cell_count && memcmp(a->cells, b->cells, a->cell_count * sizeof(weft__cell)) == 0;
}

// ---- Tests ----

static void trees_of_every_small_size_hold_their_triangles(void **state) {
    (void)state;
    for (uint32_t count = 1; count < 100; count++) {
        mesh m = make_wandering_strip(count, count % 3 ? 0 : 3000);
        m.desc.fast_build = count % 2;
        build_and_check(&m, count);
        free_mesh(&m);
    }
}

static void threads_and_rounding_modes_do_not_change_a_tree(void **state) {
    (void)state;
    mesh m = make_wandering_strip(30000, 0);
    for (int fast = 0; fast < 2; fast++) {
        m.desc.fast_build = fast;
        weft__tree *alone = build(&m, NULL, 1);
        survey s = check_tree(&m, alone, 30000);
        assert_in_range(s.leaves, 15000, 20000);
        fesetround(FE_UPWARD);
        weft__tree *shared = build(&m, NULL, 5);
        fesetround(FE_TONEAREST);
        assert_true(are_same(alone, shared));
        weft__tree_release(alone);
        weft__tree_release(shared);
    }
    free_mesh(&m);
}

static void a_million_coincident_triangles_make_a_shallow_tree(void **state) {
    (void)state;
    mesh m = make_strip(1 << 20);
    for (uint32_t i = 0; i < 3 << 20; i++) m.indices[i] = i % 3;
    m.points[1][0] = m.points[2][1] = 1;
    assert_int_equal(build_and_check(&m, 1 << 20).depth, 10);
    free_mesh(&m);
}

// Every split peels off a few large triangles, until only even splits can keep the rest within the limit.
static void depth_is_bounded_whatever_the_input(void **state) {
    (void)state;
    enum { COUNT = 6000 };
    mesh m = make_strip(3 * COUNT);
    m.desc.count = COUNT;
    for (uint32_t i = 0; i < 3 * COUNT; i++) {
        uint32_t triangle = i / 3;
        float size = ldexpf(1 + (float)triangle / COUNT, triangle < 3 * 150 ? 58 - (int)(triangle / 3) : -93);
        m.indices[i] = i;
        m.points[i][triangle % 3] = size;
        m.points[i][i % 3] += size / 8;
    }
    m.desc.fast_build = true;
    assert_in_range(build_and_check(&m, COUNT).depth, WEFT__GEOMETRY_DEPTH - 1, WEFT__GEOMETRY_DEPTH);
    m.desc.fast_build = false;
    build_and_check(&m, COUNT);
    free_mesh(&m);
}

static bool have_same_shape(const weft__tree *a, const weft__tree *b) {
    const weft__cell *x = a->cells, *y = b->cells;
    bool same = a->cell_count == b->cell_count;
    for (uint32_t i = 0; same && i < a->cell_count; i++) same = x[i].triangles.primitive == y[i].triangles.primitive;
    return same;
}

static void a_refit_keeps_the_shape_while_it_can(void **state) {
    (void)state;
    mesh m = make_wandering_strip(9000, 0);
    m.desc.allow_update = true;
    weft__tree *trees[5] = {build(&m, NULL, 0)};
    for (uint32_t i = 0; i < m.desc.point_count; i++) m.points[i][i % 2] *= -1.5f;
    trees[1] = build(&m, trees[0], 0);
    check_tree(&m, trees[1], 9000);
    assert_true(have_same_shape(trees[0], trees[1]));

    m.points[70][2] = NAN;
    trees[2] = build(&m, trees[1], 0);
    check_tree(&m, trees[2], 9000 - 3);
    m.points[70][2] = 1;
    trees[3] = build(&m, trees[2], 0);
    check_tree(&m, trees[3], 9000);
    for (uint32_t i = 0; i < 9000; i += 7) m.indices[3 * i + 1] = (i + 4000) % 9000;
    trees[4] = build(&m, trees[3], 0);
    check_tree(&m, trees[4], 9000);
    for (size_t i = 0; i < TEST_COUNT(trees); i++) weft__tree_release(trees[i]);
    free_mesh(&m);
}

static void each_allocation_may_fail(void **state) {
    (void)state;
    mesh m = make_wandering_strip(4500, 0);
    m.desc.allow_update = true;
    weft__tree *first = build(&m, NULL, 1);
    for (int refits = 0; refits < 2; refits++) {
        unsigned long failures = 0;
        for (unsigned long turn = 1, left = 0; !left; turn++) {
            weft_error *error = NULL;
            allocations_left = turn;
            weft__tree *tree = weft__tree_build(&m.desc, refits ? first : NULL, 1, &error);
            left = allocations_left;
            allocations_left = 0;
            failures += !tree;
            if (tree)
                assert_true(!error && are_same(tree, first));
            else
                TEST_ERROR(&error, WEFT_ERR_OUT_OF_MEMORY, "memory");
            weft__tree_release(tree);
        }
        assert_true(failures >= 3);
    }
    weft__tree_release(first);
    free_mesh(&m);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(trees_of_every_small_size_hold_their_triangles),
        cmocka_unit_test(threads_and_rounding_modes_do_not_change_a_tree),
        cmocka_unit_test(a_million_coincident_triangles_make_a_shallow_tree),
        cmocka_unit_test(depth_is_bounded_whatever_the_input),
        cmocka_unit_test(a_refit_keeps_the_shape_while_it_can),
        cmocka_unit_test(each_allocation_may_fail),
    };
    return TEST_ONCE("trees", tests);
}
