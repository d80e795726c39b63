// Sharded vectors: where the shards lie, moving rows between ranks, and the reductions whose order does not matter.
#include "vector.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

weft__mpi_row weft__mpi_row_of(const weft_array *array) {
    return (weft__mpi_row){weft_array_dtype(array), weft_array_size(array),
                           weft_array_get_flags(array) & WEFT_ARRAY_NORMALIZED};
}

weft_array *weft__mpi_array(weft__mpi_call *call, weft__mpi_row row, const void *data, uint64_t length) {
    if (call->cause) return NULL;
    weft_array *array =
        weft_array_create(WEFT_ARRAY_DESC(.data = length ? data : "", .length = length, .size = row.size,
                                          .dtype = row.dtype, .flags = row.flags | (length ? 0 : WEFT_ARRAY_EMPTY)));
    if (!weft_array_check(array, &call->cause)) return array;
    weft_array_release(array);
    return NULL;
}

void *weft__mpi_read(weft__mpi_call *call, weft_array *array) {
    if (weft_array_check(array, &call->cause)) return NULL;
    uint64_t length = weft_array_length(array), row_bytes = weft__mpi_row_bytes(weft__mpi_row_of(array));
    void *rows = weft__mpi_allocate(call, length, row_bytes);
    if (!weft_array_read(call->team->stream, array, 0, length, rows, length * row_bytes, &call->cause)) return rows;
    free(rows);
    return NULL;
}

weft_array *weft__mpi_end_with(weft__mpi_call *call, weft_array *result) {
    if (result) weft_array_check(result, &call->cause);
    if (!weft__mpi_end(call)) return result;
    weft_array_release(result);
    return NULL;
}

// ---- Where the shards lie ----

static uint64_t length_on(const weft_mpi_team *team, uint32_t rank) {
    return team->starts[rank + 1] - team->starts[rank];
}

static bool collect_starts(weft__mpi_call *call, uint64_t length) {
    uint64_t *starts = call->team->starts;
    if (!weft__mpi_collect(call, &length, starts + 1, sizeof length)) return false;
    for (uint32_t rank = 0; rank < call->team->rank_count; rank++)
        if (__builtin_add_overflow(starts[rank], starts[rank + 1], &starts[rank + 1]))
            return weft__mpi_fail(call, WEFT_ERR_LIMIT, "the lengths add up to 2^64 or more");
    return true;
}

bool weft__mpi_find_starts(weft__mpi_call *call, const weft_array *shard, uint32_t root) {
    if (!shard) weft__mpi_fail(call, WEFT_ERR_INVALID_ARGUMENT, "the shard is NULL: give an array with no rows");
    weft_array_check(shard, &call->cause);
    weft__mpi_row row = weft__mpi_row_of(shard);
    char destination[32] = "";
    if (root != WEFT_MPI_EVERY_RANK) snprintf(destination, sizeof destination, " for rank %u", root);
    return weft__mpi_agree(call, "on rows of %u x %s%s%s", row.size, row.flags ? "normalized " : "",
                           call->cause ? "" : weft_dtype_name(row.dtype), destination) &&
           collect_starts(call, weft_array_length(shard));
}

uint64_t weft_mpi_share(const weft_mpi_team *team, uint64_t total, uint64_t *first) {
    uint64_t start = team ? weft__mpi_cut(total, team->rank_count, team->rank) : 0;
    if (first) *first = start;
    return team ? weft__mpi_cut(total, team->rank_count, team->rank + 1) - start : 0;
}

weft_status weft_mpi_locate(weft_mpi_team *team, uint64_t length, uint64_t *first, uint64_t *total,
                            weft_error **error) {
    weft__mpi_call call;
    bool is_found =
        weft__mpi_begin(&call, team, __func__, error) && weft__mpi_agree(&call, NULL) && collect_starts(&call, length);
    if (first) *first = is_found ? team->starts[team->rank] : 0;
    if (total) *total = is_found ? team->starts[team->rank_count] : 0;
    return weft__mpi_end(&call);
}

// ---- Moving rows ----

// The team's `starts` as MPI takes them: in elements, as ints.
typedef struct layout {
    MPI_Datatype element;
    int *counts, *offsets; // one allocation
} layout;

