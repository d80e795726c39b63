// Warp operations, against a model that visits one lane at a time.
#include "blocks/ways.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

// A block ends in a warp that is not full, and the last block is not full either.
enum { BLOCK = 72, THREADS = 5 * BLOCK + 41 };

static uint32_t warp_size;
static uint8_t active[THREADS];

static void choose_lanes(weft_device *device) {
    warp_size = (uint32_t)weft_device_query(device, WEFT_CAP_WARP_SIZE);
    for (uint32_t i = 0; i < THREADS; i++) {
        const bool by_block[] = {true, scramble(i) & 1, i % 16 == 13, i % 8 > 2, scramble(i) % 8 == 0, true};
        active[i] = by_block[i / BLOCK];
    }
}

static uint32_t lane_of(uint32_t thread) { return thread % BLOCK % warp_size; }

// Lists the active threads of this one's warp, and yields their number.
static uint32_t list_peers(uint32_t thread, uint32_t peers[64]) {
    uint32_t count = 0, first = thread - lane_of(thread);
    for (uint32_t i = first; i < first + warp_size && i < THREADS && i / BLOCK == thread / BLOCK; i++)
        if (active[i]) peers[count++] = i;
    return count;
}

// ---- Reductions ----
// Values go in and out as longs or doubles, in slots of four, whatever their own type.

typedef union number {
    int64_t integer;
    double real;
} number;

enum { SUM, PRODUCT, PREFIX_SUM, PREFIX_PRODUCT, MIN, MAX, FIRST, LAST, AND, OR, XOR, OP_COUNT };

static const weft_type *type; // of the kernel under test

static bool is_float(void) { return weft_type_scalar(type) >= WEFT_SCALAR_HALF; }

static const char reductions[] =
    "#define PUT(op, value) *(WIDE *)&out[(i * 11 + op) * 4] = WIDE(value);\n"
    "kernel void k(const bool *active, const uint *last, const NUMBER *in, NUMBER *out) block_size(72) {\n"
    "    uint i = dispatch_x();\n"
    "    T x = T(*(const WIDE *)&in[i * 4]);\n"
    "    if (active[i]) {\n"
    "        PUT(0, warp_active_sum(x)) PUT(1, warp_active_product(x))\n"
    "        PUT(2, warp_prefix_sum(x)) PUT(3, warp_prefix_product(x))\n"
    "        PUT(4, warp_active_min(x)) PUT(5, warp_active_max(x))\n"
    "        PUT(6, warp_read_first_active_lane(x)) PUT(7, warp_read_lane(x, last[i]))\n"
    "#if !IS_FLOAT\n"
    "        PUT(8, warp_active_bit_and(x)) PUT(9, warp_active_bit_or(x)) PUT(10, warp_active_bit_xor(x))\n"
    "#endif\n"
    "    }\n"
    "}\n";

static const weft_type *wide_type(uint32_t count) {
    return weft_vector_type(is_float() ? WEFT_SCALAR_DOUBLE : WEFT_SCALAR_LONG, count);
}

static weft_value slot(weft_value numbers, weft_value index, weft_qualifiers qualifiers) {
    weft_value start = weft_add(b, numbers, weft_mul(b, index, U(4)));
    return weft_cast(b, weft_pointer_type(b, wide_type(weft_type_count(type)), qualifiers), start);
}

static void build_reductions(void) {
    static weft_value (*const calls[])(weft_builder *, weft_value) = {[SUM] = weft_warp_active_sum,
                                                                      [PRODUCT] = weft_warp_active_product,
                                                                      [PREFIX_SUM] = weft_warp_prefix_sum,
                                                                      [PREFIX_PRODUCT] = weft_warp_prefix_product,
                                                                      [MIN] = weft_warp_active_min,
                                                                      [MAX] = weft_warp_active_max,
                                                                      [FIRST] = weft_warp_read_first_active_lane,
                                                                      [AND] = weft_warp_active_bit_and,
                                                                      [OR] = weft_warp_active_bit_or,
                                                                      [XOR] = weft_warp_active_bit_xor};
    weft_kernel_block_size(b, BLOCK, 1, 1);
    weft_value flags = buffer("active", WEFT_BOOL, WEFT_CONST), last = buffer("last", WEFT_UINT, WEFT_CONST);
    weft_value in = buffer("in", wide_type(1), WEFT_CONST), out = buffer("out", wide_type(1), 0), i = thread_index();
    weft_value x = weft_cast(b, type, LOAD(slot(in, i, WEFT_CONST)));
    weft_if(b, weft_load(b, flags, i));
    for (int op = 0; op < (is_float() ? AND : OP_COUNT); op++) {
        weft_value result = op == LAST ? weft_warp_read_lane(b, x, weft_load(b, last, i)) : calls[op](b, x);
        assert_ptr_equal(weft_value_type(b, result), type);
        weft_store(b, slot(out, weft_add(b, weft_mul(b, i, U(OP_COUNT)), I(op)), 0), 0, result);
    }
    weft_end(b);
}

