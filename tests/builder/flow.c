// Control flow and functions on each back end, against the same program in C. Threads take different ways.
#include "builder/shorthand.h"

enum { THREADS = 37 };

// Opens a kernel, and yields the thread's own int in its buffer, and its index as an int.
static weft_value begin_case(weft_value *n) {
    start_kernel();
    weft_value out = buffer("out", WEFT_INT, 0);
    *n = weft_cast(b, WEFT_INT, thread_index());
    return weft_add(b, out, *n);
}

static void compare_with(weft_device *device, int (*reference)(int)) {
    int expected[THREADS];
    for (int n = 0; n < THREADS; n++) expected[n] = reference(n);
    weft_buffer *out = test_buffer(device, NULL, sizeof expected);
    test_run(device, compile(device), WEFT_GRID(THREADS), WEFT_ARGS(out));
    TEST_EXPECT(out, expected);
}

static weft_value divides(int divisor, weft_value n) { return weft_not(b, weft_rem(b, n, I(divisor))); }

static void leave_if(weft_value condition, void (*leave)(weft_builder *, uint32_t), uint32_t where) {
    weft_if(b, condition);
    leave(b, where);
    weft_end(b);
}

static int chain(int n) { return n == 7 ? 0 : 1 + (n % 2 == 0 ? 20 : n % 3 == 0 ? 30 : n % 5 == 0 ? 50 : 90); }

static void an_else_if_chain_has_one_end(void **state) {
    weft_value n, out = begin_case(&n);
    leave_if(weft_eq(b, n, I(7)), weft_return, 0);
    weft_if(b, divides(2, n));
    add_to(out, I(20));
    for (int divisor = 3; divisor <= 5; divisor += 2) {
        weft_else(b);
        weft_else_if(b, divides(divisor, n));
        add_to(out, I(10 * divisor));
    }
    weft_else(b);
    add_to(out, I(90));
    weft_end(b);
    add_to(out, I(1));
    compare_with(*state, chain);
}

static int nested_loops(int n) {
    int sum = 0;
    for (int i = 0; i < n; i++) {
        if (i % 4 == 0) continue;
        int j = 0;
        for (; j < 6 && j != i; j++) {
            if (i * j == 70) return sum;
            if (i + j == 9) break;
            sum += i * j;
        }
        if (j == 6 || j == i) sum += 1000;
    }
    return sum;
}

static void loops_are_left_and_continued_by_label(void **state) {
    weft_value n, out = begin_case(&n), counter = weft_variable(b, "i", WEFT_INT);
    weft_label outer = weft_loop(b);
    weft_value i = LOAD(counter);
    weft_while(b, weft_lt(b, i, n));
    leave_if(divides(4, i), weft_continue, 0);
    weft_value j = weft_for(b, 0, I(6), 0, NULL);
    leave_if(weft_eq(b, j, i), weft_break, 0);
    leave_if(weft_eq(b, weft_mul(b, i, j), I(70)), weft_break, outer);
    leave_if(weft_eq(b, weft_add(b, i, j), I(9)), weft_continue, outer);
    add_to(out, weft_mul(b, i, j));
    weft_end(b);
    add_to(out, I(1000));
    weft_loop_step(b);
    add_to(counter, I(1));
    weft_end(b);
    compare_with(*state, nested_loops);
}

static int switching(int n) {
    int sum = 0;
    for (int i = 0; i < 3; i++) {
        switch (n + i - 5) {
        case -3:
        case 4: sum += 1; break;
        case 5: continue;
        case 8: sum += n % 2 ? 10 : 0; break;
        default: sum += 100;
        }
        sum += 10000;
    }
    return sum;
}

