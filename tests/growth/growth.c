// Kernels that are large but within the limits: what they compute, and how much LLVM is given at once. `make bench`
// has their times.
#include "base/text.h"
#include "support/harness.h"

#include <string.h>

enum { THREADS = 37 };

// A sanitized build validates after each pass, which takes long on these, so it tries less.
#ifdef __SANITIZE_ADDRESS__
enum { IS_BRIEF = true };
#else
enum { IS_BRIEF = false };
#endif

// `before`, then `each` so many times with the count so far for each @ and one more for each #, then `after`. It lasts
// until the next call, to which it may be given as `before`.
static const char *repeated(const char *before, const char *each, int count, const char *after) {
    static weft__text text;
    if (before != text.data) {
        text.size = 0;
        weft__text_put(&text, before);
    }
    for (int i = 0; i < count; i++)
        for (const char *c = each; *c; c++) {
            if (*c == '@' || *c == '#')
                weft__text_format(&text, "%d", i + (*c == '#'));
            else
                weft__text_append(&text, c, 1);
        }
    weft__text_put(&text, after);
    assert_false(text.failed);
    return text.data;
}

#define START "kernel void k(uint *x, uint n) { uint i = dispatch_x(), v = x[i]; "
#define STOP " x[i] = v; }"

// In lines of LLVM's text.
static size_t longest_function(const char *source) {
    weft_error *error = NULL;
    weft_blob *code = weft_kernel_emit(WEFT_KERNEL_DESC(.source = source), "llvm:avx2", &error);
    TEST_OK(error);
    const char *text = weft_blob_data(code);
    size_t longest = 0, lines = 0;
    for (size_t i = 1, size = weft_blob_size(code); i < size; i++) {
        if (text[i - 1] != '\n') continue;
        lines = text[i] == '}' ? 0 : lines + 1;
        if (longest < lines) longest = lines;
    }
    weft_blob_release(code);
    return longest;
}

static void llvm_gets_no_long_function(void **state) {
    (void)state;
    static const struct {
        const char *before, *each, *after;
        int count;
    } shapes[] = {
        {START, "v = v * v + @;", STOP, 4000},
        {START, "if (v == @) return; v *= v;", STOP, 2500},
        {START, "if (v == @) v += x[@]; else ", "v++;" STOP, 1200},
        {START "for (uint j = 0; j < v; j++) switch (x[j]) {", "case @: v += x[@]; break;", "}" STOP, 1200},
        {START, "for (uint j = @; j < n; j++) v *= v + j;", STOP, 1000},
        {"noinline uint f(uint *x, uint v) {", "if (v > @) x[@] = v++;", "return v; }" START "v = f(x, v);" STOP, 1000},
    };
    // Whole, each would have 20,000 or more.
    for (size_t i = 0; i < (IS_BRIEF ? 1 : TEST_COUNT(shapes)); i++)
        assert_in_range(longest_function(repeated(shapes[i].before, shapes[i].each, shapes[i].count, shapes[i].after)),
                        100, 5000);
}

static size_t emitted_size(const char *source, const char *target) {
    weft_error *error = NULL;
    weft_blob *code = weft_kernel_emit(WEFT_KERNEL_DESC(.source = source), target, &error);
    TEST_OK(error);
    size_t size = weft_blob_size(code);
    weft_blob_release(code);
    return size;
}

// What a shader has anyway is taken off. The ratio can be over 10 because names get longer, but growth
// with the square would make it 100.
static void shaders_grow_in_proportion_to_their_source(void **state) {
    (void)state;
    enum { FEW = 30 };
    static const char *const targets[] = {"spirv", "wgsl", "glsl-es"};
    static const struct {
        const char *before, *each, *after;
    } shapes[] = {
        {START, "v = v * v + #;", STOP},
        {START, "if (v > #) v += x[v];", STOP},
        {START, "if (v == #) return; v *= v;", STOP},
        {START, "for (uint j = #; j < n; j++) v *= v + j;", STOP},
        {START "for (uint j = 0; j < n; j++) {", "if (v == #) break; v *= v; if (v < j) continue;", "}" STOP},
        {START "switch (x[n]) {", "case #: v += x[v + #]; break;", "}" STOP},
    };
    for (size_t i = 0; i < (IS_BRIEF ? 1 : TEST_COUNT(shapes)); i++)
        for (size_t t = 0; t < TEST_COUNT(targets); t++) {
            const int counts[] = {0, FEW, 10 * FEW};
            double sizes[TEST_COUNT(counts)];
            for (size_t k = 0; k < TEST_COUNT(counts); k++)
                sizes[k] = (double)emitted_size(repeated(shapes[i].before, shapes[i].each, counts[k], shapes[i].after),
                                                targets[t]);
            double ratio = (sizes[2] - sizes[0]) / (sizes[1] - sizes[0]);
            if (!(ratio > 8 && ratio < 13))
                fail_msg("ten times as many of \"%s\" give %.1f times the %s", shapes[i].each, ratio, targets[t]);
        }
}

