// Loops and long expressions cost no more kernels, work or memory as they go on.
#include "array/support.h"
#include "support/own_heap.h"

#include <stdio.h>
#include <stdlib.h>

// Replaces `*x` by the expression over x, y and t.
static void update(weft_array **x, const char *text, weft_array *y, double t) {
    weft_array *next = weft_array_parse(text, WEFT_BINDINGS(WEFT_BIND_AS("x", *x), WEFT_BIND(y), WEFT_BIND(t)));
    weft_array_release(*x);
    *x = next;
}

static void a_changing_number_compiles_nothing(void **state) {
    start(state);
    static double ones[5000];
    for (size_t i = 0; i < TEST_COUNT(ones); i++) ones[i] = 1;
    static const size_t lengths[] = {1, 2, 7, 64, 1001, 4096, 5000};
    uint64_t compiles = 0, kernels = 0;
    for (size_t turn = 0; turn < 1000 + TEST_COUNT(lengths); turn++) {
        if (turn == 2) {
            compiles = STAT(COMPILES) + STAT(CACHE_HITS);
            kernels = STAT(ARRAY_KERNELS);
        }
        char label[32];
        snprintf(label, sizeof label, "turn %zu", turn);
        size_t length = turn < 1000 ? 3 : lengths[turn - 1000];
        weft_array *a = make_array(label, WEFT_DTYPE_FLOAT32, 1, 0, length, ones),
                   *b = make_array(NULL, WEFT_DTYPE_FLOAT32, 1, 0, length, ones);
        update(&a, "x * t + y", b, (double)turn / 2 - 1);
        double *got = read_numbers(stream, a);
        assert_true(got[0] == (double)turn / 2 && got[length - 1] == got[0]);
        free(got);
        weft_array_release(a);
        weft_array_release(b);
    }
    assert_int_equal(STAT(COMPILES) + STAT(CACHE_HITS), compiles);
    assert_int_equal(STAT(ARRAY_KERNELS), kernels);
}

// Starts with two evaluations of `first` rows. Those of a million rows are long enough to be tuned.
static void check_new_lengths(const char *text, uint32_t first, int32_t per_row, int32_t per_t) {
    const uint32_t lengths[] = {first, first, 3 << 20, (3 << 20) + 1, (2 << 20) - 5, 2 << 20, 2 << 20, 5000};
    uint64_t programs = 0;
    for (int32_t turn = 0; turn < (int32_t)TEST_COUNT(lengths); turn++) {
        int32_t t = turn < 2 ? 0 : turn, got = 0;
        weft_array *a = weft_array_sequence(lengths[turn], 0, 1), *b = weft_array_sequence(lengths[turn], 0, 1);
        evaluate(b);
        if (turn == 2) programs = STAT(COMPILES) + STAT(CACHE_HITS);
        update(&a, text, b, t);
        assert_int_equal(weft_array_read(stream, a, weft_array_length(a) - 1, 1, &got, sizeof got, NULL), WEFT_OK);
        assert_int_equal(got, per_row * ((int32_t)lengths[turn] - 1) + per_t * t);
        weft_array_release(a);
        weft_array_release(b);
    }
    assert_int_equal(STAT(COMPILES) + STAT(CACHE_HITS), programs);
}

static void nor_does_it_tune_again_at_any_length(void **state) {
    start(state);
    if (getenv("WEFT_TUNING")) skip();
    check_new_lengths("x * 2 + y + t", 10, 3, 1);
    check_new_lengths("gather(max(x - t, 0), y) * 2", 2 << 20, 2, -2);
    check_new_lengths("extent(gather(max(x - t, 0), y)).y", 2 << 20, 1, -1);
}

static void a_long_chain_is_split_into_kernels_that_repeat(void **state) {
    start(state);
    weft_array *x = make_array("x", WEFT_DTYPE_FLOAT32, 1, 0, NUMBERS(0, 5)), *one = parse("1");
    for (int i = 0; i < 100000; i++) {
        weft_array *next = weft_array_add(x, one);
        weft_array_release(x);
        x = next;
    }
    uint64_t kernels = STAT(ARRAY_KERNELS), allocations = STAT(ARRAY_ALLOCATIONS);
    assert_in_range(passes_for(own(x)), 2, 1000);
    EXPECT_ARRAY(x, FLOAT32, 1, 100000, 100005);
    assert_in_range(STAT(ARRAY_KERNELS) - kernels, 1, 3);
    assert_in_range(STAT(ARRAY_ALLOCATIONS) - allocations, 1, 4);
}