static int64_t wrap(uint64_t x) {
    switch (weft_type_scalar(type)) {
    case WEFT_SCALAR_BYTE: return (int8_t)x;
    case WEFT_SCALAR_UBYTE: return (uint8_t)x;
    case WEFT_SCALAR_SHORT: return (int16_t)x;
    case WEFT_SCALAR_USHORT: return (uint16_t)x;
    case WEFT_SCALAR_INT: return (int32_t)x;
    case WEFT_SCALAR_UINT: return (uint32_t)x;
    default: return (int64_t)x;
    }
}

// Integers are odd, so that products do not end as 0. Floats have exact sums and products in any order.
static number input(uint32_t index) {
    static const double reals[] = {1, -1, 2, -2, 1, -1, 1, 4};
    if (is_float()) return (number){.real = reals[scramble(index) % 8]};
    return (number){.integer = wrap(scramble(index) | 1)};
}

static number combine(int op, number x, number y) {
    if (op == FIRST || op == LAST) return op == FIRST ? x : y;
    bool adds = op == SUM || op == PREFIX_SUM;
    if (is_float()) {
        double real = op == MIN   ? fmin(x.real, y.real)
                      : op == MAX ? fmax(x.real, y.real)
                      : adds      ? x.real + y.real
                                  : x.real * y.real;
        bool overflows = weft_type_scalar(type) == WEFT_SCALAR_HALF && fabs(real) > 65504;
        return (number){.real = overflows ? real * INFINITY : real};
    }
    uint64_t p = (uint64_t)x.integer, q = (uint64_t)y.integer;
    bool is_less = weft_type_scalar(type) == WEFT_SCALAR_ULONG ? p < q : x.integer < y.integer;
    if (op == MIN || op == MAX) return is_less == (op == MIN) ? x : y;
    return (number){.integer = wrap(op == AND ? p & q : op == OR ? p | q : op == XOR ? p ^ q : adds ? p + q : p * q)};
}

static number model(int op, uint32_t thread, uint32_t component) {
    uint32_t peers[64], count = list_peers(thread, peers);
    bool is_prefix = op == PREFIX_SUM || op == PREFIX_PRODUCT;
    number identity = is_float() ? (number){.real = op == PREFIX_PRODUCT} : (number){.integer = op == PREFIX_PRODUCT};
    number result = is_prefix ? identity : input(peers[0] * 4 + component);
    for (uint32_t i = !is_prefix; i < count && !(is_prefix && peers[i] == thread); i++)
        result = combine(op, result, input(peers[i] * 4 + component));
    return result;
}

static void check_reductions(weft_device *device) {
    static number in[THREADS * 4], expected[THREADS][OP_COUNT][4];
    uint32_t last[THREADS] = {0}, peers[64];
    memset(expected, 0, sizeof expected);
    for (uint32_t i = 0; i < THREADS * 4; i++) in[i] = input(i);
    for (uint32_t i = 0; i < THREADS; i++) {
        if (!active[i]) continue;
        last[i] = lane_of(peers[list_peers(i, peers) - 1]) + i % 3 * warp_size; // a lane is taken modulo the count
        for (int op = 0; op < (is_float() ? AND : OP_COUNT); op++)
            for (uint32_t k = 0; k < weft_type_count(type); k++) expected[i][op][k] = model(op, i, k);
    }
    char names[2][32];
    snprintf(names[0], sizeof names[0], "T=%s", weft_type_name(type));
    snprintf(names[1], sizeof names[1], "WIDE=%s", weft_type_name(wide_type(weft_type_count(type))));
    const char *defines[] = {names[0], names[1], is_float() ? "NUMBER=double" : "NUMBER=long",
                             is_float() ? "IS_FLOAT=1" : "IS_FLOAT=0"};
    weft_kernel *kernel =
        compile_in_turn(weft_type_scalar(type), device, build_reductions,
                        WEFT_KERNEL_DESC(.source = reductions, .defines = defines, .define_count = 4));
    weft_buffer *out = test_buffer(device, NULL, sizeof expected);
    test_run(device, kernel, WEFT_GRID(THREADS),
             WEFT_ARGS(TEST_BUFFER(device, active), TEST_BUFFER(device, last), TEST_BUFFER(device, in), out));
    TEST_EXPECT_N(out, &expected[0][0][0], sizeof expected / (sizeof(number)));
    test_release_all();
}

