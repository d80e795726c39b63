// Makes random programs, and prints them.
#include "gradients/program.h"

enum { WORK = 2500 }; // roughly the statements that a thread may run

typedef struct generator {
    program *p;
    uint64_t random;
    int function, loops, turns; // `turns` is how often this place may run in its function
    int work[MOST_FUNCTIONS];
    bool reads_data, has_effects;
} generator;

static int below(generator *g, int limit) { return (int)(next_random(&g->random) % (uint32_t)limit); }

static node *add(generator *g, node_kind kind, int number) {
    assert_true(g->p->node_count < MOST_NODES);
    node *added = &g->p->nodes[g->p->node_count++];
    *added = (node){.kind = kind, .number = number};
    return added;
}

static const node *make_index(generator *g, int modulus) {
    node *index = add(g, INDEX, g->loops && below(g, 2) ? 2 + below(g, g->loops) : below(g, 2));
    index->offset = below(g, modulus);
    index->modulus = modulus;
    return index;
}

static const node *make_place(generator *g, int reach) {
    static const node_kind kinds[] = {SCALAR, SCALAR, SCALAR, SCALAR, ELEMENT, POINTED, REFERENCE};
    node *place = add(g, kinds[below(g, TEST_COUNT(kinds))], 0);
    place->number = below(g, SCALARS);
    if (place->kind == ELEMENT || place->kind == POINTED) place->a = make_index(g, reach);
    return place;
}

static const node *make_value(generator *g, int depth);

static const node *make_condition(generator *g) {
    node *condition = add(g, below(g, 3) ? LESS : EQUAL, 0);
    condition->a = condition->kind == LESS ? make_value(g, 1) : make_index(g, 2 + below(g, 3));
    if (condition->kind == LESS) condition->b = make_value(g, 0);
    return condition;
}

static const node *make_leaf(generator *g) {
    int choice = below(g, 10);
    if (choice < 7) return make_place(g, ELEMENTS + 1);
    node *leaf = add(g, choice == 7 ? NUMBER : choice == 8 && g->reads_data ? DATUM : COUNT, 0);
    leaf->number = below(g, 49) - 24;
    leaf->a = make_index(g, DATA);
    return leaf;
}

static const node *make_value(generator *g, int depth) {
    if (!depth || !below(g, 5)) return make_leaf(g);
    int choice = below(g, 12);
    node *value = add(g, choice < 4 ? UNARY : choice < 10 ? BINARY : choice == 10 ? CHOICE : GUARDED, 0);
    value->number = below(g, value->kind == UNARY ? UNARY_COUNT : value->kind == BINARY ? BINARY_COUNT : 2);
    value->a = value->kind == CHOICE ? make_condition(g) : make_value(g, depth - 1);
    if (value->kind != UNARY) value->b = make_value(g, depth - 1);
    if (value->kind == CHOICE) value->c = make_value(g, depth - 1);
    return value;
}

// In a loop it goes through sin() or tanh(), the first two, so that nothing grows without bound.
static const node *make_bounded(generator *g) {
    if (!g->loops && below(g, 2)) return make_value(g, 2);
    node *bounded = add(g, UNARY, below(g, 2));
    bounded->a = make_value(g, 2);
    return bounded;
}

static const node *make_block(generator *g, int depth, int length);

static node *make_loop(generator *g, int depth) {
    node *loop = add(g, LOOP, below(g, LOOP_SHAPES));
    // Some are longer than any tape.
    int most = g->turns == 1 && !below(g, 3) ? 300 : 3 + below(g, 5), turns = g->turns;
    loop->a = make_index(g, most);
    g->loops++;
    g->turns *= most;
    loop->b = make_block(g, depth - 1, 1 + below(g, 3));
    g->turns = turns;
    g->loops--;
    return loop;
}

static node *make_branch(generator *g, int depth) {
    node *branch = add(g, below(g, 4) ? IF : SWITCH, 0);
    branch->number = below(g, 2);
    branch->a = branch->kind == IF ? make_condition(g) : make_index(g, 3);
    branch->b = make_block(g, depth - 1, 1 + below(g, 2));
    branch->c = make_block(g, depth - 1, below(g, 3));
    return branch;
}

static node *make_jump(generator *g) {
    bool returns = g->function + 1 < g->p->function_count && (!g->loops || !below(g, 3));
    if (!returns && !g->loops) return NULL;
    node *branch = add(g, IF, 0), *jump = add(g, returns ? RETURN : below(g, 2) ? BREAK : CONTINUE, 0);
    branch->a = below(g, 2) ? make_condition(g) : NULL;
    if (!branch->a) {
        node *rare = add(g, EQUAL, 0);
        rare->a = make_index(g, 5 + below(g, 200));
        branch->a = rare;
    }
    if (returns) jump->a = make_bounded(g);
    branch->b = jump;
    return branch;
}

