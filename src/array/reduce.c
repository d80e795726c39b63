// Sums, means and extents down the rows.
//
// The order: rows are dealt in turn to 32 columns, each column is summed pairwise, and then the 32 results are. So 32
// rows form a line in memory, whatever their size, and a thread that owns one place in it and walks down the lines
// reads beside its neighbours, on a GPU and in SIMD lanes alike. Each pass folds runs of lines into one line each.
#include "array/reduce.h"

#include "array/scan.h"
#include "base/error.h"

#include <math.h>

enum {
    COLUMNS = 32,      // part of the order, unlike those below
    MOST_SHARE = 256,  // lines for one thread
    TIERS = 9,         // bits in that number
    LONG_LINE = 4096,  // places that keep a device busy by themselves
    CODE_BUDGET = 128, // in the operand's weight
    MOST_VALUES = 2 * WEFT__NARROW_ROW,
};

// For a GPU.
enum {
    BATCH = 16, // lines that a thread reads at once
    LEAST_SHARE = 32,
    BLOCK_WIDTH = 32, // places in a line
    SHALLOW = 8,      // shares that a block joins
    DEEP = 32,        // the same, for many lines of few lanes
    MOST_DEEP_LANES = 4,
    PLENTY = 4096, // threads for a multiprocessor, over a whole pass
};

// For a core.
enum {
    CORE_BATCH = 4,   // more only takes longer to compile
    SHORT_LINE = 128, // places
    CORE_SHARE = 128,
    CORE_STREAMS = 16,
};

uint32_t weft__reads_at_once(const weft__pass_info *info, uint32_t most) {
    uint64_t weight = (uint64_t)info->weight * (weft__reads_by_rows(info) ? 2 * info->size : 1);
    while (most > 1 && most * weight > CODE_BUDGET) most /= 2;
    return most;
}

weft_value weft__pairwise(weft_builder *b, weft__combiner *combine, const weft_value *terms, uint32_t count,
                          size_t stride) {
    if (count == 1) return terms[0];
    weft_value left = weft__pairwise(b, combine, terms, count / 2, stride);
    return combine(b, left, weft__pairwise(b, combine, terms + count / 2 * stride, count / 2, stride));
}

// ---- The kernel ----

typedef struct fold_variant {
    bool is_extent;
    bool reads_operand; // or else what the pass before left
    uint8_t batch;
    uint8_t depth;      // shares that a block joins through shared memory, or 1
    bool joins_columns; // too, where one block has them all
} fold_variant;

typedef struct folder {
    weft_builder *b;
    weft__pass *pass;
    const weft__pass_info *info;
    fold_variant variant;
    uint32_t lanes, parts;      // that a thread reads from a line, and that it keeps for each of those
    uint32_t count;             // their product
    bool is_ordered;            // it rounds
    weft_value partials, width; // parameters
    weft_value place;           // the thread's, in a line
} folder;

// What a thread has of some lines.
typedef struct partial {
    weft_value values[MOST_VALUES];
} partial;

static weft__combiner *combiner_of(const folder *f, uint32_t value) {
    return !f->variant.is_extent ? weft_add : value % 2 ? weft_max : weft_min;
}

static weft_value neutral(const folder *f, uint32_t value) {
    if (!f->variant.is_extent) return weft__no_term(f->b, f->info->type);
    if (f->info->type == WEFT_FLOAT) return weft_float(f->b, NAN);
    if (f->info->type == WEFT_INT) return weft_int(f->b, value % 2 ? INT32_MIN : INT32_MAX);
    return weft_uint(f->b, value % 2 ? 0 : UINT32_MAX);
}

static partial load_partial(const folder *f, weft_value memory, weft_value index) {
    partial p = {{0}};
    for (uint32_t i = 0; i < f->count; i++)
        p.values[i] = weft_load(f->b, memory, weft__plus(f->b, weft__times(f->b, index, f->count), i));
    return p;
}

static void store_partial(const folder *f, weft_value memory, weft_value index, const partial *p) {
    for (uint32_t i = 0; i < f->count; i++)
        weft_store(f->b, memory, weft__plus(f->b, weft__times(f->b, index, f->count), i), p->values[i]);
}

static partial fold_all(const folder *f, const partial *list, uint32_t count) {
    partial p = {{0}};
    for (uint32_t i = 0; i < f->count; i++) {
        weft_value terms[COLUMNS] = {0};
        for (uint32_t k = 0; k < count; k++) terms[k] = list[k].values[i];
        p.values[i] = weft__pairwise(f->b, combiner_of(f, i), terms, count, 1);
    }
    return p;
}