static void scalars_reduce_over_any_active_lanes(void **state) {
    choose_lanes(*state);
    for (weft_scalar scalar = WEFT_SCALAR_BYTE; scalar <= WEFT_SCALAR_DOUBLE; scalar++) {
        type = weft_scalar_type(scalar);
        check_reductions(*state);
    }
}

static void vectors_reduce_by_component(void **state) {
    choose_lanes(*state);
    const weft_type *types[] = {VECTOR(UBYTE, 2), WEFT_FLOAT3};
    for (size_t i = 0; i < TEST_COUNT(types); i++) {
        type = types[i];
        check_reductions(*state);
    }
}

// ---- Lanes and votes ----

typedef struct answers {
    _Alignas(16) uint32_t mask[4];
    uint32_t count, lane, first, is_first, all, any, all_equal, bits, earlier_bits, second_any, bool_xor, padding;
} answers;

static void build_votes(void) {
    weft_kernel_block_size(b, BLOCK, 1, 1);
    weft_value flags = buffer("active", WEFT_BOOL, WEFT_CONST), in = buffer("in", WEFT_INT, WEFT_CONST);
    weft_value i = thread_index(), out = weft_add(b, buffer("out", WEFT_UINT, 0), weft_mul(b, i, U(16)));
    weft_if(b, weft_not(b, weft_load(b, flags, i)));
    weft_return(b, 0);
    weft_end(b);
    weft_value x = weft_load(b, in, i), holds = weft_ne(b, x, I(0));
    const weft_value results[] = {
        weft_warp_lane_count(b),
        weft_warp_lane_id(b),
        weft_warp_first_active_lane(b),
        weft_warp_is_first_active_lane(b),
        weft_warp_active_all(b, holds),
        weft_warp_active_any(b, x),
        weft_warp_active_all_equal(b, x),
        weft_warp_active_count_bits(b, holds),
        weft_warp_prefix_count_bits(b, holds),
        weft_member(b, weft_warp_active_any(b, MAKE(WEFT_INT2, x, weft_eq(b, x, I(2)))), 1),
        weft_warp_active_bit_xor(b, holds),
    };
    weft_store(b, weft_cast(b, weft_pointer_type(b, WEFT_UINT4, 0), out), 0, weft_warp_active_bit_mask(b, holds));
    for (uint32_t k = 0; k < TEST_COUNT(results); k++) weft_store(b, out, U(4 + k), results[k]);
}

static answers model_votes(uint32_t thread, const int *in) {
    uint32_t peers[64], count = list_peers(thread, peers);
    answers a = {.count = warp_size,
                 .lane = lane_of(thread),
                 .first = lane_of(peers[0]),
                 .is_first = peers[0] == thread,
                 .all = true,
                 .all_equal = true};
    for (uint32_t k = 0; k < count; k++) {
        uint32_t peer = peers[k], holds = in[peer] != 0;
        a.mask[lane_of(peer) / 32] |= holds << lane_of(peer) % 32;
        a.all &= holds;
        a.any |= holds;
        a.all_equal &= in[peer] == in[thread];
        a.bits += holds;
        a.earlier_bits += holds && peer < thread;
        a.second_any |= in[peer] == 2;
        a.bool_xor ^= holds;
    }
    return a;
}

