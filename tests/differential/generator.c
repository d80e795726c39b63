#include "generator.h"
#include "support/random.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>

typedef enum type { INT, UINT, LONG, ULONG, BYTE, UBYTE, SHORT, USHORT, BOOL, FLOAT, DOUBLE, HALF, TYPE_COUNT } type;
static const char *const type_names[] = {"int",   "uint",   "long", "ulong", "byte",   "ubyte",
                                         "short", "ushort", "bool", "float", "double", "half"};

enum { VARIABLES = 10, TERSE_VARIABLES = 3, FUNCTIONS = 3 };

typedef struct generator {
    FILE *out;
    uint64_t state;
    type variables[VARIABLES]; // every function has v0, v1 and so on
    type vector;               // and w, which has four of these
    int width;                 // of the vectors in the pattern that is being expanded
    bool is_terse;             // few variables and short expressions, so that statements depend on each other
    int function;              // it may call those before it; FUNCTIONS is the kernel
    int loops, switches;       // how many are open; loop i counts with ki
    int budget;                // statements
} generator;

uint32_t random_below(uint64_t *state, uint32_t bound) { return (uint32_t)(test_random(state) % bound); }

static int below(generator *g, int bound) { return (int)random_below(&g->state, (uint32_t)bound); }

static int any_variable(generator *g) { return below(g, g->is_terse ? TERSE_VARIABLES : VARIABLES); }

static const char *pick_from(generator *g, const char *const *choices, size_t count) {
    return choices[below(g, (int)count)];
}
#define PICK(g, ...)                                                                                                   \
    pick_from(g, (const char *const[]){__VA_ARGS__}, sizeof((const char *const[]){__VA_ARGS__}) / sizeof(char *))

static void expression(generator *g, type wanted, int depth);
static void vector_expression(generator *g, type wanted, int depth);
static void statements(generator *g, int depth);

// Mostly the shapes that the compiler looks for, and often out of range.
static const char *index_pattern(generator *g) {
    return PICK(g, "x", "id", "x + #", "x - #", "id + #", "n - x", "y", "#", "@", "@ + x", "@ * n + x", "x * # + @",
                "y * n + @", "clamp(x - #, 0, n)", "min(id + @, (uint)n)", "(x + #) % n", "x / 2", "$i", "$i & 7",
                "(long)x + @", "$l", "# - @", "(uint)(x - #)", "@ * -# + n");
}

// Writes a pattern, in which # is a small number, @ a loop counter, & followed by `x` an index, $ and a letter an
// expression of a type (or `T` the given one, `A` any, `V` a vector of the given one and `W` of any), and ` a block of
// statements.
static void expand(generator *g, const char *pattern, type same, int depth) {
    static const char letters[] = "iulUbBsScfdh";
    for (const char *c = pattern; *c; c++) {
        if (*c == '#') {
            fprintf(g->out, "%d", below(g, 6));
        } else if (*c == '@') {
            g->loops ? fprintf(g->out, "k%d", below(g, g->loops)) : fprintf(g->out, "%d", below(g, 4));
        } else if (*c == '&' && c[1] == 'x') {
            expand(g, index_pattern(g), same, depth);
            c++;
        } else if (*c == '$') {
            c++;
            type t = *c == 'T' || *c == 'V' ? same : (type)below(g, TYPE_COUNT);
            for (int i = 0; i < TYPE_COUNT; i++)
                if (letters[i] == *c) t = (type)i;
            (*c == 'V' || *c == 'W' ? vector_expression : expression)(g, t, depth - 1);
        } else if (*c == '`') {
            statements(g, depth - 1);
        } else {
            fputc(*c, g->out);
        }
    }
}

static const char *leaf(generator *g, type wanted) {
    if (wanted >= FLOAT)
        return PICK(g, "t", "#.5f", "-#.25f", "0.0f", "x", "reals[&x]", "reals[&x]", "quads[&x].y", "quad[&x]",
                    "record.weight", "1e30f", "w.z");
    return PICK(g, "x", "y", "id", "n", "#", "-#", "@", "@", "0x80000000", "ints[&x]", "ints[&x]", "bytes[&x]",
                "window[&x]", "table[&x]", "p[&x]", "*q", "record.levels[&x]", "grid[&x][&x]", "thread_id().x",
                "block_id().y", "size(p)", "(ints + y)[&x]", "((const ushort *)bytes)[&x]", "w[&x]", "rows[id * 8 + #]",
                "twin[id * 8 + (@ & 7)]");
}

