// Atomics and fences.
#include "blocks/ways.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

// ---- Every operation, on every type, in every kind of memory ----

enum { ADD, SUB, MIN, MAX, EXCHANGE, SWAP_HITS, SWAP_MISSES, AND, OR, XOR, OP_COUNT };
enum { IN_BUFFER, IN_SHARED, IN_VARIABLE, PLACE_COUNT };
enum { THREADS = 21 };

static weft_scalar scalar; // of the kernel under test

static bool is_float(void) { return scalar >= WEFT_SCALAR_FLOAT; }
static int op_count(void) { return is_float() ? AND : OP_COUNT; }

// Each thread has cells of its own. It leaves what each operation yields and what the cell then holds.
static const char every_operation[] =
    "#define TRY(call) *cell = start; *out++ = call; *out++ = *cell;\n"
    "void try_all(T *cell, T start, T x, T *out) {\n"
    "    TRY(atomic_fetch_add(cell, x)) TRY(atomic_fetch_sub(cell, x))\n"
    "    TRY(atomic_fetch_min(cell, x)) TRY(atomic_fetch_max(cell, x)) TRY(atomic_exchange(cell, x))\n"
    "    TRY(atomic_compare_exchange(cell, start, x)) TRY(atomic_compare_exchange(cell, x, 1))\n"
    "#if OPS > 7\n"
    "    TRY(atomic_fetch_and(cell, x)) TRY(atomic_fetch_or(cell, x)) TRY(atomic_fetch_xor(cell, x))\n"
    "#endif\n"
    "}\n"
    "kernel void k(const T *in, T *cells, T *out) block_size(32) {\n"
    "    shared T common[32];\n"
    "    uint i = dispatch_x();\n"
    "    T own, start = in[2 * i], x = in[2 * i + 1];\n"
    "    try_all(&cells[i], start, x, out + (3 * i + 0) * 2 * OPS);\n"
    "    try_all(&common[i], start, x, out + (3 * i + 1) * 2 * OPS);\n"
    "    try_all(&own, start, x, out + (3 * i + 2) * 2 * OPS);\n"
    "}\n";

static weft_value build_operation(int op, weft_value cell, weft_value start, weft_value x) {
    switch (op) {
    case ADD: return weft_atomic_fetch_add(b, cell, x);
    case SUB: return weft_atomic_fetch_sub(b, cell, x);
    case MIN: return weft_atomic_fetch_min(b, cell, x);
    case MAX: return weft_atomic_fetch_max(b, cell, x);
    case EXCHANGE: return weft_atomic_exchange(b, cell, x);
    case SWAP_HITS: return weft_atomic_compare_exchange(b, cell, start, x);
    case SWAP_MISSES: return weft_atomic_compare_exchange(b, cell, x, I(1));
    case AND: return weft_atomic_fetch_and(b, cell, x);
    case OR: return weft_atomic_fetch_or(b, cell, x);
    default: return weft_atomic_fetch_xor(b, cell, x);
    }
}

static void build_every_operation(void) {
    const weft_type *type = weft_scalar_type(scalar);
    weft_kernel_block_size(b, 32, 1, 1);
    weft_value in = buffer("in", type, WEFT_CONST), cells = buffer("cells", type, 0), out = buffer("out", type, 0);
    weft_value i = thread_index(), pair = weft_add(b, in, weft_mul(b, i, U(2)));
    weft_value start = LOAD(pair), x = weft_load(b, pair, U(1));
    weft_value places[] = {weft_add(b, cells, i), AT(weft_shared(b, "common", weft_array_type(b, type, 32)), i),
                           weft_variable(b, "own", type)};
    out = weft_add(b, out, weft_mul(b, i, I(PLACE_COUNT * 2 * op_count())));
    for (int place = 0, next = 0; place < PLACE_COUNT; place++)
        for (int op = 0; op < op_count(); op++, next += 2) {
            weft_store(b, places[place], 0, start);
            weft_store(b, out, I(next), build_operation(op, places[place], start, x));
            weft_store(b, out, I(next + 1), LOAD(places[place]));
        }
}

