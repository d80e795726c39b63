#include "simple_graphs/fixture.h"

#include <string.h>

weft_device *device;
weft_stream *stream;
weft_error *error;

typedef struct kept {
    weft_array *array;
    weft_chunks *chunks;
    weft_simple_graph *graph;
    weft_simple_program *program;
    weft_simple_results *results;
    weft_simple_scope *scope;
    weft_buffer *buffer;
    weft_device *device;
} kept;

static kept all[1024];
static size_t kept_count;
static uint64_t bytes_before;

static void keep(kept object) {
    assert_true(kept_count < TEST_COUNT(all));
    all[kept_count++] = object;
}

#define KEEPER(type, field)                                                                                            \
    type *keep_##field(type *field) {                                                                                  \
        keep((kept){.field = field});                                                                                  \
        return field;                                                                                                  \
    }
KEEPER(weft_array, array)
KEEPER(weft_chunks, chunks)
KEEPER(weft_simple_graph, graph)
KEEPER(weft_simple_program, program)
KEEPER(weft_simple_results, results)
KEEPER(weft_simple_scope, scope)
KEEPER(weft_buffer, buffer)

weft_device *other_device(void) {
    weft_device *other = weft_device_create(NULL, WEFT_DEVICE_DESC(.name = "interp", .thread_count = 1), &error);
    keep((kept){.device = other});
    return other;
}

// Oldest first, which is the harder order.
static void release_kept(void) {
    for (size_t i = 0; i < kept_count; i++) {
        weft_array_release(all[i].array);
        weft_chunks_release(all[i].chunks);
        weft_simple_graph_release(all[i].graph);
        weft_simple_program_release(all[i].program);
        weft_simple_results_release(all[i].results);
        weft_simple_scope_release(all[i].scope);
        weft_buffer_release(all[i].buffer);
        weft_device_release(all[i].device);
    }
    kept_count = 0;
}

void begin(void **state) {
    release_kept(); // by a test that failed
    weft_error_release(error);
    error = NULL;
    device = *state;
    stream = weft_device_stream(device);
    bytes_before = weft_device_query(device, WEFT_STAT_ARRAY_BYTES);
}

void finish(void) {
    release_kept();
    TEST_OK(error);
    assert_int_equal(bytes_held(), 0);
}

uint64_t bytes_held(void) { return weft_device_query(device, WEFT_STAT_ARRAY_BYTES) - bytes_before; }
uint64_t passes(void) { return weft_device_query(device, WEFT_STAT_ARRAY_PASSES); }

weft_array *host_array(weft_dtype dtype, uint32_t size, const void *data, size_t data_size) {
    return ARRAY(.data = data, .data_size = data_size, .size = size, .dtype = dtype);
}

void expect_rows(weft_array *array, const char *format, const void *data, size_t size, const char *file, int line) {
    test_expect_ok(error, file, line);
    unsigned char got[256] = {0};
    uint64_t length = weft_array_length(array);
    _assert_string_equal(weft_array_format(array), format, file, line);
    _assert_int_equal(length * weft_array_size(array) * weft_dtype_width(weft_array_dtype(array)), size, file, line);
    _assert_true(weft_array_is_evaluated(array), "the array is evaluated", file, line);
    weft_array_read(stream, array, 0, length, got, sizeof got, &error);
    test_expect_ok(error, file, line);
    _assert_memory_equal(got, data, size, file, line);
}

weft_array *chunk_of(const weft_simple_results *results, const char *name, uint32_t index) {
    weft_chunks *chunks = weft_simple_results_chunks(results, name, &error);
    TEST_OK(error);
    assert_true(index < weft_chunks_count(chunks));
    return weft_chunks_arrays(chunks)[index];
}
