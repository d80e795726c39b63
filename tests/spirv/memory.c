// Accesses that SPIR-V has to put together from cells of another size, run on every device.
#include "base/text.h"
#include "spirv/suite.h"

void shared_atomics_of_two_widths_meet_in_one_variable(void **state) {
    enum { THREADS = 20 };
    weft_kernel *kernel = test_compile(*state, WEFT_SOURCE(
        struct Counts { ulong wide; uint sum; int least; ubyte bytes[20]; };
        kernel void k(ulong *out) block_size(20) {
            shared Counts counts;
            uint t = thread_x();
            atomic_fetch_add(&counts.wide, (ulong)t << 30);
            atomic_fetch_add(&counts.sum, 0x10000000u + t);
            atomic_fetch_min(&counts.least, 5 - (int)t);
            counts.bytes[t] = 200 + t;
            sync_block();
            out[t] = t == 0 ? counts.wide : t == 1 ? counts.sum : t == 2 ? -counts.least : counts.bytes[19 - t];
        }));
    uint64_t expected[THREADS] = {UINT64_C(190) << 30, 0x40000000 + 190, 14};
    for (int t = 3; t < THREADS; t++) expected[t] = 219 - t;
    weft_buffer *out = test_buffer(*state, NULL, sizeof expected);
    test_run(*state, kernel, WEFT_GRID(THREADS), WEFT_ARGS(out));
    TEST_EXPECT(out, expected);
}

// Two tables are too large for a module, and one is not. The last thread reads past them all.
void tables_of_any_size_are_read(void **state) {
    enum { LONG = 301, SHORT = 7, THREADS = LONG + 1 };
    static const char *const heads[] = {"byte first", "double second", "short third"};
    weft__text source = {0};
    for (int table = 0; table < 3; table++) {
        weft__text_format(&source, "constant %s[] = {", heads[table]);
        for (int i = 0; i < (table < 2 ? LONG : SHORT); i++)
            weft__text_format(&source, "%d, ", i % 101 * (table + 1) - 50);
        weft__text_put(&source, "};\n");
    }
    weft__text_put(&source,
                   "kernel void k(int *out) { uint i = dispatch_x(); out[i] = first[i] + int(second[i]) + third[i]; }");
    int expected[THREADS] = {0};
    for (int i = 0; i < LONG; i++) expected[i] = i % 101 * 3 - 100 + (i < SHORT ? 3 * i - 50 : 0);
    weft_kernel *kernel = test_compile(*state, source.data);
    weft__text_free(&source);
    weft_buffer *out = test_buffer(*state, NULL, sizeof expected);
    test_run(*state, kernel, WEFT_GRID(THREADS), WEFT_ARGS(out));
    TEST_EXPECT(out, expected);
}