#define AFTER(op, start, x)                                                                                            \
    ((op) == ADD ? (start) + (x) : (op) == SUB ? (start) - (x) : (op) == SWAP_MISSES ? (start) : (x))

// What the cell holds afterwards. The two always differ.
static uint64_t integer_after(int op, uint64_t start, uint64_t x) {
    bool is_less = scalar == WEFT_SCALAR_INT    ? (int32_t)x < (int32_t)start
                   : scalar == WEFT_SCALAR_UINT ? (uint32_t)x < (uint32_t)start
                   : scalar == WEFT_SCALAR_LONG ? (int64_t)x < (int64_t)start
                                                : x < start;
    if (op == MIN || op == MAX) return is_less == (op == MIN) ? x : start;
    return op == AND ? start & x : op == OR ? start | x : op == XOR ? start ^ x : AFTER(op, start, x);
}

static double float_after(int op, double start, double x) {
    return op == MIN ? fmin(start, x) : op == MAX ? fmax(start, x) : AFTER(op, start, x);
}

// Element `index` becomes `bits` for an integer type, and `real` for a float one.
static void put(void *array, size_t index, uint64_t bits, double real) {
    size_t size = weft_type_size(weft_scalar_type(scalar));
    float single = (float)real;
    memcpy((char *)array + index * size,
           !is_float() ? (void *)&bits
           : size == 4 ? (void *)&single
                       : (void *)&real,
           size);
}

// Each yields the old value and leaves the new. The kernel is large, so it is made in one way only.
static void try_each_operation(weft_device *device, weft_scalar of, size_t which_way) {
    scalar = of;
    static uint64_t in[2 * THREADS], expected[THREADS * PLACE_COUNT * OP_COUNT * 2];
    size_t count = 0, size = weft_type_size(weft_scalar_type(scalar));
    for (size_t i = 0; i < THREADS; i++) {
        uint64_t start = scramble(2 * i), x = scramble(2 * i + 1);
        double real_start = (int16_t)start / 8.0, real_x = (int16_t)x / 8.0;
        put(in, 2 * i, start, real_start);
        put(in, 2 * i + 1, x, real_x);
        for (int n = 0; n < PLACE_COUNT * op_count(); n++) {
            int op = n % op_count();
            put(expected, count++, start, real_start);
            put(expected, count++, integer_after(op, start, x), float_after(op, real_start, real_x));
        }
    }
    char type[16];
    snprintf(type, sizeof type, "T=%s", weft_type_name(weft_scalar_type(scalar)));
    const char *defines[] = {type, is_float() ? "OPS=7" : "OPS=10"};
    weft_kernel *kernel =
        compile_in_turn(which_way, device, build_every_operation,
                        WEFT_KERNEL_DESC(.source = every_operation, .defines = defines, .define_count = 2));
    weft_buffer *out = test_buffer(device, NULL, count * size), *cells = test_buffer(device, NULL, THREADS * size);
    test_run(device, kernel, WEFT_GRID(THREADS), WEFT_ARGS(test_buffer(device, in, 2 * size * THREADS), cells, out));
    test_expect(out, expected, count, size, __FILE__, __LINE__);
}

static void each_operation_works_on_32_bit_integers(void **state) {
    try_each_operation(*state, WEFT_SCALAR_INT, WAY_SOURCE);
    try_each_operation(*state, WEFT_SCALAR_UINT, WAY_UNOPTIMIZED);
}

static void each_operation_works_on_floats(void **state) {
    try_each_operation(*state, WEFT_SCALAR_FLOAT, WAY_UNOPTIMIZED);
}

static void each_operation_works_on_64_bits(void **state) {
    try_each_operation(*state, WEFT_SCALAR_LONG, WAY_BUILDER);
    try_each_operation(*state, WEFT_SCALAR_ULONG, WAY_SOURCE);
    try_each_operation(*state, WEFT_SCALAR_DOUBLE, WAY_BUILDER);
}

// ---- Many threads on one cell ----

enum { CONTENDERS = 3001 };

