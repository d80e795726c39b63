// Dispatches whose sizes a kernel chose.
#include "streams/common.h"

typedef struct entry {
    uint32_t block[3], size[3], id;
} entry;

typedef struct rig {
    weft_stream *stream;
    weft_indirect_buffer *buffer;
    weft_kernel *fill, *record;
    weft_buffer *launches, *threads;
    uint32_t counters; // in `threads`, for each kernel_id
} rig;

enum { MOST = 200, MOST_THREADS = 1024 };

// A launch's first thread appends what it sees, and every thread counts itself under its kernel_id. Without
// atomics, each has a counter of its own there.
static rig open_rig(weft_device *device, uint32_t capacity) {
    weft_error *error = NULL;
    bool has_atomics = weft_device_query(device, WEFT_CAP_ATOMICS);
    rig r = {.stream = weft_device_stream(device), .counters = has_atomics ? 1 : MOST_THREADS};
    r.buffer =
        weft_indirect_buffer_create(device, WEFT_INDIRECT_BUFFER_DESC(.label = "plan", .capacity = capacity), &error);
    TEST_OK(error);
    r.fill = test_compile(device, WEFT_SOURCE(
        kernel void fill(indirect_buffer plan, uint count, const uint *e) {
            if (dispatch_x() == 0) plan.set_dispatch_count(count);
            e += 7 * dispatch_x();
            plan.set_kernel(dispatch_x(), uint3(e[0], e[1], e[2]), uint3(e[3], e[4], e[5]), e[6]);
        }
    ));
    const char *record = WEFT_SOURCE(
        kernel void record(uint *launches, uint *threads) {
            uint3 place = block_id() * block_size() + thread_id(), size = dispatch_size();
            uint rank = place.x + size.x * (place.y + size.y * place.z);
            if (all(place == dispatch_id())) INCREMENT(&threads[kernel_id() * COUNTERS + rank % COUNTERS]);
            if (any(dispatch_id() != uint3(0))) return;
            uint *e = launches + 1 + 7 * launches[0]++;
            for (int i = 0; i < 3; i++) e[i] = block_size()[i], e[3 + i] = dispatch_size()[i];
            e[6] = kernel_id();
        }
    );
    char counters[32];
    snprintf(counters, sizeof counters, "COUNTERS=%u", r.counters);
    const char *defines[] = {counters, has_atomics ? "INCREMENT(p)=atomic_fetch_add(p, 1u)" : "INCREMENT(p)=++*(p)"};
    r.record = test_compile_desc(device, WEFT_KERNEL_DESC(.source = record, .defines = defines, .define_count = 2));
    return r;
}

static void fill(weft_device *device, rig *r, uint32_t count, const entry *entries, size_t entry_count) {
    weft_error *error = NULL;
    weft_buffer *source = test_buffer(device, entries, entry_count * sizeof *entries);
    weft_dispatch(r->stream, r->fill, WEFT_GRID(entry_count), WEFT_ARGS(r->buffer, count, source), &error);
    TEST_OK(error);
}

static void launch(weft_device *device, rig *r, uint32_t first, uint32_t max_count) {
    weft_error *error = NULL;
    r->launches = test_buffer(device, NULL, 4 + MOST * sizeof(entry));
    r->threads = test_buffer(device, NULL, sizeof(uint32_t) * MOST * r->counters);
    weft_dispatch_indirect(r->stream, r->record, r->buffer, first, max_count, WEFT_ARGS(r->launches, r->threads),
                           &error);
    TEST_OK(error);
}

static void expect_launches(const rig *r, const entry *entries, uint32_t count) {
    uint32_t launches[1 + 7 * MOST] = {0};
    static uint32_t threads[MOST * MOST_THREADS];
    memset(threads, 0, sizeof threads);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t size = entries[i].size[0] * entries[i].size[1] * entries[i].size[2];
        if (size) memcpy(&launches[1 + 7 * launches[0]++], &entries[i], sizeof *entries);
        for (uint32_t rank = 0; rank < size; rank++) threads[entries[i].id * r->counters + rank % r->counters]++;
    }
    TEST_EXPECT(r->launches, launches);
    TEST_EXPECT_N(r->threads, threads, (size_t)MOST * r->counters);
}

