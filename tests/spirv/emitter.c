// That all the IR can be spelled, as spirv-val judges it. What the code computes is for the suites on "vulkan".
#include "base/file.h"
#include "builder/module.h"
#include "emit/spirv/spirv.h"
#include "ir/eval.h"
#include "ir/text.h"
#include "spirv/suite.h"

#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    // Debian 12's spirv-val is older than maximal reconvergence.
    EVERY_FEATURE = SPIRV_HAS_RECONVERGENCE - 1,
    FEWEST_FEATURES = SPIRV_HAS_F64 | SPIRV_HAS_ATOMICS_64 | SPIRV_HAS_SUBGROUPS | SPIRV_CAPS_LOOPS |
                      SPIRV_FAULTY_FLOATS | SPIRV_FAULTY_EXITS | SPIRV_MISCOUNTS_LOOPS | SPIRV_JOINS_COMPARISONS |
                      SPIRV_FAULTY_LOCALS | SPIRV_FAULTY_TRUTHS | SPIRV_FAULTY_INTEGERS,
};

// Frees the code.
static void validate(weft__text *code) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/kernel.spv", test_directory());
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(code->data, 1, code->size, file), code->size);
    assert_int_equal(fclose(file), 0);
    weft__text_free(code);

    const char *arguments[] = {"spirv-val", "--target-env", "vulkan1.2", path, NULL};
    pid_t child;
    int status = -1;
    if (posix_spawnp(&child, arguments[0], NULL, NULL, (char *const *)arguments, environ)) {
        if (getenv("CI")) fail_msg("spirv-val is missing");
        print_message("no spirv-val on the PATH\n");
        skip();
    }
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
}

static weft__text emit_kernel(const weft_kernel_desc *desc, uint32_t features, weft__text *tables, weft_error **error) {
    weft_module *module = weft_module_parse(WEFT_SOURCE_DESC(.source = desc->source), error);
    TEST_OK(*error);
    weft__unit unit = {0};
    weft__text code = {0};
    weft__target target = weft__spirv_target(features, 32);
    weft__options options = {
        .unoptimized = desc->unoptimized, .validate = desc->validate, .fast_math = desc->fast_math};
    if (!weft__module_extract(module, &module->kernels.items[module->kernels.count - 1], &unit, error) &&
        !weft__run_pipeline(&unit, &target, &options, error))
        weft__emit_spirv(&unit, features, desc->debug_info ? module : NULL, &code, tables, error);
    weft__unit_free(&unit);
    weft_module_release(module);
    if (*error) weft__text_free(&code);
    return code;
}

void expect_valid(const weft_kernel_desc *desc, uint32_t features) {
    weft_error *error = NULL;
    weft__text tables = {0}, code = emit_kernel(desc, features, &tables, &error);
    weft__text_free(&tables);
    TEST_OK(error);
    validate(&code);
}

// Ends the kernel whose body is in `text`, and frees that.
static weft__text emit_ir(weft__text *text, uint32_t features, weft_error **error) {
    weft__text code = {0};
    weft__unit unit = {0};
    weft__text_put(text, "return\n}\nkernel @k arguments 112 threads 0, 0, 0\n");
    weft__parse("test", text->data, &unit, error);
    TEST_OK(*error);
    if (weft__emit_spirv(&unit, features, NULL, &code, NULL, error)) weft__text_free(&code);
    weft__unit_free(&unit);
    weft__text_free(text);
    return code;
}

static void expect_valid_ir(weft__text *text, uint32_t features) {
    weft_error *error = NULL;
    weft__text code = emit_ir(text, features, &error);
    TEST_OK(error);
    validate(&code);
}

// Each value is named after its type.
static weft__text start_ir(void) {
    weft__text text = {0};
    weft__text_put(&text, "buffer @buffer size 1 align 16 offset 96\nlocal @local size 512\nshared @shared size 64\n"
                          "shared @wide size 64\nfunc @k() {\n");
    for (weft__type type = TYPE_I32; type <= TYPE_F64; type++)
        weft__text_format(&text, "%%%s = argument %s offset 8\n", weft__type_text(type), weft__type_text(type));
    weft__text_put(&text, "%bool = lt %i32, i32 5\n");
    return text;
}