static void no_update_of_32_bits_is_lost(void **state) {
    struct {
        float single;
        uint32_t narrow, bits, retried;
    } expected = {.single = 0.5F * CONTENDERS, .narrow = CONTENDERS, .retried = 3 * CONTENDERS};
    for (uint32_t i = 0; i < CONTENDERS; i++) expected.bits ^= i * i;
    static uint32_t once[CONTENDERS];
    for (int i = 0; i < CONTENDERS; i++) once[i] = 1;

    FOR_EACH_WAY(w, *state, NULL, .source = WEFT_SOURCE(
        struct Totals { float single; uint narrow, bits, retried; };
        kernel void k(Totals *all, uint *tickets) block_size(96) {
            shared Totals block;
            uint i = dispatch_x();
            tickets[atomic_fetch_add(&all->narrow, 1)] += 1;
            atomic_fetch_add(&all->single, 0.5f);
            atomic_fetch_xor(&block.bits, i * i);
            for (uint seen = 0, old; (old = atomic_compare_exchange(&block.retried, seen, seen + 3)) != seen;) seen = old;
            sync_block();
            if (thread_x()) return;
            atomic_fetch_xor(&all->bits, block.bits);
            atomic_fetch_add(&all->retried, block.retried);
        })) {
        weft_buffer *all = test_buffer(*state, NULL, sizeof expected),
                    *tickets = test_buffer(*state, NULL, sizeof once);
        test_run(*state, w.kernel, WEFT_GRID(CONTENDERS), WEFT_ARGS(all, tickets));
        TEST_EXPECT_N(all, &expected, 1);
        TEST_EXPECT(tickets, once);
    }
}

static void no_update_of_64_bits_is_lost(void **state) {
    const struct {
        uint64_t wide;
        double real;
    } expected = {(uint64_t)CONTENDERS << 31, -0.25 * CONTENDERS};
    FOR_EACH_WAY(w, *state, NULL, .source = WEFT_SOURCE(
        struct Totals { ulong wide; double real; };
        kernel void k(Totals *all) block_size(96) {
            shared Totals block;
            atomic_fetch_add(&block.wide, 1ul << 31);
            atomic_fetch_sub(&block.real, 0.25);
            sync_block();
            if (thread_x()) return;
            atomic_fetch_add(&all->wide, block.wide);
            atomic_fetch_add(&all->real, block.real);
        })) {
        weft_buffer *all = test_buffer(*state, NULL, sizeof expected);
        test_run(*state, w.kernel, WEFT_GRID(CONTENDERS), WEFT_ARGS(all));
        TEST_EXPECT_N(all, &expected, 1);
    }
}

// ---- Fewer than 32 bits ----

static void narrow_scalars_have_every_operation(void **state) {
    weft_kernel *kernel = test_compile(*state, WEFT_SOURCE(
        struct Cells { byte b; bool flag; ushort u; short s; half h; };
        kernel void k(Cells *c, float *old) {
            shared ubyte common[3];
            short own = -5;
            *old++ = atomic_fetch_add(&c->b, 100);
            *old++ = atomic_fetch_min(&c->b, 3);
            *old++ = atomic_compare_exchange(&c->b, -56, -2);
            *old++ = atomic_exchange(&c->flag, 256);
            *old++ = atomic_fetch_max(&c->u, 0x8000);
            *old++ = atomic_fetch_and(&c->s, 0x7FF0);
            *old++ = atomic_fetch_sub(&c->h, 1.5);
            *old++ = atomic_compare_exchange(&c->h, -0.0, 9);
            *old++ = atomic_fetch_or(&c[1].u, 1);
            *old++ = atomic_fetch_xor(&common[2], 0x81) + common[1] + common[2];
            *old++ = atomic_fetch_add(&own, -1) * own;
        }));
    struct {
        int8_t b, flag;
        uint16_t u;
        int16_t s;
        uint16_t h;
    } before = {100, 0, 7, -1, 0x3E00}, after = {-2, 1, 0x8000, 0x7FF0, 0}; // the half goes from 1.5 to +0
    const float yielded[] = {100, -56, -56, 0, 7, -1, 1.5F, 0, 0, 0x81, 30};
    weft_buffer *cells = test_buffer(*state, &before, sizeof before), *old = test_buffer(*state, NULL, sizeof yielded);
    test_run(*state, kernel, WEFT_GRID(1), WEFT_ARGS(cells, old));
    TEST_EXPECT(old, yielded);
    TEST_EXPECT_N(cells, &after, 1);
}

