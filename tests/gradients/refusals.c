// What has no derivative, and misuse, is an error at its line.
#include "kernels/suite.h"

#include <string.h>

// The error is on the line that ends in `//!`.
typedef struct refusal {
    const char *words, *functions, *body;
} refusal;

#define REGION(statements) "autodiff {\nrequires_grad(x);\n" statements "\nbackward(z);\nout[0] = grad(x);\n}"
#define WIDE_REGION(statements)                                                                                        \
    "float w[200];\nautodiff {\nrequires_grad(w);\n" statements "\nbackward(z);\nout[0] = grad(w[n]);\n}"

// clang-format off
static const refusal refusals[] = {
    {"from 'out'", "", REGION("out[n] = x * x;\nz = out[1]; //!")},
    {"from 'out'", "", REGION("for (int i = 0; i < n; i++) {\nz += out[i]; //!\nout[i + 1] = x;\n}")},
    {"from 'out'", "noinline void put(float *p, float x) { *p = x; }\nnoinline float get(float *p) {\nreturn *p; //!\n}",
     REGION("put(out, x);\nz = get(out);")},
    {"from 'out'", "", REGION("z = atomic_fetch_add(out, x); //!")},
    {"from 'tile'", "", "shared float tile[256];\n" REGION("tile[thread_x()] = x;\nsync_block();\nz = tile[0]; //!")},
    {"warp operation", "", REGION("z = warp_active_sum(x); //!")},
    {"warp operation", "", REGION("z = warp_read_lane(double(x), 0); //!")},
    {"bit cast", "", REGION("z = as<float>(as<uint>(x) + 8); //!")},
    {"bit cast", "", REGION("z = as<int>(x) * 0x1p-23f; //!")},
    {"bit cast", "", REGION("z = as<ushort>(half(x)); //!")},
    {"another type", "", REGION("float a[4]; a[n] = x;\nz = ((int *)a)[1]; //!")},
    {"another type", "", REGION("float a[4]; a[n] = x; ((int *)a)[1] = 0;\nz = a[1]; //!")},
    {"another type", "int second(const float *p) {\nreturn ((const int *)p)[1]; //!\n}",
     REGION("float a[4]; a[n] = x;\nz = second(a);")},
    {"another type", "", REGION("float a[4], b[4], *p = a; a[n] = x; if (n > 2) p = b;\nz = ((int *)p)[1]; //!")},
    {"another type", "", REGION("float a[4], b[4], *p[] = {b, a}; a[n] = x;\nz = ((int *)p[n])[1]; //!")},
    {"reading an image", "", REGION("z = textures.image(0).sample(float2(x)).x; //!")},
    {"reading an image", "", REGION("picture.write(uint2(0), float4(x));\nz = picture.read(uint2(0)).x; //!")},
    {"second derivatives", "", REGION("autodiff { } //!")},
    {"second derivatives", "float slope(float x) { autodiff { requires_grad(x);\nbackward(sin(x)); //!\nreturn grad(x); } }",
     REGION("z = slope(x);")},

    {"after a write to some buffer", "", WIDE_REGION("for (int i = 0; i < n; i++) {\nz += w[i] * in[i]; //!\nout[i] = z;\n}")},
    {"shared memory may have changed", "", "shared float tile[8];\n"
     WIDE_REGION("for (int i = 0; i < n; i++) {\nz += w[i] * tile[i]; //!\nsync_block();\n}")},
    {"repeat an atomic", "", WIDE_REGION("for (int i = 0; i < n; i++)\nz += w[i] * atomic_fetch_add(out, 1.0f); //!")},
    {"repeat a warp", "", WIDE_REGION("for (int i = 0; i < n; i++)\nz += w[i] * warp_active_count_bits(i > 2); //!")},
    {"volatile", "", WIDE_REGION("for (int i = 0; i < n; i++)\nz += w[i] * *(volatile float *)out; //!")},

    {"pass it by value", "float f(float x, const float *p) derivative(d) { return x * *p; }\n"
     "float d(float x, const float *p, float seed) { return seed * *p; }", REGION("z = f(2, &x); //!")},
    {"must return its floats", "float f(float x, float *p) derivative(d) { return *p = x; }\n"
     "float d(float x, float *p, float seed) { return seed; }", REGION("f(x, &z); //!")},
    {"must not write", "float f(float x, float *p) derivative(d) { return x; }\n"
     "float d(float x, float *p, float seed) { return *p = seed; }", REGION("z = f(x, out); //!")},
    {"and return tuple<float, float>", "float f(float x, float y) derivative(d) { return x; } //!\n"
     "float d(float x, float y, float seed) { return seed; }", ""},
    {"no function 'missing'", "float f(float x) derivative(missing) { return x; } //!", ""},
    {"never defined", "float d(float x, float seed);\nfloat f(float x) derivative(d) { return x; } //!", ""},
    {"returns nothing", "void d(float x) {}\nvoid f(float x) derivative(d) {} //!", ""},
    {"take floats by value", "float d(int x, float s) { return s; }\nfloat f(int x) derivative(d) { return x; } //!", ""},

    {"inside an autodiff block", "", "requires_grad(x); //!"},
    {"inside an autodiff block", "", "backward(x); //!"},
    {"inside an autodiff block", "", REGION("") "\nz = grad(x); //!"},
    {"outside any if or loop", "", "autodiff {\nif (n) requires_grad(x); //!\n}"},
    {"outside any if or loop", "", "autodiff {\nwhile (n--) backward(x); //!\n}"},
    {"cannot follow backward()", "", "autodiff {\nbackward(x);\nbackward(x); //!\n}"},
    {"cannot follow backward()", "", "autodiff {\nbackward(x);\nrequires_grad(x); //!\n}"},
    {"must come after backward()", "", REGION("z = grad(x); //!")},
    {"an input already", "", REGION("requires_grad(x); //!")},
    {"'z' was not given", "", "autodiff {\nrequires_grad(x);\nbackward(x);\nout[0] = grad(z); //!\n}"},
    {"only part of 'v' was given", "", "float2 v;\nautodiff {\nrequires_grad(v.x);\nbackward(v);\nz = grad(v).y; //!\n}"},
    {"holds no floats", "", REGION("requires_grad(n); //!")},
    {"holds no floats", "", "autodiff {\nbackward(n); //!\n}"},
    {"not a value", "", REGION("requires_grad(z + 1); //!")},
    {"not a value", "", "const float c = 2;\n" REGION("requires_grad(2.0f); //!")},
    {"copy the value to a variable", "", "const float c = 2;\n" REGION("requires_grad(in[0]); //!")},
    {"copy the value to a variable", "", "float a[4];\n" REGION("requires_grad(a[n]); //!")},
    {"not a constant", "", "const float c = 2;\n" REGION("requires_grad(c); //!")},
    {"not a pointer", "", REGION("requires_grad(in); //!")},
    {"not a swizzle", "", "float3 v;\n" REGION("requires_grad(v.xy); //!")},
    {"cannot detach", "", "z = *detach(in); //!"},
    {"cannot convert", "", "autodiff {\nbackward(x, float2(1)); //!\n}"},
    {"takes 1 or 2 arguments", "", "autodiff {\nbackward(); //!\n}"},
    {"limit", "", "float big[5000];\nautodiff {\nrequires_grad(big); //!\n}"},
};
// clang-format on