static void the_first_matching_case_runs_alone(void **state) {
    weft_value n, out = begin_case(&n), i = weft_for(b, 0, I(3), 0, NULL);
    weft_switch(b, weft_sub(b, weft_add(b, n, i), I(5)));
    weft_case(b, LIST(int64_t, -3, 4, (1LL << 32) + 6));
    add_to(out, I(1));
    weft_case(b, LIST(int64_t, 5));
    weft_continue(b, 0);
    weft_case(b, LIST(int64_t, 4, 8));
    leave_if(divides(2, n), weft_break, 0);
    add_to(out, I(10));
    weft_default(b);
    add_to(out, I(100));
    weft_end(b);
    add_to(out, I(10000));
    weft_end(b);
    compare_with(*state, switching);
}

static int fresh_variables(int n) { return 3 * n + (n % 2 ? 5 : 0); }

static void variables_are_zero_even_where_their_declaration_is_skipped(void **state) {
    weft_value n, out = begin_case(&n), slot = weft_rem(b, n, I(50));
    const weft_type *array = weft_array_type(b, WEFT_INT, 50);
    weft_for(b, 0, I(3), 0, NULL);
    weft_value each_turn = weft_element_pointer(b, weft_variable(b, "each_turn", array), slot);
    add_to(each_turn, n);
    add_to(out, LOAD(each_turn));
    weft_end(b);

    leave_if(divides(2, n), weft_break, weft_block(b));
    weft_value skipped = weft_variable(b, "skipped", array);
    add_to(weft_element_pointer(b, skipped, slot), I(5));
    weft_end(b);
    add_to(out, LOAD(weft_element_pointer(b, skipped, slot)));
    compare_with(*state, fresh_variables);
}

static int calling(int n) { return n < 10 ? 0 : 100 * n + (uint8_t)(n * 20) + n / 2 + 1; }

// Pair split(ubyte low, float x, int *count) { if (x < 10) falls off the end; ++*count; return {low, x / 2}; }
static void functions_take_references_and_return_structs(void **state) {
    for (weft_function_flags flags = 0; flags <= WEFT_FUNCTION_NOINLINE; flags++) {
        weft_value n, out = begin_case(&n);
        const weft_type *pair = STRUCT("Pair", WEFT_UBYTE, WEFT_FLOAT2);
        weft_function split = weft_function_declare(
            b, "split", pair, TYPES(WEFT_UBYTE, WEFT_FLOAT, weft_pointer_type(b, WEFT_INT, 0)), flags);
        weft_value count = weft_variable(b, "count", WEFT_INT), hundred = I(100);
        weft_value result = weft_call(b, split, VALUES(weft_mul(b, n, I(20)), n, count));

        weft_function_begin(b, split);
        weft_value x = weft_function_parameter(b, 1);
        weft_if(b, weft_ge(b, x, I(10)));
        add_to(weft_function_parameter(b, 2), I(1));
        weft_value both = MAKE(WEFT_FLOAT2, weft_div(b, x, I(2)), weft_mul(b, x, hundred));
        weft_return(b, MAKE(pair, weft_function_parameter(b, 0), both));
        weft_end(b);
        weft_end(b);

        add_to(out, weft_add(b, weft_member(b, result, 0), LOAD(count)));
        add_to(out, weft_reduce_sum(b, weft_member(b, result, 1)));
        compare_with(*state, calling);
    }
}

// ---- Counted loops ----

__extension__ typedef __int128 wide;

typedef struct range {
    int64_t begin, end, step;
} range;

// A digest of the counter's values in order.
static uint64_t count_through(weft_scalar scalar, range r) {
    bool is_huge = scalar == WEFT_SCALAR_ULONG;
    wide end = is_huge ? (wide)(uint64_t)r.end : r.end;
    uint64_t digest = 0;
    for (wide i = is_huge ? (wide)(uint64_t)r.begin : r.begin; r.step > 0 ? i < end : r.step && i > end; i += r.step)
        digest = digest * 31 + (uint64_t)i + 1;
    return digest;
}