static void put_op(weft__text *text, weft__op op, weft__type type, const weft__type *args, const char *flags) {
    const weft__op_info *info = weft__op_info_of(op);
    weft__text_format(text, "%%v%zu = %s %s", text->size, info->text,
                      info->rule == RULE_TO_FLOAT || info->rule == RULE_TO_INTEGER ? weft__type_text(type) : "");
    for (int i = 0; i < info->arity && i < 3; i++)
        weft__text_format(text, "%s %%%s", i ? "," : "", weft__type_text(args[i]));
    weft__text_format(text, " %s\n", flags);
}

void every_op_is_spelled_at_every_type(void **state) {
    (void)state;
    static const weft__op approximations[] = {OP_DIV, OP_SQRT, OP_RSQRT, OP_EXP2, OP_LOG2, OP_SIN, OP_COS};
    weft__text text = start_ir();
    size_t count = 0;
    for (weft__op op = 0; op < OP_COUNT; op++) {
        if (!weft__op_has_evaluator(op) || op == OP_TO_HALF || op == OP_FROM_HALF) continue; // those are in the library
        for (weft__type type = TYPE_BOOL; type <= TYPE_F64; type++) {
            for (weft__type from = TYPE_BOOL; from <= TYPE_F64; from++) {
                const weft__type args[] = {op == OP_SELECT ? TYPE_BOOL : from, from, from};
                if (!weft__op_accepts(op, type, args)) continue;
                bool needs_care = weft__op_is(op, IS_COSTLY) || op == OP_SHL || op == OP_SHR || op == OP_USHR;
                put_op(&text, op, type, args, needs_care && weft__is_integer(type) ? "defined" : "");
                count++;
            }
        }
    }
    assert_true(count > 100);
    for (size_t i = 0; i < TEST_COUNT(approximations); i++)
        put_op(&text, approximations[i], TYPE_F32, (weft__type[]){TYPE_F32, TYPE_F32, TYPE_F32}, "approximate");
    weft__text again = {0};
    weft__text_put(&again, text.data);
    expect_valid_ir(&text, EVERY_FEATURE);
    expect_valid_ir(&again, FEWEST_FEATURES);
}

// Four neighbours, which may become one access.
static void put_accesses(weft__text *text, const char *memory, weft__type access, const char *guard,
                         const char *flags) {
    const char *name = weft__type_text(access), *value = weft__type_text(weft__loaded_type(access));
    for (uint32_t bytes = weft__type_bytes(access), i = 0; i < 8; i++) {
        uint32_t offset = i % 4 * bytes;
        if (i < 4)
            weft__text_format(text, "%%v%zu = load %s @%s, %%i32, %s", text->size, name, memory, guard);
        else
            weft__text_format(text, "store %s @%s, %%i64, %s, %%%s", name, memory, guard, value);
        weft__text_format(text, " scale %u offset %u align %u %s\n", *flags ? bytes : 32, offset,
                          offset % 16 ? bytes : 16, flags);
    }
}

static void put_atomics(weft__text *text, const char *memory, const char *type) {
    for (weft__op op = 0; op < OP_COUNT; op++)
        if (weft__op_is(op, IS_ATOMIC))
            weft__text_format(text, "%%v%zu = %s %s @%s, %%i32, %%bool, %%%s%s%s scale 8 align 8\n", text->size,
                              weft__op_info_of(op)->text, type, memory, type, op == OP_COMPARE_EXCHANGE ? ", %" : "",
                              op == OP_COMPARE_EXCHANGE ? type : "");
}

void every_access_is_spelled_in_every_memory(void **state) {
    (void)state;
    static const char *const memories[] = {"buffer", "local", "shared", "wide"};
    for (int most = 0; most < 2; most++) {
        weft__text text = start_ir();
        weft__text_put(&text, "clear @local\n");
        for (weft__type access = TYPE_I32; access < TYPE_COUNT; access++) {
            weft__text_format(&text, "%%v%zu = argument %s offset %u\n", text.size, weft__type_text(access),
                              3 * weft__type_bytes(access));
            for (size_t i = 0; i < TEST_COUNT(memories); i++) {
                put_accesses(&text, memories[i], access, "%bool", "");
                put_accesses(&text, memories[i], access, "true", "volatile");
            }
        }
        put_atomics(&text, "shared", "i32");
        for (int i = 0; i < 4; i++) put_atomics(&text, i < 2 ? "buffer" : "wide", i % 2 ? "i32" : "i64");
        if (most)
            weft__text_put(&text, "%a = atomic_add f32 @buffer, %i32, true, %f32 scale 4 align 4\n"
                                  "%b = atomic_add f64 @buffer, %i32, true, %f64 scale 8 align 8\n");
        expect_valid_ir(&text, most ? EVERY_FEATURE : FEWEST_FEATURES);
    }
}