static void each_entry_is_a_launch(void **state) {
    const entry entries[] = {
        {{64, 1, 1}, {1000, 1, 1}, 5}, {{0, 0, 0}, {0, 0, 0}, 1},  {{8, 4, 1}, {13, 7, 1}, 2},
        {{32, 1, 1}, {9, 0, 3}, 3},    {{2, 4, 8}, {3, 5, 11}, 0}, {{1, 1, 1}, {2, 1, 1}, 9},
    };
    static const struct {
        uint32_t count, first, max_count, launched;
    } ranges[] = {{6, 0, WEFT_ALL_ENTRIES, 6},
                  {5, 0, WEFT_ALL_ENTRIES, 5},
                  {6, 2, WEFT_ALL_ENTRIES, 4},
                  {6, 1, 2, 2},
                  {5, 4, 7, 1},
                  {3, 3, 1, 0},
                  {2, 5, 9, 0},
                  {6, 0, 0, 0},
                  {0, 0, 6, 0},
                  {99, 0, 6, 6}};
    rig r = open_rig(*state, 6);
    assert_int_equal(weft_indirect_buffer_capacity(r.buffer), 6);
    launch(*state, &r, 0, WEFT_ALL_ENTRIES);
    expect_launches(&r, entries, 0);
    for (size_t i = 0; i < TEST_COUNT(ranges); i++) {
        fill(*state, &r, ranges[i].count, entries, 6);
        launch(*state, &r, ranges[i].first, ranges[i].max_count);
        expect_launches(&r, entries + ranges[i].first, ranges[i].launched);
    }
    weft_indirect_buffer_release(r.buffer);
}

static void blocks_need_not_be_powers_of_two(void **state) {
    const entry entries[] = {{{96, 1, 1}, {200, 1, 1}, 0},
                             {{32, 1, 1}, {40, 1, 1}, 1},
                             {{3, 2, 5}, {7, 3, 6}, 2},
                             {{96, 1, 1}, {5, 2, 1}, 3}};
    rig r = open_rig(*state, TEST_COUNT(entries));
    fill(*state, &r, TEST_COUNT(entries), entries, TEST_COUNT(entries));
    uint64_t before = test_programs_made(*state);
    launch(*state, &r, 0, WEFT_ALL_ENTRIES);
    expect_launches(&r, entries, TEST_COUNT(entries));
    assert_int_equal(test_programs_made(*state) - before, 2);
    weft_indirect_buffer_release(r.buffer);
}

// Nothing can run until all is submitted, so the caller cannot have read the entries back.
static void many_entries_are_read_in_stream_order(void **state) {
    entry entries[MOST];
    for (uint32_t i = 0; i < MOST; i++) entries[i] = (entry){{1u << i % 7, 1, 1}, {i % 50, 1, 1}, MOST - 1 - i};
    weft_error *error = NULL;
    weft_timeline *gate = weft_timeline_create(*state, NULL, &error);
    rig r = open_rig(*state, MOST);
    weft_stream_wait_timeline(r.stream, gate, 1, &error);
    fill(*state, &r, MOST, entries, MOST);
    launch(*state, &r, 30, WEFT_ALL_ENTRIES);
    rig earlier = r;
    fill(*state, &r, 2, entries + 100 + 1, 2);
    launch(*state, &r, 0, WEFT_ALL_ENTRIES);
    weft_indirect_buffer_release(r.buffer);
    weft_timeline_signal(gate, 1, &error);
    TEST_OK(error);
    expect_launches(&earlier, entries + 30, MOST - 30);
    expect_launches(&r, entries + 100 + 1, 2);
    weft_timeline_release(gate);
}

static void a_bad_entry_fails_the_next_wait(void **state) {
    static const struct {
        entry bad;
        weft_status status;
        const char *phrase;
    } cases[] = {
        {{{0, 1, 1}, {4, 1, 1}, 0}, WEFT_ERR_INVALID_ARGUMENT, "no threads"},
        {{{64, 32, 1}, {4, 1, 1}, 0}, WEFT_ERR_LIMIT, "64 x 32 x 1"},
        {{{1, 1, 128}, {4, 1, 1}, 0}, WEFT_ERR_LIMIT, "64 along z"},
        {{{1u << 31, 1u << 31, 4}, {4, 1, 1}, 0}, WEFT_ERR_LIMIT, "past the limit"},
        {{{1, 1, 1}, {UINT32_MAX, UINT32_MAX, 2}, 0}, WEFT_ERR_LIMIT, "2^63"},
    };
    weft_error *error = NULL;
    entry entries[2] = {{{32, 1, 1}, {40, 1, 1}, 1}};
    rig r = open_rig(*state, 2);
    for (size_t i = 0; i < TEST_COUNT(cases); i++) {
        entries[1] = cases[i].bad;
        fill(*state, &r, 2, entries, 2);
        launch(*state, &r, 0, WEFT_ALL_ENTRIES);
        weft_stream_synchronize(r.stream, &error);
        TEST_ERROR(&error, cases[i].status, "kernel 'record'", "entry 1", "indirect buffer 'plan'", cases[i].phrase);
        expect_launches(&r, entries, 0);
    }
    fill(*state, &r, 3, entries, 1);
    launch(*state, &r, 0, WEFT_ALL_ENTRIES);
    weft_stream_synchronize(r.stream, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "indirect buffer 'plan'", "count of 3", "capacity of 2");
    launch(*state, &r, 0, 1);
    expect_launches(&r, entries, 1);
    weft_indirect_buffer_release(r.buffer);
}