static layout lay_out(weft__mpi_call *call, weft__mpi_row row) {
    const weft_mpi_team *team = call->team;
    uint64_t total = team->starts[team->rank_count];
    if (total > INT32_MAX / row.size)
        weft__mpi_fail(call, WEFT_ERR_LIMIT, "%" PRIu64 " rows of %u are 2^31 elements or more, which no array holds",
                       total, row.size);
    uint32_t width = weft_dtype_width(row.dtype);
    layout made = {.element = width == 1 ? MPI_UINT8_T : width == 2 ? MPI_UINT16_T : MPI_UINT32_T};
    made.counts = weft__mpi_allocate(call, 2 * (uint64_t)team->rank_count, sizeof(int));
    if (!made.counts) return made;
    made.offsets = made.counts + team->rank_count;
    for (uint32_t rank = 0; rank < team->rank_count; rank++) {
        made.counts[rank] = (int)(length_on(team, rank) * row.size);
        made.offsets[rank] = (int)(team->starts[rank] * row.size);
    }
    return made;
}

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it takes only MPI_Wait() to end a request

// The shards' lengths are in the team's `starts`.
static weft_array *gather_rows(weft__mpi_call *call, weft__mpi_row row, const void *mine, uint32_t root) {
    const weft_mpi_team *team = call->team;
    uint64_t length = root == WEFT_MPI_EVERY_RANK || root == team->rank ? team->starts[team->rank_count] : 0;
    layout parts = lay_out(call, row);
    void *all = weft__mpi_allocate(call, length, weft__mpi_row_bytes(row));
    if (weft__mpi_agree(call, NULL) && parts.counts) {
        MPI_Request request;
        int count = parts.counts[team->rank];
        int code = root == WEFT_MPI_EVERY_RANK
                       ? MPI_Iallgatherv(mine, count, parts.element, all, parts.counts, parts.offsets, parts.element,
                                         team->communicator, &request)
                       : MPI_Igatherv(mine, count, parts.element, all, parts.counts, parts.offsets, parts.element,
                                      (int)root, team->communicator, &request);
        if (weft__mpi_ok(call, code)) weft__mpi_wait(call, 1, &request);
    }
    weft_array *whole = weft__mpi_array(call, row, all, length);
    free(all);
    free(parts.counts);
    return whole;
}

static weft_array *scatter_rows(weft__mpi_call *call, weft__mpi_row row, const void *all, uint32_t root) {
    const weft_mpi_team *team = call->team;
    layout parts = lay_out(call, row);
    void *mine = weft__mpi_allocate(call, length_on(team, team->rank), weft__mpi_row_bytes(row));
    MPI_Request request;
    if (weft__mpi_agree(call, NULL) && parts.counts &&
        weft__mpi_ok(call,
                     MPI_Iscatterv(all, parts.counts, parts.offsets, parts.element, mine, parts.counts[team->rank],
                                   parts.element, (int)root, team->communicator, &request)))
        weft__mpi_wait(call, 1, &request);
    weft_array *shard = weft__mpi_array(call, row, mine, length_on(team, team->rank));
    free(mine);
    free(parts.counts);
    return shard;
}

typedef struct shape {
    uint64_t length, size, dtype, flags;
} shape;

static bool announce(weft__mpi_call *call, shape *whole, uint32_t root) {
    MPI_Request request;
    return weft__mpi_ok(call,
                        MPI_Ibcast(whole, sizeof *whole, MPI_BYTE, (int)root, call->team->communicator, &request)) &&
           weft__mpi_idle(call, &request);
}

// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

weft_array *weft_mpi_gather(weft_mpi_team *team, weft_array *shard, uint32_t root, weft_error **error) {
    weft__mpi_call call;
    if (!weft__mpi_begin(&call, team, __func__, error)) return weft__mpi_end_with(&call, NULL);
    if (root != WEFT_MPI_EVERY_RANK) weft__mpi_check_root(&call, root);
    if (!weft__mpi_find_starts(&call, shard, root)) return weft__mpi_end_with(&call, NULL);
    void *mine = weft__mpi_read(&call, shard);
    weft_array *whole = gather_rows(&call, weft__mpi_row_of(shard), mine, root);
    free(mine);
    return weft__mpi_end_with(&call, whole);
}

weft_array *weft_mpi_scatter(weft_mpi_team *team, weft_array *whole, uint32_t root, uint64_t length,
                             weft_error **error) {
    weft__mpi_call call;
    if (!weft__mpi_begin(&call, team, __func__, error)) return weft__mpi_end_with(&call, NULL);
    void *all = NULL;
    shape given = {0};
    if (weft__mpi_check_root(&call, root) && root == team->rank) {
        if (!whole) weft__mpi_fail(&call, WEFT_ERR_INVALID_ARGUMENT, "the root's array is NULL");
        all = weft__mpi_read(&call, whole);
        weft__mpi_row row = weft__mpi_row_of(whole);
        given = (shape){weft_array_length(whole), row.size, row.dtype, row.flags};
    }

    weft_array *shard = NULL;
    bool is_even = length == WEFT_MPI_EVEN_SHARE;
    if (weft__mpi_agree(&call, "from rank %u in %s shares", root, is_even ? "even" : "given") &&
        announce(&call, &given, root) &&
        collect_starts(&call, is_even ? weft_mpi_share(team, given.length, NULL) : length)) {
        if (team->starts[team->rank_count] != given.length)
            weft__mpi_fail(&call, WEFT_ERR_INVALID_ARGUMENT,
                           "the lengths add up to %" PRIu64 ", but the array has %" PRIu64 " rows",
                           team->starts[team->rank_count], given.length);
        shard = scatter_rows(&call, (weft__mpi_row){given.dtype, given.size, given.flags}, all, root);
    }
    free(all);
    return weft__mpi_end_with(&call, shard);
}