// The view starts and ends inside a word, and the threads fight over the bytes of each word.
static void neighbours_in_a_word_lose_no_update(void **state) {
    enum { CELLS = 5, EACH = 300, BLOCK = 100, BLOCKS = CELLS * EACH / BLOCK };
    uint8_t expected[] = {1, 2, 3, 4, 5, 6, 7, 8, 9};
    FOR_EACH_WAY(w, *state, NULL, .source = WEFT_SOURCE(kernel void k(ubyte *x, ushort *totals) block_size(100) {
        shared ushort counts[3];
        atomic_fetch_add(&x[dispatch_x() % 5], 1);
        atomic_fetch_add(&counts[thread_x() & 1], 1);
        sync_block();
        if (thread_x() < 3) totals[3 * block_x() + thread_x()] = counts[thread_x()];
    })) {
        uint16_t counts[3 * BLOCKS];
        for (size_t i = 0; i < TEST_COUNT(counts); i++) counts[i] = i % 3 == 2 ? 0 : BLOCK / 2;
        weft_buffer *whole = TEST_BUFFER(*state, expected), *totals = test_buffer(*state, NULL, sizeof counts);
        weft_buffer *view = weft_buffer_view(whole, 1, CELLS, NULL);
        for (int i = 1; i <= CELLS; i++) expected[i] = (uint8_t)(expected[i] + EACH);
        test_run(*state, w.kernel, WEFT_GRID((uint64_t)CELLS * EACH), WEFT_ARGS(view, totals));
        weft_buffer_release(view);
        TEST_EXPECT(whole, expected);
        TEST_EXPECT(totals, counts);
    }
}

// ---- Floats, pointers and fences ----

static void build_extremes(void) {
    weft_kernel_block_size(b, 16, 1, 1);
    weft_value x = weft_load(b, buffer("x", WEFT_FLOAT, WEFT_CONST), thread_index());
    weft_value range = buffer("range", WEFT_FLOAT2, 0);
    BUILTIN("atomic_fetch_min", weft_member_pointer(b, range, 0), x);
    BUILTIN("atomic_fetch_max", weft_member_pointer(b, range, 1), x);
}

static void float_extremes_hold_for_any_signs_and_any_number_of_threads(void **state) {
    static const struct {
        float range[2], expected[2], x[19];
        uint32_t count;
    } cases[] = {
        {{0, -1000},
         {-19, -1},
         {-1, -2, -3, -4, -5, -6, -7, -8, -9, -10, -11, -12, -13, -14, -15, -16, -17, -18, -19},
         19},
        {{5, -5}, {1, 1}, {1, 1}, 2},
        {{5, 5}, {1, 5}, {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1}, 19},
        {{0.5F, -0.5F}, {-3, 2}, {1, -3, 2, -1}, 4},
        {{0.0F, -0.0F}, {-0.0F, 0.0F}, {0.0F, -0.0F}, 2},
        {{1, 2}, {1, 2}, {NAN, -NAN}, 2},
        {{NAN, NAN}, {3, 4}, {3, NAN, 4}, 3},
        {{0, 0}, {-INFINITY, 1e-37F}, {1e-37F, -INFINITY}, 2},
        {{0, 0}, {-INFINITY, 1e-45F}, {1e-45F, -INFINITY}, 2},
    };
    FOR_EACH_WAY(w, *state, build_extremes, .source = WEFT_SOURCE(kernel void k(const float *x, float2 *range) block_size(16) {
        atomic_fetch_min(&range->x, x[dispatch_x()]);
        atomic_fetch_max(&range[0].y, x[dispatch_x()]);
    })) {
        for (size_t i = 0; i < TEST_COUNT(cases); i++) {
            if (fpclassify(cases[i].x[0]) == FP_SUBNORMAL && !weft_device_query(*state, WEFT_CAP_SUBNORMALS)) continue;
            weft_buffer *range = TEST_BUFFER(*state, cases[i].range);
            test_run(*state, w.kernel, WEFT_GRID(cases[i].count), WEFT_ARGS(TEST_BUFFER(*state, cases[i].x), range));
            TEST_EXPECT(range, cases[i].expected);
        }
    }
}

