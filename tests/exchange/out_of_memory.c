// Fails each allocation of wrapping, DLPack, Arrow and tracing in turn. What was lent must come back exactly once.
#include "exchange/arrow_abi.h"
#include "exchange/dlpack_abi.h"
#include "support/allocations.h"
#include "support/harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void count_release(void *count) { ++*(int *)count; }

// Takes `memory` through every way in and out, and reads it back at the end.
static void go_round(weft_device *device, const weft_buffer_wrap_desc *memory, int seen[4], weft_error **error) {
    weft_stream *stream = weft_device_stream(device);
    weft_buffer *wrapped = weft_buffer_wrap(device, memory, error);
    weft_buffer *buffer = weft_buffer_from_dlpack(device, weft_buffer_to_dlpack(stream, wrapped, NULL, error), error);
    const weft_dlpack_desc *square = WEFT_DLPACK_DESC(.shape = (int64_t[]){2, 2}, .dimensions = 2);
    struct DLManagedTensor *tensor = weft_buffer_to_dlpack_legacy(stream, buffer, square, error);
    if (tensor) tensor->dl_tensor.strides[0] = 1, tensor->dl_tensor.strides[1] = 2;
    weft_array *transposed = weft_array_from_dlpack_legacy(device, tensor);
    arrow_schema schema;
    arrow_array column;
    weft_array_to_arrow(stream, transposed, &schema, &column, error);
    weft_array *array = weft_array_from_arrow(device, &schema, &column);
    if (schema.release) schema.release(&schema);
    weft_chunks *chunks = weft_chunks_create(1, &array, error);
    arrow_stream source;
    weft_chunks_to_arrow(stream, chunks, &source, error);
    weft_chunks *back = weft_chunks_from_arrow(device, &source, error);
    if (back) weft_array_read(stream, weft_chunks_arrays(back)[0], 0, 2, seen, 4 * sizeof *seen, error);
    weft_chunks_release(back);
    weft_chunks_release(chunks);
    weft_array_release(array);
    weft_array_release(transposed);
    weft_buffer_release(buffer);
    weft_buffer_release(wrapped);
}

static void ignore_log(weft_log_level level, const char *message, void *user) {
    (void)level, (void)message, (void)user;
}

static void every_failed_allocation_is_reported_or_harmless(void **state) {
    (void)state;
    char trace[4096];
    snprintf(trace, sizeof trace, "%s/trace.json", test_directory());
    setenv("WEFT_TRACE", trace, 1);
    weft_error *error = NULL;
    weft_context *context = weft_context_create(WEFT_CONTEXT_DESC(.log = ignore_log), &error);
    weft_device *device = weft_device_create(context, WEFT_DEVICE_DESC(.name = "interp"), &error);
    unsetenv("WEFT_TRACE");
    TEST_OK(error);
    for (long allowed = 0, left = -1; left < 0; allowed++) {
        int values[] = {1, 2, 3, 4}, seen[4] = {0}, releases = 0;
        allocations_left = allowed;
        go_round(device,
                 WEFT_BUFFER_WRAP_DESC(.pointer = values, .count = 4, .element = WEFT_INT, .release = count_release,
                                       .user = &releases),
                 seen, &error);
        left = allocations_left;
        allocations_left = -1;
        weft_stream_synchronize(weft_device_stream(device), &error);
        assert_int_equal(releases, 1);
        if (!error) {
            assert_memory_equal(seen, ((int[]){1, 3, 2, 4}), sizeof seen);
            assert_true(left < 0 || allowed > 30);
            continue;
        }
        assert_true(left < 0);
        assert_non_null(strstr(weft_error_message(error), "memory"));
        weft_error_release(error);
        error = NULL;
    }
    weft_device_release(device);
    weft_context_release(context);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_failed_allocation_is_reported_or_harmless)};
    return TEST_ONCE("exchange out of memory", tests);
}
