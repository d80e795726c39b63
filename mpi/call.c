// The steps that collective calls are made of. team.h has the idea.
#include "team.h"

#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { LONGEST_MESSAGE = 4096, LONGEST_TERMS = 320, LARGEST_DESC = 4096 };

bool weft__mpi_fail(weft__mpi_call *call, weft_status status, const char *format, ...) {
    char message[LONGEST_MESSAGE];
    int used = snprintf(message, sizeof message, "%s: ", call->name);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message + used, sizeof message - used, format, arguments);
    va_end(arguments);
    weft_error_raise(status, message, &call->cause);
    return false;
}

bool weft__mpi_ok(weft__mpi_call *call, int mpi_code) {
    if (mpi_code == MPI_SUCCESS) return true;
    char text[MPI_MAX_ERROR_STRING] = "";
    int length;
    MPI_Error_string(mpi_code, text, &length);
    // MPI's state is undefined after a failure, so nothing more is sent.
    call->team->all_know = true;
    return weft__mpi_fail(call, WEFT_ERR_IO, "MPI failed: %s", text);
}

bool weft__mpi_check_root(weft__mpi_call *call, uint32_t root) {
    return root < call->team->rank_count ||
           weft__mpi_fail(call, WEFT_ERR_INVALID_ARGUMENT, "the root is %u, but the last rank is %u", root,
                          call->team->rank_count - 1);
}

void *weft__mpi_allocate(weft__mpi_call *call, uint64_t count, size_t size) {
    if (call->cause) return NULL;
    void *memory = calloc(count ? count : 1, size ? size : 1);
    if (!memory) weft__mpi_fail(call, WEFT_ERR_OUT_OF_MEMORY, "out of host memory");
    return memory;
}

bool weft__mpi_read_desc(weft__mpi_call *call, void *local, size_t local_size, size_t first_size, const void *desc,
                         const char *name) {
    memset(local, 0, local_size);
    if (!desc) return true;
    size_t size;
    memcpy(&size, desc, sizeof size);
    if (size < first_size || size > LARGEST_DESC)
        return weft__mpi_fail(call, WEFT_ERR_INVALID_ARGUMENT, "%s.struct_size is %zu: set it to sizeof(%s)", name,
                              size, name);
    for (size_t i = local_size; i < size; i++)
        if (((const char *)desc)[i])
            return weft__mpi_fail(call, WEFT_ERR_UNSUPPORTED, "%s sets a field that this version of Weft does not know",
                                  name);
    memcpy(local, desc, size < local_size ? size : local_size);
    return true;
}

// ---- Waiting ----

// MPI's own waits spin, on cores that other ranks and the cpu back end's threads may need. Where `may_sleep`, a long
// wait sleeps for an eighth of the time that it has taken. A transfer may not, since it moves only while it is polled.
static bool poll(weft__mpi_call *call, MPI_Request *request, bool may_sleep) {
    const double spin = 50e-6, longest_sleep = 1e-3;
    double start = MPI_Wtime();
    for (int is_done = 0; weft__mpi_ok(call, MPI_Test(request, &is_done, MPI_STATUS_IGNORE));) {
        if (is_done) return true;
        double waited = MPI_Wtime() - start, pause = waited / 8 < longest_sleep ? waited / 8 : longest_sleep;
        if (may_sleep && waited > spin)
            nanosleep(&(struct timespec){.tv_nsec = (long)(pause * 1e9)}, NULL);
        else
            sched_yield();
    }
    return false;
}

bool weft__mpi_wait(weft__mpi_call *call, int count, MPI_Request *requests) {
    for (int i = 0; i < count; i++)
        if (!poll(call, &requests[i], false)) return false;
    return true;
}

bool weft__mpi_idle(weft__mpi_call *call, MPI_Request *request) { return poll(call, request, true); }

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it takes only MPI_Wait() to end a request

bool weft__mpi_collect(weft__mpi_call *call, const void *mine, void *all, int size) {
    MPI_Request request;
    return weft__mpi_ok(
               call, MPI_Iallgather(mine, size, MPI_BYTE, all, size, MPI_BYTE, call->team->communicator, &request)) &&
           weft__mpi_idle(call, &request);
}

