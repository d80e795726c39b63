// What the calls on sharded vectors share.
#ifndef WEFT_MPI_VECTOR_H
#define WEFT_MPI_VECTOR_H

#include "team.h"

// What an array's rows are.
typedef struct weft__mpi_row {
    weft_dtype dtype;
    uint32_t size;
    weft_array_flags flags; // WEFT_ARRAY_NORMALIZED or 0
} weft__mpi_row;

weft__mpi_row weft__mpi_row_of(const weft_array *array);

static inline uint64_t weft__mpi_row_bytes(weft__mpi_row row) {
    return (uint64_t)row.size * weft_dtype_width(row.dtype);
}

// An array of a copy of `length` rows, or NULL with `cause` set.
weft_array *weft__mpi_array(weft__mpi_call *call, weft__mpi_row row, const void *data, uint64_t length);

// All of an array's rows, for free(), or NULL with `cause` set.
void *weft__mpi_read(weft__mpi_call *call, weft_array *array);

// Agrees that the shards match, and on `root` unless that is WEFT_MPI_EVERY_RANK, and fills the team's `starts`.
bool weft__mpi_find_starts(weft__mpi_call *call, const weft_array *shard, uint32_t root);

// Ends the call, and gives `result` unless it has failed.
weft_array *weft__mpi_end_with(weft__mpi_call *call, weft_array *result);

// In sum.c, after weft__mpi_find_starts(): the float32 constant that is the vector's sum, or its mean.
weft_array *weft__mpi_float_sum(weft__mpi_call *call, weft_array *shard, bool wants_mean);

#endif
