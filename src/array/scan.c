// The prefix sum for any device, as plain kernels: each level of the tree is one pass on the way up and one on the way
// down, in which a thread takes one lane of a short run of rows.
#include "array/scan.h"

enum {
    SIMD_RUN = 8, // rows for a thread: any further apart, and a gang's loads would be gathers
    GPU_RUN = 16,
    LIGHT = 8, // the most weight that is cheaper to compute twice than to store
};

weft_value weft__sweep_down(weft_builder *b, weft_value before, weft_value *terms, uint32_t count, size_t stride,
                            bool is_inclusive) {
    if (count == 1) {
        weft_value term = terms[0];
        terms[0] = is_inclusive ? weft_add(b, before, term) : before;
        return term;
    }
    uint32_t half = count / 2;
    weft_value left = weft__sweep_down(b, before, terms, half, stride, is_inclusive);
    weft_value right =
        weft__sweep_down(b, weft_add(b, before, left), terms + half * stride, half, stride, is_inclusive);
    return weft_add(b, left, right);
}

// ---- Storing the operand ----

static void write_operand(weft_builder *b, weft__pass *pass, const void *variant) {
    (void)variant;
    const weft__pass_info *info = weft__pass_info_of(pass);
    weft_value out = weft_kernel_parameter(b, "out", weft_pointer_type(b, info->type, 0));
    weft_value x = weft__along(b, weft_dispatch_id(b), 0);
    if (info->is_flat) {
        weft_store(b, out, x, weft__pass_element(pass, x));
    } else if (weft__reads_by_rows(info)) {
        weft_value lanes[WEFT__NARROW_ROW];
        weft__pass_row(pass, x, 0, info->size, lanes);
        for (uint32_t i = 0; i < info->size; i++)
            weft_store(b, out, weft__plus(b, weft__times(b, x, info->size), i), lanes[i]);
    } else {
        weft_value row = weft__along(b, weft_dispatch_id(b), 1);
        weft_store(b, out, weft_add(b, weft__times(b, row, info->size), x), weft__pass_lane(pass, row, x));
    }
}

static weft_status store_operand(weft__pass *pass, weft_buffer *out, weft_error **error) {
    const weft__pass_info *info = weft__pass_info_of(pass);
    const weft__pass_kernel kernel = {.name = "scan_operand", .write = write_operand, .reads_operand = true};
    const weft_grid *grid = info->is_flat               ? WEFT_GRID(info->length * info->size)
                            : weft__reads_by_rows(info) ? WEFT_GRID(info->length)
                                                        : WEFT_GRID(info->size, info->length);
    return weft__pass_run(pass, &kernel, grid, WEFT_ARGS(out), error);
}

// ---- The sweeps ----

typedef struct sweep_variant {
    bool goes_down;
    bool reads_operand; // or else the level's own rows
    bool is_inclusive;  // the level is the result
    uint8_t run;
    uint8_t narrow_size; // or 0 for wide rows, whose lanes go along the grid's x and whose runs go along its y
} sweep_variant;

static void write_sweep(weft_builder *b, weft__pass *pass, const void *variant) {
    const sweep_variant *v = variant;
    const weft_type *type = weft__pass_info_of(pass)->type;
    weft_value level = weft_kernel_parameter(b, "level", weft_pointer_type(b, type, v->goes_down ? 0 : WEFT_CONST));
    weft_value above = weft_kernel_parameter(b, "above", weft_pointer_type(b, type, v->goes_down ? WEFT_CONST : 0));
    weft_value rows = weft_kernel_parameter(b, "rows", WEFT_INT);

    weft_value x = weft__along(b, weft_dispatch_id(b), 0);
    weft_value size = v->narrow_size ? weft_int(b, v->narrow_size) : weft__along(b, weft_dispatch_size(b), 0);
    weft_value run = v->narrow_size ? weft_div(b, x, size) : weft__along(b, weft_dispatch_id(b), 1);
    weft_value lane = v->narrow_size ? weft_rem(b, x, size) : x, first_row = weft__times(b, run, v->run);
    weft_value own = v->narrow_size ? x : weft_add(b, weft_mul(b, run, size), x);

    weft_value indices[GPU_RUN] = {0}, terms[GPU_RUN] = {0};
    weft_value first = weft_add(b, weft_mul(b, first_row, size), lane);
    for (uint32_t k = 0; k < v->run; k++) {
        indices[k] = weft_add(b, first, weft__times(b, size, k));
        terms[k] = v->reads_operand ? weft__pass_element(pass, indices[k]) : weft_load(b, level, indices[k]);
    }
    if (!v->goes_down) {
        weft_store(b, above, own, weft__pairwise(b, weft_add, terms, v->run, 1));
        return;
    }

    weft_value before = weft_ite(b, run, weft_load(b, above, own), weft__no_term(b, type));
    weft__sweep_down(b, before, terms, v->run, 1, v->is_inclusive);
    for (uint32_t k = 0; k < v->run; k++) {
        // Past the last row the level ends, but the index of a wide row could wrap back into it.
        weft_if(b, v->narrow_size ? weft_boolean(b, true) : weft_lt(b, weft__plus(b, first_row, k), rows));
        weft_store(b, level, indices[k], terms[k]);
        weft_end(b);
    }
}

// Turns the `rows` rows of a level into their prefix sums. `variant` is that of its sweep down.
static weft_status scan_level(weft__pass *pass, sweep_variant variant, weft_buffer *level, uint32_t rows,
                              weft_error **error) {
    uint32_t size = weft__pass_info_of(pass)->size, runs = weft__pieces(rows, variant.run);
    const weft_grid *grid = variant.narrow_size ? WEFT_GRID(runs * size) : WEFT_GRID(size, runs);
    weft_buffer *above = weft__pass_scratch(pass, (uint64_t)runs * size * sizeof(uint32_t), error);
    if (!above) return WEFT_ERR_OUT_OF_MEMORY;
    if (runs > 1) {
        sweep_variant up = {false, variant.reads_operand, false, variant.run, variant.narrow_size};
        weft__pass_kernel kernel = {"scan_up", write_sweep, &up, sizeof up, .reads_operand = up.reads_operand};
        weft_status status = weft__pass_run(pass, &kernel, grid, WEFT_ARGS(level, above, (int32_t)rows), error);
        sweep_variant next = {true, false, false, variant.run, variant.narrow_size};
        if (!status) status = scan_level(pass, next, above, runs, error);
        if (status) return status;
    }
    weft__pass_kernel kernel = {"scan_down", write_sweep, &variant, sizeof variant,
                                .reads_operand = variant.reads_operand};
    return weft__pass_run(pass, &kernel, grid, WEFT_ARGS(level, above, (int32_t)rows), error);
}

weft_status weft__scan(weft__pass *pass, weft_buffer *result, weft_error **error) {
    const weft__pass_info *info = weft__pass_info_of(pass);
    if (weft__can_look_back(info)) return weft__scan_looking_back(pass, result, error);

    // Both sweeps read the operand, so a costly one is computed once, into the result, and summed there.
    sweep_variant variant = {.goes_down = true,
                             .reads_operand = info->is_flat && info->weight <= LIGHT,
                             .is_inclusive = true,
                             .run = weft_device_query(info->device, WEFT_CAP_GPU) ? GPU_RUN : SIMD_RUN,
                             .narrow_size = info->size < WEFT__NARROW_ROW ? (uint8_t)info->size : 0};
    weft_status status = variant.reads_operand ? WEFT_OK : store_operand(pass, result, error);
    return status ? status : scan_level(pass, variant, result, info->length, error);
}
