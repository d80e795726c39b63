// Tries to fool the choice of which loads and stores a fused kernel can spare. Each thread has 16 bytes of three
// buffers, which a chain of random kernels reads and writes in pieces: surely, under conditions, in loops and after
// early returns. The result must be that of plain dispatches, also if the graph was compiled for other values and
// buffers.
#include "graph/common.h"

#include <stdio.h>
#include <string.h>

enum { THREADS = 37, WORDS = 4 * THREADS, MOST_KERNELS = 5, LONGEST_SOURCE = 4096 };

static void append(char *source, const char *text) { strncat(source, text, LONGEST_SOURCE - 1 - strlen(source)); }

static void append_place(char *source) {
    static const struct {
        const char *type;
        uint32_t count;
    } widths[] = {{"int", 4}, {"int", 4}, {"int", 4}, {"short", 8}, {"ubyte", 16}};
    char text[64];
    uint32_t width = random_below(TEST_COUNT(widths)), count = widths[width].count;
    snprintf(text, sizeof text, "((%s *)%c)[%u * i + %u]", widths[width].type, "abc"[random_below(3)], count,
             random_below(count / 2));
    append(source, text);
}

static void append_statements(char *source, uint32_t count, bool can_nest) {
    static const char *const openers[] = {"if (v & 4) {", "if (i < n) {", "if (n > 1000) {",
                                          "for (int turn = v & 3; turn > 0; turn--) {"};
    while (count-- > 0) {
        uint32_t kind = random_below(can_nest ? 12 : 9);
        if (kind < 4) {
            append(source, "v = v * 31 + ");
            append_place(source);
            append(source, ";\n");
        } else if (kind < 8) {
            append_place(source);
            append(source, " = v++;\n");
        } else if (kind == 8) {
            append(source, random_below(2) ? "if (v % 5 == 0) return;\n" : "if (i >= n) return;\n");
        } else {
            append(source, openers[random_below(TEST_COUNT(openers))]);
            append_statements(source, 1 + random_below(3), false);
            append(source, "}\n");
        }
    }
}

typedef struct tally {
    uint64_t eliminated, still_fused;
} tally;

// Compiles the graph with each external buffer unbound, or bound to another, and then gives it its own and `limits`.
static void run_changed(weft_device *device, weft_graph *graph, weft_buffer *const bound[2], const int *limits,
                        tally *seen) {
    weft_error *error = NULL;
    weft_buffer *other = test_buffer(device, NULL, random_below(3) ? WORDS * sizeof(int32_t) : 200);
    for (uint32_t id = 0; id < 2; id++)
        if (random_below(2)) weft_graph_bind_buffer(graph, id, random_below(2) ? other : bound[id], &error);
    weft_replay *replay = weft_graph_compile(graph, device, NULL, &error);
    for (uint32_t id = 0; id < 2; id++) weft_replay_bind_buffer(replay, id, bound[id], &error);
    for (weft_node node = 0; node < weft_graph_node_count(graph); node++)
        weft_replay_set_arg(replay, node, 3, WEFT_ARG_AT(limits[node]), &error);
    weft_replay_launch(replay, weft_device_stream(device), &error);
    seen->still_fused += weft_replay_query(replay, WEFT_REPLAY_KERNEL_LAUNCHES, &error) == 1;
    weft_replay_release(replay);
    TEST_OK(error);
}

static int random_limit(void) { return random_below(4) ? THREADS : THREADS - 3; }

// `c` is the graph's own, and the first kernel fills it. `b` may be `a` again, and `b` and `c` may be too short.
static void try_chain(weft_device *device, uint32_t seed, bool changes, tally *seen) {
    int32_t numbers[WORDS], plain[2][WORDS] = {{0}}, fused[2][WORDS] = {{0}};
    for (int i = 0; i < WORDS; i++) numbers[i] = (int32_t)random_below(1U << 30);
    size_t sizes[3] = {sizeof numbers, random_below(5) ? sizeof numbers : 200, random_below(5) ? sizeof numbers : 264};
    bool aliases = !random_below(5);
    weft_buffer *buffers[2][2], *between = test_buffer(device, NULL, sizes[2]);
    for (int i = 0; i < 4; i++) buffers[i / 2][i % 2] = test_buffer(device, numbers, sizes[i % 2]);
    weft_graph *graph = barriers(0);
    weft_error *error = NULL;
    weft_buffer *const bound[2] = {buffers[1][0], buffers[1][!aliases]};
    for (int i = 0; i < 2; i++)
        weft_graph_add_buffer(graph, WEFT_GRAPH_BUFFER_DESC(.external = true, .buffer = changes ? NULL : bound[i]),
                              &error);
    TEST_OK(error);
    int limits[MOST_KERNELS];
    weft_graph_buffer own = own_buffer(graph, sizes[2]);
    for (uint32_t k = 0, count = 2 + random_below(MOST_KERNELS - 1); k < count; k++) {
        char source[LONGEST_SOURCE] = "kernel void k(int *a, int *b, int *c, int n) { int i = dispatch_x(), v = i;\n";
        if (!k) append(source, "for (int word = 0; word < 4; word++) c[4 * i + word] = i + word;\n");
        append_statements(source, 2 + random_below(6), true);
        append(source, "a[4 * i + 3] += v; }");
        weft_kernel *kernel = test_compile(device, source);
        int n = limits[k] = random_limit(), planned = changes ? random_limit() : n;
        test_run(device, kernel, WEFT_GRID(THREADS), WEFT_ARGS(buffers[0][0], buffers[0][!aliases], between, n));
        add_kernel(graph, kernel, WEFT_GRID(THREADS), WEFT_ARGS(0, 1, own, planned));
    }
    weft_plan *plan = plan_of(graph, NULL);
    assert_int_equal(weft_plan_query(plan, WEFT_PLAN_KERNEL_LAUNCHES), 1);
    seen->eliminated += weft_plan_query(plan, WEFT_PLAN_ELIMINATED_BUFFERS);
    weft_plan_release(plan);
    if (changes)
        run_changed(device, graph, bound, limits, seen);
    else
        run_graph(device, graph);
    weft_graph_release(graph);
    for (int i = 0; i < 2; i++) {
        test_read(buffers[0][i], plain[i], sizes[i]);
        test_read(buffers[1][i], fused[i], sizes[i]);
    }
    if (memcmp(plain, fused, sizeof plain) != 0) fail_msg("the chain of seed %u differs when fused", seed);
}

static void try_chains(weft_device *device, uint32_t count, bool changes) {
    tally seen = {0};
    for (uint32_t seed = 0; seed < count; seed++) {
        seed_random(seed);
        try_chain(device, seed, changes, &seen);
        test_release_all();
    }
    assert_int_equal(seen.eliminated, count);
    if (changes) assert_in_range(seen.still_fused, count / 4, count - 1);
}

static void many_chains_give_the_bits_of_plain_dispatches(void **state) { try_chains(*state, case_count(200), false); }
static void so_do_many_that_were_changed(void **state) { try_chains(*state, case_count(60), true); }
static void a_few_do_on_this_device(void **state) { try_chains(*state, case_count(6), false); }

int main(void) {
    const struct CMUnitTest many[] = {cmocka_unit_test(many_chains_give_the_bits_of_plain_dispatches),
                                      cmocka_unit_test(so_do_many_that_were_changed)},
                            few[] = {cmocka_unit_test(a_few_do_on_this_device)};
    return TEST_ON_DEVICE("interp", "graph random cells", many) | TEST_ON_EVERY_DEVICE("graph random cells", few);
}
