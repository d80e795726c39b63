// Random programs give the same bits as a graph, however it is optimised and rebound, as their commands do on a stream.
// WEFT_TEST_GRAPHS=N tries more of them, and WEFT_TEST_SEED=N starts at another.
#include "support/random.h"
#include "common.h"

#include <stdlib.h>

enum {
    STORAGES = 5, // of the caller's
    STORAGE_WORDS = 160,
    USUAL = 72, // words in most buffers, and threads in most grids
    EXTERNALS = 5,
    MOST_BUFFERS = 40,
    OPS = 14,
    ROUNDS = 4,
};

typedef enum op_kind { OP_MAP, OP_REAL, OP_ZIP, OP_ROWS, OP_STENCIL, OP_REVERSE, OP_COUNT, OP_FILL, OP_COPY } op_kind;

// All take the same arguments, and only the first four may update in place.
static const char *const bodies[OP_FILL] = {
    [OP_MAP] = "out[i] = a[i] * 3 + by;",
    [OP_REAL] = "out[i] = as<uint>(sqrt(float(a[i] >> 9)) * 0.1f + float(b[i] & 255) * by);",
    [OP_ZIP] = "if (i < a.size() + by) out[i] = (a[i] ^ (b[i] >> 3)) + out[i];",
    [OP_ROWS] = "i += dispatch_y() * dispatch_size().x; out[i] = a[i] + b[i] * by + dispatch_y();",
    [OP_STENCIL] = "out[i] = a[i + by] * 5 + b[i - by];",
    [OP_REVERSE] = "out[i] = a[by + 60 - i] + 1;",
    [OP_COUNT] = "atomic_fetch_add(&out[a[i] % 13], b[i] + by);",
};

// Words of a storage, if it is external or a view; its own, if not.
typedef struct part {
    int root;    // itself, unless it is a view
    int storage; // of a root: below STORAGES if it is external
    uint32_t first, count;
} part;

typedef struct op {
    op_kind kind;
    int a, b, out, by;
    uint32_t threads;
    bool defines; // it is the first to write one of the graph's own buffers, and writes all of it
    int when;     // -1, or the value of the flag that it runs on
    weft_node node;
} op;

typedef struct program {
    part parts[MOST_BUFFERS];
    op ops[OPS];
    int part_count;
    uint32_t flag;
} program;

// ---- Generating ----

static uint64_t seed;

static uint32_t below(uint32_t limit) { return (uint32_t)(test_congruential(&seed) >> 33) % limit; }

static part absolute(const program *p, int id) {
    part x = p->parts[id];
    if (x.root != id) x.storage = p->parts[x.root].storage, x.first += p->parts[x.root].first;
    return x;
}

// No thread of one command may race with another, or even a stream would not repeat itself.
static bool is_free_of_races(const program *p, const op *o) {
    part out = absolute(p, o->out);
    if (o->kind == OP_COPY && p->parts[o->a].count != out.count) return false;
    for (int i = 0; i < 2 && o->kind != OP_FILL; i++) {
        part in = absolute(p, i ? o->b : o->a);
        bool meets = in.storage == out.storage && in.first < out.first + out.count && out.first < in.first + in.count;
        if (meets && !(o->kind <= OP_ROWS && in.first == out.first)) return false;
    }
    return true;
}

static void place_external(part *x) {
    x->storage = (int)below(STORAGES);
    x->first = (uint32_t[]){0, 0, 0, USUAL + 8, 1, 3}[below(6)];
}

static int pick_input(const program *p, int latest) { return below(3) ? latest : (int)below(p->part_count); }

static op pick_op(program *p, int latest) {
    static const op_kind kinds[] = {OP_MAP,  OP_MAP,     OP_MAP,     OP_REAL,    OP_REAL,  OP_ZIP,  OP_ZIP,
                                    OP_ROWS, OP_STENCIL, OP_STENCIL, OP_REVERSE, OP_COUNT, OP_FILL, OP_COPY};
    op o = {kinds[below(TEST_COUNT(kinds))], .when = -1};
    o.a = pick_input(p, latest);
    o.b = pick_input(p, o.a);
    o.out = pick_input(p, (int)below(EXTERNALS));
    o.by = (int)below(3);
    o.threads = below(5) ? USUAL : 8 * below(12);
    o.defines = o.kind != OP_ZIP && o.kind != OP_COUNT && below(5) < 3;
    if (!o.defines && !below(4)) o.out = o.a;
    if (!o.defines && !below(8)) o.when = (int)below(2);
    if (!o.defines) return o;
    o.out = p->part_count;
    o.threads += 8 * !o.threads;
    p->parts[o.out] = (part){o.out, STORAGES + o.out, 0, o.threads};
    return o;
}

