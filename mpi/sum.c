// Float sums in the order that one device uses: row r goes to column r mod 32, each column is summed pairwise, and then
// the columns are.
//
// Any aligned run of 2^k terms of a column is a node of that tree, and a shard's terms fall into a few such runs, which
// depend only on where it begins and ends. Each rank finds the values of its nodes, and all ranks join all the nodes.
// The device does nearly all the adding: a fold makes one row of 16, and leaves the shard's ragged ends to the host.
#include "vector.h"

#include <fenv.h>
#include <stdlib.h>
#include <string.h>

enum {
    COLUMNS = 32,
    FOLD_LEVELS = 4,
    FOLD_ROWS = COLUMNS << FOLD_LEVELS, // which give one row for each column
    HOST_ROWS = 4 * FOLD_ROWS,          // are too few to fold
    MOST_PIECES = 2 * 32 / FOLD_LEVELS + 1,
    MOST_NODES = 2 * 64,
};

// clang-format off
static const char fold_source[] = WEFT_SOURCE(
    float two(const float *x, uint i, uint step) { return x[i] + x[i + step]; }
    float four(const float *x, uint i, uint step) { return two(x, i, step) + two(x, i + 2 * step, step); }
    float eight(const float *x, uint i, uint step) { return four(x, i, step) + four(x, i + 4 * step, step); }

    kernel void mpi_fold(const float *x, uint first, uint step, float *sums) {
        uint across = dispatch_id().x, down = dispatch_id().y, i = first + 16 * down * step + across;
        sums[down * step + across] = eight(x, i, step) + eight(x, i + 8 * step, step);
    }
);
// clang-format on

// ---- On the device ----

// Rows from `first` to `end` of the whole vector, after it has been folded to nodes of 2^level terms.
typedef struct piece {
    uint64_t first, end;
    uint32_t level;
    float *rows;
} piece;

typedef struct folding {
    weft__mpi_call *call;
    uint32_t size, count;
    piece pieces[MOST_PIECES]; // in the order of the vector
} folding;

static void download(folding *f, weft_buffer *buffer, uint64_t skipped, piece part) {
    uint64_t row_bytes = f->size * sizeof(float), length = part.end - part.first;
    if (!length || !(part.rows = weft__mpi_allocate(f->call, length, row_bytes))) return;
    f->pieces[f->count++] = part;
    weft_stream_download(f->call->team->stream, buffer, skipped * row_bytes, part.rows, length * row_bytes,
                         &f->call->cause);
}

static void fold(folding *f, weft_buffer *buffer, piece all) {
    if (all.end - all.first <= HOST_ROWS) {
        download(f, buffer, 0, all);
        return;
    }
    weft_mpi_team *team = f->call->team;
    weft_error **error = &f->call->cause;
    uint64_t first = (all.first + FOLD_ROWS - 1) / FOLD_ROWS, end = all.end / FOLD_ROWS, step = COLUMNS * f->size;
    download(f, buffer, 0, (piece){all.first, first * FOLD_ROWS, all.level, NULL});

    if (!team->fold) team->fold = weft_kernel_compile(team->device, WEFT_KERNEL_DESC(.source = fold_source), error);
    weft_buffer *sums =
        weft_buffer_create(team->device, WEFT_BUFFER_DESC(.size = (end - first) * step * sizeof(float)), error);
    weft_dispatch(team->stream, team->fold, WEFT_GRID(step, end - first),
                  WEFT_ARGS(buffer, (first * FOLD_ROWS - all.first) * f->size, step, sums), error);
    fold(f, sums, (piece){first * COLUMNS, end * COLUMNS, all.level + FOLD_LEVELS, NULL});
    weft_buffer_release(sums);

    download(f, buffer, end * FOLD_ROWS - all.first, (piece){end * FOLD_ROWS, all.end, all.level, NULL});
}

// The buffer of `*terms`, which are replaced by a copy if there are gaps between their rows.
static weft_buffer *packed_rows(weft__mpi_call *call, weft_array **terms) {
    uint64_t stride = 0;
    weft_array_evaluate(call->team->stream, 1, terms, &call->cause);
    weft_buffer *buffer = weft_array_buffer(*terms, &stride, &call->cause);
    if (!buffer || weft_array_length(*terms) == 1 || stride == weft_array_size(*terms) * sizeof(float)) return buffer;
    weft_buffer_release(buffer);
    weft_array *copy = weft_array_copy(*terms);
    weft_array_release(*terms);
    *terms = copy;
    weft_array_evaluate(call->team->stream, 1, terms, &call->cause);
    return weft_array_buffer(copy, NULL, &call->cause);
}

static void fold_shard(folding *f, weft_array *shard) {
    const weft_mpi_team *team = f->call->team;
    weft_array *terms = shard;
    if (weft_array_dtype(shard) == WEFT_DTYPE_FLOAT32)
        weft_array_retain(shard);
    else
        terms = weft_array_convert(shard, WEFT_DTYPE_FLOAT32, WEFT_ROUND_TRUNCATE);
    weft_buffer *buffer = packed_rows(f->call, &terms);
    fold(f, buffer, (piece){team->starts[team->rank], team->starts[team->rank + 1], 0, NULL});
    weft_stream_synchronize(team->stream, &f->call->cause);
    weft_buffer_release(buffer);
    weft_array_release(terms);
}

