// Runs a random program on dual numbers, with the C library's math.
#include "gradients/program.h"

#include <math.h>

typedef struct dual {
    double value, slopes[INPUTS];
    double magnitude; // of the slopes, if nothing in them cancelled
} dual;

typedef struct machine {
    const program *p;
    const double *data;
    outcome outcome;
} machine;

typedef struct frame {
    machine *m;
    dual v[SCALARS], t[ELEMENTS], *r, *s, result;
    int ints[2 + DEEPEST_LOOP]; // n, k and the counters
} frame;

static dual constant(double value) { return (dual){.value = value}; }

static dual chain2(double value, double by_x, dual x, double by_y, dual y) {
    dual result = {value, .magnitude = fabs(by_x) * x.magnitude + fabs(by_y) * y.magnitude};
    for (int i = 0; i < INPUTS; i++) result.slopes[i] = by_x * x.slopes[i] + by_y * y.slopes[i];
    return result;
}

static dual chain(double value, double by_x, dual x) { return chain2(value, by_x, x, 0, constant(0)); }
static dual plus(dual x, dual y) { return chain2(x.value + y.value, 1, x, 1, y); }
static dual scaled(dual x, double factor) { return chain(x.value * factor, factor, x); }
static dual product(dual x, dual y) { return chain2(x.value * y.value, y.value, x, x.value, y); }
static dual sine(dual x) { return chain(sin(x.value), cos(x.value), x); }
static dual cosine(dual x) { return chain(cos(x.value), -sin(x.value), x); }
static dual two_plus(dual x) { return plus(constant(2), x); }

// A tie is safe only between small whole sixteenths, or a value and itself: no rounding went into those.
static bool is_less(machine *m, dual x, dual y) {
    double gap = fabs(x.value - y.value);
    bool is_exact = x.value * 16 == rint(x.value * 16) && fabs(x.value) != 1;
    if (gap != 0 || !is_exact) m->outcome.margin = fmin(m->outcome.margin, gap);
    return x.value < y.value;
}

static dual lesser(machine *m, dual x, dual y) { return is_less(m, x, y) ? x : y; }
static dual greater(machine *m, dual x, dual y) { return is_less(m, y, x) ? x : y; }
static dual absolute(machine *m, dual x) { return is_less(m, x, constant(0)) ? scaled(x, -1) : x; }
static dual clamped(machine *m, dual x, double low, double high) {
    return lesser(m, greater(m, x, constant(low)), constant(high));
}

static dual unary(machine *m, int function, dual x) {
    double v = x.value;
    switch (function) {
    case 0: return sine(x);
    case 1: return chain(tanh(v), 1 / (cosh(v) * cosh(v)), x);
    case 2: return cosine(x);
    case 3: return chain(atan(v), 1 / (1 + v * v), x);
    case 4: return scaled(x, -1);
    case 5: return absolute(m, x);
    case 6: return chain(exp(sin(v)), exp(sin(v)) * cos(v), x);
    case 7: return chain(erf(v), 2 / sqrt(M_PI) * exp(-v * v), x);
    case 8: return chain(asinh(v), 1 / sqrt(1 + v * v), x);
    case 9: is_less(m, x, constant(rint(v))); return chain(v - floor(v), 1, x);
    case 10: return (dual){v, .magnitude = x.magnitude};
    case 11: return chain(log1p(fabs(v)), 1 / (1 + fabs(v)), absolute(m, x));
    case 12: return clamped(m, x, -0.5, 0.75);
    default: x = clamped(m, scaled(plus(x, constant(1)), 1.0 / 3), 0, 1);
    }
    return chain(x.value * x.value * (3 - 2 * x.value), 6 * x.value * (1 - x.value), x);
}

static dual binary(machine *m, int function, dual x, dual y) {
    if (function == 9) x = two_plus(sine(x));
    y = function == 4                    ? two_plus(cosine(y))
        : function == 7 || function == 8 ? two_plus(sine(y))
        : function == 9                  ? cosine(y)
                                         : y;
    double a = x.value, b = y.value, squares = a * a + b * b;
    switch (function) {
    case 0: return plus(x, y);
    case 1: return plus(x, scaled(y, -1));
    case 2: return product(x, y);
    case 3: return plus(product(x, y), constant(0.25));
    case 4: return chain2(a / b, 1 / b, x, -a / (b * b), y);
    case 5: return lesser(m, x, y);
    case 6: return greater(m, x, y);
    case 7: return chain2(sqrt(squares), a / sqrt(squares), x, b / sqrt(squares), y);
    case 8: return chain2(atan2(a, b), b / squares, x, -a / squares, y);
    case 9: return chain2(pow(a, b), b * pow(a, b - 1), x, pow(a, b) * log(a), y);
    default: return chain2(sqrt(squares + 1), a / sqrt(squares + 1), x, b / sqrt(squares + 1), y);
    }
}

static int integer(const frame *f, const node *n) { return (f->ints[n->number] + n->offset) % n->modulus; }

// NULL if it is out of range.
static dual *place(frame *f, const node *n) {
    if (n->kind == SCALAR || n->kind == REFERENCE) return n->kind == SCALAR ? &f->v[n->number] : f->s;
    int index = integer(f, n->a);
    return index >= ELEMENTS ? NULL : n->kind == ELEMENT ? &f->t[index] : &f->r[index];
}

