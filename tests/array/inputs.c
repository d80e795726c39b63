// Where arrays come from, and how their rows are laid out.
#include "array/support.h"

#include <math.h>
#include <string.h>

#define CREATE(...) weft_array_create(WEFT_ARRAY_DESC(__VA_ARGS__))
#define MALFORMED(phrase, ...) EXPECT_FAILED(own(CREATE(__VA_ARGS__)), INVALID_ARGUMENT, phrase)

static const int16_t shorts[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10};

static void host_rows_have_offsets_and_strides(void **state) {
    start(state);
    let("a", CREATE(.data = shorts, .data_size = sizeof shorts, .dtype = WEFT_DTYPE_SINT16, .size = 2, .offset = 2,
                    .stride = 8));
    EXPECT("a", SINT16, 2, 1, 2, 5, 6, 9, 10); // the last row needs no room for a gap after it
    EXPECT("a * 10", SINT16, 2, 10, 20, 50, 60, 90, 100);
    let("overlapping", CREATE(.data = shorts, .dtype = WEFT_DTYPE_SINT16, .size = 2, .stride = 2, .length = 3));
    EXPECT("overlapping", SINT16, 2, 0, 1, 1, 2, 2, 3);
    EXPECT("a - overlapping", SINT16, 2, 1, 1, 4, 4, 7, 7);
}

static void an_omitted_length_is_the_whole_rows_that_fit(void **state) {
    start(state);
    for (uint64_t offset = 0; offset <= sizeof shorts; offset += 2) {
        weft_array *a = own(CREATE(.data = shorts, .data_size = sizeof shorts, .dtype = WEFT_DTYPE_SINT16, .size = 3,
                                   .offset = offset));
        assert_int_equal(weft_array_length(a), (sizeof shorts - offset) / 6);
    }
    EXPECT_ARRAY(own(CREATE(.data = (float[]){1, 2}, .data_size = 8)), FLOAT32, 1, 1, 2);
    EXPECT_NO_ROWS(own(CREATE(.size = 3, .flags = WEFT_ARRAY_EMPTY)), FLOAT32, 3);
    EXPECT_ARRAY(own(weft_array_from_numbers(NUMBERS(0.1, 2, 3, 16777217), 2)), FLOAT32, 2, 0.1, 2, 3, 16777216);
    EXPECT_NO_ROWS(own(weft_array_from_numbers(0, NULL, 2)), FLOAT32, 2);
}

static void buffers_are_read_in_place(void **state) {
    start(state);
    weft_buffer *buffer = TEST_BUFFER(device, shorts);
    uint64_t allocations = STAT(ARRAY_ALLOCATIONS);
    weft_array *a = let("a", CREATE(.buffer = buffer, .dtype = WEFT_DTYPE_SINT16, .offset = 6, .stride = 6));
    assert_true(weft_array_is_evaluated(a));
    EXPECT("a", SINT16, 1, 3, 6, 9);
    assert_int_equal(STAT(ARRAY_ALLOCATIONS), allocations);
    let("k",
        CREATE(.buffer = buffer, .dtype = WEFT_DTYPE_SINT16, .offset = 4, .size = 2, .flags = WEFT_ARRAY_CONSTANT));
    EXPECT("a * k", SINT16, 2, 6, 9, 12, 18, 18, 27);

    weft_error *error = NULL;
    weft_buffer *typed = weft_buffer_create(
        device, WEFT_BUFFER_DESC(.element = WEFT_FLOAT4, .count = 2, .data = (float[]){1, 2, 3, 0, 4, 5, 6, 0}),
        &error);
    let("points", CREATE(.buffer = typed, .size = 3, .stride = 16));
    weft_buffer_release(typed);
    EXPECT("dot(points, [1, 10, 100])", FLOAT32, 1, 321, 654);
    MALFORMED("not multiples of 4", .buffer = buffer, .offset = 2);
    weft_buffer *odd = weft_buffer_view(buffer, 1, 8, &error);
    MALFORMED("starts at byte 257", .buffer = odd, .dtype = WEFT_DTYPE_SINT16);
    weft_buffer_release(odd);
    TEST_OK(error);
}

static void views_read_the_bytes_of_another_array(void **state) {
    start(state);
    weft_array *a = LET("a", UINT16, 3, 1, 2, 3, 4, 5, 6, 7, 8, 0x0A09);
    weft_array *twice = define("twice", "a + a");
    let("corners", CREATE(.source = twice, .stride = 8));
    EXPECT("corners + 1", UINT16, 1, 3, 11, 0x1413);
    assert_true(weft_array_is_evaluated(twice));
    weft_array *tail = own(CREATE(.source = a, .offset = 12, .size = 3));
    EXPECT_ARRAY(own(CREATE(.source = tail, .dtype = WEFT_DTYPE_UINT8, .offset = 4)), UINT8, 1, 9, 10);
    EXPECT_ARRAY(own(CREATE(.source = parse("a.yz"), .stride = 12)), UINT16, 1, 2, 8);
    EXPECT_ARRAY(own(CREATE(.source = parse("[1, -2]"), .dtype = WEFT_DTYPE_UINT32)), UINT32, 1, 0x3F800000,
                 0xC0000000);
    let("second", CREATE(.source = a, .offset = 6, .size = 3, .flags = WEFT_ARRAY_CONSTANT));
    EXPECT("a * second", UINT16, 3, 4, 10, 18, 16, 25, 36, 28, 40, 0x3C36);
    MALFORMED("needs 20 bytes", .source = a, .length = 10);
}

