// Pointers, accesses and kernel arguments on each back end.
#include "builder/shorthand.h"

#include <string.h>

static weft_value results;
static int result_count;

static void start_recording(void) {
    start_kernel();
    results = buffer("results", WEFT_INT, 0);
    result_count = 0;
}

static void record(weft_value value) { weft_store(b, results, I(result_count++), value); }

// The number, where the compiler cannot see it.
static weft_value hidden(const weft_type *type, int64_t number) {
    return weft_cast(b, type, weft_add(b, weft_long(b, number), thread_index()));
}

// Runs one thread of a kernel whose second parameter is a buffer of `data`, and checks what it recorded.
static weft_buffer *run_recorded(weft_device *device, const void *data, size_t size, size_t count,
                                 const int *expected) {
    assert_int_equal(result_count, count);
    int unwritten[64];
    memset(unwritten, 0x55, sizeof unwritten);
    weft_buffer *out = test_buffer(device, unwritten, count * sizeof(int)), *in = test_buffer(device, data, size);
    test_run(device, compile(device), WEFT_GRID(1), WEFT_ARGS(out, in));
    TEST_EXPECT_N(out, expected, count);
    return in;
}
#define RUN_RECORDED(device, array, ...) run_recorded(device, array, sizeof(array), LIST(int, __VA_ARGS__))

static void indices_of_any_width_are_checked_whole(void **state) {
    const int data[] = {10, 11, 12, 13};
    start_recording();
    weft_value p = buffer("p", WEFT_INT, 0), middle = weft_add(b, hidden(WEFT_INT, 2), p);
    record(weft_load(b, middle, hidden(WEFT_BYTE, -1)));
    record(weft_load(b, middle, hidden(WEFT_LONG, -2)));
    record(weft_load(b, middle, hidden(WEFT_ULONG, -1)));
    record(weft_load(b, middle, hidden(WEFT_BOOL, 1)));
    record(LOAD(weft_sub(b, middle, hidden(WEFT_UINT, 1))));
    record(LOAD(weft_sub(b, weft_add(b, p, hidden(WEFT_ULONG, 1LL << 40)), hidden(WEFT_LONG, (1LL << 40) - 3))));
    const weft_value outside[] = {
        hidden(WEFT_INT, 2),          hidden(WEFT_INT, -3),         hidden(WEFT_UINT, -1),
        hidden(WEFT_ULONG, -3),       hidden(WEFT_INT, 1 << 30),    hidden(WEFT_LONG, 1LL << 32),
        hidden(WEFT_LONG, 1LL << 62), hidden(WEFT_LONG, INT64_MIN), weft_ulong(b, 1ULL << 62),
    };
    for (size_t i = 0; i < TEST_COUNT(outside); i++) {
        weft_store(b, middle, outside[i], I(-1));
        record(weft_load(b, middle, outside[i]));
    }
    TEST_EXPECT(RUN_RECORDED(*state, data, 11, 10, 11, 13, 11, 13, 0, 0, 0, 0, 0, 0, 0, 0, 0), data);
}

static void an_array_index_stays_in_its_array(void **state) {
    const int data[] = {1, 2, 3, 4, 5, 6};
    start_recording();
    const weft_type *grid = weft_array_type(b, weft_array_type(b, WEFT_INT, 3), 2);
    weft_value roots[] = {buffer("p", grid, 0), weft_variable(b, "local", grid), weft_table(b, "table", grid, data)};
    weft_copy(b, roots[1], roots[2]);
    for (size_t i = 0; i < TEST_COUNT(roots); i++) {
        weft_value first = weft_element_pointer(b, roots[i], hidden(WEFT_INT, 0));
        weft_value past = weft_element_pointer(b, first, hidden(WEFT_INT, 3));
        if (i < 2) weft_store(b, past, 0, I(-1));
        record(LOAD(past));
        record(LOAD(weft_element_pointer(b, first, I(3))));
        record(LOAD(weft_element_pointer(b, first, hidden(WEFT_LONG, 1LL << 62))));
        record(LOAD(weft_element_pointer(b, weft_element_pointer(b, roots[i], hidden(WEFT_INT, -1)), I(2))));
        record(LOAD(weft_element_pointer(b, first, hidden(WEFT_UBYTE, 2))));
        record(weft_load(b, weft_member_pointer(b, first, 0), hidden(WEFT_INT, 3)));
        record(weft_load(b, weft_member_pointer(b, first, 0), hidden(WEFT_INT, 6)));
    }
    RUN_RECORDED(*state, data, 0, 0, 0, 0, 3, 4, 0, 0, 0, 0, 0, 3, 4, 0, 0, 0, 0, 0, 3, 4, 0);
}

