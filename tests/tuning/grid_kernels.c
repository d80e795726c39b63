#include "grid_kernels.h"

#include "differential/generator.h"

#include <stdio.h>

typedef struct generator {
    FILE *out;
    uint64_t state;
    int loops; // that are open; loop i counts with ji
} generator;

static const char *pick_from(generator *g, const char *const *choices, size_t count) {
    return choices[random_below(&g->state, (uint32_t)count)];
}
#define PICK(g, ...)                                                                                                   \
    pick_from(g, (const char *const[]){__VA_ARGS__}, sizeof((const char *const[]){__VA_ARGS__}) / sizeof(char *))

// In a pattern, # is a small number, @ the counter of an open loop, and $ with a letter one of these.
static const char *pattern_for(generator *g, char letter, int depth) {
    switch (letter) {
    case 'x':
        return PICK(g, "x", "x", "(x + #)", "(x - #)", "(x + @)", "@", "clamp(x + @ - #, 0, w - 1)", "max(x - #, 0)",
                    "min(x + #, w - 1)", "((x + #) % w)", "((x - 1 + w) % w)", "(w - 1 - x)", "(x / 2)", "abs(x - #)",
                    "((x + 1) & 63)", "(x < # ? x : x - #)", "(x >> 1)");
    case 'y':
        return PICK(g, "y", "y", "(y + #)", "(y - #)", "(y + @)", "@", "clamp(y - # + @, 0, h - 1)", "((y + 1) % h)",
                    "(z * h + y)", "((z - 1) * h + y)", "(min(z + 1, d - 1) * h + y)");
    case 'a': // an index
        return PICK(g, "$y * w + $x", "$y * w + $x", "$x", "$x * h + $y", "i", "i + #", "i - #", "i + w", "i - w",
                    "i + k", "(uint)i + #u", "(long)i + @", "i * 2 + #", "@ * k + #", "#", "i / w * w + i % w", "k - @",
                    "$y * dispatch_size().x + $x", "bytes[i]", "a", "b & 31", "i + 0x7FFFFFFF + k", "-$x + w * h");
    case 'c':
        return PICK(g, "x > #", "x < w - #", "y >= #", "y != h - 1", "z == 0", "x == 0 || y == 0", "k > #", "$i > $i",
                    "x > 0 && x < w - 1 && y > 0 && y < h - 1", "x + @ < w", "(uint)(x - #) < (uint)k", "@ != #",
                    "f < g", "i < size(ints)", "!(x <= #)", "$x >= 0", "a > 0 && a < w");
    case 'i':
        return depth <= 0 ? PICK(g, "a", "b", "$x", "$y", "k", "ints[$a]", "ints[$a]", "bytes[$a]", "table[$a]")
                          : PICK(g, "($i + $i)", "($i * $i)", "($i ^ $i)", "min($i, $i)", "($i % w)", "($i / k)",
                                 "($c ? $i : $i)", "(int)$f", "ints[$a]", "mixed($i, $i)");
    case 'f':
        return depth <= 0 ? PICK(g, "f", "g", "reals[$a]", "reals[$a]", "pairs[$a].x", "pairs[$a].y", "(float)(uint)$x")
                          : PICK(g, "($f + $f)", "($f * $f + $f)", "max($f, $f)", "reals[$a]", "sin($f)", "(float)$i");
    case 'j': return g->loops ? PICK(g, "break;", "continue;") : "{ cells[i] = a; return; }";
    default:
        if (depth <= 0 || g->loops == 3)
            return PICK(g, "a += $i;", "b = b * 3 + $i;", "a = $x;", "f += $f;", "g = $f * 0.25f;", "cells[i] += $i;",
                        "if ($c) $j", "atomic_fetch_add(&total[$i & 3], 1u);");
        return PICK(g, "$s $s", "if ($c) { $s }", "if ($c) { $s } else { $s }",
                    "for (int ? = 0; ? < k; ?++) {` $s $s }", "for (int ? = -#; ? <= #; ?++) {` $s }",
                    "for (int ? = 0; ? < w; ? += 4) {` $s }", "for (uint ? = h; ? > #; ?--) {` $s }",
                    "for (int ? = x; ? < min(x + #, w); ?++) {` $s $s }",
                    "for (int ? = 0; ? < k; ?++) {` if ($c) { f += $f * $f; a ^= $i * $i + $i; $s break; } $s }",
                    "for (int ? = k; ? >= 0; ? -= 3) {` $s }");
    }
}

// In a loop's header, a ? that stands by itself names its counter, and ` ends the header.
static void expand(generator *g, const char *pattern, int depth) {
    int loops = g->loops;
    for (const char *c = pattern; *c; c++) {
        if (*c == '#') {
            fprintf(g->out, "%u", random_below(&g->state, 4));
        } else if (*c == '@') {
            g->loops ? fprintf(g->out, "(int)j%u", random_below(&g->state, (uint32_t)g->loops)) : fputs("1", g->out);
        } else if (*c == '?' && pattern[0] == 'f' && pattern[1] == 'o') {
            fprintf(g->out, "j%d", loops);
        } else if (*c == '`') {
            g->loops++;
        } else if (*c == '$') {
            char letter = *++c;
            int inner = letter == 's'                     ? depth
                        : depth <= 0 && pattern[0] != '(' ? (int)random_below(&g->state, 4) / 3
                                                          : 0;
            expand(g, pattern_for(g, letter, inner), inner - 1);
        } else {
            fputc(*c, g->out);
        }
    }
    g->loops = loops;
}

char *generate_grid_kernel(uint64_t seed) {
    char *text = NULL;
    size_t size;
    generator g = {open_memstream(&text, &size), seed * 0x1000193, 0};
    if (!g.out) return NULL;
    fputs("constant int table[40] = {3, 1, 4, 1, 5, 9, 2, 6, [39] = 7};\n"
          "int mixed(int p, int q) { while (p > 40) p >>= 2; return p + q; }\n"
          "kernel void cell(int w, int h, int k, const int *ints, const float *reals, const ubyte *bytes,\n"
          "                 const float2 *pairs, uint *cells, float *columns, uint *total) {\n"
          "int x = dispatch_id().x, y = dispatch_id().y, z = dispatch_id().z, d = dispatch_size().z;\n"
          "int i = (z * h + y) * w + x, a = 1, b = 0;\nfloat f = 0, g = 1;\n",
          g.out);
    for (uint32_t count = 1 + random_below(&g.state, 4); count; count--)
        expand(&g, "$s\n", (int)random_below(&g.state, 3));
    // Nothing here may show the sign or the payload of a NaN.
    expand(&g, "cells[i] += a * 31 + b + $i;\nf += g;\ncolumns[(z * w + x) * h + y] = f == f ? f : 7;\n}\n", 0);
    fclose(g.out);
    return text;
}