static void expect_of_ramp(weft_device *device, const char *source, uint32_t n, const uint32_t expected[THREADS]) {
    uint32_t x[THREADS];
    for (uint32_t i = 0; i < THREADS; i++) x[i] = i;
    weft_buffer *xs = TEST_BUFFER(device, x);
    test_run(device, test_compile(device, source), WEFT_GRID(THREADS), WEFT_ARGS(xs, n));
    TEST_EXPECT_N(xs, expected, THREADS);
}

// Threads part in a loop that spans the pieces, in a callee with params and a result, between barriers.
static void a_function_in_pieces_computes_the_same(void **state) {
    enum { ARMS = 90, TURNS = 9 };
    const char *source =
        repeated("noinline uint f(uint v, uint n) { ulong sum = 0;"
                 "for (uint j = 0; j < n; j++) { uint w = v % 97; sum += v;",
                 "if (w == @) { if (j > @ % 16) break; v = v * 31 + @; if (v % 7 == 0) continue; } else ", ARMS,
                 "return v; v += j; } return v ^ (uint)(sum >> 5); }" START
                 "sync_block(); v = f(v * 3, n); sync_block(); v += i;" STOP);
    uint32_t expected[THREADS];
    for (uint32_t i = 0; i < THREADS; i++) {
        uint32_t v = i * 3;
        uint64_t sum = 0;
        for (uint32_t j = 0; j < TURNS; j++) {
            uint32_t w = v % 97;
            sum += v;
            if (w >= ARMS) sum = 0;
            if (w >= ARMS || j > w % 16) break;
            v = v * 31 + w;
            if (v % 7) v += j;
        }
        expected[i] = (v ^ (uint32_t)(sum >> 5)) + i;
    }
    expect_of_ramp(*state, source, TURNS, expected);
}

// On the stack, these args would take more than all else that a gang has there. `width` is a result that no piece uses.
static void a_gang_can_pass_hundreds_of_args(void **state) {
    const char *source =
        "struct S { ulong a[400]; uint width; };"
        "noinline S f(S s, uint v) { s.a[7] = v + s.a[399]; s.width = dispatch_size_x(); return s; }" START
        "S s = {}; s.a[399] = n; sync_block(); s = f(s, v); v = s.a[7] * s.a[399] + s.width; sync_block();" STOP;
    uint32_t expected[THREADS];
    for (uint32_t i = 0; i < THREADS; i++) expected[i] = (i + 5) * 5 + THREADS;
    expect_of_ramp(*state, source, 5, expected);
}

// No link can be folded, and each names the one before it twice, in arms that are branches.
static void a_chain_of_constants_is_computed_once_for_each_use(void **state) {
    enum { LINKS = 40 };
    const char *source = repeated("constant uint odd = (uint)exp2(0.5f), c0 = odd + 2;",
                                  "constant uint c# = odd == @ % 2 ? c@ * c@ + 1 : c@ * 3 + c@ / 5;", LINKS,
                                  START "if (v % 2) v += c40; v ^= c39;" STOP);
    uint32_t c[LINKS + 1] = {3}, expected[THREADS];
    for (int i = 0; i < LINKS; i++) c[i + 1] = i % 2 ? c[i] * c[i] + 1 : c[i] * 3 + c[i] / 5;
    for (uint32_t i = 0; i < THREADS; i++) expected[i] = (i % 2 ? i + c[LINKS] : i) ^ c[LINKS - 1];
    expect_of_ramp(*state, source, 0, expected);
}

