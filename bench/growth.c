// How all of compiling grows with a kernel, for many shapes of source, and how soon too much is refused.
#include "bench.h"

#include <stdio.h>
#include <stdlib.h>

#define GROWTH_TARGET_RATIO 20 // for ten times the source
#define REFUSAL_TARGET_MILLISECONDS 1000

// `before`, then `each` so many times with the count so far for each @ and one more for each #, then `after`.
typedef struct shape {
    const char *name, *before, *each, *after;
    int count;
    bool is_javascript;
} shape;

#define START "kernel void k(float *x, int n) { uint i = dispatch_x(); float v = x[i]; int w = (int)v; "
#define STOP " x[i] = v; }"
#define JS_START "function (a) { var v = a + this.thread.x; "
#define JS_STOP " return v; }"

static const shape shapes[] = {
    {"statements", START, "v = v * v + @;", STOP, 1000, false},
    {"ifs", START, "if (v > @) x[@] = v /= 3;", STOP, 100, false},
    {"returns", START, "if (v == @) return; v *= v;", STOP, 200, false},
    {"else-ifs", START, "if (w == @) v /= x[@]; else ", "v++;" STOP, 100, false},
    {"cases", START "for (int j = 0; j < n; j++) switch ((int)x[j]) {", "case @: v /= x[@]; break;", "}" STOP, 200,
     false},
    {"loops", START, "for (int j = 0; j < w; j++) v = v * v + @;", STOP, 100, false},
    {"loads", START, "v += x[i + @];", STOP, 300, false},
    {"methods", "struct S { float a;", "float f@() { return a + @; }", "};" START "S s = {v}; v = s.f0();" STOP, 2000,
     false},
    {"kernels that print", "void f0() { print(\"0\"); }", "void f#() { f@(); } kernel void k#() { f#(); }", START STOP,
     1000, false},
    {"JavaScript carries", JS_START "var a0 = 0; for (var j = 0; j < v; j++) {", "var a#; a@ = (a# | 0) + j;",
     "} v = a0;" JS_STOP, 200, true},
    {"JavaScript variables", JS_START, "var a@ = v; if (v > @) a@ /= 3; v += a@;", JS_STOP, 200, true},
    {"JavaScript cases", JS_START "switch (v) {", "case @: v /= a + @; break;", "}" JS_STOP, 100, true},
};

static const shape excesses[] = {
    {"tokens", START, "v = v * v + v;", STOP, 300000, false},
    {"names", "", "a@ ", "", 600000, false},
    {"macros", "#define T(x) x x x x\n", "T(", ";))))))))))))))))))))", 20, false},
    {"functions", "", "void f@() {}", START STOP, 40000, false},
    {"operations", START "float4x4 m = float4x4(v);", "m *= m;", STOP, 20000, false},
    {"JavaScript operations", JS_START, "v *= v + 1;", JS_STOP, 86000, true},
};

// The caller frees it.
static char *source_of(const shape *s, int count) {
    char *source = NULL;
    size_t size;
    FILE *text = open_memstream(&source, &size);
    if (!text) die("no memory for source");
    fputs(s->before, text);
    for (int i = 0; i < count; i++)
        for (const char *c = s->each; *c; c++) {
            if (*c == '@' || *c == '#')
                fprintf(text, "%d", i + (*c == '#'));
            else
                fputc(*c, text);
        }
    fputs(s->after, text);
    if (fclose(text)) die("no memory for source");
    return source;
}

static double time_compiling(weft_js *js, const shape *s, int count, weft_error **error) {
    char *source = source_of(s, count);
    double start = processor_milliseconds();
    if (s->is_javascript) {
        weft_js_kernel *kernel =
            weft_js_kernel_create(js, WEFT_JS_KERNEL_DESC(.source = source, .output = {16}), error);
        weft_js_value result;
        weft_js_kernel_prepare(kernel, WEFT_JS_ARGS(0.5), &result, error);
        weft_js_kernel_release(kernel);
    } else {
        weft_kernel_release(weft_kernel_compile(
            weft_js_device(js), WEFT_KERNEL_DESC(.source = source, .name = "k", .no_cache = true), error));
    }
    double elapsed = processor_milliseconds() - start;
    free(source);
    return elapsed;
}

static void measure_shape(const options *chosen, weft_js *js, const shape *s) {
    weft_error *error = NULL;
    int count = chosen->quick ? s->count / 20 : s->count;
    double small = time_compiling(js, s, count, &error), large = time_compiling(js, s, 10 * count, &error);
    check(error);
    printf("  %-22s %6d %9.0f %9.0f %6.1fx", s->name, count, small, large, large / small);
    record_time(s->name, "Short", small);
    record_time(s->name, "Ten times as long", large);
    judge(chosen, large / small, GROWTH_TARGET_RATIO, "x");
}

static void measure_refusal(const options *chosen, weft_js *js, const shape *s) {
    weft_error *error = NULL;
    double time = time_compiling(js, s, s->count, &error);
    if (weft_error_status(error) != WEFT_ERR_LIMIT) report_wrong("too many %s are not past a limit", s->name);
    weft_error_release(error);
    printf("  %-22s %6.0f", s->name, time);
    record_time(s->name, "Refusal", time);
    judge(chosen, time, REFUSAL_TARGET_MILLISECONDS, " ms");
}

void measure_growth(const options *chosen, weft_device *device, const peer *cuda) {
    (void)cuda;
    weft_error *error = NULL;
    weft_js *js = weft_js_create(WEFT_JS_DESC(.device = device, .no_cache = true), &error);
    check(error);
    time_compiling(js, shapes, 1, &error); // loads LLVM
    check(error);
    printf("\nAll compiling on %s, with every cache off: processor time in ms\n", weft_device_backend(device));
    printf("  %-22s %6s %9s %9s %7s\n", "", "N", "for N", "for 10 N", "ratio");
    for (size_t i = 0; i < COUNT_OF(shapes); i++) measure_shape(chosen, js, &shapes[i]);
    printf("\nRefusing source that has too many of these: processor time in ms\n");
    for (size_t i = 0; !chosen->quick && i < COUNT_OF(excesses); i++) measure_refusal(chosen, js, &excesses[i]);
    weft_js_release(js);
}
