// The leaves of the top tree.
#include "rays/build.h"

// Past these, floats would overflow in a walk.
#define LARGEST_IN_WORLD 1e30
#define LARGEST_IN_INVERSE 1e30

// A determinant this small, beside the products that it is the sum of, may be nothing but their rounding.
#define LEAST_DETERMINANT 0x1p-48

static bool invert(const float m[3][4], double inverse[3][3]) {
    if (!weft__are_in_range(m[0], 4) || !weft__are_in_range(m[1], 4) || !weft__are_in_range(m[2], 4)) return false;
    double determinant = 0, terms = 0;
    for (int row = 0; row < 3; row++) {
        for (int column = 0; column < 3; column++) {
            const float *below = m[(row + 1) % 3], *last = m[(row + 2) % 3];
            double plus = (double)below[(column + 1) % 3] * last[(column + 2) % 3];
            double minus = (double)below[(column + 2) % 3] * last[(column + 1) % 3];
            inverse[column][row] = plus - minus;
            if (row) continue;
            determinant += m[0][column] * (plus - minus);
            terms += fabsf(m[0][column]) * (fabs(plus) + fabs(minus));
        }
    }
    if (fabs(determinant) <= terms * LEAST_DETERMINANT) return false;
    for (int row = 0; row < 3; row++) {
        for (int column = 0; column < 3; column++) {
            inverse[row][column] /= determinant;
            if (fabs(inverse[row][column]) > LARGEST_IN_INVERSE) return false;
        }
    }
    return true;
}

bool weft__invert_transform(const float transform[3][4], float inverse[3][3]) {
    double exact[3][3];
    if (!invert(transform, exact)) return false;
    for (int i = 0; i < 9; i++) inverse[i / 3][i % 3] = (float)exact[i / 3][i % 3];
    return true;
}

// False if the instance cannot be hit.
static bool place(const weft__source *source, uint32_t instance, double inverse[3][3], weft__box *box) {
    const weft__instance_record *record = &source->records[instance];
    const weft__tree *tree = source->geometries[instance].tree;
    if (!tree || !tree->cell_count || !(record->mask & 0xFF) || !invert(record->transform, inverse)) return false;
    weft__box object = weft__tree_bounds(tree);
    *box = (weft__box){0};
    for (int axis = 0; axis < 3; axis++) {
        const float *row = record->transform[axis];
        double low = 0, high = 0, reach = 0;
        for (int k = 0; k < 3; k++) {
            double a = (double)row[k] * object.low[k], b = (double)row[k] * object.high[k];
            low += a < b ? a : b;
            high += a < b ? b : a;
            reach += fabs(a) + fabs(b);
        }
        if (reach > LARGEST_IN_WORLD) return false;
        // For the rounding of a ray on its way into the object.
        double margin = reach * 0x1p-21;
        weft__box_set_axis(box, axis, row[3] + (low - margin), row[3] + (high + margin));
    }
    return true;
}

static uint32_t list_instances(const weft__source *source, uint32_t begin, uint32_t end, weft__item *items) {
    uint32_t count = 0;
    for (uint32_t instance = begin; instance < end; instance++) {
        double inverse[3][3];
        weft__box box;
        if (place(source, instance, inverse, &box)) items[count++] = weft__item_of(box, (weft__link){instance, 0});
    }
    return count;
}

static bool write_instance(const weft__source *source, weft__link leaf, uint32_t to_end, weft__cell *cell,
                           weft__box *box) {
    (void)to_end;
    const weft__instance_record *record = &source->records[leaf.primitive];
    weft__instance_cell *out = &cell->instance;
    double inverse[3][3];
    if (!place(source, leaf.primitive, inverse, box)) return false;
    for (int i = 0; i < 3; i++) {
        out->translation[i] = record->transform[i][3];
        out->row0[i] = (float)inverse[0][i];
        out->row1[i] = (float)inverse[1][i];
        out->row2[i] = (float)inverse[2][i];
    }
    out->kind = CELL_INSTANCE;
    out->instance = leaf.primitive;
    out->root = source->geometries[leaf.primitive].first_cell;
    out->visibility = (record->mask & 0xFF) | (record->is_opaque ? WEFT__OPAQUE : 0);
    return true;
}

weft__source weft__instance_source(const weft__instance_record *records, const weft__placed_tree *geometries,
                                   uint32_t count) {
    return (weft__source){
        count, 1, WEFT__TOP_DEPTH, list_instances, write_instance, .records = records, .geometries = geometries};
}