static node *make_call(generator *g) {
    int callee = g->function ? below(g, g->function) : -1;
    if (callee < 0 || g->turns * g->work[callee] > WORK) return NULL;
    g->work[g->function] += g->turns * g->work[callee];
    node *call = add(g, CALL, callee);
    call->offset = below(g, SCALARS);
    call->modulus = below(g, ARRAY_CHOICES);
    call->a = make_value(g, 1);
    call->b = make_value(g, 1);
    call->c = make_place(g, ELEMENTS);
    return call;
}

static node *make_statement(generator *g, int depth) {
    int choice = below(g, 20);
    node *made = NULL;
    g->work[g->function] += g->turns;
    if (choice < 4 && depth && g->loops < DEEPEST_LOOP && g->turns < WORK / 8) made = make_loop(g, depth);
    if (choice >= 4 && choice < 7 && depth) made = make_branch(g, depth);
    if (choice >= 7 && choice < 9) made = make_jump(g);
    if (choice >= 9 && choice < 12) made = make_call(g);
    if (choice == 12 && g->has_effects) made = add(g, EFFECT, below(g, 2));
    if (made) return made;
    made = add(g, choice == 13 ? STEP : ASSIGN, below(g, 2));
    made->a = made->kind == STEP ? make_index(g, 11) : make_place(g, ELEMENTS + 1);
    if (made->kind == ASSIGN) made->b = make_bounded(g);
    return made;
}

static const node *make_block(generator *g, int depth, int length) {
    node head = {0}, *last = &head;
    for (int i = 0; i < length && g->p->node_count < MOST_NODES / 2; i++) {
        node *statement = make_statement(g, depth);
        last->next = statement;
        last = statement;
    }
    return head.next;
}

void generate_program(program *p, uint64_t seed) {
    generator g = {p, seed * 0x9E3779B97F4A7C15 + 1, .turns = 1};
    p->node_count = 0;
    p->function_count = 1 + below(&g, MOST_FUNCTIONS);
    // Most have too many inputs to go forward by choice, and one in eight has both of what keeps it from going back.
    p->input_count = below(&g, 5) ? INPUTS : SCALAR_INPUTS;
    int traits = below(&g, 8);
    g.reads_data = traits < 4;
    g.has_effects = traits >= 3;
    for (; g.function < p->function_count; g.function++) {
        p->noinline[g.function] = below(&g, 2);
        p->bodies[g.function] = make_block(&g, 3, 2 + below(&g, 3));
        p->results[g.function] = make_bounded(&g);
    }
}

// ---- Printing ----

// In the order of evaluate.c. Each @ is the first operand, and each # the second.
static const char *const unary_texts[UNARY_COUNT] = {"sin(@)",
                                                     "tanh(@)",
                                                     "cos(@)",
                                                     "atan(@)",
                                                     "(-@)",
                                                     "abs(@)",
                                                     "exp(sin(@))",
                                                     "erf(@)",
                                                     "asinh(@)",
                                                     "fract(@)",
                                                     "detach(@)",
                                                     "log1p(abs(@))",
                                                     "clamp(@, -0.5, 0.75)",
                                                     "smoothstep(-1.0, 2.0, @)"};
static const char *const binary_texts[BINARY_COUNT] = {"(@ + #)",
                                                       "(@ - #)",
                                                       "(@ * #)",
                                                       "(@ * # + 0.25)",
                                                       "(@ / (2 + cos(#)))",
                                                       "min(@, #)",
                                                       "max(@, #)",
                                                       "hypot(@, 2 + sin(#))",
                                                       "atan2(@, 2 + sin(#))",
                                                       "pow(2 + sin(@), cos(#))",
                                                       "length(double3(@, #, 1))"};

static void print_value(source *to, const node *n);

static void print_pattern(source *to, const char *pattern, const node *n) {
    for (; *pattern; pattern++)
        if (*pattern == '@' || *pattern == '#' || *pattern == '$')
            print_value(to, *pattern == '@' ? n->a : *pattern == '#' ? n->b : n->c);
        else
            append(to, "%c", *pattern);
}

static void print_value(source *to, const node *n) {
    static const char *const sources[2 + DEEPEST_LOOP] = {"n", "k", "i0", "i1", "i2"};
    static const char *const patterns[] = {[ELEMENT] = "t[@]",
                                           [POINTED] = "r[@]",
                                           [REFERENCE] = "(*s)",
                                           [DATUM] = "data[@]",
                                           [COUNT] = "(double(@) / 8)",
                                           [CHOICE] = "(@ ? # : $)",
                                           [GUARDED] = "select(#, sqrt(@), @ > 0.125)",
                                           [LESS] = "(@ < #)",
                                           [EQUAL] = "(@ == 0)"};
    switch (n->kind) {
    case SCALAR: append(to, "v%d", n->number); break;
    case NUMBER: append(to, "double(%g)", n->number / 16.0); break;
    case INDEX: append(to, "((%s + %d) %% %d)", sources[n->number], n->offset, n->modulus); break;
    case UNARY: print_pattern(to, unary_texts[n->number], n); break;
    case BINARY: print_pattern(to, binary_texts[n->number], n); break;
    default: print_pattern(to, n->kind == CHOICE && n->number ? "ite(@, #, $)" : patterns[n->kind], n);
    }
}

