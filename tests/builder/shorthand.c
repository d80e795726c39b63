#include "builder/shorthand.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

weft_builder *b;
static weft_module *finished;

static void release(void) {
    weft_builder_release(b);
    weft_module_release(finished);
    b = NULL;
    finished = NULL;
}

void start(void) {
    static bool is_registered;
    if (!is_registered) is_registered = atexit(release) == 0;
    release();
    b = weft_builder_create(NULL);
}

void start_kernel(void) {
    start();
    weft_kernel_begin(b, "k");
}

weft_module *finish(void) {
    weft_error *error = NULL;
    finished = weft_builder_finish(b, &error);
    TEST_OK(error);
    return finished;
}

weft_kernel *compile(weft_device *device) {
    weft_end(b);
    return test_compile_desc(device, WEFT_KERNEL_DESC(.module = finish(), .name = "k"));
}

weft_value numbers(const weft_type *type, size_t count, const double *values) {
    weft_value scalars[16];
    assert_true(count <= TEST_COUNT(scalars));
    for (size_t i = 0; i < count; i++) scalars[i] = D(values[i]);
    return weft_make(b, type, count, scalars);
}

const weft_type *make_struct(const char *name, size_t count, const weft_type *const *members) {
    static const char *const names[] = {"a", "b", "c", "d", "e", "f"};
    assert_true(count <= TEST_COUNT(names));
    return weft_struct_type(b, name, count, names, members, 0);
}

weft_value buffer(const char *name, const weft_type *element, weft_qualifiers qualifiers) {
    return weft_kernel_parameter(b, name, weft_pointer_type(b, element, qualifiers));
}

weft_value thread_index(void) { return weft_member(b, weft_dispatch_id(b), 0); }
void add_to(weft_value pointer, weft_value amount) { weft_store(b, pointer, 0, weft_add(b, LOAD(pointer), amount)); }

static double *list_scalars(weft_value value, double *next) {
    const weft_type *type = weft_value_type(b, value);
    if (weft_type_kind(type) == WEFT_KIND_SCALAR) {
        assert_true(weft_value_constant(b, weft_cast(b, WEFT_DOUBLE, value), next));
        return next + 1;
    }
    for (uint32_t i = 0; i < weft_type_count(type); i++) next = list_scalars(weft_member(b, value, i), next);
    return next;
}

void expect_constant(weft_value value, const char *type, size_t count, const double *scalars, int line) {
    if (weft_builder_status(b)) finish();
    const char *name = weft_type_name(weft_value_type(b, value));
    if (!name || strcmp(name, type) != 0)
        fail_msg("line %d: expected %s, but got %s", line, type, name ? name : "none");
    double got[64] = {0};
    assert_int_equal(list_scalars(value, got) - got, count);
    for (size_t i = 0; i < count; i++)
        if (isnan(scalars[i]) ? !isnan(got[i]) : memcmp(&got[i], &scalars[i], sizeof got[i]) != 0)
            fail_msg("line %d: scalar %zu is %.17g, not %.17g", line, i, got[i], scalars[i]);
}

void expect_failure(weft_status status, const char *phrase, const char *file, int line) {
    weft_error *error = NULL;
    weft_module_release(weft_builder_finish(b, &error));
    test_expect_error(&error, status, (const char *const[]){phrase, NULL}, file, line);
    start_kernel();
}