static void votes_count_only_the_lanes_that_have_not_returned(void **state) {
    choose_lanes(*state);
    FOR_EACH_WAY(w, *state, build_votes, .source = WEFT_SOURCE(
        struct Answers { uint4 mask; uint rest[11]; };
        kernel void k(const bool *active, const int *in, Answers *out) block_size(72) {
            if (!active[dispatch_x()]) return;
            int x = in[dispatch_x()];
            out[dispatch_x()] = (Answers){
                warp_active_bit_mask(x != 0),
                {warp_lane_count(), warp_lane_id(), warp_first_active_lane(), warp_is_first_active_lane(),
                 warp_active_all(x != 0), warp_active_any(x), warp_active_all_equal(x), warp_active_count_bits(x != 0),
                 warp_prefix_count_bits(x != 0), warp_active_any(int2(x, x == 2)).y, warp_active_bit_xor(x != 0)}};
        })) {
        // Mixed; equal, and true or false, in the active lanes alone; true but not equal.
        for (int pattern = 0; pattern < 4; pattern++) {
            static answers expected[THREADS];
            int in[THREADS];
            for (int i = 0; i < THREADS; i++)
                in[i] = ((int[]){(int)(scramble(i + 999) % 3), active[i], !active[i], 1 + i % 2})[pattern];
            for (int i = 0; i < THREADS; i++) expected[i] = active[i] ? model_votes(i, in) : (answers){0};
            weft_buffer *out = test_buffer(*state, NULL, sizeof expected);
            test_run(*state, w.kernel, WEFT_GRID(THREADS),
                     WEFT_ARGS(TEST_BUFFER(*state, active), TEST_BUFFER(*state, in), out));
            TEST_EXPECT_N(out, (const uint32_t *)expected, sizeof expected / (sizeof(uint32_t)));
        }
    }
}

// ---- Divergence ----

static uint32_t sum_of_peers(uint32_t thread) {
    uint32_t peers[64], sum = 0;
    for (uint32_t k = list_peers(thread, peers); k--;) sum += peers[k];
    return sum;
}

// Each step makes the lanes with this property active, and adds their sum to what they expect.
#define STEP(expected, condition)                                                                                      \
    do {                                                                                                               \
        for (uint32_t i = 0; i < THREADS; i++) active[i] = (condition);                                                \
        for (uint32_t i = 0; i < THREADS; i++)                                                                         \
            (expected)[i] = active[i] ? (expected)[i] * 3 + sum_of_peers(i) : (expected)[i];                           \
    } while (0)

static void lanes_part_and_meet_again_as_the_source_says(void **state) {
    choose_lanes(*state);
    uint32_t expected[THREADS] = {0};
    STEP(expected, i % 3 == 0);
    STEP(expected, i % 3 != 0);
    STEP(expected, true);
    for (uint32_t turn = 0; turn < 5; turn++) STEP(expected, turn < i % 5 && turn != i % 2);
    STEP(expected, true);
    STEP(expected, i % 4 == 1);
    STEP(expected, i % 7 > 3);
    STEP(expected, true);
    FOR_EACH_WAY(w, *state, NULL, .source = WEFT_SOURCE(
        noinline void step(uint *total) { *total = *total * 3 + warp_active_sum(dispatch_x()); }
        bool leave_early(uint *total) {
            if (dispatch_x() % 4 != 1) return false;
            step(total);
            return true;
        }
        kernel void k(uint *out) block_size(72) {
            uint i = dispatch_x(), total = 0;
            if (i % 3 == 0) total = warp_active_sum(i); else total = warp_active_sum(i);
            step(&total);
            for (uint turn = 0; turn < i % 5; turn++) {
                if (turn == i % 2) continue;
                total = total * 3 + warp_active_sum(i);
            }
            step(&total);
            leave_early(&total);
            total = i % 7 > 3 ? total * 3 + warp_active_sum(i) : total;
            out[i] = total * 3 + warp_active_sum(i);
        })) {
        weft_buffer *out = test_buffer(*state, NULL, sizeof expected);
        test_run(*state, w.kernel, WEFT_GRID(THREADS), WEFT_ARGS(out));
        TEST_EXPECT(out, expected);
    }
}