// ---- Reductions ----

// Each rank that has rows gives `count` in their place, which reduce to the same. This reduces those of all the ranks.
static weft_array *reduce_summaries(weft__mpi_call *call, weft_array *(*reduce)(weft_array *), weft__mpi_row row,
                                    const void *mine, uint32_t count) {
    uint64_t *starts = call->team->starts, end = 0;
    for (uint32_t rank = 0; rank < call->team->rank_count; rank++) {
        bool has_rows = starts[rank + 1] > end;
        end = starts[rank + 1];
        starts[rank + 1] = starts[rank] + (has_rows ? count : 0);
    }
    weft_array *summaries = gather_rows(call, row, mine, WEFT_MPI_EVERY_RANK);
    weft_array *result = summaries ? reduce(summaries) : NULL;
    weft_array_release(summaries);
    return result;
}

static weft_array *sum_integers(weft__mpi_call *call, weft_array *shard) {
    weft_array *sum = weft_array_sum(shard);
    void *mine = weft__mpi_read(call, sum);
    weft__mpi_row row = {mine ? weft_array_dtype(sum) : WEFT_DTYPE_UINT32, weft_array_size(shard), 0};
    weft_array *result = reduce_summaries(call, weft_array_sum, row, mine, 1);
    free(mine);
    weft_array_release(sum);
    return result;
}

static bool check_has_rows(weft__mpi_call *call) {
    return call->team->starts[call->team->rank_count] ||
           weft__mpi_fail(call, WEFT_ERR_INVALID_ARGUMENT, "no rank has any rows");
}

weft_array *weft_mpi_sum(weft_mpi_team *team, weft_array *shard, weft_error **error) {
    weft__mpi_call call;
    if (!weft__mpi_begin(&call, team, __func__, error) || !weft__mpi_find_starts(&call, shard, WEFT_MPI_EVERY_RANK))
        return weft__mpi_end_with(&call, NULL);
    weft__mpi_row row = weft__mpi_row_of(shard);
    bool adds_floats = row.flags || row.dtype == WEFT_DTYPE_FLOAT16 || row.dtype == WEFT_DTYPE_FLOAT32;
    return weft__mpi_end_with(&call,
                              adds_floats ? weft__mpi_float_sum(&call, shard, false) : sum_integers(&call, shard));
}

weft_array *weft_mpi_mean(weft_mpi_team *team, weft_array *shard, weft_error **error) {
    weft__mpi_call call;
    bool can_go = weft__mpi_begin(&call, team, __func__, error) &&
                  weft__mpi_find_starts(&call, shard, WEFT_MPI_EVERY_RANK) && check_has_rows(&call);
    return weft__mpi_end_with(&call, can_go ? weft__mpi_float_sum(&call, shard, true) : NULL);
}

// The shard's extent as two rows like its own: the least of each lane, and the greatest.
static char *read_bounds(weft__mpi_call *call, weft_array *shard) {
    size_t size = weft_array_size(shard), width = weft_dtype_width(weft_array_dtype(shard));
    weft_array *extent = weft_array_extent(shard);
    char *pairs = weft__mpi_read(call, extent), *rows = weft__mpi_allocate(call, 2 * size, width);
    for (size_t i = 0; pairs && rows && i < 2 * size; i++)
        memcpy(rows + (i % 2 * size + i / 2) * width, pairs + i * width, width);
    free(pairs);
    weft_array_release(extent);
    return rows;
}

weft_array *weft_mpi_extent(weft_mpi_team *team, weft_array *shard, weft_error **error) {
    weft__mpi_call call;
    if (!weft__mpi_begin(&call, team, __func__, error) || !weft__mpi_find_starts(&call, shard, WEFT_MPI_EVERY_RANK) ||
        !check_has_rows(&call))
        return weft__mpi_end_with(&call, NULL);
    char *bounds = weft_array_length(shard) ? read_bounds(&call, shard) : NULL;
    weft_array *extent = reduce_summaries(&call, weft_array_extent, weft__mpi_row_of(shard), bounds, 2);
    free(bounds);
    return weft__mpi_end_with(&call, extent);
}
