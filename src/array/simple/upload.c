// Upload steps: host data, in any of the three forms that it may be given in, as arrays.
#include "array/simple/graph.h"

#include "base/number.h"
#include "runtime/runtime.h"

#include <inttypes.h>
#include <string.h>

// Settles `dtype`, `size` and `normalized`.
static weft_status resolve_format(weft_simple_upload_desc *d, weft_error **error) {
    if (d->format) {
        if (d->dtype || d->size || d->normalized)
            return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                              "upload '%s' has a format, so it takes no dtype, size or normalized flag", d->output);
        weft_error *cause = NULL;
        if (weft_array_format_parse(d->format, &d->dtype, &d->size, &d->normalized, &cause))
            return weft__fail_while(error, cause, "upload '%s'", d->output);
        d->format = NULL;
    }
    if (!d->dtype) d->dtype = WEFT_DTYPE_FLOAT32;
    if (!d->size) d->size = 1;
    if (weft_dtype_name(d->dtype)) return WEFT_OK;
    return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "upload '%s' has the unknown dtype %u", d->output, d->dtype);
}

static weft_status check_sources(const weft_simple_upload_desc *d, weft_error **error) {
    int given = (d->data || d->data_size) + (d->numbers || d->number_count) + (d->chunks || d->chunk_count);
    if (given > 1)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "upload '%s' takes only one of data, numbers and chunks",
                          d->output);
    if (!d->chunks != !d->chunk_count || (d->number_count && !d->numbers))
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "upload '%s' needs both a list and its count", d->output);
    if (d->data && !d->data_size)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                          "upload '%s' has data but no data_size: for no rows, give neither", d->output);
    if (d->number_count > INT32_MAX)
        return weft__fail(error, WEFT_ERR_LIMIT, "upload '%s' has %" PRIu64 " numbers; the limit is %d", d->output,
                          d->number_count, INT32_MAX);
    return WEFT_OK;
}

static weft_array *array_of(const weft_simple_upload_desc *d, weft_simple_bytes bytes, bool borrows) {
    weft_array_flags flags = (d->normalized ? WEFT_ARRAY_NORMALIZED : 0) | (borrows ? WEFT_ARRAY_BORROW : 0);
    return weft_array_create(WEFT_ARRAY_DESC(.label = d->output, .data = bytes.size ? bytes.data : "",
                                             .data_size = bytes.size, .offset = d->offset, .stride = d->stride,
                                             .size = d->size, .dtype = d->dtype,
                                             .flags = flags | (bytes.size ? 0 : WEFT_ARRAY_EMPTY)));
}

static weft_status check_bytes(const weft_simple_upload_desc *d, weft_simple_bytes bytes, bool needs_whole_rows,
                               weft_error **error) {
    if (bytes.size && !bytes.data)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "upload '%s' has a size but no data", d->output);
    uint64_t row = (uint64_t)d->size * weft_dtype_width(d->dtype);
    if (!needs_whole_rows || bytes.size % row == 0) return WEFT_OK;
    return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                      "upload '%s' has %" PRIu64 " bytes, which are not whole rows of %" PRIu64, d->output, bytes.size,
                      row);
}

static weft_chunks *chunks_of_bytes(const weft_simple_upload_desc *d, bool is_recipe, weft_error **error) {
    const weft_simple_bytes only = {d->data, d->data_size}, *list = d->chunks ? d->chunks : &only;
    uint32_t count = d->chunks ? d->chunk_count : 1;
    for (uint32_t i = 0; i < count; i++)
        if (check_bytes(d, list[i], !is_recipe, error)) return NULL;
    weft_array **arrays = weft__allocate(count * sizeof *arrays);
    for (uint32_t i = 0; arrays && i < count; i++) arrays[i] = array_of(d, list[i], is_recipe);
    return weft__chunks_take(count, arrays, error);
}

static weft_status convert(const weft_simple_upload_desc *d, unsigned char *to, weft_error **error) {
    uint32_t width = weft_dtype_width(d->dtype);
    for (uint64_t i = 0; i < d->number_count; i++) {
        if (!weft__simple_fits(d->dtype, d->numbers[i]))
            return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                              "number %" PRIu64 " of upload '%s' is %.17g, which is not a %s", i, d->output,
                              d->numbers[i], weft_dtype_name(d->dtype));
        uint64_t bits = weft__simple_bits(d->dtype, d->numbers[i]);
        memcpy(to + i * width, &bits, width); // little-endian, as every device is
    }
    return WEFT_OK;
}

weft_chunks *weft__simple_convert_numbers(const weft_simple_upload_desc *desc, weft_error **error) {
    uint64_t size = desc->number_count * weft_dtype_width(desc->dtype);
    unsigned char *data = weft__allocate(size);
    weft__float_mode mode = weft__float_mode_enter();
    weft_status status = data ? convert(desc, data, error) : weft__fail_memory(error);
    weft__float_mode_leave(mode);
    weft_chunks *chunks =
        status ? NULL : weft__chunks_take_one(array_of(desc, (weft_simple_bytes){data, size}, false), error);
    weft__free(data);
    return chunks;
}

static weft_status check_reusable(const weft_simple_upload_desc *d, weft_error **error) {
    weft_status status = weft__simple_check_rows("upload", d->output, d->dtype, d->size, d->normalized, error);
    if (status) return status;
    if (d->offset || (d->stride && d->stride != d->size * 4))
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                          "upload '%s' has an offset or a stride, but a reusable graph takes packed rows", d->output);
    if (d->number_count % d->size == 0) return WEFT_OK;
    return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                      "upload '%s' has %" PRIu64 " numbers, which are not whole rows of %u", d->output, d->number_count,
                      d->size);
}

weft_status weft_simple_graph_add_upload(weft_simple_graph *graph, const weft_simple_upload_desc *desc,
                                         weft_error **error) {
    if (weft__pending(error)) return weft__pending(error);
    weft_simple_upload_desc d;
    weft_status status = weft__read_desc(&d, sizeof d, WEFT__SIZE_THROUGH(weft_simple_upload_desc, stride), desc,
                                         "weft_simple_upload_desc", error);
    if (!status) status = weft__simple_admit(__func__, graph, WEFT__SIMPLE_UPLOAD, d.output, error);
    if (!status) status = resolve_format(&d, error);
    if (!status) status = check_sources(&d, error);
    if (!status && !graph->device) status = check_reusable(&d, error);
    if (status) return status;

    weft__simple_step step = {
        .kind = WEFT__SIMPLE_UPLOAD, .name = d.output, .type = {d.dtype, d.size, false}, .is_vector = d.chunk_count};
    if (d.numbers && graph->device) {
        d.output = weft__arena_duplicate(&graph->arena, d.output);
        step.numbers = weft__arena_copy(&graph->arena, &d, sizeof d);
        return d.output && step.numbers ? weft__simple_append(graph, step, error) : weft__fail_memory(error);
    }
    weft_error *cause = NULL;
    step.chunks = d.numbers ? weft__simple_convert_numbers(&d, &cause) : chunks_of_bytes(&d, graph->device, &cause);
    return cause ? weft__fail_with(error, cause) : weft__simple_append(graph, step, error);
}
