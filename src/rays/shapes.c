// The leaves of procedural primitives and of curves.
#include "rays/build.h"

#include <string.h>

// Of a box's size: a ray that runs along a face meets the box.
#define BOX_MARGIN 0x1p-21
// Of a curve's parameter. Pieces overlap by less than this, so that no ray slips between them.
#define PIECE_OVERLAP 0x1p-12

bool weft__primitive_is_valid(const weft__shape_desc *desc, uint32_t primitive) {
    if (desc->kind == SHAPE_TRIANGLES) return weft__triangle_is_valid(desc, primitive);
    if (desc->kind == SHAPE_BOXES) {
        const float *box = weft__shape_point(desc, primitive);
        return weft__are_in_range(box, 6) && box[0] <= box[3] && box[1] <= box[4] && box[2] <= box[5];
    }
    for (uint32_t i = 0; i < (desc->kind == SHAPE_LINEAR ? 2 : 4); i++) {
        const float *point = weft__shape_point(desc, desc->indices[primitive] + i);
        if (!weft__are_in_range(point, 4) || point[3] < 0) return false;
    }
    return true;
}

static weft__box padded_box(const float *corners) {
    double size = weft__floats_largest(weft__floats_of(corners + 3) - weft__floats_of(corners));
    double margin = size * BOX_MARGIN + 0x1p-70;
    weft__box box = {0};
    for (int axis = 0; axis < 3; axis++) {
        weft__box_set_axis(&box, axis, corners[axis] - margin, corners[3 + axis] + margin);
        // Far from the origin, even a double loses the margin.
        if (box.low[axis] == corners[axis]) box.low[axis] = nextafterf(box.low[axis], -INFINITY);
        if (box.high[axis] == corners[3 + axis]) box.high[axis] = nextafterf(box.high[axis], INFINITY);
    }
    return box;
}

// ---- Curves ----

// Any sphere along a segment is a blend of the spheres at its Bezier points.
static weft__box box_of_spheres(double spheres[][4], int count) {
    weft__box box = {0};
    for (int axis = 0; axis < 3; axis++) {
        double low = INFINITY, high = -INFINITY;
        for (int i = 0; i < count; i++) {
            double centre = spheres[i][axis], radius = fabs(spheres[i][3]);
            low = centre - radius < low ? centre - radius : low;
            high = centre + radius > high ? centre + radius : high;
        }
        weft__box_set_axis(&box, axis, low, high);
    }
    return box;
}

static void find_bezier_points(const weft__shape_desc *shape, uint32_t segment, float points[4][4]) {
    // In sixths of each control point.
    static const int8_t bspline[4][4] = {{1, 4, 1, 0}, {0, 4, 2, 0}, {0, 2, 4, 0}, {0, 1, 4, 1}};
    static const int8_t catmull_rom[4][4] = {{0, 6, 0, 0}, {-1, 6, 1, 0}, {0, 1, 6, -1}, {0, 0, 6, 0}};
    static const int8_t bezier[4][4] = {{6, 0, 0, 0}, {0, 6, 0, 0}, {0, 0, 6, 0}, {0, 0, 0, 6}};
    const int8_t(*weights)[4] = shape->kind == SHAPE_BSPLINE       ? bspline
                                : shape->kind == SHAPE_CATMULL_ROM ? catmull_rom
                                                                   : bezier;
    for (int i = 0; i < 4; i++) {
        for (int part = 0; part < 4; part++) {
            double sum = 0;
            for (uint32_t k = 0; k < 4; k++)
                sum += weights[i][k] * (double)weft__shape_point(shape, shape->indices[segment] + k)[part];
            points[i][part] = (float)(sum / 6);
        }
    }
}

void weft__write_bezier_points(const weft__shape_desc *shape, weft__cell *cells) {
    for (uint32_t segment = 0; segment < shape->count; segment++)
        find_bezier_points(shape, segment, cells[segment].bezier_points);
}

static double blend(double a, double b, double u) { return a + u * (b - a); }