static void normalized_integers_are_read_as_fractions(void **state) {
    start(state);
    LET_FLAGGED("u", UINT8, 2, WEFT_ARRAY_NORMALIZED, 0, 255, 51, 102);
    LET_FLAGGED("s", SINT8, 1, WEFT_ARRAY_NORMALIZED, -128, 127);
    LET_FLAGGED("w", SINT16, 1, WEFT_ARRAY_NORMALIZED | WEFT_ARRAY_CONSTANT, -32767);
    EXPECT("u", UINT8, 2, 0, 255, 51, 102);
    EXPECT("interleave(u, s, w)", FLOAT32, 4, 0, 1, -1, -1, 0.2, 0.4, 1, -1);
    EXPECT("abs(s)", FLOAT32, 1, 1, 1);
    static const char *const keep_the_flag[] = {"u.yx", "u.y", "gather(1, u)", "extent(u)", "copy(u)"};
    for (size_t i = 0; i < TEST_COUNT(keep_the_flag); i++)
        assert_true(weft_array_get_flags(parse(keep_the_flag[i])) & WEFT_ARRAY_NORMALIZED);
    EXPECT("gather(1, u.yx)", UINT8, 2, 102, 51);
    EXPECT("extent(s)", SINT8, 2, -128, 127);
    assert_int_equal(weft_array_get_flags(parse("u + u")), 0);
}

static void halves_are_read_as_numbers(void **state) {
    start(state);
    LET("h", FLOAT16, 1, 0.5, -3, 65504);
    LET_FLAGGED("k", FLOAT16, 1, WEFT_ARRAY_CONSTANT, 0.25);
    EXPECT("h + h + k", FLOAT32, 1, 1.25, -5.75, 131008.25);
    EXPECT("k", FLOAT16, 1, 0.25);
    EXPECT("extent(h)", FLOAT16, 2, -3, 65504);
}

static void doubles_are_only_for_fround(void **state) {
    start(state);
    static const double doubles[] = {9, 1 + 0x1p-30, 9, -0x1p40 - 3};
    weft_array *d = let("d", CREATE(.label = "d", .data = doubles, .data_size = sizeof doubles,
                                    .dtype = WEFT_DTYPE_FLOAT64, .offset = 8, .stride = 16));
    EXPECT("d", UINT32, 2, 0x400000, 0x3FF00000, 0x3000, 0xC2700000);
    EXPECT("fround(d)", FLOAT32, 2, 1, 0x1p-30, -0x1p40, -3);
    REFUSED("d + 1", "add", "only fround", "'d' (2 x 1 float64)");
    REFUSED("sum(copy(d))", "sum", "only fround");
    weft_array_binding narrowing = {.name = "d", .array = d, .narrows_doubles = true};
    EXPECT_ARRAY(own(weft_array_parse("interleave(d * 2, fround(d).y)", 1, &narrowing)), FLOAT32, 2, 2, 0x1p-30,
                 -0x1p41, -3);
}

static void formats_have_names(void **state) {
    start(state);
    assert_string_equal(weft_array_format(LET("a", FLOAT32, 1, 0)), "float32");
    assert_string_equal(weft_array_format(LET_FLAGGED("a", SINT16, 3, WEFT_ARRAY_NORMALIZED, 0, 0, 0)), "snorm16x3");
    assert_null(weft_array_format(LET("a", UINT8, 5, 0, 0, 0, 0, 0)));
    weft_dtype dtype = 0;
    uint32_t size = 0;
    weft_array_flags flags = 0;
    weft_error *error = NULL;
    weft_array_format_parse("unorm16x2", &dtype, &size, &flags, &error);
    assert_true(dtype == WEFT_DTYPE_UINT16 && size == 2 && flags == WEFT_ARRAY_NORMALIZED);
    static const char *const wrong[] = {"",        "float32x1",       "float32x5",    "unorm32",
                                        "float64", "unorm10-10-10-2", "uint8x3-webgl"};
    for (size_t i = 0; i < TEST_COUNT(wrong); i++) {
        weft_array_format_parse(wrong[i], NULL, NULL, NULL, &error);
        TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "is not a format");
    }
}

