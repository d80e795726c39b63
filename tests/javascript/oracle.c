// Compares kernels with what Node makes of them: those of cases.js, and random ones from generator.js.
//
// WEFT_TEST_JS_KERNELS=N tries that many random kernels, from the seed WEFT_TEST_JS_SEED on. On a machine without Node,
// WEFT_TEST_JS_CASES=FILE reads what `node tests/javascript/oracle.js N` printed elsewhere.
#include "base/text.h"
#include "javascript/runner.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_INPUTS = 8, DEFAULT_KERNELS = 120, COMPILED_SHARE = 4, MOST_REPORTS = 5, NOT_FOUND_STATUS = 127 };

static weft__text all_cases; // what oracle.js printed

typedef struct js_case {
    char *name, *source;
    weft__js_input arguments[MOST_INPUTS], constants[MOST_INPUTS];
    weft__js_call call;
    weft__js_settings settings;
    double tolerance;
    char *expected; // a count, then that many numbers
} js_case;

static bool is_reference(const weft_device *device) { return !strcmp(weft_device_backend(device), "interp"); }

static double read_number(char **next) { return strtod(*next, next); }
static uint32_t read_count(char **next) { return (uint32_t)read_number(next); }

// Its length, a space and its bytes. The byte after them becomes its end.
static char *read_text(char **next) {
    uint32_t length = read_count(next);
    char *text = *next + 1;
    text[length] = 0;
    *next = text + length + 1;
    return text;
}

static weft_buffer *read_array(weft_device *device, char **next, weft_scalar element) {
    size_t count = read_count(next), size = weft_type_size(weft_scalar_type(element));
    char *data = malloc(count * size + 1);
    assert_non_null(data);
    for (size_t i = 0; i < count; i++) {
        double value = read_number(next);
        float real = (float)value;
        int64_t integer = element == WEFT_SCALAR_FLOAT ? 0 : (int64_t)value;
        memcpy(data + i * size, element == WEFT_SCALAR_FLOAT ? (void *)&real : &integer, size);
    }
    weft_buffer *buffer = test_buffer(device, data, count * size);
    free(data);
    return buffer;
}

static uint32_t read_inputs(weft_device *device, char **next, weft__js_input *inputs) {
    uint32_t count = read_count(next);
    assert_in_range(count, 0, MOST_INPUTS);
    for (weft__js_input *input = inputs; input < inputs + count; input++) {
        input->name = read_text(next);
        input->kind = read_count(next);
        if (input->kind != JS_INPUT_ARRAY) {
            input->number = read_number(next);
            continue;
        }
        input->element = read_count(next);
        input->dimensions = read_count(next);
        for (uint32_t axis = 0; axis < input->dimensions; axis++) input->size[axis] = read_count(next);
        input->buffer = read_array(device, next, input->element);
    }
    return count;
}

static void read_case(weft_device *device, char **next, js_case *c) {
    *c = (js_case){.call = {.arguments = c->arguments, .constants = c->constants}};
    c->name = read_text(next);
    c->source = read_text(next);
    for (int axis = 0; axis < 3; axis++) c->call.output[axis] = read_count(next);
    c->settings.loop_cap = read_count(next);
    c->tolerance = read_number(next);
    c->call.argument_count = read_inputs(device, next, c->arguments);
    c->call.constant_count = read_inputs(device, next, c->constants);
    c->expected = read_text(next);
}

// With no tolerance, even the sign of a zero must agree.
static bool agrees(float got, float wanted, double tolerance) {
    if (isnan(got) || isnan(wanted)) return isnan(got) && isnan(wanted);
    if (tolerance == 0 || isinf(wanted)) return got == wanted && signbit(got) == signbit(wanted);
    return fabs((double)got - wanted) <= tolerance * fmax(1, fabs((double)wanted));
}

// Appends what went wrong, if anything did.
static void check_variant(weft_device *device, const js_case *c, const weft__js_variant *variant, weft__text *fault) {
    char *next = c->expected;
    size_t count = read_count(&next);
    if (js_result_size(variant, &c->call, 0) != count * sizeof(float)) {
        weft__text_put(fault, "the result has another shape");
        return;
    }
    weft_buffer *result;
    js_dispatch(device, variant, &c->call, 1, &result);
    float *got = malloc(count * sizeof(float) + 1);
    assert_non_null(got);
    test_read(result, got, count * sizeof(float));
    for (size_t i = 0; i < count && !fault->size; i++) {
        float wanted = (float)read_number(&next);
        if (!agrees(got[i], wanted, c->tolerance))
            weft__text_format(fault, "number %zu is %.9g, not %.9g", i, got[i], wanted);
    }
    free(got);
}