static partial read_line(const folder *f, weft_value line) {
    weft_builder *b = f->b;
    weft_value index = weft_add(b, weft_mul(b, line, f->width), f->place), lanes[WEFT__NARROW_ROW] = {0};
    if (!f->variant.reads_operand) return load_partial(f, f->partials, index);
    if (f->info->is_flat) {
        lanes[0] = weft__pass_element(f->pass, index);
    } else if (weft__reads_by_rows(f->info)) {
        weft__pass_row(f->pass, index, 0, f->lanes, lanes);
    } else {
        weft_value size = weft_int(b, (int32_t)f->info->size),
                   first_row = weft_mul(b, line, weft_div(b, f->width, size));
        weft_value row = weft_add(b, first_row, weft_div(b, f->place, size));
        lanes[0] = weft__pass_lane(f->pass, row, weft_rem(b, f->place, size));
    }
    partial p = {{0}};
    for (uint32_t i = 0; i < f->count; i++) p.values[i] = lanes[i / f->parts];
    return p;
}

// A pairwise sum that takes its terms one by one, as a binary counter does: while bit k of their number is set, tier k
// has the sum of 2^k of them. Where the order cannot show, one running value serves.
typedef struct counter {
    weft_value tiers[TIERS][MOST_VALUES]; // variables
    uint32_t tier_count;
} counter;

static void begin_counter(const folder *f, counter *c, uint32_t most_terms) {
    c->tier_count = 1;
    while (f->is_ordered && most_terms >> c->tier_count) c->tier_count++;
    for (uint32_t tier = 0; tier < c->tier_count; tier++) {
        for (uint32_t i = 0; i < f->count; i++) {
            c->tiers[tier][i] = weft_variable(f->b, "tier", f->info->type);
            weft_store(f->b, c->tiers[tier][i], 0, neutral(f, i));
        }
    }
}

// `number` counts the terms before this one.
static void count_in(const folder *f, const counter *c, weft_value number, partial term) {
    weft_builder *b = f->b;
    weft_value is_carried = weft_boolean(b, true);
    for (uint32_t tier = 0; tier < c->tier_count; tier++) {
        for (uint32_t i = 0; i < f->count; i++) {
            weft_value held = weft_load(b, c->tiers[tier][i], 0), sum = combiner_of(f, i)(b, held, term.values[i]);
            weft_store(b, c->tiers[tier][i], 0, f->is_ordered ? weft_ite(b, is_carried, term.values[i], held) : sum);
            term.values[i] = sum;
        }
        is_carried = weft_and(b, is_carried, weft__bit_is_set(b, number, tier));
    }
}

// Of its `number` terms, and then `rest` as one more.
static partial total_of(const folder *f, const counter *c, weft_value number, partial rest) {
    weft_builder *b = f->b;
    for (uint32_t tier = 0; tier < c->tier_count; tier++) {
        for (uint32_t i = 0; i < f->count; i++) {
            weft_value sum = combiner_of(f, i)(b, weft_load(b, c->tiers[tier][i], 0), rest.values[i]);
            rest.values[i] = f->is_ordered ? weft_ite(b, weft__bit_is_set(b, number, tier), sum, rest.values[i]) : sum;
        }
    }
    return rest;
}

// Folds `share` lines from `first` on, of an input that has `whole` lines and then `ragged` places of one more. Whole
// lines go in batches, and what is left goes one by one.
static partial fold_share(const folder *f, weft_value first, weft_value share, weft_value whole, weft_value ragged) {
    weft_builder *b = f->b;
    uint32_t batch = f->variant.batch;
    weft_value zero = weft_int(b, 0), batch_count = zero;
    counter batches = {.tier_count = 0}, singles;
    if (batch > 1) {
        batch_count = weft_div(b, weft_clamp(b, weft_sub(b, whole, first), zero, share), weft_int(b, (int32_t)batch));
        begin_counter(f, &batches, MOST_SHARE / batch);
        weft_value turn = weft_for(b, 0, batch_count, 0, NULL), start = weft_add(b, first, weft__times(b, turn, batch));
        partial lines[BATCH];
        for (uint32_t k = 0; k < batch; k++) lines[k] = read_line(f, weft__plus(b, start, k));
        count_in(f, &batches, turn, fold_all(f, lines, batch));
        weft_end(b);
    }

    weft_value done = weft__times(b, batch_count, batch), end = weft_add(b, whole, weft_min(b, ragged, weft_int(b, 1)));
    weft_value single_count = weft_sub(b, weft_clamp(b, weft_sub(b, end, first), zero, share), done);
    begin_counter(f, &singles, batch > 1 ? batch : MOST_SHARE);
    weft_value turn = weft_for(b, 0, single_count, 0, NULL), line = weft_add(b, weft_add(b, first, done), turn);
    weft_value exists = weft_or(b, weft_lt(b, line, whole), weft_lt(b, f->place, ragged));
    partial term = read_line(f, line), nothing = {{0}};
    for (uint32_t i = 0; i < f->count; i++) {
        nothing.values[i] = neutral(f, i);
        term.values[i] = weft_ite(b, exists, term.values[i], nothing.values[i]);
    }
    count_in(f, &singles, turn, term);
    weft_end(b);
    return total_of(f, &batches, batch_count, total_of(f, &singles, single_count, nothing));
}