// The globals must stay hidden.
static void a_struct_can_have_thousands_of_methods(void **state) {
    const char *source = repeated(
        "constant uint a7 = 1; uint get8() { return 2; } struct S {", "uint a@; uint get@() { return a@ + @; }", 1600,
        "uint both() { return get8() + a7; } };" START "S s = {}; s.a7 = n; s.a8 = v; v = s.both();" STOP);
    uint32_t expected[THREADS];
    for (uint32_t i = 0; i < THREADS; i++) expected[i] = i + 8 + 100;
    expect_of_ramp(*state, source, 100, expected);
}

static void expect_limit(const char *source, const char *phrase) {
    weft_error *error = NULL;
    weft_blob_release(weft_kernel_emit(WEFT_KERNEL_DESC(.source = source), "llvm:avx2", &error));
    TEST_ERROR(&error, WEFT_ERR_LIMIT, phrase);
}

static void too_much_is_refused(void **state) {
    (void)state;
    expect_limit(repeated("", "void f@() {}", 1 << 15, START STOP), "32768 functions");
    if (IS_BRIEF) return;
    expect_limit(repeated("", "a@ ", 1 << 19, ""), "different names");
    weft__text chain = {0};
    weft__text_put(&chain, "struct S { uint a[120]; }; noinline void f0(S s, uint *x) { x[0] = s.a[0]; }");
    for (int i = 1; i <= 1900; i++)
        weft__text_format(&chain, "noinline void f%d(S s, uint *x) { f%d(s, x); }", i, i - 1);
    weft__text_put(&chain, START "S s = {}; f1900(s, x);" STOP);
    expect_limit(chain.data, "MiB of stack");
    weft__text_free(&chain);
}

static float call_javascript(weft_device *device, const char *source, double argument) {
    weft_error *error = NULL;
    weft_js *js = weft_js_create(WEFT_JS_DESC(.device = device), &error);
    weft_js_kernel *kernel = weft_js_kernel_create(js, WEFT_JS_KERNEL_DESC(.source = source, .output = {1}), &error);
    float result = 0;
    weft_js_call(kernel, WEFT_JS_ARGS(argument), &result, sizeof result, &error);
    weft_js_kernel_release(kernel);
    weft_js_release(js);
    TEST_OK(error);
    return result;
}

// Each branch has all the variables in scope, and changes one.
static void javascript_branches_cost_only_what_they_change(void **state) {
    enum { VARIABLES = IS_BRIEF ? 300 : 4000 };
    const char *source = repeated("function (v) { var sum = 0;", "var a@ = 1; if (v > @) a@ = 3; sum += a@;", VARIABLES,
                                  "return sum; }");
    assert_true(call_javascript(*state, source, 123.5) == VARIABLES + 2 * 124);
}

// The fraction enters at the far end, and takes a turn for each link to reach the first variable.
static void what_a_javascript_loop_passes_back_reaches_every_variable(void **state) {
    enum { LINKS = 300 };
    const char *source =
        repeated("function (turns) { let a0 = 0;", "let a# = 0;", LINKS, "for (let j = 0; j < turns; j++) {");
    source = repeated(source, "a@ = a# + 1;", LINKS, "a300 = 0.5; } return a0; }");
    assert_true(call_javascript(*state, source, LINKS) == LINKS);
    assert_true(call_javascript(*state, source, LINKS + 1) == LINKS + 0.5);
}

int main(void) {
    const struct CMUnitTest once[] = {cmocka_unit_test(llvm_gets_no_long_function),
                                      cmocka_unit_test(shaders_grow_in_proportion_to_their_source),
                                      cmocka_unit_test(too_much_is_refused)};
    const struct CMUnitTest on_cpu[] = {cmocka_unit_test(a_function_in_pieces_computes_the_same),
                                        cmocka_unit_test(a_gang_can_pass_hundreds_of_args)};
    const struct CMUnitTest on_interp[] = {cmocka_unit_test(javascript_branches_cost_only_what_they_change),
                                           cmocka_unit_test(what_a_javascript_loop_passes_back_reaches_every_variable),
                                           cmocka_unit_test(a_chain_of_constants_is_computed_once_for_each_use),
                                           cmocka_unit_test(a_struct_can_have_thousands_of_methods)};
    return TEST_ONCE("growth", once) | TEST_ON_DEVICE("cpu", "large_kernels", on_cpu) |
           TEST_ON_DEVICE("interp", "large_sources", on_interp);
}