// A long segment's own box would be mostly empty.
static weft__box box_of_piece(const weft__shape_desc *shape, weft__link leaf) {
    float p[4][4];
    find_bezier_points(shape, leaf.primitive, p);
    double first = (double)leaf.detail / WEFT__CUBIC_PIECES - PIECE_OVERLAP;
    double last = (double)(leaf.detail + 1) / WEFT__CUBIC_PIECES + PIECE_OVERLAP, piece[4][4];
    for (int i = 0; i < 4; i++) {
        double u = i > 0 ? last : first, v = i > 1 ? last : first, w = i > 2 ? last : first;
        for (int part = 0; part < 4; part++) {
            double a = blend(p[0][part], p[1][part], u), b = blend(p[1][part], p[2][part], u);
            piece[i][part] = blend(blend(a, b, v), blend(b, blend(p[2][part], p[3][part], u), v), w);
        }
    }
    return box_of_spheres(piece, 4);
}

static weft__box box_of_linear(const weft__shape_desc *shape, uint32_t segment) {
    double ends[2][4];
    for (uint32_t i = 0; i < 2; i++)
        for (int part = 0; part < 4; part++)
            ends[i][part] = weft__shape_point(shape, shape->indices[segment] + i)[part];
    return box_of_spheres(ends, 2);
}

// ---- Leaves ----

static weft__box box_of_leaf(const weft__shape_desc *shape, weft__link leaf) {
    return shape->kind == SHAPE_BOXES    ? padded_box(weft__shape_point(shape, leaf.primitive))
           : shape->kind == SHAPE_LINEAR ? box_of_linear(shape, leaf.primitive)
                                         : box_of_piece(shape, leaf);
}

static uint32_t list_shapes(const weft__source *source, uint32_t begin, uint32_t end, weft__item *items) {
    uint32_t count = 0;
    for (weft__link leaf = {begin, 0}; leaf.primitive < end; leaf.primitive++) {
        if (!weft__primitive_is_valid(source->shape, leaf.primitive)) continue;
        for (leaf.detail = 0; leaf.detail < source->most_leaves; leaf.detail++)
            items[count++] = weft__item_of(box_of_leaf(source->shape, leaf), leaf);
    }
    return count;
}

static bool write_shape(const weft__source *source, weft__link leaf, uint32_t to_end, weft__cell *cell,
                        weft__box *box) {
    const weft__shape_desc *shape = source->shape;
    if (!weft__primitive_is_valid(shape, leaf.primitive)) return false;
    *box = box_of_leaf(shape, leaf);
    if (shape->kind == SHAPE_BOXES) {
        cell->box = (weft__box_cell){.low = {box->low[0], box->low[1], box->low[2]},
                                     .kind = CELL_BOX,
                                     .high = {box->high[0], box->high[1], box->high[2]},
                                     .primitive = leaf.primitive};
    } else if (shape->kind == SHAPE_LINEAR) {
        cell->curve = (weft__curve_cell){.kind = CELL_LINEAR, .primitive = leaf.primitive};
        for (uint32_t i = 0; i < 2; i++)
            memcpy(cell->curve.ends[i], weft__shape_point(shape, shape->indices[leaf.primitive] + i),
                   sizeof cell->curve.ends[i]);
    } else {
        cell->curve = (weft__curve_cell){.first_u = (float)leaf.detail / WEFT__CUBIC_PIECES,
                                         .last_u = (float)(leaf.detail + 1) / WEFT__CUBIC_PIECES,
                                         .points = to_end + leaf.primitive,
                                         .kind = CELL_CUBIC,
                                         .primitive = leaf.primitive};
    }
    return true;
}

weft__source weft__shape_source(const weft__shape_desc *shape) {
    uint32_t pieces = shape->kind > SHAPE_LINEAR ? WEFT__CUBIC_PIECES : 1;
    return (weft__source){shape->count, pieces, WEFT__GEOMETRY_DEPTH, list_shapes, write_shape, .shape = shape};
}

// ---- For the other tracers ----

static weft_aabb box_of(const weft__shape_desc *shape, uint32_t primitive, uint32_t piece) {
    weft__box box = box_of_leaf(shape, (weft__link){primitive, piece});
    return (weft_aabb){{box.low[0], box.low[1], box.low[2]}, {box.high[0], box.high[1], box.high[2]}};
}

static void points_of(const weft__shape_desc *shape, uint32_t segment, float points[4][4]) {
    if (shape->kind == SHAPE_LINEAR)
        for (uint32_t i = 0; i < 2; i++)
            memcpy(points[i], weft__shape_point(shape, shape->indices[segment] + i), sizeof points[i]);
    else
        find_bezier_points(shape, segment, points);
}

const weft__shape_reader weft__portable_reader = {weft__primitive_is_valid, box_of, points_of, weft__list_pairs,
                                                  weft__read_pair};
