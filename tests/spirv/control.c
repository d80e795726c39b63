// Random kernels with barriers, early returns and exits from every depth, against the plain interpreter.
// WEFT_TEST_KERNELS sets how many.
#include "emit/spirv/spirv.h"
#include "spirv/suite.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK = 12, THREADS = 3 * BLOCK + 5, HELPERS = 3, DEEPEST = 3 };

typedef struct generator {
    uint64_t seed;
    weft__text text;
    int helper; // that is being written; HELPERS for the kernel
} generator;

// Where a statement stands.
typedef struct context {
    int depth;
    bool together;     // all threads that have not returned come here, or none
    bool in_loop;      // it may break and continue
    bool loop_is_free; // that loop has no barrier, so threads may leave it apart
} context;

#define PUT(g, ...) weft__text_format(&(g)->text, __VA_ARGS__)
static unsigned below(generator *g, unsigned bound) { return (unsigned)(random_bits(&g->seed) >> 32) % bound; }

// Even helpers have barriers, and odd ones none.
static bool has_barriers(int helper) { return helper == HELPERS || helper % 2 == 0; }

// One that the whole block agrees on is so either plainly, or only by what is in memory.
static void put_number(generator *g, bool uniform, int depth) {
    static const char *const forms[] = {"(n + i%d)", "(block_x() + i%d)", "table[i%d + block_x()]", "(v >> 7 + i%d)"};
    PUT(g, "((");
    PUT(g, forms[uniform ? below(g, 3) : 3], depth);
    PUT(g, " + %u) %% 4)", below(g, 4));
}

static void put_condition(generator *g, bool uniform, int depth) {
    PUT(g, "if (");
    put_number(g, uniform, depth);
    PUT(g, " %s) ", uniform ? "< 2" : below(g, 2) ? "== 0" : "== 0 && v % 3 == 0");
}

static void put_jump(generator *g, context c) {
    bool leaves_loop = c.in_loop && below(g, 3);
    bool may_part = leaves_loop ? c.loop_is_free : g->helper == HELPERS || !has_barriers(g->helper);
    if (!may_part && !c.together) return;
    put_condition(g, !may_part || !below(g, 3), c.depth);
    if (leaves_loop)
        PUT(g, "{ w += 0.5; %s; }\n", below(g, 2) ? "break" : "continue");
    else
        PUT(g, g->helper == HELPERS ? "{ out[dispatch_x()] += v + uint(w) + b; return; }\n" : "return v + uint(w);\n");
}

static void put_statements(generator *g, context c);

static void put_construct(generator *g, context c, bool is_loop) {
    context inner = c;
    inner.depth++;
    inner.together &= below(g, 4) != 0;
    if (is_loop) {
        inner.in_loop = true;
        inner.loop_is_free = !inner.together;
        PUT(g, "for (uint i%d = 0; i%d < ", inner.depth, inner.depth);
        put_number(g, inner.together, c.depth);
        PUT(g, "; i%d++) {\n", inner.depth);
    } else {
        put_condition(g, inner.together, c.depth);
        PUT(g, "{ uint i%d = 1;\n", inner.depth);
    }
    put_statements(g, inner);
    if (!is_loop && below(g, 2)) {
        PUT(g, "} else { uint i%d = 2;\n", inner.depth);
        put_statements(g, inner);
    }
    PUT(g, "}\n");
}

static void put_statements(generator *g, context c) {
    for (unsigned count = 2 + below(g, 3); count; count--) {
        unsigned kind = below(g, 10), callee = below(g, HELPERS);
        if (kind < 3 && c.depth < DEEPEST)
            put_construct(g, c, kind);
        else if (kind < 5)
            put_jump(g, c);
        else if (kind < 7 && c.together)
            PUT(g, "ring[thread_x()] = v; sync_block(); v += ring[(thread_x() + %u) %% %d]; sync_block();\n",
                1 + callee, BLOCK);
        else if (kind == 7 && (int)callee < g->helper && (c.together || !has_barriers((int)callee)))
            PUT(g, "v ^= helper%u(v, n + 1, table, out);\n", callee);
        else
            PUT(g,
                "v = v * 2654435761u + %u; w = sqrt(w + v %% 3) / (v %% 5 + 1); v += table[uint(w * 9) %% 8]; b = !b; out[dispatch_x()] += v >> 28;\n",
                below(g, 1000));
    }
}

static weft__text generate(uint64_t seed) {
    generator g = {.seed = seed};
    PUT(&g, "shared uint ring[%d];\n", BLOCK);
    for (; g.helper <= HELPERS; g.helper++) {
        if (g.helper < HELPERS)
            PUT(&g, "%suint helper%d(uint v, uint n, const uint *table, uint *out) {\n",
                below(&g, 2) ? "noinline " : "", g.helper);
        else
            PUT(&g,
                "kernel void k(uint n, const uint *table, uint *out) block_size(%d) {\nuint v = dispatch_x() * 40503;\n",
                BLOCK);
        PUT(&g, "uint i0 = 0; float w = 0; bool b = false;\n");
        put_statements(&g, (context){.together = has_barriers(g.helper)});
        if (g.helper == HELPERS) put_construct(&g, (context){.together = true}, true);
        PUT(&g, g.helper < HELPERS ? "return v + b; }\n" : "out[dispatch_x()] += v + uint(w) + b; }\n");
    }
    return g.text;
}

static void run(weft_device *device, const weft_kernel_desc *desc, uint32_t results[4][THREADS]) {
    static const uint32_t table[] = {3, 0, 2, 1, 1, 3, 2, 0};
    weft_kernel *kernel = test_compile_desc(device, desc);
    for (uint32_t n = 0; n < 4; n++) {
        weft_buffer *out = test_buffer(device, NULL, sizeof results[n]);
        test_run(device, kernel, WEFT_GRID(THREADS), WEFT_ARGS(n, TEST_BUFFER(device, table), out));
        test_read(out, results[n], sizeof results[n]);
    }
}

static void compare(weft_device *device, unsigned long count, bool validates) {
    count = test_setting("WEFT_TEST_KERNELS", count);
    for (unsigned long seed = 1; seed <= count; seed++) {
        weft__text source = generate(seed);
        const weft_kernel_desc *desc = WEFT_KERNEL_DESC(.source = source.data, .unoptimized = seed % 4 == 0);
        uint32_t expected[4][THREADS], got[4][THREADS];
        run(test_reference_device(), WEFT_KERNEL_DESC(.source = source.data, .unoptimized = true), expected);
        run(device, desc, got);
        if (memcmp(expected, got, sizeof got) != 0) {
            fputs(source.data, stderr);
            fail_msg("seed %lu differs", seed);
        }
        if (validates && seed % 5 == 0) expect_valid(desc, SPIRV_USUAL_FEATURES);
        weft__text_free(&source);
        test_release_all();
    }
}

void lowered_control_flow_computes_the_same(void **state) {
    (void)state;
    compare(open_lowered((weft__target){.near_exits = true, .uniform_barriers = true, .inexact_division = true}), 30,
            true);
}

void random_control_flow_computes_the_same(void **state) { compare(*state, test_is_sampling() ? 2 : 10, false); }
