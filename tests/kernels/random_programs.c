// Random programs of nested branches, loops, switches, calls and early exits, for the shapes that nobody thought to
// write. Each is a tree that is both printed as a kernel and run here, one thread at a time.
// WEFT_TEST_PROGRAMS=N tries more of them.
#include "kernels/suite.h"

#include <stdio.h>
#include <stdlib.h>

enum { PROGRAMS = 24, THREADS = 83, VARIABLES = 4, LOCAL_WORDS = 4, OWN_WORDS = 4, DATA_WORDS = 64 };
enum { FUNCTIONS = 3, MAX_DEPTH = 4 };

typedef enum kind {
    // Expressions
    LITERAL,
    VARIABLE,
    UNIFORM,
    COUNTER,
    DATA,
    LOCAL,
    OWN,
    POINTEE,
    BINARY,
    CHOICE,
    // Statements
    ASSIGN,
    CALL,
    IF,
    FOR,
    DO,
    SWITCH,
    BREAK,
    CONTINUE,
    RETURN,
} kind;

typedef struct node {
    kind is;
    uint32_t number; // a literal's value, or which variable, counter, operator or function
    const struct node *x, *y, *z, *w, *next;
} node;

static const char *const operators[] = {"+", "-", "*", "^", "&", "|", ">>", "%", "<", "==", "&&", "||"};

// ---- Making ----

typedef struct scope {
    uint64_t *random;
    uint32_t function, loops, depth;
    bool can_break;
} scope;

static uint32_t below(scope s, uint32_t limit) { return next_random(s.random) % limit; }

static node *make(kind is, uint32_t number, const node *x, const node *y) {
    node *made = SCRATCH(node, 1);
    *made = (node){.is = is, .number = number, .x = x, .y = y};
    return made;
}

static const node *make_expression(scope s, int depth) {
    kind is = depth > 0 && below(s, 2) ? BINARY : (kind)below(s, depth > 0 ? CHOICE + 1 : DATA);
    if (is == COUNTER && s.loops == 0) is = VARIABLE;
    uint32_t choices = is == VARIABLE ? VARIABLES : is == COUNTER ? s.loops : TEST_COUNT(operators);
    node *made = make(is, below(s, choices), NULL, NULL);
    if (is >= DATA && is != POINTEE) made->x = make_expression(s, depth - 1);
    if (is >= BINARY) made->y = make_expression(s, depth - 1);
    if (is == CHOICE) made->z = make_expression(s, depth - 1);
    return made;
}

static const node *make_place(scope s) {
    kind is = below(s, 3) ? VARIABLE : (kind)(LOCAL + below(s, 3));
    uint32_t variable = below(s, VARIABLES);
    return make(is, variable, make_expression(s, 0), NULL);
}

static const node *make_block(scope s);

static node *make_statement(scope s) {
    static const kind kinds[] = {ASSIGN, ASSIGN, CALL, RETURN, BREAK, CONTINUE, IF, IF, FOR, FOR, DO, SWITCH};
    kind is = kinds[below(s, s.depth < MAX_DEPTH ? TEST_COUNT(kinds) : 6)];
    if ((is == BREAK && !s.can_break) || (is == CONTINUE && !s.loops) || (is == CALL && s.function == 0)) is = ASSIGN;
    node *made = make(is, is == CALL ? below(s, s.function) : s.loops, NULL, NULL);
    made->x = make_expression(s, is == ASSIGN ? 2 : 1);
    if (is == ASSIGN || is == CALL) made->y = make_place(s);
    if (is == CALL) made->z = make_place(s);
    if (is == RETURN) made->y = make_expression(s, 1);
    if (is < IF || is > SWITCH) return made;

    s.depth++;
    s.loops += is == FOR || is == DO;
    s.can_break |= is != IF;
    made->y = make_block(s);
    if (is == SWITCH || (is == IF && below(s, 2))) made->z = make_block(s);
    if (is == SWITCH) made->w = make_block(s);
    return made;
}

static const node *make_block(scope s) {
    const node *first = NULL;
    for (uint32_t count = s.depth == 0 ? 3 + s.function : 1 + below(s, 2); count > 0; count--) {
        node *made = make_statement(s);
        made->next = first;
        first = made;
    }
    return first;
}

// ---- Printing ----