static void a_warp_runs_along_x_and_then_y_and_z(void **state) {
    enum { X = 5, Y = 3, Z = 5, WIDTH = 8 };
    choose_lanes(*state);
    uint32_t expected[Z * Y * WIDTH][2] = {{0}};
    for (uint32_t id = 0; id < Z * Y * WIDTH; id++) {
        uint32_t x = id % WIDTH, place = id / WIDTH * X + x % X, first = place - place % warp_size;
        expected[id][0] = place % warp_size;
        for (uint32_t peer = first; peer < first + warp_size && peer < X * Y * Z; peer++)
            if (x / X * X + peer % X < WIDTH) expected[id][1] += peer;
    }
    FOR_EACH_WAY(w, *state, NULL, .source = WEFT_SOURCE(kernel void k(uint2 *out) block_size(5, 3, 5) {
        uint row = dispatch_z() * 3 + dispatch_y();
        out[row * 8 + dispatch_x()] = uint2(warp_lane_id(), warp_active_sum(row * 5 + thread_x()));
    })) {
        weft_buffer *out = test_buffer(*state, NULL, sizeof expected);
        test_run(*state, w.kernel, WEFT_GRID(WIDTH, Y, Z), WEFT_ARGS(out));
        TEST_EXPECT(out, expected);
    }
}

static void any_value_can_be_read_from_another_lane(void **state) {
    float expected[64];
    int flip = 3 % (int)weft_device_query(*state, WEFT_CAP_WARP_SIZE);
    for (int i = 0; i < 64; i++) expected[i] = (float)((i ^ flip) * 101 + (i ^ flip) % 2 * 10000);
    FOR_EACH_WAY(w, *state, NULL, .source = WEFT_SOURCE(
        struct Mixed { bool is_odd; float2x2 m; long wide[2]; };
        kernel void k(float *out) {
            int i = dispatch_x();
            Mixed other = warp_read_lane((Mixed){i % 2 == 1, float2x2(i), {0, long(i) << 40}}, warp_lane_id() ^ 3);
            out[i] = other.m[1].y + 100 * (other.wide[1] >> 40) + 10000 * other.is_odd;
        })) {
        weft_buffer *out = test_buffer(*state, NULL, sizeof expected);
        test_run(*state, w.kernel, WEFT_GRID(64), WEFT_ARGS(out));
        TEST_EXPECT(out, expected);
    }
}

static void every_lane_gets_the_same_rounding(void **state) {
    choose_lanes(*state);
    float in[THREADS], sums[THREADS];
    for (uint32_t i = 0; i < THREADS; i++) in[i] = (float)(scramble(i) % 100000) / 7;
    weft_kernel *kernel = test_compile(*state, WEFT_SOURCE(kernel void k(const bool *active, float *x) block_size(72) {
        if (active[dispatch_x()]) x[dispatch_x()] = warp_active_sum(x[dispatch_x()]);
    }));
    weft_buffer *x = TEST_BUFFER(*state, in);
    test_run(*state, kernel, WEFT_GRID(THREADS), WEFT_ARGS(TEST_BUFFER(*state, active), x));
    test_read(x, sums, sizeof sums);
    for (uint32_t i = 0, peers[64]; i < THREADS; i++) {
        if (!active[i]) continue;
        double exact = 0;
        for (uint32_t k = list_peers(i, peers); k--;) exact += in[peers[k]];
        assert_true(sums[i] == sums[peers[0]]);
        assert_true(fabs(sums[i] - exact) <= 6 * 0x1p-24 * exact); // a rounding at each level of the tree
    }
}

