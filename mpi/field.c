// Making a grid's fields, and copying them to and from a whole grid or a shard.
#include "grid.h"
#include "vector.h"

#include <inttypes.h>
#include <stdlib.h>

// clang-format off
static const char crop_source[] = WEFT_SOURCE(
    kernel void mpi_crop(const WORD *field, uint corner, uint row, uint plane, WORD *box) {
        uint3 p = dispatch_id(), size = dispatch_size();
        box[(p.z * size.y + p.y) * size.x + p.x] = field[(corner + p.z * plane + p.y * row) * WORDS + p.x];
    }
);
// clang-format on

static bool begin(weft__mpi_call *call, const weft_mpi_grid *grid, const char *name, weft_error **error) {
    return weft__mpi_begin(call, grid ? grid->team : NULL, name, error) && grid;
}

weft_buffer *weft_mpi_grid_create_buffer(weft_mpi_grid *grid, weft_error **error) {
    weft__mpi_call call;
    weft_buffer *field = NULL;
    if (begin(&call, grid, __func__, error)) {
        field = weft_buffer_create(grid->team->device, WEFT_BUFFER_DESC(.size = grid->field_size), &call.cause);
        weft_stream_fill(grid->team->stream, field, 0, &call.cause);
        weft__mpi_agree(&call, "on grid %u", grid->serial);
    }
    if (!weft__mpi_end(&call)) return field;
    weft_buffer_release(field);
    return NULL;
}

// ---- Shards ----

static weft_array *crop(weft__mpi_call *call, weft_mpi_grid *grid, weft_buffer *field, weft__mpi_row row) {
    const uint32_t *count = weft__mpi_own_box(grid)->count, *halo = grid->desc.halo, *padded = grid->padded;
    uint64_t cells = weft__mpi_volume(count), cell_size = grid->desc.cell_size;
    if (!cells || call->cause) return weft__mpi_array(call, row, NULL, 0);
    if (!grid->crop) grid->crop = weft__mpi_grid_compile(call, grid, crop_source);
    weft_buffer *box =
        weft_buffer_create(grid->team->device, WEFT_BUFFER_DESC(.size = cells * cell_size), &call->cause);
    uint32_t plane = padded[0] * padded[1], corner = halo[2] * plane + halo[1] * padded[0] + halo[0];
    weft_dispatch(grid->team->stream, grid->crop,
                  WEFT_GRID(count[0] * (cell_size / grid->word_size), count[1], count[2]),
                  WEFT_ARGS(field, corner, padded[0], plane, box), &call->cause);
    weft_array *shard =
        box ? weft_array_create(WEFT_ARRAY_DESC(.buffer = box, .size = row.size, .dtype = row.dtype)) : NULL;
    weft_buffer_release(box);
    return shard;
}

weft_array *weft_mpi_grid_shard(weft_mpi_grid *grid, weft_buffer *field, weft_dtype dtype, weft_error **error) {
    weft__mpi_call call;
    if (!begin(&call, grid, __func__, error)) return weft__mpi_end_with(&call, NULL);
    if (dtype == WEFT_DTYPE_DEFAULT) dtype = WEFT_DTYPE_FLOAT32;
    uint32_t width = weft_dtype_width(dtype), cell_size = grid->desc.cell_size;
    if (!width)
        weft__mpi_fail(&call, WEFT_ERR_INVALID_ARGUMENT, "%u is not a weft_dtype", dtype);
    else if (cell_size % width)
        weft__mpi_fail(&call, WEFT_ERR_INVALID_ARGUMENT, "a cell of %u bytes is no whole number of %s", cell_size,
                       weft_dtype_name(dtype));
    weft_buffer *untyped = weft__mpi_field(&call, grid, field);
    weft_array *shard = crop(&call, grid, untyped, (weft__mpi_row){dtype, width ? cell_size / width : 0, 0});
    weft_buffer_release(untyped);
    if (shard) weft_array_check(shard, &call.cause);
    weft__mpi_agree(&call, "on grid %u", grid->serial);
    return weft__mpi_end_with(&call, shard);
}

// ---- Whole grids ----