static dual value(frame *f, const node *n);

static bool holds(frame *f, const node *n) {
    return n->kind == EQUAL ? integer(f, n->a) == 0 : is_less(f->m, value(f, n->a), value(f, n->b));
}

static dual value(frame *f, const node *n) {
    switch (n->kind) {
    case NUMBER: return constant(n->number / 16.0);
    case DATUM: return constant(f->m->data[integer(f, n->a)]);
    case COUNT: return constant(integer(f, n->a) / 8.0);
    case UNARY: return unary(f->m, n->number, value(f, n->a));
    case BINARY: return binary(f->m, n->number, value(f, n->a), value(f, n->b));
    case CHOICE: return value(f, holds(f, n->a) ? n->b : n->c);
    case GUARDED: {
        dual x = value(f, n->a);
        return is_less(f->m, constant(0.125), x) ? chain(sqrt(x.value), 0.5 / sqrt(x.value), x) : value(f, n->b);
    }
    default: {
        const dual *found = place(f, n);
        return found ? *found : constant(0);
    }
    }
}

// Each yields the jump that ends it, or ASSIGN.
static node_kind run_block(frame *f, const node *n, int loops);

static node_kind run_loop(frame *f, const node *n, int loops) {
    int turns = integer(f, n->a), *counter = &f->ints[2 + loops];
    *counter = n->number == LOOP_SCRAMBLED;
    for (int turn = 0; turn < turns || (n->number == LOOP_DO && !turn); turn++) {
        node_kind jump = run_block(f, n->b, loops + 1);
        if (jump == BREAK || jump == RETURN) return jump == RETURN ? RETURN : ASSIGN;
        *counter = n->number == LOOP_SCRAMBLED ? (*counter * 5 + 3) % 64 : *counter + 1;
    }
    return ASSIGN;
}

static node_kind run_switch(frame *f, const node *n, int loops) {
    int selector = integer(f, n->a);
    node_kind jump = selector == 0 ? run_block(f, n->b, loops) : ASSIGN;
    if (jump == ASSIGN && (selector == 1 || (selector == 0 && n->number))) jump = run_block(f, n->c, loops);
    return jump == BREAK ? ASSIGN : jump;
}

static dual call(frame *f, const node *n) {
    bool own = n->modulus == ARRAY_OWN || (n->modulus == ARRAY_EITHER && f->ints[0] % 2);
    frame callee = {f->m,
                    {value(f, n->a), value(f, n->b)},
                    .r = own ? f->t : f->r,
                    .s = place(f, n->c),
                    .ints = {f->ints[0] + f->ints[1]}};
    if (run_block(&callee, f->m->p->bodies[n->number], 0) == RETURN) return callee.result;
    dual result = value(&callee, f->m->p->results[n->number]);
    return plus(plus(result, scaled(callee.v[2], 0.25)), scaled(callee.t[1], 0.5));
}

static node_kind run_statement(frame *f, const node *n, int loops) {
    dual *target = n->kind == ASSIGN ? place(f, n->a) : NULL;
    if (target) *target = n->number ? plus(*target, value(f, n->b)) : value(f, n->b);
    switch (n->kind) {
    case STEP: f->ints[1] = integer(f, n->a); return ASSIGN;
    case IF: return run_block(f, holds(f, n->a) ? n->b : n->c, loops);
    case LOOP: return run_loop(f, n, loops);
    case SWITCH: return run_switch(f, n, loops);
    case RETURN: f->result = value(f, n->a); return RETURN;
    case CALL: f->v[n->offset] = call(f, n); return ASSIGN;
    case EFFECT: f->m->outcome.effects++; return ASSIGN;
    default: return n->kind;
    }
}

static node_kind run_block(frame *f, const node *n, int loops) {
    node_kind jump = ASSIGN;
    for (; n && jump == ASSIGN; n = n->next) jump = run_statement(f, n, loops);
    return jump;
}

outcome run_program(const program *p, const double inputs[INPUTS], int n, const double data[DATA]) {
    machine m = {p, data, {.margin = INFINITY}};
    dual w[ELEMENTS], u = constant(0);
    frame f = {&m, .r = w, .s = &u, .ints = {n}};
    for (int i = 0; i < INPUTS; i++) {
        dual *input = i < SCALAR_INPUTS ? &f.v[i] : &w[i - SCALAR_INPUTS];
        *input = (dual){inputs[i], .magnitude = 1};
        input->slopes[i] = i < p->input_count;
    }
    run_block(&f, p->bodies[p->function_count - 1], 0);
    dual z = plus(value(&f, p->results[p->function_count - 1]), product(f.v[0], f.v[1]));
    z = plus(z, plus(plus(f.v[2], f.v[3]), u));
    for (int i = 0; i < ELEMENTS; i++) {
        z = plus(z, plus(f.t[i], scaled(w[i], i)));
        m.outcome.out[OUT_ARRAYS] += f.t[i].value + w[i].value;
    }
    for (int i = 0; i < INPUTS; i++) m.outcome.out[i] = z.slopes[i];
    m.outcome.out[OUT_VALUE] = z.value;
    m.outcome.magnitude = z.magnitude;
    return m.outcome;
}