static const char *operation(generator *g, type wanted) {
    if (wanted == BOOL)
        return PICK(g, "$i < $i", "$u <= $u", "$A == $A", "$f > $f", "$l != $l", "$c && $c", "$c || $c", "!$c", "x < #",
                    "x % 3 == #", "y > #", "any($W < $W)");
    // Nothing here may show the sign or the payload of a NaN.
    if (wanted >= FLOAT)
        return PICK(g, "$T + $T", "$T - $T", "$T * $T", "$T / $T", "$T * $T + $T", "-$T", "min($T, $T)", "max($T, $T)",
                    "abs($T)", "sqrt($T)", "floor($T)", "round($T)", "$c ? $T : $T", "$A", "exp($f)", "sin($f)",
                    "dot(quads[&x], quad)", "dot($V, $V)", "reduce_max($V)");
    return PICK(g, "$T + $T", "$T - $T", "$T * $T", "$T / $T", "$T % $T", "$T & $T", "$T | $T", "$T ^ $T", "$T << $i",
                "$T >> $i", "~$T", "-$T", "min($T, $T)", "max($T, $T)", "abs($T)", "clz($T)", "mulhi($T, $T)",
                "$c ? $T : $T", "$A", "$T / #", "$T % 4", "popcount($T)", "reduce_sum($V)");
}

static const char *vector_operation(generator *g, type wanted) {
    if (wanted == BOOL) return PICK(g, "$W < $W", "$W != $W", "!$V", "$V && $V");
    if (wanted >= FLOAT)
        return PICK(g, "$V - $V", "$V * $T + $V", "$V / $V", "min($V, $V)", "$V < $V ? $V : $V", "$W",
                    "outer_product($V, $V) * $V", "transpose(outer_product($V, $V))[&x]");
    return PICK(g, "$V + $V", "$V * $V", "$V / $V", "$V % $V", "$V ^ $T", "$V << $V", "$V >> $V", "max($V, $V)",
                "abs($V)", "clz($V)", "mulhi($V, $V)", "$V < $V ? $V : $V", "$W");
}

static void vector_expression(generator *g, type wanted, int depth) {
    fprintf(g->out, "%s%d(", type_names[wanted], g->width);
    if (depth < 0)
        fputs(PICK(g, "w", "w.wzyx", "quad", "v0"), g->out);
    else
        expand(g,
               below(g, 2) ? PICK(g, "w.yyzx", "quads[&x]", "$T", "double4($T, w.xw, $A)")
                           : vector_operation(g, wanted),
               wanted, depth);
    fputc(')', g->out);
}

static void expression(generator *g, type wanted, int depth) {
    int outer_width = g->width;
    g->width = 2 + below(g, 3);
    fprintf(g->out, "(%s)(", type_names[wanted]);
    if (depth < 0 || (g->is_terse ? depth < 2 && below(g, 3) : below(g, 4) == 0))
        fprintf(g->out, "v%d", any_variable(g));
    else if (g->is_terse)
        expand(g, depth > 1 ? operation(g, wanted) : PICK(g, "#", "x", "@"), wanted, 1);
    else
        expand(g, depth == 0 || below(g, 4) == 0 ? leaf(g, wanted) : operation(g, wanted), wanted, depth);
    fputc(')', g->out);
    g->width = outer_width;
}

static void loop(generator *g, int depth) {
    const char *pattern = PICK(g, "for (int k = 0; k < #; k++) {`}", "for (int k = 0; k < n % 7; k++) {`}",
                               "for (int k = x % 4; k <= x % 5 + #; k += 2) {`}",
                               "for (uint k = 5; k > ($u & 3); k--) {`}", "for (int k = x % 6; k >= -2; k--) {`}",
                               "for (uint k = id; k < 50; k += 17) {`}", "{ int k = 0; do {`} while (++k < 4 && $c); }",
                               "{ int k = -1; while (true) { if (++k > x % 4) break; `} }");
    // Only the body sees the new counter.
    char piece[160] = "";
    int length = 0, counter = g->loops, switches = g->switches;
    for (const char *c = pattern;; c++) {
        if (*c && *c != '`') {
            bool is_counter = *c == 'k' && c[-1] != 'a';
            length += snprintf(piece + length, sizeof piece - (size_t)length, is_counter ? "%c%d" : "%c", *c, counter);
            continue;
        }
        expand(g, piece, INT, 1);
        length = 0;
        if (!*c) break;
        g->loops++;
        g->switches = 0;
        statements(g, depth - 1);
        g->switches = switches;
        g->loops--;
    }
}