// Starts to send or receive the `count` cells from `first` on, of the `size` at `data`.
static bool post(weft__mpi_call *call, const weft_mpi_grid *grid, bool sends, uint32_t rank, void *data,
                 const uint32_t size[3], const uint32_t first[3], const uint32_t count[3], MPI_Request *request) {
    *request = MPI_REQUEST_NULL;
    if (!count[0]) return true;
    int words = (int)(grid->desc.cell_size / grid->word_size);
    int sizes[] = {words, size[0], size[1], size[2]}, counts[] = {words, count[0], count[1], count[2]};
    int firsts[] = {0, first[0], first[1], first[2]};
    MPI_Datatype box;
    if (!weft__mpi_ok(call, MPI_Type_create_subarray(4, sizes, counts, firsts, MPI_ORDER_FORTRAN,
                                                     weft__mpi_word_type(grid), &box)))
        return false;
    MPI_Comm communicator = grid->team->communicator;
    bool is_posted = weft__mpi_ok(call, MPI_Type_commit(&box)) &&
                     weft__mpi_ok(call, sends ? MPI_Isend(data, 1, box, (int)rank, 0, communicator, request)
                                              : MPI_Irecv(data, 1, box, (int)rank, 0, communicator, request));
    MPI_Type_free(&box);
    return is_posted;
}

static void check_whole(weft__mpi_call *call, const weft_mpi_grid *grid, const void *whole, uint64_t size) {
    uint64_t wanted = weft__mpi_volume(grid->desc.size) * grid->desc.cell_size;
    if (!whole)
        weft__mpi_fail(call, WEFT_ERR_INVALID_ARGUMENT, "`whole` is NULL on the root");
    else if (size != wanted)
        weft__mpi_fail(call, WEFT_ERR_INVALID_ARGUMENT,
                       "`size` is %" PRIu64 ", but the whole grid has %" PRIu64 " bytes", size, wanted);
}

static void copy_whole(weft__mpi_call *call, const weft_mpi_grid *grid, weft_buffer *field, uint32_t root, void *whole,
                       uint64_t size, bool gathers) {
    const weft_mpi_team *team = grid->team;
    uint32_t served = root == team->rank ? team->rank_count : 0;
    weft__mpi_check_root(call, root);
    if (served) check_whole(call, grid, whole, size);
    weft_buffer *untyped = weft__mpi_field(call, grid, field);
    void *cells = weft__mpi_allocate(call, 1, grid->field_size);
    MPI_Request *requests = weft__mpi_allocate(call, (uint64_t)served + 1, sizeof(MPI_Request));
    weft_buffer_read(untyped, 0, cells, grid->field_size, &call->cause); // a scatter keeps the halo

    bool goes_on = weft__mpi_agree(call, "on grid %u with root %u", grid->serial, root) && requests &&
                   post(call, grid, gathers, root, cells, grid->padded, grid->desc.halo, weft__mpi_own_box(grid)->count,
                        &requests[served]);
    for (uint32_t rank = 0; goes_on && rank < served; rank++)
        goes_on = post(call, grid, !gathers, rank, whole, grid->desc.size, grid->boxes[rank].first,
                       grid->boxes[rank].count, &requests[rank]);
    if (goes_on && weft__mpi_wait(call, (int)served + 1, requests) && !gathers)
        weft_buffer_write(untyped, 0, cells, grid->field_size, &call->cause);
    free(requests);
    free(cells);
    weft_buffer_release(untyped);
}

weft_status weft_mpi_grid_gather(weft_mpi_grid *grid, weft_buffer *field, uint32_t root, void *whole, uint64_t size,
                                 weft_error **error) {
    weft__mpi_call call;
    if (begin(&call, grid, __func__, error)) copy_whole(&call, grid, field, root, whole, size, true);
    return weft__mpi_end(&call);
}

weft_status weft_mpi_grid_scatter(weft_mpi_grid *grid, weft_buffer *field, uint32_t root, const void *whole,
                                  uint64_t size, weft_error **error) {
    weft__mpi_call call;
    if (begin(&call, grid, __func__, error)) copy_whole(&call, grid, field, root, (void *)whole, size, false);
    return weft__mpi_end(&call);
}
