#include "array/support.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <weft/half.h>

enum { MOST_ARRAYS = 4096, MOST_NAMES = 64 };

weft_device *device;
weft_stream *stream;

static weft_array *owned[MOST_ARRAYS];
static weft_array_binding bindings[MOST_NAMES];
static uint32_t owned_count, binding_count;

int finish(int status) {
    while (owned_count) weft_array_release(owned[--owned_count]);
    binding_count = 0;
    return status;
}

void start(void **state) {
    finish(0);
    device = *state ? *state : test_reference_device();
    stream = weft_device_stream(device);
}

weft_array *own(weft_array *array) {
    assert_true(owned_count < MOST_ARRAYS);
    return owned[owned_count++] = array;
}

weft_array *let(const char *name, weft_array *array) {
    uint32_t index = 0;
    while (index < binding_count && strcmp(bindings[index].name, name) != 0) index++;
    assert_true(index < MOST_NAMES);
    binding_count += index == binding_count;
    bindings[index] = WEFT_BIND_AS(name, array);
    return own(array);
}

weft_array *parse(const char *text) { return own(weft_array_parse(text, binding_count, bindings)); }

weft_array *define(const char *name, const char *text) {
    return let(name, weft_array_parse(text, binding_count, bindings));
}

void store_number(weft_dtype dtype, double number, void *to) {
    if (dtype == WEFT_DTYPE_FLOAT64) {
        memcpy(to, &number, sizeof number);
    } else if (dtype == WEFT_DTYPE_FLOAT32) {
        memcpy(to, &(float){(float)number}, sizeof(float));
    } else if (dtype == WEFT_DTYPE_FLOAT16) {
        weft_half half = weft_half_from_float((float)number);
        memcpy(to, &half, sizeof half);
    } else {
        memcpy(to, &(int64_t){(int64_t)number}, weft_dtype_width(dtype));
    }
}

double load_number(weft_dtype dtype, const void *from) {
    union {
        uint8_t u8;
        int8_t s8;
        uint16_t u16;
        int16_t s16;
        uint32_t u32;
        int32_t s32;
        weft_half f16;
        float f32;
    } element = {0};
    memcpy(&element, from, weft_dtype_width(dtype));
    switch (dtype) {
    case WEFT_DTYPE_UINT8: return element.u8;
    case WEFT_DTYPE_SINT8: return element.s8;
    case WEFT_DTYPE_UINT16: return element.u16;
    case WEFT_DTYPE_SINT16: return element.s16;
    case WEFT_DTYPE_UINT32: return element.u32;
    case WEFT_DTYPE_SINT32: return element.s32;
    case WEFT_DTYPE_FLOAT16: return weft_half_to_float(element.f16);
    default: return element.f32;
    }
}

weft_array *make_array(const char *label, weft_dtype dtype, uint32_t size, weft_array_flags flags, size_t count,
                       const double *numbers) {
    size_t width = weft_dtype_width(dtype);
    unsigned char *bytes = malloc(count * width + 1);
    assert_non_null(bytes);
    for (size_t i = 0; i < count; i++) store_number(dtype, numbers[i], bytes + i * width);
    weft_array *array =
        weft_array_create(WEFT_ARRAY_DESC(.label = label, .data = bytes, .length = count / size, .size = size,
                                          .dtype = dtype, .flags = flags | (count ? 0 : WEFT_ARRAY_EMPTY)));
    free(bytes);
    return array;
}

void evaluate(weft_array *array) {
    weft_error *error = NULL;
    weft_array_evaluate(stream, 1, &array, &error);
    TEST_OK(error);
}

double *read_numbers(weft_stream *on, weft_array *array) {
    weft_dtype dtype = weft_array_dtype(array);
    size_t count = weft_array_length(array) * weft_array_size(array), width = weft_dtype_width(dtype);
    unsigned char *bytes = malloc(count * width + 1);
    double *numbers = calloc(count + 1, sizeof *numbers);
    assert_true(bytes && numbers);
    weft_error *error = NULL;
    weft_array_read(on, array, 0, UINT64_MAX, bytes, count * width, &error);
    for (size_t i = 0; numbers && !error && i < count; i++) numbers[i] = load_number(dtype, bytes + i * width);
    free(bytes);
    TEST_OK(error);
    return numbers;
}

void expect_array(weft_array *array, weft_dtype dtype, uint32_t size, size_t count, const double *numbers,
                  const char *file, int line) {
    weft_error *error = NULL;
    weft_array_check(array, &error);
    test_expect_ok(error, file, line);
    if (weft_array_dtype(array) != dtype || weft_array_size(array) != size || weft_array_length(array) * size != count)
        fail_msg("%s:%d: got %u x %u %s, expected %zu x %u %s", file, line, (unsigned)weft_array_length(array),
                 weft_array_size(array), weft_dtype_name(weft_array_dtype(array)), count / size, size,
                 weft_dtype_name(dtype));
    double *got = read_numbers(stream, array);
    for (size_t i = 0; i < count; i++) {
        unsigned char element[sizeof(double)];
        store_number(dtype, numbers[i], element);
        double wanted = load_number(dtype, element);
        if (got[i] != wanted && !(isnan(got[i]) && isnan(wanted)))
            fail_msg("%s:%d: element %zu is %.10g, expected %.10g", file, line, i, got[i], wanted);
    }
    free(got);
}

uint64_t passes_for(weft_array *array) {
    uint64_t before = STAT(ARRAY_PASSES);
    evaluate(array);
    return STAT(ARRAY_PASSES) - before;
}
