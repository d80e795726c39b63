// The functions under test: what each should give, and how to run one on a device.
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "suite.h"

// IEEE 754 gives -0 the result -infinity, where MPFR gives +infinity.
static int reciprocal_root(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding) {
    return mpfr_zero_p(x) ? mpfr_ui_div(result, 1, x, rounding) : mpfr_rec_sqrt(result, x, rounding);
}

const function functions[FUNCTION_COUNT] = {
    {"rsqrt", reciprocal_root, NULL, 2, 0.001, 100, 0x1.019566p+0},
    {"cbrt", mpfr_cbrt, NULL, 2, -100, 100, 0x1.6aa564p+1},
    {"hypot", NULL, mpfr_hypot, 2, -100, 100, 0},
    {"fmod", NULL, mpfr_fmod, 0, -100, 100, 0},
    {"pow", NULL, mpfr_pow, 4, 0.01, 8, 0},
    {"exp", mpfr_exp, NULL, 2, -20, 20, 0x1.da69dp+5},
    {"exp2", mpfr_exp2, NULL, 2, -30, 30, -0x1.f9fc6ap+6},
    {"exp10", mpfr_exp10, NULL, 2, -10, 10, 0x1.e4e8aap+1},
    {"expm1", mpfr_expm1, NULL, 2, -20, 20, -0x1.6433cep-2},
    {"log", mpfr_log, NULL, 2, 0.001, 10, 0x1.7f6048p-2},
    {"log2", mpfr_log2, NULL, 2, 0.001, 10, 0x1.7b47acp-1},
    {"log10", mpfr_log10, NULL, 2, 0.001, 10, 0x1.7ff558p-1},
    {"log1p", mpfr_log1p, NULL, 2, -0.999, 10, 0x1.f071e6p-2},
    {"sin", mpfr_sin, NULL, 2, -10, 10, 0x1.4dff98p+13},
    {"cos", mpfr_cos, NULL, 2, -10, 10, 0x1.9c8fc2p+16},
    {"tan", mpfr_tan, NULL, 4, -1.5, 1.5, 0x1.7c10b4p+16},
    {"asin", mpfr_asin, NULL, 2, -1, 1, 0x1.0da72ap-1},
    {"acos", mpfr_acos, NULL, 2, -1, 1, 0x1.16e2fcp-1},
    {"atan", mpfr_atan, NULL, 2, -10, 10, 0x1.11b482p+0},
    {"atan2", NULL, mpfr_atan2, 2, -10, 10, 0},
    {"sinh", mpfr_sinh, NULL, 2, -20, 20, 0x1.6d66acp-2},
    {"cosh", mpfr_cosh, NULL, 2, -20, 20, 0x1.79c10cp+2},
    {"tanh", mpfr_tanh, NULL, 2, -10, 10, 0x1.429024p-1},
    {"asinh", mpfr_asinh, NULL, 2, -10, 10, 0x1.9dbae6p-2},
    {"acosh", mpfr_acosh, NULL, 2, 1, 10, 0x1.147ca6p+0},
    {"atanh", mpfr_atanh, NULL, 2, -0.999, 0.999, 0x1.89f7acp-3},
    {"erf", mpfr_erf, NULL, 2, -6, 6, 0x1.0e56bcp+0},
};

const function *function_named(const char *name) {
    for (size_t i = 0; i < FUNCTION_COUNT; i++)
        if (strcmp(functions[i].name, name) == 0) return &functions[i];
    fail_msg("no function is called %s", name);
    return functions;
}

long double true_value(const function *f, call arguments) {
    mpfr_t x, y, result;
    mpfr_inits2(64, x, y, result, (mpfr_ptr)NULL);
    mpfr_set_d(x, arguments.x, MPFR_RNDN);
    mpfr_set_d(y, arguments.y, MPFR_RNDN);
    if (f->unary)
        f->unary(result, x, MPFR_RNDN);
    else
        f->binary(result, x, y, MPFR_RNDN);
    long double value = mpfr_get_ld(result, MPFR_RNDN);
    mpfr_clears(x, y, result, (mpfr_ptr)NULL);
    return value;
}

subject compile_subject(weft_device *device, const function *f, const format *type, bool fast_math) {
    char source[256];
    snprintf(source, sizeof source,
             "kernel void %s_%s(%s *x, const %s *y) { uint i = dispatch_id().x; x[i] = %s(x[i]%s); }", type->name,
             f->name, type->name, type->name, f->name, f->binary ? ", y[i]" : "");
    weft_kernel *kernel = test_compile_desc(device, WEFT_KERNEL_DESC(.source = source, .fast_math = fast_math));
    return (subject){f, type, device, kernel};
}

// Little-endian, as every device is.
void evaluate(const subject *s, const call *calls, size_t count, double *results) {
    static unsigned char xs[MAX_CALLS * sizeof(double)], ys[MAX_CALLS * sizeof(double)];
    assert_in_range(count, 1, MAX_CALLS);
    size_t size = s->type->size;
    for (size_t i = 0; i < count; i++) {
        uint64_t x = encode(s->type, calls[i].x), y = encode(s->type, calls[i].y);
        memcpy(xs + i * size, &x, size);
        memcpy(ys + i * size, &y, size);
    }
    weft_buffer *x = test_buffer(s->device, xs, count * size), *y = test_buffer(s->device, ys, count * size);
    test_run(s->device, s->kernel, WEFT_GRID(count), WEFT_ARGS(x, y));
    test_read(x, xs, count * size);
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, xs + i * size, size);
        results[i] = decode(s->type, bits);
    }
}

bool is_tried(const function *f) { return !test_is_sampling() || (f - functions) % 9 == 4; }

static bool is_subnormal_float(long double x) { return x != 0 && x > -0x1p-126L && x < 0x1p-126L; }

bool may_flush(const subject *s, call arguments, long double result) {
    return s->type == &formats[FLOAT] && !weft_device_query(s->device, WEFT_CAP_SUBNORMALS) &&
           (is_subnormal_float(arguments.x) || (s->f->binary && is_subnormal_float(arguments.y)) ||
            (is_subnormal_float(result) && round_to(s->type, result) != 0));
}

void expect_same(const subject *s, call arguments, double result, double expected) {
    if (!same_number(result, expected) && !may_flush(s, arguments, expected))
        fail_msg("%s %s(%a, %a) is %a, not %a", s->type->name, s->f->name, arguments.x, arguments.y, result, expected);
}