static void generate(program *p) {
    *p = (program){.part_count = EXTERNALS};
    for (int i = 0; i < EXTERNALS; i++) {
        p->parts[i] = (part){i, i, 0, below(4) ? USUAL : 40 + below(36)};
        if (!below(3)) place_external(&p->parts[i]);
    }
    for (int i = 0, latest = 0; i < OPS; latest = p->ops[i++].out) {
        do p->ops[i] = pick_op(p, latest);
        while (!is_free_of_races(p, &p->ops[i]));
        p->part_count += p->ops[i].defines;
        int root = (int)below(p->part_count);
        if (p->parts[root].root != root || below(3)) continue;
        uint32_t first = below(4);
        p->parts[p->part_count++] = (part){root, 0, first, p->parts[root].count - first - below(4)};
    }
}

static void mutate(program *p) {
    for (int changes = 0; changes < 3;) {
        program tried = *p;
        op *o = &tried.ops[below(OPS)];
        switch (below(6)) {
        case 0: o->by = (int)below(3); break;
        case 1: o->threads = o->defines ? o->threads : below(2) ? USUAL : 8 * below(12); break;
        case 2: o->b = o->kind < OP_FILL ? (int)below(EXTERNALS) : o->b; break;
        case 3: tried.flag = !tried.flag; break;
        default: place_external(&tried.parts[below(EXTERNALS)]); break;
        }
        bool is_valid = true;
        for (int i = 0; i < OPS; i++) is_valid &= is_free_of_races(&tried, &tried.ops[i]);
        if (is_valid) *p = tried, changes++;
    }
}

// ---- Running ----

typedef enum way { ON_A_STREAM, AS_A_LIST, CAPTURED, NODE_BY_NODE, OPTIMISED, ON_QUEUES, WAYS } way;

static const char *const way_names[WAYS] = {"stream", "list", "capture", "node by node", "optimised", "on queues"};

// One way of running the program, with memory of its own.
typedef struct runner {
    weft_device *device;
    weft_kernel **kernels;
    weft_buffer *storages[STORAGES], *flag;
    weft_replay *replay;
    weft_error *error;
} runner;

static weft_grid grid_of(const op *o) {
    return o->kind == OP_ROWS ? *WEFT_GRID(8, o->threads / 8) : *WEFT_GRID(o->threads);
}

static weft_buffer *view_of(runner *r, weft_buffer *whole, part x) {
    return weft_buffer_view(whole, x.first * sizeof(uint32_t), x.count * sizeof(uint32_t), &r->error);
}

static void queue_commands(runner *r, const program *p, weft_stream *stream) {
    weft_buffer *b[MOST_BUFFERS];
    for (int i = 0; i < p->part_count; i++) {
        part x = p->parts[i];
        b[i] = x.root != i ? view_of(r, b[x.root], x)
               : i < EXTERNALS
                   ? view_of(r, r->storages[x.storage], x)
                   : weft_buffer_create(r->device, WEFT_BUFFER_DESC(.size = x.count * sizeof(uint32_t)), &r->error);
    }
    for (const op *o = p->ops; o < p->ops + OPS; o++) {
        weft_grid grid = grid_of(o);
        if (o->when >= 0 && (uint32_t)o->when != p->flag) continue;
        if (o->kind == OP_FILL) weft_stream_fill(stream, b[o->out], 9, &r->error);
        if (o->kind == OP_COPY) weft_stream_copy(stream, b[o->out], b[o->a], &r->error);
        if (o->kind < OP_FILL)
            weft_dispatch(stream, r->kernels[o->kind], &grid, WEFT_ARGS(o->by, b[o->a], b[o->b], b[o->out]), &r->error);
    }
    for (int i = 0; i < p->part_count; i++) weft_buffer_release(b[i]);
}