// Walking the chain for each new view would take minutes.
static void a_long_chain_of_views_is_not_walked_again(void **state) {
    start(state);
    enum { VIEWS = 100000 };
    weft_array *x = weft_array_sequence(VIEWS + 2, 0, 1), *middle = NULL;
    for (int i = 0; i < VIEWS; i++) {
        weft_array *next = weft_array_create(WEFT_ARRAY_DESC(.source = x, .offset = sizeof(int32_t)));
        if (i == VIEWS / 2)
            middle = own(x);
        else
            weft_array_release(x);
        x = next;
    }
    EXPECT_ARRAY(own(x), SINT32, 1, VIEWS, VIEWS + 1);
    weft_array_destroy(middle);
    EXPECT_UNEVALUABLE(x, "destroyed");
}

// Likewise for each copy, and after each view that is destroyed.
static void a_sliding_window_does_not_walk_its_views(void **state) {
    start(state);
    enum { TURNS = 1000, VIEWS_PER_TURN = 200 };
    weft_array *rest = weft_array_sequence(TURNS * VIEWS_PER_TURN + 2, 0, 1);
    weft_buffer *out = test_buffer(device, NULL, 2 * sizeof(int32_t));
    weft_error *error = NULL;
    for (int i = 1; i <= TURNS * VIEWS_PER_TURN; i++) {
        weft_array *next = weft_array_create(WEFT_ARRAY_DESC(.source = rest, .offset = sizeof(int32_t)));
        weft_array_release(rest);
        rest = next;
        if (i % VIEWS_PER_TURN) continue;
        weft_array *head = weft_array_create(WEFT_ARRAY_DESC(.source = rest, .length = 2));
        weft_array_copy_to(stream, head, out, 0, 0, &error);
        weft_array_destroy(head);
        weft_array_release(head);
    }
    weft_array_release(rest);
    TEST_OK(error);
    TEST_EXPECT(out, ((int32_t[]){TURNS * VIEWS_PER_TURN, TURNS * VIEWS_PER_TURN + 1}));
}

static void a_split_expression_keeps_its_outermost_type(void **state) {
    start(state);
    weft_array *x = make_array("x", WEFT_DTYPE_UINT8, 1, 0, NUMBERS(0, 5));
    for (int i = 0; i < 300; i++) update(&x, "x + t", x, 1.5);
    let("x", x);
    EXPECT("x * [1, 0] * float32(1) + 1", FLOAT32, 2, 451, 1, 456, 1);
    EXPECT("x", UINT8, 1, 300 % 256, 305 % 256);
}

static void deep_graphs_are_released_and_views_nest(void **state) {
    start(state);
    weft_array *x = make_array("x", WEFT_DTYPE_SINT32, 1, 0, NUMBERS(3));
    for (int i = 0; i < 1000; i++) {
        weft_array *next =
            i % 2 ? weft_array_create(WEFT_ARRAY_DESC(.source = x)) : weft_array_swizzle(x, 1, (uint32_t[]){0});
        weft_array_release(x);
        x = next;
    }
    EXPECT_ARRAY(x, SINT32, 1, 3);
    for (int i = 0; i < 101000; i++) {
        weft_array *next = weft_array_swizzle(x, 1, (uint32_t[]){0});
        weft_array_release(x);
        x = next;
        if (i == 1000) EXPECT_ARRAY(own(weft_array_add(x, x)), SINT32, 1, 6);
    }
    weft_array_release(x);
}

static void many_arrays_are_summed_in_parts(void **state) {
    start(state);
    enum { COUNT = 500 };
    weft_array *arrays[COUNT];
    double row[COUNT];
    for (int i = 0; i < COUNT; i++) arrays[i] = own(make_array(NULL, WEFT_DTYPE_SINT32, 1, 0, NUMBERS(row[i] = i)));
    weft_array *total = own(weft_array_apply("add", COUNT, arrays));
    assert_in_range(passes_for(total), 2, 20);
    EXPECT_ARRAY(total, SINT32, 1, COUNT * (COUNT - 1.0) / 2);
    expect_array(own(weft_array_interleave(70, arrays)), WEFT_DTYPE_SINT32, 70, 70, row, __FILE__, __LINE__);
}

