// Accesses out of range read zero and write nothing, by whatever route they get there.
#include "kernels/suite.h"

enum { THREADS = 101, WORDS = 37, OWN_WORDS = 4 };

// What a case sees. `wide` is a 64-bit index that is often near 0, 2^31, 2^32 or 2^63, and `near` is within 50 of 0.
typedef struct thread {
    int i, near, n;
    int64_t wide;
    const uint32_t *data;
    uint32_t *memory; // OWN_WORDS for each thread
} thread;

static uint32_t at(const uint32_t *words, int64_t count, int64_t index) {
    return index >= 0 && index < count ? words[index] : 0;
}

static uint32_t data_at(thread t, int64_t index) { return at(t.data, WORDS, index); }

static void check(weft_device *device, const char *body, uint32_t (*expected_of)(thread)) {
    weft_kernel *kernel = compile(
        device, text_of("constant uint table[5] = {10, 20, 30, 40, 50};\n"
                        "struct Record { uint before, items[3], after; };\n"
                        "noinline uint fetch(const uint *p, long index) { return p[index]; }\n"
                        "noinline void put(uint *p, long index, uint value) { p[index] = value; }\n"
                        "uint tested(int i, int near, int n, long wide, const uint *data, uint *memory) {\n%s\n}\n"
                        "kernel void k(const int *near, int n, const long *wide, const uint *data, uint *memory,\n"
                        "              uint *out) {\n"
                        "    int i = dispatch_id().x;\n"
                        "    out[i] = tested(i, near[i], n, wide[i], data, memory);\n"
                        "}\n",
                        body));
    static const int64_t bases[] = {0, 0, 1LL << 30, 1LL << 31, 1LL << 32, -(1LL << 32), 1LL << 62, INT64_MIN};
    static const int uniforms[] = {0, 3, WORDS - 1, WORDS, WORDS + 1, 60, -2};
    int near[THREADS];
    int64_t wide[THREADS];
    for (int i = 0; i < THREADS; i++) {
        near[i] = i < 48 ? i % 16 / 4 + i / 16 * 17 : i * 37 % 53 - 8; // the first gangs are wholly in range
        wide[i] = (i < 32 ? 0 : bases[i % TEST_COUNT(bases)]) + (i < 16 ? i % 3 : i % 11 - 3);
    }
    for (size_t round = 0; round < TEST_COUNT(uniforms); round++) {
        uint32_t *data = random_words(WORDS, round), *memory = random_words(THREADS * OWN_WORDS, 9), expected[THREADS];
        weft_buffer *own = BUFFER_OF(device, memory, THREADS * OWN_WORDS);
        weft_buffer *out = test_buffer(device, NULL, sizeof expected);
        test_run(device, kernel, WEFT_GRID(THREADS),
                 WEFT_ARGS(TEST_BUFFER(device, near), uniforms[round], TEST_BUFFER(device, wide),
                           BUFFER_OF(device, data, WORDS), own, out));
        for (int i = 0; i < THREADS; i++)
            expected[i] = expected_of((thread){i, near[i], uniforms[round], wide[i], data, memory});
        TEST_EXPECT(out, expected);
        TEST_EXPECT_N(own, memory, THREADS * OWN_WORDS);
    }
}