static weft_graph *build_graph(runner *r, program *p) {
    weft_error **error = &r->error;
    weft_graph *graph = weft_graph_create(NULL, error);
    for (int i = 0; i < p->part_count; i++) {
        part x = p->parts[i];
        weft_buffer *bound = i < EXTERNALS ? view_of(r, r->storages[x.storage], x) : NULL;
        uint64_t size = x.count * sizeof(uint32_t);
        if (x.root == i)
            weft_graph_add_buffer(graph, WEFT_GRAPH_BUFFER_DESC(.size = size, .buffer = bound), error);
        else
            weft_graph_add_view(graph, x.root, x.first * sizeof(uint32_t), size, error);
        weft_buffer_release(bound);
    }
    for (op *o = p->ops; o < p->ops + OPS; o++) {
        weft_grid grid = grid_of(o);
        o->node = o->kind == OP_FILL   ? weft_graph_add_fill(graph, o->out, 9, error)
                  : o->kind == OP_COPY ? weft_graph_add_copy(graph, o->out, o->a, error)
                                       : weft_graph_add_kernel(graph, r->kernels[o->kind], &grid,
                                                               WEFT_ARGS(o->by, o->a, o->b, o->out), error);
        if (o->when >= 0)
            weft_graph_add_conditional(graph, weft_graph_import_buffer(graph, r->flag, error), o->when, &o->node,
                                       !o->when, &o->node, error);
    }
    return graph;
}

static void rebind(runner *r, const program *before, const program *p) {
    for (int i = 0; i < EXTERNALS; i++) {
        if (!memcmp(&before->parts[i], &p->parts[i], sizeof(part))) continue;
        weft_buffer *bound = view_of(r, r->storages[p->parts[i].storage], p->parts[i]);
        weft_replay_bind_buffer(r->replay, i, bound, &r->error);
        weft_buffer_release(bound);
    }
    for (const op *o = p->ops, *old = before->ops; o < p->ops + OPS; o++, old++) {
        weft_grid grid = grid_of(o);
        if (o->kind >= OP_FILL) continue;
        if (o->by != old->by) weft_replay_set_arg(r->replay, o->node, 0, WEFT_ARG_AT(o->by), &r->error);
        if (o->b != old->b) weft_replay_set_arg(r->replay, o->node, 2, WEFT_ARG_AT(o->b), &r->error);
        if (o->threads != old->threads) weft_replay_set_grid(r->replay, o->node, &grid, &r->error);
    }
}

static void compile_as(runner *r, way w, weft_graph *graph) {
    weft_replay_release(r->replay);
    r->replay = weft_graph_compile(graph, r->device,
                                   WEFT_REPLAY_DESC(.max_streams = 3, .node_by_node = w == NODE_BY_NODE,
                                                    .no_fusion = w == ON_QUEUES, .no_native = w == ON_QUEUES),
                                   &r->error);
    weft_graph_release(graph);
}

// `before` is the program of the last round, or NULL.
static void run(runner *r, way w, const program *before, program *p) {
    weft_stream *stream = weft_device_stream(r->device), *recording = weft_recording_create(r->device, NULL, &r->error);
    weft_stream_write(stream, r->flag, 0, &p->flag, sizeof p->flag, &r->error);
    if (w == CAPTURED && !before) {
        queue_commands(r, p, recording);
        compile_as(r, w, weft_recording_capture(recording, &r->error));
    }
    if (w > CAPTURED && !before) compile_as(r, w, build_graph(r, p));
    if (w > CAPTURED && before) rebind(r, before, p);
    for (int i = 0; i < 2; i++) {
        if (w < CAPTURED) queue_commands(r, p, w == AS_A_LIST ? recording : stream);
        if (w == AS_A_LIST) weft_recording_submit(recording, stream, &r->error);
        if (w >= CAPTURED) weft_replay_launch(r->replay, stream, &r->error);
    }
    weft_stream_release(recording);
}

// ---- Checking ----

typedef struct tally {
    uint64_t fused, unfused, eliminated, captured_eliminated, shared, branched, native;
} tally;

static uint64_t planned(const runner *r, weft_plan_key key) {
    weft_plan *plan = weft_replay_plan(r->replay, NULL);
    uint64_t total = weft_plan_query(plan, key);
    weft_plan_release(plan);
    return total;
}