static void print_block(source *to, const node *n, int loops);

static void print_loop(source *to, const node *n, int i) {
    append(to, "{ int limit%d = ", i);
    print_value(to, n->a);
    if (n->number == LOOP_FOR) append(to, "; for (int i%d = 0; i%d < limit%d; i%d++) {\n", i, i, i, i);
    if (n->number == LOOP_DO) append(to, ", i%d = 0; do {\n", i);
    if (n->number == LOOP_SCRAMBLED)
        append(to, "; for (int i%d = 1; limit%d--; i%d = (i%d * 5 + 3) %% 64) {\n", i, i, i, i);
    print_block(to, n->b, i + 1);
    if (n->number == LOOP_DO) append(to, "} while (++i%d < limit%d); }\n", i, i);
    if (n->number != LOOP_DO) append(to, "} }\n");
}

static void print_branch(source *to, const node *n, int loops) {
    print_pattern(to, n->kind == IF ? "if (@) {\n" : "switch (@) { case 0: {\n", n);
    print_block(to, n->b, loops);
    append(to, "%s", n->kind == IF ? "} else {\n" : n->number ? "} case 1: {\n" : "} break; case 1: {\n");
    print_block(to, n->c, loops);
    append(to, "%s", n->kind == IF ? "}\n" : "} }\n");
}

static void print_block(source *to, const node *n, int loops) {
    static const char *const arrays[ARRAY_CHOICES] = {"t", "r", "n % 2 ? &t[0] : r"};
    for (; n; n = n->next) switch (n->kind) {
        case ASSIGN: print_pattern(to, n->number ? "@ += #;\n" : "@ = #;\n", n); break;
        case STEP: print_pattern(to, "k = @;\n", n); break;
        case LOOP: print_loop(to, n, loops); break;
        case BREAK: append(to, "break;\n"); break;
        case CONTINUE: append(to, "continue;\n"); break;
        case RETURN: print_pattern(to, "return @;\n", n); break;
        case EFFECT: append(to, "%s", n->number ? "*effects += 1;\n" : "atomic_fetch_add(effects, 1);\n"); break;
        case CALL:
            append(to, "v%d = f%d(", n->offset, n->number);
            print_pattern(to, "@, #, &$", n);
            append(to, ", %s, n + k, data, effects);\n", arrays[n->modulus]);
            break;
        default: print_branch(to, n, loops);
        }
}

const char *print_program(const program *p) {
    source text = {0}, *to = &text;
    int last = p->function_count - 1;
    for (int f = 0; f < last; f++) {
        append(to,
               "%sdouble f%d(double v0, double v1, double *s, double *r, int n, const double *data, int *effects) {\n"
               "double v2, v3, t[4]; int k;\n",
               p->noinline[f] ? "noinline " : "", f);
        print_block(to, p->bodies[f], 0);
        print_pattern(to, "return @ + v2 / 4 + t[1] / 2;\n}\n", &(node){.a = p->results[f]});
    }
    append(to,
           "kernel void k(const double *inputs, const int *counts, const double *data, double *out, int *effects) {\n"
           "uint id = dispatch_x(); inputs += id * %d; out += id * %d; effects += id;\n"
           "double v0 = inputs[0], v1 = inputs[1], v2 = inputs[2], v3, u, t[4], w[4], *r = w, *s = &u;\n"
           "int k, n = counts[id];\n"
           "for (int i = 0; i < 4; i++) w[i] = inputs[3 + i];\n"
           "autodiff {\nrequires_grad(v0, v1, v2%s);\n",
           INPUTS, OUTPUTS, p->input_count == INPUTS ? ", w" : "");
    print_block(to, p->bodies[last], 0);
    print_pattern(to, "double z = @ + v0 * v1 + v2 + v3 + u;\n", &(node){.a = p->results[last]});
    append(to,
           "for (int i = 0; i < 4; i++) z += t[i] + w[i] * i;\n"
           "backward(z);\n"
           "out[0] = grad(v0); out[1] = grad(v1); out[2] = grad(v2); out[%d] = z;\n"
           "for (int i = 0; i < 4; i++) { out[%d] += t[i] + w[i]; %s }\n}\n}\n",
           OUT_VALUE, OUT_ARRAYS, p->input_count == INPUTS ? "out[3 + i] = grad(w[i]);" : "");
    return text.text;
}
