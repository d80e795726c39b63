// Weft on more than one process or machine: a device for each MPI rank, vectors and grids that are sharded over the
// ranks, and errors that reach them all. This is libweft_mpi, and not part of weft.h.
//
// A call that takes `weft_error **` is collective: every rank of the team makes it, in the same order. Unlike the rest
// of Weft, it does something even if `error` holds one already: it tells the other ranks. So when anything fails on one
// rank, that rank's next collective call, whichever it is, fails on all of them with its message. The team then stays
// failed, and every later call returns that error at once. Ranks that make different calls fail in the same way.
//
// Work is queued on the device's own stream. A team and its grids serve one thread at a time, which must be one that
// may call MPI.
#ifndef WEFT_MPI_H
#define WEFT_MPI_H

#include <mpi.h>
#include <weft/weft.h>

// ---- Teams ----

// The ranks of a communicator, each with its device.
typedef struct weft_mpi_team weft_mpi_team;

// Between MPI_Init() and MPI_Finalize(). The team talks on a copy of `communicator`. `context` and `desc` are as for
// weft_device_create(), and may be NULL. Unless the device's name has an index, the ranks of a node take its devices in
// turn, from `device_index` on. Unless a thread count is given, ranks that may run on the same cores share them out.
WEFT_API weft_mpi_team *weft_mpi_team_create(MPI_Comm communicator, weft_context *context, const weft_device_desc *desc,
                                             weft_error **error);

// Each is 0 or NULL for no team. The device is borrowed.
WEFT_API uint32_t weft_mpi_rank(const weft_mpi_team *team);
WEFT_API uint32_t weft_mpi_rank_count(const weft_mpi_team *team);
WEFT_API weft_device *weft_mpi_device(const weft_mpi_team *team);

// Waits for the device's own stream, and succeeds only if no rank has failed. Call it before an MPI call of your own,
// and before trusting the end of a run.
WEFT_API weft_status weft_mpi_check(weft_mpi_team *team, weft_error **error);

// The last release is collective. MPI_Finalize() stands in for it, and a release after that only frees memory.
WEFT_API void weft_mpi_team_retain(weft_mpi_team *team);
WEFT_API void weft_mpi_team_release(weft_mpi_team *team);

// ---- Sharded vectors ----
//
// A sharded vector is an array on each rank, its shard: the vector's rows are rank 0's, then rank 1's, and so on.
// Shards have one type and size, and any lengths, 0 included. Row-wise operations need no other rank, so use them on
// the shard.

// This rank's part when `total` rows are dealt evenly, the longer parts first. `first` may be NULL. Not collective.
WEFT_API uint64_t weft_mpi_share(const weft_mpi_team *team, uint64_t total, uint64_t *first);

// Where this rank's shard of `length` rows begins in the vector, and the vector's length. Either may be NULL.
WEFT_API weft_status weft_mpi_locate(weft_mpi_team *team, uint64_t length, uint64_t *first, uint64_t *total,
                                     weft_error **error);

// Every rank gets what weft_array_sum(), _mean() or _extent() would give for the whole vector. On devices with
// WEFT_CAP_SAME_BITS that is so to the bit, for any number of ranks and any lengths of the shards.
WEFT_API weft_array *weft_mpi_sum(weft_mpi_team *team, weft_array *shard, weft_error **error);
WEFT_API weft_array *weft_mpi_mean(weft_mpi_team *team, weft_array *shard, weft_error **error);
WEFT_API weft_array *weft_mpi_extent(weft_mpi_team *team, weft_array *shard, weft_error **error);

#define WEFT_MPI_EVERY_RANK UINT32_MAX
#define WEFT_MPI_EVEN_SHARE UINT64_MAX

// The whole vector on `root`, which may be WEFT_MPI_EVERY_RANK. Any other rank gets an array with no rows.
WEFT_API weft_array *weft_mpi_gather(weft_mpi_team *team, weft_array *shard, uint32_t root, weft_error **error);

