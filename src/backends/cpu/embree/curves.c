// A ray against a curve, by the methods that src/kernels/rays/curves.weft explains. Embree's own cubics sweep a circle,
// which is another surface where the radius changes, and its linear curves miss a ray that meets a cap head on.
#include "backends/cpu/embree/embree.h"

#include <math.h>

enum { STRIDES = 32 / WEFT__CUBIC_PIECES, HALVINGS = 10 };

static const double overlap = 0x1p-16; // of u, past each end of a segment
static const double inset = 0x1p-8;    // of u, short of an end where the curve comes to rest

// Where the ray is the z axis.
typedef struct sphere {
    double x, y, z, r;
} sphere;

// In powers of u.
typedef struct cubic {
    sphere c[4];
} cubic;

static sphere scale_and_add(sphere a, double k, sphere b) {
    return (sphere){a.x * k + b.x, a.y * k + b.y, a.z * k + b.z, a.r * k + b.r};
}

static sphere sphere_at(const cubic *c, double u) {
    return scale_and_add(scale_and_add(scale_and_add(c->c[3], u, c->c[2]), u, c->c[1]), u, c->c[0]);
}

static double product(sphere a, sphere b) { return a.r * b.r - a.x * b.x - a.y * b.y; }
static double half_chord(sphere s) { return product(s, s) > 0 ? sqrt(product(s, s)) : 0; }

// Changes sign where the way in (-1) or out (1) stands still.
static double drift_at(const cubic *c, double u, double way) {
    sphere s = sphere_at(c, u), velocity = scale_and_add(scale_and_add(c->c[3], 1.5 * u, c->c[2]), 2 * u, c->c[1]);
    return product(s, velocity) + way * velocity.z * half_chord(s);
}

// Yields the length of the direction.
static double into_ray_space(const float (*points)[4], int count, const float origin[3], const float direction[3],
                             sphere *moved) {
    double x = direction[0], y = direction[1], z = direction[2], pace = sqrt(x * x + y * y + z * z);
    x /= pace, y /= pace, z /= pace;
    double sign = copysign(1, z), a = -1 / (sign + z), b = x * y * a;
    for (int i = 0; i < count; i++) {
        double u = (double)points[i][0] - origin[0], v = (double)points[i][1] - origin[1];
        double w = (double)points[i][2] - origin[2];
        moved[i] = (sphere){u * (1 + sign * x * x * a) + v * sign * b - w * sign * x,
                            u * b + v * (sign + y * y * a) - w * y, u * x + v * y + w * z, points[i][3]};
    }
    return pace;
}

// ---- Linear segments ----

// With its caps it is convex, so the ray has one way in and one way out. Each is at an end, or at a root of a
// quadratic.
weft__embree_crossing weft__embree_cross_linear(const float ends[2][4], const float origin[3], const float direction[3],
                                                float t_min) {
    sphere p[2];
    double pace = into_ray_space(ends, 2, origin, direction, p);
    sphere step = scale_and_add(p[0], -1, p[1]);
    double a = product(step, step), b = product(p[0], step), c = product(p[0], p[0]);
    double f = fmax((b * b - a * c) / (step.z * step.z - a), 0), q = -(b + copysign(step.z * sqrt(f), b));
    const double tries[] = {0, 1, q / a, (c - f) / q};
    weft__embree_crossing in = {INFINITY, 0}, out = {-INFINITY, 0};
    for (size_t i = 0; i < WEFT__COUNT_OF(tries); i++) {
        double u = tries[i] > 1 ? 1 : tries[i] > 0 ? tries[i] : 0;
        sphere s = scale_and_add(step, u, p[0]);
        if (product(s, s) <= 0) continue;
        float enters = (float)((s.z - half_chord(s)) / pace), leaves = (float)((s.z + half_chord(s)) / pace);
        if (enters < in.t) in = (weft__embree_crossing){enters, (float)u};
        if (leaves > out.t) out = (weft__embree_crossing){leaves, (float)u};
    }
    return in.t >= t_min ? in : out.t >= t_min ? out : (weft__embree_crossing){INFINITY, 0};
}