static uint32_t marked_line(const char *text) {
    uint32_t line = 1;
    for (const char *mark = strstr(text, "//!"); text < mark; text++) line += *text == '\n';
    return line;
}

static const char *kernel_of(const char *functions, const char *body) {
    return text_of(
        "%s\nkernel void k(const float *in, float *out, int n, bindless_array textures, image<float> picture) {\n"
        "float x = in[0], z;\n%s\n}\n",
        functions, body);
}

static void each_is_refused_at_its_line(void **state) {
    int wrong = 0;
    for (size_t i = 0; i < 2 * TEST_COUNT(refusals); i++) {
        const refusal *r = &refusals[i / 2];
        const char *text = kernel_of(r->functions, r->body);
        weft_error *error = NULL;
        weft_kernel_release(weft_kernel_compile(
            *state, WEFT_KERNEL_DESC(.source = text, .unoptimized = i % 2, .validate = i % 2), &error));
        const char *message = weft_error_message(error);
        weft_status status = strcmp(r->words, "limit") ? WEFT_ERR_COMPILE : WEFT_ERR_LIMIT;
        if (weft_error_status(error) != status || weft_error_line(error) != marked_line(text) ||
            !strstr(message, r->words)) {
            print_error("%s\ngave: %s\n\n", text, message);
            wrong++;
        }
        weft_error_release(error);
    }
    assert_int_equal(wrong, 0);
}

// Each is close to a refusal above, but sound.
static void near_misses_are_accepted(void **state) {
    static const char *const bodies[] = {
        REGION("out[n] = x;\nz = x * in[1];"),
        REGION("z = x * warp_active_sum(detach(x)) + (warp_active_sum(x) > 0);"),
        REGION(
            "z = x * textures.image(0).sample(float2(detach(x))).x + detach(textures.image(0).sample(float2(x)).x);"),
        REGION("z = x * x;\npicture.write(uint2(0), float4(z));\nprint(\"{}\", z);"),
        WIDE_REGION("for (int i = 0; i < n; i++) z += w[i] * in[i];\nout[1] = z;"),
        WIDE_REGION("out[1] = 1;\nfor (int i = 0; i < n; i++) { z += w[i] * in[i]; print(\"{}\", z); assert(z > 0); }"),
        WIDE_REGION("for (int i = 0; i < n; i++) { z += sin(w[i]) + in[i]; out[i] += z; sync_block(); }"),
        WIDE_REGION("shared float tile[8];\nfor (int i = 0; i < n; i++) { z += w[i] * in[i]; tile[i] = z; }"),
        "autodiff { }\nautodiff { requires_grad(x); }\nautodiff { backward(x); }",
        "autodiff { requires_grad(x); return; backward(x); float a[2]; z = grad(x) + grad(a[n]); }",
    };
    for (size_t i = 0; i < TEST_COUNT(bodies); i++) test_compile(*state, kernel_of("", bodies[i]));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_is_refused_at_its_line),
                                       cmocka_unit_test(near_misses_are_accepted)};
    return TEST_ON_DEVICE("interp", "gradient refusals", tests);
}
