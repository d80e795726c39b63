#include "brute_force.h"

#include <math.h>

enum { SAMPLES = 200 }; // along a segment of a curve

typedef struct vector {
    double x, y, z;
} vector;

static vector at(const float *p) { return (vector){p[0], p[1], p[2]}; }
static vector plus(vector a, double k, vector b) { return (vector){a.x + k * b.x, a.y + k * b.y, a.z + k * b.z}; }
static vector minus(vector a, vector b) { return plus(a, -1, b); }
static double dot(vector a, vector b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
static double length(vector a) { return sqrt(dot(a, a)); }
static vector cross(vector a, vector b) {
    return (vector){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

// The weights of three vectors that add up to `v`, by Cramer's rule.
static vector solve(vector a, vector b, vector c, vector v) {
    double volume = dot(a, cross(b, c));
    return (vector){dot(v, cross(b, c)) / volume, dot(a, cross(v, c)) / volume, dot(a, cross(b, v)) / volume};
}

// A ray in an instance's space.
typedef struct line {
    vector origin, direction;
    double t_min, t_max, blur;
    double first; // the latest t of the first sure crossing so far
} line;

static line line_in(const placement *p, const weft_ray *ray, double blur) {
    vector c[4];
    for (int i = 0; i < 4; i++) c[i] = (vector){p->rows[0][i], p->rows[1][i], p->rows[2][i]};
    double size = fmin(length(c[0]), fmin(length(c[1]), length(c[2])));
    return (line){solve(c[0], c[1], c[2], minus(at(ray->origin), c[3])),
                  solve(c[0], c[1], c[2], at(ray->direction)),
                  ray->t_min,
                  ray->t_max,
                  blur / size,
                  INFINITY};
}

// `sine` is that of the angle between the ray and the surface.
static void note_crossing(line *l, double t, double sine) {
    double doubt = 2 * l->blur / (length(l->direction) * sine);
    if (sine > 0.05 && t - doubt > l->t_min && t + doubt < l->t_max) l->first = fmin(l->first, t + doubt);
}

// ---- Triangles and boxes ----

static vector corner(const model *m, uint32_t prim, int i) { return at(&m->points[4 * m->indices[3 * prim + i]]); }

static void cross_triangle(line *l, const model *m, uint32_t prim) {
    vector p = corner(m, prim, 0), a = minus(corner(m, prim, 1), p), b = minus(corner(m, prim, 2), p);
    vector found = solve(a, b, l->direction, minus(l->origin, p));
    double least = fmin(fmin(found.x, found.y), 1 - found.x - found.y);
    if (!(least > 0)) return;
    vector normal = cross(a, b);
    double sine = fabs(dot(normal, l->direction)) / (length(normal) * length(l->direction));
    double height = length(normal) / (length(a) + length(b));
    if (least * height * sine > l->blur) note_crossing(l, -found.z, sine);
}

static double distance_from_triangle(vector point, const model *m, const weft_query_hit *hit) {
    double u = hit->bary[0], v = hit->bary[1];
    if (!(u >= 0 && v >= 0 && u + v <= 1 + 1e-6)) return INFINITY;
    vector p = corner(m, hit->prim, 0);
    return length(
        minus(point, plus(plus(p, u, minus(corner(m, hit->prim, 1), p)), v, minus(corner(m, hit->prim, 2), p))));
}

static void cross_box(line *l, const float *box) {
    const double origin[] = {l->origin.x, l->origin.y, l->origin.z};
    const double direction[] = {l->direction.x, l->direction.y, l->direction.z};
    for (int axis = 0; axis < 3; axis++) {
        double t = (box[direction[axis] < 0 ? 3 + axis : axis] - origin[axis]) / direction[axis];
        double sine = fabs(direction[axis]) / length(l->direction);
        bool is_inside = true;
        for (int k = 0; k < 3; k++) {
            double x = origin[k] + t * direction[k];
            is_inside &= k == axis || fmin(x - box[k], box[3 + k] - x) * sine > l->blur;
        }
        if (is_inside) note_crossing(l, t, sine);
    }
}

static double distance_from_box(vector point, const float *box) {
    vector below = minus(at(box), point), above = minus(point, at(box + 3));
    return fabs(fmax(fmax(fmax(below.x, below.y), below.z), fmax(fmax(above.x, above.y), above.z)));
}

// ---- Curves ----

typedef struct ball {
    vector centre;
    double radius;
} ball;

static ball ball_at(const model *m, uint32_t prim, double u) {
    double v = 1 - u, u2 = u * u, u3 = u2 * u;
    const double bases[][4] = {
        [WEFT_CURVE_LINEAR] = {v, u},
        [WEFT_CURVE_CUBIC_BSPLINE] = {v * v * v / 6, (3 * u3 - 6 * u2 + 4) / 6, (-3 * u3 + 3 * u2 + 3 * u + 1) / 6,
                                      u3 / 6},
        [WEFT_CURVE_CATMULL_ROM] = {(-u3 + 2 * u2 - u) / 2, (3 * u3 - 5 * u2 + 2) / 2, (-3 * u3 + 4 * u2 + u) / 2,
                                    (u3 - u2) / 2},
        [WEFT_CURVE_BEZIER] = {v * v * v, 3 * v * v * u, 3 * v * u2, u3},
    };
    ball b = {0};
    for (uint32_t i = 0; i < (m->kind == WEFT_CURVE_LINEAR ? 2 : 4); i++) {
        const float *point = &m->points[4 * (m->indices[prim] + i)];
        b.centre = plus(b.centre, bases[m->kind][i], at(point));
        b.radius += bases[m->kind][i] * point[3];
    }
    return b;
}

// How far outside the ball at `u` the point is.
static double gap(vector point, const model *m, uint32_t prim, double u) {
    ball b = ball_at(m, prim, u);
    return length(minus(point, b.centre)) - b.radius;
}

// The t at which the ray enters the ball, for a `way` of -1, or minus that at which it leaves. NaN if it misses.
static double meet_ball(const line *l, ball b, double way) {
    vector to = minus(b.centre, l->origin);
    double square = dot(l->direction, l->direction), along = dot(to, l->direction) / square;
    vector aside = plus(to, -along, l->direction);
    double inside = b.radius * b.radius - dot(aside, aside);
    return inside > 0 ? -way * along - sqrt(inside / square) : NAN;
}

// Whether the ray comes near some of a few balls that hold the segment between them.
static bool may_meet(const line *l, const model *m, uint32_t prim) {
    enum { PARTS = 6 };
    ball before = ball_at(m, prim, 0);
    for (int i = 1; i <= PARTS; i++) {
        ball b = ball_at(m, prim, (double)i / PARTS);
        double reach = 1.2 * (fmax(b.radius, before.radius) + length(minus(b.centre, before.centre)));
        if (!isnan(meet_ball(l, (ball){b.centre, reach}, 1))) return true;
        before = b;
    }
    return false;
}

// Where a curve bends more tightly than its radius, its surface folds. What then lies inside the segment's own balls
// just beside it need not be hit.
static bool is_fold(const line *l, const model *m, uint32_t prim, double u, double way) {
    if (m->kind == WEFT_CURVE_LINEAR) return false;
    double t = -way * meet_ball(l, ball_at(m, prim, u), way), beside = 1.0 / 32;
    vector point = plus(l->origin, t, l->direction);
    return gap(point, m, prim, fmax(u - beside, 0)) < 0 || gap(point, m, prim, fmin(u + beside, 1)) < 0;
}

// The ray crosses the surface at a ball that it enters before, or leaves after, those next to it.
static void cross_curve(line *l, const model *m, uint32_t prim) {
    if (!may_meet(l, m, prim)) return;
    // Only a linear segment's caps are part of its surface.
    double beyond = m->kind == WEFT_CURVE_LINEAR ? INFINITY : NAN, times[2][SAMPLES + 3];
    for (int i = -1; i <= SAMPLES + 1; i++) {
        ball b = ball_at(m, prim, (double)i / SAMPLES);
        for (int k = 0; k < 2; k++) times[k][i + 1] = i < 0 || i > SAMPLES ? beyond : meet_ball(l, b, 2 * k - 1);
    }
    for (int k = 0; k < 2; k++) {
        for (int i = 0; i <= SAMPLES; i++) {
            if (!(times[k][i + 1] <= times[k][i] && times[k][i + 1] < times[k][i + 2])) continue;
            double way = 2 * k - 1, low = fmax(0, (i - 1.0) / SAMPLES), high = fmin(1, (i + 1.0) / SAMPLES);
            for (int turn = 0; turn < 30; turn++) {
                double a = (2 * low + high) / 3, b = (low + 2 * high) / 3;
                bool is_lower = meet_ball(l, ball_at(m, prim, a), way) < meet_ball(l, ball_at(m, prim, b), way);
                *(is_lower ? &high : &low) = is_lower ? b : a;
            }
            if (is_fold(l, m, prim, low, way)) continue;
            ball b = ball_at(m, prim, low);
            double t = -way * meet_ball(l, b, way);
            vector normal = minus(plus(l->origin, t, l->direction), b.centre);
            double sine = fabs(dot(normal, l->direction)) / (b.radius * length(l->direction));
            if (sine * sine * b.radius > 4 * l->blur) note_crossing(l, t, sine);
        }
    }
}

// The point must be on the ball at its u, and moving that ball either way must not swallow it at once.
static double distance_from_curve(vector point, const model *m, const weft_query_hit *hit) {
    double u = hit->bary[0], step = 1e-3;
    if (!(u >= 0 && u <= 1) || hit->bary[1] != -1) return INFINITY;
    bool has_caps = m->kind == WEFT_CURVE_LINEAR;
    double here = gap(point, m, hit->prim, u), before = gap(point, m, hit->prim, u - step);
    double after = gap(point, m, hit->prim, u + step), slope = (after - before) / (2 * step);
    if (has_caps && (u == 0 ? slope > 0 : u == 1 && slope < 0)) slope = 0;
    double speed = length(minus(ball_at(m, hit->prim, u + step).centre, ball_at(m, hit->prim, u).centre)) / step;
    return fmax(fabs(here), 0.25 * fabs(slope) * ball_at(m, hit->prim, u).radius / speed);
}

// ---- Worlds ----

static bool counts(const world *w, uint32_t inst, uint32_t prim, bool was_asked) {
    const placement *p = &w->placements[inst];
    if (w->models[p->model].kind == BOXES) return was_asked;
    return !was_asked || p->is_opaque || is_wanted(inst, prim);
}

deadline find_deadline(const world *w, const weft_ray *ray, uint32_t mask, double blur) {
    deadline found = {INFINITY, INFINITY};
    for (uint32_t inst = 0; inst < w->placement_count; inst++) {
        if (!(w->placements[inst].mask & mask)) continue;
        const model *m = &w->models[w->placements[inst].model];
        line l = line_in(&w->placements[inst], ray, blur);
        for (uint32_t prim = 0; prim < m->count; prim++) {
            l.first = INFINITY;
            if (m->kind == MESH)
                cross_triangle(&l, m, prim);
            else if (m->kind == BOXES)
                cross_box(&l, &m->points[6 * prim]);
            else
                cross_curve(&l, m, prim);
            if (l.first < found.closest && counts(w, inst, prim, false)) found.closest = l.first;
            if (l.first < found.asked && counts(w, inst, prim, true)) found.asked = l.first;
        }
    }
    return found;
}

const char *judge_hit(const world *w, const weft_ray *ray, uint32_t mask, double blur, const weft_query_hit *hit,
                      bool was_asked, double latest) {
    if ((hit->inst == WEFT_NO_INSTANCE) != (hit->hit_type == WEFT_HIT_MISS))
        return "its type does not fit its instance";
    if (hit->hit_type == WEFT_HIT_MISS) return latest == INFINITY ? NULL : "it misses";
    if (hit->inst >= w->placement_count) return "there is no such instance";
    const placement *p = &w->placements[hit->inst];
    const model *m = &w->models[p->model];
    double t = hit->committed_ray_t;
    if (hit->prim >= m->count) return "there is no such primitive";
    if (!(p->mask & mask) || !counts(w, hit->inst, hit->prim, was_asked)) return "the ray should pass through that";
    if (hit->hit_type != (m->kind == BOXES ? WEFT_HIT_PROCEDURAL : WEFT_HIT_SURFACE)) return "its type is wrong";
    if (!(t >= ray->t_min && t <= ray->t_max)) return "it is outside the ray's range";
    if (t > latest) return "something is nearer";
    line l = line_in(p, ray, blur);
    vector point = plus(l.origin, t, l.direction);
    double distance = m->kind == MESH    ? distance_from_triangle(point, m, hit)
                      : m->kind == BOXES ? distance_from_box(point, &m->points[6 * hit->prim])
                                         : distance_from_curve(point, m, hit);
    return distance <= l.blur ? NULL : "it is not on the primitive";
}