// The second function has more params than SPIR-V allows.
static const char everything[] = WEFT_SOURCE(
    constant float small[3] = {1, 2, 3};
    constant ubyte large[301] = {1, 2, 3};
    struct Many { float4x4 a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q; };
    noinline float2 pair(float x, bool swaps) { return swaps ? float2(1, x) : float2(x, 1); }
    noinline Many touch(Many many) { many.q[3].w += many.a[0].x; return many; }
    kernel void k(float *x, double *y, Many *many, half h) {
        shared float sums[8];
        uint i = dispatch_x() + thread_id().z;
        if (x[i] < 0) return;
        for (uint turn = 0; turn < x[0]; turn++) {
            atomic_fetch_add(&sums[i % 8], small[turn] + large[i] + pair(x[i], turn == 1).y);
            sync_block();
        }
        memory_fence();
        many[i] = touch(many[i]);
        atomic_fetch_add(y, pow(y[i], 1.5) / y[2] * y[3] + sqrt(y[1]));
        atomic_fetch_add(x, sin(sums[1]) / sqrt(x[1]) + h + warp_active_sum(x[i]));
        while (x[2] == 7) {}
    });

void kernels_are_valid_with_all_features_and_none(void **state) {
    (void)state;
    expect_valid(WEFT_KERNEL_DESC(.source = everything, .debug_info = true), EVERY_FEATURE & ~SPIRV_HAS_EXACT_DIVISION);
    expect_valid(WEFT_KERNEL_DESC(.source = everything, .fast_math = true), SPIRV_USUAL_FEATURES);
    expect_valid(WEFT_KERNEL_DESC(.source = everything, .unoptimized = true), FEWEST_FEATURES);
    expect_valid(WEFT_KERNEL_DESC(.source = "kernel void k(float *x) { x[0] = exp(x[1]) / x[2]; }"), 0);
    expect_valid(WEFT_KERNEL_DESC(.source = "kernel void k() block_size(3, 5, 7) {}"), 0);
}

typedef struct risks {
    unsigned flags_in_loops, repeated_pairs, compared_parameters, stored_constants, chosen_indices;
} risks;

// The opcodes are the specification's.
static risks find_risks(const char *source, uint32_t features) {
    enum { TYPE_BOOL_CODE = 20, CONSTANT = 43, CONSTANT_NULL = 46, PARAMETER = 55, STORE = 62, ACCESS_CHAIN = 65 };
    enum { SELECT = 169, EQUAL = 170, LESS_OR_EQUAL = 179, PHI = 245, LOOP_MERGE = 246, LABEL = 248, ROOM = 1024 };
    weft_error *error = NULL;
    weft__text code = emit_kernel(WEFT_KERNEL_DESC(.source = source), features, NULL, &error);
    TEST_OK(error);
    risks found = {0};
    uint32_t bool_type = 0, flags_in_block = 0, count = 0;
    const uint32_t *pairs[ROOM], *start = (const uint32_t *)weft__text_string(&code), *end = start + code.size / 4;
    bool is_constant[ROOM] = {0}, is_choice[ROOM] = {0}, is_parameter[ROOM] = {0};
    assert_true(start[3] <= ROOM); // which bounds the ids
    for (const uint32_t *word = start + 5; word < end; word += *word >> 16) {
        uint32_t opcode = *word & 0xFFFF;
        if (opcode == TYPE_BOOL_CODE) bool_type = word[1];
        if (opcode == CONSTANT || opcode == CONSTANT_NULL) is_constant[word[2]] = true;
        if (opcode == PARAMETER) is_parameter[word[2]] = true;
        if (opcode == SELECT) is_choice[word[2]] = true;
        if (opcode == STORE) found.stored_constants += is_constant[word[2]];
        if (opcode == ACCESS_CHAIN) found.chosen_indices += is_choice[word[4]];
        if (opcode == LABEL) flags_in_block = 0;
        if (opcode == PHI) flags_in_block += word[1] == bool_type;
        if (opcode == LOOP_MERGE) found.flags_in_loops += flags_in_block;
        if (opcode < EQUAL || opcode > LESS_OR_EQUAL) continue;
        for (uint32_t i = 0; i < count; i++)
            found.repeated_pairs += (pairs[i][0] == word[3] && pairs[i][1] == word[4]) ||
                                    (pairs[i][0] == word[4] && pairs[i][1] == word[3]);
        found.compared_parameters += is_parameter[word[3]] && is_parameter[word[4]];
        pairs[count++] = word + 3;
    }
    validate(&code);
    return found;
}