// As min() and max() do. The lanes of one block all hold a NaN, and those of another no number but zero.
static void extremes_pass_over_nans_and_order_the_zeros(void **state) {
    static const float values[] = {0, -0.0F, NAN, -3, NAN, INFINITY, -1, -INFINITY};
    choose_lanes(*state);
    float in[THREADS], extremes[THREADS][2];
    for (uint32_t i = 0; i < THREADS; i++) in[i] = values[i / BLOCK == 3 ? 2 : scramble(i + 7) % (i < BLOCK ? 3 : 8)];
    weft_kernel *kernel = test_compile(*state, WEFT_SOURCE(
        kernel void k(const bool *active, const float *in, float2 *out) block_size(72) {
            uint i = dispatch_x();
            if (active[i]) out[i] = float2(warp_active_min(in[i]), warp_active_max(in[i]));
        }));
    weft_buffer *out = test_buffer(*state, NULL, sizeof extremes);
    test_run(*state, kernel, WEFT_GRID(THREADS), WEFT_ARGS(TEST_BUFFER(*state, active), TEST_BUFFER(*state, in), out));
    test_read(out, extremes, sizeof extremes);
    for (uint32_t i = 0, peers[64]; i < THREADS; i++) {
        if (!active[i]) continue;
        float expected[2] = {NAN, NAN};
        for (uint32_t k = list_peers(i, peers); k--;) {
            float x = in[peers[k]];
            if (isnan(expected[0]) || x < expected[0] || (x == expected[0] && signbit(x))) expected[0] = x;
            if (isnan(expected[1]) || x > expected[1] || (x == expected[1] && !signbit(x))) expected[1] = x;
        }
        if (isnan(expected[0]))
            assert_true(isnan(extremes[i][0]) && isnan(extremes[i][1]));
        else
            assert_memory_equal(extremes[i], expected, sizeof expected);
    }
}

// The usual way to serve each distinct key of a warp once. Lanes that break out later are not active with those that
// break out now.
static void lanes_leave_a_loop_one_key_at_a_time(void **state) {
    choose_lanes(*state);
    uint32_t keys[THREADS], expected[THREADS] = {0}, peers[64];
    for (uint32_t i = 0; i < THREADS; i++) keys[i] = scramble(i + 5) % 5;
    for (uint32_t i = 0; i < THREADS; i++)
        for (uint32_t k = active[i] ? list_peers(i, peers) : 0; k--;)
            if (keys[peers[k]] == keys[i]) expected[i] += peers[k];
    weft_kernel *kernel = test_compile(*state, WEFT_SOURCE(
        kernel void k(const bool *active, const uint *keys, uint *out) block_size(72) {
            uint i = dispatch_x(), key = keys[i];
            while (active[i])
                if (warp_read_first_active_lane(key) == key) {
                    out[i] = warp_active_sum(i);
                    break;
                }
        }));
    weft_buffer *out = test_buffer(*state, NULL, sizeof expected);
    test_run(*state, kernel, WEFT_GRID(THREADS),
             WEFT_ARGS(TEST_BUFFER(*state, active), TEST_BUFFER(*state, keys), out));
    TEST_EXPECT(out, expected);
}

static void misuse_is_refused(void **state) {
    (void)state;
    start_kernel();
    REFUSED(weft_warp_active_sum(b, weft_boolean(b, true)), "warp_active_count_bits() counts bools");
    REFUSED(weft_warp_active_bit_or(b, F(1)), "takes integers or bools, not float");
    REFUSED(weft_warp_active_min(b, weft_one(b, WEFT_FLOAT2X2)), "takes a scalar or a vector, not float2x2");
    REFUSED(weft_warp_active_all(b, buffer("p", WEFT_INT, 0)), "takes a scalar or a vector");
    REFUSED(weft_warp_active_bit_mask(b, weft_zero(b, WEFT_INT2)), "a condition must be a scalar");
    REFUSED(weft_warp_read_lane(b, buffer("p", WEFT_INT, 0), I(0)), "cannot read int * from another lane");
    REFUSED(weft_warp_read_lane(b, I(0), F(0)), "a lane must be an integer");
    start();
    REFUSED(weft_warp_lane_id(b), "must be inside a function");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scalars_reduce_over_any_active_lanes),
        cmocka_unit_test(vectors_reduce_by_component),
        cmocka_unit_test(votes_count_only_the_lanes_that_have_not_returned),
        cmocka_unit_test(lanes_part_and_meet_again_as_the_source_says),
        cmocka_unit_test(a_warp_runs_along_x_and_then_y_and_z),
        cmocka_unit_test(any_value_can_be_read_from_another_lane),
        cmocka_unit_test(every_lane_gets_the_same_rounding),
        cmocka_unit_test(extremes_pass_over_nans_and_order_the_zeros),
        cmocka_unit_test(lanes_leave_a_loop_one_key_at_a_time),
    };
    const struct CMUnitTest refusals[] = {cmocka_unit_test(misuse_is_refused)};
    return TEST_ON_EVERY_DEVICE("warps", tests) | TEST_ONCE("warps refusals", refusals);
}
