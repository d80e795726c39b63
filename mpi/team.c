// A team's life.
#include "team.h"

#include <stdlib.h>
#include <string.h>

// A rank that leaves must still meet the others once, or they would wait for it for ever.
static void leave(weft_mpi_team *team, const char *name) {
    weft__mpi_call call;
    if (weft__mpi_begin(&call, team, name, NULL)) weft__mpi_agree(&call, NULL);
    weft__mpi_end(&call);
    MPI_Comm_free(&team->communicator);
}

// MPI_Finalize() begins by deleting the attributes of MPI_COMM_SELF.
static int on_finalize(MPI_Comm self, int key, void *value, void *unused) {
    (void)self, (void)key, (void)unused;
    weft_mpi_team *team = value;
    if (team->communicator == MPI_COMM_NULL) return MPI_SUCCESS;
    leave(team, "MPI_Finalize");
    MPI_Comm_free_keyval(&team->finalize_key);
    return MPI_SUCCESS;
}

// The two families differ in every handle, so with the wrong one any other call would crash.
static bool check_library(weft__mpi_call *call) {
#if defined(OPEN_MPI)
    const char *ours = "Open MPI", *other = "MPICH";
#elif defined(MPICH_VERSION)
    const char *ours = "MPICH", *other = "Open MPI";
#else
    const char *ours = NULL, *other = NULL;
#endif
    char version[8192 + MPI_MAX_LIBRARY_VERSION_STRING] = ""; // MPICH fills up to 8192 bytes
    int length;
    MPI_Get_library_version(version, &length);
    return !other || strncmp(version, other, strlen(other)) != 0 ||
           weft__mpi_fail(call, WEFT_ERR_UNSUPPORTED, "libweft_mpi was built for %s, but the program uses %s", ours,
                          other);
}

// What fails here leaves no way to reach the other ranks.
static bool connect(weft__mpi_call *call, MPI_Comm communicator) {
    int is_started, is_finalized, joins_two_groups, rank, rank_count;
    if (!check_library(call)) return false;
    MPI_Initialized(&is_started);
    MPI_Finalized(&is_finalized);
    if (!is_started || is_finalized)
        return weft__mpi_fail(call, WEFT_ERR_INVALID_ARGUMENT, "call it between MPI_Init() and MPI_Finalize()");
    if (communicator == MPI_COMM_NULL)
        return weft__mpi_fail(call, WEFT_ERR_INVALID_ARGUMENT, "the communicator is MPI_COMM_NULL");
    if (!weft__mpi_ok(call, MPI_Comm_test_inter(communicator, &joins_two_groups))) return false;
    if (joins_two_groups) return weft__mpi_fail(call, WEFT_ERR_UNSUPPORTED, "it takes no intercommunicator");

    weft_mpi_team *team = call->team;
    MPI_Request request;
    if (!weft__mpi_ok(call, MPI_Comm_idup(communicator, &team->communicator, &request)) ||
        !weft__mpi_idle(call, &request))
        return false;
    MPI_Comm_set_errhandler(team->communicator, MPI_ERRORS_RETURN);
    MPI_Comm_rank(team->communicator, &rank);
    MPI_Comm_size(team->communicator, &rank_count);
    team->rank = rank;
    team->rank_count = rank_count;
    return true;
}

static void free_parts(weft_mpi_team *team) {
    weft_kernel_release(team->fold);
    weft_device_release(team->device);
    weft_error_release(team->failure);
    free(team->starts);
}

weft_mpi_team *weft_mpi_team_create(MPI_Comm communicator, weft_context *context, const weft_device_desc *desc,
                                    weft_error **error) {
    // It starts on the stack, so that a rank with no memory can still say so.
    weft_mpi_team draft = {.references = 1}, *team = NULL;
    weft__mpi_call call = {.team = &draft, .name = __func__, .error = error, .cause = error ? *error : NULL};
    weft_error_retain(call.cause);
    if (connect(&call, communicator)) {
        draft.device = weft__mpi_open_device(&call, context, desc);
        draft.stream = weft_device_stream(draft.device);
        draft.starts = weft__mpi_allocate(&call, (uint64_t)draft.rank_count + 1, sizeof *draft.starts);
        team = weft__mpi_allocate(&call, 1, sizeof *team);
        if (weft__mpi_agree(&call, NULL) && team) {
            *team = draft;
            MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_finalize, &team->finalize_key, NULL);
            MPI_Comm_set_attr(MPI_COMM_SELF, team->finalize_key, team);
            return team;
        }
        MPI_Comm_free(&draft.communicator);
    }
    weft__mpi_end(&call);
    free_parts(&draft);
    free(team);
    return NULL;
}

uint32_t weft_mpi_rank(const weft_mpi_team *team) { return team ? team->rank : 0; }
uint32_t weft_mpi_rank_count(const weft_mpi_team *team) { return team ? team->rank_count : 0; }
weft_device *weft_mpi_device(const weft_mpi_team *team) { return team ? team->device : NULL; }

weft_status weft_mpi_check(weft_mpi_team *team, weft_error **error) {
    weft__mpi_call call;
    if (weft__mpi_begin(&call, team, __func__, error)) {
        weft_stream_synchronize(team->stream, &call.cause);
        weft__mpi_agree(&call, NULL);
    }
    return weft__mpi_end(&call);
}

void weft_mpi_team_retain(weft_mpi_team *team) {
    if (team) team->references++;
}

void weft_mpi_team_release(weft_mpi_team *team) {
    if (!team || --team->references) return;
    if (team->communicator != MPI_COMM_NULL) {
        leave(team, __func__);
        MPI_Comm_delete_attr(MPI_COMM_SELF, team->finalize_key);
        MPI_Comm_free_keyval(&team->finalize_key);
    }
    free_parts(team);
    free(team);
}