static void values_are_indexed_at_run_time(void **state) {
    const int data[] = {1, 2, 3, 4, 5};
    start_recording();
    const weft_type *array = weft_array_type(b, WEFT_INT, 5);
    weft_value loaded = LOAD(buffer("p", array, WEFT_CONST));
    const weft_value wholes[] = {loaded, weft_constant(b, array, data), NUMBERS(WEFT_FLOAT3, 1, 2, 3)};
    for (size_t i = 0; i < TEST_COUNT(wholes); i++) {
        record(weft_element(b, wholes[i], hidden(WEFT_UINT, 2)));
        record(weft_element(b, wholes[i], hidden(WEFT_LONG, (1LL << 32) + 1)));
    }
    record(weft_member(b, weft_element(b, NUMBERS(WEFT_FLOAT2X2, 1, 2, 3, 4), hidden(WEFT_INT, 1)), 0));
    RUN_RECORDED(*state, data, 3, 0, 3, 0, 3, 0, 2);
}

static void an_access_happens_whole_and_aligned_or_not_at_all(void **state) {
    const int data[] = {0x0200, 2, 3, 4, 5, 6}, after[] = {0x0200, 2, 7, 8, 5, 6};
    start_recording();
    weft_value p = buffer("p", WEFT_INT, WEFT_VOLATILE);
    weft_value quads = weft_cast(b, weft_pointer_type(b, WEFT_INT4, 0), p);
    record(weft_reduce_sum(b, weft_load(b, quads, hidden(WEFT_INT, 1))));
    weft_store(b, quads, hidden(WEFT_INT, 1), I(-1));
    for (int i = 1; i <= 2; i++) {
        weft_value pair = weft_cast(b, weft_pointer_type(b, WEFT_INT2, 0), weft_add(b, p, hidden(WEFT_INT, i)));
        record(weft_reduce_sum(b, LOAD(pair)));
        weft_store(b, pair, 0, NUMBERS(WEFT_INT2, 7, 8));
    }
    record(weft_load(b, weft_cast(b, weft_pointer_type(b, WEFT_BOOL, 0), p), I(1)));
    weft_value small = weft_variable(b, "small", WEFT_INT);
    weft_store(b, small, 0, I(9));
    record(LOAD(weft_cast(b, weft_pointer_type(b, WEFT_LONG, 0), small)));
    record(LOAD(weft_cast(b, weft_pointer_type(b, WEFT_UBYTE, 0), small)));
    TEST_EXPECT(RUN_RECORDED(*state, data, 0, 0, 7, 1, 0, 9), after);
}

static void pointers_are_sized_and_compared(void **state) {
    const int data[5] = {0};
    start_recording();
    weft_value p = buffer("p", WEFT_INT, WEFT_CONST), q = weft_add(b, p, hidden(WEFT_INT, 2));
    weft_value null = weft_zero(b, weft_value_type(b, p));
    record(weft_size(b, p));
    record(weft_size(b, q));
    record(weft_size(b, weft_cast(b, weft_pointer_type(b, WEFT_INT2, WEFT_CONST), p)));
    record(weft_size(b, weft_add(b, q, I(4))));
    record(weft_size(b, weft_sub(b, q, I(3))));
    record(weft_size(b, null));
    record(weft_sub(b, p, q));
    record(weft_lt(b, p, q));
    record(weft_eq(b, weft_sub(b, q, I(2)), p));
    record(weft_eq(b, p, results));
    record(weft_ne(b, p, null));
    record(weft_cast(b, WEFT_BOOL, q));
    weft_store(b, weft_zero(b, weft_value_type(b, results)), 0, I(1));
    record(LOAD(null));
    RUN_RECORDED(*state, data, 5, 3, 2, 0, 0, 0, -2, 1, 1, 0, 1, 1, 0);
}