static void leave(generator *g) {
    expand(g, "if ($c) ", INT, 2);
    int way = below(g, 5);
    if (way < 2 && (g->loops || g->switches))
        fputs("break;", g->out);
    else if (way < 4 && g->loops)
        fputs("continue;", g->out);
    else
        expand(g, g->function < FUNCTIONS ? "return $i;" : "{ if (x % 5 == #) return; }", INT, 2);
}

static void statement(generator *g, int depth) {
    int kind = below(g, depth > 0 ? 16 : 10), variable = any_variable(g);
    if (g->is_terse && below(g, 2)) kind = depth == 3 ? 14 : 1; // a loop, or an assignment
    if (kind == 0) {
        g->width = 2 + below(g, 3);
        fprintf(g->out, "w.%.*s = ", g->width, PICK(g, "xyzw", "wyxz"));
        expand(g, "$V;", g->vector, 3);
    } else if (kind < 4) {
        fprintf(g->out, "v%d %s ", variable, g->variables[variable] == BOOL ? "=" : PICK(g, "=", "+=", "-="));
        expand(g, "$T;", g->variables[variable], 3);
    } else if (kind < 7) {
        expand(g,
               PICK(g, "window[&x] = $i;", "record.levels[&x] += $i;", "grid[&x][&x] = $l;", "quad[&x] = $f;",
                    "quad.zx = quad.xy * $f;", "*q += $i;", "record.weight = $f;", "p = $c ? ints : table;",
                    "p += $i % 3;", "p = window;", "q = $c ? window + (&x) : &record.count;",
                    "{ int fresh[3]; fresh[&x] = $i; *q ^= fresh[&x]; }", "rows[id * 8 + ($i & 7)] += $u;",
                    "columns[# * threads + id] ^= $u;", "rows[id * 8 + #] = columns[# * threads + id];",
                    "twin[id * 8 + #] = $u;", "((ushort *)twin)[id * 16 + ($i & 15)] -= $S;",
                    "((uint4 *)twin)[id * 2 + (@ & 1)].yzw += $u;",
                    "rows[$c ? id * 8 + # : $c ? size(rows) + id : ~id] = $u;"),
               INT, 2);
    } else if (kind < 9) {
        leave(g);
    } else if (kind < 10 && g->function > 0) {
        fprintf(g->out, "v%d = f%d(CONTEXT, ", variable, below(g, g->function));
        expand(g, PICK(g, "p, q, $i);", "ints, window, $i);", "table + 1, &record.count, $i);"), INT, 2);
    } else if (kind < 13) {
        expand(g, "if ($c) ", INT, 2);
        expand(g, PICK(g, "{`}", "{`} else {`}"), INT, depth);
    } else if (kind < 15 && g->loops < 3) {
        loop(g, depth);
    } else {
        g->switches++;
        expand(g, "switch ($i & 3) ", INT, 2);
        expand(g, PICK(g, "{ case 0: ` case 1: ` break; default: `}", "{ case 2: ` break; default: ` case 3: `}"), INT,
               depth);
        g->switches--;
    }
    fputc('\n', g->out);
}

static void statements(generator *g, int depth) {
    fputs(";\n", g->out);
    for (int count = 1 + below(g, 4); count > 0 && g->budget > 0; count--) {
        g->budget--;
        statement(g, depth);
    }
}