// The kernel's statements, followed by the body of the C function that gives their result.
#define CASE(name, body)                                                                                               \
    static uint32_t name##_expected(thread t);                                                                         \
    static void name(void **state) { check(*state, body, name##_expected); }                                           \
    static uint32_t name##_expected(thread t)

CASE(indices_are_checked_whole, "return data[wide] + 3 * data[(ulong)wide] + 5 * data[(uint)near] + 7 * data[n];") {
    return 4 * data_at(t, t.wide) + 5 * data_at(t, t.near) + 7 * data_at(t, t.n);
}

CASE(a_size_that_wrapped_goes_back, "size_t width = n; const uint *p = data + 20, *q = p; q += near % 3 * width;"
                                    "return p[-width] + 3 * *q + 5 * p[(ulong)wide] + 7 * *(p - (ulong)wide);") {
    return data_at(t, 20 - t.n) + 3 * data_at(t, 20 + t.near % 3 * t.n) +
           5 * data_at(t, (int64_t)(20 + (uint64_t)t.wide)) + 7 * data_at(t, (int64_t)(20 - (uint64_t)t.wide));
}

CASE(pointer_goes_outside_and_back, "const uint *p = data + 1000, *q = data - n, *far = data + 0x100000000;"
                                    "return p[near - 1000] + 3 * q[near] + 5 * far[wide] + 7 * *(data + wide);") {
    return data_at(t, t.near) + 3 * data_at(t, t.near - t.n) + 5 * data_at(t, t.wide + 0x100000000) +
           7 * data_at(t, t.wide);
}

CASE(size_counts_to_the_end, "return size(data) + 100 * size(data + near) + 10000 * size((const ubyte *)data);") {
    return WORDS + 100 * (t.near >= 0 && t.near < WORDS ? WORDS - t.near : 0) + 10000 * 4 * WORDS;
}

CASE(misaligned_reads_give_zero,
     "const ubyte *p = (const ubyte *)data + near;"
     "return *(const uint *)p + *(const ushort *)p + ((const uint *)((const ubyte *)data + n))[i];") {
    uint32_t word = t.near >= 0 ? data_at(t, t.near / 4) : 0;
    return (t.near % 4 ? 0 : word) + (t.near % 2 ? 0 : word >> (t.near & 2) * 8 & 0xFFFF) +
           (t.n % 4 ? 0 : data_at(t, t.n / 4 + t.i));
}

CASE(misaligned_writes_are_dropped, "*(uint *)((ubyte *)(memory + 4 * i) + (near & 7)) = 1; return 0;") {
    if (t.near % 4 == 0) t.memory[OWN_WORDS * t.i + (t.near & 7) / 4] = 1;
    return 0;
}

// 37 words hold 18 pairs: the last word starts one that does not fit.
CASE(element_that_straddles_the_end, "ulong v = ((const ulong *)data)[near]; return (uint)v + (uint)(v >> 32);") {
    return t.near < WORDS / 2 ? data_at(t, 2 * t.near) + data_at(t, 2 * t.near + 1) : 0;
}

CASE(null_pointer, "uint *p; if (near & 1) p = memory + 4 * i; p[1] += 5; return p[1] + (p ? 1 : 0);") {
    return t.near & 1 ? (t.memory[OWN_WORDS * t.i + 1] += 5) + 1 : 0;
}

CASE(each_root_has_its_own_length, "uint local[3] = {7, 8, 9};"
                                   "const uint *p = i % 3 == 0 ? data : i % 3 == 1 ? table : local;"
                                   "return p[near % 7] + 3 * fetch(p, wide);") {
    const uint32_t *roots[] = {t.data, (uint32_t[]){10, 20, 30, 40, 50}, (uint32_t[]){7, 8, 9}};
    const int counts[] = {WORDS, 5, 3};
    return at(roots[t.i % 3], counts[t.i % 3], t.near % 7) + 3 * at(roots[t.i % 3], counts[t.i % 3], t.wide);
}

CASE(constant_array, "return table[near] + 3 * table[wide] + 5 * table[n];") {
    const uint32_t table[] = {10, 20, 30, 40, 50};
    return at(table, 5, t.near) + 3 * at(table, 5, t.wide) + 5 * at(table, 5, t.n);
}

CASE(local_arrays_leave_their_neighbours_alone,
     "uint low[4] = {1, 2, 3, 4}, middle[4], high[4] = {5, 6, 7, 8}, single = 9, r = 0;"
     "middle[near % 9] = 100; middle[wide] += 1000; middle[n] += 10000; put(&single, near % 3, 11);"
     "for (int j = -1; j < 5; j++) r = r * 31 + low[j] + middle[j] + high[(j + i) % 5];"
     "return r + single;") {
    uint32_t middle[4] = {0}, r = 0;
    const int64_t indices[] = {t.near % 9, t.wide, t.n};
    for (uint32_t k = 0, amount = 100; k < 3; k++, amount *= 10)
        if (indices[k] >= 0 && indices[k] < 4) middle[indices[k]] += amount;
    for (int j = -1; j < 5; j++)
        r = r * 31 + at((uint32_t[]){1, 2, 3, 4}, 4, j) + at(middle, 4, j) +
            at((uint32_t[]){5, 6, 7, 8}, 4, (j + t.i) % 5);
    return r + (t.near % 3 == 0 ? 11 : 9);
}

CASE(array_inside_a_struct,
     "Record r = {1, {2, 3, 4}, 5}; r.items[near % 6 - 1] = 9;"
     "return r.before + 10 * r.after + 100 * r.items[wide] + 1000 * ((const Record *)data)[1].items[near];") {
    uint32_t items[] = {2, 3, 4};
    if (t.near % 6 >= 1 && t.near % 6 <= 3) items[t.near % 6 - 1] = 9;
    return 51 + 100 * at(items, 3, t.wide) + 1000 * at(t.data + 6, 3, t.near);
}

CASE(rows_and_components, "uint rows[2][3] = {{1, 2, 3}, {4, 5, 6}}; uint3 v = uint3(7, 8, 9); v[near % 5] = 1;"
                          "return rows[i % 3][near % 5] + 10 * v[wide] + 100 * (v.x + v.y + v.z);") {
    uint32_t rows[] = {1, 2, 3, 4, 5, 6}, v[] = {7, 8, 9};
    if (t.near % 5 >= 0 && t.near % 5 < 3) v[t.near % 5] = 1;
    return (t.i % 3 < 2 ? at(rows + t.i % 3 * 3, 3, t.near % 5) : 0) + 10 * at(v, 3, t.wide) +
           100 * (v[0] + v[1] + v[2]);
}

CASE(dropped_store_is_not_forwarded, "long j = near & 1 ? 4 * i : 4 * i + 100000; memory[j] = 77; return memory[j];") {
    return t.near & 1 ? t.memory[OWN_WORDS * t.i] = 77 : 0;
}

// ---- Loops, whose checks a compiler wants to make only once ----

CASE(loop_runs_off_the_end, "uint r = 0; for (int j = 0; j < n; j++) r = r * 3 + data[j] + data[near + j]; return r;") {
    uint32_t r = 0;
    for (int j = 0; j < t.n; j++) r = r * 3 + data_at(t, j) + data_at(t, t.near + j);
    return r;
}

CASE(loop_includes_its_bound, "uint r = 0; for (int j = 0; j <= n; j++) r = r * 3 + data[j]; return r;") {
    uint32_t r = 0;
    for (int j = 0; j <= t.n; j++) r = r * 3 + data_at(t, j);
    return r;
}

CASE(loop_runs_off_the_start, "uint r = 0; for (int j = near; j > -n; j -= 2) r = r * 3 + data[j]; return r;") {
    uint32_t r = 0;
    for (int j = t.near; j > -t.n; j -= 2) r = r * 3 + data_at(t, j);
    return r;
}

CASE(loop_over_more_than_half_the_integers,
     "uint r = 0; for (int j = near - 2000000000; j < 2000000000 + n; j += 1 << 26) r = r * 3 + j;"
     "for (uint j = near & 63; j < 4200000000u + n; j += 1 << 20) r += j; return r;") {
    uint32_t r = 0;
    for (int j = t.near - 2000000000; j < 2000000000 + t.n; j += 1 << 26) r = r * 3 + (uint32_t)j;
    for (uint32_t j = t.near & 63; j < 4200000000U + t.n; j += 1 << 20) r += j;
    return r;
}

CASE(loop_with_a_stride, "uint r = 0; for (int j = 0; j < 5; j++) r = r * 3 + data[j * n + i];"
                         "for (int j = 0; j < n; j++) r = r * 3 + data[j * near]; return r;") {
    uint32_t r = 0;
    for (int j = 0; j < 5; j++) r = r * 3 + data_at(t, j * t.n + t.i);
    for (int j = 0; j < t.n; j++) r = r * 3 + data_at(t, j * t.near);
    return r;
}

// With n = 3 or 37, the first and last indices are in range and those between are not.
CASE(loop_whose_index_wraps, "uint r = 0; for (int j = 0; j < n + 2; j++) r = r * 3 + data[j * 0x40000000 + i % 30]"
                             "+ data[(uint)j * 0x80000000u + 1] + data[j * (n + 1 - j)]; return r;") {
    uint32_t r = 0;
    for (int j = 0; j < t.n + 2; j++)
        r = r * 3 + data_at(t, j * 0x40000000 + t.i % 30) + data_at(t, (uint32_t)j * 0x80000000U + 1) +
            data_at(t, j * (t.n + 1 - j));
    return r;
}

CASE(loop_changes_its_own_counter, "uint r = 0; for (int j = 0; j < n; j++) { if (data[j] & 1) j += near & 7;"
                                   "r = r * 3 + data[j]; } return r;") {
    uint32_t r = 0;
    for (int j = 0; j < t.n; j++) {
        if (data_at(t, j) & 1) j += t.near & 7;
        r = r * 3 + data_at(t, j);
    }
    return r;
}

CASE(loop_stops_at_the_first_zero, "const uint *p = data + near; uint steps = 0; while (*p++) steps++; return steps;") {
    uint32_t steps = 0;
    while (data_at(t, t.near + (int)steps)) steps++;
    return steps;
}

CASE(loop_of_stores_runs_off_the_end, "for (int j = 0; j < n; j++) memory[j * 101 + i] += j + 1; return 0;") {
    for (int j = 0; j < t.n && j < OWN_WORDS; j++) t.memory[j * THREADS + t.i] += j + 1;
    return 0;
}

CASE(guard_that_is_not_enough, "uint r = 0; if (near < (int)size(data)) r += data[near];"
                               "if ((uint)near <= size(data)) r += 3 * data[near];"
                               "return r + 5 * data[clamp(near, 0, n)] + 7 * data[near & 63] + 9 * data[near % 37];") {
    int clamped = t.near < 0 ? 0 : t.near;
    return 4 * data_at(t, t.near) + 5 * data_at(t, clamped < t.n ? clamped : t.n) + 7 * data_at(t, t.near & 63) +
           9 * data_at(t, t.near % 37);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(indices_are_checked_whole),
        cmocka_unit_test(pointer_goes_outside_and_back),
        cmocka_unit_test(a_size_that_wrapped_goes_back),
        cmocka_unit_test(size_counts_to_the_end),
        cmocka_unit_test(misaligned_reads_give_zero),
        cmocka_unit_test(misaligned_writes_are_dropped),
        cmocka_unit_test(element_that_straddles_the_end),
        cmocka_unit_test(null_pointer),
        cmocka_unit_test(each_root_has_its_own_length),
        cmocka_unit_test(constant_array),
        cmocka_unit_test(local_arrays_leave_their_neighbours_alone),
        cmocka_unit_test(array_inside_a_struct),
        cmocka_unit_test(rows_and_components),
        cmocka_unit_test(dropped_store_is_not_forwarded),
        cmocka_unit_test(loop_runs_off_the_end),
        cmocka_unit_test(loop_includes_its_bound),
        cmocka_unit_test(loop_runs_off_the_start),
        cmocka_unit_test(loop_with_a_stride),
        cmocka_unit_test(loop_over_more_than_half_the_integers),
        cmocka_unit_test(loop_whose_index_wraps),
        cmocka_unit_test(loop_changes_its_own_counter),
        cmocka_unit_test(loop_stops_at_the_first_zero),
        cmocka_unit_test(loop_of_stores_runs_off_the_end),
        cmocka_unit_test(guard_that_is_not_enough),
    };
    return RUN_IN_MODES(MODES_OUT_OF_RANGE, "bounds", tests);
}