typedef struct loop {
    weft_dtype dtype;
    uint32_t size;
    const char *step; // makes the next x, which adds y
    const char *loss; // what is read at each turn
    double (*expected)(double turns);
    const char *other; // also evaluated at each turn, unless it is NULL
} loop;

static double turns_themselves(double turns) { return turns; }
static double turns_in_a_byte(double turns) { return (int)turns % 256; }

typedef struct usage {
    uint64_t passes, kernels, most_bytes;
    size_t heap;
} usage;

// Kernels are found by their shapes, so if none is new then none has grown.
static void check_loop(const loop *l) {
    enum { PERIOD = 240, PERIODS = 4 };
    static const double zeros[3], ones[] = {1, 1, 1};
    weft_array *x = make_array("x", l->dtype, l->size, 0, l->size, zeros);
    usage periods[PERIODS] = {0};
    for (int turn = 0; turn < PERIODS * PERIOD; turn++) {
        weft_array *y = make_array("y", l->dtype, l->size, 0, l->size, ones);
        update(&x, l->step, y, 0);
        weft_array_release(y);
        weft_array *loss = weft_array_parse(l->loss, WEFT_BINDINGS(WEFT_BIND(x)));
        usage *now = &periods[turn / PERIOD];
        now->passes += passes_for(loss);
        double *got = read_numbers(stream, loss);
        if (got[0] != l->expected(turn + 1)) fail_msg("%s is %g at turn %d of %s", l->loss, got[0], turn, l->step);
        free(got);
        weft_array_release(loss);
        weft_array *other = weft_array_parse(l->other ? l->other : l->loss, WEFT_BINDINGS(WEFT_BIND(x)));
        if (l->other) now->passes += passes_for(other);
        weft_array_release(other);
        if (STAT(ARRAY_BYTES) > now->most_bytes) now->most_bytes = STAT(ARRAY_BYTES);
        now->kernels = STAT(ARRAY_KERNELS);
        now->heap = test_own_heap();
    }
    weft_array_release(x);
    const usage *early = &periods[1], *late = &periods[PERIODS - 1];
    assert_in_range(late->passes, 1, early->passes + early->passes / 10);
    assert_int_equal(late->kernels, early->kernels);
    assert_in_range(late->most_bytes, 0, early->most_bytes);
    assert_in_range(late->heap, 0, early->heap + 100000);
}

static const loop loops[] = {
    {WEFT_DTYPE_FLOAT32, 1, "x + y", "sum(x * 1)", turns_themselves, NULL},
    {WEFT_DTYPE_FLOAT32, 1, "x + y", "x", turns_themselves, NULL},
    {WEFT_DTYPE_FLOAT32, 3, "x + y * y.x", "x", turns_themselves, NULL},
    {WEFT_DTYPE_FLOAT32, 3, "x + y + (x - mean(x))", "sum(x.z)", turns_themselves, NULL},
    {WEFT_DTYPE_FLOAT32, 2, "interleave(x + y, y).xy", "dot(x, [1, 0])", turns_themselves, NULL},
    {WEFT_DTYPE_SINT32, 1, "x + y", "x", turns_themselves, NULL},
    {WEFT_DTYPE_SINT32, 1, "x + y", "x", turns_themselves, "sqrt(x)"},
    {WEFT_DTYPE_UINT8, 2, "x + y", "x", turns_in_a_byte, NULL},
    {WEFT_DTYPE_UINT8, 2, "x + y", "(x + [0, 0, 0]) * float32(1)", turns_themselves, NULL},
};

static void a_loop_that_reads_only_a_loss_does_not_grow(void **state) {
    start(state);
    check_loop(&loops[0]);
}

static void nor_does_any_other(void **state) {
    start(state);
    for (size_t i = 1; i < TEST_COUNT(loops); i++) check_loop(&loops[i]);
}