// Only where every thread that has not returned arrives. Barriers part the writes from the reads, and the atomics
// commute.
static void exchange(generator *g) {
    fputs(PICK(g, "{", "{", "for (int turn = 0; turn < n % 3; turn++) {", "if (block_id().x % 2 == n % 2) {"), g->out);
    fputs("sync_block();\n", g->out);
    expand(g,
           PICK(g, "board[place] = $i;", "if ($c) board[place] += $i;", "atomic_fetch_add(&board[&x], $i);",
                "if ($c) atomic_fetch_xor(board + (&x) % 5, $i);", "atomic_fetch_max(&board[x % 3], $i);",
                "atomic_fetch_min(&extremes[&x], min($d, 1e9));"),
           INT, 2);
    fprintf(g->out, "\nsync_block();\nv%d = ", any_variable(g));
    expand(g, PICK(g, "board[place + #] + board[&x];", "board[place ^ #];", "extremes[&x];"), INT, 2);
    fputs("}\n", g->out);
}

static void body(generator *g, int budget) {
    fputs(
        "int x = dispatch_id().x, y = dispatch_id().y;\n"
        "uint id = (dispatch_z() * dispatch_size_y() + y) * dispatch_size_x() + x, threads = reduce_product(dispatch_size());\n"
        "int window[6] = {x, 2, n}; long grid[2][3]; Record record; float4 quad = quads[x];\n",
        g->out);
    fputs(g->function < FUNCTIONS ? "window[3] = given;\n" : "const int *p = ints; int *q = window;\n", g->out);
    for (int i = 0; i < VARIABLES; i++) {
        g->variables[i] = below(g, 3) ? (type)below(g, TYPE_COUNT) : INT;
        fprintf(g->out, "%s v%d = %s;\n", type_names[g->variables[i]], i,
                PICK(g, "x", "y", "n", "3", "ints[id]", "reals[x]"));
    }
    g->vector = (type)below(g, TYPE_COUNT);
    fprintf(g->out, "auto w = %s4(x, n, t, ints[id]);\n", type_names[g->vector]);
    bool cooperates = g->function == FUNCTIONS && below(g, 3) == 0;
    if (cooperates)
        fputs("shared int board[250]; shared double extremes[4];\n"
              "uint place = (thread_z() * block_size_y() + thread_y()) * block_size_x() + thread_x();\n",
              g->out);
    for (g->budget = budget; g->budget > 0;) {
        statements(g, 3);
        if (cooperates) exchange(g);
    }
    fputs("uint sum = window[x % 6] + record.count + record.levels[1] + (uint)grid[1][y % 3] + bits(quad.x) + *q;\n",
          g->out);
    for (int i = 0; i < VARIABLES; i++)
        fprintf(g->out, g->variables[i] >= FLOAT ? "sum = sum * 31 + bits(v%d);\n" : "sum = sum * 31 + (uint)v%d;\n",
                i);
    fputs(g->vector >= FLOAT ? "sum += dot(uint4(bits(w.x), bits(w.y), bits(w.z), bits(w.w)), uint4(3, 5, 7, 11));\n"
                             : "sum += dot(uint4(w), uint4(3, 5, 7, 11));\n",
          g->out);
    fputs(g->function < FUNCTIONS ? "return sum;\n}\n" : "columns[7 * threads + id] = sum;\n}\n", g->out);
}

char *generate_kernel(uint64_t seed) {
    char *text = NULL;
    size_t size;
    generator g = {.out = open_memstream(&text, &size), .state = seed, .is_terse = seed % 3 == 0};
    if (!g.out) return NULL;
    fputs(
        "#define PARAMETERS int n, float t, const int *ints, const float *reals, const ubyte *bytes, const float4 *quads, uint *rows, uint *columns, uint *twin\n"
        "#define CONTEXT n, t, ints, reals, bytes, quads, rows, columns, twin\n"
        "struct Record { int count; short levels[3]; float weight; };\n"
        "constant int table[7] = {3, -1, 4, 1, -5, 9, 2};\n"
        "uint bits(double real) { return real != real ? 1 : (uint)(as<ulong>(real) % 4294967291u); }\n",
        g.out);
    for (; g.function < FUNCTIONS; g.function++) {
        fprintf(g.out, "%s int f%d(PARAMETERS, const int *p, int *q, int given) {\n", PICK(&g, "noinline", "static"),
                g.function);
        body(&g, 1 + below(&g, 5));
    }
    fprintf(g.out, "kernel void random_kernel(PARAMETERS) %s {\n",
            PICK(&g, "", "", "block_size(24, 2)", "block_size(32, 3)", "block_size(5, 3, 2)"));
    body(&g, 2 + below(&g, 20));
    return fclose(g.out) == 0 ? text : NULL;
}
