// Arrow, with columns made and read by hand. test_peers.py has a real producer and consumer.
#include "../../src/exchange/arrow_abi.h"
#include "foreign.h"

#include <errno.h>
#include <string.h>

#define INVALID WEFT_ERR_INVALID_ARGUMENT
#define UNSUPPORTED WEFT_ERR_UNSUPPORTED

static const int values[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
static int releases;

static void release_schema(arrow_schema *schema) { schema->release = NULL; }

static void release_array(arrow_array *array) {
    array->release = NULL;
    releases++;
}

// Pairs of ints. Both levels have an offset, so that its three rows are (3, 4), (5, 6) and (7, 8).
typedef struct column {
    arrow_schema schema, item, *items[1];
    arrow_array array, child, *children[1];
    const void *buffers[1], *child_buffers[2];
} column;

static void make_column(column *c) {
    *c = (column){
        .schema = {"+w:2", .n_children = 1, .children = c->items, .release = release_schema},
        .item = {"i", .release = release_schema},
        .items = {&c->item},
        .array = {3, .offset = 1, .n_buffers = 1, .n_children = 1, .buffers = c->buffers, .children = c->children,
                  .release = release_array},
        .child = {12, .offset = 1, .n_buffers = 2, .buffers = c->child_buffers, .release = release_array},
        .children = {&c->child},
        .child_buffers = {NULL, values},
    };
    releases = 0;
}

static void expect_rows(weft_device *device, weft_array *array, uint64_t length, const int *expected) {
    int rows[12];
    weft_error *error = NULL;
    weft_array_read(weft_device_stream(device), array, 0, length, rows, sizeof rows, &error);
    TEST_OK(error);
    assert_int_equal(weft_array_length(array), length);
    assert_string_equal(weft_array_format(array), "sint32x2");
    assert_memory_equal(rows, expected, 2 * length * sizeof *rows);
}

// ---- Taking ----

static void offsets_of_both_levels_apply(void **state) {
    weft_device *device = *state;
    bool is_shared = weft_device_query(device, WEFT_CAP_HOST_MEMORY);
    column c;
    make_column(&c);
    c.child.null_count = c.array.null_count = -1;
    c.child_buffers[0] = (uint8_t[]){0xF8, 0x01}; // nulls on both sides of the rows
    weft_array *array = weft_array_from_arrow(device, &c.schema, &c.array);
    assert_true(!c.array.release && c.schema.release && releases == !is_shared);
    expect_rows(device, array, 3, values + 3);
    weft_buffer *rows = weft_array_buffer(array, NULL, NULL);
    if (is_shared) assert_ptr_equal(weft_buffer_pointer(rows, WEFT_MEMORY_HOST, NULL), values + 3);
    weft_buffer_release(rows);
    weft_array_release(array);
    assert_int_equal(releases, 1);
}

static void a_refused_column_is_released(void **state) {
    weft_device *device = *state;
    column c;
    weft_array *array;
    weft_error *error = NULL;
#define REFUSED(change, ...)                                                                                           \
    make_column(&c), (change);                                                                                         \
    array = weft_array_from_arrow(device, &c.schema, &c.array);                                                        \
    weft_array_check(array, &error);                                                                                   \
    weft_array_release(array);                                                                                         \
    TEST_ERROR(&error, __VA_ARGS__);                                                                                   \
    assert_true(releases == 1 && !c.array.release)
    REFUSED((c.array.null_count = 1, c.buffers[0] = "\x07"), UNSUPPORTED, "row 2 of the Arrow column has a null");
    REFUSED((c.child.null_count = -1, c.child_buffers[0] = "\xBF\xFF"), UNSUPPORTED, "row 1 ", "fill or drop");
    REFUSED(c.child.null_count = 1, INVALID, "no bitmap");
    REFUSED(c.item.format = "l", UNSUPPORTED, "64-bit integers");
    REFUSED(c.item.format = "", UNSUPPORTED, "format ''");
    REFUSED(c.item.format = NULL, INVALID, "missing");
    REFUSED(c.item.dictionary = &c.item, UNSUPPORTED, "dictionary");
    REFUSED(c.schema.format = "+w:0", INVALID, "'+w:0'");
    REFUSED(c.schema.format = "+w:2x", INVALID, "'+w:2x'");
    REFUSED(c.schema.format = "+w:99999999999999999999", INVALID, "2^31 - 1");
    REFUSED(c.schema.release = NULL, INVALID, "was released");
    REFUSED(c.schema.n_children = 0, INVALID, "what its lists hold");
    REFUSED(c.items[0] = &c.schema, WEFT_ERR_LIMIT, "8 deep");
    REFUSED(c.child.length = 7, INVALID, "do not match");
    REFUSED(c.array.length = -1, INVALID, "do not match");
    REFUSED(c.array.offset = INT64_MAX / 16, INVALID, "do not match");
    REFUSED(c.child.offset = -1, INVALID, "do not match");
    REFUSED(c.child.n_buffers = 1, INVALID, "do not match");
    REFUSED(c.children[0] = NULL, INVALID, "do not match");
    REFUSED(c.child_buffers[1] = NULL, INVALID, "do not match");
    REFUSED((c.array.length = 1LL << 31, c.child.length = 1LL << 33), WEFT_ERR_LIMIT, "use chunks");
    array = weft_array_from_arrow(device, &c.schema, &c.array);
    weft_array_check(array, &error);
    TEST_ERROR(&error, INVALID, "was released");
    weft_array_release(array);
}

// It gives the column `left` times, and then `last`, which is an errno or 0.
typedef struct source {
    column column;
    int left, last;
} source;

static int get_schema(arrow_stream *self, arrow_schema *schema) {
    *schema = ((source *)self->private_data)->column.schema;
    return 0;
}

static int get_next(arrow_stream *self, arrow_array *array) {
    source *s = self->private_data;
    if (!s->left--) return s->last;
    *array = s->column.array;
    return 0;
}

static const char *get_last_error(arrow_stream *self) { return self ? "the disk is on fire" : NULL; }
static void release_stream(arrow_stream *self) { self->release = NULL; }

static weft_chunks *read_source(weft_device *device, int count, int last, weft_error **error) {
    static source s;
    s = (source){.left = count, .last = last};
    make_column(&s.column);
    arrow_stream stream = {get_schema, get_next, get_last_error, release_stream, &s};
    weft_chunks *chunks = weft_chunks_from_arrow(device, &stream, error);
    assert_null(stream.release);
    return chunks;
}

static void a_stream_may_be_empty_or_fail(void **state) {
    weft_device *device = *state;
    weft_error *error = NULL;
    weft_chunks *chunks = read_source(device, 0, 0, &error);
    TEST_OK(error);
    assert_int_equal(weft_chunks_count(chunks), 1);
    expect_rows(device, weft_chunks_arrays(chunks)[0], 0, values);
    weft_chunks_release(chunks);

    assert_null(read_source(device, 2, EIO, &error));
    assert_int_equal(releases, 2);
    assert_null(read_source(device, 2, 0, &error)); // after an error
    TEST_ERROR(&error, WEFT_ERR_IO, "after 2 chunks: the disk is on fire");
}

// ---- Giving ----

static void a_stream_keeps_its_chunks_and_its_parts_go_in_any_order(void **state) {
    weft_device *device = *state;
    weft_array *arrays[3];
    for (int i = 0; i < 3; i++) // packed, empty, and with gaps
        arrays[i] = weft_array_create(WEFT_ARRAY_DESC(.data = values, .dtype = WEFT_DTYPE_SINT32, .size = 2,
                                                      .length = i == 1 ? 0 : 2, .stride = i == 2 ? 20 : 0,
                                                      .flags = WEFT_ARRAY_EMPTY));
    weft_error *error = NULL;
    weft_chunks *chunks = weft_chunks_create(3, arrays, &error);
    arrow_stream stream, again;
    weft_chunks_to_arrow(weft_device_stream(device), chunks, &stream, &error);
    weft_chunks_to_arrow(weft_device_stream(device), chunks, &again, &error);
    TEST_OK(error);
    weft_chunks_release(chunks);
    for (int i = 0; i < 3; i++) weft_array_destroy(arrays[i]), weft_array_release(arrays[i]);

    arrow_schema schema;
    arrow_array first;
    assert_int_equal(stream.get_schema(&stream, &schema) | stream.get_next(&stream, &first), 0);
    stream.release(&stream);
    assert_null(stream.release);
    assert_true(first.length == 2 && !first.null_count && !strcmp(schema.format, "+w:2"));
    arrow_schema item = *schema.children[0];
    arrow_array child = *first.children[0];
    schema.children[0]->release = NULL;
    first.children[0]->release = NULL;
    schema.release(&schema);
    first.release(&first);
    assert_string_equal(item.format, "i");
    assert_memory_equal(child.buffers[1], values, 4 * sizeof(int));
    item.release(&item);
    child.release(&child);
    assert_true(!schema.release && !first.release && !item.release && !child.release);

    chunks = weft_chunks_from_arrow(NULL, &again, &error);
    TEST_OK(error);
    assert_int_equal(weft_chunks_count(chunks), 3);
    expect_rows(device, weft_chunks_arrays(chunks)[1], 0, values);
    expect_rows(device, weft_chunks_arrays(chunks)[2], 2, (int[]){0, 1, 5, 6});
    weft_chunks_release(chunks);
}

static void a_failure_leaves_the_structs_released(void **state) {
    weft_stream *stream = weft_device_stream(*state);
    column c;
    make_column(&c);
    weft_error *error = NULL;
    weft_array *failed = weft_array_sequence(1, 0, 0), *gone = weft_array_sequence(1, 0, 1);
    weft_array_to_arrow(stream, failed, &c.schema, &c.array, &error);
    assert_true(!c.schema.release && !c.array.release);
    TEST_ERROR(&error, INVALID, "step");
    weft_chunks *chunks = weft_chunks_create(1, &gone, &error);
    weft_array_destroy(gone);
    arrow_stream result = {.release = release_stream};
    weft_chunks_to_arrow(stream, chunks, &result, &error);
    assert_null(result.release);
    TEST_ERROR(&error, INVALID, "destroyed");
    weft_chunks_release(chunks);
    weft_array_release(failed);
    weft_array_release(gone);
}

int main(void) {
    const struct CMUnitTest everywhere[] = {cmocka_unit_test(offsets_of_both_levels_apply),
                                            cmocka_unit_test(a_stream_keeps_its_chunks_and_its_parts_go_in_any_order)};
    const struct CMUnitTest refusals[] = {cmocka_unit_test(a_refused_column_is_released),
                                          cmocka_unit_test(a_stream_may_be_empty_or_fail),
                                          cmocka_unit_test(a_failure_leaves_the_structs_released)};
    int failed = TEST_ON_EVERY_DEVICE("Arrow", everywhere);
    failed |= TEST_ON_MOCK_GPU("Arrow", everywhere);
    return failed | TEST_ON_DEVICE("interp", "Arrow's refusals", refusals);
}
