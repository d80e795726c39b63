// The kernels that are not reductions. Each is plain, with a thread for each element or narrow row, and is left to the
// compiler to vectorise.
#include "array/emit.h"

#include <weft/event.h>

static weft_value thread_index(weft_builder *b, uint32_t axis) {
    return weft_cast(b, WEFT_INT, weft_member(b, weft_dispatch_id(b), axis));
}

// ---- Storing rows ----

typedef enum store_shape { BY_ELEMENT, BY_ROW, BY_LANE_AND_ROW } store_shape;

typedef struct store_variant {
    uint32_t shape, stride; // in elements
} store_variant;

static void write_store(weft_builder *b, weft__pass *pass, const void *data) {
    const store_variant *variant = data;
    const weft__step *operand = pass->operand;
    weft_value result = weft_kernel_parameter(b, "result", weft_pointer_type(b, weft__dtype_scalar(operand->dtype), 0));
    weft_value x = thread_index(b, 0);
    if (variant->shape == BY_ELEMENT) {
        weft_store(b, result, x, weft__pass_element(pass, x));
        return;
    }
    weft_value row = variant->shape == BY_ROW ? x : thread_index(b, 1);
    weft_value first = weft_mul(b, row, weft_int(b, (int32_t)variant->stride));
    if (variant->shape == BY_LANE_AND_ROW) {
        weft_value value = weft__pass_lane(pass, row, x);
        weft_store(b, result, weft_add(b, first, x), value);
        return;
    }
    weft_value lanes[WEFT__NARROW_ROW];
    weft__pass_row(pass, row, 0, operand->size, lanes);
    for (uint32_t k = 0; k < operand->size; k++)
        weft_store(b, result, weft_add(b, first, weft_int(b, (int32_t)k)), lanes[k]);
}

weft_status weft__pass_store(weft__pass *pass, const weft__rows *to, weft_error **error) {
    const weft__step *operand = pass->operand;
    uint64_t length = operand->length, size = operand->size;
    store_variant variant = {weft__is_wide(operand) ? BY_LANE_AND_ROW : BY_ROW,
                             (uint32_t)(to->stride / weft_dtype_width(operand->dtype))};
    if (pass->info.is_flat && variant.stride == size) variant.shape = BY_ELEMENT;
    weft_grid grid = variant.shape == BY_ELEMENT ? *WEFT_GRID(length * size)
                     : variant.shape == BY_ROW   ? *WEFT_GRID(length)
                                                 : *WEFT_GRID(size, length);
    weft__pass_kernel kernel = {"array", write_store, &variant, sizeof variant, .reads_operand = true};
    weft_buffer *result = weft__pass_view(pass, to, weft__step_span(operand, to), error);
    return weft__pass_run(pass, &kernel, &grid, WEFT_ARGS(result), error);
}

// ---- Copying rows ----

static weft_status copy_apart(weft__arena *arena, weft_stream *stream, const weft__step *shape, const weft__rows *to,
                              const weft__rows *from, weft_error **error) {
    static const weft_dtype unsigned_of_width[] = {
        [1] = WEFT_DTYPE_UINT8, [2] = WEFT_DTYPE_UINT16, [4] = WEFT_DTYPE_UINT32};
    weft__step bits = {.op = WEFT__ARRAY_INPUT,
                       .dtype = unsigned_of_width[weft_dtype_width(shape->dtype)],
                       .size = shape->size,
                       .length = shape->length,
                       .rows = *from};
    weft__pass pass = {
        .arena = arena, .stream = stream, .visit = 1, .operand = &bits, .is_raw = true, .dtype = bits.dtype};
    uint64_t size = weft__step_row_bytes(shape) * shape->length;
    if (weft__step_span(shape, to) == size && weft__step_span(shape, from) == size) {
        weft_buffer *target = weft__pass_view(&pass, to, size, error),
                    *source = weft__pass_view(&pass, from, size, error);
        if (!weft_stream_copy(stream, target, source, error)) weft__count_pass(weft_stream_device(stream));
    } else if (!weft__pass_begin(&pass, error)) {
        weft__pass_store(&pass, to, error);
    }
    weft__pass_end(&pass);
    return weft__pending(error);
}

weft_status weft__copy_rows(weft__arena *arena, weft_stream *stream, const weft__step *shape, const weft__rows *to,
                            const weft__rows *from, weft_error **error) {
    if (!shape->length) return WEFT_OK;
    if (!weft__rows_overlap(to, weft__step_span(shape, to), from, weft__step_span(shape, from)))
        return copy_apart(arena, stream, shape, to, from, error);
    weft__rows between = {.stride = weft__step_row_bytes(shape)};
    between.store = weft__store_create(stream, weft__step_span(shape, &between), NULL, error);
    if (between.store && !copy_apart(arena, stream, shape, &between, from, error))
        copy_apart(arena, stream, shape, to, &between, error);
    weft__store_free(between.store);
    return weft__pending(error);
}

// ---- Checking segment starts ----

static void write_check(weft_builder *b, weft__pass *pass, const void *variant) {
    (void)variant;
    weft_value length = weft_kernel_parameter(b, "length", WEFT_INT), zero = weft_int(b, 0), i = thread_index(b, 0);
    weft_value start = weft_cast(b, WEFT_INT, weft__pass_element(pass, i));
    weft_value before = weft__pass_element(pass, weft_max(b, weft_sub(b, i, weft_int(b, 1)), zero));
    weft_value is_in_order =
        weft_ite(b, weft_eq(b, i, zero), weft_eq(b, start, zero), weft_ge(b, start, weft_cast(b, WEFT_INT, before)));
    weft_assert(b, weft_and(b, is_in_order, weft_le(b, start, length)),
                "segmentedMap: the starts must begin with 0, never decrease, and end at the length or below");
}

// The wait is for an event, since one for the stream would also be for callbacks, which may want the lock of these
// arrays.
static weft_status read_and_check(weft__pass *pass, const weft__step *check, weft_error **error) {
    const weft__step *starts = pass->operand;
    uint64_t span = weft__step_span(starts, &starts->rows);
    unsigned char *rows = weft__allocate(span);
    if (!rows) return weft__fail_memory(error);
    weft_event *done = weft_event_create(pass->info.device, NULL, error);
    weft_buffer *view = weft__pass_view(pass, &starts->rows, span, error);
    if (!weft_stream_download(pass->stream, view, 0, rows, span, error)) {
        if (weft_stream_signal(pass->stream, done, error))
            weft_stream_synchronize(pass->stream, error);
        else
            weft_event_synchronize(done, error);
    }
    const char *problem = weft__pending(error) ? NULL
                                               : weft__check_starts(rows, starts->rows.stride, starts->dtype,
                                                                    starts->length, check->option);
    if (problem)
        weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "segmentedMap: for a length of %u, the starts in %s %s",
                   check->option, weft__title_of(check->payload).text, problem);
    weft_event_release(done);
    weft__free(rows);
    return weft__pending(error);
}

weft_status weft__pass_check_starts(weft__pass *pass, const weft__step *check, bool may_wait, weft_error **error) {
    if (may_wait) return read_and_check(pass, check, error);
    weft__pass_kernel kernel = {"check_starts", write_check, .reads_operand = true, .has_assertions = true};
    return weft__pass_run(pass, &kernel, WEFT_GRID(pass->operand->length), WEFT_ARGS(check->option), error);
}