static weft_module *build_kernels(void) {
    weft_error *error = NULL;
    weft_builder *b = weft_builder_create(&error);
    weft_kernel_begin(b, "plan");
    weft_value plan = weft_kernel_parameter(b, "plan", weft_indirect_buffer_type());
    weft_value block = weft_kernel_parameter(b, "block", WEFT_UINT);
    weft_set_dispatch_count(b, plan, weft_uint(b, 2));
    weft_set_kernel(b, plan, weft_uint(b, 0), block, weft_uint(b, 5), weft_uint(b, 7));
    weft_set_kernel(b, plan, weft_uint(b, 1), block, weft_uint(b, 2), 0);
    weft_end(b);
    weft_kernel_begin(b, "mark");
    weft_kernel_block_size(b, 3, 1, 1);
    weft_value out = weft_kernel_parameter(b, "out", weft_pointer_type(b, WEFT_UINT, 0));
    weft_value value = weft_add(b, weft_kernel_id(b), weft_member(b, weft_thread_id(b), 0));
    weft_store(b, out, weft_member(b, weft_dispatch_id(b), 0), value);
    weft_end(b);
    weft_module *module = weft_builder_finish(b, &error);
    weft_builder_release(b);
    TEST_OK(error);
    return module;
}

static void built_kernels_keep_their_block_size_and_are_validated(void **state) {
    weft_error *error = NULL;
    weft_stream *stream = weft_device_stream(*state);
    weft_module *module = build_kernels();
    weft_kernel *plan = test_compile_desc(*state, WEFT_KERNEL_DESC(.module = module, .name = "plan"));
    weft_kernel *mark = test_compile_desc(*state, WEFT_KERNEL_DESC(.module = module, .name = "mark", .validate = true));
    weft_module_release(module);
    weft_indirect_buffer *buffer =
        weft_indirect_buffer_create(*state, WEFT_INDIRECT_BUFFER_DESC(.capacity = 4), &error);
    const uint32_t expected[] = {0, 1, 9, 7, 8, 0};
    weft_buffer *out = test_buffer(*state, NULL, sizeof expected), *small = test_buffer(*state, NULL, 16);
    test_run(*state, plan, WEFT_GRID(1), WEFT_ARGS(buffer, 3));
    weft_dispatch_indirect(stream, mark, buffer, 0, WEFT_ALL_ENTRIES, WEFT_ARGS(out), &error);
    TEST_EXPECT(out, expected);
    weft_dispatch_indirect(stream, mark, buffer, 0, WEFT_ALL_ENTRIES, WEFT_ARGS(small), &error);
    weft_stream_synchronize(stream, &error);
    TEST_ERROR(&error, WEFT_ERR_VALIDATION, "kernel 'mark'", "index 4");
    test_run(*state, plan, WEFT_GRID(1), WEFT_ARGS(buffer, 4));
    weft_dispatch_indirect(stream, mark, buffer, 0, WEFT_ALL_ENTRIES, WEFT_ARGS(out), &error);
    weft_stream_synchronize(stream, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "entry 0", "4 x 1 x 1", "block_size is 3 x 1 x 1");
    weft_indirect_buffer_release(buffer);
}

static void misuse_names_the_buffer(void **state) {
    weft_error *error = NULL;
    assert_null(weft_indirect_buffer_create(*state, WEFT_INDIRECT_BUFFER_DESC(.label = "none"), &error));
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "indirect buffer 'none'", "capacity");
    assert_null(weft_indirect_buffer_create(*state, WEFT_INDIRECT_BUFFER_DESC(.label = "vast", .capacity = UINT32_MAX),
                                            &error));
    TEST_ERROR(&error, WEFT_ERR_LIMIT, "indirect buffer 'vast'", "16777216");

    rig r = open_rig(*state, 2);
    weft_buffer *x = test_buffer(*state, NULL, 4);
    weft_dispatch_indirect(r.stream, r.record, r.buffer, 2, 1, WEFT_ARGS(x, x), &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "entry 2", "indirect buffer 'plan'");
    weft_dispatch_indirect(r.stream, r.record, r.buffer, 0, 1, WEFT_ARGS(x), &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "kernel 'record'", "2 arguments");
    weft_device *other = weft_device_open("interp", &error);
    weft_dispatch_indirect(weft_device_stream(other), r.record, r.buffer, 0, 1, WEFT_ARGS(x, x), &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "indirect buffer 'plan'", "another device");
    weft_device_release(other);
    weft_indirect_buffer_release(r.buffer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_entry_is_a_launch),
        cmocka_unit_test(blocks_need_not_be_powers_of_two),
        cmocka_unit_test(many_entries_are_read_in_stream_order),
        cmocka_unit_test(a_bad_entry_fails_the_next_wait),
        cmocka_unit_test(built_kernels_keep_their_block_size_and_are_validated),
        cmocka_unit_test(misuse_names_the_buffer),
    };
    return TEST_ON_EVERY_DEVICE("indirect dispatch", tests);
}