static void floats_are_compared_by_their_bits(void **state) {
    FOR_EACH_WAY(
        w, *state, NULL,
        .source = WEFT_SOURCE(kernel void k(float *x, const float *expected) { atomic_compare_exchange(x + dispatch_x(), expected[dispatch_x()], 7);
    })) {
        weft_buffer *x = TEST_BUFFER(*state, ((float[]){0.0F, -0.0F, NAN}));
        test_run(*state, w.kernel, WEFT_GRID(3), WEFT_ARGS(x, TEST_BUFFER(*state, ((float[]){-0.0F, -0.0F, NAN}))));
        TEST_EXPECT(x, ((float[]){0.0F, 7, 7}));
    }
}

static void a_pointer_chosen_at_run_time_serves(void **state) {
    FOR_EACH_WAY(w, *state, NULL, .source = WEFT_SOURCE(kernel void k(int4 *one, int *other) block_size(64) {
        shared int third;
        uint i = dispatch_x();
        atomic_fetch_add(i % 3 == 0 ? &one[1][i % 4] : i % 3 == 1 ? other + 1 : &third, 1);
        sync_block();
        if (i == 0) other[0] = third;
    })) {
        weft_buffer *one = test_buffer(*state, NULL, 8 * sizeof(int)),
                    *other = test_buffer(*state, NULL, 2 * sizeof(int));
        test_run(*state, w.kernel, WEFT_GRID(38), WEFT_ARGS(one, other));
        TEST_EXPECT(one, ((int[]){0, 0, 0, 0, 4, 3, 3, 3}));
        TEST_EXPECT(other, ((int[]){12, 13}));
    }
}

static void out_of_range_an_atomic_does_nothing_and_yields_zero(void **state) {
    const char *source = WEFT_SOURCE(kernel void k(int *x, float *y, int *old) {
        shared int cells[2];
        int i = dispatch_x() - 1;
        old[i + 1] = atomic_fetch_add(&x[i], 10) + atomic_fetch_max(&y[i], 3) + atomic_compare_exchange(&x[i], 0, 9) +
                     atomic_exchange(&cells[i], 1) + atomic_fetch_or(&cells[i], 2);
    });
    FOR_EACH_WAY(w, *state, NULL, .source = source) {
        weft_buffer *x = TEST_BUFFER(*state, ((int[]){100, 200})), *y = TEST_BUFFER(*state, ((float[]){2, 4}));
        weft_buffer *old = TEST_BUFFER(*state, ((int[]){-1, -1, -1, -1}));
        test_run(*state, w.kernel, WEFT_GRID(4), WEFT_ARGS(x, y, old));
        TEST_EXPECT(old, ((int[]){0, 100 + 2 + 110 + 1, 200 + 4 + 210 + 1, 0}));
        TEST_EXPECT(x, ((int[]){110, 210}));
        TEST_EXPECT(y, ((float[]){3, 4}));
    }
    weft_error *error = NULL;
    weft_kernel *kernel = test_compile_desc(*state, WEFT_KERNEL_DESC(.source = source, .validate = true));
    weft_dispatch(weft_device_stream(*state), kernel, WEFT_GRID(1),
                  WEFT_ARGS(test_buffer(*state, NULL, 8), test_buffer(*state, NULL, 8), test_buffer(*state, NULL, 8)),
                  &error);
    weft_stream_synchronize(weft_device_stream(*state), &error);
    TEST_ERROR(&error, WEFT_ERR_VALIDATION, "kernel 'k'", "index -1");
}