// This rank's shard of `whole`, which only `root` gives. The lengths add up to its length, or are all
// WEFT_MPI_EVEN_SHARE.
WEFT_API weft_array *weft_mpi_scatter(weft_mpi_team *team, weft_array *whole, uint32_t root, uint64_t length,
                                      weft_error **error);

// ---- Grids ----
//
// A grid of 1 to 3 dimensions is cut into a box of cells for each rank. A rank keeps a field over the grid in a plain
// buffer, which holds its box with a halo on every side, x fastest.

typedef struct weft_mpi_grid weft_mpi_grid;

// A box with a count of 0 on any axis is empty.
typedef struct weft_mpi_box {
    uint32_t first[3];
    uint32_t count[3];
} weft_mpi_box;

// The same on every rank, but for `box`. Entries past `dimensions` are ignored.
typedef struct weft_mpi_grid_desc {
    size_t struct_size;
    uint32_t dimensions;
    uint32_t cell_size;      // in bytes. 0: 4
    uint32_t size[3];        // of the whole grid, in cells: from 1 to 2^31 - 1
    uint32_t halo[3];        // on each side. It may be wider than any box, or than the grid
    weft_bool periodic[3];   // whether the axis wraps round
    uint32_t parts[3];       // ranks along each axis, x fastest. 0: 1, or on the last axis the ranks that are left
    const weft_mpi_box *box; // instead of `parts`: this rank's own. The boxes hold each cell exactly once
} weft_mpi_grid_desc;
#define WEFT_MPI_GRID_DESC(...) (&(weft_mpi_grid_desc){.struct_size = sizeof(weft_mpi_grid_desc), __VA_ARGS__})

// A box with its halo spans fewer than 2^31 cells, and fewer than 2^31 words (of the most bytes among 4, 2 and 1 that
// divide a cell).
WEFT_API weft_mpi_grid *weft_mpi_grid_create(weft_mpi_team *team, const weft_mpi_grid_desc *desc, weft_error **error);

// This rank's box, valid while the grid lives. Axes past the dimensions have a count of 1. An empty box, and that of no
// grid, is all zeros, so a dispatch over it runs nothing.
WEFT_API const weft_mpi_box *weft_mpi_grid_box(const weft_mpi_grid *grid);

// A zeroed, untyped buffer for a field: count + 2 * halo cells along each axis, and at least one cell. Any buffer of
// that size on the team's device will do as well.
WEFT_API weft_buffer *weft_mpi_grid_create_buffer(weft_mpi_grid *grid, weft_error **error);

// Fills the halo, corners included, from the ranks that own its cells. What lies past the end of an axis that is not
// periodic is left as it is, for a boundary condition.
WEFT_API weft_status weft_mpi_grid_exchange(weft_mpi_grid *grid, weft_buffer *field, weft_error **error);

// Copy between the boxes and the whole grid, which is `size` bytes of host memory on `root` alone, x fastest, with no
// halo. A scatter leaves halos as they are.
WEFT_API weft_status weft_mpi_grid_gather(weft_mpi_grid *grid, weft_buffer *field, uint32_t root, void *whole,
                                          uint64_t size, weft_error **error);
WEFT_API weft_status weft_mpi_grid_scatter(weft_mpi_grid *grid, weft_buffer *field, uint32_t root, const void *whole,
                                           uint64_t size, weft_error **error);

// A copy of the box without its halo, as a shard with a row for each cell, in lanes of `dtype`. If only the last axis
// is cut, in the order of the ranks, the vector is the whole grid in order, so its sum does not depend on the cuts.
WEFT_API weft_array *weft_mpi_grid_shard(weft_mpi_grid *grid, weft_buffer *field, weft_dtype dtype, weft_error **error);

// A grid keeps its team alive.
WEFT_API void weft_mpi_grid_retain(weft_mpi_grid *grid);
WEFT_API void weft_mpi_grid_release(weft_mpi_grid *grid);

#endif
