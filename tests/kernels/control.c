// Runs each function of control.weft as a kernel and as C.
#include "kernels/suite.h"

#include <sys/types.h>

typedef int8_t byte;
typedef uint8_t ubyte;
#define noinline

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wimplicit-fallthrough"
#include "kernels/control.weft"
#pragma GCC diagnostic pop

enum { THREADS = 331, DATA_WORDS = 64, OWN_WORDS = 8, CALLS = 3 };

// A back end writes different code for a value that varies, one that is uniform and one that counts up.
static const char *const kernel_source = "#include \"control.weft\"\n" WEFT_SOURCE(
    kernel void k(const uint *a, const uint *b, uint n, const uint *data, uint *memory, uint *out) {
        uint i = dispatch_id().x;
        out[3 * i] = TESTED(a[i], b[i], n, data, memory + 8 * i);
        out[3 * i + 1] = TESTED(data[n], b[i], n, data, memory + 8 * i);
        out[3 * i + 2] = TESTED(i, data[n], n, data, memory + 8 * i);
    }
);

static void check(weft_device *device, const char *name, uint (*tested)(uint, uint, uint, const uint *, uint *)) {
    const char *define = text_of("TESTED=%s", name);
    weft_kernel *kernel =
        compile_desc(device, WEFT_KERNEL_DESC(.source = kernel_source, .defines = &define, .define_count = 1));
    static const uint uniforms[] = {0, 1, 2, 5, 8};
    for (size_t round = 0; round < TEST_COUNT(uniforms); round++) {
        uint n = uniforms[round], expected[THREADS * CALLS];
        uint *a = random_words(THREADS, n), *b = random_words(THREADS, n + 100);
        uint *data = random_words(DATA_WORDS, n + 200), *memory = random_words(THREADS * OWN_WORDS, n + 300);
        // Whole gangs that agree, and gangs where one thread differs, take other paths than mixed ones.
        for (uint i = 1; i < 192; i++)
            if (i % 32 && i != 77 && i != 159) a[i] = a[i & ~31U], b[i] = i < 128 ? b[i & ~31U] : b[i];

        weft_buffer *own = BUFFER_OF(device, memory, THREADS * OWN_WORDS);
        weft_buffer *out = test_buffer(device, NULL, sizeof expected);
        test_run(device, kernel, WEFT_GRID(THREADS),
                 WEFT_ARGS(BUFFER_OF(device, a, THREADS), BUFFER_OF(device, b, THREADS), n,
                           BUFFER_OF(device, data, DATA_WORDS), own, out));
        for (uint i = 0; i < THREADS; i++) {
            expected[CALLS * i] = tested(a[i], b[i], n, data, memory + OWN_WORDS * i);
            expected[CALLS * i + 1] = tested(data[n], b[i], n, data, memory + OWN_WORDS * i);
            expected[CALLS * i + 2] = tested(i, data[n], n, data, memory + OWN_WORDS * i);
        }
        TEST_EXPECT(out, expected);
        TEST_EXPECT_N(own, memory, THREADS * OWN_WORDS);
    }
}

#define CASES(X)                                                                                                       \
    X(if_chain)                                                                                                        \
    X(short_circuits)                                                                                                  \
    X(counted_loops)                                                                                                   \
    X(counter_after_divergent_break)                                                                                   \
    X(uniform_value_set_in_divergent_branch)                                                                           \
    X(continue_skips_uniform_update)                                                                                   \
    X(while_and_do)                                                                                                    \
    X(nested_break_and_continue)                                                                                       \
    X(return_from_three_loops_deep)                                                                                    \
    X(every_thread_leaves_by_another_door)                                                                             \
    X(values_swapped_round_a_loop)                                                                                     \
    X(switch_falls_through)                                                                                            \
    X(switch_in_loop_in_switch)                                                                                        \
    X(wide_and_narrow_values_round_a_loop)                                                                             \
    X(compound_assignments)                                                                                            \
    X(call_with_divergent_returns)                                                                                     \
    X(calls_in_a_divergent_loop)                                                                                       \
    X(structs_through_calls)                                                                                           \
    X(pointer_chosen_at_run_time)                                                                                      \
    X(pointers_swapped_in_a_loop)                                                                                      \
    X(pointer_returned_from_a_call)                                                                                    \
    X(pointer_walks)                                                                                                   \
    X(pointer_casts)                                                                                                   \
    X(indices_of_every_type)                                                                                           \
    X(constant_tables)                                                                                                 \
    X(local_array_sorted)                                                                                              \
    X(local_array_as_a_stack)                                                                                          \
    X(array_declared_in_a_loop)                                                                                        \
    X(store_then_load_of_the_same_word)

#define DEFINE(name)                                                                                                   \
    static void test_##name(void **state) { check(*state, #name, name); }
CASES(DEFINE)

int main(void) {
#define LIST(function) {.name = #function, .test_func = test_##function},
    const struct CMUnitTest tests[] = {CASES(LIST)};
    return RUN_IN_MODES(MODES_IN_RANGE, "control flow and pointers", tests);
}