static bool broadcast(weft__mpi_call *call, void *data, int size, int64_t root) {
    MPI_Request request;
    return weft__mpi_ok(call, MPI_Ibcast(data, size, MPI_BYTE, (int)root, call->team->communicator, &request)) &&
           weft__mpi_idle(call, &request);
}

static bool find_least(weft__mpi_call *call, int64_t *numbers, int count) {
    MPI_Request request;
    return weft__mpi_ok(call, MPI_Iallreduce(MPI_IN_PLACE, numbers, count, MPI_INT64_T, MPI_MIN,
                                             call->team->communicator, &request)) &&
           weft__mpi_idle(call, &request);
}

// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

// ---- Agreeing ----

// FNV-1a.
int64_t weft__mpi_digest(const char *text) {
    uint64_t hash = UINT64_C(0xCBF29CE484222325);
    for (; *text; text++) hash = (hash ^ (unsigned char)*text) * UINT64_C(0x100000001B3);
    return (int64_t)(hash >> 2);
}

static void spread_failure(weft__mpi_call *call, int64_t origin) {
    struct {
        weft_status status;
        char message[LONGEST_MESSAGE];
    } news = {weft_error_status(call->cause), ""};
    snprintf(news.message, sizeof news.message, "rank %d: %s", (int)origin, weft_error_message(call->cause));
    if (broadcast(call, &news, sizeof news, origin)) weft_error_raise(news.status, news.message, &call->cause);
}

static void report_mismatch(weft__mpi_call *call, const char mine[LONGEST_TERMS]) {
    char first[LONGEST_TERMS], other[LONGEST_TERMS], message[LONGEST_MESSAGE];
    memcpy(first, mine, sizeof first);
    memcpy(other, mine, sizeof other);
    if (!broadcast(call, first, sizeof first, 0)) return;
    int64_t rank = strcmp(first, mine) != 0 ? call->team->rank : call->team->rank_count;
    if (!find_least(call, &rank, 1) || !broadcast(call, other, sizeof other, rank)) return;
    snprintf(message, sizeof message, "the ranks disagree: rank 0 called %s, but rank %d called %s", first, (int)rank,
             other);
    weft_error_raise(WEFT_ERR_INVALID_ARGUMENT, message, &call->cause);
}

bool weft__mpi_agree(weft__mpi_call *call, const char *terms, ...) {
    weft_mpi_team *team = call->team;
    if (team->all_know) return false;
    char text[LONGEST_TERMS] = "";
    int used = snprintf(text, sizeof text, "%s()", call->name);
    if (terms) {
        va_list arguments;
        va_start(arguments, terms);
        text[used++] = ' ';
        vsnprintf(text + used, sizeof text - used, terms, arguments);
        va_end(arguments);
    }

    int64_t least[] = {call->cause ? team->rank : team->rank_count, weft__mpi_digest(text), -weft__mpi_digest(text)};
    if (!find_least(call, least, 3)) return false;
    if (least[0] < team->rank_count)
        spread_failure(call, least[0]);
    else if (least[1] != -least[2])
        report_mismatch(call, text);
    else
        return true;
    team->all_know = true;
    return false;
}

// ---- Beginning and ending ----

bool weft__mpi_begin(weft__mpi_call *call, weft_mpi_team *team, const char *name, weft_error **error) {
    *call = (weft__mpi_call){.team = team, .name = name, .error = error};
    call->cause = team && team->failure ? team->failure : error ? *error : NULL;
    weft_error_retain(call->cause);
    if (!team)
        weft__mpi_fail(call, WEFT_ERR_INVALID_ARGUMENT, "the team or grid is NULL");
    else if (team->communicator == MPI_COMM_NULL)
        weft__mpi_fail(call, WEFT_ERR_INVALID_ARGUMENT, "MPI_Finalize() has been called");
    else if (!team->all_know)
        return true;
    return false;
}

weft_status weft__mpi_end(weft__mpi_call *call) {
    weft_error *cause = call->cause;
    if (!cause) return WEFT_OK;
    if (call->team && !call->team->failure) {
        weft_error_retain(cause);
        call->team->failure = cause;
    }
    if (call->error && !*call->error) {
        weft_error_retain(cause);
        *call->error = cause;
    }
    weft_status status = weft_error_status(call->error ? *call->error : cause);
    weft_error_release(cause);
    return status;
}