// A variant that was compiled for other values, or for a far larger output, must give the same if it covers the call.
static void check_other_variant(weft_device *device, const js_case *c, uint32_t choice, weft__text *fault) {
    weft__js_input arguments[MOST_INPUTS];
    weft__js_call other = c->call;
    other.arguments = memcpy(arguments, c->arguments, sizeof arguments);
    other.output[0] = choice % 2 ? 1U << 27 : 1U << 16;
    for (uint32_t i = 0; i < other.argument_count; i++) {
        if (arguments[i].kind == JS_INPUT_NUMBER && arguments[i].number == trunc(arguments[i].number))
            arguments[i].number = choice / 2 % 2 ? -0x1p40 : choice / 4 % 2 ? 0x1p30 : arguments[i].number + 0.5;
        if (arguments[i].kind == JS_INPUT_ARRAY && arguments[i].dimensions == 1) arguments[i].size[0] = 1U << 26;
    }
    weft__js_variant *variant = js_try_compile(c->source, &c->settings, &other, NULL);
    if (variant && weft__js_covers(variant, &c->call)) check_variant(device, c, variant, fault);
    if (fault->size) weft__text_put(fault, ", in a variant for other calls");
    weft__js_variant_free(variant);
}

static bool passes(weft_device *device, const js_case *c, uint32_t number, bool reports) {
    weft_error *error = NULL;
    weft__text fault = {0};
    weft__js_variant *variant = js_try_compile(c->source, &c->settings, &c->call, &error);
    if (variant)
        check_variant(device, c, variant, &fault);
    else
        weft__text_put(&fault, weft_error_message(error));
    if (!fault.size && is_reference(device)) check_other_variant(device, c, number, &fault);
    bool passed = !fault.size;
    if (!passed) fprintf(stderr, "%s: %s\n%s\n", c->name, fault.data, reports ? c->source : "");
    weft__text_free(&fault);
    weft_error_release(error);
    weft__js_variant_free(variant);
    return passed;
}

static void run_cases(weft_device *device, bool random) {
    if (!all_cases.size && !getenv("CI")) skip(); // Node is missing
    weft__text copy = {0};
    weft__text_put(&copy, weft__text_string(&all_cases));
    assert_non_null(copy.data);
    // The front end is the same for all back ends, so by default those that take long to compile try only a share.
    bool tries_all = is_reference(device) || getenv("WEFT_TEST_FULL");
    uint32_t tried = 0, failures = 0, number = 0;
    for (char *next = copy.data; *next; number++) {
        js_case c;
        read_case(device, &next, &c);
        if (!strncmp(c.name, "seed ", 5) == random && (tries_all || number % COMPILED_SHARE == 0)) {
            failures += !passes(device, &c, number, failures < MOST_REPORTS);
            tried++;
        }
        test_release_all();
    }
    weft__text_free(&copy);
    assert_int_not_equal(tried, 0);
    assert_int_equal(failures, 0);
}

static void written_kernels_agree_with_node(void **state) { run_cases(*state, false); }
static void random_kernels_agree_with_node(void **state) { run_cases(*state, true); }

static unsigned long number_from(const char *variable, unsigned long otherwise) {
    const char *text = getenv(variable);
    return text ? strtoul(text, NULL, 10) : otherwise;
}

// False if that failed for any reason but a missing Node.
static bool fetch_cases(void) {
    char command[128], chunk[4096];
    snprintf(command, sizeof command, "node tests/javascript/oracle.js %lu %lu",
             number_from("WEFT_TEST_JS_KERNELS", DEFAULT_KERNELS), number_from("WEFT_TEST_JS_SEED", 1));
    const char *path = getenv("WEFT_TEST_JS_CASES");
    FILE *stream =
        path ? fopen(path, "rb") : popen(command, "r"); // NOLINT(cert-env33-c): the command holds only numbers
    if (!stream) return false;
    for (size_t size; (size = fread(chunk, 1, sizeof chunk, stream));) weft__text_append(&all_cases, chunk, size);
    int status = path ? fclose(stream) : pclose(stream);
    return !all_cases.failed && (!status || WEXITSTATUS(status) == NOT_FOUND_STATUS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(written_kernels_agree_with_node),
        cmocka_unit_test(random_kernels_agree_with_node),
    };
    if (!fetch_cases()) {
        fputs("cannot get the cases from tests/javascript/oracle.js\n", stderr);
        return 1;
    }
    int failed = TEST_ON_EVERY_DEVICE("javascript_oracle", tests);
    weft__text_free(&all_cases);
    return failed;
}