// Three arrays are carried and updated at once. Whatever the others are, `a` counts the turns.
static void check_carried(weft_dtype dtype, const char *const steps[3], bool reads_before_update) {
    enum { PERIOD = 100, FEW_KERNELS = 24 };
    weft_array *now[3], *y = make_array("y", dtype, 1, 0, NUMBERS(1));
    for (int i = 0; i < 3; i++) now[i] = make_array(NULL, dtype, 1, 0, NUMBERS(0));
    uint64_t kernels = STAT(ARRAY_KERNELS), passes[3] = {0};
    for (int turn = 0; turn < 3 * PERIOD; turn++) {
        weft_array *a = now[0], *b = now[1], *c = now[2];
        for (int i = 0; i < 3; i++)
            now[i] = weft_array_parse(steps[i], WEFT_BINDINGS(WEFT_BIND(a), WEFT_BIND(b), WEFT_BIND(c), WEFT_BIND(y)));
        weft_array *loss = weft_array_sum(reads_before_update ? a : now[0]);
        weft_array_release(a);
        weft_array_release(b);
        weft_array_release(c);
        passes[turn / PERIOD] += passes_for(loss);
        double *got = read_numbers(stream, loss);
        assert_true(got[0] == turn + !reads_before_update);
        free(got);
        weft_array_release(loss);
    }
    assert_in_range(STAT(ARRAY_KERNELS) - kernels, 0, FEW_KERNELS);
    assert_in_range(passes[2], PERIOD, passes[1] + passes[1] / 10);
    for (int i = 0; i < 3; i++) weft_array_release(now[i]);
    weft_array_release(y);
}

static void loops_that_carry_several_arrays_settle_on_few_kernels(void **state) {
    start(state);
    static const char *const steps[][3] = {
        {"a + y", "b", "c"},
        {"a + y", "b * 0.5 + a", "c"}, // a running mean that is never read, and wants every `a`
        {"b + y", "c + y", "a + y"},
        {"(a + b) / 2 + y", "max(a, c) + y", "min(b, c) + abs(y)"},
    };
    for (size_t i = 0; i < 2 * TEST_COUNT(steps); i++) check_carried(WEFT_DTYPE_FLOAT32, steps[i / 2], i % 2);
    // A narrow integer is two steps, and must still age by one at each turn.
    check_carried(WEFT_DTYPE_SINT16, (const char *[]){"a + y", "a", "c"}, false);
}

static void what_a_loop_makes_of_its_carried_array_is_not_stored_with_it(void **state) {
    enum { TERMS = 40, ROWS = 1024 };
    start(state);
    static const double zeros[ROWS];
    weft_array *x = make_array("x", WEFT_DTYPE_FLOAT32, 1, 0, ROWS, zeros);
    uint64_t bytes = STAT(ARRAY_BYTES);
    for (int turn = 1; turn < 8; turn++) {
        update(&x, "x + 1", x, 0);
        weft_array *terms[TERMS];
        for (int i = 0; i < TERMS; i++) terms[i] = weft_array_negate(x);
        weft_array *all = weft_array_apply("add", TERMS, terms), *loss = weft_array_sum(all);
        weft_array_release(all);
        EXPECT_ARRAY(loss, FLOAT32, 1, -turn * TERMS * ROWS);
        assert_in_range(STAT(ARRAY_BYTES) - bytes, 0, 4 * sizeof(float[ROWS]));
        for (int i = 0; i < TERMS; i++) weft_array_release(terms[i]);
        weft_array_release(loss);
    }
    weft_array_release(x);
}

static void check_seldom_read_total(weft_stream *on) {
    enum { PERIOD = 20, ROWS = 1024 };
    static const double zeros[ROWS];
    weft_array *x = make_array("x", WEFT_DTYPE_SINT32, 1, 0, ROWS, zeros);
    uint64_t bytes = STAT(ARRAY_BYTES);
    for (int turn = 1; turn <= 8 * PERIOD; turn++) {
        weft_array *y = make_array("y", WEFT_DTYPE_SINT32, 1, 0, ROWS, zeros);
        update(&x, "x + y", y, 0);
        weft_array_release(y);
        weft_error *error = NULL;
        if (turn % PERIOD == 0) weft_array_evaluate(on, 1, &x, &error);
        if (on != stream) weft_recording_submit(on, stream, &error);
        TEST_OK(error);
        assert_in_range(STAT(ARRAY_BYTES) - bytes, 0, sizeof(int32_t[ROWS]) * 2 * PERIOD);
    }
    weft_array_release(x);
}

