// How a call is collective. It does all that can fail on one rank alone, then every rank agrees that none has failed,
// and only then do they send anything. Each agreement is the same MPI operation, whichever call makes it, so a rank
// that has failed and gone another way still meets the others. What fails after the last agreement is told at the next.
#ifndef WEFT_MPI_TEAM_H
#define WEFT_MPI_TEAM_H

#include <stdbool.h>
#include <weft/mpi.h>

struct weft_mpi_team {
    uint32_t references, rank, rank_count, grids_made;
    MPI_Comm communicator; // MPI_COMM_NULL once closed
    int finalize_key;      // of the attribute by which MPI_Finalize() closes the team
    weft_device *device;
    weft_stream *stream;
    weft_kernel *fold;   // for sums, compiled at the first that needs it
    uint64_t *starts;    // where each rank's shard begins, and then the total, after weft__mpi_find_starts()
    weft_error *failure; // the first, which stays
    bool all_know;       // of a failure, so that no rank will talk again
};

// The pieces of one call.
typedef struct weft__mpi_call {
    weft_mpi_team *team;
    const char *name;
    weft_error **error; // the caller's
    weft_error *cause;  // what the call's own steps report to
} weft__mpi_call;

// False, with `cause` set, if the team is missing or closed, or all its ranks know that it has failed. Otherwise the
// call must agree at least once, even if `cause` is set. Either way it must end.
bool weft__mpi_begin(weft__mpi_call *call, weft_mpi_team *team, const char *name, weft_error **error);

// Whether every rank is in this call, has not failed, and gives the same `terms`, which describe the arguments that
// must match, or are NULL. If not, `cause` is set on every rank.
bool weft__mpi_agree(weft__mpi_call *call, const char *terms, ...) __attribute__((format(printf, 2, 3)));

// Hands `cause` to the caller and the team.
weft_status weft__mpi_end(weft__mpi_call *call);

// Each sets `cause`, unless it is set, and is false for a failure. The message begins with the call's name.
bool weft__mpi_fail(weft__mpi_call *call, weft_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
bool weft__mpi_ok(weft__mpi_call *call, int mpi_code);
bool weft__mpi_wait(weft__mpi_call *call, int count, MPI_Request *requests); // for transfers
bool weft__mpi_idle(weft__mpi_call *call, MPI_Request *request);             // for other ranks, with little to send
bool weft__mpi_check_root(weft__mpi_call *call, uint32_t root);

// Zeroed, for free(). NULL only if `cause` is set, before or by this.
void *weft__mpi_allocate(weft__mpi_call *call, uint64_t count, size_t size);

// After an agreement: every rank's `size` bytes, in order.
bool weft__mpi_collect(weft__mpi_call *call, const void *mine, void *all, int size);

// Never negative.
int64_t weft__mpi_digest(const char *text);

// The first of `total` things that goes to `part` when they are dealt evenly.
static inline uint64_t weft__mpi_cut(uint64_t total, uint32_t parts, uint32_t part) {
    uint64_t longer = total % parts;
    return total / parts * part + (part < longer ? part : longer);
}

// The calling rank's device, in device.c. It is collective even if `cause` is set.
weft_device *weft__mpi_open_device(weft__mpi_call *call, weft_context *context, const weft_device_desc *desc);

// Copies a descriptor by the rules of weft/error.h. `first_size` is its size in the first release.
bool weft__mpi_read_desc(weft__mpi_call *call, void *local, size_t local_size, size_t first_size, const void *desc,
                         const char *name);

#endif