static void build_count(weft_value digest, const weft_type *counter, const weft_type *step, weft_value bounds) {
    weft_value i =
        weft_for(b, weft_cast(b, counter, weft_member(b, bounds, 0)), weft_cast(b, counter, weft_member(b, bounds, 1)),
                 weft_cast(b, step, weft_member(b, bounds, 2)), NULL);
    assert_ptr_equal(weft_value_type(b, i), counter);
    weft_store(b, digest, 0, weft_add(b, weft_mul(b, LOAD(digest), I(31)), weft_add(b, i, weft_ulong(b, 1))));
    weft_end(b);
}

// Each range is run twice: by its own thread from a buffer, and with constants.
static void check_ranges(weft_device *device, weft_scalar scalar, const weft_type *step, size_t count,
                         const range *ranges) {
    start_kernel();
    const weft_type *bounds = weft_array_type(b, WEFT_LONG, 3), *counter = weft_scalar_type(scalar);
    weft_value in = buffer("in", bounds, WEFT_CONST), out = buffer("out", WEFT_ULONG, 0), n = thread_index();
    uint64_t expected[32];
    build_count(weft_add(b, out, n), counter, step, weft_load(b, in, n));
    weft_if(b, weft_not(b, n));
    for (size_t k = 0; k < count; k++) {
        build_count(weft_add(b, out, U(count + k)), counter, step, weft_constant(b, bounds, &ranges[k]));
        expected[k] = expected[count + k] = count_through(scalar, ranges[k]);
    }
    weft_end(b);
    weft_buffer *digests = test_buffer(device, NULL, 2 * count * sizeof expected[0]);
    test_run(device, compile(device), WEFT_GRID(count),
             WEFT_ARGS(test_buffer(device, ranges, count * sizeof *ranges), digests));
    TEST_EXPECT_N(digests, expected, 2 * count);
}

static void counters_never_wrap(void **state) {
    const int64_t most = INT32_MAX, least = INT32_MIN, top = UINT32_MAX;
    check_ranges(*state, WEFT_SCALAR_INT, WEFT_INT,
                 LIST(range, {0, 5, 1}, {5, 0, -1}, {-7, 8, 3}, {8, -7, -4}, {5, 0, 1}, {0, 5, -1}, {0, 5, 0},
                      {3, 3, 2}, {most - 3, most, 1}, {most - 5, most, 4}, {most - 4, most - 1, 2},
                      {least + 5, least, -4}, {least, most, most}, {most, least, least}));
    check_ranges(
        *state, WEFT_SCALAR_UINT, WEFT_INT,
        LIST(range, {10, 0, -3}, {3, 0, -1}, {9, 1, -2}, {top - 5, top, 4}, {most - 2, most + 3, 2}, {top, 0, least}));
    check_ranges(*state, WEFT_SCALAR_INT, WEFT_UINT, LIST(range, {least, most, top - 5}, {0, 9, most + 1}, {0, 9, 0}));
    check_ranges(*state, WEFT_SCALAR_INT, WEFT_LONG, LIST(range, {1, 9, top + 2}, {9, 1, -top - 1}, {9, 1, -3}));
    check_ranges(*state, WEFT_SCALAR_LONG, WEFT_BYTE,
                 LIST(range, {INT64_MAX - 200, INT64_MAX, 127}, {INT64_MIN + 200, INT64_MIN, -128}, {top, top + 3, 1}));
    check_ranges(*state, WEFT_SCALAR_ULONG, WEFT_LONG, LIST(range, {-9, -1, 5}, {-1, 0, INT64_MIN}, {7, 0, -2}));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_else_if_chain_has_one_end),
        cmocka_unit_test(loops_are_left_and_continued_by_label),
        cmocka_unit_test(the_first_matching_case_runs_alone),
        cmocka_unit_test(variables_are_zero_even_where_their_declaration_is_skipped),
        cmocka_unit_test(functions_take_references_and_return_structs),
        cmocka_unit_test(counters_never_wrap),
    };
    return TEST_ON_EVERY_DEVICE("builder control flow", tests);
}