// Folds the partials of `count` threads that stand `step` apart in the block, at the one whose `rank` among them is 0.
// The others return.
static partial join(const folder *f, const partial *own, weft_value rank, uint32_t count, uint32_t step) {
    weft_builder *b = f->b;
    weft_value memory = weft_shared(b, "partials", weft_array_type(b, f->info->type, count * step * f->count));
    weft_value partials = weft_member_pointer(b, memory, 0), position = weft_thread_id(b);
    weft_value thread =
        weft_add(b, weft__times(b, weft__along(b, position, 1), BLOCK_WIDTH), weft__along(b, position, 0));
    store_partial(f, partials, thread, own);
    weft_sync_block(b);
    weft_if(b, rank);
    weft_return(b, 0);
    weft_end(b);
    partial list[COLUMNS];
    for (uint32_t k = 0; k < count; k++) list[k] = load_partial(f, partials, weft__plus(b, thread, k * step));
    return fold_all(f, list, count);
}

// The grid has the places of a line along x, and the shares along y.
static void write_fold(weft_builder *b, weft__pass *pass, const void *variant) {
    folder f = {.b = b, .pass = pass, .info = weft__pass_info_of(pass), .variant = *(const fold_variant *)variant};
    f.lanes = f.variant.reads_operand && weft__reads_by_rows(f.info) ? f.info->size : 1;
    f.parts = f.variant.is_extent ? 2 : 1;
    f.count = f.lanes * f.parts;
    f.is_ordered = !f.variant.is_extent && weft__pass_is_float(pass);
    if (f.variant.depth > 1) weft_kernel_block_size(b, BLOCK_WIDTH, f.variant.depth, 1);

    weft_value out = weft_kernel_parameter(b, "out", weft_pointer_type(b, f.info->type, 0));
    f.width = weft_kernel_parameter(b, "width", WEFT_INT);
    weft_value share = weft_kernel_parameter(b, "share", WEFT_INT);
    weft_value whole = weft_kernel_parameter(b, "whole", WEFT_INT);
    weft_value ragged = weft_kernel_parameter(b, "ragged", WEFT_INT);
    weft_value divisor = weft_kernel_parameter(b, "divisor", WEFT_FLOAT);
    if (!f.variant.reads_operand)
        f.partials = weft_kernel_parameter(b, "partials", weft_pointer_type(b, f.info->type, WEFT_CONST));

    f.place = weft__along(b, weft_dispatch_id(b), 0);
    weft_value line = weft__along(b, weft_dispatch_id(b), 1);
    partial total = fold_share(&f, weft_mul(b, line, share), share, whole, ragged);
    if (f.variant.depth > 1) {
        total = join(&f, &total, weft__along(b, weft_thread_id(b), 1), f.variant.depth, BLOCK_WIDTH);
        line = weft__along(b, weft_block_id(b), 1);
    }
    if (f.variant.joins_columns) total = join(&f, &total, f.place, COLUMNS, 1);
    if (f.is_ordered) {
        // Not every device divides by 1 exactly.
        weft_value is_mean = weft_ne(b, divisor, weft_float(b, 1));
        for (uint32_t i = 0; i < f.count; i++)
            total.values[i] = weft_ite(b, is_mean, weft_div(b, total.values[i], divisor), total.values[i]);
    }
    store_partial(&f, out, weft_add(b, weft_mul(b, line, f.width), f.place), &total);
}

// ---- The passes ----

// How one pass cuts its lines.
typedef struct cut {
    uint32_t share, depth; // lines for a thread, and shares for a line of the output
} cut;

