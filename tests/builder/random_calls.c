// Random calls with random arguments. None may crash, and what the builder accepts must compile.
//
// A builder stops at its first error, so a program is grown by replaying the calls that were accepted so far and trying
// one more.
#include "builder/shorthand.h"
#include "support/random.h"

enum { PROGRAMS = 60, TRIES = 400, KINDS = 44 };

static uint64_t seed;
static weft_value newest;
static uint32_t open_count;

static uint32_t below(uint32_t limit) { return (uint32_t)(test_congruential(&seed) >> 33) % limit; }

// Mostly a recent one, and sometimes none or one that does not exist.
static weft_value any_value(void) { return below(3) && newest > 6 ? newest - below(6) : below(newest + 2); }

static const weft_type *any_type(void) {
    uint32_t kind = below(10), scalar = below(13), count = 1 + below(4);
    const weft_type *seen = weft_value_type(b, any_value());
    switch (kind) {
    case 0: return weft_matrix_type(WEFT_SCALAR_HALF + scalar % 3, count);
    case 1: return weft_array_type(b, seen, count);
    case 2: return weft_pointer_type(b, seen, count - 1);
    case 3: return STRUCT("S", weft_scalar_type(scalar), seen);
    case 4:
    case 5: return seen;
    case 6: return weft_vector_type(scalar, count);
    default: return weft_scalar_type(scalar);
    }
}

static weft_value call_operator(weft_value x, weft_value y) {
    static weft_value (*const operators[])(weft_builder *, weft_value, weft_value) = {
        weft_add,
        weft_sub,
        weft_mul,
        weft_div,
        weft_rem,
        weft_bit_xor,
        weft_shift_left,
        weft_shift_right,
        weft_eq,
        weft_ge,
        weft_and,
        weft_min,
        weft_dot,
        weft_cross,
        weft_mulhi,
        weft_outer_product,
        weft_mod,
        weft_reflect,
        weft_component_product,
    };
    return operators[below(TEST_COUNT(operators))](b, x, y);
}

static weft_value call_builtin(const weft_value *values) {
    static const char *const names[] = {"abs",     "sign",        "round",      "isinf", "clamp",     "fma",
                                        "select",  "clz",         "reverse",    "none",  "normalize", "reduce_min",
                                        "inverse", "determinant", "smoothstep", "size",  "scaling",   "thread_y"};
    const char *name = names[below(TEST_COUNT(names))];
    return weft_builtin(b, name, below(2) ? 1 : below(4), values);
}

static weft_value opened(weft_value result) {
    open_count++;
    return result;
}

static weft_value make_call(void) {
    weft_value v[3];
    for (int i = 0; i < 3; i++) v[i] = any_value();
    uint32_t kind = below(KINDS), small = below(4), id = below(6);
    const weft_type *type = kind < 10 ? any_type() : NULL;
    switch (kind) {
    case 0: return weft_one(b, type);
    case 1: return weft_zero(b, type);
    case 2:
    case 3: return weft_variable(b, NULL, type);
    case 4: return weft_table(b, NULL, type, NULL);
    case 5: return weft_make(b, type, small, v);
    case 6: return weft_cast(b, type, v[0]);
    case 7: return weft_bitcast(b, type, v[0]);
    case 8: return weft_kernel_parameter(b, &"abcdef"[id], type);
    case 9:
        weft_function_begin(b, weft_function_declare(b, NULL, type, 1, &type, small % 2));
        return opened(weft_function_parameter(b, 0));
    case 10: return weft_call(b, id, 1, v);
    case 11: weft_return(b, small ? v[0] : 0); return 0;
    case 12: return weft_member(b, v[0], small);
    case 13: return weft_element(b, v[0], v[1]);
    case 14: return weft_swizzle(b, v[0], &"wzyx"[small]);
    case 15:
    case 16: return weft_load(b, v[0], small ? 0 : v[1]);
    case 17:
    case 18: weft_store(b, v[0], small ? 0 : v[1], v[2]); return 0;
    case 19: weft_store(b, 1, weft_uint(b, id), v[0]); return 0;
    case 20: weft_copy(b, v[0], v[1]); return 0;
    case 21: return weft_member_pointer(b, v[0], small);
    case 22: return weft_element_pointer(b, v[0], v[1]);
    case 23: weft_if(b, v[0]); return opened(0);
    case 24: weft_else(b); return 0;
    case 25: weft_else_if(b, v[0]); return 0;
    case 26: (small ? weft_loop : weft_block)(b); return opened(0);
    case 27: weft_while(b, v[0]); return 0;
    case 28: weft_loop_step(b); return 0;
    case 29: return opened(weft_for(b, v[0], v[1], small ? 0 : v[2], NULL));
    case 30: weft_switch(b, v[0]); return opened(0);
    case 31: small ? weft_case(b, small, (int64_t[]){id, -1, 1}) : weft_default(b); return 0;
    case 32: (small ? weft_break : weft_continue)(b, id); return 0;
    case 33:
    case 34:
        if (open_count) weft_end(b);
        open_count -= open_count > 0;
        return 0;
    case 35: return weft_neg(b, v[0]);
    case 36: return weft_dispatch_id(b);
    case 37:
    case 38:
    case 39: return call_builtin(v);
    default: return call_operator(v[0], v[1]);
    }
}

static void replay(const uint64_t *seeds, size_t count) {
    start_kernel();
    newest = buffer("out", WEFT_FLOAT, 0);
    open_count = 0;
    for (size_t i = 0; i < count; i++) {
        seed = seeds[i];
        weft_value made = make_call();
        if (made > newest) newest = made;
    }
    for (uint32_t i = 0; i <= open_count; i++) weft_end(b);
}

static void what_is_accepted_compiles(void **state) {
    (void)state;
    size_t accepted = 0;
    for (uint64_t program = 0; program < PROGRAMS; program++) {
        uint64_t seeds[TRIES];
        size_t count = 0;
        for (uint64_t i = 0; i < TRIES; i++) {
            seeds[count] = (program * TRIES + i) * 0x9E3779B97F4A7C15;
            replay(seeds, count + 1);
            weft_error *error = NULL;
            weft_module_release(weft_builder_finish(b, &error));
            count += !error;
            if (weft_error_status(error) != WEFT_ERR_COMPILE && weft_error_status(error) != WEFT_ERR_LIMIT)
                TEST_OK(error);
            weft_error_release(error);
        }
        accepted += count;
        replay(seeds, count);
        weft_error *error = NULL;
        weft_blob_release(weft_kernel_emit(WEFT_KERNEL_DESC(.module = finish()), "ir", &error));
        TEST_OK(error);
    }
    assert_in_range(accepted, PROGRAMS * TRIES / 10, PROGRAMS * TRIES * 9 / 10);
}

static void a_null_builder_is_ignored(void **state) {
    (void)state;
    start();
    weft_builder_release(b);
    b = NULL;
    newest = 10;
    for (int i = 0; i < 100 * KINDS; i++) assert_int_equal(make_call(), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_accepted_compiles),
        cmocka_unit_test(a_null_builder_is_ignored),
    };
    return TEST_ONCE("random builder calls", tests);
}