void what_fails_in_nvidias_compiler_is_avoided(void **state) {
    (void)state;
    const uint32_t features = SPIRV_USUAL_FEATURES | SPIRV_JOINS_COMPARISONS;
    const char *with_doubles = "kernel void k(long a, long b, double *x) { *x = a == b ? 0 : a < b ? -1 : a > b; }";
    const char *with_floats = "kernel void k(long a, long b, float *x) { *x = a == b ? 0 : a < b ? -1 : a > b; }";
    assert_int_equal(find_risks(with_doubles, features).repeated_pairs, 0);
    assert_int_equal(find_risks(with_doubles, SPIRV_USUAL_FEATURES).repeated_pairs, 3);
    assert_int_equal(find_risks(with_floats, features).repeated_pairs, 3);

    const char *calls = "noinline int less(int a, int b) { return a < b; }"
                        "kernel void k(int a, int b, double *x) { *x = less(b, a) - less(a, b); }";
    assert_int_equal(find_risks(calls, features).compared_parameters, 0);
    assert_int_equal(find_risks(calls, SPIRV_USUAL_FEATURES).compared_parameters, 1);

    const char *locals = "kernel void k(int i, int *x) { int a[6] = {i, 2}; a[i] = 7; *x = a[*x]; }";
    risks plain = find_risks(locals, SPIRV_USUAL_FEATURES), hidden = find_risks(locals, features | SPIRV_FAULTY_LOCALS);
    assert_true(plain.stored_constants > 0 && plain.chosen_indices > 0);
    assert_true(hidden.stored_constants == 0 && hidden.chosen_indices == 0);

    const char *loop = "kernel void k(int n, int *x) { bool flag = *x > 0, later = n > 5;"
                       " for (int i = 0; i < n; i++) { x[i] = flag; flag = later; } }";
    assert_int_equal(find_risks(loop, SPIRV_USUAL_FEATURES).flags_in_loops, 0);
}

void what_a_device_lacks_is_named(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"kernel void k(double *x) { x[0] += 1; }", "WEFT_CAP_F64"},
        {"kernel void k(long *x) { atomic_fetch_add(x, 1); }", "WEFT_CAP_ATOMICS_64"},
        {"kernel void k(int *x) { x[0] = warp_active_sum(x[1]); }", "WEFT_CAP_WARP_OPERATIONS"},
    };
    for (size_t i = 0; i < TEST_COUNT(cases); i++) {
        weft_error *error = NULL;
        emit_kernel(WEFT_KERNEL_DESC(.source = cases[i][0]), 0, NULL, &error);
        TEST_ERROR(&error, WEFT_ERR_UNSUPPORTED, cases[i][1]);
    }
}

void limits_are_refused(void **state) {
    (void)state;
    weft_error *error = NULL;
    weft__text text = start_ir();
    for (int i = 0; i < 1021; i++) weft__text_format(&text, "block $%d {\n", i);
    for (int i = 1021; i--;) weft__text_format(&text, "exit $%d }\n", i);
    emit_ir(&text, EVERY_FEATURE, &error);
    TEST_ERROR(&error, WEFT_ERR_LIMIT, "nest more than 1020 deep");

    const char *large = "kernel void k(int *x) { int own[8193]; own[x[0]] = 1; x[1] = own[x[2]]; }";
    emit_kernel(WEFT_KERNEL_DESC(.source = large), SPIRV_SMALL_LOCALS, NULL, &error);
    TEST_ERROR(&error, WEFT_ERR_LIMIT, "32772 bytes of local memory");

    weft__text_put(&text, "noinline int f0(int x) { return x * x + 1; }\n");
    for (int i = 0; i < 70; i++)
        weft__text_format(&text, "noinline int f%d(int x) { return f%d(f%d(x)); }\n", i + 1, i, i);
    weft__text_put(&text, "kernel void k(int *x) { x[0] = f70(x[0]); }");
    emit_kernel(WEFT_KERNEL_DESC(.source = text.data), 0, NULL, &error);
    weft__text_free(&text);
    TEST_ERROR(&error, WEFT_ERR_UNSUPPORTED, "inlining its calls", "WEFT_CAP_CALLS");
}