// ---- Cubic segments ----

static cubic in_powers(sphere p[4]) {
    for (int order = 1; order < 4; order++)
        for (int i = 3; i >= order; i--) p[i] = scale_and_add(p[i - 1], -1, p[i]);
    return (cubic){{p[0], scale_and_add(p[1], 2, p[1]), scale_and_add(p[2], 2, p[2]), p[3]}};
}

// How far past the end beside points `first` and `first` + 1 the search goes.
static double reach_past(const float p[4][4], int first) {
    float travel = 0, move = 0;
    for (int i = 0; i < 3; i++) {
        travel = fmaxf(travel, fabsf(p[1][i] - p[0][i]) + fabsf(p[2][i] - p[1][i]) + fabsf(p[3][i] - p[2][i]));
        move = fmaxf(move, fabsf(p[first + 1][i] - p[first][i]));
    }
    return move < travel * 0x1p-10f ? -inset : overlap;
}

// Whether the ray is too far from the chord between two spheres, from which the curve strays by at most `bend`.
static bool passes_by(sphere from, sphere to, double bend) {
    double x = to.x - from.x, y = to.y - from.y, share = -(from.x * x + from.y * y) / (x * x + y * y);
    share = share > 1 ? 1 : share > 0 ? share : 0;
    x = from.x + share * x;
    y = from.y + share * y;
    double reach = (from.r > to.r ? from.r : to.r) + bend;
    return x * x + y * y > reach * reach;
}

// A NaN unless the drift changes sign between them.
static double find_root(const cubic *c, double way, double low, double high) {
    double at_low = drift_at(c, low, way), at_high = drift_at(c, high, way);
    if ((at_low < 0) == (at_high < 0)) return NAN;
    for (int i = 0; i < HALVINGS; i++) {
        double middle = (low + high) / 2, drift = drift_at(c, middle, way);
        if ((drift < 0) == (at_low < 0))
            low = middle, at_low = drift;
        else
            high = middle, at_high = drift;
    }
    return low + (high - low) * at_low / (at_low - at_high);
}

weft__embree_crossing weft__embree_cross_cubic(const float points[4][4], uint32_t piece, const float origin[3],
                                               const float direction[3], float t_min) {
    const double stride = 1.0 / (STRIDES * WEFT__CUBIC_PIECES);
    sphere moved[4];
    double pace = into_ray_space(points, 4, origin, direction, moved);
    const cubic c = in_powers(moved);
    double bend =
        0.3 * stride * stride *
        (fabs(c.c[2].x) + fabs(c.c[2].y) + fabs(c.c[2].r) + 3 * (fabs(c.c[3].x) + fabs(c.c[3].y) + fabs(c.c[3].r)));
    weft__embree_crossing best = {INFINITY, 0};
    double low = piece ? piece * STRIDES * stride : -reach_past(points, 0);
    sphere at_low = sphere_at(&c, low);
    for (uint32_t step = piece * STRIDES + 1; step <= (piece + 1) * STRIDES; step++) {
        double high = step * stride + (step == STRIDES * WEFT__CUBIC_PIECES ? reach_past(points, 2) : 0);
        sphere at_high = sphere_at(&c, high);
        for (int way = passes_by(at_low, at_high, bend) ? 3 : -1; way <= 1; way += 2) {
            double u = find_root(&c, way, low, high);
            sphere s = sphere_at(&c, u);
            float t = (float)((s.z + way * half_chord(s)) / pace);
            if (product(s, s) > 0 && s.r > 0 && t >= t_min && t < best.t)
                best = (weft__embree_crossing){t, (float)fmin(fmax(u, 0), 1)};
        }
        low = high;
        at_low = at_high;
    }
    return best;
}