static void each_thread_chooses_its_own_root(void **state) {
    int data[] = {100, 200}, table[] = {7, 8, 9};
    start_kernel();
    weft_value in = buffer("in", WEFT_INT, 0), out = buffer("out", WEFT_INT2, 0), n = thread_index();
    const weft_type *pointer = weft_pointer_type(b, WEFT_INT, WEFT_CONST);
    weft_value local = weft_variable(b, "local", WEFT_INT);
    weft_value choices = weft_variable(b, "choices", weft_array_type(b, pointer, 4));
    weft_value constants = weft_member_pointer(b, weft_table(b, "table", weft_array_type(b, WEFT_INT, 3), table), 0);
    weft_store(b, local, 0, n);
    weft_store(b, weft_member_pointer(b, choices, 0), 0, weft_add(b, in, I(1)));
    weft_store(b, weft_member_pointer(b, choices, 1), 0, weft_ite(b, weft_lt(b, n, I(4)), local, constants));
    weft_store(b, weft_member_pointer(b, choices, 2), 0, weft_add(b, constants, I(1)));
    weft_value chosen = LOAD(weft_element_pointer(b, choices, weft_rem(b, n, I(4))));
    weft_store(b, out, n, MAKE(WEFT_INT2, LOAD(chosen), weft_size(b, chosen)));

    const int expected[] = {200, 1, 1, 1, 8, 2, 0, 0, 200, 1, 7, 3};
    weft_buffer *got = test_buffer(*state, NULL, sizeof expected);
    test_run(*state, compile(*state), WEFT_GRID(6), WEFT_ARGS(TEST_BUFFER(*state, data), got));
    TEST_EXPECT(got, expected);
}

static void a_type_too_large_for_a_value_is_copied(void **state) {
    typedef struct record {
        int16_t head[2];
        int rows[70][70];
    } record;
    static record given[3], expected[3];
    for (int i = 0; i < 3 * 70 * 70; i++) given[i % 3].rows[i / 3 / 70][i / 3 % 70] = i;
    given[0].head[1] = -5;
    expected[0] = expected[1] = given[0];

    start_kernel();
    const weft_type *rows = weft_array_type(b, weft_array_type(b, WEFT_INT, 70), 70);
    weft_value p = buffer("p", STRUCT("Record", VECTOR(SHORT, 2), rows), 0), outside = weft_add(b, p, I(3));
    weft_copy(b, weft_add(b, p, I(1)), p);
    weft_copy(b, p, p);
    weft_copy(b, weft_add(b, p, I(2)), outside);
    weft_copy(b, outside, p);
    weft_buffer *records = TEST_BUFFER(*state, given);
    test_run(*state, compile(*state), WEFT_GRID(1), WEFT_ARGS(records));
    TEST_EXPECT(records, expected);
}

static void arguments_arrive_whole_and_padding_is_left_alone(void **state) {
    typedef struct mixed {
        float a[3], a_padding, b;
        uint8_t c, c_padding[3];
        uint16_t d[3], d_padding;
    } mixed;
    mixed given = {{1, 2, 3}, 4, 5, 0x80, {6, 6, 6}, {0x3C00, 0x4000, 0xC200}, 7};
    mixed before[1] = {{.a_padding = 9, .c_padding = {9, 9, 9}, .d_padding = 9}};
    const mixed after[1] = {{{1, 2, 3}, 9, 5 - 3 + 0.5F, 1, {9, 9, 9}, {0x3C00, 0x4000, 0xC200}, 9}};

    start_kernel();
    const weft_type *type = STRUCT("Mixed", WEFT_FLOAT3, WEFT_FLOAT, WEFT_BOOL, VECTOR(HALF, 3));
    weft_value small = weft_kernel_parameter(b, "small", WEFT_BYTE), out = buffer("out", type, 0);
    weft_value fraction = weft_kernel_parameter(b, "fraction", WEFT_HALF);
    weft_store(b, out, 0, weft_kernel_parameter(b, "whole", type));
    add_to(weft_member_pointer(b, out, 1), weft_add(b, small, fraction));
    weft_buffer *got = TEST_BUFFER(*state, before);
    test_run(*state, compile(*state), WEFT_GRID(1), WEFT_ARGS(-3, got, 0.5, WEFT_VALUE(given)));
    TEST_EXPECT(got, after);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(indices_of_any_width_are_checked_whole),
        cmocka_unit_test(an_array_index_stays_in_its_array),
        cmocka_unit_test(values_are_indexed_at_run_time),
        cmocka_unit_test(an_access_happens_whole_and_aligned_or_not_at_all),
        cmocka_unit_test(pointers_are_sized_and_compared),
        cmocka_unit_test(each_thread_chooses_its_own_root),
        cmocka_unit_test(a_type_too_large_for_a_value_is_copied),
        cmocka_unit_test(arguments_arrive_whole_and_padding_is_left_alone),
    };
    return TEST_ON_EVERY_DEVICE("builder pointers", tests);
}