static const char *spell(const node *n) {
    switch (n->is) {
    case LITERAL: return text_of("%uu", n->number);
    case VARIABLE: return text_of("v%u", n->number);
    case UNIFORM: return "n";
    case COUNTER: return text_of("i%u", n->number);
    case DATA: return text_of("data[%s & %d]", spell(n->x), DATA_WORDS - 1);
    case LOCAL: return text_of("local[%s & %d]", spell(n->x), LOCAL_WORDS - 1);
    case OWN: return text_of("own[%s & %d]", spell(n->x), OWN_WORDS - 1);
    case POINTEE: return "p[0]";
    case BINARY: return text_of("(uint)(%s %s %s)", spell(n->x), operators[n->number], spell(n->y));
    default: return text_of("(%s & 1 ? %s : %s)", spell(n->x), spell(n->y), spell(n->z));
    }
}

static void print_block(source *to, const node *n, int indent);

static void print_nested(source *to, const char *opening, const node *body, int indent) {
    append(to, "%s\n", opening);
    print_block(to, body, indent + 2);
    append(to, "%*s", indent, "");
}

static void print_block(source *to, const node *n, int indent) {
    for (; n; n = n->next) {
        const char *x = spell(n->x);
        uint32_t i = n->number;
        append(to, "%*s", indent, "");
        switch (n->is) {
        case ASSIGN: append(to, "%s += %s;", spell(n->y), x); break;
        case CALL:
            append(to, "{ uint t = f%u(%s, v1, n, data, own, &%s); %s += t; }", i, x, spell(n->z), spell(n->y));
            break;
        case BREAK: append(to, "if (%s %% 3 == 0) break;", x); break;
        case CONTINUE: append(to, "if (%s %% 3 == 0) continue;", x); break;
        case RETURN: append(to, "if (%s %% 8 == 7) return %s + v2;", x, spell(n->y)); break;
        case IF:
            print_nested(to, text_of("if (%s & 1) {", x), n->y, indent);
            if (n->z) print_nested(to, "} else {", n->z, indent);
            append(to, "}");
            break;
        case FOR:
            print_nested(to, text_of("for (uint i%u = 0; i%u < (%s & 3); i%u++) {", i, i, x, i), n->y, indent);
            append(to, "}");
            break;
        case DO:
            print_nested(to, text_of("{ uint i%u = 0; do {", i), n->y, indent);
            append(to, "} while (++i%u < 3 && %s & 1); }", i, x);
            break;
        default:
            print_nested(to, text_of("switch (%s & 3) { case 0:", x), n->y, indent);
            print_nested(to, "case 1:", n->z, indent);
            print_nested(to, "break; case 3:", n->w, indent);
            append(to, "}");
        }
        append(to, "\n");
    }
}

static const char *print_program(const node *const *bodies, uint32_t kept_calls) {
    source text = {0};
    for (int f = 0; f < FUNCTIONS; f++) {
        append(&text, "%suint f%d(uint v0, uint v1, uint n, const uint *data, uint *own, uint *p) {\n",
               kept_calls >> f & 1 ? "noinline " : "", f);
        append(&text, "  uint v2 = n, v3 = 1, local[%d];\n", LOCAL_WORDS);
        print_block(&text, bodies[f], 2);
        append(&text, "  return v0 + 3 * v1 + 5 * v2 + 7 * v3 + local[v0 & %d];\n}\n", LOCAL_WORDS - 1);
    }
    append(&text,
           "kernel void k(uint n, const uint *data, uint *memory, uint *out) {\n"
           "  uint i = dispatch_id().x, extra = 0, r = f%d(out[i], i, n, data, memory + %d * i, &extra);\n"
           "  out[i] = r + 11 * extra;\n}\n",
           FUNCTIONS - 1, OWN_WORDS);
    return text.text;
}

// ---- Running ----

typedef struct frame {
    const node *const *bodies;
    uint32_t n, *data, *own, *p;
    uint32_t variables[VARIABLES], counters[MAX_DEPTH], local[LOCAL_WORDS], result;
} frame;

static uint32_t evaluate(frame *f, const node *n);

static uint32_t *place(frame *f, const node *n) {
    if (n->is == LOCAL) return &f->local[evaluate(f, n->x) % LOCAL_WORDS];
    if (n->is == OWN) return &f->own[evaluate(f, n->x) % OWN_WORDS];
    return n->is == POINTEE ? f->p : &f->variables[n->number];
}

static uint32_t evaluate(frame *f, const node *n) {
    switch (n->is) {
    case LITERAL: return n->number;
    case UNIFORM: return f->n;
    case COUNTER: return f->counters[n->number];
    case DATA: return f->data[evaluate(f, n->x) % DATA_WORDS];
    case CHOICE: return evaluate(f, evaluate(f, n->x) & 1 ? n->y : n->z);
    case BINARY: {
        uint32_t x = evaluate(f, n->x), y = evaluate(f, n->y);
        return (uint32_t[]){x + y,         x - y,         x * y, x ^ y,  x & y,  x | y,
                            x >> (y & 31), y ? x % y : 0, x < y, x == y, x && y, x || y}[n->number];
    }
    default: return *place(f, n);
    }
}

