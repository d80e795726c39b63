// The code that type inference leads to, and how few variants a changing call needs.
#include "javascript/runner.h"

#include <string.h>

enum { MOST_VARIANTS = 32 };

// Fails if the optimised kernel has any of the words, which end with NULL.
static void expect_none_of(const char *source, const weft__js_call *call, const char *const *words) {
    weft_error *error = NULL;
    weft__js_variant *variant = js_compile(source, NULL, call);
    weft_blob *ir = weft_kernel_emit(WEFT_KERNEL_DESC(.module = weft__js_module(variant)), "ir", &error);
    TEST_OK(error);
    for (; *words; words++)
        if (strstr(weft_blob_data(ir), *words))
            fail_msg("'%s' is in the IR of %s\n%s", *words, source, (const char *)weft_blob_data(ir));
    weft_blob_release(ir);
    weft__js_variant_free(variant);
}

static void indices_and_counters_are_ints(void **state) {
    (void)state;
    static const char *const sources[] = {
        "(m, a, n) => { let s = 0; for (let k = 0; k < n; k++) s += m[this.thread.y][k] * m[k][this.thread.x]; return s }",
        "(m, a, n) => { let s = 0; for (let k = 0; k < n; k++) s += a[this.thread.y * n + k] * a[k * n + this.thread.x]; return s }",
        "(m, a, n) => { let s = 0; for (var v = -9; v <= 9; v++) for (var u = -9; u <= 9; u++)"
        " s += a[Math.min(Math.max(this.thread.y + v, 0), n - 1) * n + Math.min(Math.max(this.thread.x + u, 0), n - 1)]; return s }",
        "(m, a, n) => { const c = this.thread.x * (3 / n) - 2; let z = 0, i = 0; while (i < n && z * z < 4) { z = z * z + c; i++ } return i }",
        "(m, a, n) => { const i = this.thread.y * n + this.thread.x; return m[Math.floor(i / n)][(i + n - 1) % n] + a[(i / 2) | 0] }",
        "(m, a, n) => { let count = 0, best = 0; for (let i = 0; i < n; i++) for (let k = 0; k < m.length; k++)"
        " if (m[i][k] > a[best]) { count++; best = k } return a[count] }",
        "(m, a, n) => { let low = 0, high = n - 1; while (low <= high) { const middle = Math.floor((low + high) / 2);"
        " if (a[middle] < 1) low = middle + 1; else high = middle - 1 } return a[low] }",
        "(m, a, n) => { let h = this.thread.x; for (let i = n - 1; i >= 0; i--) h = (h * 31 + (h >>> 3) + 0xEDB88320) >>> 0;"
        " return h / 4294967296 }",
        "(m, a, n) => { const h = Math.imul(this.thread.x, 2654435761) >>> 0; return h / 2147483648 - 1 + (this.thread.y - n / 3) }",
        "(m, a, n) => { let s = 0; for (let i = 2; i * i <= n; i++) s += a[n % i]; for (let k = 1; k < n; k *= 2) s += a[k]; return s }",
        "(m, a, n) => { let s = 0, i = n; while (i--) s += a[i]; for (let k = 0; k++ < n;) s += a[k]; return s }",
        "(m, a, n) => { const h = [0, 0, 0, 0]; for (let i = 0; i < n; i++) h[a[i] > 0 ? 1 : i & 3]++; h[0] -= 2; return a[h[this.thread.x]] }",
    };
    weft__js_call call = {ARGUMENTS(ARRAY(NULL, 8192, 8192), ARRAY(NULL, 8192 * 8192), NUMBER(8192)),
                          .output = {8192, 8192}};
    for (size_t i = 0; i < TEST_COUNT(sources); i++)
        expect_none_of(sources[i], &call, (const char *[]){"f64", "ftoi", "ftou", NULL});
}

static void float_code_has_no_doubles_and_no_memory_of_its_own(void **state) {
    (void)state;
    static const char *const sources[] = {
        "(m, t) => { const u = this.thread.x * t, x = Math.floor(u); return m[0][x] + (m[0][x + 1] - m[0][x]) * (u - x) }",
        "function add(p, q) { return [p[0] + q[0], p[1] + q[1]] }\n"
        "(m, t) => { let v = [0, 0]; for (let i = 0; i < m.length; i++) { v = add(v, m[i]); v[i & 1] *= t } return v }",
        "(m, t) => { const k = [[1, 2, 1], [2, 4, 2], [1, 2, 1]]; let s = 0; for (let y = 0; y < 3; y++) for (let x = 0; x < 3; x++)"
        " s += k[y][x] * m[this.thread.y + y][this.thread.x + x]; return s / 16 }",
        "(m, t) => { const c = [0, 0, 0]; for (let i = 0; i < m.length; i++) c[m[i][0] | 0] += m[i][1] * t; return c }",
        "(m, t) => { let s = 0, f = 1; for (let i = 0; i < 6; i++) { s += Math.abs(1 - this.thread.x * t * f) / f; f *= 2 } return s }",
    };
    weft__js_call call = {ARGUMENTS(ARRAY(NULL, 512, 512), NUMBER(0.5)), .output = {512, 512}};
    for (size_t i = 0; i < TEST_COUNT(sources); i++)
        expect_none_of(sources[i], &call, (const char *[]){"f64", "local", "fma", NULL});
}

typedef struct variants {
    weft__js_variant *items[MOST_VARIANTS];
    uint32_t count;
} variants;

