// A grid, as grid.c cuts it, halo.c exchanges it and field.c copies it.
#ifndef WEFT_MPI_GRID_H
#define WEFT_MPI_GRID_H

#include "team.h"

// Where a run of cells goes to or comes from, and where it lies in the staging memory.
typedef struct weft__mpi_message {
    uint32_t rank, first, count;
} weft__mpi_message;

// Cells are staged as those that are sent, those that wrap round to this rank itself, and those that are received. So
// one kernel packs the first two runs, and one unpacks the last two.
typedef struct weft__mpi_halo {
    uint32_t sent, wrapped, received; // cells
    uint32_t send_count, message_count;
    weft__mpi_message *messages; // the sends first
    MPI_Request *requests;
    weft_buffer *sources, *targets; // the field's cell for each that is packed, and unpacked
    weft_buffer *staged;
    char *host; // the cells that are sent, and then those received
    weft_kernel *pack, *unpack;
} weft__mpi_halo;

struct weft_mpi_grid {
    uint32_t references;
    weft_mpi_team *team;
    weft_mpi_grid_desc desc; // with its defaults, and three axes
    uint32_t serial;         // tells it from the team's other grids
    uint32_t word_size;      // in bytes: what the kernels copy at once
    weft_mpi_box *boxes;     // of every rank
    uint32_t padded[3];      // this rank's box with its halo
    uint64_t field_size;     // in bytes
    weft__mpi_halo halo;
    weft_kernel *crop; // compiled when first needed
};

static inline uint64_t weft__mpi_volume(const uint32_t extents[3]) {
    return (uint64_t)extents[0] * extents[1] * extents[2];
}

static inline const weft_mpi_box *weft__mpi_own_box(const weft_mpi_grid *grid) {
    return &grid->boxes[grid->team->rank];
}

// `source` can use the type WORD, and WORDS, which is how many a cell has.
weft_kernel *weft__mpi_grid_compile(weft__mpi_call *call, const weft_mpi_grid *grid, const char *source);

// An untyped view of a field, or NULL with `cause` set if the buffer is not one.
weft_buffer *weft__mpi_field(weft__mpi_call *call, const weft_mpi_grid *grid, weft_buffer *buffer);

// The type of one word.
MPI_Datatype weft__mpi_word_type(const weft_mpi_grid *grid);

// Neither talks to another rank.
void weft__mpi_halo_plan(weft__mpi_call *call, weft_mpi_grid *grid);
void weft__mpi_halo_free(weft__mpi_halo *halo);

#endif