static void a_total_that_is_seldom_read_keeps_few_batches(void **state) {
    start(state);
    check_seldom_read_total(stream);
    weft_stream *recording = weft_recording_create(device, NULL, NULL);
    check_seldom_read_total(recording);
    weft_stream_release(recording);
}

// Now and then old turns are computed again, so that the newest can let go of them.
static void an_old_turn_is_not_written_to_its_target_again(void **state) {
    start(state);
    weft_buffer *targets[] = {test_buffer(device, NULL, 4), test_buffer(device, NULL, 4)};
    weft_array *x = make_array("x", WEFT_DTYPE_SINT32, 1, 0, NUMBERS(0));
    for (int32_t turn = 1; turn < 50; turn++) {
        update(&x, "copy(x) + 1", x, 0);
        assert_int_equal(weft_array_set_target(x, targets[turn % 2], 0, 0, NULL), WEFT_OK);
        EXPECT_ARRAY(x, SINT32, 1, turn);
        TEST_EXPECT(targets[turn % 2], (int32_t[]){turn});
        TEST_EXPECT(targets[1 - turn % 2], (int32_t[]){turn - 1});
    }
    weft_array_release(x);
}

static void a_chain_of_reductions_does_not_compute_each_link_again(void **state) {
    start(state);
    weft_array *x = make_array("x", WEFT_DTYPE_FLOAT32, 1, 0, NUMBERS(1, 3)), *y = LET("y", FLOAT32, 1, 4, 6);
    for (int link = 0; link < 100; link++) update(&x, "x - mean(x) + y", y, 0);
    uint64_t kernels = STAT(ARRAY_KERNELS);
    EXPECT_ARRAY(own(x), FLOAT32, 1, 5 - 101, 5 + 101);
    assert_in_range(STAT(ARRAY_KERNELS) - kernels, 1, 12);
}

// A link that is still held keeps its sums, and the others share two buffers.
static void a_chain_of_prefix_sums_holds_few_arrays(void **state) {
    start(state);
    weft_array *x = make_array("x", WEFT_DTYPE_SINT32, 1, 0, NUMBERS(1, 0, 0)), *held = NULL;
    for (int link = 1; link <= 200; link++) {
        update(&x, link > 50 && link < 200 ? "prefixSum(x).x.x" : "prefixSum(x)", x, 0);
        if (link == 50) weft_array_retain(held = own(x));
    }
    uint64_t allocations = STAT(ARRAY_ALLOCATIONS);
    EXPECT_ARRAY(own(x), SINT32, 1, 1, 200, 200 * 201 / 2.0);
    assert_in_range(STAT(ARRAY_ALLOCATIONS) - allocations, 1, 12);
    assert_int_equal(passes_for(held), 0);
    EXPECT_ARRAY(held, SINT32, 1, 1, 50, 50 * 51 / 2.0);
}

static void a_view_that_is_remade_at_each_turn_compiles_nothing(void **state) {
    start(state);
    weft_array *y = LET("y", SINT32, 5, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9);
    weft_array *rows = own(weft_array_create(WEFT_ARRAY_DESC(.source = y, .offset = 4, .size = 4, .stride = 20)));
    weft_array *bases[] = {parse("y + 0"), rows};
    for (size_t i = 0; i < TEST_COUNT(bases); i++) {
        weft_array *x = bases[i];
        weft_array_retain(x);
        update(&x, i ? "x.yzw" : "swizzle(x, [1, 2, 3, 4]).yzw", y, 0);
        update(&x, "x.yz", y, 0);
        uint64_t kernels = STAT(ARRAY_KERNELS);
        for (int turn = 0; turn < 300; turn++) {
            update(&x, "x.xy", y, 0);
            EXPECT_ARRAY(own(weft_array_add(x, x)), SINT32, 2, 6, 8, 16, 18);
        }
        assert_in_range(STAT(ARRAY_KERNELS) - kernels, 1, 3);
        weft_array_release(x);
    }
}