static void serve(variants *list, const char *source, const weft__js_call *call) {
    for (uint32_t i = 0; i < list->count; i++)
        if (weft__js_covers(list->items[i], call)) return;
    assert_true(list->count < MOST_VARIANTS);
    list->items[list->count] = js_compile(source, NULL, call);
    assert_true(weft__js_covers(list->items[list->count++], call));
}

static uint32_t release(variants *list) {
    for (uint32_t i = 0; i < list->count; i++) weft__js_variant_free(list->items[i]);
    return list->count;
}

// For the argument 0, step, 2 * step and so on.
static uint32_t variants_for_steps(const char *source, double step) {
    variants list = {0};
    for (int i = 0; i < 20000; i++)
        serve(&list, source,
              &(weft__js_call){ARGUMENTS(ARRAY(NULL, 1024), NUMBER(i ? i * step : 0)), .output = {1024}});
    return release(&list);
}

static void a_changing_argument_needs_few_variants(void **state) {
    (void)state;
    assert_int_equal(variants_for_steps("(a, t) => a[this.thread.x] * t + Math.sin(t * 0.1)", 0.5), 1);
    assert_int_equal(variants_for_steps("(a, t) => a[this.thread.x] * t", -3), 1);
    assert_int_equal(variants_for_steps("(a, t) => Math.sin(this.thread.x + t)", 0.5), 2);
    assert_int_equal(variants_for_steps("(a, t) => { let s = 0; for (let i = 0; i < t; i++) s += a[i]; return s }", 1),
                     1);
    assert_in_range(variants_for_steps("(a, t) => a[(this.thread.x * t + 1) % t]", 1), 1, 3);
    assert_in_range(variants_for_steps("(a, t) => a[(this.thread.x * t * t) % 1000]", 1e6), 1, 5);
}

static void growing_sizes_need_few_variants(void **state) {
    (void)state;
    variants list = {0};
    for (uint32_t n = 1; n < 20000; n++)
        serve(&list, "(m, n) => m[this.thread.y][this.thread.x] + m[0][this.thread.y * n]",
              &(weft__js_call){ARGUMENTS(ARRAY(NULL, n + 4, n), NUMBER(n)), .output = {n, n + 1}});
    assert_int_equal(release(&list), 1);
}

static void long_arrays_are_filled_and_copied_by_loops(void **state) {
    (void)state;
    static const char *const sources[] = {
        "a => { const v = Array(1000).fill(1); v[this.thread.x] = 0; return v[a[0]] }",
        "a => Array(1000).fill(a[1])[a[0]]",
        "a => { const v = a.slice(); v[this.thread.x] = 0; const w = [1, ...v]; w[a[1]] = 2; return w[a[0]] + v[a[2]] }",
        "a => { const m = [Array(500).fill(1), Array(500).fill(2)]; m[1][this.thread.x] = 0; return m[a[0]][a[1]] }",
    };
    for (size_t i = 0; i < TEST_COUNT(sources); i++) {
        weft_error *error = NULL;
        weft__js_variant *variant =
            js_compile(sources[i], NULL, &(weft__js_call){ARGUMENTS(ARRAY(NULL, 1000)), .output = {9}});
        weft_blob *ir = weft_kernel_emit(WEFT_KERNEL_DESC(.module = weft__js_module(variant)), "ir", &error);
        TEST_OK(error);
        uint32_t stores = 0;
        for (const char *at = weft_blob_data(ir); (at = strstr(at, " store ")); at++) stores++;
        assert_in_range(stores, 2, 100);
        weft_blob_release(ir);
        weft__js_variant_free(variant);
    }
}

static void a_variant_does_not_cover_what_it_took_for_granted(void **state) {
    (void)state;
    weft__js_input constant = {.name = "k", .number = 2};
    weft__js_call call = {ARGUMENTS(ARRAY(NULL, 3), NUMBER(5)), .constants = &constant, .constant_count = 1,
                          .output = {9}};
    weft__js_variant *variant = js_compile("(a, n) => this.thread.x % n ? a : [this.constants.k, 0, 0]", NULL, &call);
    const weft__js_input changes[][2] = {
        {ARRAY(NULL, 4), NUMBER(5)},
        {ARRAY(NULL, 3, 1), NUMBER(5)},
        {NUMBER(1), NUMBER(5)},
        {ARRAY(NULL, 3), NUMBER(0)},
        {ARRAY(NULL, 3), NUMBER(5.5)},
        {ARRAY(NULL, 3), NUMBER(3e10)},
        {ARRAY(NULL, 3), {.kind = JS_INPUT_BOOLEAN, .number = 1}},
    };
    assert_true(weft__js_covers(variant, &call));
    for (size_t i = 0; i < TEST_COUNT(changes); i++) {
        weft__js_call other = call;
        other.arguments = changes[i];
        assert_false(weft__js_covers(variant, &other));
    }
    constant.number = 3;
    assert_false(weft__js_covers(variant, &call));
    constant.number = 2;
    call.output[1] = 2;
    assert_false(weft__js_covers(variant, &call));
    weft__js_variant_free(variant);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(indices_and_counters_are_ints),
        cmocka_unit_test(float_code_has_no_doubles_and_no_memory_of_its_own),
        cmocka_unit_test(a_changing_argument_needs_few_variants),
        cmocka_unit_test(growing_sizes_need_few_variants),
        cmocka_unit_test(long_arrays_are_filled_and_copied_by_loops),
        cmocka_unit_test(a_variant_does_not_cover_what_it_took_for_granted),
    };
    return TEST_ONCE("javascript_variants", tests);
}