static uint32_t depth_for(weft_device *device, uint32_t lines, uint32_t width, uint32_t lanes) {
    if (!weft_device_query(device, WEFT_CAP_SHARED_MEMORY_SIZE)) return 1;
    uint64_t most = weft_device_query(device, WEFT_CAP_MAX_BLOCK_THREADS) / BLOCK_WIDTH;
    if (most >= DEEP && lines >= LEAST_SHARE * DEEP && lanes <= MOST_DEEP_LANES) return DEEP;
    return most >= SHALLOW && (width < LONG_LINE || lines >= LEAST_SHARE * SHALLOW) ? SHALLOW : 1;
}

// A thread reads `lanes` from each line.
static cut cut_lines(weft_device *device, uint32_t lines, uint32_t width, uint32_t lanes) {
    // On a core, short lines make one stream through memory. Longer ones are a stream each, and it follows only a few.
    if (!weft_device_query(device, WEFT_CAP_GPU))
        return (cut){width <= SHORT_LINE || lines <= COLUMNS ? CORE_SHARE : CORE_STREAMS, 1};

    // A thread takes more lines only while plenty of threads remain, or if that saves a pass.
    cut c = {LEAST_SHARE, depth_for(device, lines, width, lanes)};
    uint64_t plenty = weft_device_query(device, WEFT_CAP_COMPUTE_UNITS) * PLENTY;
    for (; c.share < MOST_SHARE; c.share *= 2) {
        uint32_t lines_left = weft__pieces(lines, c.share * c.depth);
        bool has_plenty = (uint64_t)lines * width / c.share >= 2 * plenty;
        if (lines_left == 1 || (lines_left > 2 && !has_plenty)) break;
    }
    return c;
}

static weft_status fold_rows(weft__pass *pass, weft__reduction reduction, weft_buffer *result, weft_error **error) {
    const weft__pass_info *info = weft__pass_info_of(pass);
    bool is_extent = reduction == WEFT__REDUCE_EXTENT;
    // Long rows need no columns to fill a line, and only a sum of floats can tell.
    bool has_columns = info->size < LONG_LINE || (!is_extent && weft__pass_is_float(pass));
    uint32_t batch = weft_device_query(info->device, WEFT_CAP_GPU) ? BATCH : CORE_BATCH;
    weft_buffer *partials = NULL;
    for (uint32_t rows = info->length;;) {
        uint32_t columns = has_columns && rows > COLUMNS ? COLUMNS : 1, lines = weft__pieces(rows, columns);
        uint32_t places = !partials && weft__reads_by_rows(info) ? 1 : info->size, width = columns * places;
        cut c = cut_lines(info->device, lines, width, info->size / places);
        uint32_t lines_left = weft__pieces(lines, c.share * c.depth);
        bool joins_columns = lines_left == 1 && c.depth > 1 && columns == COLUMNS && width == BLOCK_WIDTH;
        uint32_t rows_left = joins_columns ? 1 : lines_left * columns;

        uint64_t size = (uint64_t)rows_left * info->size * (is_extent ? 2 : 1) * sizeof(uint32_t);
        weft_buffer *out = rows_left == 1 ? result : weft__pass_scratch(pass, size, error);
        if (!out) return WEFT_ERR_OUT_OF_MEMORY;
        float divisor = rows_left == 1 && reduction == WEFT__REDUCE_MEAN ? (float)info->length : 1;
        fold_variant variant = {is_extent, !partials, (uint8_t)(partials ? batch : weft__reads_at_once(info, batch)),
                                (uint8_t)c.depth, joins_columns};
        weft__pass_kernel kernel = {"fold", write_fold, &variant, sizeof variant, .reads_operand = !partials};
        const weft_arg args[] = {WEFT_ARG(out),
                                 WEFT_ARG((int32_t)width),
                                 WEFT_ARG((int32_t)c.share),
                                 WEFT_ARG((int32_t)(rows / columns)),
                                 WEFT_ARG((int32_t)(rows % columns * places)),
                                 WEFT_ARG(divisor),
                                 WEFT_ARG(partials)};
        uint32_t arg_count = WEFT__COUNT_OF(args) - !partials;
        weft_status status =
            weft__pass_run(pass, &kernel, WEFT_GRID(width, lines_left * c.depth), arg_count, args, error);
        if (status || rows_left == 1) return status;
        partials = out;
        rows = rows_left;
    }
}

weft_status weft__array_reduce(weft__pass *pass, weft__reduction reduction, weft_buffer *result, weft_error **error) {
    return reduction == WEFT__REDUCE_PREFIX_SUM ? weft__scan(pass, result, error)
                                                : fold_rows(pass, reduction, result, error);
}