static void compare(const runner *runners, way w, uint32_t number, int round) {
    const runner *r = &runners[w];
    if (r->error) fail_msg("program %u, round %d, %s: %s", number, round, way_names[w], weft_error_message(r->error));
    for (int s = 0; s < STORAGES; s++) {
        uint32_t expected[STORAGE_WORDS], got[STORAGE_WORDS];
        test_read(runners[ON_A_STREAM].storages[s], expected, sizeof expected);
        test_read(r->storages[s], got, sizeof got);
        for (int i = 0; i < STORAGE_WORDS; i++)
            if (got[i] != expected[i])
                fail_msg("program %u, round %d, %s: word %d of storage %d is %u, not %u\n%s", number, round,
                         way_names[w], i, s, got[i], expected[i],
                         r->replay ? (const char *)weft_blob_data(weft_replay_describe(r->replay, NULL)) : "");
    }
}

static void check_program(runner *runners, uint32_t number, tally *t) {
    program p, before;
    seed = number * 0x9E3779B97F4A7C15u;
    generate(&p);
    for (int s = 0; s < STORAGES; s++) {
        uint32_t start[STORAGE_WORDS];
        for (int i = 0; i < STORAGE_WORDS; i++) start[i] = below(INT32_MAX);
        for (way w = 0; w < WAYS; w++)
            weft_buffer_write(runners[w].storages[s], 0, start, sizeof start, &runners[w].error);
    }
    uint64_t fused = 0;
    for (int round = 0; round < ROUNDS; round++) {
        before = p;
        if (round) mutate(&p);
        for (way w = 0; w < WAYS; w++) {
            if (round && w == CAPTURED) continue;
            run(&runners[w], w, round ? &before : NULL, &p);
            compare(runners, w, number, round);
        }
        uint64_t now = total_of(runners[OPTIMISED].replay, WEFT_REPLAY_FUSED_NODES);
        t->unfused += now < fused;
        fused = now;
        if (round) continue;
        t->fused += fused > 0;
        t->native += total_of(runners[OPTIMISED].replay, WEFT_REPLAY_NATIVE_STEPS) > 0;
        t->eliminated += planned(&runners[OPTIMISED], WEFT_PLAN_ELIMINATED_BUFFERS) > 0;
        t->captured_eliminated += planned(&runners[CAPTURED], WEFT_PLAN_ELIMINATED_BUFFERS) > 0;
        t->shared += total_of(runners[ON_QUEUES].replay, WEFT_REPLAY_PEAK_BYTES) <
                     total_of(runners[NODE_BY_NODE].replay, WEFT_REPLAY_PEAK_BYTES);
        t->branched += total_of(runners[ON_QUEUES].replay, WEFT_REPLAY_STREAMS) > 1;
    }
}

static void every_way_gives_the_same_bits(void **state) {
    weft_device *device = *state;
    weft_kernel *kernels[OP_FILL];
    for (op_kind k = 0; k < OP_FILL; k++) {
        char source[256];
        snprintf(source, sizeof source,
                 "kernel void op%d(int by, const uint *a, const uint *b, uint *out) { int i = dispatch_x(); %s }", k,
                 bodies[k]);
        kernels[k] = test_compile(device, source);
    }
    runner runners[WAYS];
    for (way w = 0; w < WAYS; w++) {
        runners[w] = (runner){device, kernels, .flag = test_buffer(device, NULL, 4)};
        for (int s = 0; s < STORAGES; s++)
            runners[w].storages[s] = test_buffer(device, NULL, STORAGE_WORDS * sizeof(uint32_t));
    }
    tally t = {0};
    uint32_t first = test_setting("WEFT_TEST_SEED", 1);
    uint32_t count = test_setting("WEFT_TEST_GRAPHS", strcmp(weft_device_backend(device), "interp") ? 12 : 48);
    for (uint32_t number = first; number < first + count; number++) check_program(runners, number, &t);
    for (way w = 0; w < WAYS; w++) weft_replay_release(runners[w].replay);

    print_message(
        "of %u: %d fused, %d and %d (captured) lost a buffer, %d shared memory, %d branched; %d changes unfused\n",
        count, (int)t.fused, (int)t.eliminated, (int)t.captured_eliminated, (int)t.shared, (int)t.branched,
        (int)t.unfused);
    if (count < 12) return;
    if (!strcmp(weft_device_backend(device), "cuda")) assert_true(t.native >= count * 3 / 4);
    assert_true(t.fused >= count / 2 && t.shared >= count / 2 && t.branched >= count / 2);
    assert_true(t.eliminated >= count / 4 && t.captured_eliminated >= count / 4 && t.unfused >= count / 6);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_way_gives_the_same_bits)};
    return TEST_ON_EVERY_DEVICE("random graphs", tests) | TEST_ON_MOCK_GPU("random graphs", tests);
}