static void bad_descriptions_fail(void **state) {
    start(state);
    MALFORMED("no data", .length = 3);
    MALFORMED("no length", .data = shorts);
    MALFORMED("array 'x' has the unknown type 10", .label = "x", .data = shorts, .length = 1, .dtype = 10);
    MALFORMED("only integers", .data = shorts, .length = 1, .flags = WEFT_ARRAY_NORMALIZED);
    MALFORMED("not multiples of 4", .data = shorts, .length = 1, .stride = 6);
    MALFORMED("starts at byte 24", .data = shorts, .data_size = sizeof shorts, .offset = 24);
    MALFORMED("needs 24 bytes", .data = shorts, .data_size = sizeof shorts, .length = 6);
    MALFORMED("one row", .data = shorts, .length = 2, .flags = WEFT_ARRAY_CONSTANT);
    MALFORMED("more than one", .data = shorts, .source = parse("1"));
    EXPECT_FAILED(own(weft_array_create(NULL)), INVALID_ARGUMENT, "no data");
    EXPECT_FAILED(own(CREATE(.data = shorts, .length = 1, .flags = 64)), UNSUPPORTED, "does not know");
    EXPECT_FAILED(own(CREATE(.data = shorts, .length = UINT64_MAX)), LIMIT, "2^31");
    EXPECT_FAILED(own(CREATE(.data = shorts, .length = 3, .stride = UINT64_C(1) << 32)), LIMIT, "2^31");
    EXPECT_FAILED(own(CREATE(.data = shorts, .length = 1, .size = UINT32_MAX)), LIMIT, "2^31");
    EXPECT_FAILED(parse("sequence(2147483647) + [1, 2]"), LIMIT, "add", "2^31");
    EXPECT_FAILED(own(weft_array_from_numbers(NUMBERS(1, 2, 3), 2)), INVALID_ARGUMENT, "whole rows");
    EXPECT_FAILED(own(weft_array_number(NAN)), INVALID_ARGUMENT, "not finite");
    EXPECT_FAILED(own(weft_array_list(NUMBERS(1, 1e39))), INVALID_ARGUMENT, "not finite");
    EXPECT_FAILED(own(weft_array_list(0, NULL)), INVALID_ARGUMENT, "at least one");
}

static weft_array *centre(weft_array *chunk, uint32_t index, void *text) {
    return weft_array_parse(text, WEFT_BINDINGS(WEFT_BIND(chunk), WEFT_BIND(index)));
}

static void chunks_are_treated_one_by_one(void **state) {
    start(state);
    weft_array *parts[] = {LET("a", SINT32, 1, 1, 2, 3), own(make_array("none", WEFT_DTYPE_SINT32, 1, 0, 0, NULL)),
                           LET("b", SINT32, 1, 10, 20)};
    weft_error *error = NULL;
    weft_chunks *chunks = weft_chunks_create(3, parts, &error);
    weft_chunks *results = weft_chunks_map(chunks, centre, "sum(chunk) - chunk + index", &error);
    weft_array_evaluate(stream, weft_chunks_count(results), weft_chunks_arrays(results), &error);
    TEST_OK(error);
    assert_int_equal(weft_chunks_count(results), 3);
    assert_int_equal(weft_chunks_length(results), 5);
    EXPECT_ARRAY(weft_chunks_arrays(results)[0], SINT32, 1, 5, 4, 3);
    EXPECT_NO_ROWS(weft_chunks_arrays(results)[1], SINT32, 1);
    EXPECT_ARRAY(weft_chunks_arrays(results)[2], SINT32, 1, 22, 12);

    assert_null(weft_chunks_map(chunks, centre, "extent(chunk)", &error));
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "extent", "'none'");
    weft_array *unlike[] = {LET("c", UINT32, 1, 1), LET("d", SINT32, 2, 1, 2),
                            LET_FLAGGED("e", SINT32, 1, WEFT_ARRAY_NORMALIZED, 1)};
    for (size_t i = 0; i < TEST_COUNT(unlike); i++) {
        assert_null(weft_chunks_create(2, (weft_array *[]){parts[0], unlike[i]}, &error));
        TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "chunk 0 is 'a' (3 x 1 sint32)", "chunk 1 is");
    }
    assert_null(weft_chunks_create(0, parts, &error));
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "no chunks");
    weft_chunks_release(results);
    weft_chunks_release(chunks);
}

int main(void) {
    const struct CMUnitTest run[] = {
        cmocka_unit_test(host_rows_have_offsets_and_strides),
        cmocka_unit_test(an_omitted_length_is_the_whole_rows_that_fit),
        cmocka_unit_test(buffers_are_read_in_place),
        cmocka_unit_test(views_read_the_bytes_of_another_array),
        cmocka_unit_test(normalized_integers_are_read_as_fractions),
        cmocka_unit_test(halves_are_read_as_numbers),
        cmocka_unit_test(doubles_are_only_for_fround),
        cmocka_unit_test(chunks_are_treated_one_by_one),
    };
    const struct CMUnitTest described[] = {cmocka_unit_test(formats_have_names),
                                           cmocka_unit_test(bad_descriptions_fail)};
    return finish(TEST_ON_EVERY_DEVICE("array inputs", run) | TEST_ONCE("array descriptions", described));
}