// A total rests on every batch that lives, through all the dead totals between.
static void a_window_of_batches_stays_flat_and_can_be_cleaned(void **state) {
    enum { WINDOW = 100, PERIOD = 1000 };
    start(state);
    weft_array *x = make_array("x", WEFT_DTYPE_FLOAT32, 1, 0, NUMBERS(0)), *window[WINDOW] = {0};
    size_t most_heap[3] = {0};
    for (int turn = 0; turn < 3 * PERIOD - 1; turn++) {
        weft_array_release(window[turn % WINDOW]);
        window[turn % WINDOW] = make_array("y", WEFT_DTYPE_FLOAT32, 1, 0, NUMBERS(1));
        update(&x, "x + y", window[turn % WINDOW], 0);
        evaluate(x);
        weft_stream_synchronize(stream, NULL); // how much is still queued depends on the scheduler
        if (most_heap[turn / PERIOD] < test_own_heap()) most_heap[turn / PERIOD] = test_own_heap();
    }
    assert_in_range(most_heap[2], 0, most_heap[1] + 100000);
    weft_error *error = NULL;
    weft_array_clean_evaluate(stream, 1, &x, &error);
    TEST_OK(error);
    for (int i = 0; i < WINDOW; i++) assert_true(weft_array_is_destroyed(own(window[i])));
    EXPECT_ARRAY(own(x), FLOAT32, 1, 3 * PERIOD - 1);
}

static void an_old_total_is_still_computed_from_its_leaves(void **state) {
    start(state);
    weft_array *x = make_array("x", WEFT_DTYPE_UINT8, 2, 0, NUMBERS(0, 1, 2, 3)), *y = LET("y", UINT8, 1, 10, 20);
    LET("zero", SINT32, 1, 0, 0);
    for (int turn = 0; turn < 70; turn++) {
        update(&x, "x + y + t", y, 0.5);
        evaluate(x);
    }
    let("x", x);
    EXPECT("x", UINT8, 2, 700 % 256, 701 % 256, 1402 % 256, 1403 % 256);
    EXPECT("x + zero + [0, 0, 0]", SINT32, 3, 700, 701, 700, 1402, 1403, 1400);
    EXPECT("x + float32(zero) + [0, 0, 0, 1]", FLOAT32, 4, 735, 736, 735, 736, 1437, 1438, 1435, 1436);
}

int main(void) {
    const struct CMUnitTest everywhere[] = {
        cmocka_unit_test(a_changing_number_compiles_nothing),
        cmocka_unit_test(a_long_chain_is_split_into_kernels_that_repeat),
        cmocka_unit_test(many_arrays_are_summed_in_parts),
        cmocka_unit_test(a_loop_that_reads_only_a_loss_does_not_grow),
    };
    const struct CMUnitTest planning[] = {
        cmocka_unit_test(a_split_expression_keeps_its_outermost_type),
        cmocka_unit_test(deep_graphs_are_released_and_views_nest),
        cmocka_unit_test(a_long_chain_of_views_is_not_walked_again),
        cmocka_unit_test(a_sliding_window_does_not_walk_its_views),
        cmocka_unit_test(nor_does_any_other),
        cmocka_unit_test(loops_that_carry_several_arrays_settle_on_few_kernels),
        cmocka_unit_test(what_a_loop_makes_of_its_carried_array_is_not_stored_with_it),
        cmocka_unit_test(a_total_that_is_seldom_read_keeps_few_batches),
        cmocka_unit_test(an_old_turn_is_not_written_to_its_target_again),
        cmocka_unit_test(a_chain_of_reductions_does_not_compute_each_link_again),
        cmocka_unit_test(a_chain_of_prefix_sums_holds_few_arrays),
        cmocka_unit_test(a_view_that_is_remade_at_each_turn_compiles_nothing),
        cmocka_unit_test(a_window_of_batches_stays_flat_and_can_be_cleaned),
        cmocka_unit_test(an_old_total_is_still_computed_from_its_leaves),
    };
    const struct CMUnitTest tuned[] = {cmocka_unit_test(nor_does_it_tune_again_at_any_length)};
    return finish(TEST_ON_EVERY_DEVICE("growth of arrays", everywhere) | TEST_ON_DEVICE("cpu", "long arrays", tuned) |
                  TEST_ONCE("growth of plans", planning));
}