static void build_last_sums(void) {
    weft_kernel_block_size(b, 1, 1, 1);
    weft_value parts = buffer("parts", WEFT_UINT, 0), state = buffer("state", WEFT_UINT, 0);
    weft_volatile_write(b, parts, thread_index(), weft_add(b, thread_index(), U(1)));
    weft_memory_fence(b);
    weft_if(b, weft_eq(b, weft_atomic_fetch_add(b, state, U(1)), weft_sub(b, weft_size(b, parts), U(1))));
    ASK("memory_fence");
    weft_value part = weft_volatile_read(b, parts, weft_for(b, 0, weft_size(b, parts), 0, NULL));
    add_to(weft_add(b, state, U(1)), part);
    weft_end(b);
    weft_end(b);
}

// The block that finishes last adds up what all the others have written.
static void a_fence_and_volatile_accesses_carry_values_between_blocks(void **state) {
    enum { COUNT = 2000 };
    FOR_EACH_WAY(w, *state, build_last_sums, .source = WEFT_SOURCE(kernel void k(uint *parts, uint *state) block_size(1) {
        parts.volatile_write(dispatch_x(), dispatch_x() + 1);
        memory_fence();
        if (atomic_fetch_add(state, 1) != parts.size() - 1) return;
        memory_fence();
        for (uint i = 0; i < parts.size(); i++) state[1] += parts.volatile_read(i);
    })) {
        weft_buffer *totals = test_buffer(*state, NULL, 2 * sizeof(uint32_t));
        test_run(*state, w.kernel, WEFT_GRID(COUNT),
                 WEFT_ARGS(test_buffer(*state, NULL, COUNT * sizeof(uint32_t)), totals));
        TEST_EXPECT(totals, ((uint32_t[]){COUNT, COUNT * (COUNT + 1) / 2}));
    }
}

static void misuse_is_refused(void **state) {
    (void)state;
    start_kernel();
    REFUSED(weft_atomic_fetch_xor(b, buffer("p", WEFT_HALF, 0), I(1)), "integers, not on half");
    REFUSED(weft_atomic_fetch_add(b, buffer("p", WEFT_FLOAT4, 0), I(1)), "point to one scalar");
    REFUSED(weft_atomic_fetch_or(b, buffer("p", WEFT_FLOAT, 0), I(1)), "integers, not on float");
    REFUSED(weft_atomic_fetch_add(b, buffer("p", WEFT_INT, WEFT_CONST), I(1)), "cannot write to 'p'");
    REFUSED(weft_atomic_fetch_add(b, weft_table(b, "t", WEFT_INT, NULL), I(1)), "cannot write to 't'");
    REFUSED(weft_atomic_fetch_add(b, I(1), I(1)), "takes a pointer");
    REFUSED(weft_atomic_fetch_add(b, buffer("p", WEFT_INT, 0), weft_zero(b, WEFT_INT2)), "cannot convert int2 to int");
    REFUSED(weft_atomic_compare_exchange(b, buffer("p", WEFT_INT, 0), 0, I(1)), "a value is needed");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_operation_works_on_32_bit_integers),
        cmocka_unit_test(each_operation_works_on_floats),
        cmocka_unit_test(each_operation_works_on_64_bits),
        cmocka_unit_test(no_update_of_32_bits_is_lost),
        cmocka_unit_test(no_update_of_64_bits_is_lost),
        cmocka_unit_test(float_extremes_hold_for_any_signs_and_any_number_of_threads),
        cmocka_unit_test(floats_are_compared_by_their_bits),
        cmocka_unit_test(a_pointer_chosen_at_run_time_serves),
        cmocka_unit_test(out_of_range_an_atomic_does_nothing_and_yields_zero),
        cmocka_unit_test(narrow_scalars_have_every_operation),
        cmocka_unit_test(neighbours_in_a_word_lose_no_update),
        cmocka_unit_test(a_fence_and_volatile_accesses_carry_values_between_blocks),
    };
    const struct CMUnitTest refusals[] = {cmocka_unit_test(misuse_is_refused)};
    return TEST_ON_EVERY_DEVICE("atomics", tests) | TEST_ONCE("atomics refusals", refusals);
}