static uint32_t call(const frame *caller, uint32_t function, uint32_t v0, uint32_t v1, uint32_t *p);

// Each returns how it ended: BREAK, CONTINUE, RETURN, or ASSIGN for the plain way.
static kind run_block(frame *f, const node *n);

static kind run_loop(frame *f, const node *n) {
    uint32_t *i = &f->counters[n->number];
    for (*i = 0; n->is == FOR ? *i < (evaluate(f, n->x) & 3) : *i == 0 || (*i < 3 && evaluate(f, n->x) & 1); ++*i) {
        kind end = run_block(f, n->y);
        if (end == RETURN) return RETURN;
        if (end == BREAK) break;
    }
    return ASSIGN;
}

static kind run_statement(frame *f, const node *n) {
    uint32_t x = evaluate(f, n->x);
    switch (n->is) {
    case CALL: x = call(f, n->number, x, f->variables[1], place(f, n->z)); // fall through
    case ASSIGN: *place(f, n->y) += x; return ASSIGN;
    case BREAK:
    case CONTINUE: return x % 3 == 0 ? n->is : ASSIGN;
    case RETURN: f->result = evaluate(f, n->y) + f->variables[2]; return x % 8 == 7 ? RETURN : ASSIGN;
    case IF: return run_block(f, x & 1 ? n->y : n->z);
    case SWITCH: {
        kind end = x % 4 == 0 ? run_block(f, n->y) : ASSIGN;
        if (end == ASSIGN && x % 4 != 2) end = run_block(f, x % 4 == 3 ? n->w : n->z);
        return end == BREAK ? ASSIGN : end;
    }
    default: return run_loop(f, n);
    }
}

static kind run_block(frame *f, const node *n) {
    kind end = ASSIGN;
    for (; n && end == ASSIGN; n = n->next) end = run_statement(f, n);
    return end;
}

static uint32_t call(const frame *caller, uint32_t function, uint32_t v0, uint32_t v1, uint32_t *p) {
    frame f = {caller->bodies, caller->n, caller->data, caller->own, p, .variables = {v0, v1, caller->n, 1}};
    if (run_block(&f, f.bodies[function]) == RETURN) return f.result;
    const uint32_t *v = f.variables;
    return v[0] + 3 * v[1] + 5 * v[2] + 7 * v[3] + f.local[v[0] % LOCAL_WORDS];
}

static void check_program(weft_device *device, uint64_t seed) {
    uint64_t random = seed << 32;
    const node *bodies[FUNCTIONS];
    for (uint32_t f = 0; f < FUNCTIONS; f++) bodies[f] = make_block((scope){.random = &random, .function = f});
    const char *text = print_program(bodies, next_random(&random) % 4);
    weft_kernel *kernel = compile(device, text);

    for (uint32_t n = 2; n <= 3; n++) {
        uint32_t *data = random_words(DATA_WORDS, seed + n), *memory = random_words(THREADS * OWN_WORDS, seed + 10);
        uint32_t *first = random_words(THREADS, seed + 20);
        weft_buffer *own = BUFFER_OF(device, memory, THREADS * OWN_WORDS), *out = BUFFER_OF(device, first, THREADS);
        test_run(device, kernel, WEFT_GRID(THREADS), WEFT_ARGS(n, BUFFER_OF(device, data, DATA_WORDS), own, out));
        const uint32_t *got = read_back(out), *got_memory = read_back(own);
        for (uint32_t i = 0; i < THREADS; i++) {
            frame outer = {bodies, n, data, .own = memory + OWN_WORDS * i};
            uint32_t extra = 0, result = call(&outer, FUNCTIONS - 1, first[i], i, &extra);
            bool same = got[i] == result + 11 * extra;
            for (uint32_t word = 0; word < OWN_WORDS; word++)
                same &= got_memory[OWN_WORDS * i + word] == outer.own[word];
            if (same) continue;
            fputs(text, stderr); // cmocka would cut it short
            fail_msg("program %u differs in thread %u, with n = %u", (unsigned)seed, i, n);
        }
    }
    test_release_all();
}

static void random_programs(void **state) {
    uint64_t count = test_setting("WEFT_TEST_PROGRAMS", PROGRAMS);
    for (uint64_t seed = 0; seed < count; seed++)
        if (in_sample(seed)) check_program(*state, seed);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_programs)};
    return RUN_IN_MODES(MODES_IN_RANGE, "random programs", tests);
}