// ---- On the host ----

// The fewest nodes that cover a run of a column's terms, in order.
typedef struct column {
    uint32_t size, count;
    uint8_t levels[MOST_NODES];
    float *values; // `size` for each node
} column;

static void join_last_two(column *c) {
    c->count--;
    float *right = c->values + (size_t)c->count * c->size, *left = right - c->size;
    for (uint32_t lane = 0; lane < c->size; lane++) left[lane] += right[lane];
    c->levels[c->count - 1]++;
}

// Adds the node that is number `index` at its level, and follows those that the column has.
static void push(column *c, uint32_t level, uint64_t index, const float *value) {
    memcpy(c->values + (size_t)c->count * c->size, value, c->size * sizeof *value);
    c->levels[c->count++] = level;
    for (; index % 2 && c->count > 1 && c->levels[c->count - 2] == c->levels[c->count - 1]; index /= 2)
        join_last_two(c);
}

// How many terms column `x` has before `row`.
static uint64_t terms_before(uint64_t row, uint32_t x) { return row / COLUMNS + (row % COLUMNS > x); }

// Room for the nodes of any run of the vector in one column, and for one that is being pushed.
static uint32_t node_room(uint64_t total) { return 2 * (64 - __builtin_clzll(total / COLUMNS + 1)) + 1; }

static void find_nodes(const folding *f, float *nodes, uint32_t room) {
    for (uint32_t x = 0; x < COLUMNS; x++) {
        column c = {.size = f->size, .values = nodes + (size_t)x * room * f->size};
        for (const piece *p = f->pieces; p < f->pieces + f->count; p++)
            for (uint64_t i = terms_before(p->first, x); i < terms_before(p->end, x); i++)
                push(&c, p->level, i, p->rows + (i * COLUMNS + x - p->first) * f->size);
    }
}

static void push_run(column *c, uint64_t first, uint64_t end, const float *nodes) {
    for (; first < end; nodes += c->size) {
        uint32_t level = 63 - __builtin_clzll(end - first);
        if (first && (uint32_t)__builtin_ctzll(first) < level) level = __builtin_ctzll(first);
        push(c, level, first >> level, nodes);
        first += UINT64_C(1) << level;
    }
}

// An odd one out moves up as it is, so what is left over joins from the right.
static void finish(column *c) {
    while (c->count > 1) join_last_two(c);
}

// Leaves the sum at the start of `scratch`, which has room for a node for each column, and for one whole column.
static void join_nodes(const weft_mpi_team *team, const float *nodes, uint32_t size, uint32_t room, float *scratch) {
    size_t column_floats = (size_t)room * size;
    column columns = {.size = size, .values = scratch};
    for (uint32_t x = 0; x < COLUMNS && x < team->starts[team->rank_count]; x++) {
        column c = {.size = size, .values = scratch + (size_t)COLUMNS * size};
        for (size_t rank = 0; rank < team->rank_count; rank++)
            push_run(&c, terms_before(team->starts[rank], x), terms_before(team->starts[rank + 1], x),
                     nodes + (rank * COLUMNS + x) * column_floats);
        finish(&c);
        push(&columns, 0, x, c.values);
    }
    finish(&columns);
}

weft_array *weft__mpi_float_sum(weft__mpi_call *call, weft_array *shard, bool wants_mean) {
    const weft_mpi_team *team = call->team;
    uint64_t total = team->starts[team->rank_count];
    uint32_t size = weft_array_size(shard), room = node_room(total);
    uint64_t node_bytes = (uint64_t)COLUMNS * room * size * sizeof(float);
    if (node_bytes > INT32_MAX) weft__mpi_fail(call, WEFT_ERR_LIMIT, "rows of %u lanes are too wide to sum", size);
    float *mine = weft__mpi_allocate(call, 1, node_bytes),
          *all = weft__mpi_allocate(call, team->rank_count, node_bytes);
    float *sum = weft__mpi_allocate(call, (uint64_t)(COLUMNS + room) * size, sizeof *sum);
    folding f = {.call = call, .size = size};
    if (sum) fold_shard(&f, shard);

    if (weft__mpi_agree(call, NULL) && sum) {
        // Like a device, round to nearest and keep subnormals, whatever mode the program has set.
        fenv_t callers;
        fegetenv(&callers);
        fesetenv(FE_DFL_ENV);
        find_nodes(&f, mine, room);
        if (weft__mpi_collect(call, mine, all, (int)node_bytes)) join_nodes(team, all, size, room, sum);
        for (uint32_t lane = 0; wants_mean && lane < size; lane++) sum[lane] /= (float)total;
        fesetenv(&callers);
    }
    weft_array *result = weft__mpi_array(call, (weft__mpi_row){WEFT_DTYPE_FLOAT32, size, WEFT_ARRAY_CONSTANT}, sum, 1);
    for (uint32_t i = 0; i < f.count; i++) free(f.pieces[i].rows);
    free(sum);
    free(all);
    free(mine);
    return result;
}
